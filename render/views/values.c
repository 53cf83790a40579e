#include "render/views/values.h"

#include "render/views/sum.h"

enum { MOST_GROUPS = 32, MOST_EXCEPTIONS = 2, MOST_NAMED = 3, LONGEST_CONDITION = 60 };

/* One loop's value for one statement. The texts are interned. */
typedef struct {
    const char *exact;
    const char *rounded;   /* What a loop with a step rounds; otherwise the same as `exact`. */
    const char *direction; /* The same for values that differ only in the offsets of their tiles. */
    long step;
    bool is_iterator; /* `rounded` is a bare iterator. */
    bool is_constant;
} Value;

GHashTable *loop_values_new(void)
{
    return pointer_table(g_free);
}

static isl_stat keep_first(isl_set *where, isl_aff *piece, void *first)
{
    isl_set_free(where);
    if (*(isl_aff **)first)
        isl_aff_free(piece);
    else
        *(isl_aff **)first = piece;
    return isl_stat_ok;
}

static const Piece *domain_piece(const Place *place, const Tuple *statement)
{
    return formula_piece(place_tree(place)->formula, statement);
}

/* The first piece of the function, over the iterators as the domain names them. May be NULL. */
static Sum *sum_of_piece(const Place *place, const Piece *piece)
{
    const Piece *domain = domain_piece(place, piece->statement);
    g_autoptr(isl_set) instances =
        domain ? copy(domain->instances)
               : isl_set_universe(isl_pw_aff_get_domain_space(piece->value));
    g_autoptr(isl_aff) first = NULL;
    isl_pw_aff_foreach_piece(piece->value, keep_first, &first);
    return first ? sum_of(first, instances) : NULL;
}

static const char *interned_text(const Sum *sum, const char *suffix)
{
    g_autofree char *text = sum ? sum_text(sum) : NULL;
    g_autofree char *whole = g_strconcat(text ? text : "nothing", suffix, NULL);
    return g_intern_string(whole);
}

static Value value_of(const Place *place, const Piece *piece)
{
    g_autoptr(Sum) sum = sum_of_piece(place, piece);
    const bool has_cases = isl_pw_aff_n_piece(piece->value) > 1;
    const char *exact = interned_text(sum, has_cases ? " or …" : "");
    if (!sum || has_cases)
        return (Value){exact, exact, exact, 0, false, !sum};
    const long step = sum_step(sum);
    g_autoptr(Sum) unrounded = sum_unrounded(sum);
    const Sum *shown = step ? unrounded : sum;
    Value value = {exact, interned_text(shown, ""), exact,
                   step,  sum_is_iterator(shown),   !sum_has_iterators(sum)};
    if (sum_has_floors(sum)) {
        unrounded->constant = 0;
        value.direction = interned_text(unrounded, " in tiles");
    }
    return value;
}

static const Value *known_value(GHashTable *values, const Place *place, const Piece *piece)
{
    const Piece *domain = domain_piece(place, piece->statement);
    gpointer key = hash_key(hash_mix(piece->shape, domain ? domain->shape : 0));
    Value *value = g_hash_table_lookup(values, key);
    if (!value) {
        *(value = g_new(Value, 1)) = value_of(place, piece);
        g_hash_table_insert(values, key, value);
    }
    return value;
}

/* The statements for which a loop has one value. */
typedef struct {
    const Value *value;
    GPtrArray *names;
    unsigned rank; /* Of the deepest. */
} Group;

static void group_clear(gpointer group)
{
    g_ptr_array_unref(((Group *)group)->names);
}

static bool is_same_value(const Value *first, const Value *second)
{
    return first->exact == second->exact;
}

/* Which iterator a loop follows is no news, and a tile loop's offset shows on the loop inside. */
static bool looks_alike(const Value *first, const Value *second)
{
    return first->step == second->step &&
           (first->direction == second->direction || (first->is_iterator && second->is_iterator));
}

static GArray *groups_of(const Program *program, const Place *band, size_t member,
                         GHashTable *values, bool (*belongs)(const Value *, const Value *))
{
    GArray *groups = array_of(sizeof(Group), group_clear);
    FOR_EACH (const Tuple, statement, place_statements(band)) {
        const Piece *piece = formula_piece(node_loop(band->node, member)->value, statement);
        if (!piece || is_bookkeeping(program, statement))
            continue;
        const Value *value = known_value(values, band, piece);
        guint k = 0;
        while (k < groups->len && !belongs(g_array_index(groups, Group, k).value, value))
            k++;
        if (k > MOST_GROUPS)
            break;
        if (k == groups->len)
            g_array_append_val(groups, ((Group){value, g_ptr_array_new(), 0}));
        Group *group = &g_array_index(groups, Group, k);
        g_ptr_array_add(group->names, (gpointer)(*statement->name ? statement->name : "S"));
        group->rank = MAX(group->rank, statement->rank);
    }
    return groups;
}

static void append_names(GString *out, const GPtrArray *names, guint most)
{
    for (guint k = 0; k < MIN(names->len, most); k++)
        g_string_append_printf(out, " %s", (const char *)names->pdata[k]);
    g_string_append(out, names->len > most ? "…" : "");
}

static void append_value(GString *out, const Value *value, bool names_iterator)
{
    const bool is_named = names_iterator || !value->is_iterator;
    g_string_append(out, is_named ? value->rounded : "");
    if (value->step)
        g_string_append_printf(out, "%sby %ld", is_named ? " " : "", value->step);
}

