/* A script does not say which of its lines are meant for which goal. They go to one goal until it
 * is met, and then to the next. After a goal that is not met, marking goes on from the model
 * answer, with each line at which the student's work on the next goal may start, and the best of
 * those readings counts. In each, a question gets the first reply that follows its start. */
#include "session/lessons/marking.h"

#include "session/lessons/replies.h"
#include "session/script.h"

enum { MOST_STEPS = 2000, MOST_READINGS = 24 };

typedef enum {
    STEP_EDIT,  /* Or anything else that runs, or fails. */
    STEP_AIDED, /* An edit that was saved as the work of `auto` or a hint. */
    STEP_MOVE,  /* A command of which only the target counts. */
    STEP_LOAD,
    STEP_REPLY,
    STEP_RETRY,
    STEP_SKIP,
    STEP_CHECK,
} StepKind;

typedef struct {
    StepKind kind;
    Source *line;
} Step;

typedef struct {
    Session *exam;
    const Plan *plan;
    GArray *steps;
    GArray *footings;  /* Of the model answers, as far as they were needed. */
    GHashTable *known; /* The results of marks_from. */
    GError **error;    /* For a fault of the lesson's. */
} Marking;

/* The lines that went to one goal. */
typedef struct {
    GoalMark mark;
    guint end;      /* If it is met: the step after its last. */
    GArray *starts; /* Of guint: if it is given up, where the next goal's lines may start. */
} Attempt;

void goal_mark_clear(gpointer mark)
{
    g_free(((GoalMark *)mark)->reason);
}

static void step_clear(gpointer step)
{
    source_unref(((Step *)step)->line);
}

static void attempt_clear(gpointer attempt)
{
    goal_mark_clear(&((Attempt *)attempt)->mark);
    g_array_unref(((Attempt *)attempt)->starts);
}

/* Only edits, moves and replies run. So a script cannot write a file, start a program, or put
 * another program in the place of the lesson's. False if the line does nothing. */
static bool classify(const Call *call, StepKind *kind)
{
    static const char *const running[] = {"goto", "find", "undo",   "redo",   "checkout",
                                          "hint", "auto", "adjust", "region", NULL};
    const char *name = call->name.text;
    const Command *command = command_named(name);
    const bool is_lesson = same_text(name, "lesson");
    if (!command || g_strv_contains(running, name))
        *kind = STEP_EDIT;
    else if (same_text(name, "reply"))
        *kind = STEP_REPLY;
    else if (call_opens_program(call))
        *kind = STEP_LOAD;
    else if (is_lesson && call_says(call, 0, "retry"))
        *kind = STEP_RETRY;
    else if (is_lesson && call_says(call, 0, "skip"))
        *kind = STEP_SKIP;
    else if (is_lesson && call_says(call, 0, "check"))
        *kind = STEP_CHECK;
    else if (call->target.text && !(command->traits & TAKES_PROSE))
        *kind = STEP_MOVE;
    else
        return false;
    return true;
}

static GArray *steps_of(const Session *exam, const GPtrArray *lines)
{
    GArray *steps = array_of(sizeof(Step), step_clear);
    bool is_aided = false;
    FOR_EACH (const Source, line, lines) {
        g_autoptr(Call) call = dispatch_parse(exam, line, NULL);
        StepKind kind = STEP_EDIT;
        if (call && same_text(call->name.text, "lesson") && call_says(call, 0, "aided"))
            is_aided = true;
        if (call && (!call->name.text || !classify(call, &kind)))
            continue;
        g_array_append_val(
            steps, ((Step){is_aided && kind == STEP_EDIT ? STEP_AIDED : kind, source_ref(line)}));
        is_aided = false;
    }
    return steps;
}

