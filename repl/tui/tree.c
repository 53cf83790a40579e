/* The tree pane: an outline that folds, with the cursor on one of its nodes or loops. */
#include "repl/tui/explorer.h"

enum { GUTTER = 2 };

static void folding_clear(Folding *folding)
{
    g_clear_pointer(&folding->outline, document_unref);
    g_clear_pointer(&folding->folded, g_free);
    g_clear_pointer(&folding->rows, g_array_unref);
}

void tree_clear(TreePane *tree)
{
    folding_clear(&tree->own);
    folding_clear(&tree->previewed);
    tree->shown = NULL;
    tree->widest = 0;
}

static void list_rows(Folding *folding)
{
    g_array_set_size(folding->rows, 0);
    size_t hidden_until = 0;
    for (size_t k = 0; k < document_length(folding->outline); k++) {
        const Line *line = document_at(folding->outline, k);
        if (line->first < hidden_until)
            continue;
        g_array_append_val(folding->rows, k);
        hidden_until = folding->folded[k] ? line->end : 0;
    }
}

static bool is_alike(const Line *first, const Line *second)
{
    return first->level == second->level &&
           first->end - first->first == second->end - second->first;
}

/* An edit changes one stretch of lines. Those before and after it keep their folds. */
static void folding_set(Folding *folding, const Document *outline, const Folding *before)
{
    const size_t length = document_length(outline);
    const size_t old = document_length(before->outline);
    bool *folded = g_new(bool, length);
    for (size_t k = 0; k < length; k++) {
        const Line *line = document_at(outline, k);
        const Line *from_start = k < old ? document_at(before->outline, k) : NULL;
        const Line *from_end =
            k + old >= length ? document_at(before->outline, k + old - length) : NULL;
        if (from_start && is_alike(line, from_start) && line->first == from_start->first &&
            (old == length || line->start == from_start->start))
            folded[k] = before->folded[k];
        else if (from_end && is_alike(line, from_end))
            folded[k] = before->folded[k + old - length];
        else
            folded[k] = line->flags & LINE_FOLDED;
    }
    folding_clear(folding);
    *folding = (Folding){document_ref(outline), folded, array_of(sizeof(size_t), NULL)};
    list_rows(folding);
}

/* The last position below `length` whose key is at most `wanted`. Keys ascend from 0. */
static size_t last_up_to(const Folding *folding, size_t length, size_t wanted,
                         size_t (*key)(const Folding *, size_t))
{
    size_t low = 0;
    for (size_t high = length; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(key(folding, middle) <= wanted ? &low : &high) = middle;
    }
    return low;
}

static size_t first_node_of(const Folding *folding, size_t line)
{
    return document_at(folding->outline, line)->first;
}

static size_t line_of_row(const Folding *folding, size_t row)
{
    return g_array_index(folding->rows, size_t, row);
}

static size_t line_of_node(const Folding *folding, size_t node)
{
    return last_up_to(folding, document_length(folding->outline), node, first_node_of);
}

/* For a hidden line, the row of the fold that hides it. */
static size_t row_of_line(const Folding *folding, size_t line)
{
    return last_up_to(folding, folding->rows->len, line, line_of_row);
}

/* The root is its own parent. */
static size_t parent_line(const Document *outline, size_t line)
{
    const unsigned level = document_at(outline, line)->level;
    while (line > 0 && document_at(outline, line)->level >= level)
        line--;
    return line;
}

static unsigned loops_outside(const Document *outline, size_t line)
{
    unsigned loops = 0;
    while (line > 0)
        loops += document_at(outline, line = parent_line(outline, line))->loops;
    return loops;
}

static size_t lines_below(const Folding *folding, size_t line)
{
    return line_of_node(folding, document_at(folding->outline, line)->end - 1) - line;
}

