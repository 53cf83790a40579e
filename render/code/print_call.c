/* One call as C. A statement keeps its own text, with replacements where the loops have changed
 * something. Where a macro hides such a place, the statement is printed from its syntax. */
#include "render/code/printer.h"
#include "tree/analysis/locality.h"
#include "tree/region.h"

typedef struct {
    Span span;
    char *text;
} Patch;

typedef struct {
    Printer *printer;
    const Code *call;
    const Statement *statement;
    GArray *patches;
    GPtrArray *hidden; /* The changed iterators that occur inside macros. */
    bool needs_syntax; /* Something else that must change does. */
    bool in_subscript;
} Patcher;

static void patch_clear(gpointer data)
{
    g_free(((Patch *)data)->text);
}

const char *vector_type(Printer *printer, const Array *array, unsigned lanes)
{
    const char *element = array->element_text;
    g_autofree char *wanted = g_strdup_printf("%s_x%u", array->element.spelling, lanes);
    const char *name =
        g_hash_table_lookup(printer->own_names, g_intern_string(g_strdelimit(wanted, " ", '_')));
    if (name)
        return name;
    name = printer_fresh_name(printer, wanted);
    g_hash_table_insert(printer->own_names, (gpointer)g_intern_string(wanted), (gpointer)name);
    g_ptr_array_add(
        printer->typedefs,
        g_strdup_printf(
            "typedef %s %s __attribute__((vector_size(%u * sizeof(%s)), aligned(sizeof(%s))));",
            element, name, lanes, element, element));
    return name;
}

static bool is_in_lane_loop(const Printer *printer)
{
    const Code *around = printer->path->len ? printer->path->pdata[printer->path->len - 1] : NULL;
    return around && around->kind == CODE_FOR && around->depth == LANE;
}

static char *variable_text(const Printer *printer, const char *name, bool is_vector)
{
    return is_vector && is_in_lane_loop(printer)
               ? g_strdup_printf("%s[%s]", name, printer->counters[LANE])
               : g_strdup(name);
}

static bool is_vector_buffer(const Printer *printer, const Element *element)
{
    return g_ptr_array_find(printer->vector_buffers, element->array, NULL);
}

static char *lane_text(Printer *printer, const Element *element, long lane)
{
    g_autoptr(Expr) expr = element_expr(element, lane);
    return expr->kind == EXPR_NAME
               ? variable_text(printer, expr->text, is_vector_buffer(printer, element))
               : integer_text(printer, expr);
}

char *element_text(Printer *printer, const Element *element, unsigned lanes)
{
    if (is_in_lane_loop(printer))
        return lane_text(printer, element, ANY_LANE);
    if (!lanes || !element_mentions(element, LANE))
        return lane_text(printer, element, 0);
    const bool is_contiguous = element_is_contiguous(element);
    GString *out = g_string_new("");
    g_string_printf(out, is_contiguous ? "*(%s *)&" : "((%s){",
                    vector_type(printer, element->array, lanes));
    for (unsigned lane = 0; lane < (is_contiguous ? 1 : lanes); lane++) {
        g_autofree char *text = lane_text(printer, element, lane);
        g_string_append_printf(out, "%s%s", lane ? ", " : "", text);
    }
    return g_string_free(g_string_append(out, is_contiguous ? "" : "})"), false);
}

/* The argument for an iterator with the iterator's type, or NULL if its name already is that. */
static Expr *iterator_value(const Patcher *patcher, const Expr *use)
{
    Range range;
    g_autoptr(Expr) argument =
        call_value(patcher->call, &(Expr){.kind = EXPR_ITERATOR, .number = use->number});
    Expr *value = integer_expr(patcher->printer, argument, &range);
    const Type type = use->type;
    const bool has_type =
        !type.bytes ||
        (type.kind == TYPE_SIGNED && type.bytes == (range.is_long ? sizeof(long) : sizeof(int)));
    if (!has_type && !(patcher->in_subscript && range.is_long))
        return expr_cast(type, value);
    if (value->kind == EXPR_NAME && value->text == use->text)
        g_clear_pointer(&value, expr_unref);
    return value;
}

