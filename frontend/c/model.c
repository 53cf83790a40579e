/* One region as a program: the checks before, the attempts, and what follows the last. */
#include "frontend/c/model.h"
#include "tree/analysis/dependence.h"

void model_doubt(Model *model, const void *subject, const GError *reason)
{
    if (!model_doubts(model, subject))
        g_hash_table_insert(model->doubts, (gpointer)subject, reason ? g_error_copy(reason) : NULL);
}

bool model_doubts(const Model *model, const void *subject)
{
    return g_hash_table_contains(model->doubts, subject);
}

static void reason_free(GError *reason)
{
    g_clear_error(&reason);
}

void model_notice(Model *model, size_t offset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GError) notice = NULL;
    fail_at(&notice, model->unit->source, offset, "%s", text);
    g_ptr_array_add(model->program->notices, error_format(notice));
}

void model_note_closed(Model *model, size_t offset, const char *text)
{
    if (model->side == SIDE_BORDER)
        return;
    model_notice(model, offset, "%s", text);
    fail_at(&model->outcome->reason, model->unit->source, offset, "%s", text);
}

static void model_clear(Model *model)
{
    g_array_unref(model->references);
    g_array_unref(model->strays);
    program_unref(model->program);
    g_hash_table_unref(model->usages);
    g_array_unref(model->levels);
    isl_set_free(model->where);
    g_hash_table_unref(model->known);
    g_hash_table_unref(model->instances);
    g_hash_table_unref(model->effects);
    g_hash_table_unref(model->finals);
    g_ptr_array_unref(model->aliases);
    g_ptr_array_unref(model->open_calls);
    g_ptr_array_unref(model->hoisted);
    g_hash_table_unref(model->serial_finals);
    g_array_unref(model->evaluations);
    g_hash_table_unref(model->openmp.claimed);
    g_hash_table_unref(model->openmp.unsafe_simd);
    g_clear_error(&model->openmp.refusal);
    g_hash_table_unref(model->names);
    g_hash_table_unref(model->fitting);
    expr_unref(model->condition);
    g_array_unref(model->unknowns);
    g_array_unref(model->borders);
    g_hash_table_unref(model->new_interiors);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Model, model_clear)

static Model model_new(const Candidate *candidate, isl_ctx *ctx, const GArray *requests)
{
    CUnit *unit = candidate->unit;
    const CFunction *function = candidate->function;
    const Span span = candidate->span;
    Program *program = program_new(ctx, "C");
    program->has_accesses = true;
    program->language = unit->language;
    program->environment = environment_new();
    program->region = region_new(unit->source);
    program->region->span = span;
    program->region->needs_block = candidate->needs_block;
    program->region->function = function->name;
    if (requests)
        g_array_append_vals(program->environment->requests, requests->data, requests->len);
    program->region->function_span = c_widened(unit, function->span);
    program->environment->forbids_contraction = c_forbids_contraction(unit);
    program->environment->callees = g_array_ref(unit->callees);
    program->environment->limits = any_parameters(ctx);
    program->environment->representable = any_parameters(ctx);
    FOR_EACH (const char, flag, unit->flags)
        g_ptr_array_add(program->region->flags, g_strdup(flag));
    FOR_EACH (const char, name, unit->names)
        program_note_name(program, name, NAME_SEEN);
    FOR_EACH (const char, name, unit->macros)
        program_note_name(program, name, NAME_USED);
    return (Model){.unit = unit,
                   .function = function,
                   .program = program,
                   .usages = pointer_table(g_free),
                   .levels = array_of(sizeof(Level), NULL),
                   .where = any_parameters(ctx),
                   .known = known_new(),
                   .consumed = span.start,
                   .references = references_new(),
                   .strays = array_of(sizeof(Stray), NULL),
                   .instances = pointer_table(isl_set_free),
                   .effects = pointer_table(NULL),
                   .finals = pointer_table(g_ptr_array_unref),
                   .aliases = list_of(expr_unref),
                   .open_calls = g_ptr_array_new(),
                   .hoisted = g_ptr_array_new(),
                   .serial_finals = pointer_table(g_ptr_array_unref),
                   .evaluations = evaluations_new(),
                   .names = pointer_table(NULL),
                   .fitting = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   .unknowns = unknowns_new(),
                   .borders = borders_new(),
                   .new_interiors = pointer_table(isl_set_free),
                   .first_statement = candidate->count
                                          ? c_widened(unit, candidate->statements[0]->span).start
                                          : span.start,
                   .uses_rounding_modes = c_uses_rounding_modes(unit),
                   .openmp = {.claimed = pointer_table(NULL), .unsafe_simd = pointer_table(NULL)}};
}

