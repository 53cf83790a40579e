/* The quick arithmetic against GMP's own, on values around every boundary. */

#include <glib.h>
#include <gmp.h>
#include <isl/ctx.h>
#include <stdbool.h>

#ifdef ISL_IS_WRAPPED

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

/* isl's own operations on rows, and those that stand in for them. */
#define BOTH(name, ...) void __real_isl_seq_##name(__VA_ARGS__), isl_seq_##name(__VA_ARGS__)
BOTH(cpy, mpz_t *, mpz_t *, unsigned);
BOTH(neg, mpz_t *, mpz_t *, unsigned);
BOTH(gcd, mpz_t *, unsigned, mpz_t *);
BOTH(normalize, isl_ctx *, mpz_t *, unsigned);
BOTH(combine, mpz_t *, mpz_t, mpz_t *, mpz_t, mpz_t *, unsigned);
BOTH(elim, mpz_t *, mpz_t *, unsigned, unsigned, mpz_t *);
BOTH(inner_product, mpz_t *, mpz_t *, unsigned, mpz_t *);

/* Two rows, and then two single numbers. */
enum { LENGTH = 4, FACTORS = 2 * LENGTH, NUMBERS = FACTORS + 2, ROW_OPERATIONS = 8 };

static void operate(isl_ctx *ctx, int operation, bool is_quick, mpz_t *row)
{
#define CALL(name) (is_quick ? isl_seq_##name : __real_isl_seq_##name)
    mpz_t *other = row + LENGTH;
    if (operation == 0)
        CALL(cpy)(row, other, LENGTH);
    else if (operation == 1)
        CALL(neg)(row, other, LENGTH);
    else if (operation == 2)
        CALL(gcd)(row, LENGTH, &row[FACTORS]);
    else if (operation == 3)
        CALL(normalize)(ctx, row, LENGTH);
    else if (operation == 4)
        CALL(combine)(row, row[FACTORS], row, row[FACTORS + 1], other, LENGTH);
    else if (operation == 5)
        CALL(combine)(row, row[1], row, row[FACTORS], other, LENGTH);
    else if (operation == 6)
        CALL(inner_product)(row, other, LENGTH, &row[FACTORS]);
    else if (mpz_sgn(other[1]))
        CALL(elim)(row, other, 1, LENGTH, NULL);
}

static void test_rows(void)
{
    enum { TRIALS = 40000, SMALL = 12 };
    isl_ctx *ctx = isl_ctx_alloc();
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        mpz_t quick[NUMBERS], plain[NUMBERS];
        for (size_t k = 0; k < NUMBERS; k++) {
            const int range = g_rand_int_range(chance, 0, 4) ? SMALL : COUNT;
            init_at(quick[k], (size_t)g_rand_int_range(chance, 0, range));
            mpz_init_set(plain[k], quick[k]);
        }
        operate(ctx, trial % ROW_OPERATIONS, true, quick);
        operate(ctx, trial % ROW_OPERATIONS, false, plain);
        for (size_t k = 0; k < NUMBERS; k++) {
            g_assert_cmpint(__real___gmpz_cmp(quick[k], plain[k]), ==, 0);
            mpz_clears(quick[k], plain[k], NULL);
        }
    }
    isl_ctx_free(ctx);
}

#endif

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
#ifdef ISL_IS_WRAPPED
    g_test_add_func("/integers/pairs", test_all_pairs);
    g_test_add_func("/integers/rows", test_rows);
#endif
    return g_test_run();
}
