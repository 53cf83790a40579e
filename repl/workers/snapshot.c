#include "repl/workers/snapshot.h"

enum {
    /* With fewer leaves the code comes in one piece, unless that turns out to be slow. */
    LEAVES_WORTH_RINGS = 200,
    SLOW_MILLISECONDS = 300,
    FIRST_RADIUS = 12,
    NARROW_RADIUS = 2,
    RADIUS_GROWTH = 8,
    NEARBY_NODES = 200,
    RECENT_BYTES = 8 << 20,
    FEWEST_RECENT = 6,
    MOST_RECENT = 100,
    /* Code and analysis take turns, so that each inherits the other's caches, but neither waits
     * longer than this. */
    TURN_MILLISECONDS = 100,
};

static void rendering_clear(gpointer data)
{
    Rendering *rendering = data;
    document_unref(rendering->outline);
    document_unref(rendering->code);
    document_unref(rendering->folds);
    document_unref(rendering->code_error);
}

static void rendering_unref(gpointer rendering)
{
    g_rc_box_release_full(rendering, rendering_clear);
}

static void rendering_leave(Rendering *rendering)
{
    if (--rendering->users == 0) {
        g_clear_pointer(&rendering->code_worker, worker_free);
        g_clear_pointer(&rendering->analysis_worker, worker_free);
    }
    rendering_unref(rendering);
}

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot)
        return;
    Document *documents[] = {snapshot->output,  snapshot->status,   snapshot->remark,
                             snapshot->banner,  snapshot->facts,    snapshot->plot,
                             snapshot->choices, snapshot->progress, snapshot->details,
                             snapshot->journal, snapshot->costs};
    Worker *workers[] = {snapshot->worker, snapshot->facts_worker, snapshot->plot_worker,
                         snapshot->framer, snapshot->cost_worker};
    for (size_t k = 0; k < G_N_ELEMENTS(documents); k++)
        document_unref(documents[k]);
    for (size_t k = 0; k < G_N_ELEMENTS(workers); k++)
        worker_free(workers[k]);
    g_clear_pointer(&snapshot->rendering, rendering_leave);
    g_clear_pointer(&snapshot->recent, g_ptr_array_unref);
    g_free(snapshot->line);
    g_free(snapshot);
}

Snapshot *snapshot_first(Session *session)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);
    snapshot->cursor = session->work ? session->work->cursor : (Cursor){0};
    snapshot->step = session->plot.view.step;
    snapshot->worker = worker_first(session);
    snapshot->is_ready = true;
    return snapshot;
}

Worker *snapshot_ask(const Snapshot *snapshot, Request request, const char *text)
{
    request.cursor = snapshot->cursor;
    request.step = snapshot->step;
    return worker_fork(snapshot->worker, &request, text);
}

Snapshot *snapshot_after(const Snapshot *before, Request request, const char *line)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);
    snapshot->line = g_strdup(line);
    snapshot->worker = snapshot_ask(before, request, line);
    snapshot->id = snapshot->worker->id;
    snapshot->origin = before->id;
    snapshot->request = snapshot->worker->request;
    return snapshot;
}

/* A ring that would hold most of the tree is not worth a job of its own. */
static size_t ring(const Snapshot *snapshot, size_t radius)
{
    return radius * 4 < snapshot->outcome.leaves ? radius : 0;
}

static size_t first_ring(const Snapshot *snapshot)
{
    if (snapshot->rendering->is_slow)
        return ring(snapshot, NARROW_RADIUS);
    return snapshot->outcome.leaves >= LEAVES_WORTH_RINGS ? FIRST_RADIUS : 0;
}

static size_t bytes_of(const Document *document)
{
    return document ? 2 * document->text->len + document_length(document) * sizeof(Line) : 0;
}

/* Makes the rendering the latest, and forgets the earliest ones if there are too many. */
static void remember_rendering(GPtrArray *recent, Rendering *rendering)
{
    g_rc_box_acquire(rendering);
    g_ptr_array_remove(recent, rendering);
    g_ptr_array_add(recent, rendering);
    size_t bytes = 0;
    guint kept = 0;
    for (; kept < MIN(recent->len, MOST_RECENT) && (bytes < RECENT_BYTES || kept < FEWEST_RECENT);
         kept++) {
        const Rendering *other = recent->pdata[recent->len - 1 - kept];
        bytes += bytes_of(other->outline) + bytes_of(other->code);
    }
    g_ptr_array_remove_range(recent, 0, recent->len - kept);
}

