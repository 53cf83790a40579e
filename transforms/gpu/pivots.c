#include "transforms/gpu/pivots.h"

#include "transforms/edit.h"
#include "tree/analysis/dependence.h"

enum { PIVOT, ROW, COLUMN };

static bool is_iterator(const Expr *expr, unsigned iterator)
{
    return expr->kind == EXPR_ITERATOR && expr->number == iterator;
}

static bool has_effect_inside(const Expr *expr, const void *whole)
{
    return expr != whole && (expr_is_assignment(expr) || expr_is_step(expr));
}

/* An assignment, alone or under an `if`, so that all reads come before it. */
static bool writes_last(const Expr *body)
{
    while ((body->kind == EXPR_BLOCK && body->count == 1) || body->kind == EXPR_LABEL)
        body = body->operands[0];
    if (body->kind != EXPR_IF)
        return expr_is_assignment(body) && !expr_any(body, has_effect_inside, body);
    const bool has_else =
        body->count > 2 && (body->operands[2]->kind != EXPR_BLOCK || body->operands[2]->count > 0);
    return !has_else && !expr_any(body->operands[0], has_effect_inside, NULL) &&
           writes_last(body->operands[1]);
}

static bool has_shape(const Statement *statement, const Array *matrix, const unsigned *iterators)
{
    FOR_ITEMS (const Access, access, statement->accesses) {
        if (access->array != matrix) {
            const Array *array = access->array;
            if (array->is_local ? array->rank != 3 || array->private_rank != 3
                                : access->writes || array->rank > 0)
                return false;
            continue;
        }
        const bool in_row = access->index && is_iterator(access->index->pdata[0], iterators[ROW]);
        const bool in_column =
            access->index && is_iterator(access->index->pdata[1], iterators[COLUMN]);
        if (!(in_row && in_column) &&
            (access->writes || !(in_row || in_column) ||
             !is_iterator(access->index->pdata[in_row], iterators[PIVOT])))
            return false;
    }
    return true;
}

/* Dependences go forwards in k, and within one k forwards in both i and j. `is_within` is set if
 * there are any of those. */
static bool counts_upwards(const Pair *pair, const unsigned *iterators, bool *is_within)
{
    const int pivot = (int)iterators[PIVOT];
    bool is_upwards =
        map_is_empty(isl_map_order_gt(copy(pair->all), isl_dim_in, pivot, isl_dim_out, pivot));
    g_autoptr(isl_map) within =
        isl_map_equate(copy(pair->all), isl_dim_in, pivot, isl_dim_out, pivot);
    for (unsigned k = ROW; is_upwards && k <= COLUMN; k++)
        is_upwards = map_is_empty(isl_map_order_gt(copy(within), isl_dim_in, (int)iterators[k],
                                                   isl_dim_out, (int)iterators[k]));
    *is_within |= fails(isl_map_is_empty(within));
    return is_upwards;
}

/* The statements before the last have its instances, and set only temporaries. */
static bool has_only_preparations(const Program *program, const Place *band,
                                  const Pivoting *pivoting, const Array *matrix)
{
    g_autoptr(isl_set) all =
        isl_set_reset_tuple_id(copy(place_instances(band, pivoting->statement->tuple)));
    FOR_EACH (const Tuple, tuple, place_statements(band)) {
        const Statement *statement = program_statement(program, tuple);
        g_autoptr(isl_set) own = isl_set_reset_tuple_id(copy(place_instances(band, tuple)));
        if (!own || tuple->rank != 3 || !statement->body || !holds(isl_set_is_equal(own, all)) ||
            !has_shape(statement, matrix, pivoting->iterators))
            return false;
        FOR_ITEMS (const Access, access, statement->accesses)
            if (statement != pivoting->statement && access->writes && !access->array->is_local)
                return false;
    }
    return true;
}

static bool all_count_upwards(const Program *program, const Place *band, const Pivoting *pivoting)
{
    bool has_one = false;
    FOR_EACH (const Tuple, tuple, place_statements(band)) {
        const Pair *pair =
            program_pair(program, pivoting->statement, program_statement(program, tuple));
        if (pair && !counts_upwards(pair, pivoting->iterators, &has_one))
            return false;
    }
    return has_one;
}

