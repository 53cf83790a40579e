/* The words of `plot`. */
#pragma once

#include "session/command.h"

/* What one `plot` command asks for. It reaches the session only if all of it works. */
typedef struct {
    PlotChoice choice;
    int steps, slices, delta;                /* From `next`, `previous`, `larger` and `smaller`. */
    size_t axes_word, step_word, slice_word; /* One past the keyword, or 0. */
    size_t parameter_word, labels_word, array_word, picked_word, calc_word;
} PlotOrder;

static inline void plot_order_clear(PlotOrder *order)
{
    g_array_unref(order->choice.parameters);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlotOrder, plot_order_clear)

/* Changes the order's choice as the words say. */
bool plot_order_read(PlotOrder *order, const Session *session, const Call *call, GError **error);
/* Checks the words that name parts of the plot, and makes the moves that they ask for. */
bool plot_order_settle(PlotOrder *order, const Plot *plot, const Program *program, const Call *call,
                       GError **error);
