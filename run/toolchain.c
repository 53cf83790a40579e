#include "run/toolchain.h"

#include "base/resource.h"

enum { LEAST_COMPILE_SECONDS = 60 };

static bool uses_runner(const Toolchain *toolchain, Venue venue)
{
    return venue == RUNS_ON_RUNNER && *toolchain->runner;
}

Scratch *toolchain_scratch(const Toolchain *toolchain, Venue venue, GError **error)
{
    Scratch *shared =
        uses_runner(toolchain, venue) && !g_getenv("TMPDIR") ? scratch_new(".", NULL) : NULL;
    return shared ? shared : scratch_new(NULL, error);
}

GPtrArray *toolchain_compiler(const Toolchain *toolchain, Venue venue, GError **error)
{
    g_autoptr(GPtrArray) written = list_of(g_free);
    if (!arguments_add_words(written, toolchain->compiler, error) ||
        !arguments_add_words(written, toolchain->flags, error))
        return NULL;
    const bool is_foreign = uses_runner(toolchain, venue) && toolchain->runner_target;
    GPtrArray *arguments = list_of(g_free);
    FOR_EACH (const char, word, written)
        if (is_foreign && same_text(word, "-march=native"))
            arguments_add_words(arguments, toolchain->runner_target, NULL);
        else if (!is_foreign || !same_text(word, "-mtune=native"))
            arguments_add(arguments, word, NULL);
    return arguments;
}

Process *toolchain_start_compiler(const Toolchain *toolchain, const GPtrArray *arguments,
                                  const Scratch *scratch, double seconds, GError **error)
{
    const Launch launch = {.seconds = seconds > 0 ? seconds
                                                  : MAX(toolchain->seconds, LEAST_COMPILE_SECONDS),
                           .temporary = scratch->path,
                           .delegates = true,
                           .failure = ERROR_BUILD_FAILED};
    return process_start(arguments, &launch, error);
}

bool toolchain_compile(const Toolchain *toolchain, const GPtrArray *arguments,
                       const Scratch *scratch, double seconds, GError **error)
{
    g_autoptr(Process) compiler =
        toolchain_start_compiler(toolchain, arguments, scratch, seconds, error);
    return compiler && process_finish(compiler, error);
}

Process *toolchain_start(const Toolchain *toolchain, Venue venue, const GPtrArray *arguments,
                         Launch launch, GError **error)
{
    g_autoptr(GPtrArray) all = list_of(g_free);
    if (uses_runner(toolchain, venue)) {
        if (!arguments_add_words(all, toolchain->runner, error))
            return NULL;
        launch.queue_seconds = toolchain->queue_seconds;
        launch.delegates = true;
    }
    arguments_extend(all, arguments);
    launch.seconds = launch.seconds > 0 ? launch.seconds : toolchain->seconds;
    launch.threads = launch.threads ? launch.threads : toolchain->threads;
    return process_start(all, &launch, error);
}

const char *driver_text(const char *name)
{
    g_autofree char *path = g_strconcat("run/driver/", name, NULL);
    const Resource *resource = RESOURCES;
    while (resource->path && !same_text(resource->path, path))
        resource++;
    return resource->text;
}
