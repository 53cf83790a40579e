/* Calls in C++: of functions, members, operators and constructors. */
#include "frontend/clang/cxx.h"

enum { MOST_INLININGS = 6, MOST_COPIED_NODES = 300 };

static CXType parameter_type(const Call *call, guint position)
{
    return clang_getCanonicalType(clang_getArgType(type_of(call->function), position));
}

/* A default argument has no text at the call. */
static Syntax *argument(const Visit *visit, const Call *call, guint position)
{
    const CXCursor source = g_array_index(call->sources, CXCursor, position);
    const CXCursor preset =
        clang_Cursor_getVarDeclInitializer(clang_Cursor_getArgument(call->function, position));
    if (clang_Cursor_isNull(preset) || source.kind != CXCursor_UnexposedExpr ||
        !clang_Range_isNull(clang_getCursorExtent(source)))
        return lower(visit, source);
    Scope scope = *visit->scope;
    Visit elsewhere = *visit;
    scope.site = visit->span.start;
    scope.inlinings++;
    elsewhere.scope = &scope;
    return lower(&elsewhere, preset);
}

GPtrArray *cxx_arguments(const Visit *visit, Call *call)
{
    for (guint k = call->arguments->len; k < call->sources->len; k++)
        g_ptr_array_add(call->arguments, argument(visit, call, k));
    return call->arguments;
}

static bool counts_down(G_GNUC_UNUSED const Syntax *syntax, const void *left)
{
    return --*(int *)left < 0;
}

bool can_be_copied(const Syntax *syntax)
{
    return !syntax_any(syntax, counts_down, &(int){MOST_COPIED_NODES}) && syntax_is_pure(syntax);
}

/* Binds the variables of a declaration to their initializers. */
static bool bind_declared(const Visit *inner, CXCursor statement)
{
    g_autoptr(GArray) declarations = parts_of(statement);
    FOR_ITEMS (const CXCursor, declaration, declarations) {
        const CXCursor initializer = clang_Cursor_getVarDeclInitializer(*declaration);
        if (declaration->kind == CXCursor_StaticAssert ||
            declaration->kind == CXCursor_TypedefDecl ||
            declaration->kind == CXCursor_TypeAliasDecl)
            continue;
        if (declaration->kind != CXCursor_VarDecl || clang_Cursor_isNull(initializer) ||
            clang_Cursor_hasVarDeclGlobalStorage(*declaration) == 1 ||
            kind_of(type_of(*declaration)) == TYPE_ARRAY || !is_plain(type_of(*declaration)))
            return false;
        Syntax *value = lower(inner, initializer);
        if (!can_be_copied(value))
            return false;
        g_hash_table_insert(inner->scope->bindings, declaration_key(*declaration),
                            written_out(inner->dump, value));
    }
    return true;
}

static bool is_address(const Syntax *syntax, G_GNUC_UNUSED const void *data)
{
    return syntax_is(syntax, EXPR_PREFIX, "&") && !syntax_is_lvalue(operand_of(syntax, 0));
}

/* The expression that a body returns, if it does nothing else. */
static Syntax *returned_by(const Visit *inner, CXCursor body)
{
    g_autoptr(GArray) statements = parts_of(body);
    if (body.kind != CXCursor_CompoundStmt || statements->len == 0 ||
        g_array_index(statements, CXCursor, statements->len - 1).kind != CXCursor_ReturnStmt)
        return NULL;
    for (guint k = 0; k + 1 < statements->len; k++) {
        const CXCursor statement = g_array_index(statements, CXCursor, k);
        const bool is_idle =
            statement.kind == CXCursor_NullStmt ||
            (clang_isExpression(statement.kind) && syntax_is_pure(lower(inner, statement)));
        if (!is_idle && (statement.kind != CXCursor_DeclStmt || !bind_declared(inner, statement)))
            return NULL;
    }
    g_autoptr(GArray) parts = parts_of(g_array_index(statements, CXCursor, statements->len - 1));
    Syntax *value = parts->len == 1 ? lower(inner, g_array_index(parts, CXCursor, 0)) : NULL;
    return value && can_be_copied(value) && !syntax_any(value, is_address, NULL)
               ? written_out(inner->dump, value)
               : NULL;
}

static void copy_binding(gpointer key, gpointer value, gpointer table)
{
    g_hash_table_insert(table, key, value);
}

