/* `auto all` and `tune all`: every region that matters, measured in the whole program if that runs.
 */
#include "search/cost/cost.h"
#include "search/tune/whole.h"
#include "session/commands/choosing.h"
#include "session/commands/tune_report.h"

#include <math.h>

static const double LEAST_SHARE = 0.005;

/* A line of the table. */
typedef struct {
    Work *work;
    guint number;
    double share, speedup;
    Prospect *prospect; /* While it is searched. */
    Revision *start;
    char *reason;
    json_t *candidates;
    bool has_changed;
} Row;

static void row_clear(gpointer data)
{
    g_free(((Row *)data)->reason);
    json_decref(((Row *)data)->candidates);
}

static Row *row_of(const GArray *rows, const Work *work)
{
    FOR_ITEMS (Row, row, rows)
        if (row->work == work)
            return row;
    return NULL;
}

static GArray *rows_for(const Session *session)
{
    g_autoptr(GArray) ranked = works_by_share(session, true);
    GArray *rows = array_of(sizeof(Row), row_clear);
    FOR_ITEMS (const RankedWork, each, ranked)
        g_array_append_vals(
            rows,
            &(Row){.work = each->work, .number = each->number, .share = each->share, .speedup = 1},
            1);
    return rows;
}

static Experiment experiment_for(Session *session, Work *work, const GArray *given)
{
    Work *open = session->work;
    session->work = work;
    Experiment experiment = session_experiment(session, given);
    experiment.seen = work_seen_sizes(session, work);
    session->work = open;
    return experiment;
}

static bool matters(const Session *session, const WholeRequest *request, Row *row)
{
    const RegionProfile *region = work_profile(session, row->work);
    if (request->only || !project_profile(session))
        return !request->only || request->only == row->work;
    if (!region || region->seconds < LEAST_SHARE * project_profile(session)->seconds)
        return false;
    if (region_is_brief(region))
        row->reason = g_strdup("its calls are too brief; it counts in its callers");
    return !row->reason;
}

/* A program's complaint starts on the second line of a message. */
static char *first_line(const char *text)
{
    const int length = (int)strcspn(text, "\n");
    const char *next = text + length + (text[length] != '\0');
    return g_strdup_printf("%.*s%s%.*s", length, text, *next ? ": " : "", (int)strcspn(next, "\n"),
                           next);
}

static Prospect *prospect_for(Session *session, const Tuner *common, Row *row, const GArray *none)
{
    g_autoptr(GError) failure = NULL;
    row->start = untuned_revision(row->work);
    Experiment experiment = experiment_for(session, row->work, none);
    experiment.program = row->start->state->program;
    GArray *sizes = timing_sizes(&experiment, &failure);
    isl_ctx_reset_error(session->ctx);
    if (!sizes) {
        row->reason = first_line(failure->message);
        return NULL;
    }
    Prospect *prospect = prospect_new(&experiment);
    prospect->tuner.machine = common->machine;
    prospect->tuner.reassociates = common->reassociates;
    prospect->tuner.start = row->start->state;
    prospect->tuner.sizes = sizes;
    prospect->rival = row->work->current->parent ? commands_since(row->work, row->start) : NULL;
    prospect->share = row->share;
    return prospect;
}

/* The edits of a region that is not searched are part of every build. */
static Prospect *kept_prospect(Session *session, Work *work, const GArray *none)
{
    const Experiment experiment = experiment_for(session, work, none);
    char *text = work->current->parent
                     ? c_region(experiment.generator, experiment.program,
                                work->current->state->meaning, &experiment.options, NULL)
                     : NULL;
    Prospect *prospect = text ? prospect_new(&experiment) : NULL;
    if (prospect)
        prospect->kept_text = text;
    return prospect;
}

static GPtrArray *prospects_for(Session *session, const WholeRequest *request,
                                const Machine *machine, const GArray *rows, const GArray *none)
{
    const Tuner common = {.machine = machine, .reassociates = request->reassociates};
    g_autoptr(GPtrArray) works = project_works(session);
    GPtrArray *prospects = list_of(prospect_free);
    FOR_EACH (Work, work, works) {
        Row *row = row_of(rows, work);
        row->prospect =
            matters(session, request, row) ? prospect_for(session, &common, row, none) : NULL;
        Prospect *prospect = row->prospect ? row->prospect : kept_prospect(session, work, none);
        if (prospect)
            g_ptr_array_add(prospects, prospect);
    }
    return prospects;
}

