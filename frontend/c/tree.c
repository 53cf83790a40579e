/* The statements of a region as a schedule tree. What is not affine stays whole, as one statement.
 */
#include "frontend/c/model.h"

/* A subtree with the statements in it. */
typedef struct {
    Node *node;
    GPtrArray *statements;
} Branch;

/* Statements that follow one another, with the text that they may take up. */
typedef struct {
    Expr *const *statements;
    size_t count;
    Span room;
    bool is_braced, is_outermost;
    const Expr *loop_body; /* If they are that block's, so that `continue` leaves them. */
    const char *label;     /* For the only one. */
} Run;

static void add_run(Model *model, GArray *branches, Run run);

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

static Statement *add_statement(Model *model, GArray *branches, const Expr *syntax, Span span,
                                const char *label)
{
    const Branch branch = {node_leaf(), g_ptr_array_new()};
    g_ptr_array_add(branch.statements, model_add_statement(model, syntax, span, label));
    g_array_append_val(branches, branch);
    return branch.statements->pdata[0];
}

/* The first `count` statements of a run, as one. */
static Statement *add_together(Model *model, GArray *branches, Run run, size_t count, Span span)
{
    g_autoptr(Expr) block = expr_new(EXPR_BLOCK, NULL, count);
    for (size_t k = 0; k < count; k++)
        block->operands[k] = expr_ref(run.statements[k]);
    return add_statement(model, branches, block, span, run.label);
}

/* Lets a `continue` in the statement lead to its end. */
static void catch_jumps(Statement *statement, bool is_one)
{
    statement->body = expr_pair(EXPR_DO, NULL, statement->body, expr_number(0));
    statement->opening = is_one ? "do " : "do { ";
    statement->closing = is_one ? " while (0);" : " } while (0);";
}

static void add_declaration(Model *model, GArray *branches, const Expr *declaration, bool outlives,
                            const char *label)
{
    const Expr *name = declaration->operands[0];
    usage_of(model, name->number)->is_hoisted = outlives;
    const Array *local = outlives ? NULL : model_add_local(model, name);
    if (outlives ? !has_steady_type(model, name) : !local)
        model_doubt(model, declaration, NULL);
    known_set_value(model, name->number, NULL);
    if (declaration->count == 1)
        return;
    Expr *target = expr_name(name->text);
    g_autoptr(Expr) assignment = expr_binary(OP_ASSIGN, target, expr_ref(declaration->operands[1]));
    assignment->type = target->type = name->type;
    target->number = name->number;
    /* In "(*row)[n] = ..." the text after the name is no assignment. */
    const char *text = model->unit->source->text;
    const bool is_plain = name->count == 0;
    target->span = is_plain ? name->span : (Span){0};
    const Span span = {is_plain ? name->span.start
                                : name->span.end + strcspn(text + name->span.end, "="),
                       c_widened(model->unit, declaration->span).end};
    Statement *statement = add_statement(model, branches, assignment, span, label);
    g_autofree char *opening = is_plain ? NULL : g_strconcat(name->text, " ", NULL);
    statement->opening = g_intern_string(opening);
    statement->closing = ";";
    statement->label = NULL;
    statement->declares = statement->body->kind == EXPR_BINARY ? local : NULL;
}

static void add_declarations(Model *model, GArray *branches, const Expr *all, bool is_outermost,
                             const char *label)
{
    bool outlives = false;
    for (unsigned k = 0; is_outermost && k < all->count; k++)
        outlives |= usage_of(model, all->operands[k]->operands[0]->number)->is_named_later;
    for (unsigned k = 0; k < all->count; k++)
        add_declaration(model, branches, all->operands[k], outlives, k == 0 ? label : NULL);
    if (outlives)
        g_ptr_array_add(model->hoisted, (gpointer)all);
}

static bool is_own_block(const Model *model, const Expr *syntax)
{
    return expr_is(syntax, EXPR_BLOCK, NULL) &&
           model->unit->source->text[syntax->span.start] != ';' &&
           (syntax->count == 0 || !c_shares_text(model->unit, syntax, syntax->operands[0]));
}

static Run run_in(const Expr *block)
{
    return (Run){block->operands, block->count, block->span, .is_braced = true};
}

/* The body of a loop or test, which starts after another of its parts. */
static Run run_after(const Model *model, const Expr *parent, unsigned position)
{
    const Expr *body = parent->operands[position];
    size_t start = c_widened(model->unit, parent->span).start + 1;
    for (unsigned k = 0; k < position; k++)
        if (parent->operands[k]->span.start > parent->span.start || parent->kind == EXPR_IF)
            start = MAX(start, c_widened(model->unit, parent->operands[k]->span).end);
    return (Run){parent->operands + position, 1, {start, body->span.end}, .is_braced = false};
}

/* Whether the statement is "if (test) JUMP" or "if (test) { ...; JUMP }", with no other such jump.
 * `before` is what runs in between. */
