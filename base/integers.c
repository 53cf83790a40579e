/* Nearly all of isl's integers fit a machine word, and GMP's general routines took over a third of
 * its time. The linker sends a static isl's calls here (see cmake/isl.cmake), and what does not fit
 * a word goes on to GMP. The layout of mpz_t is the one in the chapter "Integer Internals" of GMP's
 * manual. */
#include "base/integers.h"

#include "base/pool.h"

#include <glib.h>
#include <gmp.h>
#include <stdbool.h>
#include <stdlib.h>

enum { FIRST_LIMBS = 2 };

/* GMP cannot go on without memory. */
static void *needed(void *limbs)
{
    if (G_UNLIKELY(!limbs))
        abort();
    return limbs;
}

static void *take(size_t size)
{
    return needed(pool_take(size));
}

static void *resize(void *limbs, G_GNUC_UNUSED size_t old_size, size_t size)
{
    return needed(pool_resize(limbs, size));
}

static void give_back(void *limbs, G_GNUC_UNUSED size_t size)
{
    pool_give_back(limbs);
}

void integers_start(void)
{
    mp_set_memory_functions(take, resize, give_back);
}

/* Not 0 unless the integer is so small that a sum of two such fits a long. Its first limb can
 * always be read. There is no branch here, since isl's values are hard to predict. */
static inline mp_limb_t excess(mpz_srcptr number)
{
    return ((unsigned)(number->_mp_size + 1) > 2) | number->_mp_d[0] >> (GMP_LIMB_BITS - 2);
}

static inline long small(mpz_srcptr number)
{
    return (long)number->_mp_d[0] * number->_mp_size;
}

static inline int compare(long first, long second)
{
    return (first > second) - (first < second);
}

static inline void overwrite(mpz_ptr result, long value)
{
    result->_mp_size = compare(value, 0);
    result->_mp_d[0] = value < 0 ? -(mp_limb_t)value : (mp_limb_t)value;
}

G_GNUC_NO_INLINE static void store_first(mpz_ptr result, long value)
{
    result->_mp_d = take(FIRST_LIMBS * sizeof(mp_limb_t));
    result->_mp_alloc = FIRST_LIMBS;
    overwrite(result, value);
}

static inline void store(mpz_ptr result, long value)
{
    if (G_LIKELY(result->_mp_alloc))
        overwrite(result, value);
    else
        store_first(result, value);
}

static inline long quotient(long dividend, long divisor)
{
    return divisor == 1 ? dividend : dividend / divisor;
}

static inline long floor_quotient(long dividend, long divisor)
{
    const long truncated = quotient(dividend, divisor);
    return truncated - (truncated * divisor != dividend && (dividend < 0) != (divisor < 0));
}

static inline long common_divisor(long first, long second)
{
    long larger = labs(first);
    for (long smaller = labs(second), rest; smaller; larger = smaller, smaller = rest)
        rest = smaller == 1 ? 0 : larger % smaller;
    return larger;
}

/* Whether sum + first * second fits a long; if so it is stored. */
static inline bool multiply_add(long sum, long first, long second, long *result)
{
    return !__builtin_mul_overflow(first, second, result) &&
           !__builtin_add_overflow(sum, *result, result);
}

/* Declares GMP's own function and starts the definition of ours. */
#define WRAP(type, name, ...)               \
    type __real___gmpz_##name(__VA_ARGS__); \
    type __wrap___gmpz_##name(__VA_ARGS__)

/* `works` says of the small operands a and b whether it has put the result in c. */
#define WRAP_BINARY(name, works)                                          \
    WRAP(void, name, mpz_ptr result, mpz_srcptr first, mpz_srcptr second) \
    {                                                                     \
        if (G_LIKELY(!(excess(first) | excess(second)))) {                \
            const long a = small(first), b = small(second);               \
            long c = 0;                                                   \
            if (G_LIKELY(works)) {                                        \
                store(result, c);                                         \
                return;                                                   \
            }                                                             \
        }                                                                 \
        __real___gmpz_##name(result, first, second);                      \
    }

WRAP_BINARY(add, multiply_add(a, 1, b, &c))
WRAP_BINARY(sub, multiply_add(a, -1, b, &c))
WRAP_BINARY(mul, multiply_add(0, a, b, &c))
WRAP_BINARY(addmul, !excess(result) && multiply_add(small(result), a, b, &c))
WRAP_BINARY(submul, !excess(result) && multiply_add(small(result), -a, b, &c))
WRAP_BINARY(gcd, (c = common_divisor(a, b), true))
WRAP_BINARY(lcm, b &&multiply_add(0, labs(quotient(a, common_divisor(a, b))), labs(b), &c))
WRAP_BINARY(divexact, b && (c = quotient(a, b), true))
WRAP_BINARY(fdiv_q, b && (c = floor_quotient(a, b), true))
WRAP_BINARY(cdiv_q, b && (c = -floor_quotient(-a, b), true))
WRAP_BINARY(fdiv_r, b &&multiply_add(a, -floor_quotient(a, b), b, &c))

WRAP(void, set, mpz_ptr result, mpz_srcptr value)
{
    if (G_LIKELY(!excess(value)))
        store(result, small(value));
    else
        __real___gmpz_set(result, value);
}

WRAP(void, set_si, mpz_ptr result, long value)
{
    store(result, value);
}

WRAP(void, clear, mpz_ptr number)
{
    if (number->_mp_alloc)
        pool_give_back(number->_mp_d);
}

WRAP(int, cmpabs, mpz_srcptr first, mpz_srcptr second)
{
    if (G_UNLIKELY(excess(first) | excess(second)))
        return __real___gmpz_cmpabs(first, second);
    return compare(labs(small(first)), labs(small(second)));
}

WRAP(int, cmp, mpz_srcptr first, mpz_srcptr second)
{
    if (G_UNLIKELY(excess(first) | excess(second)))
        return __real___gmpz_cmp(first, second);
    return compare(small(first), small(second));
}
