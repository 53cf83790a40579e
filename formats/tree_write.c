/* A tree as isl's YAML, in block style. */
#include "formats/kept.h"
#include "formats/readers.h"
#include "formats/tree_file.h"
#include "tree/options.h"

typedef struct {
    GString *out;
    int indent;
    bool after_dash;
} TreeWriter;

static void write_key(TreeWriter *writer, const char *key)
{
    g_string_append_printf(writer->out, "%*s%s:", writer->after_dash ? 0 : writer->indent, "", key);
    writer->after_dash = false;
}

/* isl reads no escapes, so a quote becomes one that it takes for ordinary text. */
static void write_quoted(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (const char *next = text; *next; next = g_utf8_next_char(next)) {
        const gunichar character = g_utf8_get_char(next);
        if (character == '"' || character == '\\' || !g_unichar_isprint(character) ||
            character == 0x2028 || character == 0x2029 || character == 0xfeff)
            g_string_append_printf(out, character < 0x100 ? "\\x%02x" : "\\U%08x", character);
        else
            g_string_append_unichar(out, character);
    }
    g_string_append_c(out, '"');
}

static void write_text(TreeWriter *writer, const char *key, const char *text)
{
    write_key(writer, key);
    write_quoted(g_string_append_c(writer->out, ' '), text);
    g_string_append_c(writer->out, '\n');
}

static void write_flow(GString *out, const Yaml *yaml)
{
    if (yaml->kind == YAML_TEXT) {
        const char *text = yaml->text;
        if (yaml->is_quoted || text[strspn(text, G_CSET_a_2_z G_CSET_DIGITS "_")])
            write_quoted(out, text);
        else
            g_string_append(out, text);
        return;
    }
    const bool is_map = yaml->kind == YAML_MAP;
    g_string_append(out, is_map ? "{ " : "[ ");
    for (guint k = 0; k < yaml->items->len; k++) {
        if (k > 0)
            g_string_append(out, is_map && k % 2 ? ": " : ", ");
        write_flow(out, yaml->items->pdata[k]);
    }
    g_string_append(out, is_map ? " }" : " ]");
}

char *tree_on_one_line(const Source *text, GError **error)
{
    g_autoptr(Source) clean = source_clean(text);
    g_autoptr(Yaml) yaml = yaml_read(clean, error);
    if (!yaml || !yaml_need(yaml, "domain", YAML_TEXT, error))
        return error_classify(error, ERROR_BAD_INPUT);
    GString *out = g_string_new("");
    write_flow(out, yaml);
    return g_string_free(out, false);
}

static void open_child(TreeWriter *writer)
{
    write_key(writer, "child");
    g_string_append_c(writer->out, '\n');
    writer->indent += 2;
}

static void write_band(TreeWriter *writer, const Node *band)
{
    g_autofree char *schedule = node_band_text(band);
    write_text(writer, "schedule", schedule);
    if (band->permutable)
        g_string_append_printf(writer->out, "%*spermutable: 1\n", writer->indent, "");
    g_autoptr(GString) flags = g_string_new("");
    FOR_ITEMS (const Loop, loop, band->loops)
        g_string_append_printf(flags, "%s%d", flags->len ? ", " : "", loop->coincident);
    if (strchr(flags->str, '1'))
        g_string_append_printf(writer->out, "%*scoincident: [ %s ]\n", writer->indent, "",
                               flags->str);
    g_autoptr(isl_union_set) options =
        band_options(band, band->formula ? copy(band->formula->set) : NULL);
    g_autofree char *text = options ? isl_union_set_to_str(options) : NULL;
    if (text)
        write_text(writer, "options", text);
}

static char *loops_mark(const Node *band)
{
    GString *mark = g_string_new(LOOPS_MARK);
    FOR_ITEMS (const Loop, loop, band->loops) {
        g_string_append_printf(mark, "%s%s%s", loop == node_loop(band, 0) ? "" : " ", loop->name,
                               loop->parallel ? ",parallel" : "");
        if (loop->simd)
            g_string_append(mark, ",simd");
        if (loop->collapses)
            g_string_append(mark, ",collapse");
        if (loop->vector_bytes)
            g_string_append_printf(mark, ",vector=%u", loop->vector_bytes);
        if (loop->copies)
            g_string_append_printf(mark, ",copies=%u", loop->copies);
        if (loop->gpu != GPU_NONE)
            g_string_append_printf(mark, ",%s.%c=%u", loop->gpu == GPU_GROUP ? "group" : "local",
                                   "xyz"[loop->axis], loop -> group_size);
    }
    return g_string_free(mark, false);
}

