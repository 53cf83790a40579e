#include "run/inputs.h"

#include "base/sets.h"
#include "codegen/walk.h"
#include "tree/reach.h"

/* The rows of an array whose subscripts are not known, beyond the largest parameter. */
enum { SPARE_ROWS = 64 };

bool variable_is_input(const Program *program, const Variable *variable)
{
    return !program_parameter(program, variable->name) &&
           !(variable->is_declared && variable->dimensions->len > 0) &&
           !(variable->is_field && (variable->dimensions->len == 0 || variable->is_array));
}

int variable_tables(const Variable *variable)
{
    int tables = 0;
    for (guint k = 1; k < variable->dimensions->len; k++)
        if (same_text(variable->dimensions->pdata[k], "*") && ++tables != (int)k)
            return -1;
    return tables < MOST_INPUT_LEVELS ? tables : -1;
}

/* The values of a subscript are from `first` up to `end`, as far as they are known. */
typedef struct {
    long first, end;
    bool is_open;
} Stretch;

static Stretch stretch_of(const Program *program, const Variable *variable, unsigned position,
                          const GArray *parameters)
{
    Stretch stretch = {0};
    g_autoptr(isl_set) values =
        set_at(subscript_values(program, variable, position, false, &stretch.is_open), parameters);
    if (fails(isl_set_is_empty(values)) &&
        value_as_long(set_least(copy(values), 0), &stretch.first) &&
        value_as_long(set_greatest(copy(values), 0), &stretch.end))
        stretch.end++;
    return stretch;
}

/* How many rows to start with for an array whose subscripts could be any. */
static long open_rows(const Program *program, const Variable *variable, const GArray *parameters,
                      long spare)
{
    g_autoptr(Expr) declared = declared_size(program, variable, 0);
    const long rows = declared ? instance_value(parameters, NULL, declared) : 0;
    return rows > 0 ? rows : spare;
}

static InputLevel rows_of(const Program *program, const Variable *variable,
                          const GArray *parameters, long spare)
{
    const Array *array = program_array(program, variable->name);
    Stretch rows = stretch_of(program, variable, 0, parameters);
    if (array && array->strides && rows.end > rows.first) {
        g_autoptr(Expr) first = variable_reach(program, variable, 0, false);
        g_autoptr(Expr) end = variable_reach(program, variable, 0, true);
        rows.first = first ? instance_value(parameters, NULL, first) : 0;
        rows.end = end ? instance_value(parameters, NULL, end) : 0;
    }
    if (rows.first > 0 && rows.first <= MAX(rows.end - rows.first, spare))
        rows.first = 0;
    /* Through a pointer that is only passed on or that moves, no subscript is known. */
    if (rows.is_open || !array || array->rank == 0)
        rows = (Stretch){MIN(rows.first, 0),
                         MAX(rows.end, open_rows(program, variable, parameters, spare)), true};
    return (InputLevel){rows.first, MAX(rows.end - rows.first, 0)};
}

static InputSize size_of(const Program *program, const Variable *variable, const GArray *parameters,
                         long spare)
{
    if (variable->dimensions->len == 0)
        return (InputSize){.levels = {{0, 1}}, .depth = 1};
    const Array *array = program_array(program, variable->name);
    InputSize size = {.levels = {rows_of(program, variable, parameters, spare)},
                      .depth = 1 + (unsigned)variable_tables(variable)};
    for (unsigned level = 1; level < size.depth; level++) {
        const Stretch known = stretch_of(program, variable, level, parameters);
        const bool is_open = known.is_open || !array || array->rank <= level;
        const long first = MIN(known.first, 0);
        size.levels[level] = (InputLevel){first, MAX(known.end, is_open ? spare : 1) - first};
    }
    return size;
}

static bool is_inner_loop(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_FOR || expr->kind == EXPR_WHILE;
}

bool has_indirection(const Program *program)
{
    FOR_EACH (const Statement, statement, program->statements) {
        if (expr_any(statement->body, is_inner_loop, NULL))
            return true;
        FOR_ITEMS (const Access, access, statement->accesses)
            if (!access->index && !access->is_certain)
                return true;
    }
    return false;
}

GArray *input_sizes(const Program *program, const GPtrArray *inputs, const GArray *parameters)
{
    GArray *sizes = array_of(sizeof(InputSize), NULL);
    long largest = 0;
    long bound = has_indirection(program) ? SPARE_ROWS : 0;
    FOR_ITEMS (const Setting, setting, parameters) {
        largest = MAX(largest, MIN(setting->value, 1L << 24));
        bound = MIN(bound, MAX(setting->value, 1));
    }
    FOR_EACH (const Variable, variable, inputs) {
        InputSize size = size_of(program, variable, parameters, largest + SPARE_ROWS);
        /* A struct whose fields are parameters or pointers has to exist. */
        size.levels[0].count = MAX(size.levels[0].count, variable->element.kind == TYPE_RECORD);
        size.bound = bound;
        g_array_append_val(sizes, size);
    }
    return sizes;
}

/* Doubling keeps the attempts few. */
void input_grow(InputSize *size, unsigned level, long position)
{
    InputLevel *grown = &size->levels[MIN(level, size->depth - 1)];
    if (position < 0) {
        const long more = MAX(-2 * position, grown->count / 2);
        *grown = (InputLevel){grown->first - more, grown->count + more};
    } else {
        grown->count = 2 * (level == 0 ? MAX(position, grown->count) : grown->count) + 1;
    }
}

char *input_element_name(const Program *program, const Variable *variable, const GArray *parameters,
                         const InputSize *size, size_t row_size, long offset)
{
    GString *subscripts = g_string_new("");
    long rest = offset % (long)row_size / MAX(variable->element.bytes, 1);
    for (guint k = variable->dimensions->len; k-- > 0;) {
        g_autoptr(Expr) declared = k >= size->depth ? declared_size(program, variable, k) : NULL;
        InputLevel level = k < size->depth ? size->levels[k] : (InputLevel){0, LONG_MAX};
        if (declared)
            level.count = instance_value(parameters, NULL, declared);
        const long position = k > 0 ? rest % MAX(level.count, 1) : offset / (long)row_size;
        g_autofree char *subscript = g_strdup_printf("[%ld]", level.first + position);
        g_string_prepend(subscripts, subscript);
        rest /= MAX(level.count, 1);
    }
    return g_string_free(g_string_prepend(subscripts, variable->spelling), false);
}
