#include "session/work.h"

/* Paging starts with so many in memory. It keeps the newest, with some ancestors of each. */
enum { MOST_RESIDENT = 1024, NEWEST_KEPT = 128, ANCESTORS_KEPT = 64 };

static void revision_free(Revision *revision)
{
    if (!revision)
        return;
    g_free(revision->command);
    g_free(revision->measured);
    state_unref(revision->state);
    g_free(revision);
}

static Revision *revision_new(size_t number, Revision *parent, const State *state,
                              const char *command)
{
    Revision *revision = g_new(Revision, 1);
    *revision = (Revision){.number = number,
                           .parent_number = parent ? parent->number : 0,
                           .parent = parent,
                           .command = g_strdup(command),
                           .state = state_ref(state)};
    return revision;
}

Revision *work_add(Work *work, Revision *parent, const State *state, const char *command)
{
    Revision *revision = revision_new(work_revision_count(work), parent, state, command);
    g_ptr_array_add(work->revisions, revision);
    return revision;
}

Work *work_new(State *first)
{
    Work *work = g_new0(Work, 1);
    g_autoptr(State) state = first;
    work->program = program_ref(state->program);
    work->revisions = list_of(revision_free);
    work->saved = work->current = work_add(work, NULL, state, NULL);
    return work;
}

void work_free(Work *work)
{
    g_ptr_array_unref(work->revisions);
    g_clear_pointer(&work->archive, archive_free);
    provenance_clear(&work->provenance);
    program_unref(work->program);
    g_free(work);
}

void work_move_to(Work *work, Revision *revision)
{
    Program *before = work->program;
    work->current = revision;
    work->program = program_ref(revision->state->program);
    program_unref(before);
}

size_t work_revision_count(const Work *work)
{
    return work->revisions->len + work->paged_out;
}

