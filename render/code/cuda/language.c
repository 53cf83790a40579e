/* What sets CUDA apart among the languages of kernels. */
#include "render/code/cuda/cuda_printer.h"

/* Each exists for float and for double. */
#define MATH                                                                                   \
    "abs|a?(cos|sin|tan)h?|atan2|cbrt|ceil|copysign|erfc?|exp|exp2|expm1|fabs|fdim|floor|fma|" \
    "fmax|fmin|fmod|hypot|isfinite|isinf|isnan|ldexp|[lt]gamma|log|log10|log1p|log2|logb|"     \
    "nextafter|pow|remainder|rint|round|signbit|sqrt|trunc"

/* The keywords of C++ that C lacks, CUDA's own names, and what may be a macro of the headers. */
static const char RESERVED[] =
    "^(alignas|alignof|and|and_eq|asm|bitand|bitor|bool|catch|char(8|16|32)_t|class|compl|concept|"
    "const(eval|expr|init)|(const|dynamic|reinterpret|static)_cast|co_(await|return|yield)|"
    "decltype|delete|explicit|export|false|friend|mutable|namespace|new|noexcept|not|not_eq|"
    "nullptr|operator|or|or_eq|private|protected|public|requires|static_assert|template|this|"
    "thread_local|throw|true|try|typeid|typename|typeof|using|virtual|wchar_t|xor|xor_eq|"
    "blockIdx|blockDim|gridDim|threadIdx|warpSize|dim3|cuda\\w*[a-zA-Z0-9]|min|max|uint|"
    "u?int(8|16|32|64)_t|errno|linux|unix|std(in|out|err)|math_errhandling|"
    "[A-Z][A-Z0-9_]+[A-Z0-9]|[LMP]_\\w*[a-zA-Z0-9]|pleach_\\w*|" MATH ")$";

static bool matches(GRegex **regex, const char *pattern, const char *name)
{
    if (!*regex)
        *regex = g_regex_new(pattern, 0, 0, NULL);
    return g_regex_match(*regex, name, 0, NULL);
}

static bool is_reserved(const char *name)
{
    static GRegex *regex;
    return matches(&regex, RESERVED, name);
}

static Expr *grid_integer(G_GNUC_UNUSED KernelPrinter *printer, const Expr *place)
{
    static const char *const values[GRID_VALUES] = {
        [GRID_GROUP] = "pleach_block",
        [GRID_INVOCATION] = "threadIdx",
        [GRID_GROUP_RANK] = "pleach_rank(blockIdx, gridDim)",
        [GRID_INVOCATION_RANK] = ("pleach_rank(blockIdx, gridDim) * pleach_count(blockDim) + "
                                  "pleach_rank(threadIdx, blockDim)")};
    static const char *const axes[AXES] = {".x", ".y", ".z"};
    Expr *value = expr_name(values[grid_value(place)]);
    if (grid_value(place) < GRID_GROUP_RANK)
        value = expr_unary(EXPR_MEMBER, axes[grid_axis(place)], value);
    return expr_unary(EXPR_CALL, "int", value);
}

static const char *helper(G_GNUC_UNUSED KernelPrinter *printer, const char *name,
                          G_GNUC_UNUSED const char *type)
{
    g_autofree char *own = g_strconcat("pleach_", name, NULL);
    return g_intern_string(own);
}

/* C++ picks the function for the type of its arguments. */
static const char *math_function(KernelPrinter *printer, const char *name, const char *type)
{
    static GRegex *regex;
    if (same_text(name, "inf") || same_text(name, "nan") || same_text(name, "isinf_sign"))
        return helper(printer, name, type);
    return matches(&regex, "^(" MATH ")$", name) ? g_intern_string(name) : NULL;
}

const KernelLanguage CUDA_LANGUAGE = {.name = "CUDA",
                                      .unit = "a CUDA kernel",
                                      .is_like_c = true,
                                      .precise = "",
                                      .function = "__device__ inline ",
                                      .float_suffix = "f",
                                      .double_suffix = "",
                                      .is_reserved = is_reserved,
                                      .grid = grid_integer,
                                      .math = math_function,
                                      .helper = helper};
