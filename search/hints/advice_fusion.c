/* Advice that joins loops or takes them apart. */
#include "search/hints/advice.h"

#include "ir/affine.h"
#include "tree/analysis/locality.h"
#include "tree/order.h"
#include "tree/tiles.h"

enum { SMALL_LAG = 32 };

/* The first loop of the nest that `fuse` would fuse this one with. */
static bool next_nest(const Trial *trial, Cursor cursor, Cursor *next)
{
    g_autoptr(Place) band = trial_place(trial, cursor.node);
    for (const Place *branch = band;
         cursor.member == 0 && branch->parent && branch->parent->node->kind != NODE_BAND;
         branch = branch->parent)
        for (size_t k = branch->position + 1; k < branch->parent->node->children->len; k++) {
            g_autoptr(GArray) nests =
                nests_in(trial, branch->parent->index + branch->parent->node->offsets[k]);
            if (nests->len > 0) {
                *next = g_array_index(nests, Cursor, nests->len - 1);
                return true;
            }
        }
    return false;
}

/* The distances, in the fused loops, from the first nest's statements to the second's. */
typedef struct {
    const Place *second;
    unsigned depth, count;
    isl_set *distances;
} Crossing;

static bool crosses(const Strand *source, const Strand *sink, void *data)
{
    const Crossing *crossing = data;
    return place_instances(crossing->second, sink->statement) &&
           (source->statement == sink->statement ||
            !place_instances(crossing->second, source->statement));
}

static bool add_distances(const Link *link, void *data)
{
    Crossing *crossing = data;
    isl_set *more = link_distances(copy(link->lifted), crossing->depth, crossing->count);
    crossing->distances = crossing->distances ? isl_set_union(crossing->distances, more) : more;
    return true;
}

static isl_stat add_lag(isl_set *where, isl_aff *least, void *lags)
{
    g_autoptr(isl_set) anywhere = isl_set_universe(isl_set_get_space(where));
    Expr *lag = expr_from_value(isl_pw_aff_from_aff(isl_aff_neg(least)), anywhere);
    isl_set_free(where);
    if (lag)
        g_ptr_array_add(lags, lag);
    return isl_stat_ok;
}

/* The edit that shifts the first loops by these. */
static Call *shift_by(const long *amounts, unsigned count)
{
    Call *call = EDIT(shift);
    for (unsigned k = 0; k < count; k++)
        call_add(call, arg_number(amounts[k]));
    return call;
}

/* Shifts that may do, the best first: the least that leaves no distance negative, and then one more
 * than that in an outer loop, after which the inner ones do not matter. */
static GPtrArray *constant_lags(isl_set *distances, long largest)
{
    GPtrArray *lags = list_of(call_free);
    g_autoptr(isl_set) plain = isl_set_project_out_all_params(copy(distances));
    const unsigned count = set_rank(distances);
    g_autofree long *amounts = g_new0(long, count + 1);
    for (unsigned k = 0; k < count; k++) {
        long least = 0;
        long most = 0;
        distance_range(plain, k, &least, &most);
        const long lag = least < -largest ? 0 : MAX(-least, 0);
        amounts[k] = lag + 1;
        if (k + 1 < count)
            g_ptr_array_insert(lags, 0, shift_by(amounts, k + 1));
        amounts[k] = lag;
    }
    g_ptr_array_insert(lags, 0, shift_by(amounts, count));
    return lags;
}

/* The pieces of the amount, as a function of the parameters, that makes the least distance in one
 * loop 0. There are none unless the other distances are then small too. */
static GPtrArray *exact_amounts(isl_set *distances, unsigned loop)
{
    GPtrArray *amounts = list_of(expr_unref);
    const long spread = loop_reach(distances, 0, loop).count;
    g_autoptr(isl_set) own =
        isl_map_range(keep_outputs(isl_map_from_range(copy(distances)), loop, 1));
    g_autoptr(isl_pw_aff) least =
        spread > 0 && spread <= SMALL_LAG ? isl_set_dim_min(copy(own), 0) : NULL;
    if (least)
        isl_pw_aff_foreach_piece(least, add_lag, amounts);
    return amounts;
}

