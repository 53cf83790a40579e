// C++ as people write it. Each function has edits that must be accepted or refused.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdio>
#include <limits>
#include <memory>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

using Row = std::vector<double>;

static Row filled(std::size_t count, unsigned seed)
{
    Row values(count);
    for (double &value : values)
        value = 0.5 + (seed = seed * 1664525u + 1013904223u) / 4294967296.0;
    return values;
}

static void show(const char *name, const void *values, std::size_t bytes)
{
    unsigned long sum = 0;
    for (std::size_t k = 0; k < bytes; k++)
        sum = (sum ^ sum >> 29 ^ static_cast<const unsigned char *>(values)[k]) * 1099511628211u;
    std::printf("%s: %lx\n", name, sum);
}

template <class T> static void show(const char *name, const std::vector<T> &values)
{
    show(name, values.data(), values.size() * sizeof(T));
}

// Nothing of this one can be named from outside.
class Sealed {
    int rows_, cols_;
    Row cells_;

public:
    Sealed(int rows, int cols, unsigned seed) : rows_(rows), cols_(cols), cells_(filled(rows * cols, seed)) {}
    double &at(int i, int j) { return cells_[i * cols_ + j]; }
    const double &at(int i, int j) const { return cells_[i * cols_ + j]; }
    int height() const { return rows_; }
    int width() const { return cols_ + 0; }
    void print(const char *name) const { show(name, cells_); }
};

// accept: interchange at A:j | parallel at A:i
// accept: reorder i k j at A:i | tile 4 4 4 at A:i | vectorize at A:j
// accept: reorder k i j at A:i | pack b_cells at A:i | jam 2 at A:i
// refuse: parallel at A:k
static void private_fields(Sealed &c, const Sealed &a, const Sealed &b)
{
    for (int i = 0; i < c.height(); i++)
        for (int j = 0; j < c.width(); j++)
            for (int k = 0; k < a.width(); k++)
                A: c.at(i, j) += a.at(i, k) * b.at(k, j);
}

template <class T> class Grid {
public:
    Grid(std::size_t rows, std::size_t cols) : rows_(rows), cols_(cols), cells_(new T[rows * cols + 1]()) {}
    T &operator()(std::size_t i, std::size_t j)
    {
        static_assert(sizeof(T) > 1);
        const std::size_t start = i * cols_;
        return cells_[start + j];
    }
    std::size_t rows() const { return rows_; }
    std::size_t cols() const { return cols_; }
    void print(const char *name) const { show(name, cells_.get(), rows_ * cols_ * sizeof(T)); }

// accept: interchange at A:j | vectorize at A:j
// accept: parallel at A:j
// refuse: reverse at A:i
    void class_template(T step)
    {
        for (std::size_t j = 0; j < cols_; j++)
            for (std::size_t i = 1; i < rows_; i++)
                A: (*this)(i, j) = (*this)(i - 1, j) + step * T(j);
    }

private:
    std::size_t rows_, cols_;
    std::unique_ptr<T[]> cells_;
};

// accept: reverse at A:i
// accept: vectorize at A:i
template <class T, int Gap> static void function_template(int n, T *a)
{
    for (int i = 0; i < n; i++) {
        T *cell = a + i;
        A: *cell = cell[Gap] * 2 + T(i);
    }
}

// accept: interchange at A:j | parallel at A:i
// accept: interchange at A:j | vectorize at A:j
// refuse: reverse at B:i
static void nested_vectors(std::vector<Row> &a, const std::vector<Row> &b, Row &x)
{
    for (std::size_t j = 0; j < a[0].size(); j++)
        for (std::size_t i = 0; i < a.size(); i++)
            A: a[i][j] += b[i][j] * x[j];
    for (std::size_t i = 1; i < a.size(); i++) {
        Row &row = a[i];
        for (std::size_t j = 0; j < x.size(); j++)
            B: row[j] -= a[i - 1][j];
    }
}

// accept: parallel at A:value_index
// accept: vectorize at A:value_index | unroll 2 at B:weight_index
// refuse: reverse at B:weight_index
static double range_for(Row &values, std::span<const double> weights)
{
    double sum = 0;
    for (auto &value : values)
        A: value = std::clamp(std::sqrt(value) * 2 - 1, 0.6, 1.2);
    for (float weight : weights) {
        B: sum = sum / 2 + weight;
    }
    return sum;
}

// The loop ends early, and its variable names an element whose subscript changes.
// accept: unroll 2 at A:i
static void kept_references(int n, Row &a, std::vector<int> &next)
{
    for (int i = 0; i < n; i++) {
        {
            double &cell = a[next[i]];
            next[i] = i;
            cell += 1;
        }
        for (double &value : a) {
            if (value > 1.4)
                break;
            value *= 1.01;
        }
        A: a[i] -= 0.5;
    }
}

