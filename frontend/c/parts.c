/* Symbols for the fields of variables, and for elements at constant subscripts. */
#include "frontend/c/unit.h"

/* The text of a form whose operand points at the owner, or at what the owner points at. */
static const char *written(const Symbol *owner, const char *form)
{
    g_autoptr(Expr) field = expr_new(EXPR_OTHER, NULL, 1);
    const bool is_object = owner->dimensions->len == 0;
    Expr *name =
        expr_name(owner->place && (is_object || owner->cxx.is_written_as_object) ? owner->place
                                                                                 : owner->spelling);
    name->is_reference = is_object || owner->cxx.is_written_as_object;
    field->operands[0] = name;
    field->form = form;
    g_autofree char *text = form ? expr_format(field) : NULL;
    return g_intern_string(text);
}

const char *c_form_for_object(const char *form)
{
    g_autoptr(GString) text = g_string_new(form);
    g_string_replace(text, "$m0;", "$p0;.", 0);
    g_string_replace(text, "$o0;", "$p0;", 0);
    return form ? g_intern_string(text->str) : NULL;
}

static const char *joined(const char *first, const char *second, const char *third)
{
    g_autofree char *text = g_strconcat(first, second, third, NULL);
    return g_intern_string(text);
}

/* The names of the C++ library and of private fields are noise in a model. */
static const char *cxx_name(const Symbol *owner, const Symbol *field)
{
    if (field->cxx.container && field->dimensions->len > 0)
        return owner->name;
    g_autofree char *name =
        same_text(owner->spelling, "this")
            ? g_strdup(field->name)
            : g_strconcat(owner->name, g_str_has_suffix(owner->name, "_") ? "" : "_", field->name,
                          NULL);
    if (strlen(name) > 1 && g_str_has_suffix(name, "_"))
        name[strlen(name) - 1] = '\0';
    return g_intern_string(name);
}

static void spell_cxx_field(Symbol *symbol, const Symbol *owner)
{
    const CxxField *cxx = &symbol->cxx;
    const char *value = written(owner, cxx->form);
    const char *place = written(owner, cxx->container ? cxx->holder_form : cxx->place_form);
    symbol->name = cxx_name(owner, symbol);
    symbol->spelling = value;
    if (cxx->is_written_as_object)
        symbol->spelling = joined("(&", value, ")");
    else if (cxx->is_class_array)
        symbol->spelling = joined(value, ".data()", "");
    symbol->place = place == symbol->spelling ? NULL : place;
    if (cxx->container && !place)
        symbol->place = written(owner, g_intern_static_string("$o0;"));
}

static Symbol part_of(const CUnit *unit, const Symbol *owner, const Expr *access)
{
    if (access->kind == EXPR_MEMBER) {
        Symbol field = *c_symbol(unit, access->number);
        field.field = access->number;
        if (field.cxx.form) {
            spell_cxx_field(&field, owner);
            return field;
        }
        field.spelling = joined(owner->spelling, access->text, "");
        field.name = joined(owner->name, "_", field.name);
        return field;
    }
    g_autofree char *subscript = g_strdup_printf("%ld", access->operands[1]->number);
    const bool is_referent = owner->cxx.is_written_as_object && access->operands[1]->number == 0;
    return (Symbol){.name = is_referent ? owner->name : joined(owner->name, "_", subscript),
                    .spelling = is_referent
                                    ? owner->place
                                    : joined(owner->spelling, "[", joined(subscript, "]", "")),
                    .type = owner->element,
                    .element = owner->element,
                    .element_text = owner->element_text,
                    .type_text = owner->type_text,
                    .slots = owner->slots,
                    .is_external = owner->is_external,
                    .is_volatile = owner->is_volatile,
                    .is_atomic = owner->is_atomic,
                    .is_thread_local = owner->is_thread_local,
                    .may_alias = owner->may_alias,
                    .has_attributes = owner->has_attributes,
                    .shares_memory = owner->shares_memory};
}