static bool is_plain_counter(const Patcher *patcher, const Expr *argument, const char *name)
{
    return argument->kind == EXPR_COUNTER && patcher->printer->counters[argument->number] == name;
}

static bool is_moved_iterator(const Expr *expr, const void *data)
{
    const Patcher *patcher = data;
    return expr->kind == EXPR_ITERATOR &&
           !is_plain_counter(patcher, patcher->call->arguments->pdata[expr->number], expr->text);
}

static const Expr *base_of(const Expr *access)
{
    while (access->kind != EXPR_NAME && access->count > 0)
        access = access->operands[0];
    return access;
}

static bool has_text(const Expr *expr)
{
    return expr->span.end > expr->span.start;
}

/* The text for an access that does not stay as it is, or NULL. `part` is what the text replaces. */
static char *access_text(const Patcher *patcher, const Expr *expr, const Expr **part)
{
    Printer *printer = patcher->printer;
    const Access *access = statement_access(patcher->statement, expr->access - 1);
    const unsigned lanes = patcher->call->lanes;
    g_auto(Element) element = element_of(printer->lowered, patcher->call, access);
    const Register *held = registers_find(printer->registers, &element, lanes);
    *part = element.is_exact ? expr : base_of(expr);
    if (held && (!held->reduction || access->reduction))
        return variable_text(printer, held->name, held->lanes);
    const bool reads_better =
        element.is_exact && (!patcher->statement->source ||
                             (has_text(expr) && expr_any(expr, is_moved_iterator, patcher)));
    return element.is_moved || element_mentions(&element, LANE) || reads_better ||
                   (is_in_lane_loop(printer) && is_vector_buffer(printer, &element))
               ? element_text(printer, &element, lanes)
               : NULL;
}

static bool varies(const Expr *expr, const void *data)
{
    const Patcher *patcher = data;
    if (!expr->access)
        return false;
    g_auto(Element) element = element_of(patcher->printer->lowered, patcher->call,
                                         statement_access(patcher->statement, expr->access - 1));
    return element_mentions(&element, LANE) || is_vector_buffer(patcher->printer, &element);
}

static bool needs_spreading(const Patcher *patcher)
{
    const Expr *body = patcher->statement->body;
    return patcher->call->lanes && !is_in_lane_loop(patcher->printer) &&
           same_text(body->text, "=") && !expr_any(body->operands[1], varies, patcher);
}

/* Whether it compares two iterators that have the same value here. Compilers warn of "i == i". */
static bool compares_equals(const Patcher *patcher, const Expr *expr)
{
    if (!expr_is_comparison(expr) || expr->operands[0]->kind != EXPR_ITERATOR ||
        expr->operands[1]->kind != EXPR_ITERATOR)
        return false;
    Expr *const *arguments = (Expr *const *)patcher->call->arguments->pdata;
    return expr_equal(arguments[expr->operands[0]->number], arguments[expr->operands[1]->number]);
}

static Expr *rewritten(const Expr *expr, void *data)
{
    const Patcher *patcher = data;
    if (compares_equals(patcher, expr))
        return expr_number(expr->text[0] != '!' && expr->text[1] == '=');
    if (expr->kind == EXPR_ITERATOR) {
        Expr *value = iterator_value(patcher, expr);
        return value ? value : expr_name(expr->text);
    }
    const Expr *part = NULL;
    g_autofree char *text = expr->access ? access_text(patcher, expr, &part) : NULL;
    if (!text)
        return NULL;
    if (part == expr)
        return text[0] == '*' ? expr_prefix(OP_DEREFERENCE, expr_name(text + 1)) : expr_name(text);
    /* Only the name at the bottom of the chain changes. */
    Expr *result = expr_like(expr);
    Expr *link = result;
    for (const Expr *old = expr; old != part; old = old->operands[0], link = link->operands[0]) {
        for (unsigned k = 1; k < old->count; k++)
            link->operands[k] = expr_map(old->operands[k], rewritten, data);
        link->operands[0] =
            old->operands[0] == part ? expr_name(text) : expr_like(old->operands[0]);
    }
    return result;
}

