/* The panel below the panes, and the menus in it. */
#include "repl/prompt.h"
#include "repl/tui/explorer.h"
#include "repl/tui/line.h"

void panel_close(Panel *panel)
{
    g_clear_pointer(&panel->title, g_free);
    g_clear_pointer(&panel->output, document_unref);
    g_clear_pointer(&panel->source, worker_free);
    panel->is_menu = panel->is_brief = panel->is_set_aside = false;
    panel->pane.top = panel->choice = 0;
}

void panel_show(Panel *panel, const char *title, Document *output)
{
    panel_close(panel);
    panel->title = g_strdup(title);
    panel->output = output;
}

void panel_open_menu(Explorer *explorer)
{
    Panel *panel = &explorer->panel;
    if (!explorer->desk->current->picture) {
        explorer_run(explorer, "load");
        return;
    }
    panel_show(panel, "edits that apply here", document_new());
    document_print(panel->output, STYLE_DIM, "trying each…");
    panel->source = scene_ask(explorer->desk->current, (Request){.job = job_menu}, "");
    panel->is_menu = true;
}

void panel_follow(Explorer *explorer)
{
    Panel *panel = &explorer->panel;
    if (panel->source && panel->source->state != WORKER_BUSY) {
        worker_take(panel->source, PART_RESULT, &panel->output);
        panel->is_menu = panel->source->state == WORKER_DONE;
        g_clear_pointer(&panel->source, worker_free);
    }
}

const Document *panel_content(const Explorer *explorer, const char **title)
{
    const Panel *panel = &explorer->panel;
    const Desk *desk = explorer->desk;
    if (desk->running && document_length(desk->progress) > 1) {
        *title = desk->running->line;
        return desk->progress;
    }
    *title = panel->output ? panel->title : "info";
    return panel->output        ? panel->output
           : panel->shows_facts ? explorer_scene(explorer)->facts
                                : NULL;
}

static void paint_menu(Panel *panel)
{
    const size_t length = document_length(panel->output);
    pane_reveal(&panel->pane, panel->choice, panel->choice, length);
    panel->end = MIN(length, panel->pane.top + (size_t)panel->pane.area.height);
    for (size_t k = panel->pane.top; k < panel->end; k++) {
        const Area area = area_row(panel->pane.area, (int)(k - panel->pane.top), 2);
        g_auto(Stroke) stroke = stroke_of(panel->output, k);
        if (k == panel->choice && !panel->source) {
            stroke_mark(&stroke, 0, stroke.length, A_REVERSE);
            paint_text(area.top, area.left - 2, terminal_attributes(STYLE_LOOP) | A_BOLD, "▸");
        }
        paint_stroke(area, &stroke, 0);
    }
}

void panel_paint(Explorer *explorer)
{
    Panel *panel = &explorer->panel;
    const char *title = NULL;
    const Document *content = panel_content(explorer, &title);
    const Area area = panel->pane.area;
    /* The first line of the progress is the message. */
    const bool is_progress = content && content == explorer->desk->progress;
    panel->pane.top = stepped(panel->pane.top, 0, document_length(content));
    if (panel->is_menu && !is_progress)
        paint_menu(panel);
    else
        panel->end = paint_wrapped((Area){area.top, 1, area.height, area.width - 1}, content,
                                   is_progress ? 1 : panel->pane.top);
}

bool panel_scroll(Explorer *explorer, long rows)
{
    Panel *panel = &explorer->panel;
    const char *title = NULL;
    const Document *content = panel_content(explorer, &title);
    const size_t length = document_length(content);
    if (panel->is_menu) {
        panel->choice = stepped(panel->choice, rows, length);
        return true;
    }
    if (panel->pane.top == 0 && panel->end >= length)
        return false;
    /* Lines may take several rows, so a page is no more lines than were in view. */
    const long shown = MAX((long)panel->end - (long)panel->pane.top, 1);
    const long rest = (long)length - (long)panel->end;
    panel->pane.top = stepped(panel->pane.top, MIN(rows, MIN(shown, rest)), length);
    return true;
}

char *panel_command(const Panel *panel)
{
    if (!panel->is_menu || panel->source || panel->choice >= document_length(panel->output))
        return NULL;
    g_autofree char *text = document_text_at(panel->output, panel->choice);
    g_autofree uint8_t *styles = document_styles_at(panel->output, panel->choice);
    GString *command = g_string_new("");
    for (size_t at = 0; text[at]; at++)
        if (styles[at] == STYLE_STRONG)
            g_string_append_c(command, text[at]);
    /* A lone word that ends in a space needs more; after several, spaces only fill the column. */
    char *result = g_string_free(command, false);
    const char *space = strchr(result, ' ');
    return space && space[1] ? g_strchomp(result) : result;
}

bool panel_handle_menu(Explorer *explorer, Key key)
{
    Panel *panel = &explorer->panel;
    const long page = MAX(panel->pane.area.height - 1, 1);
    const long length = (long)document_length(panel->output);
    const bool in_pane = explorer->focus != FOCUS_PROMPT;
    g_autofree char *command = panel_command(panel);
    if (key.code == KEY_DOWN || key.code == KEY_UP ||
        (in_pane && (key.code == 'j' || key.code == 'k')))
        return panel_scroll(explorer, key.code == KEY_DOWN || key.code == 'j' ? 1 : -1);
    if (key.code == KEY_NPAGE || key.code == KEY_PPAGE)
        return panel_scroll(explorer, key.code == KEY_NPAGE ? page : -page);
    if (key.code == KEY_END || key.code == KEY_HOME)
        return panel_scroll(explorer, key.code == KEY_END ? length : -length);
    const bool runs = key.code == '\r' || key.code == '\n';
    const bool edits = key.code == '\t' || key.code == KEY_RIGHT;
    if (panel->source && (runs || edits))
        return true;
    panel_close(panel);
    if (command && runs) {
        explorer_run(explorer, command);
    } else if (command && edits) {
        explorer->focus = FOCUS_PROMPT;
        line_set(PROMPT, command);
    }
    return runs || edits || key.code == KEY_ESCAPE;
}
