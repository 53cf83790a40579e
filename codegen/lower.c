#include "codegen/lowering.h"

#include "codegen/buffer.h"
#include "codegen/rolling.h"
#include "ir/fresh.h"
#include "tree/analysis/expansion.h"
#include "tree/analysis/locality.h"
#include "tree/environment.h"
#include "tree/names.h"

gpointer lowering_key(size_t index, uintptr_t detail)
{
    return hash_key(hash_mix(hash_mix(1, index), detail));
}

void lowered_free(Lowered *lowered)
{
    program_unref(lowered->added);
    node_unref(lowered->tree);
    node_unref(lowered->edited);
    g_hash_table_unref(lowered->redirects);
    g_hash_table_unref(lowered->buffers);
    g_free(lowered);
}

const Statement *lowered_statement(const Lowered *lowered, const Tuple *tuple)
{
    const Statement *statement = program_statement(lowered->program, tuple);
    return statement ? statement : program_statement(lowered->added, tuple);
}

const Redirect *lowered_redirect(const Lowered *lowered, const Node *leaf, const Access *access)
{
    return leaf->origin ? g_hash_table_lookup(lowered->redirects,
                                              lowering_key(leaf->origin - 1, (uintptr_t)access))
                        : NULL;
}

const Expr *lowered_outlet(const Lowered *lowered, const Node *leaf, const Access *access)
{
    const Redirect *redirect = access->outlet ? lowered_redirect(lowered, leaf, access) : NULL;
    return !redirect || redirect->has_outlet ? access->outlet : NULL;
}

const Array *lowered_buffer(const Lowered *lowered, const Node *mark)
{
    return g_hash_table_lookup(lowered->buffers, mark->mark);
}

bool lowered_carries(const Lowered *lowered, size_t band, unsigned depth, const Array *array)
{
    g_autoptr(Place) place = place_at(lowered->edited, band);
    g_autoptr(GArray) uses = uses_below(lowered->program, place, array);
    g_autoptr(isl_map) all = NULL;
    FOR_ITEMS (const Use, use, uses) {
        if (!use->access->combiner)
            continue;
        isl_map *what = isl_map_flat_range_product(use_values(use, 0, depth), use_elements(use));
        isl_map *when = isl_map_apply_range(isl_map_reverse(what), use_values(use, depth, 1));
        all = all ? isl_map_union(all, when) : when;
    }
    return all && !holds(isl_map_is_single_valued(all));
}

bool array_has_copies(const Program *program, const Array *array)
{
    if (!program_has_directives(program))
        return false;
    FOR_EACH (const ThreadDirective, directive, program->environment->directives) {
        const SharedItem *item = directive_copy_of(directive, array->variable);
        if (item && item->sharing != SHARING_LASTPRIVATE &&
            (!array->is_local || array->private_rank <= directive->depth))
            return true;
    }
    return false;
}

/* The first extras of a leaf are the values of its loops, if the printer needs those. */
static GPtrArray *extras_of(Lowering *lowering, const Place *leaf)
{
    GPtrArray *extras = g_hash_table_lookup(lowering->extras, GSIZE_TO_POINTER(leaf->index));
    if (extras)
        return extras;
    g_hash_table_insert(lowering->extras, GSIZE_TO_POINTER(leaf->index),
                        extras = list_of(formula_unref));
    for (unsigned depth = 0; shows_single_values(lowering->options) && depth < leaf->depth; depth++)
        g_ptr_array_add(extras, formula_ref(place_loop_at(leaf, depth)->value));
    return extras;
}

static isl_stat add_new_part(TAKE isl_set *where, TAKE isl_aff *value, void *data)
{
    isl_pw_aff **whole = data;
    where = isl_set_subtract(where, isl_pw_aff_domain(copy(*whole)));
    *whole = isl_pw_aff_union_add(*whole, isl_pw_aff_alloc(where, value));
    return isl_stat_ok;
}

/* A gist can leave pieces that overlap outside its context, and isl cannot read those back. */
static isl_pw_aff *with_disjoint_pieces(isl_pw_aff *function)
{
    isl_pw_aff *whole = isl_pw_aff_empty(isl_pw_aff_get_space(function));
    isl_pw_aff_foreach_piece(function, add_new_part, &whole);
    if (isl_pw_aff_n_piece(whole) != 0)
        return whole;
    /* An access in a branch that is never taken is still printed, so it needs some subscript. */
    isl_pw_aff_free(whole);
    return constant_on(isl_pw_aff_get_domain_space(function), 0);
}

