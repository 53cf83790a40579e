/* Source texts, and errors that point into them. */
#pragma once

#include "base/base.h"

typedef struct {
    char *name;
    char *text;
    size_t length;
    size_t first_line; /* The number of the text's first line in the file called `name`. */
} Source;

Source *source_new(const char *name, const char *text, size_t length);
Source *source_ref(const Source *source);
void source_unref(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_unref)

/* The bytes of a file, or of standard input for "-". */
Source *source_read(const char *path, GError **error);
/* The same text as UTF-8 with plain line ends and no byte-order mark. */
Source *source_clean(const Source *source);
size_t source_line_of(const Source *source, size_t offset);
size_t source_line_start(const Source *source, size_t offset);

/* The program's exit statuses, which are also the codes of its errors. */
typedef enum { STATUS_DONE, STATUS_ERROR, STATUS_USAGE, STATUS_ILLEGAL } Status;

/* These return NULL, which also serves as false. */
void *fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void *fail_at(GError **error, const Source *source, size_t offset, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Reports the last error of isl, after `what`. */
void *fail_isl(GError **error, isl_ctx *ctx, const char *what);
/* Gives a place to an error that has none yet. */
void *error_locate(GError **error, const Source *source, size_t offset);
Status error_status(const GError *error);

typedef struct {
    Source *source;
    size_t offset;
} Location;

BORROWED const Location *error_location(const GError *error);
size_t location_column(const Location *location);
/* "FILE:LINE:COLUMN: message", then the line and a caret. */
char *error_format(const GError *error);

/* "; did you mean `x`?" for the closest of the candidates, or "" if none is close. */
char *suggestion(const char *word, const GPtrArray *candidates);
/* The text with each control character but the line end replaced, so that it stays text. */
char *printable(const char *text);
