/* The words that can come next on a command line, as the command's syntax and the tree allow. */
#include "repl/workers/worker.h"
#include "session/examples.h"
#include "session/lessons/lesson.h"
#include "tree/target.h"

typedef struct {
    const Session *session;
    const char *start; /* What has been typed of the word. */
    Document *words;
} Completion;

static void offer(const Completion *completion, const char *before, const char *name,
                  const char *after)
{
    g_autofree char *word = g_strconcat(before, name, after, NULL);
    g_autofree char *shown = printable(word);
    if (*name && g_str_has_prefix(word, completion->start) && same_text(shown, word) &&
        !strpbrk(word, " \n"))
        document_print(completion->words, STYLE_PLAIN, "%s", word);
}

static void offer_all(const Completion *completion, const char *before, TAKE GPtrArray *names)
{
    FOR_EACH (const char, name, names)
        offer(completion, before, name, "");
    g_ptr_array_unref(names);
}

static void offer_commands(const Completion *completion)
{
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    FOR_EACH (const Syntax, syntax, syntaxes)
        offer(completion, "", syntax->name, "");
    offer(completion, "", "force", "");
}

static bool offer_mark(const Place *place, void *completion)
{
    if (place->node->kind == NODE_MARK)
        offer(completion, "@", place->node->mark, "");
    return true;
}

static void offer_statements(const Completion *completion)
{
    FOR_EACH (const Statement, statement, session_program(completion->session)->statements)
        offer(completion, "", statement->tuple->name, "");
}

static void offer_loops(const Completion *completion)
{
    g_autoptr(Place) place = session_place(completion->session);
    offer_all(completion, "", target_loops_near(place));
}

static void offer_targets(const Completion *completion)
{
    const Node *tree = session_state(completion->session)->tree;
    g_autofree char *statement = g_strndup(completion->start, strcspn(completion->start, ":"));
    g_autofree char *before = g_strconcat(statement, ":", NULL);
    g_autoptr(Place) leaf = strchr(completion->start, ':') ? target_leaf(tree, statement) : NULL;
    if (leaf) {
        offer_all(completion, before, place_loop_names(leaf));
        return;
    }
    g_autoptr(Place) root = place_root(tree);
    offer_statements(completion);
    offer_loops(completion);
    place_walk(root, 0, offer_mark, (void *)completion);
}

static void offer_parameters(const Completion *completion, const char *after)
{
    FOR_ITEMS (const Parameter, parameter, session_program(completion->session)->parameters)
        offer(completion, "", parameter->name, after);
}

static void offer_from_program(const Completion *completion, const char *placeholder)
{
    const bool is_formula =
        same_text(placeholder, "CONDITION") || same_text(placeholder, "EXPRESSION");
    if (same_text(placeholder, "TARGET"))
        offer_targets(completion);
    if (same_text(placeholder, "STATEMENT"))
        offer_statements(completion);
    if (is_formula || same_text(placeholder, "LOOP"))
        offer_loops(completion);
    if (is_formula || same_text(placeholder, "PARAMETER"))
        offer_parameters(completion, "");
    if (same_text(placeholder, "NAME=VALUE"))
        offer_parameters(completion, "=");
    if (same_text(placeholder, "ARRAY"))
        FOR_EACH (const Array, array, session_program(completion->session)->arrays)
            offer(completion, "", array->spelling, "");
}

static void offer_for(const Completion *completion, const Syntax *syntax, const char *placeholder)
{
    if (!g_ascii_isupper(*placeholder))
        offer(completion, "", placeholder, "");
    else if (same_text(placeholder, "COMMAND"))
        offer_commands(completion);
    else if (same_text(placeholder, "SETTING"))
        offer_all(completion, "", config_names());
    else if (same_text(placeholder, "FILE") && same_text(syntax->name, "load"))
        offer_all(completion, "", example_names());
    else if (same_text(placeholder, "LESSON") || same_text(syntax->name, "lesson"))
        offer_all(completion, "", lesson_names());
    else if (completion->session->work)
        offer_from_program(completion, placeholder);
}

/* Returns whether the name of a file would do too. */
static bool offer_arguments(const Completion *completion, const Call *call)
{
    const Syntax *syntax = syntax_named(call->name.text);
    const size_t count = call_count(call);
    if (!syntax || call->target.text)
        return false;
    if (count > 0 && call_says(call, count - 1, "at")) {
        offer_for(completion, syntax, "TARGET");
        return false;
    }
    g_autoptr(GPtrArray) expected = syntax_expects(syntax, count);
    FOR_EACH (const char, placeholder, expected)
        offer_for(completion, syntax, placeholder);
    const bool wants_file = g_ptr_array_find_with_equal_func(expected, "FILE", g_str_equal, NULL);
    if (!wants_file && completion->words->lines->len == 0 && call_check(call, syntax, NULL))
        offer(completion, "", "at", "");
    return wants_file;
}

void job_complete(Host *host, const Request *request, const char *text, JobOutcome *outcome)
{
    job_begin(host, request, "completion");
    const char *line_end = strchr(text, '\n');
    g_autofree char *before = g_strndup(text, (size_t)(line_end - text));
    g_autoptr(Call) call = call_of(before);
    const Completion completion = {host->session, line_end + 1, document_new()};
    if (call && (!call->name.text || same_text(call->name.text, "force")))
        offer_commands(&completion);
    else if (call)
        outcome->wants_files = offer_arguments(&completion, call);
    worker_send(PART_RESULT, completion.words);
}
