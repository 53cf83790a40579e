/* What a region's text has besides its statements: comments, directives and indentation. */
#include "formats/c/model.h"

static char *text_of(const CUnit *unit, Span span)
{
    GString *text =
        g_string_new_len(unit->source->text + span.start, (gssize)(span.end - span.start));
    g_string_replace(text, "\r", "", 0);
    return g_string_free(text, false);
}

/* The text with `indent` columns taken from the start of each line after the first. */
static void append_dedented(GString *out, const char *text, size_t indent)
{
    for (; *text; text++) {
        g_string_append_c(out, *text);
        if (*text == '\n' && !g_str_has_suffix(out->str, "\\\n"))
            text += MIN(indent, strspn(text + 1, " \t"));
    }
}

static size_t indent_at(const Source *source, size_t offset)
{
    return strspn(source->text + source_line_start(source, offset), " \t");
}

static void take_comments_before(Model *model, size_t end, GString *out)
{
    FOR_ITEMS (const Span, comment, model->unit->comments) {
        if (comment->start < model->consumed || comment->start >= end)
            continue;
        g_autofree char *text = text_of(model->unit, *comment);
        append_dedented(out, text, indent_at(model->unit->source, comment->start));
        g_string_append_c(out, '\n');
    }
    model->consumed = end;
}

void text_take_comments(Model *model, Statement *statement)
{
    GString *before = g_string_new("");
    take_comments_before(model, statement->span.start, before);
    statement->comment = g_string_free(before, before->len == 0);
    model->consumed = statement->span.end;
    const size_t next =
        statement->span.end + strspn(model->unit->source->text + statement->span.end, " \t;");
    FOR_ITEMS (const Span, comment, model->unit->comments)
        if (comment->start == next && next < model->program->region->span.end) {
            statement->remark = text_of(model->unit, *comment);
            model->consumed = comment->end;
        }
}

static bool is_blank(const char *text, size_t start, size_t end)
{
    return start + strspn(text + start, " \t\r\n") >= end;
}

bool text_asks_parallel(const Model *model, const Expr *loop)
{
    const GArray *directives = model->unit->directives;
    size_t end = c_widened(model->unit, loop->span).start;
    for (guint k = directives->len; k-- > 0;) {
        const Span span = g_array_index(directives, Span, k);
        if (span.start > end || !is_blank(model->unit->source->text, span.end, end))
            continue;
        g_autofree char *text = c_directive_text(model->unit, span);
        if (g_str_has_prefix(text, "pragma omp parallel for") &&
            span.start >= model->program->region->span.start)
            return true;
        end = span.start;
    }
    return false;
}

static bool is_in_statement(const Model *model, Span span)
{
    FOR_EACH (const Statement, statement, model->program->statements)
        if (statement->span.start <= span.start && span.end <= statement->span.end)
            return true;
    return false;
}

/* Whether a conditional that starts here holds nothing but pragmas. */
static bool guards_only_pragmas(const CUnit *unit, Span opening)
{
    g_autofree char *rest = g_utf8_make_valid(
        unit->source->text + opening.end, (gssize)MIN(unit->source->length - opening.end, 2000));
    return g_regex_match_simple("^(\\s*#\\s*pragma\\b(.*\\\\\\r?\\n)*.*)*\\s*#\\s*endif\\b", rest,
                                0, 0);
}

static bool take_directive(Model *model, Span span, GError **error)
{
    Region *region = model->program->region;
    g_autofree char *words = c_directive_text(model->unit, span);
    g_autofree char *line = text_of(model->unit, span);
    const bool defines = g_str_has_prefix(words, "define ");
    if (defines || g_str_has_prefix(words, "undef ")) {
        const char *name = strchr(words, ' ') + 1;
        g_autofree char *undone =
            g_strdup_printf("undef %.*s\n", (int)identifier_length(name), name);
        if (defines && strstr(region->undefinitions->str, undone))
            return fail_at(error, region->file, span.start,
                           "this macro means two things in one region; give it two names");
        g_string_append_printf(defines ? region->definitions : region->undefinitions, "%s\n",
                               defines ? line : g_strchomp(line));
    } else if (g_str_has_prefix(words, "pragma ") &&
               !g_str_has_prefix(words, "pragma omp parallel for")) {
        g_ptr_array_add(
            model->program->notices,
            g_strdup_printf(
                "`#%s` on line %zu speaks of the loops as they are, so edited code leaves it out",
                words, source_line_of(region->file, span.start)));
    } else if (!g_str_has_prefix(words, "pragma ") && !g_str_has_prefix(words, "endif") &&
               !(g_str_has_prefix(words, "if") && guards_only_pragmas(model->unit, span))) {
        return fail_at(error, region->file, span.start,
                       "new loops would lose what this directive selects; put it around the "
                       "region, or inside one statement");
    }
    return true;
}

