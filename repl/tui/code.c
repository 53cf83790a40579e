/* The code pane, which keeps the lines of the selected node in view, in full or in the compact
 * view. */
#include "render/views/compact.h"
#include "repl/tui/explorer.h"

enum { GUTTER = 2, MOST_ROWS = 6, NARROW_COLUMNS = 60, NOTICED_MILLISECONDS = 500 };

void code_clear(CodePane *code)
{
    g_clear_pointer(&code->code, document_unref);
    g_clear_pointer(&code->folds, document_unref);
    g_clear_pointer(&code->opened, g_free);
    g_clear_pointer(&code->entries, g_array_unref);
    code->searched = 0;
    code->pane.entries = NULL;
    code->pane.length = 0;
}

/* Runs of leaves fold in the full view too. */
static bool applies(const CodePane *code, size_t fold)
{
    return code->is_compact || document_at(code->folds, fold)->flags & LINE_LEAF;
}

/* SIZE_MAX if the line is in none. */
static size_t fold_of_line(const CodePane *code, size_t line)
{
    for (size_t k = 0; k < document_length(code->folds); k++)
        if (document_at(code->folds, k)->first <= line && line < document_at(code->folds, k)->end)
            return applies(code, k) ? k : SIZE_MAX;
    return SIZE_MAX;
}

static void list_entries(CodePane *code)
{
    const size_t top_line =
        code->pane.top < code->pane.length ? entry_at(code->entries, code->pane.top)->line : 0;
    g_autofree uint32_t *enclosing = code_enclosing_loops(code->code);
    g_autofree uint32_t *entry_of = g_new(uint32_t, document_length(code->code) + 1);
    g_clear_pointer(&code->entries, g_array_unref);
    code->entries = array_of(sizeof(PaneEntry), NULL);
    for (uint32_t line = 0, fold = 0; line < document_length(code->code);) {
        PaneEntry entry = {line, line + 1, NO_LINE,
                           enclosing[line] == NO_LINE ? NO_LINE : entry_of[enclosing[line]]};
        if (fold < document_length(code->folds) && document_at(code->folds, fold)->first == line) {
            if (applies(code, fold) && !code->opened[fold]) {
                entry.end = document_at(code->folds, fold)->end;
                entry.summary = fold;
            }
            fold++;
        }
        for (; line < entry.end; line++)
            entry_of[line] = code->entries->len;
        g_array_append_val(code->entries, entry);
    }
    code->pane.entries = code->entries;
    code->pane.length = code->entries->len;
    code->pane.top = entry_of_line(code->entries, top_line);
}

static void open_fold_over(CodePane *code, size_t line)
{
    const size_t fold = fold_of_line(code, line);
    if (fold != SIZE_MAX && !code->opened[fold]) {
        code->opened[fold] = true;
        list_entries(code);
    }
}

/* The document and the line in it that an entry shows. */
static const Document *text_of(const CodePane *code, size_t position, size_t *line)
{
    const PaneEntry *entry = entry_at(code->entries, position);
    *line = entry->summary == NO_LINE ? entry->line : entry->summary;
    return entry->summary == NO_LINE ? code->code : code->folds;
}

/* The bytes at the start of a line that are not painted. A narrow compact view halves indentation.
 */
static size_t skipped_in(const CodePane *code, const StyledText *styled)
{
    return code->is_compact && code->pane.columns < NARROW_COLUMNS ? strspn(styled->text, " ") / 2
                                                                   : 0;
}

static int measure(const void *owner, size_t entry)
{
    const CodePane *code = owner;
    size_t line = 0;
    const Document *document = text_of(code, entry, &line);
    if (code->is_flat || (long)document_at(document, line)->length <= code->pane.columns)
        return 1;
    g_auto(StyledText) styled = styled_line(document, line);
    const StyledText shown = styled_tail(&styled, skipped_in(code, &styled));
    return MIN(styled_rows((Area){.height = MOST_ROWS, .width = code->pane.columns}, &shown),
               MOST_ROWS);
}

