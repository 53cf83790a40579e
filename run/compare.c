/* Compares the memory that two runs leave. */
#include "run/backend.h"

#include <float.h>
#include <math.h>

/* Terms that cancel leave an error of some roundings of a typical result, however small the sum. */
enum { CANCELLED_ROUNDINGS = 256, MOST_VALUE_BYTES = 10 };

static double number_at(const char *bytes, size_t width)
{
    union {
        float narrow;
        double usual;
        long double wide;
    } number = {.wide = 0};
    memcpy(&number, bytes, MIN(width, sizeof number));
    if (width == sizeof number.narrow)
        return number.narrow;
    return width == sizeof number.usual ? number.usual : (double)number.wide;
}

static char *value_text(const char *bytes, Type type)
{
    if (type.kind == TYPE_FLOAT)
        return g_strdup_printf("%.17g", number_at(bytes, type.bytes));
    unsigned long bits = 0;
    memcpy(&bits, bytes, MIN(type.bytes, sizeof bits));
    const size_t unused = CHAR_BIT * (sizeof bits - MIN(type.bytes, sizeof bits));
    return type.kind == TYPE_SIGNED ? g_strdup_printf("%ld", (long)(bits << unused) >> unused)
                                    : g_strdup_printf("%lu", bits);
}

/* A number in an input. */
typedef struct {
    long element; /* In bytes. */
    guint slot;
    long position; /* In the slot. */
} Spot;

typedef struct {
    const Variable *variable;
    const Saved *expected, *actual;
} Pair;

static const Slot *slot_at(const Pair *pair, const Spot *spot)
{
    return &g_array_index(pair->variable->slots, Slot, spot->slot);
}

static long offset_of(const Pair *pair, const Spot *spot)
{
    const Slot *slot = slot_at(pair, spot);
    return spot->element + slot->offset + spot->position * slot->type.bytes;
}

static double number_of(const Pair *pair, const Saved *side, const Spot *spot)
{
    return number_at(side->bytes + offset_of(pair, spot), slot_at(pair, spot)->type.bytes);
}

/* Which NaN an operation gives depends on the order of its operands in a register. */
static bool differs(const Pair *pair, const Spot *spot)
{
    const Type type = slot_at(pair, spot)->type;
    const long offset = offset_of(pair, spot);
    return memcmp(pair->expected->bytes + offset, pair->actual->bytes + offset,
                  MIN(type.bytes, type.kind == TYPE_FLOAT ? MOST_VALUE_BYTES : UINT_MAX)) != 0 &&
           !(type.kind == TYPE_FLOAT && isnan(number_of(pair, pair->expected, spot)) &&
             isnan(number_of(pair, pair->actual, spot)));
}

/* Moves to the first number from here on whose bits differ. A pointer differs from run to run. */
static bool find_difference(const Pair *pair, Spot *spot)
{
    const long step = MAX(pair->variable->element.bytes, 1);
    for (; spot->element < (long)pair->expected->size; spot->element += step, spot->slot = 0)
        for (; spot->slot < pair->variable->slots->len; spot->slot++, spot->position = 0)
            for (const Slot *slot = slot_at(pair, spot);
                 type_is_number(slot->type) && spot->position < slot->count; spot->position++)
                if (differs(pair, spot))
                    return true;
    return false;
}

/* The geometric mean of the results that differ at all, which a few large ones do not sway. */
static double typical_magnitude(const Pair *pair)
{
    double sum = 0;
    long count = 0;
    for (Spot spot = {0}; find_difference(pair, &spot); spot.position++) {
        const bool is_float = slot_at(pair, &spot)->type.kind == TYPE_FLOAT;
        const double magnitude = is_float ? fabs(number_of(pair, pair->expected, &spot)) : 0;
        if (isnormal(magnitude)) {
            sum += log(magnitude);
            count++;
        }
    }
    return count ? exp(sum / (double)count) : 0;
}

static bool is_close(const Pair *pair, const Spot *spot, double tolerance, double typical)
{
    const Type type = slot_at(pair, spot)->type;
    if (type.kind != TYPE_FLOAT || tolerance == 0)
        return false;
    const double expected = number_of(pair, pair->expected, spot);
    const double rounding = type.bytes == sizeof(float) ? FLT_EPSILON : DBL_EPSILON;
    return isfinite(expected) &&
           fabs(expected - number_of(pair, pair->actual, spot)) <=
               fmax(tolerance * fabs(expected), CANCELLED_ROUNDINGS * rounding * typical);
}

static bool fail_at_spot(const Harness *harness, const GArray *parameters, guint input,
                         const Pair *pair, const Spot *spot, GError **error)
{
    const Slot *slot = slot_at(pair, spot);
    const long offset = offset_of(pair, spot);
    const GArray *sizes = harness_input_sizes(harness, parameters);
    g_autofree char *element = input_element_name(harness->program, pair->variable, parameters,
                                                  &g_array_index(sizes, InputSize, input),
                                                  pair->expected->row_size, offset);
    g_autofree char *position =
        slot->count > 1 ? g_strdup_printf("[%ld]", spot->position) : g_strdup("");
    g_autofree char *was = value_text(pair->expected->bytes + offset, slot->type);
    g_autofree char *is = value_text(pair->actual->bytes + offset, slot->type);
    return fail_as(error, ERROR_RESULTS_DIFFER, "%s%s%s is %s, and the original leaves %s", element,
                   slot->name, position, is, was);
}

bool compare_results(const Harness *harness, const GArray *parameters, const RunResult *expected,
                     const RunResult *actual, double tolerance, GError **error)
{
    for (guint k = 0; k < harness->inputs->len; k++) {
        const Pair pair = {harness->inputs->pdata[k], &g_array_index(expected->inputs, Saved, k),
                           &g_array_index(actual->inputs, Saved, k)};
        if (memcmp(pair.expected->bytes, pair.actual->bytes, pair.expected->size) == 0)
            continue;
        const double typical = tolerance > 0 ? typical_magnitude(&pair) : 0;
        for (Spot spot = {0}; find_difference(&pair, &spot); spot.position++)
            if (!is_close(&pair, &spot, tolerance, typical))
                return fail_at_spot(harness, parameters, k, &pair, &spot, error);
    }
    return same_text(expected->printed, actual->printed) ||
           fail_as(error, ERROR_RESULTS_DIFFER, "it prints something else than the original");
}
