#include "codegen/generator.h"

#include "codegen/forked.h"
#include "codegen/guards.h"
#include "codegen/part.h"
#include "ir/affine.h"
#include "tree/tiles.h"

/* With fewer leaves, loops whose children differ in their bounds are left to isl, which may split
 * them to advantage. */
enum { LEAVES_WORTH_OPENING = 8 };
/* After so much time in isl, the remaining parts are worth the start of other processes. */
enum { MICROSECONDS_ALONE = 8000 };
enum { SPARE_ENTRIES = 3000 };

/* The loops of a band around one call, and what holds inside them. NULL if isl has to see more. */
typedef struct {
    isl_set *values; /* Of the loops, until they are generated. */
    GPtrArray *loops;
    isl_set *inside;
    bool is_uniform;
    /* The same without the counters of tile loops that follow from those inside them, if asked for.
     */
    isl_set *simpler;
    uint64_t implied;
} Frame;

struct Generator {
    GHashTable *units, *old_units; /* By text. */
    GHashTable *parts;  /* By place and subtree: a unit with its own statements and nodes put in. */
    GHashTable *frames; /* By place and band. */
    size_t runs;
};

/* A subtree that is one run of isl. */
typedef struct {
    Place *place;
    Unit unit;
    gpointer key;
} Part;

typedef struct {
    Generator *generator;
    Extent extent;
    GError **error;
    gint64 spent;     /* Microseconds in isl's generator. */
    GArray *put_off;  /* Of Part: those left out of this pass, or NULL if none may be. */
    uint64_t implied; /* By depth: the counters outside that follow from others. */
} Run;

static void part_clear(gpointer data)
{
    Part *part = data;
    place_unref(part->place);
    unit_clear(&part->unit);
}

static void frame_free(Frame *frame)
{
    g_clear_pointer(&frame->loops, g_ptr_array_unref);
    isl_set_free(frame->values);
    isl_set_free(frame->inside);
    isl_set_free(frame->simpler);
    g_free(frame);
}

Generator *generator_new(void)
{
    Generator *generator = g_new(Generator, 1);
    *generator = (Generator){.units = pointer_table(g_ptr_array_unref),
                             .old_units = pointer_table(g_ptr_array_unref),
                             .parts = pointer_table(g_ptr_array_unref),
                             .frames = pointer_table(frame_free)};
    return generator;
}

void generator_free(Generator *generator)
{
    g_hash_table_unref(generator->units);
    g_hash_table_unref(generator->old_units);
    g_hash_table_unref(generator->parts);
    g_hash_table_unref(generator->frames);
    g_free(generator);
}

size_t generator_runs(const Generator *generator)
{
    return generator->runs;
}

static gpointer unit_key(const Unit *unit, const Place *place)
{
    return hash_key(hash_mix(hash_text(unit->text->str), place->depth));
}

static GPtrArray *run_isl(const Unit *unit, const Place *place)
{
    GPtrArray *body = isl_failed(place->ctx)
                          ? NULL
                          : unit_generate(place->ctx, unit->text->str, place->depth, unit->loops);
    if (isl_failed(place->ctx))
        g_clear_pointer(&body, g_ptr_array_unref);
    return body;
}

static bool unrolls_without_end(const Strand *strand, isl_set *values, unsigned depth)
{
    const Loop *loop = place_loop_at(strand->leaf, depth);
    return (loop->type == isl_ast_loop_unroll || loop->isolated_type == isl_ast_loop_unroll) &&
           loop_reach(values, depth, depth).count == 0;
}

/* Whether some loop has no least value, given those outside it. */
static bool lacks_start(TAKE isl_set *values)
{
    g_autoptr(isl_set) rest = isl_set_flatten(values);
    for (unsigned count = set_rank(rest); count > 0; count--) {
        if (fails(isl_set_dim_has_lower_bound(rest, isl_dim_set, count - 1)))
            return true;
        rest = isl_set_project_out(rest, isl_dim_set, count - 1, 1);
    }
    return false;
}

static const char *strand_trouble(const Strand *strand)
{
    g_autoptr(isl_set) values = strand_values(strand);
    if (!values)
        return NULL;
    for (unsigned depth = 0; depth < strand->leaf->depth; depth++)
        if (unrolls_without_end(strand, values, depth))
            return "a loop can be unrolled in full only if a constant bounds its iterations; give "
                   "a "
                   "factor, as in `unroll 4`";
    isl_map *times = isl_map_reverse(copy(place_values(strand->leaf, strand->statement)));
    return lacks_start(isl_map_wrap(times))
               ? "a loop has no first iteration, so no code can run it; `restrict` can bound it"
               : NULL;
}

