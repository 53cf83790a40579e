// The math library, on arguments of both signs.
#include <math.h>

#define ALL(out, x, y, f)                                                                     \
    out[0] = sqrt##f(y), out[1] = fabs##f(x), out[2] = floor##f(x), out[3] = ceil##f(x),      \
    out[4] = round##f(i * -0.5), out[5] = trunc##f(x), out[6] = rint##f(i * 0.5),           \
    out[7] = fmin##f(x, y), out[8] = fmax##f(x, y), out[9] = fmod##f(x, y),                   \
    out[10] = exp##f(x), out[11] = exp2##f(x), out[12] = expm1##f(x / 8), out[13] = log##f(y), \
    out[14] = log2##f(y), out[15] = log10##f(y), out[16] = log1p##f(y),                       \
    out[17] = pow##f(y, x), out[18] = pow##f(x, 3), out[19] = cbrt##f(x),                     \
    out[20] = hypot##f(x, y), out[21] = sin##f(x), out[22] = cos##f(x),                       \
    out[23] = tan##f(x / 8), out[24] = asin##f(x / 8), out[25] = acos##f(x / 8),              \
    out[26] = atan##f(x), out[27] = atan2##f(x, 1 - y), out[28] = sinh##f(x),                 \
    out[29] = cosh##f(x), out[30] = tanh##f(x), out[31] = asinh##f(x),                        \
    out[32] = acosh##f(1 + y), out[33] = atanh##f(x / 8), out[34] = erf##f(x),                \
    out[35] = copysign##f(y, x), out[36] = fdim##f(x, y), out[37] = ldexp##f(x, i % 9 - 4),   \
    out[38] = lround##f(x), out[39] = sqrt##f(x), out[40] = log##f(x),                        \
    out[41] = isnan(sqrt##f(x)) + 2 * !!isinf(y / (i % 2)) + 4 * isfinite(x) + 8 * !!signbit(x), \
    out[42] = fmin##f(HUGE_VAL, x), out[43] = fmax##f(sqrt##f(-y), x), out[44] = erfc##f(x),          \
    out[45] = M_PI * x

void in_double(int n, const double in[restrict n], double out[restrict n][46])
{
#pragma scop
    for (int i = 0; i < n; i++) {
        double x = (in[i] - 1) * 12, y = in[n - 1 - i] * 3;
        ALL(out[i], x, y, );
    }
#pragma endscop
}

void in_float(int n, const float in[restrict n], float out[restrict n][46])
{
#pragma scop
    for (int i = 0; i < n; i++) {
        float x = (in[i] - 1) * 12, y = in[n - 1 - i] * 3;
        ALL(out[i], x, y, f);
    }
#pragma endscop
}
