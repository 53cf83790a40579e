/* What calls may touch. */
#include "frontend/c/library.h"
#include "frontend/c/model.h"

bool c_has_name(const CUnit *unit, const char *name)
{
    return g_ptr_array_find(unit->names, g_intern_string(name), NULL);
}

static bool has_any_name(const CUnit *unit, const char *const *names)
{
    while (*names && !c_has_name(unit, *names))
        names++;
    return *names;
}

bool c_uses_rounding_modes(const CUnit *unit)
{
    static const char *const names[] = {"FENV_ACCESS",
                                        "fesetround",
                                        "fesetenv",
                                        "feupdateenv",
                                        "feholdexcept",
                                        "fetestexcept",
                                        "feenableexcept",
                                        "fegetexceptflag",
                                        "_mm_setcsr",
                                        "_MM_SET_ROUNDING_MODE",
                                        "_MM_SET_FLUSH_ZERO_MODE",
                                        "_MM_SET_DENORMALS_ZERO_MODE",
                                        NULL};
    return unit->rounding_math || has_any_name(unit, names);
}

bool c_forbids_contraction(const CUnit *unit)
{
    bool is_off = false;
    FOR_EACH (const char, flag, unit->flags)
        is_off |= same_text(flag, "-ffp-contract=off");
    FOR_ITEMS (const Directive, directive, unit->directives)
        is_off |= !directive->is_skipped && directive_is(directive, "pragma") &&
                  g_regex_match_simple("contract\\W+off", directive->words, G_REGEX_CASELESS, 0);
    return is_off;
}

static bool has_second_result(const Expr *call)
{
    if (library_kind(call->text) != LIBRARY_TWO_RESULTS)
        return false;
    for (unsigned k = 0; k < call->count; k++)
        if (!type_is_number(call->operands[k]->type) && call->operands[k]->op != OP_ADDRESS)
            return false;
    return true;
}

const Expr *c_stored_argument(const Expr *call, unsigned position)
{
    return call->kind == EXPR_CALL && call->text && call->number == EFFECT_NONE &&
                   call->operands[position]->op == OP_ADDRESS && has_second_result(call)
               ? call->operands[position]->operands[0]
               : NULL;
}

const CFunction *c_callee(const CUnit *unit, const Expr *call)
{
    FOR_ITEMS (const CFunction, callee, unit->callees)
        if (callee->name == call->text)
            return callee;
    return NULL;
}

/* The effect, on what outlives a call, of reading or writing an lvalue. */
static Effect effect_on(const CUnit *unit, const Expr *lvalue, bool writes)
{
    bool is_indexed = false;
    while (lvalue->kind == EXPR_SUBSCRIPT || lvalue->kind == EXPR_MEMBER) {
        const bool is_member = lvalue->kind == EXPR_MEMBER;
        if (is_member && c_symbol(unit, lvalue->number)->is_volatile)
            return EFFECT_ANY;
        if (is_member ? lvalue->op == OP_ARROW : lvalue->operands[0]->type.kind != TYPE_ARRAY)
            return writes ? EFFECT_ANY : EFFECT_READS;
        is_indexed = !is_member;
        lvalue = lvalue->operands[0];
    }
    const Symbol *symbol = lvalue->kind == EXPR_NAME ? c_symbol(unit, lvalue->number) : NULL;
    if (symbol && (symbol->is_volatile || symbol->is_thread_local || symbol->has_attributes))
        return EFFECT_ANY;
    if (symbol && (!symbol->is_global || symbol->is_constant) && (!is_indexed || symbol->is_array))
        return EFFECT_NONE;
    return writes ? EFFECT_ANY : EFFECT_READS;
}

static Effect effect_within(const CUnit *unit, const Expr *expr)
{
    Effect effect = EFFECT_NONE;
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER)
        effect = expr->number > EFFECT_READS ? EFFECT_ANY : (Effect)expr->number;
    else if (expr_is_assignment(expr) || expr_is_step(expr))
        effect = effect_on(unit, expr->operands[0], true);
    else if (expr->kind == EXPR_NAME || is_access(expr))
        effect = effect_on(unit, expr, false);
    for (unsigned k = 0; k < expr->count; k++) {
        const Expr *stored = c_stored_argument(expr, k);
        const Effect inner = effect_within(unit, expr->operands[k]);
        effect = MAX(effect, inner);
        if (stored && effect_on(unit, stored, true) != EFFECT_NONE)
            effect = EFFECT_ANY;
    }
    return effect;
}

typedef struct {
    const CUnit *unit;
    GHashTable *effects; /* Of the callees. One that is being examined may do anything. */
    bool reads_errno;
    bool has_own_streams; /* A stream may keep its bytes in the program's own arrays. */
} Examination;

