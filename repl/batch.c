#include "repl/batch.h"

#include "repl/guard.h"
#include "session/project/project.h"
#include "session/script.h"

static void print_line(FILE *stream, const char *text)
{
    g_autofree char *shown = text_for_locale(text);
    fprintf(stream, "%s\n", shown);
}

static void print_output(const Document *output)
{
    /* Code is the user's own text, which no locale should change. */
    const bool is_code = document_length(output) > 0 && document_at(output, 0)->flags & LINE_CODE;
    g_autofree char *shown =
        is_code ? printable(output->text->str) : text_for_locale(output->text->str);
    fputs(shown, stdout);
}

static json_t *json_lines(const Document *output)
{
    json_t *lines = json_array();
    for (size_t k = 0; k < document_length(output); k++) {
        g_autofree char *line = document_text_at(output, k);
        json_array_append_new(lines, json_text(line));
    }
    return lines;
}

static void add_failure(json_t *object, const GError *error)
{
    const Location *location = error_location(error);
    json_object_set_new(object, "error", json_text(error->message));
    json_object_set_new(object, "error_code", json_string(error_code_name(error_code(error))));
    if (location)
        json_object_set_new(
            object, "place",
            json_pack("{s:o, s:I, s:I}", "file", json_text(location->source->name), "line",
                      (json_int_t)source_line_of(location->source, location->offset), "column",
                      (json_int_t)location_column(location)));
}

static json_t *json_of(const char *command, const Reply *reply, const GError *error)
{
    json_t *object = json_pack("{s:o, s:b}", "command", json_text(command), "ok", !error);
    json_object_update_missing(object, reply->fields);
    const Document *output = reply->output;
    if (reply->lines_field)
        json_object_set_new(object, reply->lines_field, json_lines(output));
    else if (reply->text_field || document_length(output) > 0)
        json_object_set_new(object, reply->text_field ? reply->text_field : "output",
                            json_text(output->text->str));
    if (reply->notices->len > 0)
        json_object_set_new(object, "notices", json_array());
    FOR_EACH (const char, notice, reply->notices)
        json_array_append_new(json_object_get(object, "notices"), json_text(notice));
    if (error)
        add_failure(object, error);
    return object;
}

static void print_json(const char *command, const Reply *reply, const GError *error)
{
    json_t *object = json_of(command, reply, error);
    g_autoptr(GString) line = g_string_new("");
    json_append(line, object);
    json_decref(object);
    fwrite(line->str, 1, line->len - strlen("}"), stdout);
    if (reply->written) {
        fputs(", ", stdout);
        fputs(reply->written->str, stdout);
    }
    fputs("}\n", stdout);
}

static Status report(const Batch *batch, const char *command, const Reply *reply,
                     const GError *error)
{
    const bool is_json = batch->as_json && command;
    if (is_json)
        print_json(command, reply, error);
    else
        print_output(reply->output);
    const bool is_written = fflush(stdout) == 0;
    /* A program in a conversation has it all in the reply, and may never read standard error. */
    if (!is_json || !batch->recovery) {
        FOR_EACH (const char, notice, reply->notices)
            print_line(stderr, notice);
        g_autofree char *message = error ? error_format(error) : NULL;
        if (message)
            print_line(stderr, message);
    }
    if (error)
        return error_status(error);
    if (!is_written)
        print_line(stderr, "pleach: cannot write to standard output");
    return is_written ? STATUS_DONE : STATUS_ERROR;
}

Status batch_fail(const Batch *batch, const char *command, const GError *error)
{
    g_auto(Reply) reply = reply_new();
    return report(batch, command, &reply, error);
}

static uint64_t session_hash(const Session *session)
{
    const Work *work = session->work;
    return work ? hash_mix(hash_mix(work->current->state->tree->hash, work->current->number),
                           work_revision_count(work))
                : 0;
}

