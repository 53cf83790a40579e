#include "render/views/outline.h"

#include "ir/affine.h"
#include "render/views/directives.h"
#include "render/views/values.h"
#include "tree/analysis/expansion.h"
#include "tree/environment.h"

/* More names than this, or more than the fewest that fill this width, become "first … last". */
enum { MOST_NAMES = 6, FEWEST_ABBREVIATED = 4, WIDEST_NAMES = 20 };

typedef struct {
    const Program *program;
    const Verdict *verdict;
    bool analysed;
    Document *out;
    GString *branches;
    Span nodes;
    GHashTable *values;
} Outliner;

static Expr *named_counter(const Expr *expr, void *place)
{
    return expr->kind == EXPR_COUNTER
               ? expr_name(place_loop_at(place, (unsigned)expr->number)->name)
               : NULL;
}

char *condition_text(const Place *place, isl_set *set)
{
    g_autoptr(isl_set) named = isl_set_params(set_bind(copy(set), counter_names(), set_rank(set)));
    if (holds(isl_set_plain_is_universe(named)))
        return g_strdup("");
    g_autoptr(isl_set) anything = any_parameters(place->ctx);
    g_autoptr(Expr) plain = expr_from_set(copy(named), anything);
    g_autoptr(Expr) condition = expr_map(plain, named_counter, (void *)place);
    return expr_format(condition);
}

const char *loop_type_name(enum isl_ast_loop_type type)
{
    static const char *const names[] = {[isl_ast_loop_default] = NULL,
                                        [isl_ast_loop_atomic] = "atomic",
                                        [isl_ast_loop_unroll] = "unroll",
                                        [isl_ast_loop_separate] = "separate"};
    return names[type];
}

char *loop_traits(const Loop *loop)
{
    g_autoptr(GString) traits = g_string_new(loop->parallel ? " omp" : "");
    if (loop->vector_bytes)
        g_string_append_printf(traits, " simd %uB", loop->vector_bytes);
    else if (loop->simd)
        g_string_append(traits, " simd");
    if (loop->copies)
        g_string_append_printf(traits, " ×%u", loop->copies);
    if (loop->gpu != GPU_NONE)
        g_string_append_printf(traits, " %s.%c", loop->gpu == GPU_GROUP ? "group" : "local",
                               "xyz"[loop->axis]);
    if (loop->gpu == GPU_INVOCATION && loop->group_size)
        g_string_append_printf(traits, " of %u", loop->group_size);
    if (loop_type_name(loop->type))
        g_string_append_printf(traits, " %s", loop_type_name(loop->type));
    if (loop_type_name(loop->isolated_type))
        g_string_append_printf(traits, " full:%s", loop_type_name(loop->isolated_type));
    return g_strdup(traits->str + (traits->len > 0));
}

BandFacts band_facts(const Program *program, const Place *band, bool analysed)
{
    const unsigned count = (unsigned)node_loop_count(band->node);
    BandFacts result = {0};
    if (!program_has_dependences(program)) {
        for (unsigned k = 0; k < MIN(count, 64); k++)
            result.parallel |= (uint64_t)node_loop(band->node, k)->coincident << k;
        result.tileable = band->node->permutable ? count : 0;
    } else if (analysed) {
        const LoopFacts facts = loop_facts(program, band, count);
        result = (BandFacts){.is_computed = true, .parallel = facts.parallel};
        while (result.tileable < MIN(count, 63) && facts.forward >> result.tileable & 1)
            result.tileable++;
    }
    return result;
}

bool runs_conditionally(const Program *program, const Tuple *tuple)
{
    const Statement *statement = program_statement(program, tuple);
    return statement && (statement->is_guarded || statement->condition);
}

static bool is_only_bookkeeping(const Outliner *outliner, const Place *inside)
{
    FOR_EACH (const Tuple, tuple, place_statements(inside))
        if (!is_bookkeeping(outliner->program, tuple))
            return false;
    return place_statements(inside)->len > 0;
}

