/* What is certain of each variable at the present point of the region, so that in "k = i + 1; a[k]"
 * and "row = a[i]; row[j]" the subscripts are affine. */
#include "frontend/c/model.h"

/* Substitution can double an expression with each statement. */
enum { MOST_NODES = 200 };

typedef struct {
    Expr *value;             /* Of an integer, expanded, or NULL. */
    Path target;             /* Of a pointer; without steps if it is unknown. */
    const Statement *setter; /* The last statement that has certainly set it. */
    bool has_clear_sign;
    bool is_stored; /* A statement, and no loop, has given it its value. */
} Known;

static void known_clear(gpointer data)
{
    expr_unref(((Known *)data)->value);
    g_clear_pointer(&((Known *)data)->target.steps, g_ptr_array_unref);
}

static void known_unref(Known *known)
{
    g_rc_box_release_full(known, known_clear);
}

GHashTable *known_new(void)
{
    return pointer_table(known_unref);
}

static void copy_entry(gpointer variable, gpointer known, gpointer into)
{
    g_hash_table_insert(into, variable, g_rc_box_acquire(known));
}

GHashTable *known_copy(const Model *model)
{
    GHashTable *table = known_new();
    g_hash_table_foreach(model->known, copy_entry, table);
    return table;
}

void known_restore(Model *model, GHashTable *earlier)
{
    g_hash_table_remove_all(model->known);
    g_hash_table_foreach(earlier, copy_entry, model->known);
}

static const Known *find(GHashTable *table, long variable)
{
    static const Known nothing;
    const Known *known = g_hash_table_lookup(table, GSIZE_TO_POINTER(variable));
    return known ? known : &nothing;
}

static bool uses_up(G_GNUC_UNUSED const Expr *expr, const void *left)
{
    return --*(int *)left < 0;
}

static Known *known_of(Known known)
{
    if (expr_any(known.value, uses_up, &(int){MOST_NODES}))
        g_clear_pointer(&known.value, expr_unref);
    return g_rc_box_dup(sizeof known, &known);
}

static bool can_follow(const Model *model, const Symbol *symbol)
{
    return !is_exposed(model, symbol) && !symbol->is_volatile && !symbol->is_array;
}

void known_assign(Model *model, const Expr *name, const Expr *value, const Statement *setter)
{
    const Symbol *symbol = c_symbol(model->unit, name->number);
    Known known = {.setter = setter, .is_stored = setter};
    if (value && can_follow(model, symbol) && type_is_integer(symbol->type))
        known.value = model_expand_roughly(model, value);
    known.has_clear_sign = value && can_follow(model, symbol) && symbol->type.kind == TYPE_FLOAT &&
                           has_clear_sign(model, value);
    if (value && can_follow(model, symbol) && symbol_is_pointer(symbol)) {
        known.target = path_new();
        path_of_pointer(model, value, &known.target);
        known.target.is_derived = true;
    }
    g_hash_table_insert(model->known, GSIZE_TO_POINTER(name->number), known_of(known));
}

void known_set_value(Model *model, long variable, Expr *value)
{
    if (!can_follow(model, c_symbol(model->unit, variable)))
        g_clear_pointer(&value, expr_unref);
    g_hash_table_insert(model->known, GSIZE_TO_POINTER(variable),
                        known_of((Known){.value = value, .setter = known_setter(model, variable)}));
}

static void forget(const Expr *name, void *model)
{
    known_set_value(model, name->number, NULL);
}

void known_forget(Model *model, const Expr *code)
{
    visit_assigned(code, forget, model);
}

void known_merge(Model *model, GHashTable *if_true, const Expr *test)
{
    GHashTableIter next;
    gpointer variable = NULL;
    gpointer entry = NULL;
    for (g_hash_table_iter_init(&next, model->known);
         g_hash_table_iter_next(&next, &variable, &entry);) {
        const Known *yes = find(if_true, (long)GPOINTER_TO_SIZE(variable));
        const Known *no = entry;
        if (yes == no)
            continue;
        Known both = {.setter = yes->setter == no->setter ? no->setter : NULL,
                      .is_stored = yes->is_stored && no->is_stored};
        if (test && yes->value && no->value) {
            both.value = expr_choice(expr_ref(test), expr_ref(yes->value), expr_ref(no->value));
            both.value->type = no->value->type;
        }
        g_hash_table_iter_replace(&next, known_of(both));
    }
}

const Expr *known_value(const Model *model, long variable)
{
    return find(model->known, variable)->value;
}

const Path *known_target(const Model *model, long variable)
{
    const Path *target = &find(model->known, variable)->target;
    return target->steps ? target : NULL;
}

bool known_is_stored(const Model *model, long variable)
{
    return find(model->known, variable)->is_stored;
}

bool known_has_clear_sign(const Model *model, long variable)
{
    return find(model->known, variable)->has_clear_sign;
}

const Statement *known_setter(const Model *model, long variable)
{
    return find(model->known, variable)->setter;
}
