/* Statements and the declarations among them. */
#include "frontend/clang/cxx.h"

static Syntax *unordered(const Visit *visit)
{
    return with_children(visit, node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE), 0);
}

/* libclang leaves out the missing parts of a `for`, so its semicolons have to tell which those are.
 */
static Syntax *for_loop(const Visit *visit)
{
    FOR_ITEMS (const CXCursor, child, visit->children)
        if (child->kind == CXCursor_VarDecl)
            return unordered(visit);
    if (visit->children->len == 4)
        return with_children(visit, node_of(visit, EXPR_FOR, NULL, 0), 0);
    const GArray *code = ((const File *)visit->dump->tokens->own->pdata[0])->code;
    guint next = first_from(code, offsetof(Token, span), visit->span.start);
    size_t semicolons[2] = {0};
    if (visit->span.start == visit->span.end || !token_is(code, next, "for"))
        return unordered(visit);
    for (int found = 0, depth = 0; next < code->len && found < 2; next++) {
        depth += token_is(code, next, "(") - token_is(code, next, ")");
        if (depth == 1 && token_is(code, next, ";"))
            semicolons[found++] = token_at(code, next)->span.start;
        else if (depth == 0 && token_is(code, next, ")"))
            return unordered(visit);
    }
    Syntax *node = node_of(visit, EXPR_FOR, NULL, 0);
    guint child = 0;
    for (size_t part = 0; part < 3; part++) {
        const bool is_there =
            child + 1 < visit->children->len &&
            (part == 2 || span_in(visit, child_of(visit, child)).start < semicolons[part]);
        with(node, is_there ? lower_child(visit, child++) : node_of(visit, EXPR_BLOCK, NULL, 0),
             NULL);
    }
    return with_children(visit, node, child);
}

/* C++ allows a declaration or a statement before the condition of `if`, `while` and `switch`. */
static bool has_only_condition(const Visit *visit, guint most)
{
    if (!visit->dump->is_cxx)
        return true;
    const CXCursor first = child_of(visit, 0);
    if (!clang_isExpression(first.kind) || visit->children->len > most || visit->children->len < 2)
        return false;
    const CXCursor second = child_of(visit, 1);
    if (visit->children->len < 3 || !clang_isExpression(second.kind) ||
        type_of(second).kind != CXType_Bool)
        return true;
    const Span span = span_in(visit, first);
    return has_own_text(visit->dump, span) && same_text(token_after(visit->dump, span.end), ")");
}

static Syntax *conditional(const Visit *visit, ExprKind kind)
{
    return has_only_condition(visit, kind == EXPR_IF ? 3 : 2)
               ? with_children(visit, node_of(visit, kind, NULL, 0), 0)
               : unordered(visit);
}

static Syntax *jump_to(const Visit *visit, CXCursor label)
{
    return with(node_of(visit, EXPR_JUMP, "goto", 0),
                node_of(visit, EXPR_LITERAL, name_of(clang_getCursorReferenced(label)), 0), NULL);
}

static Syntax *assembly(const Visit *visit)
{
    Syntax *node = opaque(visit);
    FOR_ITEMS (const CXCursor, child, visit->children) {
        g_autoptr(GArray) labels =
            child->kind == CXCursor_AddrLabelExpr ? children_of(*child) : NULL;
        if (labels && labels->len > 0)
            with(node, jump_to(visit, g_array_index(labels, CXCursor, 0)), NULL);
    }
    return node;
}

static Syntax *return_statement(const Visit *visit)
{
    Syntax *node = with_children(visit, node_of(visit, EXPR_JUMP, "return", 0), 0);
    if (node->operands->len == 0 ||
        !is_reference_type(clang_getCursorResultType(visit->scope->function->definition)))
        return node;
    Syntax *object = operand_of(node, 0);
    node->operands->pdata[0] =
        syntax_is_lvalue(object)
            ? address_of(visit, object)
            : with(syntax_new(EXPR_OTHER, NULL, EFFECT_ANY, pointer_to(visit->dump, object->type),
                              object->span),
                   exposing(object), NULL);
    return node;
}

static Syntax *declarations(const Visit *visit)
{
    Syntax *group = with_children(visit, node_of(visit, EXPR_BLOCK, ",", 0), 0);
    if (group->operands->len == 1 && operand_of(group, 0)->kind == EXPR_BLOCK)
        group->operands = operand_of(group, 0)->operands;
    return group;
}

