/* The fixed half of the programs that `verify`, `bench` and `tune` build. It makes inputs, runs one
 * version of a region, and saves its outputs or prints its times.
 *
 * Usage: driver RUNS SECONDS FILE MIXED MOST-BYTES PARAMETER... [BOUND LEVELS [FIRST COUNT]...]...
 * With RUNS of 0 the inputs are saved as they are. FILE may be "-" for none. An input has one level
 * of subscripts, and one more for each table of pointers.
 *
 * It reports in lines on standard error:
 *   pleach-started
 *   pleach-seconds TIME                  for each run
 *   pleach-fell-back                     a run-time test chose the original loops
 *   pleach-changed                       the region changed an input
 *   pleach-too-large                     the inputs take more than MOST-BYTES
 *   pleach-outside INPUT LEVEL POSITION  the region left an input */
#define _DEFAULT_SOURCE
#include <float.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* The rest of a long double may be padding. */
#define LONG_DOUBLE_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

enum { RUNS = 1, SECONDS, FILE_NAME, MIXED, MOST_BYTES, FIXED_ARGUMENTS };
enum { MOST_VALUES = 4096, MOST_LEVELS = 5, ALIGNMENT = 64 };

/* The other half defines these. A slot is a run of numbers in each element of a variable. A size is
 * the bytes in an element, and in what the last level's subscript selects. */
enum { SLOT_VARIABLE, SLOT_OFFSET, SLOT_COUNT, SLOT_BYTES, SLOT_KIND, SLOT_FIELDS };
extern const int pleach_parameter_count, pleach_variable_count;
extern const long pleach_slots[][SLOT_FIELDS];
void pleach_shapes(const long *parameters, long (*sizes)[2]);
void pleach_constants(void);
void pleach_run(const long *parameters, void **variables);
/* It calls this to copy an input into an object of the program, or back. */
void pleach_copy(int variable, void *object, unsigned long size, int inwards);
/* And this to make a std::vector of a table of pointers. */
void pleach_make_vector(int variable, void *vector, unsigned long element_size);
volatile int pleach_fell_back;

/* Memory between two wide stretches of addresses that fault. */
typedef struct {
    char *start;
    long size, unit;
    char *pages, *pages_end;
} Block;

typedef struct {
    long levels, firsts[MOST_LEVELS], counts[MOST_LEVELS];
    Block blocks[MOST_LEVELS]; /* The tables, and last the numbers. */
    long bound, element_size, leaf_size, row_size;
} Variable;

static Variable variables[MOST_VALUES];
static size_t guard_size;
static int is_mixed;

static const Block *numbers_of(const Variable *variable)
{
    return &variable->blocks[variable->levels - 1];
}

void pleach_copy(int variable, void *object, unsigned long size, int inwards)
{
    const Variable *input = &variables[variable];
    const long offset = input->firsts[0] * input->row_size;
    const long start = offset < 0 ? 0 : offset;
    const long stop = offset + numbers_of(input)->size;
    const long end = stop < (long)size ? stop : (long)size;
    char *own = numbers_of(input)->start + start - offset;
    char *other = (char *)object + start;
    if (start < end)
        memcpy(inwards ? other : own, inwards ? own : other, (size_t)(end - start));
}

/* Plain numbers are in [0.5, 1.5). Mixed ones are in [-2, 2), and an eighth of them are 0. */
static double made_up_number(uint32_t random)
{
    const double fraction = random / 4294967296.0;
    if (!is_mixed)
        return 0.5 + fraction;
    return (random >> 12) % 8 ? 4 * fraction - 2 : 0;
}

/* Integers that may be subscripts stay below the bound. Other plain ones are from 1 to 100; mixed
 * ones fill a byte, and a quarter of them are 0. */
static uint64_t made_up_integer(long kind, uint32_t random, long bound)
{
    const long limit = kind == 'b' ? 2 : bound;
    if (limit)
        return (random >> 8) % (uint32_t)limit;
    if (!is_mixed)
        return (random >> 8) % 100 + 1;
    return (random >> 12) % 4 ? (uint64_t)(random >> 24) - (kind == 'i' ? 128 : 0) : 0;
}

static void put(char *place, const long *slot, uint32_t random, long bound, double weight)
{
    const size_t width = (size_t)slot[SLOT_BYTES];
    if (slot[SLOT_KIND] != 'f') {
        const uint64_t integer = made_up_integer(slot[SLOT_KIND], random, bound);
        memcpy(place, &integer, width < sizeof integer ? width : sizeof integer);
        return;
    }
    const double value = made_up_number(random) + weight;
    if (width == sizeof(float))
        memcpy(place, &(float){(float)value}, sizeof(float));
    else if (width == sizeof(double))
        memcpy(place, &value, sizeof value);
    else if (width == sizeof(long double))
        memcpy(place, &(long double){value}, LONG_DOUBLE_BYTES);
}

