/* Loops and tests as C. */
#include "render/code/printer.h"

#include "ir/linear.h"

#include <math.h>

Printer printer_new(const Lowered *lowered, const CodeOptions *options)
{
    Printer printer = {.lowered = lowered,
                       .program = lowered->program,
                       .options = options,
                       .indent = "",
                       .step = "  ",
                       .out = document_new(),
                       .parameter_ranges = pointer_table(g_free),
                       .helpers = {"min", "max", "floord", "disjoint"},
                       .facts = lowered->program->context,
                       .counters = {[LANE] = "lane"},
                       .typedefs = list_of(g_free),
                       .own_names = pointer_table(NULL),
                       .path = g_ptr_array_new(),
                       .registers = registers_new(),
                       .vector_buffers = g_ptr_array_new()};
    for (Helper helper = 0;
         !options->calls && lowered->program->environment && helper < HELPER_COUNT; helper++)
        printer.helpers[helper] = printer_fresh_name(&printer, printer.helpers[helper]);
    return printer;
}

void printer_clear(Printer *printer)
{
    document_unref(printer->out);
    g_clear_error(&printer->error);
    g_hash_table_unref(printer->parameter_ranges);
    g_ptr_array_unref(printer->typedefs);
    g_hash_table_unref(printer->own_names);
    g_ptr_array_unref(printer->path);
    g_array_unref(printer->registers);
    g_ptr_array_unref(printer->vector_buffers);
    g_clear_pointer(&printer->call_counts, g_hash_table_unref);
}

static bool is_in_scope(const Printer *printer, const char *name)
{
    FOR_EACH (const Code, code, printer->path)
        if (code->kind != CODE_IF && printer->counters[code->depth] == name)
            return true;
    FOR_ITEMS (const Register, held, printer->registers)
        if (held->name == name)
            return true;
    return program_name_use(printer->lowered->added, name) != NAME_FREE;
}

static const char *name_avoiding(const Printer *printer, const char *wanted, NameUse avoided)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *numbered = number > 1 ? g_strdup_printf("%s_%u", wanted, number) : NULL;
        const char *name = g_intern_string(numbered ? numbered : wanted);
        if (program_name_use(printer->program, name) < (numbered ? NAME_SEEN : avoided) &&
            !is_in_scope(printer, name))
            return name;
    }
}

const char *printer_fresh_name(const Printer *printer, const char *wanted)
{
    return name_avoiding(printer, wanted, NAME_SEEN);
}

static void print_text(Printer *printer, size_t node, const char *text)
{
    for (bool continues = false;; text++) {
        const size_t length = strcspn(text, "\n");
        g_autoptr(GString) line = g_string_new(continues || length == 0 ? "" : printer->indent);
        for (unsigned k = 0; !continues && length > 0 && k < printer->level; k++)
            g_string_append(line, printer->step);
        document_line(printer->out, node, LINE_CODE);
        document_add(printer->out, STYLE_PLAIN,
                     g_string_append_len(line, text, (gssize)length)->str);
        continues = length > 0 && text[length - 1] == '\\';
        text += length;
        if (!*text)
            return;
    }
}

void printer_line(Printer *printer, size_t node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_text(printer, node, text);
}

void open_block(Printer *printer, size_t node, const char *header)
{
    printer_line(printer, node, "%s%s{", header, *header ? " " : "");
    printer->level++;
}

void close_block(Printer *printer, size_t node)
{
    printer->level--;
    print_text(printer, node, "}");
}

bool has_pragma(const Printer *printer, const Code *loop)
{
    return loop->loop && !loop->is_split && !printer->options->calls &&
           (loop->loop->parallel || loop->loop->vector_bytes);
}

