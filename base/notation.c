#include "base/notation.h"

#include "base/conjunction.h"
#include "base/limits.h"

#include <isl/options.h>
#include <isl/stream.h>
#include <stdio.h>

Snippet snippet_part(Snippet whole, size_t start, size_t end)
{
    return (Snippet){whole.text + start, end - start, whole.source, whole.offset + start,
                     whole.skipped + start};
}

Snippet snippet_trim(Snippet snippet)
{
    size_t start = 0;
    size_t end = snippet.length;
    while (start < end && g_ascii_isspace(snippet.text[start]))
        start++;
    while (end > start && g_ascii_isspace(snippet.text[end - 1]))
        end--;
    return snippet_part(snippet, start, end);
}

size_t snippet_offset(Snippet snippet, size_t position)
{
    const char *whole = snippet.text - snippet.skipped;
    const size_t start = snippet.offset - snippet.skipped;
    const size_t wanted = snippet.skipped + MIN(position, snippet.length);
    size_t at = start;
    for (size_t k = 0; snippet.source && k <= wanted; k++) {
        const bool is_shown = k < snippet.skipped + snippet.length && !g_ascii_isspace(whole[k]);
        const char *found = is_shown && at < snippet.source->length
                                ? strchr(snippet.source->text + at, whole[k])
                                : NULL;
        if (is_shown && !found)
            return start;
        at = found ? (size_t)(found - snippet.source->text) + (k < wanted) : at;
    }
    return at;
}

void *snippet_fail(GError **error, Snippet snippet, size_t position, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail_at(error, snippet.source, snippet_offset(snippet, position), "%s", message);
}

size_t identifier_length(const char *text)
{
    size_t length = 0;
    if (g_ascii_isdigit(*text))
        return 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_')
        length++;
    return length;
}

bool notation_is_keyword(const char *name, size_t length)
{
    static const char *const keywords[] = {
        "exists", "and", "or",   "implies", "not",   "infty",  "infinity", "nan",  "min",
        "max",    "rat", "true", "false",   "ceild", "floord", "mod",      "ceil", "floor"};
    for (size_t k = 0; length > 1 && k < G_N_ELEMENTS(keywords); k++)
        if (strlen(keywords[k]) == length && g_ascii_strncasecmp(keywords[k], name, length) == 0)
            return true;
    return false;
}

