/* The model of a GPU against measured kernels. `--fit` prints the rates that suit every other
 * point, and the test holds the model to the rest. */
#include "search/gpu/model.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    DeviceWork work;
    DeviceShape shape;
    double launches, seconds;
    GQuark problem; /* The kind and the sizes. */
} Measured;

static long field(const char *text, const char *name)
{
    g_autofree char *spaced = g_strconcat(" ", text, NULL);
    g_autofree char *key = g_strconcat(" ", name, "=", NULL);
    const char *found = strstr(spaced, key);
    return found ? strtol(found + strlen(key), NULL, 10) : 0;
}

static Measured product(const char *kind, const double *sizes, const char *shape)
{
    const unsigned bytes = strstr(kind, "float") ? 4 : 8;
    const bool is_tensor = field(shape, "WM");
    const long rows = is_tensor ? 1 : field(shape, "TM");
    const long columns = is_tensor ? 1 : field(shape, "TN");
    return (Measured){{{sizes[1], sizes[0], 1},
                       1,
                       sizes[2],
                       1,
                       bytes,
                       false,
                       1,
                       {1, 1},
                       0,
                       0,
                       bytes * (sizes[0] * sizes[1] + sizes[2] * (sizes[0] + sizes[1])),
                       {0}},
                      {{field(shape, "BN") / columns, field(shape, "BM") / rows, 1},
                       {columns, rows, 1},
                       {field(shape, "WM"), field(shape, "WN")},
                       field(shape, "BK"),
                       is_tensor ? field(shape, "STAGES") : field(shape, "BUFFERS") + 1,
                       0,
                       0,
                       0},
                      .launches = 1};
}

static Measured sums(const double *sizes, const char *shape)
{
    return (Measured){
        {{sizes[0], 1, 1}, 1, sizes[1], 1, 8, false, 1, {1, 1}, 0, 0, 8 * sizes[0] * sizes[1], {0}},
        {{field(shape, "SUMS"), 1, 1},
         {1, 1, 1},
         {0},
         field(shape, "CHUNK"),
         field(shape, "STAGES"),
         field(shape, "COPIERS"),
         0,
         0},
        .launches = 1};
}

static Measured stencil(bool is_cube, double side, double sweeps, const char *shape)
{
    const double depth = is_cube ? side : 1;
    Measured point = {{{side, side, depth},
                       1,
                       1,
                       is_cube ? 9 : 5,
                       8,
                       false,
                       1,
                       {0},
                       is_cube ? 7 : 5,
                       0,
                       16 * side * side * depth,
                       {0}},
                      {.invocations = {field(shape, "BX"), field(shape, "BY"), 1},
                       .points = {1, MAX(field(shape, "ROWS"), 1), MAX(field(shape, "PLANES"), 1)}},
                      .launches = sweeps};
    const long steps = 2 * field(shape, "TT");
    if (steps) {
        point.shape = (DeviceShape){{32, field(shape, "WARPS"), 1},
                                    {field(shape, "RX"), field(shape, "RY"), 1},
                                    .steps = steps,
                                    .margin = 2 * steps};
        point.launches = sweeps / (double)steps;
    }
    return point;
}

static GArray *read_points(void)
{
    static const char *const rows[][4] = {
#include "samples/gpu/h100.inc"
    };
    GArray *points = array_of(sizeof(Measured), NULL);
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
        const char *const *columns = rows[row];
        double sizes[3] = {0};
        char *next = (char *)columns[1];
        for (size_t k = 0; k < 3 && g_ascii_isdigit(*next); k++) {
            sizes[k] = (double)strtol(next, &next, 10);
            next += *next == 'x';
        }
        Measured point = stencil(g_str_has_prefix(columns[0], "heat"), sizes[0],
                                 2.0 * (double)field(columns[1], "steps"), columns[2]);
        if (g_str_has_prefix(columns[0], "product"))
            point = product(columns[0], sizes, columns[2]);
        else if (g_str_has_prefix(columns[0], "matvec"))
            point = sums(sizes, columns[2]);
        g_autofree char *problem = g_strconcat(columns[0], " ", columns[1], NULL);
        point.problem = g_quark_from_string(problem);
        point.seconds = g_ascii_strtod(columns[3], NULL) / 1e3;
        g_array_append_val(points, point);
    }
    return points;
}

static double predicted(const DeviceRates *rates, const Measured *point)
{
    return point->launches *
           fmax(launch_seconds(rates, &point->work, &point->shape), LAUNCH_SECONDS);
}

/* The geometric mean of the factors by which it is off, over the points at even or odd positions.
 */
static double error_of(const DeviceRates *rates, const GArray *points, guint parity)
{
    double sum = 0;
    double count = 0;
    for (guint k = parity; k < points->len; k += 2, count++) {
        const Measured *point = &g_array_index(points, Measured, k);
        sum += fmin(fabs(log(predicted(rates, point) / point->seconds)), 2);
    }
    return exp(sum / count);
}

/* The same for the time of its favourite among a problem's odd points, against the best of them. */
static double regret_of(const GArray *points)
{
    double sum = 0;
    double problems = 0;
    for (guint k = 1; k < points->len; problems++) {
        const Measured *favourite = &g_array_index(points, Measured, k);
        double best = INFINITY;
        for (; k < points->len && g_array_index(points, Measured, k).problem == favourite->problem;
             k += 2) {
            const Measured *point = &g_array_index(points, Measured, k);
            favourite = predicted(&H100_RATES, point) < predicted(&H100_RATES, favourite)
                            ? point
                            : favourite;
            best = fmin(best, point->seconds);
        }
        sum += log(favourite->seconds / best);
    }
    return exp(sum / problems);
}

static void fit(void)
{
    g_autoptr(GArray) points = read_points();
    DeviceRates rates = H100_RATES;
    for (int round = 0; round < 60; round++)
        for (size_t k = 0; k < 2 * G_N_ELEMENTS(rates.values); k++) {
            DeviceRates other = rates;
            other.values[k / 2] *= pow(1 + 0.3 / (1 + round / 6.0), k % 2 ? 1 : -1);
            if (error_of(&other, points, 0) < error_of(&rates, points, 0) - 1e-4)
                rates = other;
        }
#define PRINT_RATE(name) printf("." #name " = %.4g, ", rates.name);
    DEVICE_RATES(PRINT_RATE)
    printf("\n%u points; off by %.3f where fitted, and %.3f elsewhere\n", points->len,
           error_of(&rates, points, 0), error_of(&rates, points, 1));
}

static void test_unseen_points(void)
{
    g_autoptr(GArray) points = read_points();
    g_test_message("off by %.3f; its favourites take %.3f of the best",
                   error_of(&H100_RATES, points, 1), regret_of(points));
    g_assert_cmpuint(points->len, >, 300);
    g_assert_cmpfloat(error_of(&H100_RATES, points, 1), <, 1.1);
    g_assert_cmpfloat(regret_of(points), <, 1.15);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    if (argc > 1 && same_text(argv[1], "--fit")) {
        fit();
        return 0;
    }
    g_test_add_func("/gpu-model/unseen-points", test_unseen_points);
    return g_test_run();
}
