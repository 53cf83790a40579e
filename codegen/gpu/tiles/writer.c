#include "codegen/gpu/tiles/tiling.h"

#include "ir/affine.h"
#include "ir/fresh.h"
#include "ir/linear.h"
#include "tree/analysis/locality.h"

/* isl leaves out a loop of the host that runs once, and then the others give its value. */
static void find_host_values(Writer *writer, isl_set *range)
{
    for (unsigned depth = 0; depth < writer->tiling->host; depth++) {
        if (writer->kernel->counted >> depth & 1)
            continue;
        isl_set *values = set_bind(copy(range), counter_names(), depth);
        isl_pw_aff *value = isl_set_dim_min(values, 0);
        g_autoptr(isl_set) defined = isl_pw_aff_domain(copy(value));
        g_autoptr(Expr) own = expr_from_value(value, defined);
        writer_set(writer, depth, writer_value(writer, own));
    }
}

/* The kernel will count on its context, of which isl may have left a part for the kernel to test.
 */
static void guard_launch(Writer *writer)
{
    Kernel *kernel = writer->kernel;
    g_autoptr(Expr) test = expr_from_set(copy(writer->context), kernel->reached);
    g_autoptr(Expr) value = writer_value(writer, test);
    if (!expr_is_number(value, 1))
        wrap_launch(kernel, STMT_IF)->condition = expr_ref(value);
}

Writer writer_new(DeviceCode *code, Kernel *kernel)
{
    const Tiling *tiling = kernel->grid->tiling;
    g_autoptr(isl_set) range = place_range(kernel->grid->place);
    Writer writer = {.code = code,
                     .kernel = kernel,
                     .tiling = tiling,
                     .origin = kernel->launch->origin,
                     .temporaries = pointer_table(expr_unref),
                     .dropped = stmts_new()};
    writer.context = isl_set_from_basic_set(isl_set_simple_hull(isl_set_detect_equalities(
        isl_set_params(set_bind(copy(range), counter_names(), tiling->host)))));
    find_host_values(&writer, range);
    guard_launch(&writer);
    Expr *inside = expr_number(1);
    for (unsigned k = 0; k < AXES; k++) {
        const TileAxis *axis = &tiling->axes[k];
        if (!axis->name)
            continue;
        writer_set(&writer, axis->group, expr_name(axis_parameter(GPU_GROUP, k)));
        if (kernel->first[k] && kernel->first[k]->kind == EXPR_NUMBER)
            writer.context = isl_set_intersect(
                writer.context,
                counters_where(&writer,
                               expr_binary(OP_GREATER_EQUAL, counter_at(axis->group),
                                           expr_times(kernel->first[k], kernel->grid->steps[k]))));
        g_autoptr(Expr) offset =
            expr_binary(OP_SUBTRACT, counter_at(axis->point), counter_at(axis->group));
        inside = expr_binary(
            OP_AND, inside,
            expr_binary(
                OP_AND, expr_binary(OP_GREATER_EQUAL, expr_ref(offset), expr_number(-axis->before)),
                expr_binary(OP_LESS, expr_ref(offset), expr_number(axis->tile + axis->after))));
    }
    writer.tile = counters_where(&writer, inside);
    return writer;
}

void writer_clear(Writer *writer)
{
    isl_set_free(writer->context);
    isl_set_free(writer->tile);
    for (size_t k = 0; k < COUNTER_COUNT; k++)
        expr_unref(writer->symbols[k]);
    g_hash_table_unref(writer->temporaries);
    g_ptr_array_unref(writer->dropped);
}

void writer_set(Writer *writer, unsigned depth, TAKE Expr *value)
{
    expr_unref(writer->symbols[depth]);
    writer->symbols[depth] = value;
}

Expr *writer_value(const Writer *writer, const Expr *expr)
{
    return expr_simplify(expr_substitute(expr, EXPR_COUNTER, writer->symbols, COUNTER_COUNT));
}

Expr *index_sum(TAKE Expr *first, TAKE Expr *second)
{
    return expr_simplify(expr_join(OP_ADD, first, second));
}

