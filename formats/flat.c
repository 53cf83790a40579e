/* A flat schedule as a tree: constant dimensions become sequences, and the others bands. */
#include "formats/readers.h"

/* A function with more pieces than this reads, and generates, better as a relation. */
enum { MOST_PIECES = 4 };

/* Some instances of a statement, with one function for each dimension of the schedule. */
typedef struct {
    isl_set *instances, *filter;
    isl_multi_pw_aff *schedule;
    isl_val *position; /* In the sequence that is being built. */
} Part;

typedef struct {
    isl_ctx *ctx;
    bool fuse_ties;
    isl_union_map *options;
    unsigned length;
} Builder;

static void scheduled_clear(gpointer data)
{
    isl_set_free(((Scheduled *)data)->instances);
    isl_map_free(((Scheduled *)data)->schedule);
}

GArray *schedules_new(void)
{
    return array_of(sizeof(Scheduled), scheduled_clear);
}

static void part_clear(gpointer data)
{
    Part *part = data;
    isl_set_free(part->instances);
    isl_set_free(part->filter);
    isl_multi_pw_aff_free(part->schedule);
    isl_val_free(part->position);
}

static GArray *parts_new(void)
{
    return array_of(sizeof(Part), part_clear);
}

static isl_pw_multi_aff *as_function(isl_map *schedule)
{
    if (!holds(isl_map_is_single_valued(schedule)))
        return NULL;
    isl_pw_multi_aff *function = isl_pw_multi_aff_from_map(copy(schedule));
    return isl_pw_multi_aff_n_piece(function) <= MOST_PIECES ? function
                                                             : isl_pw_multi_aff_free(function);
}

static Part part_of(const Scheduled *scheduled, unsigned length)
{
    const unsigned own = map_rank(scheduled->schedule, isl_dim_out);
    g_autoptr(isl_map) schedule = isl_map_add_dims(
        isl_map_reset_tuple_id(isl_map_flatten_range(copy(scheduled->schedule)), isl_dim_out),
        isl_dim_out, length - own);
    for (unsigned k = own; k < length; k++)
        schedule = isl_map_fix_si(schedule, isl_dim_out, k, 0);
    g_autoptr(isl_map) restricted =
        isl_map_intersect_domain(copy(schedule), copy(scheduled->instances));
    isl_pw_multi_aff *function = as_function(schedule);
    function = function ? function : as_function(restricted);
    Part part = {0};
    if (function) {
        const bool is_total = holds(isl_pw_multi_aff_isa_multi_aff(function));
        part.instances = is_total
                             ? copy(scheduled->instances)
                             : isl_set_coalesce(isl_set_intersect(copy(scheduled->instances),
                                                                  isl_map_domain(copy(schedule))));
        function = is_total ? function : isl_pw_multi_aff_gist(function, copy(part.instances));
    } else {
        /* An instance with several times becomes several instances. */
        const char *name = isl_set_get_tuple_name(scheduled->instances);
        isl_map *times = isl_map_set_tuple_name(
            isl_map_reset_tuple_id(copy(restricted), isl_dim_in), isl_dim_out, REPETITION);
        part.instances = isl_set_set_tuple_name(
            isl_map_wrap(isl_map_detect_equalities(isl_map_flatten_domain(times))), name);
        isl_multi_aff *all =
            isl_multi_aff_identity_on_domain_space(isl_set_get_space(part.instances));
        function = isl_pw_multi_aff_from_multi_aff(isl_multi_aff_drop_dims(
            isl_multi_aff_flatten_range(all), isl_dim_out, 0, set_rank(scheduled->instances)));
    }
    part.filter = isl_set_universe(isl_set_get_space(part.instances));
    part.schedule = isl_multi_pw_aff_from_pw_multi_aff(function);
    return part;
}

static isl_pw_aff *value_at(const Part *part, unsigned dimension)
{
    return isl_pw_aff_coalesce(isl_pw_aff_gist(
        isl_multi_pw_aff_get_at(part->schedule, (int)dimension), copy(part->filter)));
}

static bool is_constant(const GArray *parts, unsigned dimension)
{
    FOR_ITEMS (const Part, part, parts) {
        g_autoptr(isl_pw_aff) value = value_at(part, dimension);
        if (!holds(isl_pw_aff_is_cst(value)))
            return false;
    }
    return true;
}

typedef struct {
    GArray *into;
    const Part *part;
    bool is_whole;
} Splitting;

