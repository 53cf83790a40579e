/* Ties the code of a unit, which knows no names, to the subtree that it was written from. */
#pragma once

#include "codegen/unit.h"

/* The code with the subtree's statements in it, and with indices relative to the subtree. */
GPtrArray *part_bind(const GPtrArray *body, const Unit *unit, const Place *top);
/* A copy of that code, pointing into the tree that the subtree is now in. */
GPtrArray *part_settle(const GPtrArray *part, const Place *top);