Status batch_load(Batch *batch, const char *path, const Source *text)
{
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *place = g_strconcat(path, ":1:1", NULL);
    g_autofree char *command = g_strconcat("load ", path, NULL);
    if (batch->recovery)
        recovery_opening(batch->recovery);
    guard_start(&batch->session->config, place);
    session_open(batch->session, path, text, reply.notices, &error);
    guard_stop();
    if (batch->recovery)
        recovery_opened(batch->recovery, session_hash(batch->session));
    return report(batch, error ? command : NULL, &reply, error);
}

Status batch_open_all(Batch *batch, const GPtrArray *paths)
{
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    guard_start(&batch->session->config, "pleach");
    project_open(batch->session, paths, reply.notices, &error);
    guard_stop();
    return report(batch, error ? "file" : NULL, &reply, error);
}

static bool needs_program(const Call *call)
{
    const Command *command = command_named(call->name.text);
    return command ? command->traits & NEEDS_PROGRAM : transform_named(call->name.text) != NULL;
}

/* Whether running it again, from the same session, does the same and nothing else. */
static bool can_repeat(const Call *call)
{
    const Transform *transform = call_transform(call);
    /* These may read a file. */
    if (transform)
        return transform != &transform_replace && transform != &transform_append;
    const Command *command = command_named(call->name.text);
    for (const Command *own = HISTORY_COMMANDS; own->syntax.name; own++)
        if (command == own)
            return true;
    return !command || (command->traits & (ONLY_LOOKS | RUNS_OTHERS)) == ONLY_LOOKS;
}

/* `call` is NULL if the line could not be read, and then there is an error already. */
static Status run_call(Batch *batch, const Source *line, const Call *call, GError **error)
{
    Session *session = batch->session;
    Recovery *recovery = batch->recovery;
    g_auto(Reply) reply = reply_new();
    const Turn turn = recovery ? recovery_begin(recovery, session_hash(session), error) : TURN_NEW;
    if (call && turn == TURN_FATAL)
        error_locate(error, call->line, call->name.span.start);
    else if (call)
        dispatch_call(session, call, &reply, error);
    session_tidy(session);
    if (recovery)
        recovery_answer(recovery, !call || can_repeat(call), session_hash(session));
    g_autofree char *command = g_strstrip(g_strdup(line->text));
    Status status = *error ? error_status(*error) : STATUS_DONE;
    if (turn != TURN_REPEATED)
        status = report(batch, command, &reply, *error);
    if (!recovery || ferror(stdout))
        return status;
    batch->worst = batch->worst == STATUS_DONE ? status : batch->worst;
    recovery_finish(recovery);
    return STATUS_DONE;
}

static Status run_line(Batch *batch, const Source *line)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Call) call = dispatch_parse(batch->session, line, &error);
    if (call && !call->name.text)
        return STATUS_DONE;
    if (call && batch->may_read_input && !batch->session->work && needs_program(call)) {
        g_autoptr(Source) text = source_read("-", NULL);
        const Status status = text && text->length ? batch_load(batch, "-", text) : STATUS_DONE;
        if (status != STATUS_DONE)
            return status;
    }
    return run_call(batch, line, call, &error);
}

Status batch_script(Batch *batch, const Source *script)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) lines = script_lines(script, &error);
    Status status = lines ? STATUS_DONE : batch_fail(batch, "source", error);
    for (guint k = 0; status == STATUS_DONE && k < lines->len && !batch->session->wants_quit; k++)
        status = run_line(batch, lines->pdata[k]);
    return status;
}

Status batch_stream(Batch *batch, FILE *stream)
{
    g_autofree char *text = NULL;
    size_t room = 0;
    Status status = STATUS_DONE;
    for (size_t number = 1;
         status == STATUS_DONE && !batch->session->wants_quit && getline(&text, &room, stream) > 0;
         number++) {
        g_autoptr(Source) line = source_new("<stdin>", text, strlen(text));
        line->first_line = number;
        status = batch_script(batch, line);
    }
    return status;
}
