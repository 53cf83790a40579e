#include "run/harness.h"

#include "base/sets.h"
#include "run/harness_cxx.h"

#include <math.h>
#include <stdio.h>

enum { MOST_GROWTHS = 100 };

static Venue venue_of(const Harness *harness)
{
    return harness->is_exact ? RUNS_HERE : RUNS_ON_RUNNER;
}

static bool build_driver(Harness *harness, GError **error)
{
    g_autofree char *source = scratch_file(harness->scratch, ".c");
    g_autoptr(GPtrArray) written =
        toolchain_compiler(&harness->toolchain, venue_of(harness), error);
    if (!written || !scratch_write(source, driver_text("main.c"), error))
        return false;
    /* The user's standard may be one of C++, or older than the driver. */
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    FOR_EACH (const char, word, written)
        if (!g_str_has_prefix(word, "-std=") && !same_text(word, "-ansi"))
            arguments_add(arguments, word, NULL);
    harness->driver = scratch_file(harness->scratch, ".o");
    arguments_add(arguments, "-O1", "-w", "-c", "-x", "c", source, "-o", harness->driver, NULL);
    return toolchain_compile(&harness->toolchain, arguments, harness->scratch, 0, error);
}

Harness *harness_new(const Program *program, const Toolchain *toolchain, bool is_exact,
                     GError **error)
{
    if (!program->region)
        return fail(error, "only a C program can be compiled and run; this is %s input",
                    program->format);
    FOR_ITEMS (const Variable, variable, program->environment->variables)
        if (variable_tables(variable) < 0)
            return fail_as(error, ERROR_NOT_APPLICABLE,
                           "cannot make up an input for %s, in which arrays and pointers alternate",
                           variable->spelling);
    if (!cxx_check_inputs(program, error))
        return NULL;
    Scratch *scratch = toolchain_scratch(toolchain, is_exact ? RUNS_HERE : RUNS_ON_RUNNER, error);
    if (!scratch)
        return NULL;
    g_autoptr(Harness) harness = g_new(Harness, 1);
    *harness = (Harness){.program = program,
                         .toolchain = *toolchain,
                         .is_exact = is_exact,
                         .scratch = scratch,
                         .inputs = g_ptr_array_new(),
                         .sizes = text_table(g_array_unref)};
    FOR_ITEMS (Variable, variable, program->environment->variables)
        if (variable_is_input(program, variable))
            g_ptr_array_add(harness->inputs, variable);
    return build_driver(harness, error) ? g_steal_pointer(&harness) : NULL;
}

void harness_free(Harness *harness)
{
    scratch_free(harness->scratch);
    g_free(harness->driver);
    g_free(harness->original);
    g_ptr_array_unref(harness->inputs);
    g_hash_table_unref(harness->sizes);
    g_free(harness);
}

static char *source_path(const Harness *harness, const char *stem)
{
    return g_strconcat(stem, harness->program->language == LANGUAGE_CXX ? ".cpp" : ".c", NULL);
}

bool harness_write(const Harness *harness, const char *stem, const char *region, GError **error)
{
    g_autofree char *path = source_path(harness, stem);
    g_autofree char *text = harness_source(harness, region);
    return scratch_write(path, text, error);
}

/* The test program may set private fields. */
static void adapt_to_cxx(GPtrArray *arguments)
{
    for (guint k = arguments->len; k-- > 0;)
        if (g_str_has_prefix(arguments->pdata[k], "-std=") && !strchr(arguments->pdata[k], '+'))
            g_ptr_array_remove_index(arguments, k);
    arguments_add(arguments, "-fno-access-control", NULL);
}

