/* How the parts of a statement differ from lane to lane. */
#include "codegen/vector/vector.h"

#include "ir/linear.h"
#include "tree/environment.h"

static const Operand *operand_of(const Vectorizer *vectorizer, const Expr *syntax)
{
    return syntax->access ? stmt_operand(vectorizer->instance, syntax) : NULL;
}

static const Expr *argument_of(const Vectorizer *vectorizer, const Expr *iterator)
{
    return vectorizer->instance->arguments->pdata[iterator->number];
}

static bool is_local(const Vectorizer *vectorizer, const Expr *syntax)
{
    return syntax->kind == EXPR_NAME && vectorizer->locals &&
           g_hash_table_contains(vectorizer->locals, GSIZE_TO_POINTER(syntax->number));
}

static bool any_operand_varies(const Vectorizer *vectorizer, const Expr *syntax)
{
    for (unsigned k = 0; k < syntax->count; k++)
        if (varies(vectorizer, syntax->operands[k]))
            return true;
    return false;
}

bool varies(const Vectorizer *vectorizer, const Expr *syntax)
{
    const Operand *operand = operand_of(vectorizer, syntax);
    if (operand && (operand->place->object->lanes || has_lanes(operand->place)))
        return true;
    if (operand && operand->is_exact)
        return false;
    if (syntax->kind == EXPR_ITERATOR)
        return has_lanes(argument_of(vectorizer, syntax));
    return is_local(vectorizer, syntax) || any_operand_varies(vectorizer, syntax);
}

/* An iterator that stands for this index expression. */
static Expr *add_argument(Vectorizer *vectorizer, TAKE Expr *value, Type type)
{
    GPtrArray *arguments = vectorizer->instance->arguments;
    Expr *iterator = expr_indexed(EXPR_ITERATOR, arguments->len);
    iterator->type = type;
    g_ptr_array_add(arguments, value);
    return iterator;
}

Expr *lane_number(Vectorizer *vectorizer)
{
    return add_argument(vectorizer, expr_indexed(EXPR_COUNTER, LANE), (Type){0});
}

/* Compilers know that this sum does not overflow, and so see how far apart the lanes are. */
static Expr *iterator_in_lane(Vectorizer *vectorizer, const Expr *iterator, long slope)
{
    Expr *offset = lane_number(vectorizer);
    if (labs(slope) != 1)
        offset = expr_binary(OP_MULTIPLY, expr_number(labs(slope)), offset);
    return expr_binary(slope < 0 ? OP_SUBTRACT : OP_ADD, first_lane_view(vectorizer, iterator),
                       offset);
}

static Expr *with_lane(const Expr *syntax, void *data)
{
    Vectorizer *vectorizer = data;
    const Operand *operand = operand_of(vectorizer, syntax);
    long slope = 0;
    if (syntax->kind == EXPR_ITERATOR && syntax->type.bytes >= sizeof(int) &&
        lane_slope(vectorizer, syntax, &slope) && slope != 0)
        return iterator_in_lane(vectorizer, syntax, slope);
    if (operand ? !operand->place->object->lanes : !is_local(vectorizer, syntax))
        return operand && operand->is_exact ? expr_ref(syntax) : NULL;
    Expr *vector = expr_like(syntax);
    for (unsigned k = 0; k < syntax->count; k++)
        vector->operands[k] = expr_map(syntax->operands[k], with_lane, data);
    Expr *lane = expr_pair(EXPR_SUBSCRIPT, NULL, vector, lane_number(vectorizer));
    lane->type = syntax->type;
    return lane;
}

Expr *lane_view(Vectorizer *vectorizer, const Expr *syntax)
{
    vectorizer->has_changed = true;
    return expr_map(syntax, with_lane, vectorizer);
}

static Expr *at_first_lane(const Expr *syntax, void *data)
{
    Vectorizer *vectorizer = data;
    if (!varies(vectorizer, syntax))
        return expr_ref(syntax);
    return syntax->kind == EXPR_ITERATOR
               ? add_argument(vectorizer, in_lane(argument_of(vectorizer, syntax), 0), syntax->type)
               : NULL;
}

