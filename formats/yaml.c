#include "formats/yaml.h"

#include "base/limits.h"
#include "formats/yaml_text.h"

#include <yaml.h>

/* A long text weighs as several values, so that aliases cannot multiply it. */
enum { MOST_YAML_DEPTH = 3 * MOST_TREE_DEPTH, BYTES_IN_VALUE = 256 };

typedef struct {
    yaml_parser_t parser;
    Source *source;
    const char *masked; /* What libyaml sees, with the source's offsets. */
    GHashTable *bare;   /* The offsets of the masks. */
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

const char *yaml_cut_note(const Yaml *yaml)
{
    const char *rest = yaml->source->text + yaml->end;
    return rest[strspn(rest, " \n")] ? "" : CUT_SHORT;
}

static size_t offset_of(Reader *reader, yaml_mark_t mark)
{
    const char *text = reader->masked;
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
                   offset >= reader->source->length ? CUT_SHORT : "");
}

static Yaml *read_value(Reader *reader, const yaml_event_t *event, unsigned depth);

/* "<<: *other" gives a map the keys of another that it lacks. */
static void merge_keys(Yaml *map, GHashTable *keys)
{
    const Yaml *other = g_hash_table_contains(keys, "<<") ? yaml_get(map, "<<") : NULL;
    if (!other || other->kind != YAML_MAP)
        return;
    for (guint k = 0; k < other->items->len; k += 2) {
        Yaml *key = other->items->pdata[k];
        if (g_hash_table_contains(keys, key->text))
            continue;
        g_ptr_array_add(map->items, g_rc_box_acquire(key));
        g_ptr_array_add(map->items, g_rc_box_acquire(other->items->pdata[k + 1]));
    }
    guint position = 0;
    while (!same_text(((Yaml *)map->items->pdata[position])->text, "<<"))
        position += 2;
    g_ptr_array_remove_range(map->items, position, 2);
}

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
        if (ends)
            merge_keys(parent, keys);
        if (!item)
            return ends;
        g_ptr_array_add(parent->items, item);
        parent->weight += item->weight;
        parent->height = MAX(parent->height, item->height + 1);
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

static bool read_text(Reader *reader, const yaml_event_t *event, Yaml *value)
{
    const char *text = (const char *)event->data.scalar.value;
    const size_t length = event->data.scalar.length;
    value->end = offset_of(reader, event->end_mark);
    value->is_quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    value->weight += length / BYTES_IN_VALUE;
    /* A mask starts one byte late where no space follows the colon. */
    const bool is_late = g_hash_table_contains(reader->bare, GSIZE_TO_POINTER(value->offset - 1));
    const bool is_bare =
        is_late || g_hash_table_contains(reader->bare, GSIZE_TO_POINTER(value->offset));
    value->offset -= is_late;
    value->text = is_bare ? blank_comments(g_strndup(reader->source->text + value->offset,
                                                     value->end - value->offset))
                          : g_strdup(text);
    return strlen(text) == length || yaml_fail(reader->error, value, "a text has a zero byte");
}

static Yaml *read_value(Reader *reader, const yaml_event_t *event, unsigned depth)
{
    const size_t offset = offset_of(reader, event->start_mark);
    const Yaml *aliased = event->type == YAML_ALIAS_EVENT
                              ? g_hash_table_lookup(reader->anchors, event->data.alias.anchor)
                              : NULL;
    reader->values += aliased ? aliased->weight : 1;
    if (depth + (aliased ? aliased->height : 0) > MOST_YAML_DEPTH)
        return fail_at(reader->error, reader->source, offset,
                       "nested deeper than the limit of %d tree nodes", MOST_TREE_DEPTH);
    if (reader->values > MOST_YAML_VALUES)
        return fail_at(reader->error, reader->source, offset, "more values than the limit of %d",
                       MOST_YAML_VALUES);
    if (event->type == YAML_ALIAS_EVENT)
        return aliased ? g_rc_box_acquire((Yaml *)aliased)
                       : fail_at(reader->error, reader->source, offset, "this alias has no anchor");
    g_autoptr(Yaml) value = g_rc_box_new0(Yaml);
    *value = (Yaml){.source = source_ref(reader->source), .offset = offset, .weight = 1};
    const yaml_char_t *anchor = NULL;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = event->data.scalar.anchor;
        if (!read_text(reader, event, value))
            return NULL;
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

static Yaml *read_spaced(Source *source, bool *is_malformed, GError **error)
{
    g_autoptr(GHashTable) anchors = text_table(yaml_unref);
    g_autoptr(GHashTable) bare = pointer_table(NULL);
    g_autofree char *masked = yaml_mask_notation(source, bare);
    Reader reader = {
        .source = source, .masked = masked, .bare = bare, .anchors = anchors, .error = error};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)masked, source->length);
    Yaml *root = read_document(&reader);
    *is_malformed = reader.parser.error != YAML_NO_ERROR;
    yaml_parser_delete(&reader.parser);
    return root;
}