Pivoting pivoting_at(const Program *program, const Place *band)
{
    g_autoptr(GArray) strands = place_strands(band);
    const Statement *statement =
        strands->len > 0 && band->node->kind == NODE_BAND
            ? program_statement(program, g_array_index(strands, Strand, strands->len - 1).statement)
            : NULL;
    const Access *write =
        statement && statement->tuple->rank == 3 && statement->body && program->environment
            ? owned_element(statement)
            : NULL;
    const Piece *piece =
        write ? formula_piece(node_loop(band->node, 0)->value, statement->tuple) : NULL;
    Pivoting pivoting = {statement, {0}};
    if (!piece || !is_dimension(piece->value, &pivoting.iterators[PIVOT]) || !write->index ||
        write->index->len != 2 || write->array->is_local || !type_is_number(write->array->element))
        return (Pivoting){0};
    unsigned seen = 1U << pivoting.iterators[PIVOT];
    for (unsigned k = ROW; k <= COLUMN; k++) {
        const Expr *subscript = write->index->pdata[k - ROW];
        pivoting.iterators[k] = subscript->kind == EXPR_ITERATOR ? (unsigned)subscript->number
                                                                 : pivoting.iterators[PIVOT];
        seen |= 1U << pivoting.iterators[k];
    }
    return seen == 7 && writes_last(statement->body) &&
                   has_only_preparations(program, band, &pivoting, write->array) &&
                   all_count_upwards(program, band, &pivoting)
               ? pivoting
               : (Pivoting){0};
}

/* One of the nine parts: each subscript is before the pivot, at it, or after it. */
static Node *part_at(const Place *band, const Pivoting *pivoting, const unsigned sides[3])
{
    static isl_set *(*const tests[])(isl_pw_aff *, isl_pw_aff *) = {
        isl_pw_aff_lt_set, isl_pw_aff_eq_set, isl_pw_aff_gt_set};
    isl_union_set *part = no_instances(band->ctx);
    isl_union_pw_aff *values[] = {NULL, no_value(band->ctx), no_value(band->ctx)};
    GPtrArray *body = list_of(node_unref);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GArray) strands = place_strands(band);
    FOR_ITEMS (const Strand, strand, strands) {
        if (!g_hash_table_add(seen, (gpointer)strand->statement))
            continue;
        g_autoptr(isl_space) space = isl_set_get_space(place_instances(band, strand->statement));
        isl_set *instances = isl_set_universe(copy(space));
        g_ptr_array_add(body,
                        node_over(NODE_FILTER,
                                  formula_of_instances(isl_union_set_from_set(copy(instances))),
                                  node_leaf()));
        for (unsigned k = ROW; k <= COLUMN; k++) {
            isl_pw_aff *position = dimension_of(copy(space), pivoting->iterators[k]);
            instances = isl_set_intersect(
                instances, tests[sides[k]](copy(position),
                                           dimension_of(copy(space), pivoting->iterators[PIVOT])));
            values[k] = isl_union_pw_aff_add_pw_aff(values[k], position);
        }
        part = isl_union_set_add_set(part, instances);
    }
    g_autoptr(GArray) loops = loops_new();
    for (unsigned k = ROW; k <= COLUMN; k++) {
        g_autoptr(Formula) value = formula_of_value(values[k]);
        if (sides[k] != 1)
            loops_add(loops, &(Loop){.name = pivoting->statement->iterators[pivoting->iterators[k]],
                                     .value = value});
    }
    return node_over(NODE_FILTER, formula_of_instances(part),
                     node_band(loops->len ? &g_array_index(loops, Loop, 0) : NULL, loops->len,
                               filters_in_sequence(body)));
}

Node *split_at_pivot(const Program *program, const Place *band)
{
    const Pivoting pivoting = pivoting_at(program, band);
    if (!pivoting.statement)
        return NULL;
    GPtrArray *parts = list_of(node_unref);
    for (unsigned part = 0; part < 9; part++)
        g_ptr_array_add(parts, part_at(band, &pivoting, (unsigned[]){0, part / 3, part % 3}));
    return node_slice(band->node, 0, 1, node_list(NODE_SEQUENCE, parts));
}
