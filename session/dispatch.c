#include "session/command.h"

#include "session/forecast.h"
#include "session/lessons/lesson.h"
#include "session/view.h"
#include "tree/environment.h"
#include "tree/target.h"

#include <math.h>

static const double NOTABLE_GAIN = 0.05;

static const Command *const GROUPS[] = {
    LOOK_COMMANDS,  JUDGE_COMMANDS,  MATH_COMMANDS,   HISTORY_COMMANDS,  INPUT_COMMANDS,
    FILE_COMMANDS,  SAVE_COMMANDS,   RUN_COMMANDS,    TUNE_COMMANDS,     COST_COMMANDS,
    TEACH_COMMANDS, LESSON_COMMANDS, CONFIG_COMMANDS, PROTOCOL_COMMANDS, HELP_COMMANDS};

const Command *command_named(const char *name)
{
    static const char *const aliases[][2] = {{"q", "quit"}, {"exit", "quit"}, {"?", "help"}};
    for (size_t k = 0; k < G_N_ELEMENTS(aliases); k++)
        if (same_text(name, aliases[k][0]))
            name = aliases[k][1];
    for (size_t k = 0; k < G_N_ELEMENTS(GROUPS); k++)
        for (const Command *command = GROUPS[k]; command->syntax.name; command++)
            if (same_text(command->syntax.name, name))
                return command;
    return NULL;
}

GPtrArray *all_syntaxes(void)
{
    GPtrArray *syntaxes = g_ptr_array_new();
    for (const Transform *const *transform = TRANSFORMS; *transform; transform++)
        g_ptr_array_add(syntaxes, (gpointer) & (*transform)->syntax);
    for (size_t k = 0; k < G_N_ELEMENTS(GROUPS); k++)
        for (const Command *command = GROUPS[k]; command->syntax.name; command++)
            g_ptr_array_add(syntaxes, (gpointer)&command->syntax);
    return syntaxes;
}

const Syntax *syntax_named(const char *name)
{
    const Transform *transform = transform_named(name);
    const Command *command = command_named(name);
    if (transform)
        return &transform->syntax;
    return command ? &command->syntax : NULL;
}

void *fail_unknown_command(const Call *call, const Word *word, GError **error)
{
    g_autoptr(GPtrArray) names = all_syntaxes();
    for (guint k = 0; k < names->len; k++)
        names->pdata[k] = (gpointer)((const Syntax *)names->pdata[k])->name;
    g_autofree char *close = suggestion(word->text, names);
    fail_as(error, ERROR_UNKNOWN_COMMAND, "unknown command `%s`%s", word->text,
            *close ? close : "; `help` lists them");
    return error_locate(error, call->line, word->span.start);
}

bool call_setting(const Call *call, size_t word, GArray *settings, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(call_word(call, word)->text, "=", 2);
    gint64 value = 0;
    if (!sides[0] || !*sides[0] || !sides[1] ||
        !g_ascii_string_to_signed(sides[1], 10, -G_MAXINT, G_MAXINT, &value, NULL))
        return call_fail(call, word, error, "expected a parameter's value, such as `n=8`, not `%s`",
                         call_word(call, word)->text);
    settings_put(settings, notation_name(sides[0]), value);
    return true;
}

GArray *call_settings(const Call *call, size_t first, GError **error)
{
    g_autoptr(GArray) settings = settings_new();
    for (size_t k = first; k < call_count(call); k++)
        if (!call_setting(call, k, settings, error))
            return NULL;
    return g_steal_pointer(&settings);
}

/* The most copies that unrolling by factors makes of any leaf. */
static double copies_below(const Node *node)
{
    double copies = 1;
    FOR_EACH (const Node, child, node->children)
        if (child->features & HAS_COPIES)
            copies = fmax(copies, copies_below(child));
    for (size_t k = 0; k < node_loop_count(node); k++)
        copies *= MAX(node_loop(node, k)->copies, 1);
    return copies;
}

/* isl generates code for any affine schedule of bounded statements, and unrolling by a factor fails
 * only at its limit. Other trees have to be tried. */
