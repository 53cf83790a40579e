/* From a tree to its shaders, and the description of what the host does with them. */
#include "ir/affine.h"
#include "render/code/glsl/glsl.h"
#include "tree/order.h"
#include "tree/region.h"

void shaders_free(Shaders *shaders)
{
    device_code_clear(&shaders->code);
    g_ptr_array_unref(shaders->texts);
    document_unref(shaders->description);
    g_free(shaders);
}

char *kernel_file_name(const Shaders *shaders, const char *stem, guint position)
{
    return shaders->code.kernels->len > 1 ? g_strdup_printf("%s.%u.comp", stem, position + 1)
                                          : g_strconcat(stem, ".comp", NULL);
}

static char *shown_name(const KernelPrinter *kernels, guint position)
{
    const ShaderPrinter *printer = (const ShaderPrinter *)kernels;
    g_autofree char *name = kernel_file_name(printer->shaders, printer->stem, position);
    return g_strdelimit(printable(name), "\n", ' ');
}

static void print_dispatch(Printer *base, const Stmt *launch)
{
    KernelPrinter *printer = (KernelPrinter *)base;
    ShaderPrinter *whole = (ShaderPrinter *)base;
    g_ptr_array_set_size(whole->shaders->texts, (gint)printer->code->kernels->len);
    whole->shaders->texts->pdata[launch->number] =
        shader_text(whole, printer->code->kernels->pdata[launch->number]);
    g_autofree char *name = shown_name(printer, launch->number);
    g_autoptr(GString) counts = g_string_new("");
    FOR_EACH (const Expr, count, launch->arguments) {
        g_autofree char *text = value_text(base, count, BINDS_ASSIGNMENT);
        g_string_append_printf(counts, ", %s", text);
    }
    print_line(base, launch->origin, "dispatch(\"%s\"%s);", name, counts->str);
}

static void print_barrier(Printer *base, const Stmt *barrier)
{
    print_line(base, barrier->origin, "groupMemoryBarrier();\nbarrier();%s",
               ((const ShaderPrinter *)base)->mode == SHADERS_TRACED ? "\npleach_barriers++;" : "");
}

static const Dialect GLSL_DIALECT = {.value = kernel_index_value,
                                     .test = kernel_index_test,
                                     .instance = kernel_instance,
                                     .declare = kernel_declare,
                                     .launch = print_dispatch,
                                     .barrier = print_barrier};

GPtrArray *shaders_buffers(const Shaders *shaders)
{
    GPtrArray *buffers = g_ptr_array_new();
    FOR_EACH (const Kernel, kernel, shaders->code.kernels)
        FOR_EACH (Storage, storage, kernel->storages)
            if (storage_is_buffer(storage) && !g_ptr_array_find(buffers, storage, NULL))
                g_ptr_array_add(buffers, storage);
    return buffers;
}

static void describe_buffer(KernelPrinter *printer, const Storage *storage)
{
    static const char *const scratch[] = {
        [STORAGE_TICKETS] = "zero at the start",
        [STORAGE_SCRATCH] = "scratch",
        [STORAGE_PARAMETERS] = "copied in",
        [STORAGE_GROUP_SLICES] = "scratch, this much for each group of a dispatch",
        [STORAGE_INVOCATION_SLICES] = "scratch, this much for each invocation of a dispatch"};
    g_autoptr(GString) line = g_string_new("");
    FOR_EACH (const Expr, extent, storage->extents) {
        g_autofree char *text = extent ? expr_format(extent) : g_strdup("");
        g_string_append_printf(line, "[%s]", text);
    }
    g_autofree char *origin = storage->origin ? expr_format(storage->origin) : NULL;
    const char *copies = storage->is_written ? "copied in and back" : "copied in";
    g_string_append_printf(line, ", %s",
                           storage->kind == STORAGE_ARRAY ? copies : scratch[storage->kind]);
    if (storage->kind == STORAGE_ARRAY && storage->name != storage->array->spelling)
        g_string_append_printf(line, "; %s in C", storage->array->spelling);
    for (guint k = 0; storage->kind == STORAGE_PARAMETERS && k < printer->program->parameters->len;
         k++) {
        const Parameter *parameter = &g_array_index(printer->program->parameters, Parameter, k);
        g_autofree char *formula = parameter->formula ? expr_format(parameter->formula) : NULL;
        g_string_append_printf(line, "%s%s", k ? ", " : ": ",
                               formula ? formula : parameter->spelling);
    }
    if (origin)
        g_string_append_printf(line, "; it starts at element %s", origin);
    print_line(&printer->base, 0, "//   binding %u: %s %s%s", storage->binding,
               kernel_type(printer, storage->array->element), storage->name, line->str);
}

static void describe_push(KernelPrinter *printer, size_t node, const Push *push)
{
    const Parameter *parameter =
        push->parameter ? program_parameter(printer->program, push->parameter) : NULL;
    g_autofree char *formula =
        parameter && parameter->formula ? expr_format(parameter->formula) : NULL;
    const char *value = push->scalar ? push->scalar->array->spelling : formula;
    if (parameter && !formula)
        value = parameter->spelling;
    const bool says_more = value && value != push->object->name;
    print_line(&printer->base, node, "//   push constant at byte %u: %s %s%s%s", push->offset,
               kernel_type(printer, push->object->type), push->object->name, says_more ? " = " : "",
               says_more ? value : "");
}

