/* Recipes that bring an independent loop outside a sequential one, and then start again inside. */
#include "search/auto/planner.h"

#include <math.h>

/* Shares and blocks are multiples of many register tiles. */
enum { SHARE_UNIT = 48, NARROW_UNIT = 16, PANEL = 16 };

bool share_outermost(Planner *planner, const Profile *profile, Around around)
{
    const unsigned threads = planner->machine->threads;
    unsigned loop = 1;
    while (loop < profile->shared && !(has_bit(profile->facts.coincident, loop) &&
                                       profile->extents[loop] >= NARROW_UNIT * threads))
        loop++;
    if (loop >= profile->shared || threads == 1 || around.is_blocked || around.is_threaded ||
        has_bit(profile->facts.parallel, 0) || !planner_wants_threads(planner, profile, around))
        return false;
    const double extent = profile->extents[loop];
    const long unit = extent >= 2.0 * SHARE_UNIT * threads ? SHARE_UNIT : NARROW_UNIT;
    const double most = has_bit(profile->ragged, loop) ? extent / 4 / threads : extent;
    const long size = planner_size(planner, profile, "outer share",
                                   even_share(extent, most, unit, threads), unit);
    const char *shares = planner_strip(planner, profile, loop, size);
    if (!shares || !planner_do(planner, profile->at, shares, EDIT(parallel)))
        return false;
    trial_explain(planner->trial,
                  "each thread has its own part of %s from start to end, and never waits",
                  profile->names[loop]);
    around.is_threaded = true;
    around.block = size;
    improve_inside(planner, profile->at, shares, around);
    return true;
}

/* Step k prepares something from part k, and applies it to all later parts j, which are independent
 * of one another. The parts after a block of steps can then take all of its steps at once. */
bool delay_updates(Planner *planner, const Profile *profile, Around around)
{
    Trial *trial = planner->trial;
    const size_t at = profile->at;
    if (around.is_blocked || profile->shared != 1 || profile->count < 3 ||
        has_bit(profile->facts.parallel, 0) || !has_bit(profile->ragged, 1) ||
        profile->extents[0] < 4 * PANEL || !profile_has_reuse(profile))
        return false;
    const long size = planner_size(planner, profile, "panel steps", PANEL, NARROW_UNIT);
    const char *blocks = planner_strip(planner, profile, 0, size);
    if (!blocks)
        return false;
    g_autoptr(Expr) is_later =
        expr_binary(OP_GREATER_EQUAL, expr_name(profile->names[1]),
                    expr_binary(OP_ADD, expr_name(blocks), expr_number(size)));
    if (!trial_force(trial, (Cursor){at + 1, 0}, EDIT(filter, arg_expr(is_later))) ||
        !trial_do(trial, (Cursor){at + 1, 0}, EDIT(order, arg_number(1), arg_number(0))))
        return false;
    const Cursor update = {planner_part(planner, at + 1, 1), 0};
    if (trial_nest_length(trial, update) < 2 || !trial_do(trial, update, EDIT(interchange)))
        return false;
    trial_explain(trial,
                  "the later parts take a block of steps at once, while they are in a cache");
    around.is_blocked = around.is_split = true;
    improve(planner, at + 1, around);
    return true;
}
