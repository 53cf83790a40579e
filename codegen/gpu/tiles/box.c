/* What a staged loop copies to shared memory, and where its elements lie there. */
#include "codegen/gpu/tiles/stage.h"

#include "ir/linear.h"
#include "tree/analysis/dependence.h"

/* A box may have this many times the elements that are read, and accesses this far apart. */
enum { MOST_WASTE = 4, MOST_APART = 8 };

void box_free(Box *box)
{
    g_ptr_array_unref(box->index);
    isl_set_free(box->needed);
    g_free(box);
}

static bool is_axis(const Tiling *tiling, unsigned counter)
{
    for (unsigned axis = 0; axis < AXES; axis++)
        if (tiling->axes[axis].name && tiling->axes[axis].point == counter)
            return true;
    return false;
}

static bool find_side(const Tiling *tiling, const Strip *strip, const Expr *subscript, Side *side)
{
    long reach = 0;
    *side = (Side){0};
    for (unsigned counter = 0; counter < strip->end; counter++) {
        long slope = 0;
        if (strip->spans[counter] <= 1)
            continue;
        if (!expr_slope(subscript, EXPR_COUNTER, counter, &slope) || labs(slope) > INT16_MAX)
            return false;
        side->least += MIN(slope, 0) * (strip->spans[counter] - 1);
        reach += labs(slope) * (strip->spans[counter] - 1);
        side->step = common_divisor(side->step, slope);
        side->follows_axis |= slope && is_axis(tiling, counter);
    }
    side->step = MAX(side->step, 1);
    side->size = reach / side->step + 1;
    return true;
}

static bool follows(const GPtrArray *index, unsigned counter)
{
    FOR_EACH (const Expr, subscript, index)
        if (expr_mentions(subscript, EXPR_COUNTER, counter))
            return true;
    return false;
}

/* Where a tile is wide in two directions, a box must be read several times to be worth its room. */
static bool find_sides(const Tiling *tiling, const Strip *strip, Box *box)
{
    double size = 1;
    for (guint k = 0; k < box->index->len; k++) {
        if (k == MOST_SIDES || !find_side(tiling, strip, box->index->pdata[k], &box->sides[k]))
            return false;
        size *= (double)box->sides[k].size;
    }
    double distinct = 1;
    double instances = 1;
    unsigned wide = 0;
    for (unsigned counter = 0; counter < strip->end; counter++) {
        const double span = (double)MAX(strip->spans[counter], 1);
        distinct *= follows(box->index, counter) ? span : 1;
        instances *= span;
        wide += span > 1 && is_axis(tiling, counter);
    }
    return follows(box->index, strip->depth) && size <= MOST_WASTE * distinct &&
           (wide < 2 || 2 * size <= instances);
}

/* Whether the same run of the loop has written what the access reads. */
static bool sees_own_writes(const Tiling *tiling, const Strip *strip, const Member *member,
                            const Access *access)
{
    FOR_ITEMS (const Member, other, tiling->members) {
        g_autoptr(isl_map) before = member_is_below(other, strip->band)
                                        ? member_dependences(tiling, other, member, strip->depth)
                                        : NULL;
        FOR_ITEMS (const Access, write, other->statement->accesses)
            if (before && write->writes && write->array == access->array &&
                !map_is_empty(
                    isl_map_intersect(same_image(write->relation, access->relation), copy(before))))
                return true;
    }
    return false;
}

static isl_set *needed_by(const Tiler *tiler, const Strip *strip, const Member *member,
                          const Access *access, const GPtrArray *index)
{
    isl_set *needed =
        isl_set_intersect(isl_set_intersect(copy(member->where), copy(tiler->writer->tile)),
                          counters_at_element(tiler->writer, strip_subscript(strip, 0), index));
    if (!access->is_certain)
        needed =
            isl_set_intersect(needed, member_subscripts(member, access, strip_subscript(strip, 0)));
    for (unsigned depth = strip->depth; depth < strip->end; depth++)
        needed = without_counter(needed, depth);
    return isl_set_remove_divs(without_points(tiler->tiling, needed));
}

/* Widens a box by another that is only shifted a little. */
static bool absorb(Box *box, const Box *other)
{
    long shifts[MOST_SIDES] = {0};
    bool is_near = box->array == other->array;
    for (guint k = 0; is_near && k < box->index->len; k++)
        is_near = expr_difference(other->index->pdata[k], box->index->pdata[k], &shifts[k]) &&
                  shifts[k] % box->sides[k].step == 0 &&
                  labs(shifts[k]) <= (box->sides[k].size > 1 ? MOST_APART : 0);
    for (guint k = 0; is_near && k < box->index->len; k++) {
        Side *side = &box->sides[k];
        const long least = other->sides[k].least + shifts[k];
        const long end =
            MAX(side->least + side->size * side->step, least + other->sides[k].size * side->step);
        side->least = MIN(side->least, least);
        side->size = (end - side->least) / side->step;
    }
    if (is_near)
        box->needed = isl_set_coalesce(isl_set_union(box->needed, copy(other->needed)));
    return is_near;
}

static void add_access(const Tiler *tiler, Strip *strip, const Member *member, const Access *access)
{
    Box *box = g_new(Box, 1);
    *box = (Box){.array = access->array,
                 .index = member_index(member, access),
                 .is_spare = tiling_writes(tiler->tiling, access->array)};
    if (!find_sides(tiler->tiling, strip, box) ||
        (box->is_spare && sees_own_writes(tiler->tiling, strip, member, access))) {
        box_free(box);
        return;
    }
    box->needed = needed_by(tiler, strip, member, access, box->index);
    FOR_EACH (Box, known, strip->boxes)
        if (absorb(known, box)) {
            g_hash_table_insert(strip->boxed, use_key(member, access), known);
            box_free(box);
            return;
        }
    g_ptr_array_add(strip->boxes, box);
    g_hash_table_insert(strip->boxed, use_key(member, access), box);
}

