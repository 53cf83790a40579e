/* One shader: `main` is printed first, and then the declarations that it turned out to need. */
#include "ir/affine.h"
#include "ir/linear.h"
#include "render/code/glsl/shader_printer.h"

enum { LONG_CLAUSES = 24 };

void kernel_free(Kernel *kernel)
{
    for (unsigned axis = 0; axis < AXES; axis++) {
        expr_unref(kernel->first[axis]);
        expr_unref(kernel->last[axis]);
    }
    g_array_unref(kernel->pushes);
    g_ptr_array_unref(kernel->storages);
    document_unref(kernel->text);
    g_free(kernel);
}

/* A host loop that isl has left out, because it runs once, has no counter to go by. */
static void find_groups(ShaderPrinter *printer, Kernel *kernel, unsigned axis)
{
    g_autoptr(isl_set) tiles = copy(kernel->grid->tiles[axis]);
    for (unsigned depth = 0; depth < kernel->mark->depth; depth++)
        tiles = printer->counters[depth] ? set_bind(tiles, counter_names() + depth, 1)
                                         : isl_set_project_out(tiles, isl_dim_set, 0, 1);
    kernel->first[axis] = set_bound(tiles, false);
    kernel->last[axis] = set_bound(tiles, true);
    if (kernel->first[axis] && kernel->last[axis])
        return;
    g_autoptr(Expr) none =
        cannot(printer, NULL, "the loop %s has no end, so no groups can cover it",
               kernel->grid->loops[axis]);
    kernel->first[axis] = kernel->first[axis] ? kernel->first[axis] : expr_ref(none);
    kernel->last[axis] = kernel->last[axis] ? kernel->last[axis] : expr_ref(none);
}

static Expr *times(long factor, const Expr *expr)
{
    return expr_simplify(expr_binary(OP_MULTIPLY, expr_number(factor), expr_ref(expr)));
}

/* What the loop over an axis tests. Of a multiple t, t <= step * floor(e / step) says t <= e. */
static Expr *group_test(const Kernel *kernel, unsigned axis)
{
    const long step = kernel->grid->steps[axis];
    g_auto(Linear) last = linear_of(kernel->last[axis]);
    const Term *only = last.terms->len == 1 ? &g_array_index(last.terms, Term, 0) : NULL;
    const bool is_quotient = only && only->factor == 1 && only->atom->op == OP_FLOOR_DIVIDE &&
                             only->atom->operands[1]->number == step;
    return expr_binary(OP_GREATER_EQUAL,
                       is_quotient ? expr_plus(only->atom->operands[0], step * last.constant)
                                   : times(step, kernel->last[axis]),
                       expr_name(axis_parameter(GPU_GROUP, axis)));
}

/* A group goes on to further tiles if the device could not start as many as there are. */
static void print_group_loop(ShaderPrinter *printer, size_t node, unsigned axis, bool is_innermost)
{
    const Kernel *kernel = printer->kernel;
    const long step = kernel->grid->steps[axis];
    const char *name = names_declare(printer, kernel->grid->loops[axis]);
    g_hash_table_insert(printer->axes, (gpointer)axis_parameter(GPU_GROUP, axis), (gpointer)name);
    g_autoptr(Expr) start = times(step, kernel->first[axis]);
    g_autoptr(Expr) test = group_test(kernel, axis);
    g_autofree char *first = glsl_integer_text(printer, start, 0);
    g_autofree char *condition = glsl_test_text(printer, test);
    g_autofree char *factor = step > 1 ? g_strdup_printf("%ld * ", step) : g_strdup("");
    const bool from_zero = same_text(first, "0");
    const char *gap = strlen(first) + strlen(condition) > LONG_CLAUSES ? "\n     " : " ";
    shader_line(
        printer, node,
        "for (int %s = %s%s%sint(gl_WorkGroupID.%c);%s%s;%s%s += %sint(gl_NumWorkGroups.%c))%s",
        name, from_zero ? "" : first, from_zero ? "" : " + ", factor, "xyz"[axis], gap, condition,
        gap, name, factor, "xyz"[axis], is_innermost ? " {" : "");
    printer->level++;
}

