/* The explorer's prompt: Readline edits the line, and this passes it keys and paints it. */
#pragma once

#include "repl/tui/input.h"
#include "repl/workers/controller.h"

void line_open(const Controller *controller);
void line_close(void);
/* Returns the line if the key has ended it. */
char *line_feed(Key key);
/* Inserts a byte, unless it is a control character. */
void line_insert(char byte);
/* The words that the last key could complete to, or NULL. */
Document *line_take_matches(void);
BORROWED const char *line_text(void);
/* Also leaves a history search or a key sequence. */
void line_set(const char *prompt, const char *text);
/* Whether Readline is within a search or a sequence, and so needs the next key whatever it is. */
bool line_is_engaged(void);
/* Whether an escape has a meaning of its own, as in vi. */
bool line_wants_escape(void);
/* Returns the column of the insertion point. */
int line_paint(int row, bool has_focus);
