#include "transforms/gpu/technique.h"

static const struct {
    const char *name;
    unsigned count;
} MARKS[TECHNIQUE_COUNT] = {
    [TECHNIQUE_REGISTERS] = {"registers", 0}, [TECHNIQUE_TENSOR] = {"tensor", 2},
    [TECHNIQUE_LOADERS] = {"loaders", 1},     [TECHNIQUE_STAGE] = {"stage", 2},
    [TECHNIQUE_SPLIT] = {"split", 1},         [TECHNIQUE_FUSE] = {"fuse", 0},
    [TECHNIQUE_OVERLAP] = {"overlap", 4},     [TECHNIQUE_WAVEFRONT] = {"wavefront", 1},
    [TECHNIQUE_PIVOTS] = {"pivots", 1},       [TECHNIQUE_PANELS] = {"panels", 1},
    [TECHNIQUE_TRANSPOSE] = {"transpose", 0}};

Technique technique_named(const char *name)
{
    if (!name || !g_str_has_prefix(name, "gpu "))
        return (Technique){0};
    g_auto(GStrv) words = g_strsplit(name, " ", 0);
    for (TechniqueKind kind = TECHNIQUE_NONE + 1; kind < TECHNIQUE_COUNT; kind++) {
        Technique technique = {kind, {0}};
        bool fits =
            same_text(words[1], MARKS[kind].name) && g_strv_length(words) == 2 + MARKS[kind].count;
        for (unsigned k = 0; fits && k < MARKS[kind].count; k++)
            fits = g_ascii_string_to_signed(words[2 + k], 10, 1, MOST_INVOCATIONS,
                                            &technique.values[k], NULL);
        if (fits)
            return technique;
    }
    return (Technique){0};
}

Technique technique_above(const Place *place, TechniqueKind kind)
{
    for (place = place->parent; place && place->node->kind == NODE_MARK; place = place->parent)
        if (technique_at(place->node) == kind)
            return technique_named(place->node->mark);
    return (Technique){0};
}

Node *technique_mark(Technique technique, TAKE Node *child)
{
    g_autoptr(GString) name = g_string_append(g_string_new("gpu "), MARKS[technique.kind].name);
    for (unsigned k = 0; k < MARKS[technique.kind].count; k++)
        g_string_append_printf(name, " %ld", technique.values[k]);
    return node_mark(name->str, child);
}