static void describe_kernel(KernelPrinter *printer, guint position)
{
    const Kernel *kernel = printer->code->kernels->pdata[position];
    const size_t node = kernel->launch->origin;
    const unsigned *size = kernel->grid->size;
    g_autofree char *name = shown_name(printer, position);
    g_autoptr(GString) bindings = g_string_new("");
    FOR_EACH (const Storage, storage, kernel->storages)
        if (storage_is_buffer(storage))
            g_string_append_printf(bindings, "%s%u", bindings->len ? ", " : "; bindings ",
                                   storage->binding);
    print_line(&printer->base, node, "// %s: groups of %u x %u x %u%s", name, size[0], size[1],
               size[2], bindings->str);
    FOR_ITEMS (const Push, push, kernel->pushes)
        describe_push(printer, node, push);
}

/* What C code would test before it took the new loops. */
static void describe_conditions(KernelPrinter *printer, const Node *tree)
{
    const Environment *environment = printer->program->environment;
    if (printer->program->parameters->len > 0)
        print_line(&printer->base, 0, "// Valid only where no parameter is beyond +-%ld.",
                   printer->code->largest_parameter);
    if (!environment)
        return;
    g_autoptr(isl_set) assumed =
        isl_set_gist(isl_set_intersect(tree_facts(tree), copy(printer->program->context)),
                     copy(environment->representable));
    g_autoptr(GPtrArray) conditions = list_of(expr_unref);
    if (!holds(isl_set_plain_is_universe(assumed)))
        g_ptr_array_add(conditions, expr_from_set(copy(assumed), environment->representable));
    FOR_EACH (const Expr, condition, environment->conditions)
        g_ptr_array_add(conditions, expr_ref(condition));
    FOR_EACH (const Expr, condition, conditions) {
        g_autofree char *text = expr_format(condition);
        print_line(&printer->base, 0, "// Valid only where %s.", text);
    }
    FOR_ITEMS (const Overlap, overlap, environment->overlaps)
        print_line(&printer->base, 0, "// Valid only where %s and %s do not overlap.",
                   g_array_index(environment->variables, Variable, overlap->first).spelling,
                   g_array_index(environment->variables, Variable, overlap->second).spelling);
    FOR_EACH (const Expr, update, environment->epilogue) {
        g_autofree char *condition = expr_format(update->operands[0]);
        g_autofree char *value = expr_format(update->operands[2]);
        const bool always = update->operands[0]->kind == EXPR_NUMBER;
        print_line(&printer->base, 0, "// The original leaves %s = %s%s%s.",
                   update->operands[1]->text, value, always ? "" : " if ", always ? "" : condition);
    }
}

static void describe(KernelPrinter *printer, const Node *tree, const Document *dispatches)
{
    const Shaders *shaders = ((const ShaderPrinter *)printer)->shaders;
    g_autoptr(GPtrArray) buffers = shaders_buffers(shaders);
    if (buffers->len > 0)
        print_line(&printer->base, 0, "// Storage buffers in set 0, laid out as in C:");
    FOR_EACH (const Storage, storage, buffers)
        describe_buffer(printer, storage);
    for (guint k = 0; k < shaders->code.kernels->len; k++)
        describe_kernel(printer, k);
    describe_conditions(printer, tree);
    print_line(&printer->base, 0,
               "// The host, with the groups along x, y and z of each dispatch. Skip one that has\n"
               "// none, and put a memory barrier between any two. floord rounds down.");
    document_append(printer->base.out, dispatches);
}

static bool print_all(Shaders *shaders, const Node *tree, ShaderMode mode, const char *stem,
                      GError **error)
{
    ShaderPrinter whole = {kernel_printer_new(&GLSL_DIALECT, &GLSL_LANGUAGE, &shaders->code),
                           shaders, mode, stem};
    KernelPrinter *printer = &whole.kernels;
    print_body(&printer->base, shaders->code.module->body, true);
    g_autoptr(Document) dispatches = printer->base.out;
    printer->base.out = document_ref(shaders->description);
    if (!printer->base.error)
        describe(printer, tree, dispatches);
    const bool is_printed = kernel_printer_check(printer, error);
    kernel_printer_clear(printer);
    return is_printed;
}

Shaders *shaders_new(Generator *generator, const Program *program, const Node *tree,
                     ShaderMode mode, const char *stem, GError **error)
{
    /* Scalars may take half of the push constants. */
    const DeviceTarget vulkan = {.language = "GLSL",
                                 .sure_shared_bytes = 16 << 10,
                                 .most_shared_bytes = 64 << 10,
                                 .most_scalar_bytes = MOST_PUSHED_BYTES / 2,
                                 .first_binding = mode != SHADERS_PLAIN,
                                 .as_calls = mode == SHADERS_TRACED};
    g_autoptr(Shaders) shaders = g_new(Shaders, 1);
    *shaders = (Shaders){.texts = list_of(document_unref), .description = document_new()};
    return device_code_init(&shaders->code, generator, program, tree, vulkan, error) &&
                   print_all(shaders, tree, mode, stem, error)
               ? g_steal_pointer(&shaders)
               : NULL;
}
