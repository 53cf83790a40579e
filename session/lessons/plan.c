#include "session/lessons/plan.h"

#include "base/resource.h"
#include "render/views/explain.h"
#include "session/lessons/checks.h"
#include "session/lessons/lesson.h"
#include "session/script.h"

#define FOLDER "scripts/lessons/"
/* Stands for a space at which no line may end. No printable text has this byte. */
#define GLUE '\x1f'

char *call_prose(const Call *call)
{
    const bool is_quoted =
        call_count(call) == 1 && call_word(call, 0)->is_quoted && !call->target.text;
    const char *rest =
        is_quoted ? call_word(call, 0)->text : call->line->text + call->name.span.end;
    return g_strstrip(printable(rest));
}

Source *line_after_name(const Call *call)
{
    g_autofree char *text = g_strdup(call->line->text);
    memset(text, ' ', call->name.span.end);
    Source *line = source_new(call->line->name, text, strlen(text));
    line->first_line = call->line->first_line;
    return line;
}

/* The text with GLUE for each space at which a line should not end: in a short command between
 * backquotes, or in brackets. */
static char *glued(const char *text)
{
    enum { LONGEST_UNBROKEN = 32 };
    static const char openers[] = "`[({";
    static const char closers[] = "`])}";
    char *result = g_strdup(text);
    for (char *start = result; (start = strpbrk(start, openers)); start++) {
        char *end = strchr(start + 1, closers[strchr(openers, *start) - openers]);
        for (char *at = start; end && end - start < LONGEST_UNBROKEN && at < end; at++)
            if (*at == ' ')
                *at = GLUE;
        start = end && *start == '`' ? end : start;
    }
    return result;
}

void prose_print(Document *out, const Session *session, Style style, const char *label,
                 const char *text)
{
    const size_t start = out->text->len;
    g_autofree char *whole = g_strconcat(label, *label && *text ? " " : "", text, NULL);
    g_autofree char *safe = printable(whole);
    g_autofree char *unbroken = glued(safe);
    document_wrap(out, STYLE_PLAIN, "", unbroken, MIN(session->width, PROSE_WIDTH));
    g_strdelimit(out->text->str + start, (char[]){GLUE, 0}, ' ');
    bool is_command = false;
    for (size_t at = start; at < out->text->len; at++) {
        const bool is_quote = out->text->str[at] == '`';
        is_command ^= is_quote;
        if (at < start + strlen(label))
            out->styles->str[at] = (char)style;
        else if (is_command || is_quote)
            out->styles->str[at] = (char)(is_quote ? STYLE_DIM : STYLE_LOOP);
    }
}

/* Their files are called NN-NAME.pleach. NULL for a resource that is no lesson. */
static const char *name_of(const Resource *resource)
{
    if (!g_str_has_prefix(resource->path, FOLDER))
        return NULL;
    const char *start = strchr(resource->path, '-') + 1;
    g_autofree char *name = g_strndup(start, strcspn(start, "."));
    return g_intern_string(name);
}

GPtrArray *lesson_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (const Resource *resource = RESOURCES; resource->path; resource++)
        if (name_of(resource))
            g_ptr_array_add(names, (gpointer)name_of(resource));
    return names;
}

static Source *script_named(Plan *plan, const char *name, GError **error)
{
    guint64 wanted = 0;
    g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT, &wanted, NULL);
    unsigned number = 0;
    for (const Resource *resource = RESOURCES; resource->path; resource++) {
        const char *own = name_of(resource);
        if (own && (++number == wanted || same_text(own, name))) {
            plan->name = g_strdup(own);
            plan->number = number;
            return source_new(own, resource->text, strlen(resource->text));
        }
    }
    plan->name = g_canonicalize_filename(name, NULL);
    if (g_file_test(name, G_FILE_TEST_EXISTS))
        return source_read(same_text(name, "-") ? "./-" : name, error);
    g_autoptr(GPtrArray) names = lesson_names();
    g_autofree char *close = suggestion(name, names);
    return fail(error, "there is no lesson or file `%s`%s", name,
                *close ? close : "; `lesson` lists the lessons");
}

static void passage_clear(gpointer data)
{
    Passage *passage = data;
    if (passage->prose)
        g_string_free(passage->prose, true);
    g_clear_pointer(&passage->line, source_unref);
}

static void mistake_clear(gpointer data)
{
    g_free(((Mistake *)data)->reply);
    g_string_free(((Mistake *)data)->text, true);
}

static void goal_clear(gpointer data)
{
    Goal *goal = data;
    g_array_unref(goal->opening);
    g_string_free(goal->text, true);
    g_ptr_array_unref(goal->clues);
    g_ptr_array_unref(goal->answers);
    g_ptr_array_unref(goal->checks);
    g_array_unref(goal->mistakes);
}

