/* Making syntax, and writing it out. */
#include "frontend/clang/dump.h"

Syntax *syntax_new(ExprKind kind, const char *text, long number, TypeId type, Span span)
{
    const Syntax syntax = {.kind = kind,
                           .text = g_intern_string(text),
                           .number = number,
                           .type = type,
                           .span = span,
                           .field = clang_getNullCursor(),
                           .operands = g_ptr_array_new()};
    return g_memdup2(&syntax, sizeof syntax);
}

Syntax *syntax_copy(const Syntax *syntax)
{
    Syntax *other = g_memdup2(syntax, sizeof *syntax);
    other->operands = g_ptr_array_copy(syntax->operands, NULL, NULL);
    return other;
}

Syntax *without_text(const Syntax *syntax, size_t offset)
{
    Syntax *other = syntax_copy(syntax);
    other->span = (Span){offset, offset};
    for (guint k = 0; k < other->operands->len; k++)
        other->operands->pdata[k] = without_text(operand_of(syntax, k), offset);
    return other;
}

Syntax *with(Syntax *syntax, ...)
{
    va_list operands;
    va_start(operands, syntax);
    for (Syntax *operand; (operand = va_arg(operands, Syntax *));)
        g_ptr_array_add(syntax->operands, operand);
    va_end(operands);
    return syntax;
}

Syntax *operand_of(const Syntax *syntax, guint position)
{
    return syntax->operands->pdata[position];
}

bool syntax_any(const Syntax *syntax, bool (*test)(const Syntax *, const void *), const void *data)
{
    if (test(syntax, data))
        return true;
    FOR_EACH (const Syntax, operand, syntax->operands)
        if (syntax_any(operand, test, data))
            return true;
    return false;
}

bool syntax_is(const Syntax *syntax, ExprKind kind, const char *text)
{
    return syntax->kind == kind && same_text(syntax->text, text);
}

bool syntax_assigns(const Syntax *syntax)
{
    if (syntax->kind == EXPR_BINARY)
        return operator_assigns(binary_operator_named(syntax->text));
    return syntax->kind == EXPR_POSTFIX || syntax_is(syntax, EXPR_PREFIX, "++") ||
           syntax_is(syntax, EXPR_PREFIX, "--");
}

static bool has_effect(const Syntax *syntax, G_GNUC_UNUSED const void *data)
{
    if (syntax->kind == EXPR_CALL || syntax->kind == EXPR_OTHER)
        return syntax->number != EFFECT_NONE && !syntax->is_repeatable;
    return syntax->is_volatile || syntax_assigns(syntax) || syntax->kind >= EXPR_BLOCK;
}

bool syntax_is_pure(const Syntax *syntax)
{
    return !syntax_any(syntax, has_effect, NULL);
}

bool syntax_is_lvalue(const Syntax *syntax)
{
    if (syntax->kind == EXPR_MEMBER && syntax->text[0] == '.')
        return !syntax->is_reference && syntax_is_lvalue(operand_of(syntax, 0));
    return ((syntax->kind == EXPR_NAME || syntax->kind == EXPR_MEMBER) && !syntax->is_reference) ||
           syntax->kind == EXPR_SUBSCRIPT || syntax_is(syntax, EXPR_PREFIX, "*");
}

static void add_objects(Syntax *node, Syntax *object)
{
    if (syntax_is_lvalue(object)) {
        with(node, without_text(object, object->span.start), NULL);
    } else if (object->kind == EXPR_CHOICE) {
        add_objects(node, operand_of(object, 1));
        add_objects(node, operand_of(object, 2));
    } else if (syntax_is(object, EXPR_BINARY, ",")) {
        add_objects(node, operand_of(object, 1));
    } else if ((syntax_assigns(object) && object->kind != EXPR_POSTFIX) ||
               (object->kind == EXPR_MEMBER && !object->is_reference)) {
        add_objects(node, operand_of(object, 0));
    }
}

Syntax *exposing(Syntax *object)
{
    Syntax *node =
        with(syntax_new(EXPR_OTHER, NULL, EFFECT_ANY, object->type, object->span), object, NULL);
    node->form = g_intern_string("$p0;");
    if (!syntax_is_lvalue(object))
        add_objects(node, object);
    return node->operands->len > 1 ? node : object;
}

bool syntax_equal(const Syntax *first, const Syntax *second)
{
    if (first->kind != second->kind || first->text != second->text ||
        first->number != second->number || first->operands->len != second->operands->len)
        return false;
    for (guint k = 0; k < first->operands->len; k++)
        if (!syntax_equal(operand_of(first, k), operand_of(second, k)))
            return false;
    return true;
}

Syntax *node_of(const Visit *visit, ExprKind kind, const char *text, long number)
{
    const CXType type = type_of(visit->cursor);
    Syntax *node = syntax_new(kind, text, number, dump_type(visit->dump, type), visit->span);
    node->is_volatile = clang_isVolatileQualifiedType(type) || type.kind == CXType_Atomic;
    return node;
}

