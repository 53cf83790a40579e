#include "session/lessons/run.h"

#include "session/examples.h"
#include "session/lessons/checks.h"
#include "tree/order.h"

void footing_clear(gpointer data)
{
    Footing *footing = data;
    g_free(footing->input);
    g_clear_pointer(&footing->file, source_unref);
    g_clear_pointer(&footing->program, program_unref);
    g_clear_pointer(&footing->states, g_ptr_array_unref);
    g_clear_pointer(&footing->commands, g_ptr_array_unref);
}

Footing lesson_footing(const Session *session)
{
    Footing footing = {.goal = session->lesson->goal,
                       .input = g_strdup(session->input),
                       .file = source_ref(session->loaded),
                       .program = program_ref(loaded_program(session->work)),
                       .states = list_of(state_unref),
                       .commands = list_of(g_free),
                       .cursor = session->work->cursor};
    g_ptr_array_find(session->works, session->work, &footing.work);
    g_autoptr(GPtrArray) path = work_path(session->work);
    FOR_EACH (const Revision, revision, path) {
        g_ptr_array_add(footing.states, state_ref(revision->state));
        g_ptr_array_add(footing.commands, g_strdup(revision->command));
    }
    return footing;
}

void lesson_free(Lesson *lesson)
{
    plan_free(lesson->plan);
    g_free(lesson->outcomes);
    footing_clear(&lesson->start);
    g_string_free(lesson->record, true);
    g_free(lesson->wrong_reply);
    g_hash_table_unref(lesson->aided);
    state_unref(lesson->seen);
    g_free(lesson->objection);
    g_free(lesson);
}

size_t lesson_goals_met(const Lesson *lesson)
{
    size_t met = 0;
    for (size_t k = 0; k < lesson->goal; k++)
        met += lesson->outcomes[k] == GOAL_MET || lesson->outcomes[k] == GOAL_CORRECTED;
    return met;
}

void lesson_report(const Lesson *lesson, Reply *reply)
{
    const Goal *goal = lesson_goal(lesson);
    reply_set(reply, "lesson",
              json_pack("{s:o, s:o, s:I, s:I, s:o}", "name", json_text(lesson->plan->name), "goal",
                        goal ? json_integer((json_int_t)lesson->goal + 1) : json_null(), "goals",
                        (json_int_t)lesson->plan->goals->len, "met",
                        (json_int_t)lesson_goals_met(lesson), "objection",
                        json_text(goal ? lesson->objection : NULL)));
}

static void add_gap(Document *out)
{
    if (document_length(out) > 0 && document_at(out, document_length(out) - 1)->length > 0)
        document_line(out, 0, 0);
}

void lesson_print_goal(Document *out, const Session *session)
{
    const Lesson *lesson = session->lesson;
    g_autofree char *label =
        g_strdup_printf("Goal %zu of %u:", lesson->goal + 1, lesson->plan->goals->len);
    prose_print(out, session, STYLE_WARNING, label, lesson_goal(lesson)->text->str);
}

Document *lesson_banner(const Session *session)
{
    Document *out = document_new();
    const Lesson *lesson = session->lesson;
    if (!lesson_goal(lesson))
        prose_print(out, session, STYLE_GOOD, "The lesson is over.",
                    lesson->plan->number ? "`lesson next` goes on, and `lesson stop` ends here."
                                         : "`lesson stop` closes it.");
    else if (lesson_is_paused(session))
        prose_print(out, session, STYLE_WARNING, "The lesson waits.",
                    "`lesson retry` returns to it, and `lesson stop` ends it.");
    else
        lesson_print_goal(out, session);
    return out;
}

/* A built-in lesson means the example, whatever files there are. Another looks beside itself. */
static bool open_program(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Plan *plan = session->lesson->plan;
    const char *name = call_word(call, 0)->text;
    g_autofree char *folder = g_path_get_dirname(plan->name);
    g_autofree char *beside = g_canonicalize_filename(name, plan->number ? NULL : folder);
    const bool is_beside = !plan->number && g_file_test(beside, G_FILE_TEST_IS_REGULAR);
    const char *example = is_beside ? NULL : example_text(name);
    g_autoptr(Source) file = example ? source_new(name, example, strlen(example))
                                     : source_read(is_beside ? beside : name, error);
    return (file && session_open(session, file->name, file, reply->notices, error)) ||
           error_locate(error, call->line, call_offset(call, 0));
}

