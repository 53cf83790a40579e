/* Under the mark of `gpu fuse`, the host's loops move into one kernel, whose groups play those of
 * each launch in turn. All groups meet at a barrier wherever a dependence needs that. */
#include "codegen/gpu/device.h"
#include "transforms/gpu/technique.h"
#include "tree/analysis/dependence.h"

typedef struct {
    const DeviceCode *code;
    GPtrArray *kernels;
    bool has_loop;
} Contents;

static void note_contents(const Stmt *stmt, Contents *contents)
{
    contents->has_loop |= stmt->kind == STMT_FOR;
    if (stmt->kind == STMT_LAUNCH) {
        g_ptr_array_add(contents->kernels, contents->code->kernels->pdata[stmt->number]);
        return;
    }
    for (guint k = 0; stmt->body && k < stmt->body->len; k++)
        note_contents(stmt->body->pdata[k], contents);
    for (guint k = 0; stmt->otherwise && k < stmt->otherwise->len; k++)
        note_contents(stmt->otherwise->pdata[k], contents);
}

static isl_map *together(const Place *source, const Tuple *from, const Place *sink, const Tuple *to,
                         unsigned depth)
{
    g_autoptr(isl_map) first = keep_outputs(copy(place_values(source, from)), 0, depth);
    g_autoptr(isl_map) second = keep_outputs(copy(place_values(sink, to)), 0, depth);
    return same_image(first, second);
}

/* Within one iteration of the first `shared` loops, and then in different ones of `carrying` more.
 */
static bool depends(const Program *program, const Place *source, const Place *sink, unsigned shared,
                    unsigned carrying)
{
    FOR_EACH (const Tuple, from, place_statements(source))
        FOR_EACH (const Tuple, to, place_statements(sink)) {
            const Pair *pair = program_pair(program, program_statement(program, from),
                                            program_statement(program, to));
            if (!pair || !place_values(source, from) || !place_values(sink, to))
                continue;
            isl_map *pairs =
                isl_map_intersect(copy(pair->all), together(source, from, sink, to, shared));
            if (!map_is_empty(carrying ? isl_map_subtract(pairs, together(source, from, sink, to,
                                                                          shared + carrying))
                                       : pairs))
                return true;
        }
    return false;
}

/* Locals that live at different times may share a buffer, which no dependence shows. */
static bool must_wait(const DeviceCode *code, const GPtrArray *running, const Kernel *kernel)
{
    const Program *program = code->module->program;
    FOR_EACH (const Kernel, other, running) {
        FOR_EACH (const Storage, storage, kernel->storages)
            if (storage->kind == STORAGE_SCRATCH &&
                g_ptr_array_find(other->storages, storage, NULL))
                return true;
        const unsigned shared = place_common(other->grid->place, kernel->grid->place)->depth;
        if (depends(program, other->grid->place, kernel->grid->place, shared, 0) ||
            depends(program, kernel->grid->place, other->grid->place, shared, 0))
            return true;
    }
    return false;
}

/* Whether a loop is around one kernel, whose launches in it may all run at once. */
static bool is_batch(const DeviceCode *code, const Stmt *loop, const GPtrArray *kernels)
{
    const Kernel *kernel = kernels->len == 1 ? kernels->pdata[0] : NULL;
    if (!kernel || loop->kind != STMT_FOR || loop->depth >= kernel->grid->place->depth)
        return false;
    FOR_EACH (const Storage, storage, kernel->storages)
        if (storage->kind == STORAGE_SCRATCH || storage->kind == STORAGE_TICKETS)
            return false;
    const Place *place = kernel->grid->place;
    return !depends(code->module->program, place, place, loop->depth, place->depth - loop->depth);
}

/* Every body ends with all its launches done, unless it is the last. */
static void add_barriers(const DeviceCode *code, Fusion *fusion, GPtrArray *body, bool is_last)
{
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    for (guint k = 0; body && k <= body->len; k++) {
        Stmt *stmt = k < body->len ? body->pdata[k] : NULL;
        g_autoptr(GPtrArray) kernels = g_ptr_array_new();
        Contents contents = {code, kernels, false};
        if (stmt)
            note_contents(stmt, &contents);
        const bool is_single =
            kernels->len == 1 && (!contents.has_loop || is_batch(code, stmt, kernels));
        const bool waits = is_single ? must_wait(code, running, kernels->pdata[0])
                                     : running->len > 0 && (stmt || !is_last);
        if (waits) {
            g_ptr_array_insert(body, (gint)k++, stmt_new(STMT_BARRIER, fusion->launch->origin));
            g_ptr_array_set_size(running, 0);
            fusion->has_barrier = true;
        }
        if (is_single) {
            g_ptr_array_add(running, kernels->pdata[0]);
        } else if (stmt) {
            const bool ends = is_last && k + 1 == body->len && stmt->kind != STMT_FOR;
            add_barriers(code, fusion, stmt->body, ends);
            add_barriers(code, fusion, stmt->otherwise, ends);
        }
    }
}

static bool check_part(const Kernel *kernel, GError **error)
{
    if (kernel->has_barrier && grid_invocations(kernel->grid) % WARP != 0)
        return fail(error,
                    "a fused kernel with barriers needs groups of a multiple of %d invocations, "
                    "and one has %u",
                    WARP, grid_invocations(kernel->grid));
    FOR_EACH (const Storage, storage, kernel->storages)
        if (storage_is_buffer(storage) && storage->kind > STORAGE_SCRATCH)
            return fail(error, "a kernel that needs a buffer for %s cannot be fused",
                        storage->array->spelling);
    return true;
}

static bool fuse(DeviceCode *code, Stmt *mark, GError **error)
{
    Fusion *fusion = g_new0(Fusion, 1);
    *fusion = (Fusion){.launch = mark, .kernels = g_ptr_array_new()};
    g_ptr_array_add(code->fusions, fusion);
    note_contents(mark, &(Contents){code, fusion->kernels, false});
    add_barriers(code, fusion, mark->body, true);
    FOR_EACH (Kernel, kernel, fusion->kernels) {
        if (!check_part(kernel, error))
            return false;
        kernel->is_fused = true;
        fusion->invocations = MAX(fusion->invocations, grid_invocations(kernel->grid));
    }
    fusion->invocations = (MAX(fusion->invocations, 1) + WARP - 1) / WARP * WARP;
    mark->kind = STMT_LAUNCH;
    mark->source = fusion;
    mark->number = FUSED;
    return true;
}

static bool fuse_in(DeviceCode *code, const GPtrArray *body, GError **error)
{
    bool is_well = true;
    for (guint k = 0; is_well && body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (stmt->kind == STMT_COMMENT && technique_named(stmt->text).kind == TECHNIQUE_FUSE)
            is_well = fuse(code, stmt, error);
        else if (stmt->kind != STMT_LAUNCH)
            is_well = fuse_in(code, stmt->body, error) && fuse_in(code, stmt->otherwise, error);
    }
    return is_well;
}

bool pass_fusion(DeviceCode *code, GError **error)
{
    return !code->target.has_extras || fuse_in(code, code->module->body, error);
}