static bool jumps_to(const Expr *expr, const void *label)
{
    return expr_is(expr, EXPR_JUMP, "goto") &&
           (expr->operands[0]->kind != EXPR_LITERAL || expr->operands[0]->text == label);
}

/* The first thing in the code that other loops could not be put around, with the reason. */
static bool check_code(const Model *model, const Expr *expr, GError **error)
{
    const Source *source = model->unit->source;
    if (expr->kind == EXPR_LABEL && expr_any(model->function->body, jumps_to, expr->text))
        return fail_at(error, source, expr->span.start, "a `goto` can jump to this label");
    const Symbol *symbol =
        expr->kind == EXPR_DECLARATION ? c_symbol(model->unit, expr->operands[0]->number) : NULL;
    if (symbol && symbol->is_global && !symbol->is_constant &&
        usage_of(model, symbol->number)->is_inside)
        return fail_at(error, source, expr->span.start,
                       "each copy of a statement would have its own `%s`; declare it before the "
                       "region",
                       symbol->name);
    for (unsigned k = 0; k < expr->count; k++)
        if (!check_code(model, expr->operands[k], error))
            return false;
    return true;
}

static bool check_region(Model *model, const GPtrArray *statements, GError **error)
{
    static const char *const jumps[] = {"return", "goto", "break", "continue", "case"};
    const Source *source = model->unit->source;
    FOR_EACH (const Expr, statement, statements)
        for (size_t k = 0; k < G_N_ELEMENTS(jumps); k++)
            if (escaping_jump(statement, jumps[k]))
                return fail_at(error, source, escaping_jump(statement, jumps[k])->span.start,
                               "`%s` can %s the region's loops, so they cannot be reordered",
                               jumps[k], same_text(jumps[k], "case") ? "enter" : "leave");
    model->outcome->obstacle =
        obstacle_in(model, (Expr *const *)statements->pdata, statements->len);
    if (model->outcome->obstacle)
        return fail_at(error, source, model->outcome->obstacle->span.start,
                       "this declaration cannot be kept apart from its initializer; move it before "
                       "the region");
    FOR_EACH (const Expr, statement, statements)
        if (!check_code(model, statement, error))
            return false;
    return true;
}

/* A counter whose values reach statements outside its loops must really be kept in its variable. */
static void review_counters(Model *model)
{
    FOR_ITEMS (const Reference, reference, model->references) {
        const Symbol *symbol = reference->path.symbol;
        const Usage *usage = usage_of(model, symbol->number);
        if (usage->is_counter && ((reference->reads && !reference->is_stored) ||
                                  usage->is_read_later || is_exposed(model, symbol)))
            model_doubt(model, symbol, NULL);
    }
}

/* A scalar whose values never leave the statement that sets them, such as the counter of a loop
 * that stays whole, is expanded from the start. */
static const char *scratch_variables(const Model *model)
{
    g_autoptr(GHashTable) read = pointer_table(NULL);
    const char *names = NULL;
    FOR_ITEMS (const Reference, reference, model->references)
        if (reference->reads || reference->path.is_open || reference->path.steps->len > 0)
            g_hash_table_add(read, usage_of(model, reference->path.symbol->number)->array);
    FOR_EACH (const Array, array, model->program->arrays)
        if (array->variable && !array->is_live && !array->is_local &&
            !g_hash_table_contains(read, array))
            names = names_with(names, array->name);
    return names;
}