static Syntax *inlined(const Visit *visit, Call *call, CXCursor definition, bool is_lambda)
{
    const Scope *outer = visit->scope;
    g_autoptr(GHashTable) bindings = pointer_table(NULL);
    const Scope scope = {.function = outer->function,
                         .bindings = bindings,
                         .self = is_lambda ? outer->self : call->self,
                         .self_type = is_lambda ? outer->self_type : call->object_type,
                         .inlinings = outer->inlinings + 1,
                         .site = visit->span.start};
    const GPtrArray *arguments = cxx_arguments(visit, call);
    if (outer->inlinings == MOST_INLININGS || (call->self && !can_be_copied(call->self)) ||
        (int)arguments->len != clang_Cursor_getNumArguments(definition))
        return NULL;
    if (is_lambda)
        g_hash_table_foreach(outer->bindings, copy_binding, bindings);
    for (guint k = 0; k < arguments->len; k++) {
        if (!can_be_copied(arguments->pdata[k]) || !is_plain(parameter_type(call, k)))
            return NULL;
        g_hash_table_insert(bindings, declaration_key(clang_Cursor_getArgument(definition, k)),
                            written_out(visit->dump, arguments->pdata[k]));
    }
    Visit inner = *visit;
    inner.scope = &scope;
    return returned_by(&inner, body_of(definition));
}

/* Whether a reference parameter names an object that the caller has. A constant one that is given
 * one of several objects only takes its value. */
static bool passes_object(const Call *call, guint position)
{
    const Syntax *value = call->arguments->pdata[position];
    const CXType type = parameter_type(call, position);
    return is_reference_type(type) && value->kind != EXPR_CAST &&
           !(value->kind == EXPR_CHOICE &&
             clang_isConstQualifiedType(clang_getPointeeType(type))) &&
           names_object(g_array_index(call->sources, CXCursor, position));
}

static Syntax *self_for(const Visit *visit, const Call *call)
{
    return call->self && syntax_is(call->self, EXPR_PREFIX, "&") &&
                   !clang_CXXMethod_isConst(call->function)
               ? address_of(visit, exposing(operand_of(call->self, 0)))
               : call->self;
}

static Syntax *pointer_with_text(const Visit *visit, Syntax *object)
{
    Syntax *pointer = syntax_copy(address_of(visit, object));
    if (pointer->kind != EXPR_NAME)
        pointer->span = object->span;
    return pointer;
}

/* A call of the program's own function. It has the object first, and pointers for references. */
static Syntax *own_call(const Visit *visit, Call *call, CXCursor definition, const char *head)
{
    Dump *dump = visit->dump;
    const CXType result = clang_getCanonicalType(clang_getCursorResultType(call->function));
    const GPtrArray *arguments = cxx_arguments(visit, call);
    Syntax *node =
        with(node_of(visit, EXPR_CALL, call->name, declared_effect(dump, call->function)),
             self_for(visit, call), NULL);
    g_autoptr(GString) form = g_string_new(head);
    uint64_t by_value = 0;
    const bool is_on_value = call->self && syntax_is(call->self, EXPR_PREFIX, "&") &&
                             !syntax_is_lvalue(operand_of(call->self, 0));
    bool is_followed = !clang_Cursor_isNull(definition) && is_plain(result) && !is_on_value &&
                       arguments->len <= 64;
    for (guint k = 0; k < arguments->len; k++) {
        Syntax *value = arguments->pdata[k];
        const CXType object = clang_getNonReferenceType(parameter_type(call, k));
        const bool is_pointer = passes_object(call, k) && kind_of(object) != TYPE_ARRAY;
        if (is_reference_type(parameter_type(call, k)) && !passes_object(call, k))
            by_value |= UINT64_C(1) << k % 64;
        is_followed &= passes_object(call, k) ? syntax_is_lvalue(value)
                                              : is_plain(object) && kind_of(object) != TYPE_ARRAY;
        g_string_append_printf(form, "%s$%c%u;", k ? ", " : "(", is_pointer ? 'o' : 'v',
                               node->operands->len);
        with(node, is_pointer ? pointer_with_text(visit, exposing(value)) : value_of(value), NULL);
    }
    node->form = g_intern_string(g_string_append(form, arguments->len ? ")" : "()")->str);
    if (is_followed)
        node->callee = callee_for(visit, definition, by_value);
    else
        g_hash_table_add(dump->call_names, (gpointer)node->text);
    if (!is_followed && node->number == EFFECT_LIBRARY)
        node->number = EFFECT_ANY;
    if (!is_reference_type(result))
        return node;
    node->type = dump_type(dump, result);
    node->is_reference = kind_of(clang_getPointeeType(result)) != TYPE_ARRAY;
    return node->is_reference ? referent_of(visit, node) : node;
}

