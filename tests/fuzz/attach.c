/* Any bytes as a second file, which also tries the telling of formats by content. */
#include "formats/formats.h"
#include "tests/fuzz/fuzz.h"

static void check_input(isl_ctx *ctx, const Source *file)
{
    static const char tree[] =
        "domain: \"[n] -> { S1[x] : 0 <= x < n; S2[x, y] : 0 <= y <= x < n }\"";
    g_autoptr(Source) first = source_new("first", tree, strlen(tree));
    g_autoptr(GPtrArray) flags = g_ptr_array_new();
    const Reading reading = {.ctx = ctx, .flags = flags};
    g_autoptr(GPtrArray) programs = formats_read(&reading, first, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Program) program = formats_attach(&reading, programs->pdata[0], file, &error);
    fuzz_check_outcome(program, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_in_context(data, size, check_input);
}
