#include "formats/readers.h"

#include "tree/order.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The text from its first line that is not blank, a comment or a YAML directive. */
static const char *first_content(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\n");
        if (g_str_has_prefix(text, "---"))
            text += 3;
        else if (*text == '#' || *text == '%')
            text += strcspn(text, "\n");
        else
            return text;
    }
}

/* Whether a line starts with one of the keys. */
static bool has_key(const char *text, const char *const *keys)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += strspn(line, "\n");
        for (const char *const *key = keys; *key; key++)
            if (g_str_has_prefix(line, *key) && line[strlen(*key)] == ':')
                return true;
    }
    return false;
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static Reader *reader_for_yaml(const char *text, const char *content)
{
    static const char *const pet[] = {"statements", "arrays", "start", "indent", NULL};
    static const char *const constraints[] = {
        "validity", "proximity", "coincidence", "condition", "conditional_validity",
        "context",  NULL};
    static const char *const child[] = {"child", NULL};
    if (*content == '{' && strstr(content, "\"statements\""))
        return read_jscop;
    if (*content == '{')
        return matches("[,{]\\s*(validity|proximity|coincidence):", content) ? read_constraints
                                                                             : read_tree;
    return has_key(text, pet)                                    ? read_pet
           : has_key(text, constraints) && !has_key(text, child) ? read_constraints
                                                                 : read_tree;
}

static Reader *reader_for(const char *text)
{
    static const char *const keys[] = {
        "domain",     "child",       "context",     "schedule", "sequence", "set",
        "filter",     "mark",        "start",       "end",      "arrays",   "statements",
        "validity",   "proximity",   "coincidence", "about",    "reads",    "writes",
        "may-writes", "dependences", "bodies",      "name",     "location", NULL};
    const char *content = first_content(text);
    const char *key = first_content(content + (*content == '{'));
    key += *key == '"' || *key == '\'';
    const size_t length = strspn(key, G_CSET_a_2_z "-");
    g_autofree char *word = g_strndup(key, length);
    if (g_strv_contains(keys, word) && key[length + strspn(key + length, "\"' ")] == ':')
        return reader_for_yaml(text, content);
    if (g_str_has_prefix(content, "<OpenScop>") || strstr(text, "\n<OpenScop>"))
        return read_openscop;
    if (*content && strchr("cCfF", *content) &&
        matches("^[A-Za-z]+[ \t]*(#.*)?\n(\\s|#.*)*+[0-9[{]", content))
        return read_cloog;
    if (matches("^(\\[[\\w\\s,']*\\]\\s*->\\s*)?\\{", content))
        return read_schedule_map;
    if (matches("(?m)(^|\\{ ?|^[ \t]+)domain: \"", text))
        return read_log;
    return strchr(text, '(') && strchr(text, '{') ? read_c : NULL;
}

GPtrArray *formats_read(const Reading *reading, const Source *file, GError **error)
{
    g_autoptr(Source) clean = source_clean(file);
    Reader *reader = reader_for(clean->text);
    const size_t content = (size_t)(first_content(clean->text) - clean->text);
    if (content == clean->length)
        return fail_at(error, clean, 0, "this file is empty, or has only comments");
    if (!reader)
        return fail_at(error, clean, content,
                       "this is not a format that pleach reads: C, an isl tree, map or "
                       "constraints, pet, CLooG, OpenScop or JSCoP");
    g_autoptr(GPtrArray) programs = list_of(program_unref);
    /* C is written back, so its bytes stay as they are. */
    if (!reader(reading, reader == read_c ? file : clean, programs, error))
        return error_locate(error, clean, 0);
    return g_steal_pointer(&programs);
}

bool reader_finish(GPtrArray *programs, Program *program, Node *tree, const Source *source,
                   GError **error)
{
    g_autoptr(Program) owned = program;
    g_autoptr(Node) root = tree;
    if (root && !owned->region && !holds(isl_set_plain_is_universe(owned->context))) {
        Formula *context = formula_of_set(isl_set_from_params(copy(owned->context)));
        g_autoptr(Node) bare = root;
        root = node_with_child(bare, 0,
                               node_over(NODE_CONTEXT, context, node_ref(node_child(bare, 0))));
    }
    if (!program_finish(owned, g_steal_pointer(&root), error))
        return error_locate(error, source, 0);
    g_ptr_array_add(programs, g_steal_pointer(&owned));
    return true;
}

