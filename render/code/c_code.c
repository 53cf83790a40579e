#include "render/code/c_code.h"

#include "render/code/c_dialect.h"
#include "tree/region.h"

enum { SAVED_WIDTH = 120 };

GPtrArray *plain_code(Generator *generator, const Node *tree, GError **error)
{
    return generator_run(generator, tree, (Extent){0}, error);
}

static bool check_printer(CPrinter *printer, GError **error)
{
    isl_ctx *ctx = printer->module->program->ctx;
    if (printer->base.error) {
        g_propagate_error(error, g_steal_pointer(&printer->base.error));
        return false;
    }
    return !isl_failed(ctx) || fail_isl(error, ctx, "cannot print this tree");
}

Document *c_code(Generator *generator, const Program *program, const Node *tree,
                 const CodeOptions *options, Extent extent, GError **error)
{
    g_autoptr(Lowered) lowered = lower(program, tree, options, error);
    g_autoptr(Module) module =
        lowered ? module_for_processor(generator, lowered, options, extent, error) : NULL;
    if (!module)
        return NULL;
    g_auto(CPrinter) printer = c_printer_new(module, options);
    print_vector_types(&printer);
    print_body(&printer.base, module->body, false);
    return check_printer(&printer, error) ? document_ref(printer.base.out) : NULL;
}

static bool count_instance(Stmt *stmt, void *counts)
{
    const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, stmt->source));
    if (stmt->kind == STMT_INSTANCE)
        g_hash_table_insert(counts, (gpointer)stmt->source, GUINT_TO_POINTER(count + 1));
    return false;
}

/* Whether the new code may set a variable and never read it. */
static bool may_be_only_set(const Module *module, const char *spelling)
{
    FOR_ITEMS (const Variable, variable, module->program->environment->variables)
        if (variable->spelling == spelling)
            return variable->is_counter ||
                   names_contain(module->lowered->contracted, variable->name) ||
                   names_contain(module->lowered->tree->expanded, variable->name) ||
                   (variable->is_written && !variable->is_live &&
                    variable->type.kind != TYPE_FLOAT &&
                    program_array(module->program, variable->name)->rank == 0);
    return false;
}

/* What only the original loops used would now draw warnings. Macros can name variables that the
 * syntax does not show, so this goes by the patched text, which begins at `start`. */
static void print_unused(CPrinter *printer, size_t start)
{
    g_autoptr(GString) unused = g_string_new("");
    FOR_EACH (const char, name, printer->module->program->region->names)
        if (may_be_only_set(printer->module, name) ||
            !text_has_word(printer->base.out->text->str + start, name))
            g_string_append_printf(unused, "%s(void)%s", unused->len ? ", " : "", name);
    if (unused->len > 0)
        print_line(&printer->base, 0, "%s;", unused->str);
}

/* The user's own lines stay as they are. */
static void print_lines(Printer *printer, const char *text)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(text ? text : ""));
    const size_t width = printer->width;
    printer->width = 0;
    if (*trimmed)
        print_line(printer, 0, "%s", trimmed);
    printer->width = width;
}

/* Labels stay only where the original loops do not. */
static void print_loops(CPrinter *printer, bool has_fallback)
{
    const Module *module = printer->module;
    if (!has_fallback) {
        printer->instance_counts = pointer_table(NULL);
        stmts_any(module->body, count_instance, printer->instance_counts);
    }
    print_vector_types(printer);
    const size_t start = printer->base.out->text->len;
    g_autoptr(GPtrArray) epilogue = epilogue_of(module, false);
    g_autoptr(GPtrArray) serial = epilogue_of(module, true);
    print_body(&printer->base, module->body, false);
    print_body(&printer->base, epilogue, false);
    print_without_threads(printer, serial);
    if (!has_fallback)
        print_unused(printer, start);
}

static void print_region(CPrinter *printer, const char *test, const CodeOptions *options)
{
    Printer *base = &printer->base;
    const Region *region = printer->module->program->region;
    const bool votes = test && module_is_in_team(printer->module) &&
                       printer->module->program->environment->test_may_differ;
    const bool needs_scope =
        !region->needs_block && (test ? votes : printer->module->vector_types->len > 0);
    if (region->needs_block)
        print_line(base, 0, "{");
    base->level = region->needs_block;
    print_lines(base, region->declarations->str);
    if (needs_scope)
        print_line(base, 0, "{");
    base->level += needs_scope;
    if (test)
        print_line(base, 0, "if (%s) {", votes ? print_vote(printer, test) : test);
    base->level += test != NULL;
    print_loops(printer, test);
    if (test) {
        base->level--;
        print_line(base, 0, "} else {");
        base->level++;
        print_lines(base, options->on_fallback);
        print_lines(base, region->fallback);
        base->level--;
    }
    print_lines(base, test ? "}" : region->comments->str);
    base->level = 0;
    if (region->needs_block || needs_scope)
        print_line(base, 0, "}");
}

static void add_lines(Document *document, const char *text)
{
    g_autofree char *lines = g_strndup(text, strlen(text) - g_str_has_suffix(text, "\n"));
    if (!*lines)
        return;
    document_line(document, 0, LINE_CODE | LINE_PRELUDE);
    document_add(document, STYLE_PLAIN, lines);
}

static Module *region_module(Generator *generator, const Lowered *lowered,
                             const CodeOptions *options, GError **error)
{
    if (!options->offload)
        return module_for_processor(generator, lowered, options, (Extent){0}, error);
    Module *module = module_new(lowered, false);
    module->body = stmts_new();
    return module;
}

Document *c_region_lines(Generator *generator, const Program *program, const Node *tree,
                         const CodeOptions *options, GError **error)
{
    const Region *region = program->region;
    g_autoptr(Lowered) lowered =
        lower(program, tree, options->offload ? &(CodeOptions){.calls = true} : options, error);
    g_autoptr(Module) module = lowered ? region_module(generator, lowered, options, error) : NULL;
    if (!module)
        return NULL;
    g_auto(CPrinter) printer = c_printer_new(module, options);
    printer.is_for_file = true;
    printer.base.width = SAVED_WIDTH;
    printer.base.indent = region->indent;
    printer.base.step = region->step;
    g_auto(RunTests) tests = run_tests_of(module, tree);
    g_autofree char *test = run_tests_text(&printer, &tests, options->offload);
    print_region(&printer, test, options);

    if (!check_printer(&printer, error))
        return NULL;
    g_autoptr(GString) before = g_string_new(region->definitions->str);
    g_autoptr(GString) after = g_string_new("");
    append_helpers(before, &printer, true);
    append_helpers(after, &printer, false);
    Document *lines = document_new();
    add_lines(lines, before->str);
    document_append(lines, printer.base.out);
    add_lines(lines, g_string_append(after, region->undefinitions->str)->str);
    return lines;
}

char *c_region(Generator *generator, const Program *program, const Node *tree,
               const CodeOptions *options, GError **error)
{
    g_autoptr(Document) lines = c_region_lines(generator, program, tree, options, error);
    return lines ? g_strdup(lines->text->str) : NULL;
}
