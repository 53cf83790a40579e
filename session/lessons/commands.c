/* Taking, writing and marking lessons. Run as a plain script, a lesson plays its model answers and
 * checks them. */
#include "session/calc/calc.h"
#include "session/lessons/checks.h"
#include "session/lessons/grade.h"
#include "session/lessons/run.h"
#include "session/script.h"

static const char NO_LESSON[] = "no lesson is running; `lesson` lists them";

static void list_lessons(const Session *session, Reply *reply)
{
    g_autoptr(GPtrArray) names = lesson_names();
    json_t *list = json_array();
    FOR_EACH (const char, name, names) {
        g_autoptr(Plan) plan = plan_read(session, name, NULL);
        const bool is_running = session->lesson && session->lesson->plan->number == plan->number;
        document_print(reply->output, STYLE_DIM, "%s%2u  ", is_running ? "▸" : " ", plan->number);
        document_addf(reply->output, STYLE_STRONG, "lesson %-14s", name);
        document_add(reply->output, STYLE_PLAIN, plan->title);
        json_array_append_new(list, json_pack("{s:s, s:s, s:i}", "name", name, "title", plan->title,
                                              "goals", (int)plan->goals->len));
    }
    reply_set(reply, "lessons", list);
}

static const Goal *open_goal(const Session *session, GError **error)
{
    if (!session->lesson || !lesson_goal(session->lesson))
        return fail(error, "%s", session->lesson ? "the lesson is over" : NO_LESSON);
    return lesson_goal(session->lesson);
}

/* Edits to a lesson's own program are exercises, and moving on leaves them. */
static bool may_leave(const Session *session, const Call *call, GError **error)
{
    const bool discards = call_says(call, 1, "discard");
    if (call_count(call) > 1 && !discards)
        return call_fail(call, 1, error, "expected one lesson; put a name with spaces in quotes");
    return discards || !session_would_lose_edits(session) ||
           (session->lesson && !lesson_is_paused(session)) ||
           fail(error,
                "there are unsaved edits: `save` them first, or add `discard` to this command");
}

static bool start(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autoptr(GPtrArray) names = lesson_names();
    const char *name = call_word(call, 0)->text;
    if (call_says(call, 0, "next")) {
        const unsigned done = session->lesson ? session->lesson->plan->number : 0;
        if (done == names->len)
            return fail(error, "this is the last lesson");
        name = names->pdata[done];
    }
    Plan *plan = may_leave(session, call, error) ? plan_read(session, name, error) : NULL;
    return (plan && lesson_start(session, plan, false, reply, error)) ||
           error_locate(error, call->line, call_offset(call, 0));
}

/* Fails unless every goal was met. */
static bool check_finished(const Lesson *lesson, GError **error)
{
    const size_t met = lesson_goals_met(lesson);
    if (lesson_goal(lesson))
        return fail(error, "goal %zu of %u is not met%s%s", lesson->goal + 1,
                    lesson->plan->goals->len, lesson->objection ? ": " : "",
                    lesson->objection ? lesson->objection : "");
    return met == lesson->goal ||
           fail(error, "%zu of %zu goals were skipped", lesson->goal - met, lesson->goal);
}

static bool lesson(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (session->lesson && session->lesson->is_busy)
        return fail(error, "a lesson cannot use `lesson`");
    if (call_count(call) == 0) {
        list_lessons(session, reply);
        return true;
    }
    if (call_says(call, 0, "skip"))
        return open_goal(session, error) && may_leave(session, call, error) &&
               lesson_skip(session, reply, error);
    if (call_says(call, 0, "retry")) {
        if (!open_goal(session, error) || !may_leave(session, call, error) ||
            !lesson_return(session, &session->lesson->start, error))
            return false;
        lesson_print_goal(reply->output, session);
        return true;
    }
    if (call_says(call, 0, "aided"))
        return open_goal(session, error) && (session->lesson->next_is_aided = true);
    if (!call_says(call, 0, "check") && !call_says(call, 0, "stop"))
        return start(session, call, reply, error);
    if (!session->lesson)
        return fail(error, "%s", NO_LESSON);
    if (call_says(call, 0, "stop")) {
        g_clear_pointer(&session->lesson, lesson_free);
        return true;
    }
    lesson_report(session->lesson, reply);
    return check_finished(session->lesson, error);
}