static bool may_not_generate(const State *state)
{
    const Node *tree = state->tree;
    const Node *below = node_child(tree, 0);
    while (below->kind == NODE_CONTEXT)
        below = node_child(below, 0);
    if (below->features & (HAS_ANCHOR | HAS_UNROLL | HAS_PACK | HAS_KERNEL | HAS_RENAMING) ||
        state->verdict.kind == VERDICT_ILLEGAL || state->renaming || tree->expanded ||
        copies_below(tree) > MOST_UNROLLED_COPIES)
        return true;
    g_autoptr(Place) place = place_at(tree, state->changed);
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (!formula_is_bounded(tree->formula, statement))
            return true;
    return false;
}

static bool generates(Session *session, const State *state, size_t node, GError **error)
{
    const Extent extent = {.focus = node, .radius = node_descend(state->tree, node)->leaves};
    g_autoptr(Document) code = view_code(session, state, &session->config.print, extent, error);
    return code;
}

bool dispatch_can_commit(Session *session, const State *state, const State *next, GError **error)
{
    g_autoptr(GError) failure = NULL;
    /* An input that has no code may take several edits to get some. */
    if (!may_not_generate(next) || generates(session, next, next->changed, &failure) ||
        !generates(session, state, next->changed, NULL))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return error_classify(error, ERROR_NO_CODE);
}

/* Makes them the session's hints, and gives them as further lines of a message. */
static char *offer_hints(Session *session, TAKE GArray *hints, Reply *reply)
{
    g_array_unref(session->hints);
    session->hints = hints;
    forecast_rank_hints(session, hints);
    isl_ctx_reset_error(session->ctx);
    reply_hints(reply, hints);
    GString *ways = g_string_new("");
    for (guint k = 0; k < hints->len; k++) {
        const Hint *hint = &g_array_index(hints, Hint, k);
        g_autofree char *commands = hint_text(hint);
        g_string_append_printf(ways, "\nhint %u: %s", k + 1, hint->purpose);
        if (hint->gain > 0 && fabs(hint->gain - 1) >= NOTABLE_GAIN)
            g_string_append_printf(ways, " (predicted %.1fx)", hint->gain);
        g_string_append_printf(ways, ": %s", commands);
    }
    return g_string_free(ways, false);
}

/* Whether the hints for a failed edit are left until `hint` asks for them. */
static bool defers_hints(Session *session, const State *state, Cursor cursor, const Call *call)
{
    if (!session->hints_on_request)
        return false;
    g_array_set_size(session->hints, 0);
    g_clear_pointer(&session->unhinted, call_free);
    session->unhinted = state == session_state(session) ? call_ref(call) : NULL;
    session->unhinted_cursor = cursor;
    return true;
}

static void *add_hints_to(GError *failure, Session *session, Cursor cursor, const Call *call,
                          Reply *reply)
{
    const State *state = session_state(session);
    isl_ctx_reset_error(session->ctx);
    if (!cursor_resolve(state->tree, &cursor, call, &call->target, NULL))
        return NULL;
    if (defers_hints(session, state, cursor, call)) {
        g_clear_pointer(&session->witness, witness_unref);
        return NULL;
    }
    g_autoptr(GArray) hints =
        hints_after_refusal(state, cursor, call, NULL, &session->config.machine);
    if (hints->len == 0)
        return NULL;
    g_autofree char *ways = offer_hints(session, g_steal_pointer(&hints), reply);
    g_autofree char *message = failure->message;
    failure->message = g_strconcat(message, ways, NULL);
    return NULL;
}

static GArray *hints_for(const Session *session, const State *state, Cursor cursor,
                         const Call *call)
{
    return state == session_state(session)
               ? hints_after_refusal(state, cursor, call, session->witness,
                                     &session->config.machine)
               : hints_new();
}

static void *refuse(Session *session, const State *state, Cursor cursor, const Call *call,
                    const Witness *witness, Reply *reply, GError **error)
{
    witness_unref(session->witness);
    session->witness = witness_ref(witness);
    reply_verdict(reply, VERDICT_ILLEGAL, witness);
    g_autofree char *ways =
        defers_hints(session, state, cursor, call)
            ? g_strdup("")
            : offer_hints(session, hints_for(session, state, cursor, call), reply);
    g_autofree char *sentence = witness_describe(witness);
    fail_at(error, call->line, call->name.span.start, "illegal: %s%s%s", sentence,
            state->verdict.witness
                ? "\nthe tree was illegal before this edit; only a repair needs no `force`"
                : "",
            ways);
    return error_reclassify(error, ERROR_ILLEGAL);
}

