/* Where the cells of a plane are when it is seen from some direction, and the outline of a domain.
 */
#pragma once

#include "render/plot/plane.h"

/* A place in a plane, in cells: down, across and in depth. */
typedef struct {
    double along[3];
} Site;

/* A place in a picture. `away` grows with the distance from the eye. */
typedef struct {
    double x, y, away;
} Spot;

/* A parallel projection in which a cell is at most 1 wide. The box around all cells goes from the
 * origin to `size`. */
typedef struct {
    Spot steps[3], origin, size;
} Projection;

Site site_of(const Plane *plane, const Point *point);
/* A flat plane is seen from the front. */
Projection projection_of(const Plane *plane);
Spot project(const Projection *projection, Site site);

typedef struct {
    Site ends[2];
} Edge;

/* The edges of the convex hull of one statement's points, or of all if `statement` is negative.
 * There are none if it has too many corners. */
GArray *outline_edges(const Plane *plane, int statement);
/* The edge of the box around all cells along which an axis of a projection is written. */
Edge axis_edge(const Plane *plane, const Projection *projection, int axis);
