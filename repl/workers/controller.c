#include "repl/workers/controller.h"

#include "session/examples.h"

#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* What is typed ahead of a command acts on its result. After this long, it need not wait. */
enum { BACKGROUND_MILLISECONDS = 300 };

/* A job that waits for its turn. */
typedef struct {
    Job *job;
    char *text;
} QueuedJob;

static void queued_job_free(gpointer data)
{
    g_free(((QueuedJob *)data)->text);
    g_free(data);
}

static void enqueue(Controller *controller, Job *job, const char *text)
{
    g_queue_push_tail(&controller->waiting,
                      g_memdup2(&(QueuedJob){job, g_strdup(text)}, sizeof(QueuedJob)));
}

static BORROWED Document *output_of(Controller *controller)
{
    return controller->output ? controller->output : (controller->output = document_new());
}

Controller *controller_new(Session *session, const char *file)
{
    Controller *controller = g_new0(Controller, 1);
    controller->current = snapshot_first(session);
    const int numbers[] = {SIGINT, SIGWINCH, SIGCHLD, SIGHUP, SIGTERM, SIGQUIT};
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t k = 0; k < G_N_ELEMENTS(numbers); k++)
        sigaddset(&taken, numbers[k]);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    controller->signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    /* A journal that outgrows a limit is a failed write, like one on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    enqueue(controller, job_start, file ? file : "");
    return controller;
}

static void forget_previews(Controller *controller)
{
    g_clear_pointer(&controller->preview, snapshot_free);
    g_clear_pointer(&controller->next_preview, snapshot_free);
}

Status controller_close(Controller *controller)
{
    const Status status = controller->status;
    if (status != STATUS_DONE && controller->output) {
        g_autofree char *text = text_for_locale(controller->output->text->str);
        fputs(text, stderr);
    }
    if (controller->is_cut_off && controller->unwritten)
        journal_write(controller->journal, controller->unwritten->text->str, NULL);
    document_unref(controller->unwritten);
    journal_close(controller->journal, controller->is_cut_off);
    journal_close(controller->offered, true);
    forget_previews(controller);
    snapshot_free(controller->background);
    snapshot_free(controller->running);
    snapshot_free(controller->current);
    workers_reap(true);
    g_queue_clear_full(&controller->waiting, queued_job_free);
    document_unref(controller->output);
    g_free(controller->output_title);
    g_free(controller->question_text);
    close(controller->signals);
    g_free(controller);
    return status;
}

static void cut_off(Controller *controller)
{
    controller->is_over = controller->is_cut_off = true;
    controller->status = STATUS_ERROR;
}

Events controller_wait(Controller *controller, bool for_input, int milliseconds)
{
    struct pollfd own[] = {{STDIN_FILENO, for_input ? POLLIN : 0, 0},
                           {controller->signals, POLLIN, 0}};
    workers_poll(own, G_N_ELEMENTS(own), milliseconds);
    Events events = {.has_input = own[0].revents & POLLIN};
    if (own[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        cut_off(controller);
    for (struct signalfd_siginfo signal; read(controller->signals, &signal, sizeof signal) > 0;) {
        if (signal.ssi_signo == SIGINT)
            events.is_interrupted = true;
        else if (signal.ssi_signo == SIGWINCH)
            events.is_resized = true;
        else if (signal.ssi_signo == SIGCHLD)
            workers_reap(false);
        else
            cut_off(controller);
    }
    return events;
}

static void ask(Controller *controller, Question question, TAKE char *text)
{
    controller->question = question;
    g_free(controller->question_text);
    controller->question_text = text;
}

static void offer_journal(Controller *controller)
{
    const JobOutcome *outcome = &controller->current->outcome;
    journal_close(g_steal_pointer(&controller->offered), true);
    if (outcome->journal.key && (controller->offered = journal_left_behind(outcome->journal.key)))
        ask(controller, QUESTION_RESTORE,
            journal_question(controller->offered, outcome->input_hash));
}

void controller_answer(Controller *controller, Answer answer)
{
    const Question question = controller->question;
    ask(controller, QUESTION_NONE, NULL);
    if (question == QUESTION_QUIT) {
        controller->is_over = answer == ANSWER_YES;
    } else if (question == QUESTION_RESTORE && answer == ANSWER_YES) {
        enqueue(controller, job_restore, controller->offered->path);
    } else if (question == QUESTION_RESTORE) {
        journal_close(g_steal_pointer(&controller->offered), answer == ANSWER_LATER);
        if (answer == ANSWER_NO)
            offer_journal(controller);
    }
}

static bool says_discard(const char *line)
{
    g_autoptr(Call) call = call_of(line);
    return call && call_says(call, call_count(call) - 1, "discard");
}

static void write_journal(Controller *controller)
{
    const Snapshot *snapshot = controller->current;
    if (!controller->journal)
        controller->journal = journal_new(snapshot->outcome.journal.key);
    g_autoptr(GError) error = NULL;
    const bool fails = !journal_write(controller->journal, snapshot->journal->text->str, &error);
    if (fails && !controller->unwritten)
        document_print(output_of(controller), STYLE_WARNING, "%s; `save` your edits elsewhere",
                       error->message);
    document_unref(controller->unwritten);
    controller->unwritten = fails ? document_ref(snapshot->journal) : NULL;
}

/* Keeps the journal in step with the command that has led from `before` to the current snapshot. */
static void keep_journal(Controller *controller, const Snapshot *before)
{
    const Snapshot *snapshot = controller->current;
    const JobOutcome *outcome = &snapshot->outcome;
    const bool is_restored = snapshot->request.job == job_restore;
    const bool starts_anew = outcome->journal.opening != before->outcome.journal.opening ||
                             outcome->journal.key != before->outcome.journal.key;
    if (starts_anew) {
        journal_close(g_steal_pointer(&controller->journal),
                      before->outcome.is_unsaved && !says_discard(snapshot->line));
        g_clear_pointer(&controller->unwritten, document_unref);
    }
    if (is_restored && outcome->status == STATUS_DONE) {
        journal_close(controller->journal, false);
        controller->journal = g_steal_pointer(&controller->offered);
    }
    if (snapshot->journal)
        write_journal(controller);
    else if (starts_anew && !is_restored && g_queue_is_empty(&controller->waiting))
        offer_journal(controller);
}

