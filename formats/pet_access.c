/* pet's accesses, and its conditions on the values that they read. */
#include "base/limits.h"
#include "formats/pet.h"
#include "ir/affine.h"

const char *pet_array_of(const Expr *element)
{
    while (element->kind == EXPR_SUBSCRIPT)
        element = element->operands[0];
    return element->kind == EXPR_NAME ? element->text : NULL;
}

static bool is_test(const char *array)
{
    return array && g_str_has_prefix(array, PET_TEST);
}

/* The instances as a flat tuple, followed by the values that the arguments may have. */
static isl_set *with_values(const PetReader *reader, const GPtrArray *arguments)
{
    isl_set *all = isl_set_reset_tuple_id(copy(reader->instances));
    FOR_EACH (const Expr, argument, arguments) {
        isl_set *values = g_hash_table_lookup(reader->bounds, pet_array_of(argument));
        all = values ? isl_set_flat_product(all, copy(values))
                     : isl_set_add_dims(all, isl_dim_set, 1);
    }
    return all;
}

/* Puts the arguments for the dimensions that follow the statement's own. */
static Expr *with_arguments(const PetReader *reader, TAKE Expr *expr, const GPtrArray *arguments)
{
    g_autoptr(Expr) owned = expr;
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_ptr_array_set_size(values, (gint)set_rank(reader->instances));
    g_ptr_array_extend(values, (GPtrArray *)arguments, NULL, NULL);
    return expr_substitute(owned, EXPR_ITERATOR, (Expr *const *)values->pdata, values->len);
}

/* The relation from the statement's iterators and then the arguments, as one flat tuple. */
static isl_map *read_index(PetReader *reader, const Yaml *yaml, size_t arguments)
{
    const char *key = yaml_get(yaml, "relation") ? "relation" : "index";
    isl_ctx *ctx = reader->program->ctx;
    isl_map *relation = NULL;
    if (same_text(key, "index")) {
        isl_multi_pw_aff *index = yaml_object(ctx, yaml, key, NOTATION_INDEX, reader->error);
        relation = index ? isl_map_from_multi_pw_aff(index) : NULL;
    } else {
        relation = yaml_object(ctx, yaml, key, NOTATION_MAP, reader->error);
    }
    if (relation && map_rank(relation, isl_dim_in) == set_rank(reader->instances) + arguments &&
        map_rank(relation, isl_dim_in) <= MOST_LOOP_DEPTH)
        return isl_map_reset_tuple_id(isl_map_flatten_domain(relation), isl_dim_in);
    isl_map_free(relation);
    return yaml_fail(reader->error, yaml,
                     "`%s` does not fit the statement's iterators and the access's arguments%s",
                     key, yaml_cut_note(yaml));
}

/* s_a[s[i] -> a[j]] becomes s[i, number of a, j], so that it overlaps the whole of s[i]. */
static isl_map *flatten_fields(PetReader *reader, TAKE isl_map *relation)
{
    if (!holds(isl_map_range_is_wrapping(relation)))
        return relation;
    g_autoptr(isl_space) parts = isl_space_unwrap(isl_space_range(isl_map_get_space(relation)));
    const char *field = g_intern_string(isl_space_get_tuple_name(parts, isl_dim_out));
    if (!g_hash_table_contains(reader->fields, field))
        g_hash_table_insert(reader->fields, (gpointer)field,
                            GUINT_TO_POINTER(g_hash_table_size(reader->fields)));
    g_autoptr(isl_map) outer = flatten_fields(reader, isl_map_range_factor_domain(copy(relation)));
    isl_map *inner = isl_map_insert_dims(isl_map_range_factor_range(relation), isl_dim_out, 0, 1);
    inner = isl_map_fix_si(inner, isl_dim_out, 0,
                           GPOINTER_TO_INT(g_hash_table_lookup(reader->fields, field)));
    return isl_map_set_tuple_name(isl_map_flat_range_product(copy(outer), inner), isl_dim_out,
                                  isl_map_get_tuple_name(outer, isl_dim_out));
}

static void add_access(PetReader *reader, isl_map *relation, const GPtrArray *arguments, bool reads,
                       bool writes, bool is_certain)
{
    isl_map *plain = arguments->len
                         ? isl_map_intersect_domain(copy(relation), with_values(reader, arguments))
                         : copy(relation);
    plain =
        flatten_fields(reader, isl_map_project_out(plain, isl_dim_in, set_rank(reader->instances),
                                                   arguments->len));
    Access *access = program_add_access(
        reader->program, reader->statement,
        isl_map_set_tuple_name(plain, isl_dim_in, reader->statement->tuple->name));
    access->reads = reads;
    access->writes = writes;
    access->is_certain = is_certain && arguments->len == 0 && !reader->is_conditional;
}