Expr *first_lane_view(Vectorizer *vectorizer, const Expr *syntax)
{
    vectorizer->has_changed = true;
    return expr_map(syntax, at_first_lane, vectorizer);
}

/* Narrow unsigned arithmetic may wrap around between two lanes. */
static bool never_wraps(Type type)
{
    return (type.kind == TYPE_SIGNED && type.bytes >= sizeof(int)) ||
           (type.kind == TYPE_UNSIGNED && type.bytes >= sizeof(long));
}

static bool declares_name(const Expr *syntax, const void *name)
{
    return syntax->kind == EXPR_DECLARATION &&
           syntax->operands[0]->text == ((const Expr *)name)->text;
}

static bool is_declared(const Vectorizer *vectorizer, const Expr *name)
{
    return expr_any(vectorizer->instance->syntax, declares_name, name);
}

/* A number, or a parameter that a test around the statement fixes, as after `guard stride == 1`. */
static bool is_constant(const Vectorizer *vectorizer, const Expr *syntax, long *value)
{
    syntax = expr_bare(syntax);
    *value = syntax->number;
    if (syntax->kind != EXPR_NAME)
        return syntax->kind == EXPR_NUMBER && labs(*value) <= INT_MAX;
    FOR_ITEMS (const Setting, setting, vectorizer->module->known) {
        const Parameter *parameter = program_parameter(vectorizer->module->program, setting->name);
        *value = setting->value;
        if (parameter && parameter->spelling == syntax->text &&
            !(syntax->access && operand_of(vectorizer, syntax)->place->object->is_local) &&
            !is_declared(vectorizer, syntax))
            return labs(*value) <= INT_MAX;
    }
    return false;
}

static Expr *as_known(const Expr *index, void *known)
{
    const Setting *setting = index->kind == EXPR_NAME ? settings_find(known, index->text) : NULL;
    return setting ? expr_number(setting->value) : NULL;
}

bool lane_slope(const Vectorizer *vectorizer, const Expr *syntax, long *slope)
{
    long other = 0;
    *slope = 0;
    if (!varies(vectorizer, syntax))
        return true;
    if (syntax->kind == EXPR_ITERATOR)
        return expr_slope(argument_of(vectorizer, syntax), EXPR_COUNTER, LANE, slope);
    if (syntax->access || !never_wraps(syntax->type))
        return false;
    if (syntax->kind == EXPR_CAST)
        return syntax->type.bytes >= syntax->operands[0]->type.bytes &&
               lane_slope(vectorizer, syntax->operands[0], slope);
    for (unsigned k = 0; k < 2 && syntax->op == OP_MULTIPLY; k++)
        if (is_constant(vectorizer, syntax->operands[k], &other))
            return lane_slope(vectorizer, syntax->operands[1 - k], slope) &&
                   !__builtin_mul_overflow(*slope, other, slope);
    if ((syntax->op != OP_ADD && syntax->op != OP_SUBTRACT) ||
        !lane_slope(vectorizer, syntax->operands[0], slope) ||
        !lane_slope(vectorizer, syntax->operands[1], &other))
        return false;
    *slope += syntax->op == OP_ADD ? other : -other;
    return true;
}

bool is_vector_variable(const Vectorizer *vectorizer, const Expr *syntax)
{
    const Operand *operand = operand_of(vectorizer, syntax);
    if (!operand)
        return is_local(vectorizer, syntax);
    if (!operand->place->object->lanes || has_lanes(operand->place))
        return false;
    for (; !operand->is_exact && syntax->kind == EXPR_SUBSCRIPT;
         syntax = expr_bare(syntax->operands[0]))
        if (varies(vectorizer, syntax->operands[1]))
            return false;
    return true;
}

