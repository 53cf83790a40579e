#include "transforms/call.h"

#include "transforms/choices.h"

static void word_clear(gpointer data)
{
    Word *word = data;
    g_free(word->text);
    if (word->kind == WORD_EXPRESSION)
        expr_unref(word->expr);
    if (word->kind == WORD_VALUE)
        formula_unref(word->value);
    if (word->kind == WORD_STATEMENTS)
        g_ptr_array_unref(word->statements);
}

static Word word_copy(Word word)
{
    word.text = g_strdup(word.text);
    if (word.kind == WORD_EXPRESSION)
        expr_ref(word.expr);
    if (word.kind == WORD_VALUE)
        formula_ref(word.value);
    if (word.kind == WORD_STATEMENTS)
        g_ptr_array_ref(word.statements);
    return word;
}

static void call_clear(gpointer data)
{
    Call *call = data;
    g_clear_pointer(&call->line, source_unref);
    g_free(call->name.text);
    g_free(call->target.text);
    g_array_unref(call->words);
}

Call *call_ref(const Call *call)
{
    return g_rc_box_acquire((Call *)call);
}

void call_free(Call *call)
{
    if (call)
        g_rc_box_release_full(call, call_clear);
}

Call *call_new(const char *name, const Word *arguments, size_t count)
{
    Call *call = g_rc_box_new0(Call);
    call->name.text = g_strdup(name);
    call->words = array_of(sizeof(Word), word_clear);
    for (size_t k = 0; k < count; k++)
        call_add(call, arguments[k]);
    return call;
}

static char *statements_text(const GPtrArray *statements)
{
    GString *text = g_string_new("");
    FOR_EACH (const Tuple, statement, statements)
        g_string_append_printf(text, "%s%s", text->len ? "," : "", statement->name);
    return g_string_free(text, false);
}

/* After another amount, a leading minus sign would read as a subtraction. */
static char *expression_text(const Expr *expr, bool is_first)
{
    g_autofree char *text = expr_format(expr);
    const bool needs_brackets = !is_first && *text == '-';
    return g_strdup_printf(needs_brackets ? "(%s)" : "%s", text);
}

void call_add(Call *call, Word argument)
{
    Word word = word_copy(argument);
    switch (word.kind) {
    case WORD_ABSENT:
        return;
    case WORD_TEXT:
        break;
    case WORD_NUMBER:
        word.text = g_strdup_printf("%ld", word.number);
        break;
    case WORD_EXPRESSION:
        word.text = expression_text(word.expr, call_count(call) == 0);
        break;
    case WORD_VALUE:
        word.text = g_strdup(word.value->text);
        break;
    case WORD_STATEMENTS:
        word.text = statements_text(word.statements);
        break;
    }
    g_array_append_val(call->words, word);
}

Call *call_part(const Call *call, size_t first, size_t end)
{
    Call *part = call_new(call->name.text, NULL, 0);
    part->line = call->line ? source_ref(call->line) : NULL;
    part->transform = call->transform;
    part->name.span = call->name.span;
    part->reassociates = call->reassociates;
    for (size_t k = first; k < end; k++) {
        const Word word = word_copy(*call_word(call, k));
        g_array_append_val(part->words, word);
    }
    return part;
}

static bool read_word(const Source *line, size_t *next, Word *word, GError **error)
{
    const char *text = line->text;
    const char quote = text[*next];
    const size_t start = *next;
    if (quote != '"' && quote != '\'') {
        *next += strcspn(text + start, " \t\r\n");
        const bool is_at_home = g_str_has_prefix(text + start, "~/");
        *word = (Word){.text = g_strdup_printf("%s%.*s", is_at_home ? g_get_home_dir() : "",
                                               (int)(*next - start - is_at_home),
                                               text + start + is_at_home),
                       .span = {start, *next}};
        return true;
    }
    g_autoptr(GString) content = g_string_new("");
    for (++*next; text[*next] != quote; ++*next) {
        if (!text[*next])
            return fail_at(error, line, start, "this quote is never closed");
        *next += quote == '"' && text[*next] == '\\' && text[*next + 1] &&
                 strchr("\"\\", text[*next + 1]);
        g_string_append_c(content, text[*next]);
    }
    *word = (Word){.text = g_strdup(content->str), .span = {start, ++*next}, .is_quoted = true};
    return true;
}

