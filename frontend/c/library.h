/* The functions of the C library that pleach understands. Any other may touch everything. */
#pragma once

#include "ir/expr.h"

typedef enum {
    LIBRARY_UNKNOWN,
    LIBRARY_ARITHMETIC,  /* Its result follows from its arguments, and it changes nothing. */
    LIBRARY_MATH,        /* The same, except that it may set errno. */
    LIBRARY_TWO_RESULTS, /* Like those, with a further result through a pointer. */
    LIBRARY_MEMORY,      /* memcpy, memmove and memset. */
    /* It returns, and touches only the library's own state and what its arguments point at. */
    LIBRARY_STATEFUL,
    LIBRARY_STREAM, /* The same, on a stream. */
    LIBRARY_THREAD, /* Its result depends on the thread, though it is declared `const`. */
    LIBRARY_STOP,   /* It ends the program. */
} LibraryKind;

LibraryKind library_kind(const char *name);
/* The name without "__builtin_" or "std::". */
BORROWED const char *library_name(const char *name);
