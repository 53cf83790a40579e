/* Headers of loops, and conditions. */
#include "cases.h"

#include <limits.h>
#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define GNU_MIN(a, b) ({ __typeof__(a) x_ = (a); __typeof__(b) y_ = (b); x_ < y_ ? x_ : y_; })
#define EACH(counter, end) for (int counter = 0; counter < (end); ++counter)

static inline int least(int a, int b)
{
    if (a < b)
        return a;
    return b;
}

// accept: interchange at A:i | parallel
// accept: tile 4 3 at A:i | reverse at A:j
static void bands(int n, int m, double a[n][m])
{
#pragma scop
    for (int i = 0; i < GNU_MIN(n, 12); i++)
        for (int j = MAX(0, i - 2); j <= least(m - 1, i + abs(i - 3)); j = j + 1)
            A: a[i][j] += i - j;
#pragma endscop
}

// accept: tile 4 at A:i
// refuse: reverse at A:i
// accept: parallel at B:j
// accept: reverse at B:j | unroll 2
static size_t countdown(size_t n, double *a)
{
    size_t i, j;
#pragma scop
    for (i = n; i-- > 0;)
        A: a[i + 1] = a[i] + i;
    for (j = n; j--;)
        B: a[j] *= j;
#pragma endscop
    return (i + 2) * 10 + j;
}

// accept: tile 4 at A:i
// refuse: reverse at A:i
static unsigned down_to_the_wrap(unsigned n, double *a)
{
    unsigned i;
#pragma scop
    for (i = n - 1; i < n; i--)
        A: a[i + 1] = a[i] + i;
#pragma endscop
    return i;
}

// accept: reverse at A:i
// accept: tile 5 at A:i | parallel
static int decrement_first(int n, double *a)
{
    int i;
#pragma scop
    for (i = n; --i >= 0;)
        A: a[i] += i;
#pragma endscop
    return i;
}

// accept: interchange at A:i
// accept: tile 7 5 at A:i | parallel
static long steps(long n, int64_t m, double a[][20])
{
    long i = 7, j = 9;
#pragma scop
    for (i = n; 0 < i; i -= 3)
        for (j = 1; j != 2 * m + 1; j += 2)
            A: a[i][j / 2] += i * 100000000000 + j;
#pragma endscop
    return 100 * i + j;
}

// accept: interchange at A:i | shift -7 -9 | vectorize at A:i
// accept: skew j i -1 at A:i | parallel at A:0
static void narrow_types(unsigned n, unsigned short m, unsigned a[][20])
{
#pragma scop
    for (unsigned i = 0; i < n; i++)
        for (unsigned char j = 0; j < m; j++)
            A: a[i][j] = (i - 5) / 2 + sizeof j + (unsigned char)(j - 9);
#pragma endscop
}

// accept: reverse at A:i | parallel at B:0
// accept: tile 8 at A:i | reverse at B:0
static int remainder_loop(int n, double *restrict a, const double *restrict b)
{
    int i;
#pragma scop
    for (i = 0; i < (n & ~3); i += 4) {
        A: a[i] = b[i] + b[i + 3];
        a[i + 1] = a[i + 2] = a[i + 3] = i;
    }
    for (; i < n; i++)
        B: a[i] = -b[i];
#pragma endscop
    return i;
}

// accept: parallel at A:i
// accept: tile 4 at A:j
static void long_first_clause(int n, int m, double a[n][m], double *restrict b)
{
    int i, j;
    double sum;
#pragma scop
    for (i = 0; i < n; i++) {
        for (sum = 0, j = 0; j < m; j++)
            A: sum += a[i][j];
        b[i] = sum;
        for (int k = 0, last = m - 1; k < last; k++)
            a[i][k] = a[i][k + 1];
    }
#pragma endscop
}

// accept: interchange at A:i | parallel
// accept: tile 4 4 at A:i
static void affine_jumps(int n, double a[n][n])
{
#pragma scop
    EACH(i, n)
        EACH(j, n) {
            if (j > i + 2)
                break;
            if (i == j) {
                B: a[i][j] = 1;
                continue;
            }
            if ((i + j) % 3 == 0) continue;
            A: a[i][j] *= 2;
        }
#pragma endscop
}

// accept: parallel at A:i
// accept: reverse at A:j | reverse at A:i
static void data_jumps(int n, int m, double a[n][m], double b[restrict n])
{
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++) {
            if (a[i][j] > 1.2)
                continue;
            A: a[i][j] += j;
        }
        if (b[i] < 1)
            continue;
        double half = b[i] / 2;
        b[i] = half + i;
    }
#pragma endscop
}

// accept: parallel at i
// accept: expand z at i | expand count | interchange | jam 2
static void escape_time(int n, int m, const double *restrict c, int *restrict out)
{
    int count;
    double z;
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            z = 0;
            count = 0;
            while (z < 4 && count < 20) {
                z = z * z + c[i * m + j] - 0.4;
                count++;
            }
            switch (count % 3) {
            case 0: out[i * m + j] = i; break;
            case 1: out[i * m + j] = j; /* falls through */
            default: out[i * m + j] += count;
            }
        }
#pragma endscop
}

// accept: parallel at i
// accept: expand j at i | reverse | unroll 2
static void search(int n, int m, const double *a, int *found)
{
    int i, j;
#pragma scop
    for (i = 0; i < n; i++) {
        for (j = 0; j < m && a[i * m + j] < 1.3; j++)
            ;
        found[i] = j;
    }
#pragma endscop
}

// accept: reverse at i
// accept: tile 4 at i | parallel
static void early_end(int n, int m, double a[n][m])
{
    int i, j;
#pragma scop
    for (i = 0; i < n; i++)
        for (j = 0; j < m; j++) {
            if (a[i][j] > 1.3)
                break;
            a[i][j] = j;
        }
#pragma endscop
}

