/* How each style looks on a terminal. */
#pragma once

#include "render/document.h"

typedef struct {
    short colour; /* One of the eight ANSI colours, or 0 for the terminal's own. */
    bool is_bold, is_dim, is_reversed;
} Look;

/* Without colour if NO_COLOR is set. */
Look look_of(Style style);
