/* Runs isl's generator on the text of a unit, and takes its result over as Code. */
#include "codegen/unit.h"

#include "ir/affine.h"

typedef struct {
    size_t leaf;
    guint position;
    isl_pw_aff *value;
} Extra;

typedef struct {
    GArray *extras;
    size_t mark; /* The one entered last, which for a call with extras is its leaf. */
} Progress;

static void extra_clear(gpointer data)
{
    isl_pw_aff_free(((Extra *)data)->value);
}

static isl_stat enter_mark(isl_id *mark, G_GNUC_UNUSED isl_ast_build *build, void *data)
{
    ((Progress *)data)->mark = strtoul(isl_id_get_name(mark), NULL, 10);
    return isl_stat_ok;
}

static isl_ast_node *leave_mark(isl_ast_node *node, G_GNUC_UNUSED isl_ast_build *build, void *data)
{
    ((Progress *)data)->mark = SIZE_MAX;
    return node;
}

static void free_values(void *values)
{
    g_ptr_array_unref(values);
}

static isl_ast_node *attach_extras(isl_ast_node *node, isl_ast_build *build, void *data)
{
    const Progress *progress = data;
    g_autoptr(isl_pw_multi_aff) instance = NULL;
    GPtrArray *values = list_of(expr_unref);
    FOR_ITEMS (const Extra, extra, progress->extras) {
        if (extra->leaf != progress->mark)
            continue;
        if (!instance)
            instance = isl_pw_multi_aff_from_map(
                isl_map_reverse(isl_map_from_union_map(isl_ast_build_get_schedule(build))));
        g_autoptr(isl_id) wanted = isl_pw_aff_get_tuple_id(extra->value, isl_dim_in);
        g_autoptr(isl_id) called = isl_pw_multi_aff_get_tuple_id(instance, isl_dim_out);
        if (wanted != called)
            continue;
        g_ptr_array_set_size(values, (gint)extra->position);
        isl_pw_aff *value = isl_pw_aff_pullback_pw_multi_aff(copy(extra->value), copy(instance));
        g_ptr_array_add(values, expr_from_isl(isl_ast_build_expr_from_pw_aff(build, value)));
    }
    return isl_ast_node_set_annotation(
        node,
        isl_id_set_free_user(isl_id_alloc(isl_ast_node_get_ctx(node), NULL, values), free_values));
}

static void take_over(GPtrArray *body, TAKE isl_ast_node *node);

static GPtrArray *body_from(TAKE isl_ast_node *node)
{
    GPtrArray *body = body_new();
    take_over(body, node);
    return body;
}

static long number_in(TAKE isl_ast_expr *expr)
{
    g_autoptr(Expr) converted = expr_from_isl(expr);
    return converted->kind == EXPR_NAME ? strtol(converted->text + 1, NULL, 10) : converted->number;
}

static Code *loop_from(isl_ast_node *node)
{
    const bool once = holds(isl_ast_node_for_is_degenerate(node));
    Code *loop = code_new(once ? CODE_LET : CODE_FOR);
    loop->depth = (unsigned)number_in(isl_ast_node_for_get_iterator(node));
    loop->start = expr_from_isl(isl_ast_node_for_get_init(node));
    loop->condition = once ? NULL : expr_from_isl(isl_ast_node_for_get_cond(node));
    loop->step = number_in(isl_ast_node_for_get_inc(node));
    loop->body = body_from(isl_ast_node_for_get_body(node));
    return loop;
}

static Code *call_from(isl_ast_node *node)
{
    g_autoptr(isl_ast_expr) expr = isl_ast_node_user_get_expr(node);
    g_autoptr(isl_id) annotation = isl_ast_node_get_annotation(node);
    Code *call = code_new(CODE_CALL);
    call->step = number_in(isl_ast_expr_op_get_arg(expr, 0));
    call->arguments = list_of(expr_unref);
    for (int k = 1; k < isl_ast_expr_op_get_n_arg(expr); k++)
        g_ptr_array_add(call->arguments, expr_from_isl(isl_ast_expr_op_get_arg(expr, k)));
    call->extras = annotation ? g_ptr_array_ref(isl_id_get_user(annotation)) : NULL;
    return call;
}

