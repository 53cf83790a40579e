#include "render/views/directives.h"

#include "tree/environment.h"

const ThreadDirective *loop_directive(const Program *program, const Place *band, size_t member)
{
    if (!program_has_directives(program) || !node_loop(band->node, member)->parallel)
        return NULL;
    FOR_EACH (const Tuple, tuple, place_statements(band)) {
        const Statement *statement = program_statement(program, tuple);
        if (statement && statement->directive)
            return statement->directive;
    }
    return NULL;
}

char *directive_clauses(const ThreadDirective *directive, bool all)
{
    static const char *const names[] = {[SHARING_SHARED] = "shared",
                                        [SHARING_PRIVATE] = "private",
                                        [SHARING_FIRSTPRIVATE] = "firstprivate",
                                        [SHARING_LASTPRIVATE] = "lastprivate",
                                        [SHARING_REDUCTION] = "reduction"};
    GString *out = g_string_new(directive->clauses);
    const SharedItem *last = NULL;
    FOR_ITEMS (const SharedItem, item, directive->items) {
        if (!all && item->sharing != SHARING_REDUCTION)
            continue;
        if (last && last->sharing == item->sharing && last->combiner == item->combiner)
            g_string_append_printf(g_string_truncate(out, out->len - 1), ", %s)", item->item);
        else
            g_string_append_printf(out, " %s(%s%s%s)", names[item->sharing],
                                   item->combiner ? item->combiner : "", item->combiner ? ":" : "",
                                   item->item);
        last = item;
    }
    g_string_append(out, directive->nowait ? " nowait" : "");
    return g_strdelimit(g_string_free(out, false), "\n", ' ');
}

char *directive_describe(const Program *program, const ThreadDirective *directive)
{
    g_autofree char *clauses = directive_clauses(directive, true);
    const bool is_in_team = program->environment->is_in_team;
    return g_strconcat(is_in_team ? "omp for" : "omp parallel for", clauses,
                       directive->condition ? ", under #" : NULL, directive->condition, NULL);
}
