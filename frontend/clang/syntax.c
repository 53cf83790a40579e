/* Statements and expressions. */
#include "base/limits.h"
#include "frontend/clang/dump.h"

#include <float.h>
#include <math.h>

typedef struct {
    Dump *dump;
    CXCursor cursor;
    Span span;
    GArray *children;
    unsigned depth;
} Visit;

enum { NODE_START = 4 };

/* What another file has counts as the last thing in the construct around it. */
static Span span_in_file(const Dump *dump, CXCursor cursor, Span parent)
{
    const CXSourceRange extent = clang_getCursorExtent(cursor);
    return is_in_file(dump, clang_getRangeStart(extent)) ? span_of_range(extent)
                                                         : (Span){parent.end, parent.end};
}

static json_t *node_of(const Visit *visit, ExprKind kind, const char *text, long number)
{
    return json_pack("[is?IIII]", (int)kind, text, (json_int_t)number,
                     dump_type(visit->dump, clang_getCursorType(visit->cursor)),
                     (json_int_t)visit->span.start, (json_int_t)visit->span.end);
}

static json_t *operand(const Visit *visit, size_t position)
{
    const CXCursor child = g_array_index(visit->children, CXCursor, position);
    json_t *node = dump_node(visit->dump, child, visit->span, visit->depth + 1);
    /* Parentheses make no node, but the text of a statement has to include them. */
    if (clang_isStatement(visit->cursor.kind) && clang_isExpression(child.kind)) {
        const Span span = span_in_file(visit->dump, child, visit->span);
        json_array_set_new(node, NODE_START, json_integer((json_int_t)span.start));
        json_array_set_new(node, NODE_START + 1, json_integer((json_int_t)span.end));
    }
    return node;
}

static json_t *with_children(const Visit *visit, json_t *node, size_t first)
{
    for (size_t k = first; k < visit->children->len; k++)
        json_array_append_new(node, operand(visit, k));
    return node;
}

static enum CXChildVisitResult find_variable(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                             CXClientData found)
{
    *(bool *)found |= cursor.kind == CXCursor_DeclRefExpr &&
                      clang_getCursorReferenced(cursor).kind != CXCursor_EnumConstantDecl;
    return CXChildVisit_Recurse;
}

/* The name of the macro or enumerator that is all of the expression, or NULL. */
static char *name_in_text(const Visit *visit, Span parent)
{
    const size_t length = visit->span.end - visit->span.start;
    if (length == 0 || length > 100 || visit->span.end > visit->dump->length ||
        (parent.start == visit->span.start && parent.end == visit->span.end))
        return NULL;
    g_autofree char *name = g_strndup(visit->dump->text + visit->span.start, length);
    const guint tokens = GPOINTER_TO_UINT(g_hash_table_lookup(visit->dump->macros, name));
    const bool is_whole =
        tokens == 1 ||
        !g_hash_table_contains(visit->dump->split, GSIZE_TO_POINTER(visit->span.start));
    return tokens > 0 && is_whole ? g_steal_pointer(&name) : NULL;
}

/* After "#define SIZE N + 1", no operand in "2 * SIZE" is that macro. */
static void note_split_macros(const Visit *visit)
{
    size_t end = 0;
    FOR_ITEMS (const CXCursor, child, visit->children) {
        const Span span = span_of_range(clang_getCursorExtent(*child));
        if (span.start < end)
            g_hash_table_add(visit->dump->split, GSIZE_TO_POINTER(span.start));
        end = span.end;
    }
}

/* The same for one that another macro uses. */
static char *name_in_macro(const Visit *visit)
{
    const CXCursor referenced = clang_getCursorReferenced(visit->cursor);
    if (visit->cursor.kind == CXCursor_DeclRefExpr && referenced.kind == CXCursor_EnumConstantDecl)
        return string_from(clang_getCursorSpelling(referenced));
    if (visit->cursor.kind != CXCursor_IntegerLiteral && visit->cursor.kind != CXCursor_ParenExpr)
        return NULL;
    g_autofree char *place = spelling_place(clang_getCursorLocation(visit->cursor));
    return g_strdup(g_hash_table_lookup(visit->dump->macro_starts, place));
}

