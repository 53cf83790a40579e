/* The parts of the dialect for GLSL. */
#pragma once

#include "render/code/glsl/shaders.h"
#include "render/code/kernel/kernel_printer.h"

/* The push constants that Vulkan guarantees. */
enum { MOST_PUSHED_BYTES = 128 };

typedef struct {
    KernelPrinter kernels;
    Shaders *shaders;
    ShaderMode mode;
    const char *stem;
} ShaderPrinter;

/* language.c */
extern const KernelLanguage GLSL_LANGUAGE;

/* library.c */

/* What to call for a function of C, without its suffix, on a GLSL type. NULL if there is nothing.
 */
const char *library_function(KernelPrinter *printer, const char *name, const char *type);
bool library_defines(const char *name);

/* shader.c */
Document *shader_text(ShaderPrinter *whole, Kernel *kernel);
