/* Menus: the edits that apply at the cursor, found by trying each, and the lists that commands
 * print. */
#include "repl/workers/worker.h"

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
        if (!value)
            value = same_text(tokens[k], "ARRAY") ? some_array(session) : "?";
        g_string_append_printf(command, " %s", value);
    }
    return g_string_free(command, false);
}

static Fit fit_of(const Session *session, const char *command, bool needs_words)
{
    g_autoptr(Call) call = call_of(command);
    g_autoptr(GError) error = NULL;
    g_autoptr(State) next = state_apply(session_state(session), session->work->cursor, call,
                                        &session->config.machine, &error);
    isl_ctx_reset_error(session->ctx);
    const Location *fault = error ? error_location(error) : NULL;
    /* If all that is wrong is the made-up word, the edit itself has its place here. */
    if (needs_words)
        return next || (fault && fault->offset > 0 && strchr(command, '?')) ? FIT_NEEDS_WORDS
                                                                            : FIT_NONE;
    if (!next || next->tree == session_state(session)->tree)
        return FIT_NONE;
    return state_witness(next) ? FIT_ILLEGAL : FIT_SOUND;
}

typedef struct {
    const Syntax *syntax;
    char *command; /* It ends in a space if the user has to go on. */
    Fit fit;
} Entry;

static void entry_clear(gpointer entry)
{
    g_free(((Entry *)entry)->command);
}

static int compare_entries(gconstpointer first, gconstpointer second)
{
    return (int)((const Entry *)first)->fit - (int)((const Entry *)second)->fit;
}

static void add_trial(GArray *entries, const Session *session, const Syntax *syntax)
{
    bool needs_words = false;
    g_autofree char *command = usual_command(session, syntax, &needs_words);
    const Entry entry = {syntax,
                         needs_words ? g_strconcat(syntax->name, " ", NULL) : g_strdup(command),
                         fit_of(session, command, needs_words)};
    g_array_append_val(entries, entry);
}

static void add_entry(Document *out, const Entry *entry)
{
    enum { COMMAND_COLUMNS = 18 };
    document_print(out, STYLE_KEYWORD, "%c ", entry->syntax->key ? *entry->syntax->key : ' ');
    document_add(out, STYLE_STRONG, entry->command);
    document_addf(out, STYLE_DIM, "%-*s", MAX(COMMAND_COLUMNS - (int)strlen(entry->command), 1),
                  entry->fit == FIT_NEEDS_WORDS ? "..." : "");
    document_add(out, STYLE_BAD, entry->fit == FIT_ILLEGAL ? "illegal: " : "");
    document_add(out, STYLE_PLAIN, entry->syntax->summary);
}

static void send_menu(const GArray *entries)
{
    Document *menu = document_new();
    Document *choices = document_new();
    FOR_ITEMS (const Entry, entry, entries)
        if (entry->fit != FIT_NONE) {
            add_entry(menu, entry);
            document_print(choices, STYLE_PLAIN, "%s", entry->command);
        }
    worker_send(PART_RESULT, menu);
    worker_send(PART_CHOICES, choices);
}

/* The edits that have a key are the everyday ones, and come first. Some of the others work on the
 * whole tree, and may take long, so the menu grows by one at a time. */
void job_menu(Host *host, const Request *request, G_GNUC_UNUSED const char *text,
              G_GNUC_UNUSED JobOutcome *outcome)
{
    job_begin(host, request, "menu");
    g_autoptr(GArray) entries = array_of(sizeof(Entry), entry_clear);
    for (const Transform *const *transform = TRANSFORMS; *transform; transform++)
        if ((*transform)->syntax.key)
            add_trial(entries, host->session, &(*transform)->syntax);
    g_array_sort(entries, compare_entries);
    for (const Transform *const *transform = TRANSFORMS; *transform; transform++)
        if (!(*transform)->syntax.key) {
            send_menu(entries);
            add_trial(entries, host->session, &(*transform)->syntax);
        }
    send_menu(entries);
}

/* A command that prints one line for each item of one of its fields. */
typedef struct {
    const char *command, *field;
    const char *chooser;
    /* The field of an item that the chooser takes. An item without it goes by its position, from 1,
     * and one in which it is null cannot be chosen. */
    const char *key;
} Listing;

static void add_choice(Document *out, const Listing *listing, const Reply *reply, size_t position)
{
    const json_t *item = json_array_get(json_object_get(reply->fields, listing->field), position);
    const json_t *key = json_is_string(item) ? item : json_object_get(item, listing->key);
    g_autofree char *name = json_is_string(key) ? word_quoted(json_string_value(key)) : NULL;
    if (json_is_true(json_object_get(item, "open")) ||
        json_equal(json_object_get(item, "revision"), json_object_get(reply->fields, "revision")))
        document_line(out, 0, LINE_CHOSEN);
    else if (name)
        document_print(out, STYLE_PLAIN, "%s %s", listing->chooser, name);
    else if (json_is_null(key))
        document_line(out, 0, 0);
    else
        document_print(out, STYLE_PLAIN, "%s %zu", listing->chooser,
                       key ? (size_t)json_integer_value(key) : position + 1);
}

Document *job_choices(const char *line, const Reply *reply)
{
    static const Listing listings[] = {{"load", "examples", "load", "name"},
                                       {"lesson", "lessons", "lesson", "name"},
                                       {"region", "regions", "region", "number"},
                                       {"file", "files", "file", "file"},
                                       {"history", "revisions", "checkout", "revision"}};
    g_autoptr(Call) call = call_of(line);
    for (const Listing *listing = listings; call && listing < listings + G_N_ELEMENTS(listings);
         listing++) {
        const size_t count = json_array_size(json_object_get(reply->fields, listing->field));
        if (count < 2 || !same_text(call->name.text, listing->command))
            continue;
        Document *choices = document_new();
        for (size_t k = 0; k < count; k++)
            add_choice(choices, listing, reply, k);
        return choices;
    }
    return NULL;
}
