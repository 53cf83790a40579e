#include "formats/kept.h"
#include "formats/readers.h"

/* C's directives look like comments, but a macro goes on after a backslash. */
static size_t comment_length(const char *text)
{
    const bool is_macro = g_str_has_prefix(text + 1 + strspn(text + 1, " \t"), "define ");
    size_t length = strcspn(text, "\n");
    while (is_macro && text[length] && text[length - 1] == '\\')
        length += 1 + strcspn(text + length + 1, "\n");
    return length;
}

/* The text from its first line that is not blank, a comment or a YAML directive. */
static const char *first_content(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\n\f\v");
        if (g_str_has_prefix(text, "---"))
            text += 3;
        else if (*text == '#' || *text == '%')
            text += comment_length(text);
        else
            return text;
    }
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static bool has_any(const Yaml *root, const char *const *keys)
{
    while (*keys && !yaml_get(root, *keys))
        keys++;
    return *keys;
}

YamlReader *reader_for_yaml(const Yaml *root)
{
    static const char *const pet[] = {"start", "end", "indent", NULL};
    const GPtrArray *statements = yaml_items(root, "statements", NULL);
    const bool has_bodies =
        statements && statements->len > 0 && yaml_get(statements->pdata[0], "body");
    if (has_any(root, pet) || has_bodies)
        return read_pet;
    if (yaml_get(root, "statements") || yaml_get(root, "arrays"))
        return root->source->text[root->offset] == '{' ? read_jscop : read_pet;
    /* isl wants quotes in a tree, which tells the two apart where there is only a domain. */
    const Yaml *domain = yaml_get(root, "domain");
    const bool is_bare = domain && !domain->is_quoted && root->items->len == 2;
    return is_bare || (has_any(root, CONSTRAINT_KEYS + 1) && !yaml_get(root, "child"))
               ? read_constraints
               : read_tree;
}

bool read_yaml(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    g_autoptr(Source) text = tree_file_open(source, error);
    g_autoptr(Yaml) root = text ? yaml_read(text, error) : NULL;
    return root && reader_for_yaml(root)(reading, root, programs, error);
}

/* The key that the text starts with, after whatever YAML allows before it, or NULL. */
static char *first_key(const char *text)
{
    while (*text == '{' || *text == '?' || *text == '&' || *text == '!')
        text = first_content(text + (*text == '{' ? 1 : strcspn(text, " \t\n")));
    text += *text == '"' || *text == '\'';
    const size_t length = strspn(text, G_CSET_a_2_z "_-");
    return length > 0 && text[length + strspn(text + length, "\"' \t\n")] == ':'
               ? g_strndup(text, length)
               : NULL;
}

bool read_code(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    return reading->read_code ? reading->read_code(reading, source, programs, error)
                              : (bool)fail(error, "source code cannot be read here");
}

FileReader *reader_for(const char *text)
{
    static const char *const openers[] = {"child", "start", "arrays", "statements", NULL};
    const char *content = first_content(text);
    g_autofree char *key = first_key(content);
    if (key && (*content == '{' || same_text(key, "domain")))
        return log_has_more(content) ? read_log : read_yaml;
    if (key && (g_strv_contains(openers, key) || g_strv_contains(CONSTRAINT_KEYS, key) ||
                g_strv_contains(ANNOTATION_KEYS, key)))
        return read_yaml;
    if (matches("^[ \t]*<OpenScop>", text))
        return read_openscop;
    if (matches("\\A[cCfF][^\n#;(){}:]*(#|$)", content) &&
        matches("\\A[0-9[{]", first_content(content + strcspn(content, "\n"))))
        return read_cloog;
    if (matches("\\A(\\[[\\w\\s,']*\\]\\s*->\\s*)?\\{", content))
        return read_schedule_map;
    if (matches("\\bdomain: \"[[{]", text) && !matches("^[ \t]*#[ \t]*(include|pragma)", text))
        return read_log;
    if (key && matches("^[ \t\"']*(child|domain|reads|writes)[\"']?:", text))
        return read_yaml;
    return matches("^[^#\n]*\\(", text) && matches("^[^#\n]*[{;]", text) ? read_code : NULL;
}