const Array *lowering_add_buffer(Lowering *lowering, const GArray *uses, const char *spelling,
                                 TAKE GPtrArray *extents, Redirect kind)
{
    const Array *array = g_array_index(uses, Use, 0).access->array;
    Array *buffer = program_add_array(lowering->result->added, spelling);
    const bool is_local = array->is_local && !kind.is_rolling;
    if (is_local)
        FOR_EACH (const Expr, extent, array->extents)
            g_ptr_array_add(extents, expr_ref(extent));
    *buffer = (Array){.name = buffer->name,
                      .spelling = buffer->name,
                      .variable = array->variable,
                      .element = array->element,
                      .element_text = array->element_text,
                      .rank = extents->len,
                      .is_local = is_local,
                      .extents = extents};
    program_note_name(lowering->result->added, spelling, NAME_USED);
    FOR_ITEMS (const Use, use, uses) {
        GPtrArray *extras = extras_of(lowering, use->strand.leaf);
        const Redirect redirect = {
            buffer,
            extras->len,
            use->index->len,
            strand_has_outlet(lowering->result->program, &use->strand, use->access),
            kind.is_rolling,
            kind.writes_through && use->access->writes};
        FOR_EACH (isl_pw_aff, index, use->index) {
            Formula *extra =
                formula_of_value(isl_union_pw_aff_from_pw_aff(with_disjoint_pieces(index)));
            if (extra)
                g_ptr_array_add(extras, extra);
        }
        g_hash_table_insert(lowering->result->redirects,
                            lowering_key(use->strand.leaf->index, (uintptr_t)use->access),
                            g_memdup2(&redirect, sizeof redirect));
    }
    return buffer;
}

static bool is_taken(const char *name, G_GNUC_UNUSED bool is_numbered, const void *data)
{
    const Lowered *lowered = data;
    return program_name_use(lowered->program, name) != NAME_FREE ||
           program_name_use(lowered->added, name) != NAME_FREE;
}

const char *lowering_unused_name(const Lowering *lowering, const char *stem, const char *suffix)
{
    return fresh_name(identifier_from(stem, suffix), "", is_taken, lowering->result);
}

Node *from_origin(TAKE Node *node, const Place *place)
{
    if (node)
        node->origin = place->index + 1;
    return node;
}

static Node *declaring(const Lowering *lowering, const Array *buffer, TAKE Node *child,
                       const Place *place)
{
    guint position = 0;
    g_ptr_array_find(lowering->result->added->arrays, buffer, &position);
    g_autofree char *mark = g_strdup_printf("pleach buffer %u", position);
    g_hash_table_insert(lowering->result->buffers, (gpointer)g_intern_string(mark),
                        (gpointer)buffer);
    return from_origin(node_mark(mark, child), place);
}

/* Whether a declaration of the local here would hide something that the subtree needs. */
static bool would_hide(const Program *program, const Place *place, const Array *local)
{
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        if (parameter->spelling == local->spelling)
            return true;
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const Statement *statement = program_statement(program, tuple);
        for (guint k = 0; statement && k < statement->accesses->len; k++)
            if (statement_access(statement, k)->array != local &&
                statement_access(statement, k)->array->spelling == local->spelling)
                return true;
    }
    return false;
}

/* Whether each element of a local is confined to one iteration of the loop at `depth`. */
static bool confined_to_iteration(const GArray *uses, unsigned depth)
{
    g_autoptr(isl_map) all = NULL;
    FOR_ITEMS (const Use, use, uses) {
        isl_map *owner = keep_outputs(use_elements(use), 0, use->access->array->private_rank);
        isl_map *when = isl_map_apply_range(isl_map_reverse(owner), use_values(use, depth, 1));
        all = all ? isl_map_union(all, when) : when;
    }
    return holds(isl_map_is_single_valued(all));
}

static bool confined_to_child(const GArray *uses, const Place *list)
{
    FOR_ITEMS (const Use, first, uses)
        for (const Use *second = first + 1; second != first_end; second++) {
            const unsigned owners = first->access->array->private_rank;
            if (place_common(first->strand.leaf, second->strand.leaf)->index == list->index &&
                !set_is_empty(isl_set_intersect(
                    isl_map_range(keep_outputs(use_elements(first), 0, owners)),
                    isl_map_range(keep_outputs(use_elements(second), 0, owners)))))
                return false;
        }
    return true;
}

/* Whether a local can be declared further in than this. */
static bool goes_deeper(const GArray *uses, const Place *place, unsigned depth)
{
    if (place->node->kind == NODE_BAND)
        return confined_to_iteration(uses, depth);
    return node_is_list(place->node) ? confined_to_child(uses, place)
                                     : place->node->kind != NODE_LEAF;
}

