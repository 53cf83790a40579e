/* Moving among revisions, and comparing them. */
#include "render/diff.h"
#include "session/command.h"
#include "session/view.h"

static bool move_to(Session *session, Revision *revision, Reply *reply)
{
    session_checkout(session, revision);
    reply_set(reply, "revision", json_integer((json_int_t)revision->number));
    reply_verdict(reply, revision->state->verdict.kind, revision->state->verdict.witness);
    return true;
}

static bool step(Session *session, const Call *call, bool back, Reply *reply, GError **error)
{
    long count = 1;
    if (call_count(call) && !call_number(call, 0, "the count", 1, G_MAXINT, &count, error))
        return false;
    Revision *revision = session->work->current;
    g_autofree char *left = NULL;
    for (long k = 0; k < count; k++) {
        g_free(left);
        left = g_strdup(revision->command);
        g_autoptr(GError) failure = NULL;
        revision = back ? session_parent(session, revision, &failure) : revision->redo;
        if (failure) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (!revision)
            return k == 0 ? fail(error, "there is nothing to %s", call->name.text)
                          : fail(error, "there %s only %ld to %s", k == 1 ? "is" : "are", k,
                                 call->name.text);
    }
    move_to(session, revision, reply);
    /* The cursor goes to where the undone edit was made. */
    g_autoptr(Call) undone = back ? call_of(left) : NULL;
    if (undone)
        cursor_resolve(revision->state->tree, &session->work->cursor, undone, &undone->target,
                       NULL);
    return true;
}

static bool undo(Session *session, const Call *call, Reply *reply, GError **error)
{
    return step(session, call, true, reply, error);
}

static bool redo(Session *session, const Call *call, Reply *reply, GError **error)
{
    return step(session, call, false, reply, error);
}

static Revision *revision_named(Session *session, const Call *call, GError **error)
{
    const long last = (long)work_revision_count(session->work) - 1;
    long number = 0;
    return call_number(call, 0, "a revision", 0, last, &number, error)
               ? session_revision(session, (size_t)number, error)
               : NULL;
}

static bool checkout(Session *session, const Call *call, Reply *reply, GError **error)
{
    Revision *revision = revision_named(session, call, error);
    return revision && move_to(session, revision, reply);
}

static bool history(Session *session, G_GNUC_UNUSED const Call *call, Reply *reply,
                    G_GNUC_UNUSED GError **error)
{
    const Work *work = session->work;
    g_autoptr(GHashTable) path = pointer_table(NULL);
    for (Revision *revision = work->current; revision; revision = revision->parent)
        g_hash_table_add(path, revision);
    json_t *list = json_array();
    FOR_EACH (const Revision, revision, work->revisions) {
        const Revision *parent = revision->parent;
        const VerdictKind verdict = revision->state->verdict.kind;
        const Style earlier = g_hash_table_contains(path, revision) ? STYLE_PLAIN : STYLE_DIM;
        const Style style = revision == work->current ? STYLE_STRONG : earlier;
        document_print(reply->output, style, "%s%3zu  %s", revision == work->current ? "▸" : " ",
                       revision->number, parent ? revision->command : "as loaded");
        if (parent && revision->parent_number + 1 != revision->number)
            document_addf(reply->output, STYLE_DIM, "  (from %zu)", revision->parent_number);
        if (verdict == VERDICT_ILLEGAL)
            document_add(reply->output, STYLE_BAD, "  illegal");
        if (revision->measured)
            document_addf(reply->output, STYLE_NUMBER, "  %s", revision->measured);
        if (parent && revision->reason && revision->reason != parent->reason)
            document_addf(reply->output, STYLE_DIM, "  # %s", revision->reason);
        json_array_append_new(
            list,
            json_pack(
                "{s:I, s:o, s:o, s:s, s:o, s:o}", "revision", (json_int_t)revision->number,
                "parent", parent ? json_integer((json_int_t)revision->parent_number) : json_null(),
                "command", json_text(revision->command), "verdict", verdict_name(verdict),
                "measured", json_text(revision->measured), "reason", json_text(revision->reason)));
    }
    if (work->paged_out > 0)
        reply_notice(reply, "%zu older revisions are not listed; `checkout` still finds them",
                     work->paged_out);
    reply_set(reply, "revisions", list);
    reply_set(reply, "revision", json_integer((json_int_t)work->current->number));
    return true;
}

static size_t diff_part(Reply *reply, const char *title, const Document *before,
                        const Document *after)
{
    g_autoptr(Document) changes = document_new();
    const size_t count = diff_print(changes, before, after);
    document_print(reply->output, STYLE_STRONG, "%s%s", title, count ? ":" : ": no change");
    document_append(reply->output, changes);
    reply_set(reply, title, json_text(changes->text->str));
    return count;
}

