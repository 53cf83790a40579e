#include "render/views/explain.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "render/views/dependences.h"
#include "render/views/outline.h"
#include "tree/analysis/locality.h"
#include "tree/order.h"
#include "tree/tiles.h"

enum { MOST_SHOWN = 8 };

typedef struct {
    Document *out;
    size_t width;
    const Program *program;
} Page;

static void say(const Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void say(const Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const size_t indent = strspn(text, " ");
    document_wrap(page->out, STYLE_PLAIN, indent ? "  " : "", text + indent, page->width);
}

/* Without pet's bookkeeping, unless that is all. */
static GPtrArray *statements_shown(const Program *program, const Place *place)
{
    GPtrArray *shown = g_ptr_array_new();
    for (int takes_all = 0; takes_all < 2 && shown->len == 0; takes_all++)
        FOR_EACH (Tuple, statement, place_statements(place))
            if (takes_all || !is_bookkeeping(program, statement))
                g_ptr_array_add(shown, statement);
    return shown;
}

static char *statements_text(const Program *program, const Place *place)
{
    g_autoptr(GPtrArray) statements = statements_shown(program, place);
    if (statements->len > MOST_SHOWN)
        return g_strdup_printf("%u statements", statements->len);
    GString *out = g_string_new(statements->len ? "" : "no statement");
    for (guint k = 0; k < statements->len; k++) {
        if (k > 0)
            g_string_append(out, k + 1 == statements->len ? " and " : ", ");
        g_string_append(out, ((const Tuple *)statements->pdata[k])->name);
    }
    return g_string_free(out, false);
}

/* A statement that an extension or a group brings in has no names of its own. */
static Expr *iterator_name(const Statement *statement, long position)
{
    if (statement && position < statement->arity)
        return expr_name(statement->iterators[position]);
    g_autofree char *name = g_strdup_printf("i%ld", position);
    return expr_name(name);
}

static Expr *named_iterator(const Expr *expr, void *statement)
{
    return expr->kind == EXPR_ITERATOR ? iterator_name(statement, expr->number) : NULL;
}

char *strand_value_text(const Program *program, const Strand *strand, unsigned depth)
{
    isl_pw_aff *value = place_loop_value(strand->leaf, strand->statement, depth);
    g_autoptr(isl_set) anywhere = isl_set_universe(isl_pw_aff_get_domain_space(value));
    g_autoptr(Expr) plain = expr_simplify(expr_from_instance_value(value, anywhere));
    g_autoptr(Expr) named =
        expr_map(plain, named_iterator, program_statement(program, strand->statement));
    return expr_format(named);
}

char *generic_instance_text(const Program *program, const Tuple *tuple)
{
    const Statement *statement = program_statement(program, tuple);
    GString *out = g_string_append_c(g_string_new(tuple->name), '[');
    for (unsigned k = 0; k < (statement ? statement->arity : tuple->rank); k++) {
        g_autoptr(Expr) name = iterator_name(statement, k);
        g_string_append_printf(out, "%s%s", k ? ", " : "", name->text);
    }
    return g_string_free(g_string_append_c(out, ']'), false);
}

static void explain_carrying(const Page *page, const Place *band, size_t member)
{
    const Loop *loop = node_loop(band->node, member);
    if (!program_has_dependences(page->program)) {
        say(page, "The input does not say what the statements touch, so it is not known whether "
                  "the order of its iterations matters.");
        return;
    }
    g_autoptr(Witness) carried = loop_carried(page->program, band, (unsigned)member);
    if (!carried)
        say(page,
            "It carries no dependence: %sits iterations can run in any order, or all at once.",
            band->depth + member > 0 ? "once the loops outside it are fixed, " : "");
    else
        say(page,
            "It carries a dependence: %s must run before %s, which is in another of its "
            "iterations%s%s. So %s.",
            carried->source, carried->sink, carried->element ? " and also uses " : "",
            carried->element ? carried->element : "",
            loop_is_concurrent(loop) ? "running them at once is a race" : "it cannot be parallel");
}

static void explain_traits(const Page *page, const Loop *loop)
{
    if (loop->parallel)
        say(page, "Its iterations are shared out among threads.");
    if (loop->vector_bytes)
        say(page, "Neighbouring iterations run together, in vectors of %u bytes.",
            loop->vector_bytes);
    if (loop->gpu != GPU_NONE)
        say(page, "On the GPU, each iteration is one %s.",
            loop->gpu == GPU_GROUP ? "work group" : "invocation of a work group");
    if (loop->copies || loop->type == isl_ast_loop_unroll)
        say(page, "It is unrolled: the code has a copy of its body for each iteration.");
    if (loop->type == isl_ast_loop_separate)
        say(page, "Its code is cut into pieces, so that the body needs no tests.");
    if (loop->type == isl_ast_loop_atomic)
        say(page, "Its code is one piece, with tests in the body where they are needed.");
}

static void explain_band(const Page *page, const Place *band)
{
    const size_t count = node_loop_count(band->node);
    if (count > 1 && count < 64 && program_has_dependences(page->program))
        say(page, "%s",
            loop_facts(page->program, band, (unsigned)count).forward + 1 == (uint64_t)1 << count
                ? "No dependence goes backwards in any loop of the band, so they can be tiled, or "
                  "put in any order."
                : "A dependence goes backwards in one of the band's loops, so they cannot be tiled "
                  "as they are.");
    if (band->node->formula)
        say(page, "Part of the band, such as its full tiles, is isolated: it has code of its own.");
}

static void explain_loop(const Page *page, const Place *band, size_t member)
{
    const Loop *loop = node_loop(band->node, member);
    const unsigned depth = band->depth + (unsigned)member;
    g_autofree char *statements = statements_text(page->program, band);
    g_autoptr(GPtrArray) shown = statements_shown(page->program, band);
    g_autoptr(GArray) strands = place_strands(band);
    const size_t count = node_loop_count(band->node);
    say(page,
        "This band is %zu loop%s around %s. A loop gives each instance a number, and those with "
        "smaller numbers run first. The loop `%s` gives",
        count, count == 1 ? "" : "s", statements, loop->name);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    bool is_tile = false;
    FOR_ITEMS (const Strand, strand, strands) {
        if (g_hash_table_size(seen) == MOST_SHOWN ||
            !g_ptr_array_find(shown, strand->statement, NULL) ||
            !place_values(strand->leaf, strand->statement) ||
            !g_hash_table_add(seen, (gpointer)strand->statement))
            continue;
        g_autofree char *instance = generic_instance_text(page->program, strand->statement);
        g_autofree char *value = strand_value_text(page->program, strand, depth);
        say(page, "  %s the number %s", instance, value);
        is_tile |= loop_is_tile(strand, depth);
    }
    if (g_hash_table_size(seen) == 0 || g_hash_table_size(seen) < shown->len)
        say(page, "  %s", g_hash_table_size(seen) ? "and so on" : "nothing a number");
    if (is_tile)
        say(page,
            "Neighbouring instances get the same number, so `%s` steps from block to block, and "
            "leaves the order within a block to what is inside it.",
            loop->name);
    explain_traits(page, loop);
    explain_carrying(page, band, member);
    explain_band(page, band);
}

void explain_node(Document *out, const Program *program, const Place *place, size_t member,
                  size_t width)
{
    const Page page = {out, width, program};
    const Node *node = place->node;
    g_autoptr(Place) inside = node->children->len == 1 ? place_child(place, 0) : place_ref(place);
    g_autofree char *statements = statements_text(program, inside);
    g_autofree char *condition = node->kind == NODE_GUARD || node->kind == NODE_CONTEXT
                                     ? condition_text(place, node->formula->set)
                                     : NULL;
    switch (node->kind) {
    case NODE_BAND:
        explain_loop(&page, place, member);
        break;
    case NODE_DOMAIN:
        say(&page,
            "The domain says what runs: every instance of %s. An instance is one execution of a "
            "statement, named by the values of its iterators. The nodes below say only in which "
            "order.",
            statements);
        break;
    case NODE_SEQUENCE:
    case NODE_SET:
        say(&page, "A %s divides %s among its %u children. %s", node_kind_name(node->kind),
            statements, node->children->len,
            node->kind == NODE_SET ? "They may run in any order."
                                   : "For each iteration of the loops outside it, all of one child "
                                     "runs before any of the next.");
        break;
    case NODE_FILTER:
        say(&page, "A filter picks the instances that its subtree orders, here of %s: %s",
            statements, node->formula->text);
        break;
    case NODE_LEAF:
        say(&page, "A leaf is where %s runs, inside %u loop%s.", statements, place->depth,
            place->depth == 1 ? "" : "s");
        break;
    case NODE_GUARD:
        say(&page,
            "A guard becomes an `if`: its subtree runs only where %s holds, and its code can rely "
            "on that.",
            *condition ? condition : "anything");
        break;
    case NODE_CONTEXT:
        say(&page,
            "A context states what is known%s%s. It is not tested; code and verdicts take it for "
            "granted.",
            *condition ? ": " : ", which here is nothing", condition);
        break;
    case NODE_MARK:
        if (node_is_pack(node))
            say(&page, "This mark copies what its subtree uses of an array into a buffer, in the "
                       "order in which it is read.");
        else if (node_is_kernel(node))
            say(&page, "This mark makes its subtree one GPU kernel. The loops outside it run on "
                       "the host.");
        else
            say(&page,
                "A mark only names its subtree. It changes nothing about what runs, or when.");
        break;
    default:
        say(&page, "%s: %s",
            node->kind == NODE_EXTENSION
                ? "An extension brings in new instances, for each iteration of the loops outside it"
                : "An expansion opens a group: the nodes above it order whole groups, and those "
                  "below their members",
            node->formula->text);
    }
}

/* The loop values and the positions in sequences, from the root to the strand's leaf. */
static void print_schedule(const Page *page, const Strand *strand)
{
    g_autofree char *instance = generic_instance_text(page->program, strand->statement);
    g_autoptr(GString) time = g_string_new("");
    for (const Place *below = strand->leaf; below->parent; below = below->parent) {
        const Place *above = below->parent;
        g_autofree char *position = g_strdup_printf(", %zu", below->position);
        g_string_prepend(time, above->node->kind == NODE_SEQUENCE ? position : "");
        for (unsigned depth = below->depth; depth-- > above->depth;) {
            g_autofree char *value = strand_value_text(page->program, strand, depth);
            g_string_prepend(g_string_prepend(time, value), ", ");
        }
    }
    document_print(page->out, STYLE_PLAIN, "  %s -> (%s)", instance, time->str + MIN(time->len, 2));
    const Piece *all = formula_piece(place_tree(strand->leaf)->formula, strand->statement);
    isl_set *own = place_instances(strand->leaf, strand->statement);
    if (!all || holds(isl_set_is_equal(own, all->instances)))
        return;
    g_autoptr(Expr) plain = expr_from_instances(copy(own), all->instances);
    g_autoptr(Expr) named =
        expr_map(plain, named_iterator, program_statement(page->program, strand->statement));
    g_autofree char *condition = expr_format(named);
    document_addf(page->out, STYLE_DIM, " where %s", condition);
}

static gboolean is_named(gpointer statement, G_GNUC_UNUSED gpointer strands, gpointer name)
{
    return same_text(((const Tuple *)statement)->name, name);
}

static bool has_name(GHashTable *statements, const char *name)
{
    return g_hash_table_find(statements, is_named, (gpointer)name);
}

static char *distances_of(const DistanceRow *row)
{
    if (row->distance->len > 0)
        return distance_text(row->distance);
    GString *out =
        g_string_new(row->if_fused->len ? "no shared loop; if fused," : "no shared loop");
    FOR_EACH (const GArray, vector, row->if_fused) {
        g_autofree char *text = distance_text(vector);
        g_string_append_printf(out, " %s", text);
    }
    return g_string_free(out, false);
}

/* One line for each two statements, whatever the kinds and arrays of their dependences. */
static void print_distances(const Page *page, const Place *top, GHashTable *statements)
{
    g_autoptr(GArray) rows = distance_rows(page->program, top);
    g_autoptr(GHashTable) seen = text_table(NULL);
    FOR_ITEMS (const DistanceRow, first, rows) {
        if (!has_name(statements, first->source) || !has_name(statements, first->sink) ||
            !g_hash_table_add(seen, g_strconcat(first->source, " ", first->sink, NULL)))
            continue;
        document_print(page->out, STYLE_DIM, "  distances from %s to %s:", first->source,
                       first->sink);
        FOR_ITEMS (const DistanceRow, row, rows) {
            g_autofree char *distance = distances_of(row);
            const char *remark = row->is_broken ? " broken" : "";
            if (same_text(row->source, first->source) && same_text(row->sink, first->sink) &&
                g_hash_table_add(seen,
                                 g_strconcat(row->source, " ", row->sink, distance, remark, NULL)))
                document_addf(page->out, row->is_broken ? STYLE_BAD : STYLE_NUMBER, " %s%s",
                              distance, remark);
        }
    }
}

/* False if there is too much to show all. */
static bool print_side(const Page *page, const Node *tree, GHashTable *statements)
{
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    const Place *top = NULL;
    unsigned count = 0;
    FOR_ITEMS (const Strand, strand, strands) {
        if (!g_hash_table_contains(statements, strand->statement) ||
            !place_values(strand->leaf, strand->statement) ||
            set_is_empty(copy(place_instances(strand->leaf, strand->statement))))
            continue;
        if (++count > MOST_SHOWN) {
            document_print(page->out, STYLE_DIM, "  and more; `map` and `deps` show them all");
            return false;
        }
        print_schedule(page, strand);
        top = top ? place_common(top, strand->leaf) : strand->leaf;
    }
    if (top && program_has_dependences(page->program))
        print_distances(page, top, statements);
    return true;
}

void explain_edit(Document *out, const Program *program, const Node *before, const Place *changed,
                  size_t width)
{
    const Page page = {out, width, program};
    g_autoptr(GArray) strands = place_strands(changed);
    g_autoptr(GHashTable) statements = strands_by_statement(strands);
    g_autoptr(GPtrArray) shown = statements_shown(program, changed);
    /* Those that the edit has dropped reach the place, but no leaf. */
    FOR_EACH (Tuple, statement, place_statements(changed))
        g_hash_table_remove(statements, statement);
    FOR_EACH (Tuple, statement, shown)
        g_hash_table_insert(statements, statement, g_ptr_array_new());
    g_autoptr(Document) old = document_new();
    g_autoptr(Document) new = document_new();
    print_side(&(Page){old, width, program}, before, statements);
    const bool is_whole = print_side(&(Page){new, width, program}, place_tree(changed), statements);
    const bool is_same = g_string_equal(old->text, new->text) && is_whole;
    document_print(out, STYLE_STRONG, "%s",
                   is_same ? "Before and after, the schedule is the same:" : "Before:");
    document_append(out, old);
    if (!is_same) {
        document_print(out, STYLE_STRONG, "After:");
        document_append(out, new);
    }
    say(&page, "Instances run in the dictionary order of their vectors.%s",
        program_has_dependences(program)
            ? " A distance is the sink's loop values less the source's. Its first entry that is "
              "not 0 must be positive, and not in a parallel loop."
            : "");
}
