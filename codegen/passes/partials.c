/* Reductions that OpenMP's clause cannot carry out. Each thread accumulates in a copy of its own,
 * which starts from the identity, and adds that to the original when its iterations are done. */
#include "codegen/passes/reduction.h"

#include "codegen/passes/sharing.h"
#include "ir/affine.h"
#include "ir/fresh.h"
#include "tree/reach.h"

enum { MOST_COPY_BYTES = 64 << 20 };

/* One object's operands in a loop. */
typedef struct {
    Object *object;
    const Stmt *loop;
    GPtrArray *operands; /* Of Operand. */
    const Operand *first;
    const Stmt *instance; /* That of the first. */
    const Array *array;
    unsigned fixed; /* How many leading subscripts all have in common throughout the loop. */
    bool is_mixed, is_inexact, is_disguised, has_several_statements;
    bool is_sure;            /* Every iteration touches it. */
    GPtrArray *extents;      /* Of its copy. */
    Object *copy, *original; /* The latter is addressed as the copy is. */
} Target;

static void target_clear(gpointer data)
{
    Target *target = data;
    g_ptr_array_unref(target->operands);
    g_clear_pointer(&target->extents, g_ptr_array_unref);
}

typedef struct {
    unsigned access;
    long variable;
} Wanted;

/* Whether it is the access, written as subscripts on the variable's name. */
static bool names_variable(const Expr *syntax, const void *data)
{
    const Wanted *wanted = data;
    if (syntax->access != wanted->access)
        return false;
    while (syntax->kind == EXPR_SUBSCRIPT && !syntax->form)
        syntax = expr_bare(syntax->operands[0]);
    return syntax->kind == EXPR_NAME && syntax->number == wanted->variable;
}

static void note_operand(Target *target, const Stmt *instance, guint position)
{
    Operand *operand = &g_array_index(instance->operands, Operand, position);
    const Array *array = statement_access(instance->source, position)->array;
    if (!target->first) {
        target->first = operand;
        target->instance = instance;
        target->array = array;
        target->fixed = operand->place->count;
    }
    g_ptr_array_add(target->operands, operand);
    target->is_mixed |= operand->reduction != target->first->reduction ||
                        operand->keeps_order != target->first->keeps_order;
    target->has_several_statements |= instance->source != target->instance->source;
    target->is_inexact |= !operand->is_exact;
    target->is_disguised |=
        !operand->is_exact &&
        !expr_any(instance->syntax, names_variable, &(Wanted){position + 1, array->variable});
    target->is_sure |= operand->is_certain && !instance->condition &&
                       g_ptr_array_find(target->loop->body, instance, NULL);
    unsigned same = 0;
    while (same < MIN(target->fixed, operand->place->count) &&
           expr_equal(operand->place->operands[same], target->first->place->operands[same]) &&
           !expr_any(operand->place->operands[same], is_counter_from_depth, &target->loop->depth))
        same++;
    target->fixed = same;
}

static bool note_operands(Stmt *stmt, void *data)
{
    Target *target = data;
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++)
        if (g_array_index(stmt->operands, Operand, k).place->object == target->object)
            note_operand(target, stmt, k);
    target->is_mixed |= stmt->kind == STMT_STORE && (stmt->target->object == target->object ||
                                                     stmt->value->object == target->object);
    return false;
}

static bool is_one_element(const Target *target)
{
    return !target->is_inexact && target->fixed == target->first->place->count;
}

static bool can_use_clause(const Target *target)
{
    return is_one_element(target) && (target->fixed == 0 || target->is_sure) &&
           suits_clause(target->first);
}

static bool can_be_negative(const Program *program, const Expr *least)
{
    g_autoptr(Expr) test = expr_binary(OP_LESS, expr_ref(least), expr_number(0));
    isl_set *negative = affine_condition(&(Affine){.ctx = program->ctx}, test, NULL);
    return !negative || !set_is_empty(isl_set_intersect(negative, copy(program->context)));
}

