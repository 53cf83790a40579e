#include "codegen/gpu/device.h"

typedef struct {
    DeviceCode *code;
    Kernel *kernel;      /* NULL on the host. */
    GHashTable *objects; /* Of parameters and mapped loops, by name. */
    Object *counters[COUNTER_COUNT];
} Binder;

void kernel_push(Kernel *kernel, const Push *push)
{
    FOR_ITEMS (const Push, known, kernel->pushes)
        if (known->object == push->object)
            return;
    g_array_append_vals(kernel->pushes, push, 1);
}

static Expr *bound_syntax(const Expr *expr, void *binder);

/* A name that is neither a parameter nor a mapped loop stays, for the dialect to refuse. */
static Expr *bound_index(const Expr *expr, void *data)
{
    Binder *binder = data;
    if (expr->kind == EXPR_TO_INDEX)
        return expr_map(expr, bound_syntax, binder);
    Object *object =
        expr->kind == EXPR_NAME ? g_hash_table_lookup(binder->objects, expr->text) : NULL;
    if (expr->kind == EXPR_COUNTER)
        object = binder->counters[expr->number];
    if (!object)
        return NULL;
    if (binder->kernel && object->kind == OBJECT_PARAMETER)
        kernel_push(binder->kernel,
                    &(Push){PUSH_PARAMETER, object, .parameter = expr->text, .bytes = 4});
    if (binder->kernel && expr->kind == EXPR_COUNTER && expr->number < binder->kernel->mark->depth)
        kernel_push(binder->kernel,
                    &(Push){PUSH_COUNTER, object, .depth = (unsigned)expr->number, .bytes = 4});
    return element_new(object, NULL);
}

static Expr *bound_syntax(const Expr *expr, void *binder)
{
    return expr->kind == EXPR_ELEMENT || expr->kind == EXPR_FROM_INDEX
               ? expr_map(expr, bound_index, binder)
               : NULL;
}

static Expr *bound_whole(const Expr *expr, void *binder)
{
    return expr_map(expr, bound_index, binder);
}

static void bind_body(Binder *binder, const GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (stmt->object && stmt->object->kind == OBJECT_COUNTER && stmt->text)
            g_hash_table_insert(binder->objects, (gpointer)stmt->text, stmt->object);
        else if (stmt->step)
            binder->counters[stmt->depth] = stmt->object;
        if (stmt->syntax) {
            g_autoptr(Expr) syntax = stmt->syntax;
            stmt->syntax = expr_map(syntax, bound_syntax, binder);
            g_clear_pointer(&stmt->arguments, g_ptr_array_unref);
            g_clear_pointer(&stmt->operands, g_array_unref);
        }
        stmt_change(stmt, bound_whole, binder);
        Kernel *outer = binder->kernel;
        if (stmt->kind == STMT_LAUNCH)
            binder->kernel = binder->code->kernels->pdata[stmt->number];
        bind_body(binder, stmt->body);
        bind_body(binder, stmt->otherwise);
        binder->kernel = outer;
    }
}

void pass_arguments(DeviceCode *code)
{
    g_autoptr(GHashTable) objects = pointer_table(NULL);
    FOR_ITEMS (const Parameter, parameter, code->module->program->parameters) {
        const Object object = {.kind = OBJECT_PARAMETER,
                               .stem = parameter->name,
                               .name = parameter->name,
                               .type = INT_TYPE,
                               .source = parameter->name};
        g_hash_table_insert(objects, (gpointer)parameter->name, module_add(code->module, &object));
    }
    bind_body(&(Binder){.code = code, .objects = objects}, code->module->body);
}
