/* C's expressions on vectors, with the same value in each lane as C gives. Whatever has no form of
 * its own is computed lane by lane and gathered. */
#include "codegen/vector/vector.h"

#include "tree/analysis/locality.h"
#include "tree/environment.h"

enum { AVX_BYTES = 32, AVX512_BYTES = 64 };

static Type vectors_of(const Vectorizer *vectorizer, Type element)
{
    return vector_type(vectorizer->module, element, vectorizer->instance->lanes);
}

static Expr *with_type(TAKE Expr *expr, Type type)
{
    expr->type = type;
    return expr;
}

static Expr *retyped(const Expr *syntax, Type type)
{
    Expr *like = with_type(expr_like(syntax), type);
    for (unsigned k = 0; k < syntax->count; k++)
        like->operands[k] = expr_ref(syntax->operands[k]);
    return like;
}

Expr *vector_call(Operator op, Type type, ...)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    va_list arguments;
    va_start(arguments, type);
    g_ptr_array_add(operands, expr_name(type.spelling));
    for (Expr *operand; (operand = va_arg(arguments, Expr *));)
        g_ptr_array_add(operands, operand);
    va_end(arguments);
    Expr *call = with_type(expr_new(EXPR_CALL, NULL, operands->len), type);
    call->op = op;
    memcpy(call->operands, operands->pdata, operands->len * sizeof(Expr *));
    return call;
}

Expr *vector_declaration(Expr *name, Expr *value)
{
    return expr_pair(EXPR_DECLARATION, value->type.spelling, name, value);
}

static Type promoted(Type type)
{
    if (type_is_integer(type) && type.bytes < sizeof(int))
        return INT_TYPE;
    return type_is_enum(type) ? type_number(type.kind, type.bytes) : type;
}

Type common_type(Type first, Type second)
{
    first = promoted(first);
    second = promoted(second);
    if ((first.kind == TYPE_FLOAT) != (second.kind == TYPE_FLOAT))
        return first.kind == TYPE_FLOAT ? first : second;
    if (first.bytes != second.bytes)
        return first.bytes > second.bytes ? first : second;
    return second.kind == TYPE_UNSIGNED ? second : first;
}

static Expr *converted_at_once(Vectorizer *vectorizer, TAKE Expr *vector, Type type)
{
    const Type vectors = vectors_of(vectorizer, type);
    if (vector->type.spelling == vectors.spelling)
        return vector;
    vectorizer->has_changed = true;
    if (type_is_integer(type) && type_is_integer(*vector->type.element) &&
        type.bytes == vector->type.element->bytes)
        return expr_cast(vectors, vector);
    return with_type(
        expr_pair(EXPR_CALL, "__builtin_convertvector", vector, expr_name(vectors.spelling)),
        vectors);
}

/* One instruction of AVX2 or AVX-512 does that. */
static bool widens_at_once(const Vectorizer *vectorizer, Type from)
{
    const size_t bytes = vectorizer->instance->lanes * sizeof(int);
    return type_is_integer(from) && from.bytes < sizeof(int) &&
           (bytes == AVX_BYTES || bytes == AVX512_BYTES);
}

/* gcc has good code only for the steps that double or halve a size. */
Expr *converted(Vectorizer *vectorizer, Expr *vector, Type type)
{
    const Type from = *vector->type.element;
    vectorizer->has_changed |= from.bytes != type.bytes;
    if (widens_at_once(vectorizer, from) && type.bytes >= sizeof(int))
        return converted(vectorizer,
                         vector_call(OP_WIDEN, vectors_of(vectorizer, INT_TYPE), vector, NULL),
                         type);
    Type step = {0};
    if ((from.kind == TYPE_FLOAT) != (type.kind == TYPE_FLOAT) &&
        MIN(from.bytes, type.bytes) < sizeof(int))
        step = INT_TYPE;
    else if (type.bytes > 2 * from.bytes)
        step = type_number(from.kind, 2 * from.bytes);
    else if (from.bytes > 2 * type.bytes && vector->type.bytes != AVX512_BYTES)
        step = type_number(from.kind, from.bytes / 2);
    if (step.kind)
        return converted(vectorizer, converted(vectorizer, vector, step), type);
    return converted_at_once(vectorizer, vector, type);
}

static Expr *any_lane(const Expr *mask)
{
    return vector_call(OP_ANY, mask->type, expr_ref(mask), NULL);
}

