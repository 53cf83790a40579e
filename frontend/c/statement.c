/* Walks one statement, and makes the body that the program keeps. */
#include "frontend/c/walk.h"

static Expr *convert(Walk *walk, const Expr *expr, Mode mode);

static Expr *convert_operands(Walk *walk, const Expr *expr, Mode first_mode)
{
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = convert(walk, expr->operands[k], k == 0 ? first_mode : MODE_READ);
    return result;
}

/* Converts what may run any number of times, or not at all. Nothing is learnt from it. */
static Expr *convert_perhaps(Walk *walk, const Expr *expr)
{
    g_autoptr(GHashTable) before = known_copy(walk->model);
    const bool was_conditional = walk->is_conditional;
    walk->is_conditional = true;
    Expr *result = convert(walk, expr, MODE_READ);
    walk->is_conditional = was_conditional;
    known_restore(walk->model, before);
    known_forget(walk->model, expr);
    return result;
}

/* Whether the text of a subscript chain can be replaced as a whole. */
static bool has_own_text(const CUnit *unit, const Expr *access)
{
    const Expr *base = access;
    while (base->kind == EXPR_SUBSCRIPT)
        base = base->operands[0];
    const char *text = unit->source->text;
    if (base->kind != EXPR_NAME || base->span.start != access->span.start ||
        base->span.end == base->span.start || text[access->span.end - 1] != ']')
        return false;
    int depth = 0;
    for (size_t at = base->span.end; at < access->span.end && depth >= 0; at++) {
        if (depth == 0 && text[at] != '[' && !g_ascii_isspace(text[at]))
            return false;
        depth += (text[at] == '[') - (text[at] == ']');
    }
    return depth == 0;
}

static void bind_to_thread(Statement *statement, const char *words, const char *name)
{
    g_autofree char *reason = g_strconcat(words, name, NULL);
    if (!statement->thread_bound)
        statement->thread_bound = g_intern_string(reason);
}

static bool takes_address(const Expr *expr, const void *symbol)
{
    const Expr *root = expr->op == OP_ADDRESS ? root_of(expr->operands[0]) : NULL;
    return root && root->number == ((const Symbol *)symbol)->number;
}

/* Whether the arguments of the call already read the variable, and that is all. */
static bool is_passed_by_value(const Expr *followed, const Symbol *symbol)
{
    const Expr *call = followed->operands[0];
    return !symbol->is_global && !symbol->is_array &&
           expr_mentions(call, EXPR_NAME, symbol->number) &&
           !expr_any(call, takes_address, symbol) && !assigns(followed, symbol->number);
}

static Expr *convert_name(Walk *walk, const Expr *expr, Mode mode)
{
    Model *model = walk->model;
    const Symbol *symbol = c_symbol(model->unit, expr->number);
    Expr *result = convert_operands(walk, expr, MODE_READ);
    result->span = c_span_says(model->unit, expr->span, expr->text) ? expr->span : (Span){0};
    for (guint depth = walk->depth; depth-- > 0;)
        if (g_array_index(model->levels, Level, depth).variable == expr->number) {
            /* Generated loops need not keep the variable itself. */
            if (mode == MODE_ADDRESS || (walk->call && symbol->is_global))
                model_doubt(model, symbol, NULL);
            result->kind = EXPR_ITERATOR;
            result->number = depth;
            return result;
        }
    usage_of(model, expr->number)->is_mentioned = true;
    if (symbol->is_thread_local)
        bind_to_thread(walk->statement, "each thread has its own ", symbol->name);
    program_note_name(model->program, symbol->name, NAME_USED);
    if (mode == MODE_ADDRESS || is_named_constant(model, symbol) ||
        (symbol->dimensions->len > 0 && is_steady(model, symbol)) ||
        (walk->call && is_passed_by_value(walk->call, symbol)))
        return result;
    /* A read that the statement's own write covers is no reason to keep the variable's old value.
     */
    const bool is_covered = known_setter(model, expr->number) == walk->statement;
    Reference *reference = add_variable(walk, symbol, result, is_covered ? MODE_WRITE : mode);
    if (reference && is_covered)
        reference->is_certain = false;
    if (!is_covered)
        note_accumulation(walk, reference, expr);
    return result;
}

