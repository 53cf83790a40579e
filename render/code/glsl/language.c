/* What sets GLSL apart among the languages of kernels. */
#include "render/code/glsl/glsl.h"

/* The keywords of GLSL 4.50 and its extensions, the words that it reserves, and the built-in
 * functions that generated code calls. A variable may hide any other function. */
static const char RESERVED[] =
    "^(active|asm|atomic_uint|attribute|bool|break|buffer|case|cast|centroid|class|coherent|common|"
    "const|continue|default|demote|(device|queuefamily|workgroup|subgroup|shadercall)coherent|"
    "discard|do|double|else|enum|extern|external|false|filter|fixed|flat|float|for|goto|half|highp|"
    "if|in|inline|inout|input|int|interface|invariant|layout|long|lowp|main|mediump|namespace|"
    "noinline|nonprivate|nonuniformEXT|noperspective|out|output|packed|partition|patch|precise|"
    "precision|public|readonly|resource|restrict|return|sample|shared|short|sizeof|smooth|static|"
    "struct|subroutine|superp|switch|template|terminateInvocation|this|true|typedef|uint|uniform|"
    "union|unsigned|using|varying|void|volatile|while|writeonly|VULKAN|"
    "(u?int|float)(8|16|32|64)_t|([bdfhiu]|[fiu](8|16|32|64))?(vec[234]|mat[234](x[234])?)|"
    "([iu]|f16|[iu]64)?(sampler|image|texture)([123]D|Cube|Buffer|External)\\w*|sampler(Shadow)?|"
    "([iu]|f16)?subpassInput(MS)?|\\w+(NV|EXT|AMD)|"
    "abs|a?(sin|cos|tan)h?|atomic(Add|And|Or|Xor)|barrier|ceil|clamp|exp2?|floor|fma|(groupM|m)"
    "emoryBarrier|"
    "isinf|"
    "isnan|ldexp|log2?|max|min|roundEven|sign|sqrt|trunc|(un)?packDouble2x32|"
    "length|floatBitsToU?[Ii]nt|u?intBitsToFloat|findMSB|umulExtended|uaddCarry|pleach_\\w*)$";

static bool is_reserved(const char *name)
{
    static GRegex *reserved;
    if (!reserved)
        reserved = g_regex_new(RESERVED, 0, 0, NULL);
    return g_regex_match(reserved, name, 0, NULL) || library_defines(name);
}

static Expr *grid_variable(const Expr *expr)
{
    static const char *const variables[] = {[GRID_GROUP] = "gl_WorkGroupID",
                                            [GRID_GROUP_COUNT] = "gl_NumWorkGroups",
                                            [GRID_INVOCATION] = "gl_LocalInvocationID"};
    static const char *const axes[AXES] = {".x", ".y", ".z"};
    return expr_unary(EXPR_MEMBER, axes[grid_axis(expr)], expr_name(variables[grid_value(expr)]));
}

static Expr *grid_integer(KernelPrinter *printer, const Expr *expr)
{
    if (grid_value(expr) < GRID_GROUP_RANK)
        return expr_unary(EXPR_CALL, "int", grid_variable(expr));
    const char *function = grid_value(expr) == GRID_GROUP_RANK ? "group" : "invocation";
    return expr_new(EXPR_CALL, library_function(printer, function, "int"), 0);
}

static const char *math_function(KernelPrinter *printer, const char *name, const char *type)
{
    /* The library has these for its own use, and the program may mean something else by them. */
    static const char *const own[] = {"group",  "invocation", "floord",    "div",
                                      "rem",    "turned",     "turns",     "logb",
                                      "to_odd", "upper_half", "sum_error", NULL};
    return g_strv_contains(own, name) ? NULL : library_function(printer, name, type);
}

static const char *recorder(KernelPrinter *printer)
{
    const unsigned arity = printer->statement->arity;
    guint position = 0;
    g_ptr_array_find(printer->program->statements, printer->statement, &position);
    g_autoptr(GString) lines = g_string_new("");
    g_string_printf(lines,
                    "  int at = %d + atomicAdd(pleach_log[%d], %u);\n"
                    "  if (at + %u > pleach_log.length())\n    return;\n"
                    "  pleach_log[at++] = pleach_dispatch;\n",
                    LOG_HEADER, LOG_USED, RECORD_HEADER + arity, RECORD_HEADER + arity);
    for (unsigned k = 0; k < 2 * AXES; k++)
        g_string_append_printf(lines, "  pleach_log[at++] = int(gl_%sID.%c);\n",
                               k < AXES ? "WorkGroup" : "LocalInvocation", "xyz"[k % AXES]);
    g_string_append_printf(
        lines, "  pleach_log[at++] = pleach_barriers;\n  pleach_log[at++] = %u;\n", position);
    for (unsigned k = 0; k < arity; k++)
        g_string_append_printf(lines, "  pleach_log[at++] = pleach_i%u;\n", k);
    g_autofree char *name = g_strdup_printf("pleach_record_%u", position);
    kernel_define_function(printer, name, NULL, lines->str);
    return g_intern_string(name);
}

const KernelLanguage GLSL_LANGUAGE = {.name = "GLSL",
                                      .unit = "a shader",
                                      .precise = "precise ",
                                      .function = "",
                                      .float_suffix = "",
                                      .double_suffix = "lf",
                                      .is_reserved = is_reserved,
                                      .grid = grid_integer,
                                      .math = math_function,
                                      .helper = library_function,
                                      .recorder = recorder};
