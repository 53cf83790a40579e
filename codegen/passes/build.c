/* From the generator's Code to statements: counters and buffers become objects, and each access of
 * a call becomes the element that it touches. */
#include "codegen/passes/module.h"

#include "ir/linear.h"
#include "tree/analysis/locality.h"

typedef struct {
    Module *module;
    GHashTable *objects; /* From an Array to the object that stands for it here. */
    Object *counters[COUNTER_COUNT];
    GHashTable *arrays; /* From an object to the program's array whose reductions go to it. */
} Builder;

static GPtrArray *built(Builder *builder, const GPtrArray *body);

/* The index of the user's node that the code comes from. */
static size_t origin_of(const Module *module, const Code *code)
{
    const Node *node = code->node;
    if (!module->arranged)
        return code->kind == CODE_PENDING ? code->index : code_origin(code);
    if (node && node->origin && module->lowered->tree != module->arranged)
        node = node_descend(module->arranged, node->origin - 1);
    return node && node->origin ? node->origin - 1 : 0;
}

static Object *add_object(Builder *builder, const Array *array, ObjectKind kind)
{
    Object *object =
        module_add(builder->module,
                   &(Object){.kind = kind,
                             .stem = builder->module->bound ||
                                             builder->module->program->language == LANGUAGE_CXX
                                         ? array->name
                                         : array->spelling,
                             .name = array->spelling,
                             .type = array->element,
                             .type_text = array->element_text,
                             .strides = array->strides,
                             .is_local = array->is_local,
                             .source = array});
    g_hash_table_insert(builder->objects, (gpointer)array, object);
    return object;
}

static Operand operand_of(Builder *builder, const Code *call, const Access *access)
{
    const Lowered *lowered = builder->module->lowered;
    g_auto(Element) element = element_of(lowered, call, access);
    Object *object = g_hash_table_lookup(builder->objects, element.array);
    if (!object)
        object = add_object(builder, element.array, OBJECT_OUTER);
    if (access->reads && !access->writes && (!object->is_local || object->type.kind == TYPE_FLOAT))
        object->may_be_unused = false;
    const bool is_free =
        access->combiner && names_contain(lowered->tree->reassociated, access->array->spelling);
    if (is_free)
        g_hash_table_insert(builder->arrays, object, (gpointer)access->array);
    object->is_private |= array_has_copies(lowered->program, access->array);
    return (Operand){.place = element_new(object, element.index),
                     .reads = access->reads,
                     .writes = access->writes,
                     .is_certain = access->is_certain,
                     .is_exact = element.is_exact,
                     .is_moved = element.is_moved,
                     .reduction = is_free ? access->combiner : OP_NONE,
                     .keeps_order = access->keeps_order,
                     .is_position = access->is_position};
}

/* A conjunction without the equations that a call's arguments have made plainly true. */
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

/* The last value of an expanded variable also goes to the program's own. */
static void add_outlets(Builder *builder, GPtrArray *into, const Code *call, const Stmt *instance)
{
    const Statement *statement = instance->source;
    FOR_ITEMS (const Access, access, statement->accesses) {
        if (!lowered_outlet(builder->module->lowered, call->node, access))
            continue;
        Stmt *store = stmt_store(instance->origin,
                                 operand_of(builder, call, outlet_store(statement, access)).place,
                                 operand_of(builder, call, access).place);
        store->condition = open_part(call_value(call, access->outlet));
        if (statement->condition)
            store->condition = expr_binary(OP_AND, store->condition, expr_ref(instance->condition));
        store->roles = call->roles;
        store->lanes = call->lanes;
        g_ptr_array_add(into, store);
    }
}

