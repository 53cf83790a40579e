#include "session/session.h"

#include "session/examples.h"
#include "session/forecast.h"
#include "session/lessons/lesson.h"
#include "session/project/project.h"
#include "session/view.h"
#include "tree/analysis/expansion.h"

Session *session_new(void)
{
    Session *session = g_new(Session, 1);
    *session = (Session){.ctx = context_new(),
                         .flags = list_of(g_free),
                         .variables = text_table(g_free),
                         .definitions = text_table(g_free),
                         .config = config_default(),
                         .attachments = list_of(g_free),
                         .works = list_of(work_free),
                         .generator = generator_new(),
                         .codes = g_queue_new(),
                         .hints = hints_new(),
                         .plot = {.parameters = settings_new(), .view.step = -1},
                         .width = 100};
    formulas_remember(session->ctx);
    return session;
}

static void copy_variable(gpointer name, gpointer value, gpointer variables)
{
    g_hash_table_insert(variables, g_strdup(name), g_strdup(value));
}

Session *session_like(const Session *session)
{
    Session *other = session_new();
    other->config = session->config;
    other->watchdog = session->watchdog;
    g_hash_table_foreach(session->variables, copy_variable, other->variables);
    FOR_EACH (const char, flag, session->flags)
        g_ptr_array_add(other->flags, g_strdup(flag));
    return other;
}

void session_forget_refusal(Session *session)
{
    g_clear_pointer(&session->unhinted, call_free);
    g_array_set_size(session->hints, 0);
    g_clear_pointer(&session->witness, witness_unref);
}

static void close_input(Session *session)
{
    session_forget_refusal(session);
    views_forget(session);
    if (session->project)
        session->project_free(g_steal_pointer(&session->project));
    g_ptr_array_set_size(session->works, 0);
    g_ptr_array_set_size(session->attachments, 0);
    g_clear_pointer(&session->loaded, source_unref);
    g_clear_pointer(&session->file, source_unref);
    g_clear_pointer(&session->input, g_free);
    session->work = NULL;
}

void session_free(Session *session)
{
    g_clear_pointer(&session->lesson, lesson_free);
    close_input(session);
    generator_free(session->generator);
    g_queue_free(session->codes);
    g_array_unref(session->hints);
    g_array_unref(session->plot.parameters);
    g_ptr_array_unref(session->works);
    g_ptr_array_unref(session->attachments);
    g_ptr_array_unref(session->flags);
    g_hash_table_unref(session->variables);
    g_hash_table_unref(session->definitions);
    formulas_forget(session->ctx);
    isl_ctx_free(session->ctx);
    g_free(session);
}

static unsigned deepest_statement(const Program *program)
{
    unsigned depth = 0;
    FOR_EACH (const Statement, statement, program->statements)
        depth = MAX(depth, statement->arity);
    return depth;
}

static Work *work_opened(const Program *program, const Source *file, unsigned position,
                         Resumption *resumption)
{
    if (!resumption->tree) {
        Work *work = work_new(state_new(program, program->original));
        work->provenance = provenance_new(file, position);
        return work;
    }
    Work *work = work_new(
        state_for(program, &(State){.tree = resumption->tree, .renaming = resumption->renaming}));
    work->provenance = resumption->provenance;
    resumption->provenance.texts = NULL;
    return work;
}

Reading session_reading(const Session *session)
{
    return (Reading){.ctx = session->ctx,
                     .flags = session->flags,
                     .compiler = session->config.toolchain.compiler,
                     .build_flags = session->config.toolchain.flags,
                     .read_code = read_c};
}

bool session_open(Session *session, const char *path, const Source *file, GPtrArray *notices,
                  GError **error)
{
    const Reading reading = session_reading(session);
    g_auto(Resumption) resumption = {0};
    g_autoptr(GPtrArray) programs = formats_resume(&reading, file, &resumption, error);
    isl_ctx_reset_error(session->ctx);
    if (!programs)
        return false;
    char *input = g_strdup(path);
    Source *bytes = source_ref(file);
    close_input(session);
    session->input = input;
    session->file = bytes;
    session->loaded = source_ref(bytes);
    session->plot.expression = NULL;
    session->plot.size = session->plot.window = 0;
    g_array_set_size(session->plot.parameters, 0);
    session->plot.view = (PlotView){.step = -1};
    guint chosen = 0;
    for (guint k = 0; k < programs->len; k++) {
        const Program *program = programs->pdata[k];
        g_ptr_array_add(session->works, work_opened(program, file, k, &resumption));
        /* In a C file the deepest nest is most likely the kernel. */
        if (program->region &&
            deepest_statement(program) > deepest_statement(programs->pdata[chosen]))
            chosen = k;
    }
    session->work = session->works->pdata[chosen];
    const Program *program = session->work->program;
    if (notices && programs->len > 1)
        g_ptr_array_add(
            notices,
            g_strdup_printf("%s has %u %s, and number %u is open (%s); `region` lists them",
                            file->name, programs->len, program->region ? "regions" : "trees",
                            chosen + 1, program->title ? program->title : program->format));
    for (guint k = 0; notices && k < program->notices->len; k++)
        g_ptr_array_add(notices, g_strdup(program->notices->pdata[k]));
    return true;
}

