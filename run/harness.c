#include "run/harness.h"

#include "base/resource.h"
#include "codegen/walk.h"
#include "ir/affine.h"

/* The rows of an array whose subscripts are not known, beyond the largest parameter. */
enum { SPARE_ROWS = 64 };

static bool is_input(const Program *program, const Variable *variable)
{
    return !program_parameter(program, variable->name) &&
           !(variable->is_declared && variable->dimensions->len > 0) &&
           !(variable->is_field && (variable->dimensions->len == 0 || variable->is_array));
}

static GPtrArray *compiler_command(const Harness *harness, GError **error)
{
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    if (!arguments_add_words(arguments, harness->toolchain.compiler, error) ||
        !arguments_add_words(arguments, harness->toolchain.flags, error))
        return NULL;
    return g_steal_pointer(&arguments);
}

static void add_all(GPtrArray *arguments, const char *const *words)
{
    for (; *words; words++)
        g_ptr_array_add(arguments, g_strdup(*words));
}

static bool build_driver(Harness *harness, GError **error)
{
    const Resource *resource = RESOURCES;
    while (!same_text(resource->path, "run/driver/main.c"))
        resource++;
    g_autofree char *source = scratch_file(harness->scratch, ".c");
    harness->driver = scratch_file(harness->scratch, ".o");
    g_autoptr(GPtrArray) arguments =
        g_file_set_contents_full(source, resource->text, -1, 0, 0600, error)
            ? compiler_command(harness, error)
            : NULL;
    if (!arguments)
        return false;
    add_all(arguments,
            (const char *const[]){"-O1", "-w", "-c", source, "-o", harness->driver, NULL});
    g_autoptr(Process) compiler =
        process_start(arguments, &(Launch){.seconds = MAX(harness->toolchain.seconds, 60)}, error);
    return compiler && process_finish(compiler, error);
}

Harness *harness_new(const Program *program, const Toolchain *toolchain, bool is_exact,
                     GError **error)
{
    if (!program->region)
        return fail(error, "only a C program can be compiled and run; this is %s input",
                    program->format);
    FOR_ITEMS (const Variable, variable, program->environment->variables)
        if (g_ptr_array_find(variable->dimensions, g_intern_string("*"), NULL) &&
            !variable_is_table(variable))
            return fail(error, "cannot make an input for %s, which has pointers on several levels",
                        variable->spelling);
    Scratch *scratch = scratch_new(NULL, error);
    if (!scratch)
        return NULL;
    g_autoptr(Harness) harness =
        g_memdup2(&(Harness){program, *toolchain, is_exact, scratch, NULL, g_ptr_array_new()},
                  sizeof(Harness));
    FOR_ITEMS (Variable, variable, program->environment->variables)
        if (is_input(program, variable))
            g_ptr_array_add(harness->inputs, variable);
    return build_driver(harness, error) ? g_steal_pointer(&harness) : NULL;
}

void harness_free(Harness *harness)
{
    scratch_free(harness->scratch);
    g_free(harness->driver);
    g_ptr_array_unref(harness->inputs);
    g_free(harness);
}

