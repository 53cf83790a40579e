#include "search/auto/profile.h"

#include "ir/linear.h"
#include "tree/tiles.h"

#include <isl/mat.h>
#include <math.h>

enum { SHORT_LOOPS = 32, LEAST_REUSE = 4, IRREGULAR_STEP = 2 };
/* A statement is busy if it has this share of the instances of the busiest. */
static const double BUSY_SHARE = 0.2;

static double reach_of(isl_set *values, unsigned fixed, unsigned loop)
{
    return (double)MAX(loop_reach(values, fixed, loop).count, 1);
}

static double instances_of(const Strand *strand, const GArray *sizes)
{
    isl_set *all = place_instances(strand->leaf, strand->statement);
    g_autoptr(isl_set) instances = all ? set_at(copy(all), sizes) : NULL;
    double count = instances && fails(isl_set_is_empty(instances));
    for (unsigned k = 0; count > 0 && k < set_rank(instances); k++)
        count *= reach_of(instances, k, k);
    return count;
}

/* What one step of each loop from depth `first` on adds to the iterators. Tile loops, and loops
 * that those outside them determine, add nothing. */
static void find_directions(const Strand *strand, unsigned first,
                            long directions[MOST_NEST][MOST_RANK])
{
    const unsigned rank = strand->statement->rank;
    isl_mat *rows = isl_mat_alloc(strand->leaf->ctx, 0, rank);
    unsigned depths[MOST_RANK];
    int count = 0;
    for (unsigned depth = 0; depth < strand->leaf->depth && count < (int)rank; depth++) {
        const Piece *piece =
            formula_piece(place_loop_at(strand->leaf, depth)->value, strand->statement);
        rows = isl_mat_add_zero_rows(rows, 1);
        for (unsigned k = 0; piece && k < rank; k++)
            rows =
                isl_mat_set_element_si(rows, count, (int)k, (int)coefficient_of(piece->value, k));
        if (isl_mat_rank(rows) > count)
            depths[count++] = depth;
        else
            rows = isl_mat_drop_rows(rows, (unsigned)count, 1);
    }
    rows = count > 0 ? isl_mat_right_inverse(rows) : rows;
    for (int column = 0; column < count; column++)
        for (unsigned k = 0; depths[column] - first < MOST_NEST && k < rank; k++)
            value_as_long(isl_mat_get_element_val(rows, (int)k, column),
                          &directions[depths[column] - first][k]);
    isl_mat_free(rows);
}

static bool is_remainder(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->op == OP_REMAINDER;
}

/* A remainder, such as t % 2, keeps coming back to the same few elements. */
static long slope_of(const Expr *subscript, unsigned iterator)
{
    long slope = 0;
    if (!expr_slope(subscript, EXPR_ITERATOR, iterator, &slope))
        slope = expr_any(subscript, is_remainder, NULL) ? 0 : IRREGULAR_STEP;
    return slope;
}

static AccessGroup reference_of(const Access *access, unsigned rank,
                                long directions[MOST_NEST][MOST_RANK])
{
    const Array *array = access->array;
    AccessGroup reference = {
        .array = array,
        .accesses = 1,
        .is_known = array->rank <= MOST_RANK &&
                    array->private_rank + (access->index ? access->index->len : 0) == array->rank,
        .reads = access->reads,
        .writes = access->writes};
    for (unsigned subscript = 0; reference.is_known && subscript < array->rank; subscript++)
        for (unsigned k = 0; k < rank; k++) {
            const long slope =
                subscript < array->private_rank
                    ? subscript == k
                    : slope_of(access->index->pdata[subscript - array->private_rank], k);
            for (unsigned loop = 0; loop < MOST_NEST; loop++)
                reference.steps[loop][subscript] += slope * directions[loop][k];
        }
    return reference;
}

static bool is_temporary(const AccessGroup *reference, const Profile *profile)
{
    bool moves = reference->array->is_local;
    for (unsigned loop = 0; loop < profile->wide; loop++)
        moves &= group_step(reference, loop) != STEP_NONE;
    return moves && reference->array->rank == reference->array->private_rank;
}

