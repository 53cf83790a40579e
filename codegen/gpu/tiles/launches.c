/* For tilings that write the host's loop themselves. isl sees one kernel without any loop. */
#include "codegen/gpu/tiles/tiling.h"

#include "ir/linear.h"

Stmt *wrap_launch(Kernel *kernel, StmtKind kind)
{
    Stmt *outer = (Stmt *)kernel->launch;
    Stmt *launch = g_memdup2(outer, sizeof *outer);
    *outer = (Stmt){.kind = kind, .origin = launch->origin, .body = stmts_new()};
    g_ptr_array_add(outer->body, launch);
    kernel->launch = launch;
    return outer;
}

Expr *rank_in_group(const Grid *grid)
{
    Expr *rank = expr_number(0);
    for (unsigned axis = AXES; axis-- > 0;)
        if (grid->size[axis] > 1)
            rank = index_sum(index_times(rank, grid->size[axis]), expr_grid(GRID_INVOCATION, axis));
    return rank;
}

GPtrArray *write_host(Writer *writer)
{
    Stmt *launch = (Stmt *)writer->kernel->launch;
    launch->kind = STMT_GROUP;
    launch->is_braced = true;
    g_clear_pointer(&launch->arguments, g_ptr_array_unref);
    return launch->body;
}

GPtrArray *write_launch(Writer *writer, GPtrArray *into, unsigned invocations, const Expr *counter,
                        TAKE Expr *across, TAKE Expr *down)
{
    Stmt *launch = stmt_new(STMT_LAUNCH, writer->origin);
    g_ptr_array_add(into, launch);
    launch->number = writer->kernel->launch->number;
    if (writer->kernel->launch->kind == STMT_LAUNCH) {
        launch->number = writer->code->kernels->len;
        writer->kernel = device_add_kernel(writer->code, writer->kernel->mark);
        writer->kernel->is_blocked = true;
    }
    writer->kernel->launch = launch;
    writer->kernel->grid = bound_add_grid(&writer->code->bound, writer->tiling->top, invocations);
    if (counter)
        kernel_push(writer->kernel, &(Push){PUSH_COUNTER, counter->object, .bytes = sizeof(int)});
    launch->arguments = list_of(expr_unref);
    g_ptr_array_add(launch->arguments, across);
    g_ptr_array_add(launch->arguments, down ? down : expr_number(1));
    g_ptr_array_add(launch->arguments, expr_number(1));
    return launch->body = stmts_new();
}

GPtrArray *write_groups(const Writer *writer, GPtrArray *into, const char *stem, unsigned axis,
                        const Expr *first, const Expr *last, Expr **counter)
{
    Expr *own = index_sum(expr_ref(first), expr_grid(GRID_GROUP, axis));
    if (writer->code->target.starts_all) {
        *counter = write_constant(writer, into, stem, INT_TYPE, own);
        return into;
    }
    return write_strided_loop(writer, into, stem, own, expr_ref(last),
                              expr_grid(GRID_GROUP_COUNT, axis), 0, counter);
}

Expr *tile_bound(const Writer *writer, unsigned depth, long size, bool upper)
{
    g_autoptr(isl_set) all = isl_set_empty(isl_set_get_space(writer->tile));
    FOR_ITEMS (const Member, member, writer->tiling->members)
        all = isl_set_union(all, copy(member->where));
    for (unsigned other = 0; other < writer->tiling->inside->depth + AXES; other++)
        all = other == depth ? all : without_counter(all, other);
    Expr *bound = counter_bound(writer, all, depth, upper);
    if (!bound || size == 1)
        return bound;
    return bound->kind == EXPR_NUMBER && bound->number >= 0
               ? index_digit(bound, size, LONG_MAX / size, LONG_MAX)
               : expr_binary(OP_FLOOR_DIVIDE, bound, expr_number(size));
}

Expr *count_between(const Expr *first, const Expr *last)
{
    return index_sum(expr_plus(last, 1), expr_times(first, -1));
}

Object *write_tickets(const Writer *writer, GPtrArray *into)
{
    const Array like = {.name = "tickets", .element = INT_TYPE};
    Object *tickets = write_shared(writer, into, &like, "", (long[AXES]){1});
    ((Stmt *)into->pdata[into->len - 1])->value = expr_number(0);
    return tickets;
}

Expr *write_is_last(const Writer *writer, GPtrArray *into, Object *tickets, TAKE Expr *count)
{
    g_autoptr(Expr) counter = element_with(tickets, expr_number(0), NULL, NULL);
    g_autoptr(Expr) last = index_sum(count, expr_number(-1));
    g_autoptr(Expr) drawn =
        element_with(write_shared(writer, into, tickets->source, "_drawn", (long[AXES]){1}),
                     expr_number(0), NULL, NULL);
    GPtrArray *first = write_if(
        writer, into, expr_binary(OP_EQUAL, rank_in_group(writer->kernel->grid), expr_number(0)));
    const bool has_own = writer->code->target.has_extras;
    if (!has_own)
        write_store(writer, first, NULL, call_of_list("memoryBarrier", NULL, 0));
    g_autoptr(Expr) ticket =
        write_constant(writer, first, "ticket", INT_TYPE,
                       has_own ? CALL("pleach_ticket", expr_ref(counter), expr_ref(last))
                               : CALL("atomicAdd", expr_ref(counter), expr_number(1)));
    if (!has_own)
        write_store(writer, first, NULL, call_of_list("memoryBarrier", NULL, 0));
    write_store(writer, first, expr_ref(drawn), expr_ref(ticket));
    write_store(writer,
                write_if(writer, first, expr_binary(OP_EQUAL, expr_ref(ticket), expr_ref(last))),
                expr_ref(counter), expr_number(0));
    write_barrier(writer, into);
    return expr_binary(OP_EQUAL, write_constant(writer, into, "ticket", INT_TYPE, expr_ref(drawn)),
                       expr_ref(last));
}
