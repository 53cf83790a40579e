#include "run/whole/in_place.h"
#include "run/whole/output.h"
#include "search/tune/lineup.h"
#include "tree/analysis/expansion.h"

#include <math.h>

enum { ROUNDS_ASIDE = 3, MOST_BLANKS = 4, PROGRESS_ROWS = 8 };
enum { MOST_CODE_BYTES = 80 << 10, MOST_GROWTH = 30 };
/* A region's candidate has to be this much faster. The whole program may seem this much slower by
 * chance. */
static const double MARGIN = 0.95, NOISE = 1.02;
/* Without a budget, only regions with this share get further candidates, and for so long. */
static const double MAJOR_SHARE = 0.03, ASIDE_SECONDS = 120;

Prospect *prospect_new(const Experiment *experiment)
{
    Prospect *prospect = g_new0(Prospect, 1);
    prospect->experiment = *experiment;
    prospect->experiment.options.on_fallback = PROBE_FALLBACK;
    prospect->tuner.experiment = &prospect->experiment;
    return prospect;
}

void prospect_free(Prospect *prospect)
{
    g_clear_pointer(&prospect->climb, climb_free);
    tuner_clear(&prospect->tuner);
    g_clear_pointer(&prospect->rival, g_ptr_array_unref);
    g_free(prospect->kept_text);
    g_free(prospect);
}

static Candidate *original_of(const Prospect *prospect)
{
    return prospect->tuner.candidates->pdata[0];
}

bool prospect_has_changed(const Prospect *prospect)
{
    return !prospect->kept_text && prospect->tuner.best != original_of(prospect);
}

/* It would hold up every build, now and for ever after. */
static bool is_too_long(const Candidate *candidate)
{
    const Span span = candidate->tuner->experiment->program->region->span;
    return candidate->text && !climb_is_rival(candidate) &&
           strlen(candidate->text) > MOST_CODE_BYTES + MOST_GROWTH * (span.end - span.start);
}

static void generate_all(const GPtrArray *candidates)
{
    stage_run(&GENERATING, (Candidate *const *)candidates->pdata, candidates->len,
              g_get_num_processors(), NULL);
    FOR_EACH (Candidate, candidate, candidates)
        if (candidate->has_kernels)
            candidate_fail(candidate, "kernels cannot be run inside the whole program");
        else if (is_too_long(candidate))
            candidate_fail(candidate, "its code would take %zu KB", strlen(candidate->text) >> 10);
}

void prospects_plan(const GPtrArray *prospects)
{
    g_autoptr(GPtrArray) first = g_ptr_array_new();
    FOR_EACH (Prospect, prospect, prospects) {
        if (prospect->kept_text)
            continue;
        tuner_init(&prospect->tuner);
        prospect->climb = climb_new(&prospect->tuner, prospect->rival);
        for (guint k = 1; k < prospect->tuner.candidates->len; k++)
            g_ptr_array_add(first, prospect->tuner.candidates->pdata[k]);
    }
    generate_all(first);
}

typedef struct {
    Campaign *campaign;
    Roster roster;
    Lineup *base;
    gint64 began;
    double round_seconds; /* Of the last one. */
} Search;

static void show_progress(const Search *search, const char *doing)
{
    const Campaign *campaign = search->campaign;
    g_autoptr(GString) rows = g_string_new("");
    unsigned count = 0;
    FOR_EACH (const Prospect, prospect, campaign->prospects)
        if (!prospect->kept_text && prospect->tuner.candidates && prospect->share >= MAJOR_SHARE &&
            count++ < PROGRESS_ROWS)
            g_string_append_printf(rows, "\n%3.0f%% %6.2f×  %s", 100 * prospect->share,
                                   prospect_has_changed(prospect)
                                       ? tuner_speedup(&prospect->tuner, prospect->tuner.best)
                                       : 1,
                                   prospect->experiment.program->title);
    experiment_report(&((const Prospect *)campaign->prospects->pdata[0])->experiment,
                      "%.0f s · %u tried · %s%s", seconds_since(search->began), campaign->tried,
                      doing, rows->str);
}

/* Short runs are the least steady, and cost the least to repeat. */
static unsigned turns_of(const Search *search)
{
    const double seconds = search->base->best.seconds;
    if (search->campaign->was_stopped || seconds > 20)
        return 1;
    return seconds > 3 ? 2 : 3 + 2 * (seconds < 0.5);
}

static bool is_untried(const Candidate *candidate)
{
    return candidate->commands->len > 0 && !candidate->failure && !candidate->is_repeat &&
           isinf(candidate->seconds);
}

static Candidate *first_untried(const Prospect *prospect)
{
    FOR_EACH (Candidate, candidate, prospect->tuner.candidates)
        if (is_untried(candidate))
            return candidate;
    return NULL;
}

