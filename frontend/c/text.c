/* What a region's text has besides its statements: comments, directives and indentation. */
#include "frontend/c/model.h"

static char *text_of(const CUnit *unit, Span span)
{
    GString *text =
        g_string_new_len(unit->source->text + span.start, (gssize)(span.end - span.start));
    g_string_replace(text, "\r", "", 0);
    return g_string_free(text, false);
}

/* The text with `indent` columns taken from the start of each line after the first. */
static void append_dedented(GString *out, const char *text, size_t indent)
{
    for (; *text; text++) {
        g_string_append_c(out, *text);
        if (*text == '\n' && !g_str_has_suffix(out->str, "\\\n"))
            text += MIN(indent, strspn(text + 1, " \t"));
    }
}

static size_t indent_at(const Source *source, size_t offset)
{
    return strspn(source->text + source_line_start(source, offset), " \t");
}

static void take_comments_before(Model *model, size_t end, GString *out)
{
    const GArray *comments = model->unit->comments;
    for (guint k = c_first_from(comments, model->consumed); k < comments->len; k++) {
        const Span *comment = &g_array_index(comments, Span, k);
        if (comment->start >= end)
            break;
        g_autofree char *text = text_of(model->unit, *comment);
        append_dedented(out, text, indent_at(model->unit->source, comment->start));
        g_string_append_c(out, '\n');
    }
    model->consumed = end;
}

void text_take_comments(Model *model, Statement *statement)
{
    GString *before = g_string_new("");
    take_comments_before(model, statement->span.start, before);
    statement->comment = g_string_free(before, before->len == 0);
    model->consumed = statement->span.end;
    const size_t next =
        statement->span.end + strspn(model->unit->source->text + statement->span.end, " \t;");
    const Span *comment = c_item_at(model->unit->comments, next);
    if (comment && comment->start == next && next < model->program->region->span.end) {
        statement->remark = text_of(model->unit, *comment);
        model->consumed = comment->end;
    }
}

/* An #if between statements, with all that it selects. Its span is empty if there is none. */
static Passage conditional_passage(const Model *model, Expr *const *statements, size_t count,
                                   Span gap)
{
    const CUnit *unit = model->unit;
    const Directive *closing = NULL;
    FOR_ITEMS (const Directive, opening, unit->directives) {
        if (!span_holds(gap, opening->span.start) || (closing && opening <= closing) ||
            !directive_is(opening, "if") || !(closing = c_closing_directive(unit, opening)) ||
            c_guards_pragmas(unit, opening))
            continue;
        Passage passage = {{opening->span.start, closing->span.end}, 0, true};
        bool is_clean = true;
        for (; passage.count < count && statements[passage.count]->span.start < passage.span.end;
             passage.count++)
            is_clean &= !is_declarations(unlabelled(statements[passage.count])) &&
                        statements[passage.count]->span.end < passage.span.end;
        return is_clean ? passage : (Passage){0};
    }
    return (Passage){0};
}

Passage text_next_passage(Model *model, Expr *const *statements, size_t count, Span room,
                          bool is_braced)
{
    const CUnit *unit = model->unit;
    Passage passage = {count ? c_statement_span(unit, statements[0]) : (Span){room.end, room.end},
                       MIN(count, 1), false};
    const Passage conditional =
        is_braced
            ? conditional_passage(model, statements, count, (Span){room.start, passage.span.start})
            : (Passage){0};
    if (conditional.is_joint)
        return conditional.span.end <= room.end ? conditional : passage;
    /* Statements that one macro makes have one text. */
    for (; passage.count < count &&
           c_widened(unit, statements[passage.count]->span).start < passage.span.end;
         passage.count++) {
        passage.span.end = c_statement_span(unit, statements[passage.count]).end;
        passage.is_joint = true;
    }
    /* A macro that is switched off leaves no more than its semicolon. */
    const Span *macro = count ? c_expansion_before(unit, passage.span.start) : NULL;
    if (macro && macro->start >= room.start && c_span_says(unit, passage.span, ";"))
        return (Passage){{macro->start, passage.span.end}, 1, true};
    if (macro && macro->start >= room.start && !c_item_at(unit->directives, macro->start))
        model_notice(model, macro->start, "this makes no statement, so edited code leaves it out");
    return passage;
}

