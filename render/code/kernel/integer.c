/* Bounds, guards and subscripts, which a kernel computes in ints. */
#include "render/code/kernel/kernel_printer.h"

Expr *kernel_test(KernelPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_NUMBER)
        return expr_name(expr->number ? "true" : "false");
    if (expr->kind == EXPR_CALL && expr->op == OP_NONE)
        return kernel_integer(printer, expr);
    if (expr->kind != EXPR_BINARY || !operator_tests(expr->op))
        return expr_binary(OP_NOT_EQUAL, kernel_integer(printer, expr), expr_number(0));
    Expr *(*part)(KernelPrinter *, const Expr *) =
        expr_is_comparison(expr) ? kernel_integer : kernel_test;
    Expr *left = part(printer, expr->operands[0]);
    return expr_binary(expr->op, left, part(printer, expr->operands[1]));
}

static Expr *operation(KernelPrinter *printer, const Expr *expr)
{
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = (expr->kind == EXPR_CHOICE && k == 0 ? kernel_test : kernel_integer)(
            printer, expr->operands[k]);
    /* isl divides only exactly or what is not negative, but may take any remainder. */
    if (printer->language->is_like_c
            ? expr->op == OP_FLOOR_DIVIDE
            : printer->kernel && (expr->op == OP_FLOOR_DIVIDE || expr->op == OP_REMAINDER)) {
        result->kind = EXPR_CALL;
        result->text =
            printer->language->helper(printer, expr->op == OP_REMAINDER ? "rem" : "floord", "int");
    }
    return result;
}

Expr *kernel_integer(KernelPrinter *printer, const Expr *expr)
{
    expr = expr_bare(expr);
    if (expr->kind == EXPR_LITERAL ||
        (expr->kind == EXPR_NUMBER && (expr->number > INT_MAX || expr->number < INT_MIN))) {
        g_autofree char *digits = expr_format(expr);
        return cannot(printer, NULL, "%s counts in 32 bits, and the loops need %s",
                      printer->language->unit, digits);
    }
    if (expr->kind == EXPR_NUMBER && type_is_number(expr->type) && expr->type.bytes < sizeof(int))
        return kernel_number(printer, expr->type, expr->number);
    switch (expr->kind) {
    case EXPR_NAME:
        return cannot(printer, NULL, "a size depends on `%s`, which is not a parameter",
                      expr->text);
    case EXPR_FAULT:
        return cannot(printer, expr, "%s", expr->text);
    case EXPR_GRID:
        return printer->language->grid(printer, expr);
    case EXPR_TO_INDEX:
        return kernel_converted(printer, kernel_value(printer, expr->operands[0]),
                                expr->operands[0]->type, INT_TYPE);
    default:
        return expr->kind == EXPR_BINARY && operator_tests(expr->op)
                   ? expr_unary(EXPR_CALL, "int", kernel_test(printer, expr))
                   : operation(printer, expr);
    }
}
