/* A command line of gcc or clang. */
#pragma once

#include "base/error.h"

typedef struct {
    GPtrArray *words; /* With each @FILE replaced by its words. */
    guint start;      /* Of the arguments: after the compiler, and a launcher such as ccache. */
    const char *compiler;
    GPtrArray *flags; /* Those that bear on what a source means. */
    GArray *sources;  /* Their positions, as guint. There are none if it makes no code. */
    const char *output;
    const char *stage_suffix; /* ".o" or ".s", or NULL if it links. */
    bool lists_dependences;
    const char *dependence_file; /* If a flag names it. */
} CompileCommand;

CompileCommand compile_command_read(const GPtrArray *given);
void compile_command_clear(CompileCommand *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CompileCommand, compile_command_clear)

bool is_source_name(const char *path);
/* The file that a source's code goes into. */
char *compile_command_output(const CompileCommand *command, const char *source);
/* Once the command has compiled `stand_in`, makes its dependence file name the source instead, and
 * the script too unless that is NULL. */
bool compile_command_mend_dependences(const CompileCommand *command, const char *source,
                                      const char *stand_in, const char *script, GError **error);
