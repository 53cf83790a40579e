#include "tree/formula.h"

static guint tuple_hash(gconstpointer data)
{
    const Tuple *tuple = data;
    return (guint)hash_text(tuple->name) + tuple->rank;
}

static gboolean tuple_equal(gconstpointer first, gconstpointer second)
{
    return tuple_compare(first, second) == 0;
}

/* The statement with this name and the shape of the space. */
static const Tuple *tuple_named(const char *name, isl_space *space)
{
    /* Like GLib's interned strings, tuples last as long as the process. */
    static GHashTable *interned;
    if (!interned)
        interned = g_hash_table_new(tuple_hash, tuple_equal);
    g_autoptr(isl_space) parts =
        holds(isl_space_is_wrapping(space)) ? isl_space_unwrap(copy(space)) : NULL;
    Tuple wanted = {name ? name : "", (unsigned)count_of(isl_space_dim(space, isl_dim_set)),
                    parts ? isl_space_get_tuple_name(parts, isl_dim_out) : NULL};
    Tuple *tuple = g_hash_table_lookup(interned, &wanted);
    if (!tuple) {
        wanted.name = g_intern_string(wanted.name);
        wanted.inner = g_intern_string(wanted.inner);
        tuple = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(interned, tuple);
    }
    return tuple;
}

const Tuple *tuple_of(isl_space *space)
{
    const bool named =
        !holds(isl_space_is_params(space)) && holds(isl_space_has_tuple_name(space, isl_dim_set));
    const Tuple *tuple =
        tuple_named(named ? isl_space_get_tuple_name(space, isl_dim_set) : "", space);
    isl_space_free(space);
    return tuple;
}

int tuple_compare(const Tuple *first, const Tuple *second)
{
    const int order = first->name == second->name ? 0 : strverscmp(first->name, second->name);
    if (order || first->rank != second->rank)
        return order ? order : (int)first->rank - (int)second->rank;
    return g_strcmp0(first->inner, second->inner);
}

/* Compares array elements that start with a statement. */
static int by_statement(gconstpointer first, gconstpointer second)
{
    return tuple_compare(*(const Tuple *const *)first, *(const Tuple *const *)second);
}

void tuples_sort(GPtrArray *tuples)
{
    g_ptr_array_sort(tuples, by_statement);
}

static void piece_clear(FormulaKind kind, Piece *piece)
{
    if (kind == FORMULA_INSTANCES)
        isl_set_free(piece->instances);
    else
        isl_pw_aff_free(piece->value);
}

static void formula_clear(gpointer data)
{
    Formula *formula = data;
    FOR_ITEMS (Piece, piece, formula->pieces)
        piece_clear(formula->kind, piece);
    if (formula->kind == FORMULA_SET)
        isl_set_free(formula->set);
    else if (formula->kind == FORMULA_MAP)
        isl_union_map_free(formula->map);
    else if (formula->kind == FORMULA_FUNCTION)
        isl_union_pw_multi_aff_free(formula->function);
    isl_space_free(formula->parameters);
    g_array_unref(formula->pieces);
    g_free(formula->text);
}

Formula *formula_ref(const Formula *formula)
{
    return formula ? g_rc_box_acquire((Formula *)formula) : NULL;
}

void formula_unref(Formula *formula)
{
    if (formula)
        g_rc_box_release_full(formula, formula_clear);
}

typedef struct {
    FormulaKind kind;
    Piece piece;
} Shape;

static void shape_free(Shape *shape)
{
    piece_clear(shape->kind, &shape->piece);
    g_free(shape);
}

GHashTable *shapes_new(void)
{
    return text_table(shape_free);
}

static const Shape *read_shape(const Formula *formula, Snippet parameters, Snippet item,
                               size_t name_length, GHashTable *shapes, GError **error)
{
    g_autofree char *key =
        g_strdup_printf("%d%d%.*s%.*s", formula->kind, name_length > 0, (int)parameters.length,
                        parameters.text, (int)(item.length - name_length), item.text + name_length);
    Shape *shape = g_hash_table_lookup(shapes, key);
    if (shape)
        return shape;
    const Notation notation = formula->kind == FORMULA_INSTANCES ? NOTATION_SET : NOTATION_VALUE;
    void *object = notation_read_item(formula->ctx, notation, parameters, item, name_length, error);
    if (!object)
        return NULL;
    shape = g_new0(Shape, 1);
    shape->kind = formula->kind;
    shape->piece.shape = hash_text(key);
    if (notation == NOTATION_SET)
        shape->piece.instances = object;
    else
        shape->piece.value = object;
    g_hash_table_insert(shapes, g_steal_pointer(&key), shape);
    return shape;
}

