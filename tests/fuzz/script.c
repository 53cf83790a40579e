/* Any bytes as a script. All lines are parsed, and those that need no file or program are run. */
#include "session/script.h"
#include "tests/fuzz/fuzz.h"

static bool is_harmless(const Call *call)
{
    static const char *const others[] = {"goto",  "tree", "info",     "map",     "find",
                                         "undo",  "redo", "checkout", "history", "deps",
                                         "check", "help", "code",     NULL};
    const char *name = call->name.text;
    return !name || !syntax_named(name) || g_strv_contains(others, name) ||
           (transform_named(name) && !same_text(name, "append") && !same_text(name, "extend"));
}

static void run_line(Session *session, const Source *line)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Call) call = dispatch_parse(session, line, &error);
    g_auto(Reply) reply = reply_new();
    isl_ctx_reset_operations(session->ctx);
    const bool done = call && (!is_harmless(call) || dispatch(session, line, &reply, &error));
    fuzz_check_outcome(done, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Source) script = fuzz_source(data, size);
    g_autoptr(GPtrArray) lines = script_lines(script, NULL);
    g_autoptr(Session) session = session_new();
    session->config.time_limit = session->config.memory_limit = 0;
    g_assert_true(session_load(session, "matmul", NULL, NULL));
    isl_ctx_set_max_operations(session->ctx, FUZZ_OPERATIONS);
    for (guint k = 0; lines && k < lines->len; k++)
        run_line(session, lines->pdata[k]);
    return 0;
}
