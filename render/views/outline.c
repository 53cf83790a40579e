#include "render/views/outline.h"

#include "ir/affine.h"
#include "tree/analysis/expansion.h"

enum { MOST_NAMES = 6, LONGEST_CONDITION = 60 };

typedef struct {
    const Program *program;
    const Verdict *verdict;
    bool analysed;
    Document *out;
    GString *branches;
    Span nodes;
} Outliner;

static Expr *named_counter(const Expr *expr, void *place)
{
    return expr->kind == EXPR_COUNTER
               ? expr_name(place_loop_at(place, (unsigned)expr->number)->name)
               : NULL;
}

static char *constraints_text(TAKE char *printed)
{
    g_autofree char *text = printed;
    const char *colon = text ? strstr(text, " : ") : NULL;
    if (!colon)
        return g_strdup("");
    const size_t length = strlen(colon + 3) - strlen(" }");
    return g_strdup_printf("%.*s%s", (int)MIN(length, LONGEST_CONDITION), colon + 3,
                           length > LONGEST_CONDITION ? "…" : "");
}

char *condition_text(const Place *place, isl_set *set)
{
    g_autoptr(isl_set) named = isl_set_params(set_bind(copy(set), counter_names(), set_rank(set)));
    if (holds(isl_set_plain_is_universe(named)))
        return g_strdup("");
    g_autoptr(isl_set) anything = any_parameters(place->ctx);
    g_autoptr(Expr) plain = expr_from_set(copy(named), anything);
    g_autoptr(Expr) condition = expr_map(plain, named_counter, (void *)place);
    return expr_format(condition);
}

char *loop_traits(const Loop *loop)
{
    static const char *const types[] = {[isl_ast_loop_default] = "",
                                        [isl_ast_loop_atomic] = " atomic",
                                        [isl_ast_loop_unroll] = " unroll",
                                        [isl_ast_loop_separate] = " separate"};
    g_autoptr(GString) traits = g_string_new(loop->parallel ? " omp" : "");
    g_string_append(traits, loop->vector_bytes ? " simd" : "");
    if (loop->copies)
        g_string_append_printf(traits, " ×%u", loop->copies);
    if (loop->gpu != GPU_NONE)
        g_string_append_printf(traits, " %s.%c", loop->gpu == GPU_GROUP ? "group" : "local",
                               "xyz"[loop->axis]);
    g_string_append(traits, types[loop->type]);
    if (loop->isolated_type != isl_ast_loop_default)
        g_string_append_printf(traits, " full:%s", types[loop->isolated_type] + 1);
    return g_strdup(traits->str + (traits->len > 0));
}

static bool is_only_bookkeeping(const Outliner *outliner, const Place *inside)
{
    FOR_EACH (const Tuple, tuple, place_statements(inside))
        if (!is_bookkeeping(outliner->program, tuple))
            return false;
    return place_statements(inside)->len > 0;
}

static void add_statements(const Outliner *outliner, const Place *inside, Style style)
{
    const bool only_bookkeeping = is_only_bookkeeping(outliner, inside);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    FOR_EACH (const Tuple, tuple, place_statements(inside))
        if (only_bookkeeping || !is_bookkeeping(outliner->program, tuple))
            g_ptr_array_add(shown, (gpointer)(*tuple->name ? tuple->name : "S"));
    if (shown->len > MOST_NAMES) {
        document_addf(outliner->out, style, "%s … %s", (const char *)shown->pdata[0],
                      (const char *)shown->pdata[shown->len - 1]);
        document_addf(outliner->out, STYLE_DIM, " (%u)", shown->len);
    }
    for (guint k = 0; shown->len <= MOST_NAMES && k < shown->len; k++)
        document_addf(outliner->out, style, "%s%s", k ? " " : "", (const char *)shown->pdata[k]);
    if (shown->len == 0)
        document_add(outliner->out, STYLE_DIM, "nothing");
}

/* Shows the first constraint that a filter has, since most have none. */
static void add_filter_condition(const Outliner *outliner, const Node *filter)
{
    FOR_ITEMS (const Piece, piece, filter->formula->pieces) {
        if (holds(isl_set_plain_is_universe(piece->instances)))
            continue;
        g_autofree char *text = constraints_text(isl_set_to_str(piece->instances));
        document_addf(outliner->out, STYLE_DIM, " if %s", *text ? text : "…");
        return;
    }
}

static void add_loops(const Outliner *outliner, const Place *band)
{
    const Node *node = band->node;
    const unsigned count = (unsigned)node_loop_count(node);
    const bool known = program_has_dependences(outliner->program);
    const LoopFacts facts =
        known && outliner->analysed ? loop_facts(outliner->program, band, count) : (LoopFacts){0};
    unsigned tileable = !known && node->permutable ? count : 0;
    while (tileable < MIN(count, 63) && facts.forward >> tileable & 1)
        tileable++;
    for (unsigned k = 0; k < count; k++) {
        const Loop *loop = node_loop(node, k);
        g_autofree char *traits = loop_traits(loop);
        document_add(outliner->out, STYLE_PLAIN, k ? " " : "");
        document_add(outliner->out, STYLE_LOOP, loop->name);
        if (known ? k < 64 && facts.parallel >> k & 1 : loop->coincident)
            document_add(outliner->out, STYLE_GOOD, "∥");
        if (*traits)
            document_addf(outliner->out,
                          loop->type == isl_ast_loop_separate ? STYLE_DIM : STYLE_KEYWORD, "(%s)",
                          traits);
    }
    if (tileable > 1 && tileable == count)
        document_add(outliner->out, STYLE_DIM, known ? " · tileable" : " · permutable");
    else if (tileable > 1)
        document_addf(outliner->out, STYLE_DIM, " · first %u tileable", tileable);
    if (node->formula)
        document_add(outliner->out, STYLE_DIM, " · isolated");
}