/* Each piece for the first loop, with the first piece for each of the others. */
static GPtrArray *exact_lags(isl_set *distances)
{
    GPtrArray *lags = list_of(call_free);
    g_autoptr(GPtrArray) outer = exact_amounts(distances, 0);
    FOR_EACH (const Expr, amount, outer)
        g_ptr_array_add(lags, EDIT(shift, arg_expr(amount)));
    for (unsigned loop = 1; loop < set_rank(distances); loop++) {
        g_autoptr(GPtrArray) amounts = exact_amounts(distances, loop);
        g_ptr_array_set_size(lags, amounts->len ? (gint)lags->len : 0);
        FOR_EACH (Call, lag, lags)
            call_add(lag, arg_expr(amounts->pdata[0]));
    }
    return lags;
}

static bool shifts_by_nothing(const Call *shift)
{
    for (size_t k = 0; k < call_count(shift); k++) {
        g_autoptr(Expr) amount = call_expression(shift, k, k + 1, NULL);
        if (amount->kind != EXPR_NUMBER || amount->number != 0)
            return false;
    }
    return true;
}

/* By how much the second nest may be shifted: by a small constant, by any, or by whatever brings
 * each of its instances close to those that it depends on. */
typedef enum { LAG_SMALL, LAG_CONSTANT, LAG_EXACT } Lag;

static GPtrArray *lags_for(const Trial *trial, const Trial *fused, Cursor next, size_t count,
                           Lag kind)
{
    g_autoptr(Place) second = trial_place(trial, next.node);
    g_autoptr(Place) both = trial_place(fused, fused->state->cursor.node);
    g_autoptr(GArray) strands = place_strands(both);
    Crossing crossing = {second, both->depth,
                         (unsigned)MIN(count, trial_nest_length(fused, fused->state->cursor)),
                         NULL};
    links_visit(trial_program(fused), strands, both->depth,
                &(LinkVisitor){crosses, add_distances, &crossing});
    if (!crossing.distances)
        return g_ptr_array_new();
    g_autoptr(isl_set) distances =
        isl_set_intersect_params(crossing.distances, tree_facts(trial->state->tree));
    return kind == LAG_EXACT ? exact_lags(distances)
                             : constant_lags(distances, kind == LAG_SMALL ? SMALL_LAG : INT_MAX);
}

/* Fuses `count` loops with the next nest, which lags as it has to. */
static bool fuse_lagging(Trial *trial, Cursor cursor, size_t count, Lag kind)
{
    g_autoptr(Call) call = EDIT(fuse, arg_unless((long)count, 1));
    g_auto(Trial) fused = trial_copy(trial);
    Cursor next;
    if (!next_nest(trial, cursor, &next) || !trial_force(&fused, cursor, call_ref(call)))
        return false;
    if (kind != LAG_EXACT && trial_is_sound(&fused)) {
        trial_adopt(trial, &fused);
        return true;
    }
    g_autoptr(GPtrArray) lags = lags_for(trial, &fused, next, count, kind);
    FOR_EACH (const Call, lag, lags) {
        g_auto(Trial) attempt = trial_copy(trial);
        if ((shifts_by_nothing(lag) || try_call(&attempt, next, lag)) &&
            try_call(&attempt, cursor, call)) {
            trial_adopt(trial, &attempt);
            return true;
        }
    }
    return false;
}

static bool offer_lag(const Advisor *advisor, size_t count, Lag kind)
{
    g_auto(Trial) trial = trial_copy(&advisor->start);
    return fuse_lagging(&trial, advisor->cursor, count, kind) &&
           advisor_offer(advisor, &trial, "%s",
                         trial.commands->len > advisor->start.commands->len + 1
                             ? "let the second loop lag, and fuse"
                             : "fuse it with the next loop");
}

static bool offer_turned(const Advisor *advisor, size_t count)
{
    static const struct {
        const Transform *transform;
        const char *object;
    } edits[] = {{&transform_reverse, "loop"}, {&transform_interchange, "nest's loops"}};
    Cursor nests[2] = {{0}, advisor->cursor};
    for (size_t k = 0;
         next_nest(&advisor->start, advisor->cursor, &nests[0]) && k < 2 * G_N_ELEMENTS(edits);
         k++) {
        g_auto(Trial) trial = trial_copy(&advisor->start);
        if (trial_do(&trial, nests[k % 2], edit_call(edits[k / 2].transform, NULL, 0)) &&
            fuse_lagging(&trial, advisor->cursor, count, LAG_EXACT))
            return advisor_offer(advisor, &trial, "%s the %s %s, and fuse",
                                 edits[k / 2].transform->syntax.name, k % 2 ? "first" : "second",
                                 edits[k / 2].object);
    }
    return false;
}

