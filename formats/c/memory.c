/* From references to arrays and accesses, with whatever may overlap accounted for. */
#include "formats/c/model.h"
#include "tree/linear.h"

/* Stands for files, the C library's state and all else that calls may share. */
#define OUTSIDE "the outside world"

static isl_set *instances_of(const Model *model, const Statement *statement)
{
    return g_hash_table_lookup(model->instances, statement);
}

static Expr *as_parameter(const Expr *expr, void *data)
{
    Model *model = data;
    FOR_EACH (const Symbol, symbol, model->unit->symbols)
        if (expr->kind == EXPR_NAME && symbol->spelling == expr->text &&
            usage_of(model, symbol->number)->parameter)
            return expr_name(usage_of(model, symbol->number)->parameter);
    return NULL;
}

static Array *array_for(Model *model, const Symbol *symbol)
{
    Usage *usage = usage_of(model, symbol->number);
    if (usage->array)
        return usage->array;
    Array *array = usage->array = program_add_array(
        model->program,
        usage->parameter ? usage->parameter : model_unique_name(model, symbol->name));
    array->spelling = symbol->spelling;
    array->variable = symbol->number;
    array->element = symbol->element;
    array->element_text = symbol->element_text;
    array->is_live =
        usage->is_read_later || is_exposed(model, symbol) || symbol->dimensions->len > 0;
    return array;
}

/* From instances to the values of some subscripts. One that is not affine may have any value. */
static isl_map *relation_of(Model *model, const Reference *reference, GPtrArray *subscripts,
                            bool *is_exact)
{
    g_autoptr(isl_set) anything = any_parameters(model->program->ctx);
    g_autoptr(isl_set) outer = model->where;
    model->where = copy(reference->where);
    isl_set *elements = isl_set_from_params(copy(reference->where));
    for (guint k = 0; k < subscripts->len; k++) {
        const Expr *subscript = reference->path.is_open ? NULL : subscripts->pdata[k];
        g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(reference->where));
        g_autoptr(isl_pw_aff) value =
            subscript ? model_value(model, subscript, &risks, NULL) : NULL;
        if (value &&
            model_assume_not(model, isl_set_intersect(copy(risks), copy(reference->where)))) {
            elements = isl_set_flat_product(elements, isl_set_from_pw_aff(copy(value)));
            expr_unref(subscripts->pdata[k]);
            subscripts->pdata[k] = expr_simplify(expr_from_value(
                copy(value), isl_pw_aff_n_piece(value) > 1 ? reference->where : anything));
        } else {
            elements = isl_set_add_dims(elements, isl_dim_set, 1);
            *is_exact = false;
        }
    }
    isl_set_free(model->where);
    model->where = g_steal_pointer(&outer);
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

static void add_access(Model *model, const Reference *reference, Array *array,
                       const GPtrArray *strides)
{
    g_autoptr(GPtrArray) subscripts = strides ? flat_subscripts(model, reference, strides)
                                              : g_ptr_array_ref(reference->path.steps);
    if (!subscripts) {
        subscripts = list_of(expr_unref);
        g_ptr_array_set_size(subscripts, (gint)strides->len);
    }
    bool is_exact = reference->node && !reference->path.is_open;
    isl_map *relation = with_owner(relation_of(model, reference, subscripts, &is_exact), array);
    Access *access = program_add_access(model->program, reference->statement, relation);
    access->reads = reference->reads;
    access->writes = reference->writes;
    access->is_certain = reference->is_certain && is_exact;
    access->reduction = reference->reduction;
    const size_t full = array->is_local ? array->extents->len
                        : strides       ? strides->len
                                        : reference->path.symbol->dimensions->len;
    if (is_exact && reference->path.is_plain && subscripts->len == full)
        access->index = g_ptr_array_ref(subscripts);
    if (reference->node)
        reference->node->access = reference->statement->accesses->len;
}

static void add_any_access(Model *model, Statement *statement, const Array *array, bool reads,
                           bool writes)
{
    isl_map *relation = isl_map_from_domain(copy(instances_of(model, statement)));
    if (set_rank(instances_of(model, statement)) < array->private_rank) {
        isl_map_free(relation);
        return;
    }
    Access *access = program_add_access(model->program, statement, with_owner(relation, array));
    access->reads = reads;
    access->writes = writes;
}

static bool is_table(const Symbol *symbol)
{
    return g_ptr_array_find(symbol->dimensions, g_intern_string("*"), NULL);
}

