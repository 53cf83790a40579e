#include "codegen/walk.h"

#include "ir/evaluate.h"

#include <math.h>

typedef struct {
    const GArray *parameters;
    const long *counters, *iterators;
} Values;

static bool leaf_value(const Expr *leaf, const void *data, long *value)
{
    const Values *values = data;
    const Setting *setting =
        leaf->kind == EXPR_NAME ? settings_find(values->parameters, leaf->text) : NULL;
    *value = setting ? setting->value : 0;
    if (leaf->kind == EXPR_LITERAL)
        *value = strtol(leaf->text, NULL, 10);
    else if (leaf->kind == EXPR_COUNTER)
        *value = values->counters[leaf->number];
    else if (leaf->kind == EXPR_ITERATOR)
        *value = values->iterators[leaf->number];
    return true;
}

static long value_of(const Values *values, const Expr *expr)
{
    long value = 0;
    return expr_evaluate(expr, leaf_value, values, &value) ? value : 0;
}

long walk_value(const Walker *walker, const Expr *expr)
{
    return value_of(&(Values){walker->parameters, walker->counters, NULL}, expr);
}

long instance_value(const GArray *parameters, const long *iterators, const Expr *expr)
{
    return value_of(&(Values){parameters, NULL, iterators}, expr);
}

static bool walk_loop(Walker *walker, const Code *code)
{
    long *counter = &walker->counters[code->depth];
    const size_t start = walker->span;
    size_t longest = start;
    for (*counter = walk_value(walker, code->start); walk_value(walker, code->condition);
         operator_apply(OP_ADD, *counter, code->step, counter)) {
        if (code->loop && loop_is_concurrent(code->loop))
            walker->span = start;
        if (++walker->steps > walker->most_steps || !walk(walker, code->body))
            return false;
        longest = MAX(longest, walker->span);
    }
    walker->span = longest;
    return true;
}

static bool walk_code(Walker *walker, const Code *code)
{
    switch (code->kind) {
    case CODE_FOR:
        return walk_loop(walker, code);
    case CODE_LET:
        walker->counters[code->depth] = walk_value(walker, code->start);
        return walk(walker, code->body);
    case CODE_IF:
        return walk(walker, walk_value(walker, code->condition) ? code->body : code->otherwise);
    case CODE_MARK:
        return walk(walker, code->body);
    default:
        walker->span++;
        return walker->visit(walker, code);
    }
}

bool walk(Walker *walker, const GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++)
        if (!walk_code(walker, body->pdata[k]))
            return false;
    return true;
}

char *walk_instance(const Walker *walker, const Program *program, const Code *call)
{
    const Statement *statement = program_statement(program, call->statement);
    GString *out = g_string_append_c(g_string_new(call->statement->name), '[');
    for (guint k = 0; k < (statement ? statement->arity : call->arguments->len); k++)
        g_string_append_printf(out, "%s%ld", k ? ", " : "",
                               walk_value(walker, call->arguments->pdata[k]));
    return g_string_free(g_string_append_c(out, ']'), false);
}

static bool bounds_mention(const Code *code, void *depth)
{
    return expr_mentions(code->start, EXPR_COUNTER, *(unsigned *)depth) ||
           expr_mentions(code->condition, EXPR_COUNTER, *(unsigned *)depth);
}

static double weigh_loop(Walker *walker, const Code *loop, double (*weight)(const Code *, void *))
{
    enum { MOST_SAMPLES = 256 };
    g_autoptr(Expr) last = code_last_value(loop);
    if (!last)
        return INFINITY;
    const long first = walk_value(walker, loop->start);
    const long count =
        walk_value(walker, last) < first ? 0 : (walk_value(walker, last) - first) / loop->step + 1;
    const long samples = MIN(count, body_any(loop->body, bounds_mention, (void *)&loop->depth)
                                        ? MOST_SAMPLES >> MIN(loop->depth, 5)
                                        : 1);
    double total = 0;
    for (long k = 0; k < samples; k++) {
        walker->counters[loop->depth] =
            first + (long)(((double)k + 0.5) * (double)count / (double)samples) * loop->step;
        total += walk_weigh(walker, loop->body, weight) * (double)count / (double)samples;
    }
    return total;
}

double walk_weigh(Walker *walker, const GPtrArray *body, double (*weight)(const Code *, void *))
{
    double total = 0;
    for (guint k = 0; body && k < body->len; k++) {
        const Code *code = body->pdata[k];
        if (code->kind == CODE_LET)
            walker->counters[code->depth] = walk_value(walker, code->start);
        if (code->kind == CODE_FOR)
            total += weigh_loop(walker, code, weight);
        else if (code->kind == CODE_CALL)
            total += weight ? weight(code, walker->data) : 1;
        else
            total += walk_weigh(walker,
                                code->kind != CODE_IF || walk_value(walker, code->condition)
                                    ? code->body
                                    : code->otherwise,
                                weight);
    }
    return total;
}