static bool is_name_at(const Expr *expr, const void *offset)
{
    return (expr->kind == EXPR_NAME && expr->span.start == *(const size_t *)offset) ||
           (expr->kind == EXPR_MEMBER && expr->span.end > *(const size_t *)offset &&
            expr->span.end - *(const size_t *)offset ==
                strlen(expr->text + strspn(expr->text, ".->")));
}

static bool is_string_in_macro(const Expr *expr, const void *unit)
{
    const Span widened = c_widened(unit, expr->span);
    return expr->kind == EXPR_LITERAL && strchr(expr->text, '"') &&
           (((const CUnit *)unit)->source->text[expr->span.start] != '"' ||
            widened.start < expr->span.start);
}

/* A macro may drop an iterator or make a string of it, and an #if may skip it. */
void text_note_iterators(Model *model, Statement *statement, const Expr *syntax)
{
    const CUnit *unit = model->unit;
    const bool may_quote = expr_any(syntax, is_string_in_macro, unit);
    for (guint depth = 0; depth < model->levels->len; depth++) {
        const Symbol *counter = c_symbol(unit, g_array_index(model->levels, Level, depth).variable);
        bool is_hidden = false;
        for (guint k = c_first_from(unit->identifiers, statement->span.start);
             k < unit->identifiers->len; k++) {
            const Span *word = &g_array_index(unit->identifiers, Span, k);
            if (word->start >= statement->span.end)
                break;
            is_hidden |= c_span_says(unit, *word, counter->name) &&
                         (may_quote || !expr_any(syntax, is_name_at, &word->start));
        }
        if (!is_hidden)
            continue;
        Expr *use = expr_new(EXPR_ITERATOR, counter->name, 0);
        use->number = depth;
        use->type = counter->type;
        statement->body = expr_pair(EXPR_BLOCK, NULL, statement->body,
                                    expr_cast((Type){.spelling = "void"}, use));
    }
}

static const Directive *directive_at(const CUnit *unit, guint position, size_t end)
{
    const Directive *directive = position < unit->directives->len
                                     ? &g_array_index(unit->directives, Directive, position)
                                     : NULL;
    return directive && directive->span.start < end ? directive : NULL;
}

bool text_has_directives(const Model *model, Span span)
{
    return directive_at(model->unit, c_first_from(model->unit->directives, span.start), span.end);
}

bool text_has_block_pragma(const Model *model, const Expr *block)
{
    const CUnit *unit = model->unit;
    const size_t end = block->count ? block->operands[0]->span.start : block->span.end;
    const Directive *directive = NULL;
    for (guint k = c_first_from(unit->directives, block->span.start);
         (directive = directive_at(unit, k, end)); k++)
        if (pragma_kind(directive) == PRAGMA_ROUNDING)
            return true;
    return false;
}

static bool has_arguments(const Directive *pragma)
{
    return strchr(pragma->words, '(');
}

Span text_with_pragmas(const Model *model, Span span)
{
    const Preamble preamble = preamble_of(model->unit, span.start);
    const bool is_plain_simd =
        preamble.loop && pragma_kind(preamble.loop) == PRAGMA_SIMD && !has_arguments(preamble.loop);
    if (preamble.obstacle || (preamble.loop && !is_plain_simd))
        return span;
    const bool is_exclusive = preamble.block && pragma_kind(preamble.block) == PRAGMA_EXCLUSIVE;
    const size_t start =
        is_exclusive ? preamble_start_of(model->unit, preamble.block) : preamble.start;
    return (Span){start >= model->program->region->span.start ? start : span.start, span.end};
}

/* Whether an #if skips anything but directives there. */
static bool skips_code(const CUnit *unit, Span span)
{
    for (guint k = c_first_from(unit->skipped, span.start); k < unit->skipped->len; k++) {
        const Span skipped = g_array_index(unit->skipped, Span, k);
        if (skipped.start >= span.end)
            break;
        const Directive *opening = c_item_at(unit->directives, skipped.start);
        if (opening && same_text(opening->words, "if 0"))
            continue;
        for (guint w = c_first_from(unit->identifiers, skipped.start);
             w < unit->identifiers->len &&
             g_array_index(unit->identifiers, Span, w).start < skipped.end;
             w++)
            if (!c_item_at(unit->directives, g_array_index(unit->identifiers, Span, w).start))
                return true;
    }
    return false;
}

