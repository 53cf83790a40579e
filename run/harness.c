#include "run/harness.h"

#include "render/walk.h"
#include "tree/affine.h"
#include "tree/resource.h"

/* The rows of an array whose subscripts are not known, beyond the largest parameter. */
enum { SPARE_ROWS = 64 };

static bool is_input(const Program *program, const Variable *variable)
{
    return !program_parameter(program, variable->name) &&
           !(variable->is_declared && variable->dimensions->len > 0) &&
           !(variable->is_field && variable->dimensions->len == 0);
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
        process_start(harness->scratch, arguments, MAX(harness->toolchain.seconds, 60), 0, error);
    return compiler && process_finish(compiler, error);
}

Harness *harness_new(const Program *program, const Toolchain *toolchain, bool is_exact,
                     GError **error)
{
    if (!program->region)
        return fail(error, "only a C program can be compiled and run; this is %s input",
                    program->format);
    FOR_ITEMS (const Variable, variable, program->region->variables)
        if (g_ptr_array_find(variable->dimensions, g_intern_string("*"), NULL))
            return fail(error, "cannot make an input for %s, which is a table of pointers",
                        variable->spelling);
    Scratch *scratch = scratch_new(error);
    if (!scratch)
        return NULL;
    g_autoptr(Harness) harness =
        g_memdup2(&(Harness){program, *toolchain, is_exact, scratch, NULL, g_ptr_array_new()},
                  sizeof(Harness));
    FOR_ITEMS (Variable, variable, program->region->variables)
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

static const char *element_type(const Variable *variable)
{
    return type_is_number(variable->element) && !strchr(variable->element.spelling, '(')
               ? variable->element.spelling
               : variable->element_text;
}

/* "double (*restrict NAME)[n]". A scalar is passed by its address, under another name. */
static void append_declarator(GString *out, const Variable *variable, size_t position)
{
    const bool is_distinct =
        variable->is_restricted || (variable->type.kind == TYPE_ARRAY && variable->is_global);
    g_string_append_printf(out, "%s (*%s", element_type(variable), is_distinct ? "restrict " : "");
    if (variable->dimensions->len == 0 || variable->is_field)
        g_string_append_printf(out, "pleach_%zu)", position);
    else
        g_string_append_printf(out, "%s)", variable->spelling);
    for (guint k = 1; k < variable->dimensions->len; k++)
        g_string_append_printf(out, "[%s]", (const char *)variable->dimensions->pdata[k]);
}

static bool is_name(const char *spelling)
{
    return identifier_length(spelling) == strlen(spelling);
}

/* Whether the driver gives the parameter its value under its own name. */
static bool is_passed(const Harness *harness, const Parameter *parameter)
{
    return parameter->formula ? harness->is_exact && parameter->formula->count == 0
                              : is_name(parameter->spelling);
}

static char *passed_name(const Parameter *parameter)
{
    return g_strdup(is_name(parameter->spelling) ? parameter->spelling : parameter->name);
}

static void append_functions(GString *out, const Harness *harness, const char *region)
{
    const GArray *parameters = harness->program->parameters;
    g_autoptr(GString) signature = g_string_new("const long *pleach_parameters");
    g_autoptr(GString) passed = g_string_new("pleach_parameters");
    g_autoptr(GString) before = g_string_new("");
    g_autoptr(GString) fields = g_string_new("");
    g_autoptr(GString) after = g_string_new("");
    g_autoptr(GString) shapes = g_string_new("");
    for (guint k = 0; k < parameters->len; k++) {
        const Parameter *parameter = &g_array_index(parameters, Parameter, k);
        g_autofree char *name = passed_name(parameter);
        if (is_passed(harness, parameter)) {
            g_string_append_printf(signature, ", %s %s", parameter->type.spelling, name);
            g_string_append_printf(passed, ", pleach_parameters[%u]", k);
            g_string_append_printf(shapes, "%s %s = pleach_parameters[%u];\n",
                                   parameter->type.spelling, name, k);
        } else if (!parameter->formula) {
            g_string_append_printf(fields, "%s = pleach_parameters[%u];\n", parameter->spelling, k);
        }
    }
    for (guint k = 0; k < harness->inputs->len; k++) {
        const Variable *variable = harness->inputs->pdata[k];
        const bool is_scalar = variable->dimensions->len == 0;
        append_declarator(g_string_append(signature, ", "), variable, k);
        g_string_append_printf(passed, ", pleach_variables[%u]", k);
        if (is_scalar && !variable->is_declared)
            g_string_append_printf(before, "%s %s = *pleach_%u;\n", element_type(variable),
                                   variable->spelling, k);
        if (is_scalar && variable->is_live)
            g_string_append_printf(after, "*pleach_%u = %s;\n", k, variable->spelling);
        if (variable->is_field && variable->type.kind == TYPE_POINTER)
            g_string_append_printf(fields, "%s = pleach_%u;\n", variable->spelling, k);
        g_string_append_printf(shapes, "pleach_shapes[%u][0] = (long)sizeof(%s)", k,
                               element_type(variable));
        for (guint d = 1; d < variable->dimensions->len; d++)
            g_string_append_printf(shapes, " * (long)(%s)",
                                   (const char *)variable->dimensions->pdata[d]);
        g_string_append_printf(shapes, ", pleach_shapes[%u][1] = %u, pleach_shapes[%u][2] = %d;\n",
                               k, saved_element_size(variable), k,
                               type_is_integer(variable->element));
    }
    g_string_append_printf(
        out,
        "const int pleach_parameter_count = %u, pleach_variable_count = %u;\n"
        "void pleach_shapes(const long *pleach_parameters, long (*pleach_shapes)[3])\n{\n%s}\n"
        "__attribute__((noinline)) static void pleach_region(%s)\n{\n%s%s\n%s\n%s}\n"
        "void pleach_run(const long *pleach_parameters, void "
        "**pleach_variables)\n{\npleach_region(%s);\n}\n",
        parameters->len, harness->inputs->len, shapes->str, signature->str, before->str,
        fields->str, region, after->str, passed->str);
}

unsigned saved_element_size(const Variable *variable)
{
    const unsigned bytes = variable->element.bytes;
    return type_is_number(variable->element) ? bytes
           : bytes % sizeof(double) == 0     ? sizeof(double)
           : bytes % sizeof(float) == 0      ? sizeof(float)
                                             : 1;
}

static void append_macro_changes(GString *out, const Harness *harness, bool hiding)
{
    FOR_ITEMS (const Parameter, parameter, harness->program->parameters) {
        g_autofree char *name = passed_name(parameter);
        if (parameter->formula && is_passed(harness, parameter))
            g_string_append_printf(out,
                                   hiding ? "#pragma push_macro(\"%1$s\")\n#undef %1$s\n"
                                          : "#pragma pop_macro(\"%1$s\")\n",
                                   name);
    }
}

char *harness_source(const Harness *harness, const char *region)
{
    const Region *own = harness->program->region;
    const char *text =
        own->file->text + (g_str_has_prefix(own->file->text, "\xef\xbb\xbf") ? 3 : 0);
    const char *rest = own->file->text + own->function_span.end;
    g_autofree char *original =
        g_strndup(own->file->text + own->span.start, own->span.end - own->span.start);
    /* The functions go right after the region's own, where all that it can see is declared. */
    GString *out =
        g_string_append_len(g_string_new("#define main pleach_unused_main\n"), text, rest - text);
    append_macro_changes(g_string_append_c(out, '\n'), harness, true);
    append_functions(out, harness, region ? region : original);
    append_macro_changes(out, harness, false);
    return g_string_free(g_string_append(out, rest), false);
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
    add_all(arguments,
            (const char *const[]){"-w", "-iquote", folder, "-ffunction-sections", "-fdata-sections",
                                  "-Wl,--gc-sections", source, harness->driver, "-o", executable,
                                  "-lm", harness->is_exact ? "-ffp-contract=off" : NULL, NULL});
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
    g_autoptr(Process) compiler = arguments
                                      ? process_start(harness->scratch, arguments,
                                                      MAX(harness->toolchain.seconds, 60), 0, error)
                                      : NULL;
    return compiler && process_finish(compiler, error) ? g_steal_pointer(&executable) : NULL;
}

isl_set *parameters_in_bounds(const Program *program)
{
    isl_set *allowed = any_parameters(program->ctx);
    FOR_ITEMS (const Variable, variable, program->region->variables) {
        g_autoptr(isl_set) touched = array_touched(program, program_array(program, variable->name));
        for (guint k = 1; touched && k < MIN(variable->dimensions->len, set_rank(touched)); k++) {
            g_autoptr(Expr) size = declared_size(program, variable, k);
            g_autoptr(isl_pw_aff) limit =
                size ? affine_value(&(Affine){.ctx = program->ctx}, size, NULL) : NULL;
            g_autoptr(isl_set) values =
                isl_map_range(keep_outputs(isl_map_from_range(copy(touched)), k, 1));
            if (limit && holds(isl_set_is_bounded(values)))
                allowed =
                    isl_set_subtract(allowed, isl_set_params(isl_pw_aff_ge_set(
                                                  isl_set_dim_max(copy(values), 0), copy(limit))));
        }
    }
    return isl_set_coalesce(allowed);
}

static InputSize size_of(const Program *program, const Variable *variable, const GArray *parameters,
                         long spare)
{
    const Array *array = program_array(program, variable->name);
    g_autoptr(isl_set) touched = variable->dimensions->len > 0 && array && array->rank > 0
                                     ? set_at(array_touched(program, array), parameters)
                                     : NULL;
    long first = 0;
    long last = 0;
    if (!touched || holds(isl_set_is_empty(touched)))
        return (InputSize){0, variable->dimensions->len ? spare : 1, 0};
    const long stride =
        array->strides ? instance_value(parameters, NULL, array->strides->pdata[0]) : 1;
    if (value_as_long(isl_set_dim_min_val(copy(touched), 0), &first) &&
        value_as_long(isl_set_dim_max_val(copy(touched), 0), &last)) {
        first = first > 0 && first <= MAX(last - first, spare) ? 0 : first;
        return (InputSize){first * stride, MAX((last - first + 1) * stride, 0), 0};
    }
    g_autoptr(Expr) declared = declared_size(program, variable, 0);
    const long rows = declared ? instance_value(parameters, NULL, declared) : 0;
    return (InputSize){0,
                       rows > 0                        ? rows
                       : variable->dimensions->len > 1 ? spare
                                                       : MIN(spare * spare, MAX(spare, 1L << 24)),
                       0};
}

GArray *harness_input_sizes(const Harness *harness, const GArray *parameters)
{
    GArray *sizes = array_of(sizeof(InputSize), NULL);
    long largest = 0;
    long bound = SPARE_ROWS;
    FOR_ITEMS (const Setting, setting, parameters) {
        largest = MAX(largest, MIN(setting->value, 1L << 24));
        bound = MIN(bound, MAX(setting->value, 1));
    }
    FOR_EACH (const Variable, variable, harness->inputs) {
        InputSize size = size_of(harness->program, variable, parameters, largest + SPARE_ROWS);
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
        g_ptr_array_add(arguments, g_strdup_printf("%ld", size->bound));
    }
    return process_start(harness->scratch, arguments, harness->toolchain.seconds,
                         harness->toolchain.threads, error);
}

GArray *harness_times(const Process *process)
{
    static const char label[] = "pleach-seconds ";
    GArray *times = array_of(sizeof(double), NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(process->errors_path, &text, NULL, NULL);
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
    if (offset < 0 || (size_t)offset >= saved->size)
        return g_strdup_printf("the memory %s %s", offset < 0 ? "before" : "after",
                               variable->spelling);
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
