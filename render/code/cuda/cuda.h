/* A tree with GPU kernels in CUDA: the kernels, and a launcher that C calls in place of the loops.
 */
#pragma once

#include "codegen/generator.h"
#include "render/document.h"
#include "tree/program.h"

typedef struct {
    Document *text; /* It needs cuda_runtime() before it. */
    /* For the C file: the launcher's declaration, and a call that gives 0 if it did nothing. */
    char *declaration, *call;
    bool uses_float, uses_math;
} Cuda;

/* `name` is the launcher's. */
Cuda *cuda_new(Generator *generator, const Program *program, const Node *tree, const char *name,
               GError **error);
void cuda_free(Cuda *cuda);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cuda, cuda_free)
BORROWED const char *cuda_runtime(void);
