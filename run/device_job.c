#include "run/device_job.h"

#include "base/helper.h"
#include "codegen/walk.h"
#include "ir/evaluate.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

enum { MOST_DISPATCHES = 2000000, TEST_ROUNDS = 2 };
static const double MOST_REPEATED_SECONDS = 2;

static void run_clear(gpointer data)
{
    DeviceRun *run = data;
    g_array_unref(run->memories);
    g_array_unref(run->dispatches);
    g_array_unref(run->log);
}

GArray *device_runs_new(void)
{
    return array_of(sizeof(DeviceRun), run_clear);
}

DeviceRun *device_runs_add(GArray *runs, const GArray *parameters)
{
    const DeviceRun run = {.parameters = parameters,
                           .memories = array_of(sizeof(HostMemory), NULL),
                           .repetitions = 1,
                           .dispatches = array_of(sizeof(Dispatch), NULL),
                           .log = array_of(sizeof(int32_t), NULL)};
    g_array_append_val(runs, run);
    return &g_array_index(runs, DeviceRun, runs->len - 1);
}

void *fail_cut(GError **error, const char *device)
{
    return fail(error,
                "%s ends all loops once an invocation has run 65,535 iterations, so its results "
                "are incomplete; give smaller sizes, map more loops, or use another device",
                device);
}

typedef struct {
    const Program *program;
    const Shaders *shaders;
    Scratch *scratch;
    DeviceRun *run;
    GByteArray *words; /* The run's dispatches, as the helper reads them. */
    GError **error;
    GHashTable *counters;       /* From the Object of a loop on the host to its value. */
    long depths[COUNTER_COUNT]; /* The same by their depths in the tree. */
    size_t steps;
} Host;

static const HostMemory *memory_of(const Host *host, const Storage *storage)
{
    FOR_ITEMS (const HostMemory, memory, host->run->memories)
        if (memory->name == array_declared(storage->array)->name)
            return memory;
    return fail(host->error, "cannot make an input for %s", storage->array->spelling);
}

static long evaluated(const Host *host, const Expr *expr)
{
    return expr ? instance_value(host->run->parameters, NULL, expr) : 0;
}

/* It fits, since no parameter is beyond what the shaders allow. */
static void add_word(const Host *host, long value)
{
    g_byte_array_append(host->words, (const guint8 *)&(int32_t){(int32_t)value}, sizeof(int32_t));
}

static bool host_leaf(const Expr *leaf, const void *data, long *value)
{
    const Host *host = data;
    if (leaf->kind == EXPR_COUNTER)
        *value = host->depths[leaf->number];
    else if (leaf->kind == EXPR_ELEMENT && leaf->object->kind == OBJECT_COUNTER)
        *value = (long)GPOINTER_TO_SIZE(g_hash_table_lookup(host->counters, leaf->object));
    else
        *value =
            settings_find(host->run->parameters, leaf->object ? leaf->object->source : leaf->text)
                ->value;
    return true;
}

static long host_value(const Host *host, const Expr *expr)
{
    long value = 0;
    return expr && expr_evaluate(expr, host_leaf, host, &value) ? value : 0;
}

static bool add_push(const Host *host, const Push *push)
{
    if (push->kind == PUSH_SCALAR) {
        const HostMemory *memory = memory_of(host, push->scalar);
        return memory &&
               g_byte_array_append(host->words, (const guint8 *)memory->bytes, push->bytes);
    }
    if (push->kind == PUSH_COUNTER)
        add_word(host, (long)GPOINTER_TO_SIZE(g_hash_table_lookup(host->counters, push->object)));
    else if (push->kind == PUSH_DISPATCH)
        add_word(host, host->run->dispatches->len);
    else
        add_word(host, settings_find(host->run->parameters, push->parameter)->value);
    return true;
}

