/* The values that a `for` gives its counter, and the value that it leaves there. */
#include "formats/c/model.h"
#include "tree/limits.h"
#include "tree/linear.h"

const Expr *loop_counter(const Expr *loop, const Expr **start)
{
    const Expr *first = loop->operands[0];
    if (first->kind == EXPR_BLOCK && first->count == 1)
        first = first->operands[0];
    if (!(first->kind == EXPR_DECLARATION && first->count == 2) &&
        !(expr_is(first, EXPR_BINARY, "=") && first->operands[0]->kind == EXPR_NAME))
        return NULL;
    *start = first->operands[1];
    return first->operands[0];
}

const Expr *escaping_jump(const Expr *statement, const char *kind)
{
    const bool is_loop =
        statement->kind == EXPR_FOR || statement->kind == EXPR_WHILE || statement->kind == EXPR_DO;
    const bool is_break = same_text(kind, "break");
    if (expr_is(statement, EXPR_JUMP, kind))
        return statement;
    if ((is_loop && (is_break || same_text(kind, "continue"))) ||
        (is_break && statement->kind == EXPR_SWITCH))
        return NULL;
    const Expr *jump = NULL;
    for (unsigned k = 0; !jump && k < statement->count; k++)
        jump = escaping_jump(statement->operands[k], kind);
    return jump;
}

static bool changes(const Expr *expr, const void *counter)
{
    return (expr_is_assignment(expr) || expr_is_step(expr) || expr_is(expr, EXPR_PREFIX, "&")) &&
           expr->operands[0]->kind == EXPR_NAME &&
           expr->operands[0]->number == ((const Expr *)counter)->number;
}

/* Called with the counter's level pushed. */
static long step_of(Model *model, const Expr *update, const Expr *counter)
{
    if (!changes(update, counter) || update->text[0] == '&')
        return 0;
    if (expr_is_step(update))
        return update->text[0] == '+' ? 1 : -1;
    g_autoptr(Expr) amount = model_resolve(model, update->operands[1], NULL);
    g_autoptr(Expr) own = same_text(update->text, "=")
                              ? expr_indexed(EXPR_ITERATOR, model->levels->len - 1)
                              : expr_number(0);
    long step = 0;
    if (!amount || !strchr("=+-", update->text[0]) || !expr_difference(amount, own, &step) ||
        labs(step) > MOST_FACTOR)
        return 0;
    return update->text[0] == '-' ? -step : step;
}

/* The innermost counter as the set's one dimension, counting upwards. */
static isl_set *as_dimension(const Model *model, TAKE isl_set *set, long step)
{
    set = set_unbind(set, iterator_names() + model->levels->len - 1, 1);
    return step < 0 ? isl_set_neg(set) : set;
}

/* The loop runs from its start up to the first value that fails its test. */
static isl_pw_aff *enter_range(Model *model, const Expr *loop, const Expr *counter,
                               isl_pw_aff *start, isl_set *test, isl_set *risks, GError **error)
{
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
    if (!model_assume_not(model, isl_set_subtract(copy(model->where), copy(ends))))
        return fail_at(error, model->unit->source, loop->operands[1]->span.start,
                       "this test may never end the loop");
    g_autoptr(isl_set) inside = isl_set_intersect(copy(reached), copy(test));
    g_autoptr(isl_set) over =
        isl_set_intersect(copy(inside), step < 0 ? isl_pw_aff_le_set(copy(value), copy(final))
                                                 : isl_pw_aff_ge_set(copy(value), copy(final)));
    if (!holds(isl_set_is_subset(model->where, ends)))
        inside = isl_set_intersect(inside, copy(ends));
    if (!set_is_empty(isl_set_intersect(copy(over), copy(model->where))))
        inside = isl_set_subtract(inside, copy(over));
    inside = isl_set_coalesce(isl_set_intersect(inside, copy(model->where)));
    isl_set *tested =
        isl_set_union(copy(inside), isl_set_intersect(isl_pw_aff_eq_set(copy(value), copy(final)),
                                                      copy(model->where)));
    const bool may_wrap = counter->type.kind != TYPE_SIGNED || counter->type.bytes < sizeof(int);
    if (!model_assume_not(
            model,
            isl_set_intersect(
                tested, may_wrap ? isl_set_union(copy(risks), outside_type(value, counter->type))
                                 : copy(risks))))
        return fail_at(error, model->unit->source, loop->operands[1]->span.start,
                       "the counter or this test wraps around in its type");
    isl_set_free(model->where);
    model->where = g_steal_pointer(&inside);
    return g_steal_pointer(&final);
}

