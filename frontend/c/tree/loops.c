/* A `for` as a band. */
#include "frontend/c/tree/builder.h"

static Node *band_around(Model *model, const Branch *inner, Loop own)
{
    const guint depth = model->levels->len - 1;
    isl_union_pw_aff *value = no_value(model->program->ctx);
    FOR_EACH (const Statement, statement, inner->statements) {
        isl_space *space = isl_set_get_space(g_hash_table_lookup(model->instances, statement));
        value = isl_union_pw_aff_add_pw_aff(
            value, scaled(dimension_of(space, depth),
                          g_array_index(model->levels, Level, depth).step < 0 ? -1 : 1));
    }
    own.value = formula_of_value(value);
    Node *band = inner->node && inner->node->kind == NODE_BAND ? node_redraft(inner->node)
                                                               : node_draft(NODE_BAND);
    if (band->children->len == 0)
        g_ptr_array_add(band->children, node_ref(inner->node));
    g_array_prepend_val(band->loops, own);
    return node_seal(band);
}

/* `skipped` statements at the start of the body have become part of the loop's test. */
static void add_body(Model *model, GArray *branches, const Expr *loop, size_t skipped)
{
    const Expr *body = loop->operands[3];
    if (!escaping_jump(body, "continue") && !skipped) {
        add_run(model, branches, run_after(model, loop, 3));
    } else if (is_own_block(model, body) && !model_doubts(model, body) &&
               !obstacle_in(model, body->operands, body->count) &&
               (model->is_synthetic || !text_has_block_pragma(model, body))) {
        Run run = run_in(body);
        run.statements += skipped;
        run.count -= skipped;
        run.room.start = skipped ? body->operands[0]->span.end : run.room.start;
        run.loop_body = body;
        add_run(model, branches, run);
    } else {
        catch_jumps(add_statement(model, branches, body, statement_span(model, body), NULL), true);
    }
}

/* A loop that is peeled has its body twice: for the border, and for the interior. */
static void add_bodies(Model *model, GArray *branches, const Expr *loop, size_t skipped)
{
    isl_set *interior = g_hash_table_lookup(model->attempts->interiors, loop);
    g_autoptr(isl_set) whole = copy(model->where);
    if (!interior) {
        add_body(model, branches, loop, skipped);
        if (g_hash_table_size(model->attempts->interiors) == 0 &&
            (interior = model_interior(model, loop, whole)))
            g_hash_table_insert(model->new_interiors, (gpointer)loop, interior);
        return;
    }
    g_autoptr(GHashTable) known = known_copy(model);
    const Naming naming = model->naming;
    const size_t consumed = model->consumed;
    for (Side side = SIDE_BORDER; side <= SIDE_INTERIOR; side++) {
        g_autoptr(GArray) inner = branches_new();
        isl_set_free(model->where);
        model->where =
            isl_set_coalesce((side == SIDE_BORDER ? isl_set_subtract : isl_set_intersect)(
                copy(whole), copy(interior)));
        known_restore(model, known);
        model->naming = naming;
        model->consumed = consumed;
        model->side = side;
        add_body(model, inner, loop, skipped);
        add_joined(model, branches, inner);
    }
    model->side = SIDE_WHOLE;
}

/* The loop's test, with the opposite of a first statement "if (...) break;" if that is affine. */
static Expr *test_of(Model *model, const Expr *loop, size_t *skipped)
{
    const Expr *body = loop->operands[3];
    const Expr *jump = escaping_jump(body, "break");
    Run before;
    bool is_test = jump && is_own_block(model, body) && loop->operands[1]->kind != EXPR_BLOCK &&
                   is_guarded_jump(model, body->operands[0], "break", &before) && !before.count;
    for (unsigned k = 1; is_test && k < body->count; k++)
        is_test = !escaping_jump(body->operands[k], "break");
    if (!jump || !is_test)
        return jump ? NULL : expr_ref(loop->operands[1]);
    Expr *going_on = expr_prefix(OP_NOT, expr_ref(body->operands[0]->operands[0]));
    Expr *both = expr_binary(OP_AND, expr_ref(loop->operands[1]), going_on);
    both->type = going_on->type = INT_TYPE;
    *skipped = 1;
    return both;
}

/* What the first clause does besides setting the counter can come before the loop, unless it has to
 * do with that. */
