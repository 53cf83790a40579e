/* The statements that touch an array fall into webs, joined by the flow of values. A web whose
 * values never cross the first d loops around it gets a local array with d more dimensions. Its
 * last writes also go to the program's own array, which no statement of the web reads any more. */
#include "tree/analysis/expansion.h"

#include "ir/affine.h"
#include "tree/analysis/dependence.h"
#include "tree/analysis/snapshot.h"

/* A copy up to this long always gets its greatest length, so that it can be on the stack. */
enum { SMALL_EXTENT = 4096 };

typedef struct {
    GPtrArray *statements; /* Of Tuple. */
    unsigned depth;
} Web;

static void web_clear(gpointer data)
{
    g_ptr_array_unref(((Web *)data)->statements);
}

static bool touches(const Statement *statement, const Array *array)
{
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->array == array)
            return true;
    return false;
}

static const Tuple *side(isl_map *map, enum isl_dim_type type)
{
    isl_space *space = isl_map_get_space(map);
    return tuple_of(type == isl_dim_in ? isl_space_domain(space) : isl_space_range(space));
}

static GPtrArray *connected(const Tuple *start, const GPtrArray *flows)
{
    GPtrArray *members = g_ptr_array_new();
    g_ptr_array_add(members, (gpointer)start);
    for (guint next = 0; next < members->len; next++)
        FOR_EACH (isl_map, flow, flows) {
            const Tuple *ends[] = {side(flow, isl_dim_in), side(flow, isl_dim_out)};
            for (int k = 0; k < 2; k++)
                if (ends[k] == members->pdata[next] &&
                    !g_ptr_array_find(members, ends[1 - k], NULL))
                    g_ptr_array_add(members, (gpointer)ends[1 - k]);
        }
    return members;
}

static const Place *leaf_of(const Program *program, const Tuple *statement)
{
    return g_array_index(original_strands(program, statement), Strand, 0).leaf;
}

static isl_map *outer_values(const Program *program, const Tuple *statement, unsigned depth)
{
    return keep_outputs(copy(place_values(leaf_of(program, statement), statement)), 0, depth);
}

/* Whether the statement's accesses can be redirected to a private copy. */
static bool can_redirect(const Statement *statement, const Array *array, isl_union_map *exposed)
{
    FOR_ITEMS (const Access, access, statement->accesses) {
        if (access->array != array)
            continue;
        const bool sees_old_value =
            !map_is_empty(isl_union_map_extract_map(exposed, isl_map_get_space(access->relation)));
        if (sees_old_value || !access->index)
            return false;
        for (unsigned k = 0; k < array->rank; k++)
            if (!map_is_empty(isl_map_upper_bound_si(copy(access->relation), isl_dim_out, k, -1)))
                return false;
    }
    return true;
}

static unsigned private_depth(const Program *program, const GPtrArray *members,
                              const GPtrArray *flows)
{
    const Place *common = leaf_of(program, members->pdata[0]);
    FOR_EACH (const Tuple, member, members)
        common = place_common(common, leaf_of(program, member));
    unsigned depth = common->depth;
    FOR_EACH (isl_map, flow, flows)
        for (; depth > 0 && g_ptr_array_find((GPtrArray *)members, side(flow, isl_dim_in), NULL);
             depth--) {
            g_autoptr(isl_map) from = outer_values(program, side(flow, isl_dim_in), depth);
            g_autoptr(isl_map) to = outer_values(program, side(flow, isl_dim_out), depth);
            g_autoptr(isl_map) together = same_image(from, to);
            if (holds(isl_map_is_subset(flow, together)))
                break;
        }
    return depth;
}

static bool is_overwritten(const Statement *statement, const Access *write)
{
    FOR_ITEMS (const Access, other, statement->accesses)
        if (other->array == write->array && other->writes && other->is_certain &&
            holds(isl_map_is_subset(write->relation, other->relation)))
            return true;
    return false;
}

/* The flow of values. Where the last ones matter, a write that may not happen passes on the value
 * before it, as if it read that. */
static isl_union_map *flow_through(const Program *program, const Array *array,
                                   isl_union_map **exposed)
{
    g_autoptr(Program) draft = program_redraft(program);
    draft->original = node_ref(program->original);
    FOR_EACH (const Statement, statement, draft->statements)
        FOR_ITEMS (Access, access, statement->accesses)
            access->reads |= array->is_live && access->array == array && access->writes &&
                             !is_overwritten(statement, access);
    return array_flow(draft, array, exposed);
}