static void add_label(const Outliner *outliner, const Place *place)
{
    const Node *node = place->node;
    Document *out = outliner->out;
    if (node->kind == NODE_BAND) {
        add_loops(outliner, place);
        return;
    }
    document_add(out, STYLE_KEYWORD, node_kind_name(node->kind));
    g_autoptr(Place) inside =
        node_is_list(node) || node->kind == NODE_LEAF ? NULL : place_child(place, 0);
    if (node->kind == NODE_MARK) {
        g_autofree char *safe = g_strdelimit(printable(node->mark), "\n", ' ');
        document_addf(out, STYLE_PLAIN, " %s", safe);
    } else if (node->kind == NODE_CONTEXT || node->kind == NODE_GUARD) {
        g_autofree char *condition = condition_text(place, node->formula->set);
        document_addf(out, STYLE_PLAIN, "%s%s", *condition ? " " : "", condition);
    } else if (inside) {
        document_add(out, STYLE_PLAIN, " ");
        add_statements(outliner, inside, STYLE_STRONG);
    }
    const char *const lists[][2] = {{"expanded", node->expanded},
                                    {"reassociated", node->reassociated}};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++)
        if (lists[k][1])
            document_addf(out, STYLE_DIM, " · %s %.*s", lists[k][0], (int)strlen(lists[k][1]) - 1,
                          lists[k][1]);
}

static bool is_culprit(const Outliner *outliner, const Line *line)
{
    if (outliner->verdict && outliner->verdict->culprits)
        FOR_ITEMS (const size_t, index, outliner->verdict->culprits)
            if (*index >= line->first && (*index <= line->node || line->end == line->node + 2) &&
                *index < line->end)
                return true;
    return false;
}

/* `inside` is below a filter, and `main` is the node that the line selects. */
static void add_line(const Outliner *outliner, const Place *place, const Place *inside,
                     const Place *main, bool is_last, unsigned level)
{
    Document *out = outliner->out;
    const bool is_minor = inside && is_only_bookkeeping(outliner, inside);
    Line *line = document_line(out, main->index, is_minor ? LINE_FOLDED : 0);
    line->first = (uint32_t)place->index;
    line->end = (uint32_t)(place->index + place->node->size);
    line->level = (uint16_t)level;
    line->loops = (uint16_t)node_loop_count(main->node);
    const bool at_fault = is_culprit(outliner, line);
    document_add(out, STYLE_DIM, outliner->branches->str);
    document_add(out, STYLE_DIM, level == 0 ? "" : is_last ? "└ " : "├ ");
    if (inside) {
        add_statements(outliner, inside, is_minor ? STYLE_DIM : STYLE_STRONG);
        add_filter_condition(outliner, place->node);
        document_add(out, STYLE_DIM, is_minor ? " (bookkeeping)" : "");
        document_add(out, STYLE_PLAIN, main == inside ? ": " : "");
    }
    if (main->node->kind != NODE_FILTER)
        add_label(outliner, main);
    if (at_fault)
        document_add(out, STYLE_BAD, " ← illegal");
}

static void add_subtree(Outliner *outliner, const Place *place, bool is_last, unsigned level)
{
    g_autoptr(Place) inside = place->node->kind == NODE_FILTER ? place_child(place, 0) : NULL;
    const Place *main = inside && inside->node->kind == NODE_BAND ? inside : place;
    const Span nodes = outliner->nodes;
    if (place->index >= nodes.start)
        add_line(outliner, place, inside, main, is_last, level);
    const size_t length = outliner->branches->len;
    g_string_append(outliner->branches, level == 0 ? "" : is_last ? "  " : "│ ");
    for (size_t k = 0; k < main->node->children->len; k++) {
        const size_t index = main->index + main->node->offsets[k];
        const size_t end = k + 1 < main->node->children->len
                               ? main->index + main->node->offsets[k + 1]
                               : main->index + main->node->size;
        if (index >= nodes.end || end <= nodes.start)
            continue;
        g_autoptr(Place) child = place_child(main, k);
        if (child->node->kind != NODE_LEAF)
            add_subtree(outliner, child, k + 1 == main->node->children->len, level + 1);
    }
    g_string_truncate(outliner->branches, length);
}

Document *outline_part(const Program *program, const Node *tree, const Verdict *verdict,
                       bool analysed, Span nodes)
{
    g_autoptr(GString) branches = g_string_new("");
    g_autoptr(Place) root = place_root(tree);
    Outliner outliner = {
        program_for(program, tree), verdict, analysed, document_new(), branches, nodes};
    add_subtree(&outliner, root, true, 0);
    return outliner.out;
}

Document *outline(const Program *program, const Node *tree, const Verdict *verdict, bool analysed)
{
    return outline_part(program, tree, verdict, analysed, (Span){0, tree->size});
}
