/* The file is compiled with line numbers that only the region has, and the assembler's .loc
 * directives then tell which loop belongs to which statement. */
#include "run/assembly.h"

#include "frontend/c/file.h"

enum { FIRST_LINE = 200000 };

/* The region's text, and what each of its lines has to do with the statements that were asked for.
 */
typedef struct {
    GStrv lines;
    guint count;
    bool *is_wanted;  /* It is one of them, and no remainder. */
    bool *is_in_loop; /* The loop that was found has code from it. */
} Listing;

static void listing_clear(Listing *listing)
{
    g_strfreev(listing->lines);
    g_free(listing->is_wanted);
    g_free(listing->is_in_loop);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

static Listing listing_new(const char *text)
{
    GStrv lines = g_strsplit(text, "\n", -1);
    const guint count = g_strv_length(lines);
    return (Listing){lines, count, g_new0(bool, count + 1), g_new0(bool, count + 1)};
}

static Listing original_listing(const Program *program, const Place *place)
{
    const Region *region = program->region;
    g_autofree char *text = region_text(region);
    const Listing listing = listing_new(text);
    const size_t first = source_line_of(region->file, region->span.start);
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const Statement *statement = program_statement(program, tuple);
        if (!statement || statement->span.start < region->span.start ||
            statement->span.end > region->span.end)
            continue;
        for (size_t line = source_line_of(region->file, statement->span.start);
             line <= source_line_of(region->file, statement->span.end); line++)
            listing.is_wanted[line - first] = true;
    }
    return listing;
}

static Listing generated_listing(const Document *code, const Node *tree, size_t node)
{
    const Listing listing = listing_new(code->text->str);
    const size_t end = node + node_descend(tree, node)->size;
    for (guint k = 0; k < MIN(document_length(code), listing.count); k++) {
        const Line *line = document_at(code, k);
        listing.is_wanted[k] = line->node >= MAX(node, 1) && line->node < end &&
                               node_descend(tree, line->node)->children->len == 0 &&
                               !(line->flags & (LINE_REMAINDER | LINE_PACKING | LINE_PRELUDE));
    }
    return listing;
}

/* Blank lines move the region to FIRST_LINE; with `#line`, clang would misplace its remarks. */
static char *padded_file(const Program *program, const Listing *listing)
{
    static const char mark[] = "/* pleach's region */";
    g_autofree char *lines = g_strjoinv("\n", listing->lines);
    g_autofree char *marked = g_strconcat(mark, "\n", lines, "\n", NULL);
    g_autofree char *file = c_write((const Region *const[]){program->region}, &marked, 1);
    long before = 1;
    for (const char *at = file, *end = strstr(file, mark); at < end; at++)
        before += *at == '\n';
    g_autofree char *padding = g_strnfill((gsize)MAX(FIRST_LINE - 1 - before, 0), '\n');
    GString *text = g_string_new(padding);
    g_string_append(text, file + (g_str_has_prefix(file, "\xef\xbb\xbf") ? 3 : 0));
    /* A static function that nothing calls would be dropped. */
    if (program->language == LANGUAGE_C)
        g_string_append_printf(text, "\nvoid *pleach_kept = (void *)%s;\n",
                               program->region->function);
    return g_string_free(text, false);
}

/* gcc and clang each refuse the other's flags for remarks. */
static Process *compile(const Experiment *experiment, const Listing *listing, Scratch *scratch,
                        GError **error)
{
    static const char *const dialects[] = {
        "-fopt-info-vec-optimized-missed",
        "-Rpass=vectorize -Rpass-missed=loop-vectorize -Rpass-analysis=loop-vectorize "
        "-fno-caret-diagnostics"};
    const Region *region = experiment->program->region;
    g_autofree char *text = padded_file(experiment->program, listing);
    g_autofree char *source = scratch_file(scratch, "");
    g_autofree char *folder = g_path_get_dirname(region->file->name);
    if (!scratch_write(source, text, error))
        return NULL;
    g_autoptr(GError) first_failure = NULL;
    for (size_t k = 0; k < G_N_ELEMENTS(dialects); k++) {
        g_autoptr(GPtrArray) arguments =
            toolchain_compiler(&experiment->toolchain, RUNS_ON_RUNNER, error);
        if (!arguments)
            return NULL;
        arguments_extend(arguments, region->flags);
        arguments_add_words(arguments, dialects[k], NULL);
        arguments_add(arguments, "-iquote", folder, "-Wno-error", "-g1", "-fno-lto", "-S", "-o",
                      "-", "-x", experiment->program->language == LANGUAGE_CXX ? "c++" : "c",
                      source, NULL);
        g_autoptr(Process) compiler =
            toolchain_start_compiler(&experiment->toolchain, arguments, scratch, 0, &first_failure);
        if (compiler && process_finish(compiler, &first_failure))
            return g_steal_pointer(&compiler);
    }
    g_propagate_error(error, g_steal_pointer(&first_failure));
    return NULL;
}

