#include "tree/names.h"

#include "ir/fresh.h"

const char *dimension_name(isl_set *instances, unsigned position)
{
    const bool named = holds(isl_set_has_dim_name(instances, isl_dim_set, position));
    g_autofree char *numbered = named ? NULL : g_strdup_printf("i%u", position);
    return notation_name(named ? isl_set_get_dim_name(instances, isl_dim_set, position) : numbered);
}

static bool is_keyword(const char *name)
{
    static const char *const keywords[] = {"int",   "if",    "do",     "for",     "float",
                                           "short", "const", "struct", "default", NULL};
    return g_strv_contains(keywords, name);
}

typedef struct {
    const Program *program;
    const GPtrArray *outer; /* May be NULL. */
} Scope;

static bool is_taken(const char *name, G_GNUC_UNUSED bool is_numbered, const void *data)
{
    const Scope *scope = data;
    return program_name_use(scope->program, name) != NAME_FREE || is_keyword(name) ||
           (scope->outer && g_ptr_array_find((GPtrArray *)scope->outer, name, NULL));
}

static const char *first_free(const Program *program, const char *wanted, const GPtrArray *outer)
{
    const char *joint = g_ascii_isdigit(wanted[strlen(wanted) - 1]) ? "_" : "";
    return fresh_name(wanted, joint, is_taken, &(Scope){program, outer});
}

const char *name_derived(const Program *program, const char *stem, const char *suffix)
{
    return first_free(program, identifier_from(stem, suffix), NULL);
}

static isl_bool ignores(G_GNUC_UNUSED isl_set *where, isl_aff *piece, void *position)
{
    return isl_bool_not(isl_aff_involves_dims(piece, isl_dim_in, *(unsigned *)position, 1));
}

/* The conditions of the pieces do not count. */
static bool involves(isl_pw_aff *value, unsigned position)
{
    return fails(isl_pw_aff_every_piece(value, ignores, &position));
}

/* A tile loop depends on an iterator only through a division. */
static bool tiles(isl_pw_aff *value, unsigned position)
{
    return involves(value, position) && coefficient_of(value, position) == 0;
}

/* Counts the loops from `member` inwards that tile the iterator, and finds whether one of them is
 * the iterator itself. */
static unsigned look_inwards(const Node *node, size_t member, const Tuple *statement,
                             unsigned position, bool *followed)
{
    unsigned count = 0;
    for (size_t k = member; k < node_loop_count(node); k++) {
        const Piece *piece = formula_piece(node_loop(node, k)->value, statement);
        unsigned only = 0;
        count += piece && tiles(piece->value, position);
        *followed |= piece && is_dimension(piece->value, &only) && only == position;
    }
    FOR_EACH (const Node, child, node->children)
        if (child->kind != NODE_FILTER || formula_piece(child->formula, statement))
            return count + look_inwards(child, 0, statement, position, followed);
    return count;
}

/* A nested tuple, such as that of a copy which Polly adds, has more dimensions than loops. */
static unsigned standing(const Piece *piece)
{
    g_autoptr(isl_space) space = isl_pw_aff_get_domain_space(piece->value);
    return holds(isl_space_is_wrapping(space)) ? 0 : piece->statement->rank;
}

/* The first of the deepest statements that the loop moves. */
static const Piece *leading_piece(const Place *place, const Loop *loop)
{
    const Piece *best = NULL;
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        const Piece *piece = formula_piece(loop->value, statement);
        if (piece && (!best || standing(piece) > standing(best)) &&
            holds(isl_pw_aff_involves_dims(piece->value, isl_dim_in, 0, statement->rank)))
            best = piece;
    }
    return best;
}

static const char *derive(const Place *place, size_t member, const Program *program,
                          const GPtrArray *outer)
{
    const Piece *piece = leading_piece(place, node_loop(place->node, member));
    const Piece *domain =
        piece ? formula_piece(place_tree(place)->formula, piece->statement) : NULL;
    isl_set *instances = domain ? domain->instances : NULL;
    if (piece && !domain)
        instances = place_instances(place, piece->statement);
    const char *best = NULL;
    int best_score = -1;
    /* Later iterators win, unless a loop outside has the name or a loop inside deserves it. */
    for (unsigned k = 0; instances && k < piece->statement->rank; k++) {
        if (!involves(piece->value, k))
            continue;
        const char *name = dimension_name(instances, k);
        bool followed = false;
        const unsigned inner =
            look_inwards(place->node, member + 1, piece->statement, k, &followed);
        if (tiles(piece->value, k)) {
            g_autofree char *suffix = g_strnfill(inner + 1, 't');
            name = name_derived(program, name, suffix);
            followed = false;
        }
        const int score = g_ptr_array_find((GPtrArray *)outer, name, NULL) ? 0 : 2 - followed;
        if (score >= best_score) {
            best = score == 1 ? name_derived(program, name, "w") : name;
            best_score = score;
        }
    }
    return best ? best : first_free(program, "c", outer);
}

static Node *settle(const Place *place, const Program *program, GPtrArray *outer)
{
    const Node *node = place->node;
    Node *draft = NULL;
    for (size_t k = 0; k < node_loop_count(node); k++) {
        const char *old = node_loop(node, k)->name;
        const char *name = old ? old : derive(place, k, program, outer);
        if (g_ptr_array_find(outer, name, NULL) || is_keyword(name) ||
            (program && program_parameter(program, name)))
            name = first_free(program, name, outer);
        if (name != old) {
            draft = draft ? draft : node_redraft(node);
            node_loop(draft, k)->name = name;
        }
        g_ptr_array_add(outer, (gpointer)name);
    }
    for (size_t k = 0; k < node->children->len; k++) {
        if (node_child(node, k)->kind == NODE_LEAF)
            continue;
        g_autoptr(Place) child = place_child(place, k);
        g_autoptr(Node) settled = settle(child, program, outer);
        if (settled != child->node) {
            draft = draft ? draft : node_redraft(node);
            draft_set_child(draft, k, node_ref(settled));
        }
    }
    g_ptr_array_set_size(outer, (gint)place->depth);
    return draft ? node_seal(draft) : node_ref(node);
}

Node *names_settle(const Place *place, const Program *program)
{
    g_autoptr(GPtrArray) outer = place_loop_names(place);
    return settle(place, program, outer);
}

bool loop_counts_down(const Program *program, const Loop *loop)
{
    bool negated = false;
    FOR_ITEMS (const Piece, piece, loop->value->pieces) {
        const Statement *statement = program_statement(program, piece->statement);
        if (!statement || !statement->body)
            return false;
        g_autoptr(isl_pw_aff) opposite = isl_pw_aff_neg(copy(piece->value));
        unsigned position = 0;
        if (!(negated = is_dimension(opposite, &position)))
            break;
    }
    return negated;
}