static void take_over(GPtrArray *body, isl_ast_node *node)
{
    g_autoptr(isl_ast_node) owned = node;
    const enum isl_ast_node_type type = isl_ast_node_get_type(owned);
    if (type == isl_ast_node_block) {
        g_autoptr(isl_ast_node_list) children = isl_ast_node_block_get_children(node);
        for (int k = 0; k < isl_ast_node_list_size(children); k++)
            take_over(body, isl_ast_node_list_get_at(children, k));
    } else if (type == isl_ast_node_for) {
        g_ptr_array_add(body, loop_from(node));
    } else if (type == isl_ast_node_user) {
        g_ptr_array_add(body, call_from(node));
    } else if (type == isl_ast_node_if) {
        Code *test = code_new(CODE_IF);
        test->condition = expr_from_isl(isl_ast_node_if_get_cond(node));
        test->body = body_from(isl_ast_node_if_get_then_node(node));
        if (holds(isl_ast_node_if_has_else_node(node)))
            test->otherwise = body_from(isl_ast_node_if_get_else_node(node));
        g_ptr_array_add(body, test);
    } else if (type == isl_ast_node_mark) {
        g_autoptr(isl_id) id = isl_ast_node_mark_get_id(node);
        Code *mark = code_new(CODE_MARK);
        mark->index = strtoul(isl_id_get_name(id), NULL, 10);
        mark->body = body_from(isl_ast_node_mark_get_node(node));
        g_ptr_array_add(body, mark);
    }
}

/* The context and the instances stand apart from the tree because isl's reader is slow on them. */
static isl_schedule *schedule_from(isl_ctx *ctx, char *const *lines)
{
    isl_set *context = notation_read(ctx, NOTATION_SET, snippet_of(lines[0], NULL, 0), NULL);
    isl_union_set *instances =
        notation_read(ctx, NOTATION_UNION_SET, snippet_of(lines[1], NULL, 0), NULL);
    g_autoptr(isl_schedule) tree = isl_schedule_read_from_str(ctx, lines[2]);
    g_autoptr(isl_schedule_node) top = isl_schedule_node_child(isl_schedule_get_root(tree), 0);
    top = isl_schedule_node_insert_filter(
        top, isl_union_set_coalesce(isl_union_set_remove_redundancies(instances)));
    top = isl_schedule_node_insert_context(top, context);
    return isl_schedule_node_get_schedule(top);
}

GPtrArray *unit_generate(isl_ctx *ctx, const char *text, unsigned depth, unsigned loops)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GArray) extras = array_of(sizeof(Extra), extra_clear);
    for (char **line = lines + 3; *line; line++) {
        char *rest = NULL;
        Extra extra = {.leaf = strtoul(*line, &rest, 10)};
        extra.position = (guint)strtoul(rest, &rest, 10);
        extra.value = isl_pw_aff_read_from_str(ctx, rest);
        g_array_append_val(extras, extra);
    }
    isl_id_list *counters = isl_id_list_alloc(ctx, (int)loops);
    for (unsigned k = depth; k < depth + loops; k++)
        counters = isl_id_list_add(counters, isl_id_alloc(ctx, counter_names()[k], NULL));
    Progress progress = {extras, SIZE_MAX};
    g_autoptr(isl_ast_build) build =
        isl_ast_build_set_iterators(isl_ast_build_alloc(ctx), counters);
    if (extras->len > 0) {
        build = isl_ast_build_set_before_each_mark(build, enter_mark, &progress);
        build = isl_ast_build_set_after_each_mark(build, leave_mark, &progress);
        build = isl_ast_build_set_at_each_domain(build, attach_extras, &progress);
    }
    isl_ast_node *root = isl_ast_build_node_from_schedule(build, schedule_from(ctx, lines));
    return root ? body_from(root) : NULL;
}
