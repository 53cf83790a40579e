// What C has and GLSL lacks or defines otherwise. A shader gets the paragraphs that it needs, with
// its own type for REAL or INTEGER. A function calls others only on the type that it returns.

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
  return floatBitsToInt(y) < 0 ? -abs(x) : abs(x);
}

double c_copysign(double x, double y)
{
  return int(unpackDouble2x32(y).y) < 0 ? -abs(x) : abs(x);
}

REAL c_signbit(REAL x)
{
  return REAL(c_copysign(REAL(1), x) < 0);
}

REAL c_isfinite(REAL x)
{
  return REAL(!isinf(x) && !isnan(x));
}

REAL c_isinf_sign(REAL x)
{
  return isinf(x) ? sign(x) : REAL(0);
}

// Halves go away from zero.
REAL c_round(REAL x)
{
  const REAL whole = trunc(x);
  return abs(x - whole) >= 0.5 ? whole + sign(x) : whole;
}

REAL c_fmin(REAL x, REAL y)
{
  return isnan(x) || y < x ? y : x;
}

REAL c_fmax(REAL x, REAL y)
{
  return isnan(x) || y > x ? y : x;
}

REAL c_fdim(REAL x, REAL y)
{
  return x <= y ? REAL(0) : x - y;
}

// Long division, in which every step is exact.
REAL c_fmod(REAL x, REAL y)
{
  if (y == 0 || isinf(x) || isnan(x) || isnan(y))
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
  return isinf(x) || isinf(y) ? c_inf() : scale * sqrt(square);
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
double c_exp(double x)
{
  const double bounded = clamp(x, -800.0lf, 800.0lf);
  const double k = roundEven(bounded * 1.4426950408889634lf);
  precise double r = (bounded - k * 0.6931471803691238lf) - k * 1.9082149292705877e-10lf;
  double sum = 1;
  for (int n = 13; n > 0; n--)
    sum = 1 + sum * r / n;
  return isnan(x) ? x : c_ldexp(sum, int(k));
}

double c_exp2(double x)
{
  const double k = roundEven(clamp(x, -2000.0lf, 2000.0lf));
  return c_ldexp(c_exp((x - k) * 0.6931471805599453lf), int(k));
}

REAL c_expm1(REAL x)
{
  REAL sum = 1;
  for (int n = 15; n > 1; n--)
    sum = 1 + sum * x / n;
  return abs(x) < 0.5 ? sum * x : c_exp(x) - 1;
}

// GLSL leaves the result open unless x > 0.
float c_log2(float x)
{
  return x > 0 ? log2(x) : x == 0 ? -c_inf() : c_nan();
}

// With x = 2^e m and m near 1, log(m) = 2 atanh((m - 1) / (m + 1)).
double c_log2(double x)
{
  if (!(x > 0) || isinf(x))
    return x == 0 ? -c_inf() : x > 0 ? x : c_nan();
  const int lift = x < 1e-300lf ? 100 : 0;
  const uvec2 bits = unpackDouble2x32(c_ldexp(x, lift));
  const int e = (int(bits.y) - 0x3fe6a09e) >> 20;
  const double m = packDouble2x32(uvec2(bits.x, int(bits.y) - (e << 20)));
  precise double s = (m - 1) / (m + 1);
  double sum = 0;
  for (int n = 23; n > 0; n -= 2)
    sum = sum * s * s + 1.0lf / n;
  return (e - lift) + 2.8853900817779268lf * s * sum;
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
  return kept == 0 ? x : isinf(x) ? c_log(sum) : c_log(sum) * (x / kept);
}

// Small whole powers are multiplied out, so that those of integers are exact.
REAL c_pow(REAL x, REAL y)
{
  const bool is_whole = y == trunc(y);
  if (x == 1 || (x == -1 && isinf(y)))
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
  if (x < 0 && !is_whole && !isinf(x))
    return c_nan();
  const REAL size = c_exp2(y * c_log2(abs(x)));
  return is_whole && y / 2 != trunc(y / 2) ? c_copysign(size, x) : size;
}

// Exact for powers of ten.
REAL c_log10(REAL x)
{
  const REAL near = c_log2(x) * REAL(0.3010299956639812lf);
  return c_pow(REAL(10), roundEven(near)) == x ? roundEven(near) : near;
}

// One step of Newton's method after the logarithms.
REAL c_cbrt(REAL x)
{
  precise REAL root = c_copysign(c_exp2(c_log2(abs(x)) / 3), x);
  return x == 0 || isinf(x) ? x : root - (root - x / (root * root)) / 3;
}

// sin(x + quarters pi / 2). With pi / 2 in three parts, the reduction is exact for |x| < 1e6.
double c_turned(double x, int quarters)
{
  const double k = roundEven(x * 0.6366197723675814lf);
  precise double r = x - k * 1.5707963267341256lf - k * 6.077100506303966e-11lf;
  r -= k * 2.0222662487959506e-21lf;
  const int quadrant = int(k - 4 * floor(k / 4)) + quarters;
  const int odd = 1 - (quadrant & 1);
  double sum = 1;
  for (int n = 18; n > 0; n -= 2)
    sum = 1 - sum * r * r / ((n + odd) * (n + odd - 1));
  sum *= odd == 1 ? r : 1.0lf;
  return (quadrant & 2) == 0 ? sum : -sum;
}

double c_sin(double x)
{
  return c_turned(x, 0);
}

double c_cos(double x)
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
  t /= 1 + sqrt(1 + t * t);
  t /= 1 + sqrt(1 + t * t);
  REAL sum = 0;
  for (int n = 23; n > 0; n -= 2)
    sum = REAL(1) / n - sum * t * t;
  return c_copysign(abs(x) > 1 ? REAL(1.5707963267948966lf) - 4 * t * sum : 4 * t * sum, x);
}

REAL c_atan2(REAL y, REAL x)
{
  const REAL slope = y == 0 && !isnan(x) ? REAL(0) : abs(y) == abs(x) ? REAL(1) : abs(y / x);
  const REAL angle = c_atan(slope);
  return c_copysign(c_copysign(REAL(1), x) < 0 ? REAL(3.141592653589793lf) - angle : angle, y);
}

REAL c_asin(REAL x)
{
  return abs(x) > 1 ? c_nan() : c_atan2(x, sqrt((1 - x) * (1 + x)));
}

REAL c_acos(REAL x)
{
  return abs(x) > 1 ? c_nan() : c_atan2(sqrt((1 - x) * (1 + x)), x);
}

REAL c_cosh(REAL x)
{
  return (c_exp(x) + c_exp(-x)) / 2;
}

REAL c_sinh(REAL x)
{
  return (c_expm1(x) - c_expm1(-x)) / 2;
}

REAL c_tanh(REAL x)
{
  const REAL less = c_expm1(-2 * abs(x));
  return c_copysign(less / (less + 2), x);
}

REAL c_asinh(REAL x)
{
  return isinf(x) ? x : c_copysign(c_log1p(abs(x) + x * (x / (1 + c_hypot(x, REAL(1))))), x);
}

REAL c_acosh(REAL x)
{
  return x < 1 ? c_nan() : c_log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1));
}

REAL c_atanh(REAL x)
{
  return c_copysign(c_log1p(2 * abs(x) / (1 - abs(x))) / 2, x);
}

// A series whose terms all have the sign of x.
REAL c_erf(REAL x)
{
  if (!(abs(x) < 6))
    return isnan(x) ? x : sign(x);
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
