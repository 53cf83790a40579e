#include "render/code/kernel/kernel_printer.h"

KernelPrinter kernel_printer_new(const Dialect *dialect, const KernelLanguage *language,
                                 DeviceCode *code)
{
    KernelPrinter printer = {
        .base = {.dialect = dialect, .out = document_new(), .indent = "", .step = "  "},
        .language = language,
        .code = code,
        .program = code->module->program,
        .globals = pointer_table(NULL),
        .taken = pointer_table(NULL),
        .locals = pointer_table(NULL),
        .records = list_of(record_free),
        .extensions = g_ptr_array_new(),
        .functions = text_table(NULL),
        .definitions = g_string_new(""),
        .internals = pointer_table(NULL)};
    names_choose(&printer);
    return printer;
}

void kernel_printer_clear(KernelPrinter *printer)
{
    document_unref(printer->base.out);
    g_clear_error(&printer->base.error);
    g_hash_table_unref(printer->globals);
    g_hash_table_unref(printer->taken);
    g_hash_table_unref(printer->locals);
    g_ptr_array_unref(printer->records);
    g_ptr_array_unref(printer->extensions);
    g_hash_table_unref(printer->functions);
    g_string_free(printer->definitions, true);
    g_hash_table_unref(printer->internals);
}

void kernel_printer_start_text(KernelPrinter *printer)
{
    g_ptr_array_set_size(printer->records, 0);
    g_ptr_array_set_size(printer->extensions, 0);
    g_hash_table_remove_all(printer->functions);
    g_string_truncate(printer->definitions, 0);
}

bool kernel_printer_check(KernelPrinter *printer, GError **error)
{
    if (printer->base.error) {
        g_propagate_error(error, g_steal_pointer(&printer->base.error));
        return false;
    }
    if (!printer->code->largest_parameter)
        return fail(error, "%s counts in 32 bits, and these loops may need more",
                    printer->language->unit);
    return !isl_failed(printer->program->ctx) ||
           fail_isl(error, printer->program->ctx, "cannot print these kernels");
}

/* Buffers that are not private are declared at the top of the kernel. */
void kernel_declare(Printer *base, const Stmt *stmt)
{
    KernelPrinter *printer = (KernelPrinter *)base;
    const Object *object = stmt->object;
    printer->statement = object->kind == OBJECT_REGISTER ? stmt->source : NULL;
    g_autofree char *value = stmt->value ? value_text(base, stmt->value, 0) : NULL;
    printer->statement = NULL;
    const char *type = kernel_type(printer, object->type);
    if (!type || object->space != SPACE_AUTOMATIC)
        return;
    g_autofree char *rest = value ? g_strconcat(" = ", value, NULL) : extents_text(base, object, 0);
    print_line(base, stmt->origin, "%s%s %s%s;",
               object->is_constant ? "const " : precision_of(printer, object->type), type,
               object->name, rest);
}

Expr *kernel_index_value(Printer *base, const Expr *expr)
{
    return kernel_integer((KernelPrinter *)base, expr);
}

Expr *kernel_index_test(Printer *base, const Expr *expr)
{
    return kernel_test((KernelPrinter *)base, expr);
}
