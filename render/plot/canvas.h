/* A grid of styled characters, on which plots are drawn in any order. */
#pragma once

#include "render/plot/plane.h"

typedef struct {
    gunichar glyph; /* 0 where nothing is. */
    Style style;
    const Point *point; /* What it shows, or NULL. */
} Cell;

typedef struct {
    long width, height;
    Cell *cells;
} Canvas;

static inline long text_columns(const char *text)
{
    return g_utf8_strlen(text, -1);
}

Mark nth_glyph(const char *glyphs, long position);
/* Neighbouring tiles alternate between the filled and the hollow form. */
Mark statement_mark(unsigned statement, bool is_hollow);

/* NULL outside the canvas. What is put there is left out. */
BORROWED Cell *canvas_cell(const Canvas *canvas, long row, long column);
/* Gives the column after the text. */
long canvas_put(const Canvas *canvas, long row, long column, Style style, const char *text);
/* Adds its rows, without the blanks at their ends and at the bottom. */
void canvas_print(const Canvas *canvas, Document *out);

/* A part of a canvas. */
typedef struct {
    long top, left, height, width;
} CanvasArea;

/* Only the signs of the steps count. */
Mark arrow_mark(long down, long across, bool is_long);

/* How a point shows. Of the points in one place, the one with the highest rank does. */
typedef struct {
    Mark mark;
    Style style;
    int rank;
} Look;

enum { HIGHEST_RANK = 3 };

Look point_look(const Plane *plane, const Point *point, bool is_hollow);
/* Its mark ends in the column `last`. */
void canvas_point(const Canvas *canvas, long row, long last, const Look *look, const Point *point);

/* What the planes on a canvas leave for the legend to say. */
typedef struct {
    const char *fronts;   /* How parallel fronts show, or NULL. */
    bool has_side_arrows; /* Arrows to other rows stand in their source's row. */
    unsigned covered;     /* Points of a projection that are behind others. */
    unsigned planes;      /* How many there was room for. */
} Remarks;

/* Each draws a plane within the area, and gives the part of it that it took. They record the
 * arrows' fates in the plane's sight. A canvas without cells only measures. */
CanvasArea canvas_flat(const Canvas *canvas, const Plane *plane, CanvasArea area, Remarks *remarks);
CanvasArea canvas_solid(const Canvas *canvas, const Plane *plane, CanvasArea area,
                        Remarks *remarks);

/* A brief one leaves out the counts and what else can be done without. */
Document *plot_legend(const Sight *sight, const Remarks *remarks, long width, bool is_brief);
/* Draws a grid for each array that the point touches, from a row and a column on, and in further
 * rows of grids when one is full. None is taller than `height`. */
void canvas_arrays(const Canvas *canvas, const Plot *plot, const Point *point, long top, long left,
                   long height);
