#include "session/lessons/grade.h"

#include "base/file_save.h"
#include "base/process.h"
#include "session/lessons/marking.h"

#include <stdio.h>

/* The time for one script of a folder. */
enum { MOST_SECONDS = 300, MOST_FOLDER_DEPTH = 4 };

static const char *const OUTCOMES[] = {"not met", "met", "skipped"};

/* The fields of one script's result. */
static json_t *json_marks(const Plan *plan, const GArray *marks)
{
    json_t *outcomes = json_array();
    json_t *reasons = json_array();
    json_t *points = json_array();
    json_int_t met = 0;
    for (guint k = 0; k < marks->len; k++) {
        const GoalMark *mark = &g_array_index(marks, GoalMark, k);
        met += mark->outcome == GOAL_MET;
        json_array_append_new(outcomes, json_string(OUTCOMES[mark->outcome]));
        json_array_append_new(reasons, json_text(mark->reason));
        json_array_append_new(
            points, json_integer(mark->outcome == GOAL_MET ? plan_goal(plan, k)->points : 0));
    }
    return json_pack("{s:o, s:I, s:o, s:o, s:I, s:I}", "goals", outcomes, "met", met, "reasons",
                     reasons, "points", points, "total", (json_int_t)marks_points(plan, marks),
                     "out_of", (json_int_t)marks_points(plan, NULL));
}

static GArray *marks_of_file(const Session *session, const char *lesson, const char *path,
                             GError **error)
{
    g_autoptr(Source) script = source_read(path, error);
    return script ? marks_for(session, lesson, script, error) : NULL;
}

static bool grade_script(const Session *session, const Plan *plan, const Call *call, Reply *reply,
                         GError **error)
{
    g_autoptr(GArray) marks =
        marks_of_file(session, call_word(call, 0)->text, call_word(call, 1)->text, error);
    if (!marks)
        return error_locate(error, call->line, call_offset(call, 1));
    guint first_missed = marks->len;
    for (guint k = 0; k < marks->len; k++) {
        const GoalMark *mark = &g_array_index(marks, GoalMark, k);
        g_autofree char *label = g_strdup_printf("Goal %u, %s:", k + 1, OUTCOMES[mark->outcome]);
        g_autofree char *reason = mark->reason ? printable(mark->reason) : NULL;
        prose_print(reply->output, session, mark->outcome == GOAL_MET ? STYLE_GOOD : STYLE_BAD,
                    label, plan_goal(plan, k)->text->str);
        if (reason)
            document_wrap(reply->output, STYLE_WARNING, "  ", reason, session->width);
        if (mark->outcome != GOAL_MET)
            first_missed = MIN(first_missed, k);
    }
    document_print(reply->output, STYLE_STRONG, "%ld of %ld points", marks_points(plan, marks),
                   marks_points(plan, NULL));
    json_object_update_new(reply->fields, json_marks(plan, marks));
    return first_missed == marks->len || fail_as(error, ERROR_ASSERTION, "goal %u of %u is not met",
                                                 first_missed + 1, marks->len);
}

typedef struct {
    const Session *session;
    const Plan *plan;
    const char *lesson, *path;
} Submission;

static int print_marks(void *data)
{
    const Submission *submission = data;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GArray) marks =
        marks_of_file(submission->session, submission->lesson, submission->path, &failure);
    json_t *result = marks ? json_marks(submission->plan, marks)
                           : json_pack("{s:o}", "error", json_text(failure->message));
    const int status = json_dumpfd(result, fileno(stdout), 0) == 0 ? STATUS_DONE : STATUS_ERROR;
    json_decref(result);
    return status;
}

/* In a process of its own, so that a script that stalls or crashes costs only its own marks. */
static json_t *result_of(const Submission *submission)
{
    g_autoptr(Process) process = process_fork(
        print_marks, (void *)submission, &(Launch){.name = "marking", .seconds = MOST_SECONDS});
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = process_finish(process, &failure) ? process_output(process) : NULL;
    json_t *result = text ? json_loads(text, 0, NULL) : NULL;
    return result
               ? result
               : json_pack("{s:o}", "error", json_text(failure ? failure->message : "no result"));
}

static int by_name(gconstpointer first, gconstpointer second)
{
    return strverscmp(*(const char *const *)first, *(const char *const *)second);
}

/* Adds the paths from `root` of the scripts in one of its folders, and in the folders of that. */
static bool find_scripts(GPtrArray *found, const char *root, const char *inside, unsigned depth,
                         Reply *reply, GError **error)
{
    g_autofree char *folder = g_build_filename(root, inside, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, &failure);
    if (!entries)
        return fail_as(error, ERROR_FILE, "%s", failure->message);
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *relative = g_build_filename(inside, name, NULL);
        g_autofree char *path = g_build_filename(root, relative, NULL);
        g_autofree char *lower = g_ascii_strdown(name, -1);
        if (*name == '.')
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && depth < MOST_FOLDER_DEPTH) {
            if (!find_scripts(found, root, relative, depth + 1, reply, error))
                return false;
        } else if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                   g_str_has_suffix(lower, ".pleach")) {
            g_ptr_array_add(found, g_steal_pointer(&relative));
        } else {
            reply_notice(reply, "%s is not marked: it is no file that ends in .pleach", path);
        }
    }
    return true;
}

