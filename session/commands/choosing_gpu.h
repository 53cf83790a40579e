/* `auto gpu`. */
#pragma once

#include "session/command.h"
#include "transforms/trial.h"

/* Adds the edits for the subtree at node `at`. The call's sizes follow its first word. */
bool choose_for_device(Session *session, const Call *call, size_t at, Trial *trial, Reply *reply,
                       GError **error);
