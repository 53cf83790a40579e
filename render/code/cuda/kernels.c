/* Each launch is printed where the host makes it, and its kernel among the definitions. */
#include "render/code/cuda/cuda_printer.h"
#include "transforms/gpu/technique.h"

enum { SHARED_ALIGNMENT = 16, LEAST_REGISTERS = 64, MOST_BLOCKS = 8, FUSION_REGISTERS = 40 };
enum { PROCESSOR_REGISTERS = 65536, PROCESSOR_SHARED_BYTES = 228 << 10 };

/* What a kernel declares, and what its launch passes. Each item starts with a comma. */
typedef struct {
    GString *parameters, *arguments;
    GHashTable *objects;
} Signature;

static Signature signature_new(void)
{
    return (Signature){g_string_new(""), g_string_new(""), pointer_table(NULL)};
}

static void signature_clear(Signature *signature)
{
    g_string_free(signature->parameters, true);
    g_string_free(signature->arguments, true);
    g_hash_table_unref(signature->objects);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Signature, signature_clear)

static void signature_add(KernelPrinter *printer, Signature *signature, const Object *object,
                          const char *before, const char *after)
{
    if (!g_hash_table_add(signature->objects, (gpointer)object))
        return;
    g_string_append_printf(signature->parameters, ", %s%s %s%s", before,
                           kernel_type(printer, object->type), after, object->name);
    g_string_append_printf(signature->arguments, ", %s", object->name);
}

/* A load through a restricted pointer may be moved before the wait for the previous kernel. */
static bool starts_early(const Kernel *kernel)
{
    return kernel->is_blocked || kernel->has_barrier;
}

static Signature signature_of(KernelPrinter *printer, const Kernel *kernel)
{
    Signature signature = signature_new();
    FOR_ITEMS (const Push, push, kernel->pushes)
        signature_add(printer, &signature, push->object, "", "");
    FOR_EACH (const Storage, storage, kernel->storages)
        if (storage_is_buffer(storage))
            signature_add(printer, &signature, storage->object,
                          g_ptr_array_find(kernel->written, storage, NULL) ? "" : "const ",
                          kernel->is_fused || starts_early(kernel) ? "*" : "*__restrict__ ");
    return signature;
}

static size_t aligned(size_t bytes)
{
    return (bytes + SHARED_ALIGNMENT - 1) / SHARED_ALIGNMENT * SHARED_ALIGNMENT;
}

/* An odd size tells the emulator that single bytes are elements. */
static size_t shared_size(const Kernel *kernel)
{
    size_t bytes = 0;
    bool has_small = false;
    FOR_EACH (const Storage, storage, kernel->storages)
        if (storage->kind == STORAGE_SHARED) {
            bytes += aligned(storage->bytes);
            has_small |= storage->object->type.bytes < sizeof(int) ||
                         storage->object->type.kind == TYPE_RECORD;
        }
    return bytes + has_small;
}

static void print_shared(KernelPrinter *printer, const Kernel *kernel)
{
    size_t offset = 0;
    FOR_EACH (const Storage, storage, kernel->storages) {
        if (storage->kind != STORAGE_SHARED)
            continue;
        g_autofree char *extents = extents_text(&printer->base, storage->object, 0);
        print_line(&printer->base, kernel->launch->origin,
                   "auto &%s = pleach_shared_at<%s%s>(%zu);", storage->name,
                   kernel_type(printer, storage->object->type), extents, offset);
        offset += aligned(storage->bytes);
    }
    if (offset > printer->code->target.most_shared_bytes)
        expr_unref(cannot(printer, NULL,
                          "a kernel needs %zu KiB of shared memory, and the limit is %zu; take "
                          "smaller tiles or fewer stages",
                          (offset + 1023) >> 10, printer->code->target.most_shared_bytes >> 10));
}

