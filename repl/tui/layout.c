/* Where each pane goes, and all that is painted between them. */
#include "repl/tui/explorer.h"
#include "repl/tui/line.h"

enum {
    MOST_MESSAGE_ROWS = 3,
    LEAST_PANE_ROWS = 3,
    LEAST_PLOT_ROWS = 9,
    LEAST_PANE_COLUMNS = 12,
    NARROWEST_TREE = 24,
    COST_COLUMNS = 27,
    TREE_GRAIN = 4,
    THREE_COLUMNS_FROM = 150,
    LEAST_ROWS = 8,
    LEAST_COLUMNS = 30,
};

/* The tree gets what its lines need, in steps, so that few edits move the divider. */
static int tree_width_for(const Explorer *explorer)
{
    const int widest = MAX(explorer->tree.widest, cost_is_wanted(explorer) ? COST_COLUMNS : 0);
    const int needed = (widest / TREE_GRAIN + 1) * TREE_GRAIN;
    return MIN(MAX(needed, MAX(NARROWEST_TREE, COLS / 5)), COLS * 9 / 20);
}

/* A window that is narrow for a while does not move the divider for good. */
static int first_column_width(Explorer *explorer, int usual)
{
    const int width =
        MAX(MIN(usual + explorer->divider, COLS - LEAST_PANE_COLUMNS), LEAST_PANE_COLUMNS);
    explorer->shown_divider = width - usual;
    return width;
}

/* Takes columns from the left of an area, and one more for the line after them. */
static Area cut_left(Area *area, int width)
{
    const Area left = {area->top, area->left, area->height, MIN(width, area->width)};
    area->left += left.width + 1;
    area->width = MAX(area->width - left.width - 1, 0);
    return left;
}

static void arrange_panes(Explorer *explorer, Area rest)
{
    const Snapshot *snapshot = explorer_snapshot(explorer);
    const bool has_plot = snapshot->rendering && snapshot->outcome.has_plot;
    const int tree_width = first_column_width(
        explorer, has_plot && COLS < THREE_COLUMNS_FROM
                      ? COLS * 2 / 5
                      : MIN(tree_width_for(explorer), has_plot ? COLS / 4 : COLS));
    Area areas[FOCUS_COUNT] = {0};
    if (explorer->is_zoomed && explorer->focus != FOCUS_PROMPT) {
        areas[explorer->focus] = rest;
    } else if (has_plot && COLS < THREE_COLUMNS_FROM) {
        /* A plot needs height most, so the other two share a column. */
        const Area left = cut_left(&rest, tree_width);
        tree_set_width(&explorer->tree, left.width);
        const int rows = MAX(tree_rows(&explorer->tree, left.height / 2 - 1), 1);
        areas[FOCUS_TREE] = (Area){left.top, 0, MIN(rows, left.height), left.width};
        areas[FOCUS_CODE] = (Area){left.top + rows + 1, 0, left.height - rows - 1, left.width};
        areas[FOCUS_PLOT] = rest;
    } else {
        areas[FOCUS_TREE] = cut_left(&rest, tree_width);
        areas[FOCUS_CODE] = has_plot ? cut_left(&rest, rest.width / 2) : rest;
        areas[FOCUS_PLOT] = has_plot ? rest : (Area){0};
    }
    Area *tree = &areas[FOCUS_TREE];
    tree_set_width(&explorer->tree, tree->width);
    const int cost_height = MAX(cost_rows(explorer, tree->height), 0);
    pane_place(&explorer->cost.pane, (Area){tree->top + tree->height - cost_height, tree->left,
                                            cost_height, tree->width});
    tree->height -= cost_height ? cost_height + 1 : 0;
    pane_place(&explorer->tree.pane, *tree);
    pane_place(&explorer->code.pane, areas[FOCUS_CODE]);
    pane_place(&explorer->plot.pane, areas[FOCUS_PLOT]);
}

