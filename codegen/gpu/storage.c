/* Where each array lives on the device, and how its elements are addressed. */
#include "codegen/gpu/device.h"

#include "ir/linear.h"
#include "tree/reach.h"

/* A larger private array would spill from the registers anyway. */
enum { MOST_PRIVATE_BYTES = 1 << 10 };

typedef struct {
    DeviceCode *code;
    Kernel *kernel;
    bool is_in_section;
    const Stmt *stmt;
    GPtrArray *privates; /* The private storages that are declared here. */
    GError *error;
} Placer;

static Expr *product_from(const GPtrArray *extents, guint first)
{
    Expr *product = NULL;
    for (guint k = first; k < extents->len; k++)
        product = expr_join(OP_MULTIPLY, product, expr_ref(extents->pdata[k]));
    return product ? product : expr_number(1);
}

/* 0 if no constant gives them. */
static double bytes_of(const Array *buffer)
{
    double bytes = buffer->element.bytes;
    FOR_EACH (const Expr, extent, buffer->extents)
        bytes *= extent->kind == EXPR_NUMBER ? (double)MAX(extent->number, 1) : 0;
    return bytes;
}

Storage *device_add_storage(DeviceCode *code, StorageKind kind, Object *object, GPtrArray *extents)
{
    Storage *storage = g_new(Storage, 1);
    *storage = (Storage){.kind = kind,
                         .array = object->source,
                         .object = object,
                         .name = object->stem,
                         .extents = extents};
    if (kind != STORAGE_PRIVATE && kind != STORAGE_PUSHED)
        object->space = kind == STORAGE_SHARED ? SPACE_SHARED : SPACE_DEVICE;
    g_ptr_array_add(code->storages, storage);
    return storage;
}

static Storage *storage_of(const DeviceCode *code, const Array *array)
{
    for (guint k = code->storages->len; k-- > 0;)
        if (((Storage *)code->storages->pdata[k])->array == array)
            return code->storages->pdata[k];
    return NULL;
}

static StorageKind kind_for(Placer *placer, const Array *buffer)
{
    const DeviceTarget *target = &placer->code->target;
    const double bytes = bytes_of(buffer);
    if (!placer->kernel)
        return STORAGE_SCRATCH;
    if (placer->is_in_section)
        return bytes > 0 && bytes <= MOST_PRIVATE_BYTES ? STORAGE_PRIVATE
                                                        : STORAGE_INVOCATION_SLICES;
    if (buffer->is_local)
        return bytes > 0 && bytes + (double)placer->kernel->shared_bytes <=
                                (double)target->sure_shared_bytes
                   ? STORAGE_SHARED
                   : STORAGE_GROUP_SLICES;
    if ((bytes == 0 || bytes > (double)target->most_shared_bytes) && !placer->error)
        fail(&placer->error,
             "%s would be shared memory, which needs a constant size of at most %zu KiB; "
             "take smaller groups or tiles, pack further in, or delete the pack",
             buffer->spelling, target->most_shared_bytes >> 10);
    return STORAGE_SHARED;
}

/* No language has arrays of length 0. */
static void avoid_empty_extents(Object *buffer)
{
    g_autoptr(GPtrArray) extents = buffer->extents;
    buffer->extents = list_of(expr_unref);
    FOR_EACH (const Expr, extent, extents)
        g_ptr_array_add(buffer->extents, extent->kind == EXPR_NUMBER && extent->number < 1
                                             ? expr_number(1)
                                             : expr_ref(extent));
}

/* Rows of odd length put the elements of a column in different banks. A kernel with register tiles
 * has padded its buffers itself. */
static void lay_out_shared(const Placer *placer, Storage *storage)
{
    GPtrArray *extents = storage->object->extents;
    double bytes = bytes_of(storage->array);
    if (bytes > 0 && extents->len > 1 && placer->code->target.has_extras &&
        !placer->kernel->is_blocked) {
        g_autoptr(Expr) row = extents->pdata[extents->len - 1];
        extents->pdata[extents->len - 1] = expr_number(row->number | 1);
        bytes = bytes / (double)row->number * (double)(row->number | 1);
    }
    storage->bytes = (size_t)bytes;
}

/* Only a counter has a first value. isl may make several copies of one mark. They share a storage,
 * and one declaration in a block. */
static void place_buffer(Placer *placer, Stmt *declaration)
{
    const Array *buffer = declaration->object->source;
    if (!type_is_number(buffer->element) && buffer->element.kind != TYPE_RECORD) {
        declaration->kind = STMT_GROUP;
        return;
    }
    const StorageKind kind = declaration->value ? STORAGE_TICKETS : kind_for(placer, buffer);
    Storage *storage = storage_of(placer->code, buffer);
    if (!storage || storage->kind != kind)
        storage = device_add_storage(placer->code, kind, declaration->object,
                                     g_ptr_array_ref(buffer->extents));
    avoid_empty_extents(storage->object);
    if (kind == STORAGE_SHARED && !storage->bytes)
        lay_out_shared(placer, storage);
    declaration->object = storage->object;
    declaration->source = storage;
    if (g_ptr_array_find(placer->privates, storage, NULL))
        declaration->kind = STMT_GROUP;
    else if (kind == STORAGE_PRIVATE)
        g_ptr_array_add(placer->privates, storage);
}

