/* Which variables the function may read after the region, before it has set them anew. */
#include "frontend/c/model.h"

/* An assignment that certainly comes before the expression at hand. */
typedef struct {
    long variable;
    size_t offset;
} Cover;

typedef struct {
    Model *model;
    Span region;
    GArray *covers;
    bool has_goto;
} Survey;

static bool is_covered(const Survey *survey, const Expr *name)
{
    FOR_ITEMS (const Cover, cover, survey->covers)
        if (cover->variable == name->number &&
            (cover->offset >= survey->region.end) == (name->span.start >= survey->region.end))
            return true;
    return false;
}

static void note_name(const Survey *survey, const Expr *name, bool is_read, size_t from)
{
    Usage *usage = usage_of(survey->model, name->number);
    usage->is_in_scope |= name->span.start < survey->region.end;
    usage->is_named_later |= name->span.start >= survey->region.end;
    usage->is_read_later |= is_read && name->span.start >= from && !is_covered(survey, name);
}

bool certainly_assigns(const Expr *code, long variable)
{
    if (code->op == OP_ASSIGN && code->operands[0]->kind == EXPR_NAME)
        return code->operands[0]->number == variable ||
               certainly_assigns(code->operands[1], variable);
    if (code->kind == EXPR_IF)
        return code->count == 3 && certainly_assigns(code->operands[1], variable) &&
               certainly_assigns(code->operands[2], variable);
    if (code->kind == EXPR_FOR || code->kind == EXPR_LABEL)
        return certainly_assigns(code->operands[0], variable);
    for (unsigned k = 0; (code->kind == EXPR_BLOCK || code->op == OP_COMMA) && k < code->count; k++)
        if (certainly_assigns(code->operands[k], variable))
            return true;
    return false;
}

typedef struct {
    const Survey *survey;
    const Expr *code;
} Covering;

/* Under OpenMP an assignment may go to a thread's copy, and under an #if it may not be there. */
static bool has_directives(const CUnit *unit, const Expr *code)
{
    const size_t start = preamble_of(unit, c_widened(unit, code->span).start).start;
    const guint next = c_first_from(unit->directives, start);
    return next < unit->directives->len &&
           g_array_index(unit->directives, Directive, next).span.start < code->span.end;
}

static void add_cover(const Expr *name, void *data)
{
    const Covering *covering = data;
    if (certainly_assigns(covering->code, name->number))
        g_array_append_val(covering->survey->covers, ((Cover){name->number, name->span.start}));
}

/* Whether the statement is in a conditional that ends before `end`, and so may not be there. */
static bool may_be_skipped(const CUnit *unit, const Expr *code, size_t end)
{
    int depth = 0;
    for (guint k = c_first_from(unit->directives, code->span.end); k < unit->directives->len; k++) {
        const Directive *directive = &g_array_index(unit->directives, Directive, k);
        if (directive->span.start >= end)
            break;
        if ((depth += directive_is(directive, "if") - directive_is(directive, "endif")) < 0)
            return true;
    }
    return false;
}

static void add_covers(const Survey *survey, const Expr *parent, unsigned position,
                       bool is_straight)
{
    const CUnit *unit = survey->model->unit;
    const Expr *code = parent->operands[position];
    const bool is_header = parent->kind == EXPR_FOR && position == 0;
    const bool is_step = is_straight && position + 1 < parent->count &&
                         !has_directives(unit, code) &&
                         !may_be_skipped(unit, code, parent->span.end);
    if (is_header || is_step)
        visit_assigned(code, add_cover, &(Covering){survey, code});
}

/* `from` is the offset from which a read may see what the region left. */
static void note_later_uses(const Survey *survey, const Expr *expr, size_t from)
{
    const bool is_loop =
        expr->kind == EXPR_FOR || expr->kind == EXPR_WHILE || expr->kind == EXPR_DO;
    const Span span = is_loop ? c_statement_span(survey->model->unit, expr) : (Span){0};
    const bool holds_region = span.start < survey->region.start && span.end > survey->region.start;
    const bool sets = expr->kind == EXPR_DECLARATION ||
                      (expr->op == OP_ASSIGN && expr->operands[0]->kind == EXPR_NAME);
    const bool is_straight = expr->kind == EXPR_BLOCK && expr->count > 1 && !survey->has_goto &&
                             !escaping_jump(expr, "case");
    const guint covers = survey->covers->len;
    /* A loop around the region brings its reads round again, past what was set before it. */
    g_autoptr(GArray) inner = holds_region ? array_of(sizeof(Cover), NULL) : NULL;
    const Survey own = {survey->model, survey->region, inner ? inner : survey->covers,
                        survey->has_goto};
    if (sets || expr->kind == EXPR_NAME)
        note_name(survey, sets ? expr->operands[0] : expr, !sets, from);
    for (unsigned k = 0; k < expr->count; k++) {
        const Expr *operand = expr->operands[k];
        if (!sets || k > 0 || operand->count > 0)
            note_later_uses(&own, sets && k == 0 ? operand->operands[0] : operand,
                            holds_region ? MIN(from, span.start) : from);
        if (!holds_region && operand->span.end >= MIN(from, survey->region.start))
            add_covers(&own, expr, k, is_straight);
    }
    g_array_set_size(survey->covers, covers);
}

