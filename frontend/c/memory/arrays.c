/* From references to arrays and accesses, with whatever may overlap accounted for. */
#include "frontend/c/library.h"
#include "frontend/c/model.h"
#include "ir/linear.h"

/* Stands for files, the C library's state and all else that calls may share. */
#define OUTSIDE "the outside world"

static isl_set *instances_of(const Model *model, const Statement *statement)
{
    return g_hash_table_lookup(model->instances, statement);
}

/* Whether the symbol's array stands for elements, and not for the variable as a whole. */
static bool has_elements(const Model *model, const Symbol *symbol)
{
    return symbol->dimensions->len > 0 && is_steady(model, symbol);
}

Array *model_array(Model *model, const Symbol *symbol)
{
    Usage *usage = usage_of(model, symbol->number);
    if (usage->array)
        return usage->array;
    Array *array = usage->array = program_add_array(
        model->program,
        usage->parameter ? usage->parameter : model_unique_name(model, symbol->name));
    const bool is_whole = !has_elements(model, symbol);
    array->spelling = symbol->spelling;
    array->variable = symbol->number;
    array->element = is_whole ? symbol->type : symbol->element;
    array->element_text = is_whole ? symbol->type_text : symbol->element_text;
    array->is_live = (usage->is_read_later || is_exposed(model, symbol) || !is_whole) &&
                     !model_assumes(model, REQUEST_DEAD, symbol, NULL);
    return array;
}

/* From instances to the values of some subscripts. One that is not affine may have any value. */
static isl_map *relation_of(Model *model, const Reference *reference, GPtrArray *subscripts,
                            bool *is_exact)
{
    g_autoptr(isl_set) anything = any_parameters(model->program->ctx);
    isl_set *elements = isl_set_from_params(copy(reference->where));
    g_autoptr(isl_set) where = without_unknowns(copy(reference->where));
    for (guint k = 0; k < subscripts->len; k++) {
        g_autoptr(Expr) subscript =
            subscripts->pdata[k] ? model_bounded(model, subscripts->pdata[k], reference->where)
                                 : NULL;
        g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(reference->where));
        g_autoptr(isl_pw_aff) value =
            subscript ? model_value(model, subscript, &risks, NULL) : NULL;
        g_autoptr(isl_set) within = with_unknowns(model, copy(reference->where), subscript);
        if (!value || !model_assume_not(model, isl_set_intersect(copy(risks), copy(within)), within,
                                        LARGE_SIZE)) {
            elements = isl_set_add_dims(elements, isl_dim_set, 1);
            *is_exact = false;
            continue;
        }
        elements = isl_set_flat_product(
            elements, isl_set_intersect_params(isl_set_from_pw_aff(copy(value)), copy(within)));
        *is_exact &= !has_unknown(subscript);
        if (!*is_exact)
            continue;
        expr_unref(subscripts->pdata[k]);
        subscripts->pdata[k] = expr_simplify(
            expr_from_value(copy(value), isl_pw_aff_n_piece(value) > 1 ? where : anything));
    }
    elements = without_unknowns(elements);
    /* The iterators become inputs, and the counters of loops inside the statement go. */
    isl_set *instances = instances_of(model, reference->statement);
    const unsigned own = set_rank(instances);
    unsigned count = own;
    while (isl_set_find_dim_by_name(elements, isl_dim_param, iterator_names()[count]) >= 0)
        count++;
    isl_map *relation = isl_map_from_range(elements);
    for (unsigned k = count; k-- > 0;) {
        const int position = isl_map_find_dim_by_name(relation, isl_dim_param, iterator_names()[k]);
        relation = k < own ? isl_map_move_dims(relation, isl_dim_in, 0, isl_dim_param,
                                               (unsigned)position, 1)
                           : isl_map_project_out(relation, isl_dim_param, (unsigned)position, 1);
        FOR_EACH (const Expr, subscript, subscripts)
            *is_exact &= k < own || !expr_mentions(subscript, EXPR_ITERATOR, k);
    }
    return isl_map_set_tuple_id(relation, isl_dim_in, isl_set_get_tuple_id(instances));
}

