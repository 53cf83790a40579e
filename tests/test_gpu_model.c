/* The model of a GPU against measured kernels. `--fit` prints the rates that suit every other
 * point, and the test holds the model to the rest. */
#include "search/gpu/steps.h"

#include <math.h>
#include <stdio.h>

typedef struct Measured Measured;
typedef double Predict(const DeviceRates *rates, const Measured *point);

struct Measured {
    const char *kind, *shape;
    double sizes[3], steps, seconds;
    Predict *predict;
    GQuark problem; /* The kind and the sizes. */
};

/* What the hand-written panel of pivots takes for each point, as counted in its machine code. */
enum { POINT_INSTRUCTIONS = 5 };

static long field(const char *text, const char *name)
{
    g_autofree char *spaced = g_strconcat(" ", text, NULL);
    g_autofree char *key = g_strconcat(" ", name, "=", NULL);
    const char *found = strstr(spaced, key);
    return found ? strtol(found + strlen(key), NULL, 10) : 0;
}

static double launched(const DeviceRates *rates, const DeviceWork *work, const DeviceShape *shape)
{
    return fmax(launch_seconds(rates, work, shape), LAUNCH_SECONDS);
}

static DeviceWork product_work(double rows, double columns, double terms, unsigned bytes)
{
    return (DeviceWork){.extents = {columns, rows, 1},
                        .density = 1,
                        .terms = terms,
                        .operations = 1,
                        .bytes = bytes,
                        .held = 1,
                        .updated = 1,
                        .operands = {1, 1},
                        .footprint = bytes * (rows * columns + terms * (rows + columns))};
}

static double product(const DeviceRates *rates, const Measured *point)
{
    const char *text = point->shape;
    const bool is_tensor = field(text, "WM");
    const long rows = is_tensor ? 1 : field(text, "TM");
    const long columns = is_tensor ? 1 : field(text, "TN");
    const DeviceWork work = product_work(point->sizes[0], point->sizes[1], point->sizes[2],
                                         strstr(point->kind, "float") ? 4 : 8);
    const DeviceShape shape = {
        .invocations = {field(text, "BN") / columns, field(text, "BM") / rows, 1},
        .points = {columns, rows, 1},
        .warp = {field(text, "WM"), field(text, "WN")},
        .terms = field(text, "BK"),
        .stages = is_tensor ? field(text, "STAGES") : field(text, "BUFFERS") + 1};
    return launched(rates, &work, &shape);
}

static double sums(const DeviceRates *rates, const Measured *point)
{
    const DeviceWork work = product_work(1, point->sizes[0], point->sizes[1], 8);
    const DeviceShape shape = {.invocations = {field(point->shape, "SUMS"), 1, 1},
                               .points = {1, 1, 1},
                               .terms = field(point->shape, "CHUNK"),
                               .stages = field(point->shape, "STAGES"),
                               .loaders = field(point->shape, "COPIERS")};
    return launched(rates, &work, &shape);
}

static double stencil(const DeviceRates *rates, const Measured *point)
{
    const char *text = point->shape;
    const bool is_cube = g_str_has_prefix(point->kind, "heat");
    const double side = point->sizes[0];
    const double depth = is_cube ? side : 1;
    const long sweeps = 2 * field(text, "TT");
    const DeviceWork work = {.extents = {side, side, depth},
                             .density = 1,
                             .terms = 1,
                             .operations = is_cube ? 9 : 5,
                             .bytes = 8,
                             .held = 1,
                             .loads = is_cube ? 7 : 5,
                             .footprint = 16 * side * side * depth};
    const DeviceShape plain = {
        .invocations = {field(text, "BX"), field(text, "BY"), 1},
        .points = {1, MAX(field(text, "ROWS"), 1), MAX(field(text, "PLANES"), 1)}};
    const DeviceShape overlapped = {.invocations = {32, field(text, "WARPS"), 1},
                                    .points = {field(text, "RX"), field(text, "RY"), 1},
                                    .steps = sweeps,
                                    .margin = 2 * sweeps};
    return 2 * point->steps / (double)MAX(sweeps, 1) *
           launched(rates, &work, sweeps ? &overlapped : &plain);
}

static double factorization(const DeviceRates *rates, const Measured *point)
{
    const long width = field(point->shape, "NB");
    const long tile = field(point->shape, "BM");
    const StepWork step = {
        .operations = 1, .long_ones = 1, .arrays = 1, .fields = 1, .bytes = 8, .rank = 2};
    const DeviceShape shape = {.invocations = {tile / 4, tile / 4, 1},
                               .points = {4, 4, 1},
                               .warp = {16 * field(point->shape, "MMA"), 32},
                               .terms = width,
                               .stages = 1};
    double seconds = 0;
    for (long rest = (long)point->sizes[0] - width; rest > -width; rest -= width) {
        const DeviceWork update = product_work((double)rest, (double)rest, (double)width, 8);
        seconds += panel_seconds(rates, &step, width, 2.0 * (double)MAX(rest, width)) +
                   (rest > 0 ? launch_seconds(rates, &update, &shape) : 0);
    }
    return seconds;
}

