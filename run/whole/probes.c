#include "run/whole/probes.h"

#include "base/notation.h"
#include "base/sets.h"
#include "run/harness.h"
#include "run/whole/stand_in.h"

static bool is_noted(const Parameter *parameter, SizesNoted sizes)
{
    const bool is_variable = identifier_length(parameter->spelling) == strlen(parameter->spelling);
    return !parameter->formula && sizes >= (is_variable ? SIZES_OF_VARIABLES : SIZES_ALL);
}

static char *timed_text(const Part *part, guint number, SizesNoted sizes)
{
    const Region *region = part->program->region;
    /* Variables that the region declares for what follows it cannot go into a block. */
    const bool is_block = region->declarations->len == 0 || region->needs_block;
    GString *text = g_string_new("");
    g_string_printf(text,
                    "#define PLEACH_SITE %u\n%s struct pleach_call pleach_call%u;\n"
                    "if (pleach_enter(&pleach_call%u, PLEACH_SITE)) {\n"
                    "__builtin_memset(pleach_call%u.values, 0, sizeof pleach_call%u.values);\n",
                    number, is_block ? "{" : ";", number, number, number, number);
    unsigned count = 0;
    FOR_ITEMS (const Parameter, parameter, part->program->parameters)
        if (is_noted(parameter, sizes))
            g_string_append_printf(text, "pleach_call%u.values[%u] = (long)(%s);\n", number,
                                   count++, parameter->spelling);
    g_autofree char *own = region_text(region);
    g_string_append_printf(text,
                           "pleach_start(&pleach_call%u); }\n#line %zu\n%s\n"
                           "pleach_leave(&pleach_call%u); %s\n#undef PLEACH_SITE\n",
                           number, source_line_of(region->file, region->span.start),
                           part->text ? part->text : own, number, is_block ? "}" : "");
    return g_string_free(text, false);
}

char *probed_source(const Source *file, const GArray *parts, SizesNoted sizes, const char *report,
                    bool says_started)
{
    g_autoptr(GPtrArray) regions = g_ptr_array_new();
    g_autoptr(GPtrArray) texts = list_of(g_free);
    guint most_values = 1;
    for (guint k = 0; k < parts->len; k++) {
        const Part *part = &g_array_index(parts, Part, k);
        if (!same_text(part->program->region->file->name, file->name))
            continue;
        g_ptr_array_add(regions, part->program->region);
        g_ptr_array_add(texts, part->is_timed ? timed_text(part, k, sizes) : g_strdup(part->text));
        most_values = MAX(most_values, sizes == SIZES_NONE ? 0 : part->program->parameters->len);
    }
    g_autofree char *path = g_strescape(report, NULL);
    g_autofree char *started = g_strescape(says_started ? STARTED_MARK : "", NULL);
    g_autofree char *rest = stand_in_text(file, regions, texts);
    return g_strdup_printf("#define PLEACH_SITES %u\n#define PLEACH_VALUES %u\n"
                           "#define PLEACH_REPORT \"%s\"\n#define PLEACH_STARTED \"%s\"\n%s%s",
                           MAX(parts->len, 1), most_values, path, started, driver_text("probe.h"),
                           rest);
}

static void record_clear(gpointer data)
{
    g_array_unref(((PartRecord *)data)->sizes);
}

void observation_clear(Observation *observation)
{
    g_free(observation->output);
    g_clear_pointer(&observation->records, g_array_unref);
    *observation = (Observation){0};
}

static long next_number(char **text)
{
    return strtol(*text, text, 10);
}

/* Several processes add up; the sizes are those of the one that adds the most. */
static void read_site(const Observation *observation, char *line, const GArray *parts,
                      SizesNoted sizes)
{
    const long number = next_number(&line);
    if (number < 0 || number >= parts->len)
        return;
    PartRecord *record = observed_part(observation, (guint)number);
    record->calls += next_number(&line);
    record->fallbacks += next_number(&line);
    const double seconds = 1e-9 * (double)next_number(&line);
    record->inner_seconds += 1e-9 * (double)next_number(&line);
    FOR_ITEMS (const Parameter, parameter, g_array_index(parts, Part, number).program->parameters)
        if (is_noted(parameter, sizes) && seconds > record->seconds)
            settings_put(record->sizes, parameter->name, next_number(&line));
    record->seconds += seconds;
}

bool observation_read(Observation *observation, const char *report, const GArray *parts,
                      SizesNoted sizes)
{
    observation->records = array_of(sizeof(PartRecord), record_clear);
    for (guint k = 0; k < parts->len; k++)
        g_array_append_vals(observation->records, &(PartRecord){.sizes = settings_new()}, 1);
    g_auto(GStrv) lines = g_strsplit(report, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *rest = *line + strcspn(*line, " ");
        if (g_str_has_prefix(*line, "run ")) {
            observation->seconds += 1e-9 * (double)next_number(&rest);
        } else if (g_str_has_prefix(*line, "site ")) {
            read_site(observation, rest, parts, sizes);
        } else if (g_str_has_prefix(*line, "target ")) {
            const unsigned width = (unsigned)next_number(&rest);
            observation->vector_bytes = MAX(observation->vector_bytes, width);
            observation->has_openmp |= next_number(&rest) != 0;
        }
    }
    return observation->seconds > 0;
}
