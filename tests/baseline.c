/* What a tool on plain isl does, for the benchmarks to compare with: isl's shared library, its
 * defaults, and the whole tree every time.
 *
 *   baseline code TREE                     prints the code
 *   baseline edit TREE PATH                tiles a band, generates, and prints the seconds
 *   baseline edit TREE PATH READS WRITES   tiles it, checks all dependences, and prints the seconds
 */
#include <isl/ast_build.h>
#include <isl/flow.h>
#include <isl/map.h>
#include <isl/schedule_node.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/val.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static char *code_of(isl_schedule *schedule)
{
    isl_ast_build *build = isl_ast_build_alloc(isl_schedule_get_ctx(schedule));
    isl_ast_node *root = isl_ast_build_node_from_schedule(build, schedule);
    char *text = isl_ast_node_to_C_str(root);
    isl_ast_node_free(root);
    isl_ast_build_free(build);
    return text;
}

/* Tiles the band at a path such as /0/3/0. */
static isl_schedule *tiled(isl_schedule *schedule, char *path)
{
    isl_schedule_node *node = isl_schedule_get_root(schedule);
    while (*path == '/')
        node = isl_schedule_node_child(node, (int)strtol(path + 1, &path, 10));
    if (isl_schedule_node_band_n_member(node) > 1)
        node = isl_schedule_node_band_split(node, 1);
    isl_multi_val *sizes = isl_multi_val_zero(isl_schedule_node_band_get_space(node));
    sizes = isl_multi_val_set_at(sizes, 0, isl_val_int_from_si(isl_schedule_get_ctx(schedule), 32));
    node = isl_schedule_node_band_tile(node, sizes);
    isl_schedule *result = isl_schedule_node_get_schedule(node);
    isl_schedule_node_free(node);
    return result;
}

static isl_union_map *read_map(isl_ctx *ctx, const char *path)
{
    FILE *file = fopen(path, "r");
    isl_union_map *map = isl_union_map_read_from_file(ctx, file);
    fclose(file);
    return map;
}

static isl_union_map *ordered_pairs(isl_schedule *schedule, isl_union_map *sources,
                                    isl_union_map *sinks)
{
    isl_union_access_info *accesses = isl_union_access_info_from_sink(isl_union_map_copy(sinks));
    accesses = isl_union_access_info_set_may_source(accesses, isl_union_map_copy(sources));
    isl_union_flow *flow = isl_union_access_info_compute_flow(
        isl_union_access_info_set_schedule(accesses, isl_schedule_copy(schedule)));
    isl_union_map *pairs = isl_union_flow_get_may_dependence(flow);
    isl_union_flow_free(flow);
    return pairs;
}

static isl_bool is_legal(isl_schedule *schedule, isl_union_map *dependences)
{
    isl_union_map *time = isl_schedule_get_map(schedule);
    isl_union_map *pairs =
        isl_union_map_apply_domain(isl_union_map_copy(dependences), isl_union_map_copy(time));
    isl_map *timed = isl_map_from_union_map(isl_union_map_apply_range(pairs, time));
    isl_map *forward = isl_map_lex_lt(isl_space_domain(isl_map_get_space(timed)));
    const isl_bool legal = isl_map_is_subset(timed, forward);
    isl_map_free(timed);
    isl_map_free(forward);
    isl_schedule_free(schedule);
    return legal;
}

int main(int count, char **words)
{
    FILE *file = count > 2 ? fopen(words[2], "r") : NULL;
    if (!file)
        return 2;
    isl_ctx *ctx = isl_ctx_alloc();
    isl_schedule *schedule = isl_schedule_read_from_file(ctx, file);
    if (strcmp(words[1], "code") == 0)
        return fputs(code_of(schedule), stdout) < 0;
    isl_union_map *dependences = NULL;
    if (count > 5) {
        isl_union_map *reads = read_map(ctx, words[4]);
        isl_union_map *writes = read_map(ctx, words[5]);
        dependences = isl_union_map_union(ordered_pairs(schedule, writes, reads),
                                          ordered_pairs(schedule, reads, writes));
        dependences = isl_union_map_union(dependences, ordered_pairs(schedule, writes, writes));
    }
    const double start = now();
    isl_schedule *edited = tiled(schedule, words[3]);
    if (dependences ? is_legal(edited, dependences) != isl_bool_true : !code_of(edited))
        return 1;
    printf("%g\n", now() - start);
    return 0;
}
