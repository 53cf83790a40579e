/* The address of an access, as a linear function of the loops. */
#include "search/cost/survey.h"

#include "ir/evaluate.h"
#include "tree/environment.h"

#include <math.h>

enum { MOST_SUBSCRIPTS = 12, USUAL_EXTENT = 64 };

typedef struct {
    double strides[MOST_SUBSCRIPTS]; /* In bytes. */
    double extents[MOST_SUBSCRIPTS];
    double capacity;
} Layout;

typedef struct {
    const GArray *sizes;
    const long *iterators;
} Point;

static bool value_at(const Expr *leaf, const void *data, long *value)
{
    const Point *point = data;
    const Setting *size = leaf->kind == EXPR_NAME ? settings_find(point->sizes, leaf->text) : NULL;
    if (size)
        *value = size->value;
    else if (leaf->kind == EXPR_ITERATOR && point->iterators && leaf->number < MOST_ITERATORS)
        *value = point->iterators[leaf->number];
    else
        return false;
    return true;
}

/* NAN if it has no value. */
static double evaluated(const Expr *expr, const GArray *sizes, const long *iterators)
{
    long value = 0;
    return expr && expr_evaluate(expr, value_at, &(Point){sizes, iterators}, &value) ? (double)value
                                                                                     : NAN;
}

static double element_bytes(const Array *array)
{
    return array->element.bytes ? array->element.bytes : (unsigned)sizeof(double);
}

/* How many values the accesses give to a subscript, or NAN. */
static double touched_extent(const Surveyor *surveyor, const Program *program, const Array *array,
                             unsigned position)
{
    long most = 0;
    unsigned tried = 0;
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            const Piece *piece = formula_piece(program->original->formula, statement->tuple);
            if (access->array != array || !piece || tried++ >= 4)
                continue;
            isl_set *elements = isl_set_apply(set_at(copy(piece->instances), surveyor->sizes),
                                              copy(access->relation));
            long last = 0;
            if (value_as_long(set_greatest(elements, position), &last) && last < INT_MAX / 2)
                most = MAX(most, last + 1);
        }
    return most > 0 ? (double)most : NAN;
}

static double declared_extent(const Surveyor *surveyor, const Program *program, const Array *array,
                              unsigned position)
{
    if (array->is_local)
        return position >= array->private_rank && array->extents &&
                       position - array->private_rank < array->extents->len
                   ? evaluated(array->extents->pdata[position - array->private_rank],
                               surveyor->sizes, NULL)
                   : NAN;
    const Variable *variable =
        program->environment ? environment_variable(program->environment, array->spelling) : NULL;
    if (!variable || array->strides || position >= variable->dimensions->len)
        return NAN;
    g_autoptr(Expr) size = declared_size(program, variable, position);
    return evaluated(size, surveyor->sizes, NULL);
}

static const Expr *expr_of_access(const Expr *expr, unsigned access)
{
    const Expr *found = expr && expr->access == access + 1 ? expr : NULL;
    for (unsigned k = 0; expr && !found && k < expr->count; k++)
        found = expr_of_access(expr->operands[k], access);
    return found;
}

static bool is_subscript(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_SUBSCRIPT || expr->kind == EXPR_ITERATOR ||
           expr->op == OP_DEREFERENCE;
}

bool is_handle(const Statement *statement, unsigned access)
{
    const Access *own = statement_access(statement, access);
    if (own->writes || type_is_number(own->array->element) || !statement->body)
        return false;
    const Expr *expr = expr_of_access(statement->body, access);
    return !expr || !type_is_number(expr->type) || !expr_any(expr, is_subscript, NULL);
}

/* The syntax of some number inside an array's structs, or NULL. */
static const Expr *field_of(const Program *program, const Array *array)
{
    FOR_EACH (const Statement, statement, program->statements)
        for (guint k = 0; k < statement->accesses->len; k++) {
            const Expr *expr = statement_access(statement, k)->array == array
                                   ? expr_of_access(statement->body, k)
                                   : NULL;
            if (expr && type_is_number(expr->type))
                return expr;
        }
    return NULL;
}