static bool add_dispatch(const Host *host, const Stmt *launch)
{
    Dispatch dispatch = {.kernel = host->shaders->code.kernels->pdata[launch->number]};
    for (unsigned axis = 0; axis < AXES; axis++) {
        dispatch.first[axis] = host_value(host, dispatch.kernel->first[axis]);
        dispatch.groups[axis] = host_value(host, launch->arguments->pdata[axis]);
        if (dispatch.groups[axis] <= 0)
            return true;
    }
    add_word(host, launch->number);
    for (unsigned axis = 0; axis < AXES; axis++)
        add_word(host, dispatch.groups[axis]);
    bool is_well = true;
    FOR_ITEMS (const Push, push, dispatch.kernel->pushes)
        is_well = is_well && add_push(host, push);
    g_array_append_val(host->run->dispatches, dispatch);
    return is_well;
}

static bool play(Host *host, const GPtrArray *body);

static bool play_statement(Host *host, const Stmt *stmt)
{
    if (stmt->kind == STMT_LAUNCH)
        return add_dispatch(host, stmt);
    if (!stmt->object || stmt->object->kind != OBJECT_COUNTER)
        return play(host, !stmt->condition || host_value(host, stmt->condition) ? stmt->body
                                                                                : stmt->otherwise);
    for (long value = host_value(host, stmt->value);; value += host_value(host, stmt->step)) {
        g_hash_table_insert(host->counters, stmt->object, GSIZE_TO_POINTER(value));
        host->depths[stmt->depth] = value;
        if (stmt->kind != STMT_FOR)
            return play(host, stmt->body);
        if (!host_value(host, stmt->condition))
            return true;
        if (++host->steps > MOST_DISPATCHES)
            return fail(host->error, "the host's loops run more than %d times; give smaller sizes",
                        MOST_DISPATCHES);
        if (!play(host, stmt->body))
            return false;
    }
}

static bool play(Host *host, const GPtrArray *body)
{
    bool is_well = true;
    for (guint k = 0; is_well && body && k < body->len; k++)
        is_well = play_statement(host, body->pdata[k]);
    return is_well;
}

static bool plan_dispatches(Host *host)
{
    const long largest = host->shaders->code.largest_parameter;
    FOR_ITEMS (const Setting, setting, host->run->parameters)
        if (setting->value > largest || setting->value < -largest)
            return fail(host->error,
                        "shaders count in 32 bits, which these may overflow once %s is beyond %ld",
                        setting->name, setting->value < 0 ? -largest : largest);
    g_autoptr(GHashTable) counters = pointer_table(NULL);
    host->counters = counters;
    return play(host, host->shaders->code.module->body);
}

/* How many slices of a scratch buffer the largest dispatch needs. */
static double slice_count(const Host *host, const Storage *storage)
{
    double most = 1;
    FOR_ITEMS (const Dispatch, dispatch, host->run->dispatches) {
        double count = storage->kind > STORAGE_SCRATCH &&
                       g_ptr_array_find(dispatch->kernel->storages, storage, NULL);
        for (unsigned axis = 0; axis < AXES; axis++)
            count *=
                (double)dispatch->groups[axis] *
                (storage->kind == STORAGE_GROUP_SLICES ? 1 : dispatch->kernel->grid->size[axis]);
        most = MAX(most, count);
    }
    return most;
}

/* The part of the host's memory that a buffer covers, and where that lies in the buffer. */
typedef struct {
    char *bytes;
    size_t size;
    off_t offset;
} Window;

static Window window_of(const Host *host, const Storage *storage, const HostMemory *memory)
{
    const long offset =
        memory->first - evaluated(host, storage->origin) * storage->array->element.bytes;
    const long skipped = CLAMP(-offset, 0, memory->size);
    return (Window){memory->bytes + skipped, (size_t)(memory->size - skipped), MAX(offset, 0)};
}

static bool transfer(const Host *host, const char *path, Window window, bool back)
{
    const int file = open(path, back ? O_RDONLY : O_WRONLY | O_CREAT, 0600);
    const bool is_done = file >= 0 && (back ? pread(file, window.bytes, window.size, window.offset)
                                            : pwrite(file, window.bytes, window.size,
                                                     window.offset)) == (ssize_t)window.size;
    const int reason = errno;
    if (file >= 0)
        close(file);
    return is_done ||
           fail(host->error, "cannot %s %s: %s", back ? "read" : "write", path, g_strerror(reason));
}

