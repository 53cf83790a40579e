/* Loops, tests, sections and barriers, for a shader and for the description of the host. */
#include "render/code/glsl/shader_printer.h"

void writer_line(Writer *writer, size_t node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) lines = g_strsplit(*text ? text : "\n", "\n", -1);
    for (char **line = lines; *line && (*text || line == lines); line++) {
        document_line(writer->out, node, LINE_CODE);
        document_addf(writer->out, STYLE_PLAIN, "%*s%s", **line ? 2 * (int)writer->level : 0, "",
                      *line);
    }
}

/* A backslash would continue the comment on the next line. */
char *glsl_comment(const char *text)
{
    g_autofree char *line = g_strdelimit(printable(text), "\\\n", ' ');
    return g_strconcat("// ", line, NULL);
}

size_t writer_origin(const Writer *writer, const Code *code)
{
    const Shaders *shaders = writer->shaders;
    const Node *node = code->node;
    if (node && node->origin && shaders->lowered->tree != shaders->arranged)
        node = node_descend(shaders->arranged, node->origin - 1);
    return node && node->origin ? node->origin - 1 : 0;
}

/* The elements that an invocation can keep in variables throughout a loop. */
static GArray *held_across(const Writer *writer, const Code *loop, Expr **guard)
{
    return writer->section && !writer->section->is_copy && loop->start && writer->program->region &&
                   writer->mode != SHADERS_TRACED
               ? registers_across(writer->shaders->lowered, writer->path, loop, writer->registers,
                                  guard)
               : registers_new();
}

static bool is_one_call(const Writer *writer, const Code *call)
{
    const Statement *statement = lowered_statement(writer->shaders->lowered, call->statement);
    if (!statement || writer->mode == SHADERS_TRACED || !writer->program->region)
        return writer->mode != SHADERS_TRACED;
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->outlet)
            return false;
    return statement->body->kind < EXPR_BLOCK && !statement->declares;
}

/* Whether the body is sure to be printed as one statement that declares nothing. */
static bool is_one_statement(const Writer *writer, const GPtrArray *body)
{
    const Code *only = body->len == 1 ? body->pdata[0] : NULL;
    if (!only || only->kind == CODE_LET)
        return false;
    if (only->kind == CODE_MARK)
        return mark_starts_grid(only->node);
    if (only->kind != CODE_FOR)
        return only->kind == CODE_CALL ? is_one_call(writer, only) : !only->otherwise;
    g_autoptr(Expr) guard = NULL;
    g_autoptr(GArray) held = held_across(writer, only, &guard);
    return held->len == 0;
}

static void print_nested(Writer *writer, const GPtrArray *body, bool is_last)
{
    const guint scope = writer->scope->len;
    writer->level++;
    print_codes(writer, body, is_last);
    writer->level--;
    g_ptr_array_set_size(writer->scope, (gint)scope);
}

/* The header of a loop or test and its body. Gives whether a brace is left open. */
static bool print_headed(Writer *writer, const Code *code, const char *header, bool is_last)
{
    g_ptr_array_add(writer->path, (gpointer)code);
    const bool braced = code->otherwise || !is_one_statement(writer, code->body);
    writer_line(writer, writer_origin(writer, code), "%s%s", header, braced ? " {" : "");
    print_nested(writer, code->body, is_last);
    g_ptr_array_remove_index(writer->path, writer->path->len - 1);
    return braced;
}

static void print_if(Writer *writer, const Code *code, bool is_last)
{
    const size_t node = writer_origin(writer, code);
    g_autofree char *condition = glsl_test_text(writer, code->condition);
    g_autofree char *header = g_strdup_printf("if (%s)", condition);
    const bool braced = print_headed(writer, code, header, is_last);
    if (code->otherwise) {
        writer_line(writer, node, "} else {");
        print_nested(writer, code->otherwise, is_last);
    }
    if (braced)
        writer_line(writer, node, "}");
}

/* Gives the declaration of a loop's counter. */
static char *declare_counter(Writer *writer, const Code *loop)
{
    g_autofree char *start = glsl_integer_text(writer, loop->start, 0);
    writer->counters[loop->depth] = names_declare(writer, loop->loop ? loop->loop->name : "c");
    return g_strdup_printf("int %s = %s", writer->counters[loop->depth], start);
}

