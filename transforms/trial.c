#include "transforms/trial.h"

#include "tree/analysis/expansion.h"
#include "tree/target.h"

static void step_clear(gpointer data)
{
    call_free(((TrialStep *)data)->call);
}

Trial trial_new(const State *state, const Machine *machine)
{
    return (Trial){.state = state_ref(state),
                   .steps = array_of(sizeof(TrialStep), step_clear),
                   .commands = list_of(g_free),
                   .states = list_of(state_unref),
                   .machine = machine};
}

Trial trial_copy(const Trial *trial)
{
    Trial result = trial_new(trial->state, trial->machine);
    result.memo = trial->memo;
    result.is_sketch = trial->is_sketch;
    result.reassociates = trial->reassociates;
    g_array_append_vals(result.steps, trial->steps->data, trial->steps->len);
    FOR_ITEMS (const TrialStep, step, trial->steps)
        call_ref(step->call);
    FOR_EACH (const char, command, trial->commands)
        g_ptr_array_add(result.commands, g_strdup(command));
    FOR_EACH (const State, state, trial->states)
        g_ptr_array_add(result.states, state_ref(state));
    return result;
}

void trial_clear(Trial *trial)
{
    state_unref(trial->state);
    g_clear_pointer(&trial->steps, g_array_unref);
    g_clear_pointer(&trial->commands, g_ptr_array_unref);
    g_clear_pointer(&trial->states, g_ptr_array_unref);
}

void trial_rewind(Trial *trial, guint steps, const State *state)
{
    State *kept = state_ref(state);
    g_array_set_size(trial->steps, steps);
    g_ptr_array_set_size(trial->commands, (gint)steps);
    g_ptr_array_set_size(trial->states, (gint)steps);
    state_unref(trial->state);
    trial->state = kept;
}

void trial_adopt(Trial *trial, const Trial *other)
{
    Trial adopted = trial_copy(other);
    trial_clear(trial);
    *trial = adopted;
}

char *command_at(const Node *tree, Cursor cursor, const char *command)
{
    g_autoptr(Place) place = place_at(tree, cursor.node);
    g_autofree char *target = target_name(place, cursor.member);
    return g_strconcat(command, " at ", target, NULL);
}

/* What became of an edit. The state before it is kept, so that its address stays its own. */
typedef struct {
    State *before, *after;
    const char *target;
} Outcome;

static void outcome_free(Outcome *outcome)
{
    state_unref(outcome->before);
    state_unref(outcome->after);
    g_free(outcome);
}

Memo memo_new(double most)
{
    return (Memo){.outcomes = pointer_table(outcome_free), .most = most};
}

void memo_clear(Memo *memo)
{
    g_clear_pointer(&memo->outcomes, g_hash_table_unref);
}

static const char *target_at(const Node *tree, Cursor cursor)
{
    g_autoptr(Place) place = place_at(tree, cursor.node);
    g_autofree char *target = target_name(place, cursor.member);
    return g_intern_string(target);
}

static void add_step(Trial *trial, const char *target, const Call *call, const State *next)
{
    const TrialStep step = {
        .call = call_ref(call), .target = target, .is_forced = state_witness(next)};
    g_autofree char *text = call_text_of(call);
    g_array_append_val(trial->steps, step);
    g_ptr_array_add(trial->commands, g_strconcat(step.is_forced && !call->is_forced ? "force " : "",
                                                 text, " at ", target, NULL));
    g_ptr_array_add(trial->states, state_ref(next));
    state_unref(trial->state);
    trial->state = state_ref(next);
}

static bool add_effort(const Place *place, void *effort)
{
    if (place->node->kind == NODE_LEAF)
        *(double *)effort += 1 + place->depth * place->depth / 8.0;
    return true;
}

double effort_below(const Place *place)
{
    double effort = 0;
    place_walk(place, 0, add_effort, &effort);
    return effort;
}

