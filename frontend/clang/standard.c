/* The containers and functions of the standard library that are understood. A container is a struct
 * with a pointer to its elements and their number, and std::array is an array. */
#include "frontend/clang/cxx.h"

/* Each of these takes and gives numbers of one floating type. */
static const char *const MATH[] = {
    "acos",     "acosh",     "asin", "asinh", "atan", "atan2",  "atanh",     "cbrt",      "ceil",
    "copysign", "cos",       "cosh", "erf",   "erfc", "exp",    "exp2",      "expm1",     "fabs",
    "fdim",     "floor",     "fma",  "fmax",  "fmin", "fmod",   "hypot",     "log",       "log10",
    "log1p",    "log2",      "logb", "pow",   "rint", "round",  "nearbyint", "nextafter", "sin",
    "sinh",     "remainder", "sqrt", "tan",   "tanh", "tgamma", "trunc",     NULL};
static const char *const OTHER_PURE[] = {
    "isnan", "isinf",  "isfinite", "isnormal", "signbit", "fpclassify", "lround", "llround",
    "lrint", "llrint", "ldexp",    "scalbn",   "ilogb",   "hypot",      "lerp",   "midpoint",
    "gcd",   "lcm",    "popcount", "abs",      "norm",    "arg",        "conj",   "real",
    "imag",  "polar",  "min",      "max",      "clamp",   NULL};

bool is_math_function(const char *name)
{
    g_autofree char *stem = g_strndup(name, strlen(name) - g_str_has_suffix(name, "f"));
    return g_strv_contains(MATH, name) || g_strv_contains(MATH, stem) || same_text(name, "abs") ||
           same_text(name, "labs");
}

static CXType first_argument(CXType type)
{
    const CXType argument = clang_getCanonicalType(
        clang_Type_getTemplateArgumentAsType(clang_getCanonicalType(type), 0));
    return argument.kind == CXType_IncompleteArray ? array_element(argument) : argument;
}

static bool has_rows(CXType container)
{
    return standard_of(container) == STANDARD_VECTOR &&
           standard_of(first_argument(container)) == STANDARD_VECTOR;
}

/* A vector of vectors is a table of pointers to rows. */
static TypeId data_type(Dump *dump, CXType container)
{
    const CXType element = first_argument(container);
    return pointer_to(dump,
                      has_rows(container) ? data_type(dump, element) : dump_type(dump, element));
}

static SymbolId container_field(Dump *dump, CXType container, const char *key, const char *name,
                                const char *form)
{
    const bool is_data = same_text(name, "data");
    const Standard standard = standard_of(container);
    const SymbolId symbol = dump_made_variable(
        dump, key, name, is_data ? data_type(dump, container) : long_type(dump, TYPE_UNSIGNED), 0);
    if (symbol_text(dump, symbol, "form"))
        return symbol;
    CXType element = container;
    while (has_rows(element))
        element = first_argument(element);
    if (is_data)
        json_object_set_new(symbol_entry(dump, symbol), "slots",
                            dump_slots(first_argument(element)));
    json_object_set_new(symbol_entry(dump, symbol), "offset", json_integer(-1));
    symbol_set_text(dump, symbol, "form", form);
    symbol_set_text(dump, symbol, "container", standard_name(standard));
    symbol_set(dump, symbol, "sealed", true);
    symbol_set(dump, symbol, "owns", is_data && standard != STANDARD_SPAN);
    return symbol;
}

