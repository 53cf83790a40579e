/* Reads an expression by recursive descent, and evaluates it on the way. */
#include "base/limits.h"
#include "session/calc/operations.h"

typedef struct {
    const Session *session;
    const State *state;
    Snippet text; /* It ends in a 0 byte. */
    size_t next;
    unsigned depth;
    GError **error;
} Reader;

static const char *upcoming(Reader *reader)
{
    reader->next += strspn(reader->text.text + reader->next, " \t\r\n");
    return reader->text.text + reader->next;
}

static bool take(Reader *reader, const char *token)
{
    const bool is_there = g_str_has_prefix(upcoming(reader), token);
    reader->next += is_there ? strlen(token) : 0;
    return is_there;
}

static CalcValue refuse(const Reader *reader, size_t position, const char *message)
{
    snippet_fail(reader->error, reader->text, position, "%s", message);
    return (CalcValue){0};
}

/* Passes on a value, or else reports at the position what went wrong. */
static CalcValue checked(const Reader *reader, size_t position, TAKE CalcValue value,
                         GError **failure)
{
    if (value.kind)
        return value;
    if (!*failure)
        fail_isl(failure, reader->session->ctx, "isl cannot do this");
    return refuse(reader, position, (*failure)->message);
}

/* A set has no arrow outside brackets, and a condition has no tuple. */
static ValueKind kind_of_item(Snippet item)
{
    int depth = 0;
    for (size_t k = 0; k < item.length && (depth > 0 || item.text[k] != ':'); k++) {
        depth += (item.text[k] == '[') - (item.text[k] == ']');
        if (depth == 0 && g_str_has_prefix(item.text + k, "->"))
            return VALUE_MAP;
    }
    return *snippet_trim(item).text == ':' ? VALUE_CONDITION : VALUE_SET;
}

static CalcValue read_items(isl_ctx *ctx, Snippet parameters, Snippet items, GError **error)
{
    const ValueKind kind = kind_of_item(items);
    if (kind == VALUE_MAP)
        return map_value(notation_read_item(ctx, NOTATION_UNION_MAP, parameters, items, 0, error));
    if (kind == VALUE_CONDITION)
        return condition_value(notation_read_item(ctx, NOTATION_SET, parameters, items, 0, error));
    return set_value(notation_read_item(ctx, NOTATION_UNION_SET, parameters, items, 0, error));
}

static bool mentions(Snippet text, const char *name)
{
    for (size_t k = 0; k < text.length;) {
        const size_t length = identifier_length(text.text + k);
        if (length == strlen(name) && g_str_has_prefix(text.text + k, name))
            return true;
        k += MAX(length, 1);
    }
    return false;
}

/* "[n] -> " for the program's parameters that occur in the text. */
static char *parameters_in(const State *state, Snippet text)
{
    GString *out = g_string_new("[");
    isl_space *space = state->tree->formula->parameters;
    for (unsigned k = 0; k < count_of(isl_space_dim(space, isl_dim_param)); k++) {
        const char *name = isl_space_get_dim_name(space, isl_dim_param, k);
        if (mentions(text, name))
            g_string_append_printf(out, "%s%s", out->len > 1 ? ", " : "", name);
    }
    return g_string_free(g_string_append(out, "] -> "), false);
}

/* One that declares no parameters may use those of the program. */
static CalcValue literal_value(const Reader *reader, Snippet literal)
{
    isl_ctx *ctx = reader->session->ctx;
    Snippet parameters = {0};
    g_autoptr(GArray) parts = notation_split(literal, '{', &parameters, reader->error);
    if (!parts)
        return (CalcValue){0};
    const size_t start = strcspn(literal.text, "{") + 1;
    const Snippet items = snippet_part(literal, start, literal.length - 1);
    if (start > 1 || !reader->state)
        return read_items(ctx, parameters, items, reader->error);
    g_autofree char *known = parameters_in(reader->state, items);
    return read_items(ctx, snippet_of(known, NULL, 0), items, reader->error);
}

static CalcValue read_literal(Reader *reader)
{
    const size_t start = reader->next;
    const char *end = strchr(upcoming(reader), '}');
    if (!end)
        return refuse(reader, start, "expected a set or a relation that ends in `}`");
    reader->next = (size_t)(end + 1 - reader->text.text);
    return literal_value(reader, snippet_part(reader->text, start, reader->next));
}

static CalcValue unknown_name(const Reader *reader, size_t position, const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    calc_add_part_names(names, reader->state);
    calc_add_function_names(names);
    g_autoptr(GList) defined = g_hash_table_get_keys(reader->session->definitions);
    for (const GList *each = defined; each; each = each->next)
        g_ptr_array_add(names, each->data);
    g_autofree char *close = suggestion(name, names);
    g_autofree char *message = g_strdup_printf("nothing is called `%s`%s", name,
                                               *close ? close : "; `help calc` lists the names");
    return refuse(reader, position, message);
}