/* With more, finding out whether the assumption helps costs more than making it. */
enum { MOST_WRITES_EXAMINED = 2 };

static bool is_scratch_array(const Model *model, const Array *array)
{
    const Symbol *symbol = array->variable ? c_symbol(model->unit, array->variable) : NULL;
    const Variable *variable = environment_variable(model->program->environment, array->name);
    if (!symbol || !symbol->is_array || !variable || !variable->is_written)
        return false;
    /* All iterations of the outermost loop use the same elements. */
    FOR_ITEMS (const Reference, reference, model->references)
        FOR_EACH (const Expr, step, reference->path.steps)
            if (reference->path.symbol == symbol && expr_mentions(step, EXPR_ITERATOR, 0))
                return false;
    return true;
}

static bool is_exposed_within(isl_union_map *exposed, isl_set *context)
{
    g_autoptr(isl_union_map) within = isl_union_map_intersect_params(copy(exposed), copy(context));
    return !holds(isl_union_map_is_empty(within));
}

/* If a loop that fills a scratch array can be empty, a later one may read what an earlier iteration
 * has left. Without those sizes, each iteration can have its own array. */
static void assume_scratch_is_set(Model *model)
{
    Program *program = model->program;
    FOR_EACH (const Array, array, program->arrays) {
        if (!is_scratch_array(model, array))
            continue;
        g_autoptr(isl_set) filled = copy(program->context);
        unsigned writes = 0;
        FOR_EACH (const Statement, statement, program->statements)
            FOR_ITEMS (const Access, access, statement->accesses)
                if (access->array == array && access->writes) {
                    filled = isl_set_intersect(filled, isl_map_params(copy(access->relation)));
                    writes++;
                }
        if (holds(isl_set_is_subset(program->context, filled)))
            continue;
        g_autoptr(isl_union_map) exposed = NULL;
        if (writes <= MOST_WRITES_EXAMINED)
            isl_union_map_free(array_flow(program, array, &exposed));
        if (!exposed ||
            (is_exposed_within(exposed, program->context) && !is_exposed_within(exposed, filled)))
            model_assume_not(model,
                             isl_set_complement(isl_set_gist(copy(filled), copy(program->context))),
                             model->where, 3 * SMALL_SIZE);
    }
}

static void report_assumptions(const Model *model)
{
    Program *program = model->program;
    if (holds(isl_set_is_subset(program->environment->limits, program->context)))
        return;
    g_autoptr(Expr) test = expr_from_set(copy(program->context), program->environment->limits);
    g_autofree char *text = expr_format(test);
    g_ptr_array_add(program->notices,
                    g_strdup_printf("edits are judged where %s; elsewhere saved code runs the "
                                    "original loops",
                                    text));
}

static Program *finish(Model *model, const Node *tree, const GPtrArray *statements, GError **error)
{
    Program *program = model->program;
    model_finish_counters(model);
    isl_union_set *domain = isl_union_set_empty(isl_set_get_space(program->context));
    FOR_EACH (const Statement, statement, program->statements)
        domain = isl_union_set_add_set(
            domain, copy((isl_set *)g_hash_table_lookup(model->instances, statement)));
    g_autoptr(Node) bare = node_over(NODE_DOMAIN, formula_of_instances(domain), node_ref(tree));
    Node *draft = bare ? node_redraft(bare) : NULL;
    if (draft) {
        draft->expanded = openmp_finish(model, scratch_variables(model));
        draft->reassociated = model->openmp.reductions;
    }
    if (!program_finish(program, draft ? node_seal(draft) : NULL, error))
        return NULL;
    assume_scratch_is_set(model);
    model_note_usual_values(model);
    text_finish(model, statements);
    c_finish_region(model->unit, program);
    report_assumptions(model);
    if ((model->outcome->has_strays = model->strays->len > 0))
        model_notice(model, model->outcome->stray = g_array_index(model->strays, Stray, 0).offset,
                     "pleach cannot tell where this pointer leads, so it may touch any array");
    model->outcome->has_directives = !openmp_review(model, error);
    return model->outcome->has_directives ? NULL : program_ref(program);
}