/* Compilers spread a scalar over a vector only if that plainly loses nothing. */
static Expr *scalar_as(Vectorizer *vectorizer, const Expr *syntax, Type type)
{
    const Expr *bare = expr_bare(syntax);
    const Expr *magnitude = bare->op == OP_NEGATE ? expr_bare(bare->operands[0]) : bare;
    const bool is_small = magnitude->kind == EXPR_NUMBER && labs(magnitude->number) < 1 << 24 &&
                          type.bytes >= sizeof(int) &&
                          (type.kind != TYPE_UNSIGNED || (bare == magnitude && bare->number >= 0));
    const bool is_safe = is_harmless(vectorizer, syntax);
    if (is_safe && (is_small || (bare->type.spelling == type.spelling && !type_is_enum(type))))
        return expr_ref(syntax);
    vectorizer->has_changed = true;
    Expr *value = syntax->type.kind == TYPE_BOOL && bare != syntax
                      ? expr_cast(syntax->type, expr_ref(bare))
                      : expr_ref(syntax);
    if (!is_safe)
        value = expr_choice(any_lane(vectorizer->mask), value, expr_number(0));
    return expr_cast(*vectors_of(vectorizer, type).element, value);
}

/* Subtracting a vector of zeros keeps a scalar's bits, also those of -0.0. */
static Expr *spread(Vectorizer *vectorizer, TAKE Expr *value, Type type)
{
    if (value->type.kind == TYPE_VECTOR)
        return value;
    const Type vectors = vectors_of(vectorizer, type);
    Expr *zeros = with_type(expr_unary(EXPR_VECTOR, NULL, expr_number(0)), vectors);
    vectorizer->has_changed = true;
    if (!expr_is_number(expr_bare(value), 0))
        return with_type(expr_binary(OP_SUBTRACT, value, zeros), vectors);
    expr_unref(value);
    return zeros;
}

Expr *vector_as(Vectorizer *vectorizer, const Expr *syntax, Type type)
{
    return spread(vectorizer, value_as(vectorizer, syntax, type), type);
}

static Expr *gathered(Vectorizer *vectorizer, const Expr *syntax, Type type)
{
    Expr *value = lane_view(vectorizer, syntax);
    if (syntax->kind == EXPR_CAST && !syntax->text)
        value = expr_cast(syntax->type, value);
    if (!is_harmless(vectorizer, syntax))
        value = expr_choice(
            expr_pair(EXPR_SUBSCRIPT, NULL, expr_ref(vectorizer->mask), lane_number(vectorizer)),
            value, expr_number(0));
    return vector_call(OP_GATHER, vectors_of(vectorizer, type), value, NULL);
}

static Expr *mask_for(Vectorizer *vectorizer, const Expr *mask, Type type)
{
    return converted(vectorizer, expr_ref(mask), type_number(TYPE_SIGNED, type.bytes));
}

Expr *selected(Vectorizer *vectorizer, const Expr *mask, Expr *yes, Expr *no)
{
    vectorizer->has_changed = true;
    return vector_call(OP_SELECT, yes->type, mask_for(vectorizer, mask, *yes->type.element), yes,
                       no, NULL);
}

static Expr *named(Vectorizer *vectorizer, const char *stem, TAKE Expr *value)
{
    g_autofree char *numbered = g_strdup_printf("%s%u", stem, ++vectorizer->masks);
    Expr *name =
        with_type(expr_name(module_fresh_name(vectorizer->module, NULL, g_intern_string(numbered))),
                  value->type);
    vectorizer->has_changed = true;
    g_ptr_array_add(vectorizer->steps, vector_declaration(expr_ref(name), value));
    return name;
}

Expr *named_mask(Vectorizer *vectorizer, const Expr *test)
{
    return named(vectorizer, "mask", mask_of(vectorizer, test));
}

static Expr *joined(Vectorizer *vectorizer, Operator op, const Expr *first, TAKE Expr *second)
{
    return with_type(
        expr_binary(op, expr_ref(first), converted(vectorizer, second, *first->type.element)),
        first->type);
}

static Expr *complement(TAKE Expr *mask)
{
    return with_type(expr_prefix(OP_COMPLEMENT, mask), mask->type);
}

