#include "ir/operator.h"

#include <string.h>

static const struct {
    const char *text;
    int binding;
} OPERATORS[OPERATOR_COUNT] = {
    [OP_ADD] = {"+", BINDS_SUM},
    [OP_SUBTRACT] = {"-", BINDS_SUM},
    [OP_MULTIPLY] = {"*", 13},
    [OP_DIVIDE] = {"/", 13},
    [OP_REMAINDER] = {"%", 13},
    [OP_SHIFT_LEFT] = {"<<", 11},
    [OP_SHIFT_RIGHT] = {">>", 11},
    [OP_BIT_AND] = {"&", 8},
    [OP_BIT_XOR] = {"^", 7},
    [OP_BIT_OR] = {"|", 6},
    [OP_ADD_TO] = {"+=", BINDS_ASSIGNMENT},
    [OP_SUBTRACT_FROM] = {"-=", BINDS_ASSIGNMENT},
    [OP_MULTIPLY_BY] = {"*=", BINDS_ASSIGNMENT},
    [OP_DIVIDE_BY] = {"/=", BINDS_ASSIGNMENT},
    [OP_REMAINDER_BY] = {"%=", BINDS_ASSIGNMENT},
    [OP_SHIFT_LEFT_BY] = {"<<=", BINDS_ASSIGNMENT},
    [OP_SHIFT_RIGHT_BY] = {">>=", BINDS_ASSIGNMENT},
    [OP_BIT_AND_WITH] = {"&=", BINDS_ASSIGNMENT},
    [OP_BIT_XOR_WITH] = {"^=", BINDS_ASSIGNMENT},
    [OP_BIT_OR_WITH] = {"|=", BINDS_ASSIGNMENT},
    [OP_ASSIGN] = {"=", BINDS_ASSIGNMENT},
    [OP_LESS] = {"<", 10},
    [OP_LESS_EQUAL] = {"<=", 10},
    [OP_GREATER] = {">", 10},
    [OP_GREATER_EQUAL] = {">=", 10},
    [OP_EQUAL] = {"==", 9},
    [OP_NOT_EQUAL] = {"!=", 9},
    [OP_AND] = {"&&", BINDS_AND},
    [OP_OR] = {"||", BINDS_OR},
    [OP_COMMA] = {",", BINDS_COMMA},
    [OP_NEGATE] = {"-", BINDS_PREFIX},
    [OP_PLUS] = {"+", BINDS_PREFIX},
    [OP_NOT] = {"!", BINDS_PREFIX},
    [OP_COMPLEMENT] = {"~", BINDS_PREFIX},
    [OP_DEREFERENCE] = {"*", BINDS_PREFIX},
    [OP_ADDRESS] = {"&", BINDS_PREFIX},
    [OP_INCREMENT] = {"++", BINDS_PREFIX},
    [OP_DECREMENT] = {"--", BINDS_PREFIX},
    [OP_MEMBER] = {".", BINDS_POSTFIX},
    [OP_ARROW] = {"->", BINDS_POSTFIX},
    [OP_MIN] = {"min", BINDS_PRIMARY},
    [OP_MAX] = {"max", BINDS_PRIMARY},
    [OP_FLOOR_DIVIDE] = {"floord", BINDS_PRIMARY},
    [OP_CEIL_DIVIDE] = {"ceild", BINDS_PRIMARY},
    [OP_DISJOINT] = {"disjoint", BINDS_PRIMARY},
    [OP_SPAN] = {"span", BINDS_PRIMARY},
    [OP_APART] = {"apart", BINDS_PRIMARY},
    [OP_ROW] = {"row", BINDS_PRIMARY},
    [OP_ROWS_APART] = {"rows_apart", BINDS_PRIMARY},
    [OP_SELECT] = {"blend", BINDS_PRIMARY},
    [OP_ANY] = {"any_lane", BINDS_PRIMARY},
    [OP_WIDEN] = {"widen", BINDS_PRIMARY},
    [OP_LESSER] = {"lesser", BINDS_PRIMARY},
    [OP_GREATER_OF] = {"greater", BINDS_PRIMARY},
    [OP_SQRT] = {"sqrt", BINDS_PRIMARY},
    [OP_GATHER] = {"gather", BINDS_PRIMARY},
    [OP_SCATTER] = {"scatter", BINDS_PRIMARY},
    [OP_LOAD_IF] = {"load_if", BINDS_PRIMARY},
    [OP_STORE_IF] = {"store_if", BINDS_PRIMARY},
    [OP_SCATTER_IF] = {"scatter_if", BINDS_PRIMARY},
};

const char *operator_text(Operator op)
{
    return OPERATORS[op].text;
}

int operator_binding(Operator op)
{
    return OPERATORS[op].binding;
}

static Operator named_among(const char *text, Operator first, Operator last)
{
    for (Operator op = first; text && op <= last; op++)
        if (OPERATORS[op].text[0] == text[0] && strcmp(OPERATORS[op].text, text) == 0)
            return op;
    return OP_NONE;
}

Operator binary_operator_named(const char *text)
{
    return named_among(text, OP_ADD, OP_COMMA);
}

Operator unary_operator_named(const char *text)
{
    return named_among(text, OP_NEGATE, OP_DECREMENT);
}

Operator function_operator_named(const char *text)
{
    return named_among(text, OP_MIN, OP_CEIL_DIVIDE);
}
