/* What partial results start from, and how they are combined. */
#pragma once

#include "codegen/passes/module.h"

/* The value that leaves any other of this type unchanged. */
Expr *identity_of(Operator op, Type type);
/* The test that `value` would replace `held` as the least or greatest. */
Expr *improves(Operator op, const Expr *value, const Expr *held);
/* `target` = `target` op `partial`. If `is_sparing`, an identity is not stored, since the original
 * need not have touched the target. */
Stmt *combining(size_t origin, Operator op, TAKE Expr *target, TAKE Expr *partial, bool is_sparing);

static inline bool operator_selects(Operator op)
{
    return op == OP_MIN || op == OP_MAX;
}

/* Whether OpenMP's `reduction` does the same. Compilers differ on whether it starts a least or
 * greatest value from infinity. */
static inline bool suits_clause(const Operand *operand)
{
    return !operand->keeps_order &&
           !(operator_selects(operand->reduction) && operand->place->type.kind == TYPE_FLOAT);
}
