/* The code pane, which keeps the lines of the selected node in view. */
#include "repl/tui/explorer.h"

enum { GUTTER = 2, MOST_ROWS = 6, NOTICED_MILLISECONDS = 500 };

static bool is_selected(const Selection *selection, const Line *line)
{
    const bool is_outer_loop = line->node == selection->cursor.node && line->flags & LINE_LOOP &&
                               selection->is_on_loop && line->level < selection->depth;
    return line->node >= selection->first && line->node < selection->end && !is_outer_loop;
}

/* The first and last line of the selection. False if it has none. */
static bool find_lines(const Document *code, const Selection *selection, size_t *first,
                       size_t *last)
{
    bool found = false;
    for (size_t k = 0; k < document_length(code); k++)
        if (is_selected(selection, document_at(code, k))) {
            *first = found ? *first : k;
            *last = k;
            found = true;
        }
    return found;
}

/* `before` is where the selection began in the code that this replaces, or SIZE_MAX. */
static void reveal_selection(Explorer *explorer, size_t before)
{
    CodePane *code = &explorer->code;
    Snapshot *snapshot = explorer_snapshot(explorer);
    const size_t length = document_length(code->code);
    size_t first = 0;
    size_t last = 0;
    if (!find_lines(code->code, &explorer->tree.selection, &first, &last)) {
        code->line = stepped(code->line, 0, length);
        pane_scroll(&code->pane, 0, length);
        if (snapshot->rendering->focus != snapshot->cursor.node && !snapshot->rendering->code_error)
            snapshot_generate_here(snapshot);
        return;
    }
    /* When more of the same code arrives, what the user looks at stays where it is. */
    if (before != SIZE_MAX) {
        pane_scroll(&code->pane, (long)first - (long)before, length);
        code->line = stepped(code->line, (long)first - (long)before, length);
    } else {
        code->line = first;
        pane_reveal(&code->pane, first, last, length);
    }
}

void code_follow(Explorer *explorer)
{
    CodePane *code = &explorer->code;
    const Snapshot *snapshot = explorer_snapshot(explorer);
    const Rendering *rendering = snapshot->rendering;
    code->is_stale = !rendering || !rendering->code;
    if (!rendering || (code->is_stale && (rendering->code_error || snapshot->outcome.is_new_input)))
        g_clear_pointer(&code->code, document_unref);
    code->pane.wrapped = code->is_flat ? NULL : code->code;
    code->pane.columns = code->pane.area.width - GUTTER;
    code->pane.most_rows = MOST_ROWS;
    if (code->is_stale)
        return;
    const bool is_new = code->code != rendering->code;
    const bool has_moved = !same_cursor(code->cursor, snapshot->cursor) ||
                           code->rendering != rendering->id || code->pane.is_changed;
    size_t first = 0;
    size_t last = 0;
    const bool was_shown =
        is_new && !has_moved && find_lines(code->code, &explorer->tree.selection, &first, &last);
    if (is_new) {
        document_unref(code->code);
        code->code = document_ref(rendering->code);
        code->pane.wrapped = code->is_flat ? NULL : code->code;
    }
    if (is_new || has_moved)
        reveal_selection(explorer, was_shown ? first : SIZE_MAX);
    const size_t lit = explorer->tree.lit;
    if (lit && lit != code->lit &&
        find_lines(code->code, &(Selection){.first = lit, .end = lit + 1}, &first, &last))
        pane_reveal(&code->pane, first, first, document_length(code->code));
    code->cursor = snapshot->cursor;
    code->rendering = rendering->id;
    code->lit = lit;
    code->pane.is_changed = false;
}

void code_select_line(Explorer *explorer, size_t line)
{
    CodePane *code = &explorer->code;
    if (code->is_stale || line >= document_length(code->code))
        return;
    code->line = line;
    code->cursor = tree_cursor_for(&explorer->tree, document_at(code->code, line));
    pane_reveal(&code->pane, line, line, document_length(code->code));
    explorer_move(explorer, code->cursor);
}

void code_slide(CodePane *code, int columns)
{
    const size_t length = document_length(code->code);
    int reach = 0;
    for (size_t k = code->pane.top;
         k < MIN(code->pane.top + (size_t)code->pane.area.height, length); k++)
        reach = MAX(reach, (int)document_at(code->code, k)->length);
    pane_slide(&code->pane, columns, reach);
    code->is_flat = code->pane.left > 0;
}

static void paint_gutter(const Explorer *explorer, Area area, const Line *line, bool is_lit)
{
    if (is_lit || line->flags & LINE_CHANGED)
        paint_text(area.top, area.left - GUTTER,
                   terminal_attributes(is_lit ? STYLE_CURRENT : STYLE_GOOD), is_lit ? "@" : "+");
    for (int row = 0; row < area.height && is_selected(&explorer->tree.selection, line); row++)
        paint_text(area.top + row, area.left - 1, terminal_attributes(STYLE_LOOP), "▌");
}

static void paint_code_line(const Explorer *explorer, Area area, size_t index)
{
    const CodePane *code = &explorer->code;
    const Line *line = document_at(code->code, index);
    const bool is_lit = code->lit && line->node == code->lit;
    g_auto(StyledText) styled = styled_line(code->code, index);
    const size_t indent = strspn(styled.text, " \t");
    if (code->is_stale)
        styled_mark(&styled, 0, styled.length, A_DIM);
    else if (is_lit)
        styled_mark(&styled, indent, styled.length, terminal_attributes(STYLE_CURRENT));
    else if (explorer->focus == FOCUS_CODE && index == code->line)
        styled_mark(&styled, indent, styled.length, A_REVERSE);
    if (!code->is_stale)
        paint_gutter(explorer, area, line, is_lit);
    styled_mark_matches(&styled, explorer->search);
    if (code->is_flat)
        paint_styled(area, &styled, code->pane.left);
    else
        paint_styled_wrapped(area, &styled);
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
    size_t index = code->pane.top;
    for (int row = 0; row < code->pane.area.height && index < document_length(code->code);
         index++) {
        Area area = area_row(code->pane.area, row, GUTTER);
        area.height = MIN(pane_rows_of(&code->pane, index), code->pane.area.height - row);
        paint_code_line(explorer, area, index);
        row += area.height;
    }
}