static bool is_guarded_jump(const Model *model, const Expr *statement, const char *kind,
                            Run *before)
{
    const Expr *body =
        statement->kind == EXPR_IF && statement->count == 2 ? statement->operands[1] : NULL;
    if (!body || c_shares_text(model->unit, statement, body))
        return false;
    *before = is_own_block(model, body) ? run_in(body) : run_after(model, statement, 1);
    const Expr *jump = escaping_jump(statement, kind);
    if (!jump || jump != before->statements[--before->count])
        return false;
    before->room.end = jump->span.start;
    return model->unit->source->text[jump->span.start] == kind[0] &&
           !obstacle_in(model, before->statements, before->count);
}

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
               !text_has_block_pragma(model, body)) {
        Run run = run_in(body);
        run.statements += skipped;
        run.count -= skipped;
        run.room.start = skipped ? body->operands[0]->span.end : run.room.start;
        run.loop_body = body;
        add_run(model, branches, run);
    } else {
        catch_jumps(add_statement(model, branches, body, c_statement_span(model->unit, body), NULL),
                    true);
    }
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
                   c_shares_text(model->unit, header->loop, clause) ||
                   (declares && obstacle_in(model, header->loop->operands, 1))) {
            return fail_at(error, model->unit->source, clause->span.start,
                           "this cannot move out of the loop's first clause");
        } else if (declares) {
            add_declaration(model, branches, clause, false, NULL);
        } else {
            add_statement(model, branches, clause, c_widened(model->unit, clause->span), NULL)
                ->closing = ";";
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
    if (c_shares_text(model->unit, loop, loop->operands[3]))
        return fail_at(error, source, loop->span.start, "one macro makes both it and its body");
    if (model_doubts(model, c_symbol(model->unit, header->counter->number)))
        return fail_at(error, source, header->counter->span.start,
                       "the region also uses its counter outside it, or through a pointer");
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
    g_autoptr(GError) reason = NULL;
    fail_at(&reason, model->unit->source,
            jump    ? jump->span.start
            : place ? place->offset
                    : loop->span.start,
            "this loop stays one statement: %s",
            jump    ? "`break` can end it"
            : cause ? cause->message
                    : "isl cannot bound it");
    g_ptr_array_add(model->program->notices, error_format(reason));
    if (!model->outcome->reason) {
        model->outcome->reason = g_steal_pointer(&reason);
        model->outcome->is_by_jump = jump;
    }
}

static void note_final(Model *model, const Header *header, isl_pw_aff *final)
{
    const Expr *counter = header->counter;
    Usage *usage = usage_of(model, counter->number);
    usage->is_counter = true;
    if ((usage->is_read_later || is_exposed(model, c_symbol(model->unit, counter->number))) &&
        (!usage->is_inside || usage->is_hoisted))
        model_note_final(model, counter->number, final);
    /* A remainder loop goes on from there. */
    if (model->has_resumed_loops && header->update == header->loop->operands[2] &&
        !openmp_hides_counter(model, counter->number))
        known_set_value(model, counter->number, expr_from_value(copy(final), model->where));
}

static bool add_loop(Model *model, GArray *branches, const Expr *loop, const char *label)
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
    size_t skipped = 0;
    g_autoptr(isl_pw_aff) final = open_loop(model, branches, &header, &skipped, &reason);
    if (!final) {
        note_whole_loop(model, loop, reason);
        known_restore(model, before);
        /* Other clauses may have been taken out of it already. */
        if (clauses->len > (header.clause != NULL))
            model_doubt(model, loop, reason);
        return false;
    }
    g_autoptr(GHashTable) at_entry = known_copy(model);
    g_autoptr(GArray) inner = branches_new();
    openmp_enter_loop(model, loop);
    add_body(model, inner, loop, skipped);
    known_restore(model, at_entry);
    isl_set_free(model->where);
    model->where = g_steal_pointer(&outer);
    note_final(model, &header, final);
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

static void add_where(Model *model, GArray *branches, Run run, TAKE isl_set *where)
{
    isl_set *outer = model->where;
    model->where = isl_set_coalesce(where);
    add_run(model, branches, run);
    isl_set_free(model->where);
    model->where = outer;
}

static bool add_test(Model *model, GArray *branches, const Expr *test)
{
    const bool has_own_text =
        !c_shares_text(model->unit, test, test->operands[1]) &&
        (test->count == 2 || c_statement_span(model->unit, test->operands[1]).end <
                                 c_widened(model->unit, test->operands[2]->span).start);
    model_note_reads(model, test);
    g_autoptr(isl_set) condition = has_own_text ? model_test(model, test->operands[0]) : NULL;
    if (!condition)
        return false;
    g_autoptr(Expr) expanded = model_expand(model, test->operands[0], NULL);
    g_autoptr(GHashTable) before = known_copy(model);
    add_where(model, branches, run_after(model, test, 1),
              isl_set_intersect(copy(model->where), copy(condition)));
    g_autoptr(GHashTable) if_true = known_copy(model);
    known_restore(model, before);
    if (test->count > 2)
        add_where(model, branches, run_after(model, test, 2),
                  isl_set_subtract(copy(model->where), copy(condition)));
    known_merge(model, if_true, expanded);
    return true;
}

