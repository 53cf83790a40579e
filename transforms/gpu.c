#include "transforms/edit.h"
static bool gpu(Edit *edit, GError **error)
{
    (void)edit;
    return fail(error, "x");
}
const Transform transform_gpu = {{"gpu", "[SIZE...]", "", NULL, "matmul", NULL}, gpu};
