// Moves a cluster of stars under softened gravity, and spreads their mass over a periodic grid that is then smoothed.
#include <algorithm>
#include <array>
#include <cmath>
#include <stdlib.h>
#include <vector>

#define malloc(bytes) static_cast<double *>(malloc(bytes))
#include "harness.h"
#undef malloc

static volatile int star_count = 1500, step_count = 14, grid_side = 200, smoothing_passes = 20;

struct Star { std::array<double, 3> at, speed; double mass; };

template <class T> class Grid {
public:
    explicit Grid(int side) : side_(side), cells_(side * side) {}
    T &operator()(int y, int x) { return cells_[y * side_ + x]; }
    const T &operator()(int y, int x) const { return cells_[y * side_ + x]; }
    int side() const { return side_; }

private:
    int side_;
    std::vector<T> cells_;
};

class Cluster {
public:
    std::vector<Star> stars;
    void pull(double dt);
    void drift(double dt);
    void deposit(Grid<double> &density) const;
};

void Cluster::pull(double dt)
{
    for (std::size_t i = 0; i < stars.size(); ++i) {
        double ax = 0, ay = 0, az = 0;
        for (const Star &other : stars) {
            const double dx = other.at[0] - stars[i].at[0], dy = other.at[1] - stars[i].at[1], dz = other.at[2] - stars[i].at[2];
            const double square = dx * dx + dy * dy + dz * dz + 1e-2;
            const double strength = other.mass / (square * std::sqrt(square));
            ax += dx * strength, ay += dy * strength, az += dz * strength;
        }
        stars[i].speed[0] += dt * ax;
        stars[i].speed[1] += dt * ay;
        stars[i].speed[2] += dt * az;
    }
}

void Cluster::drift(double dt)
{
    for (auto &star : stars)
        for (int d = 0; d < 3; ++d)
            star.at[d] += dt * star.speed[d];
}

void Cluster::deposit(Grid<double> &density) const
{
    for (const auto &star : stars)
        density(std::clamp(int(star.at[1] * density.side()), 0, density.side() - 1),
                std::clamp(int(star.at[0] * density.side()), 0, density.side() - 1)) += star.mass;
}

void smooth(Grid<double> &out, const Grid<double> &in)
{
    const int n = in.side();
    for (int y = 0; y < n; ++y)
        for (int x = 0; x < n; ++x)
            out(y, x) = 0.2 * (in(y, x) + in((y + 1) % n, x) + in((y + n - 1) % n, x) + in(y, (x + 1) % n) + in(y, (x + n - 1) % n));
}

int main()
{
    Cluster cluster;
    const int count = star_count;
    const double *noise = static_cast<double *>(filled(4 * count, 3));
    for (int k = 0; k < count; ++k)
        cluster.stars.push_back({{noise[4 * k] - 0.5, noise[4 * k + 1] - 0.5, noise[4 * k + 2] - 0.5}, {}, noise[4 * k + 3] / count});
    Grid<double> density(grid_side), spare(grid_side);
    const double start = seconds();
    for (int step = 0; step < step_count; ++step) {
        cluster.pull(0.01);
        cluster.drift(0.01);
        cluster.deposit(density);
        for (int pass = 0; pass < smoothing_passes; ++pass) {
            smooth(spare, density);
            smooth(density, spare);
        }
    }
    fprintf(stderr, "%f\n", seconds() - start);
    show(cluster.stars.data(), 7 * count);
    show(&density(0, 0), density.side() * density.side());
    return 0;
}