static Expr *convert_access(Walk *walk, const Expr *expr, Mode mode)
{
    Model *model = walk->model;
    const Expr *base = expr->operands[0];
    /* A pointer that the region leaves alone needs no dependences of its own. */
    const bool base_is_fixed =
        expr->op == OP_MEMBER ||
        (is_access(base) && (base->type.kind == TYPE_ARRAY ||
                             (base->type.kind == TYPE_POINTER && model_steady(model, base))));
    Expr *result = convert_operands(walk, expr, base_is_fixed ? MODE_ADDRESS : MODE_READ);
    if (!has_own_text(model->unit, result))
        result->span = (Span){0};
    if (mode == MODE_ADDRESS || expr->type.kind == TYPE_ARRAY)
        return result;
    Path path = path_new();
    path_of_lvalue(model, expr, &path);
    /* The field of a struct that a call returns is in no variable. */
    const Expr *whole = expr;
    while (whole->op == OP_MEMBER)
        whole = whole->operands[0];
    if (!path.symbol && is_access(whole))
        add_stray(walk, base, expr->type, mode);
    note_accumulation(walk, add_reference(walk, path, result, mode), expr);
    return result;
}

static Expr *convert_assignment(Walk *walk, const Expr *expr)
{
    Expr *result = convert_operands(walk, expr, expr->op == OP_ASSIGN ? MODE_WRITE : MODE_BOTH);
    if (expr->operands[0]->kind == EXPR_NAME)
        known_assign(walk->model, expr->operands[0],
                     expr->op == OP_ASSIGN ? expr->operands[1] : NULL, walk->statement);
    return result;
}

/* The statement's text no longer says this. */
static Expr *implied(TAKE Expr *expr)
{
    if (expr->references > 1) {
        g_autoptr(Expr) shared = expr;
        expr = syntax_at(shared, 0);
    }
    expr->is_implied = true;
    return expr;
}

/* The operand of a choice, or of an `if` with an `else`, that is the only one to run here; or NULL.
 */
static const Expr *only_branch(Model *model, const Expr *expr)
{
    for (unsigned k = 1; expr->count == 3 && k < 3; k++) {
        isl_set *other = model_where_it_may_be(model, expr->operands[0], k == 2);
        if (set_is_empty(isl_set_intersect(other, copy(model->program->context))))
            return expr->operands[k];
    }
    return NULL;
}

static Expr *convert_remainder(Walk *walk, const Expr *expr)
{
    const long periods = has_side_effects(expr) ? -1 : model_fixed_periods(walk->model, expr);
    if (periods < 0)
        return convert_operands(walk, expr, MODE_READ);
    Expr *value = convert(walk, expr->operands[0], MODE_READ);
    for (long k = 0; k < periods; k++)
        value = typed(expr_binary(OP_SUBTRACT, value, convert(walk, expr->operands[1], MODE_READ)),
                      expr->type);
    return implied(value);
}

/* The operands after the first run only sometimes. What is affine in the test says when. */
static Expr *convert_branches(Walk *walk, const Expr *expr)
{
    Model *model = walk->model;
    const Expr *taken = walk->folds ? only_branch(model, expr) : NULL;
    if (taken)
        return implied(convert(walk, taken, MODE_READ));
    Expr *result = expr_like(expr);
    const Expr *test = expr->operands[0];
    const bool first_is_true = expr->op != OP_OR;
    g_autoptr(Expr) expanded =
        first_is_true && !has_side_effects(test) ? model_expand_roughly(model, test) : NULL;
    result->operands[0] = convert(walk, test, MODE_READ);
    g_autoptr(GHashTable) before = known_copy(model);
    g_autoptr(GHashTable) after_first = NULL;
    const bool was_conditional = walk->is_conditional;
    for (unsigned k = 1; k < expr->count; k++) {
        isl_set *outer = model->where;
        model->where = model_where_it_may_be(model, test, k == 1 && first_is_true);
        walk->is_conditional = true;
        result->operands[k] = convert(walk, expr->operands[k], MODE_READ);
        isl_set_free(model->where);
        model->where = outer;
        if (k == 1) {
            after_first = known_copy(model);
            known_restore(model, before);
        }
    }
    known_merge(model, after_first, expanded);
    walk->is_conditional = was_conditional;
    return result;
}