static GArray *private_webs(const Program *program, const Array *array)
{
    GArray *webs = array_of(sizeof(Web), web_clear);
    g_autoptr(isl_union_map) exposed = NULL;
    g_autoptr(isl_union_map) flow = flow_through(program, array, &exposed);
    exposed = isl_union_map_intersect_params(exposed, copy(program->context));
    flow = isl_union_map_intersect_params(flow, copy(program->context));
    g_autoptr(GPtrArray) flows = maps_in_order(flow, isl_dim_in);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_EACH (const Statement, statement, program->statements) {
        if (!touches(statement, array) || g_hash_table_contains(seen, statement->tuple))
            continue;
        g_autoptr(GPtrArray) members = connected(statement->tuple, flows);
        bool possible = true;
        FOR_EACH (const Tuple, member, members) {
            g_hash_table_add(seen, (gpointer)member);
            possible = possible && original_strands(program, member) &&
                       can_redirect(program_statement(program, member), array, exposed);
        }
        const unsigned depth = possible ? private_depth(program, members, flows) : 0;
        if (depth > 0)
            g_array_append_val(webs, ((Web){g_steal_pointer(&members), depth}));
    }
    return webs;
}

/* What expanding one array takes. Every variant of the program that expands it shares this. */
typedef struct {
    GArray *webs;
    isl_union_map *last;
} Expansion;

static void expansion_free(gpointer data)
{
    Expansion *expansion = data;
    g_array_unref(expansion->webs);
    isl_union_map_free(expansion->last);
    g_free(expansion);
}

/* NULL if isl failed. */
static Expansion *expansion_of(const Program *program, const Array *array)
{
    if (!program->expansions)
        ((Program *)program)->expansions = pointer_table(expansion_free);
    Expansion *expansion = g_hash_table_lookup(program->expansions, array);
    if (expansion)
        return expansion;
    g_autoptr(GArray) webs = private_webs(program, array);
    if (isl_failed(program->ctx))
        return NULL;
    expansion = g_new0(Expansion, 1);
    expansion->webs = g_steal_pointer(&webs);
    g_hash_table_insert(program->expansions, (gpointer)array, expansion);
    return expansion;
}

unsigned array_private_depth(const Program *program, const Array *array)
{
    if (!program->environment || array->is_local || array->is_pinned || array->strides ||
        array->element.bytes == 0)
        return 0;
    const Expansion *expansion = expansion_of(program, array);
    unsigned depth = 0;
    for (guint k = 0; expansion && k < expansion->webs->len; k++)
        depth = MAX(depth, g_array_index(expansion->webs, Web, k).depth);
    return depth;
}

bool array_can_expand(const Program *program, const Array *array, GError **error)
{
    if (!program->environment)
        return fail(error, "only the variables of a C program can be expanded");
    if (array->is_local)
        return fail(error, "each iteration has its own %s already", array->spelling);
    if (array->is_pinned)
        return fail(error,
                    "%s cannot be expanded: it is private in one loop, and shared outside it",
                    array->spelling);
    return array_private_depth(program, array) > 0 ||
           fail(error,
                "%s cannot be expanded: no loop certainly sets it in "
                "each iteration before it is read",
                array->spelling);
}

/* From instances to the elements that no certain write changes after them. */
static isl_union_map *last_writes(const Program *program, const Array *array)
{
    isl_union_map *writes = isl_union_map_empty_ctx(program->ctx);
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array == array && access->writes && access->is_certain)
                writes = isl_union_map_add_map(writes, copy(access->relation));
    g_autoptr(isl_union_map) schedule = array_schedule(program, array);
    isl_union_map *last = isl_union_map_lexmax(
        isl_union_map_apply_range(isl_union_map_reverse(writes), copy(schedule)));
    return isl_union_map_coalesce(isl_union_map_lex_ge_union_map(copy(schedule), last));
}