/* "data" or "size". A private container is reached through the getters of its class, if it can. */
static Syntax *part_of(const Visit *visit, Syntax *object, CXType type, const char *name)
{
    Dump *dump = visit->dump;
    const Standard standard = standard_of(type);
    const bool is_data = same_text(name, "data");
    const CXCursor field = object->kind == EXPR_MEMBER ? object->field : clang_getNullCursor();
    const CXCursor getter = !clang_Cursor_isNull(field) &&
                                    !is_accessible(field, visit->scope->function->viewer) &&
                                    !has_rows(type)
                                ? getter_of(field, name)
                                : clang_getNullCursor();
    if (!clang_Cursor_isNull(getter)) {
        const char *form = is_data ? interned_printf("const_cast<%s>($m0;%s())",
                                                     spelling_of_type(dump, data_type(dump, type)),
                                                     name_of(getter))
                                   : interned_printf("$m0;%s()", name_of(getter));
        const SymbolId symbol =
            container_field(dump, type, interned_printf("%s of %ld", name, object->number), name,
                            seen_as_owner(dump, form, field, object->object_type));
        symbol_set_text(dump, symbol, "holder_form",
                        symbol_text(dump, object->number, "place_form"));
        symbol_set_text(dump, symbol, "holder_name", name_of(field));
        return field_of(visit,
                        object->text[0] == '.' ? address_of(visit, operand_of(object, 0))
                                               : operand_of(object, 0),
                        symbol);
    }
    const char *form = interned_printf("$m0;%s()", name);
    if (is_data && standard != STANDARD_VECTOR && standard != STANDARD_SPAN)
        form = standard == STANDARD_UNIQUE ? "$m0;get()" : "(&$o0;[0])";
    return field_of(
        visit, address_of(visit, object),
        container_field(dump, type,
                        interned_printf("%s of %p", name, clang_getUnqualifiedType(type).data[0]),
                        name, form));
}

static bool is_container(CXType type)
{
    const Standard standard = standard_of(type);
    return standard != STANDARD_NONE && standard != STANDARD_COMPLEX && standard != STANDARD_ARRAY;
}

Syntax *range_data(const Visit *visit, Syntax *object, CXType type)
{
    if (object->is_span)
        return operand_of(object, 0);
    if (object->is_row || kind_of(type) == TYPE_ARRAY)
        return type.kind == CXType_IncompleteArray || type.kind == CXType_VariableArray ? NULL
                                                                                        : object;
    return is_container(type) && syntax_is_lvalue(object) ? part_of(visit, object, type, "data")
                                                          : NULL;
}

Syntax *range_element(const Visit *visit, Syntax *data, CXType type, Syntax *subscript)
{
    Syntax *element = element_of(visit, data, subscript);
    element->is_row = has_rows(type);
    return element;
}

/* The length of a first row is a field of the table, so that it can be a parameter. */
static Syntax *row_size(const Visit *visit, Syntax *row, CXType type)
{
    Dump *dump = visit->dump;
    const Syntax *table = operand_of(row, 0);
    const Syntax *subscript = operand_of(row, 1);
    while (subscript->kind == EXPR_CAST)
        subscript = operand_of(subscript, 0);
    if (subscript->kind != EXPR_NUMBER || subscript->number != 0 || table->kind != EXPR_MEMBER)
        return field_of(visit, row,
                        container_field(dump, type, "size of a row", "size", "$p0;.size()"));
    const SymbolId width =
        container_field(dump, type, interned_printf("width of %ld", table->number), "width",
                        "($m0;empty() ? 0 : $o0;[0].size())");
    return field_of(visit,
                    table->text[0] == '.' ? address_of(visit, operand_of(table, 0))
                                          : operand_of(table, 0),
                    width);
}

Syntax *range_size(const Visit *visit, CXCursor source, Syntax *object, CXType type)
{
    if (object->is_span)
        return operand_of(object, 1);
    if (kind_of(type) == TYPE_ARRAY)
        return array_length(visit, source, object);
    return object->is_row ? row_size(visit, object, type) : part_of(visit, object, type, "size");
}

/* The source's text names a member that the array loses where it is declared anew. */
static Syntax *as_c_array(const Visit *visit, const Syntax *data)
{
    const Syntax *root = data;
    while (root->kind == EXPR_SUBSCRIPT)
        root = operand_of(root, 0);
    Syntax *marked = syntax_copy(data);
    marked->is_implied |=
        root->kind == EXPR_NAME && symbol_has(visit->dump, root->number, "redeclared");
    return marked;
}

