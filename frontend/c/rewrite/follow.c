/* Follows calls into the helpers whose bodies are visible. A helper's body is put in the caller's
 * terms: its parameters become the arguments, or new variables where those might change meanwhile,
 * and its returns become one value. */
#include "frontend/c/library.h"
#include "frontend/c/model.h"

/* In nodes of syntax. A larger function, or a deeper nest, is a program in its own right. */
enum {
    MOST_NODES = 12000,
    MOST_NODES_OF_A_NEST = 250,
    MOST_SUBSTITUTED = 120,
    MOST_NESTED_CALLS = 6
};

typedef struct {
    CUnit *unit;
    const CFunction *caller;
    GPtrArray *active; /* The callees that are being followed. */
    GHashTable *taken; /* The names of the variables that the statement at hand has got. */
} Follower;

/* One call. */
typedef struct {
    Follower *follower;
    const CFunction *callee;
    size_t position;
    GHashTable *values; /* From the callee's variables to what stands for them. */
    GPtrArray *statements;
} Instance;

static Expr *followed(const Expr *syntax, void *data);

static bool is_return(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is(expr, EXPR_JUMP, "return");
}

static bool has_return(const Expr *syntax)
{
    return expr_any(syntax, is_return, NULL);
}

static bool is_variable(const Expr *expr, const void *unit)
{
    return expr->kind == EXPR_NAME && !c_symbol(unit, expr->number)->has_value;
}

static bool is_other_variable(const Expr *expr, const void *data)
{
    const struct {
        const CUnit *unit;
        const Expr *counter;
    } *loop = data;
    return is_variable(expr, loop->unit) &&
           (!loop->counter || expr->number != loop->counter->number);
}

/* How deeply loops nest whose lengths are no constants. */
static unsigned variable_depth(const CUnit *unit, const Expr *syntax)
{
    unsigned depth = 0;
    for (unsigned k = 0; k < syntax->count; k++) {
        const unsigned inner = variable_depth(unit, syntax->operands[k]);
        depth = MAX(depth, inner);
    }
    if (syntax->kind != EXPR_FOR)
        return depth;
    const struct {
        const CUnit *unit;
        const Expr *counter;
    } loop = {unit, loop_header(syntax).counter};
    return depth + expr_any(syntax->operands[1], is_other_variable, &loop);
}

static bool is_redefined_later(const Follower *follower, const char *macro)
{
    const GArray *directives = follower->unit->directives;
    for (guint k = c_first_from(directives, 0); k < directives->len; k++) {
        const Directive *directive = &g_array_index(directives, Directive, k);
        const bool matters = directive_is(directive, "undef ") ||
                             (directive_is(directive, "define ") &&
                              directive->span.start > follower->caller->span.start);
        const char *name = matters ? strchr(directive->words, ' ') + 1 : NULL;
        if (name && identifier_length(name) == strlen(macro) && g_str_has_prefix(name, macro))
            return true;
    }
    return false;
}

static bool is_hidden_in_caller(const Follower *follower, const Symbol *global)
{
    FOR_EACH (const Symbol, symbol, c_symbols_named(follower->unit, global->name))
        if (symbol != global && span_holds(follower->caller->span, symbol->position))
            return true;
    return false;
}

/* Whether it would not mean the same, or could not stand, in the caller. */
static bool is_obstacle(const Expr *expr, const void *data)
{
    const Instance *instance = data;
    const Follower *follower = instance->follower;
    if (expr->kind == EXPR_LABEL || expr_is(expr, EXPR_JUMP, "goto"))
        return true;
    if (expr->kind == EXPR_DECLARATION)
        return c_symbol(follower->unit, expr->operands[0]->number)->is_global ||
               c_symbol(follower->unit, expr->operands[0]->number)->has_attributes;
    const Symbol *symbol = expr->kind == EXPR_NAME ? c_symbol(follower->unit, expr->number) : NULL;
    if (!symbol || (symbol->type_text && !symbol->is_global))
        return false;
    if (symbol->position > follower->caller->span.start || is_hidden_in_caller(follower, symbol))
        return true;
    return !symbol->type_text && is_redefined_later(follower, symbol->name);
}

