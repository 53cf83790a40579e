/* The plot that the session's `plot` settings ask for. */
#pragma once

#include "session/session.h"

enum { USUAL_CACHE_LINES = 16, USUAL_LINE_LENGTH = 4 };

/* With other settings than the session's. */
Plot *session_plot_with(const Session *session, const State *state, Cursor cursor,
                        const PlotChoice *choice, GError **error);
/* If the tree has GPU kernels, runs them to learn where each point ran. Why that fails becomes the
 * plot's remark. */
void plot_add_runners(const Session *session, const State *state, Plot *plot);
/* With the runners. Settings for parameters that the state's tree lacks are left out. */
Plot *session_plot(const Session *session, const State *state, Cursor cursor, GError **error);
/* The text for `save FILE.svg`, .tex or .tikz, whose further words choose the figure. */
char *session_figure(const Session *session, const Call *call, GError **error);

/* The settings that the state's tree has parameters for. */
GArray *settings_for(const State *state, const GArray *settings);
/* Reads the two numbers of `cache LINES LENGTH`, from this word on. */
bool plot_read_cache(PlotChoice *choice, const Call *call, size_t word, GError **error);