/* "tile, vectorize, parallel". */
static char *edits_named(const Work *work)
{
    g_autoptr(GPtrArray) path = work_path(work);
    g_autoptr(GHashTable) seen = text_table(NULL);
    GString *names = g_string_new("");
    FOR_EACH (const Revision, revision, path) {
        g_autoptr(Call) call = call_of(revision->command);
        if (call && g_hash_table_add(seen, g_strdup(call->name.text)))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", call->name.text);
    }
    return g_string_free(names, false);
}

static char *why_unchanged(const Prospect *prospect, bool was_stopped)
{
    const Tuner *tuner = &prospect->tuner;
    if (prospect->was_dropped)
        return g_strdup("it gained, but the whole program did not");
    g_autoptr(GPtrArray) ranking = tuner_ranking(tuner, false);
    FOR_EACH (const Candidate, candidate, tuner->candidates)
        if (candidate->failure && (candidate->is_finalist || ranking->len < 2))
            return first_line(candidate->failure);
    FOR_EACH (const Candidate, candidate, ranking)
        if (candidate->commands->len > 0)
            return g_strdup_printf("no clear gain: the best edits measured %.2f×",
                                   tuner_speedup(tuner, candidate));
    return g_strdup(was_stopped ? "interrupted" : "the model finds nothing to improve");
}

/* Edits of the user's that were measured to lose stay in the history. */
static void leave_unchanged(Session *session, Row *row, bool was_stopped, Reply *reply)
{
    row->reason = why_unchanged(row->prospect, was_stopped);
    FOR_EACH (const Candidate, candidate, row->prospect->tuner.candidates)
        if (climb_is_rival(candidate) && tuner_speedup(&row->prospect->tuner, candidate) < 1 &&
            isfinite(candidate->seconds)) {
            reply_notice(reply, "%s is faster without its edits; `checkout %zu` brings them back",
                         row->work->program->title, row->work->current->number);
            session_checkout(session, row->work->revisions->pdata[0]);
        }
}

static double predicted_gain(const Tuner *tuner, const State *after)
{
    const State *before = tuner->start;
    const double gain =
        cost_seconds(before->program, before->meaning, tuner->machine, tuner->sizes) /
        cost_seconds(after->program, after->meaning, tuner->machine, tuner->sizes);
    return isnormal(gain) ? gain : 1;
}

static void adopt_best(Session *session, Row *row, bool is_measured, Reply *reply)
{
    const Tuner *tuner = &row->prospect->tuner;
    g_autoptr(GError) failure = NULL;
    g_auto(Trial) trial = trial_new(tuner->start, tuner->machine);
    if (!candidate_replay(tuner->best, &trial, &failure)) {
        row->reason = first_line(failure->message);
        return;
    }
    g_auto(Reply) own = reply_new();
    if (!climb_is_rival(tuner->best))
        commit_trial(session, row->start, &trial, &own);
    FOR_EACH (const char, notice, own.notices)
        reply_notice(reply, "%s: %s", row->work->program->title, notice);
    row->has_changed = true;
    row->reason = edits_named(row->work);
    row->speedup =
        is_measured ? tuner_speedup(tuner, tuner->best) : predicted_gain(tuner, trial.state);
    if (is_measured) {
        g_autofree char *time = seconds_text(tuner->best->seconds);
        g_free(row->work->current->measured);
        row->work->current->measured =
            g_strdup_printf("%s, %.2f× in the program", time, row->speedup);
    }
}

static void adopt_all(Session *session, const GArray *rows, const Campaign *campaign, Reply *reply)
{
    Work *open = session->work;
    FOR_ITEMS (Row, row, rows) {
        session->work = row->work;
        if (row->prospect && prospect_has_changed(row->prospect))
            adopt_best(session, row, campaign->application, reply);
        else if (row->prospect)
            leave_unchanged(session, row, campaign->was_stopped, reply);
        row->candidates = row->prospect ? json_candidates(&row->prospect->tuner) : NULL;
        row->prospect = NULL;
        isl_ctx_reset_error(session->ctx);
    }
    session->work = open;
}

