/* The least skews and shifts after which no dependence goes backwards in a nest, found one loop at
 * a time by an integer linear program. */
#include "transforms/trial.h"
#include "tree/analysis/locality.h"

#include <isl/mat.h>

/* More than this is needed only where constant bounds limit a distance, and leaves no reuse. */
enum { LARGEST_SKEW = 32 };

/* The unknowns are, in the order in which they are minimized: the sum of the factors, the factor of
 * each outer loop from the innermost on, and the shift of each statement. */
typedef struct {
    const GPtrArray *statements;
    size_t loop;
    isl_space *unknowns;
    long *factors, *shifts;
} Alignment;

static isl_aff *unknown(const Alignment *alignment, size_t position)
{
    return isl_aff_var_on_domain(isl_local_space_from_space(copy(alignment->unknowns)), isl_dim_set,
                                 (unsigned)position);
}

static isl_aff *number(const Alignment *alignment, int value)
{
    return isl_aff_set_constant_si(isl_aff_zero_on_domain_space(copy(alignment->unknowns)), value);
}

static isl_aff *shift_of(const Alignment *alignment, const Tuple *statement)
{
    guint position = 0;
    g_ptr_array_find((GPtrArray *)alignment->statements, statement, &position);
    return unknown(alignment, 1 + alignment->loop + position);
}

/* Farkas's lemma: the integer (c, a) for which c + a.d >= 0 holds of every distance d. */
static isl_basic_set *valid_inequalities(TAKE isl_set *distances)
{
    g_autoptr(isl_basic_set) rational = isl_basic_set_flatten(isl_set_coefficients(distances));
    return isl_basic_set_from_constraint_matrices(
        isl_basic_set_get_space(rational),
        isl_basic_set_equalities_matrix(rational, isl_dim_cst, isl_dim_param, isl_dim_set,
                                        isl_dim_div),
        isl_basic_set_inequalities_matrix(rational, isl_dim_cst, isl_dim_param, isl_dim_set,
                                          isl_dim_div),
        isl_dim_cst, isl_dim_param, isl_dim_set, isl_dim_div);
}

/* The unknowns with which the sink is at least `lead` ahead of the source, at these distances. */
static isl_basic_set *ahead(const Alignment *alignment, const Distances *link,
                            TAKE isl_set *distances, int lead)
{
    isl_basic_set *valid = valid_inequalities(distances);
    isl_multi_aff *inequality = isl_multi_aff_zero(isl_space_map_from_domain_and_range(
        copy(alignment->unknowns), isl_basic_set_get_space(valid)));
    isl_aff *lag = isl_aff_sub(shift_of(alignment, link->sink), shift_of(alignment, link->source));
    inequality = isl_multi_aff_set_at(inequality, 0, isl_aff_add_constant_si(lag, -lead));
    for (size_t k = 0; k <= alignment->loop; k++)
        inequality = isl_multi_aff_set_at(
            inequality, (int)k + 1,
            k < alignment->loop ? unknown(alignment, alignment->loop - k) : number(alignment, 1));
    return isl_basic_set_preimage_multi_aff(valid, inequality);
}

static isl_basic_set *solutions(const Alignment *alignment, const GArray *links, bool is_last)
{
    isl_aff *sum = number(alignment, 0);
    for (size_t k = 1; k <= alignment->loop; k++)
        sum = isl_aff_add(sum, unknown(alignment, k));
    isl_basic_set *all = isl_basic_set_intersect(
        isl_aff_eq_basic_set(unknown(alignment, 0), sum),
        isl_aff_le_basic_set(unknown(alignment, 0), number(alignment, LARGEST_SKEW)));
    all = isl_basic_set_intersect(all, isl_basic_set_nat_universe(copy(alignment->unknowns)));
    FOR_ITEMS (const Distances, link, links) {
        all = isl_basic_set_intersect(all, ahead(alignment, link, copy(link->distances), 0));
        /* Where the sequence runs the sink first, some loop has to put it strictly later. */
        g_autoptr(isl_set) tied = is_last && link->goes_back ? copy(link->distances) : NULL;
        for (unsigned k = 0; tied && k < alignment->loop; k++)
            tied = isl_set_fix_si(tied, isl_dim_set, k, 0);
        if (tied && fails(isl_set_is_empty(tied)))
            all = isl_basic_set_intersect(all, ahead(alignment, link, copy(tied), 1));
    }
    return all;
}

static bool solve(const Alignment *alignment, const GArray *links, bool is_last)
{
    /* isl_basic_set_lexmin would first eliminate every unknown, in exponential time. */
    isl_basic_set *no_parameters =
        isl_basic_set_universe(isl_space_params(copy(alignment->unknowns)));
    g_autoptr(isl_point) least = isl_set_sample_point(
        isl_basic_set_partial_lexmin(solutions(alignment, links, is_last), no_parameters, NULL));
    bool is_solved = fails(isl_point_is_void(least));
    for (size_t k = 0; is_solved && k < alignment->loop + alignment->statements->len; k++)
        is_solved = value_as_long(isl_point_get_coordinate_val(least, isl_dim_set, (int)k + 1),
                                  k < alignment->loop ? &alignment->factors[alignment->loop - 1 - k]
                                                      : &alignment->shifts[k - alignment->loop]);
    return is_solved;
}

static bool apply_alignment(Trial *trial, Cursor cursor, const Alignment *alignment)
{
    const char *inner = trial_loop_name(trial, cursor, alignment->loop);
    for (size_t k = 0; k < alignment->loop; k++)
        if (alignment->factors[k] != 0 &&
            !trial_force(trial, cursor,
                         EDIT(skew, arg_name(inner), arg_name(trial_loop_name(trial, cursor, k)),
                              arg_unless(alignment->factors[k], 1))))
            return false;
    for (guint k = 0; k < alignment->statements->len; k++) {
        const long shift = alignment->shifts[k];
        if (shift == 0)
            continue;
        Call *call = EDIT(shift, arg_number(shift), arg_name("for"));
        for (guint other = k; other < alignment->statements->len; other++)
            if (alignment->shifts[other] == shift) {
                call_add(call,
                         arg_name(((const Tuple *)alignment->statements->pdata[other])->name));
                alignment->shifts[other] = 0;
            }
        if (!trial_force(trial, trial_inner(trial, cursor, alignment->loop), call))
            return false;
    }
    return true;
}

static bool align_loop(Trial *trial, Cursor cursor, size_t loop, bool is_last)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    if (place->node->features & HAS_RENAMING)
        return false;
    const GPtrArray *statements = place_statements(place);
    g_autoptr(GArray) links = nest_distances(
        trial_program(trial), place, place->depth + (unsigned)cursor.member, (unsigned)loop + 1);
    g_autofree long *factors = g_new0(long, loop + 1);
    g_autofree long *shifts = g_new0(long, statements->len + 1);
    g_autoptr(isl_space) unknowns =
        isl_space_set_alloc(place->ctx, 0, 1 + (unsigned)loop + statements->len);
    const Alignment alignment = {statements, loop, unknowns, factors, shifts};
    return solve(&alignment, links, is_last) && apply_alignment(trial, cursor, &alignment);
}

bool trial_align(Trial *trial, Cursor cursor, size_t count)
{
    g_auto(Trial) attempt = trial_copy(trial);
    const size_t length = trial_nest_length(trial, cursor);
    for (size_t loop = 0; loop < count; loop++)
        if (!align_loop(&attempt, cursor, loop, loop + 1 == length))
            return false;
    if (trial_is_sound(&attempt))
        trial_adopt(trial, &attempt);
    return trial_is_sound(&attempt);
}
