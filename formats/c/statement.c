/* One statement: the body that the program keeps, and what each part of it touches. */
#include "formats/c/model.h"

typedef struct {
    Model *model;
    Statement *statement;
    guint depth;          /* The number of levels that are the statement's own iterators. */
    GHashTable *internal; /* The variables that it declares itself. */
    bool is_conditional;
} Walk;

typedef enum { MODE_READ = 1, MODE_WRITE = 2, MODE_BOTH = 3, MODE_ADDRESS = 4 } Mode;

static Expr *convert(Walk *walk, const Expr *expr, Mode mode);

static void reference_clear(gpointer data)
{
    Reference *reference = data;
    g_ptr_array_unref(reference->path.steps);
    isl_set_free(reference->where);
}

GArray *references_new(void)
{
    return array_of(sizeof(Reference), reference_clear);
}

static void note_effect(const Walk *walk, Effect effect)
{
    GHashTable *effects = walk->model->effects;
    g_hash_table_insert(effects, walk->statement,
                        GINT_TO_POINTER(MAX((int)effect, GPOINTER_TO_INT(g_hash_table_lookup(
                                                             effects, walk->statement)))));
}

static bool is_address(Type type)
{
    return type.kind == TYPE_POINTER || type.kind == TYPE_ARRAY;
}

static void add_offset(Model *model, Path *path, const Expr *offset, const char *sign)
{
    Expr **last = (Expr **)&path->steps->pdata[path->steps->len - 1];
    Expr *amount = *last ? model_resolve(model, offset, NULL) : NULL;
    const bool is_zero =
        amount && (*last)->kind == EXPR_NUMBER && (*last)->number == 0 && *sign == '+';
    if (!amount || is_zero)
        g_clear_pointer(last, expr_unref);
    *last = amount ? expr_join(sign, *last, amount) : NULL;
}

static void path_of_lvalue(Walk *walk, const Expr *expr, Path *path);

/* The path to the element that a pointer points at. It has at least one step. */
static void path_of_pointer(Walk *walk, const Expr *expr, Path *path)
{
    Model *model = walk->model;
    const Usage *usage = expr->kind == EXPR_NAME ? usage_of(model, expr->number) : NULL;
    const bool adds = expr->kind == EXPR_BINARY && strchr("+-", expr->text[0]) && !expr->text[1];
    const Symbol *symbol = NULL;
    if (adds) {
        const bool pointer_first = is_address(expr->operands[0]->type);
        path_of_pointer(walk, expr->operands[!pointer_first], path);
        add_offset(model, path, expr->operands[pointer_first], expr->text);
        return;
    }
    if (usage && usage->definition && usage->assignments == 1 && !usage->has_address &&
        expr->type.kind == TYPE_POINTER &&
        !expr_mentions(usage->definition, EXPR_NAME, expr->number)) {
        path_of_pointer(walk, usage->definition, path);
        return;
    }
    if (expr->kind == EXPR_CAST && !expr->text && is_address(expr->operands[0]->type) &&
        !strstr(expr->operands[0]->type.spelling, "void")) {
        path_of_pointer(walk, expr->operands[0], path);
        return;
    }
    if (expr_is(expr, EXPR_PREFIX, "&")) {
        path_of_lvalue(walk, expr->operands[0], path);
        if (expr->operands[0]->kind == EXPR_SUBSCRIPT)
            return;
        path->is_open = true;
    } else if (usage ? c_symbol(model->unit, expr->number)->is_array
                     : expr->type.kind == TYPE_ARRAY) {
        path_of_lvalue(walk, expr, path);
    } else if ((symbol = model_invariant(model, expr))) {
        path->symbol = symbol;
    } else if (expr->kind == EXPR_SUBSCRIPT && !model->writes_pointers &&
               model->effect != EFFECT_ANY) {
        /* A row of a table of pointers. */
        path_of_lvalue(walk, expr, path);
        path->symbol = path->is_plain ? path->symbol : NULL;
    }
    g_ptr_array_add(path->steps, expr_number(0));
}

