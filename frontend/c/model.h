/* The state of turning one region of C into a program, shared by the files that do it.
 *
 * An attempt starts from the best case: a counter only counts, a field keeps its value, a macro can
 * stay a parameter. Whatever proves otherwise is added to the doubts, and a new attempt begins. */
#pragma once

#include "frontend/c/pragmas.h"
#include "frontend/c/rewrite/rewrite.h"
#include "ir/affine.h"

#include <isl/constraint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_constraint_list, isl_constraint_list_free)

/* What the region and its function do with a symbol. */
typedef struct {
    bool is_assigned;      /* In the region, an initializer included. */
    bool is_ever_assigned; /* In the function. */
    bool has_address;      /* The function takes it. */
    bool escapes; /* An array or pointer that the function does more with than subscript. */
    bool is_read_later, is_named_later;
    bool is_argument;                  /* A parameter of the function. */
    bool is_inside;                    /* It is declared in the region. */
    bool is_hoisted;                   /* It is declared in the region, but outlives it. */
    bool is_in_scope;                  /* It is global, or the function declares or uses it. */
    bool is_counter;                   /* Of a loop that is modelled. */
    bool is_mentioned;                 /* By a statement. */
    bool is_in_subscript, is_in_bound; /* For a named constant. */
    bool has_rows;                     /* The region follows the pointers in this table. */
    bool is_punned;                    /* Its memory is also touched as another type. */
    bool calls_are_examined, calls_may_change;
    bool is_thread_own; /* Each thread of the team that runs the region has its own. */
    Array *array;
    const char *parameter;
} Usage;

/* A loop around the statement at hand. */
typedef struct {
    long variable;
    long step;
    long serial;           /* Its place among all loops, in the order of the text. */
    unsigned divisions;    /* In its bounds. */
    const Expr *open_loop; /* Its syntax, unless it is inside a statement. */
} Level;

/* The way from a variable to one of its elements. Each step is a subscript over iterators and
 * parameters, the number of a field with the field's text, or NULL if it is not known. */
typedef struct {
    const Symbol *symbol; /* NULL if the memory could be any. */
    GPtrArray *steps;
    BORROWED const Expr *alias; /* As in Access. */
    guint shared_from;          /* One more than the first step into a union or bit field, or 0. */
    bool has_fields;
    bool is_open;    /* The steps say nothing. */
    bool is_derived; /* By arithmetic on pointers, which may go on past the end of a row. */
    bool is_volatile, is_atomic;
} Path;

/* A use of a variable that only accumulates there. The flags are those of Access. */
typedef struct {
    const Expr *syntax;
    Operator combiner;
    bool is_exact, keeps_order, is_position;
} Accumulation;

/* An access, before its array's shape is known. */
typedef struct {
    Statement *statement;
    Expr *node; /* In the statement's body, or NULL. */
    Path path;
    isl_set *where; /* The iterators, as parameters, for which it may happen. */
    bool reads, writes, is_certain, is_pointer;
    bool is_stored;   /* It reads what a statement has assigned. */
    bool is_verbatim; /* Its text has to stay as it is. */
    Accumulation accumulation;
    Array *local; /* A peeled loop declares one variable twice, as two arrays. */
} Reference;

/* An access through a pointer that could lead anywhere. */
typedef struct {
    size_t offset;
    Type type;
    bool writes;
} Stray;

/* What became of a region. */
typedef struct {
    unsigned loops;   /* How many are modelled. */
    GError *reason;   /* Why the first loop that stays whole does. */
    bool is_by_jump;  /* That reason is a `break`. */
    bool hides_nests; /* A statement outside all loops has loops inside a construct. */
    bool has_strays;
    size_t stray;          /* The offset of the first. */
    bool is_better_apart;  /* One nest reads the variable that another counts with. */
    bool is_better_inside; /* A bound is affine only in a region further in. */
    const Expr *obstacle;  /* The statement with a declaration that made the region fail. */
    bool has_directives;   /* It has failed for a pragma, which the loops inside may not have. */
} Outcome;