static void add_statements(const Outliner *outliner, const Place *inside, Style style)
{
    const bool only_bookkeeping = is_only_bookkeeping(outliner, inside);
    g_autoptr(GPtrArray) shown = list_of(g_free);
    FOR_EACH (const Tuple, tuple, place_statements(inside))
        if (only_bookkeeping || !is_bookkeeping(outliner->program, tuple))
            g_ptr_array_add(
                shown, g_strconcat(*tuple->name ? tuple->name : "S",
                                   runs_conditionally(outliner->program, tuple) ? "?" : "", NULL));
    size_t width = 0;
    FOR_EACH (const char, name, shown)
        width += strlen(name) + 1;
    const bool abbreviates =
        shown->len > MOST_NAMES || (shown->len >= FEWEST_ABBREVIATED && width > WIDEST_NAMES);
    if (abbreviates) {
        document_addf(outliner->out, style, "%s … %s", (const char *)shown->pdata[0],
                      (const char *)shown->pdata[shown->len - 1]);
        document_addf(outliner->out, STYLE_DIM, " (%u)", shown->len);
    }
    for (guint k = 0; !abbreviates && k < shown->len; k++)
        document_addf(outliner->out, style, "%s%s", k ? " " : "", (const char *)shown->pdata[k]);
    if (shown->len == 0)
        document_add(outliner->out, STYLE_DIM, "nothing");
}

/* "(t + i by 32, omp)". A loop of copies has the value of the one whose steps it fills. */
static void add_loop_details(const Outliner *outliner, const Place *band, size_t member)
{
    const Loop *loop = node_loop(band->node, member);
    g_autofree char *traits = loop_traits(loop);
    g_autofree char *value =
        loop->copies ? g_strdup("")
                     : loop_summary(outliner->program, band, member, outliner->values).text;
    if (!*value && !*traits)
        return;
    Document *out = outliner->out;
    document_add(out, STYLE_DIM, "(");
    document_add(out, STYLE_NUMBER, value);
    document_add(out, STYLE_DIM, *value && *traits ? ", " : "");
    document_add(out, loop->type == isl_ast_loop_separate ? STYLE_DIM : STYLE_KEYWORD, traits);
    document_add(out, STYLE_DIM, ")");
}

/* What the author's directive adds to the "omp" on its loop, if anything. */
static void add_directive(const Outliner *outliner, const Place *band)
{
    for (size_t k = 0; k < node_loop_count(band->node); k++) {
        const ThreadDirective *directive = loop_directive(outliner->program, band, k);
        if (!directive)
            continue;
        g_autofree char *clauses = directive_clauses(directive, false);
        const bool is_in_team = outliner->program->environment->is_in_team;
        if (*clauses || is_in_team)
            document_addf(outliner->out, STYLE_DIM, " ·%s%s", is_in_team ? " omp for" : "",
                          clauses);
        return;
    }
}

static void add_loops(const Outliner *outliner, const Place *band)
{
    const Node *node = band->node;
    const size_t count = node_loop_count(node);
    const BandFacts facts = band_facts(outliner->program, band, outliner->analysed);
    for (size_t k = 0; k < count; k++) {
        document_add(outliner->out, STYLE_PLAIN, k ? " " : "");
        document_add(outliner->out, STYLE_LOOP, node_loop(node, k)->name);
        document_add(outliner->out, STYLE_GOOD, band_is_parallel(facts, k) ? "∥" : "");
        add_loop_details(outliner, band, k);
    }
    if (facts.tileable > 1 && facts.tileable == count)
        document_add(outliner->out, STYLE_DIM, facts.is_computed ? " · tileable" : " · permutable");
    else if (facts.tileable > 1)
        document_addf(outliner->out, STYLE_DIM, " · first %u tileable", facts.tileable);
    if (node->formula)
        document_add(outliner->out, STYLE_DIM, " · isolated");
    add_directive(outliner, band);
}

static void add_label(const Outliner *outliner, const Place *place)
{
    const Node *node = place->node;
    Document *out = outliner->out;
    if (node->kind == NODE_BAND) {
        add_loops(outliner, place);
        return;
    }
    document_add(out, STYLE_KEYWORD, node_kind_name(node->kind));
    g_autoptr(Place) inside =
        node_is_list(node) || node->kind == NODE_LEAF ? NULL : place_child(place, 0);
    if (node->kind == NODE_MARK) {
        g_autofree char *safe = g_strdelimit(printable(node->mark), "\n", ' ');
        document_addf(out, STYLE_PLAIN, " %s", safe);
    } else if (node->kind == NODE_CONTEXT || node->kind == NODE_GUARD) {
        g_autofree char *condition = condition_text(place, node->formula->set);
        document_addf(out, STYLE_PLAIN, "%s%s", *condition ? " " : "", condition);
    } else if (inside) {
        document_add(out, STYLE_PLAIN, " ");
        add_statements(outliner, inside, STYLE_STRONG);
    }
    g_autofree char *assumptions = place->parent ? NULL : program_assumptions(outliner->program);
    if (assumptions)
        document_addf(out, STYLE_WARNING, " · assuming %s", assumptions);
    const char *const lists[][2] = {{"expanded", node->expanded},
                                    {"reassociated", node->reassociated}};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++)
        if (lists[k][1])
            document_addf(out, STYLE_DIM, " · %s %.*s", lists[k][0], (int)strlen(lists[k][1]) - 1,
                          lists[k][1]);
}

