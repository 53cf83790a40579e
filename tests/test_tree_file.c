/* isl itself reads what pleach saves, and finds the same tree in it. */
#include "formats/formats.h"

static const char ALL_NODES[] =
    "{ domain: \"[n] -> { A[i] : 0 <= i < n; B[] }\", child: { context: \"[n] -> { [] : n > 1 }\","
    "child: { sequence: [ { filter: \"{ B[] }\", child: { guard: \"[n] -> { [] : n > 4 }\", child: "
    "{ mark: \"on a leaf\", child: { leaf } } } }, { filter: \"{ A[i] }\", child: { schedule: \"[{ "
    "A[i] -> [(floor(i/4))] }]\", permutable: 1, coincident: [ 1 ], options: \"{ separate[0]; "
    "isolate[[] -> [t]] : t = 1 }\", child: { extension: \"{ [t] -> C[t] }\", child: { set: [ { "
    "filter: \"{ C[t] }\" }, { filter: \"{ A[i] }\", child: { contraction: \"{ D[i] -> A[i] }\", "
    "expansion: \"{ A[i] -> D[i] }\" } } ] } } } } ] } } }";

/* What isl reads in the file that pleach saves for this text. */
static isl_schedule *saved_for_isl(isl_ctx *ctx, const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Source) file = source_new("tree", text, strlen(text));
    g_autoptr(GPtrArray) programs = formats_read(&(Reading){.ctx = ctx}, file, &error);
    g_assert_no_error(error);
    const Program *program = programs->pdata[0];
    g_autofree char *saved = tree_write(program->original, program);
    isl_schedule *schedule = isl_schedule_read_from_str(ctx, saved);
    g_assert_nonnull(schedule);
    return schedule;
}

static isl_bool note_type(isl_schedule_node *node, void *types)
{
    *(unsigned *)types |= 1U << isl_schedule_node_get_type(node);
    return isl_bool_true;
}

static void test_all_nodes(void)
{
    isl_ctx *ctx = context_new();
    isl_schedule *direct = isl_schedule_read_from_str(ctx, ALL_NODES);
    isl_schedule *saved = saved_for_isl(ctx, ALL_NODES);
    unsigned types = 0;
    isl_schedule_foreach_schedule_node_top_down(saved, note_type, &types);
    g_assert_cmphex(types, ==, (1U << 11) - 1);
    g_assert_true(holds(isl_schedule_plain_is_equal(direct, saved)));
    isl_schedule_free(direct);
    isl_schedule_free(saved);
    isl_ctx_free(ctx);
}

static void test_what_isl_has_no_words_for(void)
{
    isl_ctx *ctx = context_new();
    isl_schedule_free(saved_for_isl(ctx, "domain: '{ A[] }'\nchild: { mark: 'a \"quote\"' }\n"
                                         "writes: '{ A[] -> a[] }'\nbodies: { A: 'a = \"b\";' }"));
    isl_ctx_free(ctx);
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    g_test_add_func("/tree-file/all-nodes", test_all_nodes);
    g_test_add_func("/tree-file/what-isl-has-no-words-for", test_what_isl_has_no_words_for);
    return g_test_run();
}
