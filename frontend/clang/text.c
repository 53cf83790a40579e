/* Files as tokens and directives, and the time for which each definition of a macro holds. */
#include "frontend/clang/text.h"

char *string_from(CXString string)
{
    char *text = g_utf8_make_valid(clang_getCString(string) ? clang_getCString(string) : "", -1);
    clang_disposeString(string);
    return text;
}

const char *interned_from(CXString string)
{
    g_autofree char *text = string_from(string);
    return g_intern_string(text);
}

Span span_of_range(CXSourceRange range)
{
    unsigned start = 0;
    unsigned end = 0;
    clang_getFileLocation(clang_getRangeStart(range), NULL, NULL, NULL, &start);
    clang_getFileLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &end);
    return (Span){start, MAX(start, end)};
}

/* Where the last token reaches its place as an argument, and a macro's body spells it, libclang
 * ends the range at the start of that macro's use. */
Span span_of_code(const File *file, CXSourceRange range)
{
    Span span = span_of_range(range);
    CXFile spelling = NULL;
    unsigned spelled = 0;
    unsigned end = 0;
    clang_getSpellingLocation(clang_getRangeEnd(range), &spelling, NULL, NULL, &spelled);
    clang_getFileLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &end);
    if (spelling == file->file && spelled == end)
        return span;
    const guint position = first_from(file->uses, offsetof(Use, span), end);
    if (position < file->uses->len && g_array_index(file->uses, Use, position).span.start == end)
        span.end = MAX(span.end, g_array_index(file->uses, Use, position).span.end);
    return span;
}

