/* One shader: `main` is printed first, and then the declarations that it turned out to need. */
#include "render/code/glsl/glsl.h"

static ShaderMode mode_of(const KernelPrinter *printer)
{
    return ((const ShaderPrinter *)printer)->mode;
}

static void print_main(KernelPrinter *printer, size_t origin)
{
    Printer *base = &printer->base;
    print_line(base, origin, "\nvoid main()\n{");
    base->level = 1;
    print_body(base, printer->kernel->launch->body, true);
    base->level = 0;
    /* Once Mesa's software device has run 65,535 iterations in an invocation, it ends every loop
     * after one. A loop whose length no compiler knows shows whether that has happened. */
    if (mode_of(printer) != SHADERS_PLAIN)
        print_line(base, origin,
                   "  int pleach_rounds = 0;\n"
                   "  while (pleach_rounds < pleach_log[%d])\n    pleach_rounds++;\n"
                   "  if (pleach_rounds != pleach_log[%d])\n    pleach_log[%d] = 1;",
                   LOG_ROUNDS, LOG_ROUNDS, LOG_WAS_CUT);
    print_line(base, origin, "}");
}

static int widest_first(gconstpointer first, gconstpointer second)
{
    const Push *left = first;
    const Push *right = second;
    if (left->bytes != right->bytes)
        return (int)right->bytes - (int)left->bytes;
    return left->kind != right->kind ? (int)left->kind - (int)right->kind
                                     : strcmp(left->object->name, right->object->name);
}

static Storage *parameter_storage(DeviceCode *code)
{
    FOR_EACH (Storage, storage, code->storages)
        if (storage->kind == STORAGE_PARAMETERS)
            return storage;
    Array *array = program_add_array(code->lowered->added, "pleach_parameters");
    array->element = INT_TYPE;
    GPtrArray *extents = list_of(expr_unref);
    g_ptr_array_add(extents, expr_number(code->module->program->parameters->len));
    const Object object = {
        .stem = array->name, .name = array->name, .type = INT_TYPE, .source = array};
    Storage *storage =
        device_add_storage(code, STORAGE_PARAMETERS, module_add(code->module, &object), extents);
    storage->binding = device_next_binding(code);
    return storage;
}

static unsigned pushed_bytes(const Kernel *kernel)
{
    unsigned bytes = 0;
    FOR_ITEMS (const Push, push, kernel->pushes)
        bytes += push->bytes;
    return bytes;
}

/* A kernel with too many push constants reads the parameters from a buffer. */
static void fit_pushes(KernelPrinter *printer)
{
    Kernel *kernel = printer->kernel;
    if (pushed_bytes(kernel) <= MOST_PUSHED_BYTES)
        return;
    for (guint k = kernel->pushes->len; k-- > 0;)
        if (g_array_index(kernel->pushes, Push, k).kind == PUSH_PARAMETER)
            g_array_remove_index(kernel->pushes, k);
    if (pushed_bytes(kernel) > MOST_PUSHED_BYTES)
        expr_unref(cannot(printer, NULL,
                          "a kernel uses more counters of the host's loops than fit in %d bytes of "
                          "push constants",
                          MOST_PUSHED_BYTES));
    g_ptr_array_add(kernel->storages, parameter_storage(printer->code));
}

static void print_parameters(KernelPrinter *printer, size_t origin, unsigned binding)
{
    print_line(&printer->base, origin, "layout(std430, binding = %u) readonly buffer pleach_%u {",
               binding, binding);
    FOR_ITEMS (const Parameter, parameter, printer->program->parameters)
        print_line(&printer->base, origin, "  int %s;",
                   names_global(printer, parameter->name, parameter->name));
    print_line(&printer->base, origin, "};");
}

static void print_pushes(KernelPrinter *printer, size_t origin)
{
    GArray *pushes = printer->kernel->pushes;
    if (pushes->len == 0)
        return;
    g_array_sort(pushes, widest_first);
    print_line(&printer->base, origin, "\nlayout(push_constant) uniform pleach_constants {");
    unsigned offset = 0;
    FOR_ITEMS (Push, push, pushes) {
        push->offset = offset;
        offset += push->bytes;
        print_line(&printer->base, origin, "  %s %s;", kernel_type(printer, push->object->type),
                   push->object->name);
    }
    print_line(&printer->base, origin, "};");
}

