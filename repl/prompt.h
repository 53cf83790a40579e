/* Readline as both fronts use it: with completion, and a history that is saved. */
#pragma once

#include "repl/workers/controller.h"

#define PROMPT "pleach> "

/* With `with_terminal`, Readline may read on by itself, as for a paste. */
void prompt_open(const Controller *controller, bool with_terminal);
/* Adds a line to the history, and to its file at once. */
void prompt_remember(const char *line);
/* Gives Readline the bytes of a key. */
void prompt_feed(const char *bytes);
/* Makes Readline hand over the line as it stands, also from within a search or a key sequence. */
void prompt_end_line(void);
