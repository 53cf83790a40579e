/* `auto` and `tune`, which choose edits for the user. */
#include "session/commands/choosing.h"
#include "session/commands/choosing_gpu.h"
#include "session/commands/tune_report.h"
#include "session/script.h"
#include "session/view.h"

enum { USUAL_BUDGET = 60, MOST_BUDGET = 7 * 24 * 3600 };

/* The node that a command without a target works on is the root. */
static size_t subject_of(const Session *session, const Call *call)
{
    return call->target.text ? session->work->cursor.node : 0;
}

Revision *untuned_revision(const Work *work)
{
    Revision *revision = work->current;
    for (; revision->parent; revision = revision->parent) {
        g_autoptr(Place) root = place_root(revision->state->meaning);
        if (!auto_would_repeat(root) && revision->state->verdict.kind != VERDICT_ILLEGAL)
            break;
    }
    return revision;
}

static Revision *starting_revision(const Session *session, const Call *call)
{
    return call->target.text ? session->work->current : untuned_revision(session->work);
}

void commit_trial(Session *session, Revision *start, const Trial *trial, Reply *reply)
{
    if (start != session->work->current)
        reply_notice(reply, "this goes on from revision %zu; `checkout %zu` brings back your edits",
                     start->number, session->work->current->number);
    session_checkout(session, start);
    json_t *commands = json_array();
    for (guint k = 0; k < trial->commands->len; k++) {
        session_commit(session, trial->states->pdata[k], trial->commands->pdata[k]);
        session->work->current->reason = trial_step(trial, k)->reason;
        json_array_append_new(commands, json_text(trial->commands->pdata[k]));
    }
    reply_set(reply, "commands", commands);
    reply_set(reply, "revision", json_integer((json_int_t)session->work->current->number));
    reply_verdict(reply, session_state(session)->verdict.kind,
                  session_state(session)->verdict.witness);
}

static bool choose_by_model(Session *session, const Call *call, Trial *trial, Reply *reply,
                            GError **error)
{
    g_autoptr(GArray) given = call_settings(call, 0, error);
    const Experiment experiment = session_experiment(session, given);
    g_autoptr(GArray) sizes = given ? timing_sizes(&experiment, error) : NULL;
    if (!sizes)
        return false;
    g_autoptr(GArray) planned = planning_sizes(sizes, experiment.seen);
    g_array_unref(auto_by_model(trial, subject_of(session, call), planned, NULL));
    g_autofree char *values = settings_format(sizes, "=", " ");
    const unsigned threads = trial->machine->threads;
    reply_notice(reply, "planned for %s%s%s%u thread%s", values,
                 *values && experiment.seen && given->len == 0 ? ", as profiled," : "",
                 *values ? " on " : "", threads, threads == 1 ? "" : "s");
    reply_set(reply, "parameters", json_settings(sizes));
    return true;
}

/* Runs for as long as it needs, and Ctrl-C keeps the best so far. */
static bool improve_all(Session *session, const WholeRequest *request, Reply *reply, GError **error)
{
    if (session->watchdog)
        session->watchdog->stop();
    interruptions_catch(true);
    const bool done = session_follow_runner(session, reply, error) &&
                      improve_program(session, request, reply, error);
    interruptions_catch(false);
    return done;
}

static bool check_all_stands_alone(const Call *call, size_t words, GError **error)
{
    return (call_count(call) <= words && !call->target.text) ||
           call_fail(call, words, error,
                     "`all` takes its sizes from the program, and has no target");
}

static bool run_auto(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_says(call, 0, "all"))
        return check_all_stands_alone(call, 1, error) &&
               improve_all(session, &(WholeRequest){.reassociates = call->reassociates}, reply,
                           error);
    const bool only_isl = call_says(call, 0, "isl");
    const bool for_device = call_says(call, 0, "gpu");
    const bool by_isl = !for_device && (only_isl || !session->work->program->has_accesses);
    if (by_isl && call_count(call) > only_isl)
        return call_fail(call, only_isl, error, "isl's scheduler takes no sizes");
    Revision *start = starting_revision(session, call);
    if (start->state->verdict.kind == VERDICT_ILLEGAL)
        return fail(error, "the tree is illegal; `undo` what was forced first");
    g_auto(Trial) trial = trial_new(start->state, &session->config.machine);
    trial.reassociates = call->reassociates;
    bool is_chosen = false;
    if (for_device)
        is_chosen =
            choose_for_device(session, call, subject_of(session, call), &trial, reply, error);
    else if (by_isl)
        is_chosen = auto_by_isl(&trial, subject_of(session, call), !only_isl, error);
    else
        is_chosen = choose_by_model(session, call, &trial, reply, error);
    if (!is_chosen)
        return false;
    g_autoptr(Document) code =
        view_code(session, trial.state, &session->config.print, (Extent){0}, error);
    if (!code)
        return false;
    commit_trial(session, start, &trial, reply);
    if (trial.commands->len == 0)
        reply_notice(reply, "`auto` finds nothing to improve here");
    for (guint k = 0; session->is_interactive && k < trial.commands->len; k++)
        document_print(reply->output, STYLE_PLAIN, "%s", (char *)trial.commands->pdata[k]);
    return true;
}

