#include "tree/analysis/homes.h"

#include "ir/affine.h"

/* NULL unless each access is to one known element, and no statement has two outlets. */
static isl_set *elements_used(const Program *program, const Array *local)
{
    isl_set *all = NULL;
    FOR_EACH (const Statement, statement, program->statements) {
        unsigned outlets = 0;
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (access->array != local)
                continue;
            if (!access->index || (access->outlet && outlets++) ||
                !holds(isl_map_is_single_valued(access->relation)))
                return isl_set_free(all);
            isl_set *part = isl_map_range(copy(access->relation));
            all = all ? isl_set_union(all, part) : part;
        }
    }
    return all ? isl_set_coalesce(isl_set_intersect_params(all, copy(program->context))) : NULL;
}

/* The affine function that a relation suggests, if it gives each of the elements
 * a place of its own; or NULL. */
static isl_map *homes_by(TAKE isl_map *suggested, isl_set *elements)
{
    g_autoptr(isl_map) homes =
        isl_map_from_basic_map(isl_basic_map_remove_divs(isl_map_affine_hull(suggested)));
    g_autoptr(isl_set) housed = isl_map_domain(copy(homes));
    g_autoptr(isl_set) places = isl_set_apply(copy(elements), copy(homes));
    bool fits = holds(isl_map_is_bijective(homes)) && holds(isl_set_is_subset(elements, housed)) &&
                holds(isl_set_is_bounded(places));
    for (unsigned k = 0; fits && k < set_rank(places); k++)
        fits = set_is_empty(isl_set_upper_bound_si(copy(places), isl_dim_set, k, -1));
    return fits ? g_steal_pointer(&homes) : NULL;
}

/* An element that a value goes to is a better home than one that it comes from. A local
 * with one subscript is small enough to need neither. */
static isl_map *find_homes(const Program *program, const Array *local, isl_set *elements)
{
    for (int reads = 0; reads < 2; reads++)
        FOR_EACH (const Statement, statement, program->statements)
            FOR_ITEMS (const Access, own, statement->accesses)
                FOR_ITEMS (const Access, other, statement->accesses) {
                    const bool is_plain = !other->array->is_local && !other->is_outlet &&
                                          other->index && other->array->rank > 0;
                    isl_map *homes = own->array == local && is_plain && other->writes != reads
                                         ? homes_by(isl_map_apply_domain(copy(other->relation),
                                                                         copy(own->relation)),
                                                    elements)
                                         : NULL;
                    if (homes)
                        return homes;
                }
    return local->rank <= 1 ? homes_by(isl_set_identity(copy(elements)), elements) : NULL;
}

static GPtrArray *extents_around(isl_set *places)
{
    GPtrArray *extents = list_of(expr_unref);
    g_autoptr(isl_set) anything = any_parameters(isl_set_get_ctx(places));
    for (unsigned k = 0; k < set_rank(places); k++) {
        isl_pw_aff *last = isl_set_dim_max(copy(places), (int)k);
        g_autoptr(isl_set) some = isl_pw_aff_domain(copy(last));
        g_ptr_array_add(
            extents, expr_from_value(
                         isl_pw_aff_add(last, constant_on(isl_set_get_space(anything), 1)), some));
    }
    return extents;
}

static void move_access(Access *access, const Array *scratch, isl_map *homes)
{
    access->array = scratch;
    access->relation = isl_map_apply_range(access->relation, copy(homes));
    g_autoptr(isl_map) hull = isl_map_from_basic_map(
        isl_basic_map_remove_divs(isl_map_affine_hull(copy(access->relation))));
    g_autoptr(isl_pw_multi_aff) function = isl_pw_multi_aff_from_map(
        copy(holds(isl_map_is_single_valued(hull)) ? hull : access->relation));
    g_autoptr(isl_set) instances = isl_pw_multi_aff_domain(copy(function));
    g_ptr_array_unref(access->index);
    access->index = list_of(expr_unref);
    for (unsigned k = 0; k < scratch->rank; k++)
        g_ptr_array_add(access->index, expr_from_instance_value(
                                           isl_pw_multi_aff_get_at(function, (int)k), instances));
}

static void move_home(Program *draft, const Program *program, const Array *local)
{
    g_autoptr(isl_set) elements = elements_used(program, local);
    g_autoptr(isl_map) homes = elements ? find_homes(program, local, elements) : NULL;
    if (!homes)
        return;
    g_autofree char *name = g_strdup_printf("%s_all%u", local->name, draft->arrays->len);
    Array *scratch = program_add_array(draft, name);
    homes = isl_map_set_tuple_name(homes, isl_dim_out, scratch->name);
    g_autoptr(isl_set) places = isl_set_apply(copy(elements), copy(homes));
    *scratch = (Array){.name = scratch->name,
                       .spelling = local->spelling,
                       .variable = local->variable,
                       .element = local->element,
                       .element_text = local->element_text,
                       .rank = set_rank(places),
                       .extents = extents_around(places),
                       .is_scratch = true};
    FOR_EACH (const Statement, statement, draft->statements)
        FOR_ITEMS (Access, access, statement->accesses)
            if (access->array == local)
                move_access(access, scratch, homes);
}

const Program *program_with_homes(const Program *program, const char *locals)
{
    if (!locals)
        return program;
    g_autofree char *text = g_strconcat(" homes ", locals, NULL);
    const char *key = g_intern_string(text);
    if (!program->variants)
        ((Program *)program)->variants = pointer_table(program_unref);
    if (g_hash_table_contains(program->variants, key))
        return g_hash_table_lookup(program->variants, key);
    Program *variant = program_redraft(program);
    variant->original = node_ref(program->original);
    FOR_EACH (const Array, array, program->arrays)
        if (array->is_local && type_is_number(array->element) && names_contain(locals, array->name))
            move_home(variant, program, array);
    if (isl_failed(program->ctx)) {
        program_unref(variant);
        return program;
    }
    g_hash_table_insert(program->variants, (gpointer)key, variant);
    return variant;
}
