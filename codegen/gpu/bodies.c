/* A device has no pointers into the host's memory, so each use of a variable is traced to an
 * element of an object, a parameter, or a variable that the statement declares itself. */
#include "codegen/gpu/device.h"

typedef struct {
    const DeviceCode *code;
    const Stmt *instance;  /* NULL in a function. */
    GHashTable *internals; /* The numbers of the variables that the code declares. */
} Resolver;

static Expr *resolved(const Expr *expr, void *data);

static Expr *in_place_of(const Expr *old, TAKE Expr *expr)
{
    expr->type = old->type;
    expr->span = old->span;
    return expr;
}

static Expr *as_index(Resolver *resolver, const Expr *value)
{
    return expr_unary(EXPR_TO_INDEX, NULL, expr_map(value, resolved, resolver));
}

static const Access *access_of(const Resolver *resolver, const Expr *expr)
{
    return expr->access ? statement_access(resolver->instance->source, expr->access - 1) : NULL;
}

static const Expr *add_subscripts(Resolver *resolver, const Expr *expr, GPtrArray *index);

/* For what a pointer leads to, with `offset` elements more unless that is NULL. */
static const Expr *add_pointed(Resolver *resolver, const Expr *pointer, TAKE Expr *offset,
                               GPtrArray *index)
{
    pointer = expr_bare(pointer);
    if (pointer->op == OP_ADD || pointer->op == OP_SUBTRACT) {
        const bool is_swapped = type_is_integer(pointer->operands[0]->type);
        Expr *step = as_index(resolver, pointer->operands[!is_swapped]);
        step = pointer->op == OP_SUBTRACT ? expr_prefix(OP_NEGATE, step) : step;
        return add_pointed(resolver, pointer->operands[is_swapped], expr_join(OP_ADD, step, offset),
                           index);
    }
    const Expr *base = add_subscripts(resolver, pointer, index);
    g_ptr_array_add(index, offset ? offset : expr_number(0));
    return base;
}

/* Adds the subscripts of a[i][j] or *(a + i), outermost first, and gives what they apply to. */
static const Expr *add_subscripts(Resolver *resolver, const Expr *expr, GPtrArray *index)
{
    expr = expr_bare(expr);
    if (expr->op == OP_DEREFERENCE)
        return add_pointed(resolver, expr->operands[0], NULL, index);
    if (expr->kind != EXPR_SUBSCRIPT)
        return expr;
    const bool is_swapped = type_is_integer(expr->operands[0]->type);
    return add_pointed(resolver, expr->operands[is_swapped],
                       as_index(resolver, expr->operands[!is_swapped]), index);
}

/* An array or parameter that is a field, such as g->n, is known by how it is spelled. */
static bool is_spelled(const Expr *expr, const char *spelling)
{
    g_autofree char *own = expr_format(expr);
    return same_text(own, spelling);
}

static bool names_array(const Expr *base, const Access *access)
{
    return access && (base->kind == EXPR_NAME ? base->number == access->array->variable
                                              : is_spelled(base, access->array->spelling));
}

static bool is_unknown_in(const Expr *expr, const void *data)
{
    const Resolver *resolver = data;
    return expr->kind == EXPR_ITERATOR
               ? expr->number >= resolver->instance->arguments->len
               : expr->kind == EXPR_NAME &&
                     !program_parameter(resolver->code->module->program, expr->text);
}

static bool is_alias(const Resolver *resolver, const Expr *base, const Access *access)
{
    return access && access->alias && base->kind == EXPR_NAME &&
           base->number == access->alias->number &&
           !expr_any(access->alias, is_unknown_in, resolver);
}

/* The subscripts of the array, given those of a pointer into it. */
static GPtrArray *through_alias(const Resolver *resolver, const Expr *alias, const GPtrArray *index)
{
    const GPtrArray *arguments = resolver->instance->arguments;
    GPtrArray *whole = list_of(expr_unref);
    for (unsigned k = 0; k < alias->count; k++) {
        Expr *subscript = expr_substitute(alias->operands[k], EXPR_ITERATOR,
                                          (Expr *const *)arguments->pdata, arguments->len);
        g_ptr_array_add(whole, k + 1 < alias->count
                                   ? subscript
                                   : expr_binary(OP_ADD, subscript, expr_ref(index->pdata[0])));
    }
    for (guint k = 1; k < index->len; k++)
        g_ptr_array_add(whole, expr_ref(index->pdata[k]));
    return whole;
}

/* The access's place, with the subscripts that the statement computes after its own. */
static Expr *element_at(const Resolver *resolver, const Expr *use, const GPtrArray *index)
{
    const Expr *place = stmt_operand(resolver->instance, use)->place;
    g_autoptr(GPtrArray) subscripts = g_ptr_array_new();
    for (unsigned k = 0; k < place->count + (index ? index->len : 0); k++)
        g_ptr_array_add(subscripts,
                        k < place->count ? place->operands[k] : index->pdata[k - place->count]);
    Expr *element = element_new(place->object, subscripts);
    element->access = use->access;
    return element;
}