Syntax *statement(const Visit *visit)
{
    switch (visit->cursor.kind) {
    case CXCursor_CompoundStmt:
    case CXCursor_NullStmt:
        return with_children(visit, node_of(visit, EXPR_BLOCK, NULL, 0), 0);
    case CXCursor_DeclStmt:
        return declarations(visit);
    case CXCursor_IfStmt:
        return conditional(visit, EXPR_IF);
    case CXCursor_WhileStmt:
        return conditional(visit, EXPR_WHILE);
    case CXCursor_SwitchStmt:
        return conditional(visit, EXPR_SWITCH);
    case CXCursor_DoStmt:
        return with_children(visit, node_of(visit, EXPR_DO, NULL, 0), 0);
    case CXCursor_ForStmt:
        return for_loop(visit);
    case CXCursor_CXXForRangeStmt:
        return cxx_range_for(visit);
    case CXCursor_BreakStmt:
        return node_of(visit, EXPR_JUMP, "break", 0);
    case CXCursor_ContinueStmt:
        return node_of(visit, EXPR_JUMP, "continue", 0);
    case CXCursor_ReturnStmt:
        return return_statement(visit);
    case CXCursor_GotoStmt:
        return jump_to(visit, visit->cursor);
    case CXCursor_IndirectGotoStmt:
        return with_children(visit, node_of(visit, EXPR_JUMP, "goto", 0), 0);
    case CXCursor_LabelStmt:
        return with_children(visit, node_of(visit, EXPR_LABEL, name_of(visit->cursor), 0), 0);
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
        return with_children(visit,
                             with(node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE),
                                  node_of(visit, EXPR_JUMP, "case", 0), NULL),
                             0);
    case CXCursor_GCCAsmStmt:
        return assembly(visit);
    case CXCursor_CXXTryStmt:
        return cxx_try(visit);
    case CXCursor_UnexposedStmt:
        /* A loop with an attribute, such as `#pragma clang loop`, is still that loop. */
        return visit->children->len == 1 ? lower_child(visit, 0) : opaque(visit);
    default:
        return opaque(visit);
    }
}

static Syntax *variable_declaration(const Visit *visit)
{
    const CXCursor initializer = clang_Cursor_getVarDeclInitializer(visit->cursor);
    const char *type =
        visit->dump->is_cxx
            ? type_text(visit->dump, type_of(visit->cursor))
            : interned_from(clang_getTypeSpelling(clang_getCursorType(visit->cursor)));
    Syntax *node = node_of(visit, EXPR_DECLARATION, type, 0);
    Syntax *name = node_of(visit, EXPR_NAME, name_of(visit->cursor),
                           dump_variable(visit->dump, visit->scope, visit->cursor, false));
    if (visit->span.start < visit->span.end)
        name->span = span_of_range(clang_Cursor_getSpellingNameRange(visit->cursor, 0, 0));
    /* The operand of the name has the expressions in its type, the innermost size first. */
    const bool has_sizes = !visit->dump->is_cxx ||
                           clang_getArrayElementType(type_of(visit->cursor)).kind != CXType_Invalid;
    Syntax *sizes = node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE);
    for (guint k = 0; has_sizes && k + !clang_Cursor_isNull(initializer) < visit->children->len;
         k++)
        with(sizes, lower_child(visit, k), NULL);
    if (sizes->operands->len > 0 || (has_sizes && strpbrk(type, "[(")))
        with(name, sizes, NULL);
    with(node, name, NULL);
    if (visit->dump->is_cxx)
        return cxx_declaration(visit, node, initializer);
    return with(node, clang_Cursor_isNull(initializer) ? NULL : lower(visit, initializer), NULL);
}

Syntax *declaration(const Visit *visit)
{
    switch (visit->cursor.kind) {
    case CXCursor_VarDecl:
        return variable_declaration(visit);
    case CXCursor_StructDecl:
    case CXCursor_UnionDecl:
    case CXCursor_ClassDecl:
    case CXCursor_FunctionDecl:
    case CXCursor_StaticAssert:
    case CXCursor_UsingDirective:
    case CXCursor_UsingDeclaration:
    case CXCursor_NamespaceAlias:
        return node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE);
    case CXCursor_TypedefDecl:
    case CXCursor_TypeAliasDecl:
    case CXCursor_EnumDecl:
    case CXCursor_EnumConstantDecl:
    case CXCursor_ParmDecl:
        return unordered(visit);
    default:
        return visit->dump->is_cxx ? cxx_decomposition(visit) : unordered(visit);
    }
}
