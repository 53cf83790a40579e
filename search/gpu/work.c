#include "search/gpu/work.h"

#include "search/cost/survey.h"
#include "transforms/gpu/graph.h"
#include "transforms/gpu/technique.h"
#include "tree/analysis/locality.h"
#include "tree/tiles.h"

#include <math.h>

enum { DIVISION_OPERATIONS = 14, CALL_OPERATIONS = 30, MOST_SAMPLED = 6, MOST_TAPS = 64 };
enum { DIVISION_CYCLES = 125, OPERATION_CYCLES = 8 };

typedef struct {
    long least, stride, count;
} Values;

static Values values_of(isl_set *set, unsigned position)
{
    Values values = {0, 1, 0};
    long most = 0;
    if (value_as_long(set_least(copy(set), position), &values.least) &&
        value_as_long(set_greatest(copy(set), position), &most) &&
        value_as_long(isl_set_get_stride(set, (int)position), &values.stride))
        values.count = (most - values.least) / MAX(values.stride, 1) + 1;
    return values;
}

static isl_set *fixed_at(isl_set *set, unsigned position, Values values, double fraction)
{
    const long value = values.least + values.stride * lround(fraction * (double)(values.count - 1));
    return isl_set_fix_val(copy(set), isl_dim_set, position,
                           isl_val_int_from_si(isl_set_get_ctx(set), value));
}

/* The values of dimensions `first` to before `end`, by Gauss's rule of two points. */
static double volume(isl_set *set, unsigned first, unsigned end)
{
    static const double points[] = {0.2113, 0.7887};
    if (first == end)
        return holds(isl_set_is_empty(set)) ? 0 : 1;
    const Values values = values_of(set, first);
    const size_t samples =
        first + 1 < end && end - first <= MOST_SAMPLED && values.count > 1 ? 2 : 1;
    double sum = 0;
    for (size_t k = 0; values.count > 0 && k < samples; k++) {
        g_autoptr(isl_set) slice = fixed_at(set, first, values, samples == 1 ? 0.5 : points[k]);
        sum += first + 1 < end ? volume(slice, first + 1, end) : 1;
    }
    return (double)values.count * sum / (double)samples;
}

static isl_set *at_sizes(TAKE isl_set *set, const GArray *sizes)
{
    return isl_set_project_out_all_params(set_at(set, sizes));
}

double points_in(TAKE isl_set *set, const GArray *sizes)
{
    g_autoptr(isl_set) fixed = at_sizes(set, sizes);
    return volume(fixed, 0, set_rank(fixed));
}

double iterations_at(const Place *place, const GArray *sizes, unsigned count)
{
    g_autoptr(isl_set) range = at_sizes(place_range(place), sizes);
    return volume(range, 0, count);
}

/* From a strand's instances to the loops around it, but for those that count groups. */
static isl_set *loop_values(const Strand *strand, const GArray *sizes)
{
    isl_map *values = place_values(strand->leaf, strand->statement);
    uint64_t groups = 0;
    for (unsigned depth = 0; depth < strand->leaf->depth; depth++)
        groups |= (uint64_t)(place_loop_at(strand->leaf, depth)->gpu == GPU_GROUP) << depth;
    isl_set *set =
        values
            ? at_sizes(isl_map_range(place_values_without(strand->leaf, strand->statement, groups)),
                       sizes)
            : NULL;
    for (unsigned depth = 0; set && depth < strand->leaf->depth; depth++)
        set = groups >> depth & 1 ? isl_set_fix_si(set, isl_dim_set, depth, 0) : set;
    return set;
}

double instances_at(const Place *place, const GArray *sizes)
{
    double sum = 0;
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands) {
        g_autoptr(isl_set) values = loop_values(strand, sizes);
        sum += values ? volume(values, 0, set_rank(values)) : 0;
    }
    return sum;
}

double bytes_at(const Program *program, const Place *place, const GArray *sizes)
{
    return fmax(footprint_bytes(program, place, place->depth, sizes), 0);
}

/* As in a minimum or maximum: "a < b ? a : b", or "if (a < b) b = a". */
static bool picks_what_it_compares(const Expr *expr)
{
    const bool is_if = expr->kind == EXPR_IF;
    if (!is_if && expr->kind != EXPR_CHOICE)
        return false;
    const Expr *test = expr_bare(expr->operands[0]);
    const Expr *picker = is_if ? expr->operands[1] : expr;
    while (picker->kind == EXPR_BLOCK && picker->count == 1)
        picker = picker->operands[0];
    bool picks = expr_is_comparison(test) && (!is_if || picker->op == OP_ASSIGN);
    for (unsigned k = !is_if; picks && k < picker->count; k++)
        picks = expr_equal(expr_bare(picker->operands[k]), expr_bare(test->operands[0])) ||
                expr_equal(expr_bare(picker->operands[k]), expr_bare(test->operands[1]));
    return picks;
}