/* A square array gets a heavy diagonal, so that solvers stay finite. */
static void fill(const long *slot, uint32_t seed)
{
    const Variable *variable = &variables[slot[SLOT_VARIABLE]];
    const long row = variable->row_size / variable->element_size;
    const long elements = row * variable->counts[0];
    const long diagonal_step = row > 1 && variable->counts[0] == row ? row + 1 : 0;
    for (long k = 0, diagonal = diagonal_step ? 0 : -1; k < elements; k++) {
        char *start = numbers_of(variable)->start + k * variable->element_size + slot[SLOT_OFFSET];
        for (long each = 0; each < slot[SLOT_COUNT]; each++)
            put(start + each * slot[SLOT_BYTES], slot, seed = seed * 1664525U + 1013904223U,
                variable->bound, k == diagonal ? (double)row : 0);
        diagonal += k == diagonal ? diagonal_step : 0;
    }
}

static void fill_all(void)
{
    for (int k = 0; k < pleach_variable_count; k++)
        memset(numbers_of(&variables[k])->start, 0, (size_t)numbers_of(&variables[k])->size);
    for (uint32_t k = 0; pleach_slots[k][SLOT_VARIABLE] >= 0; k++)
        fill(pleach_slots[k], (k + 1) * 2654435761U);
    pleach_constants();
}

/* Wide enough for any int as a subscript, unless addresses are scarce. */
static size_t choose_guard_size(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    const size_t addresses = limit.rlim_cur == RLIM_INFINITY ? (size_t)1 << 44 : limit.rlim_cur / 8;
    size_t size = (size_t)1 << 34;
    while (size > (size_t)1 << 16 && 2 * size * (size_t)pleach_variable_count > addresses)
        size /= 2;
    return size;
}

/* The block ends as near to the fault after it as its alignment allows. */
static int allocate_block(Block *block, long count, long unit, long alignment)
{
    const long page = sysconf(_SC_PAGESIZE);
    const long aligned = (count * unit + alignment - 1) / alignment * alignment;
    const size_t room = (size_t)((aligned + page - 1) / page * page);
    char *all = MAP_FAILED;
    for (; guard_size >= (size_t)page; guard_size /= 2)
        if ((all = mmap(NULL, room + 2 * guard_size, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) != MAP_FAILED)
            break;
    if (all == MAP_FAILED)
        return 0;
    char *pages = all + guard_size;
    *block = (Block){pages + room - aligned, count * unit, unit, pages, pages + room};
    return mprotect(pages, room, PROT_READ | PROT_WRITE) == 0;
}

static char *origin_of(const Variable *variable, long level, long position)
{
    const Block *block = &variable->blocks[level];
    const long before = position * variable->counts[level] - variable->firsts[level];
    return (char *)((uintptr_t)block->start + (uintptr_t)(before * block->unit));
}

static int allocate(Variable *variable)
{
    long count = 1;
    for (long level = 0; level < variable->levels; level++) {
        const int is_table = level + 1 < variable->levels;
        const long pointer = sizeof(char *);
        if (!allocate_block(&variable->blocks[level], count * variable->counts[level],
                            is_table ? pointer : variable->leaf_size,
                            is_table ? pointer : ALIGNMENT))
            return 0;
        for (long k = 0; level > 0 && k < count; k++)
            ((char **)(void *)variable->blocks[level - 1].start)[k] = origin_of(variable, level, k);
        count *= variable->counts[level];
    }
    return 1;
}

/* The elements of a vector of vectors take the place of a table's pointers. */
static void make_vector(const Variable *variable, long level, long position, char **vector,
                        int nests)
{
    const long length = variable->firsts[level] + variable->counts[level];
    vector[0] = origin_of(variable, level, position);
    vector[1] = vector[2] = vector[0] + length * variable->blocks[level].unit;
    if (!nests || level + 1 == variable->levels)
        return;
    char *(*inner)[3] = calloc((size_t)length + 1, sizeof *inner);
    for (long k = 0; k < variable->counts[level]; k++)
        if (variable->firsts[level] + k >= 0)
            make_vector(variable, level + 1, position * variable->counts[level] + k,
                        inner[variable->firsts[level] + k], nests);
    vector[0] = (char *)inner;
    vector[1] = vector[2] = (char *)(inner + length);
}

void pleach_make_vector(int variable, void *vector, unsigned long element_size)
{
    make_vector(&variables[variable], 0, 0, vector, element_size != sizeof(char *));
}

static void report_outside(int input, long level, const char *address)
{
    const Block *block = &variables[input].blocks[level];
    const long offset = address - block->start;
    const long unit = block->unit ? block->unit : 1;
    dprintf(STDERR_FILENO, "\npleach-outside %d %ld %ld\n", input, level,
            offset / unit - (offset % unit < 0));
}

/* The fault happens again on return, and then ends the program. */
static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    const uintptr_t address = (uintptr_t)fault->si_addr;
    for (int k = 0; k < pleach_variable_count; k++)
        for (long level = 0; level < variables[k].levels; level++)
            if (address >= (uintptr_t)variables[k].blocks[level].pages - guard_size &&
                address < (uintptr_t)variables[k].blocks[level].pages_end + guard_size)
                report_outside(k, level, fault->si_addr);
    signal(number, SIG_DFL);
}

