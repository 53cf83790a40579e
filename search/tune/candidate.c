/* Candidates, and the stages that they go through in other processes. */
#include "search/tune/tune.h"

#include "tree/analysis/expansion.h"

#include <math.h>
#include <stdio.h>

/* A candidate that takes longer to generate is of no use to anyone. */
static const double GENERATE_SECONDS = 30;

static void candidate_free(Candidate *candidate)
{
    g_free(candidate->label);
    g_array_unref(candidate->choices);
    g_ptr_array_unref(candidate->commands);
    g_ptr_array_unref(candidate->reasons);
    g_array_unref(candidate->knobs);
    g_free(candidate->stem);
    g_free(candidate->text);
    g_free(candidate->failure);
    g_free(candidate);
}

Candidate *tuner_add(Tuner *tuner, const char *label, GArray *choices)
{
    Candidate *candidate = g_new(Candidate, 1);
    *candidate =
        (Candidate){.tuner = tuner,
                    .label = g_strdup(label),
                    .choices = choices,
                    .commands = list_of(g_free),
                    .reasons = g_ptr_array_new(),
                    .knobs = array_of(sizeof(Knob), NULL),
                    .stem = tuner->harness ? scratch_file(tuner->harness->scratch, "") : NULL,
                    .seconds = INFINITY};
    g_ptr_array_add(tuner->candidates, candidate);
    return candidate;
}

void tuner_init(Tuner *tuner)
{
    tuner->began = g_get_monotonic_time();
    tuner->candidates = list_of(candidate_free);
    tuner->best = tuner_add(tuner, "the original", settings_new());
}

void tuner_clear(Tuner *tuner)
{
    g_clear_pointer(&tuner->harness, harness_free);
    g_clear_pointer(&tuner->sizes, g_array_unref);
    g_clear_pointer(&tuner->candidates, g_ptr_array_unref);
}

void candidate_fail(Candidate *candidate, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!candidate->failure)
        candidate->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    candidate->seconds = INFINITY;
}

bool candidate_replay(const Candidate *candidate, Trial *trial, GError **error)
{
    if (!trial_replay(trial, candidate->tuner->cursor, candidate->commands, error))
        return false;
    for (guint k = 0; k < MIN(trial->steps->len, candidate->reasons->len); k++)
        g_array_index(trial->steps, TrialStep, k).reason = candidate->reasons->pdata[k];
    return true;
}

typedef struct {
    const Stage *stage;
    Candidate *candidate;
} Order;

/* Prints the result, or else a message. */
static int carry_out(void *data)
{
    const Order *order = data;
    g_autoptr(GError) error = NULL;
    GVariant *result = order->stage->work(order->candidate, &error);
    g_autofree char *message = g_utf8_make_valid(error ? error->message : "", -1);
    g_autoptr(GVariant) answer = g_variant_ref_sink(g_variant_new("(smv)", message, result));
    fwrite(g_variant_get_data(answer), 1, g_variant_get_size(answer), stdout);
    return 0;
}

static Process *start_order(Order order)
{
    const double limit =
        fmin(order.candidate->tuner->experiment->toolchain.seconds, GENERATE_SECONDS);
    return process_fork(
        carry_out, &order,
        &(Launch){.name = order.stage->doing, .seconds = order.stage->is_limited ? limit : 0});
}

static void finish_order(Order order, const Process *process)
{
    g_autoptr(GError) error = NULL;
    if (!process_check(process, &error)) {
        candidate_fail(order.candidate, "%s", error->message);
        return;
    }
    g_autoptr(GBytes) bytes = process_output_bytes(process);
    g_autoptr(GVariant) answer =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(smv)"), bytes, false));
    const char *message = NULL;
    g_autoptr(GVariant) result = NULL;
    g_variant_get(answer, "(&smv)", &message, &result);
    if (!result)
        candidate_fail(order.candidate, "%s", message);
    else if (order.stage->finish)
        order.stage->finish(order.candidate, result);
}

void stage_run(const Stage *stage, Candidate *const *candidates, size_t count, unsigned at_once,
               void (*before_waiting)(const Tuner *tuner, const char *doing))
{
    g_autoptr(GPtrArray) processes = list_of(process_free);
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    for (size_t next = 0; !was_interrupted() && (next < count || processes->len > 0);) {
        if (next < count && processes->len < at_once) {
            Candidate *candidate = candidates[next++];
            if (!candidate->failure && !candidate->is_repeat) {
                g_ptr_array_add(processes, start_order((Order){stage, candidate}));
                g_ptr_array_add(owners, candidate);
            }
            continue;
        }
        if (before_waiting)
            before_waiting(((const Candidate *)owners->pdata[0])->tuner, stage->doing);
        Process *ended = process_wait_any((Process *const *)processes->pdata, processes->len);
        guint position = 0;
        if (!ended || !g_ptr_array_find(processes, ended, &position))
            return;
        finish_order((Order){stage, owners->pdata[position]}, ended);
        g_ptr_array_remove_index(processes, position);
        g_ptr_array_remove_index(owners, position);
    }
}

