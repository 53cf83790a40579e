#include "render/plot/geometry.h"

#include <math.h>

enum { MOST_CORNERS = 100 };
#define TINY 1e-9

Site site_of(const Plane *plane, const Point *point)
{
    Site site = {{0}};
    for (int axis = 0; axis < plane->rank; axis++)
        site.along[axis] = (double)plane_cell(plane, point, axis);
    return site;
}

Spot project(const Projection *projection, Site site)
{
    Spot spot = projection->origin;
    for (int axis = 0; axis < 3; axis++) {
        spot.x += site.along[axis] * projection->steps[axis].x;
        spot.y += site.along[axis] * projection->steps[axis].y;
        spot.away += site.along[axis] * projection->steps[axis].away;
    }
    return spot;
}

static double last_cell(const Plane *plane, int axis)
{
    return axis < plane->rank ? (double)MAX(plane->axes[axis].count - 1, 0) : 0;
}

Projection projection_of(const Plane *plane)
{
    const PlotView *view = plane->sight->view;
    const double turn = plane->rank == 3 ? (PLOT_TURN + view->turn) * G_PI / 180 : 0;
    const double tilt = plane->rank == 3 ? (PLOT_TILT + view->tilt) * G_PI / 180 : 0;
    Projection projection = {.steps = {{0, cos(tilt), sin(tilt)},
                                       {cos(turn), sin(turn) * sin(tilt), -sin(turn) * cos(tilt)},
                                       {sin(turn), -cos(turn) * sin(tilt), cos(turn) * cos(tilt)}}};
    for (int axis = 0; axis < 3; axis++) {
        const double x = projection.steps[axis].x * last_cell(plane, axis);
        const double y = projection.steps[axis].y * last_cell(plane, axis);
        projection.origin.x -= MIN(x, 0);
        projection.origin.y -= MIN(y, 0);
        projection.size.x += fabs(x);
        projection.size.y += fabs(y);
    }
    return projection;
}

/* The one that is furthest to the left for the first axis, and furthest down for the others. */
Edge axis_edge(const Plane *plane, const Projection *projection, int axis)
{
    Edge edge = {0};
    for (int k = 0; k < 3; k++) {
        const Spot step = projection->steps[k];
        const bool is_far_side = axis == 0 ? step.x < -TINY : step.y > TINY;
        edge.ends[0].along[k] = k != axis && is_far_side ? last_cell(plane, k) : 0;
        edge.ends[1].along[k] = k == axis || is_far_side ? last_cell(plane, k) : 0;
    }
    return edge;
}

static Site difference(Site to, Site from)
{
    for (int k = 0; k < 3; k++)
        to.along[k] -= from.along[k];
    return to;
}

static double dot(Site first, Site second)
{
    return first.along[0] * second.along[0] + first.along[1] * second.along[1] +
           first.along[2] * second.along[2];
}

static Site cross(Site first, Site second)
{
    Site product;
    for (int k = 0; k < 3; k++)
        product.along[k] = first.along[(k + 1) % 3] * second.along[(k + 2) % 3] -
                           first.along[(k + 2) % 3] * second.along[(k + 1) % 3];
    return product;
}

static gpointer site_key(Site site, Site offset, double factor)
{
    uint64_t hash = 1;
    for (int k = 0; k < 3; k++)
        hash = hash_mix(hash, (uint64_t)(long)(site.along[k] + factor * offset.along[k]));
    return hash_key(hash);
}

/* A site that is halfway between two others is no corner. */
static bool is_between(GHashTable *taken, Site site)
{
    enum { SIDE = 5, OFFSETS = SIDE * SIDE * SIDE };
    for (int k = 0; k < OFFSETS / 2; k++) {
        const int steps[] = {k % SIDE - 2, k / SIDE % SIDE - 2, k / SIDE / SIDE - 2};
        const Site offset = {{steps[0], steps[1], steps[2]}};
        if (g_hash_table_contains(taken, site_key(site, offset, 1)) &&
            g_hash_table_contains(taken, site_key(site, offset, -1)))
            return true;
    }
    return false;
}

static GArray *possible_corners(const Plane *plane, int statement)
{
    g_autoptr(GHashTable) taken = pointer_table(NULL);
    g_autoptr(GArray) sites = array_of(sizeof(Site), NULL);
    for (guint k = 0; k < plane->members->len; k++) {
        const Point *point = plane_member(plane, k);
        const Site site = site_of(plane, point);
        if ((statement < 0 || point->statement == (unsigned)statement) &&
            g_hash_table_add(taken, site_key(site, site, 0)))
            g_array_append_val(sites, site);
    }
    GArray *corners = array_of(sizeof(Site), NULL);
    FOR_ITEMS (const Site, site, sites)
        if (corners->len <= MOST_CORNERS && !is_between(taken, *site))
            g_array_append_vals(corners, site, 1);
    return corners;
}

/* Seen along an edge of the hull, all other sites lie within less than half a turn, and none is on
 * its line beyond its ends. */
static bool is_edge(const GArray *sites, Site from, Site to)
{
    const Site way = difference(to, from);
    Site reference = {{0}};
    double least = 0;
    double most = 0;
    FOR_ITEMS (const Site, site, sites) {
        const Site offset = difference(*site, from);
        const Site normal = cross(way, offset);
        if (dot(normal, normal) < TINY) {
            if (dot(offset, way) < 0 || dot(offset, way) > dot(way, way))
                return false;
            continue;
        }
        if (dot(reference, reference) < TINY)
            reference = normal;
        const double angle =
            atan2(dot(cross(reference, normal), way) / sqrt(dot(way, way)), dot(reference, normal));
        least = MIN(least, angle);
        most = MAX(most, angle);
        if (most - least > G_PI - TINY)
            return false;
    }
    return true;
}

GArray *outline_edges(const Plane *plane, int statement)
{
    GArray *edges = array_of(sizeof(Edge), NULL);
    g_autoptr(GArray) corners = possible_corners(plane, statement);
    for (guint first = 0; corners->len <= MOST_CORNERS && first < corners->len; first++)
        for (guint second = 0; second < first; second++) {
            const Edge edge = {
                {g_array_index(corners, Site, first), g_array_index(corners, Site, second)}};
            if (is_edge(corners, edge.ends[0], edge.ends[1]))
                g_array_append_val(edges, edge);
        }
    return edges;
}
