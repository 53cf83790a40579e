#include "base/helper.h"

char *helper_executable(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    const char *const places[] = {".", HELPERS_FROM_BINARY};
    for (size_t k = 0; k < G_N_ELEMENTS(places); k++) {
        g_autofree char *path = g_build_filename(folder, places[k], name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    return NULL;
}