/* A macro that stands for an integer keeps its name, so that saved code follows a change to it. */
static json_t *named_constant(const Visit *visit, Span parent)
{
    const enum CXCursorKind kind = visit->cursor.kind;
    if (!clang_isExpression(kind) || kind == CXCursor_UnexposedExpr)
        return NULL;
    g_autofree char *name = name_in_text(visit, parent);
    long value = 0;
    bool has_variable = false;
    if (!(name || (name = name_in_macro(visit))) || !as_integer(visit->cursor, &value))
        return NULL;
    find_variable(visit->cursor, visit->cursor, &has_variable);
    clang_visitChildren(visit->cursor, find_variable, &has_variable);
    if (has_variable)
        return NULL;
    const guint tokens = GPOINTER_TO_UINT(g_hash_table_lookup(visit->dump->macros, name));
    g_autofree char *spelling =
        tokens > 1 && kind != CXCursor_ParenExpr ? g_strdup_printf("(%s)", name) : g_strdup(name);
    return node_of(visit, EXPR_NAME, spelling,
                   dump_constant(visit->dump, name, spelling, visit->cursor, value));
}

/* The shortest text that reads back as the same number of the same type. */
static json_t *floating_literal(const Visit *visit)
{
    const enum CXTypeKind type = clang_getCanonicalType(clang_getCursorType(visit->cursor)).kind;
    CXEvalResult result = clang_Cursor_Evaluate(visit->cursor);
    const double value = result ? clang_EvalResult_getAsDouble(result) : NAN;
    clang_EvalResult_dispose(result);
    if ((type != CXType_Float && type != CXType_Double) || !isfinite(value))
        return node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (int precision = 6; precision <= DBL_DECIMAL_DIG; precision++) {
        g_snprintf(digits, sizeof digits, "%.*g", precision, value);
        if ((type == CXType_Float ? (double)strtof(digits, NULL) : strtod(digits, NULL)) == value)
            break;
    }
    g_autofree char *text = g_strconcat(digits, strpbrk(digits, ".e") ? "" : ".0",
                                        type == CXType_Float ? "f" : "", NULL);
    return node_of(visit, EXPR_LITERAL, text, 0);
}

static void note_callee(Dump *dump, CXCursor definition)
{
    FOR_ITEMS (const CXCursor, known, dump->callees)
        if (clang_equalCursors(*known, definition))
            return;
    g_array_append_val(dump->callees, definition);
}

/* What the declaration of a function says of its effect. */
static Effect effect_of(Dump *dump, CXCursor function, const char *name)
{
    g_autoptr(GArray) attributes = children_of(function);
    const CXCursor definition = clang_getCursorDefinition(function);
    const bool is_own = !clang_Cursor_isNull(definition) && !is_foreign(definition);
    const bool is_library =
        !is_own && (g_str_has_prefix(name, "__builtin_") ||
                    is_foreign(clang_getCanonicalCursor(function)) || is_foreign(function));
    Effect effect = is_library ? EFFECT_LIBRARY : EFFECT_ANY;
    /* The linker may put another function in the place of a weak one. */
    if (is_own && !g_hash_table_contains(dump->weak, name) &&
        !has_attribute(dump, definition, "weak"))
        note_callee(dump, definition);
    FOR_ITEMS (const CXCursor, attribute, attributes)
        effect = MIN(effect, attribute->kind == CXCursor_ConstAttr  ? EFFECT_NONE
                             : attribute->kind == CXCursor_PureAttr ? EFFECT_READS
                                                                    : EFFECT_ANY);
    return effect;
}

static json_t *call(const Visit *visit)
{
    const CXCursor function = clang_getCursorReferenced(visit->cursor);
    if (function.kind != CXCursor_FunctionDecl)
        return with_children(visit, node_of(visit, EXPR_CALL, NULL, EFFECT_ANY), 0);
    g_autofree char *name = string_from(clang_getCursorSpelling(function));
    return with_children(
        visit, node_of(visit, EXPR_CALL, name, effect_of(visit->dump, function, name)), 1);
}