static Selection selection_at(const Folding *folding, Cursor cursor)
{
    const size_t index = line_of_node(folding, cursor.node);
    const Line *line = document_at(folding->outline, index);
    const bool is_leaf = cursor.node > line->node;
    return (Selection){.cursor = cursor,
                       .line = index,
                       .first = is_leaf ? cursor.node : line->first,
                       .end = is_leaf ? cursor.node + 1 : line->end,
                       .depth = loops_outside(folding->outline, index) + (unsigned)cursor.member,
                       .is_on_loop = cursor.node == line->node && line->loops > 0};
}

Cursor tree_cursor_for(const TreePane *tree, const Line *code)
{
    const size_t index = line_of_node(tree->shown, code->node);
    const Line *line = document_at(tree->shown->outline, index);
    const long member = (long)code->level - (long)loops_outside(tree->shown->outline, index);
    const bool is_loop = code->flags & LINE_LOOP && code->node == line->node;
    return (Cursor){code->node, is_loop ? stepped(0, member, line->loops) : 0};
}

/* The bytes of one loop's name in a line, or for SIZE_MAX of all that follows the branches. */
static Span label_span(const Document *outline, size_t index, size_t member)
{
    const Line *line = document_at(outline, index);
    const char *text = outline->text->str + line->start;
    const char *styles = outline->styles->str + line->start;
    size_t start = 0;
    for (unsigned k = 0; k < 2U * line->level; k++)
        start = (size_t)(g_utf8_next_char(text + start) - text);
    for (size_t at = start, end, seen = 0; at < line->length; at = end) {
        for (end = at; end < line->length && styles[end] == styles[at];)
            end++;
        if (styles[at] == STYLE_LOOP && seen++ == member)
            return (Span){at, end};
    }
    return (Span){start, line->length};
}

static Span selected_span(const TreePane *tree)
{
    const Selection *selection = &tree->selection;
    return label_span(tree->shown->outline, selection->line,
                      selection->is_on_loop ? selection->cursor.member : SIZE_MAX);
}

static int column_of(const Document *outline, size_t line, size_t offset)
{
    return columns_of(outline->text->str + document_at(outline, line)->start, offset);
}

static void reveal_cursor(TreePane *tree)
{
    enum { LEAST_SHOWN = 8 };
    Folding *folding = tree->shown;
    const size_t line = tree->selection.line;
    if (line_of_row(folding, row_of_line(folding, line)) != line) {
        for (size_t outer = line; outer > 0;)
            folding->folded[outer = parent_line(folding->outline, outer)] = false;
        list_rows(folding);
    }
    const size_t row = row_of_line(folding, line);
    const size_t last = row_of_line(folding, line + lines_below(folding, line));
    pane_reveal(&tree->pane, row, MIN(last, row + (size_t)tree->pane.area.height / 3),
                folding->rows->len);
    const int start = column_of(folding->outline, line, selected_span(tree).start);
    const int end = column_of(folding->outline, line, document_at(folding->outline, line)->length);
    const int wanted = MIN(start + MIN(LEAST_SHOWN, tree->pane.area.width / 2), end);
    tree->pane.left = MAX(wanted - (tree->pane.area.width - GUTTER), 0);
}

static int line_width(const Document *outline, size_t index)
{
    const Line *line = document_at(outline, index);
    return (int)g_utf8_strlen(outline->text->str + line->start, line->length);
}

static void widen_for(TreePane *tree, const Document *outline)
{
    for (size_t k = 0; k < document_length(outline); k++)
        if ((long)document_at(outline, k)->length + GUTTER > tree->widest)
            tree->widest = MAX(tree->widest, line_width(outline, k) + GUTTER);
}