Hidden text_hidden_in(const Model *model, Span span)
{
    const CUnit *unit = model->unit;
    Hidden hidden = {false, skips_code(unit, span) ? EFFECT_ANY : EFFECT_NONE};
    const Directive *directive = NULL;
    for (guint k = c_first_from(unit->directives, span.start);
         (directive = directive_at(unit, k, span.end)); k++) {
        const PragmaKind kind = pragma_kind(directive);
        hidden.has_pragmas |= kind != PRAGMA_NONE && kind != PRAGMA_HINT && kind != PRAGMA_INERT;
        if (directive_is(directive, "pragma omp atomic") && !strstr(directive->words, "seq_cst") &&
            !strstr(directive->words, "rel") && !strstr(directive->words, "acq"))
            hidden.effect = MAX(hidden.effect, EFFECT_LIBRARY);
        else if (kind == PRAGMA_EXCLUSIVE || kind == PRAGMA_STANDALONE)
            hidden.effect = EFFECT_ANY;
    }
    return hidden;
}

static bool is_in_statement(const Model *model, Span span)
{
    FOR_EACH (const Statement, statement, model->program->statements)
        if (statement->span.start <= span.start && span.end <= statement->span.end)
            return true;
    return false;
}

static bool take_macro(Model *model, const Directive *directive, GError **error)
{
    Region *region = model->program->region;
    const bool defines = directive_is(directive, "define ");
    const char *name = strchr(directive->words, ' ') + 1;
    g_autofree char *line = text_of(model->unit, directive->span);
    g_autofree char *word = g_strndup(name, identifier_length(name));
    g_autofree char *before =
        text_of(model->unit, (Span){region->span.start, directive->span.start});
    if (defines && text_has_word(before, word))
        return fail_at(error, region->file, directive->span.start,
                       "this name means two things in one region; give the macro another");
    g_string_append_printf(defines ? region->definitions : region->undefinitions, "%s\n", line);
    return true;
}

static bool refuse_pragma(Model *model, const Directive *pragma, GError **error)
{
    const PragmaKind kind = pragma_kind(pragma);
    const GError *cause = model->outcome->reason;
    model->outcome->has_directives = true;
    if (kind == PRAGMA_UNKNOWN || kind == PRAGMA_ROUNDING)
        return fail_at(error, model->unit->source, pragma->span.start,
                       "pleach does not know what this pragma would mean for other loops");
    if (cause && (kind == PRAGMA_FOR || kind == PRAGMA_PARALLEL_FOR))
        return fail_at(error, model->unit->source, error_location(cause)->offset, "%s",
                       cause->message);
    return fail_at(error, model->unit->source, pragma->span.start,
                   "other loops would not share out the work as this directive does");
}

/* A pragma in the text of a statement stays there, so it must not name what edits may rename. */
static bool can_stay(const Directive *pragma)
{
    const PragmaKind kind = pragma_kind(pragma);
    return kind == PRAGMA_INERT || kind == PRAGMA_HINT || kind == PRAGMA_ROUNDING ||
           kind == PRAGMA_EXCLUSIVE ||
           ((kind == PRAGMA_SIMD || kind == PRAGMA_STANDALONE) && !has_arguments(pragma));
}

static bool take_pragma(Model *model, const Directive *pragma, GError **error)
{
    const PragmaKind kind = pragma_kind(pragma);
    if (is_in_statement(model, pragma->span))
        return can_stay(pragma) || refuse_pragma(model, pragma, error);
    /* In a team, generated code has a barrier wherever the order matters. */
    if (g_hash_table_contains(model->openmp.claimed, pragma) ||
        (kind == PRAGMA_BARRIER && model->program->environment->is_in_team))
        return true;
    if (kind != PRAGMA_HINT && kind != PRAGMA_INERT && kind != PRAGMA_SIMD)
        return refuse_pragma(model, pragma, error);
    model_notice(model, pragma->span.start,
                 "this speaks of the loops as they are, so edited code leaves it out");
    return true;
}

