/* The job that fills the cost pane. */
#include "repl/workers/worker.h"
#include "session/forecast.h"
#include "tree/target.h"

enum { NARROWEST_NAME = 4, WIDEST_NAME = 10, MOST_NESTS = 200 };

static int slowest_first(gconstpointer first, gconstpointer second)
{
    const double left = ((const NestCost *)first)->seconds;
    const double right = ((const NestCost *)second)->seconds;
    return (left < right) - (left > right);
}

/* Its busiest statement, as the target that tells the parts of a split one apart. */
static char *name_of(const Node *tree, const NestCost *nest)
{
    g_autoptr(Place) leaf = place_at(tree, nest->leaf);
    g_autofree char *name = target_name(leaf, 0);
    return g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), WIDEST_NAME));
}

/* A heading, then a line for each nest, whose `first` is its busiest leaf. */
static Document *table_of_nests(const Session *session, const GArray *nests, double total)
{
    g_autoptr(GPtrArray) names = list_of(g_free);
    int width = NARROWEST_NAME;
    for (guint k = 0; k < MIN(nests->len, MOST_NESTS); k++) {
        g_ptr_array_add(
            names, name_of(session_state(session)->meaning, &g_array_index(nests, NestCost, k)));
        width = MAX(width, (int)strlen(names->pdata[k]));
    }
    Document *out = document_new();
    document_print(out, STYLE_STRONG, " %-*s", width, "cost");
    document_add(out, STYLE_DIM, " time peak limit ");
    for (guint k = 0; k < names->len; k++) {
        const NestCost *nest = &g_array_index(nests, NestCost, k);
        document_line(out, nest->node, 0)->first = (uint32_t)nest->leaf;
        document_addf(out, STYLE_PLAIN, "%-*s", width, (const char *)names->pdata[k]);
        document_addf(out, STYLE_NUMBER, " %3.0f%%", 100 * nest->seconds / total);
        if (nest->flops > 0)
            document_addf(out, STYLE_NUMBER, " %3.0f%%",
                          100 * forecast_peak_share(&session->config.machine, nest));
        else
            document_add(out, STYLE_DIM, "    -");
        document_addf(out, STYLE_PLAIN, " %s", limit_name(nest_limit(nest)));
    }
    return out;
}

void job_cost(Host *host, const Request *request, G_GNUC_UNUSED const char *text,
              JobOutcome *outcome)
{
    job_begin(host, request, "cost");
    g_autoptr(GArray) nests = forecast_nests(host->session);
    outcome->seconds =
        nests ? cost_below(nests, session_state(host->session)->meaning, 0).seconds : 0;
    if (!(outcome->seconds > 0))
        return;
    g_array_sort(nests, slowest_first);
    worker_send(PART_RESULT, table_of_nests(host->session, nests, outcome->seconds));
}