static void print_let(Writer *writer, const Code *let, bool is_last)
{
    g_autofree char *declaration = declare_counter(writer, let);
    writer_line(writer, writer_origin(writer, let), "%s%s;", let->is_split ? "" : "const ",
                declaration);
    g_ptr_array_add(writer->path, (gpointer)let);
    print_codes(writer, let->body, is_last);
    g_ptr_array_remove_index(writer->path, writer->path->len - 1);
    writer->counters[let->depth] = NULL;
}

static void print_loop(Writer *writer, const Code *loop)
{
    const guint scope = writer->scope->len;
    const char *outer = writer->counters[loop->depth];
    g_autofree char *declaration = loop->start ? declare_counter(writer, loop) : g_strdup("");
    g_autofree char *condition = glsl_test_text(writer, loop->condition);
    g_autofree char *step =
        loop->step == 1 ? g_strdup("++") : g_strdup_printf(" += %ld", loop->step);
    g_autofree char *header = g_strdup_printf("for (%s; %s; %s%s)", declaration, condition,
                                              writer->counters[loop->depth], step);
    if (print_headed(writer, loop, header, false))
        writer_line(writer, writer_origin(writer, loop), "}");
    g_ptr_array_set_size(writer->scope, (gint)scope);
    writer->counters[loop->depth] = outer;
}

static void load_register(Writer *writer, size_t node, Register *held)
{
    const Array *array = held->element.array;
    writer->statement = lowered_statement(writer->shaders->lowered, held->first->statement);
    g_autoptr(Expr) element = exact_element(writer, &held->element, false);
    writer->statement = NULL;
    g_autofree char *value = expr_format(element);
    g_autofree char *wanted = g_strdup_printf("%s_r%u", array->name, writer->registers->len);
    held->name = names_declare(writer, wanted);
    writer_line(writer, node, "%s%s %s = %s;",
                held->is_written ? precision_of(array->element) : "const ",
                glsl_type(writer, array->element), held->name, value);
    g_ptr_array_ref(held->element.index);
    g_array_append_vals(writer->registers, held, 1);
}

/* A loop, between the loads and stores of the elements that are held across it. */
static void print_holding(Writer *writer, const Code *loop)
{
    const size_t node = writer_origin(writer, loop);
    g_autoptr(Expr) guard = NULL;
    g_autoptr(GArray) registers = held_across(writer, loop, &guard);
    g_autofree char *condition = guard ? glsl_test_text(writer, guard) : NULL;
    if (guard)
        writer_line(writer, node, "if (%s) {", condition);
    writer->level += guard != NULL;
    FOR_ITEMS (Register, held, registers)
        load_register(writer, node, held);
    print_loop(writer, loop);
    g_array_set_size(writer->registers, writer->registers->len - registers->len);
    FOR_ITEMS (const Register, held, registers) {
        g_autoptr(Expr) element =
            held->is_written ? exact_element(writer, &held->element, true) : NULL;
        g_autofree char *target = element ? expr_format(element) : NULL;
        if (target)
            writer_line(writer, node, "%s = %s;", target, held->name);
    }
    writer->level -= guard != NULL;
    if (guard)
        writer_line(writer, node, "}");
}

static void print_buffer(Writer *writer, const Code *mark, const Array *buffer, bool is_last)
{
    const char *type = writer->mode == SHADERS_TRACED ? NULL : glsl_type(writer, buffer->element);
    const Storage *storage = type ? storage_declare(writer, buffer) : NULL;
    const bool is_for_group =
        storage && (storage->kind == STORAGE_SHARED || storage->kind == STORAGE_GROUP_SLICES);
    const bool declares = storage && storage->kind == STORAGE_PRIVATE;
    /* isl may have made several copies of the mark in one block. */
    const bool is_again = declares && g_ptr_array_find(writer->scope, storage->name, NULL);
    if (declares && !is_again) {
        g_autofree char *dimensions = storage_dimensions(storage);
        g_ptr_array_add(writer->scope, (gpointer)storage->name);
        writer_line(writer, writer_origin(writer, mark), "%s%s %s%s;",
                    precision_of(buffer->element), type, storage->name, dimensions);
    }
    writer->group_storages += is_for_group;
    print_codes(writer, mark->body, is_last);
    writer->group_storages -= is_for_group;
}

