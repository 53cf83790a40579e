/* What the explorer says about its keys. */
#include "repl/tui/explorer.h"

enum { KEYS_COLUMNS = 13, ENTRY_COLUMNS = 38, BINDING_COLUMNS = 19 };

typedef struct {
    const char *keys, *meaning;
} KeyHelp;

/* An entry without keys is a heading. */
static const KeyHelp ENTRIES[] = {
    {NULL, "In a pane or on an empty line"},
    {"Tab  :", "next pane; prompt"},
    {"F2", "menu of edits"},
    {"F3", "compact or full code"},
    {"+ -", "last edit's number"},
    {"1 to 9", "apply that hint"},
    {"/", "search"},
    {"PgUp PgDn", "scroll"},
    {"Esc", "close or clear"},
    {"Ctrl-C", "stop what runs"},
    {"Shift-↑↓←→", "move the cursor"},
    {"Ctrl-L", "redraw, retry code"},
    {NULL, "In the tree and the code"},
    {"↑ ↓  k j", "move"},
    {"← →  h l", "outer, inner loop"},
    {"{ }", "previous, next band"},
    {"H L", "scroll sideways"},
    {"Space  Z", "fold; fold all"},
    {"n N", "next, previous match"},
    {"Enter  e", "menu of edits"},
    {"i  g  %", "details; plot; costs"},
    {"z  [ ]", "zoom; move divider"},
    {"u R  q", "undo, redo; quit"},
    {"Home End", "first, last line"},
};

static const KeyHelp PLOT_ENTRIES[] = {
    {NULL, "In the plot"},
    {"Space", "play, pause"},
    {"← →", "step"},
    {"↑ ↓", "previous, next slice"},
    {"< >", "smaller, larger"},
    {"o t b", "original, new, both"},
    {"a  # .", "axes; order, points"},
    {"v  ( ) { }", "view; turn, tilt 3-D"},
    {"f  click", "arrows by kind, point"},
    {"H J K L", "skew"},
    {"W A S D", "shift a statement"},
};

/* Adds a cell to a table that is as wide as the screen. `column` is how much of its row is used. */
static void add_cell(Document *out, int *column, KeyHelp entry, int keys_columns, int columns)
{
    if (*column == 0 || *column + columns > COLS - 2) {
        document_print(out, STYLE_PLAIN, "  ");
        *column = 0;
    }
    const bool is_last = *column + 2 * columns > COLS - 2;
    document_addf(out, STYLE_STRONG, "%s%*s", entry.keys,
                  keys_columns - columns_of(entry.keys, strlen(entry.keys)), "");
    const int padding = columns - keys_columns - columns_of(entry.meaning, strlen(entry.meaning));
    document_addf(out, STYLE_PLAIN, "%s%*s", entry.meaning, is_last ? 0 : MAX(padding, 1), "");
    *column += columns;
}

static void add_entries(Document *out, const KeyHelp *entries, size_t count)
{
    int column = 0;
    for (const KeyHelp *entry = entries; entry < entries + count; entry++) {
        if (entry->keys) {
            add_cell(out, &column, *entry, KEYS_COLUMNS, ENTRY_COLUMNS);
        } else {
            document_print(out, STYLE_KEYWORD, "%s", entry->meaning);
            column = 0;
        }
    }
}

Document *keys_help(void)
{
    Document *out = document_new();
    int column = 0;
    add_entries(out, ENTRIES, G_N_ELEMENTS(ENTRIES));
    document_print(out, STYLE_KEYWORD,
                   "In a pane, these preview an edit, and Enter applies it (`help` lists all)");
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    FOR_EACH (const Syntax, syntax, syntaxes)
        if (syntax->key && transform_named(syntax->name)) {
            const char key[] = {*syntax->key, '\0'};
            g_autofree char *command =
                g_strconcat(syntax->key + 2, g_str_has_suffix(syntax->key, " ") ? "…" : "", NULL);
            add_cell(out, &column, (KeyHelp){key, command}, 2, BINDING_COLUMNS);
        }
    add_entries(out, PLOT_ENTRIES, G_N_ELEMENTS(PLOT_ENTRIES));
    return out;
}

const char *keys_reminder(const Explorer *explorer)
{
    static const char *const by_focus[] = {
        [FOCUS_PROMPT] = "type a command to preview it · Tab tree · F2 edits · `help` · `lesson`",
        [FOCUS_TREE] =
            "↑↓ move · ←→ loop · } next band · Enter edits · : command · u undo · i info",
        [FOCUS_CODE] = "↑↓ move · ←→ scroll · C compact · Space fold · / search · z zoom · Tab on",
        [FOCUS_PLOT] =
            "Space play · ←→ step · ↑↓ slice · v view · HJKL skew · WASD shift · ? keys"};
    if (explorer->is_searching)
        return "Enter keeps the match, and then n and N go on · Esc goes back";
    if (explorer->panel.output && !panel_is_menu(&explorer->panel) &&
        explorer->tree.pane.area.height + explorer->code.pane.area.height +
                explorer->plot.pane.area.height ==
            0)
        return "Esc brings the panes back · PgUp and PgDn scroll";
    if (!explorer->controller->current->rendering)
        return panel_is_menu(&explorer->panel)
                   ? "↑↓ choose · Enter open · or type `load FILE`, `lesson` or `help`"
                   : "type `load FILE`, `load` for the examples, `lesson` or `help`";
    return panel_is_menu(&explorer->panel) ? "↑↓ choose · Enter run · → edit · Esc close"
                                           : by_focus[explorer->focus];
}
