#include "session/command.h"

static void show(const Session *session, const Option *option, bool alone, Reply *reply)
{
    g_autofree char *value = config_get(&session->config, option);
    g_autofree char *word = word_quoted(value);
    if (alone) {
        document_print(reply->output, STYLE_PLAIN, "%s", value);
    } else {
        document_print(reply->output, STYLE_STRONG, "%-16s", option->name);
        document_addf(reply->output, STYLE_NUMBER, "%-9s ", word);
        document_add(reply->output, STYLE_DIM, option->summary);
    }
    reply_set(reply, option->name, json_text(value));
}

static bool config(Session *session, const Call *call, Reply *reply, GError **error)
{
    const char *name = call_count(call) ? call_word(call, 0)->text : NULL;
    for (const Option *option = OPTIONS; option->name; option++)
        if (call_count(call) > 1 && same_text(option->name, name))
            return config_set(&session->config, option, call, 1, error);
        else if (!name || same_text(option->name, name))
            show(session, option, name, reply);
    if (document_length(reply->output) > 0)
        return true;
    g_autoptr(GPtrArray) names = config_names();
    g_autofree char *close = suggestion(name, names);
    return call_fail(call, 0, error, "there is no setting `%s`%s", name, close);
}

const Command CONFIG_COMMANDS[] = {
    {{"config", "[SETTING] [TEXT]", "Show the settings, or change one", NULL,
      "matmul | config braces on | code", NULL},
     0,
     config},
    {{0}, 0, NULL}};