static void declare_invocation(Writer *writer, size_t node, const Section *section, unsigned axis)
{
    g_autofree char *local = g_strdup_printf("local_%c", "xyz"[axis]);
    const char *name =
        names_declare(writer, section->is_value[axis] ? section->loops[axis] : local);
    g_autoptr(GString) line = g_string_new("");
    if (section->is_value[axis])
        g_string_printf(
            line, "%s + ",
            (const char *)g_hash_table_lookup(writer->axes, axis_parameter(GPU_GROUP, axis)));
    if (section->is_value[axis] && section->steps[axis] > 1)
        g_string_append_printf(line, "%ld * ", section->steps[axis]);
    writer_line(writer, node, "const int %s = %sint(gl_LocalInvocationID.%c);", name, line->str,
                "xyz"[axis]);
    g_hash_table_insert(writer->axes, (gpointer)axis_parameter(GPU_INVOCATION, axis),
                        (gpointer)name);
}

static void print_section(Writer *writer, const Code *mark, const Section *section, bool is_alone)
{
    const size_t node = writer_origin(writer, mark);
    const guint scope = writer->scope->len;
    g_autoptr(GString) idle = g_string_new("");
    for (unsigned axis = 0; axis < AXES; axis++)
        if (!section->loops[axis] && writer->kernel->grid->size[axis] > 1)
            g_string_append_printf(idle, "%sgl_LocalInvocationID.%c == 0", idle->len ? " && " : "",
                                   "xyz"[axis]);
    const bool has_block = idle->len > 0 || !is_alone;
    if (has_block)
        writer_line(writer, node, idle->len ? "if (%s) {" : "%s{", idle->str);
    writer->level += has_block;
    for (unsigned axis = AXES; axis-- > 0;)
        if (section->loops[axis])
            declare_invocation(writer, node, section, axis);
    writer->section = section;
    print_codes(writer, mark->body, true);
    writer->section = NULL;
    for (unsigned axis = 0; axis < AXES; axis++)
        g_hash_table_remove(writer->axes, axis_parameter(GPU_INVOCATION, axis));
    writer->level -= has_block;
    if (has_block) {
        writer_line(writer, node, "}");
        g_ptr_array_set_size(writer->scope, (gint)scope);
    }
}

static bool starts_by_copying_in(const Writer *writer, const Code *code)
{
    for (; code && code->kind == CODE_MARK; code = code->body->len ? code->body->pdata[0] : NULL)
        if (bound_section(&writer->shaders->bound, code->node))
            return bound_section(&writer->shaders->bound, code->node)->is_copy_in;
    return false;
}

/* After the last section too if the group shares memory, since it may go on to another tile. */
static void print_barrier(Writer *writer, const Code *mark, const Code *next, bool is_last)
{
    const unsigned *size = writer->kernel->grid->size;
    if ((is_last && !writer->group_storages) || size[0] * size[1] * size[2] == 1 ||
        (starts_by_copying_in(writer, mark) && starts_by_copying_in(writer, next)))
        return;
    writer->has_barrier = true;
    writer_line(writer, writer_origin(writer, mark), "groupMemoryBarrier();\nbarrier();%s",
                writer->mode == SHADERS_TRACED ? "\npleach_barriers++;" : "");
}

static void print_mark(Writer *writer, const GPtrArray *body, guint position, bool is_last)
{
    const Shaders *shaders = writer->shaders;
    const Code *mark = body->pdata[position];
    const Array *buffer = lowered_buffer(shaders->lowered, mark->node);
    const Grid *grid = bound_grid(&shaders->bound, mark->node);
    const Section *section = bound_section(&shaders->bound, mark->node);
    if (buffer) {
        print_buffer(writer, mark, buffer, is_last);
    } else if (grid) {
        print_dispatch(writer, mark, grid);
    } else if (section) {
        print_section(writer, mark, section, is_last && body->len == 1);
        print_barrier(writer, mark, position + 1 < body->len ? body->pdata[position + 1] : NULL,
                      is_last);
    } else {
        g_autofree char *comment = glsl_comment(mark->node->mark);
        writer_line(writer, writer_origin(writer, mark), "%s", comment);
        print_codes(writer, mark->body, is_last);
    }
}

void print_codes(Writer *writer, const GPtrArray *body, bool is_last)
{
    for (guint k = 0; k < body->len; k++) {
        const Code *code = body->pdata[k];
        const bool ends = is_last && k + 1 == body->len;
        if (code->kind == CODE_MARK)
            print_mark(writer, body, k, ends);
        else if (code->kind == CODE_IF)
            print_if(writer, code, ends);
        else if (code->kind == CODE_CALL)
            print_statement(writer, code);
        else if (code->kind == CODE_FOR)
            print_holding(writer, code);
        else
            print_let(writer, code, ends);
    }
}
