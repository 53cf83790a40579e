#include "run/node.h"

static bool ask(const Toolchain *toolchain, Venue venue, const GPtrArray *command, NodeFacts *facts,
                GError **error)
{
    static const char label[] = "pleach-node ";
    g_autoptr(Process) probe =
        toolchain_start(toolchain, venue, command, (Launch){.name = "the runner"}, error);
    if (!probe || !process_finish(probe, error))
        return false;
    g_autofree char *said = process_errors(probe);
    char *next = strstr(said, label);
    *facts = (NodeFacts){0};
    if (!next)
        return true;
    facts->threads = (unsigned)strtoul(next + strlen(label), &next, 10);
    facts->vector_bytes = (unsigned)strtoul(next, &next, 10);
    for (size_t level = 0; level < G_N_ELEMENTS(facts->cache_bytes); level++)
        facts->cache_bytes[level] = strtoul(next, &next, 10) << 10;
    next[strcspn(next, "\n")] = '\0';
    facts->target = g_intern_string(g_strstrip(next));
    return true;
}

bool node_probe(const Toolchain *toolchain, NodeFacts *facts, GError **error)
{
    g_autoptr(Scratch) scratch = toolchain_scratch(toolchain, RUNS_ON_RUNNER, error);
    g_autoptr(GPtrArray) compiling = list_of(g_free);
    if (!scratch || !arguments_add_words(compiling, toolchain->compiler, error))
        return false;
    g_autofree char *source = scratch_file(scratch, ".c");
    g_autoptr(GPtrArray) command = list_of(g_free);
    g_ptr_array_add(command, scratch_file(scratch, ""));
    arguments_add(compiling, "-w", "-x", "c", source, "-o", command->pdata[0], NULL);
    NodeFacts here;
    if (!scratch_write(source, driver_text("node.c"), error) ||
        !toolchain_compile(toolchain, compiling, scratch, 0, error) ||
        !ask(toolchain, RUNS_HERE, command, &here, error) ||
        !ask(toolchain, RUNS_ON_RUNNER, command, facts, error))
        return false;
    facts->target = facts->target == here.target ? NULL : facts->target;
    return true;
}
