#include "base/resource.h"
#include "render/code/cuda/cuda_printer.h"
#include "tree/region.h"

const char *cuda_runtime(void)
{
    const Resource *resource = RESOURCES;
    while (!same_text(resource->path, "render/code/cuda/runtime.cuh"))
        resource++;
    return resource->text;
}

void cuda_free(Cuda *cuda)
{
    document_unref(cuda->text);
    g_free(cuda->declaration);
    g_free(cuda->call);
    g_free(cuda);
}

/* The kernels come first, after the structs and functions that they turned out to need. */
static bool print_all(Cuda *cuda, DeviceCode *code, const char *name, GError **error)
{
    g_autoptr(Document) definitions = document_new();
    CudaPrinter whole = {kernel_printer_new(&CUDA_DIALECT, &CUDA_LANGUAGE, code), definitions};
    KernelPrinter *printer = &whole.kernels;
    print_launcher(&whole, name, cuda);
    g_autoptr(Document) launcher = printer->base.out;
    g_autofree char *records = records_text(printer);
    g_autofree char *shared = g_strconcat(records, printer->definitions->str, NULL);
    printer->base.out = document_ref(cuda->text);
    print_line(&printer->base, 0, "namespace %s_parts {%s%s", name, *shared ? "\n" : "",
               g_strchomp(shared));
    document_append(cuda->text, definitions);
    document_append(cuda->text, launcher);
    print_line(&printer->base, 0, "\n} // namespace %s_parts", name);
    const bool is_printed = kernel_printer_check(printer, error);
    kernel_printer_clear(printer);
    return is_printed;
}

Cuda *cuda_new(Generator *generator, const Program *program, const Node *tree, const char *name,
               GError **error)
{
    if (program->environment && program->environment->is_in_team)
        return fail(error, "every thread of a team runs these loops, so they cannot go to CUDA");
    const DeviceTarget target = {.language = "CUDA",
                                 .sure_shared_bytes = 48 << 10,
                                 .most_shared_bytes = 227 << 10,
                                 .most_scalar_bytes = 2048,
                                 .has_pointers = true,
                                 .contracts = !program->environment ||
                                              !program->environment->forbids_contraction,
                                 .starts_all = true,
                                 .has_extras = true};
    g_autoptr(Cuda) cuda = g_new0(Cuda, 1);
    cuda->text = document_new();
    DeviceCode code;
    const bool is_made = device_code_init(&code, generator, program, tree, target, error) &&
                         print_all(cuda, &code, name, error);
    cuda->uses_float = code.uses_float;
    cuda->uses_math = code.uses_math;
    device_code_clear(&code);
    return is_made ? g_steal_pointer(&cuda) : NULL;
}