static bool is_culprit(const Outliner *outliner, const Line *line)
{
    if (outliner->verdict && outliner->verdict->culprits)
        FOR_ITEMS (const size_t, index, outliner->verdict->culprits)
            if (*index >= line->first && (*index <= line->node || line->end == line->node + 2) &&
                *index < line->end)
                return true;
    return false;
}

/* `inside` is below a filter, and `main` is the node that the line selects. */
static void add_line(const Outliner *outliner, const Place *place, const Place *inside,
                     const Place *main, bool is_last, unsigned level)
{
    Document *out = outliner->out;
    const bool is_minor = inside && is_only_bookkeeping(outliner, inside);
    Line *line = document_line(out, main->index, is_minor ? LINE_FOLDED : 0);
    line->first = (uint32_t)place->index;
    line->end = (uint32_t)(place->index + place->node->size);
    line->level = (uint16_t)level;
    line->loops = (uint16_t)node_loop_count(main->node);
    const bool at_fault = is_culprit(outliner, line);
    document_add(out, STYLE_DIM, outliner->branches->str);
    if (inside && inside->node->kind == NODE_LEAF && !at_fault)
        line->flags |= LINE_LEAF | LINE_FOLDED;
    if (level > 0)
        document_add(out, STYLE_DIM, is_last ? "└ " : "├ ");
    if (inside) {
        g_autofree char *condition = filter_condition(place);
        add_statements(outliner, inside, is_minor ? STYLE_DIM : STYLE_STRONG);
        if (condition)
            document_addf(out, STYLE_DIM, " if %s", condition);
        document_add(out, STYLE_DIM, is_minor ? " (bookkeeping)" : "");
        document_add(out, STYLE_PLAIN, main == inside ? ": " : "");
    }
    if (main->node->kind != NODE_FILTER)
        add_label(outliner, main);
    if (at_fault)
        document_add(out, STYLE_BAD, " ← illegal");
}

static void add_subtree(Outliner *outliner, const Place *place, bool is_last, unsigned level)
{
    g_autoptr(Place) inside = place->node->kind == NODE_FILTER ? place_child(place, 0) : NULL;
    const Place *main = inside && inside->node->kind == NODE_BAND ? inside : place;
    const Span nodes = outliner->nodes;
    if (place->index >= nodes.start)
        add_line(outliner, place, inside, main, is_last, level);
    const size_t length = outliner->branches->len;
    if (level > 0)
        g_string_append(outliner->branches, is_last ? "  " : "│ ");
    for (size_t k = 0; k < main->node->children->len; k++) {
        const size_t index = main->index + main->node->offsets[k];
        const size_t end = k + 1 < main->node->children->len
                               ? main->index + main->node->offsets[k + 1]
                               : main->index + main->node->size;
        if (index >= nodes.end || end <= nodes.start)
            continue;
        g_autoptr(Place) child = place_child(main, k);
        if (child->node->kind != NODE_LEAF)
            add_subtree(outliner, child, k + 1 == main->node->children->len, level + 1);
    }
    g_string_truncate(outliner->branches, length);
}

Document *outline_part(const Program *program, const Node *tree, const Verdict *verdict,
                       bool analysed, Span nodes)
{
    g_autoptr(GString) branches = g_string_new("");
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GHashTable) values = loop_values_new();
    Outliner outliner = {
        program_for(program, tree), verdict, analysed, document_new(), branches, nodes, values};
    add_subtree(&outliner, root, true, 0);
    return outliner.out;
}

Document *outline(const Program *program, const Node *tree, const Verdict *verdict, bool analysed)
{
    return outline_part(program, tree, verdict, analysed, (Span){0, tree->size});
}