Symbol *c_part_symbol(CUnit *unit, const Symbol *owner, const Expr *access)
{
    const long field = access->kind == EXPR_MEMBER ? access->number : 0;
    g_autofree char *key = g_strdup_printf("%ld %ld %ld", owner->number, field,
                                           field ? 0 : access->operands[1]->number);
    Symbol *symbol = g_hash_table_lookup(unit->parts, key);
    if (symbol)
        return symbol;
    const Symbol part = part_of(unit, owner, access);
    g_ptr_array_add(unit->symbols, symbol = g_memdup2(&part, sizeof part));
    g_hash_table_insert(unit->parts, g_steal_pointer(&key), symbol);
    g_array_ref(symbol->slots);
    symbol->dimensions = field ? g_ptr_array_ref(symbol->dimensions) : g_ptr_array_new();
    symbol->is_constant = owner->is_constant;
    symbol->is_global = false;
    symbol->position = 0;
    symbol->number = unit->symbols->len;
    symbol->owner = owner->number;
    return symbol;
}

static bool is_modelled(const Program *program, const char *name)
{
    FOR_ITEMS (const Variable, variable, program->environment->variables)
        if (same_text(variable->spelling, name) || same_text(variable->place, name))
            return true;
    return false;
}

/* Whether a declaration is of a reference or a lambda that some text names, and the model lacks.
 * If so, it counts among the names of the region. */
static bool take_if_needed(const CUnit *unit, const Program *program, const Expr *group,
                           const char *text)
{
    const char *start = unit->source->text + group->span.start;
    const size_t end = group->span.start + strcspn(start, "=;");
    const char next = unit->source->text[c_next_start(unit, end + 1)];
    for (guint k = c_first_from(unit->identifiers, end);
         (group->count == 0 || next == '[') && k-- > 0;) {
        const Span word = g_array_index(unit->identifiers, Span, k);
        g_autofree char *name = g_strndup(unit->source->text + word.start, word.end - word.start);
        if (text_has_word(text, name) && !is_modelled(program, name)) {
            g_ptr_array_add(program->region->names, (gpointer)g_intern_string(name));
            return true;
        }
        /* Only a structured binding has several names. */
        if (!strchr("[,", unit->source->text[c_previous_end(unit, word.start) - 1]))
            break;
    }
    return false;
}

/* From the innermost block outwards and backwards, since one may name an earlier one. */
static void find_prelude(const CUnit *unit, const Program *program, const Expr *around,
                         GString *text)
{
    Region *region = program->region;
    for (unsigned k = around->count; k-- > 0;) {
        const Expr *operand = around->operands[k];
        if (operand->span.start < region->span.start && operand->span.end > region->span.start) {
            find_prelude(unit, program, operand, text);
        } else if (expr_is(operand, EXPR_BLOCK, ",") && operand->span.end > operand->span.start &&
                   operand->span.end <= region->span.start &&
                   take_if_needed(unit, program, operand, text->str)) {
            g_autofree char *own =
                g_strdup_printf("%.*s\n", (int)(operand->span.end - operand->span.start),
                                unit->source->text + operand->span.start);
            g_string_prepend(region->prelude, own);
            g_string_append(text, own);
        }
    }
}

/* Saved code mentions the functions that it no longer calls, so that they draw no warning. That
 * cannot be done with a member, an overload or a template. */
static void review_function_names(const CUnit *unit, Region *region, const char *text)
{
    FOR_ITEMS (const CFunction, callee, unit->callees)
        g_ptr_array_remove(region->names, (gpointer)callee->name);
    FOR_EACH (const char, name, unit->plain_functions)
        for (const char *at = text; (at = strstr(at, name)); at++) {
            const size_t offset = region->span.start + (size_t)(at - text);
            const Span *word = c_item_at(unit->identifiers, offset);
            if (word && c_span_says(unit, *word, name) && !c_item_at(unit->skipped, offset) &&
                !g_ptr_array_find(region->names, name, NULL))
                g_ptr_array_add(region->names, (gpointer)name);
        }
}

void c_note_cxx_surroundings(const CUnit *unit, const Program *program)
{
    Region *region = program->region;
    g_autoptr(GString) text = g_string_new_len(unit->source->text + region->span.start,
                                               (gssize)(region->span.end - region->span.start));
    review_function_names(unit, region, text->str);
    FOR_ITEMS (const CFunction, function, unit->functions)
        if (span_holds(function->span, region->span.start))
            find_prelude(unit, program, function->body, text);
    FOR_EACH (const Symbol, symbol, unit->symbols) {
        if (!symbol->field || !symbol->is_reference)
            continue;
        g_autofree char *form = g_strdup_printf("((char *)&$o0; + %ld)", symbol->offset);
        g_hash_table_insert(region->references, (gpointer)symbol->spelling,
                            (gpointer)written(c_symbol(unit, symbol->owner), form));
    }
}
