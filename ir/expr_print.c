/* Expressions and statements as C text. */
#include "ir/stmt.h"

static int binding_of(const Expr *expr)
{
    if (expr->is_reference || expr->form)
        return expr->is_reference ? BINDS_PREFIX : BINDS_POSTFIX;
    switch (expr->kind) {
    case EXPR_NUMBER:
        return expr->number < 0 ? BINDS_PREFIX : BINDS_PRIMARY;
    case EXPR_LITERAL:
        return expr->text[0] == '-' ? BINDS_PREFIX : BINDS_PRIMARY;
    case EXPR_BINARY:
        return operator_binding(expr->op);
    case EXPR_CHOICE:
        return BINDS_CHOICE;
    case EXPR_PREFIX:
    case EXPR_CAST:
    case EXPR_VECTOR_AT:
        return BINDS_PREFIX;
    default:
        return BINDS_PRIMARY;
    }
}

static const char *spelling_of(const Expr *expr)
{
    return expr->text ? expr->text : operator_text(expr->op);
}

static void print_binary(GString *out, const Expr *expr)
{
    const int own = operator_binding(expr->op);
    int left = own == BINDS_ASSIGNMENT ? BINDS_PREFIX : own;
    int right = own == BINDS_ASSIGNMENT ? own : own + 1;
    /* Compilers warn where these mixtures go without parentheses. */
    if (own == BINDS_OR) {
        left = expr_bare(expr->operands[0])->op == OP_OR ? own : BINDS_AND + 1;
        right = BINDS_AND + 1;
    } else if (expr_is_comparison(expr)) {
        left = right = BINDS_SUM - 1;
    } else if (own > BINDS_AND && own < BINDS_SUM) {
        left = right = BINDS_SUM + 1;
    }
    expr_print(out, expr->operands[0], left);
    g_string_append(out, expr->op == OP_COMMA ? "" : " ");
    g_string_append(out, spelling_of(expr));
    g_string_append_c(out, ' ');
    expr_print(out, expr->operands[1], right);
}

static void print_list(GString *out, const Expr *expr, unsigned first)
{
    for (unsigned k = first; k < expr->count; k++)
        expr_print(g_string_append(out, k > first ? ", " : ""), expr->operands[k],
                   BINDS_ASSIGNMENT);
}

static void print_call(GString *out, const Expr *expr)
{
    const char *function = spelling_of(expr);
    if (function)
        g_string_append(out, function);
    else
        expr_print(out, expr->operands[0], BINDS_POSTFIX);
    print_list(g_string_append_c(out, '('), expr, function ? 0 : 1);
    g_string_append_c(out, ')');
}

static void print_element(GString *out, const Expr *expr)
{
    g_string_append(out, expr->object->name);
    for (unsigned k = 0; k < expr->count; k++) {
        expr_print(g_string_append_c(out, '['), expr->operands[k], 0);
        g_string_append_c(out, ']');
    }
}

/* In a macro's argument, only parentheses protect commas. */
static void print_vector(GString *out, const Expr *expr)
{
    g_string_append_printf(out, "%s(%s){", expr->count > 1 ? "(" : "", expr->type.spelling);
    print_list(out, expr, 0);
    g_string_append(out, expr->count > 1 ? "})" : "}");
}

static void print_prefix(GString *out, const Expr *expr)
{
    g_string_append(out, spelling_of(expr));
    const size_t start = out->len;
    expr_print(out, expr->operands[0], BINDS_PREFIX);
    /* "- -x" must not become "--x". */
    if (out->str[start] == out->str[start - 1] && strchr("+-&", out->str[start]))
        g_string_append_c(g_string_insert_c(out, (gssize)start, '('), ')');
}

static void print_statement(GString *out, const Expr *expr, int indent);

static void print_value(GString *out, const Expr *expr);

/* Prints the x of a pointer that is written as &x, and nothing for any other. */
static bool print_addressed(GString *out, const Expr *pointer)
{
    pointer = expr_bare(pointer);
    if (pointer->is_reference)
        print_value(out, pointer);
    else if (pointer->op == OP_ADDRESS && !pointer->form)
        expr_print(out, pointer->operands[0], BINDS_POSTFIX);
    return pointer->is_reference || (pointer->op == OP_ADDRESS && !pointer->form);
}

static void print_form(GString *out, const Expr *expr)
{
    for (const char *at = expr->form; *at; at++) {
        if (*at != '$' || *++at == '$') {
            g_string_append_c(out, *at);
            continue;
        }
        const char mode = *at;
        const Expr *operand = expr->operands[strtoul(at + 1, (char **)&at, 10)];
        if (mode == 'v' || mode == 'p') {
            expr_print(out, operand, mode == 'v' ? BINDS_ASSIGNMENT : BINDS_POSTFIX);
        } else if (print_addressed(out, operand)) {
            g_string_append(out, mode == 'm' ? "." : "");
        } else {
            expr_print(g_string_append(out, mode == 'm' ? "" : "(*"), operand, BINDS_POSTFIX);
            g_string_append(out, mode == 'm' ? "->" : ")");
        }
    }
}

