/* A text that is compiled in place of a user's source file, which stays as it is. */
#pragma once

#include "base/scratch.h"
#include "tree/region.h"

/* The file with `texts` in place of its `regions`, where they are not NULL. Its lines keep their
 * numbers, and the compiler takes it for the file itself. */
char *stand_in_text(const Source *file, const GPtrArray *regions, const GPtrArray *texts);
/* Writes the text under the source's own name, so that what the compiler derives from that stays
 * the same. Gives the path, and adds to `flags` what has to come before all others. */
char *stand_in_write(Scratch *scratch, const char *source, const char *text, GPtrArray *flags,
                     GError **error);

/* While pleach runs a user's build command, it offers stand-ins to `pleach cc` in a folder. These
 * variables name that, and say that the build is for comparing. */
#define OFFER_VARIABLE "PLEACH_STAND_INS"
#define EXACT_VARIABLE "PLEACH_EXACT_BUILD"

/* The file in that folder with the text for a source. */
char *offer_path(const char *folder, const char *source);
/* The one to which `pleach cc` adds the full path of each output that it made from that text. */
char *offer_outputs_path(const char *folder, const char *source);
/* The flags that make a build's arithmetic that of its source. */
void add_exact_flags(GPtrArray *arguments);

/* A folder for the start of PATH, in which `pleach` and the usual compilers' names lead to this
 * program. */
char *aliases_folder(GError **error);
bool is_aliases_folder(const char *folder);
bool is_compiler_alias(const char *name);