static Rendering *rendering_after(const Rendering *before, const Snapshot *snapshot)
{
    const Patch patch = snapshot->outcome.patch;
    const Document *lines = snapshot->worker->parts[PART_OUTLINE];
    Rendering *rendering = g_rc_box_new(Rendering);
    *rendering =
        (Rendering){.id = snapshot->id,
                    .rendering_key = snapshot->outcome.rendering_key,
                    .outline = lines && patch.first ? patch_outline(patch, before->outline, lines)
                                                    : document_ref(lines)};
    if (snapshot->outcome.has_dependences)
        rendering->unanalysed = patch_widen(patch, before ? before->unanalysed : (Span){0});
    return rendering;
}

static void find_rendering(Snapshot *snapshot, const Snapshot *before)
{
    const JobOutcome *outcome = &snapshot->outcome;
    snapshot->input = outcome->is_new_input ? snapshot->id : before->input;
    snapshot->recent =
        outcome->is_new_input ? list_of(rendering_unref) : g_ptr_array_ref(before->recent);
    Rendering *known = outcome->is_new_tree ? NULL : before->rendering;
    FOR_EACH (Rendering, rendering, snapshot->recent)
        known = !known && rendering->rendering_key == outcome->rendering_key ? rendering : known;
    snapshot->rendering =
        known ? g_rc_box_acquire(known) : rendering_after(before->rendering, snapshot);
    snapshot->rendering->users++;
    if (!snapshot->rendering->code && outcome->is_new_tree)
        snapshot_generate_here(snapshot);
    remember_rendering(snapshot->recent, snapshot->rendering);
}

bool snapshot_has_ended(Snapshot *snapshot)
{
    worker_take(snapshot->worker, PART_PROGRESS, &snapshot->progress);
    worker_take(snapshot->worker, PART_DETAILS, &snapshot->details);
    return snapshot->is_ready || snapshot->worker->state != WORKER_BUSY;
}

void snapshot_complete(Snapshot *snapshot, const Snapshot *before)
{
    Worker *worker = snapshot->worker;
    if (snapshot->is_ready)
        return;
    snapshot->is_ready = true;
    snapshot->outcome = worker->outcome;
    snapshot->cursor = snapshot->outcome.cursor;
    /* A step in the old tree's execution means nothing in a new one. */
    const bool keeps_step = !snapshot->outcome.is_new_tree || snapshot->outcome.is_new_input ||
                            snapshot->outcome.step != snapshot->request.step;
    snapshot->step = keeps_step ? snapshot->outcome.step : -1;
    worker_take(worker, PART_RESULT, &snapshot->output);
    worker_take(worker, PART_CHOICES, &snapshot->choices);
    worker_take(worker, PART_STATUS, &snapshot->status);
    worker_take(worker, PART_REMARK, &snapshot->remark);
    worker_take(worker, PART_BANNER, &snapshot->banner);
    worker_take(worker, PART_JOURNAL, &snapshot->journal);
    if (snapshot->outcome.is_open && before->id == snapshot->origin)
        find_rendering(snapshot, before);
}

void snapshot_generate_here(Snapshot *snapshot)
{
    Rendering *rendering = snapshot->rendering;
    if (!rendering || rendering->is_whole)
        return;
    g_clear_pointer(&rendering->code_worker, worker_free);
    g_clear_pointer(&rendering->code_error, document_unref);
    rendering->radius = first_ring(snapshot);
    rendering->focus = snapshot->cursor.node;
}

static bool has_ended(const Worker *worker)
{
    return worker && worker->state != WORKER_BUSY;
}

static bool has_succeeded(const Worker *worker)
{
    return worker->state == WORKER_DONE && worker->outcome.status == STATUS_DONE;
}