static bool needs_braces(const Printer *printer, const GPtrArray *body)
{
    const Code *only = body->len == 1 && !printer->options->braces ? body->pdata[0] : NULL;
    if (!only || only->kind == CODE_CALL)
        return !only || !call_is_simple(printer, only) || printer->lowered->tree->reassociated;
    if (only->kind == CODE_IF)
        return only->otherwise;
    return only->kind != CODE_FOR || may_hold_registers(printer, only) || has_pragma(printer, only);
}

/* Whether a body without braces would end in an `else`, about which compilers warn. */
static bool ends_in_else(const Printer *printer, const GPtrArray *body)
{
    const Code *only = body->len == 1 ? body->pdata[0] : NULL;
    return only && only->body &&
           (only->otherwise ||
            (!needs_braces(printer, only->body) && ends_in_else(printer, only->body)));
}

static void print_nested(Printer *printer, const GPtrArray *body, bool is_braced)
{
    printer->level++;
    print_body(printer, body, is_braced);
    printer->level--;
}

static void print_if(Printer *printer, const Code *code, const char *before)
{
    const size_t node = code_origin(code);
    const bool braced = *before || code->otherwise || needs_braces(printer, code->body) ||
                        ends_in_else(printer, code->body);
    g_autofree char *condition = integer_text(printer, code->condition);
    printer_line(printer, node, "%sif (%s)%s", before, condition, braced ? " {" : "");
    g_ptr_array_add(printer->path, (gpointer)code);
    print_nested(printer, code->body, braced);
    g_ptr_array_remove_index(printer->path, printer->path->len - 1);
    const Code *next =
        code->otherwise && code->otherwise->len == 1 ? code->otherwise->pdata[0] : NULL;
    if (next && next->kind == CODE_IF) {
        print_if(printer, next, "} else ");
        return;
    }
    if (code->otherwise) {
        print_text(printer, node, "} else {");
        print_nested(printer, code->otherwise, true);
    }
    if (braced)
        print_text(printer, node, "}");
}

/* The iterator, as it occurs in a body, that the counter is passed for in the loop's first call. */
static const char *followed_iterator(const Printer *printer, const Code *loop)
{
    const Code *call = body_first_call(loop->body);
    const Statement *statement = call ? lowered_statement(printer->lowered, call->statement) : NULL;
    for (guint k = 0; statement && k < call->arguments->len; k++)
        if (expr_mentions(call->arguments->pdata[k], EXPR_COUNTER, loop->depth) &&
            ((Expr *)call->arguments->pdata[k])->count == 0)
            return statement->iterators[k];
    return "c";
}

static bool is_wide_iterator(const Expr *expr, const void *name)
{
    return expr->kind == EXPR_ITERATOR && expr->text == name &&
           (expr->type.bytes > sizeof(int) || expr->type.kind == TYPE_UNSIGNED);
}

/* Names the counter and chooses its type. Gives "int i = 0". */
static char *declare_counter(Printer *printer, const Code *loop)
{
    const char *wanted = loop->loop ? loop->loop->name : followed_iterator(printer, loop);
    Range range;
    g_autoptr(Expr) start = integer_expr(printer, loop->start, &range);
    bool fits = range_fits_int(range);
    if (loop->condition) {
        Range limit = {-INFINITY, INFINITY, true};
        g_autoptr(Expr) last =
            loop->step < 0 ? expr_ref(loop->condition->operands[1]) : code_last_value(loop);
        expr_unref(last ? integer_expr(printer, last, &limit) : NULL);
        range = loop->step < 0 ? (Range){limit.low, range.high, false}
                               : (Range){range.low, limit.high, false};
        fits &= !last            ? !printer->program->environment
                : loop->step < 0 ? range.low + (double)loop->step >= INT_MIN
                                 : range.high + (double)loop->step <= INT_MAX;
        range.high = last || printer->program->environment ? range.high : INT_MAX / 2;
    }
    const Code *call = printer->program->environment ? body_first_call(loop->body) : NULL;
    const Statement *statement = call ? lowered_statement(printer->lowered, call->statement) : NULL;
    range.is_long = !fits || (statement && expr_any(statement->body, is_wide_iterator, wanted));
    printer->ranges[loop->depth] = range;
    printer->counters[loop->depth] = NULL;
    const bool only_names_matter =
        printer->options->calls && !program_parameter(printer->program, wanted);
    printer->counters[loop->depth] =
        name_avoiding(printer, wanted, only_names_matter ? NAME_USED + 1 : NAME_USED);
    g_autofree char *value = expr_format(start);
    return g_strdup_printf("%s %s = %s", range.is_long ? "long" : "int",
                           printer->counters[loop->depth], value);
}