static bool take_word(Call *call, size_t position, const char *keyword, Word *taken)
{
    if (position >= call_count(call) || (keyword && !call_says(call, position, keyword)))
        return false;
    if (taken) {
        *taken = *call_word(call, position);
        taken->text = g_strdup(taken->text);
    }
    g_array_remove_index(call->words, (guint)position);
    return true;
}

Call *call_parse(const Source *line, GError **error)
{
    g_autoptr(Call) call = call_new(NULL, NULL, 0);
    call->line = source_ref(line);
    for (size_t next = 0;
         line->text[next += strspn(line->text + next, " \t\r\n")] && line->text[next] != '#';) {
        Word word;
        if (!read_word(line, &next, &word, error))
            return error_classify(error, ERROR_BAD_ARGUMENT);
        gint64 number = 0;
        if (g_ascii_string_to_signed(word.text, 10, LONG_MIN, LONG_MAX, &number, NULL)) {
            word.kind = WORD_NUMBER;
            word.number = number;
        }
        g_array_append_val(call->words, word);
    }
    call->is_forced = call_count(call) > 1 && take_word(call, 0, "force", NULL);
    take_word(call, 0, NULL, &call->name);
    for (size_t k = call_count(call); k-- > 0;)
        call->reassociates |= take_word(call, k, "--reassociate", NULL);
    if (call_count(call) >= 2 && take_word(call, call_count(call) - 2, "at", NULL))
        take_word(call, call_count(call) - 1, NULL, &call->target);
    return g_steal_pointer(&call);
}

Call *call_of(const char *line)
{
    g_autoptr(Source) source = source_new("<command>", line, strlen(line));
    return call_parse(source, NULL);
}

char *word_quoted(const char *text)
{
    if (*text && !strpbrk(text, " \t\"'#\\") && !same_text(text, "at") && *text != '~')
        return g_strdup(text);
    GString *out = g_string_new(text);
    g_string_replace(out, "\\", "\\\\", 0);
    g_string_replace(out, "\"", "\\\"", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(out, '"'), '"'), false);
}

static char *word_as_typed(const Call *call, const Word *word)
{
    if (call->line)
        return g_strndup(call->line->text + word->span.start, word->span.end - word->span.start);
    return word->kind == WORD_EXPRESSION ? g_strdup(word->text) : word_quoted(word->text);
}

char *call_text_of(const Call *call)
{
    GString *out = g_string_new(call->is_forced ? "force " : "");
    g_string_append(out, call->name.text);
    FOR_ITEMS (const Word, word, call->words) {
        g_autofree char *text = word_as_typed(call, word);
        g_string_append_printf(out, " %s", text);
    }
    g_string_append(out, call->reassociates ? " --reassociate" : "");
    return g_strdelimit(g_string_free(out, false), "\r\n", ' ');
}

static bool is_open_ended(const char *token)
{
    return strstr(token, "...") || strstr(token, "CONDITION") || strstr(token, "EXPRESSION") ||
           strstr(token, "COMMAND") || strstr(token, "TEXT");
}

bool call_check(const Call *call, const Syntax *syntax, GError **error)
{
    g_auto(GStrv) tokens = g_strsplit(syntax->arguments, " ", -1);
    size_t least = 0;
    size_t most = 0;
    int depth = 0;
    for (char **token = tokens; *token; token++) {
        depth += (int)strspn(*token, "[");
        least += depth == 0;
        most = is_open_ended(*token) || most == SIZE_MAX ? SIZE_MAX : most + 1;
        for (const char *next = *token; *next; next++)
            depth -= *next == ']';
    }
    const size_t count = call_count(call);
    if (count == 1 && most == 0 && call_says(call, 0, "at"))
        return call_fail(call, 1, error, "a target must follow `at`");
    return (count >= least && count <= most) ||
           call_fail(call, MIN(count, most), error, "too %s arguments; usage: %s%s%s",
                     count < least ? "few" : "many", syntax->name, *syntax->arguments ? " " : "",
                     syntax->arguments);
}

GPtrArray *syntax_expects(const Syntax *syntax, size_t position)
{
    GPtrArray *expected = list_of(g_free);
    g_auto(GStrv) tokens = g_strsplit(syntax->arguments, " ", -1);
    /* Optional parts shift what follows, so all that may have arrived here counts. */
    size_t earliest = 0;
    for (size_t k = 0; tokens[k]; k++) {
        const bool is_optional = strpbrk(tokens[k], "[]");
        g_auto(GStrv) choices = g_strsplit_set(tokens[k], "[]|.", -1);
        for (char **choice = choices;
             earliest <= position &&
             (position <= k || strstr(syntax->arguments, "...") || is_open_ended(tokens[k])) &&
             *choice;
             choice++)
            if (**choice)
                g_ptr_array_add(expected, g_strdup(*choice));
        earliest += !is_optional;
    }
    return expected;
}