/* Finds stores into the rest of an input's first and last page, which do not fault. */
static void check_edges(void)
{
    for (int k = 0; k < pleach_variable_count; k++) {
        const Block *block = numbers_of(&variables[k]);
        const char *const edges[][2] = {{block->pages, block->start},
                                        {block->start + block->size, block->pages_end}};
        for (int side = 0; side < 2; side++)
            for (const char *at = edges[side][0]; at < edges[side][1]; at++)
                if (*at) {
                    report_outside(k, variables[k].levels - 1, at);
                    abort();
                }
    }
}

static uint64_t checksum(void)
{
    uint64_t sum = 0;
    for (int k = 0; k < pleach_variable_count; k++) {
        const Block *block = numbers_of(&variables[k]);
        for (const char *at = block->pages; at < block->pages_end; at += sizeof sum) {
            uint64_t word = 0;
            memcpy(&word, at, sizeof word);
            sum = (sum ^ sum >> 29) * 0x9e3779b97f4a7c15U + word;
        }
    }
    return sum;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* For each variable: the bytes in a row, and then its numbers. */
static int save(const char *path)
{
    FILE *file = fopen(path, "wb");
    for (int k = 0; file && k < pleach_variable_count; k++) {
        fwrite(&variables[k].row_size, sizeof(long), 1, file);
        fwrite(numbers_of(&variables[k])->start, 1, (size_t)numbers_of(&variables[k])->size, file);
    }
    if (file && !ferror(file) && fclose(file) == 0)
        return 0;
    perror(path);
    return 1;
}

static long next_number(char ***next)
{
    if (!**next)
        exit(2);
    return strtol(*(*next)++, NULL, 10);
}

/* Gives the bytes that it takes. */
static double read_variable(Variable *variable, const long *sizes, char ***next)
{
    variable->bound = next_number(next);
    variable->levels = next_number(next);
    variable->element_size = sizes[0];
    variable->leaf_size = variable->row_size = sizes[1] < 0 ? 0 : sizes[1];
    double bytes = (double)variable->leaf_size;
    for (long level = 0; level < variable->levels; level++) {
        variable->firsts[level] = next_number(next);
        variable->counts[level] = next_number(next);
        variable->row_size *= level > 0 ? variable->counts[level] : 1;
        bytes *= (double)variable->counts[level];
    }
    return bytes;
}

int main(int count, char **arguments)
{
    static long parameters[MOST_VALUES];
    static long sizes[MOST_VALUES][2];
    static void *addresses[MOST_VALUES];
    if (count < FIXED_ARGUMENTS || pleach_parameter_count + pleach_variable_count > MOST_VALUES)
        return 2;
    fputs("pleach-started\n", stderr);
    char **next = arguments + FIXED_ARGUMENTS;
    for (int k = 0; k < pleach_parameter_count; k++)
        parameters[k] = next_number(&next);
    pleach_shapes(parameters, sizes);
    double bytes = 0;
    for (int k = 0; k < pleach_variable_count; k++)
        bytes += read_variable(&variables[k], sizes[k], &next);
    int fits = bytes <= strtod(arguments[MOST_BYTES], NULL) &&
               bytes <= 0.6 * (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    guard_size = choose_guard_size();
    for (int k = 0; fits && k < pleach_variable_count; k++) {
        fits = allocate(&variables[k]);
        addresses[k] = origin_of(&variables[k], 0, 0);
    }
    if (!fits) {
        fputs("pleach-too-large\n", stderr);
        return 1;
    }
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    is_mixed = strcmp(arguments[MIXED], "0") != 0;
    const int saves = strcmp(arguments[FILE_NAME], "-") != 0;
    const long runs = strtol(arguments[RUNS], NULL, 10);
    const double end = now() + strtod(arguments[SECONDS], NULL);
    for (long run = 0; run == 0 || (run < runs && now() < end); run++) {
        fill_all();
        const uint64_t before = saves ? checksum() : 0;
        const double start = now();
        if (runs > 0)
            pleach_run(parameters, addresses);
        fprintf(stderr, "\npleach-seconds %.9f\n", now() - start);
        check_edges();
        if (saves && checksum() != before)
            fputs("pleach-changed\n", stderr);
    }
    if (pleach_fell_back)
        fputs("pleach-fell-back\n", stderr);
    return saves ? save(arguments[FILE_NAME]) : 0;
}