/* The group that stands for the loop. The others are its exceptions. */
static const Group *leading_group(const GArray *groups)
{
    const Group *best = NULL;
    long best_merit = -1;
    FOR_ITEMS (const Group, group, groups) {
        const Value *value = group->value;
        const long kind = 2 * !value->is_constant + value->is_iterator;
        const long merit = kind * G_MAXINT + group->rank;
        if (merit > best_merit) {
            best = group;
            best_merit = merit;
        }
    }
    return best;
}

LoopSummary loop_summary(const Program *program, const Place *band, size_t member,
                         GHashTable *values)
{
    g_autoptr(GArray) groups = groups_of(program, band, member, values, looks_alike);
    const Group *leading = leading_group(groups);
    GString *out = g_string_new("");
    if (!leading)
        return (LoopSummary){g_string_free(out, false), 0};
    append_value(out, leading->value, false);
    unsigned exceptions = 0;
    FOR_ITEMS (const Group, group, groups) {
        if (group == leading || (leading->value->step && group->value->is_constant) ||
            exceptions > MOST_EXCEPTIONS)
            continue;
        g_string_append(out, out->len ? "; " : "");
        if (++exceptions > MOST_EXCEPTIONS) {
            g_string_append(out, "…");
            continue;
        }
        append_value(out, group->value, true);
        g_string_append(out, " in");
        append_names(out, group->names, 1);
    }
    return (LoopSummary){g_string_free(out, false), leading->value->step};
}

char *loop_definition(const Program *program, const Place *band, size_t member)
{
    g_autoptr(GHashTable) values = loop_values_new();
    g_autoptr(GArray) groups = groups_of(program, band, member, values, is_same_value);
    GString *out = g_string_new("");
    for (guint k = 0; k < MIN(groups->len, MOST_GROUPS); k++) {
        const Group *group = &g_array_index(groups, Group, k);
        g_string_append_printf(out, "%s%s in", k ? "; " : "", group->value->exact);
        append_names(out, group->names, MOST_NAMED);
    }
    return g_string_free(g_string_append(out, groups->len > MOST_GROUPS ? "; …" : ""), false);
}

typedef struct {
    const Place *filter;
    const Tuple *statement;
    isl_set *instances;
    GString *out;
    const char *separator; /* Before the next constraint. */
} Describer;

static isl_stat describe_constraint(isl_constraint *constraint, void *data)
{
    Describer *describer = data;
    const bool is_equality = holds(isl_constraint_is_equality(constraint));
    const bool defines_floor = holds(isl_constraint_is_div_constraint(constraint));
    g_autoptr(isl_aff) slack = isl_constraint_get_aff(constraint);
    isl_constraint_free(constraint);
    if (!slack || defines_floor)
        return isl_stat_ok;
    g_autoptr(Sum) sum = sum_of(slack, describer->instances);
    for (unsigned depth = describer->filter->depth; depth-- > 0;) {
        const Loop *loop = place_loop_at(describer->filter, depth);
        const Piece *piece = formula_piece(loop->value, describer->statement);
        g_autoptr(Sum) value = piece && isl_pw_aff_n_piece(piece->value) == 1
                                   ? sum_of_piece(describer->filter, piece)
                                   : NULL;
        if (value)
            sum_use_loop(sum, loop->name, value);
    }
    g_autofree char *text = sum_constraint_text(sum, is_equality);
    if (*text) {
        g_string_append_printf(describer->out, "%s%s",
                               describer->out->len ? describer->separator : "", text);
        describer->separator = " and ";
    }
    return isl_stat_ok;
}

static isl_stat describe_case(isl_basic_set *one, void *data)
{
    Describer *describer = data;
    describer->separator = " or ";
    if (describer->out->len <= LONGEST_CONDITION)
        isl_basic_set_foreach_constraint(one, describe_constraint, describer);
    isl_basic_set_free(one);
    return isl_stat_ok;
}

char *filter_condition(const Place *filter)
{
    FOR_ITEMS (const Piece, piece, filter->node->formula->pieces) {
        if (holds(isl_set_plain_is_universe(piece->instances)))
            continue;
        const Piece *domain = domain_piece(filter, piece->statement);
        g_autoptr(GString) out = g_string_new("");
        g_autoptr(isl_set) known = isl_set_compute_divs(copy(piece->instances));
        isl_set_foreach_basic_set(
            known, describe_case,
            &(Describer){filter, piece->statement, domain ? domain->instances : known, out, NULL});
        const bool is_cut = g_utf8_strlen(out->str, -1) > LONGEST_CONDITION;
        if (is_cut)
            g_string_truncate(
                out, (gsize)(g_utf8_offset_to_pointer(out->str, LONGEST_CONDITION) - out->str));
        return g_strconcat(out->str, is_cut || out->len == 0 ? "…" : "", NULL);
    }
    return NULL;
}

static Sum *strand_sum(const Strand *strand, unsigned depth)
{
    const Piece *piece =
        formula_piece(place_loop_at(strand->leaf, depth)->value, strand->statement);
    return piece ? sum_of_piece(strand->leaf, piece) : NULL;
}

bool loop_steps_through(const Strand *strand, unsigned outer, unsigned inner)
{
    g_autoptr(Sum) steps = strand_sum(strand, outer);
    g_autoptr(Sum) points = strand_sum(strand, inner);
    if (!steps || !points || sum_step(steps) == 0)
        return false;
    g_autoptr(Sum) difference = sum_unrounded(steps);
    sum_add(difference, points, -1);
    return !sum_has_iterators(difference);
}
