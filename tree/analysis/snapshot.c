#include "tree/analysis/snapshot.h"

#include "tree/analysis/dependence.h"
#include "tree/analysis/locality.h"
#include "tree/environment.h"

const char *snapshot_name(const Array *array)
{
    g_autofree char *name = g_strdup_printf("old(%s)", array->name);
    return g_intern_string(name);
}

static bool meets(const Pair *pair, const Access *source, const Access *sink)
{
    return pair && !map_is_empty(isl_map_intersect(same_image(source->relation, sink->relation),
                                                   copy(pair->order)));
}

/* No write may come before it. Where its own statement also writes the element, it gains nothing.
 */
static bool can_move(const Program *program, const Statement *statement, const Access *read)
{
    bool is_overwritten = false;
    if (read->writes || !read->index || read->is_hidden || !access_is_sure(statement, read))
        return false;
    FOR_EACH (const Statement, other, program->statements)
        FOR_ITEMS (const Access, write, other->accesses) {
            if (write->array != read->array || !write->writes)
                continue;
            if (meets(program_pair(program, other, statement), write, read) ||
                (other == statement &&
                 !holds(isl_map_is_disjoint(write->relation, read->relation))))
                return false;
            is_overwritten |= meets(program_pair(program, statement, other), read, write);
        }
    return is_overwritten;
}

static bool is_plain(const Program *program, const Array *array)
{
    return program->environment && !program_has_directives(program) &&
           !program->environment->is_in_team && !array->is_local && !array->is_pinned &&
           array->rank > 0 && type_is_number(array->element);
}

bool array_can_snapshot(const Program *program, const Array *array, GError **error)
{
    if (!is_plain(program, array))
        return fail(error, "a snapshot is of an array of numbers from outside the loops, in C "
                           "without OpenMP directives");
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array == array && can_move(program, statement, access))
                return true;
    return fail(error,
                "%s needs no snapshot: no access to it reads only values from before the loops "
                "that other instances then overwrite",
                array->spelling);
}

void snapshot_take(Program *draft, const Program *program, const Array *array)
{
    if (!is_plain(program, array))
        return;
    g_autofree char *name = g_strdup_printf("%s_old%u", array->name, draft->arrays->len);
    Array *old = program_add_array(draft, name);
    *old = (Array){.name = old->name,
                   .spelling = array->spelling,
                   .variable = array->variable,
                   .element = array->element,
                   .element_text = array->element_text,
                   .rank = array->rank,
                   .strides = array->strides ? g_ptr_array_ref(array->strides) : NULL,
                   .original = array};
    FOR_EACH (const Statement, statement, program->statements)
        for (guint k = 0; k < statement->accesses->len; k++) {
            Access *moved = statement_access(program_statement(draft, statement->tuple), k);
            if (moved->array != array ||
                !can_move(program, statement, statement_access(statement, k)))
                continue;
            moved->array = old;
            moved->is_certain = true;
            moved->relation = isl_map_set_tuple_name(moved->relation, isl_dim_out, old->name);
        }
}
