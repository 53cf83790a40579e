/* OpenMP in the model. The program keeps the meaning that it has on one thread, and each statement
 * remembers the directive that shares out its iterations. */
#include "base/limits.h"
#include "frontend/c/model.h"
#include "tree/analysis/expansion.h"
#include "tree/analysis/verdict.h"

typedef struct {
    const CUnit *unit;
    const char *name;
    size_t before;
    long found;
} Lookup;

static bool is_wanted_name(const Expr *expr, const void *data)
{
    Lookup *lookup = (Lookup *)data;
    if (expr->kind != EXPR_NAME || expr->text != lookup->name ||
        c_symbol(lookup->unit, expr->number)->position > lookup->before)
        return false;
    lookup->found = expr->number;
    return true;
}

/* The variable from outside a construct that it means by this name, or 0 if it does not use one. */
static long variable_named(const Model *model, const Expr *construct, const char *name)
{
    Lookup lookup = {model->unit, g_intern_string(name), construct->span.start, 0};
    expr_any(construct, is_wanted_name, &lookup);
    return lookup.found;
}

/* Text that is printed as it is must mean the same wherever in the region it ends up. */
static bool keep_names(Model *model, const char *text)
{
    for (size_t length; *text; text += MAX(length, 1)) {
        g_autofree char *word = g_strndup(text, length = identifier_length(text));
        const char *name = g_intern_string(word);
        FOR_EACH (const Symbol, symbol, c_symbols_named(model->unit, name)) {
            Usage *usage = usage_of(model, symbol->number);
            if (usage->is_assigned || usage->is_inside)
                return false;
            usage->is_mentioned |= usage->is_in_scope;
        }
        if (length > 0)
            program_note_name(model->program, name, NAME_USED);
    }
    return true;
}

static bool add_items(Model *model, const Expr *construct, ThreadDirective *directive,
                      Sharing sharing, const char *list)
{
    const char *colon = sharing == SHARING_REDUCTION ? strchr(list, ':') : NULL;
    g_autofree char *combiner = colon ? g_strstrip(g_strndup(list, (size_t)(colon - list))) : NULL;
    if (sharing == SHARING_REDUCTION && (!colon || strchr(combiner, ',')))
        return false;
    g_autoptr(GPtrArray) texts = clause_items(colon ? colon + 1 : list);
    FOR_EACH (const char, text, texts) {
        const size_t length = identifier_length(text);
        g_autofree char *name = g_strndup(text, length);
        const SharedItem item = {sharing, variable_named(model, construct, name),
                                 g_intern_string(name), text, g_intern_string(combiner)};
        /* A macro could stand for any variable. */
        if (length == 0 || (text[length] && text[length] != '[') ||
            g_ptr_array_find(model->unit->macros, item.name, NULL) ||
            !keep_names(model, text + length))
            return false;
        g_array_append_val(directive->items, item);
    }
    return true;
}

static bool take_clause(Model *model, const Expr *construct, ThreadDirective *directive,
                        const Clause *clause)
{
    static const char *const lists[] = {"shared", "private", "firstprivate", "lastprivate",
                                        "reduction"};
    static const char *const words[] = {"parallel", "for", "simd", "nowait", NULL};
    static const char *const verbatim[] = {"schedule",  "num_threads", "if",
                                           "proc_bind", "copyin",      NULL};
    static const char *const counted[] = {"collapse", "simdlen", "aligned", "nontemporal", NULL};
    const char *name = clause->name;
    directive->nowait |= same_text(name, "nowait");
    if (!clause->argument)
        return g_strv_contains(words, name);
    for (Sharing sharing = SHARING_SHARED; sharing <= SHARING_REDUCTION; sharing++)
        if (same_text(name, lists[sharing]))
            return add_items(model, construct, directive, sharing, clause->argument);
    if (same_text(name, "default"))
        return directive->has_default =
                   same_text(clause->argument, "shared") || same_text(clause->argument, "none");
    if (!g_strv_contains(verbatim, name))
        return g_strv_contains(counted, name);
    g_autofree char *longer =
        g_strdup_printf("%s %s(%s)", directive->clauses, name, clause->argument);
    directive->clauses = g_intern_string(longer);
    directive->has_schedule |= same_text(name, "schedule");
    return same_text(name, "copyin") || keep_names(model, clause->argument);
}