static bool can_push(const DeviceCode *code, const Array *scalar)
{
    unsigned bytes = scalar->element.bytes;
    FOR_EACH (const Storage, storage, code->storages)
        bytes += storage->kind == STORAGE_PUSHED ? storage->array->element.bytes : 0;
    FOR_EACH (const Statement, statement, code->module->program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array == scalar && access->writes)
                return false;
    return type_is_number(scalar->element) && scalar->element.bytes >= 4 &&
           bytes <= code->target.most_scalar_bytes;
}

/* A pointer may lead into the middle of its array, and be used with negative subscripts. */
static Expr *origin_of(const Program *program, const Storage *storage)
{
    const Array *array = storage->array;
    if (array->strides) {
        const Variable *variable =
            environment_variable(program->environment, array_declared(array)->name);
        g_autoptr(Expr) reach = variable_reach(program, variable, 0, false);
        return reach->kind == EXPR_NUMBER && reach->number >= 0
                   ? NULL
                   : expr_binary(OP_MIN, expr_ref(reach), expr_number(0));
    }
    g_autoptr(isl_set) touched = array_touched(program, array);
    g_autoptr(isl_set) rows = isl_set_intersect_params(
        isl_map_range(keep_outputs(isl_map_from_range(copy(touched)), 0, 1)),
        copy(program->context));
    if (set_is_empty(isl_set_upper_bound_si(copy(rows), isl_dim_set, 0, -1)))
        return NULL;
    Expr *first = set_bound(rows, false);
    if (!first)
        return NULL;
    if (first->kind != EXPR_NUMBER)
        first = expr_binary(OP_MIN, first, expr_number(0));
    return expr_simplify(expr_binary(OP_MULTIPLY, first, product_from(storage->extents, 1)));
}

/* NULL if the length of its rows is not known. */
static Storage *add_own_array(DeviceCode *code, Object *object)
{
    const Program *program = code->module->program;
    const Array *original = g_hash_table_lookup(code->twins, object->source);
    if (original) {
        const Storage *first = storage_of(code, original);
        Storage *twin =
            device_add_storage(code, STORAGE_TWIN, object, g_ptr_array_ref(first->extents));
        twin->original = first;
        return twin;
    }
    const Array *array = object->source;
    if (array->is_scratch)
        return device_add_storage(code, STORAGE_SCRATCH, object, g_ptr_array_ref(array->extents));
    const Variable *variable =
        environment_variable(program->environment, array_declared(array)->name);
    const guint rank = variable ? variable->dimensions->len : 0;
    g_autoptr(GPtrArray) extents = list_of(expr_unref);
    for (guint k = 0; k < rank; k++) {
        g_ptr_array_add(extents, declared_size(program, variable, k));
        if (k > 0 && !extents->pdata[k])
            return NULL;
    }
    Storage *storage = device_add_storage(
        code, rank == 0 && can_push(code, array) ? STORAGE_PUSHED : STORAGE_ARRAY, object,
        g_steal_pointer(&extents));
    storage->origin = rank > 0 && !code->target.has_pointers ? origin_of(program, storage) : NULL;
    return storage;
}

static void push_scalar(Kernel *kernel, const Storage *storage)
{
    kernel_push(kernel, &(Push){PUSH_SCALAR, storage->object, .scalar = storage,
                                .bytes = storage->array->element.bytes});
}

/* Bindings go to buffers in the order of their first use. */
static void note_use(const Placer *placer, Storage *storage)
{
    if (g_ptr_array_find(placer->kernel->storages, storage, NULL))
        return;
    bool is_bound = false;
    FOR_EACH (const Kernel, kernel, placer->code->kernels)
        is_bound |= g_ptr_array_find(kernel->storages, storage, NULL);
    if (!is_bound)
        storage->binding = device_next_binding(placer->code);
    g_ptr_array_add(placer->kernel->storages, storage);
    if (storage->kind == STORAGE_SHARED)
        placer->kernel->shared_bytes += storage->bytes;
}

unsigned device_next_binding(const DeviceCode *code)
{
    unsigned next = code->target.first_binding;
    FOR_EACH (const Kernel, kernel, code->kernels)
        FOR_EACH (const Storage, storage, kernel->storages)
            next = storage_is_buffer(storage) ? MAX(next, storage->binding + 1) : next;
    return next;
}

