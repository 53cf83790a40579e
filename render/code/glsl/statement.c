/* One call in a shader: the statement's body, a call to a stub, or a record in the log. */
#include "render/code/glsl/shader_printer.h"

enum { MOST_DECLARED_BYTES = 64 << 10 };

static Expr *nothing(void)
{
    return expr_new(EXPR_BLOCK, NULL, 0);
}

static bool is_missing(const Expr *expr)
{
    return expr->kind == EXPR_BLOCK && expr->count == 0;
}

static bool is_assigned(const Expr *expr, const void *whole)
{
    return expr != whole && (expr_is_assignment(expr) || expr_is_step(expr) ||
                             (expr->kind == EXPR_CALL && expr->number != EFFECT_NONE));
}

/* Where a pointer only names a row, the model has traced its uses to the array itself. Any other
 * use is refused where it occurs. */
static bool only_sets_pointer(const ShaderPrinter *printer, const Expr *expr)
{
    if (expr->count != 2 || expr->operands[0]->type.kind != TYPE_POINTER ||
        expr_any(expr, is_assigned, expr))
        return false;
    const unsigned access = expr->operands[0]->access;
    return expr->kind == EXPR_DECLARATION ||
           (expr == printer->statement->body && expr->op == OP_ASSIGN &&
            expr->operands[0]->kind == EXPR_NAME &&
            (printer->statement->declares ||
             (access && !statement_access(printer->statement, access - 1)->array->is_live)));
}

/* The type of the numbers in the first subscript of the variable that gives one. */
static bool find_element(const Expr *expr, const void *data)
{
    Expr *wanted = (Expr *)data;
    const Expr *base = expr;
    while (base->kind == EXPR_SUBSCRIPT)
        base = base->operands[0];
    const bool found = base->kind == EXPR_NAME && base->number == wanted->number &&
                       expr->type.kind != TYPE_ARRAY && expr->type.kind != TYPE_POINTER;
    wanted->type = found ? expr->type : wanted->type;
    return found;
}

/* GLSL wants a value for every element. `dimensions` is "[2][3]", or "" for just one. */
static Expr *initializer(ShaderPrinter *printer, const Expr *given, Type element,
                         const char *dimensions)
{
    if (!*dimensions && (given || type_is_number(element)))
        return given ? glsl_converted(printer, glsl_value(printer, given), given->type, element)
                     : glsl_number(printer, element, 0);
    if (!*dimensions || (given && (given->kind != EXPR_OTHER || given->type.kind != TYPE_ARRAY)))
        return cannot(printer, given,
                      "GLSL needs a list in braces for each row, without designators");
    g_autofree char *type = g_strconcat(glsl_type(printer, element), dimensions, NULL);
    Expr *list = expr_new(EXPR_CALL, type, strtoul(dimensions + 1, NULL, 10));
    for (unsigned k = 0; k < list->count; k++)
        list->operands[k] =
            initializer(printer, given && k < given->count ? given->operands[k] : NULL, element,
                        strchr(dimensions, ']') + 1);
    return list;
}

static Expr *declaration(ShaderPrinter *printer, const Expr *expr)
{
    const Expr *name = expr->operands[0];
    const char *dimensions = dimensions_of(name->type);
    Expr element = {.number = name->number, .type = name->type};
    expr_any(printer->body, find_element, &element);
    const char *type = glsl_type(printer, element.type);
    if (!type)
        return glsl_value(printer, name);
    const long bytes = bytes_in(dimensions, element.type);
    if (bytes == 0 || bytes > MOST_DECLARED_BYTES)
        return cannot(printer, name,
                      "an array that one statement declares needs a small constant size");
    g_autofree char *text = g_strconcat(precision_of(element.type), type, dimensions, NULL);
    const char *own = names_declare(printer, name->text);
    g_hash_table_insert(printer->internals, GSIZE_TO_POINTER(name->number), (gpointer)own);
    Expr *result = expr_new(EXPR_DECLARATION, text, expr->count);
    result->operands[0] = expr_name(own);
    if (expr->count > 1)
        result->operands[1] = initializer(printer, expr->operands[1], element.type, dimensions);
    return result;
}

/* A label has a jump "case", its value unless it is `default`, and a statement. */
static Expr *labelled(ShaderPrinter *printer, const Expr *expr)
{
    if (expr->kind != EXPR_OTHER || expr->count < 2 || expr->count > 3 ||
        !expr_is(expr->operands[0], EXPR_JUMP, "case"))
        return glsl_statement(printer, expr);
    const Expr *given = expr->count == 3 ? expr->operands[1] : NULL;
    g_autoptr(Expr) value =
        given ? glsl_converted(printer, glsl_value(printer, given), given->type, INT_TYPE) : NULL;
    g_autofree char *text = value ? expr_format(value) : NULL;
    g_autofree char *label = value ? g_strdup_printf("case %s:", text) : g_strdup("default:");
    return expr_pair(EXPR_BLOCK, ",", expr_name(label),
                     labelled(printer, expr->operands[expr->count - 1]));
}