/* A worker that has only looked holds the same session as its parent, with warmer caches. */
static void promote(Snapshot *snapshot, Worker **worker)
{
    if (has_succeeded(*worker) && (*worker)->parent == snapshot->worker->id) {
        worker_free(snapshot->worker);
        snapshot->worker = g_steal_pointer(worker);
    }
    g_clear_pointer(worker, worker_free);
}

static void collect_code(Snapshot *snapshot)
{
    Rendering *rendering = snapshot->rendering;
    Worker *code_worker = rendering->code_worker;
    if (worker_take(code_worker, PART_CODE, &rendering->code))
        worker_take(code_worker, PART_FOLDS, &rendering->folds);
    if (!has_ended(code_worker))
        return;
    worker_take(code_worker, PART_RESULT, &rendering->code_error);
    rendering->is_whole = !rendering->code_error && rendering->radius == 0;
    rendering->radius = ring(snapshot, rendering->radius * RADIUS_GROWTH);
    promote(snapshot, &rendering->code_worker);
}

static bool has_had_its_turn(const Worker *worker)
{
    return !worker || worker_milliseconds(worker) >= TURN_MILLISECONDS;
}

/* Of many nodes, those around the cursor come first. */
static Span next_to_analyse(const Snapshot *snapshot)
{
    const Span all = snapshot->rendering->unanalysed;
    const size_t centre = CLAMP(snapshot->cursor.node, all.start, all.end);
    if (snapshot->rendering->is_analysed_nearby || all.end - all.start < (size_t)8 * NEARBY_NODES)
        return all;
    return (Span){centre - MIN(centre - all.start, NEARBY_NODES),
                  MIN(centre + NEARBY_NODES, all.end)};
}

static void collect_analysis(Snapshot *snapshot)
{
    Rendering *rendering = snapshot->rendering;
    if (!has_ended(rendering->analysis_worker))
        return;
    const Span nodes = rendering->analysis_worker->request.nodes;
    const Document *lines = rendering->analysis_worker->parts[PART_OUTLINE];
    if (lines) {
        g_autoptr(Document) old = rendering->outline;
        rendering->outline = patch_outline((Patch){nodes.start, nodes.end, nodes.end}, old, lines);
    }
    if (!lines ||
        nodes.end - nodes.start == rendering->unanalysed.end - rendering->unanalysed.start)
        rendering->unanalysed = (Span){0};
    rendering->is_analysed_nearby = true;
    /* Of two that have run side by side, the one that made the code has the more useful caches. */
    if (rendering->code_worker)
        g_clear_pointer(&rendering->analysis_worker, worker_free);
    else
        promote(snapshot, &rendering->analysis_worker);
}

static void narrow_if_slow(Snapshot *snapshot)
{
    Rendering *rendering = snapshot->rendering;
    const Worker *code_worker = rendering->code_worker;
    if (code_worker && !code_worker->is_interrupted &&
        worker_milliseconds(code_worker) >= SLOW_MILLISECONDS && !rendering->code &&
        !rendering->is_slow && ring(snapshot, NARROW_RADIUS)) {
        rendering->is_slow = true;
        snapshot_generate_here(snapshot);
    }
}

static void refresh_rendering(Snapshot *snapshot)
{
    Rendering *rendering = snapshot->rendering;
    collect_code(snapshot);
    narrow_if_slow(snapshot);
    collect_analysis(snapshot);
    const bool wants_code =
        !rendering->is_whole && !rendering->code_error && !rendering->code_worker;
    const bool is_first_ring =
        wants_code && (!rendering->code || rendering->radius == first_ring(snapshot));
    if (!rendering_is_analysed(rendering) && !rendering->analysis_worker && !is_first_ring &&
        has_had_its_turn(rendering->code_worker))
        rendering->analysis_worker = snapshot_ask(
            snapshot, (Request){.job = job_analysis, .nodes = next_to_analyse(snapshot)}, "");
    if (is_first_ring || (wants_code && has_had_its_turn(rendering->analysis_worker)))
        rendering->code_worker =
            snapshot_ask(snapshot, (Request){.job = job_code, .radius = rendering->radius}, "");
}

static bool is_elsewhere(const Snapshot *snapshot, const Worker *worker)
{
    return !worker || !same_cursor(worker->request.cursor, snapshot->cursor);
}

