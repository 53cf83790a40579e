/* Where each array lives on the device, and how its elements are addressed. */
#include "ir/linear.h"
#include "render/code/glsl/shader_printer.h"
#include "tree/region.h"

/* Devices have from 16 to 64 KiB of shared memory, and at least 128 bytes of push constants, of
 * which scalars may take half. A larger private array would spill from the registers anyway. */
enum {
    SURE_SHARED_BYTES = 16 << 10,
    MOST_SHARED_BYTES = 64 << 10,
    MOST_PRIVATE_BYTES = 1 << 10,
    MOST_SCALAR_BYTES = 64
};

void storage_free(Storage *storage)
{
    g_ptr_array_unref(storage->extents);
    expr_unref(storage->origin);
    g_free(storage);
}

static Expr *product_from(const GPtrArray *extents, guint first)
{
    Expr *product = NULL;
    for (guint k = first; k < extents->len; k++)
        product = expr_join(OP_MULTIPLY, product, expr_ref(extents->pdata[k]));
    return product ? product : expr_number(1);
}

char *storage_dimensions(const Storage *storage)
{
    GString *out = g_string_new("");
    FOR_EACH (const Expr, extent, storage->extents)
        g_string_append_printf(out, "[%ld]", MAX(extent->number, 1));
    return g_string_free(out, false);
}

/* 0 if no constant gives them. */
static double bytes_of(const Array *buffer)
{
    double bytes = buffer->element.bytes;
    FOR_EACH (const Expr, extent, buffer->extents)
        bytes *= extent->kind == EXPR_NUMBER ? (double)MAX(extent->number, 1) : 0;
    return bytes;
}

static Storage *add_storage(ShaderPrinter *printer, StorageKind kind, const Array *array,
                            TAKE GPtrArray *extents)
{
    Storage *storage = g_new(Storage, 1);
    *storage = (Storage){.kind = kind,
                         .array = array,
                         .name = g_hash_table_lookup(printer->globals, array),
                         .extents = extents};
    g_ptr_array_add(printer->shaders->storages, storage);
    return storage;
}

static Storage *storage_of(const ShaderPrinter *printer, const Array *array)
{
    for (guint k = printer->shaders->storages->len; k-- > 0;)
        if (((Storage *)printer->shaders->storages->pdata[k])->array == array)
            return printer->shaders->storages->pdata[k];
    return NULL;
}

static StorageKind kind_for(ShaderPrinter *printer, const Array *buffer)
{
    const double bytes = bytes_of(buffer);
    if (!printer->kernel)
        return STORAGE_SCRATCH;
    if (printer->section)
        return bytes > 0 && bytes <= MOST_PRIVATE_BYTES ? STORAGE_PRIVATE
                                                        : STORAGE_INVOCATION_SLICES;
    if (buffer->is_local)
        return bytes > 0 && bytes + (double)printer->kernel->shared_bytes <= SURE_SHARED_BYTES
                   ? STORAGE_SHARED
                   : STORAGE_GROUP_SLICES;
    if (bytes == 0 || bytes > MOST_SHARED_BYTES)
        expr_unref(
            cannot(printer, NULL,
                   "%s would be shared memory, which needs a constant size of at most %d KiB; "
                   "take smaller groups or tiles, pack further in, or delete the pack",
                   buffer->spelling, MOST_SHARED_BYTES >> 10));
    return STORAGE_SHARED;
}

Storage *storage_declare(ShaderPrinter *printer, const Array *buffer)
{
    const StorageKind kind = kind_for(printer, buffer);
    Storage *known = storage_of(printer, buffer);
    return known && known->kind == kind
               ? known
               : add_storage(printer, kind, buffer, g_ptr_array_ref(buffer->extents));
}

static bool can_push(const ShaderPrinter *printer, const Array *scalar)
{
    unsigned bytes = scalar->element.bytes;
    FOR_EACH (const Storage, storage, printer->shaders->storages)
        bytes += storage->kind == STORAGE_PUSHED ? storage->array->element.bytes : 0;
    FOR_EACH (const Statement, statement, printer->program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array == scalar && access->writes)
                return false;
    return type_is_number(scalar->element) && scalar->element.bytes >= 4 &&
           bytes <= MOST_SCALAR_BYTES;
}

/* A pointer may lead into the middle of its array, and be used with negative subscripts. */
static Expr *origin_of(const ShaderPrinter *printer, const Storage *storage)
{
    const Array *array = storage->array;
    g_autoptr(isl_set) touched = array_touched(printer->program, array);
    g_autoptr(isl_set) rows = isl_set_intersect_params(
        isl_map_range(keep_outputs(isl_map_from_range(copy(touched)), 0, 1)),
        copy(printer->program->context));
    if (set_is_empty(isl_set_upper_bound_si(copy(rows), isl_dim_set, 0, -1)))
        return NULL;
    Expr *first = set_bound(rows, false);
    if (!first)
        return NULL;
    if (first->kind != EXPR_NUMBER)
        first = expr_binary(OP_MIN, first, expr_number(0));
    return expr_simplify(expr_binary(OP_MULTIPLY, first,
                                     array->strides ? expr_ref(array->strides->pdata[0])
                                                    : product_from(storage->extents, 1)));
}