/* Bounds the counter of a loop inside the statement by as much of its test as is affine. */
static void enter_inner_loop(Model *model, const Header *header, const Expr *start)
{
    const Expr *whole = header->loop->operands[1];
    for (const Expr *test = whole;; test = test->operands[0]) {
        g_autoptr(isl_pw_aff) final = model_enter_loop(model, header, start, test, NULL);
        if (final || test->op != OP_AND || assigns(whole, header->counter->number))
            return;
    }
}

static Expr *convert_loop(Walk *walk, const Expr *loop)
{
    Model *model = walk->model;
    const Header header = loop_header(loop);
    Expr *result = expr_like(loop);
    g_autoptr(GPtrArray) clauses = loop_clauses(loop);
    g_autoptr(Expr) start =
        header.start && clauses->len == 1 ? model_expand(model, header.start, NULL) : NULL;
    result->operands[0] = convert(walk, loop->operands[0], MODE_READ);
    if (!start && header.counter)
        start = model_expand(model, header.counter, NULL);
    for (unsigned k = 1; k < 4; k++)
        known_forget(model, loop->operands[k]);
    result->operands[2] = convert_perhaps(walk, loop->operands[2]);
    isl_set *outer = copy(model->where);
    const guint depth = model->levels->len;
    const guint first = model->references->len;
    if (start)
        enter_inner_loop(model, &header, start);
    result->operands[1] = convert_perhaps(walk, loop->operands[1]);
    /* The test reads its variables also where it fails. */
    for (guint k = first; k < model->references->len; k++) {
        Reference *reference = &g_array_index(model->references, Reference, k);
        if (reference->path.steps->len == 0) {
            isl_set_free(reference->where);
            reference->where = copy(outer);
        }
    }
    result->operands[3] = convert_perhaps(walk, loop->operands[3]);
    g_array_set_size(model->levels, depth);
    isl_set_free(model->where);
    model->where = outer;
    return result;
}

static bool has_jump(const Expr *statement)
{
    return escaping_jump(statement, "break") || escaping_jump(statement, "continue");
}

/* `while`, `do`, `switch`, and what is known only by its operands, which may run in any order. */
static Expr *convert_unordered(Walk *walk, const Expr *expr)
{
    Model *model = walk->model;
    const bool is_case = expr->count > 0 && expr_is(expr->operands[0], EXPR_JUMP, "case");
    if (is_case && walk->at_switch)
        known_restore(model, walk->at_switch);
    /* The body of a `do` runs at least once, and so does the statement of a case that is taken. */
    const bool is_straight = is_case || (expr->kind == EXPR_DO && !has_jump(expr->operands[0]));
    known_forget(model, expr);
    g_autoptr(GHashTable) entry = expr->kind == EXPR_SWITCH ? known_copy(model) : NULL;
    GHashTable *outer_switch = walk->at_switch;
    walk->at_switch = entry ? entry : outer_switch;
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = is_straight ? convert(walk, expr->operands[k], MODE_READ)
                                          : convert_perhaps(walk, expr->operands[k]);
    walk->at_switch = outer_switch;
    return result;
}

static bool is_avoidable(Model *model)
{
    const Statement *statement =
        model->program->statements->pdata[model->program->statements->len - 1];
    g_autoptr(isl_set) running =
        isl_set_params(copy((isl_set *)g_hash_table_lookup(model->instances, statement)));
    return model_assume_not(model, copy(model->where), running, LARGE_SIZE);
}

static Expr *convert_call(Walk *walk, const Expr *call)
{
    /* Saved code tests that an assertion on the counters holds throughout. */
    const bool is_avoided =
        is_stop(call) && !c_callee(walk->model->unit, call) && is_avoidable(walk->model);
    const Effect effect = is_avoided ? EFFECT_NONE : (Effect)call->number;
    if (call->text)
        program_note_name(walk->model->program, call->text, NAME_USED);
    note_effect(walk, effect);
    if (effect == EFFECT_ANY)
        note_barrier(walk);
    if (effect >= EFFECT_LIBRARY)
        bind_to_thread(walk->statement, "it calls ", call->text ? call->text : "through a pointer");
    Expr *result = expr_like(call);
    for (unsigned k = 0; k < call->count; k++) {
        const Expr *argument = call->operands[k];
        /* Other functions may touch whatever they could be given. */
        if (effect == EFFECT_LIBRARY)
            add_argument(walk, argument);
        result->operands[k] = c_stored_argument(call, k)
                                  ? convert_operands(walk, argument, MODE_WRITE)
                                  : convert(walk, argument, MODE_READ);
    }
    for (unsigned k = 0; k < call->count; k++)
        if (c_stored_argument(call, k) && c_stored_argument(call, k)->kind == EXPR_NAME)
            known_assign(walk->model, c_stored_argument(call, k), NULL, walk->statement);
    return result;
}