/* The directives around the statement at hand, and what those before it have said. */
typedef struct {
    const ThreadDirective *directive;
    const Directive *pragma; /* Its text. */
    unsigned simd_depth;     /* As in Statement. */
    GHashTable *claimed;     /* The pragmas that the model has taken in. */
    GHashTable *unsafe_simd; /* The values of the loops that cannot keep `omp simd`. */
    const char *reductions;  /* The variables that clauses name as such. */
    bool is_orphaned;        /* The team comes from another function. */
    GError *refusal;
} OpenMP;

/* The conditions on data that a statement stands under. */
typedef struct {
    const Expr *statement; /* The innermost `if`. */
    const Expr *test;      /* Of their flags. */
    GHashTable *own;       /* The symbols whose values begin and end under it. */
} Guard;

/* The pieces of what used to be one statement are a family: S3, S3_2, S3_3. So the statements after
 * it have the same names however far it is taken apart. */
typedef struct {
    unsigned unnamed; /* How many names of the form S1 are taken. */
    const char *stem; /* Of the family, or NULL. */
    unsigned members;
    bool is_stem_taken;
    bool is_minor;      /* The next statement is a declaration, which leaves the stem to others. */
    const char *suffix; /* The next statement's, in place of a number. */
} Naming;

typedef enum { SIDE_WHOLE, SIDE_BORDER, SIDE_INTERIOR } Side;

/* What outlives an attempt, besides its doubts. */
typedef struct {
    GHashTable *inlined;   /* From a statement to the block that it becomes. */
    GHashTable *interiors; /* From a loop that is peeled to an isl_set. */
    GHashTable *flags;     /* From an `if` to the Symbol that holds its result. */
    GHashTable *flag_names;
    Inductions inductions;
    bool keeps_inductions; /* The region cannot be modelled with them removed. */
} Attempts;

typedef struct {
    CUnit *unit;
    const CFunction *function;
    Program *program;
    GHashTable *doubts; /* From symbols and syntax to a GError that says why, or NULL. */
    Attempts *attempts;
    const GPtrArray *statements;
    Outcome *outcome;
    GHashTable *usages;
    Effect effect;          /* The greatest of the calls in the region. */
    GPtrArray *aliases;     /* Those of all paths. */
    GPtrArray *open_calls;  /* Those whose effect may be any. */
    bool has_pure_calls;    /* One of them only reads memory. */
    bool has_resumed_loops; /* A loop goes on from the value that its counter has. */
    bool writes_pointers;   /* The region may change a pointer in an array. */

    GArray *levels;
    isl_set *where;
    GHashTable *known; /* See known.c. */
    bool has_barriers; /* All statements keep their order with one that may do anything. */
    bool uses_rounding_modes;
    bool is_in_statement;
    long loops_seen;
    Naming naming;
    GHashTable *names; /* Of the statements. */
    size_t consumed;   /* Comments before this offset belong to a statement already. */

    GArray *references, *strays;
    GHashTable *instances; /* From a statement to its isl_set. */
    GHashTable *effects;   /* From a statement to a bit for each Effect that it has. */
    GHashTable *finals;    /* From a counter's number to the times and values of its last tests. */
    GPtrArray *hoisted;    /* The declarations that move out of the region. */
    GHashTable
        *serial_finals;     /* The same as `finals`, with the loops whose counters OpenMP hides. */
    GArray *evaluations;    /* See evaluation.c. */
    bool is_certain_bound;  /* The original evaluates the expression at hand wherever `where` holds.
                             */
    bool is_synthetic;      /* The statements at hand have no text. */
    const Guard *guard;     /* The condition on data that they stand under, or NULL. */
    size_t first_statement; /* Its offset. */
    OpenMP openmp;
    const Expr *inlined; /* The statement that those at hand come from, or NULL. */
    Expr *condition;     /* For Statement. It comes from the loop `strided`. */
    const Expr *strided;

    GHashTable *fitting; /* The subscripts that are known to stay in their rows. */
    GArray *unknowns;    /* See unknown.c. */
    bool is_rough;       /* An integer that depends on data expands to an unknown. */

    GArray *borders; /* See borders.c. */
    GHashTable *new_interiors;
    bool seeks_borders;
    Side side;
} Model;

static inline bool is_access(const Expr *expr)
{
    return expr->kind == EXPR_SUBSCRIPT || expr->kind == EXPR_MEMBER || expr->op == OP_DEREFERENCE;
}

