#include "repl/shaders.h"
Document *shaders_code(G_GNUC_UNUSED Session *session, G_GNUC_UNUSED const State *state,
                       GError **error)
{
    return fail(error, "shaders are not built yet");
}
bool shaders_save(G_GNUC_UNUSED Session *session, G_GNUC_UNUSED const char *path,
                  G_GNUC_UNUSED Reply *reply, GError **error)
{
    return fail(error, "shaders are not built yet");
}