static isl_pw_aff *enter_level(Model *model, const Expr *loop, const Expr *counter,
                               isl_pw_aff *start, isl_set **risks, GError **error)
{
    const long step = g_array_index(model->levels, Level, model->levels->len - 1).step =
        step_of(model, loop->operands[2], counter);
    if (step == 0)
        return fail_at(error, model->unit->source, loop->operands[2]->span.start,
                       "the counter must go up or down by a constant");
    if (loop->operands[1]->kind == EXPR_BLOCK)
        return fail_at(error, model->unit->source, loop->span.start, "this loop has no test");
    g_autoptr(Expr) resolved = model_resolve(model, loop->operands[1], error);
    g_autoptr(isl_set) test = resolved ? model_condition(model, resolved, risks, error) : NULL;
    return test ? enter_range(model, loop, counter, start, test, *risks, error) : NULL;
}

isl_pw_aff *model_enter_loop(Model *model, const Expr *loop, GError **error)
{
    const Source *source = model->unit->source;
    const Expr *first = NULL;
    const Expr *counter = loop_counter(loop, &first);
    const Symbol *symbol = counter ? c_symbol(model->unit, counter->number) : NULL;
    if (!counter || !type_is_integer(counter->type) || symbol->is_volatile)
        return fail_at(error, source, loop->operands[0]->span.start,
                       "the first clause must set one integer counter");
    if (expr_any(loop->operands[3], changes, counter) ||
        (is_exposed(model, symbol) && (model->effect != EFFECT_NONE || model->writes_integers)))
        return fail_at(error, source, counter->span.start,
                       "the loop's body may change its counter, or see it through memory");
    if (model->levels->len >= MOST_LOOP_DEPTH / 2)
        return fail_at(error, source, loop->span.start,
                       "loops are nested deeper than the limit of %d", MOST_LOOP_DEPTH / 2);
    g_autoptr(Expr) resolved = model_resolve(model, first, error);
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(model->where));
    g_autoptr(isl_pw_aff) start = resolved ? model_value(model, resolved, &risks, error) : NULL;
    if (!start)
        return NULL;
    g_array_append_val(model->levels, ((Level){counter->number, 0, model->loops_seen++}));
    isl_pw_aff *final = enter_level(model, loop, counter, start, &risks, error);
    if (!final)
        g_array_set_size(model->levels, model->levels->len - 1);
    return final;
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
    GPtrArray *finals = g_hash_table_lookup(model->finals, GSIZE_TO_POINTER(variable));
    if (!finals)
        g_hash_table_insert(model->finals, GSIZE_TO_POINTER(variable),
                            finals = list_of(isl_set_free));
    g_ptr_array_add(finals, isl_map_range(isl_map_flat_range_product(times, values)));
}

static void finish_counter(Model *model, const Symbol *symbol, const GPtrArray *finals)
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
    g_autoptr(isl_set) reached = isl_set_coalesce(isl_set_params(isl_pw_aff_domain(copy(value))));
    if (holds(isl_set_is_empty(reached)))
        return;
    Expr *update = expr_choice(expr_from_set(copy(reached), model->program->context),
                               expr_name(symbol->spelling), expr_from_value(copy(value), reached));
    g_ptr_array_add(model->program->region->epilogue, update);
}

void model_finish_counters(Model *model)
{
    FOR_EACH (const Symbol, symbol, model->unit->symbols) {
        const GPtrArray *finals =
            g_hash_table_lookup(model->finals, GSIZE_TO_POINTER(symbol->number));
        if (finals)
            finish_counter(model, symbol, finals);
    }
}
