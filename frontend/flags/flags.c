/* The compiler's flags, from all places that have some, and what each means to the reader. */
#include "base/process.h"
#include "frontend/flags/build.h"

enum { MOST_RESPONSE_DEPTH = 16 };

typedef enum {
    HAS_VALUE = 1, /* In the same word or the next. */
    IS_PATH = 2,
    FOR_READER = 4,
    FOR_PROBE = 8, /* It may change the predefined macros or the include path. */
    IS_EXACT = 16,
    IS_DROPPED = 32, /* With the next word. */
    FOR_BOTH = FOR_READER | FOR_PROBE,
} Trait;

typedef struct {
    const char *start;
    unsigned traits;
    const char *usual; /* Its other spelling, or NULL. */
} Kind;

/* The first that fits counts. Flags that fit none do not change what a file means. */
static const Kind KINDS[] = {
    {"-include-pch", IS_DROPPED | IS_EXACT, NULL},
    {"-mllvm", IS_DROPPED | IS_EXACT, NULL},
    {"-o", IS_DROPPED | IS_EXACT, NULL},
    {"-MF", IS_DROPPED | IS_EXACT, NULL},
    {"-MT", IS_DROPPED | IS_EXACT, NULL},
    {"-MQ", IS_DROPPED | IS_EXACT, NULL},
    {"-ffp-contract=off", IS_EXACT | FOR_READER, NULL},
    {"-I", HAS_VALUE | IS_PATH | FOR_READER, NULL},
    {"-isystem", HAS_VALUE | IS_PATH | FOR_READER, NULL},
    {"-iquote", HAS_VALUE | IS_PATH | FOR_READER, NULL},
    {"-idirafter", HAS_VALUE | IS_PATH | FOR_READER, NULL},
    {"-include", HAS_VALUE | IS_PATH | FOR_READER, NULL},
    {"-imacros", HAS_VALUE | IS_PATH | FOR_READER, NULL},
    {"-isysroot", HAS_VALUE | IS_PATH | FOR_BOTH, NULL},
    {"--include-directory-after", HAS_VALUE | IS_PATH | FOR_READER, "-idirafter"},
    {"--include-directory", HAS_VALUE | IS_PATH | FOR_READER, "-I"},
    {"--include", HAS_VALUE | IS_PATH | FOR_READER, "-include"},
    {"--imacros", HAS_VALUE | IS_PATH | FOR_READER, "-imacros"},
    {"--sysroot", HAS_VALUE | IS_PATH | FOR_BOTH, "--sysroot="},
    {"-D", HAS_VALUE | FOR_READER, NULL},
    {"-U", HAS_VALUE | FOR_READER, NULL},
    {"--define-macro", HAS_VALUE | FOR_READER, "-D"},
    {"--undefine-macro", HAS_VALUE | FOR_READER, "-U"},
    {"-x", HAS_VALUE, NULL},
    {"--language", HAS_VALUE, "-x"},
    {"--std", HAS_VALUE, "-std="},
    {"-std=", 0, NULL},
    {"-ansi", IS_EXACT | FOR_BOTH, NULL},
    {"-nostdinc", FOR_BOTH, NULL},
    {"-stdlib=", FOR_PROBE, NULL},
    {"-trigraphs", IS_EXACT | FOR_BOTH, NULL},
    {"-m32", IS_EXACT | FOR_BOTH, NULL},
    {"-m64", IS_EXACT | FOR_BOTH, NULL},
    {"-mlong-double-", FOR_BOTH, NULL},
    {"-mms-bitfields", IS_EXACT | FOR_BOTH, NULL},
    {"-m", FOR_PROBE, NULL},
    {"-O", FOR_PROBE, NULL},
    {"-pthread", IS_EXACT | FOR_BOTH, NULL},
    {"-fpack-struct", FOR_BOTH, NULL},
    {"-fopenmp", IS_EXACT | FOR_PROBE, NULL},
    {"-fsanitize=", FOR_PROBE, NULL},
};