/* The end of a subscript that starts from 0, or NULL if it has none. */
static Expr *extent_of(const Program *program, const Target *target, unsigned position)
{
    if (target->object->extents)
        return expr_ref(target->object->extents->pdata[position]);
    const Variable *variable = environment_variable(program->environment, target->array->name);
    bool is_open = false;
    g_autoptr(isl_set) values = subscript_values(program, variable, position, false, &is_open);
    const bool is_flat = target->object->strides && target->is_inexact;
    Expr *declared =
        variable->is_array && is_open ? declared_size(program, variable, position) : NULL;
    if (is_open)
        return declared;
    g_autoptr(Expr) least =
        is_flat ? variable_reach(program, variable, 0, false) : values_end(values, false);
    if (can_be_negative(program, least))
        return NULL;
    Expr *end = is_flat ? variable_reach(program, variable, 0, true) : values_end(values, true);
    return end->kind == EXPR_NUMBER && end->number > 0 ? end
                                                       : expr_binary(OP_MAX, end, expr_number(1));
}

/* A loop that runs many times must not copy more than a row each time. */
static bool find_extents(const Program *program, Target *target, bool is_repeated)
{
    const Object *object = target->object;
    const Variable *variable = environment_variable(program->environment, target->array->name);
    if (target->is_mixed || target->is_disguised || !type_is_number(object->type) ||
        (!object->extents && !variable))
        return false;
    unsigned rank = target->first->place->count;
    if (target->is_inexact)
        rank = object->extents ? object->extents->len : variable->dimensions->len;
    if (target->is_inexact && object->extents && target->fixed != target->first->place->count)
        return false;
    double bytes = object->type.bytes;
    target->extents = list_of(expr_unref);
    for (unsigned k = target->fixed; k < rank; k++) {
        Expr *extent = extent_of(program, target, k);
        if (!extent)
            return false;
        g_ptr_array_add(target->extents, extent);
        bytes *= extent->kind == EXPR_NUMBER ? (double)extent->number : 1;
    }
    return bytes <= MOST_COPY_BYTES && (!is_repeated || target->extents->len <= 1);
}

static Object *add_variable(Module *module, const char *stem, Type type, const char *type_text)
{
    return module_add(
        module,
        &(Object){.kind = OBJECT_REGISTER, .stem = stem, .type = type, .type_text = type_text});
}

static Expr *element_from(Object *object, const Expr *place, unsigned first)
{
    g_autoptr(GPtrArray) subscripts = g_ptr_array_new();
    for (unsigned k = first; k < place->count; k++)
        g_ptr_array_add(subscripts, place->operands[k]);
    return element_new(object, subscripts);
}

/* The original's element for these subscripts of the copy, which may be NULL. */
static Expr *original_element(const Target *target, const GPtrArray *subscripts)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (unsigned k = 0; k < target->fixed; k++)
        g_ptr_array_add(all, target->first->place->operands[k]);
    if (subscripts)
        g_ptr_array_extend(all, (GPtrArray *)subscripts, NULL, NULL);
    return element_new(target->original, all);
}

static void add_copy(Module *module, Target *target)
{
    Object *object = target->object;
    target->copy = add_variable(module, identifier_from(object->stem, "_part"), object->type,
                                object->type_text);
    target->original = object;
    if (target->extents->len == 0)
        return;
    target->copy->kind = OBJECT_BUFFER;
    target->copy->is_local = true;
    target->copy->source = object->source;
    target->copy->extents = g_ptr_array_ref(target->extents);
    if (object->strides && target->is_inexact) {
        target->original = module_add(module, object);
        target->original->strides = NULL;
    }
}

static void use_copy(const Target *target)
{
    FOR_EACH (Operand, operand, target->operands) {
        g_autoptr(Expr) old = operand->place;
        g_autoptr(Expr) place =
            target->original == target->object ? expr_ref(old) : element_flattened(old);
        operand->place = element_from(target->copy, place, target->fixed);
        operand->is_moved = true;
    }
}

/* Vector loops inside go on accumulating, now in the copy. */
static bool carry_copy(Stmt *stmt, void *data)
{
    const Target *target = data;
    if (stmt->carried && g_ptr_array_remove(stmt->carried, target->object))
        g_ptr_array_add(stmt->carried, target->copy);
    return false;
}

