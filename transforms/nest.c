#include "transforms/nest.h"

#include "tree/target.h"
#include "tree/tiles.h"

void nest_clear(Nest *nest)
{
    g_clear_pointer(&nest->loops, g_array_unref);
    g_clear_pointer(&nest->bands, g_ptr_array_unref);
}

bool node_is_transparent(const Node *node)
{
    return node->kind == NODE_BAND || node->kind == NODE_MARK || node->kind == NODE_GUARD ||
           node->kind == NODE_CONTEXT || node->kind == NODE_FILTER;
}

Nest nest_at(const Place *band, size_t member)
{
    const Place *top = band;
    for (const Place *above = band->parent; node_is_transparent(above->node); above = above->parent)
        top = above->node->kind == NODE_BAND ? above : top;
    Nest nest = {loops_new(), list_of(place_unref), band->depth + member - top->depth};
    for (g_autoptr(Place) place = place_ref(top); node_is_transparent(place->node);
         place_move(&place, place_child(place, 0)))
        for (size_t k = 0; k < node_loop_count(place->node); k++) {
            loops_add(nest.loops, node_loop(place->node, k));
            g_ptr_array_add(nest.bands, place_ref(place));
        }
    return nest;
}

bool filter_is_bookkeeping(const Program *program, const Node *filter)
{
    FOR_ITEMS (const Piece, piece, filter->formula->pieces) {
        const Statement *statement = program_statement(program, piece->statement);
        if (!statement || !statement->is_bookkeeping)
            return false;
    }
    return filter->formula->pieces->len > 0;
}

static const Node *end_of(const Nest *nest)
{
    const Node *node = nest_band(nest, nest->loops->len - 1)->node;
    while (node_is_transparent(node))
        node = node_child(node, 0);
    return node;
}

/* pet's counter updates sit between loops that the source nests perfectly. This moves them out. */
static bool lengthen(Edit *edit, Nest *nest)
{
    const Node *list = end_of(nest);
    size_t real = SIZE_MAX;
    for (size_t k = 0; node_is_list(list) && k < list->children->len; k++)
        if (!filter_is_bookkeeping(edit->program, node_child(list, k)))
            real = real == SIZE_MAX ? k : list->children->len;
    if (real >= list->children->len || list->children->len < 2 ||
        node_child(node_child(list, real), 0)->kind != NODE_BAND)
        return false;
    g_autoptr(GArray) cuts = array_of(sizeof(size_t), NULL);
    for (size_t cut = MAX(real, 1); cut <= real + 1 && cut < list->children->len; cut++)
        g_array_append_val(cuts, cut);
    const size_t cursor = nest->cursor;
    edit_move(edit, place_ref(nest_band(nest, 0)), 0);
    if (!distribute_at(edit, cuts, NULL))
        return false;
    edit_move(edit, place_child(edit->place, real > 0), 0);
    edit_to_band(edit, NULL);
    nest_clear(nest);
    *nest = nest_at(edit->place, cursor);
    edit_move(edit, place_ref(nest_band(nest, cursor)),
              nest_depth(nest, cursor) - nest_band(nest, cursor)->depth);
    return true;
}

static void *fail_imperfect(const Nest *nest, const char *wanted, GError **error)
{
    g_autoptr(GString) names = g_string_new("");
    for (size_t k = nest->cursor; k < nest->loops->len; k++)
        g_string_append_printf(names, " %s", nest_loop(nest, k)->name);
    return fail(error, "%s, and the perfectly nested loops from the cursor inwards are:%s%s",
                wanted, names->str,
                node_is_list(end_of(nest))
                    ? "; `distribute` would give each statement below them a nest of its own"
                    : "");
}

bool nest_open(Edit *edit, size_t needed, Nest *nest, GError **error)
{
    if (!edit_to_band(edit, error))
        return false;
    *nest = nest_at(edit->place, edit->member);
    while (nest_inner_count(nest) < needed && lengthen(edit, nest))
        continue;
    g_autofree char *wanted = g_strdup_printf("this needs %zu loops", needed);
    return nest_inner_count(nest) >= needed || fail_imperfect(nest, wanted, error) ||
           error_locate(error, edit->call->line, call_offset(edit->call, nest_inner_count(nest)));
}

