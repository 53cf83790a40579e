/* A session's profile, and its regions by their shares of the time. */
#include "codegen/sizes.h"
#include "search/cost/cost.h"
#include "session/project/project.h"

#include <math.h>

/* Regions whose sizes are not known are compared as if each were this. */
enum { COMMON_SIZE = 100, MOST_PRICED_LEAVES = 300, MOST_ROWS = 20 };
static const double LEAST_SHOWN_SHARE = 0.001;

const RegionProfile *work_profile(const Session *session, const Work *work)
{
    return profile_find(project_profile(session), work->program->region);
}

const GArray *work_seen_sizes(const Session *session, const Work *work)
{
    const RegionProfile *region = work_profile(session, work);
    return region && region->calls > 0 ? region->sizes : NULL;
}

static void adopt(Session *session, TAKE Profile *profile, Reply *reply)
{
    project_set_profile(session, profile);
    if (config_follow_vectors(&session->config, profile->vector_bytes))
        reply_notice(reply,
                     "the program is compiled for vectors of %u bytes, so edits now use those%s",
                     profile->vector_bytes,
                     profile->vector_bytes == 16 ? "; -march=native may give wider ones" : "");
}

/* The sizes of the loops in a region's helpers are parameters only once those are inlined. */
static Program *with_helpers_inlined(const Session *session, const Work *work)
{
    const State *first = ((const Revision *)work->revisions->pdata[0])->state;
    g_autoptr(Call) call = call_of("inline");
    g_autoptr(State) inlined =
        call_transform(call) ? state_apply(first, (Cursor){0}, call, &session->config.machine, NULL)
                             : NULL;
    isl_ctx_reset_error(session->ctx);
    return program_ref(inlined ? inlined->program : work->program);
}

bool project_take_profile(Session *session, Application *application, Reply *reply,
                          GError **unsteady, GError **error)
{
    g_autoptr(GPtrArray) works = project_works(session);
    g_autoptr(GPtrArray) programs = list_of(program_unref);
    FOR_EACH (const Work, work, works)
        g_ptr_array_add(programs, with_helpers_inlined(session, work));
    if (session->progress)
        session->progress("building and running the program", session->progress_data);
    Profile *profile = profile_take(application, programs, unsteady, error);
    if (profile)
        adopt(session, profile, reply);
    return profile;
}

bool project_attach_profile(Session *session, const Source *file, Reply *reply, GError **error)
{
    g_autoptr(Profile) profile = profile_read(file, error);
    if (!profile)
        return false;
    project_follow_settings(session, reply->notices);
    g_autoptr(GPtrArray) works = project_works(session);
    unsigned unknown = 0;
    FOR_EACH (const Work, work, works)
        unknown += !profile_find(profile, work->program->region);
    if (unknown == works->len)
        return fail_as(error, ERROR_BAD_INPUT,
                       "%s is the profile of another program, or all regions have changed since",
                       file->name);
    if (unknown > 0)
        reply_notice(reply, "%u of %u regions are new or have changed since %s was taken", unknown,
                     works->len, file->name);
    adopt(session, g_steal_pointer(&profile), reply);
    project_show_profile(session, reply);
    return true;
}

char *project_profile_text(const Session *session, GError **error)
{
    return project_profile(session) ? profile_write(project_profile(session))
                                    : fail(error, "there is no profile; `profile` takes one");
}

static double predicted_seconds(const Session *session, const Program *program)
{
    g_autoptr(GArray) written = parameters_as_written(program, program->sizes);
    g_autoptr(isl_set) allowed = parameters_allowed(program, program->original, written, NULL);
    double seconds = 0;
    if (allowed && program->has_accesses && program->original->leaves <= MOST_PRICED_LEAVES) {
        g_autoptr(GArray) sizes = sizes_at_scale(program, copy(allowed), COMMON_SIZE);
        seconds = cost_seconds(program, program->original, &session->config.machine, sizes);
    }
    isl_ctx_reset_error(session->ctx);
    return isfinite(seconds) ? seconds : 0;
}

static double measured_seconds(const Session *session, const Work *work)
{
    const RegionProfile *region = work_profile(session, work);
    return region ? region->own_seconds : 0;
}

