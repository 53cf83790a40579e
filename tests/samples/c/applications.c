/* What applications have and kernels lack: helpers, borders, conditions on data and selections. */
#include <assert.h>

#include "cases.h"

typedef struct {
    int width, height;
    double *cells;
} Image;

static double total;

static double peek(Image image, int x, int y)
{
    if (x < 0)
        x = 0;
    if (x >= image.width)
        x = image.width - 1;
    return image.cells[y * image.width + x];
}

static void poke(const Image *image, int x, int y, double value)
{
    image->cells[y * image->width + x] = value;
}

static double checked(const Image *image, int x, int y)
{
    assert(x >= 0 && x < image->width && y < image->height);
    return image->cells[y * image->width + x];
}

static void scale_by(double *row, int count, double factor)
{
    for (int k = 0; k < count; k++)
        row[k] *= factor;
}

static void add_up(double value)
{
    total = 0.5 * total + value;
}

// accept: interchange at A:y | parallel
// accept: inline at A | peel at A:y | vectorize at A:x
static void getter_with_borders(Image out, Image in)
{
    for (int y = 0; y < in.height; y++)
        for (int x = 0; x < in.width; x++)
            A: poke(&out, x, y, peek(in, x - 1, y) + peek(in, x + 2, y));
}

// refuse: reverse at A:x
// accept: reverse at A:y
static void getter_in_place(Image image)
{
    for (int y = 0; y < image.height; y++)
        for (int x = 0; x < image.width; x++)
            A: poke(&image, x, y, 0.5 * peek(image, x - 1, y));
}

// accept: interchange at A:y | parallel
static void asserting_getter(Image out, const Image *in)
{
    for (int y = 0; y < out.height; y++)
        for (int x = 0; x < out.width; x++)
            A: poke(&out, x, y, checked(in, x, y));
}

// refuse: reverse at A:x
static void assertion_on_data(int n, double *restrict out, const Image *in)
{
    for (int x = 0; x < n; x++)
        A: out[x] = checked(in, (int)out[x], 0);
}

// accept: parallel at A:i
// accept: tile 4 at A:i | inline at A | interchange i k at A:i
static void helper_with_a_loop(int n, int m, double (*a)[20])
{
    for (int i = 0; i < n; i++)
        A: scale_by(a[i], m, i);
}

// refuse: reverse at A:i
static void helper_past_its_row(int n, double (*a)[20])
{
    for (int i = 0; i < n - 1; i++)
        A: scale_by(a[i], 21, a[i][0]);
}

// refuse: reverse at A:i
// accept: inline at A | unroll 2 at A:i
static void helper_with_a_global(int n, double *a)
{
    for (int i = 0; i < n; i++)
        A: add_up(a[i]);
    a[0] = total;
}

// accept: tile 2 at A:i
// accept: inline at / | parallel at A:i
static void helper_given_a_local(int n, double *a)
{
    for (int i = 0; i < n; i++) {
        double pair[2];
        pair[0] = a[i], pair[1] = i;
        scale_by(pair, 2, 0.5);
        A: a[i] = pair[0] + pair[1];
    }
}

// accept: parallel at A:i
// refuse: reverse at B:i
static void copied_rows(int n, int m, double (*restrict a)[20], double (*restrict b)[20])
{
    for (int i = 0; i < n; i++)
        A: memcpy(a[i], b[i] + 1, m * sizeof(double));
    for (int i = 1; i < n; i++)
        B: memmove(b[i], b[i - 1], m * sizeof **b);
}

// accept: peel at A:y | parallel at A:y
// accept: tile 4 4 at A:y | peel at A
static void periodic(int w, int h, double *out, const double *in)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            const int north = (y + 1) % h, west = x == 0 ? w - 1 : x - 1;
            A: out[y * w + x] = in[north * w + x] + in[y * w + west];
        }
}

// refuse: reverse at A:x
// accept: peel at A:x
static void periodic_in_place(int w, double *a)
{
    for (int x = 0; x < w; x++)
        A: a[x] = 0.5 * a[(x + 1) % w];
}

// accept: interchange at A:t | parallel
static void heads(int steps, int width, int size, int base, double *out)
{
    for (int t = 0; t < steps; t++)
        for (int h = 0; h < 2; h++)
            for (int i = 0; i < size; i++)
                A: out[base + t * width + h * size + i] = 0.5 * out[base + t * width + h * size + i] + t;
}

