/* Mapped loops that accumulate in one element. Each invocation has a partial result, its group
 * combines those in shared memory, and the group that ends last combines those of all groups. That
 * order is fixed, so every run gives the same bits. Where the element changes within the kernel, as
 * in a histogram, the updates are atomic. */
#include "codegen/gpu/tiles/tiling.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/analysis/dependence.h"

typedef struct {
    const Program *program;
    const Place *top;
    GPtrArray *arrays;
} Finder;

/* Whether some of the pairs first part in a mapped loop. */
static bool crosses_mapping(const Finder *finder, const Link *link, isl_map *pairs)
{
    const Place *common = place_common(link->source->leaf, link->sink->leaf);
    g_autoptr(isl_map) rest = copy(link->lifted);
    for (unsigned depth = finder->top->depth; depth < common->depth; depth++) {
        g_autoptr(isl_map) all = rest;
        rest = isl_map_equate(copy(all), isl_dim_in, (int)depth, isl_dim_out, (int)depth);
        if (place_loop_at(common, depth)->gpu == GPU_NONE)
            continue;
        isl_map *crossing = link_instances(link, isl_map_subtract(copy(all), copy(rest)));
        crossing = isl_map_intersect_params(crossing, copy(finder->program->context));
        if (!map_is_empty(isl_map_intersect(crossing, copy(pairs))))
            return true;
    }
    return false;
}

static bool note_link(const Link *link, void *data)
{
    const Finder *finder = data;
    g_autoptr(GArray) dependences = pair_dependences(finder->program, link->pair);
    FOR_ITEMS (const Dependence, dependence, dependences) {
        const Access *access = dependence->source;
        if (access && access->combiner && access->combiner == dependence->sink->combiner &&
            names_contain(place_tree(finder->top)->reassociated, access->array->spelling) &&
            !g_ptr_array_find(finder->arrays, access->array, NULL) &&
            crosses_mapping(finder, link, dependence->relation))
            g_ptr_array_add(finder->arrays, (gpointer)access->array);
    }
    return true;
}

GPtrArray *contended_arrays(const Program *program, const Place *place)
{
    Finder finder = {program, place, g_ptr_array_new()};
    g_autoptr(GArray) strands = place_tree(place)->reassociated ? place_strands(place) : NULL;
    if (strands)
        links_visit(program, strands, place->depth,
                    &(LinkVisitor){.visit = note_link, .data = &finder});
    return finder.arrays;
}

/* A NaN that fmax would drop is dropped here too. One that stays is in all partial results. */
Expr *reduction_step(Operator op, TAKE Expr *first, TAKE Expr *second)
{
    if (op != OP_MIN && op != OP_MAX)
        return expr_binary(op, first, second);
    Expr *wins =
        expr_binary(op == OP_MIN ? OP_LESS : OP_GREATER, expr_ref(second), expr_ref(first));
    if (first->type.kind == TYPE_FLOAT)
        wins =
            expr_binary(OP_OR, wins, expr_binary(OP_NOT_EQUAL, expr_ref(first), expr_ref(first)));
    return expr_choice(wins, second, first);
}

/* An element that all of a launch accumulates in. */
typedef struct {
    const Array *array;
    Expr *element;
    Operator op;
    isl_set *touched; /* The values of the host's counters for which it does. */
    Expr *own;
    Object *parts, *totals;
} Total;

static void total_clear(gpointer data)
{
    Total *total = data;
    expr_unref(total->element);
    isl_set_free(total->touched);
    expr_unref(total->own);
}

typedef struct {
    Writer writer;
    const Array *array; /* The one at hand. */
    Operator op;
    bool is_fixed; /* It is only accumulated in, and no subscript changes within a launch. */
    GArray *totals;
    GPtrArray *start; /* What comes before the kernel's body. */
    GError **error;
} Reducer;

static bool changes_within(const Expr *expr, const void *data)
{
    const Writer *writer = data;
    return expr->kind == EXPR_COUNTER
               ? expr->number >= writer->kernel->mark->depth
               : expr->kind == EXPR_NAME &&
                     !program_parameter(writer->code->module->program, expr->text);
}

