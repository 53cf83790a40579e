/* Diamond tiles for a loop that repeats sweeps over a grid.
 *
 * The sweeps are counted through all steps, as s. With x the position in the grid and r the slope,
 * a tile has r s + x and r s - x each within a range of `size`. Tiles whose two numbers have the
 * same sum lie side by side and are independent, from the first step on. */
#include "base/limits.h"
#include "transforms/nest.h"
#include "tree/analysis/locality.h"
#include "tree/names.h"

enum { MOST_AXES = 4 };

static const Access *grid_write(const Program *program, const Tuple *tuple)
{
    const Statement *statement = program_statement(program, tuple);
    for (guint k = 0; statement && k < statement->accesses->len; k++) {
        const Access *access = statement_access(statement, k);
        if (access->writes && access->array->rank > access->array->private_rank)
            return access;
    }
    return NULL;
}

/* A statement at a border has fewer loops than the grid has axes. Its position is then the
 * subscript that it writes, counted from the last. */
static isl_pw_aff *position_of(const Program *program, const Strand *strand, unsigned depth,
                               unsigned axes, unsigned axis)
{
    if (strand->leaf->depth >= depth + 1 + axes)
        return place_loop_value(strand->leaf, strand->statement, depth + 1 + axis);
    const Access *write = grid_write(program, strand->statement);
    if (!write || write->array->rank < axes)
        return NULL;
    g_autoptr(isl_map) subscript =
        keep_outputs(copy(write->relation), write->array->rank - axes + axis, 1);
    if (!holds(isl_map_is_single_valued(subscript)))
        return NULL;
    g_autoptr(isl_pw_multi_aff) function = isl_pw_multi_aff_from_map(copy(subscript));
    return isl_pw_aff_gist(isl_pw_multi_aff_get_at(function, 0),
                           copy(place_instances(strand->leaf, strand->statement)));
}

/* The most loops over a grid that a statement has inside the steps. */
static unsigned axes_of(const Program *program, const GArray *strands, unsigned depth)
{
    unsigned axes = 0;
    FOR_ITEMS (const Strand, strand, strands) {
        const Access *write = grid_write(program, strand->statement);
        const unsigned loops = strand->leaf->depth - depth - 1;
        axes = MAX(axes, write ? MIN(loops, write->array->rank) : loops * !program->has_accesses);
    }
    return axes;
}

/* Whether one of two statements may read what the other writes. */
static bool may_conflict(const Program *program, const Strand *first, const Strand *second)
{
    const Statement *one = program_statement(program, first->statement);
    const Statement *other = program_statement(program, second->statement);
    if (!one || !other || !program->has_accesses)
        return true;
    FOR_ITEMS (const Access, left, one->accesses)
        FOR_ITEMS (const Access, right, other->accesses)
            if (left->array == right->array && (left->writes ? right->reads : right->writes))
                return true;
    return false;
}

/* The number of each strand's sweep within a step. Gives how many there are. */
static long number_sweeps(const Program *program, const GArray *strands, unsigned depth,
                          long *numbers)
{
    long count = 1;
    for (guint k = 0; k < strands->len; k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        numbers[k] = k ? numbers[k - 1] : 0;
        for (guint earlier = 0; earlier < k; earlier++) {
            const Strand *other = &g_array_index(strands, Strand, earlier);
            if (place_common(other->leaf, strand->leaf)->depth == depth + 1 &&
                may_conflict(program, other, strand))
                numbers[k] = MAX(numbers[k], numbers[earlier] + 1);
        }
        count = MAX(count, numbers[k] + 1);
    }
    return count;
}

typedef struct {
    long sizes[MOST_AXES], slope;
    unsigned count;
} Shape;

static bool read_shape(const Call *call, Shape *shape, GError **error)
{
    size_t end = call_count(call);
    shape->slope = 1;
    if (end > 2 && call_says(call, end - 2, "slope") &&
        !call_number(call, (end -= 2) + 1, "the slope", 1, MOST_FACTOR, &shape->slope, error))
        return false;
    if (end > MOST_AXES)
        return call_fail(call, MOST_AXES, error, "a grid has at most %d axes here", MOST_AXES);
    for (; shape->count < end; shape->count++)
        if (!call_number(call, shape->count, "a tile size", 1, MOST_FACTOR,
                         &shape->sizes[shape->count], error))
            return false;
    return true;
}