static bool add_accesses(PetReader *reader, const Yaml *yaml, isl_map *index,
                         const GPtrArray *arguments)
{
    static const char *const keys[] = {"may_read", "may_write", "must_write"};
    const bool reads = yaml_is_set(yaml, "read");
    const bool writes = yaml_is_set(yaml, "write");
    const bool index_reads = reads && !yaml_get(yaml, "may_read");
    const bool index_writes = writes && !yaml_get(yaml, "may_write");
    if (index_reads || index_writes)
        add_access(reader, index, arguments, index_reads, index_writes,
                   holds(isl_map_is_single_valued(index)));
    for (size_t k = 0; k < G_N_ELEMENTS(keys); k++) {
        g_autoptr(isl_union_map) stated = yaml_get(yaml, keys[k])
                                              ? yaml_object(reader->program->ctx, yaml, keys[k],
                                                            NOTATION_UNION_MAP, reader->error)
                                              : NULL;
        if (yaml_get(yaml, keys[k]) && !stated)
            return false;
        g_autoptr(GPtrArray) maps = stated ? maps_in_order(stated, isl_dim_out) : g_ptr_array_new();
        FOR_EACH (isl_map, map, maps) {
            g_autoptr(isl_map) flat =
                isl_map_reset_tuple_id(isl_map_flatten_domain(copy(map)), isl_dim_in);
            if (map_rank(flat, isl_dim_in) != set_rank(reader->instances) + arguments->len)
                return yaml_fail(reader->error, yaml_get(yaml, keys[k]),
                                 "this relation does not fit its statement");
            add_access(reader, flat, arguments, k == 0, k > 0, k == 2);
        }
    }
    return true;
}

/* Of a range of tests, the one next to this iteration, which implies the others. */
static isl_pw_aff *nearest(isl_map *range, unsigned position)
{
    const bool counts_down =
        position < map_rank(range, isl_dim_in) && !holds(isl_map_is_single_valued(range)) &&
        !map_is_empty(isl_map_order_lt(copy(range), isl_dim_in, (int)position, isl_dim_out, 0));
    g_autoptr(isl_pw_multi_aff) element = counts_down ? isl_map_lexmin_pw_multi_aff(copy(range))
                                                      : isl_map_lexmax_pw_multi_aff(copy(range));
    return isl_pw_multi_aff_get_at(element, 0);
}

/* One subscript, or NULL for a dimension that is passed whole. */
static Expr *subscript_of(const PetReader *reader, isl_map *index, unsigned position,
                          const GPtrArray *arguments)
{
    g_autoptr(isl_set) instances = with_values(reader, arguments);
    g_autoptr(isl_map) one = isl_map_intersect_domain(
        keep_outputs(isl_map_flatten_range(copy(index)), position, 1), copy(instances));
    if (!holds(isl_map_is_single_valued(one)) &&
        !is_test(isl_map_get_tuple_name(index, isl_dim_out)))
        return NULL;
    return with_arguments(reader, expr_from_instance_value(nearest(one, position), instances),
                          arguments);
}

static Expr *element_expr(const PetReader *reader, isl_map *index, TAKE isl_space *space,
                          const GPtrArray *arguments)
{
    g_autoptr(isl_space) own = space;
    const unsigned end = (unsigned)count_of(isl_space_dim(own, isl_dim_set));
    unsigned position = 0;
    Expr *result = NULL;
    if (holds(isl_space_is_wrapping(own))) {
        own = isl_space_unwrap(own);
        position = (unsigned)count_of(isl_space_dim(own, isl_dim_in));
        result = element_expr(reader, index, isl_space_domain(copy(own)), arguments);
        const char *field = isl_space_get_tuple_name(own, isl_dim_out);
        g_autofree char *member = g_strconcat(".", field, NULL);
        result = field ? expr_unary(EXPR_MEMBER, member, result) : result;
    } else if (holds(isl_space_has_tuple_name(own, isl_dim_set))) {
        result = expr_name(isl_space_get_tuple_name(own, isl_dim_set));
        g_hash_table_add(reader->named, (gpointer)result->text);
    }
    for (Expr *subscript;
         position < end && (subscript = subscript_of(reader, index, position, arguments));
         position++)
        result = result ? expr_pair(EXPR_SUBSCRIPT, NULL, result, subscript) : subscript;
    return result ? result : expr_number(0);
}

static bool check_flag(PetReader *reader, const Yaml *yaml, const char *key)
{
    const Yaml *value = yaml_need(yaml, key, YAML_TEXT, reader->error);
    bool flag = false;
    return value && yaml_flag(value, &flag, reader->error);
}

Expr *pet_access(PetReader *reader, const Yaml *yaml, const GPtrArray *arguments)
{
    g_autoptr(isl_map) index = read_index(reader, yaml, arguments->len);
    const bool kills = yaml_is_set(yaml, "kill");
    if (!index ||
        (!kills && !(check_flag(reader, yaml, "read") && check_flag(reader, yaml, "write"))))
        return NULL;
    const bool is_value = !holds(isl_map_has_tuple_name(index, isl_dim_out));
    if (!is_value && !kills && !add_accesses(reader, yaml, index, arguments))
        return NULL;
    return element_expr(reader, index, isl_space_range(isl_map_get_space(index)), arguments);
}

