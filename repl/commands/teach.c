#include "repl/command.h"

const Command TEACH_COMMANDS[] = {{{0}, 0, NULL}};
