/* The function that C calls: it decides whether to use the device, copies, and launches. */
#include "codegen/gpu/transfers.h"
#include "render/code/cuda/cuda_printer.h"

/* A further name that belongs to something, which `key` tells from all else. */
static const char *derived_name(KernelPrinter *printer, const void *key, const char *name,
                                const char *suffix)
{
    g_autofree char *wanted = g_strconcat(name, suffix, NULL);
    return names_global(printer, key, wanted);
}

static const char *wide_name(KernelPrinter *printer, const Parameter *parameter)
{
    return derived_name(printer, parameter, parameter->name, "_wide");
}

static const char *host_name(KernelPrinter *printer, const Storage *storage)
{
    return derived_name(printer, &storage->object, storage->name, "_host");
}

const char *memory_name(KernelPrinter *printer, const Storage *storage)
{
    return derived_name(printer, storage, storage->name, "_memory");
}

static Expr *on_host(const Expr *expr, void *data)
{
    static const char *const functions[OPERATOR_COUNT] = {
        [OP_MIN] = "pleach_least", [OP_MAX] = "pleach_most", [OP_FLOOR_DIVIDE] = "pleach_floord"};
    KernelPrinter *printer = data;
    if (expr->kind == EXPR_NAME) {
        const Parameter *parameter = program_parameter(printer->program, expr->text);
        return parameter ? expr_name(wide_name(printer, parameter)) : kernel_integer(printer, expr);
    }
    if (expr->kind == EXPR_CHOICE && expr->operands[0]->kind == EXPR_NUMBER)
        return expr_map(expr->operands[expr->operands[0]->number ? 1 : 2], on_host, data);
    return functions[expr->op] ? expr_pair(EXPR_CALL, functions[expr->op],
                                           expr_map(expr->operands[0], on_host, data),
                                           expr_map(expr->operands[1], on_host, data))
                               : NULL;
}

char *host_text(KernelPrinter *printer, const Expr *expr)
{
    g_autoptr(Expr) own = expr_map(expr, on_host, printer);
    return expr_format(own);
}

/* What the launcher declares, what C declares, and what C passes. */
typedef struct {
    GString *parameters, *types, *arguments;
} Interface;

static void interface_add(const Interface *interface, const char *type, const char *name,
                          const char *cast, const char *argument)
{
    const char *comma = interface->types->len ? ", " : "";
    g_string_append_printf(interface->parameters, "%s%s%s%s", comma, type,
                           g_str_has_suffix(type, "*") ? "" : " ", name);
    g_string_append_printf(interface->types, "%s%s", comma, type);
    g_string_append_printf(interface->arguments, "%s%s%s", comma, cast, argument);
}

static Expr *as_spelled(const Expr *expr, void *program)
{
    const Parameter *parameter =
        expr->kind == EXPR_NAME ? program_parameter(program, expr->text) : NULL;
    if (!parameter)
        return NULL;
    if (parameter->formula && parameter->formula->count > 0)
        return expr_map(parameter->formula, as_spelled, program);
    g_autofree char *text = g_strdup_printf("(long)(%s)", parameter->spelling);
    return expr_name(text);
}

static void describe_interface(KernelPrinter *printer, const Interface *interface)
{
    FOR_ITEMS (const Parameter, parameter, printer->program->parameters) {
        g_autoptr(Expr) name = expr_name(parameter->name);
        g_autoptr(Expr) value = expr_map(name, as_spelled, (void *)printer->program);
        g_autofree char *text = expr_format(value);
        interface_add(interface, "long", wide_name(printer, parameter), "", text);
    }
    FOR_EACH (const Storage, storage, printer->code->storages) {
        const Type type = storage->array->element;
        if (storage->kind == STORAGE_PUSHED)
            interface_add(interface, type_number(type.kind, type.bytes).spelling, storage->name, "",
                          storage->array->spelling);
        else if (storage->kind == STORAGE_ARRAY)
            interface_add(interface, "const void *", host_name(printer, storage),
                          storage->extents->len ? "" : "&", storage->array->spelling);
    }
}

static void print_parameters(KernelPrinter *printer)
{
    FOR_ITEMS (const Parameter, parameter, printer->program->parameters) {
        const char *wide = wide_name(printer, parameter);
        print_line(&printer->base, 0,
                   "if (%1$s < -%2$ld || %1$s > %2$ld)\n  return 0;\nconst int %3$s = (int)%1$s;",
                   wide, printer->code->largest_parameter,
                   names_global(printer, parameter->name, parameter->name));
    }
}

static char *range_text(KernelPrinter *printer, const GArray *subscripts)
{
    if (!subscripts)
        return g_strdup("pleach_range()");
    GString *text = g_string_new("pleach_range({");
    FOR_ITEMS (const Subscript, subscript, subscripts) {
        const Expr *const parts[] = {subscript->stride, subscript->least, subscript->greatest,
                                     subscript->first, subscript->last};
        for (size_t k = 0; k < G_N_ELEMENTS(parts); k++) {
            g_autofree char *part = host_text(printer, parts[k]);
            g_string_append_printf(text, "%s%s", k ? ", " : "pleach_axis{", part);
        }
        g_string_append(text, subscript + 1 == subscript_end ? "}})" : "},\n                  ");
    }
    return g_string_free(text, false);
}

