/* Nests that each stream through arrays that no near cache holds can do so together. */
#include "search/auto/planner.h"

#include "search/lowering.h"

enum { MOST_FUSED_LEAVES = 40 };

/* Fusion is tried where the caches and the memory take this share of a sequence's time. */
static const double FETCHING_SHARE = 0.3;
static const double CONTRACTION_GAIN = 1.1;

/* The band that a list's child starts with, or 0. */
static size_t band_of_child(const Planner *planner, size_t at, size_t position)
{
    const Node *list = node_descend(planner->trial->state->tree, at);
    return list->kind == NODE_SEQUENCE && position < list->children->len &&
                   node_child(node_child(list, position), 0)->kind == NODE_BAND
               ? at + list->offsets[position] + 1
               : 0;
}

static bool streams(const Profile *profile)
{
    return profile->count > 0 && !profile_has_reuse(profile);
}

/* The bytes that both nests touch. */
static double common_bytes(const Profile *first, const Profile *second)
{
    double bytes = 0;
    FOR_ITEMS (const AccessGroup, one, first->references)
        FOR_ITEMS (const AccessGroup, other, second->references)
            if (one->array == other->array) {
                bytes += MIN(group_bytes(one, first, first->lengths),
                             group_bytes(other, second, second->lengths));
                break;
            }
    return bytes;
}

/* How to fuse: only the outermost loops, and whether those have to stay parallel. */
typedef struct {
    bool by_rows, keeps_parallel;
} Fusion;

static bool fuse_pair(Planner *planner, size_t at, size_t position, Fusion fusion)
{
    Trial *trial = planner->trial;
    g_auto(Profile) first = planner_profile(planner, band_of_child(planner, at, position));
    g_auto(Profile) second = planner_profile(planner, band_of_child(planner, at, position + 1));
    const unsigned levels = fusion.by_rows ? 1 : first.count;
    if (!streams(&first) || !streams(&second) || MIN(first.shared, second.shared) < levels ||
        (!fusion.by_rows && first.count != second.count) ||
        common_bytes(&first, &second) < (double)planner->machine->cache_bytes[1] / 2)
        return false;
    g_auto(Trial) before = trial_copy(trial);
    if (profile_is_permutable(&first) && profile_is_permutable(&second)) {
        order_by_strides(planner, &first);
        order_by_strides(planner, &second);
    }
    bool is_fused = trial_force(trial, (Cursor){first.at, 0}, EDIT(fuse, arg_unless(levels, 1)));
    const Cursor fused = trial->state->cursor;
    is_fused = is_fused && trial_align(trial, fused, levels) &&
               !trial_has(trial, before.steps->len, &transform_skew) &&
               (!fusion.keeps_parallel || trial_facts(trial, fused, levels).coincident);
    if (is_fused)
        trial_explain(trial, "the nests use the same data while it is in a cache");
    else
        trial_adopt(trial, &before);
    return is_fused;
}

static void try_contraction(Planner *planner, size_t at, const Array *array)
{
    g_auto(Trial) before = trial_copy(planner->trial);
    const double seconds = planner_price(planner, at).own.seconds;
    explain_plainly(planner->trial);
    if (trial_do(planner->trial, (Cursor){at, 0}, EDIT(contract, arg_name(array->name))) &&
        planner_price(planner, at).own.seconds * CONTRACTION_GAIN < seconds &&
        state_can_be_lowered(planner->trial->state))
        trial_explain(planner->trial, "only a few of its rows are alive at a time");
    else
        trial_adopt(planner->trial, &before);
}

/* What nothing reads after the fused nests need not reach memory. */
static void contract_temporaries(Planner *planner, size_t at)
{
    g_autoptr(Place) place = trial_place(planner->trial, at);
    const Program *program = planner->trial->state->program;
    g_autoptr(GHashTable) tried = pointer_table(NULL);
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const Statement *statement =
            program->environment ? program_statement(program, tuple) : NULL;
        for (guint k = 0; statement && k < statement->accesses->len; k++) {
            const Access *access = statement_access(statement, k);
            if (access->writes && access->array->rank > 0 && !access->array->is_live &&
                !access->array->is_local && g_hash_table_add(tried, (gpointer)access->array))
                try_contraction(planner, at, access->array);
        }
    }
}

static bool fuse_neighbours(Planner *planner, size_t at, Around around, Fusion fusion)
{
    const guint before = planner->trial->steps->len;
    for (size_t position = 0;
         position + 1 < node_descend(planner->trial->state->tree, at)->children->len;)
        if (!band_of_child(planner, at, position) || !band_of_child(planner, at, position + 1) ||
            !fuse_pair(planner, at, position, fusion))
            position++;
    if (planner->trial->steps->len == before)
        return false;
    around.is_split = around.is_fused = true;
    improve(planner, at, around);
    contract_temporaries(planner, at);
    return true;
}

static bool keep_apart(Planner *planner, const Profile *profile, Around around)
{
    improve_children(planner, profile->at, around);
    return true;
}

static bool fuse_wholly(Planner *planner, const Profile *profile, Around around)
{
    return fuse_neighbours(planner, profile->at, around, (Fusion){0});
}

static bool fuse_parallel(Planner *planner, const Profile *profile, Around around)
{
    return planner->machine->threads > 1 && !around.is_threaded &&
           fuse_neighbours(planner, profile->at, around, (Fusion){.keeps_parallel = true});
}

static bool fuse_rows(Planner *planner, const Profile *profile, Around around)
{
    return fuse_neighbours(planner, profile->at, around, (Fusion){.by_rows = true});
}

static bool has_neighbours(const Planner *planner, size_t at)
{
    const Node *list = node_descend(planner->trial->state->tree, at);
    for (size_t k = 0; list->leaves <= MOST_FUSED_LEAVES && k + 1 < list->children->len; k++)
        if (band_of_child(planner, at, k) && band_of_child(planner, at, k + 1))
            return true;
    return false;
}

static bool is_worth_fusing(const Planner *planner, size_t at)
{
    const NestCost cost = planner_price(planner, at).own;
    const Rates *rates = planner->model->rates;
    const double fetching = cost.bytes[FROM_L3] / rates->bandwidth[FROM_L3] +
                            cost.bytes[FROM_MEMORY] / rates->bandwidth[FROM_MEMORY];
    /* Vectors will shorten the rest several times over. */
    return fetching > FETCHING_SHARE * cost.seconds / 8;
}

void improve_sequence(Planner *planner, size_t at, Around around)
{
    static Recipe *const sources[] = {keep_apart, fuse_wholly, fuse_parallel, fuse_rows, NULL};
    if (!has_neighbours(planner, at) || !is_worth_fusing(planner, at)) {
        improve_children(planner, at, around);
        return;
    }
    const Price price = planner_price(planner, at);
    const Profile whole = {.at = at, .subject = price.own.subject, .weight = price.own.instances};
    planner_choose(planner, sources, &whole, around);
}
