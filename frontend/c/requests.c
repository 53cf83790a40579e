/* What the user has asked of the front end: `inline`, `peel` and `assume`. */
#include "frontend/c/model.h"

/* A statement that has no text has an empty span, where its cause starts. */
static bool meet(Span first, Span second)
{
    return MAX(first.start, second.start) <
           MIN(MAX(first.end, first.start + 1), MAX(second.end, second.start + 1));
}

bool model_is_asked(const Model *model, RequestKind kind, Span span)
{
    FOR_ITEMS (const ModelRequest, request, model->program->environment->requests)
        if (request->kind == kind && meet(request->span, span))
            return true;
    return false;
}

bool model_assumes(const Model *model, RequestKind kind, const Symbol *symbol, const Symbol *other)
{
    FOR_ITEMS (const ModelRequest, request, model->program->environment->requests) {
        if (request->kind != kind)
            continue;
        if (request->name == symbol->spelling &&
            (!request->other || (other && request->other == other->spelling)))
            return true;
        if (other && request->name == other->spelling &&
            (!request->other || request->other == symbol->spelling))
            return true;
    }
    return false;
}

uint64_t model_independent_loops(const Model *model)
{
    uint64_t loops = 0;
    FOR_ITEMS (const ModelRequest, request, model->program->environment->requests)
        if (request->kind == REQUEST_INDEPENDENT && request->depth < model->levels->len &&
            meet(request->span,
                 g_array_index(model->levels, Level, request->depth).open_loop->span))
            loops |= (uint64_t)1 << request->depth;
    return loops;
}

static bool is_pure_call(const Expr *expr, const void *requests)
{
    FOR_ITEMS (const ModelRequest, request, (const GArray *)requests)
        if (request->kind == REQUEST_PURE && expr->kind == EXPR_CALL && expr->text == request->name)
            return true;
    return false;
}

static Expr *purified(const Expr *expr, void *requests)
{
    if (!expr_any(expr, is_pure_call, requests))
        return expr_ref(expr);
    if (!is_pure_call(expr, requests))
        return NULL;
    Expr *call = expr_like(expr);
    Effect effect = EFFECT_NONE;
    for (unsigned k = 0; k < expr->count; k++) {
        call->operands[k] = expr_map(expr->operands[k], purified, requests);
        effect = type_is_number(expr->operands[k]->type) ? effect : EFFECT_READS;
    }
    call->number = MIN(call->number, effect);
    return call;
}

Expr *with_pure_calls(const Expr *code, const GArray *requests)
{
    return requests ? expr_map(code, purified, (void *)requests) : expr_ref(code);
}