static bool only_shows(const Call *call)
{
    static const char *const moving[] = {"goto", "find", NULL};
    static const char *const showing[] = {"plot", "roofline", "save", NULL};
    const Command *command = command_named(call->name.text);
    return command && !g_strv_contains(moving, call->name.text) &&
           (command->traits & ONLY_LOOKS || g_strv_contains(showing, call->name.text));
}

/* A line that prints is shown with its output, so that the student can type it later. */
static bool run_line(Session *session, const Source *line, Reply *reply, GError **error)
{
    static const char *const in_panes[] = {"tree", "code", "plot", NULL};
    g_autoptr(Call) call = dispatch_parse(session, line, error);
    if (!call || call_opens_program(call))
        return call && open_program(session, call, reply, error);
    if (session->lesson->is_marking && session->work && only_shows(call))
        return cursor_resolve(session_state(session)->tree, &session->work->cursor, call,
                              &call->target, error);
    g_auto(Reply) own = reply_new();
    if (!dispatch(session, line, &own, error))
        return false;
    if (document_length(own.output) == 0 ||
        (session->height > 0 && g_strv_contains(in_panes, call->name.text)))
        return true;
    g_autofree char *text = g_strstrip(g_strdup(call->line->text));
    add_gap(reply->output);
    document_print(reply->output, STYLE_DIM, "> %s", text);
    document_append(reply->output, own.output);
    return true;
}

/* Before the first goal a failure is the lesson's. Later it may come from what the student made of
 * the tree, and the lesson goes on. */
static bool run_passages(Session *session, const GArray *passages, Reply *reply, GError **error)
{
    FOR_ITEMS (const Passage, passage, passages) {
        g_autoptr(GError) failure = NULL;
        if (passage->prose) {
            add_gap(reply->output);
            prose_print(reply->output, session, STYLE_PLAIN, "", passage->prose->str);
        } else if (!run_line(session, passage->line, reply, &failure) && error) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        } else if (failure) {
            g_ptr_array_add(reply->notices, error_format(failure));
        }
    }
    return true;
}

static void print_ending(Document *out, const Session *session)
{
    const Lesson *lesson = session->lesson;
    const Plan *plan = lesson->plan;
    g_autoptr(GPtrArray) names = lesson_names();
    size_t corrected = 0;
    for (size_t k = 0; k < plan->goals->len; k++)
        corrected += lesson->outcomes[k] == GOAL_CORRECTED;
    g_autofree char *late =
        corrected ? g_strdup_printf(" (%zu after a wrong reply)", corrected) : g_strdup("");
    g_autofree char *label = g_strdup_printf("The lesson is over, with %zu of %u goals met%s.",
                                             lesson_goals_met(lesson), plan->goals->len, late);
    g_autofree char *next =
        plan->number && plan->number < names->len
            ? g_strdup_printf("`lesson %s` comes next.", (const char *)names->pdata[plan->number])
            : g_strdup("");
    prose_print(out, session, STYLE_GOOD, label, next);
}

/* Runs what leads up to the current goal and sets it, or else ends the lesson. */
static bool set_goal(Session *session, Reply *reply, GError **error)
{
    Lesson *lesson = session->lesson;
    const Goal *goal = lesson_goal(lesson);
    if (!run_passages(session, goal ? goal->opening : lesson->plan->closing, reply, error))
        return false;
    footing_clear(&lesson->start);
    lesson->start = lesson_footing(session);
    lesson->clues_given = 0;
    lesson->revisions = work_revision_count(session->work);
    g_clear_pointer(&lesson->wrong_reply, g_free);
    g_array_set_size(session->hints, 0);
    g_hash_table_remove(session->variables, REPLY_VARIABLE);
    /* The explorer keeps the goal in its banner. */
    if (goal && session->height > 0)
        return true;
    add_gap(reply->output);
    if (goal)
        lesson_print_goal(reply->output, session);
    else
        print_ending(reply->output, session);
    return true;
}

/* A context that rules out the sizes at which something goes wrong would meet most goals. */
static bool assumes_more(const Session *session)
{
    const Footing *start = &session->lesson->start;
    const Node *before = start->states->len
                             ? ((const State *)start->states->pdata[start->states->len - 1])->tree
                             : start->program->original;
    g_autoptr(isl_set) then = isl_set_intersect(tree_facts(before), copy(start->program->context));
    g_autoptr(isl_set) now = tree_facts(session_state(session)->tree);
    return !holds(isl_set_is_subset(then, now));
}

static bool rests_on_aid(const Session *session)
{
    g_autoptr(GPtrArray) path = work_path(session->work);
    FOR_EACH (const Revision, revision, path)
        if (g_hash_table_contains(session->lesson->aided, revision->state))
            return true;
    return false;
}

