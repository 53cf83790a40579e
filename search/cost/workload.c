/* Counts the operations of a statement's body. */
#include "search/cost/rates.h"
#include "search/cost/survey.h"

#include "codegen/vector/vector.h"
#include "tree/environment.h"

#include <math.h>

/* Cycles. */
enum {
    PRODUCT_LATENCY = 3,
    DIVISION_LATENCY = 13,
    INTEGER_DIVISION = 7,
    LIBRARY_CALL = 40,
    UNKNOWN_CALL = 100,
};
/* What stands for the iterations of a loop inside a statement. */
enum { HIDDEN_TRIPS = 6, MOST_CALL_DEPTH = 4 };

typedef struct {
    const Program *program;
    const Statement *statement;
    Workload *work;
    GHashTable *counted; /* Compilers compute each value once. */
    double repeats;
    unsigned call_depth;
} Counter;

/* What a value changes with. */
typedef struct {
    uint32_t iterators;
    uint64_t accesses;
} Inputs;

static const Inputs EVERYTHING = {UINT32_MAX, UINT64_MAX};

static void add_work(const Counter *counter, Inputs inputs, WorkKind kind, double count)
{
    GArray *all = counter->work->operations;
    guint position = 0;
    while (position < all->len &&
           (g_array_index(all, Operations, position).iterators != inputs.iterators ||
            g_array_index(all, Operations, position).accesses != inputs.accesses))
        position++;
    if (position == all->len)
        g_array_append_val(all, ((Operations){inputs.iterators, inputs.accesses, {0}}));
    g_array_index(all, Operations, position).counts[kind] += count * counter->repeats;
    counter->work->size += count * counter->repeats;
    counter->work->has_lanes &= kind != WORK_SCALAR || !(inputs.iterators || inputs.accesses);
}

typedef struct {
    const char *name;
    WorkKind kind;
    double count, latency;
    bool needs_asking; /* Compilers keep it scalar by themselves, for errno or for NaNs. */
} Function;

static Function function_named(const char *name)
{
    static const Function known[] = {
        {"abs", WORK_INTEGER, 1, 1, false},  {"labs", WORK_INTEGER, 1, 1, false},
        {"fabs", WORK_INTEGER, 1, 1, false}, {"copysign", WORK_INTEGER, 2, 2, false},
        {"min", WORK_FLOAT, 1, 2, false},    {"max", WORK_FLOAT, 1, 2, false},
        {"fma", WORK_FLOAT, 1, 4, false},    {"sqrt", WORK_DIVISION, 2, 20, true},
        {"fmin", WORK_FLOAT, 4, 6, true},    {"fmax", WORK_FLOAT, 4, 6, true},
        {"floor", WORK_FLOAT, 1, 6, true},   {"ceil", WORK_FLOAT, 1, 6, true}};
    static const char *const prefixes[] = {"std::", "::", "__builtin_"};
    for (size_t k = 0; name && k < G_N_ELEMENTS(prefixes); k++)
        name += g_str_has_prefix(name, prefixes[k]) ? strlen(prefixes[k]) : 0;
    for (size_t k = 0; name && k < G_N_ELEMENTS(known); k++) {
        g_autofree char *single = g_strconcat(known[k].name, "f", NULL);
        if (same_text(name, known[k].name) || same_text(name, single))
            return known[k];
    }
    return (Function){name, WORK_SCALAR, LIBRARY_CALL, LIBRARY_CALL, true};
}

double short_call_operations(const char *name)
{
    const Function function = function_named(name);
    return function.kind == WORK_INTEGER || function.kind == WORK_FLOAT ? function.count : 0;
}

static const Expr *body_of_callee(const Counter *counter, const Expr *call)
{
    const Environment *environment = counter->program->environment;
    if (environment && counter->call_depth < MOST_CALL_DEPTH)
        FOR_ITEMS (const CFunction, callee, environment->callees)
            if (callee->name == call->text)
                return callee->body;
    return NULL;
}

static Operator operation_of(const Expr *expr)
{
    return operator_assigns(expr->op) ? operator_of_assignment(expr->op) : expr->op;
}

static bool is_float(const Expr *expr)
{
    const Type type =
        expr->count && operator_compares(expr->op) ? expr->operands[0]->type : expr->type;
    /* Input without types is taken to compute with doubles. */
    return type.kind == TYPE_FLOAT || type.kind == TYPE_UNKNOWN;
}

static bool is_product(const Expr *expr)
{
    return expr->op == OP_MULTIPLY && is_float(expr);
}

static bool takes_product(const Expr *expr)
{
    const Operator op = operation_of(expr);
    return (op == OP_ADD || op == OP_SUBTRACT) && is_float(expr) &&
           (is_product(expr->operands[0]) || is_product(expr->operands[1]));
}