void limit_operations(isl_ctx *ctx, unsigned long operations)
{
    isl_ctx_reset_error(ctx);
    isl_ctx_reset_operations(ctx);
    isl_ctx_set_max_operations(ctx, operations);
}

static Outcome *outcome_of(const Trial *trial, Cursor cursor, const Call *call)
{
    enum {
        VERDICT_EFFORT = 8,
        STALL_EFFORT = 12000,
        OPERATIONS = 2500000,
        OPERATIONS_FOR_LEAF = 50000
    };
    const State *before = trial->state;
    isl_ctx *ctx = before->program->ctx;
    const bool is_limited = trial->memo && trial->memo->limits_edits;
    if (is_limited)
        limit_operations(ctx, OPERATIONS + OPERATIONS_FOR_LEAF * before->tree->leaves);
    g_autoptr(GError) error = NULL;
    Outcome *outcome = g_new0(Outcome, 1);
    outcome->before = state_ref(before);
    outcome->after = trial->is_sketch ? state_sketch(before, cursor, call, trial->machine)
                                      : state_apply(before, cursor, call, trial->machine, &error);
    isl_ctx_reset_error(ctx);
    if (is_limited) {
        limit_operations(ctx, 0);
        trial->memo->effort += error_code(error) == ERROR_ISL ? STALL_EFFORT : 0;
    }
    if (outcome->after)
        outcome->target = target_at(before->tree, cursor);
    if (trial->memo) {
        const State *last = outcome->after ? outcome->after : before;
        g_autoptr(Place) place = place_at(last->tree, outcome->after ? last->changed : cursor.node);
        trial->memo->effort += effort_below(place) * (trial->is_sketch ? 1 : VERDICT_EFFORT);
    }
    return outcome;
}

static uint64_t edit_hash(const Trial *trial, Cursor cursor, const Call *call)
{
    uint64_t hash = hash_mix(hash_mix((uintptr_t)trial->state, cursor.node), cursor.member);
    hash = hash_mix(hash_mix(hash, (uintptr_t)call_transform(call)),
                    2 * trial->is_sketch + call->reassociates);
    FOR_ITEMS (const Word, word, call->words)
        hash = hash_mix(hash, hash_text(word->text));
    return hash;
}

static bool apply(Trial *trial, Cursor cursor, TAKE Call *call, bool may_force)
{
    g_autoptr(Call) owned = call;
    Memo *memo = trial->memo;
    gpointer key = hash_key(edit_hash(trial, cursor, owned));
    Outcome *outcome = memo ? g_hash_table_lookup(memo->outcomes, key) : NULL;
    if (!outcome && memo && memo->effort > memo->most)
        return false;
    if (!outcome) {
        outcome = outcome_of(trial, cursor, owned);
        if (memo)
            g_hash_table_insert(memo->outcomes, key, outcome);
    }
    const bool is_done = outcome->after && (may_force || !state_witness(outcome->after));
    if (is_done)
        add_step(trial, outcome->target, owned, outcome->after);
    if (!memo)
        outcome_free(outcome);
    return is_done;
}

bool trial_repeat(Trial *trial, const Trial *other, guint first, guint skipped)
{
    for (guint k = first; k < other->steps->len; k++) {
        const TrialStep *step = trial_step(other, k);
        if (k == skipped)
            continue;
        g_autoptr(State) before = state_ref(trial->state);
        g_autoptr(Place) root = place_root(before->tree);
        size_t member = 0;
        g_autoptr(Place) place = target_find(root, step->target, &member, NULL);
        if (!place ||
            !apply(trial, (Cursor){place->index, member}, call_ref(step->call), step->is_forced))
            return false;
        g_array_index(trial->steps, TrialStep, trial->steps->len - 1).reason = step->reason;
        if (trial->state->tree->hash == root->node->hash &&
            trial->state->program == before->program)
            trial_rewind(trial, trial->steps->len - 1, before);
    }
    return true;
}

