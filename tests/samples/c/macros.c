/* What the preprocessor hides. The results must also agree with -DWIDE -DTRACING. */
#include "cases.h"

#ifdef WIDE
#define N 44
#define TAPS 4
#else
#define N 40
#define TAPS 3
#endif
#define M (N - 2)
#define LOOSE N - 30
#define AT(i, j) ((i) * N + (j))
#define HERE a[i][j]
#define SHOW(x) printf(#x " is %d\n", x)
#define SWAP(x, y) do { double t_ = x; x = y; y = t_; } while (0)
#define BOTH(x) a[x] += 1; a[x + 1] *= 2
#ifdef TRACING
#define TRACE(x) printf("%d\n", x)
#else
#define TRACE(x)
#endif

enum { BLOCK = 48 };
static const int half = 8;

// accept: parallel at A:i
// accept: interchange at A:i | shift 1 1
static void flat_by_macro(double *a)
{
#pragma scop
    for (int i = 0; i < N; i++)
        for (int j = 0; j < M; j++)
            A: a[AT(i, j)] += a[AT(i, j) + 0] * j;
#pragma endscop
}

// accept: tile 8 8 at A:i | unroll at A:k
// accept: reverse at A:j
static void sizes_by_macro(double a[N][N], const double *restrict w)
{
#pragma scop
    for (int i = 0; i < 2 * LOOSE - 20 && i < N; i++)
        for (int j = 0; j < LOOSE; j++)
            for (int k = 0; k < TAPS; k++)
                A: HERE += w[k] * i;
#pragma endscop
}

// accept: parallel at A:i
// accept: reverse at B:i
static void constants(int n, double *a)
{
    const int stride = 2;
#pragma scop
    for (int i = 0; i < half; i++)
        A: a[i + half] = a[i];
    for (int i = 0; i < N * 2; i += BLOCK)
        B: a[i / stride] += n;
#pragma endscop
}

// accept: shift 5 at A:i
// accept: unroll 2 at A:i
static void quoted(int n)
{
#pragma scop
    for (int i = 0; i < n; i++)
        A: SHOW(i + 1);
#pragma endscop
}

// accept: interchange at A:i | shift 1 2
// accept: skew j i at A:i | parallel at A:0
static void statement_macro(int n, double a[n][n])
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            A: SWAP(HERE, a[j][i]);
#pragma endscop
}

// accept: shift 1 at A:i | unroll 3
// refuse: reverse at A:i
static void two_statements(int n, double *a)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        A: BOTH(i);
        (a[i] += 2);
    }
#pragma endscop
}

// accept: shift 3 at A:i
// accept: tile 4 at A:i | unroll 2 at A:i
static void switched_off(int n, double *a)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        TRACE(i);
#ifdef TRACING
        printf("before %d\n", i);
#else
        a[i] += 1;
#endif
        A: a[i] *= i;
#if defined(WIDE)
        a[i] -= i;
#endif
    }
#pragma endscop
}

// accept: interchange at A:i | shift 1
static void defined_inside(int n, double a[n][n])
{
#pragma scop
#define CELL(x) a[x][j] /* a comment that
    goes on */
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            A: CELL(i) += i;
#undef CELL
#pragma endscop
}

// accept: tile 4 at A:j
// accept: interchange at A:i
static void has_pragmas(int n, double a[n][n])
{
#pragma scop
#ifdef _OPENMP
#pragma omp parallel for schedule(static)
#endif
    for (int i = 0; i < n; i++)
#pragma GCC ivdep
        for (int j = 0; j < n; j++)
            A: a[i][j] += i;
#pragma endscop
}

static void run(int n, int m)
{
    RUN(flat_by_macro(A));
    RUN(sizes_by_macro(A, B));
    RUN(constants(m, A));
    RUN(quoted(n));
    RUN(statement_macro(n, A));
    RUN(two_statements(n, A));
    RUN(switched_off(n, A));
    RUN(defined_inside(n, A));
    RUN(has_pragmas(n, A));
}