Expr *index_times(TAKE Expr *value, long factor)
{
    g_autoptr(Expr) owned = value;
    return expr_times(owned, factor);
}

Expr *index_digit(TAKE Expr *value, long divisor, long modulus, long limit)
{
    if (modulus == 1 || divisor >= limit || value->kind == EXPR_NUMBER) {
        g_autoptr(Expr) owned = value;
        return expr_number(owned->kind == EXPR_NUMBER ? owned->number / divisor % modulus : 0);
    }
    if (divisor > 1)
        value = expr_binary(OP_DIVIDE, value, expr_number(divisor));
    return divisor * modulus >= limit ? value
                                      : expr_binary(OP_REMAINDER, value, expr_number(modulus));
}

Expr *call_of_list(const char *function, TAKE Expr *const *arguments, size_t count)
{
    Expr *call = expr_new(EXPR_CALL, function, count);
    for (size_t k = 0; k < count; k++)
        call->operands[k] = arguments[k];
    return call;
}

Expr *element_at_list(Object *object, const GPtrArray *subscripts)
{
    Expr *element = element_new(object, subscripts);
    element->type = object->type;
    return element;
}

Expr *element_with(Object *object, TAKE Expr *first, TAKE Expr *second, TAKE Expr *third)
{
    Expr *const given[] = {first, second, third};
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    for (size_t k = 0; k < G_N_ELEMENTS(given); k++)
        if (given[k])
            g_ptr_array_add(subscripts, given[k]);
    return element_at_list(object, subscripts);
}

Expr *number_of_type(Type type, long value)
{
    Expr *number = expr_new(EXPR_NUMBER, NULL, 0);
    number->number = value;
    number->type = type;
    return number;
}

static Stmt *appended(GPtrArray *into, TAKE Stmt *stmt)
{
    g_ptr_array_add(into, stmt);
    return stmt;
}

GPtrArray *write_if(const Writer *writer, GPtrArray *into, TAKE Expr *condition)
{
    if (!condition || condition->kind == EXPR_NUMBER) {
        g_autoptr(Expr) owned = condition;
        return !owned || owned->number ? into : writer->dropped;
    }
    Stmt *stmt = appended(into, stmt_new(STMT_IF, writer->origin));
    stmt->condition = condition;
    return stmt->body = stmts_new();
}

void write_choice(const Writer *writer, GPtrArray *into, TAKE Expr *condition, GPtrArray **yes,
                  GPtrArray **no)
{
    *yes = write_if(writer, into, condition);
    if (*yes == into || *yes == writer->dropped) {
        *no = *yes == into ? writer->dropped : into;
        return;
    }
    Stmt *stmt = into->pdata[into->len - 1];
    *no = stmt->otherwise = stmts_new();
}

GPtrArray *write_strided_loop(const Writer *writer, GPtrArray *into, const char *stem,
                              TAKE Expr *first, TAKE Expr *last, TAKE Expr *step,
                              unsigned unrolling, Expr **counter)
{
    g_autoptr(Expr) owned = last;
    Stmt *loop = appended(into, stmt_new(STMT_FOR, writer->origin));
    loop->object = module_add(writer->code->module,
                              &(Object){.kind = OBJECT_COUNTER, .stem = stem, .type = INT_TYPE});
    *counter = element_new(loop->object, NULL);
    loop->value = first;
    loop->condition = expr_binary(OP_LESS, expr_ref(*counter), expr_plus(owned, 1));
    loop->step = step;
    loop->depth = LANE; /* No EXPR_COUNTER stands for it. */
    loop->unrolling = unrolling;
    return loop->body = stmts_new();
}

GPtrArray *write_loop(const Writer *writer, GPtrArray *into, const char *stem, TAKE Expr *first,
                      TAKE Expr *last, unsigned unrolling, Expr **counter)
{
    return write_strided_loop(writer, into, stem, first, last, expr_number(1), unrolling, counter);
}

GPtrArray *write_repeat(const Writer *writer, GPtrArray *into, const char *stem, long count,
                        Expr **counter)
{
    if (count > 1)
        return write_loop(writer, into, stem, expr_number(0), expr_number(count - 1),
                          (unsigned)count, counter);
    *counter = expr_number(0);
    return into;
}

