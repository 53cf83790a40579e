/* pet's scops, with a schedule tree or, as in 2013, a schedule map for each statement. */
#include "formats/pet.h"

#include "base/limits.h"
#include "formats/flat.h"

typedef bool EntryReader(PetReader *reader, const Yaml *entry);

static bool read_each(PetReader *reader, const Yaml *root, const char *key, EntryReader *read)
{
    const GPtrArray *entries = yaml_items(root, key, reader->error);
    for (guint k = 0; entries && k < entries->len; k++)
        if (!read(reader, entries->pdata[k]))
            return false;
    return entries;
}

static bool read_value_bounds(PetReader *reader, const Yaml *entry, const char *array)
{
    g_autoptr(isl_set) bounds =
        yaml_object(reader->program->ctx, entry, "value_bounds", NOTATION_SET, reader->error);
    if (!bounds || set_rank(bounds) != 1)
        return yaml_fail(reader->error, yaml_get(entry, "value_bounds"),
                         "the bounds on a value have one dimension");
    g_hash_table_insert(reader->bounds, (gpointer)array, isl_set_reset_tuple_id(copy(bounds)));
    return true;
}

static bool read_array(PetReader *reader, const Yaml *entry)
{
    Program *program = reader->program;
    g_autoptr(isl_set) extent =
        yaml_object(program->ctx, entry, "extent", NOTATION_SET, reader->error);
    if (!extent || !reader_add_context(program, entry, reader->error))
        return false;
    const char *name = tuple_of(isl_set_get_space(extent))->name;
    if (!*name || holds(isl_set_is_wrapping(extent)) || g_hash_table_contains(reader->types, name))
        return true;
    const char *size = yaml_text(entry, "element_size");
    Array *array = program_add_array(program, name);
    array->rank = set_rank(extent);
    array->element_text = g_intern_string(yaml_text(entry, "element_type"));
    array->element.bytes = size ? (unsigned)strtoul(size, NULL, 10) : 0;
    program_note_name(program, name, NAME_USED);
    g_hash_table_insert(reader->types, (gpointer)array->name, (gpointer)array->element_text);
    return !yaml_get(entry, "value_bounds") || read_value_bounds(reader, entry, array->name);
}

static bool read_implication(PetReader *reader, const Yaml *entry)
{
    bool satisfied = false;
    g_autoptr(isl_map) earlier =
        yaml_object(reader->program->ctx, entry, "extension", NOTATION_MAP, reader->error);
    if (!earlier || !yaml_flag(yaml_get(entry, "satisfied"), &satisfied, reader->error))
        return false;
    g_hash_table_insert(reader->implied,
                        (gpointer)tuple_of(isl_space_domain(isl_map_get_space(earlier)))->name,
                        GINT_TO_POINTER(1 + satisfied));
    return true;
}

static bool read_independence(PetReader *reader, const Yaml *entry)
{
    Program *program = reader->program;
    g_autoptr(isl_union_map) pairs =
        yaml_object(program->ctx, entry, "filter", NOTATION_UNION_MAP, reader->error);
    g_autoptr(isl_union_set) locals =
        pairs ? yaml_object(program->ctx, entry, "local", NOTATION_UNION_SET, reader->error) : NULL;
    if (!locals)
        return false;
    program->independent =
        program->independent ? isl_union_map_union(program->independent, copy(pairs)) : copy(pairs);
    g_autoptr(isl_set_list) list = isl_union_set_get_set_list(locals);
    for (int k = 0; k < isl_set_list_size(list); k++) {
        g_autoptr(isl_set) local = isl_set_list_get_at(list, k);
        /* The fields of a structure count as that structure. */
        while (holds(isl_set_is_wrapping(local)))
            local = isl_map_domain(isl_set_unwrap(local));
        program->dependent =
            names_with(program->dependent, tuple_of(isl_set_get_space(local))->name);
    }
    return true;
}

