/* The user's file with new text in place of its edited regions. */
#include "frontend/c/write.h"

#include "frontend/c/unit.h"

/* Adds whole lines. Directives stay at the margin, and a continued line stays as it is. */
static void append_lines(GString *out, const char *text, const char *step)
{
    for (const char *at = text; *at; at++) {
        const bool starts_line =
            at == text || (at[-1] == '\n' && !g_str_has_suffix(out->str, "\\\n"));
        if (starts_line && !strchr("#\r\n", *at))
            g_string_append(out, step);
        if (*at != '\r')
            g_string_append_c(out, *at);
    }
    if (!g_str_has_suffix(out->str, "\n"))
        g_string_append_c(out, '\n');
}

/* The premises of some kinds, one to a line; NULL if there are none. */
static char *conjunction(const Region *region, PremiseKind first, PremiseKind last,
                         const char *joint)
{
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    FOR_ITEMS (const Premise, premise, region->premises)
        if (premise->kind >= first && premise->kind <= last)
            g_ptr_array_add(tests, (gpointer)premise->test);
    g_ptr_array_add(tests, NULL);
    return tests->len > 1 ? g_strjoinv(joint, (char **)tests->pdata) : NULL;
}

/* Where the region declares what outlives it, these premises are among its conditions instead. */
static void append_tested(GString *out, const Region *region, const char *text)
{
    g_autofree char *joint = g_strconcat(" &&\n", region->indent, "    ", NULL);
    g_autofree char *test = conjunction(region, PREMISE_VALUE, PREMISE_INSTANCE, joint);
    g_autofree char *instance = conjunction(region, PREMISE_INSTANCE, PREMISE_INSTANCE, joint);
    if (!test || region->declarations->len > 0) {
        g_string_append(out, text);
        return;
    }
    g_string_append_printf(out, "%sif %s(%s) {\n", region->indent, instance ? "constexpr " : "",
                           test);
    append_lines(out, text, region->step);
    g_string_append_printf(out, "%s} else {\n", region->indent);
    append_lines(out, region->unlabelled, region->step);
    g_string_append_printf(out, "%s}\n", region->indent);
}

/* The new loops where the premises hold, and the original ones elsewhere. */
static void append_guarded(GString *out, const Region *region, const char *text)
{
    g_autofree char *directive =
        conjunction(region, PREMISE_DIRECTIVE, PREMISE_DIRECTIVE, " && \\\n    ");
    g_autofree char *quoted = conjunction(region, PREMISE_TEXT, PREMISE_TEXT, "");
    if (directive)
        g_string_append_printf(out, "#if %s\n", directive);
    if (quoted)
        g_string_append(out, "#define " PREMISE_QUOTE "(...) " PREMISE_QUOTE "d(__VA_ARGS__)\n"
                             "#define " PREMISE_QUOTE "d(...) #__VA_ARGS__\n");
    append_tested(out, region, text);
    if (quoted)
        g_string_append(out, "#undef " PREMISE_QUOTE "\n#undef " PREMISE_QUOTE "d\n");
    if (directive) {
        g_autofree char *original = g_strndup(region->file->text + region->span.start,
                                              region->span.end - region->span.start);
        append_lines(g_string_append(out, "#else\n"), original, "");
        g_string_append(out, "#endif\n");
    }
}

/* The first edited region that starts at an offset or later, or `count`. Those of a lambda lie
 * among those of the function around it. */
static size_t next_edited(const Region *const *regions, char *const *texts, size_t count,
                          size_t offset)
{
    size_t first = count;
    for (size_t k = 0; k < count; k++)
        if (texts[k] && regions[k]->span.start >= offset &&
            (first == count || regions[k]->span.start < regions[first]->span.start))
            first = k;
    return first;
}

char *c_write(const Region *const *regions, char *const *texts, size_t count)
{
    const Source *file = regions[0]->file;
    const char *line_end = strchr(file->text, '\n');
    const bool has_returns = line_end && line_end > file->text && line_end[-1] == '\r';
    GString *out = g_string_new("");
    size_t done = 0;
    size_t least = 0;
    for (size_t k; (k = next_edited(regions, texts, count, least)) < count;) {
        Span span = regions[k]->span;
        g_autoptr(GString) text =
            g_string_new(span.start > 0 && file->text[span.start - 1] != '\n' ? "\n" : "");
        append_guarded(text, regions[k], texts[k]);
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
        least = MAX(done, span.start + 1);
    }
    return g_string_free(g_string_append(out, file->text + done), false);
}

char *c_write_checked(const Reading *reading, const Region *const *regions, char *const *texts,
                      size_t count, GError **error)
{
    bool is_edited = false;
    for (size_t k = 0; k < count; k++) {
        is_edited |= texts[k] != NULL;
        const size_t next =
            texts[k] ? next_edited(regions, texts, count, regions[k]->span.start + 1) : count;
        if (next < count && regions[next]->span.start < regions[k]->span.end) {
            fail_at(error, regions[k]->file, regions[next]->span.start,
                    "these loops and those around their lambda are both edited; save one, and open "
                    "that file to edit the other");
            return error_reclassify(error, ERROR_WOULD_LOSE);
        }
        if (texts[k] && regions[k]->damage) {
            g_propagate_error(error, g_error_copy(regions[k]->damage));
            return error_reclassify(error, ERROR_WOULD_LOSE);
        }
    }
    g_autofree char *text = c_write(regions, texts, count);
    g_autoptr(Source) written = source_new(regions[0]->file->name, text, strlen(text));
    g_autoptr(GError) fault = NULL;
    if (!is_edited || c_text_check(reading, written, &fault))
        return g_steal_pointer(&text);
    g_autofree char *report = error_format(fault);
    return fail_as(error, ERROR_WOULD_LOSE,
                   "nothing is saved, since the new text would not compile:\n%s", report);
}
