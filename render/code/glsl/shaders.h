/* A tree with GPU kernels as compute shaders, and what a host must do to run them. */
#pragma once

#include "codegen/generator.h"
#include "codegen/gpu/grid.h"
#include "render/document.h"

typedef enum {
    STORAGE_ARRAY,   /* A buffer with one of the program's own arrays or scalars. */
    STORAGE_SCRATCH, /* A buffer with a local that outlives a kernel. */
    /* Buffers with a slice for each group or invocation, for locals that fit nowhere else. */
    STORAGE_GROUP_SLICES,
    STORAGE_INVOCATION_SLICES,
    STORAGE_PARAMETERS, /* A buffer with an int for each of the program's parameters, in order. */
    STORAGE_SHARED,
    STORAGE_PRIVATE,
    STORAGE_PUSHED, /* A scalar that nothing writes. */
} StorageKind;

/* Where an array lives. Expressions here are over the parameters. */
typedef struct {
    StorageKind kind;
    const Array *array;
    const char *name;
    unsigned binding;
    GPtrArray *extents; /* Of Expr. The first is NULL if C does not declare it. */
    Expr *origin;       /* The index in C of the buffer's first element, or NULL for 0. */
    bool is_written;
} Storage;

static inline bool storage_is_buffer(const Storage *storage)
{
    return storage->kind < STORAGE_SHARED;
}

typedef enum { PUSH_PARAMETER, PUSH_COUNTER, PUSH_SCALAR, PUSH_DISPATCH } PushKind;

/* A push constant. All but scalars are ints. */
typedef struct {
    PushKind kind;
    const char *name;
    const char *parameter;
    unsigned depth; /* Of a loop on the host. */
    const Storage *scalar;
    unsigned offset, bytes;
} Push;

typedef struct {
    const Code *mark; /* In the host's code. */
    const Grid *grid;
    /* The groups along each axis stand for these multiples of its step, which are over the
     * parameters and the host's counters. Fewer groups share the work among them. */
    Expr *first[AXES], *last[AXES];
    GArray *pushes;
    GPtrArray *storages; /* Those that it uses. */
    size_t shared_bytes;
    Document *text;
} Kernel;

typedef enum {
    SHADERS_PLAIN,
    SHADERS_CHECKED, /* Each invocation ends by testing that the device still runs loops. */
    SHADERS_TRACED,  /* Also, statements write a record in place of their work. */
} ShaderMode;

/* Shaders that are not plain have a log of ints at binding 0: these, and then the records. The host
 * sets the number of rounds for the test. */
enum { LOG_WAS_CUT, LOG_ROUNDS, LOG_USED, LOG_HEADER };
/* A record has these, and then the instance's iterators. */
enum {
    RECORD_DISPATCH,
    RECORD_GROUP,
    RECORD_INVOCATION = RECORD_GROUP + AXES,
    RECORD_BARRIERS = RECORD_INVOCATION + AXES, /* How many the invocation has passed. */
    RECORD_STATEMENT,                           /* Its position in the program. */
    RECORD_HEADER
};

typedef struct {
    Node *arranged;
    Lowered *lowered;
    Bound bound;
    GPtrArray *host; /* Of Code. */
    GPtrArray *kernels;
    GPtrArray *storages;
    long largest_parameter; /* In magnitude. Beyond it, an int may overflow. */
} DeviceCode;

typedef struct {
    union {
        DeviceCode code;
        struct {
            Node *arranged;
            Lowered *lowered;
            Bound bound;
            GPtrArray *host, *kernels, *storages;
            long largest_parameter;
        };
    };
    Document *description; /* The buffers and dispatches, in words. */
    bool uses_float, uses_double;
} Shaders;

static inline BORROWED const Document *shaders_text(G_GNUC_UNUSED const Shaders *shaders,
                                                    const Kernel *kernel)
{
    return kernel->text;
}

/* The description calls the kernels STEM.comp, or STEM.1.comp and so on. */
Shaders *shaders_new(Generator *generator, const Program *program, const Node *tree,
                     ShaderMode mode, const char *stem, GError **error);
void shaders_free(Shaders *shaders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shaders, shaders_free)

/* The storages that are buffers, in the order of their bindings. */
GPtrArray *shaders_buffers(const Shaders *shaders);
char *kernel_file_name(const Shaders *shaders, const char *stem, guint position);
/* The position of the kernel that a mark in the host's code starts, or -1. */
int kernel_position(const Shaders *shaders, const Code *mark);
