#include "frontend/c/pragmas.h"

#include "base/limits.h"

static bool starts_with_words(const char *text, const char *words)
{
    return g_str_has_prefix(text, words) && identifier_length(text + strlen(words)) == 0 &&
           !g_ascii_isdigit(text[strlen(words)]);
}

PragmaKind pragma_kind(const Directive *directive)
{
    static const struct {
        const char *words;
        PragmaKind kind;
    } known[] = {{"omp parallel for", PRAGMA_PARALLEL_FOR},
                 {"omp parallel loop", PRAGMA_UNKNOWN},
                 {"omp parallel master", PRAGMA_UNKNOWN},
                 {"omp parallel masked", PRAGMA_UNKNOWN},
                 {"omp parallel", PRAGMA_PARALLEL},
                 {"omp for", PRAGMA_FOR},
                 {"omp simd", PRAGMA_SIMD},
                 {"omp atomic", PRAGMA_EXCLUSIVE},
                 {"omp critical", PRAGMA_EXCLUSIVE},
                 {"omp master taskloop", PRAGMA_UNKNOWN},
                 {"omp masked taskloop", PRAGMA_UNKNOWN},
                 {"omp single", PRAGMA_BLOCK},
                 {"omp master", PRAGMA_BLOCK},
                 {"omp masked", PRAGMA_BLOCK},
                 {"omp section", PRAGMA_BLOCK},
                 {"omp sections", PRAGMA_BLOCK},
                 {"omp task", PRAGMA_BLOCK},
                 {"omp barrier", PRAGMA_BARRIER},
                 {"omp flush", PRAGMA_STANDALONE},
                 {"omp taskwait", PRAGMA_STANDALONE},
                 {"omp threadprivate", PRAGMA_INERT},
                 {"scop", PRAGMA_INERT},
                 {"endscop", PRAGMA_INERT},
                 {"GCC diagnostic", PRAGMA_INERT},
                 {"clang diagnostic", PRAGMA_INERT},
                 {"warning", PRAGMA_INERT},
                 {"message", PRAGMA_INERT},
                 {"region", PRAGMA_INERT},
                 {"endregion", PRAGMA_INERT},
                 {"mark", PRAGMA_INERT},
                 {"STDC", PRAGMA_ROUNDING},
                 {"clang fp", PRAGMA_ROUNDING},
                 {"float_control", PRAGMA_ROUNDING},
                 {"fp_contract", PRAGMA_ROUNDING},
                 {"clang loop", PRAGMA_HINT},
                 {"GCC ivdep", PRAGMA_HINT},
                 {"GCC unroll", PRAGMA_HINT},
                 {"GCC novector", PRAGMA_HINT},
                 {"ivdep", PRAGMA_HINT},
                 {"unroll", PRAGMA_HINT},
                 {"nounroll", PRAGMA_HINT},
                 {"unroll_and_jam", PRAGMA_HINT},
                 {"vector", PRAGMA_HINT},
                 {"novector", PRAGMA_HINT},
                 {"simd", PRAGMA_HINT},
                 {"loop_count", PRAGMA_HINT},
                 {"prefetch", PRAGMA_HINT},
                 {"noprefetch", PRAGMA_HINT}};
    if (!directive_is(directive, "pragma "))
        return PRAGMA_NONE;
    for (size_t k = 0; k < G_N_ELEMENTS(known); k++)
        if (starts_with_words(directive->words + strlen("pragma "), known[k].words))
            return known[k].kind;
    return PRAGMA_UNKNOWN;
}

/* The length of the text up to the first comma or closing bracket that is in no brackets. */
static size_t balanced_length(const char *text, bool stops_at_comma)
{
    size_t length = 0;
    for (int depth = 0; text[length]; length++) {
        depth += (strchr("([", text[length]) != NULL) - (strchr(")]", text[length]) != NULL);
        if (depth < 0 || (depth == 0 && stops_at_comma && text[length] == ','))
            break;
    }
    return length;
}

static const char *interned_part(const char *text, size_t length)
{
    g_autofree char *part = g_strndup(text, length);
    return g_intern_string(g_strstrip(part));
}

GArray *pragma_clauses(const Directive *directive)
{
    GArray *clauses = array_of(sizeof(Clause), NULL);
    const char *next = directive->words + strlen("pragma omp");
    while (*(next += strspn(next, " ,"))) {
        const size_t length = MAX(identifier_length(next), 1);
        Clause clause = {interned_part(next, length), NULL};
        next += length + strspn(next + length, " ");
        if (*next == '(') {
            const size_t inside = balanced_length(next + 1, false);
            clause.argument = interned_part(next + 1, inside);
            next += 1 + inside + (next[1 + inside] != '\0');
        }
        g_array_append_val(clauses, clause);
    }
    return clauses;
}

GPtrArray *clause_items(const char *list)
{
    GPtrArray *items = g_ptr_array_new();
    while (*list) {
        const size_t length = balanced_length(list, true);
        g_ptr_array_add(items, (gpointer)interned_part(list, length));
        list += length + (list[length] != '\0');
    }
    return items;
}

