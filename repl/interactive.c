#include "repl/interactive.h"

#include "repl/plain.h"
#include "repl/tui/tui.h"

int interactive_run(Session *session, const char *file, bool plain)
{
    Controller *controller = controller_new(session, file);
    /* A terminal that cannot show the explorer can still show the REPL. */
    if (plain || !tui_run(controller))
        plain_run(controller);
    return (int)controller_close(controller);
}
