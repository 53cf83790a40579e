/* Commands for programs that drive pleach. */
#include "search/moves/moves.h"
#include "session/command.h"

static bool passes(Session *session, const Move *move, const char *command, bool must_be_legal)
{
    if (!move->is_doubtful && !must_be_legal)
        return true;
    const State *state = session_state(session);
    g_autoptr(Call) call = call_of(command);
    g_autoptr(State) next = state_apply(state, move->cursor, call, &session->config.machine, NULL);
    const bool is_refused = next && state_witness(next);
    const bool is_good = is_refused
                             ? !must_be_legal
                             : next && (!must_be_legal || next->verdict.kind == VERDICT_LEGAL) &&
                                   dispatch_can_commit(session, state, next, NULL);
    isl_ctx_reset_error(session->ctx);
    return is_good;
}

static void add_field(GString *out, const char *key, long value)
{
    append_number(g_string_append(out, key), value);
}

/* Written as text, because a search asks for these at every step. */
static void add_json(GString *out, const Move *move, GString *command)
{
    json_append_text(g_string_append(out, "{\"command\": "), command->str);
    json_append_text(g_string_append(out, ", \"edit\": "), move->transform->syntax.name);
    json_append_text(g_string_append(out, ", \"target\": "), move->target);
    if (move->knob_count > 0) {
        move_print(g_string_truncate(command, 0), move, true);
        json_append_text(g_string_append(out, ", \"template\": "), command->str);
    }
    g_string_append(out, ", \"parameters\": [");
    for (size_t k = 0; k < move->knob_count; k++) {
        const Knob *knob = &move->knobs[k];
        json_append_text(g_string_append(out, k ? ", {\"name\": " : "{\"name\": "), knob->name);
        add_field(out, ", \"value\": ", knob->value);
        add_field(out, ", \"min\": ", knob->least);
        add_field(out, ", \"max\": ", knob->most);
        g_string_append_c(out, '}');
    }
    g_string_append(out, "]}");
}

static void add_line(Document *out, const Move *move, const char *command)
{
    document_print(out, STYLE_PLAIN, "%s", command);
    if (move->knob_count > 0)
        document_addf(out, STYLE_DIM, "  # %s from %ld to %ld", move->knobs->name,
                      move->knobs->least, move->knobs->most);
}

static bool moves(Session *session, const Call *call, Reply *reply, GError **error)
{
    bool must_be_legal = false;
    bool all = false;
    for (size_t k = 0; k < call_count(call); k++) {
        if (!call_says(call, k, "legal") && !call_says(call, k, "all"))
            return call_fail(call, k, error, "expected `legal` or `all`");
        must_be_legal |= call_says(call, k, "legal");
        all |= call_says(call, k, "all");
    }
    const Program *program = session->work->program;
    if (must_be_legal && !program_has_dependences(program))
        return fail_as(error, ERROR_NOT_APPLICABLE,
                       "no edit can be shown to be legal: the input has no accesses or "
                       "dependences; `attach FILE` adds them");
    g_auto(Moves) found = moves_at(program, session_state(session)->tree,
                                   call->target.text ? session->work->cursor : (Cursor){0}, all);
    g_autoptr(GString) command = g_string_new("");
    GString *json = session->wants_json ? reply_open_field(reply, "moves") : NULL;
    const char *separator = "";
    if (json)
        g_string_append_c(json, '[');
    FOR_ITEMS (const Move, move, found.moves) {
        move_print(g_string_truncate(command, 0), move, false);
        if (!passes(session, move, command->str, must_be_legal))
            continue;
        if (json)
            add_json(g_string_append(json, separator), move, command);
        else
            add_line(reply->output, move, command->str);
        separator = ", ";
    }
    if (json)
        g_string_append_c(json, ']');
    return true;
}

static bool import(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_count(call) > 2 || (call_count(call) == 2 && !call_says(call, 1, "force")))
        return call_fail(call, 1, error, "expected one tree in quotes, and perhaps `force`");
    g_autofree char *text = g_strcompress(call_word(call, 0)->text);
    g_autoptr(Source) source = source_new("<tree>", text, strlen(text));
    g_autofree char *line = tree_on_one_line(source, error);
    if (!line)
        return false;
    g_autofree char *word = word_quoted(line);
    g_autoptr(GPtrArray) commands = list_of(g_free);
    g_ptr_array_add(commands, g_strconcat(call_count(call) == 2 ? "force " : "", "replace ", word,
                                          " at /", NULL));
    return dispatch_all(session, commands, reply, error);
}

static json_t *error_codes(void)
{
    json_t *codes = json_array();
#define ADD_CODE(code, name) json_array_append_new(codes, json_string(name));
    ERROR_CODES(ADD_CODE)
#undef ADD_CODE
    return codes;
}

static bool protocol(G_GNUC_UNUSED Session *session, G_GNUC_UNUSED const Call *call, Reply *reply,
                     G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    json_t *commands = json_array();
    FOR_EACH (const Syntax, syntax, syntaxes)
        json_array_append_new(commands,
                              json_pack("{s:s, s:b, s:s, s:s, s:s?, s:s}", "name", syntax->name,
                                        "edit", transform_named(syntax->name) != NULL, "arguments",
                                        syntax->arguments, "summary", syntax->summary, "details",
                                        syntax->details, "example", syntax->example));
    document_print(reply->output, STYLE_PLAIN, "protocol %d", PROTOCOL_VERSION);
    reply_set(reply, "protocol", json_integer(PROTOCOL_VERSION));
    reply_set(reply, "version", json_string(PLEACH_VERSION));
    reply_set(reply, "commands", commands);
    reply_set(reply, "error_codes", error_codes());
    return true;
}

const Command PROTOCOL_COMMANDS[] = {
    {{"moves", "[legal] [all]", "List the edits that apply, as commands with their numbers' ranges",
      "They are the edits that reorder, block, fuse, distribute and parallelize loops. With a loop "
      "as target, only those at that loop; with another node, those at and below it. `legal` "
      "judges each and keeps the legal ones. `all` also tries every other edit that needs no "
      "argument, or only an array.",
      "seidel | moves legal at S:i", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     moves},
    {{"import", "TEXT [force]", "Replace the tree by one that another program has written",
      "The text is isl's YAML in any style, with \\n for each line end and \\\\ for a backslash. "
      "It "
      "enters the history as a `replace`, which replays without a file.",
      "prefix | import '{ domain: \"[n] -> { S[i] : 0 < i < n }\", child: { schedule: \"[{ S[i] -> "
      "[(2i)] }]\" } }'",
      NULL},
     NEEDS_PROGRAM,
     import},
    {{"protocol", "", "Give the version of the JSON protocol",
      "With --json, also the table of commands and the codes of errors.", "matmul | protocol",
      NULL},
     ONLY_LOOKS,
     protocol},
    {{0}, 0, NULL}};