Syntax *made(const Visit *visit, ExprKind kind, const char *text, TypeId type)
{
    return syntax_new(kind, text, 0, type, (Span){visit->span.start, visit->span.start});
}

Syntax *made_number(const Visit *visit, long value, TypeId type)
{
    Syntax *number = made(visit, EXPR_NUMBER, NULL, type);
    number->number = value;
    return number;
}

Syntax *made_name(const Visit *visit, SymbolId symbol)
{
    const json_t *entry = symbol_entry(visit->dump, symbol);
    const char *written = symbol_text(visit->dump, symbol, "place");
    Syntax *name =
        made(visit, EXPR_NAME, written ? written : symbol_text(visit->dump, symbol, "spelling"),
             json_integer_value(json_object_get(entry, "type")));
    name->number = symbol;
    name->is_reference = symbol_has(visit->dump, symbol, "written_as_object");
    return name;
}

Syntax *made_binary(const Visit *visit, const char *operation, Syntax *left, Syntax *right)
{
    const bool compares = operator_compares(binary_operator_named(operation));
    return with(made(visit, EXPR_BINARY, operation, compares ? int_type(visit->dump) : left->type),
                left, right, NULL);
}

Syntax *converted(const Visit *visit, Syntax *value, TypeId type)
{
    value = value_of(value);
    return value->type == type ? value : with(made(visit, EXPR_CAST, NULL, type), value, NULL);
}

Syntax *element_of(const Visit *visit, Syntax *pointer, Syntax *subscript)
{
    return with(made(visit, EXPR_SUBSCRIPT, NULL, element_type(visit->dump, pointer->type)),
                pointer, subscript, NULL);
}

static bool is_referent(const Syntax *syntax)
{
    return syntax->kind == EXPR_SUBSCRIPT && same_text(syntax->form, "$o0;");
}

Syntax *address_of(const Visit *visit, Syntax *object)
{
    if (kind_of_type(visit->dump, object->type) == TYPE_ARRAY)
        return object;
    if (is_referent(object) || (syntax_is(object, EXPR_PREFIX, "*") && !object->form))
        return operand_of(object, 0);
    return with(made(visit, EXPR_PREFIX, "&", pointer_to(visit->dump, object->type)), object, NULL);
}

Syntax *referent_of(const Visit *visit, Syntax *pointer)
{
    if (syntax_is(pointer, EXPR_PREFIX, "&"))
        return operand_of(pointer, 0);
    Syntax *object = element_of(visit, pointer, made_number(visit, 0, int_type(visit->dump)));
    object->form = g_intern_string("$o0;");
    return object;
}

Syntax *written_out(const Dump *dump, Syntax *value)
{
    const TypeKind kind = kind_of_type(dump, value->type);
    if (value->kind != EXPR_CAST || value->text || kind == TYPE_UNKNOWN || kind >= TYPE_POINTER ||
        operand_of(value, 0)->type == value->type)
        return value;
    Syntax *cast = syntax_copy(value);
    cast->text = g_intern_string(spelling_of_type(dump, value->type));
    return cast;
}

Syntax *as_value(const Dump *dump, Syntax *object)
{
    Syntax *value =
        syntax_new(EXPR_CAST, spelling_of_type(dump, object->type), 0, object->type, object->span);
    value->form = g_intern_string("$p0;");
    return with(value, value_of(object), NULL);
}

Syntax *value_of(Syntax *object)
{
    if (!object->value_form)
        return object;
    Syntax *value = syntax_copy(object);
    value->form = object->value_form;
    return value;
}

static size_t position_in(json_t *texts, GHashTable *positions, const char *text)
{
    if (text && !g_hash_table_contains(positions, text)) {
        json_array_append_new(texts, json_string(text));
        g_hash_table_insert(positions, (gpointer)text, GSIZE_TO_POINTER(json_array_size(texts)));
    }
    return GPOINTER_TO_SIZE(g_hash_table_lookup(positions, text));
}

void syntax_write(const Syntax *syntax, GString *out, json_t *texts, GHashTable *positions)
{
    char line[200];
    const char *text = syntax->callee ? syntax->callee->name : syntax->text;
    const int length = snprintf(line, sizeof line, "%d %zu %u %zu %ld %ld %zu %zu %d ",
                                syntax->kind, position_in(texts, positions, text),
                                syntax->operands->len, position_in(texts, positions, syntax->form),
                                syntax->number, syntax->type, syntax->span.start, syntax->span.end,
                                syntax->is_reference + 2 * syntax->is_implied);
    g_string_append_len(out, line, length);
    FOR_EACH (const Syntax, operand, syntax->operands)
        syntax_write(operand, out, texts, positions);
}