GPtrArray *commands_since(const Work *work, const Revision *start)
{
    GPtrArray *lines = list_of(g_free);
    for (const Revision *revision = work->current; revision != start; revision = revision->parent)
        g_ptr_array_insert(lines, 0, g_strdup(revision->command));
    return lines;
}

/* The revision before the first edit that had choices, or NULL. */
static Revision *before_choices(const Session *session)
{
    Revision *found = NULL;
    for (Revision *revision = session->work->current; revision->parent; revision = revision->parent)
        found = text_has_choices(revision->command) ? revision->parent : found;
    return found;
}

static GPtrArray *lines_of_script(const Session *session, const char *path, GError **error)
{
    g_autoptr(Source) script = source_read(path, error);
    g_autoptr(GPtrArray) sources = script ? script_lines(script, error) : NULL;
    g_autoptr(GPtrArray) lines = sources ? list_of(g_free) : NULL;
    for (guint k = 0; sources && k < sources->len; k++) {
        g_autoptr(Call) call = dispatch_parse(session, sources->pdata[k], error);
        if (!call)
            return NULL;
        /* A saved script starts by loading its input, and a script may end by looking or saving. */
        if (!call->name.text ||
            (command_named(call->name.text) && !same_text(call->name.text, "goto")))
            continue;
        g_autofree char *text = call_text_of(call);
        g_autofree char *target = call->target.text ? word_quoted(call->target.text) : NULL;
        g_ptr_array_add(lines, g_strconcat(text, target ? " at " : NULL, target, NULL));
    }
    return g_steal_pointer(&lines);
}

/* The rest of the call: a script's path, or commands with "|" between them. */
static GPtrArray *lines_to_sweep(const Session *session, const Call *call, size_t first,
                                 GError **error)
{
    g_autofree char *text = call_rest(call, first, call_count(call));
    g_autoptr(Call) inner = call_of(text);
    if (first + 1 == call_count(call) &&
        !(inner && inner->name.text && syntax_named(inner->name.text)))
        return lines_of_script(session, text, error);
    g_auto(GStrv) parts = g_strsplit(text, " | ", -1);
    GPtrArray *lines = list_of(g_free);
    /* The call's own target was written after the last command. */
    for (char **part = parts; *part; part++)
        g_ptr_array_add(lines, part != parts && !part[1] && call->target.text &&
                                       !call_word(call, first)->is_quoted
                                   ? g_strconcat(*part, " at ", call->target.text, NULL)
                                   : g_strdup(*part));
    return lines;
}

typedef struct {
    GArray *given;
    double budget;
    bool takes_all, for_device;
    Revision *start;
    Cursor cursor;
    bool reassociates;
    GPtrArray *lines; /* To sweep, or NULL. */
} Request;

