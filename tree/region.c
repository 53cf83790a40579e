#include "tree/region.h"

#include "base/sets.h"

static void variable_clear(gpointer data)
{
    g_ptr_array_unref(((Variable *)data)->dimensions);
    g_array_unref(((Variable *)data)->slots);
}

Region *region_new(const Source *file)
{
    Region *region = g_rc_box_new0(Region);
    *region = (Region){.file = source_ref(file),
                       .variables = array_of(sizeof(Variable), variable_clear),
                       .constants = array_of(sizeof(Constant), NULL),
                       .offsets = array_of(sizeof(Constant), NULL),
                       .names = g_ptr_array_new(),
                       .surroundings = g_string_new(""),
                       .flags = list_of(g_free),
                       .definitions = g_string_new(""),
                       .undefinitions = g_string_new(""),
                       .declarations = g_string_new(""),
                       .comments = g_string_new(""),
                       .conditions = list_of(expr_unref),
                       .overlaps = array_of(sizeof(Overlap), NULL),
                       .epilogue = list_of(expr_unref)};
    return region;
}

Region *region_ref(const Region *region)
{
    return region ? g_rc_box_acquire((Region *)region) : NULL;
}

static void region_clear(gpointer data)
{
    Region *region = data;
    source_unref(region->file);
    g_free(region->indent);
    g_free(region->step);
    g_array_unref(region->variables);
    g_array_unref(region->constants);
    g_array_unref(region->offsets);
    g_clear_pointer(&region->callees, g_array_unref);
    g_ptr_array_unref(region->names);
    g_string_free(region->surroundings, true);
    g_ptr_array_unref(region->flags);
    g_string_free(region->definitions, true);
    g_string_free(region->undefinitions, true);
    g_string_free(region->declarations, true);
    g_string_free(region->comments, true);
    g_free(region->fallback);
    g_ptr_array_unref(region->conditions);
    g_array_unref(region->overlaps);
    g_ptr_array_unref(region->epilogue);
    isl_set_free(region->representable);
    isl_set_free(region->limits);
}

void region_unref(Region *region)
{
    if (region)
        g_rc_box_release_full(region, region_clear);
}

Variable *region_variable(const Region *region, const char *name)
{
    FOR_ITEMS (Variable, variable, region->variables)
        if (same_text(variable->name, name))
            return variable;
    return NULL;
}

static Expr *by_model_name(const Expr *expr, void *program)
{
    FOR_ITEMS (const Parameter, parameter, ((const Program *)program)->parameters)
        if (expr->kind == EXPR_NAME && parameter->spelling == expr->text)
            return expr_name(parameter->name);
    return NULL;
}

static bool is_in_name(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

bool text_has_word(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || !is_in_name(at[-1])) && !is_in_name(at[strlen(word)]))
            return true;
    return false;
}

static bool is_foreign(const Expr *expr, const void *program)
{
    return expr->kind == EXPR_CALL ||
           (expr->kind == EXPR_NAME && !program_parameter(program, expr->text));
}

Expr *dimension_size(const Program *program, const char *text)
{
    g_autoptr(Source) source = source_new("", text, strlen(text));
    g_autoptr(Expr) written = expr_parse(source, (Span){0, source->length}, NULL);
    g_autoptr(Expr) size = expr_map(written, by_model_name, (void *)program);
    return expr_any(size, is_foreign, program) ? NULL : g_steal_pointer(&size);
}

Expr *declared_size(const Program *program, const Variable *variable, size_t dimension)
{
    return dimension_size(program, variable->dimensions->pdata[dimension]);
}

isl_set *subscript_values(const Program *program, const Variable *variable, unsigned position,
                          bool only_certain, bool *is_open)
{
    const Array *array = program_array(program, variable->name);
    isl_set *values = isl_set_empty(isl_space_set_alloc(program->ctx, 0, 1));
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (!array || access->array->variable != array->variable || position >= array->rank ||
                (only_certain && !access->is_certain))
                continue;
            g_autoptr(isl_set) own = isl_set_reset_tuple_id(isl_map_range(
                keep_outputs(copy(access->relation), access->array->private_rank + position, 1)));
            if (holds(isl_set_is_bounded(own)))
                values = isl_set_union(values, copy(own));
            else if (is_open)
                *is_open = true;
        }
    return isl_set_coalesce(isl_set_remove_divs(values));
}

bool variable_is_table(const Variable *variable)
{
    return variable->dimensions->len == 2 && same_text(variable->dimensions->pdata[1], "*");
}

isl_set *array_touched(const Program *program, const Array *array)
{
    isl_set *touched = NULL;
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (access->array != array)
                continue;
            isl_set *part = isl_map_range(copy(access->relation));
            touched = touched ? isl_set_union(touched, part) : part;
        }
    return touched;
}
