/* Scalars, declarations and calls. */
#include "cases.h"

#include <assert.h>

// accept: parallel at A:i
// accept: vectorize at A:i
static double set_in_both_branches(int n, double *a)
{
    double t = -1;
#pragma scop
    for (int i = 0; i < n; i++) {
        if (a[i] > 1)
            t = 1;
        else
            t = a[i] * 2;
        if (t > 1.5)
            t = 1.5;
        A: a[i] = t + i;
    }
#pragma endscop
    return t;
}

// accept: parallel at A:i
// refuse: parallel at B:i
static double set_in_one_branch(int n, double *a)
{
    double t, last = 0;
#pragma scop
    for (int i = 0; i < n; i++)
        if (a[i] > 1) {
            t = a[i] * a[i];
            A: a[i] = t + t;
        }
    for (int i = 0; i < n; i++)
        if (a[i] < 1) {
            last = a[i];
            B: a[i] = last + 1;
        }
#pragma endscop
    return last;
}

// refuse: parallel at A:i
// refuse: parallel at B:i
// refuse: parallel at C:i
static void not_set_on_every_path(int n, double *a, const int *k)
{
    double t = 0;
#pragma scop
    for (int i = 0; i < n; i++) {
        switch (k[i]) {
        case 0: t = i; /* falls through */
        case 1: A: a[i] = t;
        }
    }
    for (int i = 0; i < n; i++) {
        while (a[i] > 1)
            t = a[i] /= 2;
        B: a[i] += t;
    }
    for (int i = 0; i < n; i++) {
        do {
            if (k[i] > 3)
                break;
            t = i;
        } while (0);
        C: a[i] += t;
    }
#pragma endscop
}

// accept: parallel at A:i
// accept: distribute at A:i | interchange at A:i
// accept: distribute at A:i | tile 4 4 at A:i | reverse at B:i
static void local_array(int n, int m, double a[n][m], double *restrict b)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        double row[m + 1], ends[2];
        ends[0] = i;
        for (int j = 0; j < m; j++)
            A: row[j] = a[i][j] + ends[0];
        for (int j = 0; j < m; j++)
            B: a[i][j] = row[m - 1 - j] * b[i];
    }
#pragma endscop
}

// accept: parallel at i
// accept: shift 2 at i | unroll 2
static void initialized_array(int n, double a[n][4])
{
#pragma scop
    for (int i = 0; i < n; i++) {
        double sums[4] = {1, i}, growing[i + 1];
        growing[i] = sizeof growing;
        for (int j = 0; j < 4; j++)
            a[i][j] += sums[j] + growing[i];
    }
#pragma endscop
}

// accept: reverse at A:i
// accept: parallel at A:i
static double declared_in_region(int n, double *a)
{
#pragma scop
    static const double weights[] = {0.25, 0.5};
    const int count = n - 1;
    double total = 0, scale = 3;
    for (int i = 0; i < count; i++)
        A: a[i] *= weights[i % 2] * scale;
    for (int i = 0; i < count; i++)
        total += a[i];
#pragma endscop
    return total + count;
}

// accept: fuse at A:i
// accept: fuse at A:i | tile 4 | vectorize at A:i
static void shadows(int n, double x, double *restrict a, double *restrict b)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        double x = a[i] * 2;
        A: a[i] = x * x;
    }
    for (int j = 0; j < n; j++) {
        int i = j + 1, n = 2 * i;
        B: b[j] = x + a[j] + i + n;
    }
#pragma endscop
}

// accept: tile 2 at A:i
static void one_value_of_a_local(int n, int m, const double *restrict a, double *restrict b)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        double t;
        if (i <= m)
            t = a[i] * 2;
        if (i == m)
            A: b[i] = t;
    }
#pragma endscop
}

static const double coefficients[] = {1, 0.5, 0.25};
static double shared[32];
static int calls;

static double polynomial(double x)
{
    double sum = 0;
    for (int k = 0; k < 3; k++)
        sum = sum * x + coefficients[k];
    return sum;
}

static double counted(double x)
{
    return x + calls++;
}

static double remembering(double x)
{
    static double last;
    const double before = last;
    last = x;
    return before;
}

__attribute__((const)) static double twice(double x);
__attribute__((pure)) static double looked_up(int k)
{
    return shared[k];
}

