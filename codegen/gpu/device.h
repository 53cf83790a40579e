/* A tree with GPU kernels in lowered form, for any language, and what a host must do to run it. */
#pragma once

#include "codegen/passes/module.h"
#include "tree/environment.h"

typedef enum {
    STORAGE_ARRAY,   /* A buffer with one of the program's own arrays or scalars. */
    STORAGE_TICKETS, /* A buffer with a counter, which starts at 0. */
    STORAGE_SCRATCH, /* A buffer with a local that outlives a kernel. */
    /* Buffers with a slice for each group or invocation, for locals that fit nowhere else. */
    STORAGE_GROUP_SLICES,
    STORAGE_INVOCATION_SLICES,
    STORAGE_TWIN,       /* A kernel writes here what the next reads as its `original`. */
    STORAGE_PARAMETERS, /* A buffer with an int for each of the program's parameters, in order. */
    STORAGE_SHARED,
    STORAGE_PRIVATE,
    STORAGE_PUSHED, /* A scalar that nothing writes. */
} StorageKind;

/* Where an array lives. Expressions here are over the parameters. */
typedef struct Storage Storage;
struct Storage {
    StorageKind kind;
    const Storage *original;
    const Array *array;
    Object *object;
    const char *name;
    unsigned binding;
    GPtrArray *extents; /* Of Expr. The first is NULL if C does not declare it. */
    Expr *origin;       /* The index in C of the buffer's first element, or NULL for 0. */
    bool is_written;
    size_t bytes; /* Of one that is shared. */
};

static inline bool storage_is_buffer(const Storage *storage)
{
    return storage->kind < STORAGE_SHARED;
}

typedef enum { PUSH_PARAMETER, PUSH_COUNTER, PUSH_SCALAR, PUSH_DISPATCH } PushKind;

/* A value that a kernel gets with each launch. All but scalars are ints. */
typedef struct {
    PushKind kind;
    const Object *object;
    const char *parameter;
    unsigned depth; /* Of a loop on the host. */
    const Storage *scalar;
    unsigned offset, bytes; /* The dialect chooses the offset. */
} Push;

typedef struct {
    const Code *mark; /* In the host's code. */
    const Stmt *launch;
    const Grid *grid;
    /* The groups along each axis stand for these multiples of its step, which are over the
     * parameters and the host's counters. Fewer groups share the work among them. */
    Expr *first[AXES], *last[AXES];
    isl_set *reached; /* The values of those, as parameters, with which it may be launched. */
    GArray *pushes;
    GPtrArray *storages, *written; /* Those that it uses, and those that it writes. */
    size_t shared_bytes;
    unsigned registers; /* Of 32 bits: enough for an invocation, or 0 if that is not known. */
    bool has_barrier;
    bool is_blocked; /* It has register tiles, and loads before it stores by itself. */
    bool is_fused;
    uint64_t counted; /* The depths of the host's loops that have a counter. */
} Kernel;

/* Launches, and the host's loops around them, as one kernel. */
typedef struct {
    const Stmt *launch; /* Its `source` is this, and its `number` is FUSED. */
    GPtrArray *kernels;
    unsigned invocations;
    bool has_barrier;
} Fusion;

#define FUSED UINT_MAX

/* A call of this name combines its second operand with its first, by its `op`. */
#define ATOMIC_UPDATE "atomic update"

/* What lowering must know of a language and its devices. */
typedef struct {
    const char *language;
    size_t sure_shared_bytes, most_shared_bytes; /* That every device has, and that the best has. */
    unsigned most_scalar_bytes;                  /* Of the scalars that are passed by value. */
    unsigned first_binding;
    bool as_calls;     /* Statements are calls, and copies are left out. */
    bool has_pointers; /* The host can aim one at element 0, wherever a buffer starts. */
    bool contracts;    /* A product may be fused with a sum. */
    bool starts_all;   /* The host can start any number of groups, so each has just one tile. */
    /* It has tensor cores, asynchronous copies and barriers among groups. Otherwise the marks that
     * ask for these have no effect. */
    bool has_extras;
} DeviceTarget;

typedef struct {
    DeviceTarget target;
    Node *arranged;
    GHashTable *tilings; /* By the marks that stand for them there. */
    GHashTable *twins;   /* From the Array of a STORAGE_TWIN to its original. */
    Lowered *lowered;
    Bound bound;
    GPtrArray *host; /* Of Code. */
    Module *module;  /* The same in lowered form. Its objects have no final names yet. */
    GPtrArray *kernels, *fusions;
    GPtrArray *storages;
    long largest_parameter;                  /* In magnitude. Beyond it, an int may overflow. */
    bool uses_float, uses_double, uses_math; /* The printer finds these. */
} DeviceCode;

/* `code` must be cleared even if this fails, and must not move. */
bool device_code_init(DeviceCode *code, Generator *generator, const Program *program,
                      const Node *tree, DeviceTarget target, GError **error);
void device_code_clear(DeviceCode *code);
/* The position of the kernel that a mark in the host's code starts, or -1. */
int device_kernel_at(const DeviceCode *code, const Code *mark);
BORROWED Kernel *device_add_kernel(DeviceCode *code, const Code *mark);
BORROWED Storage *device_add_storage(DeviceCode *code, StorageKind kind, Object *object,
                                     TAKE GPtrArray *extents);
unsigned device_next_binding(const DeviceCode *code);
/* The macro or enumerator that a name in a statement's syntax stands for, or NULL. */
BORROWED const Constant *device_constant(const DeviceCode *code, const Expr *name);
/* Adds a push, unless the kernel has one for that object. */
void kernel_push(Kernel *kernel, const Push *push);

/* The passes, in their order; pass_registers runs after the third. Each is in the file of its name.
 */

/* Makes a Kernel of each launch, and finds how many groups it has. */
bool pass_kernels(DeviceCode *code, GError **error);
/* tiles/plan.c: writes the bodies of the kernels with register tiles. */
bool pass_tiles(DeviceCode *code, GError **error);
/* tiles/reductions.c: lets the invocations of the other kernels accumulate together. */
bool pass_reductions(DeviceCode *code, GError **error);
/* Puts elements and index expressions into each instance's syntax, which then stands on its own. */
void pass_bodies(DeviceCode *code);
/* Decides where each array lives, and addresses its elements there. */
bool pass_storage(DeviceCode *code, GError **error);
/* Puts a barrier after each section that needs one. */
void pass_barriers(DeviceCode *code);
/* Computes the mapped loops from an invocation's place in the grid. */
void pass_mapping(DeviceCode *code);
/* Makes objects of counters and parameters, and passes each kernel those from outside. */
void pass_arguments(DeviceCode *code);
/* Makes one kernel of the launches under each mark that asks for it. */
bool pass_fusion(DeviceCode *code, GError **error);

/* kernels.c: what the loop over the groups along an axis tests. */
Expr *kernel_group_test(const Kernel *kernel, unsigned axis);
/* Turns the leading dimensions, which are the host's loops, into their counters. */
isl_set *kernel_bind_host(const Kernel *kernel, TAKE isl_set *values);
/* bodies.c: the body of a function that a kernel calls, in the same form as an instance's. */
Expr *device_function_body(const DeviceCode *code, const CFunction *function);
/* magnitude.c: a power of two up to which parameters make no int overflow, or 0 if one always may.
 */
long largest_parameter(const DeviceCode *device);
