/* A snapshot is a copy of an array from before the loops. The reads that see only such old values
 * go to it, and so no write has to wait for them. A tree's root lists it among its expansions. */
#pragma once

#include "tree/program.h"

/* "old(a)", interned. */
const char *snapshot_name(const Array *array);
/* Whether a snapshot would take any read. If not, the error says why. */
bool array_can_snapshot(const Program *program, const Array *array, GError **error);
/* Moves those reads in a draft of the program. */
void snapshot_take(Program *draft, const Program *program, const Array *array);
