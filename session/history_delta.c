#include "session/history_delta.h"

/* The work, its current revision before and after, and for each revision its number, its parent's,
 * its command if it is new, its reason, and what was measured. */
#define REVISION_TYPE "(uumsmsms)"
#define DELTA_TYPE "(uuua" REVISION_TYPE ")"

HistoryPoint history_point_of(const Session *session)
{
    HistoryPoint stand = {0, (guint)session->work->current->number, session->work->revisions->len};
    g_ptr_array_find(session->works, session->work, &stand.work);
    return stand;
}

char *history_delta_since(const Session *session, HistoryPoint before)
{
    const Work *work = session->works->pdata[before.work];
    GVariantBuilder list;
    g_variant_builder_init(&list, G_VARIANT_TYPE("a" REVISION_TYPE));
    FOR_EACH (const Revision, revision, work->revisions) {
        const bool is_new = revision->number >= before.count;
        if (is_new || revision->measured)
            g_variant_builder_add(&list, REVISION_TYPE, (guint)revision->number,
                                  is_new ? (guint)revision->parent->number : 0,
                                  is_new ? revision->command : NULL, revision->reason,
                                  revision->measured);
    }
    g_autoptr(GVariant) delta = g_variant_ref_sink(g_variant_new(
        DELTA_TYPE, before.work, before.current, (guint)work->current->number, &list));
    return g_variant_print(delta, false);
}

/* Revisions that both copies had keep their numbers. */
static Revision *counterpart(const Work *work, GHashTable *made, guint number)
{
    Revision *revision = g_hash_table_lookup(made, GUINT_TO_POINTER(number));
    return revision ? revision : work->revisions->pdata[number];
}

static bool add_revisions(Session *session, GVariantIter *list, GHashTable *made, Reply *reply,
                          GError **error)
{
    guint number = 0;
    guint parent = 0;
    const char *command = NULL;
    const char *reason = NULL;
    const char *measured = NULL;
    while (g_variant_iter_next(list, "(uum&sm&sm&s)", &number, &parent, &command, &reason,
                               &measured)) {
        if (command) {
            g_autoptr(GPtrArray) commands = g_ptr_array_new();
            g_ptr_array_add(commands, (gpointer)command);
            session_checkout(session, counterpart(session->work, made, parent));
            if (!dispatch_all(session, commands, reply, error))
                return false;
            g_hash_table_insert(made, GUINT_TO_POINTER(number), session->work->current);
        }
        Revision *revision = counterpart(session->work, made, number);
        revision->reason = g_intern_string(reason);
        g_free(revision->measured);
        revision->measured = g_strdup(measured);
    }
    return true;
}

bool history_delta_apply(Session *session, const char *delta, Reply *reply, GError **error)
{
    g_autoptr(GVariant) parsed =
        g_variant_parse(G_VARIANT_TYPE(DELTA_TYPE), delta, NULL, NULL, error);
    g_autoptr(GVariantIter) list = NULL;
    g_autoptr(GHashTable) made = pointer_table(NULL);
    HistoryPoint before = {0};
    guint last = 0;
    if (!parsed)
        return false;
    g_variant_get(parsed, DELTA_TYPE, &before.work, &before.current, &last, &list);
    Work *open = session->work;
    Work *work = session->work = session->works->pdata[before.work];
    Revision *current = work->current;
    const Cursor cursor = work->cursor;
    const bool is_applied = add_revisions(session, list, made, reply, error);
    const bool has_result = is_applied && last != before.current;
    const bool follows = has_result && current->number == before.current;
    Revision *end = follows ? counterpart(work, made, last) : current;
    if (work->current != end)
        session_checkout(session, end);
    work->cursor = follows ? work->cursor : cursor;
    session->work = open;
    if (has_result && !follows)
        reply_notice(reply, "you have edited meanwhile; `checkout %zu` goes to this result",
                     counterpart(work, made, last)->number);
    return is_applied;
}
