#include "tree/analysis/recall.h"

#include "base/limits.h"
#include "tree/analysis/distance.h"
#include "tree/order.h"

enum { EDITS_BEFORE_RECALL = 8, MOST_STRANDS = 24, MOST_PARTS = 256, MOST_REMEMBERED = 4096 };

/* One pair of instances, at values of the parameters. */
typedef struct {
    isl_point *point; /* NULL if there is no such pair. */
    /* The number of negative parameters and their total size, by which examples compare first. */
    long negatives, total;
    bool is_small;
    long values[]; /* The parameters, and the iterators of the source and of the sink. */
} Example;

typedef struct {
    Convex convex;
    GArray *dependences; /* Of guint: the positions of those that it is a part of. */
    Example *smallest;   /* NULL until it is needed. */
} Part;

/* The dependences from one statement to another. */
typedef struct {
    GArray *dependences;
    GArray *parts; /* NULL if they are left to the general method. */
} Bundle;

struct Recall {
    unsigned edits;
    isl_space *parameters;
    isl_set *allowed;
    GHashTable *bundles, *forms;
    GHashTable *examples;  /* By part and loops: the smallest pair that they break. */
    GHashTable *witnesses; /* By dependence and example. */
};

static void example_free(Example *example)
{
    if (example)
        isl_point_free(example->point);
    g_free(example);
}

static void part_clear(gpointer data)
{
    Part *part = data;
    convex_clear(&part->convex);
    g_array_unref(part->dependences);
    example_free(part->smallest);
}

static void bundle_free(Bundle *bundle)
{
    g_clear_pointer(&bundle->dependences, g_array_unref);
    g_clear_pointer(&bundle->parts, g_array_unref);
    g_free(bundle);
}

static Recall *recall_new(const Program *program)
{
    Recall *recall = g_new(Recall, 1);
    *recall = (Recall){.parameters = isl_space_params_alloc(program->ctx, 0),
                       .bundles = pointer_table(bundle_free),
                       .forms = pointer_table(form_free),
                       .examples = pointer_table(example_free),
                       .witnesses = pointer_table(witness_unref)};
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        recall->parameters = isl_space_add_param_id(
            recall->parameters, isl_id_alloc(program->ctx, parameter->name, NULL));
    return recall;
}

void recall_free(Recall *recall)
{
    if (!recall)
        return;
    isl_space_free(recall->parameters);
    isl_set_free(recall->allowed);
    g_hash_table_unref(recall->witnesses);
    g_hash_table_unref(recall->examples);
    g_hash_table_unref(recall->forms);
    g_hash_table_unref(recall->bundles);
    g_free(recall);
}

static void forget_if_full(GHashTable *table)
{
    if (g_hash_table_size(table) >= MOST_REMEMBERED)
        g_hash_table_remove_all(table);
}

/* Parts that several dependences have, as a flow and an output dependence often do, are one. */
static void add_part(GArray *parts, TAKE isl_basic_map *pairs, guint dependence)
{
    Part part = {.convex = convex_of(pairs), .dependences = array_of(sizeof(guint), NULL)};
    g_array_append_val(part.dependences, dependence);
    g_autoptr(isl_map) own = isl_map_from_basic_map(copy(part.convex.pairs));
    FOR_ITEMS (Part, other, parts) {
        g_autoptr(isl_map) known = isl_map_from_basic_map(copy(other->convex.pairs));
        if (holds(isl_map_plain_is_equal(own, known))) {
            g_array_append_val(other->dependences, dependence);
            part_clear(&part);
            return;
        }
    }
    g_array_append_val(parts, part);
}

static GArray *parts_of(const Recall *recall, const GArray *dependences)
{
    g_autoptr(GArray) parts = array_of(sizeof(Part), part_clear);
    for (guint k = 0; k < dependences->len; k++) {
        g_autoptr(isl_map) relation = isl_map_align_params(
            copy(g_array_index(dependences, Dependence, k).relation), copy(recall->parameters));
        g_autoptr(isl_basic_map_list) list = isl_map_get_basic_map_list(relation);
        if (!list || isl_basic_map_list_size(list) > MOST_PARTS || parts->len > MOST_PARTS ||
            isl_map_dim(relation, isl_dim_param) !=
                isl_space_dim(recall->parameters, isl_dim_param))
            return NULL;
        for (int n = 0; n < isl_basic_map_list_size(list); n++) {
            g_autoptr(isl_basic_map) pairs = isl_basic_map_list_get_at(list, n);
            if (!holds(isl_basic_map_is_empty(pairs)))
                add_part(parts, g_steal_pointer(&pairs), k);
        }
    }
    return g_steal_pointer(&parts);
}

