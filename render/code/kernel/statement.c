/* One call in a kernel: the statement's body, a call to a stub, or a record in the log. */
#include "render/code/kernel/kernel_printer.h"

enum { MOST_DECLARED_BYTES = 64 << 10 };

static Expr *nothing(void)
{
    return expr_new(EXPR_BLOCK, NULL, 0);
}

static bool is_missing(const Expr *expr)
{
    return expr->kind == EXPR_BLOCK && expr->count == 0;
}

/* GLSL wants a value for every element. */
static Expr *initializer(KernelPrinter *printer, const Expr *given, Type type)
{
    const bool is_array = type.kind == TYPE_ARRAY;
    if (!is_array && (given || type_is_number(type)))
        return given ? kernel_converted(printer, kernel_value(printer, given), given->type, type)
                     : kernel_number(printer, type, 0);
    if (!is_array || (given && (given->kind != EXPR_OTHER || given->type.kind != TYPE_ARRAY)))
        return cannot(printer, given,
                      "it needs a list in braces for each row, without designators");
    g_autofree char *dimensions = dimensions_of(type);
    g_autofree char *name =
        g_strconcat(kernel_type(printer, type_innermost(type)), dimensions, NULL);
    Expr *list = expr_new(EXPR_CALL, name, (size_t)type.extent);
    for (unsigned k = 0; k < list->count; k++)
        list->operands[k] = initializer(
            printer, given && k < given->count ? given->operands[k] : NULL, *type.element);
    if (!printer->language->is_like_c)
        return list;
    g_autoptr(Expr) call = list;
    g_autofree char *text = expr_format(call);
    g_autofree char *braced =
        g_strdup_printf("{%.*s}", (int)(strlen(text) - strlen(name) - 2), text + strlen(name) + 1);
    return expr_new(EXPR_LITERAL, braced, 0);
}

static Expr *declaration(KernelPrinter *printer, const Expr *expr)
{
    const Expr *name = expr->operands[0];
    const Type element = type_innermost(name->type);
    const char *type = kernel_type(printer, element);
    if (!type)
        return kernel_value(printer, name);
    const long bytes = constant_bytes(name->type);
    if (bytes == 0 || bytes > MOST_DECLARED_BYTES)
        return cannot(printer, name,
                      "an array that one statement declares needs a small constant size");
    g_autofree char *dimensions = dimensions_of(name->type);
    const bool follows_name = printer->language->is_like_c;
    g_autofree char *text =
        g_strconcat(precision_of(printer, element), type, follows_name ? "" : dimensions, NULL);
    g_autofree char *own = g_strconcat(names_declare(printer, name->number, name->text),
                                       follows_name ? dimensions : "", NULL);
    Expr *result = expr_new(EXPR_DECLARATION, text, expr->count);
    result->operands[0] = expr_name(own);
    if (expr->count > 1)
        result->operands[1] = initializer(printer, expr->operands[1], name->type);
    return result;
}

/* A label has a jump "case", its value unless it is `default`, and a statement. */
static Expr *labelled(KernelPrinter *printer, const Expr *expr)
{
    if (expr->kind != EXPR_OTHER || expr->count < 2 || expr->count > 3 ||
        !expr_is(expr->operands[0], EXPR_JUMP, "case"))
        return kernel_statement(printer, expr);
    const Expr *given = expr->count == 3 ? expr->operands[1] : NULL;
    Expr *label = expr_new(EXPR_JUMP, "case", given != NULL);
    if (given)
        label->operands[0] =
            kernel_converted(printer, kernel_value(printer, given), given->type, INT_TYPE);
    return expr_pair(EXPR_BLOCK, ",", label, labelled(printer, expr->operands[expr->count - 1]));
}

static Expr *selection(KernelPrinter *printer, const Expr *expr)
{
    const Expr *cases = expr->operands[1];
    if (expr->operands[0]->type.bytes > sizeof(int) || cases->kind != EXPR_BLOCK)
        return cannot(printer, expr, "a `switch` there takes a value of 32 bits and a block");
    Expr *value = kernel_converted(printer, kernel_value(printer, expr->operands[0]),
                                   expr->operands[0]->type, INT_TYPE);
    Expr *block = expr_like(cases);
    for (unsigned k = 0; k < cases->count; k++)
        block->operands[k] = labelled(printer, cases->operands[k]);
    return expr_pair(EXPR_SWITCH, NULL, value, block);
}

