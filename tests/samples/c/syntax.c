/* Syntax that is rare in loops: it is modelled exactly, or taken to touch anything. */
#include <stdarg.h>

#include "cases.h"

#define CELL(kind, i) _Generic((kind), double: a[i], int: b[i])
#define ROOT(x) _Generic((x), float: sqrtf, default: sqrt)(x)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

// accept: vectorize at B:i
// refuse: reverse at A:i
static void generic_selection(int n, double *restrict a, int *restrict b)
{
    for (int i = 1; i < n; i++)
        A: CELL(0.0, i) = a[i - 1] + 1;
    for (int i = 1; i < n; i++)
        B: CELL(0, i) = (int)ROOT(a[i - 1]);
}

// accept: reverse at B:i
// refuse: reverse at A:i
static void chosen_at_compile_time(int n, double *a)
{
    for (int i = 1; i < n; i++)
        A: a[i] = __builtin_choose_expr(sizeof(int) > 1, a[i - 1], a[i]) + 1;
    for (int i = 1; i < n; i++)
        B: a[i] = __builtin_choose_expr(sizeof(int) < 1, a[i - 1], a[i]) + 1;
}

// accept: reverse at A:i
// refuse: reverse at B:i
static void short_choice(int n, int m, int *a)
{
    for (int i = 0; i < (n ?: m); i++)
        A: a[i] = a[i] ?: i;
    for (int i = 1; i < n; i++)
        B: a[i] = a[i - 1]-- ?: i;
}

// accept: unroll 2 at A:i
// refuse: reverse at A:i
static void variable_arguments(int n, double *restrict a, ...)
{
    va_list rest;
    va_start(rest, a);
    for (int i = 0; i < n && i < 3; i++)
        A: a[i] = va_arg(rest, double);
    va_end(rest);
}

// accept: unroll 2 at A:i
// refuse: reverse at A:i
static void atomics(int n, int *restrict a)
{
    int tickets = 0;
    for (int i = 0; i < n; i++)
        A: a[i] = __atomic_fetch_add(&tickets, i, __ATOMIC_RELAXED);
}

typedef double Pair __attribute__((vector_size(2 * sizeof(double))));

// accept: reverse at A:i
// refuse: reverse at B:i
static void lanes_and_parts(int n, double *restrict a)
{
    const Pair fixed = {1, 2};
    Pair running = {0, 0};
    for (int i = 0; i < n; i++)
        A: a[i] += fixed[i % 2] + __real__(a[i] * 2);
    for (int i = 0; i < n; i++) {
        B: running[i % 2] += i;
        a[i] += running[0];
    }
}

struct Point {
    double x, y;
};

// accept: reverse at A:i
// accept: unroll 2 at A:i
static void compound_literals(int n, struct Point *restrict points, const double *restrict a)
{
    for (int i = 0; i < n; i++)
        A: points[i] = (struct Point){.y = a[i], .x = i};
}

// accept: unroll 2 at A:i
// refuse: reverse at A:i
static void assembly(int n, int *restrict a)
{
    int count = 0;
    for (int i = 0; i < n; i++) {
        A: __asm__("" : "=r"(count) : "0"(count + i));
        a[i] = count;
    }
}

static double twice(double x)
{
    return 2 * x;
}

static double (*pick(void))(double)
{
    return twice;
}

// accept: unroll 2 at A:i
// refuse: reverse at A:i
static void call_of_a_result(int n, double *restrict a)
{
    for (int i = 0; i < n; i++)
        A: a[i] = pick()(a[i]);
}

static double table[40];

// accept: tile 8 at A:i
// accept: reverse at A:i
static void sizes(double *restrict a)
{
    for (size_t i = 0; i < LENGTH(table); i++)
        A: a[i + offsetof(struct Point, y)] = table[i] += i * _Alignof(struct Point);
}

static void run(int n, int m)
{
    RUN(generic_selection(n, A, I));
    RUN(chosen_at_compile_time(n, A));
    RUN(short_choice(n, m, I));
    RUN(variable_arguments(n, A, 1.0, 2.0, 3.0));
    RUN(atomics(n, I));
    RUN(lanes_and_parts(n, A));
    RUN(compound_literals(n, A, B));
    RUN(assembly(n, I));
    RUN(call_of_a_result(n, A));
    RUN(sizes(A));
}