/* Adds loops over the copy's elements. Gives their body, and their counters in `subscripts`. */
static GPtrArray *add_sweep(Module *module, GPtrArray *into, const Target *target,
                            GPtrArray *subscripts)
{
    FOR_EACH (const Expr, extent, target->extents) {
        Stmt *loop = stmt_block(STMT_FOR, target->loop->origin);
        loop->depth = target->loop->depth + subscripts->len;
        loop->object = module_add(
            module,
            &(Object){.kind = OBJECT_COUNTER, .stem = g_intern_string("e"), .type = INT_TYPE});
        loop->value = expr_number(0);
        loop->step = expr_number(1);
        loop->condition =
            expr_binary(OP_LESS, expr_indexed(EXPR_COUNTER, loop->depth), expr_ref(extent));
        loop->roles = ROLE_REGISTER;
        g_ptr_array_add(subscripts, expr_indexed(EXPR_COUNTER, loop->depth));
        g_ptr_array_add(into, loop);
        into = loop->body;
    }
    return into;
}

/* Gives the body in which the copy is visible. */
static GPtrArray *declare_copy(Module *module, GPtrArray *into, const Target *target)
{
    const size_t origin = target->loop->origin;
    Expr *identity = target->first->is_position
                         ? expr_number(0)
                         : identity_of(target->first->reduction, target->copy->type);
    Stmt *declaration = stmt_declare(origin, target->copy, NULL);
    g_ptr_array_add(into, declaration);
    if (target->extents->len == 0) {
        declaration->value = identity;
        declaration->roles = ROLE_REGISTER;
        return into;
    }
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    GPtrArray *sweep = add_sweep(module, declaration->body = stmts_new(), target, subscripts);
    g_ptr_array_add(sweep, stmt_store(origin, element_new(target->copy, subscripts), identity));
    return declaration->body;
}

static void add_combining(Module *module, GPtrArray *into, const Target *target)
{
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    into = add_sweep(module, into, target, subscripts);
    const Variable *variable =
        environment_variable(module->program->environment, target->array->name);
    const bool is_plain = target->fixed + subscripts->len == 0 && !(variable && variable->is_field);
    g_ptr_array_add(into, combining(target->loop->origin, target->first->reduction,
                                    original_element(target, subscripts),
                                    element_new(target->copy, subscripts), !is_plain));
}

/* Threads take consecutive iterations, so of two equal values the one to keep is that of the thread
 * with the earlier ones. `rank` is one of this thread's, and `holder` one of the thread that has
 * stored the value. */
static void add_selecting(GPtrArray *into, const GArray *targets, const Target *leader,
                          Object *rank, Object *holder)
{
    const size_t origin = leader->loop->origin;
    const Operator op = leader->first->reduction;
    g_autoptr(Expr) own = element_new(leader->copy, NULL);
    g_autoptr(Expr) held = original_element(leader, NULL);
    Expr *wins_tie =
        expr_binary(OP_AND, expr_binary(OP_EQUAL, expr_ref(own), expr_ref(held)),
                    expr_binary(OP_LESS, element_new(rank, NULL), element_new(holder, NULL)));
    Stmt *test = stmt_block(STMT_IF, origin);
    test->condition =
        expr_binary(OP_AND, expr_binary(OP_NOT_EQUAL, expr_ref(own), identity_of(op, own->type)),
                    expr_binary(OP_OR, improves(op, own, held), wins_tie));
    FOR_ITEMS (const Target, target, targets)
        if (target->first->keeps_order && target->instance->source == leader->instance->source)
            g_ptr_array_add(test->body, stmt_store(origin, original_element(target, NULL),
                                                   element_new(target->copy, NULL)));
    g_ptr_array_add(test->body,
                    stmt_store(origin, element_new(holder, NULL), element_new(rank, NULL)));
    g_ptr_array_add(into, test);
}

/* Gives the body in which it is visible. */
static GPtrArray *declare_holder(Module *module, GPtrArray *into, const Target *leader,
                                 Object **holder)
{
    const size_t origin = leader->loop->origin;
    *holder = add_variable(module, identifier_from(leader->object->stem, "_holder"), LONG_TYPE,
                           LONG_TYPE.spelling);
    (*holder)->kind = OBJECT_BUFFER;
    (*holder)->is_local = true;
    (*holder)->source = leader->object->source;
    (*holder)->extents = list_of(expr_unref);
    Stmt *declaration = stmt_declare(origin, *holder, NULL);
    g_ptr_array_add(into, declaration);
    g_ptr_array_add(declaration->body = stmts_new(),
                    stmt_store(origin, element_new(*holder, NULL), identity_of(OP_MAX, LONG_TYPE)));
    return declaration->body;
}

