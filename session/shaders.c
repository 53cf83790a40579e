#include "session/shaders.h"

#include "formats/formats.h"
#include "render/code/glsl/shaders.h"

static Shaders *shaders_of(Session *session, const State *state, const char *stem, GError **error)
{
    return shaders_new(session->generator, state->program, state->meaning, SHADERS_PLAIN, stem,
                       error);
}

Document *shaders_code(Session *session, const State *state, GError **error)
{
    static const char stem[] = "kernel";
    g_autoptr(Shaders) shaders = shaders_of(session, state, stem, error);
    if (!shaders)
        return NULL;
    Document *code = document_new();
    for (guint k = 0; k < shaders->texts->len; k++) {
        const Document *text = shaders->texts->pdata[k];
        const size_t node = document_at(text, 0)->node;
        g_autofree char *name = kernel_file_name(shaders, stem, k);
        document_line(code, node, LINE_CODE);
        document_addf(code, STYLE_PLAIN, "// %s", name);
        document_append(code, text);
        document_line(code, node, LINE_CODE);
    }
    document_append(code, shaders->description);
    return code;
}

static bool save_document(const char *path, const Document *document, json_t *files, GError **error)
{
    json_array_append_new(files, json_text(path));
    return file_save(path, document->text->str, document->text->len, error);
}

bool shaders_save(Session *session, const char *path, Reply *reply, GError **error)
{
    const State *state = session_state(session);
    if (!(state->meaning->features & HAS_KERNEL))
        return fail(error, "there are no shaders to save; `gpu` maps loops to them");
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".comp"));
    const char *own_name = strrchr(stem, '/') ? strrchr(stem, '/') + 1 : stem;
    g_autoptr(Shaders) shaders = shaders_of(session, state, own_name, error);
    if (!shaders)
        return false;
    json_t *files = json_array();
    reply_set(reply, "files", files);
    for (guint k = 0; k < shaders->texts->len; k++) {
        g_autofree char *name = kernel_file_name(shaders, stem, k);
        if (!save_document(name, shaders->texts->pdata[k], files, error))
            return false;
    }
    g_autofree char *description = g_strconcat(stem, ".comp.txt", NULL);
    if (!save_document(description, shaders->description, files, error))
        return false;
    if (state->verdict.kind == VERDICT_ILLEGAL)
        reply_notice(reply, "what was saved is illegal; `check` says why");
    if (!state->program->environment)
        reply_notice(reply, "only C input has the types that bodies need, so each statement is an "
                            "empty function to fill in");
    if (session->is_interactive)
        reply_notice(reply, "saved %u shader%s, and %s for the host", shaders->texts->len,
                     shaders->texts->len == 1 ? "" : "s", description);
    return true;
}
