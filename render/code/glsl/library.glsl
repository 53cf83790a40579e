// What C has and GLSL lacks or defines otherwise. A shader gets the paragraphs that it needs, with
// its own type for REAL or INTEGER. A function calls others on the type that it returns, or those
// that exist for one type only.
//
// Drivers round wrongly, approximate sines and logarithms, and need not fuse `fma` or know of NaN.
// So these rely only on integers, on comparisons, and on the four operations.

// The number of this group in the dispatch.
int c_group()
{
  const uvec3 id = gl_WorkGroupID;
  return int((id.z * gl_NumWorkGroups.y + id.y) * gl_NumWorkGroups.x + id.x);
}

// The number of this invocation in the dispatch.
int c_invocation()
{
  const uvec3 size = gl_WorkGroupSize;
  return c_group() * int(size.x * size.y * size.z) + int(gl_LocalInvocationIndex);
}

// Rounds down, for d > 0.
int c_floord(int n, int d)
{
  return n < 0 ? -((d - 1 - n) / d) : n / d;
}

// Rounds towards zero. GLSL does not say how it divides negative numbers.
INTEGER c_div(INTEGER a, INTEGER b)
{
  const INTEGER q = INTEGER(uINTEGER(abs(a)) / uINTEGER(abs(b)));
  return (a ^ b) < 0 ? -q : q;
}

INTEGER c_rem(INTEGER a, INTEGER b)
{
  return a - c_div(a, b) * b;
}

// a < b, which Mesa 22 gets wrong between a widened int and a constant.
bool c_less(int64_t a, int64_t b)
{
  return uint64_t(a) + (1ul << 63) < uint64_t(b) + (1ul << 63);
}

float c_inf()
{
  return uintBitsToFloat(0x7f800000u);
}

float c_nan()
{
  return uintBitsToFloat(0x7fc00000u);
}

float c_copysign(float x, float y)
{
  return uintBitsToFloat(floatBitsToUint(x) & 0x7fffffffu | floatBitsToUint(y) & 0x80000000u);
}

double c_copysign(double x, double y)
{
  const uvec2 bits = unpackDouble2x32(x);
  return packDouble2x32(uvec2(bits.x, bits.y & 0x7fffffffu | unpackDouble2x32(y).y & 0x80000000u));
}

REAL c_fabs(REAL x)
{
  return c_copysign(x, REAL(1));
}

float c_isnan(float x)
{
  return float((floatBitsToUint(x) & 0x7fffffffu) > 0x7f800000u);
}

double c_isnan(double x)
{
  const uvec2 bits = unpackDouble2x32(x);
  return double((bits.y & 0x7fffffffu | uint(bits.x != 0u)) > 0x7ff00000u);
}

float c_isinf(float x)
{
  return float((floatBitsToUint(x) & 0x7fffffffu) == 0x7f800000u);
}

double c_isinf(double x)
{
  const uvec2 bits = unpackDouble2x32(x);
  return double((bits.y & 0x7fffffffu) == 0x7ff00000u && bits.x == 0u);
}

// Clears the bits of the fraction.
float c_trunc(float x)
{
  const uint bits = floatBitsToUint(x);
  const int e = int(bits >> 23 & 255u) - 127;
  return uintBitsToFloat(bits & (e < 0 ? 0x80000000u : ~0u << max(23 - e, 0)));
}

double c_trunc(double x)
{
  const uvec2 bits = unpackDouble2x32(x);
  const int e = int(bits.y >> 20 & 2047u) - 1023;
  return packDouble2x32(uvec2(e <= 20 ? 0u : bits.x & ~0u << max(52 - e, 0),
                              bits.y & (e < 0 ? 0x80000000u : ~0u << max(20 - e, 0))));
}

REAL c_floor(REAL x)
{
  const REAL whole = c_trunc(x);
  return whole > x ? whole - 1 : whole;
}

REAL c_ceil(REAL x)
{
  const REAL whole = c_trunc(x);
  return whole < x ? whole + 1 : whole;
}

// Halves go to the even neighbour.
REAL c_rint(REAL x)
{
  const REAL whole = c_trunc(x);
  precise REAL rest = abs(x - whole);
  const bool is_odd = c_trunc(whole * 0.5) != whole * 0.5;
  return rest > 0.5 || (rest == 0.5 && is_odd) ? whole + sign(x) : whole;
}