static bool say(Session *session, const Call *call, Reply *reply, G_GNUC_UNUSED GError **error)
{
    g_autofree char *text = call_prose(call);
    prose_print(reply->output, session, STYLE_PLAIN, "", text);
    return true;
}

static bool goal(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autofree char *text = call_prose(call);
    if (*text)
        prose_print(reply->output, session, STYLE_WARNING, "Goal:", text);
    else if (open_goal(session, error))
        lesson_print_goal(reply->output, session);
    else
        return false;
    return true;
}

static bool clue(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autofree char *text = call_prose(call);
    if (*text) {
        prose_print(reply->output, session, STYLE_NUMBER, "Clue:", text);
        return true;
    }
    const Goal *current = open_goal(session, error);
    if (!current)
        return false;
    unsigned *given = &session->lesson->clues_given;
    if (*given == current->clues->len) {
        prose_print(reply->output, session, STYLE_NUMBER, "There are no more clues.",
                    "`answer` shows one way, and `lesson skip` takes it.");
        return true;
    }
    g_autofree char *label = g_strdup_printf("Clue %u of %u:", *given + 1, current->clues->len);
    prose_print(reply->output, session, STYLE_NUMBER, label, current->clues->pdata[(*given)++]);
    return true;
}

static bool answer(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_count(call) > 0) {
        g_autoptr(Source) line = line_after_name(call);
        return script_run(session, line, reply, error);
    }
    const Goal *current = open_goal(session, error);
    if (!current || current->answers->len == 0)
        return current && fail(error, "this goal has no model answer");
    prose_print(reply->output, session, STYLE_PLAIN, "",
                "One way, from where the goal was set (`lesson retry` goes back there):");
    json_t *list = json_array();
    FOR_EACH (const Source, line, current->answers) {
        g_autofree char *text = g_strstrip(printable(line->text));
        document_print(reply->output, STYLE_STRONG, "  %s", text);
        json_array_append_new(list, json_text(text));
    }
    reply_set(reply, "answer", list);
    return true;
}

static bool give_reply(Session *session, const Call *call, G_GNUC_UNUSED Reply *reply,
                       GError **error)
{
    const Goal *current = session->lesson ? lesson_goal(session->lesson) : NULL;
    if (current && !current->is_question)
        return fail(error, "this goal is not a question; `goal` repeats it");
    g_autofree char *text = call_prose(call);
    /* The value is kept, since the names in an expression need not last. */
    if (current && current->wants_value && session->work) {
        g_auto(CalcValue) value =
            calc_evaluate(session, session_state(session),
                          snippet_of(text, call->line, call_offset(call, 0)), error);
        if (value.kind != VALUE_SET && value.kind != VALUE_MAP)
            return call_fail(call, 0, error, "expected a set or a relation");
        g_free(text);
        text = calc_value_text(&value, "; ");
    }
    g_hash_table_insert(session->variables, g_strdup(REPLY_VARIABLE), g_steal_pointer(&text));
    return true;
}

/* Outside a lesson's plan, such a line has no goal to act on, and is only checked. */
static bool rule(G_GNUC_UNUSED Session *session, const Call *call, G_GNUC_UNUSED Reply *reply,
                 GError **error)
{
    return goal_take_rule(&(Goal){0}, call, error);
}

static bool expect(Session *session, const Call *call, G_GNUC_UNUSED Reply *reply, GError **error)
{
    return check_holds(session, call, error);
}