static Storage *add_own_array(ShaderPrinter *printer, const Array *array)
{
    const Variable *variable = environment_variable(printer->program->environment, array->name);
    const guint rank = variable ? variable->dimensions->len : 0;
    GPtrArray *extents = list_of(expr_unref);
    for (guint k = 0; k < rank; k++) {
        Expr *extent = declared_size(printer->program, variable, k);
        g_ptr_array_add(extents, extent || k == 0
                                     ? extent
                                     : cannot(printer, NULL,
                                              "the rows of %s are not of one known length, so one "
                                              "buffer cannot hold them",
                                              array->spelling));
    }
    Storage *storage =
        add_storage(printer, rank == 0 && can_push(printer, array) ? STORAGE_PUSHED : STORAGE_ARRAY,
                    array, extents);
    storage->origin = rank > 0 ? origin_of(printer, storage) : NULL;
    return storage;
}

/* Bindings go to buffers in the order of their first use. */
static void note_use(ShaderPrinter *printer, Storage *storage)
{
    if (g_ptr_array_find(printer->kernel->storages, storage, NULL))
        return;
    bool is_bound = false;
    unsigned next = printer->mode != SHADERS_PLAIN;
    FOR_EACH (const Kernel, kernel, printer->shaders->kernels)
        FOR_EACH (const Storage, other, kernel->storages) {
            is_bound |= other == storage;
            next = storage_is_buffer(other) ? MAX(next, other->binding + 1) : next;
        }
    storage->binding = is_bound ? storage->binding : next;
    g_ptr_array_add(printer->kernel->storages, storage);
    if (storage->kind == STORAGE_SHARED)
        printer->kernel->shared_bytes += (size_t)bytes_of(storage->array);
}

/* The row-major position, after the slices before this one. */
static Expr *position_in(ShaderPrinter *printer, const Storage *storage, const GPtrArray *index)
{
    const bool by_group = storage->kind == STORAGE_GROUP_SLICES;
    Expr *position =
        by_group || storage->kind == STORAGE_INVOCATION_SLICES
            ? expr_new(EXPR_CALL,
                       library_function(printer, by_group ? "group" : "invocation", "int"), 0)
            : NULL;
    for (guint k = 0; k < index->len; k++) {
        if (position)
            position = expr_binary(OP_MULTIPLY, position,
                                   glsl_integer(printer, storage->extents->pdata[k]));
        position = expr_join(OP_ADD, position, expr_ref(index->pdata[k]));
    }
    if (storage->origin)
        position = expr_binary(OP_SUBTRACT, position, glsl_integer(printer, storage->origin));
    return position;
}

Expr *storage_element(ShaderPrinter *printer, const Array *array, const GPtrArray *index,
                      bool writes)
{
    Storage *storage = storage_of(printer, array);
    storage = storage ? storage : add_own_array(printer, array);
    if (!storage->name || index->len != storage->extents->len)
        return cannot(printer, NULL, "GLSL has no pointers, and %s is used as one",
                      array->spelling);
    storage->is_written |= writes;
    if (storage->kind == STORAGE_PUSHED)
        return pushed(printer, &(Push){PUSH_SCALAR, storage->name, .scalar = storage,
                                       .bytes = array->element.bytes});
    note_use(printer, storage);
    Expr *element = expr_name(storage->name);
    if (storage_is_buffer(storage)) {
        Expr *position = position_in(printer, storage, index);
        return position ? expr_pair(EXPR_SUBSCRIPT, NULL, element, position) : element;
    }
    FOR_EACH (const Expr, subscript, index)
        element = expr_pair(EXPR_SUBSCRIPT, NULL, element, expr_ref(subscript));
    return element;
}

Expr *exact_element(ShaderPrinter *printer, const Element *element, bool writes)
{
    const Register *held = old_registers_find(printer->registers, element, 0);
    if (held)
        return expr_name(held->name);
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    g_autoptr(Expr) flat = element->array->strides ? element_expr(element, 0) : NULL;
    if (flat)
        g_ptr_array_add(index, glsl_integer(printer, flat->operands[1]));
    for (guint k = 0; !flat && k < element->index->len; k++)
        g_ptr_array_add(index, glsl_integer(printer, element->index->pdata[k]));
    return expr_simplify(storage_element(printer, element->array, index, writes));
}
