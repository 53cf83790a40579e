#include "tree/analysis/shape_proof.h"

/* With more, it pays to ask first whether the order has changed at all. */
enum { FEW_STATEMENTS = 8 };

/* The instances of any statement with these loops, and what they touch. Both are borrowed. */
typedef struct {
    const GPtrArray *values; /* A map for each of the proof's loops. */
    isl_map *elements;       /* NULL stands for anything. */
    bool writes;
} Touch;

typedef struct {
    GPtrArray *loops; /* Of Loop: the shared, the old and the new. */
    unsigned shared, old_end;
    GHashTable *values;  /* By the shapes of a statement's pieces. */
    GPtrArray *elements; /* Distinct maps. */
    GHashTable *by_hash; /* The last of those with each hash. */
    GHashTable *comparisons, *proved;
} Proof;

static void proof_clear(Proof *proof)
{
    g_ptr_array_unref(proof->loops);
    g_hash_table_unref(proof->values);
    g_ptr_array_unref(proof->elements);
    g_hash_table_unref(proof->by_hash);
    g_hash_table_unref(proof->comparisons);
    g_hash_table_unref(proof->proved);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Proof, proof_clear)

/* Adds the loops of the bands from the node down, and gives what is below them. */
static const Node *take_loops(GPtrArray *loops, const Node *node)
{
    for (; node->kind == NODE_BAND || node->kind == NODE_MARK; node = node_child(node, 0))
        for (size_t k = 0; k < node_loop_count(node); k++)
            g_ptr_array_add(loops, node_loop(node, k));
    return node;
}

static bool are_alike(const Loop *old, const Loop *new)
{
    return old->value->hash == new->value->hash &&
           old->gpu == new->gpu &&loop_is_concurrent(old) == loop_is_concurrent(new);
}

/* First loops that have not changed are as good as loops outside. If no loop has come or gone, such
 * last loops are as good as the subtree below. */
static void trim_loops(Proof *proof)
{
    GPtrArray *loops = proof->loops;
    for (; proof->shared < proof->old_end && proof->old_end < loops->len &&
           are_alike(loops->pdata[proof->shared], loops->pdata[proof->old_end]);
         proof->shared++)
        g_ptr_array_remove_index(loops, proof->old_end);
    while (proof->shared < proof->old_end &&
           proof->old_end - proof->shared == loops->len - proof->old_end &&
           are_alike(loops->pdata[proof->old_end - 1], loops->pdata[loops->len - 1])) {
        g_ptr_array_remove_index(loops, loops->len - 1);
        g_ptr_array_remove_index(loops, --proof->old_end);
    }
}

static isl_map *nameless(TAKE isl_map *map)
{
    return isl_map_reset_tuple_id(isl_map_reset_tuple_id(isl_map_flatten(map), isl_dim_in),
                                  isl_dim_out);
}

static const GPtrArray *values_of(Proof *proof, const Tuple *statement)
{
    uint64_t shape = statement->rank;
    FOR_EACH (const Loop, loop, proof->loops) {
        const Piece *piece = formula_piece(loop->value, statement);
        if (!piece)
            return NULL;
        shape = hash_mix(shape, piece->shape);
    }
    GPtrArray *values = g_hash_table_lookup(proof->values, hash_key(shape));
    if (values)
        return values;
    values = list_of(isl_map_free);
    FOR_EACH (const Loop, loop, proof->loops)
        g_ptr_array_add(values, nameless(isl_map_from_pw_aff(
                                    copy(formula_piece(loop->value, statement)->value))));
    g_hash_table_insert(proof->values, hash_key(shape), values);
    return values;
}

static BORROWED isl_map *elements_of(Proof *proof, const Access *access)
{
    isl_map *elements = nameless(isl_map_drop_constraints_not_involving_dims(
        copy(access->relation), isl_dim_out, 0, map_rank(access->relation, isl_dim_out)));
    gpointer key = GUINT_TO_POINTER(isl_map_get_hash(elements));
    isl_map *known = g_hash_table_lookup(proof->by_hash, key);
    if (known && holds(isl_map_plain_is_equal(known, elements))) {
        isl_map_free(elements);
        return known;
    }
    g_ptr_array_add(proof->elements, elements);
    g_hash_table_insert(proof->by_hash, key, elements);
    return elements;
}

typedef enum { FORWARDS, BACKWARDS, TIED } Direction;

/* Two touches under comparison. */
typedef struct {
    Proof *proof;
    const Touch *first, *second;
} Meeting;

/* The pairs that go that way in one loop. */
static isl_map *going(const Meeting *meeting, isl_map *pairs, unsigned loop, Direction direction)
{
    isl_map *(*const comparisons[])(isl_map *, isl_map *) = {isl_map_lex_lt_map,
                                                             isl_map_lex_gt_map};
    isl_map *first = meeting->first->values->pdata[loop];
    isl_map *second = meeting->second->values->pdata[loop];
    gpointer key =
        hash_key(hash_mix(hash_mix(hash_mix(1, direction), (uintptr_t)first), (uintptr_t)second));
    isl_map *all = g_hash_table_lookup(meeting->proof->comparisons, key);
    if (!all) {
        all = direction == TIED ? same_image(first, second)
                                : comparisons[direction](copy(first), copy(second));
        g_hash_table_insert(meeting->proof->comparisons, key, all);
    }
    return isl_map_intersect(copy(pairs), copy(all));
}

static void keep_tied(const Meeting *meeting, isl_map **pairs, unsigned loop)
{
    g_autoptr(isl_map) before = *pairs;
    *pairs = going(meeting, before, loop, TIED);
}

