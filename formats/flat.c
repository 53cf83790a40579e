#include "formats/flat.h"

#include "base/limits.h"

/* A function with more pieces than this reads, and generates, better as a relation. That changes
 * its statement, so it is done only to those of which nothing else is known. */
enum { MOST_PIECES = 4 };

/* Some instances of a statement, with one function for each dimension of the schedule. */
typedef struct {
    isl_set *instances, *filter;
    isl_multi_pw_aff *schedule;
    isl_val *position; /* In the sequence that is being built. */
} Part;

typedef struct {
    isl_ctx *ctx;
    const Program *program;
    FlatStyle style;
    unsigned length;
    isl_multi_val *constants; /* The positions in the sequences above. */
    GHashTable *origins;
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

bool flat_check_name(const Program *program, isl_set *instances, const Yaml *entry, GError **error)
{
    const Tuple *tuple = tuple_of(isl_set_get_space(instances));
    return (*tuple->name && !program_statement(program, tuple)) ||
           yaml_fail(error, yaml_get(entry, "domain"),
                     "each statement's domain needs a name of its own");
}

bool flat_add_whole(GArray *schedules, const Program *program, isl_set *instances,
                    isl_map *schedule, const Yaml *entry, GError **error)
{
    isl_set *untimed = isl_set_subtract(copy(instances), isl_map_domain(copy(schedule)));
    if (!set_is_empty(isl_set_intersect_params(untimed, copy(program->context))))
        return yaml_fail(error, yaml_get(entry, "schedule"),
                         "this schedule leaves out instances of %s",
                         isl_set_get_tuple_name(instances));
    g_array_append_val(schedules, ((Scheduled){copy(instances), copy(schedule)}));
    return true;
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

static isl_pw_multi_aff *as_function(isl_map *schedule, bool may_repeat)
{
    if (!holds(isl_map_is_single_valued(schedule)))
        return NULL;
    isl_pw_multi_aff *function = isl_pw_multi_aff_from_map(copy(schedule));
    return !may_repeat || isl_pw_multi_aff_n_piece(function) <= MOST_PIECES
               ? function
               : isl_pw_multi_aff_free(function);
}

/* The one affine function that gives an output of the equalities, or NULL. */
static isl_pw_aff *determined(isl_map *equalities, unsigned position)
{
    g_autoptr(isl_map) output = keep_outputs(copy(equalities), position, 1);
    g_autoptr(isl_pw_multi_aff) function = as_function(output, true);
    g_autoptr(isl_pw_aff) value = function ? isl_pw_multi_aff_get_at(function, 0) : NULL;
    value = isl_pw_aff_gist(value, isl_map_domain(copy(output)));
    return holds(isl_pw_aff_isa_aff(value)) ? g_steal_pointer(&value) : NULL;
}

/* An instance with several times becomes several instances, told apart by the dimensions of time
 * that it does not determine. */
static Part repeated_part(isl_set *own, isl_map *times)
{
    const unsigned length = map_rank(times, isl_dim_out);
    g_autoptr(isl_map) equalities = isl_map_from_basic_map(isl_map_affine_hull(copy(times)));
    g_autoptr(GPtrArray) values = list_of(isl_pw_aff_free);
    isl_map *open = copy(times);
    for (unsigned k = 0, kept = 0; k < length; k++) {
        g_ptr_array_add(values, determined(equalities, k));
        open = values->pdata[k] ? isl_map_project_out(open, isl_dim_out, kept, 1) : open;
        kept += !values->pdata[k];
    }
    open = isl_map_flatten_domain(isl_map_reset_tuple_id(open, isl_dim_in));
    open = isl_map_set_tuple_name(isl_map_detect_equalities(open), isl_dim_out, REPETITION);
    isl_set *instances = isl_set_set_tuple_name(isl_map_wrap(open), isl_set_get_tuple_name(own));
    g_autoptr(isl_space) space = isl_set_get_space(instances);
    g_autoptr(isl_multi_aff) iterators = isl_multi_aff_zero(isl_space_map_from_domain_and_range(
        copy(space), isl_space_align_params(isl_set_get_space(own), copy(space))));
    g_autoptr(isl_multi_aff) all = isl_multi_aff_identity_on_domain_space(copy(space));
    for (int k = 0; k < (int)set_rank(own); k++)
        iterators = isl_multi_aff_set_at(iterators, k, isl_multi_aff_get_at(all, k));
    isl_multi_pw_aff *schedule =
        isl_multi_pw_aff_zero(isl_space_add_unnamed_tuple_ui(copy(space), length));
    for (unsigned k = 0, next = set_rank(own); k < length; k++) {
        isl_pw_aff *value = values->pdata[k];
        schedule = isl_multi_pw_aff_set_at(
            schedule, (int)k,
            value ? isl_pw_aff_pullback_multi_aff(copy(value), copy(iterators))
                  : dimension_of(copy(space), next++));
    }
    return (Part){instances, isl_set_universe(copy(space)), schedule, NULL};
}

static Part part_of(const Builder *builder, const Scheduled *scheduled)
{
    const unsigned length = builder->length;
    const bool may_repeat = builder->program->statements->len == 0;
    const unsigned own = map_rank(scheduled->schedule, isl_dim_out);
    g_autoptr(isl_map) schedule = isl_map_add_dims(
        isl_map_reset_tuple_id(isl_map_flatten_range(copy(scheduled->schedule)), isl_dim_out),
        isl_dim_out, length - own);
    for (unsigned k = own; k < length; k++)
        schedule = isl_map_fix_si(schedule, isl_dim_out, k, 0);
    g_autoptr(isl_map) restricted =
        isl_map_intersect_domain(copy(schedule), copy(scheduled->instances));
    isl_pw_multi_aff *function = as_function(schedule, true);
    function = function ? function : as_function(restricted, may_repeat);
    if (!function)
        return repeated_part(scheduled->instances, restricted);
    const bool is_total = holds(isl_pw_multi_aff_isa_multi_aff(function));
    isl_set *instances = is_total
                             ? copy(scheduled->instances)
                             : isl_set_coalesce(isl_set_intersect(copy(scheduled->instances),
                                                                  isl_map_domain(copy(schedule))));
    function = is_total ? function : isl_pw_multi_aff_gist(function, copy(instances));
    return (Part){instances, isl_set_universe(isl_set_get_space(instances)),
                  isl_multi_pw_aff_from_pw_multi_aff(function), NULL};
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

/* Builds what is below one value of a constant dimension. */
static Node *build_at(const Builder *builder, const GArray *parts, unsigned dimension)
{
    Builder inner = *builder;
    g_autoptr(isl_multi_val) constants = isl_multi_val_set_at(
        copy(builder->constants), (int)dimension, copy(g_array_index(parts, Part, 0).position));
    inner.constants = constants;
    return build(&inner, parts, dimension + 1);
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
    if (pieces->len == 0)
        return node_leaf();
    if (by_position(pieces->data, &g_array_index(pieces, Part, pieces->len - 1)) == 0)
        return build_at(builder, pieces, dimension);
    GPtrArray *children = list_of(node_unref);
    for (guint start = 0, end = 0; start < pieces->len; start = end) {
        while (end < pieces->len && by_position(&g_array_index(pieces, Part, start),
                                                &g_array_index(pieces, Part, end)) == 0)
            end++;
        g_autoptr(GArray) group = slice(pieces, start, end);
        g_ptr_array_add(children, filtered(builder, group, build_at(builder, group, dimension)));
    }
    return sequence_of(children);
}

static isl_map *times_of(const Part *part)
{
    return isl_map_intersect_domain(isl_map_from_multi_pw_aff(copy(part->schedule)),
                                    copy(part->instances));
}

/* The file's name for a dimension, unless the iterators or the bodies have a claim to it. */
static const char *name_at(const Builder *builder, const GArray *parts, unsigned dimension)
{
    const GPtrArray *names = builder->style.names;
    const char *name = names && dimension < names->len ? names->pdata[dimension] : NULL;
    if (!name || program_name_use(builder->program, name) != NAME_FREE)
        return NULL;
    bool follows = true;
    FOR_ITEMS (const Part, part, parts) {
        g_autoptr(isl_pw_aff) value = value_at(part, dimension);
        unsigned position = 0;
        if (isl_set_find_dim_by_name(part->instances, isl_dim_set, name) >= 0)
            return NULL;
        follows &= holds(isl_pw_aff_is_cst(value)) ||
                   (is_dimension(value, &position) && position < own_dimensions(part->instances));
    }
    return follows ? NULL : name;
}

/* Puts a loop around the child, as one band with the child's if that is a band. */
static Node *loop_around(TAKE Formula *value, const char *name, TAKE Node *child)
{
    g_autoptr(Node) inner = child;
    const Loop loop = {.value = value, .name = name};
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
        if (parts->len > 1 && !builder->style.fuse_ties)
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
        return loop_around(formula_of_value(value), NULL, build_ties(builder, parts, iterator + 1));
    }
    if (any_left || parts->len <= 1)
        return any_left ? build_ties(builder, parts, iterator + 1) : node_leaf();
    GPtrArray *children = list_of(node_unref);
    for (guint k = 0; k < parts->len; k++) {
        g_autoptr(GArray) one = slice(parts, k, k + 1);
        g_ptr_array_add(children, filtered(builder, one,
                                           builder->style.fuse_ties ? node_leaf()
                                                                    : build_ties(builder, one, 0)));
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
    Formula *formula = formula_of_value(value);
    const LoopOrigin origin = {dimension, copy(builder->constants)};
    g_hash_table_insert(builder->origins, formula, g_memdup2(&origin, sizeof origin));
    return loop_around(formula, name_at(builder, parts, dimension),
                       build(builder, parts, dimension + 1));
}

static void origin_free(LoopOrigin *origin)
{
    isl_multi_val_free(origin->constants);
    g_free(origin);
}

/* Gives the body and the accesses of a statement to each repetition of its instances. */
static void repeat_statement(Program *program, Statement *single, isl_set *repeated)
{
    Statement *statement = program_add_statement(program, repeated);
    isl_map *own =
        isl_map_domain_map(isl_set_unwrap(isl_set_universe(isl_set_get_space(repeated))));
    own = isl_map_set_tuple_name(own, isl_dim_in, statement->tuple->name);
    own = isl_map_set_tuple_name(own, isl_dim_out, statement->tuple->name);
    FOR_ITEMS (const Access, access, single->accesses) {
        Access lifted = *access;
        lifted.relation = isl_map_apply_range(copy(own), copy(access->relation));
        g_array_append_val(statement->accesses, lifted);
    }
    isl_map_free(own);
    statement->body = g_steal_pointer(&single->body);
    statement->source = g_steal_pointer(&single->source);
    statement->span = single->span;
    g_hash_table_remove(program->by_tuple, single->tuple);
    g_ptr_array_remove(program->statements, single);
}

static Node *tree_of(Program *program, const GArray *schedules, Builder *builder)
{
    g_autoptr(GArray) parts = parts_new();
    isl_union_set *domain = no_instances(program->ctx);
    FOR_ITEMS (const Scheduled, scheduled, schedules) {
        const Part part = part_of(builder, scheduled);
        g_array_append_val(parts, part);
        domain = isl_union_set_add_set(domain, copy(part.instances));
        Statement *statement =
            program_statement(program, tuple_of(isl_set_get_space(scheduled->instances)));
        if (statement && part.instances && !isl_failed(program->ctx) &&
            statement->tuple != tuple_of(isl_set_get_space(part.instances)))
            repeat_statement(program, statement, part.instances);
    }
    Formula *instances = formula_of_instances(domain);
    return node_over(NODE_DOMAIN, instances, instances ? build(builder, parts, 0) : NULL);
}

bool flat_finish(GPtrArray *programs, Program *program, const GArray *schedules, FlatStyle style,
                 const Source *source, GError **error)
{
    g_autoptr(Program) owned = program;
    unsigned length = 0;
    FOR_ITEMS (const Scheduled, scheduled, schedules)
        length = MAX(length, map_rank(scheduled->schedule, isl_dim_out));
    if (length > MOST_SCHEDULE_DIMENSIONS)
        return fail_at(error, source, 0, "the schedule has more dimensions than the limit of %d",
                       MOST_SCHEDULE_DIMENSIONS);
    g_autoptr(GHashTable) origins = pointer_table(origin_free);
    g_autoptr(isl_multi_val) zeros = isl_multi_val_zero(isl_space_set_alloc(owned->ctx, 0, length));
    g_autoptr(Node) tree =
        tree_of(owned, schedules, &(Builder){owned->ctx, owned, style, length, zeros, origins});
    Node *original = tree && style.options
                         ? flat_apply_options(tree, style.options, origins, owned->notices)
                         : node_ref(tree);
    return reader_finish(programs, g_steal_pointer(&owned), original, source, error);
}
