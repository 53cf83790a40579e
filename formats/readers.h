/* One reader for each format. Each adds what it finds to a list of programs. */
#pragma once

#include "formats/formats.h"
#include "formats/yaml.h"

FileReader read_yaml, read_log, read_schedule_map, read_cloog, read_openscop;
/* Hands the text to the reading's front end. */
FileReader read_code;
/* The clean text, also without the colours of a terminal and the no-break spaces of a web page. */
Source *reader_text(const Source *file);
/* NULL if the text is in no format. */
FileReader *reader_for(const char *text);

typedef bool YamlReader(const Reading *reading, const Yaml *root, GPtrArray *programs,
                        GError **error);
YamlReader read_tree, read_constraints, read_pet, read_jscop;
YamlReader *reader_for_yaml(const Yaml *root);

/* The first two start with "domain". Each ends with NULL. */
extern const char *const NODE_KEYS[], *const CONSTRAINT_KEYS[], *const ANNOTATION_KEYS[];

/* Adds to the context what the key `context` says. */
bool reader_add_context(Program *program, const Yaml *map, GError **error);
/* Finishes the program with the tree below its context, and adds it to the list. */
bool reader_finish(GPtrArray *programs, TAKE Program *program, TAKE Node *tree,
                   const Source *source, GError **error);

/* Where the text says its version, if pleach saved it, and otherwise NULL. */
BORROWED const char *tree_file_version(const Source *source);
/* If pleach saved the text, checks that it is whole and takes its annotations out of comments. */
Source *tree_file_open(const Source *source, GError **error);
/* The tree in a YAML value whose root is a domain. */
Node *tree_from_yaml(isl_ctx *ctx, const Yaml *root, GError **error);
/* Whether a text that starts with a tree goes on as a compiler's output does. */
bool log_has_more(const char *text);

/* Gives the tree's statements what ANNOTATION_KEYS say of them. */
bool annotations_read(Program *program, const Node *tree, const Yaml *root, GError **error);
bool annotations_add_dependences(Program *program, const Node *tree, isl_union_map *dependences,
                                 GError **error);
