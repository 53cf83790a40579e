/* What `expect` can check. Each check goes by what the tree does, not by the edits that made it. */
#pragma once

#include "session/lessons/replies.h"

/* Whether the call names a check, and has the right number of words for it. */
bool check_is_valid(const Call *call, GError **error);
/* If the check does not hold, the error says why. */
bool check_holds(const Session *session, const Call *call, GError **error);

/* What the message of a failed `assert` starts with. */
#define ASSERTION_FAILED "assertion failed: "

/* The message of a failed `assert` or `expect`, without that start. */
static inline BORROWED const char *assertion_objection(const GError *failure)
{
    return failure->message +
           (error_code(failure) == ERROR_ASSERTION ? strlen(ASSERTION_FAILED) : 0);
}