// The exponent of a finite number other than 0.
float c_logb(float x)
{
  const uint bits = floatBitsToUint(x) & 0x7fffffffu;
  return float(bits >> 23 != 0u ? int(bits >> 23) - 127 : findMSB(bits) - 149);
}

double c_logb(double x)
{
  const uvec2 bits = unpackDouble2x32(x) & uvec2(~0u, 0x7fffffffu);
  if (bits.y >> 20 != 0u)
    return double(int(bits.y >> 20) - 1023);
  return double(bits.y != 0u ? findMSB(bits.y) - 1042 : findMSB(bits.x) - 1074);
}

// The driver's root, moved until s (s - 1) < x <= s (s + 1) in units of the last place.
float c_sqrt(float x)
{
  if (!(x > 0) || c_isinf(x) != 0)
    return x < 0 ? c_nan() : x;
  const int e = int(c_logb(x)) >> 1;
  const float m = c_ldexp(x, -2 * e);
  const uint digits = uint(m * 8388608.0);
  const uvec2 square = uvec2(digits << 23, digits >> 9);
  uint s = uint(sqrt(m) * 8388608.0) - 8u;
  for (int move = 8; move > 0; move >>= 1) {
    uvec2 product;
    umulExtended(s + move, s + move - 1u, product.y, product.x);
    if (product.y < square.y || (product.y == square.y && product.x < square.x))
      s += move;
  }
  return c_ldexp(float(s), e - 23);
}

double c_sqrt(double x)
{
  return x < 0 ? c_nan() : sqrt(x);
}

// Of the two numbers around x + error, the one whose last bit is 1.
float c_to_odd(float x, float error)
{
  const uint bits = floatBitsToUint(x);
  return error == 0 ? x : uintBitsToFloat(bits - uint(error < 0 != x < 0) | 1u);
}

double c_to_odd(double x, double error)
{
  uvec2 bits = unpackDouble2x32(x);
  if (error < 0 != x < 0)
    bits -= uvec2(1u, uint(bits.x == 0u));
  return error == 0 ? x : packDouble2x32(bits | uvec2(1u, 0u));
}

// The leading half of the digits, rounded, so that products of halves are exact.
float c_upper_half(float x)
{
  return uintBitsToFloat(floatBitsToUint(x) + 0x800u & ~0xfffu);
}

double c_upper_half(double x)
{
  precise double spread = x * 134217729.0lf;
  precise double upper = spread - (spread - x);
  return upper;
}

// What rounding took from a + b.
REAL c_sum_error(REAL a, REAL b)
{
  precise REAL sum = a + b;
  precise REAL kept = sum - a;
  precise REAL error = (a - (sum - kept)) + (b - kept);
  return error;
}

// After Boldo and Melquiond: the exact product as two numbers, and the small parts of the sum
// rounded to odd. The factors are scaled to [1, 2), so that nothing overflows on the way.
REAL c_fma(REAL x, REAL y, REAL z)
{
  precise REAL plain = x * y;
  if (x == 0 || y == 0 || c_isfinite(x) * c_isfinite(y) == 0)
    return plain += z;
  if (z == 0 || c_isfinite(z) == 0)
    return z == 0 ? plain : z;
  const int scale = int(c_logb(x) + c_logb(y));
  const int above = int(c_logb(z)) - scale;
  if (above > 60)
    return z;
  const REAL a = c_ldexp(x, -int(c_logb(x)));
  const REAL b = c_ldexp(y, -int(c_logb(y)));
  const REAL c = c_ldexp(z, max(above, -110) - above - scale);
  const REAL a1 = c_upper_half(a);
  const REAL b1 = c_upper_half(b);
  precise REAL high = a * b;
  precise REAL low = a1 * b1 - high + a1 * (b - b1) + (a - a1) * b1 + (a - a1) * (b - b1);
  precise REAL lost = c_sum_error(c, high);
  precise REAL small = lost + low;
  precise REAL sum = (c + high) + c_to_odd(small, c_sum_error(lost, low));
  return c_ldexp(sum, scale);
}

REAL c_signbit(REAL x)
{
  return REAL(c_copysign(REAL(1), x) < 0);
}

