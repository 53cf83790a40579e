#include "search/moves/moves.h"

#include "base/limits.h"
#include "transforms/execution/copies.h"
#include "transforms/nest.h"
#include "tree/target.h"

enum { USUAL_TILE = 32, USUAL_UNROLLING = 4, USUAL_JAM = 2 };
/* Beyond so many, a move for each statement or child would make the list grow with the square. */
enum { MOST_ALTERNATIVES = 32 };

typedef struct {
    Moves found;
    const Program *program;
    TargetNamer *namer;
    bool all;
    bool is_delicate; /* The tree has parts that an edit of a fitting shape can still upset. */
    /* Where the moves are made now. */
    const Place *place;
    size_t member;
    const char *target;
} Finder;

void moves_clear(Moves *moves)
{
    g_array_unref(moves->moves);
    g_string_chunk_free(moves->texts);
}

static Move *offer(Finder *finder, const Transform *transform, const char *before)
{
    const Move move = {.transform = transform,
                       .cursor = {finder->place->index, finder->member},
                       .target = finder->target,
                       .before = before,
                       .is_doubtful = finder->is_delicate};
    GArray *moves = g_array_append_val(finder->found.moves, move);
    return &g_array_index(moves, Move, moves->len - 1);
}

static Move *with_knob(Move *move, const char *name, long value, long least, long most)
{
    move->knobs[move->knob_count++] = (Knob){name, MIN(value, most), least, most};
    return move;
}

static const char *kept(Finder *finder, TAKE char *text)
{
    const char *copy = g_string_chunk_insert(finder->found.texts, text);
    g_free(text);
    return copy;
}

static const char *two_words(Finder *finder, const char *first, const char *second)
{
    return kept(finder, g_strconcat(first, " ", second, NULL));
}

/* The most loops, and the most copies by unrolling, on any way down from a node. */
typedef struct {
    size_t loops;
    long copies;
} Load;

static Load load_below(const Node *node)
{
    Load load = {0, 1};
    FOR_EACH (const Node, child, node->children) {
        const Load own = load_below(child);
        load = (Load){MAX(load.loops, own.loops), MAX(load.copies, own.copies)};
    }
    for (size_t k = 0; k < node_loop_count(node); k++)
        load.copies = MIN(load.copies * MAX(node_loop(node, k)->copies, 1), G_MAXINT);
    load.loops += node_loop_count(node);
    return load;
}

static Load load_through(const Place *place)
{
    Load load = load_below(place->node);
    for (unsigned depth = 0; depth < place->depth; depth++)
        load.copies = MIN(load.copies * MAX(place_loop_at(place, depth)->copies, 1), G_MAXINT);
    load.loops += place->depth;
    return load;
}

static const Node *first_branching(const Node *node)
{
    while (node_is_transparent(node))
        node = node_child(node, 0);
    return node;
}

static bool starts_with_loop(const Node *node)
{
    while (node->kind != NODE_BAND && node_is_transparent(node))
        node = node_child(node, 0);
    return node->kind == NODE_BAND;
}

static void offer_reorderings(Finder *finder, const Nest *nest)
{
    const Place *place = finder->place;
    const char *name = nest_loop(nest, nest->cursor)->name;
    for (size_t inner = nest->cursor + 1; inner < nest->loops->len; inner++)
        offer(finder, &transform_interchange,
              two_words(finder, name, nest_loop(nest, inner)->name));
    offer(finder, &transform_reverse, NULL);
    for (size_t depth = 0; depth < place->depth + finder->member; depth++) {
        const Loop *outer = depth < place->depth ? place_loop_at(place, (unsigned)depth)
                                                 : node_loop(place->node, depth - place->depth);
        with_knob(offer(finder, &transform_skew, two_words(finder, name, outer->name)), "factor", 1,
                  -MOST_FACTOR, MOST_FACTOR);
    }
    with_knob(offer(finder, &transform_shift, NULL), "amount", 1, -MOST_FACTOR, MOST_FACTOR);
    const GPtrArray *statements = place_statements(place);
    if (statements->len < 2 || statements->len > MOST_ALTERNATIVES)
        return;
    FOR_EACH (const Tuple, statement, statements)
        if (*statement->name && !statement->name[identifier_length(statement->name)] &&
            !is_bookkeeping(finder->program, statement))
            with_knob(offer(finder, &transform_shift, NULL), "amount", 1, -MOST_FACTOR, MOST_FACTOR)
                ->after = two_words(finder, "for", statement->name);
}

