#include "base/file_save.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file that a chain of links ends in, which need not exist. The chain has no cycle. */
static char *final_target(const char *path)
{
    char *target = g_strdup(path);
    for (char *next; (next = g_file_read_link(target, NULL)); g_free(next)) {
        g_autofree char *folder = g_path_get_dirname(target);
        g_free(target);
        target = g_path_is_absolute(next) ? g_strdup(next) : g_build_filename(folder, next, NULL);
    }
    return target;
}

bool file_save(const char *path, const char *text, size_t length, GError **error)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return fail_as(error, ERROR_FILE, "cannot write %s: it is not a regular file", path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return fail_as(error, ERROR_FILE, "cannot write %s: %s", path, g_strerror(errno));
    g_autofree char *target = final_target(path);
    g_autoptr(GError) cause = NULL;
    /* Past `ulimit -f` the write should fail, as on a full disk, and not end the program. */
    const sighandler_t handler = signal(SIGXFSZ, SIG_IGN);
    const mode_t mask = umask(0);
    const bool saved =
        g_file_set_contents_full(target, text, (gssize)length,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                 (int)(exists ? old.st_mode & 07777 : 0666 & ~mask), &cause);
    umask(mask);
    signal(SIGXFSZ, handler);
    /* GLib's message names the temporary file, and ends with the system's. */
    if (!saved)
        return fail_as(error, ERROR_FILE, "cannot write %s%s", path, strrchr(cause->message, ':'));
    /* Only root can give a file away, but its writer can keep its group. */
    return !exists || chown(target, old.st_uid, old.st_gid) == 0 ||
           chown(target, (uid_t)-1, old.st_gid) == 0 || errno == EPERM ||
           fail_as(error, ERROR_FILE, "cannot keep the owner of %s", path);
}

bool same_file(const char *first, const char *second)
{
    struct stat one;
    struct stat other;
    return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}
