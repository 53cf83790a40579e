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
} Errand;

static void errand_free(gpointer data)
{
    g_free(((Errand *)data)->text);
    g_free(data);
}

static void enqueue(Desk *desk, Job *job, const char *text)
{
    g_queue_push_tail(&desk->waiting, g_memdup2(&(Errand){job, g_strdup(text)}, sizeof(Errand)));
}

static BORROWED Document *output_of(Desk *desk)
{
    return desk->output ? desk->output : (desk->output = document_new());
}

Desk *desk_new(Session *session, const char *file)
{
    Desk *desk = g_new0(Desk, 1);
    desk->current = scene_first(session);
    const int numbers[] = {SIGINT, SIGWINCH, SIGCHLD, SIGHUP, SIGTERM, SIGQUIT};
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t k = 0; k < G_N_ELEMENTS(numbers); k++)
        sigaddset(&taken, numbers[k]);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    desk->signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    /* A journal that outgrows a limit is a failed write, like one on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    enqueue(desk, job_start, file ? file : "");
    return desk;
}

static void forget_previews(Desk *desk)
{
    g_clear_pointer(&desk->preview, scene_free);
    g_clear_pointer(&desk->next_preview, scene_free);
}

Status desk_close(Desk *desk)
{
    const Status status = desk->status;
    if (status != STATUS_DONE && desk->output) {
        g_autofree char *text = text_for_locale(desk->output->text->str);
        fputs(text, stderr);
    }
    if (desk->is_cut_off && desk->unwritten)
        journal_write(desk->journal, desk->unwritten->text->str, NULL);
    document_unref(desk->unwritten);
    journal_close(desk->journal, desk->is_cut_off);
    journal_close(desk->offered, true);
    forget_previews(desk);
    scene_free(desk->background);
    scene_free(desk->running);
    scene_free(desk->current);
    workers_reap(true);
    g_queue_clear_full(&desk->waiting, errand_free);
    document_unref(desk->output);
    g_free(desk->output_title);
    g_free(desk->question_text);
    close(desk->signals);
    g_free(desk);
    return status;
}

static void cut_off(Desk *desk)
{
    desk->is_over = desk->is_cut_off = true;
    desk->status = STATUS_ERROR;
}

Events desk_wait(Desk *desk, bool for_input, int milliseconds)
{
    struct pollfd own[] = {{STDIN_FILENO, for_input ? POLLIN : 0, 0}, {desk->signals, POLLIN, 0}};
    workers_poll(own, G_N_ELEMENTS(own), milliseconds);
    Events events = {.has_input = own[0].revents & POLLIN};
    if (own[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        cut_off(desk);
    for (struct signalfd_siginfo signal; read(desk->signals, &signal, sizeof signal) > 0;) {
        if (signal.ssi_signo == SIGINT)
            events.is_interrupted = true;
        else if (signal.ssi_signo == SIGWINCH)
            events.is_resized = true;
        else if (signal.ssi_signo == SIGCHLD)
            workers_reap(false);
        else
            cut_off(desk);
    }
    return events;
}

static void ask(Desk *desk, Question question, TAKE char *text)
{
    desk->question = question;
    g_free(desk->question_text);
    desk->question_text = text;
}

static void offer_journal(Desk *desk)
{
    const JobOutcome *outcome = &desk->current->outcome;
    if (outcome->input && (desk->offered = journal_left_behind(outcome->input)))
        ask(desk, QUESTION_RESTORE, journal_question(desk->offered, outcome->text));
}

void desk_answer(Desk *desk, Answer answer)
{
    const Question question = desk->question;
    ask(desk, QUESTION_NONE, NULL);
    if (question == QUESTION_QUIT) {
        desk->is_over = answer == ANSWER_YES;
    } else if (question == QUESTION_RESTORE && answer == ANSWER_YES) {
        enqueue(desk, job_restore, desk->offered->path);
    } else if (question == QUESTION_RESTORE) {
        journal_close(g_steal_pointer(&desk->offered), answer == ANSWER_LATER);
        if (answer == ANSWER_NO)
            offer_journal(desk);
    }
}

static bool says_discard(const char *line)
{
    g_autoptr(Call) call = call_of(line);
    return call && call_says(call, call_count(call) - 1, "discard");
}

/* Keeps the journal in step with the command that has led from `before` to the current scene. */
static void keep_journal(Desk *desk, const Scene *before)
{
    const Scene *scene = desk->current;
    const JobOutcome *outcome = &scene->outcome;
    const bool is_restored = scene->request.job == job_restore;
    if (outcome->is_new_input || outcome->input != before->outcome.input) {
        journal_close(g_steal_pointer(&desk->journal),
                      before->outcome.is_unsaved && !says_discard(scene->line));
        g_clear_pointer(&desk->unwritten, document_unref);
    }
    if (is_restored && outcome->status == STATUS_DONE) {
        journal_close(desk->journal, false);
        desk->journal = g_steal_pointer(&desk->offered);
    }
    g_autoptr(Document) text = NULL;
    if (!worker_take(scene->engine, PART_JOURNAL, &text)) {
        if (outcome->is_new_input && !is_restored && g_queue_is_empty(&desk->waiting))
            offer_journal(desk);
        return;
    }
    desk->journal = desk->journal ? desk->journal : journal_new(outcome->input);
    g_autoptr(GError) error = NULL;
    const bool fails = !journal_write(desk->journal, text->text->str, &error);
    if (fails && !desk->unwritten)
        document_print(output_of(desk), STYLE_WARNING, "%s; `save` your edits elsewhere",
                       error->message);
    document_unref(desk->unwritten);
    desk->unwritten = fails ? g_steal_pointer(&text) : NULL;
}