static bool is_long_call(const Expr *expr)
{
    return expr->kind == EXPR_CALL && short_call_operations(expr->text) == 0;
}

/* A product and the sum that takes it count as one, and so do a sum of integers and its minimum. */
static double operations_in(const Expr *expr, bool is_added)
{
    const Operator op = expr_is_assignment(expr) ? operator_of_assignment(expr->op) : expr->op;
    const bool adds = op == OP_ADD || op == OP_SUBTRACT;
    if (expr->access)
        return 0;
    if (picks_what_it_compares(expr)) {
        const double compared = operations_in(expr->operands[0], false);
        return type_is_integer(expr_bare(expr->operands[0])->operands[0]->type) ? fmax(compared, 1)
                                                                                : compared + 2;
    }
    double count = adds || (op == OP_MULTIPLY && !is_added) || expr->kind == EXPR_CHOICE;
    if (operator_divides(op))
        count = DIVISION_OPERATIONS;
    else if (expr->kind == EXPR_CALL)
        count = is_long_call(expr) ? CALL_OPERATIONS : short_call_operations(expr->text);
    for (unsigned k = 0; k < expr->count; k++)
        count +=
            operations_in(expr->operands[k],
                          adds || (is_added && (op == OP_MULTIPLY || expr->kind == EXPR_CAST)));
    return count;
}

static bool is_long(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return is_long_call(expr) ||
           ((operator_divides(expr->op) || operator_divides(operator_of_assignment(expr->op))) &&
            !type_is_integer(expr->type));
}

static bool tells_elements_apart(const Access *write, unsigned iterator)
{
    bool tells = write && write->array->is_local && iterator < write->array->private_rank;
    for (guint k = 0; write && write->index && k < write->index->len; k++)
        tells |= expr_mentions(write->index->pdata[k], EXPR_ITERATOR, iterator);
    return tells;
}

static bool follows_all(const Access *write, unsigned rank)
{
    while (rank > 0 && tells_elements_apart(write, rank - 1))
        rank--;
    return rank == 0;
}

/* Whether each subscript that moves while an element is computed also differs between elements. */
static bool slides(const Statement *statement, const Access *access)
{
    const Access *write = owned_element(statement);
    for (guint k = 0; access->index && k < access->index->len; k++) {
        bool mentions[2] = {false, false};
        for (unsigned iterator = 0; iterator < statement->tuple->rank; iterator++)
            mentions[tells_elements_apart(write, iterator)] |=
                expr_mentions(access->index->pdata[k], EXPR_ITERATOR, iterator);
        if (mentions[false] && !mentions[true])
            return false;
    }
    return access->index && write && write->index && !follows_all(write, statement->tuple->rank);
}

static bool reads_array(const Statement *statement, const Array *array)
{
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->reads && access->array == array)
            return true;
    return false;
}

static bool follows_inner_loop(const Strand *strand, const Access *access, unsigned inside)
{
    for (unsigned depth = strand->leaf->depth; depth-- > inside;)
        if (access_step(strand, access, depth, NULL) != STEP_NONE)
            return true;
    return false;
}

static void add_write(DeviceWork *work, const Statement *statement, const Access *write, bool moves,
                      double share)
{
    work->held += share;
    work->updated += reads_array(statement, write->array) ? share : 0;
    work->bytes = MAX(work->bytes, write->array->element.bytes);
    work->is_integer = type_is_integer(write->array->element);
    if (moves && statement->body)
        work->chain =
            fmax(work->chain,
                 expr_any(statement->body, is_long, NULL) ? DIVISION_CYCLES : OPERATION_CYCLES);
}