static bool has_word(const GArray *clauses, const char *word)
{
    FOR_ITEMS (const Clause, clause, clauses)
        if (same_text(clause->name, word))
            return true;
    return false;
}

/* The first clause that is not understood, or NULL. */
static const char *take_clauses(Model *model, const Expr *construct, ThreadDirective *directive,
                                const GArray *clauses)
{
    const char *unknown = NULL;
    FOR_ITEMS (const Clause, clause, clauses)
        if (!take_clause(model, construct, directive, clause) && !unknown)
            unknown = clause->name;
    return unknown;
}

static void note_reductions(Model *model, const ThreadDirective *directive)
{
    FOR_ITEMS (const SharedItem, item, directive->items)
        if (item->sharing == SHARING_REDUCTION && item->variable)
            model->openmp.reductions = names_with(model->openmp.reductions, item->name);
}

static bool refuse(Model *model, const Directive *pragma, const char *reason)
{
    if (!model->openmp.refusal)
        fail_at(&model->openmp.refusal, model->unit->source, pragma->span.start, "%s", reason);
    return false;
}

static bool fits_region(Model *model, const Preamble *preamble)
{
    const Environment *environment = model->program->environment;
    const bool is_shared_out = pragma_kind(preamble->loop) == PRAGMA_FOR;
    const ThreadDirective *first =
        environment->directives->len ? environment->directives->pdata[0] : NULL;
    if (model->openmp.directive)
        return refuse(model, preamble->loop, "this directive is inside the loop of another");
    if (first &&
        (first->condition != preamble->condition || environment->is_in_team != is_shared_out))
        return refuse(model, preamble->loop,
                      "this directive cannot be in one region with the one before it");
    return pragma_loop_count(preamble->loop) < MOST_LOOP_DEPTH ||
           refuse(model, preamble->loop, "the number of loops to collapse must be written out");
}

void openmp_enter_loop(Model *model, const Expr *loop)
{
    OpenMP *openmp = &model->openmp;
    const Preamble preamble =
        model->is_synthetic ? (Preamble){0}
                            : preamble_of(model->unit, c_widened(model->unit, loop->span).start);
    if (!preamble.loop || preamble.obstacle)
        return;
    const unsigned depth = model->levels->len - 1;
    const bool has_threads = pragma_kind(preamble.loop) != PRAGMA_SIMD;
    g_autoptr(GArray) clauses = pragma_clauses(preamble.loop);
    ThreadDirective *directive = directive_new();
    const char *unknown = take_clauses(model, loop, directive, clauses);
    if (unknown && has_threads) {
        g_autofree char *reason =
            g_strdup_printf("pleach cannot keep the clause `%s` true", unknown);
        refuse(model, preamble.loop, reason);
    }
    if (unknown || (has_threads && !fits_region(model, &preamble))) {
        directive_free(directive);
        return;
    }
    g_hash_table_add(openmp->claimed, (gpointer)preamble.loop);
    note_reductions(model, directive);
    directive->depth = depth;
    directive->count = pragma_loop_count(preamble.loop);
    directive->condition = preamble.condition;
    if (has_word(clauses, "simd"))
        openmp->simd_depth = depth + directive->count;
    if (!has_threads) {
        directive_free(directive);
        return;
    }
    g_ptr_array_add(model->program->environment->directives, directive);
    model->program->environment->is_in_team = pragma_kind(preamble.loop) == PRAGMA_FOR;
    openmp->directive = directive;
    openmp->pragma = preamble.loop;
}

void openmp_leave_loop(Model *model, Loop *own)
{
    OpenMP *openmp = &model->openmp;
    const ThreadDirective *directive = openmp->directive;
    const unsigned depth = model->levels->len - 1;
    own->parallel = directive && depth < directive->depth + directive->count;
    own->simd = openmp->simd_depth == depth + 1;
    if (own->simd)
        openmp->simd_depth = 0;
    if (directive && depth == directive->depth)
        openmp->directive = NULL;
}