/* There must be time for this round, and about three more for the end. */
static bool may_go_on(const Search *search, const Prospect *prospect, unsigned round)
{
    const double seconds = seconds_since(search->began);
    if (search->campaign->budget > 0)
        return seconds + 4 * search->round_seconds < search->campaign->budget;
    return round <= ROUNDS_ASIDE && prospect->share >= MAJOR_SHARE && seconds < ASIDE_SECONDS;
}

/* One candidate that has not run for each region that has, or can make, one. */
static GPtrArray *next_candidates(const Search *search, const GPtrArray *group, unsigned round)
{
    for (int blanks = 0; blanks < MOST_BLANKS && !was_interrupted(); blanks++) {
        g_autoptr(GPtrArray) added = g_ptr_array_new();
        FOR_EACH (Prospect, prospect, group) {
            const GPtrArray *candidates = prospect->tuner.candidates;
            if (!first_untried(prospect) && may_go_on(search, prospect, round) &&
                (climb_step_aside(prospect->climb) ||
                 (search->campaign->budget > 0 && climb_step(prospect->climb))))
                g_ptr_array_add(added, candidates->pdata[candidates->len - 1]);
        }
        show_progress(search, "planning");
        generate_all(added);
    }
    GPtrArray *fresh = g_ptr_array_new();
    FOR_EACH (const Prospect, prospect, group)
        if (first_untried(prospect))
            g_ptr_array_add(fresh, first_untried(prospect));
    return fresh;
}

static void take_time(const Search *search, const Lineup *lineup, Candidate *candidate)
{
    const PartRecord *record =
        observed_part(&lineup->best, position_of(search->campaign, candidate));
    if (record->calls > 0 && record->fallbacks >= record->calls)
        candidate_fail(candidate, "its run-time test always chooses the original loops");
    else if (record->calls == 0 && candidate->commands->len > 0)
        candidate_fail(candidate, "nothing calls it any more");
    else if (!candidate->failure)
        candidate->seconds = fmin(candidate->seconds, fmax(record->seconds, 1e-9));
}

/* Where the program fails with several candidates, each half of them is tried alone. */
static void measure(Search *search, Candidate *const *fresh, guint count)
{
    g_autoptr(GPtrArray) picks = picks_best(search->campaign);
    for (guint k = 0; k < count; k++)
        picks_put(search->campaign, picks, fresh[k]);
    Lineup *lineup = lineup_of(&search->roster, picks, false);
    show_progress(search, "building and running");
    for (unsigned run = 0; run < (turns_of(search) + 1) / 2; run++)
        lineup_run(&search->roster, lineup, NULL, NULL);
    if (lineup->failure && count > 1) {
        measure(search, fresh, count / 2);
        measure(search, fresh + count / 2, count - count / 2);
    } else if (lineup->failure) {
        candidate_fail(fresh[0], "%s", lineup->failure);
    }
    for (guint k = 0; !lineup->failure && lineup->runs > 0 && k < count; k++) {
        Tuner *tuner = fresh[k]->tuner;
        take_time(search, lineup, fresh[k]);
        tuner->best = fresh[k]->seconds < tuner->best->seconds * MARGIN ? fresh[k] : tuner->best;
        search->campaign->tried++;
    }
}

static void note_interruption(Campaign *campaign)
{
    campaign->was_stopped |= was_interrupted();
    interruption_forget();
}

static void add_lineup(Search *search, GPtrArray *lineups, const GPtrArray *picks)
{
    Lineup *lineup = lineup_of(&search->roster, picks, false);
    if (!g_ptr_array_find(lineups, lineup, NULL))
        g_ptr_array_add(lineups, lineup);
}

static Candidate *fastest_change(const Prospect *prospect)
{
    g_autoptr(GPtrArray) ranking = tuner_ranking(&prospect->tuner, false);
    FOR_EACH (Candidate, candidate, ranking)
        if (candidate != original_of(prospect) && tuner_speedup(&prospect->tuner, candidate) > 0.9)
            return candidate;
    return original_of(prospect);
}

/* The originals, the fastest candidates and the model's own run in turns, and only these times
 * count. */
