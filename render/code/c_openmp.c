/* OpenMP's directives. */
#include "render/code/c_dialect.h"

#include "tree/environment.h"

/* A directive that is longer goes on in the next line. */
enum { LONG_DIRECTIVE = 72 };

/* The conditional that the author's directives stand under, or NULL. */
static const char *authors_condition(const Program *program)
{
    return program_has_directives(program)
               ? ((const ThreadDirective *)program->environment->directives->pdata[0])->condition
               : NULL;
}

void print_pragma(CPrinter *printer, size_t origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const Program *program = printer->module->program;
    /* Without OpenMP a compiler would warn of the pragma, unless the file has others like it. */
    const char *condition =
        program_has_directives(program) ? authors_condition(program) : "ifdef _OPENMP";
    if (printer->is_for_file && condition)
        print_line(&printer->base, origin, "#%s\n#pragma omp %s\n#endif", condition, words);
    else
        print_line(&printer->base, origin, "#pragma omp %s", words);
}

static void append_word(GString *words, const char *word)
{
    const char *line = strrchr(words->str, '\n');
    const size_t length = strlen(line ? line : words->str);
    if (length > 0)
        g_string_append(words, length + strlen(word) > LONG_DIRECTIVE ? " \\\n    " : " ");
    g_string_append(words, word);
}

static G_GNUC_PRINTF(2, 3) void append_clause(GString *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *clause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    append_word(words, clause);
}

/* NULL if the variable is not visible at the directive. */
static const char *item_text(const Stmt *stmt, const ClauseItem *known)
{
    const SharedItem *item = known->item;
    if (!known->buffer)
        return scope_has(stmt->scope, item->name) ? NULL : item->item;
    return known->buffer->name == item->name ? item->item : known->buffer->name;
}

/* Items of one kind share a clause. */
static void append_items(GString *words, const Stmt *stmt)
{
    static const char *const names[] = {[SHARING_SHARED] = "shared",
                                        [SHARING_PRIVATE] = "private",
                                        [SHARING_FIRSTPRIVATE] = "firstprivate",
                                        [SHARING_REDUCTION] = "reduction"};
    g_autoptr(GHashTable) done = pointer_table(NULL);
    FOR_ITEMS (const ClauseItem, first, stmt->items) {
        const SharedItem *kind = first->item;
        g_autoptr(GString) list = g_string_new("");
        FOR_ITEMS (const ClauseItem, known, stmt->items) {
            const SharedItem *item = known->item;
            const char *text = item_text(stmt, known);
            if (text && item->sharing == kind->sharing && item->combiner == kind->combiner &&
                g_hash_table_add(done, (gpointer)text))
                g_string_append_printf(list, "%s%s", list->len ? ", " : "", text);
        }
        if (list->len > 0)
            append_clause(words, "%s(%s%s%s)", names[kind->sharing],
                          kind->combiner ? kind->combiner : "", kind->combiner ? ":" : "",
                          list->str);
    }
}

static void append_loop(GString *words, const Stmt *loop)
{
    if (loop->concurrency & BY_THREADS)
        append_word(words, loop->is_in_team ? "for" : "parallel for");
    if (loop->concurrency & BY_LANES)
        append_word(words, "simd");
    if (loop->collapsed)
        append_clause(words, "collapse(%u)", loop->collapsed + 1);
    if (loop->concurrency & BY_THREADS && loop->is_uneven)
        append_word(words, "schedule(dynamic)");
    for (guint k = 0; loop->reductions && k < loop->reductions->len; k++) {
        const Object *partial = loop->reductions->pdata[k];
        append_clause(words, "reduction(%s:%s)", operator_text(partial->reduction), partial->name);
    }
}

void print_directive(Printer *printer, const Stmt *stmt)
{
    static const char *const constructs[] = {[CONSTRUCT_TEAM] = "parallel",
                                             [CONSTRUCT_ALONE] = "parallel num_threads(1)",
                                             [CONSTRUCT_SINGLE] = "single",
                                             [CONSTRUCT_CRITICAL] = "critical(pleach)"};
    if (stmt->unrolling) {
        print_line(printer, stmt->origin, "#pragma GCC unroll %u", stmt->unrolling);
        return;
    }
    g_autoptr(GString) words = g_string_new("");
    if (stmt->kind == STMT_FOR)
        append_loop(words, stmt);
    else if (stmt->kind == STMT_CONSTRUCT)
        append_word(words, constructs[stmt->construct]);
    else
        append_word(words, stmt->kind == STMT_BARRIER ? "barrier" : "atomic");
    if (stmt->clauses)
        append_word(words, stmt->clauses);
    if (stmt->items)
        append_items(words, stmt);
    if (stmt->nowait)
        append_word(words, "nowait");
    print_pragma((CPrinter *)printer, stmt->origin, "%s", words->str);
}

void print_without_threads(CPrinter *printer, const GPtrArray *body)
{
    Printer *base = &printer->base;
    const char *condition = authors_condition(printer->module->program);
    if (body->len == 0)
        return;
    if (condition)
        print_line(base, 0, "#%s", condition);
    print_line(base, 0, "#ifndef _OPENMP");
    print_body(base, body, false);
    print_line(base, 0, "#endif");
    if (!condition)
        return;
    print_line(base, 0, "#else");
    print_body(base, body, false);
    print_line(base, 0, "#endif");
}

const char *print_vote(CPrinter *printer, const char *test)
{
    Printer *base = &printer->base;
    const char *own = module_fresh_name(printer->module, NULL, "vote");
    const char *common = module_fresh_name(printer->module, NULL, "votes");
    const char *result = module_fresh_name(printer->module, NULL, "all_agree");
    print_line(base, 0, "// All threads must take the same branch.\nint %s = 1, *%s;", own, common);
    print_pragma(printer, 0, "single copyprivate(%s)", common);
    print_line(base, 0, "%s = &%s;\nif (!(%s)) {", common, own, test);
    base->level++;
    print_pragma(printer, 0, "atomic write");
    print_line(base, 0, "*%s = 0;", common);
    base->level--;
    print_line(base, 0, "}");
    print_pragma(printer, 0, "barrier");
    print_line(base, 0, "const int %s = *%s;", result, common);
    print_pragma(printer, 0, "barrier");
    return result;
}
