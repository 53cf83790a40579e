/* std::fill, std::copy, std::swap and their kind, as calls of functions that are made here. */
#include "frontend/clang/cxx.h"

/* An iterator, as a pointer and a number of elements after it. */
typedef struct {
    Syntax *base;
    Syntax *offset; /* NULL for none. */
} Position;

static Syntax *sum(const Visit *visit, const char *sign, Syntax *left, Syntax *right)
{
    const TypeId type = long_type(visit->dump, TYPE_SIGNED);
    if (!right)
        return left;
    if (!left && same_text(sign, "+"))
        return written_out(visit->dump, converted(visit, right, type));
    return made_binary(visit, sign, left ? left : made_number(visit, 0, type),
                       written_out(visit->dump, converted(visit, right, type)));
}

static Position end_of_range(const Visit *visit, CXCursor source, bool is_end)
{
    const CXType type = type_of(source);
    Syntax *object = lower(visit, source);
    Syntax *data = can_be_copied(object) && standard_of(type) != STANDARD_UNIQUE
                       ? range_data(visit, object, type)
                       : NULL;
    if (!data || range_element(visit, data, type, data)->is_row)
        return (Position){NULL, NULL};
    return (Position){range_pointer(visit, data, type),
                      is_end ? sum(visit, "+", NULL, range_size(visit, source, object, type))
                             : NULL};
}

static Position position_of_iterator(const Visit *visit, CXCursor source)
{
    const CXCursor inner = stripped(source);
    const CXCursor function = clang_getCursorReferenced(inner);
    const char *name =
        inner.kind == CXCursor_CallExpr && is_foreign(function) ? name_of(function) : "";
    const int count = clang_Cursor_getNumArguments(inner);
    g_autoptr(GArray) parts = parts_of(inner);
    const bool is_copy =
        inner.kind == CXCursor_CallExpr && count == 1 && parts->len == 1 &&
        name_of(clang_getTypeDeclaration(type_of(inner))) ==
            name_of(clang_getTypeDeclaration(type_of(stripped(g_array_index(parts, CXCursor, 0)))));
    if (is_copy)
        return position_of_iterator(visit, clang_Cursor_getArgument(inner, 0));
    const bool is_end = same_text(name, "end") || same_text(name, "cend");
    if (is_end || same_text(name, "begin") || same_text(name, "cbegin")) {
        g_autoptr(GArray) objects = parts_of(stripped(g_array_index(parts, CXCursor, 0)));
        if (count == 0 && objects->len != 1)
            return (Position){NULL, NULL};
        return end_of_range(visit,
                            stripped(count ? clang_Cursor_getArgument(inner, 0)
                                           : g_array_index(objects, CXCursor, 0)),
                            is_end);
    }
    const enum CXBinaryOperatorKind kind = inner.kind == CXCursor_BinaryOperator
                                               ? clang_getCursorBinaryOperatorKind(inner)
                                               : CXBinaryOperator_Invalid;
    const bool adds = kind == CXBinaryOperator_Add || same_text(name, "operator+");
    if ((adds || kind == CXBinaryOperator_Sub || same_text(name, "operator-")) && parts->len >= 2) {
        const CXCursor amount = g_array_index(parts, CXCursor, parts->len - 1);
        const bool is_integer =
            kind_of(type_of(amount)) == TYPE_SIGNED || kind_of(type_of(amount)) == TYPE_UNSIGNED;
        const Position start = is_integer
                                   ? position_of_iterator(visit, g_array_index(parts, CXCursor, 0))
                                   : (Position){NULL, NULL};
        Syntax *step = start.base ? lower(visit, amount) : NULL;
        return step && can_be_copied(step)
                   ? (Position){start.base, sum(visit, adds ? "+" : "-", start.offset, step)}
                   : (Position){NULL, NULL};
    }
    Syntax *pointer = type_of(source).kind == CXType_Pointer ? lower(visit, source) : NULL;
    return (Position){pointer && can_be_copied(pointer) ? pointer : NULL, NULL};
}

static Syntax *pointer_at(const Visit *visit, Position position)
{
    Syntax *pointer = position.base && position.offset
                          ? made_binary(visit, "+", position.base, position.offset)
                          : position.base;
    if (position.base && position.offset)
        pointer->type = pointer_to(visit->dump, element_type(visit->dump, position.base->type));
    return pointer;
}

/* The number of elements from one iterator to another, or NULL. */
static Syntax *distance(const Visit *visit, Position first, Position last)
{
    if (!first.base || !last.base || !last.offset || !syntax_equal(first.base, last.base))
        return NULL;
    return first.offset ? made_binary(visit, "-", last.offset, first.offset) : last.offset;
}

