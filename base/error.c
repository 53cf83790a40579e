#include "base/error.h"

#include "base/limits.h"

#include <errno.h>
#include <stdio.h>

enum { EXCERPT_REACH = 60 };

Source *source_new(const char *name, const char *text, size_t length)
{
    Source *source = g_rc_box_new0(Source);
    *source = (Source){g_strdup(name), g_malloc0(length + 1), length, 1};
    if (length > 0)
        memcpy(source->text, text, length);
    return source;
}

Source *source_ref(const Source *source)
{
    return g_rc_box_acquire((Source *)source);
}

static void source_clear(gpointer data)
{
    Source *source = data;
    g_free(source->name);
    g_free(source->text);
}

void source_unref(Source *source)
{
    g_rc_box_release_full(source, source_clear);
}

Source *source_read(const char *path, GError **error)
{
    const bool is_input = same_text(path, "-");
    FILE *file = is_input ? stdin : fopen(path, "rbe");
    if (!file)
        return fail_as(error, ERROR_FILE, "cannot read %s: %s", path, g_strerror(errno));
    g_autoptr(GString) bytes = g_string_new("");
    char block[1 << 14];
    for (size_t count;
         bytes->len <= MOST_FILE_BYTES && (count = fread(block, 1, sizeof block, file));)
        g_string_append_len(bytes, block, (gssize)count);
    const int cause = ferror(file) ? errno : 0;
    if (!is_input)
        fclose(file);
    if (cause)
        return fail_as(error, ERROR_FILE, "cannot read %s: %s", path, g_strerror(cause));
    if (bytes->len > MOST_FILE_BYTES)
        return fail_as(error, ERROR_TOO_LARGE, "%s is larger than the limit of %d MB", path,
                       MOST_FILE_BYTES >> 20);
    g_autoptr(Source) source = source_new(is_input ? "<stdin>" : path, bytes->str, bytes->len);
    if (strlen(source->text) < source->length)
        return fail_at(error, source, strlen(source->text),
                       "a zero byte: this file is binary or UTF-16; save it as UTF-8 text");
    return g_steal_pointer(&source);
}

Source *source_clean(const Source *source)
{
    const char *start = source->text + (g_str_has_prefix(source->text, "\xef\xbb\xbf") ? 3 : 0);
    g_autofree char *text = g_utf8_make_valid(start, -1);
    size_t length = 0;
    for (const char *next = text; *next; next++)
        if (*next != '\r' || next[1] != '\n')
            text[length++] = (char)(*next == '\r' ? '\n' : *next);
    return source_new(source->name, text, length);
}

size_t source_line_of(const Source *source, size_t offset)
{
    size_t line = source->first_line;
    for (size_t k = 0; k < MIN(offset, source->length); k++)
        line += source->text[k] == '\n';
    return line;
}

size_t source_line_start(const Source *source, size_t offset)
{
    while (offset > 0 && source->text[offset - 1] != '\n')
        offset--;
    return offset;
}

typedef Location PleachErrorPrivate;

static void pleach_error_private_init(Location *location)
{
    *location = (Location){0};
}

static void pleach_error_private_copy(const Location *from, Location *to)
{
    *to = (Location){from->source ? source_ref(from->source) : NULL, from->offset};
}

static void pleach_error_private_clear(Location *location)
{
    g_clear_pointer(&location->source, source_unref);
}

GQuark pleach_error_quark(void);
G_DEFINE_EXTENDED_ERROR(PleachError, pleach_error)

static void fail_with(GError **error, ErrorCode code, const char *format, va_list arguments)
{
    if (error && !*error)
        *error = g_error_new_valist(pleach_error_quark(), (gint)code, format, arguments);
}

void *fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail_with(error, ERROR_FAILED, format, arguments);
    va_end(arguments);
    return NULL;
}

void *fail_as(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail_with(error, code, format, arguments);
    va_end(arguments);
    return NULL;
}

void *fail_at(GError **error, const Source *source, size_t offset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail_with(error, ERROR_FAILED, format, arguments);
    va_end(arguments);
    return error_locate(error, source, offset);
}

void *fail_isl(GError **error, isl_ctx *ctx, const char *what)
{
    const char *cause = isl_ctx_last_error_msg(ctx);
    if (isl_ctx_last_error(ctx) == isl_error_alloc)
        fail_as(error, ERROR_MEMORY_LIMIT, "%s: out of memory", what);
    else
        fail_as(error, ERROR_ISL, "%s: %s", what, cause ? cause : "isl failed");
    isl_ctx_reset_error(ctx);
    return NULL;
}

/* Turns an error of a library into one of ours, which can have a code and a place. */
static void adopt(GError **error)
{
    if ((*error)->domain == pleach_error_quark())
        return;
    g_autoptr(GError) foreign = g_steal_pointer(error);
    fail(error, "%s", foreign->message);
}