Expr *write_constant(const Writer *writer, GPtrArray *into, const char *stem, Type type,
                     TAKE Expr *value)
{
    if (value->kind == EXPR_NUMBER)
        return value;
    Object *object = module_add(
        writer->code->module,
        &(Object){.kind = OBJECT_REGISTER, .stem = stem, .type = type, .is_constant = true});
    g_ptr_array_add(into, stmt_declare(writer->origin, object, value));
    return element_with(object, NULL, NULL, NULL);
}

Expr *write_anew(const Writer *writer, GPtrArray *into, const char *stem, TAKE Expr *value)
{
    return value->kind == EXPR_NUMBER || !writer->code->target.has_extras
               ? value
               : write_constant(writer, into, stem, INT_TYPE, CALL("pleach_anew", value));
}

static GPtrArray *extents_from(const long extents[AXES])
{
    GPtrArray *list = list_of(expr_unref);
    for (unsigned k = 0; k < AXES; k++)
        if (extents[k] > 0)
            g_ptr_array_add(list, expr_number(extents[k]));
    return list;
}

Object *write_registers(const Writer *writer, GPtrArray *into, const char *stem, const char *suffix,
                        Type type, const long extents[AXES])
{
    Object *object = module_add(
        writer->code->module,
        &(Object){.kind = OBJECT_REGISTER, .stem = identifier_from(stem, suffix), .type = type});
    object->extents = extents_from(extents);
    g_ptr_array_add(into, stmt_declare(writer->origin, object, NULL));
    return object;
}

Expr *write_variable(const Writer *writer, GPtrArray *into, const char *stem, const char *suffix,
                     Type type, TAKE Expr *value)
{
    Object *object = write_registers(writer, into, stem, suffix, type, (long[AXES]){0});
    ((Stmt *)into->pdata[into->len - 1])->value = value;
    return element_with(object, NULL, NULL, NULL);
}

static bool is_added(const char *name, G_GNUC_UNUSED bool is_numbered, const void *added)
{
    return program_array(added, name);
}

Array *writer_add_array(const Writer *writer, const Array *like, const char *suffix)
{
    Program *added = writer->code->lowered->added;
    Array *array = program_add_array(
        added, fresh_name(identifier_from(like->name, suffix), "", is_added, added));
    array->element = like->element;
    return array;
}

static Object *object_for(const Writer *writer, const Array *array, ObjectKind kind)
{
    return module_add(writer->code->module, &(Object){.kind = kind,
                                                      .stem = array->name,
                                                      .name = array->name,
                                                      .type = array->element,
                                                      .strides = array->strides,
                                                      .source = array});
}

Object *write_buffer(const Writer *writer, GPtrArray *into, const Array *like, const char *suffix,
                     TAKE GPtrArray *extents)
{
    Array *array = writer_add_array(writer, like, suffix);
    array->extents = extents;
    array->rank = array->extents->len;
    Object *object = object_for(writer, array, OBJECT_BUFFER);
    object->extents = g_ptr_array_ref(array->extents);
    g_ptr_array_add(into, stmt_declare(writer->origin, object, NULL));
    return object;
}

Object *write_shared(const Writer *writer, GPtrArray *into, const Array *like, const char *suffix,
                     const long extents[AXES])
{
    return write_buffer(writer, into, like, suffix, extents_from(extents));
}

void write_store(const Writer *writer, GPtrArray *into, TAKE Expr *target, TAKE Expr *value)
{
    g_ptr_array_add(into, stmt_store(writer->origin, target, value));
}

void write_barrier(const Writer *writer, GPtrArray *into)
{
    writer->kernel->has_barrier |= into != writer->dropped;
    g_ptr_array_add(into, stmt_new(STMT_BARRIER, writer->origin));
}

