#include "formats/pet.h"

#include "tree/affine.h"

static GPtrArray *read_arguments(PetReader *reader, const Yaml *yaml)
{
    g_autoptr(GPtrArray) arguments = list_of(expr_unref);
    const bool was_conditional = reader->is_conditional;
    const char *operation = yaml_text(yaml, "operation");
    const bool branches = same_text(yaml_text(yaml, "type"), "ternary") ||
                          same_text(operation, "?:") || same_text(operation, "&&") ||
                          same_text(operation, "||");
    FOR_EACH (const Yaml, item, yaml_items(yaml, "arguments")) {
        Expr *argument = pet_expression(reader, item);
        if (!argument)
            return NULL;
        g_ptr_array_add(arguments, argument);
        reader->is_conditional |= branches;
    }
    reader->is_conditional = was_conditional;
    return g_steal_pointer(&arguments);
}

static Expr *with_operands(ExprKind kind, const char *text, const GPtrArray *operands)
{
    Expr *expr = expr_new(kind, text, operands->len);
    for (guint k = 0; k < operands->len; k++)
        expr->operands[k] = expr_ref(operands->pdata[k]);
    return expr;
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
static isl_map *read_relation(PetReader *reader, const Yaml *yaml, const char *key,
                              size_t arguments)
{
    isl_ctx *ctx = reader->program->ctx;
    isl_map *relation = NULL;
    if (same_text(key, "index")) {
        isl_multi_pw_aff *index = yaml_object(ctx, yaml, key, NOTATION_INDEX, reader->error);
        relation = index ? isl_map_from_multi_pw_aff(index) : NULL;
    } else {
        relation = yaml_object(ctx, yaml, key, NOTATION_MAP, reader->error);
    }
    if (relation && map_rank(relation, isl_dim_in) == set_rank(reader->instances) + arguments)
        return isl_map_reset_tuple_id(isl_map_flatten_domain(relation), isl_dim_in);
    isl_map_free(relation);
    return yaml_fail(reader->error, yaml,
                     "`%s` does not fit the statement's iterators and the access's arguments", key);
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

static void add_access(PetReader *reader, isl_map *relation, bool reads, bool writes,
                       bool is_certain)
{
    const unsigned own = set_rank(reader->instances);
    const unsigned arguments = map_rank(relation, isl_dim_in) - own;
    isl_map *plain =
        flatten_fields(reader, isl_map_project_out(copy(relation), isl_dim_in, own, arguments));
    Access *access = program_add_access(
        reader->program, reader->statement,
        isl_map_set_tuple_name(plain, isl_dim_in, reader->statement->tuple->name));
    access->reads = reads;
    access->writes = writes;
    access->is_certain = is_certain && arguments == 0 && !reader->is_conditional;
}

static bool add_accesses(PetReader *reader, const Yaml *yaml, isl_map *index, size_t arguments)
{
    static const char *const keys[] = {"may_read", "may_write", "must_write"};
    const bool reads = yaml_is_set(yaml, "read");
    const bool writes = yaml_is_set(yaml, "write");
    if (!yaml_get(yaml, "read") || !yaml_get(yaml, "write"))
        return yaml_need(yaml, yaml_get(yaml, "read") ? "write" : "read", YAML_TEXT, reader->error);
    const bool index_reads = reads && !yaml_get(yaml, "may_read");
    const bool index_writes = writes && !yaml_get(yaml, "may_write");
    if (index_reads || index_writes)
        add_access(reader, index, index_reads, index_writes,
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
            if (map_rank(flat, isl_dim_in) != set_rank(reader->instances) + arguments)
                return yaml_fail(reader->error, yaml_get(yaml, keys[k]),
                                 "this relation does not fit its statement");
            add_access(reader, flat, k == 0, k > 0, k == 2);
        }
    }
    return true;
}

/* The instances, as a flat tuple with room for arguments. */
static isl_set *widened_instances(const PetReader *reader, unsigned rank)
{
    return isl_set_add_dims(isl_set_reset_tuple_id(copy(reader->instances)), isl_dim_set,
                            rank - set_rank(reader->instances));
}

/* One subscript, or NULL for a dimension that is passed whole. A bounded range stands for its last
 * element: pet's tests imply those before them. */
static Expr *subscript_of(const PetReader *reader, isl_map *index, unsigned position,
                          const GPtrArray *arguments)
{
    g_autoptr(isl_set) instances = widened_instances(reader, map_rank(index, isl_dim_in));
    g_autoptr(isl_map) one = isl_map_intersect_domain(
        keep_outputs(isl_map_flatten_range(copy(index)), position, 1), copy(instances));
    const char *array = isl_map_get_tuple_name(index, isl_dim_out);
    if (!holds(isl_map_is_single_valued(one)) && !(array && g_str_has_prefix(array, "__pet_test")))
        return NULL;
    g_autoptr(isl_pw_multi_aff) last = isl_map_lexmax_pw_multi_aff(copy(one));
    return with_arguments(
        reader, expr_from_instance_value(isl_pw_multi_aff_get_at(last, 0), instances), arguments);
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
    }
    for (Expr *subscript;
         position < end && (subscript = subscript_of(reader, index, position, arguments));
         position++)
        result = result ? expr_pair(EXPR_SUBSCRIPT, NULL, result, subscript) : subscript;
    return result ? result : expr_number(0);
}

