/* Loops whose iterations run at the same time, and the storage that lets them. */
#include "transforms/execution/copies.h"
#include "tree/analysis/expansion.h"

bool edit_set_expanded(Edit *edit, const char *expanded)
{
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    Node *draft = node_redraft(root->node);
    draft->expanded = expanded;
    return edit_restyle(edit, root, node_seal(draft));
}

bool privatize_for(Edit *edit)
{
    const Program *program = edit->reread ? edit->reread : edit->program;
    const char *before = place_tree(edit->place)->expanded, *expanded = before;
    FOR_EACH (const Tuple, tuple, place_statements(edit->place)) {
        const Statement *statement = program_statement(program, tuple);
        for (guint k = 0; program->environment && statement && k < statement->accesses->len; k++) {
            const Access *access = statement_access(statement, k);
            if (access->writes && access->array->rank == 0 && !adds_to_result(access) &&
                !names_contain(expanded, access->array->name) &&
                array_private_depth(program, access->array) > 0)
                expanded = names_with(expanded, access->array->name);
        }
    }
    return expanded == before || edit_set_expanded(edit, expanded);
}

static bool parallel(Edit *edit, GError **error)
{
    bool on = true;
    if (!edit_to_band(edit, error) || !call_switch(edit->call, 0, &on, error) ||
        (on && !privatize_for(edit)))
        return false;
    Node *draft = node_redraft(edit->place->node);
    node_loop(draft, edit->member)->parallel = on;
    return edit_seal_band(edit, draft);
}

const Transform transform_parallel = {
    {"parallel", "[off]", "Run the loop on several threads, with OpenMP",
     "It is judged given the loops outside it, now and after every later edit. In C, a scalar that "
     "each iteration sets before it reads it becomes private. For a sum, add `--reassociate`.",
     "matmul | parallel at Sum:i", "p parallel"},
    parallel};

typedef struct {
    const Loop *outer;
    unsigned bytes, element;
    bool found;
} Widening;

/* A jammed loop hands its vectors on to its copy loop, whose steps then are whole vectors. */
static void widen_copies(Node *draft, void *data)
{
    Widening *widening = data;
    for (size_t k = 0; k < node_loop_count(draft); k++) {
        Loop *loop = node_loop(draft, k);
        if (!loop_copies_steps_of(loop, widening->outer))
            continue;
        for (loop->vector_bytes = widening->bytes;
             loop->vector_bytes > 2 * widening->element &&
             loop->copies * widening->element % loop->vector_bytes;)
            loop->vector_bytes /= 2;
        widening->found = true;
    }
}

static bool vectorize(Edit *edit, GError **error)
{
    const Call *call = edit->call;
    long bytes = call_says(call, 0, "off") ? 0 : edit->machine->vector_bytes;
    if (bytes && call_count(call) &&
        !call_number(call, 0, "the width in bytes", 8, 256, &bytes, error))
        return false;
    if (bytes & (bytes - 1))
        return call_fail(call, 0, error, "the width in bytes must be a power of two");
    if (!edit_to_band(edit, error) || (bytes && !privatize_for(edit)))
        return false;
    Widening widening = {node_loop(edit->place->node, edit->member), (unsigned)bytes,
                         widest_element(edit->program, edit->place), false};
    g_autoptr(Node) band = node_map(edit->place->node, HAS_COPIES, widen_copies, &widening);
    Node *draft = node_redraft(band);
    node_loop(draft, edit->member)->simd = false;
    node_loop(draft, edit->member)->vector_bytes = widening.found ? 0 : (unsigned)bytes;
    return edit_seal_band(edit, draft);
}

const Transform transform_vectorize = {
    {"vectorize", "[BYTES|off]", "Run the loop in vectors, by default as wide as this machine's",
     "In C, arithmetic, conversions and tests become explicit vector code, also when there are "
     "loops inside. Anything else gets `#pragma omp simd`.",
     "matmul | reorder i k j at Sum:i | vectorize at Sum:j", "v vectorize"},
    vectorize};

static bool expand(Edit *edit, GError **error)
{
    const char *expanded = place_tree(edit->place)->expanded;
    g_autoptr(GError) refusal = NULL;
    bool can_expand_one = false;
    for (size_t word = 0; word < MAX(call_count(edit->call), 1); word++) {
        const Array *array = edit_array(edit, word, error);
        if (!array)
            return false;
        if (!array_can_expand(edit->program, array, refusal ? NULL : &refusal))
            continue;
        can_expand_one = true;
        expanded = names_with(expanded, array->name);
    }
    if (!can_expand_one)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return can_expand_one && edit_set_expanded(edit, expanded);
}

const Transform transform_expand = {
    {"expand", "ARRAY...", "Give each iteration its own copy of a scalar or temporary array",
     "For C, where each iteration sets the variable before it reads it. The copies take only as "
     "much room as the loop order needs, and the variable keeps its last value. Of several, those "
     "that cannot be expanded are skipped.",
     "temporary.c | expand t | distribute at Square:i", NULL},
    expand};
