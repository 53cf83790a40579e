#include "search/auto/profile.h"

#include "tree/tiles.h"

#include <math.h>

enum { SHORT_LOOPS = 32, LEAST_REUSE = 4, IRREGULAR_STEP = 2 };
/* A statement is busy if it has this share of the instances of the busiest. */
static const double BUSY_SHARE = 0.2;

static double reach_of(isl_set *values, unsigned fixed, unsigned loop)
{
    return (double)MAX(loop_reach(values, fixed, loop).count, 1);
}

/* The largest part of a strand, or NULL; and the instances of all. */
static const Geometry *geometry_of(Surveyor *surveyor, const Program *program, const Strand *strand,
                                   double *instances)
{
    const Geometry *largest = NULL;
    const GArray *parts = surveyor_geometries(surveyor, program, strand);
    FOR_ITEMS (const Geometry, part, parts) {
        *instances += part->instances;
        largest = !largest || part->instances > largest->instances ? part : largest;
    }
    return largest;
}

static AccessGroup reference_of(Surveyor *surveyor, const Access *access, const Geometry *geometry,
                                unsigned first)
{
    const Array *array = access->array;
    AccessGroup reference = {.array = array,
                             .accesses = 1,
                             .is_known = array->rank <= MOST_RANK,
                             .reads = access->reads,
                             .writes = access->writes};
    for (unsigned position = 0; reference.is_known && position < array->rank; position++) {
        const Subscript subscript = subscript_of(surveyor, access, position, geometry);
        reference.is_known = subscript.is_known;
        for (unsigned loop = 0; loop < MOST_NEST && first + loop < geometry->depth; loop++) {
            const Level *level = &geometry->levels[first + loop];
            double step = 0;
            for (unsigned k = 0; !level->is_tile && k < geometry->rank; k++)
                step += subscript.slopes[k] * level->step[k];
            reference.steps[loop][position] =
                lround(step) * (subscript.is_linear ? 1 : IRREGULAR_STEP);
        }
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

static bool divides(const Workload *work)
{
    FOR_ITEMS (const Operations, operations, work->operations)
        if (operations->counts[WORK_DIVISION] > 0)
            return true;
    return false;
}

/* One strand of a nest. */
typedef struct {
    const Strand *strand;
    const Geometry *geometry;
    double instances;
} Member;

static void add_statement(Profile *profile, Surveyor *surveyor, const Program *program,
                          const Member *member, unsigned first, GHashTable *numbers, bool is_busy)
{
    const Statement *statement = program_statement(program, member->strand->statement);
    FOR_ITEMS (const Access, access, statement->accesses) {
        const unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, access->array)) + 1;
        g_hash_table_insert(numbers, (gpointer)access->array, GUINT_TO_POINTER(number));
        if (is_handle(statement, (unsigned)(access - statement_access(statement, 0))))
            continue;
        const bool is_factor = access->array->rank == 0 && !access->writes;
        profile->has_factors |=
            is_busy && is_factor && !program_parameter(program, access->array->name);
        profile->has_sums |= access->combiner != OP_NONE;
        if (!is_busy || is_factor || is_outlet(statement, access))
            continue;
        AccessGroup reference = reference_of(surveyor, access, member->geometry, first);
        reference.number = number;
        profile->has_branches |= !access_is_sure(statement, access);
        profile->has_outlets |= strand_has_outlet(program, member->strand, access);
        const unsigned bytes = access->array->element.bytes;

        profile->has_guesses |= !reference.is_known || is_inexact(program, access);
        if (access->writes)
            profile->element_bytes = MAX(profile->element_bytes, bytes ? bytes : sizeof(double));
        if (is_temporary(&reference, profile))
            profile->has_temporaries = true;
        else
            add_reference(profile, &reference);
    }
    const Workload *work = surveyor_workload(surveyor, program, statement);
    profile->size += work->size;
    profile->divides |= is_busy && divides(work);
    profile->has_lanes &= !is_busy || work->has_lanes;
    profile->is_border |= is_busy && statement->interior;
    profile->has_flops |= work->flops > 0;
    profile->has_some_lanes |= work->has_lanes;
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

Profile profile_of(const Trial *trial, size_t at, Surveyor *surveyor)
{
    const Program *program = trial_program(trial);
    g_autoptr(Place) band = trial_place(trial, at);
    g_autoptr(GArray) strands = place_strands(band);
    g_autofree Member *members = g_new0(Member, strands->len + 1);
    Profile profile = {.at = at,
                       .references = array_of(sizeof(AccessGroup), NULL),
                       .strands = strands->len,
                       .element_bytes = 1,
                       .has_lanes = true};
    const Member *busiest = members;
    for (guint k = 0; k < strands->len; k++) {
        Member *member = &members[k];
        member->strand = &g_array_index(strands, Strand, k);
        if (member->strand->statement->rank > MOST_RANK ||
            member->strand->leaf->depth > band->depth + MOST_NEST)
            return profile;
        if (program_statement(program, member->strand->statement) &&
            !is_bookkeeping(program, member->strand->statement))
            member->geometry = geometry_of(surveyor, program, member->strand, &member->instances);
        profile.weight += member->instances;
        busiest = member->instances > 1.02 * busiest->instances ? member : busiest;
    }
    if (band->node->kind != NODE_BAND || busiest->instances == 0)
        return profile;
    profile.subject = busiest->strand->statement->name;
    measure_loops(&profile, busiest->strand, band->depth, surveyor->sizes);
    profile.shared = (unsigned)trial_nest_length(trial, (Cursor){at, 0});
    profile.facts = trial_facts(trial, (Cursor){at, 0}, profile.shared);
    g_autoptr(GHashTable) numbers = pointer_table(NULL);
    for (const Member *member = members; member->strand; member++)
        if (member->geometry)
            add_statement(&profile, surveyor, program, member, band->depth, numbers,
                          member->instances >= BUSY_SHARE * busiest->instances);
    /* Gathering from computed addresses pays only if there is arithmetic to do on the values. */
    if (profile.has_guesses && !profile.has_flops)
        profile.has_lanes = profile.has_some_lanes = false;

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