GPtrArray *harness_compile_command(const Harness *harness, const char *source,
                                   const char *executable, GError **error)
{
    const Region *region = harness->program->region;
    GPtrArray *arguments = compiler_command(harness, error);
    if (!arguments)
        return NULL;
    g_autofree char *file = g_canonicalize_filename(region->file->name, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    FOR_EACH (const char, flag, region->flags)
        g_ptr_array_add(arguments, g_strdup(flag));
    /* The rest of the file is dropped unused, with whatever it would need from other files. */
    add_all(arguments, (const char *const[]){
                           "-w", "-iquote", folder, "-ffunction-sections", "-fdata-sections",
                           "-Wl,--gc-sections", source, harness->driver, "-o", executable, "-lm",
                           harness->is_exact ? "-ffp-contract=off" : NULL, "-fwrapv", NULL});
    return arguments;
}

char *harness_build(Harness *harness, const char *region, GError **error)
{
    g_autofree char *source = scratch_file(harness->scratch, ".c");
    g_autofree char *executable = scratch_file(harness->scratch, "");
    g_autofree char *text = harness_source(harness, region);
    g_autoptr(GPtrArray) arguments =
        g_file_set_contents_full(source, text, -1, 0, 0600, error)
            ? harness_compile_command(harness, source, executable, error)
            : NULL;
    g_autoptr(Process) compiler =
        arguments ? process_start(arguments,
                                  &(Launch){.seconds = MAX(harness->toolchain.seconds, 60)}, error)
                  : NULL;
    return compiler && process_finish(compiler, error) ? g_steal_pointer(&executable) : NULL;
}

/* The parameter values at which a subscript certainly leaves its declared size. */
static isl_set *overrun(const Program *program, const Variable *variable, unsigned position)
{
    g_autoptr(isl_set) values = subscript_values(program, variable, position, true, NULL);
    g_autoptr(Expr) size = declared_size(program, variable, position);
    isl_pw_aff *limit = size ? affine_value(&(Affine){.ctx = program->ctx}, size, NULL) : NULL;
    isl_set *below = isl_set_params(isl_set_upper_bound_si(copy(values), isl_dim_set, 0, -1));
    return limit ? isl_set_union(below, isl_set_params(isl_pw_aff_ge_set(
                                            isl_set_dim_max(copy(values), 0), limit)))
                 : below;
}

static bool has_useful_sizes(const Program *program, TAKE isl_set *allowed)
{
    allowed = isl_set_intersect(allowed, copy(program->context));
    for (unsigned k = 0; k < count_of(isl_set_dim(allowed, isl_dim_param)); k++)
        allowed = isl_set_lower_bound_si(allowed, isl_dim_param, k, 1);
    return !set_is_empty(allowed);
}

/* An array that is always overrun is meant to be, and the first size of a parameter says nothing.
 */
isl_set *parameters_in_bounds(const Program *program)
{
    isl_set *allowed = any_parameters(program->ctx);
    FOR_ITEMS (const Variable, variable, program->environment->variables)
        for (guint k = !variable->is_array; k < variable->dimensions->len; k++) {
            g_autoptr(isl_set) narrower =
                isl_set_coalesce(isl_set_subtract(copy(allowed), overrun(program, variable, k)));
            if (has_useful_sizes(program, copy(narrower))) {
                isl_set_free(allowed);
                allowed = g_steal_pointer(&narrower);
            }
        }
    return allowed;
}

/* The values of a subscript are from `first` up to `end`, as far as they are known. */
typedef struct {
    long first, end;
    bool is_open;
} Stretch;

static Stretch stretch_of(const Program *program, const Variable *variable, unsigned position,
                          const GArray *parameters)
{
    Stretch stretch = {0};
    g_autoptr(isl_set) values =
        set_at(subscript_values(program, variable, position, false, &stretch.is_open), parameters);
    if (fails(isl_set_is_empty(values)) &&
        value_as_long(set_least(copy(values), 0), &stretch.first) &&
        value_as_long(set_greatest(copy(values), 0), &stretch.end))
        stretch.end++;
    return stretch;
}

/* How many rows to give an array whose subscripts could be any. */
static long open_rows(const Program *program, const Variable *variable, const GArray *parameters,
                      long spare)
{
    g_autoptr(Expr) declared = declared_size(program, variable, 0);
    const long rows = declared ? instance_value(parameters, NULL, declared) : 0;
    return rows > 0                        ? rows
           : variable->dimensions->len > 1 ? spare
                                           : MIN(spare * spare, MAX(spare, 1L << 24));
}

static InputSize size_of(const Program *program, const Variable *variable, const GArray *parameters,
                         long spare)
{
    if (variable->dimensions->len == 0)
        return (InputSize){.rows = 1};
    const Array *array = program_array(program, variable->name);
    Stretch rows = stretch_of(program, variable, 0, parameters);
    const long stride =
        array && array->strides ? instance_value(parameters, NULL, array->strides->pdata[0]) : 1;
    if (rows.first > 0 && rows.first <= MAX(rows.end - rows.first, spare))
        rows.first = 0;
    rows = (Stretch){rows.first * stride, rows.end * stride, rows.is_open};
    /* Through a pointer that is only passed on or that moves, no subscript is known. */
    if (rows.is_open || !array || array->rank == 0)
        rows = (Stretch){MIN(rows.first, 0),
                         MAX(rows.end, open_rows(program, variable, parameters, spare)), true};
    InputSize size = {.first_row = rows.first, .rows = MAX(rows.end - rows.first, 0)};
    if (variable_is_table(variable)) {
        const Stretch columns = stretch_of(program, variable, 1, parameters);
        size.columns = MAX(columns.end, columns.is_open || rows.is_open ? spare : 1);
    }
    return size;
}

static bool is_inner_loop(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_FOR || expr->kind == EXPR_WHILE;
}

/* Whether an integer from memory may be a subscript or a bound. */
static bool has_indirection(const Program *program)
{
    FOR_EACH (const Statement, statement, program->statements) {
        if (expr_any(statement->body, is_inner_loop, NULL))
            return true;
        FOR_ITEMS (const Access, access, statement->accesses)
            if (!access->index && !access->is_certain)
                return true;
    }
    return false;
}

GArray *harness_input_sizes(const Harness *harness, const GArray *parameters)
{
    GArray *sizes = array_of(sizeof(InputSize), NULL);
    long largest = 0;
    long bound = has_indirection(harness->program) ? SPARE_ROWS : 0;
    FOR_ITEMS (const Setting, setting, parameters) {
        largest = MAX(largest, MIN(setting->value, 1L << 24));
        bound = MIN(bound, MAX(setting->value, 1));
    }
    FOR_EACH (const Variable, variable, harness->inputs) {
        InputSize size = size_of(harness->program, variable, parameters, largest + SPARE_ROWS);
        /* A struct whose fields are parameters or pointers has to exist. */
        size.rows = MAX(size.rows, variable->element.kind == TYPE_RECORD);
        size.bound = bound;
        g_array_append_val(sizes, size);
    }
    return sizes;
}

Process *harness_start(Harness *harness, const char *executable, const GArray *parameters,
                       long runs, double seconds, const char *file, GError **error)
{
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    if (!harness->is_exact && !arguments_add_words(arguments, harness->toolchain.runner, error))
        return NULL;
    g_ptr_array_add(arguments, g_strdup(executable));
    g_ptr_array_add(arguments, g_strdup_printf("%ld", runs));
    g_ptr_array_add(arguments, g_strdup_printf("%.3f", seconds));
    g_ptr_array_add(arguments, g_strdup(file ? file : "-"));
    FOR_ITEMS (const Parameter, parameter, harness->program->parameters)
        g_ptr_array_add(arguments,
                        g_strdup_printf("%ld", settings_find(parameters, parameter->name)->value));
    g_autoptr(GArray) sizes = harness_input_sizes(harness, parameters);
    FOR_ITEMS (const InputSize, size, sizes) {
        g_ptr_array_add(arguments, g_strdup_printf("%ld", size->first_row));
        g_ptr_array_add(arguments, g_strdup_printf("%ld", size->rows));
        g_ptr_array_add(arguments, g_strdup_printf("%ld", size->columns));
        g_ptr_array_add(arguments, g_strdup_printf("%ld", size->bound));
    }
    return process_start(arguments,
                         &(Launch){.name = "the compiled code",
                                   .seconds = harness->toolchain.seconds,
                                   .threads = harness->toolchain.threads},
                         error);
}

GArray *harness_times(const Process *process)
{
    static const char label[] = "pleach-seconds ";
    GArray *times = array_of(sizeof(double), NULL);
    g_autofree char *text = process_errors(process);
    for (const char *next = text; next && (next = strstr(next, label));)
        g_array_append_vals(times, &(double){g_ascii_strtod(next += strlen(label), NULL)}, 1);
    return times;
}

GArray *harness_saved(const GArray *sizes, char *contents, size_t length)
{
    g_autoptr(GArray) inputs = array_of(sizeof(Saved), NULL);
    size_t offset = 0;
    FOR_ITEMS (const InputSize, size, sizes) {
        long row = 0;
        if (offset + sizeof row > length)
            return NULL;
        memcpy(&row, contents + offset, sizeof row);
        const Saved saved = {contents + offset + sizeof row + SAVED_MARGIN,
                             (size_t)(row * size->rows), (size_t)row};
        g_array_append_val(inputs, saved);
        offset += sizeof row + saved.size + 2 * (size_t)SAVED_MARGIN;
    }
    return offset == length ? g_steal_pointer(&inputs) : NULL;
}

char *harness_element_name(const Harness *harness, size_t input, const GArray *parameters,
                           const InputSize *size, const Saved *saved, long offset)
{
    const Variable *variable = harness->inputs->pdata[input];
    GString *subscripts = g_string_new("");
    long rest = offset % (long)saved->row_size / MAX(variable->element.bytes, 1);
    for (guint k = variable->dimensions->len; k-- > 0;) {
        g_autoptr(Expr) declared = k > 0 ? declared_size(harness->program, variable, k) : NULL;
        const long extent =
            declared ? MAX(instance_value(parameters, NULL, declared), 1) : LONG_MAX;
        g_autofree char *subscript = g_strdup_printf(
            "[%ld]", k > 0 ? rest % extent : size->first_row + offset / (long)saved->row_size);
        g_string_prepend(subscripts, subscript);
        rest /= extent;
    }
    return g_string_free(g_string_prepend(subscripts, variable->spelling), false);
}
