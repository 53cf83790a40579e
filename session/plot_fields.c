#include "session/plot_fields.h"

#include "render/plot/plane.h"

static json_t *json_coordinates(const Plot *plot, const Point *point, Space space, int first)
{
    json_t *list = json_array();
    for (int k = first;
         k < first + PLOT_DEPTH && plot->names[space][k] && (!point || point->has[space] >> k & 1);
         k++)
        json_array_append_new(list, point ? json_integer(point->at[space][k])
                                          : json_text(plot->names[space][k]));
    return list;
}

/* The names of the coordinates, or a point's values of them. */
static json_t *json_place(const Plot *plot, const Point *point)
{
    return json_pack("{s:o, s:o, s:o}", "original",
                     json_coordinates(plot, point, SPACE_ORIGINAL, 0), "transformed",
                     json_coordinates(plot, point, SPACE_TRANSFORMED, 0), "tile",
                     json_coordinates(plot, point, SPACE_TRANSFORMED, PLOT_DEPTH));
}

static json_t *json_point(const Plot *plot, const Point *point, bool is_shown)
{
    json_t *object = json_place(plot, point);
    json_object_set_new(object, "instance", json_text(point->name));
    json_object_set_new(object, "front",
                        point->front < 0 ? json_null() : json_integer(point->front));
    json_object_set_new(object, "runner", json_text(point->runner));
    json_object_set_new(object, "witness", json_boolean(point->is_witness));
    json_object_set_new(object, "shown", json_boolean(is_shown));
    return object;
}

static json_t *json_arrow(const Plot *plot, const Arrow *arrow, Fate fate)
{
    static const char *const fates[] = {"in other slices",  "between slices", "drawn",
                                        "within one place", "no room",        "filtered"};
    return json_pack("{s:s, s:o, s:o, s:o, s:b, s:s}", "kind", dependence_kind_name(arrow->kind),
                     "array", json_text(arrow->array), "source",
                     json_text(plot_point(plot, arrow->source)->name), "sink",
                     json_text(plot_point(plot, arrow->sink)->name), "broken", arrow->is_broken,
                     "picture", fates[fate]);
}

void reply_plot(Reply *reply, const Plot *plot, const PlotView *view, const Fate *fates)
{
    g_autoptr(Sight) sight = sight_new(plot, view);
    json_t *points = json_array();
    json_t *arrows = json_array();
    for (guint k = 0; k < plot->points->len; k++) {
        bool is_shown = false;
        FOR_ITEMS (const Plane, plane, sight->planes)
            is_shown |= plane->has[k];
        json_array_append_new(points, json_point(plot, plot_point(plot, k), is_shown));
    }
    for (guint k = 0; k < plot->arrows->len; k++)
        json_array_append_new(arrows,
                              json_arrow(plot, &g_array_index(plot->arrows, Arrow, k), fates[k]));
    g_autofree char *figure = plot_figure(plot, view, FIGURE_SVG, false);
    reply_set(reply, "parameters", json_settings(plot->parameters));
    reply_set(reply, "coordinates", json_place(plot, NULL));
    reply_set(reply, "points", points);
    reply_set(reply, "arrows", arrows);
    reply_set(reply, "current", json_text(sight->current ? sight->current->name : NULL));
    reply_set(reply, "remark", json_text(plot->remark));
    reply_set(reply, "slice", json_integer(sight->slice));
    reply_set(reply, "slices", json_integer(sight->slices));
    reply_set(reply, "accesses", json_integer(plot->touches->len));
    reply_set(reply, "misses", json_integer(plot_misses(plot)));
    reply_set(reply, "svg", json_text(figure));
}