static void refresh_facts(Snapshot *snapshot, size_t width)
{
    if (is_elsewhere(snapshot, snapshot->facts_worker)) {
        worker_free(snapshot->facts_worker);
        snapshot->facts_worker = snapshot_ask(
            snapshot, (Request){.job = job_facts, .width = width, .has_panes = true}, "");
    }
    worker_take(snapshot->facts_worker, PART_RESULT, &snapshot->facts);
}

/* The model waits for the code, which matters more, and whose work would spoil a calibration. */
static void refresh_costs(Snapshot *snapshot)
{
    const Rendering *rendering = snapshot->rendering;
    if (!snapshot->costs && !snapshot->cost_worker && !rendering->code_worker &&
        !rendering->analysis_worker)
        snapshot->cost_worker = snapshot_ask(snapshot, (Request){.job = job_cost}, "");
    if (!has_ended(snapshot->cost_worker))
        return;
    snapshot->costs = document_new();
    if (has_succeeded(snapshot->cost_worker))
        worker_take(snapshot->cost_worker, PART_RESULT, &snapshot->costs);
    snapshot->seconds = snapshot->cost_worker->outcome.seconds;
    promote(snapshot, &snapshot->cost_worker);
}

static void collect_frame(Snapshot *snapshot, Worker *worker)
{
    if (has_ended(worker) && worker_take(worker, PART_RESULT, &snapshot->plot)) {
        snapshot->framed = worker->request;
        snapshot->steps = worker->outcome.steps;
        snapshot->lit = worker->outcome.lit;
    }
}

/* One worker keeps the points, and each further frame is drawn by a fork of it. */
static void refresh_plot(Snapshot *snapshot, ExtraPanes extras)
{
    Request request = {.job = job_plot, .width = extras.plot_width, .height = extras.plot_height};
    if (is_elsewhere(snapshot, snapshot->plot_worker)) {
        g_clear_pointer(&snapshot->framer, worker_free);
        worker_free(snapshot->plot_worker);
        snapshot->plot_worker = snapshot_ask(snapshot, request, "");
    }
    collect_frame(snapshot, snapshot->plot_worker);
    collect_frame(snapshot, snapshot->framer);
    if (has_ended(snapshot->framer))
        g_clear_pointer(&snapshot->framer, worker_free);
    request.job = job_frame;
    request.step = snapshot->step;
    if (has_succeeded(snapshot->plot_worker) && !snapshot->framer &&
        (snapshot->framed.step != request.step || snapshot->framed.width != request.width ||
         snapshot->framed.height != request.height))
        snapshot->framer = worker_fork(snapshot->plot_worker, &request, "");
}

void snapshot_refresh(Snapshot *snapshot, ExtraPanes extras)
{
    if (!snapshot->rendering)
        return;
    if (extras.plot_height)
        refresh_plot(snapshot, extras);
    if (extras.facts_width)
        refresh_facts(snapshot, extras.facts_width);
    refresh_rendering(snapshot);
    if (extras.has_costs)
        refresh_costs(snapshot);
}

bool snapshot_is_settled(const Snapshot *snapshot, ExtraPanes extras)
{
    const Rendering *rendering = snapshot->rendering;
    return !rendering ||
           ((rendering_is_analysed(rendering) || rendering->is_analysed_nearby) &&
            (rendering->code_error || rendering->code) &&
            (!rendering->code_worker || rendering->radius != first_ring(snapshot)) &&
            (!extras.facts_width || snapshot->facts) && (!extras.plot_height || snapshot->plot));
}

bool snapshot_interrupt(Snapshot *snapshot)
{
    const Rendering *rendering = snapshot->rendering;
    if (!rendering)
        return false;
    Worker *workers[] = {rendering->code_worker, snapshot->cost_worker, rendering->analysis_worker,
                         snapshot->plot_worker, snapshot->facts_worker};
    bool any = false;
    for (size_t k = 0; k < G_N_ELEMENTS(workers); k++)
        if (workers[k] && workers[k]->state == WORKER_BUSY) {
            worker_interrupt(workers[k]);
            any = true;
        }
    return any;
}
