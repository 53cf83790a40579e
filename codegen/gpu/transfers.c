#include "codegen/gpu/transfers.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/analysis/dependence.h"

static void subscript_clear(gpointer data)
{
    const Subscript *subscript = data;
    Expr *const parts[] = {subscript->stride, subscript->least, subscript->greatest,
                           subscript->first, subscript->last};
    for (size_t k = 0; k < G_N_ELEMENTS(parts); k++)
        expr_unref(parts[k]);
}

void transfer_clear(Transfer *transfer)
{
    g_clear_pointer(&transfer->touched, g_array_unref);
    g_clear_pointer(&transfer->written, g_array_unref);
}

static isl_set *leading(TAKE isl_set *elements, unsigned first, unsigned count)
{
    return isl_set_reset_tuple_id(
        isl_map_range(keep_outputs(isl_map_from_range(elements), first, count)));
}

/* What an access only may touch lies within the declared sizes. */
static isl_set *within_extents(const Storage *storage, TAKE isl_set *elements)
{
    for (guint k = 0; k < storage->extents->len; k++) {
        const Expr *extent = storage->extents->pdata[k];
        isl_pw_aff *size =
            extent ? affine_value(&(Affine){.ctx = isl_set_get_ctx(elements)}, extent, NULL) : NULL;
        if (!size)
            continue;
        size = isl_pw_aff_insert_domain(size, isl_set_get_space(elements));
        elements = isl_set_intersect(
            isl_set_lower_bound_si(elements, isl_dim_set, k, 0),
            isl_pw_aff_lt_set(dimension_of(isl_pw_aff_get_domain_space(size), k), size));
    }
    return elements;
}

typedef enum { ALL_ACCESSES, WRITES, CERTAIN_WRITES } Selection;

static isl_set *elements_of(const Program *program, const Storage *storage, Selection selection)
{
    const Array *array = storage->array;
    const unsigned rank = array->strides ? array->strides->len : storage->extents->len;
    isl_set *all = isl_set_empty(isl_space_set_alloc(program->ctx, 0, rank));
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            const bool is_sure = access->is_certain && !statement->condition;
            if (access->array != array || (selection >= WRITES && !access->writes) ||
                (selection == CERTAIN_WRITES && (!is_sure || access->is_outlet)))
                continue;
            isl_set *part = leading(isl_map_range(copy(access->relation)), 0, rank);
            const bool is_clamped =
                !array->strides && !access->is_certain && !holds(isl_set_is_bounded(part));
            all = isl_set_union(all, is_clamped ? within_extents(storage, part) : part);
        }
    return isl_set_coalesce(isl_set_intersect_params(all, copy(program->context)));
}

static Expr *value_or(const Program *program, TAKE isl_pw_aff *value, long otherwise)
{
    isl_set *elsewhere = isl_set_complement(isl_pw_aff_domain(copy(value)));
    isl_pw_aff *other = constant_on(isl_set_get_space(elsewhere), otherwise);
    return expr_from_value(
        isl_pw_aff_union_add(value, isl_pw_aff_intersect_params(other, elsewhere)),
        program->context);
}

static Expr *stride_of(const Storage *storage, guint position)
{
    if (storage->array->strides)
        return expr_ref(storage->array->strides->pdata[position]);
    Expr *product = NULL;
    for (guint k = position + 1; k < storage->extents->len; k++)
        product = expr_join(OP_MULTIPLY, product, expr_ref(storage->extents->pdata[k]));
    return product ? product : expr_number(1);
}

