#include "repl/palette.h"

enum { RED = 1, GREEN, YELLOW, BLUE, MAGENTA, CYAN };

Look look_of(Style style)
{
    static const Look looks[STYLE_COUNT] = {
        [STYLE_DIM] = {.is_dim = true},
        [STYLE_STRONG] = {.is_bold = true},
        [STYLE_LOOP] = {.colour = CYAN},
        [STYLE_KEYWORD] = {.colour = MAGENTA},
        [STYLE_NUMBER] = {.colour = YELLOW},
        [STYLE_COMMENT] = {.is_dim = true},
        [STYLE_GOOD] = {.colour = GREEN},
        [STYLE_WARNING] = {.colour = YELLOW},
        [STYLE_BAD] = {.colour = RED, .is_bold = true},
        [STYLE_CURRENT] = {.colour = YELLOW, .is_bold = true, .is_reversed = true},
        /* Red is kept for what is broken. */
        [STYLE_PALETTE] = {.colour = CYAN},
        {.colour = YELLOW},
        {.colour = MAGENTA},
        {.colour = GREEN},
        {.colour = BLUE, .is_bold = true},
        {.is_bold = true}};
    const char *refusal = g_getenv("NO_COLOR");
    Look look = looks[style];
    if (refusal && *refusal)
        look.colour = 0;
    return look;
}