static bool is_boolean(const Expr *expr)
{
    if (expr->kind == EXPR_CHOICE)
        return is_boolean(expr->operands[1]) && is_boolean(expr->operands[2]);
    return expr_is_comparison(expr) || expr->op == OP_NOT || expr->op == OP_AND ||
           expr->op == OP_OR || is_test(pet_array_of(expr)) || expr_is(expr, EXPR_LITERAL, "0") ||
           expr_is(expr, EXPR_LITERAL, "1") ||
           (expr->kind == EXPR_NUMBER && (expr->number == 0 || expr->number == 1));
}

static const char *test_set_by(const Expr *body)
{
    const char *array = body->op == OP_ASSIGN ? pet_array_of(body->operands[0]) : NULL;
    return is_test(array) ? array : NULL;
}

Expr *pet_normalized(TAKE Expr *body)
{
    if (body && test_set_by(body) && !is_boolean(body->operands[1]))
        body->operands[1] = expr_binary(OP_NOT_EQUAL, body->operands[1], expr_number(0));
    return body;
}

/* The set as a condition where `known` holds: if that says the same, as one without parameters,
 * alternatives or the first `hidden` dimensions. */
static Expr *plainest(isl_set *set, isl_set *known, unsigned hidden)
{
    isl_set *shadow =
        isl_set_project_out_all_params(isl_set_eliminate(copy(set), isl_dim_set, 0, hidden));
    g_autoptr(isl_set) plain = isl_set_from_basic_set(isl_set_simple_hull(shadow));
    const bool suffices =
        set_is_empty(isl_set_subtract(isl_set_intersect(copy(known), copy(plain)), copy(set)));
    return expr_from_instances(copy(suffices ? plain : set), known);
}

/* Before the first iteration there is no test to look at, and nothing has failed. */
static Expr *or_passing(PetReader *reader, const Yaml *yaml, TAKE Expr *test, long passing)
{
    g_autoptr(isl_set) defined = isl_map_domain(read_index(reader, yaml, 0));
    g_autoptr(isl_set) all = isl_set_reset_tuple_id(copy(reader->instances));
    return fails(isl_set_is_subset(all, defined))
               ? expr_choice(plainest(defined, all, 0), test, expr_number(passing))
               : test;
}

Expr *pet_guarded(PetReader *reader, isl_set *domain, const Yaml *statement, const Expr *body)
{
    g_autoptr(GPtrArray) arguments = pet_arguments(reader, statement);
    const unsigned own = set_rank(reader->instances);
    if (!arguments || own + arguments->len != set_rank(domain))
        return yaml_fail(
            reader->error, statement,
            "the statement's domain has %u arguments, which its `arguments` must give%s",
            set_rank(domain) - own, yaml_cut_note(statement));
    g_autoptr(isl_set) flat = isl_set_reset_tuple_id(isl_set_flatten(copy(domain)));
    isl_set *possible =
        isl_set_project_out(isl_set_intersect(copy(flat), with_values(reader, arguments)),
                            isl_dim_set, own, arguments->len);
    reader->possible =
        isl_set_coalesce(isl_set_set_tuple_name(possible, reader->statement->tuple->name));
    /* A failed test fails those after it. Before pet wrote implications, the sign of that was a
     * test that waits for itself. */
    const char *test = test_set_by(body);
    long implied = GPOINTER_TO_INT(g_hash_table_lookup(reader->implied, test)) - 1;
    for (guint k = 0; k < arguments->len; k++) {
        const Yaml *yaml = yaml_items(statement, "arguments", NULL)->pdata[k];
        const char *array = pet_array_of(arguments->pdata[k]);
        long passing = 0;
        if (!is_test(array) || yaml_get(yaml, "arguments") ||
            !value_as_long(set_least(copy(flat), own + k), &passing))
            continue;
        arguments->pdata[k] = or_passing(reader, yaml, arguments->pdata[k], passing);
        implied = array == test ? passing : implied;
    }
    g_autoptr(isl_set) known = isl_set_add_dims(isl_set_reset_tuple_id(copy(reader->instances)),
                                                isl_dim_set, arguments->len);
    Expr *guarded = expr_new(EXPR_IF, NULL, implied < 0 ? 2 : 3);
    guarded->operands[0] = with_arguments(reader, plainest(flat, known, own), arguments);
    guarded->operands[1] = expr_ref(body);
    if (implied >= 0)
        guarded->operands[2] =
            expr_binary(OP_ASSIGN, expr_ref(body->operands[0]), expr_number(!implied));
    return guarded;
}
