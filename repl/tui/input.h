/* The terminal's bytes as keys, clicks and pasted text. */
#pragma once

#include "repl/tui/terminal.h"

#define CONTROL(letter) ((letter)&0x1f)
enum { KEY_ESCAPE = 0x1b };

typedef struct {
    int code;     /* A byte, or one of ncurses' KEY_ codes. */
    bool is_meta; /* It came right after an escape. */
    bool is_pasted;
    MEVENT mouse;
} Key;

/* Appends every Key that has arrived. */
void input_read_keys(GArray *keys);
