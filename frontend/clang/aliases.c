/* Whether the expression that replaces a C++ reference keeps its meaning throughout its scope. */
#include "frontend/clang/cxx.h"

/* An expression that is evaluated again in a scope, instead of once before it. */
typedef struct {
    gpointer key;
    const Syntax *object;
    Span scope;
} Alias;

void add_alias(const Visit *visit, gpointer key, const Syntax *object, Span scope)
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

typedef struct {
    const Dump *dump;
    GHashTable *changed;
} Changes;

static bool note_changed(const Syntax *syntax, const void *data)
{
    const Changes *changes = data;
    if (!syntax_assigns(syntax) && !syntax_is(syntax, EXPR_PREFIX, "&"))
        return false;
    const Syntax *target = operand_of(syntax, 0);
    while ((target->kind == EXPR_MEMBER || target->kind == EXPR_SUBSCRIPT) &&
           kind_of_type(changes->dump, operand_of(target, 0)->type) != TYPE_POINTER)
        target = operand_of(target, 0);
    if (target->kind == EXPR_NAME)
        g_hash_table_add(changes->changed, GSIZE_TO_POINTER(target->number));
    return false;
}

static bool reveal(const Syntax *syntax, const void *data)
{
    const Changes *changes = data;
    if (syntax->is_unseen && syntax->kind == EXPR_NAME &&
        (g_hash_table_contains(changes->changed, GSIZE_TO_POINTER(syntax->number)) ||
         (symbol_has(changes->dump, syntax->number, "array") &&
          !symbol_has(changes->dump, syntax->number, "const"))))
        ((Syntax *)syntax)->is_implied = true;
    return false;
}

void reveal_variables(const Dump *dump, const Function *function)
{
    g_autoptr(GHashTable) changed = pointer_table(NULL);
    syntax_any(function->body, note_changed, &(Changes){dump, changed});
    syntax_any(function->body, reveal, &(Changes){dump, changed});
}
