/* The values that a `for` gives its counter, and the value that it leaves there. */
#include "base/limits.h"
#include "frontend/c/model.h"

enum { MOST_DIVISIONS = 4 };

static void add_clauses(GPtrArray *clauses, const Expr *expr)
{
    if (expr->op != OP_COMMA || is_followed(expr)) {
        g_ptr_array_add(clauses, (gpointer)expr);
        return;
    }
    add_clauses(clauses, expr->operands[0]);
    add_clauses(clauses, expr->operands[1]);
}

GPtrArray *loop_clauses(const Expr *loop)
{
    GPtrArray *clauses = g_ptr_array_new();
    const Expr *first = loop->operands[0];
    if (first->kind != EXPR_BLOCK)
        add_clauses(clauses, first);
    for (unsigned k = 0; first->kind == EXPR_BLOCK && k < first->count; k++)
        g_ptr_array_add(clauses, first->operands[k]);
    return clauses;
}

static const Expr *changed_name(const Expr *expr)
{
    const bool changes = expr_is_assignment(expr) || expr_is_step(expr) ||
                         (expr->kind == EXPR_DECLARATION && expr->count == 2);
    return changes && expr->operands[0]->kind == EXPR_NAME ? expr->operands[0] : NULL;
}

Header loop_header(const Expr *loop)
{
    const Expr *test = expr_bare(loop->operands[1]);
    const Expr *tested = expr_is_comparison(test) ? expr_bare(test->operands[0]) : test;
    const bool steps_in_test = loop->operands[2]->kind == EXPR_BLOCK && expr_is_step(tested);
    Header header = {.loop = loop, .update = steps_in_test ? tested : loop->operands[2]};
    header.counter = changed_name(header.update);
    g_autoptr(GPtrArray) clauses = loop_clauses(loop);
    FOR_EACH (const Expr, clause, clauses) {
        const bool sets = clause->kind == EXPR_DECLARATION || clause->op == OP_ASSIGN;
        const Expr *name = sets ? changed_name(clause) : NULL;
        if (name && !header.start && (!header.counter || name->number == header.counter->number))
            header = (Header){loop, name, clause, clause->operands[1], header.update};
    }
    return header;
}

const Expr *escaping_jump(const Expr *statement, const char *kind)
{
    const bool is_loop =
        statement->kind == EXPR_FOR || statement->kind == EXPR_WHILE || statement->kind == EXPR_DO;
    const bool is_break = same_text(kind, "break");
    if (expr_is(statement, EXPR_JUMP, kind))
        return statement;
    if ((is_loop && (is_break || same_text(kind, "continue"))) ||
        ((is_break || same_text(kind, "case")) && statement->kind == EXPR_SWITCH))
        return NULL;
    const Expr *jump = NULL;
    for (unsigned k = 0; !jump && k < statement->count; k++)
        jump = escaping_jump(statement->operands[k], kind);
    return jump;
}

static bool has_header_with(const Expr *expr, const void *counter)
{
    const long variable = ((const Expr *)counter)->number;
    return expr->kind == EXPR_FOR && (expr_mentions(expr->operands[0], EXPR_NAME, variable) ||
                                      expr_mentions(expr->operands[1], EXPR_NAME, variable));
}

/* A loop whose step is a parameter takes steps of 1, and skips the values in between. One that only
 * hands tiles to the loops inside it is better left around the region. */
static bool can_skip(Model *model, const Header *header, const Expr *amount)
{
    const Type type = header->counter->type;
    return header->update->op != OP_ASSIGN && type.kind == TYPE_SIGNED &&
           type.bytes >= sizeof(int) && !subscript_varies(amount) &&
           (model->is_in_statement ||
            !expr_any(header->loop->operands[3], has_header_with, header->counter)) &&
           model_is_at_least(model, amount, 1, model->where);
}

