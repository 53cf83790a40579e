/* What calls may touch. */
#include "frontend/c/model.h"

/* Whether the name is in the list, or is the float or long double form of one that is. */
static bool is_among(const char *name, const char *const *functions)
{
    name += g_str_has_prefix(name, "__builtin_") ? strlen("__builtin_") : 0;
    g_autofree char *stem = g_strndup(
        name, strlen(name) - (g_str_has_suffix(name, "f") || g_str_has_suffix(name, "l")));
    return g_strv_contains(functions, name) || g_strv_contains(functions, stem);
}

static bool is_mathematical(const char *name)
{
    static const char *const functions[] = {
        "abs",        "labs",       "llabs",       "acos",        "acosh",
        "asin",       "asinh",      "atan",        "atan2",       "atanh",
        "cbrt",       "ceil",       "copysign",    "cos",         "cosh",
        "erf",        "erfc",       "exp",         "exp2",        "exp10",
        "expm1",      "fabs",       "fdim",        "floor",       "fma",
        "fmax",       "fmin",       "fmod",        "hypot",       "ilogb",
        "j0",         "j1",         "jn",          "ldexp",       "llrint",
        "llround",    "log",        "log10",       "log1p",       "log2",
        "logb",       "lrint",      "lround",      "nearbyint",   "nextafter",
        "nexttoward", "pow",        "remainder",   "rint",        "round",
        "scalbln",    "scalbn",     "sin",         "sinh",        "sqrt",
        "tan",        "tanh",       "tgamma",      "trunc",       "y0",
        "y1",         "yn",         "cabs",        "cacos",       "carg",
        "casin",      "catan",      "ccos",        "ccosh",       "cexp",
        "cimag",      "clog",       "conj",        "cpow",        "cproj",
        "creal",      "csin",       "csinh",       "csqrt",       "ctan",
        "ctanh",      "fpclassify", "isfinite",    "isgreater",   "isgreaterequal",
        "isinf",      "isinf_sign", "isless",      "islessequal", "islessgreater",
        "isnan",      "isnormal",   "isunordered", "signbit",     "inf",
        "nan",        "huge_val",   NULL};
    static const char *const builtins[] = {
        "expect", "popcount", "popcountll", "clz",     "clzll",    "ctz", "ctzll",
        "parity", "bswap16",  "bswap32",    "bswap64", "prefetch", NULL};
    return is_among(name, functions) ||
           (g_str_has_prefix(name, "__builtin_") && is_among(name, builtins));
}

static bool has_second_result(const Expr *call)
{
    static const char *const functions[] = {"frexp", "modf", "remquo", "sincos", NULL};
    if (!is_among(call->text, functions))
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
        if (is_member ? lvalue->text[0] == '-' : lvalue->operands[0]->type.kind != TYPE_ARRAY)
            return writes || (is_member && c_symbol(unit, lvalue->number)->is_volatile)
                       ? EFFECT_ANY
                       : EFFECT_READS;
        is_indexed = !is_member;
        lvalue = lvalue->operands[0];
    }
    const Symbol *symbol = lvalue->kind == EXPR_NAME ? c_symbol(unit, lvalue->number) : NULL;
    if (symbol && symbol->is_volatile)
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
} Examination;

static bool settle_call(const Expr *expr, const void *data)
{
    const Examination *examination = data;
    if (expr->kind != EXPR_CALL || !expr->text)
        return false;
    const CFunction *callee = c_callee(examination->unit, expr);
    if (callee && !g_hash_table_contains(examination->effects, callee)) {
        g_hash_table_insert(examination->effects, (gpointer)callee, GINT_TO_POINTER(EFFECT_ANY));
        expr_any(callee->body, settle_call, data);
        g_hash_table_insert(examination->effects, (gpointer)callee,
                            GINT_TO_POINTER(effect_within(examination->unit, callee->body)));
    }
    /* The C library reserves its names, so only a definition in the program can mean another. */
    const long proved =
        callee ? GPOINTER_TO_INT(g_hash_table_lookup(examination->effects, callee))
        : expr->number <= EFFECT_LIBRARY && (is_mathematical(expr->text) || has_second_result(expr))
            ? EFFECT_NONE
            : EFFECT_ANY;
    ((Expr *)expr)->number = MIN(expr->number, proved);
    return false;
}

void c_settle_calls(CUnit *unit)
{
    g_autoptr(GHashTable) effects = pointer_table(NULL);
    FOR_ITEMS (const CFunction, function, unit->functions)
        expr_any(function->body, settle_call, &(Examination){unit, effects});
}

typedef struct {
    const CUnit *unit;
    const Symbol *variable;
    GHashTable *visited;
} Search;

static bool may_change(const Expr *expr, const void *data)
{
    const Search *search = data;
    if (expr->kind == EXPR_CALL && c_callee(search->unit, expr)) {
        const CFunction *callee = c_callee(search->unit, expr);
        return g_hash_table_add(search->visited, (gpointer)callee) &&
               expr_any(callee->body, may_change, data);
    }
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER)
        return expr->number == EFFECT_ANY;
    if (!expr_is_assignment(expr) && !expr_is_step(expr) && expr->op != OP_ADDRESS)
        return false;
    const Expr *target = expr->operands[0];
    while ((target->kind == EXPR_MEMBER && target->text[0] == '.') ||
           (target->kind == EXPR_SUBSCRIPT && target->operands[0]->type.kind == TYPE_ARRAY))
        target = target->operands[0];
    return target->kind == EXPR_NAME && !(target != expr->operands[0] &&
                                          symbol_is_pointer(c_symbol(search->unit, target->number)))
               ? target->number == search->variable->number
               : types_may_overlap(expr->operands[0]->type, search->variable->type);
}

bool c_call_may_change(const CUnit *unit, const Expr *call, const Symbol *variable)
{
    g_autoptr(GHashTable) visited = pointer_table(NULL);
    return may_change(call, &(Search){unit, variable, visited});
}
