/* A tree with GPU kernels as compute shaders, and what a host must do to run them. */
#pragma once

#include "codegen/gpu/device.h"
#include "render/document.h"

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
    DeviceCode code;
    GPtrArray *texts;      /* Of Document: one for each kernel. */
    Document *description; /* The buffers and dispatches, in words. */
} Shaders;

/* The description calls the kernels STEM.comp, or STEM.1.comp and so on. */
Shaders *shaders_new(Generator *generator, const Program *program, const Node *tree,
                     ShaderMode mode, const char *stem, GError **error);
void shaders_free(Shaders *shaders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shaders, shaders_free)

/* The storages that are buffers, in the order of their bindings. */
GPtrArray *shaders_buffers(const Shaders *shaders);
char *kernel_file_name(const Shaders *shaders, const char *stem, guint position);

static inline BORROWED const Document *shaders_text(const Shaders *shaders, const Kernel *kernel)
{
    return shaders->texts->pdata[kernel->launch->number];
}
