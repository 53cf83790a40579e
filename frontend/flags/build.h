/* How a source file is going to be built, which decides what it means. */
#pragma once

#include "formats/formats.h"

/* All flags are single words, as in -Ifolder, with response files and wrappers taken apart. */
typedef struct {
    Language language; /* LANGUAGE_NONE if neither the flags nor the file's name tell. */
    const char *compiler;
    GPtrArray *all; /* Those of `config flags`, of the project and of the command line. */
    GPtrArray *own; /* Those that a compiler needs besides `config flags`. */
} Build;

/* flags.c */
Build *build_new(const Reading *reading, const char *path, GError **error);
void build_free(Build *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Build, build_free)
/* Whether the last of two opposite flags is the first. */
bool build_has(const Build *build, const char *wanted, const char *opposite);
/* The last -std= for this language, or NULL. */
BORROWED const char *build_standard(const Build *build, Language language);
/* Adds the flags under which libclang reads the file as the compiler would, then "--" and the
 * compiler's predefined macros as NAME=VALUE. `standard` may be NULL. */
void build_add_reading_flags(const Build *build, Language language, const char *standard,
                             GPtrArray *arguments);

/* database.c */
/* The file's entry in the nearest compile_commands.json that has one. */
typedef struct {
    GPtrArray *words; /* NULL if there is none. */
    char *folder;
} ProjectEntry;

bool project_entry_find(const char *path, ProjectEntry *entry, GError **error);

/* compiler.c */
typedef struct {
    GPtrArray *macros;  /* As NAME=VALUE. */
    GPtrArray *folders; /* Where it looks for <headers>. */
} Predefinitions;

/* What a compiler knows before it reads a file. NULL if it cannot be run or does not tell. */
BORROWED const Predefinitions *compiler_predefinitions(const GPtrArray *command);
