/* Constants that keep their names, so that saved code follows a change to them or tests them. */
#include "frontend/clang/cxx.h"

#include <float.h>
#include <math.h>

enum { LONGEST_SPELLING = 100 };

static File *main_file(const Dump *dump)
{
    return dump->tokens->own->pdata[0];
}

void note_macro_starts(Dump *dump)
{
    FOR_ITEMS (const CXCursor, cursor, dump->top_level) {
        Macro *macro = cursor->kind == CXCursor_MacroDefinition
                           ? g_hash_table_lookup(dump->tokens->macros_by_cursor, cursor->data[0])
                           : NULL;
        if (macro && !macro->is_foreign && *macro->name != '_' &&
            !macro_read(dump->tokens, macro)->takes_arguments && are_one_operand(macro->body))
            g_hash_table_insert(
                dump->macro_starts,
                g_strdup_printf("%p %zu", macro->file, token_at(macro->body, 0)->span.start),
                macro);
    }
}

/* After "#define SIZE N + 1", no operand in "2 * SIZE" is that macro. */
void note_split_macros(const Visit *visit)
{
    size_t end = 0;
    FOR_ITEMS (const CXCursor, child, visit->children) {
        const Span span = span_in(visit, *child);
        if (span.start < end && span.start < span.end)
            g_hash_table_add(visit->dump->split, GSIZE_TO_POINTER(span.start));
        end = span.end;
    }
}

/* The use of a macro in the file that is all of the expression, or NULL. */
static const Use *use_in_text(const Visit *visit)
{
    const GArray *uses = main_file(visit->dump)->uses;
    const guint position = first_from(uses, offsetof(Use, span), visit->span.start);
    const Use *use = position < uses->len ? &g_array_index(uses, Use, position) : NULL;
    if (!use || !use->macro || use->span.start != visit->span.start ||
        use->span.end != visit->span.end ||
        (visit->parent_span.start == use->span.start && visit->parent_span.end == use->span.end))
        return NULL;
    return macro_read(visit->dump->tokens, use->macro)->body->len == 1 ||
                   !g_hash_table_contains(visit->dump->split, GSIZE_TO_POINTER(visit->span.start))
               ? use
               : NULL;
}

/* The macro that is all of the expression, wherever that is used; or NULL. */
static const Macro *macro_spelling(const Visit *visit)
{
    if (visit->cursor.kind != CXCursor_IntegerLiteral && visit->cursor.kind != CXCursor_ParenExpr)
        return NULL;
    CXFile file = NULL;
    unsigned offset = 0;
    clang_getSpellingLocation(clang_getCursorLocation(visit->cursor), &file, NULL, NULL, &offset);
    g_autofree char *place = g_strdup_printf("%p %u", file, offset);
    return g_hash_table_lookup(visit->dump->macro_starts, place);
}

static bool is_local(CXCursor declaration)
{
    return declaration.kind != CXCursor_EnumConstantDecl &&
           clang_Cursor_hasVarDeclGlobalStorage(declaration) != 1;
}

typedef struct {
    const Scope *scope;
    bool has_size, is_variable;
} Survey;

/* Whether a name in a `sizeof` may mean something else, or nothing, where the region starts. */
static bool is_out_of_reach(CXCursor cursor, void *data)
{
    const Scope *scope = data;
    const CXCursor named = clang_getCursorReferenced(cursor);
    if (cursor.kind == CXCursor_DeclRefExpr && named.kind == CXCursor_ParmDecl)
        return scope->function->is_callee || scope->inlinings > 0;
    if (cursor.kind == CXCursor_DeclRefExpr || cursor.kind == CXCursor_TypeRef)
        return is_function(clang_getCursorSemanticParent(named));
    return cursor.kind == CXCursor_CXXThisExpr ||
           (cursor.kind == CXCursor_MemberRefExpr &&
            clang_getCXXAccessSpecifier(named) != CX_CXXInvalidAccessSpecifier &&
            clang_getCursorLanguage(clang_getCursorSemanticParent(named)) == CXLanguage_CPlusPlus);
}