/* The standard library keeps no reference to a number, unless that is what it returns. */
static Syntax *unknown_call(const Visit *visit, Call *call)
{
    static const char *const copying[] = {"operator<<", "operator[]",   "make_pair",
                                          "make_tuple", "emplace_back", "find",
                                          "count",      "at",           NULL};
    const GPtrArray *arguments = cxx_arguments(visit, call);
    const CXType result = type_of(visit->cursor);
    const bool copies = is_foreign(call->function) &&
                        (result.kind == CXType_Void || standard_of(result) != STANDARD_NONE ||
                         g_strv_contains(copying, call->name));
    Syntax *node = node_of(visit, EXPR_OTHER, NULL, EFFECT_ANY);
    const bool is_pointer =
        type_of(call->object).kind == CXType_Pointer || clang_Cursor_isNull(call->object);
    if (call->self) {
        Syntax *object = syntax_copy(is_pointer ? as_value(visit->dump, call->self)
                                                : referent_of(visit, self_for(visit, call)));
        object->span = clang_Cursor_isNull(call->object)
                           ? (Span){visit->span.start, visit->span.start}
                           : span_in(visit, call->object);
        with(node, object, NULL);
    }
    for (guint k = 0; k < arguments->len; k++) {
        Syntax *value = arguments->pdata[k];
        const CXType type = clang_getNonReferenceType(parameter_type(call, k));
        const bool is_number = kind_of(type) != TYPE_UNKNOWN && kind_of(type) < TYPE_POINTER;
        const bool is_kept =
            passes_object(call, k) &&
            !(copies && is_number &&
              (clang_isConstQualifiedType(type) || g_str_has_prefix(call->name, "make_")));
        with(node, is_kept ? exposing(value) : as_value(visit->dump, value), NULL);
    }
    return with_source_form(visit, node);
}

Syntax *pure_call(const Visit *visit, Call *call, const char *name)
{
    Syntax *node = node_of(visit, EXPR_CALL, name, EFFECT_NONE);
    g_autoptr(GString) form = g_string_new(name);
    const GPtrArray *arguments = cxx_arguments(visit, call);
    FOR_EACH (Syntax, value, arguments) {
        g_string_append_printf(form, "%s$v%u;", node->operands->len ? ", " : "(",
                               node->operands->len);
        with(node, value_of(value), NULL);
    }
    node->form = g_intern_string(g_string_append(form, node->operands->len ? ")" : "()")->str);
    g_hash_table_add(visit->dump->call_names, (gpointer)node->text);
    return node;
}

static Syntax *construction(const Visit *visit, Call *call)
{
    const CXType type = type_of(visit->cursor);
    const GPtrArray *arguments = cxx_arguments(visit, call);
    const bool copies =
        arguments->len == 1 &&
        clang_equalTypes(
            clang_getUnqualifiedType(type),
            clang_getUnqualifiedType(type_of(stripped(g_array_index(call->sources, CXCursor, 0)))));
    Syntax *span =
        standard_of(type) == STANDARD_SPAN && !copies ? span_construction(visit, call) : NULL;
    if (span)
        return span;
    if (kind_of(type) == TYPE_ARRAY || !is_plain(type))
        return unknown_call(visit, call);
    if (copies && (clang_Cursor_isNull(call->function) || standard_of(type) == STANDARD_COMPLEX ||
                   clang_CXXMethod_isDefaulted(call->function)))
        return value_of(arguments->pdata[0]);
    return standard_of(type) == STANDARD_COMPLEX || is_pure_constructor(call->function)
               ? pure_call(visit, call, type_text(visit->dump, type))
               : unknown_call(visit, call);
}

typedef struct {
    const char *name;
    CXCursor declaration;
} Namesake;

static bool is_namesake(CXCursor cursor, void *data)
{
    const Namesake *wanted = data;
    return (cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_ParmDecl) &&
           declaration_key(cursor) != declaration_key(wanted->declaration) &&
           name_of(cursor) == wanted->name;
}

typedef struct {
    CXCursor function, lambda;
    bool copies;
} Captures;