/* The words after -f or -fno- that change the language, and those that only define macros. */
static const char *const DIALECTS[] = {
    "unsigned-char", "signed-char", "short-enums", "short-wchar", "ms-extensions",  "gnu89-inline",
    "exceptions",    "rtti",        "char8_t",     "permissive",  "access-control", NULL};
static const char *const OPTIONS[] = {"fast-math",
                                      "finite-math-only",
                                      "math-errno",
                                      "unsafe-math-optimizations",
                                      "openacc",
                                      "pic",
                                      "PIC",
                                      "pie",
                                      "PIE",
                                      "freestanding",
                                      "strict-aliasing",
                                      "rounding-math",
                                      "wrapv",
                                      "strict-overflow",
                                      "trapping-math",
                                      "single-precision-constant",
                                      NULL};

static Kind kind_of(const char *word)
{
    for (const Kind *kind = KINDS; kind < KINDS + G_N_ELEMENTS(KINDS); kind++)
        if (kind->traits & IS_EXACT ? same_text(word, kind->start)
                                    : g_str_has_prefix(word, kind->start))
            return *kind;
    const char *feature = g_str_has_prefix(word, "-f") ? word + strlen("-f") : "";
    feature += g_str_has_prefix(feature, "no-") ? strlen("no-") : 0;
    if (g_strv_contains(DIALECTS, feature))
        return (Kind){word, FOR_BOTH, NULL};
    return (Kind){g_strv_contains(OPTIONS, feature) ? word : NULL, FOR_PROBE, NULL};
}

/* Replaces response files by their words, and takes off -Wp, -Xclang and -Xpreprocessor. */
static bool unwrap(GPtrArray *out, char *const *words, size_t count, const char *folder,
                   unsigned depth, GError **error)
{
    for (size_t k = 0; k < count; k++) {
        g_auto(GStrv) inner = NULL;
        if (words[k][0] == '@') {
            g_autofree char *path = g_canonicalize_filename(words[k] + 1, folder);
            if (depth == MOST_RESPONSE_DEPTH)
                return fail(error, "the response file %s includes itself", path);
            g_autoptr(Source) file = source_read(path, error);
            g_autoptr(Source) text = file ? source_clean(file) : NULL;
            if (!text)
                return false;
            if (*g_strstrip(text->text) && !g_shell_parse_argv(text->text, NULL, &inner, NULL))
                return fail(error, "a quote in the response file %s is not closed", path);
        } else if (g_str_has_prefix(words[k], "-Wp,")) {
            inner = g_strsplit(words[k] + strlen("-Wp,"), ",", -1);
        } else if (!same_text(words[k], "-Xclang") && !same_text(words[k], "-Xpreprocessor")) {
            g_ptr_array_add(out, g_strdup(words[k]));
        }
        if (inner && !unwrap(out, inner, g_strv_length(inner), folder, depth + 1, error))
            return false;
    }
    return true;
}

/* A flag with its value, as one word. An -include that is not in the compiler's folder is looked
 * for like any header. */
static char *joined(Kind kind, const char *value, const char *folder)
{
    g_autofree char *path = kind.traits & IS_PATH ? g_canonicalize_filename(value, folder) : NULL;
    return g_strconcat(kind.usual ? kind.usual : kind.start,
                       path && g_file_test(path, G_FILE_TEST_EXISTS) ? path : value, NULL);
}

typedef enum { FROM_CONFIG, FROM_PROJECT, FROM_COMMAND_LINE } Origin;

