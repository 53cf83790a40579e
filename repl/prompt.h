/* Readline as both fronts use it: with completion, and a history that is saved. */
#pragma once

#include "repl/desk.h"

#define PROMPT "pleach> "

void prompt_open(const Desk *desk);
/* Adds a line to the history, and to its file at once. */
void prompt_remember(const char *line);
/* Every byte goes through this on its way to Readline. */
int prompt_pass_key(int byte);
/* Makes Readline hand over the line as it stands, also from within a search or a key sequence. */
void prompt_end_line(void);
