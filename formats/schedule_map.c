/* The input of isl's code generator: a schedule map, a context and options. */
#include "formats/flat.h"

typedef struct {
    isl_ctx *ctx;
    const Source *source;
    const char *text;  /* The same without comments. */
    size_t last, next; /* Where the object that was read last starts, and the one after it. */
    GError **error;
} MapReader;

static void *read_next(MapReader *reader, Notation notation)
{
    const char *start = reader->text + (reader->last = reader->next);
    const Snippet text = {start, notation_length(start), reader->source, reader->last, 0};
    reader->next += text.length + strspn(start + text.length, " \t\n");
    return notation_read(reader->ctx, notation, text, reader->error);
}

static GArray *read_schedules(MapReader *reader)
{
    g_autoptr(isl_union_map) schedule = read_next(reader, NOTATION_UNION_MAP);
    if (!schedule)
        return NULL;
    g_autoptr(GArray) schedules = schedules_new();
    g_autoptr(GPtrArray) maps = maps_in_order(schedule, isl_dim_in);
    const Tuple *last = NULL;
    FOR_EACH (isl_map, map, maps) {
        const Tuple *statement = tuple_of(isl_space_domain(isl_map_get_space(map)));
        if (statement == last)
            return fail_at(reader->error, reader->source, reader->last,
                           "the statement %s is scheduled into two different spaces", last->name);
        last = statement;
        const Scheduled scheduled = {isl_set_coalesce(isl_map_domain(copy(map))), copy(map)};
        g_array_append_val(schedules, scheduled);
    }
    return g_steal_pointer(&schedules);
}

static bool read_context(MapReader *reader, Program *program)
{
    g_autoptr(isl_set) context = read_next(reader, NOTATION_SET);
    if (context && set_rank(context) > 0)
        return fail_at(reader->error, reader->source, reader->last,
                       "the context must be a set of parameters, such as `[N] -> { : N > 0 }`");
    program->context = isl_set_intersect(program->context, isl_set_params(copy(context)));
    return context;
}

bool read_schedule_map(const Reading *reading, const Source *source, GPtrArray *programs,
                       GError **error)
{
    g_autofree char *text = blank_comments(g_strdup(source->text));
    MapReader reader = {reading->ctx, source, text, 0, strspn(text, " \t\n"), error};
    g_autoptr(Program) program = program_new(reading->ctx, "isl schedule map");
    g_autoptr(GArray) schedules = read_schedules(&reader);
    const bool has_context = text[reader.next];
    if (!schedules || (has_context && !read_context(&reader, program)))
        return false;
    const bool has_options = text[reader.next];
    g_autoptr(isl_union_map) options = has_options ? read_next(&reader, NOTATION_UNION_MAP) : NULL;
    if (has_options && (!options || !flat_check_options(options, error)))
        return error_locate(error, source, reader.last);
    if (text[reader.next])
        return fail_at(error, source, reader.next,
                       "text after the schedule, its context and its options");
    if (!has_options)
        g_ptr_array_add(program->notices,
                        g_strdup_printf("%s has no %soptions after its schedule, so none are used",
                                        source->name, has_context ? "" : "context or "));
    return flat_finish(programs, g_steal_pointer(&program), schedules,
                       (FlatStyle){.options = options}, source, error);
}
