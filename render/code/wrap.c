#include "render/code/wrap.h"

enum { CONTINUATION = 4, LEAST_ROOM = 48 };

/* Lower is better. A break comes after a separator, or before an operator or after `=`. */
static int cost_of_break(const char *space)
{
    static const char *const operators[] = {"? ",  ": ", "|| ", "&& ", "| ", "& ", "< ",
                                            "<= ", "> ", ">= ", "+ ",  "- ", "* ", "/ "};
    static const int costs[] = {2, 2, 3, 4, 5, 5, 6, 6, 6, 6, 7, 7, 8, 8};
    if (space[-1] == ';' || space[-1] == ',')
        return space[-1] == ',';
    if (space[-1] == '=' && space[-2] == ' ')
        return 7;
    for (size_t k = 0; k < G_N_ELEMENTS(operators); k++)
        if (g_str_has_prefix(space + 1, operators[k]))
            return costs[k];
    return -1;
}

/* The position of the space to break at, or 0. */
static size_t best_break(const char *text, size_t room)
{
    enum { PER_LEVEL = 10 };
    size_t best = 0;
    int least = INT_MAX;
    int depth = 0;
    for (size_t at = 0; text[at] && (at <= room || !best); at++) {
        depth += (text[at] == '(' || text[at] == '[') - (text[at] == ')' || text[at] == ']');
        const int cost = text[at] == ' ' && at > room / 4 ? cost_of_break(text + at) : -1;
        if (cost >= 0 && depth * PER_LEVEL + cost <= least) {
            least = depth * PER_LEVEL + cost;
            best = at;
        }
    }
    return best;
}

char *code_wrapped(const char *line, size_t room)
{
    if (strpbrk(line, "\"'#\\") || strstr(line, "//") || strstr(line, "/*") || strstr(line, "*/"))
        return g_strdup(line);
    const size_t indent = strspn(line, " \t");
    GString *out = g_string_new_len(line, (gssize)indent);
    room = MAX(room, indent + LEAST_ROOM) - indent;
    line += indent;
    for (size_t at, left = room; strlen(line) > left && (at = best_break(line, left));
         line += at + 1, left = room - CONTINUATION)
        g_string_append_printf(out, "%.*s\n%.*s%*s", (int)at, line, (int)indent, out->str,
                               CONTINUATION, "");
    return g_string_free(g_string_append(out, line), false);
}