static bool run_step(const Marking *marking, const Step *step, GError **error)
{
    Session *exam = marking->exam;
    g_auto(Reply) unseen = reply_new();
    g_autoptr(Call) call = dispatch_parse(exam, step->line, error);
    if (!call)
        return false;
    if (step->kind == STEP_AIDED || call_aid(call) & ~lesson_goal(exam->lesson)->aids)
        return fail(error, NO_AIDS);
    switch (step->kind) {
    case STEP_MOVE:
        return cursor_resolve(session_state(exam)->tree, &exam->work->cursor, call, &call->target,
                              error);
    case STEP_LOAD: {
        Revision *first = session_revision(exam, 0, error);
        if (first)
            session_checkout(exam, first);
        return first;
    }
    case STEP_RETRY:
        return lesson_return(exam, &exam->lesson->start, error);
    case STEP_CHECK:
        return true;
    default:
        return dispatch(exam, step->line, &unseen, error);
    }
}

/* Why the step fails, or NULL. */
static char *failure_of(const Marking *marking, const Step *step)
{
    g_autoptr(GError) failure = NULL;
    if (run_step(marking, step, &failure))
        return NULL;
    return g_strdup_printf("line %zu: %.*s", step->line->first_line,
                           (int)strcspn(failure->message, "\n"), failure->message);
}

static const Step *step_at(const Marking *marking, guint position)
{
    return &g_array_index(marking->steps, Step, position);
}

static bool step_is(const Marking *marking, guint position, StepKind kind)
{
    return position < marking->steps->len && step_at(marking, position)->kind == kind;
}

/* The first reply or skip from a step on, or the end. */
static guint next_boundary(const Marking *marking, guint position)
{
    while (position < marking->steps->len && !step_is(marking, position, STEP_REPLY) &&
           !step_is(marking, position, STEP_SKIP))
        position++;
    return position;
}

static void add_start(const Attempt *attempt, guint position)
{
    g_array_append_val(attempt->starts, position);
}

static char *objection_to_reply(const Marking *marking, const Step *step)
{
    char *failure = failure_of(marking, step);
    return failure ? failure : lesson_objection(marking->exam);
}

/* With `is_adrift`, the lines before the reply may have been meant for an earlier goal. */
static void attempt_question(const Marking *marking, Attempt *attempt, guint first, bool is_adrift)
{
    const guint reply = next_boundary(marking, first);
    if (!step_is(marking, reply, STEP_REPLY)) {
        const bool skips = step_is(marking, reply, STEP_SKIP);
        attempt->mark = (GoalMark){skips ? GOAL_SKIPPED : GOAL_OPEN,
                                   skips ? NULL : g_strdup("there is no reply")};
        add_start(attempt, reply + skips);
        add_start(attempt, first);
        return;
    }
    for (guint k = first; !is_adrift && k < reply; k++)
        run_step(marking, step_at(marking, k), NULL);
    attempt->mark.reason = objection_to_reply(marking, step_at(marking, reply));
    attempt->end = reply + 1;
    if (!attempt->mark.reason) {
        attempt->mark.outcome = GOAL_MET;
        return;
    }
    guint later = reply + 1;
    bool is_corrected = false;
    for (; !is_corrected &&
           (step_is(marking, later, STEP_REPLY) || step_is(marking, later, STEP_MOVE) ||
            step_is(marking, later, STEP_RETRY));
         later++) {
        g_autofree char *objection = objection_to_reply(marking, step_at(marking, later));
        if (!objection && step_is(marking, later, STEP_REPLY)) {
            goal_mark_clear(&attempt->mark);
            attempt->mark.reason = g_strdup("only the first reply counts, and that was wrong");
            is_corrected = true;
        }
    }
    add_start(attempt, later + (!is_corrected && step_is(marking, later, STEP_SKIP)));
    add_start(attempt, reply + 1);
    add_start(attempt, first);
}

static bool is_met(const Marking *marking)
{
    g_autofree char *objection = lesson_objection(marking->exam);
    return !objection;
}

