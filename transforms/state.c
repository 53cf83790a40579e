#include "transforms/state.h"

#include "base/limits.h"
#include "tree/analysis/expansion.h"
#include "tree/analysis/threads.h"
#include "tree/anchor.h"
#include "tree/names.h"
#include "tree/target.h"

static void state_clear(gpointer data)
{
    State *state = data;
    program_unref(state->program);
    node_unref(state->tree);
    node_unref(state->meaning);
    isl_union_map_free(state->renaming);
    node_unref(state->sound);
    verdict_clear(&state->verdict);
    witness_unref(state->objection);
}

State *state_ref(const State *state)
{
    return state ? g_rc_box_acquire((State *)state) : NULL;
}

void state_unref(State *state)
{
    if (state)
        g_rc_box_release_full(state, state_clear);
}

const Witness *state_witness(const State *state)
{
    return state->verdict.witness ? state->verdict.witness : state->objection;
}

static Witness *first_instance(Fault fault, TAKE isl_union_set *instances, isl_set *context)
{
    g_autoptr(isl_union_set) allowed = isl_union_set_intersect_params(instances, copy(context));
    g_autoptr(isl_set_list) sets = isl_union_set_get_set_list(allowed);
    Witness *witness = NULL;
    for (int k = 0; k < isl_set_list_size(sets); k++) {
        g_autoptr(isl_set) set = isl_set_list_get_at(sets, k);
        witness = fails(isl_set_is_empty(set))
                      ? witness_smaller(witness, witness_of_instances(fault, set))
                      : witness;
    }
    return witness;
}

static void judge(State *state, const Node *sound)
{
    Witness *repeated = NULL;
    if (state->renaming) {
        g_autoptr(isl_union_map) inverse = isl_union_map_reverse(copy(state->renaming));
        g_autoptr(isl_union_map) first = isl_union_map_lexmin(copy(inverse));
        isl_union_set *again =
            isl_union_map_domain(isl_union_map_subtract(copy(inverse), copy(first)));
        repeated = first_instance(FAULT_REPEATED, again, state->program->context);
        g_autoptr(isl_union_pw_multi_aff) function =
            isl_union_pw_multi_aff_from_union_map(copy(first));
        state->meaning = tree_pullback(state->tree, function);
    }
    state->meaning = state->meaning ? state->meaning : node_ref(state->tree);
    /* The original is compared with nothing, so its expansions are not needed yet. */
    const bool is_original = state->meaning == state->program->original && sound == state->meaning;
    const Program *program =
        is_original ? state->program : program_for(state->program, state->meaning);
    state->verdict = repeated ? (Verdict){VERDICT_ILLEGAL, repeated, NULL}
                              : verdict_of(program, sound, state->meaning);
    state->sound = node_ref(state->verdict.kind == VERDICT_ILLEGAL ? sound : state->meaning);
}

State *state_new(const Program *program, const Node *tree)
{
    State *state = g_rc_box_new0(State);
    *state = (State){.program = program_ref(program), .tree = node_ref(tree)};
    judge(state, program->original);
    return state;
}

State *state_for(const Program *program, const State *state)
{
    State *other = g_rc_box_new0(State);
    *other = (State){.program = program_ref(program),
                     .tree = node_ref(state->tree),
                     .renaming = copy(state->renaming),
                     .cursor = state->cursor,
                     .changed = state->changed};
    judge(other, program->original);
    return other;
}

bool cursor_resolve(const Node *tree, Cursor *cursor, const Call *call, const Word *target,
                    GError **error)
{
    if (!target->text)
        return true;
    g_autoptr(Place) from = place_at(tree, cursor->node);
    size_t member = 0;
    g_autoptr(Place) found = target_find(from, target->text, &member, error);
    if (!found) {
        error_classify(error, ERROR_BAD_TARGET);
        return error_locate(error, call->line, target->span.start);
    }
    *cursor = (Cursor){found->index, member};
    return true;
}

/* Frees the order of the accumulations at the cursor. */
static bool reassociate(Edit *edit, GError **error)
{
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    g_autoptr(Node) draft = node_redraft(root->node);
    bool found = false;
    FOR_EACH (const Tuple, tuple, place_statements(edit->place)) {
        const Statement *statement = program_statement(edit->program, tuple);
        for (guint k = 0; statement && k < statement->accesses->len; k++)
            if (statement_access(statement, k)->combiner) {
                draft->reassociated = names_with(draft->reassociated,
                                                 statement_access(statement, k)->array->spelling);
                found = true;
            }
    }
    return found ? edit_restyle(edit, root, node_seal(g_steal_pointer(&draft)))
                 : (bool)fail(error, "there is no reduction here to reassociate: that is a C "
                                     "statement such as `sum += a[i]`");
}

static Node *without_untrue_flags(const Program *program, const Place *place)
{
    if (!(place->node->features & HAS_FLAGS))
        return node_ref(place->node);
    Node *draft = node_redraft(place->node);
    const size_t count = node_loop_count(draft);
    const LoopFacts facts = count ? loop_facts(program, place, (unsigned)count) : (LoopFacts){0};
    for (size_t k = 0; k < count; k++) {
        node_loop(draft, k)->coincident &= facts.coincident >> k & 1;
        draft->permutable &= facts.forward >> k & 1;
    }
    for (size_t k = 0; k < draft->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        draft_set_child(draft, k, without_untrue_flags(program, child));
    }
    return node_seal(draft);
}