static void print_storage(KernelPrinter *printer, size_t origin, const Storage *storage)
{
    const char *type = kernel_type(printer, storage->object->type);
    const bool writes = g_ptr_array_find(printer->kernel->written, storage, NULL);
    const char *precise = writes ? precision_of(printer, storage->object->type) : "";
    const char *coherent = printer->kernel->has_barrier ? "coherent " : "";
    const bool is_single = storage->extents->len == 0 && storage->kind <= STORAGE_SCRATCH;
    g_autofree char *extents =
        storage->kind == STORAGE_SHARED ? extents_text(&printer->base, storage->object, 0) : NULL;
    if (extents)
        print_line(&printer->base, origin, "%sshared %s %s%s;", precise, type, storage->name,
                   extents);
    else if (storage->kind == STORAGE_PARAMETERS)
        print_parameters(printer, origin, storage->binding);
    else if (storage_is_buffer(storage))
        print_line(&printer->base, origin,
                   "layout(std430, binding = %u) %sbuffer pleach_%u { %s%s %s%s; };",
                   storage->binding, writes ? coherent : "readonly ", storage->binding, precise,
                   type, storage->name, is_single ? "" : "[]");
}

static int by_binding(gconstpointer first, gconstpointer second)
{
    const Storage *left = *(const Storage *const *)first;
    const Storage *right = *(const Storage *const *)second;
    return storage_is_buffer(left) != storage_is_buffer(right)
               ? storage_is_buffer(right) - storage_is_buffer(left)
               : (int)left->binding - (int)right->binding;
}

static void print_declarations(KernelPrinter *printer, size_t origin)
{
    Printer *base = &printer->base;
    const unsigned *size = printer->kernel->grid->size;
    g_autofree char *records = records_text(printer);
    print_line(base, origin, "#version 450");
    FOR_EACH (const char, extension, printer->extensions)
        print_line(base, origin, "#extension GL_EXT_shader_%s : require", extension);
    print_line(base, origin, "layout(local_size_x = %u, local_size_y = %u, local_size_z = %u) in;",
               size[0], size[1], size[2]);
    if (*records)
        print_line(base, origin, "%s", g_strchomp(records));
    print_pushes(printer, origin);
    if (mode_of(printer) != SHADERS_PLAIN)
        print_line(base, origin,
                   "layout(std430, binding = 0) buffer pleach_0 { int pleach_log[]; };");
    if (mode_of(printer) == SHADERS_TRACED)
        print_line(base, origin, "int pleach_barriers = 0;");
    g_ptr_array_sort(printer->kernel->storages, by_binding);
    FOR_EACH (const Storage, storage, printer->kernel->storages)
        print_storage(printer, origin, storage);
    if (printer->definitions->len > 0)
        print_line(base, origin, "%.*s", (int)printer->definitions->len - 1,
                   printer->definitions->str);
}

Document *shader_text(ShaderPrinter *whole, Kernel *kernel)
{
    KernelPrinter *printer = &whole->kernels;
    const Printer host = printer->base;
    g_autoptr(Document) code = printer->base.out = document_new();
    Document *text = document_new();
    printer->base.level = 0;
    printer->kernel = kernel;
    kernel_printer_start_text(printer);
    if (whole->mode == SHADERS_TRACED) {
        const Object dispatch = {
            .kind = OBJECT_COUNTER, .name = "pleach_dispatch", .type = INT_TYPE};
        kernel_push(kernel, &(Push){PUSH_DISPATCH, module_add(printer->code->module, &dispatch),
                                    .bytes = 4});
    }
    fit_pushes(printer);
    print_main(printer, kernel->launch->origin);
    printer->base.out = text;
    if (!printer->base.error)
        print_declarations(printer, kernel->launch->origin);
    document_append(text, code);
    printer->kernel = NULL;
    printer->base.out = host.out;
    printer->base.level = host.level;
    return text;
}
