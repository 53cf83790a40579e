/* An `if` in the tree. An affine test narrows the domains of the statements under it. A test on
 * data becomes a statement that sets a flag, and each statement under it tests that. */
#include "frontend/c/tree/builder.h"

bool is_guarded_jump(const Model *model, const Expr *statement, const char *kind, Run *before)
{
    const Expr *body =
        statement->kind == EXPR_IF && statement->count == 2 ? statement->operands[1] : NULL;
    if (!body || shares_text(model, statement, body))
        return false;
    *before = is_own_block(model, body) ? run_in(body) : run_after(model, statement, 1);
    const Expr *jump = escaping_jump(statement, kind);
    if (!jump || before->count == 0 || jump != before->statements[--before->count])
        return false;
    before->room.end = jump->span.start;
    return (model->is_synthetic || model->unit->source->text[jump->span.start] == kind[0]) &&
           !obstacle_in(model, before->statements, before->count);
}

void add_where(Model *model, GArray *branches, Run run, TAKE isl_set *where)
{
    isl_set *outer = model->where;
    model->where = isl_set_coalesce(where);
    add_run(model, branches, run);
    isl_set_free(model->where);
    model->where = outer;
}

static bool has_own_text(const Model *model, const Expr *test)
{
    return !shares_text(model, test, test->operands[1]) &&
           (test->count == 2 || model->is_synthetic ||
            c_statement_span(model->unit, test->operands[1]).end <
                c_widened(model->unit, test->operands[2]->span).start);
}

/* Whether the code may read a variable before it has set it. `is_set` says so before and after. */
static bool may_read_unset(const Expr *code, long variable, bool *is_set)
{
    if (*is_set || code->kind == EXPR_NAME)
        return !*is_set && code->number == variable;
    if (code->op == OP_ASSIGN && code->operands[0]->kind == EXPR_NAME) {
        const bool reads = may_read_unset(code->operands[1], variable, is_set);
        *is_set |= code->operands[0]->number == variable;
        return reads;
    }
    const bool is_straight = code->kind == EXPR_BLOCK || code->kind == EXPR_LABEL ||
                             (code->op == OP_COMMA && !is_followed(code));
    for (unsigned k = 0; k < code->count; k++) {
        bool perhaps = *is_set;
        if (may_read_unset(code->operands[k], variable,
                           is_straight || (code->kind == EXPR_FOR && k == 0) ? is_set : &perhaps))
            return true;
    }
    *is_set |= certainly_assigns(code, variable);
    return false;
}

/* A test on data, with what runs if it holds and if it does not. */
typedef struct {
    Model *model;
    const Expr *statement;
    Run sides[2];
    GHashTable *own;     /* Scalars whose values begin and end within one side. */
    GPtrArray *replaced; /* The symbols of those that both sides set anew. */
    bool sets_others;
} Fork;

static void note_scalar(const Expr *name, void *data)
{
    Fork *fork = data;
    const Model *model = fork->model;
    const Symbol *symbol = c_symbol(model->unit, name->number);
    bool is_inner = false;
    bool is_set[2] = {false, false};
    bool reads_unset = false;
    unsigned mentions = 0;
    for (size_t side = 0; side < 2; side++) {
        const Run *run = &fork->sides[side];
        for (size_t k = 0; k < run->count; k++) {
            is_inner |= declares_variable(run->statements[k], name->number);
            reads_unset |= may_read_unset(run->statements[k], name->number, &is_set[side]);
        }
        mentions += mentions_in(run->statements, run->count, name->number);
    }
    if (is_inner)
        return;
    fork->sets_others = true;
    if (reads_unset || usage_of(model, name->number)->is_read_later || is_exposed(model, symbol))
        return;
    if (is_set[0] && is_set[1] && !g_ptr_array_find(fork->replaced, symbol, NULL))
        g_ptr_array_add(fork->replaced, (gpointer)symbol);
    if (mentions ==
        mentions_in((Expr *const *)model->statements->pdata, model->statements->len, name->number))
        g_hash_table_add(fork->own, (gpointer)symbol);
}

