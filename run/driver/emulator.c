/* Runs CUDA kernels on the processor, with a fibre for each thread, and finds their races.
 *
 * The kernels are compiled with -fsanitize=thread but linked with this file in place of that
 * sanitizer's library, so each of their loads and stores calls a function here. */
#undef _FORTIFY_SOURCE /* Its longjmp refuses to change stacks. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#endif
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { WARP = 32, MOST_THREADS = 1024, MOST_BLOCKS = 3, MOST_BUFFERS = 512, MOST_BATCHES = 16 };
enum { STACK_BYTES = 128 << 10, GUARD_BYTES = 64 << 10, POISON = 0xff, SEVERAL = -1 };

typedef struct {
    unsigned x, y, z;
} Triple;

/* When an access happened. A phase ends with a launch or a barrier among blocks, and an epoch with
 * a barrier in the block. */
typedef struct {
    unsigned phase, epoch;
    int block, thread; /* SEVERAL for reads by more than one. */
} Stamp;

typedef struct {
    Stamp write, read;
} Cell;

typedef struct {
    char *start;
    size_t bytes, grain;
    Cell *cells; /* One for each `grain` bytes. */
    bool is_shared;
} Buffer;

typedef struct {
    unsigned arrived, passed;
} Barrier;

typedef struct {
    Triple index;
    int rank;
    unsigned epoch;
    unsigned last_in; /* The phase in which it drew the last ticket, and so follows all others. */
    char *shared;
    Barrier barriers[2], warps[MOST_THREADS / WARP]; /* Of all its threads, and of some. */
    double operands[2][MOST_THREADS][3];
} Block;

typedef struct {
    void *to;
    const void *from;
    int bytes;
    unsigned batch;
    bool is_spare;
    char seen[16]; /* What a spare one found when it started. */
} Fetch;

typedef struct {
    jmp_buf state;
    char *stack;
    Block *block;
    int rank;
    bool is_done;
    const Barrier *awaited;
    unsigned passed; /* How often that had opened when the fibre arrived. */
    Fetch *fetches;
    size_t fetch_count, fetch_room;
    unsigned batch;
} Fibre;

Triple threadIdx, blockIdx, blockDim, gridDim;
char *pleach_shared;

static Buffer buffers[MOST_BUFFERS];
static size_t buffer_count;
static Block blocks[MOST_BLOCKS];
static Fibre fibres[MOST_BLOCKS * MOST_THREADS];
static Fibre *current;
static jmp_buf scheduler;
static Barrier grid_barrier;
static unsigned phase;
static void (*kernel)(void *);
static void *arguments;

static _Noreturn void die(const char *message)
{
    if (current)
        fprintf(stderr, "%s, in thread (%u, %u, %u) of block (%u, %u, %u)\n", message, threadIdx.x,
                threadIdx.y, threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z);
    else
        fprintf(stderr, "%s\n", message);
    _Exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
    if (!memory)
        die("the emulator ran out of memory");
    return memory;
}

void *pleach_allocate(size_t bytes, size_t grain)
{
    if (buffer_count == MOST_BUFFERS)
        die("the emulator has too many buffers");
    char *start = (char *)checked(malloc(bytes + (size_t)2 * GUARD_BYTES)) + GUARD_BYTES;
    memset(start, POISON, bytes);
    buffers[buffer_count++] =
        (Buffer){start, bytes, grain, checked(calloc(bytes / grain + 1, sizeof(Cell))), false};
    return start;
}

void pleach_release(void *memory)
{
    for (size_t k = 0; k < buffer_count; k++)
        if (buffers[k].start == memory) {
            free(buffers[k].start - GUARD_BYTES);
            free(buffers[k].cells);
            buffers[k] = buffers[--buffer_count];
            return;
        }
}

static Buffer *buffer_at(const void *address, size_t bytes)
{
    for (size_t k = 0; k < buffer_count; k++) {
        const uintptr_t offset = (uintptr_t)address - (uintptr_t)buffers[k].start;
        if (offset + GUARD_BYTES >= buffers[k].bytes + (size_t)2 * GUARD_BYTES)
            continue;
        if (offset > buffers[k].bytes || offset + bytes > buffers[k].bytes)
            die(buffers[k].is_shared ? "an access is outside shared memory"
                                     : "an access is outside its array");
        return &buffers[k];
    }
    return NULL;
}

void pleach_move(void *to, const void *from, size_t bytes)
{
    buffer_at(to, bytes);
    buffer_at(from, bytes);
    memcpy(to, from, bytes);
}

static bool is_concurrent(const Stamp *earlier, const Stamp *now)
{
    return earlier->phase == now->phase &&
           (earlier->block != now->block ||
            (earlier->epoch == now->epoch && earlier->thread != now->thread));
}

static Stamp stamp_now(void)
{
    return (Stamp){phase, current->block->epoch, current->block->rank, current->rank};
}

static bool is_over(const Stamp *access)
{
    return current->block->last_in == phase && access->block != current->block->rank;
}