static bool is_safe(const Meeting *meeting, isl_map *pairs, unsigned loop)
{
    return map_is_empty(going(meeting, pairs, loop, BACKWARDS)) &&
           (!loop_is_concurrent(meeting->proof->loops->pdata[loop]) ||
            map_is_empty(going(meeting, pairs, loop, FORWARDS)));
}

/* Whether the new loops run all these pairs forwards, or else, if `may_tie`, together. Each tile
 * loop makes the sets harder, so a loop is first tried without what the loops outside it rule out.
 */
static bool go_forwards(const Meeting *meeting, TAKE isl_map *pairs, bool may_tie)
{
    g_autoptr(isl_map) rest = pairs;
    const unsigned end = meeting->proof->loops->len;
    unsigned tied = meeting->proof->old_end;
    for (unsigned loop = tied; loop < end && !holds(isl_map_is_empty(rest)); loop++)
        while (!is_safe(meeting, rest, loop)) {
            if (tied == loop)
                return false;
            keep_tied(meeting, &rest, tied++);
        }
    for (unsigned loop = end; !may_tie && loop > tied && !holds(isl_map_is_empty(rest)); loop--)
        keep_tied(meeting, &rest, loop - 1);
    return may_tie || holds(isl_map_is_empty(rest));
}

/* Pairs that the old loops tie must stay tied, so that the subtree below orders them as before.
 * This shows that they do not go backwards, and the opposite call that they do not go forwards. */
static bool keeps_pairs(Proof *proof, const Touch *first, const Touch *second)
{
    const void *const parts[] = {first->values, first->elements, second->values, second->elements};
    uint64_t key = 1;
    for (size_t k = 0; k < G_N_ELEMENTS(parts); k++)
        key = hash_mix(key, (uintptr_t)parts[k]);
    if (!g_hash_table_add(proof->proved, hash_key(key)))
        return true;
    const Meeting meeting = {proof, first, second};
    g_autoptr(isl_map) pairs = first->elements
                                   ? same_image(first->elements, second->elements)
                                   : isl_map_from_domain_and_range(
                                         isl_map_domain(copy((isl_map *)first->values->pdata[0])),
                                         isl_map_domain(copy((isl_map *)second->values->pdata[0])));
    for (unsigned loop = 0; loop < proof->old_end && !holds(isl_map_is_empty(pairs)); loop++) {
        if (loop >= proof->shared &&
            !go_forwards(&meeting, going(&meeting, pairs, loop, FORWARDS), false))
            return false;
        keep_tied(&meeting, &pairs, loop);
    }
    return go_forwards(&meeting, copy(pairs), true);
}

/* Tests a touch against those of the same memory so far, and adds it to them. */
static bool admit(Proof *proof, GArray *touches, Touch touch)
{
    FOR_ITEMS (const Touch, other, touches)
        if (other->values == touch.values && other->elements == touch.elements &&
            other->writes >= touch.writes)
            return true;
    g_array_append_val(touches, touch);
    FOR_ITEMS (const Touch, other, touches)
        if ((touch.writes || other->writes) &&
            !(keeps_pairs(proof, &touch, other) && keeps_pairs(proof, other, &touch)))
            return false;
    return true;
}

static bool keeps_all_pairs(Proof *proof, const GPtrArray *statements)
{
    g_autoptr(GArray) touches = array_of(sizeof(Touch), NULL);
    FOR_EACH (const Tuple, statement, statements) {
        const GPtrArray *values = values_of(proof, statement);
        if (!values || !admit(proof, touches, (Touch){values, NULL, true}))
            return false;
    }
    return true;
}

static bool keeps_conflicts(Proof *proof, const Program *program, const GPtrArray *statements)
{
    g_autoptr(GHashTable) by_array = pointer_table(g_array_unref);
    FOR_EACH (const Tuple, tuple, statements) {
        const Statement *statement = program_statement(program, tuple);
        const GPtrArray *values = statement ? values_of(proof, tuple) : NULL;
        if (!values)
            return false;
        FOR_ITEMS (const Access, access, statement->accesses) {
            GArray *touches = g_hash_table_lookup(by_array, access->array);
            if (!touches)
                g_hash_table_insert(by_array, (gpointer)access->array,
                                    touches = array_of(sizeof(Touch), NULL));
            isl_map *elements = elements_of(proof, access);
            if (!elements || !admit(proof, touches, (Touch){values, elements, access->writes}))
                return false;
        }
    }
    return true;
}

bool shapes_keep_order(const Program *program, const Place *old, const Place *new)
{
    g_auto(Proof) proof = {.loops = g_ptr_array_new(),
                           .shared = new->depth,
                           .values = pointer_table(g_ptr_array_unref),
                           .elements = list_of(isl_map_free),
                           .by_hash = pointer_table(NULL),
                           .comparisons = pointer_table(isl_map_free),
                           .proved = pointer_table(NULL)};
    for (unsigned depth = 0; depth < new->depth; depth++)
        g_ptr_array_add(proof.loops, (gpointer)place_loop_at(new, depth));
    const Node *old_end = take_loops(proof.loops, old->node);
    proof.old_end = proof.loops->len;
    if (take_loops(proof.loops, new->node)->hash != old_end->hash ||
        place_tree(new)->features & HAS_RENAMING)
        return false;
    trim_loops(&proof);
    const GPtrArray *statements = place_statements(new);
    const bool tries_all = statements->len > FEW_STATEMENTS || program->given;
    if (proof.shared == proof.loops->len || (tries_all && keeps_all_pairs(&proof, statements)))
        return true;
    return !program->given && keeps_conflicts(&proof, program, statements);
}