static void play_off(Search *search, const GPtrArray *group, Lineup *ground)
{
    Campaign *campaign = search->campaign;
    g_autoptr(GPtrArray) leaders = picks_best(campaign);
    g_autoptr(GPtrArray) favourites = picks_best(campaign);
    FOR_EACH (const Prospect, prospect, group) {
        Candidate *leader = fastest_change(prospect);
        Candidate *favourite = prospect->tuner.favourite;
        picks_put(campaign, leaders, leader);
        picks_put(campaign, favourites,
                  favourite->seconds < 1.5 * leader->seconds ? favourite : leader);
    }
    g_autoptr(GPtrArray) lineups = g_ptr_array_new();
    g_ptr_array_add(lineups, ground);
    add_lineup(search, lineups, favourites);
    add_lineup(search, lineups, leaders);
    show_progress(search, "the play-off");
    if (lineups->len > 1 && !campaign->was_stopped)
        lineups_take_turns(&search->roster, lineups, turns_of(search));
    note_interruption(campaign);
    FOR_EACH (Prospect, prospect, group) {
        const guint position = position_of(campaign, original_of(prospect));
        FOR_EACH (const Lineup, lineup, lineups) {
            Candidate *finalist = lineup->picks->pdata[position];
            const bool is_timed = lineup->runs > 0 && !lineup->failure;
            if (is_timed && !finalist->is_finalist && !campaign->was_stopped)
                finalist->seconds = INFINITY;
            if (is_timed)
                take_time(search, lineup, finalist);
            finalist->is_finalist = true;
        }
        prospect->tuner.best = tuner_winner(&prospect->tuner, MARGIN);
    }
}

/* A region that calls others is measured once those are settled, or their gains would be its. */
static void search_group(Search *search, bool are_outer)
{
    Campaign *campaign = search->campaign;
    g_autoptr(GPtrArray) group = g_ptr_array_new();
    FOR_EACH (Prospect, prospect, campaign->prospects)
        if (!prospect->kept_text && prospect->is_outer == are_outer)
            g_ptr_array_add(group, prospect);
    g_autoptr(GPtrArray) settled = picks_best(campaign);
    Lineup *ground = lineup_of(&search->roster, settled, false);
    for (unsigned round = 0; !campaign->was_stopped && !was_interrupted(); round++) {
        const gint64 moment = g_get_monotonic_time();
        g_autoptr(GPtrArray) fresh = next_candidates(search, group, round);
        if (fresh->len == 0 ||
            (ground->runs == 0 && !lineup_run(&search->roster, ground, NULL, NULL)))
            break;
        FOR_EACH (const Prospect, prospect, group)
            take_time(search, ground, original_of(prospect));
        measure(search, (Candidate *const *)fresh->pdata, fresh->len);
        search->round_seconds = seconds_since(moment);
    }
    note_interruption(campaign);
    play_off(search, group, ground);
}

static bool reassociates(const GPtrArray *picks)
{
    FOR_EACH (const Candidate, pick, picks)
        if (pick && pick->reassociates && (pick->tuner->reassociates || climb_is_rival(pick)))
            return true;
    return false;
}

static bool has_run(Search *search, Lineup *lineup)
{
    return !lineup->failure &&
           (lineup->runs > 0 || lineup_run(&search->roster, lineup, NULL, NULL));
}

/* What is wrong with the program's output, or NULL. Contraction moves the last bits, so a
 * difference counts only if it is still there without. */
static char *complaint_about(Search *search, const GPtrArray *picks)
{
    Campaign *campaign = search->campaign;
    const unsigned digits =
        digits_to_compare(&campaign->application->toolchain, reassociates(picks));
    for (int is_exact = 0;; is_exact++) {
        Lineup *expected = lineup_of(&search->roster, search->base->picks, is_exact);
        Lineup *actual = lineup_of(&search->roster, picks, is_exact);
        if (!has_run(search, expected) || !has_run(search, actual))
            return g_strdup(expected->failure ? expected->failure : actual->failure);
        const bool is_same = same_text(expected->best.output, actual->best.output);
        campaign->digits = is_same ? 0 : digits;
        if (!is_same && !is_exact)
            continue;
        g_autofree char *difference =
            output_difference(expected->best.output, actual->best.output, digits);
        return difference
                   ? g_strdup_printf(
                         "with it the program prints %s; if that is a time, see `config ignore`",
                         difference)
                   : NULL;
    }
}

/* Fails those of the suspects with which alone the output is wrong. Gives whether it is with all.
 */
static bool blame(Search *search, Candidate *const *suspects, guint count)
{
    g_autoptr(GPtrArray) picks = picks_original(search->campaign);
    for (guint k = 0; k < count; k++)
        picks_put(search->campaign, picks, suspects[k]);
    g_autofree char *complaint = complaint_about(search, picks);
    if (!complaint || was_interrupted())
        return false;
    const bool is_in_first = count > 1 && blame(search, suspects, count / 2);
    const bool is_in_second = count > 1 && blame(search, suspects + count / 2, count - count / 2);
    if (!is_in_first && !is_in_second && !was_interrupted())
        candidate_fail(suspects[0], "%s", complaint);
    return true;
}