void tree_follow(Explorer *explorer)
{
    TreePane *tree = &explorer->tree;
    const Snapshot *snapshot = explorer_snapshot(explorer);
    const Rendering *own = explorer->controller->current->rendering;
    const Folding *before = tree->shown;
    if (!snapshot->rendering) {
        tree_clear(tree);
        return;
    }
    tree->shown = snapshot->rendering == own ? &tree->own : &tree->previewed;
    const bool is_new = tree->shown->outline != snapshot->rendering->outline;
    const bool is_other_input = snapshot->input != tree->input;
    tree->input = snapshot->input;
    /* Only an edit that is applied and analysed makes the pane narrower, so that it keeps still. */
    if (is_other_input || (is_new && snapshot->rendering == own && rendering_is_analysed(own)))
        tree->widest = 0;
    if (is_new || is_other_input)
        widen_for(tree, snapshot->rendering->outline);
    if (is_new)
        folding_set(tree->shown, snapshot->rendering->outline,
                    is_other_input ? &(Folding){0} : &tree->own);
    tree->pane.columns = tree->pane.area.width - GUTTER;
    /* An outline that has only been analysed has the same lines, and stays where it is. */
    if (tree->rendering != snapshot->rendering->id || tree->shown != before ||
        tree->pane.is_changed || !same_cursor(snapshot->cursor, tree->selection.cursor)) {
        tree->selection = selection_at(tree->shown, snapshot->cursor);
        reveal_cursor(tree);
    }
    tree->rendering = snapshot->rendering->id;
    const size_t lit = snapshot->outcome.has_plot ? snapshot->lit : 0;
    const size_t row = row_of_line(tree->shown, line_of_node(tree->shown, lit));
    if (lit && lit != tree->lit)
        pane_reveal(&tree->pane, row, row, tree->shown->rows->len);
    tree->lit = lit;
    tree->pane.is_changed = false;
}

size_t tree_row_count(const TreePane *tree)
{
    return tree->shown ? tree->shown->rows->len : 0;
}

static void paint_row(const Explorer *explorer, int position, size_t row)
{
    const TreePane *tree = &explorer->tree;
    const Folding *folding = tree->shown;
    const size_t index = line_of_row(folding, row);
    const Line *line = document_at(folding->outline, index);
    const Area area = area_row(tree->pane.area, position, GUTTER);
    const Span label = label_span(folding->outline, index, SIZE_MAX);
    const bool is_at_fault =
        memchr(folding->outline->styles->str + line->start, STYLE_BAD, line->length);
    const bool is_lit = tree->lit && row_of_line(folding, line_of_node(folding, tree->lit)) == row;
    const size_t hidden = folding->folded[index] ? lines_below(folding, index) : 0;
    const attr_t flagged = terminal_attributes(is_lit ? STYLE_CURRENT : STYLE_BAD);
    g_auto(StyledText) styled = styled_line(folding->outline, index);
    if (is_lit || is_at_fault)
        styled_mark(&styled, label.start, label.end, flagged);
    if (is_lit || is_at_fault || hidden)
        paint_text(area.top, area.left - 1, is_lit || is_at_fault ? flagged : A_BOLD,
                   is_lit        ? "@"
                   : is_at_fault ? "!"
                                 : "+");
    if (index == tree->selection.line) {
        const Span span = selected_span(tree);
        styled_mark(&styled, span.start, span.end,
                    explorer->focus == FOCUS_TREE || tree->selection.is_on_loop ? A_REVERSE
                                                                                : A_BOLD);
        paint_text(area.top, area.left - GUTTER, terminal_attributes(STYLE_LOOP) | A_BOLD, "▸");
    }
    styled_mark_matches(&styled, explorer->search);
    paint_styled(area, &styled, tree->pane.left);
    g_autofree char *count = hidden ? g_strdup_printf(" +%zu", hidden) : NULL;
    const int end = columns_of(styled.text, styled.length) - tree->pane.left;
    if (count && end >= 0 && end + (int)strlen(count) <= area.width)
        paint_text(area.top, area.left + end, A_DIM, count);
}

void tree_paint(const Explorer *explorer)
{
    const Pane *pane = &explorer->tree.pane;
    for (int k = 0;
         k < pane->area.height && pane->top + (size_t)k < tree_row_count(&explorer->tree); k++)
        paint_row(explorer, k, pane->top + (size_t)k);
}