static CalcValue read_name(Reader *reader, const char *name)
{
    const size_t start = reader->next;
    reader->next += strlen(name);
    const char *definition = g_hash_table_lookup(reader->session->definitions, name);
    g_autoptr(GError) failure = NULL;
    const CalcValue value =
        definition ? calc_evaluate(reader->session, NULL, snippet_of(definition, NULL, 0), &failure)
                   : calc_part_named(reader->state, name, &failure);
    if (!value.kind && !failure && !isl_failed(reader->session->ctx))
        return unknown_name(reader, start, name);
    return checked(reader, start, value, &failure);
}

static CalcValue read_expression(Reader *reader, CalcLevel level);

static CalcValue read_primary(Reader *reader)
{
    const char *text = upcoming(reader);
    const size_t start = reader->next;
    g_autofree char *name = g_strndup(text, identifier_length(text));
    if (*name)
        return read_name(reader, name);
    if (*text == '{' || *text == '[')
        return read_literal(reader);
    if (!take(reader, "("))
        return refuse(reader, start, "expected a name, a set or a relation");
    CalcValue value = read_expression(reader, LEVEL_COMPARISON);
    if (!value.kind || take(reader, ")"))
        return value;
    calc_value_clear(&value);
    if (*upcoming(reader))
        return refuse(reader, reader->next, "expected an operator or `)`");
    return refuse(reader, start, "this `(` is never closed");
}

/* R^-1, R^+ and R(S). */
static CalcValue read_postfix(Reader *reader)
{
    CalcValue value = read_primary(reader);
    while (value.kind && (*upcoming(reader) == '^' || *upcoming(reader) == '(')) {
        const size_t start = reader->next;
        g_auto(CalcValue) operand = value;
        g_autoptr(GError) failure = NULL;
        if (take(reader, "^-1")) {
            value = calc_apply(calc_function_named("inverse"), &operand, &failure);
        } else if (take(reader, "^+")) {
            value = calc_apply(calc_function_named("closure"), &operand, &failure);
        } else if (*upcoming(reader) == '^') {
            return refuse(reader, start, "expected `^-1` or `^+`");
        } else {
            g_auto(CalcValue) argument = read_primary(reader);
            if (!argument.kind)
                return (CalcValue){0};
            value = calc_image(&operand, &argument, &failure);
        }
        value = checked(reader, start, value, &failure);
    }
    return value;
}

static CalcValue read_prefix(Reader *reader)
{
    const char *text = upcoming(reader);
    const size_t start = reader->next;
    g_autofree char *name = g_strndup(text, identifier_length(text));
    const CalcFunction *function = calc_function_named(name);
    if (reader->depth == MOST_BRACKET_DEPTH)
        return refuse(reader, start, "this expression is nested too deeply");
    reader->next += function ? strlen(name) : 0;
    reader->depth++;
    CalcValue value = function ? read_prefix(reader) : read_postfix(reader);
    reader->depth--;
    if (!function || !value.kind)
        return value;
    g_auto(CalcValue) argument = value;
    g_autoptr(GError) failure = NULL;
    return checked(reader, start, calc_apply(function, &argument, &failure), &failure);
}

static CalcValue read_expression(Reader *reader, CalcLevel level)
{
    if (level == LEVEL_PREFIX)
        return read_prefix(reader);
    CalcValue value = read_expression(reader, level + 1);
    size_t length = 0;
    for (const CalcOperator *op;
         value.kind && (op = calc_operator_at(upcoming(reader), level, &length));) {
        const size_t start = reader->next;
        reader->next += length;
        g_auto(CalcValue) left = value;
        g_auto(CalcValue) right = read_expression(reader, level + 1);
        if (!right.kind)
            return (CalcValue){0};
        g_autoptr(GError) failure = NULL;
        value = checked(reader, start, calc_combine(op, &left, &right, &failure), &failure);
    }
    return value;
}

CalcValue calc_evaluate(const Session *session, const State *state, Snippet expression,
                        GError **error)
{
    g_autofree char *text = g_strndup(expression.text, expression.length);
    Reader reader = {session, state, snippet_of(text, expression.source, expression.offset),
                     .error = error};
    CalcValue value = read_expression(&reader, LEVEL_COMPARISON);
    if (!value.kind || !*upcoming(&reader))
        return value;
    calc_value_clear(&value);
    return refuse(&reader, reader.next, "expected an operator, or the end");
}

bool calc_is_reserved(const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    calc_add_part_names(names, NULL);
    calc_add_function_names(names);
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}
