/* Variables that may share memory. A test in the saved code rules that out where it can. Elsewhere
 * whatever touches the one is taken to touch all of the other. */
#include "frontend/c/model.h"

/* A variable itself, or what a pointer leads to. */
typedef struct {
    const Symbol *symbol;
    size_t variable;
    const Array *array; /* NULL if no statement touches it, as with a counter. */
    Type element;
    bool is_target; /* Of a pointer. */
    bool is_written, is_measurable;
} Memory;

bool types_may_overlap(const CUnit *unit, Type first, Type second)
{
    if (!unit->strict_aliasing || first.bytes <= 1 || second.bytes <= 1 ||
        first.kind == TYPE_RECORD || second.kind == TYPE_RECORD || first.kind == TYPE_UNKNOWN ||
        second.kind == TYPE_UNKNOWN)
        return true;
    return first.bytes == second.bytes &&
           (first.kind == second.kind || (type_is_integer(first) && type_is_integer(second)));
}

static bool has_rows(const Model *model, const Memory *memory)
{
    return memory->array && usage_of(model, memory->symbol->number)->has_rows;
}

static void measure(const Model *model, Memory *memory)
{
    const GPtrArray *dimensions = memory->symbol->dimensions;
    guint pointers = 0;
    FOR_EACH (const char, dimension, dimensions)
        pointers += same_text(dimension, "*");
    const unsigned count = has_rows(model, memory) ? pointers + 1 : 1;
    memory->is_measurable = count == 1 || (count == 2 && same_text(dimensions->pdata[1], "*")) ||
                            (count == 3 && dimensions->len == 3);
    FOR_EACH (const Statement, statement, model->program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (access->array != memory->array)
                continue;
            memory->is_written |= access->writes;
            g_autoptr(isl_set) rows =
                memory->is_measurable && map_rank(access->relation, isl_dim_out) >= count
                    ? isl_map_range(keep_outputs(copy(access->relation), 0, count))
                    : NULL;
            /* The test follows the pointers of an inner table, which must therefore be valid. */
            memory->is_measurable =
                rows && holds(isl_set_is_bounded(rows)) && (count < 3 || access->is_certain);
        }
}

/* Whether the model takes the variable to have one value, or to be in a loop's counter alone. */
static bool is_relied_on(const Model *model, const Symbol *symbol)
{
    const Usage *usage = usage_of(model, symbol->number);
    return usage->parameter || usage->is_counter ||
           (symbol_is_pointer(symbol) && is_steady(model, symbol));
}

static void add_memories(const Model *model, GArray *memories, const Symbol *symbol,
                         size_t variable)
{
    const Usage *usage = usage_of(model, symbol->number);
    const bool has_target = symbol_is_pointer(symbol) && is_steady(model, symbol);
    const bool is_indexed = has_target || symbol->is_array;
    if (has_target || !usage->array)
        g_array_append_val(memories, ((Memory){symbol, variable, NULL, symbol->type,
                                               .is_written = usage->is_counter}));
    if (!usage->array)
        return;
    Memory memory = {symbol,
                     variable,
                     usage->array,
                     is_indexed ? symbol->element : symbol->type,
                     has_target || usage->has_rows,
                     usage->is_counter,
                     false};
    if (is_indexed && is_table(symbol) && !usage->has_rows)
        memory.element = (Type){.kind = TYPE_POINTER, .bytes = sizeof(void *)};
    if (usage->is_punned)
        memory.element = (Type){.kind = TYPE_UNKNOWN};
    measure(model, &memory);
    memory.is_measurable &= is_indexed;
    g_array_index(model->program->environment->variables, Variable, variable).is_written =
        memory.is_written;
    g_array_append_val(memories, memory);
}

static bool is_part_of(const Model *model, const Symbol *part, const Symbol *whole)
{
    return part->owner && (part->owner == whole->number ||
                           is_part_of(model, c_symbol(model->unit, part->owner), whole));
}

/* A C++ container's numbers are no variable and no struct, and no pointer to a number reaches the
 * container's own fields. */