/* A function in the making, with a parameter for each operand of its call. */
typedef struct {
    Visit visit;
    Function *function;
    Syntax *parameters[4];
    Syntax *counter;
} Maker;

static Syntax *local(const Maker *maker, const char *name, TypeId type)
{
    g_autofree char *key = g_strdup_printf("%s of %p", name, (void *)maker->function);
    return made_name(&maker->visit, dump_made_variable(maker->visit.dump, key, name, type, 0));
}

static Syntax *statement_of(const Maker *maker, ExprKind kind, const char *text)
{
    return made(&maker->visit, kind, text, int_type(maker->visit.dump));
}

static Syntax *declaration_of(const Maker *maker, Syntax *name, Syntax *value)
{
    return with(statement_of(maker, EXPR_BLOCK, ","),
                with(made(&maker->visit, EXPR_DECLARATION,
                          spelling_of_type(maker->visit.dump, name->type), name->type),
                     name, value, NULL),
                NULL);
}

static Syntax *assignment(const Maker *maker, Syntax *target, Syntax *value)
{
    return made_binary(&maker->visit, "=", target, converted(&maker->visit, value, target->type));
}

static Syntax *element(const Maker *maker, size_t parameter)
{
    return element_of(&maker->visit, maker->parameters[parameter], maker->counter);
}

/* A loop up to the second parameter, and then the result. */
static Syntax *loop_then(const Maker *maker, Syntax *body, Syntax *result)
{
    const Visit *visit = &maker->visit;
    Syntax *loop =
        with(statement_of(maker, EXPR_FOR, NULL),
             declaration_of(maker, maker->counter, made_number(visit, 0, maker->counter->type)),
             made_binary(visit, "<", maker->counter, maker->parameters[1]),
             with(made(visit, EXPR_POSTFIX, "++", maker->counter->type), maker->counter, NULL),
             body, NULL);
    return with(statement_of(maker, EXPR_BLOCK, NULL), loop,
                result ? with(statement_of(maker, EXPR_JUMP, "return"), result, NULL) : NULL, NULL);
}

static Syntax *fill_body(const Maker *maker)
{
    return loop_then(maker, assignment(maker, element(maker, 0), maker->parameters[2]), NULL);
}

static Syntax *copy_body(const Maker *maker)
{
    return loop_then(maker, assignment(maker, element(maker, 2), element(maker, 0)), NULL);
}

static Syntax *summed(const Maker *maker, Syntax *start, Syntax *term)
{
    Syntax *total = local(maker, "total", start->type);
    Syntax *body = loop_then(maker, made_binary(&maker->visit, "+=", total, term), total);
    g_ptr_array_insert(body->operands, 0, declaration_of(maker, total, start));
    return body;
}

static Syntax *accumulate_body(const Maker *maker)
{
    return summed(maker, maker->parameters[2], element(maker, 0));
}

static Syntax *inner_product_body(const Maker *maker)
{
    return summed(maker, maker->parameters[3],
                  made_binary(&maker->visit, "*", element(maker, 0), element(maker, 2)));
}

static Syntax *swap_body(const Maker *maker)
{
    Syntax *first = referent_of(&maker->visit, maker->parameters[0]);
    Syntax *second = referent_of(&maker->visit, maker->parameters[1]);
    Syntax *kept = local(maker, "kept", first->type);
    return with(statement_of(maker, EXPR_BLOCK, NULL), declaration_of(maker, kept, first),
                assignment(maker, first, second), assignment(maker, second, kept), NULL);
}

static bool is_number(const Visit *visit, TypeId type)
{
    return kind_of_type(visit->dump, type) != TYPE_UNKNOWN &&
           kind_of_type(visit->dump, type) < TYPE_POINTER;
}

/* NULL if an operand is. */
static Syntax *call_of(const Visit *visit, const char *name, const char *form,
                       Syntax *(*body)(const Maker *), Syntax *const *operands, size_t count)
{
    static const char *const names[] = {"first", "count", "other", "start"};
    Dump *dump = visit->dump;
    Syntax *node = node_of(visit, EXPR_CALL, name, EFFECT_ANY);
    g_autoptr(GString) key = g_string_new(name);
    TypeId types[G_N_ELEMENTS(names)];
    for (size_t k = 0; k < count; k++) {
        if (!operands[k])
            return NULL;
        const bool decays = kind_of_type(dump, operands[k]->type) == TYPE_ARRAY;
        types[k] =
            decays ? pointer_to(dump, element_type(dump, operands[k]->type)) : operands[k]->type;
        g_string_append_printf(key, " %ld", types[k]);
        with(node, operands[k], NULL);
    }
    node->form = g_intern_string(form);
    node->type = is_number(visit, node->type) ? node->type : void_type(dump);
    if ((node->callee = g_hash_table_lookup(dump->callees_by_key, key->str)))
        return node;
    Maker maker = {.visit = {.dump = dump, .scope = visit->scope},
                   .function = node->callee = made_callee(dump, key->str, name)};
    for (size_t k = 0; k < count; k++) {
        maker.parameters[k] = local(&maker, names[k], types[k]);
        g_array_append_val(maker.function->parameters, maker.parameters[k]->number);
    }
    maker.counter = local(&maker, "k", long_type(dump, TYPE_SIGNED));
    maker.function->body = body(&maker);
    return node;
}

