/* Hill climbing over the model's knobs: one knob at a time, and then several at once. */
#include "search/tune/tune.h"

#include "search/gpu/auto_gpu.h"

#include <math.h>

enum { MOST_BLANKS = 200 };
/* Knobs for less than this share of the busiest nest's instances wait until the others are done. */
static const double MINOR_SHARE = 0.1;

struct Climb {
    Tuner *tuner;
    const GPtrArray *rival;
    GHashTable *tried; /* The choices of each candidate, as text. */
    GHashTable *turns; /* How often a change of each knob has been tried. */
    GRand *random;
    Candidate *own, *serial; /* The rival, and the choice for one thread. */
};

GArray *planning_sizes(const GArray *sizes, const GArray *seen)
{
    GArray *all = g_array_copy((GArray *)sizes);
    for (guint k = 0; seen && k < seen->len; k++)
        if (!settings_find(all, g_array_index(seen, Setting, k).name))
            g_array_append_val(all, g_array_index(seen, Setting, k));
    return all;
}

static bool make(const Tuner *tuner, Candidate *candidate, Trial *trial, GError **error)
{
    const Climb *climb = tuner->data;
    if (candidate == climb->own)
        return trial_replay(trial, tuner->cursor, climb->rival, error);
    if (tuner->for_device) {
        g_autoptr(GArray) knobs =
            auto_gpu(trial, tuner->cursor.node, tuner->sizes, tuner->experiment->toolchain.device,
                     candidate->choices, NULL, error);
        if (knobs)
            g_array_append_vals(candidate->knobs, knobs->data, knobs->len);
        return knobs;
    }
    Machine machine = *tuner->machine;
    machine.threads = candidate == climb->serial ? 1 : machine.threads;
    trial->machine = &machine;
    g_array_unref(candidate->knobs);
    g_autoptr(GArray) sizes = planning_sizes(tuner->sizes, tuner->experiment->seen);
    candidate->knobs = auto_by_model(trial, tuner->cursor.node, sizes, candidate->choices);
    trial->machine = tuner->machine;
    if (candidate == climb->serial)
        g_array_set_size(candidate->knobs, 0);
    return true;
}

static int by_name(gconstpointer first, gconstpointer second)
{
    return strcmp(((const Setting *)first)->name, ((const Setting *)second)->name);
}

static bool add_new(Tuner *tuner, const Climb *climb, TAKE GArray *choices)
{
    g_array_sort(choices, by_name);
    char *text = settings_format(choices, " ", ", ");
    if (!g_hash_table_add(climb->tried, text)) {
        g_array_unref(choices);
        return false;
    }
    tuner_add(tuner, *text ? text : "the model's choice", choices);
    return true;
}

static GArray *choices_with(const GArray *choices, const Knob *knob, unsigned alternative)
{
    GArray *changed = settings_new();
    g_array_append_vals(changed, choices->data, choices->len);
    settings_put(changed, knob->name, knob->alternatives[alternative]);
    return changed;
}

/* The fastest candidate that the model made, or else the first. */
static const Candidate *summit(const Tuner *tuner)
{
    const Candidate *best = tuner->best->knobs->len > 0 ? tuner->best : NULL;
    FOR_EACH (const Candidate, candidate, tuner->candidates)
        if (tuner->best->knobs->len == 0 && candidate->knobs->len > 0 &&
            (!best || candidate->seconds < best->seconds))
            best = candidate;
    return best;
}

static bool is_new(const Climb *climb, TAKE GArray *choices)
{
    g_autoptr(GArray) owned = choices;
    g_array_sort(owned, by_name);
    g_autofree char *text = settings_format(owned, " ", ", ");
    return !g_hash_table_contains(climb->tried, text);
}