static Expr *selection(ShaderPrinter *printer, const Expr *expr)
{
    const Expr *cases = expr->operands[1];
    if (expr->operands[0]->type.bytes > sizeof(int) || cases->kind != EXPR_BLOCK)
        return cannot(printer, expr, "GLSL's `switch` takes a value of 32 bits and a block");
    Expr *value = glsl_converted(printer, glsl_value(printer, expr->operands[0]),
                                 expr->operands[0]->type, INT_TYPE);
    Expr *block = expr_like(cases);
    for (unsigned k = 0; k < cases->count; k++)
        block->operands[k] = labelled(printer, cases->operands[k]);
    return expr_pair(EXPR_SWITCH, NULL, value, block);
}

static Expr *compound(ShaderPrinter *printer, const Expr *expr)
{
    const unsigned condition = expr->kind == EXPR_BLOCK || expr->kind == EXPR_JUMP ? UINT_MAX
                               : expr->kind == EXPR_FOR || expr->kind == EXPR_DO   ? 1
                                                                                   : 0;
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = k == condition && !is_missing(expr->operands[k])
                                  ? glsl_condition(printer, expr->operands[k])
                                  : glsl_statement(printer, expr->operands[k]);
    /* Declarations are printed one by one, so several go before their loop. */
    if (expr->kind != EXPR_FOR || expr->operands[0]->kind != EXPR_BLOCK ||
        expr->operands[0]->count < 2)
        return result;
    Expr *declarations = result->operands[0];
    result->operands[0] = nothing();
    return expr_pair(EXPR_BLOCK, NULL, declarations, result);
}

static Expr *returning(ShaderPrinter *printer, const Expr *value)
{
    g_autoptr(Expr) result = glsl_value(printer, value);
    g_autofree char *text = expr_format(result);
    g_autofree char *jump = g_strconcat("return ", text, NULL);
    return expr_new(EXPR_JUMP, jump, 0);
}

Expr *glsl_statement(ShaderPrinter *printer, const Expr *expr)
{
    if (only_sets_pointer(printer, expr))
        return nothing();
    if (expr->kind == EXPR_LABEL || expr_is(expr, EXPR_CAST, "void"))
        return glsl_statement(printer, expr->operands[0]);
    if (expr_is(expr, EXPR_JUMP, "return") && expr->count == 1 &&
        printer->body != printer->statement->body)
        return returning(printer, expr->operands[0]);
    if (expr_is(expr, EXPR_JUMP, "goto") || expr_is(expr, EXPR_JUMP, "return"))
        return cannot(printer, expr, "GLSL cannot follow this `%s`", expr->text);
    if (expr->kind == EXPR_DECLARATION)
        return declaration(printer, expr);
    if (expr->kind == EXPR_SWITCH)
        return selection(printer, expr);
    return expr->kind >= EXPR_BLOCK ? compound(printer, expr) : glsl_value(printer, expr);
}

/* The last value of an expanded variable also goes to the program's own. */
static void print_outlet(ShaderPrinter *printer, const Access *access, const Access *store)
{
    const Lowered *lowered = printer->shaders->lowered;
    g_auto(Element) from = element_of(lowered, printer->call, access);
    g_auto(Element) to = element_of(lowered, printer->call, store);
    g_autoptr(Expr) last = call_value(printer->call, access->outlet);
    Expr *target = exact_element(printer, &to, true);
    g_autoptr(Expr) copying = expr_binary(OP_ASSIGN, target, exact_element(printer, &from, false));
    g_autofree char *condition = glsl_test_text(printer, last);
    g_autofree char *text = expr_format(copying);
    shader_line(printer, shader_origin(printer, printer->call), "if (%s)\n  %s;", condition, text);
}