/* Turns the printer to a new definition, and gives what to go back to. */
static Printer start_definition(CudaPrinter *printer)
{
    const Printer outer = printer->kernels.base;
    printer->kernels.base.out = document_new();
    printer->kernels.base.level = printer->kernels.base.flags = 0;
    return outer;
}

static void end_definition(CudaPrinter *printer, const Printer *outer, size_t origin)
{
    Printer *base = &printer->kernels.base;
    g_autoptr(Document) text = base->out;
    base->level = 0;
    print_line(base, origin, "}");
    document_append(printer->definitions, text);
    base->out = outer->out;
    base->level = outer->level;
    base->flags = outer->flags;
}

/* Left to itself, ptxas spills registers for the sake of further blocks, or takes just too many for
 * one more. So it is told how many blocks the registers of a kernel with shared memory allow. */
static char *bounds_text(unsigned invocations, unsigned registers, size_t shared_bytes)
{
    if (shared_bytes == 0)
        return g_strdup_printf("__launch_bounds__(%u)", invocations);
    const size_t threads = (size_t)(invocations + WARP - 1) / WARP * WARP;
    const size_t each = MAX((registers + 7) / 8 * 8, LEAST_REGISTERS);
    const size_t blocks =
        MIN(PROCESSOR_REGISTERS / (threads * each), PROCESSOR_SHARED_BYTES / (shared_bytes + 1024));
    return g_strdup_printf("__launch_bounds__(%u, %zu)", invocations,
                           registers ? CLAMP(blocks, 1, MOST_BLOCKS) : 1);
}

static void define_kernel(CudaPrinter *printer, Kernel *kernel, const Signature *signature)
{
    Printer *base = &printer->kernels.base;
    const Stmt *launch = kernel->launch;
    const Printer outer = start_definition(printer);
    printer->kernels.kernel = kernel;
    g_autofree char *bounds =
        bounds_text(grid_invocations(kernel->grid), kernel->registers, shared_size(kernel));
    if (kernel->is_fused)
        print_line(base, launch->origin,
                   "\n__device__ __forceinline__ void\n"
                   "pleach_kernel_%u(dim3 pleach_block, dim3 threadIdx%s)\n{",
                   launch->number + 1, signature->parameters->str);
    else
        print_line(base, launch->origin,
                   "\n__global__ void %s\npleach_kernel_%u(dim3 pleach_first%s)\n{\n"
                   "  const dim3 pleach_block = pleach_after(pleach_first, blockIdx);",
                   bounds, launch->number + 1, signature->parameters->str);
    base->level = 1;
    print_shared(&printer->kernels, kernel);
    if (!kernel->is_fused && kernel->is_blocked)
        print_line(base, launch->origin, "__builtin_assume(threadIdx.x < %u);",
                   kernel->grid->size[0]);
    if (!kernel->is_fused && starts_early(kernel))
        print_line(base, launch->origin, "pleach_follow();");
    print_body(base, launch->body, true);
    printer->kernels.kernel = NULL;
    end_definition(printer, &outer, launch->origin);
}

static char *grid_text(Printer *base, const Stmt *launch)
{
    GString *text = g_string_new("pleach_grid(");
    for (guint axis = 0; axis < AXES; axis++) {
        g_autofree char *count = value_text(base, launch->arguments->pdata[axis], BINDS_ASSIGNMENT);
        g_string_append_printf(text, "%s%s", count, axis + 1 < AXES ? ", " : ")");
    }
    return g_string_free(text, false);
}

