/* The line above the prompt, which says the most pressing of what there is to say. */
#include "repl/tui/explorer.h"
#include "repl/tui/line.h"

/* A command that ends sooner is not worth a mention. */
enum { NOTICED_MILLISECONDS = 200 };
static const double NOTICED_LOSS = 0.95;

static void add_first_line(Document *out, const Document *from)
{
    if (document_length(from) > 0)
        document_add_from(out, from, (Span){0, document_at(from, 0)->length});
}

static char *name_of_work(const Snapshot *busy)
{
    g_autoptr(Call) call = busy->request.job == job_command ? call_of(busy->line) : NULL;
    if (call && call->name.text)
        return g_strdup(call->name.text);
    if (busy->request.job == job_restore)
        return g_strdup("restoring");
    return g_strdup(busy->request.job == job_apply_delta ? "taking the result" : "opening");
}

static void add_work(Document *out, const Controller *controller, const Snapshot *busy)
{
    const gint64 milliseconds = worker_milliseconds(busy->worker);
    g_autofree char *name = name_of_work(busy);
    document_addf(out, STYLE_WARNING, "%c %s", "-\\|/"[milliseconds / 125 % 4], name);
    if (!busy->progress)
        document_addf(out, STYLE_WARNING, " %" G_GINT64_FORMAT " s", milliseconds / 1000);
    if (busy->progress) {
        document_add(out, STYLE_PLAIN, " · ");
        add_first_line(out, busy->progress);
    }
    if (controller->waiting.length)
        document_addf(out, STYLE_DIM, " · %u waiting", controller->waiting.length);
    document_add(out, STYLE_DIM,
                 busy->worker->is_interrupted ? " · stopping; Ctrl-C again gives up"
                                              : " · Ctrl-C stops");
}

static bool add_candidates(Document *out, const char *start)
{
    enum { MOST_SHOWN = 8 };
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    size_t count = 0;
    FOR_EACH (const Syntax, syntax, syntaxes)
        if (g_str_has_prefix(syntax->name, start) && ++count <= MOST_SHOWN)
            document_addf(out, STYLE_PLAIN, "%s  ", syntax->name);
    if (count > 0)
        document_add(out, STYLE_DIM, count > MOST_SHOWN ? "…" : "· Tab completes");
    return count;
}

static bool add_usage(Document *out, const char *line)
{
    g_autoptr(Call) call = call_of(line);
    const Syntax *syntax = call ? syntax_named(call->name.text) : NULL;
    if (!syntax)
        return add_candidates(out, line);
    document_addf(out, STYLE_PLAIN, "%s%s%s", syntax->name, *syntax->arguments ? " " : "",
                  syntax->arguments);
    document_addf(out, STYLE_DIM, " · %s", syntax->summary);
    return true;
}

/* The verdict is the remark's first run of one style, and the gain goes right after it. */
static void add_remark_with_gain(Document *out, const Snapshot *current, const Snapshot *preview)
{
    const Document *remark = preview->remark;
    const size_t length = document_at(remark, 0)->length;
    size_t verdict = 0;
    while (verdict < length && remark->styles->str[verdict] == remark->styles->str[0])
        verdict++;
    document_add_from(out, remark, (Span){0, verdict});
    if (current->seconds > 0 && preview->seconds > 0 && !preview->outcome.is_illegal &&
        preview->input == current->input && preview->outcome.work == current->outcome.work) {
        const double gain = current->seconds / preview->seconds;
        document_add(out, STYLE_PLAIN, " · ");
        document_addf(out, gain < NOTICED_LOSS ? STYLE_WARNING : STYLE_NUMBER, "predicted %.*f×",
                      gain < 1 ? 2 : 1, gain);
    }
    document_add_from(out, remark, (Span){verdict, length});
}

static bool add_preview(Document *out, const Controller *controller)
{
    const Snapshot *preview = controller->preview;
    const Snapshot *next = controller->next_preview;
    if (next && worker_milliseconds(next->worker) >= NOTICED_MILLISECONDS) {
        document_add(out, STYLE_DIM, "preview: working…");
        return true;
    }
    if (!preview || (!preview->remark && preview->outcome.status == STATUS_DONE))
        return false;
    document_add(out, STYLE_DIM, "preview: ");
    if (preview->remark) {
        add_remark_with_gain(out, controller->current, preview);
    } else {
        /* What is half typed is not wrong yet. */
        g_autofree char *complaint =
            document_text_at(preview->output, document_length(preview->output) - 1);
        document_add(out, STYLE_WARNING, complaint);
    }
    return true;
}

static void add_question(Document *out, const Controller *controller)
{
    document_addf(out, STYLE_WARNING, "%s ", controller->question_text);
    document_add(out, STYLE_STRONG,
                 controller->question == QUESTION_QUIT ? "y quits · n stays"
                                                       : "y restores · n discards · Esc later");
}

/* The command that the user has to wait for, or NULL. */
static const Snapshot *awaited(const Controller *controller)
{
    if (controller->running)
        return worker_milliseconds(controller->running->worker) >= NOTICED_MILLISECONDS
                   ? controller->running
                   : NULL;
    return controller->waiting.length ? controller->background : NULL;
}

Document *message_of(const Explorer *explorer)
{
    const Controller *controller = explorer->controller;
    const bool is_typing = *line_text() && !explorer->is_searching;
    const char *typed = is_typing ? line_text() : NULL;
    const char *command = explorer->proposal ? explorer->proposal->name : typed;
    Document *out = document_new();
    document_line(out, 0, 0);
    if (controller->question && !is_typing)
        add_question(out, controller);
    else if (awaited(controller))
        add_work(out, controller, awaited(controller));
    else if (add_preview(out, controller) || (command && add_usage(out, command)))
        return out;
    else if (explorer->note && !is_typing)
        add_first_line(out, explorer->note);
    else if (controller->background)
        add_work(out, controller, controller->background);
    else
        document_add(out, STYLE_DIM, keys_reminder(explorer));
    return out;
}