/* The cycles from the operands of an expression to its value. */
static double latency_of(const Expr *expr)
{
    const Operator op = operation_of(expr);
    if (expr->kind == EXPR_CALL)
        return function_named(expr->text).latency;
    if (op == OP_DIVIDE || op == OP_REMAINDER)
        return DIVISION_LATENCY;
    if (op == OP_MULTIPLY)
        return PRODUCT_LATENCY;
    if (op != OP_NONE)
        return is_float(expr) && !operator_compares(op) ? machine_rates()->sum_cycles : 1;
    return expr->kind == EXPR_CHOICE;
}

static void count_operator(const Counter *counter, const Expr *expr, Inputs inputs)
{
    const Operator op = operation_of(expr);
    const bool divides = op == OP_DIVIDE || op == OP_REMAINDER;
    if (op == OP_NONE || op == OP_COMMA || op == OP_PLUS || op == OP_ADDRESS)
        return;
    if (is_float(expr) && op >= OP_ADD && op <= OP_DIVIDE)
        counter->work->flops += counter->repeats;
    if (divides && is_float(expr))
        add_work(counter, inputs, WORK_DIVISION, expr->type.bytes == sizeof(float) ? 0.7 : 1);
    else if (divides && expr_bare(expr->operands[1])->kind != EXPR_NUMBER)
        add_work(counter, inputs, WORK_SCALAR, INTEGER_DIVISION);
    else if (divides)
        add_work(counter, inputs, WORK_INTEGER, 4);
    else if (!takes_product(expr))
        add_work(counter, inputs, is_float(expr) ? WORK_FLOAT : WORK_INTEGER, 1);
}

static bool computes_floats(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    const Operator op = operation_of(expr);
    return op >= OP_ADD && op <= OP_DIVIDE && expr->type.kind == TYPE_FLOAT;
}

static Inputs count_expr(const Counter *counter, const Expr *expr, double latency);

static void count_call(const Counter *counter, const Expr *call, Inputs inputs)
{
    const Expr *body = body_of_callee(counter, call);
    if (body) {
        Counter inside = *counter;
        inside.call_depth++;
        count_expr(&inside, body, 0);
        return;
    }
    const Function function = function_named(call->text);
    const bool is_opaque = function.kind == WORK_SCALAR && call->number != EFFECT_NONE;
    add_work(counter, is_opaque ? EVERYTHING : inputs, function.kind,
             is_opaque ? UNKNOWN_CALL : function.count);
    counter->work->flops += call->type.kind == TYPE_FLOAT ? counter->repeats : 0;
    counter->work->compilers_find_lanes &= !function.needs_asking;
}

static uint64_t shape_of(const Expr *expr);

static bool has_shape(const Expr *expr, const void *shape)
{
    return shape_of(expr) == *(const uint64_t *)shape;
}

/* Whether a side of a choice computes floats that its condition has not. */
static bool has_own_work(const Expr *choice, unsigned side)
{
    const Expr *value = expr_bare(choice->operands[side]);
    return expr_any(value, computes_floats, NULL) &&
           !expr_any(choice->operands[0], has_shape, &(uint64_t){shape_of(value)});
}

/* A test that only chooses the next value of some variables needs no branch. */
static bool is_selection(const Counter *counter, const Expr *test)
{
    if (test->kind != EXPR_IF || counter->call_depth || counter->statement->is_guarded)
        return false;
    FOR_ITEMS (const Access, access, counter->statement->accesses)
        if (access->writes && access->array->rank > access->array->private_rank)
            return false;
    for (unsigned k = 1; k < test->count; k++)
        if (expr_any(test->operands[k], computes_floats, NULL))
            return false;
    return true;
}

/* Statements under the same flags share one test. */
static double branch_weight(const Counter *counter, const Expr *test)
{
    if (counter->statement->is_guarded && test == counter->statement->body)
        return 0.15;
    return counter->call_depth ? 0.25 : 1;
}

static void count_node(const Counter *counter, const Expr *expr, Inputs inputs)
{
    Workload *work = counter->work;
    switch (expr->kind) {
    case EXPR_CALL:
        count_call(counter, expr, inputs);
        break;
    case EXPR_CHOICE:
        add_work(counter, inputs, WORK_INTEGER, 1);
        /* An operation that may trap is not moved out of its branch. */
        if (has_own_work(expr, 1) || has_own_work(expr, 2))
            add_work(counter, inputs, WORK_BRANCH, 1);
        break;
    case EXPR_IF:
    case EXPR_SWITCH:
        if (is_selection(counter, expr)) {
            add_work(counter, inputs, WORK_INTEGER, 1);
            break;
        }

        add_work(counter, inputs, WORK_BRANCH, branch_weight(counter, expr));
        work->compilers_find_lanes = false;
        break;
    case EXPR_FOR:
    case EXPR_WHILE:
    case EXPR_DO:
        add_work(counter, EVERYTHING, WORK_SCALAR, 2);
        break;
    case EXPR_CAST:
        if (expr->type.spelling != expr->operands[0]->type.spelling)
            add_work(counter, inputs, WORK_INTEGER, 0.5);
        break;
    case EXPR_SUBSCRIPT:
        add_work(counter, inputs, WORK_INTEGER, 1);
        break;
    default:
        count_operator(counter, expr, inputs);
    }
}

