#include "render/code/printer.h"

#include "render/code/wrap.h"

/* Past this length, a loop over a kernel's groups has a line for each clause. */
enum { LONG_CLAUSES = 24 };

static void print_stmt(Printer *printer, const Stmt *stmt, bool may_declare);

static void add_line(Printer *printer, size_t origin, const char *line, bool is_long)
{
    g_autofree char *wrapped = is_long ? code_wrapped(line, printer->width) : NULL;
    g_auto(GStrv) parts = wrapped ? g_strsplit(wrapped, "\n", -1) : NULL;
    for (size_t k = 0; parts ? parts[k] != NULL : k == 0; k++) {
        document_line(printer->out, origin, LINE_CODE | printer->flags);
        document_add(printer->out, STYLE_PLAIN, parts ? parts[k] : line);
    }
}

/* A line that a backslash continues is not indented. */
static void print_text(Printer *printer, size_t origin, const char *text)
{
    g_autoptr(GString) line = g_string_new("");
    for (bool continues = false;; text++) {
        const size_t length = strcspn(text, "\n");
        g_string_assign(line, continues || length == 0 ? "" : printer->indent);
        for (unsigned k = 0; !continues && length > 0 && k < printer->level; k++)
            g_string_append(line, printer->step);
        g_string_append_len(line, text, (gssize)length);
        add_line(printer, origin, line->str,
                 printer->width && line->len > printer->width && !continues);
        continues = length > 0 && text[length - 1] == '\\';
        text += length;
        if (!*text)
            return;
    }
}

void print_line(Printer *printer, size_t origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_text(printer, origin, text);
}

char *value_text(Printer *printer, const Expr *expr, int binding)
{
    g_autoptr(Expr) value = printer->dialect->value(printer, expr);
    GString *out = g_string_new("");
    expr_print(out, value, binding);
    return g_string_free(out, false);
}

static char *test_text(Printer *printer, const Expr *expr)
{
    g_autoptr(Expr) test = printer->dialect->test(printer, expr);
    return expr_format(test);
}

char *extents_text(Printer *printer, const Object *buffer, guint first)
{
    GString *out = g_string_new("");
    for (guint k = first; k < buffer->extents->len; k++) {
        g_autofree char *text = value_text(printer, buffer->extents->pdata[k], 0);
        g_string_append_printf(out, "[%s]", text);
    }
    return g_string_free(out, false);
}

/* A backslash, or its trigraph, would continue the comment on the next line. */
char *comment_text(const char *text)
{
    g_autofree char *safe = g_strdelimit(printable(text), "\\\n", ' ');
    GString *comment = g_string_new(g_strchomp(safe));
    g_string_replace(comment, "?\?/", "? ?/", 0);
    g_string_replace(comment, "*/", "* /", 0);
    return g_string_free(g_string_prepend(comment, "// "), false);
}

static bool needs_braces(const Printer *printer, const Stmt *stmt)
{
    if (stmt->is_braced || printer->braces || stmt->body->len != 1)
        return true;
    const Stmt *only = stmt->body->pdata[0];
    if (only->kind == STMT_IF)
        return only->otherwise;
    return only->is_compound || (only->kind != STMT_FOR && only->kind != STMT_INSTANCE &&
                                 only->kind != STMT_STORE && only->kind != STMT_LAUNCH);
}

static void print_nested(Printer *printer, const GPtrArray *body, bool is_braced)
{
    printer->level++;
    print_body(printer, body, is_braced);
    printer->level--;
}

static void print_if(Printer *printer, const Stmt *stmt, const char *before)
{
    const bool braced = *before || stmt->otherwise || needs_braces(printer, stmt);
    g_autofree char *condition = test_text(printer, stmt->condition);
    print_line(printer, stmt->origin, "%sif (%s)%s", before, condition, braced ? " {" : "");
    print_nested(printer, stmt->body, braced);
    const Stmt *next =
        stmt->otherwise && stmt->otherwise->len == 1 ? stmt->otherwise->pdata[0] : NULL;
    if (next && next->kind == STMT_IF && printer->dialect->chains_else) {
        print_if(printer, next, "} else ");
        return;
    }
    if (stmt->otherwise) {
        print_text(printer, stmt->origin, "} else {");
        print_nested(printer, stmt->otherwise, true);
    }
    if (braced)
        print_text(printer, stmt->origin, "}");
}

