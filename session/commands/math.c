/* `deps`, `count` and `calc`. */
#include "codegen/sizes.h"
#include "ir/affine.h"
#include "render/views/dependences.h"
#include "render/views/relations.h"
#include "session/calc/calc.h"
#include "session/command.h"
#include "tree/analysis/count.h"
#include "tree/order.h"

/* What parameters are near when a set without a formula is counted and no sizes are given. */
enum { USUAL_SIZE = 20 };

static json_t *json_bound(long bound)
{
    return bound == LONG_MIN || bound == LONG_MAX ? json_null() : json_integer(bound);
}

static json_t *json_vector(const GArray *vector)
{
    json_t *list = json_array();
    FOR_ITEMS (const DistanceRange, range, vector)
        json_array_append_new(list, json_pack("{s:o, s:o}", "min", json_bound(range->least), "max",
                                              json_bound(range->most)));
    return list;
}

static json_t *json_names(const GPtrArray *names, guint count)
{
    json_t *list = json_array();
    for (guint k = 0; k < count; k++)
        json_array_append_new(list, json_text(names->pdata[k]));
    return list;
}

static json_t *json_if_fused(const DistanceRow *row)
{
    if (row->if_fused->len == 0)
        return json_null();
    json_t *vectors = json_array();
    json_t *texts = json_array();
    FOR_EACH (const GArray, vector, row->if_fused) {
        g_autofree char *text = distance_text(vector);
        json_array_append_new(vectors, json_vector(vector));
        json_array_append_new(texts, json_string(text));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "source_loops",
                     json_names(row->loops[0], row->loops[0]->len), "sink_loops",
                     json_names(row->loops[1], row->loops[1]->len), "distances", texts, "vectors",
                     vectors);
}

static json_t *json_row(const DistanceRow *row)
{
    g_autofree char *distance = distance_text(row->distance);
    g_autofree char *relation = relation_text(row->pairs);
    return json_pack("{s:s, s:o, s:o, s:o, s:s, s:o, s:b, s:o, s:o, s:o, s:o}", "kind",
                     dependence_kind_name(row->kind), "array", json_text(row->array), "source",
                     json_text(row->source), "sink", json_text(row->sink), "distance", distance,
                     "carrier", json_text(row->carrier), "broken", row->is_broken, "relation",
                     json_text(relation), "loops", json_names(row->loops[0], row->distance->len),
                     "vector", json_vector(row->distance), "if_fused", json_if_fused(row));
}

/* The target if the call has one, and otherwise the root. */
static Place *place_asked(const Session *session, const Call *call)
{
    return place_at(session_state(session)->meaning,
                    call->target.text ? session->work->cursor.node : 0);
}

static bool deps(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Program *program = session_program(session);
    if (!program_has_dependences(program))
        return fail(error, "the input has no accesses or dependences; `attach FILE` adds them");
    g_autoptr(Place) top = place_asked(session, call);
    g_autoptr(GArray) rows = distance_rows(program, top);
    distance_rows_print(reply->output, rows);
    json_t *list = json_array();
    FOR_ITEMS (const DistanceRow, row, rows)
        json_array_append_new(list, json_row(row));
    reply_set(reply, "dependences", list);
    return true;
}

/* How to count. */
typedef struct {
    Document *out;
    isl_set *context;
    const GArray *sizes; /* Those that were asked for, or else those to fall back on. */
    bool is_sized;       /* They were asked for. */
    int label_width;
} Tally;

static void start_line(const Tally *tally, const char *label)
{
    document_print(tally->out, STYLE_STRONG, "%-*s",
                   tally->label_width ? tally->label_width + 2 : 0, label);
}

static char *condition_of(isl_set *where, isl_set *context)
{
    if (holds(isl_set_is_subset(context, where)))
        return NULL;
    g_autoptr(isl_set) known = isl_set_align_params(copy(context), isl_set_get_space(where));
    g_autoptr(Expr) condition = expr_from_set(copy(where), known);
    return condition ? expr_format(condition) : NULL;
}