static bool may_depend(const Program *program, const Statement *source, const Statement *sink)
{
    FOR_ITEMS (const Access, first, source->accesses)
        FOR_ITEMS (const Access, second, sink->accesses)
            if (first->array == second->array && (first->writes || second->writes))
                return true;
    return program->given;
}

/* NULL on an error of isl. */
static Bundle *bundle_of(const Program *program, Recall *recall, const Statement *source,
                         const Statement *sink)
{
    gpointer key = hash_key(hash_mix(hash_mix(1, (uintptr_t)source), (uintptr_t)sink));
    Bundle *bundle = g_hash_table_lookup(recall->bundles, key);
    if (bundle)
        return bundle;
    const Pair *pair =
        may_depend(program, source, sink) ? program_pair(program, source, sink) : NULL;
    bundle = g_new0(Bundle, 1);
    bundle->dependences =
        pair ? pair_dependences(program, pair) : array_of(sizeof(Dependence), NULL);
    bundle->parts = pair && pair->tied ? NULL : parts_of(recall, bundle->dependences);
    if (isl_failed(program->ctx)) {
        bundle_free(bundle);
        return NULL;
    }
    g_hash_table_insert(recall->bundles, key, bundle);
    return bundle;
}

/* A strand with the forms of the loops around it. */
typedef struct {
    const Strand *strand;
    const Statement *statement;
    const Form *forms[MOST_LOOP_DEPTH];
} Runner;

static bool runner_of(const Program *program, Recall *recall, const Strand *strand, Runner *runner)
{
    runner->strand = strand;
    runner->statement = program_statement(program, strand->statement);
    for (unsigned depth = 0; depth < MIN(strand->leaf->depth, MOST_LOOP_DEPTH); depth++) {
        const Piece *piece =
            formula_piece(place_loop_at(strand->leaf, depth)->value, strand->statement);
        if (!piece)
            return false;
        Form *form = g_hash_table_lookup(recall->forms, hash_key(piece->shape));
        if (!form && (form = form_of(program, piece->value)))
            g_hash_table_insert(recall->forms, hash_key(piece->shape), form);
        if (!(runner->forms[depth] = form))
            return false;
    }
    return runner->statement && strand->leaf->depth <= MOST_LOOP_DEPTH;
}

/* Whether all of the statement's instances take this way, so that each dependent pair counts. */
static bool is_whole(const Program *program, const Strand *strand)
{
    for (const Place *place = strand->leaf; place; place = place->parent) {
        const Node *node = place->node;
        const bool is_filter = node->kind == NODE_FILTER;
        if (node->kind == NODE_GUARD ||
            (node->kind == NODE_DOMAIN &&
             node->formula->hash != program->original->formula->hash) ||
            (is_filter && !holds(isl_set_plain_is_universe(
                              formula_piece(node->formula, strand->statement)->instances))))
            return false;
    }
    return true;
}

/* A part that the intervals do not show to be kept at one depth. At the depth of `common`, that is
 * the list or the leaf in which the two strands end. */
typedef struct {
    const Runner *source, *sink;
    const Place *common;
    Part *part;
    const Dependence *dependence;
    unsigned depth;
    uint64_t moving;   /* A bit for each loop outside that depth which may tell its pairs apart. */
    uint64_t identity; /* Of the part, those loops and this one. */
} Suspect;

static const Loop *loop_of(const Suspect *suspect)
{
    return suspect->depth < suspect->common->depth ? place_loop_at(suspect->common, suspect->depth)
                                                   : NULL;
}

static void add_suspect(const Hearing *hearing, const Bundle *bundle, Suspect suspect,
                        GArray *suspects)
{
    FOR_ITEMS (const guint, position, suspect.part->dependences) {
        suspect.dependence = &g_array_index(bundle->dependences, Dependence, *position);
        if (!hearing->is_excused(hearing->data, suspect.dependence, loop_of(&suspect))) {
            g_array_append_val(suspects, suspect);
            return;
        }
    }
}

static void follow_part(const Hearing *hearing, const Bundle *bundle, Suspect way, GArray *suspects)
{
    for (; way.depth < way.common->depth; way.depth++) {
        uint64_t own = 0;
        const Interval distance = convex_distance(&way.part->convex, way.source->forms[way.depth],
                                                  way.sink->forms[way.depth], &own);
        if (distance.least == 0 && distance.most == 0)
            continue;
        const bool races = loop_is_concurrent(loop_of(&way));
        if (way.depth >= hearing->top->depth && (races || distance.least < 0)) {
            Suspect suspect = way;
            suspect.identity = hash_mix(hash_mix(way.identity, own), 1 + races);
            add_suspect(hearing, bundle, suspect, suspects);
        }
        if (distance.least > 0 || distance.most < 0)
            return;
        way.moving |= (uint64_t)1 << way.depth;
        way.identity = hash_mix(way.identity, own);
    }
    if (strands_sequencing(way.source->strand, way.sink->strand) != RUNS_BEFORE)
        add_suspect(hearing, bundle, way, suspects);
}

