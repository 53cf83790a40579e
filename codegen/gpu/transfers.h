/* What must travel between the host's memory and the device's. */
#pragma once

#include "codegen/gpu/device.h"

/* One subscript of a set of elements, over the parameters: its bounds, and its values in the set's
 * first and last element. Where the set is empty, `greatest` is below `least`. */
typedef struct {
    Expr *stride, *least, *greatest, *first, *last;
} Subscript;

typedef struct {
    GArray *touched, *written; /* Of Subscript. The second is NULL if nothing is written. */
    bool reads;                /* Some value from before the region may be read. */
    bool fills_box;            /* Every element between the bounds of `written` is written. */
} Transfer;

/* For a STORAGE_ARRAY. Fails if nothing says how far the array reaches. */
bool transfer_of(const DeviceCode *code, const Storage *storage, Transfer *transfer,
                 GError **error);
void transfer_clear(Transfer *transfer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transfer, transfer_clear)

/* For each statement, a GPtrArray of Expr whose product is about its number of instances. If
 * `place` is given, only for those that run nowhere else. */
GPtrArray *work_estimate(const Program *program, const Place *place);