#define FOR_OPERANDS_OF(operand, stmt, wanted)                                                 \
    for (guint position = 0; (stmt)->operands && position < (stmt)->operands->len; position++) \
        for (Operand *operand = &g_array_index((stmt)->operands, Operand, position);           \
             operand && statement_access((stmt)->source, position)->array == (wanted);         \
             operand = NULL)

static bool declares(Stmt *stmt, void *object)
{
    return stmt->kind == STMT_DECLARE && stmt->object == object;
}

/* True if the array has been moved to a buffer that lives only within the kernel. */
static bool examine(Stmt *stmt, void *data)
{
    Reducer *reducer = data;
    FOR_OPERANDS_OF(operand, stmt, reducer->array)
    {
        if (stmts_any(reducer->writer.kernel->launch->body, declares, operand->place->object))
            return true;
        reducer->op = reducer->op ? reducer->op : operand->reduction;
        reducer->is_fixed &= operand->reduction && operand->reduction == reducer->op &&
                             operand->is_exact &&
                             !expr_any(operand->place, changes_within, &reducer->writer);
    }
    return false;
}

static isl_set *host_values(const Kernel *kernel, const Statement *statement)
{
    isl_map *values = place_values(kernel->grid->place, statement->tuple);
    return isl_set_params(kernel_bind_host(kernel, isl_map_range(copy(values))));
}

static Total *total_for(Reducer *reducer, const Expr *element, TAKE isl_set *touched)
{
    FOR_ITEMS (Total, total, reducer->totals)
        if (total->element->object == element->object && expr_equal(total->element, element)) {
            total->touched = isl_set_union(total->touched, touched);
            return total;
        }
    const Array *array = reducer->array;
    const Total total = {
        .array = array,
        .element = expr_ref(element),
        .op = reducer->op,
        .touched = touched,
        .own = write_variable(&reducer->writer, reducer->start, array->name, "_own", array->element,
                              number_of_type(array->element, reducer->op == OP_MULTIPLY))};
    g_array_append_val(reducer->totals, total);
    return &g_array_index(reducer->totals, Total, reducer->totals->len - 1);
}

static bool use_partials(Stmt *stmt, void *data)
{
    Reducer *reducer = data;
    FOR_OPERANDS_OF(operand, stmt, reducer->array)
    {
        g_autoptr(Expr) element = operand->place;
        operand->place = expr_ref(
            total_for(reducer, element, host_values(reducer->writer.kernel, stmt->source))->own);
        operand->is_moved = true;
    }
    return false;
}

/* True on failure. */
static bool use_atomics(Stmt *stmt, void *data)
{
    const Reducer *reducer = data;
    FOR_OPERANDS_OF(operand, stmt, reducer->array)
    {
        if (operand->reduction >= OP_MIN || operand->reduction == OP_MULTIPLY)
            return !fail(reducer->error,
                         "invocations can share elements of %s that change within a kernel only "
                         "for sums and bitwise operations",
                         reducer->array->spelling);
        operand->is_contended = operand->reduction;
    }
    return false;
}

static Expr *part_at(const Total *total, TAKE Expr *position)
{
    return element_with(total->parts, position, NULL, NULL);
}

static void write_step(const Writer *writer, GPtrArray *into, Operator op, TAKE Expr *target,
                       TAKE Expr *value)
{
    write_store(writer, into, target, reduction_step(op, expr_ref(target), value));
}

