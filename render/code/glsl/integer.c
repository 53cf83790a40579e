/* Bounds, guards and subscripts, which a shader computes in ints. */
#include "render/code/glsl/shader_printer.h"

static Expr *grid_variable(const Expr *expr)
{
    static const char *const variables[] = {[GRID_GROUP] = "gl_WorkGroupID",
                                            [GRID_GROUP_COUNT] = "gl_NumWorkGroups",
                                            [GRID_INVOCATION] = "gl_LocalInvocationID"};
    static const char *const axes[AXES] = {".x", ".y", ".z"};
    return expr_unary(EXPR_MEMBER, axes[grid_axis(expr)], expr_name(variables[grid_value(expr)]));
}

static Expr *grid_integer(ShaderPrinter *printer, const Expr *expr)
{
    if (grid_value(expr) < GRID_GROUP_RANK)
        return expr_unary(EXPR_CALL, "int", grid_variable(expr));
    const char *function = grid_value(expr) == GRID_GROUP_RANK ? "group" : "invocation";
    return expr_new(EXPR_CALL, library_function(printer, function, "int"), 0);
}

Expr *glsl_test(ShaderPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_NUMBER)
        return expr_name(expr->number ? "true" : "false");
    if (expr->kind != EXPR_BINARY || !operator_tests(expr->op))
        return expr_binary(OP_NOT_EQUAL, glsl_integer(printer, expr), expr_number(0));
    Expr *(*part)(ShaderPrinter *, const Expr *) =
        expr_is_comparison(expr) ? glsl_integer : glsl_test;
    const Expr *first = expr->operands[0];
    Expr *left = first->kind == EXPR_GRID && expr->op == OP_EQUAL ? grid_variable(first)
                                                                  : part(printer, first);
    return expr_binary(expr->op, left, part(printer, expr->operands[1]));
}

static Expr *operation(ShaderPrinter *printer, const Expr *expr)
{
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = (expr->kind == EXPR_CHOICE && k == 0 ? glsl_test : glsl_integer)(
            printer, expr->operands[k]);
    /* isl divides only exactly or what is not negative, but may take any remainder. */
    if (printer->kernel && (expr->op == OP_FLOOR_DIVIDE || expr->op == OP_REMAINDER)) {
        result->kind = EXPR_CALL;
        result->text =
            library_function(printer, expr->op == OP_REMAINDER ? "rem" : "floord", "int");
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
    switch (expr->kind) {
    case EXPR_NAME:
        return cannot(printer, NULL, "a size depends on `%s`, which is not a parameter",
                      expr->text);
    case EXPR_FAULT:
        return cannot(printer, expr, "%s", expr->text);
    case EXPR_GRID:
        return grid_integer(printer, expr);
    case EXPR_TO_INDEX:
        return glsl_converted(printer, glsl_value(printer, expr->operands[0]),
                              expr->operands[0]->type, INT_TYPE);
    default:
        return expr->kind == EXPR_BINARY && operator_tests(expr->op)
                   ? expr_unary(EXPR_CALL, "int", glsl_test(printer, expr))
                   : operation(printer, expr);
    }
}
