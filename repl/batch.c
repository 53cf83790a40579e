#include "repl/batch.h"

#include "repl/guard.h"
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

static json_t *json_of(const char *command, const Reply *reply, const GError *error)
{
    json_t *object = json_pack("{s:o, s:b}", "command", json_text(command), "ok", !error);
    json_object_update_missing(object, reply->fields);
    const Document *output = reply->output;
    if (reply->lines_field) {
        json_t *lines = json_array();
        for (size_t k = 0; k < document_length(output); k++) {
            g_autofree char *line = document_text_at(output, k);
            json_array_append_new(lines, json_text(line));
        }
        json_object_set_new(object, reply->lines_field, lines);
    } else if (reply->text_field || document_length(output) > 0) {
        json_object_set_new(object, reply->text_field ? reply->text_field : "output",
                            json_text(output->text->str));
    }
    const Location *location = error ? error_location(error) : NULL;
    if (error)
        json_object_set_new(object, "error", json_text(error->message));
    if (location)
        json_object_set_new(
            object, "place",
            json_pack("{s:o, s:I, s:I}", "file", json_text(location->source->name), "line",
                      (json_int_t)source_line_of(location->source, location->offset), "column",
                      (json_int_t)location_column(location)));
    return object;
}

static Status report(const Batch *batch, const char *command, const Reply *reply,
                     const GError *error)
{
    if (batch->as_json && command) {
        json_t *object = json_of(command, reply, error);
        json_dumpf(object, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
        json_decref(object);
        putchar('\n');
    } else {
        print_output(reply->output);
    }
    const bool is_written = fflush(stdout) == 0;
    FOR_EACH (const char, notice, reply->notices)
        print_line(stderr, notice);
    g_autofree char *message = error ? error_format(error) : NULL;
    if (message || !is_written)
        print_line(stderr, message ? message : "pleach: cannot write to standard output");
    return error ? error_status(error) : is_written ? STATUS_DONE : STATUS_ERROR;
}

Status batch_fail(const Batch *batch, const char *command, const GError *error)
{
    g_auto(Reply) reply = reply_new();
    return report(batch, command, &reply, error);
}

Status batch_load(Batch *batch, const char *path, const Source *text)
{
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *place = g_strconcat(path, ":1:1", NULL);
    g_autofree char *command = g_strconcat("load ", path, NULL);
    guard_start(&batch->session->config, place);
    session_open(batch->session, path, text, reply.notices, &error);
    guard_stop();
    return report(batch, error ? command : NULL, &reply, error);
}

static bool needs_program(const Call *call)
{
    const Command *command = command_named(call->name.text);
    return command ? command->traits & NEEDS_PROGRAM : transform_named(call->name.text) != NULL;
}

static Status run_line(Batch *batch, const Source *line)
{
    g_autoptr(Call) call = call_parse(line, NULL);
    if (call && !call->name.text)
        return STATUS_DONE;
    if (call && batch->may_read_input && !batch->session->work && needs_program(call)) {
        g_autoptr(Source) text = source_read("-", NULL);
        const Status status = text && text->length ? batch_load(batch, "-", text) : STATUS_DONE;
        if (status != STATUS_DONE)
            return status;
    }
    g_auto(Reply) reply = reply_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *command = g_strstrip(g_strdup(line->text));
    dispatch(batch->session, line, &reply, &error);
    return report(batch, command, &reply, error);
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