static size_t line_of(const GError *error)
{
    return source_line_of(error_location(error)->source, error_location(error)->offset);
}

Yaml *yaml_read(const Source *source, GError **error)
{
    bool is_malformed = true;
    if (!strchr(source->text, '\t'))
        return read_spaced((Source *)source, &is_malformed, error);
    /* With a wrong width for tabs, the keys of some list item do not line up. */
    static const unsigned widths[] = {8, 4, 2, 3, 1};
    g_autoptr(GError) furthest = NULL;
    for (size_t k = 0; is_malformed && k < G_N_ELEMENTS(widths); k++) {
        g_autoptr(Source) spaced = yaml_expand_tabs(source, widths[k]);
        g_autoptr(GError) failure = NULL;
        Yaml *root = read_spaced(spaced, &is_malformed, &failure);
        if (root)
            return root;
        if (!furthest || line_of(failure) > line_of(furthest)) {
            g_clear_error(&furthest);
            furthest = g_steal_pointer(&failure);
        }
        if (spaced->length == source->length)
            break;
    }
    g_propagate_error(error, g_steal_pointer(&furthest));
    return NULL;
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
        return yaml_fail(error, map, "`%s` is missing here%s", key, yaml_cut_note(map));
    return value->kind == kind ? value
                               : yaml_fail(error, value, "`%s` must be %s%s", key, kinds[kind],
                                           yaml_cut_note(value));
}

const GPtrArray *yaml_items(const Yaml *map, const char *key, GError **error)
{
    static const GPtrArray none = {NULL, 0};
    if (!yaml_get(map, key))
        return &none;
    const Yaml *list = yaml_need(map, key, YAML_LIST, error);
    return list ? list->items : NULL;
}

bool yaml_flag(const Yaml *yaml, bool *flag, GError **error)
{
    static const char *const yes[] = {"1", "true", "True", "TRUE", "yes", "on", NULL};
    static const char *const no[] = {"0", "false", "False", "FALSE", "no", "off", NULL};
    *flag = yaml && yaml->text && g_strv_contains(yes, yaml->text);
    return !yaml || *flag || (yaml->text && g_strv_contains(no, yaml->text)) ||
           yaml_fail(error, yaml, "a flag is 0 or 1%s", yaml_cut_note(yaml));
}

bool yaml_is_set(const Yaml *map, const char *key)
{
    bool flag = false;
    return yaml_flag(yaml_get(map, key), &flag, NULL) && flag;
}

bool yaml_check_keys(const Yaml *map, const char *const *known, GError **error)
{
    if (map->kind != YAML_MAP)
        return yaml_fail(error, map, "expected keys here, such as `%s`", *known);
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
    /* isl would take a set for a map. */
    const bool is_map = notation == NOTATION_MAP || notation == NOTATION_INDEX;
    const char *body = value && is_map ? strchr(value->text, '{') : NULL;
    if (body && !strstr(body, "->"))
        return yaml_fail(error, value, "`%s` must be a map, such as { S[i] -> A[i] }", key);
    return value ? notation_read(ctx, notation, yaml_snippet(value), error) : NULL;
}