static void add_reference(Profile *profile, const AccessGroup *reference)
{
    FOR_ITEMS (AccessGroup, known, profile->references)
        if (known->array == reference->array && known->is_known == reference->is_known &&
            memcmp(known->steps, reference->steps, sizeof known->steps) == 0) {
            known->reads |= reference->reads;
            known->writes |= reference->writes;
            known->accesses++;
            return;
        }
    g_array_append_vals(profile->references, reference, 1);
}

static bool is_outlet(const Statement *statement, const Access *store)
{
    FOR_ITEMS (const Access, access, statement->accesses)
        if (outlet_store(statement, access) == store)
            return true;
    return false;
}

/* Compilers keep most calls scalar, since those may set errno. */
static bool is_slow_call(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    static const char *const quick[] = {"abs", "labs", "fabs", "fabsf", NULL};
    return expr->kind == EXPR_CALL && !(expr->text && g_strv_contains(quick, expr->text));
}

static bool is_division(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return (expr->op == OP_DIVIDE || expr->op == OP_DIVIDE_BY) && expr->type.kind == TYPE_FLOAT;
}

static void add_statement(Profile *profile, const Program *program, const Strand *strand,
                          unsigned first, GHashTable *numbers, bool is_busy)
{
    const Statement *statement = program_statement(program, strand->statement);
    long directions[MOST_NEST][MOST_RANK] = {0};
    if (is_busy)
        find_directions(strand, first, directions);
    FOR_ITEMS (const Access, access, statement->accesses) {
        AccessGroup reference = reference_of(access, statement->tuple->rank, directions);
        reference.number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, access->array)) + 1;
        g_hash_table_insert(numbers, (gpointer)access->array, GUINT_TO_POINTER(reference.number));
        const bool is_factor = access->array->rank == 0 && !access->writes;
        profile->has_factors |= is_busy && is_factor;
        if (!is_busy || is_factor || is_outlet(statement, access))
            continue;
        profile->has_branches |= !access_is_sure(statement, access);
        profile->has_outlets |= strand_has_outlet(program, strand, access);
        if (access->writes)
            profile->element_bytes = MAX(profile->element_bytes, access->array->element.bytes);
        if (is_temporary(&reference, profile))
            profile->has_temporaries = true;
        else
            add_reference(profile, &reference);
    }
    const Expr *body = statement->body;
    profile->divides |= is_busy && body && expr_any(body, is_division, NULL);
    if (is_busy)
        profile->has_lanes &= body && has_lane_form(body) && !expr_any(body, is_slow_call, NULL);
}

static bool is_ragged(isl_set *values, unsigned first, unsigned depth)
{
    isl_set *alone = isl_set_eliminate(copy(values), isl_dim_set, first, depth - first);
    alone = isl_set_eliminate(alone, isl_dim_set, depth + 1, set_rank(values) - depth - 1);
    g_autoptr(isl_set) product =
        isl_set_intersect(alone, isl_set_eliminate(copy(values), isl_dim_set, depth, 1));
    return !holds(isl_set_is_subset(product, values));
}

static void measure_loops(Profile *profile, const Strand *strand, unsigned first,
                          const GArray *sizes)
{
    g_autoptr(isl_set) values = set_at(strand_values(strand), sizes);
    g_autoptr(isl_set) plain = isl_set_remove_divs(copy(values));
    profile->count = strand->leaf->depth - first;
    profile->work = 1;
    for (unsigned loop = 0; loop < profile->count; loop++) {
        const unsigned depth = first + loop;
        const bool ragged = profile->count > 1 && is_ragged(plain, first, depth);
        profile->names[loop] = place_loop_at(strand->leaf, depth)->name;
        profile->extents[loop] = reach_of(values, first, depth);
        profile->lengths[loop] = ragged ? reach_of(values, depth, depth) : profile->extents[loop];
        profile->ragged |= (uint64_t)ragged << loop;
        profile->work *= profile->lengths[loop];
    }
    profile->wide = profile->count;
    g_autoptr(isl_set) at_any_size = strand_values(strand);
    for (double body = 1; profile->wide > 1; profile->wide--) {
        const unsigned depth = first + profile->wide - 1;
        body *= profile->lengths[profile->wide - 1];
        if (body > SHORT_LOOPS || loop_reach(at_any_size, depth, depth).count == 0)
            break;
    }
}

