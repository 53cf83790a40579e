#include "tree/node.h"

const char *node_kind_name(NodeKind kind)
{
    static const char *const names[] = {"band",      "context",  "domain", "expansion",
                                        "extension", "filter",   "guard",  "leaf",
                                        "mark",      "sequence", "set"};
    return names[kind];
}

static void loop_clear(gpointer data)
{
    formula_unref(((Loop *)data)->value);
}

GArray *loops_new(void)
{
    return array_of(sizeof(Loop), loop_clear);
}

void loops_add(GArray *loops, const Loop *loop)
{
    formula_ref(loop->value);
    g_array_append_vals(loops, loop, 1);
}

void loop_set_value(Loop *loop, Formula *value)
{
    formula_unref(loop->value);
    loop->value = value;
}

Node *node_draft(NodeKind kind)
{
    Node *draft = g_rc_box_new0(Node);
    draft->kind = kind;
    draft->children = list_of(node_unref);
    draft->loops = kind == NODE_BAND ? loops_new() : NULL;
    return draft;
}

Node *node_redraft(const Node *node)
{
    Node *draft = g_rc_box_dup(sizeof *node, (Node *)node);
    formula_ref(node->formula);
    formula_ref(node->contraction);
    draft->anchor = copy(node->anchor);
    draft->offsets = NULL;
    draft->extras = node->extras ? g_ptr_array_ref(node->extras) : NULL;
    draft->children = list_of(node_unref);
    FOR_EACH (Node, child, node->children)
        g_ptr_array_add(draft->children, node_ref(child));
    draft->loops = node->loops ? loops_new() : NULL;
    for (size_t k = 0; k < node_loop_count(node); k++)
        draft_add_loop(draft, node_loop(node, k));
    return draft;
}

Node *node_ref(const Node *node)
{
    return node ? g_rc_box_acquire((Node *)node) : NULL;
}

static void node_clear(gpointer data)
{
    Node *node = data;
    formula_unref(node->formula);
    formula_unref(node->contraction);
    isl_union_map_free(node->anchor);
    g_clear_pointer(&node->loops, g_array_unref);
    g_clear_pointer(&node->extras, g_ptr_array_unref);
    g_ptr_array_unref(node->children);
    g_free(node->offsets);
}

void node_unref(Node *node)
{
    if (node)
        g_rc_box_release_full(node, node_clear);
}

bool node_has_loops_of(const Node *node, size_t member, GpuLevel level)
{
    if (!(node->features & HAS_CONCURRENT))
        return false;
    for (size_t k = member; k < node_loop_count(node); k++)
        if (node_loop(node, k)->gpu == level)
            return true;
    FOR_EACH (const Node, child, node->children)
        if (node_has_loops_of(child, 0, level))
            return true;
    return false;
}

bool node_is_anchored(const Node *node)
{
    return node->kind == NODE_CONTEXT || node->kind == NODE_GUARD || node->kind == NODE_EXTENSION ||
           (node->kind == NODE_BAND && node->formula);
}

static bool is_complete(const Node *node)
{
    FOR_EACH (const Node, child, node->children)
        if (!child)
            return false;
    for (size_t k = 0; k < node_loop_count(node); k++)
        if (!node_loop(node, k)->value)
            return false;
    const bool needs_formula = node->kind != NODE_BAND && node->kind < NODE_LEAF;
    return (node->formula || !needs_formula) && (node->contraction || node->kind != NODE_EXPANSION);
}

