#include "formats/kept.h"

#include "formats/readers.h"
#include "formats/tree_file.h"

#define INPUT_HEADING KEPT_PREFIX " input "
#define ATTACHMENT_HEADING KEPT_PREFIX " attachment"
#define RENAMING_HEADING KEPT_PREFIX " renaming "
#define TEXT_PREFIX KEPT_PREFIX "|"

Provenance provenance_new(const Source *file, unsigned position)
{
    Provenance provenance = {list_of(source_unref), position};
    g_ptr_array_add(provenance.texts, source_ref(file));
    return provenance;
}

void provenance_clear(Provenance *provenance)
{
    g_clear_pointer(&provenance->texts, g_ptr_array_unref);
}

void resumption_clear(Resumption *resumption)
{
    provenance_clear(&resumption->provenance);
    node_unref(resumption->tree);
    isl_union_map_free(resumption->renaming);
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

void kept_write(GString *out, const Provenance *provenance, isl_union_map *renaming)
{
    g_autofree char *map = isl_union_map_to_str(renaming);
    if (map)
        g_string_append_printf(out, RENAMING_HEADING "%s\n", map);
    for (guint k = 0; k < provenance->texts->len; k++) {
        if (k == 0)
            g_string_append_printf(out, INPUT_HEADING "%u\n", provenance->position + 1);
        else
            g_string_append(out, ATTACHMENT_HEADING "\n");
        g_autoptr(Source) clean = source_clean(provenance->texts->pdata[k]);
        for (const char *line = clean->text; *line; line = next_line(line))
            g_string_append_printf(out, TEXT_PREFIX "%.*s\n", (int)strcspn(line, "\n"), line);
    }
}

void kept_blank(char *text)
{
    for (char *line = text; *line; line += next_line(line) - line)
        if (g_str_has_prefix(line, KEPT_PREFIX))
            memset(line, ' ', strcspn(line, "\n"));
}

/* The text in the lines from `line` on that have its prefix. */
static Source *text_from(const Source *saved, const char *line)
{
    g_autoptr(GString) text = g_string_new("");
    for (; g_str_has_prefix(line, TEXT_PREFIX); line = next_line(line)) {
        const char *start = line + strlen(TEXT_PREFIX);
        g_string_append_len(text, start, next_line(line) - start);
    }
    g_autofree char *name = g_strconcat("what is kept in ", saved->name, NULL);
    return source_new(name, text->str, text->len);
}

static bool read_headings(isl_ctx *ctx, const Source *saved, Resumption *resumption, GError **error)
{
    Provenance *provenance = &resumption->provenance;
    for (const char *line = saved->text; *line; line = next_line(line)) {
        const size_t offset = (size_t)(line - saved->text);
        if (!g_str_has_prefix(line, KEPT_PREFIX) || g_str_has_prefix(line, TEXT_PREFIX))
            continue;
        if (g_str_has_prefix(line, INPUT_HEADING) && !provenance->texts) {
            g_autoptr(Source) text = text_from(saved, next_line(line));
            const unsigned long number = strtoul(line + strlen(INPUT_HEADING), NULL, 10);
            *provenance = provenance_new(text, (unsigned)number - 1);
        } else if (g_str_has_prefix(line, ATTACHMENT_HEADING) && provenance->texts) {
            g_ptr_array_add(provenance->texts, text_from(saved, next_line(line)));
        } else if (g_str_has_prefix(line, RENAMING_HEADING) && !resumption->renaming) {
            const size_t start = strlen(RENAMING_HEADING);
            g_autofree char *map = g_strndup(line + start, strcspn(line + start, "\n"));
            resumption->renaming = notation_read(ctx, NOTATION_UNION_MAP,
                                                 snippet_of(map, saved, offset + start), error);
            if (!resumption->renaming)
                return false;
        } else {
            return fail_at(error, saved, offset, "pleach did not save this line here");
        }
    }
    return true;
}

static Program *program_from(const Reading *reading, const Provenance *provenance, GError **error)
{
    g_autoptr(GPtrArray) programs = formats_read(reading, provenance->texts->pdata[0], error);
    if (!programs)
        return NULL;
    if (provenance->position >= programs->len)
        return fail(error, "the input that is kept in this file lacks the part that it names");
    Program *program = program_ref(programs->pdata[provenance->position]);
    for (guint k = 1; program && k < provenance->texts->len; k++) {
        g_autoptr(Program) before = program;
        program = formats_attach(reading, before, provenance->texts->pdata[k], error);
    }
    return program;
}

bool kept_resume(const Reading *reading, const Source *saved, GPtrArray *programs,
                 Resumption *resumption, GError **error)
{
    if (!tree_file_version(saved) || programs->len != 1)
        return true;
    if (!read_headings(reading->ctx, saved, resumption, error))
        return false;
    if (!resumption->provenance.texts)
        return true;
    /* Source code is never kept. */
    Program *program =
        program_from(&(Reading){.ctx = reading->ctx}, &resumption->provenance, error);
    if (!program)
        return false;
    resumption->tree = node_ref(((const Program *)programs->pdata[0])->original);
    g_ptr_array_set_size(programs, 0);
    g_ptr_array_add(programs, program);
    return true;
}