static bool add_flags(Build *build, const GPtrArray *given, Origin origin, const char *folder,
                      GError **error)
{
    g_autoptr(GPtrArray) words = list_of(g_free);
    if (!unwrap(words, (char *const *)given->pdata, given->len, folder, 0, error))
        return false;
    for (guint k = 0; k < words->len; k++) {
        const char *word = words->pdata[k];
        const Kind kind = kind_of(word);
        const char *value = kind.start ? word + strlen(kind.start) : "";
        value += word[0] == '-' && word[1] == '-' && *value == '=';
        if (kind.traits & (HAS_VALUE | IS_DROPPED) && !*value && k + 1 < words->len)
            value = words->pdata[++k];
        if (kind.traits & IS_DROPPED)
            continue;
        g_autofree char *flag = kind.start ? joined(kind, value, folder) : g_strdup(word);
        if (same_text(flag, "-xc++") || same_text(flag, "-xc++-header"))
            build->language = LANGUAGE_CXX;
        else if (same_text(flag, "-xc") || same_text(flag, "-xc-header"))
            build->language = LANGUAGE_C;
        if (g_str_has_prefix(flag, "-x"))
            continue;
        if (kind.start)
            g_ptr_array_add(build->all, g_strdup(flag));
        /* The project's choice of optimization and processor is not that of `config flags`. */
        const bool tunes = !(kind.traits & FOR_READER) && (flag[1] == 'O' || flag[1] == 'm' ||
                                                           g_str_has_prefix(flag, "-fsanitize="));
        if (origin == FROM_COMMAND_LINE || (origin == FROM_PROJECT && kind.start && !tunes))
            g_ptr_array_add(build->own, g_strdup(flag));
    }
    return true;
}

static Language language_named(const char *path)
{
    static const char *const extensions[] = {".cpp", ".cc", ".cxx", ".c++", ".cp",  ".C",   ".CPP",
                                             ".hpp", ".hh", ".hxx", ".h++", ".tcc", ".ipp", NULL};
    const char *extension = strrchr(path, '.');
    if (extension && g_strv_contains(extensions, extension))
        return LANGUAGE_CXX;
    return same_text(extension, ".c") ? LANGUAGE_C : LANGUAGE_NONE;
}

static bool add_project_flags(Build *build, const char *path, GError **error)
{
    ProjectEntry entry;
    /* `pleach cc` has the very command that builds the file. */
    if (g_getenv("PLEACH_EXACT_FLAGS"))
        return true;
    if (!project_entry_find(path, &entry, error))
        return false;
    g_autoptr(GPtrArray) words = entry.words;
    g_autofree char *folder = entry.folder;
    /* g++ and clang++ take a .c file for C++. */
    if (words && g_str_has_suffix(words->pdata[0], "++"))
        build->language = LANGUAGE_CXX;
    return !words || add_flags(build, words, FROM_PROJECT, folder, error);
}

Build *build_new(const Reading *reading, const char *path, GError **error)
{
    g_autoptr(Build) build = g_new(Build, 1);
    *build = (Build){language_named(path), reading->compiler ? reading->compiler : "cc",
                     list_of(g_free), list_of(g_free)};
    g_autoptr(GPtrArray) settings = list_of(g_free);
    if (!arguments_add_words(settings, build->compiler, error) ||
        !arguments_add_words(settings, reading->build_flags ? reading->build_flags : "", error) ||
        !add_flags(build, settings, FROM_CONFIG, NULL, error) ||
        !add_project_flags(build, path, error) ||
        (reading->flags && !add_flags(build, reading->flags, FROM_COMMAND_LINE, NULL, error)))
        return NULL;
    if (build_has(build, "-fsingle-precision-constant", "-fno-single-precision-constant"))
        return fail(error, "libclang cannot read a file as -fsingle-precision-constant does");
    return g_steal_pointer(&build);
}

void build_free(Build *build)
{
    g_ptr_array_unref(build->all);
    g_ptr_array_unref(build->own);
    g_free(build);
}

bool build_has(const Build *build, const char *wanted, const char *opposite)
{
    bool found = false;
    FOR_EACH (const char, flag, build->all)
        found = same_text(flag, wanted) || (found && !same_text(flag, opposite));
    return found;
}