/* Changes the knob that has had the fewest turns, so that all get one before any gets the next. */
static bool add_neighbour(Tuner *tuner, const Climb *climb, const Candidate *base)
{
    double heaviest = 0;
    FOR_ITEMS (const Knob, knob, base->knobs)
        heaviest = fmax(heaviest, knob->weight);
    const Knob *chosen = NULL;
    unsigned alternative = 0;
    double least = INFINITY;
    FOR_ITEMS (const Knob, knob, base->knobs) {
        const unsigned turns = GPOINTER_TO_UINT(g_hash_table_lookup(climb->turns, knob->name));
        for (unsigned k = 0; k < knob->count; k++) {
            const double rank = turns + (knob->weight < MINOR_SHARE * heaviest ? 3 : 0) +
                                (double)((k + knob->count - turns % knob->count) % knob->count) / 8;
            if (rank < least && is_new(climb, choices_with(base->choices, knob, k))) {
                least = rank;
                chosen = knob;
                alternative = k;
            }
        }
    }
    if (!chosen)
        return false;
    g_hash_table_insert(
        climb->turns, (gpointer)chosen->name,
        GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(climb->turns, chosen->name)) + 1));
    return add_new(tuner, climb, choices_with(base->choices, chosen, alternative));
}

static bool add_leap(Tuner *tuner, const Climb *climb, const Candidate *base)
{
    for (int tries = 0; tries < MOST_BLANKS; tries++) {
        GArray *choices = g_array_ref(base->choices);
        for (int change = 0; change < 2; change++) {
            const Knob *knob = &g_array_index(
                base->knobs, Knob, g_rand_int_range(climb->random, 0, (int)base->knobs->len));
            g_autoptr(GArray) before = knob->count ? choices : NULL;
            if (before)
                choices = choices_with(
                    before, knob, (unsigned)g_rand_int_range(climb->random, 0, (int)knob->count));
        }
        if (add_new(tuner, climb, choices))
            return true;
    }
    return false;
}

Climb *climb_new(Tuner *tuner, const GPtrArray *rival)
{
    Climb *climb = g_new(Climb, 1);
    *climb = (Climb){.tuner = tuner,
                     .rival = rival,
                     .tried = text_table(NULL),
                     .turns = pointer_table(NULL),
                     .random = g_rand_new_with_seed(1)};
    tuner->make = make;
    tuner->data = climb;
    add_new(tuner, climb, settings_new());
    tuner->favourite = tuner->candidates->pdata[tuner->candidates->len - 1];
    if (rival)
        climb->own = tuner_add(tuner, "the current commands", settings_new());
    return climb;
}

void climb_free(Climb *climb)
{
    g_hash_table_unref(climb->tried);
    g_hash_table_unref(climb->turns);
    g_rand_free(climb->random);
    g_free(climb);
}

bool climb_is_rival(const Candidate *candidate)
{
    return candidate == ((const Climb *)candidate->tuner->data)->own;
}

static bool add_alternative(Climb *climb, bool of_plan)
{
    const Candidate *base = climb->tuner->favourite;
    for (unsigned k = 0; k < MOST_ALTERNATIVES; k++)
        FOR_ITEMS (const Knob, knob, base->knobs)
            if (knob->is_plan == of_plan && k < knob->count &&
                add_new(climb->tuner, climb, choices_with(base->choices, knob, k)))
                return true;
    return false;
}

bool climb_step_aside(Climb *climb)
{
    Tuner *tuner = climb->tuner;
    /* Threads gain the most, and are what the model knows the least about. */
    if (!climb->serial && tuner->machine->threads > 1 && tuner->best != tuner->favourite) {
        climb->serial = tuner_add(tuner, "the model's choice for one thread", settings_new());
        return true;
    }
    return add_alternative(climb, true) || add_alternative(climb, false);
}

bool climb_step(Climb *climb)
{
    const Candidate *base = summit(climb->tuner);
    return base &&
           (add_neighbour(climb->tuner, climb, base) || add_leap(climb->tuner, climb, base));
}

bool tune_by_model(Tuner *tuner, const GPtrArray *rival, GError **error)
{
    if (!tuner_open(tuner, error))
        return false;
    g_autoptr(Climb) climb = climb_new(tuner, rival);
    tuner_measure(tuner, 1);
    for (unsigned room; (room = tuner_room(tuner)) > 0;) {
        const guint first = tuner->candidates->len;
        while (tuner->candidates->len < first + room && climb_step(climb))
            continue;
        if (tuner->candidates->len == first)
            break;
        tuner_measure(tuner, first);
    }
    return true;
}
