#include "formats/matrix.h"

#include "base/limits.h"

#include <isl/mat.h>

char *lines_peek(Lines *lines)
{
    const char *text = lines->source->text;
    while (text[lines->next += strspn(text + lines->next, " \t\n\f\v")] == '#')
        lines->next += strcspn(text + lines->next, "\n");
    return text[lines->next]
               ? g_strchomp(g_strndup(text + lines->next, strcspn(text + lines->next, "#\n")))
               : NULL;
}

char *lines_take(Lines *lines, const char *what)
{
    char *line = lines_peek(lines);
    lines->last = lines->next;
    lines->next += strcspn(lines->source->text + lines->next, "\n");
    return line ? line
                : lines_fail(lines, "the file ends where %s should be; is it cut short?", what);
}

void *lines_fail(Lines *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail_at(lines->error, lines->source, lines->last, "%s", message);
}

static GPtrArray *words_of(const char *line)
{
    GPtrArray *words = list_of(g_free);
    while (*(line += strspn(line, " \t"))) {
        g_ptr_array_add(words, g_strndup(line, strcspn(line, " \t")));
        line += strcspn(line, " \t");
    }
    return words;
}

static bool is_integer(const char *word)
{
    word += *word == '-' || *word == '+';
    return *word && strspn(word, G_CSET_DIGITS) == strlen(word);
}

/* The integers that start the next line. Words after them are a comment. */
static GPtrArray *take_integers(Lines *lines, const char *what)
{
    g_autofree char *line = lines_take(lines, what);
    g_autoptr(GPtrArray) words = line ? words_of(line) : NULL;
    guint count = 0;
    while (words && count < words->len && is_integer(words->pdata[count]))
        count++;
    if (!words || count == 0)
        return lines_fail(lines, "expected %s here", what);
    g_ptr_array_set_size(words, (gint)count);
    return g_steal_pointer(&words);
}

static bool as_count(Lines *lines, const char *word, const char *what, size_t *count)
{
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(word + (*word == '+'), 10, 0, G_MAXINT, &value, NULL))
        return lines_fail(lines, "%s cannot be %s", what, word);
    *count = value;
    return true;
}

bool lines_count(Lines *lines, const char *what, size_t *count)
{
    g_autoptr(GPtrArray) numbers = take_integers(lines, what);
    if (numbers && numbers->len > 1)
        return lines_fail(lines,
                          "expected %s here, which is one number; has the matrix before it more "
                          "rows than its header says?",
                          what);
    return numbers && as_count(lines, numbers->pdata[0], what, count);
}

GPtrArray *lines_names(Lines *lines, const char *what, size_t count)
{
    g_autofree char *line = lines_take(lines, what);
    g_autoptr(GPtrArray) words = line ? words_of(line) : NULL;
    if (!words || words->len < count)
        return lines_fail(lines, "expected %zu %s here", count, what);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_EACH (const char, word, words) {
        gpointer name = (gpointer)notation_name(word);
        if (names->len < count && !g_hash_table_add(seen, name))
            return lines_fail(lines, "`%s` occurs twice among the %s", word, what);
        g_ptr_array_add(names, name);
    }
    return g_steal_pointer(&names);
}

typedef struct {
    size_t rows, columns, outputs, inputs, locals, parameters;
} Header;

static bool read_header(Lines *lines, const GPtrArray *numbers, const char *what, Header *header)
{
    size_t *const fields[] = {&header->rows,   &header->columns, &header->outputs,
                              &header->inputs, &header->locals,  &header->parameters};
    if (numbers->len != 2 && numbers->len != 6)
        return lines_fail(lines,
                          "expected the header of %s, which is 2 or 6 numbers, and this line has "
                          "%u; is a row count wrong?",
                          what, numbers->len);
    for (guint k = 0; k < numbers->len; k++)
        if (!as_count(lines, numbers->pdata[k], "a size of a matrix", fields[k]))
            return false;
    if (header->columns > MOST_MATRIX_COLUMNS || header->rows > MOST_MATRIX_ROWS)
        return lines_fail(lines, "larger than the limit of %d rows and %d columns",
                          MOST_MATRIX_ROWS, MOST_MATRIX_COLUMNS);
    if (numbers->len == 2)
        header->outputs = MAX(header->columns, 2) - 2;
    const size_t needed =
        2 + header->outputs + header->inputs + header->locals + header->parameters;
    return needed == header->columns ||
           lines_fail(lines, "%s has %zu columns, but its dimensions and parameters need %zu", what,
                      header->columns, needed);
}

/* What a matrix must have. */
typedef struct {
    const char *what;
    unsigned inputs;
    int parameters;
} Shape;

