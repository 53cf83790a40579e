/* Verdicts, hints and assertions. */
#include "formats/formats.h"
#include "session/command.h"
#include "session/examples.h"
#include "session/forecast.h"
#include "tree/environment.h"
#include "tree/order.h"

static const char NO_DEPENDENCES[] =
    "the input has no accesses or dependences; `attach FILE` adds them";

/* The verdict with its reason. */
static char *verdict_text(const Session *session)
{
    const Verdict *verdict = &session_state(session)->verdict;
    g_autofree char *sentence = verdict->witness ? witness_describe(verdict->witness) : NULL;
    if (sentence)
        return g_strconcat("illegal: ", sentence, NULL);
    g_autofree char *assumptions = program_assumptions(session_state(session)->program);
    if (verdict->kind == VERDICT_LEGAL)
        return assumptions ? g_strconcat("legal, assuming ", assumptions, NULL) : g_strdup("legal");
    return g_strconcat("unknown: the same instances run, but ",
                       program_has_dependences(session->work->program)
                           ? "nothing is known of what the added statements touch"
                           : NO_DEPENDENCES,
                       NULL);
}

static bool check(Session *session, G_GNUC_UNUSED const Call *call, Reply *reply,
                  G_GNUC_UNUSED GError **error)
{
    const Verdict *verdict = &session_state(session)->verdict;
    g_autofree char *text = verdict_text(session);
    static const Style styles[] = {[VERDICT_LEGAL] = STYLE_GOOD,
                                   [VERDICT_UNKNOWN] = STYLE_WARNING,
                                   [VERDICT_ILLEGAL] = STYLE_BAD};
    document_print(reply->output, styles[verdict->kind], "%s", text);
    reply_verdict(reply, verdict->kind, verdict->witness);
    return true;
}

static char *why_no_hints(const Session *session)
{
    const Revision *sound = session->work->current;
    while (sound->parent && sound->state->verdict.witness)
        sound = sound->parent;
    if (sound != session->work->current)
        return g_strdup_printf(
            "no repair was found; `checkout %zu` goes back to before the tree became illegal",
            sound->number);
    return g_strdup(program_has_dependences(session->work->program) ? "there are no hints here"
                                                                    : NO_DEPENDENCES);
}

static bool hint(Session *session, const Call *call, Reply *reply, GError **error)
{
    session_catch_up_hints(session);
    const bool after_refusal = session->witness && session->hints->len > 0 && !call->target.text;
    if (call_count(call) ? session->hints->len == 0 || call->target.text : !after_refusal) {
        g_array_unref(session->hints);
        session->hints =
            hints_at(session_state(session), session->work->cursor, &session->config.machine);
        forecast_rank_hints(session, session->hints);
        isl_ctx_reset_error(session->ctx);
    }
    const GArray *hints = session->hints;
    g_autofree char *none = why_no_hints(session);
    if (call_count(call)) {
        long number = 0;
        if (hints->len == 0)
            return fail(error, "%s", none);
        return call_number(call, 0, "a hint's number", 1, hints->len, &number, error) &&
               dispatch_all(session, g_array_index(hints, Hint, number - 1).commands, reply, error);
    }
    for (guint k = 0; k < hints->len; k++) {
        const Hint *each = &g_array_index(hints, Hint, k);
        g_autofree char *commands = hint_text(each);
        document_print(reply->output, STYLE_DIM, "hint %u: %s", k + 1, each->purpose);
        if (each->gain > 0)
            document_addf(reply->output, STYLE_DIM, " (predicted %.1fx)", each->gain);
        document_add(reply->output, STYLE_DIM, ": ");
        document_add(reply->output, STYLE_STRONG, commands);
    }
    if (hints->len == 0)
        document_print(reply->output, STYLE_DIM, "%s", none);
    reply_hints(reply, hints);
    return true;
}

/* Each of these leaves `objection` NULL if the claim holds. False is an error. */