guint first_from(const GArray *items, size_t member, size_t offset)
{
    const size_t size = g_array_get_element_size((GArray *)items);
    guint low = 0;
    for (guint high = items->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (((const Span *)(const void *)(items->data + middle * size + member))->start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

char *tokens_format(const GArray *tokens, guint first)
{
    GString *out = g_string_new("");
    for (guint k = first; k < tokens->len; k++) {
        g_string_append(out, k > first && token_at(tokens, k)->is_spaced ? " " : "");
        g_string_append(out, token_at(tokens, k)->text);
    }
    return g_string_free(out, false);
}

bool are_one_operand(const GArray *tokens)
{
    int depth = 0;
    for (guint k = 0; k + 1 < tokens->len; k++)
        if ((depth += token_is(tokens, k, "(") - token_is(tokens, k, ")")) <= 0)
            return false;
    return tokens->len > 0;
}

Moment moment_at(const File *file, size_t offset)
{
    const guint next = first_from(file->marks, offsetof(Mark, span), offset);
    return next < file->marks->len ? g_array_index(file->marks, Mark, next).moment : UINT_MAX - 1;
}

bool line_is(const Line *line, const char *keyword)
{
    return token_is(line->tokens, 0, keyword);
}

static bool is_comment(const Token *token)
{
    return token->text[0] == '/' && (token->text[1] == '*' || token->text[1] == '/');
}

static GArray *tokens_in(CXTranslationUnit unit, CXSourceRange range, bool is_foreign)
{
    CXToken *tokens = NULL;
    unsigned count = 0;
    clang_tokenize(unit, range, &tokens, &count);
    GArray *result = g_array_sized_new(false, false, sizeof(Token), count);
    size_t end = 0;
    for (unsigned k = 0; k < count; k++) {
        const CXTokenKind kind = clang_getTokenKind(tokens[k]);
        const Span span = span_of_range(clang_getTokenExtent(unit, tokens[k]));
        const char *text =
            kind == CXToken_Comment ? "/*" : interned_from(clang_getTokenSpelling(unit, tokens[k]));
        /* A token at the start of a continued line may begin with the line's end. */
        if (*text == '\\' && strchr(text, '\n'))
            text = g_intern_string(strrchr(text, '\n') + 1);
        const Token token = {.text = text,
                             .span = span,
                             .is_name = kind == CXToken_Identifier || kind == CXToken_Keyword,
                             .is_spaced = span.start > end,
                             .is_foreign = is_foreign};
        g_array_append_val(result, token);
        end = kind == CXToken_Comment ? end : span.end;
    }
    clang_disposeTokens(unit, tokens, count);
    return result;
}

/* The end of the line that an offset is in, or of the last line that continues it. */
static size_t end_of_line(const File *file, size_t offset)
{
    const char *text = file->text;
    while (offset < file->length &&
           (text[offset] != '\n' || text[offset - 1 - (text[offset - 1] == '\r')] == '\\'))
        offset++;
    return offset;
}

static int compare_spans(const void *first, const void *second)
{
    const size_t one = ((const Span *)first)->start;
    const size_t other = ((const Span *)second)->start;
    return (one > other) - (one < other);
}

GArray *skipped_spans(const Text *text, const File *file)
{
    GArray *spans = array_of(sizeof(Span), NULL);
    CXSourceRangeList *ranges = clang_getSkippedRanges(text->unit, file->file);
    for (unsigned k = 0; k < ranges->count; k++) {
        const Span span = span_of_range(ranges->ranges[k]);
        g_array_append_val(spans, span);
    }
    clang_disposeSourceRangeList(ranges);
    g_array_sort(spans, compare_spans);
    return spans;
}

static bool is_skipped(const File *file, size_t offset)
{
    const guint next = first_from(file->skipped, 0, offset);
    return next > 0 && offset < g_array_index(file->skipped, Span, next - 1).end;
}

File *file_read(const Text *text, File *file)
{
    if (file->code)
        return file;
    file->code = array_of(sizeof(Token), NULL);
    file->lines = array_of(sizeof(Line), NULL);
    file->comments = array_of(sizeof(Span), NULL);
    file->identifiers = array_of(sizeof(Span), NULL);
    file->skipped = skipped_spans(text, file);
    g_autoptr(GArray) tokens = tokens_in(
        text->unit,
        clang_getRange(clang_getLocationForOffset(text->unit, file->file, 0),
                       clang_getLocationForOffset(text->unit, file->file, (unsigned)file->length)),
        file->is_foreign);
    Line *line = NULL;
    size_t last_end = 0;
    FOR_ITEMS (const Token, token, tokens) {
        const Span span = token->span;
        const bool starts_line =
            last_end == 0 || memchr(file->text + last_end, '\n', span.start - last_end);
        if (line && span.start >= line->span.end)
            line = NULL;
        if (token->is_name)
            g_array_append_val(file->identifiers, span);
        if (is_comment(token)) {
            if (!line)
                g_array_append_val(file->comments, span);
        } else if (line) {
            g_array_append_val(line->tokens, *token);
        } else if (starts_line && (same_text(token->text, "#") || same_text(token->text, "%:"))) {
            const Line fresh = {span, array_of(sizeof(Token), NULL), is_skipped(file, span.start)};
            g_array_append_val(file->lines, fresh);
            line = &g_array_index(file->lines, Line, file->lines->len - 1);
        } else if (!is_skipped(file, span.start)) {
            g_array_append_val(file->code, *token);
        }
        last_end = is_comment(token) ? last_end : span.end;
        /* A comment that starts in a directive can take it over further lines. */
        if (line && span.end >= line->span.end)
            line->span.end = end_of_line(file, span.end);
    }
    return file;
}

File *text_file(Text *text, CXFile handle)
{
    File *file = g_hash_table_lookup(text->files, handle);
    if (file || !handle)
        return file;
    g_hash_table_insert(text->files, handle, file = g_new0(File, 1));
    file->file = handle;
    file->text = clang_getFileContents(text->unit, handle, &file->length);
    file->is_foreign = !file->text || clang_Location_isInSystemHeader(
                                          clang_getLocationForOffset(text->unit, handle, 0));
    file->uses = array_of(sizeof(Use), NULL);
    file->marks = array_of(sizeof(Mark), NULL);
    if (!file->is_foreign)
        g_ptr_array_add(text->own, file);
    return file;
}

Macro *macro_read(const Text *text, Macro *macro)
{
    if (macro->body)
        return macro;
    g_autoptr(GArray) tokens =
        tokens_in(text->unit, clang_getCursorExtent(macro->cursor), macro->is_foreign);
    macro->takes_arguments = token_is(tokens, 1, "(") && !token_at(tokens, 1)->is_spaced;
    macro->parameters = g_ptr_array_new();
    macro->body = array_of(sizeof(Token), NULL);
    bool is_in_head = macro->takes_arguments;
    for (guint k = 1; k < tokens->len; k++) {
        const Token *token = token_at(tokens, k);
        if (is_comment(token))
            continue;
        if (!is_in_head) {
            g_array_append_val(macro->body, *token);
            token_at(macro->body, macro->body->len - 1)->source = macro;
        } else if (token->is_name) {
            g_ptr_array_add(macro->parameters, (gpointer)token->text);
        } else if (token_is(tokens, k, "...")) {
            macro->is_variadic = true;
            if (!token_at(tokens, k - 1)->is_name)
                g_ptr_array_add(macro->parameters, (gpointer)g_intern_string("__VA_ARGS__"));
        } else {
            is_in_head = !token_is(tokens, k, ")");
        }
    }
    return macro;
}

Macro *macro_at(const Text *text, const char *name, Moment moment)
{
    const GPtrArray *definitions = g_hash_table_lookup(text->macros, name);
    for (guint k = definitions ? definitions->len : 0; k-- > 0;) {
        Macro *macro = definitions->pdata[k];
        if (macro->start < moment)
            return moment < macro->end ? macro : NULL;
    }
    return NULL;
}

static void add_macro(Text *text, CXCursor cursor, const File *file, size_t offset, Moment now)
{
    Macro *macro = g_new(Macro, 1);
    *macro =
        (Macro){.name = interned_from(clang_getCursorSpelling(cursor)),
                .cursor = cursor,
                .file = file ? file->file : NULL,
                .offset = offset,
                .start = now,
                .end = UINT_MAX,
                .is_foreign = clang_Location_isInSystemHeader(clang_getCursorLocation(cursor))};
    if (!g_hash_table_contains(text->macros, macro->name))
        g_hash_table_insert(text->macros, (gpointer)macro->name, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(text->macros, macro->name), macro);
    g_hash_table_insert(text->macros_by_cursor, (gpointer)cursor.data[0], macro);
}

/* A file that the preprocessor is in, and how far it has come. */
typedef struct {
    File *file;
    size_t offset;
} Open;

/* libclang does not record #undef, so the lines since the last event are searched for it. */
static void advance(const Text *text, Open *open, size_t offset, Moment now)
{
    const GArray *lines = open->file->lines;
    for (guint k = lines ? first_from(lines, offsetof(Line, span), open->offset) : 0;
         lines && k < lines->len && g_array_index(lines, Line, k).span.start < offset; k++) {
        const Line *line = &g_array_index(lines, Line, k);
        Macro *macro = !line->is_skipped && line_is(line, "undef") && line->tokens->len > 1
                           ? macro_at(text, token_at(line->tokens, 1)->text, now)
                           : NULL;
        if (macro)
            macro->end = now;
    }
    open->offset = offset;
    GArray *marks = open->file->marks;
    if (first_from(marks, offsetof(Mark, span), offset) == marks->len)
        g_array_append_val(marks, ((Mark){{offset, offset}, now}));
}

static void enter(const Text *text, GArray *stack, File *file)
{
    if (!file->is_foreign && memmem(file->text, file->length, "undef", strlen("undef")))
        file_read(text, file);
    if (stack->len > 0 && file->marks->len == 0) {
        file->includer = g_array_index(stack, Open, stack->len - 1).file;
        file->included_at = g_array_index(stack, Open, stack->len - 1).offset;
    }
    g_array_append_val(stack, ((Open){file, 0}));
}

static void move_to(const Text *text, GArray *stack, File *file, size_t offset, Moment now)
{
    guint depth = stack->len;
    while (depth > 0 && g_array_index(stack, Open, depth - 1).file != file)
        depth--;
    for (; depth > 0 && stack->len > depth; g_array_set_size(stack, stack->len - 1))
        advance(text, &g_array_index(stack, Open, stack->len - 1), SIZE_MAX, now);
    if (depth == 0)
        enter(text, stack, file);
    advance(text, &g_array_index(stack, Open, stack->len - 1), offset, now);
}

Text *text_new(CXTranslationUnit unit, CXFile main_file, const GArray *top_level)
{
    Text *text = g_new(Text, 1);
    *text = (Text){
        unit, pointer_table(NULL), g_ptr_array_new(), pointer_table(NULL), pointer_table(NULL),
        NULL};
    g_autoptr(GArray) stack = array_of(sizeof(Open), NULL);
    enter(text, stack, file_read(text, text_file(text, main_file)));
    Moment now = 0;
    FOR_ITEMS (const CXCursor, cursor, top_level) {
        if (!clang_isPreprocessing(cursor->kind))
            continue;
        CXFile handle = NULL;
        unsigned offset = 0;
        clang_getFileLocation(clang_getCursorLocation(*cursor), &handle, NULL, NULL, &offset);
        File *file = text_file(text, handle);
        now++;
        if (file && !file->is_foreign)
            move_to(text, stack, file, offset, now);
        if (cursor->kind == CXCursor_MacroDefinition) {
            add_macro(text, *cursor, file, offset, now);
        } else if (cursor->kind == CXCursor_InclusionDirective) {
            CXFile included = clang_getIncludedFile(*cursor);
            if (included && !g_hash_table_contains(text->files, included) &&
                !text_file(text, included)->is_foreign)
                enter(text, stack, text_file(text, included));
        } else if (file && !file->is_foreign &&
                   first_from(file->uses, offsetof(Use, span), offset) == file->uses->len) {
            const Use use = {.span = span_of_range(clang_getCursorExtent(*cursor)),
                             .moment = now,
                             .macro =
                                 g_hash_table_lookup(text->macros_by_cursor,
                                                     clang_getCursorReferenced(*cursor).data[0])};
            g_array_append_val(file->uses, use);
        }
    }
    move_to(text, stack, text->own->pdata[0], SIZE_MAX, now + 1);
    return text;
}