const char *notation_name(const char *name)
{
    g_autofree char *safe = g_strconcat(g_ascii_isdigit(*name) || !*name ? "_" : "", name,
                                        notation_is_keyword(name, strlen(name)) ? "_" : "", NULL);
    return g_intern_string(g_strcanon(safe, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_'));
}

static size_t span_of(Snippet text, size_t start, const char *characters)
{
    size_t end = start;
    while (end < text.length && strchr(characters, text.text[end]))
        end++;
    return end - start;
}

static bool is_word(Snippet text, size_t start, size_t length, const char *word)
{
    return length == strlen(word) && g_ascii_strncasecmp(text.text + start, word, length) == 0;
}

/* isl crashes on a division by zero, and computes any power. */
static bool check_number(Snippet text, size_t start, size_t length, char after, GError **error)
{
    if (length > MOST_DIGITS ||
        (after == '^' && strtoul(text.text + start, NULL, 10) > MOST_DIGITS))
        return snippet_fail(error, text, start, "%s larger than the limit of %d%s",
                            after == '^' ? "an exponent" : "a number", MOST_DIGITS,
                            after == '^' ? "" : " digits");
    return (after != '/' && after != '%') || span_of(text, start, "0") < length ||
           snippet_fail(error, text, start, "a division by zero");
}

/* isl recurses without a limit on signs and factors, and on conditions inside conditions. */
static bool check_tokens(Snippet text, GError **error)
{
    size_t factors = 0;
    size_t conditions = 0;
    char last = '\0';
    for (size_t k = 0, length; k < text.length; k += length) {
        char token = text.text[k];
        const bool is_number = g_ascii_isdigit(token);
        const bool is_name = g_ascii_isalpha(token) || token == '_';
        length = is_number ? span_of(text, k, G_CSET_DIGITS) : 1;
        if (is_name && !is_number)
            length = MIN(identifier_length(text.text + k), text.length - k);
        if (g_ascii_isspace(token))
            continue;
        if (!g_ascii_isgraph(token) || strchr("\"#\\", token))
            return snippet_fail(error, text, k, "this character has no meaning in isl's notation");
        if (is_name && length > MOST_NAME_BYTES)
            return snippet_fail(error, text, k, "a name longer than the limit of %d",
                                MOST_NAME_BYTES);
        if (is_number && !check_number(text, k, length, last, error))
            return false;
        if (is_name && is_word(text, k, length, "mod"))
            token = '%';
        else if (is_name && (is_word(text, k, length, "exists") || is_word(text, k, length, "not")))
            token = '!';
        factors = strchr("<>=,;:", token) ? 0 : factors + (token == '-' || token == '*');
        conditions = token == ';' ? 0
                                  : conditions + (token == '?' ||
                                                  (last == '!' && token != '(' && token != '='));
        if (MAX(factors, conditions) > MOST_EXPRESSION_DEPTH)
            return snippet_fail(error, text, k, "more operators in a row than the limit of %d",
                                MOST_EXPRESSION_DEPTH);
        /* A sign belongs to the number after it. */
        last = (char)(token == '-' && strchr("/%^", last) ? last : token);
    }
    return true;
}

/* isl recurses on brackets without a limit, and ignores what follows the closing one. */
static bool check_brackets(Snippet text, GError **error)
{
    static const char openers[] = "([{";
    static const char closers[] = ")]}";
    struct {
        size_t position, commas;
    } open[MOST_BRACKET_DEPTH];
    size_t depth = 0;
    bool closed = false;
    for (size_t k = 0; k < text.length; k++) {
        const char character = text.text[k];
        if (closed && !g_ascii_isspace(character))
            return snippet_fail(error, text, k, "text after the closing `}`");
        if (character == ';' && depth > 0)
            open[depth - 1].commas = 0;
        if (character == ',' && depth > 0 && ++open[depth - 1].commas == MOST_MATRIX_COLUMNS)
            return snippet_fail(error, text, k, "a longer list than the limit of %d",
                                MOST_MATRIX_COLUMNS);
        const char *closer = strchr(closers, character);
        if (strchr(openers, character) && depth == MOST_BRACKET_DEPTH)
            return snippet_fail(error, text, k, "nested deeper than the limit of %d",
                                MOST_BRACKET_DEPTH);
        if (strchr(openers, character)) {
            open[depth].position = k;
            open[depth++].commas = 0;
        } else if (closer && depth == 0) {
            return snippet_fail(error, text, k, "this `%c` closes nothing", character);
        } else if (closer && text.text[open[--depth].position] != openers[closer - closers]) {
            return snippet_fail(error, text, k, "this `%c` does not close the `%c` before it",
                                character, text.text[open[depth].position]);
        }
        closed |= character == '}' && depth == 0;
    }
    if (depth > 0)
        return snippet_fail(error, text, open[depth - 1].position, "this `%c` is never closed",
                            text.text[open[depth - 1].position]);
    return check_tokens(text, error);
}

/* The position of the first of `stops` that is outside all brackets, from `start` on. */
static size_t find_outside(Snippet text, size_t start, const char *stops)
{
    size_t depth = 0;
    for (size_t k = start; k < text.length; k++) {
        const char character = text.text[k];
        if (depth == 0 && strchr(stops, character))
            return k;
        depth += character == '(' || character == '[' || character == '{';
        depth -= character == ')' || character == ']' || character == '}';
    }
    return text.length;
}

GArray *notation_split(Snippet text, char bracket, Snippet *parameters, GError **error)
{
    text = snippet_trim(text);
    if (!check_brackets(text, error))
        return NULL;
    const size_t arrow = find_outside(text, 0, "-");
    const size_t start = arrow + 1 < text.length && text.text[arrow + 1] == '>' ? arrow + 2 : 0;
    *parameters = snippet_part(text, 0, start);
    Snippet body = snippet_trim(snippet_part(text, start, text.length));
    if (bracket == '[')
        body = snippet_trim(
            snippet_part(body, MIN(identifier_length(body.text), body.length), body.length));
    if (body.length == 0 || body.text[0] != bracket)
        return snippet_fail(error, body, 0, "expected `%c`, as in \"%s\"", bracket,
                            bracket == '{' ? "[N] -> { S[i] : 0 <= i < N }"
                                           : "[{ S[i] -> [(i)] }]");
    const size_t end = find_outside(body, 1, "]}");
    if (end + 1 < body.length)
        return snippet_fail(error, body, end + 1, "text after the closing `%c`", body.text[end]);
    body = snippet_part(body, 1, end);
    GArray *items = array_of(sizeof(Snippet), NULL);
    for (size_t from = 0; from <= body.length;) {
        const size_t to = find_outside(body, from, bracket == '{' ? ";" : ",");
        const Snippet item = snippet_trim(snippet_part(body, from, to));
        if (item.length > 0)
            g_array_append_val(items, item);
        from = to + 1;
    }
    return items;
}

static void *read_with_isl(isl_ctx *ctx, Notation notation, const char *text)
{
    if (notation == NOTATION_VALUE)
        return isl_pw_aff_read_from_str(ctx, text);
    if (notation == NOTATION_INDEX)
        return isl_multi_pw_aff_read_from_str(ctx, text);
    if (notation == NOTATION_UNION_FUNCTION)
        return isl_union_pw_multi_aff_read_from_str(ctx, text);
    isl_stream *stream = isl_stream_new_str(ctx, text);
    if (!stream)
        return NULL;
    void *object = NULL;
    if (notation == NOTATION_SET)
        object = isl_stream_read_set(stream);
    else if (notation == NOTATION_MAP)
        object = isl_stream_read_map(stream);
    else if (notation == NOTATION_UNION_SET)
        object = isl_stream_read_union_set(stream);
    else
        object = isl_stream_read_union_map(stream);
    /* After an error isl frees only the first of the tokens that it has looked ahead at. */
    isl_stream_flush_tokens(stream);
    isl_stream_free(stream);
    return object;
}

typedef struct {
    size_t position;
    char *cause;
} Complaint;

static char *reworded(const char *cause, const char *token)
{
    if (same_text(cause, "unexpected EOF") || !token || !*token)
        return g_strdup(same_text(cause, "unexpected EOF") ? "the text ends too early" : cause);
    if (same_text(cause, "unknown identifier"))
        return g_strdup_printf(
            "unknown name `%s`; parameters are declared first, as in \"[N] -> { ... }\"", token);
    return strstr(cause, "token")
               ? g_strdup_printf("`%s` does not belong here in isl's notation", token)
               : g_strdup_printf("%s, and this is `%s`", cause, token);
}

/* isl prints "syntax error (1, COLUMN): cause" and the token that it met. */
static Complaint complaint_from(const char *printed, const char *text, Notation notation)
{
    static const char *const expected[] = {"a set, such as { S[i] : 0 <= i < 8 }",
                                           "a map, such as { S[i] -> A[i] }",
                                           "one affine function, such as { S[i] -> [(2i)] }",
                                           "an index, such as { S[i] -> A[(i)] }",
                                           "a set, such as { S[i] : 0 <= i < 8 }",
                                           "a map, such as { S[i] -> A[i] }",
                                           "a function, such as { S[i] -> T[(i)] }"};
    g_autoptr(GRegex) pattern =
        g_regex_new("\\(\\d+, (\\d+)\\): (.*)(?:\\ngot [^']*'(.*)')?", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, printed, 0, &match))
        return (Complaint){0, g_strconcat("expected ", expected[notation], NULL)};
    g_autofree char *column = g_match_info_fetch(match, 1);
    g_autofree char *cause = g_match_info_fetch(match, 2);
    g_autofree char *token = g_match_info_fetch(match, 3);
    size_t position = MIN(MAX(strtoul(column, NULL, 10), 1) - 1, strlen(text));
    /* isl counts one column too many after a minus sign. */
    position -=
        position >= 2 && text[position - 2] == '-' && identifier_length(text + position - 1);
    return (Complaint){position, reworded(cause, token)};
}

/* isl tells the place and cause of a syntax error only to the standard error stream, so a text that
 * fails is read again with that captured. */
static void *read_quietly(isl_ctx *ctx, Notation notation, char *text, Complaint *complaint)
{
    void *object = conjunction_read(ctx, notation, text);
    if (object || (object = read_with_isl(ctx, notation, g_strdelimit(text, "\n", ' '))))
        return object;
    g_autofree char *printed = NULL;
    size_t length = 0;
    FILE *const real = stderr;
    FILE *const capture = open_memstream(&printed, &length);
    stderr = capture;
    isl_options_set_on_error(ctx, ISL_ON_ERROR_WARN);
    object = read_with_isl(ctx, notation, text);
    isl_options_set_on_error(ctx, ISL_ON_ERROR_CONTINUE);
    stderr = real;
    fclose(capture);
    *complaint = complaint_from(printed, text, notation);
    isl_ctx_reset_error(ctx);
    return object;
}

void *notation_read(isl_ctx *ctx, Notation notation, Snippet text, GError **error)
{
    if (!check_brackets(text, error))
        return NULL;
    g_autofree char *whole = g_strndup(text.text, text.length);
    Complaint complaint = {0};
    void *object = read_quietly(ctx, notation, whole, &complaint);
    if (!object)
        snippet_fail(error, text, complaint.position, "%s", complaint.cause);
    g_free(complaint.cause);
    return object;
}

void *notation_read_item(isl_ctx *ctx, Notation notation, Snippet parameters, Snippet item,
                         size_t name_length, GError **error)
{
    /* In place of one of isl's keywords, a name of the same length keeps the columns. */
    g_autofree char *name = notation_is_keyword(item.text, name_length)
                                ? g_strnfill(name_length, 'S')
                                : g_strndup(item.text, name_length);
    g_autofree char *whole =
        g_strdup_printf("%.*s{%s%.*s}", (int)parameters.length, parameters.text, name,
                        (int)(item.length - name_length), item.text + name_length);
    Complaint complaint = {0};
    void *object = read_quietly(ctx, notation, whole, &complaint);
    if (!object && complaint.position > 0 && complaint.position <= parameters.length)
        snippet_fail(error, parameters, complaint.position, "%s", complaint.cause);
    else if (!object)
        snippet_fail(error, item,
                     MAX(complaint.position, parameters.length + 1) - parameters.length - 1, "%s",
                     complaint.cause);
    g_free(complaint.cause);
    return object;
}

char *blank_comments(char *text)
{
    for (char *comment = text; (comment = strchr(comment, '#'));)
        memset(comment, ' ', strcspn(comment, "\n"));
    return text;
}

size_t notation_length(const char *text)
{
    size_t depth = 0;
    size_t length = 0;
    for (bool quoted = false; text[length]; length++) {
        const char character = text[length];
        if (!quoted && character == '#')
            length += strcspn(text + length, "\n") - 1;
        quoted ^= character == '"';
        depth += !quoted && (character == '[' || character == '{');
        if (quoted || (character != ']' && character != '}') || depth == 0 || --depth > 0)
            continue;
        if (!g_str_has_prefix(text + length + 1 + strspn(text + length + 1, " \t\n"), "->"))
            return length + 1;
    }
    return length;
}