/* A local belongs to one iteration of the loops around its declaration. */
static isl_map *with_owner(TAKE isl_map *relation, const Array *array)
{
    relation = equate_first(isl_map_insert_dims(relation, isl_dim_out, 0, array->private_rank),
                            array->private_rank);
    return isl_map_set_tuple_name(relation, isl_dim_out, array->name);
}

/* Whether the path ends in a field with several dimensions, whose sizes are not known here. */
static bool ends_in_field_rows(const Path *path)
{
    guint subscripts = 0;
    FOR_EACH (const Expr, step, path->steps)
        subscripts = step && step->kind == EXPR_NUMBER && step->text ? 0 : subscripts + 1;
    return path->has_fields && subscripts > 1;
}

static bool stays_in_row(Model *model, const Reference *reference, const Expr *step,
                         const char *dimension)
{
    const bool must_show = reference->path.is_derived;
    if (!step)
        return !must_show;
    /* The references of a loop nest ask the same again and again. */
    g_autofree char *text = expr_format(step);
    g_autofree char *question =
        g_strdup_printf("%p %d %s %s", (void *)reference->where, must_show, dimension, text);
    if (g_hash_table_contains(model->fitting, question))
        return true;
    g_autoptr(Expr) size = dimension_size(model->program, dimension);
    bool stays = size && size->kind == EXPR_NUMBER && step->kind == EXPR_NUMBER &&
                 step->number >= 0 && step->number < size->number;
    g_autoptr(isl_set) bad =
        size && !stays ? subscript_overrun(model, reference, step, size) : NULL;
    if (bad)
        stays = must_show ? model_assume_not(model, copy(bad), reference->where, SMALL_SIZE)
                          : model_can_avoid(model, bad, reference->where, SMALL_SIZE);
    stays |= !bad && !must_show;
    if (stays)
        g_hash_table_add(model->fitting, g_steal_pointer(&question));
    return stays;
}

/* Whether each inner subscript stays in its row. C demands that of a[i][j], so that is trusted
 * unless it cannot be true. Arithmetic on a pointer often runs on, so there it must be shown. */
static bool stays_in_rows(Model *model, const Reference *reference)
{
    const Path *path = &reference->path;
    const GPtrArray *dimensions = path->symbol->dimensions;
    if (!path->is_derived && !reference->is_certain)
        return true;
    if (path->is_derived && ends_in_field_rows(path))
        return false;
    for (guint k = 1; k < MIN(path->steps->len, dimensions->len); k++) {
        if (same_text(dimensions->pdata[k], "*"))
            continue;
        if (!stays_in_row(model, reference, path->steps->pdata[k], dimensions->pdata[k]))
            return false;
    }
    return true;
}

/* With both factors of a size negative, their product says nothing of the rows. */
static isl_map *within_rows(Model *model, TAKE isl_map *relation, const Reference *reference,
                            const Flat *flat)
{
    g_autoptr(Expr) count = flat_row_count(model, reference, flat);
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(reference->where));
    g_autoptr(isl_pw_aff) end = count ? model_value(model, count, &risks, NULL) : NULL;
    if (!end ||
        !model_assume_not(model,
                          isl_set_intersect(isl_set_complement(isl_pw_aff_nonneg_set(copy(end))),
                                            copy(reference->where)),
                          reference->where, LARGE_SIZE))
        return relation;
    isl_space *elements = isl_space_range(isl_map_get_space(relation));
    isl_pw_aff *row = dimension_of(copy(elements), 0);
    isl_set *below = isl_pw_aff_lt_set(row, isl_pw_aff_insert_domain(copy(end), elements));
    return isl_map_intersect_range(relation, isl_set_lower_bound_si(below, isl_dim_set, 0, 0));
}

