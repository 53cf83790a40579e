/* The sizes at which a program is planned and timed when nobody has given any. */
#include "codegen/sizes.h"

#include "ir/affine.h"
#include "ir/evaluate.h"
#include "tree/analysis/geometry.h"
#include "tree/analysis/locality.h"
#include "tree/environment.h"

#include <math.h>

/* They are chosen for about this much work, or else this much memory. */
static const double USUAL_INSTANCES = 4e8, USUAL_BYTES = 256 << 20;
enum { SMALLEST = 10, LARGEST = 1 << 28, USUAL_START = 1, USUAL_WINDOW = 3 };

/* The parameter values at which a subscript certainly leaves its declared size. */
static isl_set *overrun(const Program *program, const Variable *variable, unsigned position)
{
    g_autoptr(isl_set) values = subscript_values(program, variable, position, true, NULL);
    g_autoptr(Expr) size = declared_size(program, variable, position);
    isl_pw_aff *limit = size ? affine_value(&(Affine){.ctx = program->ctx}, size, NULL) : NULL;
    isl_set *below = isl_set_params(isl_set_upper_bound_si(copy(values), isl_dim_set, 0, -1));
    return limit ? isl_set_union(below, isl_set_params(isl_pw_aff_ge_set(
                                            isl_set_dim_max(copy(values), 0), limit)))
                 : below;
}

static bool has_useful_sizes(const Program *program, TAKE isl_set *allowed)
{
    allowed = isl_set_intersect(allowed, copy(program->context));
    for (unsigned k = 0; k < count_of(isl_set_dim(allowed, isl_dim_param)); k++)
        allowed = isl_set_lower_bound_si(allowed, isl_dim_param, k, 1);
    return !set_is_empty(allowed);
}

/* An array that is always overrun is meant to be, and the first size of a parameter says nothing.
 */
isl_set *parameters_within_extents(const Program *program)
{
    isl_set *allowed = any_parameters(program->ctx);
    if (!program->environment)
        return allowed;
    FOR_ITEMS (const Variable, variable, program->environment->variables)
        for (guint k = !variable->is_array; k < variable->dimensions->len; k++) {
            g_autoptr(isl_set) narrower =
                isl_set_coalesce(isl_set_subtract(copy(allowed), overrun(program, variable, k)));
            if (has_useful_sizes(program, copy(narrower))) {
                isl_set_free(allowed);
                allowed = g_steal_pointer(&narrower);
            }
        }
    return allowed;
}

/* What a parameter does to the loops, as bits. */
typedef enum {
    ROLE_START = 1,  /* A larger one leaves fewer instances. */
    ROLE_WINDOW = 2, /* It bounds a loop that is added to another in a subscript. */
    ROLE_EXTENT = 4,
} Role;

typedef struct {
    GHashTable *roles; /* By interned name. */
    uint32_t offsets;  /* The statement's iterators that run through a window. */
} Roles;

/* The iterators that are added to an outer one in a subscript, and move nothing that is written. */
static uint32_t offsets_of(const Statement *statement)
{
    uint32_t added = 0;
    uint32_t written = 0;
    FOR_ITEMS (const Access, access, statement->accesses)
        for (guint position = 0; access->index && position < access->index->len; position++) {
            uint32_t movers = 0;
            for (unsigned k = 0; k < MIN(statement->arity, 32); k++)
                movers |= (uint32_t)expr_mentions(access->index->pdata[position], EXPR_ITERATOR, k)
                          << k;
            added |= movers & (movers - 1);
            written |= access->writes ? movers : 0;
        }
    return added & ~written;
}

static isl_stat note_roles(TAKE isl_constraint *constraint, void *data)
{
    const Roles *roles = data;
    int last = isl_constraint_dim(constraint, isl_dim_set) - 1;
    while (last >= 0 &&
           fails(isl_constraint_involves_dims(constraint, isl_dim_set, (unsigned)last, 1)))
        last--;
    for (int k = 0; last >= 0 && k < isl_constraint_dim(constraint, isl_dim_param); k++) {
        g_autoptr(isl_val) factor =
            isl_constraint_get_coefficient_val(constraint, isl_dim_param, k);
        if (!fails(isl_val_is_zero(factor)))
            continue;
        const char *name =
            g_intern_string(isl_constraint_get_dim_name(constraint, isl_dim_param, (unsigned)k));
        Role role = last < 32 && roles->offsets >> last & 1 ? ROLE_WINDOW : ROLE_EXTENT;
        if (holds(isl_val_is_neg(factor)))
            role = ROLE_START;
        g_hash_table_insert(
            roles->roles, (gpointer)name,
            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(roles->roles, name)) | role));
    }
    isl_constraint_free(constraint);
    return isl_stat_ok;
}

static isl_stat note_part(TAKE isl_basic_set *part, void *roles)
{
    g_autoptr(isl_basic_set) plain = isl_basic_set_remove_divs(part);
    return isl_basic_set_foreach_constraint(plain, note_roles, roles);
}

