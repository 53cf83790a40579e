/* isl's schedule constraints. They have no order of their own, so isl's scheduler gives one. */
#include "formats/readers.h"
#include "tree/options.h"
#include "tree/order.h"

static isl_union_map *optional_map(isl_ctx *ctx, const Yaml *root, const char *key, GError **error)
{
    return yaml_get(root, key) ? yaml_object(ctx, root, key, NOTATION_UNION_MAP, error)
                               : isl_union_map_empty_ctx(ctx);
}

/* Conditional constraints may carry tags, as in [S[i] -> tag[]] -> [T[j] -> tag[]]. Those that the
 * computed schedule keeps count as dependences. */
static isl_union_map *kept_by(const Node *tree, isl_union_map *conditional)
{
    isl_union_map *plain =
        isl_union_map_union(isl_union_map_factor_domain(copy(conditional)), copy(conditional));
    if (holds(isl_union_map_is_empty(plain)))
        return plain;
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    g_autoptr(isl_union_map) schedule = strands_schedule(strands, root);
    return isl_union_map_intersect(plain,
                                   isl_union_map_lex_lt_union_map(copy(schedule), copy(schedule)));
}

bool read_constraints(const Reading *reading, const Source *source, GPtrArray *programs,
                      GError **error)
{
    enum { VALIDITY, PROXIMITY, COINCIDENCE, CONDITION, CONDITIONAL, KINDS };
    static const char *const keys[] = {
        "validity", "proximity", "coincidence", "condition", "conditional_validity",
        "domain",   "context",   NULL};
    isl_ctx *ctx = reading->ctx;
    g_autoptr(Yaml) root = yaml_read_isl(source, error);
    g_autoptr(isl_union_set) domain =
        root ? yaml_object(ctx, root, "domain", NOTATION_UNION_SET, error) : NULL;
    if (!domain || !yaml_check_keys(root, keys, error))
        return false;
    g_autoptr(isl_set) context = yaml_get(root, "context")
                                     ? yaml_object(ctx, root, "context", NOTATION_SET, error)
                                     : any_parameters(ctx);
    g_autoptr(GPtrArray) list = list_of(isl_union_map_free);
    for (int kind = 0; kind < KINDS; kind++) {
        g_ptr_array_add(list, context ? optional_map(ctx, root, keys[kind], error) : NULL);
        if (!list->pdata[kind])
            return false;
    }
    isl_union_map **maps = (isl_union_map **)list->pdata;
    isl_schedule_constraints *constraints = isl_schedule_constraints_set_context(
        isl_schedule_constraints_on_domain(copy(domain)), copy(context));
    constraints = isl_schedule_constraints_set_validity(constraints, copy(maps[VALIDITY]));
    constraints = isl_schedule_constraints_set_proximity(constraints, copy(maps[PROXIMITY]));
    constraints = isl_schedule_constraints_set_coincidence(constraints, copy(maps[COINCIDENCE]));
    constraints = isl_schedule_constraints_set_conditional_validity(
        constraints, copy(maps[CONDITION]), copy(maps[CONDITIONAL]));
    Node *tree = node_from_isl(isl_schedule_constraints_compute_schedule(constraints));
    if (!tree)
        return fail_isl(error, ctx, "isl finds no schedule for these constraints");
    Program *program = program_new(ctx, "isl constraints");
    program->context = isl_set_intersect(program->context, isl_set_params(copy(context)));
    program->given = isl_union_map_union(copy(maps[VALIDITY]), kept_by(tree, maps[CONDITIONAL]));
    program->given = isl_union_map_intersect_range(
        isl_union_map_intersect_domain(program->given, copy(domain)), copy(domain));
    return reader_finish(programs, program, tree, source, error);
}