void print_pragma(Printer *printer, size_t node, const char *directive)
{
    /* Without OpenMP a compiler would warn of an unknown pragma. */
    if (printer->is_for_file)
        printer_line(printer, node, "#ifdef _OPENMP\n#pragma omp %s\n#endif", directive);
    else
        printer_line(printer, node, "#pragma omp %s", directive);
}

static bool has_bound_on(const Code *code, void *depth)
{
    return code->kind == CODE_FOR && !(code->loop && code->loop->copies) &&
           (expr_mentions(code->start, EXPR_COUNTER, *(unsigned *)depth) ||
            expr_mentions(code->condition, EXPR_COUNTER, *(unsigned *)depth));
}

static void print_loop_pragma(Printer *printer, const Code *loop, const GArray *reduced)
{
    const bool threads = loop->loop->parallel && !printer->threaded;
    if (printer->in_simd || !(threads || loop->loop->vector_bytes) || loop->condition->count != 2)
        return;
    g_autoptr(GString) directive = g_string_new(!threads                   ? "simd"
                                                : loop->loop->vector_bytes ? "parallel for simd"
                                                                           : "parallel for");
    /* Iterations that may differ in their work are handed out as threads become free. */
    if (threads && body_any(loop->body, has_bound_on, (void *)&loop->depth))
        g_string_append(directive, " schedule(dynamic)");
    FOR_ITEMS (const Register, held, reduced)
        if (held->reduction)
            g_string_append_printf(directive, " reduction(%s:%s)", held->reduction, held->name);
    print_pragma(printer, code_origin(loop), directive->str);
}

static void print_header(Printer *printer, const Code *loop, const char *declaration, bool braced)
{
    const char *name = printer->counters[loop->depth];
    g_autofree char *condition = integer_text(printer, loop->condition);
    const char sign = loop->step < 0 ? '-' : '+';
    g_autofree char *step = labs(loop->step) == 1
                                ? g_strdup_printf("%s%c%c", name, sign, sign)
                                : g_strdup_printf("%s %c= %ld", name, sign, labs(loop->step));
    printer_line(printer, code_origin(loop), "for (%s; %s; %s)%s", declaration, condition, step,
                 braced ? " {" : "");
    Line *line = document_at(printer->out, document_length(printer->out) - 1);
    line->flags |= loop->loop ? LINE_LOOP : 0;
    line->level = (uint16_t)loop->depth;
}

void print_plain_loop(Printer *printer, const Code *loop, const GArray *reduced, bool may_share)
{
    g_autoptr(GArray) shared =
        may_share ? registers_within(printer->lowered, printer->path, loop, printer->registers)
                  : registers_new();
    g_autofree char *declaration = loop->start ? declare_counter(printer, loop) : g_strdup("");
    const bool pragma = has_pragma(printer, loop);
    const bool braced = shared->len > 0 || needs_braces(printer, loop->body);
    if (pragma)
        print_loop_pragma(printer, loop, reduced);
    print_header(printer, loop, declaration, braced);
    printer->threaded += pragma && loop->loop->parallel;
    printer->in_simd += pragma && loop->loop->vector_bytes;
    g_ptr_array_add(printer->path, (gpointer)loop);
    if (shared->len > 0)
        print_sharing(printer, loop, shared);
    else
        print_nested(printer, loop->body, braced);
    g_ptr_array_remove_index(printer->path, printer->path->len - 1);
    printer->threaded -= pragma && loop->loop->parallel;
    printer->in_simd -= pragma && loop->loop->vector_bytes;
    if (braced)
        print_text(printer, code_origin(loop), "}");
}