static bool can_follow(const Instance *instance, const Expr *call)
{
    const CUnit *unit = instance->follower->unit;
    const CFunction *callee = instance->callee;
    const GPtrArray *active = instance->follower->active;
    const size_t size = syntax_size(callee->body);
    if (callee->parameters->len != call->count || size > MOST_NODES ||
        active->len >= MOST_NESTED_CALLS || g_ptr_array_find((GPtrArray *)active, callee, NULL) ||
        c_has_directives(unit, callee) ||
        variable_depth(unit, callee->body) > (size > MOST_NODES_OF_A_NEST ? 1 : 2))
        return false;
    for (unsigned k = 0; k < call->count; k++)
        if (has_side_effects(call->operands[k]))
            return false;
    return !expr_any(callee->body, is_obstacle, instance);
}

static bool takes_address_of(const Expr *expr, const void *variable)
{
    if (expr->op != OP_ADDRESS)
        return false;
    const Expr *whole = expr->operands[0];
    while (whole->op == OP_MEMBER)
        whole = whole->operands[0];
    return whole->kind == EXPR_NAME && whole->number == *(const long *)variable;
}

static bool changes_part_of(const Expr *expr, const void *variable)
{
    const Expr *whole = expr_is_assignment(expr) || expr_is_step(expr) ? expr->operands[0] : NULL;
    while (whole && (whole->op == OP_MEMBER ||
                     (whole->kind == EXPR_SUBSCRIPT && whole->operands[0]->op == OP_MEMBER &&
                      whole->operands[0]->type.kind == TYPE_ARRAY)))
        whole = whole->operands[0];
    return (whole && whole->kind == EXPR_NAME && whole->number == *(const long *)variable) ||
           takes_address_of(expr, variable) ||
           (expr->kind == EXPR_OTHER && expr->number == EFFECT_ANY &&
            expr_mentions(expr, EXPR_NAME, *(const long *)variable));
}

typedef struct {
    const CUnit *unit;
    Type type;
} Store;

/* Whether it may store to memory of a type that outlives the call. */
static bool may_store(const Expr *expr, const void *data)
{
    const Store *store = data;
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER)
        return has_side_effects(expr);
    const Expr *target = expr_is_assignment(expr) || expr_is_step(expr) ? expr->operands[0] : NULL;
    if (!target || (target->kind == EXPR_NAME && !c_symbol(store->unit, target->number)->is_global))
        return false;
    return types_may_overlap(store->unit, target->type, store->type);
}

static bool is_stable(const Instance *instance, const Expr *expr);

static bool has_stable_address(const Instance *instance, const Expr *lvalue)
{
    if (lvalue->kind == EXPR_NAME)
        return true;
    if (lvalue->op == OP_MEMBER)
        return has_stable_address(instance, lvalue->operands[0]);
    for (unsigned k = 0; k < lvalue->count; k++)
        if (!is_stable(instance, lvalue->operands[k]))
            return false;
    return is_access(lvalue);
}

/* Whether an expression in the caller's terms has one value throughout the call. */
static bool is_stable(const Instance *instance, const Expr *expr)
{
    const CUnit *unit = instance->follower->unit;
    if (expr->op == OP_ADDRESS)
        return has_stable_address(instance, expr->operands[0]);
    if (is_followed(expr))
        return expr->operands[1]->count == 0 && is_stable(instance, followed_value(expr));
    if (expr->kind == EXPR_NAME || is_access(expr)) {
        const Expr *whole = expr;
        while (whole->op == OP_MEMBER)
            whole = whole->operands[0];
        const Symbol *symbol = whole->kind == EXPR_NAME ? c_symbol(unit, whole->number) : NULL;
        const bool is_private =
            symbol && !symbol->is_global &&
            !expr_any(instance->follower->caller->body, takes_address_of, &symbol->number);
        const bool is_array =
            symbol && whole == expr ? symbol->is_array : expr->type.kind == TYPE_ARRAY;
        if (symbol && symbol->is_volatile)
            return false;
        return has_stable_address(instance, expr) &&
               (is_array || is_private || (symbol && (symbol->has_value || symbol->is_constant)) ||
                !expr_any(instance->callee->body, may_store, &(Store){unit, expr->type}));
    }
    if (expr->kind == EXPR_OTHER || expr->kind == EXPR_CALL || has_side_effects(expr))
        return false;
    for (unsigned k = 0; k < expr->count; k++)
        if (!is_stable(instance, expr->operands[k]))
            return false;
    return true;
}