/* Called with the counter's level pushed. `stride` gets the step if that is a parameter. */
static long step_of(Model *model, const Header *header, isl_pw_aff **stride)
{
    const Expr *update = header->update;
    if (!changed_name(update) || changed_name(update)->number != header->counter->number)
        return 0;
    if (expr_is_step(update))
        return update->op == OP_INCREMENT ? 1 : -1;
    g_autoptr(Expr) expanded = model_expand(model, update->operands[1], NULL);
    g_autoptr(Expr) amount = expanded ? model_commit(model, expanded, ROLE_STEP) : NULL;
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(model->where));
    g_autoptr(isl_pw_aff) change = amount ? model_value(model, amount, &risks, NULL) : NULL;
    if (change && update->op == OP_ASSIGN)
        change = isl_pw_aff_sub(
            change, parameter_value(model->program->ctx, iterator_names()[model->levels->len - 1]));
    if (!change ||
        (update->op != OP_ASSIGN && update->op != OP_ADD_TO && update->op != OP_SUBTRACT_FROM))
        return 0;
    long step = 0;
    if (!function_as_long(copy(change), &step) && can_skip(model, header, amount)) {
        *stride = copy(change);
        step = 1;
    }
    if (step > MOST_FACTOR || step < -MOST_FACTOR)
        return 0;
    return update->op == OP_SUBTRACT_FROM ? -step : step;
}

/* A step could jump over the values at which any other test fails. */
static bool is_convex(isl_set *set)
{
    g_autoptr(isl_set) simple = isl_set_coalesce(copy(set));
    return isl_set_n_basic_set(simple) == 1 && fails(isl_set_involves_locals(simple));
}

static void add_condition(Model *model, const Header *header, isl_pw_aff *start, isl_pw_aff *stride)
{
    const guint depth = model->levels->len - 1;
    g_autoptr(isl_set) anything = any_parameters(model->program->ctx);
    isl_pw_aff *progress =
        isl_pw_aff_sub(parameter_value(model->program->ctx, iterator_names()[depth]), copy(start));
    Expr *rest = expr_binary(
        OP_REMAINDER,
        expr_from_value(scaled(progress, g_array_index(model->levels, Level, depth).step),
                        anything),
        expr_from_value(copy(stride), anything));
    model->condition =
        expr_join(OP_AND, model->condition, expr_binary(OP_EQUAL, rest, expr_number(0)));
    model->strided = header->loop;
}

/* The innermost counter as the set's one dimension, counting upwards. */
static isl_set *as_dimension(const Model *model, TAKE isl_set *set, long step)
{
    set = set_unbind(set, iterator_names() + model->levels->len - 1, 1);
    return step < 0 ? isl_set_neg(set) : set;
}

static bool steps_in_test(const Header *header)
{
    return header->update != header->loop->operands[2];
}

/* Whether the test sees the value that the counter had in the iteration before, as "i-- > 0" does.
 */
static bool tests_old_value(const Header *header)
{
    return steps_in_test(header) && header->update->kind == EXPR_POSTFIX;
}

/* Whether the loop is "for (i = n - 1; i < n; i--)", which ends when an unsigned counter wraps. */
static bool ends_by_wrapping(const Model *model, const Header *header)
{
    const Expr *test = header->loop->operands[1];
    return g_array_index(model->levels, Level, model->levels->len - 1).step == -1 &&
           header->counter->type.kind == TYPE_UNSIGNED && !steps_in_test(header) &&
           test->op == OP_LESS && expr_equal(test->operands[0], header->counter) &&
           !expr_mentions(test->operands[1], EXPR_NAME, header->counter->number);
}

/* Rules out that the counter, or anything in the test, wraps around where the test is made. */
static bool assume_no_wrap(Model *model, const Header *header, isl_pw_aff *value,
                           TAKE isl_set *tested, isl_set *risks)
{
    const Type type = header->counter->type;
    const long step = g_array_index(model->levels, Level, model->levels->len - 1).step;
    const bool passes_zero = tests_old_value(header) || ends_by_wrapping(model, header);
    g_autoptr(isl_pw_aff) held = isl_pw_aff_sub(
        copy(value), constant_on(isl_pw_aff_get_domain_space(value), passes_zero ? step : 0));
    const bool may_wrap =
        type.kind != TYPE_SIGNED || model->unit->wraps || type.bytes < sizeof(int);
    isl_set *wrong = may_wrap ? isl_set_union(copy(risks), outside_type(held, type)) : copy(risks);
    return model_assume_not(model, isl_set_intersect(tested, wrong), model->where, LARGE_SIZE);
}

