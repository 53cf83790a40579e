/* What a student has done in a lesson, as a script that replays it and that `grade` marks. */
#include "session/lessons/checks.h"
#include "session/lessons/run.h"
#include "session/script.h"
#include "tree/target.h"

/* The commands that lead from where the goal was set to the current tree. */
static void add_edits(GString *out, const Session *session)
{
    const GPtrArray *states = session->lesson->start.states;
    g_autoptr(GPtrArray) path = work_path(session->work);
    guint shared = 0;
    while (shared < MIN(path->len, states->len) &&
           ((const Revision *)path->pdata[shared])->state == states->pdata[shared])
        shared++;
    for (guint k = shared; k < states->len; k++)
        g_string_append(out, "undo\n");
    for (guint k = shared; k < path->len; k++) {
        const Revision *revision = path->pdata[k];
        if (g_hash_table_contains(session->lesson->aided, revision->state))
            g_string_append(out, "lesson aided\n");
        g_string_append_printf(out, "%s\n", revision->command);
    }
}

static void add_reply(GString *out, const char *text)
{
    g_autofree char *word = text ? word_quoted(text) : NULL;
    if (word)
        g_string_append_printf(out, "reply %s\n", word);
}

void record_answer(const Session *session)
{
    const Lesson *lesson = session->lesson;
    add_edits(lesson->record, session);
    if (lesson_goal(lesson)->is_about_cursor) {
        g_autoptr(Place) place = session_place(session);
        g_autofree char *target = target_name(place, session->work->cursor.member);
        g_string_append_printf(lesson->record, "goto %s\n", target);
    }
    add_reply(lesson->record, lesson->wrong_reply);
    if (lesson_goal(lesson)->is_question)
        add_reply(lesson->record, g_hash_table_lookup(session->variables, REPLY_VARIABLE));
}

void record_skip(const Lesson *lesson)
{
    add_reply(lesson->record, lesson->wrong_reply);
    g_string_append(lesson->record, "lesson skip\n");
}

char *lesson_script(const Session *session)
{
    const Lesson *lesson = session->lesson;
    if (!lesson || lesson_is_paused(session))
        return NULL;
    g_autofree char *name = word_quoted(lesson->plan->name);
    GString *out = g_string_new("");
    g_string_printf(out, SCRIPT_HEADER "%d\nlesson %s\n%s", SCRIPT_VERSION, name,
                    lesson->record->str);
    if (lesson_goals_met(lesson) == lesson->plan->goals->len)
        g_string_append(out, "lesson check\n");
    add_edits(out, session);
    add_reply(out, lesson->wrong_reply);
    g_string_replace(out, "$", "$$", 0);
    return g_string_free(out, false);
}
