#include "repl/workers/snapshot.h"

enum {
    /* With fewer leaves the code comes in one piece, unless that turns out to be slow. */
    LEAVES_WORTH_RINGS = 200,
    SLOW_MILLISECONDS = 300,
    FIRST_RADIUS = 12,
    NARROW_RADIUS = 2,
    RADIUS_GROWTH = 8,
    NEARBY_NODES = 200,
    ALBUM_BYTES = 8 << 20,
    FEWEST_IN_ALBUM = 6,
    MOST_IN_ALBUM = 100,
    /* Code and analysis take turns, so that each inherits the other's caches, but neither waits
     * longer than this. */
    TURN_MILLISECONDS = 100,
};

static void picture_clear(gpointer data)
{
    Picture *picture = data;
    document_unref(picture->outline);
    document_unref(picture->code);
    document_unref(picture->trouble);
}

static void picture_unref(gpointer picture)
{
    g_rc_box_release_full(picture, picture_clear);
}

static void picture_leave(Picture *picture)
{
    if (--picture->viewers == 0) {
        g_clear_pointer(&picture->coder, worker_free);
        g_clear_pointer(&picture->analyst, worker_free);
    }
    picture_unref(picture);
}

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot)
        return;
    Document *documents[] = {snapshot->output,  snapshot->status,   snapshot->remark,
                             snapshot->banner,  snapshot->facts,    snapshot->plot,
                             snapshot->choices, snapshot->progress, snapshot->details};
    Worker *workers[] = {snapshot->engine, snapshot->reporter, snapshot->plotter, snapshot->framer};
    for (size_t k = 0; k < G_N_ELEMENTS(documents); k++)
        document_unref(documents[k]);
    for (size_t k = 0; k < G_N_ELEMENTS(workers); k++)
        worker_free(workers[k]);
    g_clear_pointer(&snapshot->picture, picture_leave);
    g_clear_pointer(&snapshot->album, g_ptr_array_unref);
    g_free(snapshot->line);
    g_free(snapshot);
}

Snapshot *snapshot_first(Session *session)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);
    snapshot->cursor = session->work ? session->work->cursor : (Cursor){0};
    snapshot->step = session->plot.view.step;
    snapshot->engine = worker_first(session);
    snapshot->is_ready = true;
    return snapshot;
}

Worker *snapshot_ask(const Snapshot *snapshot, Request request, const char *text)
{
    request.cursor = snapshot->cursor;
    request.step = snapshot->step;
    return worker_fork(snapshot->engine, &request, text);
}

Snapshot *snapshot_after(const Snapshot *before, Request request, const char *line)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);
    snapshot->line = g_strdup(line);
    snapshot->engine = snapshot_ask(before, request, line);
    snapshot->id = snapshot->engine->id;
    snapshot->origin = before->id;
    snapshot->request = snapshot->engine->request;
    return snapshot;
}

/* A ring that would hold most of the tree is not worth a job of its own. */
static size_t ring(const Snapshot *snapshot, size_t radius)
{
    return radius * 4 < snapshot->outcome.leaves ? radius : 0;
}

static size_t first_ring(const Snapshot *snapshot)
{
    return snapshot->picture->is_slow                       ? ring(snapshot, NARROW_RADIUS)
           : snapshot->outcome.leaves >= LEAVES_WORTH_RINGS ? FIRST_RADIUS
                                                            : 0;
}

static size_t bytes_of(const Document *document)
{
    return document ? 2 * document->text->len + document_length(document) * sizeof(Line) : 0;
}

/* Makes the picture the latest, and forgets the earliest ones if there are too many. */
static void album_add(GPtrArray *album, Picture *picture)
{
    g_rc_box_acquire(picture);
    g_ptr_array_remove(album, picture);
    g_ptr_array_add(album, picture);
    size_t bytes = 0;
    guint kept = 0;
    for (; kept < MIN(album->len, MOST_IN_ALBUM) && (bytes < ALBUM_BYTES || kept < FEWEST_IN_ALBUM);
         kept++) {
        const Picture *other = album->pdata[album->len - 1 - kept];
        bytes += bytes_of(other->outline) + bytes_of(other->code);
    }
    g_ptr_array_remove_range(album, 0, album->len - kept);
}

static Picture *picture_after(const Picture *before, const Snapshot *snapshot)
{
    const Patch patch = snapshot->outcome.patch;
    const Document *lines = snapshot->engine->parts[PART_OUTLINE];
    Picture *picture = g_rc_box_new(Picture);
    *picture =
        (Picture){.id = snapshot->id,
                  .look = snapshot->outcome.look,
                  .outline = lines && patch.first ? patch_outline(patch, before->outline, lines)
                                                  : document_ref(lines)};
    if (snapshot->outcome.has_dependences)
        picture->unanalysed = patch_widen(patch, before ? before->unanalysed : (Span){0});
    return picture;
}