static void add_accesses(Model *model, const Symbol *symbol)
{
    g_autoptr(GPtrArray) references = g_ptr_array_new();
    FOR_ITEMS (Reference, reference, model->references)
        if (reference->path.symbol == symbol)
            g_ptr_array_add(references, reference);
    if (references->len == 0)
        return;
    Array *array = array_for(model, symbol);
    g_autoptr(GPtrArray) strides = array->is_local ? NULL : flat_strides(references);
    for (guint k = 0; strides && k < strides->len; k++) {
        array->strides = array->strides ? array->strides : list_of(expr_unref);
        g_ptr_array_add(array->strides, flat_stride_expr(strides->pdata[k]));
    }
    FOR_EACH (Reference, reference, references) {
        /* The rows of a table of pointers may be one and the same. */
        reference->path.is_open |= is_table(symbol) && reference->path.steps->len > 0;
        add_access(model, reference, array, strides);
    }
}

/* How the region touches an array. */
typedef struct {
    const Symbol *symbol;
    const Array *array;
    size_t variable;
    bool is_written, is_measurable;
} Memory;

static Memory memory_of(const Model *model, const Symbol *symbol, size_t variable)
{
    Memory memory = {symbol, usage_of(model, symbol->number)->array, variable, false,
                     !is_table(symbol)};
    FOR_EACH (const Statement, statement, model->program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (access->array != memory.array)
                continue;
            memory.is_written |= access->writes;
            if (symbol->dimensions->len == 0 || symbol->is_array)
                continue;
            g_autoptr(isl_set) rows =
                map_rank(access->relation, isl_dim_out)
                    ? isl_map_range(keep_outputs(copy(access->relation), 0, 1))
                    : NULL;
            memory.is_measurable &= rows && holds(isl_set_is_bounded(rows));
        }
    return memory;
}

static bool is_free_pointer(const Symbol *symbol)
{
    return symbol->dimensions->len > 0 &&
           (is_table(symbol) || (!symbol->is_array && !symbol->is_restricted));
}

/* C lets only a character, or a struct with such a field, stand for an object of another type. */
static bool types_may_overlap(Type first, Type second)
{
    const bool either_is_loose =
        first.bytes == 1 || second.bytes == 1 || !type_is_number(first) || !type_is_number(second);
    return either_is_loose ||
           (first.bytes == second.bytes && type_is_integer(first) == type_is_integer(second));
}

static bool may_overlap(const Model *model, const Memory *pointer, const Memory *other)
{
    const Symbol *symbol = other->symbol;
    if (!is_free_pointer(pointer->symbol) || !(pointer->is_written || other->is_written) ||
        symbol->is_constant)
        return false;
    const bool can_measure = pointer->is_measurable && other->is_measurable;
    if (symbol->dimensions->len == 0)
        return is_exposed(model, symbol) &&
               types_may_overlap(pointer->symbol->element, symbol->element);
    return (is_free_pointer(symbol) || symbol->is_array) &&
           (can_measure || types_may_overlap(pointer->symbol->element, symbol->element));
}

/* Whatever touches the one may touch any element of the other. */
static void merge_into(Model *model, const Memory *from, const Memory *to)
{
    FOR_EACH (Statement, statement, model->program->statements) {
        bool reads = false;
        bool writes = false;
        FOR_ITEMS (const Access, access, statement->accesses) {
            reads |= access->array == from->array && access->reads;
            writes |= access->array == from->array && access->writes;
        }
        if (to->array && (reads || writes))
            add_any_access(model, statement, to->array, reads, writes);
    }
}

static void account_for_overlaps(Model *model, const GArray *memories)
{
    FOR_ITEMS (const Memory, first, memories)
        for (const Memory *second = first + 1; second != first_end; second++) {
            if (!may_overlap(model, first, second) && !may_overlap(model, second, first))
                continue;
            if (first->is_measurable && second->is_measurable) {
                g_array_append_val(model->program->region->overlaps,
                                   ((Overlap){first->variable, second->variable}));
                continue;
            }
            merge_into(model, first, second);
            merge_into(model, second, first);
            g_ptr_array_add(model->program->notices,
                            g_strdup_printf("%s and %s may overlap in ways that no test can rule "
                                            "out; `restrict` would allow more edits",
                                            first->symbol->spelling, second->symbol->spelling));
        }
}