/* What the lesson has to say to this very reply, or NULL. */
static char *response_to_mistake(const Session *session, const Goal *goal)
{
    const char *given = g_hash_table_lookup(session->variables, REPLY_VARIABLE);
    FOR_ITEMS (const Mistake, mistake, goal->mistakes)
        if (given && (goal->wants_value
                          ? reply_equals(session, given, snippet_of(mistake->reply, NULL, 0), NULL)
                          : reply_says(given, mistake->reply)))
            return g_strdup(mistake->text->str);
    return NULL;
}

static char *failed_check(Session *session, const Goal *goal)
{
    const Cursor cursor = session->work->cursor;
    FOR_EACH (const Source, line, goal->checks) {
        g_auto(Reply) unseen = reply_new();
        g_autoptr(GError) failure = NULL;
        dispatch(session, line, &unseen, &failure);
        session->work->cursor = cursor;
        if (!failure)
            continue;
        char *response = response_to_mistake(session, goal);
        const char *reason = json_string_value(json_object_get(unseen.fields, "reason"));
        if (response)
            return response;
        return g_strdup(reason ? reason : failure->message);
    }
    return NULL;
}

char *lesson_objection(Session *session)
{
    const Goal *goal = lesson_goal(session->lesson);
    const Verdict *verdict = &session_state(session)->verdict;
    if (assumes_more(session))
        return g_strdup(
            "the tree has a context that rules out some sizes, and it must work for all");
    /* A right reply counts whatever edits the student has tried meanwhile. */
    if (goal->is_question && !goal->is_about_tree)
        return failed_check(session, goal);
    if (verdict->witness && !goal->may_be_illegal) {
        g_autofree char *sentence = witness_describe(verdict->witness);
        return g_strconcat("the tree is illegal: ", sentence, NULL);
    }
    if (verdict->kind == VERDICT_UNKNOWN && program_has_dependences(session->work->program))
        return g_strdup("the tree runs statements that the program does not have");

    if (rests_on_aid(session))
        return g_strdup(NO_AIDS "; `undo` their edits");
    return failed_check(session, goal);
}

void lesson_pass(Session *session, Outcome outcome, Reply *reply)
{
    Lesson *lesson = session->lesson;
    lesson->outcomes[lesson->goal++] = outcome;
    set_goal(session, reply, NULL);
}

/* Passes the goals that are met. Gives whether there was one. */
static bool advance(Session *session, Reply *reply)
{
    Lesson *lesson = session->lesson;
    const size_t first = lesson->goal;
    while (lesson_goal(lesson)) {
        g_free(lesson->objection);
        lesson->objection = lesson_objection(session);
        if (lesson->objection)
            break;
        record_answer(session);
        add_gap(reply->output);
        document_print(reply->output, STYLE_GOOD, "Goal %zu is met.", lesson->goal + 1);
        lesson_pass(session, lesson->wrong_reply ? GOAL_CORRECTED : GOAL_MET, reply);
    }
    if (!lesson->wrong_reply)
        lesson->wrong_reply = g_strdup(g_hash_table_lookup(session->variables, REPLY_VARIABLE));
    state_unref(lesson->seen);
    lesson->seen = state_ref(session_state(session));
    lesson->seen_cursor = session->work->cursor;
    g_hash_table_remove(session->variables, REPLY_VARIABLE);
    return lesson->goal > first;
}

static bool has_news(const Session *session, const Goal *goal)
{
    const Lesson *lesson = session->lesson;
    const Cursor cursor = session->work->cursor;
    if (goal->is_question)
        return g_hash_table_contains(session->variables, REPLY_VARIABLE);
    return lesson->seen != session_state(session) ||
           (goal->is_about_cursor && (cursor.node != lesson->seen_cursor.node ||
                                      cursor.member != lesson->seen_cursor.member));
}

void lesson_observe(Session *session, const Call *call)
{
    Lesson *lesson = session->lesson;
    const Goal *goal = lesson_goal(lesson);
    if (lesson->is_busy || !goal || lesson_is_paused(session))
        return;
    const size_t count = work_revision_count(session->work);
    if (count > lesson->revisions && (lesson->next_is_aided || call_aid(call) & ~goal->aids)) {
        lesson->next_is_aided = false;
        FOR_EACH (const Revision, revision, session->work->revisions)
            if (revision->number >= lesson->revisions)
                g_hash_table_insert(lesson->aided, revision->state, state_ref(revision->state));
    }
    lesson->revisions = count;
}

