#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path) != 0 && errno != ENOENT;
}

/* The janitor waits for the end of a pipe that only its parent writes to. */
static _Noreturn void remove_at_end(const char *path, int lifeline)
{
    setsid();
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char nothing = 0;
    while (read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR)
        continue;
    /* A compiler that is being killed may still add a file. */
    for (int tries = 0; tries < 20 && nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) > 0;
         tries++)
        g_usleep(50000);
    _exit(0);
}

Scratch *scratch_new(const char *parent, GError **error)
{
    const char *folder = parent ? parent : g_get_tmp_dir();
    g_autofree char *pattern = g_build_filename(folder, "pleach-XXXXXX", NULL);
    g_autofree char *path = g_canonicalize_filename(pattern, NULL);
    int ends[2];
    if (!g_mkdtemp(path) || pipe2(ends, O_CLOEXEC) != 0)
        return fail_as(error, ERROR_FILE, "cannot make a temporary folder in %s: %s", folder,
                       g_strerror(errno));
    const GPid janitor = fork();
    if (janitor == 0)
        remove_at_end(path, ends[0]);
    close(ends[0]);
    return g_memdup2(&(Scratch){g_steal_pointer(&path), ends[1], janitor, 0}, sizeof(Scratch));
}

void scratch_free(Scratch *scratch)
{
    close(scratch->lifeline);
    if (scratch->janitor > 0)
        waitpid(scratch->janitor, NULL, 0);
    g_free(scratch->path);
    g_free(scratch);
}

char *scratch_file(Scratch *scratch, const char *suffix)
{
    return g_strdup_printf("%s/%d-%u%s", scratch->path, getpid(), scratch->files++, suffix);
}

bool scratch_write(const char *path, const char *text, GError **error)
{
    /* GLib would leave the end of a longer file. */
    remove(path);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}