Expr *mask_within(Vectorizer *vectorizer, const Expr *mask, bool holds)
{
    Expr *own = holds ? expr_ref(mask) : complement(expr_ref(mask));
    return vectorizer->mask ? joined(vectorizer, OP_BIT_AND, vectorizer->mask, own) : own;
}

/* The value, or with no type the mask, of syntax that runs only on one side of a test. */
static Expr *on_side(Vectorizer *vectorizer, const Expr *mask, bool holds, const Expr *syntax,
                     const Type *type)
{
    const Expr *outer = vectorizer->mask;
    const bool was_reached = vectorizer->is_reached;
    g_autoptr(Expr) own = mask_within(vectorizer, mask, holds);
    vectorizer->mask = own;
    vectorizer->is_reached = false;
    Expr *result = type ? vector_as(vectorizer, syntax, *type) : mask_of(vectorizer, syntax);
    vectorizer->mask = outer;
    vectorizer->is_reached = was_reached;
    return result;
}

static Expr *compared(Vectorizer *vectorizer, Operator op, TAKE Expr *left, TAKE Expr *right)
{
    const Type operands = left->type.kind == TYPE_VECTOR ? left->type : right->type;
    vectorizer->has_changed = true;
    return expr_cast(vectors_of(vectorizer, type_number(TYPE_SIGNED, operands.element->bytes)),
                     expr_binary(op, left, right));
}

Expr *mask_of(Vectorizer *vectorizer, const Expr *test)
{
    if (test->kind == EXPR_CAST && test->type.kind == TYPE_BOOL)
        return mask_of(vectorizer, test->operands[0]);
    const bool is_varying = varies(vectorizer, test);
    if (is_varying && test->op == OP_NOT)
        return complement(mask_of(vectorizer, test->operands[0]));
    if (is_varying && (test->op == OP_AND || test->op == OP_OR)) {
        const bool is_and = test->op == OP_AND;
        g_autoptr(Expr) first = named_mask(vectorizer, test->operands[0]);
        return joined(vectorizer, is_and ? OP_BIT_AND : OP_BIT_OR, first,
                      on_side(vectorizer, first, is_and, test->operands[1], NULL));
    }
    const bool compares = is_varying && expr_is_comparison(test);
    const Type type = compares ? common_type(test->operands[0]->type, test->operands[1]->type)
                               : promoted(test->type);
    if (!has_vector_type(type)) {
        g_autoptr(Expr) truth = with_type(expr_prefix(OP_NOT, expr_ref(test)), INT_TYPE);
        return compared(vectorizer, OP_EQUAL, gathered(vectorizer, truth, INT_TYPE),
                        expr_number(0));
    }
    if (!compares)
        return compared(vectorizer, OP_NOT_EQUAL, vector_as(vectorizer, test, type),
                        expr_number(0));
    Expr *left = value_as(vectorizer, test->operands[0], type);
    return compared(vectorizer, test->op, left, value_as(vectorizer, test->operands[1], type));
}

Expr *arithmetic(Vectorizer *vectorizer, Operator op, const Expr *left, const Expr *right)
{
    const Type type = common_type(left->type, operator_shifts(op) ? left->type : right->type);
    if (!has_vector_type(type) || !type_is_number(left->type) || !type_is_number(right->type)) {
        vectorizer->has_failed = true;
        return with_type(expr_number(0), vectors_of(vectorizer, INT_TYPE));
    }
    Expr *first = value_as(vectorizer, left, type);
    Expr *second = value_as(vectorizer, right, type);
    const Expr *divisor = expr_bare(right);
    if (vectorizer->mask && operator_divides(op) && type.kind != TYPE_FLOAT &&
        (divisor->kind != EXPR_NUMBER || divisor->number <= 0))
        second = selected(vectorizer, vectorizer->mask, spread(vectorizer, second, type),
                          spread(vectorizer, expr_number(1), type));
    return with_type(expr_binary(op, first, second), vectors_of(vectorizer, type));
}

static bool is_named(const char *name, const char *stem)
{
    return g_str_has_prefix(name, stem) &&
           (!name[strlen(stem)] || same_text(name + strlen(stem), "f"));
}

/* The name of the C library's function that the call is to, or "". */
static const char *library_function(const Program *program, const Expr *call)
{
    static const char *const prefixes[] = {"std::", "::", "__builtin_"};
    const char *name = call->text ? call->text : "";
    FOR_ITEMS (const CFunction, function, program->environment->callees)
        if (function->name == name)
            return "";
    for (size_t k = 0; k < G_N_ELEMENTS(prefixes); k++)
        name += g_str_has_prefix(name, prefixes[k]) ? strlen(prefixes[k]) : 0;
    return call->number == EFFECT_NONE ? name : "";
}