/* Equal for expressions that are written alike, such as the two uses of an argument of MAX. */
static uint64_t shape_of(const Expr *expr)
{
    uint64_t hash = hash_mix(hash_mix(hash_mix(expr->kind, expr->op), (uintptr_t)expr->text),
                             (uint64_t)expr->number);
    for (unsigned k = 0; k < expr->count; k++)
        hash = hash_mix(hash, shape_of(expr->operands[k]));
    return hash;
}

static Inputs count_access(const Counter *counter, const Expr *expr, double latency)
{
    const unsigned position = expr->access - 1;
    const Access *access = statement_access(counter->statement, position);
    counter->work->latencies[position] = fmax(counter->work->latencies[position], latency);
    counter->work->size += counter->repeats;
    /* Compilers turn affine subscripts into pointers that step. */
    for (unsigned k = 0; !access->index && k < expr->count; k++)
        count_expr(counter, expr->operands[k], latency);
    return (Inputs){.accesses = (uint64_t)1 << MIN(position, 63)};
}

/* `latency` is from the expression's value to the statement's result. */
static Inputs count_expr(const Counter *counter, const Expr *expr, double latency)
{
    if (type_is_number(expr->type) && (expr->access || expr->op != OP_NONE))
        counter->work->widest = MAX(counter->work->widest, expr->type.bytes);
    if (expr->access && !counter->call_depth && expr->access <= counter->statement->accesses->len)
        return count_access(counter, expr, latency);
    if (expr->kind == EXPR_ITERATOR)
        return (Inputs){.iterators = 1U << MIN(expr->number, 31)};
    Counter inside = *counter;
    if (expr->kind == EXPR_FOR || expr->kind == EXPR_WHILE || expr->kind == EXPR_DO)
        inside.repeats *= HIDDEN_TRIPS;
    Inputs inputs = counter->call_depth && expr->kind == EXPR_NAME ? EVERYTHING : (Inputs){0};
    for (unsigned k = 0; k < expr->count; k++) {
        const Inputs more = count_expr(&inside, expr->operands[k], latency + latency_of(expr));
        inputs = (Inputs){inputs.iterators | more.iterators, inputs.accesses | more.accesses};
    }
    /* A sum is made anew in each instance, even if its terms stay. */
    if (operator_assigns(expr->op) || expr->kind >= EXPR_OTHER)
        count_node(&inside, expr, EVERYTHING);
    else if (counter->call_depth || g_hash_table_add(counter->counted, hash_key(shape_of(expr))))
        count_node(&inside, expr, inputs);
    return inputs;
}

/* A statement that is known only by its accesses is taken to combine what it reads. */
static void count_accesses(const Counter *counter)
{
    double reads = 0;
    for (guint k = 0; counter->statement && k < counter->statement->accesses->len; k++) {
        reads += statement_access(counter->statement, k)->reads;
        counter->work->latencies[k] = PRODUCT_LATENCY;
        counter->work->size++;
    }
    counter->work->flops = fmax(reads - 1, 1);
    add_work(counter, EVERYTHING, WORK_FLOAT, ceil(counter->work->flops / 2));
}

Workload *workload_of(const Program *program, const Statement *statement)
{
    Workload *work = g_new(Workload, 1);
    *work = (Workload){.operations = array_of(sizeof(Operations), NULL),
                       .latencies = g_new0(double, statement ? statement->accesses->len + 1 : 2),
                       .has_lanes = true,
                       .compilers_find_lanes = true};
    g_autoptr(GHashTable) counted = pointer_table(NULL);
    const Counter counter = {program, statement, work, counted, 1, 0};
    if (statement && statement->body && program->language != LANGUAGE_NONE) {
        count_expr(&counter, statement->body, 0);
        work->has_lanes &= has_vector_shape(statement->body);
    } else if (statement && !statement->is_bookkeeping) {
        count_accesses(&counter);
    }
    work->compilers_find_lanes &= work->has_lanes;
    return work;
}

void workload_free(Workload *work)
{
    g_array_unref(work->operations);
    g_free(work->latencies);
    g_free(work);
}
