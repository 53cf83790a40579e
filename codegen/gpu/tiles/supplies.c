/* What a panel's steps read of other arrays waits in shared memory, so that no step waits for it.
 */
#include "codegen/gpu/tiles/panels.h"

#include "ir/linear.h"

static bool is_own_counter(const Expr *expr, const void *tiling)
{
    return expr->kind == EXPR_COUNTER && expr->number >= ((const Tiling *)tiling)->host;
}

/* The subscripts as plain counters, or NULL unless they follow the pivot and at most one other. */
static GPtrArray *plain_index(const Tiling *tiling, const Member *member, const Access *access,
                              PanelCounter *along)
{
    g_autoptr(GPtrArray) index = member_index(member, access);
    bool has_pivot = false;
    *along = AT_OTHER;
    for (guint k = 0; k < index->len; k++) {
        if (!expr_any(index->pdata[k], is_own_counter, tiling))
            continue;
        PanelCounter counter = AT_K;
        while (counter <= AT_Q && !panels_follows(tiling, member, index->pdata[k], counter))
            counter++;
        if (counter > AT_Q || (counter != AT_K && *along != AT_OTHER && *along != counter))
            return NULL;
        has_pivot |= counter == AT_K;
        *along = counter == AT_K ? *along : counter;
        expr_unref(index->pdata[k]);
        index->pdata[k] = counter_at(tiling->host + counter);
    }
    return has_pivot ? g_steal_pointer(&index) : NULL;
}

static Expr *in_buffer(const Paneller *paneller, const Supply *supply, const Expr *step,
                       TAKE Expr *offset)
{
    return element_with(supply->buffer, expr_ref(paneller->half), expr_ref(step), offset);
}

static void write_copies(const Paneller *paneller, GPtrArray *into, const Supply *supply,
                         const Array *array, const GPtrArray *index, TAKE isl_set *elements)
{
    Writer *writer = paneller->writer;
    const unsigned host = paneller->tiling->host;
    const long width = paneller->panels->width;
    const bool is_wide = supply->along != AT_OTHER;
    const long count = is_wide ? width * width : width;
    g_autoptr(Expr) number = NULL;
    into = write_strided_loop(writer, into, "piece", expr_ref(paneller->number),
                              expr_number(count - 1),
                              expr_number(paneller->height * paneller->ways), 4, &number);
    const bool pivots_first =
        is_wide && !expr_mentions(index->pdata[index->len - 1], EXPR_COUNTER, host + AT_K);
    g_autoptr(Expr) step = index_digit(expr_ref(number), pivots_first ? width : 1, width, count);
    Expr *offset =
        is_wide ? index_digit(expr_ref(number), pivots_first ? 1 : width, width, count) : NULL;
    writer_set(writer, host + AT_K,
               index_sum(writer_value(writer, paneller->panels->base), expr_ref(step)));
    if (is_wide)
        writer_set(writer, host + supply->along,
                   index_sum(expr_ref(paneller->starts[supply->along == AT_Q]), expr_ref(offset)));
    for (guint k = 0; k < index->len; k++)
        writer_set(writer, host + AT_SUBSCRIPTS + k, writer_value(writer, index->pdata[k]));
    g_autoptr(Expr) is_needed = counters_test(writer, elements, NULL);
    write_fetch(writer, into, writer_value(writer, is_needed),
                in_buffer(paneller, supply, step, offset), writer_element(writer, array, index), 1,
                false);
}

static void write_supply(Paneller *paneller, GPtrArray *into, const Member *member,
                         const Access *access)
{
    const long width = paneller->panels->width;
    const Type type = access->array->element;
    Supply supply = {0};
    g_autoptr(GPtrArray) index = plain_index(paneller->tiling, member, access, &supply.along);
    if (!index || !type_is_number(type) || (type.bytes != 4 && type.bytes != 8))
        return;
    supply.buffer = write_shared(
        paneller->writer, into, access->array, "_tile",
        (long[AXES]){paneller->halves, width, supply.along == AT_OTHER ? 0 : width + 1});
    g_hash_table_insert(paneller->supplies, use_key(member, access),
                        g_memdup2(&supply, sizeof supply));
    write_copies(paneller, into, &supply, access->array, index,
                 member_subscripts(member, access, paneller->tiling->host + AT_SUBSCRIPTS));
}

void write_supplies(Paneller *paneller, GPtrArray *into)
{
    FOR_ITEMS (const Member, member, paneller->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (panels_lies(paneller->panels, member, access) == LIES_OUTSIDE)
                write_supply(paneller, into, member, access);
    if (g_hash_table_size(paneller->supplies) > 0)
        write_commit(paneller->writer, into);
}

Expr *supplied_place(const Paneller *paneller, const Supply *supply)
{
    Expr *offset = supply->along == AT_P ? expr_ref(paneller->offsets[0]) : NULL;
    return in_buffer(paneller, supply, paneller->step,
                     supply->along == AT_Q ? paneller_column(paneller) : offset);
}
