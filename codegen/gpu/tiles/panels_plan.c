/* Checks that the loops under the mark of `gpu panels` are what its kernel can run. */
#include "codegen/gpu/tiles/panels.h"

#include "ir/affine.h"
#include "ir/linear.h"

enum { WIDTH_STEP = 8 };

void panels_free(Panels *panels)
{
    expr_unref(panels->base);
    g_hash_table_unref(panels->lies);
    g_free(panels);
}

static isl_set *where_holds(const Tiling *tiling, TAKE Expr *condition)
{
    g_autoptr(Expr) owned = condition;
    return affine_condition(&(Affine){.ctx = tiling->program->ctx}, owned, NULL);
}

static bool ever(const Tiling *tiling, const Member *member, TAKE Expr *condition)
{
    isl_set *values = where_holds(tiling, condition);
    return !values || !set_is_empty(isl_set_intersect(values, copy(member->where)));
}

bool panels_follows(const Tiling *tiling, const Member *member, const Expr *subscript,
                    PanelCounter counter)
{
    return !ever(
        tiling, member,
        expr_binary(OP_NOT_EQUAL, expr_ref(subscript), counter_at(tiling->host + counter)));
}

static Expr *is_at_pivot(const Tiling *tiling, PanelCounter counter, bool is_equal)
{
    return expr_binary(is_equal ? OP_EQUAL : OP_NOT_EQUAL, counter_at(tiling->host + counter),
                       counter_at(tiling->host + AT_K));
}

static Expr *is_beside(const Tiling *tiling, PanelCounter counter)
{
    g_autoptr(Expr) value = counter_at(tiling->host + counter);
    const Panels *panels = tiling->panels;
    return expr_binary(
        OP_OR, expr_binary(OP_LESS, expr_ref(value), expr_ref(panels->base)),
        expr_binary(OP_GREATER_EQUAL, expr_ref(value), expr_plus(panels->base, panels->width)));
}

/* From a strand's instances to the host's counters and the pivot. */
static isl_map *pivots_of(const Tiling *tiling, const Strand *strand)
{
    isl_map *values = place_values(strand->leaf, strand->statement);
    isl_map *pivot = keep_outputs(copy(values), tiling->host, 1);
    return isl_map_flat_range_product(keep_outputs(copy(values), 0, tiling->host),
                                      tiling->panels->is_reversed ? isl_map_neg(pivot) : pivot);
}

static bool is_pinned(const Tiling *tiling, const Strand *strand, const Access *write,
                      unsigned subscript)
{
    g_autoptr(isl_map) pivot = keep_outputs(pivots_of(tiling, strand), tiling->host, 1);
    g_autoptr(isl_map) value =
        isl_map_reset_tuple_id(keep_outputs(copy(write->relation), subscript, 1), isl_dim_out);
    return holds(isl_map_is_subset(pivot, value));
}

/* q is the last subscript, unless only rows are finished or only rows are read across. */
static bool find_subscripts(Tiling *tiling, const GArray *strands, GError **error)
{
    Panels *panels = tiling->panels;
    long score = 0;
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement = program_statement(tiling->program, strand->statement);
        const Access *write = only_write(statement);
        if (!write || write->outlet || write->array->rank == 0 || write->array->rank > 2 ||
            (panels->rank && panels->rank != write->array->rank))
            return fail(error,
                        "panels need statements that each set one element of vectors, or each one "
                        "of matrices, and %s does not",
                        statement->tuple->name);
        panels->rank = write->array->rank;
        if (panels->rank == 1 || !place_values(strand->leaf, strand->statement))
            continue;
        score += 2L * (is_pinned(tiling, strand, write, 1) - is_pinned(tiling, strand, write, 0));
        FOR_ITEMS (const Access, read, statement->accesses)
            if (read->array == write->array && read->index)
                score += expr_equal(read->index->pdata[0], write->index->pdata[0]) -
                         expr_equal(read->index->pdata[1], write->index->pdata[1]);
    }
    panels->q_subscript = panels->rank == 2 && score >= 0;
    return true;
}