static bool add_other_clauses(Model *model, GArray *branches, const Header *header, GError **error)
{
    g_autoptr(GPtrArray) clauses = loop_clauses(header->loop);
    bool is_after = false;
    FOR_EACH (Expr, clause, clauses) {
        const bool declares = clause->kind == EXPR_DECLARATION;
        if (clause == header->clause) {
            is_after = true;
        } else if (expr_mentions(clause, EXPR_NAME, header->counter->number) ||
                   (is_after && assigns_any_of(clause, header->start)) ||
                   shares_text(model, header->loop, clause) ||
                   (declares && obstacle_in(model, header->loop->operands, 1))) {
            return fail_at(error, model->unit->source, clause->span.start,
                           "this cannot move out of the loop's first clause");
        } else if (declares) {
            add_declaration(model, branches, clause, false, NULL);
        } else {
            const Span span =
                model->is_synthetic ? clause->span : c_widened(model->unit, clause->span);
            statement_wrap(add_statement(model, branches, clause, span, NULL), NULL, ";");
        }
    }
    return true;
}

static isl_pw_aff *open_loop(Model *model, GArray *branches, const Header *header, size_t *skipped,
                             GError **error)
{
    const Source *source = model->unit->source;
    const Expr *loop = header->loop;
    if (!header->counter)
        return fail_at(error, source, loop->span.start, "it has no counter");
    if (!type_is_integer(header->counter->type))
        return fail_at(error, source, header->counter->span.start,
                       "it does not count with an integer; use an index");
    if (shares_text(model, loop, loop->operands[3]))
        return fail_at(error, source, loop->span.start, "one macro makes both it and its body");
    if (model_doubts(model, c_symbol(model->unit, header->counter->number))) {
        model->outcome->is_better_apart = true;
        return fail_at(error, source, header->counter->span.start,
                       "the region also uses its counter outside it, or through a pointer; declare "
                       "a counter in the loop");
    }
    g_autoptr(Expr) test = test_of(model, loop, skipped);
    if (!test || !add_other_clauses(model, branches, header, error))
        return NULL;
    model_note_reads(model, loop);
    g_autoptr(Expr) start =
        model_expand(model, header->start ? header->start : header->counter, error);
    for (unsigned k = 1; k < 4; k++)
        known_forget(model, loop->operands[k]);
    return start ? model_enter_loop(model, header, start, test, error) : NULL;
}

static void note_whole_loop(Model *model, const Expr *loop, const GError *cause)
{
    const Expr *jump = escaping_jump(loop->operands[3], "break");
    const Location *place = cause ? error_location(cause) : NULL;
    size_t offset = place ? place->offset : loop->span.start;
    const char *words = cause ? cause->message : "isl cannot bound it";
    if (jump) {
        offset = jump->span.start;
        words = "`break` can end it";
    }
    g_autofree char *text = g_strconcat("this loop stays one statement: ", words, NULL);
    if (!model->outcome->reason)
        model->outcome->is_by_jump = jump;
    model_note_closed(model, offset, text);
}

/* A bound that is not affine in the loops around it is a parameter of a region inside those. */
static void note_inner_region(Model *model, const Header *header, const GError *cause)
{
    const Expr *test = header->loop->operands[1];
    g_autoptr(Expr) start =
        header->start && cause ? model_expand(model, header->start, NULL) : NULL;
    g_autoptr(Expr) end =
        start && test->count == 2 ? model_expand(model, test->operands[1], NULL) : NULL;
    guint depth = model->levels->len;
    while (end && depth > 0 && !expr_mentions(start, EXPR_ITERATOR, depth - 1) &&
           !expr_mentions(end, EXPR_ITERATOR, depth - 1))
        depth--;
    if (end && depth > 0 &&
        (depth < model->levels->len || has_kind(header->loop->operands[3], EXPR_FOR)))
        model->outcome->is_better_inside = true;
}

static void note_final(Model *model, const Header *header, isl_pw_aff *final)
{
    const Expr *counter = header->counter;
    Usage *usage = usage_of(model, counter->number);
    usage->is_counter = true;
    if ((usage->is_read_later || is_exposed(model, c_symbol(model->unit, counter->number))) &&
        (!usage->is_inside || usage->is_hoisted)) {
        model_note_final(model, counter->number, final);
        /* Whether it runs, and so what it leaves in its counter, depends on data. */
        if (model->guard)
            model_doubt(model, model->guard->statement, NULL);
        g_autoptr(GError) reason = NULL;
        if (model->condition) {
            fail_at(
                &reason, model->unit->source, counter->span.start,
                "with a step that is a parameter, the value left in this counter is not affine");
            model_doubt(model, model->strided, reason);
        }
    }
    /* A remainder loop goes on from there. */
    if (model->has_resumed_loops && header->update == header->loop->operands[2] &&
        !openmp_hides_counter(model, counter->number) && !model->condition)
        known_set_value(model, counter->number, expr_from_value(copy(final), model->where));
}