static bool is_too_deep(const Place *place, void *too_deep)
{
    *(bool *)too_deep |= place->depth > MOST_LOOP_DEPTH;
    return true;
}

/* The tree of a finished edit, with its anchors, names and flags made true again. */
static Node *settled(const Edit *edit, bool checks_flags, GError **error)
{
    g_autoptr(Place) top =
        place_at(place_tree(edit->place), MIN(edit->changed, edit->place->index));
    bool too_deep = place_tree(top)->height > MOST_TREE_DEPTH;
    place_walk(top, 0, is_too_deep, &too_deep);
    if (too_deep)
        return fail_as(error, ERROR_TOO_LARGE,
                       "the tree would be deeper than the limit of %d nodes or %d loops",
                       MOST_TREE_DEPTH, MOST_LOOP_DEPTH);
    place_move(&top, place_replace(top, anchors_settle(top)));
    if (top)
        place_move(&top, place_replace(
                             top, names_settle(top, edit->reread ? edit->reread : edit->program)));
    if (top && checks_flags)
        place_move(&top, place_replace(top, without_untrue_flags(edit_program(edit), top)));
    return top ? node_ref(place_tree(top)) : NULL;
}

static void edit_clear(Edit *edit)
{
    place_unref(edit->place);
    witness_unref(edit->objection);
    isl_union_map_free(edit->renaming);
    g_clear_pointer(&edit->reread, program_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Edit, edit_clear)

/* Puts the threads of the author's directives back if the edit has lost them. */
static bool keep_threads(State *next, const Node *before, GError **error)
{
    g_autoptr(Place) changed = place_at(next->tree, next->changed);
    Node *kept = threads_kept(program_for(next->program, next->tree), before, changed, error);
    if (!kept)
        return false;
    next->changed = kept->hash == next->tree->hash ? next->changed : 0;
    node_unref(next->tree);
    next->tree = kept;
    return true;
}

/* Reductions that give the same bits in any order are freed as soon as an edit needs that. */
static void judge_with_exact_sums(State *state, const Node *sound)
{
    judge(state, sound);
    for (const Witness *witness; (witness = state->verdict.witness) &&
                                 witness->is_exact_reduction &&
                                 !names_contain(state->tree->reassociated, witness->array);) {
        Node *draft = node_redraft(state->tree);
        draft->reassociated = names_with(draft->reassociated, witness->array);
        node_unref(state->tree);
        state->tree = node_seal(draft);
        state->changed = 0;
        g_clear_pointer(&state->meaning, node_unref);
        g_clear_pointer(&state->sound, node_unref);
        verdict_clear(&state->verdict);
        judge(state, sound);
    }
}

static State *apply(const State *state, Cursor cursor, const Call *call, const Machine *machine,
                    bool judges, GError **error)
{
    const Transform *transform = call_transform(call);
    if (!transform || (call->line && !call_check(call, &transform->syntax, error)) ||
        !cursor_resolve(state->tree, &cursor, call, &call->target, error))
        return NULL;
    g_auto(Edit) edit = {.program = state->program,
                         .machine = machine,
                         .call = call,
                         .place = place_at(state->tree, cursor.node),
                         .member = cursor.member,
                         .changed = SIZE_MAX};
    if ((call->reassociates && !reassociate(&edit, error)) || !transform->apply(&edit, error))
        return error_classify(error, ERROR_NOT_APPLICABLE);
    g_autoptr(State) next = g_rc_box_new0(State);
    *next = (State){.program = program_ref(edit.reread ? edit.reread : state->program),
                    .objection = witness_ref(edit.objection),
                    .cursor = {edit.place->index, edit.member},
                    .changed = MIN(edit.changed, edit.place->index)};
    if (edit.renaming && state->renaming)
        next->renaming = isl_union_map_apply_range(copy(edit.renaming), copy(state->renaming));
    else
        next->renaming = copy(edit.renaming ? edit.renaming : state->renaming);
    if (!(next->tree = settled(&edit,
                               judges && program_has_dependences(state->program) &&
                                   !next->renaming && !edit.objection,
                               error)))
        return NULL;
    const bool decides_threads = transform == &transform_parallel || transform == &transform_gpu;
    if (!decides_threads && !next->renaming && !edit.reread &&
        !keep_threads(next, state->tree, error))
        return NULL;
    const Node *sound = edit.reread ? edit.reread->original : state->sound;
    if (judges) {
        judge_with_exact_sums(next, sound);
    } else {
        next->meaning = node_ref(next->tree);
        next->sound = node_ref(sound);
        next->verdict.kind = VERDICT_UNKNOWN;
    }
    return g_steal_pointer(&next);
}

State *state_sketch(const State *state, Cursor cursor, const Call *call, const Machine *machine)
{
    g_autoptr(State) next = apply(state, cursor, call, machine, false, NULL);
    return isl_failed(state->program->ctx) ? NULL : g_steal_pointer(&next);
}

State *state_apply(const State *state, Cursor cursor, const Call *call, const Machine *machine,
                   GError **error)
{
    isl_ctx *ctx = state->program->ctx;
    g_autoptr(State) next = apply(state, cursor, call, machine, true, error);
    if (next && !isl_failed(ctx))
        return g_steal_pointer(&next);
    fail_isl(error, ctx, "isl cannot make this edit");
    return error_locate(error, call->line, call->name.span.start);
}
