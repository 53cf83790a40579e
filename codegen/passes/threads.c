/* OpenMP allows no directive inside a simd loop, and threads inside threads gain nothing. The
 * outermost parallel loop gets the clauses of the statements in it. */
#include "codegen/passes/sharing.h"

#include "tree/environment.h"

/* What the directives of a loop's statements say together. */
typedef struct {
    const char *clauses;
    bool has_schedule, has_default, waits;
    unsigned count;
} Merged;

static bool merge_directive(Stmt *stmt, void *data)
{
    Merged *merged = data;
    const ThreadDirective *directive = stmt_directive(stmt);
    merged->waits |= stmt->kind == STMT_INSTANCE && !(directive && directive->nowait);
    if (!directive)
        return false;
    merged->clauses = *directive->clauses ? directive->clauses : merged->clauses;
    merged->has_schedule |= directive->has_schedule;
    merged->has_default |= directive->has_default;
    merged->count = MAX(merged->count, directive->count);
    return false;
}

static bool can_have_directive(const Stmt *loop)
{
    return loop->kind == STMT_FOR && loop->value && loop->condition->count == 2;
}

/* Collapsing would spoil the vectors that `vectorize` asks for. */
static bool can_collapse(const Stmt *outermost, const Stmt *loop)
{
    return can_have_directive(loop) && loop->concurrency & BY_THREADS && loop->carried->len == 0 &&
           !((const Loop *)loop->source)->vector_bytes &&
           !expr_any(loop->value, is_counter_from_depth, &outermost->depth) &&
           !expr_any(loop->condition->operands[1], is_counter_from_depth, &outermost->depth);
}

/* The author's `reduction` gives each thread a copy, so the loop need not. */
static void drop_authors_reductions(Stmt *loop, const GArray *items)
{
    FOR_ITEMS (const ClauseItem, known, items) {
        const SharedItem *item = known->item;
        for (guint k = loop->carried->len; item->sharing != SHARING_SHARED && k-- > 0;) {
            const Object *object = loop->carried->pdata[k];
            if (known->buffer ? object == known->buffer
                              : object->kind == OBJECT_OUTER &&
                                    ((const Array *)object->source)->variable == item->variable)
                g_ptr_array_remove_index(loop->carried, k);
        }
    }
}

static void collapse(Stmt *loop, unsigned count)
{
    for (Stmt *last = loop; last->body->len == 1;) {
        last = last->body->pdata[0];
        if (last->kind != STMT_FOR || !last->carried ||
            (loop->collapsed + 1 >= count && !((const Loop *)last->source)->collapses))
            return;
        drop_authors_reductions(last, loop->items);
        if (loop->concurrency & BY_LANES || loop->carried->len > 0 || !can_collapse(loop, last))
            return;
        loop->concurrency |= last->concurrency;
        loop->collapsed++;
        last->concurrency = 0;
        last->is_collapsed = true;
    }
}

static void take_clauses(const Module *module, Stmt *loop)
{
    Merged merged = {.clauses = "", .count = 1};
    g_auto(Sharings) sharings = sharings_new();
    stmts_any(loop->body, merge_directive, &merged);
    sharings_add(&sharings, loop);
    g_autofree char *clauses =
        g_strconcat(merged.has_default ? " default(shared)" : "", merged.clauses, NULL);
    loop->clauses = *clauses ? g_intern_string(clauses + 1) : NULL;
    loop->items = g_array_ref(sharings.items);
    loop->has_schedule = merged.has_schedule;
    loop->is_uneven &= !merged.has_schedule;
    loop->is_in_team = module_is_in_team(module);
    loop->nowait = loop->is_in_team && !merged.waits;
    drop_authors_reductions(loop, loop->items);
    collapse(loop, merged.count);
}

static bool has_authors_clauses(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_directive(stmt) && *stmt_directive(stmt)->clauses;
}

/* The threads that share a large packed panel also fill it together. */
static void share_packing(const GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (stmt->kind == STMT_FOR && stmt->roles & ROLE_PACKING && !stmt->concurrency) {
            stmt->concurrency = BY_THREADS;
            stmt->carried = g_ptr_array_new();
        } else if (stmt->kind == STMT_IF) {
            share_packing(stmt->body);
            share_packing(stmt->otherwise);
        }
    }
}

/* `around` is the concurrency of the loops around the body. */
static void settle(const Module *module, const GPtrArray *body, unsigned around)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (!around && stmt_declares(stmt, OBJECT_BUFFER) && !stmt->object->is_local &&
            !buffer_is_small(stmt->object) && stmts_any(stmt->body, is_thread_loop, NULL) &&
            !stmts_any(stmt->body, has_authors_clauses, NULL))
            share_packing(stmt->body);
        unsigned wanted = stmt->kind == STMT_FOR ? stmt->concurrency : 0;
        if (wanted == BY_LANES && !(around & BY_THREADS) &&
            stmts_any(stmt->body, is_thread_loop, NULL))
            wanted = 0;
        const bool has_directive = wanted && !(around & BY_LANES) && can_have_directive(stmt);
        stmt->concurrency = has_directive ? wanted & ~around : 0;
        if (stmt->concurrency & BY_THREADS)
            take_clauses(module, stmt);
        /* A directive may come before it. */
        stmt->is_compound |=
            wanted || (stmt->kind == STMT_INSTANCE && module->lowered->tree->reassociated);
        settle(module, stmt->body, around | stmt->concurrency);
        settle(module, stmt->otherwise, around);
    }
}

void pass_threads(Module *module)
{
    settle(module, module->body, 0);
}