/* A path that both directions of the exchange can work out. */
static char *path_of(const Host *host, const char *what, unsigned binding)
{
    return g_strdup_printf("%s/%p.%u.%s", host->scratch->path, (void *)host->run, binding, what);
}

static bool add_buffer(const Host *host, json_t *buffers, const char *name, unsigned binding,
                       double bytes, const Window *start, bool comes_back)
{
    g_autofree char *before = start ? path_of(host, "start", binding) : NULL;
    g_autofree char *after = comes_back ? path_of(host, "result", binding) : NULL;
    json_array_append_new(buffers, json_pack("{ss si sI ss* ss*}", "name", name, "binding", binding,
                                             "bytes", (json_int_t)CLAMP(bytes, 0, 1e18), "start",
                                             before, "result", after));
    return !start || bytes > INT32_MAX || transfer(host, before, *start, false);
}

static bool add_parameters(const Host *host, json_t *buffers, const Storage *storage)
{
    g_autoptr(GArray) values = array_of(sizeof(int32_t), NULL);
    FOR_ITEMS (const Parameter, parameter, host->program->parameters) {
        const Setting *setting = settings_find(host->run->parameters, parameter->name);
        g_array_append_vals(values, &(int32_t){setting ? (int32_t)setting->value : 0}, 1);
    }
    const Window window = {values->data, values->len * sizeof(int32_t), 0};
    return add_buffer(host, buffers, storage->name, storage->binding, (double)window.size, &window,
                      false);
}

static bool add_storage(const Host *host, json_t *buffers, const Storage *storage)
{
    if (storage->kind == STORAGE_PARAMETERS)
        return add_parameters(host, buffers, storage);
    if (storage->kind != STORAGE_ARRAY) {
        double bytes = slice_count(host, storage) * storage->array->element.bytes;
        FOR_EACH (const Expr, extent, storage->extents)
            bytes *= (double)MAX(evaluated(host, extent), 0);
        return add_buffer(host, buffers, storage->name, storage->binding, bytes, NULL, false);
    }
    const HostMemory *memory = memory_of(host, storage);
    const Window window = memory ? window_of(host, storage, memory) : (Window){0};
    return memory &&
           add_buffer(host, buffers, storage->name, storage->binding,
                      (double)window.offset + (double)window.size, &window, storage->is_written);
}

static bool add_run(Host *host, json_t *runs)
{
    g_autoptr(GByteArray) words = host->words = g_byte_array_new();
    g_autoptr(json_t) buffers = json_array();
    g_autofree char *dispatches = path_of(host, "dispatches", 0);
    int32_t header[LOG_HEADER] = {[LOG_ROUNDS] = TEST_ROUNDS};
    g_array_set_size(host->run->log, LOG_HEADER + (guint)host->run->record_words);
    if (!plan_dispatches(host) ||
        !transfer(host, dispatches, (Window){(char *)words->data, words->len, 0}, false) ||
        !add_buffer(host, buffers, "the trace", 0, (double)host->run->log->len * sizeof *header,
                    &(Window){(char *)header, sizeof header, 0}, true))
        return false;
    g_autoptr(GPtrArray) storages = shaders_buffers(host->shaders);
    FOR_EACH (const Storage, storage, storages)
        if (!add_storage(host, buffers, storage))
            return false;
    json_array_append_new(runs, json_pack("{sO ss si sf}", "buffers", buffers, "dispatches",
                                          dispatches, "repetitions", host->run->repetitions,
                                          "seconds", MOST_REPEATED_SECONDS));
    return true;
}

static bool collect(const Host *host)
{
    GArray *log = host->run->log;
    g_autofree char *log_path = path_of(host, "result", 0);
    if (!transfer(host, log_path, (Window){log->data, log->len * sizeof(int32_t), 0}, true))
        return false;
    host->run->was_cut = g_array_index(log, int32_t, LOG_WAS_CUT);
    g_autoptr(GPtrArray) storages = shaders_buffers(host->shaders);
    FOR_EACH (const Storage, storage, storages) {
        g_autofree char *path = path_of(host, "result", storage->binding);
        if (storage->kind == STORAGE_ARRAY && storage->is_written &&
            !transfer(host, path, window_of(host, storage, memory_of(host, storage)), true))
            return false;
    }
    return true;
}