/* pet writes ++x and x++ alike. That matters only where the value is used, and there the step
 * becomes a call that the user has to define: a guess could compute something else in silence. */
static Expr *without_guessed_steps(PetReader *reader, const Expr *expr, bool is_used)
{
    const bool is_unknown = is_used && expr_is_step(expr);
    Expr *result =
        is_unknown
            ? expr_new(EXPR_CALL, expr->op == OP_INCREMENT ? PET_INCREMENT : PET_DECREMENT, 1)
            : expr_like(expr);
    reader->has_unknown_step |= is_unknown;
    for (unsigned k = 0; k < expr->count; k++) {
        const bool is_statement = expr->kind == EXPR_BLOCK || (expr->kind == EXPR_FOR && k != 1) ||
                                  ((expr->kind == EXPR_IF || expr->kind == EXPR_WHILE) && k > 0);
        result->operands[k] = without_guessed_steps(reader, expr->operands[k], !is_statement);
    }
    return result;
}

static bool read_body(PetReader *reader, const Yaml *entry, isl_set *domain)
{
    Statement *statement = reader->statement;
    const bool is_guarded = holds(isl_set_is_wrapping(domain));
    const Yaml *yaml = yaml_need(entry, "body", YAML_MAP, reader->error);
    reader->is_conditional = is_guarded;
    g_autoptr(Expr) written = yaml ? pet_expression(reader, yaml) : NULL;
    if (!written)
        return false;
    statement->body = pet_normalized(without_guessed_steps(reader, written, false));
    statement->is_bookkeeping = expr_is(statement->body, EXPR_CALL, "kill") ||
                                expr_is(statement->body, EXPR_CALL, "assume");
    /* The tests that a statement waits for are reads, which makes its control dependences. */
    reader->is_conditional = false;
    g_autoptr(Expr) bare = statement->body;
    statement->body = is_guarded ? pet_guarded(reader, domain, entry, bare) : expr_ref(bare);
    if (statement->is_bookkeeping)
        g_array_set_size(statement->accesses, 0);
    return statement->body;
}

/* In the current form, `schedules` only collects the instances that can run. */
static bool add_schedule(PetReader *reader, const Yaml *entry, isl_set *instances, bool is_narrower)
{
    const Tuple *tuple = reader->statement->tuple;
    if (reader->tree) {
        const Piece *piece = formula_piece(reader->tree->formula, tuple);
        isl_set *untimed =
            piece ? isl_set_subtract(copy(instances), copy(piece->instances)) : copy(instances);
        if (!set_is_empty(isl_set_intersect_params(untimed, copy(reader->program->context))))
            return yaml_fail(reader->error, entry, "%s statement %s %s not in the schedule",
                             piece ? "some instances of the" : "the", tuple->name,
                             piece ? "are" : "is");
        if (piece)
            g_array_append_val(
                reader->schedules,
                ((Scheduled){copy(is_narrower ? instances : piece->instances), NULL}));
        return true;
    }
    g_autoptr(isl_map) schedule =
        yaml_object(reader->program->ctx, entry, "schedule", NOTATION_MAP, reader->error);
    if (schedule && tuple_of(isl_space_domain(isl_map_get_space(schedule))) != tuple)
        return yaml_fail(reader->error, yaml_get(entry, "schedule"), "this is not a schedule of %s",
                         tuple->name);
    return schedule && flat_add_whole(reader->schedules, reader->program, instances, schedule,
                                      entry, reader->error);
}

