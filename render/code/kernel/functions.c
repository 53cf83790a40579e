/* Calls: to the program's own functions, which are translated too, and to C's math library. */
#include "render/code/kernel/kernel_printer.h"
#include "tree/region.h"

static Expr *called(KernelPrinter *printer, const char *function, const Expr *call, unsigned count)
{
    Expr *result = expr_new(EXPR_CALL, function, count);
    for (unsigned k = 0; k < count; k++)
        result->operands[k] = kernel_value(printer, call->operands[k]);
    return result;
}

static bool find_name(const Expr *expr, const void *data)
{
    Expr *wanted = (Expr *)data;
    const bool found = expr->kind == EXPR_NAME && expr->number == wanted->number;
    wanted->text = found ? expr->text : wanted->text;
    return found;
}

/* The call has converted its arguments, so it tells the types of the parameters. */
static char *parameters_text(KernelPrinter *printer, const CFunction *callee, const Expr *call)
{
    GString *text = g_string_new("");
    for (unsigned k = 0; k < call->count; k++) {
        Expr parameter = {.number = g_array_index(callee->parameters, long, k), .text = "unused"};
        expr_any(callee->body, find_name, &parameter);
        const char *name = names_declare(printer, parameter.number, parameter.text);
        g_string_append_printf(text, "%s%s%s %s", k ? ", " : "",
                               precision_of(printer, call->operands[k]->type),
                               kernel_type(printer, call->operands[k]->type), name);
    }
    return g_string_free(text, false);
}

static void define(KernelPrinter *printer, const CFunction *callee, const Expr *call,
                   const char *name)
{
    g_autoptr(Expr) resolved = device_function_body(printer->code, callee);
    g_autoptr(GHashTable) internals = pointer_table(NULL);
    KernelPrinter inside = *printer;
    inside.scope = NULL;
    inside.is_in_function = true;
    inside.internals = internals;
    g_autofree char *parameters = parameters_text(&inside, callee, call);
    g_autoptr(Expr) body = kernel_statement(&inside, resolved);
    g_autofree char *text = expr_format(body);
    g_string_append_printf(printer->definitions, "\n%s%s%s %s(%s)\n%s\n",
                           printer->language->function, precision_of(printer, call->type),
                           kernel_type(printer, call->type), name, parameters, text);
    printer->base.error = inside.base.error;
}

static Expr *own_call(KernelPrinter *printer, const CFunction *callee, const Expr *call)
{
    if (callee->parameters->len != call->count)
        return cannot(printer, call, "%s has no functions with a variable number of arguments",
                      printer->language->name);
    const char *name = names_global(printer, callee, callee->name);
    Expr *result = called(printer, name, call, call->count);
    if (!printer->base.error && g_hash_table_add(printer->functions, g_strdup(name)))
        define(printer, callee, call, name);
    return result;
}

/* The library's name for a function of C on this type. */
static char *stem_of(const char *name, Type type)
{
    static const char *const aliases[][2] = {
        {"lround", "round"},   {"llround", "round"}, {"lrint", "rint"},
        {"llrint", "rint"},    {"scalbn", "ldexp"},  {"huge_val", "inf"},
        {"nearbyint", "rint"}, {"labs", "abs"},      {"llabs", "abs"}};
    const bool has_suffix = type.kind == TYPE_FLOAT && type.bytes == sizeof(float) &&
                            g_str_has_suffix(name, "f") && !same_text(name, "isinf");
    g_autofree char *stem = g_strndup(name, strlen(name) - has_suffix);
    for (size_t k = 0; k < G_N_ELEMENTS(aliases); k++)
        if (same_text(stem, aliases[k][0]))
            return g_strdup(aliases[k][1]);
    return g_steal_pointer(&stem);
}

static Expr *math_call(KernelPrinter *printer, const Expr *call, const char *name)
{
    /* The argument of nan is a text. */
    const unsigned count = g_str_has_prefix(name, "nan") ? 0 : call->count;
    const Type type = count ? call->operands[0]->type : call->type;
    g_autofree char *stem = stem_of(name, type);
    const char *function = type_is_number(type) && kernel_type(printer, type)
                               ? printer->language->math(printer, stem, kernel_type(printer, type))
                               : NULL;
    if (!function)
        return cannot(printer, call, "it calls %s, which %s does not have", call->text,
                      printer->language->unit);
    printer->code->uses_math = true;
    return kernel_converted(printer, called(printer, function, call, count), type, call->type);
}

static Expr *atomic_call(KernelPrinter *printer, const Expr *call)
{
    const bool is_cuda = printer->language->is_like_c;
    if (call->type.bytes < sizeof(int) ||
        (!is_cuda && (call->type.bytes > sizeof(int) || !type_is_integer(call->type))))
        return cannot(printer, call,
                      "invocations accumulate here together, and %s has no atomic operations on %s",
                      printer->language->name, call->type.spelling);
    static const char *const names[] = {
        [OP_ADD] = "Add", [OP_BIT_AND] = "And", [OP_BIT_OR] = "Or", [OP_BIT_XOR] = "Xor"};
    g_autofree char *name = g_strconcat(is_cuda ? "pleach_" : "", "atomic", names[call->op], NULL);
    Expr *target = kernel_value(printer, call->operands[0]);
    Expr *value = kernel_value(printer, call->operands[1]);
    return expr_pair(EXPR_CALL, name, target, value);
}

Expr *kernel_call(KernelPrinter *printer, const Expr *call)
{
    if (same_text(call->text, ATOMIC_UPDATE))
        return atomic_call(printer, call);
    if (!call->text || call->number != EFFECT_NONE)
        return cannot(printer, call,
                      "it calls %s, and %s can call only functions that compute a value from "
                      "their arguments",
                      call->text ? call->text : "through a pointer", printer->language->unit);
    FOR_ITEMS (const CFunction, callee, printer->program->environment->callees)
        if (callee->name == call->text)
            return own_call(printer, callee, call);
    const char *name = call->text;
    name += g_str_has_prefix(name, "__builtin_") ? strlen("__builtin_") : 0;
    return same_text(name, "expect") ? kernel_value(printer, call->operands[0])
                                     : math_call(printer, call, name);
}