/* The last subscripts of an array of structs select within one. Gives how many others there are. */
static unsigned lay_out_fields(Layout *layout, const Program *program, const Array *array)
{
    unsigned rank = MIN(array->rank, MOST_SUBSCRIPTS);
    const Expr *part = type_is_number(array->element) ? NULL : field_of(program, array);
    for (; part && rank > array->private_rank && part->type.bytes < array->element.bytes &&
           (part->kind == EXPR_SUBSCRIPT || part->kind == EXPR_MEMBER);
         part = expr_bare(part->operands[0])) {
        layout->strides[--rank] = part->type.bytes;
        layout->extents[rank] = 1;
    }
    return rank;
}

static const Layout *layout_of(Surveyor *surveyor, const Program *program, const Array *array)
{
    Layout *layout = g_hash_table_lookup(surveyor->layouts, array);
    if (layout)
        return layout;
    g_hash_table_insert(surveyor->layouts, (gpointer)array, layout = g_new0(Layout, 1));
    double stride = element_bytes(array);
    layout->capacity = array->is_local ? INFINITY : stride;
    for (unsigned k = lay_out_fields(layout, program, array); k-- > 0;) {
        const double given = array->strides && k < array->strides->len
                                 ? evaluated(array->strides->pdata[k], surveyor->sizes, NULL)
                                 : NAN;
        layout->strides[k] = given > 0 ? given * element_bytes(array) : stride;
        double extent = declared_extent(surveyor, program, array, k);
        layout->capacity *= extent > 0 ? extent : INFINITY;
        if (!(extent > 0) && (k > 0 || !array->is_local))
            extent = touched_extent(surveyor, program, array, k);
        layout->extents[k] = extent > 0 ? extent : USUAL_EXTENT;
        stride = layout->strides[k] * layout->extents[k];
    }
    return layout;
}

static double predicted(const Subscript *subscript, const Geometry *geometry, const long *point)
{
    double value = subscript->centre;
    for (unsigned k = 0; k < geometry->rank; k++)
        value += subscript->slopes[k] * (double)(point[k] - geometry->centre[k]);
    return value;
}

/* Of the differences on both sides of the centre, the lesser is not across a wrap. */
static Subscript subscript_from_expr(const Expr *index, const GArray *sizes,
                                     const Geometry *geometry)
{
    Subscript subscript = {.centre = evaluated(index, sizes, geometry->centre)};
    long point[MOST_ITERATORS];
    memcpy(point, geometry->centre, sizeof point);
    subscript.is_known = subscript.is_linear = !isnan(subscript.centre);
    for (unsigned k = 0; subscript.is_known && k < geometry->rank; k++) {
        if (!expr_mentions(index, EXPR_ITERATOR, k))
            continue;
        point[k]++;
        const double ahead = evaluated(index, sizes, point) - subscript.centre;
        point[k] -= 2;
        const double behind = subscript.centre - evaluated(index, sizes, point);
        point[k]++;
        subscript.slopes[k] = fabs(ahead) < fabs(behind) ? ahead : behind;
        /* A remainder by 2 comes back at once. */
        if (isnan(subscript.slopes[k]) || ahead == -behind)
            subscript.slopes[k] = 0;
    }
    const long *const corners[] = {geometry->first, geometry->last};
    for (size_t k = 0; subscript.is_known && k < G_N_ELEMENTS(corners); k++)
        subscript.is_linear &=
            predicted(&subscript, geometry, corners[k]) == evaluated(index, sizes, corners[k]);
    return subscript;
}

/* The subscripts that the equalities of a relation fix, with `centre` at the origin. */
typedef struct {
    const GArray *sizes;
    Subscript subscripts[MOST_SUBSCRIPTS];
} Equalities;

static double coefficient(isl_constraint *constraint, enum isl_dim_type type, int position)
{
    g_autoptr(isl_val) value = isl_constraint_get_coefficient_val(constraint, type, position);
    return isl_val_get_d(value);
}