static GPtrArray *extents_of(const Program *program, const Web *web, const Array *array)
{
    isl_set *touched = isl_set_empty(isl_space_set_alloc(program->ctx, 0, array->rank));
    FOR_EACH (const Tuple, member, web->statements)
        FOR_ITEMS (const Access, access, program_statement(program, member)->accesses)
            if (access->array == array)
                touched = isl_set_union(
                    touched, isl_set_reset_tuple_id(isl_map_range(copy(access->relation))));
    GPtrArray *extents = list_of(expr_unref);
    g_autoptr(isl_set) anything = any_parameters(program->ctx);
    for (unsigned k = 0; k < array->rank; k++) {
        long most = 0;
        if (value_as_long(set_greatest(copy(touched), k), &most) && most >= 0 &&
            most < SMALL_EXTENT) {
            g_ptr_array_add(extents, expr_number(most + 1));
            continue;
        }
        isl_pw_aff *last = isl_pw_aff_union_max(isl_set_dim_max(copy(touched), (int)k),
                                                constant_on(isl_set_get_space(anything), 0));
        g_ptr_array_add(
            extents,
            expr_from_value(isl_pw_aff_add(last, constant_on(isl_set_get_space(anything), 1)),
                            anything));
    }
    isl_set_free(touched);
    return extents;
}

static void redirect(Statement *statement, const Array *array, const Array *private,
                     TAKE isl_map *outer, isl_union_map *last)
{
    g_autoptr(isl_set) instances = isl_map_domain(copy(outer));
    g_autoptr(GHashTable) stored = pointer_table(NULL);
    bool has_outlet = false;
    FOR_ITEMS (Access, access, statement->accesses)
        if (access->array == array && access->writes && last &&
            (access->is_certain || !is_overwritten(statement, access)))
            g_hash_table_add(stored, access->index);
    for (guint k = 0, count = statement->accesses->len; k < count; k++) {
        Access *access = statement_access(statement, k);
        if (access->array != array)
            continue;
        g_autoptr(isl_map) kept =
            g_hash_table_contains(stored, access->index)
                ? isl_map_intersect(
                      copy(access->relation),
                      isl_union_map_extract_map(last, isl_map_get_space(access->relation)))
                : NULL;
        access->array = private;
        access->relation = isl_map_set_tuple_name(
            isl_map_flat_range_product(copy(outer), access->relation), isl_dim_out, private->name);
        if (!kept || holds(isl_map_is_empty(kept)))
            continue;
        access->outlet = expr_from_instances(isl_map_domain(copy(kept)), instances);
        const Access store = {.array = array,
                              .relation = g_steal_pointer(&kept),
                              .writes = true,
                              .is_outlet = true,
                              .index = g_ptr_array_ref(access->index)};
        g_array_append_val(statement->accesses, store);
        has_outlet = true;
    }
    /* The last instance stores the result, so all other terms must be in it by then. */
    FOR_ITEMS (Access, access, statement->accesses)
        if (has_outlet && access->array == private) {
            access->combiner = OP_NONE;
            access->is_exact_reduction = access->keeps_order = access->is_position = false;
        }
    isl_map_free(outer);
}

static void expand(Program *draft, const Program *program, const Array *array)
{
    Expansion *expansion = expansion_of(program, array);
    if (!expansion)
        return;
    if (array->is_live && !expansion->last)
        expansion->last = last_writes(program, array);
    FOR_ITEMS (const Web, web, expansion->webs) {
        g_autofree char *name = g_strdup_printf("%s_own%u", array->name, draft->arrays->len);
        Array *private = program_add_array(draft, name);
        *private = (Array){.name = private->name,
                           .spelling = array->spelling,
                           .variable = array->variable,
                           .element = array->element,
                           .element_text = array->element_text,
                           .rank = web->depth + array->rank,
                           .is_local = true,
                           .private_rank = web->depth,
                           .extents = extents_of(program, web, array)};
        FOR_EACH (const Tuple, member, web->statements)
            redirect(program_statement(draft, member), array, private,
                     outer_values(program, member, web->depth), expansion->last);
    }
}

const Program *program_for(const Program *program, const Node *tree)
{
    if (!tree->expanded || !program->environment)
        return program;
    if (!program->variants)
        ((Program *)program)->variants = pointer_table(program_unref);
    Program *variant = g_hash_table_lookup(program->variants, tree->expanded);
    if (!variant) {
        variant = program_redraft(program);
        variant->original = node_ref(program->original);
        FOR_EACH (const Array, array, program->arrays)
            if (names_contain(tree->expanded, array->name) && !array->is_local && !array->is_pinned)
                expand(variant, program, array);
        FOR_EACH (const Array, array, program->arrays)
            if (names_contain(tree->expanded, snapshot_name(array)))
                snapshot_take(variant, program, array);
        if (isl_failed(program->ctx)) {
            program_unref(variant);
            return program;
        }
        g_hash_table_insert(program->variants, (gpointer)tree->expanded, variant);
    }
    return variant;
}