static void path_of_lvalue(Walk *walk, const Expr *expr, Path *path)
{
    if (expr->kind == EXPR_NAME) {
        path->symbol = c_symbol(walk->model->unit, expr->number);
    } else if (expr->kind == EXPR_SUBSCRIPT) {
        const bool pointer_first = is_address(expr->operands[0]->type);
        path_of_pointer(walk, expr->operands[!pointer_first], path);
        add_offset(walk->model, path, expr->operands[pointer_first], "+");
    } else if (expr_is(expr, EXPR_PREFIX, "*")) {
        path_of_pointer(walk, expr->operands[0], path);
    } else if (expr->kind == EXPR_MEMBER) {
        (expr->text[0] == '-' ? path_of_pointer : path_of_lvalue)(walk, expr->operands[0], path);
        path->is_plain = false;
        path->is_open |= c_symbol(walk->model->unit, expr->number)->shares_memory;
        g_ptr_array_add(path->steps, expr_number(expr->number));
    }
}

static Reference *add_reference(Walk *walk, Path path, Expr *node, Mode mode)
{
    Model *model = walk->model;
    const bool is_internal =
        path.symbol && g_hash_table_contains(walk->internal, path.symbol) &&
        (path.symbol->is_array || path.steps->len == 0 || path.symbol->dimensions->len == 0);
    if (!path.symbol || path.symbol->is_volatile)
        note_effect(walk, path.symbol         ? EFFECT_LIBRARY
                          : mode & MODE_WRITE ? EFFECT_ANY
                                              : EFFECT_READS);
    if (!path.symbol || is_internal) {
        g_ptr_array_unref(path.steps);
        return NULL;
    }
    const Reference reference = {walk->statement,
                                 node,
                                 path,
                                 copy(model->where),
                                 mode & MODE_READ,
                                 mode & MODE_WRITE,
                                 !walk->is_conditional && node,
                                 NULL};
    g_array_append_val(model->references, reference);
    return &g_array_index(model->references, Reference, model->references->len - 1);
}

static Path path_new(void)
{
    return (Path){.steps = list_of(expr_unref), .is_plain = true};
}

/* A function may touch anything from the element that it is given on. */
static void add_argument(Walk *walk, const Expr *pointer, Mode mode)
{
    while (pointer->kind == EXPR_CAST)
        pointer = pointer->operands[0];
    if (!is_address(pointer->type) || pointer->kind == EXPR_LITERAL)
        return;
    Path path = path_new();
    path_of_pointer(walk, pointer, &path);
    path.is_open = true;
    add_reference(walk, path, NULL, mode);
}

static Expr *convert_operands(Walk *walk, const Expr *expr, Mode first_mode)
{
    Expr *result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = convert(walk, expr->operands[k], k == 0 ? first_mode : MODE_READ);
    return result;
}

/* Whether the text of a subscript chain can be replaced as a whole. */
static bool has_own_text(const CUnit *unit, const Expr *access)
{
    const Expr *base = access;
    while (base->kind == EXPR_SUBSCRIPT)
        base = base->operands[0];
    const char *text = unit->source->text;
    if (base->kind != EXPR_NAME || base->span.start != access->span.start ||
        base->span.end == base->span.start || text[access->span.end - 1] != ']')
        return false;
    int depth = 0;
    for (size_t at = base->span.end; at < access->span.end && depth >= 0; at++) {
        if (depth == 0 && text[at] != '[' && !g_ascii_isspace(text[at]))
            return false;
        depth += (text[at] == '[') - (text[at] == ']');
    }
    return depth == 0;
}

static Expr *convert_name(Walk *walk, const Expr *expr, Mode mode)
{
    Model *model = walk->model;
    const Symbol *symbol = c_symbol(model->unit, expr->number);
    Usage *usage = usage_of(model, expr->number);
    Expr *result = expr_like(expr);
    result->span = c_span_says(model->unit, expr->span, expr->text) ? expr->span : (Span){0};
    for (guint depth = walk->depth; depth-- > 0;)
        if (g_array_index(model->levels, Level, depth).variable == expr->number) {
            result->kind = EXPR_ITERATOR;
            result->number = depth;
            return result;
        }
    usage->is_mentioned = true;
    program_note_name(model->program, symbol->name, NAME_USED);
    const bool is_plain_value = symbol->has_value || symbol->is_array ||
                                (symbol->dimensions->len > 0 && model_invariant(model, expr));
    /* The address of a local still needs the local to be there. */
    if ((is_plain_value || mode == MODE_ADDRESS) && !(usage->is_inside && mode == MODE_READ))
        return result;
    /* A read that the statement's own write covers is no reason to keep the variable's old value.
     */
    Path path = path_new();
    path.symbol = symbol;
    Reference *reference = add_reference(walk, path, result, usage->is_covered ? MODE_WRITE : mode);
    if (reference && usage->is_covered)
        reference->is_certain = false;
    return result;
}

