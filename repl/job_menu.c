/* Finds the edits that apply at the cursor, by trying each. */
#include "repl/worker.h"

typedef enum { FIT_SOUND, FIT_NEEDS_WORDS, FIT_ILLEGAL, FIT_NONE } Fit;

/* An array that the first statement at the cursor touches. */
static const char *some_array(const Session *session)
{
    g_autoptr(Place) place = session_place(session);
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const Statement *statement = program_statement(session->work->program, tuple);
        if (statement && statement->accesses->len > 0)
            return statement_access(statement, 0)->array->spelling;
    }
    return "ARRAY";
}

/* A usual value for the placeholder, or NULL if only the user can say. */
static const char *usual_value(const char *placeholder, size_t position)
{
    static const char *const values[][3] = {{"LOOP", "1", "0"},         {"SIZE", "32", "32"},
                                            {"FACTOR", "2", "2"},       {"EXPRESSION", "1", "1"},
                                            {"POSITION...", "1 0", ""}, {"POSITION", "0", "0"}};
    for (size_t k = 0; k < G_N_ELEMENTS(values); k++)
        if (g_str_has_prefix(placeholder, values[k][0]))
            return values[k][1 + MIN(position, 1)];
    return NULL;
}

/* The edit as its key runs it, or else with usual values for the words that it needs. */
static char *usual_command(const Session *session, const Syntax *syntax, bool *needs_words)
{
    if (syntax->key && !g_str_has_suffix(syntax->key, " "))
        return g_strdup(syntax->key + 2);
    GString *command = g_string_new(syntax->name);
    g_auto(GStrv) tokens = g_strsplit(syntax->arguments, " ", -1);
    for (size_t k = 0; tokens[k]; k++) {
        if (strpbrk(tokens[k], "[]"))
            continue;
        const char *value = usual_value(tokens[k], k);
        *needs_words |= !value;
        g_string_append_printf(command, " %s",
                               value                           ? value
                               : same_text(tokens[k], "ARRAY") ? some_array(session)
                                                               : "?");
    }
    return g_string_free(command, false);
}

static Fit fit_of(const Session *session, const char *command, bool needs_words)
{
    g_autoptr(Call) call = call_of(command);
    g_autoptr(GError) error = NULL;
    g_autoptr(State) next = state_apply(session_state(session), session->work->cursor, call,
                                        &session->config.workshop, &error);
    isl_ctx_reset_error(session->ctx);
    const Location *fault = error ? error_location(error) : NULL;
    /* If all that is wrong is the made-up word, the edit itself has its place here. */
    if (needs_words)
        return next || (fault && fault->offset > 0 && strchr(command, '?')) ? FIT_NEEDS_WORDS
                                                                            : FIT_NONE;
    return !next || next->tree == session_state(session)->tree ? FIT_NONE
           : state_witness(next)                               ? FIT_ILLEGAL
                                                               : FIT_SOUND;
}

static void add_entry(Document *out, const Syntax *syntax, const char *command, Fit fit)
{
    enum { COMMAND_COLUMNS = 22 };
    document_print(out, STYLE_KEYWORD, "%c ", syntax->key ? *syntax->key : ' ');
    if (fit == FIT_NEEDS_WORDS) {
        document_addf(out, STYLE_STRONG, "%s ", syntax->name);
        document_addf(out, STYLE_DIM, "%-*s", COMMAND_COLUMNS - 1 - (int)strlen(syntax->name),
                      "...");
    } else {
        document_add(out, STYLE_STRONG, command);
        document_addf(out, STYLE_PLAIN, "%*s", MAX(COMMAND_COLUMNS - (int)strlen(command), 1), "");
    }
    document_add(out, STYLE_BAD, fit == FIT_ILLEGAL ? "illegal: " : "");
    document_add(out, STYLE_PLAIN, syntax->summary);
}

void job_menu(Host *host, const Request *request, G_GNUC_UNUSED const char *text,
              G_GNUC_UNUSED Outcome *outcome)
{
    job_begin(host, request, "menu");
    Document *groups[FIT_NONE] = {document_new(), document_new(), document_new()};
    for (const Transform *const *transform = TRANSFORMS; *transform; transform++) {
        bool needs_words = false;
        g_autofree char *command =
            usual_command(host->session, &(*transform)->syntax, &needs_words);
        const Fit fit = fit_of(host->session, command, needs_words);
        if (fit != FIT_NONE)
            add_entry(groups[fit], &(*transform)->syntax, command, fit);
    }
    for (Fit fit = FIT_SOUND + 1; fit < FIT_NONE; fit++) {
        document_append(groups[FIT_SOUND], groups[fit]);
        document_unref(groups[fit]);
    }
    worker_send(PART_RESULT, groups[FIT_SOUND]);
}