static void consider_quitting(Controller *controller)
{
    const JobOutcome *outcome = &controller->current->outcome;
    if (controller->question == QUESTION_QUIT)
        controller_answer(controller, ANSWER_LATER);
    if (!outcome->wants_quit)
        return;
    g_queue_clear_full(&controller->waiting, queued_job_free);
    if (outcome->is_unsaved)
        ask(controller, QUESTION_QUIT, g_strdup("There are unsaved edits. Quit anyway?"));
    else if (controller->background)
        ask(controller, QUESTION_QUIT,
            g_strdup_printf("`%s` still runs. Quit anyway?", controller->background->line));
    else
        controller->is_over = true;
}

/* The one place where the session changes, whether by a command, an accepted preview, a restored
 * journal or a result from the background. The journal is written before the change can show. */
static void commit(Controller *controller, TAKE Snapshot *snapshot)
{
    g_autoptr(Snapshot) before = controller->current;
    /* The user may have moved on while a command ran that left the cursor alone. */
    if (!snapshot->outcome.is_new_tree && same_cursor(snapshot->cursor, snapshot->request.cursor))
        snapshot->cursor = before->cursor;
    controller->current = snapshot;
    keep_journal(controller, before);
    forget_previews(controller);
    if (snapshot->outcome.is_new_input && controller->background) {
        document_print(output_of(controller), STYLE_WARNING, "`%s` was cancelled",
                       controller->background->line);
        g_clear_pointer(&controller->background, snapshot_free);
    }
    consider_quitting(controller);
}

