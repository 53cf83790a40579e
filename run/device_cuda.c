/* The back end for CUDA: the harness calls the launcher, as a saved program does. Without a GPU,
 * the same text is compiled for the emulator in run/driver. */
#include "render/code/cuda/cuda.h"
#include "run/backend.h"

#include <stdio.h>

/* CUDA's math functions may differ from the C library's in their last bits. */
static const double FLOAT_TOLERANCE = 1e-4, DOUBLE_TOLERANCE = 1e-10;

static char *path_of(const Version *version, const char *suffix)
{
    return g_strconcat(version->stem, suffix, NULL);
}

static bool write_beside(const Version *version, const char *suffix, const char *text,
                         GError **error)
{
    g_autofree char *path = path_of(version, suffix);
    return scratch_write(path, text, error);
}

static char *read_beside(const Version *version, const char *suffix)
{
    g_autofree char *path = path_of(version, suffix);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static bool has_gpu(const Toolchain *toolchain)
{
    g_autoptr(GPtrArray) words = list_of(g_free);
    arguments_add_words(words, toolchain->device_compiler, NULL);
    g_autofree char *compiler = words->len ? g_find_program_in_path(words->pdata[0]) : NULL;
    return compiler && !same_text(g_getenv("PLEACH_DEVICE"), "emulator") &&
           (g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS) ||
            g_file_test("/dev/dxg", G_FILE_TEST_EXISTS));
}

static bool is_emulated(const Version *version)
{
    return version->harness->is_exact && !has_gpu(&version->harness->toolchain);
}

static bool print_cuda(Version *version, GError **error)
{
    const Experiment *experiment = version->experiment;
    const Toolchain *toolchain = &version->harness->toolchain;
    if (!version->harness->is_exact && !*toolchain->runner && !has_gpu(toolchain))
        return fail_as(error, ERROR_TOOL_MISSING,
                       "timing CUDA needs `%s` and an NVIDIA GPU, here or behind `config runner`",
                       toolchain->device_compiler);
    g_autoptr(Cuda) cuda =
        cuda_new(experiment->generator, experiment->program, version->tree, "pleach_cuda", error);
    if (!cuda)
        return false;
    CodeOptions options = {.on_fallback = NOTE_FALLBACK, .offload = cuda->call};
    g_autofree char *loops =
        c_region(experiment->generator, experiment->program, version->tree, &options, error);
    g_autofree char *region = g_strconcat(cuda->declaration, loops, NULL);
    g_autofree char *notes = path_of(version, ".notes");
    g_autofree char *escaped = g_strescape(notes, NULL);
    g_autofree char *text =
        g_strdup_printf("#define PLEACH_NOTES \"%s\"\n%s%s\n%s", escaped,
                        version->harness->is_exact ? "#define PLEACH_EXACT\n" : "", cuda_runtime(),
                        cuda->text->text->str);
    version->hash = hash_text(cuda->text->text->str);
    if (cuda->uses_math && !is_emulated(version))
        version->tolerance = cuda->uses_float ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE;
    return loops && write_beside(version, ".region", region, error) &&
           write_beside(version, ".cu", text, error);
}

/* Compiles the file beside the stem to one with `made` after its name, and adds that to `linked`.
 */
static bool compile(const Version *version, const char *compiler, const char *flags,
                    const char *suffix, const char *made, double seconds, GString *linked,
                    GError **error)
{
    g_autofree char *source = path_of(version, suffix);
    g_autofree char *output = g_strconcat(source, made, NULL);
    g_autofree char *quoted = g_shell_quote(output);
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    g_string_append_printf(linked, " %s", quoted);
    if (!arguments_add_words(arguments, compiler, error) ||
        !arguments_add_words(arguments, flags, error))
        return false;
    arguments_add(arguments, source, "-o", output, NULL);
    return toolchain_compile(&version->harness->toolchain, arguments, version->harness->scratch,
                             seconds, error);
}