static bool loop_objection(const Session *session, bool of_band, char **objection, GError **error)
{
    const Program *program = session_program(session);
    const Cursor cursor = session->work->cursor;
    g_autoptr(Place) band = place_at(session_state(session)->meaning, cursor.node);
    while (band->node->kind != NODE_BAND && band->node->children->len == 1)
        place_move(&band, place_child(band, 0));
    if (band->node->kind != NODE_BAND)
        return fail(
            error,
            "this is a claim about a loop, and the cursor is on none; add a target with `at`");
    if (!program_has_dependences(program))
        return fail(error, "this cannot be decided: %s", NO_DEPENDENCES);
    const unsigned member = band->index == cursor.node ? (unsigned)cursor.member : 0;
    g_autoptr(Witness) witness = of_band ? NULL : loop_carried(program, band, member);
    /* A band of one loop stands for the perfect nest that it starts. */
    size_t count = node_loop_count(band->node);
    for (const Node *inner = node_child(band->node, 0);
         node_loop_count(band->node) == 1 && inner->kind == NODE_BAND; inner = node_child(inner, 0))
        count += node_loop_count(inner);
    for (unsigned k = 0; of_band && !witness && k < count; k++)
        witness = loop_counterexample(program, band, k, FAULT_BACKWARDS);
    *objection = witness ? witness_describe(witness) : NULL;
    return true;
}

static bool equality_objection(const Session *session, const Call *call, size_t word,
                               char **objection, GError **error)
{
    if (word >= call_count(call))
        return call_fail(call, word, error, "expected a file to compare with");
    g_autoptr(Source) file = input_read(call_word(call, word)->text, error);
    const Reading reading = session_reading(session);
    g_autoptr(GPtrArray) programs = file ? formats_read(&reading, file, error) : NULL;
    if (!programs)
        return error_locate(error, call->line, call_offset(call, word));
    FOR_EACH (const Program, program, programs) {
        g_clear_pointer(objection, g_free);
        if (trees_equal(session_state(session)->tree, program->original, objection))
            break;
    }
    return true;
}

static bool assert_claim(Session *session, const Call *call, Reply *reply, GError **error)
{
    const bool denies = call_says(call, 0, "not");
    const size_t word = denies;
    const Verdict *verdict = &session_state(session)->verdict;
    g_autofree char *objection = NULL;
    bool decided = true;
    if (call_count(call) > word + 1 + call_says(call, word, "equal"))
        return call_fail(call, call_count(call) - 1, error, "too many arguments for this claim");
    if (call_says(call, word, "legal") || call_says(call, word, "illegal") ||
        call_says(call, word, "unknown")) {
        g_autofree char *text = verdict_text(session);
        objection = call_says(call, word, verdict_name(verdict->kind))
                        ? NULL
                        : g_strconcat("the tree is ", text, NULL);
        reply_verdict(reply, verdict->kind, verdict->witness);
    } else if (call_says(call, word, "parallel") || call_says(call, word, "permutable")) {
        decided = loop_objection(session, call_says(call, word, "permutable"), &objection, error);
    } else if (call_says(call, word, "equal")) {
        decided = equality_objection(session, call, word + 1, &objection, error);
    } else {
        return call_fail(
            call, word, error,
            "expected `legal`, `illegal`, `unknown`, `parallel`, `permutable` or `equal FILE`");
    }
    if (!decided || denies == (objection != NULL))
        return decided;
    const char *reason = objection ? objection : "it holds";
    reply_set(reply, "reason", json_text(reason));
    return fail_as(error, ERROR_ASSERTION, "assertion failed: %s", reason);
}

const Command JUDGE_COMMANDS[] = {
    {{"check", "", "Give the verdict on the tree, with a witness if it is illegal", NULL,
      "prefix | force reverse at S:i | check", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     check},
    {{"hint", "[NUMBER]", "List commands that are checked to work here, or apply one of the lists",
      "They are tilings, parallel loops, fusions and distributions for the nests at and below the "
      "cursor, with the skews and shifts that they need. After a refusal, they are ways to get "
      "what that edit was after, and in an illegal tree they are repairs.",
      "seidel | hint at S:t | hint 1", NULL},
     NEEDS_PROGRAM,
     hint},
    {{"assert", "[not] legal|illegal|unknown|parallel|permutable|equal [FILE]",
      "Fail unless a claim holds",
      "`parallel` is about the cursor's loop and `permutable` about its band, both by the "
      "dependences. `equal` compares by meaning: the same instances in the same order.",
      "matmul | assert parallel at Sum:j | assert not parallel at Sum:k", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     assert_claim},
    {{0}, 0, NULL}};
