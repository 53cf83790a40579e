#include "frontend/c/unit.h"

#include "base/helper.h"
#include "base/limits.h"
#include "base/process.h"
#include "frontend/flags/build.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

enum { SECONDS_TO_READ = 120 };

/* One way to read a file. */
typedef struct {
    Language language;
    const char *standard; /* A flag, or NULL for the compiler's own. */
} Dialect;

static json_t *run_reader(const Build *build, const char *mode, Dialect dialect,
                          const Source *source, GError **error)
{
    g_autofree char *program = helper_executable("pleach-c-reader");
    if (!program)
        return fail(error, "reading C needs libclang 19: install it (on Debian, libclang-19-dev) "
                           "and build pleach again");
    g_autofree char *path = g_canonicalize_filename(source->name, NULL);
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    arguments_add(arguments, program, mode, path, NULL);
    build_add_reading_flags(build, dialect.language, dialect.standard, arguments);
    g_autoptr(Process) reader = process_start(
        arguments, &(Launch){.name = "libclang", .seconds = SECONDS_TO_READ, .input = source},
        error);
    if (!reader)
        return NULL;
    g_autoptr(GError) failure = NULL;
    g_autofree char *output = process_finish(reader, &failure) ? process_output(reader) : NULL;
    json_t *root = output ? json_loads(output, 0, NULL) : NULL;
    if (root)
        return root;
    if (failure && (reader->timed_out || was_interrupted()))
        return fail(error, "%s", failure->message);
    return fail(error,
                "libclang could not read this file: it is nested too deeply, or memory ran out");
}

static bool is_faulty(const json_t *root)
{
    return json_object_get(root, "error");
}

/* A header may be C or C++, and C++ may need a newer standard than the compiler's own. The first
 * that compiles counts. If none does, the error is that of the first in the likelier language. */