const char *build_standard(const Build *build, Language language)
{
    const char *last = NULL;
    FOR_EACH (const char, flag, build->all)
        if (g_str_has_prefix(flag, "-std=") &&
            (strstr(flag, "++") != NULL) == (language == LANGUAGE_CXX))
            last = flag;
    return last;
}

static const Predefinitions *probe(const Build *build, const char *language, const char *standard)
{
    g_autoptr(GPtrArray) command = list_of(g_free);
    arguments_add_words(command, build->compiler, NULL);
    arguments_add(command, language, standard, NULL);
    const guint plain = command->len;
    FOR_EACH (const char, flag, build->all)
        if (kind_of(flag).traits & FOR_PROBE)
            g_ptr_array_add(command, g_strdup(flag));
    const Predefinitions *known = compiler_predefinitions(command);
    /* The project may have flags of another compiler. */
    g_ptr_array_set_size(command, (gint)plain);
    return known ? known : compiler_predefinitions(command);
}

static const char *value_of(const Predefinitions *known, const char *name)
{
    for (guint k = 0; known && k < known->macros->len; k++) {
        const char *macro = known->macros->pdata[k];
        if (g_str_has_prefix(macro, name) && macro[strlen(name)] == '=')
            return macro + strlen(name) + 1;
    }
    return NULL;
}

/* The standard that the compiler has by default, or NULL to leave that to libclang. */
static const char *usual_standard(const Predefinitions *known, Language language)
{
    static const struct {
        long until;
        const char *c, *cxx;
    } standards[] = {
        {199901, "-std=gnu99", "-std=gnu++98"}, {201112, "-std=gnu11", "-std=gnu++11"},
        {201402, NULL, "-std=gnu++14"},         {201710, "-std=gnu17", "-std=gnu++17"},
        {202002, "-std=gnu2x", "-std=gnu++20"}, {LONG_MAX, "-std=gnu2x", "-std=gnu++2b"}};
    const char *value =
        value_of(known, language == LANGUAGE_CXX ? "__cplusplus" : "__STDC_VERSION__");
    size_t row = 0;
    while (value && strtol(value, NULL, 10) > standards[row].until)
        row++;
    if (!value)
        return NULL;
    return language == LANGUAGE_CXX ? standards[row].cxx : standards[row].c;
}

/* libclang's own stddef.h and intrinsics come in place of the compiler's, which it cannot read. */
static void add_include_path(const Predefinitions *known, GPtrArray *arguments)
{
    bool is_after = false;
    FOR_EACH (const char, folder, known->folders) {
        g_autofree char *own_header = g_build_filename(folder, "stdarg.h", NULL);
        is_after |= g_file_test(own_header, G_FILE_TEST_EXISTS);
        arguments_add(arguments, is_after ? "-idirafter" : "-isystem", folder, NULL);
    }
    if (known->folders->len > 0)
        arguments_add(arguments, "-nostdlibinc", NULL);
}

void build_add_reading_flags(const Build *build, Language language, const char *standard,
                             GPtrArray *arguments)
{
    const char *language_flag = language == LANGUAGE_CXX ? "-xc++" : "-xc";
    const Predefinitions *known = probe(build, language_flag, standard);
    const char *openmp = value_of(known, "_OPENMP");
    if (!standard && !build_has(build, "-ansi", NULL))
        standard = usual_standard(known, language);
    arguments_add(arguments, language_flag, standard, NULL);
    /* Saved code is built with OpenMP. libclang would hide the loops under its directives. */
    g_ptr_array_add(arguments, g_strconcat("-D_OPENMP=", openmp ? openmp : "201511", NULL));
    FOR_EACH (const char, flag, build->all)
        if (kind_of(flag).traits & FOR_READER)
            g_ptr_array_add(arguments, g_strdup(flag));
    if (known)
        add_include_path(known, arguments);
    arguments_add(arguments, "--", NULL);
    if (known)
        arguments_extend(arguments, known->macros);
}
