/* Replies to a lesson's questions: words, or sets and relations. */
#pragma once

#include "session/command.h"

/* The variable in which `reply` leaves its text. */
#define REPLY_VARIABLE "reply"

/* Case, brackets, commas and the number of spaces do not matter. */
bool reply_says(const char *reply, const char *expected);
/* Whether both are expressions of `calc` with the same value. If not, the error says how they
 * differ. */
bool reply_equals(const Session *session, const char *reply, Snippet expected, GError **error);