static enum CXChildVisitResult survey_part(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                           CXClientData data)
{
    Survey *survey = data;
    if (cursor.kind == CXCursor_UnaryExpr) {
        survey->has_size = true;
        survey->is_variable |= cursor_any(cursor, is_out_of_reach, (void *)survey->scope);
        return CXChildVisit_Continue;
    }
    survey->is_variable |= cursor.kind == CXCursor_CallExpr || cursor.kind == CXCursor_StmtExpr ||
                           (cursor.kind == CXCursor_DeclRefExpr &&
                            clang_getCursorReferenced(cursor).kind != CXCursor_EnumConstantDecl);
    return CXChildVisit_Recurse;
}

static Survey survey_of(const Visit *visit)
{
    Survey survey = {visit->scope, false, false};
    if (survey_part(visit->cursor, visit->cursor, &survey) == CXChildVisit_Recurse)
        clang_visitChildren(visit->cursor, survey_part, &survey);
    return survey;
}

static Syntax *constant_node(const Visit *visit, const char *name, const char *spelling, long value,
                             size_t position)
{
    Syntax *node = node_of(visit, EXPR_NAME, spelling, 0);
    node->number = dump_constant(visit->dump, name, spelling, node->type, value, position);
    return node;
}

/* A constant that is spelled by its own text, as in "sizeof a". NULL if that is unfit. */
static Syntax *spelled_constant(const Visit *visit, long value)
{
    const GArray *code = main_file(visit->dump)->code;
    g_autoptr(GArray) tokens = array_of(sizeof(Token), NULL);
    g_autoptr(GString) name = g_string_new("");
    for (guint k = first_from(code, offsetof(Token, span), visit->span.start);
         k < code->len && token_at(code, k)->span.end <= visit->span.end; k++) {
        g_array_append_val(tokens, *token_at(code, k));
        if (token_at(code, k)->is_name)
            g_string_append_printf(name, "%s%s", name->len ? "_" : "", token_at(code, k)->text);
    }
    g_autofree char *text = tokens_format(tokens, 0);
    if (name->len == 0 || strlen(text) > LONGEST_SPELLING)
        return NULL;
    return constant_node(visit, name->str, interned_printf("(%s)", text), value, 0);
}

static char *followed_key(CXFile file, size_t offset, const Macro *macro)
{
    return g_strdup_printf("%p %zu %s", file, offset, macro->name);
}

static void note_followed(const Visit *visit, const Macro *macro)
{
    CXFile file = NULL;
    unsigned offset = 0;
    clang_getExpansionLocation(clang_getCursorLocation(visit->cursor), &file, NULL, NULL, &offset);
    g_hash_table_add(visit->dump->followed, followed_key(file, offset, macro));
}

bool is_followed(const Dump *dump, const File *file, const Use *use, const Macro *macro)
{
    g_autofree char *key = followed_key(file->file, use->span.start, macro);
    return g_hash_table_contains(dump->followed, key);
}

bool has_plain_enumerators(CXCursor type)
{
    const CXCursor owner = clang_getCursorSemanticParent(type);
    return !clang_EnumDecl_isScoped(type) && !is_class(owner) && owner.kind != CXCursor_Namespace;
}

static Syntax *enumerator(const Visit *visit)
{
    const CXCursor named = clang_getCursorReferenced(visit->cursor);
    const CXCursor type = clang_getCursorSemanticParent(named);
    long value = 0;
    if (named.kind != CXCursor_EnumConstantDecl || !as_integer(visit->cursor, &value))
        return NULL;
    if (!has_plain_enumerators(type))
        return node_of(visit, EXPR_NUMBER, NULL, value);
    return constant_node(visit, name_of(named), name_of(named), value,
                         position_of(visit->dump, named));
}

Syntax *named_constant(const Visit *visit)
{
    const enum CXCursorKind kind = visit->cursor.kind;
    if (!clang_isExpression(kind) || (kind == CXCursor_UnexposedExpr && is_implicit(visit->cursor)))
        return NULL;
    const Use *use = use_in_text(visit);
    const Macro *macro = use ? use->macro : NULL;
    /* One that only picks another, as BOUND(N, n) does, is known by the other's name. */
    if (macro && macro->body->len > 1 && kind == CXCursor_IntegerLiteral && macro_spelling(visit))
        macro = macro_spelling(visit);
    long value = 0;
    if (!macro || macro->takes_arguments) {
        const Survey survey = macro ? survey_of(visit) : (Survey){NULL, false, true};
        /* As in LENGTH(array). */
        Syntax *size = survey.has_size && !survey.is_variable && as_integer(visit->cursor, &value)
                           ? spelled_constant(visit, value)
                           : NULL;
        if (size) {
            note_followed(visit, macro);
            return size;
        }
        macro = macro_spelling(visit);
    }
    if (!macro || !as_integer(visit->cursor, &value) || survey_of(visit).is_variable)
        return kind == CXCursor_DeclRefExpr ? enumerator(visit) : NULL;
    note_followed(visit, macro);
    const bool needs_parentheses = macro->body->len > 1 && kind != CXCursor_ParenExpr;
    Syntax *node = constant_node(
        visit, macro->name, needs_parentheses ? interned_printf("(%s)", macro->name) : macro->name,
        value, 0);
    return node;
}

