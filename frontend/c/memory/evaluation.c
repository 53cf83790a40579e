/* Saved code reads its parameters before the loops, where the original may read them late or never.
 * So one that comes from memory, or may overflow, is read only after a test which shows that the
 * original reads it too. */
#include "frontend/c/model.h"

/* Parameter values at which the original certainly evaluates something. */
typedef struct {
    const void *subject; /* A Symbol that is dereferenced or read, or a parameter's name. */
    isl_set *values;
    const Symbol *non_null; /* It does so only if this pointer is not null; or NULL. */
    bool is_needed;
} Evaluation;

static void evaluation_clear(gpointer data)
{
    isl_set_free(((Evaluation *)data)->values);
}

GArray *evaluations_new(void)
{
    return array_of(sizeof(Evaluation), evaluation_clear);
}

static Evaluation *evaluation_of(const Model *model, const void *subject)
{
    FOR_ITEMS (Evaluation, evaluation, model->evaluations)
        if (evaluation->subject == subject)
            return evaluation;
    return NULL;
}

/* The first one is kept: its set has only parameters that were evaluated before it. */
static Evaluation *note(Model *model, const void *subject, const Symbol *non_null)
{
    Evaluation *known = evaluation_of(model, subject);
    if (known && (non_null || !holds(isl_set_plain_is_universe(model->where))))
        return known;
    if (!known) {
        g_array_append_val(model->evaluations, ((Evaluation){.subject = subject}));
        known = evaluation_of(model, subject);
    }
    isl_set_free(known->values);
    known->values = without_iterators(copy(model->where));
    known->non_null = non_null;
    return known;
}

void model_note_computed(Model *model, const char *parameter)
{
    note(model, parameter, NULL)->is_needed = true;
}

static bool is_null(const Expr *expr)
{
    return expr->kind == EXPR_CAST ? is_null(expr->operands[0])
                                   : expr->kind == EXPR_NUMBER && !expr->number;
}

/* The p of a test "p" or "p != NULL", if it is a variable that the region leaves alone. */
static const Symbol *tested_pointer(Model *model, const Expr *test)
{
    test = expr_bare(test);
    if (test->op == OP_NOT_EQUAL && is_null(test->operands[1]))
        test = expr_bare(test->operands[0]);
    const Symbol *symbol = test->type.kind == TYPE_POINTER ? model_steady(model, test) : NULL;
    return symbol && !symbol->owner ? symbol : NULL;
}

static void note_reads(Model *model, const Expr *expr, const Symbol *non_null)
{
    const Symbol *subject = NULL;
    if (expr->op == OP_ARROW)
        subject = model_steady(model, expr->operands[0]);
    else if (expr->kind == EXPR_SUBSCRIPT || expr->op == OP_DEREFERENCE)
        subject = model_steady(model, expr);
    unsigned certain = expr->count;
    if (expr->op == OP_AND || expr->op == OP_OR || expr->kind == EXPR_CHOICE ||
        expr->kind == EXPR_IF || expr->kind == EXPR_WHILE || expr->kind == EXPR_SWITCH)
        certain = 1;
    else if (expr->kind == EXPR_FOR)
        certain = 2;
    else if ((expr->kind == EXPR_OTHER && !is_followed(expr)) || expr->op == OP_ADDRESS ||
             expr->kind == EXPR_DO)
        certain = 0;
    for (unsigned k = 0; k < certain; k++) {
        note_reads(model, expr->operands[k], non_null);
        if (has_kind(expr->operands[k], EXPR_JUMP))
            break;
    }
    if (subject && expr->type.kind != TYPE_ARRAY)
        note(model, subject, non_null);
    const bool has_branch =
        expr->kind == EXPR_IF || expr->kind == EXPR_CHOICE || expr->op == OP_AND;
    if (has_branch && !non_null && tested_pointer(model, expr->operands[0]))
        note_reads(model, expr->operands[1], tested_pointer(model, expr->operands[0]));
}