static bool is_skipped_jump(const CUnit *unit, Span word)
{
    static const char *const jumps[] = {"break", "continue", "return", "goto"};
    for (size_t k = 0; k < G_N_ELEMENTS(jumps); k++)
        if (c_span_says(unit, word, jumps[k]))
            return c_item_at(unit->skipped, word.start) && !c_item_at(unit->directives, word.start);
    return false;
}

static bool check_words(const Model *model, GError **error)
{
    const CUnit *unit = model->unit;
    const Span region = model->program->region->span;
    FOR_ITEMS (const Fragile, fragile, unit->fragile)
        if (span_holds(region, fragile->span.start))
            return fail_at(error, unit->source, fragile->span.start,
                           "%s would have another value in each copy of this statement",
                           fragile->reason);
    for (guint k = c_first_from(unit->identifiers, region.start);
         k < unit->identifiers->len && g_array_index(unit->identifiers, Span, k).start < region.end;
         k++)
        if (is_skipped_jump(unit, g_array_index(unit->identifiers, Span, k)))
            return fail_at(error, unit->source, g_array_index(unit->identifiers, Span, k).start,
                           "in another configuration this jump may leave the region's loops");
    return true;
}

bool text_take_directives(Model *model, GError **error)
{
    const CUnit *unit = model->unit;
    const Span region = model->program->region->span;
    const Directive *guard_end = NULL;
    const Directive *directive = NULL;
    for (guint k = c_first_from(unit->directives, region.start);
         (directive = directive_at(unit, k, region.end)); k++) {
        if (pragma_kind(directive) != PRAGMA_NONE) {
            if (!take_pragma(model, directive, error))
                return false;
        } else if (is_in_statement(model, directive->span) ||
                   (guard_end && directive <= guard_end)) {
            continue;
        } else if (directive_is(directive, "define ") || directive_is(directive, "undef ")) {
            if (!take_macro(model, directive, error))
                return false;
        } else if (c_guards_pragmas(unit, directive)) {
            guard_end = c_closing_directive(unit, directive);
        } else {
            return fail_at(error, unit->source, directive->span.start,
                           "new loops would lose what this directive selects; put it around the "
                           "region, or around whole statements in braces");
        }
    }
    return check_words(model, error);
}

static bool is_name(const Expr *expr, const void *unit)
{
    return expr->kind == EXPR_NAME && !c_symbol(unit, expr->number)->has_value;
}

static void add_surrounding(const Model *model, const Expr *declarations)
{
    GString *out = model->program->region->surroundings;
    const Expr *type = NULL;
    for (unsigned k = 0; k < declarations->count; k++)
        type = declarations->operands[k]->kind == EXPR_OTHER ? declarations->operands[k] : type;
    if (type && !expr_any(type, is_name, model->unit)) {
        g_autofree char *text = text_of(model->unit, c_widened(model->unit, type->span));
        g_string_append_printf(out, "%s;\n", text);
    }
    for (unsigned k = 0; k < declarations->count; k++) {
        const Expr *declaration = declarations->operands[k];
        const Symbol *symbol = declaration->kind == EXPR_DECLARATION
                                   ? c_symbol(model->unit, declaration->operands[0]->number)
                                   : NULL;
        if (symbol && symbol->has_value)
            g_string_append_printf(out, "static const %s %s = %ld;\n", symbol->type_text,
                                   symbol->name, symbol->value);
    }
}

/* Collects the types and constants that the blocks around the region declare before it. */
static void find_surroundings(const Model *model, const Expr *around)
{
    const size_t start = model->program->region->span.start;
    for (unsigned k = 0; k < around->count; k++) {
        const Expr *operand = around->operands[k];
        if (is_declarations(operand) && operand->span.end <= start)
            add_surrounding(model, operand);
        else if (operand->span.start < start && operand->span.end > start)
            find_surroundings(model, operand);
    }
}

/* The function may undefine its macros again after the region. */
static void find_surrounding_macros(const Model *model)
{
    const Region *region = model->program->region;
    FOR_ITEMS (const Directive, directive, model->unit->directives) {
        if (directive->is_skipped ||
            !span_holds((Span){region->function_span.start, region->span.start},
                        directive->span.start) ||
            !(directive_is(directive, "define ") || directive_is(directive, "undef ")))
            continue;
        g_autofree char *line = text_of(model->unit, directive->span);
        g_string_append_printf(region->surroundings, "%s\n", line);
    }
}

