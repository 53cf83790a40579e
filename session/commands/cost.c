/* `cost`, `roofline` and `calibrate`: what the model of the machine says. */
#include "base/file_save.h"
#include "render/plot/roofline.h"
#include "session/command.h"
#include "session/forecast.h"
#include "tree/target.h"

#include <math.h>

enum { MOST_ROWS = 20, MOST_POINTS = 12 };
/* A nest whose data all stay in the first cache is drawn at this many operations for each byte. */
static const double HIGHEST_INTENSITY = 1000;

static const char *const SOURCE_NAMES[SOURCES] = {"l2", "l3", "memory"};

typedef struct {
    CostModel *model;
    GArray *nests; /* Those at or below the target, the slowest first. */
    double seconds, original;
} Pricing;

static void pricing_clear(Pricing *pricing)
{
    g_clear_pointer(&pricing->nests, g_array_unref);
    g_clear_pointer(&pricing->model, cost_model_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pricing, pricing_clear)

static int slowest_first(gconstpointer first, gconstpointer second)
{
    const NestCost *left = first;
    const NestCost *right = second;
    return (left->seconds < right->seconds) - (left->seconds > right->seconds);
}

static GArray *nests_of(CostModel *model, const Program *program, const Node *tree)
{
    g_autoptr(Place) root = place_root(tree);
    return cost_nests(model, program, root);
}

static bool price(Session *session, const Call *call, size_t first, Pricing *pricing,
                  GError **error)
{
    const State *state = session_state(session);
    const Program *program = state->program;
    if (state->meaning->features & HAS_KERNEL)
        return fail(error, "this tree runs on a GPU, and the model is of the processor; `bench` "
                           "measures it");
    g_autoptr(GArray) given = call_settings(call, first, error);
    g_autoptr(GArray) sizes = given ? forecast_sizes(session, given, error) : NULL;
    if (!sizes)
        return false;
    pricing->model = cost_model_new(&session->config.machine, sizes);
    g_autoptr(GArray) original = nests_of(pricing->model, program, program->original);
    pricing->original = cost_below(original, program->original, 0).seconds;
    pricing->nests = nests_of(pricing->model, program, state->meaning);
    pricing->seconds = cost_below(pricing->nests, state->meaning, 0).seconds;
    const size_t start = call->target.text ? session->work->cursor.node : 0;
    const size_t end = start + node_descend(state->meaning, start)->size;
    for (guint k = pricing->nests->len; k-- > 0;) {
        const size_t leaf = g_array_index(pricing->nests, NestCost, k).leaf;
        if (leaf < start || leaf >= end)
            g_array_remove_index(pricing->nests, k);
    }
    g_array_sort(pricing->nests, slowest_first);
    return pricing->seconds > 0 || fail(error, "no statement runs at these sizes");
}

static char *nest_name(const Session *session, const NestCost *nest)
{
    g_autoptr(Place) place = place_at(session_state(session)->tree, nest->node);
    return target_name(place, 0);
}

/* The bytes from the furthest level that matters: the roof that the nest is nearest to. */
static double intensity_of(const CostModel *model, const NestCost *nest)
{
    DataSource slowest = FROM_MEMORY;
    for (DataSource source = FROM_MEMORY; source-- > 0;)
        if (nest->bytes[source] / peak_bandwidth(&model->machine, source) >
            nest->bytes[slowest] / peak_bandwidth(&model->machine, slowest))
            slowest = source;
    return fmin(nest->flops / fmax(nest->bytes[slowest], 1), HIGHEST_INTENSITY);
}

static json_t *nest_json(const Session *session, const Pricing *pricing, const NestCost *nest)
{
    g_autofree char *name = nest_name(session, nest);
    json_t *parts = json_object();
    json_t *bytes = json_object();
    for (Limit limit = 0; limit < LIMITS; limit++)
        json_object_set_new(parts, limit_name(limit), json_real(nest->parts[limit]));
    for (DataSource source = 0; source < SOURCES; source++)
        json_object_set_new(bytes, SOURCE_NAMES[source], json_real(nest->bytes[source]));
    return json_pack("{so sf sf sf ss sf sf sf si sf so so}", "target", json_text(name), "seconds",
                     nest->seconds, "share", nest->seconds / pricing->seconds, "peak_share",
                     forecast_peak_share(&pricing->model->machine, nest), "limit",
                     limit_name(nest_limit(nest)), "instances", nest->instances, "flops",
                     nest->flops, "intensity", intensity_of(pricing->model, nest), "lanes",
                     (int)nest->lanes, "threads", nest->threads, "parts", parts, "bytes", bytes);
}

static void set_fields(const Session *session, const Pricing *pricing, Reply *reply)
{
    json_t *nests = json_array();
    FOR_ITEMS (const NestCost, nest, pricing->nests)
        json_array_append_new(nests, nest_json(session, pricing, nest));
    reply_set(reply, "sizes", json_settings(pricing->model->surveyor.sizes));
    reply_set(reply, "seconds", json_real(pricing->seconds));
    reply_set(reply, "original_seconds", json_real(pricing->original));
    reply_set(reply, "nests", nests);
}

static void print_nest(const Session *session, const Pricing *pricing, const NestCost *nest,
                       int width, Document *out)
{
    g_autofree char *name = nest_name(session, nest);
    g_autofree char *time = seconds_text(nest->seconds);
    g_autofree char *peak =
        nest->flops > 0
            ? g_strdup_printf("%.0f%%", 100 * forecast_peak_share(&pricing->model->machine, nest))
            : g_strdup("-");
    document_line(out, nest->node, 0);
    document_addf(out, STYLE_LOOP, "%-*s", width, name);
    document_addf(out, STYLE_PLAIN, " %4.0f%% %9s %5s %6u %8.1f  %s",
                  100 * nest->seconds / pricing->seconds, time, peak, nest->lanes, nest->threads,
                  limit_phrase(nest_limit(nest)));
}

static bool cost(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_auto(Pricing) pricing = {0};
    if (!price(session, call, 0, &pricing, error))
        return false;
    set_fields(session, &pricing, reply);
    const guint rows = MIN(pricing.nests->len, MOST_ROWS);
    int width = 4;
    for (guint k = 0; k < rows; k++) {
        g_autofree char *name = nest_name(session, &g_array_index(pricing.nests, NestCost, k));
        width = MAX(width, (int)strlen(name));
    }
    g_autofree char *time = seconds_text(pricing.seconds);
    g_autofree char *sizes = settings_format(pricing.model->surveyor.sizes, "=", " ");
    document_print(reply->output, STYLE_STRONG, "predicted %s%s%s", time, *sizes ? " at " : "",
                   sizes);
    if (session->work->current->number > 0)
        document_addf(reply->output, STYLE_STRONG, ", %.2fx the original's speed",
                      pricing.original / pricing.seconds);
    document_print(reply->output, STYLE_DIM,
                   "%-*s share      time  peak  lanes  threads  limited by", width, "nest");
    for (guint k = 0; k < rows; k++)
        print_nest(session, &pricing, &g_array_index(pricing.nests, NestCost, k), width,
                   reply->output);
    if (rows < pricing.nests->len)
        document_print(reply->output, STYLE_DIM, "and %u more", pricing.nests->len - rows);
    return true;
}

static bool roofline(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autofree char *first = g_ascii_strdown(call_count(call) ? call_word(call, 0)->text : "", -1);
    const bool saves = g_str_has_suffix(first, ".svg");
    g_auto(Pricing) pricing = {0};
    if (!price(session, call, saves, &pricing, error))
        return false;
    const Machine *machine = &pricing.model->machine;
    const NestCost all = cost_below(pricing.nests, session_state(session)->meaning, 0);
    g_auto(Roofline) figure = roofline_new(peak_flops(machine, all.value_bytes));
    for (DataSource source = 0; source < SOURCES; source++) {
        figure.roofs[source].name = SOURCE_NAMES[source];
        figure.roofs[source].bandwidth = peak_bandwidth(machine, source);
    }
    FOR_ITEMS (const NestCost, nest, pricing.nests)
        if (nest->flops > 0 && figure.points->len < MOST_POINTS)
            g_array_append_val(figure.points, ((RooflinePoint){nest_name(session, nest), nest->node,
                                                               intensity_of(pricing.model, nest),
                                                               nest->flops / nest->seconds,
                                                               nest->seconds / pricing.seconds}));
    if (figure.points->len == 0)
        return fail(error, "no nest here computes with floating-point numbers; `cost` shows what "
                           "limits each one");
    set_fields(session, &pricing, reply);
    reply_set(reply, "peak", json_real(figure.peak));
    g_autofree char *svg = roofline_svg(&figure);
    if (session->wants_json)
        reply_set(reply, "svg", json_text(svg));
    if (saves)
        return file_save(call_word(call, 0)->text, svg, strlen(svg), error);
    g_autoptr(Document) text = roofline_text(&figure, session->width, session->height);
    document_append(reply->output, text);
    return true;
}

static bool calibrate(G_GNUC_UNUSED Session *session, G_GNUC_UNUSED const Call *call, Reply *reply,
                      GError **error)
{
    if (!machine_calibrate(error))
        return false;
    const Rates *rates = machine_rates();
    g_autofree char *path = machine_rates_path();
    document_print(
        reply->output, STYLE_PLAIN,
        "%.2f GHz, %.0f multiply-adds of doubles in a cycle\n"
        "GB/s for one thread: l2 %.0f, l3 %.0f, memory %.0f; for %.0f threads %.0f\nkept in %s",
        1e-9 / rates->cycle, rates->vector_bytes / sizeof(double), rates->bandwidth[FROM_L2] / 1e9,
        rates->bandwidth[FROM_L3] / 1e9, rates->bandwidth[FROM_MEMORY] / 1e9, rates->cores,
        rates->shared_bandwidth / 1e9, path);
    reply_set(reply, "path", json_text(path));
    reply_set(reply, "hertz", json_real(1 / rates->cycle));
    reply_set(reply, "memory_bandwidth", json_real(rates->bandwidth[FROM_MEMORY]));
    return true;
}

const Command COST_COMMANDS[] = {
    {{"cost", "[NAME=VALUE...]", "Predict each nest's time, and say what limits it",
      "The figures come from a model of this machine, without compiling anything. Sizes are chosen "
      "as for `bench`. With a target, only the nests below it are listed.",
      "matmul.c | cost n=500", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     cost},
    {{"roofline", "[FILE] [NAME=VALUE...]", "Plot the nests under the machine's limits",
      "Each nest is placed by its predicted speed and by its operations for each byte from the "
      "level "
      "of memory that holds it back most. A FILE that ends in .svg gets the figure.",
      "matmul.c | roofline n=500", NULL},
     NEEDS_PROGRAM,
     roofline},
    {{"calibrate", "", "Measure this machine again for the cost model",
      "It is measured by itself when the model is first used. Do it again if the machine was busy "
      "then.",
      NULL, NULL},
     0,
     calibrate},
    {{0}, 0, NULL}};