REAL c_isfinite(REAL x)
{
  return REAL(c_isinf(x) == 0 && c_isnan(x) == 0);
}

REAL c_isinf_sign(REAL x)
{
  return c_isinf(x) != 0 ? sign(x) : REAL(0);
}

// Halves go away from zero.
REAL c_round(REAL x)
{
  const REAL whole = c_trunc(x);
  return abs(x - whole) >= 0.5 ? whole + sign(x) : whole;
}

REAL c_fmin(REAL x, REAL y)
{
  return c_isnan(x) != 0 || y < x ? y : x;
}

REAL c_fmax(REAL x, REAL y)
{
  return c_isnan(x) != 0 || y > x ? y : x;
}

REAL c_fdim(REAL x, REAL y)
{
  return x <= y ? REAL(0) : x - y;
}

// Long division, in which every step is exact.
REAL c_fmod(REAL x, REAL y)
{
  if (y == 0 || c_isinf(x) != 0 || c_isnan(x) != 0 || c_isnan(y) != 0)
    return c_nan();
  precise REAL rest = abs(x);
  REAL part = abs(y);
  if (rest < part)
    return x;
  while (part * 2 <= rest)
    part *= 2;
  for (; part >= abs(y); part *= 0.5)
    rest -= rest >= part ? part : REAL(0);
  return c_copysign(rest, x);
}

REAL c_hypot(REAL x, REAL y)
{
  const REAL most = max(abs(x), abs(y));
  const REAL scale = most > 1e18 || (most < 1e-18 && most > 0) ? most : REAL(1);
  precise REAL square = (x / scale) * (x / scale) + (y / scale) * (y / scale);
  return c_isinf(x) != 0 || c_isinf(y) != 0 ? c_inf() : scale * c_sqrt(square);
}

// In three steps, each a power of two that a float can hold.
float c_ldexp(float x, int e)
{
  precise float result = x;
  int rest = clamp(e, -378, 378);
  for (int k = 0; k < 3; k++) {
    const int part = clamp(rest, -126, 126);
    result *= intBitsToFloat((part + 127) << 23);
    rest -= part;
  }
  return result;
}

// In three steps, each a power of two that a double can hold.
double c_ldexp(double x, int e)
{
  precise double result = x;
  int rest = clamp(e, -3000, 3000);
  for (int k = 0; k < 3; k++) {
    const int part = clamp(rest, -1000, 1000);
    result *= packDouble2x32(uvec2(0, (part + 1023) << 20));
    rest -= part;
  }
  return result;
}

// 2^k exp(r), with |r| <= log(2) / 2. The first part of log(2) times k is exact.
REAL c_exp(REAL x)
{
  const REAL bounded = clamp(x, REAL(-800), REAL(800));
  const REAL k = c_rint(bounded * REAL(1.4426950408889634lf));
  precise REAL r = (bounded - k * 0.693359375) + k * REAL(2.1219444005469057e-4lf);
  REAL sum = 1;
  for (int n = 13; n > 0; n--)
    sum = 1 + sum * r * (REAL(1) / n);
  return c_isnan(x) != 0 ? x : c_ldexp(sum, int(k));
}

REAL c_exp2(REAL x)
{
  const REAL bounded = clamp(x, REAL(-2000), REAL(2000));
  const REAL k = c_rint(bounded);
  return c_isnan(x) != 0 ? x : c_ldexp(c_exp((bounded - k) * REAL(0.6931471805599453lf)), int(k));
}

REAL c_expm1(REAL x)
{
  REAL sum = 1;
  for (int n = 15; n > 1; n--)
    sum = 1 + sum * x / n;
  return abs(x) < 0.5 ? sum * x : c_exp(x) - 1;
}

// With x = 2^e m and m near 1, log(m) = 2 atanh((m - 1) / (m + 1)).
REAL c_log2(REAL x)
{
  if (x == 0)
    return -c_inf();
  if (x < 0 || c_isfinite(x) == 0)
    return x < 0 ? c_nan() : x;
  int e = int(c_logb(x));
  e += int(c_ldexp(x, -e) > 1.4142);
  const REAL m = c_ldexp(x, -e);
  precise REAL s = (m - 1) / (m + 1);
  REAL sum = 0;
  for (int n = 23; n > 0; n -= 2)
    sum = sum * s * s + REAL(1) / n;
  return e + REAL(2.8853900817779268lf) * s * sum;
}

