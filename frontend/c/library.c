#include "frontend/c/library.h"

/* These also have forms for float and long double, with an `f` or an `l` at the end. */
static const char *const ARITHMETIC[] = {
    "fabs",          "ceil",           "floor",    "trunc",       "round",      "rint",
    "nearbyint",     "copysign",       "fmax",     "fmin",        "cimag",      "creal",
    "conj",          "cproj",          "carg",     "cbrt",        "fpclassify", "isfinite",
    "isgreater",     "isgreaterequal", "isinf",    "isinf_sign",  "isless",     "islessequal",
    "islessgreater", "isnan",          "isnormal", "isunordered", "signbit",    "inf",
    "nan",           "huge_val",       "abs",      "labs",        "llabs",      NULL};
static const char *const MATH[] = {
    "acos",   "acosh",     "asin",       "asinh", "atan",      "atan2",   "atanh",  "cos",
    "cosh",   "erf",       "erfc",       "exp",   "exp2",      "exp10",   "expm1",  "fdim",
    "fma",    "fmod",      "hypot",      "ilogb", "j0",        "j1",      "jn",     "ldexp",
    "llrint", "llround",   "log",        "log10", "log1p",     "log2",    "logb",   "lrint",
    "lround", "nextafter", "nexttoward", "pow",   "remainder", "scalbln", "scalbn", "sin",
    "sinh",   "sqrt",      "tan",        "tanh",  "tgamma",    "y0",      "y1",     "yn",
    "cabs",   "cacos",     "casin",      "catan", "ccos",      "ccosh",   "cexp",   "clog",
    "cpow",   "csin",      "csinh",      "csqrt", "ctan",      "ctanh",   NULL};
static const char *const TWO_RESULTS[] = {"frexp", "modf", "remquo", "sincos", NULL};

static const char *const BUILT_IN[] = {
    "expect", "popcount", "popcountl", "popcountll", "clz",     "clzl",    "clzll",    "ctz",
    "ctzl",   "ctzll",    "parity",    "bswap16",    "bswap32", "bswap64", "prefetch", NULL};
static const char *const MEMORY[] = {"memcpy", "memmove", "memset", NULL};
static const char *const STATEFUL[] = {"rand",
                                       "srand",
                                       "rand_r",
                                       "random",
                                       "srandom",
                                       "drand48",
                                       "lrand48",
                                       "mrand48",
                                       "erand48",
                                       "nrand48",
                                       "srand48",
                                       "lgamma",
                                       "lgammaf",
                                       "malloc",
                                       "calloc",
                                       "realloc",
                                       "aligned_alloc",
                                       "free",
                                       "clock",
                                       "time",
                                       "clock_gettime",
                                       "gettimeofday",
                                       "timespec_get",
                                       "sprintf",
                                       "snprintf",
                                       "sscanf",
                                       "strlen",
                                       "strnlen",
                                       "strcmp",
                                       "strncmp",
                                       "strcpy",
                                       "strncpy",
                                       "strcat",
                                       "strncat",
                                       "memcmp",
                                       "atoi",
                                       "atol",
                                       "atof",
                                       "toupper",
                                       "tolower",
                                       "omp_get_wtime",
                                       "omp_get_thread_num",
                                       "omp_get_num_threads",
                                       "omp_get_max_threads",
                                       NULL};
static const char *const STREAM[] = {
    "printf", "fprintf", "puts", "fputs", "putchar", "putc",  "fputc", "fwrite", "fflush", "scanf",
    "fscanf", "getchar", "getc", "fgetc", "fgets",   "fread", "feof",  "ferror", "perror", NULL};
static const char *const THREAD[] = {"__errno_location", "__h_errno_location", "pthread_self",
                                     "thrd_current", NULL};
static const char *const STOP[] = {"abort", "exit", "_Exit", "__assert_fail", "trap", NULL};

const char *library_name(const char *name)
{
    static const char *const prefixes[] = {"__builtin_", "std::"};
    for (size_t k = 0; k < G_N_ELEMENTS(prefixes); k++)
        if (g_str_has_prefix(name, prefixes[k]))
            return name + strlen(prefixes[k]);
    return name;
}

LibraryKind library_kind(const char *name)
{
    static const struct {
        const char *const *names;
        LibraryKind kind;
        bool has_forms;
    } lists[] = {{ARITHMETIC, LIBRARY_ARITHMETIC, true},   {MATH, LIBRARY_MATH, true},
                 {TWO_RESULTS, LIBRARY_TWO_RESULTS, true}, {MEMORY, LIBRARY_MEMORY, false},
                 {STATEFUL, LIBRARY_STATEFUL, false},      {STREAM, LIBRARY_STREAM, false},
                 {THREAD, LIBRARY_THREAD, false},          {STOP, LIBRARY_STOP, false}};
    const char *own = library_name(name);
    const bool has_suffix = g_str_has_suffix(own, "f") || g_str_has_suffix(own, "l");
    g_autofree char *stem = g_strndup(own, strlen(own) - has_suffix);
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++)
        if (g_strv_contains(lists[k].names, own) ||
            (lists[k].has_forms && g_strv_contains(lists[k].names, stem)))
            return lists[k].kind;
    return own != name && g_strv_contains(BUILT_IN, own) ? LIBRARY_ARITHMETIC : LIBRARY_UNKNOWN;
}
