/* The variables that a C++ function declares. A reference is replaced by the object that it names
 * where that expression keeps its meaning, and is a pointer otherwise. */
#include "frontend/clang/cxx.h"

/* Whether a region may hold the declaration, which new loops would then leave out. */
static bool may_be_in_region(const Visit *visit)
{
    const size_t start = visit->scope->function->span.start;
    return visit->loops > 0 ||
           g_strstr_len(visit->dump->text + start, (gssize)(visit->span.start - start), "scop");
}

static bool hide(const Syntax *syntax, G_GNUC_UNUSED const void *data)
{
    ((Syntax *)syntax)->is_unseen = syntax->kind == EXPR_NAME;
    return false;
}

static void bind(const Visit *visit, CXCursor variable, const Syntax *object, bool is_implied)
{
    Syntax *bound = without_text(object, visit->span.start);
    bound->is_implied |= is_implied;
    syntax_any(bound, hide, NULL);
    g_hash_table_insert(visit->scope->bindings, declaration_key(variable), bound);
}

static Syntax *unknown_value(const Syntax *name, Syntax *initializer, Span span)
{
    return with(syntax_new(EXPR_OTHER, NULL, EFFECT_ANY, name->type, span), initializer, NULL);
}

/* The original loops could not assign a variable that outlives a region, if their text has no
 * assignment for it. A name without text is not declared anew. */
static void keep_in_place(const Visit *visit, Syntax *name, bool lacks_assignment)
{
    if (lacks_assignment && visit->loops == 0 && !visit->scope->function->is_callee)
        name->span.end = name->span.start;
}

static Syntax *reference_declaration(const Visit *visit, Syntax *node, CXCursor initializer)
{
    Dump *dump = visit->dump;
    Syntax *name = operand_of(node, 0);
    Syntax *object = lower(visit, initializer);
    const CXType type = clang_getPointeeType(type_of(visit->cursor));
    const bool is_temporary = !names_object(initializer) || object->kind == EXPR_CAST;
    if (is_temporary && is_plain(type) && kind_of(type) != TYPE_ARRAY) {
        name->number = dump_variable(dump, visit->scope, visit->cursor, true);
        name->type = node->type = dump_type(dump, type);
        node->text = type_text(dump, type);
        g_hash_table_insert(visit->scope->bindings, declaration_key(visit->cursor),
                            syntax_copy(name));
        keep_in_place(visit, name, !same_text(token_after(dump, name->span.end), "="));
        return with(node, value_of(object), NULL);
    }
    const bool is_object = !is_temporary && syntax_is_lvalue(object);
    if (is_object && syntax_is_pure(object) && has_own_text(dump, name->span) &&
        clang_Cursor_hasVarDeclGlobalStorage(visit->cursor) != 1 &&
        (visit->loops > 0 || !may_be_in_region(visit)) &&
        !g_hash_table_contains(dump->kept_references, declaration_key(visit->cursor))) {
        add_alias(visit, declaration_key(visit->cursor), object,
                  (Span){visit->span.end, visit->block_end});
        bind(visit, visit->cursor, object, may_be_in_region(visit));
        return NULL;
    }
    /* No assignment can stand for this, so the name is given no text that could be declared anew.
     */
    if (!visit->scope->function->is_callee) {
        name->span.end = name->span.start;
        node->form = interned_printf("%s &%s = $%c1;", declarable(type_spelling(type)), name->text,
                                     kind_of(type) == TYPE_ARRAY ? 'v' : 'o');
    }
    return with(node,
                is_object ? address_of(visit, object)
                          : unknown_value(name, exposing(object), object->span),
                NULL);
}

typedef struct {
    gpointer variable;
    int changing; /* Its uses, less those that see it as a constant. */
} Uses;

static bool count_use(CXCursor cursor, void *data)
{
    Uses *uses = data;
    g_autoptr(GArray) parts =
        cursor.kind == CXCursor_CXXForRangeStmt || cursor.kind == CXCursor_UnexposedExpr
            ? parts_of(cursor)
            : NULL;
    const bool only_reads =
        cursor.kind == CXCursor_CXXForRangeStmt || clang_isConstQualifiedType(type_of(cursor));
    if (cursor.kind == CXCursor_DeclRefExpr)
        uses->changing += declaration_key(clang_getCursorReferenced(cursor)) == uses->variable;
    for (guint k = 0; parts && only_reads && k < parts->len; k++) {
        const CXCursor part = g_array_index(parts, CXCursor, k);
        uses->changing -= part.kind == CXCursor_DeclRefExpr &&
                          declaration_key(clang_getCursorReferenced(part)) == uses->variable;
    }
    return false;
}