void tree_select_line(Explorer *explorer, size_t line)
{
    explorer_move(explorer, (Cursor){document_at(explorer->tree.shown->outline, line)->node, 0});
}

void tree_step(Explorer *explorer, long rows)
{
    TreePane *tree = &explorer->tree;
    const size_t row =
        stepped(row_of_line(tree->shown, tree->selection.line), rows, tree_row_count(tree));
    tree_select_line(explorer, line_of_row(tree->shown, row));
    reveal_cursor(tree);
}

void tree_step_to_band(Explorer *explorer, int direction)
{
    const Document *outline = explorer->tree.shown->outline;
    size_t line = explorer->tree.selection.line + (size_t)direction;
    while (line < document_length(outline) && document_at(outline, line)->loops == 0)
        line += (size_t)direction;
    if (line < document_length(outline))
        tree_select_line(explorer, line);
    else
        explorer_note(explorer, STYLE_DIM, "there is no other band that way");
}

void tree_slide(TreePane *tree, int columns)
{
    pane_slide(&tree->pane, columns, tree->widest - GUTTER);
}

void tree_step_across(Explorer *explorer, bool inwards)
{
    const Folding *folding = explorer->tree.shown;
    const Selection selection = explorer->tree.selection;
    const Cursor cursor = selection.cursor;
    const Line *line = document_at(folding->outline, selection.line);
    const Line *outer =
        cursor.node > line->node && line->loops
            ? line
            : document_at(folding->outline, parent_line(folding->outline, selection.line));
    if (selection.is_on_loop && (inwards ? cursor.member + 1 < line->loops : cursor.member > 0))
        explorer_move(explorer,
                      (Cursor){cursor.node, inwards ? cursor.member + 1 : cursor.member - 1});
    else if (!inwards)
        explorer_move(explorer, (Cursor){outer->node, MAX(outer->loops, 1) - 1U});
    else if (cursor.node < line->node)
        tree_select_line(explorer, selection.line);
    else if (lines_below(folding, selection.line) > 0)
        tree_select_line(explorer, selection.line + 1);
}

void tree_toggle_fold(Explorer *explorer)
{
    TreePane *tree = &explorer->tree;
    Folding *folding = tree->shown;
    size_t line = tree->selection.line;
    /* A line with nothing below it folds into its parent. */
    if (lines_below(folding, line) == 0)
        tree_select_line(explorer, line = parent_line(folding->outline, line));
    folding->folded[line] = !folding->folded[line];
    list_rows(folding);
    pane_scroll(&tree->pane, 0, folding->rows->len);
}

void tree_toggle_all(Explorer *explorer)
{
    TreePane *tree = &explorer->tree;
    Folding *folding = tree->shown;
    const unsigned level = document_at(folding->outline, tree->selection.line)->level;
    const bool folds = !folding->folded[tree->selection.line];
    for (size_t k = 0; k < document_length(folding->outline); k++)
        folding->folded[k] = folds && document_at(folding->outline, k)->level == level;
    list_rows(folding);
    reveal_cursor(tree);
}

void tree_click(Explorer *explorer, int row, int column)
{
    const TreePane *tree = &explorer->tree;
    if (tree->pane.top + (size_t)row >= tree_row_count(tree))
        return;
    const Document *outline = tree->shown->outline;
    const size_t index = line_of_row(tree->shown, tree->pane.top + (size_t)row);
    const Line *line = document_at(outline, index);
    const int clicked = column - GUTTER + tree->pane.left;
    Cursor cursor = {line->node, 0};
    while (cursor.member + 1 < line->loops &&
           column_of(outline, index, label_span(outline, index, cursor.member + 1).start) <=
               clicked)
        cursor.member++;
    explorer_move(explorer, cursor);
    if (clicked < 2 * line->level && lines_below(tree->shown, index) > 0)
        tree_toggle_fold(explorer);
}
