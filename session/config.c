#include "session/config.h"

#include "formats/formats.h"
#include "run/node.h"

static Node *read_subtree(isl_ctx *ctx, const char *text, unsigned depth, GError **error)
{
    const bool is_inline = text[strspn(text, " ")] == '{';
    g_autoptr(Source) source =
        is_inline ? source_new("<subtree>", text, strlen(text)) : source_read(text, error);
    return source ? tree_read_subtree(ctx, source, depth, error) : NULL;
}

/* Linux lists the first data cache as 0 and the others under their levels, in KiB. In a virtual
 * machine, sysconf would give the sum over all of the host's chips. */
static size_t cache_size(unsigned level, size_t usual)
{
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu0/cache/index%u/size", level > 1 ? level : 0);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? strtoul(text, NULL, 10) << 10 : usual;
}

static unsigned widest_vector(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return 64;
    return __builtin_cpu_supports("avx") ? 32 : 16;
#else
    return 16;
#endif
}

static void config_settle(Config *config)
{
    config->machine.threads = config->toolchain.threads;
#ifdef __x86_64__
    config->machine.vector_registers = config->machine.vector_bytes >= 64 ? 32 : 16;
#else
    config->machine.vector_registers = 32;
#endif
}

Config config_default(void)
{
    Config config = {.print = {.substitute_from = 1},
                     .toolchain = {.compiler = "cc",
                                   .flags = "-O3 -march=native -fopenmp",
                                   .runner = "",
                                   .build = "",
                                   .run = "",
                                   .arguments = "",
                                   .outputs = "",
                                   .ignored = "",
                                   .device_compiler = "nvcc",
                                   .device_flags = "-O3 -arch=native",
                                   .queue_seconds = 3600,
                                   .threads = g_get_num_processors(),
                                   .jobs = 1,
                                   .seconds = 60},
                     .machine = {.vector_bytes = widest_vector(),
                                 .cache_bytes = {cache_size(1, 32 << 10), cache_size(2, 512 << 10),
                                                 cache_size(3, 8 << 20)},
                                 .read_subtree = read_subtree},
                     .time_limit = 120,
                     .memory_limit = 4096};
    config_settle(&config);
    return config;
}

static const char *const DEVICE_NAMES[] = {[DEVICE_VULKAN] = "vulkan", [DEVICE_CUDA] = "cuda"};

#define AT(field) offsetof(Config, field)

