/* Finds C's functions among GLSL's built-in ones, or copies them from library.glsl. */
#include "base/resource.h"
#include "render/code/glsl/shader_printer.h"

#define PREFIX "c_"

static const char *library_text(void)
{
    const Resource *resource = RESOURCES;
    while (!same_text(resource->path, "render/code/glsl/library.glsl"))
        resource++;
    return resource->text;
}

bool library_defines(const char *name)
{
    g_autofree char *head = g_strconcat(" ", name, "(", NULL);
    return g_str_has_prefix(name, PREFIX) && strstr(library_text(), head);
}

/* The paragraph that defines the function with this result, or NULL. */
static char *definition_of(const char *name, const char *type)
{
    g_autofree char *head = g_strconcat("\n", type, " " PREFIX, name, "(", NULL);
    const char *start = strstr(library_text(), head);
    if (!start)
        return NULL;
    const char *end = strstr(start, "\n}\n") + strlen("\n}\n");
    while (start[0] != '\n' || start[-1] != '\n')
        start--;
    return g_strndup(start, (size_t)(end - start));
}

static const char *built_in(const char *name, const char *type)
{
    static const struct {
        const char *name, *spelling;
        bool only_float;
    } table[] = {{"abs", "abs", false},        {"labs", "abs", false},
                 {"llabs", "abs", false},      {"fabs", "abs", false},
                 {"sqrt", "sqrt", false},      {"floor", "floor", false},
                 {"ceil", "ceil", false},      {"trunc", "trunc", false},
                 {"rint", "roundEven", false}, {"nearbyint", "roundEven", false},
                 {"fma", "fma", false},        {"isnan", "isnan", false},
                 {"isinf", "isinf", false},    {"sin", "sin", true},
                 {"cos", "cos", true},         {"exp", "exp", true},
                 {"exp2", "exp2", true},       {"ldexp", "ldexp", true}};
    for (size_t k = 0; k < G_N_ELEMENTS(table); k++)
        if (same_text(table[k].name, name) && (!table[k].only_float || same_text(type, "float")))
            return table[k].spelling;
    return NULL;
}

typedef struct {
    ShaderPrinter *printer;
    const char *type;
} Instance;

/* Puts the type in a definition, and resolves the functions that it names. */
static gboolean instantiate(const GMatchInfo *match, GString *out, gpointer data)
{
    const Instance *instance = data;
    g_autofree char *word = g_match_info_fetch(match, 0);
    if (g_str_has_prefix(word, PREFIX))
        g_string_append(out,
                        library_function(instance->printer, word + strlen(PREFIX), instance->type));
    else
        g_string_append(out, instance->type);
    return false;
}

const char *library_function(ShaderPrinter *printer, const char *name, const char *type)
{
    if (built_in(name, type))
        return built_in(name, type);
    /* Functions cannot differ in their results alone, and these convert exactly. */
    type = same_text(name, "inf") || same_text(name, "nan") ? "float" : type;
    g_autofree char *text = definition_of(name, type);
    if (!text)
        text = definition_of(name, strstr(type, "int") ? "INTEGER" : "REAL");
    g_autofree char *spelling = g_strconcat(PREFIX, name, NULL);
    if (text && printer->kernel &&
        g_hash_table_add(printer->functions, g_strconcat(type, " ", name, NULL))) {
        g_autoptr(GRegex) words =
            g_regex_new("(?<=\\b|\\bu)INTEGER\\b|\\bREAL\\b|\\b" PREFIX "\\w+", 0, 0, NULL);
        g_autofree char *own = g_regex_replace_eval(words, text, -1, 0, 0, instantiate,
                                                    &(Instance){printer, type}, NULL);
        g_string_append(printer->definitions, own);
    }
    return text ? g_intern_string(spelling) : NULL;
}
