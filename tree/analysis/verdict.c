#include "tree/analysis/verdict.h"

#include "tree/analysis/recall.h"
#include "tree/analysis/shape_proof.h"
#include "tree/analysis/threads.h"
#include "tree/environment.h"
#include "tree/order.h"

/* The search for the smallest witness ends after this many, so that a refusal stays quick. */
enum { MOST_WITNESSES = 24 };
enum { MOST_FACTS = 1 << 15 };

const char *verdict_name(VerdictKind kind)
{
    static const char *const names[] = {"legal", "unknown", "illegal"};
    return names[kind];
}

void verdict_clear(Verdict *verdict)
{
    g_clear_pointer(&verdict->witness, witness_unref);
    g_clear_pointer(&verdict->culprits, g_array_unref);
}

typedef struct {
    const Program *program;
    const Place *top;
    isl_set *allowed;    /* The parameter values that count; computed at the first suspicion. */
    long *old_positions; /* If `top` is a list: where each child was, or -1 if it has changed. */
    Witness *witness;
    GArray *culprits;
    unsigned found;
} Judge;

static void judge_clear(Judge *judge)
{
    isl_set_free(judge->allowed);
    g_free(judge->old_positions);
    witness_unref(judge->witness);
    g_clear_pointer(&judge->culprits, g_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Judge, judge_clear)

static isl_set *allowed(Judge *judge)
{
    if (!judge->allowed) {
        judge->allowed =
            isl_set_intersect(tree_facts(place_tree(judge->top)), copy(judge->program->context));
        judge->allowed =
            isl_set_align_params(judge->allowed, isl_set_get_space(judge->program->context));
    }
    return copy(judge->allowed);
}

static void record(Judge *judge, TAKE Witness *witness, const Place *culprit)
{
    witness->node = culprit->index;
    judge->witness = witness_smaller(judge->witness, witness);
    judge->found++;
    if (!judge->culprits)
        judge->culprits = array_of(sizeof(size_t), NULL);
    g_array_append_val(judge->culprits, culprit->index);
}

static void check_instances(Judge *judge, Fault fault, TAKE isl_set *wrong)
{
    g_autoptr(isl_set) instances = wrong;
    if (judge->found >= MOST_WITNESSES || !fails(isl_set_is_empty(instances)))
        return;
    instances = isl_set_intersect_params(instances, allowed(judge));
    instances = isl_set_align_params(instances, isl_set_get_space(judge->allowed));
    if (fails(isl_set_is_empty(instances)))
        record(judge, witness_of_instances(fault, instances), judge->top);
}

/* The instances of one statement that run, and those that run more than once. */
typedef struct {
    isl_set *once, *again;
} Tally;

static void tally_free(Tally *tally)
{
    isl_set_free(tally->once);
    isl_set_free(tally->again);
    g_free(tally);
}

static GHashTable *tally_strands(const GArray *strands)
{
    GHashTable *tallies = pointer_table(tally_free);
    FOR_ITEMS (const Strand, strand, strands) {
        isl_set *instances = place_instances(strand->leaf, strand->statement);
        Tally *tally = g_hash_table_lookup(tallies, strand->statement);
        if (!instances)
            continue;
        if (tally) {
            tally->again =
                isl_set_union(tally->again, isl_set_intersect(copy(tally->once), copy(instances)));
            tally->once = isl_set_union(tally->once, copy(instances));
        } else {
            tally = g_new(Tally, 1);
            *tally = (Tally){copy(instances), isl_set_empty(isl_set_get_space(instances))};
            g_hash_table_insert(tallies, (gpointer)strand->statement, tally);
        }
        if (place_tree(strand->leaf)->features & HAS_RENAMING) {
            isl_map *values = place_values(strand->leaf, strand->statement);
            isl_map *later = isl_map_subtract(copy(values), isl_map_lexmin(copy(values)));
            tally->again = isl_set_union(tally->again, isl_map_domain(later));
        }
    }
    return tallies;
}

static isl_set *without(isl_set *set, isl_set *other)
{
    if (other && (set == other || holds(isl_set_plain_is_equal(set, other))))
        return isl_set_empty(isl_set_get_space(set));
    return other ? isl_set_subtract(copy(set), copy(other)) : copy(set);
}

static void compare_instances(Judge *judge, const GArray *old_strands, const GArray *new_strands)
{
    g_autoptr(GHashTable) before = tally_strands(old_strands);
    g_autoptr(GHashTable) after = tally_strands(new_strands);
    g_autoptr(GHashTable) done = pointer_table(NULL);
    const GArray *const both[] = {old_strands, new_strands};
    for (int side = 0; side < 2; side++)
        FOR_ITEMS (const Strand, strand, both[side]) {
            if (!program_statement(judge->program, strand->statement) ||
                !g_hash_table_add(done, (gpointer)strand->statement))
                continue;
            const Tally *old = g_hash_table_lookup(before, strand->statement);
            const Tally *new = g_hash_table_lookup(after, strand->statement);
            if (old)
                check_instances(judge, FAULT_DROPPED, without(old->once, new ? new->once : NULL));
            if (new) {
                check_instances(judge, FAULT_REPEATED,
                                without(new->again, old ? old->again : NULL));
                check_instances(judge, FAULT_ADDED, without(new->once, old ? old->once : NULL));
            }
        }
}

static bool is_only_threaded(const Loop *loop)
{
    return !loop->simd && !loop->vector_bytes && loop->gpu == GPU_NONE;
}

static bool keeps_order(const Dependence *dependence)
{
    return dependence->source->keeps_order || dependence->sink->keeps_order;
}

/* Threads may each take a run of its instances, but no instance may overtake another. */
static bool has_selection(const Statement *statement)
{
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->keeps_order)
            return true;
    return false;
}

