/* The code pane, which keeps the lines of the selected node in view. */
#include "repl/tui/explorer.h"

enum { GUTTER = 2 };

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
    Scene *scene = explorer_scene(explorer);
    const size_t length = document_length(code->code);
    size_t first = 0;
    size_t last = 0;
    if (!find_lines(code->code, &explorer->tree.selection, &first, &last)) {
        code->line = stepped(code->line, 0, length);
        pane_scroll(&code->pane, 0, length);
        if (scene->picture->focus != scene->cursor.node && !scene->picture->trouble)
            scene_generate_here(scene);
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
    const Scene *scene = explorer_scene(explorer);
    const Picture *picture = scene->picture;
    code->is_stale = !picture || !picture->code;
    if (!picture || (code->is_stale && (picture->trouble || scene->outcome.is_new_input)))
        g_clear_pointer(&code->code, document_unref);
    if (code->is_stale)
        return;
    const bool is_new = code->code != picture->code;
    const bool has_moved = !same_cursor(code->cursor, scene->cursor) ||
                           code->picture != picture->id || code->pane.is_changed;
    size_t first = 0;
    size_t last = 0;
    const bool was_shown =
        is_new && !has_moved && find_lines(code->code, &explorer->tree.selection, &first, &last);
    if (is_new) {
        document_unref(code->code);
        code->code = document_ref(picture->code);
    }
    if (is_new || has_moved)
        reveal_selection(explorer, was_shown ? first : SIZE_MAX);
    const size_t lit = explorer->tree.lit;
    if (lit && lit != code->lit &&
        find_lines(code->code, &(Selection){.first = lit, .end = lit + 1}, &first, &last))
        pane_reveal(&code->pane, first, first, document_length(code->code));
    code->cursor = scene->cursor;
    code->picture = picture->id;
    code->lit = lit;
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

static void paint_row(const Explorer *explorer, int position, size_t index)
{
    const CodePane *code = &explorer->code;
    const Selection *selection = &explorer->tree.selection;
    const Line *line = document_at(code->code, index);
    const Area area = area_row(code->pane.area, position, GUTTER);
    g_auto(Stroke) stroke = stroke_of(code->code, index);
    const size_t indent = strspn(stroke.text, " \t");
    if (code->is_stale) {
        stroke_mark(&stroke, 0, stroke.length, A_DIM);
        paint_stroke(area, &stroke, code->pane.left);
        return;
    }
    const bool is_lit = code->lit && line->node == code->lit;
    if (is_lit)
        stroke_mark(&stroke, indent, stroke.length, terminal_attributes(STYLE_CURRENT));
    else if (explorer->focus == FOCUS_CODE && index == code->line)
        stroke_mark(&stroke, indent, stroke.length, A_REVERSE);
    if (is_lit || line->flags & LINE_CHANGED)
        paint_text(area.top, area.left - GUTTER,
                   terminal_attributes(is_lit ? STYLE_CURRENT : STYLE_GOOD), is_lit ? "@" : "+");
    if (is_selected(selection, line))
        paint_text(area.top, area.left - 1, terminal_attributes(STYLE_LOOP), "▌");
    stroke_mark_matches(&stroke, explorer->search);
    paint_stroke(area, &stroke, code->pane.left);
}

void code_paint(const Explorer *explorer)
{
    const CodePane *code = &explorer->code;
    const Picture *picture = explorer_scene(explorer)->picture;
    Area area = code->pane.area;
    const Area inside = {area.top, area.left + 1, area.height, area.width - 1};
    if (picture && picture->trouble && !code->code)
        paint_wrapped(inside, picture->trouble, 0);
    for (int k = 0; k < area.height && code->pane.top + (size_t)k < document_length(code->code);
         k++)
        paint_row(explorer, k, code->pane.top + (size_t)k);
}
