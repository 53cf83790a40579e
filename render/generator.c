#include "render/generator.h"

#include "render/guards.h"
#include "render/unit.h"
#include "tree/affine.h"
#include "tree/tiles.h"

/* With fewer leaves, loops whose children differ in their bounds are left to isl, which may split
 * them to advantage. */
enum { LEAVES_WORTH_OPENING = 8 };

/* The loops of a band around one call, and what holds inside them. NULL if isl has to see more. */
typedef struct {
    GPtrArray *loops;
    isl_set *inside;
    bool is_uniform;
} Frame;

struct Generator {
    GHashTable *units;  /* By text. */
    GHashTable *parts;  /* By place and subtree: a unit with its own statements and nodes put in. */
    GHashTable *frames; /* By place and band. */
    size_t runs;
};

typedef struct {
    Generator *generator;
    Extent extent;
    GError **error;
} Run;

static void frame_free(Frame *frame)
{
    g_clear_pointer(&frame->loops, g_ptr_array_unref);
    isl_set_free(frame->inside);
    g_free(frame);
}

Generator *generator_new(void)
{
    Generator *generator = g_new(Generator, 1);
    *generator = (Generator){text_table(g_ptr_array_unref), pointer_table(g_ptr_array_unref),
                             pointer_table(frame_free), 0};
    return generator;
}

void generator_free(Generator *generator)
{
    g_hash_table_unref(generator->units);
    g_hash_table_unref(generator->parts);
    g_hash_table_unref(generator->frames);
    g_free(generator);
}

size_t generator_runs(const Generator *generator)
{
    return generator->runs;
}