bool is_contiguous(const Vectorizer *vectorizer, const Expr *syntax)
{
    const Operand *operand = operand_of(vectorizer, syntax);
    long slope = 0;
    if (operand && operand->place->object->lanes)
        return false;
    if (operand && operand->is_exact) {
        if (element_is_contiguous(operand->place, LANE))
            return true;
        g_autoptr(Expr) flat = element_flattened(operand->place);
        g_autoptr(Expr) offset =
            flat->count == 1
                ? expr_simplify(expr_map(flat->operands[0], as_known, vectorizer->module->known))
                : NULL;
        return offset && expr_slope(offset, EXPR_COUNTER, LANE, &slope) && slope == 1;
    }
    return syntax->kind == EXPR_SUBSCRIPT && !(operand && has_lanes(operand->place)) &&
           !varies(vectorizer, syntax->operands[0]) &&
           lane_slope(vectorizer, syntax->operands[1], &slope) && slope == 1;
}

Expr *contiguous_view(Vectorizer *vectorizer, const Expr *syntax)
{
    const Operand *operand = operand_of(vectorizer, syntax);
    const bool is_exact = operand && operand->is_exact;
    g_autoptr(Expr) first = is_exact ? in_lane(operand->place, 0) : NULL;
    Expr *vector =
        expr_unary(EXPR_VECTOR_AT, NULL,
                   first ? element_flattened(first) : first_lane_view(vectorizer, syntax));
    vector->type = vector_type(vectorizer->module, syntax->type, vectorizer->instance->lanes);
    if (!is_exact)
        return vector;
    GArray *operands = vectorizer->instance->operands;
    Operand added = *operand;
    added.place = vector;
    added.is_moved = true;
    vector->object = operand->place->object;
    g_array_append_val(operands, added);
    g_hash_table_insert(vectorizer->views, GUINT_TO_POINTER(syntax->access),
                        GUINT_TO_POINTER(operands->len));
    Expr *access = expr_name("vector");
    access->access = operands->len;
    access->type = vector->type;
    return access;
}

static bool is_harmless_access(const Vectorizer *vectorizer, const Expr *syntax)
{
    const Statement *statement = vectorizer->instance->source;
    const Operand *operand = operand_of(vectorizer, syntax);
    if (operand->place->object->kind == OBJECT_REGISTER)
        return true;
    FOR_EACH (const Expr, loaded, vectorizer->loaded)
        if (expr_equal(loaded, syntax) &&
            expr_equal(operand_of(vectorizer, loaded)->place, operand->place))
            return true;
    return access_can_be_made(vectorizer->module->program, statement,
                              statement_access(statement, syntax->access - 1),
                              vectorizer->is_reached);
}

static bool is_partly_set(const Expr *syntax, const void *vectorizer)
{
    const Operand *operand = operand_of(vectorizer, syntax);
    return operand ? operand->place->object->is_partly_set : is_local(vectorizer, syntax);
}

bool is_harmless(const Vectorizer *vectorizer, const Expr *syntax)
{
    if (!vectorizer->mask || (vectorizer->is_reached && !varies(vectorizer, syntax)))
        return true;
    /* An address is right only in the lanes that have set its parts. */
    if (syntax->access)
        return is_harmless_access(vectorizer, syntax) &&
               (operand_of(vectorizer, syntax)->is_exact || syntax->kind == EXPR_NAME ||
                !expr_any(syntax, is_partly_set, vectorizer));
    const bool may_trap = operator_divides(syntax->op) && syntax->type.kind != TYPE_FLOAT &&
                          !(expr_bare(syntax->operands[1])->kind == EXPR_NUMBER &&
                            expr_bare(syntax->operands[1])->number > 0);
    if (may_trap || syntax->op == OP_DEREFERENCE || syntax->kind == EXPR_CALL ||
        syntax->kind == EXPR_SUBSCRIPT || syntax->op == OP_ARROW || syntax->kind >= EXPR_OTHER)
        return false;
    if (syntax->kind == EXPR_NAME && !is_local(vectorizer, syntax))
        FOR_ITEMS (const Variable, variable, vectorizer->module->program->environment->variables)
            if (variable->spelling == syntax->text && variable->is_field)
                return program_parameter(vectorizer->module->program, variable->name);
    for (unsigned k = 0; k < syntax->count; k++)
        if (!is_harmless(vectorizer, syntax->operands[k]))
            return false;
    return true;
}
