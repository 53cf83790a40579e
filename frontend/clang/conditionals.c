/* Conditionals, and the tests that ask them again or that compare a macro with what it was. */
#include "frontend/clang/dump.h"

static const Line *line_at(const File *file, guint position)
{
    return &g_array_index(file->lines, Line, position);
}

static bool starts_with(const Line *line, const char *start)
{
    return line->tokens->len > 0 && g_str_has_prefix(token_at(line->tokens, 0)->text, start);
}

/* The X of "#ifndef X" or "#if !defined(X)", or NULL. */
static const char *missing_name(const Line *line)
{
    const GArray *tokens = line->tokens;
    if (line_is(line, "ifndef") && tokens->len == 2)
        return token_at(tokens, 1)->text;
    const bool is_wrapped = token_is(tokens, 3, "(");
    return line_is(line, "if") && token_is(tokens, 1, "!") && token_is(tokens, 2, "defined") &&
                   tokens->len == 4U + 2 * is_wrapped
               ? token_at(tokens, 3 + is_wrapped)->text
               : NULL;
}

/* An include guard defines its name at once, and as nothing unless it holds the whole file. */
static bool is_guard(const Conditional *conditional)
{
    const File *file = conditional->file;
    const guint first = g_array_index(conditional->branches, guint, 0);
    const char *name = missing_name(line_at(file, first));
    const Line *next = line_at(file, first + 1);
    return name && conditional->branches->len == 1 && line_is(next, "define") &&
           token_is(next->tokens, 1, name) &&
           (next->tokens->len == 2 || (first == 0 && conditional->closing + 1 == file->lines->len &&
                                       conditional->closing > 2));
}

static const GPtrArray *conditionals_of(const Text *text, File *file)
{
    if (file->conditionals)
        return file->conditionals;
    file->conditionals = g_ptr_array_new();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (guint k = 0; k < file_read(text, file)->lines->len; k++) {
        const Line *line = line_at(file, k);
        if (starts_with(line, "if")) {
            const Conditional fresh = {
                file, {line->span.start, file->length}, array_of(sizeof(guint), NULL), 0};
            g_ptr_array_add(open, g_memdup2(&fresh, sizeof fresh));
        }
        Conditional *innermost = open->len ? open->pdata[open->len - 1] : NULL;
        if (innermost && (starts_with(line, "if") || starts_with(line, "el")))
            g_array_append_val(innermost->branches, k);
        if (innermost && line_is(line, "endif")) {
            innermost->closing = k;
            innermost->span.end = line->span.end;
            g_ptr_array_set_size(open, (gint)open->len - 1);
            /* What lies in skipped text depends on the conditional that skips it. */
            const Line *opening = line_at(file, g_array_index(innermost->branches, guint, 0));
            if (!is_guard(innermost) && !opening->is_skipped)
                g_ptr_array_add(file->conditionals, innermost);
        }
    }
    return file->conditionals;
}

GPtrArray *conditionals_around(const Text *text, File *file, size_t offset)
{
    GPtrArray *around = g_ptr_array_new();
    for (; file && !file->is_foreign; offset = file->included_at, file = file->includer) {
        const GPtrArray *all = conditionals_of(text, file);
        FOR_EACH (Conditional, conditional, all)
            if (conditional->span.start < offset && offset < conditional->span.end)
                g_ptr_array_insert(around, 0, conditional);
    }
    return around;
}

static bool holds_only_pragmas(const Conditional *conditional)
{
    const File *file = conditional->file;
    for (guint k = g_array_index(conditional->branches, guint, 0); k < conditional->closing; k++) {
        const Line *line = line_at(file, k);
        const guint next = first_from(file->identifiers, 0, line->span.end);
        if ((!starts_with(line, "if") && !starts_with(line, "e") && !line_is(line, "pragma")) ||
            (next < file->identifiers->len &&
             g_array_index(file->identifiers, Span, next).start < line_at(file, k + 1)->span.start))
            return false;
    }
    return true;
}