/* A quoted field that no spreadsheet takes for a formula, also where it splits at semicolons. */
static void add_text_field(GString *out, const char *text)
{
    g_autofree char *safe = g_strdelimit(printable(text), "\n\t", ' ');
    bool is_at_start = true;
    g_string_append_c(out, '"');
    for (const char *next = safe; *next; next++) {
        if (is_at_start && strchr("=+-@", *next))
            g_string_append_c(out, '\'');
        g_string_append_len(out, "\"", *next == '"');
        g_string_append_c(out, *next);
        is_at_start = *next == ';' || (is_at_start && strchr(" \"", *next));
    }
    g_string_append_c(out, '"');
}

/* A script that could not be marked has no numbers, which sets it apart from one with no points. */
static void add_row(GString *out, const Plan *plan, const char *name, const json_t *result)
{
    const char *failure = json_string_value(json_object_get(result, "error"));
    g_autoptr(GString) remarks = g_string_new(failure ? "not marked: " : "");
    g_string_append(remarks, failure ? failure : "");
    add_text_field(out, name);
    for (guint k = 0; k <= plan->goals->len; k++) {
        const json_t *points = k < plan->goals->len
                                   ? json_array_get(json_object_get(result, "points"), k)
                                   : json_object_get(result, "total");
        const char *reason =
            json_string_value(json_array_get(json_object_get(result, "reasons"), k));
        g_string_append_c(out, ',');
        if (points)
            g_string_append_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(points));
        if (reason)
            g_string_append_printf(remarks, "%sgoal %u: %s", remarks->len ? " | " : "", k + 1,
                                   reason);
    }
    g_string_append_printf(out, ",%ld,", marks_points(plan, NULL));
    add_text_field(out, remarks->str);
    g_string_append_c(out, '\n');
}

static bool write_table(const Call *call, GString *table, Reply *reply, GError **error)
{
    if (call_count(call) < 3) {
        document_print(reply->output, STYLE_PLAIN, "%s", g_strchomp(table->str));
        return true;
    }
    /* Without the byte-order mark, Excel misreads names that are not ASCII. */
    if (!g_str_is_ascii(table->str))
        g_string_prepend(table, "\xef\xbb\xbf");
    return file_save(call_word(call, 2)->text, table->str, table->len, error) ||
           error_locate(error, call->line, call_offset(call, 2));
}

static bool grade_folder(const Session *session, const Plan *plan, const Call *call, Reply *reply,
                         GError **error)
{
    const char *root = call_word(call, 1)->text;
    g_autoptr(GPtrArray) names = list_of(g_free);
    if (!find_scripts(names, root, "", 0, reply, error))
        return error_locate(error, call->line, call_offset(call, 1));
    if (names->len == 0)
        return call_fail(call, 1, error, "there is no .pleach script in %s", root);
    g_ptr_array_sort(names, by_name);
    g_autoptr(GString) table = g_string_new("script");
    for (guint k = 0; k < plan->goals->len; k++)
        g_string_append_printf(table, ",goal %u", k + 1);
    g_string_append(table, ",total,out of,remarks\n");
    json_t *results = json_array();
    reply_set(reply, "scripts", results);
    FOR_EACH (const char, name, names) {
        g_autofree char *given = g_build_filename(root, name, NULL);
        g_autofree char *path = g_canonicalize_filename(given, NULL);
        if (same_text(path, plan->name))
            continue;
        if (session->progress)
            session->progress(name, session->progress_data);
        json_t *result = result_of(&(Submission){session, plan, call_word(call, 0)->text, path});
        json_object_set_new(result, "script", json_text(name));
        json_array_append_new(results, result);
        if (was_interrupted())
            return fail(error, "interrupted");
        add_row(table, plan, name, result);
    }
    return write_table(call, table, reply, error);
}

bool grade(Session *session, const Call *call, Reply *reply, GError **error)
{
    const bool is_folder = g_file_test(call_word(call, 1)->text, G_FILE_TEST_IS_DIR);
    g_autofree char *table =
        call_count(call) > 2 ? g_ascii_strdown(call_word(call, 2)->text, -1) : NULL;
    if (table && !(is_folder && g_str_has_suffix(table, ".csv")))
        return call_fail(call, 2, error,
                         "only a folder's marks go to a file, whose name ends in .csv");
    /* An empty script shows a fault of the lesson's at once, and not in each row. */
    g_autoptr(Source) nothing = source_new("", "", 0);
    g_autoptr(Plan) plan = plan_read(session, call_word(call, 0)->text, error);
    g_autoptr(GArray) trial =
        plan && is_folder ? marks_for(session, call_word(call, 0)->text, nothing, error) : NULL;
    if (!plan || (is_folder && !trial))
        return error_locate(error, call->line, call_offset(call, 0));
    return is_folder ? grade_folder(session, plan, call, reply, error)
                     : grade_script(session, plan, call, reply, error);
}
