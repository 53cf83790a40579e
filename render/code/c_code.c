#include "render/code/c_code.h"

#include "codegen/passes.h"
#include "render/code/printer.h"
#include "tree/region.h"

GPtrArray *plain_code(Generator *generator, const Node *tree, GError **error)
{
    return generator_run(generator, tree, (Extent){0}, error);
}

static void add_if_it_acts(GPtrArray *into, Code *code, void *lowered)
{
    const Statement *statement =
        code->kind == CODE_CALL ? lowered_statement(lowered, code->statement) : NULL;
    if (statement
            ? statement->is_bookkeeping
            : code->body && code->body->len == 0 && !(code->otherwise && code->otherwise->len))
        code_free(code);
    else
        g_ptr_array_add(into, code);
}

/* The index in a lowered tree of the last node that stands for the user's node or one before it. */
static size_t lowered_index(const Node *node, size_t wanted)
{
    for (size_t k = node->children->len; node->origin != wanted + 1 && k-- > 0;) {
        const Node *child = node_child(node, k);
        if (child->origin <= wanted + 1 && (child->origin > 0 || node->children->len == 1))
            return node->offsets[k] + lowered_index(child, wanted);
    }
    return 0;
}

static GPtrArray *finished_code(Generator *generator, const Lowered *lowered,
                                const CodeOptions *options, Extent extent, GError **error)
{
    const Program *program = lowered->program;
    const Node *tree = lowered->tree;
    extent.whole = options->whole;
    extent.focus = tree->origin ? lowered_index(tree, extent.focus) : extent.focus;
    GPtrArray *body = generator_run(generator, tree, extent, error);
    const bool has_bodies = !options->calls && program_has_bodies(program);
    if (body && shows_single_values(options))
        body = pass_single_values(body, tree, options);
    if (body && has_bodies && !program->environment)
        body = body_rewrite(body, add_if_it_acts, (void *)lowered);
    if (body && tree->features & HAS_COPIES)
        body = pass_full_blocks(body);
    if (body && tree->features & (HAS_COPIES | HAS_CONCURRENT))
        body =
            has_bodies && program->environment ? pass_vectorize(body, lowered) : pass_unroll(body);
    return body && has_bodies ? pass_count_down(body, program) : body;
}

/* Moves what was printed to `into`, after the types that it turned out to need. */
static void take_printed(Printer *printer, Document *into)
{
    g_autoptr(Document) loops = printer->out;
    printer->out = document_ref(into);
    FOR_EACH (const char, line, printer->typedefs)
        printer_line(printer, 0, "%s", line);
    document_append(into, loops);
    document_unref(printer->out);
    printer->out = document_new();
}

static bool check_printer(Printer *printer, GError **error)
{
    if (printer->error) {
        g_propagate_error(error, g_steal_pointer(&printer->error));
        return false;
    }
    return !isl_failed(printer->program->ctx) ||
           fail_isl(error, printer->program->ctx, "cannot print this tree");
}

Document *c_code(Generator *generator, const Program *program, const Node *tree,
                 const CodeOptions *options, Extent extent, GError **error)
{
    g_autoptr(Lowered) lowered = lower(program, tree, options, error);
    g_autoptr(GPtrArray) body =
        lowered ? finished_code(generator, lowered, options, extent, error) : NULL;
    if (!body)
        return NULL;
    g_auto(Printer) printer = printer_new(lowered, options);
    g_autoptr(Document) code = document_new();
    print_body(&printer, body, false);
    take_printed(&printer, code);
    return check_printer(&printer, error) ? g_steal_pointer(&code) : NULL;
}

static bool count_call(const Code *code, void *data)
{
    Printer *printer = data;
    gpointer statement = code->kind == CODE_CALL
                             ? (gpointer)lowered_statement(printer->lowered, code->statement)
                             : NULL;
    g_hash_table_insert(
        printer->call_counts, statement,
        GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(printer->call_counts, statement)) +
                         1));
    return false;
}

static void print_epilogue(Printer *printer)
{
    const Environment *environment = printer->program->environment;
    FOR_EACH (const Expr, update, environment->epilogue) {
        g_autofree char *condition = integer_text(printer, update->operands[0]);
        g_autofree char *value = integer_text(printer, update->operands[2]);
        if (same_text(condition, "0"))
            continue;
        if (same_text(condition, "1"))
            printer_line(printer, 0, "%s = %s;", update->operands[1]->text, value);
        else
            printer_line(printer, 0, "if (%s)\n%s%s = %s;", condition, printer->step,
                         update->operands[1]->text, value);
    }
}

