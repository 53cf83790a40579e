/* The buffers of packs and snapshots, and the statements that copy to and from them. */
#include "codegen/lowering.h"

#include "codegen/buffer.h"
#include "tree/analysis/locality.h"
#include "tree/environment.h"
#include "tree/names.h"

static GPtrArray *iterators_from(unsigned first, unsigned count)
{
    GPtrArray *iterators = list_of(expr_unref);
    for (unsigned k = 0; k < count; k++)
        g_ptr_array_add(iterators, expr_indexed(EXPR_ITERATOR, first + k));
    return iterators;
}

static Expr *add_copy_access(Statement *statement, const Array *array, unsigned first, bool writes)
{
    const Access access = {.array = array,
                           .reads = !writes,
                           .writes = writes,
                           .is_certain = true,
                           .index = iterators_from(first, array->rank)};
    g_array_append_val(statement->accesses, access);
    Expr *element = expr_name(array->spelling);
    element->access = statement->accesses->len;
    element->type = array->element;
    return element;
}

/* The instances of a copy are [outer loops, index in the buffer, index in the array]. */
static isl_set *copy_instances(const GArray *uses, unsigned depth, bool back)
{
    isl_set *all = NULL;
    FOR_ITEMS (const Use, use, uses) {
        if (!(back ? use->access->writes : use->access->reads))
            continue;
        isl_map *image = use_values(use, 0, depth);
        FOR_EACH (isl_pw_aff, index, use->index)
            image = isl_map_flat_range_product(image, isl_map_from_pw_aff(copy(index)));
        isl_set *part = isl_map_range(isl_map_flat_range_product(image, use_elements(use)));
        all = all ? isl_set_union(all, part) : part;
    }
    return all ? isl_set_coalesce(isl_set_detect_equalities(all)) : NULL;
}

static void add_copy(Lowering *lowering, Packing *packing, const GArray *uses, const Array *buffer,
                     const GPtrArray *names, bool back)
{
    const unsigned depth = packing->place->depth;
    g_autoptr(isl_set) instances = copy_instances(uses, depth, back);
    if (!instances)
        return;
    g_autofree char *name =
        g_strdup_printf("pleach_%s_%u", back ? "out" : "in", lowering->result->added->arrays->len);
    instances = isl_set_set_tuple_name(instances, name);
    Statement *statement = program_add_statement(lowering->result->added, instances);
    Expr *in_buffer = add_copy_access(statement, buffer, depth, !back);
    Expr *in_array =
        add_copy_access(statement, array_declared(g_array_index(uses, Use, 0).access->array),
                        depth + buffer->rank, back);
    statement->body =
        expr_binary(OP_ASSIGN, back ? in_array : in_buffer, back ? in_buffer : in_array);
    statement->body->type = buffer->element;

    isl_map *outer = keep_outputs(isl_set_identity(copy(instances)), 0, depth);
    packing->extension = isl_union_map_add_map(
        packing->extension, isl_map_reverse(isl_map_reset_tuple_id(outer, isl_dim_out)));
    g_autoptr(GArray) loops = loops_new();
    for (unsigned k = 0; k < buffer->rank; k++) {
        Formula *value = formula_of_value(
            isl_union_pw_aff_from_pw_aff(dimension_of(isl_set_get_space(instances), depth + k)));
        g_array_append_val(
            loops, ((Loop){.name = name_derived(lowering->result->program, names->pdata[k], "p"),
                           .value = value}));
    }
    Node *band = node_band(node_loop(&(Node){.loops = loops}, 0), loops->len,
                           from_origin(node_leaf(), packing->place));
    Formula *filter = formula_of_instances(
        isl_union_set_from_set(isl_set_universe(isl_set_get_space(instances))));
    g_ptr_array_add(back ? packing->after : packing->before,
                    node_over(NODE_FILTER, filter, from_origin(band, packing->place)));
}