struct Vec {
    double x, y;
    Vec(double x = 0, double y = 0) : x(x), y(y) {}
    Vec operator+(const Vec &other) const { return Vec(x + other.x, y + other.y); }
    Vec operator*(double by) const { return {x * by, y * by}; }
    double length() const { return std::hypot(x, y); }
};

struct Body {
    Vec place, speed;
    std::array<double, 2> force;
};

// accept: parallel at A:i
// accept: reverse at A:i | unroll at B:k
// accept: distribute at A:i
static void small_classes(std::vector<Body> &bodies, double time)
{
    for (std::size_t i = 0; i < bodies.size(); i++) {
        auto &body = bodies[i];
        const Vec step = body.speed * time;
        A: body.place = body.place + step;
        for (std::size_t k = 0; k < body.force.size(); k++)
            B: body.force[k] += (body.place + Vec(1, k)).length();
    }
}

// accept: interchange at A:j | parallel at A:i
// accept: interchange at A:j | vectorize at A:j
// accept: parallel at B:i
static void arrays(std::array<std::array<double, 9>, 7> &a, const std::array<double, 9> &x)
{
    for (std::size_t j = 0; j < x.size(); j++)
        for (std::size_t i = 0; i < a.size(); i++)
            A: a[i][j] += x[j] * i;
    for (int i = 0; i < 7; i++) {
        std::array<double, 3> near;
        for (std::size_t k = 0; k < near.size(); k++)
            B: near[k] = a[i][k] + a[i][k + 1];
        a[i][8] = near[0] * near[2];
    }
}

// accept: interchange at A:x | parallel at A:y
// refuse: reverse at A:x
static void lambdas(int width, int height, double *image)
{
    auto at = [&](int x, int y) -> double & { return image[y * width + x]; };
    const auto soft = [](double value, double by = 0.25) { return value * by; };
    for (int x = 1; x < width; x++)
        for (int y = 0; y < height; y++)
            A: at(x, y) += soft(at(x - 1, y));
}

namespace physics {
constexpr int halo = 2;
constexpr double rate = 0.125;
struct Mesh {
    int n;
    Row cells;
};
struct Solver : Mesh {
    int n; // Hides the other.
    Row next;
    void base_class();
};

// accept: reverse at A:i
// accept: vectorize at A:i
void Solver::base_class()
{
    auto &count = Mesh::n;
    for (int i = halo; i < count; i++)
        A: next[i] = cells[i - halo] * rate + n;
}
} // namespace physics

// accept: parallel at A:i
// accept: tile 4 at A:i
static void complex_numbers(std::vector<std::complex<double>> &z, const Row &angle)
{
    for (std::size_t i = 0; i < z.size(); i++)
        A: z[i] += std::polar(1.0, angle[i]) * std::complex<double>(z[i].imag(), std::abs(z[i]));
}

// accept: tile 2 at A:i
// accept: inline at A:i | unroll 2 at A:i
// refuse: reverse at A:i
static void algorithms(int n, int m, Row &a, Row &scratch)
{
    for (int i = 1; i < n; i++) {
        std::fill(scratch.begin(), scratch.end(), 0.25);
        std::copy(a.begin() + (i - 1) * m, a.begin() + i * m, scratch.begin());
        std::swap(scratch[0], scratch[m]);
        A: a[i * m] += std::accumulate(scratch.begin(), scratch.end(), 0.0) / 16;
    }
}

class Table {
    int width_;
    Row cells_;

public:
    Table(int height, int width) : width_(width), cells_(filled(height * width + 1, 7)) {}
    void add(int i, int j, const double &amount) { cells_[i * width_ + j] += amount; }
    void print() const { show("helpers", cells_); }
};

static void split(double x, double &whole, double &rest)
{
    whole = std::floor(x);
    rest = x - whole;
}

// accept: interchange at A:j | parallel at A:i
// accept: inline at A:j | interchange at A:j
// accept: inline at A:j | tile 4 4 at A:j
static void helpers(int n, int m, Table &table)
{
    for (int j = 0; j < m; j++)
        for (int i = 0; i < n; i++) {
            double whole, rest;
            split(i * 0.3 + j, whole, rest);
            table.add(i, j, whole * 2);
            A: rest = std::sqrt(rest);
            table.add(i, j, rest);
        }
}

struct Rows {
    std::size_t height, width;
    Row cells;
    std::span<double> operator[](std::size_t i) { return {cells.data() + i * width, width}; }
    std::span<const double> view(std::size_t i) const { return std::span(cells).subspan(i * width, width); }
};

// accept: parallel at A:j
// accept: parallel at B:i | vectorize at B:j
// refuse: reverse at A:i
static void row_spans(Rows &a, const Rows &b)
{
    for (std::size_t j = 0; j < a.width; j++)
        for (std::size_t i = 1; i < a.height; i++)
            A: a[i][j] += a[i - 1][j];
    for (std::size_t i = 0; i < a.height; i++) {
        auto row = a[i];
        const auto other = b.view(i);
        for (std::size_t j = 0; j < row.size(); j++)
            B: row[j] *= other[j];
    }
}

