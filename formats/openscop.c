/* OpenScop, as Clan, Pluto and Clay write it. */
#include "formats/flat.h"
#include "formats/matrix.h"

/* One statement as the file has it. Names come later than the matrices that they belong to. */
typedef struct {
    isl_map *domain, *scattering;
    GArray *accesses; /* Of Access, with only a relation and its kind. */
    GPtrArray *iterators;
    char *body;
    size_t offset;
} Entry;

typedef struct {
    Lines lines;
    GPtrArray *parameters, *dimensions;
    int parameter_count;
    GArray *entries;
    GHashTable *array_names; /* By identifier. */
} Scop;

static void relation_clear(gpointer data)
{
    isl_map_free(((Access *)data)->relation);
}

static void entry_clear(gpointer data)
{
    Entry *entry = data;
    isl_map_free(entry->domain);
    isl_map_free(entry->scattering);
    g_array_unref(entry->accesses);
    g_clear_pointer(&entry->iterators, g_ptr_array_unref);
    g_free(entry->body);
}

/* Takes an extension from its opening tag through its closing one, and gives what is between. */
static bool take_extension(Lines *lines, char **name, Lines *inside, size_t *end)
{
    g_autofree char *line = lines_take(lines, "an extension such as <body>");
    if (!line || *line != '<' || line[1] == '/' || !strchr(line, '>'))
        return lines_fail(lines, "expected an extension such as <body> here; is a count wrong?");
    *name = g_strndup(line + 1, strcspn(line + 1, ">"));
    g_autofree char *closing = g_strdup_printf("</%s>", *name);
    *inside = *lines;
    inside->next = lines->last + strlen(*name) + 2;
    const char *found = strstr(lines->source->text + inside->next, closing);
    if (!found)
        return lines_fail(lines, "<%s> is never closed; is the file cut short?", *name);
    *end = (size_t)(found - lines->source->text);
    lines->next = *end + strlen(closing);
    return true;
}

static bool read_body(Lines *inside, size_t end, bool has_coordinates, Entry *entry)
{
    size_t count = 0;
    if (has_coordinates && !lines_count(inside, "the number of accesses", &count))
        return false;
    for (; count > 0 && inside->next < end; count--)
        g_free(lines_take(inside, "the position of an access"));
    if (!lines_count(inside, "the number of iterators", &count))
        return false;
    g_clear_pointer(&entry->iterators, g_ptr_array_unref);
    if (count > 0 && !(entry->iterators = lines_names(inside, "names of iterators", count)))
        return false;
    g_free(lines_peek(inside));
    g_free(entry->body);
    entry->body =
        g_strstrip(g_strndup(inside->source->text + inside->next, end - MIN(end, inside->next)));
    return true;
}

static bool read_relation(Scop *scop, Entry *entry)
{
    static const char *const kinds[] = {"DOMAIN", "SCATTERING", "READ", "WRITE", "MAY_WRITE", NULL};
    g_autofree char *kind = lines_take(&scop->lines, "a relation");
    if (!kind || !g_strv_contains(kinds, kind))
        return lines_fail(
            &scop->lines,
            "expected DOMAIN, SCATTERING, READ, WRITE or MAY_WRITE here; is a count wrong?");
    isl_map **slot = *kind == 'D' ? &entry->domain : NULL;
    if (*kind == 'S')
        slot = &entry->scattering;
    if (slot && *slot)
        return lines_fail(&scop->lines, "a second %s for one statement", kind);
    if (*kind == 'D' && (entry->scattering || entry->accesses->len > 0))
        return lines_fail(&scop->lines, "a statement's DOMAIN must come first");
    /* A statement without a domain runs once. */
    isl_map *relation =
        matrix_read(&scop->lines, kind, entry->domain ? map_rank(entry->domain, isl_dim_out) : 0,
                    scop->parameter_count);
    if (slot)
        *slot = relation;
    else
        g_array_append_val(entry->accesses, ((Access){.relation = relation,
                                                      .reads = *kind == 'R',
                                                      .writes = *kind != 'R',
                                                      .is_certain = *kind != 'M'}));
    return relation;
}