static void offer_blocks(Finder *finder, const Nest *nest)
{
    const Loop *loop = nest_loop(nest, nest->cursor);
    const Load load = load_through(finder->place);
    const size_t room = MOST_LOOP_DEPTH - MIN(load.loops, MOST_LOOP_DEPTH);
    for (size_t count = 1; count <= MIN(MIN(nest_inner_count(nest), room), MOST_KNOBS); count++) {
        Move *move = offer(finder, &transform_tile, NULL);
        while (move->knob_count < count)
            with_knob(move, "size", USUAL_TILE, 1, MOST_FACTOR);
    }
    const long lanes =
        loop->vector_bytes
            ? MAX(loop->vector_bytes / widest_element(finder->program, finder->place), 1)
            : 1;
    const long most = MOST_UNROLLED_COPIES / load.copies / lanes;
    if (room == 0 || most < 2 || loop->copies)
        return;
    with_knob(offer(finder, &transform_unroll, NULL), "factor", USUAL_UNROLLING, 1, most);
    if (load.loops > finder->place->depth + finder->member + 1)
        with_knob(offer(finder, &transform_jam, NULL), "factor", USUAL_JAM, 1, most);
}

static void offer_fusion(Finder *finder)
{
    const Place *branch = finder->place;
    while (branch->parent->node->kind != NODE_BAND && node_is_transparent(branch->parent->node))
        branch = branch->parent;
    const Node *list = branch->parent->node;
    if (finder->member > 0 || !node_is_list(list))
        return;
    size_t next = branch->position + 1;
    while (next < list->children->len &&
           filter_is_bookkeeping(finder->program, node_child(list, next)))
        next++;
    if (next < list->children->len && starts_with_loop(node_child(list, next))) {
        offer(finder, &transform_fuse, NULL);
        return;
    }
    /* The next loop may be in a list around this one, or in one beside it. */
    const bool is_last = next == list->children->len;
    if (is_last ? branch->parent->parent->node->kind == NODE_FILTER
                : node_is_list(node_child(node_child(list, next), 0)))
        offer(finder, &transform_fuse, NULL)->is_doubtful = true;
}

static void offer_structure(Finder *finder, const Nest *nest)
{
    const Node *band = finder->place->node;
    const Node *below = first_branching(band);
    if (finder->member + 1 < node_loop_count(band))
        offer(finder, &transform_split, NULL);
    else if (nest_inner_count(nest) > 1)
        offer(finder, &transform_join, NULL);
    if (node_is_list(below) && below->children->len > 1)
        offer(finder, &transform_distribute, NULL);
    offer_fusion(finder);
}

static void offer_execution(Finder *finder, const Nest *nest)
{
    const Loop *loop = nest_loop(nest, nest->cursor);
    offer(finder, &transform_parallel, loop->parallel ? "off" : NULL);
    offer(finder, &transform_vectorize, loop->vector_bytes ? "off" : NULL);
    if (nest_inner_count(nest) > 1)
        with_knob(offer(finder, &transform_wavefront, NULL), "count", 2, 2,
                  (long)nest_inner_count(nest));
}

static bool is_offered_by_shape(const Transform *transform)
{
    static const Transform *const known[] = {
        &transform_interchange, &transform_reverse, &transform_split,    &transform_join,
        &transform_distribute,  &transform_fuse,    &transform_parallel, &transform_vectorize,
        &transform_wavefront,   &transform_skew,    &transform_shift,    &transform_tile,
        &transform_unroll,      &transform_jam};
    for (size_t k = 0; k < G_N_ELEMENTS(known); k++)
        if (transform == known[k])
            return true;
    return false;
}