const Option OPTIONS[] = {
    {"substitute", OPTION_FROM_FIRST, AT(print.substitute_from), 0, 0, true,
     "Substitute a counter that has one value; off keeps an assignment (CLooG's -esp)"},
    {"substitute-from", OPTION_NUMBER, AT(print.substitute_from), 1, NEVER_DEPTH, true,
     "The first depth, from 1, at which that is done (-fsp)"},
    {"once", OPTION_SWITCH, AT(print.keep_once), 0, 0, true,
     "Keep a loop that runs once as a loop (-otl 0)"},
    {"braces", OPTION_SWITCH, AT(print.braces), 0, 0, true,
     "Print braces around every body (-block)"},
    {"separate-from", OPTION_NUMBER, AT(print.separate_from), 0, NEVER_DEPTH, true,
     "The first depth at which loops are separated; 0 leaves it to the tree (-f)"},
    {"separate-to", OPTION_NUMBER, AT(print.separate_to), 0, NEVER_DEPTH, true,
     "The last such depth; 0 for no end (-l)"},
    {"vector-bytes", OPTION_POWER, AT(machine.vector_bytes), 8, 256, true,
     "The width of vectors, by default this machine's"},
    {"l1", OPTION_BYTES, AT(machine.cache_bytes[0]), 1 << 10, 1L << 40, false,
     "The bytes of the first cache, by default this machine's"},
    {"l2", OPTION_BYTES, AT(machine.cache_bytes[1]), 1 << 10, 1L << 40, false, "Of the second"},
    {"l3", OPTION_BYTES, AT(machine.cache_bytes[2]), 1 << 10, 1L << 40, false, "Of the third"},
    {"compiler", OPTION_TEXT, AT(toolchain.compiler), 1, 0, false,
     "The compiler for verify, bench and tune"},
    {"flags", OPTION_TEXT, AT(toolchain.flags), 0, 0, false, "Its flags"},
    {"threads", OPTION_NUMBER, AT(toolchain.threads), 1, 4096, false,
     "The threads of parallel loops, by default one for each processor"},
    {"runner", OPTION_TEXT, AT(toolchain.runner), 0, 0, false,
     "A launcher, such as srun or taskset, in front of each timed run"},
    {"jobs", OPTION_NUMBER, AT(toolchain.jobs), 1, 1024, false,
     "How many timed runs go on at once"},
    {"run-limit", OPTION_SECONDS, AT(toolchain.seconds), 1, 1000000, false,
     "Seconds for one compilation, or one run of compiled code"},
    {"queue-limit", OPTION_SECONDS, AT(toolchain.queue_seconds), 1, 10000000, false,
     "Seconds that a run may wait in the runner's queue"},
    {"build", OPTION_TEXT, AT(toolchain.build), 0, 0, false,
     "The command that builds the whole program, such as make"},
    {"run", OPTION_TEXT, AT(toolchain.run), 0, 0, false, "The command that runs it"},
    {"arguments", OPTION_TEXT, AT(toolchain.arguments), 0, 0, false,
     "The arguments of a whole program that pleach builds itself"},
    {"outputs", OPTION_TEXT, AT(toolchain.outputs), 0, 0, false,
     "Files that it writes, which are compared like what it prints"},
    {"ignore", OPTION_TEXT, AT(toolchain.ignored), 0, 0, false,
     "A regular expression for lines of its output that may differ, such as times"},
    {"digits", OPTION_NUMBER, AT(toolchain.digits), 0, 17, false,
     "How many digits of the numbers in its output must agree; 0 for all"},
    {"device", OPTION_DEVICE, AT(toolchain.device), 0, 0, true,
     "What GPU kernels are written in and run on: vulkan or cuda"},
    {"cuda-compiler", OPTION_TEXT, AT(toolchain.device_compiler), 1, 0, false,
     "The compiler for CUDA"},
    {"cuda-flags", OPTION_TEXT, AT(toolchain.device_flags), 0, 0, false, "Its flags"},
    {"time-limit", OPTION_NUMBER, AT(time_limit), 0, 1000000, false,
     "Seconds of processor time for one command; 0 for no limit"},
    {"memory-limit", OPTION_NUMBER, AT(memory_limit), 0, 1 << 24, false,
     "Megabytes of memory for pleach itself; 0 for no limit"},
    {0}};

GPtrArray *config_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (const Option *option = OPTIONS; option->name; option++)
        g_ptr_array_add(names, (gpointer)option->name);
    return names;
}

char *config_get(const Config *config, const Option *option)
{
    const void *field = (const char *)config + option->offset;
    switch (option->kind) {
    case OPTION_SWITCH:
        return g_strdup(*(const bool *)field ? "on" : "off");
    case OPTION_FROM_FIRST:
        return g_strdup(*(const unsigned *)field < NEVER_DEPTH ? "on" : "off");
    case OPTION_BYTES:
        return g_strdup_printf("%zu", *(const size_t *)field);
    case OPTION_SECONDS:
        return g_strdup_printf("%g", *(const double *)field);
    case OPTION_TEXT:
        return g_strdup(*(const char *const *)field);
    case OPTION_DEVICE:
        return g_strdup(DEVICE_NAMES[*(const DeviceKind *)field]);
    default:
        return g_strdup_printf("%u", *(const unsigned *)field);
    }
}

static bool read_value(const Option *option, const Call *call, size_t word, long *value,
                       GError **error)
{
    if (call_count(call) > word + 1)
        return call_fail(call, word + 1, error, "`%s` takes one value", option->name);
    if (option->kind == OPTION_SWITCH || option->kind == OPTION_FROM_FIRST) {
        bool on = false;
        const bool is_switch = call_switch(call, word, &on, error);
        *value = option->kind == OPTION_SWITCH || on ? on : NEVER_DEPTH;
        return is_switch;
    }
    if (option->kind == OPTION_DEVICE) {
        for (*value = 0; *value < (long)G_N_ELEMENTS(DEVICE_NAMES); ++*value)
            if (call_says(call, word, DEVICE_NAMES[*value]))
                return true;
        return call_fail(call, word, error, "expected `vulkan` or `cuda`");
    }
    return call_number(call, word, option->name, option->least, option->most, value, error) &&
           (option->kind != OPTION_POWER || (*value & (*value - 1)) == 0 ||
            call_fail(call, word, error, "%s must be a power of two", option->name));
}