static const GPtrArray *generated(Run *run, const Unit *unit, const Place *place)
{
    g_autofree char *key = g_strdup_printf("%u %s", place->depth, unit->text->str);
    GPtrArray *body = g_hash_table_lookup(run->generator->units, key);
    if (body)
        return body;
    run->generator->runs++;
    body = isl_failed(place->ctx)
               ? NULL
               : unit_generate(place->ctx, unit->text->str, place->depth, unit->loops);
    if (body && !isl_failed(place->ctx)) {
        g_hash_table_insert(run->generator->units, g_steal_pointer(&key), body);
        return body;
    }
    g_clear_pointer(&body, g_ptr_array_unref);
    const char *cause = isl_ctx_last_error_msg(place->ctx);
    if (cause && strstr(cause, "unrolling"))
        fail(run->error, "a loop can be unrolled in full only if a constant bounds its iterations; "
                         "give a factor, as in `unroll 4`");
    else if (cause && strstr(cause, "unbounded"))
        fail(run->error,
             "a loop has no first iteration, so no code can run it; `restrict` can bound it");
    return fail_isl(run->error, place->ctx, "isl cannot generate code for this tree");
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
static bool check_unrolling(Run *run, const GArray *strands, isl_set *context)
{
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

/* Puts a subtree's statements and nodes into the code of its unit, with indices relative to it. */
typedef struct {
    const Place *top;
    const Unit *unit;
    GHashTable *leaves; /* The first of each statement. */
} Binder;

static void bind_body(const Binder *binder, GPtrArray *into, const GPtrArray *body,
                      const Place *leaf);

static void bind_to_band(const Binder *binder, Code *code)
{
    const Code *call = body_first_call(code->body);
    g_autoptr(Place) leaf =
        place_descend(binder->top, binder->top->index + (call ? call->index : 0));
    const Code *first = code->body->len ? code->body->pdata[0] : NULL;
    const bool is_loop = code->kind != CODE_IF && code->depth < leaf->depth;
    const Place *owner = is_loop ? place_band_at(leaf, code->depth) : leaf;
    code->index = owner->index - binder->top->index;
    if (code->kind == CODE_IF && first) {
        const GPtrArray *ending =
            code->otherwise && code->otherwise->len ? code->otherwise : code->body;
        g_autoptr(Place) from = place_descend(binder->top, binder->top->index + first->index);
        g_autoptr(Place) to = place_descend(
            binder->top, binder->top->index + ((Code *)ending->pdata[ending->len - 1])->index);
        code->index = place_common(from, to)->index - binder->top->index;
    }
    code->member = is_loop ? code->depth - owner->depth : 0;
}

static void bind_code(const Binder *binder, GPtrArray *into, const Code *code, const Place *leaf)
{
    g_autoptr(Place) marked = code->kind == CODE_MARK
                                  ? place_descend(binder->top, binder->top->index + code->index)
                                  : NULL;
    if (marked && marked->node->kind == NODE_LEAF) {
        bind_body(binder, into, code->body, marked);
        return;
    }
    Code shallow = *code;
    shallow.body = shallow.otherwise = NULL;
    Code *bound = code_copy(&shallow, NULL, NULL);
    if (code->body)
        bind_body(binder, bound->body = body_new(), code->body, leaf);
    if (code->otherwise)
        bind_body(binder, bound->otherwise = body_new(), code->otherwise, leaf);
    if (code->kind == CODE_CALL) {
        bound->statement = binder->unit->statements->pdata[code->step];
        leaf = leaf ? leaf : g_hash_table_lookup(binder->leaves, bound->statement);
        bound->index = leaf->index - binder->top->index;
        bound->depth = leaf->depth;
    } else if (marked) {
        bound->depth = marked->depth;
    } else {
        bind_to_band(binder, bound);
    }
    g_ptr_array_add(into, bound);
}

static void bind_body(const Binder *binder, GPtrArray *into, const GPtrArray *body,
                      const Place *leaf)
{
    FOR_EACH (const Code, code, body)
        bind_code(binder, into, code, leaf);
}

static GPtrArray *generate_part(Run *run, const Place *place, isl_set *context)
{
    g_autoptr(GArray) strands = place_strands(place);
    if (place->node->features & (HAS_UNROLL | HAS_COPIES) &&
        !check_unrolling(run, strands, context))
        return NULL;
    g_auto(Unit) unit = unit_of_subtree(place, context);
    const GPtrArray *body = generated(run, &unit, place);
    if (!body)
        return NULL;
    g_autoptr(GHashTable) leaves = pointer_table(NULL);
    FOR_ITEMS (const Strand, strand, strands)
        g_hash_table_insert(leaves, (gpointer)strand->statement, strand->leaf);
    GPtrArray *bound = body_new();
    bind_body(&(Binder){place, &unit, leaves}, bound, body, NULL);
    return bound;
}

/* Makes the relative indices of a part those of the tree that it is now in. */
static void settle_part(GPtrArray *body, const Place *top)
{
    for (guint k = 0; body && k < body->len; k++) {
        Code *code = body->pdata[k];
        code->node = node_descend(top->node, code->index);
        code->index += top->index;
        if ((code->kind == CODE_FOR || code->kind == CODE_LET) && code->node->kind == NODE_BAND)
            code->loop = node_loop(code->node, code->member);
        settle_part(code->body, top);
        settle_part(code->otherwise, top);
    }
}

static bool add_part(Run *run, GPtrArray *into, const Place *place, isl_set *context)
{
    gpointer key = hash_key(hash_mix(hash_mix(place->hash, place->node->hash), run->extent.whole));
    GPtrArray *part = g_hash_table_lookup(run->generator->parts, key);
    if (!part && (part = generate_part(run, place, context)))
        g_hash_table_insert(run->generator->parts, key, part);
    GPtrArray *body = body_copy(part, NULL, NULL);
    settle_part(body, place);
    if (body)
        g_ptr_array_extend_and_steal(into, body);
    return body;
}

/* The values that a band's loops take for each statement, without the constraints that do not
 * concern them. Their union, if it is convex and one statement takes all of it. */
static isl_set *shared_values(const Place *place, isl_set *context, bool *is_uniform)
{
    const unsigned count = (unsigned)node_loop_count(place->node);
    g_autoptr(Place) inside = place_child(place, 0);
    g_autoptr(isl_set) widest = NULL;
    g_autoptr(isl_set) previous = NULL;
    *is_uniform = true;
    FOR_EACH (const Tuple, statement, place_statements(inside)) {
        isl_map *values = place_values(inside, statement);
        if (!values)
            continue;
        g_autoptr(isl_set) range =
            set_bind(isl_map_range(copy(values)), counter_names(), place->depth);
        range = isl_set_drop_constraints_not_involving_dims(isl_set_remove_redundancies(range),
                                                            isl_dim_set, 0, count);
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

static const Frame *frame_of(Run *run, const Place *place, isl_set *context)
{
    gpointer key = hash_key(hash_mix(place->hash, place->node->own_hash));
    Frame *frame = g_hash_table_lookup(run->generator->frames, key);
    if (frame)
        return frame;
    frame = g_new0(Frame, 1);
    const size_t count = node_loop_count(place->node);
    g_autoptr(isl_set) values =
        count ? shared_values(place, context, &frame->is_uniform)
              : set_bind(copy(place->node->formula->set), counter_names(), place->depth);
    frame->is_uniform |= count == 0;
    if (values) {
        g_auto(Unit) unit = unit_of_loops(values, context);
        const GPtrArray *loops = generated(&(Run){run->generator, run->extent, NULL}, &unit, place);
        if (loops && is_plain_nest(loops, count)) {
            frame->loops = g_ptr_array_ref((GPtrArray *)loops);
            frame->inside =
                isl_set_params(set_bind(copy(values), counter_names() + place->depth, count));
            frame->inside = isl_set_coalesce(isl_set_intersect(frame->inside, copy(context)));
        }
    }
    g_hash_table_insert(run->generator->frames, key, frame);
    return frame;
}

/* The frame of a band or guard that is worth taking apart, or NULL. */
static const Frame *opening(Run *run, const Place *place, isl_set *context)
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
    const Frame *frame = frame_of(run, place, context);
    return frame->loops &&
                   (frame->is_uniform || (!separates && node->leaves >= LEAVES_WORTH_OPENING))
               ? frame
               : NULL;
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

/* Adds the code of the node's child inside its frame or its mark. */
static bool add_wrapped(Run *run, GPtrArray *into, const Place *place, const Frame *frame,
                        isl_set *context)
{
    g_autoptr(GPtrArray) inner = body_new();
    if (!add_child(run, inner, place, 0, frame ? frame->inside : context))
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
    const Frame *frame =
        kind == NODE_BAND || kind == NODE_GUARD ? opening(run, place, context) : NULL;
    return frame || kind == NODE_MARK ? add_wrapped(run, into, place, frame, context)
                                      : add_part(run, into, place, context);
}

GPtrArray *generator_run(Generator *generator, const Node *tree, Extent extent, GError **error)
{
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(isl_set) context = isl_set_universe(copy(tree->formula->parameters));
    g_autoptr(GPtrArray) body = body_new();
    return add_child(&(Run){generator, extent, error}, body, root, 0, context)
               ? g_steal_pointer(&body)
               : NULL;
}
