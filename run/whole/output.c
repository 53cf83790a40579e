#include "run/whole/output.h"

#include <math.h>
#include <sys/stat.h>

enum { SHOWN_BYTES = 70, MOST_PATTERNS = 6 };

static gint64 stamp_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec
                                    : 0;
}

static GPtrArray *output_paths(const Toolchain *toolchain, GError **error)
{
    g_autoptr(GPtrArray) paths = list_of(g_free);
    return arguments_add_words(paths, toolchain->outputs, error) ? g_steal_pointer(&paths) : NULL;
}

GArray *output_stamps(const Toolchain *toolchain, GError **error)
{
    g_autoptr(GPtrArray) paths = output_paths(toolchain, error);
    GArray *stamps = paths ? array_of(sizeof(gint64), NULL) : NULL;
    for (guint k = 0; paths && k < paths->len; k++)
        g_array_append_vals(stamps, &(gint64){stamp_of(paths->pdata[k])}, 1);
    return stamps;
}

/* What is not text counts as one line, with its checksum. */
static void append_lines(GString *out, const char *name, GBytes *bytes, const GRegex *ignored)
{
    size_t length = 0;
    const char *text = g_bytes_get_data(bytes, &length);
    if (length > 0 && memchr(text, '\0', length)) {
        g_autofree char *sum = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes);
        g_string_append_printf(out, "%s with the checksum x%s\n", name, sum);
        return;
    }
    for (size_t start = 0; start < length;) {
        const char *end = memchr(text + start, '\n', length - start);
        const gssize size = end ? end - text - (gssize)start : (gssize)(length - start);
        if (!ignored || !g_regex_match_full(ignored, text + start, size, 0, 0, NULL, NULL))
            g_string_append_c(g_string_append_len(out, text + start, size), '\n');
        start += (size_t)size + 1;
    }
}

char *output_of_run(const Toolchain *toolchain, const Process *run, const GArray *stamps,
                    GError **error)
{
    g_autoptr(GRegex) ignored =
        *toolchain->ignored ? g_regex_new(toolchain->ignored, G_REGEX_RAW, 0, error) : NULL;
    g_autoptr(GPtrArray) paths = output_paths(toolchain, error);
    if (!paths || (*toolchain->ignored && !ignored))
        return NULL;
    g_autoptr(GString) out = g_string_new("");
    g_autoptr(GBytes) printed = process_output_bytes(run);
    append_lines(out, "binary output", printed, ignored);
    for (guint k = 0; k < paths->len; k++) {
        const char *path = paths->pdata[k];
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
        if (!file || stamp_of(path) == g_array_index(stamps, gint64, k))
            return fail_as(error, ERROR_PROGRAM_FAILED,
                           "the program did not write %s, which `config outputs` names", path);
        g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
        append_lines(out, path, bytes, ignored);
    }
    return g_string_free(g_steal_pointer(&out), false);
}

/* A decimal number as it is printed. */
typedef struct {
    double value, unit; /* Of its last digit. */
    size_t length;      /* 0 if there is none, or an integer or a piece of a word. */
} Decimal;

static Decimal decimal_at(const char *line, const char *text)
{
    const char *point = text + (*text == '-');
    point += strspn(point, G_CSET_DIGITS);
    const size_t decimals = *point == '.' ? strspn(point + 1, G_CSET_DIGITS) : 0;
    if (decimals == 0 || (text > line && g_ascii_isalnum(text[-1])))
        return (Decimal){0};
    char *end = NULL;
    const double value = g_ascii_strtod(text, &end);
    const char *exponent = point + 1 + decimals;
    const long power = exponent < end ? strtol(exponent + 1, NULL, 10) : 0;
    return (Decimal){value, pow(10, (double)power - (double)decimals), (size_t)(end - text)};
}

/* Rounding may move the last printed digit by one, and a sign may take the place of a space. */
static bool lines_agree(const char *expected, const char *actual, unsigned digits)
{
    for (const char *left = expected, *right = actual;;) {
        left += digits ? strspn(left, " ") : 0;
        right += digits ? strspn(right, " ") : 0;
        const Decimal first = digits ? decimal_at(expected, left) : (Decimal){0};
        const Decimal second = digits ? decimal_at(actual, right) : (Decimal){0};
        if (first.length && second.length) {
            if (fabs(first.value - second.value) >
                fmax(fabs(first.value) * pow(10, -(double)digits),
                     1.5 * fmin(first.unit, second.unit)))
                return false;
            left += first.length;
            right += second.length;
        } else if (*left != *right || *left == '\n') {
            return *left == *right;
        } else {
            left++;
            right++;
        }
    }
}

static char *line_shown(const char *line)
{
    const size_t length = strcspn(line, "\n");
    g_autofree char *valid = g_utf8_make_valid(line, (gssize)MIN(length, SHOWN_BYTES));
    g_autofree char *shown = printable(g_strstrip(valid));
    return *line ? g_strdup_printf("`%s%s`", shown, length > SHOWN_BYTES ? "..." : "")
                 : g_strdup("nothing");
}

char *output_difference(const char *expected, const char *actual, unsigned digits)
{
    while (*expected && *actual && lines_agree(expected, actual, digits)) {
        expected = strchr(expected, '\n') + 1;
        actual = strchr(actual, '\n') + 1;
    }
    if (!*expected && !*actual)
        return NULL;
    g_autofree char *was = line_shown(expected);
    g_autofree char *is = line_shown(actual);
    return g_strdup_printf("%s in place of %s", is, was);
}

/* The words before a line's first number, as a regular expression. */
static char *pattern_for(const char *line)
{
    g_autofree char *start = g_strndup(line, MIN(strcspn(line, G_CSET_DIGITS "\n"), SHOWN_BYTES));
    g_strstrip(start);
    size_t length = 0;
    while (g_ascii_isalpha(start[length]) || (start[length] && strchr(" /_", start[length])))
        length++;
    start[length] = '\0';
    return g_strdup(g_strchomp(start));
}

char *output_pattern(const char *expected, const char *actual, const char *ignored)
{
    g_autoptr(GString) pattern = g_string_new(ignored);
    g_autoptr(GHashTable) seen = text_table(NULL);
    for (; *expected && *actual;
         expected = strchr(expected, '\n') + 1, actual = strchr(actual, '\n') + 1) {
        if (lines_agree(expected, actual, 0))
            continue;
        char *words = pattern_for(expected);
        const bool is_new = g_hash_table_add(seen, words);
        if (!*words || g_hash_table_size(seen) > MOST_PATTERNS)
            return NULL;
        if (is_new)
            g_string_append_printf(pattern, "%s%s", pattern->len ? "|" : "", words);
    }
    return g_hash_table_size(seen) > 0 ? g_strdup(pattern->str) : NULL;
}
