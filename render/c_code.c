#include "render/c_code.h"

#include "render/passes.h"
#include "render/printer.h"
#include "tree/affine.h"
#include "tree/order.h"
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

static GPtrArray *finished_code(Generator *generator, const Lowered *lowered,
                                const CodeOptions *options, Extent extent, GError **error)
{
    const Program *program = lowered->program;
    const Node *tree = lowered->tree;
    extent.whole = options->whole;
    GPtrArray *body = generator_run(generator, tree, extent, error);
    const bool has_bodies = !options->calls && program_has_bodies(program);
    if (body && shows_single_values(options))
        body = pass_single_values(body, tree, options);
    if (body && has_bodies && !program->region)
        body = body_rewrite(body, add_if_it_acts, (void *)lowered);
    if (body && tree->features & HAS_COPIES)
        body = pass_full_blocks(body);
    if (body && tree->features & (HAS_COPIES | HAS_CONCURRENT))
        body = has_bodies && program->region ? pass_vectorize(body, lowered) : pass_unroll(body);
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

static bool note_context(const Place *place, void *data)
{
    isl_set **stated = data;
    if (place->node->kind == NODE_CONTEXT)
        *stated = isl_set_intersect(*stated, isl_set_params(copy(place->node->formula->set)));
    return true;
}

/* The address of one end of what the region touches of a variable. */
static char *end_address(Printer *printer, const Variable *variable, bool upper)
{
    const Program *program = printer->program;
    const Array *array = program_array(program, variable->name);
    if (variable->dimensions->len == 0)
        return g_strdup_printf("(unsigned long)(&%s%s)", variable->spelling, upper ? " + 1" : "");
    g_autoptr(isl_set) rows = isl_set_empty(isl_space_set_alloc(program->ctx, 0, 1));
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array->variable == array->variable &&
                access->array->spelling == array->spelling)
                rows = isl_set_union(rows,
                                     isl_map_range(keep_outputs(copy(access->relation),
                                                                access->array->private_rank, 1)));
    rows = isl_set_from_basic_set(
        isl_set_simple_hull(isl_set_remove_divs(isl_set_reset_tuple_id(rows))));
    const bool is_bounded = holds(isl_set_is_bounded(rows));
    if (!is_bounded)
        return g_strdup_printf("(unsigned long)%s%s%s", variable->spelling,
                               upper ? " + sizeof " : "", upper ? variable->spelling : "");
    isl_pw_aff *end = upper ? isl_set_dim_max(copy(rows), 0) : isl_set_dim_min(copy(rows), 0);
    g_autoptr(isl_set) touched = isl_set_params(copy(rows));
    g_autoptr(Expr) row = expr_from_value(
        isl_pw_aff_add(end, constant_on(isl_set_get_space(touched), upper)), touched);
    if (row->kind == EXPR_NUMBER && row->number == 0)
        return g_strdup_printf("(unsigned long)%s", variable->spelling);
    if (array->strides)
        row = expr_binary("*", row, expr_ref(array->strides->pdata[0]));
    g_autoptr(Expr) typed = integer_expr(printer, row, NULL);
    GString *out = g_string_new("");
    g_string_printf(out, "(unsigned long)%s + ", variable->spelling);
    expr_print(out, typed, BINDS_SUM + 1);
    g_string_append_printf(out, " * sizeof *%s", variable->spelling);
    return g_string_free(out, false);
}

/* What must hold for the new loops to do what the original does, as lines of C. */
static GPtrArray *conditions_for(Printer *printer, const Node *tree)
{
    const Program *program = printer->program;
    const Region *region = program->region;
    GPtrArray *conditions = list_of(g_free);
    FOR_EACH (const Expr, condition, region->conditions)
        g_ptr_array_add(conditions, expr_format(condition));
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(isl_set) assumed = copy(program->context);
    place_walk(root, HAS_CONTEXT, note_context, &assumed);
    assumed = isl_set_gist(assumed, copy(region->representable));
    if (!holds(isl_set_plain_is_universe(assumed))) {
        g_autoptr(Expr) test = expr_from_set(copy(assumed), region->representable);
        g_autofree char *text = integer_text(printer, test);
        g_ptr_array_add(conditions, strstr(text, "||") ? g_strdup_printf("(%s)", text)
                                                       : g_steal_pointer(&text));
    }
    FOR_ITEMS (const Overlap, overlap, region->overlaps) {
        const Variable *first = &g_array_index(region->variables, Variable, overlap->first);
        const Variable *second = &g_array_index(region->variables, Variable, overlap->second);
        g_autofree char *first_start = end_address(printer, first, false);
        g_autofree char *first_end = end_address(printer, first, true);
        g_autofree char *second_start = end_address(printer, second, false);
        g_autofree char *second_end = end_address(printer, second, true);
        g_ptr_array_add(conditions, g_strdup_printf("(%s <= %s ||\n     %s <= %s)", first_end,
                                                    second_start, second_end, first_start));
    }
    return conditions;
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

static void print_epilogue(Printer *printer, bool has_fallback)
{
    const Region *region = printer->program->region;
    FOR_EACH (const Expr, update, region->epilogue) {
        g_autofree char *condition = integer_text(printer, update->operands[0]);
        g_autofree char *value = integer_text(printer, update->operands[2]);
        if (update->operands[0]->kind == EXPR_NUMBER)
            printer_line(printer, 0, "%s = %s;", update->operands[1]->text, value);
        else
            printer_line(printer, 0, "if (%s)\n%s%s = %s;", condition, printer->step,
                         update->operands[1]->text, value);
    }
    /* Variables that only the original loops needed would now draw warnings. */
    g_autoptr(GString) unused = g_string_new("");
    FOR_ITEMS (const Variable, variable, region->variables)
        if (variable->is_counter ||
            names_contain(printer->lowered->tree->expanded, variable->name) ||
            (program_parameter(printer->program, variable->name) &&
             !strstr(printer->out->text->str, variable->spelling)))
            g_string_append_printf(unused, "%s(void)%s", unused->len ? ", " : "",
                                   variable->spelling);
    if (unused->len > 0 && !has_fallback)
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
    print_lines(printer, printer->program->region->fallback);
    printer->level--;
    printer_line(printer, 0, "}");
}

static void append_helpers(GString *out, const Printer *printer, bool defining)
{
    static const char *const definitions[] = {"(a, b) ((a) < (b) ? (a) : (b))",
                                              "(a, b) ((a) > (b) ? (a) : (b))",
                                              "(n, d) ((n) / (d) - ((n) % (d) < 0))"};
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
    g_autoptr(GPtrArray) conditions = conditions_for(&printer, tree);
    const bool has_fallback = conditions->len > 0;
    if (!has_fallback) {
        printer.call_counts = pointer_table(NULL);
        body_any(body, count_call, &printer);
    }
    const unsigned outer_level = region->needs_block;
    g_autoptr(Document) loops = document_new();
    printer.level = outer_level + has_fallback;
    print_body(&printer, body, false);
    print_epilogue(&printer, has_fallback);
    const bool needs_scope = printer.typedefs->len > 0 && !has_fallback && !region->needs_block;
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