/* Says why isl has failed, in the tree's own terms where the tree shows it. */
static void *fail_generating(const Place *place, GError **error)
{
    const bool may_tell = error && isl_ctx_last_error(place->ctx) == isl_error_invalid;
    g_autoptr(GError) cause = NULL;
    fail_isl(&cause, place->ctx, "isl cannot generate code for this tree");
    g_autoptr(GArray) strands = may_tell ? place_strands(place) : strands_new();
    FOR_ITEMS (const Strand, strand, strands) {
        const char *trouble = strand_trouble(strand);
        if (trouble)
            return fail_as(error, ERROR_NO_CODE, "%s", trouble);
    }
    const ErrorCode code = error_code(cause);
    return fail_as(error, code == ERROR_ISL ? ERROR_NO_CODE : code, "%s", cause->message);
}

static GPtrArray *known_unit(Generator *generator, gpointer key)
{
    gpointer body = NULL;
    if (g_hash_table_steal_extended(generator->old_units, key, NULL, &body))
        g_hash_table_insert(generator->units, key, body);
    return g_hash_table_lookup(generator->units, key);
}

static const GPtrArray *generated(Run *run, const Unit *unit, const Place *place)
{
    gpointer key = unit_key(unit, place);
    GPtrArray *body = known_unit(run->generator, key);
    if (body)
        return body;
    run->generator->runs++;
    const gint64 start = g_get_monotonic_time();
    body = run_isl(unit, place);
    run->spent += g_get_monotonic_time() - start;
    if (body) {
        g_hash_table_insert(run->generator->units, key, body);
        return body;
    }
    return fail_generating(place, run->error);
}

/* The most copies of its body that unrolling makes of one loop around a strand. */
static long copies_of(const Strand *strand, unsigned depth, isl_set *context)
{
    const Place *band = place_band_at(strand->leaf, depth);
    const Loop *loop = place_loop_at(strand->leaf, depth);
    const bool in_part = loop->isolated_type == isl_ast_loop_unroll && band->node->formula;
    g_autoptr(isl_set) values =
        loop->type == isl_ast_loop_unroll || in_part ? strand_values(strand) : NULL;
    if (!values)
        return MAX(loop->copies, 1);
    if (loop->type != isl_ast_loop_unroll) {
        isl_set *isolated = copy(band->node->formula->set);
        values = isl_set_intersect(
            values, isl_set_add_dims(isolated, isl_dim_set, set_rank(values) - set_rank(isolated)));
    }
    values = isl_set_intersect_params(values, copy(context));
    return MAX(loop_reach(values, depth, depth).count, 1);
}

/* isl cannot be stopped while it unrolls, so the copies are counted first. */
static bool check_unrolling(Run *run, const Place *place, isl_set *context)
{
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands) {
        double copies = 1;
        for (unsigned depth = 0; depth < strand->leaf->depth; depth++)
            copies *= (double)copies_of(strand, depth, context);
        if (copies > MOST_UNROLLED_COPIES)
            return fail(run->error,
                        "unrolling would make %.0f copies of %s, and the limit is %d; give a "
                        "smaller factor, as in `unroll 8`",
                        copies, strand->statement->name, MOST_UNROLLED_COPIES);
    }
    return true;
}

static bool finish_part(Run *run, const Part *part)
{
    const GPtrArray *body = generated(run, &part->unit, part->place);
    if (body)
        g_hash_table_insert(run->generator->parts, part->key,
                            part_bind(body, &part->unit, part->place));
    return body;
}

static bool make_part(Run *run, const Place *place, isl_set *context, gpointer key)
{
    if (place->node->features & (HAS_UNROLL | HAS_COPIES) && !check_unrolling(run, place, context))
        return false;
    Part part = {place_ref(place), unit_of_subtree(place, context, run->implied), key};
    if (run->put_off && run->spent > MICROSECONDS_ALONE) {
        g_array_append_val(run->put_off, part);
        return true;
    }
    const bool made = finish_part(run, &part);
    part_clear(&part);
    return made;
}

static GPtrArray *run_job(size_t position, void *data)
{
    const Part *part = ((GPtrArray *)data)->pdata[position];
    return run_isl(&part->unit, part->place);
}