/* Makes buffers for the locals that can go no deeper, and leaves the others in `pending`. */
static GPtrArray *place_locals(Lowering *lowering, const Place *place, size_t member,
                               GPtrArray *pending)
{
    const Program *program = lowering->result->program;
    const unsigned depth = place->depth + (unsigned)member;
    GPtrArray *buffers = g_ptr_array_new();
    for (guint k = 0; k < pending->len;) {
        const Array *local = pending->pdata[k];
        g_autoptr(GArray) uses = uses_below(program, place, local);
        if (uses->len > 0 && goes_deeper(uses, place, depth)) {
            k++;
            continue;
        }
        g_ptr_array_remove_index(pending, k);
        if (uses->len == 0)
            continue;
        const char *name = would_hide(program, place, local)
                               ? lowering_unused_name(lowering, local->spelling, "_own")
                               : local->spelling;
        g_ptr_array_add(buffers,
                        (gpointer)lowering_add_buffer(lowering, uses, name,
                                                      layout_local(uses, depth), (Redirect){0}));
    }
    return buffers;
}

static Node *lower_node(Lowering *lowering, const Place *place, size_t member,
                        const GPtrArray *outer_pending);

static Node *lower_child(Lowering *lowering, const Place *place, size_t position,
                         const GPtrArray *pending)
{
    g_autoptr(Place) child = place_child(place, position);
    return lower_node(lowering, child, 0, pending);
}

static Node *lower_pack(Lowering *lowering, const Place *place, const GPtrArray *pending)
{
    g_autoptr(GPtrArray) buffers = g_ptr_array_new();
    g_autoptr(GPtrArray) filters = list_of(node_unref);
    g_autoptr(GPtrArray) after = list_of(node_unref);
    Packing packing = {place, buffers, filters, after, isl_union_map_empty_ctx(place->ctx)};
    const bool planned = (place->parent ? plan_packing : plan_snapshots)(lowering, &packing);
    g_autoptr(isl_union_map) extension = packing.extension;
    Node *work = planned ? lower_child(lowering, place, 0, pending) : NULL;
    if (!work || buffers->len == 0)
        return work;
    g_ptr_array_add(
        filters,
        node_over(NODE_FILTER,
                  formula_of_instances(isl_union_set_universe(place_all_instances(place))), work));
    g_ptr_array_extend_and_steal(filters, g_steal_pointer(&after));
    Node *node = from_origin(node_list(NODE_SEQUENCE, g_steal_pointer(&filters)), place);
    node = from_origin(node_over(NODE_EXTENSION, formula_of_map(copy(extension)), node), place);
    FOR_EACH (const Array, buffer, buffers)
        node = declaring(lowering, buffer, node, place);
    return node;
}

static bool is_read_outside(const Program *program, const Place *place, const Array *array)
{
    g_autoptr(Place) root = place_root(place_tree(place));
    g_autoptr(GArray) uses = uses_below(program, root, array);
    FOR_ITEMS (const Use, use, uses)
        if (use->access->reads && use->strand.leaf->index - place->index >= place->node->size)
            return true;
    return false;
}

/* The variable of an array, unlike that of a pointer, tells whether its elements are read later. */
static bool is_read_later(const Program *program, const Array *array)
{
    const Variable *variable = environment_variable(program->environment, array->name);
    return array->is_live &&
           !(variable && variable->is_array &&
             type_innermost(variable->type).kind != TYPE_POINTER && !variable->is_live);
}

static Node *lower_contraction(Lowering *lowering, const Place *place, GPtrArray *pending)
{
    const Program *program = lowering->result->program;
    const char *name = place->node->meaning.array;
    const Array *array = name ? program_array(program, name) : NULL;
    g_autoptr(GArray) uses = array ? uses_below(program, place, array) : NULL;
    if (uses && uses->len == 0)
        return lower_child(lowering, place, 0, pending);
    const bool is_needed =
        array && (is_read_later(program, array) || is_read_outside(program, place, array));
    bool is_plain = array && type_is_number(array->element) && !array_has_copies(program, array) &&
                    !(array->is_local && is_needed) && !(place_tree(place)->features & HAS_KERNEL);
    for (guint k = 0; is_plain && k < uses->len; k++) {
        const Use *use = &g_array_index(uses, Use, k);
        const Redirect *earlier =
            g_hash_table_lookup(lowering->result->redirects,
                                lowering_key(use->strand.leaf->index, (uintptr_t)use->access));
        is_plain = (!earlier || earlier->buffer->is_local) && !use->access->is_outlet &&
                   !(use->access->combiner &&
                     names_contain(place_tree(place)->reassociated, array->spelling));
    }
    if (!is_plain)
        return fail(
            lowering->error,
            "`%s`: only an array of numbers can be contracted, on a processor, and not if it is "
            "packed, reassociated, private to threads, or declared in the loops and read elsewhere",
            place->node->mark);
    GPtrArray *extents = layout_rolling(uses, place, lowering->error);
    if (!extents)
        return NULL;
    g_ptr_array_remove(pending, (gpointer)array);
    lowering->result->contracted = names_with(lowering->result->contracted, array->name);
    const Array *buffer =
        lowering_add_buffer(lowering, uses, lowering_unused_name(lowering, array->name, "_rolling"),
                            extents, (Redirect){.is_rolling = true, .writes_through = is_needed});
    return declaring(lowering, buffer, lower_child(lowering, place, 0, pending), place);
}

