/* The commands, and the dispatcher through which keys, the prompt, scripts and hints all go. */
#pragma once

#include "session/session.h"

#include <jansson.h>

/* docs/protocol.md says when this changes. */
enum { PROTOCOL_VERSION = 1 };

/* What a command gives back, also when it fails. */
typedef struct {
    Document *output;
    GPtrArray *notices; /* Texts that are not results: a batch run sends them to standard error. */
    json_t *fields;     /* For --json. */
    /* The names under which --json also gives the output: as one text, or as a list of lines. */
    const char *text_field, *lines_field;
    GString *written; /* One more field, as the text `"name": value`, or NULL. */
} Reply;

Reply reply_new(void);
void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)
void reply_notice(Reply *reply, const char *format, ...) G_GNUC_PRINTF(2, 3);
void reply_set(Reply *reply, const char *name, TAKE json_t *value);
/* A text to which the caller appends the field's value in JSON. A reply has at most one such. */
BORROWED GString *reply_open_field(Reply *reply, const char *name);
/* Sets the fields that another reply has. */
void reply_take_fields(Reply *reply, Reply *other);
/* Sets "verdict" and, if there is one, "witness". */
void reply_verdict(Reply *reply, VerdictKind verdict, const Witness *witness);
void reply_hints(Reply *reply, const GArray *hints);
/* A JSON string; bytes that are not UTF-8 are replaced. NULL gives null. */
json_t *json_text(const char *text);
void json_append_text(GString *out, const char *text);
void json_append(GString *out, const json_t *value);
json_t *json_settings(const GArray *settings);

typedef enum {
    NEEDS_PROGRAM = 1 << 0,
    ONLY_LOOKS = 1 << 1,  /* It changes nothing in the session but the cursor. */
    RUNS_OTHERS = 1 << 2, /* It starts other programs, and keeps to time limits of its own. */
    TAKES_PROSE = 1 << 3, /* It reads its line as it is, so `at` names no target there. */
    TAKES_REASSOCIATE = 1 << 4,
} CommandTraits;

typedef struct {
    Syntax syntax;
    unsigned traits;
    /* The cursor has moved to the call's target. */
    bool (*run)(Session *session, const Call *call, Reply *reply, GError **error);
} Command;

/* Each file of session/commands defines one group, which ends with a NULL name. */
extern const Command FILE_COMMANDS[], COST_COMMANDS[], PROTOCOL_COMMANDS[], INPUT_COMMANDS[],
    MATH_COMMANDS[], SAVE_COMMANDS[], LOOK_COMMANDS[], HISTORY_COMMANDS[], JUDGE_COMMANDS[],
    TEACH_COMMANDS[], LESSON_COMMANDS[], RUN_COMMANDS[], TUNE_COMMANDS[], CONFIG_COMMANDS[],
    HELP_COMMANDS[];

/* NULL for an edit, which transform_named finds. */
BORROWED const Command *command_named(const char *name);
/* Of every edit and then every other command. */
GPtrArray *all_syntaxes(void);
BORROWED const Syntax *syntax_named(const char *name);
void *fail_unknown_command(const Call *call, const Word *word, GError **error);
/* Reads one word as NAME=VALUE. */
bool call_setting(const Call *call, size_t word, GArray *settings, GError **error);
/* Reads the words from `first` on as NAME=VALUE. */
GArray *call_settings(const Call *call, size_t first, GError **error);

/* The line as a call, with its variables replaced. */
Call *dispatch_parse(const Session *session, const Source *line, GError **error);
/* Runs one line. A failure changes nothing; an edit that is refused has ERROR_ILLEGAL and leaves
 * its witness and hints in the session. */
bool dispatch(Session *session, const Source *line, Reply *reply, GError **error);
/* The same for a line that dispatch_parse has read. */
bool dispatch_call(Session *session, const Call *call, Reply *reply, GError **error);
bool dispatch_text(Session *session, const char *line, Reply *reply, GError **error);
/* Runs the commands of a hint or a trial as edits: all of them, or none. */
bool dispatch_all(Session *session, const GPtrArray *commands, Reply *reply, GError **error);
/* The state after an edit, if it is accepted and generates. Nothing is committed. */
State *dispatch_edit(Session *session, const State *state, Cursor cursor, const Call *call,
                     Reply *reply, GError **error);
/* Whether `next`, an edit of `state`, has code, or else `state` had none either. */
bool dispatch_can_commit(Session *session, const State *state, const State *next, GError **error);