static bool check_same_statements(const Program *program, const Program *other, GError **error)
{
    FOR_ITEMS (const Piece, piece, other->original->formula->pieces) {
        const Piece *own = formula_piece(program->original->formula, piece->statement);
        if (!own)
            return fail(error, "it has a statement %s with %u iterators, which the program has not",
                        piece->statement->name, piece->statement->rank);
        g_autoptr(isl_set) known =
            isl_set_intersect(tree_facts(program->original), copy(other->context));
        g_autoptr(isl_set) here = isl_set_intersect_params(copy(own->instances), copy(known));
        g_autoptr(isl_set) there = isl_set_intersect_params(copy(piece->instances), copy(known));
        if (!holds(isl_set_is_equal(here, there)))
            return fail(error, "its statement %s has other instances than the program's",
                        piece->statement->name);
    }
    return program_has_dependences(other) || fail(error, "it has neither accesses nor dependences");
}

static Program *with_dependences(const Program *program, const Yaml *annotations,
                                 isl_union_map *given, GError **error)
{
    g_autoptr(Program) draft = program_redraft(program);
    if (given)
        draft->given = draft->given ? isl_union_map_union(draft->given, copy(given)) : copy(given);
    if (annotations && !(yaml_check_keys(annotations, ANNOTATION_KEYS, error) &&
                         annotations_from_yaml(draft, annotations, error)))
        return NULL;
    return program_finish(draft, node_ref(program->original), error) ? g_steal_pointer(&draft)
                                                                     : NULL;
}

Program *formats_attach(const Reading *reading, const Program *program, const Source *file,
                        GError **error)
{
    static const char *const domain[] = {"domain", NULL};
    g_autoptr(Source) clean = source_clean(file);
    if (program->region)
        return fail(error, "a C program has all its accesses already");
    if (reader_for(clean->text) == read_tree && !has_key(clean->text, domain) &&
        *first_content(clean->text) != '{') {
        g_autoptr(Yaml) annotations = yaml_read_isl(clean, error);
        return annotations ? with_dependences(program, annotations, NULL, error) : NULL;
    }
    g_autoptr(GPtrArray) others = formats_read(reading, file, error);
    g_autoptr(GError) mismatch = NULL;
    for (guint k = 0; others && k < others->len; k++) {
        const Program *other = others->pdata[k];
        /* Constraints have no order of their own, while accesses mean something only in theirs. */
        if (check_same_statements(program, other, &mismatch))
            return other->has_accesses ? program_ref(other)
                                       : with_dependences(program, NULL, other->given, error);
    }
    return mismatch ? fail(error, "%s does not fit: %s", file->name, mismatch->message) : NULL;
}

/* The file that a chain of links ends in, which need not exist. */
static char *final_target(const char *path)
{
    char *target = g_strdup(path);
    for (int links = 0; links < 40 && g_file_test(target, G_FILE_TEST_IS_SYMLINK); links++) {
        g_autofree char *link = target;
        g_autofree char *next = g_file_read_link(link, NULL);
        g_autofree char *folder = g_path_get_dirname(link);
        target = !next                      ? g_strdup(link)
                 : g_path_is_absolute(next) ? g_strdup(next)
                                            : g_build_filename(folder, next, NULL);
    }
    return target;
}

bool file_save(const char *path, const char *text, size_t length, GError **error)
{
    g_autofree char *target = final_target(path);
    struct stat old;
    const bool exists = stat(target, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return fail(error, "cannot write %s: it is not a regular file", path);
    if (exists && access(target, W_OK) != 0)
        return fail(error, "cannot write %s: %s", path, g_strerror(errno));
    g_autoptr(GError) cause = NULL;
    const mode_t mask = umask(0);
    const GFileSetContentsFlags flags =
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
    const bool saved =
        g_file_set_contents_full(target, text, (gssize)length, flags,
                                 (int)(exists ? old.st_mode & 07777 : 0666 & ~mask), &cause);
    umask(mask);
    if (!saved)
        return fail(error, "cannot write %s: %s", path, strrchr(cause->message, ':') + 2);
    /* Only root can give a file away, and for anyone else it is theirs already. */
    return !exists || chown(target, old.st_uid, old.st_gid) == 0 || errno == EPERM ||
           fail(error, "cannot keep the owner of %s", path);
}
