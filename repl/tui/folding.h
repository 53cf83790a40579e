/* An outline with some of its subtrees, and its long runs of leaves, folded. */
#pragma once

#include "repl/tui/pane.h"

typedef struct {
    Document *outline;
    bool *folded;    /* For each line. For the first of a run of leaves, that is about the run. */
    GArray *entries; /* Of PaneEntry: what is not hidden. */
    Document *runs;  /* The summaries of the runs that are folded. */
} Folding;

void folding_clear(Folding *folding);
/* Takes another outline, and keeps the folds that `before` has in what the two share. */
void folding_set(Folding *folding, const Document *outline, const Folding *before);
/* Opens what hides the line. */
void folding_reveal(Folding *folding, size_t line);
/* Folds or opens what is below the line or, for a leaf, the run that it is in or else its parent.
 * Gives the line that then stands for that. */
size_t folding_toggle(Folding *folding, size_t line);
/* Folds every line at the depth of this one or, if it is folded, opens all. */
void folding_toggle_all(Folding *folding, size_t line);

size_t outline_line_of(const Document *outline, size_t node);
/* The root is its own parent. */
size_t outline_parent(const Document *outline, size_t line);
size_t outline_lines_below(const Document *outline, size_t line);
/* The offset in a line of what follows the branches. */
size_t outline_label_start(const Document *outline, size_t line);
