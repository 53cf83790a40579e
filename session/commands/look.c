/* Commands that show the tree, its code and what it runs. */
#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "formats/formats.h"
#include "render/views/compact.h"
#include "render/views/structure.h"
#include "run/device.h"
#include "session/command.h"
#include "session/view.h"

#include <math.h>

static bool show(Reply *reply, const char *field, TAKE Document *document)
{
    if (!document)
        return false;
    document_unref(reply->output);
    reply->output = document_new();
    document_append(reply->output, document);
    reply->text_field = field;
    document_unref(document);
    return true;
}

static bool tree(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_count(call) == 0) {
        g_autoptr(Place) root = view_place(session_state(session), 0);
        if (session->wants_json)
            reply_set(reply, "root", subtree_json(session_program(session), root));
        return show(reply, "tree", view_outline(session_state(session), true));
    }
    if (!call_says(call, 0, "--yaml"))
        return call_fail(call, 0, error, "expected `--yaml` or nothing");
    g_autofree char *text = tree_write(session_state(session)->tree, NULL);
    document_print(reply->output, STYLE_PLAIN, "%s", g_strchomp(text));
    reply->text_field = "tree";
    return true;
}

static bool code(Session *session, const Call *call, Reply *reply, GError **error)
{
    CodeOptions options = session->config.print;
    bool is_compact = false;
    for (size_t k = 0; k < call_count(call); k++)
        if (call_says(call, k, "--calls"))
            options.calls = true;
        else if (call_says(call, k, "--whole"))
            options.whole = true;
        else if (call_says(call, k, "--compact"))
            is_compact = true;
        else
            return call_fail(call, k, error, "expected `--calls`, `--whole` or `--compact`");
    const size_t before = generator_runs(session->generator);
    const State *state = session_state(session);
    g_autoptr(Document) whole = view_code(session, state, &options, (Extent){0}, error);
    if (!whole)
        return false;
    show(reply, "code", is_compact ? code_compact(whole, state->tree) : document_ref(whole));
    reply_set(reply, "generated",
              json_integer((json_int_t)(generator_runs(session->generator) - before)));
    return true;
}

static bool map(Session *session, G_GNUC_UNUSED const Call *call, Reply *reply,
                G_GNUC_UNUSED GError **error)
{
    g_autoptr(Place) place = session_place(session);
    g_autofree char *text = schedule_text(place, ";\n  ");
    document_print(reply->output, STYLE_PLAIN, "%s", text);
    reply->text_field = "map";
    return true;
}

static bool info(Session *session, G_GNUC_UNUSED const Call *call, Reply *reply,
                 G_GNUC_UNUSED GError **error)
{
    g_auto(NodeReport) facts = view_facts(session, session->work->cursor);
    g_autoptr(Place) place = view_place(session_state(session), session->work->cursor.node);
    facts_print(reply->output, &facts);
    json_object_update(reply->fields, facts.fields);
    if (session->wants_json)
        reply_set(reply, "node", node_json(session_program(session), place));
    return true;
}

static void reply_cursor(const Session *session, Reply *reply)
{
    g_autoptr(Place) place = session_place(session);
    g_autofree char *path = place_path(place);
    reply_set(reply, "path", json_string(path));
}

static bool go_to(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (!cursor_resolve(session_state(session)->tree, &session->work->cursor, call,
                        call_word(call, 0), error))
        return false;
    reply_cursor(session, reply);
    return true;
}

/* Lists the lines that have the text, and notes the first of their nodes after the cursor. */
static void search(const Session *session, const Document *document, const char *pane,
                   const char *text, Reply *reply, size_t *nearest)
{
    const Node *root = session_state(session)->tree;
    const size_t after = session->work->cursor.node + 1;
    for (size_t k = 0; k < document_length(document); k++) {
        g_autofree char *line = document_text_at(document, k);
        if (!strstr(line, text))
            continue;
        const size_t node = document_at(document, k)->node;
        g_autoptr(Place) place = place_at(root, node);
        g_autofree char *path = place_path(place);
        const char *content = line;
        while (*content && g_utf8_strchr(" │├└", -1, g_utf8_get_char(content)))
            content = g_utf8_next_char(content);
        document_print(reply->output, STYLE_DIM, "%s %-14s ", pane, path);
        document_add(reply->output, STYLE_PLAIN, content);
        json_array_append_new(
            json_object_get(reply->fields, "matches"),
            json_pack("{s:s, s:s, s:o}", "in", pane, "path", path, "text", json_text(content)));
        *nearest = MIN(*nearest, (node + root->size - after) % root->size);
    }
}

