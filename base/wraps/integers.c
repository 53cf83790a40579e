/* Nearly all of isl's integers fit a machine word, and GMP's general routines took over a third of
 * its time. The linker sends a static isl's calls here (see cmake/isl.cmake), and what does not fit
 * a word goes on to GMP. */
#include "base/wraps/pool.h"
#include "base/wraps/word.h"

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

/* Before any integer exists. Only a build with the wraps links this file. */
__attribute__((constructor)) static void integers_start(void)
{
    mp_set_memory_functions(take, resize, give_back);
}

void store_first(mpz_ptr result, long value)
{
    result->_mp_d = take(FIRST_LIMBS * sizeof(mp_limb_t));
    result->_mp_alloc = FIRST_LIMBS;
    overwrite(result, value);
}

/* Declares GMP's own function and starts the definition of ours. */
#define WRAP(type, name, ...)               \
    type __real___gmpz_##name(__VA_ARGS__); \
    type __wrap___gmpz_##name(__VA_ARGS__)

/* `is_idle` says that the result stays as it is. `works` says of the small operands a and b whether
 * it has put the result in c. */
#define WRAP_BINARY_UNLESS(name, is_idle, works)                          \
    WRAP(void, name, mpz_ptr result, mpz_srcptr first, mpz_srcptr second) \
    {                                                                     \
        if (is_idle)                                                      \
            return;                                                       \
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

#define WRAP_BINARY(name, works) WRAP_BINARY_UNLESS(name, false, works)

/* Most steps of a pivot in a sparse tableau multiply by 1 or add a multiple of 0. */
WRAP_BINARY_UNLESS(mul, result == first && second->_mp_size == 1 && second->_mp_d[0] == 1,
                   multiply_add(0, a, b, &c))
WRAP_BINARY_UNLESS(addmul, !second->_mp_size || !first->_mp_size,
                   !excess(result) && multiply_add(small(result), a, b, &c))
WRAP_BINARY(add, multiply_add(a, 1, b, &c))
WRAP_BINARY(sub, multiply_add(a, -1, b, &c))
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

WRAP(int, cmp_ui, mpz_srcptr first, unsigned long second)
{
    if (G_UNLIKELY(excess(first) || second > LONG_MAX))
        return __real___gmpz_cmp_ui(first, second);
    return compare(small(first), (long)second);
}
