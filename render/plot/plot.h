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

/* The loop that gives one statement one of its transformed coordinates. */
typedef struct {
    unsigned statement;
    int coordinate;
    const char *name;
    char *value;  /* Over the statement's iterators: "t + i". */
    char *target; /* For commands. */
} PlotLoop;

typedef struct {
    GArray *parameters;
    GPtrArray *statements;                  /* Their names. */
    const char *names[2][PLOT_COORDINATES]; /* By Space. NULL where there is no coordinate. */
    unsigned depth[2];                      /* How many plain ones there are. */
    bool is_parallel[PLOT_COORDINATES];     /* The loop runs in parallel, or could. */
    unsigned tile_count;
    bool is_edited;
    bool has_separate_nests; /* Statements that share no loop have the same cells. */
    bool tiles_overlap;      /* Then each is a slice of its own. */
    unsigned first_axis;     /* The coordinate of the cursor's loop. */
    GArray *points;          /* In the order in which they run. */
    GArray *arrows, *touches, *arrays;
    unsigned cache_lines, line_length;
    long size; /* What the parameters that were left open are near. */
    long window;
    char *remark;  /* What the legend should add, or NULL. */
    char *title;   /* The expression, if this is a plot of a set or a relation. Otherwise NULL. */
    GArray *loops; /* Of PlotLoop. */
} Plot;

typedef struct {
    const GArray *parameters; /* Those that the user has set. */
    long size;                /* What the others should be near, or 0 to leave that to the plot. */
    size_t few_points;        /* If not 0, a plot without tiles chooses sizes that give no more. */
    const Witness *witness;   /* May be NULL. */
    unsigned cache_lines, line_length;
    long window; /* How many values of each iterator to show, or 0 for all. */
} PlotRequest;

Plot *plot_new(Generator *generator, const Program *program, const Place *place, size_t member,
               const PlotRequest *request, GError **error);
/* The points of the sets, and the pairs of the relation as arrows. Parameters that are not among
 * the request's have its size. */
Plot *plot_of_relation(isl_union_set *sets, isl_union_map *relation, const PlotRequest *request,
                       GError **error);
/* One without points. */
Plot *plot_empty(GArray *parameters, const PlotRequest *request);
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

/* NULL if the statement lacks that coordinate. */
BORROWED const PlotLoop *plot_loop(const Plot *plot, unsigned statement, int coordinate);
/* Spaces in the name do not matter. NULL if there is no such point. */
BORROWED Point *plot_point_named(const Plot *plot, const char *name);
/* Numbers the keys from 1, in the order in which they come. */
unsigned number_in(GHashTable *numbers, gpointer key);
/* The instances in which no iterator is `width` or more away from its value in the first one. */
isl_set *domain_corner(TAKE isl_set *instances, long width);
/* Marks the witness's instances, if they are in the plot and conflict at its parameter values. */
bool plot_mark_witness(const Plot *plot, const Witness *witness);
/* Decides which touches miss, and counts them up in the points. */
void plot_simulate_cache(Plot *plot);
unsigned plot_misses(const Plot *plot);

/* What points show as: a shape, their place in the order of execution, or where they ran. */
typedef enum { LABELS_NONE, LABELS_ORDER, LABELS_GROUP, LABELS_INVOCATION } Labels;
/* One slice, the slices side by side, or a projection of three dimensions. */
typedef enum { LAYOUT_FLAT, LAYOUT_SLICES, LAYOUT_SOLID } Layout;
enum { PLOT_TURN = 30, PLOT_TILT = 20 }; /* The usual angles of a projection, in degrees. */

/* How a plot is looked at. Its texts are interned. */
typedef struct {
    Space space;
    Layout layout;
    const char
        *axes[3];   /* Down, across and in depth, by name. NULL leaves the choice to the plot. */
    int turn, tilt; /* In degrees from the usual angles. */
    long slice;     /* Which plane, from 1 in the order in which they start; 0 for the best. */
    long step;      /* The position of the point that runs now, or -1. */
    Labels labels;
    unsigned hidden_kinds; /* The arrows that are left out, with a bit for each DependenceKind. */
    const char *array;     /* If not NULL, only the arrows of this array show, */
    const char *picked;    /* and only those from and to this instance. */
} PlotView;

/* The point that runs now, or NULL. A step past the end is the last. */
BORROWED const Point *plot_current(const Plot *plot, const PlotView *view);

/* What became of an arrow in a picture. Where it belongs in several planes, the later of these
 * counts. */
typedef enum {
    FATE_ELSEWHERE, /* Neither end is in a slice that shows. */
    FATE_LEAVES,    /* Its ends are in different slices. */
    FATE_DRAWN,
    FATE_SAME_PLACE,
    FATE_NO_ROOM,
    FATE_FILTERED,
} Fate;

/* At most `width` by `height` characters; a height of 0 is no limit. If `fates` is not NULL, it
 * gets one for each arrow. */
Document *plot_picture(const Plot *plot, const PlotView *view, size_t width, size_t height,
                       Fate *fates);
/* The picture for the explorer's pane, followed by its actions (see actions.h). */
Document *plot_text(const Plot *plot, const PlotView *view, size_t width, size_t height);

/* A TikZ picture is for \input, and a LaTeX document is the same with a preamble. */
typedef enum { FIGURE_SVG, FIGURE_TIKZ, FIGURE_LATEX } FigureFormat;

/* With `animated`, the points of an SVG light up in the order in which they run. */
char *plot_figure(const Plot *plot, const PlotView *view, FigureFormat format, bool animated);
/* The lines of the tree's outline as boxes, with the schedule of each band. */
char *tree_figure(const Program *program, const Node *tree, const Document *outline,
                  FigureFormat format);
