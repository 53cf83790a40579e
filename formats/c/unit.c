#include "formats/c/unit.h"

#include "tree/limits.h"

#include <jansson.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

char *helper_path(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    const char *const places[] = {".", HELPERS_FROM_BINARY};
    for (size_t k = 0; k < G_N_ELEMENTS(places); k++) {
        g_autofree char *path = g_build_filename(folder, places[k], name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static json_t *run_reader(const Reading *reading, const Source *source, GError **error)
{
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    g_ptr_array_add(arguments, helper_path("pleach-c-reader"));
    if (!arguments->pdata[0])
        return fail(error, "reading C needs libclang 19: install it (on Debian, libclang-19-dev) "
                           "and build pleach again");
    g_ptr_array_add(arguments, g_canonicalize_filename(source->name, NULL));
    for (guint k = 0; reading->flags && k < reading->flags->len; k++)
        g_ptr_array_add(arguments, g_strdup(reading->flags->pdata[k]));
    g_ptr_array_add(arguments, NULL);
    const int input = memfd_create("source", MFD_CLOEXEC);
    int output = -1;
    GPid child = 0;
    const bool started =
        write(input, source->text, source->length) == (ssize_t)source->length &&
        g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)arguments->pdata, NULL,
                                         G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL |
                                             G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CLOEXEC_PIPES,
                                         NULL, NULL, input, -1, -1, NULL, NULL, 0, &child, NULL,
                                         &output, NULL, error);
    close(input);
    if (!started)
        return fail(error, "cannot start the C reader");
    FILE *stream = fdopen(output, "r");
    json_t *root = json_loadf(stream, 0, NULL);
    fclose(stream);
    waitpid(child, NULL, 0);
    return root ? root
                : fail(error, "libclang could not read this file: it is nested too deeply, or "
                              "memory ran out");
}

static const char *interned(const json_t *parent, const char *key)
{
    return g_intern_string(json_string_value(json_object_get(parent, key)));
}

static long integer_at(const json_t *array, size_t position)
{
    return (long)json_integer_value(json_array_get(array, position));
}

static Type type_from(const json_t *root, json_int_t number)
{
    const json_t *type = json_array_get(json_object_get(root, "types"), (size_t)number);
    return (Type){(TypeKind)integer_at(type, 0), (unsigned)integer_at(type, 1),
                  g_intern_string(json_string_value(json_array_get(type, 2)))};
}

static Expr *expr_from(const CUnit *unit, const json_t *root, const json_t *node)
{
    enum { FIRST_OPERAND = 6 };
    Expr *expr = expr_new((ExprKind)integer_at(node, 0), json_string_value(json_array_get(node, 1)),
                          json_array_size(node) - FIRST_OPERAND);
    expr->number = integer_at(node, 2);
    expr->type = type_from(root, integer_at(node, 3));
    expr->span = (Span){MIN((size_t)integer_at(node, 4), unit->source->length),
                        MIN((size_t)integer_at(node, 5), unit->source->length)};
    for (unsigned k = 0; k < expr->count; k++)
        expr->operands[k] = expr_from(unit, root, json_array_get(node, FIRST_OPERAND + k));
    return expr;
}

static GPtrArray *texts_from(const json_t *array)
{
    GPtrArray *texts = g_ptr_array_new();
    for (size_t k = 0; k < json_array_size(array); k++)
        g_ptr_array_add(texts,
                        (gpointer)g_intern_string(json_string_value(json_array_get(array, k))));
    return texts;
}

static Span span_from(const json_t *pair)
{
    return (Span){(size_t)integer_at(pair, 0), (size_t)integer_at(pair, 1)};
}

static GArray *spans_from(const json_t *array)
{
    GArray *spans = array_of(sizeof(Span), NULL);
    for (size_t k = 0; k < json_array_size(array); k++)
        g_array_append_val(spans, ((Span[]){span_from(json_array_get(array, k))})[0]);
    return spans;
}

static Symbol *symbol_from(const json_t *root, const json_t *entry, long number)
{
    const Symbol symbol = {
        .number = number,
        .name = interned(entry, "name"),
        .spelling = interned(entry, "spelling"),
        .type = type_from(root, json_integer_value(json_object_get(entry, "type"))),
        .element = type_from(root, json_integer_value(json_object_get(entry, "element"))),
        .element_text = interned(entry, "element_text"),
        .type_text = interned(entry, "type_text"),
        .dimensions = texts_from(json_object_get(entry, "dimensions")),
        .is_array = json_is_true(json_object_get(entry, "array")),
        .is_global = json_is_true(json_object_get(entry, "global")),
        .is_constant = json_is_true(json_object_get(entry, "const")),
        .is_restricted = json_is_true(json_object_get(entry, "restrict")),
        .is_volatile = json_is_true(json_object_get(entry, "volatile")),
        .shares_memory = json_is_true(json_object_get(entry, "shared")),
        .has_value = json_object_get(entry, "value"),
        .value = (long)json_integer_value(json_object_get(entry, "value"))};
    return g_memdup2(&symbol, sizeof symbol);
}

static void symbol_free(Symbol *symbol)
{
    g_ptr_array_unref(symbol->dimensions);
    g_free(symbol);
}

static void function_clear(gpointer data)
{
    expr_unref(((Function *)data)->body);
    g_array_unref(((Function *)data)->parameters);
}

static void *fail_to_compile(const json_t *complaint, const Source *source, GError **error)
{
    const char *file = interned(complaint, "file");
    const char *message = interned(complaint, "message");
    g_autoptr(Source) header = *file ? source_read(file, NULL) : NULL;
    return fail_at(
        error, header ? header : source,
        header || !*file ? (size_t)json_integer_value(json_object_get(complaint, "offset")) : 0,
        "%s%s", message,
        g_str_has_suffix(message, "file not found") ? "; name its folder with -I" : "");
}

CUnit *c_unit_read(const Reading *reading, const Source *source, GError **error)
{
    g_autoptr(json_t) root = run_reader(reading, source, error);
    if (!root || json_object_get(root, "error"))
        return root ? fail_to_compile(json_object_get(root, "error"), source, error) : NULL;
    if (json_is_true(json_object_get(root, "too_deep")))
        return fail(error, "statements or expressions are nested deeper than the limit of %d",
                    MOST_EXPRESSION_DEPTH);
    CUnit *unit = g_new(CUnit, 1);
    *unit = (CUnit){source_ref(source),
                    texts_from(json_object_get(root, "flags")),
                    list_of(symbol_free),
                    array_of(sizeof(Function), function_clear),
                    spans_from(json_object_get(root, "expansions")),
                    spans_from(json_object_get(root, "comments")),
                    spans_from(json_object_get(root, "directives")),
                    spans_from(json_object_get(root, "skipped")),
                    g_ptr_array_new(),
                    texts_from(json_object_get(root, "macros"))};
    for (void *entry = json_object_iter(json_object_get(root, "names")); entry;
         entry = json_object_iter_next(json_object_get(root, "names"), entry))
        g_ptr_array_add(unit->names, (gpointer)g_intern_string(json_object_iter_key(entry)));
    const json_t *variables = json_object_get(root, "variables");
    for (size_t k = 0; k < json_array_size(variables); k++)
        g_ptr_array_add(unit->symbols,
                        symbol_from(root, json_array_get(variables, k), (long)k + 1));
    const json_t *functions = json_object_get(root, "functions");
    for (size_t k = 0; k < json_array_size(functions); k++) {
        const json_t *entry = json_array_get(functions, k);
        const Function function = {
            interned(entry, "name"), span_from(json_object_get(entry, "span")),
            expr_from(unit, root, json_object_get(entry, "body")), array_of(sizeof(long), NULL)};
        const json_t *parameters = json_object_get(entry, "parameters");
        for (size_t p = 0; p < json_array_size(parameters); p++)
            g_array_append_vals(function.parameters, &(long){integer_at(parameters, p)}, 1);
        g_array_append_val(unit->functions, function);
    }
    return unit;
}

void c_unit_free(CUnit *unit)
{
    source_unref(unit->source);
    g_ptr_array_unref(unit->flags);
    g_ptr_array_unref(unit->symbols);
    g_array_unref(unit->functions);
    g_array_unref(unit->expansions);
    g_array_unref(unit->comments);
    g_array_unref(unit->directives);
    g_array_unref(unit->skipped);
    g_ptr_array_unref(unit->names);
    g_ptr_array_unref(unit->macros);
    g_free(unit);
}

Symbol *c_field_symbol(CUnit *unit, const Symbol *owner, const Expr *member)
{
    g_autofree char *text = g_strconcat(owner->spelling, member->text, NULL);
    const char *spelling = g_intern_string(text);
    FOR_EACH (Symbol, known, unit->symbols)
        if (known->owner == owner->number && known->spelling == spelling)
            return known;
    Symbol *symbol = g_memdup2(c_symbol(unit, member->number), sizeof *symbol);
    g_autofree char *name = g_strconcat(owner->name, "_", symbol->name, NULL);
    g_ptr_array_add(unit->symbols, symbol);
    g_ptr_array_ref(symbol->dimensions);
    symbol->number = unit->symbols->len;
    symbol->name = g_intern_string(name);
    symbol->spelling = spelling;
    symbol->owner = owner->number;
    return symbol;
}

Span c_widened(const CUnit *unit, Span span)
{
    FOR_ITEMS (const Span, macro, unit->expansions) {
        if (macro->start > MAX(span.start, span.end))
            break;
        if (macro->start <= span.start && span.start < macro->end)
            span = (Span){macro->start, MAX(span.end, macro->end)};
        if (macro->start < span.end && span.end < macro->end)
            span.end = macro->end;
    }
    return span;
}

Span c_statement_span(const CUnit *unit, const Expr *statement)
{
    const char *text = unit->source->text;
    Span span = c_widened(unit, statement->span);
    if (span.end > span.start &&
        (text[span.end - 1] == ';' || (text[span.end - 1] == '}' && statement->kind >= EXPR_BLOCK)))
        return span;
    size_t next = span.end + strspn(text + span.end, " \t\r\n");
    FOR_ITEMS (const Span, comment, unit->comments)
        next =
            comment->start == next ? comment->end + strspn(text + comment->end, " \t\r\n") : next;
    return (Span){span.start, text[next] == ';' ? next + 1 : span.end};
}

bool c_span_says(const CUnit *unit, Span span, const char *text)
{
    return span.end - span.start == strlen(text) &&
           g_str_has_prefix(unit->source->text + span.start, text);
}

char *c_directive_text(const CUnit *unit, Span span)
{
    g_autofree char *line =
        g_utf8_make_valid(unit->source->text + span.start + 1, (gssize)(span.end - span.start - 1));
    g_autoptr(GRegex) gaps = g_regex_new("(\\s|\\\\\\r?\\n|/\\*.*?\\*/|//.*)+", 0, 0, NULL);
    return g_strstrip(g_regex_replace_literal(gaps, line, -1, 0, " ", 0, NULL));
}