/* The conversion of an argument or a result is not printed, unless it is written out. */
static Expr *converted(TAKE Expr *value)
{
    g_autoptr(Expr) owned = value;
    if (owned->kind == EXPR_CAST && !owned->text)
        return expr_cast(owned->type, expr_ref(owned->operands[0]));
    return g_steal_pointer(&owned);
}

/* As a pointer, an array may be used past the end of its row. */
static Expr *as_argument(const Expr *argument)
{
    const Expr *bare = expr_bare(argument);
    if (!is_address(bare->type) || !is_same_type(bare->type.element, argument->type.element))
        return converted(expr_ref(argument));
    if (bare->type.kind != TYPE_ARRAY || bare->kind == EXPR_NAME)
        return expr_ref(bare);
    const Type pointer = {TYPE_POINTER, sizeof(void *), bare->type.spelling, bare->type.element, 0};
    return typed(expr_unary(EXPR_CAST, NULL, expr_ref(bare)), pointer);
}

static Expr *in_callers_terms(const Expr *expr, void *data);

static Expr *translated(Instance *instance, const Expr *expr)
{
    return expr_map(expr, in_callers_terms, instance);
}

static const Symbol *new_local(Instance *instance, long variable)
{
    Follower *follower = instance->follower;
    const Symbol *old = c_symbol(follower->unit, variable);
    const Symbol *symbol = symbol_like(
        follower->unit, old,
        name_for_local(follower->unit, follower->caller,
                       same_text(old->name, "this") ? "self" : old->name, follower->taken),
        instance->position);
    g_hash_table_insert(instance->values, GSIZE_TO_POINTER(variable), syntax_name(symbol));
    return symbol;
}

/* "*&x" is x, and "(&s)->f" is s.f. */
static Expr *without_detour(TAKE Expr *access)
{
    const Expr *base = access->operands[0];
    const bool is_referent = access->kind == EXPR_SUBSCRIPT && access->form;
    if (base->op != OP_ADDRESS ||
        (access->op != OP_DEREFERENCE && access->op != OP_ARROW && !is_referent))
        return access;
    g_autoptr(Expr) owned = access;
    if (owned->op == OP_DEREFERENCE || is_referent)
        return expr_ref(base->operands[0]);
    g_autofree char *text = g_strconcat(".", owned->text + strlen("->"), NULL);
    Expr *member = typed(expr_unary(EXPR_MEMBER, text, expr_ref(base->operands[0])), owned->type);
    member->op = OP_MEMBER;
    member->number = owned->number;
    member->form = c_form_for_object(owned->form);
    member->is_reference = owned->is_reference;
    return member;
}

static Expr *in_callers_terms(const Expr *expr, void *data)
{
    Instance *instance = data;
    if (expr->kind == EXPR_DECLARATION)
        new_local(instance, expr->operands[0]->number);
    const Expr *value = expr->kind == EXPR_NAME
                            ? g_hash_table_lookup(instance->values, GSIZE_TO_POINTER(expr->number))
                            : NULL;
    if (value && expr->count == 0)
        return expr_ref(value);
    if (!value && !is_access(expr))
        return NULL;
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = translated(instance, expr->operands[k]);
    if (!value)
        return without_detour(result);
    result->text = value->text;
    result->number = value->number;
    return result;
}

/* Gives the variable a new one of its own, which starts with what has stood for it so far. */
static void declare(Instance *instance, long variable)
{
    Expr *value = expr_ref(g_hash_table_lookup(instance->values, GSIZE_TO_POINTER(variable)));
    g_ptr_array_add(instance->statements, syntax_declaration(new_local(instance, variable), value));
}

