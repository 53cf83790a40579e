#include "render/views/compact.h"

#include "tree/analysis/hot_loop.h"

enum { FEWEST_REGISTERS = 3, FEWEST_OUTSIDE_LOOPS = 12 };

typedef struct {
    const Node *node;
    unsigned depth;
    unsigned most_loops; /* Of a leaf: around any of its lines. */
    bool is_unrolled;    /* By isl, which leaves no trace of that in the code. */
    uint32_t last_line;  /* Of a leaf, while the lines are gone through; or NO_LINE. */
} ListedNode;

typedef struct {
    Document *code;
    size_t length;
    ListedNode *nodes; /* By their indices. */
    size_t node_count;
    uint32_t *enclosing;
    unsigned *loops; /* For each line, how many loops that are never unrolled it is in. */
} Folder;

static const char *text_at(const Document *code, size_t line)
{
    return code->text->str + document_at(code, line)->start;
}

static size_t indent_of(const Document *code, size_t line)
{
    return strspn(text_at(code, line), " \t");
}

uint32_t *code_enclosing_loops(const Document *code)
{
    uint32_t *enclosing = g_new(uint32_t, document_length(code) + 1);
    uint32_t open = NO_LINE;
    for (size_t k = 0; k < document_length(code); k++) {
        const Line *line = document_at(code, k);
        const size_t indent = indent_of(code, k);
        while (open != NO_LINE && line->length > 0 && indent <= indent_of(code, open))
            open = enclosing[open];
        enclosing[k] = open;
        /* Also the loops of shaders and within statements, which are no loops of the tree. */
        if (strncmp(text_at(code, k) + indent, "for (", strlen("for (")) == 0)
            open = (uint32_t)k;
    }
    return enclosing;
}

static void list_nodes(ListedNode *nodes, const Node *node, unsigned depth, bool is_unrolled)
{
    *nodes = (ListedNode){node, depth, 0, is_unrolled, NO_LINE};
    for (size_t k = 0; k < node_loop_count(node); k++)
        is_unrolled |= loop_is_unrolled(node_loop(node, k)) && !node_loop(node, k)->copies;
    for (size_t k = 0; k < node->children->len; k++)
        list_nodes(nodes + node->offsets[k], node_child(node, k),
                   depth + (unsigned)node_loop_count(node), is_unrolled);
}

static ListedNode *node_of(const Folder *folder, size_t line)
{
    return &folder->nodes[MIN(document_at(folder->code, line)->node, folder->node_count - 1)];
}

static bool is_statement(const Folder *folder, size_t line)
{
    return node_of(folder, line)->node->kind == NODE_LEAF &&
           !(document_at(folder->code, line)->flags & (LINE_PACKING | LINE_REMAINDER));
}

static bool may_be_unrolled(const Folder *folder, size_t line)
{
    const ListedNode *band = node_of(folder, line);
    const size_t member = (size_t)document_at(folder->code, line)->level - band->depth;
    return !(document_at(folder->code, line)->flags & LINE_LOOP) ||
           member >= node_loop_count(band->node) || loop_is_unrolled(node_loop(band->node, member));
}

static void count_loops(const Folder *folder)
{
    for (size_t k = 0; k < folder->length; k++) {
        const uint32_t loop = folder->enclosing[k];
        folder->loops[k] =
            loop == NO_LINE ? 0 : folder->loops[loop] + !may_be_unrolled(folder, loop);
        if (is_statement(folder, k))
            node_of(folder, k)->most_loops = MAX(node_of(folder, k)->most_loops, folder->loops[k]);
    }
}

/* The line after the construct that starts on this one, with its `else` and its closing brace. */
static size_t construct_end(const Folder *folder, size_t first)
{
    const size_t outer = indent_of(folder->code, first);
    size_t end = first + 1;
    for (; end < folder->length; end++) {
        const size_t indent = indent_of(folder->code, end);
        if (indent < outer || (indent == outer && text_at(folder->code, end)[indent] != '}'))
            break;
    }
    return end;
}

/* Whether the lines have statements, and each of those runs in more loops somewhere else. */
static bool is_edge(const Folder *folder, size_t first, size_t end)
{
    bool any = false;
    for (size_t k = first; k < end; k++)
        if (is_statement(folder, k)) {
            if (folder->loops[k] == node_of(folder, k)->most_loops)
                return false;
            any = true;
        }
    return any;
}

static unsigned nesting_of(const Folder *folder, size_t line)
{
    unsigned count = 0;
    for (uint32_t loop = folder->enclosing[line]; loop != NO_LINE; loop = folder->enclosing[loop])
        count++;
    return count;
}

/* Whether the lines have statements, and each of those is unrolled and has just come as deep. */
static bool is_repetition(const Folder *folder, size_t first, size_t end)
{
    const uint32_t loop = folder->enclosing[first];
    bool any = false;
    for (size_t k = first; k < end; k++)
        if (is_statement(folder, k)) {
            const uint32_t earlier = node_of(folder, k)->last_line;
            if (!node_of(folder, k)->is_unrolled || earlier == NO_LINE ||
                (loop != NO_LINE && earlier < loop) ||
                nesting_of(folder, earlier) != nesting_of(folder, k))
                return false;
            any = true;
        }
    return any;
}