static bool is_selected(const Selection *selection, const Line *line)
{
    const bool is_outer_loop = line->node == selection->cursor.node && line->flags & LINE_LOOP &&
                               selection->is_on_loop && line->level < selection->depth;
    return line->node >= selection->first && line->node < selection->end && !is_outer_loop;
}

/* From the first to the last line of the selection that has none of these flags. False if none. */
static bool find_lines_without(const Document *code, const Selection *selection, unsigned flags,
                               size_t *first, size_t *last)
{
    bool found = false;
    for (size_t k = 0; k < document_length(code); k++)
        if (is_selected(selection, document_at(code, k)) &&
            !(document_at(code, k)->flags & flags)) {
            *first = found ? *first : k;
            *last = k;
            found = true;
        }
    return found;
}

/* The lines of the selection that do its main work, if there are such, and otherwise all. */
static bool find_lines(const Document *code, const Selection *selection, size_t *first,
                       size_t *last)
{
    const unsigned aside = LINE_PRELUDE | LINE_PACKING | LINE_REMAINDER | LINE_REGISTER;
    return find_lines_without(code, selection, aside, first, last) ||
           find_lines_without(code, selection, 0, first, last);
}

static void reveal_lines(CodePane *code, size_t first, size_t last)
{
    pane_reveal(&code->pane, entry_of_line(code->entries, first),
                entry_of_line(code->entries, last));
}

/* The line of the selected loop's own header, which a test or a declaration may precede. */
static size_t header_line(const Document *code, const Selection *selection, size_t first,
                          size_t last)
{
    for (size_t k = first; selection->is_on_loop && k <= last; k++) {
        const Line *line = document_at(code, k);
        if (line->node == selection->cursor.node && line->level == selection->depth &&
            (line->flags & (LINE_LOOP | LINE_REMAINDER | LINE_PACKING)) == LINE_LOOP)
            return k;
    }
    return first;
}

/* The selection began at the entry `before` and at `line_before` in the code that this replaces,
 * unless `before` is SIZE_MAX. */
static void reveal_selection(Explorer *explorer, size_t before, size_t line_before)
{
    CodePane *code = &explorer->code;
    Snapshot *snapshot = explorer_snapshot(explorer);
    const Selection *selection = &explorer->tree.selection;
    const size_t length = document_length(code->code);
    size_t first = 0;
    size_t last = 0;
    if (!find_lines(code->code, selection, &first, &last)) {
        code->line = stepped(code->line, 0, length);
        pane_scroll(&code->pane, 0);
        if (snapshot->rendering->focus != snapshot->cursor.node && !snapshot->rendering->code_error)
            snapshot_generate_here(snapshot);
        return;
    }
    /* When more of the same code arrives, what the user looks at stays where it is. */
    if (before != SIZE_MAX) {
        pane_scroll(&code->pane, (long)entry_of_line(code->entries, first) - (long)before);
        code->line = stepped(code->line, (long)first - (long)line_before, length);
        return;
    }
    code->line = header_line(code->code, selection, first, last);
    /* As in the tree, a run of leaves opens for any but its first. */
    const PaneEntry *entry = entry_at(code->entries, entry_of_line(code->entries, first));
    if (entry->line < first && last < entry->end &&
        document_at(code->folds, entry->summary)->flags & LINE_LEAF)
        open_fold_over(code, first);
    reveal_lines(code, first, last);
    if (pane_end(&code->pane) <= entry_of_line(code->entries, last))
        reveal_lines(code, code->line, last);
}

/* Folds stay open if the code has only got its marks. */
static void take_code(CodePane *code, const Rendering *rendering)
{
    const size_t top = code->pane.top;
    if (!code->opened || code->folds != rendering->folds) {
        code->searched = 0;
        g_free(code->opened);
        code->opened = g_new0(bool, document_length(rendering->folds) + 1);
    }
    document_unref(code->code);
    document_unref(code->folds);
    code->code = document_ref(rendering->code);
    code->folds = document_ref(rendering->folds);
    list_entries(code);
    code->pane.top = top;
}