const Command LESSON_COMMANDS[] = {
    {{"lesson", "[LESSON|next|retry|skip|check|stop|aided] [discard]",
      "List the lessons, or start one by its name, number or file",
      "During a lesson, `retry` goes back to where the goal was set, `skip` applies the model "
      "answer "
      "and goes on, `check` fails unless every goal was met, and `stop` ends it. `save "
      "FILE.pleach` "
      "then writes the answers, to hand in or to go on from. There, `aided` stands before each "
      "edit that `auto`, a hint or `assume` made where the goal did not allow it.",
      "prefix | lesson interchange | clue | interchange at B:i", NULL},
     0,
     lesson},
    {{"goal", "[TEXT]", "Repeat the lesson's goal; in a lesson's script, set one", NULL,
      "prefix | lesson fusion | goal", NULL},
     TAKES_PROSE,
     goal},
    {{"clue", "[TEXT]", "Give the next clue to the goal; in a lesson's script, add one", NULL,
      "prefix | lesson fusion | clue | clue", NULL},
     TAKES_PROSE,
     clue},
    {{"answer", "[COMMAND]",
      "Show one way to meet the goal; in a lesson's script, add a step of it",
      "With a command, outside a lesson's script, it runs that.", "prefix | lesson fusion | answer",
      NULL},
     TAKES_PROSE,
     answer},
    {{"reply", "TEXT", "Answer a lesson's question",
      "Case, brackets, commas and the number of spaces do not matter. Only the first reply earns "
      "points.",
      "prefix | lesson domains | reply 10", NULL},
     TAKES_PROSE,
     give_reply},
    {{"say", "[TEXT]", "Print a text",
      "In a lesson, `say` lines that follow one another make one paragraph.",
      "prefix | say One loop, and one dependence.", NULL},
     TAKES_PROSE,
     say},
    {{"expect",
      "order|fused|distributed|tiled|full|threaded|mapped|coalesced|contiguous|exact|branchless|"
      "span|misses|cursor|reply|value "
      "[TEXT]",
      "Fail unless the tree has a property; in a lesson's script, say what meets the goal",
      "`order MAP`: what the map puts earlier runs earlier. `fused A B [COUNT]`, `distributed A "
      "B`: "
      "the statements take turns, or do not. `tiled S [COUNT]`: tiles span that many loops. `full "
      "S "
      "[COUNT]`: and most of S runs in loops that test for no edge. `threaded S [tiles]`: a loop "
      "around S, or a tile loop, runs in parallel. `mapped S [COUNT]`: S runs on a GPU, in work "
      "groups of that size. `coalesced S`: and neighbouring invocations touch neighbouring "
      "elements. `contiguous S`: its innermost loop has stride 0 or 1. `exact`: no sum that rounds "
      "is reassociated. `branchless`: no "
      "loop "
      "holds an `if`. `span <= 9 n=6`: the steps in time, with enough threads. `misses < 99 n=8 "
      "[cache LINES LENGTH]`: in the plot's cache, for all or below a target. `cursor TARGET`. "
      "`reply ANSWER...`. `value EXPRESSION`: the reply is that set or relation.",
      "matmul | tile 4 4 at Init:i | expect tiled Init 2 | expect distributed Init Sum", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     expect},
    {{"mistake", "REPLY TEXT",
      "In a lesson's script, say what a particular wrong reply gets to hear", NULL,
      "prefix | mistake 16 That would be the whole square.", NULL},
     TAKES_PROSE | ONLY_LOOKS,
     rule},
    {{"allow", "auto|hint|assume...",
      "In a lesson's script, let `auto`, `hint NUMBER` or `assume` meet the goal",
      "What the model answer uses is allowed in any case.", "prefix | allow hint", NULL},
     ONLY_LOOKS,
     rule},
    {{"points", "NUMBER", "In a lesson's script, say what the goal is worth, if not 1", NULL,
      "prefix | points 3", NULL},
     ONLY_LOOKS,
     rule},
    {{"grade", "LESSON FILE [FILE]",
      "Mark a student's script goal by goal, or a folder of scripts as CSV",
      "Only edits, moves and replies run, and always on the lesson's own program. After a goal "
      "that is not "
      "met, marking goes on from its model answer. For one script, it fails unless every goal is "
      "met. For a "
      "folder, the table goes to the output, or to a second FILE that ends in .csv.",
      "fusion | lesson fusion | shift 1 at B:i | fuse at A:i | separate | save mine.pleach | grade "
      "fusion mine.pleach",
      NULL},
     RUNS_OTHERS,
     grade},
    {{0}, 0, NULL}};
