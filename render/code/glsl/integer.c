/* Bounds, guards and affine subscripts, which a shader computes in ints. */
#include "ir/linear.h"
#include "render/code/glsl/shader_printer.h"

Expr *pushed(ShaderPrinter *printer, const Push *push)
{
    bool is_known = !printer->kernel;
    for (guint k = 0; !is_known && k < printer->kernel->pushes->len; k++)
        is_known = g_array_index(printer->kernel->pushes, Push, k).name == push->name;
    if (!is_known)
        g_array_append_vals(printer->kernel->pushes, push, 1);
    return expr_name(push->name);
}

static Expr *named(ShaderPrinter *printer, const char *name)
{
    const char *axis = g_hash_table_lookup(printer->axes, name);
    const char *parameter = g_hash_table_lookup(printer->globals, name);
    if (axis)
        return expr_name(axis);
    if (!parameter)
        return cannot(printer, NULL, "a size depends on `%s`, which is not a parameter", name);
    return pushed(printer, &(Push){PUSH_PARAMETER, parameter, .parameter = name, .bytes = 4});
}

static Expr *counter(ShaderPrinter *printer, unsigned depth)
{
    const char *name = printer->counters[depth];
    if (printer->kernel && depth < printer->kernel->mark->depth)
        return pushed(printer, &(Push){PUSH_COUNTER, name, .depth = depth, .bytes = 4});
    return expr_name(name);
}

static bool is_logical(const Expr *expr)
{
    return expr->op == OP_AND || expr->op == OP_OR;
}

Expr *glsl_test(ShaderPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_NUMBER)
        return expr_name(expr->number ? "true" : "false");
    if (!is_logical(expr) && !expr_is_comparison(expr))
        return expr_binary(OP_NOT_EQUAL, glsl_integer(printer, expr), expr_number(0));
    Expr *(*part)(ShaderPrinter *, const Expr *) = is_logical(expr) ? glsl_test : glsl_integer;
    Expr *left = part(printer, expr->operands[0]);
    return expr_binary(expr->op, left, part(printer, expr->operands[1]));
}

static Expr *operation(ShaderPrinter *printer, const Expr *expr)
{
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = (expr->kind == EXPR_CHOICE && k == 0 ? glsl_test : glsl_integer)(
            printer, expr->operands[k]);
    /* isl divides only exactly or what is not negative, but may take any remainder. */
    if (printer->kernel && (same_text(expr->text, "floord") || same_text(expr->text, "%"))) {
        result->kind = EXPR_CALL;
        result->text = library_function(printer, *expr->text == '%' ? "rem" : "floord", "int");
    }
    return result;
}

Expr *glsl_integer(ShaderPrinter *printer, const Expr *expr)
{
    expr = expr_bare(expr);
    if (expr->kind == EXPR_LITERAL ||
        (expr->kind == EXPR_NUMBER && (expr->number > INT_MAX || expr->number < INT_MIN))) {
        g_autofree char *digits = expr_format(expr);
        return cannot(printer, NULL, "shaders count in 32 bits, and the loops need %s", digits);
    }
    if (expr->kind == EXPR_NAME)
        return named(printer, expr->text);
    if (expr->kind == EXPR_COUNTER)
        return counter(printer, (unsigned)expr->number);
    if (is_logical(expr) || expr_is_comparison(expr))
        return expr_unary(EXPR_CALL, "int", glsl_test(printer, expr));
    return operation(printer, expr);
}

char *glsl_integer_text(ShaderPrinter *printer, const Expr *expr, int binding)
{
    g_autoptr(Expr) value = glsl_integer(printer, expr);
    GString *out = g_string_new("");
    expr_print(out, value, binding);
    return g_string_free(out, false);
}

/* How far inside an atom changes: 0 for what a dispatch leaves fixed. */
static long rank_of(const ShaderPrinter *printer, const Expr *atom)
{
    if (atom->kind == EXPR_COUNTER)
        return printer->kernel && atom->number < printer->kernel->mark->depth ? 0
                                                                              : 2 + atom->number;
    return atom->kind == EXPR_NAME && g_hash_table_contains(printer->axes, atom->text);
}

/* isl writes `n >= i + 1` where people write `i < n`. */
static Expr *turned(const Expr *expr, void *printer)
{
    if (expr->op != OP_GREATER_EQUAL)
        return NULL;
    g_auto(Linear) sum = linear_of(expr->operands[0]);
    linear_add(&sum, expr->operands[1], -1);
    const Term *lead = NULL;
    FOR_ITEMS (const Term, term, sum.terms)
        lead =
            rank_of(printer, term->atom) > (lead ? rank_of(printer, lead->atom) : 0) ? term : lead;
    if (!lead || lead->factor > 0)
        return NULL;
    g_auto(Linear) left = {array_of(sizeof(Term), NULL), 0};
    g_auto(Linear) right = {array_of(sizeof(Term), NULL), sum.constant + (sum.constant < 0)};
    FOR_ITEMS (const Term, term, sum.terms)
        if (term->factor < 0 && rank_of(printer, term->atom) > 0)
            linear_add(&left, term->atom, -term->factor);
        else
            linear_add(&right, term->atom, term->factor);
    return expr_binary(sum.constant < 0 ? OP_LESS : OP_LESS_EQUAL, linear_expr(&left),
                       linear_expr(&right));
}

char *glsl_test_text(ShaderPrinter *printer, const Expr *expr)
{
    g_autoptr(Expr) readable = expr_map(expr, turned, printer);
    g_autoptr(Expr) test = glsl_test(printer, readable);
    return expr_format(test);
}
