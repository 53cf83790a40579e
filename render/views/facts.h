/* Reports on a node: `info` and `map`. */
#pragma once

#include "render/document.h"
#include "tree/analysis/verdict.h"

#include <jansson.h>

/* One line of `info`. */
typedef struct {
    const char *name;
    char *text;
    bool is_evident; /* The explorer shows it in the tree already. */
} Fact;

/* What is known of a node, for people and for programs. */
typedef struct {
    GArray *lines; /* Of Fact. */
    json_t *fields;
} NodeReport;

void facts_clear(NodeReport *facts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NodeReport, facts_clear)
void facts_add(NodeReport *facts, const char *name, TAKE char *text);
/* `sizes` are the parameter values for footprints, or NULL. `caches` has three sizes in bytes. */
NodeReport node_facts(const Program *program, const Place *place, size_t member,
                      const GArray *sizes, const size_t *caches);
void facts_print(Document *out, const NodeReport *facts);
/* Whether a `pack` above the place puts a buffer in the array's place. */
bool array_is_packed(const Place *place, const Array *array);

/* The subtree's schedule map in isl's notation, with one statement on each line. */
char *schedule_text(const Place *place, const char *separator);