static size_t simple_statements(Expr *const *code, size_t count)
{
    size_t total = 0;
    for (size_t k = 0; k < count; k++)
        total += expr_is(code[k], EXPR_BLOCK, NULL)
                     ? simple_statements(code[k]->operands, code[k]->count)
                     : 1;
    return total;
}

static bool can_lose_text(const Model *model, const Run *run)
{
    for (size_t k = 0; k < run->count; k++)
        if (!is_printable(run->statements[k]) && !has_kind(run->statements[k], EXPR_FOR))
            return false;
    return !obstacle_in(model, run->statements, run->count);
}

/* One statement reads better, and keeps the temporaries and selections in it simple. So it is taken
 * apart only for loops, labels, or several updates of arrays. */
static bool is_worth_parting(Fork *fork)
{
    const Model *model = fork->model;
    const Expr *statement = fork->statement;
    bool has_loops = false;
    bool has_labels = false;
    size_t count = 0;
    for (size_t side = 0; side < 2; side++) {
        const Run *run = &fork->sides[side];
        if (!can_lose_text(model, run))
            return false;
        for (size_t k = 0; k < run->count; k++) {
            has_loops |= has_kind(run->statements[k], EXPR_FOR);
            has_labels |= has_kind(run->statements[k], EXPR_LABEL);
            visit_assigned(run->statements[k], note_scalar, fork);
        }
        count += simple_statements(run->statements, run->count);
    }
    g_autoptr(GArray) found = array_of(sizeof(Accumulation), NULL);
    return !model_doubts(model, statement) && is_printable(statement->operands[0]) &&
           model->levels->len > 0 && !selection_in(model, statement, found) &&
           (has_loops || (count > 1 && (has_labels || (!fork->sets_others && !model->inlined))));
}

static const Symbol *flag_of(Model *model, const Expr *test)
{
    const Symbol *flag = g_hash_table_lookup(model->attempts->flags, test);
    if (!flag) {
        const char *name =
            name_for_local(model->unit, model->function, "taken", model->attempts->flag_names);
        flag = symbol_of_type(model->unit, INT_TYPE, name, test->span.start);
        g_hash_table_insert(model->attempts->flags, (gpointer)test, (gpointer)flag);
    }
    return flag;
}

static Expr *under(const Guard *outer, TAKE Expr *test)
{
    return outer ? typed(expr_binary(OP_AND, expr_ref(outer->test), test), INT_TYPE) : test;
}

/* The flag is set on every path: inside another test, to 0 where that one fails. */
static const Symbol *add_flag(Model *model, GArray *branches, const Fork *fork)
{
    const Guard *outer = model->guard;
    const bool was_synthetic = model->is_synthetic;
    const Expr *condition = fork->statement->operands[0];
    const Symbol *flag = flag_of(model, fork->statement);
    Expr *truth = expr_ref(condition);
    if (!outer && !operator_tests(expr_bare(condition)->op))
        truth = typed(expr_binary(OP_NOT_EQUAL, truth, typed(expr_number(0), INT_TYPE)), INT_TYPE);
    g_autoptr(Expr) plain = syntax_declaration(flag, under(outer, truth));
    g_autoptr(Expr) declarations = syntax_at(plain, fork->statement->span.start);
    model->guard = NULL;
    model->is_synthetic = true;
    model->naming.suffix = "_if";
    add_declaration(model, branches, declarations->operands[0], false, NULL);
    model->is_synthetic = was_synthetic;
    model->guard = outer;
    known_set_value(model, flag->number, NULL);
    FOR_EACH (const Symbol, symbol, fork->replaced)
        if (!outer)
            model_note_killed(
                model, model->program->statements->pdata[model->program->statements->len - 1],
                symbol);
    return flag;
}