/* Whether the new code may set a variable and never read it. */
static bool may_be_only_set(const Printer *printer, const char *spelling)
{
    FOR_ITEMS (const Variable, variable, printer->program->environment->variables)
        if (variable->spelling == spelling)
            return variable->is_counter ||
                   names_contain(printer->lowered->tree->expanded, variable->name) ||
                   (variable->is_written && !variable->is_live &&
                    variable->type.kind != TYPE_FLOAT &&
                    program_array(printer->program, variable->name)->rank == 0);
    return false;
}

/* What only the original loops used would now draw warnings. */
static void print_unused(Printer *printer)
{
    g_autoptr(GString) unused = g_string_new("");
    FOR_EACH (const char, name, printer->program->region->names)
        if (may_be_only_set(printer, name) || !text_has_word(printer->out->text->str, name))
            g_string_append_printf(unused, "%s(void)%s", unused->len ? ", " : "", name);
    if (unused->len > 0)
        printer_line(printer, 0, "%s;", unused->str);
}

static void print_lines(Printer *printer, const char *text)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    if (*trimmed)
        printer_line(printer, 0, "%s", trimmed);
}

static void print_fallback(Printer *printer, const GPtrArray *conditions, const Document *loops)
{
    g_autoptr(GString) test = g_string_new("");
    FOR_EACH (const char, condition, conditions)
        g_string_append_printf(test, "%s%s", test->len ? " &&\n    " : "", condition);
    printer_line(printer, 0, "if (%s) {", test->str);
    document_append(printer->out, loops);
    printer_line(printer, 0, "} else {");
    printer->level++;
    if (printer->options->on_fallback)
        print_lines(printer, printer->options->on_fallback);
    print_lines(printer, printer->program->region->fallback);
    printer->level--;
    printer_line(printer, 0, "}");
}

static void append_helpers(GString *out, const Printer *printer, bool defining)
{
    static const char *const definitions[] = {
        "(a, b) ((a) < (b) ? (a) : (b))", "(a, b) ((a) > (b) ? (a) : (b))",
        "(n, d) ((n) / (d) - ((n) % (d) < 0))",
        "(p, p0, p1, q, q0, q1) \\\n"
        "    ((unsigned long)(p) + (p1) * sizeof *(p) <= (unsigned long)(q) + (q0) * sizeof *(q) "
        "|| \\\n"
        "     (unsigned long)(q) + (q1) * sizeof *(q) <= (unsigned long)(p) + (p0) * sizeof *(p))"};
    for (Helper helper = 0; helper < HELPER_COUNT; helper++)
        if (printer->uses_helper[helper])
            g_string_append_printf(out, "#%s %s%s\n", defining ? "define" : "undef",
                                   printer->helpers[helper], defining ? definitions[helper] : "");
}

char *c_region(Generator *generator, const Program *program, const Node *tree,
               const CodeOptions *options, GError **error)
{
    const Region *region = program->region;
    g_autoptr(Lowered) lowered = lower(program, tree, options, error);
    g_autoptr(GPtrArray) body =
        lowered ? finished_code(generator, lowered, options, (Extent){0}, error) : NULL;
    if (!body)
        return NULL;
    g_auto(Printer) printer = printer_new(lowered, options);
    printer.is_for_file = true;
    printer.indent = region->indent;
    printer.step = region->step;
    g_autoptr(GPtrArray) conditions = region_conditions(&printer, tree);
    const bool has_fallback = conditions->len > 0;
    if (!has_fallback) {
        printer.call_counts = pointer_table(NULL);
        body_any(body, count_call, &printer);
    }
    const unsigned outer_level = region->needs_block;
    g_autoptr(Document) loops = document_new();
    printer.level = outer_level + has_fallback;
    print_body(&printer, body, false);
    /* Vector types need a scope, which shows only once they are printed. */
    const bool needs_scope = printer.typedefs->len > 0 && printer.level == 0;
    if (needs_scope) {
        document_unref(printer.out);
        printer.out = document_new();
        printer.level = 1;
        print_body(&printer, body, false);
    }
    print_epilogue(&printer);
    if (!has_fallback)
        print_unused(&printer);
    take_printed(&printer, loops);

    printer.level = 0;
    if (region->needs_block)
        printer_line(&printer, 0, "{");
    printer.level = outer_level;
    print_lines(&printer, region->declarations->str);
    if (needs_scope)
        printer_line(&printer, 0, "{");
    if (has_fallback)
        print_fallback(&printer, conditions, loops);
    else
        document_append(printer.out, loops);
    print_lines(&printer, has_fallback ? "" : region->comments->str);
    printer.level = 0;
    if (region->needs_block || needs_scope)
        printer_line(&printer, 0, "}");
    GString *out = g_string_new(region->definitions->str);
    append_helpers(out, &printer, true);
    g_string_append(out, printer.out->text->str);
    append_helpers(out, &printer, false);
    return g_string_free(g_string_append(out, region->undefinitions->str),
                         !check_printer(&printer, error));
}