/* Lowers the band's loops from `member` on. They are split where a buffer may go. */
static Node *lower_band(Lowering *lowering, const Place *place, size_t member,
                        const GPtrArray *pending)
{
    const size_t count = node_loop_count(place->node);
    const size_t end = pending->len > 0 ? member + 1 : count;
    g_autoptr(Node) slice = node_slice(place->node, member, end - member,
                                       end < count ? lower_node(lowering, place, end, pending)
                                                   : lower_child(lowering, place, 0, pending));
    if (!slice)
        return NULL;
    Node *draft = node_redraft(slice);
    const CodeOptions *options = lowering->options;
    for (size_t k = 0; options->separate_from && k < end - member; k++) {
        const size_t level = place->depth + member + k + 1;
        if (level >= options->separate_from &&
            (!options->separate_to || level <= options->separate_to) &&
            node_loop(draft, k)->type == isl_ast_loop_default)
            node_loop(draft, k)->type = isl_ast_loop_separate;
    }
    return node_seal(draft);
}

static Node *lower_node(Lowering *lowering, const Place *place, size_t member,
                        const GPtrArray *outer_pending)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_copy((GPtrArray *)outer_pending, NULL, NULL);
    g_autoptr(GPtrArray) buffers = place_locals(lowering, place, member, pending);
    Node *node = NULL;
    if (place->node->kind == NODE_BAND) {
        node = lower_band(lowering, place, member, pending);
    } else if (node_is_pack(place->node) && !lowering->options->calls &&
               lowering->result->program->environment) {
        node = lower_pack(lowering, place, pending);
    } else if (!place->parent && lowering->takes_snapshots) {
        node = node_with_child(place->node, 0, lower_pack(lowering, place, pending));
    } else if (place->node->meaning.kind == MARK_CONTRACT && !lowering->options->calls &&
               lowering->result->program->environment) {
        node = lower_contraction(lowering, place, pending);
    } else {
        node = node_redraft(place->node);
        for (size_t k = 0; k < node->children->len; k++)
            draft_set_child(node, k, lower_child(lowering, place, k, pending));
        if (node->kind == NODE_LEAF && extras_of(lowering, place)->len > 0)
            node->extras = g_ptr_array_ref(extras_of(lowering, place));
        node = node_seal(node);
    }
    node = from_origin(node, place);
    FOR_EACH (const Array, buffer, buffers)
        node = declaring(lowering, buffer, node, place);
    return node;
}

Lowered *lower(const Program *program, const Node *tree, const CodeOptions *options, GError **error)
{
    g_autoptr(Lowered) lowered = g_new(Lowered, 1);
    program = program_for(program, tree);
    *lowered = (Lowered){program,
                         program_new(program->ctx, program->format),
                         NULL,
                         pointer_table(g_free),
                         pointer_table(NULL),
                         tree->features & HAS_PACK,
                         NULL,
                         node_ref(tree)};
    g_autoptr(GPtrArray) locals = g_ptr_array_new();
    bool takes_snapshots = false;
    FOR_EACH (Array, array, program->arrays) {
        if (array->is_local && !options->calls)
            g_ptr_array_add(locals, array);
        takes_snapshots |= array->original && !options->calls && !options->is_for_device;
    }
    lowered->packs |= takes_snapshots;
    if (locals->len == 0 && !lowered->packs && !shows_single_values(options) &&
        !options->separate_from) {
        lowered->tree = node_ref(tree);
        return g_steal_pointer(&lowered);
    }
    g_autoptr(GHashTable) extras = pointer_table(g_ptr_array_unref);
    Lowering lowering = {lowered, options, extras, error, takes_snapshots};
    g_autoptr(Place) root = place_root(tree);
    lowered->tree = lower_node(&lowering, root, 0, locals);
    if (!lowered->tree || isl_failed(program->ctx))
        return fail_isl(error, program->ctx, "cannot lay out the buffers of this tree");
    return g_steal_pointer(&lowered);
}
