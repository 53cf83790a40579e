#include "render/document.h"

#include "base/notation.h"

Document *document_new(void)
{
    Document *document = g_rc_box_new0(Document);
    *document = (Document){g_string_new(""), g_string_new(""), array_of(sizeof(Line), NULL)};
    return document;
}

Document *document_ref(const Document *document)
{
    return document ? g_rc_box_acquire((Document *)document) : NULL;
}

static void document_clear(gpointer data)
{
    Document *document = data;
    g_string_free(document->text, true);
    g_string_free(document->styles, true);
    g_array_unref(document->lines);
}

void document_unref(Document *document)
{
    if (document)
        g_rc_box_release_full(document, document_clear);
}

Line *document_line(Document *document, size_t node, unsigned flags)
{
    const Line line = {.start = (uint32_t)document->text->len,
                       .node = (uint32_t)node,
                       .first = (uint32_t)node,
                       .flags = flags};
    g_array_append_val(document->lines, line);
    g_string_append_c(document->text, '\n');
    g_string_append_c(document->styles, STYLE_PLAIN);
    return document_at(document, document->lines->len - 1);
}

void document_add(Document *document, Style style, const char *text)
{
    for (;;) {
        Line *line = document_at(document, document->lines->len - 1);
        const size_t length = strcspn(text, "\n");
        const size_t end = document->text->len - 1;
        g_string_insert_len(document->text, (gssize)end, text, (gssize)length);
        g_string_set_size(document->styles, document->text->len);
        memset(document->styles->str + end, (int)style, length + 1);
        line->length += (uint32_t)length;
        if (!text[length])
            return;
        text += length + 1;
        document_line(document, line->node, line->flags & LINE_CODE);
    }
}

void document_addf(Document *document, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    document_add(document, style, text);
}

void document_print(Document *document, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    document_line(document, 0, 0);
    document_add(document, style, text);
}

void document_wrap(Document *document, Style style, const char *indent, const char *text,
                   size_t width)
{
    const size_t room = MAX(width, strlen(indent) + 10) - strlen(indent);
    for (;;) {
        size_t length = strcspn(text, "\n");
        if (length > room) {
            const char *space = g_strrstr_len(text, (gssize)room + 1, " ");
            length = space && space > text ? (size_t)(space - text) : strcspn(text + 1, " \n") + 1;
        }
        document_print(document, style, "%s%.*s", length ? indent : "", (int)length, text);
        if (!text[length])
            return;
        text += length + 1;
    }
}

void document_append(Document *document, const Document *more)
{
    FOR_ITEMS (const Line, line, more->lines) {
        Line moved = *line;
        moved.start += (uint32_t)document->text->len;
        g_array_append_val(document->lines, moved);
    }
    g_string_append_len(document->text, more->text->str, (gssize)more->text->len);
    g_string_append_len(document->styles, more->styles->str, (gssize)more->styles->len);
}

void document_add_from(Document *document, const Document *from, Span bytes)
{
    const gssize end = (gssize)document->text->len - 1;
    const gssize length = (gssize)(bytes.end - bytes.start);
    g_string_insert_len(document->text, end, from->text->str + bytes.start, length);
    g_string_insert_len(document->styles, end, from->styles->str + bytes.start, length);
    document_at(document, document->lines->len - 1)->length += (uint32_t)length;
}

void document_append_line(Document *document, const Document *from, size_t index)
{
    Line line = *document_at(from, index);
    g_string_append_len(document->styles, from->styles->str + line.start, line.length + 1);
    g_string_append_len(document->text, from->text->str + line.start, line.length + 1);
    line.start = (uint32_t)(document->text->len - line.length - 1);
    g_array_append_val(document->lines, line);
}

char *document_text_at(const Document *document, size_t index)
{
    const Line *line = document_at(document, index);
    return g_strndup(document->text->str + line->start, line->length);
}

