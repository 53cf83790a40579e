/* The edits that fit a tree, found from its shape alone: the steps of a search that others write.
 */
#pragma once

#include "transforms/edit.h"

/* A number in a move that may be changed. */
typedef struct {
    const char *name;
    long value, least, most;
} Knob;

enum { MOST_KNOBS = 4 };

typedef struct {
    const Transform *transform;
    Cursor cursor;
    const char *target;
    /* Its arguments: names, then the knobs' values, then further words. */
    const char *before, *after;
    Knob knobs[MOST_KNOBS];
    size_t knob_count;
    /* The shape does not show that it applies, so it has to be tried. */
    bool is_doubtful;
} Move;

typedef struct {
    GArray *moves;
    GStringChunk *texts;
} Moves;

void moves_clear(Moves *moves);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Moves, moves_clear)

/* At one loop if the cursor is on one, and otherwise at and below its node. With `all`, also each
 * other edit that needs no argument or only an array. */
Moves moves_at(const Program *program, const Node *tree, Cursor cursor, bool all);
/* Appends the command. As a template, it has `{}` for each knob. */
void move_print(GString *out, const Move *move, bool as_template);