void model_note_reads(Model *model, const Expr *code)
{
    if (!model->guard && !model->condition)
        note_reads(model, code, NULL);
}

static bool is_declared_element(const Symbol *array, const Symbol *element)
{
    return array->is_array && !element->field;
}

/* False if nothing shows that the symbol can be read. */
static bool require_readable(Model *model, const Symbol *symbol)
{
    const Symbol *owner = symbol->owner ? c_symbol(model->unit, symbol->owner) : NULL;
    if (!owner)
        return true;
    if (symbol_is_pointer(owner) && !is_declared_element(owner, symbol) &&
        !(owner->is_reference && (symbol->field || owner->cxx.is_written_as_object))) {
        Evaluation *evaluation = evaluation_of(model, symbol->field ? owner : symbol);
        if (!evaluation)
            return false;
        evaluation->is_needed = true;
    }
    return require_readable(model, owner);
}

static bool is_tested(const Model *model, const Symbol *symbol)
{
    const Usage *usage = usage_of(model, symbol->number);
    const Environment *environment = model->program->environment;
    const Variable *variables = &g_array_index(environment->variables, Variable, 0);
    FOR_ITEMS (const Overlap, overlap, environment->overlaps)
        if (variables[overlap->first].spelling == symbol->spelling ||
            variables[overlap->second].spelling == symbol->spelling)
            return true;
    return usage->parameter;
}

/* Sums are made in longs, which the parameters of a bound do not overflow. */
static Expr *in_source_terms(const Expr *expr, void *program)
{
    if (expr->kind == EXPR_NAME)
        return expr_name(program_parameter(program, expr->text)->spelling);
    if (operator_tests(expr->op) || expr->count == 0)
        return NULL;
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++) {
        Expr *operand = expr_map(expr->operands[k], in_source_terms, program);
        result->operands[k] = operand->kind == EXPR_NAME ? expr_cast(LONG_TYPE, operand) : operand;
    }
    return result;
}

static bool needs_helper(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_CALL;
}

static void doubt_subject(Model *model, const void *subject)
{
    g_autoptr(GPtrArray) symbols = usage_symbols(model);
    FOR_EACH (const Symbol, symbol, symbols)
        if (symbol->owner && (symbol == subject || c_symbol(model->unit, symbol->owner) == subject))
            model_doubt(model, symbol, NULL);
    FOR_ITEMS (const Parameter, parameter, model->program->parameters)
        if (parameter->name == subject)
            model_doubt(model, parameter->spelling, NULL);
}

void model_finish_evaluations(Model *model)
{
    Program *program = model->program;
    g_autoptr(GPtrArray) symbols = usage_symbols(model);
    FOR_EACH (const Symbol, symbol, symbols)
        if (symbol->owner && usage_is_known(model, symbol->number) && is_tested(model, symbol) &&
            !require_readable(model, symbol))
            model_doubt(model, symbol, NULL);
    g_autoptr(isl_set) known = any_parameters(program->ctx);
    int position = 0;
    FOR_ITEMS (const Evaluation, evaluation, model->evaluations) {
        if (evaluation->is_needed && evaluation->non_null)
            g_ptr_array_insert(program->environment->conditions, position++,
                               expr_name(evaluation->non_null->spelling));
        if (!evaluation->is_needed || holds(isl_set_is_subset(known, evaluation->values)))
            continue;
        g_autoptr(Expr) test = expr_from_set(copy(evaluation->values), known);
        known = isl_set_intersect(known, copy(evaluation->values));
        if (expr_any(test, needs_helper, NULL) ||
            set_is_empty(isl_set_intersect(copy(known), copy(program->context)))) {
            doubt_subject(model, evaluation->subject);
            return;
        }
        g_ptr_array_insert(program->environment->conditions, position++,
                           expr_map(test, in_source_terms, program));
    }
}