static bool can_substitute(const Instance *instance, const Expr *value)
{
    const Expr *inner = value;
    while (inner->kind == EXPR_CAST)
        inner = inner->operands[0];
    return (value->type.kind != TYPE_FLOAT || inner->count == 0 || is_access(inner)) &&
           syntax_size(value) <= MOST_SUBSTITUTED && is_stable(instance, value);
}

/* Takes "int k = e;", "k = e;" or "if (c) k = e;" into what stands for the integer k. */
static bool absorb(Instance *instance, const Expr *statement, GArray *absorbed)
{
    const Expr *test =
        statement->kind == EXPR_IF && statement->count == 2 ? statement->operands[0] : NULL;
    const Expr *inner = test ? statement->operands[1] : statement;
    while (inner->kind == EXPR_BLOCK && inner->count == 1)
        inner = inner->operands[0];
    const bool declares = inner->kind == EXPR_DECLARATION && inner->count == 2 && !test;
    if (!declares && !expr_is_assignment(inner))
        return false;
    const Expr *name = inner->operands[0];
    gpointer key = GSIZE_TO_POINTER(name->number);
    const Expr *old = name->kind == EXPR_NAME ? g_hash_table_lookup(instance->values, key) : NULL;
    if (!type_is_integer(name->type) || name->count > 0 || (!declares && !old) ||
        has_side_effects(inner->operands[1]) || (test && has_side_effects(test)))
        return false;
    g_autoptr(Expr) value = converted(translated(instance, inner->operands[1]));
    if (operator_of_assignment(inner->op) &&
        (!type_is_like(value->type, name->type) || name->type.bytes < sizeof(int)))
        return false;
    if (operator_of_assignment(inner->op))
        value =
            typed(expr_binary(operator_of_assignment(inner->op), expr_ref(old), value), name->type);
    if (test)
        value = typed(expr_choice(translated(instance, test), value, expr_ref(old)), name->type);
    bool is_open = declares;
    FOR_ITEMS (const long, variable, absorbed)
        is_open |= *variable == name->number;
    /* A variable that has a declaration by now changes with the statements that follow. */
    FOR_EACH (const Expr, declared, instance->statements)
        is_open &= !expr_mentions(value, EXPR_NAME, declared->operands[0]->operands[0]->number);
    if (!is_open || !can_substitute(instance, value))
        return false;
    if (declares)
        g_array_append_val(absorbed, name->number);
    g_hash_table_insert(instance->values, key, g_steal_pointer(&value));
    return true;
}

/* Binds the parameters, and absorbs the statements that only compute integers from them. Gives the
 * number of those. */
static unsigned bind(Instance *instance, const Expr *call)
{
    const Expr *body = instance->callee->body;
    g_autoptr(GArray) absorbed = array_of(sizeof(long), NULL);
    for (unsigned k = 0; k < call->count; k++) {
        const long parameter = g_array_index(instance->callee->parameters, long, k);
        Expr *argument = as_argument(call->operands[k]);
        g_hash_table_insert(instance->values, GSIZE_TO_POINTER(parameter), argument);
        if (can_substitute(instance, argument))
            g_array_append_val(absorbed, parameter);
        else
            declare(instance, parameter);
    }
    unsigned done = 0;
    while (done < body->count && absorb(instance, body->operands[done], absorbed))
        done++;
    FOR_ITEMS (const long, variable, absorbed) {
        bool changes = false;
        for (unsigned k = done; k < body->count; k++)
            changes |= expr_any(body->operands[k], changes_part_of, variable);
        if (changes)
            declare(instance, *variable);
    }
    return done;
}

static bool always_returns(const Expr *statement)
{
    if (statement->kind == EXPR_IF)
        return statement->count == 3 && always_returns(statement->operands[1]) &&
               always_returns(statement->operands[2]);
    if (statement->kind == EXPR_BLOCK)
        return statement->count > 0 && always_returns(statement->operands[statement->count - 1]);
    return is_return(statement, NULL);
}