void openmp_note_statement(Model *model, Statement *statement)
{
    const ThreadDirective *directive = statement->directive = model->openmp.directive;
    const unsigned depth = model->levels->len;
    statement->simd_depth = model->openmp.simd_depth <= depth ? model->openmp.simd_depth : 0;
    if (directive && depth < directive->depth + directive->count)
        refuse(model, model->openmp.pragma,
               "not all the loops that this collapses can be modelled");
}

bool openmp_hides_counter(const Model *model, long variable)
{
    const ThreadDirective *directive = model->openmp.directive;
    const SharedItem *item = directive_copy_of(directive, variable);
    if (item)
        return item->sharing != SHARING_LASTPRIVATE;
    return directive && model->levels->len <= directive->depth + directive->count;
}

/* The innermost block of `omp parallel` around the region, or NULL. */
static const Expr *team_block(const Model *model, const Expr *around, const Directive **pragma)
{
    const size_t start = model->first_statement;
    for (unsigned k = 0; k < around->count; k++) {
        const Expr *operand = around->operands[k];
        const Span span = c_statement_span(model->unit, operand);
        if (!span_holds(span, start))
            continue;
        const Expr *inner = team_block(model, operand, pragma);
        if (inner)
            return inner;
        *pragma = preamble_of(model->unit, span.start).team;
        return *pragma ? operand : NULL;
    }
    return NULL;
}

static bool has_text_between(const Model *model, size_t start, size_t end)
{
    return c_previous_end(model->unit, end) > start;
}

static void survey_team(Model *model)
{
    Environment *environment = model->program->environment;
    const Span region = model->program->region->span;
    const Directive *pragma = NULL;
    const Expr *block = team_block(model, model->function->body, &pragma);
    ThreadDirective *team = directive_new();
    g_autoptr(GArray) clauses = block ? pragma_clauses(pragma) : NULL;
    const bool is_known = block && !take_clauses(model, block, team, clauses);
    g_autoptr(GPtrArray) symbols = usage_symbols(model);
    FOR_EACH (const Symbol, symbol, symbols)
        if (usage_is_known(model, symbol->number) && !symbol->owner && !symbol->has_value)
            usage_of(model, symbol->number)->is_thread_own =
                directive_copy_of(team, symbol->number) ||
                (!symbol->is_global && (!is_known || span_holds(block->span, symbol->position)));
    directive_free(team);
    model->openmp.is_orphaned = !block;
    if (!block)
        return;
    const bool is_braced = block->kind == EXPR_BLOCK;
    environment->starts_team = !is_braced
                                   ? block->span.start == model->first_statement
                                   : !has_text_between(model, block->span.start + 1, region.start);
    environment->ends_team = !is_braced ? block->span.start == model->first_statement
                                        : !has_text_between(model, region.end, block->span.end - 1);
}

bool openmp_check(Model *model, GError **error)
{
    if (model->openmp.refusal) {
        g_propagate_error(error, g_steal_pointer(&model->openmp.refusal));
        return false;
    }
    if (!model->program->environment->is_in_team)
        return true;
    FOR_EACH (const Statement, statement, model->program->statements)
        if (!statement->directive)
            return fail_at(error, model->unit->source, statement->span.start,
                           "every thread of the team runs this, so it cannot be in one region with "
                           "the loops that they share");
    survey_team(model);
    return true;
}

bool is_thread_own(const Model *model, const Symbol *symbol)
{
    if (symbol->owner)
        return is_thread_own(model, c_symbol(model->unit, symbol->owner));
    return symbol->is_thread_local || usage_of(model, symbol->number)->is_thread_own;
}

static bool is_own_parameter(const Expr *expr, const void *data)
{
    const Model *model = data;
    if (expr->kind != EXPR_NAME)
        return false;
    const Variable *variable = environment_variable(model->program->environment, expr->text);
    return !variable || variable->is_private;
}

/* A subscript may select a thread's own part of a shared array. */
static bool may_select_by_thread(const Model *model, const Reference *reference)
{
    if (!model->program->environment->is_in_team)
        return false;
    if (c_has_name(model->unit, "omp_get_thread_num"))
        return true;
    FOR_EACH (const Expr, step, reference->path.steps)
        if (model->openmp.is_orphaned && (!step || expr_any(step, is_own_parameter, model)))
            return true;
    return false;
}