// accept: interchange at A:i
// accept: tile 3 3 at A:i | parallel
static void truncation(int n, double a[][40])
{
#pragma scop
    for (int i = -n; i <= n; i++)
        for (int j = i / 3; j < n / 2; j++)
            if (!(i % 4 == -1 || j >> 1 == 2) && (i & 1) != (j > 3))
                A: a[i + n][j + 10] += i % 5;
            else if (i)
                B: a[i + n][j + 10] -= 1;
#pragma endscop
}

// accept: parallel at A:i
// accept: tile 4 at A:i | reverse at A:i
static void nonlinear_bounds(int n, int m, double *a)
{
#pragma scop
    for (int i = n * m / 2; i < n * m + n; i++)
        A: a[i] += i;
#pragma endscop
}

// accept: interchange at A:i
static void blocks(int n, int size, double *a)
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n / size; j++)
            A: a[20 * i + j % 20] += i;
#pragma endscop
}

// accept: tile 32 at A:i | parallel
// accept: reverse at A:i | vectorize
// accept: shift 100 at A:i | unroll 4
// accept: scale 1000 at A:i
static void extreme_ints(int first, int end, double *a)
{
#pragma scop
    for (int i = first; i < end; i++)
        A: a[i - first] += i;
#pragma endscop
}

// accept: tile 32 at A:i
// accept: reverse at A:i | parallel
static void extreme_longs(long first, unsigned long count, double *a)
{
#pragma scop
    for (long i = first; i < first + (long)count; i++)
        A: a[i - first] += i % 7;
#pragma endscop
}

// accept: tile 32 at A:i
// accept: reverse at A:i | parallel
static void extreme_unsigned(unsigned first, unsigned last, double *a)
{
#pragma scop
    for (unsigned i = last; i > first; i--)
        A: a[i - first] += i;
#pragma endscop
}

// accept: reverse at A:i
// refuse: reverse at B:i
static void wrapping_test(unsigned n, double *a)
{
#pragma scop
    for (unsigned i = 0; i < n; i++)
        if (i - 2 < 5)
            A: a[i] += 1;
    for (unsigned i = 0; i < n; i++)
        B: a[(unsigned char)(i * 64)] = i;
#pragma endscop
}

// accept: filter i == j at A:i
// accept: filter i == j at A:i | pack a at /
static void identity(int n, double a[n][n])
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            A: a[i][j] = i == j ? 1 : i <= j;
#pragma endscop
}

static int gi, gj, rows;
static int table[20][20];

// accept: interchange at A:gi | parallel
static int global_counters(int *out)
{
#pragma scop
    for (gi = 0; gi < rows; gi++)
        for (gj = 0; gj < 3; gj++)
            A: table[gi][gj] = out[3 * gi + gj] += gi;
#pragma endscop
    return gi + 100 * gj + table[2][2];
}

// accept: tile 4 at A:i
static void counter_after_its_loop(int n, double a[][20], double *restrict b)
{
    int j;
#pragma scop
    for (int i = 0; i < n; i++) {
        for (j = 0; j < i; j++)
            a[i][j] += 1;
        A: b[i] = a[i][j] + j;
    }
#pragma endscop
}

// accept: reverse at A:i
// accept: parallel at A:i
static void inside_other_loops(int n, double *a)
{
    for (int t = 1; t < 9; t *= 2)
        if (t != 2)
#pragma scop
            for (int i = 0; i < n; i++)
                A: a[i] = a[i] / 2 + t;
#pragma endscop
        else
            a[0] = 0;
}

// accept: parallel at A:i
static void until_converged(int n, double *a)
{
#pragma scop
    while (a[0] > 0.1)
        for (int i = 0; i <= n; i++)
            A: a[i] /= 2;
#pragma endscop
}

// accept: interchange at A:i
static int unrelated_goto(int n, double a[n][n])
{
    if (n == 4)
        goto done;
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            A: a[i][j] += j;
#pragma endscop
done:
    return n;
}

static void run(int n, int m)
{
    RUN(bands(n, m, A));
    GET(countdown(n, A));
    GET(down_to_the_wrap(n, A));
    GET(decrement_first(n, A));
    GET(steps(n, m, A));
    RUN(narrow_types(n, m, I));
    GET(remainder_loop(n, A, B));
    RUN(long_first_clause(n, m, A, B));
    RUN(affine_jumps(n, A));
    RUN(data_jumps(n, m, A, B));
    RUN(escape_time(n, m, A, I));
    RUN(search(n, m, A, I));
    RUN(early_end(n, m, A));
    RUN(truncation(n, A));
    RUN(nonlinear_bounds(n, m, A));
    RUN(blocks(n, n ? m - 2 : 0, A));
    RUN(extreme_ints(INT_MAX - n, INT_MAX, A));
    RUN(extreme_ints(INT_MIN, INT_MIN + n, A));
    RUN(extreme_ints(INT_MAX, INT_MIN, A));
    RUN(extreme_longs(LONG_MAX - n, n, A));
    RUN(extreme_longs(LONG_MIN, n, A));
    RUN(extreme_longs(-5000000000, n, A));
    RUN(extreme_unsigned(UINT_MAX - n, UINT_MAX, A));
    RUN(extreme_unsigned(0, n, A));
    RUN(identity(n, A));
    RUN(wrapping_test(n, A));
    rows = n;
    GET(global_counters(I));
    GET(global_counters(&table[1][0]));
    RUN(counter_after_its_loop(n, A, B));
    RUN(inside_other_loops(n, A));
    RUN(until_converged(n, A));
    GET(unrelated_goto(n, A));
}
