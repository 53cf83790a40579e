/* The line that follows an edit: its verdict, and what it means for speed. */
#pragma once

#include "session/session.h"

Document *remark_on_edit(const Session *session, bool names_edit, bool names_cursor);
Document *remark_against(const Witness *witness);