/* The kernel's code, without a guard around it that only repeats what the group loops test. */
static const GPtrArray *unguarded(const ShaderPrinter *printer)
{
    const Kernel *kernel = printer->kernel;
    const Code *only = kernel->mark->body->len == 1 ? kernel->mark->body->pdata[0] : NULL;
    if (!only || only->kind != CODE_IF)
        return kernel->mark->body;
    g_autoptr(Expr) failing = expr_prefix(OP_NOT, expr_ref(only->condition));
    for (unsigned axis = 0; axis < AXES; axis++)
        if (kernel->grid->loops[axis])
            failing = expr_binary(OP_AND, failing, group_test(kernel, axis));
    isl_set *cases = affine_condition(&(Affine){.ctx = printer->program->ctx}, failing, NULL);
    return cases && set_is_empty(cases) ? only->body : kernel->mark->body;
}

static void print_main(ShaderPrinter *printer, size_t node)
{
    const Kernel *kernel = printer->kernel;
    unsigned loops = 0;
    for (unsigned axis = 0; axis < AXES; axis++)
        loops += kernel->grid->loops[axis] != NULL;
    shader_line(printer, node, "\nvoid main()\n{");
    printer->level = 1;
    for (unsigned axis = AXES; axis-- > 0;)
        if (kernel->grid->loops[axis])
            print_group_loop(printer, node, axis, printer->level == loops);
    print_codes(printer, unguarded(printer), true);
    printer->level = loops;
    if (loops > 0)
        shader_line(printer, node, "}");
    printer->level = 0;
    /* Once Mesa's software device has run 65,535 iterations in an invocation, it ends every loop
     * after one. A loop whose length no compiler knows shows whether that has happened. */
    if (printer->mode != SHADERS_PLAIN)
        shader_line(printer, node,
                    "  int pleach_rounds = 0;\n"
                    "  while (pleach_rounds < pleach_log[%d])\n    pleach_rounds++;\n"
                    "  if (pleach_rounds != pleach_log[%d])\n    pleach_log[%d] = 1;",
                    LOG_ROUNDS, LOG_ROUNDS, LOG_WAS_CUT);
    shader_line(printer, node, "}");
}

static int widest_first(gconstpointer first, gconstpointer second)
{
    const Push *left = first;
    const Push *right = second;
    return left->bytes != right->bytes ? (int)right->bytes - (int)left->bytes
           : left->kind != right->kind ? (int)left->kind - (int)right->kind
                                       : strcmp(left->name, right->name);
}

static void print_pushes(ShaderPrinter *printer, size_t node)
{
    GArray *pushes = printer->kernel->pushes;
    if (pushes->len == 0)
        return;
    g_array_sort(pushes, widest_first);
    shader_line(printer, node, "\nlayout(push_constant) uniform pleach_constants {");
    unsigned offset = 0;
    FOR_ITEMS (Push, push, pushes) {
        push->offset = offset;
        offset += push->bytes;
        shader_line(printer, node, "  %s %s;",
                    push->scalar ? glsl_type(printer, push->scalar->array->element) : "int",
                    push->name);
    }
    shader_line(printer, node, "};");
}

static bool is_written_here(const Code *code, void *data)
{
    const ShaderPrinter *printer = ((void **)data)[0];
    const Storage *storage = ((void **)data)[1];
    const Lowered *lowered = printer->shaders->lowered;
    const Statement *statement =
        code->kind == CODE_CALL ? lowered_statement(lowered, code->statement) : NULL;
    for (guint k = 0; statement && k < statement->accesses->len; k++) {
        const Access *access = statement_access(statement, k);
        const Redirect *redirect = lowered_redirect(lowered, code->node, access);
        if (access->writes && (redirect ? redirect->buffer : access->array) == storage->array)
            return true;
    }
    return false;
}

