/* The program's names, changed where the language reserves them or where they would clash. */
#include "render/code/kernel/kernel_printer.h"

#include "ir/fresh.h"

/* GLSL has only ASCII names, and keeps those with two underscores or its own prefixes to itself. */
static char *well_formed(const char *wanted)
{
    enum { LONGEST_NAME = 200 };
    const bool has_prefix = g_ascii_strncasecmp(wanted, "gl_", 3) == 0 ||
                            g_str_has_prefix(wanted, "pleach_") || !g_ascii_isalpha(*wanted);
    GString *name = g_string_new(has_prefix ? "v_" : "");
    for (const char *next = wanted; *next && name->len < LONGEST_NAME; next++)
        if (g_ascii_isalnum(*next) || !g_str_has_suffix(name->str, "_"))
            g_string_append_c(name, g_ascii_isalnum(*next) ? *next : '_');
    return g_string_free(name, false);
}

static const char *allowed_name(const KernelPrinter *printer, const char *wanted,
                                NameIsTaken *is_taken, const void *data)
{
    g_autofree char *formed = well_formed(wanted);
    g_autofree char *stem = g_strconcat(
        formed, printer->language->is_reserved(formed) && !g_str_has_suffix(formed, "_") ? "_" : "",
        NULL);
    return fresh_name(stem, g_str_has_suffix(stem, "_") ? "" : "_", is_taken, data);
}

static gboolean has_name(G_GNUC_UNUSED gpointer variable, gpointer name, gpointer wanted)
{
    return name == wanted;
}

static bool is_visible(const char *name, G_GNUC_UNUSED bool is_numbered, const void *data)
{
    const KernelPrinter *printer = data;
    return g_hash_table_contains(printer->taken, name) || scope_has(printer->scope, name) ||
           (printer->internals && g_hash_table_find(printer->internals, has_name, (gpointer)name));
}

static bool is_used_anywhere(const char *name, bool is_numbered, const void *printer)
{
    return is_visible(name, is_numbered, printer) ||
           g_hash_table_contains(((const KernelPrinter *)printer)->locals, name);
}

const char *names_global(KernelPrinter *printer, const void *owner, const char *wanted)
{
    if (!g_hash_table_contains(printer->globals, owner)) {
        const char *name = allowed_name(printer, wanted, is_used_anywhere, printer);
        g_hash_table_add(printer->taken, (gpointer)name);
        g_hash_table_insert(printer->globals, (gpointer)owner, (gpointer)name);
    }
    return g_hash_table_lookup(printer->globals, owner);
}

static void reserve_globals(KernelPrinter *printer)
{
    const Program *program = printer->program;
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        names_global(printer, parameter->name, parameter->name);
    FOR_EACH (const Statement, statement, program->statements) {
        if (!program->environment)
            names_global(printer, statement,
                         *statement->tuple->name ? statement->tuple->name : "S");
        for (guint k = 0; program->environment && k < statement->accesses->len; k++) {
            const Array *array = statement_access(statement, k)->array;
            if (!array->is_local && !program_parameter(program, array->name))
                names_global(printer, array, array->name);
        }
    }
    FOR_EACH (const Array, buffer, printer->code->lowered->added->arrays)
        names_global(printer, buffer, buffer->name);
}

static const char *local_name(const Object *object, void *data)
{
    KernelPrinter *printer = data;
    printer->scope = object->outer;
    const char *name = allowed_name(printer, object->stem, is_visible, printer);
    g_hash_table_add(printer->locals, (gpointer)name);
    return name;
}

void names_choose(KernelPrinter *printer)
{
    const DeviceCode *code = printer->code;
    reserve_globals(printer);
    FOR_EACH (Object, object, code->module->objects)
        if (g_hash_table_contains(printer->globals, object->source))
            object->name = g_hash_table_lookup(printer->globals, object->source);
    FOR_EACH (Storage, storage, code->storages)
        storage->name = storage->object->name;
    pass_names(code->module, &(Naming){.choose = local_name, .data = printer});
}

const char *names_declare(KernelPrinter *printer, long variable, const char *wanted)
{
    const char *name = allowed_name(printer, wanted, is_visible, printer);
    g_hash_table_insert(printer->internals, GSIZE_TO_POINTER(variable), (gpointer)name);
    return name;
}

static bool is_among(const char *name, G_GNUC_UNUSED bool is_numbered, const void *scope)
{
    return g_ptr_array_find((GPtrArray *)scope, name, NULL);
}

const char *names_among(const KernelPrinter *printer, GPtrArray *scope, const char *wanted)
{
    const char *name = allowed_name(printer, wanted, is_among, scope);
    g_ptr_array_add(scope, (gpointer)name);
    return name;
}
