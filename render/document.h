/* Styled lines, each tagged with the node that it came from. The explorer, the plain REPL and the
 * tests all show these. */
#pragma once

#include "base/error.h"
#include "ir/expr.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_STRONG,
    STYLE_LOOP,
    STYLE_KEYWORD,
    STYLE_NUMBER,
    STYLE_COMMENT,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_CURRENT,
    STYLE_PALETTE, /* The first of PALETTE_SIZE colours that only tell things apart. */
    PALETTE_SIZE = 6,
    STYLE_COUNT = STYLE_PALETTE + PALETTE_SIZE,
} Style;

typedef enum {
    LINE_CODE = 1 << 0, /* Its styles follow from C's syntax. */
    LINE_CHANGED = 1 << 1,
    LINE_FOLDED = 1 << 2, /* The lines below it start out hidden. */
    LINE_LOOP = 1 << 3,   /* It opens the loop of its node that is at depth `level`. */

    /* What a line of code is for, where it is not the nest itself. The compact view folds such
     * lines. A flag is on all lines of a construct: its pragma, header, body and closing brace. */
    LINE_PACKING = 1 << 4,   /* It declares, allocates, fills, writes back or frees a buffer. */
    LINE_REMAINDER = 1 << 5, /* It runs what full blocks or whole vectors leave over. */
    LINE_COPY = 1 << 6,      /* It belongs to an unrolled copy other than the first. */
    LINE_REGISTER = 1 << 7,  /* It loads an element into a variable, or stores it from there. */
    LINE_PRELUDE = 1 << 8,   /* It defines a type or a helper for the code that follows. */

    LINE_LEAF = 1 << 9, /* It shows statements with nothing below them, and no fault. */
} LineFlags;

#define NO_LINE UINT32_MAX

typedef struct {
    uint32_t start, length;
    uint32_t node; /* The index of the node that the line selects. */
    /* In an outline, the line stands for the nodes from `first` to `node`, and the subtree ends
     * before `end`. */
    uint32_t first, end;
    uint16_t level; /* In an outline, how far it is indented. */
    uint16_t loops; /* In an outline, how many the node has. */
    uint32_t flags;
} Line;

typedef struct {
    GString *text;   /* Every line with its line end. */
    GString *styles; /* One Style for each byte of `text`. */
    GArray *lines;
} Document;

Document *document_new(void);
Document *document_ref(const Document *document);
void document_unref(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_unref)

/* Starts a line, to which the next two add. A line end in their text starts another like it. */
BORROWED Line *document_line(Document *document, size_t node, unsigned flags);
void document_add(Document *document, Style style, const char *text);
void document_addf(Document *document, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* A whole line in one style. */
void document_print(Document *document, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Text as lines of at most `width` columns, each after `indent`. */
void document_wrap(Document *document, Style style, const char *indent, const char *text,
                   size_t width);
void document_append(Document *document, const Document *more);
void document_append_line(Document *document, const Document *from, size_t index);
/* Adds some bytes of one line of another document to the last line, in their styles. */
void document_add_from(Document *document, const Document *from, Span bytes);

static inline size_t document_length(const Document *document)
{
    return document ? document->lines->len : 0;
}

static inline BORROWED Line *document_at(const Document *document, size_t index)
{
    return &g_array_index(document->lines, Line, index);
}

char *document_text_at(const Document *document, size_t index);
/* One Style for each byte of a line. */
uint8_t *document_styles_at(const Document *document, size_t index);

GVariant *document_pack(const Document *document);
Document *document_unpack(GVariant *packed);

/* What stands for one of the glyphs that documents use where only ASCII can be shown. */
char ascii_glyph(gunichar glyph);
/* The text for a terminal or file in this process's locale. */
char *text_for_locale(const char *text);
