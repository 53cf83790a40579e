/* Lessons: scripts that state goals and check what the student does. */
#pragma once

#include "session/command.h"

/* Called after each command that succeeds while a lesson runs. */
void lesson_follow(Session *session, Reply *reply);
/* What the explorer keeps on screen during the lesson: where it stands, and the goal. */
Document *lesson_banner(const Session *session);
void lesson_free(Lesson *lesson);
/* The names of the built-in lessons. */
GPtrArray *lesson_names(void);
/* A script that starts the lesson and gives the student's answers, or NULL outside a lesson. */
char *lesson_script(const Session *session);
/* Whether the open goal is a question. */
bool lesson_awaits_reply(const Session *session);
/* Called with each command that succeeds while a lesson runs, before lesson_follow. */
void lesson_observe(Session *session, const Call *call);