/* An instruction or a label. */
typedef struct {
    const char *text;
    long line; /* In the listing, or negative. */
    bool is_label;
    guint loop_end; /* Of a label: one more than the position of the last jump back to it, or 0. */
} Item;

static GArray *items_of(GStrv lines, const Listing *listing)
{
    GArray *items = array_of(sizeof(Item), NULL);
    g_autoptr(GHashTable) labels = text_table(NULL);
    long line = -1;
    for (char **next = lines; *next; next++) {
        if (strstr(*next, " # "))
            *strstr(*next, " # ") = '\0';
        char *text = g_strstrip(g_strdelimit(*next, "\t", ' '));
        if (g_str_has_prefix(text, ".loc ")) {
            strtol(text + strlen(".loc "), &text, 10);
            line = strtol(text, NULL, 10) - FIRST_LINE;
            line = line < listing->count ? line : -1;
            continue;
        }
        const bool is_label = g_str_has_suffix(text, ":");
        if (!*text || *text == '#' || (*text == '.' && !is_label))
            continue;
        /* No loop reaches back beyond the start of a function, or across a return. */
        if (is_label ? *text != '.' : g_str_has_prefix(text, "ret"))
            g_hash_table_remove_all(labels);
        g_array_append_vals(items, &(Item){text, line, is_label, 0}, 1);
        const char *operand = strrchr(text, ' ');
        const guint target =
            operand ? GPOINTER_TO_UINT(g_hash_table_lookup(labels, operand + 1)) : 0;
        if (is_label)
            g_hash_table_insert(labels, g_strndup(text, strlen(text) - 1),
                                GUINT_TO_POINTER(items->len));
        else if (target)
            g_array_index(items, Item, target - 1).loop_end = items->len;
    }
    return items;
}

/* x86's instructions on one number use vector registers too, and end in ss or sd. */
static unsigned vector_bytes_of(const char *instruction)
{
    if (strstr(instruction, "zmm"))
        return 64;
    if (strstr(instruction, "ymm"))
        return 32;
    const bool is_packed = g_regex_match_simple(
        "^(v?p|\\w*(add|sub|mul|div|sqrt|min|max|mov[ul])\\d*p[sd] |v?movdq).*xmm", instruction, 0,
        0);
    return is_packed ? 16 : 0;
}

/* Of a loop's versions, the one that does the most in an iteration is the main one. 0 for a loop
 * that has another inside it. */
static double weight_of(const GArray *items, guint start, const Listing *listing)
{
    const guint end = g_array_index(items, Item, start).loop_end;
    double weight = 0;
    for (guint k = start + 1; k < end; k++) {
        const Item *item = &g_array_index(items, Item, k);
        if (item->loop_end > 0 && item->loop_end <= end)
            return 0;
        if (!item->is_label && item->line >= 0 && listing->is_wanted[item->line])
            weight += 1 + vector_bytes_of(item->text);
    }
    return weight;
}

static bool is_jumped_to(const GArray *items, guint start, guint end, const char *label)
{
    g_autofree char *operand = g_strdup_printf(" %.*s", (int)strlen(label) - 1, label);
    for (guint k = start; k < end; k++)
        if (g_str_has_suffix(g_array_index(items, Item, k).text, operand))
            return true;
    return false;
}

