/* Where a program lies in its source file, and what is needed to put other loops in its place. */
#pragma once

#include "tree/environment.h"

struct Region {
    Source *file;
    Span span;
    const char *function;
    Span function_span;
    char *indent, *step; /* Of its first line, and of each level. */
    bool needs_block;    /* It is the body of another statement. */
    GPtrArray *names;    /* The variables and functions from outside that its own text names. */
    /* The macros, types and constants that its function declares before it. */
    GString *surroundings;
    GPtrArray *flags;                     /* For the compiler: -I and -D. */
    GString *definitions, *undefinitions; /* The #define and #undef lines inside it. */
    GString *declarations;                /* Of its own variables that outlive it. */
    GString *comments;                    /* Those after its last statement. */
    char *fallback;                       /* Its text, with those declarations as assignments. */
};

Region *region_new(const Source *file);
Region *region_ref(const Region *region);
void region_unref(Region *region);

/* Whether C text has a name, or an expression such as "g->n", and not just as part of a name. */
bool text_has_word(const char *text, const char *word);