bool add_loop(Model *model, GArray *branches, const Expr *loop, const char *label)
{
    if (model_doubts(model, loop)) {
        note_whole_loop(model, loop, g_hash_table_lookup(model->doubts, loop));
        return false;
    }
    const Header header = loop_header(loop);
    g_autoptr(GPtrArray) clauses = loop_clauses(loop);
    g_autoptr(GError) reason = NULL;
    g_autoptr(isl_set) outer = copy(model->where);
    g_autoptr(GHashTable) before = known_copy(model);
    g_autoptr(Expr) outer_condition = expr_ref(model->condition);
    const Expr *outer_strided = model->strided;
    size_t skipped = 0;
    g_autoptr(isl_pw_aff) final = open_loop(model, branches, &header, &skipped, &reason);
    if (!final) {
        note_whole_loop(model, loop, reason);
        known_restore(model, before);
        note_inner_region(model, &header, reason);
        /* Other clauses may have been taken out of it already. */
        if (clauses->len > (header.clause != NULL))
            model_doubt(model, loop, reason);
        return false;
    }
    g_autoptr(GHashTable) at_entry = known_copy(model);
    g_autoptr(GArray) inner = branches_new();
    g_array_index(model->levels, Level, model->levels->len - 1).open_loop = loop;
    openmp_enter_loop(model, loop);
    add_bodies(model, inner, loop, skipped);
    known_restore(model, at_entry);
    isl_set_free(model->where);
    model->where = g_steal_pointer(&outer);
    note_final(model, &header, final);
    expr_unref(model->condition);
    model->condition = g_steal_pointer(&outer_condition);
    model->strided = outer_strided;
    Loop own = {0};
    openmp_leave_loop(model, &own);
    if (inner->len > 0) {
        Branch branch = joined(model, inner);
        Node *band = band_around(model, &branch, own);
        node_unref(branch.node);
        branch.node = label ? node_mark(label, band) : band;
        g_array_append_val(branches, branch);
    }
    g_array_set_size(model->levels, model->levels->len - 1);
    model->outcome->loops++;
    return true;
}

static bool hold_premises(Model *model, const GPtrArray *premises)
{
    for (guint k = 1; k < premises->len; k++) {
        g_autoptr(Expr) stride = model_expand(model, premises->pdata[k], NULL);
        if (!stride)
            return false;
    }
    isl_set *counted = model_test(model, premises->pdata[0]);
    return counted && model_assume_not(model, isl_set_subtract(copy(model->where), counted),
                                       model->where, LARGE_SIZE);
}

/* The last move of a variable that is otherwise left alone comes after all loops. */
static bool add_final_move(Model *model, const Expr *move)
{
    const Symbol *symbol = c_symbol(model->unit, move->operands[0]->number);
    if (!usage_of(model, symbol->number)->is_read_later)
        return true;
    usage_of(model, symbol->number)->is_mentioned = true;
    g_autoptr(Expr) amount = model_expand(model, move->operands[1], NULL);
    if (!amount)
        return false;
    g_autoptr(Expr) committed = model_commit(model, amount, ROLE_BOUND);
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(model->where));
    g_autoptr(isl_pw_aff) value = model_value(model, committed, &risks, NULL);
    if (!value || !model_assume_not(model, copy(risks), model->where, LARGE_SIZE))
        return false;
    Expr *update = expr_choice(expr_number(1), expr_name(symbol->spelling),
                               expr_from_value(copy(value), model->where));
    update->op = OP_ADD_TO;
    g_ptr_array_add(model->program->environment->epilogue, update);
    return true;
}

bool add_induced(Model *model, GArray *branches, const Expr *block, const char *label)
{
    if (!hold_premises(model, g_hash_table_lookup(model->attempts->inductions.premises, block)) ||
        !add_loop(model, branches, block->operands[0], label))
        return model->attempts->keeps_inductions = true;
    const bool was_synthetic = model->is_synthetic;
    bool is_done = true;
    model->is_synthetic = true;
    for (unsigned k = 1; k < block->count; k++) {
        const Expr *move = block->operands[k];
        if (expr_is(move, EXPR_BLOCK, FINAL_MOVE)) {
            is_done &= add_final_move(model, move);
        } else if (!expr_is(move, EXPR_BLOCK, MOVED)) {
            g_autofree char *name = g_strconcat("Move_", move->operands[0]->text, NULL);
            add_statement(model, branches, move, move->span, name)->label = NULL;
        }
    }
    model->is_synthetic = was_synthetic;
    model->attempts->keeps_inductions |= !is_done;
    return true;
}