static bool is_excused(const Judge *judge, const Dependence *dependence, const Loop *loop)
{
    const Access *source = dependence->source;
    return source && source->combiner && source->combiner == dependence->sink->combiner &&
           names_contain(place_tree(judge->top)->reassociated, source->array->spelling) &&
           (!keeps_order(dependence) || (loop && loop->parallel && is_only_threaded(loop)));
}

/* The pairs in one iteration of the loops that the source shares out. */
static isl_map *in_one_iteration(const Pair *pair)
{
    const ThreadDirective *directive = pair->source->directive;
    return equate_first(isl_map_universe(isl_map_get_space(pair->all)),
                        directive->depth + directive->count);
}

static bool is_thread_flow(const Pair *pair, const Dependence *dependence)
{
    return dependence->kind == DEPENDENCE_FLOW &&
           array_is_per_thread(dependence->source->array, pair->source, pair->sink);
}

/* Records the dependences in `part` of the link as faults, unless nothing counts against them. */
static void check_pairs(Judge *judge, const Link *link, TAKE isl_map *part, Fault fault,
                        const Place *culprit, const Loop *loop)
{
    g_autoptr(isl_map) wrong = part;
    if (!fails(isl_map_is_empty(wrong)))
        return;
    wrong = isl_map_intersect_params(link_instances(link, wrong), allowed(judge));
    if (fault == FAULT_UNORDERED && link->pair->tied && link->source == link->sink)
        wrong = isl_map_subtract(wrong, copy(link->pair->tied));
    if (fault == FAULT_RACE && link->pair->threaded && is_only_threaded(loop))
        wrong = isl_map_subtract(wrong, copy(link->pair->threaded));
    if (fault == FAULT_PARTED && link->pair->threaded)
        wrong = isl_map_intersect(wrong, in_one_iteration(link->pair));
    g_autoptr(GArray) dependences = pair_dependences(judge->program, link->pair);
    FOR_ITEMS (const Dependence, dependence, dependences) {
        if (fault == FAULT_PARTED && !is_thread_flow(link->pair, dependence))
            continue;
        g_autoptr(isl_map) pairs = isl_map_intersect(copy(wrong), copy(dependence->relation));
        pairs = isl_map_align_params(pairs, isl_set_get_space(judge->allowed));
        /* Selections are combined in the order of the loop, and one statement at a time. */
        const bool breaks_selection = dependence->source && keeps_order(dependence) &&
                                      (fault != FAULT_RACE || link->source != link->sink);
        if ((is_excused(judge, dependence, loop) && !breaks_selection) ||
            !fails(isl_map_is_empty(pairs)))
            continue;
        Witness *witness = witness_of_pairs(fault, dependence, pairs);
        witness->loop = loop ? loop->name : NULL;
        record(judge, witness, culprit);
    }
}

static isl_map *backwards(isl_map *lifted, unsigned depth)
{
    return isl_map_order_gt(copy(lifted), isl_dim_in, (int)depth, isl_dim_out, (int)depth);
}

static isl_map *crossing(isl_map *lifted, unsigned depth)
{
    return isl_map_union(
        isl_map_order_lt(copy(lifted), isl_dim_in, (int)depth, isl_dim_out, (int)depth),
        backwards(lifted, depth));
}