bool session_load(Session *session, const char *path, GPtrArray *notices, GError **error)
{
    g_autoptr(Source) file = input_read(path, error);
    return file && session_open(session, path, file, notices, error);
}

static GPtrArray *works_for(const Session *session, const GPtrArray *programs, GError **error)
{
    g_autoptr(GPtrArray) works = list_of(work_free);
    bool has_edits = false;
    FOR_EACH (const Work, work, session->works)
        has_edits |= work_revision_count(work) > 1;
    if (has_edits && programs->len != session->works->len)
        return fail(error, "it now has other regions");
    for (guint k = 0; k < programs->len; k++) {
        const Program *program = programs->pdata[k];
        Work *work = work_opened(program, session->loaded, k, &(Resumption){0});
        g_ptr_array_add(works, work);
        if (programs->len == session->works->len &&
            !work_replay(work, session->works->pdata[k], &session->config.machine, error))
            return NULL;
    }
    return g_steal_pointer(&works);
}

void session_follow_reading(Session *session, const Reading *before, GPtrArray *notices)
{
    const Reading now = session_reading(session);
    if (!session->work || !session->work->program->region ||
        (same_text(now.compiler, before->compiler) &&
         same_text(now.build_flags, before->build_flags)))
        return;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) programs = formats_read(&now, session->loaded, &failure);
    g_autoptr(GPtrArray) works = programs ? works_for(session, programs, &failure) : NULL;
    isl_ctx_reset_error(session->ctx);
    if (!works) {
        g_ptr_array_add(notices, g_strdup_printf("%s stays as it was read before this setting: %s",
                                                 session->file->name, failure->message));
        return;
    }
    guint position = 0;
    g_ptr_array_find(session->works, session->work, &position);
    session_forget_refusal(session);
    views_forget(session);
    g_ptr_array_set_size(session->works, 0);
    g_ptr_array_extend_and_steal(session->works, g_steal_pointer(&works));
    session->work = session->works->pdata[MIN(position, session->works->len - 1)];
}

bool session_rebase(Session *session, const Program *program, GError **error)
{
    Work *old = session->work;
    g_autoptr(Work) work = work_rebased(old, program, error);
    if (!work)
        return false;
    guint position = 0;
    g_ptr_array_find(session->works, old, &position);
    session_forget_refusal(session);
    views_forget(session);
    work_free(session->work);
    session->works->pdata[position] = session->work = g_steal_pointer(&work);
    return true;
}

const Program *session_program(const Session *session)
{
    return program_for(session->work->program, session_state(session)->tree);
}

Place *session_place(const Session *session)
{
    return place_at(session_state(session)->tree, session->work->cursor.node);
}

void session_commit(Session *session, const State *state, const char *command)
{
    Work *work = session->work;
    Revision *parent = work->current;
    parent->redo = work_add(work, parent, state, command);
    work_move_to(work, parent->redo);
    work->cursor = state->cursor;
    session_forget_refusal(session);
}

void session_checkout(Session *session, Revision *revision)
{
    work_move_to(session->work, revision);
    session->work->cursor = revision->state->cursor;
    for (; revision->parent && revision->parent->number == revision->parent_number;
         revision = revision->parent)
        revision->parent->redo = revision;
    session_forget_refusal(session);
}

Revision *session_revision(Session *session, size_t number, GError **error)
{
    return work_revision(session->work, number, &session->config.machine, error);
}

Revision *session_parent(Session *session, const Revision *revision, GError **error)
{
    return revision->parent ? session_revision(session, revision->parent_number, error) : NULL;
}

void session_tidy(Session *session)
{
    if (session->work && !session->lesson)
        work_page_out(session->work);
}

void session_catch_up_hints(Session *session)
{
    g_autoptr(Call) call = g_steal_pointer(&session->unhinted);
    if (!call)
        return;
    g_array_unref(session->hints);
    session->hints = hints_after_refusal(session_state(session), session->unhinted_cursor, call,
                                         session->witness, &session->config.machine);
    forecast_rank_hints(session, session->hints);
    isl_ctx_reset_error(session->ctx);
}

bool session_has_unsaved_edits(const Session *session)
{
    return project_has_unsaved_edits(session);
}

bool session_would_lose_edits(const Session *session)
{
    return session->is_interactive && session_has_unsaved_edits(session) &&
           !input_is_example(session->input);
}

Experiment session_experiment(const Session *session, const GArray *given)
{
    return (Experiment){.program = session_program(session),
                        .generator = session->generator,
                        .options = session->config.print,
                        .toolchain = session->config.toolchain,
                        .given = given,
                        .seen = work_seen_sizes(session, session->work),
                        .progress = session->progress,
                        .data = session->progress_data};
}
