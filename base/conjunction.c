#include "base/conjunction.h"

#include <isl/mat.h>

enum { MOST_COLUMNS = 48, MOST_NAME_LENGTH = 63, MOST_DIGITS = 10 };

/* A constant, then the coefficients of the parameters, the inputs and the outputs. */
typedef struct {
    long at[MOST_COLUMNS];
} Row;

typedef char Name[MOST_NAME_LENGTH + 1];

typedef struct {
    isl_ctx *ctx;
    const char *next;
    Name columns[MOST_COLUMNS]; /* Empty for the constant and for a dimension without a name. */
    unsigned count, parameters;
    Name tuples[2];
    unsigned ends[2], sides;
    GArray *equalities, *inequalities; /* Of Row. */
} Reader;

static void reader_clear(Reader *reader)
{
    g_array_unref(reader->equalities);
    g_array_unref(reader->inequalities);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static char peek(Reader *reader)
{
    while (g_ascii_isspace(*reader->next))
        reader->next++;
    return *reader->next;
}

static bool skip(Reader *reader, const char *token)
{
    const size_t length = strlen(token);
    if (peek(reader) != *token || strncmp(reader->next, token, length) != 0 ||
        (g_ascii_isalpha(*token) && identifier_length(reader->next) != length))
        return false;
    reader->next += length;
    return true;
}

static bool read_name(Reader *reader, Name name)
{
    const size_t length = peek(reader) ? identifier_length(reader->next) : 0;
    *name = '\0';
    if (length == 0 || length > MOST_NAME_LENGTH || notation_is_keyword(reader->next, length))
        return false;
    memcpy(name, reader->next, length);
    name[length] = '\0';
    reader->next += length;
    return true;
}

/* 0 for an unknown name. */
static unsigned column_of(const Reader *reader, const char *name)
{
    unsigned column = reader->count - 1;
    while (column > 0 && strcmp(reader->columns[column], name) != 0)
        column--;
    return column;
}

static bool read_term(Reader *reader, long factor, Row *row)
{
    const size_t digits = peek(reader) ? strspn(reader->next, G_CSET_DIGITS) : 0;
    if (digits > MOST_DIGITS)
        return false;
    factor *= digits ? strtol(reader->next, NULL, 10) : 1;
    reader->next += digits;
    const bool needs_name = digits == 0 || skip(reader, "*");
    Name name;
    const bool is_named = read_name(reader, name);
    const unsigned column = is_named ? column_of(reader, name) : 0;
    row->at[column] += factor;
    return is_named ? column > 0 : !needs_name;
}

/* 0 if none follows. */
static long read_sign(Reader *reader)
{
    if (skip(reader, "+"))
        return 1;
    return skip(reader, "-") ? -1 : 0;
}

static bool read_sum(Reader *reader, Row *row)
{
    *row = (Row){0};
    for (long sign = skip(reader, "-") ? -1 : 1; sign; sign = read_sign(reader))
        if (!read_term(reader, sign, row))
            return false;
    return true;
}

/* A new name, or else a sum that the new dimension equals. */
static bool read_dimension(Reader *reader)
{
    const unsigned column = reader->count;
    const char *start = reader->next;
    if (column == MOST_COLUMNS)
        return false;
    if (!read_name(reader, reader->columns[column]) || column_of(reader, reader->columns[column])) {
        Row row;
        reader->next = start;
        *reader->columns[column] = '\0';
        const bool is_bracketed = skip(reader, "(");
        if (!read_sum(reader, &row) || (is_bracketed && !skip(reader, ")")))
            return false;
        row.at[column] = -1;
        g_array_append_val(reader->equalities, row);
    }
    reader->count++;
    return true;
}

static bool read_dimensions(Reader *reader)
{
    bool more = peek(reader) != ']';
    while (more && read_dimension(reader))
        more = skip(reader, ",");
    return !more && skip(reader, "]");
}

/* "0 <= i < N", each link as: sign * (right - left) - gap is 0, or at least 0. */
static bool read_chain(Reader *reader)
{
    static const struct {
        const char *token;
        long sign, gap;
    } links[] = {{"<=", 1, 0}, {"<", 1, 1}, {">=", -1, 0}, {">", -1, 1}, {"=", 1, 0}};
    Row left;
    Row right;
    if (!read_sum(reader, &left))
        return false;
    for (bool is_linked = false;; is_linked = true, left = right) {
        size_t k = 0;
        while (k < G_N_ELEMENTS(links) && !skip(reader, links[k].token))
            k++;
        if (k == G_N_ELEMENTS(links) || !read_sum(reader, &right))
            return is_linked && k == G_N_ELEMENTS(links);
        for (unsigned column = 0; column < reader->count; column++)
            left.at[column] = links[k].sign * (right.at[column] - left.at[column]);
        left.at[0] -= links[k].gap;
        g_array_append_val(*links[k].token == '=' ? reader->equalities : reader->inequalities,
                           left);
    }
}

static bool read_opening(Reader *reader)
{
    if (skip(reader, "[") && !(read_dimensions(reader) && skip(reader, "->")))
        return false;
    reader->parameters = reader->count - 1;
    return reader->equalities->len == 0 && skip(reader, "{");
}

static bool read_item(Reader *reader, unsigned sides)
{
    reader->count = reader->parameters + 1;
    reader->sides = sides;
    g_array_set_size(reader->equalities, 0);
    g_array_set_size(reader->inequalities, 0);
    for (unsigned side = 0; side < sides; side++) {
        if (side > 0 && !skip(reader, "->"))
            return false;
        read_name(reader, reader->tuples[side]);
        if (!skip(reader, "[") || !read_dimensions(reader))
            return false;
        reader->ends[side] = reader->count;
    }
    bool more = skip(reader, ":");
    while (more && read_chain(reader))
        more = skip(reader, "and") || skip(reader, "&&");
    return !more;
}

static bool read_closing(Reader *reader)
{
    return skip(reader, "}") && !peek(reader);
}

static isl_space *with_names(const Reader *reader, TAKE isl_space *space, enum isl_dim_type type,
                             unsigned first, unsigned end)
{
    for (unsigned column = first; column < end; column++)
        if (*reader->columns[column])
            space = isl_space_set_dim_name(space, type, column - first, reader->columns[column]);
    return space;
}

static isl_space *side_space(const Reader *reader, unsigned side)
{
    const unsigned first = side ? reader->ends[0] : reader->parameters + 1;
    isl_space *space =
        isl_space_set_alloc(reader->ctx, reader->parameters, reader->ends[side] - first);
    space = with_names(reader, space, isl_dim_param, 1, reader->parameters + 1);
    space = with_names(reader, space, isl_dim_set, first, reader->ends[side]);
    return *reader->tuples[side]
               ? isl_space_set_tuple_name(space, isl_dim_set, reader->tuples[side])
               : space;
}

static isl_mat *matrix_of(const Reader *reader, const GArray *rows)
{
    isl_mat *matrix = isl_mat_alloc(reader->ctx, rows->len, reader->count);
    for (int row = 0; row < (int)rows->len; row++)
        for (int column = 0; column < (int)reader->count; column++) {
            const long value = g_array_index(rows, Row, row).at[column];
            matrix = value == (int)value
                         ? isl_mat_set_element_si(matrix, row, column, (int)value)
                         : isl_mat_set_element_val(matrix, row, column,
                                                   isl_val_int_from_si(reader->ctx, value));
        }
    return matrix;
}

/* A set is built as a map from no dimensions. The test for emptiness leaves its answer in the map,
 * as it does in isl's reader. */
static isl_map *item_map(const Reader *reader)
{
    isl_space *space =
        reader->sides == 1
            ? isl_space_from_range(side_space(reader, 0))
            : isl_space_map_from_domain_and_range(side_space(reader, 0), side_space(reader, 1));
    if (reader->equalities->len + reader->inequalities->len == 0)
        return isl_map_universe(space);
    isl_basic_map *map = isl_basic_map_from_constraint_matrices(
        space, matrix_of(reader, reader->equalities), matrix_of(reader, reader->inequalities),
        isl_dim_cst, isl_dim_param, isl_dim_in, isl_dim_out, isl_dim_div);
    isl_basic_map_is_empty(map);
    return isl_map_from_basic_map(map);
}

static isl_pw_aff *item_value(const Reader *reader)
{
    const unsigned result = reader->ends[0];
    if (*reader->tuples[1] || reader->inequalities->len > 0 || reader->equalities->len != 1 ||
        reader->count != result + 1 || *reader->columns[result])
        return NULL;
    const Row *row = &g_array_index(reader->equalities, Row, 0);
    isl_aff *value = isl_aff_val_on_domain_space(side_space(reader, 0),
                                                 isl_val_int_from_si(reader->ctx, row->at[0]));
    for (unsigned column = 1; column < result; column++) {
        const bool is_parameter = column <= reader->parameters;
        if (row->at[column])
            value = isl_aff_set_coefficient_val(
                value, is_parameter ? isl_dim_param : isl_dim_in,
                (int)(column - 1 - (is_parameter ? 0 : reader->parameters)),
                isl_val_int_from_si(reader->ctx, row->at[column]));
    }
    return isl_pw_aff_from_aff(value);
}

static isl_union_map *read_union(Reader *reader, unsigned sides)
{
    g_autoptr(isl_union_map) all = isl_union_map_empty_ctx(reader->ctx);
    bool more = true;
    for (; more && read_item(reader, sides); more = skip(reader, ";"))
        all = isl_union_map_add_map(all, item_map(reader));
    return !more && read_closing(reader) ? g_steal_pointer(&all) : NULL;
}

void *conjunction_read(isl_ctx *ctx, Notation notation, const char *text)
{
    g_auto(Reader) reader = {.ctx = ctx,
                             .next = text,
                             .count = 1,
                             .equalities = array_of(sizeof(Row), NULL),
                             .inequalities = array_of(sizeof(Row), NULL)};
    if (notation == NOTATION_INDEX || notation == NOTATION_UNION_FUNCTION || !read_opening(&reader))
        return NULL;
    if (notation == NOTATION_UNION_SET)
        return isl_union_map_range(read_union(&reader, 1));
    if (notation == NOTATION_UNION_MAP)
        return read_union(&reader, 2);
    if (!read_item(&reader, notation == NOTATION_SET ? 1 : 2) || !read_closing(&reader))
        return NULL;
    if (notation == NOTATION_VALUE)
        return item_value(&reader);
    return notation == NOTATION_MAP ? (void *)item_map(&reader) : isl_map_range(item_map(&reader));
}