/* A span in a loop that never changes names its elements as a reference does. */
static bool replace_span(const Visit *visit, Syntax *span)
{
    Uses uses = {declaration_key(visit->cursor), 0};
    if (!span->is_span || visit->loops == 0 || !has_own_text(visit->dump, visit->span) ||
        clang_Cursor_hasVarDeclGlobalStorage(visit->cursor) == 1 ||
        g_hash_table_contains(visit->dump->kept_references, uses.variable))
        return false;
    cursor_any(visit->scope->function->definition, count_use, &uses);
    if (uses.changing > 0 && !clang_isConstQualifiedType(type_of(visit->cursor)))
        return false;
    Syntax *marked = syntax_copy(span);
    for (guint k = 0; k < marked->operands->len; k++) {
        marked->operands->pdata[k] = syntax_copy(operand_of(span, k));
        operand_of(marked, k)->is_implied = true;
    }
    add_alias(visit, uses.variable, marked, (Span){visit->span.end, visit->block_end});
    bind(visit, visit->cursor, marked, true);
    return true;
}

Syntax *cxx_declaration(const Visit *visit, Syntax *node, CXCursor initializer)
{
    const CXType type = type_of(visit->cursor);
    Syntax *name = operand_of(node, 0);
    /* Generated code declares a std::array of its own as an array of C. */
    if (standard_of(type) == STANDARD_ARRAY &&
        (visit->scope->function->is_callee || may_be_in_region(visit))) {
        symbol_set_text(visit->dump, name->number, "spelling", name->text);
        symbol_set(visit->dump, name->number, "redeclared", true);
    }
    if (clang_Cursor_isNull(initializer))
        return node;
    if (is_reference_type(type))
        return reference_declaration(visit, node, initializer);
    const Span own = span_of_range(clang_Cursor_getSpellingNameRange(visit->cursor, 0, 0));
    const Span given = span_of_range(clang_getCursorExtent(initializer));
    if (starts_unset(type) && initializer.kind == CXCursor_CallExpr && given.start == own.start &&
        given.end == own.end)
        return node;
    Syntax *value = syntax_copy(lower(visit, initializer));
    if (replace_span(visit, value))
        return NULL;
    /* A constructor may keep the address of its object, and a destructor may do anything. */
    if (!is_plain(type) ||
        (value->kind == EXPR_OTHER && value->number == EFFECT_ANY && type.kind == CXType_Record))
        return with(node,
                    with(unknown_value(name, value, visit->span),
                         standard_of(type) == STANDARD_NONE ? made_name(visit, name->number) : NULL,
                         NULL),
                    NULL);
    if (!can_start_anew(type)) {
        value =
            with(syntax_new(EXPR_OTHER, NULL, EFFECT_NONE, name->type, value->span), value, NULL);
        value->form = g_intern_string("$p0;");
    }
    /* In "double x(0)" the text after the name is no assignment. */
    value->is_implied |=
        !same_text(token_after(visit->dump, name->span.end), "=") && kind_of(type) != TYPE_ARRAY;
    keep_in_place(visit, name, value->is_implied);
    return with(node, value, NULL);
}

static Syntax *declared(const Visit *visit, Syntax *name, Syntax *value, Span span)
{
    Syntax *declaration =
        with(syntax_new(EXPR_DECLARATION, symbol_text(visit->dump, name->number, "type_text"), 0,
                        name->type, span),
             name, value, NULL);
    return with(syntax_new(EXPR_BLOCK, ",", 0, declaration->type, span), declaration, NULL);
}

static enum CXVisitorResult add_field(CXCursor field, CXClientData fields)
{
    g_array_append_val((GArray *)fields, field);
    return CXVisit_Continue;
}

/* The declarations for the names of a structured binding, of which references need none. NULL
 * unless the object is an array, a std::pair or a struct of the program, of numbers. */