/* So does each value in a rolling buffer, if the array is read later. */
static void add_through_stores(Builder *builder, GPtrArray *into, const Code *call,
                               const Stmt *instance)
{
    FOR_ITEMS (const Access, access, ((const Statement *)instance->source)->accesses) {
        const Redirect *redirect = lowered_redirect(builder->module->lowered, call->node, access);
        if (!redirect || !redirect->writes_through)
            continue;
        /* A copy of the access has no redirection. */
        const Access direct = *access;
        Stmt *store = stmt_store(instance->origin, operand_of(builder, call, &direct).place,
                                 operand_of(builder, call, access).place);
        store->roles = call->roles;
        store->lanes = call->lanes;
        g_ptr_array_add(into, store);
    }
}

/* An integer or a pointer may have served only subscripts that are now written without it. */
static void note_uses(const Stmt *instance, const Expr *syntax)
{
    const Operand *operand = syntax->access ? stmt_operand(instance, syntax) : NULL;
    if (operand && operand->reads && !operand->writes)
        operand->place->object->may_be_unused = false;
    for (unsigned k = 0; k < syntax->count && !(operand && operand->is_exact); k++)
        note_uses(instance, syntax->operands[k]);
}

/* Whether an `else` may follow the statement's text. */
static bool is_simple(const Module *module, const Statement *statement)
{
    if (module->bound)
        return statement->body->kind < EXPR_BLOCK && !statement->declares;
    if (statement->body->kind != EXPR_OTHER || module->program->environment)
        return statement->body->kind < EXPR_BLOCK && !statement->comment;
    const char *text = statement->source->text;
    return strchr(text, ';') == strrchr(text, ';') && !g_str_has_prefix(text, "if");
}

static void build_instance(Builder *builder, GPtrArray *into, const Code *call, Stmt *stmt)
{
    const Module *module = builder->module;
    const Statement *statement = lowered_statement(module->lowered, call->statement);
    const bool has_body = !module->as_calls && statement && statement->body;
    stmt->kind = STMT_INSTANCE;
    stmt->source = statement;
    stmt->text = call->statement->name;
    stmt->lanes = call->lanes;
    stmt->arguments = list_of(expr_unref);
    for (guint k = 0; k < (statement && !has_body ? statement->arity : call->arguments->len); k++) {
        Expr *argument = expr_ref(call->arguments->pdata[k]);
        g_ptr_array_add(stmt->arguments,
                        has_body && !module->bound ? expr_simplify(argument) : argument);
    }
    if (statement && !program_statement(module->program, call->statement))
        stmt->roles |= ROLE_PACKING;
    if (!has_body)
        return;
    stmt->syntax = expr_ref(statement->body);
    stmt->is_compound = !is_simple(module, statement);
    stmt->condition = module->bound ? bound_test(module->bound, call) : NULL;
    if (statement->condition)
        stmt->condition =
            expr_join(OP_AND, stmt->condition, call_value(call, statement->condition));
    stmt->operands = operands_new();
    FOR_ITEMS (const Access, access, statement->accesses) {
        const Operand operand = operand_of(builder, call, access);
        g_array_append_val(stmt->operands, operand);
    }
    note_uses(stmt, stmt->syntax);
    add_outlets(builder, into, call, stmt);
    add_through_stores(builder, into, call, stmt);
}

/* For a loop that the tree does not have: the iterator that its first call passes the counter for.
 */
static const char *followed_iterator(const Statement *statement, const Code *call, unsigned depth)
{
    for (guint k = 0; statement && k < call->arguments->len; k++) {
        const Expr *argument = call->arguments->pdata[k];
        if (argument->kind == EXPR_COUNTER && argument->number == depth)
            return statement->iterators[k];
    }
    return "c";
}

static bool is_wide_iterator(const Expr *expr, const void *name)
{
    return expr->kind == EXPR_ITERATOR && expr->text == name &&
           (expr->type.bytes > sizeof(int) || expr->type.kind == TYPE_UNSIGNED);
}

