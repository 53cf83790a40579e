/* Adds loops to one another, and negates them. */
#include "base/limits.h"
#include "transforms/nest.h"
#include "tree/names.h"

static isl_union_pw_aff *times(const Formula *value, long factor)
{
    return isl_union_pw_aff_scale_val(formula_value(value),
                                      isl_val_int_from_si(value->ctx, factor));
}

static bool skew(Edit *edit, GError **error)
{
    const Call *call = edit->call;
    long factor = 1;
    if (call_count(call) > 2 &&
        !call_number(call, 2, "the factor", -MOST_FACTOR, MOST_FACTOR, &factor, error))
        return false;
    /* The second loop may also be any that is outside the nest. */
    g_auto(Nest) nest = {0};
    size_t positions[2];
    if (!nest_open_for(edit, 1, &nest, positions, error))
        return false;
    const Loop *by = NULL;
    for (unsigned depth = 0; depth < nest_depth(&nest, 0); depth++)
        if (same_text(place_loop_at(edit->place, depth)->name, call_word(call, 1)->text))
            by = place_loop_at(edit->place, depth);
    const bool is_outside = by;
    if (!is_outside) {
        nest_clear(&nest);
        if (!nest_open_for(edit, 2, &nest, positions, error))
            return false;
        if (positions[0] == positions[1])
            return call_fail(call, 1, error, "a loop cannot be skewed by itself; use `scale`");
        by = nest_loop(&nest, positions[1]);
    }
    Loop *loop = nest_loop(&nest, positions[0]);
    const size_t band = nest_band(&nest, positions[0])->index;
    const size_t other = is_outside ? 0 : nest_band(&nest, positions[1])->index;
    loop->coincident &= by->coincident || other < band;
    loop_set_value(loop, formula_of_value(isl_union_pw_aff_add(formula_value(loop->value),
                                                               times(by->value, factor))));
    const FlagsKept in_band = other == band && factor < 0 ? FLAGS_BUT_PERMUTABLE : FLAGS_HOLD;
    return nest_commit(edit, &nest, positions[0], positions[0],
                       other > band ? FLAGS_NONE : in_band);
}

const Transform transform_skew = {
    {"skew", "LOOP LOOP [FACTOR]",
     "Add a multiple of the second loop to the first (default factor 1)", NULL,
     "seidel | skew i t at S:t", "w skew 1 0"},
    skew};

static bool reverse(Edit *edit, GError **error)
{
    g_auto(Nest) nest = {0};
    size_t position = 0;
    if (!nest_open_for(edit, call_count(edit->call), &nest, &position, error))
        return false;
    position = call_count(edit->call) ? position : nest.cursor;
    Loop *loop = nest_loop(&nest, position);
    loop_set_value(loop, formula_of_value(times(loop->value, -1)));
    return nest_commit(edit, &nest, position, position,
                       loop->coincident ? FLAGS_HOLD : FLAGS_BUT_PERMUTABLE);
}

const Transform transform_reverse = {{"reverse", "[LOOP]",
                                      "Negate a loop, so that it runs the other way", NULL,
                                      "matmul | reverse at Init:j", "r reverse"},
                                     reverse};

static bool wavefront(Edit *edit, GError **error)
{
    long count = 2;
    g_auto(Nest) nest = {0};
    if ((call_count(edit->call) &&
         !call_number(edit->call, 0, "the number of loops", 2, MOST_LOOP_DEPTH, &count, error)) ||
        !nest_open(edit, (size_t)count, &nest, error))
        return false;
    /* Tile loops are counted in tiles, so that every front is as wide as it can be. */
    isl_union_pw_aff *front = NULL;
    for (size_t k = nest.cursor; k < nest.cursor + (size_t)count; k++) {
        isl_val *stride = isl_val_int_from_si(edit->place->ctx, nest_stride(&nest, k));
        isl_union_pw_aff *step = isl_union_pw_aff_floor(
            isl_union_pw_aff_scale_down_val(formula_value(nest_loop(&nest, k)->value), stride));
        front = front ? isl_union_pw_aff_add(front, step) : step;
    }
    Loop *first = nest_loop(&nest, nest.cursor);
    formula_unref(first->value);
    *first =
        (Loop){.name = name_derived(edit->program, "wave", ""), .value = formula_of_value(front)};
    nest_loop(&nest, nest.cursor + 1)->parallel = true;
    return nest_commit(edit, &nest, nest.cursor, nest.cursor + 1, FLAGS_NONE);
}

const Transform transform_wavefront = {
    {"wavefront", "[COUNT]", "Run loops front by front, with each front in parallel",
     "The cursor's loop becomes the sum of COUNT loops (default 2), counted in their own steps, "
     "and the next loop becomes parallel.",
     "warping | tile 16 16 at S:i | wavefront", "W wavefront"},
    wavefront};