/* A long lag leaves the loops little in common, so it is only for those who ask. */
bool offer_fusion(const Advisor *advisor, size_t count, bool was_asked)
{
    if (offer_lag(advisor, count, LAG_SMALL) || offer_lag(advisor, count, LAG_EXACT))
        return true;
    bool is_offered = offer_turned(advisor, count);
    for (size_t fewer = count - 1; was_asked && !is_offered && fewer > 0; fewer--) {
        g_auto(Trial) trial = trial_copy(&advisor->start);
        is_offered = fuse_lagging(&trial, advisor->cursor, fewer, LAG_SMALL) &&
                     advisor_offer(advisor, &trial, "fuse fewer loops");
    }
    return (was_asked && offer_lag(advisor, count, LAG_CONSTANT)) || is_offered;
}

/* Fuses the nests in the body one after another, each as deeply as it can be. */
bool offer_inner_fusion(const Advisor *advisor, const Call *call)
{
    g_auto(Trial) trial = trial_copy(&advisor->start);
    const Cursor cursor = advisor->cursor;
    const size_t body = body_of(&trial, cursor);
    for (;;) {
        g_autoptr(GArray) nests = nests_in(&trial, body);
        if (nests->len < 2)
            break;
        const Cursor *first = &g_array_index(nests, Cursor, nests->len - 1);
        size_t count =
            MIN(trial_nest_length(&trial, first[0]), trial_nest_length(&trial, first[-1]));
        while (count > 0 && !fuse_lagging(&trial, *first, count, LAG_SMALL))
            count--;
        if (count == 0)
            return false;
    }
    size_t count = trial_nest_length(&trial, cursor);
    while (count > advisor->inner && !trial_align(&trial, cursor, count))
        count--;
    return count > advisor->inner && (!call || try_call(&trial, cursor, call)) &&
           advisor_offer(advisor, &trial,
                         "fuse the loops inside %s, for a perfect nest that can be tiled",
                         loop_name_at(&advisor->start, cursor));
}

/* Distributes again wherever that lengthens one of the copies below `list`, which were `length`
 * loops long. Gives the length of the longest. */
static size_t lengthen_copies(Trial *trial, size_t list, size_t length)
{
    size_t longest = 0;
    g_autoptr(GArray) copies = nests_in(trial, list);
    FOR_ITEMS (const Cursor, part, copies) {
        const size_t own = trial_nest_length(trial, *part);
        g_auto(Trial) attempt = trial_copy(trial);
        const size_t reached = own > length && trial_distribute(&attempt, *part)
                                   ? lengthen_copies(&attempt, attempt.state->cursor.node, own)
                                   : 0;
        if (reached > own)
            trial_adopt(trial, &attempt);
        longest = MAX(longest, MAX(own, reached));
    }
    return longest;
}

bool apply_to_nests(Trial *trial, size_t node, const Call *call)
{
    bool applies = false;
    g_autoptr(GArray) nests = nests_in(trial, node);
    FOR_ITEMS (const Cursor, nest, nests)
        applies |= try_call(trial, *nest, call);
    return applies;
}

bool offer_distribution(const Advisor *advisor, const Call *call)
{
    g_auto(Trial) trial = trial_copy(&advisor->start);
    g_autoptr(Call) wholly = EDIT(distribute);
    if (!trial_distribute(&trial, advisor->cursor) &&
        !(expand_for(&trial, advisor->cursor, wholly) && trial_distribute(&trial, advisor->cursor)))
        return false;
    const size_t list = trial.state->cursor.node;
    const char *name = loop_name_at(&advisor->start, advisor->cursor);
    if (call && call_transform(call) == &transform_distribute)
        return advisor_offer(advisor, &trial, "distribute as far as the dependences allow");
    const bool has_applied = call && apply_to_nests(&trial, list, call);
    if (!has_applied && lengthen_copies(&trial, list, advisor->inner) <= advisor->inner)
        return false;
    if (!call)
        return advisor_offer(advisor, &trial, "distribute %s, for a perfect nest", name);
    return (has_applied || apply_to_nests(&trial, list, call)) &&
           advisor_offer(advisor, &trial, "distribute %s, and %s the parts that allow it", name,
                         call_transform(call) == &transform_parallel ? "run in parallel"
                                                                     : "apply the edit to");
}
