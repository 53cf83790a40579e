// Loops in which more changes than their text shows, and syntax that only looks like C's.
#include <algorithm>
#include <cstdio>
#include <utility>
#include <vector>

using Row = std::vector<double>;

static void bump(double &x)
{
    x += 1;
}

// accept: unroll 2 at A:i
// refuse: reverse at A:i
static void assigned_choice(int n, Row &a)
{
    double p = 0, q = 0;
    for (int i = 0; i < n; i++) {
        (i % 3 ? p : q) += i;
        A: a[i] = p - q;
    }
}

// accept: unroll 2 at A:i
// refuse: reverse at A:i
static void choice_by_reference(int n, Row &a)
{
    double p = 0, q = 0;
    for (int i = 0; i < n; i++) {
        bump(i % 3 ? p : q);
        A: a[i] = p - q;
    }
}

// accept: tile 2 at A:i
// refuse: reverse at A:i
static void mutable_lambda(int n, Row &a)
{
    auto next = [count = 0]() mutable { return count++; };
    for (int i = 0; i < n; i++)
        A: a[i] = next();
}

// accept: unroll 2 at A:i
static void copied_capture(int n, Row &a)
{
    int factor = 1;
    auto scaled = [=](int i) { return factor * i; };
    factor = 5;
    for (int i = 0; i < n; i++) {
        double &cell = a[i];
        A: cell = scaled(i) + factor;
    }
}

struct Bits {
    union {
        double number;
        long word;
    };
};

// accept: unroll 2 at A:i
// refuse: distribute at A:i
static void anonymous_union(int n, Row &a)
{
    Bits bits;
    bits.number = 1;
    for (int i = 0; i < n; i++) {
        bits.word += 1 << 20;
        A: a[i] = bits.number;
    }
}

// accept: reverse at A:i
static void bound_temporary(int n, Row &a)
{
    const double &value = a[0] + 0;
    for (int i = 0; i < n; i++)
        A: a[i] += value;
}

// accept: unroll 2 at A:i
// refuse: reverse at A:i
static void bound_element(int n, Row &a)
{
    const double &element = a[0];
    for (int i = 0; i < n; i++)
        A: a[i] += element;
}

// accept: unroll 2 at A:i
static void moved_subscript(int n, Row &a)
{
    int k = 0;
    double &cell = a[k];
    k = 1;
    for (int i = 0; i < n; i++)
        A: cell += a[k] + i;
}

// accept: unroll 2 at A:i
static void declarations_in_conditions(int n, Row &a)
{
    for (int i = 0; i < n; i++) {
        const double twice{2 * a[i]};
        A: if (double t = twice - 3; t > 0)
            a[i] = t;
        if (int k = i % 2)
            a[i] += k;
    }
}

// accept: tile 2 at A:i
// refuse: reverse at A:i
static void swapped_vectors(int n, Row &a)
{
    Row b(a);
    for (int i = 0; i < n; i++) {
        A: a[i] += b[0] += i;
        a.swap(b);
    }
}

// accept: unroll 2 at A:i
// accept: parallel at A:i
static void captured_variables(int n, Row &a)
{
    int i;
    double scratch;
    auto cell = [&]() -> double & { return a[i]; };
    double &same = scratch;
    for (i = 0; i < n; i++) {
        scratch = i * 0.5;
        A: cell() += same;
    }
}

// accept: unroll 2 at A:i
// refuse: distribute at A:i
static void throwing(int n, double *__restrict a)
{
    for (int i = 0; i < n; i++) {
        A: a[i] += 1;
        if (i == 5)
            throw i;
    }
}

static void catching(int n, Row &a)
{
    try {
        throwing(n, a.data());
    } catch (int) {
    }
}

class Base {
protected:
    int count = 0;
    Row cells;
};

struct Derived : Base {
    void put(Row &a, int i)
    {
        a[i] = cells[count - i];
    }

// accept: inline at A:i | reverse at A:i
// accept: reverse at A:i
    void protected_fields(int n, Row &a)
    {
        count = n, cells = a;
        for (int i = 0; i < count; i++)
            A: put(a, i);
    }
};

static void inheriting(int n, Row &a)
{
    Derived().protected_fields(n, a);
}

static float squared(float x)
{
    return x * x;
}

static int whole(const Row &a, int i)
{
    return a[i];
}

// The reference makes pleach write the statement out, with its accessors.
// accept: reverse at A:i
static void conversions(int n, Row &a)
{
    for (int i = 0; i < n; i++) {
        double &cell = a[i];
        A: cell = squared(cell) + whole(a, i) / 2 + std::max<int>(cell, 1.5) / 3.0;
    }
}

struct Point {
    double x, y;
};

// accept: reverse at A:i | unroll 2 at B:element_index
// refuse: reverse at B:element_index
static void structured_bindings(int n, Row &a)
{
    std::vector<Point> points(n, Point{1, 2});
    const std::vector<std::pair<int, double>> weights(n, {2, 3.5});
    for (int i = 0; i < n; i++) {
        auto &[x, y] = points[i];
        auto [count, weight] = weights[i];
        A: x += y * i + count * weight;
    }
    for (auto [x, y] : points)
        B: a[0] = a[0] / 2 + x * y;
}

int main()
{
    for (int n : {1, 7, 12})
        for (auto kernel : {assigned_choice, choice_by_reference, mutable_lambda, copied_capture, anonymous_union,
                            bound_temporary, bound_element, moved_subscript, declarations_in_conditions,
                            swapped_vectors, captured_variables, catching, inheriting, conversions,
                            structured_bindings}) {
            Row a(n + 1);
            double sum = 0;
            for (int i = 0; i <= n; i++)
                a[i] = i * 0.37 + 1;
            kernel(n, a);
            for (double value : a)
                sum = sum * 0.9 + value;
            std::printf("%a\n", sum);
        }
}
