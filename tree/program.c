#include "tree/program.h"

#include "base/limits.h"
#include "tree/analysis/recall.h"
#include "tree/anchor.h"
#include "tree/names.h"
#include "tree/region.h"

static void array_clear(gpointer data)
{
    Array *array = data;
    g_clear_pointer(&array->extents, g_ptr_array_unref);
    g_clear_pointer(&array->strides, g_ptr_array_unref);
}

static void array_unref(Array *array)
{
    g_rc_box_release_full(array, array_clear);
}

static void access_clear(gpointer data)
{
    Access *access = data;
    isl_map_free(access->relation);
    g_clear_pointer(&access->index, g_ptr_array_unref);
    expr_unref(access->alias);
    expr_unref(access->outlet);
}

static void parameter_clear(gpointer data)
{
    expr_unref(((Parameter *)data)->formula);
    expr_unref(((Parameter *)data)->usual);
}

static void statement_free(Statement *statement)
{
    g_free((gpointer)statement->iterators);
    g_array_unref(statement->accesses);
    expr_unref(statement->body);
    expr_unref(statement->condition);
    g_clear_pointer(&statement->source, source_unref);
    g_free(statement->comment);
    g_free(statement->remark);
    g_free(statement);
}

Program *program_new(isl_ctx *ctx, const char *format)
{
    Program *program = g_rc_box_new0(Program);
    *program = (Program){.ctx = ctx,
                         .format = format,
                         .context = any_parameters(ctx),
                         .statements = list_of(statement_free),
                         .by_tuple = pointer_table(NULL),
                         .arrays = list_of(array_unref),
                         .by_name = pointer_table(NULL),
                         .parameters = array_of(sizeof(Parameter), parameter_clear),
                         .sizes = settings_new(),
                         .uses = pointer_table(NULL),
                         .notices = list_of(g_free)};
    return program;
}

static void add_statement(Program *program, Statement *statement)
{
    g_ptr_array_add(program->statements, statement);
    g_hash_table_insert(program->by_tuple, (gpointer)statement->tuple, statement);
}

static void add_array(Program *program, Array *array)
{
    g_ptr_array_add(program->arrays, array);
    g_hash_table_insert(program->by_name, (gpointer)array->name, array);
}

static Statement *statement_copy(const Statement *from)
{
    Statement *to = g_memdup2(from, sizeof *from);
    to->iterators = g_memdup2(from->iterators, from->tuple->rank * sizeof *from->iterators);
    to->accesses = array_of(sizeof(Access), access_clear);
    g_array_append_vals(to->accesses, from->accesses->data, from->accesses->len);
    FOR_ITEMS (Access, access, to->accesses) {
        access->relation = copy(access->relation);
        access->index = access->index ? g_ptr_array_ref(access->index) : NULL;
        expr_ref(access->alias);
        expr_ref(access->outlet);
    }
    expr_ref(to->body);
    expr_ref(to->condition);
    to->source = from->source ? source_ref(from->source) : NULL;
    to->comment = g_strdup(from->comment);
    to->remark = g_strdup(from->remark);
    return to;
}

Program *program_redraft(const Program *program)
{
    Program *draft = program_new(program->ctx, program->format);
    draft->title = g_strdup(program->title);
    draft->context = isl_set_intersect(draft->context, copy(program->context));
    FOR_EACH (const Statement, statement, program->statements)
        add_statement(draft, statement_copy(statement));
    FOR_EACH (Array, array, program->arrays)
        add_array(draft, g_rc_box_acquire(array));
    g_array_append_vals(draft->parameters, program->parameters->data, program->parameters->len);
    FOR_ITEMS (Parameter, parameter, draft->parameters) {
        expr_ref(parameter->formula);
        expr_ref(parameter->usual);
    }
    g_array_append_vals(draft->sizes, program->sizes->data, program->sizes->len);
    g_hash_table_unref(draft->uses);
    draft->uses = g_hash_table_ref(program->uses);
    draft->has_accesses = program->has_accesses;
    draft->given = copy(program->given);
    draft->independent = copy(program->independent);
    draft->dependent = program->dependent;
    draft->language = program->language;
    draft->environment = environment_ref(program->environment);
    draft->region = region_ref(program->region);
    draft->envelope = g_strdup(program->envelope);
    return draft;
}

Program *program_ref(const Program *program)
{
    return g_rc_box_acquire((Program *)program);
}

