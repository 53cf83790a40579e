/* A vector also loads the lanes whose test fails. That is safe for elements that are known to
 * exist.
 */
#include "codegen/vector/vector.h"

#include "ir/affine.h"
#include "tree/environment.h"

/* The fields of an element that exists do too, so they are left out. */
static isl_map *elements_of(const Access *access, unsigned rank)
{
    return isl_map_reset_tuple_id(keep_outputs(copy(access->relation), 0, rank), isl_dim_out);
}

static bool branches(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_CHOICE || expr->kind >= EXPR_OTHER || expr->op == OP_AND ||
           expr->op == OP_OR;
}

/* The flag of a guard that tests only that, or NULL. */
static const Array *flag_of(const Statement *statement, bool *is_negated)
{
    const Expr *test = statement->is_guarded ? expr_bare(statement->body->operands[0]) : NULL;
    if (test && (*is_negated = test->op == OP_NOT))
        test = expr_bare(test->operands[0]);
    return test && test->access ? statement_access(statement, test->access - 1)->array : NULL;
}

/* From the instances of the flag to the elements that one side of its test certainly touches. */
static isl_map *touched_on_side(const Program *program, const Array *flag, bool is_negated,
                                const Array *array, unsigned rank)
{
    isl_map *touched = isl_map_empty(isl_space_alloc(program->ctx, 0, flag->private_rank, rank));
    FOR_EACH (const Statement, statement, program->statements) {
        bool side = false;
        if (flag_of(statement, &side) != flag || side != is_negated || statement->condition ||
            expr_any(statement->body->operands[1], branches, NULL))
            continue;
        for (unsigned number = 1; number <= statement->accesses->len; number++) {
            const Access *access = statement_access(statement, number - 1);
            g_autoptr(isl_map) own = access->array == array ? elements_of(access, rank) : NULL;
            if (own && expr_any(statement->body, is_access_number, &number) &&
                holds(isl_map_is_single_valued(own)))
                touched = isl_map_union(
                    touched, isl_map_reverse(isl_map_reset_tuple_id(
                                 keep_outputs(isl_map_reverse(copy(own)), 0, flag->private_rank),
                                 isl_dim_out)));
        }
    }
    return touched;
}

static isl_set *declared_elements(const Program *program, const Variable *variable, unsigned rank)
{
    isl_set *box = isl_set_universe(isl_space_set_alloc(program->ctx, 0, rank));
    for (unsigned k = 0; k < rank; k++) {
        g_autoptr(Expr) size = variable->is_array ? declared_size(program, variable, k) : NULL;
        if (!size || size->kind != EXPR_NUMBER || size->number > INT_MAX)
            return isl_set_subtract(box, copy(box));
        box = isl_set_upper_bound_si(isl_set_lower_bound_si(box, isl_dim_set, k, 0), isl_dim_set, k,
                                     (int)size->number - 1);
    }
    return box;
}

static isl_set *existing_elements(const Program *program, const Statement *user, const Array *array,
                                  const Variable *variable, unsigned rank)
{
    isl_set *existing = declared_elements(program, variable, rank);
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array == array && access->is_certain && !statement->condition)
                existing = isl_set_union(existing, isl_map_range(elements_of(access, rank)));
    bool side = false;
    const Array *flag = flag_of(user, &side);
    if (!flag)
        return existing;
    return isl_set_union(existing, isl_map_range(isl_map_intersect(
                                       touched_on_side(program, flag, false, array, rank),
                                       touched_on_side(program, flag, true, array, rank))));
}

bool access_can_be_made(const Program *program, const Statement *statement, const Access *access,
                        bool is_reached)
{
    const Array *array = access->array;
    const Variable *variable = environment_variable(program->environment, array->name);
    const bool is_scalar = array->rank == array->private_rank;
    if (is_scalar && (array->is_local || (variable && !variable->is_field)))
        return true;
    g_autoptr(Place) root = place_root(program->original);
    isl_set *instances = place_instances(root, statement->tuple);
    g_autoptr(isl_set) made = access->relation ? isl_map_domain(copy(access->relation)) : NULL;
    /* Only where the access is made does the model say what it touches. */
    if (!instances || !made || !holds(isl_set_is_subset(instances, made)))
        return false;
    if (access->is_certain || (array->is_local && access->index))
        return true;
    const bool is_record = array->element.kind == TYPE_RECORD;
    if (!variable || (access->is_guess && !(is_record && is_reached)))
        return false;
    const unsigned rank = array->strides ? array->strides->len : variable->dimensions->len;
    g_autoptr(isl_map) elements = rank <= array->rank ? elements_of(access, rank) : NULL;
    if (!elements || !holds(isl_map_is_single_valued(elements)))
        return false;
    g_autoptr(isl_set) wanted =
        isl_set_intersect_params(isl_map_range(copy(elements)), copy(program->context));
    g_autoptr(isl_set) existing = existing_elements(program, statement, array, variable, rank);
    return holds(isl_set_is_subset(wanted, existing));
}
