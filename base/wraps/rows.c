/* isl's operations on rows of integers, without a call for each element. They are internal to isl,
 * and cmake/isl.cmake sends them here only for the versions that have these signatures. */
#include "base/wraps/word.h"

#include <isl/ctx.h>
#include <stdint.h>

#define WRAP(type, name, ...)                \
    type __real_isl_seq_##name(__VA_ARGS__); \
    type __wrap_isl_seq_##name(__VA_ARGS__)

WRAP(void, clr, mpz_t *row, unsigned length)
{
    for (unsigned k = 0; k < length; k++)
        row[k]->_mp_size = 0;
}

WRAP(void, cpy, mpz_t *to, mpz_t *from, unsigned length)
{
    for (unsigned k = 0; k < length; k++)
        if (G_LIKELY(!excess(from[k])))
            store(to[k], small(from[k]));
        else
            mpz_set(to[k], from[k]);
}

WRAP(void, neg, mpz_t *to, mpz_t *from, unsigned length)
{
    for (unsigned k = 0; k < length; k++)
        if (G_LIKELY(!excess(from[k])))
            store(to[k], -small(from[k]));
        else
            mpz_neg(to[k], from[k]);
}

/* The greatest common divisor, 0 for a row of zeros, or -1 if a large number comes in the way. */
static inline long row_divisor(mpz_t *row, unsigned length)
{
    long divisor = 0;
    for (unsigned k = 0; k < length && divisor != 1; k++) {
        if (G_UNLIKELY(excess(row[k])))
            return -1;
        divisor = common_divisor(small(row[k]), divisor);
    }
    return divisor;
}

WRAP(void, gcd, mpz_t *row, unsigned length, mpz_t *result)
{
    const long divisor = row_divisor(row, length);
    if (G_LIKELY(divisor >= 0))
        store(*result, divisor);
    else
        __real_isl_seq_gcd(row, length, result);
}

WRAP(void, normalize, isl_ctx *ctx, mpz_t *row, unsigned length)
{
    const long divisor = row_divisor(row, length);
    if (G_UNLIKELY(divisor < 0))
        __real_isl_seq_normalize(ctx, row, length);
    for (unsigned k = 0; divisor > 1 && k < length; k++)
        if (row[k]->_mp_size)
            store(row[k], small(row[k]) / divisor);
}

/* Sets `to` to first_factor * first + second_factor * second, as far as that fits words. Gives the
 * number of elements done. */
static inline unsigned combine(mpz_t *to, long first_factor, mpz_t *first, long second_factor,
                               mpz_t *second, unsigned length)
{
    for (unsigned k = 0; k < length; k++) {
        long part = 0;
        long sum = 0;
        if (G_UNLIKELY((excess(first[k]) | excess(second[k])) ||
                       !multiply_add(0, first_factor, small(first[k]), &part) ||
                       !multiply_add(part, second_factor, small(second[k]), &sum)))
            return k;
        store(to[k], sum);
    }
    return length;
}

static inline bool lies_in(mpz_srcptr number, mpz_t *row, unsigned length)
{
    return (uintptr_t)number - (uintptr_t)row < length * sizeof *row;
}

WRAP(void, combine, mpz_t *to, mpz_t first_factor, mpz_t *first, mpz_t second_factor, mpz_t *second,
     unsigned length)
{
    const bool is_plain = !(excess(first_factor) | excess(second_factor)) &&
                          !lies_in(first_factor, to, length) && !lies_in(second_factor, to, length);
    const unsigned done =
        is_plain ? combine(to, small(first_factor), first, small(second_factor), second, length)
                 : 0;
    if (done < length)
        __real_isl_seq_combine(to + done, first_factor, first + done, second_factor, second + done,
                               length - done);
}

/* Clears `row[position]` with a multiple of `other`, after scaling `row`, and with it `scale`, by
 * the least positive factor that allows that. */
WRAP(void, elim, mpz_t *row, mpz_t *other, unsigned position, unsigned length, mpz_t *scale)
{
    if (row[position]->_mp_size == 0)
        return;
    if (G_UNLIKELY(scale || (excess(row[position]) | excess(other[position])))) {
        __real_isl_seq_elim(row, other, position, length, scale);
        return;
    }
    const long pivot = small(other[position]);
    const long divisor = common_divisor(small(row[position]), pivot);
    const long own = quotient(labs(pivot), divisor);
    const long factor = quotient(pivot > 0 ? -small(row[position]) : small(row[position]), divisor);
    const unsigned done = combine(row, own, row, factor, other, length);
    if (G_LIKELY(done == length))
        return;
    mpz_t first;
    mpz_t second;
    mpz_init_set_si(first, own);
    mpz_init_set_si(second, factor);
    __real_isl_seq_combine(row + done, first, row + done, second, other + done, length - done);
    mpz_clear(first);
    mpz_clear(second);
}

WRAP(void, inner_product, mpz_t *first, mpz_t *second, unsigned length, mpz_t *result)
{
    long sum = 0;
    for (unsigned k = 0; k < length; k++)
        if (G_UNLIKELY((excess(first[k]) | excess(second[k])) ||
                       !multiply_add(sum, small(first[k]), small(second[k]), &sum))) {
            __real_isl_seq_inner_product(first, second, length, result);
            return;
        }
    store(*result, sum);
}

/* isl finds equal constraints by it, so any hash of the values will do. */
WRAP(uint32_t, get_hash_bits, mpz_t *row, unsigned length, unsigned bits)
{
    uint64_t hash = 0;
    for (unsigned k = 0; k < length; k++)
        hash = (hash + row[k]->_mp_d[0] * (mp_limb_t)row[k]->_mp_size + 1) * 0x9e3779b97f4a7c15U;
    return (uint32_t)(hash >> 32 >> (32 - bits));
}