struct Shape {
    virtual ~Shape() = default;
    virtual double area(int i) { return i; }
};

struct Counting : Shape {
    int calls = 0;
    double area(int i) override { return i * ++calls; }
};

// accept: unroll 2 at A:i
// refuse: reverse at A:i
static void virtual_calls(int n, Shape &shape, double *__restrict a)
{
    for (int i = 0; i < n; i++)
        A: a[i] = shape.area(i);
}

struct Ticket {
    static inline int next = 0;
    int number = next++;
};

// accept: unroll 2 at S1:i
// refuse: reverse at S1:i
static void constructors(int n, double *__restrict a)
{
    for (int i = 0; i < n; i++) {
        Ticket ticket;
        a[i] = ticket.number;
    }
}

// accept: unroll 2 at A:i
// refuse: distribute at A:i
static double exceptions(int n, const Row &a)
{
    double sum = 0, last = 0;
    try {
        for (int i = 0; i < n + 3; i++) {
            A: sum += i;
            last = a.at(i);
        }
    } catch (const std::out_of_range &) {
    }
    return sum + last;
}

// accept: reverse at A:i
// refuse: reverse at B:i
static void scalar_references(const int &n, const double &by, double *a, double &total)
{
    for (int i = 0; i < n; i++)
        A: a[i] = std::min(a[i] * by, std::numeric_limits<double>::max());
    for (int i = 0; i < n; i++)
        B: total = total / 2 + a[i];
}

static void run_containers(int n, int m)
{
    Sealed c(n, m, 1), square(n, n, 4);
    private_fields(c, Sealed(n, 5, 2), Sealed(5, m, 3));
    private_fields(square, square, square);
    c.print("private_fields"), square.print("private_fields");
    Grid<double> wide(n, m);
    Grid<float> narrow(n, m);
    wide.class_template(0.3), narrow.class_template(0.3f);
    wide.print("class_template"), narrow.print("class_template");
    std::vector<Row> table(n + 1, filled(m, 1));
    Row x = filled(m, 2);
    nested_vectors(table, std::vector<Row>(n + 1, filled(m, 3)), x);
    nested_vectors(table, table, table[0]);
    for (const Row &row : table)
        show("nested_vectors", row);
    std::vector<Body> bodies(n, Body{{1, 2}, {0.5, 0.25}, {{3, 4}}});
    small_classes(bodies, 0.1);
    show("small_classes", bodies);
    std::array<std::array<double, 9>, 7> cells{};
    arrays(cells, {1, 2, 3, 4, 5, 6, 7, 8, 9});
    arrays(cells, cells[2]);
    show("arrays", &cells, sizeof cells);
    Rows rows{std::size_t(n), std::size_t(m), filled(n * m, 1)};
    row_spans(rows, Rows{rows.height, rows.width, filled(n * m, 2)});
    row_spans(rows, rows);
    show("row_spans", rows.cells);
    Table counts(n, m);
    helpers(n, m, counts);
    counts.print();
    physics::Solver solver{{n, filled(n, 1)}, m, filled(n, 2)};
    solver.base_class();
    show("base_class", solver.next);
    std::vector<std::complex<double>> z(n, {1, 2});
    complex_numbers(z, filled(n, 1));
    show("complex_numbers", z);
}

static void run(int n, int m)
{
    Row a = filled(n * m + n + 2, 1), scratch(m + 1);
    std::vector<int> next(n);
    std::vector<float> small(n + 1, 1.5f);
    Counting shape;
    function_template<double, 0>(n, a.data());
    function_template<float, 1>(n, small.data());
    function_template<double, 1>(n, a.data());
    show("function_template", a), show("function_template", small);
    a[0] = range_for(a = filled(a.size(), 2), filled(m, 3)) + 0 * a.size();
    show("range_for", a);
    kept_references(n, a, next), show("kept_references", a);
    lambdas(m, n, a.data()), show("lambdas", a);
    algorithms(n, m, a, scratch), show("algorithms", a);
    virtual_calls(n, shape, a.data()), show("virtual_calls", a);
    constructors(n, a.data()), show("constructors", a);
    std::printf("exceptions: %a\n", exceptions(n, filled(n, 1)));
    scalar_references(n, a[n / 2], a.data(), a[n / 3]), show("scalar_references", a);
    scalar_references(n, 0.5, a.data(), a[n + 1]), show("scalar_references", a);
}

int main()
{
    for (auto [n, m] : {std::pair{0, 0}, {1, 1}, {0, 3}, {4, 4}, {5, 9}, {13, 3}, {17, 18}})
        run_containers(n, m), run(n, m);
}