/* An affine "if (...) continue;" only narrows where the rest of the body runs. */
static bool add_skip(Model *model, GArray *branches, const Expr *statement)
{
    Run before;
    g_autoptr(isl_set) condition = is_guarded_jump(model, statement, "continue", &before)
                                       ? model_test(model, statement->operands[0])
                                       : NULL;
    if (!condition)
        return false;
    g_autoptr(GHashTable) known = known_copy(model);
    add_where(model, branches, before, isl_set_intersect(copy(model->where), copy(condition)));
    known_restore(model, known);
    model->where = isl_set_coalesce(isl_set_subtract(model->where, copy(condition)));
    return true;
}

/* After any other `continue`, the rest of the body is one statement. The whole body reads better as
 * that, unless loops before it would be lost. */
static void add_rest(Model *model, GArray *branches, Run run, Span first)
{
    bool follows_loop = false;
    for (Expr *const *earlier = run.loop_body->operands; earlier < run.statements; earlier++)
        follows_loop |= has_kind(*earlier, EXPR_FOR);
    if (!follows_loop)
        model_doubt(model, run.loop_body, NULL);
    const Span last = c_statement_span(model->unit, run.statements[run.count - 1]);
    catch_jumps(add_together(model, branches, run, run.count, (Span){first.start, last.end}),
                false);
}

static bool add_block(Model *model, GArray *branches, const Expr *block, const char *label)
{
    const Expr *obstacle = obstacle_in(model, block->operands, block->count);
    if (obstacle && has_kind(block, EXPR_FOR))
        model_notice(model, obstacle->span.start,
                     "the block around this declaration stays one statement; declaring it outside "
                     "the region, or without an initializer, would open its loops");
    if (obstacle || (label && block->count > 1) || text_has_block_pragma(model, block))
        return false;
    Run run = run_in(block);
    run.label = label;
    add_run(model, branches, run);
    return true;
}

/* False if the statement has to stay whole. */
static bool add_construct(Model *model, GArray *branches, const Expr *syntax, const char *label)
{
    if (syntax->kind == EXPR_BLOCK && c_span_says(model->unit, syntax->span, ";"))
        return true;
    if (is_own_block(model, syntax))
        return add_block(model, branches, syntax, label);
    if (syntax->kind == EXPR_FOR)
        return add_loop(model, branches, syntax, label);
    return syntax->kind == EXPR_IF && !label && add_test(model, branches, syntax);
}

static bool is_exclusive(const Model *model, const Expr *syntax)
{
    const Directive *pragma =
        preamble_of(model->unit, c_widened(model->unit, syntax->span).start).block;
    return pragma && pragma_kind(pragma) == PRAGMA_EXCLUSIVE &&
           pragma->span.start >= model->program->region->span.start;
}

static void add_whole(Model *model, GArray *branches, const Expr *syntax, const char *label)
{
    const Span own = c_statement_span(model->unit, syntax);
    const Span span = text_with_pragmas(model, own);
    Statement *statement = add_statement(model, branches, syntax, span, label);
    if (span.start == own.start)
        return;
    statement->opening = "{\n";
    statement->closing = "\n}";
}

static void add_syntax(Model *model, GArray *branches, const Expr *syntax, const Run *run)
{
    const char *label = run->label;
    for (; syntax->kind == EXPR_LABEL && !c_shares_text(model->unit, syntax, syntax->operands[0]);
         syntax = syntax->operands[0])
        label = syntax->text;
    if (is_declarations(syntax))
        add_declarations(model, branches, syntax, run->is_outermost, label);
    else if (is_exclusive(model, syntax) || !add_construct(model, branches, syntax, label))
        add_whole(model, branches, syntax, label);
}

static void add_run(Model *model, GArray *branches, Run run)
{
    for (;;) {
        const Passage piece =
            text_next_passage(model, run.statements, run.count, run.room, run.is_braced);
        if (piece.span.end == piece.span.start)
            return;
        bool continues = false;
        for (size_t k = 0; run.loop_body && k < piece.count; k++)
            continues |= escaping_jump(run.statements[k], "continue") != NULL;
        if (continues && (piece.is_joint || !add_skip(model, branches, run.statements[0]))) {
            add_rest(model, branches, run, piece.span);
            return;
        }
        if (piece.is_joint) {
            Statement *statement = add_together(model, branches, run, piece.count, piece.span);
            const bool is_directive = model->unit->source->text[piece.span.start] == '#';
            statement->opening = is_directive ? "{\n" : NULL;
            statement->closing = is_directive ? "\n}" : NULL;
        } else if (!continues) {
            add_syntax(model, branches, run.statements[0], &run);
        }
        run.statements += piece.count;
        run.count -= piece.count;
        run.room.start = piece.span.end;
        run.label = NULL;
    }
}

Node *model_tree(Model *model, const GPtrArray *statements)
{
    g_autoptr(GArray) branches = branches_new();
    add_run(model, branches,
            (Run){(Expr *const *)statements->pdata, statements->len, model->program->region->span,
                  .is_braced = true, .is_outermost = true});
    const Branch whole = joined(model, branches);
    g_ptr_array_unref(whole.statements);
    return whole.node;
}
