/* The commands that compile and run the code, and `file`, which opens the rest of a program. */
#include "run/assembly.h"
#include "run/whole/in_place.h"
#include "session/forecast.h"
#include "session/project/project.h"

static bool may_run_whole(const Session *session, const GArray *given)
{
    return given->len == 0 && !(session_state(session)->meaning->features & HAS_KERNEL) &&
           project_can_run(session);
}

/* Where inputs cannot be made up, the whole program may serve. If not, the error stands. */
static bool clears_error(GError **error, const Session *session, const GArray *given)
{
    if (!error || error_code(*error) != ERROR_NOT_APPLICABLE || !may_run_whole(session, given))
        return false;
    g_clear_error(error);
    return true;
}

static bool verify_somehow(const Session *session, const GArray *given, Verification *result,
                           GError **error)
{
    const Experiment experiment = session_experiment(session, given);
    const Node *tree = session_state(session)->meaning;
    const bool is_verified = verify(&experiment, tree, result, error);
    if (!(is_verified ? result->is_thin : clears_error(error, session, given)) ||
        !may_run_whole(session, given))
        return is_verified;
    verification_clear(result);
    g_autoptr(Application) application = project_application(session, error);
    return application && verify_in_place(application, &experiment, tree, result, error);
}

static bool bench_somehow(const Session *session, const GArray *given, Benchmark *result,
                          GError **error)
{
    const Experiment experiment = session_experiment(session, given);
    const Node *tree = session_state(session)->meaning;
    if (bench(&experiment, tree, result, error))
        return true;
    g_autoptr(Application) application =
        clears_error(error, session, given) ? project_application(session, error) : NULL;
    g_clear_pointer(&result->sizes, g_array_unref);
    result->device = application ? g_strdup("the whole program's own inputs") : NULL;
    return application && bench_in_place(application, &experiment, tree, result, error);
}