/* Knobs cross as they are, but for their names, which the copy may have interned anew. */
static GVariant *report_of(const Candidate *candidate, const Trial *trial)
{
    GVariantBuilder steps;
    GVariantBuilder knobs;
    g_variant_builder_init(&steps, G_VARIANT_TYPE("a(ayay)"));
    g_variant_builder_init(&knobs, G_VARIANT_TYPE("a(ayay)"));
    for (guint k = 0; k < trial->commands->len; k++) {
        const char *reason = trial_step(trial, k)->reason;
        g_variant_builder_add(&steps, "(^ay^ay)", trial->commands->pdata[k], reason ? reason : "");
    }
    FOR_ITEMS (const Knob, knob, candidate->knobs)
        g_variant_builder_add(
            &knobs, "(^ay@ay)", knob->name,
            g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, knob, sizeof *knob, 1));
    const Node *tree = trial->state->meaning;
    return g_variant_new("(a(ayay)a(ayay)^aytbb)", &steps, &knobs,
                         candidate->text ? candidate->text : "", (guint64)candidate->hash,
                         (tree->features & HAS_KERNEL) != 0, tree->reassociated != NULL);
}

static bool print_candidate(Candidate *candidate, const State *state, GError **error)
{
    const Node *tree = state->meaning;
    const Tuner *tuner = candidate->tuner;
    Experiment experiment = *tuner->experiment;
    experiment.program = program_for(state->program, tree);
    if (!tuner->harness) {
        candidate->text =
            c_region(experiment.generator, experiment.program, tree, &experiment.options, error);
        candidate->hash = hash_text(candidate->text);
        return candidate->text;
    }
    g_auto(Version) version = version_new(backend_for(&experiment.toolchain, tree), &experiment,
                                          tuner->harness, tree, candidate->stem);
    const bool is_printed = version.backend->print(&version, error);
    candidate->hash = version.hash;
    return is_printed;
}

static GVariant *generate(Candidate *candidate, GError **error)
{
    const Tuner *tuner = candidate->tuner;
    g_auto(Trial) trial = trial_new(tuner->start, tuner->machine);
    trial.reassociates = tuner->reassociates;
    if (!tuner->make(tuner, candidate, &trial, error))
        return NULL;
    if (!trial_is_sound(&trial))
        return fail(error, "the commands leave an illegal tree");
    return print_candidate(candidate, trial.state, error) ? report_of(candidate, &trial) : NULL;
}

static void take_report(Candidate *candidate, GVariant *report)
{
    g_autoptr(GVariantIter) steps = NULL;
    g_autoptr(GVariantIter) knobs = NULL;
    guint64 hash = 0;
    gboolean has_kernels = false;
    gboolean reassociates = false;
    g_variant_get(report, "(a(ayay)a(ayay)^aytbb)", &steps, &knobs, &candidate->text, &hash,
                  &has_kernels, &reassociates);
    const char *word = NULL;
    for (const char *reason; g_variant_iter_next(steps, "(^&ay^&ay)", &word, &reason);) {
        g_ptr_array_add(candidate->commands, g_strdup(word));
        g_ptr_array_add(candidate->reasons, *reason ? (gpointer)g_intern_string(reason) : NULL);
    }
    for (GVariant *bytes; g_variant_iter_next(knobs, "(^&ay@ay)", &word, &bytes);) {
        Knob knob;
        memcpy(&knob, g_variant_get_data(bytes), sizeof knob);
        g_variant_unref(bytes);
        knob.name = g_intern_string(word);
        g_array_append_val(candidate->knobs, knob);
    }
    /* The favourite keeps a time of its own. */
    FOR_EACH (Candidate, other, candidate->tuner->candidates)
        if (other->hash == hash && !other->is_repeat)
            (candidate == candidate->tuner->favourite ? other : candidate)->is_repeat = true;
    candidate->hash = hash;
    candidate->has_kernels = has_kernels;
    candidate->reassociates = reassociates;
}

const Stage GENERATING = {"generating the code", generate, take_report, true};