/* Whether the statement is certain to write all that the use may write. */
static bool writes_surely(const Use *use, const Statement *statement)
{
    FOR_ITEMS (const Access, other, statement->accesses)
        if (other->writes && other->is_certain && other->array == use->access->array &&
            (other == use->access ||
             holds(isl_map_is_subset(use->access->relation, other->relation))))
            return true;
    return false;
}

/* A group with a write is packed whole or not at all, and a doubtful read just stays as it is. A
 * doubtful write would be copied back to elements that the original leaves alone. */
static bool can_pack(const Program *program, const GArray *group, const Place *place)
{
    FOR_ITEMS (const Use, use, group) {
        const Access *access = use->access;
        if (!access->index || !use->is_sure || array_has_copies(program, access->array) ||
            (access->array->may_be_per_thread && access->writes))
            return false;
        if (access->writes &&
            (!writes_surely(use, program_statement(program, use->strand.statement)) ||
             names_contain(place_tree(place)->reassociated, access->array->spelling)))
            return false;
    }
    return true;
}

static bool group_has(const GArray *group, const GArray *uses, size_t position)
{
    const Use *wanted = position < uses->len ? &g_array_index(uses, Use, position) : NULL;
    FOR_ITEMS (const Use, use, group)
        if (wanted && use->access == wanted->access &&
            use->strand.leaf->index == wanted->strand.leaf->index)
            return true;
    return false;
}

static void pack_group(Lowering *lowering, Packing *packing, GArray *group, const char *suffix)
{
    const Array *array = array_declared(g_array_index(group, Use, 0).access->array);
    const bool is_cxx = lowering->result->program->language == LANGUAGE_CXX;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const Array *buffer = lowering_add_buffer(
        lowering, group,
        lowering_unused_name(lowering, is_cxx ? array->name : array->spelling, suffix),
        layout_packed(group, packing->place->depth, names), (Redirect){0});
    g_ptr_array_add(packing->buffers, (gpointer)buffer);
    add_copy(lowering, packing, group, buffer, names, false);
    add_copy(lowering, packing, group, buffer, names, true);
}

bool plan_snapshots(Lowering *lowering, Packing *packing)
{
    const Program *program = lowering->result->program;
    FOR_EACH (const Array, array, program->arrays) {
        g_autoptr(GArray) uses =
            array->original ? uses_below(program, packing->place, array) : NULL;
        if (uses && uses->len > 0)
            pack_group(lowering, packing, uses, "_old");
    }
    return true;
}

bool plan_packing(Lowering *lowering, Packing *packing)
{
    const Program *program = lowering->result->program;
    const Place *place = packing->place;
    const MarkMeaning *pack = &place->node->meaning;
    const Array *array = pack->array ? program_array(program, pack->array) : NULL;
    const size_t wanted = (size_t)pack->group;
    if (!array || array->is_local || !type_is_number(array->element))
        return fail(lowering->error,
                    "`%s`: only an array of numbers from outside the loops can be packed",
                    place->node->mark);
    g_autoptr(GArray) uses = uses_below(program, place, array);
    g_autoptr(GPtrArray) groups = uses_grouped(uses, place->depth);
    for (guint k = 0; k < groups->len; k++) {
        GArray *group = groups->pdata[k];
        const Use *first = &g_array_index(group, Use, 0);
        const bool is_packed = g_hash_table_contains(
            lowering->result->redirects,
            lowering_key(first->strand.leaf->index, (uintptr_t)first->access));
        if ((wanted && !group_has(group, uses, wanted - 1)) || is_packed ||
            !can_pack(program, group, place))
            continue;
        pack_group(lowering, packing, group, "_pack");
    }
    return packing->buffers->len > 0 || groups->len == 0 ||
           fail(lowering->error,
                "`%s` finds nothing to pack: each access must have affine subscripts, run "
                "unconditionally, and not be packed already",
                place->node->mark);
}