static double pivots(const DeviceRates *rates, const Measured *point)
{
    const StepWork step = {
        .operations = 1, .arrays = 1, .fields = 1, .bytes = 4, .rank = 2, .is_integer = true};
    return pivots_seconds(rates, &step, point->sizes[0], field(point->shape, "NB"),
                          (long[]){field(point->shape, "TM"), field(point->shape, "TN")},
                          POINT_INSTRUCTIONS);
}

static double wavefront(const DeviceRates *rates, const Measured *point)
{
    const double side = point->sizes[0] - 2;
    const StepWork step = {
        .operations = 8, .long_ones = 1, .arrays = 1, .fields = 1, .bytes = 8, .rank = 2};
    const Waves waves = {3,
                         {point->steps, side, side},
                         {{1, 0, 0}, {1, 1, 0}, {4, 2, 1}},
                         point->steps * side * side};
    return waves_seconds(
        rates, &step, &waves,
        (long[]){field(point->shape, "TT"), field(point->shape, "TI"), field(point->shape, "TW")});
}

static const struct {
    const char *kind;
    Predict *predict;
} KINDS[] = {{"product", product},  {"matvec", sums},  {"jacobi", stencil},  {"heat", stencil},
             {"lu", factorization}, {"floyd", pivots}, {"seidel", wavefront}};

static GArray *read_points(void)
{
    static const char *const rows[][4] = {
#include "samples/gpu/h100.inc"
    };
    GArray *points = array_of(sizeof(Measured), NULL);
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
        const char *const *columns = rows[row];
        Measured point = {
            .kind = columns[0], .shape = columns[2], .steps = (double)field(columns[1], "steps")};
        char *next = (char *)columns[1];
        for (size_t k = 0; k < 3 && g_ascii_isdigit(*next); k++) {
            point.sizes[k] = (double)strtol(next, &next, 10);
            next += *next == 'x';
        }
        for (size_t k = 0; k < G_N_ELEMENTS(KINDS); k++)
            point.predict =
                g_str_has_prefix(point.kind, KINDS[k].kind) ? KINDS[k].predict : point.predict;
        g_autofree char *problem = g_strconcat(columns[0], " ", columns[1], NULL);
        point.problem = g_quark_from_string(problem);
        point.seconds = g_ascii_strtod(columns[3], NULL) / 1e3;
        g_array_append_val(points, point);
    }
    return points;
}

static double predicted(const DeviceRates *rates, const Measured *point)
{
    return point->predict(rates, point);
}

/* The geometric mean of the factors by which it is off, over the points of a kind at even or odd
 * positions. */
static double error_of(const DeviceRates *rates, const GArray *points, const char *kind,
                       guint parity)
{
    double sum = 0;
    double count = 0;
    for (guint k = parity; k < points->len; k += 2) {
        const Measured *point = &g_array_index(points, Measured, k);
        if (!g_str_has_prefix(point->kind, kind))
            continue;
        count++;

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

/* Each kind counts the same, however many points it has. */
static double misfit_of(const DeviceRates *rates, const GArray *points)
{
    double sum = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(KINDS); k++)
        sum += log(error_of(rates, points, KINDS[k].kind, 0));
    return sum;
}

static void fit(void)
{
    g_autoptr(GArray) points = read_points();
    DeviceRates rates = H100_RATES;
    for (int round = 0; round < 60; round++)
        for (size_t k = 0; k < 2 * G_N_ELEMENTS(rates.values); k++) {
            DeviceRates other = rates;
            other.values[k / 2] *= pow(1 + 0.3 / (1 + round / 6.0), k % 2 ? 1 : -1);
            if (misfit_of(&other, points) < misfit_of(&rates, points) - 1e-5)
                rates = other;
        }
#define PRINT_RATE(name) printf("." #name " = %.4g, ", rates.name);
    DEVICE_RATES(PRINT_RATE)
    printf("\n%u points; off by %.3f where fitted, and %.3f elsewhere\n", points->len,
           error_of(&rates, points, "", 0), error_of(&rates, points, "", 1));
}

static void test_unseen_points(void)
{
    g_autoptr(GArray) points = read_points();
    g_test_message("off by %.3f; its favourites take %.3f of the best",
                   error_of(&H100_RATES, points, "", 1), regret_of(points));
    for (size_t k = 0; k < G_N_ELEMENTS(KINDS); k++) {
        g_test_message("%s: off by %.3f", KINDS[k].kind,
                       error_of(&H100_RATES, points, KINDS[k].kind, 1));
        g_assert_cmpfloat(error_of(&H100_RATES, points, KINDS[k].kind, 1), <, 1.2);
    }
    g_assert_cmpuint(points->len, >, 300);
    g_assert_cmpfloat(error_of(&H100_RATES, points, "", 1), <, 1.1);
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