/* Leaves the result of the group's own values in the first part, by halving. */
static void write_group_sums(const Reducer *reducer, GPtrArray *into, const Expr *rank)
{
    const Writer *writer = &reducer->writer;
    const long count = grid_invocations(writer->kernel->grid);
    const unsigned levels = count > 1 ? g_bit_storage((gulong)count - 1) : 0;
    FOR_ITEMS (const Total, total, reducer->totals)
        write_store(writer, into, part_at(total, expr_ref(rank)), expr_ref(total->own));
    if (levels == 0)
        return;
    g_autoptr(Expr) level = NULL;
    into = write_repeat(writer, into, "level", levels, &level);
    write_barrier(writer, into);
    g_autoptr(Expr) half = write_constant(
        writer, into, "apart", INT_TYPE,
        expr_binary(OP_SHIFT_RIGHT, expr_number(1L << (levels - 1)), expr_ref(level)));
    g_autoptr(Expr) other = index_sum(expr_ref(rank), expr_ref(half));
    into = write_if(writer, into,
                    expr_join(OP_AND, expr_binary(OP_LESS, expr_ref(rank), expr_ref(half)),
                              count == 1L << levels
                                  ? NULL
                                  : expr_binary(OP_LESS, expr_ref(other), expr_number(count))));
    FOR_ITEMS (const Total, total, reducer->totals)
        write_step(writer, into, total->op, part_at(total, expr_ref(rank)),
                   part_at(total, expr_ref(other)));
}

/* The most groups that any launch has along an axis, over the parameters. */
static Expr *most_groups(const Kernel *kernel, unsigned axis)
{
    g_autoptr(isl_set) tiles =
        isl_set_project_out(copy(kernel->grid->tiles[axis]), isl_dim_set, 0, kernel->mark->depth);
    g_autoptr(Expr) first = set_bound(tiles, false);
    g_autoptr(Expr) last = set_bound(tiles, true);
    return first && last ? expr_binary(OP_MAX, count_between(first, last), expr_number(1)) : NULL;
}

/* This tile's number, how many the launch has, and how many any launch has. */
static bool number_tiles(const Kernel *kernel, Expr **tile, Expr **count, Expr **most)
{
    for (unsigned axis = AXES; axis-- > 0;) {
        if (!kernel->grid->loops[axis])
            continue;
        const Expr *groups = kernel->launch->arguments->pdata[axis];
        Expr *own = expr_name(axis_parameter(GPU_GROUP, axis));
        if (kernel->grid->steps[axis] > 1)
            own = expr_binary(OP_DIVIDE, own, expr_number(kernel->grid->steps[axis]));
        *tile = expr_join(OP_ADD, *tile ? expr_binary(OP_MULTIPLY, *tile, expr_ref(groups)) : NULL,
                          index_sum(own, expr_times(kernel->first[axis], -1)));
        *count = expr_join(OP_MULTIPLY, *count, expr_ref(groups));
        Expr *along = most_groups(kernel, axis);
        if (!along)
            return false;
        *most = expr_join(OP_MULTIPLY, *most, along);
    }
    *tile = *tile ? *tile : expr_number(0);
    *count = *count ? *count : expr_number(1);
    *most = *most ? *most : expr_number(1);
    return true;
}

/* A launch may have other work and none of this. The element need not exist then. */
static GPtrArray *write_if_touched(const Writer *writer, GPtrArray *into, const Total *total)
{
    return write_if(writer, into, expr_from_set(copy(total->touched), writer->kernel->reached));
}

static void write_last_group(const Reducer *reducer, GPtrArray *into, const Expr *rank,
                             const Expr *count)
{
    const Writer *writer = &reducer->writer;
    FOR_ITEMS (const Total, total, reducer->totals)
        if (!reduction_repeats(total->op))
            write_store(writer, into, expr_ref(total->own),
                        number_of_type(total->array->element, total->op == OP_MULTIPLY));
    g_autoptr(Expr) tile = NULL;
    GPtrArray *body =
        write_strided_loop(writer, into, "tile", expr_ref(rank), expr_plus(count, -1),
                           expr_number(grid_invocations(writer->kernel->grid)), 4, &tile);
    FOR_ITEMS (const Total, total, reducer->totals)
        write_step(writer, body, total->op, expr_ref(total->own),
                   element_with(total->totals, expr_ref(tile), NULL, NULL));
    write_group_sums(reducer, into, rank);
    into = write_if(writer, into, expr_binary(OP_EQUAL, expr_ref(rank), expr_number(0)));
    FOR_ITEMS (const Total, total, reducer->totals)
        write_step(writer, write_if_touched(writer, into, total), total->op,
                   expr_ref(total->element), part_at(total, expr_number(0)));
}