static bool add_kernel(Scratch *scratch, json_t *kernels, const Shaders *shaders,
                       const Kernel *kernel, GError **error)
{
    g_autofree char *source = scratch_file(scratch, ".comp");
    json_t *bindings = json_pack("[i]", 0);
    FOR_EACH (const Storage, storage, kernel->storages)
        if (storage_is_buffer(storage))
            json_array_append_new(bindings, json_integer(storage->binding));
    unsigned pushed = 0;
    FOR_ITEMS (const Push, push, kernel->pushes)
        pushed += push->bytes;
    const unsigned *size = kernel->grid->size;
    json_array_append_new(kernels,
                          json_pack("{ss s[iii] sI si so}", "source", source, "size", size[0],
                                    size[1], size[2], "shared", (json_int_t)kernel->shared_bytes,
                                    "pushed", pushed, "bindings", bindings));
    return scratch_write(source, shaders_text(shaders, kernel)->text->str, error);
}

static json_t *ask_helper(Scratch *scratch, const json_t *job, double seconds, GError **error)
{
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    g_ptr_array_add(arguments, helper_executable("pleach-vulkan"));
    g_ptr_array_add(arguments, scratch_file(scratch, ".json"));
    g_ptr_array_add(arguments, scratch_file(scratch, ".json"));
    if (!arguments->pdata[0])
        return fail(error, "this pleach was built without Vulkan, so it writes shaders but cannot "
                           "run them; install libvulkan-dev and build it again");
    if (json_dump_file(job, arguments->pdata[1], 0) != 0)
        return fail(error, "cannot write %s", (const char *)arguments->pdata[1]);
    g_autoptr(Process) helper = process_run(
        arguments,
        &(Launch){.name = "the run on the device", .seconds = seconds, .temporary = scratch->path},
        error);
    if (!helper)
        return NULL;
    json_t *result = json_load_file(arguments->pdata[2], 0, NULL);
    return result ? result : fail(error, "the run on the device left no result");
}

static bool check_result(const json_t *result, const GArray *runs, GError **error)
{
    const char *failure = json_string_value(json_object_get(result, "error"));
    const json_t *run = json_object_get(result, "failed_run");
    if (failure)
        fail(error, "%s", failure);
    if (run)
        fail_at_sizes(error, g_array_index(runs, DeviceRun, json_integer_value(run)).parameters);
    return !failure;
}

char *device_execute(const Experiment *experiment, const Shaders *shaders, GArray *runs,
                     GArray *seconds, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(NULL, error);
    g_autoptr(json_t) job = json_pack("{s[] s[]}", "kernels", "runs");
    if (!scratch)
        return NULL;
    FOR_EACH (const Kernel, kernel, shaders->code.kernels)
        if (!add_kernel(scratch, json_object_get(job, "kernels"), shaders, kernel, error))
            return NULL;
    FOR_ITEMS (DeviceRun, run, runs)
        if (!add_run(&(Host){experiment->program, shaders, scratch, run, .error = error},
                     json_object_get(job, "runs")))
            return fail_at_sizes(error, run->parameters);
    g_autoptr(json_t) result = ask_helper(scratch, job, experiment->toolchain.seconds, error);
    if (!result || !check_result(result, runs, error))
        return NULL;
    FOR_ITEMS (DeviceRun, run, runs)
        if (!collect(&(Host){experiment->program, shaders, scratch, run, .error = error}))
            return NULL;
    const json_t *times = json_object_get(result, "seconds");
    for (size_t k = 0; seconds && k < json_array_size(times); k++)
        g_array_append_vals(seconds, &(double){json_real_value(json_array_get(times, k))}, 1);
    return g_strdup(json_string_value(json_object_get(result, "device")));
}
