/* The jobs that may change the session. */
#include "repl/guard.h"
#include "repl/journal.h"
#include "repl/workers/remark.h"
#include "repl/workers/worker.h"
#include "session/history_delta.h"
#include "session/lessons/run.h"
#include "session/project/project.h"
#include "session/view.h"
#include "tree/analysis/hot_loop.h"

/* The name under which dispatch_text reports a place. */
#define TYPED_LINE "<command>"

/* What the session showed before the job. */
typedef struct {
    State *state;
    Source *loaded;
    uint64_t rendering_key;
} Before;

static void before_clear(Before *before)
{
    g_clear_pointer(&before->state, state_unref);
    g_clear_pointer(&before->loaded, source_unref);
}

/* A hash of all that decides the outline and the code. Revisions count by their commands, because
 * the number of a previewed one is used again. */
static uint64_t rendering_key_of(const Session *session)
{
    uint64_t hash = hash_mix(history_point_of(session).work, session->attachments->len);
    for (const Revision *revision = session->work->current; revision; revision = revision->parent)
        hash = hash_mix(hash_mix(hash, hash_text(revision->command)), revision->state->tree->hash);
    for (const Option *option = OPTIONS; option->name; option++) {
        g_autofree char *value = option->shapes_code ? config_get(&session->config, option) : NULL;
        hash = hash_mix(hash, hash_text(value));
    }
    return hash;
}

static void send_text(JobPart part, const char *text)
{
    if (!text)
        return;
    Document *document = document_new();
    document_print(document, STYLE_PLAIN, "%s", text);
    worker_send(part, document);
}

static void send_progress(const char *text, G_GNUC_UNUSED void *data)
{
    g_auto(GStrv) parts = g_strsplit(text, "\n", 2);
    send_text(PART_PROGRESS, parts[0]);
    send_text(PART_DETAILS, parts[0] ? parts[1] : NULL);
}

static Before begin(Host *host, const Request *request)
{
    Session *session = host->session;
    job_begin(host, request, "pleach");
    session->is_interactive = true;
    session->wants_quit = false;
    session->progress = send_progress;
    session->width = request->width;
    session->height = request->height;
    return session->work ? (Before){state_ref(session_state(session)), source_ref(session->loaded),
                                    rendering_key_of(session)}
                         : (Before){0};
}

/* Leaving a lesson's own program needs no confirmation. */
static bool is_exercise(const Session *session)
{
    return session->lesson && !lesson_is_paused(session);
}

static void describe_work(const Session *session, const State *before, const Request *request,
                          JobOutcome *outcome)
{
    const Work *work = session->work;
    const State *state = session_state(session);
    outcome->cursor = work->cursor;
    outcome->journal = journal_subject(session);
    outcome->input_hash = outcome->is_new_input ? journal_input_hash(session) : 0;
    outcome->patch = patch_between(before, state);
    outcome->leaves = state->tree->leaves;
    outcome->has_dependences = program_has_dependences(state->program);
    outcome->work = history_point_of(session).work;
    outcome->has_costs = state->program->has_accesses;
    outcome->is_illegal = state_witness(state);
    outcome->has_plot = session->plot.is_open;
    g_autofree char *journal = journal_text(session);
    send_text(PART_JOURNAL, journal);
    if (request->has_panes && outcome->is_new_tree)
        worker_send(
            PART_OUTLINE,
            view_outline_part(state, false, (Span){outcome->patch.first, outcome->patch.new_end}));
    const bool is_as_typed = work->current->parent && work->current->parent->state == before;
    if (outcome->is_new_tree && !outcome->is_new_input)
        worker_send(PART_REMARK, remark_on_edit(session, !is_as_typed && !outcome->is_tuned,
                                                !request->has_panes));
}

/* An error in the typed line is its message alone, and a preview has no room for more than the
 * first line. One in a file comes with its place and a caret. */
static void add_error(Document *out, const GError *error, bool is_preview)
{
    const Location *location = error_location(error);
    const bool is_in_file = location && !same_text(location->source->name, TYPED_LINE);
    g_autofree char *text =
        is_in_file && !is_preview ? error_format(error) : g_strdup(error->message);
    const int headline = (int)strcspn(text, "\n");
    document_print(out, STYLE_BAD, "%.*s", headline, text);
    if (text[headline] && !is_preview)
        document_print(out, STYLE_PLAIN, "%s", text + headline + 1);
}

static void finish(const Session *session, const Request *request, TAKE Before before,
                   const Reply *reply, const GError *error, JobOutcome *outcome)
{
    guard_start(&session->config, "pleach");
    FOR_EACH (const char, notice, reply->notices)
        document_print(reply->output, STYLE_WARNING, "%s", notice);
    if (error)
        add_error(reply->output, error, request->is_preview);
    if (outcome->is_menu)
        worker_send(PART_RESULT, document_ref(reply->output));
    else
        job_send_result(request, reply->output);
    worker_send(PART_STATUS, view_status(session));
    if (session->lesson)
        worker_send(PART_BANNER, lesson_banner(session));
    outcome->status = error ? error_status(error) : STATUS_DONE;
    outcome->awaits_reply = lesson_awaits_reply(session);
    outcome->hints = outcome->awaits_reply ? 0 : session->hints->len;
    outcome->step = session->plot.view.step;
    outcome->wants_quit = session->wants_quit;
    outcome->is_unsaved = !is_exercise(session) && project_has_unsaved_edits(session);
    outcome->is_open = session->work;
    outcome->is_new_input = session->work && session->loaded != before.loaded;
    outcome->rendering_key = session->work ? rendering_key_of(session) : 0;
    outcome->is_new_tree = outcome->is_new_input || outcome->rendering_key != before.rendering_key;
    if (session->work)
        describe_work(session, before.state, request, outcome);
    before_clear(&before);
}