static Request request_for(const Controller *controller, Job *job)
{
    return (Request){.job = job,
                     .width = controller->width,
                     .height = controller->height,
                     .has_panes = controller->has_panes};
}

static const char *title_of(const Snapshot *snapshot)
{
    if (snapshot->request.job == job_command)
        return snapshot->line;
    if (!snapshot->choices)
        return "notes";
    return snapshot->rendering ? "choose one" : "examples";
}

static void take_output(Controller *controller, const Snapshot *snapshot)
{
    if (!controller->output ||
        (document_length(snapshot->output) > 0 && snapshot->request.job != job_apply_delta)) {
        g_free(controller->output_title);
        controller->output_title = g_strdup(title_of(snapshot));
    }
    document_append(output_of(controller), snapshot->output);
}

static void finish_running(Controller *controller)
{
    g_autoptr(Snapshot) snapshot = g_steal_pointer(&controller->running);
    Job *job = snapshot->request.job;
    snapshot_complete(snapshot, controller->current);
    if (snapshot->outcome.is_only_preview) {
        controller->running =
            snapshot_after(controller->current, request_for(controller, job), snapshot->line);
        return;
    }
    if (job == job_apply_delta) {
        take_output(controller, controller->background);
        g_clear_pointer(&controller->background, snapshot_free);
    }
    take_output(controller, snapshot);
    if (job == job_start && snapshot->outcome.status != STATUS_DONE)
        cut_off(controller);
    else if (snapshot->worker->state != WORKER_DEAD)
        commit(controller, g_steal_pointer(&snapshot));
    /* A journal that did not replay in full stays for another try. */
    if (job == job_restore && controller->question == QUESTION_NONE)
        journal_close(g_steal_pointer(&controller->offered), true);
}

/* If no other command has run meanwhile, its snapshot becomes the current one. Otherwise what it
 * added to the history is replayed on that. */
static void finish_background(Controller *controller)
{
    Snapshot *snapshot = controller->background;
    g_autoptr(Document) delta = NULL;
    if (snapshot->origin == controller->current->id || snapshot->worker->state == WORKER_DEAD) {
        controller->running = g_steal_pointer(&controller->background);
        return;
    }
    worker_take(snapshot->worker, PART_HISTORY_DELTA, &delta);
    snapshot_complete(snapshot, controller->current);
    controller->running = snapshot_after(
        controller->current, request_for(controller, job_apply_delta), delta->text->str);
}

static bool runs_others(const QueuedJob *queued)
{
    g_autoptr(Call) call = queued->job == job_command ? call_of(queued->text) : NULL;
    const Command *command = call ? command_named(call->name.text) : NULL;
    return command && command->traits & RUNS_OTHERS;
}

/* A history delta covers one region, so what works on the whole program stays in the foreground. */
static bool may_go_to_background(const QueuedJob *queued)
{
    g_autoptr(Call) call = runs_others(queued) ? call_of(queued->text) : NULL;
    return call && !same_text(call->name.text, "profile") && !call_is_about_all(call);
}

static bool is_preview_of(const Controller *controller, const Snapshot *preview, const char *line)
{
    return preview && same_text(preview->line, line) &&
           same_cursor(preview->request.cursor, controller->current->cursor) &&
           preview->request.step == controller->current->step;
}

static void start(Controller *controller, const QueuedJob *queued)
{
    const bool is_command = queued->job == job_command;
    Request request = request_for(controller, queued->job);
    request.may_go_to_background =
        controller->has_panes && controller->current->rendering && may_go_to_background(queued);
    if (is_command && is_preview_of(controller, controller->next_preview, queued->text)) {
        controller->running = g_steal_pointer(&controller->next_preview);
    } else if (is_command && is_preview_of(controller, controller->preview, queued->text) &&
               controller->preview->outcome.status == STATUS_DONE &&
               !controller->preview->outcome.is_only_preview) {
        controller->running = g_steal_pointer(&controller->preview);
    } else {
        controller->running = snapshot_after(controller->current, request, queued->text);
    }
}