/* The variables are declared before the region, and the original loops only assign them. */
static void append_assignments(const Model *model, const Expr *declarations, GString *fallback)
{
    const Region *region = model->program->region;
    for (unsigned k = 0; k < declarations->count; k++) {
        const Expr *declaration = declarations->operands[k];
        const Symbol *symbol = c_symbol(model->unit, declaration->operands[0]->number);
        g_string_append_printf(region->declarations, "%s %s;\n", symbol->type_text, symbol->name);
        g_autofree char *value =
            declaration->count > 1
                ? text_of(model->unit, (Span){declaration->operands[0]->span.end,
                                              c_widened(model->unit, declaration->span).end})
                : NULL;
        if (value && strchr(value, '='))
            g_string_append_printf(fallback, "%s %s; ", symbol->name, strchr(value, '='));
    }
}

static char *fallback_of(const Model *model, const GPtrArray *replaced)
{
    const Region *region = model->program->region;
    g_autoptr(GString) whole = g_string_new("\n");
    size_t done = region->span.start;
    for (guint k = 0; k <= replaced->len; k++) {
        const Span span = k < replaced->len ? c_statement_span(model->unit, replaced->pdata[k])
                                            : (Span){region->span.end, region->span.end};
        g_autofree char *before = text_of(model->unit, (Span){done, span.start});
        g_string_append(whole, before);
        if (k < replaced->len)
            append_assignments(model, replaced->pdata[k], whole);
        done = span.end;
    }
    GString *out = g_string_new("");
    append_dedented(out, whole->str, strlen(region->indent));
    return g_string_free(g_string_erase(out, 0, 1), false);
}

/* One level is what the first line that is indented further adds. */
static char *step_of(const Source *source, size_t start, size_t end, const char *indent)
{
    for (const char *line = source->text + start; line && line < source->text + end;
         line = strchr(line + 1, '\n')) {
        const size_t length = *line == '\n' ? strspn(line + 1, " \t") : 0;
        if (length > strlen(indent) && g_str_has_prefix(line + 1, indent) &&
            !strchr("\r\n", line[1 + length]))
            return g_strndup(line + 1 + strlen(indent), MIN(length - strlen(indent), 8));
    }
    return g_strdup(*indent == '\t' ? "\t" : strlen(indent) == 2 ? "  " : "    ");
}

bool text_finish(Model *model, const GPtrArray *statements, const GPtrArray *replaced,
                 GError **error)
{
    Region *region = model->program->region;
    const Source *source = region->file;
    const size_t first =
        statements->len ? c_widened(model->unit, ((const Expr *)statements->pdata[0])->span).start
                        : region->span.start;
    region->indent =
        g_strndup(source->text + source_line_start(source, first), indent_at(source, first));
    region->step = step_of(source, first, region->span.end, region->indent);
    take_comments_before(model, region->span.end, region->comments);
    FOR_ITEMS (const Span, directive, model->unit->directives)
        if (directive->start >= region->span.start && directive->start < region->span.end &&
            !is_in_statement(model, *directive) && !take_directive(model, *directive, error))
            return false;
    region->fallback = fallback_of(model, replaced);
    return true;
}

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
        const Span span = regions[k]->span;
        g_autoptr(GString) text =
            g_string_new(span.start > 0 && file->text[span.start - 1] != '\n' ? "\n" : "");
        g_string_append(text, texts[k]);
        if (has_returns)
            g_string_replace(text, "\n", "\r\n", 0);
        g_string_append(g_string_append_len(out, file->text + done, (gssize)(span.start - done)),
                        text->str);
        done = span.end;
    }
    return g_string_free(g_string_append(out, file->text + done), false);
}