/* On a processor, a counter is as wide as the iterator that it is named after. */
static Object *add_counter(Module *module, const Code *loop)
{
    const Code *call = module->bound ? NULL : body_first_call(loop->body);
    const Statement *statement = call ? lowered_statement(module->lowered, call->statement) : NULL;
    const char *stem =
        loop->loop ? loop->loop->name : followed_iterator(statement, call, loop->depth);
    const bool is_wide = statement && module->program->environment &&
                         expr_any(statement->body, is_wide_iterator, stem);
    const bool runs_once = loop->kind == CODE_LET && !loop->is_split;
    return module_add(module, &(Object){.kind = OBJECT_COUNTER,
                                        .stem = stem,
                                        .type = is_wide ? LONG_TYPE : INT_TYPE,
                                        .is_constant = runs_once,
                                        .may_be_unused = runs_once});
}

static bool has_bound_on(const Code *code, void *depth)
{
    return code->kind == CODE_FOR && !(code->loop && code->loop->copies) &&
           (expr_mentions(code->start, EXPR_COUNTER, *(unsigned *)depth) ||
            expr_mentions(code->condition, EXPR_COUNTER, *(unsigned *)depth));
}

/* What is left, if that is less than a step and not nothing. */
static Expr *overlapping_step(const Code *loop)
{
    g_autoptr(Expr) left = expr_simplify(
        expr_binary(OP_SUBTRACT, code_last_value(loop), expr_indexed(EXPR_COUNTER, loop->depth)));
    return expr_choice(expr_binary(OP_GREATER, expr_ref(left), expr_number(0)),
                       expr_binary(OP_MIN, expr_ref(left), expr_number(loop->step)),
                       expr_number(loop->step));
}

static void build_loop(Builder *builder, const Code *code, Stmt *stmt)
{
    Module *module = builder->module;
    const Loop *loop = module->as_calls ? NULL : code->loop;
    if (code->start)
        builder->counters[code->depth] = add_counter(module, code);
    stmt->kind = code->kind == CODE_FOR ? STMT_FOR : STMT_DECLARE;
    stmt->object = builder->counters[code->depth];
    stmt->depth = code->depth;
    stmt->value = expr_ref(code->start);
    stmt->step = code->overlaps ? overlapping_step(code) : expr_number(code->step);
    stmt->is_selectable = code->loop && !module->bound;
    stmt->source = module->bound ? NULL : loop;
    if (loop && (loop->vector_bytes || loop->simd) && !code->is_split)
        stmt->concurrency |= BY_LANES;
    if (loop && loop->parallel &&
        (!code->is_split || (code->start && !(code->roles & ROLE_REMAINDER)))) {
        stmt->concurrency |= BY_THREADS;
        stmt->is_uneven = body_any(code->body, has_bound_on, (void *)&code->depth);
    }
}

static void build_mark(Builder *builder, const Code *mark, Stmt *stmt)
{
    const Module *module = builder->module;
    const Array *buffer = lowered_buffer(module->lowered, mark->node);
    const Section *section = module->bound ? bound_section(module->bound, mark->node) : NULL;
    if (buffer && module->as_calls) {
        stmt->kind = STMT_GROUP;
    } else if (buffer) {
        stmt->kind = STMT_DECLARE;
        stmt->object = add_object(builder, buffer, OBJECT_BUFFER);
        stmt->object->extents = g_ptr_array_ref(buffer->extents);
        stmt->object->lanes = mark->lanes;
        stmt->object->may_be_unused = true;
    } else if (section) {
        stmt->kind = STMT_SECTION;
        stmt->source = section;
    } else if (module->bound && bound_grid(module->bound, mark->node)) {
        stmt->kind = STMT_LAUNCH;
        stmt->source = mark;
    } else {
        stmt->text = mark->node->mark;
    }
}

