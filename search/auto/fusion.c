/* Nests that each stream through an array that no cache holds can do so together. */
#include "search/auto/planner.h"

/* The band that a list's child starts with, or 0. */
static size_t band_of_child(const Planner *planner, size_t at, size_t position)
{
    const Node *list = node_descend(planner->trial->state->tree, at);
    return node_is_list(list) && position < list->children->len &&
                   node_child(node_child(list, position), 0)->kind == NODE_BAND
               ? at + list->offsets[position] + 1
               : 0;
}

static bool streams(const Profile *profile)
{
    return profile->count > 0 && profile->count == profile->shared &&
           profile->count == profile->wide && profile_is_permutable(profile) &&
           !profile_has_reuse(profile);
}

/* The bytes that both nests touch, or only those that neither of them writes. */
static double common_bytes(const Profile *first, const Profile *second, bool only_read)
{
    double bytes = 0;
    FOR_ITEMS (const AccessGroup, one, first->references)
        FOR_ITEMS (const AccessGroup, other, second->references)
            if (one->array == other->array && !(only_read && (one->writes || other->writes))) {
                bytes += MIN(group_bytes(one, first, first->lengths),
                             group_bytes(other, second, second->lengths));
                break;
            }
    return bytes;
}

static bool fuse_pair(Planner *planner, size_t at, size_t position)
{
    Trial *trial = planner->trial;
    g_auto(Profile) first = planner_profile(planner, band_of_child(planner, at, position));
    g_auto(Profile) second = planner_profile(planner, band_of_child(planner, at, position + 1));
    const double cache = (double)planner->machine->cache_bytes[1] * planner->machine->threads;
    if (!streams(&first) || !streams(&second) || first.count != second.count ||
        common_bytes(&first, &second, false) < 2 * cache ||
        !planner_switch(planner, &second, "fuse", true))
        return false;
    g_auto(Trial) before = trial_copy(trial);
    order_by_strides(planner, &first);
    order_by_strides(planner, &second);

    bool is_better =
        trial_force(trial, (Cursor){first.at, 0}, EDIT(fuse, arg_unless(first.count, 1)));
    const Cursor fused = trial->state->cursor;
    is_better = is_better && trial_align(trial, fused, first.count) &&
                !trial_has(trial, before.steps->len, &transform_skew);
    /* Threads that have to work in fronts pay only where the traffic about halves. */
    is_better =
        is_better &&
        (planner->machine->threads == 1 || trial_facts(trial, fused, first.count).coincident ||
         (first.count > 1 &&
          common_bytes(&first, &second, true) > 0.8 * profile_bytes(&second, second.lengths)));
    if (!is_better)
        trial_adopt(trial, &before);
    return is_better;
}

void fuse_neighbours(Planner *planner, size_t at)
{
    for (size_t position = 0;;) {
        const Node *list = node_descend(planner->trial->state->tree, at);
        if (list->kind != NODE_SEQUENCE || position + 1 >= list->children->len)
            return;
        if (!band_of_child(planner, at, position) || !band_of_child(planner, at, position + 1) ||
            !fuse_pair(planner, at, position))
            position++;
    }
}
