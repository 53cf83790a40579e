/* What the user states, and pleach cannot prove. */
#include "transforms/source/reread.h"

static const char *spelling_at(const Edit *edit, size_t word, GError **error)
{
    if (word >= call_count(edit->call)) {
        call_fail(edit->call, word - 1, error, "expected the name of a variable after this");
        return NULL;
    }
    const char *name = call_word(edit->call, word)->text;
    FOR_ITEMS (const Variable, variable, edit->program->environment->variables)
        if (same_text(variable->name, name) || same_text(variable->spelling, name))
            return variable->spelling;
    call_fail(edit->call, word, error, "the region uses no variable of this name");
    return NULL;
}

static bool add_disjoint(const Edit *edit, GArray *requests, GError **error)
{
    const size_t count = call_count(edit->call);
    for (size_t first = 1; first < MAX(count, 2); first++) {
        const char *name = spelling_at(edit, first, error);
        if (!name)
            return false;
        if (count == 2)
            g_array_append_val(requests, ((ModelRequest){.kind = REQUEST_DISJOINT, .name = name}));
        for (size_t second = 1; second < first; second++)
            g_array_append_val(requests, ((ModelRequest){.kind = REQUEST_DISJOINT,
                                                         .name = spelling_at(edit, second, NULL),
                                                         .other = name}));
    }
    return true;
}

static bool add_dead(const Edit *edit, GArray *requests, GError **error)
{
    for (size_t word = 1; word < MAX(call_count(edit->call), 2); word++) {
        const ModelRequest request = {.kind = REQUEST_DEAD, .name = spelling_at(edit, word, error)};
        if (!request.name)
            return false;
        g_array_append_val(requests, request);
    }
    return true;
}

static bool is_call_of(const Expr *expr, const void *name)
{
    return expr_is(expr, EXPR_CALL, name);
}

static bool is_called(const Program *program, const char *name)
{
    FOR_EACH (const Statement, statement, program->statements)
        if (expr_any(statement->body, is_call_of, name))
            return true;
    FOR_ITEMS (const CFunction, callee, program->environment->callees)
        if (expr_any(callee->body, is_call_of, name))
            return true;
    return false;
}

static bool add_pure(const Edit *edit, GArray *requests, GError **error)
{
    if (call_count(edit->call) < 2)
        return call_fail(edit->call, 0, error, "expected the name of a function after this");
    for (size_t word = 1; word < call_count(edit->call); word++) {
        const ModelRequest request = {.kind = REQUEST_PURE,
                                      .name = g_intern_string(call_word(edit->call, word)->text)};
        if (!is_called(edit->program, request.name))
            return call_fail(edit->call, word, error, "the region calls no function of this name");
        g_array_append_val(requests, request);
    }
    return true;
}

/* The only iterator that the loop's value has for a statement, or -1. */
static int source_loop(const Place *band, size_t member, const Statement *statement)
{
    g_autoptr(Place) inside = place_child(band, 0);
    g_autoptr(isl_pw_aff) value =
        place_loop_value(inside, statement->tuple, band->depth + (unsigned)member);
    int found = -1;
    for (unsigned k = 0; k < statement->arity; k++) {
        if (!holds(isl_pw_aff_involves_dims(value, isl_dim_in, k, 1)))
            continue;
        if (found >= 0)
            return -1;
        found = (int)k;
    }
    return found;
}

static bool add_independent(Edit *edit, GArray *requests, GError **error)
{
    if (call_count(edit->call) > 1)
        return call_fail(edit->call, 1, error, "name the loop with `at`, or put the cursor on it");
    if (!edit_to_band(edit, error))
        return false;
    const GPtrArray *statements = place_statements(edit->place);
    const Statement *statement =
        statements->len ? program_statement(edit->program, statements->pdata[0]) : NULL;
    const int depth = statement ? source_loop(edit->place, edit->member, statement) : -1;
    if (depth < 0)
        return fail(error, "this is not one of the source's loops");
    const ModelRequest request = {.kind = REQUEST_INDEPENDENT,
                                  .name = statement->iterators[depth],
                                  .span = statement->span,
                                  .depth = (unsigned)depth};
    g_array_append_val(requests, request);
    return true;
}

static bool add_requests(Edit *edit, GArray *requests, GError **error)
{
    if (call_says(edit->call, 0, "disjoint"))
        return add_disjoint(edit, requests, error);
    if (call_says(edit->call, 0, "independent"))
        return add_independent(edit, requests, error);
    if (call_says(edit->call, 0, "pure"))
        return add_pure(edit, requests, error);
    if (call_says(edit->call, 0, "dead"))
        return add_dead(edit, requests, error);
    return call_fail(edit->call, 0, error, "expected disjoint, independent, pure or dead");
}

static bool assume(Edit *edit, GError **error)
{
    if (!edit_needs_source(edit, error))
        return false;
    g_autoptr(GArray) requests = edit_requests(edit);
    return add_requests(edit, requests, error) && edit_reread(edit, requests, error);
}

const Transform transform_assume = {
    {"assume", "disjoint|independent|pure|dead [NAME...]", "State what pleach cannot prove",
     "`disjoint A B`: they share no memory; `disjoint A`: with nothing else. `independent`: the "
     "iterations of the loop at the cursor do not depend on one another. "
     "`pure F`: the function changes nothing, and reads no memory unless it is given some. `dead "
     "A`: nothing reads what the region leaves there. "
     "Saved code does not test any of this, and is wrong if it is false.",
     "gather.c | assume disjoint out in | parallel at Pick:i", NULL},
    assume};
