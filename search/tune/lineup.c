#include "search/tune/lineup.h"

#include <math.h>

static void lineup_free(Lineup *lineup)
{
    g_ptr_array_unref(lineup->picks);
    edition_free(lineup->edition);
    observation_clear(&lineup->best);
    g_free(lineup->failure);
    g_free(lineup);
}

Roster roster_new(Campaign *campaign)
{
    return (Roster){campaign, list_of(lineup_free), 0};
}

void roster_clear(Roster *roster)
{
    g_ptr_array_unref(roster->lineups);
}

GPtrArray *picks_original(const Campaign *campaign)
{
    GPtrArray *picks = g_ptr_array_new();
    FOR_EACH (const Prospect, prospect, campaign->prospects)
        g_ptr_array_add(picks, prospect->kept_text ? NULL : prospect->tuner.candidates->pdata[0]);
    return picks;
}

GPtrArray *picks_best(const Campaign *campaign)
{
    GPtrArray *picks = g_ptr_array_new();
    FOR_EACH (const Prospect, prospect, campaign->prospects)
        g_ptr_array_add(picks, prospect->tuner.best);
    return picks;
}

guint position_of(const Campaign *campaign, const Candidate *candidate)
{
    guint position = 0;
    while (&((const Prospect *)campaign->prospects->pdata[position])->tuner != candidate->tuner)
        position++;
    return position;
}

void picks_put(const Campaign *campaign, GPtrArray *picks, Candidate *candidate)
{
    picks->pdata[position_of(campaign, candidate)] = candidate;
}

Lineup *lineup_of(Roster *roster, const GPtrArray *picks, bool is_exact)
{
    FOR_EACH (Lineup, known, roster->lineups)
        if (known->edition->is_exact == is_exact &&
            memcmp(known->picks->pdata, picks->pdata, picks->len * sizeof(gpointer)) == 0)
            return known;
    Lineup *lineup = g_new0(Lineup, 1);
    lineup->picks = g_ptr_array_copy((GPtrArray *)picks, NULL, NULL);
    lineup->edition = edition_new(is_exact, SIZES_NONE);
    for (guint k = 0; k < picks->len; k++) {
        const Prospect *prospect = roster->campaign->prospects->pdata[k];
        const Candidate *pick = picks->pdata[k];
        const Part part = {prospect->experiment.program, pick ? pick->text : prospect->kept_text,
                           pick != NULL};
        g_array_append_val(lineup->edition->parts, part);
    }
    g_ptr_array_add(roster->lineups, lineup);
    return lineup;
}

static void take_least(Lineup *lineup, const Observation *run)
{
    Observation *best = &lineup->best;
    if (!best->records) {
        *best = *run;
        best->output = g_strdup(run->output);
        g_array_ref(best->records);
    }
    best->seconds = lineup->runs ? fmin(best->seconds, run->seconds) : run->seconds;
    for (guint k = 0; k < run->records->len; k++) {
        PartRecord *record = observed_part(best, k);
        const PartRecord *next = observed_part(run, k);
        if (lineup->runs == 0 || next->seconds < record->seconds) {
            record->seconds = next->seconds;
            record->inner_seconds = next->inner_seconds;
        }
    }
    lineup->runs++;
}

bool lineup_run(const Roster *roster, Lineup *lineup, Observation *run, GError **error)
{
    g_auto(Observation) own = {0};
    g_autoptr(GError) failure = NULL;
    if (lineup->failure)
        return fail(error, "%s", lineup->failure);
    run = run ? run : &own;
    if (application_run(roster->campaign->application, lineup->edition, roster->run_limit, run,
                        &failure)) {
        take_least(lineup, run);
        return true;
    }
    if (!was_interrupted())
        lineup->failure = g_strdup(failure->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* Each pass reverses the order, which saves a build where a change of edition needs one. */
void lineups_take_turns(const Roster *roster, const GPtrArray *lineups, unsigned turns)
{
    const unsigned passes =
        application_rebuilds(roster->campaign->application) ? MIN(turns, 2) : turns;
    const unsigned runs_in_pass = (turns + passes - 1) / passes;
    for (unsigned pass = 0; pass < passes; pass++)
        for (guint k = 0; k < lineups->len && !was_interrupted(); k++) {
            Lineup *lineup = lineups->pdata[pass % 2 ? lineups->len - 1 - k : k];
            const unsigned before = lineup->runs;
            lineup->runs = pass == 0 ? 0 : before;
            for (unsigned run = 0; run < runs_in_pass && lineup_run(roster, lineup, NULL, NULL);)
                run++;
            lineup->runs = lineup->runs ? lineup->runs : before;
        }
}
