/* The explorer. */
#pragma once

#include "repl/workers/controller.h"

/* Returns when the controller is over, or at once with false if the terminal will not do. */
bool tui_run(Controller *controller);
