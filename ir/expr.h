/* C syntax: the bounds of generated loops, the bodies of statements, and what users type. */
#pragma once

#include "base/error.h"
#include "ir/operator.h"
#include "ir/type.h"

/* A range of bytes in a source text. */
typedef struct {
    size_t start, end;
} Span;

typedef enum {
    EXPR_NUMBER,   /* `number`. */
    EXPR_LITERAL,  /* Any other constant, as `text`. */
    EXPR_NAME,     /* `text`; in C input, `number` tells declarations apart. */
    EXPR_COUNTER,  /* The generated loop at depth `number`. */
    EXPR_ITERATOR, /* Dimension `number` of the statement that this is part of. */
    EXPR_PREFIX,   /* These three have an `op`, and a `text` only if no Operator is theirs. */
    EXPR_POSTFIX,
    EXPR_BINARY,
    EXPR_CHOICE,
    EXPR_CALL, /* `text` is the function, or NULL if it is the first operand. */
    EXPR_SUBSCRIPT,
    EXPR_MEMBER, /* `text` is ".field" or "->field". */
    EXPR_CAST,   /* To `type`. It is written if it has a `text`, and implicit otherwise. */
    /* Only in the lowered form of ir/stmt.h. */
    EXPR_ELEMENT, /* Of `object`, with a subscript for each operand. Of a vector, that is a lane. */
    EXPR_VECTOR,  /* Its operands are its first lanes, and the others are 0. */
    EXPR_VECTOR_AT, /* The vector in memory that starts at an element; volatile if `number` is 1. */
    EXPR_GRID,      /* An invocation's place in the grid. */
    EXPR_FROM_INDEX, /* In a statement's syntax: an index expression, converted to `type`. */
    EXPR_TO_INDEX,   /* In an index expression: a statement's syntax, converted to an index. */
    EXPR_FAULT,      /* What the target cannot do; `text` says why. */
    EXPR_OTHER,      /* Anything else, known only by its operands. */
    /* Statements. A missing part is an empty block. */
    EXPR_BLOCK,
    EXPR_DECLARATION, /* The name and, if there is one, its initializer; `text` is the type. */
    EXPR_IF,
    EXPR_FOR,
    EXPR_WHILE,
    EXPR_DO,
    EXPR_SWITCH,
    EXPR_JUMP,  /* `text` is "break", "continue", "return" or "goto". */
    EXPR_LABEL, /* `text` is the label. */
} ExprKind;

/* In C input, the `number` of a call or an EXPR_OTHER: what it may touch besides its operands. The
 * C library touches only its own state and what it is given. */
typedef enum { EFFECT_NONE, EFFECT_READS, EFFECT_LIBRARY, EFFECT_ANY } Effect;

typedef struct Object Object;
typedef struct Expr Expr;
struct Expr {
    ExprKind kind;
    Operator op;
    unsigned references;
    const char *text; /* Interned. */
    /* How the source's language writes it, where the kind does not tell; interned, or NULL. In it
     * "$v2;" is operand 2 as an argument and "$p2;" as the operand of a postfix operator, "$o2;" is
     * the object that it points at, "$m2;" that object with `.` or `->`, and "$$" is a dollar. */
    const char *form;
    bool is_reference; /* A pointer that C++ writes as the object which it points at. */
    /* In an index expression, it marks the minimum that gives spare lanes the last iteration. */
    bool is_implied; /* The source has no text for it, so its statement is printed from syntax. */
    long number;
    Object *object;
    Type type;
    Span span;
    unsigned access; /* One more than the position of the statement's access that this is, or 0. */
    unsigned count;
    Expr *operands[];
};

/* The operands are NULL until the caller sets them. An operator may be given as its text. */
Expr *expr_new(ExprKind kind, const char *text, size_t count);
/* A node like this one, whose operands are NULL. */
Expr *expr_like(const Expr *expr);
Expr *expr_ref(const Expr *expr);
void expr_unref(Expr *expr);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Expr, expr_unref)

Expr *expr_number(long value);
Expr *expr_name(const char *name);
Expr *expr_indexed(ExprKind kind, long number);
Expr *expr_unary(ExprKind kind, const char *text, TAKE Expr *operand);
Expr *expr_pair(ExprKind kind, const char *text, TAKE Expr *left, TAKE Expr *right);
Expr *expr_prefix(Operator op, TAKE Expr *operand);
/* Also for the operators that are written as calls. */
Expr *expr_binary(Operator op, TAKE Expr *left, TAKE Expr *right);
/* The same, or the other operand if one is NULL. */
Expr *expr_join(Operator op, TAKE Expr *left, TAKE Expr *right);
Expr *expr_choice(TAKE Expr *condition, TAKE Expr *yes, TAKE Expr *no);
Expr *expr_cast(Type type, TAKE Expr *operand);

static inline bool expr_is(const Expr *expr, ExprKind kind, const char *text)
{
    return expr->kind == kind && same_text(expr->text, text);
}

static inline bool expr_is_number(const Expr *expr, long value)
{
    return expr->kind == EXPR_NUMBER && expr->number == value;
}

bool expr_is_assignment(const Expr *expr);
bool expr_is_step(const Expr *expr);
bool expr_is_comparison(const Expr *expr);
/* The expression without the implicit conversions around it. */
BORROWED const Expr *expr_bare(const Expr *expr);
bool expr_equal(const Expr *first, const Expr *second);
bool expr_any(const Expr *expr, bool (*test)(const Expr *, const void *), const void *data);
bool expr_contains(const Expr *expr, const Expr *part);
/* Whether it has an assignment or a step in it. */
bool expr_updates(const Expr *expr);
bool expr_mentions(const Expr *expr, ExprKind kind, long number);
/* Whether a condition, which may be NULL, is a conjunction that has this constraint in it. */
bool expr_requires(const Expr *condition, const Expr *constraint);
/* Appends the operands of a chain of one operator, which stay borrowed. */
void expr_flatten(const Expr *expr, Operator op, GPtrArray *operands);

/* Rebuilds an expression from the top. `replace` returns NULL where it has no replacement. */
typedef Expr *ExprReplace(const Expr *expr, void *data);
Expr *expr_map(const Expr *expr, ExprReplace *replace, void *data);
/* Puts `values[k]` for each counter or iterator k that has one. */
Expr *expr_substitute(const Expr *expr, ExprKind kind, Expr *const *values, size_t count);

/* C text, in parentheses if it binds less tightly than `binding`. Statements take several lines. */
void expr_print(GString *out, const Expr *expr, int binding);
char *expr_format(const Expr *expr);

/* Reads an integer expression or condition as users type it: C's operators, and also `and`, `or`,
 * `not`, `mod`, `=`, `2i` and `0 <= i < n`. */
Expr *expr_parse(const Source *source, Span span, GError **error);
