/* From a tree to its shaders, and the description of what the host does with them. */
#include "codegen/gpu/arrange.h"
#include "codegen/loops.h"
#include "ir/affine.h"
#include "ir/linear.h"
#include "render/code/glsl/shader_printer.h"
#include "tree/order.h"
#include "tree/region.h"

void shaders_free(Shaders *shaders)
{
    g_ptr_array_unref(shaders->kernels);
    g_ptr_array_unref(shaders->storages);
    g_clear_pointer(&shaders->host, g_ptr_array_unref);
    bound_clear(&shaders->bound);
    g_clear_pointer(&shaders->lowered, lowered_free);
    node_unref(shaders->arranged);
    document_unref(shaders->description);
    g_free(shaders);
}

static bool count_kernel(const Code *code, void *data)
{
    *(unsigned *)data += code->kind == CODE_MARK && mark_starts_grid(code->node);
    return false;
}

char *kernel_file_name(const Shaders *shaders, const char *stem, guint position)
{
    unsigned count = 0;
    body_any(shaders->host, count_kernel, &count);
    return count > 1 ? g_strdup_printf("%s.%u.comp", stem, position + 1)
                     : g_strconcat(stem, ".comp", NULL);
}

int kernel_position(const Shaders *shaders, const Code *mark)
{
    for (guint k = 0; k < shaders->kernels->len; k++)
        if (((const Kernel *)shaders->kernels->pdata[k])->mark == mark)
            return (int)k;
    return -1;
}

static char *shown_name(const ShaderPrinter *printer, guint position)
{
    g_autofree char *name = kernel_file_name(printer->shaders, printer->stem, position);
    return g_strdelimit(printable(name), "\n", ' ');
}

void print_dispatch(ShaderPrinter *printer, const Code *mark, const Grid *grid)
{
    const Kernel *kernel = kernel_add(printer, mark, grid);
    g_autofree char *name = shown_name(printer, printer->shaders->kernels->len - 1);
    g_autoptr(GString) counts = g_string_new("");
    for (unsigned axis = 0; axis < AXES; axis++) {
        g_autoptr(Expr) span = grid->loops[axis]
                                   ? expr_binary(OP_SUBTRACT, expr_ref(kernel->last[axis]),
                                                 expr_ref(kernel->first[axis]))
                                   : expr_number(0);
        g_autoptr(Expr) count = expr_plus(span, 1);
        g_autofree char *text = glsl_integer_text(printer, count, BINDS_ASSIGNMENT);
        g_string_append_printf(counts, ", %s", text);
    }
    shader_line(printer, shader_origin(printer, mark), "dispatch(\"%s\"%s);", name, counts->str);
}

GPtrArray *shaders_buffers(const Shaders *shaders)
{
    GPtrArray *buffers = g_ptr_array_new();
    FOR_EACH (const Kernel, kernel, shaders->kernels)
        FOR_EACH (Storage, storage, kernel->storages)
            if (storage_is_buffer(storage) && !g_ptr_array_find(buffers, storage, NULL))
                g_ptr_array_add(buffers, storage);
    return buffers;
}

static void describe_buffer(ShaderPrinter *printer, const Storage *storage)
{
    static const char *const scratch[] = {
        [STORAGE_SCRATCH] = "scratch",
        [STORAGE_GROUP_SLICES] = "scratch, this much for each group of a dispatch",
        [STORAGE_INVOCATION_SLICES] = "scratch, this much for each invocation of a dispatch"};
    g_autoptr(GString) line = g_string_new("");
    FOR_EACH (const Expr, extent, storage->extents) {
        g_autofree char *text = extent ? expr_format(extent) : g_strdup("");
        g_string_append_printf(line, "[%s]", text);
    }
    g_autofree char *origin = storage->origin ? expr_format(storage->origin) : NULL;
    g_string_append_printf(line, ", %s",
                           storage->kind != STORAGE_ARRAY ? scratch[storage->kind]
                           : storage->is_written          ? "copied in and back"
                                                          : "copied in");
    if (storage->kind == STORAGE_ARRAY && storage->name != storage->array->spelling)
        g_string_append_printf(line, "; %s in C", storage->array->spelling);
    if (origin)
        g_string_append_printf(line, "; it starts at element %s", origin);
    shader_line(printer, 0, "//   binding %u: %s %s%s", storage->binding,
                glsl_type(printer, storage->array->element), storage->name, line->str);
}