static bool collect_suspects(const Hearing *hearing, const Runner *runners, GArray *suspects)
{
    const Runner *end = runners + hearing->strands->len;
    for (const Runner *source = runners; source < end; source++)
        for (const Runner *sink = runners; sink < end; sink++) {
            const Bundle *bundle =
                bundle_of(hearing->program, *hearing->recall, source->statement, sink->statement);
            if (!bundle || !bundle->parts)
                return false;
            const Place *common = place_common(source->strand->leaf, sink->strand->leaf);
            FOR_ITEMS (Part, part, bundle->parts)
                follow_part(hearing, bundle,
                            (Suspect){source, sink, common, part, .identity = (uintptr_t)part},
                            suspects);
        }
    return true;
}

static Example *smallest_of(const Recall *recall, const Convex *convex, TAKE isl_map *pairs)
{
    const unsigned count = convex->parameters + convex->source_rank + convex->sink_rank;
    Example *example = g_malloc0(sizeof(Example) + count * sizeof(long));
    g_autoptr(isl_set) set =
        isl_set_align_params(isl_map_wrap(isl_map_intersect_params(pairs, copy(recall->allowed))),
                             copy(recall->parameters));
    if (!fails(isl_set_is_empty(set)))
        return example;
    example->point = smallest_point(set);
    example->is_small = true;
    for (unsigned k = 0; k < count; k++) {
        const bool is_parameter = k < convex->parameters;
        long *value = &example->values[k];
        example->is_small &=
            value_as_long(isl_point_get_coordinate_val(
                              example->point, is_parameter ? isl_dim_param : isl_dim_set,
                              (int)(is_parameter ? k : k - convex->parameters)),
                          value) &&
            *value > -FORM_BOUND && *value < FORM_BOUND;
        example->negatives += is_parameter && *value < 0;
        example->total += is_parameter ? labs(CLAMP(*value, -INT_MAX, INT_MAX)) : 0;
    }
    return example;
}

static isl_map *value_map(const Runner *runner, unsigned depth)
{
    return isl_map_from_pw_aff(
        place_loop_value(runner->strand->leaf, runner->strand->statement, depth));
}

static isl_map *broken_pairs(const Suspect *suspect)
{
    isl_map *pairs = isl_map_from_basic_map(copy(suspect->part->convex.pairs));
    for (unsigned depth = 0; depth < suspect->depth; depth++) {
        if (!(suspect->moving >> depth & 1))
            continue;
        g_autoptr(isl_map) from = value_map(suspect->source, depth);
        g_autoptr(isl_map) to = value_map(suspect->sink, depth);
        pairs = isl_map_intersect(pairs, same_image(from, to));
    }
    const Loop *loop = loop_of(suspect);
    if (!loop)
        return pairs;
    g_autoptr(isl_map) from = value_map(suspect->source, suspect->depth);
    g_autoptr(isl_map) to = value_map(suspect->sink, suspect->depth);
    isl_map *wrong = isl_map_lex_gt_map(copy(from), copy(to));
    if (loop_is_concurrent(loop))
        wrong = isl_map_union(wrong, isl_map_lex_lt_map(copy(from), copy(to)));
    return isl_map_intersect(pairs, wrong);
}

static bool is_broken(const Suspect *suspect, const Example *example)
{
    const Convex *convex = &suspect->part->convex;
    const long *source = example->values + convex->parameters;
    const Loop *loop = loop_of(suspect);
    for (unsigned depth = 0; example->is_small && depth < suspect->depth + (loop != NULL);
         depth++) {
        long from = 0;
        long to = 0;
        if (!form_value(suspect->source->forms[depth], example->values, convex->parameters, source,
                        convex->source_rank, &from) ||
            !form_value(suspect->sink->forms[depth], example->values, convex->parameters,
                        source + convex->source_rank, convex->sink_rank, &to))
            return false;
        if (from != to)
            return depth == suspect->depth && (to < from || loop_is_concurrent(loop));
    }
    return example->is_small && !loop;
}

typedef struct {
    const Suspect *suspect;
    const Example *example;
} Finding;

/* In the order of witness_smaller. */
static bool is_smaller(Finding first, Finding second)
{
    const Example *left = first.example;
    const Example *right = second.example;
    if (!left->point || !right)
        return left->point;
    if (left->negatives != right->negatives)
        return left->negatives < right->negatives;
    if (left->total != right->total)
        return left->total < right->total;
    const Convex *one = &first.suspect->part->convex;
    const Convex *other = &second.suspect->part->convex;
    const unsigned count =
        MIN(one->source_rank + one->sink_rank, other->source_rank + other->sink_rank);
    for (unsigned k = one->parameters; k < one->parameters + count; k++)
        if (left->values[k] != right->values[k])
            return left->values[k] < right->values[k];
    return first.suspect->source == second.suspect->source &&
           first.suspect->sink == second.suspect->sink &&
           first.suspect->depth == second.suspect->depth &&
           first.suspect->dependence < second.suspect->dependence;
}

