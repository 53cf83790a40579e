/* The knobs of the model, and the steps that its recipes share. */
#include "search/auto/planner.h"

#include "ir/affine.h"
#include "tree/analysis/threads.h"

#include <math.h>

/* Fewer operations in a run do not pay for waking the threads. */
static const double THREADED_RUN = 3e5;

/* What twice as many parts cost, as a share of the time. */
static const double PART_COST = 0.05;

static Knob *knob_for(Planner *planner, const Profile *profile, const char *word, long preferred)
{
    g_autofree char *text = g_strconcat(profile->subject, " ", word, NULL);
    const char *name = g_intern_string(text);
    const Setting *choice = planner->choices ? settings_find(planner->choices, name) : NULL;
    const Knob knob = {
        .name = name, .value = choice ? choice->value : preferred, .weight = profile->weight};
    g_array_append_val(planner->knobs, knob);
    return &g_array_index(planner->knobs, Knob, planner->knobs->len - 1);
}

bool planner_switch(Planner *planner, const Profile *profile, const char *word, bool preferred)
{
    Knob *knob = knob_for(planner, profile, word, preferred);
    knob->alternatives[knob->count++] = !knob->value;
    return knob->value;
}

bool planner_first_switch(Planner *planner, const char *word, bool preferred)
{
    const Profile whole = {.subject = "all"};
    const bool is_on = planner_switch(planner, &whole, word, preferred);
    Knob knob = g_array_index(planner->knobs, Knob, planner->knobs->len - 1);
    knob.is_plan = true;
    g_array_prepend_val(g_array_set_size(planner->knobs, planner->knobs->len - 1), knob);
    return is_on;
}

unsigned planner_plan(Planner *planner, const Profile *profile, unsigned count)
{
    g_autoptr(Place) place = trial_place(planner->trial, profile->at);
    g_autofree char *word = g_strdup_printf(profile->count ? "plan %u" : "fusion %u", place->depth);
    Knob *knob = knob_for(planner, profile, word, 0);
    knob->is_plan = true;
    knob->value = CLAMP(knob->value, 0, (long)count - 1);
    for (unsigned k = 0; k < count && knob->count < MOST_ALTERNATIVES; k++)
        if (k != knob->value)
            knob->alternatives[knob->count++] = k;
    return (unsigned)knob->value;
}

static long multiple_near(double value, long unit)
{
    return MAX(lround(fmin(value, 1 << 20) / (double)unit), 1) * unit;
}

long planner_size(Planner *planner, const Profile *profile, const char *word, double preferred,
                  long unit)
{
    static const double factors[MOST_ALTERNATIVES] = {2, 0.5, 1.45, 0.72};
    Knob *knob =
        knob_for(planner, profile, word, multiple_near(ceil(preferred / (double)unit), 1) * unit);
    knob->value = multiple_near((double)knob->value, unit);
    for (unsigned k = 0; k < MOST_ALTERNATIVES; k++) {
        const long other = multiple_near((double)knob->value * factors[k], unit);
        if (other != knob->value && (k < 2 || other != knob->alternatives[k - 2]))
            knob->alternatives[knob->count++] = other;
    }
    return knob->value;
}

Profile planner_profile(const Planner *planner, size_t at)
{
    return profile_of(planner->trial, at, &planner->model->surveyor);
}

typedef struct {
    const char *name;
    Cursor cursor;
    bool is_found;
} Search;

static bool look_for_loop(const Place *place, void *data)
{
    Search *search = data;
    for (size_t k = 0; !search->is_found && k < node_loop_count(place->node); k++)
        if (node_loop(place->node, k)->name == search->name)
            *search = (Search){search->name, {place->index, k}, true};
    return !search->is_found;
}

Cursor planner_loop(const Planner *planner, size_t at, const char *name)
{
    g_autoptr(Place) place = trial_place(planner->trial, at);
    Search search = {name, {at, 0}, false};
    place_walk(place, 0, look_for_loop, &search);
    return search.cursor;
}

bool planner_do(Planner *planner, size_t at, const char *loop, Call *call)
{
    return trial_do(planner->trial, planner_loop(planner, at, loop), call);
}

size_t planner_part(const Planner *planner, size_t list, size_t position)
{
    return list + node_descend(planner->trial->state->tree, list)->offsets[position] + 1;
}

Expr *planner_last_value(const Planner *planner, Cursor cursor)
{

    g_autoptr(Place) band = trial_place(planner->trial, cursor.node);
    g_autoptr(Place) inside = place_child(band, 0);
    g_autoptr(isl_set) values = place_range(inside);
    g_autoptr(isl_set) sizes = isl_set_params(copy(values));
    return expr_from_value(isl_set_dim_max(copy(values), (int)(band->depth + cursor.member)),
                           sizes);
}

const char *planner_made(const Planner *planner, size_t steps)
{
    const Cursor cursor = trial_inner(planner->trial, planner->trial->state->cursor, steps);
    return node_loop(node_descend(planner->trial->state->tree, cursor.node), cursor.member)->name;
}

bool planner_reorder(Planner *planner, const Profile *profile, const unsigned *order,
                     unsigned count)
{
    unsigned first = 0;
    while (first < count && order[first] == first)
        first++;
    while (count > first && order[count - 1] == count - 1)
        count--;
    if (first == count)
        return true;
    Call *call = EDIT(reorder);
    for (unsigned k = first; k < count; k++)
        call_add(call, arg_name(profile->names[order[k]]));
    return planner_do(planner, profile->at, profile->names[first], call);
}