static char *step_text(Printer *printer, const Stmt *loop)
{
    const char *name = loop->object->name;
    if (loop->step->kind != EXPR_NUMBER) {
        g_autofree char *step = value_text(printer, loop->step, BINDS_ASSIGNMENT);
        return g_strdup_printf("%s += %s", name, step);
    }
    const char sign = loop->step->number < 0 ? '-' : '+';
    return labs(loop->step->number) == 1
               ? g_strdup_printf("%s%c%c", name, sign, sign)
               : g_strdup_printf("%s %c= %ld", name, sign, labs(loop->step->number));
}

/* The start of a loop over groups is an offset, unless that is 0, plus the group's own part. */
static bool has_long_clauses(Printer *printer, const Stmt *loop, const char *condition)
{
    if (!(loop->concurrency & BY_GROUPS))
        return false;
    g_autofree char *offset = loop->value->op == OP_ADD
                                  ? value_text(printer, loop->value->operands[0], 0)
                                  : g_strdup("0");
    return strlen(offset) + strlen(condition) > LONG_CLAUSES;
}

static void print_loop(Printer *printer, const Stmt *loop)
{
    const bool braced = needs_braces(printer, loop);
    g_autofree char *start = loop->value ? value_text(printer, loop->value, 0) : NULL;
    g_autofree char *declaration =
        start
            ? g_strdup_printf("%s %s = %s", loop->object->type.spelling, loop->object->name, start)
            : g_strdup("");
    g_autofree char *condition = test_text(printer, loop->condition);
    g_autofree char *step = step_text(printer, loop);
    const char *gap = has_long_clauses(printer, loop, condition) ? "\n     " : " ";
    const size_t header = document_length(printer->out);
    print_line(printer, loop->origin, "for (%s;%s%s;%s%s)%s", declaration, gap, condition, gap,
               step, braced ? " {" : "");
    document_at(printer->out, header)->flags |= loop->is_selectable ? LINE_LOOP : 0;
    document_at(printer->out, header)->level = (uint16_t)loop->depth;
    print_nested(printer, loop->body, braced);
    if (braced)
        print_text(printer, loop->origin, "}");
}

static char *store_text(Printer *printer, const Stmt *store)
{
    g_autofree char *value = value_text(printer, store->value, 0);
    if (!store->target)
        return g_strconcat(value, ";", NULL);
    g_autofree char *target = value_text(printer, store->target, 0);
    const Operator compound = assignment_of_operator(store->op);
    const Operator op = compound ? compound : OP_ASSIGN;
    return g_strdup_printf("%s %s %s;", target, operator_text(op), value);
}

/* A store or an instance, under its condition. */
static void print_simple(Printer *printer, const Stmt *stmt)
{
    g_autofree char *text = stmt->kind == STMT_STORE ? store_text(printer, stmt)
                                                     : printer->dialect->instance(printer, stmt);
    if (!text)
        return;
    g_autofree char *condition = stmt->condition ? test_text(printer, stmt->condition) : NULL;
    if (condition)
        print_line(printer, stmt->origin, "if (%s)", condition);
    printer->level += condition != NULL;
    if (stmt->is_atomic)
        printer->dialect->directive(printer, stmt);
    print_text(printer, stmt->origin, text);
    printer->level -= condition != NULL;
}

/* The lines that declare or release a pack's buffer are packing, and its body is not. */
static void print_part(Printer *printer, const Stmt *declaration,
                       void (*part)(Printer *, const Stmt *))
{
    const unsigned flags = printer->flags;
    if (declaration->object->kind == OBJECT_MEMORY ||
        (declaration->object->kind == OBJECT_BUFFER && !declaration->object->is_local))
        printer->flags |= LINE_PACKING;
    if (part)
        part(printer, declaration);
    printer->flags = flags;
}

