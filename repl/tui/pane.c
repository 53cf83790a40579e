/* What all panes do alike. */
#include "repl/tui/explorer.h"

size_t stepped(size_t position, long steps, size_t length)
{
    return (size_t)MAX(MIN((long)position + steps, (long)length - 1), 0);
}

void pane_place(Pane *pane, Area area)
{
    area.height = MAX(area.height, 0);
    if (area.height < pane->area.height && !pane->is_squeezed) {
        pane->is_squeezed = true;
        pane->top_when_tall = pane->top;
    } else if (area.height > pane->area.height && pane->is_squeezed) {
        pane->is_squeezed = false;
        pane->top = pane->top_when_tall;
    }
    pane->is_changed |= !pane->is_scrolled_away &&
                        (area.height != pane->area.height || area.width != pane->area.width);
    pane->area = area;
}

int pane_rows_of(const Pane *pane, size_t line)
{
    const int most = MAX(MIN(pane->most_rows, pane->area.height), 1);
    return line < document_length(pane->wrapped)
               ? MIN(wrapped_rows(pane->wrapped, line, pane->columns, most), most)
               : 1;
}

size_t pane_line_at(const Pane *pane, int row, size_t length)
{
    size_t line = pane->top;
    while (line < length && (row -= pane_rows_of(pane, line)) >= 0)
        line++;
    return line;
}

/* The first line that shows when this one is at the bottom. */
static size_t top_for(const Pane *pane, size_t line)
{
    int room = pane->area.height - pane_rows_of(pane, line);
    while (line > 0 && (room -= pane_rows_of(pane, line - 1)) >= 0)
        line--;
    return line;
}

void pane_scroll(Pane *pane, long lines, size_t length)
{
    pane->top = stepped(pane->top, lines, length);
    if (pane->top + (size_t)pane->area.height > length && length > 0)
        pane->top = MIN(pane->top, top_for(pane, length - 1));
}

void pane_scroll_away(Pane *pane, long lines, size_t length)
{
    pane->is_scrolled_away = true;
    pane->is_squeezed = false;
    pane_scroll(pane, lines, length);
}

void pane_slide(Pane *pane, int columns, int reach)
{
    pane->left = MAX(MIN(pane->left + columns, MAX(reach - pane->columns, pane->left)), 0);
}

void pane_reveal(Pane *pane, size_t first, size_t last, size_t length)
{
    const long margin = MIN(pane->area.height / 5, 2);
    if (pane->area.height == 0)
        return;
    pane->is_scrolled_away = false;
    const size_t lowest = MAX(stepped(first, -margin, length), top_for(pane, first));
    pane->top = MIN(MAX(pane->top, top_for(pane, stepped(last, margin, length))), lowest);
    pane_scroll(pane, 0, length);
}
