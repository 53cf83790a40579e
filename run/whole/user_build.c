/* Builds an edition with the user's own command, whose compilations go through `pleach cc`. A build
 * system makes only what is older than its source, so this works with the times of files. */
#include "run/whole/application.h"

#include "run/whole/stand_in.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* A build may compile many files. */
enum { COMPILATIONS_IN_BUILD = 10 };

GPtrArray *user_command(const char *setting, const char *text, GError **error)
{
    static const char *const operators[] = {"&&", "||", "|",    ";", "<",
                                            ">",  ">>", "2>&1", "&", NULL};
    g_autoptr(GPtrArray) words = list_of(g_free);
    if (!arguments_add_words(words, text, error))
        return NULL;
    FOR_EACH (const char, word, words)
        if (g_strv_contains(operators, word))
            return fail_as(error, ERROR_BAD_ARGUMENT,
                           "`config %s` is run without a shell, so `%s` means nothing; put it into "
                           "a script, or write sh -c '...'",
                           setting, word);
    if (words->len > 0 && strchr(words->pdata[0], '='))
        g_ptr_array_insert(words, 0, g_strdup("env"));
    return g_steal_pointer(&words);
}

static bool run_build(const Application *application, const char *aliases, GPtrArray *environment,
                      GError **error)
{
    const char *path = g_getenv("PATH");
    g_ptr_array_add(environment, g_strconcat("PATH=", aliases, ":", path ? path : "", NULL));
    g_autoptr(GPtrArray) command = user_command("build", application->toolchain.build, error);
    const Launch launch = {.name = "the build command",
                           .seconds = COMPILATIONS_IN_BUILD * application->toolchain.seconds,
                           .environment = environment,
                           .delegates = true,
                           .failure = ERROR_BUILD_FAILED};
    g_autoptr(Process) build = command ? process_run(command, &launch, error) : NULL;
    return build;
}

/* A source that looks new for the length of one build. */
typedef struct {
    const char *path;
    struct timespec own, lent;
} Freshened;

static void set_time(const char *path, struct timespec time)
{
    utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, time}, 0);
}

static struct timespec time_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return status.st_mtim;
}

/* A source that was saved meanwhile keeps its new time. */
static void freshened_clear(gpointer data)
{
    const Freshened *source = data;
    const struct timespec now = time_of(source->path);
    if (now.tv_sec == source->lent.tv_sec && now.tv_nsec == source->lent.tv_nsec)
        set_time(source->path, source->own);
}

static void freshen(GArray *sources, const char *path)
{
    Freshened source = {.path = path, .own = time_of(path)};
    const gint64 now = g_get_real_time();
    set_time(path, (struct timespec){now / G_USEC_PER_SEC, now % G_USEC_PER_SEC * 1000});
    source.lent = time_of(path);
    g_array_append_val(sources, source);
}

/* Makes what was compiled from a stand-in look old, so that any later build replaces it. Gives
 * whether there is such a thing. */
static bool age_outputs(const Application *application, const char *source)
{
    g_autofree char *list = offer_outputs_path(application->scratch->path, source);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(list, &text, NULL, NULL))
        return false;
    remove(list);
    g_auto(GStrv) outputs = g_strsplit(text, "\n", -1);
    for (char **output = outputs; *output; output++)
        if (g_file_test(*output, G_FILE_TEST_IS_REGULAR))
            set_time(*output, (struct timespec){.tv_sec = 1});
    return true;
}

static bool offer_sources(const Application *application, const Edition *edition, GArray *fresh,
                          GError **error)
{
    FOR_ITEMS (const ApplicationFile, file, application->files) {
        if (!file->has_regions)
            continue;
        g_autofree char *path = offer_path(application->scratch->path, file->source->name);
        g_autofree char *text = edition_source(application, edition, file);
        if (!scratch_write(path, text, error))
            return false;
        if (!application->has_built)
            freshen(fresh, file->source->name);
    }
    return true;
}

bool user_build(Application *application, const Edition *edition, GError **error)
{
    g_autofree char *aliases = aliases_folder(error);
    g_autoptr(GArray) fresh = array_of(sizeof(Freshened), freshened_clear);
    if (!aliases || !offer_sources(application, edition, fresh, error))
        return false;
    g_autoptr(GPtrArray) environment = list_of(g_free);
    g_ptr_array_add(environment, g_strconcat(OFFER_VARIABLE "=", application->scratch->path, NULL));
    if (edition->is_exact)
        arguments_add(environment, EXACT_VARIABLE "=1", NULL);
    const bool is_built = run_build(application, aliases, environment, error);
    bool has_compiled = false;
    FOR_ITEMS (const ApplicationFile, file, application->files)
        has_compiled |= age_outputs(application, file->source->name);
    application->has_built |= has_compiled;
    return is_built &&
           (has_compiled ||
            fail_as(error, ERROR_BUILD_FAILED,
                    "the build command compiled none of the open files through pleach; have it use "
                    "`pleach cc`, as in make CC=\"pleach cc gcc\" or with CMake's "
                    "-DCMAKE_C_COMPILER_LAUNCHER=\"pleach;cc\""));
}

/* Without an offer, `pleach cc` applies the saved scripts. Should this fail, the next build does
 * the same. */
void user_build_restore(const Application *application)
{
    g_autofree char *aliases = aliases_folder(NULL);
    g_autoptr(GPtrArray) environment = list_of(g_free);
    interruption_forget();
    if (aliases)
        run_build(application, aliases, environment, NULL);
}
