#include "repl/tui/folding.h"

enum { SHORTEST_RUN = 6 };

size_t outline_line_of(const Document *outline, size_t node)
{
    size_t low = 0;
    for (size_t high = document_length(outline); high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(document_at(outline, middle)->first <= node ? &low : &high) = middle;
    }
    return low;
}

size_t outline_parent(const Document *outline, size_t line)
{
    const unsigned level = document_at(outline, line)->level;
    while (line > 0 && document_at(outline, line)->level >= level)
        line--;
    return line;
}

size_t outline_lines_below(const Document *outline, size_t line)
{
    return outline_line_of(outline, document_at(outline, line)->end - 1) - line;
}

size_t outline_label_start(const Document *outline, size_t line)
{
    const char *text = outline->text->str + document_at(outline, line)->start;
    return (size_t)(g_utf8_offset_to_pointer(text, 2L * document_at(outline, line)->level) - text);
}

static bool continues_run(const Document *outline, size_t line)
{
    return line > 0 && line < document_length(outline) &&
           document_at(outline, line - 1)->flags & document_at(outline, line)->flags & LINE_LEAF &&
           document_at(outline, line - 1)->level == document_at(outline, line)->level;
}

/* The leaves that stand together with this line, or only the line. */
static Span run_around(const Document *outline, size_t line)
{
    Span run = {line, line + 1};
    while (continues_run(outline, run.start))
        run.start--;
    while (continues_run(outline, run.end))
        run.end++;
    return run;
}

static bool is_long(Span run)
{
    return run.end - run.start >= SHORTEST_RUN;
}

/* "├ S1 … S27", with the branches of the last. */
static void add_summary(Document *out, const Document *outline, Span run)
{
    const Line *first = document_at(outline, run.start);
    const Line *last = document_at(outline, run.end - 1);
    const size_t first_label = first->start + outline_label_start(outline, run.start);
    const size_t last_label = last->start + outline_label_start(outline, run.end - 1);
    document_line(out, first->node, 0)->level = first->level;
    document_add_from(out, outline, (Span){last->start, last_label});
    document_add_from(out, outline, (Span){first_label, first->start + first->length});
    document_add(out, STYLE_DIM, " … ");
    document_add_from(out, outline, (Span){last_label, last->start + last->length});
}

/* The entry of the innermost band around a line that comes right after the entries so far. */
static uint32_t band_around(const Folding *folding, const Line *line)
{
    uint32_t entry = folding->entries->len ? folding->entries->len - 1 : NO_LINE;
    for (; entry != NO_LINE; entry = entry_at(folding->entries, entry)->loop) {
        const Line *above = document_at(folding->outline, entry_at(folding->entries, entry)->line);
        if (above->loops > 0 && line->first < above->end)
            break;
    }
    return entry;
}

static void list_entries(Folding *folding)
{
    const Document *outline = folding->outline;
    g_array_set_size(folding->entries, 0);
    document_unref(folding->runs);
    folding->runs = document_new();
    for (uint32_t k = 0; k < document_length(outline);) {
        const Line *line = document_at(outline, k);
        PaneEntry entry = {k, k + 1, NO_LINE, band_around(folding, line)};
        if (folding->folded[k] && !(line->flags & LINE_LEAF)) {
            entry.end += (uint32_t)outline_lines_below(outline, k);
        } else if (folding->folded[k] && !continues_run(outline, k) &&
                   is_long(run_around(outline, k))) {
            entry.end = (uint32_t)run_around(outline, k).end;
            entry.summary = (uint32_t)document_length(folding->runs);
            add_summary(folding->runs, outline, (Span){k, entry.end});
        }
        g_array_append_val(folding->entries, entry);
        k = entry.end;
    }
}

void folding_clear(Folding *folding)
{
    g_clear_pointer(&folding->outline, document_unref);
    g_clear_pointer(&folding->folded, g_free);
    g_clear_pointer(&folding->entries, g_array_unref);
    g_clear_pointer(&folding->runs, document_unref);
}

static bool is_alike(const Line *first, const Line *second)
{
    return first->level == second->level &&
           first->end - first->first == second->end - second->first;
}

/* An edit changes one stretch of lines. Those before and after it keep their folds. */
void folding_set(Folding *folding, const Document *outline, const Folding *before)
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
    *folding = (Folding){document_ref(outline), folded, array_of(sizeof(PaneEntry), NULL), NULL};
    list_entries(folding);
}

void folding_reveal(Folding *folding, size_t line)
{
    for (size_t shown;
         (shown = entry_at(folding->entries, entry_of_line(folding->entries, line))->line) !=
         line;) {
        folding->folded[shown] = false;
        list_entries(folding);
    }
}

size_t folding_toggle(Folding *folding, size_t line)
{
    const Span run = run_around(folding->outline, line);
    if (is_long(run))
        line = run.start;
    else if (outline_lines_below(folding->outline, line) == 0)
        line = outline_parent(folding->outline, line);
    folding->folded[line] = !folding->folded[line];
    list_entries(folding);
    return line;
}

void folding_toggle_all(Folding *folding, size_t line)
{
    const unsigned level = document_at(folding->outline, line)->level;
    const PaneEntry *entry = entry_at(folding->entries, entry_of_line(folding->entries, line));
    const bool folds = entry->end == line + 1;
    for (size_t k = 0; k < document_length(folding->outline); k++) {
        const Line *other = document_at(folding->outline, k);
        folding->folded[k] = folds && (other->level == level || other->flags & LINE_LEAF);
    }
    list_entries(folding);
}