static bool finish_parts(Run *run, const GArray *parts)
{
    Generator *generator = run->generator;
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    FOR_ITEMS (Part, part, parts) {
        gpointer key = unit_key(&part->unit, part->place);
        if (!known_unit(generator, key) && g_hash_table_add(seen, key))
            g_ptr_array_add(fresh, part);
    }
    g_autoptr(GPtrArray) bodies = forked_run(fresh->len, run_job, fresh);
    for (guint k = 0; k < fresh->len; k++) {
        const Part *part = fresh->pdata[k];
        generator->runs += bodies->pdata[k] != NULL;
        if (bodies->pdata[k])
            g_hash_table_insert(generator->units, unit_key(&part->unit, part->place),
                                g_steal_pointer(&bodies->pdata[k]));
    }
    FOR_ITEMS (const Part, part, parts)
        if (!finish_part(run, part))
            return false;
    return true;
}

static bool add_part(Run *run, GPtrArray *into, const Place *place, isl_set *context)
{
    gpointer key = hash_key(hash_mix(
        hash_mix(hash_mix(place->hash, place->node->hash), run->extent.whole), run->implied));
    if (!g_hash_table_contains(run->generator->parts, key) && !make_part(run, place, context, key))
        return false;
    const GPtrArray *part = g_hash_table_lookup(run->generator->parts, key);
    if (part)
        g_ptr_array_extend_and_steal(into, part_settle(part, place));
    return true;
}

/* The set without the constraints that concern only parameters. A bound on a local variable can
 * look like one of those and yet be all that ends a loop. */
static isl_set *own_constraints(TAKE isl_set *values)
{
    g_autoptr(isl_set) all = isl_set_remove_redundancies(values);
    g_autoptr(isl_set) own =
        isl_set_drop_constraints_not_involving_dims(copy(all), isl_dim_set, 0, set_rank(all));
    const bool loses_bound = holds(isl_set_involves_locals(all)) && !holds(isl_set_is_bounded(own));
    return loses_bound ? g_steal_pointer(&all) : g_steal_pointer(&own);
}

/* The values that a band's loops take for each statement, without the constraints that do not
 * concern them. Their union, if it is convex and one statement takes all of it. */
static isl_set *shared_values(const Place *place, isl_set *context, uint64_t implied,
                              bool *is_uniform)
{
    g_autoptr(Place) inside = place_child(place, 0);
    g_autoptr(isl_set) widest = NULL;
    g_autoptr(isl_set) previous = NULL;
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_EACH (const Tuple, statement, place_statements(inside)) {
        const uint64_t shape = place_shape(inside, statement);
        if (shape && !g_hash_table_add(seen, hash_key(shape)))
            continue;
        isl_map *values = place_values_without(inside, statement, implied);
        if (!values)
            continue;
        g_autoptr(isl_set) range =
            own_constraints(set_bind(isl_map_range(values), counter_names(), place->depth));
        if (previous && holds(isl_set_plain_is_equal(range, previous)))
            continue;
        isl_set_free(previous);
        previous = copy(range);
        range = isl_set_intersect_params(range, copy(context));
        if (isl_set_n_basic_set(previous) != 1)
            return NULL;
        const bool inside_widest = widest && holds(isl_set_is_subset(range, widest));
        const bool covers_widest = !widest || holds(isl_set_is_subset(widest, range));
        *is_uniform &= !widest || (inside_widest && covers_widest);
        if (!inside_widest && !covers_widest)
            return NULL;
        if (!inside_widest) {
            isl_set_free(widest);
            widest = g_steal_pointer(&range);
        }
    }
    return g_steal_pointer(&widest);
}

/* Whether the code is one nest of `count` real loops, perhaps with guards, around one call. */
static bool is_plain_nest(const GPtrArray *body, size_t count)
{
    const Code *code = body->len == 1 ? body->pdata[0] : NULL;
    if (!code || code->kind == CODE_CALL)
        return code && count == 0;
    if (code->kind == CODE_IF)
        return !code->otherwise && is_plain_nest(code->body, count);
    return code->kind == CODE_FOR && count > 0 && is_plain_nest(code->body, count - 1);
}

static Frame *frame_of(Run *run, const Place *place, isl_set *context)
{
    gpointer key = hash_key(hash_mix(hash_mix(place->hash, place->node->own_hash), run->implied));
    Frame *frame = g_hash_table_lookup(run->generator->frames, key);
    if (frame)
        return frame;
    frame = g_new0(Frame, 1);
    frame->is_uniform = true;
    frame->values = node_loop_count(place->node)
                        ? shared_values(place, context, run->implied, &frame->is_uniform)
                        : set_bind(copy(place->node->formula->set), counter_names(), place->depth);
    g_hash_table_insert(run->generator->frames, key, frame);
    return frame;
}

