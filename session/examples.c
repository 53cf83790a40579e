#include "session/examples.h"

#include "base/resource.h"

#define FOLDER "scripts/examples/"
#define TREE_SUFFIX ".st"

/* NULL for a resource that is no example. */
static const char *name_of(const Resource *resource)
{
    if (!g_str_has_prefix(resource->path, FOLDER))
        return NULL;
    const char *file = resource->path + strlen(FOLDER);
    g_autofree char *name = g_strndup(
        file, strlen(file) - (g_str_has_suffix(file, TREE_SUFFIX) ? strlen(TREE_SUFFIX) : 0));
    return g_intern_string(name);
}

const char *example_text(const char *name)
{
    const Resource *resource = RESOURCES;
    while (resource->path && !same_text(name_of(resource), name))
        resource++;
    return resource->text;
}

GPtrArray *example_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (const Resource *resource = RESOURCES; resource->path; resource++)
        if (name_of(resource))
            g_ptr_array_add(names, (gpointer)name_of(resource));
    return names;
}

bool input_is_example(const char *path)
{
    return (!g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_DIR)) &&
           example_text(path);
}

Source *input_read(const char *path, GError **error)
{
    return input_is_example(path) ? source_new(path, example_text(path), strlen(example_text(path)))
                                  : source_read(path, error);
}

char *example_summary(const char *name)
{
    const char *text = example_text(name);
    text += strspn(text, "#/ ");
    return g_strndup(text, strcspn(text, "\n"));
}