/* The element at its row-major position, after the slices before its own. */
static Expr *in_buffer(const DeviceCode *code, const Storage *storage, const Expr *element)
{
    g_autoptr(Expr) position = NULL;
    if (storage->kind == STORAGE_GROUP_SLICES || storage->kind == STORAGE_INVOCATION_SLICES)
        position = expr_grid(
            storage->kind == STORAGE_GROUP_SLICES ? GRID_GROUP_RANK : GRID_INVOCATION_RANK, 0);
    for (unsigned k = 0; k < element->count; k++) {
        if (position)
            position = expr_binary(OP_MULTIPLY, position, expr_ref(storage->extents->pdata[k]));
        position = expr_join(OP_ADD, position, expr_ref(element->operands[k]));
    }
    if (!position && code->target.has_pointers)
        position = expr_number(0);
    if (storage->origin)
        position = expr_binary(OP_SUBTRACT, position, expr_ref(storage->origin));
    g_autoptr(GPtrArray) subscripts = g_ptr_array_new();
    if (position)
        g_ptr_array_add(subscripts, position);
    return element_new(storage->object, subscripts);
}

static Expr *addressed(const Placer *placer, const Expr *element, bool writes)
{
    DeviceCode *code = placer->code;
    const Array *array = element->object->source;
    Storage *storage = storage_of(code, array);
    storage = storage ? storage : add_own_array(code, element->object);
    if (!storage)
        return expr_fault(
            NULL, "the rows of %s are not of one known length, so one buffer cannot hold them",
            array->spelling);
    if (element->count != storage->extents->len ||
        (element->object->kind == OBJECT_OUTER &&
         program_parameter(code->module->program, array->name)))
        return expr_fault(NULL, "%s has no pointers, and %s is used as one", code->target.language,
                          array->spelling);
    storage->is_written |= writes;
    if (storage->original)
        storage_of(code, storage->original->array)->is_written = true;
    if (writes && !g_ptr_array_find(placer->kernel->written, storage, NULL))
        g_ptr_array_add(placer->kernel->written, storage);
    if (storage->kind == STORAGE_PUSHED)
        push_scalar(placer->kernel, storage);
    else
        note_use(placer, storage);
    if (storage_is_buffer(storage))
        return in_buffer(code, storage, element);
    Expr *own = expr_like(element);
    own->object = storage->object;
    for (unsigned k = 0; k < own->count; k++)
        own->operands[k] = expr_ref(element->operands[k]);
    return own;
}

/* Subscripts come before their arrays, the last one first. */
static Expr *with_addresses(const Expr *expr, void *data)
{
    const Placer *placer = data;
    if (expr->kind != EXPR_ELEMENT && expr->kind != EXPR_SUBSCRIPT)
        return NULL;
    g_autoptr(Expr) inner = expr_like(expr);
    for (unsigned k = expr->count; k-- > 0;)
        inner->operands[k] = expr_map(expr->operands[k], with_addresses, data);
    if (expr->kind == EXPR_SUBSCRIPT || expr->object->kind == OBJECT_REGISTER ||
        expr->object->kind == OBJECT_COUNTER)
        return g_steal_pointer(&inner);
    const Operand *operand = expr->access ? stmt_operand(placer->stmt, expr) : NULL;
    const bool is_exact = !operand || operand->is_exact;
    g_autoptr(Expr) flat = is_exact ? element_flattened(inner) : expr_ref(inner);
    Expr *result =
        addressed(placer, flat, operand ? operand->writes : expr == placer->stmt->target);
    result = is_exact ? expr_simplify(result) : result;
    result->type = expr->type;
    result->span = result->kind == EXPR_FAULT ? result->span : expr->span;
    return result;
}

static void address_all(Placer *placer, Expr **expr)
{
    g_autoptr(Expr) old = *expr;
    *expr = expr_map(old, with_addresses, placer);
}

static void place_body(Placer *placer, const GPtrArray *body, bool is_scope)
{
    const guint outer = placer->privates->len;
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        placer->stmt = stmt;
        if (stmt_declares(stmt, OBJECT_BUFFER))
            place_buffer(placer, stmt);
        address_all(placer, &stmt->target);
        if (stmt->kind == STMT_IF && stmt->condition->kind == EXPR_CALL)
            address_all(placer, &stmt->condition);
        address_all(placer, stmt->syntax ? &stmt->syntax : &stmt->value);
        if (stmt->kind == STMT_LAUNCH)
            placer->kernel = placer->code->kernels->pdata[stmt->number];
        placer->is_in_section |= stmt->kind == STMT_SECTION;
        place_body(placer, stmt->body, stmt_is_scope(stmt));
        place_body(placer, stmt->otherwise, true);
        placer->is_in_section &= stmt->kind != STMT_SECTION;
        if (stmt->kind == STMT_LAUNCH)
            placer->kernel = NULL;
    }
    if (is_scope)
        g_ptr_array_set_size(placer->privates, (gint)outer);
}

bool pass_storage(DeviceCode *code, GError **error)
{
    g_autoptr(GPtrArray) privates = g_ptr_array_new();
    Placer placer = {.code = code, .privates = privates};
    place_body(&placer, code->module->body, true);
    if (placer.error)
        g_propagate_error(error, placer.error);
    return !placer.error;
}