/* One subscript says whether the set is empty, so the others need no value for that case. */
static GArray *subscripts_of(const Program *program, const Storage *storage, isl_set *elements)
{
    GArray *subscripts = array_of(sizeof(Subscript), subscript_clear);
    g_autoptr(isl_set) some = isl_set_params(copy(elements));
    g_autoptr(isl_pw_multi_aff) first = isl_set_lexmin_pw_multi_aff(copy(elements));
    g_autoptr(isl_pw_multi_aff) last = isl_set_lexmax_pw_multi_aff(copy(elements));
    for (unsigned k = 0; k < set_rank(elements); k++) {
        Expr *least = expr_from_value(isl_set_dim_min(copy(elements), (int)k), some);
        isl_pw_aff *greatest = isl_set_dim_max(copy(elements), (int)k);
        const Subscript subscript = {
            stride_of(storage, k), least,
            k == 0 ? expr_choice(expr_from_set(copy(some), program->context),
                                 expr_from_value(greatest, some), expr_plus(least, -1))
                   : expr_from_value(greatest, some),
            expr_from_value(isl_pw_multi_aff_get_at(first, (int)k), some),
            expr_from_value(isl_pw_multi_aff_get_at(last, (int)k), some)};
        g_array_append_val(subscripts, subscript);
    }
    if (subscripts->len > 0)
        return subscripts;
    const Subscript only = {
        expr_number(1), expr_number(0),
        value_or(program,
                 isl_pw_aff_intersect_params(constant_on(isl_set_get_space(some), 0), copy(some)),
                 -1),
        expr_number(0), expr_number(0)};
    return g_array_append_val(subscripts, only);
}

static isl_set *box_around(isl_set *elements)
{
    isl_set *box = leading(copy(elements), 0, 0);
    for (unsigned k = 0; k < set_rank(elements); k++) {
        isl_set *values = leading(copy(elements), k, 1);
        isl_set *up = isl_set_apply(copy(values), isl_map_lex_le(isl_set_get_space(values)));
        isl_map *below = isl_map_lex_ge(isl_set_get_space(values));
        box = isl_set_flat_product(box, isl_set_intersect(up, isl_set_apply(values, below)));
    }
    return box;
}

static bool reads_earlier_values(const Program *program, const Array *array)
{
    g_autoptr(isl_union_map) exposed = NULL;
    isl_union_map_free(array_flow(program, array, &exposed));
    return !holds(isl_union_map_is_empty(exposed));
}

bool transfer_of(const DeviceCode *code, const Storage *storage, Transfer *transfer, GError **error)
{
    const Program *program = code->module->program;
    g_autoptr(isl_set) touched = elements_of(program, storage, ALL_ACCESSES);
    if (!holds(isl_set_is_bounded(touched)))
        return fail(error,
                    "it is not known how much of %s the loops use, so it cannot be copied to the "
                    "device; declare its size, as in `double %s[n]`",
                    storage->array->spelling, storage->array->spelling);
    *transfer = (Transfer){.touched = subscripts_of(program, storage, touched), .reads = true};
    if (!storage->is_written)
        return true;
    g_autoptr(isl_set) written = elements_of(program, storage, WRITES);
    g_autoptr(isl_set) certain = elements_of(program, storage, CERTAIN_WRITES);
    g_autoptr(isl_set) box = box_around(written);
    transfer->written = subscripts_of(program, storage, written);
    transfer->fills_box =
        type_is_number(storage->array->element) && holds(isl_set_is_subset(box, certain));
    transfer->reads = !transfer->fills_box || reads_earlier_values(program, storage->array);
    return true;
}

GPtrArray *work_estimate(const Program *program, const Place *place)
{
    GPtrArray *products = list_of(g_ptr_array_unref);
    g_autoptr(Place) root = place_root(program->original);
    FOR_EACH (const Tuple, tuple, place_statements(root)) {
        if (place && !(place_instances(place, tuple) && place_instances(root, tuple) &&
                       holds(isl_set_is_subset(place_instances(root, tuple),
                                               place_instances(place, tuple)))))
            continue;
        GPtrArray *factors = list_of(expr_unref);
        g_ptr_array_add(products, factors);
        for (unsigned k = 0; place_instances(root, tuple) && k < tuple->rank; k++) {
            g_autoptr(isl_set) values = leading(copy(place_instances(root, tuple)), k, 1);
            g_autoptr(Expr) least = set_bound(values, false);
            g_autoptr(Expr) greatest = set_bound(values, true);
            g_autoptr(Expr) span =
                least && greatest ? expr_binary(OP_SUBTRACT, expr_ref(greatest), expr_ref(least))
                                  : NULL;
            if (span)
                g_ptr_array_add(factors, expr_plus(span, 1));
        }
    }
    return products;
}