static isl_space *piece_space(FormulaKind kind, const Piece *piece)
{
    return kind == FORMULA_INSTANCES ? isl_set_get_space(piece->instances)
                                     : isl_pw_aff_get_domain_space(piece->value);
}

static bool read_piece(Formula *formula, Snippet parameters, Snippet item, GHashTable *shapes,
                       GError **error)
{
    const size_t name_length = MIN(identifier_length(item.text), item.length);
    const Shape *shape = read_shape(formula, parameters, item, name_length, shapes, error);
    if (!shape)
        return false;
    g_autoptr(isl_space) space = piece_space(formula->kind, &shape->piece);
    if (holds(isl_space_is_params(space)))
        return snippet_fail(error, item, 0, "expected a statement, as in S[i]");
    g_autofree char *name = g_strndup(item.text, name_length);
    Piece piece = {.statement = tuple_named(name, space)};
    piece.shape = shape->piece.shape;
    if (formula->kind == FORMULA_INSTANCES)
        piece.instances = name_length ? isl_set_set_tuple_name(copy(shape->piece.instances), name)
                                      : copy(shape->piece.instances);
    else
        piece.value = name_length ? isl_pw_aff_set_tuple_id(copy(shape->piece.value), isl_dim_in,
                                                            isl_id_alloc(formula->ctx, name, NULL))
                                  : copy(shape->piece.value);
    if (!formula->parameters)
        formula->parameters = isl_space_params(copy(space));
    g_array_append_val(formula->pieces, piece);
    return true;
}

/* Sorts the pieces, and makes one of those that belong to the same statement. */
static bool merge_pieces(Formula *formula, Snippet text, GError **error)
{
    g_array_sort(formula->pieces, by_statement);
    Piece *pieces = (Piece *)(void *)formula->pieces->data;
    const Tuple *ambiguous = NULL;
    guint count = 0;
    for (guint k = 0; k < formula->pieces->len; k++) {
        Piece *last = count ? &pieces[count - 1] : NULL;
        if (!last || last->statement != pieces[k].statement) {
            pieces[count++] = pieces[k];
            continue;
        }
        last->shape = hash_mix(last->shape, pieces[k].shape);
        if (formula->kind == FORMULA_INSTANCES) {
            last->instances = isl_set_union(last->instances, pieces[k].instances);
        } else {
            if (!set_is_empty(isl_pw_aff_ne_set(copy(last->value), copy(pieces[k].value))))
                ambiguous = last->statement;
            pieces[k].value =
                isl_pw_aff_subtract_domain(pieces[k].value, isl_pw_aff_domain(copy(last->value)));
            last->value = isl_pw_aff_union_add(last->value, pieces[k].value);
        }
    }
    g_array_set_size(formula->pieces, count);
    if (isl_failed(formula->ctx)) {
        fail_isl(error, formula->ctx, "the pieces of a statement do not fit together");
        return error_locate(error, text.source, text.offset);
    }
    return !ambiguous ||
           snippet_fail(error, text, 0, "%s has two values for one instance", ambiguous->name);
}

static bool read_pieces(Formula *formula, Snippet outer, Snippet text, GHashTable *shapes,
                        GError **error)
{
    Snippet parameters;
    g_autoptr(GArray) items = notation_split(text, '{', &parameters, error);
    if (!items)
        return false;
    if (parameters.length == 0)
        parameters = outer;
    formula->text = g_strdup_printf(
        "%.*s%s%.*s", (int)(parameters.text == outer.text ? outer.length : 0), outer.text,
        parameters.text == outer.text && outer.length ? " " : "", (int)text.length, text.text);
    FOR_ITEMS (const Snippet, item, items)
        if (!read_piece(formula, parameters, *item, shapes, error))
            return false;
    if (!formula->parameters)
        formula->parameters = isl_space_params_alloc(formula->ctx, 0);
    return merge_pieces(formula, text, error);
}

static bool read_whole(Formula *formula, Snippet text, GError **error)
{
    formula->text = g_strndup(text.text, text.length);
    if (formula->kind == FORMULA_SET) {
        formula->set = notation_read(formula->ctx, NOTATION_SET, text, error);
        formula->parameters = isl_space_params(isl_set_get_space(formula->set));
    } else if (formula->kind == FORMULA_MAP) {
        formula->map = notation_read(formula->ctx, NOTATION_UNION_MAP, text, error);
        formula->parameters = isl_union_map_get_space(formula->map);
    } else {
        formula->function = notation_read(formula->ctx, NOTATION_UNION_FUNCTION, text, error);
        formula->parameters = isl_union_pw_multi_aff_get_space(formula->function);
    }
    return formula->parameters;
}

