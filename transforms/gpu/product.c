#include "transforms/gpu/product.h"

static bool is_double(const Expr *expr)
{
    return expr->type.kind == TYPE_FLOAT && expr->type.bytes == sizeof(double);
}

static bool is_same_element(const Statement *statement, const Expr *first, const Expr *second)
{
    if (!first->access || !second->access)
        return false;
    const Access *one = statement_access(statement, first->access - 1);
    const Access *other = statement_access(statement, second->access - 1);
    return one->array == other->array && !one->is_guess && !other->is_guess &&
           holds(isl_map_is_equal(one->relation, other->relation));
}

Product product_of(const Statement *statement)
{
    const Expr *body = statement->body;
    if (!body || !expr_is_assignment(body))
        return (Product){0};
    const Expr *target = body->operands[0];
    const Expr *term = expr_bare(body->operands[1]);
    Operator op = operator_of_assignment(body->op);
    if (body->op == OP_ASSIGN && (term->op == OP_ADD || term->op == OP_SUBTRACT)) {
        const bool swaps =
            term->op == OP_ADD && is_same_element(statement, target, expr_bare(term->operands[1]));
        op = is_same_element(statement, target, expr_bare(term->operands[swaps])) ? term->op
                                                                                  : OP_NONE;
        term = expr_bare(term->operands[!swaps]);
    }
    if ((op != OP_ADD && op != OP_SUBTRACT) || term->op != OP_MULTIPLY || !is_double(target) ||
        !is_double(term) || !target->access || expr_updates(term))
        return (Product){0};
    return (Product){statement_access(statement, target->access - 1),
                     {term->operands[0], term->operands[1]},
                     op == OP_SUBTRACT};
}
