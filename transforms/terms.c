#include "transforms/terms.h"

#include "ir/affine.h"
#include "transforms/nest.h"
#include "tree/names.h"
#include "tree/target.h"

bool words_are_isl(const Call *call, size_t first)
{
    if (first >= call_count(call))
        return false;
    if (call_word(call, first)->kind != WORD_TEXT)
        return call_word(call, first)->kind == WORD_VALUE;
    const char *text = call_word(call, first)->text;
    text += strspn(text, " ");
    return *text == '{' || *text == '[' || strstr(text, "[{");
}

void *words_as_isl(const Edit *edit, size_t first, Notation notation, GError **error)
{
    g_autofree char *text = call_rest(edit->call, first, call_count(edit->call));
    return notation_read(edit->place->ctx, notation,
                         snippet_of(text, edit->call->line, call_offset(edit->call, first)), error);
}

Formula *words_as_formula(const Edit *edit, size_t first, FormulaKind kind, GError **error)
{
    g_autofree char *text = call_rest(edit->call, first, call_count(edit->call));
    return formula_read(edit->place->ctx, kind,
                        snippet_of(text, edit->call->line, call_offset(edit->call, first)), NULL,
                        error);
}

GPtrArray *words_as_band(const Edit *edit, size_t first, size_t end, GError **error)
{
    if (first < end && call_word(edit->call, first)->kind == WORD_VALUE) {
        GPtrArray *given = list_of(formula_unref);
        g_ptr_array_add(given, formula_ref(call_word(edit->call, first)->value));
        return given;
    }
    g_autofree char *text = g_strchomp(call_rest(edit->call, first, end));
    const Snippet snippet = snippet_of(text, edit->call->line, call_offset(edit->call, first));
    g_autoptr(GPtrArray) values = formulas_read_band(edit->place->ctx, snippet, NULL, error);
    if (values && values->len == 0)
        return call_fail(edit->call, first, error, "a band needs at least one loop");
    return g_steal_pointer(&values);
}

/* The names in an expression that are not parameters. They stand in for parameters until the loops
 * that they name are known. */
typedef struct {
    const Edit *edit;
    GPtrArray *names, *uses;
} Names;

static void names_clear(Names *names)
{
    g_ptr_array_unref(names->names);
    g_ptr_array_unref(names->uses);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Names, names_clear)

static isl_pw_aff *look_up(Affine *affine, const Expr *expr, G_GNUC_UNUSED GError **error)
{
    Names *names = affine->data;
    if (expr->kind != EXPR_NAME)
        return NULL;
    FOR_ITEMS (const Parameter, parameter, names->edit->program->parameters)
        if (parameter->spelling == expr->text || parameter->name == expr->text)
            return parameter_value(affine->ctx, parameter->name);
    g_autoptr(isl_space) declared = copy(place_tree(names->edit->place)->formula->parameters);
    if (isl_space_find_dim_by_name(declared, isl_dim_param, expr->text) < 0 &&
        !g_ptr_array_find(names->names, expr->text, NULL)) {
        g_ptr_array_add(names->names, (gpointer)expr->text);
        g_ptr_array_add(names->uses, (gpointer)expr);
    }
    return NULL;
}

static Names names_new(const Edit *edit)
{
    return (Names){edit, g_ptr_array_new(), g_ptr_array_new()};
}

static Affine affine_for(Names *names)
{
    return (Affine){.ctx = names->edit->place->ctx,
                    .source = names->edit->call->line,
                    .lookup = look_up,
                    .data = names};
}

static void *fail_unknown(const Names *names, size_t position, const char *where, GError **error)
{
    g_autoptr(GPtrArray) known = target_loops_near(names->edit->place);
    const char *name = names->names->pdata[position];
    const bool is_elsewhere = g_ptr_array_find(known, name, NULL);
    FOR_ITEMS (const Parameter, parameter, names->edit->program->parameters)
        g_ptr_array_add(known, (gpointer)parameter->spelling);
    g_autofree char *close = is_elsewhere ? g_strdup("") : suggestion(name, known);
    return fail_at(error, names->edit->call->line,
                   ((const Expr *)names->uses->pdata[position])->span.start,
                   "`%s` is neither a parameter nor a loop %s%s", name, where, close);
}

static int depth_of(const Place *place, const char *name)
{
    int depth = (int)place->depth - 1;
    while (depth >= 0 && place_loop_at(place, (unsigned)depth)->name != name)
        depth--;
    return depth;
}

/* A name means the counter that the code shows. */
static isl_pw_aff *as_shown(const Edit *edit, const Place *place, int depth, TAKE isl_pw_aff *value)
{
    return loop_counts_down(edit->program, place_loop_at(place, (unsigned)depth))
               ? isl_pw_aff_neg(value)
               : value;
}

/* The named values for a statement, from its loops or else its iterators. If one is neither, NULL,
 * with its position in `missing`. */
