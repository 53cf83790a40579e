#include "tree/analysis/threads.h"

#include "tree/analysis/verdict.h"
#include "tree/environment.h"

int threads_depth(const Place *place)
{
    for (unsigned depth = 0; depth < place->depth; depth++)
        if (place_loop_at(place, depth)->parallel)
            return (int)depth;
    return -1;
}

bool array_is_per_thread(const Array *array, const Statement *source, const Statement *sink)
{
    if (!source->directive || source->directive != sink->directive || array->is_local)
        return false;
    const SharedItem *item = directive_copy_of(source->directive, array->variable);
    if (item)
        return item->sharing == SHARING_PRIVATE || item->sharing == SHARING_FIRSTPRIVATE;
    return array->may_be_per_thread;
}

/* Whether the statement names the variable itself, and not only a copy that expansion has made. */
static bool uses_variable(const Statement *statement, long variable)
{
    bool has_copy = false;
    FOR_ITEMS (const Access, access, statement->accesses) {
        if (access->array->variable != variable)
            continue;
        if (!access->array->is_local)
            return true;
        has_copy = true;
    }
    return !has_copy && expr_mentions(statement->body, EXPR_NAME, variable);
}

/* Why the statement cannot run under the directive of another, or NULL. */
static char *clash_with(const Statement *statement, const ThreadDirective *other)
{
    const ThreadDirective *own = statement->directive;
    if (own && *own->clauses && *other->clauses && own->clauses != other->clauses)
        return g_strdup_printf("one directive has `%s` and the other `%s`", own->clauses + 1,
                               other->clauses + 1);
    FOR_ITEMS (const SharedItem, item, other->items) {
        const SharedItem *copy = directive_copy_of(own, item->variable);
        const bool agree = copy && copy->sharing == item->sharing && copy->item == item->item &&
                           copy->combiner == item->combiner;
        if (item->sharing != SHARING_SHARED && item->variable && !agree &&
            (copy || uses_variable(statement, item->variable)))
            return g_strdup_printf("each thread has its own %s there", item->name);
    }
    return NULL;
}

static Witness *objection_to(const Program *program, const Strand *strand, const char *reason)
{
    isl_set *instances = place_instances(strand->leaf, strand->statement);
    g_autoptr(isl_set) allowed =
        instances ? isl_set_intersect_params(copy(instances), copy(program->context)) : NULL;
    if (!allowed || !fails(isl_set_is_empty(allowed)))
        return NULL;
    const unsigned depth = (unsigned)threads_depth(strand->leaf);
    Witness *witness = witness_of_instances(FAULT_THREAD, allowed);
    witness->reason = g_intern_string(reason);
    witness->loop = place_loop_at(strand->leaf, depth)->name;
    witness->node = place_band_at(strand->leaf, depth)->index;
    return witness;
}

/* Among the statements that share the threads of one band. */
static Witness *first_clash(const Program *program, const Place *band)
{
    g_autoptr(GArray) strands = place_strands(band);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_ITEMS (const Strand, owner, strands) {
        const Statement *directed = program_statement(program, owner->statement);
        if (!directed || !directed->directive ||
            !g_hash_table_add(seen, (gpointer)directed->directive))
            continue;
        FOR_ITEMS (const Strand, strand, strands) {
            const Statement *statement = program_statement(program, strand->statement);
            g_autofree char *clash = statement && statement->directive != directed->directive
                                         ? clash_with(statement, directed->directive)
                                         : NULL;
            g_autofree char *reason = clash ? g_strdup_printf("it would share them with %s, and %s",
                                                              owner->statement->name, clash)
                                            : NULL;
            Witness *witness = reason ? objection_to(program, strand, reason) : NULL;
            if (witness)
                return witness;
        }
    }
    return NULL;
}