Source *reader_text(const Source *file)
{
    Source *clean = source_clean(file);
    char *out = clean->text;
    for (const char *next = clean->text; *next;) {
        const size_t code =
            *next == '\033' && next[1] == '[' ? 2 + strspn(next + 2, G_CSET_DIGITS ";") : 0;
        const bool is_wide_space = *next == '\xc2' && next[1] == '\xa0';
        if (code && (next[code] == 'm' || next[code] == 'K')) {
            next += code + 1;
        } else {
            *out++ = (char)(is_wide_space ? ' ' : *next);
            next += 1 + is_wide_space;
        }
    }
    *out = '\0';
    clean->length = (size_t)(out - clean->text);
    return clean;
}

bool is_name_of_code(const char *path)
{
    static const char *const extensions[] = {".c",   ".h",   ".cpp", ".cc",  ".cxx",
                                             ".c++", ".hpp", ".hh",  ".hxx", NULL};
    const char *dot = strrchr(path, '.');
    g_autofree char *lower = g_ascii_strdown(dot ? dot : "", -1);
    return g_strv_contains(extensions, lower);
}

static GPtrArray *read_any(const Reading *reading, const Source *file, GError **error)
{
    g_autoptr(Source) clean = reader_text(file);
    FileReader *reader = reader_for(clean->text);
    if (!reader && is_name_of_code(file->name))
        reader = read_code;
    const size_t content = (size_t)(first_content(clean->text) - clean->text);
    if (content == clean->length)
        return fail_at(error, clean, 0, "this file is empty, or has only comments");
    if (!reader)
        return fail_at(error, clean, content,
                       "this is not a format that pleach reads: C, an isl tree, map or "
                       "constraints, pet, CLooG, OpenScop or JSCoP");
    g_autoptr(GPtrArray) programs = list_of(program_unref);
    /* C is written back, so its bytes stay as they are. */
    if (!reader(reading, reader == read_code ? file : clean, programs, error))
        return error_locate(error, clean, 0);
    return g_steal_pointer(&programs);
}

GPtrArray *formats_read(const Reading *reading, const Source *file, GError **error)
{
    GPtrArray *programs = read_any(reading, file, error);
    return programs ? programs : error_classify(error, ERROR_BAD_INPUT);
}

GPtrArray *formats_resume(const Reading *reading, const Source *file, Resumption *resumption,
                          GError **error)
{
    g_autoptr(GPtrArray) programs = formats_read(reading, file, error);
    if (!programs || ((const Program *)programs->pdata[0])->environment)
        return g_steal_pointer(&programs);
    g_autoptr(Source) clean = reader_text(file);
    if (!kept_resume(reading, clean, programs, resumption, error))
        return error_classify(error, ERROR_BAD_INPUT);
    return g_steal_pointer(&programs);
}

FileKind formats_kind(const Source *file)
{
    g_autoptr(Source) clean = reader_text(file);
    FileReader *reader = reader_for(clean->text);
    g_autoptr(Source) text = reader == read_yaml ? tree_file_open(clean, NULL) : NULL;
    g_autoptr(Yaml) root = text ? yaml_read(text, NULL) : NULL;
    if (root && reader_for_yaml(root) == read_tree && yaml_get(root, "domain"))
        return FILE_TREE;
    if (root && reader_for_yaml(root) == read_jscop)
        return FILE_JSCOP;
    return reader == read_code ? FILE_CODE : FILE_OTHER;
}

bool reader_add_context(Program *program, const Yaml *map, GError **error)
{
    g_autoptr(isl_set) context = yaml_object(program->ctx, map, "context", NOTATION_SET, error);
    if (!context || set_rank(context) > 0)
        return context &&
               yaml_fail(error, yaml_get(map, "context"),
                         "the context must be a set of parameters, such as `[N] -> { : N > 0 }`");
    program->context = isl_set_intersect(program->context, isl_set_params(copy(context)));
    return true;
}

bool reader_finish(GPtrArray *programs, Program *program, Node *tree, const Source *source,
                   GError **error)
{
    g_autoptr(Program) owned = program;
    g_autoptr(Node) root = tree;
    if (holds(isl_set_is_empty(owned->context)))
        g_ptr_array_add(
            owned->notices,
            g_strdup("no values of the parameters satisfy the context, so nothing runs"));
    if (root && !owned->environment && !holds(isl_set_plain_is_universe(owned->context))) {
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