static void print_let(Printer *printer, const Code *code)
{
    g_autofree char *declaration = declare_counter(printer, code);
    /* The statements may turn out not to need it. */
    const bool may_be_unused = printer->is_for_file && !code->is_split;
    printer_line(printer, code_origin(code), "%s%s;",
                 may_be_unused ? "__attribute__((unused)) " : "", declaration);
    g_ptr_array_add(printer->path, (gpointer)code);
    print_body(printer, code->body, true);
    g_ptr_array_remove_index(printer->path, printer->path->len - 1);
}

/* Whether other threads or lanes may add to the same element as the call. */
static bool needs_atomic(const Printer *printer, const Code *call)
{
    const Statement *statement = printer->threaded || printer->in_simd
                                     ? lowered_statement(printer->lowered, call->statement)
                                     : NULL;
    for (guint k = 0; statement && k < statement->accesses->len; k++) {
        const Access *access = statement_access(statement, k);
        g_auto(Element) element = element_of(printer->lowered, call, access);
        if (access->writes && access->reduction &&
            names_contain(printer->lowered->tree->reassociated, access->array->spelling) &&
            !registers_find(printer->registers, &element, call->lanes))
            return true;
    }
    return false;
}

void print_call(Printer *printer, const Code *call, const char *declares)
{
    if (needs_atomic(printer, call)) {
        print_pragma(printer, code_origin(call), "atomic");
        /* No label may follow that. */
        if (printer->call_counts)
            g_hash_table_remove(printer->call_counts,
                                lowered_statement(printer->lowered, call->statement));
    }
    g_autofree char *text = call_text(printer, call, declares);
    print_text(printer, code_origin(call), text);
}

/* A comment must not continue on the next line, by a backslash or by its trigraph. */
static void print_remark(Printer *printer, const Code *mark, bool may_declare)
{
    g_autofree char *safe = g_strdelimit(printable(mark->node->mark), "\\\n", ' ');
    g_autoptr(GString) text = g_string_new(g_strchomp(safe));
    g_string_replace(text, "?\?/", "? ?/", 0);
    g_string_replace(text, "*/", "* /", 0);
    printer_line(printer, code_origin(mark), "// %s", text->str);
    print_body(printer, mark->body, may_declare);
}

void print_code(Printer *printer, const Code *code, bool may_declare)
{
    const Array *buffer =
        code->kind == CODE_MARK ? lowered_buffer(printer->lowered, code->node) : NULL;
    const bool own_block = (buffer || code->kind == CODE_LET) && !may_declare;
    if (own_block)
        open_block(printer, code_origin(code), "");
    if (buffer)
        print_buffer(printer, code, buffer);
    else if (code->kind == CODE_MARK)
        print_remark(printer, code, may_declare);
    else if (code->kind == CODE_LET)
        print_let(printer, code);
    else if (code->kind == CODE_FOR)
        print_loop(printer, code, may_declare);
    else if (code->kind == CODE_IF)
        print_if(printer, code, "");
    else if (code->kind == CODE_CALL)
        print_call(printer, code, NULL);
    else
        print_text(printer, code->index, "// ...");
    if (own_block)
        close_block(printer, code_origin(code));
}

void print_body(Printer *printer, const GPtrArray *body, bool is_braced)
{
    /* Only the last statement before a closing brace can declare a name without a block of its own.
     */
    for (guint k = 0; k < body->len; k++)
        print_code(printer, body->pdata[k],
                   is_braced && k + 1 == body->len &&
                       (k == 0 || ((Code *)body->pdata[k])->kind != CODE_MARK));
}
