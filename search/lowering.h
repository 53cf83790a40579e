#pragma once

#include "transforms/state.h"

/* Whether the buffers that the state's tree asks for can be laid out. An edit that is legal may
 * still leave a `pack` with nothing to copy. */
bool state_can_be_lowered(const State *state);