static bool run_verify(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autoptr(GArray) given = call_settings(call, 0, error);
    g_auto(Verification) found = {0};
    const bool result = given && verify_somehow(session, given, &found, error);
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
    g_auto(Benchmark) result = {0};
    if (!given || !session_follow_runner(session, reply, error) ||
        !bench_somehow(session, given, &result, error))
        return false;
    const double speedup = result.original.median / result.current.median;
    g_autofree char *sizes = settings_format(result.sizes, "=", " ");
    g_autofree char *median = seconds_text(result.current.median);
    report_timing(reply, "original", result.original, result.operations);
    report_timing(reply, "current", result.current, result.operations);
    if (result.with_transfers > 0) {
        g_autofree char *whole = seconds_text(result.with_transfers);
        document_print(reply->output, STYLE_PLAIN, "%18s", whole);
        document_add(reply->output, STYLE_DIM, "   with transfers");
        reply_set(reply, "seconds_with_transfers", json_real(result.with_transfers));
    }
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

/* The leaf at or below a node that the model expects to take the most time, or else that node. */
static size_t busiest_leaf(const Session *session, size_t node)
{
    g_autoptr(GArray) nests = forecast_nests(session);
    const size_t end = node + node_descend(session_state(session)->meaning, node)->size;
    const NestCost *busiest = NULL;
    for (guint k = 0; nests && k < nests->len; k++) {
        const NestCost *nest = &g_array_index(nests, NestCost, k);
        if (nest->leaf >= node && nest->leaf < end &&
            (!busiest || nest->seconds > busiest->seconds))
            busiest = nest;
    }
    return busiest ? busiest->leaf : node;
}

static void print_remarks(const Assembly *assembly, Reply *reply)
{
    json_t *list = json_array();
    g_autofree char *last = NULL;
    FOR_EACH (const char, remark, assembly->remarks) {
        char *code = g_strndup(remark, strcspn(remark, "\n"));
        const char *words = remark + strlen(code) + 1;
        if (!same_text(code, last))
            document_print(reply->output, STYLE_STRONG, "%s", code);
        document_print(reply->output, STYLE_PLAIN, "    %s", words);
        json_array_append_new(
            list, json_pack("{so so}", "code", json_text(code), "remark", json_text(words)));
        g_free(last);
        last = code;
    }
    if (!last)
        document_print(reply->output, STYLE_DIM, "the compiler has no remark on vectorizing it");
    reply_set(reply, "remarks", list);
}

static bool run_asm(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Node *tree = session_state(session)->meaning;
    const size_t node = busiest_leaf(session, call->target.text ? session->work->cursor.node : 0);
    const Experiment experiment = session_experiment(session, NULL);
    g_auto(Assembly) assembly = {0};
    if (!assembly_of(&experiment, tree, node, !session->work->current->parent, &assembly, error))
        return false;
    g_autoptr(Place) place = place_at(tree, node);
    const GPtrArray *statements = place_statements(place);
    const char *name = statements->len ? ((const Tuple *)statements->pdata[0])->name : "this";
    if (assembly.count == 0)
        document_print(
            reply->output, STYLE_WARNING,
            "the compiler has left no loop around %s: it is unrolled, unused or a library call",
            name);
    else
        document_print(reply->output, STYLE_STRONG,
                       "the innermost loop of %s has %u instructions, ", name, assembly.count);
    if (assembly.register_bytes > 0)
        document_addf(reply->output, STYLE_GOOD, "on vectors of %u bytes", assembly.register_bytes);
    else if (assembly.count > 0)
        document_add(reply->output, STYLE_WARNING, "without vectors");
    json_t *lines = json_array();
    FOR_EACH (const char, instruction, assembly.instructions) {
        document_print(reply->output, *instruction == ' ' ? STYLE_PLAIN : STYLE_LOOP, "%s",
                       instruction);
        json_array_append_new(lines, json_text(instruction));
    }
    if (assembly.register_bytes > 0 && tree->features & HAS_COPIES && assembly.remarks->len > 0)
        document_print(
            reply->output, STYLE_DIM,
            "a loop that is written with vectors needs no vectorizing; the compiler says:");
    print_remarks(&assembly, reply);
    reply_set(reply, "instructions", lines);
    reply_set(reply, "vector_bytes", json_integer(assembly.register_bytes));
    return true;
}

static bool run_profile(Session *session, G_GNUC_UNUSED const Call *call, Reply *reply,
                        GError **error)
{
    g_autoptr(GError) unsteady = NULL;
    project_follow_settings(session, reply->notices);
    interruptions_catch(true);
    Application *application =
        session_follow_runner(session, reply, error) ? project_application(session, error) : NULL;
    const bool is_taken =
        application && project_take_profile(session, application, reply, &unsteady, error);
    g_clear_pointer(&application, application_free);
    interruptions_catch(false);
    if (unsteady)
        reply_notice(reply, "%s", unsteady->message);
    if (is_taken)
        project_show_profile(session, reply);
    return is_taken;
}

static void list_file(const Session *session, const OpenFile *file, json_t *list, Document *out)
{
    double seconds = 0;
    unsigned edited = 0;
    FOR_EACH (const Work, work, file->works) {
        const RegionProfile *region = work_profile(session, work);
        seconds += region && !region_is_brief(region) ? region->own_seconds : 0;
        edited += work->current->parent != NULL;
    }
    const bool is_open = file->works == session->works;
    document_print(out, is_open ? STYLE_STRONG : STYLE_PLAIN, "%s %s", is_open ? "▸" : " ",
                   file->input);
    document_addf(out, STYLE_DIM, " · %u region%s · %u edited", file->works->len,
                  file->works->len == 1 ? "" : "s", edited);
    if (project_profile(session))
        document_addf(out, STYLE_DIM, " · %.0f%% of the time",
                      100 * seconds / project_profile(session)->seconds);
    json_array_append_new(list, json_pack("{so sb si si}", "file", json_text(file->input), "open",
                                          is_open, "regions", file->works->len, "edited", edited));
}

static bool run_file(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (size_t k = 0; k < call_count(call); k++)
        g_ptr_array_add(paths, call_word(call, k)->text);
    if (paths->len > 0)
        return project_open(session, paths, reply->notices, error);
    g_autoptr(GArray) files = project_files(session);
    json_t *list = json_array();
    FOR_ITEMS (const OpenFile, file, files)
        if (file->input)
            list_file(session, file, list, reply->output);
    reply_set(reply, "files", list);
    return true;
}

const Command RUN_COMMANDS[] = {
    {{"asm", "", "Show the innermost loop's assembly, and the compiler's remarks on vectorizing it",
      "It takes the statement that is expected to cost the most, below a target or in the whole "
      "region, and `config compiler` and `config flags`.",
      "matmul.c | interchange at Sum:j | asm", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS | RUNS_OTHERS,
     run_asm},
    {{"profile", "", "Build and run the whole program, and time its regions",
      "A program with `main` needs no setting; otherwise `config build` and `config run` say how. "
      "The hottest region opens, and `auto`, `bench` and `tune` use the sizes that each really "
      "had. `save FILE.profile` keeps the result, and `attach` reads it.",
      "smooth.c | profile", NULL},
     NEEDS_PROGRAM | RUNS_OTHERS,
     run_profile},
    {{"file", "[FILE...]", "List the open source files, go to one, or open more beside them",
      "A compile_commands.json stands for all that it lists. `profile`, `auto all`, `tune all` and "
      "`save all` take all open files; other commands act on the current one.",
      "matmul.c | file smooth.c | file", NULL},
     0,
     run_file},
    {{"verify", "[NAME=VALUE...]",
      "Compile the original and the current code, and compare their results",
      "Sizes that are not given are chosen to find faults. For an input that is not C, the "
      "instances and their order are compared. Where inputs cannot be made up, the whole program's "
      "output is.",
      "matmul | tile 4 4 at Init:i | verify", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS | RUNS_OTHERS,
     run_verify},
    {{"bench", "[NAME=VALUE...]", "Time the current code beside the original",
      "The result stays with its revision in `history`.",
      "matmul.c | interchange at Sum:j | bench n=100", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS | RUNS_OTHERS,
     run_bench},
    {{0}, 0, NULL}};
