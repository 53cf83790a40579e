#include "render/code/c_dialect.h"

#include "ir/fresh.h"

enum { ALIGNMENT = 64 };

static bool calls_helper(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return is_helper(expr->op);
}

static Expr *with_helper(const Expr *expr, void *data)
{
    return is_helper(expr->op) ? helper_call(data, expr, with_helper, data) : NULL;
}

static Expr *value(Printer *printer, const Expr *expr)
{
    return expr_any(expr, calls_helper, NULL) ? expr_map(expr, with_helper, printer)
                                              : expr_ref(expr);
}

void print_vector_types(CPrinter *printer)
{
    printer->base.flags = LINE_PRELUDE;
    FOR_ITEMS (const VectorType, vector, printer->module->vector_types)
        print_line(
            &printer->base, 0,
            "typedef %s %s\n%s__attribute__((vector_size(%ld * sizeof(%s)), aligned(sizeof(%s))));",
            vector->element_text, vector->type->spelling, printer->base.step, vector->type->extent,
            vector->element_text, vector->element_text);
    printer->base.flags = 0;
}

const char *unused_attribute(const CPrinter *printer, bool may_be_unused)
{
    return printer->is_for_file && may_be_unused ? "__attribute__((unused)) " : "";
}

bool is_cxx(const CPrinter *printer)
{
    return printer->module->program->language == LANGUAGE_CXX;
}

/* The name of what malloc returns for a buffer. */
static const char *allocation_of(const CPrinter *printer, const Stmt *declaration)
{
    if (declaration->object->memory)
        return declaration->object->memory->name;
    return module_fresh_name(printer->module, declaration->scope,
                             identifier_from(declaration->object->name, "_memory"));
}

static void allocate(CPrinter *printer, const Stmt *stmt)
{
    const Object *buffer = stmt->object;
    const char *memory = allocation_of(printer, stmt);
    g_autofree char *extents = extents_text(&printer->base, buffer, 0);
    g_autofree char *cast =
        is_cxx(printer) ? g_strdup_printf("__typeof__(&%s[0])", buffer->name) : g_strdup("void *");
    g_autofree char *rows = extents_text(&printer->base, buffer, 1);
    if (buffer->is_shared) {
        print_line(&printer->base, stmt->origin, "char *%s;", memory);
        print_pragma(printer, stmt->origin, "single copyprivate(%s)", memory);
    }
    g_autofree char *call =
        g_strdup_printf("%s = %s__builtin_malloc(sizeof(%s%s) + %d)", memory,
                        is_cxx(printer) ? "(char *)" : "", buffer->type_text, extents, ALIGNMENT);
    if (buffer->memory)
        print_line(&printer->base, stmt->origin, "if (!%s && !(%s))", memory, call);
    else
        print_line(&printer->base, stmt->origin, "%s%s;\nif (!%s)",
                   buffer->is_shared ? "" : "char *", call, memory);
    print_line(&printer->base, stmt->origin, "%s__builtin_abort();", printer->base.step);
    g_autofree char *pointer = g_strdup_printf(*rows ? "(*%srestrict %s)%s" : "*%srestrict %s%s",
                                               is_cxx(printer) ? "__" : "", buffer->name, rows);
    print_line(&printer->base, stmt->origin, "%s%s %s =\n%s(%s)(%s + (-(unsigned long)%s & %d));",
               unused_attribute(printer, buffer->may_be_unused), buffer->type_text, pointer,
               printer->base.step, cast, memory, memory, ALIGNMENT - 1);
}

static void release(Printer *printer, const Stmt *stmt)
{
    if (stmt->object->is_shared) {
        print_pragma((CPrinter *)printer, stmt->origin, "barrier");
        print_pragma((CPrinter *)printer, stmt->origin, "single nowait");
    }
    if (stmt->object->kind == OBJECT_MEMORY)
        print_line(printer, stmt->origin, "__builtin_free(%s);", stmt->object->name);
    else if (stmt->object->space == SPACE_HEAP && !stmt->object->memory)
        print_line(printer, stmt->origin, "__builtin_free(%s);",
                   allocation_of((CPrinter *)printer, stmt));
}

/* Compilers cannot follow the conditions under which a scalar is set, and would warn. */
static const char *clearing(const CPrinter *printer, const Object *buffer)
{
    if (!printer->is_for_file || (buffer->extents->len > 0 && !buffer->is_partly_set))
        return "";
    if (is_cxx(printer))
        return " = {}";
    return buffer->lanes || buffer->extents->len > 0 || buffer->type.kind == TYPE_RECORD ? " = {0}"
                                                                                         : " = 0";
}

static void declare(Printer *base, const Stmt *stmt)
{
    CPrinter *printer = (CPrinter *)base;
    const Object *object = stmt->object;
    const char *unused = unused_attribute(printer, object->may_be_unused);
    if (object->kind == OBJECT_MEMORY) {
        print_line(base, stmt->origin, "char *%s = 0;", object->name);
    } else if (object->space == SPACE_HEAP) {
        allocate(printer, stmt);
    } else if (object->kind == OBJECT_BUFFER) {
        g_autofree char *extents = extents_text(base, object, 0);
        print_line(base, stmt->origin, "%s%s %s%s%s%s;", unused, object->type_text, object->name,
                   extents, object->is_local ? "" : " __attribute__((aligned(64)))",
                   clearing(printer, object));
    } else {
        const bool is_counter = object->kind == OBJECT_COUNTER;
        g_autofree char *first = value_text(base, stmt->value, 0);
        print_line(base, stmt->origin, "%s%s%s %s = %s;", unused,
                   object->is_constant && !is_counter ? "const " : "",
                   is_counter ? object->type.spelling : object->type_text, object->name, first);
    }
}

static const Dialect C_DIALECT = {.closes_groups = true,
                                  .chains_else = true,
                                  .value = value,
                                  .test = value,
                                  .instance = instance_text,
                                  .declare = declare,
                                  .release = release,
                                  .directive = print_directive,
                                  .barrier = print_directive};

CPrinter c_printer_new(const Module *module, const CodeOptions *options)
{
    CPrinter printer = {.base = {.dialect = &C_DIALECT,
                                 .out = document_new(),
                                 .indent = "",
                                 .step = "  ",
                                 .braces = options->braces},
                        .module = module};
    printer.helpers = array_of(sizeof(Helper), NULL);
    printer.defined = options->helpers;
    return printer;
}

void c_printer_clear(CPrinter *printer)
{
    document_unref(printer->base.out);
    g_array_unref(printer->helpers);
    g_clear_error(&printer->base.error);
    g_clear_pointer(&printer->instance_counts, g_hash_table_unref);
}
