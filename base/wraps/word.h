/* GMP's integers where they fit a machine word. The layout of mpz_t is the one in the chapter
 * "Integer Internals" of GMP's manual. */
#pragma once

#include "base/base.h"

#include <gmp.h>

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

void store_first(mpz_ptr result, long value);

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

/* Whether sum + first * second fits a long; if so it is stored. */
static inline bool multiply_add(long sum, long first, long second, long *result)
{
    return !__builtin_mul_overflow(first, second, result) &&
           !__builtin_add_overflow(sum, *result, result);
}
