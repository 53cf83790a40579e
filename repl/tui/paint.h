/* Text onto the screen. Whatever a name holds, only characters that the locale can show get there.
 */
#pragma once

#include "repl/tui/terminal.h"

typedef struct {
    int top, left, height, width;
} Area;

/* Where a text that is too long for its row is best broken. */
typedef enum {
    BREAK_PROSE, /* At the last space. */
    BREAK_CODE,  /* After an operator, outside brackets. */
    BREAK_LABEL, /* Between the parts of a line of the outline. */
} Breaking;

/* One line as valid UTF-8, with the attributes of each byte. */
typedef struct {
    char *text;
    attr_t *attributes;
    size_t length;
    Breaking breaking;
} StyledText;

StyledText styled_line(const Document *document, size_t index);
void styled_clear(StyledText *styled);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StyledText, styled_clear)
/* The text from a byte on. It borrows from the whole, and is not cleared. */
static inline StyledText styled_tail(const StyledText *styled, size_t start)
{
    return (StyledText){styled->text + start, styled->attributes + start, styled->length - start,
                        styled->breaking};
}

/* Adds attributes to some bytes. With a colour they replace the old ones. */
void styled_mark(StyledText *styled, size_t start, size_t end, attr_t attributes);
/* The first occurrence of a text. One in lower case matches either case. */
const char *text_find(const char *within, const char *text);
/* Underlines each occurrence of a text, which may be NULL. */
void styled_mark_matches(StyledText *styled, const char *text);
/* The columns that the first `length` bytes take. */
int columns_of(const char *text, size_t length);

/* Paints the first row of the area with the text, less `skipped` columns at its start. */
void paint_styled(Area area, const StyledText *styled, int skipped);
void paint_line(Area area, const Document *document, size_t index);
/* Returns the column after the text. */
int paint_text(int row, int column, attr_t attributes, const char *text);
/* Paints it over as many rows of the area as it needs. */
void paint_styled_wrapped(Area area, const StyledText *styled);
/* The rows that it takes, but no more than one above the area's height. */
int styled_rows(Area area, const StyledText *styled);
/* The byte that is painted in the row of this number, at a column within the area. */
size_t styled_offset_at(Area area, const StyledText *styled, int number, int column);
/* The rows that a line takes, but no more than one above `most`. */
int wrapped_rows(const Document *document, size_t index, int width, int most);
/* Paints lines from `first` on, broken at spaces. */
void paint_wrapped(Area area, const Document *document, size_t first);
/* The rows that this takes, but no more than `most`. */
int wrapped_height(const Document *document, int width, int most);
