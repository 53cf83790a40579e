#include "base/sets.h"

#include <isl/local_space.h>
#include <isl/options.h>

isl_ctx *context_new(void)
{
    isl_ctx *ctx = isl_ctx_alloc();
    isl_options_set_on_error(ctx, ISL_ON_ERROR_CONTINUE);
    /* A counter holds its loop's value, so that a tile loop steps by its size. */
    isl_options_set_ast_build_scale_strides(ctx, 0);
    return ctx;
}

bool set_is_empty(isl_set *set)
{
    const bool empty = holds(isl_set_is_empty(set));
    isl_set_free(set);
    return empty;
}

bool map_is_empty(isl_map *map)
{
    const bool empty = holds(isl_map_is_empty(map));
    isl_map_free(map);
    return empty;
}

static isl_stat add_unless_empty(isl_basic_set *part, void *data)
{
    isl_set **kept = data;
    if (holds(isl_basic_set_is_empty(part)))
        isl_basic_set_free(part);
    else
        *kept = isl_set_union(*kept, isl_set_from_basic_set(part));
    return isl_stat_ok;
}

/* isl 0.25 takes the optimum of an empty first disjunct to be 0, and compares the others with that.
 */
static isl_set *without_empty_parts(TAKE isl_set *set)
{
    if (isl_set_n_basic_set(set) < 2)
        return set;
    g_autoptr(isl_set) whole = set;
    isl_set *kept = isl_set_empty(isl_set_get_space(whole));
    isl_set_foreach_basic_set(whole, add_unless_empty, &kept);
    return kept;
}

isl_val *set_least(isl_set *set, unsigned position)
{
    return isl_set_dim_min_val(without_empty_parts(set), (int)position);
}

isl_val *set_greatest(isl_set *set, unsigned position)
{
    return isl_set_dim_max_val(without_empty_parts(set), (int)position);
}

isl_set *any_parameters(isl_ctx *ctx)
{
    return isl_set_universe(isl_space_params_alloc(ctx, 0));
}

isl_pw_aff *dimension_of(isl_space *space, unsigned position)
{
    return isl_pw_aff_var_on_domain(isl_local_space_from_space(space), isl_dim_set, position);
}

isl_pw_aff *constant_on(isl_space *space, long value)
{
    if (!space)
        return NULL;
    isl_val *constant = isl_val_int_from_si(isl_space_get_ctx(space), value);
    return isl_pw_aff_val_on_domain(isl_set_universe(space), constant);
}

isl_pw_aff *scaled(isl_pw_aff *value, long factor)
{
    return value
               ? isl_pw_aff_scale_val(value, isl_val_int_from_si(isl_pw_aff_get_ctx(value), factor))
               : NULL;
}

isl_pw_aff *floor_divided(isl_pw_aff *value, long divisor)
{
    if (!value)
        return NULL;
    isl_val *by = isl_val_int_from_si(isl_pw_aff_get_ctx(value), divisor);
    return isl_pw_aff_floor(isl_pw_aff_scale_down_val(value, by));
}

bool value_as_long(isl_val *value, long *result)
{
    const bool fits = holds(isl_val_is_int(value)) && isl_val_cmp_si(value, LONG_MAX) <= 0 &&
                      isl_val_cmp_si(value, -LONG_MAX) >= 0;
    if (fits)
        *result = isl_val_get_num_si(value);
    isl_val_free(value);
    return fits;
}

bool function_as_long(isl_pw_aff *function, long *result)
{
    g_autoptr(isl_pw_aff) whole = isl_pw_aff_coalesce(function);
    long greatest = 0;
    return holds(isl_pw_aff_is_cst(whole)) &&
           value_as_long(isl_pw_aff_min_val(copy(whole)), result) &&
           value_as_long(isl_pw_aff_max_val(copy(whole)), &greatest) && greatest == *result;
}

static isl_stat keep_first_piece(isl_set *where, isl_aff *piece, void *data)
{
    isl_aff **first = data;
    isl_set_free(where);
    if (*first)
        isl_aff_free(piece);
    else
        *first = piece;
    return isl_stat_ok;
}

static isl_aff *first_piece(isl_pw_aff *function)
{
    isl_aff *first = NULL;
    isl_pw_aff_foreach_piece(function, keep_first_piece, &first);
    return first;
}