/* The last goal is judged where the script ends or checks, and the others after each step. */
static void attempt_edits(const Marking *marking, Attempt *attempt, guint first, bool is_adrift)
{
    const bool is_last = marking->exam->lesson->goal + 1 == marking->plan->goals->len;
    const guint boundary = next_boundary(marking, first);
    bool may_count = !is_adrift; /* The model answers alone earn nothing. */
    bool is_done = may_count && !is_last && is_met(marking);
    guint next = first;
    for (; !is_done && next < marking->steps->len && !step_is(marking, next, STEP_SKIP); next++) {
        if (next == boundary && !attempt->mark.reason)
            attempt->mark.reason = lesson_objection(marking->exam);
        if (step_is(marking, next, STEP_REPLY))
            continue;
        g_autofree char *failure = failure_of(marking, step_at(marking, next));
        may_count |= !failure;
        is_done = !failure && (!is_last || step_is(marking, next, STEP_CHECK)) && is_met(marking);
        if (!attempt->mark.reason)
            attempt->mark.reason = g_steal_pointer(&failure);
    }
    const bool is_plain = !attempt->mark.reason;
    attempt->end = next;
    if (is_done || (is_last && may_count && next == marking->steps->len && is_met(marking)))
        attempt->mark.outcome = GOAL_MET;
    else if (step_is(marking, boundary, STEP_SKIP))
        attempt->mark.outcome = GOAL_SKIPPED;
    else if (is_plain)
        attempt->mark.reason = lesson_objection(marking->exam);
    if (attempt->mark.outcome == GOAL_MET && is_plain)
        return;
    /* Also a goal that was met late, since that may have taken the lines of later ones. */
    if (step_is(marking, boundary, STEP_SKIP))
        add_start(attempt, boundary + 1);
    for (guint k = first; k < boundary && attempt->starts->len < MOST_READINGS; k++)
        add_start(attempt, k);
    add_start(attempt, boundary);
}

/* Opens a goal as it is after the model answers to those before it. */
static bool open_goal(Marking *marking, size_t goal)
{
    GArray *footings = marking->footings;
    g_auto(Reply) unseen = reply_new();
    for (;;) {
        const Footing *footing = &g_array_index(footings, Footing, MIN(goal, footings->len - 1));
        if (!lesson_return(marking->exam, footing, marking->error))
            return false;
        if (footing->goal == goal)
            return true;
        if (!lesson_skip(marking->exam, &unseen, marking->error))
            return false;
        g_array_append_vals(footings, (Footing[]){lesson_footing(marking->exam)}, 1);
    }
}

/* The goals from the open one on, up to the first that is not met. */
static GArray *attempts_from(const Marking *marking, guint step)
{
    GArray *attempts = array_of(sizeof(Attempt), attempt_clear);
    Lesson *lesson = marking->exam->lesson;
    g_auto(Reply) unseen = reply_new();
    for (bool is_adrift = lesson->goal > 0; lesson_goal(lesson); is_adrift = false) {
        Attempt attempt = {.starts = array_of(sizeof(guint), NULL)};
        if (lesson_goal(lesson)->is_question)
            attempt_question(marking, &attempt, step, is_adrift);
        else
            attempt_edits(marking, &attempt, step, is_adrift);
        g_array_append_val(attempts, attempt);
        if (attempt.mark.outcome != GOAL_MET)
            break;
        step = attempt.end;
        lesson_pass(marking->exam, GOAL_MET, &unseen);
    }
    return attempts;
}

static void add_mark(GArray *marks, Outcome outcome, const char *reason)
{
    g_array_append_val(marks,
                       ((GoalMark){outcome, g_strdup(outcome == GOAL_OPEN ? reason : NULL)}));
}

/* The marks are those of the last goals. More points are better, and then more goals. */
static long merit_of(const Plan *plan, const GArray *marks)
{
    long merit = 0;
    for (guint k = 0; k < marks->len; k++)
        if (g_array_index(marks, GoalMark, k).outcome == GOAL_MET)
            merit +=
                plan_goal(plan, plan->goals->len - marks->len + k)->points * plan->goals->len + 1;
    return merit;
}

static BORROWED const GArray *marks_from(Marking *marking, size_t goal, guint step);

