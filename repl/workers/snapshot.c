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

void scene_free(Scene *scene)
{
    if (!scene)
        return;
    Document *documents[] = {scene->output,  scene->status,   scene->remark,
                             scene->banner,  scene->facts,    scene->plot,
                             scene->choices, scene->progress, scene->details};
    Worker *workers[] = {scene->engine, scene->reporter, scene->plotter, scene->framer};
    for (size_t k = 0; k < G_N_ELEMENTS(documents); k++)
        document_unref(documents[k]);
    for (size_t k = 0; k < G_N_ELEMENTS(workers); k++)
        worker_free(workers[k]);
    g_clear_pointer(&scene->picture, picture_leave);
    g_clear_pointer(&scene->album, g_ptr_array_unref);
    g_free(scene->line);
    g_free(scene);
}

Scene *scene_first(Session *session)
{
    Scene *scene = g_new0(Scene, 1);
    scene->cursor = session->work ? session->work->cursor : (Cursor){0};
    scene->step = session->plot.view.step;
    scene->engine = worker_first(session);
    scene->is_ready = true;
    return scene;
}

Worker *scene_ask(const Scene *scene, Request request, const char *text)
{
    request.cursor = scene->cursor;
    request.step = scene->step;
    return worker_fork(scene->engine, &request, text);
}

Scene *scene_after(const Scene *before, Request request, const char *line)
{
    Scene *scene = g_new0(Scene, 1);
    scene->line = g_strdup(line);
    scene->engine = scene_ask(before, request, line);
    scene->id = scene->engine->id;
    scene->origin = before->id;
    scene->request = scene->engine->request;
    return scene;
}

/* A ring that would hold most of the tree is not worth a job of its own. */
static size_t ring(const Scene *scene, size_t radius)
{
    return radius * 4 < scene->outcome.leaves ? radius : 0;
}