/* A program that prints nothing shows no fault, so its regions are verified one by one. */
static bool blame_by_verifying(const GPtrArray *changes)
{
    bool has_failed = false;
    FOR_EACH (Candidate, change, changes) {
        g_autoptr(GError) complaint = NULL;
        g_auto(Trial) trial = trial_new(change->tuner->start, change->tuner->machine);
        if (!candidate_verify(change, &trial, &complaint) &&
            error_code(complaint) == ERROR_RESULTS_DIFFER) {
            candidate_fail(change, "not verified: %s", complaint->message);
            has_failed = true;
        }
    }
    return has_failed;
}

static bool is_slower(Search *search, Lineup *final)
{
    g_autoptr(GPtrArray) pair = g_ptr_array_new();
    g_ptr_array_add(pair, final);
    g_ptr_array_add(pair, search->base);
    const bool seems_slower = final->best.seconds > search->base->best.seconds * NOISE;
    if (seems_slower || final->runs < turns_of(search))
        lineups_take_turns(&search->roster, pair, turns_of(search));
    return final->failure || final->best.seconds > search->base->best.seconds * NOISE;
}

static double saving_of(const Prospect *prospect)
{
    return original_of(prospect)->seconds - prospect->tuner.best->seconds;
}

static void drop_least(const Campaign *campaign)
{
    Prospect *least = NULL;
    FOR_EACH (Prospect, prospect, campaign->prospects)
        if (prospect_has_changed(prospect) && (!least || saving_of(prospect) < saving_of(least)))
            least = prospect;
    if (least) {
        least->was_dropped = true;
        least->tuner.best = original_of(least);
    }
}

/* Gives whether the winners stand as they are; if not, fewer or others have taken their place. */
static bool confirm(Search *search)
{
    Campaign *campaign = search->campaign;
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    FOR_EACH (const Prospect, prospect, campaign->prospects)
        if (prospect_has_changed(prospect))
            g_ptr_array_add(changes, prospect->tuner.best);
    g_autoptr(GPtrArray) picks = picks_best(campaign);
    Lineup *final = lineup_of(&search->roster, picks, false);
    show_progress(search, "checking the output");
    campaign->digits = 0;
    if (changes->len > 0 && (blame(search, (Candidate *const *)changes->pdata, changes->len) ||
                             (campaign->prints_nothing && blame_by_verifying(changes)))) {
        FOR_EACH (Candidate, change, changes)
            change->tuner->best = tuner_winner(change->tuner, MARGIN);
        return false;
    }
    show_progress(search, "timing the whole program");
    if (changes->len > 0 && !was_interrupted() && is_slower(search, final) && !was_interrupted()) {
        drop_least(campaign);
        return false;
    }
    campaign->seconds_before = search->base->best.seconds;
    campaign->seconds_after = final->best.seconds;
    return !was_interrupted();
}

static bool run_original(Search *search, GError **error)
{
    Campaign *campaign = search->campaign;
    g_autoptr(GPtrArray) originals = picks_original(campaign);
    search->base = lineup_of(&search->roster, originals, false);
    g_auto(Observation) second = {0};
    show_progress(search, "running the original");
    const gint64 moment = g_get_monotonic_time();
    if (!lineup_run(&search->roster, search->base, NULL, error) ||
        !lineup_run(&search->roster, search->base, &second, error) ||
        !check_steady(campaign->application, &search->base->best, &second, error))
        return false;
    campaign->application->build_seconds = 30 + 10 * seconds_since(moment);
    campaign->prints_nothing = !*second.output;
    /* What takes much longer than the original has lost. */
    search->roster.run_limit =
        fmin(campaign->application->toolchain.seconds, 5 * second.seconds + 5);
    for (guint k = 0; k < campaign->prospects->len; k++) {
        const PartRecord *record = observed_part(&second, k);
        ((Prospect *)campaign->prospects->pdata[k])->is_outer =
            record->inner_seconds > 0.1 * record->seconds;
    }
    return true;
}

static bool run_search(Search *search, GError **error)
{
    Campaign *campaign = search->campaign;
    show_progress(search, "planning");
    prospects_plan(campaign->prospects);
    if (!run_original(search, error))
        return false;
    search_group(search, false);
    search_group(search, true);
    while (!confirm(search)) {
        if (was_interrupted() && campaign->was_stopped)
            return fail(error, "interrupted before the program's output was checked");
        note_interruption(campaign);
    }
    return true;
}

bool campaign_run(Campaign *campaign, GError **error)
{
    Search search = {campaign, roster_new(campaign), NULL, g_get_monotonic_time(), 0};
    const bool is_done = run_search(&search, error);
    roster_clear(&search.roster);
    return is_done;
}
