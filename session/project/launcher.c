#include "session/project/launcher.h"

#include "run/whole/stand_in.h"
#include "session/project/compile_command.h"
#include "session/project/project.h"
#include "session/script.h"
#include "tree/analysis/expansion.h"

#include <stdio.h>
#include <sys/wait.h>

enum { SIGNAL_STATUS = 128 };

static const char *own_name(char *const *words)
{
    return strrchr(words[0], '/') ? strrchr(words[0], '/') + 1 : words[0];
}

bool launcher_is_meant(int count, char *const *words)
{
    return is_compiler_alias(own_name(words)) || (count > 1 && same_text(words[1], "cc"));
}

/* Or else a compiler's name would lead back here. */
static void drop_aliases_from_path(void)
{
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    g_autoptr(GString) rest = g_string_new("");
    for (char **folder = folders; *folder; folder++)
        if (!is_aliases_folder(*folder))
            g_string_append_printf(rest, "%s%s", rest->len ? ":" : "", *folder);
    g_setenv("PATH", rest->str, true);
}

static char *edited_text(Session *session, GError **error)
{
    g_autoptr(GPtrArray) regions = g_ptr_array_new();
    g_autoptr(GPtrArray) texts = list_of(g_free);
    FOR_EACH (const Work, work, session->works) {
        const State *state = work->current->state;
        if (!work->current->parent)
            continue;
        if (state_witness(state)) {
            g_autofree char *sentence = witness_describe(state_witness(state));
            return fail_as(error, ERROR_ILLEGAL, "%s: the script leaves %s illegal: %s",
                           session->input, work->program->title, sentence);
        }
        char *text = c_region(session->generator, program_for(state->program, state->meaning),
                              state->meaning, &session->config.print, error);
        if (!text)
            return NULL;
        g_ptr_array_add(regions, work->program->region);
        g_ptr_array_add(texts, text);
    }
    return stand_in_text(session->loaded, regions, texts);
}

/* The source with its script applied. It is read as this very command would read it. */
static char *scripted_text(const Session *fresh, const CompileCommand *command, const char *source,
                           const char *script_path, GError **error)
{
    g_autoptr(Session) session = session_like(fresh);
    session->config.toolchain.compiler = g_intern_string(command->compiler);
    session->config.toolchain.flags = "";
    arguments_extend(session->flags, command->flags);
    g_autoptr(Source) script = source_read(script_path, error);
    g_auto(Reply) reply = reply_new();
    g_setenv("PLEACH_EXACT_FLAGS", "1", true);
    if (session->watchdog)
        session->watchdog->start(&session->config, source);
    const bool is_applied = script && session_load(session, source, NULL, error) &&
                            script_run(session, script, &reply, error);
    g_unsetenv("PLEACH_EXACT_FLAGS");
    char *text = NULL;
    if (is_applied && same_text(session->input, source) && session->work->program->region)
        text = edited_text(session, error);
    else if (is_applied)
        fail(error, "%s opens another file than %s", script_path, source);
    if (session->watchdog)
        session->watchdog->stop();
    return text;
}

/* A source of the command that something else is compiled for. */
typedef struct {
    guint position; /* Among the command's words. */
    char *script;   /* Or NULL if pleach, which runs this build, has offered a text. */
    char *path;     /* Of what is compiled. */
} Replacement;

static void replacement_clear(gpointer data)
{
    g_free(((Replacement *)data)->script);
    g_free(((Replacement *)data)->path);
}

static GArray *replacements_for(const CompileCommand *command)
{
    const char *offers = g_getenv(OFFER_VARIABLE);
    GArray *replacements = array_of(sizeof(Replacement), replacement_clear);
    FOR_ITEMS (const guint, position, command->sources) {
        const char *source = command->words->pdata[*position];
        g_autofree char *offer = offers ? offer_path(offers, source) : NULL;
        g_autofree char *script = script_path_for(source);
        if (offer && g_file_test(offer, G_FILE_TEST_EXISTS))
            g_array_append_vals(replacements, &(Replacement){*position, NULL, NULL}, 1);
        else if (g_file_test(script, G_FILE_TEST_EXISTS))
            g_array_append_vals(replacements,
                                &(Replacement){*position, g_steal_pointer(&script), NULL}, 1);
    }
    return replacements;
}