static Expr *read_access(PetReader *reader, const Yaml *yaml, const GPtrArray *arguments)
{
    g_autoptr(isl_map) index = read_relation(
        reader, yaml, yaml_get(yaml, "relation") ? "relation" : "index", arguments->len);
    if (!index)
        return NULL;
    const bool is_value = !holds(isl_map_has_tuple_name(index, isl_dim_out));
    if (!is_value && !yaml_is_set(yaml, "kill") &&
        !add_accesses(reader, yaml, index, arguments->len))
        return NULL;
    return element_expr(reader, index, isl_space_range(isl_map_get_space(index)), arguments);
}

static Expr *read_operation(PetReader *reader, const Yaml *yaml, const GPtrArray *arguments)
{
    const char *operation = yaml_text(yaml, "operation");
    if (arguments->len == 3)
        return with_operands(EXPR_CHOICE, NULL, arguments);
    if (!operation || !*operation || arguments->len == 0 || arguments->len > 3)
        return yaml_fail(reader->error, yaml,
                         "an operation needs its `operation` and one to three `arguments`");
    if (same_text(operation, "kill") || same_text(operation, "assume")) {
        const Expr *base = arguments->pdata[0];
        while (base->count > 0)
            base = base->operands[0];
        if (*operation == 'k')
            g_hash_table_add(reader->killed, (gpointer)base->text);
        return with_operands(EXPR_CALL, operation, arguments);
    }
    return with_operands(arguments->len == 2                                        ? EXPR_BINARY
                         : same_text(operation, "++") || same_text(operation, "--") ? EXPR_POSTFIX
                                                                                    : EXPR_PREFIX,
                         operation, arguments);
}

/* A node with the values under these keys as its operands. */
static Expr *read_parts(PetReader *reader, const Yaml *yaml, ExprKind kind, const char *const *keys)
{
    g_autoptr(GPtrArray) parts = list_of(expr_unref);
    for (; *keys; keys++) {
        const Yaml *part = yaml_need(yaml, *keys, YAML_MAP, reader->error);
        Expr *expr = part ? pet_expression(reader, part) : NULL;
        if (!expr)
            return NULL;
        g_ptr_array_add(parts, expr);
    }
    Expr *result = with_operands(kind, NULL, parts);
    if (kind == EXPR_DECLARATION) {
        const char *type = g_hash_table_lookup(reader->types, result->operands[0]->text);
        result->text = g_intern_string(type ? type : "int");
    }
    return result;
}

static Expr *read_for(PetReader *reader, const Yaml *yaml)
{
    g_autoptr(Expr) start = read_parts(reader, yaml, EXPR_DECLARATION,
                                       (const char *const[]){"variable", "initialization", NULL});
    g_autoptr(Expr) rest =
        start ? read_parts(reader, yaml, EXPR_OTHER,
                           (const char *const[]){"condition", "increment", "body", NULL})
              : NULL;
    if (!rest)
        return NULL;
    Expr *loop = expr_new(EXPR_FOR, NULL, 4);
    loop->operands[0] =
        yaml_is_set(yaml, "declared")
            ? expr_ref(start)
            : expr_binary("=", expr_ref(start->operands[0]), expr_ref(start->operands[1]));
    loop->operands[1] = expr_ref(rest->operands[0]);
    loop->operands[2] =
        expr_binary("+=", expr_ref(start->operands[0]), expr_ref(rest->operands[1]));
    loop->operands[3] = expr_ref(rest->operands[2]);
    return loop;
}