static void print_declaration(Printer *printer, const Stmt *stmt)
{
    if (stmt_is_declared_by_first(stmt)) {
        for (guint k = 0; k < stmt->body->len; k++)
            print_stmt(printer, stmt->body->pdata[k], k + 1 == stmt->body->len);
        return;
    }
    print_part(printer, stmt, printer->dialect->declare);
    if (!stmt->body)
        return;
    print_body(printer, stmt->body, true);
    print_part(printer, stmt, printer->dialect->release);
}

static bool declares_for_body(const Stmt *stmt)
{
    const Stmt *first = stmt->kind == STMT_GROUP && stmt->body->len ? stmt->body->pdata[0] : NULL;
    return first ? first->kind == STMT_DECLARE : stmt->kind == STMT_DECLARE && stmt->body;
}

/* A declaration, comment, group or section: it runs its body once, or not at all. */
static void print_block(Printer *printer, const Stmt *stmt, bool may_declare)
{
    g_autofree char *condition =
        stmt->condition && stmt->kind != STMT_DECLARE ? test_text(printer, stmt->condition) : NULL;
    if (stmt->kind == STMT_CONSTRUCT)
        printer->dialect->directive(printer, stmt);
    const bool braced =
        condition || stmt->is_braced || stmt->kind == STMT_CONSTRUCT ||
        (printer->dialect->closes_groups && !may_declare && declares_for_body(stmt));
    if (condition)
        print_line(printer, stmt->origin, "if (%s) {", condition);
    else if (braced)
        print_text(printer, stmt->origin, "{");
    printer->level += braced;
    g_autofree char *comment = stmt->kind == STMT_COMMENT ? comment_text(stmt->text) : NULL;
    if (comment)
        print_text(printer, stmt->origin, comment);
    if (stmt->kind == STMT_DECLARE)
        print_declaration(printer, stmt);
    else if (stmt->body)
        print_body(printer, stmt->body, braced || may_declare);
    printer->level -= braced;
    if (braced)
        print_text(printer, stmt->origin, "}");
}

static unsigned flags_of(unsigned roles)
{
    return (roles & ROLE_PACKING ? LINE_PACKING : 0) |
           (roles & ROLE_REMAINDER ? LINE_REMAINDER : 0) | (roles & ROLE_COPY ? LINE_COPY : 0) |
           (roles & ROLE_REGISTER ? LINE_REGISTER : 0);
}

/* `may_declare` says that a declaration here needs no braces of its own. */
static void print_stmt(Printer *printer, const Stmt *stmt, bool may_declare)
{
    const Dialect *dialect = printer->dialect;
    const unsigned flags = printer->flags;
    printer->flags |= flags_of(stmt->roles);
    switch (stmt->kind) {
    case STMT_STORE:
    case STMT_INSTANCE:
        print_simple(printer, stmt);
        break;
    case STMT_FOR:
        if ((stmt->concurrency || stmt->unrolling) && dialect->directive)
            dialect->directive(printer, stmt);
        print_loop(printer, stmt);
        break;
    case STMT_IF:
        print_if(printer, stmt, "");
        break;
    case STMT_LAUNCH:
        dialect->launch(printer, stmt);
        break;
    case STMT_BARRIER:
        dialect->barrier(printer, stmt);
        break;
    default:
        print_block(printer, stmt, may_declare);
    }
    printer->flags = flags;
}

/* Only the last statement before a closing brace can declare names without braces of its own. A
 * buffer must also be the first, since one before it may have the same name. */
void print_body(Printer *printer, const GPtrArray *body, bool is_braced)
{
    for (guint k = 0; k < body->len; k++) {
        const Stmt *stmt = body->pdata[k];
        const bool may_be_buffer = stmt->kind == STMT_COMMENT || stmt_declares(stmt, OBJECT_BUFFER);
        print_stmt(printer, stmt, is_braced && k + 1 == body->len && (k == 0 || !may_be_buffer));
    }
}