static void account_for_effects(Model *model)
{
    const Array *outside = NULL;
    FOR_EACH (Statement, statement, model->program->statements) {
        const Effect effect =
            (Effect)GPOINTER_TO_INT(g_hash_table_lookup(model->effects, statement));
        if (effect == EFFECT_NONE)
            continue;
        outside = outside ? outside : program_add_array(model->program, OUTSIDE);
        add_any_access(model, statement, outside, true, effect != EFFECT_READS);
        FOR_EACH (const Symbol, symbol, model->unit->symbols) {
            const Array *array = usage_of(model, symbol->number)->array;
            const bool is_reachable = is_exposed(model, symbol) ||
                                      (symbol->dimensions->len > 0 && array && !array->is_local);
            if (effect != EFFECT_LIBRARY && array && is_reachable && !symbol->is_constant)
                add_any_access(model, statement, array, true, effect == EFFECT_ANY);
        }
    }
}

bool symbol_sizes(const Symbol *symbol, const Symbol *array)
{
    FOR_EACH (const char, dimension, array->dimensions)
        for (const char *at = dimension; (at = strstr(at, symbol->name)); at++)
            if (identifier_length(at) == strlen(symbol->name) &&
                (at == dimension || !(g_ascii_isalnum(at[-1]) || at[-1] == '_')))
                return true;
    return false;
}

static bool is_needed(const Model *model, const Symbol *symbol)
{
    const Usage *usage = usage_of(model, symbol->number);
    return usage->array || usage->parameter || usage->is_mentioned || usage->is_counter;
}

/* The variables in the sizes of arrays become parameters, so that `verify` can choose them. */
static void add_sizes(Model *model, const Symbol *array)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_EACH (const Symbol, symbol, model->unit->symbols) {
        const Usage *usage = usage_of(model, symbol->number);
        if (usage->is_in_scope && type_is_integer(symbol->type) && !symbol->has_value &&
            !usage->assignments && symbol_sizes(symbol, array) &&
            g_hash_table_add(seen, (gpointer)symbol->name))
            model_parameter(model, symbol);
    }
}

static void add_extents(Model *model, const Symbol *symbol, Array *array)
{
    array->extents = list_of(expr_unref);
    for (guint k = 0; symbol->is_array && k < symbol->dimensions->len; k++) {
        const char *text = symbol->dimensions->pdata[k];
        g_autoptr(Source) source = source_new("", text, strlen(text));
        g_autoptr(Expr) size = expr_parse(source, (Span){0, source->length}, NULL);
        g_ptr_array_add(array->extents, expr_map(size, as_parameter, model));
    }
}

Array *model_add_local(Model *model, const Symbol *symbol)
{
    add_sizes(model, symbol);
    Array *array = array_for(model, symbol);
    array->is_local = true;
    array->is_live = false;
    array->rank = array->private_rank = model->levels->len;
    if (!symbol->is_array) {
        array->element = symbol->type;
        array->element_text = symbol->type_text;
    }
    add_extents(model, symbol, array);
    return array;
}

void model_finish_memory(Model *model)
{
    Region *region = model->program->region;
    for (guint k = 0; k < model->unit->symbols->len; k++)
        add_accesses(model, model->unit->symbols->pdata[k]);
    FOR_EACH (const Symbol, symbol, model->unit->symbols) {
        if (is_needed(model, symbol))
            add_sizes(model, symbol);
        for (long owner = is_needed(model, symbol) ? symbol->owner : 0; owner;
             owner = c_symbol(model->unit, owner)->owner)
            usage_of(model, owner)->is_mentioned = true;
    }
    g_autoptr(GArray) memories = array_of(sizeof(Memory), NULL);
    FOR_EACH (const Symbol, symbol, model->unit->symbols) {
        const Usage *usage = usage_of(model, symbol->number);
        if (symbol->has_value)
            g_array_append_val(region->constants, ((Constant){symbol->number, symbol->value}));
        if (!is_needed(model, symbol) || symbol->has_value ||
            (usage->is_inside && !usage->is_hoisted))
            continue;
        const Variable variable = {usage->array       ? usage->array->name
                                   : usage->parameter ? usage->parameter
                                                      : symbol->name,
                                   symbol->spelling,
                                   symbol->type,
                                   symbol->element,
                                   symbol->element_text,
                                   g_ptr_array_ref(symbol->dimensions),
                                   symbol->is_global,
                                   symbol->is_constant,
                                   symbol->is_restricted,
                                   symbol->owner != 0,
                                   usage->is_read_later || is_exposed(model, symbol),
                                   usage->is_hoisted,
                                   usage->is_counter};
        if (usage->array || usage->parameter)
            g_array_append_val(memories,
                               ((Memory[]){memory_of(model, symbol, region->variables->len)})[0]);
        g_array_append_val(region->variables, variable);
    }
    account_for_overlaps(model, memories);
    account_for_effects(model);
}
