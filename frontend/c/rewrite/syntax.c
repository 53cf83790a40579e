/* Making syntax that has no text, and asking simple questions of any. */
#include "frontend/c/library.h"
#include "frontend/c/rewrite/rewrite.h"
#include "ir/fresh.h"

Expr *typed(Expr *expr, Type type)
{
    expr->type = type;
    return expr;
}

Expr *syntax_at(const Expr *syntax, size_t offset)
{
    Expr *copy = expr_like(syntax);
    copy->span = (Span){offset, offset};
    for (unsigned k = 0; k < syntax->count; k++)
        copy->operands[k] = syntax_at(syntax->operands[k], offset);
    return copy;
}

Expr *syntax_block(const GPtrArray *statements)
{
    Expr *block = expr_new(EXPR_BLOCK, NULL, statements->len);
    for (guint k = 0; k < statements->len; k++)
        block->operands[k] = expr_ref(statements->pdata[k]);
    return block;
}

Expr *syntax_name(const Symbol *symbol)
{
    Expr *name = typed(expr_name(symbol->spelling), symbol->type);
    name->number = symbol->number;
    return name;
}

Expr *syntax_declaration(const Symbol *symbol, Expr *value)
{
    Expr *declaration = expr_new(EXPR_DECLARATION, symbol->type_text, value ? 2 : 1);
    declaration->operands[0] = syntax_name(symbol);
    if (value)
        declaration->operands[1] = value;
    return expr_unary(EXPR_BLOCK, ",", typed(declaration, symbol->type));
}

static Symbol *added(CUnit *unit, Symbol symbol, const char *name, size_t position)
{
    symbol.number = unit->symbols->len + 1;
    symbol.name = symbol.spelling = name;
    symbol.position = position;
    symbol.is_made = true;
    g_ptr_array_add(unit->symbols, g_memdup2(&symbol, sizeof symbol));
    return c_symbol(unit, symbol.number);
}

Symbol *symbol_like(CUnit *unit, const Symbol *model, const char *name, size_t position)
{
    Symbol symbol = *model;
    g_ptr_array_ref(symbol.dimensions);
    g_array_ref(symbol.slots);
    symbol.is_restricted = symbol.is_reference = symbol.cxx.is_written_as_object = false;
    symbol.place = NULL;
    /* A parameter that is written as an array is a pointer. */
    if (symbol.type.kind == TYPE_ARRAY && !symbol.is_array) {
        g_autofree char *text = g_strdup_printf("__typeof__(&(*(%s *)0)[0])", symbol.type_text);
        symbol.type_text = g_intern_string(text);
        symbol.type =
            (Type){TYPE_POINTER, sizeof(void *), symbol.type_text, symbol.type.element, 0};
    }
    return added(unit, symbol, name, position);
}

Symbol *symbol_of_type(CUnit *unit, Type type, const char *name, size_t position)
{
    const Symbol symbol = {.type = type,
                           .element = type,
                           .element_text = type.spelling,
                           .type_text = type.spelling,
                           .dimensions = g_ptr_array_new(),
                           .slots = array_of(sizeof(Slot), NULL)};
    return added(unit, symbol, name, position);
}

typedef struct {
    const CUnit *unit;
    const CFunction *function;
    GHashTable *taken;
} Scope;

static bool is_taken(const char *name, bool is_numbered, const void *data)
{
    const Scope *scope = data;
    const CUnit *unit = scope->unit;
    if (g_hash_table_contains(scope->taken, name) || g_ptr_array_find(unit->macros, name, NULL) ||
        (is_numbered && g_ptr_array_find(unit->names, name, NULL)))
        return true;
    FOR_EACH (const Symbol, symbol, c_symbols_named(unit, name))
        if (symbol->is_global)
            return true;
    FOR_ITEMS (const CFunction, callee, unit->callees)
        if (callee->name == name)
            return true;
    for (guint k = c_first_from(unit->identifiers, scope->function->span.start);
         k < unit->identifiers->len &&
         g_array_index(unit->identifiers, Span, k).end <= scope->function->span.end;
         k++)
        if (c_span_says(unit, g_array_index(unit->identifiers, Span, k), name))
            return true;
    return false;
}

const char *name_for_local(const CUnit *unit, const CFunction *function, const char *wanted,
                           GHashTable *taken)
{
    const char *name = fresh_name(wanted, "_", is_taken, &(Scope){unit, function, taken});
    g_hash_table_add(taken, (gpointer)name);
    return name;
}

bool is_printable(const Expr *syntax)
{
    if (is_followed(syntax))
        return is_printable(syntax->operands[0]);
    /* The operand of a declared name has the sizes in its type. */
    if (syntax->kind == EXPR_DECLARATION)
        return syntax->operands[0]->count == 0 &&
               (syntax->count == 1 || is_printable(syntax->operands[1]));
    if ((syntax->kind == EXPR_OTHER && !syntax->text && !syntax->form) ||
        syntax->kind == EXPR_SWITCH)
        return false;
    for (unsigned k = 0; k < syntax->count; k++)
        if (!is_printable(syntax->operands[k]))
            return false;
    return true;
}

bool is_stop(const Expr *syntax)
{
    return syntax->kind == EXPR_CALL && syntax->text && library_kind(syntax->text) == LIBRARY_STOP;
}

bool has_side_effects(const Expr *syntax)
{
    if (is_followed(syntax))
        return writes_outside(syntax);
    if (expr_is_assignment(syntax) || expr_is_step(syntax) ||
        ((syntax->kind == EXPR_CALL || syntax->kind == EXPR_OTHER) &&
         syntax->number > EFFECT_READS && !is_stop(syntax)))
        return true;
    for (unsigned k = 0; k < syntax->count; k++)
        if (c_stored_argument(syntax, k) || has_side_effects(syntax->operands[k]))
            return true;
    return false;
}

size_t syntax_size(const Expr *syntax)
{
    size_t size = 1;
    for (unsigned k = 0; k < syntax->count; k++)
        size += syntax_size(syntax->operands[k]);
    return size;
}

unsigned mentions_in(Expr *const *code, size_t count, long variable)
{
    unsigned mentions = 0;
    for (size_t k = 0; k < count; k++)
        mentions += (code[k]->kind == EXPR_NAME && code[k]->number == variable) +
                    mentions_in(code[k]->operands, code[k]->count, variable);
    return mentions;
}

static Expr *operand_of_cast(const Expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_CAST ? without_any_casts(expr->operands[0]) : NULL;
}

Expr *without_any_casts(const Expr *expr)
{
    return expr_map(expr, operand_of_cast, NULL);
}
