/* The variables, elements and fields that a statement's body names. */
#include "render/code/glsl/shader_printer.h"
#include "tree/region.h"

static Expr *parameter_named(ShaderPrinter *printer, const Expr *expr)
{
    g_autofree char *spelling = expr_format(expr);
    FOR_ITEMS (const Parameter, parameter, printer->program->parameters)
        if (same_text(parameter->spelling, spelling)) {
            g_autoptr(Expr) name = expr_name(parameter->name);
            return glsl_converted(printer, glsl_integer(printer, name), INT_TYPE, expr->type);
        }
    return NULL;
}

static const Expr *add_subscripts(ShaderPrinter *printer, const Expr *expr, GPtrArray *index);

/* For what a pointer leads to, with `offset` elements more unless that is NULL. */
static const Expr *add_pointed(ShaderPrinter *printer, const Expr *pointer, TAKE Expr *offset,
                               GPtrArray *index)
{
    pointer = expr_bare(pointer);
    if (pointer->op == OP_ADD || pointer->op == OP_SUBTRACT) {
        const bool is_swapped = type_is_integer(pointer->operands[0]->type);
        const Expr *more = pointer->operands[!is_swapped];
        Expr *step = glsl_converted(printer, glsl_value(printer, more), more->type, INT_TYPE);
        step = *pointer->text == '-' ? expr_prefix(OP_NEGATE, step) : step;
        return add_pointed(printer, pointer->operands[is_swapped], expr_join(OP_ADD, step, offset),
                           index);
    }
    const Expr *base = add_subscripts(printer, pointer, index);
    g_ptr_array_add(index, offset ? offset : expr_number(0));
    return base;
}

/* Adds the subscripts of a[i][j] or *(a + i), outermost first, and gives what they apply to. */
static const Expr *add_subscripts(ShaderPrinter *printer, const Expr *expr, GPtrArray *index)
{
    expr = expr_bare(expr);
    if (expr->op == OP_DEREFERENCE)
        return add_pointed(printer, expr->operands[0], NULL, index);
    if (expr->kind != EXPR_SUBSCRIPT)
        return expr;
    const bool is_swapped = type_is_integer(expr->operands[0]->type);
    const Expr *offset = expr->operands[!is_swapped];
    return add_pointed(printer, expr->operands[is_swapped],
                       glsl_converted(printer, glsl_value(printer, offset), offset->type, INT_TYPE),
                       index);
}

static bool names_array(const Expr *base, const Array *array)
{
    g_autofree char *spelling = expr_format(base);
    return base->kind == EXPR_NAME ? base->number == array->variable
                                   : same_text(spelling, array->spelling);
}

static Expr *in_storage(ShaderPrinter *printer, const Access *access, const GPtrArray *subscripts)
{
    g_auto(Element) element = element_of(printer->shaders->lowered, printer->call, access);
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    FOR_EACH (const Expr, leading, element.index)
        g_ptr_array_add(index, glsl_integer(printer, leading));
    FOR_EACH (const Expr, subscript, subscripts)
        g_ptr_array_add(index, expr_ref(subscript));
    return storage_element(printer, element.array, index, access->writes);
}

static Expr *part_of(ShaderPrinter *printer, const Access *access, const Expr *base,
                     const GPtrArray *index, Type type);

/* `type` is that of the field, or of its elements. */
static Expr *field_of(ShaderPrinter *printer, const Access *access, const Expr *member, Type type)
{
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    const Expr *owner = member->operands[0];
    const bool is_pointed = *member->text == '-';
    const Expr *base = is_pointed ? add_pointed(printer, owner, NULL, index)
                                  : add_subscripts(printer, owner, index);
    if (member->type.kind == TYPE_POINTER ||
        (is_pointed && !(access && names_array(base, access->array))))
        return cannot(printer, member, "GLSL has no pointers");
    const Type record = is_pointed ? access->array->element : owner->type;
    Expr *whole = part_of(printer, access, base, index, record);
    return expr_unary(EXPR_MEMBER, record_field(printer, record, member, type), whole);
}

/* What the subscripts pick from a variable or field, which has this type. */
static Expr *part_of(ShaderPrinter *printer, const Access *access, const Expr *base,
                     const GPtrArray *index, Type type)
{
    if (access && names_array(base, access->array))
        return in_storage(printer, access, index);
    const char *own = base->kind == EXPR_NAME
                          ? g_hash_table_lookup(printer->internals, GSIZE_TO_POINTER(base->number))
                          : NULL;
    if (!own && base->kind != EXPR_MEMBER)
        return access ? cannot(printer, base, "GLSL has no pointers; subscript %s itself",
                               access->array->spelling)
                      : cannot(printer, base,
                               printer->body == printer->statement->body
                                   ? "it is not known which array this is part of"
                                   : "a function in a shader can use only its own variables");
    Expr *result = own ? expr_name(own) : field_of(printer, access, base, type);
    FOR_EACH (const Expr, subscript, index)
        result = expr_pair(EXPR_SUBSCRIPT, NULL, result, expr_ref(subscript));
    return result;
}

static Expr *constant_named(ShaderPrinter *printer, const Expr *expr)
{
    FOR_ITEMS (const Constant, constant, printer->program->environment->constants)
        if (expr->kind == EXPR_NAME && constant->variable == expr->number)
            return glsl_number(printer, expr->type, constant->value);
    return NULL;
}

Expr *glsl_variable(ShaderPrinter *printer, const Expr *expr)
{
    const Access *access =
        expr->access ? statement_access(printer->statement, expr->access - 1) : NULL;
    const bool is_own =
        access ? access->array->is_local
               : g_hash_table_contains(printer->internals, GSIZE_TO_POINTER(expr->number));
    Expr *value = is_own ? NULL : parameter_named(printer, expr);
    if (value || (!access && (value = constant_named(printer, expr))))
        return value;
    if (access && access->array->element.kind != TYPE_RECORD &&
        !same_type(access->array->element, expr->type))
        return cannot(printer, expr, "a buffer holds numbers of one type, and %s holds %s",
                      access->array->spelling, access->array->element.spelling);
    if (access && access->index) {
        g_auto(Element) element = element_of(printer->shaders->lowered, printer->call, access);
        return exact_element(printer, &element, access->writes);
    }
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    const Expr *base = add_subscripts(printer, expr, index);
    return part_of(printer, access, base, index, expr->type);
}