static void print_storage(ShaderPrinter *printer, size_t node, const Storage *storage)
{
    const char *type = glsl_type(printer, storage->array->element);
    const bool writes =
        body_any(printer->kernel->mark->body, is_written_here, (const void *[]){printer, storage});
    const char *precise = writes ? precision_of(storage->array->element) : "";
    const bool is_single = storage->extents->len == 0 && storage->kind <= STORAGE_SCRATCH;
    g_autofree char *dimensions =
        storage->kind == STORAGE_SHARED ? storage_dimensions(storage) : NULL;
    if (dimensions)
        shader_line(printer, node, "%sshared %s %s%s;", precise, type, storage->name, dimensions);
    else if (storage_is_buffer(storage))
        shader_line(printer, node,
                    "layout(std430, binding = %u) %sbuffer pleach_%u { %s%s %s%s; };",
                    storage->binding,
                    !writes                ? "readonly "
                    : printer->has_barrier ? "coherent "
                                           : "",
                    storage->binding, precise, type, storage->name, is_single ? "" : "[]");
}

static int by_binding(gconstpointer first, gconstpointer second)
{
    const Storage *left = *(const Storage *const *)first;
    const Storage *right = *(const Storage *const *)second;
    return storage_is_buffer(left) != storage_is_buffer(right)
               ? storage_is_buffer(right) - storage_is_buffer(left)
               : (int)left->binding - (int)right->binding;
}

static void print_declarations(ShaderPrinter *printer, size_t node)
{
    const unsigned *size = printer->kernel->grid->size;
    g_autofree char *records = records_text(printer);
    shader_line(printer, node, "#version 450");
    FOR_EACH (const char, extension, printer->extensions)
        shader_line(printer, node, "#extension GL_EXT_shader_%s : require", extension);
    shader_line(printer, node,
                "layout(local_size_x = %u, local_size_y = %u, local_size_z = %u) in;", size[0],
                size[1], size[2]);
    if (*records)
        shader_line(printer, node, "%s", g_strchomp(records));
    print_pushes(printer, node);
    if (printer->mode != SHADERS_PLAIN)
        shader_line(printer, node,
                    "layout(std430, binding = 0) buffer pleach_0 { int pleach_log[]; };");
    if (printer->mode == SHADERS_TRACED)
        shader_line(printer, node, "int pleach_barriers = 0;");
    g_ptr_array_sort(printer->kernel->storages, by_binding);
    FOR_EACH (const Storage, storage, printer->kernel->storages)
        print_storage(printer, node, storage);
    if (printer->definitions->len > 0)
        shader_line(printer, node, "%.*s", (int)printer->definitions->len - 1,
                    printer->definitions->str);
}

const Kernel *kernel_add(ShaderPrinter *printer, const Code *mark, const Grid *grid)
{
    Kernel *kernel = g_new(Kernel, 1);
    *kernel = (Kernel){.mark = mark,
                       .grid = grid,
                       .pushes = array_of(sizeof(Push), NULL),
                       .storages = g_ptr_array_new(),
                       .text = document_new()};
    g_ptr_array_add(printer->shaders->kernels, kernel);
    for (unsigned axis = 0; axis < AXES; axis++)
        if (grid->loops[axis])
            find_groups(printer, kernel, axis);
    g_autoptr(Document) code = document_new();
    g_autoptr(GPtrArray) extensions = g_ptr_array_new();
    g_autoptr(GHashTable) functions = text_table(NULL);
    g_autoptr(GHashTable) axes = pointer_table(NULL);
    g_autoptr(GString) definitions = g_string_new("");
    g_autoptr(GPtrArray) scope = g_ptr_array_copy(printer->scope, NULL, NULL);
    g_autoptr(GPtrArray) records = list_of(record_free);
    ShaderPrinter inner = *printer;
    inner.records = records;
    inner.kernel = kernel;
    inner.out = code;
    inner.level = 0;
    inner.scope = scope;
    inner.axes = axes;
    inner.extensions = extensions;
    inner.functions = functions;
    inner.definitions = definitions;
    print_main(&inner, shader_origin(printer, mark));
    inner.out = kernel->text;
    print_declarations(&inner, shader_origin(printer, mark));
    document_append(kernel->text, code);
    printer->error = inner.error;
    return kernel;
}