void code_follow(Explorer *explorer)
{
    CodePane *code = &explorer->code;
    const Snapshot *snapshot = explorer_snapshot(explorer);
    const Rendering *rendering = snapshot->rendering;
    code->is_stale = !rendering || !rendering->code;
    if (!rendering || (code->is_stale && (rendering->code_error || snapshot->outcome.is_new_input)))
        code_clear(code);
    code->pane.columns = code->pane.area.width - GUTTER;
    code->pane.measure = measure;
    code->pane.owner = code;
    if (code->is_stale)
        return;
    const bool is_compact = code->wants_compact || (snapshot != explorer->controller->current &&
                                                    snapshot->outcome.is_tuned);
    const bool is_new = code->code != rendering->code;
    const bool is_refolded = is_compact != code->is_compact;
    const bool is_reshaped = is_refolded || code->pane.is_changed;
    /* With the keyboard here, the user's own line counts more than the start of the selection. */
    const bool has_moved = !same_cursor(code->cursor, snapshot->cursor) ||
                           code->rendering != rendering->id ||
                           (is_reshaped && explorer->focus != FOCUS_CODE);
    size_t first = 0;
    size_t last = 0;
    const bool was_shown =
        is_new && !has_moved && find_lines(code->code, &explorer->tree.selection, &first, &last);
    const size_t entry_before = was_shown ? entry_of_line(code->entries, first) : SIZE_MAX;
    code->is_compact = is_compact;
    if (is_new)
        take_code(code, rendering);
    else if (is_refolded)
        list_entries(code);
    if (is_new || has_moved)
        reveal_selection(explorer, entry_before, first);
    if (is_reshaped && !has_moved)
        reveal_lines(code, code->line, code->line);
    const size_t lit = explorer->tree.lit;
    if (lit && lit != code->lit &&
        find_lines(code->code, &(Selection){.first = lit, .end = lit + 1}, &first, &last))
        reveal_lines(code, first, first);
    code->cursor = snapshot->cursor;
    code->rendering = rendering->id;
    code->lit = lit;
    code->pane.is_changed = false;
}

void code_select_entry(Explorer *explorer, size_t entry)
{
    CodePane *code = &explorer->code;
    if (code->is_stale || entry >= code->pane.length)
        return;
    code->line = entry_at(code->entries, entry)->line;
    code->cursor = tree_cursor_for(&explorer->tree, document_at(code->code, code->line));
    pane_reveal(&code->pane, entry, entry);
    explorer_move(explorer, code->cursor);
}

void code_step(Explorer *explorer, long entries)
{
    const CodePane *code = &explorer->code;
    if (code->entries)
        code_select_entry(explorer, stepped(entry_of_line(code->entries, code->line), entries,
                                            code->pane.length));
}

void code_select_line(Explorer *explorer, size_t line)
{
    CodePane *code = &explorer->code;
    if (code->is_stale || line >= document_length(code->code))
        return;
    const size_t fold = fold_of_line(code, line);
    if (code->searched && code->searched != fold + 1) {
        code->opened[code->searched - 1] = false;
        code->searched = 0;
        list_entries(code);
    }
    if (fold != SIZE_MAX && !code->opened[fold])
        code->searched = fold + 1;
    open_fold_over(code, line);
    code_select_entry(explorer, entry_of_line(code->entries, line));
}

bool code_toggle_fold(Explorer *explorer)
{
    CodePane *code = &explorer->code;
    const size_t fold = code->is_stale ? SIZE_MAX : fold_of_line(code, code->line);
    if (fold == SIZE_MAX)
        return false;
    const Line *summary = document_at(code->folds, fold);
    code->opened[fold] = !code->opened[fold];
    list_entries(code);
    code_select_entry(explorer, entry_of_line(code->entries, summary->first));
    reveal_lines(code, summary->first, summary->end - 1);
    return true;
}

void code_toggle_compact(Explorer *explorer)
{
    CodePane *code = &explorer->code;
    code->wants_compact = !code->wants_compact;
    if (code->opened)
        memset(code->opened, false, document_length(code->folds));
    if (code->wants_compact && document_length(code->folds) == 0)
        explorer_note(explorer, STYLE_DIM, "the compact view is on; this code has nothing to fold");
}

