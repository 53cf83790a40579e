#include "codegen/passes/module.h"

#include "codegen/loops.h"
#include "codegen/passes/data_guards.h"
#include "tree/environment.h"

Module *module_new(const Lowered *lowered, bool as_calls)
{
    const Module module = {.lowered = lowered,
                           .program = lowered->program,
                           .as_calls = as_calls,
                           .objects = list_of(object_free),
                           .vector_types = array_of(sizeof(VectorType), NULL)};
    return g_memdup2(&module, sizeof module);
}

void module_free(Module *module)
{
    g_clear_pointer(&module->body, g_ptr_array_unref);
    g_ptr_array_unref(module->objects);
    g_array_unref(module->vector_types);
    g_free(module);
}

Object *module_add(Module *module, const Object *object)
{
    Object *added = g_memdup2(object, sizeof *object);
    g_ptr_array_add(module->objects, added);
    return added;
}

bool module_is_in_team(const Module *module)
{
    const Environment *environment = module->program->environment;
    return environment && environment->is_in_team && !module->as_calls;
}

static bool has_code(const GPtrArray *body)
{
    return body && body->len > 0;
}

static void add_if_it_acts(GPtrArray *into, Code *code, void *lowered)
{
    const Statement *statement =
        code->kind == CODE_CALL ? lowered_statement(lowered, code->statement) : NULL;
    if (statement ? statement->is_bookkeeping
                  : code->body && !has_code(code->body) && !has_code(code->otherwise))
        code_free(code);
    else
        g_ptr_array_add(into, code);
}

/* The index in a lowered tree of the last node that stands for the user's node or one before it. */
static size_t lowered_index(const Node *node, size_t wanted)
{
    for (size_t k = node->children->len; node->origin != wanted + 1 && k-- > 0;) {
        const Node *child = node_child(node, k);
        if (child->origin <= wanted + 1 && (child->origin > 0 || node->children->len == 1))
            return node->offsets[k] + lowered_index(child, wanted);
    }
    return 0;
}

static GPtrArray *finished_code(Generator *generator, const Lowered *lowered,
                                const CodeOptions *options, Extent extent, GError **error)
{
    const Program *program = lowered->program;
    const Node *tree = lowered->tree;
    extent.whole = options->whole;
    extent.focus = tree->origin ? lowered_index(tree, extent.focus) : extent.focus;
    GPtrArray *body = generator_run(generator, tree, extent, error);
    if (!body)
        return NULL;
    const bool has_bodies = !options->calls && program_has_bodies(program);
    if (shows_single_values(options))
        body = pass_single_values(body, tree, options);
    if (has_bodies && !program->environment)
        body = body_rewrite(body, add_if_it_acts, (void *)lowered);
    if (tree->features & HAS_COPIES)
        body = pass_full_blocks(body);
    if (tree->features & (HAS_COPIES | HAS_CONCURRENT))
        body =
            has_bodies && program->environment ? pass_vectorize(body, lowered) : pass_unroll(body);
    return has_bodies ? pass_count_down(body, program) : body;
}

Module *module_for_processor(Generator *generator, const Lowered *lowered,
                             const CodeOptions *options, Extent extent, GError **error)
{
    g_autoptr(GPtrArray) code = finished_code(generator, lowered, options, extent, error);
    if (!code)
        return NULL;
    Module *module = module_new(lowered, options->calls);
    const Object lane = {.kind = OBJECT_COUNTER,
                         .name = module_fresh_name(module, NULL, g_intern_string("lane")),
                         .type = INT_TYPE};
    module->lane = module_add(module, &lane);
    pass_build(module, code);
    pass_hoist_conditions(module);
    pass_privates(module);
    pass_threads(module);
    pass_partials(module);
    pass_registers(module);
    pass_accumulators(module);
    pass_atomics(module);
    pass_team(module);
    pass_lanes(module);
    pass_offsets(module);
    pass_heap(module);
    pass_hoist_guards(module);
    if (!pass_data_guards(module, error)) {
        module_free(module);
        return NULL;
    }
    pass_widen(module);
    pass_names(module, NULL);
    return module;
}