static inline bool is_address(Type type)
{
    return type.kind == TYPE_POINTER || type.kind == TYPE_ARRAY;
}

static inline bool is_declarations(const Expr *syntax)
{
    return expr_is(syntax, EXPR_BLOCK, ",");
}

/* model.c */
/* Statements that follow one another in a function, as a region would have them. */
typedef struct {
    CUnit *unit;
    const CFunction *function;
    Expr *const *statements;
    size_t count;
    Span span;
    bool needs_block;
} Candidate;

/* `requests` may be NULL. The caller clears `outcome->reason`. */
Program *model_region(const Candidate *candidate, isl_ctx *ctx, const GArray *requests,
                      Outcome *outcome, GError **error);
/* The subject is a Symbol or the Expr of a loop, a loop's body or a declaration. */
void model_doubt(Model *model, const void *subject, const GError *reason);
bool model_doubts(const Model *model, const void *subject);
/* Tells the user something about a place in the source. */
void model_notice(Model *model, size_t offset, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same for loops that cannot be edited. */
void model_note_closed(Model *model, size_t offset, const char *text);

/* requests.c */
/* Whether a request of this kind is about any part of the text. */
bool model_is_asked(const Model *model, RequestKind kind, Span span);
bool model_assumes(const Model *model, RequestKind kind, const Symbol *symbol, const Symbol *other);
/* A bit for each open loop that is assumed to be independent. */
uint64_t model_independent_loops(const Model *model);
/* The code with the effects that are left if the functions are as pure as is assumed. */
Expr *with_pure_calls(const Expr *code, const GArray *requests);

/* tree/leaves.c */
/* A statement inside the loops that are open now. */
BORROWED Statement *model_add_statement(Model *model, const Expr *syntax, Span span,
                                        const char *label);
/* Puts text around the statement's own, inside its guard. Either may be NULL. */
void statement_wrap(Statement *statement, const char *opening, const char *closing);
const char *model_next_name(Model *model);
/* Gives the naming to go back to. */
Naming model_start_family(Model *model, const Expr *syntax, const char *label);
void model_end_family(Model *model, Naming outer);
bool has_induced_loop(const Expr *code);
/* Whether the removal of a second counter has changed the code. */
bool model_has_induction(const Model *model, const Expr *code);

/* tree/bounds.c */
Expr *bound_in_plain_form(TAKE Expr *bound);

/* tree/borders.c */
GArray *borders_new(void);
/* Notes the comparisons in a committed expression, if they are sought. */
void model_note_borders(Model *model, const Expr *test);
/* The part of `whole` in which the loop, which is the last level, is to be affine; or NULL. */
isl_set *model_interior(Model *model, const Expr *loop, isl_set *whole);

/* memory/unknown.c */
GArray *unknowns_new(void);
bool has_unknown(const Expr *expr);
/* Whether it has an iterator or an unknown. */
bool subscript_varies(const Expr *expr);
/* The set with the bounds on the expression's unknowns. */
isl_set *with_unknowns(const Model *model, TAKE isl_set *where, const Expr *expr);
isl_set *without_unknowns(TAKE isl_set *set);
Expr *model_unknown_data(Model *model, const Expr *syntax);
/* As model_expand, with unknowns for the integers that depend on data. */
Expr *model_expand_roughly(Model *model, const Expr *syntax);
/* A committed sum of products whose factors are affine, or NULL. */
Expr *model_subscript(Model *model, const Expr *syntax);
/* The expression with unknowns for the products in it that are not affine. */
Expr *model_bounded(Model *model, const Expr *expr, isl_set *where);
/* A bound over the parameters, or NULL. */
Expr *subscript_extreme(Model *model, const Expr *expr, isl_set *where, bool upper);
/* Whether the expression is at least `least`. For one of parameters alone, saved code tests that.
 */
bool model_is_at_least(Model *model, const Expr *expr, long least, isl_set *where);
/* The part of `where`, with unknowns, in which a condition has this result; or NULL. */
isl_set *model_rough_test(Model *model, const Expr *condition, bool result);
/* The k for which "e % w" is e - k * w throughout `where`, or -1. */
long model_fixed_periods(Model *model, const Expr *syntax);

/* memory/reduction.c */
/* Adds the Accumulations of a statement. */
void accumulations_in(const Model *model, const Expr *statement, GArray *found);
/* The same for "if (e > m) { m = e; where = i; }", if it is that. */
bool selection_in(const Model *model, const Expr *test, GArray *found);
/* Drops those of the references from `first` on whose variables the statement uses otherwise too.
 */
void model_review_accumulations(Model *model, guint first);
/* A variable's updates are exact only if all are. */
void model_review_exactness(Model *model);
/* Whether a floating-point value is never -0, so that equal values have equal bits. */
bool has_clear_sign(const Model *model, const Expr *value);

/* usage.c */
BORROWED Usage *usage_of(const Model *model, long variable);
bool usage_is_known(const Model *model, long variable);
/* The symbols that have a usage so far, in order. */
GPtrArray *usage_symbols(const Model *model);
void usage_survey(Model *model, const GPtrArray *statements);
/* Calls `visit` with the name of each variable that the code assigns or declares. */
void visit_assigned(const Expr *code, void (*visit)(const Expr *name, void *data), void *data);
bool assigns(const Expr *code, long variable);
/* Whether the code assigns a variable that the expression mentions. */
bool assigns_any_of(const Expr *code, const Expr *expr);
bool has_kind(const Expr *expr, ExprKind kind);
/* The variable that an lvalue, or a pointer expression, starts from, or NULL. */
BORROWED const Expr *root_of(const Expr *expr);
/* Whether an opaque call or a pointer can reach the variable itself. */
bool is_exposed(const Model *model, const Symbol *symbol);
/* Whether a call in the region may change it. */
bool calls_may_change(const Model *model, const Symbol *symbol);
/* Whether it has one value throughout the region. */
bool is_steady(const Model *model, const Symbol *symbol);
bool is_named_constant(const Model *model, const Symbol *symbol);
/* The symbol that a name, a field or an element at a constant subscript stands for, if it is
 * steady.
 */
BORROWED const Symbol *model_steady(Model *model, const Expr *expr);

/* liveness.c */
void liveness_survey(Model *model, const Expr *body);
/* Whether the code, if it runs to its end, has assigned the variable. */
bool certainly_assigns(const Expr *code, long variable);

/* evaluation.c */
GArray *evaluations_new(void);
/* Notes what code that runs wherever `where` holds certainly reads through pointers. */
void model_note_reads(Model *model, const Expr *code);
/* Notes the same of a parameter that is computed, and may overflow. */
void model_note_computed(Model *model, const char *parameter);
/* Adds the tests after which saved code may read its parameters, or doubts those that have none. */
void model_finish_evaluations(Model *model);

/* openmp.c */
/* These are called while the loop's level is the last. */
void openmp_enter_loop(Model *model, const Expr *loop);
/* Gives the loop the flags that its directive asks for. */
void openmp_leave_loop(Model *model, Loop *own);
/* Whether the last level's counter is a thread's copy of the variable. */
bool openmp_hides_counter(const Model *model, long variable);
void openmp_note_statement(Model *model, Statement *statement);
/* Once the tree is built: whether the directives can be kept. */
bool openmp_check(Model *model, GError **error);
bool is_thread_own(const Model *model, const Symbol *symbol);
/* Once the accesses are there. Gives the list with the variables that must be expanded added. */
const char *openmp_finish(Model *model, const char *expanded);
/* Once the program is finished. */
bool openmp_review(Model *model, GError **error);

/* known.c */
GHashTable *known_new(void);
GHashTable *known_copy(const Model *model);
void known_restore(Model *model, GHashTable *earlier);
/* Notes that the statement, which may be NULL, sets a variable. `value` is NULL if it is unknown.
 */
void known_assign(Model *model, const Expr *name, const Expr *value, const Statement *setter);
void known_set_value(Model *model, long variable, TAKE Expr *value);
/* Drops the values of the variables that the code assigns. */
void known_forget(Model *model, const Expr *code);
/* Joins what is known now, after a test has failed, with what is known if it holds. `test` is
 * expanded, or NULL. */
void known_merge(Model *model, GHashTable *if_true, const Expr *test);
BORROWED const Expr *known_value(const Model *model, long variable);
BORROWED const Path *known_target(const Model *model, long variable);
/* Whether a statement, and no loop, has given the variable its value. */
bool known_is_stored(const Model *model, long variable);
bool known_has_clear_sign(const Model *model, long variable);
BORROWED const Statement *known_setter(const Model *model, long variable);

/* expand.c */
/* The same value over EXPR_ITERATOR, steady symbols and numbers alone, or NULL with the reason. */
Expr *model_expand(Model *model, const Expr *expr, GError **error);

/* integer.c */
typedef enum { ROLE_BOUND, ROLE_SUBSCRIPT, ROLE_STEP } Role;
/* An expanded expression with parameters or numbers for its symbols. */
Expr *model_commit(Model *model, const Expr *expanded, Role role);
/* An operation of the model's own on committed expressions, in which nothing wraps around. */
Expr *integer_operation(Operator op, TAKE Expr *left, TAKE Expr *right);
const char *model_parameter(Model *model, const Symbol *symbol);
/* These take committed expressions. They add to `risks` the values at which C's result would
 * differ, because a type is too narrow. */
isl_pw_aff *model_value(Model *model, const Expr *expr, isl_set **risks, GError **error);
isl_set *model_condition(Model *model, const Expr *expr, isl_set **risks, GError **error);
/* Says that the original evaluates this wherever `where` holds, until it is called with NULL. */
void model_expect_bound(Model *model, const Expr *bound);
/* The values of a function that a type cannot hold. */
isl_set *outside_type(isl_pw_aff *value, Type type);
/* Whether `where` has parameter values, all from `least` on, for which `bad` has no points. */
bool model_can_avoid(const Model *model, isl_set *bad, isl_set *where, int least);
/* If so, rules out the values for which it has. Saved code runs the original loops for those. */
bool model_assume_not(Model *model, TAKE isl_set *bad, isl_set *where, int least);
enum { SMALL_SIZE = 3, LARGE_SIZE = 64 };
/* An `if`'s condition as a set, or NULL if it is not affine. */
isl_set *model_test(Model *model, const Expr *condition);
/* The part of `where` in which any condition may have this result. */
isl_set *model_where_it_may_be(Model *model, const Expr *condition, bool result);
/* Doubts the named constants that hide dependences, or their absence, as parameters. */
void model_review_constants(Model *model);
/* Notes the parameters that the function computes from others, as in "int size = width / heads". */
void model_note_usual_values(Model *model);
isl_set *without_iterators(TAKE isl_set *set);
/* A name for the model that nothing else in it has. Interned. */
const char *model_unique_name(const Model *model, const char *wanted);

/* tree/range.c */
typedef struct {
    const Expr *loop;
    const Expr *counter;        /* Its name, or NULL. */
    const Expr *clause, *start; /* What sets it, and to what; NULL if it goes on from its value. */
    const Expr *update;         /* In "i-- > 0" this is a part of the test. */
} Header;

Header loop_header(const Expr *loop);
/* The parts of the first clause of a `for`, which commas separate. */
GPtrArray *loop_clauses(const Expr *loop);
/* Pushes the level of a loop that starts at an expanded value, and narrows `where` to the values
 * before the test fails, or says why it cannot. Gives the counter's value after the loop. */
isl_pw_aff *model_enter_loop(Model *model, const Header *header, const Expr *start,
                             const Expr *test, GError **error);
/* A jump of this kind that leaves the statement, or NULL. "case" stands for a jump into it. */
BORROWED const Expr *escaping_jump(const Expr *statement, const char *kind);
void model_note_final(Model *model, long variable, isl_pw_aff *value);
void model_finish_counters(Model *model);

/* calls.c */
/* Whether a directive in its text may hide anything, or make its threads wait for others. */
bool c_has_directives(const CUnit *unit, const CFunction *callee);
bool c_has_name(const CUnit *unit, const char *name);
/* Whether the program may change or test the floating-point environment. */
bool c_uses_rounding_modes(const CUnit *unit);
bool c_forbids_contraction(const CUnit *unit);

/* path.c */
bool is_same_type(const Type *first, const Type *second);
Path path_new(void);
Path path_copy(const Path *path);
void path_of_lvalue(Model *model, const Expr *expr, Path *path);
/* The path to the element that a pointer points at. It has at least one step. */
void path_of_pointer(Model *model, const Expr *expr, Path *path);

/* statement.c */
/* The body that the program keeps. Its accesses become references. */
Expr *model_body(Model *model, Statement *statement, const Expr *syntax);
/* The same for the test of the guard, which comes first. */
Expr *model_guard_test(Model *model, Statement *statement);
/* Lets the statement count as setting a variable whose old value is never read again. */
void model_note_killed(Model *model, Statement *statement, const Symbol *symbol);
GArray *references_new(void);

/* declare.c */
/* The statement without the labels before it. */
BORROWED const Expr *unlabelled(const Expr *statement);
/* Whether the sizes in the type of a declared name are the same throughout the region. */
bool has_steady_type(const Model *model, const Expr *name);
/* The first statement that declares what generated code cannot declare itself, apart from its
 * initializer, or NULL. */
BORROWED const Expr *obstacle_in(const Model *model, Expr *const *statements, size_t count);
/* A variable that is declared inside the loops that are open now. NULL if its sizes vary. */
BORROWED Array *model_add_local(Model *model, const Expr *name);

/* memory/arrays.c */
BORROWED Array *model_array(Model *model, const Symbol *symbol);
/* Lets the statement touch any element of the array. */
BORROWED Access *model_touch_all(Model *model, Statement *statement, const Array *array, bool reads,
                                 bool writes);
/* Makes arrays, accesses and variables of the references. */
void model_finish_memory(Model *model);

/* overlap.c */
/* C lets only a character, or a struct with such a field, stand for an object of another type. */
bool types_may_overlap(const CUnit *unit, Type first, Type second);
/* Adds run-time tests, further accesses or doubts for the variables that may share memory. They are
 * the region's, as Symbol. */
void model_finish_overlaps(Model *model, const GPtrArray *variables);

/* memory/flat.c */
typedef struct Flat Flat;
/* How an array is addressed if that is as a[i * n + j], or NULL. */
Flat *flat_new(const GPtrArray *references);
void flat_free(Flat *flat);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flat, flat_free)
/* Widest first. */
GPtrArray *flat_strides(const Flat *flat);
/* Whether it has a multiple of a stride. One that has not may well run over all rows, so nothing is
 * assumed for its sake. */
