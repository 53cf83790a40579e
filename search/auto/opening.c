#include "search/auto/opening.h"

#include "codegen/sizes.h"
#include "tree/environment.h"

enum { MOST_CLOSED_LEAVES = 80, MOST_OPEN_LEAVES = 120 };

GArray *sizes_for(const Program *program, const GArray *sizes)
{
    g_autoptr(GArray) given = settings_new();
    FOR_ITEMS (const Setting, size, sizes) {
        const Parameter *parameter = program_parameter(program, size->name);
        if (parameter && !parameter->formula)
            g_array_append_vals(given, size, 1);
    }
    GArray *all = sizes_default(program, given, NULL);
    isl_ctx_reset_error(program->ctx);
    FOR_ITEMS (const Setting, size, sizes)
        if (all && !settings_find(all, size->name))
            g_array_append_vals(all, size, 1);
    return all;
}

static void open_by(Opening *opening, TAKE Call *call, const char *reason)
{
    g_auto(Trial) trial = trial_copy(&opening->trial);
    if (!trial_do(&trial, (Cursor){opening->at, 0}, call) ||
        trial.state->meaning->leaves > MOST_OPEN_LEAVES)
        return;
    GArray *sizes = sizes_for(trial.state->program, opening->sizes);
    if (!sizes)
        return;
    trial_explain(&trial, "%s", reason);
    trial_adopt(&opening->trial, &trial);
    g_array_unref(opening->sizes);
    opening->sizes = sizes;
    opening->at = opening->at > 1 ? trial.state->cursor.node : opening->at;
}

static bool is_test(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is_comparison(expr) || expr->op == OP_REMAINDER || expr->op == OP_BIT_AND ||
           expr->kind == EXPR_CALL;
}

/* Reading a long region again takes seconds. */
static bool may_have_borders(const Program *program)
{
    FOR_EACH (const Statement, statement, program->statements)
        if (expr_any(statement->body, is_test, NULL))
            return true;
    return false;
}

Opening opening_of(const Trial *trial, size_t at, const GArray *sizes, bool peels)
{
    const Environment *environment = trial->state->program->environment;
    const bool may_open = environment && environment->rereader.read &&
                          trial->state->meaning->leaves <= MOST_CLOSED_LEAVES;
    Opening opening = {
        .trial = trial_copy(trial), .at = at, .sizes = g_array_copy((GArray *)sizes)};
    if (may_open)
        open_by(&opening, EDIT(inline), "what is inside the calls can then be planned too");
    opening.unpeeled = trial_copy(&opening.trial);
    if (may_open && peels && may_have_borders(opening.trial.state->program))
        open_by(&opening, EDIT(peel), "away from the borders, the subscripts need no tests");
    if (at > 1)
        trial_adopt(&opening.unpeeled, &opening.trial);
    return opening;
}

void opening_clear(Opening *opening)
{
    trial_clear(&opening->trial);
    trial_clear(&opening->unpeeled);
    g_array_unref(opening->sizes);
}
