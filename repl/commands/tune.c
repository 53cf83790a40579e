#include "repl/command.h"

const Command TUNE_COMMANDS[] = {{{0}, 0, NULL}};
