#include "codegen/part.h"

typedef struct {
    const Place *top;
    const Unit *unit;
    GHashTable *leaves; /* The first of each statement. */
} Binder;

static void bind_body(const Binder *binder, GPtrArray *into, const GPtrArray *body,
                      const Place *leaf);

static void bind_to_band(const Binder *binder, Code *code)
{
    const Code *call = body_first_call(code->body);
    g_autoptr(Place) leaf =
        place_descend(binder->top, binder->top->index + (call ? call->index : 0));
    const Code *first = code->body->len ? code->body->pdata[0] : NULL;
    const bool is_loop = code->kind != CODE_IF && code->depth < leaf->depth;
    const Place *owner = is_loop ? place_band_at(leaf, code->depth) : leaf;
    code->index = owner->index - binder->top->index;
    if (code->kind == CODE_IF && first) {
        const GPtrArray *ending =
            code->otherwise && code->otherwise->len ? code->otherwise : code->body;
        g_autoptr(Place) from = place_descend(binder->top, binder->top->index + first->index);
        g_autoptr(Place) to = place_descend(
            binder->top, binder->top->index + ((Code *)ending->pdata[ending->len - 1])->index);
        code->index = place_common(from, to)->index - binder->top->index;
    }
    code->member = is_loop ? code->depth - owner->depth : 0;
}

static void bind_code(const Binder *binder, GPtrArray *into, const Code *code, const Place *leaf)
{
    g_autoptr(Place) marked = code->kind == CODE_MARK
                                  ? place_descend(binder->top, binder->top->index + code->index)
                                  : NULL;
    if (marked && marked->node->kind == NODE_LEAF) {
        bind_body(binder, into, code->body, marked);
        return;
    }
    Code shallow = *code;
    shallow.body = shallow.otherwise = NULL;
    Code *bound = code_copy(&shallow, NULL, NULL);
    if (code->body)
        bind_body(binder, bound->body = body_new(), code->body, leaf);
    if (code->otherwise)
        bind_body(binder, bound->otherwise = body_new(), code->otherwise, leaf);
    if (code->kind == CODE_CALL) {
        bound->statement = binder->unit->statements->pdata[code->step];
        leaf = leaf ? leaf : g_hash_table_lookup(binder->leaves, bound->statement);
        bound->index = leaf->index - binder->top->index;
        bound->depth = leaf->depth;
    } else if (marked) {
        bound->depth = marked->depth;
    } else {
        bind_to_band(binder, bound);
    }
    g_ptr_array_add(into, bound);
}

static void bind_body(const Binder *binder, GPtrArray *into, const GPtrArray *body,
                      const Place *leaf)
{
    FOR_EACH (const Code, code, body)
        bind_code(binder, into, code, leaf);
}

GPtrArray *part_bind(const GPtrArray *body, const Unit *unit, const Place *top)
{
    g_autoptr(GArray) strands = place_strands(top);
    g_autoptr(GHashTable) leaves = pointer_table(NULL);
    FOR_ITEMS (const Strand, strand, strands)
        g_hash_table_insert(leaves, (gpointer)strand->statement, strand->leaf);
    GPtrArray *bound = body_new();
    bind_body(&(Binder){top, unit, leaves}, bound, body, NULL);
    return bound;
}

static void settle_body(GPtrArray *body, const Place *top)
{
    for (guint k = 0; body && k < body->len; k++) {
        Code *code = body->pdata[k];
        code->node = node_descend(top->node, code->index);
        code->index += top->index;
        if ((code->kind == CODE_FOR || code->kind == CODE_LET) && code->node->kind == NODE_BAND)
            code->loop = node_loop(code->node, code->member);
        settle_body(code->body, top);
        settle_body(code->otherwise, top);
    }
}

GPtrArray *part_settle(const GPtrArray *part, const Place *top)
{
    GPtrArray *body = body_copy(part, NULL, NULL);
    settle_body(body, top);
    return body;
}
