/* The functions that may have a region, those that they call, and calls in C. */
#include "frontend/clang/cxx.h"

CXCursor body_of(CXCursor function)
{
    g_autoptr(GArray) children = children_of(function);
    const CXCursor last = children->len ? g_array_index(children, CXCursor, children->len - 1)
                                        : clang_getNullCursor();
    return last.kind == CXCursor_CompoundStmt || last.kind == CXCursor_CXXTryStmt
               ? last
               : clang_getNullCursor();
}

static bool is_threading(const char *words)
{
    return (g_str_has_prefix(words, "pragma omp ") &&
            !g_str_has_prefix(words, "pragma omp simd")) ||
           g_str_has_prefix(words, "pragma acc ") || g_str_has_prefix(words, "pragma STDC ") ||
           g_str_has_prefix(words, "pragma ?");
}

/* The model sees the directives of the main file only. */
static bool hides_directives(Dump *dump, CXCursor definition)
{
    const CXSourceRange extent = clang_getCursorExtent(definition);
    const Span span = span_of_range(extent);
    CXFile handle = NULL;
    clang_getExpansionLocation(clang_getRangeStart(extent), &handle, NULL, NULL, NULL);
    File *file = text_file(dump->tokens, handle);
    if (!file || file == dump->tokens->own->pdata[0])
        return false;
    const GArray *lines = file_read(dump->tokens, file)->lines;
    for (guint k = first_from(lines, offsetof(Line, span), span.start);
         k < lines->len && g_array_index(lines, Line, k).span.start < span.end; k++) {
        g_autofree char *words = tokens_format(g_array_index(lines, Line, k).tokens, 0);
        if (is_threading(words))
            return true;
    }
    const GPtrArray *uses = outer_uses(dump->tokens, file);
    FOR_EACH (const Use, use, uses)
        for (guint k = 0;
             use->span.start >= span.start && use->span.start < span.end && k < use->pragmas->len;
             k++)
            if (is_threading(use->pragmas->pdata[k]))
                return true;
    return false;
}

CXCursor visible_definition(Dump *dump, CXCursor function)
{
    const CXCursor definition = clang_getCursorDefinition(function);
    /* The linker may put another function in the place of a weak one. */
    const bool is_visible = !clang_Cursor_isNull(definition) && !is_foreign(definition) &&
                            !g_hash_table_contains(dump->weak, name_of(function)) &&
                            !has_attribute(dump, definition, "weak") &&
                            !clang_Cursor_isNull(body_of(definition)) &&
                            !hides_directives(dump, definition);
    return is_visible ? definition : clang_getNullCursor();
}

static Function *function_new(const Dump *dump, CXCursor definition, CXCursor viewer)
{
    const CXSourceRange extent = clang_getCursorExtent(definition);
    const Function function = {.definition = definition,
                               .outermost = definition,
                               .viewer = viewer,
                               .name = name_of(definition),
                               .span = is_in_file(dump, clang_getRangeStart(extent))
                                           ? span_of_range(extent)
                                           : (Span){0, 0},
                               .parameters = array_of(sizeof(SymbolId), NULL),
                               .aliases = aliases_new()};
    return g_memdup2(&function, sizeof function);
}

Function *callee_for(const Visit *visit, CXCursor definition, uint64_t by_value)
{
    Dump *dump = visit->dump;
    const CXCursor viewer = visit->scope->function->viewer;
    g_autofree char *key =
        g_strdup_printf("%p %p %" G_GUINT64_FORMAT, definition.data[0], viewer.data[0], by_value);
    Function *callee = g_hash_table_lookup(dump->callees_by_key, key);
    if (!callee) {
        callee = function_new(dump, definition, viewer);
        callee->by_value = by_value;
        callee->is_callee = true;
        g_ptr_array_add(dump->callees, callee);
        g_hash_table_insert(dump->callees_by_key, g_steal_pointer(&key), callee);
    }
    return callee;
}

Function *made_callee(Dump *dump, const char *key, const char *name)
{
    Function *callee = function_new(dump, clang_getNullCursor(), clang_getNullCursor());
    callee->name = g_intern_string(name);
    callee->is_callee = true;
    g_ptr_array_add(dump->callees, callee);
    g_hash_table_insert(dump->callees_by_key, g_strdup(key), callee);
    return callee;
}

