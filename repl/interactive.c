#include "repl/interactive.h"
int interactive_run(Session *session, G_GNUC_UNUSED const char *file, G_GNUC_UNUSED bool plain)
{
    session_free(session);
    return STATUS_USAGE;
}
