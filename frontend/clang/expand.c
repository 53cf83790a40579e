/* What the use of a macro makes. libclang tells where a macro is used, but neither its tokens nor
 * the macros and pragmas inside it. */
#include "frontend/clang/text.h"

/* What is still to be scanned: a token, or the end of a macro's expansion. */
typedef struct {
    Token token;
    Macro *ending;
} Pending;

typedef struct {
    const Text *text;
    Use *use;
    GArray *pending;    /* The next one is last. */
    const GArray *rest; /* The file's tokens, from which arguments may still come; or NULL. */
    guint next;
} Scan;

static GArray *tokens_new(void)
{
    return array_of(sizeof(Token), NULL);
}

static void push(Scan *scan, const GArray *tokens)
{
    for (guint k = tokens->len; k-- > 0;)
        g_array_append_val(scan->pending, ((Pending){*token_at(tokens, k), NULL}));
}

/* The next token, or NULL. The macros that end before it can be expanded again. */
static const Token *peek(Scan *scan)
{
    for (; scan->pending->len > 0; g_array_set_size(scan->pending, scan->pending->len - 1)) {
        const Pending *top = &g_array_index(scan->pending, Pending, scan->pending->len - 1);
        if (!top->ending)
            return &top->token;
        top->ending->is_active = false;
    }
    return scan->rest && scan->next < scan->rest->len ? token_at(scan->rest, scan->next) : NULL;
}

static Token take(Scan *scan)
{
    Token token = *peek(scan);
    if (scan->pending->len > 0)
        g_array_set_size(scan->pending, scan->pending->len - 1);
    else
        scan->next++;
    const Macro *macro = token.is_name ? macro_at(scan->text, token.text, scan->use->moment) : NULL;
    token.is_spent |= macro && macro->is_active;
    return token;
}

static bool next_is(Scan *scan, const char *text)
{
    return peek(scan) && same_text(peek(scan)->text, text);
}

/* What stands in the parentheses that come next. The last of `most` takes all further commas. */
static GPtrArray *take_arguments(Scan *scan, guint most)
{
    GPtrArray *arguments = list_of(g_array_unref);
    g_ptr_array_add(arguments, tokens_new());
    take(scan);
    for (int depth = 0; peek(scan);) {
        const Token token = take(scan);
        depth += same_text(token.text, "(") - same_text(token.text, ")");
        if (depth < 0)
            break;
        if (depth == 0 && same_text(token.text, ",") && arguments->len < most)
            g_ptr_array_add(arguments, tokens_new());
        else
            g_array_append_val(arguments->pdata[arguments->len - 1], token);
    }
    while (arguments->len < most)
        g_ptr_array_add(arguments, tokens_new());
    return arguments;
}

static void scan_all(Scan *scan, GArray *out);

static GArray *expanded(const Scan *outer, const GArray *tokens)
{
    g_autoptr(GArray) pending = array_of(sizeof(Pending), NULL);
    Scan scan = {outer->text, outer->use, pending, NULL, 0};
    GArray *out = tokens_new();
    push(&scan, tokens);
    scan_all(&scan, out);
    return out;
}

static Token quoted(const GArray *tokens)
{
    g_autofree char *words = tokens_format(tokens, 0);
    g_autoptr(GString) text = g_string_new(words);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    g_string_append_c(g_string_prepend_c(text, '"'), '"');
    return (Token){.text = g_intern_string(text->str)};
}

static const GArray *argument_for(const Macro *macro, const GPtrArray *arguments, guint position)
{
    guint index = 0;
    return position < macro->body->len &&
                   g_ptr_array_find(macro->parameters, token_at(macro->body, position)->text,
                                    &index)
               ? arguments->pdata[index]
               : NULL;
}

static void paste(Token *left, const Token *right)
{
    g_autofree char *text = g_strconcat(left->text, right->text, NULL);
    left->text = g_intern_string(text);
    left->is_name &= right->is_name || g_ascii_isdigit(*right->text);
    left->is_spent = false;
}

static guint closing_parenthesis(const GArray *tokens, guint opening)
{
    guint end = opening;
    for (int depth = 0; end < tokens->len; end++)
        if ((depth += token_is(tokens, end, "(") - token_is(tokens, end, ")")) == 0)
            break;
    return end;
}

/* A part of a macro's body with the arguments in place of the parameters. */
static GArray *substituted(const Scan *scan, const Macro *macro, const GPtrArray *arguments,
                           guint first, guint end)
{
    const GArray *body = macro->body;
    const GArray *variadic = macro->is_variadic ? arguments->pdata[arguments->len - 1] : NULL;
    GArray *out = tokens_new();
    bool has_left = false; /* The operand before a ## has made a token. */
    for (guint k = first; k < end; k++) {
        const bool is_pasted = k > first && token_is(body, k, "##") && k + 1 < end;
        k += is_pasted;
        const Token *token = token_at(body, k);
        const GArray *argument = argument_for(macro, arguments, k);
        g_autoptr(GArray) part = NULL;
        if (argument) {
            part = is_pasted || token_is(body, k + 1, "##") ? g_array_copy((GArray *)argument)
                                                            : expanded(scan, argument);
        } else if (variadic && token_is(body, k, "__VA_OPT__")) {
            const guint closing = closing_parenthesis(body, k + 1);
            g_autoptr(GArray) given = expanded(scan, variadic);
            part = substituted(scan, macro, arguments, k + 2, given->len > 0 ? closing : 0);
            k = closing;
        } else {
            const GArray *text =
                token_is(body, k, "#") ? argument_for(macro, arguments, k + 1) : NULL;
            const Token made = text ? quoted(text) : *token;
            part = g_array_append_val(tokens_new(), made);
            k += text != NULL;
        }
        /* GNU's ", ## __VA_ARGS__" pastes nothing, but drops the comma before no arguments. */
        const bool is_after_comma =
            is_pasted && argument && argument == variadic && token_is(out, out->len - 1, ",");
        if (is_after_comma && part->len == 0)
            g_array_set_size(out, out->len - 1);
        const bool joins = is_pasted && has_left && part->len > 0 && !is_after_comma;
        if (joins)
            paste(token_at(out, out->len - 1), token_at(part, 0));
        else if (part->len > 0)
            token_at(part, 0)->is_spaced = token->is_spaced;
        if (part->len > joins)
            g_array_append_vals(out, token_at(part, joins), part->len - joins);
        has_left = part->len > 0 || (is_pasted && has_left);
    }
    return out;
}