unsigned pragma_loop_count(const Directive *directive)
{
    const PragmaKind kind = pragma_kind(directive);
    if (kind != PRAGMA_FOR && kind != PRAGMA_PARALLEL_FOR && kind != PRAGMA_SIMD)
        return MOST_LOOP_DEPTH;
    g_autoptr(GArray) clauses = pragma_clauses(directive);
    guint64 most = 1;
    FOR_ITEMS (const Clause, clause, clauses) {
        guint64 count = 1;
        const bool counts = clause->argument && (same_text(clause->name, "collapse") ||
                                                 same_text(clause->name, "ordered"));
        if (counts &&
            !g_ascii_string_to_unsigned(clause->argument, 10, 1, MOST_LOOP_DEPTH, &count, NULL))
            return MOST_LOOP_DEPTH;
        most = MAX(most, count);
    }
    return (unsigned)most;
}

/* The last directive before an offset, if nothing but space, comments and macros that make no
 * tokens lie between. */
static const Directive *directive_ending_at(const CUnit *unit, size_t offset)
{
    const size_t end = c_previous_end(unit, offset);
    const Directive *directive = end ? c_item_at(unit->directives, end - 1) : NULL;
    const Span *empty = end && !directive ? c_item_at(unit->empty_expansions, end - 1) : NULL;
    return empty ? directive_ending_at(unit, empty->start) : directive;
}

static const Directive *first_directive(const CUnit *unit)
{
    return &g_array_index(unit->directives, Directive, 0);
}

static const Directive *opening_of(const CUnit *unit, const Directive *closing)
{
    int depth = 0;
    for (const Directive *other = closing;; other--)
        if ((depth += directive_is(other, "endif") - directive_is(other, "if")) == 0 ||
            other == first_directive(unit))
            return other;
}

typedef struct {
    const CUnit *unit;
    Preamble preamble;
    /* The text from `start` on cannot grow any more: something else has come before it. */
    bool is_closed;
} Scan;

/* `guard` is the #if around the pragma, if that also lies before the statement. */
static void note_pragma(Scan *scan, const Directive *pragma, const Directive *guard, bool is_plain)
{
    Preamble *preamble = &scan->preamble;
    const PragmaKind kind = pragma_kind(pragma);
    if (kind == PRAGMA_SIMD || kind == PRAGMA_FOR || kind == PRAGMA_PARALLEL_FOR) {
        if (preamble->loop || scan->is_closed || !is_plain || pragma->is_in_code)
            preamble->obstacle = pragma;
        preamble->loop = pragma;
        preamble->condition = guard ? g_intern_string(guard->words) : NULL;
    } else if (kind == PRAGMA_PARALLEL || kind == PRAGMA_BLOCK || kind == PRAGMA_EXCLUSIVE) {
        preamble->block = preamble->block ? preamble->block : pragma;
        preamble->team = kind == PRAGMA_PARALLEL ? pragma : preamble->team;
        scan->is_closed = true;
    } else if (kind == PRAGMA_UNKNOWN) {
        preamble->obstacle = pragma;
    } else if (kind != PRAGMA_HINT) {
        scan->is_closed = true;
    }
}

/* Notes the pragmas at the end of each branch of a conditional. */
static void note_conditional(Scan *scan, const Directive *opening, const Directive *closing)
{
    const bool has_only_pragmas = c_guards_pragmas(scan->unit, opening);
    const Directive *first_branch_end = opening + 1;
    while (first_branch_end < closing && pragma_kind(first_branch_end) != PRAGMA_NONE)
        first_branch_end++;
    for (const Directive *end = closing; end > opening; end--) {
        if (!directive_is(end, "el") && !directive_is(end, "endif"))
            continue;
        for (const Directive *pragma = directive_ending_at(scan->unit, end->span.start);
             pragma && pragma_kind(pragma) != PRAGMA_NONE;
             pragma = directive_ending_at(scan->unit, pragma->span.start))
            note_pragma(scan, pragma, opening, has_only_pragmas && pragma < first_branch_end);
    }
    if (!has_only_pragmas || scan->is_closed) {
        /* A loop directive in there cannot be taken along without the rest. */
        if (scan->preamble.loop > opening && scan->preamble.loop < closing)
            scan->preamble.obstacle = scan->preamble.loop;
        scan->is_closed = true;
    }
}

Preamble preamble_of(const CUnit *unit, size_t offset)
{
    Scan scan = {unit, {.start = offset}, false};
    for (const Directive *last; (last = directive_ending_at(unit, offset));) {
        const Directive *first = last;
        if (directive_is(last, "endif")) {
            note_conditional(&scan, first = opening_of(unit, last), last);
        } else if (directive_is(last, "el")) {
            /* The statement starts a later branch, so what is before the #if is before it too. */
            while (first > first_directive(unit) && !directive_is(first, "if"))
                first =
                    directive_is(first - 1, "endif") ? opening_of(unit, first - 1) - 1 : first - 1;
            scan.is_closed = true;
        } else {
            /* One macro may make several pragmas. */
            while (first > first_directive(unit) && first[-1].span.start == last->span.start)
                first--;
            for (const Directive *pragma = last + 1; pragma-- > first;)
                note_pragma(&scan, pragma, NULL, true);
        }
        offset = first->span.start;
        if (!scan.is_closed)
            scan.preamble.start = offset;
    }
    return scan.preamble;
}

size_t preamble_start_of(const CUnit *unit, const Directive *pragma)
{
    const bool is_guarded = pragma > first_directive(unit) && c_guards_pragmas(unit, pragma - 1);
    return pragma[-is_guarded].span.start;
}