/* Output gets most of the room while it is read, and gives way when the user goes on. */
static int panel_height(const Explorer *explorer, int room)
{
    const Panel *panel = &explorer->panel;
    const char *title = NULL;
    const Document *content = panel_content(explorer, &title);
    if (!panel->output)
        return panel->shows_facts ? room / 2 : wrapped_height(content, COLS - 1, room / 2);
    if (panel_is_menu(panel))
        return panel_menu_rows(panel,
                               explorer->controller->current->rendering ? room / 2 : room * 3 / 5);
    const bool is_read = !explorer->controller->preview && !panel->is_set_aside;
    const int rows = wrapped_height(content, COLS - 1, is_read ? room + 1 : room / 3);
    /* It takes the place of panes that it would leave too small, with the row of their titles. */
    if (rows > room - LEAST_PANE_ROWS && is_read)
        return room + 1;
    const bool has_plot = explorer_snapshot(explorer)->outcome.has_plot;
    return has_plot ? MIN(rows, MAX(room - LEAST_PLOT_ROWS, LEAST_PANE_ROWS)) : rows;
}

int message_rows_at_most(void)
{
    return CLAMP(LINES / 6, 1, MOST_MESSAGE_ROWS);
}

void layout_arrange(Explorer *explorer)
{
    g_autoptr(Document) message = message_of(explorer);
    const int message_rows = wrapped_height(message, COLS - 1, message_rows_at_most());
    explorer->message = (Area){LINES - 1 - message_rows, 1, message_rows, COLS - 1};
    explorer->banner = (Area){
        1, 1, wrapped_height(explorer->controller->current->banner, COLS - 1, LINES / 4), COLS - 1};
    const int top = explorer->banner.height + 2;
    const int room = explorer->message.top - 1 - top;
    const int panel_rows = panel_height(explorer, room);
    pane_place(&explorer->panel.pane,
               (Area){explorer->message.top - panel_rows, 0, panel_rows, COLS});
    arrange_panes(explorer, (Area){top, 0, room - panel_rows, COLS});
}

static void paint_rule_above(Area area)
{
    for (int column = area.left; column < area.left + area.width; column++)
        paint_text(area.top - 1, column, A_DIM, "─");
}

/* On that rule, a title at the start and a remark at the end. */
static void paint_labels(Area area, const char *title, attr_t attributes, const char *remark)
{
    const int row = area.top - 1;
    const int remark_width = *remark ? columns_of(remark, strlen(remark)) + 3 : 0;
    const bool has_remark = remark_width > 0 && remark_width + LEAST_PANE_COLUMNS <= area.width;
    g_autofree char *padded = g_strconcat(" ", remark, " ", NULL);
    if (has_remark)
        paint_text(row, area.left + area.width - remark_width, A_DIM, padded);
    g_autoptr(Document) heading = document_new();
    document_print(heading, STYLE_PLAIN, " %s ", title);
    g_auto(StyledText) styled = styled_line(heading, 0);
    styled_mark(&styled, 0, styled.length, attributes);
    paint_styled((Area){row, area.left, 1, area.width - (has_remark ? remark_width : 0)}, &styled,
                 0);
}

/* "21-40 of 310", if not all of them show. */
static char *range_text(const Pane *pane, const char *before)
{
    const size_t end = pane_end(pane);
    return pane->top == 0 && end >= pane->length
               ? g_strdup("")
               : g_strdup_printf("%s%zu-%zu of %zu", before, pane->top + 1, MAX(end, pane->top + 1),
                                 pane->length);
}

static void paint_frame(const Explorer *explorer, const Pane *pane, Focus focus, const char *title,
                        const char *state)
{
    const Area area = pane->area;
    g_autofree char *range = range_text(pane, "");
    if (area.height == 0)
        return;
    paint_rule_above(area);
    paint_labels(area, title, explorer->focus == focus ? A_BOLD | A_REVERSE : A_BOLD,
                 state ? state : range);
    if (area.left == 0)
        return;
    paint_text(area.top - 1, area.left - 1, A_DIM, "┬");
    for (int row = 0; row < area.height; row++)
        paint_text(area.top + row, area.left - 1, A_DIM, "│");
    paint_text(area.top + area.height, area.left - 1, A_DIM, "┴");
}

static char *code_state(const Explorer *explorer)
{
    const CodePane *code = &explorer->code;
    const Rendering *rendering = explorer_snapshot(explorer)->rendering;
    if (rendering && !rendering->is_whole)
        return g_strdup(rendering->code_error ? "stopped · Ctrl-L tries again" : "generating…");
    if (!code->is_compact || document_length(code->folds) == 0)
        return NULL;
    g_autofree char *range = range_text(&code->pane, " · ");
    return g_strconcat("compact (F3)", range, NULL);
}

static const char *plot_state(const Explorer *explorer)
{
    const Worker *worker = explorer_snapshot(explorer)->plot_worker;
    if (worker && worker->state == WORKER_BUSY)
        return "working…";
    return explorer->plot.next_step ? "playing" : NULL;
}

