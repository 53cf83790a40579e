#include "codegen/forked.h"

#include "base/process.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

enum { MOST_PROCESSES = 16 };

/* Code travels as its own bytes, each followed by what its pointers lead to. */
static void put_number(FILE *file, size_t number)
{
    fwrite(&number, sizeof number, 1, file);
}

static void put_expr(FILE *file, const Expr *expr)
{
    put_number(file, expr ? expr->count + 1 : 0);
    if (!expr)
        return;
    put_number(file, expr->kind);
    put_number(file, (size_t)expr->number);
    put_number(file, expr->op);
    fwrite(expr->text ? expr->text : "", 1, expr->text ? strlen(expr->text) + 1 : 1, file);
    for (unsigned k = 0; k < expr->count; k++)
        put_expr(file, expr->operands[k]);
}

static void put_exprs(FILE *file, const GPtrArray *exprs)
{
    put_number(file, exprs ? exprs->len + 1 : 0);
    for (guint k = 0; exprs && k < exprs->len; k++)
        put_expr(file, exprs->pdata[k]);
}

static void put_body(FILE *file, const GPtrArray *body)
{
    put_number(file, body ? body->len + 1 : 0);
    for (guint k = 0; body && k < body->len; k++) {
        const Code *code = body->pdata[k];
        fwrite(code, sizeof *code, 1, file);
        put_expr(file, code->start);
        put_expr(file, code->condition);
        put_exprs(file, code->arguments);
        put_exprs(file, code->extras);
        put_body(file, code->body);
        put_body(file, code->otherwise);
    }
}

static void get_bytes(const char **next, void *into, size_t size)
{
    memcpy(into, *next, size);
    *next += size;
}

static size_t get_number(const char **next)
{
    size_t number = 0;
    get_bytes(next, &number, sizeof number);
    return number;
}

static Expr *get_expr(const char **next)
{
    const size_t count = get_number(next);
    if (count == 0)
        return NULL;
    const ExprKind kind = (ExprKind)get_number(next);
    const long number = (long)get_number(next);
    const Operator op = (Operator)get_number(next);
    Expr *expr = expr_new(kind, **next ? *next : NULL, count - 1);
    expr->number = number;
    expr->op = op;
    *next += strlen(*next) + 1;
    for (unsigned k = 0; k < expr->count; k++)
        expr->operands[k] = get_expr(next);
    return expr;
}

static GPtrArray *get_exprs(const char **next)
{
    size_t count = get_number(next);
    GPtrArray *exprs = count ? list_of(expr_unref) : NULL;
    while (count-- > 1)
        g_ptr_array_add(exprs, get_expr(next));
    return exprs;
}

static GPtrArray *get_body(const char **next)
{
    size_t count = get_number(next);
    GPtrArray *body = count ? body_new() : NULL;
    while (count-- > 1) {
        Code *code = code_new(CODE_CALL);
        get_bytes(next, code, sizeof *code);
        code->start = get_expr(next);
        code->condition = get_expr(next);
        code->arguments = get_exprs(next);
        code->extras = get_exprs(next);
        code->body = get_body(next);
        code->otherwise = get_body(next);
        g_ptr_array_add(body, code);
    }
    return body;
}

typedef struct {
    atomic_size_t *taken; /* Shared by all processes. */
    size_t count;
    ForkedJob *job;
    void *data;
} Jobs;

/* The next job's result. After a failure no process starts another. */
static GPtrArray *do_next(const Jobs *jobs, size_t *position)
{
    *position = atomic_fetch_add(jobs->taken, 1);
    GPtrArray *body = *position < jobs->count ? jobs->job(*position, jobs->data) : NULL;
    if (!body)
        atomic_store(jobs->taken, jobs->count);
    return body;
}

/* A helper fails in silence: its parent then does the job, and meets the same fault. */
static int help(void *jobs)
{
    size_t position = 0;
    for (GPtrArray *body; (body = do_next(jobs, &position)); g_ptr_array_unref(body)) {
        put_number(stdout, position);
        put_body(stdout, body);
    }
    return ferror(stdout) || fflush(stdout) != 0;
}

static void take_results(TAKE Process *started, GPtrArray *results)
{
    g_autoptr(Process) helper = started;
    if (!helper || !process_finish(helper, NULL))
        return;
    g_autoptr(GBytes) bytes = process_output_bytes(helper);
    gsize length = 0;
    const char *start = g_bytes_get_data(bytes, &length);
    for (const char *next = start; next && next < start + length;) {
        const size_t position = get_number(&next);
        results->pdata[position] = get_body(&next);
    }
}

static void result_free(GPtrArray *body)
{
    if (body)
        g_ptr_array_unref(body);
}

GPtrArray *forked_run(size_t count, ForkedJob *job, void *data)
{
    GPtrArray *results = list_of(result_free);
    g_ptr_array_set_size(results, (gint)count);
    Jobs jobs = {
        mmap(NULL, sizeof *jobs.taken, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
        count, job, data};
    if (jobs.taken == MAP_FAILED)
        return results;
    Process *helpers[MOST_PROCESSES];
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const size_t processes = MIN(count, (size_t)MIN(CPU_COUNT(&allowed), MOST_PROCESSES));
    for (size_t k = 1; k < processes; k++)
        helpers[k] = process_fork(help, &jobs, &(Launch){0});
    size_t position = 0;
    for (GPtrArray *body; (body = do_next(&jobs, &position));)
        results->pdata[position] = body;
    for (size_t k = 1; k < processes; k++)
        take_results(helpers[k], results);
    munmap(jobs.taken, sizeof *jobs.taken);
    return results;
}