static void describe_push(ShaderPrinter *printer, size_t node, const Push *push)
{
    const Parameter *parameter =
        push->parameter ? program_parameter(printer->program, push->parameter) : NULL;
    const char *in_c = parameter      ? parameter->spelling
                       : push->scalar ? push->scalar->array->spelling
                                      : NULL;
    g_autofree char *formula =
        parameter && parameter->formula ? expr_format(parameter->formula) : NULL;
    const char *value = formula ? formula : in_c && in_c != push->name ? in_c : NULL;
    shader_line(printer, node, "//   push constant at byte %u: %s %s%s%s", push->offset,
                push->scalar ? glsl_type(printer, push->scalar->array->element) : "int", push->name,
                value ? " = " : "", value ? value : "");
}

static void describe_kernel(ShaderPrinter *printer, guint position)
{
    const Kernel *kernel = printer->shaders->kernels->pdata[position];
    const size_t node = shader_origin(printer, kernel->mark);
    const unsigned *size = kernel->grid->size;
    g_autofree char *name = shown_name(printer, position);
    g_autoptr(GString) bindings = g_string_new("");
    FOR_EACH (const Storage, storage, kernel->storages)
        if (storage_is_buffer(storage))
            g_string_append_printf(bindings, "%s%u", bindings->len ? ", " : "; bindings ",
                                   storage->binding);
    shader_line(printer, node, "// %s: groups of %u x %u x %u%s", name, size[0], size[1], size[2],
                bindings->str);
    FOR_ITEMS (const Push, push, kernel->pushes)
        describe_push(printer, node, push);
}

/* What C code would test before it took the new loops. */
static void describe_conditions(ShaderPrinter *printer, const Node *tree)
{
    const Environment *environment = printer->program->environment;
    if (printer->program->parameters->len > 0)
        shader_line(printer, 0, "// Valid only where no parameter is beyond +-%ld.",
                    printer->shaders->largest_parameter);
    if (!environment)
        return;
    g_autoptr(isl_set) assumed =
        isl_set_gist(isl_set_intersect(tree_facts(tree), copy(printer->program->context)),
                     copy(environment->representable));
    g_autoptr(GPtrArray) conditions = list_of(expr_unref);
    if (!holds(isl_set_plain_is_universe(assumed)))
        g_ptr_array_add(conditions, expr_from_set(copy(assumed), environment->representable));
    FOR_EACH (const Expr, condition, environment->conditions)
        g_ptr_array_add(conditions, expr_ref(condition));
    FOR_EACH (const Expr, condition, conditions) {
        g_autofree char *text = expr_format(condition);
        shader_line(printer, 0, "// Valid only where %s.", text);
    }
    FOR_ITEMS (const Overlap, overlap, environment->overlaps)
        shader_line(printer, 0, "// Valid only where %s and %s do not overlap.",
                    g_array_index(environment->variables, Variable, overlap->first).spelling,
                    g_array_index(environment->variables, Variable, overlap->second).spelling);
    FOR_EACH (const Expr, update, environment->epilogue) {
        g_autofree char *condition = expr_format(update->operands[0]);
        g_autofree char *value = expr_format(update->operands[2]);
        const bool always = update->operands[0]->kind == EXPR_NUMBER;
        shader_line(printer, 0, "// The original leaves %s = %s%s%s.", update->operands[1]->text,
                    value, always ? "" : " if ", always ? "" : condition);
    }
}

