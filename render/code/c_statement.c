/* One instance as C. A statement keeps its own text, with replacements where the loops have changed
 * something. Where a macro hides such a place, the statement is printed from its syntax. */
#include "render/code/c_dialect.h"

#include "ir/fresh.h"

typedef struct {
    Span span;
    char *text;
} Patch;

typedef struct {
    CPrinter *printer;
    const Stmt *instance;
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

static const Expr *argument_for(const Patcher *patcher, const Expr *iterator)
{
    return patcher->instance->arguments->pdata[iterator->number];
}

/* Whether the expression is the counter or parameter of this name. */
static bool is_named(const Expr *expr, const void *name)
{
    return (expr->kind == EXPR_NAME && expr->text == name) ||
           (expr->kind == EXPR_ELEMENT && expr->object->name == name);
}

/* The argument for an iterator with the iterator's type, or NULL if its name already is that. */
static Expr *iterator_value(const Patcher *patcher, const Expr *use)
{
    const Expr *argument = argument_for(patcher, use);
    const bool has_type = !use->type.bytes || type_is_like(use->type, argument->type);
    if (!has_type && !(patcher->in_subscript && argument->type.bytes > sizeof(int)))
        return expr_cast(use->type, expr_ref(argument));
    return is_named(argument, use->text) ? NULL : expr_ref(argument);
}

static bool is_moved_iterator(const Expr *expr, const void *patcher)
{
    const Expr *argument = expr->kind == EXPR_ITERATOR ? argument_for(patcher, expr) : NULL;
    return argument && !(argument->kind == EXPR_ELEMENT && is_named(argument, expr->text));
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

/* The place for an access that does not stay as it is, or NULL. `part` gets what it replaces. */
static const Expr *new_place(const Patcher *patcher, const Expr *expr, const Expr **part)
{
    const Operand *operand = expr->access ? stmt_operand(patcher->instance, expr) : NULL;
    if (!operand)
        return NULL;
    *part = operand->is_exact ? expr : base_of(expr);
    const bool reads_better =
        operand->is_exact && (!patcher->statement->source ||
                              (has_text(expr) && expr_any(expr, is_moved_iterator, patcher)));
    return operand->is_moved || reads_better ? operand->place : NULL;
}

/* Whether it compares two iterators that have the same value here. Compilers warn of "i == i". */
static bool compares_equals(const Patcher *patcher, const Expr *expr)
{
    return expr_is_comparison(expr) && expr->operands[0]->kind == EXPR_ITERATOR &&
           expr->operands[1]->kind == EXPR_ITERATOR &&
           expr_equal(argument_for(patcher, expr->operands[0]),
                      argument_for(patcher, expr->operands[1]));
}

static Expr *spelled(const Patcher *patcher, const Expr *expr)
{
    Printer *printer = &patcher->printer->base;
    return printer->dialect->value(printer, expr);
}

static Expr *rewritten(const Expr *expr, void *data)
{
    const Patcher *patcher = data;
    if (compares_equals(patcher, expr))
        return expr_number(expr->op == OP_EQUAL || expr->op == OP_LESS_EQUAL ||
                           expr->op == OP_GREATER_EQUAL);
    if (expr->kind == EXPR_ITERATOR) {
        g_autoptr(Expr) value = iterator_value(patcher, expr);
        return value ? spelled(patcher, value) : expr_name(expr->text);
    }
    if (expr->op >= OP_SELECT)
        return helper_call(patcher->printer, expr, rewritten, data);
    const Expr *part = NULL;
    const Expr *place = new_place(patcher, expr, &part);
    if (!place || part == expr)
        return place ? spelled(patcher, place) : NULL;
    /* Only the name at the bottom of the chain changes. */
    Expr *result = expr_like(expr);
    Expr *link = result;
    for (const Expr *old = expr; old != part; old = old->operands[0], link = link->operands[0]) {
        for (unsigned k = 1; k < old->count; k++)
            link->operands[k] = expr_map(old->operands[k], rewritten, data);
        link->operands[0] =
            old->operands[0] == part ? spelled(patcher, place) : expr_like(old->operands[0]);
    }
    return result;
}

static bool is_unprintable(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_OTHER && !expr->text && !expr->form;
}

static const Expr *syntax_of(const Stmt *instance)
{
    return instance->is_unguarded ? instance->syntax->operands[1] : instance->syntax;
}

static char *text_from_syntax(Patcher *patcher)
{
    const Statement *statement = patcher->statement;
    if (expr_any(patcher->instance->syntax, is_unprintable, NULL)) {
        fail_at(&patcher->printer->base.error, statement->source, statement->span.start,
                "a macro hides an access in %s that would have to change", statement->tuple->name);
        return g_strdup(";");
    }
    g_autoptr(Expr) body = expr_map(syntax_of(patcher->instance), rewritten, patcher);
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

static void add_patch(Patcher *patcher, const Expr *part, const Expr *value, int binding)
{
    const Patch patch = {part->span, value_text(&patcher->printer->base, value, binding)};
    patcher->needs_syntax |= !has_text(part);
    g_array_append_val(patcher->patches, patch);
}

static void collect_patches(Patcher *patcher, const Expr *expr)
{
    const Expr *part = expr;
    const Expr *place = new_place(patcher, expr, &part);
    patcher->needs_syntax |= expr->is_implied;
    g_autoptr(Expr) value = expr->kind == EXPR_ITERATOR ? iterator_value(patcher, expr) : NULL;
    if (value && !has_text(expr))
        g_ptr_array_add(patcher->hidden, (gpointer)expr);
    else if (value)
        add_patch(patcher, expr, value,
                  stands_alone(patcher->statement->source, expr->span) ? 0 : BINDS_POSTFIX);
    else if (place)
        add_patch(patcher, part, place, 0);
    if (place && part == expr)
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
        patcher->in_subscript = stmt_operand(patcher->instance, expr)->is_exact;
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
    GString *out = g_string_new(patcher->instance->is_unguarded ? "" : statement->opening);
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
    CPrinter *printer = patcher->printer;
    g_autoptr(GString) values = g_string_new("");
    g_autoptr(GString) names = g_string_new("");
    g_autoptr(GHashTable) done = pointer_table(NULL);
    /* In a block, a macro or an #if may have dropped the iterator. */
    const char *unused = unused_attribute(printer, patcher->statement->body->kind >= EXPR_BLOCK);
    patcher->in_subscript = false;
    FOR_EACH (const Expr, use, patcher->hidden) {
        if (!g_hash_table_add(done, (gpointer)use->text))
            continue;
        g_autoptr(Expr) value = iterator_value(patcher, use);
        g_autofree char *formula = value_text(&printer->base, value, 0);
        const char *name = NULL;
        FOR_EACH (const Expr, other, patcher->hidden)
            if (!name && expr_any(value, is_named, other->text))
                name = module_fresh_name(printer->module, patcher->instance->scope,
                                         identifier_from(use->text, "_value"));
        if (name)
            g_string_append_printf(values, " const %s %s = %s;", use->type.spelling, name, formula);
        g_string_append_printf(names, " %sconst %s %s = %s;", unused, use->type.spelling, use->text,
                               name ? name : formula);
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

/* Whether the text may stay as it is, in a block that declares its iterators. Neither a declaration
 * nor what follows `#pragma omp atomic` can be a block. */
static bool can_bind(const Patcher *patcher)
{
    const Stmt *instance = patcher->instance;
    for (const Object *visible = instance->scope; visible; visible = visible->outer)
        if (visible->kind == OBJECT_REGISTER)
            return false;
    FOR_ITEMS (const Operand, operand, instance->operands)
        if (operand->is_moved)
            return false;
    return !instance->object && !instance->lanes &&
           !patcher->printer->module->lowered->tree->reassociated;
}

static char *statement_text(Patcher *patcher)
{
    const Statement *statement = patcher->statement;
    if (!statement->source || patcher->instance->syntax != statement->body)
        return text_from_syntax(patcher);
    collect_patches(patcher, syntax_of(patcher->instance));
    if (patcher->needs_syntax || (patcher->hidden->len > 0 && !can_bind(patcher)))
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

static char *call_text(Printer *printer, const Stmt *instance)
{
    GString *out = g_string_append_c(g_string_new(*instance->text ? instance->text : "S"), '(');
    for (guint k = 0; k < instance->arguments->len; k++) {
        g_autoptr(Expr) argument = printer->dialect->value(printer, instance->arguments->pdata[k]);
        expr_print(g_string_append(out, k ? ", " : ""), argument, 0);
    }
    return g_string_free(g_string_append(out, ");"), false);
}

/* No label may follow `#pragma omp atomic`. */
static bool keeps_label(const CPrinter *printer, const Stmt *instance)
{
    return printer->instance_counts && !instance->is_atomic &&
           GPOINTER_TO_UINT(g_hash_table_lookup(printer->instance_counts, instance->source)) == 1;
}

char *instance_text(Printer *printer, const Stmt *instance)
{
    const Statement *statement = instance->source;
    if (!instance->syntax)
        return call_text(printer, instance);
    g_autoptr(GArray) patches = array_of(sizeof(Patch), patch_clear);
    g_autoptr(GPtrArray) hidden = g_ptr_array_new();
    Patcher patcher = {(CPrinter *)printer, instance, statement, patches, hidden, false, false};
    g_autofree char *text = statement_text(&patcher);
    GString *out = g_string_new(statement->comment);
    if (statement->label && keeps_label(patcher.printer, instance))
        g_string_append_printf(out, "%s: ", statement->label);
    if (instance->object)
        g_string_append_printf(out, "%s%s ",
                               unused_attribute(patcher.printer, instance->object->may_be_unused),
                               instance->object->type_text);
    g_string_append(out, text);
    if (statement->remark)
        g_string_append_printf(out, " %s", statement->remark);
    return g_string_free(out, false);
}
