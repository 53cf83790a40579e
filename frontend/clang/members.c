/* Variables, `this` and fields in C++. */
#include "frontend/clang/cxx.h"

static Syntax *in_place_of(const Visit *visit, const Syntax *node)
{
    Syntax *placed = syntax_copy(node);
    placed->span = visit->span;
    return placed;
}

SymbolId cxx_this_symbol(Dump *dump, CXCursor method)
{
    const CXType type = type_of(clang_getCursorSemanticParent(method));
    g_autofree char *key = g_strdup_printf("this of %p", method.data[0]);
    const SymbolId symbol =
        dump_made_variable(dump, key, "this", pointer_to(dump, dump_type(dump, type)), 0);
    json_object_set_new(symbol_entry(dump, symbol), "dimensions", json_pack("[s]", "1"));
    json_object_set_new(symbol_entry(dump, symbol), "slots", dump_slots(type));
    symbol_set(dump, symbol, "reference", true);
    return symbol;
}

Syntax *cxx_this(const Visit *visit)
{
    return visit->scope->self ? in_place_of(visit, visit->scope->self) : opaque(visit);
}

bool names_object(CXCursor expression)
{
    expression = stripped(expression);
    const CXCursor named = clang_getCursorReferenced(expression);
    switch (expression.kind) {
    case CXCursor_CallExpr:
        return !is_function(named) || is_reference_type(clang_getCursorResultType(named));
    case CXCursor_DeclRefExpr:
        return named.kind != CXCursor_EnumConstantDecl &&
               named.kind != CXCursor_NonTypeTemplateParameter;
    case CXCursor_UnaryOperator:
        return clang_getCursorUnaryOperatorKind(expression) == CXUnaryOperator_Deref ||
               clang_getCursorUnaryOperatorKind(expression) == CXUnaryOperator_PreInc ||
               clang_getCursorUnaryOperatorKind(expression) == CXUnaryOperator_PreDec;
    case CXCursor_BinaryOperator:
        return clang_getCursorBinaryOperatorKind(expression) >= CXBinaryOperator_Assign;
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
    case CXCursor_CXXFunctionalCastExpr:
    case CXCursor_CXXThisExpr:
    case CXCursor_InitListExpr:
    case CXCursor_UnaryExpr:
        return false;
    default:
        return true;
    }
}

Syntax *cxx_variable(const Visit *visit, CXCursor declaration)
{
    Dump *dump = visit->dump;
    const Scope *scope = visit->scope;
    const Syntax *bound = g_hash_table_lookup(scope->bindings, declaration_key(declaration));
    long value = 0;
    /* An argument keeps its place in the text of the call. */
    if (bound)
        return scope->inlinings > 0 ? syntax_copy(bound) : in_place_of(visit, bound);
    const bool is_elsewhere = scope->inlinings > 0 || scope->function->is_callee;
    const bool is_out_of_reach =
        !is_accessible(declaration, scope->function->viewer) ||
        (scope->inlinings > 0 && is_function(clang_getCursorSemanticParent(declaration)) &&
         clang_Cursor_hasVarDeclGlobalStorage(declaration) == 1);
    if (is_out_of_reach && is_elsewhere) {
        Syntax *number =
            clang_isConstQualifiedType(type_of(declaration)) ? floating_literal(visit) : NULL;
        if (clang_isConstQualifiedType(type_of(declaration)) && as_integer(visit->cursor, &value))
            number = node_of(visit, EXPR_NUMBER, NULL, value);
        return number ? number : opaque(visit);
    }
    Syntax *name = made_name(visit, dump_variable(dump, scope, declaration, false));
    if (!is_elsewhere && visit->span.end - visit->span.start == strlen(name_of(declaration)))
        name->text = name_of(declaration);
    name->is_unseen = scope->inlinings > 0;
    const CXType type = type_of(declaration);
    const bool is_pointer =
        is_reference_type(type) && kind_of(clang_getPointeeType(type)) != TYPE_ARRAY;
    Syntax *object = in_place_of(visit, is_pointer ? referent_of(visit, name) : name);
    object->is_volatile = clang_isVolatileQualifiedType(type_of(visit->cursor));
    return object;
}

Syntax *cxx_object_pointer(const Visit *visit, CXCursor object, CXType *type)
{
    if (clang_Cursor_isNull(object)) {
        *type = visit->scope->self_type;
        return visit->scope->self;
    }
    /* A conversion to the base class makes no node, and so has no say in the type either. */
    Syntax *node = lower(visit, object);
    const bool is_pointer = type_of(object).kind == CXType_Pointer;
    const CXType written = type_of(stripped(object));
    *type = written.kind == CXType_Pointer ? clang_getPointeeType(written) : written;
    if (is_pointer && kind_of(written) == TYPE_ARRAY)
        *type = array_element(written);
    return is_pointer ? node : address_of(visit, node);
}