/* `derived` is the same node as reading would name it without marks. Below a band that needs a mark
 * it is NULL, since names depend on those outside them. */
static void write_node(TreeWriter writer, const Node *node, const Node *derived)
{
    g_autofree char *mark = node->kind == NODE_BAND ? loops_mark(node) : NULL;
    g_autofree char *implied = mark && derived ? loops_mark(derived) : NULL;
    if (mark && !same_text(mark, implied)) {
        write_text(&writer, "mark", mark);
        open_child(&writer);
        derived = NULL;
    }
    if (node->kind == NODE_BAND)
        write_band(&writer, node);
    if (node->kind == NODE_EXPANSION)
        write_text(&writer, "contraction", node->contraction->text);
    if (node->kind != NODE_BAND && !node_is_list(node))
        write_text(&writer, node_kind_name(node->kind),
                   node->kind == NODE_MARK ? node->mark : node->formula->text);
    if (node_is_list(node)) {
        write_key(&writer, node_kind_name(node->kind));
        g_string_append_c(writer.out, '\n');
        for (size_t k = 0; k < node->children->len; k++) {
            g_string_append_printf(writer.out, "%*s- ", writer.indent, "");
            write_node((TreeWriter){writer.out, writer.indent + 2, true}, node_child(node, k),
                       derived ? node_child(derived, k) : NULL);
        }
        return;
    }
    bool is_mark = node->kind == NODE_MARK;
    const char *const lists[][2] = {{EXPANDED_MARK, node->expanded},
                                    {REASSOCIATED_MARK, node->reassociated}};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++) {
        g_autofree char *text =
            lists[k][1] ? g_strchomp(g_strconcat(lists[k][0], lists[k][1], NULL)) : NULL;
        if (text) {
            open_child(&writer);
            write_text(&writer, "mark", text);
            is_mark = true;
        }
    }
    if (node_child(node, 0)->kind != NODE_LEAF) {
        open_child(&writer);
        write_node(writer, node_child(node, 0), derived ? node_child(derived, 0) : NULL);
    } else if (is_mark) {
        /* isl cannot read a mark without a child. */
        g_string_append_printf(writer.out, "%*schild: { leaf }\n", writer.indent, "");
    }
}

static void forget_traits(Node *draft, G_GNUC_UNUSED void *data)
{
    for (size_t k = 0; k < node_loop_count(draft); k++)
        *node_loop(draft, k) = (Loop){.value = node_loop(draft, k)->value};
}

static void write_relation(GString *out, const char *key, TAKE isl_union_map *relation)
{
    g_autoptr(isl_union_map) owned = relation;
    g_autofree char *text = isl_union_map_to_str(owned);
    if (text)
        write_text(&(TreeWriter){g_string_append(out, ANNOTATION_PREFIX), 0, false}, key, text);
}

static isl_union_map *accesses_of(const Program *program, bool writes, bool is_certain)
{
    isl_union_map *all = NULL;
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            const Piece *domain = formula_piece(program->original->formula, statement->tuple);
            if (!domain ||
                !(writes ? access->writes && access->is_certain == is_certain : access->reads))
                continue;
            isl_map *bare = isl_map_gist_domain(copy(access->relation), copy(domain->instances));
            all = all ? isl_union_map_add_map(all, bare) : isl_union_map_from_map(bare);
        }
    return all;
}

