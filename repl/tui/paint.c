#include "repl/tui/paint.h"

#include <wchar.h>

/* Styles are worked out for a whole line, but no more of one than this is painted. */
enum { LONGEST_PAINTED = 1 << 14 };

StyledText styled_line(const Document *document, size_t index)
{
    const Line *line = document_at(document, index);
    const size_t length = MIN(line->length, LONGEST_PAINTED);
    g_autofree uint8_t *styles = document_styles_at(document, index);
    StyledText styled = {g_strndup(document->text->str + line->start, length),
                         g_new(attr_t, length + 1), length,
                         line->flags & LINE_CODE ? BREAK_CODE : BREAK_PROSE};
    for (size_t at = 0; at < length; at++)
        styled.attributes[at] = terminal_attributes(styles[at]);
    for (const char *end = styled.text; !g_utf8_validate(end, styled.text + length - end, &end);)
        styled.text[end - styled.text] = '?';
    return styled;
}

void styled_clear(StyledText *styled)
{
    g_free(styled->text);
    g_free(styled->attributes);
}

void styled_mark(StyledText *styled, size_t start, size_t end, attr_t attributes)
{
    for (size_t at = start; at < MIN(end, styled->length); at++)
        styled->attributes[at] = attributes | (attributes & A_COLOR ? 0 : styled->attributes[at]);
}

const char *text_find(const char *within, const char *text)
{
    return strpbrk(text, G_CSET_A_2_Z) ? strstr(within, text) : strcasestr(within, text);
}

void styled_mark_matches(StyledText *styled, const char *text)
{
    for (const char *found = styled->text; text && *text && (found = text_find(found, text));
         found++) {
        const size_t start = (size_t)(found - styled->text);
        styled_mark(styled, start, start + strlen(text), A_UNDERLINE | A_BOLD);
    }
}

static wchar_t shown_for(const char *character)
{
    const gunichar glyph = g_utf8_get_char_validated(character, -1);
    if (glyph == '\t')
        return ' ';
    if (!g_unichar_validate(glyph) || g_unichar_iscntrl(glyph))
        return '?';
    if (glyph < 0x80 || !g_get_charset(NULL))
        return (wchar_t)(unsigned char)ascii_glyph(glyph);
    return wcwidth((wchar_t)glyph) < 0 || g_unichar_type(glyph) == G_UNICODE_FORMAT
               ? '?'
               : (wchar_t)glyph;
}

static const char *after(const char *character)
{
    return g_utf8_find_next_char(character, NULL);
}

int columns_of(const char *text, size_t length)
{
    int columns = 0;
    for (const char *next = text; next < text + length; next = after(next))
        columns += wcwidth(shown_for(next));
    return columns;
}

/* Returns its width. */
static int paint_character(int row, int column, attr_t attributes, const char *character)
{
    const wchar_t shown = shown_for(character);
    const int width = wcwidth(shown);
    if (column + width <= COLS && move(row, column) == OK) {
        attrset(attributes);
        addnwstr(&shown, 1);
    }
    return width;
}

int paint_text(int row, int column, attr_t attributes, const char *text)
{
    for (; *text && column < COLS; text = after(text))
        column += paint_character(row, column, attributes, text);
    return column;
}

void paint_styled(Area area, const StyledText *styled, int skipped)
{
    const int end = area.left + area.width;
    int column = area.left - skipped;
    for (const char *next = styled->text; area.width > 0 && next < styled->text + styled->length;
         next = after(next)) {
        const int width = wcwidth(shown_for(next));
        if (column + width > end) {
            paint_text(area.top, end - 1, A_DIM, "…");
            return;
        }
        if (column >= area.left)
            paint_character(area.top, column, styled->attributes[next - styled->text], next);
        column += width;
    }
}

void paint_line(Area area, const Document *document, size_t index)
{
    g_auto(StyledText) styled = styled_line(document, index);
    paint_styled(area, &styled, 0);
}