/* Without a program to run, each region is tuned on made-up inputs, for its part of the time. */
static void tune_apart(Session *session, const WholeRequest *request, const GArray *rows)
{
    Work *open = session->work;
    const gint64 began = g_get_monotonic_time();
    double shares_left = 0;
    FOR_ITEMS (const Row, row, rows)
        shares_left += matters(session, request, (Row *)row) ? row->share + LEAST_SHARE : 0;
    bool was_stopped = false;
    FOR_ITEMS (Row, row, rows) {
        if (row->reason || !matters(session, request, row))
            continue;
        const double part = (row->share + LEAST_SHARE) / shares_left;
        shares_left -= row->share + LEAST_SHARE;
        g_autoptr(GError) failure = NULL;
        g_auto(Reply) own = reply_new();
        session->work = row->work;
        const double speedup =
            was_stopped ? 0
                        : tune_work(session, part * (request->budget - seconds_since(began)),
                                    request->reassociates, &own, &failure);
        row->has_changed = speedup > 1;
        row->speedup = fmax(speedup, 1);
        if (row->has_changed)
            row->reason = edits_named(row->work);
        else if (failure)
            row->reason = first_line(failure->message);
        else
            row->reason = g_strdup(was_stopped ? "interrupted" : "nothing beat the original");
        was_stopped |=
            was_interrupted() || json_is_true(json_object_get(own.fields, "interrupted"));
        isl_ctx_reset_error(session->ctx);
    }
    session->work = open;
}

static json_t *json_of_row(const Row *row)
{
    const Program *program = row->work->program;
    g_autoptr(GPtrArray) path = work_path(row->work);
    json_t *commands = json_array();
    FOR_EACH (const Revision, revision, path)
        json_array_append_new(commands, json_text(revision->command));
    return json_pack("{so si so sf sf sb so so so}", "file", json_text(program->region->file->name),
                     "number", row->number, "title", json_text(program->title), "share", row->share,
                     "speedup", row->speedup, "changed", row->has_changed, "reason",
                     json_text(row->reason), "commands", commands, "candidates",
                     row->candidates ? json_incref(row->candidates) : json_array());
}

static void print_table(const Session *session, const GArray *rows, Reply *reply)
{
    g_autoptr(GPtrArray) titles = list_of(g_free);
    size_t width = strlen("region");
    FOR_ITEMS (const Row, row, rows) {
        g_autofree char *title = work_title(session, row->work);
        char *numbered = g_strdup_printf("%2u  %s", row->number, title);
        width = MAX(width, row->reason ? strlen(numbered) : 0);
        g_ptr_array_add(titles, numbered);
    }
    document_print(reply->output, STYLE_STRONG, "%-*s %6s %8s  %s", (int)width, "region", "share",
                   "speed-up", "reason");
    json_t *list = json_array();
    for (guint k = 0; k < rows->len; k++) {
        const Row *row = &g_array_index(rows, Row, k);
        if (!row->reason)
            continue;
        document_print(reply->output, STYLE_PLAIN, "%-*s %5.1f%% ", (int)width,
                       (const char *)titles->pdata[k], 100 * row->share);
        document_addf(reply->output, row->has_changed ? STYLE_GOOD : STYLE_DIM, "%7.2f×",
                      row->speedup);
        document_addf(reply->output, row->has_changed ? STYLE_PLAIN : STYLE_DIM, "  %s",
                      row->reason);
        json_array_append_new(list, json_of_row(row));
    }
    reply_set(reply, "regions", list);
}