bool planner_tile(Planner *planner, const Profile *profile, unsigned first, const long *sizes,
                  unsigned count)
{
    Call *call = EDIT(tile);
    for (unsigned k = 0; k < count; k++)
        call_add(call, arg_number(sizes[k]));
    return planner_do(planner, profile->at, profile->names[first], call);
}

const char *planner_strip(Planner *planner, const Profile *profile, unsigned loop, long size)
{
    g_auto(Trial) before = trial_copy(planner->trial);
    if (!planner_tile(planner, profile, loop, &size, 1))
        return NULL;
    const char *name = planner_made(planner, 0);
    g_autoptr(Place) top = trial_place(planner->trial, profile->at);
    g_autoptr(Place) tiles = trial_place(planner->trial, planner->trial->state->cursor.node);
    g_autoptr(Call) order = EDIT(reorder, arg_name(name));
    for (unsigned depth = top->depth; depth < tiles->depth; depth++)
        call_add(order, arg_name(place_loop_at(tiles, depth)->name));
    if (tiles->depth == top->depth ||
        trial_do(planner->trial, (Cursor){profile->at, 0}, call_ref(order)))
        return name;
    trial_adopt(planner->trial, &before);
    return NULL;
}

bool planner_pack(Planner *planner, const Profile *profile, const AccessGroup *reference,
                  const char *loop)
{
    unsigned others = 0;
    FOR_ITEMS (const AccessGroup, other, profile->references)
        others += other != reference && other->array == reference->array;
    return planner_do(planner, profile->at, loop,
                      EDIT(pack, arg_name(reference->array->name),
                           arg_unless(others ? reference->number : 0, 0)));
}

bool planner_concurrent(Planner *planner, Cursor cursor, Call *call)
{
    g_autoptr(Call) plain = call;
    Trial *trial = planner->trial;
    /* A sketch cannot tell whether it has to. */
    if (!(trial->reassociates && trial->is_sketch) && trial_do(trial, cursor, call_ref(plain)))
        return true;
    if (!trial->reassociates)
        return false;
    Call *freeing = call_part(plain, 0, call_count(plain));
    freeing->reassociates = true;
    return trial_do(trial, cursor, freeing) ||
           (trial->is_sketch && trial_do(trial, cursor, call_ref(plain)));
}

static bool note_threads(const Place *place, void *found)
{
    for (size_t k = 0; k < node_loop_count(place->node); k++)
        if (node_loop(place->node, k)->parallel)
            g_array_append_val((GArray *)found, ((Cursor){place->index, k}));
    return true;
}

GArray *threaded_loops(const Place *place)
{
    GArray *found = array_of(sizeof(Cursor), NULL);
    place_walk(place, HAS_CONCURRENT, note_threads, found);
    return found;
}

bool planner_drop_threads(Planner *planner, size_t at)
{
    g_autoptr(Place) place = trial_place(planner->trial, at);
    g_autoptr(GArray) loops = threaded_loops(place);
    for (guint k = loops->len; k-- > 0;)
        if (!trial_do(planner->trial, g_array_index(loops, Cursor, k),
                      EDIT(parallel, arg_name("off"))))
            return false;
    trial_explain(planner->trial, "the threads go to another loop");
    return true;
}

static bool has_directive(const Program *program, const Place *place)
{
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const Statement *statement = program_statement(program, tuple);
        if (statement && statement->directive)
            return true;
    }
    return false;
}

bool planner_restore_threads(Planner *planner, size_t at)
{
    g_autoptr(Place) place = trial_place(planner->trial, at);
    const Node *node = place->node;
    if (threads_depth(place) >= 0 || !has_directive(planner->trial->state->program, place))
        return true;
    for (size_t k = 0; k < node_loop_count(node); k++)
        if (node_loop(node, k)->parallel)
            return true;
    g_autoptr(GArray) inner = threaded_loops(place);
    explain_plainly(planner->trial);
    for (size_t k = 0; inner->len == 0 && k < node_loop_count(node); k++)
        if (!node_loop(node, k)->copies &&
            planner_concurrent(planner, (Cursor){at, k}, EDIT(parallel))) {
            trial_explain(planner->trial, "the source runs these statements on threads");
            return true;
        }
    for (size_t k = 0; k < node->children->len; k++)
        if (!planner_restore_threads(planner, at + node->offsets[k]))
            return false;
    return node->kind != NODE_LEAF;
}

bool planner_wants_threads(Planner *planner, const Profile *profile, Around around)
{
    const double operations = profile->work * fmax(profile->size, 3);
    return (around.had_threads && !around.is_threaded) ||
           (planner->machine->threads > 1 && !around.is_threaded &&
            operations >= THREADED_RUN / 16 &&
            planner_switch(planner, profile, "threads", operations >= THREADED_RUN));
}

/* The iterations of the thread that gets most, if each takes the next part when it is free. */
static double longest_share(double extent, double size, unsigned threads)
{
    const double parts = floor(extent / size);
    return ceil(parts / threads) * size + (fmod(parts, threads) == 0 ? extent - parts * size : 0);
}

double even_share(double extent, double most, long unit, unsigned threads)
{
    double best = 0;
    double least = INFINITY;
    const double fewest = ceil(extent / most / threads) * threads;
    /* Rounding to the unit can leave one thread a part more than the others. */
    for (unsigned more = 0; more <= 2 * threads; more++) {
        const double size = ceil(extent / (fewest + more) / (double)unit) * (double)unit;
        const double cost = longest_share(extent, size, threads) * (1 + PART_COST * more / fewest);
        best = cost < least ? size : best;
        least = fmin(least, cost);
    }
    return best;
}
