/* The lowered form of a program: statements over typed objects, which passes rewrite and one
 * printer writes in any dialect. A body is a GPtrArray of Stmt.
 *
 * Bounds, guards and subscripts are index expressions. They start out as exact integer arithmetic
 * over counters and parameters, and passes give them the types of the target. */
#pragma once

#include "ir/expr.h"

typedef enum {
    OBJECT_OUTER, /* The program declares it outside the loops. */
    OBJECT_BUFFER,
    OBJECT_REGISTER,
    OBJECT_COUNTER,
    OBJECT_PARAMETER,
    OBJECT_MEMORY, /* Where a buffer on the heap lies, once it has been needed. */
} ObjectKind;

typedef enum {
    SPACE_AUTOMATIC, /* On the stack, or private to one invocation of a kernel. */
    SPACE_HEAP,
    SPACE_SHARED, /* Among the invocations of a group. */
    SPACE_DEVICE,
} MemorySpace;

/* A variable or array. An EXPR_ELEMENT refers to one. */
struct Object {
    ObjectKind kind;
    MemorySpace space;
    const char *stem, *name;  /* As it is wanted, and as it is written. Interned. */
    Type type;                /* Of one element. */
    const char *type_text;    /* That type as the source writes it, or NULL. */
    unsigned lanes;           /* It is a vector of that many, or 0. */
    GPtrArray *extents;       /* Of a buffer. */
    const GPtrArray *strides; /* Of an array that is addressed as a[i * n + j]: n and 1. */
    Operator reduction;       /* Of a register that holds a partial result. */
    bool is_local;            /* It stands for a variable that the source declares in the loops. */
    bool is_constant, may_be_unused;
    bool is_private;    /* A clause of the author's gives threads their own copies somewhere. */
    bool is_shared;     /* Every thread of a team declares it, and all must get the same memory. */
    bool is_partly_set; /* In a vector loop, some lanes may leave it as it is. */
    bool has_lane_copies; /* Its first subscript is the lane. */
    bool is_pinned;       /* A compiler must not load it from memory again. */
    const Object *memory; /* Of a buffer whose memory outlasts it. */
    const Object *outer;  /* The last object that is visible where this one is declared. */
    const void *source;   /* What it was lowered from. */
};

/* What one of a statement's accesses touches. */
typedef struct {
    Expr *place; /* If the access is not exact, this has only a buffer's leading subscripts. */
    bool reads, writes, is_certain, is_exact;
    bool is_moved;                 /* The statement's own text does not name the place. */
    Operator reduction;            /* It only accumulates, in an order that is free. */
    bool keeps_order, is_position; /* As in Access. */
    bool is_contended;             /* Other invocations of a kernel accumulate there too. */
} Operand;

typedef enum {
    /* `object`, which starts as `value`. It lives for `body`, or to the end of the enclosing one.
     */
    STMT_DECLARE,
    /* `target` = `value`, or with an `op`, `target` = `target` op `value`. Without a target, the
       value is a call. */
    STMT_STORE,
    STMT_INSTANCE, /* One of the program's statements. */
    STMT_FOR,      /* `object` runs from `value`, or from where it is, by `step`. */
    STMT_IF,
    STMT_GROUP,   /* Statements that belong together, such as a loop and its registers. */
    STMT_COMMENT, /* `text`, before its `body`. */
    STMT_LAUNCH,  /* Kernel `number`, which is `body`, on as many groups as `arguments` say. */
    STMT_SECTION, /* What the invocations of a group run without waiting for each other. */
    STMT_BARRIER,
    STMT_CONSTRUCT, /* `body` under an OpenMP `construct`. */
} StmtKind;

typedef enum {
    CONSTRUCT_TEAM,     /* Every thread of a new team runs it. */
    CONSTRUCT_ALONE,    /* A new team of one thread does, for the sake of its private copies. */
    CONSTRUCT_SINGLE,   /* One thread of the team does, and the others wait. */
    CONSTRUCT_CRITICAL, /* One thread at a time does. */
} Construct;

/* An item of the author's data-sharing clauses, and the buffer that stands for it, if one does. */
typedef struct {
    const void *item;
    const Object *buffer;
} ClauseItem;

/* Who runs the iterations of a loop at the same time. */
typedef enum { BY_THREADS = 1 << 0, BY_LANES = 1 << 1, BY_GROUPS = 1 << 2 } Concurrency;

/* What a statement is there for, if it is not the nest itself. Those inside it share that. */
typedef enum {
    ROLE_PACKING = 1 << 0,
    ROLE_REMAINDER = 1 << 1,
    ROLE_COPY = 1 << 2, /* An unrolled copy other than the first. */
    ROLE_REGISTER = 1 << 3,
} Role;