static void program_clear(gpointer data)
{
    Program *program = data;
    recall_free(program->recall);
    g_clear_pointer(&program->variants, g_hash_table_unref);
    g_clear_pointer(&program->expansions, g_hash_table_unref);
    g_clear_pointer(&program->facts, g_hash_table_unref);
    g_clear_pointer(&program->pairs, g_hash_table_unref);
    g_clear_pointer(&program->leaves, g_hash_table_unref);
    g_free(program->title);
    node_unref(program->original);
    isl_set_free(program->context);
    g_ptr_array_unref(program->statements);
    g_hash_table_unref(program->by_tuple);
    g_ptr_array_unref(program->arrays);
    g_hash_table_unref(program->by_name);
    g_array_unref(program->parameters);
    g_array_unref(program->sizes);
    g_hash_table_unref(program->uses);
    isl_union_map_free(program->given);
    isl_union_map_free(program->independent);
    environment_unref(program->environment);
    region_unref(program->region);
    g_free(program->envelope);
    g_ptr_array_unref(program->notices);
}

void program_unref(Program *program)
{
    if (program)
        g_rc_box_release_full(program, program_clear);
}

unsigned own_dimensions(isl_set *instances)
{
    if (!holds(isl_set_is_wrapping(instances)))
        return set_rank(instances);
    g_autoptr(isl_space) parts = isl_space_unwrap(isl_set_get_space(instances));
    const bool repeats = same_text(isl_space_get_tuple_name(parts, isl_dim_out), REPETITION);
    return repeats ? (unsigned)count_of(isl_space_dim(parts, isl_dim_in)) : set_rank(instances);
}

Statement *program_add_statement(Program *program, isl_set *instances)
{
    Statement *statement = g_new0(Statement, 1);
    statement->tuple = tuple_of(isl_set_get_space(instances));
    statement->arity = own_dimensions(instances);
    statement->iterators = g_new0(const char *, statement->tuple->rank);
    for (unsigned k = 0; k < statement->tuple->rank; k++)
        statement->iterators[k] = dimension_name(instances, k);
    statement->accesses = array_of(sizeof(Access), access_clear);
    add_statement(program, statement);
    return statement;
}

Statement *program_statement(const Program *program, const Tuple *tuple)
{
    return g_hash_table_lookup(program->by_tuple, tuple);
}

Array *program_add_array(Program *program, const char *name)
{
    Array *array = g_rc_box_new0(Array);
    array->name = array->spelling = g_intern_string(name);
    array->is_live = true;
    add_array(program, array);
    return array;
}

Array *program_array(const Program *program, const char *name)
{
    return g_hash_table_lookup(program->by_name, g_intern_string(name));
}

Parameter *program_parameter(const Program *program, const char *name)
{
    FOR_ITEMS (Parameter, parameter, program->parameters)
        if (same_text(parameter->name, name))
            return parameter;
    return NULL;
}

Access *program_add_access(Program *program, Statement *statement, isl_map *relation)
{
    const char *name = holds(isl_map_has_tuple_name(relation, isl_dim_out))
                           ? isl_map_get_tuple_name(relation, isl_dim_out)
                           : "memory";
    Array *array = program_array(program, name);
    if (!array) {
        array = program_add_array(program, name);
        program_note_name(program, name, NAME_USED);
    }
    array->rank = MAX(array->rank, map_rank(relation, isl_dim_out));
    const Access access = {.array = array, .relation = relation};
    g_array_append_val(statement->accesses, access);
    program->has_accesses = true;
    return statement_access(statement, statement->accesses->len - 1);
}

/* The length of the token at `text`, as far as names are concerned. */
static size_t token_length(const char *text)
{
    size_t length = 1;
    if (*text == '"' || *text == '\'') {
        while (text[length] && text[length] != *text)
            length += text[length] == '\\' && text[length + 1] ? 2 : 1;
        return length + (text[length] != '\0');
    }
    if (*text == '-' && text[1] == '>')
        length++;
    /* A field or a number is not a name. */
    if (g_ascii_isalnum(*text) || *text == '_' || *text == '.' || length == 2)
        while (g_ascii_isalnum(text[length]) || text[length] == '_')
            length++;
    return length;
}

void program_set_text(Program *program, Statement *statement, const char *text)
{
    g_autoptr(GPtrArray) uses = g_ptr_array_new();
    for (size_t at = 0, length; text[at]; at += length) {
        length = token_length(text + at);
        g_autofree char *name = g_strndup(text + at, identifier_length(text + at));
        unsigned k = 0;
        while (k < statement->arity && !same_text(statement->iterators[k], name))
            k++;
        if (k == statement->arity) {
            program_note_name(program, name, NAME_USED);
            continue;
        }
        Expr *use = expr_new(EXPR_ITERATOR, name, 0);
        use->number = k;
        use->span = (Span){at, at + length};
        g_ptr_array_add(uses, use);
    }
    expr_unref(statement->body);
    g_clear_pointer(&statement->source, source_unref);
    statement->body = expr_new(EXPR_OTHER, NULL, uses->len);
    for (guint k = 0; k < uses->len; k++)
        statement->body->operands[k] = uses->pdata[k];
    statement->source = source_new(statement->tuple->name, text, strlen(text));
    statement->span = (Span){0, strlen(text)};
}