static bool diff(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Revision *current = session->work->current;
    const Revision *other = current;
    if (call_count(call))
        other = revision_named(session, call, error);
    else if (current->number > 0)
        other = session_parent(session, current, error);
    const CodeOptions *options = &session->config.print;
    g_autoptr(Document) old_code =
        other ? view_code(session, other->state, options, (Extent){0}, error) : NULL;
    g_autoptr(Document) new_code =
        old_code ? view_code(session, current->state, options, (Extent){0}, error) : NULL;
    if (!new_code)
        return false;
    g_autoptr(Document) old_tree = view_outline(other->state, true);
    g_autoptr(Document) new_tree = view_outline(current->state, true);
    size_t count = diff_part(reply, "tree", old_tree, new_tree);
    count += diff_part(reply, "code", old_code, new_code);
    reply_set(reply, "changed", json_boolean(count > 0));
    return true;
}

/* The position of the edit's `wanted`-th number, counting from 1, or of its last one for 0. */
static bool find_number(const Call *edit, long wanted, size_t *position)
{
    long seen = 0;
    for (size_t k = 0; k < call_count(edit) && (wanted == 0 || seen < wanted); k++)
        if (g_ascii_string_to_signed(call_word(edit, k)->text, 10, -G_MAXINT, G_MAXINT, NULL,
                                     NULL)) {
            *position = k;
            seen++;
        }
    return seen > 0 && (wanted == 0 || seen == wanted);
}

static bool adjust(Session *session, const Call *call, Reply *reply, GError **error)
{
    const bool up = call_says(call, 0, "+");
    long wanted = 0;
    if (!up && !call_says(call, 0, "-"))
        return call_fail(call, 0, error, "expected `+` or `-`");
    if (call_count(call) > 1 &&
        !call_number(call, 1, "the position", 1, MOST_LOOP_DEPTH, &wanted, error))
        return false;
    Revision *current = session->work->current;
    g_autoptr(Call) edit = current->command ? call_of(current->command) : NULL;
    size_t position = 0;
    if (!edit || !find_number(edit, wanted, &position))
        return fail(error, edit ? "the last edit has no such number to change"
                                : "there is no edit to change");
    const Word *word = call_word(edit, position);
    const long number = strtol(word->text, NULL, 10);
    const bool doubles =
        (same_text(edit->name.text, "tile") || same_text(edit->name.text, "vectorize")) &&
        number > 1 && (number & (number - 1)) == 0;
    const long larger = doubles ? number * 2 : number + 1;
    const long smaller = doubles ? number / 2 : number - 1;
    const long next = up ? larger : smaller;
    g_autofree char *command = g_strdup_printf("%.*s%ld%s", (int)word->span.start, current->command,
                                               next, current->command + word->span.end);
    Revision *parent = session_parent(session, current, error);
    if (!parent)
        return false;
    FOR_EACH (Revision, revision, session->work->revisions)
        if (revision->parent_number == parent->number && same_text(revision->command, command))
            return move_to(session, revision, reply);
    g_autoptr(Call) changed = call_of(command);
    g_autoptr(State) state =
        dispatch_edit(session, parent->state, (Cursor){0}, changed, reply, error);
    if (!state)
        return false;
    session_checkout(session, parent);
    session_commit(session, state, command);
    return move_to(session, session->work->current, reply);
}

const Command HISTORY_COMMANDS[] = {
    {{"undo", "[COUNT]", "Go back to the revision before the last edit", NULL,
      "matmul | tile 8 at Init:i | undo", "u undo"},
     NEEDS_PROGRAM,
     undo},
    {{"redo", "[COUNT]", "Go forward again", NULL, "matmul | tile 8 at Init:i | undo | redo",
      "R redo"},
     NEEDS_PROGRAM,
     redo},
    {{"history", "", "List the revisions",
      "History is a tree: an edit after `undo` starts a branch and loses nothing.",
      "matmul | tile 8 at Init:i | undo | tile 16 | history", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     history},
    {{"checkout", "REVISION", "Go to a revision by its number", NULL,
      "matmul | tile 8 at Init:i | checkout 0", NULL},
     NEEDS_PROGRAM,
     checkout},
    {{"diff", "[REVISION]", "Show what changed in the tree and the code",
      "By default, since the revision before this one.", "matmul | tile 8 at Init:i | diff", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     diff},
    {{"adjust", "+|- [POSITION]", "Make the last edit again with a larger or smaller number",
      "It changes the last number, or the one at that position from 1. A tile size or vector width "
      "that is a power of two doubles or halves.",
      "matmul | tile 8 at Init:i | adjust +", NULL},
     NEEDS_PROGRAM,
     adjust},
    {{0}, 0, NULL}};
