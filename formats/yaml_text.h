/* What has to be done to a text before libyaml takes it. */
#pragma once

#include "base/notation.h"

/* YAML has no tabs in its indentation, but editors put them there. */
Source *yaml_expand_tabs(const Source *source, unsigned width);
/* The text with a plain word of the same length over each set or map that has no quotes. Their
 * offsets are added to `masks`. */
char *yaml_mask_notation(const Source *source, GHashTable *masks);
