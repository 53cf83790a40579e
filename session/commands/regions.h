#pragma once

#include "session/command.h"

/* One line for each item of the field "regions", and then the obstacles with their carets. */
void list_regions(const Session *session, Reply *reply);
