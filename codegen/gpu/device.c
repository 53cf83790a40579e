#include "codegen/gpu/device.h"

#include "codegen/gpu/arrange.h"
#include "codegen/gpu/tiles/tiling.h"
#include "codegen/loops.h"
#include "tree/analysis/expansion.h"
#include "tree/analysis/homes.h"

static void kernel_free(Kernel *kernel)
{
    for (unsigned axis = 0; axis < AXES; axis++) {
        expr_unref(kernel->first[axis]);
        expr_unref(kernel->last[axis]);
    }
    isl_set_free(kernel->reached);
    g_array_unref(kernel->pushes);
    g_ptr_array_unref(kernel->storages);
    g_ptr_array_unref(kernel->written);
    g_free(kernel);
}

static void fusion_free(Fusion *fusion)
{
    g_ptr_array_unref(fusion->kernels);
    g_free(fusion);
}

static void storage_free(Storage *storage)
{
    g_ptr_array_unref(storage->extents);
    expr_unref(storage->origin);
    g_free(storage);
}

void device_code_clear(DeviceCode *code)
{
    g_ptr_array_unref(code->kernels);
    g_ptr_array_unref(code->fusions);
    g_ptr_array_unref(code->storages);
    g_clear_pointer(&code->module, module_free);
    g_clear_pointer(&code->host, g_ptr_array_unref);
    bound_clear(&code->bound);
    g_clear_pointer(&code->lowered, lowered_free);
    node_unref(code->arranged);
    g_hash_table_unref(code->tilings);
    g_hash_table_unref(code->twins);
}

int device_kernel_at(const DeviceCode *code, const Code *mark)
{
    for (guint k = 0; k < code->kernels->len; k++)
        if (((const Kernel *)code->kernels->pdata[k])->mark == mark)
            return (int)k;
    return -1;
}

/* Only within a section, since the invocations of a group may take different versions. */
static void add_with_full_blocks(GPtrArray *into, TAKE Code *code, void *bound)
{
    if (code->kind == CODE_MARK && bound_section(bound, code->node))
        code->body = pass_full_blocks(code->body);
    g_ptr_array_add(into, code);
}

typedef struct {
    const Program *program;
    GHashTable *kernels; /* From a local to the first kernel that uses it. */
    const char *locals;
    bool has_tilings;
} Survey;

static bool note_locals(const Place *place, void *data)
{
    Survey *survey = data;
    const bool has_panels = technique_at(place->node) == TECHNIQUE_PANELS;
    survey->has_tilings |= technique_at(place->node) != TECHNIQUE_NONE;
    FOR_EACH (const Tuple, tuple, place_statements(place))
        for (guint k = 0; (has_panels || node_is_kernel(place->node)) &&
                          k < program_statement(survey->program, tuple)->accesses->len;
             k++) {
            const Array *array =
                statement_access(program_statement(survey->program, tuple), k)->array;
            const Node *first = g_hash_table_lookup(survey->kernels, array);
            if (array->is_local && (has_panels || (first && first != place->node)))
                survey->locals = names_with(survey->locals, array->name);
            g_hash_table_insert(survey->kernels, (gpointer)array,
                                first ? (gpointer)first : place->node);
        }
    return true;
}

/* Tiled kernels address a local that outlives them as a plain array. */
static const Program *program_on_device(const DeviceCode *code, const Program *program,
                                        const Node *tree)
{
    g_autoptr(GHashTable) kernels = pointer_table(NULL);
    g_autoptr(Place) root = place_root(tree);
    Survey survey = {.program = program_for(program, tree), .kernels = kernels};
    if (program->environment && !code->target.as_calls)
        place_walk(root, 0, note_locals, &survey);
    return program_with_homes(survey.program, survey.has_tilings ? survey.locals : NULL);
}

static Node *without_expansions(TAKE Node *tree)
{
    g_autoptr(Node) owned = tree;
    Node *draft = owned ? node_redraft(owned) : NULL;
    if (!draft)
        return NULL;
    draft->expanded = NULL;
    return node_seal(draft);
}

static bool generate(DeviceCode *code, Generator *generator, const Program *program,
                     const Node *tree, GError **error)
{
    g_autoptr(Node) whole = arranged(tree, error);
    if (!whole)
        return false;
    const Program *variant = program_on_device(code, program, whole);
    const CodeOptions options = {.calls = !program->environment, .is_for_device = true};
    code->arranged = without_expansions(tilings_find(code, variant, whole, error));
    code->lowered = code->arranged ? lower(variant, code->arranged, &options, error) : NULL;
    if (!code->lowered)
        return false;
    code->bound = bound_new(code->lowered, code->tilings);
    if (!code->bound.tree)
        return fail_isl(error, program->ctx, "cannot bind the loops of the kernels");
    /* Parts that were generated apart would have their guards merged across barriers. */
    code->host = generator_run(generator, code->bound.tree, (Extent){.whole = true}, error);
    code->host = pass_unroll(body_rewrite(code->host, add_with_full_blocks, &code->bound));
    return code->host;
}

bool device_code_init(DeviceCode *code, Generator *generator, const Program *program,
                      const Node *tree, DeviceTarget target, GError **error)
{
    *code = (DeviceCode){.target = target,
                         .tilings = pointer_table(tiling_free),
                         .twins = pointer_table(NULL),
                         .kernels = list_of(kernel_free),
                         .fusions = list_of(fusion_free),
                         .storages = list_of(storage_free)};
    if (!generate(code, generator, program, tree, error))
        return false;
    code->module = module_new(code->lowered, target.as_calls || !program->environment);
    code->module->arranged = code->arranged;
    code->module->bound = &code->bound;
    pass_build(code->module, code->host);
    if (!pass_kernels(code, error) || !pass_tiles(code, error) || !pass_reductions(code, error))
        return false;
    pass_registers(code->module);
    pass_bodies(code);
    if (!pass_storage(code, error))
        return false;
    pass_barriers(code);
    pass_mapping(code);
    pass_arguments(code);
    code->largest_parameter = largest_parameter(code);
    /* The guards of register tiles add a few such values up. */
    if (g_hash_table_size(code->tilings) > 0)
        code->largest_parameter /= 8;
    return pass_fusion(code, error);
}
