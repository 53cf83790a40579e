/* What all panes do alike: they scroll through entries, each of which takes one row or several. The
 * loops around the first entry in view stay pinned above it. */
#pragma once

#include "repl/tui/paint.h"

/* A line of a pane's document, or a stretch of lines that is folded into one. */
typedef struct {
    uint32_t line, end;
    uint32_t
        summary;   /* Of a stretch: the line that stands for it, among the summaries. Or NO_LINE. */
    uint32_t loop; /* The entry of the innermost loop around it, or NO_LINE. */
} PaneEntry;

typedef struct Pane Pane;
struct Pane {
    Area area;  /* Its title is on the row above. The height is 0 if it is hidden. */
    size_t top; /* The first entry that shows, after those that are pinned. */
    int left;
    bool is_changed;       /* Its area is not what it was when it last followed the snapshot. */
    bool is_scrolled_away; /* From the cursor, by the user. */
    /* Where it was scrolled to before it lost some of its height, to go back there afterwards. */
    size_t top_when_tall;
    bool is_squeezed;
    int columns; /* That its text has. */
    size_t length;
    BORROWED const GArray *entries; /* NULL if they are simply the lines of a document. */
    /* The rows that an entry would take, and `owner` for it. NULL if each takes one. */
    int (*measure)(const void *owner, size_t entry);
    const void *owner;
};

/* The area without its first columns. */
static inline Area area_row(Area area, int row, int margin)
{
    return (Area){area.top + row, area.left + margin, 1, area.width - margin};
}

static inline BORROWED const PaneEntry *entry_at(const GArray *entries, size_t position)
{
    return &g_array_index(entries, PaneEntry, position);
}

/* The entry that shows a line, or else the last one before it. */
size_t entry_of_line(const GArray *entries, size_t line);
/* Moves a position by some steps, staying below `length`. */
size_t stepped(size_t position, long steps, size_t length);

/* An entry and the rows of the pane that it has. */
typedef struct {
    size_t entry;
    int row, rows;
    bool is_pinned, is_last_pinned;
} PaneSlot;

/* What the pane shows, from the top, as PaneSlot. */
GArray *pane_slots(const Pane *pane);
/* False if that row of the pane is empty. */
bool pane_slot_at(const Pane *pane, int row, PaneSlot *slot);
/* The first entry below the pane, or that does not show in full. */
size_t pane_end(const Pane *pane);
/* Draws the line below the pinned entries. */
void pane_underline(const Pane *pane, const PaneSlot *slot);

void pane_place(Pane *pane, Area area);
void pane_scroll(Pane *pane, long entries);
/* The same without the cursor, which then stays out of view until it moves. */
void pane_scroll_away(Pane *pane, long entries);
/* Scrolls sideways, no further than the lines in view reach. */
void pane_slide(Pane *pane, int columns, int reach);
/* Scrolls as little as shows these entries, or else the first of them. */
void pane_reveal(Pane *pane, size_t first, size_t last);
