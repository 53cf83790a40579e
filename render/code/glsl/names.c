/* The program's names, changed where GLSL reserves them or where they would clash. */
#include "render/code/glsl/shader_printer.h"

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
    "abs|a?(sin|cos|tan)h?|atomicAdd|barrier|ceil|clamp|exp2?|floor|fma|groupMemoryBarrier|isinf|"
    "isnan|ldexp|log2?|max|min|roundEven|sign|sqrt|trunc|(un)?packDouble2x32|"
    "length|floatBitsToInt|uintBitsToFloat|pleach_\\w*)$";

static bool is_reserved(const char *name)
{
    static GRegex *reserved;
    if (!reserved)
        reserved = g_regex_new(RESERVED, 0, 0, NULL);
    return g_regex_match(reserved, name, 0, NULL) || library_defines(name);
}

/* GLSL has only ASCII names, and keeps those with two underscores or its own prefixes to itself. */
static char *well_formed(const char *wanted)
{
    enum { LONGEST_NAME = 200 };
    const bool has_prefix = g_ascii_strncasecmp(wanted, "gl_", 3) == 0 ||
                            g_str_has_prefix(wanted, "pleach_") || !g_ascii_isalpha(*wanted);
    GString *name = g_string_new(has_prefix ? "v_" : "");
    for (const char *next = wanted; *next && name->len < LONGEST_NAME; next++)
        if (g_ascii_isalnum(*next) || !g_str_has_suffix(name->str, "_"))
            g_string_append_c(name, g_ascii_isalnum(*next) ? *next : '_');
    return g_string_free(name, false);
}

static const char *unused(GHashTable *taken, GPtrArray *scope, const char *wanted)
{
    g_autofree char *stem = well_formed(wanted);
    const char *joint = g_str_has_suffix(stem, "_") ? "" : "_";
    for (unsigned number = 1;; number++) {
        g_autofree char *text = number > 1          ? g_strdup_printf("%s%s%u", stem, joint, number)
                                : is_reserved(stem) ? g_strconcat(stem, joint, NULL)
                                                    : g_strdup(stem);
        const char *name = g_intern_string(text);
        if (!(taken && g_hash_table_contains(taken, name)) && !g_ptr_array_find(scope, name, NULL))
            return name;
    }
}

const char *names_global(ShaderPrinter *printer, const void *owner, const char *wanted)
{
    if (!g_hash_table_contains(printer->globals, owner)) {
        const char *name = unused(printer->taken, printer->scope, wanted);
        g_hash_table_add(printer->taken, (gpointer)name);
        g_hash_table_insert(printer->globals, (gpointer)owner, (gpointer)name);
    }
    return g_hash_table_lookup(printer->globals, owner);
}

void names_reserve(ShaderPrinter *printer)
{
    const Program *program = printer->program;
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        names_global(printer, parameter->name, parameter->name);
    FOR_EACH (const Statement, statement, program->statements) {
        if (!program->environment)
            names_global(printer, statement,
                         *statement->tuple->name ? statement->tuple->name : "S");
        for (guint k = 0; program->environment && k < statement->accesses->len; k++) {
            const Array *array = statement_access(statement, k)->array;
            if (!array->is_local && !program_parameter(program, array->name))
                names_global(printer, array, array->name);
        }
    }
    FOR_EACH (const Array, buffer, printer->shaders->lowered->added->arrays)
        names_global(printer, buffer, buffer->name);
}

static const char *declared(GPtrArray *scope, const char *name)
{
    g_ptr_array_add(scope, (gpointer)name);
    return name;
}

const char *names_declare(ShaderPrinter *printer, const char *wanted)
{
    return declared(printer->scope, unused(printer->taken, printer->scope, wanted));
}

const char *names_among(GPtrArray *scope, const char *wanted)
{
    return declared(scope, unused(NULL, scope, wanted));
}