/* The loop runs from its start up to the first value that fails its test. */
static isl_pw_aff *enter_range(Model *model, const Header *header, isl_pw_aff *start, isl_set *test,
                               isl_set *risks, GError **error)
{
    const size_t place = header->loop->operands[1]->span.start;
    const long step = g_array_index(model->levels, Level, model->levels->len - 1).step;
    g_autoptr(isl_pw_aff) value =
        parameter_value(model->program->ctx, iterator_names()[model->levels->len - 1]);
    g_autoptr(isl_pw_aff) progress =
        scaled(isl_pw_aff_sub(copy(value), copy(start)), step < 0 ? -1 : 1);
    g_autoptr(isl_set) reached = isl_set_coalesce(isl_set_intersect(
        isl_pw_aff_nonneg_set(copy(progress)),
        isl_pw_aff_zero_set(isl_pw_aff_mod_val(
            copy(progress), isl_val_int_from_si(model->program->ctx, labs(step))))));
    g_autoptr(isl_set) failing =
        as_dimension(model, isl_set_subtract(copy(reached), copy(test)), step);
    g_autoptr(isl_pw_aff) final = scaled(isl_set_dim_min(copy(failing), 0), step < 0 ? -1 : 1);
    g_autoptr(isl_set) ends = isl_set_params(isl_pw_aff_domain(copy(final)));
    if (!model_assume_not(model, isl_set_subtract(copy(model->where), copy(ends)), model->where,
                          LARGE_SIZE))
        return fail_at(error, model->unit->source, place, "this test may never end the loop");
    g_autoptr(isl_set) inside = isl_set_intersect(copy(reached), copy(test));
    /* A test that only bounds the counter from above never holds again once it has failed. */
    g_autoptr(isl_set) passing = as_dimension(model, copy(test), step);
    g_autoptr(isl_set) over =
        fails(isl_set_dim_has_any_lower_bound(passing, isl_dim_set, 0))
            ? isl_set_empty(isl_set_get_space(inside))
            : isl_set_intersect(copy(inside), (step < 0 ? isl_pw_aff_le_set : isl_pw_aff_ge_set)(
                                                  copy(value), copy(final)));
    if (!holds(isl_set_is_subset(model->where, ends)))
        inside = isl_set_intersect(inside, copy(ends));
    if (!set_is_empty(isl_set_intersect(copy(over), copy(model->where))))
        inside = isl_set_subtract(inside, copy(over));
    inside = isl_set_coalesce(isl_set_intersect(inside, copy(model->where)));
    isl_set *last =
        isl_set_intersect(isl_pw_aff_eq_set(copy(value), copy(final)), copy(model->where));
    if (!assume_no_wrap(model, header, value, isl_set_union(copy(inside), last), risks))
        return fail_at(error, model->unit->source, place,
                       "the counter or this test wraps around in its type");
    isl_set_free(model->where);
    model->where = g_steal_pointer(&inside);
    return g_steal_pointer(&final);
}

/* In a test that changes the counter, the value that it sees in terms of that in the body. */
static Expr *as_tested(const Expr *expr, void *data)
{
    const Header *header = data;
    if (expr != header->update)
        return NULL;
    if (!tests_old_value(header))
        return expr_ref(expr->operands[0]);
    Expr *one = expr_number(1);
    Expr *old = expr_binary(expr->op == OP_INCREMENT ? OP_SUBTRACT : OP_ADD,
                            expr_ref(expr->operands[0]), one);
    old->type = one->type = expr->type;
    return old;
}

static bool add_division(const Expr *expr, const void *divisions)
{
    if (!operator_divides(expr->op))
        return false;
    FOR_EACH (const Expr, known, (const GPtrArray *)divisions)
        if (expr_equal(known->operands[0], expr->operands[0]) &&
            expr_equal(known->operands[1], expr->operands[1]))
            return false;
    g_ptr_array_add((GPtrArray *)divisions, (gpointer)expr);
    return false;
}

