/* The quick arithmetic against GMP's own, on values around every boundary. */
#include "base/integers.h"

#include <glib.h>
#include <gmp.h>

typedef void Operation(mpz_ptr, mpz_srcptr, mpz_srcptr);
Operation __real___gmpz_add, __real___gmpz_sub, __real___gmpz_mul, __real___gmpz_addmul,
    __real___gmpz_submul, __real___gmpz_gcd, __real___gmpz_lcm, __real___gmpz_fdiv_q,
    __real___gmpz_cdiv_q, __real___gmpz_fdiv_r;
int __real___gmpz_cmp(mpz_srcptr, mpz_srcptr);
int __real___gmpz_cmpabs(mpz_srcptr, mpz_srcptr);

static const char *const VALUES[] = {"0",
                                     "1",
                                     "2",
                                     "3",
                                     "6",
                                     "7",
                                     "1000",
                                     "2147483647",
                                     "2147483648",
                                     "4294967296",
                                     "3037000500",
                                     "4611686018427387903",
                                     "4611686018427387904",
                                     "9223372036854775807",
                                     "9223372036854775808",
                                     "18446744073709551616",
                                     "340282366920938463463374607431768211457"};
enum { COUNT = 2 * G_N_ELEMENTS(VALUES) };

static void init_at(mpz_ptr number, size_t position)
{
    mpz_init_set_str(number, VALUES[position / 2], 10);
    if (position % 2)
        mpz_neg(number, number);
}

static int sign(int value)
{
    return (value > 0) - (value < 0);
}

static void check_pair(mpz_srcptr first, mpz_srcptr second, size_t start)
{
    Operation *const pairs[][2] = {
        {mpz_add, __real___gmpz_add},       {mpz_sub, __real___gmpz_sub},
        {mpz_mul, __real___gmpz_mul},       {mpz_addmul, __real___gmpz_addmul},
        {mpz_submul, __real___gmpz_submul}, {mpz_gcd, __real___gmpz_gcd},
        {mpz_lcm, __real___gmpz_lcm},       {mpz_fdiv_q, __real___gmpz_fdiv_q},
        {mpz_cdiv_q, __real___gmpz_cdiv_q}, {mpz_fdiv_r, __real___gmpz_fdiv_r}};
    const size_t divisions = mpz_sgn(second) ? 0 : 3;
    for (size_t k = 0; k < G_N_ELEMENTS(pairs) - divisions; k++) {
        mpz_t quick, plain;
        init_at(quick, start);
        init_at(plain, start);
        pairs[k][0](quick, first, second);
        pairs[k][1](plain, first, second);
        g_assert_cmpint(__real___gmpz_cmp(quick, plain), ==, 0);
        mpz_set(quick, first);
        pairs[k][0](quick, quick, second);
        mpz_swap(plain, quick);
        mpz_set(quick, first);
        pairs[k][1](quick, quick, second);
        g_assert_cmpint(__real___gmpz_cmp(quick, plain), ==, 0);
        mpz_clear(quick);
        mpz_clear(plain);
    }
    g_assert_cmpint(sign(mpz_cmp(first, second)), ==, sign(__real___gmpz_cmp(first, second)));
    g_assert_cmpint(sign(mpz_cmpabs(first, second)), ==, sign(__real___gmpz_cmpabs(first, second)));
}

static void test_all_pairs(void)
{
    for (size_t k = 0; k < (size_t)COUNT * COUNT * COUNT; k++) {
        mpz_t first, second, product;
        init_at(first, k % COUNT);
        init_at(second, k / COUNT % COUNT);
        check_pair(first, second, k / COUNT / COUNT);
        mpz_init(product);
        mpz_mul(product, first, second);
        if (mpz_sgn(second)) {
            mpz_divexact(product, product, second);
            g_assert_cmpint(__real___gmpz_cmp(product, first), ==, 0);
        }
        mpz_clears(first, second, product, NULL);
    }
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    integers_start();
    g_test_add_func("/integers/pairs", test_all_pairs);
    return g_test_run();
}