/* A loop is named, or counted from the cursor's. */
static bool find_loop(const Nest *nest, const Word *word, size_t *position)
{
    if (word->kind == WORD_NUMBER && word->number >= -(long)nest->cursor &&
        word->number < (long)nest_inner_count(nest))
        *position = (size_t)((long)nest->cursor + word->number);
    else
        for (*position = 0; *position < nest->loops->len &&
                            !same_text(nest_loop(nest, *position)->name, word->text);)
            ++*position;
    return *position < nest->loops->len;
}

bool nest_open_for(Edit *edit, size_t count, Nest *nest, size_t *positions, GError **error)
{
    /* Where the tree branches below the cursor, a loop's name can say which branch is meant. */
    const char *first = count ? call_word(edit->call, 0)->text : "";
    if (!edit_to_band(edit, NULL) && identifier_length(first) > 0) {
        size_t member = 0;
        Place *named = target_find(edit->place, first, &member, error);
        if (!named)
            return error_locate(error, edit->call->line, call_offset(edit->call, 0));
        edit_move(edit, named, member);
    }
    if (!nest_open(edit, 1, nest, error))
        return false;
    for (size_t k = 0; k < count; k++) {
        const Word *word = call_word(edit->call, k);
        while (!find_loop(nest, word, &positions[k]) && lengthen(edit, nest))
            continue;
        if (positions[k] < nest->loops->len)
            continue;
        g_autofree char *wanted = g_strdup_printf("`%s` is not a loop of this nest", word->text);
        fail_imperfect(nest, wanted, error);
        return error_locate(error, edit->call->line, call_offset(edit->call, k));
    }
    return true;
}

static Node *rebuilt(const Nest *nest, const Place *place, size_t first, size_t last,
                     FlagsKept kept)
{
    if (place->depth > nest_depth(nest, last))
        return kept == FLAGS_NONE ? node_without_flags(place->node) : node_ref(place->node);
    Node *draft = node_redraft(place->node);
    g_autoptr(Place) child = place_child(place, 0);
    draft_set_child(draft, 0, rebuilt(nest, child, first, last, kept));
    draft->permutable &= kept == FLAGS_HOLD;
    for (size_t k = 0; k < node_loop_count(draft); k++) {
        const size_t position = place->depth + k - nest_depth(nest, 0);
        Loop *loop = node_loop(draft, k);
        formula_unref(loop->value);
        *loop = *nest_loop(nest, position);
        formula_ref(loop->value);
        loop->coincident &= kept < FLAGS_BELOW || position < first ||
                            (position > last && nest_band(nest, first)->index == place->index);
    }
    return node_seal(draft);
}

bool nest_commit(Edit *edit, const Nest *nest, size_t first, size_t last, FlagsKept kept)
{
    const Place *top = nest_band(nest, first);
    const size_t member = nest_depth(nest, first) - top->depth;
    /* A flag speaks of the dependences that the outer bands leave, so it does not cross bands. */
    if (nest_band(nest, last)->index != top->index)
        kept = MAX(kept, FLAGS_BELOW);
    if (!edit_replace(edit, top, rebuilt(nest, top, first, last, kept)))
        return false;
    edit->member = member;
    return true;
}

long nest_stride(const Nest *nest, size_t position)
{
    g_autoptr(Place) inside = place_child(nest_band(nest, position), 0);
    g_autoptr(isl_set) values = place_range(inside);
    return loop_reach(values, nest_depth(nest, position), nest_depth(nest, position)).stride;
}

Formula *value_rounded(const Formula *value, long size, long base)
{
    isl_union_pw_aff *rounded = no_value(value->ctx);
    FOR_ITEMS (const Piece, piece, value->pieces) {
        isl_pw_aff *offset = constant_on(isl_pw_aff_get_domain_space(piece->value), base);
        isl_pw_aff *tile = floor_divided(isl_pw_aff_sub(copy(piece->value), copy(offset)), size);
        rounded = isl_union_pw_aff_add_pw_aff(rounded, isl_pw_aff_add(scaled(tile, size), offset));
    }
    return formula_of_value(rounded);
}