static bool note_outer_name(const Expr *expr, const void *data)
{
    const Model *model = data;
    GPtrArray *names = model->program->region->names;
    const Symbol *symbol = expr->kind == EXPR_NAME ? c_symbol(model->unit, expr->number) : NULL;
    const Usage *usage = symbol ? usage_of(model, symbol->number) : NULL;
    const bool is_outer = symbol ? symbol->type_text && (!usage->is_inside || usage->is_hoisted) &&
                                       (symbol->position > 0 || usage->is_counter)
                                 : expr->kind == EXPR_CALL && c_callee(model->unit, expr);
    const bool is_written_out =
        is_outer && expr->span.end > expr->span.start &&
        g_str_has_prefix(model->unit->source->text + expr->span.start, expr->text);
    /* A statement that a macro hides it in keeps that macro. */
    if (is_outer &&
        (is_written_out ||
         (expr->span.end > expr->span.start && !is_in_statement(model, expr->span))) &&
        !g_ptr_array_find(names, expr->text, NULL))
        g_ptr_array_add(names, (gpointer)expr->text);
    return false;
}

/* The variables are declared before the region, and the original loops only assign them. */
static void append_assignments(const Model *model, const Expr *declarations, GString *fallback)
{
    const Region *region = model->program->region;
    for (unsigned k = 0; k < declarations->count; k++) {
        const Expr *declaration = declarations->operands[k];
        const Symbol *symbol = c_symbol(model->unit, declaration->operands[0]->number);
        g_string_append_printf(region->declarations, "%s %s;\n", symbol->type_text, symbol->name);
        g_autofree char *value =
            declaration->count > 1
                ? text_of(model->unit, (Span){declaration->operands[0]->span.end,
                                              c_widened(model->unit, declaration->span).end})
                : NULL;
        if (value && strchr(value, '='))
            g_string_append_printf(fallback, "%s %s; ", symbol->name, strchr(value, '='));
    }
}

static char *fallback_of(const Model *model, const GPtrArray *replaced)
{
    const Region *region = model->program->region;
    g_autoptr(GString) whole = g_string_new("\n");
    size_t done = region->span.start;
    for (guint k = 0; k <= replaced->len; k++) {
        const Span span = k < replaced->len ? c_statement_span(model->unit, replaced->pdata[k])
                                            : (Span){region->span.end, region->span.end};
        g_autofree char *before = text_of(model->unit, (Span){done, span.start});
        g_string_append(whole, before);
        if (k < replaced->len)
            append_assignments(model, replaced->pdata[k], whole);
        done = span.end;
    }
    GString *out = g_string_new("");
    append_dedented(out, whole->str, strlen(region->indent));
    return g_string_free(g_string_erase(out, 0, 1), false);
}

/* One level is what the first line that is indented further adds. */
static char *step_of(const Source *source, size_t start, size_t end, const char *indent)
{
    for (const char *line = source->text + start; line && line < source->text + end;
         line = strchr(line + 1, '\n')) {
        const size_t length = *line == '\n' ? strspn(line + 1, " \t") : 0;
        if (length > strlen(indent) && g_str_has_prefix(line + 1, indent) &&
            !strchr("\r\n#", line[1 + length]))
            return g_strndup(line + 1 + strlen(indent), MIN(length - strlen(indent), 8));
    }
    return g_strdup(*indent == '\t' ? "\t" : strlen(indent) == 2 ? "  " : "    ");
}

void text_finish(Model *model, const GPtrArray *statements)
{
    Region *region = model->program->region;
    const Source *source = region->file;
    const size_t first =
        statements->len ? c_widened(model->unit, ((const Expr *)statements->pdata[0])->span).start
                        : region->span.start;
    region->indent =
        g_strndup(source->text + source_line_start(source, first), indent_at(source, first));
    region->step = step_of(source, first, region->span.end, region->indent);
    take_comments_before(model, region->span.end, region->comments);
    region->fallback = fallback_of(model, model->hoisted);
    find_surrounding_macros(model);
    find_surroundings(model, model->function->body);
    FOR_EACH (const Expr, statement, statements)
        expr_any(statement, note_outer_name, model);
}
