/* The command line. */
#include "repl/batch.h"
#include "repl/guard.h"
#include "repl/interactive.h"
#include "session/examples.h"
#include "session/flags.h"
#include "session/project/launcher.h"
#include "session/script.h"

#include <getopt.h>
#include <isl/version.h>
#include <locale.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: pleach [OPTION...] [FILE...]\n"
    "       pleach cc COMPILER ARGUMENT...\n"
    "Explore and edit an isl schedule tree beside its code.\n"
    "\n"
    "FILE is C, an isl tree, map or constraints, pet, CLooG, OpenScop, JSCoP, a compiler's\n"
    "log, a saved script, the name of a built-in example, or - for standard input.\n"
    "Several C or C++ files, or a compile_commands.json, open side by side. `pleach cc` runs a\n"
    "compiler, with NAME.pleach applied to NAME.c.\n"
    "\n"
    "  -e COMMAND        run a command, and then exit\n"
    "  -f SCRIPT         run the commands in a file, and then exit\n"
    "  -i                stay interactive after those\n"
    "  -I DIR            for C: look for headers there\n"
    "  -D NAME[=VALUE]   for C: define a macro\n"
    "  -isystem DIR      for C: this and the compiler's other flags count as in a build:\n"
    "                    -iquote, -include, -U, -std=, -f..., -O..., -W..., -m...\n"
    "  --set NAME=VALUE  give $NAME a value in commands\n"
    "  --json            print one JSON object for each command\n"
    "  --keep-going      go on after a command fails, crashes or passes a limit\n"
    "  --plain           use a plain prompt instead of the explorer\n"
    "  --help            show this; `pleach -e help` lists the commands\n"
    "  --version         show the version\n"
    "\n"
    "Commands can also come on a pipe. Exit status: 0 done, 1 error or failed assertion,\n"
    "2 wrong usage, 3 an edit was refused as illegal.\n";

typedef struct {
    bool is_file;
    const char *text;
} Step;

typedef struct {
    GPtrArray *files;
    const char *file; /* The only one, unless they open as a project. */
    GArray *steps;
    bool stays, keeps_going, is_plain, is_finished;
} Invocation;

static Status wrong_usage(const char *message, const char *word)
{
    g_autofree char *shown = printable(word);
    fprintf(stderr, "pleach: %s `%s`\nTry `pleach --help`.\n", message, shown);
    return STATUS_USAGE;
}

static Status take_option(int option, const char *word, Invocation *invocation, Batch *batch)
{
    Session *session = batch->session;
    switch (option) {
    case 'e':
    case 'f':
        g_array_append_val(invocation->steps, ((Step){option == 'f', optarg}));
        break;
    case 's':
        if (!strchr(optarg, '=') || *optarg == '=')
            return wrong_usage("--set takes NAME=VALUE, not", optarg);
        g_hash_table_insert(session->variables, g_strndup(optarg, strcspn(optarg, "=")),
                            g_strdup(strchr(optarg, '=') + 1));
        break;
    case 'i':
        invocation->stays = true;
        break;
    case 'k':
        invocation->keeps_going = true;
        break;
    case 'p':
        invocation->is_plain = true;
        break;
    case 'j':
        batch->as_json = session->wants_json = true;
        break;
    case 'h':
        invocation->is_finished = true;
        fputs(USAGE, stdout);
        break;
    case 'v':
        invocation->is_finished = true;
        printf("pleach %s (%.*s)\n", PLEACH_VERSION, (int)strcspn(isl_version(), "\n"),
               isl_version());
        break;
    default:
        return wrong_usage(option == ':' ? "a value must follow" : "unknown option", word);
    }
    return STATUS_DONE;
}

/* -fFILE is a script where there is such a file, and -fopenmp is the compiler's. */
static bool is_script_option(const char *word)
{
    return g_str_has_prefix(word, "-f") && (!word[2] || g_str_has_suffix(word, ".pleach") ||
                                            g_file_test(word + 2, G_FILE_TEST_IS_REGULAR));
}

static Status take_flag(const char *const *words, Session *session)
{
    if (flag_length(words) == 2 && !words[1])
        return wrong_usage("a value must follow", words[0]);
    /* The object file of a pasted command does no harm, but nobody should wait for this one. */
    if (same_text(words[0], "-o") &&
        (g_str_has_suffix(words[1], ".c") || g_str_has_suffix(words[1], ".st")))
        return wrong_usage("-o writes nothing; use -e 'save FILE' for", words[1]);
    flags_add(session->flags, words);
    optind += (int)flag_length(words);
    return STATUS_DONE;
}

static bool is_project(const GPtrArray *files)
{
    g_autofree char *name = files->len == 1 ? g_path_get_basename(files->pdata[0]) : NULL;
    return files->len > 1 || same_text(name, "compile_commands.json");
}

