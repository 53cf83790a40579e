/* `help`, the reference page, and `quit`. */
#include "session/command.h"

static char *usage_of(const Syntax *syntax)
{
    return g_strconcat(syntax->name, *syntax->arguments ? " " : "", syntax->arguments, NULL);
}

/* The example as the lines that one would type. A command that needs nothing is its own. */
static char *example_of(const Syntax *syntax, const char *line_end)
{
    if (!syntax->example)
        return g_strdup(syntax->name);
    GString *out = g_string_append(g_string_new("load "), syntax->example);
    g_string_replace(out, " | ", line_end, 0);
    return g_string_free(out, false);
}

static void describe(const Syntax *syntax, size_t width, Reply *reply)
{
    g_autofree char *usage = usage_of(syntax);
    g_autofree char *example = example_of(syntax, "\n");
    g_autofree char *indented = example_of(syntax, "\n    ");
    g_autofree char *text = g_strconcat(syntax->summary, ". ", syntax->details, NULL);
    document_print(reply->output, STYLE_STRONG, "%s", usage);
    document_wrap(reply->output, STYLE_PLAIN, "  ", g_strchomp(text), MIN(width, 100));
    document_print(reply->output, STYLE_DIM, "  Example:");
    document_print(reply->output, STYLE_LOOP, "    %s", indented);
    reply_set(reply, "usage", json_string(usage));
    reply_set(reply, "example", json_string(example));
}

static void list_all(Reply *reply)
{
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    json_t *names = json_array();
    document_print(reply->output, STYLE_KEYWORD, "Edits (`force` applies one that is illegal)");
    FOR_EACH (const Syntax, syntax, syntaxes) {
        if (syntax == &LOOK_COMMANDS->syntax)
            document_print(reply->output, STYLE_KEYWORD, "Other commands");
        document_print(reply->output, STYLE_STRONG, "  %-12s", syntax->name);
        document_add(reply->output, STYLE_PLAIN, syntax->summary);
        json_array_append_new(names, json_string(syntax->name));
    }
    document_print(reply->output, STYLE_DIM,
                   "Any command can end with `at TARGET`. `help COMMAND` gives an example.");
    reply_set(reply, "commands", names);
}

static void write_reference(Document *out)
{
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    document_print(out, STYLE_PLAIN,
                   "# Command reference\n\n`pleach -e 'help --markdown'` writes this page from the "
                   "command table.\n"
                   "[Scripting](scripting.md) explains targets, verdicts and `force`.\n\n## Edits");
    FOR_EACH (const Syntax, syntax, syntaxes) {
        g_autofree char *usage = usage_of(syntax);
        g_autofree char *example = example_of(syntax, "\n");
        g_autofree char *text = g_strconcat(syntax->summary, ". ", syntax->details, NULL);
        document_print(out, STYLE_PLAIN, "%s\n### `%s`\n",
                       syntax == &LOOK_COMMANDS->syntax ? "\n## Other commands\n" : "", usage);
        document_wrap(out, STYLE_PLAIN, "", g_strchomp(text), 100);
        document_print(out, STYLE_PLAIN, "\n```%s\n%s\n```", syntax->example ? "pleach" : "text",
                       example);
    }
    document_print(out, STYLE_PLAIN, "\n## Settings\n\n| Setting | Meaning |\n| --- | --- |");
    for (const Option *option = OPTIONS; option->name; option++)
        document_print(out, STYLE_PLAIN, "| `%s` | %s |", option->name, option->summary);
}

static bool help(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_count(call) == 0)
        list_all(reply);
    else if (call_says(call, 0, "--markdown"))
        write_reference(reply->output);
    else if (call_says(call, 0, "force"))
        document_print(reply->output, STYLE_PLAIN,
                       "`force COMMAND` applies an edit that would be refused as illegal.");
    else if (syntax_named(call_word(call, 0)->text))
        describe(syntax_named(call_word(call, 0)->text), session->width, reply);
    else
        return fail_unknown_command(call, call_word(call, 0), error);
    return true;
}

static bool quit(Session *session, G_GNUC_UNUSED const Call *call, G_GNUC_UNUSED Reply *reply,
                 G_GNUC_UNUSED GError **error)
{
    session->wants_quit = true;
    return true;
}

const Command HELP_COMMANDS[] = {
    {{"help", "[COMMAND]", "List the commands, or explain one", NULL, "matmul | help tile", NULL},
     ONLY_LOOKS,
     help},
    {{"quit", "", "Leave", "`q` is short for it.", "matmul | quit", NULL}, 0, quit},
    {{0}, 0, NULL}};