static void read_equality(Equalities *equalities, isl_constraint *equality)
{
    int fixed = -1;
    for (int k = 0; k < isl_constraint_dim(equality, isl_dim_out); k++)
        if (coefficient(equality, isl_dim_out, k) != 0)
            fixed = fixed == -1 ? k : MOST_SUBSCRIPTS;
    if (fixed < 0 || fixed >= MOST_SUBSCRIPTS)
        return;
    const double divisor = -coefficient(equality, isl_dim_out, fixed);
    g_autoptr(isl_val) constant = isl_constraint_get_constant_val(equality);
    Subscript *subscript = &equalities->subscripts[fixed];
    *subscript = (Subscript){isl_val_get_d(constant) / divisor, {0}, true, true};
    for (int k = 0; k < MIN(isl_constraint_dim(equality, isl_dim_in), MOST_ITERATORS); k++)
        subscript->slopes[k] = coefficient(equality, isl_dim_in, k) / divisor;
    for (int k = 0; k < isl_constraint_dim(equality, isl_dim_param); k++) {
        const char *name = isl_constraint_get_dim_name(equality, isl_dim_param, (unsigned)k);
        const Setting *size = settings_find(equalities->sizes, g_intern_string(name));
        subscript->centre +=
            size ? coefficient(equality, isl_dim_param, k) * (double)size->value / divisor : 0;
    }
}

static isl_stat visit_constraint(TAKE isl_constraint *constraint, void *equalities)
{
    if (holds(isl_constraint_is_equality(constraint)))
        read_equality(equalities, constraint);
    isl_constraint_free(constraint);
    return isl_stat_ok;
}

static Subscript subscript_from_relation(Surveyor *surveyor, const Access *access,
                                         unsigned position, const Geometry *geometry)
{
    Equalities *equalities = g_hash_table_lookup(surveyor->subscripts, access);
    if (!equalities) {
        g_hash_table_insert(surveyor->subscripts, (gpointer)access,
                            equalities = g_new0(Equalities, 1));
        equalities->sizes = surveyor->sizes;
        g_autoptr(isl_basic_map_list) parts = isl_map_get_basic_map_list(access->relation);
        g_autoptr(isl_basic_map) part =
            isl_basic_map_list_size(parts) > 0
                ? isl_basic_map_remove_divs(isl_basic_map_list_get_at(parts, 0))
                : NULL;
        if (part)
            isl_basic_map_foreach_constraint(part, visit_constraint, equalities);
    }
    Subscript subscript =
        position < MOST_SUBSCRIPTS ? equalities->subscripts[position] : (Subscript){0};
    for (unsigned k = 0; k < geometry->rank; k++)
        subscript.centre += subscript.slopes[k] * (double)geometry->centre[k];
    return subscript;
}

Subscript subscript_of(Surveyor *surveyor, const Access *access, unsigned position,
                       const Geometry *geometry)
{
    const Array *array = access->array;
    Subscript subscript = {0};
    if (position < array->private_rank && position < geometry->rank) {
        subscript = (Subscript){(double)geometry->centre[position], {0}, true, true};
        subscript.slopes[position] = 1;
    } else if (access->index && array->private_rank + access->index->len == array->rank) {
        subscript = subscript_from_expr(access->index->pdata[position - array->private_rank],
                                        surveyor->sizes, geometry);
    }
    return subscript.is_known ? subscript
                              : subscript_from_relation(surveyor, access, position, geometry);
}

/* The iterators that an expression may change with. A variable changes with those that it is
 * private to, or else with all. */
static uint32_t iterators_in(const Statement *statement, const Expr *expr)
{
    uint32_t iterators = expr->kind == EXPR_ITERATOR ? 1U << MIN(expr->number, 31) : 0;
    const Array *array = expr->access && expr->access <= statement->accesses->len
                             ? statement_access(statement, expr->access - 1)->array
                             : NULL;
    if (array && array->is_local && array->rank == array->private_rank)
        iterators |= (1U << MIN(array->private_rank, 31)) - 1;
    for (unsigned k = 0; k < expr->count; k++)
        iterators |= iterators_in(statement, expr->operands[k]);
    return iterators;
}