/* Code that pleach has tuned is long, so the explorer folds it and goes to where the work is. */
static void present_as_tuned(Session *session, JobOutcome *outcome)
{
    outcome->is_tuned = true;
    hot_loop(session_program(session), session_state(session)->meaning, &session->work->cursor);
    isl_ctx_reset_error(session->ctx);
}

static bool looks_tuned(const Session *session)
{
    return session->work && session_state(session)->tree->features & (HAS_COPIES | HAS_PACK);
}

bool call_is_about_all(const Call *call)
{
    for (size_t k = 0; k < call_count(call); k++)
        if (call_says(call, k, "all"))
            return true;
    return false;
}

static void present_result(Session *session, const char *line, JobOutcome *outcome)
{
    g_autoptr(Call) call = call_of(line);
    const bool is_auto = call && same_text(call->name.text, "auto");
    if (is_auto || (call && same_text(call->name.text, "tune")))
        present_as_tuned(session, outcome);
    outcome->is_output_minor = is_auto && !call_is_about_all(call);
}

/* Makes a menu of what the line has listed or, if it has opened a file with several regions or
 * trees, of those. */
static bool offer_choices(Session *session, const Request *request, Before before, const char *line,
                          Reply *reply)
{
    if (!request->has_panes || request->is_preview)
        return false;
    if (session->works->len > 1 && session->loaded != before.loaded &&
        document_length(reply->output) == 0)
        dispatch_text(session, line = "region", reply, NULL);
    Document *choices = job_choices(line, reply);
    if (choices)
        worker_send(PART_CHOICES, choices);
    return choices;
}

void job_start(Host *host, const Request *request, const char *text, JobOutcome *outcome)
{
    Session *session = host->session;
    Before before = begin(host, request);
    before_clear(&before);
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    if (*text)
        session_load(session, text, reply.notices, &error);
    if (!session->work && !error && request->has_panes)
        dispatch_text(session, "load", &reply, NULL);
    outcome->is_menu = offer_choices(session, request, before, session->work ? "" : "load", &reply);
    outcome->is_tuned = looks_tuned(session);
    finish(session, request, before, &reply, error, outcome);
}

/* What speaks against the edit on this line, if it is one and would be refused. */
static Witness *objection_to(const Session *session, const char *line)
{
    g_autoptr(Call) call = call_of(line);
    if (!session->work || !call || call->is_forced || !transform_named(call->name.text))
        return NULL;
    g_autoptr(State) next = state_apply(session_state(session), session->work->cursor, call,
                                        &session->config.machine, NULL);
    isl_ctx_reset_error(session->ctx);
    return next && state_witness(next) ? witness_ref(state_witness(next)) : NULL;
}

/* The first `auto` after `config runner` starts a job there, which a preview must not. */
static bool would_ask_runner(const Session *session, const char *line)
{
    const char *runner = session->config.toolchain.runner;
    g_autoptr(Call) call = call_of(line);
    return call && same_text(call->name.text, "auto") && *runner &&
           runner != session->config.probed_runner;
}

void job_command(Host *host, const Request *request, const char *text, JobOutcome *outcome)
{
    Session *session = host->session;
    const Before before = begin(host, request);
    /* A preview shows the tree that a refused edit would make, and takes no step in a lesson. */
    g_autoptr(Witness) objection = request->is_preview ? objection_to(session, text) : NULL;
    const bool is_skipped = request->is_preview && would_ask_runner(session, text);
    outcome->is_only_preview = objection || is_skipped || (request->is_preview && session->lesson);
    if (request->is_preview)
        g_clear_pointer(&session->lesson, lesson_free);
    g_autofree char *line = g_strconcat(objection ? "force " : "", is_skipped ? "" : text, NULL);
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    const bool sends_delta = request->may_go_to_background && session->work;
    const HistoryPoint start = sends_delta ? history_point_of(session) : (HistoryPoint){0};
    outcome->is_menu = dispatch_text(session, line, &reply, &error) &&
                       offer_choices(session, request, before, line, &reply);
    if (session->work && session_state(session) != before.state)
        present_result(session, line, outcome);
    outcome->is_tuned |= session->loaded != before.loaded && looks_tuned(session);
    g_autofree char *delta = sends_delta ? history_delta_since(session, start) : NULL;
    send_text(PART_HISTORY_DELTA, delta);
    /* A preview neither gives an error in full nor offers the regions of a file. */
    outcome->is_only_preview |= request->is_preview && (error || session->loaded != before.loaded);
    finish(session, request, before, &reply, error, outcome);
    if (objection)
        worker_send(PART_REMARK, remark_against(objection));
}

void job_restore(Host *host, const Request *request, const char *text, JobOutcome *outcome)
{
    const Before before = begin(host, request);
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    if (journal_restore(host->session, text, &reply, &error))
        document_print(reply.output, STYLE_GOOD, "restored; `history` lists the edits");
    outcome->is_tuned = looks_tuned(host->session);
    finish(host->session, request, before, &reply, error, outcome);
}

void job_apply_delta(Host *host, const Request *request, const char *text, JobOutcome *outcome)
{
    const Before before = begin(host, request);
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    history_delta_apply(host->session, text, &reply, &error);
    if (session_state(host->session) != before.state)
        present_as_tuned(host->session, outcome);
    finish(host->session, request, before, &reply, error, outcome);
}