static bool find(Session *session, const Call *call, Reply *reply, GError **error)
{
    const State *state = session_state(session);
    g_autofree char *text = call_rest(call, 0, call_count(call));
    g_autoptr(Document) nodes = view_outline(state, false);
    g_autoptr(Document) lines =
        view_code(session, state, &session->config.print, (Extent){0}, NULL);
    size_t in_tree = SIZE_MAX;
    size_t in_code = SIZE_MAX;
    reply_set(reply, "matches", json_array());
    search(session, nodes, "tree", text, reply, &in_tree);
    search(session, lines, "code", text, reply, &in_code);
    const size_t nearest = MIN(in_tree, in_code);
    if (nearest == SIZE_MAX)
        return call_fail(call, 0, error, "`%s` is neither in the tree nor in the code", text);
    session->work->cursor =
        (Cursor){(session->work->cursor.node + 1 + nearest) % state->tree->size, 0};
    reply_cursor(session, reply);
    return true;
}

typedef struct {
    const Program *program;
    size_t first, end; /* The nodes whose instances are listed. */
    GHashTable *runners;
    Document *out;
} Tracer;

static bool trace_call(Walker *walker, const Code *call)
{
    const Tracer *tracer = walker->data;
    if (call->index < tracer->first || call->index >= tracer->end)
        return true;
    g_autofree char *name = walk_instance(walker, tracer->program, call);
    const char *runner = tracer->runners ? g_hash_table_lookup(tracer->runners, name) : NULL;
    document_line(tracer->out, call->index, 0);
    document_add(tracer->out, STYLE_PLAIN, name);
    if (runner)
        document_addf(tracer->out, STYLE_DIM, "  %s", runner);
    return document_length(tracer->out) <= MOST_TRACE_INSTANCES;
}

static bool trace(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Program *program = session_program(session);
    const Node *root = session_state(session)->tree;
    g_autoptr(Place) top = call->target.text ? session_place(session) : place_root(root);
    g_autoptr(GArray) given = call_settings(call, 0, error);
    g_autoptr(GArray) parameters = given ? choose_parameters(program, root, given, 4, error) : NULL;
    if (!parameters || !check_finite(top, parameters, error))
        return false;
    g_autoptr(GPtrArray) loops = plain_code(session->generator, root, error);
    const Experiment experiment = session_experiment(session, given);
    g_autoptr(GHashTable) runners = NULL;
    if (!loops || (root->features & HAS_KERNEL &&
                   !(runners = device_trace(&experiment, root, parameters, error))))
        return false;
    g_autoptr(Document) out = document_new();
    Walker walker = {
        .parameters = parameters,
        .visit = trace_call,
        .most_steps = (size_t)10 * MOST_TRACE_INSTANCES,
        .data = &(Tracer){program, top->index, top->index + top->node->size, runners, out}};
    const double estimate = walk_weigh(&walker, loops, NULL);
    if ((isfinite(estimate) && estimate > 2.0 * MOST_TRACE_INSTANCES && !top->parent) ||
        !walk(&walker, loops))
        return fail(error, "there are more instances than the limit of %d; give smaller values",
                    MOST_TRACE_INSTANCES);
    g_autofree char *values = settings_format(parameters, "=", " ");
    if (given->len < parameters->len)
        reply_notice(reply, "with %s", values);
    reply_set(reply, "parameters", json_settings(parameters));
    reply->lines_field = "instances";
    return show(reply, NULL, g_steal_pointer(&out));
}

const Command LOOK_COMMANDS[] = {
    {{"goto", "TARGET", "Move the cursor",
      "A target is a statement (S2, or S2.3 for its third part), one of its loops (S2:j, S2:0), a "
      "loop near the cursor (j), a mark (@name, S2:@name), the sequence between two statements "
      "(S1,S2), or a path (/0/2, .., S2:j/..).",
      "matmul | goto Sum:k | info", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     go_to},
    {{"tree", "[--yaml]", "Show the tree, as an outline or in isl's YAML", NULL, "matmul | tree",
      NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     tree},
    {{"code", "[--calls] [--whole] [--compact]", "Show the code",
      "With --calls, every statement is a call over its own iterators, and the loops use only the "
      "parameters, floord, ceild, min and max. With --whole, isl runs once over the whole tree. "
      "With --compact, packing, remainders and unrolled copies take a line each.",
      "matmul | code --calls", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     code},
    {{"map", "", "Show the schedule map of the subtree at the cursor", NULL, "matmul | map at /",
      NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     map},
    {{"info", "", "Show the sets of the node at the cursor, and a loop's strides and footprint",
      NULL, "matmul | info at Sum:k", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     info},
    {{"find", "TEXT", "Search the tree and the code, and move to the next match", NULL,
      "matmul | find Sum", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     find},
    {{"trace", "[NAME=VALUE...]", "List the instances in the order in which they run",
      "With a target, only those below it. Parameters that are not given get small values.",
      "prefix | trace n=4", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     trace},
    {{0}, 0, NULL}};
