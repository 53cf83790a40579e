#include "search/cost/rates.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

static const Rates NOMINAL = {.cycle = 1 / 3.3e9,
                              .sum_cycles = 3,
                              .vector_bytes = 128,
                              .bandwidth = {130e9, 70e9, 20e9},
                              .shared_bandwidth = 80e9,
                              .cores = 16};

#define FIELD(name, field)           \
    {                                \
        name, offsetof(Rates, field) \
    }
static const struct {
    const char *name;
    size_t offset;
} FIELDS[] = {FIELD("cycle-seconds", cycle),
              FIELD("sum-cycles", sum_cycles),
              FIELD("multiply-add-bytes-per-cycle", vector_bytes),
              FIELD("l2-bytes-per-second", bandwidth[FROM_L2]),
              FIELD("l3-bytes-per-second", bandwidth[FROM_L3]),
              FIELD("memory-bytes-per-second", bandwidth[FROM_MEMORY]),
              FIELD("shared-memory-bytes-per-second", shared_bandwidth),
              FIELD("cores", cores)};
#undef FIELD

enum { TRIES = 5, ROUNDS = 200000, MOST_READERS = 32, MEMORY_BYTES = 96 << 20 };

static double *field_of(Rates *rates, size_t position)
{
    return (double *)(void *)((char *)rates + FIELDS[position].offset);
}

/* The processor time of this thread, which other programs do not add to. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double least_seconds(void (*work)(void))
{
    double least = INFINITY;
    for (int k = 0; k < TRIES; k++) {
        const double start = now();
        work();
        least = fmin(least, now() - start);
    }
    return least;
}

#ifdef __x86_64__
/* These are in assembly so that they do not depend on how pleach was compiled. A product of
 * integers takes three cycles on every x86-64 processor of the last ten years. */
enum { CHAIN_CYCLES = 12, SUMS = 12 };

static void multiply_in_a_chain(void)
{
    long rounds = ROUNDS;
    long value = 3;
    __asm__ volatile("1: .rept 4; imul %1, %1; .endr; dec %0; jnz 1b" : "+r"(rounds), "+r"(value));
}

static void add_in_a_chain(void)
{
    long rounds = ROUNDS;
    double value = 0;
    __asm__ volatile("1: .rept 4; addsd %1, %1; .endr; dec %0; jnz 1b" : "+r"(rounds), "+x"(value));
}

#define ADD_PRODUCTS(kind)                                                                   \
    long rounds = ROUNDS;                                                                    \
    __asm__ volatile("vzeroall; 1: .irp k,0,1,2,3,4,5,6,7,8,9,10,11;"                        \
                     "vfmadd231pd %%" kind "15, %%" kind "15, %%" kind "\\k; .endr;"         \
                     "dec %0; jnz 1b; vzeroall"                                              \
                     : "+r"(rounds)::"xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", \
                       "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",  \
                       "xmm15")

static void add_products_32(void)
{
    ADD_PRODUCTS("ymm");
}

static void add_products_64(void)
{
    ADD_PRODUCTS("zmm");
}

static void measure_core(Rates *rates)
{
    rates->cycle = least_seconds(multiply_in_a_chain) / ROUNDS / CHAIN_CYCLES;
    rates->sum_cycles = round(least_seconds(add_in_a_chain) / rates->cycle / ROUNDS / 4);
    const bool is_wide = __builtin_cpu_supports("avx512f");
    if (!__builtin_cpu_supports("fma"))
        return;
    const double cycles = least_seconds(is_wide ? add_products_64 : add_products_32) / rates->cycle;
    rates->vector_bytes = exp2(round(log2((is_wide ? 64.0 : 32.0) * SUMS * ROUNDS / cycles)));
}
#else
static void measure_core(G_GNUC_UNUSED Rates *rates)
{
}
#endif

typedef struct {
    const char *bytes;
    size_t length;
    double rate;
} Reading;

/* The C library's search reads with the widest vectors. */
static gpointer read_through(gpointer data)
{
    Reading *reading = data;
    const size_t repeats = MAX((8 << 20) / reading->length, 1);
    for (int k = 0; k < TRIES; k++) {
        const double start = now();
        for (size_t repeat = 0; repeat < repeats; repeat++) {
            const char *volatile bytes = reading->bytes;
            if (memchr(bytes, 0, reading->length))
                return NULL;
        }
        reading->rate = fmax(reading->rate, (double)(repeats * reading->length) / (now() - start));
    }
    return NULL;
}

