/* Runs a tree with GPU kernels on a Vulkan device, through the helper program. */
#pragma once

#include "run/measure.h"

/* As `verify`, at the given sizes. */
char *device_verify(const Experiment *experiment, const Node *tree, const GPtrArray *cases,
                    GError **error);
/* Checks the results at these sizes, adds the times of several runs, and gives the device's name.
 */
char *device_time(const Experiment *experiment, const Node *tree, const GArray *sizes,
                  GArray *seconds, GError **error);
/* From each instance's name to the group and invocation that ran it, checked against the tree. */
GHashTable *device_trace(const Experiment *experiment, const Node *tree, const GArray *parameters,
                         GError **error);