static bool leads_to(const Visit *visit, const Syntax *pointer, TypeId type)
{
    return pointer && element_type(visit->dump, pointer->type) == type;
}

static Syntax *fill(const Visit *visit, Syntax *pointer, Syntax *count, Syntax *value)
{
    const bool fits = pointer && is_number(visit, element_type(visit->dump, pointer->type)) &&
                      is_number(visit, value->type);
    return fits ? call_of(visit, "fill", "std::fill_n($v0;, $v1;, $v2;)", fill_body,
                          (Syntax *[]){pointer, count, value_of(value)}, 3)
                : NULL;
}

static Syntax *swap(const Visit *visit, Call *call)
{
    const CXType type = type_of(g_array_index(call->sources, CXCursor, 0));
    Syntax *first = cxx_arguments(visit, call)->pdata[0];
    Syntax *second = call->arguments->pdata[1];
    if (!is_plain(type) || !can_start_anew(type) || kind_of(type) == TYPE_ARRAY ||
        !syntax_is_lvalue(first) || !syntax_is_lvalue(second))
        return NULL;
    return call_of(visit, "swap", "std::swap($o0;, $o1;)", swap_body,
                   (Syntax *[]){address_of(visit, first), address_of(visit, second)}, 2);
}

static Syntax *range_call(const Visit *visit, Call *call, bool is_counted)
{
    const CXCursor *sources = &g_array_index(call->sources, CXCursor, 0);
    const Position first = position_of_iterator(visit, sources[0]);
    Syntax *pointer = pointer_at(visit, first);
    if (!pointer)
        return NULL;
    Syntax *count = is_counted ? sum(visit, "+", NULL, lower(visit, sources[1]))
                               : distance(visit, first, position_of_iterator(visit, sources[1]));
    const TypeId type = element_type(visit->dump, pointer->type);
    if (g_str_has_prefix(call->name, "fill"))
        return fill(visit, pointer, count, lower(visit, sources[2]));
    Syntax *start = call->sources->len == 4 || same_text(call->name, "accumulate")
                        ? lower(visit, sources[call->sources->len - 1])
                        : NULL;
    /* Narrower numbers would be computed as ints. */
    if (!is_number(visit, type) ||
        (start && (start->type != type ||
                   clang_Type_getSizeOf(type_of(visit->cursor)) < (long long)sizeof(int))))
        return NULL;
    if (same_text(call->name, "accumulate"))
        return call_of(visit, "accumulate", "std::accumulate($v0;, $p0; + $p1;, $v2;)",
                       accumulate_body, (Syntax *[]){pointer, count, start}, 3);
    Syntax *other = pointer_at(visit, position_of_iterator(visit, sources[2]));
    if (!leads_to(visit, other, type))
        return NULL;
    return start ? call_of(visit, "inner_product",
                           "std::inner_product($v0;, $p0; + $p1;, $v2;, $v3;)", inner_product_body,
                           (Syntax *[]){pointer, count, other, start}, 4)
                 : call_of(visit, "copy", "std::copy_n($v0;, $v1;, $v2;)", copy_body,
                           (Syntax *[]){pointer, count, other}, 3);
}

Syntax *algorithm_call(const Visit *visit, Call *call)
{
    static const struct {
        const char *name;
        guint count;
        bool is_counted, gives_iterator;
    } known[] = {{"fill", 3, false, false},       {"fill_n", 3, true, true},
                 {"copy", 3, false, true},        {"copy_n", 3, true, true},
                 {"accumulate", 3, false, false}, {"inner_product", 4, false, false}};
    if (call->self) {
        if (!same_text(call->name, "fill") || standard_of(type_of(call->object)) != STANDARD_ARRAY)
            return NULL;
        const Position end = end_of_range(visit, call->object, true);
        return fill(visit, end.base, end.offset, cxx_arguments(visit, call)->pdata[0]);
    }
    if (same_text(call->name, "swap") && call->sources->len == 2)
        return swap(visit, call);
    for (size_t k = 0; k < G_N_ELEMENTS(known); k++)
        if (same_text(call->name, known[k].name) && call->sources->len == known[k].count &&
            (!known[k].gives_iterator || visit->is_discarded))
            return range_call(visit, call, known[k].is_counted);
    return NULL;
}