static bool add_members(Tiling *tiling, const GArray *strands, GError **error)
{
    const Panels *panels = tiling->panels;
    FOR_ITEMS (const Strand, strand, strands) {
        if (!place_values(strand->leaf, strand->statement))
            continue;
        isl_map *written =
            only_write(program_statement(tiling->program, strand->statement))->relation;
        isl_map *values = pivots_of(tiling, strand);
        values = panels->rank == 2
                     ? isl_map_flat_range_product(
                           values, keep_outputs(copy(written), !panels->q_subscript, 1))
                     : isl_map_fix_si(isl_map_add_dims(values, isl_dim_out, 1), isl_dim_out,
                                      tiling->host + AT_P, 0);
        if (!tiling_add_member(tiling, strand,
                               isl_map_flat_range_product(
                                   values, keep_outputs(copy(written), panels->q_subscript, 1)),
                               error))
            return false;
    }
    return tiling->members || fail(error, "this loop never runs");
}

static bool find_base(Tiling *tiling, GError **error)
{
    Panels *panels = tiling->panels;
    g_autoptr(isl_set) pivots = isl_set_empty(isl_space_params_alloc(tiling->program->ctx, 0));
    FOR_ITEMS (const Member, member, tiling->members)
        pivots = isl_set_union(
            pivots, without_counter(without_counter(copy(member->where), tiling->host + AT_P),
                                    tiling->host + AT_Q));
    g_autofree char *text = g_strdup_printf("{ [k] -> [%1$ld * floor(k / %1$ld)] }", panels->width);
    g_autoptr(isl_set) bases = isl_set_from_basic_set(isl_set_affine_hull(
        isl_set_apply(set_unbind(copy(pivots), counter_names() + tiling->host, 1),
                      isl_map_read_from_str(tiling->program->ctx, text))));
    if (!holds(isl_set_is_singleton(bases)))
        return fail(error, "the pivots of a launch must lie in one tile of %ld", panels->width);
    g_autoptr(isl_set) anywhere = isl_set_params(copy(bases));
    panels->base = expr_from_value(isl_set_dim_min(copy(bases), 0), anywhere);
    return true;
}

static bool is_written_here(const Tiling *tiling, const Member *member, const Access *access)
{
    FOR_ITEMS (const Member, other, tiling->members) {
        const Access *write = only_write(other->statement);
        if (write->array == access->array &&
            !set_is_empty(
                isl_set_intersect(member_elements(other, write), member_elements(member, access))))
            return true;
    }
    return false;
}

static bool has_shape(const Tiling *tiling, const Member *member, const Access *access,
                      PanelCounter first, PanelCounter second)
{
    const Panels *panels = tiling->panels;
    g_autoptr(GPtrArray) index = member_index(member, access);
    return index->len == panels->rank &&
           panels_follows(tiling, member, index->pdata[panels->q_subscript], second) &&
           (panels->rank == 1
                ? first == AT_P
                : panels_follows(tiling, member, index->pdata[!panels->q_subscript], first));
}

static bool find_tiles(Tiling *tiling, GError **error)
{
    Panels *panels = tiling->panels;
    FOR_ITEMS (const Member, member, tiling->members) {
        panels->has_panel[1] |= ever(tiling, member, is_beside(tiling, AT_Q));
        FOR_ITEMS (const Access, access, member->statement->accesses)
            panels->has_p_pivots |= is_written_here(tiling, member, access) &&
                                    !has_shape(tiling, member, access, AT_P, AT_Q) &&
                                    !has_shape(tiling, member, access, AT_P, AT_K);
    }
    panels->has_p_pivots = panels->rank == 2 && (panels->has_p_pivots || panels->has_panel[1]);
    FOR_ITEMS (const Member, member, tiling->members) {
        if (!panels->has_p_pivots)
            break;
        panels->has_panel[0] |= ever(tiling, member, is_beside(tiling, AT_P));
        if (ever(tiling, member,
                 expr_binary(OP_AND, is_beside(tiling, AT_P), is_beside(tiling, AT_Q))))
            return fail(error, "%s sets elements that lie in no panel",
                        member->statement->tuple->name);
    }
    return true;
}