void program_note_name(Program *program, const char *name, NameUse use)
{
    if (use > program_name_use(program, name))
        g_hash_table_insert(program->uses, (gpointer)g_intern_string(name), GINT_TO_POINTER(use));
}

NameUse program_name_use(const Program *program, const char *name)
{
    return program
               ? (NameUse)GPOINTER_TO_INT(g_hash_table_lookup(program->uses, g_intern_string(name)))
               : NAME_FREE;
}

bool program_has_bodies(const Program *program)
{
    FOR_EACH (const Statement, statement, program->statements)
        if (statement->body)
            return true;
    return false;
}

static void add_parameters(Program *program, isl_space *space)
{
    for (unsigned k = 0; k < count_of(isl_space_dim(space, isl_dim_param)); k++) {
        const char *name = g_intern_string(isl_space_get_dim_name(space, isl_dim_param, k));
        if (!program_parameter(program, name))
            g_array_append_val(program->parameters, ((Parameter){.name = name, .spelling = name}));
        program_note_name(program, name, NAME_USED);
    }
    program->context = isl_set_align_params(program->context, copy(space));
}

typedef struct {
    Program *program;
    GError **error;
} Survey;

/* Collects parameters and statements, and checks what later code takes for granted. */
static bool survey(const Place *place, void *data)
{
    Survey *found = data;
    Program *program = found->program;
    const Node *node = place->node;
    if (place->depth > MOST_LOOP_DEPTH)
        return fail(found->error, "loops are nested deeper than the limit of %d", MOST_LOOP_DEPTH);
    if (node->formula && (node->kind != NODE_FILTER ||
                          !holds(isl_space_is_equal(node->formula->parameters,
                                                    place_tree(place)->formula->parameters))))
        add_parameters(program, node->formula->parameters);
    for (size_t k = 0; k < node_loop_count(node); k++)
        add_parameters(program, node_loop(node, k)->value->parameters);
    if (node->kind != NODE_LEAF)
        return true;
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        if (tuple->rank > MOST_LOOP_DEPTH)
            return fail(found->error, "%s has more dimensions than the limit of %d", tuple->name,
                        MOST_LOOP_DEPTH);
        if (program_statement(program, tuple))
            continue;
        const Piece *piece = formula_piece(place_tree(place)->formula, tuple);
        isl_set *instances = piece ? piece->instances : place_instances(place, tuple);
        if (instances)
            program_add_statement(program, instances);
    }
    return true;
}

/* An access to a part of an array that has further dimensions may touch all of that part. */
static void complete_access(Program *program, Access *access, const Piece *domain)
{
    const unsigned missing = access->array->rank - map_rank(access->relation, isl_dim_out);
    access->relation =
        isl_map_add_dims(isl_map_flatten_range(access->relation), isl_dim_out, missing);
    access->relation = isl_map_set_tuple_name(access->relation, isl_dim_out, access->array->name);
    if (domain)
        access->relation = isl_map_intersect_domain(access->relation, copy(domain->instances));
    access->is_certain &= missing == 0;
    g_autoptr(isl_space) space = isl_space_params(isl_map_get_space(access->relation));
    add_parameters(program, space);
}

bool program_finish(Program *program, Node *original, GError **error)
{
    g_autoptr(Node) tree = original;
    if (!tree)
        return fail_isl(error, program->ctx, "cannot build the tree");
    g_autoptr(GError) refusal = NULL;
    g_autoptr(Place) root = place_root(tree);
    place_walk(root, 0, survey, &(Survey){program, &refusal});
    if (refusal) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    g_autoptr(isl_space) context = isl_set_get_space(program->context);
    add_parameters(program, context);
    FOR_EACH (Statement, statement, program->statements)
        FOR_ITEMS (Access, access, statement->accesses)
            complete_access(program, access, formula_piece(tree->formula, statement->tuple));
    place_move(&root, place_replace(root, anchors_settle(root)));
    program->original = root ? names_settle(root, program) : NULL;
    return (program->original && !isl_failed(program->ctx)) ||
           fail_isl(error, program->ctx, "the parts of this input do not fit together");
}
