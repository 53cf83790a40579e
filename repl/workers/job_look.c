/* The jobs that fill the explorer's panes. */
#include "render/diff.h"
#include "render/views/compact.h"
#include "repl/guard.h"
#include "repl/workers/worker.h"
#include "session/plotting.h"
#include "session/view.h"

enum { MOST_LINES_SHOWN = 100000, MOST_ROWS_IN_LINE = 3 };

void job_begin(Host *host, const Request *request, const char *name)
{
    Session *session = host->session;
    guard_start(&session->config, name);
    session->plot.view.step = request->step;
    if (session->work && request->cursor.node < session_state(session)->tree->size) {
        const Node *node = node_descend(session_state(session)->tree, request->cursor.node);
        const size_t member = request->cursor.member;
        session->work->cursor =
            (Cursor){request->cursor.node, member < node_loop_count(node) ? member : 0};
    }
}

/* Panes scroll by lines, so one that is longer than `most` bytes becomes several. */
static void add_in_pieces(Document *out, const Document *from, size_t index, size_t most)
{
    const Line *line = document_at(from, index);
    const char *text = from->text->str + line->start;
    size_t start = 0;
    do {
        const char *space = line->length - start > most
                                ? memchr(text + start + most, ' ', line->length - start - most)
                                : NULL;
        const size_t end = space ? (size_t)(space - text) : line->length;
        document_line(out, line->node, line->flags);
        document_add(out, STYLE_PLAIN, start ? " " : "");
        document_add_from(out, from, (Span){line->start + start, line->start + end});
        start = end;
    } while (start < line->length);
}

void job_send_result(const Request *request, const Document *result)
{
    Document *shown = request->has_panes ? document_new() : document_ref(result);
    const size_t length = request->has_panes ? document_length(result) : 0;
    for (size_t k = 0; k < MIN(length, MOST_LINES_SHOWN); k++)
        add_in_pieces(shown, result, k, MAX(request->width, 40) * MOST_ROWS_IN_LINE);
    if (length > MOST_LINES_SHOWN)
        document_print(shown, STYLE_WARNING, "and %zu more lines, which `pleach -e` would print",
                       length - MOST_LINES_SHOWN);
    worker_send(PART_RESULT, shown);
}

static void send_failure(const GError *error, JobOutcome *outcome)
{
    Document *message = document_new();
    document_print(message, STYLE_BAD, "%s", error->message);
    worker_send(PART_RESULT, message);
    outcome->status = STATUS_ERROR;
}

/* Only the subtree that the edit changed is marked, since one of the two may be partly pending. */
static Document *changes_marked(const Document *before, const Document *after, const State *state)
{
    Document *marked = diff_marked(before, after);
    const size_t end = state->changed + node_descend(state->tree, state->changed)->size;
    FOR_ITEMS (Line, line, marked->lines)
        if (line->node < state->changed || line->node >= end)
            line->flags &= ~(uint32_t)LINE_CHANGED;
    return marked;
}

void job_code(Host *host, const Request *request, G_GNUC_UNUSED const char *text,
              JobOutcome *outcome)
{
    job_begin(host, request, "code");
    Session *session = host->session;
    const Revision *revision = session->work->current;
    const CodeOptions *options = &session->config.print;
    const Extent extent = {.focus = request->cursor.node, .radius = request->radius};
    g_autoptr(GError) error = NULL;
    g_autoptr(Document) code = view_code(session, revision->state, options, extent, &error);
    if (!code) {
        send_failure(error, outcome);
        return;
    }
    worker_send(PART_FOLDS, code_folds(code, revision->state->tree));
    /* The code before the edit may take long, and is only needed for the marks. */
    worker_send(PART_CODE, document_ref(code));
    g_autoptr(Document) before =
        revision->parent ? view_code(session, revision->parent->state, options, extent, NULL)
                         : NULL;
    if (before)
        worker_send(PART_CODE, changes_marked(before, code, revision->state));
}

void job_analysis(Host *host, const Request *request, G_GNUC_UNUSED const char *text,
                  G_GNUC_UNUSED JobOutcome *outcome)
{
    job_begin(host, request, "tree");
    worker_send(PART_OUTLINE,
                view_outline_part(session_state(host->session), true, request->nodes));
    isl_ctx_reset_error(host->session->ctx);
}

/* The panel is small, so what the screen shows already goes last. */
static int compare_facts(gconstpointer first, gconstpointer second)
{
    return ((const Fact *)first)->is_evident - ((const Fact *)second)->is_evident;
}

void job_facts(Host *host, const Request *request, G_GNUC_UNUSED const char *text,
               G_GNUC_UNUSED JobOutcome *outcome)
{
    job_begin(host, request, "info");
    g_auto(NodeReport) facts = view_facts(host->session, host->session->work->cursor);
    g_autoptr(Document) out = document_new();
    g_array_sort(facts.lines, compare_facts);
    facts_print(out, &facts);
    job_send_result(request, out);
}

void job_frame(Host *host, const Request *request, G_GNUC_UNUSED const char *text,
               JobOutcome *outcome)
{
    const Plot *plot = host->plot;
    PlotView view = host->session->plot.view;
    view.step = MIN(request->step, (long)plot->points->len - 1);
    worker_send(PART_RESULT, plot_text(plot, &view, request->width, request->height));
    outcome->steps = plot->points->len;
    outcome->lit = view.step < 0 ? 0 : plot_point(plot, (size_t)view.step)->leaf;
}

void job_plot(Host *host, const Request *request, const char *text, JobOutcome *outcome)
{
    job_begin(host, request, "plot");
    const Session *session = host->session;
    g_autoptr(GError) error = NULL;
    host->plot = session_plot(session, session_state(session), session->work->cursor, &error);
    if (host->plot)
        job_frame(host, request, text, outcome);
    else
        send_failure(error, outcome);
}
