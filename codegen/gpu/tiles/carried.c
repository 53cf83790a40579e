/* In a staged loop such as x[k] = f(x[k - 1]), values pass from one iteration to the next in
 * registers. Each still goes to memory at once, so every other access finds it there. */
#include "codegen/gpu/tiles/stage.h"

#include "ir/linear.h"

void carried_free(Carried *carried)
{
    g_ptr_array_unref(carried->index);
    for (long k = 0; k <= carried->reach; k++)
        expr_unref(carried->cells[k]);
    g_free(carried);
}

/* How many iterations ago the loop wrote what an access touches, or -1. */
static long age_of(const Strip *strip, const Carried *carried, const Member *member,
                   const Access *access)
{
    g_autoptr(GPtrArray) index = member_index(member, access);
    for (long age = 0; access->array == carried->array && access->index && age <= MOST_CARRIED;
         age++) {
        bool fits = true;
        bool moves = false;
        for (guint k = 0; fits && k < index->len; k++) {
            long slope = 0;
            long difference = 0;
            fits = expr_slope(carried->index->pdata[k], EXPR_COUNTER, strip->depth, &slope) &&
                   expr_difference(carried->index->pdata[k], index->pdata[k], &difference) &&
                   difference == age * slope;
            moves |= slope != 0;
        }
        if (fits && moves)
            return age;
    }
    return -1;
}

/* Every write must be to cell 0. Where that is read first, its old value must be staged. */
static bool can_carry(const Tiler *tiler, Carried *carried)
{
    const Strip *strip = tiler->strip;
    bool is_set = false;
    FOR_ITEMS (const Member, member, tiler->tiling->members) {
        bool sets = false;
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            if (!member_is_below(member, strip->band) || access->array != carried->array)
                continue;
            const long age = age_of(strip, carried, member, access);
            const bool is_old = age == 0 && access->reads && !is_set;
            if ((access->writes && (age != 0 || !access->is_certain)) ||
                (is_old && !g_hash_table_contains(strip->boxed, use_key(member, access))))
                return false;
            if (is_old) {
                carried->member = member;
                carried->old = access;
            }
            sets |= access->writes;
            carried->reach = MAX(carried->reach, age);
        }
        is_set |= sets;
    }
    return carried->reach > 0 || carried->old;
}

/* The points at which the loop runs, if there it runs every statement at every value; or NULL. */
static isl_set *points_of_plain_loop(const Tiler *tiler, const Expr *first, const Expr *last)
{
    const Strip *strip = tiler->strip;
    g_autoptr(isl_set) range = isl_set_intersect(
        counters_between(tiler->writer, strip->depth, expr_ref(first), expr_ref(last)),
        isl_set_intersect(copy(tiler->writer->tile), copy(tiler->writer->context)));
    g_autoptr(isl_set) points = NULL;
    FOR_ITEMS (const Member, member, tiler->tiling->members) {
        if (!member_is_below(member, strip->band))
            continue;
        points = points ? points : without_counter(copy(member->where), strip->depth);
        g_autoptr(isl_set) all = isl_set_intersect(copy(points), copy(range));
        g_autoptr(isl_set) own = isl_set_intersect(copy(member->where), copy(range));
        if (!holds(isl_set_is_equal(all, own)))
            return NULL;
    }
    return g_steal_pointer(&points);
}

static void write_cells(Tiler *tiler, GPtrArray *into, Carried *carried, const Expr *first)
{
    Writer *writer = tiler->writer;
    const Strip *strip = tiler->strip;
    const unsigned subscripts = strip_subscript(strip, 0);
    g_autoptr(Expr) exists =
        counters_test(writer, touched_box(writer, carried->array, subscripts), NULL);
    for (long age = 0; age <= carried->reach; age++) {
        writer_set(writer, strip->depth, index_sum(writer_value(writer, first), expr_number(-age)));
        for (guint k = 0; k < carried->index->len; k++)
            writer_set(writer, subscripts + k, writer_value(writer, carried->index->pdata[k]));
        write_store(
            writer, age ? write_if(writer, into, writer_value(writer, exists)) : writer->dropped,
            expr_ref(carried->cells[age]), writer_element(writer, carried->array, carried->index));
    }
}

static void add_carried(Tiler *tiler, GPtrArray *into, TAKE Carried *carried)
{
    Strip *strip = tiler->strip;
    g_ptr_array_add(strip->carried, carried);
    for (long age = 0; age <= carried->reach; age++)
        carried->cells[age] = write_variable(tiler->writer, into, carried->array->name, "_r",
                                             carried->array->element, expr_number(0));
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            const long age =
                member_is_below(member, strip->band) ? age_of(strip, carried, member, access) : -1;
            if (age >= 0)
                g_hash_table_insert(strip->cells, use_key(member, access), carried->cells[age]);
        }
}

void write_carried(Tiler *tiler, GPtrArray *into, const Expr *first, const Expr *last)
{
    const Strip *strip = tiler->strip;
    g_autoptr(isl_set) points = tiler_point_count(tiler) == 1 && strip->end == strip->depth + 1
                                    ? points_of_plain_loop(tiler, first, last)
                                    : NULL;
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            if (!points || !member_is_below(member, strip->band) || !access->writes ||
                !access->index || access->array->is_local ||
                !type_is_number(access->array->element) ||
                access->array->element.bytes < sizeof(int) ||
                g_hash_table_contains(strip->cells, use_key(member, access)))
                continue;
            Carried *carried = g_new(Carried, 1);
            *carried = (Carried){.array = access->array, .index = member_index(member, access)};
            if (can_carry(tiler, carried))
                add_carried(tiler, into, carried);
            else
                carried_free(carried);
        }
    if (strip->carried->len > 0)
        into = write_guarded_points(tiler, into, points);
    FOR_EACH (Carried, carried, strip->carried)
        write_cells(tiler, into, carried, first);
}

void write_carried_loads(const Tiler *tiler, GPtrArray *into)
{
    FOR_EACH (const Carried, carried, tiler->strip->carried)
        if (carried->old)
            write_store(tiler->writer, into, expr_ref(carried->cells[0]),
                        boxed_place(tiler, carried->member, carried->old));
}

void write_carried_stores(const Tiler *tiler, GPtrArray *into, const Member *member)
{
    FOR_EACH (const Carried, carried, tiler->strip->carried)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->writes && access->array == carried->array) {
                write_store(tiler->writer, into,
                            writer_element(tiler->writer, carried->array, carried->index),
                            expr_ref(carried->cells[0]));
                break;
            }
}

void write_carried_shifts(const Tiler *tiler, GPtrArray *into)
{
    FOR_EACH (const Carried, carried, tiler->strip->carried)
        for (long age = carried->reach; age > 0; age--)
            write_store(tiler->writer, into, expr_ref(carried->cells[age]),
                        expr_ref(carried->cells[age - 1]));
}