static void note_thread_memory(Model *model)
{
    Environment *environment = model->program->environment;
    FOR_ITEMS (const Reference, reference, model->references) {
        const Symbol *symbol = reference->path.symbol;
        Array *array = usage_of(model, symbol->number)->array;
        if (!array)
            continue;
        array->may_be_per_thread |=
            is_thread_own(model, symbol) || may_select_by_thread(model, reference);
        FOR_EACH (const ThreadDirective, directive, environment->directives) {
            const SharedItem *item = directive_copy_of(directive, symbol->number);
            array->is_pinned |= item && item->sharing != SHARING_LASTPRIVATE &&
                                !directive_copy_of(reference->statement->directive, symbol->number);
        }
    }
    FOR_EACH (const Statement, statement, model->program->statements)
        if (statement->directive && statement->thread_bound)
            ((ThreadDirective *)statement->directive)->counts_on_thread = true;
    FOR_ITEMS (const Variable, variable, environment->variables)
        environment->test_may_differ |= variable->is_private && !variable->is_counter &&
                                        (!variable->is_written || variable->dimensions->len > 0);
}

const char *openmp_finish(Model *model, const char *expanded)
{
    if (program_has_directives(model->program))
        note_thread_memory(model);
    FOR_EACH (const Statement, statement, model->program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            const Array *array = access->array;
            const SharedItem *item = directive_copy_of(statement->directive, array->variable);
            const bool is_wanted = item && item->sharing == SHARING_LASTPRIVATE;
            const bool is_temporary = array->rank == 0 && !access->combiner &&
                                      !(item && item->sharing == SHARING_REDUCTION);
            if ((statement->directive || statement->simd_depth) && access->writes &&
                array->variable && !array->is_local && (is_wanted || is_temporary))
                expanded = names_with(expanded, array->name);
        }
    return expanded;
}

/* Edits may change which iteration is the last, so `lastprivate` is carried out by expansion. */
static bool check_last_values(const Model *model, const Program *program, GError **error)
{
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            const SharedItem *item =
                directive_copy_of(statement->directive, access->array->variable);
            if (item && item->sharing == SHARING_LASTPRIVATE && !access->array->is_local &&
                !access->is_outlet)
                return fail_at(error, model->unit->source, statement->span.start,
                               "`lastprivate(%s)` can be kept only if each iteration sets it first",
                               item->name);
        }
    return true;
}

static bool find_unsafe_simd(const Place *place, void *data)
{
    Model *model = data;
    Program *program = model->program;
    for (size_t k = 0; k < node_loop_count(place->node); k++) {
        const Loop *loop = node_loop(place->node, k);
        g_autoptr(Witness) carried =
            loop->simd ? loop_carried(program_for(program, place_tree(place)), place, (unsigned)k)
                       : NULL;
        if (!carried)
            continue;
        g_hash_table_add(model->openmp.unsafe_simd, loop->value);
        g_ptr_array_add(program->notices,
                        g_strdup_printf("the loop %s has a dependence through %s, so edited code "
                                        "leaves out its `omp simd`",
                                        loop->name, carried->array));
    }
    return true;
}

static void clear_unsafe_simd(Node *draft, void *unsafe)
{
    for (size_t k = 0; k < node_loop_count(draft); k++)
        node_loop(draft, k)->simd &= !g_hash_table_contains(unsafe, node_loop(draft, k)->value);
}

bool openmp_review(Model *model, GError **error)
{
    Program *program = model->program;
    g_autoptr(Place) root = place_root(program->original);
    place_walk(root, HAS_CONCURRENT, find_unsafe_simd, model);
    node_unref(program->original);
    program->original =
        node_map(root->node, HAS_CONCURRENT, clear_unsafe_simd, model->openmp.unsafe_simd);
    bool has_last_values = false;
    FOR_EACH (const ThreadDirective, directive, program->environment->directives)
        FOR_ITEMS (const SharedItem, item, directive->items)
            has_last_values |= item->sharing == SHARING_LASTPRIVATE;
    return !has_last_values ||
           check_last_values(model, program_for(program, program->original), error);
}
