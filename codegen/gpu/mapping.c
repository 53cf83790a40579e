/* isl generated a kernel with its mapped loops as parameters. This declares them: a loop or a
 * constant for the groups along each axis, and a constant for each axis of a section. Such a
 * statement has the name of its parameter as its `text`. */
#include "codegen/gpu/device.h"

#include "ir/linear.h"

typedef struct {
    Module *module;
    const Kernel *kernel; /* NULL on the host. */
    bool starts_all;
} Mapper;

static Expr *in_steps(long step, GridValue value, unsigned axis)
{
    return expr_join(OP_MULTIPLY, step > 1 ? expr_number(step) : NULL, expr_grid(value, axis));
}

static Object *add_counter(Module *module, const char *stem, bool is_constant)
{
    return module_add(module, &(Object){.kind = OBJECT_COUNTER,
                                        .stem = stem,
                                        .type = INT_TYPE,
                                        .is_constant = is_constant});
}

/* A group goes on to further tiles if the device could not start as many as there are. */
static void add_group_loops(const Mapper *mapper, Stmt *launch)
{
    const Kernel *kernel = mapper->kernel;
    bool is_innermost = true;
    for (unsigned axis = 0; axis < AXES; axis++) {
        if (!kernel->grid->loops[axis])
            continue;
        const long step = kernel->grid->steps[axis];
        g_autoptr(Expr) first = expr_times(kernel->first[axis], step);
        Stmt *loop = stmt_new(mapper->starts_all ? STMT_DECLARE : STMT_FOR, launch->origin);
        loop->object = add_counter(mapper->module, kernel->grid->loops[axis], mapper->starts_all);
        loop->text = axis_parameter(GPU_GROUP, axis);
        loop->value = expr_join(OP_ADD, expr_is_number(first, 0) ? NULL : expr_ref(first),
                                in_steps(step, GRID_GROUP, axis));
        if (mapper->starts_all) {
            g_ptr_array_insert(launch->body, 0, loop);
            continue;
        }
        loop->concurrency = BY_GROUPS;
        loop->condition = kernel_group_test(kernel, axis);
        loop->step = in_steps(step, GRID_GROUP_COUNT, axis);
        loop->is_braced = is_innermost;
        loop->body = launch->body;
        launch->body = stmts_new();
        g_ptr_array_add(launch->body, loop);
        is_innermost = false;
    }
}

static Stmt *invocation_counter(const Mapper *mapper, const Stmt *stmt, unsigned axis)
{
    static const char *const numbers[AXES] = {"local_x", "local_y", "local_z"};
    const Section *section = stmt->source;
    const bool is_value = section->is_value[axis];
    Stmt *declaration = stmt_declare(
        stmt->origin,
        add_counter(mapper->module, is_value ? section->loops[axis] : numbers[axis], true),
        is_value ? expr_binary(OP_ADD, expr_name(axis_parameter(GPU_GROUP, axis)),
                               in_steps(section->steps[axis], GRID_INVOCATION, axis))
                 : expr_grid(GRID_INVOCATION, axis));
    declaration->text = axis_parameter(GPU_INVOCATION, axis);
    return declaration;
}

/* Along an axis that a section has no loop for, only the first invocation works. */
static void map_section(const Mapper *mapper, Stmt *stmt)
{
    const Section *section = stmt->source;
    for (unsigned axis = 0; axis < AXES; axis++)
        if (section->loops[axis])
            g_ptr_array_insert(stmt->body, 0, invocation_counter(mapper, stmt, axis));
        else if (mapper->kernel->grid->size[axis] > 1)
            stmt->condition =
                expr_join(OP_AND, stmt->condition,
                          expr_binary(OP_EQUAL, expr_grid(GRID_INVOCATION, axis), expr_number(0)));
}

/* How far inside an atom changes: 0 for what a launch leaves fixed. */
static long rank_of(const Mapper *mapper, const Expr *atom)
{
    if (atom->kind == EXPR_COUNTER)
        return mapper->kernel && atom->number < mapper->kernel->mark->depth ? 0 : 2 + atom->number;
    return atom->kind == EXPR_NAME && !program_parameter(mapper->module->program, atom->text);
}

/* isl writes `n >= i + 1` where people write `i < n`. */
static Expr *turned(const Expr *expr, void *mapper)
{
    if (expr->op != OP_GREATER_EQUAL)
        return NULL;
    g_auto(Linear) sum = linear_of(expr->operands[0]);
    linear_add(&sum, expr->operands[1], -1);
    const Term *lead = NULL;
    FOR_ITEMS (const Term, term, sum.terms)
        if (rank_of(mapper, term->atom) > (lead ? rank_of(mapper, lead->atom) : 0))
            lead = term;
    if (!lead || lead->factor > 0)
        return NULL;
    g_auto(Linear) left = {array_of(sizeof(Term), NULL), 0};
    g_auto(Linear) right = {array_of(sizeof(Term), NULL), sum.constant + (sum.constant < 0)};
    FOR_ITEMS (const Term, term, sum.terms)
        if (term->factor < 0 && rank_of(mapper, term->atom) > 0)
            linear_add(&left, term->atom, -term->factor);
        else
            linear_add(&right, term->atom, term->factor);
    return expr_binary(sum.constant < 0 ? OP_LESS : OP_LESS_EQUAL, linear_expr(&left),
                       linear_expr(&right));
}

static void map_body(const DeviceCode *code, const GPtrArray *body, const Kernel *kernel)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        Mapper mapper = {code->module,
                         stmt->kind == STMT_LAUNCH ? code->kernels->pdata[stmt->number] : kernel,
                         code->target.starts_all};
        g_autoptr(Expr) condition = stmt->condition;
        stmt->condition = stmt->kind == STMT_DECLARE ? NULL : expr_map(condition, turned, &mapper);
        if (stmt->kind == STMT_LAUNCH)
            add_group_loops(&mapper, stmt);
        else if (stmt->kind == STMT_SECTION && kernel)
            map_section(&mapper, stmt);
        map_body(code, stmt->body, mapper.kernel);
        map_body(code, stmt->otherwise, mapper.kernel);
    }
}

void pass_mapping(DeviceCode *code)
{
    map_body(code, code->module->body, NULL);
}
