/* Where a program lies in its source file, and what is needed to put other loops in its place. */
#pragma once

#include "tree/environment.h"

/* A test that the file means what it did when it was read. */
typedef enum {
    PREMISE_DIRECTIVE, /* For an #if. */
    PREMISE_VALUE,     /* A constant expression. */
    PREMISE_TEXT, /* One that uses the macro PREMISE_QUOTE, which makes a string of its arguments.
                   */
    PREMISE_INSTANCE, /* One about the arguments of a template. */
} PremiseKind;

#define PREMISE_QUOTE "pleach_quote"

typedef struct {
    const char *test; /* Interned. */
    PremiseKind kind;
} Premise;

struct Region {
    Source *file;
    Span span;
    const char *function;
    Span function_span;
    char *indent, *step; /* Of its first line, and of each level. */
    bool needs_block;    /* It is the body of another statement. */
    bool is_conditional; /* An #if may skip its new text. */
    GPtrArray *names;    /* The variables and functions from outside that its own text names. */
    /* The macros, types and constants that its function declares before it. */
    GString *surroundings;
    GPtrArray *flags;                     /* For the compiler: -I and -D. */
    GString *definitions, *undefinitions; /* The #define and #undef lines inside it. */
    GString *declarations;                /* Of its own variables that outlive it. */
    GString *comments;                    /* Those after its last statement. */
    char *fallback;                       /* Its text, with those declarations as assignments. */
    char *unlabelled; /* Its text without labels, which may stand beside another copy. */
    /* For C++: the references and lambdas from before it that only its text names, and the address
     * of each field that is a reference, by its spelling. */
    GString *prelude;
    GHashTable *references;
    GArray *premises; /* Where one fails, saved code has the original loops. */
    GError *damage;   /* Why new loops must not be saved in its place, or NULL. */
};

Region *region_new(const Source *file);
Region *region_ref(const Region *region);
void region_unref(Region *region);

/* Whether C text has a name, or an expression such as "g->n", and not just as part of a name. */
bool text_has_word(const char *text, const char *word);