static void describe(ShaderPrinter *printer, const Node *tree, const Document *dispatches)
{
    const Shaders *shaders = printer->shaders;
    g_autoptr(GPtrArray) buffers = shaders_buffers(shaders);
    if (buffers->len > 0)
        shader_line(printer, 0, "// Storage buffers in set 0, laid out as in C:");
    FOR_EACH (const Storage, storage, buffers)
        describe_buffer(printer, storage);
    for (guint k = 0; k < shaders->kernels->len; k++)
        describe_kernel(printer, k);
    describe_conditions(printer, tree);
    shader_line(
        printer, 0,
        "// The host, with the groups along x, y and z of each dispatch. Skip one that has\n"
        "// none, and put a memory barrier between any two. floord rounds down.");
    document_append(printer->out, dispatches);
}

static bool print_all(Shaders *shaders, const Node *tree, ShaderMode mode, const char *stem,
                      GError **error)
{
    g_autoptr(Document) dispatches = document_new();
    g_autoptr(GHashTable) globals = pointer_table(NULL);
    g_autoptr(GHashTable) taken = pointer_table(NULL);
    g_autoptr(GHashTable) axes = pointer_table(NULL);
    g_autoptr(GHashTable) internals = pointer_table(NULL);
    g_autoptr(GPtrArray) scope = g_ptr_array_new();
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GArray) registers = registers_new();
    g_autoptr(GPtrArray) records = list_of(record_free);
    ShaderPrinter printer = {.shaders = shaders,
                             .records = records,
                             .path = path,
                             .registers = registers,
                             .program = shaders->lowered->program,
                             .mode = mode,
                             .stem = stem,
                             .out = dispatches,
                             .globals = globals,
                             .taken = taken,
                             .scope = scope,
                             .axes = axes,
                             .internals = internals};
    names_reserve(&printer);
    print_codes(&printer, shaders->host, true);
    printer.out = shaders->description;
    if (!printer.error && !(shaders->largest_parameter = largest_parameter(shaders)))
        fail(&printer.error, "shaders count in 32 bits, and these loops may need more");
    if (!printer.error)
        describe(&printer, tree, dispatches);
    if (printer.error)
        g_propagate_error(error, printer.error);
    return !printer.error && (!isl_failed(printer.program->ctx) ||
                              fail_isl(error, printer.program->ctx, "cannot print these kernels"));
}

/* Only within a section, since the invocations of a group may take different versions. */
static void add_with_full_blocks(GPtrArray *into, TAKE Code *code, void *bound)
{
    if (code->kind == CODE_MARK && bound_section(bound, code->node))
        code->body = pass_full_blocks(code->body);
    g_ptr_array_add(into, code);
}

Shaders *shaders_new(Generator *generator, const Program *program, const Node *tree,
                     ShaderMode mode, const char *stem, GError **error)
{
    g_autoptr(Shaders) shaders = g_new(Shaders, 1);
    *shaders = (Shaders){.arranged = arranged(tree, error),
                         .kernels = list_of(kernel_free),
                         .storages = list_of(storage_free),
                         .description = document_new()};
    if (!shaders->arranged ||
        !(shaders->lowered = lower(program, shaders->arranged,
                                   &(CodeOptions){.calls = !program->environment}, error)))
        return NULL;
    shaders->bound = bound_new(shaders->lowered);
    if (!shaders->bound.tree)
        return fail_isl(error, program->ctx, "cannot bind the loops of the kernels");
    /* Parts that were generated apart would have their guards merged across barriers. */
    shaders->host = generator_run(generator, shaders->bound.tree, (Extent){.whole = true}, error);
    if (!shaders->host)
        return NULL;
    shaders->host = pass_unroll(body_rewrite(shaders->host, add_with_full_blocks, &shaders->bound));
    return print_all(shaders, tree, mode, stem, error) ? g_steal_pointer(&shaders) : NULL;
}