/* An unknown subscript is taken to walk through memory in the order in which it was written. */
static Subscript guessed_subscript(const Statement *statement, unsigned access,
                                   const Geometry *geometry, uint32_t taken)
{
    const Expr *expr = expr_of_access(statement->body, access);
    const uint32_t mentioned = expr ? iterators_in(statement, expr) : 0;
    const uint32_t movers = (mentioned ? mentioned : UINT32_MAX) & ~taken;
    Subscript subscript = {0};
    double stride = 1;
    for (unsigned k = geometry->rank; k-- > 0;)
        if (movers >> k & 1) {
            subscript.slopes[k] = stride;
            stride *= (double)labs(geometry->last[k] - geometry->first[k]) + 1;
        }
    return subscript;
}

static uint32_t movers_of(const Subscript *subscript)
{
    uint32_t movers = 0;
    for (unsigned k = 0; k < MOST_ITERATORS; k++)
        movers |= (uint32_t)(subscript->slopes[k] != 0) << k;
    return movers;
}

static void add_subscript(Footing *footing, const Subscript *subscript, double stride,
                          const Geometry *geometry)
{
    footing->base += stride * subscript->centre;
    footing->centre += stride * subscript->centre;
    footing->iterators |= movers_of(subscript);
    for (unsigned k = 0; k < geometry->rank; k++) {
        const double slope = stride * subscript->slopes[k];
        footing->base += slope * (geometry->origin[k] - (double)geometry->centre[k]);
        for (unsigned level = 0; slope != 0 && level < geometry->depth; level++)
            footing->strides[level] += slope * geometry->levels[level].step[k];
    }
}

static bool is_name(const Expr *expr, const void *name)
{
    return expr->kind == EXPR_NAME && expr->text == name;
}

static bool multiplies_by(const Expr *expr, const void *name)
{
    return expr->op == OP_MULTIPLY && expr_any(expr, is_name, name);
}

bool has_factor(const Expr *expr, const char *parameter)
{
    return expr_any(expr, multiplies_by, parameter);
}

bool has_stride(const Statement *statement, const char *parameter)
{
    for (guint k = 0; statement && k < statement->accesses->len; k++) {
        const Access *access = statement_access(statement, k);
        const GPtrArray *strides = access->array->strides;
        for (guint position = 0; strides && position < strides->len; position++)
            if (is_name(expr_bare(strides->pdata[position]), parameter))
                return true;
        for (guint position = 0; access->index && position < access->index->len; position++)
            if (has_factor(access->index->pdata[position], parameter))
                return true;
    }
    return false;
}

/* An element may be a struct, of which the access takes a number. */
static double value_bytes(const Statement *statement, unsigned access)
{
    const Array *array = statement_access(statement, access)->array;
    const Expr *expr =
        type_is_number(array->element) ? NULL : expr_of_access(statement->body, access);
    return expr && type_is_number(expr->type) ? expr->type.bytes : element_bytes(array);
}

Footing footing_of(Surveyor *surveyor, const Program *program, const Statement *statement,
                   unsigned access, const Geometry *geometry)
{
    const Access *own = statement_access(statement, access);
    const Array *array = own->array;
    const Layout *layout = layout_of(surveyor, program, array);
    Footing footing = {.array = array,
                       .storage = (uintptr_t)array,
                       .access = access,
                       .bytes = value_bytes(statement, access),
                       .element_bytes = value_bytes(statement, access),
                       .capacity = layout->capacity,
                       .reads = own->reads,
                       .writes = own->writes,
                       .is_inexact = is_inexact(program, own),
                       .is_scalar = array->rank == array->private_rank,
                       .is_aligned = array->is_local};
    unsigned unknown = MOST_SUBSCRIPTS;
    for (unsigned k = 0; k < MIN(array->rank, MOST_SUBSCRIPTS); k++) {
        const Subscript subscript = subscript_of(surveyor, own, k, geometry);
        /* A helper or a copy may touch a whole row or block. */
        if (!subscript.is_known && own->is_certain)
            footing.bytes *= layout->extents[k];
        else if (!subscript.is_known)
            unknown = k;
        else
            add_subscript(&footing, &subscript, layout->strides[k], geometry);
        footing.is_scattered |= k + 1 == array->rank && !subscript.is_linear;
    }
    if (unknown < MOST_SUBSCRIPTS) {
        const Subscript guess = guessed_subscript(statement, access, geometry, footing.iterators);
        add_subscript(&footing, &guess, layout->strides[unknown], geometry);
    }
    return footing;
}