/* Whether a variable from outside may have another value, or name, where the lambda is called. */
static bool is_unfit_capture(CXCursor cursor, void *data)
{
    const Captures *captures = data;
    const CXCursor named = clang_getCursorReferenced(cursor);
    if (cursor.kind != CXCursor_DeclRefExpr ||
        (named.kind != CXCursor_VarDecl && named.kind != CXCursor_ParmDecl) ||
        clang_Cursor_hasVarDeclGlobalStorage(named) == 1 ||
        declaration_key(clang_getCursorSemanticParent(named)) == declaration_key(captures->lambda))
        return false;
    return declaration_key(clang_getCursorSemanticParent(named)) !=
               declaration_key(captures->function) ||
           (captures->copies && !clang_isConstQualifiedType(type_of(named))) ||
           cursor_any(captures->function, is_namesake, &(Namesake){name_of(named), named});
}

/* Whether the body of a lambda means the same at this call as where it is written. */
static bool lambda_can_move(const Visit *visit, const Call *call, CXCursor definition)
{
    const CXCursor owner = clang_getCursorSemanticParent(definition);
    const size_t start = position_of(visit->dump, owner);
    const char *text = visit->dump->text + start;
    if (start == 0 || *text != '[' || stripped(call->object).kind != CXCursor_DeclRefExpr)
        return false;
    g_autofree char *list = g_strndup(text, strcspn(text, "]"));
    const bool copies = !g_regex_match_simple("^\\[\\s*((&\\s*\\w*|this)\\s*,?\\s*)*$", list, 0, 0);
    const Captures captures = {visit->scope->function->definition, definition, copies};
    return !strchr(list, '*') && !g_regex_match_simple("\\w\\s*[={(]", list, 0, 0) &&
           declaration_key(clang_getCursorSemanticParent(owner)) ==
               declaration_key(captures.function) &&
           !cursor_any(body_of(definition), is_unfit_capture, (void *)&captures);
}

/* What comes before the parentheses, or NULL if it cannot be written. */
static const char *head_of(const Visit *visit, const Call *call)
{
    g_autoptr(GPtrArray) arguments = template_arguments(call->function);
    if (!arguments)
        return NULL;
    g_ptr_array_add(arguments, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)arguments->pdata);
    const bool is_operator = g_str_has_prefix(call->name, "operator") &&
                             !g_ascii_isalnum(call->name[strlen("operator")]);
    const char *name =
        call->self || is_operator ? call->name : qualified_name(visit->dump, call->function);
    if (*list && !is_operator)
        name = interned_printf("%s<%s>", name, list);
    return call->self ? seen_as_owner(visit->dump, interned_printf("$m0;%s", name), call->function,
                                      call->object_type)
                      : name;
}

static Syntax *library_call(const Visit *visit, Call *call, Effect effect)
{
    Syntax *node = node_of(visit, EXPR_CALL, call->name, effect);
    g_ptr_array_extend(node->operands, cxx_arguments(visit, call), NULL, NULL);
    node->is_repeatable = is_math_function(call->name);
    g_hash_table_add(visit->dump->call_names, (gpointer)node->text);
    return node;
}

static bool has_reference_parameter(const Call *call)
{
    for (guint k = 0; k < call->sources->len; k++)
        if (is_reference_type(parameter_type(call, k)))
            return true;
    return is_reference_type(clang_getCursorResultType(call->function));
}

static Syntax *function_call(const Visit *visit, Call *call)
{
    Dump *dump = visit->dump;
    const CXCursor function = call->function;
    const bool assigns = clang_CXXMethod_isCopyAssignmentOperator(function) ||
                         clang_CXXMethod_isMoveAssignmentOperator(function);
    if (assigns && clang_CXXMethod_isDefaulted(function) &&
        syntax_is_lvalue(referent_of(visit, call->self)) && is_plain(call->object_type) &&
        kind_of(call->object_type) == TYPE_RECORD &&
        clang_equalTypes(clang_getUnqualifiedType(call->object_type),
                         type_of(clang_getCursorSemanticParent(function))))
        return with(node_of(visit, EXPR_BINARY, "=", 0), referent_of(visit, call->self),
                    value_of(cxx_arguments(visit, call)->pdata[0]), NULL);
    Syntax *node = is_foreign(function) ? standard_call(visit, call) : NULL;
    if (node)
        return node;
    const Effect effect = declared_effect(dump, function);
    const CXCursor definition = visible_definition(dump, function);
    const bool is_visible = !clang_Cursor_isNull(definition);
    if (!is_visible && effect <= EFFECT_LIBRARY && function.kind == CXCursor_FunctionDecl &&
        !has_reference_parameter(call) && !strstr(qualified_name(dump, function) + 1, "::"))
        return library_call(visit, call, effect);
    if (clang_CXXMethod_isVirtual(function) || function.kind == CXCursor_Destructor ||
        (!is_visible && is_foreign(function)))
        return unknown_call(visit, call);
    const bool is_lambda = is_closure(clang_getCursorSemanticParent(function));
    if (is_visible && (!is_lambda || lambda_can_move(visit, call, definition)) &&
        (node = inlined(visit, call, definition, is_lambda)))
        return node;
    const char *head = is_lambda ? NULL : head_of(visit, call);
    return head ? own_call(visit, call, definition, head) : unknown_call(visit, call);
}