/* Whether the operand is a number, a pointer or one of C's own types. Only premises change those.
 */
static bool measures_scalar(const Visit *visit)
{
    g_autoptr(GArray) children = children_of(visit->cursor);
    if (children->len != 1)
        return children->len == 0;
    const CXCursor operand = g_array_index(children, CXCursor, 0);
    const TypeKind kind = kind_of(type_of(operand));
    /* The length in sizeof(double[N]) ends before the whole does. */
    const bool is_whole =
        operand.kind == CXCursor_TypeRef || span_in(visit, operand).end == visit->span.end;
    return is_whole && kind != TYPE_ARRAY && kind != TYPE_RECORD;
}

Syntax *measure(const Visit *visit)
{
    long value = 0;
    if (!as_integer(visit->cursor, &value))
        return with_source_form(
            visit, with_children(visit, node_of(visit, EXPR_OTHER, NULL, EFFECT_NONE), 0));
    const bool is_size = visit->cursor.kind == CXCursor_UnaryExpr;
    const bool is_scalar =
        is_size && has_own_text(visit->dump, visit->span) && measures_scalar(visit);
    Syntax *named = is_size && !is_scalar && has_own_text(visit->dump, visit->span) &&
                            !survey_of(visit).is_variable
                        ? spelled_constant(visit, value)
                        : NULL;
    if (named)
        return named;
    if (!is_scalar)
        g_hash_table_add(visit->dump->measured, (gpointer)visit->cursor.data[1]);
    return with_children(
        visit, node_of(visit, EXPR_OTHER, interned_printf("%ldUL", value), EFFECT_NONE), 0);
}

Syntax *array_length(const Visit *visit, CXCursor source, const Syntax *array)
{
    Dump *dump = visit->dump;
    const CXCursor named = clang_getCursorReferenced(stripped(source));
    const bool is_in_reach = array->kind == EXPR_NAME &&
                             stripped(source).kind == CXCursor_DeclRefExpr &&
                             !is_out_of_reach(stripped(source), (void *)visit->scope);
    CXType type = type_of(source);
    const long count = extent_of_type(dump, dump_type(dump, type));
    if (is_in_reach)
        return made_name(visit, dump_constant(dump, interned_printf("%s_size", name_of(named)),
                                              interned_printf("(sizeof %s / sizeof %s[0])",
                                                              array->text, array->text),
                                              long_type(dump, TYPE_UNSIGNED), count, 0));
    g_hash_table_add(dump->measured, (gpointer)source.data[1]);
    Syntax *length = made_number(visit, count, long_type(dump, TYPE_UNSIGNED));
    /* Generated code may declare the variable anew, as an array of C. */
    length->is_implied = is_local(named);
    return length;
}

/* The shortest text that reads back as the same number of the same type. NULL if it is no constant
 * float or double. */
Syntax *floating_literal(const Visit *visit)
{
    const enum CXTypeKind type = type_of(visit->cursor).kind;
    CXEvalResult result = clang_Cursor_Evaluate(visit->cursor);
    const double value = result && clang_EvalResult_getKind(result) == CXEval_Float
                             ? clang_EvalResult_getAsDouble(result)
                             : NAN;
    clang_EvalResult_dispose(result);
    if ((type != CXType_Float && type != CXType_Double) || !isfinite(value))
        return NULL;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (int precision = 6; precision <= DBL_DECIMAL_DIG; precision++) {
        g_snprintf(digits, sizeof digits, "%.*g", precision, value);
        if ((type == CXType_Float ? (double)strtof(digits, NULL) : strtod(digits, NULL)) == value)
            break;
    }
    return node_of(visit, EXPR_LITERAL,
                   interned_printf("%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
                                   type == CXType_Float ? "f" : ""),
                   0);
}
