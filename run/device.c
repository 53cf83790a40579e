#include "run/device.h"
char *device_verify(G_GNUC_UNUSED const Experiment *e, G_GNUC_UNUSED const Node *tree,
                    G_GNUC_UNUSED const GPtrArray *cases, GError **error)
{
    return fail(error, "shaders are not built yet");
}
char *device_time(G_GNUC_UNUSED const Experiment *e, G_GNUC_UNUSED const Node *tree,
                  G_GNUC_UNUSED const GArray *sizes, G_GNUC_UNUSED GArray *seconds, GError **error)
{
    return fail(error, "shaders are not built yet");
}
GHashTable *device_trace(G_GNUC_UNUSED const Experiment *e, G_GNUC_UNUSED const Node *tree,
                         G_GNUC_UNUSED const GArray *parameters, GError **error)
{
    return fail(error, "shaders are not built yet");
}
