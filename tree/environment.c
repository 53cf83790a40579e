#include "tree/environment.h"

#include "base/sets.h"

static void variable_clear(gpointer data)
{
    g_ptr_array_unref(((Variable *)data)->dimensions);
    g_array_unref(((Variable *)data)->slots);
}

Environment *environment_new(void)
{
    Environment *environment = g_rc_box_new0(Environment);
    *environment = (Environment){.variables = array_of(sizeof(Variable), variable_clear),
                                 .constants = array_of(sizeof(Constant), NULL),
                                 .offsets = array_of(sizeof(Constant), NULL),
                                 .conditions = list_of(expr_unref),
                                 .overlaps = array_of(sizeof(Overlap), NULL),
                                 .requests = array_of(sizeof(ModelRequest), NULL),
                                 .directives = list_of(directive_free),
                                 .serial_epilogue = list_of(expr_unref),
                                 .epilogue = list_of(expr_unref)};
    return environment;
}

Environment *environment_ref(const Environment *environment)
{
    return environment ? g_rc_box_acquire((Environment *)environment) : NULL;
}

static void environment_clear(gpointer data)
{
    Environment *environment = data;
    g_array_unref(environment->variables);
    g_array_unref(environment->constants);
    g_array_unref(environment->offsets);
    g_clear_pointer(&environment->closed_nests, g_array_unref);
    g_clear_error(&environment->limit);
    g_clear_pointer(&environment->callees, g_array_unref);
    g_ptr_array_unref(environment->conditions);
    g_array_unref(environment->overlaps);
    g_ptr_array_unref(environment->epilogue);
    g_ptr_array_unref(environment->serial_epilogue);
    g_ptr_array_unref(environment->directives);
    g_array_unref(environment->requests);
    if (environment->rereader.data)
        g_rc_box_release_full(environment->rereader.data, environment->rereader.clear);
    isl_set_free(environment->representable);
    isl_set_free(environment->limits);
}

void environment_unref(Environment *environment)
{
    if (environment)
        g_rc_box_release_full(environment, environment_clear);
}

static void closed_nest_clear(gpointer data)
{
    g_error_free(((ClosedNest *)data)->reason);
}

GArray *closed_nests_new(void)
{
    return array_of(sizeof(ClosedNest), closed_nest_clear);
}

char *program_assumptions(const Program *program)
{
    static const char *const claims[] = {[REQUEST_DISJOINT] = "overlaps nothing",
                                         [REQUEST_PURE] = "is pure",
                                         [REQUEST_DEAD] = "is dead afterwards",
                                         [REQUEST_INDEPENDENT] = "has independent iterations"};
    if (!program->environment)
        return NULL;
    GString *out = g_string_new("");
    FOR_ITEMS (const ModelRequest, request, program->environment->requests) {
        if (request->kind <= REQUEST_PEEL)
            continue;
        g_string_append_printf(out, "%s%s ", out->len ? "; " : "", request->name);
        if (request->other)
            g_string_append_printf(out, "and %s are disjoint", request->other);
        else
            g_string_append(out, claims[request->kind]);
    }
    return g_string_free(out, out->len == 0);
}

Variable *environment_variable(const Environment *environment, const char *name)
{
    FOR_ITEMS (Variable, variable, environment->variables)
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