bool config_set(Config *config, const Option *option, const Call *call, size_t word, GError **error)
{
    void *field = (char *)config + option->offset;
    long value = 0;
    if (option->kind == OPTION_TEXT) {
        g_autofree char *text = call_rest(call, word, call_count(call));
        if (strlen(text) < (size_t)option->least)
            return call_fail(call, word, error, "`%s` cannot be empty", option->name);
        g_autoptr(GError) fault = NULL;
        g_autoptr(GRegex) pattern = option->offset == AT(toolchain.ignored)
                                        ? g_regex_new(text, G_REGEX_RAW, 0, &fault)
                                        : NULL;
        if (!pattern && fault)
            return call_fail(call, word, error, "%s", fault->message);
        *(const char **)field = g_intern_string(text);
    } else if (!read_value(option, call, word, &value, error)) {
        return false;
    } else if (option->kind == OPTION_SWITCH) {
        *(bool *)field = value;
    } else if (option->kind == OPTION_BYTES) {
        *(size_t *)field = (size_t)value;
    } else if (option->kind == OPTION_DEVICE) {
        *(DeviceKind *)field = (DeviceKind)value;
    } else if (option->kind == OPTION_SECONDS) {
        *(double *)field = (double)value;
    } else {
        *(unsigned *)field = (unsigned)value;
    }
    config->chosen |= (uint64_t)1 << (option - OPTIONS);
    config_settle(config);
    return true;
}

static bool is_chosen(const Config *config, size_t offset)
{
    for (const Option *option = OPTIONS; option->name; option++)
        if (option->offset == offset && config->chosen >> (option - OPTIONS) & 1)
            return true;
    return false;
}

bool config_follow_vectors(Config *config, unsigned bytes)
{
    if (!bytes || bytes == config->machine.vector_bytes ||
        is_chosen(config, AT(machine.vector_bytes)))
        return false;
    config->machine.vector_bytes = bytes;
    config_settle(config);
    return true;
}

static bool follow_node(Config *config, const NodeFacts *node)
{
    bool has_changed = config_follow_vectors(config, node->vector_bytes);
    if (node->threads && !is_chosen(config, AT(toolchain.threads))) {
        has_changed |= config->toolchain.threads != node->threads;
        config->toolchain.threads = node->threads;
    }
    for (size_t level = 0; level < G_N_ELEMENTS(node->cache_bytes); level++)
        if (node->cache_bytes[level] &&
            !is_chosen(config, AT(machine.cache_bytes) + level * sizeof(size_t))) {
            has_changed |= config->machine.cache_bytes[level] != node->cache_bytes[level];
            config->machine.cache_bytes[level] = node->cache_bytes[level];
        }
    config->toolchain.runner_target = node->target;
    config_settle(config);
    return has_changed || node->target;
}

char *config_follow_runner(Config *config, GError **error)
{
    const char *runner = *config->toolchain.runner ? config->toolchain.runner : NULL;
    if (runner == config->probed_runner)
        return g_strdup("");
    const Config usual = config_default();
    NodeFacts node = {usual.toolchain.threads, usual.machine.vector_bytes, {0}, NULL};
    memcpy(node.cache_bytes, usual.machine.cache_bytes, sizeof node.cache_bytes);
    if (runner && !node_probe(&config->toolchain, &node, error))
        return NULL;
    config->probed_runner = runner;
    if (!follow_node(config, &node) || !runner)
        return g_strdup("");
    const Machine *machine = &config->machine;
    return g_strdup_printf("planning%s for the runner's machine: %u thread%s, vectors of %u bytes, "
                           "caches of %zu, %zu and %zu KiB",
                           node.target ? " and compiling" : "", machine->threads,
                           machine->threads == 1 ? "" : "s", machine->vector_bytes,
                           machine->cache_bytes[0] >> 10, machine->cache_bytes[1] >> 10,
                           machine->cache_bytes[2] >> 10);
}
