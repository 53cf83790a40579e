/* The integer evaluator against the definitions of its operators. */
#include "ir/evaluate.h"

#include <math.h>

static long applied(Operator op, long left, long right)
{
    long result = 0;
    g_assert_true(operator_apply(op, left, right, &result));
    return result;
}

static void test_divisions(void)
{
    for (long left = -20; left <= 20; left++)
        for (long right = -7; right <= 7; right += 2) {
            const double exact = (double)left / (double)right;
            g_assert_cmpint(applied(OP_FLOOR_DIVIDE, left, right), ==, (long)floor(exact));
            g_assert_cmpint(applied(OP_CEIL_DIVIDE, left, right), ==, (long)ceil(exact));
            g_assert_cmpint(applied(OP_DIVIDE, left, right), ==, (long)trunc(exact));
        }
    long result = 0;
    g_assert_false(operator_apply(OP_REMAINDER, 1, 0, &result));
    g_assert_false(operator_apply(OP_DIVIDE, LONG_MIN, -1, &result));
    g_assert_false(operator_apply(OP_SHIFT_LEFT, 1, 64, &result));
}

static bool evaluates(const char *text, long *value)
{
    g_autoptr(Source) source = source_new("", text, strlen(text));
    g_autoptr(Expr) expr = expr_parse(source, (Span){0, source->length}, NULL);
    g_assert_nonnull(expr);
    return expr_evaluate(expr, NULL, NULL, value);
}

static void test_only_what_c_evaluates(void)
{
    long value = 0;
    g_assert_true(evaluates("max(2, -3) * 4 - 1 == 7 || n / 0", &value));
    g_assert_cmpint(value, ==, 1);
    g_assert_true(evaluates("2 < 1 && n", &value));
    g_assert_cmpint(value, ==, 0);
    g_assert_false(evaluates("1 < 2 && n", &value));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/evaluate/divisions", test_divisions);
    g_test_add_func("/evaluate/only-what-c-evaluates", test_only_what_c_evaluates);
    return g_test_run();
}