bool flat_has_row(const Flat *flat, const Reference *reference);
/* The reference's steps with a subscript for each stride in place of the first. */
GPtrArray *flat_subscripts(Model *model, Reference *reference, const Flat *flat);
/* For a reference whose subscripts cannot be told apart: how many rows it stays within, as the n of
 * "a[k]" with "k < n * m". NULL if that is not known. */
Expr *flat_row_count(Model *model, const Reference *reference, const Flat *flat);
/* The instances at which a subscript leaves [0, size), or NULL if either is not affine. */
isl_set *subscript_overrun(Model *model, const Reference *reference, const Expr *subscript,
                           const Expr *size);

/* tree/runs.c */
/* The subtree for the statements of the region. */
Node *model_tree(Model *model, const GPtrArray *statements);

/* text.c */
/* The next stretch of text among some statements. It is empty if there is none. */
typedef struct {
    Span span;
    size_t count;  /* Of the statements in it. */
    bool is_joint; /* A macro or an #if makes the text, which cannot be taken apart. */
} Passage;

Passage text_next_passage(Model *model, Expr *const *statements, size_t count, Span room,
                          bool is_braced);
/* Moves the comments before a statement, and after it on its line, into it. */
void text_take_comments(Model *model, Statement *statement);
/* Adds the iterators that only the statement's text shows to its body, as if a macro hid them. */
void text_note_iterators(Model *model, Statement *statement, const Expr *syntax);
/* Fills in the region's indentation and fallback. */
void text_finish(Model *model, const GPtrArray *statements);
/* Whether new loops can keep what the region's directives say. */
bool text_take_directives(Model *model, GError **error);
bool text_has_directives(const Model *model, Span span);
/* Whether a block has a pragma that holds for all of it, so that it has to stay whole. */
bool text_has_block_pragma(const Model *model, const Expr *block);
/* The span of a statement that stays whole, with the pragmas that can go with it. */
Span text_with_pragmas(const Model *model, Span span);
/* What the directives in a statement's text mean for it. */
typedef struct {
    bool has_pragmas;
    Effect effect;
} Hidden;
Hidden text_hidden_in(const Model *model, Span span);
