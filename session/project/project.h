/* The source files of one program, and its profile. Commands act on one file at a time: the session
 * holds that one, and the others wait here with their histories. */
#pragma once

#include "run/whole/profile.h"
#include "session/command.h"

/* The fields of a Session that belong to its file. One without loops has no works. */
typedef struct {
    char *input;
    Source *file, *loaded;
    GPtrArray *attachments, *works;
    Work *work;
    const char *compiler, *build_flags; /* Interned: those that it was read for. */
} OpenFile;

/* All of them, in the order in which they were opened, as borrowed OpenFile. */
GArray *project_files(const Session *session);
/* Opens those of the paths that are not open yet, beside the others, and goes to the first that has
 * loops. A compile_commands.json stands for the files that it lists. */
bool project_open(Session *session, const GPtrArray *paths, GPtrArray *notices, GError **error);
/* Reads the waiting files again if the compiler or its flags have changed, which replaces their
 * works. It has to come before anything that takes all files. */
void project_follow_settings(Session *session, GPtrArray *notices);
/* Makes this work the one that commands act on, in whichever file it is. */
void project_go_to(Session *session, Work *work);
bool project_has_unsaved_edits(const Session *session);
/* Writes NAME.pleach beside each NAME.c that has edits. */
bool project_save_scripts(Session *session, Reply *reply, GError **error);
/* The path of the script that `pleach cc` applies to a source. */
char *script_path_for(const char *source);

/* The works of all files that are regions. */
GPtrArray *project_works(const Session *session);
bool project_can_run(const Session *session);
Application *project_application(const Session *session, GError **error);
/* Asks the runner's machine what to plan for, and says so if that is news. */
bool session_follow_runner(Session *session, Reply *reply, GError **error);

/* profiles.c */
BORROWED const Profile *project_profile(const Session *session);
void project_set_profile(Session *session, TAKE Profile *profile);
/* What the profile has on a work, or NULL. */
BORROWED const RegionProfile *work_profile(const Session *session, const Work *work);
/* The sizes that it saw there, or NULL. */
BORROWED const GArray *work_seen_sizes(const Session *session, const Work *work);
/* Runs the program, and makes the result the session's profile. */
bool project_take_profile(Session *session, Application *application, Reply *reply,
                          GError **unsteady, GError **error);
bool project_attach_profile(Session *session, const Source *file, Reply *reply, GError **error);
char *project_profile_text(const Session *session, GError **error);

typedef struct {
    Work *work;
    guint number; /* As `region` takes it. */
    double share; /* Of the program's time if there is a profile, and else of the predicted time. */
    bool is_brief;
} RankedWork;

/* Of RankedWork, the hottest first: the current file's, or those of all files. */
GArray *works_by_share(const Session *session, bool of_all_files);
/* The profile as a table. It also goes to the hottest region. */
void project_show_profile(Session *session, Reply *reply);
/* "multiply, line 70", after the file's name if several are open. */
char *work_title(const Session *session, const Work *work);
