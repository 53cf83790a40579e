/* Shapes and texts for a figure, written as SVG or as TikZ. Lengths are in pixels, from the top
 * left corner. */
#pragma once

#include "render/plot/geometry.h"

/* As 0xRRGGBB, except that 0 is no colour. */
typedef uint32_t Colour;
enum { INK = 0x222222, GREY = 0x707070, RED = 0xd7191c, WHITE = 0xffffff };

typedef struct {
    GString *out;
    FigureFormat format;
} Drawing;

typedef struct {
    Colour fill, stroke;
    double width;
    double fading; /* 0 is opaque, and 1 unseen. */
    bool is_dashed;
    const char *kind; /* A class for SVG, or NULL. */
} Pen;

typedef enum { ALIGN_START, ALIGN_MIDDLE, ALIGN_END } Alignment;

typedef struct {
    double size;
    Alignment alignment;
    Colour colour; /* 0 is INK. */
    Colour halo;
    bool is_bold, is_italic, is_monospaced;
} Lettering;

Drawing drawing_new(FigureFormat format);
/* The whole file. It frees the drawing. */
char *drawing_finish(Drawing *drawing, double width, double height);

/* It is closed if it is filled. */
void draw_polygon(const Drawing *drawing, const Spot *corners, size_t count, Pen pen);
void draw_box(const Drawing *drawing, Spot corner, double width, double height, Pen pen);
/* Separate lines, each from one Spot to the next. */
void draw_segments(const Drawing *drawing, const GArray *ends, Pen pen);
void draw_segment(const Drawing *drawing, Spot from, Spot to, Pen pen);
void draw_circle(const Drawing *drawing, Spot centre, double radius, Pen pen);
/* `bend` moves the middle to one side. */
void draw_arrow(const Drawing *drawing, Spot from, Spot to, Spot bend, double scale,
                bool is_broken);
/* On a baseline through `at`. Any bytes stay text. */
void draw_text(const Drawing *drawing, Spot at, Lettering lettering, const char *text);
/* About right for the usual faces. */
double text_width(const char *text, Lettering lettering);

/* Shapes that belong together. Only an SVG has the title, which shows under the mouse, and the
 * animation, in which they appear after `delay`, a part of each round of `seconds`. */
typedef struct {
    const char *title;
    bool is_faint;
    double delay, seconds;
} Grouping;

void drawing_open(const Drawing *drawing, Grouping grouping);
void drawing_close(const Drawing *drawing);