static json_t *print_cases(const Tally *tally, const char *label, const GArray *cases)
{
    json_t *list = json_array();
    FOR_ITEMS (const CountCase, each, cases) {
        g_autofree char *formula = polynomial_text(each->value);
        g_autofree char *condition = condition_of(each->where, tally->context);
        g_autofree char *where = isl_set_to_str(each->where);
        start_line(tally, json_array_size(list) ? "" : label);
        document_add(tally->out, STYLE_NUMBER, formula);
        if (condition)
            document_addf(tally->out, STYLE_DIM, "  if %s", condition);
        json_array_append_new(list, json_pack("{s:o, s:o, s:o}", "formula", json_text(formula),
                                              "condition", json_text(condition), "where",
                                              json_text(where)));
    }
    if (cases->len == 0) {
        start_line(tally, label);
        document_add(tally->out, STYLE_NUMBER, "0");
    }
    return list;
}

/* A number too large for JSON is a string of digits there, and one without end is null. */
static json_t *print_number(const Tally *tally, const char *label, const GPtrArray *sets,
                            bool has_formula)
{
    g_autoptr(isl_val) total = isl_val_zero(isl_set_get_ctx(tally->context));
    g_autoptr(GArray) used = settings_new();
    FOR_EACH (isl_set, set, sets) {
        for (unsigned k = 0; k < count_of(isl_set_dim(set, isl_dim_param)); k++) {
            const char *name = g_intern_string(isl_set_get_dim_name(set, isl_dim_param, k));
            const Setting *size = settings_find(tally->sizes, name);
            if (holds(isl_set_involves_dims(set, isl_dim_param, k, 1)))
                settings_put(used, name, size ? size->value : USUAL_SIZE);
        }
        total = isl_val_add(total, count_at(set, used));
    }
    g_autofree char *sizes = settings_format(used, "=", " ");
    g_autofree char *digits = holds(isl_val_is_int(total)) ? isl_val_to_str(total) : NULL;
    start_line(tally, has_formula ? "" : label);
    document_add(tally->out, STYLE_NUMBER, digits ? digits : "infinitely many");
    document_addf(tally->out, STYLE_DIM, "%s%s", *sizes ? "  at " : "", sizes);
    if (!has_formula && digits && *sizes)
        document_add(tally->out, STYLE_WARNING, "; no closed form was found");
    long number = 0;
    return json_pack("{s:o, s:o}", "value",
                     value_as_long(copy(total), &number) ? json_integer(number) : json_text(digits),
                     "parameters", json_settings(used));
}

/* Prints how many points the sets have together, and gives the same as JSON. */
static json_t *print_count(const Tally *tally, const char *label, const GPtrArray *sets)
{
    bool is_bounded = true;
    FOR_EACH (isl_set, set, sets)
        is_bounded = is_bounded && holds(isl_set_is_bounded(set));
    g_autoptr(GArray) cases = is_bounded ? count_formula(sets, tally->context) : NULL;
    json_t *object = json_pack("{s:b, s:o}", "closed", cases != NULL, "cases",
                               cases ? print_cases(tally, label, cases) : json_null());
    if (!cases || tally->is_sized)
        json_object_update_new(object, print_number(tally, label, sets, cases));
    return object;
}

static const char *name_of(isl_set *set)
{
    return tuple_of(isl_set_get_space(set))->name;
}

static json_t *print_one(const Tally *tally, const char *label, isl_set *set)
{
    g_autoptr(GPtrArray) single = g_ptr_array_new();
    g_ptr_array_add(single, set);
    json_t *object = print_count(tally, label, single);
    json_object_set_new(object, "name", json_text(label));
    return object;
}

