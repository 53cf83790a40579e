/* What the invocations of traced shaders record, set against the tree. */
#pragma once

#include "run/measure.h"

/* A device may happen to get the right results out of a race. So this traces the largest of the
 * cases that is small enough, and fails if nothing orders two dependent instances. */
bool device_check_races(const Experiment *experiment, const Node *tree, const GPtrArray *cases,
                        bool *was_traced, GError **error);
/* From each instance's name to the group and invocation that ran it, checked against the tree. */
GHashTable *device_trace(const Experiment *experiment, const Node *tree, const GArray *parameters,
                         GError **error);