Syntax *range_pointer(const Visit *visit, Syntax *data, CXType type)
{
    data = as_c_array(visit, data);
    return data->is_row || kind_of(type) == TYPE_ARRAY
               ? address_of(visit,
                            element_of(visit, data, made_number(visit, 0, int_type(visit->dump))))
               : data;
}

Syntax *call_object(const Visit *visit, const Call *call)
{
    const bool is_array =
        kind_of(call->object_type) == TYPE_ARRAY && type_of(call->object).kind != CXType_Pointer;
    /* The address of a reference to an array is one too many. */
    if (is_array && syntax_is(call->self, EXPR_PREFIX, "&"))
        return operand_of(call->self, 0);
    return is_array ? call->self : referent_of(visit, call->self);
}

static Syntax *span_of(const Visit *visit, Syntax *pointer, Syntax *size)
{
    const char *type = type_text(visit->dump, type_of(visit->cursor));
    Syntax *node = with(
        node_of(visit, EXPR_CALL, type, EFFECT_NONE), pointer,
        written_out(visit->dump, converted(visit, size, long_type(visit->dump, TYPE_UNSIGNED))),
        NULL);
    node->form = interned_printf("%s($v0;, $v1;)", type);
    node->is_span = true;
    return can_be_copied(node) ? node : NULL;
}

static bool is_integer(const Visit *visit, const Syntax *value)
{
    const TypeKind kind = kind_of_type(visit->dump, value->type);
    return kind == TYPE_SIGNED || kind == TYPE_UNSIGNED;
}

Syntax *span_construction(const Visit *visit, Call *call)
{
    const GPtrArray *arguments = cxx_arguments(visit, call);
    Syntax *first = arguments->len > 0 ? arguments->pdata[0] : NULL;
    if (arguments->len == 2)
        return kind_of_type(visit->dump, first->type) == TYPE_POINTER &&
                       is_integer(visit, arguments->pdata[1])
                   ? span_of(visit, value_of(first), arguments->pdata[1])
                   : NULL;
    const CXCursor source =
        first ? stripped(g_array_index(call->sources, CXCursor, 0)) : clang_getNullCursor();
    const CXType type = type_of(source);
    Syntax *data = first && !has_rows(type) ? range_data(visit, first, type) : NULL;
    return data ? span_of(visit, range_pointer(visit, data, type),
                          range_size(visit, source, first, type))
                : NULL;
}

/* As a count, that means all the rest. */
static bool names_dynamic_extent(CXCursor cursor, G_GNUC_UNUSED void *data)
{
    return cursor.kind == CXCursor_DeclRefExpr && same_text(name_of(cursor), "dynamic_extent");
}