static bool read_statement(Scop *scop)
{
    size_t count = 0;
    if (!lines_count(&scop->lines, "the number of a statement's relations", &count))
        return false;
    g_array_append_val(scop->entries, ((Entry){.accesses = array_of(sizeof(Access), relation_clear),
                                               .offset = scop->lines.last}));
    Entry *entry = &g_array_index(scop->entries, Entry, scop->entries->len - 1);
    for (; count > 0; count--)
        if (!read_relation(scop, entry))
            return false;
    if (!lines_count(&scop->lines, "the number of a statement's extensions", &count))
        return false;
    for (; count > 0; count--) {
        g_autofree char *name = NULL;
        Lines inside;
        size_t end = 0;
        if (!take_extension(&scop->lines, &name, &inside, &end) ||
            (g_str_has_suffix(name, "body") &&
             !read_body(&inside, end, same_text(name, "extbody"), entry)))
            return false;
    }
    return true;
}

static bool read_array_names(Scop *scop, Lines *inside)
{
    size_t count = 0;
    if (!lines_count(inside, "the number of arrays", &count))
        return false;
    for (; count > 0; count--) {
        g_autofree char *line = lines_take(inside, "an array's number and name");
        char *name = NULL;
        const long number = line ? strtol(line, &name, 10) : 0;
        if (!line || name == line)
            return lines_fail(inside, "expected an array's number and name here");
        g_hash_table_insert(scop->array_names, GSIZE_TO_POINTER(number),
                            (gpointer)notation_name(g_strstrip(name)));
    }
    return true;
}

static bool read_trailer(Scop *scop)
{
    for (;;) {
        g_autofree char *line = lines_peek(&scop->lines);
        g_autofree char *name = NULL;
        Lines inside;
        size_t end = 0;
        if (!line || g_str_has_prefix(line, "</OpenScop>")) {
            g_autofree char *closing = lines_take(&scop->lines, "</OpenScop>");
            return closing;
        }
        if (!take_extension(&scop->lines, &name, &inside, &end) ||
            (same_text(name, "arrays") && !read_array_names(scop, &inside)))
            return false;
        g_free(lines_peek(&inside));
        if (same_text(name, "scatnames") && !scop->dimensions && inside.next < end)
            scop->dimensions = lines_names(&inside, "names of dimensions", 0);
    }
}

static isl_map *read_context(Scop *scop)
{
    Lines *lines = &scop->lines;
    g_free(lines_take(lines, "the language"));
    g_autofree char *keyword = lines_take(lines, "CONTEXT");
    if (!same_text(keyword, "CONTEXT"))
        return lines_fail(lines, "expected CONTEXT here");
    g_autoptr(isl_map) context = matrix_read(lines, "the context", 0, -1);
    size_t has_names = 0;
    if (!context || !lines_count(lines, "the flag for names of parameters", &has_names))
        return NULL;
    scop->parameter_count = (int)map_rank(context, isl_dim_param);
    g_autofree char *name = NULL;
    Lines inside;
    size_t end = 0;
    if (has_names && !take_extension(lines, &name, &inside, &end))
        return NULL;
    if (has_names && scop->parameter_count > 0 &&
        !(scop->parameters =
              lines_names(&inside, "names of parameters", (size_t)scop->parameter_count)))
        return NULL;
    return g_steal_pointer(&context);
}