static Style style_of_word(const char *word, const char *before)
{
    static const char *const keywords[] = {
        "for",     "if",     "else",     "while",   "do",    "int",      "long", "float",
        "double",  "const",  "unsigned", "typedef", "break", "continue", "void", "layout",
        "uniform", "buffer", "shared",   "char",    "short", NULL};
    if (g_strv_contains(keywords, word))
        return STYLE_KEYWORD;
    return g_str_has_suffix(before, "for (int ") || g_str_has_suffix(before, "for (long ")
               ? STYLE_LOOP
               : STYLE_PLAIN;
}

static void colour_code(const char *text, uint8_t *styles)
{
    for (size_t at = 0, length; text[at]; at += length) {
        Style style = STYLE_PLAIN;
        length = identifier_length(text + at);
        if (length > 0) {
            g_autofree char *word = g_strndup(text + at, length);
            g_autofree char *before = g_strndup(text + (at > 10 ? at - 10 : 0), MIN(at, 10));
            style = style_of_word(word, before);
            style = style == STYLE_PLAIN && text[at + length] == '(' ? STYLE_STRONG : style;
        } else if (g_ascii_isdigit(text[at])) {
            length = strspn(text + at, "0123456789.xeELUuf");
            style = STYLE_NUMBER;
        } else if (text[at] == '#' || g_str_has_prefix(text + at, "//") ||
                   g_str_has_prefix(text + at, "/*")) {
            const char *end = text[at + 1] == '*' ? strstr(text + at, "*/") : NULL;
            length = end ? (size_t)(end + 2 - text) - at : strlen(text + at);
            style = text[at] == '#' ? STYLE_GOOD : STYLE_COMMENT;
        } else {
            length = 1;
        }
        memset(styles + at, (int)style, length);
    }
}

uint8_t *document_styles_at(const Document *document, size_t index)
{
    const Line *line = document_at(document, index);
    uint8_t *styles = g_memdup2(document->styles->str + line->start, line->length + 1);
    g_autofree char *text = line->flags & LINE_CODE ? document_text_at(document, index) : NULL;
    if (text)
        colour_code(text, styles);
    return styles;
}

static GVariant *pack_bytes(gconstpointer data, size_t length)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, data, length, 1);
}

GVariant *document_pack(const Document *document)
{
    return g_variant_new("(@ay@ay@ay)", pack_bytes(document->text->str, document->text->len),
                         pack_bytes(document->styles->str, document->styles->len),
                         pack_bytes(document->lines->data, document->lines->len * sizeof(Line)));
}

Document *document_unpack(GVariant *packed)
{
    Document *document = document_new();
    for (size_t part = 0; part < 3; part++) {
        g_autoptr(GVariant) child = g_variant_get_child_value(packed, part);
        gsize length = 0;
        const char *bytes = g_variant_get_fixed_array(child, &length, 1);
        if (part < 2 && length > 0)
            g_string_append_len(part == 0 ? document->text : document->styles, bytes,
                                (gssize)length);
        else if (length > 0)
            g_array_append_vals(document->lines, bytes, (guint)(length / sizeof(Line)));
    }
    return document;
}

char ascii_glyph(gunichar glyph)
{
    /* Each glyph, then what stands for it. Those that share a plot differ in ASCII too. */
    static const char pairs[] = "─-│|├|└`┬+┴+┼+┘'∥*·-▸>▌|▾v…~×x≥>≤<⌊[⌋]"
                                "→>←<↑^↓v↗'↖`↘\\↙/╱/╲\\⇒}⇐{⇑A⇓V⇘)⇙(⇖[⇗]"
                                "●o○O■x□X▲s△S◆d◇D★#⊖~⊕+█#▓%▒+░.";
    if (glyph < 0x80)
        return (char)glyph;
    if (g_unichar_get_script(glyph) == G_UNICODE_SCRIPT_BRAILLE)
        return ':';
    const char *found = g_utf8_strchr(pairs, -1, glyph);
    return (char)(found ? *g_utf8_next_char(found) : '?');
}

char *text_for_locale(const char *text)
{
    char *safe = printable(text);
    if (g_get_charset(NULL))
        return safe;
    size_t length = 0;
    for (const char *next = safe; *next;) {
        const gunichar glyph = g_utf8_get_char(next);
        next = g_utf8_next_char(next);
        safe[length++] = ascii_glyph(glyph);
    }
    safe[length] = '\0';
    return safe;
}