void code_slide(CodePane *code, int columns)
{
    g_autoptr(GArray) slots = pane_slots(&code->pane);
    int reach = 0;
    FOR_ITEMS (const PaneSlot, slot, slots) {
        size_t line = 0;
        const Document *document = text_of(code, slot->entry, &line);
        reach = MAX(reach, (int)document_at(document, line)->length);
    }
    pane_slide(&code->pane, columns, reach);
    code->is_flat = code->pane.left > 0;
}

/* What holds for some line of an entry. */
typedef struct {
    bool is_selected, is_changed, is_lit;
} Signs;

static Signs signs_of(const Explorer *explorer, const PaneEntry *entry)
{
    Signs signs = {0};
    for (size_t k = entry->line; !explorer->code.is_stale && k < entry->end; k++) {
        const Line *line = document_at(explorer->code.code, k);
        signs.is_selected |= is_selected(&explorer->tree.selection, line);
        signs.is_changed |= (line->flags & LINE_CHANGED) != 0;
        signs.is_lit |= explorer->code.lit && line->node == explorer->code.lit;
    }
    return signs;
}

static void paint_gutter(Area area, Signs signs)
{
    if (signs.is_lit)
        paint_text(area.top, area.left - GUTTER, terminal_attributes(STYLE_CURRENT), "@");
    else if (signs.is_changed)
        paint_text(area.top, area.left - GUTTER, terminal_attributes(STYLE_GOOD), "+");
    for (int row = 0; row < area.height && signs.is_selected; row++)
        paint_text(area.top + row, area.left - 1, terminal_attributes(STYLE_LOOP), "▌");
}

static void paint_slot(const Explorer *explorer, const PaneSlot *slot)
{
    const CodePane *code = &explorer->code;
    const PaneEntry *entry = entry_at(code->entries, slot->entry);
    const Signs signs = signs_of(explorer, entry);
    Area area = area_row(code->pane.area, slot->row, GUTTER);
    area.height = slot->rows;
    size_t line = 0;
    const Document *document = text_of(code, slot->entry, &line);
    g_auto(StyledText) styled = styled_line(document, line);
    const size_t indent = strspn(styled.text, " \t");
    if (code->is_stale)
        styled_mark(&styled, 0, styled.length, A_DIM);
    else if (signs.is_lit)
        styled_mark(&styled, indent, styled.length, terminal_attributes(STYLE_CURRENT));
    else if (explorer->focus == FOCUS_CODE && entry->line <= code->line && code->line < entry->end)
        styled_mark(&styled, indent, styled.length, A_REVERSE);
    paint_gutter(area, signs);
    styled_mark_matches(&styled, explorer->search);
    const StyledText shown = styled_tail(&styled, skipped_in(code, &styled));
    if (code->is_flat)
        paint_styled(area, &shown, code->pane.left);
    else
        paint_styled_wrapped(area, &shown);
    pane_underline(&code->pane, slot);
}

static void paint_absence(Area area, const Rendering *rendering)
{
    const gint64 milliseconds =
        rendering->code_worker ? worker_milliseconds(rendering->code_worker) : 0;
    g_autoptr(Document) waiting = document_new();
    if (milliseconds >= NOTICED_MILLISECONDS)
        document_print(
            waiting, STYLE_DIM,
            "isl has worked on this code for %d s. The tree can be edited meanwhile, and "
            "Ctrl-C stops it.",
            (int)(milliseconds / 1000));
    paint_wrapped((Area){area.top, area.left + 1, area.height, area.width - 1},
                  rendering->code_error ? rendering->code_error : waiting, 0);
}

void code_paint(const Explorer *explorer)
{
    const CodePane *code = &explorer->code;
    const Rendering *rendering = explorer_snapshot(explorer)->rendering;
    if (rendering && !code->code)
        paint_absence(code->pane.area, rendering);
    g_autoptr(GArray) slots = pane_slots(&code->pane);
    FOR_ITEMS (const PaneSlot, slot, slots)
        paint_slot(explorer, slot);
}