static json_t *reference(const Visit *visit)
{
    const CXCursor declaration = clang_getCursorReferenced(visit->cursor);
    g_autofree char *name = string_from(clang_getCursorSpelling(declaration));
    long value = 0;
    if (declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl)
        return node_of(visit, EXPR_NAME, name, dump_variable(visit->dump, declaration));
    /* A function that is passed on may be called. */
    return as_integer(visit->cursor, &value) ? node_of(visit, EXPR_NUMBER, NULL, value)
                                             : node_of(visit, EXPR_OTHER, name, EFFECT_ANY);
}

static json_t *member(const Visit *visit)
{
    const CXCursor field = clang_getCursorReferenced(visit->cursor);
    if (visit->children->len != 1 || field.kind != CXCursor_FieldDecl)
        return with_children(visit, node_of(visit, EXPR_OTHER, NULL, EFFECT_ANY), 0);
    const CXType base =
        clang_getCanonicalType(clang_getCursorType(g_array_index(visit->children, CXCursor, 0)));
    g_autofree char *name = string_from(clang_getCursorSpelling(field));
    g_autofree char *text = g_strconcat(base.kind == CXType_Record ? "." : "->", name, NULL);
    return with_children(visit,
                         node_of(visit, EXPR_MEMBER, text, dump_variable(visit->dump, field)), 0);
}

static json_t *unary(const Visit *visit)
{
    const enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(visit->cursor);
    g_autofree char *text = string_from(clang_getUnaryOperatorKindSpelling(kind));
    const bool follows = kind == CXUnaryOperator_PostInc || kind == CXUnaryOperator_PostDec;
    if (kind == CXUnaryOperator_Extension)
        return operand(visit, 0);
    if (kind > CXUnaryOperator_LNot)
        return with_children(visit, node_of(visit, EXPR_OTHER, NULL, EFFECT_ANY), 0);
    return with_children(visit, node_of(visit, follows ? EXPR_POSTFIX : EXPR_PREFIX, text, 0), 0);
}

static json_t *conversion(const Visit *visit, Span parent)
{
    const CXCursor inner = g_array_index(visit->children, CXCursor, visit->children->len - 1);
    const CXType from = clang_getCanonicalType(clang_getCursorType(inner));
    const json_int_t type = dump_type(visit->dump, clang_getCursorType(visit->cursor));
    const bool decays = clang_getArrayElementType(from).kind != CXType_Invalid ||
                        clang_getResultType(from).kind != CXType_Invalid;
    const bool is_written = visit->cursor.kind == CXCursor_CStyleCastExpr;
    json_t *value = dump_node(visit->dump, inner,
                              visit->cursor.kind == CXCursor_UnexposedExpr ? parent : visit->span,
                              visit->depth + 1);
    if (!is_written && (decays || type == dump_type(visit->dump, from)))
        return value;
    json_t *node = node_of(visit, EXPR_CAST,
                           is_written ? json_string_value(json_array_get(
                                            json_array_get(visit->dump->types, (size_t)type), 2))
                                      : NULL,
                           0);
    json_array_append_new(node, value);
    if (visit->children->len == 1)
        return node;
    /* The type has expressions in it, as in (double (*)[n]). */
    json_t *whole = node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE);
    for (guint k = 0; k + 1 < visit->children->len; k++)
        json_array_append_new(whole, operand(visit, k));
    json_array_append_new(whole, node);
    return whole;
}

/* libclang leaves out the missing parts of a `for`, so its semicolons have to tell which those are.
 */
