/* The variables that a C++ function declares. A reference is replaced by the object that it names
 * where that expression keeps its meaning, and is a pointer otherwise. */
#include "frontend/clang/cxx.h"

/* An expression that is evaluated again in a scope, instead of once before it. */
typedef struct {
    gpointer key;
    const Syntax *object;
    Span scope;
} Alias;

static void add_alias(const Visit *visit, gpointer key, const Syntax *object, Span scope)
{
    g_array_append_val(visit->scope->function->aliases, ((Alias){key, object, scope}));
}

GArray *aliases_new(void)
{
    return array_of(sizeof(Alias), NULL);
}

typedef struct {
    Dump *dump;
    const Function *function;
    const Alias *alias;
    GPtrArray *reads; /* The variables and elements whose values tell which object it is. */
    GHashTable *visited;
} Review;

static void collect_reads(const Review *review, const Syntax *syntax, bool is_read)
{
    const Dump *dump = review->dump;
    const bool is_object =
        syntax_is_lvalue(syntax) && kind_of_type(dump, syntax->type) != TYPE_ARRAY;
    const bool is_fixed = (syntax->kind == EXPR_NAME || syntax->kind == EXPR_MEMBER) &&
                          (symbol_has(dump, syntax->number, "reference") ||
                           symbol_has(dump, syntax->number, "const") ||
                           !symbol_text(dump, syntax->number, "type_text"));
    if (is_read && is_object && !is_fixed)
        g_ptr_array_add(review->reads, (gpointer)syntax);
    const bool is_in_place = (syntax->kind == EXPR_MEMBER && syntax->text[0] == '.') ||
                             syntax_is(syntax, EXPR_PREFIX, "&");
    FOR_EACH (const Syntax, operand, syntax->operands)
        collect_reads(review, operand, !is_in_place);
}

static bool is_name(const Syntax *syntax, const void *name)
{
    return syntax->kind == EXPR_NAME && syntax->number == ((const Syntax *)name)->number;
}

static bool takes_address(const Syntax *syntax, const void *name)
{
    const bool may_keep = syntax_is(syntax, EXPR_PREFIX, "&") ||
                          (syntax->kind == EXPR_OTHER && syntax->number == EFFECT_ANY);
    FOR_EACH (const Syntax, operand, syntax->operands)
        if (may_keep && is_name(operand, name))
            return true;
    return false;
}

static bool is_in_container(const Dump *dump, const Syntax *object)
{
    return object->kind == EXPR_SUBSCRIPT &&
           (operand_of(object, 0)->is_row ||
            (operand_of(object, 0)->kind == EXPR_MEMBER &&
             symbol_has(dump, operand_of(object, 0)->number, "owns")));
}

/* `target` is NULL for a construct that may write anything which a pointer can reach. */
static bool may_write(const Review *review, const Syntax *target, const Syntax *read)
{
    const Dump *dump = review->dump;
    const bool is_exposed = read->kind != EXPR_NAME || symbol_has(dump, read->number, "global") ||
                            syntax_any(review->function->body, takes_address, read);
    if (!target)
        return is_exposed;
    if (target->kind == EXPR_NAME && kind_of_type(dump, target->type) != TYPE_RECORD)
        return is_name(read, target) ||
               (read->kind == EXPR_SUBSCRIPT && read->type == target->type &&
                symbol_has(dump, target->number, "global"));
    const bool is_sealed =
        read->is_row || (read->kind == EXPR_MEMBER && symbol_has(dump, read->number, "sealed"));
    if (!is_exposed || is_sealed ||
        (is_in_container(dump, target) && read->kind != EXPR_SUBSCRIPT &&
         kind_of_type(dump, target->type) != TYPE_RECORD))
        return false;
    const TypeKind written = kind_of_type(dump, target->type);
    return written == TYPE_RECORD ||
           (written == TYPE_FLOAT) == (kind_of_type(dump, read->type) == TYPE_FLOAT);
}

static bool is_spelled(const Syntax *syntax, const void *text)
{
    return syntax->kind == EXPR_NAME && syntax->text == text;
}

static bool disturbs_from_outside(const Syntax *syntax, const void *data);

static bool disturbs(const Syntax *syntax, const void *data)
{
    const Review *review = data;
    if (syntax->kind == EXPR_DECLARATION)
        return syntax_any(review->alias->object, is_spelled, operand_of(syntax, 0)->text);
    if (syntax->callee)
        return review->reads->len > 0 && g_hash_table_add(review->visited, syntax->callee) &&
               syntax_any(function_body(review->dump, syntax->callee), disturbs_from_outside, data);
    const bool is_unknown = (syntax->kind == EXPR_CALL || syntax->kind == EXPR_OTHER) &&
                            syntax->number > EFFECT_READS && !syntax->is_repeatable;
    FOR_EACH (const Syntax, read, review->reads)
        if ((is_unknown || syntax_assigns(syntax)) &&
            may_write(review, is_unknown ? NULL : operand_of(syntax, 0), read))
            return true;
    return false;
}

