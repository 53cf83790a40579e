/* A plot as JSON. */
#pragma once

#include "session/command.h"

/* `fates` are those of the picture that goes with it. */
void reply_plot(Reply *reply, const Plot *plot, const PlotView *view, const Fate *fates);