static Status parse(int count, char **words, Invocation *invocation, Batch *batch)
{
    static const struct option options[] = {{"set", required_argument, NULL, 's'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"plain", no_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {"keep-going", no_argument, NULL, 'k'},
                                            {0}};
    enum { OPERAND = 1 };
    Status status = STATUS_DONE;
    while (status == STATUS_DONE && optind < count) {
        const char *const *rest = (const char *const *)words + optind;
        if (flag_length(rest) > 0 && !is_script_option(*rest)) {
            status = take_flag(rest, batch->session);
            continue;
        }
        const int option = getopt_long(count, words, "-:e:f:ih", options, NULL);
        if (option == -1)
            break;
        if (option == OPERAND)
            g_ptr_array_add(invocation->files, optarg);
        else
            status = take_option(option, *rest, invocation, batch);
    }
    while (status == STATUS_DONE && optind < count)
        g_ptr_array_add(invocation->files, words[optind++]);
    if (invocation->files->len == 1 && !is_project(invocation->files))
        invocation->file = invocation->files->pdata[0];
    FOR_EACH (const char, file, invocation->files)
        if (status == STATUS_DONE && invocation->files->len > 1 && !is_name_of_code(file) &&
            !g_str_has_suffix(file, ".json"))
            status = wrong_usage("only C and C++ files open side by side, not", file);
    return status;
}

static bool is_script(const Source *file)
{
    g_autofree char *name = g_ascii_strdown(file->name, -1);
    const char *header = g_strstr_len(file->text, sizeof SCRIPT_HEADER + 3, SCRIPT_HEADER);
    return header || g_str_has_suffix(name, ".pleach");
}

static Status run_file(Batch *batch, const char *path, bool as_script)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Source) file = as_script ? source_read(path, &error) : input_read(path, &error);
    if (!file)
        return batch_fail(batch, as_script ? "source" : "load", error);
    return as_script || is_script(file) ? batch_script(batch, file) : batch_load(batch, path, file);
}

static Status run_steps(const Invocation *invocation, Batch *batch)
{
    Status status = invocation->file ? run_file(batch, invocation->file, false) : STATUS_DONE;
    if (is_project(invocation->files))
        status = batch_open_all(batch, invocation->files);
    size_t number = 0;
    FOR_ITEMS (const Step, step, invocation->steps) {
        if (status != STATUS_DONE || batch->session->wants_quit)
            break;
        g_autoptr(Source) command = source_new("-e", step->text, strlen(step->text));
        command->first_line = number += !step->is_file;
        status = step->is_file ? run_file(batch, step->text, true) : batch_script(batch, command);
    }
    return status;
}

/* Whether the explorer can open the file itself, with its screen already up. */
static bool can_open_later(const char *path)
{
    g_autoptr(Source) file =
        path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? source_read(path, NULL) : NULL;
    return !path || (file && !is_script(file));
}

static Status run_on(const Invocation *invocation, Batch *batch)
{
    Session *session = batch->session;
    batch->recovery = recovery_start();
    if (!batch->recovery) {
        perror("pleach: cannot start a process");
        return STATUS_ERROR;
    }
    const bool reads_commands =
        (invocation->steps->len == 0 || invocation->stays) && !same_text(invocation->file, "-");
    session->hints_on_request = true;
    batch->may_read_input = !reads_commands && !isatty(STDIN_FILENO);
    Status status = run_steps(invocation, batch);
    if (status == STATUS_DONE && reads_commands && !session->wants_quit)
        status = batch_stream(batch, recovery_input(batch->recovery));
    recovery_end(batch->recovery);
    return status == STATUS_DONE ? batch->worst : status;
}

int main(int count, char **words)
{
    setlocale(LC_CTYPE, "");
    g_autoptr(Session) session = session_new();
    session->watchdog = &GUARD;
    if (launcher_is_meant(count, words))
        return launcher_run(session, count, words);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GArray) steps = array_of(sizeof(Step), NULL);
    Invocation invocation = {.files = files, .steps = steps};
    Batch batch = {.session = session};
    Status status = parse(count, words, &invocation, &batch);
    if (status != STATUS_DONE || invocation.is_finished)
        return (int)status;
    if (invocation.keeps_going)
        return (int)run_on(&invocation, &batch);
    const bool goes_on = steps->len == 0 || invocation.stays;
    const bool is_piped = same_text(invocation.file, "-");
    const bool is_plain =
        invocation.is_plain || !isatty(STDOUT_FILENO) || same_text(g_getenv("TERM"), "dumb");
    if (steps->len == 0 && isatty(STDIN_FILENO) && !batch.as_json && !is_project(files) &&
        can_open_later(invocation.file))
        return interactive_run(g_steal_pointer(&session), invocation.file, is_plain);
    batch.may_read_input = !goes_on && !isatty(STDIN_FILENO);
    status = run_steps(&invocation, &batch);
    if (!goes_on || session->wants_quit ||
        (status != STATUS_DONE && !(session->work && isatty(STDIN_FILENO))))
        return (int)status;
    if (is_piped && !(isatty(STDOUT_FILENO) && freopen("/dev/tty", "r", stdin)))
        return STATUS_DONE;
    return isatty(STDIN_FILENO) && !batch.as_json
               ? interactive_run(g_steal_pointer(&session), NULL, is_plain)
               : (int)batch_stream(&batch, stdin);
}
