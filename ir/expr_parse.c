/* Reads the expressions and conditions that users type. */
#include "base/limits.h"
#include "base/notation.h"
#include "ir/expr.h"

#include <errno.h>

typedef struct {
    const Source *source;
    size_t next, end;
    unsigned size; /* Operators so far, which bound the depth of the result. */
    GError **error;
} Parser;

static Expr *parse_binary(Parser *parser, int binding);

static const char *peek(Parser *parser)
{
    while (parser->next < parser->end && g_ascii_isspace(parser->source->text[parser->next]))
        parser->next++;
    return parser->next < parser->end ? parser->source->text + parser->next : "";
}

static bool sees(Parser *parser, const char *token)
{
    const char *next = peek(parser);
    return g_str_has_prefix(next, token) &&
           (!g_ascii_isalpha(*token) || identifier_length(next) == strlen(token));
}

static bool accept(Parser *parser, const char *token)
{
    const bool seen = sees(parser, token);
    parser->next += seen ? strlen(token) : 0;
    return seen;
}

static void *expected(Parser *parser, const char *what)
{
    peek(parser);
    return fail_at(parser->error, parser->source, parser->next, "expected %s", what);
}

static Expr *spanned(Expr *expr, size_t start, const Parser *parser)
{
    expr->span = (Span){start, parser->next};
    return expr;
}

static Expr *parse_call(Parser *parser, const char *function)
{
    g_autoptr(GPtrArray) arguments = list_of(expr_unref);
    do {
        Expr *argument = parse_binary(parser, BINDS_CHOICE);
        if (!argument)
            return NULL;
        g_ptr_array_add(arguments, argument);
    } while (accept(parser, ","));
    if (!accept(parser, ")"))
        return expected(parser, "`)`");
    Expr *call = expr_new(EXPR_CALL, function, arguments->len);
    for (guint k = 0; k < arguments->len; k++)
        call->operands[k] = expr_ref(arguments->pdata[k]);
    return call;
}

static Expr *parse_operand(Parser *parser)
{
    const char *next = peek(parser);
    const size_t start = parser->next;
    if (++parser->size > MOST_BRACKET_DEPTH)
        return fail_at(parser->error, parser->source, start, "more than %d terms in one expression",
                       MOST_BRACKET_DEPTH);
    if (accept(parser, "(")) {
        g_autoptr(Expr) inner = parse_binary(parser, BINDS_CHOICE);
        return inner && !accept(parser, ")") ? expected(parser, "`)`") : g_steal_pointer(&inner);
    }
    if (accept(parser, "+"))
        return parse_operand(parser);
    if (accept(parser, "-") || accept(parser, "!") || accept(parser, "not")) {
        Expr *operand =
            *next == 'n' ? parse_binary(parser, operator_binding(OP_EQUAL)) : parse_operand(parser);
        const Operator op = *next == '-' ? OP_NEGATE : OP_NOT;
        return operand ? spanned(expr_prefix(op, operand), start, parser) : NULL;
    }
    if (g_ascii_isdigit(*next)) {
        char *end = NULL;
        errno = 0;
        const long value = strtol(next, &end, 10);
        if (errno)
            return expected(parser, "a smaller number");
        parser->next += (size_t)(end - next);
        g_autoptr(Expr) number = spanned(expr_number(value), start, parser);
        if (identifier_length(end) == 0)
            return g_steal_pointer(&number);
        Expr *factor = parse_operand(parser);
        return factor ? spanned(expr_binary(OP_MULTIPLY, g_steal_pointer(&number), factor), start,
                                parser)
                      : NULL;
    }
    g_autofree char *name = g_strndup(next, identifier_length(next));
    if (!*name)
        return expected(parser, "a number, a loop or a parameter");
    parser->next += strlen(name);
    Expr *named = accept(parser, "(") ? parse_call(parser, name) : expr_name(name);
    return named ? spanned(named, start, parser) : NULL;
}

/* The next operator in C's spelling, if it binds at least this tightly. */
static Operator accept_operator(Parser *parser, int binding)
{
    static const char *const spellings[][2] = {
        {"&&", "&&"}, {"and", "&&"}, {"||", "||"}, {"or", "||"}, {"<=", "<="}, {">=", ">="},
        {"==", "=="}, {"!=", "!="},  {"=", "=="},  {"<", "<"},   {">", ">"},   {"+", "+"},
        {"-", "-"},   {"*", "*"},    {"//", "/"},  {"/", "/"},   {"%", "%"},   {"mod", "%"}};
    for (size_t k = 0; k < G_N_ELEMENTS(spellings); k++)
        if (sees(parser, spellings[k][0])) {
            const Operator op = binary_operator_named(spellings[k][1]);
            return operator_binding(op) >= binding && accept(parser, spellings[k][0]) ? op
                                                                                      : OP_NONE;
        }
    return OP_NONE;
}

static Expr *parse_binary(Parser *parser, int binding)
{
    peek(parser);
    const size_t start = parser->next;
    g_autoptr(Expr) left = parse_operand(parser);
    const Expr *compared = NULL;
    for (Operator operation; left && (operation = accept_operator(parser, binding));) {
        const bool compares = operator_compares(operation);
        Expr *right = parse_binary(parser, compares ? BINDS_SUM : operator_binding(operation) + 1);
        if (!right)
            return NULL;
        /* "a < b < c" means "a < b and b < c". */
        if (compares && compared)
            left = expr_binary(
                OP_AND, left,
                spanned(expr_binary(operation, expr_ref(compared), right), start, parser));
        else
            left = expr_binary(operation, left, right);
        spanned(left, start, parser);
        compared = compares ? right : NULL;
    }
    return g_steal_pointer(&left);
}

Expr *expr_parse(const Source *source, Span span, GError **error)
{
    Parser parser = {source, span.start, span.end, 0, error};
    g_autoptr(Expr) expr = parse_binary(&parser, BINDS_CHOICE);
    return expr && *peek(&parser) ? expected(&parser, "an operator") : g_steal_pointer(&expr);
}
