/* The list of a file's loop nests: those that can be edited, hottest first, and the others. */
#include "session/commands/regions.h"

#include "session/project/project.h"
#include "tree/environment.h"
#include "tree/region.h"

static json_t *json_of_obstacle(const GError *reason)
{
    const Location *place = reason ? error_location(reason) : NULL;
    if (!place)
        return json_null();
    return json_pack("{so sI sI}", "message", json_text(reason->message), "line",
                     (json_int_t)source_line_of(place->source, place->offset), "column",
                     (json_int_t)location_column(place));
}

static const GError *limit_of(const Program *program)
{
    return program->environment ? program->environment->limit : NULL;
}

static json_t *list_work(const Session *session, const RankedWork *ranked, bool has_shares,
                         Reply *reply)
{
    const Program *program = ranked->work->program;
    const bool is_open = ranked->work == session->work;
    const char *title = program->title ? program->title : session->file->name;
    g_autoptr(GPtrArray) edits = work_path(ranked->work);
    document_print(reply->output, is_open ? STYLE_STRONG : STYLE_PLAIN, "%s %u  %s",
                   is_open ? "▸" : " ", ranked->number, title);
    document_addf(reply->output, STYLE_DIM, " · %u statement%s · %u edit%s",
                  program->statements->len, program->statements->len == 1 ? "" : "s", edits->len,
                  edits->len == 1 ? "" : "s");
    if (has_shares)
        document_addf(reply->output, STYLE_DIM, " · %s%.0f%%",
                      project_profile(session) ? "" : "about ", 100 * ranked->share);
    if (limit_of(program))
        document_add(reply->output, STYLE_DIM, " · open in part");
    return json_pack("{si so sb so so}", "number", ranked->number, "title", json_text(title),
                     "open", is_open, "share", has_shares ? json_real(ranked->share) : json_null(),
                     "obstacle", json_of_obstacle(limit_of(program)));
}

static json_t *list_closed(const Session *session, const ClosedNest *nest, Reply *reply)
{
    g_autofree char *title =
        g_strdup_printf("%s, line %zu", nest->function,
                        source_line_of(session->work->program->region->file, nest->span.start));
    document_print(reply->output, STYLE_DIM, "  -  %s · closed", title);
    return json_pack("{sn so sb sn so}", "number", "title", json_text(title), "open", false,
                     "share", "obstacle", json_of_obstacle(nest->reason));
}

static void explain(const GError *reason, Reply *reply)
{
    g_autofree char *text = error_format(reason);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    for (size_t k = 0; lines[k]; k++)
        document_print(reply->output, k == 0 ? STYLE_PLAIN : STYLE_DIM, "%s", lines[k]);
}

static GArray *listed_works(const Session *session, bool by_share)
{
    if (by_share)
        return works_by_share(session, false);
    GArray *works = array_of(sizeof(RankedWork), NULL);
    for (guint k = 0; k < session->works->len; k++)
        g_array_append_val(works,
                           ((RankedWork){.work = session->works->pdata[k], .number = k + 1}));
    return works;
}

void list_regions(const Session *session, Reply *reply)
{
    const Environment *environment = session->work->program->environment;
    const bool has_shares = session->work->program->region && session->works->len > 1;
    g_autoptr(GArray) works = listed_works(session, has_shares);
    g_autoptr(GArray) closed = environment && environment->closed_nests
                                   ? g_array_ref(environment->closed_nests)
                                   : closed_nests_new();
    json_t *list = json_array();
    FOR_ITEMS (const RankedWork, ranked, works)
        json_array_append_new(list, list_work(session, ranked, has_shares, reply));
    FOR_ITEMS (const ClosedNest, nest, closed)
        json_array_append_new(list, list_closed(session, nest, reply));
    FOR_ITEMS (const RankedWork, ranked, works)
        if (limit_of(ranked->work->program))
            explain(limit_of(ranked->work->program), reply);
    FOR_ITEMS (const ClosedNest, nest, closed)
        explain(nest->reason, reply);
    reply_set(reply, "regions", list);
}