static bool is_unprintable(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_OTHER && !expr->text;
}

static char *text_from_syntax(Patcher *patcher)
{
    const Statement *statement = patcher->statement;
    if (expr_any(statement->body, is_unprintable, NULL)) {
        fail_at(&patcher->printer->error, statement->source, statement->span.start,
                "a macro hides an access in %s that would have to change", statement->tuple->name);
        return g_strdup(";");
    }
    g_autoptr(Expr) body = expr_map(statement->body, rewritten, patcher);
    if (needs_spreading(patcher)) {
        /* Subtracting zero spreads a scalar and keeps its bits, also those of -0.0. */
        const Array *array =
            statement_access(statement, statement->body->operands[0]->access - 1)->array;
        g_autofree char *zero =
            g_strdup_printf("(%s){0}", vector_type(patcher->printer, array, patcher->call->lanes));
        const bool has_type =
            expr_bare(statement->body->operands[1])->type.spelling == array->element.spelling;
        body->operands[1] =
            expr_binary(OP_SUBTRACT,
                        has_type ? body->operands[1] : expr_cast(array->element, body->operands[1]),
                        expr_name(zero));
    }
    g_autofree char *text = expr_format(body);
    return g_strconcat(text, body->kind < EXPR_BLOCK ? ";" : "", NULL);
}

static bool stands_alone(const Source *source, Span span)
{
    size_t before = span.start;
    while (before > 0 && g_ascii_isspace(source->text[before - 1]))
        before--;
    const char *after = source->text + span.end + strspn(source->text + span.end, " \t");
    return before > 0 && source->text[before - 1] == '[' && *after == ']';
}

static void collect_patches(Patcher *patcher, const Expr *expr)
{
    const Expr *part = expr;
    char *text = expr->access ? access_text(patcher, expr, &part) : NULL;
    g_autoptr(Expr) value = expr->kind == EXPR_ITERATOR ? iterator_value(patcher, expr) : NULL;
    if (value && !has_text(expr)) {
        g_ptr_array_add(patcher->hidden, (gpointer)expr);
    } else if (value) {
        GString *out = g_string_new("");
        expr_print(out, value,
                   stands_alone(patcher->statement->source, expr->span) ? 0 : BINDS_POSTFIX);
        text = g_string_free(out, false);
    }
    if (text) {
        patcher->needs_syntax |= !has_text(part);
        g_array_append_val(patcher->patches, ((Patch){part->span, text}));
    }
    if (text && part == expr)
        return;
    for (unsigned k = 0; k < 2 && compares_equals(patcher, expr); k++) {
        g_autoptr(Expr) same = iterator_value(patcher, expr->operands[k]);
        if (same && !patcher->in_subscript)
            g_ptr_array_add(patcher->hidden, expr->operands[k]);
    }
    /* A statement may be printed several times, and a label only once. */
    if (expr->kind == EXPR_LABEL && has_text(expr))
        g_array_append_val(patcher->patches, ((Patch){expr->span, g_strdup("")}));
    const bool was_in_subscript = patcher->in_subscript;
    if (expr->access)
        patcher->in_subscript =
            statement_access(patcher->statement, expr->access - 1)->index != NULL;
    /* A long beside an unsigned would draw a warning there. */
    patcher->in_subscript &= expr->kind != EXPR_CHOICE && !expr_is_comparison(expr);
    for (unsigned k = 0; k < expr->count; k++)
        collect_patches(patcher, expr->operands[k]);
    patcher->in_subscript = was_in_subscript;
}

/* A macro's argument can be patched twice. The wider patch wins, and then the one with a cast. */
static int by_position(gconstpointer first, gconstpointer second)
{
    const Patch *left = first;
    const Patch *right = second;
    if (left->span.start != right->span.start)
        return left->span.start < right->span.start ? -1 : 1;
    if (left->span.end != right->span.end)
        return left->span.end > right->span.end ? -1 : 1;
    return (int)strlen(right->text) - (int)strlen(left->text);
}

