/* Records what a statement touches, and its other effects. */
#include "frontend/c/walk.h"

static void reference_clear(gpointer data)
{
    Reference *reference = data;
    g_ptr_array_unref(reference->path.steps);
    isl_set_free(reference->where);
}

GArray *references_new(void)
{
    return array_of(sizeof(Reference), reference_clear);
}

void note_effect(const Walk *walk, Effect effect)
{
    GHashTable *effects = walk->model->effects;
    const int before = GPOINTER_TO_INT(g_hash_table_lookup(effects, walk->statement));
    g_hash_table_insert(effects, walk->statement, GINT_TO_POINTER(before | 1 << effect));
}

void note_barrier(const Walk *walk)
{
    note_effect(walk, EFFECT_ANY);
    walk->model->has_barriers = true;
}

void add_stray(Walk *walk, const Expr *syntax, Type type, Mode mode)
{
    g_array_append_val(walk->model->strays, ((Stray){syntax->span.start, type, mode & MODE_WRITE}));
    note_effect(walk, mode & MODE_WRITE ? EFFECT_ANY : EFFECT_READS);
}

static bool doubt_declaration(const Expr *expr, const void *data)
{
    Model *model = ((Model *const *)data)[0];
    const Symbol *symbol = ((const Symbol *const *)data)[1];
    if (expr->kind == EXPR_DECLARATION && expr->operands[0]->number == symbol->number)
        model_doubt(model, expr, NULL);
    return false;
}

static void doubt_declarations(Model *model, const Symbol *symbol)
{
    if (model->inlined)
        model_doubt(model, model->inlined, NULL);
    FOR_EACH (const Expr, statement, model->statements)
        expr_any(statement, doubt_declaration, (const void *[]){model, symbol});
}

void note_accumulation(const Walk *walk, Reference *reference, const Expr *syntax)
{
    for (guint k = 0; reference && !reference->is_verbatim && k < walk->accumulations->len; k++)
        if (g_array_index(walk->accumulations, Accumulation, k).syntax == syntax)
            reference->accumulation = g_array_index(walk->accumulations, Accumulation, k);
}

/* A callee may touch a few elements hundreds of times. */
static bool is_repeated(const Reference *earlier, const Reference *later)
{
    const Path *first = &earlier->path;
    const Path *second = &later->path;
    if (earlier->node || !earlier->is_verbatim || first->symbol != second->symbol ||
        earlier->where != later->where || earlier->reads != later->reads ||
        earlier->writes != later->writes || earlier->is_stored != later->is_stored ||
        first->is_open != second->is_open || first->is_derived != second->is_derived ||
        first->steps->len != second->steps->len)
        return false;
    for (guint k = 0; k < first->steps->len; k++)
        if (!first->steps->pdata[k] || !second->steps->pdata[k] ||
            !expr_equal(first->steps->pdata[k], second->steps->pdata[k]))
            return false;
    return true;
}

Reference *add_reference(Walk *walk, TAKE Path path, Expr *node, Mode mode)
{
    Model *model = walk->model;
    if (path.is_volatile)
        note_effect(walk, EFFECT_LIBRARY);
    if (path.is_atomic || (path.symbol && path.symbol->is_atomic) ||
        (path.symbol && path.symbol->is_global && path.symbol->has_attributes))
        note_barrier(walk);
    if (!path.symbol || g_hash_table_contains(walk->internal, path.symbol)) {
        g_ptr_array_unref(path.steps);
        return NULL;
    }
    path.is_open |= path.is_volatile;
    if (path.shared_from)
        g_ptr_array_set_size(path.steps, (gint)path.shared_from - 1);
    const Usage *usage = usage_of(model, path.symbol->number);
    const bool may_be_skipped =
        model->condition ||
        (model->guard && !g_hash_table_contains(model->guard->own, path.symbol) &&
         !declares_variable(model->guard->statement, path.symbol->number));
    const Reference reference = {.statement = walk->statement,
                                 .node = walk->call ? NULL : node,
                                 .is_pointer = node && node->type.kind == TYPE_POINTER,
                                 .is_stored = known_is_stored(model, path.symbol->number),
                                 .local = usage->array,
                                 .path = path,
                                 .where = copy(model->where),
                                 .reads = mode & MODE_READ,
                                 .writes = mode & MODE_WRITE,
                                 .is_certain = !walk->is_conditional && !may_be_skipped && node &&
                                               !path.shared_from,
                                 .is_verbatim = walk->is_verbatim || walk->call};
    /* Generated code may give a local another name or shape, which the callee would not see. */
    if (walk->call && usage->array && usage->array->is_local)
        doubt_declarations(model, path.symbol);
    for (guint k = model->references->len; walk->call && k-- > 0;) {
        Reference *earlier = &g_array_index(model->references, Reference, k);
        if (earlier->statement != walk->statement)
            break;
        if (is_repeated(earlier, &reference)) {
            reference_clear((gpointer)&reference);
            return earlier;
        }
    }
    g_array_append_val(model->references, reference);
    return &g_array_index(model->references, Reference, model->references->len - 1);
}

Reference *add_variable(Walk *walk, const Symbol *symbol, Expr *node, Mode mode)
{
    Path path = path_new();
    path.symbol = symbol;
    path.is_volatile = symbol->is_volatile && !symbol_is_pointer(symbol);
    return add_reference(walk, path, node, mode);
}

void add_argument(Walk *walk, const Expr *argument)
{
    const Expr *pointer = argument;
    while (pointer->kind == EXPR_CAST)
        pointer = pointer->operands[0];
    if (!is_address(pointer->type) || pointer->kind == EXPR_LITERAL ||
        type_is_stream(pointer->type))
        return;
    const Mode mode = g_str_has_prefix(argument->type.spelling, "const ") ? MODE_READ : MODE_BOTH;
    Path path = path_new();
    path_of_pointer(walk->model, pointer, &path);
    path.is_open = true;
    if (path.symbol)
        usage_of(walk->model, path.symbol->number)->is_punned = true;
    else
        add_stray(walk, pointer, (Type){0}, mode);
    add_reference(walk, path, NULL, mode);
}