void *error_locate(GError **error, const Source *source, size_t offset)
{
    if (!error || !*error || error_location(*error) || !source)
        return NULL;
    adopt(error);
    /* The end of a file is shown at the end of its last line. */
    if (offset >= source->length)
        offset = source->length - g_str_has_suffix(source->text, "\n");
    *pleach_error_get_private(*error) = (Location){source_ref(source), offset};
    return NULL;
}

void *error_reclassify(GError **error, ErrorCode code)
{
    if (error && *error) {
        adopt(error);
        (*error)->code = (gint)code;
    }
    return NULL;
}

void *error_classify(GError **error, ErrorCode code)
{
    return error && error_code(*error) == ERROR_FAILED ? error_reclassify(error, code) : NULL;
}

ErrorCode error_code(const GError *error)
{
    if (!error)
        return ERROR_NONE;
    return error->domain == pleach_error_quark() ? (ErrorCode)error->code : ERROR_FAILED;
}

const char *error_code_name(ErrorCode code)
{
#define ERROR_NAME(code, name) [code] = (name),
    static const char *const names[] = {ERROR_CODES(ERROR_NAME)};
#undef ERROR_NAME
    return names[code];
}

Status error_status(const GError *error)
{
    return error_code(error) == ERROR_ILLEGAL ? STATUS_ILLEGAL : STATUS_ERROR;
}

const Location *error_location(const GError *error)
{
    const Location *location =
        error->domain == pleach_error_quark() ? pleach_error_get_private(error) : NULL;
    return location && location->source ? location : NULL;
}

static size_t characters_in(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t k = 0; k < length; k++)
        count += (text[k] & 0xc0) != 0x80;
    return count;
}

size_t location_column(const Location *location)
{
    const size_t start = source_line_start(location->source, location->offset);
    return 1 + characters_in(location->source->text + start, location->offset - start);
}

/* Appends the line of the location, cut to what is near it, and a caret. */
static void append_excerpt(GString *out, const Location *location)
{
    const char *text = location->source->text;
    const size_t offset = location->offset;
    const size_t start = source_line_start(location->source, offset);
    const size_t end = offset + strcspn(text + offset, "\r\n");
    const bool cut_left = offset - start > EXCERPT_REACH + 10;
    const size_t from = cut_left ? offset - EXCERPT_REACH : start;
    const size_t to = MIN(end, offset + EXCERPT_REACH);
    g_string_append_printf(out, "\n  %s%.*s%s\n  %*s^", cut_left ? "..." : "", (int)(to - from),
                           text + from, to < end ? "..." : "",
                           (int)characters_in(text + from, offset - from) + (cut_left ? 3 : 0), "");
}

char *error_format(const GError *error)
{
    g_autoptr(GString) out = g_string_new("");
    const Location *location = error_location(error);
    const int headline = (int)strcspn(error->message, "\n");
    if (location)
        g_string_printf(out, "%s:%zu:%zu: ", location->source->name,
                        source_line_of(location->source, location->offset),
                        location_column(location));
    else
        g_string_assign(out, "pleach: ");
    g_string_append_len(out, error->message, headline);
    if (location)
        append_excerpt(out, location);
    g_string_append(out, error->message + headline);
    return printable(out->str);
}

/* The least number of insertions, deletions, replacements and swaps between two short words. */
static size_t distance(const char *first, const char *second)
{
    enum { LONGEST = 32 };
    const size_t rows = strlen(first);
    const size_t columns = strlen(second);
    if (rows >= LONGEST || columns >= LONGEST)
        return SIZE_MAX;
    size_t cost[LONGEST][LONGEST];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const bool differ = g_ascii_tolower(first[i - 1]) != g_ascii_tolower(second[j - 1]);
            cost[i][j] = MIN(cost[i - 1][j - 1] + differ, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && first[i - 1] == second[j - 2] && first[i - 2] == second[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

char *suggestion(const char *word, const GPtrArray *candidates)
{
    const char *best = NULL;
    size_t least = MIN(strlen(word) / 3 + 2, strlen(word) + (strlen(word) == 1));
    FOR_EACH (const char, candidate, candidates) {
        const size_t cost = distance(word, candidate);
        if (cost < least) {
            least = cost;
            best = candidate;
        }
    }
    return best ? g_strdup_printf("; did you mean `%s`?", best) : g_strdup("");
}

char *printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_sized_new(strlen(valid));
    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        const gunichar character = g_utf8_get_char(next);
        if (character != '\n' && g_unichar_iscntrl(character))
            g_string_append_c(out, character == '\t' ? ' ' : '?');
        else
            g_string_append_unichar(out, character);
    }
    return g_string_free(out, false);
}