bool trial_do(Trial *trial, Cursor cursor, Call *call)
{
    return apply(trial, cursor, call, false);
}

bool trial_force(Trial *trial, Cursor cursor, Call *call)
{
    return apply(trial, cursor, call, true);
}

void trial_explain(Trial *trial, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    for (guint k = trial->steps->len; k-- > 0 && !trial_step(trial, k)->reason;)
        g_array_index(trial->steps, TrialStep, k).reason = g_intern_string(reason);
}

bool trial_has(const Trial *trial, guint first, const Transform *transform)
{
    for (guint k = first; k < trial->steps->len; k++)
        if (call_transform(trial_step(trial, k)->call) == transform)
            return true;
    return false;
}

static bool replay_line(Trial *trial, Cursor *cursor, const Source *line, GError **error)
{
    g_autoptr(Call) call = call_parse(line, error);
    if (!call || !call->name.text)
        return call;
    const bool is_goto = same_text(call->name.text, "goto") && call_count(call) == 1;
    if (!is_goto && !transform_named(call->name.text))
        return fail_at(error, line, call->name.span.start, "`%s` is neither an edit nor `goto`",
                       call->name.text);
    g_autoptr(State) next =
        is_goto ? NULL : state_apply(trial->state, *cursor, call, trial->machine, error);
    if (!(is_goto || next) || !cursor_resolve(trial->state->tree, cursor, call,
                                              is_goto ? call_word(call, 0) : &call->target, error))
        return false;
    if (is_goto)
        return true;
    if (state_witness(next) && !call->is_forced) {
        g_autofree char *sentence = witness_describe(state_witness(next));
        return fail_at(error, line, call->name.span.start, "illegal: %s", sentence);
    }
    add_step(trial, target_at(trial->state->tree, *cursor), call, next);
    *cursor = next->cursor;
    return true;
}

bool trial_replay(Trial *trial, Cursor cursor, const GPtrArray *lines, GError **error)
{
    FOR_EACH (const char, line, lines) {
        g_autoptr(Source) source = source_new("<command>", line, strlen(line));
        if (!replay_line(trial, &cursor, source, error))
            return false;
    }
    return true;
}

Place *trial_place(const Trial *trial, size_t index)
{
    return place_at(trial->state->meaning, index);
}

const Program *trial_program(const Trial *trial)
{
    return program_for(trial->state->program, trial->state->meaning);
}

Cursor trial_inner(const Trial *trial, Cursor cursor, size_t steps)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    g_auto(Nest) nest = nest_at(place, cursor.member);
    const size_t position = MIN(nest.cursor + steps, nest.loops->len - 1);
    return (Cursor){nest_band(&nest, position)->index,
                    nest_depth(&nest, position) - nest_band(&nest, position)->depth};
}

size_t trial_nest_length(const Trial *trial, Cursor cursor)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    g_auto(Nest) nest = place->node->kind == NODE_BAND ? nest_at(place, cursor.member) : (Nest){0};
    return nest.loops ? nest_inner_count(&nest) : 0;
}

LoopFacts trial_facts(const Trial *trial, Cursor cursor, size_t count)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    const Node *band = place->node;
    if (cursor.member > 0) {
        Node *inner = node_slice(band, cursor.member, node_loop_count(band) - cursor.member,
                                 node_ref(node_child(band, 0)));
        g_autoptr(Place) outer = place_replace(place, node_slice(band, 0, cursor.member, inner));
        place_move(&place, place_child(outer, 0));
    }
    return loop_facts(trial_program(trial), place, (unsigned)count);
}

const char *trial_loop_name(const Trial *trial, Cursor cursor, size_t steps)
{
    const Cursor inner = trial_inner(trial, cursor, steps);
    return node_loop(node_descend(trial->state->meaning, inner.node), inner.member)->name;
}

