/* Stands at the top of a source file of a whole program, and times its regions. It includes no
 * header, so that the file's own macros still come first, and is both C89 and C++ with GNU's
 * extensions. These are defined before it:
 *   PLEACH_SITES, PLEACH_VALUES  how many regions there are, and how many sizes one has at most
 *   PLEACH_REPORT                the file to which these lines are added when the program ends
 *       run NANOSECONDS
 *       target VECTOR-BYTES HAS-OPENMP
 *       site NUMBER CALLS FALLBACKS NANOSECONDS INNER-NANOSECONDS SIZE...
 *   PLEACH_STARTED               what to print on standard error at the start */

/* In nanoseconds. A region whose calls are short is timed now and then, and one whose calls are
 * brief also counts as part of what calls it. */
enum { PLEACH_SHORT = 5000, PLEACH_BRIEF = 200 };
enum { PLEACH_SHAPES = 16, PLEACH_FIRST_CALLS = 256 };

struct pleach_call {
    long values[PLEACH_VALUES];
    long start, inner_before;
    struct pleach_site *site;
};

/* The time spent at one set of sizes. */
struct pleach_shape {
    long values[PLEACH_VALUES];
    long nanoseconds;
};

struct pleach_site {
    long calls, fallbacks, nanoseconds, inner;
    long counted, next; /* The last call that was timed, and the next. */
    struct pleach_shape shapes[PLEACH_SHAPES];
};

struct pleach_thread {
    struct pleach_site sites[PLEACH_SITES];
    struct pleach_thread *next;
};

extern int pleach_clock_gettime(int, long *) __asm__("clock_gettime");
extern void *pleach_calloc(unsigned long, unsigned long) __asm__("calloc");
extern void *pleach_fopen(const char *, const char *) __asm__("fopen");
extern int pleach_fprintf(void *, const char *, ...) __asm__("fprintf");
extern int pleach_dprintf(int, const char *, ...) __asm__("dprintf");
extern int pleach_fclose(void *) __asm__("fclose");

/* All files of the program share these two. */
__attribute__((weak)) __thread long pleach_inner;
__attribute__((weak)) long pleach_began;

static __thread struct pleach_thread *pleach_own;
static struct pleach_thread *pleach_threads;

static long pleach_now(void)
{
    long time[2];
    pleach_clock_gettime(1, time);
    return time[0] * 1000000000 + time[1];
}

__attribute__((noinline)) static void pleach_add_thread(void)
{
    pleach_own = (struct pleach_thread *)pleach_calloc(1, sizeof *pleach_own);
    pleach_own->next = __atomic_exchange_n(&pleach_threads, pleach_own, __ATOMIC_SEQ_CST);
}

/* Whether this call is timed. */
static __inline__ int pleach_enter(struct pleach_call *call, int number)
{
    if (!pleach_own)
        pleach_add_thread();
    call->site = &pleach_own->sites[number];
    call->start = 0;
    return ++call->site->calls >= call->site->next;
}

__attribute__((noinline)) static void pleach_start(struct pleach_call *call)
{
    call->inner_before = pleach_inner;
    call->start = pleach_now();
}

static __inline__ void pleach_note_fallback(int number)
{
    pleach_own->sites[number].fallbacks++;
}

/* Sizes that are new take the place of those with the least time. */
static void pleach_add_shape(const struct pleach_call *call, long nanoseconds)
{
    struct pleach_shape *shapes = call->site->shapes;
    struct pleach_shape *least = shapes;
    int k;
    for (k = 0; k < PLEACH_SHAPES; k++) {
        if (__builtin_memcmp(shapes[k].values, call->values, sizeof call->values) == 0) {
            shapes[k].nanoseconds += nanoseconds;
            return;
        }
        least = shapes[k].nanoseconds < least->nanoseconds ? &shapes[k] : least;
    }
    __builtin_memcpy(least->values, call->values, sizeof call->values);
    least->nanoseconds = nanoseconds;
}

__attribute__((noinline)) static void pleach_stop(const struct pleach_call *call)
{
    struct pleach_site *site = call->site;
    const long end = pleach_now();
    const long elapsed = end - call->start;
    const long weight = site->calls > site->counted ? site->calls - site->counted : 1;
    const long clock = weight > 1 ? pleach_now() - end : 0;
    /* A sample that the system has interrupted stands only for itself. */
    const long usual = weight > 1 ? site->nanoseconds / site->counted : 0;
    const long own = elapsed > clock ? elapsed - clock : 1;
    const long spent = own > 40 * PLEACH_SHORT ? own + usual * (weight - 1) : own * weight;
    site->nanoseconds += spent;
    site->inner += pleach_inner - call->inner_before;
    site->counted = site->calls;
    pleach_add_shape(call, spent);
    if (site->nanoseconds >= PLEACH_BRIEF * site->calls)
        pleach_inner = call->inner_before + spent;
    if (site->nanoseconds < PLEACH_SHORT * site->calls && site->calls > PLEACH_FIRST_CALLS)
        site->next = site->calls + 32 + (end >> 3 & 63);
}

static __inline__ void pleach_leave(const struct pleach_call *call)
{
    if (call->start)
        pleach_stop(call);
}

__attribute__((constructor)) static void pleach_begin(void)
{
    if (!pleach_began)
        pleach_dprintf(2, "%s", PLEACH_STARTED);
    pleach_began = pleach_now();
}

/* Of threads that run a region side by side, the one that took longest counts. */
static void pleach_report_site(void *report, int number)
{
    const struct pleach_site *site = 0;
    const struct pleach_shape *shape;
    const struct pleach_thread *thread;
    int k;
    for (thread = pleach_threads; thread; thread = thread->next)
        if (!site || thread->sites[number].nanoseconds > site->nanoseconds)
            site = &thread->sites[number];
    if (!site || site->calls == 0)
        return;
    shape = site->shapes;
    for (k = 0; k < PLEACH_SHAPES; k++)
        shape = site->shapes[k].nanoseconds > shape->nanoseconds ? &site->shapes[k] : shape;
    pleach_fprintf(report, "site %d %ld %ld %ld %ld", number, site->calls, site->fallbacks,
                   site->nanoseconds, site->inner);
    for (k = 0; k < PLEACH_VALUES; k++)
        pleach_fprintf(report, " %ld", shape->values[k]);
    pleach_fprintf(report, "\n");
}

#if defined __AVX512F__
#define PLEACH_VECTOR_BYTES 64
#elif defined __AVX__
#define PLEACH_VECTOR_BYTES 32
#else
#define PLEACH_VECTOR_BYTES 16
#endif
#ifdef _OPENMP
#define PLEACH_HAS_OPENMP 1
#else
#define PLEACH_HAS_OPENMP 0
#endif

__attribute__((destructor)) static void pleach_end(void)
{
    const long end = pleach_now();
    void *report = pleach_fopen(PLEACH_REPORT, "a");
    int number;
    if (!report)
        return;
    if (pleach_began)
        pleach_fprintf(report, "run %ld\n", end - pleach_began);
    pleach_began = 0;
    if (pleach_threads)
        pleach_fprintf(report, "target %d %d\n", PLEACH_VECTOR_BYTES, PLEACH_HAS_OPENMP);
    for (number = 0; number < PLEACH_SITES; number++)
        pleach_report_site(report, number);
    pleach_fclose(report);
}
