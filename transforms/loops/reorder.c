/* Permutes perfectly nested loops. */
#include "transforms/nest.h"

/* The loops at these positions, in this order, take the places that they had between them. */
static bool permute(Edit *edit, const Nest *nest, const size_t *positions, size_t count,
                    GError **error)
{
    g_autofree Loop *before = g_memdup2(nest->loops->data, nest->loops->len * sizeof(Loop));
    g_autofree bool *named = g_new0(bool, nest->loops->len);
    for (size_t k = 0; k < count; k++) {
        if (named[positions[k]])
            return call_fail(edit->call, k, error, "the loop %s is named twice",
                             before[positions[k]].name);
        named[positions[k]] = true;
    }
    size_t first = SIZE_MAX;
    size_t last = 0;
    for (size_t slot = 0, k = 0; k < count; slot++) {
        if (!named[slot])
            continue;
        if (slot != positions[k] || (first == SIZE_MAX && k + 1 == count)) {
            first = MIN(first, slot);
            last = slot;
        }
        *nest_loop(nest, slot) = before[positions[k++]];
    }
    return nest_commit(edit, nest, first, last, FLAGS_HOLD);
}

static bool reorder(Edit *edit, GError **error)
{
    const size_t count = call_count(edit->call);
    g_autofree size_t *positions = g_new(size_t, count);
    g_auto(Nest) nest = {0};
    return nest_open_for(edit, count, &nest, positions, error) &&
           permute(edit, &nest, positions, count, error);
}

const Transform transform_reorder = {{"reorder", "LOOP LOOP...", "Put loops in this order",
                                      "Loops that are not named stay where they are.",
                                      "matmul | reorder i k j at Sum:i", "o reorder "},
                                     reorder};

static bool interchange(Edit *edit, GError **error)
{
    g_auto(Nest) nest = {0};
    size_t positions[2];
    if (call_count(edit->call) == 1)
        return call_fail(edit->call, 1, error,
                         "name two loops, or none for the cursor's and the next");
    if (call_count(edit->call) ? !nest_open_for(edit, 2, &nest, positions, error)
                               : !nest_open(edit, 2, &nest, error))
        return false;
    const size_t outer = call_count(edit->call) ? MIN(positions[0], positions[1]) : nest.cursor;
    const size_t inner = call_count(edit->call) ? MAX(positions[0], positions[1]) : nest.cursor + 1;
    return permute(edit, &nest, (const size_t[]){inner, outer}, 2, error);
}

const Transform transform_interchange = {
    {"interchange", "[LOOP LOOP]", "Swap two loops (default: the cursor's and the next)", NULL,
     "matmul | interchange j k at Sum:i", "x interchange"},
    interchange};