/* `outer` declares the parameters of a text that does not declare its own. */
static Formula *read_within(isl_ctx *ctx, FormulaKind kind, Snippet outer, Snippet text,
                            GHashTable *shapes, GError **error)
{
    g_autoptr(GHashTable) known = shapes ? g_hash_table_ref(shapes) : shapes_new();
    g_autoptr(Formula) formula = g_rc_box_new0(Formula);
    *formula = (Formula){.kind = kind, .ctx = ctx, .pieces = array_of(sizeof(Piece), NULL)};
    text = snippet_trim(text);
    if (kind <= FORMULA_VALUE ? !read_pieces(formula, outer, text, known, error)
                              : !read_whole(formula, text, error))
        return NULL;
    formula->hash = hash_text(g_strdelimit(formula->text, "\n\t\v\f\r", ' '));
    return g_steal_pointer(&formula);
}

Formula *formula_read(isl_ctx *ctx, FormulaKind kind, Snippet text, GHashTable *shapes,
                      GError **error)
{
    return read_within(ctx, kind, snippet_of("", NULL, 0), text, shapes, error);
}

/* "{ S[i, j] -> [i, j] }" says the same as "[{ S[i, j] -> [(i)] }, { S[i, j] -> [(j)] }]". */
static GPtrArray *band_from_map(isl_ctx *ctx, Snippet text, GError **error)
{
    g_autoptr(isl_union_map) map = notation_read(ctx, NOTATION_UNION_MAP, text, error);
    g_autoptr(isl_multi_union_pw_aff) band =
        map ? isl_multi_union_pw_aff_from_union_map(copy(map)) : NULL;
    if (!band) {
        isl_ctx_reset_error(ctx);
        return snippet_fail(error, text, 0,
                            "a band gives each instance one value of each loop, and all statements "
                            "the same number of loops");
    }
    g_autoptr(GPtrArray) values = list_of(formula_unref);
    for (int k = 0; k < isl_multi_union_pw_aff_size(band); k++)
        g_ptr_array_add(values, formula_of_value(isl_multi_union_pw_aff_get_at(band, k)));
    return g_ptr_array_find(values, NULL, NULL) ? fail_isl(error, ctx, "cannot read this band")
                                                : g_steal_pointer(&values);
}

GPtrArray *formulas_read_band(isl_ctx *ctx, Snippet text, GHashTable *shapes, GError **error)
{
    g_autoptr(GPtrArray) values = list_of(formula_unref);
    /* isl prints a band without loops as "([] : { ... })". */
    if (g_strstr_len(text.text, (gssize)text.length, "([] :"))
        return g_steal_pointer(&values);
    text = snippet_trim(text);
    if (text.length > 0 && text.text[text.length - 1] == '}')
        return band_from_map(ctx, text, error);
    Snippet parameters;
    g_autoptr(GArray) items = notation_split(text, '[', &parameters, error);
    if (!items)
        return NULL;
    FOR_ITEMS (const Snippet, item, items) {
        Formula *value = read_within(ctx, FORMULA_VALUE, parameters, *item, shapes, error);
        if (!value)
            return NULL;
        g_ptr_array_add(values, value);
    }
    return g_steal_pointer(&values);
}

char *formulas_as_band(const Formula *const *values, size_t count)
{
    /* isl wants the parameters in front, and accepts them again before each member. */
    g_autoptr(isl_space) all = count ? copy(values[0]->parameters) : NULL;
    for (size_t k = 1; k < count; k++)
        all = isl_space_align_params(copy(values[k]->parameters), all);
    g_autofree char *declared = all ? isl_space_to_str(all) : g_strdup("{");
    *strchr(declared, '{') = '\0';
    GString *out = g_string_new(declared);
    g_string_append_c(out, '[');
    for (size_t k = 0; k < count; k++) {
        const char *text = values[k]->text;
        const char *brace = strchr(text, '{');
        const bool same =
            (size_t)(brace - text) == strlen(declared) && g_str_has_prefix(text, declared);
        g_string_append_printf(out, "%s%s%s", k ? ", " : "", !same && brace == text ? "[] -> " : "",
                               same ? brace : text);
    }
    return g_string_free(g_string_append_c(out, ']'), false);
}

/* An isl_ctx has no room for its user's data. */
static struct {
    isl_ctx *ctx;
    GHashTable *shapes;
} remembered;

void formulas_remember(isl_ctx *ctx)
{
    if (!remembered.ctx) {
        remembered.ctx = ctx;
        remembered.shapes = shapes_new();
    }
}

void formulas_forget(isl_ctx *ctx)
{
    if (remembered.ctx == ctx) {
        remembered.ctx = NULL;
        g_clear_pointer(&remembered.shapes, g_hash_table_unref);
    }
}