long coefficient_of(isl_pw_aff *function, unsigned position)
{
    g_autoptr(isl_aff) piece = first_piece(function);
    long coefficient = 0;
    if (piece)
        value_as_long(isl_aff_get_coefficient_val(piece, isl_dim_in, (int)position), &coefficient);
    return coefficient;
}

long rounding_of(isl_pw_aff *function)
{
    g_autoptr(isl_aff) piece = first_piece(function);
    isl_val *divisor = isl_val_zero(isl_pw_aff_get_ctx(function));
    for (int k = 0; piece && k < isl_aff_dim(piece, isl_dim_div); k++)
        divisor =
            isl_val_gcd(divisor, isl_val_floor(isl_aff_get_coefficient_val(piece, isl_dim_div, k)));
    long result = 0;
    value_as_long(isl_val_abs(divisor), &result);
    return result;
}

bool is_dimension(isl_pw_aff *function, unsigned *position)
{
    if (isl_pw_aff_n_piece(function) != 1)
        return false;
    g_autoptr(isl_aff) piece = first_piece(function);
    for (unsigned k = 0; k < count_of(isl_aff_dim(piece, isl_dim_in)); k++) {
        if (coefficient_of(function, k) != 1)
            continue;
        g_autoptr(isl_aff) rest = isl_aff_set_coefficient_si(copy(piece), isl_dim_in, (int)k, 0);
        *position = k;
        return holds(isl_aff_plain_is_zero(rest));
    }
    return false;
}

/* The tuple [names[0], ...] of parameters, as a function on no dimensions. */
static isl_multi_id *identifiers(isl_ctx *ctx, const char *const *names, size_t count)
{
    isl_id_list *list = isl_id_list_alloc(ctx, (int)count);
    for (size_t k = 0; k < count; k++)
        list = isl_id_list_add(list, isl_id_alloc(ctx, names[k], NULL));
    return isl_multi_id_from_id_list(isl_space_set_alloc(ctx, 0, (unsigned)count), list);
}

isl_map *map_bind(isl_map *map, enum isl_dim_type side, const char *const *names, size_t count)
{
    for (size_t k = 0; map && k < count; k++) {
        const int known = isl_map_find_dim_by_name(map, isl_dim_param, names[k]);
        if (known >= 0) {
            map =
                isl_map_project_out(isl_map_equate(map, isl_dim_param, known, side, 0), side, 0, 1);
            continue;
        }
        map = isl_map_set_dim_name(map, side, 0, names[k]);
        map = isl_map_move_dims(map, isl_dim_param, map_rank(map, isl_dim_param), side, 0, 1);
    }
    return map;
}

isl_set *set_bind(isl_set *set, const char *const *names, size_t count)
{
    return isl_map_range(map_bind(isl_map_from_range(set), isl_dim_out, names, count));
}

isl_set *set_unbind(isl_set *parameters, const char *const *names, size_t count)
{
    if (!parameters)
        return NULL;
    return isl_set_unbind_params(parameters,
                                 identifiers(isl_set_get_ctx(parameters), names, count));
}

isl_pw_aff *function_unbind(isl_pw_aff *function, const char *const *names, size_t count)
{
    if (!function)
        return NULL;
    isl_multi_id *tuple = identifiers(isl_pw_aff_get_ctx(function), names, count);
    g_autoptr(isl_multi_pw_aff) moved =
        isl_multi_pw_aff_unbind_params_insert_domain(isl_multi_pw_aff_from_pw_aff(function), tuple);
    return isl_multi_pw_aff_get_at(moved, 0);
}

isl_map *keep_outputs(isl_map *map, unsigned first, unsigned count)
{
    map = isl_map_project_out(map, isl_dim_out, first + count,
                              map_rank(map, isl_dim_out) - first - count);
    return isl_map_project_out(map, isl_dim_out, 0, first);
}

isl_map *equate_first(isl_map *map, unsigned count)
{
    for (int k = 0; k < (int)count; k++)
        map = isl_map_equate(map, isl_dim_in, k, isl_dim_out, k);
    return map;
}

isl_map *same_image(isl_map *first, isl_map *second)
{
    return isl_map_apply_range(copy(first), isl_map_reverse(copy(second)));
}

Setting *settings_find(const GArray *settings, const char *name)
{
    FOR_ITEMS (Setting, setting, settings)
        if (same_text(setting->name, name))
            return setting;
    return NULL;
}