Witness *threads_objection(const Program *program, const GArray *strands)
{
    g_autoptr(GHashTable) bands = pointer_table(NULL);
    Witness *witness = NULL;
    for (guint k = 0; !witness && k < strands->len; k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        const Statement *statement = program_statement(program, strand->statement);
        const bool matters =
            statement && (statement->thread_bound || program_has_directives(program));
        const int depth = matters ? threads_depth(strand->leaf) : -1;
        if (depth < 0)
            continue;
        const Place *band = place_band_at(strand->leaf, (unsigned)depth);
        if (statement->thread_bound && !statement->directive)
            witness = objection_to(program, strand, statement->thread_bound);
        else if (program_has_directives(program) &&
                 g_hash_table_add(bands, GSIZE_TO_POINTER(band->index)))
            witness = first_clash(program, band);
    }
    return witness;
}

/* For each statement with a directive whose strands all have threads, one more than their greatest
 * depth. */
static GHashTable *thread_depths(const Program *program, const Node *tree)
{
    GHashTable *depths = pointer_table(NULL);
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement = program_statement(program, strand->statement);
        gpointer known = NULL;
        const bool is_known = g_hash_table_lookup_extended(depths, strand->statement, NULL, &known);
        const int depth = threads_depth(strand->leaf) + 1;
        if (statement && statement->directive && (!is_known || known))
            g_hash_table_insert(depths, (gpointer)strand->statement,
                                GINT_TO_POINTER(depth ? MAX(depth, GPOINTER_TO_INT(known)) : 0));
    }
    return depths;
}

static void clear_threads(Node *draft, G_GNUC_UNUSED void *data)
{
    for (size_t k = 0; k < node_loop_count(draft); k++)
        node_loop(draft, k)->parallel = false;
}

/* The tree with the threads on the outermost loop around the strand, from `first` up to before
 * `end`, that can have them. NULL if none can. */
static Node *with_threads(const Program *program, const Strand *strand, unsigned first,
                          unsigned end)
{
    for (unsigned depth = first; depth < end; depth++) {
        const Place *band = place_band_at(strand->leaf, depth);
        const unsigned member = depth - band->depth;
        if (place_loop_at(strand->leaf, depth)->copies ||
            !(loop_facts(program, band, member + 1).parallel >> member & 1))
            continue;
        /* Loops that share the threads through `collapse` keep their flags. */
        const bool collapses = program_statement(program, strand->statement)->directive->count > 1;
        g_autoptr(Node) cleared = collapses
                                      ? node_ref(band->node)
                                      : node_map(band->node, HAS_CONCURRENT, clear_threads, NULL);
        Node *draft = node_redraft(cleared);
        node_loop(draft, member)->parallel = true;
        g_autoptr(Place) changed = place_replace(band, node_seal(draft));
        return changed ? node_ref(place_tree(changed)) : NULL;
    }
    return NULL;
}

Node *threads_kept(const Program *program, const Node *before, const Place *after, GError **error)
{
    if (!program_has_directives(program) || place_tree(after)->features & HAS_KERNEL)
        return node_ref(place_tree(after));
    g_autoptr(GHashTable) depths = thread_depths(program, before);
    g_autoptr(GArray) strands = place_strands(after);
    FOR_ITEMS (const Strand, strand, strands) {
        const int was = GPOINTER_TO_INT(g_hash_table_lookup(depths, strand->statement)) - 1;
        const int is = threads_depth(strand->leaf);
        if (was < 0 || (is >= 0 && is <= was))
            continue;
        const unsigned end = is < 0 ? strand->leaf->depth : (unsigned)is;
        g_autoptr(Node) tree = with_threads(program, strand, (unsigned)was, end);
        g_autoptr(Place) place = tree ? place_at(tree, after->index) : NULL;
        if (place)
            return threads_kept(program, before, place, error);
        if (is < 0)
            return fail_as(error, ERROR_NOT_APPLICABLE,
                           "the source runs %s on threads, and no loop could have them after this "
                           "edit; `parallel off` gives them up",
                           strand->statement->name);
    }
    return node_ref(place_tree(after));
}
