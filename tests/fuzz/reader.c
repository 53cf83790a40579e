/* Any bytes give READER's programs or an error, and a tree that opens can be saved. */
#include "formats/readers.h"
#include "frontend/c/file.h"
#include "render/views/outline.h"
#include "tests/fuzz/fuzz.h"

static void check_saved(const Reading *reading, const Program *program)
{
    document_unref(outline(program, program->original, &(Verdict){0}, false));
    g_autofree char *text = tree_write(program->original, program);
    if (isl_failed(reading->ctx))
        return;
    isl_ctx_reset_operations(reading->ctx);
    isl_ctx_set_max_operations(reading->ctx, 100 * FUZZ_OPERATIONS);
    g_autoptr(Source) saved = source_new("saved", text, strlen(text));
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) again = formats_read(reading, saved, &error);
    g_assert_no_error(error);
    g_assert_nonnull(again);
}

static void check_input(isl_ctx *ctx, const Source *file)
{
    g_autoptr(Source) clean = reader_text(file);
    g_autoptr(GPtrArray) flags = g_ptr_array_new();
    g_autoptr(GPtrArray) programs = list_of(program_unref);
    g_autoptr(GError) error = NULL;
    const Reading reading = {.ctx = ctx, .flags = flags};
    const bool done = READER(&reading, clean, programs, &error);
    fuzz_check_outcome(done, error);
    if (done && programs->len > 0)
        check_saved(&reading, programs->pdata[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_in_context(data, size, check_input);
}
