/* Bounds, guards and affine subscripts, which a shader computes in ints. */
#include "ir/linear.h"
#include "render/code/glsl/shader_printer.h"

Expr *pushed(Writer *writer, const Push *push)
{
    bool is_known = !writer->kernel;
    for (guint k = 0; !is_known && k < writer->kernel->pushes->len; k++)
        is_known = g_array_index(writer->kernel->pushes, Push, k).name == push->name;
    if (!is_known)
        g_array_append_vals(writer->kernel->pushes, push, 1);
    return expr_name(push->name);
}

static Expr *named(Writer *writer, const char *name)
{
    const char *axis = g_hash_table_lookup(writer->axes, name);
    const char *parameter = g_hash_table_lookup(writer->globals, name);
    if (axis)
        return expr_name(axis);
    if (!parameter)
        return cannot(writer, NULL, "a size depends on `%s`, which is not a parameter", name);
    return pushed(writer, &(Push){PUSH_PARAMETER, parameter, .parameter = name, .bytes = 4});
}

static Expr *counter(Writer *writer, unsigned depth)
{
    const char *name = writer->counters[depth];
    if (writer->kernel && depth < writer->kernel->mark->depth)
        return pushed(writer, &(Push){PUSH_COUNTER, name, .depth = depth, .bytes = 4});
    return expr_name(name);
}

static bool is_logical(const Expr *expr)
{
    return expr_is(expr, EXPR_BINARY, "&&") || expr_is(expr, EXPR_BINARY, "||");
}

Expr *glsl_test(Writer *writer, const Expr *expr)
{
    if (expr->kind == EXPR_NUMBER)
        return expr_name(expr->number ? "true" : "false");
    if (!is_logical(expr) && !expr_is_comparison(expr))
        return expr_binary("!=", glsl_integer(writer, expr), expr_number(0));
    Expr *(*part)(Writer *, const Expr *) = is_logical(expr) ? glsl_test : glsl_integer;
    Expr *left = part(writer, expr->operands[0]);
    return expr_binary(expr->text, left, part(writer, expr->operands[1]));
}

static Expr *operation(Writer *writer, const Expr *expr)
{
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = (expr->kind == EXPR_CHOICE && k == 0 ? glsl_test : glsl_integer)(
            writer, expr->operands[k]);
    /* isl divides only exactly or what is not negative, but may take any remainder. */
    if (writer->kernel && (same_text(expr->text, "floord") || same_text(expr->text, "%"))) {
        result->kind = EXPR_CALL;
        result->text = library_function(writer, *expr->text == '%' ? "rem" : "floord", "int");
    }
    return result;
}

Expr *glsl_integer(Writer *writer, const Expr *expr)
{
    expr = expr_bare(expr);
    if (expr->kind == EXPR_LITERAL ||
        (expr->kind == EXPR_NUMBER && (expr->number > INT_MAX || expr->number < INT_MIN))) {
        g_autofree char *digits = expr_format(expr);
        return cannot(writer, NULL, "shaders count in 32 bits, and the loops need %s", digits);
    }
    if (expr->kind == EXPR_NAME)
        return named(writer, expr->text);
    if (expr->kind == EXPR_COUNTER)
        return counter(writer, (unsigned)expr->number);
    if (is_logical(expr) || expr_is_comparison(expr))
        return expr_unary(EXPR_CALL, "int", glsl_test(writer, expr));
    return operation(writer, expr);
}

char *glsl_integer_text(Writer *writer, const Expr *expr, int binding)
{
    g_autoptr(Expr) value = glsl_integer(writer, expr);
    GString *out = g_string_new("");
    expr_print(out, value, binding);
    return g_string_free(out, false);
}

/* How far inside an atom changes: 0 for what a dispatch leaves fixed. */
static long rank_of(const Writer *writer, const Expr *atom)
{
    if (atom->kind == EXPR_COUNTER)
        return writer->kernel && atom->number < writer->kernel->mark->depth ? 0 : 2 + atom->number;
    return atom->kind == EXPR_NAME && g_hash_table_contains(writer->axes, atom->text);
}

/* isl writes `n >= i + 1` where people write `i < n`. */
static Expr *turned(const Expr *expr, void *writer)
{
    if (!expr_is(expr, EXPR_BINARY, ">="))
        return NULL;
    g_auto(Linear) sum = linear_of(expr->operands[0]);
    linear_add(&sum, expr->operands[1], -1);
    const Term *lead = NULL;
    FOR_ITEMS (const Term, term, sum.terms)
        lead = rank_of(writer, term->atom) > (lead ? rank_of(writer, lead->atom) : 0) ? term : lead;
    if (!lead || lead->factor > 0)
        return NULL;
    g_auto(Linear) left = {array_of(sizeof(Term), NULL), 0};
    g_auto(Linear) right = {array_of(sizeof(Term), NULL), sum.constant + (sum.constant < 0)};
    FOR_ITEMS (const Term, term, sum.terms)
        if (term->factor < 0 && rank_of(writer, term->atom) > 0)
            linear_add(&left, term->atom, -term->factor);
        else
            linear_add(&right, term->atom, term->factor);
    return expr_binary(sum.constant < 0 ? "<" : "<=", linear_expr(&left), linear_expr(&right));
}

char *glsl_test_text(Writer *writer, const Expr *expr)
{
    g_autoptr(Expr) readable = expr_map(expr, turned, writer);
    g_autoptr(Expr) test = glsl_test(writer, readable);
    return expr_format(test);
}
