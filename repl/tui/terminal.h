/* The terminal under ncurses: taking it, giving it back, and reading its keys. */
#pragma once

#include "render/document.h"

#include <curses.h>

#define CONTROL(letter) ((letter)&0x1f)
enum { KEY_ESCAPE = 0x1b };

typedef struct {
    int code;     /* A byte, or one of ncurses' KEY_ codes. */
    bool is_meta; /* It came right after an escape. */
    bool is_pasted;
    MEVENT mouse;
} Key;

/* From here on a crash gives the terminal back too. */
bool terminal_open(void);
void terminal_close(void);
/* Stops the program as Ctrl-Z does, and takes the terminal again when it continues. */
void terminal_suspend(void);
void terminal_resize(void);
/* Appends every Key that has arrived. */
void terminal_read(GArray *keys);
attr_t terminal_attributes(Style style);
