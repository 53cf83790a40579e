#include "search/gpu/steps.h"

#include <math.h>

enum { WARP = 32, SCHEDULERS = 4, PANEL_WAYS = 8, PIVOT_SIDE = 16 };
enum { LONG_INSTRUCTIONS = 20, LONG_CYCLES = 125, SHORT_CYCLES = 8 };

typedef struct {
    Residence residence;
    double steps;
    double warps, instructions; /* Those that work in a step, and what each issues. */
    double chain;               /* In cycles. */
    double moved;               /* The bytes that a group loads and stores. */
} Stepped;

static double stepped_seconds(const DeviceRates *rates, const Stepped *kernel)
{
    const double issue = rates->issue * kernel->instructions * ceil(kernel->warps / SCHEDULERS);
    const double ends = cache_cycles(rates, kernel->moved);
    const GroupCycles group = {
        kernel->steps * issue + ends,
        kernel->steps * (rates->barrier + overlapping(rates, issue, kernel->chain)) + 2 * ends};
    return groups_seconds(rates, &kernel->residence, group) + launch_gap(rates);
}

double panel_seconds(const DeviceRates *rates, const StepWork *work, long width, double length)
{
    const double side = (double)width;
    const double points = work->rank == 1 ? 1 : side / PANEL_WAYS;
    const double threads = 2 * side * (work->rank == 1 ? 1 : PANEL_WAYS);
    const Stepped kernel = {.residence = {ceil(length / side), threads,
                                          32 + 6 * points * work->fields,
                                          2 * side * side * work->bytes * work->supplies},
                            .steps = side,
                            .warps = threads / WARP,
                            .instructions = 12 + 6 * points * work->fields +
                                            LONG_INSTRUCTIONS * fmin(work->long_ones, 2),
                            .chain = SHORT_CYCLES + LONG_CYCLES * fmin(work->long_ones, 2),
                            .moved = 3 * side * side * work->bytes * work->arrays};
    return stepped_seconds(rates, &kernel);
}

double pivots_seconds(const DeviceRates *rates, const StepWork *work, double side, long width,
                      const long patch[2], double point_instructions)
{
    const double tiles = ceil(side / (double)width);
    const double area = (double)(width * width);
    const double points = 2 * area / (PIVOT_SIDE * PIVOT_SIDE);
    const double operations = work->operations + LONG_INSTRUCTIONS * work->long_ones;
    const Stepped panels = {
        .residence = {2 * tiles, PIVOT_SIDE * PIVOT_SIDE, 40 + points * work->bytes / 2, 0},
        .steps = (double)width,
        .warps = (double)PIVOT_SIDE * PIVOT_SIDE / WARP,
        .instructions = 50 + points * (point_instructions + operations - 1),
        .chain = 3 * operations * SHORT_CYCLES,
        .moved = 5 * area * work->bytes};
    const DeviceWork rest = {.extents = {side, side, 1},
                             .density = 1,
                             .terms = (double)width,
                             .operations = operations,
                             .bytes = work->bytes,
                             .is_integer = work->is_integer,
                             .held = 1,
                             .updated = 1,
                             .operands = {1, 1},
                             .footprint = side * side * work->bytes};
    const DeviceShape shape = {.invocations = {width / patch[1], width / patch[0], 1},
                               .points = {patch[1], patch[0], 1},
                               .terms = width,
                               .stages = 1};
    return tiles * fmax(stepped_seconds(rates, &panels) + launch_seconds(rates, &rest, &shape),
                        2 * LAUNCH_SECONDS);
}

/* With three loops, each value of the first shifts a tile's rows and columns. */
double waves_shared_bytes(const StepWork *work, const Waves *waves, const long *sizes)
{
    const double shifts = waves->count == AXES ? (double)sizes[0] : 1;
    const double slope = waves->count == AXES ? fabs(waves->slopes[AXES - 1][0]) : 0;
    return ((double)sizes[waves->count - 2] + shifts + 1) *
           ((double)sizes[waves->count - 1] + slope * shifts + 4) * work->bytes *
           fmax(work->arrays, 1);
}

enum { PHASES = 12, SAMPLES = 12 };

/* The part of the instances in each of some equal runs of waves. A tile's wave is a sum of one term
 * for each iterator, and each term is spread evenly over its span. */
static void spread(const double spans[AXES], double all, double shares[PHASES])
{
    for (int sample = 0; sample < SAMPLES * SAMPLES * SAMPLES; sample++) {
        double wave = 0;
        for (int k = 0, rest = sample; k < AXES; k++, rest /= SAMPLES)
            wave += spans[k] * (rest % SAMPLES + 0.5) / SAMPLES;
        shares[MIN((int)(wave / all * PHASES), PHASES - 1)] += pow(SAMPLES, -AXES);
    }
}

double waves_seconds(const DeviceRates *rates, const StepWork *work, const Waves *waves,
                     const long *sizes)
{
    double spans[AXES] = {0};
    double count = 1;
    double volume = 1;
    for (unsigned loop = 0; loop < waves->count; loop++) {
        volume *= (double)sizes[loop];
        for (unsigned k = 0; k < waves->count; k++) {
            const double span =
                fabs(waves->slopes[loop][k]) * waves->extents[k] / (double)sizes[loop];
            spans[k] += span;
            count += span;
        }
    }
    const double fronts = (double)sizes[waves->count - 1];
    const double shared = waves_shared_bytes(work, waves, sizes);
    Stepped kernel = {.residence = {0, fmax(volume / fronts, 256), 64, shared},
                      .steps = fronts,
                      .warps = ceil(volume / fronts / WARP),
                      .instructions = 12 + work->operations + LONG_INSTRUCTIONS * work->long_ones,
                      .chain = SHORT_CYCLES * work->operations * (work->bytes / 8.0) +
                               LONG_CYCLES * work->long_ones,
                      .moved = 2 * shared};
    double shares[PHASES] = {0};
    spread(spans, count, shares);
    double seconds = 0;
    for (size_t phase = 0; phase < PHASES; phase++) {
        kernel.residence.groups =
            fmax(waves->instances / volume * shares[phase] * PHASES / count, 1);
        seconds += count / PHASES * fmax(stepped_seconds(rates, &kernel), LAUNCH_SECONDS);
    }
    return seconds;
}