/* As fmin and fmax do, it prefers a number to a NaN. */
static Expr *float_extreme(Vectorizer *vectorizer, const Expr *call, Operator wins)
{
    g_autoptr(Expr) first =
        named(vectorizer, "value", vector_as(vectorizer, call->operands[0], call->type));
    g_autoptr(Expr) second =
        named(vectorizer, "value", vector_as(vectorizer, call->operands[1], call->type));
    g_autoptr(Expr) is_better = compared(vectorizer, wins, expr_ref(first), expr_ref(second));
    g_autoptr(Expr) mask =
        joined(vectorizer, OP_BIT_OR, is_better,
               compared(vectorizer, OP_NOT_EQUAL, expr_ref(second), expr_ref(second)));
    return selected(vectorizer, mask, expr_ref(first), expr_ref(second));
}

static Expr *magnitude(Vectorizer *vectorizer, const Expr *call)
{
    Expr *value = vector_as(vectorizer, call->operands[0], call->type);
    const Type vectors = value->type;
    if (call->type.kind != TYPE_FLOAT) {
        g_autoptr(Expr) name = named(vectorizer, "value", value);
        g_autoptr(Expr) mask = compared(vectorizer, OP_LESS, expr_ref(name), expr_number(0));
        return selected(vectorizer, mask,
                        with_type(expr_prefix(OP_NEGATE, expr_ref(name)), vectors), expr_ref(name));
    }
    const bool is_float = call->type.bytes == sizeof(float);
    Expr *bits = expr_cast(vectors_of(vectorizer, is_float ? INT_TYPE : LONG_TYPE), value);
    Expr *without_sign = expr_new(EXPR_LITERAL, is_float ? "0x7fffffff" : "0x7fffffffffffffff", 0);
    return expr_cast(vectors, expr_binary(OP_BIT_AND, bits, without_sign));
}

static Expr *called(Vectorizer *vectorizer, const Expr *call)
{
    const char *name = library_function(vectorizer->module->program, call);
    const bool is_float = call->type.kind == TYPE_FLOAT;
    vectorizer->has_changed = true;
    if (is_float && call->count == 1 && is_named(name, "sqrt"))
        return vector_call(OP_SQRT, vectors_of(vectorizer, call->type),
                           vector_as(vectorizer, call->operands[0], call->type), NULL);
    if (call->count == 1 &&
        (is_named(name, "fabs") || is_named(name, "abs") || is_named(name, "labs")))
        return magnitude(vectorizer, call);
    if (is_float && call->count == 2 && (is_named(name, "fmin") || is_named(name, "fmax")))
        return float_extreme(vectorizer, call, is_named(name, "fmin") ? OP_LESS : OP_GREATER);
    return gathered(vectorizer, call, call->type);
}

static Expr *counted(Vectorizer *vectorizer, const Expr *iterator, long slope)
{
    const Type vectors = vectors_of(vectorizer, iterator->type);
    Expr *offsets = with_type(expr_new(EXPR_VECTOR, NULL, vectorizer->instance->lanes), vectors);
    for (unsigned lane = 0; lane < offsets->count; lane++)
        offsets->operands[lane] = expr_number(lane * labs(slope));
    Expr *first = first_lane_view(vectorizer, iterator);
    if (iterator->type.bytes < sizeof(int) || type_is_enum(iterator->type))
        first = expr_cast(*vectors.element, first);
    return with_type(expr_binary(slope < 0 ? OP_SUBTRACT : OP_ADD, first, offsets), vectors);
}

static Expr *loaded(Vectorizer *vectorizer, const Expr *syntax)
{
    if (is_harmless(vectorizer, syntax))
        return contiguous_view(vectorizer, syntax);
    return vector_call(OP_LOAD_IF, vectors_of(vectorizer, syntax->type),
                       mask_for(vectorizer, vectorizer->mask, syntax->type),
                       lane_view(vectorizer, syntax), NULL);
}

static bool has_numbers(const Expr *syntax)
{
    for (unsigned k = 0; k < syntax->count; k++)
        if (!type_is_number(syntax->operands[k]->type) ||
            syntax->operands[k]->type.bytes > sizeof(double))
            return false;
    return true;
}