static void take_loop(const GArray *items, const Listing *listing, Assembly *result)
{
    guint start = 0;
    double most = 0;
    for (guint k = 0; k < items->len; k++) {
        const double weight = weight_of(items, k, listing);
        start = weight > most ? k : start;
        most = MAX(most, weight);
    }
    const guint end = most > 0 ? g_array_index(items, Item, start).loop_end : 0;
    for (guint k = start; k < end; k++) {
        const Item *item = &g_array_index(items, Item, k);
        if (item->is_label && !is_jumped_to(items, start, end, item->text))
            continue;
        g_ptr_array_add(result->instructions,
                        g_strconcat(item->is_label ? "" : "    ", item->text, NULL));
        result->count += !item->is_label;
        result->register_bytes = MAX(result->register_bytes, vector_bytes_of(item->text));
        if (item->line >= 0 && !item->is_label)
            listing->is_in_loop[item->line] = true;
    }
}

/* Remarks on a loop stand at its header. */
static void add_headers(const Listing *listing)
{
    bool seeks_header = false;
    for (guint line = listing->count; line-- > 0;) {
        seeks_header |= listing->is_wanted[line];
        listing->is_in_loop[line] |= seeks_header;
        seeks_header &= !text_has_word(listing->lines[line], "for");
    }
}

static void take_remarks(const char *said, const Listing *listing, Assembly *result)
{
    g_autoptr(GRegex) form =
        g_regex_new(":(\\d+):\\d+: (?:remark: |(?=optimized: |missed: ))(.*?)(?: \\[-R.*)?$",
                    G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GHashTable) seen = text_table(NULL);
    g_autoptr(GPtrArray) by_line = list_of(g_ptr_array_unref);
    while (by_line->len < listing->count)
        g_ptr_array_add(by_line, g_ptr_array_new());
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(form, said, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *number = g_match_info_fetch(match, 1);
        g_autofree char *words = g_match_info_fetch(match, 2);
        const long line = strtol(number, NULL, 10) - FIRST_LINE;
        if (line < 0 || line >= listing->count || !listing->is_in_loop[line])
            continue;
        char *remark = g_strconcat(g_strstrip(listing->lines[line]), "\n", words, NULL);
        if (g_hash_table_add(seen, remark))
            g_ptr_array_add(by_line->pdata[line], g_strdup(remark));
    }
    FOR_EACH (GPtrArray, remarks, by_line)
        g_ptr_array_extend(result->remarks, remarks, NULL, NULL);
}

void assembly_clear(Assembly *assembly)
{
    g_clear_pointer(&assembly->instructions, g_ptr_array_unref);
    g_clear_pointer(&assembly->remarks, g_ptr_array_unref);
}

bool assembly_of(const Experiment *experiment, const Node *tree, size_t node, bool is_unedited,
                 Assembly *result, GError **error)
{
    const Program *program = experiment->program;
    if (!program->region || tree->features & HAS_KERNEL)
        return fail_as(error, ERROR_NOT_APPLICABLE,
                       "only C and C++ for the processor can be compiled to assembly");
    g_autoptr(Place) place = place_at(tree, node);
    g_autoptr(Document) code = is_unedited ? NULL
                                           : c_region_lines(experiment->generator, program, tree,
                                                            &experiment->options, error);
    g_autoptr(Scratch) scratch = is_unedited || code ? scratch_new(NULL, error) : NULL;
    if (!scratch)
        return false;
    g_auto(Listing) listing =
        code ? generated_listing(code, tree, node) : original_listing(program, place);
    g_autoptr(Process) compiler = compile(experiment, &listing, scratch, error);
    if (!compiler)
        return false;
    g_autofree char *printed = process_output(compiler);
    g_autofree char *said = process_errors(compiler);
    g_auto(GStrv) lines = g_strsplit(printed, "\n", -1);
    g_autoptr(GArray) items = items_of(lines, &listing);
    *result = (Assembly){.instructions = list_of(g_free), .remarks = list_of(g_free)};
    take_loop(items, &listing, result);
    add_headers(&listing);
    take_remarks(said, &listing, result);
    return true;
}
