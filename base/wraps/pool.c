/* Each aligned block holds objects of one size, and freed objects wait on a list for that size.
 * The linker sends a static isl's requests here (see cmake/isl.cmake): the C library's allocator
 * took a sixth of its time. Allocators have no argument for a state, hence the statics. */
#include "base/wraps/pool.h"

#include <glib.h>
#include <isl/ctx.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A block leaves room for malloc's header, so that the next one can follow it without a gap. */
enum { GRAIN = 16, LARGEST = 1024, BLOCK = 1 << 16, BLOCK_ROOM = BLOCK - GRAIN, SLOTS = 1 << 16 };

typedef struct {
    void *freed; /* Each freed object points to the next. */
    char *fresh, *end;
} Shelf;

static Shelf shelves[LARGEST / GRAIN + 1];
/* A block's address plus the size of its objects. A block whose slot is taken is not used. */
static uintptr_t blocks[SLOTS];
static size_t largest;

void __real_free(void *object);
int isl_ctx_next_operation(isl_ctx *ctx);
__attribute__((weak)) void __asan_init(void);

/* A sanitizer, or a preloaded checker such as valgrind, has to see each object to find leaks. */
__attribute__((constructor)) static void pool_start(void)
{
    const bool is_watched = __asan_init || getenv("LD_PRELOAD");
    largest = is_watched && !getenv("PLEACH_POOL") ? 0 : LARGEST;
}

bool pool_is_on(void)
{
    return largest > 0;
}

/* 0 for an object that is not from the pool. */
static inline size_t size_of(const void *object)
{
    const uintptr_t address = (uintptr_t)object;
    const uintptr_t block = blocks[address / BLOCK % SLOTS];
    return (block ^ address) < BLOCK ? block % BLOCK : 0;
}

G_GNUC_NO_INLINE static void *take_fresh(Shelf *shelf, size_t size)
{
    if ((size_t)(shelf->end - shelf->fresh) < size) {
        void *block = NULL;
        if (posix_memalign(&block, BLOCK, BLOCK_ROOM) != 0)
            return NULL;
        uintptr_t *slot = &blocks[(uintptr_t)block / BLOCK % SLOTS];
        if (*slot) {
            __real_free(block);
            return malloc(size);
        }
        *slot = (uintptr_t)block + size;
        shelf->fresh = block;
        shelf->end = shelf->fresh + BLOCK_ROOM;
    }
    shelf->fresh += size;
    return shelf->fresh - size;
}

void *pool_take(size_t size)
{
    if (G_UNLIKELY(size - 1 >= largest))
        return malloc(size);
    const size_t grains = (size + GRAIN - 1) / GRAIN;
    Shelf *shelf = &shelves[grains];
    void **object = shelf->freed;
    if (G_UNLIKELY(!object))
        return take_fresh(shelf, grains * GRAIN);
    shelf->freed = *object;
    return object;
}

void pool_give_back(void *object)
{
    const size_t size = size_of(object);
    if (G_LIKELY(size)) {
        *(void **)object = shelves[size / GRAIN].freed;
        shelves[size / GRAIN].freed = object;
    } else if (object) {
        __real_free(object);
    }
}

void *pool_resize(void *object, size_t size)
{
    const size_t old_size = size_of(object);
    if (old_size == 0)
        return realloc(object, size);
    void *moved = size > old_size ? pool_take(size) : object;
    if (moved && moved != object) {
        memcpy(moved, object, old_size);
        pool_give_back(object);
    }
    return moved;
}

/* Like isl's own functions, these count towards its quota of operations. */
static void *checked(isl_ctx *ctx, void *object, size_t size)
{
    if (G_UNLIKELY(!object && size))
        isl_handle_error(ctx, isl_error_alloc, "out of memory", __FILE__, __LINE__);
    return object;
}

void *__wrap_isl_malloc_or_die(isl_ctx *ctx, size_t size)
{
    return isl_ctx_next_operation(ctx) < 0 ? NULL : checked(ctx, pool_take(size), size);
}

void *__wrap_isl_calloc_or_die(isl_ctx *ctx, size_t count, size_t size)
{
    size_t total = 0;
    total = g_size_checked_mul(&total, count, size) ? total : SIZE_MAX;
    void *object = __wrap_isl_malloc_or_die(ctx, total);
    return object ? memset(object, 0, total) : NULL;
}

void *__wrap_isl_realloc_or_die(isl_ctx *ctx, void *object, size_t size)
{
    return isl_ctx_next_operation(ctx) < 0 ? NULL : checked(ctx, pool_resize(object, size), size);
}

void __wrap_free(void *object)
{
    pool_give_back(object);
}