static Syntax *container_call(const Visit *visit, Call *call)
{
    const CXType type = call->object_type;
    const char *name = call->name;
    Syntax *object = call_object(visit, call);
    Syntax *data = range_data(visit, object, type);
    const bool is_unique = standard_of(type) == STANDARD_UNIQUE;
    Syntax *zero = made_number(visit, 0, long_type(visit->dump, TYPE_UNSIGNED));
    if (!data)
        return NULL;
    if (same_text(name, "operator[]") && call->sources->len == 1 &&
        kind_of(type_of(g_array_index(call->sources, CXCursor, 0))) == TYPE_UNSIGNED) {
        /* C takes any integer as a subscript, and a negative one is as wrong either way. */
        Syntax *subscript = cxx_arguments(visit, call)->pdata[0];
        const bool is_widened =
            subscript->kind == EXPR_CAST && !subscript->text &&
            kind_of_type(visit->dump, operand_of(subscript, 0)->type) < TYPE_BOOL &&
            kind_of_type(visit->dump, operand_of(subscript, 0)->type) != TYPE_UNKNOWN;
        return range_element(visit, data, type, is_widened ? operand_of(subscript, 0) : subscript);
    }
    if (standard_of(type) == STANDARD_SPAN && same_text(name, "subspan") &&
        call->sources->len == 2 &&
        !clang_Range_isNull(clang_getCursorExtent(g_array_index(call->sources, CXCursor, 1))) &&
        !cursor_any(g_array_index(call->sources, CXCursor, 1), names_dynamic_extent, NULL))
        return span_of(visit, made_binary(visit, "+", data, cxx_arguments(visit, call)->pdata[0]),
                       cxx_arguments(visit, call)->pdata[1]);
    if (call->sources->len > 0 || !syntax_is_pure(object))
        return NULL;
    data = as_c_array(visit, data);
    if (same_text(name, "front") || (is_unique && same_text(name, "operator*")))
        return range_element(visit, data, type, zero);
    if ((same_text(name, "data") && !has_rows(type)) ||
        (is_unique && (same_text(name, "get") || same_text(name, "operator->"))))
        return range_pointer(visit, data, type);
    if (is_unique || clang_Cursor_isNull(call->object))
        return NULL;
    if (same_text(name, "size"))
        return range_size(visit, call->object, object, type);
    if (same_text(name, "empty"))
        return made_binary(visit, "==", range_size(visit, call->object, object, type), zero);
    if (same_text(name, "back"))
        return range_element(visit, data, type,
                             made_binary(visit, "-", range_size(visit, call->object, object, type),
                                         made_number(visit, 1, zero->type)));
    return NULL;
}

static Syntax *complex_operator(const Visit *visit, Call *call)
{
    const GPtrArray *arguments = cxx_arguments(visit, call);
    const char *sign =
        g_str_has_prefix(call->name, "operator") ? call->name + strlen("operator") : "";
    const Operator operation = binary_operator_named(sign);
    Syntax *object = call->self ? call_object(visit, call) : NULL;
    if (object && arguments->len == 0 &&
        (same_text(call->name, "real") || same_text(call->name, "imag"))) {
        Syntax *part = with(node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE), value_of(object), NULL);
        part->form = interned_printf("$p0;.%s()", call->name);
        return part;
    }
    if (object && arguments->len == 1 && operator_assigns(operation) && syntax_is_lvalue(object))
        return with(node_of(visit, EXPR_BINARY, sign, 0), object, value_of(arguments->pdata[0]),
                    NULL);
    const bool computes = (operation >= OP_ADD && operation <= OP_DIVIDE) ||
                          operation == OP_EQUAL || operation == OP_NOT_EQUAL;
    if (object || !computes)
        return NULL;
    return with(node_of(visit, arguments->len == 1 ? EXPR_PREFIX : EXPR_BINARY, sign, 0),
                value_of(arguments->pdata[0]),
                arguments->len == 1 ? NULL : value_of(arguments->pdata[1]), NULL);
}

static Syntax *chosen(const Visit *visit, Syntax *smaller, Syntax *larger, Syntax *yes, Syntax *no)
{
    return with(node_of(visit, EXPR_CHOICE, NULL, 0), made_binary(visit, "<", smaller, larger), yes,
                no, NULL);
}

/* As the standard defines them, which matters for a NaN and for zeros. */
static Syntax *extreme(const Visit *visit, Call *call)
{
    const GPtrArray *arguments = cxx_arguments(visit, call);
    const bool clamps = same_text(call->name, "clamp");
    if (arguments->len != 2U + clamps)
        return NULL;
    FOR_EACH (const Syntax, value, arguments)
        if (!can_be_copied(value))
            return pure_call(visit, call,
                             interned_printf("std::%s<%s>", call->name,
                                             type_text(visit->dump, type_of(visit->cursor))));
    Syntax *first = written_out(visit->dump, value_of(arguments->pdata[0]));
    Syntax *second = written_out(visit->dump, value_of(arguments->pdata[1]));
    if (clamps) {
        Syntax *high = written_out(visit->dump, value_of(arguments->pdata[2]));
        return chosen(visit, first, second, second, chosen(visit, high, first, high, first));
    }
    return same_text(call->name, "min") ? chosen(visit, second, first, second, first)
                                        : chosen(visit, first, second, second, first);
}