static char *offered_text(const CompileCommand *command, const char *source, GError **error)
{
    g_autofree char *offer = offer_path(g_getenv(OFFER_VARIABLE), source);
    g_autofree char *list = offer_outputs_path(g_getenv(OFFER_VARIABLE), source);
    g_autofree char *output = compile_command_output(command, source);
    g_autofree char *full = g_canonicalize_filename(output, NULL);
    FILE *file = fopen(list, "a");
    if (file) {
        fprintf(file, "%s\n", full);
        fclose(file);
    }
    char *text = NULL;
    g_file_get_contents(offer, &text, NULL, error);
    return text;
}

static GPtrArray *replaced_command(const Session *session, const CompileCommand *command,
                                   GArray *replacements, Scratch *scratch, GError **error)
{
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    g_autoptr(GPtrArray) first = list_of(g_free);
    arguments_extend(arguments, command->words);
    bool has_offer = false;
    FOR_ITEMS (Replacement, replacement, replacements) {
        const char *source = command->words->pdata[replacement->position];
        g_autofree char *text = replacement->script ? scripted_text(session, command, source,
                                                                    replacement->script, error)
                                                    : offered_text(command, source, error);
        if (!text || !(replacement->path = stand_in_write(scratch, source, text, first, error)))
            return NULL;
        g_free(arguments->pdata[replacement->position]);
        arguments->pdata[replacement->position] = g_strdup(replacement->path);
        has_offer |= !replacement->script;
    }
    for (guint k = 0; k < first->len; k++)
        g_ptr_array_insert(arguments, (gint)(command->start + k), g_strdup(first->pdata[k]));
    /* Without OpenMP a parallel loop runs on one thread, which is no reason to fail a build. */
    arguments_add(arguments, has_offer ? "-w" : "-Wno-unknown-pragmas", NULL);
    if (has_offer && g_getenv(EXACT_VARIABLE))
        add_exact_flags(arguments);
    return g_steal_pointer(&arguments);
}

static int compile_replaced(const Session *session, const CompileCommand *command,
                            GArray *replacements, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(NULL, error);
    g_autoptr(GPtrArray) arguments =
        scratch ? replaced_command(session, command, replacements, scratch, error) : NULL;
    g_autoptr(Process) compiler =
        arguments ? process_start(arguments, &(Launch){.shares_terminal = true}, error) : NULL;
    if (!compiler)
        return STATUS_ERROR;
    process_wait_any(&compiler, 1);
    FOR_ITEMS (const Replacement, replacement, replacements)
        if (!compile_command_mend_dependences(command, command->words->pdata[replacement->position],
                                              replacement->path, replacement->script, error))
            return STATUS_ERROR;
    return WIFEXITED(compiler->status) ? WEXITSTATUS(compiler->status)
                                       : SIGNAL_STATUS + WTERMSIG(compiler->status);
}

int launcher_run(const Session *session, int count, char *const *words)
{
    const bool is_alias = is_compiler_alias(own_name(words));
    if (!is_alias && (count < 3 || *words[2] == '-')) {
        fputs("usage: pleach cc COMPILER ARGUMENT...\n"
              "Run the compiler, with the edits of NAME.pleach applied to NAME.c.\n",
              stderr);
        return STATUS_USAGE;
    }
    drop_aliases_from_path();
    g_autoptr(GPtrArray) given = list_of(g_free);
    for (int k = is_alias ? 0 : 2; k < count; k++) {
        g_autofree char *folder = g_path_get_dirname(words[k]);
        const bool is_own = given->len == 0 && (is_alias || is_aliases_folder(folder));
        arguments_add(given, is_own ? own_name(words + k) : words[k], NULL);
    }
    g_auto(CompileCommand) command = compile_command_read(given);
    g_autoptr(GArray) replacements = replacements_for(&command);
    if (replacements->len == 0)
        return process_become(given);
    g_autoptr(GError) error = NULL;
    const int status = compile_replaced(session, &command, replacements, &error);
    if (!error)
        return status;
    g_autofree char *message = error_format(error);
    g_autofree char *shown = text_for_locale(message);
    fprintf(stderr, "%s\n", shown);
    return (int)error_status(error);
}