/* A line for each statement if there are several, and one for all. */
static void print_counts(Tally *tally, isl_union_set *all, Reply *reply)
{
    static const char total[] = "total";
    g_autoptr(GPtrArray) sets = sets_in_order(all);
    json_t *parts = json_array();
    for (guint k = 0; sets->len > 1 && k < sets->len; k++)
        tally->label_width =
            MAX(tally->label_width, (int)MAX(strlen(name_of(sets->pdata[k])), strlen(total)));
    for (guint k = 0; sets->len > 1 && k < sets->len; k++)
        json_array_append_new(parts, print_one(tally, name_of(sets->pdata[k]), sets->pdata[k]));
    json_t *sum = print_count(tally, sets->len > 1 ? total : "", sets);
    if (sets->len == 1) {
        json_array_append_new(parts, json_copy(sum));
        json_object_set_new(json_array_get(parts, 0), "name", json_text(name_of(sets->pdata[0])));
    }
    reply_set(reply, "count", sum);
    reply_set(reply, "statements", parts);
}

/* The images of one point, whose coordinates become parameters. `label` gets the point. */
static isl_set *images_of(isl_map *map, GString *label)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_string_printf(label, "%s[", tuple_of(isl_space_domain(isl_map_get_space(map)))->name);
    for (unsigned k = 0; k < map_rank(map, isl_dim_in); k++) {
        const char *own = isl_map_get_dim_name(map, isl_dim_in, k);
        g_autoptr(GString) name = g_string_new(own);
        if (!own)
            g_string_printf(name, "i%u", k);
        while (isl_map_find_dim_by_name(map, isl_dim_param, name->str) >= 0 ||
               g_ptr_array_find(names, g_intern_string(name->str), NULL))
            g_string_append_c(name, '_');
        g_ptr_array_add(names, (gpointer)g_intern_string(name->str));
        g_string_append_printf(label, "%s%s", k ? ", " : "", name->str);
    }
    g_string_append_printf(label, "] -> %s",
                           tuple_of(isl_space_range(isl_map_get_space(map)))->name);
    g_strchomp(label->str);
    return isl_map_range(map_bind(isl_map_flatten_domain(copy(map)), isl_dim_in,
                                  (const char *const *)names->pdata, names->len));
}

static void print_image_counts(Tally *tally, isl_union_map *relation, Reply *reply)
{
    g_autoptr(GPtrArray) maps = maps_in_order(relation, isl_dim_in);
    g_autoptr(GString) label = g_string_new("");
    json_t *parts = json_array();
    FOR_EACH (isl_map, map, maps) {
        g_autoptr(isl_set) images = images_of(map, label);
        tally->label_width = (int)strlen(label->str);
        json_array_append_new(parts, print_one(tally, label->str, images));
    }
    if (maps->len == 0)
        document_print(reply->output, STYLE_NUMBER, "0");
    reply_set(reply, "statements", parts);
}

static isl_set *context_of(const Session *session)
{
    if (!session->work)
        return any_parameters(session->ctx);
    return isl_set_intersect(tree_facts(session_state(session)->meaning),
                             copy(session_program(session)->context));
}

static bool count(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Program *program = session_program(session);
    g_autoptr(GArray) given = call_settings(call, 0, error);
    g_autoptr(GArray) written = given ? parameters_as_written(program, given) : NULL;
    g_autoptr(GArray) sizes = given ? choose_parameters(program, session_state(session)->meaning,
                                                        written, USUAL_SIZE, error)
                                    : NULL;
    if (!sizes)
        return error_locate(error, call->line, call_offset(call, 0));
    g_autoptr(Place) top = place_asked(session, call);
    g_autoptr(GArray) strands = place_strands(top);
    g_autoptr(isl_union_set) instances = no_instances(session->ctx);
    FOR_ITEMS (const Strand, strand, strands) {
        isl_set *own = place_instances(strand->leaf, strand->statement);
        if (own)
            instances = isl_union_set_add_set(instances, copy(own));
    }
    g_autoptr(isl_set) context = context_of(session);
    print_counts(&(Tally){reply->output, context, sizes, given->len > 0, 0}, instances, reply);
    return true;
}

