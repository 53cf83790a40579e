/* pet's scops, with a schedule tree or, as in 2013, a schedule map for each statement. */
#include "formats/pet.h"
#include "formats/readers.h"

static bool read_arrays(PetReader *reader, const Yaml *root)
{
    Program *program = reader->program;
    FOR_EACH (const Yaml, entry, yaml_items(root, "arrays")) {
        g_autoptr(isl_set) extent =
            yaml_object(program->ctx, entry, "extent", NOTATION_SET, reader->error);
        g_autoptr(isl_set) context =
            extent ? yaml_object(program->ctx, entry, "context", NOTATION_SET, reader->error)
                   : NULL;
        if (!context)
            return false;
        program->context = isl_set_intersect(program->context, isl_set_params(copy(context)));
        const char *name = isl_set_get_tuple_name(extent);
        if (!name || holds(isl_set_is_wrapping(extent)) || program_array(program, name))
            continue;
        Array *array = program_add_array(program, name);
        array->rank = set_rank(extent);
        array->element_text = g_intern_string(yaml_text(entry, "element_type"));
        array->element.bytes = yaml_text(entry, "element_size")
                                   ? (unsigned)strtoul(yaml_text(entry, "element_size"), NULL, 10)
                                   : 0;
        program_note_name(program, name, NAME_USED);
        g_hash_table_insert(reader->types, (gpointer)array->name, (gpointer)array->element_text);
    }
    return true;
}

static bool read_body(PetReader *reader, const Yaml *entry, isl_set *domain)
{
    Statement *statement = reader->statement;
    const bool is_guarded = holds(isl_set_is_wrapping(domain));
    const Yaml *yaml = yaml_need(entry, "body", YAML_MAP, reader->error);
    reader->is_conditional = is_guarded;
    if (!yaml || !(statement->body = pet_expression(reader, yaml)))
        return false;
    statement->is_bookkeeping = expr_is(statement->body, EXPR_CALL, "kill") ||
                                expr_is(statement->body, EXPR_CALL, "assume");
    if (statement->is_bookkeeping)
        g_array_set_size(statement->accesses, 0);
    if (!is_guarded || statement->is_bookkeeping)
        return true;
    /* The tests that a statement waits for are reads, which makes its control dependences. */
    Expr *stop = NULL;
    reader->is_conditional = false;
    Expr *condition = pet_condition(reader, domain, entry, statement->body, &stop);
    if (!condition)
        return false;
    Expr *guarded = expr_new(EXPR_IF, NULL, stop ? 3 : 2);
    guarded->operands[0] = condition;
    guarded->operands[1] = statement->body;
    if (stop)
        guarded->operands[2] = stop;
    statement->body = guarded;
    return true;
}

static bool read_statement(PetReader *reader, const Yaml *entry, const Node *tree,
                           GArray *schedules)
{
    Program *program = reader->program;
    g_autoptr(isl_set) domain =
        yaml_object(program->ctx, entry, "domain", NOTATION_SET, reader->error);
    if (!domain)
        return false;
    isl_set *instances = holds(isl_set_is_wrapping(domain))
                             ? isl_set_coalesce(isl_map_domain(isl_set_unwrap(copy(domain))))
                             : copy(domain);
    g_array_append_val(schedules, ((Scheduled){instances, NULL}));
    const Tuple *tuple = tuple_of(isl_set_get_space(instances));
    if (!*tuple->name || holds(isl_set_is_wrapping(instances)) || program_statement(program, tuple))
        return yaml_fail(reader->error, yaml_get(entry, "domain"),
                         "each statement's domain needs a name of its own");
    if (tree && !formula_piece(tree->formula, tuple) && !holds(isl_set_is_empty(instances)))
        return yaml_fail(reader->error, entry, "the statement %s is not in the schedule",
                         tuple->name);
    if (!tree) {
        isl_map *schedule = g_array_index(schedules, Scheduled, schedules->len - 1).schedule =
            yaml_object(program->ctx, entry, "schedule", NOTATION_MAP, reader->error);
        if (!schedule)
            return false;
        if (tuple_of(isl_space_domain(isl_map_get_space(schedule))) != tuple)
            return yaml_fail(reader->error, yaml_get(entry, "schedule"),
                             "this is not a schedule of %s", tuple->name);
    }
    reader->instances = instances;
    reader->statement = program_add_statement(program, instances);
    return read_body(reader, entry, domain);
}

static bool is_iterator_name(const Program *program, const char *name)
{
    FOR_EACH (const Statement, statement, program->statements)
        for (unsigned k = 0; k < statement->arity; k++)
            if (statement->iterators[k] == name)
                return true;
    return false;
}

static bool has_call(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_CALL && !same_text(expr->text, "min") &&
           !same_text(expr->text, "max") && !same_text(expr->text, "floord");
}

/* pet keeps each loop's counter up to date in a variable. If nothing reads that, and it is killed,
 * those statements do nothing. */
