/* The iteration space below a node, at small parameter values. */
#pragma once

#include "codegen/generator.h"
#include "render/document.h"
#include "tree/analysis/verdict.h"

typedef enum { SPACE_TRANSFORMED, SPACE_ORIGINAL, SPACE_BOTH } Space;
/* A point has up to PLOT_DEPTH plain coordinates. Those from PLOT_DEPTH on are its tile loops. */
enum { PLOT_DEPTH = 12, PLOT_COORDINATES = 2 * PLOT_DEPTH, PLOT_RANK = 4 };
/* What parameters are near unless there is a reason for more or less. */
enum { PLOT_SIZE = 6 };

typedef struct {
    unsigned statement; /* Its position among the plot's. */
    size_t leaf;
    long at[2][PLOT_COORDINATES]; /* By Space: the values of its loops, and of its iterators. */
    uint32_t has[2];              /* Which of those it has, as bits. The others are 0. */
    unsigned tile;                /* Counting from 1 in the order in which they start, or 0. */
    /* The instances in one run of a parallel loop that has loops around it are a front. They count
     * from 0, and this is -1 outside any. */
    long front;
    guint first_touch, touch_count;
    unsigned misses; /* In the simulated cache, so far. */
    bool is_witness, is_broken;
    char *name;
    char *runner; /* Where it ran on a GPU, or NULL. */
} Point;

typedef struct {
    guint source, sink;
    DependenceKind kind;
    const char *array; /* NULL for a dependence that the input states. */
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
    GPtrArray *statements;                  /* Their names. */
    const char *names[2][PLOT_COORDINATES]; /* By Space. NULL where there is no coordinate. */
    unsigned depth[2];                      /* How many plain ones there are. */
    bool is_parallel[PLOT_COORDINATES];     /* The loop runs in parallel, or could. */
    unsigned tile_count;
    bool is_edited;
    bool tiles_overlap;  /* Then each is a slice of its own. */
    unsigned first_axis; /* The coordinate of the cursor's loop. */
    GArray *points;      /* In the order in which they run. */
    GArray *arrows, *touches, *arrays;
    unsigned cache_lines, line_length;
    long size; /* What the parameters that were left open are near. */
    long window;
    char *remark; /* What the legend should add, or NULL. */
} Plot;

typedef struct {
    const GArray *parameters; /* Those that the user has set. */
    long size;                /* What the others should be near, or 0 to leave that to the plot. */
    const Witness *witness;   /* May be NULL. */
    unsigned cache_lines, line_length;
    long window; /* How many values of each iterator to show, or 0 for all. */
} PlotRequest;

Plot *plot_new(Generator *generator, const Program *program, const Place *place, size_t member,
               const PlotRequest *request, GError **error);
void plot_free(Plot *plot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plot, plot_free)

static inline BORROWED PlotTouch *plot_touch(const Plot *plot, const Point *point, size_t position)
{
    return &g_array_index(plot->touches, PlotTouch, point->first_touch + position);
}

static inline BORROWED Point *plot_point(const Plot *plot, size_t position)
{
    return &g_array_index(plot->points, Point, position);
}

/* Numbers the keys from 1, in the order in which they come. */
unsigned number_in(GHashTable *numbers, gpointer key);
/* Marks the witness's instances, if they are in the plot and conflict at its parameter values. */
bool plot_mark_witness(const Plot *plot, const Witness *witness);
/* Decides which touches miss, and counts them up in the points. */
void plot_simulate_cache(Plot *plot);
unsigned plot_misses(const Plot *plot);
/* The cache line that an element is in, as the key of a pointer table. */
gpointer plot_line_of(const Plot *plot, unsigned array, const long *at);
/* The set of the lines that are in the cache once a point has run. */
GHashTable *plot_cached_lines(const Plot *plot, const Point *point);

/* What points show as: a shape, their place in the order of execution, or where they ran. */
typedef enum { LABELS_NONE, LABELS_ORDER, LABELS_GROUP, LABELS_INVOCATION } Labels;

/* How a plot is looked at. */
typedef struct {
    Space space;
    const char *axes[2]; /* Down and across, by name. NULL leaves the choice to the plot. */
    long slice;          /* Which plane, from 1 in the order in which they start; 0 for the best. */
    long step;           /* The position of the point that runs now, or -1. */
    Labels labels;
} PlotView;

/* The point that runs now, or NULL. A step past the end is the last. */
BORROWED const Point *plot_current(const Plot *plot, const PlotView *view);

/* What stands for a point. */
typedef struct {
    char text[24];
} Mark;

/* For a view with labels. It is "-" for a point that did not run on a GPU. */
Mark point_label(const Plot *plot, const PlotView *view, const Point *point);
const char *labels_meaning(Labels labels);
long widest_point_label(const Plot *plot, const PlotView *view);

/* One side of a plane: `count` cells for the values low, low + stride, and so on. */
typedef struct {
    int coordinate; /* -1 if there is a cell for each statement. */
    long low, stride, count;
    char *name;
} Axis;

/* One plane of a plot in one space. */
typedef struct {
    const Plot *plot;
    Space space;
    Axis axes[2];    /* Down and across. */
    GArray *members; /* Positions of points, as guint. */
    bool *has;       /* The same, by position. */
    GHashTable *cells;
    /* By tile. Neighbours differ, and where they can also in parity. */
    uint8_t *colours;
    bool has_fronts; /* More than one. */
    unsigned slice, slices;
    char *caption;
} Plane;

/* One or two planes, as the view asks. Both have the points of the last one's slice. */
GArray *plot_planes(const Plot *plot, const PlotView *view);
long plane_cell(const Plane *plane, const Point *point, int axis);
/* The owner of the cell beside this one's, where sides count up, left, down and right. */
BORROWED const Point *plane_neighbour(const Plane *plane, const Point *point, int side);
/* A cell belongs to its first point that is in a tile, or else to its first. */
bool plane_owns_cell(const Plane *plane, const Point *point);
/* How many cells the arrow goes down and across. False unless it joins two cells of the plane. */
bool plane_steps(const Plane *plane, const Arrow *arrow, long steps[2]);
char *plane_label(const Plane *plane, int axis, long cell);
char *plane_longest_label(const Plane *plane, int axis);
/* The names that can be axes. */
GPtrArray *plot_axis_names(const Plot *plot, Space space);

/* At most `width` by `height` characters; a height of 0 is no limit. */
Document *plot_text(const Plot *plot, const PlotView *view, size_t width, size_t height);
/* With `animated`, the points light up in the order in which they run. */
char *plot_svg(const Plot *plot, const PlotView *view, bool animated);
char *outline_svg(const Document *outline);
