/* `verify` and `bench`, the commands that compile and run the code. */
#include "session/command.h"

static bool run_verify(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autoptr(GArray) given = call_settings(call, 0, error);
    const Experiment experiment = session_experiment(session, given);
    g_auto(Verification) found = {0};
    const bool result =
        given && verify(&experiment, session_state(session)->meaning, &found, error);
    if (result) {
        document_print(reply->output, STYLE_GOOD, "verified: %s", found.sentence);
        reply_set(reply, "sizes", json_integer(found.sizes));
        reply_set(reply, "tolerance", json_real(found.tolerance));
    }
    if (result && session_state(session)->verdict.kind == VERDICT_ILLEGAL)
        reply_notice(reply,
                     "these runs show no difference, but the tree is illegal: a race or other "
                     "data can still give one");
    reply_set(reply, "verified", json_boolean(result));
    return result;
}

static void report_timing(Reply *reply, const char *name, Timing timing, double operations)
{
    g_autofree char *median = seconds_text(timing.median);
    g_autofree char *least = seconds_text(timing.least);
    g_autofree char *most = seconds_text(timing.most);
    const double rate = operations / timing.median / 1e9;
    document_print(reply->output, STYLE_PLAIN, "%-9s%9s", name, median);
    if (operations > 0)
        document_addf(reply->output, STYLE_PLAIN, " %8.2f GFLOP/s", rate);
    document_addf(reply->output, STYLE_DIM, "   median of %zu, from %s to %s", timing.runs, least,
                  most);
    reply_set(reply, name,
              json_pack("{s:f, s:f, s:f, s:I, s:o?}", "median", timing.median, "least",
                        timing.least, "most", timing.most, "runs", (json_int_t)timing.runs,
                        "gflops", json_real(rate)));
}

static bool run_bench(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autoptr(GArray) given = call_settings(call, 0, error);
    const Experiment experiment = session_experiment(session, given);
    g_auto(Benchmark) result = {0};
    if (!given || !bench(&experiment, session_state(session)->meaning, &result, error))
        return false;
    const double speedup = result.original.median / result.current.median;
    g_autofree char *sizes = settings_format(result.sizes, "=", " ");
    g_autofree char *median = seconds_text(result.current.median);
    report_timing(reply, "original", result.original, result.operations);
    report_timing(reply, "current", result.current, result.operations);
    document_print(reply->output, speedup >= 1 ? STYLE_GOOD : STYLE_WARNING, "speed-up %8.2f×",
                   speedup);
    document_addf(reply->output, STYLE_DIM, "%s%s%s%s", *sizes ? "   at " : "", sizes,
                  result.device ? "   on " : "", result.device ? result.device : "");
    Revision *revision = session->work->current;
    g_free(revision->measured);
    revision->measured =
        g_strdup_printf("%s, %.2f×%s%s", median, speedup, *sizes ? " at " : "", sizes);
    reply_set(reply, "speedup", json_real(speedup));
    reply_set(reply, "parameters", json_settings(result.sizes));
    reply_set(reply, "fell_back", json_boolean(result.fell_back));
    if (result.fell_back)
        reply_notice(reply, "at these sizes a run-time test chooses the original loops");
    if (result.device)
        reply_set(reply, "device", json_text(result.device));
    return true;
}

const Command RUN_COMMANDS[] = {
    {{"verify", "[NAME=VALUE...]",
      "Compile the original and the current code, and compare their results",
      "Sizes that are not given are chosen to find faults. For an input that is not C, the "
      "instances and their order are compared.",
      "matmul | tile 4 4 at Init:i | verify", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS | RUNS_OTHERS,
     run_verify},
    {{"bench", "[NAME=VALUE...]", "Time the current code beside the original",
      "The result stays with its revision in `history`.",
      "matmul.c | interchange at Sum:j | bench n=100", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS | RUNS_OTHERS,
     run_bench},
    {{0}, 0, NULL}};