static void print_outcome(const Campaign *campaign, const GArray *rows, Reply *reply)
{
    bool has_changed = false;
    FOR_ITEMS (const Row, row, rows)
        has_changed |= row->has_changed;
    g_autofree char *before = seconds_text(campaign->seconds_before);
    g_autofree char *after = seconds_text(campaign->seconds_after);
    const double speedup = has_changed ? campaign->seconds_before / campaign->seconds_after : 1;
    Document *out = reply->output;
    if (has_changed)
        document_print(out, STYLE_GOOD, "the program takes %s instead of %s, %.2f×, ", after,
                       before, speedup);
    else
        document_print(out, STYLE_WARNING, "nothing made the program faster than its %s", before);
    if (has_changed && campaign->prints_nothing)
        document_add(out, STYLE_WARNING, "and prints nothing to compare; see `config outputs`");
    else if (has_changed && campaign->digits)
        document_addf(out, STYLE_GOOD, "with the same output to %u digits", campaign->digits);
    else if (has_changed)
        document_add(out, STYLE_GOOD, "with the same output");
    document_addf(out, STYLE_DIM, "   %u tried%s", campaign->tried,
                  campaign->was_stopped ? ", then interrupted" : "");
    reply_set(reply, "original", json_real(campaign->seconds_before));
    reply_set(reply, "seconds", json_real(campaign->seconds_after));
    reply_set(reply, "speedup", json_real(speedup));
    reply_set(reply, "interrupted", json_boolean(campaign->was_stopped));
}

static bool ensure_profile(Session *session, Application *application, Reply *reply, GError **error)
{
    GError *unsteady = NULL;
    if (!project_profile(session) &&
        !project_take_profile(session, application, reply, &unsteady, error))
        return false;
    if (unsteady)
        g_propagate_error(error, unsteady);
    return !unsteady;
}

static Machine machine_for(const Session *session, Reply *reply)
{
    Machine machine = session->config.machine;
    const Profile *profile = project_profile(session);
    if (profile && profile->vector_bytes && !profile->has_openmp && machine.threads > 1) {
        reply_notice(reply, "the program is built without -fopenmp, so no loop gets threads");
        machine.threads = 1;
    }
    return machine;
}

static bool has_searches(const GPtrArray *prospects)
{
    FOR_EACH (const Prospect, prospect, prospects)
        if (!prospect->kept_text)
            return true;
    return false;
}

static bool search_all(Session *session, const WholeRequest *request, Campaign *campaign,
                       const GArray *rows, Reply *reply, GError **error)
{
    const Machine machine = machine_for(session, reply);
    g_autoptr(GArray) none = settings_new();
    g_autoptr(GPtrArray) prospects = prospects_for(session, request, &machine, rows, none);
    campaign->prospects = prospects;
    if (campaign->application && has_searches(prospects)) {
        if (!campaign_run(campaign, error))
            return false;
    } else if (campaign->application) {
        campaign->seconds_before = campaign->seconds_after = project_profile(session)->seconds;
    } else {
        prospects_plan(prospects);
        campaign->was_stopped = was_interrupted();
        FOR_EACH (Prospect, prospect, prospects)
            if (!prospect->kept_text && prospect->tuner.favourite->commands->len > 0 &&
                !prospect->tuner.favourite->failure)
                prospect->tuner.best = prospect->tuner.favourite;
    }
    adopt_all(session, rows, campaign, reply);
    return true;
}

bool improve_program(Session *session, const WholeRequest *request, Reply *reply, GError **error)
{
    if (!session->work->program->region)
        return fail(error, "`all` is for the regions of C and C++ files");
    project_follow_settings(session, reply->notices);
    g_autoptr(Application) application = NULL;
    if (project_can_run(session) && (!(application = project_application(session, error)) ||
                                     !ensure_profile(session, application, reply, error)))
        return false;
    g_autoptr(GArray) rows = rows_for(session);
    Campaign campaign = {.application = application, .budget = request->budget};
    if (!application && request->budget > 0)
        tune_apart(session, request, rows);
    else if (!search_all(session, request, &campaign, rows, reply, error))
        return false;
    print_table(session, rows, reply);
    if (application)
        print_outcome(&campaign, rows, reply);
    else
        document_print(reply->output, STYLE_WARNING,
                       "speed-ups are %s, as there is no `main` to run; see `config build` and "
                       "`config run`",
                       request->budget > 0 ? "on made-up inputs" : "only predicted");
    reply_set(reply, "measured", json_boolean(application || request->budget > 0));
    return true;
}