bool call_says(const Call *call, size_t position, const char *keyword)
{
    return position < call_count(call) && !call_word(call, position)->is_quoted &&
           same_text(call_word(call, position)->text, keyword);
}

size_t call_offset(const Call *call, size_t position)
{
    if (position < call_count(call))
        return call_word(call, position)->span.start + call_word(call, position)->is_quoted;
    return call_count(call) ? call_word(call, call_count(call) - 1)->span.end : call->name.span.end;
}

void *call_fail(const Call *call, size_t position, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fail_as(error, ERROR_BAD_ARGUMENT, "%s", message);
    return error_locate(error, call->line, call_offset(call, position));
}

bool call_number(const Call *call, size_t position, const char *what, long least, long most,
                 long *value, GError **error)
{
    const Word *word = call_word(call, position);
    g_autoptr(GArray) choices = NULL;
    if (*word->text == '{' && !(choices = choices_read(word->text, error)))
        return error_locate(error, call->line, call_offset(call, position));
    const long number = choices ? g_array_index(choices, long, 0) : word->number;
    if (!(choices || word->kind == WORD_NUMBER) || number < least || number > most)
        return call_fail(call, position, error,
                         "%s must be a whole number from %ld to %ld, not `%s`", what, least, most,
                         word->text);
    *value = number;
    return true;
}

bool call_switch(const Call *call, size_t word, bool *on, GError **error)
{
    *on = word >= call_count(call) || call_says(call, word, "on") || call_says(call, word, "1") ||
          call_says(call, word, "true");
    return *on || call_says(call, word, "off") || call_says(call, word, "0") ||
           call_says(call, word, "false") || call_fail(call, word, error, "expected `on` or `off`");
}

static Span span_of(const Call *call, size_t first, size_t end)
{
    const bool unquote = end == first + 1 && call_word(call, first)->is_quoted;
    return (Span){call_word(call, first)->span.start + unquote,
                  call_word(call, end - 1)->span.end - unquote};
}

char *call_rest(const Call *call, size_t first, size_t end)
{
    if (end <= first + 1)
        return g_strdup(end > first ? call_word(call, first)->text : "");
    if (call->line) {
        const Span span = span_of(call, first, end);
        return g_strndup(call->line->text + span.start, span.end - span.start);
    }
    GString *text = g_string_new("");
    for (size_t k = first; k < end; k++)
        g_string_append_printf(text, "%s%s", k > first ? " " : "", call_word(call, k)->text);
    return g_string_free(text, false);
}

Expr *call_expression(const Call *call, size_t first, size_t end, GError **error)
{
    if (first >= end)
        return call_fail(call, first, error, "expected a condition");
    if (call->line)
        return expr_parse(call->line, span_of(call, first, end), error);
    const Word *word = call_word(call, first);
    if (word->kind == WORD_NUMBER)
        return expr_number(word->number);
    return word->kind == WORD_EXPRESSION ? expr_ref(word->expr) : expr_name(word->text);
}

static bool joins_next(const Call *call, size_t first, size_t position)
{
    const Word *word = call_word(call, position);
    const char *next = call_word(call, position + 1)->text;
    int open = 0;
    for (size_t at = call_word(call, first)->span.start; at < word->span.end; at++)
        open += (call->line->text[at] == '(') - (call->line->text[at] == ')');
    /* "3 -5" is two numbers, and "N - 5" one expression. */
    return !word->is_quoted &&
           (open > 0 || strchr("+-*/%", word->text[strlen(word->text) - 1]) ||
            (*next && (strchr("*/%", *next) || (strchr("+-", *next) && !next[1]))));
}

GPtrArray *call_expressions(const Call *call, size_t first, size_t end, GError **error)
{
    g_autoptr(GPtrArray) expressions = list_of(expr_unref);
    for (size_t last = first; first < end; first = ++last) {
        while (call->line && last + 1 < end && joins_next(call, first, last))
            last++;
        Expr *expr = call_expression(call, first, last + 1, error);
        if (!expr)
            return NULL;
        g_ptr_array_add(expressions, expr);
    }
    return g_steal_pointer(&expressions);
}
