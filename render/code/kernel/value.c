/* C's expressions in a kernel. The reader has spelled out every conversion, so each value is
 * translated to exactly its C type. Conditions are translated to bool, which GLSL keeps apart from
 * int. */
#include "render/code/kernel/kernel_printer.h"
#include "tree/region.h"

Expr *cannot(KernelPrinter *printer, const Expr *where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const Statement *statement = printer->statement;
    while (where && where->span.end == 0)
        where = where->count ? where->operands[0] : NULL;
    if (!printer->base.error && statement && statement->span.end > 0 && printer->program->region)
        fail_at(&printer->base.error, printer->program->region->file,
                (where ? where->span : statement->span).start, "%s cannot run in %s: %s",
                statement->tuple->name, printer->language->unit, reason);
    else if (!printer->base.error)
        fail(&printer->base.error, "%s", reason);
    return expr_number(0);
}

const char *kernel_type(KernelPrinter *printer, Type type)
{
    static const struct {
        unsigned bytes;
        const char *with_sign, *without, *extensions[2];
    } integers[] = {
        {1, "int8_t", "uint8_t", {"explicit_arithmetic_types_int8", "8bit_storage"}},
        {2, "int16_t", "uint16_t", {"explicit_arithmetic_types_int16", "16bit_storage"}},
        {4, "int", "uint", {NULL}},
        {8, "int64_t", "uint64_t", {"explicit_arithmetic_types_int64"}}};
    if (type.kind == TYPE_RECORD)
        return record_name(printer, type);
    if (type.kind == TYPE_FLOAT) {
        printer->code->uses_float |= type.bytes == 4;
        printer->code->uses_double |= type.bytes == 8;
        return type_number(TYPE_FLOAT, type.bytes).spelling;
    }
    for (size_t k = 0; type_is_integer(type) && k < G_N_ELEMENTS(integers); k++) {
        if (integers[k].bytes != type.bytes)
            continue;
        for (size_t e = 0; printer->kernel && e < 2 && integers[k].extensions[e]; e++)
            if (!g_ptr_array_find(printer->extensions, integers[k].extensions[e], NULL))
                g_ptr_array_add(printer->extensions, (gpointer)integers[k].extensions[e]);
        return type.kind == TYPE_SIGNED ? integers[k].with_sign : integers[k].without;
    }
    return NULL;
}

char *dimensions_of(Type type)
{
    GString *out = g_string_new("");
    for (; type.kind == TYPE_ARRAY && type.element; type = *type.element)
        g_string_append_printf(out, "[%ld]", type.extent);
    return g_string_free(out, false);
}

long constant_bytes(Type type)
{
    double bytes = type_innermost(type).bytes;
    for (; type.kind == TYPE_ARRAY && type.element; type = *type.element)
        bytes *= (double)type.extent;
    return bytes <= INT_MAX ? (long)bytes : 0;
}

static Expr *constructed(KernelPrinter *printer, Type type, TAKE Expr *value)
{
    return expr_unary(EXPR_CALL, kernel_type(printer, type), value);
}

Expr *kernel_number(KernelPrinter *printer, Type type, long value)
{
    if (type.bytes < sizeof(int))
        return constructed(printer, type, expr_number(value));
    kernel_type(printer, type);
    const bool is_wide = type.bytes == sizeof(long);
    g_autofree char *text = NULL;
    if (type.kind == TYPE_FLOAT)
        text = g_strdup_printf("%ld.0%s", value,
                               is_wide ? printer->language->double_suffix
                                       : printer->language->float_suffix);
    else if (type.kind == TYPE_SIGNED)
        text = g_strdup_printf("%ld%s", value, is_wide ? "l" : "");
    else
        text = is_wide ? g_strdup_printf("%luul", (unsigned long)value)
                       : g_strdup_printf("%uu", (unsigned)value);
    return expr_new(EXPR_LITERAL, text, 0);
}

Expr *kernel_converted(KernelPrinter *printer, TAKE Expr *value, Type from, Type to)
{
    if (type_is_like(from, to))
        return value;
    if (to.kind == TYPE_BOOL)
        value = expr_binary(OP_NOT_EQUAL, value, kernel_number(printer, from, 0));
    return constructed(printer, to, value);
}