static json_t *read_any_dialect(const Build *build, const char *mode, const Source *source,
                                Dialect *found, GError **error)
{
    const char *cxx = build_standard(build, LANGUAGE_CXX);
    const Dialect dialects[] = {{LANGUAGE_C, build_standard(build, LANGUAGE_C)},
                                {LANGUAGE_CXX, cxx},
                                {LANGUAGE_CXX, cxx ? NULL : "-std=gnu++20"}};
    const bool looks_like_cxx = strstr(source->text, "::");
    g_autoptr(json_t) first = NULL;
    for (size_t k = 0; k < G_N_ELEMENTS(dialects) - (cxx != NULL); k++) {
        if (build->language != LANGUAGE_NONE && build->language != dialects[k].language)
            continue;
        json_t *root = run_reader(build, mode, *found = dialects[k], source, error);
        const bool lacks_header =
            json_is_true(json_object_get(json_object_get(root, "error"), "lacks_header"));
        if (!root || !is_faulty(root) || (lacks_header && k == 1 && !first))
            return root;
        if (!first || (k == 1 && looks_like_cxx)) {
            json_decref(first);
            first = json_incref(root);
        }
        json_decref(root);
    }
    return g_steal_pointer(&first);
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

static long next_number(const char **text)
{
    return strtol(*text, (char **)text, 10);
}

/* The tables that nodes refer to. A text is one more than its position, or 0. */
typedef struct {
    GArray *types;
    GPtrArray *texts;
} Tables;

static const char *next_text(const Tables *tables, const char **text)
{
    const long number = next_number(text);
    return number ? tables->texts->pdata[number - 1] : NULL;
}

static Expr *expr_from(const CUnit *unit, const Tables *tables, const char **text)
{
    const ExprKind kind = (ExprKind)next_number(text);
    const char *own = next_text(tables, text);
    Expr *expr = expr_new(kind, own, (size_t)next_number(text));
    expr->form = next_text(tables, text);
    expr->number = next_number(text);
    expr->type = type_from(tables->types, next_number(text));
    const size_t start = (size_t)next_number(text);
    const size_t end = (size_t)next_number(text);
    expr->span = (Span){MIN(start, unit->source->length), MIN(end, unit->source->length)};
    const long flags = next_number(text);
    expr->is_reference = flags & 1;
    expr->is_implied = flags & 2;
    /* A function of the program is no operator, whatever its name. */
    expr->op = expr->kind == EXPR_CALL && expr->form ? OP_NONE : expr->op;
    for (unsigned k = 0; k < expr->count; k++)
        expr->operands[k] = expr_from(unit, tables, text);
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

static GArray *spans_from(const json_t *numbers)
{
    GArray *spans = array_of(sizeof(Span), NULL);
    for (const char *text = json_string_value(numbers); text[0] && text[1];) {
        const size_t start = (size_t)next_number(&text);
        const Span span = {start, (size_t)next_number(&text)};
        g_array_append_val(spans, span);
    }
    return spans;
}

static GArray *slots_from(const json_t *array)
{
    GArray *slots = array_of(sizeof(Slot), NULL);
    for (size_t k = 0; k < json_array_size(array); k++) {
        const json_t *entry = json_array_get(array, k);
        const Slot slot = {g_intern_string(json_string_value(json_array_get(entry, 4))),
                           integer_at(entry, 0), integer_at(entry, 1),
                           (Type){.kind = (TypeKind)integer_at(entry, 3),
                                  .bytes = (unsigned)integer_at(entry, 2)}};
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

static GArray *reliances_from(const json_t *array, const json_t *premises)
{
    GArray *reliances = array_of(sizeof(Reliance), NULL);
    for (size_t k = 0; k < json_array_size(array); k++) {
        const json_t *entry = json_array_get(array, k);
        const json_t *premise = json_array_get(premises, (size_t)integer_at(entry, 2));
        const Reliance reliance = {span_from(entry),
                                   {g_intern_string(json_string_value(json_array_get(premise, 0))),
                                    (PremiseKind)integer_at(premise, 1)},
                                   {(size_t)integer_at(premise, 2), (size_t)integer_at(premise, 3)},
                                   json_is_true(json_array_get(entry, 3))};
        g_array_append_val(reliances, reliance);
    }
    return reliances;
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
        .is_reference = json_is_true(json_object_get(entry, "reference")),
        .is_sealed = json_is_true(json_object_get(entry, "sealed")),
        .owns_elements = json_is_true(json_object_get(entry, "owns")),
        .place = interned(entry, "place"),
        .cxx = {.form = interned(entry, "form"),
                .place_form = interned(entry, "place_form"),
                .is_written_as_object = json_is_true(json_object_get(entry, "written_as_object")),
                .is_class_array = json_is_true(json_object_get(entry, "class_array")),
                .container = interned(entry, "container"),
                .holder_form = interned(entry, "holder_form"),
                .holder_name = interned(entry, "holder_name")},
        .has_range = json_object_get(entry, "least"),
        .least = (long)json_integer_value(json_object_get(entry, "least")),
        .most = (long)json_integer_value(json_object_get(entry, "most")),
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

static GArray *functions_from(const CUnit *unit, const Tables *tables, const json_t *array)
{
    GArray *functions = array_of(sizeof(CFunction), function_clear);
    for (size_t k = 0; k < json_array_size(array); k++) {
        const json_t *entry = json_array_get(array, k);
        const json_t *parameters = json_object_get(entry, "parameters");
        const char *body = json_string_value(json_object_get(entry, "body"));
        const CFunction function = {interned(entry, "name"),
                                    span_from(json_object_get(entry, "span")),
                                    expr_from(unit, tables, &body), array_of(sizeof(long), NULL)};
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
        json_is_true(json_object_get(complaint, "lacks_header")) ? "; name its folder with -I"
                                                                 : "");
}

CUnit *c_unit_read(const Reading *reading, const Source *source, GError **error)
{
    for (const char *at = source->text; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n' && at[1] != '\r')
            return fail_at(error, source, (size_t)(at - source->text),
                           "this line ends in a carriage return alone; convert the file to LF or "
                           "CRLF");
    g_autoptr(Build) build = build_new(reading, source->name, error);
    Dialect dialect = {LANGUAGE_C, NULL};
    g_autoptr(json_t) root =
        build ? read_any_dialect(build, "dump", source, &dialect, error) : NULL;
    if (!root || json_object_get(root, "error"))
        return root ? fail_to_compile(json_object_get(root, "error"), source, error) : NULL;
    if (json_is_true(json_object_get(root, "too_deep")))
        return fail(error, "statements or expressions are nested deeper than the limit of %d",
                    MOST_EXPRESSION_DEPTH);
    CUnit *unit = g_new(CUnit, 1);
    *unit = (CUnit){.source = source_ref(source),
                    .flags = g_ptr_array_new(),
                    .symbols = list_of(symbol_free),
                    .parts = text_table(NULL),
                    .plain_functions = texts_from(json_object_get(root, "plain_functions")),
                    .expansions = spans_from(json_object_get(root, "expansions")),
                    .comments = spans_from(json_object_get(root, "comments")),
                    .identifiers = spans_from(json_object_get(root, "identifiers")),
                    .directives = directives_from(json_object_get(root, "directives"),
                                                  json_object_get(root, "pragmas")),
                    .empty_expansions = spans_from(json_object_get(root, "empty")),
                    .skipped = spans_from(json_object_get(root, "skipped")),
                    .fragile = fragile_from(json_object_get(root, "fragile")),
                    .language = dialect.language,
                    .closing_expansions = spans_from(json_object_get(root, "closing")),
                    .reliances = reliances_from(json_object_get(root, "reliances"),
                                                json_object_get(root, "premises")),
                    .macros = texts_from(json_object_get(root, "macros"))};
    unit->strict_aliasing = !build_has(build, "-fno-strict-aliasing", "-fstrict-aliasing");
    unit->rounding_math = build_has(build, "-frounding-math", "-fno-rounding-math");
    unit->wraps = build_has(build, "-fwrapv", "-fno-wrapv") ||
                  build_has(build, "-fno-strict-overflow", "-fstrict-overflow");
    FOR_EACH (const char, flag, build->own)
        if (!g_str_has_prefix(flag, "-std="))
            g_ptr_array_add(unit->flags, (gpointer)g_intern_string(flag));
    if (dialect.standard)
        g_ptr_array_add(unit->flags, (gpointer)g_intern_string(dialect.standard));
    g_autoptr(GPtrArray) texts = texts_from(json_object_get(root, "texts"));
    g_autoptr(GArray) types = types_from(json_object_get(root, "types"));
    const json_t *variables = json_object_get(root, "variables");
    for (size_t k = 0; k < json_array_size(variables); k++)
        g_ptr_array_add(unit->symbols,
                        symbol_from(types, json_array_get(variables, k), (long)k + 1));
    unit->names = names_at(unit->identifiers, source);
    unit->functions =
        functions_from(unit, &(Tables){types, texts}, json_object_get(root, "functions"));
    unit->callees = functions_from(unit, &(Tables){types, texts}, json_object_get(root, "callees"));
    c_settle_calls(unit);
    return unit;
}

bool c_text_check(const Reading *reading, const Source *source, GError **error)
{
    g_autoptr(Build) build = build_new(reading, source->name, error);
    Dialect dialect;
    g_autoptr(json_t) root =
        build ? read_any_dialect(build, "check", source, &dialect, error) : NULL;
    return root &&
           (!is_faulty(root) || fail_to_compile(json_object_get(root, "error"), source, error));
}

void c_unit_free(CUnit *unit)
{
    g_array_unref(unit->closing_expansions);
    g_array_unref(unit->reliances);
    g_hash_table_unref(unit->parts);
    g_ptr_array_unref(unit->plain_functions);
    g_clear_pointer(&unit->by_name, g_hash_table_unref);
    g_clear_pointer(&unit->constants, g_array_unref);
    g_clear_pointer(&unit->offsets, g_array_unref);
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