/* Buffers whose size or contents only a launch tells. */
static void print_preparations(KernelPrinter *printer, const Kernel *kernel, const char *grid)
{
    FOR_EACH (const Storage, storage, kernel->storages) {
        if (storage->kind == STORAGE_TWIN)
            print_line(&printer->base, kernel->launch->origin,
                       "if (!%1$s)\n  %1$s = %2$s.twin(%3$s, %4$s);", storage->name,
                       memory_name(printer, storage->original), memory_name(printer, storage),
                       storage->original->name);
        if (storage->kind != STORAGE_GROUP_SLICES && storage->kind != STORAGE_INVOCATION_SLICES)
            continue;
        g_autoptr(GString) count = g_string_new("");
        FOR_EACH (const Expr, extent, storage->extents) {
            g_autofree char *text = host_text(printer, extent);
            g_string_append_printf(count, " * pleach_most(%s, 0)", text);
        }
        print_line(
            &printer->base, kernel->launch->origin, "%s = %s.cover(0, pleach_count(%s) * %u%s);",
            storage->name, memory_name(printer, storage), grid,
            storage->kind == STORAGE_GROUP_SLICES ? 1 : grid_invocations(kernel->grid), count->str);
    }
}

static void print_single(CudaPrinter *printer, const Stmt *launch)
{
    Printer *base = &printer->kernels.base;
    Kernel *kernel = printer->kernels.code->kernels->pdata[launch->number];
    const unsigned *size = kernel->grid->size;
    g_auto(Signature) signature = signature_of(&printer->kernels, kernel);
    g_autofree char *grid = grid_text(base, launch);
    define_kernel(printer, kernel, &signature);
    if (kernel->is_fused) {
        print_line(base, launch->origin,
                   "pleach_share<%u, %u, %u, %s>(pleach_next, %s, [&](auto... pleach_place) {\n"
                   "  pleach_kernel_%u(pleach_place...%s);\n});",
                   size[0], size[1], size[2], kernel->has_barrier ? "true" : "false", grid,
                   launch->number + 1, signature.arguments->str);
        return;
    }
    print_preparations(&printer->kernels, kernel, grid);
    print_line(base, launch->origin,
               "pleach_launch<pleach_kernel_%u>(%s, %s,\n    dim3(%u, %u, %u), %zu%s);",
               launch->number + 1, starts_early(kernel) ? "pleach_early" : "pleach_plain", grid,
               size[0], size[1], size[2], shared_size(kernel), signature.arguments->str);
    FOR_EACH (const Storage, storage, kernel->storages)
        if (storage->kind == STORAGE_TWIN)
            print_line(base, launch->origin, "pleach_swap(%s, %s);", storage->original->name,
                       storage->name);
}

/* A fused kernel takes all parameters, the counters around it, and what its parts use. */
static Signature fused_signature(KernelPrinter *printer, const Fusion *fusion)
{
    Signature signature = signature_new();
    FOR_EACH (const Object, object, printer->code->module->objects)
        if (object->kind == OBJECT_PARAMETER)
            signature_add(printer, &signature, object, "", "");
    for (const Object *outer = fusion->launch->scope; outer; outer = outer->outer)
        if (outer->kind == OBJECT_COUNTER)
            signature_add(printer, &signature, outer, "", "");
    FOR_EACH (const Kernel, kernel, fusion->kernels) {
        FOR_ITEMS (const Push, push, kernel->pushes)
            if (push->kind == PUSH_SCALAR)
                signature_add(printer, &signature, push->object, "", "");
        FOR_EACH (const Storage, storage, kernel->storages)
            if (storage_is_buffer(storage))
                signature_add(printer, &signature, storage->object, "", "*");
    }
    return signature;
}

/* Without a barrier or a loop, there can be a block for each of the parts' own. */
static char *fused_grid(Printer *base, const Fusion *fusion)
{
    g_autoptr(GString) sum = g_string_new("");
    bool is_countable = !fusion->has_barrier;
    FOR_EACH (const Stmt, stmt, fusion->launch->body) {
        const Stmt *inner = stmt;
        while (inner->kind != STMT_LAUNCH && !inner->step && !inner->otherwise && inner->body &&
               inner->body->len == 1)
            inner = inner->body->pdata[0];
        is_countable &= inner->kind == STMT_LAUNCH;
        g_autofree char *grid = is_countable ? grid_text(base, inner) : NULL;
        if (grid)
            g_string_append_printf(sum, "%spleach_count(%s)", sum->len ? "\n    + " : "", grid);
    }
    return is_countable && sum->len
               ? g_strdup_printf("pleach_early, dim3(pleach_least(%s, 1 << 20))", sum->str)
               : g_strdup_printf("%s, dim3(1 << 20)",
                                 fusion->has_barrier ? "pleach_meeting" : "pleach_resident");
}