static void request_clear(Request *request)
{
    g_array_unref(request->given);
    g_clear_pointer(&request->lines, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool read_request(const Session *session, const Call *call, Request *request, GError **error)
{
    request->takes_all = call_says(call, 0, "all");
    request->for_device =
        call_says(call, 0, "gpu") || session_state(session)->tree->features & HAS_KERNEL;
    size_t word = request->takes_all || call_says(call, 0, "gpu");
    for (; word < call_count(call); word++) {
        const Word *next = call_word(call, word);
        if (call_says(call, word, "budget")) {
            if (++word == call_count(call))
                return call_fail(call, word, error, "a number of seconds must follow `budget`");
            long seconds = 0;
            if (!call_number(call, word, "the budget in seconds", 1, MOST_BUDGET, &seconds, error))
                return false;
            request->budget = (double)seconds;
        } else if (request->takes_all || next->is_quoted || !strchr(next->text, '=')) {
            break;
        } else if (!call_setting(call, word, request->given, error)) {
            return false;
        }
    }
    if (request->takes_all)
        return check_all_stands_alone(call, word, error);
    if (word < call_count(call)) {
        request->start = session->work->current;
        request->cursor = session->work->cursor;
        return (request->lines = lines_to_sweep(session, call, word, error));
    }
    if ((request->start = before_choices(session)))
        request->lines = commands_since(session->work, request->start);
    else
        request->start = starting_revision(session, call);
    request->cursor.node = request->lines ? 0 : subject_of(session, call);
    return true;
}

/* A sweep that fails everywhere has a fault of its own, and so has a device that runs nothing. */
static bool check_some_ran(const Tuner *tuner, GError **error)
{
    for (guint k = 1; k < tuner->candidates->len; k++)
        if (!((const Candidate *)tuner->candidates->pdata[k])->failure)
            return true;
    const Candidate *first = tuner->candidates->len > 1 ? tuner->candidates->pdata[1] : NULL;
    return !first ||
           fail(error, "every candidate failed; the first, `%s`: %s", first->label, first->failure);
}

static bool search(Session *session, const Request *request, Reply *reply, GError **error)
{
    Experiment experiment = session_experiment(session, request->given);
    experiment.program = request->start->state->program;
    g_auto(Sweep) sweep = {0};
    g_auto(Tuner) tuner = {.experiment = &experiment,
                           .machine = &session->config.machine,
                           .start = request->start->state,
                           .cursor = request->cursor,
                           .budget = request->budget,
                           .reassociates = request->reassociates,
                           .for_device = request->for_device};
    g_autoptr(GPtrArray) own = commands_since(session->work, request->start);
    const bool has_rival = session->work->current->parent;
    g_auto(Trial) trial = trial_new(tuner.start, tuner.machine);
    if (!(request->lines
              ? sweep_read(&sweep, request->lines, error) && tune_by_sweep(&tuner, &sweep, error)
              : tune_by_model(&tuner, has_rival ? own : NULL, error)) ||
        ((request->lines || request->for_device) && !check_some_ran(&tuner, error)) ||
        !tuner_settle(&tuner, &trial, error))
        return false;
    tune_report(&tuner, request->lines ? &sweep : NULL, reply);
    commit_trial(session,
                 tuner.best == tuner.candidates->pdata[0] ? session->work->revisions->pdata[0]
                                                          : request->start,
                 &trial, reply);
    g_free(session->work->current->measured);
    session->work->current->measured = tune_summary(&tuner);
    return true;
}

double tune_work(Session *session, double budget, bool reassociates, Reply *reply, GError **error)
{
    g_auto(Request) request = {.given = settings_new(),
                               .budget = budget,
                               .reassociates = reassociates,
                               .start = untuned_revision(session->work)};
    return search(session, &request, reply, error)
               ? json_real_value(json_object_get(reply->fields, "speedup"))
               : 0;
}

/* Where inputs cannot be made up, the region is tuned inside its program. */
static bool tune_one(Session *session, const Request *request, Reply *reply, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (search(session, request, reply, &failure))
        return true;
    if (error_code(failure) != ERROR_NOT_APPLICABLE || request->lines || request->for_device ||
        request->given->len > 0 || !project_can_run(session)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return improve_program(session,
                           &(WholeRequest){request->budget, request->reassociates, session->work},
                           reply, error);
}

static bool run_tune(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_auto(Request) request = {
        .given = settings_new(), .budget = USUAL_BUDGET, .reassociates = call->reassociates};
    if (!read_request(session, call, &request, error))
        return false;
    if (request.takes_all)
        return improve_all(session, &(WholeRequest){request.budget, request.reassociates, NULL},
                           reply, error);
    interruptions_catch(true);
    const bool done =
        session_follow_runner(session, reply, error) && tune_one(session, &request, reply, error);
    interruptions_catch(false);
    return done;
}

const Command TUNE_COMMANDS[] = {
    {{"auto", "[all|isl|gpu|NAME=VALUE...]", "Choose a schedule by a model of this machine",
      "It adds ordinary edits to the history, for the whole program or below a target. Sizes tell "
      "it what to plan for. For an input that is not C it tiles what isl's scheduler finds; `auto "
      "isl` gives that schedule as it is. `auto all` takes every region that matters, and keeps "
      "what makes the whole program faster and leaves its output the same. `auto gpu` maps the "
      "loops to the device of `config device`. With --reassociate, "
      "sums may change their order.",
      "matmul.c | auto n=500 | history", NULL},
     NEEDS_PROGRAM | TAKES_REASSOCIATE,
     run_auto},
    {{"tune", "[all|gpu|NAME=VALUE...] [budget SECONDS] [FILE|COMMAND]",
      "Search for a fast schedule by measuring",
      "It varies what `auto` chooses, or else the numbers that edits leave open, as in `tile "
      "{16,32} {64..512}`: in the history, in a script, or in commands with ` | ` between them. "
      "The best few meet the original and the choice of `auto` in a play-off, and the winner is "
      "verified. `tune all` searches every region that matters, inside the whole program. Ctrl-C "
      "keeps the best so far.",
      "matmul.c | tune n=60 budget 1", NULL},
     NEEDS_PROGRAM | RUNS_OTHERS | TAKES_REASSOCIATE,
     run_tune},
    {{0}, 0, NULL}};
