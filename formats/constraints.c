/* isl's schedule constraints. They have no order of their own, so isl's scheduler gives one. */
#include "formats/readers.h"
#include "tree/analysis/scheduler.h"
#include "tree/options.h"
#include "tree/order.h"

const char *const CONSTRAINT_KEYS[] = {"domain",
                                       "context",
                                       "validity",
                                       "proximity",
                                       "coincidence",
                                       "condition",
                                       "conditional_validity",
                                       NULL};

static isl_union_map *optional_map(isl_ctx *ctx, const Yaml *root, const char *key, GError **error)
{
    return yaml_get(root, key) ? yaml_object(ctx, root, key, NOTATION_UNION_MAP, error)
                               : isl_union_map_empty_ctx(ctx);
}

static isl_schedule_constraints *read_maps(TAKE isl_schedule_constraints *constraints,
                                           const Yaml *root, GError **error)
{
    enum { VALIDITY, PROXIMITY, COINCIDENCE, CONDITION, CONDITIONAL, KINDS };
    g_autoptr(GPtrArray) list = list_of(isl_union_map_free);
    for (int kind = 0; constraints && kind < KINDS; kind++) {
        g_ptr_array_add(list, optional_map(isl_schedule_constraints_get_ctx(constraints), root,
                                           CONSTRAINT_KEYS[2 + kind], error));
        constraints = list->pdata[kind] ? constraints : isl_schedule_constraints_free(constraints);
    }
    if (!constraints)
        return NULL;
    isl_union_map **maps = (isl_union_map **)list->pdata;
    constraints = isl_schedule_constraints_set_validity(constraints, copy(maps[VALIDITY]));
    constraints = isl_schedule_constraints_set_proximity(constraints, copy(maps[PROXIMITY]));
    constraints = isl_schedule_constraints_set_coincidence(constraints, copy(maps[COINCIDENCE]));
    return isl_schedule_constraints_set_conditional_validity(constraints, copy(maps[CONDITION]),
                                                             copy(maps[CONDITIONAL]));
}

/* Conditional constraints may carry tags, as in [S[i] -> tag[]] -> [T[j] -> tag[]]. */
static isl_union_map *untagged(TAKE isl_union_map *pairs)
{
    return isl_union_map_union(isl_union_map_factor_domain(copy(pairs)), pairs);
}

/* A conditional constraint keeps apart two live ranges, which are the conditions next to it. Where
 * the computed schedule has swapped the two, they have to stay apart in that order. */
static isl_union_map *conditional_dependences(const Node *tree,
                                              isl_schedule_constraints *constraints)
{
    g_autoptr(isl_union_map) wanted =
        untagged(isl_schedule_constraints_get_conditional_validity(constraints));
    if (holds(isl_union_map_is_empty(wanted)))
        return g_steal_pointer(&wanted);
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    g_autoptr(isl_union_map) schedule = strands_schedule(strands, root);
    g_autoptr(isl_union_map) before =
        isl_union_map_lex_lt_union_map(copy(schedule), copy(schedule));
    g_autoptr(isl_union_map) ranges = isl_union_map_union(
        untagged(isl_schedule_constraints_get_conditional_validity_condition(constraints)),
        isl_union_set_identity(formula_instances(tree->formula)));
    isl_union_map *swapped = isl_union_map_subtract(copy(wanted), copy(before));
    swapped =
        isl_union_map_apply_range(isl_union_map_apply_range(copy(ranges), swapped), copy(ranges));
    return isl_union_map_union(
        isl_union_map_intersect(copy(wanted), copy(before)),
        isl_union_map_intersect(isl_union_map_reverse(swapped), copy(before)));
}

bool read_constraints(const Reading *reading, const Yaml *root, GPtrArray *programs, GError **error)
{
    isl_ctx *ctx = reading->ctx;
    g_autoptr(isl_union_set) domain =
        yaml_check_keys(root, CONSTRAINT_KEYS, error)
            ? yaml_object(ctx, root, "domain", NOTATION_UNION_SET, error)
            : NULL;
    g_autoptr(Program) program = program_new(ctx, "isl constraints");
    if (!domain || (yaml_get(root, "context") && !reader_add_context(program, root, error)))
        return false;
    g_autoptr(isl_schedule_constraints) constraints =
        read_maps(isl_schedule_constraints_set_context(
                      isl_schedule_constraints_on_domain(copy(domain)), copy(program->context)),
                  root, error);
    if (!constraints)
        return fail_isl(error, ctx, "cannot read these constraints");
    if (!yaml_get(root, "validity") && !yaml_get(root, "conditional_validity"))
        g_ptr_array_add(
            program->notices,
            g_strdup_printf("%s has no `validity`, so every order is legal", root->source->name));
    g_autoptr(Node) tree = scheduler_solve(copy(constraints), SCHEDULE_AS_STATED);
    if (!tree) {
        fail_isl(error, ctx, "isl finds no schedule for these constraints");
        return error_locate(error, root->source, root->offset);
    }
    isl_union_map *given = isl_union_map_union(isl_schedule_constraints_get_validity(constraints),
                                               conditional_dependences(tree, constraints));
    program->given = isl_union_map_intersect_range(
        isl_union_map_intersect_domain(given, copy(domain)), copy(domain));
    return reader_finish(programs, g_steal_pointer(&program), g_steal_pointer(&tree), root->source,
                         error);
}
