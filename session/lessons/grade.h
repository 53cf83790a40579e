/* `grade`, for one script and for a folder of them. */
#pragma once

#include "session/command.h"

bool grade(Session *session, const Call *call, Reply *reply, GError **error);