void plan_free(Plan *plan)
{
    g_free(plan->name);
    g_free(plan->title);
    g_array_unref(plan->goals);
    g_array_unref(plan->closing);
    g_free(plan);
}

typedef struct {
    Plan *plan;          /* Its closing is all since the last goal. */
    Goal *goal;          /* The one whose lines these are, or NULL. */
    Source *goal_line;   /* Where it starts. */
    const char *joining; /* The command of the line before, if that was prose. */
    bool has_program;
} Reader;

static void reader_clear(Reader *reader)
{
    g_clear_pointer(&reader->goal_line, source_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static bool end_goal(Reader *reader, GError **error)
{
    const Goal *goal = g_steal_pointer(&reader->goal);
    return !goal || goal->checks->len > 0 ||
           fail_at(error, reader->goal_line, 0,
                   "nothing checks this goal; follow it with an `expect` or `assert` line");
}

static bool add_goal(Reader *reader, const Call *call, const char *text, GError **error)
{
    Plan *plan = reader->plan;
    if (same_text(reader->joining, "goal")) {
        g_string_append_printf(reader->goal->text, " %s", text);
        return true;
    }
    if (!end_goal(reader, error))
        return false;
    if (!reader->has_program)
        return fail_at(error, call->line, call->name.span.start,
                       "a lesson must `load` a program before its first goal");
    const Goal goal = {.opening = plan->closing,
                       .text = g_string_new(text),
                       .clues = list_of(g_free),
                       .answers = list_of(source_unref),
                       .checks = list_of(source_unref),
                       .mistakes = array_of(sizeof(Mistake), mistake_clear),
                       .points = 1};
    g_array_append_val(plan->goals, goal);
    plan->closing = array_of(sizeof(Passage), passage_clear);
    reader->goal = &g_array_index(plan->goals, Goal, plan->goals->len - 1);
    reader_clear(reader);
    reader->goal_line = source_ref(call->line);
    return true;
}

static void add_prose(const Reader *reader, const char *text)
{
    GArray *passages = reader->plan->closing;
    if (*text && same_text(reader->joining, "say") && passages->len > 0 &&
        g_array_index(passages, Passage, passages->len - 1).prose)
        g_string_append_printf(g_array_index(passages, Passage, passages->len - 1).prose, " %s",
                               text);
    else if (*text)
        g_array_append_vals(passages, (Passage[]){{g_string_new(text), NULL}}, 1);
}

static bool add_check(Goal *goal, const Source *line, const Call *call, GError **error)
{
    const bool is_expect = same_text(call->name.text, "expect");
    goal->wants_value |= is_expect && call_says(call, 0, "value");
    goal->is_question |= goal->wants_value || (is_expect && call_says(call, 0, "reply"));
    goal->is_about_tree |=
        !is_expect || !(call_says(call, 0, "reply") || call_says(call, 0, "value"));
    goal->is_about_cursor |= is_expect && call_says(call, 0, "cursor");
    goal->may_be_illegal |=
        !is_expect && (call_says(call, 0, "illegal") ||
                       (call_says(call, 0, "not") && call_says(call, 1, "legal")));
    g_ptr_array_add(goal->checks, source_ref(line));
    return !is_expect || check_is_valid(call, error);
}

unsigned call_aid(const Call *call)
{
    if (same_text(call->name.text, "auto") || same_text(call->name.text, "tune"))
        return AID_AUTO;
    if (same_text(call->name.text, "assume"))
        return AID_ASSUME;
    return same_text(call->name.text, "hint") && call_count(call) > 0 ? AID_HINT : 0;
}

/* Lines for the same reply that follow one another make one text. */
static bool add_mistake(const Goal *goal, const Call *call, GError **error)
{
    if (call_count(call) < 2)
        return call_fail(call, 1, error, "expected a wrong reply, and what to say to it");
    const char *reply = call_word(call, 0)->text;
    g_autofree char *text = g_strstrip(printable(call->line->text + call_word(call, 0)->span.end));
    GArray *mistakes = goal->mistakes;
    if (!mistakes)
        return true;
    if (mistakes->len &&
        same_text(g_array_index(mistakes, Mistake, mistakes->len - 1).reply, reply))
        g_string_append_printf(g_array_index(mistakes, Mistake, mistakes->len - 1).text, " %s",
                               text);
    else
        g_array_append_vals(mistakes, (Mistake[]){{g_strdup(reply), g_string_new(text)}}, 1);
    return true;
}

bool goal_take_rule(Goal *goal, const Call *call, GError **error)
{
    enum { MOST_POINTS = 1000 };
    if (same_text(call->name.text, "mistake"))
        return add_mistake(goal, call, error);
    if (same_text(call->name.text, "points"))
        return call_number(call, 0, "the number of points", 0, MOST_POINTS, &goal->points, error);
    for (size_t k = 0; k < call_count(call); k++) {
        if (call_says(call, k, "auto"))
            goal->aids |= AID_AUTO;
        else if (call_says(call, k, "hint"))
            goal->aids |= AID_HINT;
        else if (call_says(call, k, "assume"))
            goal->aids |= AID_ASSUME;
        else
            return call_fail(call, k, error, "expected `auto`, `hint` or `assume`");
    }
    return true;
}

/* What the model answer uses is allowed. */
static void add_answer(Goal *goal, const Call *call)
{
    Source *line = line_after_name(call);
    g_autoptr(Call) step = call_parse(line, NULL);
    goal->aids |= step ? call_aid(step) : 0;
    g_ptr_array_add(goal->answers, line);
}

static bool add_to_goal(const Reader *reader, const Source *line, const Call *call, GError **error)
{
    const char *name = call->name.text;
    if (!reader->goal)
        return fail_at(error, call->line, call->name.span.start,
                       "`%s` belongs to a goal; put it among the lines right after one", name);
    if (same_text(name, "clue"))
        g_ptr_array_add(reader->goal->clues, call_prose(call));
    else if (same_text(name, "answer"))
        add_answer(reader->goal, call);
    else if (same_text(name, "expect") || same_text(name, "assert"))
        return add_check(reader->goal, line, call, error);
    else
        return goal_take_rule(reader->goal, call, error);
    return true;
}

static bool add_line(Reader *reader, const Source *line, const Call *call, GError **error)
{
    static const char *const of_goal[] = {"clue",   "answer",  "expect", "allow",
                                          "points", "mistake", NULL};
    static const char *const of_text[] = {"goal", "clue", "answer", NULL};
    static const char *const barred[] = {"lesson", "grade", "source", "quit", NULL};
    const char *name = call->name.text;
    const Syntax *syntax = syntax_named(name);
    g_autofree char *text = call_prose(call);
    if (!syntax)
        return fail_unknown_command(call, &call->name, error);
    if (g_strv_contains(barred, syntax->name))
        return fail_at(error, call->line, call->name.span.start, "a lesson cannot use `%s`", name);
    if (g_strv_contains(of_text, name) && !*text)
        return call_fail(call, 0, error, "in a lesson, `%s` needs a text after it", name);
    if (!call_check(call, syntax, error))
        return false;
    if (same_text(name, "goal"))
        return add_goal(reader, call, text, error);
    if (g_strv_contains(of_goal, name) || (reader->goal && same_text(name, "assert")))
        return add_to_goal(reader, line, call, error);
    reader->has_program |= call_opens_program(call);
    if (same_text(name, "say"))
        add_prose(reader, text);
    else
        g_array_append_vals(reader->plan->closing, (Passage[]){{NULL, source_ref(line)}}, 1);
    return end_goal(reader, error);
}

bool call_opens_program(const Call *call)
{
    return (same_text(call->name.text, "load") || same_text(call->name.text, "input")) &&
           call_count(call) > 0;
}

/* The first line, if it is a comment. */
static char *title_of(const Source *script, const GPtrArray *lines)
{
    FOR_EACH (const Source, line, lines)
        if (!g_str_has_prefix(line->text, SCRIPT_HEADER))
            return *line->text == '#' ? g_strstrip(printable(line->text + 1))
                                      : g_path_get_basename(script->name);
    return g_strdup("");
}

Plan *plan_read(const Session *session, const char *name, GError **error)
{
    g_autoptr(Plan) plan = g_new0(Plan, 1);
    plan->goals = array_of(sizeof(Goal), goal_clear);
    plan->closing = array_of(sizeof(Passage), passage_clear);
    g_autoptr(Source) script = script_named(plan, name, error);
    g_autoptr(GPtrArray) lines = script ? script_lines(script, error) : NULL;
    if (!lines)
        return NULL;
    plan->title = title_of(script, lines);
    g_auto(Reader) reader = {.plan = plan};
    FOR_EACH (const Source, line, lines) {
        g_autoptr(Call) call = dispatch_parse(session, line, error);
        if (!call || (call->name.text && !add_line(&reader, line, call, error)))
            return NULL;
        reader.joining =
            call_count(call) || call->target.text ? g_intern_string(call->name.text) : NULL;
    }
    if (!end_goal(&reader, error))
        return NULL;
    return plan->goals->len ? g_steal_pointer(&plan)
                            : fail_at(error, script, 0, "a lesson needs at least one `goal`");
}
