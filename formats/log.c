/* Compiler output that has trees, or schedule constraints, in it. */
#include "formats/readers.h"

#define ROOT_KEY "domain: \""

enum { WIDEST_MARGIN = 200 };

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool starts_with_key(const char *text, const char *const *keys)
{
    const size_t length = strspn(text, G_CSET_a_2_z "_-");
    g_autofree char *word = g_strndup(text, length);
    return text[length] == ':' && g_strv_contains(keys, word);
}

/* Whether a tree's line, other than its first, starts like this. */
static bool continues_tree(const char *text)
{
    text += strspn(text, " \t-");
    return starts_with_key(text, NODE_KEYS + 1) || starts_with_key(text, CONSTRAINT_KEYS + 1) ||
           starts_with_key(text, ANNOTATION_KEYS);
}

/* A document in block style. A log may put the same width of other text before each line. */
typedef struct {
    const char *key, *end;
    size_t margin;
    GString *text; /* With spaces for the margin. */
} Block;

static size_t margin_of(const char *key)
{
    const char *line = next_line(key);
    while (line[strspn(line, " \t")] == '#' || line[strspn(line, " \t")] == '\n')
        line = next_line(line);
    for (size_t width = 0; width < WIDEST_MARGIN && line[width] && line[width] != '\n'; width++)
        if (g_ascii_islower(line[width]) && (width == 0 || !g_ascii_isalnum(line[width - 1])) &&
            continues_tree(line + width))
            return width;
    return 0;
}

static bool has_odd_quotes(const char *line, const char *end)
{
    bool odd = false;
    for (; line < end; line++)
        odd ^= *line == '"';
    return odd;
}

/* Whether the next document starts on this line, or on the one after it with this as its label. */
static bool opens_document(const char *line, size_t margin)
{
    const char *next = next_line(line);
    return g_strstr_len(line, next - line, ROOT_KEY) ||
           (g_str_has_prefix(line + MIN(margin, (size_t)(next - line)), "schedule:\n") &&
            g_strstr_len(next, next_line(next) - next, ROOT_KEY));
}

/* A last line without its end may be any start of a line of the tree. */
static bool is_cut_line(const char *content)
{
    content += strspn(content, " -");
    if (content[strcspn(content, "\n")])
        return false;
    const char *const *key = NODE_KEYS;
    while (*key && !g_str_has_prefix(*key, content))
        key++;
    return *key;
}

static Block block_at(const char *key)
{
    Block block = {key, next_line(key), margin_of(key), g_string_new("")};
    g_string_printf(block.text, "%*s", (int)block.margin, "");
    g_string_append_len(block.text, key, block.end - key);
    bool is_quoted = has_odd_quotes(key, block.end);
    for (bool is_adjacent = true; *block.end; block.end = next_line(block.end)) {
        const char *line = block.end;
        const char *end = next_line(line);
        const size_t skipped = is_quoted ? 0 : MIN(block.margin, strcspn(line, "\n"));
        const char *content = line + skipped;
        const char first = content[strspn(content, " \t")];
        const bool is_blank = first == '\n' || first == '#';
        /* An indented line right below is part of it, however wrong. */
        const bool is_inside = is_adjacent && strspn(line, " \t") > block.margin;
        const bool is_own = is_cut_line(content) ||
                            (continues_tree(content) && !opens_document(line, block.margin));
        if (!is_quoted && !is_blank && !is_inside && !is_own)
            break;
        g_string_append_printf(block.text, "%*s", (int)skipped, "");
        g_string_append_len(block.text, content, end - content);
        is_quoted ^= !is_blank && has_odd_quotes(content, end);
        is_adjacent = first != '\n';
    }
    return block;
}

/* Other output in the middle of a tree would leave its first half a tree. */
static const char *stray_line(const Block *block)
{
    for (const char *line = block->end; *line; line = next_line(line)) {
        const size_t length = strcspn(line, "\n");
        if (opens_document(line, block->margin))
            return NULL;
        const char *content = line + MIN(block->margin, length);
        content += strspn(content, " \t-");
        const char *value = content + strcspn(content, ":\n");
        if (starts_with_key(content, NODE_KEYS + 1) &&
            strchr("\"\n", value[1 + strspn(value + 1, " ")]))
            return line;
    }
    return NULL;
}