static void add_accesses(DeviceWork *work, const Statement *statement, const Strand *strand,
                         const unsigned depths[AXES], unsigned inside, double share)
{
    const bool has_loop = strand->leaf->depth > inside;
    work->operations +=
        share * (statement->body ? fmax(operations_in(statement->body, false), 1) : 1);
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    FOR_ITEMS (const Access, access, statement->accesses) {
        const bool is_in_memory =
            access->array->is_local
                ? !access->writes && access->array->rank < statement->tuple->rank && has_loop
                : access->array->rank > 0;
        bool is_new = is_in_memory;
        FOR_EACH (const Access, other, seen)
            is_new &= other->array != access->array ||
                      !holds(isl_map_is_equal(other->relation, access->relation));
        g_ptr_array_add(seen, (gpointer)access);
        const bool follows_loop = is_in_memory && follows_inner_loop(strand, access, inside);
        if (access->writes && !access->is_outlet)
            add_write(work, statement, access, follows_loop, share);
        if (!is_new || access->writes)
            continue;
        const StepKind along_x = access_step(strand, access, depths[0], NULL);
        const bool follows_y =
            depths[1] && access_step(strand, access, depths[1], NULL) != STEP_NONE;
        if (has_loop && !follows_loop)
            continue;
        if (follows_loop && along_x == STEP_NEIGHBOUR && (follows_y || !depths[1]) &&
            slides(statement, access))
            work->sliding += share;
        else if (follows_loop && (along_x == STEP_NONE || !follows_y))
            work->operands[along_x == STEP_NONE] += share;
        else
            work->loads += share;
        work->scattered += along_x == STEP_FAR || along_x == STEP_UNKNOWN ? share : 0;
    }
}

static isl_set *launch_at(isl_set *values, unsigned host, double fraction)
{
    isl_set *launch = copy(values);
    for (unsigned depth = 0; depth < host; depth++) {
        g_autoptr(isl_set) whole = launch;
        launch = fixed_at(whole, depth, values_of(whole, depth), fraction);
    }
    return launch;
}

/* At the launch in the middle. */
static void find_extents(DeviceWork *work, isl_set *values, unsigned host, unsigned inside,
                         const unsigned depths[AXES])
{
    g_autoptr(isl_set) middle = launch_at(values, host, 0.5);
    g_autoptr(isl_set) early = launch_at(values, host, 0.1);
    double box = 1;
    for (unsigned axis = 0; axis < AXES; axis++) {
        const long count = depths[axis] ? values_of(middle, depths[axis]).count : 1;
        box *= work->extents[axis] = (double)MAX(count, 1);
        work->shrinks[axis] = depths[axis] && values_of(early, depths[axis]).count != count;
    }
    work->density = CLAMP(volume(middle, host, inside) / box, 0.01, 1);
}

/* The iterations of a strand's loops from `depth` on, or 0 unless they are few at any sizes. */
static long taps_from(const Strand *strand, unsigned depth)
{
    isl_map *values = place_values(strand->leaf, strand->statement);
    long taps = 1;
    for (; values && taps > 0 && depth < strand->leaf->depth; depth++) {
        g_autoptr(isl_set) own = isl_map_range(keep_outputs(copy(values), depth, 1));
        const long count = values_of(own, 0).count;
        taps = count <= MOST_TAPS / taps ? taps * count : 0;
    }
    return taps;
}

long taps_inside(const Place *band, size_t member)
{
    long most = 1;
    g_autoptr(GArray) strands = place_strands(band);
    FOR_ITEMS (const Strand, strand, strands) {
        const long taps = taps_from(strand, band->depth + (unsigned)member + 1);
        most = taps && most ? MAX(most, taps) : 0;
    }
    return most;
}

/* The loop to stage is the outermost with only taps inside. */
static void find_run(DeviceWork *work, const Strand *strand, isl_set *values, unsigned inside)
{
    unsigned depth = inside;
    while (depth < strand->leaf->depth && !taps_from(strand, depth + 1))
        depth++;
    work->taps = (double)taps_from(strand, depth + 1);
    work->run =
        depth > inside
            ? fmax(volume(values, 0, set_rank(values)) / fmax(volume(values, 0, depth), 1), 1)
            : 0;
}

DeviceWork kernel_work(const Program *program, const Place *kernel, const GArray *sizes)
{
    DeviceWork work = {.extents = {1, 1, 1}, .density = 1, .terms = 1, .bytes = 4};
    g_autoptr(GArray) strands = place_strands(kernel);
    g_autofree double *counts = g_new0(double, strands->len + 1);
    unsigned depths[AXES] = {0};
    unsigned inside = kernel->depth;
    double most = 0;
    for (guint k = 0; k < strands->len; k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        g_autoptr(isl_set) values = loop_values(strand, sizes);
        for (unsigned depth = kernel->depth; depth < strand->leaf->depth; depth++)
            if (place_loop_at(strand->leaf, depth)->gpu == GPU_INVOCATION)
                inside = (depths[place_loop_at(strand->leaf, depth)->axis] = depth) + 1;
        counts[k] = values ? volume(values, 0, set_rank(values)) : 0;
        if (counts[k] <= most)
            continue;
        most = counts[k];
        find_extents(&work, values, kernel->depth, inside, depths);
        work.terms = fmax(most / fmax(volume(values, 0, inside), 1), 1);
        find_run(&work, strand, values, inside);
    }
    for (guint k = 0; k < strands->len && most > 0; k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        add_accesses(&work, program_statement(program, strand->statement), strand, depths, inside,
                     counts[k] / most);
    }
    work.footprint = bytes_at(program, kernel, sizes);
    return work;
}