static json_t *for_loop(const Visit *visit)
{
    if (visit->children->len == 4)
        return with_children(visit, node_of(visit, EXPR_FOR, NULL, 0), 0);
    CXToken *tokens = NULL;
    unsigned count = 0;
    size_t semicolons[2] = {0};
    clang_tokenize(visit->dump->unit, clang_getCursorExtent(visit->cursor), &tokens, &count);
    for (unsigned k = 0, found = 0; k < count && found < 2; k++) {
        const size_t offset =
            span_of_range(clang_getTokenExtent(visit->dump->unit, tokens[k])).start;
        if (offset < visit->dump->length && visit->dump->text[offset] == ';')
            semicolons[found++] = offset;
    }
    clang_disposeTokens(visit->dump->unit, tokens, count);
    if (!g_str_has_prefix(visit->dump->text + MIN(visit->span.start, visit->dump->length), "for"))
        return with_children(visit, node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE), 0);
    json_t *node = node_of(visit, EXPR_FOR, NULL, 0);
    size_t next = 0;
    for (size_t part = 0; part < 3; part++) {
        const size_t start =
            span_of_range(clang_getCursorExtent(g_array_index(visit->children, CXCursor, next)))
                .start;
        const bool is_there =
            next + 1 < visit->children->len && (part == 2 || start < semicolons[part]);
        json_array_append_new(node, is_there ? operand(visit, next++)
                                             : node_of(visit, EXPR_BLOCK, NULL, 0));
    }
    return with_children(visit, node, next);
}

static json_t *declaration(const Visit *visit)
{
    g_autofree char *name = string_from(clang_getCursorSpelling(visit->cursor));
    g_autofree char *type = string_from(clang_getTypeSpelling(clang_getCursorType(visit->cursor)));
    const CXCursor initializer = clang_Cursor_getVarDeclInitializer(visit->cursor);
    Visit named = *visit;
    named.span = span_of_range(clang_Cursor_getSpellingNameRange(visit->cursor, 0, 0));
    json_t *node = node_of(visit, EXPR_DECLARATION, type, 0);
    json_t *variable = node_of(&named, EXPR_NAME, name, dump_variable(visit->dump, visit->cursor));
    /* The operand of the name has the expressions in its type, the innermost size first. */
    json_t *sizes = node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE);
    const guint count = visit->children->len - !clang_Cursor_isNull(initializer);
    for (guint k = 0; k < count; k++)
        json_array_append_new(sizes, operand(visit, k));
    if (count > 0 || strpbrk(type, "[("))
        json_array_append(variable, sizes);
    json_decref(sizes);
    json_array_append_new(node, variable);
    if (!clang_Cursor_isNull(initializer))
        json_array_append_new(node,
                              dump_node(visit->dump, initializer, visit->span, visit->depth + 1));
    return node;
}

static json_t *statement(const Visit *visit)
{
    static const struct {
        enum CXCursorKind cursor;
        ExprKind kind;
        const char *text;
    } plain[] = {{CXCursor_CompoundStmt, EXPR_BLOCK, NULL},
                 {CXCursor_NullStmt, EXPR_BLOCK, NULL},
                 {CXCursor_DeclStmt, EXPR_BLOCK, ","},
                 {CXCursor_IfStmt, EXPR_IF, NULL},
                 {CXCursor_WhileStmt, EXPR_WHILE, NULL},
                 {CXCursor_DoStmt, EXPR_DO, NULL},
                 {CXCursor_SwitchStmt, EXPR_SWITCH, NULL},
                 {CXCursor_BreakStmt, EXPR_JUMP, "break"},
                 {CXCursor_ContinueStmt, EXPR_JUMP, "continue"},
                 {CXCursor_ReturnStmt, EXPR_JUMP, "return"},
                 {CXCursor_IndirectGotoStmt, EXPR_JUMP, "goto"},
                 {CXCursor_ArraySubscriptExpr, EXPR_SUBSCRIPT, NULL},
                 {CXCursor_ConditionalOperator, EXPR_CHOICE, NULL}};
    const enum CXCursorKind kind = visit->cursor.kind;
    for (size_t k = 0; k < G_N_ELEMENTS(plain); k++)
        if (plain[k].cursor == kind)
            return with_children(visit, node_of(visit, plain[k].kind, plain[k].text, 0), 0);
    /* A loop with an attribute, such as `#pragma clang loop`, is still that loop. */
    if (kind == CXCursor_UnexposedStmt && visit->children->len == 1)
        return operand(visit, 0);
    const bool is_unknown =
        kind == CXCursor_GCCAsmStmt || (kind == CXCursor_UnexposedExpr && visit->children->len > 0);
    json_t *node = node_of(visit, EXPR_OTHER, NULL, is_unknown ? EFFECT_ANY : EFFECT_NONE);
    if (kind == CXCursor_CaseStmt || kind == CXCursor_DefaultStmt)
        json_array_append_new(node, node_of(visit, EXPR_JUMP, "case", 0));
    return with_children(visit, node, 0);
}

