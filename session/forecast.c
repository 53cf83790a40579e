#include "session/forecast.h"

#include <math.h>

static uint64_t with_settings(uint64_t hash, const GArray *settings)
{
    for (guint k = 0; settings && k < settings->len; k++) {
        const Setting *setting = &g_array_index(settings, Setting, k);
        hash = hash_mix(hash_mix(hash, (uintptr_t)setting->name), (uint64_t)setting->value);
    }
    return hash_mix(hash, 1);
}

GArray *forecast_sizes(const Session *session, const GArray *given, GError **error)
{
    /* Every preview asks, and choosing sizes takes longer than pricing a tree. */
    static struct {
        uint64_t key;
        GArray *sizes;
    } last;
    g_autoptr(GArray) none = settings_new();
    const Experiment experiment = session_experiment(session, given ? given : none);
    const Program *program = experiment.program;
    const uint64_t key =
        with_settings(
            with_settings(hash_mix(program->original->hash, (uintptr_t)program), experiment.given),
            program->sizes) +
        with_settings(0, experiment.seen);
    if (!last.sizes || last.key != key) {
        GArray *sizes = timing_sizes(&experiment, error);
        if (!sizes)
            return NULL;
        g_clear_pointer(&last.sizes, g_array_unref);
        last.key = key;
        last.sizes = sizes;
    }
    return g_array_copy(last.sizes);
}

static CostModel *model_for(const Session *session)
{
    g_autoptr(GArray) sizes =
        session->work->program->has_accesses ? forecast_sizes(session, NULL, NULL) : NULL;
    isl_ctx_reset_error(session->ctx);
    return sizes ? cost_model_new(&session->config.machine, sizes) : NULL;
}

/* A preview cannot wait for a very large tree. */
static bool can_price(const State *state)
{
    enum { MOST_LEAVES = 300 };
    return !(state->meaning->features & HAS_KERNEL) && state->meaning->leaves <= MOST_LEAVES;
}

static double seconds_of(CostModel *model, const State *state)
{
    if (!can_price(state))
        return 0;
    g_autoptr(Place) root = place_root(state->meaning);
    g_autoptr(GArray) nests = cost_nests(model, state->program, root);
    return cost_below(nests, state->meaning, 0).seconds;
}

static double gain_between(CostModel *model, double before, const State *after)
{
    const double seconds = before > 0 && !state_witness(after) ? seconds_of(model, after) : 0;
    return seconds > 0 ? before / seconds : 0;
}

GArray *forecast_nests(const Session *session)
{
    const State *state = session_state(session);
    g_autoptr(CostModel) model = can_price(state) ? model_for(session) : NULL;
    g_autoptr(Place) root = place_root(state->meaning);
    GArray *nests = model ? cost_nests(model, state->program, root) : NULL;
    isl_ctx_reset_error(session->ctx);
    return nests;
}

double forecast_peak_share(const Machine *machine, const NestCost *nest)
{
    const double peak = peak_flops(machine, nest->value_bytes);
    return nest->seconds > 0 ? fmin(nest->flops / nest->seconds / peak, 1) : 0;
}

char *forecast_summary(const Session *session, const GArray *nests, size_t node)
{
    const Node *tree = session_state(session)->meaning;
    const NestCost nest = nests ? cost_below(nests, tree, node) : (NestCost){0};
    if (!(nest.seconds > 0))
        return NULL;
    g_autofree char *peak =
        nest.flops > 0 ? g_strdup_printf(" %.0f%% of the peak,",
                                         100 * forecast_peak_share(&session->config.machine, &nest))
                       : g_strdup("");
    return g_strdup_printf("%.0f%% of the time,%s limited by %s",
                           100 * nest.seconds / cost_below(nests, tree, 0).seconds, peak,
                           limit_phrase(nest_limit(&nest)));
}

/* Gains that differ by little keep the order in which they were found. */
static int by_gain(gconstpointer first, gconstpointer second)
{
    const double left = round(log2(fmax(((const Hint *)first)->gain, 1e-3)) * 8);
    const double right = round(log2(fmax(((const Hint *)second)->gain, 1e-3)) * 8);
    return (left < right) - (left > right);
}

void forecast_rank_hints(const Session *session, GArray *hints)
{
    const State *state = session_state(session);
    g_autoptr(CostModel) model = hints->len > 0 && can_price(state) ? model_for(session) : NULL;
    if (!model)
        return;
    const double before = seconds_of(model, state);
    FOR_ITEMS (Hint, hint, hints)
        hint->gain = gain_between(model, before, hint->state);
    isl_ctx_reset_error(session->ctx);
    g_array_sort(hints, by_gain);
}