static void write_annotations(GString *out, const Program *program)
{
    write_relation(out, "reads", accesses_of(program, false, false));
    /* Reads without any writes would look like a file that is cut short. */
    isl_union_map *writes = accesses_of(program, true, true);
    write_relation(out, "writes",
                   writes || !program->has_accesses ? writes
                                                    : isl_union_map_empty_ctx(program->ctx));
    write_relation(out, "may-writes", accesses_of(program, true, false));
    write_relation(out, "dependences", copy(program->given));
    if (program->title)
        write_text(&(TreeWriter){g_string_append(out, ANNOTATION_PREFIX), 0, false}, "about",
                   program->title);
    const char *heading = ANNOTATION_PREFIX "bodies:\n";
    FOR_EACH (const Statement, statement, program->statements) {
        if (!statement->source || !*statement->tuple->name)
            continue;
        g_string_append_printf(out, "%s" ANNOTATION_PREFIX, heading);
        write_text(&(TreeWriter){out, 2, false}, statement->tuple->name, statement->source->text);
        heading = "";
    }
}

/* What a file says of its statements holds for a tree with no others. */
static bool has_same_statements(const Node *tree, const Program *program)
{
    if (program->environment || tree->features & HAS_RENAMING)
        return false;
    FOR_ITEMS (const Piece, piece, tree->formula->pieces)
        if (!program_statement(program, piece->statement))
            return false;
    return tree->formula->pieces->len == program->statements->len;
}

bool tree_can_annotate(const Node *tree, const Program *program)
{
    /* Bodies are written as text under their statements' names. */
    g_autoptr(GHashTable) names = pointer_table(NULL);
    FOR_EACH (const Statement, statement, program->statements)
        if (statement->body && (!statement->source || !*statement->tuple->name ||
                                !g_hash_table_add(names, (gpointer)statement->tuple->name)))
            return false;
    return !program->independent && program->sizes->len == 0 && has_same_statements(tree, program);
}

/* The file without its last line. */
static GString *tree_text(const Node *tree)
{
    g_autoptr(Program) reread = program_new(tree->formula->ctx, "");
    program_finish(reread, node_map(tree, 0, forget_traits, NULL), NULL);
    GString *out = g_string_new(TREE_HEADER G_STRINGIFY(TREE_VERSION) "\n");
    write_node((TreeWriter){out, 0, false}, tree, reread->original);
    return out;
}

char *tree_write(const Node *tree, const Program *program)
{
    GString *out = tree_text(tree);
    if (program && tree_can_annotate(tree, program))
        write_annotations(out, program);
    return g_string_free(g_string_append(out, TREE_TRAILER "\n"), false);
}

char *tree_write_keeping(const Node *tree, isl_union_map *renaming, const Provenance *provenance)
{
    GString *out = tree_text(tree);
    kept_write(out, provenance, renaming);
    return g_string_free(g_string_append(out, TREE_TRAILER "\n"), false);
}

/* Where a line's comment starts: at a `#` after a space and outside quotes. NULL if it has none. */
static const char *comment_in(const char *line)
{
    char quote = '\0';
    for (const char *next = line; *next; next++) {
        const bool starts_word = next == line || g_ascii_isspace(next[-1]);
        if (!quote && *next == '#' && starts_word)
            return next;
        if (*next == quote)
            quote = '\0';
        else if (!quote && starts_word && (*next == '"' || *next == '\''))
            quote = *next;
    }
    return NULL;
}

char *tree_with_comments(const char *saved, const Source *replaced)
{
    static const char *const own[] = {TREE_HEADER, TREE_TRAILER, ANNOTATION_PREFIX, KEPT_PREFIX};
    const size_t header = strcspn(saved, "\n") + 1;
    GString *out = g_string_new_len(saved, (gssize)header);
    g_autoptr(Source) clean = source_clean(replaced);
    g_auto(GStrv) lines = g_strsplit(clean->text, "\n", -1);
    const bool was_saved = tree_file_version(clean);
    for (char **line = lines; *line; line++) {
        const char *comment = comment_in(*line);
        bool is_like_own = false;
        for (size_t k = 0; comment && k < G_N_ELEMENTS(own); k++)
            is_like_own |= g_str_has_prefix(comment, own[k]);
        if (comment && !(is_like_own && was_saved))
            g_string_append_printf(out, "%s%s\n", is_like_own ? "# " : "", comment);
    }
    return g_string_free(g_string_append(out, saved + header), false);
}