REAL c_log(REAL x)
{
  return c_log2(x) * REAL(0.6931471805599453lf);
}

// The quotient makes up for the rounding of 1 + x.
REAL c_log1p(REAL x)
{
  precise REAL sum = 1 + x;
  precise REAL kept = sum - 1;
  return kept == 0 ? x : c_isinf(x) != 0 ? c_log(sum) : c_log(sum) * (x / kept);
}

// Small whole powers are multiplied out, so that those of integers are exact.
REAL c_pow(REAL x, REAL y)
{
  const bool is_whole = y == c_trunc(y);
  if (x == 1 || (x == -1 && c_isinf(y) != 0))
    return 1;
  if (is_whole && abs(y) < 64) {
    precise REAL product = 1;
    precise REAL square = x;
    for (int bit = 1; bit < 64; bit *= 2) {
      product *= (int(abs(y)) & bit) != 0 ? square : REAL(1);
      square *= square;
    }
    return y < 0 ? 1 / product : product;
  }
  if (x < 0 && !is_whole && c_isinf(x) == 0)
    return c_nan();
  const REAL size = c_exp2(y * c_log2(abs(x)));
  return is_whole && y / 2 != c_trunc(y / 2) ? c_copysign(size, x) : size;
}

// Exact for powers of ten.
REAL c_log10(REAL x)
{
  const REAL near = c_log2(x) * REAL(0.3010299956639812lf);
  return c_pow(REAL(10), c_rint(near)) == x ? c_rint(near) : near;
}

// One step of Newton's method after the logarithms.
REAL c_cbrt(REAL x)
{
  precise REAL root = c_copysign(c_exp2(c_log2(abs(x)) / 3), x);
  return x == 0 || c_isinf(x) != 0 ? x : root - (root - x / (root * root)) / 3;
}

// The fraction of m 2^e / (2 pi) in 128 bits, the highest in x. After Payne and Hanek, it takes
// only those bits of 1 / (2 pi) that bear on it. e is at least -64.
uvec4 c_turns(uvec2 m, int e)
{
  const uint inverse[40] = uint[](
    0u, 0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u,
    0x4f10e410u, 0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u,
    0x3f877ac7u, 0x2c4a69cfu, 0xba208d7du, 0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu,
    0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu, 0xc7fe25ffu, 0xf7816603u, 0xfbcbc462u, 0xd6829b47u,
    0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu, 0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du,
    0xe294a4bau, 0x9afed7ecu, 0x47e35742u, 0x1580cc11u, 0xbf1edaeau);
  const int first = (e + 64) >> 5;
  const int shift = (e + 64) & 31;
  uint sum[6] = uint[](0u, 0u, 0u, 0u, 0u, 0u);
  for (int part = 0; part < 2; part++) {
    uint carry = 0u;
    for (int k = 5; k >= part; k--) {
      const uint word = inverse[first + k] << shift | inverse[first + k + 1] >> 1 >> 31 - shift;
      uint high, low, over, more;
      umulExtended(word, m[part], high, low);
      sum[k - part] = uaddCarry(uaddCarry(low, carry, over), sum[k - part], more);
      carry = high + over + more;
    }
  }
  return uvec4(sum[0], sum[1], sum[2], sum[3]);
}

// sin(|x| + quarters pi / 2).
REAL c_turned(REAL x, int quarters)
{
  if (c_isfinite(x) == 0)
    return c_nan();
  precise REAL r = abs(x);
  int quadrant = quarters;
  if (r > 0.785) {
    const int e = int(c_logb(r));
    const REAL upper = c_trunc(c_ldexp(r, 20 - e));
    precise REAL lower = c_ldexp(c_ldexp(r, 20 - e) - upper, 16);
    const uint rest = uint(c_ldexp(lower - c_trunc(lower), 16));
    uvec4 turns = c_turns(uvec2(uint(lower) << 16 | rest, uint(upper)), e - 52);
    const uint nearest = turns.x + 0x20000000u >> 30;
    turns.x -= nearest << 30;
    const bool is_behind = int(turns.x) < 0;
    turns = is_behind ? ~turns : turns;
    r = 0;
    for (int k = 3; k >= 0; k--)
      r = c_ldexp(r + REAL(turns[k] & 0xffffu) + REAL(turns[k] >> 16) * 65536.0, -32);
    r *= REAL(is_behind ? -6.283185307179586lf : 6.283185307179586lf);
    quadrant += int(nearest);
  }
  const int odd = 1 - (quadrant & 1);
  REAL sum = 1;
  for (int n = 18; n > 0; n -= 2)
    sum = 1 - sum * r * r / ((n + odd) * (n + odd - 1));
  sum *= odd == 1 ? r : REAL(1);
  return (quadrant & 2) == 0 ? sum : -sum;
}

