#include "repl/command.h"

const Command LESSON_COMMANDS[] = {{{0}, 0, NULL}};