static void generate_frame(Run *run, Frame *frame, const Place *place, isl_set *context)
{
    g_autoptr(isl_set) values = g_steal_pointer(&frame->values);
    const size_t count = node_loop_count(place->node);
    g_auto(Unit) unit = unit_of_loops(values, context);
    const GPtrArray *loops = generated(&(Run){.generator = run->generator}, &unit, place);
    if (!loops || !is_plain_nest(loops, count))
        return;
    frame->loops = g_ptr_array_ref((GPtrArray *)loops);
    frame->inside = isl_set_params(set_bind(copy(values), counter_names() + place->depth, count));
    frame->inside = isl_set_coalesce(isl_set_intersect(frame->inside, copy(context)));
}

/* The frame of a band or guard that is worth taking apart, or NULL. */
static Frame *opening(Run *run, const Place *place, isl_set *context)
{
    const Node *node = place->node;
    bool separates = false;
    if (node->leaves < 2 || node->features & HAS_RENAMING ||
        (node->kind == NODE_BAND && node->formula))
        return NULL;
    for (size_t k = 0; k < node_loop_count(node); k++) {
        const Loop *loop = node_loop(node, k);
        if (loop->type == isl_ast_loop_unroll || loop->copies)
            return NULL;
        separates |= loop->type == isl_ast_loop_separate;
    }
    Frame *frame = frame_of(run, place, context);
    if (!frame->is_uniform && (separates || node->leaves < LEAVES_WORTH_OPENING))
        return NULL;
    if (frame->values)
        generate_frame(run, frame, place, context);
    return frame->loops ? frame : NULL;
}

static void fill_frame(GPtrArray *into, const Code *outer, TAKE GPtrArray *inner,
                       const Place *place)
{
    if (outer->kind == CODE_CALL) {
        g_ptr_array_extend_and_steal(into, inner);
        return;
    }
    Code shallow = *outer;
    shallow.body = NULL;
    Code *code = code_copy(&shallow, NULL, NULL);
    code->index = place->index;
    code->node = place->node;
    code->member = code->kind == CODE_FOR ? code->depth - place->depth : 0;
    code->loop = code->kind == CODE_FOR ? node_loop(place->node, code->member) : NULL;
    fill_frame(code->body = body_new(), outer->body->pdata[0], inner, place);
    if (code->kind == CODE_FOR)
        guards_hoist(into, code);
    else
        g_ptr_array_add(into, code);
}

static bool add_subtree(Run *run, GPtrArray *into, const Place *place, isl_set *context);

static bool add_child(Run *run, GPtrArray *into, const Place *place, size_t position,
                      isl_set *context)
{
    g_autoptr(Place) child = place_child(place, position);
    return add_subtree(run, into, child, context);
}

static bool add_children(Run *run, GPtrArray *into, const Place *place, isl_set *context)
{
    const Node *node = place->node;
    const Extent extent = run->extent;
    const size_t focus = node_child_holding(node, MAX(extent.focus, place->index) - place->index);
    g_autoptr(GPtrArray) body = body_new();
    for (size_t k = 0; k < node->children->len; k++) {
        if (!extent.radius || (k + extent.radius > focus && k < focus + extent.radius)) {
            if (!add_child(run, body, place, k, context))
                return false;
        } else if (k == 0 || k == focus + extent.radius) {
            Code *pending = code_new(CODE_PENDING);
            pending->index = place->index;
            g_ptr_array_add(body, pending);
        }
    }
    g_ptr_array_extend_and_steal(into, guards_merge(g_steal_pointer(&body), node, place->index));
    return true;
}

static bool is_rounded(const Loop *loop)
{
    FOR_ITEMS (const Piece, piece, loop->value->pieces) {
        g_autoptr(isl_pw_multi_aff) value = isl_pw_multi_aff_from_pw_aff(copy(piece->value));
        if (holds(isl_pw_multi_aff_involves_locals(value)))
            return true;
    }
    return false;
}