static double twice(double x)
{
    return 2 * x;
}

static void bump(double *x)
{
    x[1] += x[0];
}

// accept: parallel at A:i | parallel at B:i
// refuse: reverse at C:i
// refuse: reverse at D:i
// refuse: reverse at E:i
// refuse: reverse at F:i
// accept: tile 3 at C:i | tile 3 at E:i | unroll 2 at F:i
static void own_functions(int n, double *restrict a, double *b)
{
#pragma scop
    for (int i = 0; i < n; i++)
        A: b[i] = polynomial(b[i]) + twice(i);
    for (int i = 0; i < n; i++)
        B: a[i] = looked_up(i);
    for (int i = 0; i < n; i++)
        C: a[i] += counted(i);
    for (int i = 0; i < n; i++)
        D: a[i] += remembering(i);
    for (int i = 0; i < n; i++)
        E: shared[i + 1] = looked_up(i) + 1;
    for (int i = 0; i < n; i++)
        F: bump(&b[i]);
#pragma endscop
}

static int bound;

static void shorten(void)
{
    bound--;
}

// accept: tile 4 at A:i | unroll 2 at A:i
static void global_bound(double *a)
{
#pragma scop
    for (int i = 0; i < bound; i++)
        A: a[i] = counted(i);
#pragma endscop
}

// accept: tile 2 at t
static void changing_bound(double *a)
{
#pragma scop
    for (int t = 0; t < 3; t++)
        for (int i = 0; i < bound; i++)
            a[i] += 1, shorten();
#pragma endscop
}

// accept: parallel at A:i
static void math_library(int n, double *restrict a, double *restrict whole)
{
    int exponent;
#pragma scop
    for (int i = 0; i < n; i++) {
        const double fraction = frexp(a[i], &exponent) + modf(a[i] * 3, &whole[i]);
        A: a[i] = isnan(a[i]) || signbit(a[i]) ? NAN : powf(fraction, 2) + fmax(exponent, -INFINITY);
    }
#pragma endscop
}

// refuse: reverse at A:i
// refuse: fuse at A:i
// accept: reverse at B:i | shift 3 at A:i
// accept: tile 4 at C:i | unroll 2 at A:i
static void c_library(int n, double a[n][4], double *restrict b)
{
#pragma scop
    for (int i = 0; i < n; i++)
        A: fprintf(stdout, "%d %g\n", i, b[n - 1 - i]);
    for (int i = 0; i < n; i++)
        B: b[i] += 1;
    for (int i = 1; i < n; i++) {
        assert(i < n);
        C: memcpy(a[i], a[i - 1], 2 * sizeof a[0][0]);
    }
#pragma endscop
}

// accept: expand row at A:j | parallel at A:i
static void temporary_row(int n, int m, double a[restrict n][m], double *restrict row)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++)
            A: row[j] = a[i][j] * 2;
        for (int j = 0; j < m; j++)
            if (row[j] > 2)
                row[j] = 2;
        for (int j = 0; j < m; j++)
            a[i][j] = row[m - 1 - j];
    }
#pragma endscop
}

// refuse: parallel at A:i
// accept: parallel --reassociate at A:i | vectorize --reassociate at B:i
static long sums(int n, const int *restrict a, int *count)
{
    long sum = 0;
#pragma scop
    for (int i = 0; i < n; i++)
        A: count[a[i]] += 2;
    for (int i = 0; i < n; i++)
        B: sum = i * 3L + sum;
#pragma endscop
    return sum;
}

static void run(int n, int m)
{
    GET(set_in_both_branches(n, A));
    GET(set_in_one_branch(n, A));
    RUN(not_set_on_every_path(n, A, I));
    RUN(local_array(n, m, A, B));
    RUN(initialized_array(n, A));
    GET(declared_in_region(n, A));
    RUN(shadows(n, 3, A, B));
    RUN(one_value_of_a_local(n, m, A, B));
    RUN(own_functions(n, A, B));
    bound = n;
    RUN(global_bound(A));
    RUN(changing_bound(A));
    RUN(math_library(n, A, B));
    RUN(c_library(n, A, B));
    RUN(temporary_row(n, m, A, B));
    GET(sums(n, I, J));
}