static isl_stat add_piece(isl_set *where, isl_aff *value, void *data)
{
    const Splitting *splitting = data;
    const Part *part = splitting->part;
    g_autoptr(isl_set) owned = where;
    const Part piece = {splitting->is_whole ? copy(part->instances)
                                            : isl_set_intersect(copy(part->instances), copy(owned)),
                        splitting->is_whole ? copy(part->filter)
                                            : isl_set_intersect(copy(part->filter), copy(owned)),
                        copy(part->schedule), isl_aff_get_constant_val(value)};
    g_array_append_val(splitting->into, piece);
    isl_aff_free(value);
    return isl_stat_ok;
}

static int by_position(gconstpointer first, gconstpointer second)
{
    isl_val *left = ((const Part *)first)->position;
    isl_val *right = ((const Part *)second)->position;
    return holds(isl_val_gt(left, right)) - holds(isl_val_lt(left, right));
}

static Node *build(const Builder *builder, const GArray *parts, unsigned dimension);

/* A view of some parts, which does not own them. */
static GArray *slice(const GArray *parts, guint start, guint end)
{
    return g_array_append_vals(array_of(sizeof(Part), NULL), &g_array_index(parts, Part, start),
                               end - start);
}

static Node *filtered(const Builder *builder, const GArray *parts, TAKE Node *child)
{
    isl_union_set *filter = no_instances(builder->ctx);
    FOR_ITEMS (const Part, part, parts)
        filter = isl_union_set_add_set(filter, copy(part->filter));
    return node_over(NODE_FILTER, formula_of_instances(filter), child);
}

static Node *sequence_of(TAKE GPtrArray *children)
{
    g_autoptr(GPtrArray) nested = children;
    GPtrArray *flat = list_of(node_unref);
    FOR_EACH (const Node, child, nested) {
        const Node *inner = child ? node_child(child, 0) : NULL;
        for (guint k = 0; k < (inner && inner->kind == NODE_SEQUENCE ? inner->children->len : 1);
             k++)
            g_ptr_array_add(
                flat,
                node_ref(inner && inner->kind == NODE_SEQUENCE ? node_child(inner, k) : child));
    }
    return node_list(NODE_SEQUENCE, flat);
}

static Node *build_sequence(const Builder *builder, const GArray *parts, unsigned dimension)
{
    g_autoptr(GArray) pieces = parts_new();
    FOR_ITEMS (const Part, part, parts) {
        g_autoptr(isl_pw_aff) value = value_at(part, dimension);
        isl_pw_aff_foreach_piece(value, add_piece,
                                 &(Splitting){pieces, part, isl_pw_aff_n_piece(value) == 1});
    }
    g_array_sort(pieces, by_position);
    if (pieces->len == 0 ||
        by_position(pieces->data, &g_array_index(pieces, Part, pieces->len - 1)) == 0)
        return build(builder, pieces, dimension + 1);
    GPtrArray *children = list_of(node_unref);
    for (guint start = 0, end = 0; start < pieces->len; start = end) {
        while (end < pieces->len && by_position(&g_array_index(pieces, Part, start),
                                                &g_array_index(pieces, Part, end)) == 0)
            end++;
        g_autoptr(GArray) group = slice(pieces, start, end);
        g_ptr_array_add(children, filtered(builder, group, build(builder, group, dimension + 1)));
    }
    return sequence_of(children);
}

static isl_map *times_of(const Part *part)
{
    return isl_map_intersect_domain(isl_map_from_multi_pw_aff(copy(part->schedule)),
                                    copy(part->instances));
}

/* The type that the options give to a dimension for all of these parts. */
static enum isl_ast_loop_type type_at(const Builder *builder, const GArray *parts,
                                      unsigned dimension)
{
    static const char *const names[] = {[isl_ast_loop_atomic] = "atomic",
                                        [isl_ast_loop_unroll] = "unroll",
                                        [isl_ast_loop_separate] = "separate"};
    for (enum isl_ast_loop_type type = isl_ast_loop_atomic;
         builder->options && type <= isl_ast_loop_separate; type++) {
        isl_space *space = isl_space_set_tuple_name(
            isl_space_alloc(builder->ctx, 0, builder->length, 1), isl_dim_out, names[type]);
        g_autoptr(isl_set) where = isl_map_domain(isl_map_fix_si(
            isl_union_map_extract_map(builder->options, space), isl_dim_out, 0, (int)dimension));
        bool covers = fails(isl_set_is_empty(where));
        FOR_ITEMS (const Part, part, parts)
            covers = covers &&
                     set_is_empty(isl_set_subtract(isl_map_range(times_of(part)), copy(where)));
        if (covers)
            return type;
    }
    return isl_ast_loop_default;
}