static bool compile_with(const Harness *harness, const char *stem, const char *flags,
                         double seconds, GError **error)
{
    const Region *region = harness->program->region;
    g_autoptr(GPtrArray) arguments =
        toolchain_compiler(&harness->toolchain, venue_of(harness), error);
    if (!arguments)
        return false;
    g_autofree char *file = g_canonicalize_filename(region->file->name, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *source = source_path(harness, stem);
    arguments_extend(arguments, region->flags);
    if (harness->program->language == LANGUAGE_CXX)
        adapt_to_cxx(arguments);
    /* The rest of the file is dropped unused, with whatever it would need from other files. */
    arguments_add(arguments, "-w", "-iquote", folder, "-ffunction-sections", "-fdata-sections",
                  "-Wl,--gc-sections", source, harness->driver, "-o", stem, "-lm", NULL);
    arguments_add_words(arguments, flags, NULL);
    if (harness->program->language == LANGUAGE_CXX)
        arguments_add(arguments, "-lstdc++", NULL);
    if (harness->is_exact)
        arguments_add(arguments, "-fno-fast-math", "-ffp-contract=off", "-fwrapv", NULL);
    return toolchain_compile(&harness->toolchain, arguments, harness->scratch, seconds, error);
}

bool harness_compile(const Harness *harness, const char *stem, double seconds, GError **error)
{
    return compile_with(harness, stem, "", seconds, error);
}

char *harness_build(Harness *harness, const char *region, const char *flags, GError **error)
{
    g_autofree char *stem = scratch_file(harness->scratch, "");
    return harness_write(harness, stem, region, error) &&
                   compile_with(harness, stem, flags, 0, error)
               ? g_steal_pointer(&stem)
               : NULL;
}

char *region_text(const Region *region)
{
    return g_strndup(region->file->text + region->span.start,
                     region->span.end - region->span.start);
}

bool harness_build_original(Harness *harness, bool notes_conditions, GError **error)
{
    const GPtrArray *conditions = harness->program->environment->conditions;
    g_autoptr(GString) text = g_string_new("");
    for (guint k = 0; notes_conditions && k < conditions->len; k++) {
        g_autofree char *test = expr_format(conditions->pdata[k]);
        g_string_append_printf(text, "if (!(%s))\n" NOTE_FALLBACK "\n", test);
    }
    g_autofree char *own = region_text(harness->program->region);
    harness->original = harness_build(harness, g_string_append(text, own)->str, "", error);
    if (!harness->original && error && error_code(*error) == ERROR_BUILD_FAILED) {
        g_prefix_error(error, "the region cannot be built apart from its program: ");
        error_reclassify(error, ERROR_NOT_APPLICABLE);
    }
    return harness->original;
}

GArray *harness_input_sizes(const Harness *harness, const GArray *parameters)
{
    g_autofree char *key = settings_format(parameters, "=", " ");
    GArray *sizes = g_hash_table_lookup(harness->sizes, key);
    if (!sizes)
        g_hash_table_insert(harness->sizes, g_steal_pointer(&key),
                            sizes = input_sizes(harness->program, harness->inputs, parameters));
    return sizes;
}

static void add_number(GPtrArray *arguments, long number)
{
    g_ptr_array_add(arguments, g_strdup_printf("%ld", number));
}

static Process *start_driver(const Harness *harness, const char *executable,
                             const RunRequest *request, const char *file, GError **error)
{
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    arguments_add(arguments, executable, NULL);
    add_number(arguments, request->runs);
    g_ptr_array_add(arguments, g_strdup_printf("%.3f", request->seconds));
    arguments_add(arguments, file ? file : "-", NULL);
    add_number(arguments, request->is_mixed);
    add_number(arguments, request->most_bytes > 0 ? (long)request->most_bytes : LONG_MAX);
    FOR_ITEMS (const Parameter, parameter, harness->program->parameters)
        add_number(arguments, settings_find(request->parameters, parameter->name)->value);
    const GArray *sizes = harness_input_sizes(harness, request->parameters);
    FOR_ITEMS (const InputSize, size, sizes) {
        add_number(arguments, size->bound);
        add_number(arguments, size->depth);
        for (unsigned level = 0; level < size->depth; level++) {
            add_number(arguments, size->levels[level].first);
            add_number(arguments, size->levels[level].count);
        }
    }
    return toolchain_start(&harness->toolchain, venue_of(harness), arguments,
                           (Launch){.name = "the compiled code", .threads = request->threads},
                           error);
}

/* What follows a word of the driver's report, or NULL. */
static const char *reported(const char *report, const char *word)
{
    const char *found = strstr(report, word);
    return found ? found + strlen(word) : NULL;
}

/* An access beyond an input. */
typedef struct {
    long input; /* Or -1. */
    unsigned level;
    long position;
} Overrun;

static Overrun overrun_in(const Harness *harness, const char *report)
{
    char *next = (char *)reported(report, "pleach-outside ");
    if (!next)
        return (Overrun){.input = -1};
    const long input = strtol(next, &next, 10);
    const unsigned level = (unsigned)strtoul(next, &next, 10);
    return (Overrun){input < harness->inputs->len ? input : -1, level, strtol(next, NULL, 10)};
}

static bool read_saved(const Harness *harness, const GArray *parameters, const char *file,
                       RunResult *result, GError **error)
{
    size_t length = 0;
    const bool was_read = g_file_get_contents(file, &result->contents, &length, NULL);
    remove(file);
    const GArray *sizes = harness_input_sizes(harness, parameters);
    result->inputs = array_of(sizeof(Saved), NULL);
    size_t offset = 0;
    for (long row = 0; result->inputs->len < sizes->len && offset + sizeof row <= length;) {
        memcpy(&row, result->contents + offset, sizeof row);
        const long rows = g_array_index(sizes, InputSize, result->inputs->len).levels[0].count;
        const Saved saved = {result->contents + offset + sizeof row, (size_t)(row * rows),
                             (size_t)row};
        g_array_append_val(result->inputs, saved);
        offset += sizeof row + saved.size;
    }
    return (was_read && offset == length && result->inputs->len == sizes->len) ||
           fail_as(error, ERROR_PROGRAM_FAILED,
                   "the compiled code ended before it saved its results");
}

static bool run_once(Harness *harness, const char *executable, const RunRequest *request,
                     RunResult *result, Overrun *overrun, GError **error)
{
    g_autofree char *file = request->saves ? scratch_file(harness->scratch, ".data") : NULL;
    g_autoptr(Process) process = start_driver(harness, executable, request, file, error);
    *overrun = (Overrun){.input = -1};
    if (!process || !process_wait_any(&process, 1))
        return fail(error, "interrupted");
    g_autofree char *report = process_errors(process);
    *overrun = overrun_in(harness, report);
    if (overrun->input >= 0)
        return fail_as(error, ERROR_PROGRAM_CRASHED, "the compiled code touches memory %s %s",
                       overrun->position < 0 ? "before" : "after",
                       ((const Variable *)harness->inputs->pdata[overrun->input])->spelling);
    if (reported(report, "pleach-too-large"))
        return fail_as(error, ERROR_TOO_LARGE, "the arrays do not fit in memory at these sizes");
    if (!process_check(process, error))
        return false;
    *result = (RunResult){.printed = process_output(process),
                          .seconds = array_of(sizeof(double), NULL),
                          .fell_back = reported(report, "pleach-fell-back"),
                          .changed_inputs = reported(report, "pleach-changed")};
    for (const char *next = report; (next = reported(next, "pleach-seconds "));)
        g_array_append_vals(result->seconds, &(double){fmax(g_ascii_strtod(next, NULL), 1e-9)}, 1);
    if (file)
        return read_saved(harness, request->parameters, file, result, error);
    return result->seconds->len > 0 ||
           fail(error, "the timed program printed no time; does `config runner` pass on what it "
                       "prints?");
}

bool harness_run(Harness *harness, const char *executable, const RunRequest *request,
                 RunResult *result, GError **error)
{
    return run_once(harness, executable, request, result, &(Overrun){0}, error);
}

bool harness_run_original(Harness *harness, const RunRequest *request, RunResult *result,
                          GError **error)
{
    GArray *sizes = harness_input_sizes(harness, request->parameters);
    for (int growths = 0;; growths++) {
        GError *failure = NULL;
        Overrun overrun;
        if (run_once(harness, harness->original, request, result, &overrun, &failure))
            return true;
        if (overrun.input < 0 || growths == MOST_GROWTHS) {
            g_propagate_error(error, failure);
            return false;
        }
        g_error_free(failure);
        input_grow(&g_array_index(sizes, InputSize, overrun.input), overrun.level,
                   overrun.position);
    }
}

void run_result_clear(RunResult *result)
{
    g_free(result->contents);
    g_free(result->printed);
    g_clear_pointer(&result->inputs, g_array_unref);
    g_clear_pointer(&result->seconds, g_array_unref);
    *result = (RunResult){0};
}