/* What a callee touches of an array needs only one access for each way of touching it. */
static bool joins_earlier(const Reference *reference, const Array *array, isl_map *relation,
                          bool is_exact)
{
    FOR_ITEMS (Access, access, reference->statement->accesses)
        if (access->is_hidden && access->array == array && access->reads == reference->reads &&
            access->writes == reference->writes && access->is_guess == !is_exact &&
            access->is_certain == (reference->is_certain && is_exact) &&
            map_rank(access->relation, isl_dim_out) == map_rank(relation, isl_dim_out)) {
            if (!holds(isl_map_plain_is_equal(access->relation, relation)))
                access->relation =
                    isl_map_coalesce(isl_map_union(access->relation, copy(relation)));
            return true;
        }
    return false;
}

static void add_access(Model *model, Reference *reference, const Array *array, const Flat *flat)
{
    const GPtrArray *strides = array->strides;
    const Symbol *symbol = reference->path.symbol;
    reference->path.is_open = reference->path.is_open || !stays_in_rows(model, reference);
    g_autoptr(GPtrArray) subscripts = reference->path.is_open ? list_of(expr_unref)
                                      : strides ? flat_subscripts(model, reference, flat)
                                                : path_copy(&reference->path).steps;
    /* An access with too few subscripts may touch all that is below them. */
    if (reference->path.is_open && has_elements(model, symbol))
        g_ptr_array_set_size(subscripts, (gint)(strides ? strides->len : 1));
    bool is_exact = !reference->path.is_open;
    isl_map *relation = with_owner(relation_of(model, reference, subscripts, &is_exact), array);
    if (strides && !subscripts->pdata[0])
        relation = within_rows(model, relation, reference, flat);
    const bool is_hidden = !reference->node && reference->is_verbatim && !array->is_local;
    if (is_hidden && joins_earlier(reference, array, relation, is_exact)) {
        isl_map_free(relation);
        return;
    }
    Access *access = program_add_access(model->program, reference->statement, relation);
    access->is_hidden = is_hidden;
    access->reads = reference->reads;
    access->writes = reference->writes;
    access->is_certain = reference->is_certain && is_exact;
    access->is_guess = !is_exact;
    access->assumption = is_exact ? NULL : g_intern_static_string("assume independent");
    access->combiner = reference->accumulation.combiner;
    access->is_exact_reduction = reference->accumulation.is_exact;
    access->keeps_order = reference->accumulation.keeps_order;
    access->is_position = reference->accumulation.is_position;
    const size_t full = has_elements(model, symbol) ? symbol->dimensions->len : 0;
    if (is_exact && (array->is_local || !reference->is_verbatim) && !reference->path.has_fields &&
        reference->path.steps->len == full && (!strides || full == 1))
        access->index = g_ptr_array_ref(subscripts);
    access->alias = reference->path.is_open ? NULL : expr_ref(reference->path.alias);
    if (reference->node)
        reference->node->access = reference->statement->accesses->len;
}

Access *model_touch_all(Model *model, Statement *statement, const Array *array, bool reads,
                        bool writes)
{
    isl_map *relation = isl_map_from_domain(copy(instances_of(model, statement)));
    Access *access = program_add_access(model->program, statement, with_owner(relation, array));
    access->reads = reads;
    access->writes = writes;
    access->is_guess = true;
    return access;
}

static bool is_named_in(const char *name, const GPtrArray *texts)
{
    FOR_EACH (const char, text, texts)
        if (text_has_word(text, name))
            return true;
    return false;
}

static bool has_named_size(const Symbol *array)
{
    FOR_EACH (const char, dimension, array->dimensions)
        if (dimension[strspn(dimension, "0123456789*")])
            return true;
    return false;
}

