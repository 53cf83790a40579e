#include "tree/analysis/snapshot.h"
#include "transforms/execution/copies.h"

static bool snapshot(Edit *edit, GError **error)
{
    const Array *array = edit_array(edit, 0, error);
    return array && array_can_snapshot(edit->program, array, error) &&
           edit_set_expanded(edit,
                             names_with(place_tree(edit->place)->expanded, snapshot_name(array)));
}

const Transform transform_snapshot = {
    {"snapshot", "ARRAY", "Read an array's old values from a copy",
     "For C, where loops work in place but read only elements that they have not yet changed. The "
     "copy is made before the loops, and then no write has to wait for those reads.",
     "inplace.c | snapshot b | parallel at Sum:i", NULL},
    snapshot};