static void measure_memory(Rates *rates)
{
    static const size_t lengths[SOURCES] = {160 << 10, 4 << 20, MEMORY_BYTES};
    g_autofree char *bytes = g_try_malloc(MEMORY_BYTES);
    if (!bytes)
        return;
    memset(bytes, 1, MEMORY_BYTES);
    for (DataSource source = 0; source < SOURCES; source++) {
        Reading reading = {bytes, lengths[source], 0};
        read_through(&reading);
        rates->bandwidth[source] = reading.rate;
    }
    const unsigned count = MIN(g_get_num_processors(), MOST_READERS);
    Reading readings[MOST_READERS];
    GThread *threads[MOST_READERS];
    for (unsigned k = 0; k < count; k++) {
        readings[k] = (Reading){bytes + MEMORY_BYTES / count * k, MEMORY_BYTES / count, 0};
        threads[k] = g_thread_try_new("reader", read_through, &readings[k], NULL);
    }
    rates->cores = count;
    rates->shared_bandwidth = 0;
    for (unsigned k = 0; k < count; k++)
        if (threads[k]) {
            g_thread_join(threads[k]);
            rates->shared_bandwidth += fmin(readings[k].rate, rates->bandwidth[FROM_MEMORY]);
        }
}

/* A disturbed measurement, or an edited file, must still describe a machine that could exist. */
static void make_plausible(Rates *rates)
{
    rates->cycle = CLAMP(rates->cycle, NOMINAL.cycle / 3, NOMINAL.cycle * 4);
    rates->vector_bytes = CLAMP(rates->vector_bytes, 16, 256);
    rates->sum_cycles = CLAMP(rates->sum_cycles, 2, 6);
    rates->cores = CLAMP(rates->cores, 1, 4096);
    for (DataSource source = 0; source < SOURCES; source++) {
        const double usual = NOMINAL.bandwidth[source];
        const double most = source ? rates->bandwidth[source - 1] : 3 * usual;
        rates->bandwidth[source] = fmin(fmax(rates->bandwidth[source], usual / 6), most);
    }
    const double one = rates->bandwidth[FROM_MEMORY];
    rates->shared_bandwidth = CLAMP(rates->shared_bandwidth, one, one * rates->cores);
}

char *machine_rates_path(void)
{
    const char *named = g_getenv("PLEACH_MACHINE");
    if (named && *named)
        return same_text(named, "nominal") ? NULL : g_strdup(named);
    /* The machines of a cluster share their users' folders. */
    g_autofree char *name = g_strconcat("machine-", g_get_host_name(), NULL);
    return g_build_filename(g_get_user_cache_dir(), "pleach", name, NULL);
}

static bool read_rates(const char *path, Rates *rates)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    Rates found = {.is_measured = true};
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
        return false;
    for (size_t k = 0; k < G_N_ELEMENTS(FIELDS); k++) {
        const double value = g_key_file_get_double(file, "machine", FIELDS[k].name, NULL);
        if (!(value > 0))
            return false;
        *field_of(&found, k) = value;
    }
    make_plausible(&found);
    *rates = found;
    return true;
}

static bool write_rates(const char *path, Rates *rates, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    for (size_t k = 0; k < G_N_ELEMENTS(FIELDS); k++)
        g_key_file_set_double(file, "machine", FIELDS[k].name, *field_of(rates, k));
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    return g_key_file_save_to_file(file, path, error);
}

static Rates known;

bool machine_calibrate(GError **error)
{
    g_autofree char *path = machine_rates_path();
    if (!path)
        return fail(error, "PLEACH_MACHINE is `nominal`, so nothing is measured");
    known = NOMINAL;
    known.is_measured = true;
    measure_core(&known);
    measure_memory(&known);
    make_plausible(&known);
    return write_rates(path, &known, error);
}

const Rates *machine_rates(void)
{
    if (known.cycle > 0)
        return &known;
    g_autofree char *path = machine_rates_path();
    known = NOMINAL;
    /* A file that is there but does not read may be anything, and is not written over. */
    if (path && !read_rates(path, &known) && access(path, F_OK) != 0)
        machine_calibrate(NULL);
    return &known;
}