static const char *replaced(const char *form, const char *mark, const char *by)
{
    g_autoptr(GString) text = g_string_new(form);
    g_string_replace(text, mark, by, 0);
    return form ? g_intern_string(text->str) : NULL;
}

/* A symbol's forms speak of a pointer to the object. */
static const char *form_for_object(const char *form)
{
    return replaced(replaced(form, "$m0;", "$p0;."), "$o0;", "$p0;");
}

Syntax *field_of(const Visit *visit, Syntax *pointer, SymbolId field)
{
    const Dump *dump = visit->dump;
    const bool is_direct = syntax_is(pointer, EXPR_PREFIX, "&");
    const char *form = symbol_text(dump, field, "place_form");
    const char *value_form = symbol_text(dump, field, "form");
    Syntax *node =
        made(visit, EXPR_MEMBER,
             interned_printf("%s%s", is_direct ? "." : "->", symbol_text(dump, field, "name")),
             json_integer_value(json_object_get(symbol_entry(dump, field), "type")));
    form = form ? form : value_form;
    node->number = field;
    node->form = is_direct ? form_for_object(form) : form;
    if (value_form != form)
        node->value_form = is_direct ? form_for_object(value_form) : value_form;
    node->is_reference = symbol_has(dump, field, "written_as_object");
    return with(node, is_direct ? operand_of(pointer, 0) : pointer, NULL);
}

const char *seen_as_owner(const Dump *dump, const char *form, CXCursor member, CXType object)
{
    const CXCursor owner = clang_getCursorSemanticParent(member);
    if (clang_Cursor_isAnonymousRecordDecl(owner) ||
        declaration_key(owner) == declaration_key(clang_getTypeDeclaration(object)))
        return form;
    /* The derived class may have a member of the same name, or hide its base. */
    const char *base = interned_printf("((%s &)$o0;)", type_text(dump, type_of(owner)));
    return replaced(replaced(replaced(form, "$o0;", "$b;"), "$m0;", "$b;."), "$b;", base);
}

/* A field that the region may not name is read by its getter, or else reached by its offset. */
static void add_forms(const Visit *visit, SymbolId symbol, CXCursor field, CXType object)
{
    const Dump *dump = visit->dump;
    const CXType type = type_of(field);
    const bool is_reference = is_reference_type(type);
    const char *text = type_spelling(clang_getUnqualifiedType(clang_getNonReferenceType(type)));
    const char *place = interned_printf("$m0;%s", name_of(field));
    const char *value = NULL;
    const CXCursor viewer = visit->scope->function->viewer;
    if (!is_accessible(field, viewer) && is_inherited(field, object, viewer)) {
        place = interned_printf("$m0;%s::%s",
                                type_text(dump, type_of(clang_getCursorSemanticParent(field))),
                                name_of(field));
        symbol_set_text(dump, symbol, "place_form", place);
        symbol_set_text(dump, symbol, "form", place);
        return;
    }
    if (!is_accessible(field, viewer)) {
        const CXCursor getter = getter_of(field, NULL);
        const bool has_getter = !clang_Cursor_isNull(getter);

        place = interned_printf(is_reference ? "(**(%s **)((char *)&$o0; + %lld))"
                                             : "(*(%s *)((char *)&$o0; + %lld))",
                                declarable(text), clang_Cursor_getOffsetOfField(field) / CHAR_BIT);
        if (has_getter && is_reference_type(clang_getCursorResultType(getter)))
            place =
                interned_printf("const_cast<%s &>($m0;%s())", declarable(text), name_of(getter));
        else if (has_getter && kind_of(type) == TYPE_POINTER)
            value = interned_printf("((%s)$m0;%s())", text, name_of(getter));
        else if (has_getter && !is_reference && kind_of(type) != TYPE_RECORD &&
                 kind_of(type) != TYPE_ARRAY)
            value = interned_printf("$m0;%s()", name_of(getter));
        else if (standard_of(type) == STANDARD_NONE ||
                 clang_Cursor_isNull(getter_of(field, "data")))
            g_hash_table_add(dump->laid_out, declaration_key(field));
    }
    symbol_set_text(dump, symbol, "place_form", seen_as_owner(dump, place, field, object));
    symbol_set_text(dump, symbol, "form",
                    seen_as_owner(dump, value ? value : place, field, object));
}