static isl_map *within(TAKE isl_map *lifted, unsigned depth)
{
    return isl_map_equate(lifted, isl_dim_in, (int)depth, isl_dim_out, (int)depth);
}

/* A value in a thread's own memory is lost unless its write and its read are in one iteration of
 * the loop with the threads, or in code that has no such loop. */
static void check_parted(Judge *judge, const Link *link, const Place *common)
{
    bool has_own_memory = false;
    FOR_ITEMS (const Access, access, link->pair->source->accesses)
        has_own_memory |= access->writes &&
                          array_is_per_thread(access->array, link->pair->source, link->pair->sink);
    const int depth = threads_depth(common);
    if (!has_own_memory || (depth < 0 && !(place_tree(common)->features & HAS_CONCURRENT)))
        return;
    isl_map *parted = copy(link->lifted);
    if (depth >= 0)
        parted = isl_map_subtract(parted, equate_first(copy(link->lifted), (unsigned)depth + 1));
    check_pairs(judge, link, parted, FAULT_PARTED, common, NULL);
}

static bool check_link(const Link *link, void *data)
{
    Judge *judge = data;
    const Place *common = place_common(link->source->leaf, link->sink->leaf);
    check_parted(judge, link, common);
    g_autoptr(isl_map) rest = copy(link->lifted);
    for (unsigned depth = judge->top->depth;
         depth < common->depth && fails(isl_map_plain_is_empty(rest)); depth++) {
        const Loop *loop = place_loop_at(common, depth);
        const bool races = loop_is_concurrent(loop);
        check_pairs(judge, link, races ? crossing(rest, depth) : backwards(rest, depth),
                    races ? FAULT_RACE : FAULT_REVERSED, place_band_at(common, depth), loop);
        /* Where the source's own race is excused, one thread must still get the same results. */
        if (races && (link->pair->threaded || has_selection(link->pair->source)))
            check_pairs(judge, link, backwards(rest, depth), FAULT_REVERSED,
                        place_band_at(common, depth), loop);
        rest = within(rest, depth);
    }
    const Sequencing order = strands_sequencing(link->source, link->sink);
    if (order != RUNS_BEFORE)
        check_pairs(judge, link, copy(rest), order == RUNS_AFTER ? FAULT_REVERSED : FAULT_UNORDERED,
                    common, NULL);
    return judge->found < MOST_WITNESSES;
}

static long old_position(const Judge *judge, const Place *leaf)
{
    while (leaf->parent->index != judge->top->index)
        leaf = leaf->parent;
    return judge->old_positions[leaf->position];
}

/* Strands in unchanged children of a list need no check if those have kept their order. */
static bool may_have_moved(const Strand *source, const Strand *sink, void *data)
{
    const Judge *judge = data;
    if (!judge->old_positions)
        return true;
    const long first = old_position(judge, source->leaf);
    const long second = old_position(judge, sink->leaf);
    return first < 0 || second < 0 ||
           (first != second && (first < second) != (source->leaf->index < sink->leaf->index));
}

static void collect_child(GArray *strands, const Place *list, size_t position)
{
    g_autoptr(Place) child = place_child(list, position);
    strands_collect(strands, child);
}

/* The children of two lists, less those that they share at either end. */
typedef struct {
    size_t start, old_end, new_end;
} Difference;

static Difference difference_of(const Node *old, const Node *new)
{
    Difference range = {0, old->children->len, new->children->len};
    while (range.start < MIN(range.old_end, range.new_end) &&
           node_child(old, range.start)->hash == node_child(new, range.start)->hash)
        range.start++;
    while (range.start < MIN(range.old_end, range.new_end) &&
           node_child(old, range.old_end - 1)->hash == node_child(new, range.new_end - 1)->hash) {
        range.old_end--;
        range.new_end--;
    }
    return range;
}

/* Collects the strands of the children that only one of the lists has, and all that lie between. */
static void compare_lists(Judge *judge, const Place *old, GArray *gone, GArray *come,
                          GArray *between)
{
    const Place *new = judge->top;
    const Difference range = difference_of(old->node, new->node);
    g_autoptr(GHashTable) positions = pointer_table(NULL);
    g_autofree bool *kept = g_new0(bool, range.old_end);
    for (size_t k = range.start; k < range.old_end; k++)
        g_hash_table_insert(positions, hash_key(node_child(old->node, k)->hash),
                            GSIZE_TO_POINTER(k + 1));
    judge->old_positions = g_new(long, range.new_end + 1);
    for (size_t k = range.start; k < range.new_end; k++) {
        gpointer position = NULL;
        g_hash_table_steal_extended(positions, hash_key(node_child(new->node, k)->hash), NULL,
                                    &position);
        judge->old_positions[k] = (long)GPOINTER_TO_SIZE(position) - 1;
        if (position)
            kept[judge->old_positions[k]] = true;
        else
            collect_child(come, new, k);
        collect_child(between, new, k);
    }
    for (size_t k = range.start; k < range.old_end; k++)
        if (!kept[k])
            collect_child(gone, old, k);
}