CXCursor called_function(const Visit *visit)
{
    CXCursor target = visit->children->len ? stripped(child_of(visit, 0)) : clang_getNullCursor();
    while (target.kind == CXCursor_GenericSelectionExpr)
        target = stripped(generic_choice(target));
    const CXCursor function = clang_getCursorReferenced(target);
    return (target.kind == CXCursor_DeclRefExpr || target.kind == CXCursor_MemberRefExpr) &&
                   is_function(function)
               ? function
               : clang_getNullCursor();
}

Effect declared_effect(Dump *dump, CXCursor function)
{
    g_autoptr(GArray) attributes = clang_Cursor_hasAttrs(function) ? children_of(function) : NULL;
    const CXCursor definition = clang_getCursorDefinition(function);
    const bool is_own = !clang_Cursor_isNull(definition) && !is_foreign(definition);
    const bool is_library =
        !is_own && (g_str_has_prefix(name_of(function), "__builtin_") ||
                    is_foreign(clang_getCanonicalCursor(function)) || is_foreign(function));
    /* The names of the C library mean nothing in another namespace. */
    Effect effect =
        is_library && !(dump->is_cxx && strstr(qualified_name(dump, function) + 1, "::"))
            ? EFFECT_LIBRARY
            : EFFECT_ANY;
    for (guint k = 0; attributes && k < attributes->len; k++) {
        const enum CXCursorKind kind = g_array_index(attributes, CXCursor, k).kind;
        if (kind == CXCursor_ConstAttr || kind == CXCursor_PureAttr)
            effect = MIN(effect, kind == CXCursor_ConstAttr ? EFFECT_NONE : EFFECT_READS);
    }
    return effect;
}

Syntax *c_call(const Visit *visit)
{
    const CXCursor function = called_function(visit);
    if (clang_Cursor_isNull(function))
        return with_children(visit, node_of(visit, EXPR_CALL, NULL, EFFECT_ANY), 0);
    const CXCursor definition = visible_definition(visit->dump, function);
    if (!clang_Cursor_isNull(definition))
        callee_for(visit, definition, 0);
    return with_children(
        visit, node_of(visit, EXPR_CALL, name_of(function), declared_effect(visit->dump, function)),
        1);
}

static void lower_function(Dump *dump, Function *function)
{
    const CXCursor definition = function->definition;
    g_autoptr(GHashTable) bindings = pointer_table(NULL);
    Scope scope = {.function = function, .bindings = bindings};
    const Visit visit = {
        .dump = dump, .scope = &scope, .cursor = definition, .span = function->span};
    const CXCursor owner = clang_getCursorSemanticParent(function->outermost);
    g_array_set_size(function->parameters, 0);
    g_array_set_size(function->aliases, 0);
    if (is_class(owner) && !clang_CXXMethod_isStatic(function->outermost)) {
        scope.self_type = type_of(owner);
        scope.self = made_name(&visit, cxx_this_symbol(dump, definition));
        g_array_append_val(function->parameters, scope.self->number);
    }
    for (int k = 0; k < clang_Cursor_getNumArguments(definition); k++) {
        const CXCursor parameter = clang_Cursor_getArgument(definition, (unsigned)k);
        const bool as_value = k < 64 && function->by_value >> k & 1;
        const SymbolId symbol = dump_variable(dump, &scope, parameter, as_value);
        g_array_append_val(function->parameters, symbol);
        if (as_value)
            g_hash_table_insert(bindings, declaration_key(parameter), made_name(&visit, symbol));
    }
    function->body = lower(&visit, body_of(definition));
}

const Syntax *function_body(Dump *dump, Function *function)
{
    if (!function->body) {
        do
            lower_function(dump, function);
        while (!review_aliases(dump, function));
        if (dump->is_cxx)
            reveal_variables(dump, function);
    }
    return function->body;
}

static bool is_loop(CXCursor cursor, G_GNUC_UNUSED void *data)
{
    return cursor.kind == CXCursor_ForStmt || cursor.kind == CXCursor_CXXForRangeStmt;
}

static bool may_have_region(const Dump *dump, CXCursor function)
{
    const Span span = span_of_range(clang_getCursorExtent(function));
    return (span.end <= dump->length &&
            g_strstr_len(dump->text + span.start, (gssize)(span.end - span.start), "scop")) ||
           cursor_any(function, is_loop, NULL);
}

typedef struct {
    CXCursor closure, function;
} Lambda;

