/* Statements that follow one another, their declarations, and calls that are written out. */
#include "frontend/c/tree/builder.h"

static void branch_clear(gpointer data)
{
    node_unref(((Branch *)data)->node);
    g_ptr_array_unref(((Branch *)data)->statements);
}

GArray *branches_new(void)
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

Branch joined(const Model *model, const GArray *branches)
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

void add_joined(const Model *model, GArray *branches, const GArray *inner)
{
    if (inner->len == 0)
        return;
    const Branch branch = joined(model, inner);
    g_array_append_val(branches, branch);
}

bool shares_text(const Model *model, const Expr *outer, const Expr *inner)
{
    return !model->is_synthetic && c_shares_text(model->unit, outer, inner);
}

Span statement_span(const Model *model, const Expr *statement)
{
    return model->is_synthetic ? statement->span : c_statement_span(model->unit, statement);
}

Statement *add_statement(Model *model, GArray *branches, const Expr *syntax, Span span,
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

void catch_jumps(Statement *statement, bool is_one)
{
    Expr **inner = statement->is_guarded ? &statement->body->operands[1] : &statement->body;
    *inner = expr_pair(EXPR_DO, NULL, *inner, expr_number(0));
    statement_wrap(statement, is_one ? "do " : "do { ", is_one ? " while (0);" : " } while (0);");
}

void add_declaration(Model *model, GArray *branches, const Expr *declaration, bool outlives,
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
    const bool is_plain = name->count == 0 || model->is_synthetic;
    target->span = is_plain ? name->span : (Span){0};
    const size_t start =
        is_plain ? name->span.start : name->span.end + strcspn(text + name->span.end, "=");
    const Span span = {start,
                       model->is_synthetic ? start : c_widened(model->unit, declaration->span).end};
    model->naming.is_minor = true;
    Statement *statement = add_statement(model, branches, assignment, span, label);
    g_autofree char *opening = is_plain ? NULL : g_strconcat(name->text, " ", NULL);
    statement_wrap(statement, opening, ";");
    statement->label = NULL;
    statement->declares =
        statement->body->kind == EXPR_BINARY && !statement->condition ? local : NULL;
}

static void add_declarations(Model *model, GArray *branches, const Expr *all, bool outlives,
                             const char *label)
{
    for (unsigned k = 0; k < all->count; k++)
        add_declaration(model, branches, all->operands[k], outlives, k == 0 ? label : NULL);
    if (outlives && model_has_induction(model, all))
        model->attempts->keeps_inductions = true;
    if (outlives)
        g_ptr_array_add(model->hoisted, (gpointer)all);
}

bool is_own_block(const Model *model, const Expr *syntax)
{
    return expr_is(syntax, EXPR_BLOCK, NULL) &&
           (model->is_synthetic || model->unit->source->text[syntax->span.start] != ';') &&
           (syntax->count == 0 || !shares_text(model, syntax, syntax->operands[0]));
}

Run run_in(const Expr *block)
{
    return (Run){block->operands, block->count, block->span, .is_braced = true};
}

Run run_after(const Model *model, const Expr *parent, unsigned position)
{
    const Expr *body = parent->operands[position];
    size_t start = c_widened(model->unit, parent->span).start + 1;
    for (unsigned k = 0; k < position; k++)
        if (parent->operands[k]->span.start > parent->span.start || parent->kind == EXPR_IF)
            start = MAX(start, c_widened(model->unit, parent->operands[k]->span).end);
    return (Run){parent->operands + position, 1, {start, body->span.end}, .is_braced = false};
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
    const Span last = statement_span(model, run.statements[run.count - 1]);
    catch_jumps(add_together(model, branches, run, run.count, (Span){first.start, last.end}),
                false);
}

static bool add_block(Model *model, GArray *branches, const Expr *block, const char *label)
{
    const Expr *obstacle = obstacle_in(model, block->operands, block->count);
    if (obstacle && has_kind(block, EXPR_FOR))
        model_note_closed(
            model, obstacle->span.start,
            "the block around this declaration stays one statement; declaring it outside "
            "the region, or without an initializer, would open its loops");
    if (obstacle || (label && block->count > 1) ||
        (!model->is_synthetic && text_has_block_pragma(model, block)))
        return false;
    Run run = run_in(block);
    run.label = label;
    add_run(model, branches, run);
    return true;
}

/* False if the statement has to stay whole. */
static bool add_construct(Model *model, GArray *branches, const Expr *syntax, const char *label)
{
    if (expr_is(syntax, EXPR_BLOCK, INDUCED))
        return add_induced(model, branches, syntax, label);
    /* The statements after one that has gone keep their names. */
    if (expr_is(syntax, EXPR_BLOCK, MOVED) && !label)
        model_next_name(model);
    if (expr_is(syntax, EXPR_BLOCK, MOVED) ||
        (syntax->kind == EXPR_BLOCK && c_span_says(model->unit, syntax->span, ";")))
        return true;
    if (is_own_block(model, syntax))
        return add_block(model, branches, syntax, label);
    if (syntax->kind == EXPR_FOR)
        return add_loop(model, branches, syntax, label);
    return syntax->kind == EXPR_IF && !label && add_test(model, branches, syntax);
}

static bool is_exclusive(const Model *model, const Expr *syntax)
{
    if (model->is_synthetic)
        return false;
    const Directive *pragma =
        preamble_of(model->unit, c_widened(model->unit, syntax->span).start).block;
    return pragma && pragma_kind(pragma) == PRAGMA_EXCLUSIVE &&
           pragma->span.start >= model->program->region->span.start;
}

static void add_whole(Model *model, GArray *branches, const Expr *syntax, const char *label)
{
    const Span own = statement_span(model, syntax);
    const Span span = model->is_synthetic ? own : text_with_pragmas(model, own);
    Statement *statement = add_statement(model, branches, syntax, span, label);
    if (span.start != own.start)
        statement_wrap(statement, "{\n", "\n}");
}

static bool is_followed_call(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return is_followed(expr);
}

/* Loops and blocks are taken apart first, so that only the statements with calls lose their text.
 */
static bool add_inlined(Model *model, GArray *branches, const Expr *syntax, const char *label)
{
    const Span span = statement_span(model, syntax);
    if (model->is_synthetic || !model_is_asked(model, REQUEST_INLINE, span) ||
        model_doubts(model, syntax) || !expr_any(syntax, is_followed_call, NULL) ||
        text_has_directives(model, text_with_pragmas(model, span)) || has_induced_loop(syntax))
        return false;
    if (!g_hash_table_contains(model->attempts->inlined, syntax))
        g_hash_table_insert(model->attempts->inlined, (gpointer)syntax, statement_inlined(syntax));
    const Expr *block = g_hash_table_lookup(model->attempts->inlined, syntax);
    model->is_synthetic = true;
    const bool is_possible = block && !obstacle_in(model, block->operands, block->count);
    if (is_possible) {
        const Naming outer = model_start_family(model, syntax, label);
        g_autoptr(GArray) inner = branches_new();
        model->inlined = syntax;
        add_run(model, inner, run_in(block));
        model->inlined = NULL;
        model_end_family(model, outer);
        g_array_append_vals(branches, inner->data, inner->len);
        g_array_set_clear_func(inner, NULL);
    }
    model->is_synthetic = false;
    return is_possible;
}

static bool outlives_region(const Model *model, const Expr *declarations)
{
    bool outlives = false;
    for (unsigned k = 0; k < declarations->count; k++)
        outlives |= usage_of(model, declarations->operands[k]->operands[0]->number)->is_named_later;
    return outlives;
}

/* A call in the test of an `if` has to be written out before the `if` is taken apart. */
static bool add_pieces(Model *model, GArray *branches, const Expr *syntax, const char *label)
{
    const bool tests_call =
        syntax->kind == EXPR_IF && expr_any(syntax->operands[0], is_followed_call, NULL);
    return (tests_call && add_inlined(model, branches, syntax, label)) ||
           add_construct(model, branches, syntax, label) ||
           add_inlined(model, branches, syntax, label);
}

static void add_syntax(Model *model, GArray *branches, const Expr *syntax, const Run *run)
{
    const char *label = run->label;
    for (; syntax->kind == EXPR_LABEL && !shares_text(model, syntax, syntax->operands[0]);
         syntax = syntax->operands[0])
        label = syntax->text;
    if (is_declarations(syntax)) {
        const bool outlives = run->is_outermost && outlives_region(model, syntax);
        if (outlives || !add_inlined(model, branches, syntax, label))
            add_declarations(model, branches, syntax, outlives, label);
    } else if (is_exclusive(model, syntax) || !add_pieces(model, branches, syntax, label)) {
        add_whole(model, branches, syntax, label);
    }
}

void add_run(Model *model, GArray *branches, Run run)
{
    for (;;) {
        if (model->is_synthetic && run.count == 0)
            return;
        const Passage piece =
            model->is_synthetic
                ? (Passage){run.statements[0]->span, 1, false}
                : text_next_passage(model, run.statements, run.count, run.room, run.is_braced);
        if (!model->is_synthetic && piece.span.end == piece.span.start)
            return;
        bool continues = false;
        for (size_t k = 0; run.loop_body && k < piece.count; k++)
            continues |= escaping_jump(run.statements[k], "continue") != NULL;
        if (continues && (piece.is_joint || !add_skip(model, branches, &run))) {
            add_rest(model, branches, run, piece.span);
            return;
        }
        if (continues && run.count == 0)
            return;
        if (piece.is_joint) {
            Statement *statement = add_together(model, branches, run, piece.count, piece.span);
            const bool is_directive = model->unit->source->text[piece.span.start] == '#';
            if (is_directive)
                statement_wrap(statement, "{\n", "\n}");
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