static Expr *part_of(Resolver *resolver, const Expr *use, const Expr *base, const GPtrArray *index);

static Expr *field_of(Resolver *resolver, const Expr *use, const Expr *member)
{
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    const Expr *owner = member->operands[0];
    const Access *access = access_of(resolver, use);
    const bool is_pointed = member->op == OP_ARROW;
    const Expr *base = is_pointed ? add_pointed(resolver, owner, NULL, index)
                                  : add_subscripts(resolver, owner, index);
    if (member->type.kind == TYPE_POINTER ||
        (is_pointed && !names_array(base, access) && !is_alias(resolver, base, access)))
        return expr_fault(member, "%s has no pointers", resolver->code->target.language);
    g_autofree char *text =
        g_strconcat(".", member->text + strlen(operator_text(member->op)), NULL);
    Expr *field =
        in_place_of(member, expr_unary(EXPR_MEMBER, text, part_of(resolver, use, base, index)));
    field->number = member->number;
    field->operands[0]->type = is_pointed ? access->array->element : owner->type;
    if (field->operands[0]->kind != EXPR_FAULT)
        field->operands[0]->span = owner->span;
    return field;
}

static bool is_internal(const Resolver *resolver, const Expr *expr)
{
    return expr->kind == EXPR_NAME &&
           g_hash_table_contains(resolver->internals, GSIZE_TO_POINTER(expr->number));
}

/* What the subscripts pick from a variable or field. `use` is the whole of the expression. */
static Expr *part_of(Resolver *resolver, const Expr *use, const Expr *base, const GPtrArray *index)
{
    const Access *access = access_of(resolver, use);
    if (index->len > 0 && is_alias(resolver, base, access)) {
        g_autoptr(GPtrArray) whole = through_alias(resolver, access->alias, index);
        return element_at(resolver, use, whole);
    }
    if (names_array(base, access))
        return element_at(resolver, use, index);
    const bool is_known = is_internal(resolver, base) || base->kind == EXPR_MEMBER;
    if (!is_known && access)
        return expr_fault(base, "%s has no pointers; subscript %s itself",
                          resolver->code->target.language, access->array->spelling);
    if (!is_known)
        return expr_fault(base, resolver->instance
                                    ? "it is not known which array this is part of"
                                    : "a function in a kernel can use only its own variables");
    Expr *result = base->kind == EXPR_NAME ? expr_like(base) : field_of(resolver, use, base);
    FOR_EACH (const Expr, subscript, index)
        result = expr_pair(EXPR_SUBSCRIPT, NULL, result, expr_ref(subscript));
    return result;
}

static Expr *as_parameter(const Resolver *resolver, const Expr *expr)
{
    g_autofree char *spelling = resolver->instance ? expr_format(expr) : NULL;
    FOR_ITEMS (const Parameter, parameter, resolver->code->module->program->parameters)
        if (same_text(parameter->spelling, spelling))
            return expr_unary(EXPR_FROM_INDEX, NULL, expr_name(parameter->name));
    return NULL;
}

static Expr *variable_of(Resolver *resolver, const Expr *use)
{
    const Access *access = access_of(resolver, use);
    const bool is_own = access ? access->array->is_local : is_internal(resolver, use);
    Expr *parameter = is_own ? NULL : as_parameter(resolver, use);
    if (parameter)
        return parameter;
    if (!access && device_constant(resolver->code, use))
        return expr_like(use);
    if (access && access->array->element.kind != TYPE_RECORD &&
        !type_is_like(access->array->element, use->type))
        return expr_fault(use, "a buffer holds numbers of one type, and %s holds %s",
                          access->array->spelling, access->array->element.spelling);
    if (access && access->index)
        return element_at(resolver, use, NULL);
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    const Expr *base = add_subscripts(resolver, use, index);
    return part_of(resolver, use, base, index);
}

const Constant *device_constant(const DeviceCode *code, const Expr *name)
{
    FOR_ITEMS (const Constant, constant, code->module->program->environment->constants)
        if (name->kind == EXPR_NAME && constant->variable == name->number)
            return constant;
    return NULL;
}

static bool has_effect_inside(const Expr *expr, const void *whole)
{
    return expr != whole && (expr_is_assignment(expr) || expr_is_step(expr) ||
                             (expr->kind == EXPR_CALL && expr->number != EFFECT_NONE));
}

/* Where a pointer only names a row, the model has traced its uses to the array itself. Any other
 * use is refused where it occurs. */
