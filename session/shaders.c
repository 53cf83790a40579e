#include "session/shaders.h"

#include "formats/formats.h"
#include "render/code/c_code.h"
#include "render/code/cuda/cuda.h"
#include "render/code/glsl/shaders.h"
#include "tree/analysis/expansion.h"
#include "tree/region.h"

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

static Shaders *shaders_of(Session *session, const State *state, const char *stem, GError **error)
{
    return shaders_new(session->generator, state->program, state->meaning, SHADERS_PLAIN, stem,
                       error);
}

Document *shaders_code(Session *session, const State *state, GError **error)
{
    if (session->config.toolchain.device == DEVICE_CUDA) {
        g_autoptr(Cuda) cuda =
            cuda_new(session->generator, state->program, state->meaning, "pleach_launcher", error);
        return cuda ? document_ref(cuda->text) : NULL;
    }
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

/* The two files of a program with CUDA, as they grow region by region. */
typedef struct {
    GString *kernels, *declarations;
    GPtrArray *regions, *texts;
} CudaFiles;

/* Programs link the launchers of several files, so each has its file's name in its own. */
static char *launcher_name(const char *stem, guint position)
{
    g_autofree char *base = g_path_get_basename(stem);
    return g_strdup_printf(
        "pleach_%s_%u", g_strcanon(base, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_'), position);
}

static bool add_region(Session *session, const Work *work, const char *stem, CudaFiles *files,
                       GError **error)
{
    const Node *tree = work->current->state->meaning;
    const Program *program = work->current->state->program;
    CodeOptions options = session->config.print;
    g_autoptr(Cuda) cuda = NULL;
    if (tree->features & HAS_KERNEL) {
        g_autofree char *name = launcher_name(stem, files->regions->len + 1);
        if (!(cuda = cuda_new(session->generator, program, tree, name, error)))
            return false;
        g_string_append_printf(files->kernels, "\n%s", cuda->text->text->str);
        g_string_append(files->declarations, cuda->declaration);
        options.offload = cuda->call;
    }
    char *text = work->current->parent ? c_region(session->generator, program_for(program, tree),
                                                  tree, &options, error)
                                       : NULL;
    g_ptr_array_add(files->regions, program->region);
    g_ptr_array_add(files->texts, text);
    return text || !work->current->parent;
}

static bool save_cuda(Session *session, const char *path, Reply *reply, GError **error)
{
    const Program *program = session_state(session)->program;
    if (!program->region)
        return fail(error, "only a C program can be saved with CUDA; `code` shows the kernels");
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".cu"));
    g_autofree char *host_path =
        g_strconcat(stem, program->language == LANGUAGE_CXX ? ".host.cpp" : ".host.c", NULL);
    if (same_file(session->input, host_path))
        return fail_as(error, ERROR_WOULD_LOSE, "this would replace %s; save under another name",
                       host_path);
    g_autoptr(GString) kernels = g_string_new(cuda_runtime());
    g_autoptr(GString) declarations = g_string_new("");
    g_autoptr(GPtrArray) regions = g_ptr_array_new();
    g_autoptr(GPtrArray) texts = list_of(g_free);
    FOR_EACH (const Work, work, session->works)
        if (!add_region(session, work, stem, &(CudaFiles){kernels, declarations, regions, texts},
                        error))
            return false;
    if (declarations->len == 0)
        return fail(error, "there are no kernels to save; `gpu` maps loops to them");
    g_autofree char *source =
        c_write((const Region *const *)regions->pdata, (char *const *)texts->pdata, texts->len);
    g_autoptr(GString) host = g_string_new(source);
    g_string_insert(host,
                    g_str_has_prefix(source, BYTE_ORDER_MARK) ? (gssize)strlen(BYTE_ORDER_MARK) : 0,
                    declarations->str);
    if (!file_save(path, kernels->str, kernels->len, error) ||
        !file_save(host_path, host->str, host->len, error))
        return false;
    reply_set(reply, "files", json_pack("[oo]", json_text(path), json_text(host_path)));
    FOR_EACH (const Work, work, session->works)
        if (work->current->state->verdict.kind == VERDICT_ILLEGAL)
            reply_notice(reply, "what was saved is illegal; `check` says why");
    if (session->is_interactive)
        reply_notice(reply, "saved; `nvcc -O3 -arch=native %s %s` builds the program", path,
                     host_path);
    return true;
}

bool shaders_save(Session *session, const char *path, Reply *reply, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(lower, ".cu"))
        return save_cuda(session, path, reply, error);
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