StepWork step_work(const Program *program, const Place *place)
{
    StepWork work = {.bytes = 4, .rank = 1};
    double matrices = 0;
    g_autoptr(GHashTable) touched = pointer_table(NULL);
    g_autoptr(GHashTable) written = pointer_table(NULL);
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const Statement *statement = program_statement(program, tuple);
        const bool has_long_one = statement->body && expr_any(statement->body, is_long, NULL);
        work.long_ones += has_long_one;
        work.operations +=
            statement->body
                ? CLAMP(operations_in(statement->body, false) - has_long_one * DIVISION_OPERATIONS,
                        0, 100)
                : 0;
        FOR_ITEMS (const Access, access, statement->accesses) {
            const Array *array = access->array;
            work.arrays +=
                array->rank > 1 && !array->is_local && g_hash_table_add(touched, (gpointer)array);
            if (!access->writes || !g_hash_table_add(written, (gpointer)array))
                continue;
            work.fields++;
            matrices += array->rank > 1 && !array->is_local;
            work.bytes = MAX(work.bytes, array->element.bytes);
            work.rank = MAX(work.rank, array->is_local ? 1 : array->rank);
            work.is_integer = type_is_integer(array->element);
        }
    }
    work.operations = fmax(work.operations, 1);
    work.supplies = work.arrays - matrices;
    return work;
}

Waves waves_at(const Place *mark, const GArray *sizes)
{
    g_autoptr(GArray) strands = place_strands(mark);
    const Strand *strand = &g_array_index(strands, Strand, 0);
    FOR_ITEMS (const Strand, other, strands)
        strand = other->statement->rank > strand->statement->rank ? other : strand;
    g_autoptr(isl_set) instances = at_sizes(copy(place_instances(mark, strand->statement)), sizes);
    Waves waves = {.instances = volume(instances, 0, set_rank(instances))};
    const unsigned rank = MIN(set_rank(instances), AXES);
    for (unsigned k = 0; k < rank; k++)
        waves.extents[k] = (double)values_of(instances, k).count;
    for (unsigned depth = 1; depth <= strand->leaf->depth && waves.count < AXES; depth++) {
        const Loop *loop = place_loop_at(strand->leaf, depth % strand->leaf->depth);
        if (loop->gpu == GPU_GROUP)
            continue;
        for (unsigned k = 0; k < rank; k++)
            waves.slopes[waves.count][k] =
                (double)coefficient_of(formula_piece(loop->value, strand->statement)->value, k);
        waves.count++;
    }
    return waves;
}

/* Or the mark of a technique that writes the kernels below it anew. */
static const Place *kernel_of(const Place *place)
{
    const Place *outermost = NULL;
    for (; place; place = place->parent)
        if (node_is_kernel(place->node) || technique_replaces_kernels(technique_at(place->node)))
            outermost = place;
    return outermost;
}

static bool is_read_elsewhere(const Program *program, const GArray *strands, const Strand *writer,
                              const Array *array)
{
    const Place *own = kernel_of(writer->leaf);
    FOR_ITEMS (const Strand, strand, strands) {
        const Place *other = kernel_of(strand->leaf);
        if (own && other && other->index != own->index &&
            reads_array(program_statement(program, strand->statement), array))
            return true;
    }
    return false;
}

double passed_bytes(const Program *program, const Place *place, const GArray *sizes)
{
    double bytes = 0;
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        FOR_ITEMS (const Access, access, program_statement(program, strand->statement)->accesses)
            if (access->writes && access->array->is_local &&
                is_read_elsewhere(program, strands, strand, access->array))
                bytes +=
                    access->array->element.bytes *
                    points_in(isl_set_apply(copy(place_instances(strand->leaf, strand->statement)),
                                            copy(access->relation)),
                              sizes);
    return bytes;
}
