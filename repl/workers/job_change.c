/* The jobs that may change the session. */
#include "repl/guard.h"
#include "repl/journal.h"
#include "repl/workers/worker.h"
#include "session/history_delta.h"
#include "session/lessons/run.h"
#include "session/view.h"
#include "tree/analysis/locality.h"
#include "tree/target.h"

/* With more leaves than this below it, no one loop says much about an edit. */
enum { MOST_LEAVES_REMARKED = 16 };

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

static void send_text(Part part, const char *text)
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

/* Says how the innermost loop of the deepest statement at the cursor moves through memory. */
static void add_strides(Document *out, const Session *session)
{
    g_autoptr(Place) place = place_at(session_state(session)->meaning, session->work->cursor.node);
    if (place->node->leaves > MOST_LEAVES_REMARKED)
        return;
    g_autoptr(GArray) strands = place_strands(place);
    const Strand *deepest = NULL;
    FOR_ITEMS (const Strand, strand, strands)
        deepest = strand->leaf->depth > (deepest ? deepest->leaf->depth : 0) ? strand : deepest;
    const Statement *statement =
        deepest ? program_statement(session_program(session), deepest->statement) : NULL;
    if (!statement)
        return;
    const unsigned depth = deepest->leaf->depth - 1;
    const char *arrays[STEP_UNKNOWN + 1] = {0};
    FOR_ITEMS (const Access, access, statement->accesses)
        arrays[access_step(deepest, access, depth, NULL)] = access->array->spelling;
    if (arrays[STEP_FAR] || (arrays[STEP_NEIGHBOUR] && !arrays[STEP_UNKNOWN]))
        document_addf(out, STYLE_PLAIN, " · %s is innermost and %s%s",
                      place_loop_at(deepest->leaf, depth)->name,
                      arrays[STEP_FAR] ? "jumps through " : "has stride 1",
                      arrays[STEP_FAR] ? arrays[STEP_FAR] : "");
}

static Document *remark_against(const Witness *witness)
{
    Document *remark = document_new();
    g_autofree char *sentence = witness_describe(witness);
    document_print(remark, STYLE_BAD, "%s", verdict_name(VERDICT_ILLEGAL));
    document_addf(remark, STYLE_PLAIN, " · %s", sentence);
    return remark;
}

static Document *remark_on_verdict(const Session *session)
{
    const State *state = session_state(session);
    if (state_witness(state))
        return remark_against(state_witness(state));
    Document *remark = document_new();
    const bool is_legal = state->verdict.kind == VERDICT_LEGAL;
    document_print(remark, is_legal ? STYLE_GOOD : STYLE_WARNING, "%s",
                   verdict_name(state->verdict.kind));
    if (is_legal)
        add_strides(remark, session);
    else
        document_add(remark, STYLE_PLAIN, " · there are no dependences to check");
    isl_ctx_reset_error(session->ctx);
    return remark;
}

/* It names the last edit unless that is what the user has just typed. */
static Document *remark_on(const Session *session, const State *before, bool names_cursor)
{
    Document *remark = remark_on_verdict(session);
    const Revision *current = session->work->current;
    g_autoptr(Place) place = names_cursor ? session_place(session) : NULL;
    g_autofree char *target = place ? target_name(place, session->work->cursor.member) : NULL;
    if (current->parent && current->parent->state != before)
        document_addf(remark, STYLE_DIM, " · after `%s`", current->command);
    if (target)
        document_addf(remark, STYLE_DIM, " · now at %s", target);
    return remark;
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
    outcome->journal_key = journal_key(session);
    outcome->input_hash = outcome->is_new_input ? hash_text(session->file->text) : 0;
    outcome->patch = patch_between(before, state);
    outcome->leaves = state->tree->leaves;
    outcome->has_dependences = program_has_dependences(state->program);
    outcome->has_plot = session->plot.is_open;
    g_autofree char *journal = journal_text(session);
    send_text(PART_JOURNAL, journal);
    if (request->has_panes && outcome->is_new_tree)
        worker_send(
            PART_OUTLINE,
            view_outline_part(state, false, (Span){outcome->patch.first, outcome->patch.new_end}));
    if (outcome->is_new_tree && !outcome->is_new_input)
        worker_send(PART_REMARK, remark_on(session, before, !request->has_panes));
}

/* The command, and the place in it, are on the screen already when it is only previewed. */
static void add_error(Document *out, const GError *error, bool is_preview)
{
    g_autofree char *text = is_preview ? g_strdup(error->message) : error_format(error);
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
    outcome->is_unsaved = !is_exercise(session) && session_has_unsaved_edits(session);
    outcome->is_open = session->work;
    outcome->is_new_input = session->work && session->loaded != before.loaded;
    outcome->rendering_key = session->work ? rendering_key_of(session) : 0;
    outcome->is_new_tree = outcome->is_new_input || outcome->rendering_key != before.rendering_key;
    if (session->work)
        describe_work(session, before.state, request, outcome);
    before_clear(&before);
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

void job_command(Host *host, const Request *request, const char *text, JobOutcome *outcome)
{
    Session *session = host->session;
    const Before before = begin(host, request);
    /* A preview shows the tree that a refused edit would make, and takes no step in a lesson. */
    g_autoptr(Witness) objection = request->is_preview ? objection_to(session, text) : NULL;
    outcome->is_only_preview = objection || (request->is_preview && session->lesson);
    if (request->is_preview)
        g_clear_pointer(&session->lesson, lesson_free);
    g_autofree char *line = g_strconcat(objection ? "force " : "", text, NULL);
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    const bool sends_delta = request->may_go_to_background && session->work;
    const HistoryPoint start = sends_delta ? history_point_of(session) : (HistoryPoint){0};
    outcome->is_menu = dispatch_text(session, line, &reply, &error) &&
                       offer_choices(session, request, before, line, &reply);
    g_autofree char *delta = sends_delta ? history_delta_since(session, start) : NULL;
    send_text(PART_HISTORY_DELTA, delta);
    /* Nor does it say in full what is wrong, or offer the regions of a file. */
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
    finish(host->session, request, before, &reply, error, outcome);
}

void job_apply_delta(Host *host, const Request *request, const char *text, JobOutcome *outcome)
{
    const Before before = begin(host, request);
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    history_delta_apply(host->session, text, &reply, &error);
    finish(host->session, request, before, &reply, error, outcome);
}
