/* The program's names, changed where GLSL reserves them or where they would clash. */
#include "render/code/glsl/shader_printer.h"

#include "ir/fresh.h"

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
    "length|floatBitsToU?[Ii]nt|u?intBitsToFloat|findMSB|umulExtended|uaddCarry|pleach_\\w*)$";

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

static const char *allowed_name(const char *wanted, NameIsTaken *is_taken, const void *data)
{
    g_autofree char *formed = well_formed(wanted);
    g_autofree char *stem =
        g_strconcat(formed, is_reserved(formed) && !g_str_has_suffix(formed, "_") ? "_" : "", NULL);
    return fresh_name(stem, g_str_has_suffix(stem, "_") ? "" : "_", is_taken, data);
}

static gboolean has_name(G_GNUC_UNUSED gpointer variable, gpointer name, gpointer wanted)
{
    return name == wanted;
}

static bool is_visible(const char *name, G_GNUC_UNUSED bool is_numbered, const void *data)
{
    const ShaderPrinter *printer = data;
    return g_hash_table_contains(printer->taken, name) || scope_has(printer->scope, name) ||
           (printer->internals && g_hash_table_find(printer->internals, has_name, (gpointer)name));
}

static bool is_used_anywhere(const char *name, bool is_numbered, const void *printer)
{
    return is_visible(name, is_numbered, printer) ||
           g_hash_table_contains(((const ShaderPrinter *)printer)->locals, name);
}

const char *names_global(ShaderPrinter *printer, const void *owner, const char *wanted)
{
    if (!g_hash_table_contains(printer->globals, owner)) {
        const char *name = allowed_name(wanted, is_used_anywhere, printer);
        g_hash_table_add(printer->taken, (gpointer)name);
        g_hash_table_insert(printer->globals, (gpointer)owner, (gpointer)name);
    }
    return g_hash_table_lookup(printer->globals, owner);
}

static void reserve_globals(ShaderPrinter *printer)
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
    FOR_EACH (const Array, buffer, printer->shaders->code.lowered->added->arrays)
        names_global(printer, buffer, buffer->name);
}

static const char *local_name(const Object *object, void *data)
{
    ShaderPrinter *printer = data;
    printer->scope = object->outer;
    const char *name = allowed_name(object->stem, is_visible, printer);
    g_hash_table_add(printer->locals, (gpointer)name);
    return name;
}

void names_choose(ShaderPrinter *printer)
{
    const DeviceCode *code = &printer->shaders->code;
    reserve_globals(printer);
    FOR_EACH (Object, object, code->module->objects)
        if (g_hash_table_contains(printer->globals, object->source))
            object->name = g_hash_table_lookup(printer->globals, object->source);
    FOR_EACH (Storage, storage, code->storages)
        storage->name = storage->object->name;
    pass_names(code->module, &(Naming){.choose = local_name, .data = printer});
}

const char *names_declare(ShaderPrinter *printer, long variable, const char *wanted)
{
    const char *name = allowed_name(wanted, is_visible, printer);
    g_hash_table_insert(printer->internals, GSIZE_TO_POINTER(variable), (gpointer)name);
    return name;
}

static bool is_among(const char *name, G_GNUC_UNUSED bool is_numbered, const void *scope)
{
    return g_ptr_array_find((GPtrArray *)scope, name, NULL);
}

const char *names_among(GPtrArray *scope, const char *wanted)
{
    const char *name = allowed_name(wanted, is_among, scope);
    g_ptr_array_add(scope, (gpointer)name);
    return name;
}
