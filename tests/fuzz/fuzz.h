/* What the fuzz targets share. */
#pragma once

#include "base/error.h"
#include "base/sets.h"

/* isl can take any time over a few bytes, and the program has a time limit for that. Here a quota
 * of operations cuts it short, which also tries every path that handles a failure of isl. */
enum { FUZZ_OPERATIONS = 100000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The bytes up to the first zero, which source_read refuses. */
static inline Source *fuzz_source(const uint8_t *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    return source_new("input", (const char *)data, strnlen((const char *)data, size));
}

static inline int fuzz_in_context(const uint8_t *data, size_t size,
                                  void (*check)(isl_ctx *, const Source *))
{
    g_autoptr(Source) file = fuzz_source(data, size);
    isl_ctx *ctx = context_new();
    isl_ctx_set_max_operations(ctx, FUZZ_OPERATIONS);
    check(ctx, file);
    isl_ctx_free(ctx);
    return 0;
}

/* A failure has a message, which keeps control characters from the terminal. */
static inline void fuzz_check_outcome(bool done, const GError *error)
{
    g_assert_true(done == !error);
    g_autofree char *message = error ? error_format(error) : NULL;
    g_assert_true(!message || !strchr(message, '\033'));
}
