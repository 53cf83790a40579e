/* Rolling buffers: elements that are never alive together share a place. */
#pragma once

#include "codegen/buffer.h"

/* For the uses of an array below a place: sets their indices and gives the buffer's extents, as
 * Expr. Fails unless every value that they read is one that they have written. */
GPtrArray *layout_rolling(GArray *uses, const Place *place, GError **error);