/* Each division in a bound multiplies the cases that isl has to tell apart. */
static bool is_too_intricate(Model *model, const Expr *start, const Expr *test)
{
    g_autoptr(GPtrArray) divisions = g_ptr_array_new();
    expr_any(start, add_division, divisions);
    expr_any(test, add_division, divisions);
    g_array_index(model->levels, Level, model->levels->len - 1).divisions = divisions->len;
    unsigned total = 0;
    FOR_ITEMS (const Level, level, model->levels)
        total += level->divisions;
    return total > MOST_DIVISIONS;
}

static isl_pw_aff *enter_level(Model *model, const Header *header, const Expr *start,
                               const Expr *test, GError **error)
{
    const Source *source = model->unit->source;
    g_autoptr(isl_pw_aff) stride = NULL;
    const long step = g_array_index(model->levels, Level, model->levels->len - 1).step =
        step_of(model, header, &stride);
    if (step == 0)
        return fail_at(error, source, header->update->span.start,
                       "the counter, and nothing else, must go up or down by a constant");
    if (test->kind == EXPR_BLOCK)
        return fail_at(error, source, header->loop->span.start, "this loop has no test");
    g_autoptr(Expr) plain = expr_map(test, as_tested, (void *)header);
    g_autoptr(Expr) expanded = model_expand(model, plain, error);
    if (!expanded)
        return NULL;
    if (is_too_intricate(model, start, expanded))
        return fail_at(error, source, header->loop->span.start,
                       "with those around it, its bounds have more than %d divisions",
                       MOST_DIVISIONS);
    g_autoptr(Expr) from = bound_in_plain_form(model_commit(model, start, ROLE_BOUND));
    g_autoptr(Expr) condition = bound_in_plain_form(model_commit(model, expanded, ROLE_BOUND));
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(model->where));
    /* The greatest value then counts as -1, also as the start. */
    const bool wraps = ends_by_wrapping(model, header);
    from->type.bytes = wraps && from->count > 0 ? 0 : from->type.bytes;
    model_expect_bound(model, from);
    g_autoptr(isl_pw_aff) first = model_value(model, from, &risks, error);
    model_expect_bound(model, condition);
    g_autoptr(isl_set) passes = first ? model_condition(model, condition, &risks, error) : NULL;
    model_expect_bound(model, NULL);
    if (passes && wraps)
        passes = isl_set_intersect(
            passes, isl_pw_aff_nonneg_set(parameter_value(
                        model->program->ctx, iterator_names()[model->levels->len - 1])));
    if (passes && steps_in_test(header))
        first = isl_pw_aff_add(first, constant_on(isl_pw_aff_get_domain_space(first), step));
    if (passes && stride && !is_convex(passes))
        return fail_at(error, source, test->span.start,
                       "with a step that is a parameter, this must be a plain bound");
    isl_pw_aff *final = passes ? enter_range(model, header, first, passes, risks, error) : NULL;
    if (final && stride && !model->is_in_statement)
        add_condition(model, header, first, stride);
    return final;
}

isl_pw_aff *model_enter_loop(Model *model, const Header *header, const Expr *start,
                             const Expr *test, GError **error)
{
    const Source *source = model->unit->source;
    const Expr *counter = header->counter;
    const Symbol *symbol = c_symbol(model->unit, counter->number);
    if (!type_is_integer(counter->type) || symbol->is_volatile || symbol->is_thread_local)
        return fail_at(error, source, counter->span.start,
                       "its counter is not a plain integer; count with an int");
    if (assigns(header->loop->operands[3], counter->number))
        return fail_at(error, source, counter->span.start, "its body changes its counter");
    if (calls_may_change(model, symbol) ||
        (is_exposed(model, symbol) && (model->has_pure_calls || model->effect == EFFECT_ANY)))
        return fail_at(error, source, counter->span.start,
                       "a call may use its counter; declare that in the function");
    if (model->levels->len >= MOST_LOOP_DEPTH / 2)
        return fail_at(error, source, header->loop->span.start,
                       "loops are nested deeper than the limit of %d", MOST_LOOP_DEPTH / 2);
    g_array_append_val(model->levels,
                       ((Level){.variable = counter->number, .serial = model->loops_seen++}));
    isl_pw_aff *final = enter_level(model, header, start, test, error);
    if (!final)
        g_array_set_size(model->levels, model->levels->len - 1);
    return final;
}