/* A scalar keeps the declaration that the source had, if that is the first statement to use it. */
static void join_declaration(Stmt *declaration)
{
    const Array *buffer = declaration->object->source;
    Stmt *first = declaration->body->len ? declaration->body->pdata[0] : NULL;
    const Statement *statement = first && first->syntax ? first->source : NULL;
    if (statement && statement->declares && statement->declares->variable == buffer->variable &&
        buffer->rank == 0 && statement->body->operands[0]->access &&
        stmt_operand(first, statement->body->operands[0])->place->object == declaration->object &&
        !expr_mentions(statement->body->operands[1], EXPR_NAME, buffer->variable))
        first->object = declaration->object;
}

static bool only_packs(const GPtrArray *body)
{
    for (guint k = 0; k < body->len; k++)
        if (!(((const Stmt *)body->pdata[k])->roles & ROLE_PACKING))
            return false;
    return body->len > 0;
}

typedef struct {
    const Builder *builder;
    const Code *code;
    Stmt *loop;
    GHashTable *seen;
} Carrier;

static bool note_carried(Stmt *stmt, void *data)
{
    const Carrier *carrier = data;
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        Object *object = operand->place->object;
        if (operand->reduction && g_hash_table_add(carrier->seen, object) &&
            lowered_carries(carrier->builder->module->lowered, code_origin(carrier->code),
                            carrier->code->depth,
                            g_hash_table_lookup(carrier->builder->arrays, object)))
            g_ptr_array_add(carrier->loop->carried, object);
    }
    return false;
}

static void find_carried(const Builder *builder, const Code *code, Stmt *loop)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    loop->carried = g_ptr_array_new();
    stmts_any(loop->body, note_carried, &(Carrier){builder, code, loop, seen});
}

static void add_built(Builder *builder, GPtrArray *into, const Code *code)
{
    Stmt *stmt = stmt_new(STMT_COMMENT, origin_of(builder->module, code));
    g_ptr_array_add(into, stmt);
    stmt->roles = code->roles;
    stmt->is_copy = code->is_copy;
    stmt->condition = expr_ref(code->condition);
    if (code->kind == CODE_CALL)
        build_instance(builder, into, code, stmt);
    else if (code->kind == CODE_FOR || code->kind == CODE_LET)
        build_loop(builder, code, stmt);
    else if (code->kind == CODE_MARK)
        build_mark(builder, code, stmt);
    else if (code->kind == CODE_IF)
        stmt->kind = STMT_IF;
    else
        stmt->text = "...";
    stmt->body = built(builder, code->body);
    stmt->otherwise = built(builder, code->otherwise);
    if (stmt->concurrency && !builder->module->bound)
        find_carried(builder, code, stmt);
    if (stmt->body && only_packs(stmt->body) && (!stmt->otherwise || only_packs(stmt->otherwise)))
        stmt->roles |= ROLE_PACKING;
    if (stmt_declares(stmt, OBJECT_BUFFER) && !builder->module->bound)
        join_declaration(stmt);
}

/* isl unrolls by repeating the calls of a leaf. */
static void note_repetitions(const GPtrArray *body)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_EACH (Stmt, stmt, body)
        if (stmt->kind == STMT_INSTANCE &&
            !g_hash_table_add(seen, hash_key(hash_mix(stmt->origin, (uintptr_t)stmt->text))))
            stmt->roles |= ROLE_COPY;
}

static GPtrArray *built(Builder *builder, const GPtrArray *body)
{
    if (!body)
        return NULL;
    GPtrArray *result = stmts_new();
    FOR_EACH (const Code, code, body)
        add_built(builder, result, code);
    if (result->len > 1 && builder->module->lowered->tree->features & HAS_UNROLL)
        note_repetitions(result);
    return result;
}

void pass_build(Module *module, const GPtrArray *code)
{
    g_autoptr(GHashTable) objects = pointer_table(NULL);
    g_autoptr(GHashTable) arrays = pointer_table(NULL);
    module->body = built(&(Builder){.module = module, .objects = objects, .arrays = arrays}, code);
}