static void note(const void *address, size_t bytes, bool writes)
{
    if (!current || (uintptr_t)address - (uintptr_t)current->stack < STACK_BYTES)
        return;
    const Buffer *buffer = buffer_at(address, bytes);
    if (!buffer)
        return;
    const Stamp now = stamp_now();
    const size_t offset = (size_t)((const char *)address - buffer->start);
    for (size_t k = offset / buffer->grain; k * buffer->grain < offset + bytes; k++) {
        Cell *cell = &buffer->cells[k];
        if ((is_concurrent(&cell->write, &now) && (writes || !is_over(&cell->write))) ||
            (writes && !is_over(&cell->read) && is_concurrent(&cell->read, &now)))
            die(buffer->is_shared ? "a race: two threads touch one element of shared memory, and "
                                    "no barrier is between them"
                                  : "a race: two threads touch one element of an array, and "
                                    "nothing orders them");
        if (writes)
            cell->write = now;
        else if (!is_concurrent(&cell->read, &now))
            cell->read = now;
        else if (cell->read.block != now.block)
            cell->read.block = SEVERAL;
        else
            cell->read.thread = SEVERAL;
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier)
// clang-format off
#define HOOKS(bytes)                                                                  \
    void __tsan_read##bytes(void *address) { note(address, bytes, false); }           \
    void __tsan_write##bytes(void *address) { note(address, bytes, true); }           \
    void __tsan_unaligned_read##bytes(void *address) { note(address, bytes, false); } \
    void __tsan_unaligned_write##bytes(void *address) { note(address, bytes, true); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void *address, size_t bytes) { note(address, bytes, false); }
void __tsan_write_range(void *address, size_t bytes) { note(address, bytes, true); }
void __tsan_init(void) {}
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void) {}
// clang-format on

void *__tsan_memmove(void *to, const void *from, size_t bytes)
{
    note(from, bytes, false);
    note(to, bytes, true);
    return memmove(to, from, bytes);
}

void *__tsan_memcpy(void *to, const void *from, size_t bytes)
{
    return __tsan_memmove(to, from, bytes);
}

