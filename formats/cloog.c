/* CLooG's input: a context, domains and scattering functions. */
#include "formats/flat.h"
#include "formats/matrix.h"

/* Before a flag CLooG passes over lines of words, such as names that are not asked for. */
static void skip_words(Lines *lines)
{
    for (char *line; (line = lines_peek(lines)); g_free(lines_take(lines, ""))) {
        const bool is_words = identifier_length(line) > 0;
        g_free(line);
        if (!is_words)
            return;
    }
}

/* A flag, and if it is set and there is anything to name, a line of names. */
static GPtrArray *read_names(Lines *lines, const char *what, size_t count)
{
    g_autofree char *flag = g_strdup_printf("the flag for %s", what);
    size_t given = 0;
    skip_words(lines);
    if (!lines_count(lines, flag, &given))
        return NULL;
    GPtrArray *names = given && count ? lines_names(lines, what, count) : g_ptr_array_new();
    skip_words(lines);
    return names;
}

static GPtrArray *read_domains(Lines *lines, int parameters, unsigned *deepest)
{
    g_autoptr(GPtrArray) domains = list_of(isl_map_free);
    g_autoptr(GRegex) three_numbers =
        g_regex_new("^-?\\d+\\s+-?\\d+\\s+-?\\d+(\\s+[^-\\d\\s].*)?$", 0, 0, NULL);
    size_t count = 0;
    if (!lines_count(lines, "the number of statements", &count))
        return NULL;
    for (size_t k = 0; k < count; k++) {
        g_autofree char *what = g_strdup_printf("the domain of S%zu", k + 1);
        isl_map *domain = matrix_read(lines, what, 0, parameters);
        if (!domain)
            return NULL;
        g_ptr_array_add(domains, domain);
        *deepest = MAX(*deepest, map_rank(domain, isl_dim_out));
        g_autofree char *options = lines_take(lines, "the `0 0 0` after a domain");
        if (!options || !g_regex_match(three_numbers, options, 0, NULL))
            return lines_fail(
                lines, "expected `0 0 0` after %s; has it more rows than its header says?", what);
    }
    return g_steal_pointer(&domains);
}

/* Gives the names of the scattering dimensions. */
static GPtrArray *read_scatterings(Lines *lines, GArray *schedules, const GPtrArray *names,
                                   int parameters)
{
    size_t count = 0;
    if (!lines_count(lines, "the number of scattering functions", &count))
        return NULL;
    if (count != 0 && count != schedules->len)
        return lines_fail(lines, "there are %u statements but %zu scattering functions",
                          schedules->len, count);
    FOR_ITEMS (Scheduled, scheduled, schedules) {
        g_autofree char *what =
            g_strdup_printf("the scattering of %s", isl_set_get_tuple_name(scheduled->instances));
        isl_map *scattering =
            count ? matrix_read(lines, what, set_rank(scheduled->instances), parameters) : NULL;
        if (count && !scattering)
            return NULL;
        scheduled->schedule =
            count ? matrix_from_instances(scattering, scheduled->instances, names)
                  : isl_map_from_domain(isl_set_universe(isl_set_get_space(scheduled->instances)));
    }
    /* Without the flag, only a line end shows that the last number is whole. */
    g_autofree char *rest =
        g_str_has_suffix(lines->source->text, "\n") ? lines_peek(lines) : g_strdup("");
    return count && rest ? read_names(lines, "names of scattering dimensions", 1)
                         : g_ptr_array_new();
}

bool read_cloog(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    Lines lines = {reading->ctx, source, 0, 0, error, true};
    g_free(lines_take(&lines, "the language"));
    g_autoptr(isl_map) context = matrix_read(&lines, "the context", 0, -1);
    const int count = context ? (int)map_rank(context, isl_dim_param) : 0;
    g_autoptr(GPtrArray) parameters =
        context ? read_names(&lines, "names of parameters", (size_t)count) : NULL;
    unsigned deepest = 0;
    g_autoptr(GPtrArray) domains = parameters ? read_domains(&lines, count, &deepest) : NULL;
    g_autoptr(GPtrArray) iterators = NULL;
    if (domains)
        iterators =
            domains->len ? read_names(&lines, "names of iterators", deepest) : g_ptr_array_new();
    if (!iterators)
        return false;
    g_autoptr(GArray) schedules = schedules_new();
    for (guint k = 0; k < domains->len; k++)
        g_array_append_val(schedules,
                           ((Scheduled){matrix_instances(copy((isl_map *)domains->pdata[k]), k + 1,
                                                         iterators, parameters),
                                        NULL}));
    g_autoptr(GPtrArray) dimensions =
        domains->len ? read_scatterings(&lines, schedules, parameters, count) : g_ptr_array_new();
    if (!dimensions)
        return false;
    Program *program = program_new(reading->ctx, "CLooG");
    program->context = isl_set_intersect(
        program->context, isl_map_params(matrix_name_parameters(copy(context), parameters)));
    return flat_finish(programs, program, schedules, (FlatStyle){true, dimensions, NULL}, source,
                       error);
}