bool trial_order(Trial *trial, size_t list, const GArray *order, bool may_force)
{
    g_autoptr(Call) call = EDIT(order);
    bool is_in_order = true;
    FOR_ITEMS (const size_t, position, order) {
        is_in_order &= *position == call_count(call);
        call_add(call, arg_number((long)*position));
    }
    return is_in_order || apply(trial, (Cursor){list, 0}, g_steal_pointer(&call), may_force);
}

Call *distribution_at(const GArray *cuts, size_t children)
{
    Call *call = EDIT(distribute);
    for (guint k = 0; cuts->len + 1 < children && k < cuts->len; k++)
        call_add(call, arg_number((long)g_array_index(cuts, size_t, k)));
    return call;
}

typedef struct {
    const Place *list;
    size_t count;
    bool *reaches; /* count by count: child i must, at least in part, run before child j. */
} Graph;

static size_t child_of(const Graph *graph, const Strand *strand)
{
    return node_child_holding(graph->list->node, strand->leaf->index - graph->list->index);
}

static bool is_new_edge(const Strand *source, const Strand *sink, void *data)
{
    const Graph *graph = data;
    return !graph->reaches[child_of(graph, source) * graph->count + child_of(graph, sink)];
}

static bool add_edge(const Link *link, void *data)
{
    const Graph *graph = data;
    graph->reaches[child_of(graph, link->source) * graph->count + child_of(graph, link->sink)] =
        !holds(isl_map_is_empty(link->lifted));
    return true;
}

/* Appends the children in an order that keeps each strongly connected component together. */
static void order_components(const Graph *graph, GArray *order, GArray *cuts)
{
    const size_t count = graph->count;
    const bool *reaches = graph->reaches;
    g_autofree bool *placed = g_new0(bool, count);
    for (size_t done = 0, next = 0; done < count; next = (next + 1) % count) {
        bool is_ready = !placed[next];
        for (size_t other = 0; other < count; other++)
            is_ready &=
                placed[other] || !reaches[other * count + next] || reaches[next * count + other];
        if (!is_ready)
            continue;
        if (done > 0)
            g_array_append_val(cuts, done);
        for (size_t other = 0; other < count; other++)
            if (reaches[other * count + next] && reaches[next * count + other]) {
                placed[other] = true;
                done++;
                g_array_append_val(order, other);
            }
        next = count - 1;
    }
}

bool trial_distribute(Trial *trial, Cursor cursor)
{
    g_autoptr(Place) band = trial_place(trial, cursor.node);
    g_autoptr(Place) list = place_ref(band);
    while (node_is_transparent(list->node))
        place_move(&list, place_child(list, 0));
    const size_t count = list->node->children->len;
    if (!node_is_list(list->node) || count < 2)
        return false;
    g_autofree bool *reaches = g_new0(bool, count *count);
    Graph graph = {list, count, reaches};
    for (size_t k = 0; k < count; k++)
        reaches[k * count + k] = true;
    g_autoptr(GArray) strands = place_strands(list);
    links_visit(trial_program(trial), strands, band->depth + (unsigned)cursor.member,
                &(LinkVisitor){is_new_edge, add_edge, &graph});
    for (size_t via = 0; via < count; via++)
        for (size_t from = 0; from < count; from++)
            for (size_t to = 0; to < count; to++)
                reaches[from * count + to] |=
                    reaches[from * count + via] && reaches[via * count + to];
    g_autoptr(GArray) order = array_of(sizeof(size_t), NULL);
    g_autoptr(GArray) cuts = array_of(sizeof(size_t), NULL);
    order_components(&graph, order, cuts);
    g_auto(Trial) attempt = trial_copy(trial);
    const bool done = cuts->len > 0 && trial_order(&attempt, list->index, order, false) &&
                      apply(&attempt, cursor, distribution_at(cuts, count), false);
    if (done)
        trial_adopt(trial, &attempt);
    return done;
}
