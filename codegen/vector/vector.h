/* Statements that stand for several lanes, written with GNU C's vector types. */
#pragma once

#include "codegen/passes/module.h"

static inline bool has_lanes(const Expr *expr)
{
    return expr_mentions(expr, EXPR_COUNTER, LANE);
}

/* lanes.c */

Type vector_type(Module *module, Type element, unsigned lanes);
Expr *in_lane(const Expr *expr, long lane);
/* An empty loop over the lanes. */
Stmt *lane_loop(Module *module, size_t origin, unsigned lanes);
/* The element with the lane as a further subscript. */
Expr *lane_of(const Expr *element);

/* existence.c: whether every instance could make the access, whatever tests it stands under.
 * `is_reached` says that some lane makes it, which vouches for what all lanes have in common. */
bool access_can_be_made(const Program *program, const Statement *statement, const Access *access,
                        bool is_reached);

/* Turns the syntax of one instance into vector syntax. Its arguments and operands keep referring to
 * the lane; what the vectors need is added after them. */
typedef struct {
    Module *module;
    Stmt *instance;
    GPtrArray *steps;   /* The statements so far of the block that is being written. */
    GHashTable *locals; /* The variables that the statement declares, which are vectors. */
    GHashTable *views;  /* From an access to the one that is added for its vector. */
    GPtrArray *loaded;  /* The syntax that all lanes have read by now. */
    const Expr *mask;   /* The lanes in which the syntax at hand runs, or NULL for all. */
    bool is_reached;    /* There is such a lane. */
    unsigned masks;     /* How many have been named. */
    bool has_failed;
    bool has_changed; /* The statement's own text would not do. */
} Vectorizer;

/* varying.c */

/* Whether syntax may have another value in each lane. */
bool varies(const Vectorizer *vectorizer, const Expr *syntax);
/* The scalar syntax for one lane, which the variable `lane` selects. */
Expr *lane_view(Vectorizer *vectorizer, const Expr *syntax);
Expr *lane_number(Vectorizer *vectorizer);
/* The syntax for the first lane, of what grows by a constant from lane to lane. */
Expr *first_lane_view(Vectorizer *vectorizer, const Expr *syntax);
bool lane_slope(const Vectorizer *vectorizer, const Expr *syntax, long *slope);
/* Whether the syntax is a vector variable, or an element of an array of those. */
bool is_vector_variable(const Vectorizer *vectorizer, const Expr *syntax);
/* Whether each lane names the element after that of the lane before. */
bool is_contiguous(const Vectorizer *vectorizer, const Expr *syntax);
/* Those elements as a vector. */
Expr *contiguous_view(Vectorizer *vectorizer, const Expr *syntax);
/* Whether the syntax can be evaluated in lanes where the source does not. */
bool is_harmless(const Vectorizer *vectorizer, const Expr *syntax);

/* value.c */

/* A vector of this element type, or a scalar if that is the same in all lanes. */
Expr *value_as(Vectorizer *vectorizer, const Expr *syntax, Type type);
Expr *vector_as(Vectorizer *vectorizer, const Expr *syntax, Type type);
Expr *converted(Vectorizer *vectorizer, TAKE Expr *vector, Type type);
/* `left` op `right` as C computes it. */
Expr *arithmetic(Vectorizer *vectorizer, Operator op, const Expr *left, const Expr *right);
Type common_type(Type first, Type second);
/* A vector of signed integers that is -1 where the test holds, and otherwise 0. */
Expr *mask_of(Vectorizer *vectorizer, const Expr *test);
/* The same, in a variable. */
Expr *named_mask(Vectorizer *vectorizer, const Expr *test);
/* The lanes of the current mask in which another holds, or does not. */
Expr *mask_within(Vectorizer *vectorizer, const Expr *mask, bool holds);
Expr *selected(Vectorizer *vectorizer, const Expr *mask, TAKE Expr *yes, TAKE Expr *no);
/* `test ? yes : no`, if that is the lesser or the greater of two floating-point values; or NULL. */
Expr *extreme_chosen(Vectorizer *vectorizer, const Expr *test, const Expr *yes, const Expr *no,
                     Type type);
/* A call of one of the macros for vectors. It takes the operands, which end with NULL. */
Expr *vector_call(Operator op, Type type, ...);
Expr *vector_declaration(TAKE Expr *name, TAKE Expr *value);

/* statement.c */

/* False, with the instance unchanged, if it has to run lane by lane. */
bool vectorize_instance(Module *module, Stmt *instance);
void use_single_lanes(Module *module, Stmt *instance);
/* Whether the statement has a form with vectors. */
bool is_vector_statement(const Statement *statement);
/* Whether syntax consists only of assignments and tests, as that needs. */
bool has_vector_shape(const Expr *syntax);