void *__tsan_memset(void *to, int value, size_t bytes)
{
    note(to, bytes, true);
    return memset(to, value, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

static void yield(void)
{
    if (!_setjmp(current->state))
        _longjmp(scheduler, 1);
}

/* True for the last to arrive, which goes on at once. */
static bool meet(Barrier *barrier, unsigned count)
{
    if (++barrier->arrived == count) {
        *barrier = (Barrier){0, barrier->passed + 1};
        return true;
    }
    current->awaited = barrier;
    current->passed = barrier->passed;
    yield();
    return false;
}

static unsigned count_of(Triple size)
{
    return size.x * size.y * size.z;
}

void pleach_barrier(int threads)
{
    Block *block = current->block;
    if (meet(&block->barriers[(unsigned)threads < count_of(blockDim)], (unsigned)threads))
        block->epoch++;
}

void pleach_all_blocks_meet(void)
{
    if (meet(&grid_barrier, count_of(gridDim) * count_of(blockDim)))
        phase++;
}

int pleach_ticket(int *counter, int last)
{
    if (*counter == last)
        current->block->last_in = phase;
    return (*counter)++;
}

/* The copy may happen at any time until it is awaited, so it counts as an access at both ends. */
static void start_fetch(Fetch fetch)
{
    if (((uintptr_t)fetch.to | (uintptr_t)fetch.from) % (unsigned)fetch.bytes != 0)
        die("an asynchronous copy is not aligned");
    note(fetch.to, (size_t)fetch.bytes, true);
    memset(fetch.to, POISON, (size_t)fetch.bytes);
    if (current->fetch_count == current->fetch_room)
        current->fetches = checked(
            realloc(current->fetches, (current->fetch_room += MOST_BATCHES) * sizeof(Fetch)));
    current->fetches[current->fetch_count++] = fetch;
}

void pleach_fetch(void *to, const void *from, int bytes, int is_wanted)
{
    if (!is_wanted)
        return;
    note(from, (size_t)bytes, false);
    start_fetch((Fetch){to, from, bytes, current->batch, false, {0}});
}

void pleach_fetch_spare(void *to, const void *from, int bytes, int is_wanted)
{
    if (!is_wanted)
        return;
    Fetch fetch = {to, from, bytes, current->batch, true, {0}};
    buffer_at(from, (size_t)bytes);
    memcpy(fetch.seen, from, (size_t)bytes);
    start_fetch(fetch);
}

/* What another thread may be writing stays unknown, so using it spoils the results. */
static void end_spare_fetch(Fetch fetch)
{
    const Buffer *buffer = buffer_at(fetch.from, (size_t)fetch.bytes);
    const size_t offset = (size_t)((const char *)fetch.from - buffer->start);
    const Stamp now = stamp_now();
    note(fetch.to, (size_t)fetch.bytes, true);
    for (size_t k = 0; k < (size_t)fetch.bytes; k++)
        if (buffer->start[offset + k] == fetch.seen[k] &&
            !is_concurrent(&buffer->cells[(offset + k) / buffer->grain].write, &now))
            ((char *)fetch.to)[k] = buffer->start[offset + k];
}

void pleach_commit(void)
{
    current->batch++;
}

void pleach_await_batches(int latest)
{
    size_t kept = 0;
    for (size_t k = 0; k < current->fetch_count; k++) {
        const Fetch fetch = current->fetches[k];
        if (fetch.batch + (unsigned)latest >= current->batch)
            current->fetches[kept++] = fetch;
        else if (fetch.is_spare)
            end_spare_fetch(fetch);
        else
            __tsan_memmove(fetch.to, fetch.from, (size_t)fetch.bytes);
    }
    current->fetch_count = kept;
}

void pleach_warp_exchange(void *value, size_t bytes, int offset)
{
    const int lane = current->rank % WARP;
    Barrier *warp = &current->block->warps[current->rank / WARP];
    double(*lanes)[3] = current->block->operands[warp->passed % 2] + (current->rank - lane);
    memcpy(lanes[lane], value, bytes);
    meet(warp, WARP);
    if (lane + offset >= 0 && lane + offset < WARP)
        memcpy(value, lanes[lane + offset], bytes);
}

/* As pleach_mma, with contraction off. */
void pleach_warp_product(double c[4], double a0, double a1, double b)
{
    const int lane = current->rank % WARP;
    Barrier *warp = &current->block->warps[current->rank / WARP];
    double(*lanes)[3] = current->block->operands[warp->passed % 2] + (current->rank - lane);
    memcpy(lanes[lane], (double[]){a0, a1, b}, sizeof lanes[lane]);
    meet(warp, WARP);
    for (int k = 0; k < 4; k++)
        for (int x = 0; x < 4; x++)
            c[x] += lanes[lane / 4 * 4 + k][x / 2] * lanes[(lane % 4 * 2 + x % 2) * 4 + k][2];
}

static void live(void)
{
    for (;;) {
        kernel(arguments);
        current->is_done = true;
        yield();
    }
}

static Triple place_of(unsigned rank, Triple size)
{
    return (Triple){rank % size.x, rank / size.x % size.y, rank / size.x / size.y};
}

/* swapcontext makes a system call each time, so a context only starts the fibre. */
static void resume(Fibre *fibre)
{
    current = fibre;
    fibre->awaited = NULL;
    threadIdx = place_of((unsigned)fibre->rank, blockDim);
    blockIdx = fibre->block->index;
    pleach_shared = fibre->block->shared;
    if (_setjmp(scheduler))
        return;
    if (current->stack)
        _longjmp(current->state, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack =
        (stack_t){.ss_sp = current->stack = checked(malloc(STACK_BYTES)), .ss_size = STACK_BYTES};
    makecontext(&context, live, 0);
    setcontext(&context);
}

static void run_fibres(unsigned count)
{
    for (unsigned left = count; left > 0;) {
        bool has_moved = false;
        for (Fibre *fibre = fibres; fibre < fibres + count; fibre++) {
            if (fibre->is_done || (fibre->awaited && fibre->awaited->passed == fibre->passed))
                continue;
            resume(fibre);
            has_moved = true;
            left -= fibre->is_done;
        }
        if (!has_moved)
            die("threads wait at a barrier that others never reach");
    }
    current = NULL;
}

static void start_block(unsigned slot, unsigned rank, size_t shared)
{
    Block *block = &blocks[slot];
    block->index = place_of(rank, gridDim);
    block->rank = (int)rank;
    block->last_in = 0;
    if (shared > 0) {
        Buffer *buffer = buffer_at(block->shared, shared);
        buffer->is_shared = true;
        memset(block->shared, POISON, shared);
        memset(buffer->cells, 0, shared / buffer->grain * sizeof(Cell));
    }
    for (unsigned k = 0; k < count_of(blockDim); k++) {
        Fibre *fibre = &fibres[slot * count_of(blockDim) + k];
        fibre->block = block;
        fibre->rank = (int)k;
        fibre->is_done = false;
        fibre->fetch_count = 0;
    }
}

/* `shared` is a multiple of 16, unless the kernel has elements of less than 4 bytes there. */
void pleach_emulate(void (*function)(void *), void *data, const Triple *grid, const Triple *block,
                    size_t shared, bool is_resident)
{
    kernel = function;
    arguments = data;
    gridDim = *grid;
    blockDim = *block;
    phase++;
    const unsigned together = is_resident ? count_of(gridDim) : 1;
    for (unsigned slot = 0; slot < together; slot++)
        blocks[slot].shared = pleach_allocate(shared, shared % 16 == 0 ? 4 : 1);
    for (unsigned first = 0; first < count_of(gridDim); first += together) {
        for (unsigned slot = 0; slot < together; slot++)
            start_block(slot, first + slot, shared);
        run_fibres(together * count_of(blockDim));
    }
    for (unsigned slot = 0; slot < together; slot++)
        pleach_release(blocks[slot].shared);
}
