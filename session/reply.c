#include "session/command.h"

Reply reply_new(void)
{
    return (Reply){.output = document_new(), .notices = list_of(g_free), .fields = json_object()};
}

void reply_clear(Reply *reply)
{
    document_unref(reply->output);
    g_ptr_array_unref(reply->notices);
    json_decref(reply->fields);
    if (reply->written)
        g_string_free(reply->written, true);
}

void reply_notice(Reply *reply, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(reply->notices, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void reply_set(Reply *reply, const char *name, json_t *value)
{
    json_object_set_new(reply->fields, name, value);
}

json_t *json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static int append_bytes(const char *bytes, size_t count, void *out)
{
    g_string_append_len(out, bytes, (gssize)count);
    return 0;
}

void json_append(GString *out, const json_t *value)
{
    json_dump_callback(value, append_bytes, out,
                       JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
}

void json_append_text(GString *out, const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    if (text[plain]) {
        json_t *value = json_text(text);
        json_append(out, value);
        json_decref(value);
    } else {
        g_string_append_c(g_string_append_len(g_string_append_c(out, '"'), text, (gssize)plain),
                          '"');
    }
}

GString *reply_open_field(Reply *reply, const char *name)
{
    reply->written = reply->written ? g_string_truncate(reply->written, 0) : g_string_new("");
    json_append_text(reply->written, name);
    return g_string_append(reply->written, ": ");
}

void reply_take_fields(Reply *reply, Reply *other)
{
    json_object_update(reply->fields, other->fields);
    if (!other->written)
        return;
    GString *replaced = reply->written;
    reply->written = other->written;
    other->written = replaced;
}

json_t *json_settings(const GArray *settings)
{
    json_t *object = json_object();
    FOR_ITEMS (const Setting, setting, settings)
        json_object_set_new(object, setting->name, json_integer(setting->value));
    return object;
}

void reply_verdict(Reply *reply, VerdictKind verdict, const Witness *witness)
{
    reply_set(reply, "verdict", json_string(verdict_name(verdict)));
    json_object_del(reply->fields, "witness");
    if (!witness)
        return;
    g_autofree char *sentence = witness_describe(witness);
    reply_set(reply, "witness",
              json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "kind",
                        witness_kind_name(witness), "array", json_text(witness->array), "source",
                        json_text(witness->source), "sink", json_text(witness->sink), "parameters",
                        json_settings(witness->parameters), "element", json_text(witness->element),
                        "loop", json_text(witness->loop), "text", json_text(sentence)));
}

void reply_hints(Reply *reply, const GArray *hints)
{
    json_t *list = json_array();
    FOR_ITEMS (const Hint, hint, hints) {
        json_t *commands = json_array();
        FOR_EACH (const char, command, hint->commands)
            json_array_append_new(commands, json_text(command));
        json_array_append_new(
            list, json_pack("{s:s, s:o, s:o}", "purpose", hint->purpose, "commands", commands,
                            "gain", hint->gain > 0 ? json_real(hint->gain) : json_null()));
    }
    reply_set(reply, "hints", list);
}