static void find_picture(Snapshot *snapshot, const Snapshot *before)
{
    const JobOutcome *outcome = &snapshot->outcome;
    snapshot->input = outcome->is_new_input ? snapshot->id : before->input;
    snapshot->album =
        outcome->is_new_input ? list_of(picture_unref) : g_ptr_array_ref(before->album);
    Picture *known = outcome->is_new_tree ? NULL : before->picture;
    FOR_EACH (Picture, picture, snapshot->album)
        known = !known && picture->look == outcome->look ? picture : known;
    snapshot->picture = known ? g_rc_box_acquire(known) : picture_after(before->picture, snapshot);
    snapshot->picture->viewers++;
    if (!snapshot->picture->code && outcome->is_new_tree)
        snapshot_generate_here(snapshot);
    album_add(snapshot->album, snapshot->picture);
}

bool snapshot_has_ended(Snapshot *snapshot)
{
    worker_take(snapshot->engine, PART_PROGRESS, &snapshot->progress);
    worker_take(snapshot->engine, PART_DETAILS, &snapshot->details);
    return snapshot->is_ready || snapshot->engine->state != WORKER_BUSY;
}

void snapshot_complete(Snapshot *snapshot, const Snapshot *before)
{
    Worker *engine = snapshot->engine;
    if (snapshot->is_ready)
        return;
    snapshot->is_ready = true;
    snapshot->outcome = engine->outcome;
    snapshot->cursor = snapshot->outcome.cursor;
    /* A step in the old tree's execution means nothing in a new one. */
    const bool keeps_step = !snapshot->outcome.is_new_tree || snapshot->outcome.is_new_input ||
                            snapshot->outcome.step != snapshot->request.step;
    snapshot->step = keeps_step ? snapshot->outcome.step : -1;
    worker_take(engine, PART_RESULT, &snapshot->output);
    worker_take(engine, PART_CHOICES, &snapshot->choices);
    worker_take(engine, PART_STATUS, &snapshot->status);
    worker_take(engine, PART_REMARK, &snapshot->remark);
    worker_take(engine, PART_BANNER, &snapshot->banner);
    if (snapshot->outcome.is_open && before->id == snapshot->origin)
        find_picture(snapshot, before);
}

void snapshot_generate_here(Snapshot *snapshot)
{
    Picture *picture = snapshot->picture;
    if (!picture || picture->is_whole)
        return;
    g_clear_pointer(&picture->coder, worker_free);
    g_clear_pointer(&picture->trouble, document_unref);
    picture->radius = first_ring(snapshot);
    picture->focus = snapshot->cursor.node;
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
    if (has_succeeded(*worker) && (*worker)->parent == snapshot->engine->id) {
        worker_free(snapshot->engine);
        snapshot->engine = g_steal_pointer(worker);
    }
    g_clear_pointer(worker, worker_free);
}

static void collect_code(Snapshot *snapshot)
{
    Picture *picture = snapshot->picture;
    Worker *coder = picture->coder;
    worker_take(coder, PART_CODE, &picture->code);
    if (!has_ended(coder))
        return;
    worker_take(coder, PART_RESULT, &picture->trouble);
    picture->is_whole = !picture->trouble && picture->radius == 0;
    picture->radius = ring(snapshot, picture->radius * RADIUS_GROWTH);
    promote(snapshot, &picture->coder);
}

static bool has_had_its_turn(const Worker *worker)
{
    return !worker || worker_milliseconds(worker) >= TURN_MILLISECONDS;
}

/* Of many nodes, those around the cursor come first. */
static Span next_to_analyse(const Snapshot *snapshot)
{
    const Span all = snapshot->picture->unanalysed;
    const size_t centre = CLAMP(snapshot->cursor.node, all.start, all.end);
    if (snapshot->picture->is_analysed_nearby || all.end - all.start < (size_t)8 * NEARBY_NODES)
        return all;
    return (Span){centre - MIN(centre - all.start, NEARBY_NODES),
                  MIN(centre + NEARBY_NODES, all.end)};
}

static void collect_analysis(Snapshot *snapshot)
{
    Picture *picture = snapshot->picture;
    if (!has_ended(picture->analyst))
        return;
    const Span nodes = picture->analyst->request.nodes;
    const Document *lines = picture->analyst->parts[PART_OUTLINE];
    if (lines) {
        g_autoptr(Document) old = picture->outline;
        picture->outline = patch_outline((Patch){nodes.start, nodes.end, nodes.end}, old, lines);
    }
    if (!lines || nodes.end - nodes.start == picture->unanalysed.end - picture->unanalysed.start)
        picture->unanalysed = (Span){0};
    picture->is_analysed_nearby = true;
    /* Of two that have run side by side, the coder's caches are worth more. */
    if (picture->coder)
        g_clear_pointer(&picture->analyst, worker_free);
    else
        promote(snapshot, &picture->analyst);
}

