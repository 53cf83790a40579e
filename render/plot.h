/* The iteration space below a node, at small parameter values. */
#pragma once

#include "render/document.h"
#include "render/generator.h"
#include "tree/verdict.h"

typedef enum { SPACE_TRANSFORMED, SPACE_ORIGINAL, SPACE_BOTH } Space;
enum { PLOT_DEPTH = 8, PLOT_RANK = 4 };

typedef struct {
    unsigned statement; /* Its position among the plot's. */
    size_t leaf;
    /* By Space: the values of its loops other than tile loops, and of its iterators. */
    long at[2][PLOT_DEPTH];
    long tile;       /* 0 if it is in none; otherwise neighbours differ. */
    unsigned colour; /* Of its tile. */
    long front;      /* Which of the sets that run at the same time it is in, or -1. */
    guint first_touch, touch_count;
    unsigned misses; /* In the simulated cache, so far. */
    bool is_witness, is_broken;
    char *name;
} Point;

typedef struct {
    guint source, sink;
    DependenceKind kind;
    bool is_broken;
} Arrow;

typedef struct {
    unsigned array;
    long at[PLOT_RANK];
    bool writes, misses;
} PlotTouch;

typedef struct {
    const char *name;
    unsigned rank;
    long low[PLOT_RANK], high[PLOT_RANK];
} PlotArray;

typedef struct {
    GArray *parameters;
    GPtrArray *statements;            /* Their names. */
    const char *names[2][PLOT_DEPTH]; /* Of the coordinates, by Space. */
    unsigned depth[2];                /* How many of them there are. */
    unsigned first_axis;              /* The coordinate of the cursor's loop. */
    GArray *points;                   /* In the order in which they run. */
    GArray *arrows, *touches, *arrays;
    unsigned cache_lines, line_length;
} Plot;

typedef struct {
    const GArray *parameters; /* Those that the user has set. */
    const Witness *witness;   /* May be NULL. */
    unsigned cache_lines, line_length;
} PlotRequest;

Plot *plot_new(Generator *generator, const Program *program, const Place *place, size_t member,
               const PlotRequest *request, GError **error);
void plot_free(Plot *plot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plot, plot_free)

static inline BORROWED Point *plot_point(const Plot *plot, size_t position)
{
    return &g_array_index(plot->points, Point, position);
}

/* How a plot is looked at. */
typedef struct {
    Space space;
    const char *axes[2]; /* Down and across, by name. NULL leaves the choice to the plot. */
    long slice;          /* Which of the planes, counting in the order in which they start. */
    long step;           /* The instance that runs now, or -1. */
} PlotView;

/* One plane of a plot in one space. */
typedef struct {
    Space space;
    int axes[2]; /* Coordinates. With only one, the rows are the statements and the first is -1. */
    long low[2], high[2];
    GArray *members; /* Positions of points, as guint. */
    bool *has;       /* The same, by position. */
    char *caption;
} Plane;

/* One or two planes, as the view asks. */
GArray *plot_planes(const Plot *plot, const PlotView *view);
long plane_coordinate(const Plane *plane, const Point *point, int axis);
bool plot_has_axis(const Plot *plot, const char *name);
bool plot_has_fronts(const Plot *plot);

/* At most `width` by `height` characters; a height of 0 is no limit. */
Document *plot_text(const Plot *plot, const PlotView *view, size_t width, size_t height);
/* With `animated`, the points light up in the order in which they run. */
char *plot_svg(const Plot *plot, const PlotView *view, bool animated);
char *outline_svg(const Document *outline);
