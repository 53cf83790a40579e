/* The statements of a region as a schedule tree. What is not affine stays whole, as one statement.
 */
#include "formats/c/model.h"
#include "tree/verdict.h"

/* A subtree with the statements in it. */
typedef struct {
    Node *node;
    GPtrArray *statements;
} Branch;

typedef struct {
    Model model;
    GPtrArray *hoisted;   /* The declarations that move out of the region. */
    GHashTable *threaded; /* The values of the loops that the source runs in parallel. */
    unsigned unnamed, loops;
    GError *first_reason; /* Why the first loop that stays whole does. */
} Builder;

static void add_syntax(Builder *builder, GArray *branches, const Expr *syntax, const char *label);

static void branch_clear(gpointer data)
{
    node_unref(((Branch *)data)->node);
    g_ptr_array_unref(((Branch *)data)->statements);
}

static GArray *branches_new(void)
{
    return array_of(sizeof(Branch), branch_clear);
}

static isl_union_set *universe_of(const Model *model, const GPtrArray *statements)
{
    isl_union_set *all = no_instances(model->program->ctx);
    FOR_EACH (const Statement, statement, statements)
        all = isl_union_set_add_set(all, isl_set_universe(isl_set_get_space(
                                             g_hash_table_lookup(model->instances, statement))));
    return all;
}

static Branch joined(const Model *model, const GArray *branches)
{
    Branch whole = {NULL, g_ptr_array_new()};
    GPtrArray *filters = list_of(node_unref);
    FOR_ITEMS (const Branch, branch, branches) {
        g_ptr_array_extend(whole.statements, branch->statements, NULL, NULL);
        if (branches->len > 1)
            g_ptr_array_add(filters,
                            node_over(NODE_FILTER,
                                      formula_of_instances(universe_of(model, branch->statements)),
                                      node_ref(branch->node)));
    }
    g_autoptr(Node) sequence = node_list(NODE_SEQUENCE, filters);
    whole.node = branches->len > 1 ? node_ref(sequence)
                 : branches->len   ? node_ref(g_array_index(branches, Branch, 0).node)
                                   : node_leaf();
    return whole;
}

static const Expr *first_label(const Expr *expr)
{
    const Expr *label = expr->kind == EXPR_LABEL ? expr : NULL;
    for (unsigned k = 0; !label && k < expr->count; k++)
        label = first_label(expr->operands[k]);
    return label;
}

static bool is_label_named(const Expr *expr, const void *name)
{
    return expr_is(expr, EXPR_LABEL, name);
}