static bool note_offset(const Expr *expr, const void *offsets)
{
    if (expr->kind == EXPR_NAME)
        g_hash_table_add((GHashTable *)offsets, GSIZE_TO_POINTER(expr->span.start));
    return false;
}

static bool is_field_name(const CUnit *unit, Span word)
{
    const char *end = unit->source->text + c_previous_end(unit, word.start);
    return end[-1] == '.' || (end[-1] == '>' && end[-2] == '-');
}

/* Whether the tokens around a name show that it may be changed there. */
static bool may_be_changed(const CUnit *unit, Span word)
{
    const char *text = unit->source->text;
    const char *before = text + c_previous_end(unit, word.start);
    const char *after = text + word.end + strspn(text + word.end, " \t\r\n)");
    const size_t signs = strspn(after, "+-*/%&|^<>");
    const bool compares = signs == 1 && strchr("<>", *after);
    return (before[-1] == '&' && before[-2] != '&') || g_str_has_prefix(before - 2, "++") ||
           g_str_has_prefix(before - 2, "--") || g_str_has_prefix(after, "++") ||
           g_str_has_prefix(after, "--") ||
           (signs <= 2 && after[signs] == '=' && after[signs + 1] != '=' && !compares);
}

static void note_unseen_name(Model *model, Span word, bool is_in_function)
{
    const CUnit *unit = model->unit;
    const Span region = model->program->region->span;
    g_autofree char *name = g_strndup(unit->source->text + word.start, word.end - word.start);
    const char *interned = g_intern_string(name);
    FOR_EACH (const Symbol, symbol, c_symbols_named(unit, interned)) {
        if (symbol->owner || !usage_is_known(model, symbol->number))
            continue;
        Usage *usage = usage_of(model, symbol->number);
        const bool is_inside = span_holds(region, word.start);
        const bool is_skipped = c_item_at(unit->skipped, word.start);
        usage->is_read_later |= !is_inside && (!is_in_function || symbol->position < word.start);
        usage->is_named_later |= is_in_function && word.start >= region.end;
        if (is_skipped && is_in_function && may_be_changed(unit, word)) {
            usage->is_assigned |= is_inside;
            usage->has_address |= unit->source->text[c_previous_end(unit, word.start) - 1] == '&';
        }
        usage->escapes |= is_skipped && is_in_function && unit->source->text[word.end] != '[';
    }
}

/* A name that an #if skips, or that a macro drops, may be used in another configuration. */
static void note_unseen_names(Model *model)
{
    const CUnit *unit = model->unit;
    const Span function = model->program->region->function_span;
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    expr_any(model->function->body, note_offset, seen);
    for (guint k = c_first_from(unit->identifiers, model->function->body->span.start);
         k < unit->identifiers->len &&
         g_array_index(unit->identifiers, Span, k).end <= function.end;
         k++) {
        const Span word = g_array_index(unit->identifiers, Span, k);
        const Span *macro = c_item_at(unit->expansions, word.start);
        const bool is_hidden =
            c_item_at(unit->skipped, word.start) || (macro && macro->start < word.start);
        if (is_hidden && !c_item_at(unit->directives, word.start) && !is_field_name(unit, word) &&
            !g_hash_table_contains(seen, GSIZE_TO_POINTER(word.start)))
            note_unseen_name(model, word, true);
    }
    FOR_ITEMS (const Directive, directive, unit->directives) {
        if (!directive->is_skipped || !directive_is(directive, "define "))
            continue;
        for (guint k = c_first_from(unit->identifiers, directive->span.start);
             k < unit->identifiers->len &&
             g_array_index(unit->identifiers, Span, k).end <= directive->span.end;
             k++)
            note_unseen_name(model, g_array_index(unit->identifiers, Span, k), false);
    }
}

static bool is_goto(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is(expr, EXPR_JUMP, "goto");
}

void liveness_survey(Model *model, const Expr *body)
{
    const Span region = model->program->region->span;
    g_autoptr(GArray) covers = array_of(sizeof(Cover), NULL);
    const bool has_goto = expr_any(body, is_goto, NULL);
    note_later_uses(&(Survey){model, region, covers, has_goto}, body, has_goto ? 0 : region.end);
    note_unseen_names(model);
}