State *dispatch_edit(Session *session, const State *state, Cursor cursor, const Call *call,
                     Reply *reply, GError **error)
{
    g_autoptr(State) next = state_apply(state, cursor, call, &session->config.machine, error);
    if (!next)
        return error && *error && state == session_state(session)
                   ? add_hints_to(*error, session, cursor, call, reply)
                   : NULL;
    if (state_witness(next) && !call->is_forced) {
        cursor_resolve(state->tree, &cursor, call, &call->target, NULL);
        return refuse(session, state, cursor, call, state_witness(next), reply, error);
    }
    if (!dispatch_can_commit(session, state, next, error))
        return error_locate(error, call->line, call->name.span.start);
    reply_verdict(reply, next->verdict.kind, next->verdict.witness);
    return g_steal_pointer(&next);
}

static bool run_edit(Session *session, const Call *call, Reply *reply, GError **error)
{
    const State *state = session_state(session);
    Cursor cursor = session->work->cursor;
    g_autoptr(State) next = dispatch_edit(session, state, cursor, call, reply, error);
    if (!next)
        return false;
    cursor_resolve(state->tree, &cursor, call, &call->target, NULL);
    g_autofree char *text = call_text_of(call);
    g_autofree char *command = command_at(state->tree, cursor, text);
    session_commit(session, next, command);
    reply_set(reply, "revision", json_integer((json_int_t)session->work->current->number));
    return true;
}

bool dispatch_all(Session *session, const GPtrArray *commands, Reply *reply, GError **error)
{
    g_autoptr(GPtrArray) calls = list_of(call_free);
    FOR_EACH (const char, command, commands)
        g_ptr_array_add(calls, call_of(command));
    Work *work = session->work;
    Revision *start = work->current;
    Revision *redo = start->redo;
    const Cursor cursor = work->cursor;
    const guint count = work->revisions->len;
    FOR_EACH (const Call, call, calls)
        if (!run_edit(session, call, reply, error)) {
            session_checkout(session, start);
            start->redo = redo;
            work->cursor = cursor;
            g_ptr_array_set_size(work->revisions, (gint)count);
            return false;
        }
    return true;
}

/* A statement that only another region has takes the session there. */
static void follow_target(Session *session, const char *target)
{
    g_autofree char *statement = g_strndup(target, strcspn(target, ":"));
    Work *found = NULL;
    size_t count = 0;
    FOR_EACH (Work, work, session->works) {
        g_autoptr(Place) leaf = target_leaf(work->current->state->tree, statement);
        found = leaf ? work : found;
        count += leaf != NULL;
    }
    session->work = count == 1 ? found : session->work;
}

static bool run_command(Session *session, const Command *command, const Call *call, Reply *reply,
                        GError **error)
{
    if (command->traits & TAKES_PROSE)
        return command->run(session, call, reply, error);
    if (call->is_forced || (call->reassociates && !(command->traits & TAKES_REASSOCIATE)))
        return fail_at(error, call->line, call->name.span.start,
                       "`%s` is for edits, and `%s` is none",
                       call->is_forced ? "force" : "--reassociate", call->name.text);
    if (command->traits & RUNS_OTHERS && session->watchdog)
        session->watchdog->stop();
    if (!call_check(call, &command->syntax, error) ||
        (session->work && !cursor_resolve(session_state(session)->tree, &session->work->cursor,
                                          call, &call->target, error)) ||
        !command->run(session, call, reply, error))
        return false;
    return !isl_failed(session->ctx) || fail_isl(error, session->ctx, "isl cannot do this");
}