static unsigned own_features(const Node *node)
{
    unsigned features =
        (node_is_anchored(node) ? HAS_ANCHOR : 0) | (node->permutable ? HAS_FLAGS : 0) |
        (node->kind == NODE_CONTEXT ? HAS_CONTEXT : 0) | (node->meaning.array ? HAS_PACK : 0) |
        (node_is_kernel(node) ? HAS_KERNEL : 0) |
        (node->kind == NODE_EXTENSION || node->kind == NODE_EXPANSION ? HAS_RENAMING : 0);
    for (size_t k = 0; k < node_loop_count(node); k++) {
        const Loop *loop = node_loop(node, k);
        const bool unrolled =
            loop->type == isl_ast_loop_unroll || loop->isolated_type == isl_ast_loop_unroll;
        features |= (loop->coincident ? HAS_FLAGS : 0) | (unrolled ? HAS_UNROLL : 0) |
                    (loop->copies ? HAS_COPIES : 0) | (loop->name ? 0 : HAS_UNNAMED) |
                    (loop_is_concurrent(loop) ? HAS_CONCURRENT : 0);
    }
    return features;
}

static uint64_t own_hash(const Node *node)
{
    uint64_t hash = hash_mix(node->kind, node->formula ? node->formula->hash : 0);
    if (node->mark)
        hash = hash_mix(hash, hash_text(node->mark));
    if (node->kind == NODE_DOMAIN)
        hash = hash_mix(hash_mix(hash, hash_text(node->expanded)), hash_text(node->reassociated));
    for (size_t k = 0; k < node_loop_count(node); k++) {
        const Loop *loop = node_loop(node, k);
        const uint64_t parts[] = {loop->value->hash, loop->type,         loop->isolated_type,
                                  loop->parallel,    loop->vector_bytes, loop->copies,
                                  loop->gpu,         loop->axis,         loop->group_size,
                                  loop->simd,        loop->collapses};
        for (size_t part = 0; part < G_N_ELEMENTS(parts); part++)
            hash = hash_mix(hash, parts[part]);
    }
    if (node->extras)
        FOR_EACH (const Formula, extra, node->extras)
            hash = hash_mix(hash, extra->hash);
    return hash;
}

static MarkMeaning meaning_of(const char *mark)
{
    if (same_text(mark, KERNEL_MARK))
        return (MarkMeaning){.kind = MARK_KERNEL};
    const bool packs = mark && g_str_has_prefix(mark, PACK_MARK);
    if (!packs && !(mark && g_str_has_prefix(mark, CONTRACT_MARK)))
        return (MarkMeaning){.kind = MARK_NOTE};
    const char *words = strchr(mark, ' ') + 1;
    g_autofree char *array = g_strndup(words, strcspn(words, " "));
    return (MarkMeaning){packs ? MARK_PACK : MARK_CONTRACT, g_intern_string(array),
                         strtol(words + strlen(array), NULL, 10)};
}

Node *node_seal(Node *draft)
{
    if (draft)
        draft->meaning = meaning_of(draft->kind == NODE_MARK ? draft->mark : NULL);
    if (!is_complete(draft)) {
        node_unref(draft);
        return NULL;
    }
    draft->hash = draft->own_hash = own_hash(draft);
    uint64_t contexts = draft->own_hash;
    draft->features = own_features(draft);
    draft->size = draft->height = 1;
    draft->leaves = draft->kind == NODE_LEAF;
    draft->offsets = g_new(size_t, draft->children->len);
    for (size_t k = 0; k < draft->children->len; k++) {
        const Node *child = node_child(draft, k);
        draft->offsets[k] = draft->size;
        draft->size += child->size;
        draft->leaves += child->leaves;
        draft->height = MAX(draft->height, child->height + 1);
        draft->features |= child->features;
        draft->hash = hash_mix(draft->hash, child->hash);
        contexts = child->context_hash ? hash_mix(contexts, child->context_hash) : contexts;
    }
    draft->context_hash = draft->features & HAS_CONTEXT ? contexts : 0;
    return draft;
}

Node *node_leaf(void)
{
    return node_seal(node_draft(NODE_LEAF));
}

static Node *seal_over(Node *draft, Node *child)
{
    g_ptr_array_add(draft->children, child);
    return node_seal(draft);
}