static bool is_kept_out(const Memory *pointer, const Memory *other)
{
    if (!other->is_target && other->symbol->is_sealed && pointer->element.kind != TYPE_RECORD)
        return true;
    const Memory *owned = pointer->symbol->owns_elements ? pointer : other;
    const Memory *rest = owned == pointer ? other : pointer;
    return owned->is_target && owned->symbol->owns_elements && type_is_number(owned->element) &&
           owned->element.bytes > 1 && (!rest->is_target || rest->element.kind == TYPE_RECORD);
}

/* Two such containers have the same elements, or none in common. */
static bool are_owned_alike(const Memory *first, const Memory *second)
{
    return first->is_target && second->is_target && first->symbol->owns_elements &&
           second->symbol->owns_elements && first->element.kind != TYPE_RECORD &&
           second->element.kind != TYPE_RECORD &&
           first->symbol->dimensions->len == second->symbol->dimensions->len;
}

/* `restrict` keeps other pointers away, but not those that are computed from that one. */
static bool may_point_into(const Model *model, const Memory *pointer, const Memory *other)
{
    const Symbol *symbol = other->symbol;
    const Usage *usage = usage_of(model, pointer->symbol->number);
    if (!pointer->is_target || (pointer->symbol->is_restricted && !has_rows(model, pointer)) ||
        (symbol->is_constant && !other->is_target) || is_kept_out(pointer, other))
        return false;
    const bool is_argument = usage->is_argument && !usage->is_ever_assigned && !usage->has_address;
    if (other->is_target)
        return !symbol->is_restricted || has_rows(model, other) ||
               (!is_argument && usage_of(model, symbol->number)->escapes);
    const bool is_lone_scalar =
        !symbol->owner && !symbol->is_array && symbol->type.kind != TYPE_RECORD;
    return is_exposed(model, symbol) && (other->array || is_relied_on(model, symbol)) &&
           !is_part_of(model, symbol, pointer->symbol) && symbol != pointer->symbol &&
           !(is_lone_scalar && pointer->element.kind == TYPE_RECORD);
}

static void merge_into(Model *model, const Memory *from, const Memory *to)
{
    g_autofree char *assumption =
        g_strdup_printf("assume disjoint %s %s", from->array->name, to->array->name);
    FOR_EACH (Statement, statement, model->program->statements) {
        bool reads = false;
        bool writes = false;
        FOR_ITEMS (const Reference, reference, model->references) {
            const bool is_it =
                reference->statement == statement && reference->path.symbol == from->symbol;
            reads |= is_it && reference->reads;
            writes |= is_it && reference->writes;
        }
        if (reads || writes)
            model_touch_all(model, statement, to->array, reads, writes)->assumption =
                g_intern_string(assumption);
    }
}

/* Whatever its subscripts are, a C++ container's size bounds them. */
static bool is_sized(const Model *model, const Memory *memory)
{
    const char *container = memory->symbol->cxx.container;
    return memory->is_target && container && !same_text(container, "unique_ptr") &&
           !has_rows(model, memory);
}

static Coverage coverage_of(const Model *model, const Memory *memory)
{
    if (!memory->is_measurable && is_sized(model, memory))
        return COVERAGE_CONTAINER;
    if (memory->is_measurable)
        return has_rows(model, memory) ? COVERAGE_ROWS : COVERAGE_ELEMENTS;
    return memory->is_target ? COVERAGE_POINTER : COVERAGE_VARIABLE;
}

/* Whether `&variable` and its size say where all of it is. */
static bool is_whole_object(const Memory *memory)
{
    return !memory->is_target &&
           (!memory->symbol->is_array || *(const char *)memory->symbol->dimensions->pdata[0]);
}

/* A pointer can reach a variable, or a field of the pointer's own type, only from inside it. */
static bool is_told_by_address(const Model *model, const Memory *pointer, const Memory *other)
{
    const Symbol *symbol = other->symbol;
    return !has_rows(model, pointer) && is_whole_object(other) &&
           (!symbol->owner || (symbol->field && type_is_number(pointer->element)));
}

