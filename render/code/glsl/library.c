/* Copies C's functions from library.glsl into a shader. */
#include "base/resource.h"
#include "render/code/glsl/glsl.h"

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

typedef struct {
    KernelPrinter *printer;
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

const char *library_function(KernelPrinter *printer, const char *name, const char *type)
{
    if (same_text(name, "abs"))
        return "abs";
    /* Functions cannot differ in their results alone, and these convert exactly. */
    type = same_text(name, "inf") || same_text(name, "nan") ? "float" : type;
    type = same_text(name, "turns") ? "uvec4" : type;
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