static void print_work(ShaderPrinter *printer)
{
    const guint scope = printer->scope->len;
    printer->body = printer->statement->body;
    g_autoptr(Expr) body = glsl_statement(printer, printer->body);
    g_autofree char *text = expr_format(body);
    g_autoptr(Expr) test = bound_test(&printer->shaders->bound, printer->call);
    g_autofree char *condition = test ? glsl_test_text(printer, test) : NULL;
    if (test)
        shader_line(printer, shader_origin(printer, printer->call), "if (%s)", condition);
    if (!is_missing(body))
        shader_line(printer, shader_origin(printer, printer->call), "%s%s%s", test ? "  " : "",
                    text, body->kind < EXPR_BLOCK ? ";" : "");
    g_ptr_array_set_size(printer->scope, (gint)scope);
    g_hash_table_remove_all(printer->internals);
    FOR_ITEMS (const Access, access, printer->statement->accesses)
        FOR_ITEMS (const Access, store, printer->statement->accesses)
            if (access->outlet && store != access && store->index == access->index)
                print_outlet(printer, access, store);
}

/* A function with a parameter for each iterator. */
static void define_function(ShaderPrinter *printer, const char *name, const char *const *iterators,
                            const char *lines)
{
    if (!g_hash_table_add(printer->functions, g_strdup(name)))
        return;
    g_autoptr(GPtrArray) scope = g_ptr_array_new();
    g_string_append_printf(printer->definitions, "\nvoid %s(", name);
    for (unsigned k = 0; k < printer->statement->arity; k++) {
        g_autofree char *numbered = g_strdup_printf("pleach_i%u", k);
        g_string_append_printf(printer->definitions, "%sint %s", k ? ", " : "",
                               iterators ? names_among(scope, iterators[k]) : numbered);
    }
    g_string_append_printf(printer->definitions, ")\n{\n%s}\n", lines);
}

/* Only C input has the types that a body needs, so the user fills these in. */
static const char *stub(ShaderPrinter *printer)
{
    const Statement *own = printer->statement;
    const char *name = g_hash_table_lookup(printer->globals, own);
    g_autofree char *body = own->source ? g_strndup(own->source->text + own->span.start,
                                                    own->span.end - own->span.start)
                            : own->body ? expr_format(own->body)
                                        : NULL;
    g_autofree char *comment = body ? glsl_comment(body) : NULL;
    g_autofree char *lines = body ? g_strdup_printf("  %s\n", comment) : g_strdup("");
    define_function(printer, name, own->iterators, lines);
    return name;
}

static const char *recorder(ShaderPrinter *printer)
{
    const unsigned arity = printer->statement->arity;
    guint position = 0;
    g_ptr_array_find(printer->program->statements, printer->statement, &position);
    expr_unref(
        pushed(printer, &(Push){PUSH_DISPATCH, g_intern_string("pleach_dispatch"), .bytes = 4}));
    g_autoptr(GString) lines = g_string_new("");
    g_string_printf(lines,
                    "  int at = %d + atomicAdd(pleach_log[%d], %u);\n"
                    "  if (at + %u > pleach_log.length())\n    return;\n"
                    "  pleach_log[at++] = pleach_dispatch;\n",
                    LOG_HEADER, LOG_USED, RECORD_HEADER + arity, RECORD_HEADER + arity);
    for (unsigned k = 0; k < 2 * AXES; k++)
        g_string_append_printf(lines, "  pleach_log[at++] = int(gl_%sID.%c);\n",
                               k < AXES ? "WorkGroup" : "LocalInvocation", "xyz"[k % AXES]);
    g_string_append_printf(
        lines, "  pleach_log[at++] = pleach_barriers;\n  pleach_log[at++] = %u;\n", position);
    for (unsigned k = 0; k < arity; k++)
        g_string_append_printf(lines, "  pleach_log[at++] = pleach_i%u;\n", k);
    g_autofree char *name = g_strdup_printf("pleach_record_%u", position);
    define_function(printer, name, NULL, lines->str);
    return g_intern_string(name);
}

static void print_as_call(ShaderPrinter *printer, const char *function)
{
    g_autoptr(Expr) call = expr_new(EXPR_CALL, function, printer->statement->arity);
    for (unsigned k = 0; k < call->count; k++)
        call->operands[k] = glsl_integer(printer, printer->call->arguments->pdata[k]);
    g_autofree char *text = expr_format(call);
    shader_line(printer, shader_origin(printer, printer->call), "%s;", text);
}

void print_statement(ShaderPrinter *printer, const Code *call)
{
    printer->call = call;
    printer->statement = lowered_statement(printer->shaders->lowered, call->statement);
    if (!printer->statement) {
        expr_unref(cannot(printer, NULL, "the program has no statement %s", call->statement->name));
    } else if (printer->mode == SHADERS_TRACED) {
        if (program_statement(printer->program, call->statement))
            print_as_call(printer, recorder(printer));
    } else if (printer->program->environment) {
        print_work(printer);
    } else {
        print_as_call(printer, stub(printer));
    }
    printer->statement = NULL;
}