static void skip_inert(Place **place)
{
    while ((*place)->node->kind == NODE_MARK || (*place)->node->kind == NODE_CONTEXT)
        place_move(place, place_child(*place, 0));
}

/* Moves both places down to the smallest subtrees outside which the trees are the same. */
static void narrow(Place **old, Place **new)
{
    for (;;) {
        skip_inert(old);
        skip_inert(new);
        const Node *before = (*old)->node;
        const Node *after = (*new)->node;
        if (before->hash == after->hash || before->own_hash != after->own_hash)
            return;
        const Difference range = difference_of(before, after);
        if (range.old_end != range.start + 1 || range.new_end != range.start + 1 ||
            (node_is_list(before) &&
             node_child(before, range.start)->own_hash != node_child(after, range.start)->own_hash))
            return;
        place_move(old, place_child(*old, range.start));
        place_move(new, place_child(*new, range.start));
    }
}

static bool has_strangers(const Program *program, const Node *tree)
{
    if (!(tree->features & HAS_RENAMING) && tree->formula == program->original->formula)
        return false;
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    FOR_ITEMS (const Strand, strand, strands)
        if (!program_statement(program, strand->statement))
            return true;
    return false;
}

/* What was excused by a fact that is no longer stated must be examined again. */
static bool assumes_more(const Node *sound, const Node *tree)
{
    if (!(sound->features & HAS_CONTEXT))
        return false;
    g_autoptr(isl_set) before = tree_facts(sound);
    g_autoptr(isl_set) after = tree_facts(tree);
    return !holds(isl_set_is_subset(after, before));
}

static bool excuses(const void *judge, const Dependence *dependence, const Loop *loop)
{
    return is_excused(judge, dependence, loop);
}

/* Whether the quick method for searches could decide. It knows nothing of directives or
 * selections. */
static bool is_recalled(Judge *judge, const GArray *strands)
{
    const Program *program = judge->program;
    const Hearing hearing = {program, &((Program *)program)->recall, strands, judge->top, excuses,
                             judge};
    Witness *witness = NULL;
    FOR_ITEMS (const Strand, strand, strands)
        if (program_statement(program, strand->statement) &&
            has_selection(program_statement(program, strand->statement)))
            return false;
    if (program_has_directives(program) || !recall_judge(&hearing, &witness))
        return false;
    g_autoptr(Place) culprit = witness ? place_at(place_tree(judge->top), witness->node) : NULL;
    if (witness)
        record(judge, witness, culprit);
    return true;
}

Verdict verdict_of(const Program *program, const Node *sound, const Node *tree)
{
    g_autoptr(Place) old = place_root(assumes_more(sound, tree) ? program->original : sound);
    g_autoptr(Place) new = place_root(tree);
    narrow(&old, &new);
    g_auto(Judge) judge = {.program = program, .top = new};
    g_autoptr(GArray) gone = strands_new();
    g_autoptr(GArray) come = strands_new();
    g_autoptr(GArray) between = strands_new();
    if (old->node->hash != new->node->hash && node_is_list(new->node) &&
        old->node->kind == new->node->kind) {
        compare_lists(&judge, old, gone, come, between);
    } else if (old->node->hash != new->node->hash) {
        strands_collect(gone, old);
        strands_collect(come, new);
    }
    compare_instances(&judge, gone, come);
    Witness *objection = judge.witness ? NULL : threads_objection(program, come);
    if (objection) {
        g_autoptr(Place) culprit = place_at(tree, objection->node);
        record(&judge, objection, culprit);
    }
    if (!judge.witness && program_has_dependences(program) &&
        !is_recalled(&judge, judge.old_positions ? between : come) &&
        (program_has_directives(program) || !shapes_keep_order(program, old, new)))
        links_visit(program, judge.old_positions ? between : come, new->depth,
                    &(LinkVisitor){may_have_moved, check_link, &judge});
    if (judge.witness)
        return (Verdict){VERDICT_ILLEGAL, g_steal_pointer(&judge.witness),
                         g_steal_pointer(&judge.culprits)};
    const bool proved = program_has_dependences(program) && !has_strangers(program, tree) &&
                        !isl_failed(program->ctx);
    return (Verdict){.kind = proved ? VERDICT_LEGAL : VERDICT_UNKNOWN};
}

