#include "codegen/passes/module.h"

#include "ir/fresh.h"

typedef struct {
    const Module *module;
    const Object *scope;
    NameUse avoided; /* By the name as it is wanted. A numbered one avoids all that were seen. */
} Surroundings;

static bool is_taken(const char *name, bool is_numbered, const void *data)
{
    const Surroundings *around = data;
    return program_name_use(around->module->program, name) >=
               (is_numbered ? NAME_SEEN : around->avoided) ||
           program_name_use(around->module->lowered->added, name) != NAME_FREE ||
           scope_has(around->scope, name);
}

const char *module_fresh_name(const Module *module, const Object *scope, const char *stem)
{
    return fresh_name(stem, "_", is_taken, &(Surroundings){module, scope, NAME_SEEN});
}

/* A counter may hide a name that nothing inside the loop needs. Calls need only the parameters. */
static const char *name_in_c(const Object *object, void *data)
{
    const Module *module = data;
    if (object->kind != OBJECT_COUNTER)
        return module_fresh_name(module, object->outer, object->stem);
    const bool may_hide_any = module->as_calls && !program_parameter(module->program, object->stem);
    return fresh_name(
        object->stem, "_", is_taken,
        &(Surroundings){module, object->outer, may_hide_any ? NAME_USED + 1 : NAME_USED});
}

/* Gives the scope at the end of the body. */
static const Object *name_all(const Naming *naming, const GPtrArray *body, const Object *scope)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        stmt->scope = scope;
        if (stmt->object && !stmt->object->name) {
            stmt->object->outer = scope;
            stmt->object->name = naming->choose(stmt->object, naming->data);
            scope = stmt->object;
        }
        scope = name_all(naming, stmt->body, scope);
        name_all(naming, stmt->otherwise, stmt->scope);
        if (stmt->body && (naming->closes_groups || stmt_is_scope(stmt)))
            scope = stmt->scope;
    }
    return scope;
}

void pass_names(Module *module, const Naming *naming)
{
    const Naming in_c = {name_in_c, module, true};
    name_all(naming ? naming : &in_c, module->body, NULL);
}