/* The function of C that an overload stands for. */
static Syntax *math_call(const Visit *visit, Call *call)
{
    const CXType result = type_of(visit->cursor);
    const bool is_abs = same_text(call->name, "abs");
    const char *name = interned_printf("%s%s", is_abs ? "fabs" : call->name,
                                       result.kind == CXType_Float ? "f" : "");
    if (is_abs && kind_of(result) == TYPE_SIGNED)
        name = result.kind == CXType_Int ? "abs" : "labs";
    Syntax *node = pure_call(visit, call, interned_printf("std::%s", call->name));
    for (guint k = 0; k < node->operands->len; k++)
        node->operands->pdata[k] = converted(visit, operand_of(node, k), node->type);
    node->text = g_intern_string(name);
    node->number = EFFECT_LIBRARY;
    node->is_repeatable = true;
    g_hash_table_add(visit->dump->call_names, (gpointer)node->text);
    return node;
}

/* As std::numeric_limits<double>::max(). */
static Syntax *constant_call(const Visit *visit, Call *call)
{
    long value = 0;
    if (!same_text(name_of(clang_getCursorSemanticParent(call->function)), "numeric_limits"))
        return NULL;
    Syntax *literal = floating_literal(visit);
    if (literal)
        return literal;
    if (as_integer(visit->cursor, &value) && value != LONG_MIN)
        return node_of(visit, EXPR_NUMBER, NULL, value);
    return pure_call(visit, call, qualified_name(visit->dump, call->function));
}

Syntax *standard_call(const Visit *visit, Call *call)
{
    const CXCursor owner = clang_getCursorSemanticParent(call->function);
    if (!is_in_std(is_class(owner) ? owner : call->function))
        return NULL;
    Syntax *node = algorithm_call(visit, call);
    if (node)
        return node;
    if (call->self && standard_of(call->object_type) != STANDARD_COMPLEX)
        return standard_of(call->object_type) == STANDARD_NONE ? NULL : container_call(visit, call);
    if (is_class(owner) && !call->self)
        return call->sources->len == 0 ? constant_call(visit, call) : NULL;
    bool has_complex = call->self;
    FOR_ITEMS (const CXCursor, source, call->sources) {
        const TypeKind kind = kind_of(type_of(*source));
        has_complex |= standard_of(type_of(*source)) == STANDARD_COMPLEX;
        if (standard_of(type_of(*source)) != STANDARD_COMPLEX &&
            (kind == TYPE_UNKNOWN || kind >= TYPE_POINTER))
            return NULL;
    }
    if (has_complex && (call->self || g_str_has_prefix(call->name, "operator")))
        return complex_operator(visit, call);
    const enum CXTypeKind result = type_of(visit->cursor).kind;
    const bool is_math = g_strv_contains(MATH, call->name);
    if (same_text(call->name, "min") || same_text(call->name, "max") ||
        same_text(call->name, "clamp"))
        return extreme(visit, call);
    if (!has_complex && call->sources->len <= 2U + same_text(call->name, "fma") &&
        ((is_math && (result == CXType_Float || result == CXType_Double)) ||
         (same_text(call->name, "abs") && (result == CXType_Float || result == CXType_Double ||
                                           result == CXType_Int || result == CXType_Long))))
        return math_call(visit, call);
    return is_math || g_strv_contains(OTHER_PURE, call->name)
               ? pure_call(visit, call, interned_printf("std::%s", call->name))
               : NULL;
}
