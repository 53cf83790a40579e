/* The parts of the dialect for CUDA. */
#pragma once

#include "render/code/cuda/cuda.h"
#include "render/code/kernel/kernel_printer.h"

typedef struct {
    KernelPrinter kernels;
    Document *definitions; /* Of the kernels so far. */
} CudaPrinter;

/* language.c */
extern const KernelLanguage CUDA_LANGUAGE;

/* kernels.c */
extern const Dialect CUDA_DIALECT;

/* launcher.c */

/* Prints the launcher's definition, and with it the kernels. Sets the declaration and the call. */
void print_launcher(CudaPrinter *whole, const char *name, Cuda *cuda);
/* An expression over the launcher's own arguments, in longs. */
char *host_text(KernelPrinter *printer, const Expr *expr);
/* The variable that owns a buffer's memory. */
const char *memory_name(KernelPrinter *printer, const Storage *storage);