static bool compile_emulated(const Version *version, double seconds, GString *linked,
                             GError **error)
{
    const char *compiler = version->harness->toolchain.compiler;
    g_autofree char *name = g_path_get_basename(version->stem);
    g_autofree char *header = g_strdup_printf("-DPLEACH_EMULATOR=\"%s.cuh\"", name);
    g_autofree char *quoted = g_shell_quote(header);
    g_autofree char *flags =
        g_strconcat("-c -x c++ -std=c++17 -O1 -w -fPIC -fsanitize=thread -ffp-contract=off -fwrapv "
                    "-fno-exceptions -fno-threadsafe-statics -fno-strict-aliasing ",
                    quoted, NULL);
    return write_beside(version, ".cuh", driver_text("emulator.cuh"), error) &&
           write_beside(version, ".fibres.c", driver_text("emulator.c"), error) &&
           compile(version, compiler, flags, ".cu", ".o", seconds, linked, error) &&
           compile(version, compiler, "-c -x c -O1 -w -fPIC -ffp-contract=off", ".fibres.c", ".o",
                   seconds, linked, error);
}

static bool build_cuda(Version *version, double seconds, GError **error)
{
    const Toolchain *toolchain = &version->harness->toolchain;
    g_autoptr(GString) linked = g_string_new("");
    g_autofree char *flags = g_strconcat(toolchain->device_flags, " -w -shared -Xcompiler -fPIC",
                                         version->harness->is_exact ? " -fmad=false" : "", NULL);
    if (!(is_emulated(version) ? compile_emulated(version, seconds, linked, error)
                               : compile(version, toolchain->device_compiler, flags, ".cu", ".so",
                                         seconds, linked, error)))
        return false;
    g_autofree char *region = read_beside(version, ".region");
    g_autofree char *program = harness_build(version->harness, region, linked->str, error);
    return program &&
           (rename(program, version->stem) == 0 || fail(error, "cannot write %s", version->stem));
}

/* The launcher leaves a line for each run: the seconds of its launches, and the device. */
static void take_notes(Version *version, GArray *seconds)
{
    g_autofree char *notes = read_beside(version, ".notes");
    g_autofree char *path = path_of(version, ".notes");
    g_auto(GStrv) lines = g_strsplit(notes ? notes : "", "\n", 0);
    remove(path);
    for (char **line = lines; *line && **line; line++) {
        char *name = NULL;
        const double time = g_ascii_strtod(*line, &name);
        /* The first run also loads the kernels. */
        if (seconds && (line != lines || !*line[1]))
            g_array_append_vals(seconds, &(double){MAX(time, 1e-9)}, 1);
        g_free(version->device);
        version->device = g_strdup(g_strchug(name));
    }
}

static bool run_cuda(Version *version, const GPtrArray *comparisons, GError **error)
{
    FOR_EACH (Comparison, comparison, comparisons)
        if (!harness_run(version->harness, version->stem, &comparison->request, &comparison->actual,
                         error))
            return fail_at_sizes(error, comparison->request.parameters);
    take_notes(version, NULL);
    return true;
}

static bool time_cuda(Version *version, const RunRequest *request, GArray *seconds, GError **error)
{
    /* The first run starts the device, which takes longer than many others together. */
    RunRequest longer = *request;
    longer.runs++;
    longer.seconds += 2;
    g_auto(RunResult) result = {0};
    if (!harness_run(version->harness, version->stem, &longer, &result, error))
        return false;
    if (result.fell_back)
        return fail(error, "the launcher left the work to the processor: there is no GPU, or the "
                           "run-time test fails at these sizes");
    take_notes(version, seconds);
    version->with_transfers = timing_of(result.seconds).median;
    return true;
}

/* The emulator has looked for races in every run. */
static bool check_races(Version *version, G_GNUC_UNUSED const GPtrArray *sizes, bool *was_checked,
                        G_GNUC_UNUSED GError **error)
{
    *was_checked = is_emulated(version);
    return true;
}

const Backend CUDA_BACKEND = {.most_instances = 1e7,
                              .most_bytes = 8 << 20,
                              .has_fallback = true,
                              .print = print_cuda,
                              .build = build_cuda,
                              .run = run_cuda,
                              .time = time_cuda,
                              .check_races = check_races};
