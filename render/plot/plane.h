/* A plot as one view sees it: the cuts through it that are drawn, in characters or as a figure. */
#pragma once

#include "render/plot/plot.h"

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
    char *name;    /* What it measures, if that is short, and otherwise its loop. */
    char *meaning; /* What it measures, if the name does not say. Otherwise NULL. */
} Axis;

typedef struct Sight Sight;

/* One cut through a plot in one space. */
typedef struct {
    const Plot *plot;
    Sight *sight;
    Space space;
    int rank;        /* 3 in a projection, and otherwise 2. */
    Axis axes[3];    /* Down, across and in depth. */
    GArray *members; /* Positions of points, as guint. */
    bool *has;       /* The same, by position. */
    GHashTable *cells;
    bool has_fronts; /* More than one. */
    unsigned slice;
    char *caption;
} Plane;

/* What a point is to the one that is picked. */
typedef enum { ROLE_NONE, ROLE_PICKED, ROLE_SOURCE, ROLE_SINK } Role;

struct Sight {
    const Plot *plot;
    const PlotView *view;
    /* For each slice that shows, a plane for each space that does. They have the same points. */
    GArray *planes;
    unsigned spaces;
    unsigned slice, slices; /* The one that the view chooses, from 1, and how many there are. */
    const Point *current, *picked; /* Each may be NULL. */
    Role *roles;                   /* By point. */
    Fate *fates;                   /* By arrow. Drawing fills them in. */
    uint8_t *colours; /* By tile. Neighbours differ, and where they can also in parity. */
};

Sight *sight_new(const Plot *plot, const PlotView *view);
void sight_free(Sight *sight);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sight, sight_free)

static inline BORROWED Plane *sight_plane(const Sight *sight, size_t position)
{
    return &g_array_index(sight->planes, Plane, position);
}

/* The plane whose coordinates the view's axes and slices are about. */
static inline BORROWED const Plane *sight_main_plane(const Sight *sight)
{
    return sight_plane(sight, sight->spaces - 1);
}

static inline Role sight_role(const Sight *sight, const Point *point)
{
    return sight->roles[point - plot_point(sight->plot, 0)];
}

static inline BORROWED const Point *plane_member(const Plane *plane, size_t position)
{
    return plot_point(plane->plot, g_array_index(plane->members, guint, position));
}

/* Makes each fate what it is before anything is drawn. */
void sight_reset_fates(const Sight *sight);
/* Whether the view's filters let the arrow pass. */
bool sight_wants(const Sight *sight, const Arrow *arrow);
void sight_record(const Sight *sight, const Arrow *arrow, Fate fate);
/* Whether the arrow is wanted and has both ends in the plane. If it has one, that is recorded. */
bool plane_takes(const Plane *plane, const Arrow *arrow);
/* The number of pairs of points that have arrows of these fates, which are given as bits. */
size_t sight_count_pairs(const Sight *sight, unsigned fates, bool only_broken);
/* Phrases such as "12 between slices" for the arrows that were not drawn, filtered ones aside. */
GPtrArray *sight_omissions(const Sight *sight);
/* Such as "only flow arrows of a", or NULL if all are wanted. */
char *sight_filter_text(const Sight *sight);
/* A warning if statements look fused and are not, or NULL. */
const char *sight_overlay_text(const Sight *sight);

long plane_cell(const Plane *plane, const Point *point, int axis);
/* The first point, if possible of a tile, in the cell that is some steps from this one's. */
BORROWED const Point *plane_neighbour(const Plane *plane, const Point *point, int axis, long steps);
/* How many cells the arrow goes along each axis. */
void plane_steps(const Plane *plane, const Arrow *arrow, long steps[3]);
char *plane_label(const Plane *plane, int axis, long cell);
char *plane_longest_label(const Plane *plane, int axis);
/* The names that can be axes. */
GPtrArray *plot_axis_names(const Plot *plot, Space space);