/* Rows are copied in whole vectors, from where an aligned array has one. */
static void widen_to_vectors(Box *box)
{
    const guint last = box->index->len - 1;
    const long vector = VECTOR_BYTES / box->array->element.bytes;
    Side *side = &box->sides[last];
    if (side->step > 1 || side->size < 2 * vector ||
        (box->array->strides && !expr_is_number(box->array->strides->pdata[last], 1)))
        return;
    g_auto(Linear) start = linear_of(box->index->pdata[last]);
    const long excess = ((start.constant + side->least) % vector + vector) % vector;
    side->least -= excess;
    side->size = (side->size + excess + vector - 1) / vector * vector;
    box->vector = vector;
}

/* In a transposed box the last subscript that follows a mapped loop goes last, so that an
 * invocation reads its points as vectors. That costs nothing where it is copied by elements. */
static void lay_out(const Strip *strip, Box *box)
{
    box->vector = 1;
    int turned = -1;
    for (guint k = 0; k < box->index->len; k++)
        turned = box->sides[k].follows_axis ? (int)k : turned;
    const bool is_turned_already = turned < 0 || (guint)turned + 1 == box->index->len;
    if (is_turned_already || !strip->transposes)
        widen_to_vectors(box);
    turned = box->vector > 1 ? -1 : turned;
    for (guint k = 0; k < box->index->len; k++)
        if (box->sides[k].size > 1 && (int)k != turned)
            box->order[box->rank++] = k;
    if (turned >= 0)
        box->order[box->rank++] = (unsigned)turned;
}

void find_boxes(const Tiler *tiler, Strip *strip)
{
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            const Type type = access->array->element;
            if (member_is_below(member, strip->band) && access->reads && access->index &&
                !access->array->is_local && type_is_number(type) &&
                (type.bytes == 4 || type.bytes == 8))
                add_access(tiler, strip, member, access);
        }
    FOR_EACH (Box, box, strip->boxes)
        lay_out(strip, box);
}

/* The rows that a warp touches at once must start in different banks. */
static long pitch_of(const Tiler *tiler, const Box *box)
{
    const unsigned last = box->order[box->rank - 1];
    const long size = box->sides[last].size;
    const long vector = VECTOR_BYTES / box->array->element.bytes;
    const long vectors = (size + vector - 1) / vector;
    if (box->rank > 1 && tiler->tiling->tensor.kind)
        return (size + 3) / 8 * 8 + 4;
    const bool is_read_by_rows = box->sides[last].follows_axis && last + 1 == box->index->len;
    return vector * (box->rank == 1 || is_read_by_rows ? vectors : vectors | 1);
}

void write_box_buffer(const Tiler *tiler, GPtrArray *into, Box *box)
{
    GPtrArray *extents = list_of(expr_unref);
    g_ptr_array_add(extents, expr_number(tiler->strip->stages));
    for (unsigned k = 0; k < box->rank; k++)
        g_ptr_array_add(extents, expr_number(k + 1 < box->rank ? box->sides[box->order[k]].size
                                                               : pitch_of(tiler, box)));
    box->buffer = write_buffer(tiler->writer, into, box->array, "_stage", extents);
}

Expr *box_origin(const Tiler *tiler, const Box *box, guint position)
{
    const Strip *strip = tiler->strip;
    g_autoptr(GPtrArray) starts = list_of(expr_unref);
    g_ptr_array_set_size(starts, (gint)strip->end);
    for (unsigned axis = 0; axis < AXES; axis++)
        if (tiler->tiling->axes[axis].name)
            starts->pdata[tiler->tiling->axes[axis].point] =
                counter_at(tiler->tiling->axes[axis].group);
    for (unsigned depth = strip->depth; depth < strip->end; depth++)
        starts->pdata[depth] =
            depth == strip->depth ? counter_at(strip->end) : expr_number(strip->firsts[depth]);
    return index_sum(expr_substitute(box->index->pdata[position], EXPR_COUNTER,
                                     (Expr *const *)starts->pdata, starts->len),
                     expr_number(box->sides[position].least));
}

static Expr *divided_exactly(const Expr *sum, long divisor)
{
    g_auto(Linear) quotient = linear_of(sum);
    quotient.constant /= divisor;
    FOR_ITEMS (Term, term, quotient.terms)
        term->factor /= divisor;
    return linear_expr(&quotient);
}

Expr *boxed_place(const Tiler *tiler, const Member *member, const Access *access)
{
    const Box *box = g_hash_table_lookup(tiler->strip->boxed, use_key(member, access));
    if (!box)
        return NULL;
    g_autoptr(GPtrArray) index = member_index(member, access);
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    g_ptr_array_add(subscripts, expr_ref(tiler->strip->slot));
    for (unsigned k = 0; k < box->rank; k++) {
        const unsigned position = box->order[k];
        g_autoptr(Expr) offset = index_sum(expr_ref(index->pdata[position]),
                                           index_times(box_origin(tiler, box, position), -1));
        g_autoptr(Expr) steps = divided_exactly(offset, box->sides[position].step);
        g_ptr_array_add(subscripts, writer_value(tiler->writer, steps));
    }
    return element_at_list(box->buffer, subscripts);
}