Node *node_over(NodeKind kind, Formula *formula, Node *child)
{
    Node *draft = node_draft(kind);
    draft->formula = formula;
    return seal_over(draft, child);
}

Node *node_mark(const char *name, Node *child)
{
    Node *draft = node_draft(NODE_MARK);
    draft->mark = g_intern_string(name);
    return seal_over(draft, child);
}

Node *node_band(const Loop *loops, size_t count, Node *child)
{
    if (count == 0)
        return child;
    Node *draft = node_draft(NODE_BAND);
    for (size_t k = 0; k < count; k++)
        draft_add_loop(draft, &loops[k]);
    return seal_over(draft, child);
}

Node *node_list(NodeKind kind, GPtrArray *filters)
{
    Node *draft = node_draft(kind);
    g_ptr_array_extend_and_steal(draft->children, filters);
    return node_seal(draft);
}

Node *node_with_child(const Node *node, size_t position, Node *child)
{
    Node *draft = node_redraft(node);
    draft_set_child(draft, position, child);
    return node_seal(draft);
}

Node *node_slice(const Node *band, size_t first, size_t count, Node *child)
{
    if (count == 0)
        return child;
    Node *draft = node_redraft(band);
    /* The isolated set goes with the innermost loop, below which all of its dimensions exist. */
    if (first + count < node_loop_count(band))
        draft_set_formula(draft, NULL);
    g_array_set_size(draft->loops, (guint)(first + count));
    g_array_remove_range(draft->loops, 0, (guint)first);
    draft_set_child(draft, 0, child);
    return node_seal(draft);
}

Node *node_map(const Node *node, unsigned features, void (*change)(Node *, void *), void *data)
{
    if (!node || (features && !(node->features & features)))
        return node_ref(node);
    Node *draft = node_redraft(node);
    for (size_t k = 0; k < node->children->len; k++)
        draft_set_child(draft, k, node_map(node_child(node, k), features, change, data));
    change(draft, data);
    return node_seal(draft);
}

static void clear_flags(Node *draft, G_GNUC_UNUSED void *data)
{
    draft->permutable = false;
    for (size_t k = 0; k < node_loop_count(draft); k++)
        node_loop(draft, k)->coincident = false;
}

Node *node_without_flags(const Node *node)
{
    return node_map(node, HAS_FLAGS, clear_flags, NULL);
}

void draft_add_loop(Node *draft, const Loop *loop)
{
    loops_add(draft->loops, loop);
}

void draft_set_formula(Node *draft, Formula *formula)
{
    formula_unref(draft->formula);
    draft->formula = formula;
    g_clear_pointer(&draft->anchor, isl_union_map_free);
}

void draft_set_child(Node *draft, size_t position, Node *child)
{
    node_unref(node_child(draft, position));
    draft->children->pdata[position] = child;
}

size_t node_child_holding(const Node *node, size_t index)
{
    size_t low = 0;
    for (size_t high = node->children->len; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(node->offsets[middle] <= index ? &low : &high) = middle;
    }
    return low;
}

const Node *node_descend(const Node *node, size_t index)
{
    while (index > 0 && node->children->len > 0) {
        const size_t position = node_child_holding(node, index);
        index -= node->offsets[position];
        node = node_child(node, position);
    }
    return node;
}

char *node_band_text(const Node *band)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    FOR_ITEMS (const Loop, loop, band->loops)
        g_ptr_array_add(values, loop->value);
    return formulas_as_band((const Formula *const *)values->pdata, values->len);
}

bool names_contain(const char *names, const char *name)
{
    const size_t length = strlen(name);
    for (const char *next = names; next && *next; next = strchr(next, ' ') + 1)
        if (strncmp(next, name, length) == 0 && next[length] == ' ')
            return true;
    return false;
}

const char *names_with(const char *names, const char *name)
{
    if (names_contain(names, name))
        return names;
    g_autofree char *longer = g_strconcat(names ? names : "", name, " ", NULL);
    return g_intern_string(longer);
}