static isl_multi_pw_aff *named_values(const Names *names, const Place *place,
                                      const Tuple *statement, size_t *missing)
{
    isl_set *instances = place_instances(place, statement);
    const Piece *declared = formula_piece(place_tree(place)->formula, statement);
    g_autoptr(isl_multi_pw_aff) values =
        isl_multi_pw_aff_zero(isl_space_from_domain(isl_set_get_space(instances)));
    for (*missing = 0; *missing < names->names->len; ++*missing) {
        const char *name = names->names->pdata[*missing];
        const int depth = depth_of(place, name);
        const int own =
            isl_set_find_dim_by_name(declared ? declared->instances : instances, isl_dim_set, name);
        if (depth < 0 && own < 0)
            return NULL;
        isl_pw_aff *value = depth >= 0
                                ? as_shown(names->edit, place, depth,
                                           place_loop_value(place, statement, (unsigned)depth))
                                : dimension_of(isl_set_get_space(instances), (unsigned)own);
        values = isl_multi_pw_aff_flat_range_product(values, isl_multi_pw_aff_from_pw_aff(value));
    }
    return g_steal_pointer(&values);
}

static const char *const *name_list(const Names *names)
{
    return (const char *const *)names->names->pdata;
}

/* What instances at a leaf are above the groups between it and `top`. */
static isl_union_set *contracted(TAKE isl_set *instances, const Place *leaf, const Place *top)
{
    isl_union_set *outer = isl_union_set_from_set(instances);
    for (const Place *place = leaf; place->index != top->index; place = place->parent)
        if (place->parent->node->kind == NODE_EXPANSION)
            outer = isl_union_set_apply(
                outer, isl_union_map_reverse(copy(place->parent->node->formula->map)));
    return outer;
}

static isl_union_set *instances_where(const Edit *edit, const Expr *expr, GError **error)
{
    g_auto(Names) names = names_new(edit);
    Affine affine = affine_for(&names);
    g_autoptr(isl_set) condition = affine_condition(&affine, expr, error);
    if (!condition)
        return NULL;
    condition = set_unbind(condition, name_list(&names), names.names->len);
    g_autoptr(isl_union_set) chosen = no_instances(edit->place->ctx);
    g_autoptr(isl_union_set) others = no_instances(edit->place->ctx);
    const bool is_renamed = edit->place->node->features & HAS_RENAMING;
    g_autoptr(GArray) strands = place_strands(edit->place);
    size_t furthest = strands->len ? 0 : names.names->len;
    /* A statement that is outside one of the loops does not match. */
    FOR_ITEMS (const Strand, strand, strands) {
        size_t missing = names.names->len;
        isl_set *instances = place_instances(strand->leaf, strand->statement);
        isl_multi_pw_aff *values =
            instances ? named_values(&names, strand->leaf, strand->statement, &missing) : NULL;
        furthest = MAX(furthest, missing);
        if (!values)
            continue;
        isl_set *matching = isl_set_intersect(
            isl_set_preimage_multi_pw_aff(copy(condition), values), copy(instances));
        if (is_renamed)
            others = isl_union_set_union(
                others, contracted(isl_set_subtract(copy(instances), copy(matching)), strand->leaf,
                                   edit->place));
        chosen = isl_union_set_union(chosen, contracted(matching, strand->leaf, edit->place));
    }
    if (furthest < names.names->len)
        return fail_unknown(&names, furthest, "here", error);
    if (!is_renamed)
        return g_steal_pointer(&chosen);
    chosen = isl_union_set_intersect(chosen, place_all_instances(edit->place));
    if (fails(isl_union_set_is_disjoint(chosen, others)))
        return fail(error, "the condition divides a group, which is one statement here; move below "
                           "its expansion node");
    return g_steal_pointer(&chosen);
}

/* Adds the statements at the cursor that have this name. False if there are none. */
static bool add_named(const Edit *edit, const char *name, isl_union_set **chosen)
{
    bool found = false;
    FOR_EACH (const Tuple, statement, place_statements(edit->place)) {
        isl_set *instances =
            same_text(statement->name, name) ? place_instances(edit->place, statement) : NULL;
        if (instances)
            *chosen =
                isl_union_set_add_set(*chosen, isl_set_universe(isl_set_get_space(instances)));
        found |= instances != NULL;
    }
    return found;
}

static void *fail_no_statement(const Edit *edit, size_t word, const char *name, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    FOR_EACH (const Tuple, statement, place_statements(edit->place))
        g_ptr_array_add(known, (gpointer)statement->name);
    g_autofree char *close = suggestion(name, known);
    return call_fail(edit->call, word, error, "there is no statement `%s` here%s", name, close);
}

isl_union_set *words_as_statements(const Edit *edit, size_t first, size_t end, GError **error)
{
    g_autoptr(isl_union_set) chosen = no_instances(edit->place->ctx);
    for (size_t k = first; k < end; k++) {
        const Word *word = call_word(edit->call, k);
        if (word->kind == WORD_STATEMENTS) {
            FOR_EACH (const Tuple, statement, word->statements)
                if (!add_named(edit, statement->name, &chosen))
                    return fail_no_statement(edit, k, statement->name, error);
            continue;
        }
        g_auto(GStrv) parts = g_strsplit(word->text, ",", -1);
        for (char **name = parts; *name; name++)
            if (!add_named(edit, *name, &chosen) && **name)
                return fail_no_statement(edit, k, *name, error);
    }
    return g_steal_pointer(&chosen);
}