static Expr *compound(KernelPrinter *printer, const Expr *expr)
{
    const bool has_condition = expr->kind != EXPR_BLOCK && expr->kind != EXPR_JUMP;
    const unsigned condition = expr->kind == EXPR_FOR || expr->kind == EXPR_DO;
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = has_condition && k == condition && !is_missing(expr->operands[k])
                                  ? kernel_condition(printer, expr->operands[k])
                                  : kernel_statement(printer, expr->operands[k]);
    /* Declarations are printed one by one, so several go before their loop. */
    if (expr->kind != EXPR_FOR || expr->operands[0]->kind != EXPR_BLOCK ||
        expr->operands[0]->count < 2)
        return result;
    Expr *declarations = result->operands[0];
    result->operands[0] = nothing();
    return expr_pair(EXPR_BLOCK, NULL, declarations, result);
}

Expr *kernel_statement(KernelPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_LABEL || expr_is(expr, EXPR_CAST, "void"))
        return kernel_statement(printer, expr->operands[0]);
    if (expr_is(expr, EXPR_JUMP, "return") && expr->count == 1 && printer->is_in_function)
        return expr_unary(EXPR_JUMP, "return", kernel_value(printer, expr->operands[0]));
    if (expr_is(expr, EXPR_JUMP, "goto") || expr_is(expr, EXPR_JUMP, "return"))
        return cannot(printer, expr, "%s cannot follow this `%s`", printer->language->unit,
                      expr->text);
    if (expr->kind == EXPR_DECLARATION)
        return declaration(printer, expr);
    if (expr->kind == EXPR_SWITCH)
        return selection(printer, expr);
    return expr->kind >= EXPR_BLOCK ? compound(printer, expr) : kernel_value(printer, expr);
}

void kernel_define_function(KernelPrinter *printer, const char *name, const char *const *iterators,
                            const char *lines)
{
    if (!g_hash_table_add(printer->functions, g_strdup(name)))
        return;
    g_autoptr(GPtrArray) scope = g_ptr_array_new();
    g_string_append_printf(printer->definitions, "\n%svoid %s(", printer->language->function, name);
    for (unsigned k = 0; k < printer->statement->arity; k++) {
        g_autofree char *numbered = g_strdup_printf("pleach_i%u", k);
        g_string_append_printf(printer->definitions, "%sint %s", k ? ", " : "",
                               iterators ? names_among(printer, scope, iterators[k]) : numbered);
    }
    g_string_append_printf(printer->definitions, ")\n{\n%s}\n", lines);
}

/* Only C input has the types that a body needs, so the user fills these in. */
static const char *stub(KernelPrinter *printer)
{
    const Statement *own = printer->statement;
    const char *name = g_hash_table_lookup(printer->globals, own);
    g_autofree char *body = own->body && !own->source ? expr_format(own->body) : NULL;
    if (own->source)
        body = g_strndup(own->source->text + own->span.start, own->span.end - own->span.start);
    g_autofree char *comment = body ? comment_text(body) : NULL;
    g_autofree char *lines = body ? g_strdup_printf("  %s\n", comment) : g_strdup("");
    kernel_define_function(printer, name, own->iterators, lines);
    return name;
}

static Expr *as_call(KernelPrinter *printer, const Stmt *instance)
{
    const char *function =
        printer->code->target.as_calls ? printer->language->recorder(printer) : stub(printer);
    Expr *call = expr_new(EXPR_CALL, function, instance->arguments->len);
    for (unsigned k = 0; k < call->count; k++)
        call->operands[k] = kernel_integer(printer, instance->arguments->pdata[k]);
    return call;
}

char *kernel_instance(Printer *base, const Stmt *instance)
{
    KernelPrinter *printer = (KernelPrinter *)base;
    if (!instance->source) {
        expr_unref(cannot(printer, NULL, "the program has no statement %s", instance->text));
        return NULL;
    }
    printer->statement = instance->source;
    printer->scope = instance->scope;
    g_autoptr(Expr) body =
        instance->syntax ? kernel_statement(printer, instance->syntax) : as_call(printer, instance);
    g_autofree char *text = expr_format(body);
    g_hash_table_remove_all(printer->internals);
    printer->statement = NULL;
    return is_missing(body) ? NULL : g_strconcat(text, body->kind < EXPR_BLOCK ? ";" : "", NULL);
}
