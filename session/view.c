#include "session/view.h"

#include "codegen/sizes.h"
#include "render/views/outline.h"
#include "session/forecast.h"
#include "session/shaders.h"
#include "tree/analysis/expansion.h"
#include "tree/environment.h"

/* The generator remembers every part, so a document that is forgotten is only printed again. */
enum { MOST_REMEMBERED_BYTES = 8 << 20, MOST_REMEMBERED = 64 };

typedef struct {
    State *state;
    CodeOptions options;
    Document *code;
} Remembered;

static void remembered_free(gpointer data)
{
    Remembered *remembered = data;
    state_unref(remembered->state);
    document_unref(remembered->code);
    g_free(remembered);
}

void views_forget(Session *session)
{
    g_queue_clear_full(session->codes, remembered_free);
}

static bool same_options(const CodeOptions *first, const CodeOptions *second)
{
    return first->calls == second->calls && first->whole == second->whole &&
           first->braces == second->braces && first->keep_once == second->keep_once &&
           first->substitute_from == second->substitute_from &&
           first->separate_from == second->separate_from &&
           first->separate_to == second->separate_to;
}

static void remember(Session *session, const State *state, const CodeOptions *options,
                     const Document *code)
{
    Remembered *remembered = g_new(Remembered, 1);
    *remembered = (Remembered){state_ref(state), *options, document_ref(code)};
    g_queue_push_head(session->codes, remembered);
    const size_t room =
        CLAMP(MOST_REMEMBERED_BYTES / (2 * code->text->len + 1), 3, MOST_REMEMBERED);
    while (session->codes->length > room)
        remembered_free(g_queue_pop_tail(session->codes));
}

Document *view_code(Session *session, const State *state, const CodeOptions *options, Extent extent,
                    GError **error)
{
    for (const GList *link = session->codes->head; link; link = link->next) {
        const Remembered *remembered = link->data;
        if (remembered->state == state && same_options(&remembered->options, options))
            return document_ref(remembered->code);
    }
    /* Bodies are written over the program's own instances. */
    const bool with_bodies = !options->calls && program_has_bodies(state->program);
    const Node *tree = with_bodies ? state->meaning : state->tree;
    Document *code = !options->calls && tree->features & HAS_KERNEL
                         ? shaders_code(session, state, error)
                         : c_code(session->generator, program_for(state->program, tree), tree,
                                  options, extent, error);
    if (code && !extent.radius)
        remember(session, state, options, code);
    isl_ctx_reset_error(session->ctx);
    return code;
}

Document *view_outline_part(const State *state, bool analysed, Span nodes)
{
    return outline_part(state->program,
                        analysed && program_has_dependences(state->program) ? state->meaning
                                                                            : state->tree,
                        &state->verdict, analysed, nodes);
}

Document *view_outline(const State *state, bool analysed)
{
    return view_outline_part(state, analysed, (Span){0, SIZE_MAX});
}

static void add_measurement(Document *status, const Work *work)
{
    unsigned edits = 0;
    const Revision *revision = work->current;
    for (; revision && !revision->measured; revision = revision->parent)
        edits++;
    if (!revision)
        return;
    document_print(status, STYLE_PLAIN, " · ");
    if (edits > 0)
        document_addf(status, STYLE_DIM, "%u edit%s ago ", edits, edits == 1 ? "" : "s");
    document_addf(status, edits ? STYLE_DIM : STYLE_NUMBER, "%.*s",
                  (int)strcspn(revision->measured, "\n"), revision->measured);
}

Document *view_status(const Session *session)
{
    static const Style styles[] = {[VERDICT_LEGAL] = STYLE_GOOD,
                                   [VERDICT_UNKNOWN] = STYLE_WARNING,
                                   [VERDICT_ILLEGAL] = STYLE_BAD};
    Document *status = document_new();
    const Work *work = session->work;
    g_autofree char *name =
        work ? g_path_get_basename(session->file->name) : g_strdup("nothing open");
    document_print(status, STYLE_STRONG, "%s", g_strdelimit(name, "\n", ' '));
    if (!work)
        return status;
    if (session->works->len > 1 && work->program->title)
        document_addf(status, STYLE_PLAIN, " (%s)", work->program->title);
    g_autoptr(GPtrArray) path = work_path(work);
    const VerdictKind verdict = work->current->state->verdict.kind;
    document_addf(status, STYLE_PLAIN, " · %u edit%s · ", path->len, path->len == 1 ? "" : "s");
    document_add(status, styles[verdict], verdict_name(verdict));
    g_autofree char *assumptions = program_assumptions(work->current->state->program);
    if (assumptions && verdict == VERDICT_LEGAL)
        document_add(status, STYLE_WARNING, " as assumed");
    add_measurement(status, work);
    return status;
}

Place *view_place(const State *state, size_t node)
{
    return place_at(program_has_dependences(state->program) ? state->meaning : state->tree, node);
}

static void add_cost(NodeReport *facts, const Session *session, size_t node)
{
    const Node *tree = session_state(session)->meaning;
    g_autoptr(GArray) nests = forecast_nests(session);
    g_autofree char *summary = forecast_summary(session, nests, node);
    if (!summary)
        return;
    const NestCost cost = cost_below(nests, tree, node);
    const Fact fact = {"cost", g_strconcat(summary, " (predicted)", NULL), false};
    guint position = 0;
    while (position < facts->lines->len && g_array_index(facts->lines, Fact, position).is_evident)
        position++;
    g_array_insert_val(facts->lines, position, fact);
    json_object_set_new(facts->fields, "cost",
                        json_pack("{s:f, s:f, s:f, s:s}", "seconds", cost.seconds, "share",
                                  cost.seconds / cost_below(nests, tree, 0).seconds, "peak_share",
                                  forecast_peak_share(&session->config.machine, &cost), "limit",
                                  limit_name(nest_limit(&cost))));
}

NodeReport view_facts(const Session *session, Cursor cursor)
{
    const Program *program = session_program(session);
    const State *state = session_state(session);
    g_autoptr(Place) place = view_place(state, cursor.node);
    g_autoptr(GArray) given = parameters_as_written(program, program->sizes);
    g_autoptr(GArray) sizes = place->node->kind == NODE_BAND && program->has_accesses
                                  ? choose_parameters(program, state->tree, given, 1000, NULL)
                                  : NULL;
    NodeReport facts =
        node_facts(program, place, cursor.member, sizes, session->config.machine.cache_bytes);
    add_cost(&facts, session, cursor.node);
    return facts;
}
