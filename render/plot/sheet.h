/* One plane of a plot in a figure. */
#pragma once

#include "render/plot/drawing.h"

enum { SHEET_BORDER = 24 };

typedef struct {
    const Drawing *drawing;
    const Plane *plane;
    Projection projection;
    Spot origin, end; /* Of the box around the cells' centres, and of all that the sheet takes. */
    Spot caption;
    double pitch; /* The side of a cell. */
    long label_length;
    /* Fronts of whole tiles have colours and numbers. Others are bands if they are straight, and
     * have numbers if those hide no tiles or shapes. */
    bool has_tile_fronts, has_bands, has_numbers;
} Sheet;

/* With its top left corner at `corner`. */
Sheet sheet_at(const Drawing *drawing, const Plane *plane, Spot corner, double pitch);
/* The caption, axes, outlines, tiles and fronts, which go below the arrows. */
void sheet_draw_ground(const Sheet *sheet);
/* From the source's place on one sheet to the sink's on the same one or another, which must differ.
 */
void sheet_draw_arrow(const Sheet *from, const Sheet *to, const Arrow *arrow);
void sheet_draw_points(const Sheet *sheet, bool animated);
/* In a flat plane with tiles, their edges are the outline. */
bool sheet_has_outlines(const Sheet *sheet);
Spot sheet_spot(const Sheet *sheet, const Point *point);

/* Only to help the eye: shapes, outlines and numbers say the same. */
Colour palette_colour(long number);
Colour statement_colour(const Plot *plot, unsigned statement);
/* A circle, a square, a triangle, a diamond or a pentagon. */
void draw_shape(const Drawing *drawing, unsigned statement, Spot at, double radius, Colour colour);
Pen tile_pen(Colour colour);
Pen front_pen(Colour colour, double width);
Pen outline_pen(Colour colour);