/* The body keeps the call. What its callee touches has no node there, and so stays as it is. */
static Expr *convert_followed(Walk *walk, const Expr *followed)
{
    Model *model = walk->model;
    const Expr *call = followed->operands[0];
    program_note_name(model->program, call->text, NAME_USED);
    Expr *result = convert_operands(walk, call, MODE_READ);
    result->number = followed->access;
    const bool gives_address = is_address(followed->type);
    if (followed->access == EFFECT_NONE && !gives_address && !model->seeks_borders)
        return result;
    const Expr *outer = walk->call;
    const guint first = model->references->len;
    walk->call = outer ? outer : followed;
    for (unsigned k = 1; k < followed->count; k++)
        expr_unref(convert(walk, followed->operands[k], MODE_READ));
    walk->call = outer;
    /* Bytes may be those of any type. */
    for (guint k = first; !c_callee(model->unit, call) && k < model->references->len; k++)
        usage_of(model, g_array_index(model->references, Reference, k).path.symbol->number)
            ->is_punned = true;
    return result;
}

static Expr *convert_declaration(Walk *walk, const Expr *declaration)
{
    const Expr *name = declaration->operands[0];
    const Symbol *symbol = c_symbol(walk->model->unit, name->number);
    if (usage_of(walk->model, name->number)->is_inside)
        g_hash_table_add(walk->internal, (gpointer)symbol);
    Expr *result = convert_operands(walk, declaration, MODE_ADDRESS);
    known_assign(walk->model, name, declaration->count > 1 ? declaration->operands[1] : NULL, NULL);
    return result;
}

static Expr *convert_statement(Walk *walk, const Expr *expr)
{
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++) {
        result->operands[k] = convert(walk, expr->operands[k], MODE_READ);
        walk->is_conditional |= has_jump(expr->operands[k]);
    }
    if (expr->kind == EXPR_LABEL) {
        const Span inner = c_widened(walk->model->unit, expr->operands[0]->span);
        result->span =
            inner.start > expr->span.start ? (Span){expr->span.start, inner.start} : (Span){0};
    }
    return result;
}

static Expr *convert(Walk *walk, const Expr *expr, Mode mode)
{
    if (expr->kind == EXPR_NAME)
        return convert_name(walk, expr, mode);
    if (is_followed(expr))
        return convert_followed(walk, expr);
    if (expr->op == OP_REMAINDER && walk->folds)
        return convert_remainder(walk, expr);
    if (is_access(expr))
        return convert_access(walk, expr, mode);
    if (expr_is_assignment(expr) || expr_is_step(expr))
        return convert_assignment(walk, expr);
    if (expr->kind == EXPR_CHOICE || expr->kind == EXPR_IF || expr->op == OP_AND ||
        expr->op == OP_OR)
        return convert_branches(walk, expr);
    switch (expr->kind) {
    case EXPR_FOR:
        return convert_loop(walk, expr);
    case EXPR_CALL:
        return convert_call(walk, expr);
    case EXPR_DECLARATION:
        return convert_declaration(walk, expr);
    case EXPR_OTHER:
        note_effect(walk, (Effect)expr->number);
        if (expr->number == EFFECT_ANY) {
            note_barrier(walk);
            bind_to_thread(walk->statement, "it has a construct that pleach does not understand",
                           "");
        }
        return convert_unordered(walk, expr);
    case EXPR_WHILE:
    case EXPR_DO:
    case EXPR_SWITCH:
        return convert_unordered(walk, expr);
    case EXPR_NUMBER:
        /* Printed from its syntax, a number needs its type spelled out. */
        return same_text(expr->type.spelling, "int") ? expr_ref(expr)
                                                     : expr_cast(expr->type, expr_ref(expr));
    default:
        return expr->kind >= EXPR_BLOCK
                   ? convert_statement(walk, expr)
                   : convert_operands(walk, expr,
                                      expr->op == OP_ADDRESS ? MODE_ADDRESS : MODE_READ);
    }
}

