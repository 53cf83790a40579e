/* What `expect` can check. Each check goes by what the tree does, not by the edits that made it. */
#pragma once

#include "session/lessons/replies.h"

/* Whether the call names a check, and has the right number of words for it. */
bool check_is_valid(const Call *call, GError **error);
/* If the check does not hold, the error says why. */
bool check_holds(const Session *session, const Call *call, GError **error);