static void print_value(Session *session, const CalcValue *value, Reply *reply)
{
    reply_set(reply, "kind", json_string(calc_kind_name(value->kind)));
    if (value->kind == VALUE_COUNT) {
        g_autoptr(isl_set) context = context_of(session);
        g_autoptr(GArray) sizes = settings_new();
        Tally tally = {reply->output, context, sizes, false, 0};
        if (value->set)
            print_counts(&tally, value->set, reply);
        else
            print_image_counts(&tally, value->map, reply);
        return;
    }
    g_autofree char *lines = calc_value_text(value, ";\n  ");
    g_autofree char *line = calc_value_text(value, "; ");
    document_print(reply->output, STYLE_PLAIN, "%s", lines ? lines : "");
    reply_set(reply, "value",
              value->kind == VALUE_TRUTH ? json_boolean(value->truth) : json_text(line));
}

static bool calc(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_autofree char *text = call_rest(call, 0, call_count(call));
    const Snippet whole = snippet_of(text, call->line, call_offset(call, 0));
    const size_t length = identifier_length(text);
    const size_t sign = length + strspn(text + length, " \t");
    const bool defines = length > 0 && g_str_has_prefix(text + sign, ":=");
    g_autofree char *name = defines ? g_strndup(text, length) : NULL;
    if (defines && calc_is_reserved(name))
        return snippet_fail(error, whole, 0, "`%s` has a meaning already; choose another name",
                            name);
    g_auto(CalcValue) value =
        calc_evaluate(session, session->work ? session_state(session) : NULL,
                      snippet_part(whole, defines ? sign + 2 : 0, whole.length), error);
    if (!value.kind)
        return false;
    const bool can_keep = value.kind != VALUE_COUNT && value.kind != VALUE_TRUTH;
    if (defines && !can_keep)
        return snippet_fail(error, whole, 0, "a %s cannot have a name", calc_kind_name(value.kind));
    print_value(session, &value, reply);
    if (!can_keep || isl_failed(session->ctx))
        return true;
    g_hash_table_insert(session->definitions, g_strdup(LAST_RESULT), calc_value_text(&value, "; "));
    if (defines)
        g_hash_table_insert(session->definitions, g_strdup(name), calc_value_text(&value, "; "));
    return true;
}

const Command MATH_COMMANDS[] = {
    {{"deps", "", "List the dependences, with their distances, carrying loops and relations",
      "Those that follow from others are left out. With a target, only those below it. Between "
      "statements in separate loops, `if fused` gives the distances that fusing those would leave.",
      "seidel | deps", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     deps},
    {{"count", "[NAME=VALUE]...", "Give the number of instances as a formula of the parameters",
      "With a target, only those below it. With values, it also gives the number there. Where it "
      "finds no formula, it counts at those values, or near 20, and says so.",
      "matmul | count at Sum | count n=100", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     count},
    {{"calc", "EXPRESSION", "Calculate with sets and relations, or name one with `NAME := ...`",
      "Operands are in isl's notation, or are `domain`, `context`, `schedule`, `original`, "
      "`reads`, "
      "`writes`, `accesses`, `deps`, `flow`, `anti`, `output`, a statement, an array, or `last`. "
      "Operators: `+` `-` `*` union, difference and intersection; `.` one relation and then "
      "another; "
      "`R(S)` the image; `^-1` `^+` inverse and closure; `->` all pairs; `<<` `<<=` `>>` `>>=` "
      "pairs in dictionary order; `%` simplify; `=` `<=` `<` `>=` `>` compare. Functions: `card` "
      "`dom` `ran` `deltas` `lexmin` `lexmax` `identity` `wrap` `unwrap` `poly` `aff` `coalesce` "
      "`sample` `params` `empty` `injective` `single_valued`. `plot calc` draws the result.",
      "heat | calc deltas flow | calc deps <= (schedule << schedule) | calc card writes(domain)",
      NULL},
     0,
     calc},
    {{0}, 0, NULL}};
