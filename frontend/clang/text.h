/* The tokens of the program's own files, and what their macros make of them. */
#pragma once

#include "tree/region.h"

#include <clang-c/Index.h>

typedef struct Macro Macro;
typedef struct File File;

typedef struct {
    const char *text; /* Interned. */
    Span span;        /* In the file that spells it. */
    bool is_name, is_spaced;
    bool is_foreign;     /* A system header spells it. */
    bool is_spent;       /* It names a macro whose expansion made it, so it stays as it is. */
    const Macro *source; /* Whose body spells it, or NULL. */
} Token;

/* A preprocessor line. */
typedef struct {
    Span span;
    GArray *tokens; /* After its `#`. */
    bool is_skipped;
} Line;

/* Moments count the definitions, uses and inclusions that the preprocessor has met. */
typedef unsigned Moment;

struct Macro {
    const char *name;
    CXCursor cursor;
    CXFile file; /* NULL if a flag or the compiler defines it. */
    size_t offset;
    Moment start, end;
    bool is_foreign, is_active;
    /* These are set by macro_read. */
    bool takes_arguments, is_variadic;
    GPtrArray *parameters;
    GArray *body;
};

/* A macro that a use expands, with the one whose body names it, or NULL. */
typedef struct {
    Macro *macro;
    const Macro *source;
} Expanded;

/* The use of a macro in a file's text. */
typedef struct {
    Span span;
    Moment moment;
    Macro *macro; /* NULL for one that is built in. */
    /* These are set by expand_use. */
    GArray *tokens;
    GArray *macros;      /* Of Expanded. */
    GPtrArray *pragmas;  /* The words of those that `_Pragma` makes. */
    const char *fragile; /* A macro in it whose value depends on where the text stands. */
} Use;

/* The moment of the first event at or after an offset. */
typedef struct {
    Span span;
    Moment moment;
} Mark;

struct File {
    CXFile file;
    const char *text;
    size_t length;
    bool is_foreign;
    GArray *uses; /* In the order of the text; those in arguments and directives too. */
    GArray *marks;
    File *includer;
    size_t included_at;
    GPtrArray *outer_uses, *conditionals; /* NULL until they are asked for. */
    /* These are set by file_read. */
    GArray *code; /* The tokens that are neither skipped nor in a directive. */
    GArray *lines, *comments, *identifiers, *skipped;
};

typedef struct {
    File *file;
    size_t offset;
} Spot;

/* From an #if to its #endif. The lines are positions in the file's. */
typedef struct {
    File *file;
    Span span;
    GArray *branches; /* Of guint. */
    guint closing;
} Conditional;

typedef struct {
    CXTranslationUnit unit;
    GHashTable *files;  /* From CXFile to File. */
    GPtrArray *own;     /* The files that are no system headers; the main one is first. */
    GHashTable *macros; /* From an interned name to the list of its definitions. */
    GHashTable *macros_by_cursor, *skipped_definitions;
} Text;

char *string_from(CXString string);
const char *interned_from(CXString string);
Span span_of_range(CXSourceRange range);

/* text.c */
Span span_of_code(const File *file, CXSourceRange range);
Text *text_new(CXTranslationUnit unit, CXFile main_file, const GArray *top_level);
BORROWED File *text_file(Text *text, CXFile handle);
BORROWED File *file_read(const Text *text, File *file);
BORROWED Macro *macro_read(const Text *text, Macro *macro);
/* The definition that an interned name has at a moment, or NULL. */
BORROWED Macro *macro_at(const Text *text, const char *name, Moment moment);
/* The position of the first item that starts at an offset or later. `member` is that of its span.
 */
guint first_from(const GArray *items, size_t member, size_t offset);
/* The tokens with a space wherever the text has any. */
char *tokens_format(const GArray *tokens, guint first);
Moment moment_at(const File *file, size_t offset);
GArray *skipped_spans(const Text *text, const File *file);
/* Whether the tokens are one, or all in one pair of parentheses. */
bool are_one_operand(const GArray *tokens);
bool line_is(const Line *line, const char *keyword);

/* expand.c */
/* Also extends its span over the arguments that the last macro in it takes from the file. */
BORROWED Use *expand_use(const Text *text, File *file, Use *use);
/* The uses in a file's code that are in no other's arguments, expanded. */
BORROWED const GPtrArray *outer_uses(const Text *text, File *file);
/* The one of those that holds an offset, or NULL. */
BORROWED const Use *use_around(const Text *text, File *file, size_t offset);

static inline Token *token_at(const GArray *tokens, guint position)
{
    return &g_array_index(tokens, Token, position);
}

static inline bool token_is(const GArray *tokens, guint position, const char *text)
{
    return position < tokens->len && same_text(token_at(tokens, position)->text, text);
}