// accept: interchange at A:y | reverse
// refuse: reverse at B:x
static void steps_that_are_parameters(int n, int step, double (*a)[20])
{
    for (int y = 1; y < n; y += step)
        for (int x = n - 1; x >= 0; x -= step)
            A: a[y][x] += y;
    for (int x = step; x < n; x += step)
        B: a[0][x] += a[0][x - step];
}

// accept: interchange at A:i | parallel
static int second_counters(int n, int m, double *to, const double *from)
{
    int at = 1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++, at++)
            A: *to++ = from[at] + i;
    to[0] = at;
    return at;
}

// accept: reverse at A:0
// accept: parallel at A:0 | vectorize at B:0
// refuse: reverse at C:0
static void pointers_as_counters(int n, double *a, double *restrict b)
{
    const double *end = a + n;
    double *q;
    for (double *p = a; p != end; p++)
        A: *p *= 2;
    for (q = b + 1; q < &b[n]; ++q)
        B: q[0] += 1;
    for (double *p = a + 1; p < a + n; p++)
        C: *p += p[-1];
    *q = 3;
}

// accept: distribute at A:i | reverse at B:i
// accept: vectorize at A:i
// refuse: order 2 1 0 at A:i/0
static void under_a_condition(int n, double *restrict a, double *restrict b)
{
    for (int i = 0; i < n; i++)
        if (a[i] > 1) {
            A: a[i] = 0.25;
            B: b[i] += a[i];
        }
}

// accept: parallel at A:i
// refuse: reverse at A:i
static void largest_and_its_place(int n, double *a)
{
    double best = -1;
    int where = -1;
    for (int i = 0; i < n; i++)
        A: if ((int)(2 * a[i]) + 0.0 > best) {
            best = (int)(2 * a[i]) + 0.0;
            where = i;
        }
    a[0] = best + where;
}

// accept: parallel at A:i
// accept: reverse at A:i
// refuse: reverse at B:i
static void exact_and_inexact_sums(int n, double *a)
{
    unsigned count = 0;
    double sum = 0;
    for (int i = 0; i < n; i++)
        A: count += a[i] > 1;
    for (int i = 0; i < n; i++)
        B: sum += a[i];
    a[0] = count + sum;
}

// accept: interchange at A:i
static void counter_that_is_also_assigned(int n, double (*a)[20])
{
    int i, j;
    for (i = 0; i < n; i++) {
        j = 1;
        a[i][j] += j;
    }
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            A: a[i][j] *= 0.5;
}

// refuse: reverse at A:i
// accept: assume disjoint out in | reverse at A:i
// accept: assume independent at A:i | parallel
static void gathered(int n, double *out, const double *in)
{
    for (int i = 0; i < n; i++)
        A: out[i] = in[(int)(3 * in[i])];
}

// refuse: assume independent at A:i | reverse
static void assumed_against_the_facts(int n, double *a)
{
    for (int i = 1; i < n; i++)
        A: a[i] += a[i - 1];
}

static void run(int n, int m)
{
    refill();
    double *const a = A, *const b = B;
    RUN(getter_with_borders((Image){n, m, a}, (Image){n, m, b}));
    RUN(getter_with_borders((Image){n, m, a}, (Image){n, m, a + 1}));
    RUN(asserting_getter((Image){n, m, a}, &(Image){n + 1, m, b}));
    RUN(assertion_on_data(n, a, &(Image){2, 1, b}));
    RUN(getter_in_place((Image){n, m, a}));
    RUN(helper_with_a_loop(n, m, (void *)a));
    RUN(helper_past_its_row(n, (void *)a));
    RUN(helper_with_a_global(n, a));
    RUN(helper_given_a_local(n, a));
    RUN(copied_rows(n, m, (void *)a, (void *)b));
    RUN(periodic(n, m, a, b));
    RUN(periodic(n, m, a, a));
    RUN(periodic_in_place(n, a));
    RUN(heads(n, 2 * m, m, 3, a));
    RUN(heads(n, 1, m, 3, a));
    RUN(steps_that_are_parameters(n, 1 + m % 3, (void *)a));
    RUN(second_counters(n, m, a, b));
    RUN(second_counters(n, m, a, a));
    RUN(pointers_as_counters(n, a, b));
    RUN(under_a_condition(n, a, b));
    RUN(largest_and_its_place(n, a));
    RUN(exact_and_inexact_sums(n, a));
    RUN(counter_that_is_also_assigned(n, (void *)a));
    RUN(gathered(n, a, b));
    RUN(assumed_against_the_facts(n, a));
}
