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
    while (body->kind == EXPR_BLOCK && body->count == 1)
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
            if (access->writes || access->array->rank > 0 || access->array->is_local)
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

/* Dependences go forwards in k, and within one k forwards in both i and j. */
static bool counts_upwards(const Pair *pair, const unsigned *iterators)
{
    const int pivot = (int)iterators[PIVOT];
    bool is_upwards = pair && map_is_empty(isl_map_order_gt(copy(pair->all), isl_dim_in, pivot,
                                                            isl_dim_out, pivot));
    g_autoptr(isl_map) within =
        pair ? isl_map_equate(copy(pair->all), isl_dim_in, pivot, isl_dim_out, pivot) : NULL;
    for (unsigned k = ROW; is_upwards && k <= COLUMN; k++)
        is_upwards = map_is_empty(isl_map_order_gt(copy(within), isl_dim_in, (int)iterators[k],
                                                   isl_dim_out, (int)iterators[k]));
    return is_upwards && fails(isl_map_is_empty(within));
}

Pivoting pivoting_at(const Program *program, const Place *band)
{
    const GPtrArray *tuples = place_statements(band);
    const Statement *statement = tuples->len == 1 && band->node->kind == NODE_BAND
                                     ? program_statement(program, tuples->pdata[0])
                                     : NULL;
    const Access *write =
        statement && statement->tuple->rank == 3 && statement->body && program->environment
            ? owned_element(statement)
            : NULL;
    const Piece *piece =
        write ? formula_piece(node_loop(band->node, 0)->value, statement->tuple) : NULL;
    Pivoting pivoting = {statement, {0}};
    if (!piece || !is_dimension(piece->value, &pivoting.iterators[PIVOT]) || !write->index ||
        write->index->len != 2 || write->array->is_local ||
        !type_is_number(write->array->element) || write->array->element.bytes < 4)
        return (Pivoting){0};
    unsigned seen = 1U << pivoting.iterators[PIVOT];
    for (unsigned k = ROW; k <= COLUMN; k++) {
        const Expr *subscript = write->index->pdata[k - ROW];
        pivoting.iterators[k] = subscript->kind == EXPR_ITERATOR ? (unsigned)subscript->number
                                                                 : pivoting.iterators[PIVOT];
        seen |= 1U << pivoting.iterators[k];
    }
    return seen == 7 && writes_last(statement->body) &&
                   has_shape(statement, write->array, pivoting.iterators) &&
                   counts_upwards(program_pair(program, statement, statement), pivoting.iterators)
               ? pivoting
               : (Pivoting){0};
}

Node *split_at_pivot(const Program *program, const Place *band)
{
    static isl_set *(*const sides[])(isl_pw_aff *, isl_pw_aff *) = {
        isl_pw_aff_lt_set, isl_pw_aff_eq_set, isl_pw_aff_gt_set};
    const Pivoting pivoting = pivoting_at(program, band);
    if (!pivoting.statement)
        return NULL;
    g_autoptr(isl_space) space =
        isl_set_get_space(place_instances(band, pivoting.statement->tuple));
    GPtrArray *parts = list_of(node_unref);
    for (unsigned part = 0; part < 9; part++) {
        isl_set *instances = isl_set_universe(copy(space));
        g_autoptr(GArray) loops = loops_new();
        for (unsigned k = ROW; k <= COLUMN; k++) {
            const unsigned side = k == ROW ? part / 3 : part % 3;
            g_autoptr(isl_pw_aff) position = dimension_of(copy(space), pivoting.iterators[k]);
            instances = isl_set_intersect(
                instances,
                sides[side](copy(position), dimension_of(copy(space), pivoting.iterators[PIVOT])));
            if (side != 1)
                g_array_append_val(
                    loops, ((Loop){.name = pivoting.statement->iterators[pivoting.iterators[k]],
                                   .value = formula_of_value(
                                       isl_union_pw_aff_from_pw_aff(copy(position)))}));
        }
        g_ptr_array_add(
            parts, node_over(NODE_FILTER, formula_of_instances(isl_union_set_from_set(instances)),
                             node_band(loops->len ? &g_array_index(loops, Loop, 0) : NULL,
                                       loops->len, node_leaf())));
    }
    return node_slice(band->node, 0, 1, node_list(NODE_SEQUENCE, parts));
}