static const char *statement_name(Builder *builder, const char *label)
{
    if (label)
        return label[strspn(label, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")]
                   ? notation_name(label)
                   : label;
    for (;;) {
        g_autofree char *name = g_strdup_printf("S%u", ++builder->unnamed);
        if (!expr_any(builder->model.function->body, is_label_named, name))
            return g_intern_string(name);
    }
}

static Statement *add_statement(Builder *builder, GArray *branches, const Expr *syntax, Span span,
                                const char *label)
{
    Model *model = &builder->model;
    const Expr *inner = label ? NULL : first_label(syntax);
    isl_set *instances = set_unbind(copy(model->where), iterator_names(), model->levels->len);
    for (guint k = 0; k < model->levels->len; k++)
        instances = isl_set_set_dim_name(
            instances, isl_dim_set, k,
            notation_name(
                c_symbol(model->unit, g_array_index(model->levels, Level, k).variable)->name));
    instances =
        isl_set_set_tuple_name(instances, statement_name(builder, inner ? inner->text : label));
    Statement *statement = program_add_statement(model->program, instances);
    g_hash_table_insert(model->instances, statement, instances);
    statement->source = source_ref(model->unit->source);
    statement->span = span;
    statement->label = label;
    statement->body = model_body(model, statement, syntax);
    text_take_comments(model, statement);
    const Branch branch = {node_leaf(), g_ptr_array_new()};
    g_ptr_array_add(branch.statements, statement);
    g_array_append_val(branches, branch);
    return statement;
}

static Statement *add_whole(Builder *builder, GArray *branches, const Expr *syntax,
                            const char *label)
{
    return add_statement(builder, branches, syntax, c_statement_span(builder->model.unit, syntax),
                         label);
}

static void note_reason(Builder *builder, TAKE GError *reason, const Expr *loop)
{
    g_prefix_error(&reason, "this loop stays one statement: ");
    error_locate(&reason, builder->model.unit->source, loop->span.start);
    g_ptr_array_add(builder->model.program->notices, error_format(reason));
    if (builder->first_reason)
        g_error_free(reason);
    else
        builder->first_reason = reason;
}

/* Whether a macro makes the start or end of the text that the inner statement has. */
static bool shares_text(const CUnit *unit, const Expr *outer, const Expr *inner)
{
    return c_widened(unit, inner->span).start <= c_widened(unit, outer->span).start;
}

static Node *band_around(Builder *builder, const Branch *inner, const Expr *loop)
{
    const Model *model = &builder->model;
    const guint depth = model->levels->len - 1;
    isl_union_pw_aff *value = no_value(model->program->ctx);
    FOR_EACH (const Statement, statement, inner->statements) {
        isl_space *space = isl_set_get_space(g_hash_table_lookup(model->instances, statement));
        value = isl_union_pw_aff_add_pw_aff(
            value, scaled(dimension_of(space, depth),
                          g_array_index(model->levels, Level, depth).step < 0 ? -1 : 1));
    }
    const Loop own = {.value = formula_of_value(value)};
    if (text_asks_parallel(model, loop))
        g_hash_table_add(builder->threaded, own.value);
    Node *band = inner->node && inner->node->kind == NODE_BAND ? node_redraft(inner->node)
                                                               : node_draft(NODE_BAND);
    if (band->children->len == 0)
        g_ptr_array_add(band->children, node_ref(inner->node));
    g_array_prepend_val(band->loops, own);
    return node_seal(band);
}

static void add_body(Builder *builder, GArray *branches, const Expr *body)
{
    if (!escaping_jump(body, "continue")) {
        add_syntax(builder, branches, body, NULL);
        return;
    }
    Statement *statement = add_whole(builder, branches, body, NULL);
    statement->body = expr_pair(EXPR_DO, NULL, statement->body, expr_number(0));
    statement->opening = "do ";
    statement->closing = " while (0);";
}

static bool add_loop(Builder *builder, GArray *branches, const Expr *loop, const char *label)
{
    Model *model = &builder->model;
    const Expr *start = NULL;
    const Expr *counter = loop_counter(loop, &start);
    const Expr *jump = escaping_jump(loop->operands[3], "break");
    GError *reason = NULL;
    g_autoptr(isl_set) outer = copy(model->where);
    if (jump)
        fail_at(&reason, model->unit->source, jump->span.start, "`break` can end it");
    else if (shares_text(model->unit, loop, loop->operands[3]))
        fail(&reason, "one macro makes both it and its body");
    else if (counter && usage_of(model, counter->number)->cannot_count)
        fail_at(&reason, model->unit->source, counter->span.start,
                "the region also uses its counter outside it");
    g_autoptr(isl_pw_aff) final = reason ? NULL : model_enter_loop(model, loop, &reason);
    if (!final) {
        note_reason(builder, reason ? reason : g_error_new_literal(G_FILE_ERROR, 0, "isl failed"),
                    loop);
        return false;
    }
    g_autoptr(GArray) inner = branches_new();
    add_body(builder, inner, loop->operands[3]);
    isl_set_free(model->where);
    model->where = g_steal_pointer(&outer);
    Usage *usage = usage_of(model, counter->number);
    usage->is_counter = true;
    if (usage->is_read_later || is_exposed(model, c_symbol(model->unit, counter->number)))
        if (!usage->is_inside || usage->is_hoisted)
            model_note_final(model, counter->number, final);
    if (inner->len > 0) {
        Branch branch = joined(model, inner);
        g_autoptr(Node) body = branch.node;
        branch.node = band_around(builder, &branch, loop);
        branch.node = label ? node_mark(label, branch.node) : branch.node;
        g_array_append_val(branches, branch);
    }
    builder->loops++;
    g_array_set_size(model->levels, model->levels->len - 1);
    return true;
}

static bool add_test(Builder *builder, GArray *branches, const Expr *test)
{
    Model *model = &builder->model;
    g_autoptr(isl_set) condition = shares_text(model->unit, test, test->operands[1])
                                       ? NULL
                                       : model_test(model, test->operands[0]);
    if (!condition)
        return false;
    isl_set *outer = model->where;
    for (unsigned k = 1; k < test->count; k++) {
        model->where = isl_set_coalesce(
            (k == 1 ? isl_set_intersect : isl_set_subtract)(copy(outer), copy(condition)));
        add_syntax(builder, branches, test->operands[k], NULL);
        isl_set_free(model->where);
    }
    model->where = outer;
    return true;
}

static bool has_affine_sizes(const Model *model, const Symbol *symbol)
{
    for (guint k = 0; symbol->is_array && k < symbol->dimensions->len; k++) {
        const char *text = symbol->dimensions->pdata[k];
        g_autoptr(Source) source = source_new("", text, strlen(text));
        g_autoptr(Expr) size = expr_parse(source, (Span){0, source->length}, NULL);
        if (!size || strchr(text, '('))
            return false;
        FOR_EACH (const Symbol, other, model->unit->symbols)
            if (usage_of(model, other->number)->assignments && symbol_sizes(other, symbol))
                return false;
    }
    return true;
}

/* Whether generated code can declare the variable itself, apart from its initializer. */
static bool can_declare(const Model *model, const Expr *declaration)
{
    if (declaration->kind != EXPR_DECLARATION)
        return false;
    const Expr *name = declaration->operands[0];
    const Symbol *symbol = c_symbol(model->unit, name->number);
    const bool is_assignable =
        declaration->count == 1 ||
        (!symbol->is_array &&
         (declaration->operands[1]->kind != EXPR_OTHER || declaration->operands[1]->text));
    return is_assignable && !symbol->is_global && !symbol->is_volatile && symbol->element.bytes &&
           c_span_says(model->unit, name->span, name->text) &&
           (symbol->is_array || !usage_of(model, name->number)->has_address) &&
           has_affine_sizes(model, symbol);
}

static void add_declaration(Builder *builder, GArray *branches, const Expr *declaration,
                            bool outlives)
{
    Model *model = &builder->model;
    const Expr *name = declaration->operands[0];
    const Symbol *symbol = c_symbol(model->unit, name->number);
    Usage *usage = usage_of(model, name->number);
    usage->is_hoisted = outlives;
    const Array *local = usage->is_hoisted ? NULL : model_add_local(model, symbol);
    if (declaration->count == 1)
        return;
    g_autoptr(Expr) assignment =
        expr_binary("=", expr_ref(name), expr_ref(declaration->operands[1]));
    assignment->type = name->type;
    const Span span = {name->span.start, c_widened(model->unit, declaration->span).end};
    const bool is_plain = symbol->dimensions->len < 2;
    Statement *statement = add_statement(builder, branches, assignment, span, NULL);
    statement->closing = ";";
    statement->declares = local;
    /* In "(*row)[n] = ..." the text after the name is no assignment. */
    if (!is_plain)
        g_clear_pointer(&statement->source, source_unref);
}

static bool is_declarations(const Expr *syntax)
{
    return expr_is(syntax, EXPR_BLOCK, ",");
}

/* The first declaration that keeps a block's statements from being taken apart, or NULL. */
static const Expr *obstacle_in(const Model *model, Expr *const *statements, size_t count)
{
    for (size_t k = 0; k < count; k++)
        for (unsigned d = 0; is_declarations(statements[k]) && d < statements[k]->count; d++)
            if (!can_declare(model, statements[k]->operands[d]))
                return statements[k]->operands[d];
    return NULL;
}

/* Statements that one macro makes have one text, so they are one statement. */
static size_t add_from_macro(Builder *builder, GArray *branches, Expr *const *statements,
                             size_t count)
{
    const CUnit *unit = builder->model.unit;
    size_t taken = 1;
    while (taken < count && c_widened(unit, statements[taken]->span).start <
                                c_statement_span(unit, statements[taken - 1]).end)
        taken++;
    if (taken == 1)
        return 0;
    g_autoptr(Expr) block = expr_new(EXPR_BLOCK, NULL, taken);
    for (size_t k = 0; k < taken; k++)
        block->operands[k] = expr_ref(statements[k]);
    add_statement(builder, branches, block,
                  (Span){c_statement_span(unit, statements[0]).start,
                         c_statement_span(unit, statements[taken - 1]).end},
                  NULL);
    return taken;
}

static void add_statements(Builder *builder, GArray *branches, Expr *const *statements,
                           size_t count, bool is_outermost)
{
    for (size_t k = 0, taken; k < count; k += MAX(taken, 1)) {
        if ((taken = add_from_macro(builder, branches, statements + k, count - k)))
            continue;
        if (!is_declarations(statements[k])) {
            add_syntax(builder, branches, statements[k], NULL);
            continue;
        }
        bool outlives = false;
        for (unsigned d = 0; d < statements[k]->count; d++)
            outlives |= is_outermost &&
                        usage_of(&builder->model, statements[k]->operands[d]->operands[0]->number)
                            ->is_named_later;
        for (unsigned d = 0; d < statements[k]->count; d++)
            add_declaration(builder, branches, statements[k]->operands[d], outlives);
        if (outlives)
            g_ptr_array_add(builder->hoisted, statements[k]);
    }
}

static void add_syntax(Builder *builder, GArray *branches, const Expr *syntax, const char *label)
{
    const Model *model = &builder->model;
    const bool is_own_block =
        syntax->kind == EXPR_BLOCK &&
        (syntax->count == 0 || !shares_text(model->unit, syntax, syntax->operands[0]));
    if (syntax->kind == EXPR_LABEL && !shares_text(model->unit, syntax, syntax->operands[0]))
        add_syntax(builder, branches, syntax->operands[0], syntax->text);
    else if (is_own_block && !obstacle_in(model, syntax->operands, syntax->count) &&
             !(label && syntax->count > 1))
        add_statements(builder, branches, syntax->operands, syntax->count, false);
    else if (!(syntax->kind == EXPR_FOR && add_loop(builder, branches, syntax, label)) &&
             !(syntax->kind == EXPR_IF && !label && add_test(builder, branches, syntax)))
        add_whole(builder, branches, syntax, label);
}

static void builder_clear(Builder *builder)
{
    Model *model = &builder->model;
    g_array_unref(model->references);
    program_unref(model->program);
    g_hash_table_unref(model->usages);
    g_array_unref(model->levels);
    isl_set_free(model->where);
    g_hash_table_unref(model->instances);
    g_hash_table_unref(model->effects);
    g_hash_table_unref(model->finals);
    g_ptr_array_unref(builder->hoisted);
    g_hash_table_unref(builder->threaded);
    g_clear_error(&builder->first_reason);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Builder, builder_clear)

static Builder builder_new(CUnit *unit, isl_ctx *ctx, const Function *function, Span span)
{
    Program *program = program_new(ctx, "C");
    program->has_accesses = true;
    program->region = region_new(unit->source);
    program->region->span = span;
    program->region->function = function->name;
    program->region->function_span = c_widened(unit, function->span);
    program->region->representable = any_parameters(ctx);
    FOR_EACH (const char, flag, unit->flags)
        g_ptr_array_add(program->region->flags, g_strdup(flag));
    FOR_EACH (const char, name, unit->names)
        program_note_name(program, name, NAME_SEEN);
    FOR_EACH (const char, name, unit->macros)
        program_note_name(program, name, NAME_USED);
    return (Builder){{unit, function, program, pointer_table(g_free), array_of(sizeof(Level), NULL),
                      any_parameters(ctx), 0, references_new(), pointer_table(isl_set_free),
                      pointer_table(NULL), pointer_table(g_ptr_array_unref),
                      .consumed = span.start},
                     g_ptr_array_new(),
                     pointer_table(NULL),
                     0,
                     0,
                     NULL};
}

/* A counter that statements also use as a variable must really be kept in that variable. */
static bool find_shared_counters(const Model *model, GHashTable *shared)
{
    const guint before = g_hash_table_size(shared);
    FOR_ITEMS (const Reference, reference, model->references) {
        const Usage *usage = usage_of(model, reference->path.symbol->number);
        if (usage->is_counter &&
            (reference->reads || usage->is_read_later || is_exposed(model, reference->path.symbol)))
            g_hash_table_add(shared, (gpointer)reference->path.symbol);
    }
    return g_hash_table_size(shared) > before;
}

typedef struct {
    const Builder *builder;
    GHashTable *proved;
} Threading;

static bool prove_parallel(const Place *place, void *data)
{
    const Threading *threading = data;
    Program *program = threading->builder->model.program;
    for (size_t k = 0; k < node_loop_count(place->node); k++) {
        const Loop *loop = node_loop(place->node, k);
        if (!g_hash_table_contains(threading->builder->threaded, loop->value))
            continue;
        if (loop_facts(program, place, (unsigned)k + 1).parallel >> k & 1)
            g_hash_table_add(threading->proved, loop->value);
        else
            g_ptr_array_add(
                program->notices,
                g_strdup_printf("the source runs the loop %s in parallel, which pleach cannot "
                                "prove safe as it stands; after an edit, add `parallel` again",
                                loop->name));
    }
    return true;
}

static void keep_parallel(Node *draft, void *proved)
{
    for (size_t k = 0; k < node_loop_count(draft); k++)
        node_loop(draft, k)->parallel = g_hash_table_contains(proved, node_loop(draft, k)->value);
}

static Program *finish(Builder *builder, const GArray *branches, const GPtrArray *statements,
                       GError **error)
{
    Model *model = &builder->model;
    Program *program = model->program;
    if (builder->loops == 0 && builder->first_reason) {
        g_propagate_error(error, g_steal_pointer(&builder->first_reason));
        return NULL;
    }
    model_finish_memory(model);
    model_finish_counters(model);
    isl_union_set *domain = isl_union_set_empty(isl_set_get_space(program->context));
    FOR_EACH (const Statement, statement, program->statements)
        domain = isl_union_set_add_set(
            domain, copy((isl_set *)g_hash_table_lookup(model->instances, statement)));
    const Branch whole = joined(model, branches);
    g_ptr_array_unref(whole.statements);
    if (!program_finish(program, node_over(NODE_DOMAIN, formula_of_instances(domain), whole.node),
                        error) ||
        !text_finish(model, statements, builder->hoisted, error))
        return NULL;
    g_autoptr(GHashTable) proved = pointer_table(NULL);
    g_autoptr(Place) root = place_root(program->original);
    place_walk(root, 0, prove_parallel, &(Threading){builder, proved});
    node_unref(program->original);
    program->original = node_map(root->node, 0, keep_parallel, proved);
    return program_ref(program);
}

static bool check_region(const Model *model, const GPtrArray *statements, GError **error)
{
    static const char *const jumps[] = {"return", "goto", "break", "continue"};
    FOR_EACH (const Expr, statement, statements) {
        for (size_t k = 0; k < G_N_ELEMENTS(jumps); k++)
            if (escaping_jump(statement, jumps[k]))
                return fail_at(
                    error, model->unit->source, escaping_jump(statement, jumps[k])->span.start,
                    "`%s` can leave the region, so its loops cannot be reordered", jumps[k]);
        if (first_label(statement) && escaping_jump(model->function->body, "goto"))
            return fail_at(error, model->unit->source, first_label(statement)->span.start,
                           "a `goto` in this function could jump to this label");
    }
    const Expr *obstacle = obstacle_in(model, (Expr *const *)statements->pdata, statements->len);
    return !obstacle || fail_at(error, model->unit->source, obstacle->span.start,
                                "this declaration cannot be kept apart from its initializer; move "
                                "it before the region");
}

Program *model_region(CUnit *unit, isl_ctx *ctx, const Function *function,
                      const GPtrArray *statements, Span span, GError **error)
{
    g_autoptr(GHashTable) shared = pointer_table(NULL);
    for (;;) {
        g_auto(Builder) builder = builder_new(unit, ctx, function, span);
        usage_survey(&builder.model, statements, span);
        if (!check_region(&builder.model, statements, error))
            return NULL;
        FOR_EACH (const Symbol, symbol, unit->symbols)
            if (g_hash_table_contains(shared, symbol))
                usage_of(&builder.model, symbol->number)->cannot_count = true;
        g_autoptr(GArray) branches = branches_new();
        add_statements(&builder, branches, (Expr *const *)statements->pdata, statements->len, true);
        if (!find_shared_counters(&builder.model, shared))
            return finish(&builder, branches, statements, error);
    }
}