typedef struct {
    Judge *judge;
    unsigned count;
    LoopFacts facts;
} Inquiry;

static bool never(Judge *judge, TAKE isl_map *pairs)
{
    g_autoptr(isl_map) owned = pairs;
    return holds(isl_map_is_empty(owned)) ||
           map_is_empty(isl_map_intersect_params(copy(owned), allowed(judge)));
}

/* What the source itself runs on several threads may run so again. */
static bool never_races(Judge *judge, const Link *link, TAKE isl_map *part)
{
    isl_map *threaded = link->pair->threaded;
    return never(judge,
                 threaded ? isl_map_subtract(link_instances(link, part), copy(threaded)) : part);
}

static bool refute_facts(const Link *link, void *data)
{
    Inquiry *inquiry = data;
    Judge *judge = inquiry->judge;
    LoopFacts *facts = &inquiry->facts;
    g_autoptr(isl_map) rest = copy(link->lifted);
    for (unsigned k = 0; k < inquiry->count; k++) {
        const unsigned depth = judge->top->depth + k;
        const uint64_t bit = (uint64_t)1 << k;
        if (facts->coincident & bit && never(judge, crossing(link->lifted, depth)))
            continue;
        facts->coincident &= ~bit;
        if (facts->forward & bit && !never(judge, backwards(link->lifted, depth)))
            facts->forward &= ~bit;
        if (facts->parallel & bit && !never_races(judge, link, crossing(rest, depth)))
            facts->parallel &= ~bit;
        rest = within(rest, depth);
    }
    /* In a legal tree the first loop goes forwards, so that alone keeps no search alive. */
    return facts->parallel || facts->forward > 1;
}

LoopFacts loop_facts(const Program *program, const Place *band, unsigned count)
{
    if (!program->facts)
        ((Program *)program)->facts = pointer_table(g_free);
    gpointer key = hash_key(hash_mix(hash_mix(hash_mix(band->hash, band->node->hash), count),
                                     place_tree(band)->context_hash));
    const LoopFacts *known = g_hash_table_lookup(program->facts, key);
    if (known)
        return *known;
    g_auto(Judge) judge = {.program = program, .top = band};
    const uint64_t all = count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
    Inquiry inquiry = {&judge, MIN(count, 64), {all, all, all}};
    g_autoptr(GArray) strands = place_strands(band);
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement = program_statement(program, strand->statement);
        if (statement && statement->thread_bound && !statement->directive)
            inquiry.facts.parallel = 0;
    }
    links_visit(program, strands, band->depth,
                &(LinkVisitor){.visit = refute_facts, .data = &inquiry});
    if (isl_failed(program->ctx))
        return (LoopFacts){0};
    if (g_hash_table_size(program->facts) >= MOST_FACTS)
        g_hash_table_remove_all(program->facts);
    g_hash_table_insert(program->facts, key, g_memdup2(&inquiry.facts, sizeof inquiry.facts));
    return inquiry.facts;
}

typedef struct {
    Judge *judge;
    unsigned depth;
    Fault fault;
} Objection;

static bool object(const Link *link, void *data)
{
    const Objection *objection = data;
    const unsigned depth = objection->depth;
    check_pairs(objection->judge, link,
                objection->fault == FAULT_RACE ? crossing(link->lifted, depth)
                                               : backwards(link->lifted, depth),
                objection->fault, objection->judge->top, place_loop_at(link->source->leaf, depth));
    return objection->judge->found < MOST_WITNESSES;
}

static Witness *objection_to(const Program *program, const Place *band, unsigned shared,
                             unsigned loop, Fault fault)
{
    g_auto(Judge) judge = {.program = program, .top = band};
    g_autoptr(GArray) strands = place_strands(band);
    links_visit(
        program, strands, band->depth + shared,
        &(LinkVisitor){.visit = object, .data = &(Objection){&judge, band->depth + loop, fault}});
    return g_steal_pointer(&judge.witness);
}

Witness *loop_counterexample(const Program *program, const Place *band, unsigned loop, Fault fault)
{
    return objection_to(program, band, 0, loop, fault);
}

Witness *loop_carried(const Program *program, const Place *band, unsigned loop)
{
    return objection_to(program, band, loop, loop, FAULT_RACE);
}
