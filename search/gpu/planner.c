#include "search/gpu/planner.h"

#include "render/code/cuda/cuda.h"
#include "render/code/glsl/shaders.h"

enum { OPERATIONS_FOR_A_PLAN = 30000000 };

unsigned rank_for(const Planner *planner, const Place *place, const char *what)
{
    const Tuple *first = place_statements(place)->pdata[0];
    g_autofree char *name = g_strconcat(first->name, " ", what, NULL);
    const Setting *choice =
        planner->choices ? settings_find(planner->choices, g_intern_string(name)) : NULL;
    Knob knob = {g_intern_string(name), choice ? choice->value : 0, .count = MOST_ALTERNATIVES,
                 .weight = instances_at(place, planner->sizes)};
    for (unsigned k = 0; k < knob.count; k++)
        knob.alternatives[k] = knob.value + (1L << k);
    bool is_new = true;
    FOR_ITEMS (const Knob, known, planner->knobs)
        is_new &= known->name != knob.name;
    if (is_new)
        g_array_append_val(planner->knobs, knob);
    return (unsigned)knob.value;
}

bool do_gpu(Trial *trial, Cursor at, const char *word, const long *numbers, size_t count)
{
    Call *call = word ? EDIT(gpu, arg_name(word)) : edit_call(&transform_gpu, NULL, 0);
    for (size_t k = 0; k < count; k++)
        call_add(call, arg_number(numbers[k]));
    call->reassociates =
        trial->reassociates && (same_text(word, "split") || same_text(word, "reduce"));
    return trial_do(trial, at, call);
}

bool generates(const Planner *planner, const Trial *trial, GError **error)
{
    const State *state = trial->state;
    isl_ctx *ctx = state->program->ctx;
    if (g_hash_table_contains(planner->generated, hash_key(state->meaning->hash)))
        return true;
    limit_operations(ctx, OPERATIONS_FOR_A_PLAN);
    g_autoptr(Cuda) cuda =
        planner->device == DEVICE_CUDA
            ? cuda_new(planner->generator, state->program, state->meaning, "pleach", error)
            : NULL;
    g_autoptr(Shaders) shaders = planner->device != DEVICE_CUDA
                                     ? shaders_new(planner->generator, state->program,
                                                   state->meaning, SHADERS_PLAIN, "kernel", error)
                                     : NULL;
    limit_operations(ctx, 0);
    isl_ctx_reset_error(ctx);
    return (cuda || shaders) &&
           g_hash_table_add(planner->generated, hash_key(state->meaning->hash));
}

void keep_cheaper(Trial *best, Price *least, const Trial *attempt, Price price)
{
    if (seconds_of(price) >= seconds_of(*least))
        return;
    *least = price;
    trial_adopt(best, attempt);
}

unsigned parallel_count(const Trial *trial, size_t at)
{
    const size_t most = MIN(trial_nest_length(trial, (Cursor){at, 0}), 2 * (size_t)AXES);
    const uint64_t parallel = trial_facts(trial, (Cursor){at, 0}, most).parallel;
    unsigned count = 0;
    while (count < most && parallel >> count & 1)
        count++;
    return count;
}

unsigned loops_below(const Place *place)
{
    unsigned most = 0;
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        most = MAX(most, strand->leaf->depth - place->depth);
    return most;
}
