/* The pane below the tree that says what the cost model expects of each nest. */
#include "repl/tui/explorer.h"

enum { GUTTER = 2, MOST_ROWS = 8, ROWS_WHEN_TIGHT = 2, TIGHT_FROM = 14 };

bool cost_is_wanted(const Explorer *explorer)
{
    const Snapshot *snapshot = explorer_snapshot(explorer);
    return snapshot->outcome.has_costs && !snapshot->outcome.has_plot &&
           !explorer->controller->current->banner && !explorer->cost.is_hidden;
}

/* The old table stays until the new one has come, so that the layout keeps still. */
void cost_take(Explorer *explorer)
{
    CostPane *cost = &explorer->cost;
    const Snapshot *snapshot = explorer_snapshot(explorer);
    cost->is_stale = !snapshot->costs;
    if (!cost_is_wanted(explorer) || (cost->is_stale && snapshot->input != cost->input)) {
        g_clear_pointer(&cost->nests, document_unref);
    } else if (!cost->is_stale && cost->nests != snapshot->costs) {
        document_unref(cost->nests);
        cost->nests = document_ref(snapshot->costs);
        cost->pane.is_changed = true;
    }
    cost->input = snapshot->input;
    cost->pane.length = document_length(cost->nests);
}

int cost_rows(const Explorer *explorer, int height)
{
    const int spare = height - 1 - tree_rows(&explorer->tree, height);
    const int least = height >= TIGHT_FROM ? ROWS_WHEN_TIGHT : 0;
    return MIN(MIN((int)explorer->cost.pane.length - 1, MOST_ROWS), MAX(spare, least));
}

static bool is_selected(const Explorer *explorer, size_t nest)
{
    const size_t leaf = document_at(explorer->cost.nests, nest)->first;
    const Selection *selection = &explorer->tree.selection;
    return !explorer->cost.is_stale && leaf >= selection->first && leaf < selection->end;
}

/* The table's first line is its heading, which the pane's title shows. */
void cost_follow(Explorer *explorer)
{
    CostPane *cost = &explorer->cost;
    size_t nest = 1;
    while (nest < cost->pane.length && !is_selected(explorer, nest))
        nest++;
    const size_t rows = (size_t)cost->pane.area.height;
    if (!cost->is_stale)
        cost->pane.top = nest < cost->pane.length && nest > rows ? nest - rows : 0;
}

static size_t nest_on_row(const CostPane *cost, int row)
{
    return cost->pane.top + 1 + (size_t)row;
}

void cost_paint(const Explorer *explorer)
{
    const CostPane *cost = &explorer->cost;
    const Area area = cost->pane.area;
    if (area.height == 0)
        return;
    for (int column = 0; column < area.width; column++)
        paint_text(area.top - 1, area.left + column, A_DIM, "─");
    paint_line(area_row(area, -1, GUTTER - 1), cost->nests, 0);
    for (int row = 0; row < area.height && nest_on_row(cost, row) < cost->pane.length; row++) {
        g_auto(StyledText) styled = styled_line(cost->nests, nest_on_row(cost, row));
        if (cost->is_stale)
            styled_mark(&styled, 0, styled.length, A_DIM);
        if (is_selected(explorer, nest_on_row(cost, row)))
            paint_text(area.top + row, area.left + GUTTER - 1, terminal_attributes(STYLE_LOOP),
                       "▌");
        paint_styled(area_row(area, row, GUTTER), &styled, 0);
    }
}

void cost_click(Explorer *explorer, int row)
{
    const CostPane *cost = &explorer->cost;
    if (!cost->is_stale && nest_on_row(cost, row) < cost->pane.length)
        explorer_move(explorer,
                      (Cursor){document_at(cost->nests, nest_on_row(cost, row))->node, 0});
}
