/* `count` and `calc`. */
#include "session/command.h"

const Command MATH_COMMANDS[] = {{{0}, 0, NULL}};
