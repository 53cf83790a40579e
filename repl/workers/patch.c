#include "repl/workers/patch.h"

/* Revisions share what an edit leaves alone, so equal parts are the same objects. */
static bool differ_only_below(const Node *first, const Node *second)
{
    const size_t loops = node_loop_count(first);
    return first->kind == second->kind && first->formula == second->formula &&
           first->mark == second->mark && first->permutable == second->permutable &&
           first->expanded == second->expanded && first->reassociated == second->reassociated &&
           first->children->len == second->children->len && loops == node_loop_count(second) &&
           (loops == 0 ||
            memcmp(first->loops->data, second->loops->data, loops * sizeof(Loop)) == 0);
}

/* SIZE_MAX unless there is exactly one. */
static size_t only_other_child(const Node *first, const Node *second)
{
    size_t found = SIZE_MAX;
    for (size_t k = 0; k < first->children->len; k++)
        if (node_child(first, k) != node_child(second, k)) {
            if (found != SIZE_MAX)
                return SIZE_MAX;
            found = k;
        }
    return found;
}

/* Faults are flagged, and renamed instances analysed, outside the nodes that an edit changes. */
static bool is_local(const State *state)
{
    return state->verdict.kind != VERDICT_ILLEGAL && state->tree == state->meaning &&
           !(state->tree->features & HAS_RENAMING);
}

Patch patch_between(const State *before, const State *after)
{
    Patch patch = {0, SIZE_MAX, after->tree->size};
    if (!before || before->program != after->program || !is_local(before) || !is_local(after))
        return patch;
    const Node *old = before->tree;
    const Node *new = after->tree;
    for (size_t index = 0, child;
         differ_only_below(old, new) && (child = only_other_child(old, new)) != SIZE_MAX;) {
        const bool starts_line = node_is_list(old);
        index += old->offsets[child];
        old = node_child(old, child);
        new = node_child(new, child);
        if (starts_line)
            patch = (Patch){index, index + old->size, index + new->size};
    }
    return patch;
}

static size_t moved(Patch patch, size_t node)
{
    return node >= patch.old_end ? node - patch.old_end + patch.new_end : node;
}

static void append_lines(Document *out, const Document *from, size_t first, size_t end, Patch patch)
{
    if (first == end)
        return;
    const size_t start = document_at(from, first)->start;
    const size_t stop =
        end < document_length(from) ? document_at(from, end)->start : from->text->len;
    const size_t count = document_length(out);
    g_array_append_vals(out->lines, document_at(from, first), (guint)(end - first));
    for (size_t k = count; k < document_length(out); k++) {
        Line *line = document_at(out, k);
        line->start = (uint32_t)(line->start - start + out->text->len);
        line->first = (uint32_t)moved(patch, line->first);
        line->node = (uint32_t)moved(patch, line->node);
        line->end = (uint32_t)moved(patch, line->end);
    }
    g_string_append_len(out->text, from->text->str + start, (gssize)(stop - start));
    g_string_append_len(out->styles, from->styles->str + start, (gssize)(stop - start));
}

static size_t lines_before(const Document *outline, size_t node)
{
    size_t count = 0;
    while (count < document_length(outline) && document_at(outline, count)->first < node)
        count++;
    return count;
}

Document *patch_outline(Patch patch, const Document *old, const Document *lines)
{
    Document *out = document_new();
    append_lines(out, old, 0, lines_before(old, patch.first), patch);
    document_append(out, lines);
    append_lines(out, old, lines_before(old, patch.old_end), document_length(old), patch);
    return out;
}

Span patch_widen(Patch patch, Span nodes)
{
    if (nodes.start == nodes.end || patch.first == 0)
        return (Span){patch.first, patch.new_end};
    return (Span){MIN(nodes.start, patch.first), MAX(moved(patch, nodes.end), patch.new_end)};
}