static Expr *literal(KernelPrinter *printer, const Expr *expr)
{
    const size_t length = strlen(expr->text);
    const bool is_float = expr->type.bytes == sizeof(float);
    g_autofree char *text = g_strdup_printf("%.*s%s", (int)(length - is_float), expr->text,
                                            is_float ? printer->language->float_suffix
                                                     : printer->language->double_suffix);
    kernel_type(printer, expr->type);
    return expr_new(EXPR_LITERAL, text, 0);
}

/* The reader leaves the value of `sizeof` in the text, and a number past LONG_MAX in the source. */
static Expr *other(KernelPrinter *printer, const Expr *expr)
{
    const char *digits =
        expr->text ? expr->text : printer->program->region->file->text + expr->span.start;
    if (type_is_integer(expr->type) && g_ascii_isdigit(*digits) && (expr->text || !expr->count))
        return kernel_number(printer, expr->type, (long)strtoul(digits, NULL, 0));
    return cannot(printer, expr, "%s has nothing like this expression", printer->language->name);
}

/* GLSL leaves the division of negative numbers open. */
static bool needs_library(const KernelPrinter *printer, Operator op, Type type)
{
    return type.kind == TYPE_SIGNED && operator_divides(op) && !printer->language->is_like_c;
}

/* A compiler for a language without `precise` would fuse a product with the next sum. */
static bool must_round(const KernelPrinter *printer, Operator op, Type type)
{
    return op == OP_MULTIPLY && type.kind == TYPE_FLOAT && !*printer->language->precise &&
           !printer->code->target.contracts;
}

static Expr *arithmetic(KernelPrinter *printer, Operator op, Type type, TAKE Expr *left,
                        TAKE Expr *right)
{
    if (must_round(printer, op, type))
        return expr_pair(EXPR_CALL, "pleach_product", left, right);
    if (!needs_library(printer, op, type))
        return expr_binary(op, left, right);
    return expr_pair(EXPR_CALL,
                     printer->language->helper(printer, op == OP_DIVIDE ? "div" : "rem",
                                               kernel_type(printer, type)),
                     left, right);
}

/* C computes `x op= y` in the type that `x op y` would have, and GLSL in that of x. */
static Expr *assignment(KernelPrinter *printer, const Expr *expr)
{
    const Expr *target = expr->operands[0];
    const Expr *source = expr->operands[1];
    const Operator op = operator_of_assignment(expr->op);
    const Type promoted = target->type.bytes < sizeof(int) ? INT_TYPE : target->type;
    const Type type = operator_shifts(op) ? promoted : source->type;
    Expr *left = kernel_value(printer, target);
    Expr *right = kernel_value(printer, source);
    if (!op || (type_is_like(type, target->type) && !needs_library(printer, op, type) &&
                !must_round(printer, op, type)))
        return expr_binary(expr->op, left, right);
    if (expr_updates(target))
        expr_unref(
            cannot(printer, target, "this would be evaluated twice; move its side effect out"));
    Expr *value = arithmetic(printer, op, type,
                             kernel_converted(printer, expr_ref(left), target->type, type), right);
    return expr_binary(OP_ASSIGN, left, kernel_converted(printer, value, type, target->type));
}

static Expr *cast(KernelPrinter *printer, const Expr *expr)
{
    const Expr *operand = expr->operands[0];
    const bool keeps_value = expr->type.kind == TYPE_FLOAT || expr->type.bytes == sizeof(long) ||
                             (type_is_like(expr->type, operand->type) && operand->type.bytes > 1);
    if (operand->kind == EXPR_NUMBER && keeps_value)
        return kernel_number(printer, expr->type, operand->number);
    if (expr->type.kind == TYPE_BOOL)
        return constructed(printer, expr->type, kernel_condition(printer, operand));
    return kernel_converted(printer, kernel_value(printer, operand), operand->type, expr->type);
}

static Expr *wide_order(KernelPrinter *printer, const Expr *expr)
{
    const bool negates = expr->op == OP_LESS_EQUAL || expr->op == OP_GREATER_EQUAL;
    const bool swaps = expr->op == OP_GREATER || expr->op == OP_LESS_EQUAL;
    Expr *less = expr_new(EXPR_CALL, printer->language->helper(printer, "less", "bool"), 2);
    for (unsigned k = 0; k < 2; k++)
        less->operands[k ^ swaps] = kernel_value(printer, expr->operands[k]);
    return negates ? expr_prefix(OP_NOT, less) : less;
}

