/* YAML documents, read by libyaml, with a position on every value. */
#pragma once

#include "base/notation.h"

typedef enum { YAML_TEXT, YAML_LIST, YAML_MAP } YamlKind;

typedef struct Yaml Yaml;
struct Yaml {
    YamlKind kind;
    Source *source;
    size_t offset, end;
    char *text;
    bool is_quoted;
    GPtrArray *items;      /* Of a list; of a map, keys and values in turn. */
    size_t weight, height; /* Its number of values and of levels, with aliases followed. */
};

/* One document. A key may occur only once in a map. Sets and maps may go without quotes, as isl
 * lets them. */
Yaml *yaml_read(const Source *source, GError **error);
void yaml_unref(Yaml *yaml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Yaml, yaml_unref)

/* NULL if `map` is no map, or has no such key. */
BORROWED const Yaml *yaml_get(const Yaml *map, const char *key);
BORROWED const char *yaml_text(const Yaml *map, const char *key);
/* The same, or an error if it is missing or of another kind. */
BORROWED const Yaml *yaml_need(const Yaml *map, const char *key, YamlKind kind, GError **error);
/* The items of a list that may be missing, or an error if it is no list. */
BORROWED const GPtrArray *yaml_items(const Yaml *map, const char *key, GError **error);
/* A missing value is false. */
bool yaml_flag(const Yaml *yaml, bool *flag, GError **error);
bool yaml_is_set(const Yaml *map, const char *key);
bool yaml_check_keys(const Yaml *map, const char *const *known, GError **error);
void *yaml_fail(GError **error, const Yaml *yaml, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* CUT_SHORT if the value ends with its file, and otherwise "". */
const char *yaml_cut_note(const Yaml *yaml);
#define CUT_SHORT "; is the file cut short?"

Snippet yaml_snippet(const Yaml *text);
/* The isl object under a key that must be there. */
void *yaml_object(isl_ctx *ctx, const Yaml *map, const char *key, Notation notation,
                  GError **error);
