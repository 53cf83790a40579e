#include "formats/yaml.h"

#include "tree/limits.h"

#include <yaml.h>

enum { MOST_YAML_DEPTH = 3 * MOST_TREE_DEPTH, MOST_VALUES = 8 << 20, TAB_WIDTH = 8 };

typedef struct {
    yaml_parser_t parser;
    Source *source;
    GHashTable *anchors;
    size_t character, byte; /* libyaml counts characters; this is one position in both units. */
    size_t values;
    GError **error;
} Reader;

static void yaml_clear(gpointer data)
{
    Yaml *yaml = data;
    source_unref(yaml->source);
    g_free(yaml->text);
    g_clear_pointer(&yaml->items, g_ptr_array_unref);
}

void yaml_unref(Yaml *yaml)
{
    if (yaml)
        g_rc_box_release_full(yaml, yaml_clear);
}

void *yaml_fail(GError **error, const Yaml *yaml, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail_at(error, yaml->source, yaml->offset, "%s", message);
}

static size_t offset_of(Reader *reader, yaml_mark_t mark)
{
    const char *text = reader->source->text;
    for (; reader->character < mark.index && text[reader->byte]; reader->character++)
        reader->byte = (size_t)(g_utf8_next_char(text + reader->byte) - text);
    for (; reader->character > mark.index; reader->character--)
        reader->byte = (size_t)(g_utf8_prev_char(text + reader->byte) - text);
    return reader->byte;
}

static bool next_event(Reader *reader, yaml_event_t *event)
{
    const yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(&reader->parser, event))
        return true;
    const size_t offset = parser->error == YAML_READER_ERROR
                              ? parser->problem_offset
                              : offset_of(reader, parser->problem_mark);
    return fail_at(reader->error, reader->source, offset, "%s%s%s%s",
                   parser->problem ? parser->problem : "out of memory", parser->context ? " " : "",
                   parser->context ? parser->context : "",
                   offset >= reader->source->length ? "; is the file cut short?" : "");
}

static Yaml *read_value(Reader *reader, const yaml_event_t *event, unsigned depth);

static bool read_items(Reader *reader, Yaml *parent, unsigned depth)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    parent->items = list_of(yaml_unref);
    for (yaml_event_t event; next_event(reader, &event);) {
        const bool ends =
            event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        parent->end = ends ? offset_of(reader, event.end_mark) : 0;
        Yaml *item = ends ? NULL : read_value(reader, &event, depth + 1);
        yaml_event_delete(&event);
        if (!item)
            return ends;
        g_ptr_array_add(parent->items, item);
        parent->weight += item->weight;
        if (parent->kind != YAML_MAP || parent->items->len % 2 == 0)
            continue;
        if (item->kind != YAML_TEXT)
            return yaml_fail(reader->error, item,
                             "a key must be a word; is a pair of quotes missing?");
        if (!g_hash_table_add(keys, item->text))
            return yaml_fail(reader->error, item, "the key `%s` occurs twice", item->text);
    }
    return false;
}

static Yaml *read_value(Reader *reader, const yaml_event_t *event, unsigned depth)
{
    const size_t offset = offset_of(reader, event->start_mark);
    const Yaml *aliased = event->type == YAML_ALIAS_EVENT
                              ? g_hash_table_lookup(reader->anchors, event->data.alias.anchor)
                              : NULL;
    reader->values += aliased ? aliased->weight : 1;
    if (depth > MOST_YAML_DEPTH)
        return fail_at(reader->error, reader->source, offset,
                       "nested deeper than the limit of %d tree nodes", MOST_TREE_DEPTH);
    if (reader->values > MOST_VALUES)
        return fail_at(reader->error, reader->source, offset, "more values than the limit of %d",
                       MOST_VALUES);
    if (event->type == YAML_ALIAS_EVENT)
        return aliased ? g_rc_box_acquire((Yaml *)aliased)
                       : fail_at(reader->error, reader->source, offset, "this alias has no anchor");
    g_autoptr(Yaml) value = g_rc_box_new0(Yaml);
    *value = (Yaml){.source = source_ref(reader->source), .offset = offset, .weight = 1};
    const yaml_char_t *anchor = NULL;
    if (event->type == YAML_SCALAR_EVENT) {
        value->text = g_strdup((const char *)event->data.scalar.value);
        value->is_quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
        value->end = offset_of(reader, event->end_mark);
        anchor = event->data.scalar.anchor;
    } else {
        value->kind = event->type == YAML_MAPPING_START_EVENT ? YAML_MAP : YAML_LIST;
        anchor = value->kind == YAML_MAP ? event->data.mapping_start.anchor
                                         : event->data.sequence_start.anchor;
        if (!read_items(reader, value, depth))
            return NULL;
    }
    if (anchor)
        g_hash_table_insert(reader->anchors, g_strdup((const char *)anchor),
                            g_rc_box_acquire(value));
    return g_steal_pointer(&value);
}

