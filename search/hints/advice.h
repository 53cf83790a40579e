/* What the hints on request and the hints after a refusal are both made of. */
#pragma once

#include "search/hints/hints.h"

/* Each hint costs a few verdicts, so large nests get none, and lists stay short. */
enum { MOST_ADVISED_STATEMENTS = 64, MOST_HINTS = 9 };

/* Advice on one loop. */
typedef struct {
    const State *state;  /* The one that the commands have to work on. */
    Trial start;         /* Where each attempt starts. */
    bool is_tidied;      /* It starts from another tree, without a command that says so. */
    Cursor cursor, top;  /* The loop, and the first of its nest. */
    size_t outer, inner; /* How many of the nest's loops are outside it, and from it inwards. */
    GArray *hints;
} Advisor;

/* For the loop that an edit at the cursor would act on. False if there is no advice to give. */
bool advisor_open(Advisor *advisor, const State *state, Cursor cursor, const Machine *machine,
                  GArray *hints);
void advisor_clear(Advisor *advisor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Advisor, advisor_clear)

/* Adds the trial's commands as a hint, if they lead from the state to a legal tree. */
bool advisor_offer(const Advisor *advisor, const Trial *trial, const char *purpose, ...)
    G_GNUC_PRINTF(3, 4);
/* The loop at a position in the nest. */
Cursor advisor_loop(const Advisor *advisor, size_t position);
const char *loop_name_at(const Trial *trial, Cursor cursor);
BORROWED const Loop *loop_at(const Trial *trial, Cursor cursor);
/* The node below the last loop of the cursor's nest. */
size_t body_of(const Trial *trial, Cursor cursor);
bool is_tile_loop(const Trial *trial, Cursor cursor);
/* The outermost bands in a subtree that do real work, from the last to the first, as Cursor. An
 * edit to one leaves the cursors of those after it in the list valid. */
GArray *nests_in(const Trial *trial, size_t node);

/* These change the trial only if they succeed. */

static inline bool try_call(Trial *trial, Cursor cursor, const Call *call)
{
    return trial_do(trial, cursor, call_ref(call));
}

/* Expands the variables whose reuse stands in the way of the edit. False if there is none. */
bool expand_for(Trial *trial, Cursor cursor, const Call *call);
/* Applies the edit to each of the nests in a subtree that allows it. */
bool apply_to_nests(Trial *trial, size_t node, const Call *call);

/* These say whether they have offered something. With a call, it has to work afterwards. */

bool offer_skew(const Advisor *advisor, const Call *call);
/* The edit is `parallel` or another that needs a loop without dependences. */
bool offer_parallel(const Advisor *advisor, const Call *call);
bool offer_distribution(const Advisor *advisor, const Call *call);
bool offer_inner_fusion(const Advisor *advisor, const Call *call);
bool offer_fusion(const Advisor *advisor, size_t count, bool was_asked);
/* Ways from the trial's illegal tree to a legal one. */
bool offer_repair(const Advisor *advisor, const Trial *broken);
