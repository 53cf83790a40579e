/* C's expressions in GLSL. The reader has spelled out every conversion, so each value is translated
 * to exactly its C type. Conditions are translated to bool, which GLSL keeps apart from int. */
#include "render/code/glsl/shader_printer.h"
#include "tree/region.h"

Expr *cannot(ShaderPrinter *printer, const Expr *where, const char *format, ...)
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
                (where ? where->span : statement->span).start, "%s cannot run in a shader: %s",
                statement->tuple->name, reason);
    else if (!printer->base.error)
        fail(&printer->base.error, "%s", reason);
    return expr_number(0);
}

const char *glsl_type(ShaderPrinter *printer, Type type)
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
        printer->shaders->uses_float |= type.bytes == 4;
        printer->shaders->uses_double |= type.bytes == 8;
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

static Expr *constructed(ShaderPrinter *printer, Type type, TAKE Expr *value)
{
    return expr_unary(EXPR_CALL, glsl_type(printer, type), value);
}

Expr *glsl_number(ShaderPrinter *printer, Type type, long value)
{
    if (type.bytes < sizeof(int))
        return constructed(printer, type, expr_number(value));
    glsl_type(printer, type);
    const bool is_wide = type.bytes == sizeof(long);
    g_autofree char *text = NULL;
    if (type.kind == TYPE_FLOAT)
        text = g_strdup_printf("%ld.0%s", value, is_wide ? "lf" : "");
    else if (type.kind == TYPE_SIGNED)
        text = g_strdup_printf("%ld%s", value, is_wide ? "l" : "");
    else
        text = is_wide ? g_strdup_printf("%luul", (unsigned long)value)
                       : g_strdup_printf("%uu", (unsigned)value);
    return expr_new(EXPR_LITERAL, text, 0);
}

Expr *glsl_converted(ShaderPrinter *printer, TAKE Expr *value, Type from, Type to)
{
    if (type_is_like(from, to))
        return value;
    if (to.kind == TYPE_BOOL)
        value = expr_binary(OP_NOT_EQUAL, value, glsl_number(printer, from, 0));
    return constructed(printer, to, value);
}

static Expr *literal(ShaderPrinter *printer, const Expr *expr)
{
    const size_t length = strlen(expr->text);
    g_autofree char *text = expr->type.bytes == sizeof(float) ? g_strndup(expr->text, length - 1)
                                                              : g_strconcat(expr->text, "lf", NULL);
    glsl_type(printer, expr->type);
    return expr_new(EXPR_LITERAL, text, 0);
}

/* The reader leaves the value of `sizeof` in the text, and a number past LONG_MAX in the source. */
static Expr *other(ShaderPrinter *printer, const Expr *expr)
{
    const char *digits =
        expr->text ? expr->text : printer->program->region->file->text + expr->span.start;
    if (type_is_integer(expr->type) && g_ascii_isdigit(*digits) && (expr->text || !expr->count))
        return glsl_number(printer, expr->type, (long)strtoul(digits, NULL, 0));
    return cannot(printer, expr, "GLSL has nothing like this expression");
}

/* GLSL leaves the division of negative numbers open. */
static bool needs_library(Operator op, Type type)
{
    return type.kind == TYPE_SIGNED && operator_divides(op);
}

static Expr *arithmetic(ShaderPrinter *printer, Operator op, Type type, TAKE Expr *left,
                        TAKE Expr *right)
{
    if (!needs_library(op, type))
        return expr_binary(op, left, right);
    return expr_pair(
        EXPR_CALL,
        library_function(printer, op == OP_DIVIDE ? "div" : "rem", glsl_type(printer, type)), left,
        right);
}

static bool has_effect(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is_assignment(expr) || expr_is_step(expr);
}

/* C computes `x op= y` in the type that `x op y` would have, and GLSL in that of x. */
static Expr *assignment(ShaderPrinter *printer, const Expr *expr)
{
    const Expr *target = expr->operands[0];
    const Expr *source = expr->operands[1];
    const Operator op = operator_of_assignment(expr->op);
    const Type promoted = target->type.bytes < sizeof(int) ? INT_TYPE : target->type;
    const Type type = operator_shifts(op) ? promoted : source->type;
    Expr *left = glsl_value(printer, target);
    Expr *right = glsl_value(printer, source);
    if (!op || (type_is_like(type, target->type) && !needs_library(op, type)))
        return expr_binary(expr->op, left, right);
    if (expr_any(target, has_effect, NULL))
        expr_unref(
            cannot(printer, target, "this would be evaluated twice; move its side effect out"));
    Expr *value = arithmetic(printer, op, type,
                             glsl_converted(printer, expr_ref(left), target->type, type), right);
    return expr_binary(OP_ASSIGN, left, glsl_converted(printer, value, type, target->type));
}

