/* What commands do differently for a tree with GPU kernels. */
#pragma once

#include "session/command.h"

/* The host loops and the shaders, for `code` and the code pane. */
Document *shaders_code(Session *session, const State *state, GError **error);
/* `save FILE.comp` and `save FILE.cu`. */
bool shaders_save(Session *session, const char *path, Reply *reply, GError **error);