static Object *add_rank(Module *module, GPtrArray *into, Stmt *loop)
{
    Object *rank = add_variable(module, g_intern_string("rank"), LONG_TYPE, LONG_TYPE.spelling);
    Expr *counter = expr_indexed(EXPR_COUNTER, loop->depth);
    g_ptr_array_add(into, stmt_declare(loop->origin, rank, expr_number(0)));
    g_ptr_array_insert(
        loop->body, 0,
        stmt_store(loop->origin, element_new(rank, NULL),
                   loop->step->number < 0 ? expr_prefix(OP_NEGATE, counter) : counter));
    loop->clauses = g_intern_string("schedule(static)");
    loop->is_uneven = false;
    return rank;
}

static Stmt *with_copies(Module *module, TAKE Stmt *loop, const GArray *targets)
{
    Stmt *whole = stmt_block(STMT_GROUP, loop->origin);
    Stmt *team = team_for(loop);
    loop->nowait = team->kind == STMT_CONSTRUCT;
    loop->concurrency = BY_THREADS;
    Stmt *critical = stmt_construct(CONSTRUCT_CRITICAL, loop->origin);
    GPtrArray *outside = whole->body;
    GPtrArray *inside = team->body;
    Object *rank = NULL;
    FOR_ITEMS (Target, target, targets) {
        add_copy(module, target);
        inside = declare_copy(module, inside, target);
    }
    FOR_ITEMS (const Target, target, targets) {
        Object *holder = NULL;
        if (!target->first->keeps_order) {
            add_combining(module, critical->body, target);
        } else if (!target->first->is_position) {
            rank = rank ? rank : add_rank(module, inside, loop);
            outside = declare_holder(module, outside, target, &holder);
            add_selecting(critical->body, targets, target, rank, holder);
        }
    }
    FOR_ITEMS (const Target, target, targets) {
        use_copy(target);
        stmts_any(loop->body, carry_copy, (void *)target);
        g_ptr_array_remove(loop->carried, target->object);
    }
    critical->roles = ROLE_REGISTER;
    g_ptr_array_add(inside, loop);
    g_ptr_array_add(inside, critical);
    if (team->kind == STMT_GROUP)
        g_ptr_array_add(inside, stmt_new(STMT_BARRIER, loop->origin));
    g_ptr_array_add(outside, team);
    whole->is_compound = true;
    return whole;
}

static Stmt *with_partials(Module *module, TAKE Stmt *loop, bool is_repeated)
{
    g_autoptr(GArray) targets = array_of(sizeof(Target), target_clear);
    bool needs_copies = loop->is_in_team;
    bool must_copy = false;
    bool copies_all = true;
    FOR_EACH (Object, object, loop->carried) {
        Target target = {.object = object, .loop = loop, .operands = g_ptr_array_new()};
        stmts_any(loop->body, note_operands, &target);
        const bool keeps_order = target.first->keeps_order;
        const bool can_copy =
            find_extents(module->program, &target, is_repeated) &&
            (!keeps_order || (is_one_element(&target) && !target.has_several_statements));
        needs_copies |= can_copy && !can_use_clause(&target);
        must_copy |= keeps_order;
        copies_all &= can_copy;
        if (can_copy)
            g_array_append_val(targets, target);
        else
            target_clear(&target);
    }
    /* No lock keeps the order of equal values. */
    if (must_copy && (!copies_all || loop->has_schedule)) {
        loop->concurrency = 0;
        loop->nowait = loop->is_in_team = false;
        return loop;
    }
    const bool can_split = loop->is_in_team || !loop->has_schedule;
    return needs_copies && can_split && targets->len > 0 ? with_copies(module, loop, targets)
                                                         : loop;
}

static void add_partials(Module *module, GPtrArray *body, bool is_repeated)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (is_thread_loop(stmt, NULL) && stmt->carried->len > 0) {
            body->pdata[k] = with_partials(module, stmt, is_repeated);
        } else if (!is_thread_loop(stmt, NULL)) {
            add_partials(module, stmt->body, is_repeated || stmt->kind == STMT_FOR);
            add_partials(module, stmt->otherwise, is_repeated);
        }
    }
}

void pass_partials(Module *module)
{
    if (module->lowered->tree->reassociated && module->program->environment)
        add_partials(module, module->body, false);
}