static bool disturbs_from_outside(const Syntax *syntax, const void *data)
{
    return syntax->kind != EXPR_DECLARATION && disturbs(syntax, data);
}

static bool disturbs_in_scope(const Syntax *syntax, const void *data)
{
    const Span scope = ((const Review *)data)->alias->scope;
    return scope.start <= syntax->span.start && syntax->span.start < scope.end &&
           disturbs(syntax, data);
}

bool review_aliases(Dump *dump, const Function *function)
{
    bool all_hold = true;
    FOR_ITEMS (const Alias, alias, function->aliases) {
        g_autoptr(GPtrArray) reads = g_ptr_array_new();
        g_autoptr(GHashTable) visited = pointer_table(NULL);
        const Review review = {dump, function, alias, reads, visited};
        collect_reads(&review, alias->object, false);
        if (syntax_any(function->body, disturbs_in_scope, &review)) {
            g_hash_table_add(dump->kept_references, alias->key);
            all_hold = false;
        }
    }
    return all_hold;
}

/* Whether a region may hold the declaration, which new loops would then leave out. */
static bool may_be_in_region(const Visit *visit)
{
    const size_t start = visit->scope->function->span.start;
    return visit->loops > 0 ||
           g_strstr_len(visit->dump->text + start, (gssize)(visit->span.start - start), "scop");
}

static void bind(const Visit *visit, CXCursor variable, const Syntax *object, bool is_implied)
{
    Syntax *bound = without_text(object, visit->span.start);
    bound->is_implied |= is_implied;
    g_hash_table_insert(visit->scope->bindings, declaration_key(variable), bound);
}

static Syntax *unknown_value(const Syntax *name, Syntax *initializer, Span span)
{
    return with(syntax_new(EXPR_OTHER, NULL, EFFECT_ANY, name->type, span), initializer, NULL);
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
        g_hash_table_insert(visit->scope->bindings, declaration_key(visit->cursor), name);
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
    const char *name = interned_printf("%s_index", name_of(variable));
    for (unsigned number = 2; is_taken(dump, name); number++)
        name = interned_printf("%s_index%u", name_of(variable), number);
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

/* "for (size_t k = 0; k < size; k++)", with the element at k for the variable. */
Syntax *cxx_range_for(const Visit *visit)
{
    Dump *dump = visit->dump;
    if (visit->children->len != 3 || has_first_clause(visit)) {
        visit->scope->function->is_lost = true;
        return opaque(visit);
    }
    const CXCursor variable = child_of(visit, 0);
    const CXCursor source = child_of(visit, 1);
    const CXType type = type_of(variable);
    Syntax *range = lower(visit, source);
    Syntax *data = variable.kind == CXCursor_VarDecl && names_object(source) &&
                           syntax_is_pure(range) &&
                           standard_of(type_of(source)) != STANDARD_UNIQUE &&
                           has_own_text(dump, span_in(visit, source)) &&
                           !g_hash_table_contains(dump->kept_references, declaration_key(variable))
                       ? range_data(visit, range, type_of(source))
                       : NULL;
    if (!data)
        return unknown_range_for(visit, range);
    Syntax *counter = counter_for(visit, variable);
    Syntax *element = range_element(visit, data, type_of(source), counter);
    const TypeId own = dump_type(dump, clang_getNonReferenceType(type));
    const bool is_alias = is_reference_type(type) && (own == element->type || element->is_row);
    const bool are_numbers =
        kind_of_type(dump, own) < TYPE_POINTER && kind_of_type(dump, element->type) < TYPE_POINTER;
    if (!is_alias && (is_reference_type(type) || (own != element->type && !are_numbers) ||
                      !is_plain(type) || !can_start_anew(type) || kind_of(type) == TYPE_ARRAY))
        return unknown_range_for(visit, range);
    Syntax *size = range_size(visit, source, range, type_of(source));
    add_alias(visit, declaration_key(variable),
              with(made(visit, EXPR_OTHER, NULL, own), data, size, NULL),
              span_in(visit, child_of(visit, 2)));
    if (is_alias)
        bind(visit, variable, element, true);
    Syntax *body = lower_child(visit, 2);
    if (!is_alias) {
        Syntax *name = made_name(visit, dump_variable(dump, visit->scope, variable, false));
        Syntax *value = without_text(converted(visit, element, own), visit->span.start);
        name->span = span_of_range(clang_Cursor_getSpellingNameRange(variable, 0, 0));
        value->is_implied = true;
        const Span span = {span_in(visit, variable).start, name->span.end};
        body = with(
            syntax_new(EXPR_BLOCK, NULL, 0, body->type, (Span){span.start - 1, body->span.end}),
            declared(visit, name, value, span), body, NULL);
    }
    return with(node_of(visit, EXPR_FOR, NULL, 0),
                declared(visit, counter,
                         converted(visit, made_number(visit, 0, int_type(dump)), counter->type),
                         counter->span),
                made_binary(visit, "<", counter,
                            with(made(visit, EXPR_CAST, "long", counter->type), size, NULL)),
                with(made(visit, EXPR_POSTFIX, "++", counter->type), counter, NULL), body, NULL);
}
