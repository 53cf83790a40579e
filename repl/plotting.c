#include "repl/plotting.h"
Plot *session_plot(G_GNUC_UNUSED const Session *session, G_GNUC_UNUSED const State *state,
                   G_GNUC_UNUSED Cursor cursor, GError **error)
{
    return fail(error, "plots are not built yet");
}
char *session_figure(G_GNUC_UNUSED const Session *session, G_GNUC_UNUSED const Call *call,
                     GError **error)
{
    return fail(error, "plots are not built yet");
}