/* The reading in which the attempt at `position` is given up, and the next goal starts at `step`.
 */
static GArray *reading_after(Marking *marking, size_t goal, const GArray *attempts, guint position,
                             guint step)
{
    const GArray *rest = marks_from(marking, goal + position + 1, step);
    if (!rest)
        return NULL;
    const GoalMark *own = &g_array_index(attempts, Attempt, position).mark;
    GArray *marks = array_of(sizeof(GoalMark), goal_mark_clear);
    for (guint k = 0; k < position; k++)
        add_mark(marks, GOAL_MET, NULL);
    add_mark(marks, own->outcome == GOAL_SKIPPED ? GOAL_SKIPPED : GOAL_OPEN, own->reason);
    FOR_ITEMS (const GoalMark, mark, rest)
        add_mark(marks, mark->outcome, mark->reason);
    return marks;
}

static GArray *best_reading(Marking *marking, size_t goal, guint step)
{
    const Plan *plan = marking->plan;
    g_autoptr(GArray) best = array_of(sizeof(GoalMark), goal_mark_clear);
    if (goal < plan->goals->len && !open_goal(marking, goal))
        return NULL;
    g_autoptr(GArray) attempts = goal < plan->goals->len ? attempts_from(marking, step) : NULL;
    if (!attempts || g_array_index(attempts, Attempt, attempts->len - 1).mark.outcome == GOAL_MET) {
        for (size_t k = goal; k < plan->goals->len; k++)
            add_mark(best, GOAL_MET, NULL);
        return g_steal_pointer(&best);
    }
    for (guint position = attempts->len; position-- > 0;)
        FOR_ITEMS (const guint, start, g_array_index(attempts, Attempt, position).starts) {
            g_autoptr(GArray) marks = reading_after(marking, goal, attempts, position, *start);
            if (!marks)
                return NULL;
            if (best->len == 0 || merit_of(plan, marks) > merit_of(plan, best)) {
                g_array_unref(best);
                best = g_steal_pointer(&marks);
            }
        }
    return g_steal_pointer(&best);
}

/* The marks of the goals from one on, by the steps from one on. */
static const GArray *marks_from(Marking *marking, size_t goal, guint step)
{
    gpointer key = GSIZE_TO_POINTER(goal * (MOST_STEPS + 1) + step);
    GArray *marks = g_hash_table_lookup(marking->known, key);
    if (!marks && (marks = best_reading(marking, goal, step)))
        g_hash_table_insert(marking->known, key, marks);
    return marks;
}

GArray *marks_for(const Session *session, const char *lesson, const Source *script, GError **error)
{
    g_autoptr(Session) exam = session_like(session);
    g_auto(Reply) unseen = reply_new();
    exam->hints_on_request = true;
    g_autoptr(GPtrArray) lines = script_lines(script, error);
    Plan *plan = lines ? plan_read(exam, lesson, error) : NULL;
    if (!plan || !lesson_start(exam, plan, true, &unseen, error))
        return NULL;
    g_autoptr(GArray) steps = steps_of(exam, lines);
    if (steps->len > MOST_STEPS)
        return fail_as(error, ERROR_TOO_LARGE, "%s has more than %d commands to mark", script->name,
                       MOST_STEPS);
    g_autoptr(GArray) footings = array_of(sizeof(Footing), footing_clear);
    g_autoptr(GHashTable) known = pointer_table(g_array_unref);
    g_array_append_vals(footings, (Footing[]){lesson_footing(exam)}, 1);
    const GArray *marks = marks_from(&(Marking){exam, plan, steps, footings, known, error}, 0, 0);
    return marks ? g_array_ref((GArray *)marks) : NULL;
}

long marks_points(const Plan *plan, const GArray *marks)
{
    long points = 0;
    for (guint k = 0; k < plan->goals->len; k++)
        if (!marks || g_array_index(marks, GoalMark, k).outcome == GOAL_MET)
            points += plan_goal(plan, k)->points;
    return points;
}