/* The variables in the sizes of arrays become parameters, so that `verify` can choose them. */
static void add_sizes(Model *model, const Symbol *array)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GPtrArray) symbols = has_named_size(array) ? usage_symbols(model) : g_ptr_array_new();
    for (guint k = symbols->len; k-- > 0;) {
        const Symbol *symbol = symbols->pdata[k];
        const bool is_before = !symbol->owner && symbol->position < array->position;
        if (is_before && type_is_integer(symbol->type) && !symbol->has_value &&
            is_named_in(symbol->name, array->dimensions) &&
            usage_of(model, symbol->number)->is_in_scope && is_steady(model, symbol) &&
            g_hash_table_add(seen, (gpointer)symbol->name))
            model_parameter(model, symbol);
    }
}

/* Where the region follows the pointers in a table it changes none, so reading one is no access. */
static bool only_finds_row(const Model *model, const Reference *reference)
{
    return usage_of(model, reference->path.symbol->number)->has_rows && reference->is_pointer &&
           !reference->path.has_fields;
}

static void add_accesses(Model *model, const Symbol *symbol, const GPtrArray *references)
{
    Array *array = model_array(model, symbol);
    g_autoptr(Flat) flat =
        array->is_local || symbol->dimensions->len == 0 ? NULL : flat_new(references);
    array->strides = flat ? flat_strides(flat) : NULL;
    for (int is_later = 0; is_later < 2; is_later++)
        FOR_EACH (Reference, reference, references)
            if (is_later == (flat && !flat_has_row(flat, reference)))
                add_access(model, reference, reference->local ? reference->local : array, flat);
}

static void add_all_accesses(Model *model)
{
    g_autoptr(GHashTable) by_symbol = pointer_table(g_ptr_array_unref);
    FOR_ITEMS (Reference, reference, model->references) {
        gpointer symbol = (gpointer)reference->path.symbol;
        if (only_finds_row(model, reference))
            continue;
        if (!g_hash_table_contains(by_symbol, symbol)) {
            g_hash_table_insert(by_symbol, symbol, g_ptr_array_new());
            if (!usage_of(model, reference->path.symbol->number)->is_inside)
                add_sizes(model, symbol);
        }
        g_ptr_array_add(g_hash_table_lookup(by_symbol, symbol), reference);
    }
    g_autoptr(GPtrArray) symbols = usage_symbols(model);
    FOR_EACH (const Symbol, symbol, symbols)
        if (g_hash_table_contains(by_symbol, symbol))
            add_accesses(model, symbol, g_hash_table_lookup(by_symbol, symbol));
}

/* Whether a call, or a pointer of unknown origin, can reach the memory of a symbol's array. */
static bool is_reachable(const Model *model, const Symbol *symbol)
{
    const Usage *usage = usage_of(model, symbol->number);
    if (!symbol_is_pointer(symbol) || !is_steady(model, symbol))
        return (is_exposed(model, symbol) && !symbol->is_constant) || usage->has_rows;
    return !symbol->is_restricted || usage->escapes || usage->has_rows || is_exposed(model, symbol);
}

static bool find_opaque_call(const Expr *expr, const void *found)
{
    const bool is_opaque = expr->kind == EXPR_CALL && expr->text && expr->number != EFFECT_NONE &&
                           library_kind(expr->text) == LIBRARY_UNKNOWN &&
                           type_is_number(expr->type);
    if (is_opaque)
        *(const char **)found = expr->text;
    return is_opaque;
}

/* The assumption about a function whose result the statement uses, or NULL. */
static const char *purity_of(const Statement *statement)
{
    const char *name = NULL;
    g_autofree char *command = expr_any(statement->body, find_opaque_call, (void *)&name)
                                   ? g_strconcat("assume pure ", name, NULL)
                                   : NULL;
    return g_intern_string(command);
}