/* How good a place for a break the space at `text` is, within this many brackets. */
static int break_merit(const char *text, int depth, Breaking breaking)
{
    if (breaking == BREAK_PROSE)
        return 0;
    if (breaking == BREAK_CODE)
        return text[-1] == ';' ? G_MAXINT : (strchr("&|+-*,=", text[-1]) != NULL) - 2 * depth;
    const bool is_in_formula = strchr("+-<>=", text[-1]) || strchr("+-<>=", text[1]) ||
                               g_str_has_prefix(g_utf8_prev_char(text), "·");
    return -3 * depth - is_in_formula + (depth > 0 && strchr(",;", text[-1]));
}

/* The length of the first row of a text, which is at least one character. */
static size_t row_length(const char *text, int width, Breaking breaking)
{
    const char *space = NULL;
    const char *next = text;
    for (int column = 0, depth = 0, best = G_MININT; *next; next = after(next)) {
        depth += (strchr("([", *next) != NULL) - (strchr(")]", *next) != NULL);
        if (*next == ' ' && column > width / (breaking == BREAK_PROSE ? 3 : 4) && next[-1] != ' ') {
            const int merit = break_merit(next, depth, breaking);
            space = merit >= best ? next : space;
            best = MAX(best, merit);
        }
        column += wcwidth(shown_for(next));
        if (column > width && next > text)
            break;
    }
    return (size_t)((*next && space ? space : next) - text);
}

/* One row of a text that is wrapped. */
typedef struct {
    int number, indent;
    size_t start, length;
} TextRow;

static TextRow first_row(const StyledText *styled, int width)
{
    /* Indentation gives way to the text where it would take more than half the room. */
    const size_t start = strspn(styled->text, " ");
    const int indent = MIN((int)start, width / 2);
    return (TextRow){0, indent, start,
                     row_length(styled->text + start, width - indent, styled->breaking)};
}

/* False after the last row. */
static bool next_row(const StyledText *styled, int width, TextRow *row)
{
    row->start += row->length + strspn(styled->text + row->start + row->length, " ");
    if (row->number++ == 0)
        row->indent = MIN(row->indent + (styled->breaking == BREAK_CODE ? 4 : 2), width * 2 / 3);
    row->length = row_length(styled->text + row->start, width - row->indent, styled->breaking);
    return row->start < styled->length;
}

int styled_rows(Area area, const StyledText *styled)
{
    TextRow row = first_row(styled, area.width);
    while (next_row(styled, area.width, &row) && row.number <= area.height)
        continue;
    return row.number;
}

size_t styled_offset_at(Area area, const StyledText *styled, int number, int column)
{
    TextRow row = first_row(styled, area.width);
    while (row.number < number && next_row(styled, area.width, &row))
        continue;
    const char *next = styled->text + row.start;
    for (column -= row.indent; next < styled->text + row.start + row.length; next = after(next))
        if ((column -= wcwidth(shown_for(next))) < 0)
            break;
    return (size_t)(next - styled->text);
}

void paint_styled_wrapped(Area area, const StyledText *styled)
{
    TextRow row = first_row(styled, area.width);
    for (bool has_row = true; has_row && row.number < area.height;
         has_row = next_row(styled, area.width, &row)) {
        const bool is_last = row.number + 1 == area.height;
        const StyledText piece = {.text = styled->text + row.start,
                                  .attributes = styled->attributes + row.start,
                                  .length = is_last ? styled->length - row.start : row.length};
        paint_styled(
            (Area){area.top + row.number, area.left + row.indent, 1, area.width - row.indent},
            &piece, 0);
    }
}

int wrapped_rows(const Document *document, size_t index, int width, int most)
{
    if ((long)document_at(document, index)->length <= width)
        return 1;
    g_auto(StyledText) styled = styled_line(document, index);
    return styled_rows((Area){.height = most, .width = width}, &styled);
}

void paint_wrapped(Area area, const Document *document, size_t first)
{
    for (; area.height > 0 && first < document_length(document); first++) {
        g_auto(StyledText) styled = styled_line(document, first);
        const int rows = styled_rows(area, &styled);
        paint_styled_wrapped(area, &styled);
        area.top += rows;
        area.height -= rows;
    }
}

int wrapped_height(const Document *document, int width, int most)
{
    int rows = 0;
    for (size_t k = 0; rows < most && k < document_length(document); k++)
        rows += wrapped_rows(document, k, width, most);
    return MAX(MIN(rows, most), 0);
}
