/* Expressions. Each kind that is understood is listed here, and any other is opaque. */
#include "base/limits.h"
#include "frontend/clang/cxx.h"

CXCursor child_of(const Visit *visit, guint position)
{
    return g_array_index(visit->children, CXCursor, position);
}

/* What another file has counts as the last thing in the construct around it. */
Span span_in(const Visit *visit, CXCursor cursor)
{
    const CXSourceRange extent = clang_getCursorExtent(cursor);
    if (visit->scope->inlinings > 0)
        return (Span){visit->scope->site, visit->scope->site};
    return is_in_file(visit->dump, clang_getRangeStart(extent))
               ? span_of_code(visit->dump->tokens->own->pdata[0], extent)
               : (Span){visit->span.end, visit->span.end};
}

Syntax *lower_child(const Visit *visit, guint position)
{
    const CXCursor child = child_of(visit, position);
    Syntax *node = lower(visit, child);
    /* Parentheses make no node, but the text of a statement has to include them. */
    if (clang_isStatement(visit->cursor.kind) && clang_isExpression(child.kind)) {
        node = syntax_copy(node);
        node->span = span_in(visit, child);
    }
    return node;
}

Syntax *with_children(const Visit *visit, Syntax *node, guint first)
{
    for (guint k = first; k < visit->children->len; k++)
        with(node, lower_child(visit, k), NULL);
    return node;
}

static void append_code(const Dump *dump, GString *form, Span span)
{
    const GArray *code = ((const File *)dump->tokens->own->pdata[0])->code;
    for (guint k = first_from(code, offsetof(Token, span), span.start);
         k < code->len && token_at(code, k)->span.start <= span.end; k++) {
        const Token *token = token_at(code, k);
        g_string_append(form, token->is_spaced && form->len > 0 ? " " : "");
        for (const char *at = token->text; token->span.end <= span.end && *at; at++)
            g_string_append_len(form, *at == '$' ? "$$" : at, 1 + (*at == '$'));
    }
}

static bool is_statement(const Syntax *syntax, G_GNUC_UNUSED const void *data)
{
    return syntax->kind >= EXPR_BLOCK;
}

Syntax *with_source_form(const Visit *visit, Syntax *node)
{
    const Dump *dump = visit->dump;
    /* The names in a C++ callee may mean nothing where it is called. */
    if (!has_own_text(dump, visit->span) || !clang_isExpression(visit->cursor.kind) ||
        (dump->is_cxx && visit->scope->function->is_callee) || syntax_any(node, is_statement, NULL))
        return node;
    g_autoptr(GString) form = g_string_new("");
    size_t done = visit->span.start;
    for (guint k = 0; k < node->operands->len; k++) {
        const Span span = operand_of(node, k)->span;
        const Syntax *operand = operand_of(node, k);
        if (span.start == span.end)
            continue;
        if (span.start < done || span.end > visit->span.end || !has_own_text(dump, span))
            return node;
        append_code(dump, form, (Span){done, span.start});
        const bool is_object = operand->is_reference || (syntax_is(operand, EXPR_PREFIX, "&") &&
                                                         dump->text[span.start] != '&');
        const bool is_list = dump->text[span.start] == '{';
        g_string_append_printf(form, "$%c%u;", is_object ? 'o' : (is_list ? 'v' : 'p'), k);
        done = span.end;
    }
    append_code(dump, form, (Span){done, visit->span.end});
    const bool is_bare =
        visit->cursor.kind == CXCursor_InitListExpr || type_of(visit->cursor).kind == CXType_Void;
    node->form = interned_printf(is_bare ? "%s" : "(%s)", g_strchomp(form->str));
    return node;
}

Syntax *opaque(const Visit *visit)
{
    Syntax *node = node_of(visit, EXPR_OTHER, NULL, EFFECT_ANY);
    for (guint k = 0; k < visit->children->len; k++) {
        Syntax *operand = lower_child(visit, k);
        /* A conversion shows that only the value of a variable is taken. */
        const CXType type = type_of(child_of(visit, k));
        const bool is_read = is_implicit(child_of(visit, k)) && kind_of(type) != TYPE_RECORD &&
                             kind_of_type(visit->dump, operand->type) != TYPE_ARRAY &&
                             !clang_isConstQualifiedType(type);
        if (visit->dump->is_cxx && !is_read)
            operand = exposing(operand);
        if (syntax_is_lvalue(operand) ? is_read : operand->kind == EXPR_BINARY)
            operand = as_value(visit->dump, operand);
        with(node, operand, NULL);
    }
    return with_source_form(visit, node);
}