static bool only_sets_pointer(const Resolver *resolver, const Expr *expr)
{
    if (expr->count == 0 || expr->operands[0]->type.kind != TYPE_POINTER ||
        expr_any(expr, has_effect_inside, expr))
        return false;
    const Statement *statement = resolver->instance ? resolver->instance->source : NULL;
    const Access *access = access_of(resolver, expr->operands[0]);
    return (expr->kind == EXPR_DECLARATION && expr->count == 2) ||
           (statement && expr == statement->body &&
            (expr_is_assignment(expr) || expr_is_step(expr)) &&
            expr->operands[0]->kind == EXPR_NAME &&
            (statement->declares || (access && !access->array->is_live)));
}

/* What "x += e", "x++" or "x = x + e" brings to x, and by which operator. */
static const Expr *contribution_of(const Expr *update, Operator *op)
{
    *op = expr_is_step(update) ? (update->op == OP_INCREMENT ? OP_ADD : OP_SUBTRACT)
                               : operator_of_assignment(update->op);
    if (update->op != OP_ASSIGN)
        return expr_is_step(update) ? NULL : update->operands[1];
    const Expr *value = update->operands[1];
    while (value->kind == EXPR_CAST)
        value = value->operands[0];
    *op = value->op;
    return value->operands[expr_contains(value->operands[0], expr_bare(update->operands[0]))];
}

static bool is_contended(const Resolver *resolver, const Expr *expr)
{
    const Expr *target =
        expr_is_assignment(expr) || expr_is_step(expr) ? expr_bare(expr->operands[0]) : NULL;
    return target && target->access && stmt_operand(resolver->instance, target)->is_contended;
}

static Expr *atomic_update(Resolver *resolver, const Expr *update)
{
    const Type type = update->operands[0]->type;
    Operator op = OP_NONE;
    const Expr *contribution = contribution_of(update, &op);
    Expr *value = contribution ? expr_map(contribution, resolved, resolver) : expr_number(1);
    value->type = contribution ? contribution->type : INT_TYPE;
    value = in_place_of(update->operands[0], expr_unary(EXPR_CAST, NULL, value));
    if (op == OP_SUBTRACT)
        value = in_place_of(update->operands[0], expr_prefix(OP_NEGATE, value));
    Expr *call = expr_pair(EXPR_CALL, ATOMIC_UPDATE,
                           expr_map(update->operands[0], resolved, resolver), value);
    call->op = op == OP_SUBTRACT ? OP_ADD : op;
    call->type = type;
    call->span = update->span;
    return call;
}

static Expr *resolved(const Expr *expr, void *data)
{
    Resolver *resolver = data;
    if (is_contended(resolver, expr))
        return atomic_update(resolver, expr);
    if (only_sets_pointer(resolver, expr))
        return expr_new(EXPR_BLOCK, NULL, 0);
    if (expr->kind == EXPR_DECLARATION)
        g_hash_table_add(resolver->internals, GSIZE_TO_POINTER(expr->operands[0]->number));
    if (expr->kind == EXPR_ITERATOR)
        return in_place_of(
            expr, expr_unary(EXPR_FROM_INDEX, NULL,
                             expr_ref(resolver->instance->arguments->pdata[expr->number])));
    /* The operand of `sizeof` is not evaluated. */
    if (expr->kind == EXPR_OTHER && type_is_integer(expr->type))
        return expr_ref(expr);
    if (!expr->access && expr->kind != EXPR_NAME && expr->kind != EXPR_SUBSCRIPT &&
        expr->kind != EXPR_MEMBER && expr->op != OP_DEREFERENCE)
        return NULL;
    /* What is not a value stays as it is, for the dialect to refuse. */
    if (!type_is_number(expr->type) && expr->type.kind != TYPE_RECORD)
        return expr_ref(expr);
    Expr *variable = variable_of(resolver, expr);
    variable->type = expr->type;
    variable->span = variable->kind == EXPR_FAULT ? variable->span : expr->span;
    return variable;
}

Expr *device_function_body(const DeviceCode *code, const CFunction *function)
{
    g_autoptr(GHashTable) internals = pointer_table(NULL);
    FOR_ITEMS (const long, parameter, function->parameters)
        g_hash_table_add(internals, GSIZE_TO_POINTER(*parameter));
    return expr_map(function->body, resolved, &(Resolver){code, NULL, internals});
}

static bool resolve(Stmt *stmt, void *data)
{
    const DeviceCode *code = data;
    if (stmt->kind == STMT_INSTANCE && stmt->syntax) {
        g_autoptr(GHashTable) internals = pointer_table(NULL);
        g_autoptr(Expr) written = stmt->syntax;
        stmt->syntax = expr_map(written, resolved, &(Resolver){code, stmt, internals});
        stmt->is_compound |= stmt->syntax->kind == EXPR_BLOCK;
    } else if (stmt->kind == STMT_INSTANCE && stmt->roles & ROLE_PACKING) {
        stmt->kind = STMT_GROUP;
        g_clear_pointer(&stmt->arguments, g_ptr_array_unref);
        stmt->body = stmts_new();
    }
    return false;
}

void pass_bodies(DeviceCode *code)
{
    stmts_any(code->module->body, resolve, code);
}