static bool read_statement(PetReader *reader, const Yaml *entry)
{
    Program *program = reader->program;
    g_autoptr(isl_set) domain =
        yaml_object(program->ctx, entry, "domain", NOTATION_SET, reader->error);
    g_autoptr(isl_set) instances =
        holds(isl_set_is_wrapping(domain))
            ? isl_set_coalesce(isl_map_domain(isl_set_unwrap(copy(domain))))
            : copy(domain);
    if (!domain || !flat_check_name(program, instances, entry, reader->error))
        return false;
    if (holds(isl_set_is_wrapping(instances)) || set_rank(domain) > MOST_LOOP_DEPTH)
        return yaml_fail(reader->error, yaml_get(entry, "domain"),
                         "a domain is a plain tuple with at most %d iterators and arguments",
                         MOST_LOOP_DEPTH);
    reader->instances = instances;
    reader->statement = program_add_statement(program, instances);
    const bool has_body = read_body(reader, entry, domain);
    g_autoptr(isl_set) possible = g_steal_pointer(&reader->possible);
    const bool is_narrower = possible && fails(isl_set_is_subset(instances, possible));
    reader->is_narrowed |= is_narrower;
    return has_body && add_schedule(reader, entry, is_narrower ? possible : instances, is_narrower);
}

static bool has_effect(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is_assignment(expr) || expr_is_step(expr) ||
           (expr->kind == EXPR_CALL && !same_text(expr->text, "min") &&
            !same_text(expr->text, "max") && !same_text(expr->text, "floord"));
}

/* pet keeps each loop's counter up to date in a variable. If nothing reads that, and it is killed,
 * those statements do nothing. */
static void find_counter_updates(const PetReader *reader)
{
    Program *program = reader->program;
    g_autoptr(GHashTable) idle = pointer_table(NULL);
    FOR_EACH (const Statement, statement, program->statements)
        for (unsigned k = 0; k < statement->arity; k++)
            if (g_hash_table_contains(reader->killed, statement->iterators[k]))
                g_hash_table_add(idle, (gpointer)statement->iterators[k]);
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->reads)
                g_hash_table_remove(idle, access->array->name);
    FOR_EACH (Statement, statement, program->statements) {
        const Expr *body = statement->body;
        const Expr *update = body->kind == EXPR_IF && body->count == 2 ? body->operands[1] : body;
        if (update->op != OP_ASSIGN || update->operands[0]->kind != EXPR_NAME ||
            !g_hash_table_contains(idle, update->operands[0]->text) ||
            (update != body && expr_any(body->operands[0], has_effect, NULL)) ||
            expr_any(update->operands[1], has_effect, NULL))
            continue;
        statement->is_bookkeeping = true;
        g_array_set_size(statement->accesses, 0);
        g_hash_table_remove(program->uses, update->operands[0]->text);
    }
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            program_note_name(program, access->array->name, NAME_USED);
}

static Node *read_schedule(isl_ctx *ctx, const Yaml *schedule, GError **error)
{
    if (schedule->kind == YAML_MAP)
        return tree_from_yaml(ctx, schedule, error);
    if (schedule->kind != YAML_TEXT)
        return yaml_fail(error, schedule, "`schedule` must be a tree");
    g_autoptr(Source) text = source_new("", schedule->text, strlen(schedule->text));
    g_autoptr(GError) failure = NULL;
    g_autoptr(Yaml) yaml = yaml_read(text, &failure);
    Node *tree = yaml ? tree_from_yaml(ctx, yaml, &failure) : NULL;
    const Location *inside = failure ? error_location(failure) : NULL;
    return tree ? tree
                : snippet_fail(error, yaml_snippet(schedule), inside ? inside->offset : 0, "%s",
                               failure->message);
}

/* Nothing marks the end of a scop, but its schedule lists its statements, and pet lists only the
 * arrays that they use. */
static bool check_complete(const PetReader *reader, const Yaml *root)
{
    const Program *program = reader->program;
    if (!yaml_need(root, "statements", YAML_LIST, reader->error))
        return false;
    if (reader->tree)
        FOR_ITEMS (const Piece, piece, reader->tree->formula->pieces)
            if (!program_statement(program, piece->statement))
                return fail_at(
                    reader->error, root->source, root->end,
                    "the schedule has a statement %s, which `statements` lacks" CUT_SHORT,
                    piece->statement->name);
    /* With a schedule, only the arguments of a last call can be missing. */
    const Statement *last = reader->statement;
    const bool may_be_cut =
        !reader->tree || (last && !last->is_bookkeeping && last->body->kind == EXPR_CALL);
    FOR_EACH (const Array, array, program->arrays)
        if (may_be_cut && !g_hash_table_contains(reader->named, array->name))
            return fail_at(reader->error, root->source, root->end,
                           "no statement uses the array %s" CUT_SHORT, array->name);
    return true;
}

