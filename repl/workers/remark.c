#include "repl/workers/remark.h"

#include "render/views/facts.h"
#include "render/views/values.h"
#include "session/view.h"
#include "tree/analysis/hot_loop.h"
#include "tree/analysis/locality.h"
#include "tree/environment.h"
#include "tree/target.h"

/* With more leaves than this below it, no one loop says much about an edit. */
enum { MOST_LEAVES_REMARKED = 16 };

/* "has stride 1", "jumps through a", or NULL if neither is sure. A packed array is laid out in the
 * order in which it is read, so its own layout does not count. */
static char *stride_phrase(const Statement *statement, const Strand *strand, unsigned depth)
{
    const char *arrays[STEP_UNKNOWN + 1] = {0};
    FOR_ITEMS (const Access, access, statement->accesses)
        if (!array_is_packed(strand->leaf, access->array))
            arrays[access_step(strand, access, depth, NULL)] = access->array->spelling;
    if (arrays[STEP_FAR])
        return g_strconcat("jumps through ", arrays[STEP_FAR], NULL);
    return arrays[STEP_NEIGHBOUR] && !arrays[STEP_UNKNOWN] ? g_strdup("has stride 1") : NULL;
}

/* Only unrolled loops are inside the one at `depth`. If one of them runs in vectors, or through the
 * steps of that loop, then that one's stride is what counts. */
static void add_innermost(Document *out, const Statement *statement, const Strand *strand,
                          unsigned depth)
{
    unsigned measured = depth;
    for (unsigned inner = depth + 1; inner < strand->leaf->depth; inner++)
        if (!place_loop_at(strand->leaf, measured)->vector_bytes &&
            (place_loop_at(strand->leaf, inner)->vector_bytes ||
             loop_steps_through(strand, depth, inner)))
            measured = inner;
    g_autofree char *phrase = stride_phrase(statement, strand, measured);
    const char *name = place_loop_at(strand->leaf, depth)->name;
    if (!phrase)
        return;
    if (measured == depth || loop_steps_through(strand, depth, measured))
        document_addf(out, STYLE_PLAIN, " · %s is innermost and %s", name, phrase);
    else
        document_addf(out, STYLE_PLAIN, " · %s is innermost, and the vector loop %s %s", name,
                      place_loop_at(strand->leaf, measured)->name, phrase);
}

/* Says how the innermost loop of the busiest statement at the cursor moves through memory. */
static void add_strides(Document *out, const Session *session)
{
    const Node *tree = session_state(session)->meaning;
    g_autoptr(Place) place = place_at(tree, session->work->cursor.node);
    if (place->node->leaves > MOST_LEAVES_REMARKED || tree->features & HAS_KERNEL)
        return;
    const Program *program = session_program(session);
    const Strand strand = hot_strand(program, place);
    g_autoptr(Place) leaf = strand.leaf;
    const Statement *statement = leaf ? program_statement(program, strand.statement) : NULL;
    if (statement && innermost_loop(leaf) >= 0)
        add_innermost(out, statement, &strand, (unsigned)innermost_loop(leaf));
}

Document *remark_against(const Witness *witness)
{
    Document *remark = document_new();
    g_autofree char *sentence = witness_describe(witness);
    document_print(remark, STYLE_BAD, "%s", verdict_name(VERDICT_ILLEGAL));
    document_addf(remark, STYLE_PLAIN, " · %s", sentence);
    return remark;
}

static Document *remark_on_verdict(const Session *session)
{
    const State *state = session_state(session);
    if (state_witness(state))
        return remark_against(state_witness(state));
    Document *remark = document_new();
    const bool is_legal = state->verdict.kind == VERDICT_LEGAL;
    document_print(remark, is_legal ? STYLE_GOOD : STYLE_WARNING, "%s",
                   verdict_name(state->verdict.kind));
    g_autofree char *assumptions = is_legal ? program_assumptions(state->program) : NULL;
    if (assumptions)
        document_addf(remark, STYLE_GOOD, ", assuming %s", assumptions);
    if (is_legal)
        add_strides(remark, session);
    else
        document_add(remark, STYLE_PLAIN, " · there are no dependences to check");
    isl_ctx_reset_error(session->ctx);
    return remark;
}

Document *remark_on_edit(const Session *session, bool names_edit, bool names_cursor)
{
    Document *remark = remark_on_verdict(session);
    const Revision *current = session->work->current;
    g_autoptr(Place) place = names_cursor ? session_place(session) : NULL;
    g_autofree char *target = place ? target_name(place, session->work->cursor.member) : NULL;
    if (names_edit && current->command)
        document_addf(remark, STYLE_DIM, " · after `%s`", current->command);
    if (target)
        document_addf(remark, STYLE_DIM, " · now at %s", target);
    return remark;
}
