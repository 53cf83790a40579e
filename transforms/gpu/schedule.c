#include "transforms/gpu/gpu.h"

#include "transforms/execution/copies.h"
#include "transforms/gpu/graph.h"
#include "tree/analysis/expansion.h"
#include "tree/analysis/scheduler.h"
#include "tree/environment.h"
#include "tree/names.h"

static bool is_sum(const Formula *value)
{
    FOR_ITEMS (const Piece, piece, value->pieces) {
        unsigned terms = 0;
        for (unsigned k = 0; k < piece->statement->rank; k++)
            terms += coefficient_of(piece->value, k) != 0;
        if (terms > 1)
            return true;
    }
    return false;
}

/* A loop that sums several iterators is named as a wavefront. */
static void name_waves(Node *draft, void *program)
{
    for (size_t k = 0; k < node_loop_count(draft); k++)
        if (is_sum(node_loop(draft, k)->value))
            node_loop(draft, k)->name = name_derived(program, "wave", "");
}

Node *gpu_rescheduled(const Program *program, const Place *place)
{
    g_autoptr(Place) found =
        place_replace(place, scheduler_propose(program, place, SCHEDULE_FOR_DEVICE));
    /* The scheduler does not know of the loops outside, and finds them again. */
    g_autoptr(Node) varying = found ? without_fixed_loops(found) : NULL;
    return varying ? node_map(varying, 0, name_waves, (void *)program) : NULL;
}

bool gpu_fronts(Edit *edit, GError **error)
{
    if (!gpu_start_reordering(edit, error))
        return false;
    Node *found = gpu_rescheduled(edit_program(edit), edit->place);
    g_autoptr(Place) place = found ? place_replace(edit->place, found) : NULL;
    if (!place)
        return fail(error, "isl's scheduler found no order in reasonable time");
    return gpu_finish_reordering(edit, gpu_by_owners(edit_program(edit), place));
}

enum { MOST_IN_REGISTERS = 128 };

static Node *expanding(const Node *tree, const Array *array)
{
    Node *draft = node_redraft(tree);
    draft->expanded = names_with(draft->expanded, array->name);
    return node_seal(draft);
}

static bool fits_registers(const Program *program, const Array *array)
{
    g_autoptr(isl_set) touched = isl_set_project_out_all_params(array_touched(program, array));
    double count = 1;
    for (unsigned k = 0; k < set_rank(touched); k++) {
        long least = 0;
        long most = 0;
        if (!value_as_long(set_least(copy(touched), k), &least) ||
            !value_as_long(set_greatest(copy(touched), k), &most))
            return false;
        count *= (double)most - (double)least + 1;
    }
    return count <= MOST_IN_REGISTERS;
}

/* Whether it is small, or its copies take no more memory than there are instances that use it. */
static bool is_worth_expanding(const Program *program, const Node *tree, const Array *array)
{
    if (names_contain(tree->expanded, array->name) || !array_can_expand(program, array, NULL))
        return false;
    g_autoptr(Node) expanded = expanding(tree, array);
    FOR_EACH (const Statement, statement, program_for(program, expanded)->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array->is_local && access->array->variable == array->variable &&
                array->rank > 0 && access->array->rank > statement->tuple->rank)
                return fits_registers(program, array);
    return true;
}

/* The tree with the expansions that make one loop parallel, or as it is if there are none. */
static Node *freeing(const Program *program, const Node *tree, Cursor loop)
{
    g_autoptr(Node) attempt = node_ref(tree);
    for (;;) {
        g_autoptr(Place) band = place_at(attempt, loop.node);
        g_autoptr(Witness) carried =
            loop_carried(program_for(program, attempt), band, (unsigned)loop.member);
        if (!carried)
            return g_steal_pointer(&attempt);
        const Array *reused = NULL;
        FOR_EACH (const Array, array, program->arrays)
            if (!reused && array->spelling == carried->array &&
                is_worth_expanding(program, attempt, array))
                reused = array;
        if (!reused)
            return node_ref(tree);
        g_autoptr(Node) before = attempt;
        attempt = expanding(before, reused);
    }
}

typedef struct {
    const Edit *edit;
    Node *tree;
} Privatizer;

static bool free_loops(const Place *place, void *data)
{
    Privatizer *privatizer = data;
    const Program *program = privatizer->edit->program;
    for (size_t k = 0; k < node_loop_count(place->node); k++) {
        g_autoptr(Node) before = privatizer->tree;
        privatizer->tree = freeing(program, before, (Cursor){place->index, k});
    }
    return true;
}

bool gpu_privatize(Edit *edit)
{
    if (!edit->program->environment)
        return true;
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    Privatizer privatizer = {edit, node_ref(root->node)};
    place_walk(edit->place, 0, free_loops, &privatizer);
    g_autoptr(Node) tree = privatizer.tree;
    return tree == root->node || edit_restyle(edit, root, node_ref(tree));
}

bool gpu_expand_scalars(Edit *edit)
{
    const char *expanded = place_tree(edit->place)->expanded;
    FOR_EACH (const Tuple, tuple, place_statements(edit->place))
        FOR_ITEMS (const Access, access, program_statement(edit->program, tuple)->accesses)
            if (access->writes && access->array->rank == 0 && !adds_to_result(access) &&
                array_can_expand(edit->program, access->array, NULL))
                expanded = names_with(expanded, access->array->name);
    return expanded == place_tree(edit->place)->expanded || edit_set_expanded(edit, expanded);
}
