/* The operators of expressions, and how C writes them. */
#pragma once

#include <stdbool.h>

typedef enum {
    OP_NONE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_BIT_AND,
    OP_BIT_XOR,
    OP_BIT_OR,
    /* The compound assignments, in the order of the operators above. */
    OP_ADD_TO,
    OP_SUBTRACT_FROM,
    OP_MULTIPLY_BY,
    OP_DIVIDE_BY,
    OP_REMAINDER_BY,
    OP_SHIFT_LEFT_BY,
    OP_SHIFT_RIGHT_BY,
    OP_BIT_AND_WITH,
    OP_BIT_XOR_WITH,
    OP_BIT_OR_WITH,
    OP_ASSIGN,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_AND,
    OP_OR,
    OP_COMMA,
    /* With one operand. */
    OP_NEGATE,
    OP_PLUS,
    OP_NOT,
    OP_COMPLEMENT,
    OP_DEREFERENCE,
    OP_ADDRESS,
    OP_INCREMENT,
    OP_DECREMENT,
    OP_MEMBER, /* The . and -> of an EXPR_MEMBER. */
    OP_ARROW,
    /* Written as calls. The divisions round down and up. */
    OP_MIN,
    OP_MAX,
    OP_FLOOR_DIVIDE,
    OP_CEIL_DIVIDE,
    OP_DISJOINT, /* Of two ranges of memory, each a pointer, a first subscript and an end. */
    OP_SPAN,     /* One such range. */
    OP_APART,    /* A number and spans: that many at the start meet no other. */
    OP_ROW,      /* These two do the same for the rows of tables. */
    OP_ROWS_APART,
    /* On vectors. The first operand names their type, and others may mention the lane. */
    OP_SELECT, /* A mask, and the values where it holds and where it does not. */
    OP_ANY,
    OP_SQRT,
    OP_LESSER, /* a < b ? a : b, and a > b ? a : b. */
    OP_GREATER_OF,
    OP_WIDEN, /* From narrow integers to ints. */
    OP_GATHER,
    OP_SCATTER,
    OP_LOAD_IF, /* These have a mask. The first two are for consecutive elements. */
    OP_STORE_IF,
    OP_SCATTER_IF,
    OPERATOR_COUNT,
} Operator;

/* How tightly an expression binds. */
enum {
    BINDS_COMMA = 1,
    BINDS_ASSIGNMENT = 2,
    BINDS_CHOICE = 3,
    BINDS_OR = 4,
    BINDS_AND = 5,
    BINDS_SUM = 12,
    BINDS_PREFIX = 14,
    BINDS_POSTFIX = 15,
    BINDS_PRIMARY = 16,
};

const char *operator_text(Operator op);
int operator_binding(Operator op);
/* These give OP_NONE if there is no such operator. */
Operator binary_operator_named(const char *text);
Operator unary_operator_named(const char *text);
Operator function_operator_named(const char *text);

static inline bool operator_assigns(Operator op)
{
    return op >= OP_ADD_TO && op <= OP_ASSIGN;
}

static inline bool operator_compares(Operator op)
{
    return op >= OP_LESS && op <= OP_NOT_EQUAL;
}

/* <, <=, > and >=. */
static inline bool operator_orders(Operator op)
{
    return op >= OP_LESS && op <= OP_GREATER_EQUAL;
}

/* Whether the result is a truth value. */
static inline bool operator_tests(Operator op)
{
    return operator_compares(op) || op == OP_AND || op == OP_OR || op == OP_NOT;
}

/* Remainders included. */
static inline bool operator_divides(Operator op)
{
    return op == OP_DIVIDE || op == OP_REMAINDER || op == OP_FLOOR_DIVIDE || op == OP_CEIL_DIVIDE;
}

static inline bool operator_shifts(Operator op)
{
    return op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
}

/* OP_ADD for OP_ADD_TO, and so on. OP_NONE for anything but a compound assignment. */
static inline Operator operator_of_assignment(Operator op)
{
    return op >= OP_ADD_TO && op < OP_ASSIGN ? op - OP_ADD_TO + OP_ADD : OP_NONE;
}

static inline Operator assignment_of_operator(Operator op)
{
    return op >= OP_ADD && op < OP_ADD_TO ? op - OP_ADD + OP_ADD_TO : OP_NONE;
}