static void arrive(Desk *desk, TAKE Scene *scene)
{
    g_autoptr(Scene) before = desk->current;
    /* The user may have moved on while a command ran that left the cursor alone. */
    if (!scene->outcome.is_new_tree && same_cursor(scene->cursor, scene->request.cursor))
        scene->cursor = before->cursor;
    desk->current = scene;
    forget_previews(desk);
    if (scene->outcome.is_new_input && desk->background) {
        document_print(output_of(desk), STYLE_WARNING, "`%s` was cancelled",
                       desk->background->line);
        g_clear_pointer(&desk->background, scene_free);
    }
    keep_journal(desk, before);
    if (desk->question == QUESTION_QUIT)
        desk_answer(desk, ANSWER_LATER);
    if (!scene->outcome.wants_quit)
        return;
    g_queue_clear_full(&desk->waiting, errand_free);
    if (scene->outcome.is_unsaved)
        ask(desk, QUESTION_QUIT, g_strdup("There are unsaved edits. Quit anyway?"));
    else if (desk->background)
        ask(desk, QUESTION_QUIT,
            g_strdup_printf("`%s` still runs. Quit anyway?", desk->background->line));
    else
        desk->is_over = true;
}

static Request request_for(const Desk *desk, Job *job)
{
    return (Request){
        .job = job, .width = desk->width, .height = desk->height, .has_panes = desk->has_panes};
}

static void take_output(Desk *desk, const Scene *scene)
{
    if (!desk->output || (document_length(scene->output) > 0 && scene->request.job != job_graft)) {
        g_free(desk->output_title);
        desk->output_title = g_strdup(scene->request.job == job_command ? scene->line
                                      : !scene->choices                 ? "notes"
                                      : scene->picture                  ? "choose one"
                                                                        : "examples");
    }
    document_append(output_of(desk), scene->output);
}

static void finish_running(Desk *desk)
{
    g_autoptr(Scene) scene = g_steal_pointer(&desk->running);
    Job *job = scene->request.job;
    scene_complete(scene, desk->current);
    if (scene->outcome.is_only_preview) {
        desk->running = scene_after(desk->current, request_for(desk, job), scene->line);
        return;
    }
    if (job == job_graft) {
        take_output(desk, desk->background);
        g_clear_pointer(&desk->background, scene_free);
    }
    take_output(desk, scene);
    if (job == job_start && scene->outcome.status != STATUS_DONE)
        cut_off(desk);
    else if (scene->engine->state != WORKER_DEAD)
        arrive(desk, g_steal_pointer(&scene));
    /* A journal that did not replay in full stays for another try. */
    if (job == job_restore && desk->question == QUESTION_NONE)
        journal_close(g_steal_pointer(&desk->offered), true);
}

/* It comes to the front again if no other command has run meanwhile. */
static void finish_background(Desk *desk)
{
    Scene *scene = desk->background;
    g_autoptr(Document) growth = NULL;
    if (scene->origin == desk->current->id || scene->engine->state == WORKER_DEAD) {
        desk->running = g_steal_pointer(&desk->background);
        return;
    }
    worker_take(scene->engine, PART_GROWTH, &growth);
    scene_complete(scene, desk->current);
    desk->running = scene_after(desk->current, request_for(desk, job_graft), growth->text->str);
}