static Formula *read_printed(isl_ctx *ctx, FormulaKind kind, TAKE char *printed)
{
    enum { MOST_SHAPES = 2048 };
    GHashTable *shapes = remembered.ctx == ctx ? remembered.shapes : NULL;
    if (shapes && g_hash_table_size(shapes) > MOST_SHAPES)
        g_hash_table_remove_all(shapes);
    g_autofree char *text = printed;
    Formula *formula = text && !isl_failed(ctx)
                           ? formula_read(ctx, kind, snippet_of(text, NULL, 0), shapes, NULL)
                           : NULL;
    if (!formula && !isl_failed(ctx))
        isl_handle_error(ctx, isl_error_invalid, "isl cannot read what it printed", __FILE__,
                         __LINE__);
    return formula;
}

Formula *formula_of_instances(isl_union_set *instances)
{
    g_autoptr(isl_union_set) owned = instances;
    return owned ? read_printed(isl_union_set_get_ctx(owned), FORMULA_INSTANCES,
                                isl_union_set_to_str(owned))
                 : NULL;
}

Formula *formula_of_value(isl_union_pw_aff *value)
{
    g_autoptr(isl_union_pw_aff) owned = value;
    return owned ? read_printed(isl_union_pw_aff_get_ctx(owned), FORMULA_VALUE,
                                isl_union_pw_aff_to_str(owned))
                 : NULL;
}

Formula *formula_of_set(isl_set *set)
{
    g_autoptr(isl_set) owned = set;
    return owned ? read_printed(isl_set_get_ctx(owned), FORMULA_SET, isl_set_to_str(owned)) : NULL;
}

Formula *formula_of_map(isl_union_map *map)
{
    g_autoptr(isl_union_map) owned = map;
    return owned ? read_printed(isl_union_map_get_ctx(owned), FORMULA_MAP,
                                isl_union_map_to_str(owned))
                 : NULL;
}

Formula *formula_of_function(isl_union_pw_multi_aff *function)
{
    g_autoptr(isl_union_pw_multi_aff) owned = function;
    return owned ? read_printed(isl_union_pw_multi_aff_get_ctx(owned), FORMULA_FUNCTION,
                                isl_union_pw_multi_aff_to_str(owned))
                 : NULL;
}

const Piece *formula_piece(const Formula *formula, const Tuple *statement)
{
    if (formula->pieces->len == 0)
        return NULL;
    return bsearch(&statement, formula->pieces->data, formula->pieces->len, sizeof(Piece),
                   by_statement);
}

bool formula_is_bounded(const Formula *formula, const Tuple *statement)
{
    Piece *piece = (Piece *)formula_piece(formula, statement);
    if (!piece->is_known_bounded)
        piece->is_known_bounded = holds(isl_set_is_bounded(piece->instances));
    return piece->is_known_bounded;
}

isl_union_set *no_instances(isl_ctx *ctx)
{
    return isl_union_set_empty_ctx(ctx);
}

isl_union_pw_aff *no_value(isl_ctx *ctx)
{
    return isl_union_pw_aff_empty_ctx(ctx);
}

isl_union_set *formula_instances(const Formula *formula)
{
    isl_union_set *all = isl_union_set_empty(copy(formula->parameters));
    FOR_ITEMS (const Piece, piece, formula->pieces)
        all = isl_union_set_add_set(all, copy(piece->instances));
    return all;
}

isl_union_pw_aff *formula_value(const Formula *formula)
{
    isl_union_pw_aff *all = isl_union_pw_aff_empty(copy(formula->parameters));
    FOR_ITEMS (const Piece, piece, formula->pieces)
        all = isl_union_pw_aff_add_pw_aff(all, copy(piece->value));
    return all;
}

static const Tuple *side_of(isl_map *map, enum isl_dim_type side)
{
    isl_space *space = isl_map_get_space(map);
    return tuple_of(side == isl_dim_in ? isl_space_domain(space) : isl_space_range(space));
}

static int by_side(gconstpointer first, gconstpointer second, gpointer data)
{
    isl_map *left = *(isl_map *const *)first;
    isl_map *right = *(isl_map *const *)second;
    const enum isl_dim_type side = *(const enum isl_dim_type *)data;
    const enum isl_dim_type other = side == isl_dim_in ? isl_dim_out : isl_dim_in;
    const int order = tuple_compare(side_of(left, side), side_of(right, side));
    return order ? order : tuple_compare(side_of(left, other), side_of(right, other));
}

GPtrArray *maps_in_order(isl_union_map *maps, enum isl_dim_type side)
{
    g_autoptr(isl_map_list) list = isl_union_map_get_map_list(maps);
    GPtrArray *ordered = list_of(isl_map_free);
    for (int k = 0; k < isl_map_list_size(list); k++)
        g_ptr_array_add(ordered, isl_map_list_get_at(list, k));
    g_ptr_array_sort_with_data(ordered, by_side, &side);
    return ordered;
}