/* The first output of an access is the array's number. */
static bool add_access(Scop *scop, Program *program, Statement *statement, isl_set *instances,
                       const Access *read, size_t offset)
{
    g_autoptr(isl_map) relation = isl_map_detect_equalities(
        matrix_from_instances(copy(read->relation), instances, scop->parameters));
    long number = 0;
    if (map_rank(relation, isl_dim_out) == 0 ||
        !value_as_long(isl_map_plain_get_val_if_fixed(relation, isl_dim_out, 0), &number))
        return fail_at(scop->lines.error, scop->lines.source, offset,
                       "an access of %s does not name one array in its first output",
                       statement->tuple->name);
    g_autofree char *numbered = g_strdup_printf("A%lu", (unsigned long)number);
    const char *name = g_hash_table_lookup(scop->array_names, GSIZE_TO_POINTER(number));
    Access *access = program_add_access(
        program, statement,
        isl_map_set_tuple_name(isl_map_project_out(copy(relation), isl_dim_out, 0, 1), isl_dim_out,
                               name ? name : numbered));
    access->reads = read->reads;
    access->writes = read->writes;
    access->is_certain = read->is_certain;
    return true;
}

static bool add_program(Scop *scop, isl_map *context, GPtrArray *programs)
{
    g_autoptr(Program) program = program_new(scop->lines.ctx, "OpenScop");
    program->context = isl_set_intersect(
        program->context, isl_map_params(matrix_name_parameters(copy(context), scop->parameters)));
    g_autoptr(GArray) schedules = schedules_new();
    FOR_ITEMS (const Entry, entry, scop->entries) {
        if (!entry->scattering != !g_array_index(scop->entries, Entry, 0).scattering)
            return fail_at(scop->lines.error, scop->lines.source, entry->offset,
                           "either all statements have a SCATTERING or none has");
        isl_map *domain =
            entry->domain ? copy(entry->domain) : isl_map_universe(isl_map_get_space(context));
        isl_set *instances =
            matrix_instances(domain, schedules->len + 1, entry->iterators, scop->parameters);
        isl_map *schedule =
            entry->scattering
                ? matrix_from_instances(copy(entry->scattering), instances, scop->parameters)
                : isl_map_from_domain(isl_set_universe(isl_set_get_space(instances)));
        g_array_append_val(schedules, ((Scheduled){instances, schedule}));
        Statement *statement = program_add_statement(program, instances);
        if (entry->body && *entry->body)
            program_set_text(program, statement, entry->body);
        FOR_ITEMS (const Access, access, entry->accesses)
            if (!add_access(scop, program, statement, instances, access, entry->offset))
                return false;
    }
    return flat_finish(programs, g_steal_pointer(&program), schedules,
                       (FlatStyle){true, scop->dimensions, NULL}, scop->lines.source,
                       scop->lines.error);
}

static bool read_scop(Scop *scop, GPtrArray *programs)
{
    g_autoptr(isl_map) context = read_context(scop);
    size_t count = 0;
    if (!context || !lines_count(&scop->lines, "the number of statements", &count))
        return false;
    for (; count > 0; count--)
        if (!read_statement(scop))
            return false;
    return read_trailer(scop) && add_program(scop, context, programs);
}

/* Moves past the next opening tag. Other output may stand between the scops. */
static bool find_scop(Lines *lines)
{
    static const char opening[] = "<OpenScop>";
    for (char *next; (next = lines_peek(lines));) {
        g_autofree char *line = next;
        g_free(lines_take(lines, opening));
        if (g_str_has_prefix(opening, line))
            return true;
    }
    return false;
}

bool read_openscop(const Reading *reading, const Source *source, GPtrArray *programs,
                   GError **error)
{
    Lines lines = {reading->ctx, source, 0, 0, error, false};
    while (find_scop(&lines)) {
        g_autoptr(GArray) entries = array_of(sizeof(Entry), entry_clear);
        g_autoptr(GHashTable) array_names = pointer_table(NULL);
        Scop scop = {lines, .entries = entries, .array_names = array_names};
        const bool read = read_scop(&scop, programs);
        g_clear_pointer(&scop.parameters, g_ptr_array_unref);
        g_clear_pointer(&scop.dimensions, g_ptr_array_unref);
        if (!read)
            return false;
        lines = scop.lines;
    }
    return programs->len > 0 || fail_at(error, source, 0, "<OpenScop> must be alone on its line");
}