/* Later lines lose the indentation of the first, and the printer adds its own. */
static void append_dedented(GString *out, const Source *source, Span span, size_t indent)
{
    for (size_t at = span.start; at < span.end; at++) {
        const char character = source->text[at];
        if (character != '\r')
            g_string_append_c(out, character);
        if (character == '\n' && !g_str_has_suffix(out->str, "\\\n"))
            at += MIN(indent, strspn(source->text + at + 1, " \t"));
    }
}

static char *patched_text(Patcher *patcher)
{
    const Statement *statement = patcher->statement;
    const Source *source = statement->source;
    const size_t indent =
        strspn(source->text + source_line_start(source, statement->span.start), " \t");
    GString *out = g_string_new(statement->opening);
    size_t done = statement->span.start;
    g_array_sort(patcher->patches, by_position);
    FOR_ITEMS (const Patch, patch, patcher->patches) {
        if (patch->span.start < done)
            continue;
        append_dedented(out, source, (Span){done, patch->span.start}, indent);
        /* After a division, a dereference would open a comment. */
        g_string_append_printf(out, "%s%s", g_str_has_suffix(out->str, "/") ? " " : "",
                               patch->text);
        done = patch->span.end;
    }
    append_dedented(out, source, (Span){done, statement->span.end}, indent);
    return g_string_free(g_string_append(out, statement->closing ? statement->closing : ""), false);
}

/* Declares the hidden iterators around the text. A value that mentions a counter with one of their
 * names is computed first. */
static char *with_bindings(Patcher *patcher, const char *text)
{
    g_autoptr(GString) values = g_string_new("");
    g_autoptr(GString) names = g_string_new("");
    g_autoptr(GHashTable) done = pointer_table(NULL);
    /* In a block, a macro or an #if may have dropped the iterator. */
    const bool may_be_unused =
        patcher->printer->is_for_file && patcher->statement->body->kind == EXPR_BLOCK;
    patcher->in_subscript = false;
    FOR_EACH (const Expr, use, patcher->hidden) {
        if (!g_hash_table_add(done, (gpointer)use->text))
            continue;
        g_autoptr(Expr) value = iterator_value(patcher, use);
        g_autofree char *formula = expr_format(value);
        g_autofree char *wanted = g_strconcat(use->text, "_value", NULL);
        const char *name = NULL;
        FOR_EACH (const Expr, other, patcher->hidden)
            if (!name && text_has_word(formula, other->text))
                name = printer_fresh_name(patcher->printer, wanted);
        if (name)
            g_string_append_printf(values, " const %s %s = %s;", use->type.spelling, name, formula);
        g_string_append_printf(names, " %sconst %s %s = %s;",
                               may_be_unused ? "__attribute__((unused)) " : "", use->type.spelling,
                               use->text, name ? name : formula);
    }
    return g_strdup_printf("{%s%s %s }", values->str, names->str, text);
}

/* Once some iterators are declared anew, all are, and the text that names them stays as it is. */
static bool add_iterator(const Expr *expr, const void *data)
{
    Patcher *patcher = (Patcher *)data;
    g_autoptr(Expr) value = expr->kind == EXPR_ITERATOR ? iterator_value(patcher, expr) : NULL;
    if (value)
        g_ptr_array_add(patcher->hidden, (gpointer)expr);
    return false;
}

static char *statement_text(Patcher *patcher, bool declares)
{
    const Statement *statement = patcher->statement;
    if (!statement->source || needs_spreading(patcher))
        return text_from_syntax(patcher);
    collect_patches(patcher, statement->body);
    /* Neither a declaration nor what follows `#pragma omp atomic` can be a block. */
    bool is_redirected = declares || patcher->printer->lowered->tree->reassociated ||
                         patcher->call->lanes || patcher->printer->registers->len > 0;
    FOR_ITEMS (const Access, access, statement->accesses) {
        g_auto(Element) element = element_of(patcher->printer->lowered, patcher->call, access);
        is_redirected |= element.is_moved;
    }
    if (patcher->needs_syntax || (patcher->hidden->len > 0 && is_redirected))
        return text_from_syntax(patcher);
    if (patcher->hidden->len == 0)
        return patched_text(patcher);
    /* Of the patches, only the removal of labels is left. */
    for (guint k = patcher->patches->len; k-- > 0;)
        if (*g_array_index(patcher->patches, Patch, k).text)
            g_array_remove_index(patcher->patches, k);
    expr_any(statement->body, add_iterator, patcher);
    g_autofree char *text = patched_text(patcher);
    return with_bindings(patcher, text);
}