static void print_fused(CudaPrinter *printer, const Fusion *fusion)
{
    Printer *base = &printer->kernels.base;
    const size_t origin = fusion->launch->origin;
    g_auto(Signature) signature = fused_signature(&printer->kernels, fusion);
    guint position = 0;
    size_t shared = 0;
    unsigned registers = 0;
    FOR_EACH (const Kernel, kernel, fusion->kernels)
        registers = MAX(registers, FUSION_REGISTERS + (kernel->registers || shared_size(kernel) == 0
                                                           ? kernel->registers
                                                           : PROCESSOR_REGISTERS));
    g_ptr_array_find(printer->kernels.code->fusions, fusion, &position);
    FOR_EACH (const Kernel, kernel, fusion->kernels)
        shared = MAX(shared & ~(size_t)1, shared_size(kernel) & ~(size_t)1) |
                 ((shared | shared_size(kernel)) & 1);
    g_autofree char *bounds = bounds_text(fusion->invocations, registers, shared);
    const Printer outer = start_definition(printer);
    print_line(base, origin,
               "\n__global__ void %s\n"
               "pleach_fused_%u(dim3, unsigned *pleach_arrivals%s)\n{\n"
               "  unsigned pleach_goal = 0;\n  int pleach_next = 0;\n  pleach_follow();",
               bounds, position + 1, signature.parameters->str);
    base->level = 1;
    print_body(base, fusion->launch->body, true);
    end_definition(printer, &outer, origin);
    g_autofree char *grid = fused_grid(base, fusion);
    print_line(base, origin, "pleach_launch<pleach_fused_%u>(%s,\n    dim3(%u), %zu, %s%s);",
               position + 1, grid, fusion->invocations, shared,
               fusion->has_barrier ? "pleach_cleared(pleach_arrivals)" : "(unsigned *)nullptr",
               signature.arguments->str);
}

/* A launch may take several statements, and may be the whole body of a loop. */
static void print_launch(Printer *base, const Stmt *launch)
{
    CudaPrinter *printer = (CudaPrinter *)base;
    bool is_braced = false;
    if (launch->number != FUSED)
        FOR_EACH (const Storage, storage,
                  ((Kernel *)printer->kernels.code->kernels->pdata[launch->number])->storages)
            is_braced |= storage_is_buffer(storage) && storage->kind > STORAGE_SCRATCH;
    if (is_braced)
        print_line(base, launch->origin, "{");
    base->level += is_braced;
    if (launch->number == FUSED)
        print_fused(printer, launch->source);
    else
        print_single(printer, launch);
    base->level -= is_braced;
    if (is_braced)
        print_line(base, launch->origin, "}");
}

static void print_barrier(Printer *base, const Stmt *barrier)
{
    const Kernel *kernel = ((const KernelPrinter *)base)->kernel;
    if (!kernel)
        print_line(base, barrier->origin, "pleach_grid_barrier(pleach_arrivals, pleach_goal);");
    else if (kernel->is_fused)
        print_line(base, barrier->origin, "pleach_barrier(%u);", grid_invocations(kernel->grid));
    else
        print_line(base, barrier->origin, "__syncthreads();");
}

static void print_unrolling(Printer *base, const Stmt *loop)
{
    if (loop->unrolling)
        print_line(base, loop->origin, "#pragma unroll %u", loop->unrolling);
}

const Dialect CUDA_DIALECT = {.chains_else = true,
                              .value = kernel_index_value,
                              .test = kernel_index_test,
                              .instance = kernel_instance,
                              .declare = kernel_declare,
                              .directive = print_unrolling,
                              .launch = print_launch,
                              .barrier = print_barrier};
