/* Which elements stay in registers. */
#include "codegen/gpu/tiles/registers.h"

#include "tree/analysis/locality.h"

void held_free(Held *held)
{
    g_ptr_array_unref(held->index);
    isl_set_free(held->live);
    isl_set_free(held->loaded);
    isl_set_free(held->stored);
    g_free(held);
}

static isl_set *points_of(const Tiler *tiler, const Member *member)
{
    isl_set *points = copy(member->where);
    for (unsigned depth = tiler->tiling->inside->depth; depth < member->leaf->depth; depth++)
        points = without_counter(points, depth);
    return points;
}

static bool is_inner_counter(const Expr *expr, const void *tiling)
{
    return expr->kind == EXPR_COUNTER && expr->number >= ((const Tiling *)tiling)->inside->depth;
}

static bool is_same_element(const Tiler *tiler, const Held *held, const Member *member,
                            const Access *access)
{
    if (access->array->is_local)
        return true;
    g_autoptr(GPtrArray) index = member_index(member, access);
    bool is_same = access->index && index->len == held->index->len;
    for (guint k = 0; is_same && k < index->len; k++) {
        if (expr_equal(index->pdata[k], held->index->pdata[k]))
            continue;
        isl_set *differing =
            counters_where(tiler->writer, expr_binary(OP_NOT_EQUAL, expr_ref(index->pdata[k]),
                                                      expr_ref(held->index->pdata[k])));
        is_same = differing && set_is_empty(isl_set_intersect(differing, copy(member->where)));
    }
    return is_same;
}

static void unite(isl_set **all, TAKE isl_set *more)
{
    *all = *all ? isl_set_coalesce(isl_set_union(*all, more)) : more;
}

/* Every access to the array must be to this element, or to none that any point holds. */
static bool is_alone(const Tiler *tiler, const Held *held)
{
    g_autoptr(isl_set) own = NULL;
    g_autoptr(isl_set) others = NULL;
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->array == held->array)
                unite(!access->is_outlet && is_same_element(tiler, held, member, access) ? &own
                                                                                         : &others,
                      member_elements(member, access));
    return !others || holds(isl_set_is_disjoint(own, others));
}

static bool sets_first(const Tiler *tiler, const Held *held, const Member *member)
{
    bool writes = false;
    FOR_ITEMS (const Access, access, member->statement->accesses)
        if (g_hash_table_lookup(tiler->holders, use_key(member, access)) == held) {
            if (access->reads)
                return false;
            writes |= access->is_certain;
        }
    return writes && member->leaf->depth == tiler->tiling->inside->depth;
}

static void hold(Tiler *tiler, TAKE Held *held)
{
    g_ptr_array_add(tiler->held, held);
    g_autoptr(isl_set) set_first = NULL;
    FOR_ITEMS (const Member, member, tiler->tiling->members) {
        const bool is_first = !held->live;
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            if (access->array != held->array || access->is_outlet ||
                !is_same_element(tiler, held, member, access))
                continue;
            g_hash_table_insert(tiler->holders, use_key(member, access), held);
            unite(&held->live, points_of(tiler, member));
            if (access->writes)
                unite(&held->stored, points_of(tiler, member));
        }
        if (is_first && sets_first(tiler, held, member))
            set_first = points_of(tiler, member);
    }
    held->loaded =
        set_first ? isl_set_subtract(copy(held->live), copy(set_first)) : copy(held->live);
}

/* The last value of an element in a scratch array is the one that its register ends with. */
static void hold_outlet(Tiler *tiler, const Member *member, const Access *access)
{
    const Held *source = g_hash_table_lookup(tiler->holders, use_key(member, access));
    const Access *store = outlet_store(member->statement, access);
    if (!source || source->array->is_local)
        return;
    g_autoptr(Expr) is_last =
        expr_substitute(access->outlet, EXPR_ITERATOR, (Expr *const *)member->iterators->pdata,
                        member->iterators->len);
    Member last = *member;
    last.where =
        isl_set_intersect(copy(member->where), counters_where(tiler->writer, expr_ref(is_last)));
    Held *held = g_new(Held, 1);
    *held = (Held){.array = store->array,
                   .index = member_index(member, store),
                   .live = copy(source->live),
                   .stored = points_of(tiler, &last),
                   .source = source};
    isl_set_free(last.where);
    g_ptr_array_add(tiler->held, held);
    g_hash_table_insert(tiler->holders, use_key(member, store), held);
}

bool find_held(Tiler *tiler, GError **error)
{
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            const Array *array = access->array;
            if (g_hash_table_contains(tiler->holders, use_key(member, access)))
                continue;
            if (array->is_local && !local_is_private(tiler->tiling, array))
                return fail(error,
                            "register tiles need %s to be a number of which each point of "
                            "this kernel has one",
                            array->spelling);
            if (!array->is_local &&
                !(access->writes && !access->is_outlet && access->index &&
                  type_is_number(array->element) && array->element.bytes >= sizeof(int)))
                continue;
            Held *held = g_new0(Held, 1);
            *held = (Held){.array = array, .index = member_index(member, access)};
            bool moves = false;
            FOR_EACH (const Expr, subscript, held->index)
                moves |= expr_any(subscript, is_inner_counter, tiler->tiling);
            if (!moves && is_alone(tiler, held))
                hold(tiler, held);
            else
                held_free(held);
        }
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->outlet)
                hold_outlet(tiler, member, access);
    return true;
}