GPtrArray *conditionals_within(const Text *text, File *file, Span span)
{
    GPtrArray *within = g_ptr_array_new();
    const GPtrArray *all = conditionals_of(text, file);
    FOR_EACH (Conditional, conditional, all)
        if (conditional->span.end > span.start && conditional->span.start < span.end &&
            (conditional->span.start >= span.start || conditional->span.end <= span.end) &&
            !holds_only_pragmas(conditional))
            g_ptr_array_add(within, conditional);
    return within;
}

static void note_skipped_definitions(const Text *text, File *file, GHashTable *definitions)
{
    static GRegex *directive;
    directive = directive
                    ? directive
                    : g_regex_new("#[ \t]*(?:define|undef)[ \t]+(\\w+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GArray) skipped = skipped_spans(text, file);
    FOR_ITEMS (const Span, span, skipped) {
        g_autoptr(GMatchInfo) match = NULL;
        for (g_regex_match_full(directive, file->text, (gssize)span->end, (gint)span->start, 0,
                                &match, NULL);
             g_match_info_matches(match); g_match_info_next(match, NULL)) {
            gint start = 0;
            gint end = 0;
            g_match_info_fetch_pos(match, 1, &start, &end);
            const char *name = interned_printf("%.*s", end - start, file->text + start);
            if (!g_hash_table_contains(definitions, name))
                g_hash_table_insert(definitions, (gpointer)name, array_of(sizeof(Spot), NULL));
            g_array_append_val(g_hash_table_lookup(definitions, name),
                               ((Spot){file, (size_t)start}));
        }
    }
}

const GArray *skipped_definitions(Text *text, const char *name)
{
    if (!text->skipped_definitions) {
        text->skipped_definitions = pointer_table(NULL);
        for (guint k = 0; k < text->own->len; k++)
            note_skipped_definitions(text, text->own->pdata[k], text->skipped_definitions);
    }
    return g_hash_table_lookup(text->skipped_definitions, name);
}

bool is_default_definition(const Text *text, const Macro *macro)
{
    const File *file = file_read(text, g_hash_table_lookup(text->files, macro->file));
    const guint next = first_from(file->lines, offsetof(Line, span), macro->offset);
    return next >= 2 && missing_name(line_at(file, next - 2)) == macro->name;
}

static bool defines(const Conditional *conditional, const char *name)
{
    for (guint k = g_array_index(conditional->branches, guint, 0); k < conditional->closing; k++) {
        const Line *line = line_at(conditional->file, k);
        if ((line_is(line, "define") || line_is(line, "undef")) && token_is(line->tokens, 1, name))
            return true;
    }
    return false;
}

/* Whether the names among some tokens mean at one moment what they did at the conditional. */
static bool mean_the_same(const Text *text, const Conditional *conditional, const GArray *tokens,
                          guint first, Moment now)
{
    const Moment then = moment_at(conditional->file, conditional->span.start);
    bool same = true;
    for (guint k = first; same && k < tokens->len; k++) {
        const char *name = token_at(tokens, k)->text;
        Macro *macro = macro_at(text, name, then);
        same = macro == macro_at(text, name, now) && !defines(conditional, name) &&
               !same_text(name, "__LINE__") && !same_text(name, "__COUNTER__") && *name != '"';
        if (same && macro && !macro->is_active) {
            macro->is_active = true;
            same = mean_the_same(text, conditional, macro_read(text, macro)->body, 0, now);
            macro->is_active = false;
        }
    }
    return same;
}

static const char *branch_test(const Line *line, bool holds)
{
    const char *keyword = token_at(line->tokens, 0)->text;
    g_autofree char *condition = tokens_format(line->tokens, 1);
    if (g_str_has_suffix(keyword, "def") && line->tokens->len > 1)
        return interned_printf("%sdefined(%s)",
                               holds == g_str_has_suffix(keyword, "ndef") ? "!" : "",
                               token_at(line->tokens, 1)->text);
    return interned_printf(line->tokens->len == 2 ? "%s%s" : "%s(%s)", holds ? "" : "!", condition);
}

static bool is_taken(const File *file, const Line *line)
{
    const guint next = first_from(file->skipped, 0, line->span.end);
    return next == 0 || g_array_index(file->skipped, Span, next - 1).end <= line->span.end;
}

const char *conditional_test(const Text *text, const Conditional *conditional, Moment moment)
{
    g_autoptr(GString) test = g_string_new("");
    FOR_ITEMS (const guint, branch, conditional->branches) {
        const Line *line = line_at(conditional->file, *branch);
        const bool holds = is_taken(conditional->file, line);
        bool has_name = false;
        for (guint k = 1; k < line->tokens->len; k++)
            has_name |= token_at(line->tokens, k)->is_name;
        if (!mean_the_same(text, conditional, line->tokens, 1, moment))
            return NULL;
        if (has_name && !line_is(line, "else") &&
            !token_is(line->tokens, line->tokens->len - 1, "__cplusplus"))
            g_string_append_printf(test, "%s%s", test->len ? " && " : "", branch_test(line, holds));
        if (holds)
            break;
    }
    return g_intern_string(test->str);
}

const char *same_type_test(const Dump *dump, const char *name, const char *type)
{
    return interned_printf("%s(%s, %s)",
                           dump->is_cxx ? "__is_same" : "__builtin_types_compatible_p", name, type);
}

static bool names_number_type(const GArray *tokens)
{
    static const char *const words[] = {"char",     "short", "int",    "long", "signed",
                                        "unsigned", "float", "double", NULL};
    FOR_ITEMS (const Token, token, tokens)
        if (!g_strv_contains(words, token->text))
            return false;
    return tokens->len > 0;
}

/* The body with each parameter standing for itself. */
static char *applied_body(const Macro *macro)
{
    GString *out = g_string_new("");
    for (guint k = 0; k < macro->body->len; k++) {
        const Token *token = token_at(macro->body, k);
        if (token_is(macro->body, k, "##"))
            continue;
        const bool is_quoted =
            macro->takes_arguments && token_is(macro->body, k, "#") && k + 1 < macro->body->len;
        const char *text = token_at(macro->body, k + is_quoted)->text;
        g_string_append_printf(
            out, is_quoted ? "%s\"%s\"" : "%s%s",
            k > 0 && token->is_spaced && !token_is(macro->body, k - 1, "##") ? " " : "",
            same_text(text, "__VA_ARGS__") ? "rest" : text);
        k += is_quoted;
    }
    return g_string_free(out, false);
}

const char *macro_test(const Dump *dump, Macro *macro, bool is_integer, PremiseKind *kind)
{
    g_autofree char *body = applied_body(macro_read(dump->tokens, macro));
    const bool is_floating = macro->body->len == 1 && (g_ascii_isdigit(*body) || *body == '.');
    *kind = PREMISE_VALUE;
    if (!macro->takes_arguments && names_number_type(macro->body))
        return same_type_test(dump, macro->name, body);
    if (is_integer && are_one_operand(macro->body))
        return interned_printf("(%s) == %s", macro->name, body);
    if (!macro->takes_arguments && is_floating)
        return interned_printf("(%s) == %s && sizeof(%s) == sizeof(%s)", macro->name, body,
                               macro->name, body);
    g_autoptr(GString) use = g_string_new(macro->name);
    for (guint k = 0; k < macro->parameters->len; k++)
        g_string_append_printf(use, "%s%s", k ? ", " : "(",
                               same_text(macro->parameters->pdata[k], "__VA_ARGS__")
                                   ? "rest"
                                   : (const char *)macro->parameters->pdata[k]);
    if (macro->takes_arguments)
        g_string_append(use, macro->parameters->len ? ")" : "()");
    *kind = PREMISE_TEXT;
    return interned_printf("__builtin_strcmp(" PREMISE_QUOTE "(%s), " PREMISE_QUOTE "(%s)) == 0",
                           use->str, body);
}
