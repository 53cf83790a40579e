/* What the checks of `expect` share. */
#pragma once

#include "session/command.h"

typedef struct {
    const Session *session;
    const Call *call;
    const Program *program;
    const Node *tree;
    GArray *strands;
    isl_set *context;
} Inquiry;

/* The strands of the statement that a word names, which must have instances. */
GPtrArray *inquiry_strands(const Inquiry *inquiry, size_t word, GError **error);
/* A number of loops, which is 1 if the word is left out. */
bool inquiry_count(const Inquiry *inquiry, size_t word, long *count, GError **error);

/* The checks of loop_checks.c. If one does not hold, the error says why. */
bool check_tiled(const Inquiry *inquiry, GError **error);
bool check_threaded(const Inquiry *inquiry, GError **error);
bool check_contiguous(const Inquiry *inquiry, GError **error);
bool check_mapped(const Inquiry *inquiry, GError **error);
bool check_coalesced(const Inquiry *inquiry, GError **error);
bool check_exact(const Inquiry *inquiry, GError **error);
bool check_branchless(const Inquiry *inquiry, GError **error);
bool check_full(const Inquiry *inquiry, GError **error);