static Expr *read_tree(PetReader *reader, const Yaml *yaml, const char *type)
{
    static const struct {
        const char *type;
        ExprKind kind;
        const char *keys[4];
    } trees[] = {{"declaration", EXPR_DECLARATION, {"variable"}},
                 {"declaration-init", EXPR_DECLARATION, {"variable", "initialization"}},
                 {"if", EXPR_IF, {"condition", "then"}},
                 {"if-else", EXPR_IF, {"condition", "then", "else"}},
                 {"while", EXPR_WHILE, {"condition", "body"}}};
    if (same_text(type, "expression") || same_text(type, "return"))
        return yaml_need(yaml, "expr", YAML_MAP, reader->error)
                   ? pet_expression(reader, yaml_get(yaml, "expr"))
                   : NULL;
    reader->is_conditional = true;
    for (size_t k = 0; k < G_N_ELEMENTS(trees); k++)
        if (same_text(type, trees[k].type))
            return read_parts(reader, yaml, trees[k].kind, trees[k].keys);
    if (same_text(type, "for"))
        return read_for(reader, yaml);
    if (same_text(type, "break") || same_text(type, "continue"))
        return expr_new(EXPR_JUMP, type, 0);
    if (same_text(type, "infinite-loop")) {
        g_autoptr(Expr) parts =
            read_parts(reader, yaml, EXPR_OTHER, (const char *const[]){"body", NULL});
        return parts ? expr_pair(EXPR_WHILE, NULL, expr_number(1), expr_ref(parts->operands[0]))
                     : NULL;
    }
    if (!same_text(type, "block"))
        return yaml_fail(reader->error, yaml_get(yaml, "type"),
                         "`%s` is not a type of pet's bodies", type);
    g_autoptr(GPtrArray) children = list_of(expr_unref);
    FOR_EACH (const Yaml, item, yaml_items(yaml, "children")) {
        g_ptr_array_add(children, pet_expression(reader, item));
        if (!children->pdata[children->len - 1])
            return NULL;
    }
    return with_operands(EXPR_BLOCK, NULL, children);
}

Expr *pet_expression(PetReader *reader, const Yaml *yaml)
{
    static const char *const operations[] = {"op", "unary", "binary", "ternary", NULL};
    g_autoptr(GPtrArray) arguments =
        yaml_need(yaml, "type", YAML_TEXT, reader->error) ? read_arguments(reader, yaml) : NULL;
    const char *type = yaml_text(yaml, "type");
    if (!arguments)
        return NULL;
    if (same_text(type, "access"))
        return read_access(reader, yaml, arguments);
    if (g_strv_contains(operations, type))
        return read_operation(reader, yaml, arguments);
    const bool is_number = same_text(type, "int") || same_text(type, "double");
    const bool is_cast = same_text(type, "cast") && arguments->len == 1;
    if (!is_number && !is_cast && !same_text(type, "call"))
        return read_tree(reader, yaml, type);
    const char *key = is_cast                    ? "type_name"
                      : !is_number               ? "name"
                      : yaml_get(yaml, "string") ? "string"
                                                 : "value";
    if (!yaml_need(yaml, key, YAML_TEXT, reader->error))
        return NULL;
    program_note_name(reader->program, yaml_text(yaml, key), NAME_USED);
    return with_operands(is_cast     ? EXPR_CAST
                         : is_number ? EXPR_LITERAL
                                     : EXPR_CALL,
                         yaml_text(yaml, key), arguments);
}

static const char *array_of_element(const Expr *element)
{
    while (element->kind == EXPR_SUBSCRIPT)
        element = element->operands[0];
    return element->kind == EXPR_NAME ? element->text : NULL;
}

Expr *pet_condition(PetReader *reader, isl_set *domain, const Yaml *statement, const Expr *body,
                    Expr **stop)
{
    g_autoptr(GPtrArray) arguments = read_arguments(reader, statement);
    const unsigned own = set_rank(reader->instances);
    if (!arguments || own + arguments->len != set_rank(domain))
        return yaml_fail(reader->error, statement,
                         "the statement's domain has %u arguments, which its `arguments` must give",
                         set_rank(domain) - own);
    g_autoptr(isl_set) flat = isl_set_reset_tuple_id(isl_set_flatten(copy(domain)));
    g_autoptr(isl_set) instances = widened_instances(reader, set_rank(flat));
    for (guint k = 0; k < arguments->len; k++) {
        const Yaml *yaml = yaml_items(statement, "arguments")->pdata[k];
        const char *array = array_of_element(arguments->pdata[k]);
        long passing = 0;
        if (!array || yaml_items(yaml, "arguments")->len > 0 ||
            !value_as_long(isl_set_dim_min_val(copy(flat), (int)(own + k)), &passing))
            continue;
        /* Before the first iteration there is no test to look at, and nothing has failed. */
        g_autoptr(isl_set) defined = isl_map_domain(
            read_relation(reader, yaml, yaml_get(yaml, "relation") ? "relation" : "index", 0));
        g_autoptr(isl_set) all = widened_instances(reader, own);
        if (fails(isl_set_is_subset(all, defined)))
            arguments->pdata[k] = expr_choice(expr_from_instances(copy(defined), all),
                                              arguments->pdata[k], expr_number(passing));
        /* A test that is guarded by its own last value passes a failure on. */
        if (!*stop && expr_is(body, EXPR_BINARY, "=") &&
            array_of_element(body->operands[0]) == array && g_str_has_prefix(array, "__pet_test"))
            *stop = expr_binary("=", expr_ref(body->operands[0]), expr_number(!passing));
    }
    return with_arguments(reader, expr_from_instances(copy(flat), instances), arguments);
}
