#include "transforms/choices.h"

enum { LONGEST_COUNTED_RANGE = 12 };

static bool add_range(GArray *values, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "..", 3);
    const guint count = g_strv_length(parts);
    gint64 numbers[3] = {0, 0, 1};
    for (guint k = 0; k < count; k++)
        if (!g_ascii_string_to_signed(g_strstrip(parts[k]), 10, -G_MAXINT, G_MAXINT, &numbers[k],
                                      NULL))
            return false;
    const long first = numbers[0];
    const long last = numbers[count > 1];
    const bool doubles = count == 2 && first > 0 && last - first >= LONGEST_COUNTED_RANGE;
    if (count == 0 || last < first || numbers[2] < 1)
        return false;
    long value = first;
    for (; value < last && values->len <= MOST_CHOICES; value += doubles ? value : numbers[2])
        g_array_append_val(values, value);
    if (value == last || doubles)
        g_array_append_val(values, last);
    return true;
}

GArray *choices_read(const char *word, GError **error)
{
    g_autoptr(GArray) values = array_of(sizeof(long), NULL);
    const bool is_braced = *word == '{' && g_str_has_suffix(word, "}");
    g_autofree char *inside = g_strndup(word + is_braced, is_braced ? strlen(word) - 2 : 0);
    g_auto(GStrv) items = g_strsplit(inside, ",", -1);
    bool is_read = items[0];
    for (char **item = items; is_read && *item; item++)
        is_read = add_range(values, *item);
    return is_read ? g_steal_pointer(&values)
                   : fail(error,
                          "in `%s`, expected whole numbers without spaces, such as {16,32,64}, "
                          "{64..512} or {32..128..32}",
                          word);
}