static bool write_totals(Reducer *reducer)
{
    Writer *writer = &reducer->writer;
    Kernel *kernel = writer->kernel;
    g_autoptr(Expr) tile = NULL;
    g_autoptr(Expr) count = NULL;
    g_autoptr(Expr) most = NULL;
    if (!number_tiles(kernel, &tile, &count, &most))
        return fail(reducer->error, "the groups that accumulate in %s cannot be counted",
                    reducer->array->spelling);
    g_autoptr(GPtrArray) host = stmts_new();
    GPtrArray *into = kernel->launch->body;
    Object *tickets = write_tickets(writer, host);
    FOR_ITEMS (Total, total, reducer->totals) {
        GPtrArray *extents = list_of(expr_unref);
        g_ptr_array_add(extents, expr_ref(most));
        total->totals = write_buffer(writer, host, total->array, "_totals", extents);
        total->parts = write_shared(writer, into, total->array, "_parts",
                                    (long[AXES]){grid_invocations(kernel->grid)});
        if (reduction_repeats(total->op))
            write_store(writer, write_if_touched(writer, reducer->start, total),
                        expr_ref(total->own), expr_ref(total->element));
    }
    g_autoptr(Expr) rank =
        write_constant(writer, into, "rank", INT_TYPE, rank_in_group(kernel->grid));
    write_group_sums(reducer, into, rank);
    GPtrArray *first =
        write_if(writer, into, expr_binary(OP_EQUAL, expr_ref(rank), expr_number(0)));
    FOR_ITEMS (const Total, total, reducer->totals)
        write_store(writer, first, element_with(total->totals, expr_ref(tile), NULL, NULL),
                    part_at(total, expr_number(0)));
    write_last_group(reducer,
                     write_if(writer, into, write_is_last(writer, into, tickets, expr_ref(count))),
                     rank, count);
    /* The group may go on to another tile. */
    write_barrier(writer, into);
    for (guint k = reducer->start->len; k-- > 0;)
        g_ptr_array_insert(into, 0, g_steal_pointer(&reducer->start->pdata[k]));
    Stmt *group = wrap_launch(kernel, STMT_GROUP);
    for (guint k = host->len; k-- > 0;)
        g_ptr_array_insert(group->body, 0, g_steal_pointer(&host->pdata[k]));
    return true;
}

static bool reduce(DeviceCode *code, Kernel *kernel, GError **error)
{
    g_autoptr(GPtrArray) arrays = contended_arrays(code->module->program, kernel->grid->place);
    g_autoptr(GArray) totals = array_of(sizeof(Total), total_clear);
    g_autoptr(GPtrArray) start = stmts_new();
    g_autoptr(GPtrArray) dropped = stmts_new();
    Reducer reducer = {.writer = {.code = code,
                                  .kernel = kernel,
                                  .origin = kernel->launch->origin,
                                  .dropped = dropped},
                       .totals = totals,
                       .start = start,
                       .error = error};
    const GPtrArray *body = kernel->launch->body;
    FOR_EACH (const Array, array, arrays) {
        reducer.array = array;
        reducer.op = OP_NONE;
        reducer.is_fixed = true;
        if (stmts_any(body, examine, &reducer))
            return fail(error, "invocations cannot accumulate together in a copy of %s",
                        array->spelling);
        if (stmts_any(body, reducer.is_fixed ? use_partials : use_atomics, &reducer))
            return false;
    }
    return totals->len == 0 || write_totals(&reducer);
}

bool pass_reductions(DeviceCode *code, GError **error)
{
    FOR_EACH (Kernel, kernel, code->kernels)
        if (!kernel->is_blocked && !code->target.as_calls && !reduce(code, kernel, error))
            return false;
    return true;
}
