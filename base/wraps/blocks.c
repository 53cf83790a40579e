/* isl's blocks of integers. It keeps twenty freed ones and searches them all for each new matrix.
 * Here they wait by size, with the limbs of their integers, as in the pool. */
#include "base/wraps/pool.h"

#include <glib.h>
#include <gmp.h>
#include <isl/ctx.h>

enum { GRAIN = 8, LARGEST = 2048, MOST_WAITING = 64 };

/* As isl_blk.h has it. */
typedef struct {
    size_t size;
    mpz_t *data;
} Block;

typedef struct {
    unsigned count;
    mpz_t *waiting[MOST_WAITING];
} Shelf;

static Shelf shelves[LARGEST / GRAIN + 1];

Block __real_isl_blk_alloc(isl_ctx *ctx, size_t count);
void __real_isl_blk_free(isl_ctx *ctx, Block block);

/* Sizes go in steps of about a quarter, so that few shelves are in use. */
static size_t size_for(size_t count)
{
    const size_t step = MAX((size_t)1 << g_bit_storage(count) >> 3, GRAIN);
    return (count + step - 1) & ~(step - 1);
}

Block __wrap_isl_blk_alloc(isl_ctx *ctx, size_t count)
{
    if (count == 0 || count > LARGEST || !pool_is_on())
        return __real_isl_blk_alloc(ctx, count);
    const size_t size = size_for(count);
    Shelf *shelf = &shelves[size / GRAIN];
    return shelf->count > 0 ? (Block){size, shelf->waiting[--shelf->count]}
                            : __real_isl_blk_alloc(ctx, size);
}

void __wrap_isl_blk_free(isl_ctx *ctx, Block block)
{
    const bool fits = block.data && block.size <= LARGEST && block.size == size_for(block.size);
    Shelf *shelf = fits && pool_is_on() ? &shelves[block.size / GRAIN] : NULL;
    if (shelf && shelf->count < MOST_WAITING)
        shelf->waiting[shelf->count++] = block.data;
    else
        __real_isl_blk_free(ctx, block);
}