Syntax *member_of(const Visit *visit, Syntax *pointer, CXType type, CXCursor field)
{
    const bool is_hidden = !is_accessible(field, visit->scope->function->viewer);
    if (kind_of(type) != TYPE_RECORD || (is_hidden && clang_Cursor_isBitField(field)))
        return NULL;
    const SymbolId symbol = dump_field(visit->dump, visit->scope, field, type);
    if (!symbol_text(visit->dump, symbol, "form"))
        add_forms(visit, symbol, field, type);
    /* libclang leaves out the steps into anonymous structs and unions. */
    for (CXCursor owner = clang_getCursorSemanticParent(field);
         clang_Cursor_isAnonymousRecordDecl(owner); owner = clang_getCursorSemanticParent(owner))
        symbol_set(visit->dump, symbol, "shared", true);
    Syntax *node = field_of(visit, pointer, symbol);
    node->field = field;
    node->object_type = type;
    return node->is_reference ? referent_of(visit, node) : node;
}

Syntax *cxx_member(const Visit *visit)
{
    const CXCursor field = clang_getCursorReferenced(visit->cursor);
    const CXCursor written = visit->children->len ? child_of(visit, 0) : clang_getNullCursor();
    CXType type = {.kind = CXType_Invalid};
    if (field.kind != CXCursor_FieldDecl && field.kind != CXCursor_VarDecl)
        return opaque(visit);
    Syntax *pointer = cxx_object_pointer(visit, written, &type);
    if (field.kind == CXCursor_VarDecl)
        return !pointer || syntax_is_pure(pointer) ? cxx_variable(visit, field) : opaque(visit);
    Syntax *node = pointer ? member_of(visit, pointer, type, field) : NULL;
    if (!node)
        return opaque(visit);
    node->span = visit->span;
    node->is_volatile = clang_isVolatileQualifiedType(type_of(visit->cursor));
    return node;
}

typedef struct {
    const Visit *visit;
    Syntax *node;
    GHashTable *seen; /* With those that the construct itself declares. */
} Mentions;

static bool add_mention(CXCursor cursor, void *data)
{
    const Mentions *mentions = data;
    const CXCursor named = clang_getCursorReferenced(cursor);
    const bool is_variable = named.kind == CXCursor_VarDecl || named.kind == CXCursor_ParmDecl;
    if (!is_variable || !g_hash_table_add(mentions->seen, declaration_key(named)) ||
        clang_isDeclaration(cursor.kind) || clang_Cursor_hasVarDeclGlobalStorage(named) == 1)
        return false;
    Visit use = *mentions->visit;
    use.cursor = cursor;
    use.span = span_in(mentions->visit, cursor);
    Syntax *object = cxx_variable(&use, named);
    /* A constant can only be read. */
    if (clang_isConstQualifiedType(type_of(named)) &&
        kind_of_type(use.dump, object->type) < TYPE_POINTER)
        object = as_value(use.dump, object);
    with(mentions->node, object, NULL);
    return false;
}

Syntax *cxx_mentions(const Visit *visit)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    Mentions mentions = {visit, node_of(visit, EXPR_OTHER, NULL, EFFECT_ANY), seen};
    cursor_any(visit->cursor, add_mention, &mentions);
    return mentions.node;
}

static bool add_assigned(const Syntax *syntax, const void *data)
{
    const Mentions *mentions = data;
    const Dump *dump = mentions->visit->dump;
    const Syntax *target = syntax_assigns(syntax) ? operand_of(syntax, 0) : syntax;
    while (target->kind == EXPR_SUBSCRIPT || target->kind == EXPR_MEMBER)
        target = operand_of(target, 0);
    const bool is_indexed = syntax_assigns(syntax) && target != operand_of(syntax, 0);
    if (syntax_assigns(syntax) && target->kind == EXPR_NAME &&
        (!is_indexed || kind_of_type(dump, target->type) != TYPE_POINTER ||
         symbol_has(dump, target->number, "restrict")) &&
        (size_t)json_integer_value(json_object_get(symbol_entry(dump, target->number),
                                                   "position")) < mentions->visit->span.start &&
        g_hash_table_add(mentions->seen, GSIZE_TO_POINTER(target->number)))
        with(mentions->node, without_text(target, mentions->visit->span.start), NULL);
    return false;
}

/* A call in the block may throw, and then what the block sets may be read as it is at that time. */
Syntax *cxx_try(const Visit *visit)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    Syntax *node = with_children(visit, node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE), 0);
    const Mentions assigned = {visit, made(visit, EXPR_OTHER, NULL, node->type), seen};
    assigned.node->number = EFFECT_ANY;
    syntax_any(operand_of(node, 0), add_assigned, &assigned);
    g_ptr_array_insert(node->operands, 0, assigned.node);
    return node;
}
