/* Reads isl's notation for sets and functions, with the checks that isl's reader lacks. */
#pragma once

#include "base/error.h"

/* A stretch of text to read, and where it came from for messages. */
typedef struct {
    const char *text;
    size_t length;
    const Source *source; /* May be NULL. */
    size_t offset;
    size_t skipped; /* The length of what comes before it, if it is a part of another. */
} Snippet;

static inline Snippet snippet_of(const char *text, const Source *source, size_t offset)
{
    return (Snippet){text, strlen(text), source, offset, 0};
}

Snippet snippet_part(Snippet whole, size_t start, size_t end);
Snippet snippet_trim(Snippet snippet);
/* Where a position is in the source, which may have other line breaks and escapes. */
size_t snippet_offset(Snippet snippet, size_t position);
void *snippet_fail(GError **error, Snippet snippet, size_t position, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Splits "[N] -> { a; b }" or "[N] -> name[a, b]" into the parameters and the items. */
GArray *notation_split(Snippet text, char bracket, Snippet *parameters, GError **error);

typedef enum {
    NOTATION_SET,
    NOTATION_MAP,
    NOTATION_VALUE,
    NOTATION_INDEX,
    NOTATION_UNION_SET,
    NOTATION_UNION_MAP,
    NOTATION_UNION_FUNCTION,
} Notation;

/* An isl_set, isl_map, isl_pw_aff, isl_multi_pw_aff, isl_union_set, isl_union_map or
 * isl_union_pw_multi_aff. */
void *notation_read(isl_ctx *ctx, Notation notation, Snippet text, GError **error);
/* The same for one item of a union, with `name` in place of its first `name_length` bytes. */
void *notation_read_item(isl_ctx *ctx, Notation notation, Snippet parameters, Snippet item,
                         size_t name_length, GError **error);
/* The length of the set or map that starts the text, through its closing bracket. */
size_t notation_length(const char *text);
/* Puts spaces for the comments, which may stand inside sets and maps. Returns the text. */
char *blank_comments(char *text);
/* The length of the identifier that starts the text. */
size_t identifier_length(const char *text);
bool notation_is_keyword(const char *name, size_t length);
/* The name, changed if isl could not read it back as the name of a dimension. Interned. */
const char *notation_name(const char *name);