REAL c_sin(REAL x)
{
  return c_turned(x, 0) * c_copysign(REAL(1), x);
}

REAL c_cos(REAL x)
{
  return c_turned(x, 1);
}

REAL c_tan(REAL x)
{
  return c_sin(x) / c_cos(x);
}

// The angle is halved twice, which brings its tangent below 0.2.
REAL c_atan(REAL x)
{
  REAL t = abs(x) > 1 ? 1 / abs(x) : abs(x);
  t /= 1 + c_sqrt(1 + t * t);
  t /= 1 + c_sqrt(1 + t * t);
  REAL sum = 0;
  for (int n = 23; n > 0; n -= 2)
    sum = REAL(1) / n - sum * t * t;
  return c_copysign(abs(x) > 1 ? REAL(1.5707963267948966lf) - 4 * t * sum : 4 * t * sum, x);
}

REAL c_atan2(REAL y, REAL x)
{
  const REAL slope = y == 0 && c_isnan(x) == 0 ? REAL(0) : abs(y) == abs(x) ? REAL(1) : abs(y / x);
  const REAL angle = c_atan(slope);
  return c_copysign(c_copysign(REAL(1), x) < 0 ? REAL(3.141592653589793lf) - angle : angle, y);
}

REAL c_asin(REAL x)
{
  return abs(x) > 1 ? c_nan() : c_atan2(x, c_sqrt((1 - x) * (1 + x)));
}

REAL c_acos(REAL x)
{
  return abs(x) > 1 ? c_nan() : c_atan2(c_sqrt((1 - x) * (1 + x)), x);
}

// Far out, exp(|x|) itself would overflow first.
REAL c_cosh(REAL x)
{
  const REAL root = c_exp(abs(x) / 2);
  return abs(x) > 40 ? root / 2 * root : (c_exp(x) + c_exp(-x)) / 2;
}

REAL c_sinh(REAL x)
{
  return c_copysign(abs(x) > 40 ? c_cosh(x) : (c_expm1(x) - c_expm1(-x)) / 2, x);
}

REAL c_tanh(REAL x)
{
  const REAL less = c_expm1(-2 * abs(x));
  return c_copysign(less / (less + 2), x);
}

REAL c_asinh(REAL x)
{
  return c_isinf(x) != 0 ? x : c_copysign(c_log1p(abs(x) + x * (x / (1 + c_hypot(x, REAL(1))))), x);
}

REAL c_acosh(REAL x)
{
  return x < 1 ? c_nan() : c_log1p(x - 1 + c_sqrt(x - 1) * c_sqrt(x + 1));
}

REAL c_atanh(REAL x)
{
  return c_copysign(c_log1p(2 * abs(x) / (1 - abs(x))) / 2, x);
}

// A series whose terms all have the sign of x.
REAL c_erf(REAL x)
{
  if (!(abs(x) < 6))
    return c_isnan(x) != 0 ? x : sign(x);
  precise REAL sum = x;
  REAL term = x;
  for (int n = 3; abs(term) > abs(sum) * 1e-17; n += 2)
    sum += term *= 2 * x * x / n;
  return REAL(1.1283791670955126lf) * c_exp(-x * x) * sum;
}

// Past 2 the difference would lose its digits, and a continued fraction converges.
REAL c_erfc(REAL x)
{
  REAL tail = x;
  for (int n = 60; n > 0; n--)
    tail = x + REAL(n) / 2 / tail;
  return x > 2 ? REAL(0.5641895835477563lf) * c_exp(-x * x) / tail : 1 - c_erf(x);
}