/* libclang shows the function of a lambda only as the owner of its variables. */
static bool find_call_operator(CXCursor cursor, void *data)
{
    Lambda *lambda = data;
    if (cursor.kind != CXCursor_VarDecl && cursor.kind != CXCursor_ParmDecl)
        return false;
    const CXCursor owner = clang_getCursorSemanticParent(cursor);
    if (owner.kind == CXCursor_CXXMethod &&
        declaration_key(clang_getCursorSemanticParent(owner)) == declaration_key(lambda->closure))
        lambda->function = owner;
    return !clang_Cursor_isNull(lambda->function);
}

/* With an `auto` parameter it is a template. */
static bool is_generic(CXCursor function)
{
    const char *type = type_spelling(type_of(function));
    return strstr(type, "type-parameter") != NULL;
}

typedef struct {
    Dump *dump;
    const Function *outer;
    GHashTable *starts;
} Nest;

static bool add_lambda(CXCursor cursor, void *data)
{
    const Nest *nest = data;
    Lambda lambda = {clang_getNullCursor(), clang_getNullCursor()};
    if (cursor.kind != CXCursor_LambdaExpr)
        return false;
    lambda.closure = clang_getTypeDeclaration(type_of(cursor));
    if (!cursor_any(cursor, find_call_operator, &lambda) || is_generic(lambda.function))
        return false;
    const CXCursor body = body_of(lambda.function);
    const Span span = span_of_range(clang_getCursorExtent(body));
    if (!has_own_text(nest->dump, span) || !may_have_region(nest->dump, body) ||
        !g_hash_table_add(nest->starts, GSIZE_TO_POINTER(span.start)))
        return false;
    Function *function = function_new(nest->dump, lambda.function, nest->outer->viewer);
    function->outermost = nest->outer->definition;
    function->name = nest->outer->name;
    function->span = span;
    g_ptr_array_add(nest->dump->functions, function);
    return false;
}

/* Of the instantiations of a template, which share one text, the first is taken. */
static void find_functions(Dump *dump, const GArray *cursors, GHashTable *starts)
{
    FOR_ITEMS (const CXCursor, cursor, cursors) {
        if (!clang_isDeclaration(cursor->kind) ||
            !is_in_file(dump, clang_getCursorLocation(*cursor)))
            continue;
        if (is_class(*cursor) || cursor->kind == CXCursor_Namespace ||
            cursor->kind == CXCursor_LinkageSpec || cursor->kind == CXCursor_FriendDecl) {
            g_autoptr(GArray) inner = children_of(*cursor);
            find_functions(dump, inner, starts);
        }
        const CXCursor body = is_function(*cursor) ? body_of(*cursor) : clang_getNullCursor();
        if (clang_Cursor_isNull(body) || !may_have_region(dump, body) ||
            (dump->is_cxx && same_text(instantiation_test(*cursor), "")) ||
            !g_hash_table_add(starts,
                              GSIZE_TO_POINTER(span_of_range(clang_getCursorExtent(body)).start)))
            continue;
        const CXCursor owner = clang_getCursorSemanticParent(*cursor);
        Function *function =
            function_new(dump, *cursor, is_class(owner) ? owner : clang_getNullCursor());
        function->span.end = span_of_range(clang_getCursorExtent(body)).end;
        g_ptr_array_add(dump->functions, function);
        if (dump->is_cxx)
            cursor_any(body, add_lambda, &(Nest){dump, function, starts});
    }
}

static int by_position(gconstpointer first, gconstpointer second)
{
    const size_t one = (*(Function *const *)first)->span.end;
    const size_t other = (*(Function *const *)second)->span.end;
    return (one > other) - (one < other);
}

/* A call finds its callee by name, so overloads and instantiations get numbers. */
static void name_callees(const Dump *dump)
{
    FOR_EACH (Function, callee, dump->callees) {
        const char *name = callee->name;
        for (unsigned number = 2; !g_hash_table_add(dump->call_names, (gpointer)callee->name);
             number++)
            callee->name = interned_printf("%s_%u", name, number);
    }
}

void dump_functions(Dump *dump)
{
    g_autoptr(GHashTable) starts = pointer_table(NULL);
    find_functions(dump, dump->top_level, starts);
    g_ptr_array_sort(dump->functions, by_position);
    for (guint k = 0; dump->is_cxx && k < dump->functions->len; k++)
        note_inner_names(dump, ((const Function *)dump->functions->pdata[k])->definition);
    FOR_EACH (Function, function, dump->functions)
        function_body(dump, function);
    for (guint k = 0; k < dump->callees->len; k++)
        function_body(dump, dump->callees->pdata[k]);
    if (dump->is_cxx)
        name_callees(dump);
}