static Expr *convert_access(Walk *walk, const Expr *expr, Mode mode)
{
    const bool goes_through_pointer = expr->kind != EXPR_MEMBER || expr->text[0] == '-';
    const Expr *base = expr->operands[0];
    const bool base_is_array = base->kind == EXPR_NAME
                                   ? c_symbol(walk->model->unit, base->number)->is_array
                                   : base->type.kind == TYPE_ARRAY;
    /* A pointer that the region leaves alone needs no dependences of its own. */
    const bool base_is_fixed = !goes_through_pointer || base_is_array ||
                               (base->kind != EXPR_NAME && base->kind != EXPR_BINARY &&
                                (model_invariant(walk->model, base) ||
                                 (base->kind == EXPR_SUBSCRIPT && !walk->model->writes_pointers)));
    Expr *result = convert_operands(
        walk, expr,
        base_is_fixed && is_address(base->type) == goes_through_pointer ? MODE_ADDRESS : MODE_READ);
    if (!has_own_text(walk->model->unit, result))
        result->span = (Span){0};
    const Expr *root = root_of(expr);
    const bool is_address_only = mode == MODE_ADDRESS || expr->type.kind == TYPE_ARRAY;
    if (is_address_only &&
        !(mode == MODE_READ && root && usage_of(walk->model, root->number)->is_inside))
        return result;
    Path path = path_new();
    path_of_lvalue(walk, expr, &path);
    add_reference(walk, path, result, mode);
    return result;
}

static bool is_root(const Expr *expr, const void *root)
{
    return expr->kind == EXPR_NAME && expr->number == ((const Expr *)root)->number;
}

/* The operator of "x += e" or "x = x + e", where e does not involve x. */
static const char *reduction_of(const Expr *expr)
{
    const Expr *target = expr->operands[0];
    const Expr *value = expr->operands[1];
    const char *operation = expr->text;
    if (same_text(operation, "=") && value->kind == EXPR_BINARY && !value->text[1] &&
        expr_equal(value->operands[0], target)) {
        operation = value->text;
        value = value->operands[1];
    }
    const bool mixes_types =
        type_is_integer(target->type) && !type_is_integer(expr_bare(value)->type);
    if (!root_of(target) || !strchr("+-*&|^", *operation) || !type_is_number(target->type) ||
        mixes_types || expr_any(value, is_root, root_of(target)))
        return NULL;
    return g_intern_string((char[]){(char)(*operation == '-' ? '+' : *operation), '\0'});
}

static Expr *convert_assignment(Walk *walk, const Expr *expr, bool is_whole)
{
    GArray *references = walk->model->references;
    const guint before = references->len;
    Expr *result =
        convert_operands(walk, expr, same_text(expr->text, "=") ? MODE_WRITE : MODE_BOTH);
    const char *reduction = is_whole && expr->kind == EXPR_BINARY ? reduction_of(expr) : NULL;
    for (guint k = before; reduction && k < references->len; k++) {
        Reference *reference = &g_array_index(references, Reference, k);
        if (reference->node && expr_equal(reference->node, result->operands[0]))
            reference->reduction = reduction;
    }
    return result;
}

/* The operands after the first run only sometimes. An affine test says when. */
static Expr *convert_branches(Walk *walk, const Expr *expr)
{
    Model *model = walk->model;
    Expr *result = expr_like(expr);
    result->operands[0] = convert(walk, expr->operands[0], MODE_READ);
    g_autoptr(isl_set) outer = model->where;
    g_autoptr(isl_set) test = model_test(model, expr->operands[0]);
    const bool was_conditional = walk->is_conditional;
    walk->is_conditional = true;
    for (unsigned k = 1; k < expr->count; k++) {
        const bool when_true = k == 1 && !same_text(expr->text, "||");
        model->where = !test       ? copy(outer)
                       : when_true ? isl_set_intersect(copy(outer), copy(test))
                                   : isl_set_subtract(copy(outer), copy(test));
        result->operands[k] = convert(walk, expr->operands[k], MODE_READ);
        isl_set_free(model->where);
    }
    model->where = g_steal_pointer(&outer);
    walk->is_conditional = was_conditional;
    return result;
}