/* A construct that only evaluates its operands, in any order. */
static Syntax *harmless(const Visit *visit)
{
    return with_source_form(visit,
                            with_children(visit, node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE), 0));
}

/* A lane of a vector or a part of a complex number. It is opaque unless it is only read. */
static Syntax *part_of_value(const Visit *visit)
{
    Syntax *node = opaque(visit);
    node->is_part = true;
    if (!syntax_is_lvalue(operand_of(node, 0)) && operand_of(node, 0)->kind != EXPR_OTHER)
        node->number = EFFECT_NONE;
    return node;
}

static Syntax *reference(const Visit *visit)
{
    const CXCursor declaration = clang_getCursorReferenced(visit->cursor);
    long value = 0;
    if (visit->dump->is_cxx &&
        (declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl ||
         g_hash_table_contains(visit->scope->bindings, declaration_key(declaration))))
        return cxx_variable(visit, declaration);
    if (declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl)
        return node_of(visit, EXPR_NAME, name_of(declaration),
                       dump_variable(visit->dump, visit->scope, declaration, false));
    /* A function that is passed on may be called. */
    return as_integer(visit->cursor, &value)
               ? node_of(visit, EXPR_NUMBER, NULL, value)
               : node_of(visit, EXPR_OTHER, visit->dump->is_cxx ? NULL : name_of(declaration),
                         EFFECT_ANY);
}

static Syntax *member(const Visit *visit)
{
    const CXCursor field = clang_getCursorReferenced(visit->cursor);
    if (visit->dump->is_cxx)
        return cxx_member(visit);
    if (visit->children->len != 1 || field.kind != CXCursor_FieldDecl)
        return opaque(visit);
    const bool is_direct = type_of(child_of(visit, 0)).kind == CXType_Record;
    return with_children(visit,
                         node_of(visit, EXPR_MEMBER,
                                 interned_printf("%s%s", is_direct ? "." : "->", name_of(field)),
                                 dump_variable(visit->dump, visit->scope, field, false)),
                         0);
}

/* In C++ an assignment or a choice can be assigned in turn. */
static bool is_plain_target(const Visit *visit, const Syntax *target)
{
    return !visit->dump->is_cxx || syntax_is_lvalue(target) || target->kind == EXPR_OTHER;
}

static Syntax *made_opaque(const Visit *visit, const Syntax *node)
{
    Syntax *other = syntax_new(EXPR_OTHER, NULL, EFFECT_ANY, node->type, node->span);
    other->operands = node->operands;
    other->operands->pdata[0] = exposing(operand_of(node, 0));
    if (node->operands->len > 1)
        other->operands->pdata[1] = as_value(visit->dump, operand_of(node, 1));
    return other;
}

static Syntax *unary(const Visit *visit)
{
    const enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(visit->cursor);
    const bool follows = kind == CXUnaryOperator_PostInc || kind == CXUnaryOperator_PostDec;
    if (kind == CXUnaryOperator_Extension)
        return lower_child(visit, 0);
    if (kind == CXUnaryOperator_Real || kind == CXUnaryOperator_Imag)
        return part_of_value(visit);
    if (kind == CXUnaryOperator_Invalid || kind > CXUnaryOperator_LNot ||
        type_of(visit->cursor).kind == CXType_MemberPointer)
        return opaque(visit);
    Syntax *node =
        with_children(visit,
                      node_of(visit, follows ? EXPR_POSTFIX : EXPR_PREFIX,
                              interned_from(clang_getUnaryOperatorKindSpelling(kind)), 0),
                      0);
    const Syntax *operand = operand_of(node, 0);
    if (kind > CXUnaryOperator_AddrOf)
        return node;
    /* A reference to an array is a pointer to its first element, which has an address of its own.
     */
    const bool is_decayed = visit->dump->is_cxx &&
                            kind_of(type_of(child_of(visit, 0))) == TYPE_ARRAY &&
                            kind_of_type(visit->dump, operand->type) != TYPE_ARRAY;
    return is_decayed || !is_plain_target(visit, operand) ? made_opaque(visit, node) : node;
}

