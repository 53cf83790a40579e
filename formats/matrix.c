#include "formats/matrix.h"

#include "tree/limits.h"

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
    return line ? line : lines_fail(lines, "the file ends where %s should be", what);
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
    /* Whatever is counted takes at least a byte each. */
    if (!g_ascii_string_to_unsigned(word, 10, 0, lines->source->length, &value, NULL))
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

GPtrArray *lines_names(Lines *lines, const char *what)
{
    g_autofree char *line = lines_take(lines, what);
    g_autoptr(GPtrArray) words = line ? words_of(line) : NULL;
    GPtrArray *names = words ? g_ptr_array_new() : NULL;
    for (guint k = 0; words && k < words->len; k++)
        g_ptr_array_add(names, (gpointer)notation_name(words->pdata[k]));
    return names;
}

typedef struct {
    size_t rows, columns, outputs, inputs, locals, parameters;
} Header;

static bool read_header(Lines *lines, const GPtrArray *numbers, const char *what, unsigned inputs,
                        int parameters, Header *header)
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
    if (header->columns > MOST_MATRIX_COLUMNS)
        return lines_fail(lines, "more columns than the limit of %d", MOST_MATRIX_COLUMNS);
    if (numbers->len == 2) {
        header->inputs = inputs;
        header->parameters = parameters < 0 ? MAX(header->columns, 2) - 2 : (size_t)parameters;
        header->outputs = header->columns - MIN(header->columns, 2 + inputs + header->parameters);
    }
    const size_t needed =
        2 + header->outputs + header->inputs + header->locals + header->parameters;
    if (needed != header->columns)
        return lines_fail(lines, "%s has %zu columns, but its dimensions and parameters need %zu",
                          what, header->columns, needed);
    if (parameters >= 0 && header->parameters != (size_t)parameters)
        return lines_fail(lines, "%s has %zu parameters, but the context has %d", what,
                          header->parameters, parameters);
    if (header->inputs != inputs)
        return lines_fail(lines, "%s has %zu input dimensions, and should have %u", what,
                          header->inputs, inputs);
    return MAX(header->outputs, header->locals) <= MOST_LOOP_DEPTH ||
           lines_fail(lines, "more dimensions than the limit of %d", MOST_LOOP_DEPTH);
}

static bool read_row(Lines *lines, const Header *header, size_t row, isl_mat **matrices)
{
    g_autoptr(GPtrArray) numbers = take_integers(lines, "a row of a matrix");
    if (!numbers)
        return false;
    if (numbers->len != header->columns)
        return lines_fail(
            lines, "row %zu of %zu has %u numbers, and the header says %zu; is a count wrong?",
            row + 1, header->rows, numbers->len, header->columns);
    const bool is_inequality = same_text(numbers->pdata[0], "1");
    if (!is_inequality && !same_text(numbers->pdata[0], "0"))
        return lines_fail(lines, "a row starts with 0 for an equality or 1 for an inequality");
    isl_mat **matrix = &matrices[is_inequality];
    *matrix = isl_mat_add_zero_rows(*matrix, 1);
    for (guint k = 1; k < numbers->len; k++) {
        const char *word = numbers->pdata[k];
        isl_val *value = strlen(word) < 18
                             ? isl_val_int_from_si(lines->ctx, strtol(word, NULL, 10))
                             : isl_val_read_from_str(lines->ctx, word + (*word == '+'));
        *matrix = isl_mat_set_element_val(*matrix, isl_mat_rows(*matrix) - 1, (int)k - 1, value);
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

static isl_map *read_one(Lines *lines, const GPtrArray *numbers, const char *what, unsigned inputs,
                         int parameters)
{
    Header header = {0};
    if (!read_header(lines, numbers, what, inputs, parameters, &header))
        return NULL;
    isl_mat *matrices[] = {isl_mat_alloc(lines->ctx, 0, (unsigned)header.columns - 1),
                           isl_mat_alloc(lines->ctx, 0, (unsigned)header.columns - 1)};
    size_t row = 0;
    while (row < header.rows && read_row(lines, &header, row, matrices))
        row++;
    isl_space *space =
        isl_space_alloc(lines->ctx, (unsigned)header.parameters, inputs, (unsigned)header.outputs);
    isl_map *map = map_of_rows(space, matrices[0], matrices[1]);
    return row == header.rows ? map : isl_map_free(map);
}

/* CLooG also takes isl's notation, in which it goes by positions and ignores every name. */
static isl_map *read_in_notation(Lines *lines, const char *what, unsigned inputs, int parameters)
{
    const char *start = lines->source->text + lines->next;
    const Snippet text = {start, notation_length(start), lines->source, lines->next};
    lines->last = lines->next;
    lines->next += text.length;
    g_autoptr(isl_map) map = notation_read(lines->ctx, NOTATION_MAP, text, lines->error);
    if (!map)
        return NULL;
    const unsigned count = map_rank(map, isl_dim_param);
    if ((parameters >= 0 && count != (unsigned)parameters) || map_rank(map, isl_dim_in) != inputs)
        return lines_fail(
            lines,
            "%s has %u parameters and %u input dimensions, which do not fit the rest of the file",
            what, count, map_rank(map, isl_dim_in));
    g_autoptr(isl_basic_map_list) parts = isl_map_get_basic_map_list(map);
    isl_map *bare =
        isl_map_empty(isl_space_alloc(lines->ctx, count, inputs, map_rank(map, isl_dim_out)));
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
    return bare;
}

isl_map *matrix_read(Lines *lines, const char *what, unsigned inputs, int parameters)
{
    g_autofree char *next = lines_peek(lines);
    if (next && (*next == '[' || *next == '{'))
        return read_in_notation(lines, what, inputs, parameters);
    g_autoptr(GPtrArray) numbers = take_integers(lines, what);
    size_t count = 1;
    if (!numbers || numbers->len > 1)
        return numbers ? read_one(lines, numbers, what, inputs, parameters) : NULL;
    if (!as_count(lines, numbers->pdata[0], "the number of matrices in a union", &count) ||
        count == 0)
        return lines_fail(lines, "%s is a union of no matrices", what);
    g_autoptr(isl_map) all = NULL;
    for (size_t k = 0; k < count; k++) {
        g_autoptr(GPtrArray) header = take_integers(lines, what);
        g_autoptr(isl_map) part =
            header ? read_one(lines, header, what, inputs,
                              all ? (int)map_rank(all, isl_dim_param) : parameters)
                   : NULL;
        if (!part)
            return NULL;
        if (all && map_rank(all, isl_dim_out) != map_rank(part, isl_dim_out))
            return lines_fail(lines, "the matrices of %s differ in their number of dimensions",
                              what);
        all = all ? isl_map_union(all, copy(part)) : copy(part);
    }
    return g_steal_pointer(&all);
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
