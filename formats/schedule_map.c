/* The input of isl's code generator: a schedule map, a context and options. */
#include "formats/readers.h"

static void *read_next(isl_ctx *ctx, const Source *source, size_t *offset, Notation notation,
                       const char *what, GError **error)
{
    *offset += strspn(source->text + *offset, " \t\n");
    if (*offset == source->length)
        return fail_at(error, source, *offset, "%s is missing; is the file cut short?", what);
    const Snippet text = {source->text + *offset, notation_length(source->text + *offset), source,
                          *offset};
    *offset += text.length;
    return notation_read(ctx, notation, text, error);
}

/* The same text with spaces for its comments, which may stand inside the maps. */
static Source *without_comments(const Source *source)
{
    Source *bare = source_new(source->name, source->text, source->length);
    for (char *comment = bare->text; (comment = strchr(comment, '#'));)
        memset(comment, ' ', strcspn(comment, "\n"));
    return bare;
}

bool read_schedule_map(const Reading *reading, const Source *source, GPtrArray *programs,
                       GError **error)
{
    g_autoptr(Source) bare = without_comments(source);
    size_t offset = 0;
    g_autoptr(isl_union_map) schedule =
        read_next(reading->ctx, bare, &offset, NOTATION_UNION_MAP, "the schedule", error);
    const size_t context_offset = offset;
    g_autoptr(isl_set) context = schedule ? read_next(reading->ctx, bare, &offset, NOTATION_SET,
                                                      "the context, such as `{ : }`,", error)
                                          : NULL;
    g_autoptr(isl_union_map) options =
        context ? read_next(reading->ctx, bare, &offset, NOTATION_UNION_MAP,
                            "the map of options, such as `{ }`,", error)
                : NULL;
    if (!options)
        return false;
    offset += strspn(bare->text + offset, " \t\n");
    if (offset < bare->length)
        return fail_at(error, bare, offset, "text after the schedule, its context and its options");
    if (set_rank(context) > 0)
        return fail_at(error, bare, context_offset + 1,
                       "the context must be a set of parameters, such as `[N] -> { : N > 0 }`");
    g_autoptr(GArray) schedules = schedules_new();
    g_autoptr(GPtrArray) maps = maps_in_order(schedule, isl_dim_in);
    FOR_EACH (isl_map, map, maps) {
        Scheduled *last =
            schedules->len ? &g_array_index(schedules, Scheduled, schedules->len - 1) : NULL;
        const Scheduled scheduled = {isl_set_coalesce(isl_map_domain(copy(map))), copy(map)};
        const bool repeats = last && tuple_of(isl_set_get_space(last->instances)) ==
                                         tuple_of(isl_set_get_space(scheduled.instances));
        g_array_append_val(schedules, scheduled);
        if (repeats)
            return fail_at(error, bare, 0,
                           "the statement %s is scheduled into two different spaces",
                           isl_set_get_tuple_name(scheduled.instances));
    }
    Program *program = program_new(reading->ctx, "isl schedule map");
    program->context = isl_set_intersect(program->context, isl_set_params(copy(context)));
    if (strstr(bare->text, "separation_class"))
        g_ptr_array_add(program->notices,
                        g_strdup("trees have no separation classes, so those options are left out; "
                                 "`isolate` does their work"));
    return reader_finish(programs, program,
                         tree_from_schedules(reading->ctx, schedules, false, options), source,
                         error);
}
