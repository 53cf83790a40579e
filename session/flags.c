#include "session/flags.h"

typedef enum {
    VALUE_NONE,
    VALUE_JOINED,   /* In the same word, and it may be empty. */
    VALUE_SEPARATE, /* In the next word. */
    VALUE_EITHER,
} FlagValue;

typedef enum { FLAG_PLAIN, FLAG_PATH, FLAG_OUTPUT } FlagRole;

typedef struct {
    const char *name;
    FlagValue value;
    FlagRole role;
} FlagShape;

/* The first that fits counts. */
static const FlagShape SHAPES[] = {
    {"-I", VALUE_EITHER, FLAG_PATH},
    {"-D", VALUE_EITHER, FLAG_PLAIN},
    {"-U", VALUE_EITHER, FLAG_PLAIN},
    {"-isystem", VALUE_EITHER, FLAG_PATH},
    {"-iquote", VALUE_EITHER, FLAG_PATH},
    {"-idirafter", VALUE_EITHER, FLAG_PATH},
    {"-isysroot", VALUE_EITHER, FLAG_PATH},
    {"-include", VALUE_EITHER, FLAG_PATH},
    {"-imacros", VALUE_EITHER, FLAG_PATH},
    {"--include", VALUE_SEPARATE, FLAG_PATH},
    {"--include=", VALUE_JOINED, FLAG_PATH},
    {"--sysroot", VALUE_SEPARATE, FLAG_PATH},
    {"--sysroot=", VALUE_JOINED, FLAG_PATH},
    {"-Xclang", VALUE_SEPARATE, FLAG_PLAIN},
    {"-Xpreprocessor", VALUE_SEPARATE, FLAG_PLAIN},
    {"-Xassembler", VALUE_SEPARATE, FLAG_OUTPUT},
    {"-Xlinker", VALUE_SEPARATE, FLAG_OUTPUT},
    {"-mllvm", VALUE_SEPARATE, FLAG_PLAIN},
    {"-target", VALUE_SEPARATE, FLAG_PLAIN},
    {"--target=", VALUE_JOINED, FLAG_PLAIN},
    {"--param", VALUE_SEPARATE, FLAG_PLAIN},
    {"--param=", VALUE_JOINED, FLAG_PLAIN},
    {"-x", VALUE_EITHER, FLAG_PLAIN},
    {"-L", VALUE_EITHER, FLAG_PATH},
    {"-l", VALUE_EITHER, FLAG_PLAIN},
    {"-std=", VALUE_JOINED, FLAG_PLAIN},
    {"--std=", VALUE_JOINED, FLAG_PLAIN},
    {"-stdlib=", VALUE_JOINED, FLAG_PLAIN},
    {"@", VALUE_JOINED, FLAG_PATH},
    {"-f", VALUE_JOINED, FLAG_PLAIN},
    {"-O", VALUE_JOINED, FLAG_PLAIN},
    {"-W", VALUE_JOINED, FLAG_PLAIN},
    {"-m", VALUE_JOINED, FLAG_PLAIN},
    {"-g", VALUE_JOINED, FLAG_PLAIN},
    {"-pedantic", VALUE_JOINED, FLAG_PLAIN},
    {"-nostdinc", VALUE_JOINED, FLAG_PLAIN},
    {"-ansi", VALUE_NONE, FLAG_PLAIN},
    {"-pthread", VALUE_NONE, FLAG_PLAIN},
    {"-undef", VALUE_NONE, FLAG_PLAIN},
    {"-w", VALUE_NONE, FLAG_PLAIN},
    {"-c", VALUE_NONE, FLAG_OUTPUT},
    {"-o", VALUE_EITHER, FLAG_OUTPUT},
    {"-pipe", VALUE_NONE, FLAG_OUTPUT},
    {"-shared", VALUE_NONE, FLAG_OUTPUT},
    {"-static", VALUE_JOINED, FLAG_OUTPUT},
    {"-MF", VALUE_EITHER, FLAG_OUTPUT},
    {"-MT", VALUE_EITHER, FLAG_OUTPUT},
    {"-MQ", VALUE_EITHER, FLAG_OUTPUT},
    {"-M", VALUE_JOINED, FLAG_OUTPUT},
};

static const FlagShape *shape_of(const char *word)
{
    for (const FlagShape *shape = SHAPES; shape < SHAPES + G_N_ELEMENTS(SHAPES); shape++) {
        const bool may_join = shape->value == VALUE_JOINED || shape->value == VALUE_EITHER;
        if (may_join ? g_str_has_prefix(word, shape->name) : same_text(word, shape->name))
            return shape;
    }
    return NULL;
}

size_t flag_length(const char *const *words)
{
    const FlagShape *shape = shape_of(words[0]);
    if (!shape)
        return 0;
    const bool may_part = shape->value == VALUE_SEPARATE || shape->value == VALUE_EITHER;
    return may_part && same_text(words[0], shape->name) ? 2 : 1;
}

void flags_add(GPtrArray *flags, const char *const *words)
{
    const FlagShape *shape = shape_of(words[0]);
    const size_t length = flag_length(words);
    if (shape->role == FLAG_OUTPUT)
        return;
    /* A flag of one letter is kept as one word, as in -DN=8. */
    if (length == 2 && strlen(shape->name) == 2 && *words[1]) {
        g_ptr_array_add(flags, g_strconcat(words[0], words[1], NULL));
        return;
    }
    for (size_t k = 0; k < length; k++)
        g_ptr_array_add(flags, g_strdup(words[k]));
}

GPtrArray *flags_with_paths(const GPtrArray *flags, char *(*moved)(const char *, const void *),
                            const void *data)
{
    GPtrArray *result = list_of(g_free);
    for (guint k = 0; k < flags->len; k++) {
        const char *const *words = (const char *const *)flags->pdata + k;
        const FlagShape *shape = shape_of(words[0]);
        const bool is_path = shape && shape->role == FLAG_PATH;
        if (flag_length(words) == 2 && k + 1 < flags->len) {
            g_ptr_array_add(result, g_strdup(words[0]));
            g_ptr_array_add(result, is_path ? moved(words[1], data) : g_strdup(words[1]));
            k++;
        } else if (is_path) {
            g_autofree char *path = moved(words[0] + strlen(shape->name), data);
            g_ptr_array_add(result, g_strconcat(shape->name, path, NULL));
        } else {
            g_ptr_array_add(result, g_strdup(words[0]));
        }
    }
    return result;
}