/* The statements of a branch, and then the rest unless it returns. */
static GPtrArray *continued(const Expr *branch, Expr *const *rest, size_t count)
{
    GPtrArray *all = g_ptr_array_new();
    const bool is_list = branch && expr_is(branch, EXPR_BLOCK, NULL);
    for (unsigned k = 0; branch && k < (is_list ? branch->count : 1); k++)
        g_ptr_array_add(all, is_list ? branch->operands[k] : (Expr *)branch);
    for (size_t k = 0; !(branch && always_returns(branch)) && k < count; k++)
        g_ptr_array_add(all, rest[k]);
    return all;
}

/* The value of statements that only test and return, or NULL. */
static Expr *returned_value(Expr *const *statements, size_t count)
{
    const Expr *first = count ? statements[0] : NULL;
    if (first && is_return(first, NULL) && first->count == 1)
        return converted(expr_ref(first->operands[0]));
    if (!first || first->kind != EXPR_IF)
        return NULL;
    g_autoptr(GPtrArray) then = continued(first->operands[1], NULL, 0);
    g_autoptr(GPtrArray) otherwise =
        continued(first->count > 2 ? first->operands[2] : NULL, statements + 1, count - 1);
    g_autoptr(Expr) yes = returned_value((Expr *const *)then->pdata, then->len);
    Expr *no = yes ? returned_value((Expr *const *)otherwise->pdata, otherwise->len) : NULL;
    return no ? typed(expr_choice(expr_ref(first->operands[0]), expr_ref(yes), no), no->type)
              : NULL;
}

/* Adds the statements with each `return` as an assignment to the result, which may be NULL. */
static bool add_without_returns(GPtrArray *into, Expr *const *statements, size_t count,
                                const Symbol *result)
{
    size_t k = 0;
    for (; k < count && !has_return(statements[k]); k++)
        g_ptr_array_add(into, expr_ref(statements[k]));
    const Expr *next = k < count ? statements[k] : NULL;
    if (!next || is_return(next, NULL)) {
        if (next && next->count == 1)
            g_ptr_array_add(into, result ? typed(expr_binary(OP_ASSIGN, syntax_name(result),
                                                             expr_ref(next->operands[0])),
                                                 result->type)
                                         : expr_ref(next->operands[0]));
        return true;
    }
    const Expr *otherwise = next->kind == EXPR_IF && next->count > 2 ? next->operands[2] : NULL;
    if (next->kind != EXPR_IF ||
        !(always_returns(next->operands[1]) || (otherwise && always_returns(otherwise))))
        return false;
    g_autoptr(Expr) test = expr_new(EXPR_IF, NULL, 3);
    test->operands[0] = expr_ref(next->operands[0]);
    for (unsigned side = 1; side < 3; side++) {
        g_autoptr(GPtrArray) all =
            continued(side == 1 ? next->operands[1] : otherwise, statements + k + 1, count - k - 1);
        g_autoptr(GPtrArray) plain = list_of(expr_unref);
        if (!add_without_returns(plain, (Expr *const *)all->pdata, all->len, result))
            return false;
        test->operands[side] = syntax_block(plain);
    }
    g_ptr_array_add(into, g_steal_pointer(&test));
    return true;
}

/* Adds the callee's statements, and gives its value in `value` if it has one. */
static bool add_body(Instance *instance, const Expr *call, Expr **value)
{
    const Expr *body = instance->callee->body;
    g_autoptr(GPtrArray) own = list_of(expr_unref);
    for (unsigned k = bind(instance, call); k < body->count; k++)
        g_ptr_array_add(own, translated(instance, body->operands[k]));
    Expr *const *statements = (Expr *const *)own->pdata;
    size_t first = 0;
    for (; first < own->len && !has_return(statements[first]); first++)
        g_ptr_array_add(instance->statements, expr_ref(statements[first]));
    const bool is_void = same_text(call->type.spelling, "void");
    if (!is_void && (*value = returned_value(statements + first, own->len - first)))
        return true;
    if (!is_void && !type_is_number(call->type))
        return false;
    Follower *follower = instance->follower;
    const Symbol *result = is_void ? NULL
                                   : symbol_of_type(follower->unit, call->type,
                                                    name_for_local(follower->unit, follower->caller,
                                                                   "result", follower->taken),
                                                    instance->position);
    if (result) {
        g_ptr_array_add(instance->statements, syntax_declaration(result, NULL));
        *value = syntax_name(result);
    }
    return add_without_returns(instance->statements, statements + first, own->len - first, result);
}