/* `declared` is the effect that the function's attributes allow. */
static Effect library_effect(const Examination *examination, const Expr *call, Effect declared)
{
    const Effect math = examination->reads_errno ? EFFECT_LIBRARY : EFFECT_NONE;
    switch (library_kind(call->text)) {
    case LIBRARY_ARITHMETIC:
        return EFFECT_NONE;
    case LIBRARY_MATH:
        return math;
    case LIBRARY_TWO_RESULTS:
        return has_second_result(call) ? math : EFFECT_LIBRARY;
    case LIBRARY_STREAM:
        return examination->has_own_streams ? EFFECT_ANY : EFFECT_LIBRARY;
    case LIBRARY_MEMORY:
    case LIBRARY_STATEFUL:
        return declared;
    case LIBRARY_THREAD:
        return EFFECT_LIBRARY;
    default:
        return declared == EFFECT_LIBRARY ? EFFECT_ANY : declared;
    }
}

bool c_has_directives(const CUnit *unit, const CFunction *callee)
{
    for (guint k = c_first_from(unit->directives, callee->span.start); k < unit->directives->len;
         k++) {
        const Directive *directive = &g_array_index(unit->directives, Directive, k);
        if (directive->span.start >= callee->span.end)
            break;
        if (pragma_kind(directive) != PRAGMA_HINT && pragma_kind(directive) != PRAGMA_NONE)
            return true;
    }
    return false;
}

static bool settle_call(const Expr *expr, const void *data)
{
    const Examination *examination = data;
    if (expr->kind != EXPR_CALL || !expr->text)
        return false;
    const CFunction *callee = c_callee(examination->unit, expr);
    if (callee && !g_hash_table_contains(examination->effects, callee)) {
        g_hash_table_insert(examination->effects, (gpointer)callee, GINT_TO_POINTER(EFFECT_ANY));
        expr_any(callee->body, settle_call, data);
        if (!c_has_directives(examination->unit, callee))
            g_hash_table_insert(examination->effects, (gpointer)callee,
                                GINT_TO_POINTER(effect_within(examination->unit, callee->body)));
    }
    /* The C library reserves its names, so only a definition in the program can mean another. */
    if (callee)
        ((Expr *)expr)->number =
            MIN(expr->number, GPOINTER_TO_INT(g_hash_table_lookup(examination->effects, callee)));
    else if (expr->number <= EFFECT_LIBRARY)
        ((Expr *)expr)->number = library_effect(examination, expr, (Effect)expr->number);
    return false;
}

void c_settle_calls(CUnit *unit)
{
    static const char *const stream_makers[] = {"setvbuf",        "setbuf",      "fmemopen",
                                                "open_memstream", "fopencookie", NULL};
    g_autoptr(GHashTable) effects = pointer_table(NULL);
    const Examination examination = {unit, effects, c_has_name(unit, "errno"),
                                     has_any_name(unit, stream_makers)};
    FOR_ITEMS (const CFunction, function, unit->functions)
        expr_any(function->body, settle_call, &examination);
    FOR_EACH (const Symbol, symbol, unit->symbols)
        unit->strict_aliasing &= !symbol->may_alias;
}

typedef struct {
    const CUnit *unit;
    const Symbol *whole; /* The variable that it is a part of, or NULL if a pointer leads to it. */
    Type type;
    GHashTable *visited;
} Search;

static bool may_store_through(const Search *search, const Expr *argument)
{
    const Expr *pointer = argument;
    while (pointer->kind == EXPR_CAST && is_address(pointer->operands[0]->type))
        pointer = pointer->operands[0];
    return is_address(pointer->type) && pointer->kind != EXPR_LITERAL &&
           !type_is_stream(pointer->type) && !g_str_has_prefix(argument->type.spelling, "const ") &&
           (!pointer->type.element ||
            types_may_overlap(search->unit, *pointer->type.element, search->type));
}

static bool may_change(const Expr *expr, const void *data)
{
    const Search *search = data;
    if (expr->kind == EXPR_CALL && c_callee(search->unit, expr)) {
        const CFunction *callee = c_callee(search->unit, expr);
        return g_hash_table_add(search->visited, (gpointer)callee) &&
               expr_any(callee->body, may_change, data);
    }
    for (unsigned k = 0;
         expr->kind == EXPR_CALL && expr->number == EFFECT_LIBRARY && k < expr->count; k++)
        if (may_store_through(search, expr->operands[k]))
            return true;
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER)
        return expr->number == EFFECT_ANY && !is_stop(expr);
    if (!expr_is_assignment(expr) && !expr_is_step(expr) && expr->op != OP_ADDRESS)
        return false;
    const Expr *target = expr->operands[0];
    while ((target->op == OP_MEMBER) ||
           (target->kind == EXPR_SUBSCRIPT && target->operands[0]->type.kind == TYPE_ARRAY))
        target = target->operands[0];
    const Symbol *named = target->kind == EXPR_NAME ? c_symbol(search->unit, target->number) : NULL;
    if (named && !(target != expr->operands[0] && symbol_is_pointer(named)) &&
        (search->whole || !named->is_global))
        return named == search->whole;
    return types_may_overlap(search->unit, expr->operands[0]->type, search->type);
}

bool c_call_may_change(const CUnit *unit, const Expr *call, const Symbol *variable)
{
    g_autoptr(GHashTable) visited = pointer_table(NULL);
    const Symbol *whole = variable;
    while (whole && whole->owner)
        whole =
            symbol_is_pointer(c_symbol(unit, whole->owner)) ? NULL : c_symbol(unit, whole->owner);
    return may_change(call, &(Search){unit, whole, variable->type, visited});
}