/* A loop inside the statement. If its header is affine, that bounds the subscripts in it. */
static Expr *convert_loop(Walk *walk, const Expr *loop)
{
    Model *model = walk->model;
    const Expr *start = NULL;
    const Expr *counter = loop_counter(loop, &start);
    Expr *result = expr_like(loop);
    result->operands[0] = convert(walk, loop->operands[0], MODE_READ);
    Usage *covered = counter && !usage_of(model, counter->number)->is_covered
                         ? usage_of(model, counter->number)
                         : NULL;
    isl_set *outer = copy(model->where);
    const guint depth = model->levels->len;
    const bool was_conditional = walk->is_conditional;
    walk->is_conditional = true;
    if (covered)
        covered->is_covered = true;
    for (unsigned k = 1; k < 4; k++) {
        if (k == 3)
            isl_pw_aff_free(model_enter_loop(model, loop, NULL));
        result->operands[k] = convert(walk, loop->operands[k], MODE_READ);
    }
    if (covered)
        covered->is_covered = false;
    walk->is_conditional = was_conditional;
    g_array_set_size(model->levels, depth);
    isl_set_free(model->where);
    model->where = outer;
    return result;
}

static Expr *convert_call(Walk *walk, const Expr *expr)
{
    const Effect effect = (Effect)expr->number;
    if (expr->text)
        program_note_name(walk->model->program, expr->text, NAME_USED);
    note_effect(walk, effect);
    for (unsigned k = 0; effect != EFFECT_NONE && k < expr->count; k++)
        add_argument(walk, expr->operands[k], effect == EFFECT_READS ? MODE_READ : MODE_BOTH);
    const bool was_conditional = walk->is_conditional;
    walk->is_conditional |= expr->kind == EXPR_OTHER;
    Expr *result = convert_operands(walk, expr, MODE_READ);
    walk->is_conditional = was_conditional;
    return result;
}

static Expr *convert_statement(Walk *walk, const Expr *expr)
{
    if (expr->kind == EXPR_DECLARATION &&
        !c_symbol(walk->model->unit, expr->operands[0]->number)->is_global)
        g_hash_table_add(walk->internal, c_symbol(walk->model->unit, expr->operands[0]->number));
    walk->is_conditional |= expr->kind == EXPR_WHILE || expr->kind == EXPR_DO ||
                            expr->kind == EXPR_SWITCH || escaping_jump(expr, "continue") ||
                            escaping_jump(expr, "break");
    Expr *result =
        convert_operands(walk, expr, expr->kind == EXPR_DECLARATION ? MODE_ADDRESS : MODE_READ);
    if (expr->kind == EXPR_LABEL) {
        const Span inner = c_widened(walk->model->unit, expr->operands[0]->span);
        result->span =
            inner.start > expr->span.start ? (Span){expr->span.start, inner.start} : (Span){0};
    }
    return result;
}

static Expr *convert(Walk *walk, const Expr *expr, Mode mode)
{
    if (expr->kind == EXPR_NAME)
        return convert_name(walk, expr, mode);
    if (expr->kind == EXPR_SUBSCRIPT || expr->kind == EXPR_MEMBER ||
        expr_is(expr, EXPR_PREFIX, "*"))
        return convert_access(walk, expr, mode);
    if (expr_is_assignment(expr) || expr_is_step(expr))
        return convert_assignment(walk, expr, false);
    if (expr->kind == EXPR_CHOICE || expr->kind == EXPR_IF || expr_is(expr, EXPR_BINARY, "&&") ||
        expr_is(expr, EXPR_BINARY, "||"))
        return convert_branches(walk, expr);
    if (expr->kind == EXPR_FOR)
        return convert_loop(walk, expr);
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER)
        return convert_call(walk, expr);
    if (expr->kind >= EXPR_BLOCK)
        return convert_statement(walk, expr);
    /* Printed from its syntax, a number needs its type spelled out. */
    if (expr->kind == EXPR_NUMBER && !same_text(expr->type.spelling, "int"))
        return expr_cast(expr->type, expr_ref(expr));
    const bool takes_address =
        expr_is(expr, EXPR_PREFIX, "&") &&
        !(root_of(expr->operands[0]) &&
          usage_of(walk->model, root_of(expr->operands[0])->number)->is_inside);
    return convert_operands(walk, expr, takes_address ? MODE_ADDRESS : MODE_READ);
}

Expr *model_body(Model *model, Statement *statement, const Expr *syntax)
{
    g_autoptr(GHashTable) internal = pointer_table(NULL);
    Walk walk = {model, statement, model->levels->len, internal, false};
    return expr_is_assignment(syntax) ? convert_assignment(&walk, syntax, true)
                                      : convert(&walk, syntax, MODE_READ);
}
