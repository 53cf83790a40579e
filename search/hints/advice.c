#include "search/hints/advice.h"

#include "search/lowering.h"
#include "tree/analysis/locality.h"

enum { MOST_EXPANSIONS = 8 };

static void hint_clear(gpointer data)
{
    g_free(((Hint *)data)->purpose);
    state_unref(((Hint *)data)->state);
    g_ptr_array_unref(((Hint *)data)->commands);
}

GArray *hints_new(void)
{
    return array_of(sizeof(Hint), hint_clear);
}

char *hint_text(const Hint *hint)
{
    GString *out = g_string_new("");
    FOR_EACH (const char, command, hint->commands)
        g_string_append_printf(out, "%s%s", out->len ? " | " : "", command);
    return g_string_free(out, false);
}

static size_t count_bookkeeping(const Program *program, const Place *place)
{
    size_t count = 0;
    FOR_EACH (const Tuple, tuple, place_statements(place))
        count += is_bookkeeping(program, tuple);
    return count;
}

/* An edit moves pet's bookkeeping statements out of a nest by itself. A shift by nothing does that
 * here, so that the nest is seen as the edits will see it. */
static void tidy_nest(Advisor *advisor)
{
    Trial *start = &advisor->start;
    for (;;) {
        Call *nothing = EDIT(shift);
        for (size_t k = 0; k <= trial_nest_length(start, advisor->cursor); k++)
            call_add(nothing, arg_number(0));
        if (!trial_force(start, advisor->cursor, nothing))
            break;
        advisor->cursor = start->state->cursor;
        advisor->is_tidied = true;
    }
    trial_rewind(start, 0, start->state);
}

bool advisor_open(Advisor *advisor, const State *state, Cursor cursor, const Machine *machine,
                  GArray *hints)
{
    *advisor = (Advisor){.state = state, .start = trial_new(state, machine), .hints = hints};
    g_autoptr(Place) place = trial_place(&advisor->start, cursor.node);
    while (place->node->kind != NODE_BAND && place->node->children->len == 1)
        place_move(&place, place_child(place, 0));
    if (place->node->kind != NODE_BAND || place_statements(place)->len > MOST_ADVISED_STATEMENTS ||
        !program_has_dependences(state->program))
        return false;
    advisor->cursor = (Cursor){place->index, place->index == cursor.node ? cursor.member : 0};
    if (count_bookkeeping(state->program, place) > 0)
        tidy_nest(advisor);
    place_move(&place, trial_place(&advisor->start, advisor->cursor.node));
    g_auto(Nest) nest = nest_at(place, advisor->cursor.member);
    advisor->top = (Cursor){nest_band(&nest, 0)->index, 0};
    advisor->outer = nest.cursor;
    advisor->inner = nest_inner_count(&nest);
    return true;
}

void advisor_clear(Advisor *advisor)
{
    trial_clear(&advisor->start);
}

static bool works_untidied(const Advisor *advisor, const Trial *trial)
{
    g_auto(Trial) again = trial_new(advisor->state, trial->machine);
    return !advisor->is_tidied ||
           (trial_replay(&again, (Cursor){0}, trial->commands, NULL) && trial_is_sound(&again));
}

bool advisor_offer(const Advisor *advisor, const Trial *trial, const char *purpose, ...)
{
    if (state_witness(trial->state) || trial->commands->len == 0 ||
        advisor->hints->len == MOST_HINTS || !works_untidied(advisor, trial) ||
        !state_can_be_lowered(trial->state))
        return false;
    g_autofree char *text = hint_text(&(Hint){.commands = trial->commands});
    FOR_ITEMS (const Hint, known, advisor->hints) {
        g_autofree char *other = hint_text(known);
        if (same_text(text, other))
            return true;
    }
    va_list arguments;
    va_start(arguments, purpose);
    const Hint hint = {g_strdup_vprintf(purpose, arguments), g_ptr_array_ref(trial->commands),
                       state_ref(trial->state), 0};
    va_end(arguments);
    g_array_append_val(advisor->hints, hint);
    return true;
}

Cursor advisor_loop(const Advisor *advisor, size_t position)
{
    return trial_inner(&advisor->start, advisor->top, position);
}

const Loop *loop_at(const Trial *trial, Cursor cursor)
{
    return node_loop(node_descend(trial->state->meaning, cursor.node), cursor.member);
}

const char *loop_name_at(const Trial *trial, Cursor cursor)
{
    return loop_at(trial, cursor)->name;
}

size_t body_of(const Trial *trial, Cursor cursor)
{
    return trial_inner(trial, cursor, trial_nest_length(trial, cursor) - 1).node + 1;
}

bool is_tile_loop(const Trial *trial, Cursor cursor)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        if (loop_is_tile(strand, place->depth + (unsigned)cursor.member))
            return true;
    return false;
}

typedef struct {
    const Program *program;
    GArray *found;
} NestSearch;

static bool add_nest(const Place *place, void *data)
{
    const NestSearch *search = data;
    if (place->node->kind != NODE_BAND)
        return true;
    if (count_bookkeeping(search->program, place) < place_statements(place)->len)
        g_array_prepend_vals(search->found, &(Cursor){place->index, 0}, 1);
    return false;
}

GArray *nests_in(const Trial *trial, size_t node)
{
    NestSearch search = {trial->state->program, array_of(sizeof(Cursor), NULL)};
    g_autoptr(Place) place = trial_place(trial, node);
    place_walk(place, 0, add_nest, &search);
    return search.found;
}

bool expand_for(Trial *trial, Cursor cursor, const Call *call)
{
    unsigned count = 0;
    for (; trial->state->program->environment && count < MOST_EXPANSIONS; count++) {
        g_auto(Trial) forced = trial_copy(trial);
        const Witness *witness =
            trial_force(&forced, cursor, call_ref(call)) ? state_witness(forced.state) : NULL;
        if (!witness || !witness->array ||
            names_contain(trial->state->tree->expanded, witness->array) ||
            !trial_do(trial, cursor, EDIT(expand, arg_name(witness->array))))
            break;
    }
    return count > 0;
}
