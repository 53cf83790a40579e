/* The statements of the program: their names, their instances and their guards. */
#include "frontend/c/model.h"

#define BORDER_SUFFIX "_edge"

static const Expr *first_label(const Expr *expr)
{
    const Expr *label = expr->kind == EXPR_LABEL ? expr : NULL;
    for (unsigned k = 0; !label && k < expr->count; k++)
        label = first_label(expr->operands[k]);
    return label;
}

static bool is_label_named(const Expr *expr, const void *name)
{
    return expr_is(expr, EXPR_LABEL, name);
}

static const char *name_of_label(const char *label)
{
    return identifier_length(label) == strlen(label) ? label : notation_name(label);
}

static bool is_label(const Model *model, const char *name)
{
    return program_name_use(model->program, name) != NAME_FREE &&
           expr_any(model->function->body, is_label_named, name);
}

static char *next_candidate(Naming *naming)
{
    const char *suffix = g_steal_pointer(&naming->suffix);
    if (!naming->stem)
        return g_strdup_printf("S%u", ++naming->unnamed);
    if (suffix)
        return g_strconcat(naming->stem, suffix, NULL);
    return g_strdup_printf("%s_%u", naming->stem, ++naming->members + 1);
}

const char *model_next_name(Model *model)
{
    Naming *naming = &model->naming;
    const bool takes_stem =
        naming->stem && !naming->is_stem_taken && !naming->is_minor && !naming->suffix;
    naming->is_stem_taken |= takes_stem;
    naming->is_minor = false;
    if (takes_stem)
        return naming->stem;
    for (;;) {
        g_autofree char *name = next_candidate(naming);
        g_autofree char *own =
            g_strconcat(name, model->side == SIDE_BORDER ? BORDER_SUFFIX : "", NULL);
        if (!is_label(model, name) && !g_hash_table_contains(model->names, g_intern_string(own)))
            return g_intern_string(name);
    }
}

Naming model_start_family(Model *model, const Expr *syntax, const char *label)
{
    const Naming outer = model->naming;
    const Expr *inner = label ? NULL : first_label(syntax);
    if (outer.stem && !label)
        return (Naming){.stem = outer.stem, .is_minor = true};
    const char *stem =
        label || inner ? name_of_label(inner ? inner->text : label) : model_next_name(model);
    model->naming = (Naming){model->naming.unnamed, stem, .is_stem_taken = inner};
    return outer;
}

void model_end_family(Model *model, Naming outer)
{
    /* An unlabelled part of a family has stayed in it. */
    if (outer.is_minor)
        return;
    outer.unnamed = model->naming.unnamed;
    model->naming = outer;
}

static const char *statement_name(Model *model, const Expr *syntax, const char *label)
{
    const Expr *inner = label ? NULL : first_label(syntax);
    const char *name =
        label || inner ? name_of_label(inner ? inner->text : label) : model_next_name(model);
    model->naming.is_minor = false;
    return name;
}

static const char *unique_name(const Model *model, const char *name)
{
    g_autofree char *own = g_strconcat(name, model->side == SIDE_BORDER ? BORDER_SUFFIX : "", NULL);
    name = g_intern_string(own);
    for (unsigned number = 2; !g_hash_table_add(model->names, (gpointer)name); number++) {
        g_autofree char *numbered = g_strdup_printf("%s_%u", own, number);
        name = g_intern_string(numbered);
    }
    return name;
}

static const char *joined_texts(const char *first, const char *second)
{
    g_autofree char *both = g_strconcat(first ? first : "", second, NULL);
    return *both ? g_intern_string(both) : NULL;
}

void statement_wrap(Statement *statement, const char *opening, const char *closing)
{
    /* Code generation may move a guard that is all of the opening. */
    statement->is_guarded &= !opening;
    statement->opening = joined_texts(statement->opening, opening);
    statement->closing = joined_texts(closing, statement->closing);
}

static bool is_induced(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is(expr, EXPR_BLOCK, INDUCED) || expr_is(expr, EXPR_BLOCK, MOVED);
}

bool has_induced_loop(const Expr *code)
{
    return expr_any(code, is_induced, NULL);
}

static bool is_changed(const Expr *expr, const void *model)
{
    return g_hash_table_contains(((const Model *)model)->attempts->inductions.changed, expr);
}

bool model_has_induction(const Model *model, const Expr *code)
{
    return g_hash_table_size(model->attempts->inductions.premises) > 0 &&
           (expr_any(code, is_changed, model) || expr_any(code, is_induced, NULL));
}

/* Says so in the body if the statement's text is not what it does. */
static void settle_text(Model *model, Statement *statement, const Expr *syntax)
{
    const bool has_induction = model_has_induction(model, syntax);
    if (!model->is_synthetic && !has_induction)
        return;
    const bool can_print = is_printable(syntax) && !has_induced_loop(syntax);
    if (!can_print && model->inlined)
        model_doubt(model, model->inlined, NULL);
    else
        model->attempts->keeps_inductions |= !can_print && has_induction;
    Expr *body = expr_like(statement->body);
    for (unsigned k = 0; k < body->count; k++)
        body->operands[k] = expr_ref(statement->body->operands[k]);
    body->is_implied = true;
    /* References point at the nodes of the body. */
    FOR_ITEMS (Reference, reference, model->references)
        reference->node = reference->node == statement->body ? body : reference->node;
    expr_unref(statement->body);
    statement->body = body;
}

static isl_set *instances_here(const Model *model, const char *name)
{
    isl_set *instances = set_unbind(copy(model->where), iterator_names(), model->levels->len);
    for (guint k = 0; k < model->levels->len; k++)
        instances = isl_set_set_dim_name(
            instances, isl_dim_set, k,
            notation_name(
                c_symbol(model->unit, g_array_index(model->levels, Level, k).variable)->name));
    return isl_set_set_tuple_name(instances, name);
}

Statement *model_add_statement(Model *model, const Expr *syntax, Span span, const char *label)
{
    const char *name = statement_name(model, syntax, label);
    isl_set *instances = instances_here(model, unique_name(model, name));
    Statement *statement = program_add_statement(model->program, instances);
    g_hash_table_insert(model->instances, statement, instances);
    statement->source = source_ref(model->unit->source);
    statement->span = span;
    statement->label = model->side == SIDE_BORDER ? NULL : label;
    statement->interior = model->side == SIDE_BORDER ? name : NULL;
    statement->condition = expr_ref(model->condition);
    statement->independent = model_independent_loops(model);
    openmp_note_statement(model, statement);
    Expr *test = model->guard ? model_guard_test(model, statement) : NULL;
    statement->body = model_body(model, statement, syntax);
    settle_text(model, statement, syntax);
    if (!model->is_synthetic) {
        text_take_comments(model, statement);
        text_note_iterators(model, statement, syntax);
    }
    if (test) {
        g_autofree char *words = expr_format(test);
        g_autofree char *opening = g_strdup_printf("if (%s) ", words);
        statement_wrap(statement, opening, NULL);
        statement->body = expr_pair(EXPR_IF, NULL, test, statement->body);
        statement->is_guarded = true;
    }
    for (unsigned k = 0; model->levels->len == 0 && !is_followed(syntax) && k < syntax->count; k++)
        model->outcome->hides_nests |= has_kind(syntax->operands[k], EXPR_FOR);
    return statement;
}
