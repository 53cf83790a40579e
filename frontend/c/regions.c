/* Finds the regions of a C file: between its pragmas, or else wherever it has loops. */
#include "formats/readers.h"
#include "frontend/c/model.h"

/* What the regions of a file share, and keep alive so that they can be read again. */
typedef struct {
    CUnit *unit;
    isl_ctx *ctx;
    GArray *closed; /* See Environment. */
} File;

static void file_clear(gpointer data)
{
    c_unit_free(((File *)data)->unit);
    g_array_unref(((File *)data)->closed);
}

typedef struct {
    File *file;
    CUnit *unit;
    const CFunction *function;
    GPtrArray *programs;
    GError *reason; /* Why the first thing that was tried has no loops. */
    bool has_loops; /* A region has, or it may open without. */
} Finder;

/* "// tune n=1000" gives the sizes at which the file's kernels are meant to be timed. */
static void read_sizes(const CUnit *unit, Program *program)
{
    FOR_ITEMS (const Span, comment, unit->comments) {
        const char *start = unit->source->text + comment->start + 2;
        if (!g_str_has_prefix(start + strspn(start, " \t\r\n"), "tune"))
            continue;
        g_autofree char *text =
            g_strndup(unit->source->text + comment->start + 2, comment->end - comment->start - 2);
        g_auto(GStrv) words = g_strsplit_set(g_strstrip(text), " \t=", -1);
        for (size_t k = 1; same_text(words[0], "tune") && words[k] && words[k + 1]; k += 2)
            if (program_parameter(program, notation_name(words[k])))
                settings_put(program->sizes, notation_name(words[k]),
                             strtol(words[k + 1], NULL, 10));
    }
}

