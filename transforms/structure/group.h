#pragma once

#include "transforms/edit.h"

/* Removes the expansion at the cursor, by writing the nodes above it over what it expands to. */
bool ungroup(Edit *edit, GError **error);