void write_fetch(const Writer *writer, GPtrArray *into, TAKE Expr *condition, TAKE Expr *target,
                 TAKE Expr *source, long count, bool is_spare)
{
    if (!writer->code->target.has_extras || target->type.bytes < sizeof(int)) {
        write_store(writer, write_if(writer, into, condition), target, source);
        return;
    }
    Expr *bytes = expr_number(count * target->type.bytes);
    write_store(writer, into, NULL,
                CALL(is_spare ? "pleach_fetch_spare" : "pleach_fetch",
                     expr_prefix(OP_ADDRESS, target), expr_prefix(OP_ADDRESS, source), bytes,
                     condition ? condition : expr_number(1)));
}

void write_commit(const Writer *writer, GPtrArray *into)
{
    if (writer->code->target.has_extras)
        write_store(writer, into, NULL, call_of_list("pleach_commit", NULL, 0));
}

void write_arrival(const Writer *writer, GPtrArray *into, long latest)
{
    g_autofree char *await = g_strdup_printf("pleach_await<%ld>", latest);
    if (writer->code->target.has_extras)
        write_store(writer, into, NULL, call_of_list(await, NULL, 0));
    write_barrier(writer, into);
}

Expr *writer_element(const Writer *writer, const Array *array, const GPtrArray *index)
{
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    FOR_EACH (const Expr, subscript, index)
        g_ptr_array_add(subscripts, writer_value(writer, subscript));
    return element_new(object_for(writer, array, OBJECT_OUTER), subscripts);
}

void write_temporaries(const Writer *writer, GPtrArray *into)
{
    g_hash_table_remove_all(writer->temporaries);
    FOR_ITEMS (const Member, member, writer->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->array->is_local &&
                !g_hash_table_contains(writer->temporaries, access->array))
                g_hash_table_insert(writer->temporaries, (gpointer)access->array,
                                    write_variable(writer, into, access->array->spelling, "_r",
                                                   access->array->element,
                                                   number_of_type(access->array->element, 0)));
}

/* The last value of an expanded variable also goes to the program's own. */
static void write_outlets(const Writer *writer, GPtrArray *into, const Member *member,
                          const Stmt *instance)
{
    const Access *first = statement_access(member->statement, 0);
    FOR_ITEMS (const Access, access, member->statement->accesses) {
        if (!access->outlet)
            continue;
        const Operand *operands = &g_array_index(instance->operands, Operand, 0);
        const Expr *target = operands[outlet_store(member->statement, access) - first].place;
        if (expr_equal(target, operands[access - first].place))
            continue;
        Expr *is_last =
            expr_substitute(access->outlet, EXPR_ITERATOR,
                            (Expr *const *)instance->arguments->pdata, instance->arguments->len);
        write_store(writer, write_if(writer, into, expr_simplify(is_last)), expr_ref(target),
                    expr_ref(operands[access - first].place));
    }
}

void write_instance(const Writer *writer, GPtrArray *into, const Member *member, TAKE Expr *syntax,
                    PlaceOf *place_of, void *data)
{
    const Statement *statement = member->statement;
    const size_t origin = member->leaf->node->origin;
    Stmt *stmt = appended(into, stmt_new(STMT_INSTANCE, origin ? origin - 1 : writer->origin));
    stmt->source = statement;
    stmt->text = statement->tuple->name;
    stmt->syntax = syntax;
    stmt->is_compound = syntax->kind >= EXPR_BLOCK || statement->declares;
    stmt->arguments = list_of(expr_unref);
    FOR_EACH (const Expr, iterator, member->iterators)
        g_ptr_array_add(stmt->arguments, writer_value(writer, iterator));
    stmt->operands = operands_new();
    FOR_ITEMS (const Access, access, statement->accesses) {
        g_autoptr(GPtrArray) index = member_index(member, access);
        Expr *place = place_of(member, access, data);
        place = place ? place : expr_ref(g_hash_table_lookup(writer->temporaries, access->array));
        const Operand operand = {.place =
                                     place ? place : writer_element(writer, access->array, index),
                                 .reads = access->reads,
                                 .writes = access->writes,
                                 .is_certain = access->is_certain,
                                 .is_exact = access->index != NULL};
        g_array_append_val(stmt->operands, operand);
    }
    write_outlets(writer, into, member, stmt);
}