static void outcome_clear(Outcome *outcome)
{
    g_clear_error(&outcome->reason);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

static void keep_reason(Finder *finder, const GError *reason)
{
    if (reason && !finder->reason)
        finder->reason = g_error_copy(reason);
}

static void note_closed(Finder *finder, const Expr *loop, const GError *reason)
{
    ClosedNest nest = {finder->function->name, loop->span, reason ? g_error_copy(reason) : NULL};
    fail_at(&nest.reason, finder->unit->source, loop->span.start,
            "one macro makes both this loop and other code");
    g_array_append_val(finder->file->closed, nest);
}

typedef struct {
    File *file;
    Candidate candidate;
} Origin;

static void origin_clear(gpointer data)
{
    g_rc_box_release_full(((Origin *)data)->file, file_clear);
}

static Program *reread(void *origin, const GArray *requests, GError **error);

static Program *program_at(Origin *origin, const GArray *requests, Outcome *outcome, GError **error)
{
    const Candidate *candidate = &origin->candidate;
    const Source *source = candidate->unit->source;
    Program *program = model_region(candidate, origin->file->ctx, requests, outcome, error);
    if (!program)
        return error_locate(error, source, candidate->span.start);
    program->title = g_strdup_printf("%s, line %zu", candidate->function->name,
                                     source_line_of(source, candidate->span.start));
    Environment *environment = program->environment;
    environment->rereader = (Rereader){reread, g_rc_box_acquire(origin), origin_clear};
    environment->closed_nests = g_array_ref(origin->file->closed);
    environment->limit = outcome->reason ? g_error_copy(outcome->reason) : NULL;
    read_sizes(candidate->unit, program);
    return program;
}

static Program *reread(void *origin, const GArray *requests, GError **error)
{
    g_auto(Outcome) outcome = {0};
    return program_at(origin, requests, &outcome, error);
}

static Program *program_of(Finder *finder, Candidate candidate, Outcome *outcome, GError **error)
{
    candidate.unit = finder->unit;
    candidate.function = finder->function;
    Origin *origin = g_rc_box_new(Origin);
    *origin = (Origin){g_rc_box_acquire(finder->file), candidate};
    Program *program = program_at(origin, NULL, outcome, error);
    g_rc_box_release_full(origin, origin_clear);
    return program;
}

static void add_program(Finder *finder, const Program *program, const Outcome *outcome)
{
    g_ptr_array_add(finder->programs, program_ref(program));
    finder->has_loops |= outcome->loops > 0 || outcome->is_by_jump;
}

/* The lines of some statements, where they have those to themselves, with the pragmas before them.
 * No macro before `from` is one of those. */
static Span lines_of(const CUnit *unit, Expr *const *statements, size_t count, size_t from)
{
    const char *text = unit->source->text;
    Span span = {c_statement_span(unit, statements[0]).start,
                 c_statement_span(unit, statements[count - 1]).end};
    const Span *macro = c_expansion_before(unit, span.start);
    span.start = preamble_of(unit, macro && macro->start >= from &&
                                           !c_item_at(unit->directives, macro->start)
                                       ? macro->start
                                       : span.start)
                     .start;
    const size_t next = span.end + strspn(text + span.end, " \t");
    const Span *comment = c_item_at(unit->comments, next);
    span.end = comment && comment->start == next ? comment->end : span.end;
    const size_t line = source_line_start(unit->source, span.start);
    const size_t after = span.end + strspn(text + span.end, " \t\r");
    return (Span){line + strspn(text + line, " \t") == span.start ? line : span.start,
                  text[after] == '\n' ? after + 1 : span.end};
}

static Preamble preamble_before(const CUnit *unit, const Expr *statement)
{
    return preamble_of(unit, c_widened(unit, statement->span).start);
}

/* Some of a construct's operands. */
static Candidate candidate_in(const CUnit *unit, const Expr *parent, size_t start, size_t end)
{
    const size_t from = start > 0 && parent->operands[start - 1]->span.start > parent->span.start
                            ? c_widened(unit, parent->operands[start - 1]->span).end
                            : c_widened(unit, parent->span).start + 1;
    return (Candidate){NULL,
                       NULL,
                       parent->operands + start,
                       end - start,
                       lines_of(unit, parent->operands + start, end - start, from),
                       parent->kind != EXPR_BLOCK ||
                           preamble_before(unit, parent->operands[start]).block};
}

/* Whether no macro makes both these operands and something else. */
static bool has_own_text(const CUnit *unit, const Expr *parent, size_t start, size_t end)
{
    const Expr *first = parent->operands[start];
    return !c_shares_text(unit, parent, first) &&
           (start == 0 || parent->kind != EXPR_BLOCK ||
            c_statement_span(unit, parent->operands[start - 1]).end <=
                c_widened(unit, first->span).start) &&
           (end == parent->count || c_statement_span(unit, parent->operands[end - 1]).end <=
                                        c_widened(unit, parent->operands[end]->span).start);
}

/* Loops are no region of their own if the loops inside them would fare better alone. */
static bool try_run(Finder *finder, const Expr *parent, size_t start, size_t end)
{
    g_autoptr(GError) refusal = NULL;
    g_auto(Outcome) outcome = {0};
    g_autoptr(Program) program =
        has_own_text(finder->unit, parent, start, end)
            ? program_of(finder, candidate_in(finder->unit, parent, start, end), &outcome, &refusal)
            : NULL;
    const bool has_inner_loops =
        end > start + 1 || has_kind(unlabelled(parent->operands[start])->operands[3], EXPR_FOR);
    const bool is_region =
        program && outcome.loops > 0 && !outcome.hides_nests && !outcome.is_better_inside &&
        !(outcome.is_better_apart && end > start + 1) && !(outcome.has_strays && has_inner_loops);
    if (is_region)
        add_program(finder, program, &outcome);
    else
        keep_reason(finder, refusal ? refusal : outcome.reason);
    if (!is_region && end == start + 1) {
        if (program && outcome.has_strays)
            fail_at(&outcome.reason, finder->unit->source, outcome.stray,
                    "pleach cannot tell where this pointer leads; set it outside the loop, or "
                    "index one array");
        note_closed(finder, unlabelled(parent->operands[start]),
                    refusal ? refusal : outcome.reason);
    }
    return is_region;
}

static void find_loops(Finder *finder, const Expr *parent, size_t first, size_t count);

/* The only statement in the body of a loop, if that is a loop too. */
static const Expr *nested_loop(const Expr *loop)
{
    const Expr *body = unlabelled(loop->operands[3]);
    while (body->kind == EXPR_BLOCK && body->count == 1)
        body = unlabelled(body->operands[0]);
    return body->kind == EXPR_FOR ? body : NULL;
}

/* A pragma that stays before a loop may speak of the loops inside it too, which must then stay. */
static void find_inner_loops(Finder *finder, const Expr *statement)
{
    const Preamble preamble = preamble_before(finder->unit, statement);
    unsigned count = preamble.loop ? pragma_loop_count(preamble.loop) : 1;
    count = MAX(count, preamble.obstacle ? pragma_loop_count(preamble.obstacle) : 1);
    for (; statement->kind == EXPR_FOR && count > 1 && nested_loop(statement); count--)
        statement = nested_loop(statement);
    find_loops(finder, statement, 0, statement->count);
}

static bool can_start_region(Finder *finder, const Expr *statement)
{
    const Directive *obstacle = preamble_before(finder->unit, statement).obstacle;
    g_autoptr(GError) reason = NULL;
    if (obstacle)
        fail_at(&reason, finder->unit->source, obstacle->span.start,
                "pleach does not know what this pragma would mean for other loops");
    keep_reason(finder, reason);
    if (obstacle)
        note_closed(finder, unlabelled(statement), reason);
    return !obstacle;
}

/* Whether a loop can be in one region with the one before it. */
static bool goes_on(const CUnit *unit, const Expr *parent, size_t position)
{
    const Preamble before = preamble_before(unit, parent->operands[position - 1]);
    const Preamble own = preamble_before(unit, parent->operands[position]);
    const bool was_shared = before.loop && pragma_kind(before.loop) == PRAGMA_FOR;
    return parent->kind == EXPR_BLOCK && !before.block && !own.block && !before.obstacle &&
           !own.obstacle && was_shared == (own.loop && pragma_kind(own.loop) == PRAGMA_FOR);
}

/* Neighbouring loops make one region. Where that fails, each tries alone, and then what is in it.
 */
static void find_loops(Finder *finder, const Expr *parent, size_t first, size_t count)
{
    for (size_t start = first, end; start < first + count; start = MAX(end, start + 1)) {
        for (end = start; end < first + count &&
                          unlabelled(parent->operands[end])->kind == EXPR_FOR &&
                          (end == start || goes_on(finder->unit, parent, end));)
            end++;
        if (end > start + 1 && try_run(finder, parent, start, end))
            continue;
        for (size_t k = start; k < MAX(end, start + 1); k++) {
            const Expr *statement = unlabelled(parent->operands[k]);
            g_autoptr(GError) reason = NULL;
            if (statement->kind == EXPR_WHILE ||
                (statement->kind == EXPR_DO &&
                 !expr_is_number(expr_bare(statement->operands[1]), 0))) {
                fail_at(&reason, finder->unit->source, statement->span.start,
                        "only a `for` loop with a counter can be edited");
                note_closed(finder, statement, reason);
            }
            if (is_followed(statement))
                continue;
            if (k >= end || !can_start_region(finder, parent->operands[k]) ||
                !try_run(finder, parent, k, k + 1))
                find_inner_loops(finder, statement);
        }
    }
}

static bool add_between(Finder *finder, const Expr *parent, size_t start, size_t end, Span span,
                        GError **error);

/* A declaration that must stay as it is ends one region and starts another. */
static bool add_around(Finder *finder, const Expr *parent, size_t start, size_t end,
                       const Expr *obstacle, GError **error)
{
    size_t middle = start;
    while (parent->operands[middle] != obstacle)
        middle++;
    const size_t sides[][2] = {{start, middle}, {middle + 1, end}};
    for (size_t k = 0; k < G_N_ELEMENTS(sides); k++) {
        bool has_loop = false;
        for (size_t at = sides[k][0]; at < sides[k][1]; at++)
            has_loop |= has_kind(parent->operands[at], EXPR_FOR);
        if (has_loop &&
            !add_between(finder, parent, sides[k][0], sides[k][1],
                         candidate_in(finder->unit, parent, sides[k][0], sides[k][1]).span, error))
            return false;
    }
    return true;
}

/* Operands that the user has marked. If none of their loops can be modelled, inner ones may. */
static bool add_between(Finder *finder, const Expr *parent, size_t start, size_t end, Span span,
                        GError **error)
{
    g_autoptr(GError) refusal = NULL;
    g_auto(Outcome) outcome = {0};
    const Candidate candidate = {NULL,        NULL, parent->operands + start,
                                 end - start, span, parent->kind != EXPR_BLOCK};
    g_autoptr(Program) program = program_of(finder, candidate, &outcome, &refusal);
    keep_reason(finder, refusal ? refusal : outcome.reason);
    if (outcome.obstacle)
        return add_around(finder, parent, start, end, outcome.obstacle, error);
    const guint before = finder->programs->len;
    if (outcome.has_directives)
        find_loops(finder, parent, start, end - start);
    if (finder->programs->len > before)
        return true;
    if (!program) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    const bool goes_inside = outcome.loops == 0 || (outcome.is_better_inside && end == start + 1);
    for (size_t k = start; goes_inside && k < end; k++)
        find_inner_loops(finder, unlabelled(parent->operands[k]));
    if (finder->programs->len == before)
        add_program(finder, program, &outcome);
    for (guint k = before; goes_inside && k < finder->programs->len; k++) {
        const Program *inner = finder->programs->pdata[k];
        if (inner != program)
            g_ptr_array_extend(inner->notices, program->notices,
                               (GCopyFunc)(void (*)(void))g_strdup, NULL);
    }
    return true;
}

/* The innermost construct that holds the span. */
static const Expr *parent_of(const CUnit *unit, const Expr *expr, Span span)
{
    if (expr->span.start >= span.start || c_statement_span(unit, expr).end <= span.start)
        return NULL;
    const Expr *inner = NULL;
    for (unsigned k = 0; !inner && k < expr->count; k++)
        inner = parent_of(unit, expr->operands[k], span);
    return inner ? inner : expr;
}

/* Fails if a pragma before the marks speaks of a loop between them. */
static bool check_outer_pragmas(const CUnit *unit, const Expr *around, Span span, GError **error)
{
    for (unsigned k = 0; k < around->count; k++) {
        const Expr *statement = around->operands[k];
        if (statement->span.end <= span.start || statement->span.start >= span.end)
            continue;
        const Preamble preamble = preamble_before(unit, statement);
        const Directive *pragma = preamble.obstacle ? preamble.obstacle : preamble.loop;
        const Expr *loop = statement->kind == EXPR_FOR ? statement : NULL;
        for (unsigned left = pragma && pragma->span.start < span.start ? pragma_loop_count(pragma)
                                                                       : 0;
             loop && left > 0; left--, loop = nested_loop(loop))
            if (loop->span.start >= span.start)
                return fail_at(error, unit->source, pragma->span.start,
                               "this speaks of a loop in the region; put `#pragma scop` before it");
        if (statement->span.start < span.start)
            return check_outer_pragmas(unit, statement, span, error);
    }
    return true;
}

static bool add_marked(Finder *finder, Span opening, Span closing, GError **error)
{
    const CUnit *unit = finder->unit;
    const Span span = {opening.end + 1, source_line_start(unit->source, closing.start)};
    const Expr *parent = NULL;
    FOR_ITEMS (const CFunction, function, unit->functions)
        if (!parent && (parent = parent_of(unit, function->body, span)))
            finder->function = function;
    if (!parent || finder->function->span.end < span.end)
        return fail_at(error, unit->source, opening.start, "a region must lie inside one function");
    size_t start = 0;
    while (start < parent->count && parent->operands[start]->span.start < span.start)
        start++;
    size_t end = start;
    while (end < parent->count && parent->operands[end]->span.start < span.end)
        end++;
    const size_t last =
        end > start ? c_statement_span(unit, parent->operands[end - 1]).end : span.start;
    const bool is_block = expr_is(parent, EXPR_BLOCK, NULL);
    const bool is_body = parent->kind > EXPR_DECLARATION && end == start + 1 &&
                         c_previous_end(unit, span.end) <= last;
    if (is_block ? parent->span.end <= span.end || last > span.end : !is_body || last > span.end)
        return fail_at(error, unit->source, closing.start,
                       "the two pragmas must stand between the statements of one block");
    return check_outer_pragmas(unit, finder->function->body, span, error) &&
           add_between(finder, parent, start, end, span, error);
}

/* A region that cannot be modelled is left out, with the reason in `refusals`. */
static bool add_all_marked(Finder *finder, GPtrArray *refusals, GError **error)
{
    const Source *source = finder->unit->source;
    const Directive *opening = NULL;
    FOR_ITEMS (const Directive, directive, finder->unit->directives) {
        const bool opens = same_text(directive->words, "pragma scop");
        if (directive->is_skipped || (!opens && !same_text(directive->words, "pragma endscop")))
            continue;
        if (opens == (opening != NULL))
            return fail_at(error, source, directive->span.start,
                           opens ? "the region before this one has no `#pragma endscop`"
                                 : "no `#pragma scop` comes before this");
        GError *refusal = NULL;
        if (!opens && !add_marked(finder, opening->span, directive->span, &refusal))
            g_ptr_array_add(refusals, refusal);
        opening = opens ? directive : NULL;
    }
    return !opening ||
           fail_at(error, source, opening->span.start, "this region has no `#pragma endscop`");
}

static void finder_clear(Finder *finder)
{
    g_clear_error(&finder->reason);
    g_rc_box_release_full(finder->file, file_clear);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finder, finder_clear)

bool read_c(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    CUnit *unit = c_unit_read(reading, source, error);
    if (!unit)
        return false;
    g_auto(Finder) finder = {.file = g_rc_box_new(File), .unit = unit, .programs = programs};
    *finder.file = (File){unit, reading->ctx, closed_nests_new()};
    g_autoptr(GPtrArray) refusals = list_of(g_error_free);
    c_index_symbols(unit);
    FOR_ITEMS (CFunction, function, unit->functions) {
        g_autoptr(Expr) body = function->body;
        function->body = calls_followed(
            unit, &(CFunction){function->name, function->span, body, function->parameters});
    }
    if (!add_all_marked(&finder, refusals, error))
        return false;
    const bool is_marked = programs->len > 0 || refusals->len > 0 || finder.reason;
    for (guint k = 0; !is_marked && k < unit->functions->len; k++) {
        finder.function = &g_array_index(unit->functions, CFunction, k);
        find_loops(&finder, finder.function->body, 0, finder.function->body->count);
    }
    FOR_EACH (const Program, program, programs)
        FOR_EACH (const GError, refusal, refusals)
            g_ptr_array_add(program->notices, error_format(refusal));
    const GError *reason = refusals->len ? refusals->pdata[0] : finder.reason;
    if (reason && !finder.has_loops) {
        g_propagate_error(error, g_error_copy(reason));
        return false;
    }
    return programs->len > 0 ||
           fail_at(error, source, 0, "this C file has no `for` loop and no `#pragma scop`");
}
