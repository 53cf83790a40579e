#include "repl/tui/pane.h"

enum { MOST_PINNED = 12 };

size_t stepped(size_t position, long steps, size_t length)
{
    return (size_t)MAX(MIN((long)position + steps, (long)length - 1), 0);
}

size_t entry_of_line(const GArray *entries, size_t line)
{
    size_t low = 0;
    for (size_t high = entries->len; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(entry_at(entries, middle)->line <= line ? &low : &high) = middle;
    }
    return low;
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

static int rows_of(const Pane *pane, size_t entry)
{
    const int rows = pane->measure && entry < pane->length ? pane->measure(pane->owner, entry) : 1;
    return MAX(MIN(rows, pane->area.height), 1);
}

/* The loops that are pinned while this entry is the first, from the innermost on. */
static int pinned_above(const Pane *pane, size_t top, size_t loops[MOST_PINNED])
{
    if (!pane->entries || top >= pane->length)
        return 0;
    const int most =
        MIN(MIN(pane->area.height * 2 / 5, MOST_PINNED), pane->area.height - rows_of(pane, top));
    int count = 0;
    while (count < most && (top = entry_at(pane->entries, top)->loop) != NO_LINE)
        loops[count++] = top;
    return count;
}

GArray *pane_slots(const Pane *pane)
{
    GArray *slots = array_of(sizeof(PaneSlot), NULL);
    size_t loops[MOST_PINNED];
    const int pinned = pinned_above(pane, pane->top, loops);
    int row = 0;
    for (; row < pinned; row++)
        g_array_append_val(slots,
                           ((PaneSlot){loops[pinned - 1 - row], row, 1, true, row + 1 == pinned}));
    for (size_t entry = pane->top; entry < pane->length && row < pane->area.height; entry++) {
        const PaneSlot slot = {
            .entry = entry, .row = row, .rows = MIN(rows_of(pane, entry), pane->area.height - row)};
        g_array_append_val(slots, slot);
        row += slot.rows;
    }
    return slots;
}

bool pane_slot_at(const Pane *pane, int row, PaneSlot *slot)
{
    g_autoptr(GArray) slots = pane_slots(pane);
    FOR_ITEMS (const PaneSlot, each, slots)
        if (row >= each->row && row < each->row + each->rows) {
            *slot = *each;
            return true;
        }
    return false;
}

size_t pane_end(const Pane *pane)
{
    PaneSlot last;
    if (!pane_slot_at(pane, pane->area.height - 1, &last))
        return pane->area.height ? pane->length : pane->top;
    return last.entry + (last.rows == rows_of(pane, last.entry));
}

void pane_underline(const Pane *pane, const PaneSlot *slot)
{
    for (int column = 0; slot->is_last_pinned && column < pane->area.width; column++) {
        const chtype cell = mvinch(pane->area.top + slot->row, pane->area.left + column);
        chgat(1, (cell & A_ATTRIBUTES & ~A_COLOR) | A_UNDERLINE, (short)PAIR_NUMBER(cell), NULL);
    }
}

/* The first entry that shows when this one is at the bottom. */
static size_t top_for(const Pane *pane, size_t entry)
{
    size_t loops[MOST_PINNED];
    int room = pane->area.height - rows_of(pane, entry);
    while (entry > 0 && (room -= rows_of(pane, entry - 1)) >= pinned_above(pane, entry - 1, loops))
        entry--;
    return entry;
}

void pane_scroll(Pane *pane, long entries)
{
    pane->top = stepped(pane->top, entries, pane->length);
    if (pane->top + (size_t)pane->area.height > pane->length && pane->length > 0)
        pane->top = MIN(pane->top, top_for(pane, pane->length - 1));
}

void pane_scroll_away(Pane *pane, long entries)
{
    pane->is_scrolled_away = true;
    pane->is_squeezed = false;
    pane_scroll(pane, entries);
}

void pane_slide(Pane *pane, int columns, int reach)
{
    pane->left = MAX(MIN(pane->left + columns, MAX(reach - pane->columns, pane->left)), 0);
}

void pane_reveal(Pane *pane, size_t first, size_t last)
{
    const long margin = MIN(pane->area.height / 5, 2);
    if (pane->area.height == 0)
        return;
    pane->is_scrolled_away = false;
    const size_t before = MAX(stepped(first, -margin, pane->length), top_for(pane, first));
    /* The margin above gives way to the entries themselves. After a jump they come to the top. */
    const size_t lowest = CLAMP(top_for(pane, last), before, first);
    const bool is_far = pane->entries && first > pane->top + 3 * (size_t)pane->area.height / 2;
    const size_t highest = top_for(pane, stepped(last, margin, pane->length));
    pane->top = is_far ? lowest : MIN(MAX(pane->top, highest), lowest);
    pane_scroll(pane, 0);
}
