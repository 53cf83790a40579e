/* The tree and its last edit, in words for someone who is learning. */
#include "render/explain.h"
#include "render/outline.h"
#include "tree/affine.h"
#include "tree/linear.h"
#include "tree/locality.h"
#include "tree/order.h"

enum { WIDTH = 78, MOST_SHOWN = 8 };

static void say(Document *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void say(Document *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    document_wrap(out, STYLE_PLAIN, "", text, WIDTH);
}

static char *statements_text(const Place *place)
{
    const GPtrArray *statements = place_statements(place);
    if (statements->len > MOST_SHOWN || statements->len == 0)
        return g_strdup_printf("%u statements", statements->len);
    GString *out = g_string_new("");
    for (guint k = 0; k < statements->len; k++)
        g_string_append_printf(out, "%s%s",
                               k == 0                     ? ""
                               : k + 1 == statements->len ? " and "
                                                          : ", ",
                               ((const Tuple *)statements->pdata[k])->name);
    return g_string_free(out, false);
}

static Expr *named_iterator(const Expr *expr, void *statement)
{
    return expr->kind == EXPR_ITERATOR && statement
               ? expr_name(((const Statement *)statement)->iterators[expr->number])
               : NULL;
}

static char *value_text(const Program *program, const Strand *strand, unsigned depth)
{
    isl_pw_aff *value = place_loop_value(strand->leaf, strand->statement, depth);
    g_autoptr(isl_set) anywhere = isl_set_universe(isl_pw_aff_get_domain_space(value));
    g_autoptr(Expr) plain = expr_simplify(expr_from_instance_value(value, anywhere));
    g_autoptr(Expr) named =
        expr_map(plain, named_iterator, program_statement(program, strand->statement));
    return expr_format(named);
}

static char *instance_text(const Program *program, const Tuple *tuple)
{
    const Statement *statement = program_statement(program, tuple);
    GString *out = g_string_append_c(g_string_new(tuple->name), '[');
    for (unsigned k = 0; statement && k < statement->arity; k++)
        g_string_append_printf(out, "%s%s", k ? ", " : "", statement->iterators[k]);
    return g_string_free(g_string_append_c(out, ']'), false);
}

static void explain_loop(Document *out, const Program *program, const Place *band, size_t member)
{
    const Loop *loop = node_loop(band->node, member);
    const unsigned depth = band->depth + (unsigned)member;
    g_autofree char *statements = statements_text(band);
    g_autoptr(GArray) strands = place_strands(band);
    const size_t count = node_loop_count(band->node);
    say(out,
        "This band is %zu loop%s around %s. A loop gives each instance a number, and instances "
        "with smaller numbers run first.",
        count, count == 1 ? "" : "s", statements);
    for (guint k = 0; k < MIN(strands->len, MOST_SHOWN); k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        g_autofree char *instance = instance_text(program, strand->statement);
        g_autofree char *value = place_values(strand->leaf, strand->statement)
                                     ? value_text(program, strand, depth)
                                     : g_strdup("nothing");
        say(out, "  The loop %s gives %s the number %s.", loop->name, instance, value);
    }
    if (strands->len > 0 && loop_is_tile(&g_array_index(strands, Strand, 0), depth))
        say(out,
            "Neighbouring instances get the same number, so %s steps from block to block, and a "
            "loop inside it runs through each block.",
            loop->name);
    g_autoptr(Witness) carried =
        program_has_dependences(program) ? loop_carried(program, band, (unsigned)member) : NULL;
    if (carried)
        say(out,
            "It carries a dependence: %s must run before %s, which is in another of its "
            "iterations. So it cannot run in parallel.",
            carried->source, carried->sink);
    else if (program_has_dependences(program))
        say(out, "It carries no dependence: once the loops outside it are fixed, its iterations "
                 "can run in any order, or all at once.");
    else
        say(out, "The input does not say what the statements touch, so it is not known whether its "
                 "order matters.");
}

void explain_node(Document *out, const Program *program, const Place *place, size_t member)
{
    const Node *node = place->node;
    g_autoptr(Place) inside = node->children->len == 1 ? place_child(place, 0) : place_ref(place);
    g_autofree char *statements = statements_text(inside);
    g_autofree char *condition = node->kind == NODE_GUARD || node->kind == NODE_CONTEXT
                                     ? condition_text(place, node->formula->set)
                                     : NULL;
    switch (node->kind) {
    case NODE_BAND:
        explain_loop(out, program, place, member);
        break;
    case NODE_DOMAIN:
        say(out,
            "The domain says what runs: every instance of %s. An instance is one execution of a "
            "statement, named by the values of its iterators. The nodes below say only in which "
            "order.",
            statements);
        break;
    case NODE_SEQUENCE:
    case NODE_SET:
        say(out, "A %s divides %s among its %u children. %s", node_kind_name(node->kind),
            statements, node->children->len,
            node->kind == NODE_SET ? "They may run in any order."
                                   : "For each iteration of the loops outside it, all of one child "
                                     "runs before any of the next.");
        break;
    case NODE_FILTER:
        say(out, "A filter picks the instances that its subtree orders, here of %s: %s", statements,
            node->formula->text);
        break;
    case NODE_LEAF:
        say(out, "A leaf is where %s runs, inside %u loop%s.", statements, place->depth,
            place->depth == 1 ? "" : "s");
        break;
    case NODE_GUARD:
        say(out,
            "A guard becomes an `if`: its subtree runs only where %s holds, and its code can rely "
            "on that.",
            *condition ? condition : "anything");
        break;
    case NODE_CONTEXT:
        say(out,
            "A context states what is known%s%s. It is not tested; code and verdicts take it for "
            "granted.",
            *condition ? ": " : ", which here is nothing", condition);
        break;
    case NODE_MARK:
        say(out, "%s",
            node_is_pack(node) ? "This mark copies what its subtree uses of an array into a "
                                 "buffer, in the order in which it is read."
            : node_is_kernel(node)
                ? "This mark makes its subtree one GPU kernel. The loops outside it run on the "
                  "host."
                : "A mark only names its subtree. It changes nothing about what runs, or when.");
        break;
    default:
        say(out, "%s: %s",
            node->kind == NODE_EXTENSION
                ? "An extension brings in new instances, for each iteration of the loops outside it"
                : "An expansion opens a group: the nodes above it order whole groups, and those "
                  "below their members",
            node->formula->text);
    }
}

static void print_side(Document *out, const char *title, const Program *program, const Place *place)
{
    g_autoptr(GArray) strands = place_strands(place);
    document_print(out, STYLE_STRONG, "%s", title);
    for (guint k = 0; k < MIN(strands->len, MOST_SHOWN); k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        if (!place_values(strand->leaf, strand->statement))
            continue;
        g_autofree char *instance = instance_text(program, strand->statement);
        g_autoptr(GString) time = g_string_new("");
        for (const Place *below = strand->leaf; below->parent; below = below->parent) {
            const Place *above = below->parent;
            g_autofree char *position = node_is_list(above->node)
                                            ? g_strdup_printf(", %zu", below->position)
                                            : g_strdup("");
            g_string_prepend(time, position);
            for (unsigned depth = below->depth; depth-- > above->depth;) {
                g_autofree char *value = value_text(program, strand, depth);
                g_string_prepend(g_string_prepend(time, value), ", ");
            }
        }
        document_print(out, STYLE_PLAIN, "  %s -> (%s)", instance, time->str + MIN(time->len, 2));
    }
    if (strands->len > MOST_SHOWN) {
        document_print(out, STYLE_DIM, "  and %u more", strands->len - MOST_SHOWN);
        return;
    }
    g_autoptr(GArray) rows =
        program_has_dependences(program) ? dependence_rows(program, place) : NULL;
    g_autoptr(GHashTable) seen = text_table(NULL);
    for (guint k = 0; rows && k < rows->len; k++) {
        const DependenceRow *row = &g_array_index(rows, DependenceRow, k);
        if (g_hash_table_add(seen, g_strconcat(row->source, " ", row->sink, row->distance, NULL)))
            document_print(out, row->is_broken ? STYLE_BAD : STYLE_NUMBER,
                           "  distance %s -> %s: %s%s", row->source, row->sink, row->distance,
                           row->is_broken ? ", broken" : "");
    }
}

void explain_edit(Document *out, const Program *program, const Place *before, const Place *after)
{
    print_side(out, "Before:", program, before);
    print_side(out, "After:", program, after);
    if (program_has_dependences(program))
        say(out,
            "Instances run in the lexicographic order of these vectors. A distance is the sink's "
            "loop values less the source's, and its first entry that is not 0 must be positive.");
}