/* Puts a loop around the child, as one band with the child's if that is a band. */
static Node *loop_around(TAKE isl_union_pw_aff *value, enum isl_ast_loop_type type,
                         TAKE Node *child)
{
    g_autoptr(Node) inner = child;
    const Loop loop = {.value = formula_of_value(value), .type = type};
    Node *band = inner && inner->kind == NODE_BAND ? node_redraft(inner) : node_draft(NODE_BAND);
    if (band->children->len == 0)
        g_ptr_array_add(band->children, node_ref(inner));
    g_array_prepend_val(band->loops, loop);
    return node_seal(band);
}

/* Whether the schedule and the iterators before this one leave it open. */
static bool is_tied(const Part *part, unsigned iterator)
{
    if (iterator >= own_dimensions(part->instances))
        return false;
    g_autoptr(isl_map) times = times_of(part);
    g_autoptr(isl_map) together = equate_first(same_image(times, times), iterator);
    return !map_is_empty(
        isl_map_order_lt(copy(together), isl_dim_in, (int)iterator, isl_dim_out, (int)iterator));
}

/* Orders what the schedule leaves open: by the statements' own iterators, then by statement. */
static Node *build_ties(const Builder *builder, const GArray *parts, unsigned iterator)
{
    bool any_left = false;
    bool any_tied = false;
    FOR_ITEMS (const Part, part, parts) {
        if (parts->len > 1 && !builder->fuse_ties)
            break;
        g_autoptr(isl_map) times = iterator == 0 ? times_of(part) : NULL;
        if (times && holds(isl_map_plain_is_injective(times)))
            continue;
        any_left |= iterator < set_rank(part->instances);
        any_tied = any_tied || is_tied(part, iterator);
    }
    if (any_tied) {
        isl_union_pw_aff *value = no_value(builder->ctx);
        FOR_ITEMS (const Part, part, parts) {
            isl_space *space = isl_set_get_space(part->instances);
            isl_pw_aff *own = iterator < set_rank(part->instances) ? dimension_of(space, iterator)
                                                                   : constant_on(space, 0);
            value = isl_union_pw_aff_add_pw_aff(
                value, isl_pw_aff_intersect_domain(own, copy(part->filter)));
        }
        return loop_around(value, isl_ast_loop_default, build_ties(builder, parts, iterator + 1));
    }
    if (any_left || parts->len <= 1)
        return any_left ? build_ties(builder, parts, iterator + 1) : node_leaf();
    GPtrArray *children = list_of(node_unref);
    for (guint k = 0; k < parts->len; k++) {
        g_autoptr(GArray) one = slice(parts, k, k + 1);
        g_ptr_array_add(
            children,
            filtered(builder, one, builder->fuse_ties ? node_leaf() : build_ties(builder, one, 0)));
    }
    return sequence_of(children);
}

static Node *build(const Builder *builder, const GArray *parts, unsigned dimension)
{
    if (dimension == builder->length || parts->len == 0)
        return build_ties(builder, parts, 0);
    if (is_constant(parts, dimension))
        return build_sequence(builder, parts, dimension);
    isl_union_pw_aff *value = no_value(builder->ctx);
    /* The parts of one statement are neighbours, and share a function. */
    for (guint k = 0, next; k < parts->len; k = next) {
        const Part *part = &g_array_index(parts, Part, k);
        for (next = k + 1;
             next < parts->len && g_array_index(parts, Part, next).schedule == part->schedule;)
            next++;
        value = isl_union_pw_aff_add_pw_aff(
            value, next > k + 1 ? isl_multi_pw_aff_get_at(part->schedule, (int)dimension)
                                : value_at(part, dimension));
    }
    return loop_around(value, type_at(builder, parts, dimension),
                       build(builder, parts, dimension + 1));
}

Node *tree_from_schedules(isl_ctx *ctx, const GArray *schedules, bool fuse_ties,
                          isl_union_map *options)
{
    Builder builder = {ctx, fuse_ties, options, 0};
    FOR_ITEMS (const Scheduled, scheduled, schedules)
        builder.length = MAX(builder.length, map_rank(scheduled->schedule, isl_dim_out));
    g_autoptr(GArray) parts = parts_new();
    isl_union_set *domain = no_instances(ctx);
    FOR_ITEMS (const Scheduled, scheduled, schedules) {
        const Part part = part_of(scheduled, builder.length);
        g_array_append_val(parts, part);
        domain = isl_union_set_add_set(domain, copy(part.instances));
    }
    Formula *instances = formula_of_instances(domain);
    return node_over(NODE_DOMAIN, instances, instances ? build(&builder, parts, 0) : NULL);
}
