#include "render/diff.h"

/* Beyond this many cells in the table, all between the common ends counts as changed. */
enum { MOST_CELLS = 4 << 20, SURROUNDING_LINES = 2 };

static uint64_t *line_hashes(const Document *document, bool with_indent)
{
    uint64_t *hashes = g_new(uint64_t, document_length(document) + 1);
    for (size_t k = 0; k < document_length(document); k++) {
        const Line *line = document_at(document, k);
        const char *text = document->text->str + line->start;
        hashes[k] = 0;
        for (size_t at = with_indent ? 0 : strspn(text, " "); at < line->length; at++)
            hashes[k] = hashes[k] * 0x100000001b3U + (unsigned char)text[at];
    }
    return hashes;
}

/* Flags the lines of each side that are not in a longest common subsequence. */
static void compare(const Document *before, const Document *after, bool with_indent, bool *removed,
                    bool *added)
{
    g_autofree uint64_t *old = line_hashes(before, with_indent);
    g_autofree uint64_t *new = line_hashes(after, with_indent);
    size_t start = 0;
    size_t rows = document_length(before);
    size_t columns = document_length(after);
    for (; rows > 0 && columns > 0 && old[start] == new[start]; rows--, columns--)
        start++;
    while (rows > 0 && columns > 0 && old[start + rows - 1] == new[start + columns - 1]) {
        rows--;
        columns--;
    }
    memset(removed + start, true, rows);
    memset(added + start, true, columns);
    if (rows * columns > MOST_CELLS || rows * columns == 0)
        return;
    const size_t width = columns + 1;
    g_autofree uint16_t *common = g_new0(uint16_t, (rows + 1) * width);
    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;)
            common[i * width + j] =
                old[start + i] == new[start + j]
                    ? common[(i + 1) * width + j + 1] + 1
                    : MAX(common[(i + 1) * width + j], common[i * width + j + 1]);
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
        if (old[start + i] == new[start + j])
            removed[start + i++] = added[start + j++] = false;
        else if (common[(i + 1) * width + j] >= common[i * width + j + 1])
            i++;
        else
            j++;
    }
}

Document *diff_marked(const Document *before, const Document *after)
{
    g_autofree bool *removed = g_new0(bool, document_length(before) + 1);
    g_autofree bool *added = g_new0(bool, document_length(after) + 1);
    compare(before, after, false, removed, added);
    Document *marked = document_new();
    document_append(marked, after);
    for (size_t k = 0; k < document_length(marked); k++)
        document_at(marked, k)->flags |= added[k] ? LINE_CHANGED : 0;
    return marked;
}

typedef struct {
    char sign;
    size_t old, new;
} Row;

static bool is_near_change(const GArray *rows, size_t index)
{
    for (size_t k = index - MIN(index, SURROUNDING_LINES);
         k < MIN(rows->len, index + SURROUNDING_LINES + 1); k++)
        if (g_array_index(rows, Row, k).sign != ' ')
            return true;
    return false;
}

size_t diff_print(Document *out, const Document *before, const Document *after)
{
    g_autofree bool *removed = g_new0(bool, document_length(before) + 1);
    g_autofree bool *added = g_new0(bool, document_length(after) + 1);
    compare(before, after, true, removed, added);
    g_autoptr(GArray) rows = array_of(sizeof(Row), NULL);
    size_t changes = 0;
    for (size_t i = 0, j = 0; i < document_length(before) || j < document_length(after);) {
        Row row = {' ', i, j};
        if (removed[i])
            row.sign = '-';
        else if (added[j])
            row.sign = '+';
        g_array_append_val(rows, row);
        i += row.sign != '+';
        j += row.sign != '-';
        changes += row.sign != ' ';
    }
    for (size_t k = 0; k < rows->len; k++) {
        const Row *row = &g_array_index(rows, Row, k);
        if (!is_near_change(rows, k))
            continue;
        if (k == 0 || !is_near_change(rows, k - 1))
            document_print(out, STYLE_DIM, "@@ -%zu +%zu @@", row->old + 1, row->new + 1);
        g_autofree char *text = row->sign == '+' ? document_text_at(after, row->new)
                                                 : document_text_at(before, row->old);
        const Style changed = row->sign == '+' ? STYLE_GOOD : STYLE_BAD;
        document_print(out, row->sign == ' ' ? STYLE_PLAIN : changed, "%c%s", row->sign, text);
    }
    return changes;
}
