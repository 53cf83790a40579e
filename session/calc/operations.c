#include "session/calc/operations.h"

#include "render/views/relations.h"

void calc_value_clear(CalcValue *value)
{
    isl_union_set_free(value->set);
    isl_union_map_free(value->map);
    isl_set_free(value->condition);
    *value = (CalcValue){0};
}

const char *calc_kind_name(ValueKind kind)
{
    static const char *const names[] = {"nothing",   "set",   "relation",
                                        "condition", "truth", "count"};
    return names[kind];
}

char *calc_value_text(const CalcValue *value, const char *separator)
{
    if (value->kind == VALUE_SET)
        return sets_text(value->set, separator);
    if (value->kind == VALUE_MAP)
        return relations_text(value->map, separator);
    if (value->kind == VALUE_CONDITION)
        return isl_set_to_str(value->condition);
    return g_strdup(value->truth ? "true" : "false");
}

static CalcValue truth_value(isl_bool answer)
{
    return (CalcValue){.kind = answer == isl_bool_error ? VALUE_NONE : VALUE_TRUTH,
                       .truth = holds(answer)};
}

/* `{ }` is read as a set, and serves as a relation too. */
static isl_union_map *as_map(const CalcValue *value)
{
    if (value->kind == VALUE_SET && holds(isl_union_set_is_empty(value->set)))
        return isl_union_map_empty(isl_union_set_get_space(value->set));
    return value->kind == VALUE_MAP ? copy(value->map) : NULL;
}

/* What an operator does with each kind of operands. Those that test borrow them. */
struct CalcOperator {
    const char *text;
    CalcLevel level;
    bool swaps; /* It is the named one with its operands exchanged. */
    isl_union_set *(*sets)(isl_union_set *, isl_union_set *);
    isl_union_map *(*maps)(isl_union_map *, isl_union_map *);
    isl_set *(*conditions)(isl_set *, isl_set *);
    isl_union_map *(*pairs_sets)(isl_union_set *, isl_union_set *);
    isl_union_map *(*map_and_set)(isl_union_map *, isl_union_set *);
    isl_union_set *(*set_and_map)(isl_union_set *, isl_union_map *);
    isl_union_set *(*set_and_condition)(isl_union_set *, isl_set *);
    isl_union_map *(*map_and_condition)(isl_union_map *, isl_set *);
    isl_bool (*tests_sets)(isl_union_set *, isl_union_set *);
    isl_bool (*tests_maps)(isl_union_map *, isl_union_map *);
    isl_bool (*tests_conditions)(isl_set *, isl_set *);
};

#define TESTS(name)                                                         \
    .tests_sets = isl_union_set_##name, .tests_maps = isl_union_map_##name, \
    .tests_conditions = isl_set_##name
#define ORDERS(name) \
    .pairs_sets = isl_union_set_##name##_union_set, .maps = isl_union_map_##name##_union_map
#define ON_ALL(name) \
    .sets = isl_union_set_##name, .maps = isl_union_map_##name, .conditions = isl_set_##name
#define WITH_CONDITION(name)                            \
    .set_and_condition = isl_union_set_##name##_params, \
    .map_and_condition = isl_union_map_##name##_params

/* Each comes before those that it starts with. */
static const CalcOperator OPERATORS[] = {
    {"<<=", LEVEL_PAIRING, ORDERS(lex_le)},
    {">>=", LEVEL_PAIRING, ORDERS(lex_ge)},
    {"<<", LEVEL_PAIRING, ORDERS(lex_lt)},
    {">>", LEVEL_PAIRING, ORDERS(lex_gt)},
    {"->", LEVEL_PAIRING, .pairs_sets = isl_union_map_from_domain_and_range},
    {"<=", LEVEL_COMPARISON, TESTS(is_subset)},
    {">=", LEVEL_COMPARISON, .swaps = true, TESTS(is_subset)},
    {"<", LEVEL_COMPARISON, TESTS(is_strict_subset)},
    {">", LEVEL_COMPARISON, .swaps = true, TESTS(is_strict_subset)},
    {"==", LEVEL_COMPARISON, TESTS(is_equal)},
    {"=", LEVEL_COMPARISON, TESTS(is_equal)},
    {"+", LEVEL_SUM, ON_ALL(union)},
    {"-", LEVEL_SUM, ON_ALL(subtract), .map_and_set = isl_union_map_subtract_domain},
    {"*", LEVEL_PRODUCT, ON_ALL(intersect), WITH_CONDITION(intersect),
     .map_and_set = isl_union_map_intersect_domain},
    {"%", LEVEL_PRODUCT, ON_ALL(gist), WITH_CONDITION(gist),
     .map_and_set = isl_union_map_gist_domain},
    {".", LEVEL_PRODUCT, .maps = isl_union_map_apply_range, .set_and_map = isl_union_set_apply},
};