void settings_put(GArray *settings, const char *name, long value)
{
    const Setting setting = {g_intern_string(name), value};
    Setting *known = settings_find(settings, name);
    if (known)
        *known = setting;
    else
        g_array_append_val(settings, setting);
}

char *settings_format(const GArray *settings, const char *equals, const char *separator)
{
    GString *out = g_string_new("");
    FOR_ITEMS (const Setting, setting, settings)
        g_string_append_printf(out, "%s%s%s%ld", out->len ? separator : "", setting->name, equals,
                               setting->value);
    return g_string_free(out, false);
}

isl_set *set_at(isl_set *set, const GArray *settings)
{
    FOR_ITEMS (const Setting, setting, settings) {
        const int position = set ? isl_set_find_dim_by_name(set, isl_dim_param, setting->name) : -1;
        if (position >= 0)
            set = isl_set_fix_val(set, isl_dim_param, (unsigned)position,
                                  isl_val_int_from_si(isl_set_get_ctx(set), setting->value));
    }
    return set;
}

/* Keeps the side of zero on which a dimension has points, the positive if it can, and adds the
 * dimension's magnitude to `size`. */
static isl_set *choose_sign(isl_set *set, unsigned position, isl_aff **size)
{
    isl_set *positive = isl_set_lower_bound_si(copy(set), isl_dim_set, position, 0);
    const bool negative = holds(isl_set_is_empty(positive));
    *size = isl_aff_add_coefficient_si(*size, isl_dim_in, (int)position, negative ? -1 : 1);
    isl_set_free(negative ? positive : set);
    return negative ? set : positive;
}

/* The points of the set at which the sum of these dimensions' magnitudes is least. */
static isl_set *minimize(isl_set *set, unsigned first, unsigned count)
{
    isl_aff *size = isl_aff_zero_on_domain_space(isl_set_get_space(set));
    for (unsigned k = first; k < first + count; k++)
        set = choose_sign(set, k, &size);
    set = without_empty_parts(set);
    size = isl_aff_add_constant_val(size, isl_val_neg(isl_set_min_val(set, size)));
    return isl_set_intersect(set, isl_set_from_basic_set(isl_aff_zero_basic_set(size)));
}

isl_point *smallest_point(isl_set *set)
{
    const unsigned parameters = (unsigned)count_of(isl_set_dim(set, isl_dim_param));
    g_autoptr(isl_set) flat =
        isl_set_move_dims(copy(set), isl_dim_set, 0, isl_dim_param, 0, parameters);
    flat = minimize(flat, 0, parameters);
    isl_point *point = isl_point_zero(isl_set_get_space(set));
    for (unsigned k = 0; k < set_rank(flat); k++) {
        isl_val *least = set_least(copy(flat), k);
        if (k < parameters || !holds(isl_val_is_int(least))) {
            isl_val_free(least);
            flat = minimize(flat, k, 1);
            least = set_least(copy(flat), k);
        }
        flat = isl_set_fix_val(flat, isl_dim_set, k, copy(least));
        point = k < parameters ? isl_point_set_coordinate_val(point, isl_dim_param, (int)k, least)
                               : isl_point_set_coordinate_val(point, isl_dim_set,
                                                              (int)(k - parameters), least);
    }
    return point;
}

GArray *point_parameters(isl_point *point)
{
    GArray *settings = settings_new();
    g_autoptr(isl_space) space = isl_point_get_space(point);
    for (unsigned k = 0; k < count_of(isl_space_dim(space, isl_dim_param)); k++) {
        long value = 0;
        value_as_long(isl_point_get_coordinate_val(point, isl_dim_param, (int)k), &value);
        settings_put(settings, isl_space_get_dim_name(space, isl_dim_param, k), value);
    }
    return settings;
}

char *point_format(isl_point *point, const char *name, unsigned first, unsigned count)
{
    GString *out = g_string_new(name);
    g_string_append_c(out, '[');
    for (unsigned k = 0; k < count; k++) {
        g_autoptr(isl_val) value =
            isl_point_get_coordinate_val(point, isl_dim_set, (int)(first + k));
        g_autofree char *text = isl_val_to_str(value);
        g_string_append_printf(out, "%s%s", k ? ", " : "", text);
    }
    return g_string_free(g_string_append_c(out, ']'), false);
}
