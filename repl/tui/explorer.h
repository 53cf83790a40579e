/* What the files of the explorer share: its state, and the functions of each pane. */
#pragma once

#include "repl/tui/folding.h"
#include "repl/tui/input.h"
#include "repl/workers/controller.h"

#define HELP_LABEL "? help"

/* In the order in which Tab visits them. */
typedef enum { FOCUS_PROMPT, FOCUS_TREE, FOCUS_CODE, FOCUS_PLOT, FOCUS_COUNT } Focus;

/* What the cursor covers, in the outline and in the code. */
typedef struct {
    Cursor cursor;
    size_t line;       /* Of the outline. */
    size_t first, end; /* The nodes. */
    unsigned depth;    /* Of its loop, if it is on one. */
    bool is_on_loop;
} Selection;

typedef struct {
    Pane pane;
    Folding own, previewed;
    Folding *shown; /* One of those, or NULL. */
    Selection selection;
    size_t lit;                /* The leaf of the instance that runs, or 0. */
    unsigned input, rendering; /* Those of the snapshot that it last followed. */
    int widest;                /* The columns of the longest line, also of recent previews. */
} TreePane;

typedef struct {
    Pane pane;
    Document *code, *folds;
    bool *opened;    /* For each fold, whether the user has opened it. */
    size_t searched; /* One more than the fold that is open only for a search's match, or 0. */
    GArray *entries; /* Of PaneEntry. */
    bool wants_compact, is_compact; /* A preview may be compact though that is not wanted. */
    bool is_stale; /* It is of an earlier tree, while the new one's is generated. */
    bool is_flat;  /* Long lines are cut, not wrapped, as the user has scrolled sideways. */
    size_t line;   /* Where the keys of this pane are. */
    /* What it was last scrolled to. */
    Cursor cursor;
    size_t lit;
    unsigned rendering;
} CodePane;

typedef struct {
    Pane pane;
    Document *plot;
    gint64 next_step; /* When it is due, or 0 if the plot does not play. */
} PlotPane;

typedef struct {
    Pane pane;
    Document *nests;
    bool is_stale;  /* They are of an earlier tree. */
    bool is_hidden; /* By the user. */
    unsigned input;
} CostPane;

/* Below the panes: what a command printed, a menu, or the details of the node at the cursor. */
typedef struct {
    Pane pane;
    char *title;
    Document *output;
    Document *choices; /* Of a menu: the command for each of the output's first lines. */
    bool is_brief;     /* The output goes at the next key. */
    bool is_set_aside; /* The user has turned to the panes. */
    Worker *source;    /* Of a menu that has not arrived in full. */
    size_t choice;
    bool shows_facts;
} Panel;

typedef struct {
    Controller *controller;
    Focus focus;
    TreePane tree;
    CodePane code;
    CostPane cost;
    PlotPane plot;
    Panel panel;
    Area banner, message;
    bool is_zoomed;
    int divider;       /* How far the user has moved the one after the first column. */
    int shown_divider; /* As much of that as the window allows. */
    Document *note;    /* What the last key or command had to say. */
    /* The edit of the last key, which is previewed until Enter applies it, or NULL. */
    const Syntax *proposal;
    Focus returns_to; /* Once the line that a key has started is entered. */
    char *search;
    bool is_searching;
    size_t search_start;
} Explorer;

/* The preview if there is one that worked, and otherwise the current snapshot. */
BORROWED Snapshot *explorer_snapshot(const Explorer *explorer);
/* Brings layout and panes up to date with that snapshot. */
void explorer_follow(Explorer *explorer);
void explorer_move(Explorer *explorer, Cursor cursor);
/* Shows the current snapshot again at once, so that the next key can move its cursor. */
void explorer_drop_preview(Explorer *explorer);
void explorer_note(Explorer *explorer, Style style, const char *text);
/* Runs a command as if it had been typed or, if it ends in a space, starts to type it. */
void explorer_run(Explorer *explorer, const char *command);

/* Puts the text on the prompt, and the keyboard there until that is entered. */
void explorer_type(Explorer *explorer, const char *text);
/* The command that a key or a menu offers, to be shown on the prompt, or NULL. */
char *explorer_offer(const Explorer *explorer);