static bool runs_others(const Errand *errand)
{
    g_autoptr(Call) call = errand->job == job_command ? call_of(errand->text) : NULL;
    const Command *command = call ? command_named(call->name.text) : NULL;
    return command && command->traits & RUNS_OTHERS;
}

static bool is_preview_of(const Desk *desk, const Scene *preview, const char *line)
{
    return preview && same_text(preview->line, line) &&
           same_cursor(preview->request.cursor, desk->current->cursor) &&
           preview->request.step == desk->current->step;
}

static void start(Desk *desk, const Errand *errand)
{
    const bool is_command = errand->job == job_command;
    Request request = request_for(desk, errand->job);
    request.may_go_behind = desk->has_panes && desk->current->picture && runs_others(errand);
    if (is_command && is_preview_of(desk, desk->next_preview, errand->text)) {
        desk->running = g_steal_pointer(&desk->next_preview);
    } else if (is_command && is_preview_of(desk, desk->preview, errand->text) &&
               desk->preview->outcome.status == STATUS_DONE &&
               !desk->preview->outcome.is_only_preview) {
        desk->running = g_steal_pointer(&desk->preview);
    } else {
        desk->running = scene_after(desk->current, request, errand->text);
    }
}

/* False if there is nothing to do but wait. */
static bool take_step(Desk *desk)
{
    const Errand *next = desk->question ? NULL : g_queue_peek_head(&desk->waiting);
    const bool is_back = desk->background && scene_has_ended(desk->background);
    if (desk->running && scene_has_ended(desk->running)) {
        finish_running(desk);
    } else if (desk->running) {
        if (!desk->running->request.may_go_behind || !g_queue_is_empty(&desk->waiting) ||
            worker_milliseconds(desk->running->engine) < BACKGROUND_MILLISECONDS)
            return false;
        desk->background = g_steal_pointer(&desk->running);
    } else if (is_back) {
        finish_background(desk);
    } else if (next && !(desk->background && runs_others(next))) {
        /* Two of those at once would spoil each other's times. */
        start(desk, next);
        errand_free(g_queue_pop_head(&desk->waiting));
    } else {
        return false;
    }
    return true;
}

void desk_advance(Desk *desk)
{
    if (desk->next_preview && scene_has_ended(desk->next_preview)) {
        scene_free(desk->preview);
        desk->preview = g_steal_pointer(&desk->next_preview);
        scene_complete(desk->preview, desk->current);
    }
    while (!desk->is_over && take_step(desk))
        continue;
    if (desk->current->engine->state == WORKER_DEAD && !desk->is_over) {
        document_print(output_of(desk), STYLE_BAD,
                       "pleach: the process that held the session has ended%s",
                       desk->journal ? "; open the file again to restore the edits" : "");
        cut_off(desk);
    }
}

void desk_submit(Desk *desk, const char *line)
{
    if (desk->question)
        desk_answer(desk, ANSWER_LATER);
    enqueue(desk, job_command, line);
    desk_advance(desk);
}

static bool leaves_no_trace(const char *line)
{
    static const char *const harmless[] = {"goto",   "undo", "redo", "checkout", "adjust", "hint",
                                           "region", "plot", "auto", "config",   "find",   NULL};
    g_autoptr(Call) call = call_of(line);
    const Syntax *syntax = call ? syntax_named(call->name.text) : NULL;
    if (!syntax || !call_check(call, syntax, NULL))
        return false;
    if (same_text(syntax->name, "load"))
        return call_count(call) == 1 && input_is_example(call_word(call, 0)->text);
    return transform_named(syntax->name) || g_strv_contains(harmless, syntax->name);
}

void desk_preview(Desk *desk, const char *line)
{
    /* What was previewed stays on the screen until the command itself has ended. */
    if (desk->running || is_preview_of(desk, desk->next_preview, line))
        return;
    g_clear_pointer(&desk->next_preview, scene_free);
    if (is_preview_of(desk, desk->preview, line))
        return;
    Request request = request_for(desk, job_command);
    request.is_preview = true;
    if (leaves_no_trace(line))
        desk->next_preview = scene_after(desk->current, request, line);
    else
        forget_previews(desk);
}

bool desk_interrupt(Desk *desk)
{
    const Scene *busy = desk->running ? desk->running : desk->background;
    g_queue_clear_full(&desk->waiting, errand_free);
    if (busy)
        worker_interrupt(busy->engine);
    return busy;
}