static Syntax *binary(const Visit *visit)
{
    const char *text = interned_from(
        clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(visit->cursor)));
    if (binary_operator_named(text) == OP_NONE || visit->children->len != 2)
        return opaque(visit);
    Syntax *node = with_children(visit, node_of(visit, EXPR_BINARY, text, 0), 0);
    return syntax_assigns(node) && !is_plain_target(visit, operand_of(node, 0))
               ? made_opaque(visit, node)
               : node;
}

static Syntax *subscript(const Visit *visit)
{
    const enum CXTypeKind base = type_of(child_of(visit, 0)).kind;
    if (base == CXType_Vector || base == CXType_ExtVector)
        return part_of_value(visit);
    return with_children(visit, node_of(visit, EXPR_SUBSCRIPT, NULL, 0), 0);
}

/* The operand of a construct that has no meaning of its own. */
static Syntax *unwrapped(const Visit *visit, CXCursor inner)
{
    Visit outer = *visit;
    outer.span = visit->parent_span;
    return lower(&outer, inner);
}

static Syntax *read_value(Syntax *object)
{
    if (object->is_part) {
        object = syntax_copy(object);
        object->number = EFFECT_NONE;
    }
    return value_of(object);
}

/* Whether a class, or a pointer to one, is seen as its base class. */
static bool is_upcast(CXType from, CXType to)
{
    if (from.kind == CXType_Pointer && to.kind == CXType_Pointer)
        return is_upcast(clang_getPointeeType(from), clang_getPointeeType(to));
    return from.kind == CXType_Record && to.kind == CXType_Record;
}

static Syntax *implicit_conversion(const Visit *visit)
{
    const CXCursor inner = child_of(visit, 0);
    const CXType from = type_of(inner);
    const CXType to = type_of(visit->cursor);
    const bool decays = clang_getArrayElementType(from).kind != CXType_Invalid ||
                        clang_getResultType(from).kind != CXType_Invalid;
    Syntax *value = unwrapped(visit, inner);
    if (decays || (visit->dump->is_cxx && is_upcast(from, to)))
        return value;
    /* What binds a constant reference only gains a qualifier, and stays an object. */
    if (!clang_isConstQualifiedType(to))
        value = read_value(value);
    return dump_type(visit->dump, to) == dump_type(visit->dump, from)
               ? value
               : with(node_of(visit, EXPR_CAST, NULL, 0), value, NULL);
}

static Syntax *written_conversion(const Visit *visit)
{
    const guint last = visit->children->len - 1;
    const CXType to = type_of(visit->cursor);
    /* A cast to a reference has the type of the object, but no conversion takes its operand's
     * value. */
    const CXCursor inner = child_of(visit, last);
    Syntax *value = lower(visit, inner);
    if (visit->dump->is_cxx && to.kind != CXType_Void && syntax_is_lvalue(value) &&
        !is_implicit(inner) && names_object(inner))
        return opaque(visit);
    if (visit->dump->is_cxx && to.kind == CXType_Record)
        return dump_type(visit->dump, to) == value->type ? value : opaque(visit);
    Syntax *node = with(node_of(visit, EXPR_CAST, NULL, 0), value, NULL);
    node->text = g_intern_string(spelling_of_type(visit->dump, node->type));
    if (last == 0 || visit->dump->is_cxx)
        return node;
    /* The type has expressions in it, as in (double (*)[n]). */
    Syntax *whole = node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE);
    for (guint k = 0; k < last; k++)
        with(whole, lower_child(visit, k), NULL);
    return with(whole, node, NULL);
}

