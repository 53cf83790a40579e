/* The terminal under ncurses: taking it, and giving it back. */
#pragma once

#include "render/document.h"

#include <curses.h>

/* From here on a crash and SIGTSTP give the terminal back too. */
bool terminal_open(void);
void terminal_close(void);
/* Shows what has been painted. */
void terminal_update(void);
void terminal_resize(void);
attr_t terminal_attributes(Style style);