static bool run_call(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Command *command = command_named(call->name.text);
    if (!command && !transform_named(call->name.text))
        return fail_unknown_command(call, &call->name, error);
    if (!session->work && (!command || command->traits & NEEDS_PROGRAM))
        return fail_as(error, ERROR_NOTHING_OPEN,
                       "nothing is open: `load FILE` opens a file, and `load` lists the examples");
    Work *work = session->work;
    const Cursor cursor = work ? work->cursor : (Cursor){0};
    const Revision *current = work ? work->current : NULL;
    const bool is_goto = same_text(call->name.text, "goto") && call_count(call) == 1;
    if (session->works->len > 1 && (call->target.text || is_goto))
        follow_target(session, is_goto ? call_word(call, 0)->text : call->target.text);
    if (command ? run_command(session, command, call, reply, error)
                : run_edit(session, call, reply, error))
        return true;
    /* A script keeps what it did before it failed, and that may have closed the work. */
    if (g_ptr_array_find(session->works, work, NULL) && work->current == current) {
        session->work = work;
        work->cursor = cursor;
    }
    return false;
}

/* The line with each $NAME or ${NAME} replaced by its value, and each $$ by one dollar sign. */
static Source *with_variables(const Session *session, const Call *call, GError **error)
{
    const Source *line = call->line;
    const size_t end = MAX(call->target.span.end,
                           call_count(call) ? call_word(call, call_count(call) - 1)->span.end
                                            : call->name.span.end);
    g_autoptr(GString) text = g_string_new("");
    for (size_t at = 0; at < line->length; at++) {
        const bool is_dollar = at < end && line->text[at] == '$';
        const bool is_braced = is_dollar && line->text[at + 1] == '{';
        const char *start = line->text + at + 1 + is_braced;
        const size_t length =
            is_dollar ? strspn(start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_") : 0;
        if (length == 0 || (is_braced && start[length] != '}')) {
            g_string_append_c(text, line->text[at]);
            at += is_dollar && *start == '$' && !is_braced;
            continue;
        }
        g_autofree char *name = g_strndup(start, length);
        const char *value = g_hash_table_lookup(session->variables, name);
        if (!value)
            return fail_at(error, line, at, "`$%s` has no value; give one with `--set %s=VALUE`",
                           name, name);
        g_string_append(text, value);
        at += length + (is_braced ? 2 : 0);
    }
    Source *expanded = source_new(line->name, text->str, text->len);
    expanded->first_line = line->first_line;
    return expanded;
}

Call *dispatch_parse(const Session *session, const Source *line, GError **error)
{
    g_autoptr(Call) written = call_parse(line, error);
    if (!strchr(line->text, '$'))
        return g_steal_pointer(&written);
    g_autoptr(Source) expanded = written ? with_variables(session, written, error) : NULL;
    return expanded ? call_parse(expanded, error) : NULL;
}

static void add_assumptions(const Session *session, Reply *reply)
{
    g_autofree char *assumptions = program_assumptions(session->work->program);
    if (assumptions)
        reply_set(reply, "assuming", json_text(assumptions));
}

bool dispatch(Session *session, const Source *line, Reply *reply, GError **error)
{
    g_autoptr(Call) call = dispatch_parse(session, line, error);
    return call && (!call->name.text || dispatch_call(session, call, reply, error));
}

bool dispatch_call(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Source *line = call->line;
    const bool is_typed = session->is_interactive && session->script_depth == 0;
    g_autofree char *place = is_typed ? g_strdup(call->name.text)
                                      : g_strdup_printf("%s:%zu:%zu", line->name, line->first_line,
                                                        call->name.span.start + 1);
    if (session->watchdog)
        session->watchdog->start(&session->config, place);
    const Reading before = session_reading(session);
    const bool done = run_call(session, call, reply, error);
    if (done && command_named(call->name.text) == CONFIG_COMMANDS) {
        views_forget(session);
        session_follow_reading(session, &before, reply->notices);
    }
    isl_ctx_reset_error(session->ctx);
    if (session->work && json_object_get(reply->fields, "verdict"))
        add_assumptions(session, reply);
    if (done && session->lesson) {
        lesson_observe(session, call);
        lesson_follow(session, reply);
    }
    if (session->watchdog)
        session->watchdog->stop();
    return done || error_locate(error, call->line, call->name.span.start);
}

bool dispatch_text(Session *session, const char *line, Reply *reply, GError **error)
{
    g_autoptr(Source) source = source_new("<command>", line, strlen(line));
    return dispatch(session, source, reply, error);
}
