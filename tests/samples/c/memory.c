/* Pointers, structs, flat arrays and what may overlap. */
#include <complex.h>
#undef I

#include "cases.h"

// accept: interchange at A:i | parallel
// accept: tile 4 4 at A:i | pack a at A:i | jam 2 at A:i
static void leading_dimension(int n, int m, int lda, const double *a, double *b)
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            A: b[j * lda + i] = *(a + i * lda + j) + a[(n - 1 - i) * lda + m - 1 - j];
#pragma endscop
}

// accept: reorder c x y at A:y | parallel at A:x
// accept: tile 4 4 at A:y | unroll at A:c
static void channels(size_t h, size_t w, unsigned char *image)
{
#pragma scop
    for (size_t y = 0; y < h; y++)
        for (size_t x = 0; x < w; x++)
            for (int c = 0; c < 3; c++)
                A: image[(y * w + x) * 3 + c] ^= x + c;
#pragma endscop
}

// accept: parallel at A:i
// accept: interchange at A:j | vectorize at A:j
// refuse: parallel at A:k
static void three_levels(int n, int m, double *u)
{
#pragma scop
    for (int i = 0; i < n / 4; i++)
        for (int j = 0; j < n; j++)
            for (int k = 1; k <= m; k++)
                A: u[(i * n + j) * (m + 2) + k] += u[i * n * (m + 2) + j * (m + 2) + k - 1];
#pragma endscop
}

// accept: interchange at A:i | parallel
// refuse: fuse at Z:k
static void cleared_in_one_loop(int n, int m, const double *a, double *b)
{
#pragma scop
    for (int k = 0; k < n * m; k++)
        Z: b[k] = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            A: b[i * m + j] += a[j];
#pragma endscop
}

// refuse: parallel at A:i
static void rows_that_run_over(int n, double *a)
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= n; j++)
            A: a[i * n + j] += i;
#pragma endscop
}

// accept: parallel at A:i
// accept: tile 4 at A:j | jam 2 at A:j
static void index_variables(int n, int m, double *restrict a, const double *restrict b)
{
    int i, j, at, left;
    double *row;
#pragma scop
    for (i = 0; i < n; i++) {
        row = a + i * m;
        for (j = 0; j < m; j++) {
            at = i * m + j;
            left = j - 1;
            if (left < 0)
                left = 0;
            A: row[j] = b[at] + a[i * m + left];
        }
    }
#pragma endscop
}

// refuse: parallel at A:i
// refuse: parallel at B:i
static void changed_index(int n, double *a, const int *restrict where)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        int k = i;
        if (where[i] > 3)
            k = 0;
        A: a[k] += i;
    }
    for (int i = 0; i < n; i++) {
        int k = i;
        for (int j = 0; j < 2; j++) {
            B: a[k] += j;
            k = 0;
        }
    }
#pragma endscop
}

// accept: parallel at A:i
// accept: reverse at A:j | jam 2 at A:i
static void row_pointers(int n, double a[n][n], double b[n][n])
{
#pragma scop
    for (int i = 0; i < n; i++) {
        const double *from = b[i];
        double *to = &a[i][0];
        double (*same)[n] = b;
        for (int j = 0; j < n; j++)
            A: to[j] = *(from + j) + same[j][i];
    }
#pragma endscop
}

// refuse: fuse at A:i
// refuse: fuse at C:i
static void seen_as_flat(double a[6][6], double *restrict b)
{
#pragma scop
    for (int i = 0; i < 6; i++)
        A: a[i][1] = i;
    for (int i = 0; i < 6; i++)
        B: b[i] = (&a[0][0])[31 - i * 6];
    for (int i = 0; i < 6; i++)
        C: a[i][2] = i;
    for (int i = 0; i < 6; i++)
        D: b[i + 6] = ((double *)a)[32 - i * 6];
#pragma endscop
}

// accept: reverse at A:i
static void based_on_restrict(int n, double *restrict a)
{
    double *next = a + 1;
#pragma scop
    for (int i = 0; i < n; i++)
        A: next[i] = a[i] + 1;
#pragma endscop
}

// accept: reverse at A:i | reverse at B:j
static void two_extents(int n, int m, double *a, double *b)
{
#pragma scop
    for (int i = 0; i < n; i++)
        A: a[i] += b[i];
    for (int j = 0; j < m; j++)
        B: a[j] += b[j + 1];
#pragma endscop
}

static double gain;
static int length;

// accept: reverse at A:i
// accept: vectorize at A:i
static double into_globals(double *a, int *k)
{
#pragma scop
    for (int i = 0; i < length; i++) {
        A: a[i] += gain;
        k[i] -= 1;
    }
#pragma endscop
    return gain + length;
}

// accept: tile 2 at A:i
static int histogram(const int *restrict value, int *count)
{
#pragma scop
    for (int i = 0; i < length; i++)
        A: count[value[i] / 8]--;
#pragma endscop
    return length;
}

// accept: reorder i k j at A:i | parallel at A:i
// accept: tile 4 4 4 at A:i | jam 2 at A:i | vectorize at A:j
// refuse: parallel at A:k
static void tables(int n, int m, double **a, double *const *b, double **c)
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k < n; k++)
                A: c[i][j] += a[i][k] * b[k][j] / 64;