/* Flags the outermost constructs that pass the test. */
static void flag_constructs(const Folder *folder, bool (*test)(const Folder *, size_t, size_t),
                            LineFlags flag)
{
    for (size_t k = 0; k < folder->length; k++) {
        const char first = text_at(folder->code, k)[indent_of(folder->code, k)];
        const bool has_pragma = first == '#' && k + 1 < folder->length;
        const size_t end = first == '}' ? k : construct_end(folder, k + has_pragma);
        if (test(folder, k, end)) {
            for (size_t line = k; line < end; line++)
                document_at(folder->code, line)->flags |= flag;
            k = end - 1;
        } else if (is_statement(folder, k) && end > k) {
            /* The further lines of one statement do not repeat it. */
            node_of(folder, k)->last_line = (uint32_t)k;
            k = document_at(folder->code, k)->node == document_at(folder->code, end - 1)->node
                    ? end - 1
                    : k;
        }
    }
}

/* In the order in which they take precedence. */
typedef enum {
    ROLE_PRELUDE,
    ROLE_PACKING,
    ROLE_REMAINDER,
    ROLE_COPY,
    ROLE_REGISTER,
    ROLE_OUTSIDE_LOOPS,
    ROLE_NONE,
} Role;

static Role role_of(const Folder *folder, size_t line)
{
    static const unsigned flags[] = {LINE_PRELUDE, LINE_PACKING, LINE_REMAINDER, LINE_COPY,
                                     LINE_REGISTER};
    for (size_t role = 0; role < G_N_ELEMENTS(flags); role++)
        if (document_at(folder->code, line)->flags & flags[role])
            return (Role)role;
    return is_statement(folder, line) && node_of(folder, line)->depth == 0 ? ROLE_OUTSIDE_LOOPS
                                                                           : ROLE_NONE;
}

/* The loads for an unrolled copy go with it. */
static size_t stretch_end(const Folder *folder, size_t first, Role role)
{
    const size_t outer = indent_of(folder->code, first);
    size_t end = first + 1;
    for (size_t k = end; k < folder->length && indent_of(folder->code, k) >= outer; k++) {
        const Role next = role_of(folder, k);
        if (next == role)
            end = k + 1;
        else if (role != ROLE_COPY || next != ROLE_REGISTER)
            break;
    }
    return end;
}

static bool is_worth_folding(Role role, size_t lines)
{
    static const size_t fewest[] = {[ROLE_PRELUDE] = 1,
                                    [ROLE_PACKING] = 2,
                                    [ROLE_REMAINDER] = 1,
                                    [ROLE_COPY] = 1,
                                    [ROLE_REGISTER] = FEWEST_REGISTERS,
                                    [ROLE_OUTSIDE_LOOPS] = FEWEST_OUTSIDE_LOOPS,
                                    [ROLE_NONE] = SIZE_MAX};
    return lines >= fewest[role];
}

static void add_summary(Document *out, const Folder *folder, Role role, size_t first, size_t end)
{
    static const char *const titles[] = {[ROLE_PRELUDE] = "definitions",
                                         [ROLE_PACKING] = "packing",
                                         [ROLE_REMAINDER] = "remainder",
                                         [ROLE_COPY] = "unrolled copies",
                                         [ROLE_OUTSIDE_LOOPS] = "statements outside loops"};
    const Line *start = document_at(folder->code, first);
    const Node *node = node_of(folder, first)->node;
    Line *line = document_line(out, start->node, LINE_CODE | LINE_FOLDED);
    line->flags |= role == ROLE_OUTSIDE_LOOPS ? LINE_LEAF : 0;
    line->first = (uint32_t)first;
    line->end = (uint32_t)end;
    const size_t kept = role == ROLE_REGISTER ? start->length : indent_of(folder->code, first);
    document_add_from(out, folder->code, (Span){start->start, start->start + kept});
    if (role == ROLE_REGISTER) {
        document_addf(out, STYLE_COMMENT, " // … %zu more", end - first - 1);
        return;
    }
    document_addf(out, STYLE_COMMENT, "// … %s", titles[role]);
    if (role == ROLE_PACKING && node_is_pack(node))
        document_addf(out, STYLE_COMMENT, " %s", node->meaning.array);
    document_addf(out, STYLE_COMMENT, " (%zu line%s)", end - first, end - first == 1 ? "" : "s");
}

Document *code_folds(Document *code, const Node *tree)
{
    const size_t length = document_length(code);
    g_autofree ListedNode *nodes = g_new(ListedNode, tree->size);
    g_autofree uint32_t *enclosing = code_enclosing_loops(code);
    g_autofree unsigned *loops = g_new(unsigned, length + 1);
    const Folder folder = {code, length, nodes, tree->size, enclosing, loops};
    list_nodes(nodes, tree, 0, false);
    count_loops(&folder);
    flag_constructs(&folder, is_edge, LINE_REMAINDER);
    for (size_t k = 0; k < tree->size; k++)
        nodes[k].last_line = NO_LINE;
    flag_constructs(&folder, is_repetition, LINE_COPY);
    Document *folds = document_new();
    for (size_t first = 0, end; first < length; first = end) {
        Role role = role_of(&folder, first);
        end = stretch_end(&folder, first, role);
        if (role == ROLE_REGISTER && end < length && role_of(&folder, end) == ROLE_COPY &&
            indent_of(code, end) == indent_of(code, first))
            end = stretch_end(&folder, first, role = ROLE_COPY);
        if (is_worth_folding(role, end - first))
            add_summary(folds, &folder, role, first, end);
    }
    return folds;
}

Document *code_compact(Document *code, const Node *tree)
{
    g_autoptr(Document) folds = code_folds(code, tree);
    Document *out = document_new();
    for (size_t line = 0, fold = 0; line < document_length(code);) {
        if (fold < document_length(folds) && document_at(folds, fold)->first == line) {
            document_append_line(out, folds, fold);
            line = document_at(folds, fold++)->end;
        } else {
            document_append_line(out, code, line++);
        }
    }
    return out;
}
