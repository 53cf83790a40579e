/* The REPL that scrolls like any other program's output. */
#pragma once

#include "repl/workers/controller.h"

/* Returns when the controller is over. */
void plain_run(Controller *controller);