/* A conjunction without the equations that the call's arguments have made plainly true. */
static Expr *open_part(TAKE Expr *condition)
{
    g_autoptr(Expr) owned = condition;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    Expr *open = NULL;
    expr_flatten(owned, OP_AND, parts);
    FOR_EACH (const Expr, part, parts)
        if (part->op != OP_EQUAL || !expr_equal(part->operands[0], part->operands[1]))
            open = expr_join(OP_AND, open, expr_ref(part));
    return open ? open : expr_number(1);
}

static void append_outlets(GString *out, const Patcher *patcher)
{
    Printer *printer = patcher->printer;
    FOR_ITEMS (const Access, access, patcher->statement->accesses) {
        if (!lowered_outlet(printer->lowered, patcher->call->node, access))
            continue;
        const Access *store = outlet_store(patcher->statement, access);
        g_auto(Element) from = element_of(printer->lowered, patcher->call, access);
        g_auto(Element) to = element_of(printer->lowered, patcher->call, store);
        g_autoptr(Expr) last = open_part(call_value(patcher->call, access->outlet));
        g_autofree char *condition = integer_text(printer, last);
        g_autofree char *target = element_text(printer, &to, 0);
        g_autofree char *value = element_text(printer, &from, 0);
        g_string_append_printf(out, "\nif (%s)\n%s%s = %s;", condition, printer->step, target,
                               value);
    }
}

static char *as_call(Printer *printer, const Code *call, const Statement *statement)
{
    GString *out = g_string_new(*call->statement->name ? call->statement->name : "S");
    g_string_append_c(out, '(');
    for (guint k = 0; k < (statement ? statement->arity : call->arguments->len); k++) {
        g_autoptr(Expr) argument = integer_expr(printer, call->arguments->pdata[k], NULL);
        expr_print(g_string_append(out, k ? ", " : ""), argument, 0);
    }
    return g_string_free(g_string_append(out, ");"), false);
}

char *call_text(Printer *printer, const Code *call, const char *declares)
{
    const Statement *statement = lowered_statement(printer->lowered, call->statement);
    if (printer->options->calls || !statement || !statement->body)
        return as_call(printer, call, statement);
    g_autoptr(GArray) patches = array_of(sizeof(Patch), patch_clear);
    g_autoptr(GPtrArray) hidden = g_ptr_array_new();
    Patcher patcher = {printer, call, statement, patches, hidden, false, false};
    g_autofree char *text = statement_text(&patcher, declares);
    GString *out = g_string_new(statement->comment);
    if (statement->label && printer->call_counts &&
        GPOINTER_TO_UINT(g_hash_table_lookup(printer->call_counts, statement)) == 1)
        g_string_append_printf(out, "%s: ", statement->label);
    if (declares)
        g_string_append_printf(out, "%s%s ", declares,
                               call->lanes ? vector_type(printer, statement->declares, call->lanes)
                                           : statement->declares->element_text);
    g_string_append_printf(out, "%s%s%s", text, statement->remark ? " " : "",
                           statement->remark ? statement->remark : "");
    append_outlets(out, &patcher);
    return g_string_free(out, false);
}

bool call_is_simple(const Printer *printer, const Code *call)
{
    const Statement *statement = lowered_statement(printer->lowered, call->statement);
    if (printer->options->calls || !statement || !statement->body)
        return true;
    FOR_ITEMS (const Access, access, statement->accesses)
        if (lowered_outlet(printer->lowered, call->node, access))
            return false;
    if (statement->body->kind != EXPR_OTHER || printer->program->environment)
        return statement->body->kind < EXPR_BLOCK && !statement->comment;
    return strchr(statement->source->text, ';') == strrchr(statement->source->text, ';') &&
           !g_str_has_prefix(statement->source->text, "if");
}