/* The values that the source's `#pragma parameter` lines give. */
static bool read_sizes(Program *program, const Yaml *root, GError **error)
{
    g_autoptr(isl_set) usual =
        yaml_object(program->ctx, root, "context_value", NOTATION_SET, error);
    for (unsigned k = 0; usual && k < count_of(isl_set_dim(usual, isl_dim_param)); k++) {
        long value = 0;
        if (value_as_long(isl_set_plain_get_val_if_fixed(usual, isl_dim_param, k), &value))
            settings_put(program->sizes, isl_set_get_dim_name(usual, isl_dim_param, k), value);
    }
    return usual;
}

static bool read_scop(PetReader *reader, const Yaml *root)
{
    Program *program = reader->program;
    const Yaml *schedule = yaml_get(root, "schedule");
    return reader_add_context(program, root, reader->error) &&
           (!yaml_get(root, "context_value") || read_sizes(program, root, reader->error)) &&
           (!schedule || (reader->tree = read_schedule(program->ctx, schedule, reader->error))) &&
           read_each(reader, root, "arrays", read_array) &&
           read_each(reader, root, "implications", read_implication) &&
           read_each(reader, root, "statements", read_statement) &&
           read_each(reader, root, "independences", read_independence) &&
           check_complete(reader, root);
}

/* The tree over the instances that the bounds on values allow. */
static Node *narrowed_tree(const PetReader *reader)
{
    isl_union_set *domain = no_instances(reader->program->ctx);
    FOR_ITEMS (const Scheduled, scheduled, reader->schedules)
        domain = isl_union_set_add_set(domain, copy(scheduled->instances));
    return node_over(NODE_DOMAIN, formula_of_instances(domain),
                     node_ref(node_child(reader->tree, 0)));
}

static void reader_clear(PetReader *reader)
{
    GHashTable *const tables[] = {reader->types,  reader->bounds, reader->implied,
                                  reader->fields, reader->killed, reader->named};
    for (size_t k = 0; k < G_N_ELEMENTS(tables); k++)
        g_hash_table_unref(tables[k]);
    g_array_unref(reader->schedules);
    node_unref(reader->tree);
    program_unref(reader->program);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PetReader, reader_clear)

bool read_pet(const Reading *reading, const Yaml *root, GPtrArray *programs, GError **error)
{
    g_auto(PetReader) reader = {.program = program_new(reading->ctx, "pet"),
                                .schedules = schedules_new(),
                                .types = pointer_table(NULL),
                                .bounds = pointer_table(isl_set_free),
                                .implied = pointer_table(NULL),
                                .fields = pointer_table(NULL),
                                .killed = pointer_table(NULL),
                                .named = pointer_table(NULL),
                                .error = error};
    reader.program->has_accesses = true;
    if (!read_scop(&reader, root))
        return false;
    find_counter_updates(&reader);
    if (reader.has_unknown_step)
        g_ptr_array_add(
            reader.program->notices,
            g_strdup("pet writes `++x` and `x++` alike, and here the value is used: the "
                     "code calls " PET_INCREMENT "(x) or " PET_DECREMENT
                     "(x), to be defined as the source has it"));
    if (!reader.tree)
        return flat_finish(programs, program_ref(reader.program), reader.schedules, (FlatStyle){0},
                           root->source, error);
    return reader_finish(programs, program_ref(reader.program),
                         reader.is_narrowed ? narrowed_tree(&reader) : node_ref(reader.tree),
                         root->source, error);
}