static size_t first_ring(const Scene *scene)
{
    return scene->picture->is_slow                       ? ring(scene, NARROW_RADIUS)
           : scene->outcome.leaves >= LEAVES_WORTH_RINGS ? FIRST_RADIUS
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

static Picture *picture_after(const Picture *before, const Scene *scene)
{
    const Patch patch = scene->outcome.patch;
    const Document *lines = scene->engine->parts[PART_OUTLINE];
    Picture *picture = g_rc_box_new(Picture);
    *picture =
        (Picture){.id = scene->id,
                  .look = scene->outcome.look,
                  .outline = lines && patch.first ? patch_outline(patch, before->outline, lines)
                                                  : document_ref(lines)};
    if (scene->outcome.has_dependences)
        picture->unanalysed = patch_widen(patch, before ? before->unanalysed : (Span){0});
    return picture;
}

static void find_picture(Scene *scene, const Scene *before)
{
    const JobOutcome *outcome = &scene->outcome;
    scene->input = outcome->is_new_input ? scene->id : before->input;
    scene->album = outcome->is_new_input ? list_of(picture_unref) : g_ptr_array_ref(before->album);
    Picture *known = outcome->is_new_tree ? NULL : before->picture;
    FOR_EACH (Picture, picture, scene->album)
        known = !known && picture->look == outcome->look ? picture : known;
    scene->picture = known ? g_rc_box_acquire(known) : picture_after(before->picture, scene);
    scene->picture->viewers++;
    if (!scene->picture->code && outcome->is_new_tree)
        scene_generate_here(scene);
    album_add(scene->album, scene->picture);
}

bool scene_has_ended(Scene *scene)
{
    worker_take(scene->engine, PART_PROGRESS, &scene->progress);
    worker_take(scene->engine, PART_DETAILS, &scene->details);
    return scene->is_ready || scene->engine->state != WORKER_BUSY;
}

void scene_complete(Scene *scene, const Scene *before)
{
    Worker *engine = scene->engine;
    if (scene->is_ready)
        return;
    scene->is_ready = true;
    scene->outcome = engine->outcome;
    scene->cursor = scene->outcome.cursor;
    /* A step in the old tree's execution means nothing in a new one. */
    const bool keeps_step = !scene->outcome.is_new_tree || scene->outcome.is_new_input ||
                            scene->outcome.step != scene->request.step;
    scene->step = keeps_step ? scene->outcome.step : -1;
    worker_take(engine, PART_RESULT, &scene->output);
    worker_take(engine, PART_CHOICES, &scene->choices);
    worker_take(engine, PART_STATUS, &scene->status);
    worker_take(engine, PART_REMARK, &scene->remark);
    worker_take(engine, PART_BANNER, &scene->banner);
    if (scene->outcome.is_open && before->id == scene->origin)
        find_picture(scene, before);
}

void scene_generate_here(Scene *scene)
{
    Picture *picture = scene->picture;
    if (!picture || picture->is_whole)
        return;
    g_clear_pointer(&picture->coder, worker_free);
    g_clear_pointer(&picture->trouble, document_unref);
    picture->radius = first_ring(scene);
    picture->focus = scene->cursor.node;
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
static void promote(Scene *scene, Worker **worker)
{
    if (has_succeeded(*worker) && (*worker)->parent == scene->engine->id) {
        worker_free(scene->engine);
        scene->engine = g_steal_pointer(worker);
    }
    g_clear_pointer(worker, worker_free);
}

static void collect_code(Scene *scene)
{
    Picture *picture = scene->picture;
    Worker *coder = picture->coder;
    worker_take(coder, PART_CODE, &picture->code);
    if (!has_ended(coder))
        return;
    worker_take(coder, PART_RESULT, &picture->trouble);
    picture->is_whole = !picture->trouble && picture->radius == 0;
    picture->radius = ring(scene, picture->radius * RADIUS_GROWTH);
    promote(scene, &picture->coder);
}

static bool has_had_its_turn(const Worker *worker)
{
    return !worker || worker_milliseconds(worker) >= TURN_MILLISECONDS;
}

/* Of many nodes, those around the cursor come first. */
static Span next_to_analyse(const Scene *scene)
{
    const Span all = scene->picture->unanalysed;
    const size_t centre = CLAMP(scene->cursor.node, all.start, all.end);
    if (scene->picture->is_analysed_nearby || all.end - all.start < (size_t)8 * NEARBY_NODES)
        return all;
    return (Span){centre - MIN(centre - all.start, NEARBY_NODES),
                  MIN(centre + NEARBY_NODES, all.end)};
}

static void collect_analysis(Scene *scene)
{
    Picture *picture = scene->picture;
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
        promote(scene, &picture->analyst);
}

static void narrow_if_slow(Scene *scene)
{
    Picture *picture = scene->picture;
    const Worker *coder = picture->coder;
    if (coder && !coder->is_interrupted && worker_milliseconds(coder) >= SLOW_MILLISECONDS &&
        !picture->code && !picture->is_slow && ring(scene, NARROW_RADIUS)) {
        picture->is_slow = true;
        scene_generate_here(scene);
    }
}

static void refresh_picture(Scene *scene)
{
    Picture *picture = scene->picture;
    collect_code(scene);
    narrow_if_slow(scene);
    collect_analysis(scene);
    const bool wants_code = !picture->is_whole && !picture->trouble && !picture->coder;
    const bool is_first_ring =
        wants_code && (!picture->code || picture->radius == first_ring(scene));
    if (!picture_is_analysed(picture) && !picture->analyst && !is_first_ring &&
        has_had_its_turn(picture->coder))
        picture->analyst =
            scene_ask(scene, (Request){.job = job_analysis, .nodes = next_to_analyse(scene)}, "");
    if (is_first_ring || (wants_code && has_had_its_turn(picture->analyst)))
        picture->coder =
            scene_ask(scene, (Request){.job = job_code, .radius = picture->radius}, "");
}

static bool is_elsewhere(const Scene *scene, const Worker *worker)
{
    return !worker || !same_cursor(worker->request.cursor, scene->cursor);
}

static void refresh_facts(Scene *scene, size_t width)
{
    if (is_elsewhere(scene, scene->reporter)) {
        worker_free(scene->reporter);
        scene->reporter =
            scene_ask(scene, (Request){.job = job_facts, .width = width, .has_panes = true}, "");
    }
    worker_take(scene->reporter, PART_RESULT, &scene->facts);
}

static void collect_frame(Scene *scene, Worker *worker)
{
    if (has_ended(worker) && worker_take(worker, PART_RESULT, &scene->plot)) {
        scene->framed = worker->request;
        scene->steps = worker->outcome.steps;
        scene->lit = worker->outcome.lit;
    }
}

/* The plotter keeps the points, and each further frame is drawn by a fork of it. */
static void refresh_plot(Scene *scene, Wishes wishes)
{
    Request request = {.job = job_plot, .width = wishes.plot_width, .height = wishes.plot_height};
    if (is_elsewhere(scene, scene->plotter)) {
        g_clear_pointer(&scene->framer, worker_free);
        worker_free(scene->plotter);
        scene->plotter = scene_ask(scene, request, "");
    }
    collect_frame(scene, scene->plotter);
    collect_frame(scene, scene->framer);
    if (has_ended(scene->framer))
        g_clear_pointer(&scene->framer, worker_free);
    request.job = job_frame;
    request.step = scene->step;
    if (has_succeeded(scene->plotter) && !scene->framer &&
        (scene->framed.step != request.step || scene->framed.width != request.width ||
         scene->framed.height != request.height))
        scene->framer = worker_fork(scene->plotter, &request, "");
}

void scene_refresh(Scene *scene, Wishes wishes)
{
    if (!scene->picture)
        return;
    if (wishes.plot_height)
        refresh_plot(scene, wishes);
    if (wishes.facts_width)
        refresh_facts(scene, wishes.facts_width);
    refresh_picture(scene);
}

bool scene_is_settled(const Scene *scene, Wishes wishes)
{
    const Picture *picture = scene->picture;
    return !picture ||
           ((picture_is_analysed(picture) || picture->is_analysed_nearby) &&
            (picture->trouble || picture->code) &&
            (!picture->coder || picture->radius != first_ring(scene)) &&
            (!wishes.facts_width || scene->facts) && (!wishes.plot_height || scene->plot));
}

bool scene_interrupt(Scene *scene)
{
    const Picture *picture = scene->picture;
    if (!picture)
        return false;
    Worker *workers[] = {picture->coder, picture->analyst, scene->plotter, scene->reporter};
    bool any = false;
    for (size_t k = 0; k < G_N_ELEMENTS(workers); k++)
        if (workers[k] && workers[k]->state == WORKER_BUSY) {
            worker_interrupt(workers[k]);
            any = true;
        }
    return any;
}