static Yaml *read_document(Reader *reader)
{
    g_autoptr(Yaml) root = NULL;
    for (yaml_event_t event; next_event(reader, &event);) {
        const yaml_event_type_t type = event.type;
        const bool is_value = type >= YAML_ALIAS_EVENT &&
                              !(root && type == YAML_SCALAR_EVENT && event.data.scalar.length == 0);
        const size_t offset = offset_of(reader, event.start_mark);
        const bool is_extra = is_value && root;
        root = is_value && !root ? read_value(reader, &event, 0) : root;
        yaml_event_delete(&event);
        if (is_extra)
            return fail_at(reader->error, reader->source, offset,
                           "text after the end of the document");
        if (type == YAML_STREAM_END_EVENT && !root)
            return fail_at(reader->error, reader->source, offset, "the file is empty");
        if (type == YAML_STREAM_END_EVENT || (is_value && !root))
            return g_steal_pointer(&root);
    }
    return NULL;
}

/* YAML has no tabs in its indentation, but editors put them there. */
static Source *without_tabs(const Source *source)
{
    if (!strchr(source->text, '\t'))
        return source_ref(source);
    g_autoptr(GString) text = g_string_sized_new(source->length);
    size_t column = 0;
    bool leading = true;
    for (const char *next = source->text; *next; next++) {
        const size_t width = leading && *next == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 0;
        g_string_append_len(text, width ? "        " : next, (gssize)MAX(width, 1));
        column = *next == '\n' ? 0 : column + MAX(width, 1);
        leading = *next == '\n' || (leading && (*next == ' ' || *next == '\t'));
    }
    Source *spaced = source_new(source->name, text->str, text->len);
    spaced->first_line = source->first_line;
    return spaced;
}

Yaml *yaml_read(const Source *source, GError **error)
{
    g_autoptr(Source) spaced = without_tabs(source);
    g_autoptr(GHashTable) anchors = text_table(yaml_unref);
    Reader reader = {.source = spaced, .anchors = anchors, .error = error};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)spaced->text,
                                 spaced->length);
    Yaml *root = read_document(&reader);
    yaml_parser_delete(&reader.parser);
    return root;
}

Yaml *yaml_read_isl(const Source *source, GError **error)
{
    static const char *const structured[] = {"child",  "sequence", "set", "coincident",
                                             "bodies", "leaf",     NULL};
    g_autoptr(GString) text = g_string_sized_new(source->length);
    for (const char *line = source->text; *line;) {
        const char *key = line + strspn(line, " \t-");
        const char *colon = key + strspn(key, G_CSET_a_2_z "_-");
        const char *value = colon + (*colon == ':' ? 1 + strspn(colon + 1, " \t\n") : 0);
        g_autofree char *name = colon > key && *colon == ':' && (*value == '{' || *value == '[')
                                    ? g_strndup(key, (size_t)(colon - key))
                                    : NULL;
        const char *rest =
            name && !g_strv_contains(structured, name) ? value + notation_length(value) : line;
        if (rest > line)
            g_string_append_printf(text, "%.*s%s\"%.*s\"", (int)(value - line), line,
                                   value == colon + 1 ? " " : "", (int)(rest - value), value);
        line = rest + strcspn(rest, "\n");
        line += *line == '\n';
        g_string_append_len(text, rest, line - rest);
    }
    g_autoptr(Source) quoted = source_new(source->name, text->str, text->len);
    quoted->first_line = source->first_line;
    return yaml_read(quoted, error);
}

const Yaml *yaml_get(const Yaml *map, const char *key)
{
    for (guint k = 0; map && map->kind == YAML_MAP && k < map->items->len; k += 2)
        if (same_text(((const Yaml *)map->items->pdata[k])->text, key))
            return map->items->pdata[k + 1];
    return NULL;
}

const char *yaml_text(const Yaml *map, const char *key)
{
    const Yaml *value = yaml_get(map, key);
    return value ? value->text : NULL;
}

const Yaml *yaml_need(const Yaml *map, const char *key, YamlKind kind, GError **error)
{
    static const char *const kinds[] = {"a text", "a list", "a mapping"};
    const Yaml *value = yaml_get(map, key);
    if (!value)
        return yaml_fail(error, map, "`%s` is missing here%s", key,
                         map->end >= map->source->length ? "; is the file cut short?" : "");
    return value->kind == kind ? value
                               : yaml_fail(error, value, "`%s` must be %s", key, kinds[kind]);
}

const GPtrArray *yaml_items(const Yaml *map, const char *key)
{
    static const GPtrArray none = {NULL, 0};
    const Yaml *list = yaml_get(map, key);
    return list && list->kind == YAML_LIST ? list->items : &none;
}

bool yaml_is_set(const Yaml *map, const char *key)
{
    return same_text(yaml_text(map, key), "1");
}

bool yaml_check_keys(const Yaml *map, const char *const *known, GError **error)
{
    for (guint k = 0; k < map->items->len; k += 2) {
        const Yaml *key = map->items->pdata[k];
        if (g_strv_contains(known, key->text))
            continue;
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (const char *const *name = known; *name; name++)
            g_ptr_array_add(names, (gpointer)*name);
        g_autofree char *close = suggestion(key->text, names);
        return yaml_fail(error, key, "`%s` is not a key that belongs here%s", key->text, close);
    }
    return true;
}

Snippet yaml_snippet(const Yaml *text)
{
    return snippet_of(text->text, text->source, text->offset + text->is_quoted);
}

void *yaml_object(isl_ctx *ctx, const Yaml *map, const char *key, Notation notation, GError **error)
{
    const Yaml *value = yaml_need(map, key, YAML_TEXT, error);
    return value ? notation_read(ctx, notation, yaml_snippet(value), error) : NULL;
}