static Expr *cast(ShaderPrinter *printer, const Expr *expr)
{
    const Expr *operand = expr->operands[0];
    const bool keeps_value = expr->type.kind == TYPE_FLOAT || expr->type.bytes == sizeof(long) ||
                             (type_is_like(expr->type, operand->type) && operand->type.bytes > 1);
    if (operand->kind == EXPR_NUMBER && keeps_value)
        return glsl_number(printer, expr->type, operand->number);
    if (expr->type.kind == TYPE_BOOL)
        return constructed(printer, expr->type, glsl_condition(printer, operand));
    return glsl_converted(printer, glsl_value(printer, operand), operand->type, expr->type);
}

static Expr *wide_order(ShaderPrinter *printer, const Expr *expr)
{
    const bool negates = expr->op == OP_LESS_EQUAL || expr->op == OP_GREATER_EQUAL;
    const bool swaps = expr->op == OP_GREATER || expr->op == OP_LESS_EQUAL;
    Expr *less = expr_new(EXPR_CALL, library_function(printer, "less", "bool"), 2);
    for (unsigned k = 0; k < 2; k++)
        less->operands[k ^ swaps] = glsl_value(printer, expr->operands[k]);
    return negates ? expr_prefix(OP_NOT, less) : less;
}

Expr *glsl_condition(ShaderPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_NUMBER)
        return glsl_test(printer, expr);
    if (!operator_tests(expr->op)) {
        Expr *value = glsl_value(printer, expr);
        return expr_binary(OP_NOT_EQUAL, value,
                           glsl_type(printer, expr->type) ? glsl_number(printer, expr->type, 0)
                                                          : expr_number(0));
    }
    if (operator_orders(expr->op) && type_is_like(expr->operands[0]->type, LONG_TYPE))
        return wide_order(printer, expr);
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] =
            (expr_is_comparison(expr) ? glsl_value : glsl_condition)(printer, expr->operands[k]);
    return result;
}

static Expr *operation(ShaderPrinter *printer, const Expr *expr)
{
    if (expr_is_assignment(expr))
        return assignment(printer, expr);
    if (expr_is_step(expr) && expr->type.kind == TYPE_BOOL)
        return cannot(printer, expr, "a _Bool cannot be stepped; assign to it");
    if (expr->kind == EXPR_BINARY) {
        Expr *left = glsl_value(printer, expr->operands[0]);
        return arithmetic(printer, expr->op, expr->type, left,
                          glsl_value(printer, expr->operands[1]));
    }
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = (expr->kind == EXPR_CHOICE && k == 0 ? glsl_condition : glsl_value)(
            printer, expr->operands[k]);
    return result;
}

/* A variable, or a part of one. */
static Expr *variable(ShaderPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_SUBSCRIPT) {
        Expr *subscript = glsl_integer(printer, expr->operands[1]);
        return expr_pair(EXPR_SUBSCRIPT, NULL, variable(printer, expr->operands[0]), subscript);
    }
    if (expr->kind == EXPR_MEMBER) {
        const Type record = expr->operands[0]->type;
        Expr *whole = variable(printer, expr->operands[0]);
        return expr_unary(EXPR_MEMBER, record_field(printer, record, expr), whole);
    }
    if (expr->kind != EXPR_NAME)
        return glsl_integer(printer, expr);
    const Constant *constant = device_constant(&printer->shaders->code, expr);
    if (constant)
        return glsl_number(printer, expr->type, constant->value);
    const char *name = g_hash_table_lookup(printer->internals, GSIZE_TO_POINTER(expr->number));
    return name ? expr_name(name) : cannot(printer, expr, "GLSL cannot declare this variable");
}

static Expr *without_type(ShaderPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_CALL && expr->number != EFFECT_NONE)
        return glsl_call(printer, expr);
    if (expr->type.kind == TYPE_POINTER || expr->type.kind == TYPE_ARRAY)
        return cannot(printer, expr, "GLSL has no pointers");
    if (!expr->type.spelling || !*expr->type.spelling)
        return cannot(printer, expr, "GLSL has nothing like this statement here");
    return cannot(printer, expr, "GLSL has no type for %s", expr->type.spelling);
}

Expr *glsl_value(ShaderPrinter *printer, const Expr *expr)
{
    if (!glsl_type(printer, expr->type))
        return without_type(printer, expr);
    if (operator_tests(expr->op))
        return constructed(printer, INT_TYPE, glsl_condition(printer, expr));
    switch (expr->kind) {
    case EXPR_NUMBER:
        return glsl_number(printer, expr->type, expr->number);
    case EXPR_LITERAL:
        return literal(printer, expr);
    case EXPR_FROM_INDEX:
        return glsl_converted(printer, glsl_integer(printer, expr->operands[0]), INT_TYPE,
                              expr->type);
    case EXPR_NAME:
    case EXPR_SUBSCRIPT:
    case EXPR_MEMBER:
    case EXPR_ELEMENT:
    case EXPR_FAULT:
        return variable(printer, expr);
    case EXPR_CALL:
        return glsl_call(printer, expr);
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
