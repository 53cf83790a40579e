#include "codegen/passes/sharing.h"

Sharings sharings_new(void)
{
    return (Sharings){array_of(sizeof(ClauseItem), NULL), pointer_table(NULL), pointer_table(NULL)};
}

void sharings_clear(Sharings *sharings)
{
    g_array_unref(sharings->items);
    g_hash_table_unref(sharings->common);
    g_hash_table_unref(sharings->inner);
}

const ThreadDirective *stmt_directive(const Stmt *stmt)
{
    const Statement *statement = stmt->kind == STMT_INSTANCE ? stmt->source : NULL;
    return statement && stmt->syntax ? statement->directive : NULL;
}

bool is_thread_loop(Stmt *stmt, G_GNUC_UNUSED void *unused)
{
    return stmt->kind == STMT_FOR && stmt->concurrency & BY_THREADS;
}

/* A copy takes the place of another statement's `shared`. */
static void add_item(Sharings *sharings, const SharedItem *item, const Object *buffer)
{
    FOR_ITEMS (ClauseItem, known, sharings->items) {
        const SharedItem *other = known->item;
        if (other->variable != item->variable || known->buffer != buffer)
            continue;
        if (other->sharing == SHARING_SHARED || item->sharing == SHARING_FIRSTPRIVATE)
            known->item = item;
        return;
    }
    g_array_append_val(sharings->items, ((ClauseItem){item, buffer}));
}

/* An expanded variable needs its clause only if its last value also goes to the variable itself.
 * Where a buffer has gained dimensions, the author's `reduction` no longer describes it. */
static void add_if_used(Sharings *sharings, const Stmt *instance, const SharedItem *item)
{
    const Statement *statement = instance->source;
    bool has_access = false;
    for (guint k = 0; k < statement->accesses->len; k++) {
        const Array *array = statement_access(statement, k)->array;
        const Operand *operand = &g_array_index(instance->operands, Operand, k);
        if (array->variable != item->variable)
            continue;
        has_access = true;
        if (!array->is_local)
            add_item(sharings, item, NULL);
        else if (operand->place->object->is_private &&
                 !g_hash_table_contains(sharings->inner, operand->place->object) &&
                 item->sharing != SHARING_SHARED &&
                 !(item->sharing == SHARING_REDUCTION && operand->is_moved))
            add_item(sharings, item, operand->place->object);
    }
    if (!has_access && expr_mentions(statement->body, EXPR_NAME, item->variable))
        add_item(sharings, item, NULL);
}

static bool add_instance(Stmt *stmt, void *data)
{
    Sharings *sharings = data;
    const ThreadDirective *directive = stmt_directive(stmt);
    if (stmt_declares(stmt, OBJECT_BUFFER))
        g_hash_table_add(sharings->inner, stmt->object);
    if (stmt->kind != STMT_INSTANCE || !stmt->syntax)
        return false;
    FOR_ITEMS (const Access, access, ((const Statement *)stmt->source)->accesses)
        if (!access->array->is_local && !directive_copy_of(directive, access->array->variable))
            g_hash_table_add(sharings->common, GSIZE_TO_POINTER(access->array->variable));
    if (!directive)
        return false;
    FOR_ITEMS (const SharedItem, item, directive->items)
        if (item->variable && item->sharing != SHARING_LASTPRIVATE)
            add_if_used(sharings, stmt, item);
    return false;
}

void sharings_add(Sharings *sharings, const Stmt *stmt)
{
    stmt_any(stmt, add_instance, sharings);
}

static bool is_copy(const SharedItem *item)
{
    return item->sharing == SHARING_PRIVATE || item->sharing == SHARING_FIRSTPRIVATE;
}

GArray *sharings_copies(const Sharings *sharings)
{
    GArray *copies = NULL;
    FOR_ITEMS (const ClauseItem, known, sharings->items) {
        if (!is_copy(known->item))
            continue;
        copies = copies ? copies : array_of(sizeof(ClauseItem), NULL);
        g_array_append_val(copies, *known);
    }
    return copies;
}

bool sharings_clash(const Sharings *sharings)
{
    FOR_ITEMS (const ClauseItem, known, sharings->items) {
        const SharedItem *item = known->item;
        if (is_copy(item) &&
            g_hash_table_contains(sharings->common, GSIZE_TO_POINTER(item->variable)))
            return true;
    }
    return false;
}

Stmt *team_for(Stmt *loop)
{
    Stmt *team = loop->is_in_team ? stmt_block(STMT_GROUP, loop->origin)
                                  : stmt_construct(CONSTRUCT_TEAM, loop->origin);
    if (!loop->is_in_team) {
        team->items = g_steal_pointer(&loop->items);
        team->clauses = g_steal_pointer(&loop->clauses);
    }
    team->is_in_team = loop->is_in_team = true;
    return team;
}