/* Called with a pointer's target first, and an unmeasurable one if there is such. */
static void separate(Model *model, const Memory *first, const Memory *second)
{
    Overlap overlap = {first->variable, second->variable, coverage_of(model, first),
                       coverage_of(model, second)};
    const bool are_measured =
        (first->is_measurable || is_sized(model, first)) &&
        (second->is_measurable || is_sized(model, second) || is_whole_object(second));
    if (!(first->is_measurable && second->is_measurable) &&
        !types_may_overlap(model->unit, first->element, second->element))
        return;
    if (are_owned_alike(first, second)) {
        overlap.first_coverage = overlap.second_coverage = COVERAGE_POINTER;
        g_array_append_val(model->program->environment->overlaps, overlap);
    } else if (are_measured || is_told_by_address(model, first, second)) {
        overlap.second_coverage = are_measured ? overlap.second_coverage : COVERAGE_VARIABLE;
        g_array_append_val(model->program->environment->overlaps, overlap);
    } else if (!second->is_target && is_relied_on(model, second->symbol)) {
        model_doubt(model, second->symbol, NULL);
    } else {
        merge_into(model, first, second);
        g_ptr_array_add(model->program->notices,
                        g_strdup_printf("%s and %s may overlap in ways that no test can rule out; "
                                        "`restrict` would allow more edits",
                                        first->symbol->spelling, second->symbol->spelling));
    }
}

/* The rows of a table of pointers may be one and the same. */
static void separate_rows(Model *model, const Memory *table)
{
    if (table->is_measurable)
        g_array_append_val(
            model->program->environment->overlaps,
            ((Overlap){table->variable, table->variable, COVERAGE_ROWS, COVERAGE_ROWS}));
    else
        merge_into(model, table, table);
}

/* Whether a write to a struct or array may change this field or element of it. */
static bool may_change_part(const Model *model, const Reference *write, const Symbol *symbol)
{
    const Symbol *part = symbol;
    while (part->owner && part->owner != write->path.symbol->number)
        part = c_symbol(model->unit, part->owner);
    if (!part->owner || write->path.is_open || write->path.shared_from)
        return part->owner;
    FOR_EACH (const Expr, step, write->path.steps)
        if (step && step->kind == EXPR_NUMBER && step->text)
            return step->number == part->field;
    return true;
}

static void review_reliance(Model *model, const Symbol *symbol)
{
    const bool is_counter = usage_of(model, symbol->number)->is_counter;
    FOR_ITEMS (const Reference, reference, model->references)
        if (reference->writes && may_change_part(model, reference, symbol))
            model_doubt(model, symbol, NULL);
    FOR_ITEMS (const Stray, stray, model->strays)
        if ((stray->writes || is_counter) && is_exposed(model, symbol) && !symbol->is_constant &&
            (!symbol->is_sealed || !type_is_number(stray->type)) &&
            types_may_overlap(model->unit, stray->type, symbol->type))
            model_doubt(model, symbol, NULL);
}

void model_finish_overlaps(Model *model, const GPtrArray *variables)
{
    g_autoptr(GArray) memories = array_of(sizeof(Memory), NULL);
    for (guint k = 0; k < variables->len; k++) {
        add_memories(model, memories, variables->pdata[k], k);
        if (is_relied_on(model, variables->pdata[k]))
            review_reliance(model, variables->pdata[k]);
    }
    FOR_ITEMS (const Memory, first, memories) {
        if (has_rows(model, first) && first->is_written && !first->symbol->owns_elements &&
            !model_assumes(model, REQUEST_DISJOINT, first->symbol, first->symbol))
            separate_rows(model, first);
        for (const Memory *second = first + 1; second != first_end; second++) {
            const bool swaps = !first->is_target || (second->is_target && !second->is_measurable);
            if ((first->is_written || second->is_written) &&
                !model_assumes(model, REQUEST_DISJOINT, first->symbol, second->symbol) &&
                (may_point_into(model, first, second) || may_point_into(model, second, first)))
                separate(model, swaps ? second : first, swaps ? first : second);
        }
    }
}
