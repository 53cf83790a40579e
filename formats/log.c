/* Compiler output that has trees in it. */
#include "formats/readers.h"

/* A tree in block style goes on while lines are indented further, or give the root's child. */
static const char *end_of_block(const char *start, size_t indent)
{
    const char *line = start + strcspn(start, "\n");
    while (*line) {
        const size_t spaces = strspn(line + 1, " ");
        const char *content = line + 1 + spaces;
        if (*content == '\n' || (spaces <= indent && *content != '#' &&
                                 !(spaces == indent && g_str_has_prefix(content, "child:"))))
            return line + 1;
        line = content + strcspn(content, "\n");
    }
    return line;
}

bool read_log(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    const char *text = source->text;
    for (const char *key = text, *end; (key = strstr(key, "domain: \"")); key = MAX(end, key + 1)) {
        const char *line = text + source_line_start(source, (size_t)(key - text));
        const char *start = key;
        while (start > line && start[-1] == ' ')
            start--;
        const bool is_flow = start > line && start[-1] == '{';
        end = key;
        if (start > line && !is_flow)
            continue;
        start -= is_flow;
        end = is_flow ? start + notation_length(start) : end_of_block(key, (size_t)(key - line));
        g_autofree char *padded =
            g_strdup_printf("%*s%.*s", (int)(start - line), "", (int)(end - start), start);
        g_autoptr(Source) part = source_new(source->name, padded, strlen(padded));
        part->first_line = source_line_of(source, (size_t)(key - text));
        if (!read_tree(reading, part, programs, error))
            return false;
        Program *program = programs->pdata[programs->len - 1];
        program->title = g_strdup_printf("the tree on line %zu", part->first_line);
    }
    return programs->len > 0 || fail_at(error, source, 0, "found no tree in this text");
}