static GHashTable *syntax_table(GDestroyNotify free_value)
{
    return g_hash_table_new_full(NULL, NULL, (GDestroyNotify)expr_unref, free_value);
}

static Attempts attempts_new(void)
{
    return (Attempts){
        .inlined = pointer_table(expr_unref),
        .interiors = pointer_table(isl_set_free),
        .flags = pointer_table(NULL),
        .flag_names = pointer_table(NULL),
        .inductions = {syntax_table((GDestroyNotify)g_ptr_array_unref), syntax_table(NULL)}};
}

static void attempts_clear(Attempts *attempts)
{
    g_hash_table_unref(attempts->inlined);
    g_hash_table_unref(attempts->interiors);
    g_hash_table_unref(attempts->flags);
    g_hash_table_unref(attempts->flag_names);
    g_hash_table_unref(attempts->inductions.premises);
    g_hash_table_unref(attempts->inductions.changed);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempts, attempts_clear)

/* The original loops need every variable in their text, also those that the model does without. */
static void note_written_names(Model *model, const Expr *code)
{
    if (code->kind == EXPR_NAME)
        usage_of(model, code->number)->is_mentioned = true;
    for (unsigned k = 0; k < (is_followed(code) ? 1 : code->count); k++)
        note_written_names(model, code->operands[k]);
}

static void swap_tables(GHashTable **first, GHashTable **second)
{
    GHashTable *kept = *first;
    *first = *second;
    *second = kept;
}

/* It gives up, without an error, as soon as the inductions have to stay. */
static Program *attempted(const Candidate *candidate, isl_ctx *ctx, const GArray *requests,
                          const GPtrArray *statements, Attempts *attempts, Outcome *outcome,
                          GError **error)
{
    g_autoptr(GHashTable) doubts = pointer_table(reason_free);
    for (;;) {
        const guint doubted = g_hash_table_size(doubts);
        g_clear_error(&outcome->reason);
        *outcome = (Outcome){0};
        g_auto(Model) model = model_new(candidate, ctx, requests);
        model.doubts = doubts;
        model.attempts = attempts;
        model.statements = statements;
        model.outcome = outcome;
        usage_survey(&model, statements);
        if (!check_region(&model, statements, error))
            return NULL;
        g_autoptr(Node) tree = model_tree(&model, statements);
        if (attempts->keeps_inductions)
            return NULL;
        review_counters(&model);
        model_review_constants(&model);
        model_review_exactness(&model);
        /* An interior is over the parameters of one attempt, so it is sought once nothing else
         * changes. */
        if (g_hash_table_size(doubts) > doubted) {
            g_hash_table_remove_all(attempts->interiors);
            continue;
        }
        if (g_hash_table_size(model.new_interiors) > 0) {
            swap_tables(&attempts->interiors, &model.new_interiors);
            continue;
        }
        if ((outcome->has_directives = !openmp_check(&model, error)) ||
            !text_take_directives(&model, error))
            return NULL;
        for (size_t k = 0; k < candidate->count; k++)
            note_written_names(&model, candidate->statements[k]);
        model_finish_memory(&model);
        if (g_hash_table_size(doubts) == doubted)
            return finish(&model, tree, statements, error);
        g_hash_table_remove_all(attempts->interiors);
    }
}

Program *model_region(const Candidate *candidate, isl_ctx *ctx, const GArray *requests,
                      Outcome *outcome, GError **error)
{
    for (bool removes_inductions = true;; removes_inductions = false) {
        g_auto(Attempts) attempts = attempts_new();
        g_autoptr(GPtrArray) statements = list_of(expr_unref);
        for (size_t k = 0; k < candidate->count; k++)
            g_ptr_array_add(statements, with_pure_calls(candidate->statements[k], requests));
        if (removes_inductions)
            inductions_remove(candidate->unit, candidate->function, statements,
                              &attempts.inductions);
        Program *program =
            attempted(candidate, ctx, requests, statements, &attempts, outcome, error);
        if (!attempts.keeps_inductions)
            return program;
    }
}