static void print_array(KernelPrinter *printer, const Storage *storage)
{
    g_auto(Transfer) transfer = {0};
    if (!transfer_of(printer->code, storage, &transfer, &printer->base.error))
        return;
    g_autofree char *touched = range_text(printer, transfer.touched);
    g_autofree char *written = range_text(printer, transfer.written);
    print_line(&printer->base, 0, "pleach_array<%s> %s(%s,\n    %s,\n    %s,\n    %s%s);",
               kernel_type(printer, storage->object->type), memory_name(printer, storage),
               host_name(printer, storage), touched, written, transfer.reads ? "pleach_reads" : "0",
               transfer.fills_box ? " | pleach_fills_box" : "");
}

static void add_work(KernelPrinter *printer, GString *sum, const Place *place, int weight)
{
    g_autoptr(GPtrArray) products = work_estimate(printer->program, place);
    FOR_EACH (const GPtrArray, factors, products) {
        if (sum->len)
            g_string_append(sum, weight < 0 ? "\n    - " : "\n    + ");
        g_string_append_printf(sum, "%d.0", abs(weight));
        FOR_EACH (const Expr, factor, factors) {
            g_autofree char *text = host_text(printer, factor);
            g_string_append_printf(sum, " * pleach_most(%s, 0)", text);
        }
    }
}

/* What a single thread runs takes the device some 80 times as long as the processor. */
static char *work_text(KernelPrinter *printer)
{
    GString *sum = g_string_new("");
    add_work(printer, sum, NULL, 1);
    FOR_EACH (const Kernel, kernel, printer->code->kernels)
        if (!kernel->is_blocked && grid_invocations(kernel->grid) == 1 && !kernel->grid->loops[0] &&
            !kernel->grid->loops[1] && !kernel->grid->loops[2])
            add_work(printer, sum, kernel->grid->place, -80);
    return g_string_free(sum, false);
}

static void print_decision(KernelPrinter *printer)
{
    g_autoptr(GString) traffic = g_string_new("0.0");
    FOR_EACH (const Storage, storage, printer->code->storages)
        if (storage->kind == STORAGE_ARRAY) {
            print_array(printer, storage);
            g_string_append_printf(traffic, " + %s.traffic()", memory_name(printer, storage));
        }
    g_autofree char *work = work_text(printer);
    print_line(&printer->base, 0,
               "const double pleach_work = %s;\nif (!pleach_pays(pleach_work, %s))\n  return 0;",
               work, traffic->str);
}

static void print_buffer(KernelPrinter *printer, const Storage *storage)
{
    const char *type = kernel_type(printer, storage->object->type);
    const char *memory = memory_name(printer, storage);
    g_autoptr(GString) start = g_string_new("nullptr");
    const char *original = "";
    FOR_EACH (const Storage, other, printer->code->storages)
        original =
            other->array == storage->array->original ? memory_name(printer, other) : original;
    if (storage->kind == STORAGE_TICKETS)
        g_string_printf(start, "pleach_cleared(%s.cover(0, 1))", memory);
    if (storage->kind == STORAGE_ARRAY)
        g_string_printf(start, "%s.copy_in(%s)", memory, original);
    else
        print_line(&printer->base, 0, "pleach_buffer<%s> %s;", type, memory);
    if (storage->kind == STORAGE_SCRATCH) {
        g_string_printf(start, "%s.cover(0, 1", memory);
        FOR_EACH (const Expr, extent, storage->extents) {
            g_autofree char *text = host_text(printer, extent);
            g_string_append_printf(start, " * pleach_most(%s, 0)", text);
        }
        g_string_append_c(start, ')');
    }
    print_line(&printer->base, 0, "%s *%s = %s;", type, storage->name, start->str);
}

static void print_buffers(KernelPrinter *printer)
{
    for (int snapshots = 0; snapshots < 2; snapshots++)
        FOR_EACH (const Storage, storage, printer->code->storages)
            if (storage_is_buffer(storage) && (storage->array->original != NULL) == snapshots)
                print_buffer(printer, storage);
    if (printer->code->fusions->len > 0)
        print_line(&printer->base, 0,
                   "pleach_buffer<unsigned> pleach_counter;\n"
                   "unsigned *pleach_arrivals = pleach_counter.cover(0, 1);");
}

void print_launcher(CudaPrinter *whole, const char *name, Cuda *cuda)
{
    KernelPrinter *printer = &whole->kernels;
    Printer *base = &printer->base;
    g_autoptr(GString) parameters = g_string_new("");
    g_autoptr(GString) types = g_string_new("");
    g_autoptr(GString) arguments = g_string_new("");
    describe_interface(printer, &(Interface){parameters, types, arguments});
    cuda->declaration = g_strdup_printf("extern int %1$s(%2$s) __asm__(\"%1$s\");\n", name,
                                        types->len ? types->str : "void");
    cuda->call = g_strdup_printf("%s(%s)", name, arguments->str);
    print_line(base, 0,
               "\n// Gives 0 if it has changed nothing, and the processor has to do the work.\n"
               "extern \"C\" int %s(%s)\n{",
               name, parameters->str);
    base->level = 1;
    print_parameters(printer);
    print_decision(printer);
    print_buffers(printer);
    print_line(base, 0, "pleach_run pleach_this{\"%s\"};", name);
    print_body(base, printer->code->module->body, false);
    print_line(base, 0, "if (!pleach_this.succeeded())\n  return 0;");
    FOR_EACH (const Storage, storage, printer->code->storages)
        if (storage->kind == STORAGE_ARRAY && storage->is_written)
            print_line(base, 0, "%s.copy_out(%s);", memory_name(printer, storage), storage->name);
    print_line(base, 0, "return pleach_this.end();");
    base->level = 0;
    print_line(base, 0, "}");
}
