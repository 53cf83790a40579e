/* Kernels count in ints. This bounds every value in the bounds and guards by a multiple of the
 * largest parameter, which says for which parameters none overflows. Subscripts need no bound: they
 * wrap around, and their results lie within a buffer. */
#include "codegen/gpu/device.h"

#include <math.h>

/* At most `slope` times the largest parameter, plus `base`. */
typedef struct {
    double slope, base;
} Magnitude;

typedef struct {
    const DeviceCode *device;
    Magnitude counters[COUNTER_COUNT];
    Magnitude groups[AXES], invocations[AXES];
    Magnitude most;
} Gauge;

static Magnitude larger(Magnitude first, Magnitude second)
{
    return (Magnitude){fmax(first.slope, second.slope), fmax(first.base, second.base)};
}

static Magnitude added(Magnitude first, Magnitude second)
{
    return (Magnitude){first.slope + second.slope, first.base + second.base};
}

static Magnitude multiplied(Magnitude magnitude, double factor)
{
    return (Magnitude){magnitude.slope * factor, magnitude.base * factor};
}

static Magnitude noted(Gauge *gauge, Magnitude magnitude)
{
    gauge->most = larger(gauge->most, magnitude);
    return magnitude;
}

static Magnitude of_atom(const Gauge *gauge, const Expr *atom)
{
    for (unsigned axis = 0; atom->kind == EXPR_NAME && axis < AXES; axis++) {
        if (atom->text == axis_parameter(GPU_GROUP, axis))
            return gauge->groups[axis];
        if (atom->text == axis_parameter(GPU_INVOCATION, axis))
            return gauge->invocations[axis];
    }
    if (atom->kind == EXPR_COUNTER)
        return gauge->counters[atom->number];
    return atom->kind == EXPR_NAME ? (Magnitude){1, 0} : (Magnitude){0, fabs((double)atom->number)};
}

/* For a condition, the magnitude of what it compares. */
static Magnitude measured(Gauge *gauge, const Expr *expr)
{
    if (expr->count == 0)
        return noted(gauge, of_atom(gauge, expr));
    Magnitude parts[3] = {{0}};
    for (unsigned k = 0; k < expr->count; k++)
        parts[k] = measured(gauge, expr->operands[k]);
    if (expr->op == OP_ADD || expr->op == OP_SUBTRACT || expr->op == OP_NEGATE)
        return noted(gauge, added(parts[0], parts[1]));
    if (expr->op == OP_MULTIPLY)
        return noted(gauge, expr->operands[0]->kind == EXPR_NUMBER
                                ? multiplied(parts[1], parts[0].base)
                                : multiplied(parts[0], parts[1].base));
    if (expr->op == OP_DIVIDE || expr->op == OP_FLOOR_DIVIDE)
        return multiplied(noted(gauge, added(parts[0], parts[1])), 1 / parts[1].base);
    return expr->op == OP_REMAINDER ? parts[1] : larger(larger(parts[0], parts[1]), parts[2]);
}

static void measure_groups(Gauge *gauge, const Kernel *kernel)
{
    for (unsigned axis = 0; axis < AXES; axis++) {
        if (!kernel->grid->loops[axis])
            continue;
        const double step = (double)kernel->grid->steps[axis];
        const Magnitude first = multiplied(measured(gauge, kernel->first[axis]), step);
        const Magnitude last = multiplied(measured(gauge, kernel->last[axis]), step);
        gauge->groups[axis] = added(larger(first, last), (Magnitude){0, step});
        /* The step that ends the loop goes past all the groups once more. */
        noted(gauge, added(gauge->groups[axis], added(first, last)));
    }
}

static void measure_body(Gauge *gauge, const GPtrArray *body);

static void measure_code(Gauge *gauge, const Code *code)
{
    const int kernel = code->kind == CODE_MARK ? device_kernel_at(gauge->device, code) : -1;
    if (kernel >= 0)
        measure_groups(gauge, gauge->device->kernels->pdata[kernel]);
    const Section *section =
        code->kind == CODE_MARK ? bound_section(&gauge->device->bound, code->node) : NULL;
    for (unsigned axis = 0; section && axis < AXES; axis++)
        gauge->invocations[axis] =
            section->is_value[axis] ? gauge->groups[axis] : (Magnitude){0, MOST_INVOCATIONS};
    if (code->start)
        gauge->counters[code->depth] = measured(gauge, code->start);
    const Magnitude tested = code->condition ? measured(gauge, code->condition) : (Magnitude){0};
    if (code->kind == CODE_FOR)
        gauge->counters[code->depth] =
            noted(gauge, added(tested, (Magnitude){0, (double)code->step}));
    for (guint k = 0; code->kind == CODE_CALL && k < code->arguments->len; k++)
        measured(gauge, code->arguments->pdata[k]);
    g_autoptr(Expr) test = code->kind == CODE_CALL ? bound_test(&gauge->device->bound, code) : NULL;
    if (test)
        measured(gauge, test);
    measure_body(gauge, code->body);
    measure_body(gauge, code->otherwise);
}

static void measure_body(Gauge *gauge, const GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++)
        measure_code(gauge, body->pdata[k]);
}

long largest_parameter(const DeviceCode *device)
{
    Gauge gauge = {.device = device};
    measure_body(&gauge, device->host);
    const double room = (INT_MAX - gauge.most.base) / fmax(gauge.most.slope, 1);
    return room < 1 ? 0 : 1L << ilogb(room);
}