isl_union_set *words_as_instances(const Edit *edit, size_t first, GError **error)
{
    const size_t end = call_count(edit->call);
    if (words_are_isl(edit->call, first)) {
        g_autoptr(isl_union_set) set = words_as_isl(edit, first, NOTATION_UNION_SET, error);
        if (set && holds(isl_union_set_is_params(set)))
            return isl_union_set_intersect_params(place_all_instances(edit->place),
                                                  isl_set_from_union_set(copy(set)));
        return g_steal_pointer(&set);
    }
    const bool may_name = first < end && call_word(edit->call, first)->kind != WORD_EXPRESSION;
    isl_union_set *named = may_name ? words_as_statements(edit, first, end, NULL) : NULL;
    g_autoptr(Expr) expr = named ? NULL : call_expression(edit->call, first, end, error);
    return expr ? instances_where(edit, expr, error) : named;
}

static isl_set *condition_from_isl(const Edit *edit, const Place *place, size_t first,
                                   GError **error)
{
    g_autoptr(isl_set) set = words_as_isl(edit, first, NOTATION_SET, error);
    if (!set)
        return NULL;
    if (set_rank(set) > place->depth || holds(isl_set_has_tuple_id(set)))
        return call_fail(
            edit->call, first, error,
            "expected a set over the %u loops outside this node, as in \"[N] -> { [...] : ... }\"",
            place->depth);
    isl_set *flat =
        holds(isl_set_is_params(set)) ? isl_set_from_params(copy(set)) : isl_set_flatten(copy(set));
    return isl_set_add_dims(flat, isl_dim_set, place->depth - set_rank(set));
}

isl_set *words_as_condition(const Edit *edit, const Place *place, size_t first, GError **error)
{
    if (words_are_isl(edit->call, first))
        return condition_from_isl(edit, place, first, error);
    g_autoptr(Expr) expr = call_expression(edit->call, first, call_count(edit->call), error);
    g_auto(Names) names = names_new(edit);
    Affine affine = affine_for(&names);
    g_autoptr(isl_set) condition = expr ? affine_condition(&affine, expr, error) : NULL;
    if (!condition)
        return NULL;
    g_autoptr(isl_space) loops = isl_space_set_alloc(place->ctx, 0, place->depth);
    g_autoptr(isl_multi_pw_aff) values = isl_multi_pw_aff_zero(isl_space_from_domain(copy(loops)));
    for (guint k = 0; k < names.names->len; k++) {
        const int depth = depth_of(place, names.names->pdata[k]);
        if (depth < 0)
            return fail_unknown(&names, k, "outside this node", error);
        values = isl_multi_pw_aff_flat_range_product(
            values, isl_multi_pw_aff_from_pw_aff(
                        as_shown(edit, place, depth, dimension_of(copy(loops), (unsigned)depth))));
    }
    return isl_set_preimage_multi_pw_aff(
        set_unbind(copy(condition), name_list(&names), names.names->len), copy(values));
}

bool edit_to_gap_for(Edit *edit, size_t first, GError **error)
{
    edit_to_gap(edit);
    g_autoptr(Place) inside = place_ref(edit->place);
    while (node_is_transparent(inside->node))
        place_move(&inside, place_child(inside, 0));
    g_autoptr(isl_set) condition = words_as_condition(edit, inside, first, error);
    unsigned needed = inside->depth;
    while (condition && needed > edit->place->depth &&
           fails(isl_set_involves_dims(condition, isl_dim_set, needed - 1, 1)))
        needed--;
    if (condition && needed > edit->place->depth) {
        const Place *band = place_band_at(inside, needed - 1);
        const bool is_last = needed == band->depth + node_loop_count(band->node);
        edit_move(edit, is_last ? place_child(band, 0) : place_ref(band),
                  is_last ? 0 : needed - band->depth);
        edit_split(edit);
    }
    return condition;
}

isl_union_pw_aff *expression_value(const Edit *edit, const Place *inside, const Expr *expr,
                                   GError **error)
{
    g_auto(Names) names = names_new(edit);
    Affine affine = affine_for(&names);
    g_autoptr(isl_pw_aff) function = affine_value(&affine, expr, error);
    if (!function)
        return NULL;
    function = function_unbind(function, name_list(&names), names.names->len);
    g_autoptr(isl_union_pw_aff) all = no_value(inside->ctx);
    FOR_EACH (const Tuple, statement, place_statements(inside)) {
        size_t missing = 0;
        if (!place_instances(inside, statement))
            continue;
        isl_multi_pw_aff *values = named_values(&names, inside, statement, &missing);
        if (!values)
            return missing < names.names->len
                       ? fail_unknown(&names, missing, "around all statements here", error)
                       : NULL;
        all = isl_union_pw_aff_add_pw_aff(all,
                                          isl_pw_aff_pullback_multi_pw_aff(copy(function), values));
    }
    return g_steal_pointer(&all);
}
