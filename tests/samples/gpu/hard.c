// Arguments at which drivers' own functions go wrong. Regions 1 and 2 must be exact.
#include <math.h>

#define EXACT(T, f, range)                                                                    \
    T x = (in[i] - 1) * 2, y = in[n - 1 - i], wide = ldexp##f(x, i % 60), half = (i - n / 2) * (T)0.5; \
    T far = ldexp##f(y, i % (2 * range) - range), product = x * y;                            \
    out[i][0] = rint##f(half), out[i][1] = rint##f(half + (T)1e8), out[i][2] = nearbyint##f(wide), \
    out[i][3] = floor##f(wide), out[i][4] = ceil##f(wide), out[i][5] = trunc##f(wide),        \
    out[i][6] = round##f(half), out[i][7] = ceil##f(x), out[i][8] = fabs##f(half * 0),        \
    out[i][9] = fma##f(x, y, -product), out[i][10] = fma##f(x, y, wide),                      \
    out[i][11] = fma##f(wide, y, x), out[i][12] = fma##f(far, x, y), out[i][13] = sqrt##f(far), \
    out[i][14] = sqrt##f((T)(i * i)), out[i][15] = fmod##f(wide, y), out[i][16] = far

#define NEAR(T, f, range)                                                                     \
    T x = in[i], far = ldexp##f(x, i % range), close = 1 + ldexp##f(x, -(i % 20));            \
    out[i][0] = sin##f(x * (T)1e6), out[i][1] = cos##f(x * (T)1e6), out[i][2] = sin##f(-far), \
    out[i][3] = cos##f(far), out[i][4] = tan##f(far), out[i][5] = sin##f(i * (T)M_PI),        \
    out[i][6] = log##f(close), out[i][7] = log2##f(far), out[i][8] = exp##f(x * -50),         \
    out[i][9] = cosh##f(x * 55), out[i][10] = pow##f(close, x * 9), out[i][11] = exp2##f(x * 80)

void exact_double(int n, const double in[restrict n], double out[restrict n][17])
{
#pragma scop
    for (int i = 0; i < n; i++) { EXACT(double, , 900); }
#pragma endscop
}

void exact_float(int n, const float in[restrict n], float out[restrict n][17])
{
#pragma scop
    for (int i = 0; i < n; i++) { EXACT(float, f, 90); }
#pragma endscop
}

void near_double(int n, const double in[restrict n], double out[restrict n][12])
{
#pragma scop
    for (int i = 0; i < n; i++) { NEAR(double, , 1022); }
#pragma endscop
}

void near_float(int n, const float in[restrict n], float out[restrict n][12])
{
#pragma scop
    for (int i = 0; i < n; i++) { NEAR(float, f, 126); }
#pragma endscop
}
