/* The user's file with new text in place of its edited regions. */
#include "frontend/c/unit.h"

char *c_write(const Region *const *regions, char *const *texts, size_t count)
{
    const Source *file = regions[0]->file;
    const char *line_end = strchr(file->text, '\n');
    const bool has_returns = line_end && line_end > file->text && line_end[-1] == '\r';
    GString *out = g_string_new("");
    size_t done = 0;
    for (size_t k = 0; k < count; k++) {
        if (!texts[k])
            continue;
        Span span = regions[k]->span;
        g_autoptr(GString) text =
            g_string_new(span.start > 0 && file->text[span.start - 1] != '\n' ? "\n" : "");
        g_string_append(text, texts[k]);
        /* What follows the region on its last line keeps the indentation. */
        if (span.end > span.start && file->text[span.end - 1] != '\n') {
            g_string_append(text, regions[k]->indent);
            span.end += strspn(file->text + span.end, " \t");
        }
        if (has_returns)
            g_string_replace(text, "\n", "\r\n", 0);
        g_string_append(g_string_append_len(out, file->text + done, (gssize)(span.start - done)),
                        text->str);
        done = span.end;
    }
    return g_string_free(g_string_append(out, file->text + done), false);
}