static void take_pragma(Scan *scan)
{
    g_autoptr(GPtrArray) arguments = take_arguments(scan, 1);
    g_autoptr(GArray) operand = expanded(scan, arguments->pdata[0]);
    const char *start = operand->len == 1 ? strchr(token_at(operand, 0)->text, '"') : NULL;
    GString *words = g_string_new(start ? "pragma " : "pragma ?");
    for (const char *at = start ? start + 1 : "\""; at[0] && at[1]; at++) {
        at += at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
        if (!g_ascii_isspace(*at))
            g_string_append_c(words, *at);
        else if (words->str[words->len - 1] != ' ')
            g_string_append_c(words, ' ');
    }
    g_ptr_array_add(scan->use->pragmas, g_strchomp(g_string_free(words, false)));
}

static void replace(Scan *scan, Macro *macro, const Token *name)
{
    g_autoptr(GPtrArray) arguments =
        macro->takes_arguments ? take_arguments(scan, macro->parameters->len) : NULL;
    g_autoptr(GArray) tokens = substituted(scan, macro, arguments, 0, macro->body->len);
    if (tokens->len > 0)
        token_at(tokens, 0)->is_spaced = name->is_spaced;
    bool is_known = false;
    FOR_ITEMS (const Expanded, known, scan->use->macros)
        is_known |= known->macro == macro && known->source == name->source;
    if (!is_known)
        g_array_append_val(scan->use->macros, ((Expanded){macro, name->source}));
    macro->is_active = true;
    g_array_append_val(scan->pending, ((Pending){.ending = macro}));
    push(scan, tokens);
}

static void scan_token(Scan *scan, Token token, Macro *macro, GArray *out)
{
    if (macro && !token.is_spent &&
        (!macro_read(scan->text, macro)->takes_arguments || next_is(scan, "("))) {
        replace(scan, macro, &token);
        return;
    }
    /* In an argument it waits for the second scan, since it may yet be dropped or repeated. */
    if (same_text(token.text, "_Pragma") && scan->rest && next_is(scan, "(")) {
        take_pragma(scan);
        return;
    }
    if (same_text(token.text, "__COUNTER__") ||
        (same_text(token.text, "__LINE__") && !token.is_foreign))
        scan->use->fragile = token.text;
    g_array_append_val(out, token);
}

static void scan_all(Scan *scan, GArray *out)
{
    while (peek(scan) && scan->pending->len > 0) {
        const Token token = take(scan);
        scan_token(scan, token,
                   token.is_name ? macro_at(scan->text, token.text, scan->use->moment) : NULL, out);
    }
}

Use *expand_use(const Text *text, File *file, Use *use)
{
    if (use->tokens)
        return use;
    use->tokens = tokens_new();
    use->macros = array_of(sizeof(Expanded), NULL);
    use->pragmas = g_ptr_array_new();
    const GArray *code = file_read(text, file)->code;
    g_autoptr(GArray) pending = array_of(sizeof(Pending), NULL);
    Scan scan = {text, use, pending, code,
                 first_from(code, offsetof(Token, span), use->span.start)};
    if (!peek(&scan) || peek(&scan)->span.start != use->span.start)
        return use;
    scan_token(&scan, take(&scan), use->macro, use->tokens);
    scan_all(&scan, use->tokens);
    use->span.end = MAX(use->span.end, token_at(code, scan.next - 1)->span.end);
    return use;
}

const GPtrArray *outer_uses(const Text *text, File *file)
{
    if (file->outer_uses)
        return file->outer_uses;
    GPtrArray *uses = file->outer_uses = g_ptr_array_new();
    const GArray *code = file_read(text, file)->code;
    size_t end = 0;
    FOR_ITEMS (Use, use, file->uses) {
        const guint first = first_from(code, offsetof(Token, span), use->span.start);
        if (use->span.start < end || first == code->len ||
            token_at(code, first)->span.start != use->span.start)
            continue;
        end = expand_use(text, file, use)->span.end;
        g_ptr_array_add(uses, use);
    }
    return uses;
}

const Use *use_around(const Text *text, File *file, size_t offset)
{
    const GPtrArray *uses = outer_uses(text, file);
    guint low = 0;
    for (guint high = uses->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (((const Use *)uses->pdata[middle])->span.end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const Use *use = low < uses->len ? uses->pdata[low] : NULL;
    return use && use->span.start <= offset ? use : NULL;
}