void keys_handle(Explorer *explorer, Key key);
/* Whether what the key means depends on what the running command brings. */
bool key_needs_result(const Explorer *explorer, Key key);
Document *keys_help(void);
/* The most useful ones where the keyboard is. */
BORROWED const char *keys_reminder(const Explorer *explorer);
/* Whether the key does nothing but move the cursor. */
bool key_moves(const Explorer *explorer, Key key);
/* False if the key is none of those that move in the tree and the code. */
bool motion_handle(Explorer *explorer, Key key);
/* The same for the shifted arrows, which move the cursor wherever the keyboard is. */
bool motion_handle_anywhere(Explorer *explorer, Key key);
void motion_turn_page(Explorer *explorer, long pages);
void search_start(Explorer *explorer);
void search_handle(Explorer *explorer, Key key);
void mouse_handle(Explorer *explorer, MEVENT event);

void layout_arrange(Explorer *explorer);
/* Without `all`, only the status and the prompt change. */
void layout_paint(Explorer *explorer, bool all);
int message_rows_at_most(void);
/* What stands above the prompt. */
Document *message_of(const Explorer *explorer);

void tree_follow(Explorer *explorer);
void tree_paint(const Explorer *explorer);
void tree_clear(TreePane *tree);
void tree_set_width(TreePane *tree, int width);
/* The rows that it would fill, counted up to `most`. */
int tree_rows(const TreePane *tree, int most);
void tree_step(Explorer *explorer, long entries);
/* Through the loops of a band, and on to its child or back to its parent. */
void tree_step_across(Explorer *explorer, bool inwards);
/* To the next band, or the one before. */
void tree_step_to_band(Explorer *explorer, int direction);
void tree_slide(TreePane *tree, int columns);
void tree_select_line(Explorer *explorer, size_t line);
void tree_toggle_fold(Explorer *explorer);
/* Folds every line at the depth of the selected one or, if that is folded, unfolds all. */
void tree_toggle_all(Explorer *explorer);
/* The row and column are within the pane. */
void tree_click(Explorer *explorer, int row, int column);
/* The cursor for a line of code. */
Cursor tree_cursor_for(const TreePane *tree, const Line *code);

void code_follow(Explorer *explorer);
void code_paint(const Explorer *explorer);
void code_clear(CodePane *code);
/* For a search. If a fold hides the line, it is open until the search goes on. */
void code_select_line(Explorer *explorer, size_t line);
void code_select_entry(Explorer *explorer, size_t entry);
void code_step(Explorer *explorer, long entries);
/* Opens or closes the fold of the compact view at the pane's line. False if there is none. */
bool code_toggle_fold(Explorer *explorer);
void code_toggle_compact(Explorer *explorer);
void code_slide(CodePane *code, int columns);

bool cost_is_wanted(const Explorer *explorer);
/* Takes the snapshot's table, before the layout is made. */
void cost_take(Explorer *explorer);
/* How many rows it gets of a column that it shares with the tree. */
int cost_rows(const Explorer *explorer, int height);
void cost_follow(Explorer *explorer);
void cost_paint(const Explorer *explorer);
void cost_click(Explorer *explorer, int row);

void plot_follow(Explorer *explorer);
void plot_paint(const Explorer *explorer);
/* False if the key is none of the plot's. */
bool plot_handle(Explorer *explorer, Key key);
/* The row and column are within the pane. */
void plot_click(Explorer *explorer, int row, int column);
/* Takes a step if one is due. */
void plot_play(Explorer *explorer);

void panel_show(Panel *panel, const char *title, TAKE Document *output);
void panel_add(Panel *panel, const char *title, const Document *output);
void panel_make_menu(Panel *panel, TAKE Document *choices);
void panel_close(Panel *panel);
void panel_open_menu(Explorer *explorer);
void panel_follow(Explorer *explorer);

static inline bool panel_is_menu(const Panel *panel)
{
    return panel->choices || panel->source;
}

/* What it shows, or NULL. */
BORROWED const Document *panel_content(const Explorer *explorer, const char **title);
/* The rows that a menu can use, up to `most`. */
int panel_menu_rows(const Panel *panel, int most);
/* Scrolls it to suit its content and its area. */
void panel_fit(Explorer *explorer);
void panel_paint(const Explorer *explorer);
/* False if there is nothing to scroll. */
bool panel_scroll(Explorer *explorer, long rows);
/* The command that is chosen in the menu, or NULL. */
char *panel_command(const Panel *panel);
/* False if the key is none of the menu's. */
bool panel_handle_menu(Explorer *explorer, Key key);