typedef struct {
    StmtKind kind;
    size_t origin; /* The tag of its lines. */
    unsigned roles;
    const void *source; /* What it was lowered from. */
    Object *object;     /* Of an instance: the scalar that it declares, or NULL. */
    Expr *target, *value;
    Expr *condition; /* A statement that is not a loop or a declaration runs only where it holds. */
    GPtrArray *body, *otherwise;
    const char *text; /* Of an instance: its name. */
    Operator op;
    unsigned number;
    unsigned lanes; /* It stands for this many values of the lane counter, or 0. */
    bool is_atomic;
    bool is_copy;        /* One of several that unrolling made. */
    bool is_compound;    /* As the only statement of a body it still gets braces. */
    bool is_braced;      /* Its body gets braces in any case. */
    const Object *scope; /* The last object that is visible here. */

    /* Loops, and declarations of counters. */
    unsigned depth;
    Expr *step;
    unsigned concurrency;
    GPtrArray *reductions; /* Of Object: each thread or lane has its own. */
    const char *clauses;   /* Further clauses of its directive, as their author wrote them. */
    GArray *items;         /* Of ClauseItem. A construct has them too. */
    GPtrArray *carried;    /* Of Object: several concurrent iterations accumulate in one element. */
    Construct construct;
    unsigned collapsed; /* How many loops directly inside share its threads. */
    bool is_collapsed;  /* It is one of those. */
    bool is_in_team;    /* Its threads exist already. */
    bool nowait, has_schedule;
    unsigned unrolling; /* The target's compiler writes its body out so many times, or 0. */
    bool is_uneven;     /* Its iterations may differ in their work. */
    bool is_selectable; /* The user can edit it. */

    /* Instances. Without `syntax`, an instance is written as a call. */
    Expr *syntax;         /* Its iterators and accesses count into the next two. */
    GPtrArray *arguments; /* Of Expr. */
    Expr *lane_guard;     /* Of a vector: that some lane passes its guard, which it counts on. */
    bool is_unguarded;    /* The test on flags that its syntax starts with stands around it. */
    GArray *operands;     /* Of Operand. */
} Stmt;

Stmt *stmt_new(StmtKind kind, size_t origin);
Stmt *stmt_declare(size_t origin, Object *object, TAKE Expr *value);
Stmt *stmt_store(size_t origin, TAKE Expr *target, TAKE Expr *value);
/* A statement of this kind with an empty body. */
Stmt *stmt_block(StmtKind kind, size_t origin);
Stmt *stmt_construct(Construct construct, size_t origin);
void stmt_free(Stmt *stmt);
GPtrArray *stmts_new(void);
GArray *operands_new(void);
void object_free(Object *object);

/* Whether `test` holds for any statement of a body, at any depth. The body may be NULL. */
bool stmts_any(const GPtrArray *body, bool (*test)(Stmt *, void *), void *data);
/* The same for a statement and all that is in it. */
bool stmt_any(const Stmt *stmt, bool (*test)(Stmt *, void *), void *data);
/* Replaces each of the statement's own expressions, except its `syntax`, by what `change` gives. */
void stmt_change(Stmt *stmt, ExprReplace *change, void *data);
/* Replaces one expression, unless it is NULL. */
void expr_change(Expr **expr, ExprReplace *change, void *data);
/* Whether an object of this name is visible. */
bool scope_has(const Object *scope, const char *name);

static inline bool stmt_declares(const Stmt *stmt, ObjectKind kind)
{
    return stmt->kind == STMT_DECLARE && stmt->object->kind == kind;
}

/* Whether a declaration is written as part of the instance that first assigns the object. */
static inline bool stmt_is_declared_by_first(const Stmt *stmt)
{
    const Stmt *first = stmt->body && stmt->body->len ? stmt->body->pdata[0] : NULL;
    return stmt->kind == STMT_DECLARE && first && first->kind == STMT_INSTANCE &&
           first->object == stmt->object;
}

static inline bool loop_carries(const Stmt *loop, const Object *object)
{
    return loop->concurrency && loop->carried && g_ptr_array_find(loop->carried, object, NULL);
}

static inline BORROWED Operand *stmt_operand(const Stmt *instance, const Expr *access)
{
    return &g_array_index(instance->operands, Operand, access->access - 1);
}

/* Whether names that are declared in the statement's body are gone after it, in any dialect. */
static inline bool stmt_is_scope(const Stmt *stmt)
{
    return stmt->kind != STMT_DECLARE && stmt->kind != STMT_GROUP && stmt->kind != STMT_COMMENT;
}

/* The first three are along an axis. A rank is a number among all groups or invocations. */
typedef enum {
    GRID_GROUP,
    GRID_GROUP_COUNT,
    GRID_INVOCATION,
    GRID_GROUP_RANK,
    GRID_INVOCATION_RANK,
    GRID_VALUES
} GridValue;

static inline Expr *expr_grid(GridValue value, unsigned axis)
{
    return expr_indexed(EXPR_GRID, (long)axis * GRID_VALUES + value);
}

static inline GridValue grid_value(const Expr *grid)
{
    return (GridValue)(grid->number % GRID_VALUES);
}

static inline unsigned grid_axis(const Expr *grid)
{
    return (unsigned)(grid->number / GRID_VALUES);
}

/* It has the span of `where`, which may be NULL. */
Expr *expr_fault(const Expr *where, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `subscripts` may be NULL. */
Expr *element_new(Object *object, const GPtrArray *subscripts);
/* The element with its subscripts folded into one, if its array has strides. */
Expr *element_flattened(const Expr *element);
/* Whether two elements are the same one for all values of the counters and parameters. */
bool element_is_same(const Expr *first, const Expr *second);
/* Whether the next value of the counter gives the next element in memory. */
bool element_is_contiguous(const Expr *element, long depth);
