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

/* The program's exit statuses. */
typedef enum { STATUS_DONE, STATUS_ERROR, STATUS_USAGE, STATUS_ILLEGAL } Status;

/* What went wrong, for programs: messages are for people, and nothing is decided by their words.
 * The names are part of the protocol (docs/protocol.md), so they never change. */
#define ERROR_CODES(X)                              \
    X(ERROR_FAILED, "failed")                       \
    X(ERROR_ILLEGAL, "illegal")                     \
    X(ERROR_UNKNOWN_COMMAND, "unknown-command")     \
    X(ERROR_BAD_ARGUMENT, "bad-argument")           \
    X(ERROR_BAD_TARGET, "bad-target")               \
    X(ERROR_NOT_APPLICABLE, "not-applicable")       \
    X(ERROR_NO_CODE, "no-code")                     \
    X(ERROR_NOTHING_OPEN, "nothing-open")           \
    X(ERROR_FILE, "file")                           \
    X(ERROR_BAD_INPUT, "bad-input")                 \
    X(ERROR_SOURCE_CHANGED, "source-changed")       \
    X(ERROR_WOULD_LOSE, "would-lose")               \
    X(ERROR_ASSERTION, "assertion")                 \
    X(ERROR_TOO_LARGE, "too-large")                 \
    X(ERROR_TIME_LIMIT, "time-limit")               \
    X(ERROR_MEMORY_LIMIT, "memory-limit")           \
    X(ERROR_INTERRUPTED, "interrupted")             \
    X(ERROR_INTERNAL, "internal")                   \
    X(ERROR_ISL, "isl")                             \
    X(ERROR_TOOL_MISSING, "tool-missing")           \
    X(ERROR_BUILD_FAILED, "build-failed")           \
    X(ERROR_PROGRAM_FAILED, "program-failed")       \
    X(ERROR_PROGRAM_CRASHED, "program-crashed")     \
    X(ERROR_PROGRAM_TIMED_OUT, "program-timed-out") \
    X(ERROR_RESULTS_DIFFER, "results-differ")

#define ERROR_ENUMERATOR(code, name) code,
typedef enum { ERROR_NONE, ERROR_CODES(ERROR_ENUMERATOR) } ErrorCode;
#undef ERROR_ENUMERATOR

/* These return NULL, which also serves as false. An error that is already set stays. Without a
 * code, it is ERROR_FAILED until a caller classifies it. */
void *fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void *fail_as(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void *fail_at(GError **error, const Source *source, size_t offset, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Reports the last error of isl, after `what`. */
void *fail_isl(GError **error, isl_ctx *ctx, const char *what);
/* Gives a place to an error that has none yet. */
void *error_locate(GError **error, const Source *source, size_t offset);
/* Gives a code to an error that has only ERROR_FAILED. */
void *error_classify(GError **error, ErrorCode code);
/* Replaces the code. */
void *error_reclassify(GError **error, ErrorCode code);
/* ERROR_NONE for NULL. */
ErrorCode error_code(const GError *error);
BORROWED const char *error_code_name(ErrorCode code);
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
