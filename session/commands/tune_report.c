#include "session/commands/tune_report.h"

#include <math.h>

enum { MODEL_ROWS = 8, SWEEP_ROWS = 64, MOST_MAP_COLUMNS = 12, MOST_FAILURES = 10 };

char *tune_summary(const Tuner *tuner)
{
    g_autofree char *time = seconds_text(tuner->best->seconds);
    g_autofree char *sizes = settings_format(tuner->sizes, "=", " ");
    return g_strdup_printf("%s, %.2f×%s%s", time, tuner_speedup(tuner, tuner->best),
                           *sizes ? " at " : "", sizes);
}

static Style style_of(const Tuner *tuner, const Candidate *candidate)
{
    if (candidate == tuner->best)
        return STYLE_GOOD;
    if (tuner_speedup(tuner, candidate) < 1)
        return STYLE_WARNING;
    return candidate->seconds > 1.5 * tuner->best->seconds ? STYLE_DIM : STYLE_PLAIN;
}

static void print_table(const Tuner *tuner, const Sweep *sweep, Document *out)
{
    g_autoptr(GPtrArray) sorted = tuner_ranking(tuner, sweep);
    document_print(out, STYLE_STRONG, "%9s %8s  %s", "time", "speed-up",
                   sweep ? "" : "changed knobs");
    for (guint k = 0; sweep && k < sweep->names->len; k++)
        document_addf(out, STYLE_STRONG, "%s%s", k ? ", " : "", (char *)sweep->names->pdata[k]);
    for (guint k = 0; k < sorted->len; k++) {
        const Candidate *candidate = sorted->pdata[k];
        g_autofree char *row = candidate_row(tuner, candidate);
        if (k < (sweep ? SWEEP_ROWS : MODEL_ROWS) || candidate->choices->len == 0)
            document_print(out, style_of(tuner, candidate), "%s", row);
    }
}

static void print_cell(const Tuner *tuner, size_t point, Document *out)
{
    static const char *const shades[] = {"█", "▓", "▒", "░"};
    const Candidate *found = NULL;
    double least = INFINITY;
    FOR_EACH (const Candidate, candidate, tuner->candidates)
        if (candidate->choices->len > 0) {
            least = fmin(least, candidate->seconds);
            found = g_array_index(candidate->choices, Setting, 0).value == (long)point ? candidate
                                                                                       : found;
        }
    if (!found || !isfinite(found->seconds)) {
        document_addf(out, STYLE_DIM, "%11s", found && found->failure ? "failed" : "-");
        return;
    }
    const double ratio = found->seconds / least;
    g_autofree char *time = seconds_text(found->seconds);
    document_addf(out, style_of(tuner, found), "%9s %s", time,
                  shades[(ratio > 1.05) + (ratio > 1.25) + (ratio > 1.6)]);
}

static void print_map(const Tuner *tuner, const Sweep *sweep, Document *out)
{
    const size_t columns = ((const GArray *)sweep->axes->pdata[1])->len;
    document_print(out, STYLE_DIM, "down: %s · across: %s · darker is faster",
                   (char *)sweep->names->pdata[0], (char *)sweep->names->pdata[1]);
    document_print(out, STYLE_STRONG, "%6s", "");
    for (size_t column = 0; column < columns; column++)
        document_addf(out, STYLE_STRONG, "%11ld", sweep_value(sweep, column, 1));
    for (size_t point = 0; point < sweep_size(sweep); point++) {
        if (point % columns == 0)
            document_print(out, STYLE_STRONG, "%6ld", sweep_value(sweep, point, 0));
        print_cell(tuner, point, out);
    }
}

json_t *json_candidates(const Tuner *tuner)
{
    json_t *list = json_array();
    FOR_EACH (const Candidate, candidate, tuner->candidates) {
        json_t *commands = json_array();
        FOR_EACH (const char, command, candidate->commands)
            json_array_append_new(commands, json_text(command));
        json_array_append_new(list,
                              json_pack("{so so sb so? so}", "label", json_text(candidate->label),
                                        "commands", commands, "finalist", candidate->is_finalist,
                                        "seconds", json_real(candidate->seconds), "failure",
                                        json_text(candidate->failure)));
    }
    return list;
}

static void report_candidates(const Tuner *tuner, Reply *reply)
{
    unsigned failures = 0;
    FOR_EACH (const Candidate, candidate, tuner->candidates)
        if (candidate->failure && failures++ < MOST_FAILURES)
            reply_notice(reply, "candidate `%s` failed: %s", candidate->label, candidate->failure);
    if (failures > MOST_FAILURES)
        reply_notice(reply, "%u more candidates failed", failures - MOST_FAILURES);
    reply_set(reply, "candidates", json_candidates(tuner));
}

void tune_report(const Tuner *tuner, const Sweep *sweep, Reply *reply)
{
    Document *out = reply->output;
    const Candidate *original = tuner->candidates->pdata[0];
    if (sweep && sweep->axes->len == 2 &&
        ((const GArray *)sweep->axes->pdata[1])->len <= MOST_MAP_COLUMNS)
        print_map(tuner, sweep, out);
    else
        print_table(tuner, sweep, out);
    g_autofree char *summary = tune_summary(tuner);
    if (tuner->best == original)
        document_print(out, STYLE_WARNING, "nothing beat the original: %s", summary);
    else
        document_print(out, STYLE_GOOD, "best, verified: %s", summary);
    document_addf(out, STYLE_DIM, "   %u tried", tuner->candidates->len - 1);
    if (sweep && sweep_size(sweep) >= tuner->candidates->len)
        document_addf(out, STYLE_DIM, " of %zu", sweep_size(sweep));
    document_add(out, STYLE_DIM, tuner->was_stopped ? ", then interrupted" : "");
    report_candidates(tuner, reply);
    reply_set(reply, "seconds", json_real(tuner->best->seconds));
    reply_set(reply, "original", json_real(original->seconds));
    reply_set(reply, "speedup", json_real(tuner_speedup(tuner, tuner->best)));
    reply_set(reply, "parameters", json_settings(tuner->sizes));
    reply_set(reply, "interrupted", json_boolean(tuner->was_stopped));
}