static bool add_fork(Model *model, GArray *branches, const Expr *statement, Run then, Run otherwise)
{
    g_autoptr(GHashTable) own = pointer_table(NULL);
    g_autoptr(GPtrArray) replaced = g_ptr_array_new();
    Fork fork = {model, statement, {then, otherwise}, own, replaced, false};
    if (!is_worth_parting(&fork))
        return false;
    const Guard *outer = model->guard;
    const Naming naming = model_start_family(model, statement, NULL);
    g_autoptr(GArray) inner = branches_new();
    isl_set *wheres[] = {model_where_it_may_be(model, statement->operands[0], true),
                         model_where_it_may_be(model, statement->operands[0], false)};
    const Symbol *flag = add_flag(model, inner, &fork);
    g_autoptr(GHashTable) before = known_copy(model);
    g_autoptr(GHashTable) if_true = NULL;
    for (size_t side = 0; side < 2; side++) {
        g_autoptr(Expr) test =
            side == 0 ? syntax_name(flag)
                      : under(outer, typed(expr_prefix(OP_NOT, syntax_name(flag)), INT_TYPE));
        g_autoptr(Expr) placed = syntax_at(test, statement->span.start);
        const Guard guard = {statement, placed, own};
        model->guard = &guard;
        known_restore(model, before);
        add_where(model, inner, fork.sides[side], wheres[side]);
        if_true = if_true ? if_true : known_copy(model);
    }
    model->guard = outer;
    known_merge(model, if_true, NULL);
    model_end_family(model, naming);
    add_joined(model, branches, inner);
    return true;
}

static Run no_statements(size_t offset)
{
    return (Run){.room = {offset, offset}};
}

bool add_test(Model *model, GArray *branches, const Expr *test)
{
    if (!has_own_text(model, test))
        return false;
    model_note_reads(model, test);
    model->seeks_borders =
        model_is_asked(model, REQUEST_PEEL, test->span) && model->side == SIDE_WHOLE;
    g_autoptr(isl_set) condition = model_test(model, test->operands[0]);
    model->seeks_borders = false;
    const Run then = run_after(model, test, 1);
    const Run otherwise =
        test->count > 2 ? run_after(model, test, 2) : no_statements(test->span.end);
    if (!condition)
        return !escaping_jump(test, "continue") && add_fork(model, branches, test, then, otherwise);
    g_autoptr(Expr) expanded = model_expand(model, test->operands[0], NULL);
    g_autoptr(GHashTable) before = known_copy(model);
    add_where(model, branches, then, isl_set_intersect(copy(model->where), copy(condition)));
    g_autoptr(GHashTable) if_true = known_copy(model);
    known_restore(model, before);
    add_where(model, branches, otherwise, isl_set_subtract(copy(model->where), copy(condition)));
    known_merge(model, if_true, expanded);
    return true;
}

static bool has_loops(const Run *run)
{
    for (size_t k = 0; k < run->count; k++)
        if (has_kind(run->statements[k], EXPR_FOR))
            return true;
    return false;
}

/* An affine "if (...) continue;" only narrows where the rest of the body runs. With one on data,
 * the rest is the other side of the test. */
bool add_skip(Model *model, GArray *branches, Run *run)
{
    const Expr *statement = run->statements[0];
    Run before;
    if (!is_guarded_jump(model, statement, "continue", &before))
        return false;
    g_autoptr(isl_set) condition = model_test(model, statement->operands[0]);
    if (!condition) {
        Run rest = *run;
        rest.statements++;
        rest.count--;
        rest.room.start = statement_span(model, statement).end;
        if (!has_loops(&rest) || !add_fork(model, branches, statement, before, rest))
            return false;
        run->count = 0;
        return true;
    }
    g_autoptr(GHashTable) known = known_copy(model);
    add_where(model, branches, before, isl_set_intersect(copy(model->where), copy(condition)));
    known_restore(model, known);
    model->where = isl_set_coalesce(isl_set_subtract(model->where, copy(condition)));
    return true;
}