Profile profile_of(const Trial *trial, size_t at, const GArray *sizes)
{
    g_autoptr(Place) band = trial_place(trial, at);
    g_autoptr(GArray) strands = place_strands(band);
    g_autofree double *weights = g_new0(double, strands->len + 1);
    Profile profile = {.at = at,
                       .references = array_of(sizeof(AccessGroup), NULL),
                       .strands = strands->len,
                       .element_bytes = 1,
                       .has_lanes = true};
    guint busiest = 0;
    for (guint k = 0; k < strands->len; k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        if (strand->statement->rank > MOST_RANK || strand->leaf->depth > band->depth + MOST_NEST)
            return profile;
        profile.weight += weights[k] = instances_of(strand, sizes);
        busiest = weights[k] > weights[busiest] ? k : busiest;
    }
    if (band->node->kind != NODE_BAND || weights[busiest] == 0)
        return profile;
    profile.subject = g_array_index(strands, Strand, busiest).statement->name;
    measure_loops(&profile, &g_array_index(strands, Strand, busiest), band->depth, sizes);
    profile.shared = (unsigned)trial_nest_length(trial, (Cursor){at, 0});
    profile.facts = trial_facts(trial, (Cursor){at, 0}, profile.shared);
    g_autoptr(GHashTable) numbers = pointer_table(NULL);
    for (guint k = 0; k < strands->len; k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        if (program_statement(trial_program(trial), strand->statement) && weights[k] > 0)
            add_statement(&profile, trial_program(trial), strand, band->depth, numbers,
                          weights[k] >= BUSY_SHARE * weights[busiest]);
    }
    return profile;
}

void profile_clear(Profile *profile)
{
    g_clear_pointer(&profile->references, g_array_unref);
}

StepKind group_step(const AccessGroup *reference, unsigned loop)
{
    StepKind kind = reference->is_known ? STEP_NONE : STEP_UNKNOWN;
    for (unsigned k = 0; reference->is_known && k < reference->array->rank; k++)
        if (reference->steps[loop][k] != 0)
            kind = MAX(kind, k + 1 == reference->array->rank && labs(reference->steps[loop][k]) == 1
                                 ? STEP_NEIGHBOUR
                                 : STEP_FAR);
    return kind;
}

bool profile_any_step(const Profile *profile, unsigned loop, StepKind kind)
{
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        if (group_step(reference, loop) == kind)
            return true;
    return false;
}

double group_bytes(const AccessGroup *reference, const Profile *profile, const double *extents)
{
    double box = 1;
    double points = 1;
    for (unsigned k = 0; reference->is_known && k < reference->array->rank; k++) {
        double width = 1;
        for (unsigned loop = 0; loop < profile->count; loop++)
            width += (double)labs(reference->steps[loop][k]) * (extents[loop] - 1);
        box *= width;
    }
    for (unsigned loop = 0; loop < profile->count; loop++)
        points *= group_step(reference, loop) == STEP_NONE ? 1 : extents[loop];
    return (reference->is_known ? fmin(box, points) : points) *
           MAX(reference->array->element.bytes, 1);
}

double profile_bytes(const Profile *profile, const double *extents)
{
    double bytes = 0;
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        bytes += group_bytes(reference, profile, extents);
    return bytes;
}

bool profile_has_reuse(const Profile *profile)
{
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        if (group_bytes(reference, profile, profile->lengths) * LEAST_REUSE >
            profile->work * MAX(reference->array->element.bytes, 1))
            return false;
    return true;
}

static bool move_alike(const AccessGroup *first, const AccessGroup *second, unsigned count)
{
    for (unsigned loop = 0; loop < count; loop++)
        if (group_step(first, loop) != group_step(second, loop))
            return false;
    return true;
}

const AccessGroup *profile_target(const Profile *profile)
{
    const AccessGroup *target = NULL;
    FOR_ITEMS (const AccessGroup, reference, profile->references) {
        if (!reference->writes)
            continue;
        target = target ? target : reference;
        if (!reference->is_known || !move_alike(target, reference, profile->count))
            return NULL;
    }
    return target;
}