static const char *panel_state(const Panel *panel)
{
    if (panel->source)
        return "trying more · ";
    return panel_is_menu(panel) ? "" : "PgUp PgDn · ";
}

static void paint_frames(const Explorer *explorer)
{
    const Panel *panel = &explorer->panel;
    g_autofree char *state = code_state(explorer);
    const char *title = NULL;
    panel_content(explorer, &title);
    g_autofree char *range = range_text(&panel->pane, panel_state(panel));
    paint_rule_above(panel->pane.area);
    paint_frame(explorer, &explorer->tree.pane, FOCUS_TREE, "tree", NULL);
    paint_frame(explorer, &explorer->code.pane, FOCUS_CODE, "code", state);
    paint_frame(explorer, &explorer->plot.pane, FOCUS_PLOT, "plot", plot_state(explorer));
    if (panel->pane.area.height > 0)
        paint_labels(panel->pane.area, title, A_BOLD, range);
}

/* The right end of the top line. */
static Document *corner_of(const Explorer *explorer)
{
    const Controller *controller = explorer->controller;
    const char *behind = controller->background ? controller->background->line : NULL;
    Document *corner = document_new();
    document_print(corner, STYLE_BAD, "%s", controller->unwritten ? "no journal  " : "");
    if (explorer_snapshot(explorer) != controller->current)
        document_add(corner, STYLE_WARNING, "preview  ");
    else if (behind)
        document_addf(corner, STYLE_WARNING, "%.*s runs  ", (int)strcspn(behind, " "), behind);
    else if (controller->current->outcome.is_unsaved)
        document_add(corner, STYLE_DIM, "unsaved  ");
    document_add(corner, STYLE_DIM, HELP_LABEL);
    return corner;
}

/* A long name gives way to the verdict after it. */
static void paint_status(const Explorer *explorer)
{
    const Document *status = explorer->controller->current->status;
    g_autoptr(Document) corner = corner_of(explorer);
    const int left = MAX(COLS - 1 - (int)document_at(corner, 0)->length, COLS / 2);
    move(0, 0);
    clrtoeol();
    paint_line((Area){0, left, 1, COLS - left}, corner, 0);
    if (!status)
        return;
    g_auto(StyledText) styled = styled_line(status, 0);
    const int excess = MAX(columns_of(styled.text, styled.length) - (left - 2), 0);
    paint_styled((Area){0, 1, 1, left - 2}, &styled, excess);
    if (excess)
        paint_text(0, 1, A_DIM, "…");
    /* The last measurement gets what room is left. */
    const int end = 1 + columns_of(styled.text, styled.length);
    if (document_length(status) > 1 && left - 1 - end >= LEAST_PANE_COLUMNS)
        paint_line((Area){0, end, 1, left - 1 - end}, status, 1);
}

static void paint_all_but_prompt(Explorer *explorer)
{
    erase();
    paint_status(explorer);
    paint_wrapped(explorer->banner, explorer->controller->current->banner, 0);
    tree_paint(explorer);
    cost_paint(explorer);
    code_paint(explorer);
    plot_paint(explorer);
    panel_paint(explorer);
    paint_frames(explorer);
    g_autoptr(Document) message = message_of(explorer);
    paint_wrapped(explorer->message, message, 0);
}

void layout_paint(Explorer *explorer, bool all)
{
    if (LINES < LEAST_ROWS || COLS < LEAST_COLUMNS) {
        erase();
        paint_text(0, 0, A_NORMAL, "the window is too small");
    } else if (all) {
        paint_all_but_prompt(explorer);
    } else {
        paint_status(explorer);
    }
    const bool is_typing = explorer->focus == FOCUS_PROMPT || explorer->is_searching;
    g_autofree char *chosen = explorer_offer(explorer);
    move(LINES - 1, 0);
    clrtoeol();
    const int point = line_paint(LINES - 1, is_typing);
    const int end = chosen ? paint_text(LINES - 1, point, A_BOLD, chosen) : 0;
    if (explorer->proposal)
        paint_text(LINES - 1, end, A_DIM,
                   g_str_has_suffix(chosen, " ") ? "  type the rest · Esc drops it"
                                                 : "   Enter applies · Tab edits · Esc drops it");
    curs_set(is_typing);
    move(LINES - 1, point);
    terminal_update();
}