const CalcOperator *calc_operator_at(const char *text, CalcLevel level, size_t *length)
{
    for (const CalcOperator *op = OPERATORS; op < OPERATORS + G_N_ELEMENTS(OPERATORS); op++)
        if (g_str_has_prefix(text, op->text)) {
            *length = strlen(op->text);
            return op->level == level ? op : NULL;
        }
    return NULL;
}

/* False if the operator does not take these two kinds. */
static bool combine_alike(const CalcOperator *op, const CalcValue *left, const CalcValue *right,
                          CalcValue *result)
{
    g_autoptr(isl_union_map) first = as_map(left);
    g_autoptr(isl_union_map) second = as_map(right);
    const bool are_sets = left->kind == VALUE_SET && right->kind == VALUE_SET;
    const bool are_conditions = left->kind == VALUE_CONDITION && right->kind == VALUE_CONDITION;
    if (are_sets && op->sets)
        *result = set_value(op->sets(copy(left->set), copy(right->set)));
    else if (are_sets && op->pairs_sets)
        *result = map_value(op->pairs_sets(copy(left->set), copy(right->set)));
    else if (are_sets && op->tests_sets)
        *result = truth_value(op->tests_sets(left->set, right->set));
    else if (are_conditions && op->conditions)
        *result = condition_value(op->conditions(copy(left->condition), copy(right->condition)));
    else if (are_conditions && op->tests_conditions)
        *result = truth_value(op->tests_conditions(left->condition, right->condition));
    else if (first && second && op->maps)
        *result = map_value(op->maps(copy(first), copy(second)));
    else if (first && second && op->tests_maps)
        *result = truth_value(op->tests_maps(first, second));
    else
        return false;
    return true;
}

CalcValue calc_combine(const CalcOperator *op, const CalcValue *left, const CalcValue *right,
                       GError **error)
{
    CalcValue result = {0};
    if (combine_alike(op, op->swaps ? right : left, op->swaps ? left : right, &result))
        return result;
    if (left->kind == VALUE_MAP && right->kind == VALUE_SET && op->map_and_set)
        return map_value(op->map_and_set(copy(left->map), copy(right->set)));
    if (left->kind == VALUE_SET && right->kind == VALUE_MAP && op->set_and_map)
        return set_value(op->set_and_map(copy(left->set), copy(right->map)));
    if (left->kind == VALUE_SET && right->kind == VALUE_CONDITION && op->set_and_condition)
        return set_value(op->set_and_condition(copy(left->set), copy(right->condition)));
    if (left->kind == VALUE_MAP && right->kind == VALUE_CONDITION && op->map_and_condition)
        return map_value(op->map_and_condition(copy(left->map), copy(right->condition)));
    fail(error, "`%s` does not take a %s and a %s", op->text, calc_kind_name(left->kind),
         calc_kind_name(right->kind));
    return result;
}

CalcValue calc_image(const CalcValue *map, const CalcValue *set, GError **error)
{
    g_autoptr(isl_union_map) relation = as_map(map);
    if (relation && set->kind == VALUE_SET)
        return set_value(isl_union_set_apply(copy(set->set), copy(relation)));
    fail(error, "only a relation can be applied, and only to a set; these are a %s and a %s",
         calc_kind_name(map->kind), calc_kind_name(set->kind));
    return (CalcValue){0};
}