static bool is_same(const Expr *first, const Expr *second)
{
    return expr_equal(expr_bare(first), expr_bare(second));
}

Expr *extreme_chosen(Vectorizer *vectorizer, const Expr *test, const Expr *yes, const Expr *no,
                     Type type)
{
    if ((test->op != OP_LESS && test->op != OP_GREATER) || type.kind != TYPE_FLOAT ||
        !type_is_like(common_type(test->operands[0]->type, test->operands[1]->type), type))
        return NULL;
    const bool is_first = is_same(test->operands[0], yes) && is_same(test->operands[1], no);
    if (!is_first && !(is_same(test->operands[1], yes) && is_same(test->operands[0], no)))
        return NULL;
    Expr *chosen = vector_as(vectorizer, test->operands[!is_first], type);
    vectorizer->has_changed = true;
    return vector_call((test->op == OP_LESS) == is_first ? OP_LESSER : OP_GREATER_OF, chosen->type,
                       chosen, vector_as(vectorizer, test->operands[is_first], type), NULL);
}

/* For syntax that varies, and whose own type has vectors. */
static Expr *vector_of(Vectorizer *vectorizer, const Expr *syntax)
{
    const Type type = syntax->type;
    long slope = 0;
    if (is_vector_variable(vectorizer, syntax) &&
        (syntax->count == 0 || is_harmless(vectorizer, syntax)))
        return retyped(syntax, vectors_of(vectorizer, type));
    if (is_contiguous(vectorizer, syntax))
        return loaded(vectorizer, syntax);
    if (syntax->kind == EXPR_ITERATOR && lane_slope(vectorizer, syntax, &slope))
        return counted(vectorizer, syntax, slope);
    if (syntax->access || !has_numbers(syntax))
        return gathered(vectorizer, syntax, type);
    if (syntax->kind == EXPR_CALL)
        return called(vectorizer, syntax);
    if (syntax->kind == EXPR_CAST || syntax->op == OP_PLUS) {
        vectorizer->has_changed |= syntax->text != NULL;
        return value_as(vectorizer, syntax->operands[0], type);
    }
    if (syntax->kind == EXPR_CHOICE) {
        Expr *extreme = extreme_chosen(vectorizer, syntax->operands[0], syntax->operands[1],
                                       syntax->operands[2], type);
        if (extreme)
            return extreme;
        g_autoptr(Expr) mask = named_mask(vectorizer, syntax->operands[0]);
        Expr *yes = on_side(vectorizer, mask, true, syntax->operands[1], &type);
        return selected(vectorizer, mask, yes,
                        on_side(vectorizer, mask, false, syntax->operands[2], &type));
    }
    if (syntax->op == OP_NEGATE || syntax->op == OP_COMPLEMENT)
        return with_type(expr_prefix(syntax->op, value_as(vectorizer, syntax->operands[0], type)),
                         vectors_of(vectorizer, type));
    if (!assignment_of_operator(syntax->op))
        return gathered(vectorizer, syntax, type);
    return converted(vectorizer,
                     arithmetic(vectorizer, syntax->op, syntax->operands[0], syntax->operands[1]),
                     type);
}

Expr *value_as(Vectorizer *vectorizer, const Expr *syntax, Type type)
{
    if (!varies(vectorizer, syntax))
        return scalar_as(vectorizer, syntax, type);
    if (syntax->access && !vectorizer->mask)
        g_ptr_array_add(vectorizer->loaded, (gpointer)syntax);
    if (operator_tests(syntax->op)) {
        Expr *mask = mask_of(vectorizer, syntax);
        return converted(vectorizer, with_type(expr_prefix(OP_NEGATE, mask), mask->type), type);
    }
    if (!has_vector_type(syntax->type))
        return gathered(vectorizer, syntax, type);
    /* Each lane is widened as it is loaded. */
    if (syntax->access && syntax->type.bytes < MIN(type.bytes, sizeof(int)) &&
        !(widens_at_once(vectorizer, syntax->type) && is_contiguous(vectorizer, syntax)) &&
        !is_vector_variable(vectorizer, syntax) && is_harmless(vectorizer, syntax))
        return converted(vectorizer, gathered(vectorizer, syntax, INT_TYPE), type);
    return converted(vectorizer, vector_of(vectorizer, syntax), type);
}