/* A region whose calls are brief counts in its callers too, and those are the place to work on. */
static int by_share(gconstpointer first, gconstpointer second)
{
    if (((const RankedWork *)first)->is_brief != ((const RankedWork *)second)->is_brief)
        return ((const RankedWork *)first)->is_brief ? 1 : -1;
    const double left = ((const RankedWork *)first)->share;
    const double right = ((const RankedWork *)second)->share;
    return (left < right) - (left > right);
}

GArray *works_by_share(const Session *session, bool of_all_files)
{
    const Profile *profile = project_profile(session);
    g_autoptr(GArray) files = project_files(session);
    GArray *ranked = array_of(sizeof(RankedWork), NULL);
    double total = 0;
    FOR_ITEMS (const OpenFile, file, files)
        for (guint k = 0; (of_all_files || file->works == session->works) && k < file->works->len;
             k++) {
            Work *work = file->works->pdata[k];
            const RegionProfile *region = work_profile(session, work);
            const RankedWork next = {work, k + 1,
                                     profile ? measured_seconds(session, work)
                                             : predicted_seconds(session, work->program),
                                     region && region_is_brief(region)};
            g_array_append_val(ranked, next);
            total += next.share;
        }
    total = profile ? profile->seconds : total;
    FOR_ITEMS (RankedWork, each, ranked)
        each->share = total > 0 ? each->share / total : 0;
    g_array_sort(ranked, by_share);
    return ranked;
}

char *work_title(const Session *session, const Work *work)
{
    g_autoptr(GArray) files = project_files(session);
    g_autofree char *name = g_path_get_basename(work->program->region->file->name);
    return files->len > 1 ? g_strconcat(name, ": ", work->program->title, NULL)
                          : g_strdup(work->program->title);
}

static json_t *json_of_region(const RankedWork *ranked, const RegionProfile *region)
{
    const Program *program = ranked->work->program;
    return json_pack("{so si so so sI sf sf sf sI so}", "file",
                     json_text(program->region->file->name), "number", ranked->number, "title",
                     json_text(program->title), "function", json_text(region->function), "line",
                     (json_int_t)region->line, "share", ranked->share, "seconds", region->seconds,
                     "own_seconds", region->own_seconds, "calls", (json_int_t)region->calls,
                     "parameters", json_settings(region->sizes));
}

static void print_row(const Session *session, const RankedWork *ranked, const RegionProfile *region,
                      Document *out)
{
    g_autofree char *title = work_title(session, ranked->work);
    g_autofree char *time = seconds_text(region->own_seconds);
    g_autofree char *sizes = settings_format(region->sizes, "=", " ");
    document_print(out, ranked->work == session->work ? STYLE_STRONG : STYLE_PLAIN,
                   "%5.1f%% %9s %9ld %3u  %s", 100 * ranked->share, time, region->calls,
                   ranked->number, title);
    document_addf(out, STYLE_DIM, "%s%s%s", *sizes ? " · " : "", sizes,
                  region_is_brief(region) ? " · also counted in its callers" : "");
}

void project_show_profile(Session *session, Reply *reply)
{
    g_autoptr(GArray) ranked = works_by_share(session, true);
    FOR_ITEMS (const RankedWork, each, ranked)
        if (each->share > 0) {
            project_go_to(session, each->work);
            break;
        }
    json_t *list = json_array();
    double inside = 0;
    unsigned rows = 0;
    document_print(reply->output, STYLE_STRONG, "%6s %9s %9s  %s", "share", "time", "calls",
                   "region");
    FOR_ITEMS (const RankedWork, each, ranked) {
        const RegionProfile *region = work_profile(session, each->work);
        if (!region)
            continue;
        json_array_append_new(list, json_of_region(each, region));
        inside += each->is_brief ? 0 : each->share;
        if (each->share >= LEAST_SHOWN_SHARE && rows < MOST_ROWS) {
            print_row(session, each, region, reply->output);
            rows++;
        }
    }
    g_autofree char *time = seconds_text(project_profile(session)->seconds);
    document_print(reply->output, STYLE_PLAIN, "the program ran for %s, %.0f%% of it in regions",
                   time, 100 * fmin(inside, 1));
    if (rows < ranked->len)
        document_addf(reply->output, STYLE_DIM, "; %u more had little or none", ranked->len - rows);
    reply_set(reply, "seconds", json_real(project_profile(session)->seconds));
    reply_set(reply, "regions", list);
}