#pragma endscop
}

static void with_tables(int n, int m, int step, void *third)
{
    double *a[20], *b[20], *c[20];
    for (int k = 0; k < 20; k++) {
        a[k] = (double *)A + k * 7 % 20 * 40;
        b[k] = a[k] + 20;
        c[k] = (double *)third + k * 3 % 20 * step;
    }
    tables(n, m, a, b, c);
}

struct image {
    int height, width;
    unsigned char *pixels;
    int *counts;
    long total;
};

// accept: interchange at A:y | parallel
// accept: tile 4 4 at A:y
// refuse: parallel at B:y
static long in_a_struct(struct image *image)
{
#pragma scop
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++)
            A: image->counts[y * image->width + x] += image->pixels[y * image->width + x]++;
    for (int y = 0; y < image->height; y++)
        B: image->total += y;
#pragma endscop
    return image->total;
}

// accept: interchange at A:i
static void shape_array(const int *shape, int *a)
{
#pragma scop
    for (int i = 0; i < shape[0]; i++)
        for (int j = 0; j < shape[1]; j++)
            A: a[i * shape[1] + j] = i + 1;
#pragma endscop
}

typedef struct {
    double position[2], mass;
    union {
        double real;
        long bits;
    };
    unsigned odd : 1, high : 4;
} Body;

// accept: interchange at A:i | parallel at B:i
// accept: tile 4 at B:i | reverse at A:i
// refuse: reverse at C:i
static void fields(int n, Body *body)
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int d = 0; d < 2; d++)
            A: body[i].position[d] += (body + i + 1)->mass;
    for (int i = 0; i < n; i++) {
        Body copy = body[i];
        copy.odd = i & 1;
        B: body[i].high = copy.odd + copy.bits % 4;
    }
    for (int i = 0; i < n; i++)
        C: body[i + 1].bits = body[i].real > 1;
#pragma endscop
}

struct pair {
    float x, y;
};

// accept: interchange at A:i | parallel
// accept: shift 1 1 at A:i | vectorize at A:j
static void flat_structs(int n, int m, struct pair *restrict p, double complex *restrict z)
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            if (z[i * m + j] != 0) p[i * m + j] = (struct pair){i, j};
            A: z[i * m + j] *= conj(z[i * m + j]) + p[i * m + j].x;
        }
#pragma endscop
}

// accept: parallel at i
static void sparse_rows(int n, const int *restrict start, const double *restrict x, double *restrict y)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++)
            sum += x[start[k]];
        y[i] = sum;
    }
#pragma endscop
}

// refuse: reverse at A:i
static void gather_in_place(int n, const int *where, const double *from, double *to)
{
#pragma scop
    for (int i = 0; i < n; i++)
        A: to[i] = from[where[i]];
#pragma endscop
}

// accept: reverse at A:i
// accept: tile 4 at A:i
static void walking_pointer(int n, double *a)
{
#pragma scop
    for (int i = 0; i < n; i++)
        A: *a++ = i;
#pragma endscop
}

// refuse: reverse at A:i
static void volatile_memory(int n, volatile double *a)
{
#pragma scop
    for (int i = 0; i < n; i++)
        A: a[i] = i;
#pragma endscop
}

static void run(int n, int m)
{
    RUN(leading_dimension(n, m, 20, A, B));
    RUN(leading_dimension(n, m, 2, A, B));
    RUN(leading_dimension(n, m, 20, A, A));
    RUN(channels(n, m, P));
    RUN(three_levels(n, m, A));
    RUN(cleared_in_one_loop(n, m, A, B));
    RUN(cleared_in_one_loop(n, m, (double *)A + 5, A));
    RUN(rows_that_run_over(n, A));
    RUN(index_variables(n, m, A, B));
    RUN(changed_index(n, A, I));
    RUN(row_pointers(n, A, B));
    RUN(row_pointers(n, A, A));
    RUN(seen_as_flat(A, B));
    RUN(based_on_restrict(n, A));
    RUN(two_extents(n, m, (double *)A + 2, A));
    RUN(two_extents(n, m, A, B));
    gain = 2, length = n;
    GET(into_globals(A, I));
    length = n > 0;
    GET(into_globals(&gain, &length));
    length = n;
    GET(histogram(I, J));
    GET(histogram(I, &length));
    RUN(with_tables(n, m, 20, C));
    RUN(with_tables(n, m, 1, C));
    RUN(with_tables(n, m, 40, A));
    GET(in_a_struct(&(struct image){n, m, P, I, 0}));
    GET(in_a_struct(&(struct image){n, m, I, I, 0}));
    RUN(shape_array((int[]){n, m}, I));
    RUN(shape_array(I, I));
    RUN(fields(n, A));
    RUN(flat_structs(n, m, A, B));
    RUN(sparse_rows(n, I, A, B));
    RUN(gather_in_place(n, I, A, A));
    RUN(walking_pointer(n, A));
    RUN(volatile_memory(n, A));
}