/* False if there is nothing to do but wait. */
static bool take_step(Controller *controller)
{
    const QueuedJob *next = controller->question ? NULL : g_queue_peek_head(&controller->waiting);
    const bool is_back = controller->background && snapshot_has_ended(controller->background);
    if (controller->running && snapshot_has_ended(controller->running)) {
        finish_running(controller);
    } else if (controller->running) {
        if (!controller->running->request.may_go_to_background ||
            !g_queue_is_empty(&controller->waiting) ||
            worker_milliseconds(controller->running->worker) < BACKGROUND_MILLISECONDS)
            return false;
        controller->background = g_steal_pointer(&controller->running);
    } else if (is_back) {
        finish_background(controller);
    } else if (next && !(controller->background && runs_others(next))) {
        /* Two of those at once would spoil each other's times. */
        start(controller, next);
        queued_job_free(g_queue_pop_head(&controller->waiting));
    } else {
        return false;
    }
    return true;
}

void controller_advance(Controller *controller)
{
    if (controller->next_preview && snapshot_has_ended(controller->next_preview)) {
        snapshot_free(controller->preview);
        controller->preview = g_steal_pointer(&controller->next_preview);
        snapshot_complete(controller->preview, controller->current);
    }
    while (!controller->is_over && take_step(controller))
        continue;
    if (controller->current->worker->state == WORKER_DEAD && !controller->is_over) {
        document_print(output_of(controller), STYLE_BAD,
                       "pleach: the process that held the session has ended%s",
                       controller->journal ? "; open the file again to restore the edits" : "");
        cut_off(controller);
    }
}

void controller_submit(Controller *controller, const char *line)
{
    if (controller->question)
        controller_answer(controller, ANSWER_LATER);
    enqueue(controller, job_command, line);
    controller_advance(controller);
}

/* Only these settings have something to show. Others would start a compiler that is half typed. */
static bool sets_shape_of_code(const Call *call)
{
    for (const Option *option = OPTIONS; option->name; option++)
        if (call_says(call, 0, option->name))
            return option->shapes_code;
    return false;
}

/* Whether the line changes nothing outside the session, and starts no other program. */
static bool can_be_previewed(const char *line)
{
    static const char *const harmless[] = {"goto",   "undo", "redo", "checkout", "adjust", "hint",
                                           "region", "plot", "auto", "find",     NULL};
    g_autoptr(Call) call = call_of(line);
    const Syntax *syntax = call ? syntax_named(call->name.text) : NULL;
    if (!syntax || !call_check(call, syntax, NULL))
        return false;
    if (same_text(syntax->name, "auto") && call_is_about_all(call))
        return false;
    if (same_text(syntax->name, "config"))
        return sets_shape_of_code(call);
    if (same_text(syntax->name, "load"))
        return call_count(call) == 1 && input_is_example(call_word(call, 0)->text);
    return transform_named(syntax->name) || g_strv_contains(harmless, syntax->name);
}

void controller_preview(Controller *controller, const char *line)
{
    /* What was previewed stays on the screen until the command itself has ended. */
    if (controller->running || is_preview_of(controller, controller->next_preview, line))
        return;
    g_clear_pointer(&controller->next_preview, snapshot_free);
    if (is_preview_of(controller, controller->preview, line))
        return;
    Request request = request_for(controller, job_command);
    request.is_preview = true;
    if (can_be_previewed(line))
        controller->next_preview = snapshot_after(controller->current, request, line);
    else
        forget_previews(controller);
}

bool controller_interrupt(Controller *controller)
{
    const Snapshot *busy = controller->running ? controller->running : controller->background;
    g_queue_clear_full(&controller->waiting, queued_job_free);
    if (busy)
        worker_interrupt(busy->worker);
    return busy;
}
