/* Sound in a layered block, on a staggered grid with a damping rim, in arrays of pointers to rows. */
#include <math.h>
#include "harness.h"

struct block { int nx, ny, nz; double ***p, ***u, ***v, ***w, ***stiffness; };
static volatile int side = 70, step_count = 70, rim_width = 6;

static double ***new_field(int nx, int ny, int nz)
{
    double ***planes = malloc(nx * sizeof *planes), **rows = malloc(nx * ny * sizeof *rows);
    double *values = calloc((size_t)nx * ny * nz, sizeof *values);
    for (int i = 0; i < nx; i++) {
        planes[i] = rows + i * ny;
        for (int j = 0; j < ny; j++)
            planes[i][j] = values + ((size_t)i * ny + j) * nz;
    }
    return planes;
}

void accelerate(double ***u, double ***v, double ***w, double ***p, int nx, int ny, int nz, double rate)
{
    int i, j, k;
#pragma omp parallel for private(j, k)
    for (i = 0; i < nx - 1; i++)
        for (j = 0; j < ny - 1; j++)
            for (k = 0; k < nz - 1; k++) {
                u[i][j][k] -= rate * (p[i + 1][j][k] - p[i][j][k]);
                v[i][j][k] -= rate * (p[i][j + 1][k] - p[i][j][k]);
                w[i][j][k] -= rate * (p[i][j][k + 1] - p[i][j][k]);
            }
}

void compress(struct block *b, double rate)
{
    for (int k = 1; k < b->nz; k++)
        for (int j = 1; j < b->ny; j++)
            for (int i = 1; i < b->nx; i++)
                b->p[i][j][k] -= rate * b->stiffness[i][j][k] *
                                 (b->u[i][j][k] - b->u[i - 1][j][k] + b->v[i][j][k] - b->v[i][j - 1][k] +
                                  b->w[i][j][k] - b->w[i][j][k - 1]);
}

static inline int depth_in_rim(int i, int n, int rim) { return i < rim ? rim - i : i >= n - rim ? i - (n - rim - 1) : 0; }

double damp(struct block *b, int rim)
{
    double loudest = 0;
    for (int i = 0; i < b->nx; i++)
        for (int j = 0; j < b->ny; j++)
            for (int k = 0; k < b->nz; k++) {
                int depth = depth_in_rim(i, b->nx, rim) + depth_in_rim(j, b->ny, rim) + depth_in_rim(k, b->nz, rim);
                if (depth > 0)
                    b->p[i][j][k] /= 1 + 0.002 * depth * depth;
                loudest = fmax(loudest, fabs(b->p[i][j][k]));
            }
    return loudest;
}

void propagate(struct block *b, int steps, double *trace)
{
    for (int t = 0; t < steps; t++) {
        b->p[b->nx / 2][b->ny / 2][b->nz / 3] += sin(0.3 * t);
        accelerate(b->u, b->v, b->w, b->p, b->nx, b->ny, b->nz, 0.4);
        compress(b, 0.4);
        trace[t] = damp(b, rim_width);
    }
}

int main(void)
{
    struct block b = {side, side + 3, side + 20};
    double ****fields[] = {&b.p, &b.u, &b.v, &b.w, &b.stiffness};
    for (int f = 0; f < 5; f++)
        *fields[f] = new_field(b.nx, b.ny, b.nz);
    for (int i = 0; i < b.nx; i++)
        for (int j = 0; j < b.ny; j++)
            for (int k = 0; k < b.nz; k++) {
                b.stiffness[i][j][k] = 1 + 0.2 * (k / 16 % 3);
                b.p[i][j][k] = 1e-3 * ((i + 2 * j + 3 * k) % 7);
            }
    int steps = step_count;
    double *trace = malloc(steps * sizeof *trace);
    TIMED(propagate(&b, steps, trace));
    show(trace, steps);
    show(b.p[0][0], b.nx * b.ny * b.nz);
    return 0;
}