static Whereabouts whereabouts_of(const Tiling *tiling, const Member *member, const Access *access)
{
    static const struct {
        Whereabouts lies;
        PanelCounter first, second;
    } shapes[] = {{LIES_CORNER, AT_K, AT_K},
                  {LIES_MINE, AT_P, AT_K},
                  {LIES_OWN, AT_P, AT_Q},
                  {LIES_ACROSS, AT_K, AT_Q},
                  {LIES_MIRRORED, AT_Q, AT_K}};
    for (size_t k = 0; tiling_writes(tiling, access->array) && k < G_N_ELEMENTS(shapes); k++)
        if ((shapes[k].first == AT_P || tiling->panels->has_p_pivots) &&
            has_shape(tiling, member, access, shapes[k].first, shapes[k].second) &&
            (shapes[k].lies != LIES_MIRRORED || !ever(tiling, member, is_beside(tiling, AT_Q))))
            return shapes[k].lies;
    return LIES_OUTSIDE;
}

/* An element has one place at a time, so a member must keep to the corner, the line or the rest. */
static bool place_accesses(const Tiling *tiling, const Member *member)
{
    const Panels *panels = tiling->panels;
    FOR_ITEMS (const Access, access, member->statement->accesses) {
        const Whereabouts lies = whereabouts_of(tiling, member, access);
        g_hash_table_insert(panels->lies, use_key(member, access), GINT_TO_POINTER(lies));
        if (access->array->is_local ||
            (lies == LIES_OUTSIDE && is_written_here(tiling, member, access)))
            return false;
    }
    const Whereabouts own = panels_lies(panels, member, only_write(member->statement));
    if (own == LIES_OWN)
        return !ever(tiling, member, is_at_pivot(tiling, AT_Q, true));
    return own == LIES_CORNER || !panels->has_p_pivots ||
           !ever(tiling, member, is_at_pivot(tiling, AT_P, true));
}

static bool runs_downwards(const Loop *loop)
{
    const Piece *piece = &g_array_index(loop->value->pieces, Piece, 0);
    long sum = 0;
    for (unsigned k = 0; k < piece->statement->rank; k++)
        sum += coefficient_of(piece->value, k);
    return sum < 0;
}

Tiling *panels_plan(const Program *program, const Place *mark, GError **error)
{
    g_autoptr(Tiling) tiling = g_new0(Tiling, 1);
    *tiling = (Tiling){.program = program,
                       .top = place_ref(mark),
                       .inside = place_child(mark, 0),
                       .host = mark->depth,
                       .panels = g_new(Panels, 1),
                       .invocations = 1};
    const Node *band = tiling->inside->node;
    Panels *panels = tiling->panels;
    *panels = (Panels){.width = technique_named(mark->node->mark).values[0],
                       .is_reversed = band->kind == NODE_BAND && runs_downwards(node_loop(band, 0)),
                       .lies = pointer_table(NULL)};
    if (band->kind != NODE_BAND || panels->width % WIDTH_STEP != 0 ||
        band->features & (HAS_PACK | HAS_ANCHOR))
        return fail(error,
                    "panels need a width that is a multiple of %d, and right below their mark a "
                    "loop over pivots without packs or guards",
                    WIDTH_STEP);
    g_autoptr(GArray) strands = place_strands(mark);
    if (!find_subscripts(tiling, strands, error) || !add_members(tiling, strands, error) ||
        !find_base(tiling, error) || !find_tiles(tiling, error) ||
        !check_turns(tiling, tiling->host + 1, "pivot", error))
        return NULL;
    FOR_ITEMS (const Member, member, tiling->members)
        if (!place_accesses(tiling, member))
            return fail(error,
                        "in a panel, %s may use only its own element and those in its pivot's row "
                        "and column, and must set either only such elements or none",
                        member->statement->tuple->name);
    return g_steal_pointer(&tiling);
}
