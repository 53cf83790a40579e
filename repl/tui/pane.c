/* What all panes do alike. */
#include "repl/tui/explorer.h"

size_t stepped(size_t position, long steps, size_t length)
{
    return (size_t)MAX(MIN((long)position + steps, (long)length - 1), 0);
}

void pane_scroll(Pane *pane, long rows, size_t length)
{
    const size_t height = (size_t)MAX(pane->area.height, 1);
    pane->top = stepped(pane->top, rows, length - MIN(length, height) + 1);
}

void pane_reveal(Pane *pane, size_t first, size_t last, size_t length)
{
    const long height = pane->area.height;
    const long margin = MIN(height / 5, 2);
    if (height == 0)
        return;
    const long wanted =
        MIN(MAX((long)pane->top, (long)last + margin + 1 - height), (long)first - margin);
    pane_scroll(pane, wanted - (long)pane->top, length);
}

size_t line_holding(const Document *document, const char *text, size_t start, bool backwards)
{
    const size_t length = document_length(document);
    for (size_t step = 0; step < length; step++) {
        const size_t index = (backwards ? start + length - step : start + step) % length;
        const Line *line = document_at(document, index);
        if (memmem(document->text->str + line->start, line->length, text, strlen(text)))
            return index;
    }
    return SIZE_MAX;
}