Expr *kernel_condition(KernelPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_NUMBER)
        return kernel_test(printer, expr);
    if (!operator_tests(expr->op)) {
        Expr *value = kernel_value(printer, expr);
        return expr_binary(OP_NOT_EQUAL, value,
                           kernel_type(printer, expr->type) ? kernel_number(printer, expr->type, 0)
                                                            : expr_number(0));
    }
    if (operator_orders(expr->op) && type_is_like(expr->operands[0]->type, LONG_TYPE) &&
        !printer->language->is_like_c)
        return wide_order(printer, expr);
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = (expr_is_comparison(expr) ? kernel_value : kernel_condition)(
            printer, expr->operands[k]);
    return result;
}

static Expr *operation(KernelPrinter *printer, const Expr *expr)
{
    if (expr_is_assignment(expr))
        return assignment(printer, expr);
    if (expr_is_step(expr) && expr->type.kind == TYPE_BOOL)
        return cannot(printer, expr, "a _Bool cannot be stepped; assign to it");
    if (expr->kind == EXPR_BINARY) {
        Expr *left = kernel_value(printer, expr->operands[0]);
        return arithmetic(printer, expr->op, expr->type, left,
                          kernel_value(printer, expr->operands[1]));
    }
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] =
            (expr->kind == EXPR_CHOICE && k == 0 ? kernel_condition
                                                 : kernel_value)(printer, expr->operands[k]);
    return result;
}

/* A variable, or a part of one. */
static Expr *variable(KernelPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_SUBSCRIPT) {
        Expr *subscript = kernel_integer(printer, expr->operands[1]);
        return expr_pair(EXPR_SUBSCRIPT, NULL, variable(printer, expr->operands[0]), subscript);
    }
    if (expr->kind == EXPR_MEMBER) {
        const Type record = expr->operands[0]->type;
        Expr *whole = variable(printer, expr->operands[0]);
        return expr_unary(EXPR_MEMBER, record_field(printer, record, expr), whole);
    }
    if (expr->kind != EXPR_NAME)
        return kernel_integer(printer, expr);
    const Constant *constant = device_constant(printer->code, expr);
    if (constant)
        return kernel_number(printer, expr->type, constant->value);
    const char *name = g_hash_table_lookup(printer->internals, GSIZE_TO_POINTER(expr->number));
    return name ? expr_name(name)
                : cannot(printer, expr, "%s cannot declare this variable", printer->language->name);
}

static Expr *without_type(KernelPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_CALL && expr->number != EFFECT_NONE)
        return kernel_call(printer, expr);
    if (expr->type.kind == TYPE_POINTER || expr->type.kind == TYPE_ARRAY)
        return cannot(printer, expr, "%s has no pointers", printer->language->name);
    if (!expr->type.spelling || !*expr->type.spelling)
        return cannot(printer, expr, "%s has nothing like this statement here",
                      printer->language->name);
    return cannot(printer, expr, "%s has no type for %s", printer->language->name,
                  expr->type.spelling);
}

Expr *kernel_value(KernelPrinter *printer, const Expr *expr)
{
    if (!kernel_type(printer, expr->type))
        return without_type(printer, expr);
    if (operator_tests(expr->op))
        return constructed(printer, INT_TYPE, kernel_condition(printer, expr));
    switch (expr->kind) {
    case EXPR_NUMBER:
        return kernel_number(printer, expr->type, expr->number);
    case EXPR_LITERAL:
        return literal(printer, expr);
    case EXPR_FROM_INDEX:
        return kernel_converted(printer, kernel_integer(printer, expr->operands[0]), INT_TYPE,
                                expr->type);
    case EXPR_NAME:
    case EXPR_SUBSCRIPT:
    case EXPR_MEMBER:
    case EXPR_ELEMENT:
    case EXPR_FAULT:
        return variable(printer, expr);
    case EXPR_CALL:
        return kernel_call(printer, expr);
    case EXPR_CAST:
        return cast(printer, expr);
    case EXPR_PREFIX:
    case EXPR_POSTFIX:
    case EXPR_BINARY:
    case EXPR_CHOICE:
        return operation(printer, expr);
    default:
        return other(printer, expr);
    }
}