/* Fixes the parameters that do not grow with the problem: lower bounds, and the sides of windows.
 */
static isl_set *with_small_parameters(const Program *program, TAKE isl_set *allowed)
{
    g_autoptr(GHashTable) roles = pointer_table(NULL);
    FOR_ITEMS (const Piece, piece, program->original->formula->pieces) {
        const Statement *statement = program_statement(program, piece->statement);
        isl_set_foreach_basic_set(piece->instances, note_part,
                                  &(Roles){roles, statement ? offsets_of(statement) : 0});
    }
    FOR_ITEMS (const Parameter, parameter, program->parameters) {
        const unsigned role = GPOINTER_TO_UINT(g_hash_table_lookup(roles, parameter->name));
        if (!role || role & ROLE_EXTENT || parameter->formula)
            continue;
        g_autoptr(GArray) setting = settings_new();
        settings_put(setting, parameter->name, role & ROLE_WINDOW ? USUAL_WINDOW : USUAL_START);
        g_autoptr(isl_set) fixed = set_at(copy(allowed), setting);
        if (fails(isl_set_is_empty(fixed))) {
            isl_set_free(allowed);
            allowed = g_steal_pointer(&fixed);
        }
    }
    return allowed;
}

static bool value_among(const Expr *leaf, const void *sizes, long *value)
{
    const Setting *size = leaf->kind == EXPR_NAME ? settings_find(sizes, leaf->text) : NULL;
    *value = size ? size->value : 0;
    return size;
}

GArray *sizes_near(const Program *program, isl_set *allowed, long preferred, long spread)
{
    g_autoptr(isl_set) left = copy(allowed);
    GArray *sizes = parameters_near(program, left, preferred, spread);
    FOR_ITEMS (const Parameter, parameter, program->parameters) {
        long value = 0;
        if (!parameter->usual || !expr_evaluate(parameter->usual, value_among, sizes, &value))
            continue;
        g_autoptr(GArray) setting = settings_new();
        settings_put(setting, parameter->name, value);
        g_autoptr(isl_set) fixed = set_at(copy(left), setting);
        if (!fails(isl_set_is_empty(fixed)))
            continue;
        isl_set_free(left);
        left = g_steal_pointer(&fixed);
        g_array_unref(sizes);
        sizes = parameters_near(program, left, preferred, spread);
    }
    return sizes;
}

static bool is_too_large(const Program *program, const GArray *sizes, long size)
{
    g_autoptr(Place) root = place_root(program->original);
    g_autoptr(GHashTable) counts = pointer_table(g_free);
    double instances = 0;
    FOR_ITEMS (const Piece, piece, program->original->formula->pieces) {
        double *count = g_hash_table_lookup(counts, hash_key(piece->shape));
        if (!count) {
            g_hash_table_insert(counts, hash_key(piece->shape), count = g_new(double, 1));
            *count = instances_in(piece->instances, sizes);
        }
        instances += *count;
    }
    return instances > USUAL_INSTANCES ||
           (size > 100 && footprint_bytes(program, root, 0, sizes) > USUAL_BYTES);
}

GArray *sizes_at_scale(const Program *program, TAKE isl_set *allowed, long size)
{
    allowed = isl_set_intersect(allowed, parameters_within_extents(program));
    g_autoptr(isl_set) usual =
        with_small_parameters(program, parameters_with_work(program->original, allowed));
    return sizes_near(program, usual, size, 0);
}

GArray *sizes_default(const Program *program, const GArray *given, GError **error)
{
    g_autoptr(GArray) fixed = parameters_as_written(program, given);
    FOR_ITEMS (const Setting, setting, program->sizes)
        if (!settings_find(fixed, setting->name))
            settings_put(fixed, setting->name, setting->value);
    g_autoptr(isl_set) allowed = parameters_allowed(program, program->original, fixed, error);
    if (!allowed)
        return NULL;
    allowed = isl_set_intersect(allowed, parameters_within_extents(program));
    if (holds(isl_set_is_empty(allowed)))
        return fail(error, "at these sizes a subscript leaves its array");
    allowed = with_small_parameters(program, parameters_with_work(program->original, allowed));
    GArray *chosen = sizes_near(program, allowed, SMALLEST, 0);
    if (fixed->len >= chosen->len)
        return chosen;
    /* Powers of two would make rows collide in the caches, as real sizes seldom do. */
    g_autoptr(GArray) ladder = array_of(sizeof(long), NULL);
    for (long size = SMALLEST; size < LARGEST; size += MAX(size / 2 / 10 * 10, 5))
        g_array_append_val(ladder, size);
    for (guint low = 0, high = ladder->len; high - low > 1;) {
        const guint middle = (low + high) / 2;
        const long size = g_array_index(ladder, long, middle);
        g_autoptr(GArray) larger = sizes_near(program, allowed, size, 0);
        if (is_too_large(program, larger, size)) {
            high = middle;
            continue;
        }
        low = middle;
        g_array_unref(chosen);
        chosen = g_steal_pointer(&larger);
    }
    return chosen;
}