static Syntax *decomposed(const Visit *visit, CXCursor whole, Syntax *object, Span span)
{
    Dump *dump = visit->dump;
    const CXType type = clang_getCanonicalType(clang_getNonReferenceType(type_of(whole)));
    const CXCursor record = clang_getTypeDeclaration(type);
    g_autoptr(GArray) names = parts_of(whole);
    g_autoptr(GArray) fields = array_of(sizeof(CXCursor), NULL);
    Syntax *group = syntax_new(EXPR_BLOCK, ",", 0, object->type, span);
    if (kind_of(type) == TYPE_RECORD && (is_foreign(record) ? same_text(name_of(record), "pair")
                                                            : !strstr(dump->text, "tuple_size")))
        clang_Type_visitFields(type, add_field, fields);
    for (guint k = 0; k < names->len && clang_isDeclaration(g_array_index(names, CXCursor, k).kind);
         k++) {
        const CXCursor variable = g_array_index(names, CXCursor, k);
        Syntax *part = k < fields->len ? member_of(visit, address_of(visit, object), type,
                                                   g_array_index(fields, CXCursor, k))
                                       : NULL;
        if (kind_of(type) == TYPE_ARRAY)
            part = element_of(visit, object, made_number(visit, k, int_type(dump)));
        if (!part || kind_of_type(dump, part->type) == TYPE_UNKNOWN ||
            kind_of_type(dump, part->type) >= TYPE_POINTER || !is_plain(type) ||
            object->type != dump_type(dump, type))
            return NULL;
        if (is_reference_type(type_of(whole))) {
            bind(visit, variable, part, may_be_in_region(visit));
            continue;
        }
        const char *key = interned_printf("binding %p", declaration_key(variable));
        Syntax *name = made_name(visit, dump_made_variable(dump, key, name_of(variable), part->type,
                                                           position_of(dump, variable)));
        Syntax *value = without_text(value_of(part), span.start);
        g_hash_table_insert(visit->scope->bindings, declaration_key(variable), syntax_copy(name));
        name->span = span_in(visit, variable);
        value->is_implied = true;
        keep_in_place(visit, name, true);
        with(group, operand_of(declared(visit, name, value, name->span), 0), NULL);
    }
    return group;
}

static void forget_names(const Visit *visit, CXCursor whole)
{
    g_autoptr(GArray) names = parts_of(whole);
    FOR_ITEMS (const CXCursor, name, names)
        if (clang_isDeclaration(name->kind))
            g_hash_table_remove(visit->scope->bindings, declaration_key(*name));
}

Syntax *cxx_decomposition(const Visit *visit)
{
    const CXCursor initializer = clang_Cursor_getVarDeclInitializer(visit->cursor);
    if (clang_Cursor_isNull(initializer))
        return cxx_mentions(visit);
    const bool is_alias = is_reference_type(type_of(visit->cursor));
    Syntax *object = lower(visit, initializer);
    const bool can_bind =
        !is_alias ||
        (names_object(initializer) && (visit->loops > 0 || !may_be_in_region(visit)) &&
         !g_hash_table_contains(visit->dump->kept_references, declaration_key(visit->cursor)));
    Syntax *group = can_bind && syntax_is_lvalue(object) && can_be_copied(object) &&
                            has_own_text(visit->dump, visit->span)
                        ? decomposed(visit, visit->cursor, object, visit->span)
                        : NULL;
    if (group && is_alias)
        add_alias(visit, declaration_key(visit->cursor), object,
                  (Span){visit->span.end, visit->block_end});
    if (group)
        return group;
    forget_names(visit, visit->cursor);
    return with(node_of(visit, EXPR_OTHER, NULL, EFFECT_ANY), exposing(object), NULL);
}

static bool is_taken(const Dump *dump, const char *name)
{
    const GArray *code = ((const File *)dump->tokens->own->pdata[0])->code;
    FOR_ITEMS (const Token, token, code)
        if (token->text == name)
            return true;
    return g_hash_table_contains(dump->tokens->macros, name);
}

static Syntax *counter_for(const Visit *visit, CXCursor variable)
{
    Dump *dump = visit->dump;
    const char *stem = variable.kind == CXCursor_VarDecl ? name_of(variable) : "element";
    const char *name = interned_printf("%s_index", stem);
    for (unsigned number = 2; is_taken(dump, name); number++)
        name = interned_printf("%s_index%u", stem, number);
    g_autofree char *key = g_strdup_printf("counter of %p", declaration_key(variable));
    return made_name(visit, dump_made_variable(dump, key, name, long_type(dump, TYPE_SIGNED),
                                               position_of(dump, variable)));
}