/* Adds a strand to the values of the front and of each axis's tile loop. */
static bool add_values(const Program *program, const Strand *strand, TAKE isl_pw_aff *time,
                       const Shape *shape, unsigned depth, unsigned axes, isl_union_pw_aff **values)
{
    g_autoptr(isl_pw_aff) lead = scaled(time, shape->slope);
    for (unsigned axis = 0; axis < shape->count; axis++) {
        g_autoptr(isl_pw_aff) position = position_of(program, strand, depth, axes, axis);
        if (!position)
            return false;
        const long size = shape->sizes[axis];
        isl_pw_aff *tile = floor_divided(isl_pw_aff_add(copy(lead), copy(position)), size);
        if (axis == 0)
            values[0] = isl_union_pw_aff_add_pw_aff(
                values[0],
                isl_pw_aff_add(copy(tile),
                               floor_divided(isl_pw_aff_sub(copy(lead), copy(position)), size)));
        values[axis + 1] = isl_union_pw_aff_add_pw_aff(values[axis + 1], scaled(tile, size));
    }
    return true;
}

static Node *tile_band(const Edit *edit, const GArray *strands, const Shape *shape, unsigned axes,
                       GError **error)
{
    const Program *program = edit_program(edit);
    const unsigned depth = edit->place->depth;
    g_autofree long *numbers = g_new0(long, strands->len + 1);
    const long sweeps = number_sweeps(program, strands, depth, numbers);
    g_autoptr(GPtrArray) values = list_of(isl_union_pw_aff_free);
    for (unsigned k = 0; k <= shape->count; k++)
        g_ptr_array_add(values, no_value(edit->place->ctx));
    g_autoptr(GHashTable) done = pointer_table(NULL);
    const Strand *deepest = NULL;
    for (guint k = 0; k < strands->len; k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        if (!place_instances(strand->leaf, strand->statement) ||
            !g_hash_table_add(done, (gpointer)strand->statement))
            continue;
        deepest = !deepest || strand->leaf->depth > deepest->leaf->depth ? strand : deepest;
        isl_pw_aff *step = scaled(place_loop_value(strand->leaf, strand->statement, depth), sweeps);
        isl_pw_aff *time =
            isl_pw_aff_add(step, constant_on(isl_pw_aff_get_domain_space(step), numbers[k]));
        if (!add_values(program, strand, time, shape, depth, axes,
                        (isl_union_pw_aff **)values->pdata))
            return fail(error,
                        "%s has no position in the grid: it is in fewer loops, and writes no "
                        "element of one",
                        strand->statement->name);
    }
    Node *band = node_draft(NODE_BAND);
    for (guint k = 0; deepest && k < values->len; k++) {
        const Loop loop = {
            .name =
                k ? name_derived(edit->program, place_loop_at(deepest->leaf, depth + k)->name, "t")
                  : name_derived(edit->program, "wave", ""),
            .value = formula_of_value(copy((isl_union_pw_aff *)values->pdata[k])),
            .parallel = k == 1};
        g_array_append_val(band->loops, loop);
    }
    g_ptr_array_add(band->children, node_without_flags(edit->place->node));
    return node_seal(band);
}

static bool diamond(Edit *edit, GError **error)
{
    Shape shape = {0};
    if (!read_shape(edit->call, &shape, error) || !edit_to_band(edit, error))
        return false;
    edit_split(edit);
    g_autoptr(GArray) strands = place_strands(edit->place);
    const unsigned axes = axes_of(edit_program(edit), strands, edit->place->depth);
    if (shape.count > axes)
        return call_fail(edit->call, axes, error,
                         "`diamond` goes on the loop over the steps, and this one has %u loops "
                         "over a grid inside it",
                         axes);
    return edit_replace(edit, edit->place, tile_band(edit, strands, &shape, axes, error));
}

const Transform transform_diamond = {
    {"diamond", "SIZE... [slope NUMBER]",
     "Tile the steps of a stencil in diamonds, which run in parallel",
     "It goes on the loop over the steps, and needs no skew or fusion. The first size is the width "
     "of a "
     "diamond along the grid's outermost axis; further sizes cut the next axes in slanted tiles. "
     "The slope "
     "is how far one sweep reaches (default 1). Unlike a wavefront, all threads have work from the "
     "start.",
     "jacobi | diamond 64 at A:t", NULL},
    diamond};
