/* What has to hold before new loops may take the place of a region's. */
#include "frontend/c/unit.h"

static void add_premise(GArray *premises, Premise premise)
{
    FOR_ITEMS (const Premise, known, premises)
        if (known->test == premise.test)
            return;
    g_array_append_val(premises, premise);
}

/* Generated code takes an array's length from its type where it declares the array itself, and
 * where the accesses do not show which elements exist. */
static bool may_use_lengths(const Program *program)
{
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            const Array *array = access->array;
            const Variable *variable = environment_variable(program->environment, array->name);
            if (array->is_local ? array->extents && array->extents->len > 0
                                : variable && variable->is_array &&
                                      (!access->is_certain || statement->condition))
                return true;
        }
    return false;
}

/* A conditional around the region takes the region with it, and one inside it stays in its text. */
static void add_premises(const CUnit *unit, Region *region, bool with_lengths)
{
    FOR_ITEMS (const Reliance, reliance, unit->reliances)
        if ((with_lengths || !reliance->is_size) && reliance->span.start < region->span.end &&
            reliance->span.end > region->span.start &&
            !(reliance->conditional.start < region->span.end &&
              reliance->conditional.end > region->span.start))
            add_premise(region->premises, reliance->premise);
}

static void append_unlabelled(const CUnit *unit, const Expr *expr, Span *rest, GString *out)
{
    if (expr->span.end <= rest->start || expr->span.start >= rest->end)
        return;
    const size_t colon =
        expr->kind == EXPR_LABEL ? c_next_start(unit, expr->span.start + strlen(expr->text)) : 0;
    if (colon && expr->span.start >= rest->start && colon < expr->span.end &&
        unit->source->text[colon] == ':') {
        g_string_append_len(out, unit->source->text + rest->start,
                            (gssize)(expr->span.start - rest->start));
        rest->start = colon + 1 + strspn(unit->source->text + colon + 1, " ");
    }
    for (unsigned k = 0; k < expr->count; k++)
        append_unlabelled(unit, expr->operands[k], rest, out);
}

static char *unlabelled_text(const CUnit *unit, Span rest)
{
    GString *out = g_string_new("");
    FOR_ITEMS (const CFunction, function, unit->functions)
        append_unlabelled(unit, function->body, &rest, out);
    return g_string_free(
        g_string_append_len(out, unit->source->text + rest.start, (gssize)(rest.end - rest.start)),
        false);
}

static bool is_implied(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->is_implied;
}

/* The text alone has to show that a statement ends where its syntax says. One that is given its
 * semicolon is a clause or a declaration, and ends before a comma or a semicolon. */
static bool is_whole(const CUnit *unit, const Statement *statement)
{
    const Span span = statement->span;
    const char *text = unit->source->text;
    if (!statement->source || span.start == span.end ||
        expr_any(statement->body, is_implied, NULL) ||
        c_ends_statement(unit, c_previous_end(unit, span.end)) ||
        c_item_at(unit->directives, span.end - 1) ||
        c_item_at(unit->empty_expansions, span.end - 1))
        return true;
    return statement->closing && strchr(",;", text[c_next_start(unit, span.end)]);
}

void c_finish_region(const CUnit *unit, const Program *program)
{
    Region *region = program->region;
    add_premises(unit, region, may_use_lengths(program));
    if (unit->language == LANGUAGE_CXX)
        c_note_cxx_surroundings(unit, program);
    int depth = 0;
    for (guint k = c_first_from(unit->directives, region->span.start); k-- > 0;) {
        const Directive *directive = &g_array_index(unit->directives, Directive, k);
        depth += directive_is(directive, "if") - directive_is(directive, "endif");
    }
    region->is_conditional = depth > 0;
    FOR_ITEMS (const Premise, premise, region->premises)
        region->is_conditional |= premise->kind == PREMISE_DIRECTIVE;
    region->unlabelled = region->premises->len > 0 ? unlabelled_text(unit, region->span) : NULL;
    /* A test around the region would end the scope of its declarations. */
    FOR_ITEMS (const Premise, premise, region->premises)
        if (region->declarations->len > 0 && premise->kind != PREMISE_DIRECTIVE)
            g_ptr_array_add(program->environment->conditions, expr_name(premise->test));
    FOR_EACH (const Statement, statement, program->statements)
        if (!is_whole(unit, statement))
            fail_at(&region->damage, unit->source, statement->span.end,
                    "pleach cannot tell where this statement ends, so new loops could lose a part "
                    "of it");
}