/* libclang does not say which operand it is, but the whole has that one's type. */
CXCursor generic_choice(CXCursor selection)
{
    g_autoptr(GArray) parts = parts_of(selection);
    CXCursor choice = clang_getNullCursor();
    for (guint k = 1; k < parts->len; k++) {
        const CXCursor part = g_array_index(parts, CXCursor, k);
        if (!clang_equalTypes(clang_getCursorType(part), clang_getCursorType(selection)))
            continue;
        if (!clang_Cursor_isNull(choice))
            return clang_getNullCursor();
        choice = part;
    }
    return choice;
}

/* The selected operand, where its text stands for the whole. */
static Syntax *selected(const Visit *visit, CXCursor choice)
{
    Syntax *node = syntax_copy(lower(visit, choice));
    node->span = visit->span;
    return node;
}

static bool start_together(CXCursor first, CXCursor second)
{
    return clang_equalLocations(clang_getRangeStart(clang_getCursorExtent(first)),
                                clang_getRangeStart(clang_getCursorExtent(second)));
}

/* GNU's "a ?: b" comes as a, its test, its value and b. */
static Syntax *short_choice(const Visit *visit)
{
    Syntax *test = lower_child(visit, 0);
    Syntax *otherwise = lower_child(visit, 3);
    if (!syntax_is_pure(test))
        return with_source_form(
            visit, with(node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE), test, otherwise, NULL));
    Syntax *node = node_of(visit, EXPR_CHOICE, NULL, 0);
    return with(node, test, converted(visit, test, node->type), otherwise, NULL);
}

static bool is_evaluated(CXCursor cursor, G_GNUC_UNUSED void *data)
{
    return cursor.kind == CXCursor_CallExpr ||
           (cursor.kind == CXCursor_DeclRefExpr &&
            clang_getCursorReferenced(cursor).kind != CXCursor_EnumConstantDecl);
}

/* What libclang has no kind for. */
static Syntax *unexposed(const Visit *visit)
{
    if (is_implicit(visit->cursor))
        return implicit_conversion(visit);
    const guint count = visit->children->len;
    const char *word =
        word_at(visit->dump, clang_getRangeStart(clang_getCursorExtent(visit->cursor)));
    long value = 0;
    if (count == 3 && same_text(word, "__builtin_choose_expr") &&
        as_integer(child_of(visit, 0), &value))
        return selected(visit, child_of(visit, value ? 1 : 2));
    if (count == 4 && !visit->dump->is_cxx && start_together(visit->cursor, child_of(visit, 0)) &&
        start_together(visit->cursor, child_of(visit, 2)))
        return short_choice(visit);
    if (!cursor_any(visit->cursor, is_evaluated, NULL) && as_integer(visit->cursor, &value))
        return measure(visit);
    if (same_text(word, "__builtin_offsetof"))
        return harmless(visit);
    return count == 1 && type_of(child_of(visit, 0)).kind == CXType_ExtVector ? part_of_value(visit)
                                                                              : opaque(visit);
}

static Syntax *initializer_list(const Visit *visit)
{
    const CXType type = type_of(visit->cursor);
    if (visit->dump->is_cxx && type.kind != CXType_Void && !is_plain_aggregate(type))
        return opaque(visit);
    Syntax *node = node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE);
    const TypeKind kind = kind_of(type);
    if (visit->dump->is_cxx && kind != TYPE_UNKNOWN && kind != TYPE_ARRAY && kind != TYPE_RECORD)
        return written_out(visit->dump,
                           converted(visit,
                                     visit->children->len
                                         ? lower_child(visit, 0)
                                         : made_number(visit, 0, int_type(visit->dump)),
                                     node->type));
    FOR_ITEMS (const CXCursor, child, visit->children) {
        /* A designator, as in ".x = 1", has no type. */
        const bool is_designated =
            child->kind == CXCursor_UnexposedExpr && type_of(*child).kind == CXType_Void;
        g_autoptr(GArray) parts = is_designated ? parts_of(*child) : NULL;
        with(node,
             lower(visit,
                   parts && parts->len ? g_array_index(parts, CXCursor, parts->len - 1) : *child),
             NULL);
    }
    return with_source_form(visit, node);
}

static Syntax *integer_literal(const Visit *visit)
{
    long value = 0;
    return as_integer(visit->cursor, &value) ? node_of(visit, EXPR_NUMBER, NULL, value)
                                             : harmless(visit);
}