/* Tile loops would otherwise burden every part inside them with their divisions. */
static void simplify_frame(Frame *frame, const Place *place, uint64_t implied)
{
    frame->simpler = copy(frame->inside);
    frame->implied = implied;
    g_autoptr(Place) inside = place_child(place, 0);
    for (unsigned depth = 0; depth + 1 < inside->depth; depth++) {
        const int position =
            isl_set_find_dim_by_name(frame->simpler, isl_dim_param, counter_names()[depth]);
        if (position < 0 || implied >> depth & 1 || !is_rounded(place_loop_at(inside, depth)))
            continue;
        g_autoptr(isl_set) own = set_unbind(copy(frame->simpler), counter_names() + depth, 1);
        if (!holds(isl_set_is_singleton(own)))
            continue;
        frame->implied |= (uint64_t)1 << depth;
        isl_set_free(frame->simpler);
        frame->simpler =
            isl_set_remove_redundancies(isl_set_remove_unknown_divs(isl_set_params(copy(own))));
    }
}

static bool add_inside(Run *run, GPtrArray *into, const Place *place, Frame *frame)
{
    const uint64_t outside = run->implied;
    const bool is_worth_it =
        place->node->kind == NODE_BAND && place->node->leaves >= LEAVES_WORTH_OPENING &&
        !(place->node->features & HAS_ANCHOR) &&
        !(place_tree(place)->features & (HAS_RENAMING | HAS_PACK | HAS_KERNEL));
    if (is_worth_it && !frame->simpler)
        simplify_frame(frame, place, outside);
    run->implied = is_worth_it ? frame->implied : outside;
    const bool added = add_child(run, into, place, 0, is_worth_it ? frame->simpler : frame->inside);
    run->implied = outside;
    return added;
}

/* Adds the code of the node's child inside its frame or its mark. */
static bool add_wrapped(Run *run, GPtrArray *into, const Place *place, Frame *frame,
                        isl_set *context)
{
    g_autoptr(GPtrArray) inner = body_new();
    if (frame ? !add_inside(run, inner, place, frame) : !add_child(run, inner, place, 0, context))
        return false;
    if (inner->len > 0 && frame) {
        fill_frame(into, frame->loops->pdata[0], g_steal_pointer(&inner), place);
    } else if (inner->len > 0) {
        Code *mark = code_new(CODE_MARK);
        *mark = (Code){.kind = CODE_MARK,
                       .index = place->index,
                       .node = place->node,
                       .depth = place->depth,
                       .body = g_steal_pointer(&inner)};
        guards_hoist(into, mark);
    }
    return true;
}

static bool add_subtree(Run *run, GPtrArray *into, const Place *place, isl_set *context)
{
    const Node *node = place->node;
    const NodeKind kind = run->extent.whole ? NODE_LEAF : node->kind;
    if (kind == NODE_SEQUENCE || kind == NODE_SET)
        return add_children(run, into, place, context);
    if (kind == NODE_FILTER)
        return add_child(run, into, place, 0, context);
    if (kind == NODE_CONTEXT) {
        isl_set *stated =
            isl_set_params(set_bind(copy(node->formula->set), counter_names(), place->depth));
        g_autoptr(isl_set) inside = isl_set_intersect(copy(context), stated);
        return add_child(run, into, place, 0, inside);
    }
    Frame *frame = kind == NODE_BAND || kind == NODE_GUARD ? opening(run, place, context) : NULL;
    return frame || kind == NODE_MARK ? add_wrapped(run, into, place, frame, context)
                                      : add_part(run, into, place, context);
}

/* Parts and frames can be made again from the units, without a run of isl's generator. */
static void forget_if_full(Generator *generator, const Node *tree)
{
    if (g_hash_table_size(generator->parts) + g_hash_table_size(generator->frames) <
        SPARE_ENTRIES + 4 * tree->size)
        return;
    g_hash_table_remove_all(generator->parts);
    g_hash_table_remove_all(generator->frames);
    /* Units that have not been used since the time before go as well. */
    GHashTable *emptied = generator->old_units;
    g_hash_table_remove_all(emptied);
    generator->old_units = generator->units;
    generator->units = emptied;
}

GPtrArray *generator_run(Generator *generator, const Node *tree, Extent extent, GError **error)
{
    forget_if_full(generator, tree);
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(isl_set) context = isl_set_universe(copy(tree->formula->parameters));
    g_autoptr(GPtrArray) body = body_new();
    g_autoptr(GArray) put_off = array_of(sizeof(Part), part_clear);
    Run run = {generator, extent, error, 0, put_off, 0};
    bool done = add_child(&run, body, root, 0, context);
    if (done && put_off->len > 0) {
        run.put_off = NULL;
        g_ptr_array_set_size(body, 0);
        done = finish_parts(&run, put_off) && add_child(&run, body, root, 0, context);
    }
    return done ? g_steal_pointer(&body) : NULL;
}
