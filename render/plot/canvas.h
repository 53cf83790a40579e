/* A grid of styled characters, on which plots are drawn in any order. */
#pragma once

#include "render/plot/plot.h"

typedef struct {
    gunichar glyph; /* 0 where nothing is. */
    Style style;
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

/* A brief one leaves out the counts and what else can be done without. */
Document *plot_legend(const Plane *plane, const PlotView *view, const char *remark, long width,
                      bool is_brief);
/* Draws a grid for each array that the point touches, from a row and a column on, and in further
 * rows of grids when one is full. None is taller than `height`. */
void canvas_arrays(const Canvas *canvas, const Plot *plot, const Point *point, long top, long left,
                   long height);
