#include "codegen/gpu/device.h"

#include "ir/affine.h"
#include "ir/linear.h"

typedef struct {
    DeviceCode *code;
    bool has_counter[COUNTER_COUNT];
    GError **error;
} Host;

/* Of a multiple t of the step, t <= step * floor(e / step) says t <= e. */
Expr *kernel_group_test(const Kernel *kernel, unsigned axis)
{
    const long step = kernel->grid->steps[axis];
    g_auto(Linear) last = linear_of(kernel->last[axis]);
    const Term *only = last.terms->len == 1 ? &g_array_index(last.terms, Term, 0) : NULL;
    const bool is_quotient = only && only->factor == 1 && only->atom->op == OP_FLOOR_DIVIDE &&
                             expr_is_number(only->atom->operands[1], step);
    return expr_binary(OP_GREATER_EQUAL,
                       is_quotient ? expr_plus(only->atom->operands[0], step * last.constant)
                                   : expr_times(kernel->last[axis], step),
                       expr_name(axis_parameter(GPU_GROUP, axis)));
}

/* A host loop that isl has left out, because it runs once, has no counter to go by. */
isl_set *kernel_bind_host(const Kernel *kernel, TAKE isl_set *values)
{
    for (unsigned depth = 0; depth < kernel->mark->depth; depth++)
        values = kernel->counted >> depth & 1 ? set_bind(values, counter_names() + depth, 1)
                                              : isl_set_project_out(values, isl_dim_set, 0, 1);
    return values;
}

static bool find_groups(const Host *host, Kernel *kernel, unsigned axis)
{
    g_autoptr(isl_set) tiles = kernel_bind_host(kernel, copy(kernel->grid->tiles[axis]));
    kernel->first[axis] = set_bound(tiles, false);
    kernel->last[axis] = set_bound(tiles, true);
    return (kernel->first[axis] && kernel->last[axis]) ||
           fail(host->error, "the loop %s has no end, so no groups can cover it",
                kernel->grid->loops[axis]);
}

static Expr *group_count(const Kernel *kernel, unsigned axis)
{
    if (!kernel->grid->loops[axis])
        return expr_number(1);
    g_autoptr(Expr) span =
        expr_binary(OP_SUBTRACT, expr_ref(kernel->last[axis]), expr_ref(kernel->first[axis]));
    return expr_plus(span, 1);
}

/* Removes a guard around the whole kernel that only repeats what the loops over its groups test. */
static void remove_guard(isl_ctx *ctx, const Kernel *kernel, Stmt *launch)
{
    Stmt *only = launch->body->len == 1 ? launch->body->pdata[0] : NULL;
    if (!only || only->kind != STMT_IF)
        return;
    g_autoptr(Expr) failing = expr_prefix(OP_NOT, expr_ref(only->condition));
    for (unsigned axis = 0; axis < AXES; axis++)
        if (kernel->grid->loops[axis])
            failing = expr_binary(OP_AND, failing, kernel_group_test(kernel, axis));
    isl_set *cases = affine_condition(&(Affine){.ctx = ctx}, failing, NULL);
    if (!cases || !set_is_empty(cases))
        return;
    GPtrArray *inner = g_steal_pointer(&only->body);
    g_ptr_array_unref(launch->body);
    launch->body = inner;
}

Kernel *device_add_kernel(DeviceCode *code, const Code *mark)
{
    Kernel *kernel = g_new(Kernel, 1);
    *kernel = (Kernel){.mark = mark,
                       .pushes = array_of(sizeof(Push), NULL),
                       .storages = g_ptr_array_new(),
                       .written = g_ptr_array_new()};
    g_ptr_array_add(code->kernels, kernel);
    return kernel;
}

/* Leaves out of `reached` what a condition excludes, as far as that is affine. */
static isl_set *narrowed(TAKE isl_set *reached, TAKE Expr *condition)
{
    g_autoptr(Expr) owned = condition;
    isl_set *where =
        owned ? affine_condition(&(Affine){.ctx = isl_set_get_ctx(reached)}, owned, NULL) : NULL;
    return where ? isl_set_intersect(reached, where) : reached;
}

static Expr *entry_condition(const Stmt *stmt)
{
    if (stmt->kind != STMT_FOR || !stmt->value)
        return stmt->kind == STMT_IF ? expr_ref(stmt->condition) : NULL;
    g_autoptr(Expr) passed =
        expr_binary(OP_SUBTRACT, expr_indexed(EXPR_COUNTER, stmt->depth), expr_ref(stmt->value));
    Expr *rest = expr_binary(OP_REMAINDER, expr_ref(passed), expr_ref(stmt->step));
    return expr_binary(OP_AND, expr_ref(stmt->condition),
                       expr_binary(OP_AND,
                                   expr_binary(OP_GREATER_EQUAL, expr_ref(passed), expr_number(0)),
                                   expr_binary(OP_EQUAL, rest, expr_number(0))));
}

static bool add_kernel(const Host *host, Stmt *launch, isl_set *reached)
{
    const Code *mark = launch->source;
    launch->number = host->code->kernels->len;
    Kernel *kernel = device_add_kernel(host->code, mark);
    kernel->launch = launch;
    kernel->reached = copy(reached);
    kernel->grid = bound_grid(&host->code->bound, mark->node);
    for (unsigned depth = 0; depth < mark->depth; depth++)
        kernel->counted |= (uint64_t)host->has_counter[depth] << depth;
    launch->arguments = list_of(expr_unref);
    for (unsigned axis = 0; axis < AXES; axis++) {
        if (kernel->grid->loops[axis] && !find_groups(host, kernel, axis))
            return false;
        g_ptr_array_add(launch->arguments, group_count(kernel, axis));
    }
    remove_guard(host->code->module->program->ctx, kernel, launch);
    return true;
}

static bool add_kernels(Host *host, const GPtrArray *body, isl_set *reached)
{
    bool is_well = true;
    for (guint k = 0; is_well && body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        const bool counts = stmt->step && stmt->value;
        host->has_counter[stmt->depth] |= counts;
        g_autoptr(isl_set) inside = narrowed(copy(reached), entry_condition(stmt));
        is_well = stmt->kind == STMT_LAUNCH ? add_kernel(host, stmt, reached)
                                            : add_kernels(host, stmt->body, inside) &&
                                                  add_kernels(host, stmt->otherwise, reached);
        host->has_counter[stmt->depth] &= !counts;
    }
    return is_well;
}

bool pass_kernels(DeviceCode *code, GError **error)
{
    return add_kernels(&(Host){.code = code, .error = error}, code->module->body,
                       code->module->program->context);
}
