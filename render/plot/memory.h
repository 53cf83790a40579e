/* The simulated cache at one step of a plot. */
#pragma once

#include "render/plot/plot.h"

typedef enum {
    ELEMENT_ABSENT,
    ELEMENT_CACHED,
    ELEMENT_READ_HIT,
    ELEMENT_WRITE_HIT,
    ELEMENT_READ_MISS,
    ELEMENT_WRITE_MISS,
} ElementState;

/* By ElementState. */
#define ELEMENT_LETTERS ".=rwRW"

/* The last two dimensions of an array, around the element that a point touches. */
typedef struct {
    char *title;
    long start[2], count[2];
    ElementState *states; /* Row by row. */
} ArrayGrid;

/* One for each array that the point touches, with at most `height` rows. */
GArray *array_grids(const Plot *plot, const Point *point, long height);
