/* The tree pane: an outline that folds, with the cursor on one of its nodes or loops. */
#include "repl/tui/explorer.h"

enum { GUTTER = 2, MOST_ROWS = 4, NARROWEST_WRAPPED = 12 };

void tree_clear(TreePane *tree)
{
    folding_clear(&tree->own);
    folding_clear(&tree->previewed);
    tree->shown = NULL;
    tree->widest = 0;
    tree->pane.entries = NULL;
    tree->pane.length = 0;
}

static unsigned loops_outside(const Document *outline, size_t line)
{
    unsigned loops = 0;
    while (line > 0)
        loops += document_at(outline, line = outline_parent(outline, line))->loops;
    return loops;
}

static Selection selection_at(const Folding *folding, Cursor cursor)
{
    const size_t index = outline_line_of(folding->outline, cursor.node);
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
    const size_t index = outline_line_of(tree->shown->outline, code->node);
    const Line *line = document_at(tree->shown->outline, index);
    const long member = (long)code->level - (long)loops_outside(tree->shown->outline, index);
    const bool is_loop = code->flags & LINE_LOOP && code->node == line->node;
    return (Cursor){code->node, is_loop ? stepped(0, member, line->loops) : 0};
}

/* The bytes of one loop's name in a line, or for SIZE_MAX of all that follows the branches. */
static Span label_span(const Document *outline, size_t index, size_t member)
{
    const Line *line = document_at(outline, index);
    const char *styles = outline->styles->str + line->start;
    const size_t start = outline_label_start(outline, index);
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

/* Tells the pane what it has to show now. */
static void update_pane(TreePane *tree)
{
    tree->pane.entries = tree->shown->entries;
    tree->pane.length = tree->shown->entries->len;
    pane_scroll(&tree->pane, 0);
}

static void reveal_cursor(TreePane *tree)
{
    Folding *folding = tree->shown;
    const Document *outline = folding->outline;
    const size_t line = tree->selection.line;
    folding_reveal(folding, line);
    update_pane(tree);
    const int label = 2 * document_at(outline, line)->level;
    const int end = column_of(outline, line, document_at(outline, line)->length);
    const int wanted = MIN(label + MIN(NARROWEST_WRAPPED, tree->pane.columns / 2), end);
    tree->pane.left = MAX(wanted - tree->pane.columns, 0);
    const size_t entry = entry_of_line(folding->entries, line);
    const size_t last = entry_of_line(folding->entries, line + outline_lines_below(outline, line));
    pane_reveal(&tree->pane, entry, MIN(last, entry + (size_t)tree->pane.area.height / 3));
}

/* An entry's text, which wraps to the right of its branches if it has room there. */
typedef struct {
    StyledText whole, label;
    size_t label_start;
    Area area; /* Of the label, within the pane's text. */
    bool wraps;
} EntryText;

static void entry_text_clear(EntryText *text)
{
    styled_clear(&text->whole);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EntryText, entry_text_clear)

static EntryText entry_text(const TreePane *tree, size_t position)
{
    const PaneEntry *entry = entry_at(tree->shown->entries, position);
    const bool is_run = entry->summary != NO_LINE;
    g_autoptr(Document) line = document_new();
    document_append_line(line, is_run ? tree->shown->runs : tree->shown->outline,
                         is_run ? entry->summary : entry->line);
    if (entry->end > entry->line + 1)
        document_addf(line, STYLE_DIM, is_run ? " (%u)" : " +%u",
                      entry->end - entry->line - !is_run);
    EntryText text = {.whole = styled_line(line, 0)};
    const size_t start = text.label_start = MIN(outline_label_start(line, 0), text.whole.length);
    const int left = 2 * document_at(line, 0)->level - tree->pane.left;
    text.label = styled_tail(&text.whole, start);
    text.label.breaking = BREAK_LABEL;
    text.area = (Area){0, left, MOST_ROWS, tree->pane.columns - left};
    text.wraps =
        left >= 0 && text.area.width >= CLAMP(tree->pane.columns / 2, 1, NARROWEST_WRAPPED);
    return text;
}

static int measure(const void *owner, size_t entry)
{
    g_auto(EntryText) text = entry_text(owner, entry);
    return text.wraps ? MIN(styled_rows(text.area, &text.label), MOST_ROWS) : 1;
}

void tree_set_width(TreePane *tree, int width)
{
    tree->pane.columns = width - GUTTER;
}

int tree_rows(const TreePane *tree, int most)
{
    int rows = 0;
    for (size_t k = 0; k < tree->pane.length && rows < most; k++)
        rows += measure(tree, k);
    return MIN(rows, most);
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
    tree->pane.measure = measure;
    tree->pane.owner = tree;
    update_pane(tree);
    /* An outline that has only been analysed has the same lines, but they may wrap anew. */
    if (tree->rendering != snapshot->rendering->id || (is_new && !tree->pane.is_scrolled_away) ||
        tree->shown != before || tree->pane.is_changed ||
        !same_cursor(snapshot->cursor, tree->selection.cursor)) {
        tree->selection = selection_at(tree->shown, snapshot->cursor);
        reveal_cursor(tree);
    }
    tree->rendering = snapshot->rendering->id;
    const size_t lit = snapshot->outcome.has_plot ? snapshot->lit : 0;
    const size_t entry =
        entry_of_line(tree->shown->entries, outline_line_of(tree->shown->outline, lit));
    if (lit && lit != tree->lit)
        pane_reveal(&tree->pane, entry, entry);
    tree->lit = lit;
    tree->pane.is_changed = false;
}

/* The lines of the branches go on beside the further rows of a label. */
static void paint_branches_on(const TreePane *tree, const EntryText *text, Area area,
                              bool has_children)
{
    g_autoptr(GString) branches = g_string_new_len(text->whole.text, (gssize)text->label_start);
    g_string_replace(branches, "├", "│", 0);
    g_string_replace(branches, "└", " ", 0);
    g_string_append(branches, has_children ? "│" : "");
    for (int row = 1; row < area.height; row++)
        paint_text(area.top + row, area.left, A_DIM,
                   g_utf8_offset_to_pointer(branches->str, tree->pane.left));
}

static void paint_entry_text(const TreePane *tree, const EntryText *text, Area area,
                             bool has_children)
{
    if (!text->wraps || area.height == 1) {
        paint_styled(area, &text->whole, tree->pane.left);
        return;
    }
    const StyledText branches = {.text = text->whole.text,
                                 .attributes = text->whole.attributes,
                                 .length = text->label_start};
    paint_styled(area, &branches, tree->pane.left);
    paint_branches_on(tree, text, area, has_children);
    paint_styled_wrapped(
        (Area){area.top, area.left + text->area.left, area.height, text->area.width}, &text->label);
}

static void paint_slot(const Explorer *explorer, const PaneSlot *slot)
{
    const TreePane *tree = &explorer->tree;
    const Document *outline = tree->shown->outline;
    const PaneEntry *entry = entry_at(tree->shown->entries, slot->entry);
    const Line *line = document_at(outline, entry->line);
    Area area = area_row(tree->pane.area, slot->row, GUTTER);
    area.height = slot->rows;
    const size_t lit = outline_line_of(outline, tree->lit);
    const bool is_lit = tree->lit && lit >= entry->line && lit < entry->end;
    const bool is_at_fault = memchr(outline->styles->str + line->start, STYLE_BAD, line->length);
    const bool is_folded = entry->end > entry->line + 1;
    g_auto(EntryText) text = entry_text(tree, slot->entry);
    if (is_lit || is_at_fault) {
        const attr_t flagged = terminal_attributes(is_lit ? STYLE_CURRENT : STYLE_BAD);
        styled_mark(&text.label, 0, text.label.length, flagged);
        paint_text(area.top, area.left - 1, flagged, is_lit ? "@" : "!");
    } else if (is_folded) {
        paint_text(area.top, area.left - 1, A_BOLD, "+");
    }
    if (entry->line == tree->selection.line) {
        const size_t start = outline_label_start(outline, entry->line);
        const Span span = selected_span(tree);
        styled_mark(&text.label, span.start - start, span.end - start,
                    explorer->focus == FOCUS_TREE || tree->selection.is_on_loop ? A_REVERSE
                                                                                : A_BOLD);
        paint_text(area.top, area.left - GUTTER, terminal_attributes(STYLE_LOOP) | A_BOLD, "▸");
    }
    styled_mark_matches(&text.whole, explorer->search);
    paint_entry_text(tree, &text, area,
                     !is_folded && outline_lines_below(outline, entry->line) > 0);
    pane_underline(&tree->pane, slot);
}

void tree_paint(const Explorer *explorer)
{
    g_autoptr(GArray) slots = pane_slots(&explorer->tree.pane);
    FOR_ITEMS (const PaneSlot, slot, slots)
        paint_slot(explorer, slot);
}

void tree_select_line(Explorer *explorer, size_t line)
{
    explorer_move(explorer, (Cursor){document_at(explorer->tree.shown->outline, line)->node, 0});
}

void tree_step(Explorer *explorer, long entries)
{
    TreePane *tree = &explorer->tree;
    const GArray *shown = tree->shown->entries;
    const size_t entry = stepped(entry_of_line(shown, tree->selection.line), entries, shown->len);
    tree_select_line(explorer, entry_at(shown, entry)->line);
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
            : document_at(folding->outline, outline_parent(folding->outline, selection.line));
    if (selection.is_on_loop && (inwards ? cursor.member + 1 < line->loops : cursor.member > 0))
        explorer_move(explorer,
                      (Cursor){cursor.node, inwards ? cursor.member + 1 : cursor.member - 1});
    else if (!inwards)
        explorer_move(explorer, (Cursor){outer->node, MAX(outer->loops, 1) - 1U});
    else if (cursor.node < line->node)
        tree_select_line(explorer, selection.line);
    else if (outline_lines_below(folding->outline, selection.line) > 0)
        tree_select_line(explorer, selection.line + 1);
}

void tree_toggle_fold(Explorer *explorer)
{
    TreePane *tree = &explorer->tree;
    const size_t line = folding_toggle(tree->shown, tree->selection.line);
    update_pane(tree);
    if (line != tree->selection.line)
        tree_select_line(explorer, line);
}

void tree_toggle_all(Explorer *explorer)
{
    folding_toggle_all(explorer->tree.shown, explorer->tree.selection.line);
    reveal_cursor(&explorer->tree);
}

void tree_click(Explorer *explorer, int row, int column)
{
    const TreePane *tree = &explorer->tree;
    PaneSlot slot;
    if (!pane_slot_at(&tree->pane, row, &slot))
        return;
    const Document *outline = tree->shown->outline;
    const PaneEntry entry = *entry_at(tree->shown->entries, slot.entry);
    const Line *line = document_at(outline, entry.line);
    g_auto(EntryText) text = entry_text(tree, slot.entry);
    const int within = column - GUTTER - text.area.left;
    const Area rows = {.width = slot.rows > 1 ? text.area.width : G_MAXINT / 4};
    const size_t clicked =
        text.label_start + styled_offset_at(rows, &text.label, row - slot.row, within);
    Cursor cursor = {line->node, 0};
    while (cursor.member + 1 < line->loops &&
           label_span(outline, entry.line, cursor.member + 1).start <= clicked)
        cursor.member++;
    explorer_move(explorer, cursor);
    if (within < 0 && (entry.summary != NO_LINE || outline_lines_below(outline, entry.line) > 0))
        tree_toggle_fold(explorer);
}