bool log_has_more(const char *text)
{
    if (*text == '{') {
        const char *rest = text + notation_length(text);
        return strstr(rest, ROOT_KEY) && rest[strspn(rest, " \t")] == '\n';
    }
    if (!g_str_has_prefix(text, ROOT_KEY))
        return false;
    const Block block = block_at(text);
    const bool has_child =
        strstr(block.text->str, "child:") || strstr(block.text->str, "validity:");
    g_string_free(block.text, true);
    const char *rest = block.end;
    /* What looks like a key is a fault in the tree, unless another whole tree follows. */
    if (g_str_has_prefix(rest, ROOT_KEY))
        return has_child && strstr(rest, "\nchild:");
    return has_child && *rest && !g_ascii_isspace(*rest) && !stray_line(&block) &&
           (strstr(rest, ROOT_KEY) || strcspn(rest, " ") < strcspn(rest, ":\n"));
}

typedef struct {
    const Source *source;
    size_t offset, line; /* One position, and the line that it is on. */
} Scan;

static Source *part_at(Scan *scan, const char *start, const char *text, size_t length)
{
    for (; scan->source->text + scan->offset < start; scan->offset++)
        scan->line += scan->source->text[scan->offset] == '\n';
    Source *part = source_new(scan->source->name, text, length);
    part->first_line = scan->line;
    return part;
}

/* The document whose `domain` is at `*key`, which moves to its end. */
static Source *take_document(Scan *scan, const char **key, GError **error)
{
    const Source *source = scan->source;
    const char *start = *key;
    while (start > source->text + scan->offset && g_ascii_isspace(start[-1]))
        start--;
    if (start > source->text + scan->offset && *--start == '{') {
        const size_t offset = (size_t)(start - source->text);
        size_t column = 0;
        while (column < MIN(offset, WIDEST_MARGIN) && source->text[offset - column - 1] != '\n')
            column++;
        *key = start + notation_length(start);
        g_autofree char *padded =
            g_strdup_printf("%*s%.*s", (int)column, "", (int)(*key - start), start);
        return part_at(scan, start, padded, strlen(padded));
    }
    const Block block = block_at(*key);
    g_autoptr(GString) text = block.text;
    *key = block.end;
    if (stray_line(&block))
        return fail_at(error, source, (size_t)(block.end - source->text),
                       "this line interrupts a tree, which goes on on line %zu",
                       source_line_of(source, (size_t)(stray_line(&block) - source->text)));
    return part_at(scan, block.key, text->str, text->len);
}

bool read_log(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    g_autoptr(GPtrArray) constraints = list_of(program_unref);
    Scan scan = {source, 0, source->first_line};
    for (const char *key = source->text; (key = strstr(key, ROOT_KEY));) {
        if ((key > source->text && (g_ascii_isalnum(key[-1]) || key[-1] == '_')) ||
            !strchr("[{", key[strlen(ROOT_KEY)])) {
            key++;
            continue;
        }
        g_autoptr(Source) part = take_document(&scan, &key, error);
        g_autoptr(Yaml) root = part ? yaml_read(part, error) : NULL;
        const bool is_tree = root && reader_for_yaml(root) != read_constraints;
        GPtrArray *list = is_tree ? programs : constraints;
        if (!root || !(is_tree ? read_tree : read_constraints)(reading, root, list, error))
            return false;
        Program *program = list->pdata[list->len - 1];
        if (part->first_line == 1 && key[strspn(key, " \n")] && !strstr(key, ROOT_KEY))
            g_ptr_array_add(program->notices,
                            g_strdup_printf("the text from line %zu on is no part of the tree",
                                            source_line_of(source, (size_t)(key - source->text) +
                                                                       (*key == '\n'))));
        g_free(program->title);
        program->title = g_strdup_printf("the %s on line %zu", is_tree ? "tree" : "constraints",
                                         part->first_line);
    }
    g_ptr_array_extend_and_steal(programs, g_steal_pointer(&constraints));
    return programs->len > 0 || fail_at(error, source, 0, "found no tree in this text");
}