static Finding smallest_finding(Recall *recall, const GArray *suspects)
{
    Finding best = {0};
    FOR_ITEMS (const Suspect, suspect, suspects) {
        Part *part = suspect->part;
        if (!part->smallest)
            part->smallest = smallest_of(recall, &part->convex,
                                         isl_map_from_basic_map(copy(part->convex.pairs)));
        const Finding own = {suspect, part->smallest};
        if (is_smaller(own, best) && is_broken(suspect, own.example))
            best = own;
    }
    /* No pair of a part is smaller than its smallest. */
    FOR_ITEMS (const Suspect, suspect, suspects) {
        if (!is_smaller((Finding){suspect, suspect->part->smallest}, best))
            continue;
        Example *example = g_hash_table_lookup(recall->examples, hash_key(suspect->identity));
        if (!example) {
            example = smallest_of(recall, &suspect->part->convex, broken_pairs(suspect));
            g_hash_table_insert(recall->examples, hash_key(suspect->identity), example);
        }
        if (is_smaller((Finding){suspect, example}, best))
            best = (Finding){suspect, example};
    }
    return best;
}

static Witness *witness_for(Recall *recall, Finding finding)
{
    const Suspect *suspect = finding.suspect;
    const Convex *convex = &suspect->part->convex;
    uint64_t key = hash_mix(1, (uintptr_t)suspect->dependence);
    for (unsigned k = 0; k < convex->parameters + convex->source_rank + convex->sink_rank; k++)
        key = hash_mix(key, (uint64_t)finding.example->values[k]);
    Witness *known = g_hash_table_lookup(recall->witnesses, hash_key(key));
    if (!known) {
        g_autoptr(isl_map) pair = isl_set_unwrap(isl_set_from_point(copy(finding.example->point)));
        known = witness_of_pairs(FAULT_REVERSED, suspect->dependence, pair);
        g_hash_table_insert(recall->witnesses, hash_key(key), known);
    }
    Witness *witness = witness_copy(known);
    const Loop *loop = loop_of(suspect);
    witness->loop = loop ? loop->name : NULL;
    witness->node =
        (loop ? place_band_at(suspect->common, suspect->depth) : suspect->common)->index;
    if (loop && loop_is_concurrent(loop))
        witness->fault = FAULT_RACE;
    else if (!loop &&
             strands_sequencing(suspect->source->strand, suspect->sink->strand) == RUNS_UNORDERED)
        witness->fault = FAULT_UNORDERED;
    return witness;
}

/* Whether examples can be taken from all of the program's pairs and parameter values. */
static bool has_all_pairs(const Hearing *hearing, Recall *recall)
{
    const Program *program = hearing->program;
    const Node *tree = place_tree(hearing->top);
    FOR_ITEMS (const Strand, strand, hearing->strands)
        if (!is_whole(program, strand))
            return false;
    if (!recall->allowed)
        recall->allowed = isl_set_intersect(tree_facts(program->original), copy(program->context));
    return tree->context_hash == program->original->context_hash;
}

bool recall_judge(const Hearing *hearing, Witness **witness)
{
    const Program *program = hearing->program;
    Recall *recall = *hearing->recall = *hearing->recall ? *hearing->recall : recall_new(program);
    recall->edits += recall->edits < EDITS_BEFORE_RECALL;
    if (recall->edits < EDITS_BEFORE_RECALL || hearing->strands->len > MOST_STRANDS ||
        place_tree(hearing->top)->features & HAS_RENAMING || isl_failed(program->ctx))
        return false;
    forget_if_full(recall->forms);
    forget_if_full(recall->examples);
    forget_if_full(recall->witnesses);
    Runner runners[MOST_STRANDS];
    for (guint k = 0; k < hearing->strands->len; k++)
        if (!runner_of(program, recall, &g_array_index(hearing->strands, Strand, k), &runners[k]))
            return false;
    g_autoptr(GArray) suspects = array_of(sizeof(Suspect), NULL);
    if (!collect_suspects(hearing, runners, suspects) ||
        (suspects->len > 0 && !has_all_pairs(hearing, recall)))
        return false;
    const Finding finding = smallest_finding(recall, suspects);
    *witness = finding.example ? witness_for(recall, finding) : NULL;
    if (!isl_failed(program->ctx))
        return true;
    /* What an error cut short must not be remembered. */
    g_clear_pointer(witness, witness_unref);
    g_clear_pointer(hearing->recall, recall_free);
    return false;
}