/* "if (c) t = 1; else t = 2;" certainly sets t, though neither of its writes is certain. */
static void add_certain_writes(Walk *walk, guint first)
{
    const GArray *references = walk->model->references;
    g_autoptr(GHashTable) settled = pointer_table(NULL);
    for (guint k = first; k < references->len; k++)
        if (g_array_index(references, Reference, k).is_certain &&
            g_array_index(references, Reference, k).writes)
            g_hash_table_add(settled,
                             (gpointer)g_array_index(references, Reference, k).path.symbol);
    for (guint k = first; k < references->len; k++) {
        const Symbol *symbol = g_array_index(references, Reference, k).path.symbol;
        if (known_setter(walk->model, symbol->number) == walk->statement && !walk->model->guard &&
            !walk->model->condition && g_hash_table_add(settled, (gpointer)symbol))
            add_variable(walk, symbol, NULL, MODE_WRITE)->is_certain = true;
    }
}

static bool rounds(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->type.kind == TYPE_FLOAT;
}

static void note_hidden(Walk *walk, Effect effect)
{
    note_effect(walk, effect);
    if (effect == EFFECT_ANY)
        note_barrier(walk);
    if (effect != EFFECT_NONE)
        bind_to_thread(walk->statement, "a directive in it may hide anything", "");
}

/* The rounding mode and the exception flags belong to the thread, and calls may change them. */
static void note_rounding(Walk *walk, const Expr *syntax)
{
    if (!walk->model->uses_rounding_modes || !expr_any(syntax, rounds, NULL))
        return;
    bind_to_thread(walk->statement, "each thread has its own floating-point environment", "");
}

Expr *model_body(Model *model, Statement *statement, const Expr *syntax)
{
    g_autoptr(GHashTable) internal = pointer_table(NULL);
    g_autoptr(GArray) accumulations = array_of(sizeof(Accumulation), NULL);
    const guint first = model->references->len;
    const Hidden hidden = text_hidden_in(model, statement->span);
    Walk walk = {.model = model,
                 .statement = statement,
                 .depth = model->levels->len,
                 .internal = internal,
                 .is_conditional = hidden.effect == EFFECT_ANY,
                 .is_verbatim = hidden.has_pragmas || hidden.effect,
                 .accumulations = accumulations};
    walk.folds = model->side == SIDE_INTERIOR && !walk.is_verbatim && is_printable(syntax) &&
                 !text_has_directives(model, statement->span);
    accumulations_in(model, syntax, accumulations);
    model_note_reads(model, syntax);
    note_hidden(&walk, hidden.effect);
    note_rounding(&walk, syntax);
    model->is_in_statement = true;
    model->seeks_borders =
        model->side == SIDE_WHOLE && model_is_asked(model, REQUEST_PEEL, statement->span);
    Expr *body = convert(&walk, syntax, MODE_READ);
    model->is_in_statement = model->seeks_borders = false;
    model_review_accumulations(model, first);
    if (hidden.effect == EFFECT_ANY)
        g_hash_table_remove_all(model->known);
    if (!has_jump(syntax))
        add_certain_writes(&walk, first);
    /* Only its own text has the pragmas, so it cannot be printed from its syntax. */
    return walk.is_verbatim ? expr_unary(EXPR_BLOCK, NULL, expr_unary(EXPR_OTHER, NULL, body))
                            : body;
}

/* Converts what is outside the statement's guard. */
static Expr *unguarded(Model *model, Statement *statement, const Expr *syntax, Mode mode)
{
    g_autoptr(GHashTable) internal = pointer_table(NULL);
    g_autoptr(GArray) accumulations = array_of(sizeof(Accumulation), NULL);
    Walk walk = {model, statement, model->levels->len, internal, .accumulations = accumulations};
    const Guard *guard = g_steal_pointer(&model->guard);
    Expr *converted = convert(&walk, syntax, mode);
    model->guard = guard;
    return converted;
}

Expr *model_guard_test(Model *model, Statement *statement)
{
    return unguarded(model, statement, model->guard->test, MODE_READ);
}

void model_note_killed(Model *model, Statement *statement, const Symbol *symbol)
{
    g_autoptr(Expr) name = syntax_name(symbol);
    const guint first = model->references->len;
    expr_unref(unguarded(model, statement, name, MODE_WRITE));
    for (guint k = first; k < model->references->len; k++)
        g_array_index(model->references, Reference, k).node = NULL;
}