static void narrow_if_slow(Snapshot *snapshot)
{
    Picture *picture = snapshot->picture;
    const Worker *coder = picture->coder;
    if (coder && !coder->is_interrupted && worker_milliseconds(coder) >= SLOW_MILLISECONDS &&
        !picture->code && !picture->is_slow && ring(snapshot, NARROW_RADIUS)) {
        picture->is_slow = true;
        snapshot_generate_here(snapshot);
    }
}

static void refresh_picture(Snapshot *snapshot)
{
    Picture *picture = snapshot->picture;
    collect_code(snapshot);
    narrow_if_slow(snapshot);
    collect_analysis(snapshot);
    const bool wants_code = !picture->is_whole && !picture->trouble && !picture->coder;
    const bool is_first_ring =
        wants_code && (!picture->code || picture->radius == first_ring(snapshot));
    if (!picture_is_analysed(picture) && !picture->analyst && !is_first_ring &&
        has_had_its_turn(picture->coder))
        picture->analyst = snapshot_ask(
            snapshot, (Request){.job = job_analysis, .nodes = next_to_analyse(snapshot)}, "");
    if (is_first_ring || (wants_code && has_had_its_turn(picture->analyst)))
        picture->coder =
            snapshot_ask(snapshot, (Request){.job = job_code, .radius = picture->radius}, "");
}

static bool is_elsewhere(const Snapshot *snapshot, const Worker *worker)
{
    return !worker || !same_cursor(worker->request.cursor, snapshot->cursor);
}

static void refresh_facts(Snapshot *snapshot, size_t width)
{
    if (is_elsewhere(snapshot, snapshot->reporter)) {
        worker_free(snapshot->reporter);
        snapshot->reporter = snapshot_ask(
            snapshot, (Request){.job = job_facts, .width = width, .has_panes = true}, "");
    }
    worker_take(snapshot->reporter, PART_RESULT, &snapshot->facts);
}

static void collect_frame(Snapshot *snapshot, Worker *worker)
{
    if (has_ended(worker) && worker_take(worker, PART_RESULT, &snapshot->plot)) {
        snapshot->framed = worker->request;
        snapshot->steps = worker->outcome.steps;
        snapshot->lit = worker->outcome.lit;
    }
}

/* The plotter keeps the points, and each further frame is drawn by a fork of it. */
static void refresh_plot(Snapshot *snapshot, Wishes wishes)
{
    Request request = {.job = job_plot, .width = wishes.plot_width, .height = wishes.plot_height};
    if (is_elsewhere(snapshot, snapshot->plotter)) {
        g_clear_pointer(&snapshot->framer, worker_free);
        worker_free(snapshot->plotter);
        snapshot->plotter = snapshot_ask(snapshot, request, "");
    }
    collect_frame(snapshot, snapshot->plotter);
    collect_frame(snapshot, snapshot->framer);
    if (has_ended(snapshot->framer))
        g_clear_pointer(&snapshot->framer, worker_free);
    request.job = job_frame;
    request.step = snapshot->step;
    if (has_succeeded(snapshot->plotter) && !snapshot->framer &&
        (snapshot->framed.step != request.step || snapshot->framed.width != request.width ||
         snapshot->framed.height != request.height))
        snapshot->framer = worker_fork(snapshot->plotter, &request, "");
}

void snapshot_refresh(Snapshot *snapshot, Wishes wishes)
{
    if (!snapshot->picture)
        return;
    if (wishes.plot_height)
        refresh_plot(snapshot, wishes);
    if (wishes.facts_width)
        refresh_facts(snapshot, wishes.facts_width);
    refresh_picture(snapshot);
}

bool snapshot_is_settled(const Snapshot *snapshot, Wishes wishes)
{
    const Picture *picture = snapshot->picture;
    return !picture ||
           ((picture_is_analysed(picture) || picture->is_analysed_nearby) &&
            (picture->trouble || picture->code) &&
            (!picture->coder || picture->radius != first_ring(snapshot)) &&
            (!wishes.facts_width || snapshot->facts) && (!wishes.plot_height || snapshot->plot));
}

bool snapshot_interrupt(Snapshot *snapshot)
{
    const Picture *picture = snapshot->picture;
    if (!picture)
        return false;
    Worker *workers[] = {picture->coder, picture->analyst, snapshot->plotter, snapshot->reporter};
    bool any = false;
    for (size_t k = 0; k < G_N_ELEMENTS(workers); k++)
        if (workers[k] && workers[k]->state == WORKER_BUSY) {
            worker_interrupt(workers[k]);
            any = true;
        }
    return any;
}