static isl_map *last_outputs_as(TAKE isl_map *map, enum isl_dim_type side, unsigned count)
{
    const unsigned outputs = map_rank(map, isl_dim_out);
    return map_rank(map, side) == 0 && count <= outputs
               ? isl_map_move_dims(map, side, 0, isl_dim_out, outputs - count, count)
               : map;
}

static isl_map *in_shape(Lines *lines, TAKE isl_map *matrix, Shape shape, bool infers)
{
    g_autoptr(isl_map) map = matrix;
    const bool is_context = shape.parameters < 0;
    if (infers || is_context) {
        map = last_outputs_as(map, isl_dim_param,
                              is_context ? map_rank(map, isl_dim_out) : (unsigned)shape.parameters);
        map = last_outputs_as(map, isl_dim_in, shape.inputs);
    }
    if (!map)
        return lines_fail(lines, "isl cannot hold %s", shape.what);
    if (!is_context && map_rank(map, isl_dim_param) != (unsigned)shape.parameters)
        return lines_fail(lines, "%s has %u parameters, but the context has %d", shape.what,
                          map_rank(map, isl_dim_param), shape.parameters);
    if (map_rank(map, isl_dim_in) != shape.inputs)
        return lines_fail(lines, "%s has %u input dimensions, and should have %u", shape.what,
                          map_rank(map, isl_dim_in), shape.inputs);
    return map_rank(map, isl_dim_out) <= MOST_SCHEDULE_DIMENSIONS
               ? g_steal_pointer(&map)
               : lines_fail(lines, "more dimensions than the limit of %d",
                            MOST_SCHEDULE_DIMENSIONS);
}

static bool read_row(Lines *lines, const Header *header, isl_mat **matrices, unsigned *counts)
{
    g_autoptr(GPtrArray) numbers = take_integers(lines, "a row of a matrix");
    if (!numbers)
        return false;
    if (numbers->len != header->columns)
        return lines_fail(
            lines, "row %u of %zu has %u numbers, and the header says %zu; is a count wrong?",
            counts[0] + counts[1] + 1, header->rows, numbers->len, header->columns);
    const bool is_inequality = same_text(numbers->pdata[0], "1");
    if (!is_inequality && !same_text(numbers->pdata[0], "0"))
        return lines_fail(lines, "a row starts with 0 for an equality or 1 for an inequality");
    isl_mat **matrix = &matrices[is_inequality];
    const int position = (int)counts[is_inequality]++;
    for (guint k = 1; k < numbers->len; k++) {
        const char *word = numbers->pdata[k];
        if (strlen(word) > MOST_DIGITS)
            return lines_fail(lines, "a number larger than the limit of %d digits", MOST_DIGITS);
        isl_val *value = strlen(word) < 18
                             ? isl_val_int_from_si(lines->ctx, strtol(word, NULL, 10))
                             : isl_val_read_from_str(lines->ctx, word + (*word == '+'));
        *matrix = isl_mat_set_element_val(*matrix, position, (int)k - 1, value);
    }
    return true;
}

static isl_map *map_of_rows(TAKE isl_space *space, TAKE isl_mat *equalities,
                            TAKE isl_mat *inequalities)
{
    return isl_map_from_basic_map(isl_basic_map_from_constraint_matrices(
        space, equalities, inequalities, isl_dim_out, isl_dim_in, isl_dim_div, isl_dim_param,
        isl_dim_cst));
}

static isl_map *read_one(Lines *lines, const GPtrArray *numbers, Shape shape)
{
    Header header = {0};
    Lines at_header = *lines;
    if (!read_header(lines, numbers, shape.what, &header))
        return NULL;
    const unsigned rows = (unsigned)header.rows;
    isl_mat *matrices[] = {isl_mat_alloc(lines->ctx, rows, (unsigned)header.columns - 1),
                           isl_mat_alloc(lines->ctx, rows, (unsigned)header.columns - 1)};
    unsigned counts[] = {0, 0};
    bool is_whole = true;
    while (is_whole && counts[0] + counts[1] < rows)
        is_whole = read_row(lines, &header, matrices, counts);
    for (size_t k = 0; k < G_N_ELEMENTS(matrices); k++)
        matrices[k] = is_whole ? isl_mat_drop_rows(matrices[k], counts[k], rows - counts[k])
                               : isl_mat_free(matrices[k]);
    if (!is_whole)
        return NULL;
    isl_space *space = isl_space_alloc(lines->ctx, (unsigned)header.parameters,
                                       (unsigned)header.inputs, (unsigned)header.outputs);
    return in_shape(&at_header, map_of_rows(space, matrices[0], matrices[1]), shape,
                    lines->infers_dimensions || numbers->len == 2);
}

