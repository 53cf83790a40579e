/* Opening files, choosing among their regions, and running scripts. */
#include "formats/formats.h"
#include "session/commands/regions.h"
#include "session/examples.h"
#include "session/script.h"
#include "tree/region.h"

static void list_examples(Reply *reply)
{
    g_autoptr(GPtrArray) names = example_names();
    json_t *list = json_array();
    FOR_EACH (const char, name, names) {
        g_autofree char *summary = example_summary(name);
        document_print(reply->output, STYLE_STRONG, "load %-14s", name);
        document_add(reply->output, STYLE_PLAIN, summary);
        json_array_append_new(list, json_string(name));
    }
    reply_set(reply, "examples", list);
}

static bool load(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_count(call) == 0) {
        list_examples(reply);
        return true;
    }
    const bool discards = call_says(call, 1, "discard");
    if (call_count(call) > 1 && !discards)
        return call_fail(call, 1, error, "expected one file; put a name with spaces in quotes");
    if (!discards && session_would_lose_edits(session))
        return fail(error,
                    "there are unsaved edits: `save` them first, or add `discard` to this command");
    if (!session_load(session, call_word(call, 0)->text, reply->notices, error))
        return error_locate(error, call->line, call_offset(call, 0));
    reply_set(reply, "format", json_string(session->work->program->format));
    reply_set(reply, "statements", json_integer(session->work->program->statements->len));
    return true;
}

static bool holds_line(const Region *region, size_t line)
{
    /* The pragmas around a region count as its own lines. */
    return line + 1 >= source_line_of(region->file, region->span.start) &&
           line <= source_line_of(region->file, region->span.end);
}

static bool region(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_count(call) == 0) {
        list_regions(session, reply);
        return true;
    }
    const bool by_line = call_count(call) == 2;
    long line = 0;
    if (by_line && !call_says(call, 0, "line"))
        return call_fail(call, 0, error, "expected a number, a function's name or `line NUMBER`");
    if (by_line && !call_number(call, 1, "a line", 1, G_MAXINT, &line, error))
        return false;
    const char *name = call_word(call, 0)->text;
    for (guint k = 0; k < session->works->len; k++) {
        Work *work = session->works->pdata[k];
        const Region *own = work->program->region;
        g_autofree char *number = g_strdup_printf("%u", k + 1);
        if (by_line ? own && holds_line(own, (size_t)line)
                    : same_text(name, number) || (own && same_text(own->function, name))) {
            for (guint n = 0; work != session->work && n < work->program->notices->len; n++)
                reply_notice(reply, "%s", (const char *)work->program->notices->pdata[n]);
            session->work = work;
            session_forget_refusal(session);
            return true;
        }
    }
    return call_fail(call, by_line, error, "there is no such region; `region` lists them");
}

static bool source(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autoptr(Source) script = source_read(call_word(call, 0)->text, error);
    return script ? script_run(session, script, reply, error)
                  : (bool)error_locate(error, call->line, call_offset(call, 0));
}

const Command FILE_COMMANDS[] = {
    {{"load", "[FILE] [discard]", "Open a file or a built-in example, or list the examples",
      "A file is told by its content. At the keyboard, `discard` gives up unsaved edits.",
      "matmul | load seidel | tree", NULL},
     0,
     load},
    {{"region", "[NUMBER|FUNCTION|line] [NUMBER]",
      "List the loop nests or trees of the file, or go to one",
      "The list has the hottest first, and says what keeps a nest closed. Each has its own "
      "history. A target that names a statement of another region also goes "
      "there.",
      "matmul | region | region 1", NULL},
     NEEDS_PROGRAM,
     region},
    {{"source", "FILE", "Run a script", NULL,
      "matmul | tile 8 8 at Init:i | save edits.pleach | undo | source edits.pleach", NULL},
     0,
     source},
    {{0}, 0, NULL}};