/* The function of an operator comes after its first operand. */
static CXCursor function_of(const Visit *visit)
{
    const CXCursor named = clang_getCursorReferenced(visit->cursor);
    const CXCursor second =
        visit->children->len > 1 ? stripped(child_of(visit, 1)) : clang_getNullCursor();
    const bool is_operator = second.kind == CXCursor_DeclRefExpr && is_function(named) &&
                             clang_equalCursors(clang_getCursorReferenced(second), named) &&
                             g_str_has_prefix(name_of(named), "operator");
    return named.kind == CXCursor_Constructor || is_operator ? named : called_function(visit);
}

Syntax *cxx_call(const Visit *visit)
{
    g_autoptr(GArray) sources = array_of(sizeof(CXCursor), NULL);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    const CXCursor function = function_of(visit);
    Call call = {function, name_of(function), clang_getNullCursor(), {.kind = CXType_Invalid}, NULL,
                 sources,  arguments};
    for (int k = 0; k < clang_Cursor_getNumArguments(visit->cursor); k++) {
        const CXCursor source = clang_Cursor_getArgument(visit->cursor, (unsigned)k);
        g_array_append_val(sources, source);
    }
    /* libclang names no constructor for a copy that the compiler may leave out. */
    const bool is_elided =
        clang_Cursor_isNull(function) && sources->len == 1 && visit->children->len == 1;
    if (clang_Cursor_isNull(function) && !is_elided)
        return opaque(visit);
    const CXCursor first =
        visit->children->len ? stripped(child_of(visit, 0)) : clang_getNullCursor();
    const bool is_member_call = first.kind == CXCursor_MemberRefExpr &&
                                clang_equalCursors(clang_getCursorReferenced(first), function);
    const bool constructs = is_elided || function.kind == CXCursor_Constructor;
    const bool is_member = !constructs && is_class(clang_getCursorSemanticParent(function));
    if (is_member && is_member_call) {
        g_autoptr(GArray) parts = parts_of(first);
        call.object = parts->len ? g_array_index(parts, CXCursor, 0) : call.object;
    } else if (is_member && (int)sources->len > clang_Cursor_getNumArguments(function)) {
        call.object = g_array_index(sources, CXCursor, 0);
        g_array_remove_index(sources, 0);
    }
    if (is_member)
        call.self = cxx_object_pointer(visit, call.object, &call.object_type);
    /* A copy that an accessor returns must not be taken for the original. */
    if (is_member && !clang_Cursor_isNull(call.object) && !clang_CXXMethod_isConst(function) &&
        type_of(call.object).kind == CXType_Record && !names_object(call.object))
        return opaque(visit);
    if (is_member && clang_CXXMethod_isStatic(function) &&
        (!call.self || syntax_is_pure(call.self)))
        call.self = NULL;
    else if (is_member && (!call.self || clang_CXXMethod_isStatic(function)))
        return opaque(visit);
    Syntax *node =
        syntax_copy(constructs ? construction(visit, &call) : function_call(visit, &call));
    /* A name whose text the call is not stays where it is, so that it can be replaced there. */
    if (node->kind == EXPR_NAME && !constructs)
        return kind_of_type(visit->dump, node->type) < TYPE_POINTER && !names_object(visit->cursor)
                   ? with(syntax_new(EXPR_CAST, NULL, 0, node->type, visit->span), node, NULL)
                   : node;
    node->span = node->kind == EXPR_NAME ? node->span : visit->span;
    return node;
}