void lesson_follow(Session *session, Reply *reply)
{
    Lesson *lesson = session->lesson;
    const Goal *goal = lesson_goal(lesson);
    if (lesson->is_busy)
        return;
    if (!goal && lesson_is_paused(session)) {
        g_clear_pointer(&session->lesson, lesson_free);
        return;
    }
    lesson->is_busy = true;
    if (goal && lesson_is_paused(session) && lesson->seen) {
        g_clear_pointer(&lesson->seen, state_unref);
        reply_notice(reply, "the lesson waits; `lesson retry` returns to it");
    } else if (goal && !lesson_is_paused(session) && has_news(session, goal) &&
               !advance(session, reply) && lesson->objection) {
        prose_print(reply->output, session, STYLE_WARNING, "Not yet:", lesson->objection);
    }
    lesson->is_busy = false;
    lesson_report(lesson, reply);
}

bool lesson_start(Session *session, Plan *plan, bool is_marking, Reply *reply, GError **error)
{
    Lesson *before = session->lesson;
    Lesson *lesson = session->lesson = g_new(Lesson, 1);
    *lesson = (Lesson){.plan = plan,
                       .outcomes = g_new0(Outcome, plan->goals->len),
                       .record = g_string_new(""),
                       .aided = pointer_table(state_unref),
                       .is_busy = true,
                       .is_marking = is_marking};
    g_auto(Reply) opening = reply_new();
    document_print(opening.output, STYLE_STRONG, "%s", plan->title);
    session->plot.is_open = false;
    session->plot.cache_lines = session->plot.line_length = 0;
    if (!set_goal(session, &opening, error)) {
        session->lesson = before;
        lesson_free(lesson);
        return false;
    }
    g_clear_pointer(&before, lesson_free);
    prose_print(opening.output, session, STYLE_DIM, "Try any command.",
                "`clue` helps, and `answer` shows one way.");
    document_append(reply->output, opening.output);
    if (!is_marking)
        advance(session, reply);
    lesson->is_busy = is_marking;
    return true;
}

static Revision *revision_of(const Work *work, const State *state)
{
    FOR_EACH (Revision, revision, work->revisions)
        if (revision->state == state)
            return revision;
    return NULL;
}

bool lesson_return(Session *session, const Footing *start, GError **error)
{
    Lesson *lesson = session->lesson;
    const bool is_open = start->work < session->works->len &&
                         loaded_program(session->works->pdata[start->work]) == start->program;
    if (!is_open && !session_open(session, start->input, start->file, NULL, error))
        return false;
    session->work = session->works->pdata[start->work];
    if (!is_open && !session_rebase(session, start->program, error))
        return false;
    Revision *first = session_revision(session, 0, error);
    if (!first)
        return false;
    session_checkout(session, first);
    for (guint k = 0; k < start->states->len; k++) {
        Revision *known = revision_of(session->work, start->states->pdata[k]);
        if (known)
            session_checkout(session, known);
        else
            session_commit(session, start->states->pdata[k], start->commands->pdata[k]);
    }
    lesson->seen_cursor = session->work->cursor = start->cursor;
    lesson->goal = start->goal;
    lesson->revisions = work_revision_count(session->work);
    footing_clear(&lesson->start);
    lesson->start = lesson_footing(session);
    state_unref(lesson->seen);
    lesson->seen = state_ref(session_state(session));
    return true;
}

bool lesson_skip(Session *session, Reply *reply, GError **error)
{
    Lesson *lesson = session->lesson;
    const GPtrArray *answers = lesson_goal(lesson)->answers;
    lesson->is_busy = true;
    bool done = lesson_return(session, &lesson->start, error);
    for (guint k = 0; done && k < answers->len; k++) {
        const Source *line = answers->pdata[k];
        g_auto(Reply) unseen = reply_new();
        document_print(reply->output, STYLE_DIM, "> %s", line->text + strspn(line->text, " \t"));
        done = dispatch(session, line, &unseen, error);
    }
    if (done) {
        record_skip(lesson);
        lesson_pass(session, GOAL_SKIPPED, reply);
    }
    if (done && !lesson->is_marking)
        advance(session, reply);
    lesson->is_busy = lesson->is_marking;
    return done;
}

bool lesson_awaits_reply(const Session *session)
{
    const Goal *goal = session->lesson ? lesson_goal(session->lesson) : NULL;
    return goal && goal->is_question && !lesson_is_paused(session);
}