static void account_for_effects(Model *model)
{
    Array *outside = NULL;
    FOR_EACH (Statement, statement, model->program->statements) {
        const int effects = GPOINTER_TO_INT(g_hash_table_lookup(model->effects, statement));
        const bool writes = effects & 1 << EFFECT_ANY;
        const bool reads = writes || effects & 1 << EFFECT_READS;
        if (effects <= 1 << EFFECT_NONE && !model->has_barriers)
            continue;
        if (!outside) {
            outside = program_add_array(model->program, OUTSIDE);
            outside->may_be_per_thread = true;
        }
        const char *assumption = purity_of(statement);
        model_touch_all(model, statement, outside, true, effects >= 1 << EFFECT_LIBRARY)
            ->assumption = assumption;
        g_autoptr(GPtrArray) symbols = usage_symbols(model);
        FOR_EACH (const Symbol, symbol, symbols) {
            const bool is_touched = reads && usage_is_known(model, symbol->number);
            const Array *array = is_touched ? usage_of(model, symbol->number)->array : NULL;
            if (array && !array->is_local && is_reachable(model, symbol))
                model_touch_all(model, statement, array, true, writes)->assumption = assumption;
        }
    }
}

static bool is_needed(const Model *model, const Symbol *symbol)
{
    const Usage *usage = g_hash_table_lookup(model->usages, GSIZE_TO_POINTER(symbol->number));
    return usage && (usage->array || usage->parameter || usage->is_mentioned || usage->is_counter);
}

static void add_variable(Model *model, const Symbol *symbol)
{
    const Usage *usage = usage_of(model, symbol->number);
    const char *name = usage->parameter ? usage->parameter : symbol->name;
    const Variable variable = {.name = usage->array ? usage->array->name : name,
                               .spelling = symbol->spelling,
                               .place = symbol->place,
                               .container = symbol->cxx.container,
                               .is_reference = symbol->is_reference,
                               .type = symbol->type,
                               .element = symbol->element,
                               .element_text = symbol->element_text,
                               .dimensions = g_ptr_array_ref(symbol->dimensions),
                               .slots = g_array_ref(symbol->slots),
                               .is_global = symbol->is_global,
                               .is_external = symbol->is_external,
                               .is_array = symbol->is_array,
                               .is_constant = symbol->is_constant,
                               .is_restricted = symbol->is_restricted,
                               .is_field = symbol->owner != 0,
                               .is_live = (usage->is_read_later || is_exposed(model, symbol)) &&
                                          !model_assumes(model, REQUEST_DEAD, symbol, NULL),
                               .is_declared = usage->is_hoisted,
                               .is_counter = usage->is_counter,
                               .is_private = is_thread_own(model, symbol)};
    g_array_append_val(model->program->environment->variables, variable);
}

void model_finish_memory(Model *model)
{
    Environment *environment = model->program->environment;
    g_array_unref(environment->constants);
    g_array_unref(environment->offsets);
    environment->constants = g_array_ref(model->unit->constants);
    environment->offsets = g_array_ref(model->unit->offsets);
    add_all_accesses(model);
    g_autoptr(GPtrArray) symbols = usage_symbols(model);
    FOR_EACH (const Symbol, symbol, symbols) {
        if (is_needed(model, symbol) && !usage_of(model, symbol->number)->is_inside)
            add_sizes(model, symbol);
        for (long owner = is_needed(model, symbol) ? symbol->owner : 0; owner;
             owner = c_symbol(model->unit, owner)->owner)
            usage_of(model, owner)->is_mentioned = true;
    }
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    g_autoptr(GPtrArray) all_symbols = usage_symbols(model);
    FOR_EACH (Symbol, symbol, all_symbols) {

        if (!is_needed(model, symbol) || is_named_constant(model, symbol) ||
            (symbol->is_global && type_is_stream(symbol->type)))
            continue;
        const Usage *usage = usage_of(model, symbol->number);
        if (!usage->is_inside || usage->is_hoisted) {
            add_variable(model, symbol);
            g_ptr_array_add(variables, symbol);
        }
    }
    model_finish_overlaps(model, variables);
    account_for_effects(model);
    model_finish_evaluations(model);
}