static GPtrArray *arrays_at(const Finder *finder)
{
    GPtrArray *names = g_ptr_array_new();
    FOR_EACH (const Tuple, tuple, place_statements(finder->place)) {
        const Statement *statement = program_statement(finder->program, tuple);
        for (guint k = 0; statement && k < statement->accesses->len; k++) {
            const char *name = statement_access(statement, k)->array->spelling;
            if (!name[identifier_length(name)] && !g_ptr_array_find(names, name, NULL))
                g_ptr_array_add(names, (gpointer)name);
        }
    }
    return names;
}

static void offer_others(Finder *finder)
{
    g_autoptr(GPtrArray) arrays = arrays_at(finder);
    for (const Transform *const *transform = TRANSFORMS; *transform; transform++) {
        if (is_offered_by_shape(*transform))
            continue;
        g_autoptr(Call) bare = edit_call(*transform, NULL, 0);
        g_autoptr(GPtrArray) expected = syntax_expects(&(*transform)->syntax, 0);
        if (call_check(bare, &(*transform)->syntax, NULL))
            offer(finder, *transform, NULL)->is_doubtful = true;
        else if (g_ptr_array_find_with_equal_func(expected, "ARRAY", g_str_equal, NULL))
            FOR_EACH (const char, array, arrays)
                offer(finder, *transform, array)->is_doubtful = true;
    }
}

static void go_to(Finder *finder, const Place *place, size_t member)
{
    finder->place = place;
    finder->member = member;
    finder->target = kept(finder, target_namer_name(finder->namer, place, member));
}

static void offer_at_loop(Finder *finder, const Place *band, size_t member)
{
    g_auto(Nest) nest = nest_at(band, member);
    go_to(finder, band, member);
    offer_reorderings(finder, &nest);
    offer_blocks(finder, &nest);
    offer_structure(finder, &nest);
    offer_execution(finder, &nest);
    if (finder->all)
        offer_others(finder);
}

/* Each swap of two neighbours. */
static void offer_orders(Finder *finder, const Place *list)
{
    const size_t count = list->node->children->len;
    if (count > MOST_ALTERNATIVES)
        return;
    go_to(finder, list, 0);
    for (size_t second = 1; second < count; second++) {
        GString *positions = g_string_new("");
        for (size_t k = 0; k < count; k++)
            g_string_append_printf(positions, "%s%zu", k ? " " : "",
                                   k + (k + 1 == second) - (k == second));
        offer(finder, &transform_order, kept(finder, g_string_free(positions, false)));
    }
}

static bool offer_at(const Place *place, void *finder)
{
    if (place_statements(place)->len == 0)
        return place->node->features & HAS_RENAMING;
    for (size_t k = 0; k < node_loop_count(place->node); k++)
        offer_at_loop(finder, place, k);
    if (node_is_list(place->node))
        offer_orders(finder, place);
    return true;
}

Moves moves_at(const Program *program, const Node *tree, Cursor cursor, bool all)
{
    const unsigned delicate = HAS_UNROLL | HAS_PACK | HAS_KERNEL | HAS_RENAMING;
    g_autoptr(TargetNamer) namer = target_namer_new(tree);
    g_autoptr(Place) place = place_at(tree, cursor.node);
    Finder finder = {.found = {array_of(sizeof(Move), NULL), g_string_chunk_new(1024)},
                     .program = program,
                     .namer = namer,
                     .all = all,
                     .is_delicate =
                         tree->features & delicate || program->original->features & HAS_CONCURRENT};
    if (cursor.member < node_loop_count(place->node))
        offer_at_loop(&finder, place, cursor.member);
    else
        place_walk(place, 0, offer_at, &finder);
    return finder.found;
}

static void add_word(GString *out, const char *word)
{
    if (word)
        g_string_append(g_string_append_c(out, ' '), word);
}

void move_print(GString *out, const Move *move, bool as_template)
{
    g_string_append(out, move->transform->syntax.name);
    add_word(out, move->before);
    for (size_t k = 0; k < move->knob_count; k++)
        if (as_template)
            add_word(out, "{}");
        else
            append_number(g_string_append_c(out, ' '), move->knobs[k].value);
    add_word(out, move->after);
    add_word(out, "at");
    add_word(out, move->target);
}