static void add_final(GHashTable *table, long variable, TAKE isl_set *final)
{
    GPtrArray *finals = g_hash_table_lookup(table, GSIZE_TO_POINTER(variable));
    if (!finals)
        g_hash_table_insert(table, GSIZE_TO_POINTER(variable), finals = list_of(isl_set_free));
    g_ptr_array_add(finals, final);
}

/* Records [serial, counter, serial, counter, ..., serial, 0, ..., value] for each run of a loop
 * that was just left, so that the greatest of them is the last. */
void model_note_final(Model *model, long variable, isl_pw_aff *value)
{
    const guint depth = model->levels->len - 1;
    isl_set *runs = set_unbind(copy(model->where), iterator_names(), depth);
    isl_map *times = isl_map_from_domain(copy(runs));
    for (guint k = 0; k <= depth; k++) {
        const Level *level = &g_array_index(model->levels, Level, k);
        times = isl_map_flat_range_product(
            times, isl_map_from_pw_aff(constant_on(isl_set_get_space(runs), level->serial)));
        times = isl_map_flat_range_product(
            times, isl_map_from_pw_aff(k < depth ? scaled(dimension_of(isl_set_get_space(runs), k),
                                                          level->step < 0 ? -1 : 1)
                                                 : constant_on(isl_set_get_space(runs), 0)));
    }
    isl_set_free(runs);
    isl_map *values = isl_map_from_pw_aff(function_unbind(copy(value), iterator_names(), depth));
    isl_set *final = isl_map_range(isl_map_flat_range_product(times, values));
    if (!openmp_hides_counter(model, variable))
        add_final(model->finals, variable, copy(final));
    add_final(model->serial_finals, variable, final);
}

typedef struct {
    GPtrArray *epilogue;
    const Symbol *counter;
    isl_set *anything;
} Update;

static isl_stat add_update(TAKE isl_set *where, TAKE isl_aff *value, void *data)
{
    const Update *update = data;
    g_ptr_array_add(update->epilogue,
                    expr_choice(expr_from_set(isl_set_params(where), update->anything),
                                expr_name(update->counter->spelling),
                                expr_from_value(isl_pw_aff_from_aff(value), update->anything)));
    return isl_stat_ok;
}

static void finish_counter(Model *model, GPtrArray *epilogue, const Symbol *symbol,
                           const GPtrArray *finals)
{
    unsigned length = 0;
    FOR_EACH (isl_set, runs, finals)
        length = MAX(length, set_rank(runs));
    g_autoptr(isl_set) all = isl_set_empty(isl_space_set_alloc(model->program->ctx, 0, length));
    FOR_EACH (isl_set, runs, finals) {
        isl_set *padded = isl_set_insert_dims(copy(runs), isl_dim_set, set_rank(runs) - 1,
                                              length - set_rank(runs));
        for (unsigned k = set_rank(runs) - 1; k + 1 < length; k++)
            padded = isl_set_fix_si(padded, isl_dim_set, k, 0);
        all = isl_set_union(all, padded);
    }
    g_autoptr(isl_pw_multi_aff) last = isl_set_lexmax_pw_multi_aff(copy(all));
    g_autoptr(isl_pw_aff) value = isl_pw_multi_aff_get_at(last, (int)length - 1);
    /* The context is left out: its large numbers make isl slow, and the printer applies it. */
    g_autoptr(isl_set) anything = any_parameters(model->program->ctx);
    value = isl_pw_aff_coalesce(value);
    isl_pw_aff_foreach_piece(value, add_update, &(Update){epilogue, symbol, anything});
}

void model_finish_counters(Model *model)
{
    const Environment *environment = model->program->environment;
    g_autoptr(GPtrArray) symbols = usage_symbols(model);
    FOR_EACH (const Symbol, symbol, symbols) {
        gpointer key = GSIZE_TO_POINTER(symbol->number);
        const GPtrArray *visible = g_hash_table_lookup(model->finals, key);
        const GPtrArray *all = g_hash_table_lookup(model->serial_finals, key);
        if (visible)
            finish_counter(model, environment->epilogue, symbol, visible);
        if (all && (!visible || visible->len < all->len))
            finish_counter(model, environment->serial_epilogue, symbol, all);
    }
}