static void print_value(GString *out, const Expr *expr)
{
    if (expr->form && expr->kind < EXPR_BLOCK) {
        print_form(out, expr);
        return;
    }
    switch (expr->kind) {
    case EXPR_NUMBER:
        g_string_append_printf(out, "%ld", expr->number);
        break;
    case EXPR_COUNTER:
    case EXPR_ITERATOR:
        if (expr->text)
            g_string_append(out, expr->text);
        else
            g_string_append_printf(out, "%c%ld", expr->kind == EXPR_COUNTER ? 'c' : 'i',
                                   expr->number);
        break;
    case EXPR_PREFIX:
        print_prefix(out, expr);
        break;
    case EXPR_POSTFIX:
    case EXPR_MEMBER:
        expr_print(out, expr->operands[0], BINDS_POSTFIX);
        g_string_append(out, spelling_of(expr));
        break;
    case EXPR_BINARY:
        print_binary(out, expr);
        break;
    case EXPR_CHOICE:
        expr_print(out, expr->operands[0], BINDS_OR);
        expr_print(g_string_append(out, " ? "), expr->operands[1], BINDS_OR);
        expr_print(g_string_append(out, " : "), expr->operands[2], BINDS_CHOICE);
        break;
    case EXPR_CALL:
        print_call(out, expr);
        break;
    case EXPR_SUBSCRIPT:
        expr_print(out, expr->operands[0], BINDS_POSTFIX);
        expr_print(g_string_append_c(out, '['), expr->operands[1], 0);
        g_string_append_c(out, ']');
        break;
    case EXPR_ELEMENT:
        print_element(out, expr);
        break;
    case EXPR_VECTOR:
        print_vector(out, expr);
        break;
    case EXPR_VECTOR_AT:
        g_string_append_printf(out, "*(%s%s *)&", expr->number ? "volatile " : "",
                               expr->type.spelling);
        expr_print(out, expr->operands[0], BINDS_PREFIX);
        break;
    case EXPR_CAST:
        g_string_append_printf(out, "(%s)", expr->text);
        expr_print(out, expr->operands[0], BINDS_PREFIX);
        break;
    default:
        if (expr->kind >= EXPR_BLOCK)
            print_statement(out, expr, 0);
        else
            g_string_append(out, expr->text ? expr->text : "?");
    }
}

void expr_print(GString *out, const Expr *expr, int binding)
{
    expr = expr_bare(expr);
    const bool wrapped = binding > 0 && binding_of(expr) < binding;
    if (wrapped)
        g_string_append_c(out, '(');
    print_value(g_string_append(out, expr->is_reference ? "&" : ""), expr);
    if (wrapped)
        g_string_append_c(out, ')');
}

char *expr_format(const Expr *expr)
{
    GString *out = g_string_new("");
    expr_print(out, expr, 0);
    return g_string_free(out, false);
}

static bool is_missing(const Expr *expr)
{
    return expr->kind == EXPR_BLOCK && expr->count == 0;
}

static void print_clause(GString *out, const Expr *expr)
{
    if (expr->kind == EXPR_BLOCK && expr->count == 1)
        expr = expr->operands[0];
    if (expr->kind == EXPR_DECLARATION && expr->form) {
        print_form(out, expr);
    } else if (expr->kind == EXPR_DECLARATION) {
        expr_print(g_string_append_c(g_string_append(out, expr->text), ' '), expr->operands[0], 0);
        if (expr->count > 1)
            expr_print(g_string_append(out, " = "), expr->operands[1], BINDS_ASSIGNMENT);
    } else if (!is_missing(expr)) {
        expr_print(out, expr, 0);
    }
}

/* A block with a text only groups statements, and opens no scope. */
static void print_lines(GString *out, const Expr *expr, int indent, bool is_whole)
{
    if (expr->kind == EXPR_BLOCK && (is_whole || expr->text)) {
        for (unsigned k = 0; k < expr->count; k++)
            print_lines(out, expr->operands[k], indent, false);
        return;
    }
    g_string_append_printf(out, "\n%*s", indent, "");
    print_statement(out, expr, indent);
}

/* Prints the statements of a block, or one statement, between braces. */
static void print_braced(GString *out, const Expr *expr, int indent)
{
    print_lines(g_string_append_c(out, '{'), expr, indent + 2, true);
    g_string_append_printf(out, "\n%*s}", indent, "");
}

static void print_jump(GString *out, const Expr *expr)
{
    const bool is_case = same_text(expr->text, "case");
    g_string_append(out, is_case && expr->count == 0 ? "default" : expr->text);
    if (expr->count == 1 && (is_case || same_text(expr->text, "return")))
        expr_print(g_string_append_c(out, ' '), expr->operands[0], 0);
    g_string_append(out, is_case ? ":;" : ";");
}

static void print_statement(GString *out, const Expr *expr, int indent)
{
    static const char *const headings[] = {
        [EXPR_IF] = "if (", [EXPR_WHILE] = "while (", [EXPR_SWITCH] = "switch ("};
    Expr *const *part = expr->operands;
    switch (expr->kind) {
    case EXPR_BLOCK:
        print_braced(out, expr, indent);
        break;
    case EXPR_IF:
    case EXPR_WHILE:
    case EXPR_SWITCH:
        g_string_append(out, headings[expr->kind]);
        expr_print(out, part[0], 0);
        print_braced(g_string_append(out, ") "), part[1], indent);
        if (expr->count > 2)
            print_braced(g_string_append(out, " else "), part[2], indent);
        break;
    case EXPR_FOR:
        print_clause(g_string_append(out, "for ("), part[0]);
        print_clause(g_string_append(out, "; "), part[1]);
        print_clause(g_string_append(out, "; "), part[2]);
        print_braced(g_string_append(out, ") "), part[3], indent);
        break;
    case EXPR_DO:
        print_braced(g_string_append(out, "do "), part[0], indent);
        expr_print(g_string_append(out, " while ("), part[1], 0);
        g_string_append(out, ");");
        break;
    case EXPR_LABEL:
        print_statement(out, part[0], indent);
        break;
    case EXPR_JUMP:
        print_jump(out, expr);
        break;
    default:
        print_clause(out, expr);
        g_string_append_c(out, ';');
    }
}