/* Of the first revision in memory whose number is not smaller. */
static guint position_of(const Work *work, size_t number)
{
    guint low = 0;
    for (guint high = work->revisions->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (((const Revision *)work->revisions->pdata[middle])->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Revision *resident(const Work *work, size_t number)
{
    const guint position = position_of(work, number);
    Revision *revision = position < work->revisions->len ? work->revisions->pdata[position] : NULL;
    return revision && revision->number == number ? revision : NULL;
}

/* Its command is borrowed. */
static Record record_of(const Revision *revision)
{
    return (Record){revision->parent_number, revision->state->tree->hash, revision->command,
                    revision->reason};
}

bool work_record(const Work *work, size_t number, Record *record, GError **error)
{
    const Revision *revision = resident(work, number);
    if (!revision)
        return archive_read(work->archive, number, record, error);
    *record = record_of(revision);
    record->command = g_strdup(record->command);
    return true;
}

static void link_parents(Work *work)
{
    FOR_EACH (Revision, revision, work->revisions) {
        Revision *parent = resident(work, revision->parent_number);
        if (revision->number > 0)
            revision->parent = parent ? parent : work->revisions->pdata[0];
    }
}

/* Makes the edits from a revision in memory on. `line` has their numbers, the last edit first. */
static bool make_again(Work *work, const Revision *start, const GArray *line,
                       const Machine *machine, GError **error)
{
    g_autoptr(State) state = state_ref(start->state);
    for (guint k = line->len; k-- > 0;) {
        const size_t number = g_array_index(line, size_t, k);
        g_auto(Record) record = {0};
        if (!archive_read(work->archive, number, &record, error))
            return false;
        g_autoptr(Call) call = call_of(record.command);
        g_autoptr(State) before = state;
        state = state_apply(before, (Cursor){0}, call, machine, NULL);
        if (!state || state->tree->hash != record.hash)
            return fail(error, "revision %zu cannot be made again: `%s` now does something else",
                        number, record.command);
        if (k > MOST_RESIDENT / 2)
            continue;
        Revision *revision = revision_new(number, NULL, state, record.command);
        revision->parent_number = record.parent;
        revision->reason = record.reason;
        g_ptr_array_insert(work->revisions, (gint)position_of(work, number), revision);
        work->paged_out--;
    }
    return true;
}

Revision *work_revision(Work *work, size_t number, const Machine *machine, GError **error)
{
    if (resident(work, number))
        return resident(work, number);
    g_autoptr(GArray) line = array_of(sizeof(size_t), NULL);
    size_t above = number;
    while (!resident(work, above)) {
        g_auto(Record) record = {0};
        if (!archive_read(work->archive, above, &record, error))
            return NULL;
        g_array_append_val(line, above);
        above = record.parent;
    }
    const bool is_made = make_again(work, resident(work, above), line, machine, error);
    link_parents(work);
    return is_made ? resident(work, number) : NULL;
}

GPtrArray *work_path(const Work *work)
{
    GPtrArray *path = g_ptr_array_new();
    for (Revision *revision = work->current; revision->parent; revision = revision->parent)
        g_ptr_array_insert(path, 0, revision);
    return path;
}

static bool archive_new_revisions(Work *work)
{
    if (!work->archive && !(work->archive = archive_new()))
        return false;
    g_autoptr(GArray) records = array_of(sizeof(Record), NULL);
    for (guint k = position_of(work, archive_count(work->archive)); k < work->revisions->len; k++) {
        const Record record = record_of(work->revisions->pdata[k]);
        g_array_append_val(records, record);
    }
    return archive_append(work->archive, (const Record *)(void *)records->data, records->len);
}

static GHashTable *worth_keeping(const Work *work)
{
    GHashTable *kept = pointer_table(NULL);
    FOR_EACH (Revision, revision, work->revisions) {
        const bool is_new = revision->number + NEWEST_KEPT >= work_revision_count(work);
        if (!is_new && revision->parent && !revision->measured && revision != work->current &&
            revision != work->saved)
            continue;
        Revision *above = revision;
        for (size_t k = 0; above && k <= ANCESTORS_KEPT; k++, above = above->parent)
            g_hash_table_add(kept, above);
    }
    return kept;
}

void work_page_out(Work *work)
{
    if (work->revisions->len < work->kept + MOST_RESIDENT)
        return;
    work->kept = work->revisions->len;
    /* Without room on the disk they stay in memory. */
    if (!archive_new_revisions(work))
        return;
    g_autoptr(GHashTable) kept = worth_keeping(work);
    g_autoptr(GPtrArray) all = work->revisions;
    work->revisions = list_of(revision_free);
    for (guint k = 0; k < all->len; k++)
        if (g_hash_table_contains(kept, all->pdata[k]))
            g_ptr_array_add(work->revisions, g_steal_pointer(&all->pdata[k]));
    FOR_EACH (Revision, revision, work->revisions)
        if (!g_hash_table_contains(kept, revision->redo))
            revision->redo = NULL;
    work->kept = work->revisions->len;
    work->paged_out += all->len - work->kept;
    link_parents(work);
}

Work *work_rebased(Work *old, const Program *program, GError **error)
{
    g_autoptr(Work) work = work_new(state_for(program, resident(old, 0)->state));
    for (guint k = 1; k < old->revisions->len; k++) {
        const Revision *revision = old->revisions->pdata[k];
        g_autoptr(State) state = state_for(program, revision->state);
        if (isl_failed(program->ctx))
            return fail_isl(error, program->ctx, "cannot judge the edits anew");
        /* The history has to replay, also where an edit now turns out to be illegal. */
        g_autoptr(Call) call = call_of(revision->command);
        g_autofree char *command = g_strconcat(
            state_witness(state) && !call->is_forced ? "force " : "", revision->command, NULL);
        Revision *parent = resident(work, revision->parent_number);
        Revision *again = revision_new(revision->number, parent, state, command);
        again->parent_number = revision->parent_number;
        again->reason = revision->reason;
        g_ptr_array_add(work->revisions, again);
        if (parent)
            parent->redo = again;
    }
    link_parents(work);
    work_move_to(work, resident(work, old->current->number));
    work->saved = resident(work, old->saved->number);
    work->cursor = old->cursor;
    work->paged_out = old->paged_out;
    work->archive = g_steal_pointer(&old->archive);
    work->provenance =
        (Provenance){g_steal_pointer(&old->provenance.texts), old->provenance.position};
    return g_steal_pointer(&work);
}

bool work_replay(Work *work, const Work *old, const Machine *machine, GError **error)
{
    if (old->paged_out > 0)
        return fail(error, "there are too many edits to make them again");
    for (guint k = 1; k < old->revisions->len; k++) {
        const Revision *revision = old->revisions->pdata[k];
        Revision *parent = resident(work, revision->parent_number);
        g_autoptr(Call) call = call_of(revision->command);
        g_autoptr(State) state = state_apply(parent->state, (Cursor){0}, call, machine, NULL);
        if (!state || (state_witness(state) && !call->is_forced))
            return fail(error, "`%s` would %s", revision->command,
                        state ? "be illegal" : "not apply");
        parent->redo = work_add(work, parent, state, revision->command);
        parent->redo->reason = revision->reason;
        parent->redo->measured = g_strdup(revision->measured);
    }
    work_move_to(work, resident(work, old->current->number));
    work->saved = resident(work, old->saved->number);
    const bool has_same_tree = work->current->state->tree->hash == old->current->state->tree->hash;
    work->cursor = has_same_tree ? old->cursor : work->current->state->cursor;
    return true;
}