static void find_counter_updates(const PetReader *reader)
{
    Program *program = reader->program;
    g_autoptr(GHashTable) read = pointer_table(NULL);
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->reads)
                g_hash_table_add(read, (gpointer)access->array);
    FOR_EACH (Statement, statement, program->statements) {
        const Expr *update =
            statement->body->kind == EXPR_IF ? statement->body->operands[1] : statement->body;
        const Array *counter =
            expr_is(update, EXPR_BINARY, "=") && update->operands[0]->kind == EXPR_NAME
                ? program_array(program, update->operands[0]->text)
                : NULL;
        if (!counter || g_hash_table_contains(read, counter) ||
            !g_hash_table_contains(reader->killed, counter->name) ||
            !is_iterator_name(program, counter->name) || expr_any(update, has_call, NULL))
            continue;
        statement->is_bookkeeping = true;
        g_array_set_size(statement->accesses, 0);
        g_hash_table_remove(program->uses, counter->name);
    }
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            program_note_name(program, access->array->name, NAME_USED);
}

static bool read_independences(Program *program, const Yaml *root, GError **error)
{
    FOR_EACH (const Yaml, entry, yaml_items(root, "independences")) {
        g_autoptr(isl_union_map) pairs =
            yaml_object(program->ctx, entry, "filter", NOTATION_UNION_MAP, error);
        g_autoptr(isl_union_set) locals =
            pairs ? yaml_object(program->ctx, entry, "local", NOTATION_UNION_SET, error) : NULL;
        if (!locals)
            return false;
        program->independent = program->independent
                                   ? isl_union_map_union(program->independent, copy(pairs))
                                   : copy(pairs);
        g_autoptr(isl_set_list) list = isl_union_set_get_set_list(locals);
        for (int k = 0; k < isl_set_list_size(list); k++) {
            g_autoptr(isl_set) local = isl_set_list_get_at(list, k);
            program->dependent =
                names_with(program->dependent, tuple_of(isl_set_get_space(local))->name);
        }
    }
    return true;
}

static Node *read_schedule(isl_ctx *ctx, const Yaml *schedule, GError **error)
{
    if (schedule->kind == YAML_MAP)
        return tree_from_yaml(ctx, schedule, error);
    if (schedule->kind != YAML_TEXT)
        return yaml_fail(error, schedule, "`schedule` must be a tree");
    g_autoptr(Source) text =
        source_new(schedule->source->name, schedule->text, strlen(schedule->text));
    text->first_line = source_line_of(schedule->source, schedule->offset);
    g_autoptr(Yaml) yaml = yaml_read(text, error);
    return yaml ? tree_from_yaml(ctx, yaml, error) : NULL;
}

static bool check_complete(const PetReader *reader, const Yaml *root, const Node *tree)
{
    if (tree)
        FOR_ITEMS (const Piece, piece, tree->formula->pieces)
            if (!program_statement(reader->program, piece->statement))
                return fail_at(reader->error, root->source, root->end,
                               "the schedule has a statement %s, which `statements` lacks; is the "
                               "file cut short?",
                               piece->statement->name);
    const Yaml *statements = yaml_get(root, "statements");
    return (statements && statements->kind == YAML_LIST) || (tree && !statements) ||
           yaml_need(root, "statements", YAML_LIST, reader->error);
}

bool read_pet(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    g_autoptr(Yaml) root = yaml_read(source, error);
    g_autoptr(isl_set) context =
        root ? yaml_object(reading->ctx, root, "context", NOTATION_SET, error) : NULL;
    const Yaml *schedule = yaml_get(root, "schedule");
    g_autoptr(Node) tree =
        context && schedule ? read_schedule(reading->ctx, schedule, error) : NULL;
    if (!context || (schedule && !tree))
        return false;
    g_autoptr(Program) program = program_new(reading->ctx, "pet");
    program->context = isl_set_intersect(program->context, isl_set_params(copy(context)));
    program->has_accesses = true;
    g_autoptr(GHashTable) types = pointer_table(NULL);
    g_autoptr(GHashTable) fields = pointer_table(NULL);
    g_autoptr(GHashTable) killed = pointer_table(NULL);
    g_autoptr(GArray) schedules = schedules_new();
    PetReader reader = {
        .program = program, .types = types, .fields = fields, .killed = killed, .error = error};
    if (!read_arrays(&reader, root))
        return false;
    FOR_EACH (const Yaml, entry, yaml_items(root, "statements"))
        if (!read_statement(&reader, entry, tree, schedules))
            return false;
    if (!check_complete(&reader, root, tree) || !read_independences(program, root, error))
        return false;
    find_counter_updates(&reader);
    g_autoptr(isl_set) usual =
        yaml_get(root, "context_value")
            ? yaml_object(reading->ctx, root, "context_value", NOTATION_SET, NULL)
            : NULL;
    for (unsigned k = 0; usual && k < count_of(isl_set_dim(usual, isl_dim_param)); k++) {
        long value = 0;
        if (value_as_long(isl_set_plain_get_val_if_fixed(usual, isl_dim_param, k), &value))
            settings_put(program->sizes, isl_set_get_dim_name(usual, isl_dim_param, k), value);
    }
    Node *original =
        tree ? g_steal_pointer(&tree) : tree_from_schedules(reading->ctx, schedules, false, NULL);
    return reader_finish(programs, g_steal_pointer(&program), original, source, error);
}
