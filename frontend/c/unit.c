#include "frontend/c/unit.h"

#include "base/limits.h"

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

/* An element comes before the types that are made of it. */
static GArray *types_from(const json_t *array)
{
    GArray *types = array_of(sizeof(Type), NULL);
    for (size_t k = 0; k < json_array_size(array); k++) {
        const json_t *entry = json_array_get(array, k);
        const long element = integer_at(entry, 3);
        const Type type = {
            .kind = (TypeKind)integer_at(entry, 0),
            .bytes = (unsigned)integer_at(entry, 1),
            .spelling = g_intern_string(json_string_value(json_array_get(entry, 2))),
            .element = element < 0 ? NULL : type_intern(g_array_index(types, Type, element)),
            .extent = integer_at(entry, 4)};
        g_array_append_val(types, type);
    }
    return types;
}

static Type type_from(const GArray *types, json_int_t number)
{
    return g_array_index(types, Type, number);
}

static Expr *expr_from(const CUnit *unit, const GArray *types, const json_t *node)
{
    enum { FIRST_OPERAND = 6 };
    Expr *expr = expr_new((ExprKind)integer_at(node, 0), json_string_value(json_array_get(node, 1)),
                          json_array_size(node) - FIRST_OPERAND);
    expr->number = integer_at(node, 2);
    expr->type = type_from(types, integer_at(node, 3));
    expr->span = (Span){MIN((size_t)integer_at(node, 4), unit->source->length),
                        MIN((size_t)integer_at(node, 5), unit->source->length)};
    for (unsigned k = 0; k < expr->count; k++)
        expr->operands[k] = expr_from(unit, types, json_array_get(node, FIRST_OPERAND + k));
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

static GArray *slots_from(const json_t *array)
{
    GArray *slots = array_of(sizeof(Slot), NULL);
    for (size_t k = 0; k < json_array_size(array); k++) {
        const json_t *entry = json_array_get(array, k);
        const Slot slot = {
            g_intern_string(json_string_value(json_array_get(entry, 4))), integer_at(entry, 0),
            integer_at(entry, 1),
            (Type){(TypeKind)integer_at(entry, 3), (unsigned)integer_at(entry, 2), NULL}};
        g_array_append_val(slots, slot);
    }
    return slots;
}

static void directive_clear(gpointer data)
{
    g_free(((Directive *)data)->words);
}

static int compare_directives(const void *first, const void *second)
{
    const size_t one = ((const Directive *)first)->span.start;
    const size_t other = ((const Directive *)second)->span.start;
    return (one > other) - (one < other);
}

static GArray *directives_from(const json_t *lines, const json_t *operators)
{
    GArray *directives = array_of(sizeof(Directive), directive_clear);
    const size_t count = json_array_size(lines);
    for (size_t k = 0; k < count + json_array_size(operators); k++) {
        const json_t *entry =
            k < count ? json_array_get(lines, k) : json_array_get(operators, k - count);
        const bool flag = json_is_true(json_array_get(entry, 3));
        const Directive directive = {.span = span_from(entry),
                                     .words = g_strdup(json_string_value(json_array_get(entry, 2))),
                                     .is_skipped = k < count && flag,
                                     .is_operator = k >= count,
                                     .is_in_code = k >= count && flag};
        g_array_append_val(directives, directive);
    }
    g_array_sort(directives, compare_directives);
    return directives;
}

static GArray *fragile_from(const json_t *array)
{
    GArray *uses = array_of(sizeof(Fragile), NULL);
    for (size_t k = 0; k < json_array_size(array); k++) {
        const json_t *entry = json_array_get(array, k);
        const Fragile use = {span_from(entry),
                             g_intern_string(json_string_value(json_array_get(entry, 2)))};
        g_array_append_val(uses, use);
    }
    return uses;
}

/* Whether the last of two opposite flags is the first. */
static bool has_flag(const GPtrArray *flags, const char *wanted, const char *opposite)
{
    bool found = false;
    FOR_EACH (const char, flag, flags)
        found = same_text(flag, wanted) || (found && !same_text(flag, opposite));
    return found;
}

static Symbol *symbol_from(const GArray *types, const json_t *entry, long number)
{
    const Symbol symbol = {
        .number = number,
        .name = interned(entry, "name"),
        .spelling = interned(entry, "spelling"),
        .type = type_from(types, json_integer_value(json_object_get(entry, "type"))),
        .element = type_from(types, json_integer_value(json_object_get(entry, "element"))),
        .element_text = interned(entry, "element_text"),
        .type_text = interned(entry, "type_text"),
        .dimensions = texts_from(json_object_get(entry, "dimensions")),
        .slots = slots_from(json_object_get(entry, "slots")),
        .position = (size_t)json_integer_value(json_object_get(entry, "position")),
        .offset = (long)json_integer_value(json_object_get(entry, "offset")),
        .has_attributes = json_is_true(json_object_get(entry, "attributes")),
        .is_external = json_is_true(json_object_get(entry, "external")),
        .is_array = json_is_true(json_object_get(entry, "array")),
        .is_global = json_is_true(json_object_get(entry, "global")),
        .is_constant = json_is_true(json_object_get(entry, "const")),
        .is_restricted = json_is_true(json_object_get(entry, "restrict")),
        .is_volatile = json_is_true(json_object_get(entry, "volatile")),
        .is_thread_local = json_is_true(json_object_get(entry, "thread_local")),
        .is_atomic = json_is_true(json_object_get(entry, "atomic")),
        .may_alias = json_is_true(json_object_get(entry, "may_alias")),
        .shares_memory = json_is_true(json_object_get(entry, "shared")),
        .has_value = json_object_get(entry, "value"),
        .value = (long)json_integer_value(json_object_get(entry, "value"))};
    return g_memdup2(&symbol, sizeof symbol);
}

static void symbol_free(Symbol *symbol)
{
    g_ptr_array_unref(symbol->dimensions);
    g_array_unref(symbol->slots);
    g_free(symbol);
}

static void function_clear(gpointer data)
{
    expr_unref(((CFunction *)data)->body);
    g_array_unref(((CFunction *)data)->parameters);
}

static GArray *functions_from(const CUnit *unit, const GArray *types, const json_t *array)
{
    GArray *functions = array_of(sizeof(CFunction), function_clear);
    for (size_t k = 0; k < json_array_size(array); k++) {
        const json_t *entry = json_array_get(array, k);
        const json_t *parameters = json_object_get(entry, "parameters");
        if (!json_object_get(entry, "body"))
            continue;
        const CFunction function = {
            interned(entry, "name"), span_from(json_object_get(entry, "span")),
            expr_from(unit, types, json_object_get(entry, "body")), array_of(sizeof(long), NULL)};
        for (size_t p = 0; p < json_array_size(parameters); p++)
            g_array_append_vals(function.parameters, &(long){integer_at(parameters, p)}, 1);
        g_array_append_val(functions, function);
    }
    return functions;
}

static GPtrArray *names_at(const GArray *identifiers, const Source *source)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_ITEMS (const Span, span, identifiers) {
        g_autofree char *name = g_strndup(source->text + span->start, span->end - span->start);
        if (g_hash_table_add(seen, (gpointer)g_intern_string(name)))
            g_ptr_array_add(names, (gpointer)g_intern_string(name));
    }
    return names;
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
    for (const char *at = source->text; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n' && at[1] != '\r')
            return fail_at(error, source, (size_t)(at - source->text),
                           "this line ends in a carriage return alone; convert the file to LF or "
                           "CRLF");
    g_autoptr(json_t) root = run_reader(reading, source, error);
    if (!root || json_object_get(root, "error"))
        return root ? fail_to_compile(json_object_get(root, "error"), source, error) : NULL;
    if (json_is_true(json_object_get(root, "too_deep")))
        return fail(error, "statements or expressions are nested deeper than the limit of %d",
                    MOST_EXPRESSION_DEPTH);
    CUnit *unit = g_new(CUnit, 1);
    *unit = (CUnit){.source = source_ref(source),
                    .flags = texts_from(json_object_get(root, "flags")),
                    .symbols = list_of(symbol_free),
                    .expansions = spans_from(json_object_get(root, "expansions")),
                    .comments = spans_from(json_object_get(root, "comments")),
                    .identifiers = spans_from(json_object_get(root, "identifiers")),
                    .directives = directives_from(json_object_get(root, "directives"),
                                                  json_object_get(root, "pragmas")),
                    .empty_expansions = spans_from(json_object_get(root, "empty")),
                    .skipped = spans_from(json_object_get(root, "skipped")),
                    .fragile = fragile_from(json_object_get(root, "fragile")),
                    .language = LANGUAGE_C,
                    .macros = texts_from(json_object_get(root, "macros"))};
    unit->strict_aliasing = !has_flag(unit->flags, "-fno-strict-aliasing", "-fstrict-aliasing");
    unit->rounding_math = has_flag(unit->flags, "-frounding-math", "-fno-rounding-math");
    g_autoptr(GArray) types = types_from(json_object_get(root, "types"));
    const json_t *variables = json_object_get(root, "variables");
    for (size_t k = 0; k < json_array_size(variables); k++)
        g_ptr_array_add(unit->symbols,
                        symbol_from(types, json_array_get(variables, k), (long)k + 1));
    unit->names = names_at(unit->identifiers, source);
    unit->functions = functions_from(unit, types, json_object_get(root, "functions"));
    unit->callees = functions_from(unit, types, json_object_get(root, "callees"));
    c_settle_calls(unit);
    return unit;
}

void c_unit_free(CUnit *unit)
{
    source_unref(unit->source);
    g_ptr_array_unref(unit->flags);
    g_ptr_array_unref(unit->symbols);
    g_array_unref(unit->functions);
    g_array_unref(unit->callees);
    g_array_unref(unit->expansions);
    g_array_unref(unit->comments);
    g_array_unref(unit->identifiers);
    g_array_unref(unit->directives);
    g_array_unref(unit->empty_expansions);
    g_array_unref(unit->skipped);
    g_array_unref(unit->fragile);
    g_ptr_array_unref(unit->names);
    g_ptr_array_unref(unit->macros);
    g_free(unit);
}

Symbol *c_part_symbol(CUnit *unit, const Symbol *owner, const Expr *access)
{
    const bool is_field = access->kind == EXPR_MEMBER;
    const long subscript = is_field ? 0 : access->operands[1]->number;
    g_autofree char *text = is_field ? g_strconcat(owner->spelling, access->text, NULL)
                                     : g_strdup_printf("%s[%ld]", owner->spelling, subscript);
    const char *spelling = g_intern_string(text);
    FOR_EACH (Symbol, known, unit->symbols)
        if (known->owner == owner->number && known->spelling == spelling)
            return known;
    Symbol *symbol = g_memdup2(is_field ? c_symbol(unit, access->number) : owner, sizeof *symbol);
    g_autofree char *name = is_field ? g_strconcat(owner->name, "_", symbol->name, NULL)
                                     : g_strdup_printf("%s_%ld", owner->name, subscript);
    g_ptr_array_add(unit->symbols, symbol);
    g_array_ref(symbol->slots);
    symbol->dimensions = is_field ? g_ptr_array_ref(symbol->dimensions) : g_ptr_array_new();
    symbol->type = is_field ? symbol->type : symbol->element;
    symbol->is_array &= is_field;
    symbol->is_constant = owner->is_constant;
    symbol->is_global = false;
    symbol->position = 0;
    symbol->number = unit->symbols->len;
    symbol->name = g_intern_string(name);
    symbol->spelling = spelling;
    symbol->owner = owner->number;
    symbol->field = is_field ? access->number : 0;
    return symbol;
}
