#include "search/lowering.h"

#include "codegen/lower.h"

bool state_can_be_lowered(const State *state)
{
    if (!(state->meaning->features & HAS_PACK))
        return true;
    g_autoptr(Lowered) lowered =
        lower(state->program, state->meaning, &(CodeOptions){.substitute_from = 1}, NULL);
    isl_ctx_reset_error(state->program->ctx);
    return lowered;
}
