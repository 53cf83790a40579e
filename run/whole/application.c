#include "run/whole/application.h"

#include "run/whole/output.h"
#include "run/whole/stand_in.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

Edition *edition_new(bool is_exact, SizesNoted sizes)
{
    const Edition edition = {array_of(sizeof(Part), NULL), is_exact, sizes, NULL, 0};
    return g_memdup2(&edition, sizeof edition);
}

void edition_free(Edition *edition)
{
    g_array_unref(edition->parts);
    g_free(edition->executable);
    g_free(edition);
}

static bool defines_main(const Source *file)
{
    return g_regex_match_simple("^[ \\t]*(?:(?:int|void|auto)\\s+)?main\\s*\\([^;{]*\\{",
                                file->text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

bool application_is_possible(const Toolchain *toolchain, const GArray *files)
{
    FOR_ITEMS (const ApplicationFile, file, files)
        if (defines_main(file->source))
            return true;
    return *toolchain->build || *toolchain->run;
}

Application *application_new(const Toolchain *toolchain, const GArray *files,
                             const GPtrArray *libraries, GError **error)
{
    if (!application_is_possible(toolchain, files))
        return fail_as(
            error, ERROR_NOT_APPLICABLE,
            "there is no `main` to run; open the file that has it too, or say how to "
            "build and run the program, as in `config build make` and `config run ./app`");
    if (!*toolchain->build != !*toolchain->run)
        return fail(error, "`config build` and `config run` go together; for a program that pleach "
                           "builds itself, set neither, and use `config arguments`");
    Scratch *scratch = toolchain_scratch(toolchain, RUNS_ON_RUNNER, error);
    if (!scratch)
        return NULL;
    const Application application = {.toolchain = *toolchain,
                                     .files = g_array_ref((GArray *)files),
                                     .libraries = libraries,
                                     .scratch = scratch,
                                     .report = scratch_file(scratch, ".report"),
                                     .objects = pointer_table(g_free)};
    return g_memdup2(&application, sizeof application);
}

void application_free(Application *application)
{
    if (application->has_built)
        user_build_restore(application);
    scratch_free(application->scratch);
    g_array_unref(application->files);
    g_hash_table_unref(application->objects);
    g_free(application->report);
    g_free(application);
}

bool application_rebuilds(const Application *application)
{
    return *application->toolchain.build;
}

char *edition_source(const Application *application, const Edition *edition,
                     const ApplicationFile *file)
{
    return probed_source(file->source, edition->parts, edition->sizes, application->report,
                         *application->toolchain.runner);
}

/* An object file that is being made. */
typedef struct {
    uint64_t key;
    char *path;
    Process *compiler;
} Compilation;

static void compilation_clear(gpointer data)
{
    g_free(((Compilation *)data)->path);
    process_free(((Compilation *)data)->compiler);
}

static Process *start_compiling(const Application *application, const ApplicationFile *file,
                                const char *text, bool is_exact, const char *object, GError **error)
{
    g_autoptr(GPtrArray) arguments =
        toolchain_compiler(&application->toolchain, RUNS_ON_RUNNER, error);
    g_autofree char *source =
        arguments ? stand_in_write(application->scratch, file->source->name, text, arguments, error)
                  : NULL;
    if (!source)
        return NULL;
    arguments_extend(arguments, file->flags);
    if (is_exact)
        add_exact_flags(arguments);
    arguments_add(arguments, "-w", "-c", "-x", file->is_cxx ? "c++" : "c", source, "-o", object,
                  NULL);
    return toolchain_start_compiler(&application->toolchain, arguments, application->scratch,
                                    application->build_seconds, error);
}

static bool finish_oldest(const Application *application, GArray *running, GError **error)
{
    Compilation *oldest = &g_array_index(running, Compilation, 0);
    if (!process_finish(oldest->compiler, error))
        return false;
    g_hash_table_insert(application->objects, hash_key(oldest->key),
                        g_steal_pointer(&oldest->path));
    g_array_remove_index(running, 0);
    return true;
}

/* Compiles the files whose text is new, side by side, and adds all objects to a command. */
static bool add_objects(const Application *application, const Edition *edition, GPtrArray *linking,
                        GError **error)
{
    g_autoptr(GArray) running = array_of(sizeof(Compilation), compilation_clear);
    FOR_ITEMS (const ApplicationFile, file, application->files) {
        g_autofree char *text = edition_source(application, edition, file);
        const uint64_t key = hash_mix(hash_text(text), edition->is_exact);
        const char *object = g_hash_table_lookup(application->objects, hash_key(key));
        if (!object) {
            Compilation next = {key, scratch_file(application->scratch, ".o"), NULL};
            object = next.path;
            next.compiler =
                start_compiling(application, file, text, edition->is_exact, object, error);
            g_array_append_val(running, next);
            if (!next.compiler)
                return false;
        }
        arguments_add(linking, object, NULL);
        if (running->len >= g_get_num_processors() && !finish_oldest(application, running, error))
            return false;
    }
    while (running->len > 0)
        if (!finish_oldest(application, running, error))
            return false;
    return true;
}

static bool own_build(const Application *application, Edition *edition, GError **error)
{
    g_autoptr(GPtrArray) arguments =
        toolchain_compiler(&application->toolchain, RUNS_ON_RUNNER, error);
    if (!arguments || !add_objects(application, edition, arguments, error))
        return false;
    g_autofree char *executable = scratch_file(application->scratch, "");
    FOR_EACH (const char, flag, application->libraries)
        if (g_regex_match_simple("^-([lLf]|Wl,)", flag, G_REGEX_RAW, 0))
            arguments_add(arguments, flag, NULL);
    bool has_cxx = false;
    FOR_ITEMS (const ApplicationFile, file, application->files)
        has_cxx |= file->is_cxx;
    arguments_add(arguments, "-o", executable, "-lm", "-pthread", has_cxx ? "-lstdc++" : NULL,
                  NULL);
    if (!toolchain_compile(&application->toolchain, arguments, application->scratch, 0, error)) {
        g_prefix_error(error, "the program does not link; open all of its files, name its "
                              "libraries with -l, or set `config build` and `config run`: ");
        return false;
    }
    edition->executable = g_steal_pointer(&executable);
    return true;
}

/* Every edition runs under one name, since a program may print that. */
static GPtrArray *own_command(const Application *application, const Edition *edition,
                              GError **error)
{
    g_autofree char *name = g_build_filename(application->scratch->path, "program", NULL);
    unlink(name);
    if (symlink(edition->executable, name) != 0)
        return fail_as(error, ERROR_FILE, "cannot make %s: %s", name, g_strerror(errno));
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    arguments_add(arguments, name, NULL);
    return arguments_add_words(arguments, application->toolchain.arguments, error)
               ? g_steal_pointer(&arguments)
               : NULL;
}

static GPtrArray *command_for(Application *application, Edition *edition, GError **error)
{
    if (!application_rebuilds(application))
        return edition->executable || own_build(application, edition, error)
                   ? own_command(application, edition, error)
                   : NULL;
    g_autoptr(GPtrArray) command = user_command("run", application->toolchain.run, error);
    edition->number = edition->number ? edition->number : ++application->editions;
    if (command && application->built != edition->number) {
        application->built = 0;
        if (!user_build(application, edition, error))
            return NULL;
        application->built = edition->number;
    }
    return g_steal_pointer(&command);
}

bool application_run(Application *application, Edition *edition, double seconds,
                     Observation *observation, GError **error)
{
    const Toolchain *toolchain = &application->toolchain;
    g_autoptr(GPtrArray) command = command_for(application, edition, error);
    g_autoptr(GArray) stamps = command ? output_stamps(toolchain, error) : NULL;
    if (!stamps)
        return false;
    remove(application->report);
    const Launch launch = {.name = application_rebuilds(application) ? "the run command"
                                                                     : "the program",
                           .seconds = seconds,
                           .delegates = true};
    g_autoptr(Process) run = toolchain_start(toolchain, RUNS_ON_RUNNER, command, launch, error);
    if (!run || !process_finish(run, error)) {
        if (run && run->timed_out && !run->is_queued && seconds == 0)
            g_prefix_error(error, "`config run-limit` is too low, or the program hangs: ");
        return false;
    }
    g_autofree char *report = NULL;
    g_file_get_contents(application->report, &report, NULL, NULL);
    if (!observation_read(observation, report ? report : "", edition->parts, edition->sizes))
        return fail_as(
            error, ERROR_PROGRAM_FAILED,
            "the run left no times: %sit has to end by `exit` or by returning from `main`",
            application_rebuilds(application)
                ? "`config run` has to run what `config build` builds, and "
                : "");
    return (observation->output = output_of_run(toolchain, run, stamps, error));
}

bool check_steady(const Application *application, const Observation *first,
                  const Observation *second, GError **error)
{
    g_autofree char *difference =
        output_difference(first->output, second->output, application->toolchain.digits);
    if (!difference)
        return true;
    g_autofree char *pattern =
        output_pattern(first->output, second->output, application->toolchain.ignored);
    return fail_as(
        error, ERROR_RESULTS_DIFFER,
        "the unchanged program prints differently from run to run, so no change to it "
        "can be checked: %s\nif such lines are no results, `config ignore \"%s\"` leaves them out; "
        "`config digits N` allows for the last digits of numbers",
        difference, pattern ? pattern : "PATTERN");
}