static Syntax *expression(const Visit *visit)
{
    const CXCursor cursor = visit->cursor;
    Syntax *node = NULL;
    switch (cursor.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
    case CXCursor_SizeOfPackExpr:
        return integer_literal(visit);
    case CXCursor_FloatingLiteral:
        return (node = floating_literal(visit)) ? node : harmless(visit);
    case CXCursor_StringLiteral:
        return node_of(visit, EXPR_LITERAL, name_of(cursor), 0);
    case CXCursor_CXXNullPtrLiteralExpr:
    case CXCursor_GNUNullExpr:
        return node_of(visit, EXPR_LITERAL, "nullptr", 0);
    case CXCursor_ImaginaryLiteral:
    case CXCursor_AddrLabelExpr:
    case CXCursor_StmtExpr:
    case CXCursor_CompoundLiteralExpr:
        return harmless(visit);
    case CXCursor_InitListExpr:
        return initializer_list(visit);
    case CXCursor_UnaryExpr:
        return measure(visit);
    case CXCursor_DeclRefExpr:
        return reference(visit);
    case CXCursor_MemberRefExpr:
        return member(visit);
    case CXCursor_CallExpr:
        return visit->dump->is_cxx ? cxx_call(visit) : c_call(visit);
    case CXCursor_UnaryOperator:
        return unary(visit);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return binary(visit);
    case CXCursor_ConditionalOperator:
        return with_children(visit, node_of(visit, EXPR_CHOICE, NULL, 0), 0);
    case CXCursor_ArraySubscriptExpr:
        return subscript(visit);
    case CXCursor_ParenExpr:
        return lower(visit, child_of(visit, 0));
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXStaticCastExpr:
    case CXCursor_CXXReinterpretCastExpr:
    case CXCursor_CXXConstCastExpr:
    case CXCursor_CXXFunctionalCastExpr:
        return written_conversion(visit);
    case CXCursor_GenericSelectionExpr:
        return clang_Cursor_isNull(generic_choice(cursor))
                   ? opaque(visit)
                   : selected(visit, generic_choice(cursor));
    case CXCursor_UnexposedExpr:
        return unexposed(visit);
    case CXCursor_CXXThisExpr:
        return cxx_this(visit);
    case CXCursor_LambdaExpr:
        return cxx_mentions(visit);
    default:
        return opaque(visit);
    }
}

Syntax *lower(const Visit *parent, CXCursor cursor)
{
    g_autoptr(GArray) children = parts_of(cursor);
    const enum CXCursorKind outer = parent->cursor.kind;
    const bool is_loop = outer == CXCursor_ForStmt || outer == CXCursor_CXXForRangeStmt ||
                         outer == CXCursor_WhileStmt || outer == CXCursor_DoStmt;
    const bool is_body = (is_loop || outer == CXCursor_IfStmt || outer == CXCursor_LabelStmt) &&
                         type_of(cursor).kind != CXType_Bool;
    const Visit visit = {.dump = parent->dump,
                         .scope = parent->scope,
                         .cursor = cursor,
                         .span = span_in(parent, cursor),
                         .parent_span = parent->span,
                         .children = children,
                         .depth = parent->depth + 1,
                         .loops = parent->loops + is_loop,
                         .block_end =
                             outer == CXCursor_DeclStmt ? parent->block_end : parent->span.end,
                         .is_discarded = is_body || outer == CXCursor_CompoundStmt ||
                                         (outer == CXCursor_UnexposedExpr && parent->is_discarded)};
    if (visit.depth > MOST_EXPRESSION_DEPTH) {
        visit.dump->too_deep = true;
        return node_of(&visit, EXPR_OTHER, NULL, EFFECT_ANY);
    }
    Syntax *constant = named_constant(&visit);
    if (constant)
        return constant;
    if (cursor.kind == CXCursor_BinaryOperator || cursor.kind == CXCursor_ConditionalOperator)
        note_split_macros(&visit);
    if (clang_isExpression(cursor.kind))
        return expression(&visit);
    return clang_isDeclaration(cursor.kind) ? declaration(&visit) : statement(&visit);
}