static json_t *jump(const Visit *visit)
{
    g_autofree char *label =
        string_from(clang_getCursorSpelling(clang_getCursorReferenced(visit->cursor)));
    json_t *node = node_of(visit, EXPR_JUMP, "goto", 0);
    json_array_append_new(node, node_of(visit, EXPR_LITERAL, label, 0));
    return node;
}

static json_t *convert(const Visit *visit, Span parent)
{
    const CXCursor cursor = visit->cursor;
    g_autofree char *spelling = NULL;
    long value = 0;
    switch (cursor.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_CharacterLiteral:
        return as_integer(cursor, &value) ? node_of(visit, EXPR_NUMBER, NULL, value)
                                          : node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE);
    case CXCursor_FloatingLiteral:
        return floating_literal(visit);
    case CXCursor_StringLiteral:
        return node_of(visit, EXPR_LITERAL, spelling = string_from(clang_getCursorSpelling(cursor)),
                       0);
    case CXCursor_UnaryExpr:
        spelling = as_integer(cursor, &value) ? g_strdup_printf("%ldUL", value) : NULL;
        return with_children(visit, node_of(visit, EXPR_OTHER, spelling, EFFECT_NONE), 0);
    case CXCursor_DeclRefExpr:
        return reference(visit);
    case CXCursor_MemberRefExpr:
        return member(visit);
    case CXCursor_CallExpr:
        return call(visit);
    case CXCursor_UnaryOperator:
        return unary(visit);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        spelling = string_from(
            clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(cursor)));
        return with_children(visit, node_of(visit, EXPR_BINARY, spelling, 0), 0);
    case CXCursor_UnexposedExpr:
    case CXCursor_ParenExpr:
    case CXCursor_CStyleCastExpr:
        return visit->children->len == 1 || cursor.kind == CXCursor_CStyleCastExpr
                   ? conversion(visit, parent)
                   : statement(visit);
    case CXCursor_ForStmt:
        return for_loop(visit);
    case CXCursor_GotoStmt:
        return jump(visit);
    case CXCursor_VarDecl:
        return declaration(visit);
    case CXCursor_LabelStmt:
        return with_children(
            visit,
            node_of(visit, EXPR_LABEL, spelling = string_from(clang_getCursorSpelling(cursor)), 0),
            0);
    default:
        return statement(visit);
    }
}

json_t *dump_node(Dump *dump, CXCursor cursor, Span parent, unsigned depth)
{
    g_autoptr(GArray) children = children_of(cursor);
    for (guint k = children->len; k-- > 0;) {
        const enum CXCursorKind kind = g_array_index(children, CXCursor, k).kind;
        if (clang_isReference(kind) || clang_isAttribute(kind))
            g_array_remove_index(children, k);
    }
    const Visit visit = {dump, cursor, span_in_file(dump, cursor, parent), children, depth};
    if (depth > MOST_EXPRESSION_DEPTH) {
        dump->too_deep = true;
        return node_of(&visit, EXPR_OTHER, NULL, EFFECT_ANY);
    }
    json_t *constant = named_constant(&visit, parent);
    if (constant)
        return constant;
    if (cursor.kind == CXCursor_BinaryOperator || cursor.kind == CXCursor_ConditionalOperator)
        note_split_macros(&visit);
    return convert(&visit, parent);
}
