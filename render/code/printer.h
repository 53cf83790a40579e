/* Writes the statements of ir/stmt.h. Loops, tests and braces are the same in every language; a
 * dialect writes the rest. */
#pragma once

#include "ir/stmt.h"
#include "render/document.h"

typedef struct Printer Printer;

typedef struct {
    /* What a statement declares for its own body is not visible after it. The printer then adds
     * braces, where otherwise names have to differ. */
    bool closes_groups;
    bool chains_else;
    /* An expression of the IR, and one that is tested, as syntax with the dialect's names. */
    Expr *(*value)(Printer *printer, const Expr *expr);
    Expr *(*test)(Printer *printer, const Expr *expr);
    /* The whole text of an instance, or NULL if it has none. */
    char *(*instance)(Printer *printer, const Stmt *stmt);
    /* These print lines. All but the first may be NULL. */
    void (*declare)(Printer *printer, const Stmt *stmt);
    void (*release)(Printer *printer, const Stmt *stmt); /* At the end of a declaration's body. */
    void (*directive)(Printer *printer,
                      const Stmt *stmt); /* Before what is concurrent or atomic. */
    void (*launch)(Printer *printer, const Stmt *stmt);
    void (*barrier)(Printer *printer, const Stmt *stmt);
} Dialect;

/* A dialect's own state starts with this. */
struct Printer {
    const Dialect *dialect;
    Document *out;
    const char *indent, *step; /* Of every line, and of each level. */
    unsigned level;
    unsigned flags; /* Of the lines that follow. */
    size_t width;   /* Longer lines are broken, unless it is 0. */
    bool braces;    /* Around every body. */
    GError *error;  /* The first one. Printing goes on, with whatever stands in. */
};

/* `is_braced` says that a closing brace follows. */
void print_body(Printer *printer, const GPtrArray *body, bool is_braced);
/* A line end in the text starts another line. */
void print_line(Printer *printer, size_t origin, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The text of an expression of the IR, in parentheses if it binds less tightly than `binding`. */
char *value_text(Printer *printer, const Expr *expr, int binding);
/* "[2][n]": the extents of a buffer, from `first` on. */
char *extents_text(Printer *printer, const Object *buffer, guint first);
/* A comment of one line, whatever the text holds. */
char *comment_text(const char *text);