/* The iterators of an unknown range may do anything. */
static Syntax *unknown_range_for(const Visit *visit, Syntax *range)
{
    const CXCursor variable = child_of(visit, 0);
    Syntax *step = with(made(visit, EXPR_OTHER, NULL, int_type(visit->dump)), range, NULL);
    Syntax *name = variable.kind == CXCursor_VarDecl
                       ? made_name(visit, dump_variable(visit->dump, visit->scope, variable, false))
                       : NULL;
    step->number = EFFECT_ANY;
    Syntax *body = lower_child(visit, 2);
    Syntax *block =
        with(syntax_new(EXPR_BLOCK, NULL, 0, body->type, (Span){visit->span.start, body->span.end}),
             name ? declared(visit, name, unknown_value(name, NULL, name->span), name->span) : step,
             body, NULL);
    return with(node_of(visit, EXPR_WHILE, NULL, 0), step, block, NULL);
}

static bool has_first_clause(const Visit *visit)
{
    const Span variable = span_in(visit, child_of(visit, 0));
    return variable.start > visit->span.start &&
           memchr(visit->dump->text + visit->span.start, ';', variable.start - visit->span.start);
}

/* The declarations that give the variable of a range `for` its element, or NULL. */
static Syntax *element_declarations(const Visit *visit, Syntax *element)
{
    Dump *dump = visit->dump;
    const CXCursor variable = child_of(visit, 0);
    const CXType type = type_of(variable);
    const Span span = {span_in(visit, variable).start, span_in(visit, child_of(visit, 1)).start};
    Visit inside = *visit;
    inside.loops++;
    if (variable.kind != CXCursor_VarDecl)
        return decomposed(&inside, variable, element, span);
    const TypeId own = dump_type(dump, clang_getNonReferenceType(type));
    if (is_reference_type(type) && (own == element->type || element->is_row)) {
        bind(visit, variable, element, true);
        return made(visit, EXPR_BLOCK, ",", own);
    }
    const bool are_numbers =
        kind_of_type(dump, own) < TYPE_POINTER && kind_of_type(dump, element->type) < TYPE_POINTER;
    if (is_reference_type(type) || (own != element->type && !are_numbers) || !is_plain(type) ||
        !can_start_anew(type) || kind_of(type) == TYPE_ARRAY)
        return NULL;
    Syntax *name = made_name(visit, dump_variable(dump, visit->scope, variable, false));
    Syntax *value = without_text(converted(visit, element, own), visit->span.start);
    name->span = span_of_range(clang_Cursor_getSpellingNameRange(variable, 0, 0));
    value->is_implied = true;
    return declared(visit, name, value, (Span){span.start, name->span.end});
}

/* "for (long k = 0; k < size; k++)", with the element at k for the variable. */
Syntax *cxx_range_for(const Visit *visit)
{
    Dump *dump = visit->dump;
    if (visit->children->len != 3 || has_first_clause(visit)) {
        visit->scope->function->is_lost = true;
        return opaque(visit);
    }
    const CXCursor variable = child_of(visit, 0);
    const CXCursor source = child_of(visit, 1);
    Syntax *range = lower(visit, source);
    Syntax *data = (names_object(source) || range->is_span) && can_be_copied(range) &&
                           has_own_text(dump, span_in(visit, source)) &&
                           !g_hash_table_contains(dump->kept_references, declaration_key(variable))
                       ? range_data(visit, range, type_of(source))
                       : NULL;
    Syntax *counter = counter_for(visit, variable);
    Syntax *group =
        data ? element_declarations(visit, range_element(visit, data, type_of(source), counter))
             : NULL;
    if (!group) {
        forget_names(visit, variable);
        return unknown_range_for(visit, range);
    }
    Syntax *size = range_size(visit, source, range, type_of(source));
    add_alias(visit, declaration_key(variable),
              with(made(visit, EXPR_OTHER, NULL, size->type), data, size, NULL),
              span_in(visit, child_of(visit, 2)));
    Syntax *body = lower_child(visit, 2);
    if (group->operands->len > 0)
        body = with(syntax_new(EXPR_BLOCK, NULL, 0, body->type,
                               (Span){group->span.start - 1, body->span.end}),
                    group, body, NULL);
    return with(node_of(visit, EXPR_FOR, NULL, 0),
                declared(visit, counter,
                         converted(visit, made_number(visit, 0, int_type(dump)), counter->type),
                         counter->span),
                made_binary(visit, "<", counter,
                            with(made(visit, EXPR_CAST, "long", counter->type), size, NULL)),
                with(made(visit, EXPR_POSTFIX, "++", counter->type), counter, NULL), body, NULL);
}
