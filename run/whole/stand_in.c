#include "run/whole/stand_in.h"

#include "base/process.h"
#include "frontend/c/file.h"

#include <errno.h>
#include <unistd.h>

static const char *const ALIASES[] = {"cc", "gcc", "clang", "c++", "g++", "clang++", NULL};
static const char ALIASES_MARK[] = ".pleach-aliases";

char *stand_in_text(const Source *file, const GPtrArray *regions, const GPtrArray *texts)
{
    g_autoptr(GPtrArray) numbered = list_of(g_free);
    for (guint k = 0; k < regions->len; k++) {
        const Span span = ((const Region *)regions->pdata[k])->span;
        g_ptr_array_add(numbered, texts->pdata[k]
                                      ? g_strdup_printf("#line %zu\n%s\n#line %zu\n",
                                                        source_line_of(file, span.start),
                                                        (const char *)texts->pdata[k],
                                                        source_line_of(file, span.end))
                                      : NULL);
    }
    g_autofree char *text = regions->len > 0 ? c_write((const Region *const *)regions->pdata,
                                                       (char *const *)numbered->pdata, regions->len)
                                             : g_strdup(file->text);
    g_autofree char *name = g_strescape(file->name, NULL);
    return g_strdup_printf("#line 1 \"%s\"\n%s", name,
                           text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
}

/* It lies as deep in the scratch folder as the source in the file system, so that no `#include
 * "../x.h"` leads out of that. */
char *stand_in_write(Scratch *scratch, const char *source, const char *text, GPtrArray *flags,
                     GError **error)
{
    g_autofree char *root = scratch_file(scratch, "");
    g_autofree char *full = g_canonicalize_filename(source, NULL);
    g_autofree char *path = g_build_filename(root, full, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *own_folder = g_path_get_dirname(source);
    g_autofree char *renaming = g_strdup_printf("-ffile-prefix-map=%s=%s", path, source);
    arguments_add(flags, "-iquote", own_folder, strchr(source, '=') ? NULL : renaming, NULL);
    g_mkdir_with_parents(folder, 0700);
    return scratch_write(path, text, error) ? g_steal_pointer(&path) : NULL;
}

char *offer_path(const char *folder, const char *source)
{
    g_autofree char *real = realpath(source, NULL);
    g_autofree char *name =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, real ? real : source, -1);
    return g_build_filename(folder, name, NULL);
}

char *offer_outputs_path(const char *folder, const char *source)
{
    g_autofree char *path = offer_path(folder, source);
    return g_strconcat(path, ".outputs", NULL);
}

void add_exact_flags(GPtrArray *arguments)
{
    arguments_add(arguments, "-fno-fast-math", "-ffp-contract=off", NULL);
}

bool is_compiler_alias(const char *name)
{
    return g_strv_contains(ALIASES, name);
}

bool is_aliases_folder(const char *folder)
{
    g_autofree char *mark = g_build_filename(folder, ALIASES_MARK, NULL);
    return g_file_test(mark, G_FILE_TEST_IS_SYMLINK);
}

static bool add_alias(const char *folder, const char *name, const char *self)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return symlink(self, path) == 0 || errno == EEXIST;
}

/* It lasts, since a build system may remember where it found its compiler. */
char *aliases_folder(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return NULL;
    g_autofree char *name = g_strdup_printf("compilers-%08x", g_str_hash(self));
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "pleach", name, NULL);
    bool is_made = g_mkdir_with_parents(folder, 0700) == 0 &&
                   add_alias(folder, ALIASES_MARK, self) && add_alias(folder, "pleach", self);
    for (const char *const *alias = ALIASES; is_made && *alias; alias++) {
        g_autofree char *real = g_find_program_in_path(*alias);
        is_made = !real || add_alias(folder, *alias, self);
    }
    return is_made
               ? g_steal_pointer(&folder)
               : fail_as(error, ERROR_FILE, "cannot make %s: %s; set XDG_CACHE_HOME to a folder",
                         folder, g_strerror(errno));
}