struct CalcFunction {
    const char *name;
    isl_union_set *(*set)(isl_union_set *);
    isl_union_map *(*map)(isl_union_map *);
    isl_union_set *(*set_of_map)(isl_union_map *);
    isl_union_map *(*map_of_set)(isl_union_set *);
    isl_set *(*condition_of_set)(isl_union_set *);
    isl_set *(*condition_of_map)(isl_union_map *);
    isl_bool (*tests_set)(isl_union_set *);
    isl_bool (*tests_map)(isl_union_map *);
    bool counts;
    const char *failure; /* What it means if there is no result, and isl reports no error. */
};

static isl_union_map *exact_closure(TAKE isl_union_map *relation)
{
    isl_bool is_exact = isl_bool_false;
    isl_union_map *closure = isl_union_map_transitive_closure(relation, &is_exact);
    return holds(is_exact) ? closure : isl_union_map_free(closure);
}

static isl_union_set *some_point(TAKE isl_union_set *set)
{
    return isl_union_set_from_point(isl_union_set_sample_point(set));
}

#define ON_BOTH(name) .set = isl_union_set_##name, .map = isl_union_map_##name

static const CalcFunction FUNCTIONS[] = {
    {"dom", .set_of_map = isl_union_map_domain},
    {"ran", .set_of_map = isl_union_map_range},
    {"deltas", .set_of_map = isl_union_map_deltas},
    {"wrap", .set_of_map = isl_union_map_wrap},
    {"unwrap", .map_of_set = isl_union_set_unwrap},
    {"identity", .map_of_set = isl_union_set_identity},
    {"inverse", .map = isl_union_map_reverse},
    {"closure", .map = exact_closure, .failure = "isl finds no exact closure of this relation"},
    {"lexmin", ON_BOTH(lexmin)},
    {"lexmax", ON_BOTH(lexmax)},
    {"coalesce", ON_BOTH(coalesce)},
    {"poly", ON_BOTH(polyhedral_hull)},
    {"aff", ON_BOTH(affine_hull)},
    {"sample", .set = some_point},
    {"params", .condition_of_set = isl_union_set_params, .condition_of_map = isl_union_map_params},
    {"empty", .tests_set = isl_union_set_is_empty, .tests_map = isl_union_map_is_empty},
    {"injective", .tests_map = isl_union_map_is_injective},
    {"single_valued", .tests_map = isl_union_map_is_single_valued},
    {"card", .counts = true},
};

const CalcFunction *calc_function_named(const char *name)
{
    for (size_t k = 0; k < G_N_ELEMENTS(FUNCTIONS); k++)
        if (same_text(FUNCTIONS[k].name, name))
            return &FUNCTIONS[k];
    return NULL;
}

void calc_add_function_names(GPtrArray *names)
{
    for (size_t k = 0; k < G_N_ELEMENTS(FUNCTIONS); k++)
        g_ptr_array_add(names, (gpointer)FUNCTIONS[k].name);
}

CalcValue calc_apply(const CalcFunction *function, const CalcValue *argument, GError **error)
{
    g_autoptr(isl_union_map) map = as_map(argument);
    isl_union_set *set = argument->kind == VALUE_SET ? argument->set : NULL;
    CalcValue result = {0};
    if (function->counts && (set || map))
        result = (CalcValue){.kind = VALUE_COUNT, .set = copy(set), .map = set ? NULL : copy(map)};
    else if (set && function->set)
        result = set_value(function->set(copy(set)));
    else if (set && function->map_of_set)
        result = map_value(function->map_of_set(copy(set)));
    else if (set && function->condition_of_set)
        result = condition_value(function->condition_of_set(copy(set)));
    else if (set && function->tests_set)
        result = truth_value(function->tests_set(set));
    else if (map && function->map)
        result = map_value(function->map(copy(map)));
    else if (map && function->set_of_map)
        result = set_value(function->set_of_map(copy(map)));
    else if (map && function->condition_of_map)
        result = condition_value(function->condition_of_map(copy(map)));
    else if (map && function->tests_map)
        result = truth_value(function->tests_map(map));
    else
        fail(error, "`%s` does not take a %s", function->name, calc_kind_name(argument->kind));
    if (!result.kind && map && function->failure && !isl_failed(isl_union_map_get_ctx(map)))
        fail(error, "%s", function->failure);
    return result;
}