/* CLooG also takes isl's notation, in which it goes by positions and ignores every name. */
static isl_map *read_in_notation(Lines *lines, Shape shape)
{
    const char *start = lines->source->text + lines->next;
    g_autofree char *text = blank_comments(g_strndup(start, notation_length(start)));
    lines->last = lines->next;
    lines->next += strlen(text);
    g_autoptr(isl_map) map = notation_read(
        lines->ctx, NOTATION_MAP, snippet_of(text, lines->source, lines->last), lines->error);
    if (!map)
        return NULL;
    g_autoptr(isl_basic_map_list) parts = isl_map_get_basic_map_list(map);
    isl_map *bare =
        isl_map_empty(isl_space_alloc(lines->ctx, map_rank(map, isl_dim_param),
                                      map_rank(map, isl_dim_in), map_rank(map, isl_dim_out)));
    for (int k = 0; k < isl_basic_map_list_size(parts); k++) {
        g_autoptr(isl_basic_map) part = isl_basic_map_list_get_at(parts, k);
        bare = isl_map_union(
            bare, map_of_rows(
                      isl_map_get_space(bare),
                      isl_basic_map_equalities_matrix(part, isl_dim_out, isl_dim_in, isl_dim_div,
                                                      isl_dim_param, isl_dim_cst),
                      isl_basic_map_inequalities_matrix(part, isl_dim_out, isl_dim_in, isl_dim_div,
                                                        isl_dim_param, isl_dim_cst)));
    }
    return in_shape(lines, bare, shape, lines->infers_dimensions);
}

isl_map *matrix_read(Lines *lines, const char *what, unsigned inputs, int parameters)
{
    const Shape shape = {what, inputs, parameters};
    g_autofree char *next = lines_peek(lines);
    if (next && (*next == '[' || *next == '{'))
        return read_in_notation(lines, shape);
    g_autoptr(GPtrArray) numbers = take_integers(lines, what);
    size_t count = 1;
    if (!numbers || numbers->len > 1)
        return numbers ? read_one(lines, numbers, shape) : NULL;
    if (!as_count(lines, numbers->pdata[0], "the number of matrices in a union", &count) ||
        count == 0 || count > MOST_MATRIX_ROWS)
        return lines_fail(lines, "%s is a union of %zu matrices, and the limits are 1 and %d", what,
                          count, MOST_MATRIX_ROWS);
    g_autoptr(isl_map) all = NULL;
    for (size_t k = 0; k < count; k++) {
        g_autoptr(GPtrArray) header = take_integers(lines, what);
        g_autoptr(isl_map) part = header ? read_one(lines, header, shape) : NULL;
        if (!part)
            return NULL;
        if (all && (map_rank(all, isl_dim_out) != map_rank(part, isl_dim_out) ||
                    map_rank(all, isl_dim_param) != map_rank(part, isl_dim_param)))
            return lines_fail(lines, "the matrices of %s differ in their number of dimensions",
                              what);
        all = all ? isl_map_union(all, copy(part)) : copy(part);
    }
    return all ? g_steal_pointer(&all) : lines_fail(lines, "isl cannot hold %s", what);
}

static char *default_name(const GPtrArray *names, unsigned position, char first, char last)
{
    if (names && position < names->len)
        return g_strdup(names->pdata[position]);
    return first + (int)position <= last ? g_strdup_printf("%c", first + (int)position)
                                         : g_strdup_printf("%c_%u", first, position);
}

isl_map *matrix_name_parameters(isl_map *map, const GPtrArray *names)
{
    for (unsigned k = 0; k < map_rank(map, isl_dim_param); k++) {
        g_autofree char *name = default_name(names, k, 'M', 'Z');
        map = isl_map_set_dim_name(map, isl_dim_param, k, name);
    }
    return map;
}

isl_set *matrix_instances(isl_map *domain, size_t number, const GPtrArray *iterators,
                          const GPtrArray *parameters)
{
    isl_set *instances = isl_map_range(matrix_name_parameters(domain, parameters));
    for (unsigned k = 0; k < set_rank(instances); k++) {
        g_autofree char *name = default_name(iterators, k, 'i', 'z');
        instances = isl_set_set_dim_name(instances, isl_dim_set, k, name);
    }
    g_autofree char *name = g_strdup_printf("S%zu", number);
    return isl_set_set_tuple_name(instances, name);
}

isl_map *matrix_from_instances(isl_map *relation, isl_set *instances, const GPtrArray *parameters)
{
    relation = isl_map_set_tuple_id(matrix_name_parameters(relation, parameters), isl_dim_in,
                                    isl_set_get_tuple_id(instances));
    for (unsigned k = 0; k < set_rank(instances); k++)
        relation = isl_map_set_dim_name(relation, isl_dim_in, k,
                                        isl_set_get_dim_name(instances, isl_dim_set, k));
    return relation;
}