static Expr *followed_node(const Expr *call, const Expr *block, const Expr *value, size_t position)
{
    Expr *node = typed(expr_new(EXPR_OTHER, NULL, value ? 3 : 2), call->type);
    node->op = OP_COMMA;
    node->span = call->span;
    node->access = (unsigned)call->number;
    node->operands[0] = expr_like(call);
    node->operands[0]->number = EFFECT_NONE;
    for (unsigned k = 0; k < call->count; k++)
        node->operands[0]->operands[k] = expr_ref(call->operands[k]);
    node->operands[1] = syntax_at(block, position);
    if (value)
        node->operands[2] = syntax_at(value, position);
    return node;
}

static Expr *follow_memory_call(Follower *follower, const Expr *call)
{
    const size_t position = call->span.start;
    if (has_side_effects(call->operands[0]) || has_side_effects(call->operands[1]) ||
        has_side_effects(call->operands[2]))
        return NULL;
    const Symbol *counter = symbol_of_type(
        follower->unit, LONG_TYPE,
        name_for_local(follower->unit, follower->caller, "k", follower->taken), position);
    bool does_the_same = false;
    g_autoptr(Expr) block = memory_call_loop(follower->unit, call, counter, &does_the_same);
    /* Without a value, a call that has a type is never written out. */
    Expr *node = block ? followed_node(call, block, NULL, position) : NULL;
    if (node && does_the_same)
        node->type = (Type){.spelling = g_intern_static_string("void")};
    return node;
}

static Expr *follow_call(Follower *follower, const Expr *call)
{
    g_autoptr(GHashTable) values = pointer_table(expr_unref);
    g_autoptr(GPtrArray) statements = list_of(expr_unref);
    Instance instance = {follower, call->text ? c_callee(follower->unit, call) : NULL,
                         call->span.start, values, statements};
    if (!instance.callee && call->text && call->number == EFFECT_LIBRARY && call->count == 3 &&
        library_kind(call->text) == LIBRARY_MEMORY)
        return follow_memory_call(follower, call);
    g_autoptr(Expr) value = NULL;
    if (!instance.callee || !can_follow(&instance, call) || !add_body(&instance, call, &value))
        return NULL;
    g_autoptr(Expr) block = syntax_block(statements);
    g_autoptr(Expr) node = followed_node(call, block, value, instance.position);
    g_ptr_array_add(follower->active, (gpointer)instance.callee);
    for (unsigned k = 1; k < node->count; k++) {
        g_autoptr(Expr) plain = node->operands[k];
        node->operands[k] = expr_map(plain, followed, follower);
    }
    g_ptr_array_remove_index(follower->active, follower->active->len - 1);
    return syntax_size(node) <= 2 * MOST_NODES ? g_steal_pointer(&node) : NULL;
}

static Expr *followed(const Expr *syntax, void *data)
{
    Follower *follower = data;
    if (is_followed(syntax))
        return expr_ref(syntax);
    const bool is_own_list =
        follower->active->len == 0 && syntax->kind == EXPR_BLOCK && !syntax->text;
    if (syntax->kind != EXPR_CALL && !is_own_list)
        return NULL;
    g_autoptr(Expr) result = expr_like(syntax);
    for (unsigned k = 0; k < syntax->count; k++) {
        if (is_own_list)
            g_hash_table_remove_all(follower->taken);
        result->operands[k] = expr_map(syntax->operands[k], followed, follower);
    }
    Expr *node = is_own_list ? NULL : follow_call(follower, result);
    return node ? node : g_steal_pointer(&result);
}

Expr *calls_followed(CUnit *unit, const CFunction *function)
{
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    g_autoptr(GHashTable) taken = pointer_table(NULL);
    return expr_map(function->body, followed, &(Follower){unit, function, active, taken});
}
