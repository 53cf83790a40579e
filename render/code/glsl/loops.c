/* Loops, tests, sections and barriers, for a shader and for the description of the host. */
#include "render/code/glsl/shader_printer.h"

void shader_line(ShaderPrinter *printer, size_t node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) lines = g_strsplit(*text ? text : "\n", "\n", -1);
    for (char **line = lines; *line && (*text || line == lines); line++) {
        document_line(printer->out, node, LINE_CODE);
        document_addf(printer->out, STYLE_PLAIN, "%*s%s", **line ? 2 * (int)printer->level : 0, "",
                      *line);
    }
}

/* A backslash would continue the comment on the next line. */
char *glsl_comment(const char *text)
{
    g_autofree char *line = g_strdelimit(printable(text), "\\\n", ' ');
    return g_strconcat("// ", line, NULL);
}

size_t shader_origin(const ShaderPrinter *printer, const Code *code)
{
    const Shaders *shaders = printer->shaders;
    const Node *node = code->node;
    if (node && node->origin && shaders->lowered->tree != shaders->arranged)
        node = node_descend(shaders->arranged, node->origin - 1);
    return node && node->origin ? node->origin - 1 : 0;
}

/* The elements that an invocation can keep in variables throughout a loop. */
static GArray *held_across(const ShaderPrinter *printer, const Code *loop, Expr **guard)
{
    return printer->section && !printer->section->is_copy && loop->start &&
                   printer->program->environment && printer->mode != SHADERS_TRACED
               ? old_registers_across(printer->shaders->lowered, printer->path, loop,
                                      printer->registers, guard)
               : registers_new();
}

static bool is_one_call(const ShaderPrinter *printer, const Code *call)
{
    const Statement *statement = lowered_statement(printer->shaders->lowered, call->statement);
    if (!statement || printer->mode == SHADERS_TRACED || !printer->program->environment)
        return printer->mode != SHADERS_TRACED;
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->outlet)
            return false;
    return statement->body->kind < EXPR_BLOCK && !statement->declares;
}

/* Whether the body is sure to be printed as one statement that declares nothing. */
static bool is_one_statement(const ShaderPrinter *printer, const GPtrArray *body)
{
    const Code *only = body->len == 1 ? body->pdata[0] : NULL;
    if (!only || only->kind == CODE_LET)
        return false;
    if (only->kind == CODE_MARK)
        return mark_starts_grid(only->node);
    if (only->kind != CODE_FOR)
        return only->kind == CODE_CALL ? is_one_call(printer, only) : !only->otherwise;
    g_autoptr(Expr) guard = NULL;
    g_autoptr(GArray) held = held_across(printer, only, &guard);
    return held->len == 0;
}

static void print_nested(ShaderPrinter *printer, const GPtrArray *body, bool is_last)
{
    const guint scope = printer->scope->len;
    printer->level++;
    print_codes(printer, body, is_last);
    printer->level--;
    g_ptr_array_set_size(printer->scope, (gint)scope);
}

/* The header of a loop or test and its body. Gives whether a brace is left open. */
static bool print_headed(ShaderPrinter *printer, const Code *code, const char *header, bool is_last)
{
    g_ptr_array_add(printer->path, (gpointer)code);
    const bool braced = code->otherwise || !is_one_statement(printer, code->body);
    shader_line(printer, shader_origin(printer, code), "%s%s", header, braced ? " {" : "");
    print_nested(printer, code->body, is_last);
    g_ptr_array_remove_index(printer->path, printer->path->len - 1);
    return braced;
}

static void print_if(ShaderPrinter *printer, const Code *code, bool is_last)
{
    const size_t node = shader_origin(printer, code);
    g_autofree char *condition = glsl_test_text(printer, code->condition);
    g_autofree char *header = g_strdup_printf("if (%s)", condition);
    const bool braced = print_headed(printer, code, header, is_last);
    if (code->otherwise) {
        shader_line(printer, node, "} else {");
        print_nested(printer, code->otherwise, is_last);
    }
    if (braced)
        shader_line(printer, node, "}");
}

/* Gives the declaration of a loop's counter. */
static char *declare_counter(ShaderPrinter *printer, const Code *loop)
{
    g_autofree char *start = glsl_integer_text(printer, loop->start, 0);
    printer->counters[loop->depth] = names_declare(printer, loop->loop ? loop->loop->name : "c");
    return g_strdup_printf("int %s = %s", printer->counters[loop->depth], start);
}

static void print_let(ShaderPrinter *printer, const Code *let, bool is_last)
{
    g_autofree char *declaration = declare_counter(printer, let);
    shader_line(printer, shader_origin(printer, let), "%s%s;", let->is_split ? "" : "const ",
                declaration);
    g_ptr_array_add(printer->path, (gpointer)let);
    print_codes(printer, let->body, is_last);
    g_ptr_array_remove_index(printer->path, printer->path->len - 1);
    printer->counters[let->depth] = NULL;
}

static void print_loop(ShaderPrinter *printer, const Code *loop)
{
    const guint scope = printer->scope->len;
    const char *outer = printer->counters[loop->depth];
    g_autofree char *declaration = loop->start ? declare_counter(printer, loop) : g_strdup("");
    g_autofree char *condition = glsl_test_text(printer, loop->condition);
    g_autofree char *step =
        loop->step == 1 ? g_strdup("++") : g_strdup_printf(" += %ld", loop->step);
    g_autofree char *header = g_strdup_printf("for (%s; %s; %s%s)", declaration, condition,
                                              printer->counters[loop->depth], step);
    if (print_headed(printer, loop, header, false))
        shader_line(printer, shader_origin(printer, loop), "}");
    g_ptr_array_set_size(printer->scope, (gint)scope);
    printer->counters[loop->depth] = outer;
}

static void load_register(ShaderPrinter *printer, size_t node, Register *held)
{
    const Array *array = held->element.array;
    printer->statement = lowered_statement(printer->shaders->lowered, held->first->statement);
    g_autoptr(Expr) element = exact_element(printer, &held->element, false);
    printer->statement = NULL;
    g_autofree char *value = expr_format(element);
    g_autofree char *wanted = g_strdup_printf("%s_r%u", array->name, printer->registers->len);
    held->name = names_declare(printer, wanted);
    shader_line(printer, node, "%s%s %s = %s;",
                held->is_written ? precision_of(array->element) : "const ",
                glsl_type(printer, array->element), held->name, value);
    g_ptr_array_ref(held->element.index);
    g_array_append_vals(printer->registers, held, 1);
}

/* A loop, between the loads and stores of the elements that are held across it. */
static void print_holding(ShaderPrinter *printer, const Code *loop)
{
    const size_t node = shader_origin(printer, loop);
    g_autoptr(Expr) guard = NULL;
    g_autoptr(GArray) registers = held_across(printer, loop, &guard);
    g_autofree char *condition = guard ? glsl_test_text(printer, guard) : NULL;
    if (guard)
        shader_line(printer, node, "if (%s) {", condition);
    printer->level += guard != NULL;
    FOR_ITEMS (Register, held, registers)
        load_register(printer, node, held);
    print_loop(printer, loop);
    g_array_set_size(printer->registers, printer->registers->len - registers->len);
    FOR_ITEMS (const Register, held, registers) {
        g_autoptr(Expr) element =
            held->is_written ? exact_element(printer, &held->element, true) : NULL;
        g_autofree char *target = element ? expr_format(element) : NULL;
        if (target)
            shader_line(printer, node, "%s = %s;", target, held->name);
    }
    printer->level -= guard != NULL;
    if (guard)
        shader_line(printer, node, "}");
}

static void print_buffer(ShaderPrinter *printer, const Code *mark, const Array *buffer,
                         bool is_last)
{
    const char *type = printer->mode == SHADERS_TRACED ? NULL : glsl_type(printer, buffer->element);
    const Storage *storage = type ? storage_declare(printer, buffer) : NULL;
    const bool is_for_group =
        storage && (storage->kind == STORAGE_SHARED || storage->kind == STORAGE_GROUP_SLICES);
    const bool declares = storage && storage->kind == STORAGE_PRIVATE;
    /* isl may have made several copies of the mark in one block. */
    const bool is_again = declares && g_ptr_array_find(printer->scope, storage->name, NULL);
    if (declares && !is_again) {
        g_autofree char *dimensions = storage_dimensions(storage);
        g_ptr_array_add(printer->scope, (gpointer)storage->name);
        shader_line(printer, shader_origin(printer, mark), "%s%s %s%s;",
                    precision_of(buffer->element), type, storage->name, dimensions);
    }
    printer->group_storages += is_for_group;
    print_codes(printer, mark->body, is_last);
    printer->group_storages -= is_for_group;
}

static void declare_invocation(ShaderPrinter *printer, size_t node, const Section *section,
                               unsigned axis)
{
    g_autofree char *local = g_strdup_printf("local_%c", "xyz"[axis]);
    const char *name =
        names_declare(printer, section->is_value[axis] ? section->loops[axis] : local);
    g_autoptr(GString) line = g_string_new("");
    if (section->is_value[axis])
        g_string_printf(
            line, "%s + ",
            (const char *)g_hash_table_lookup(printer->axes, axis_parameter(GPU_GROUP, axis)));
    if (section->is_value[axis] && section->steps[axis] > 1)
        g_string_append_printf(line, "%ld * ", section->steps[axis]);
    shader_line(printer, node, "const int %s = %sint(gl_LocalInvocationID.%c);", name, line->str,
                "xyz"[axis]);
    g_hash_table_insert(printer->axes, (gpointer)axis_parameter(GPU_INVOCATION, axis),
                        (gpointer)name);
}

static void print_section(ShaderPrinter *printer, const Code *mark, const Section *section,
                          bool is_alone)
{
    const size_t node = shader_origin(printer, mark);
    const guint scope = printer->scope->len;
    g_autoptr(GString) idle = g_string_new("");
    for (unsigned axis = 0; axis < AXES; axis++)
        if (!section->loops[axis] && printer->kernel->grid->size[axis] > 1)
            g_string_append_printf(idle, "%sgl_LocalInvocationID.%c == 0", idle->len ? " && " : "",
                                   "xyz"[axis]);
    const bool has_block = idle->len > 0 || !is_alone;
    if (has_block)
        shader_line(printer, node, idle->len ? "if (%s) {" : "%s{", idle->str);
    printer->level += has_block;
    for (unsigned axis = AXES; axis-- > 0;)
        if (section->loops[axis])
            declare_invocation(printer, node, section, axis);
    printer->section = section;
    print_codes(printer, mark->body, true);
    printer->section = NULL;
    for (unsigned axis = 0; axis < AXES; axis++)
        g_hash_table_remove(printer->axes, axis_parameter(GPU_INVOCATION, axis));
    printer->level -= has_block;
    if (has_block) {
        shader_line(printer, node, "}");
        g_ptr_array_set_size(printer->scope, (gint)scope);
    }
}

static bool starts_by_copying_in(const ShaderPrinter *printer, const Code *code)
{
    for (; code && code->kind == CODE_MARK; code = code->body->len ? code->body->pdata[0] : NULL)
        if (bound_section(&printer->shaders->bound, code->node))
            return bound_section(&printer->shaders->bound, code->node)->is_copy_in;
    return false;
}

/* After the last section too if the group shares memory, since it may go on to another tile. */
static void print_barrier(ShaderPrinter *printer, const Code *mark, const Code *next, bool is_last)
{
    const unsigned *size = printer->kernel->grid->size;
    if ((is_last && !printer->group_storages) || size[0] * size[1] * size[2] == 1 ||
        (starts_by_copying_in(printer, mark) && starts_by_copying_in(printer, next)))
        return;
    printer->has_barrier = true;
    shader_line(printer, shader_origin(printer, mark), "groupMemoryBarrier();\nbarrier();%s",
                printer->mode == SHADERS_TRACED ? "\npleach_barriers++;" : "");
}

static void print_mark(ShaderPrinter *printer, const GPtrArray *body, guint position, bool is_last)
{
    const Shaders *shaders = printer->shaders;
    const Code *mark = body->pdata[position];
    const Array *buffer = lowered_buffer(shaders->lowered, mark->node);
    const Grid *grid = bound_grid(&shaders->bound, mark->node);
    const Section *section = bound_section(&shaders->bound, mark->node);
    if (buffer) {
        print_buffer(printer, mark, buffer, is_last);
    } else if (grid) {
        print_dispatch(printer, mark, grid);
    } else if (section) {
        print_section(printer, mark, section, is_last && body->len == 1);
        print_barrier(printer, mark, position + 1 < body->len ? body->pdata[position + 1] : NULL,
                      is_last);
    } else {
        g_autofree char *comment = glsl_comment(mark->node->mark);
        shader_line(printer, shader_origin(printer, mark), "%s", comment);
        print_codes(printer, mark->body, is_last);
    }
}

void print_codes(ShaderPrinter *printer, const GPtrArray *body, bool is_last)
{
    for (guint k = 0; k < body->len; k++) {
        const Code *code = body->pdata[k];
        const bool ends = is_last && k + 1 == body->len;
        if (code->kind == CODE_MARK)
            print_mark(printer, body, k, ends);
        else if (code->kind == CODE_IF)
            print_if(printer, code, ends);
        else if (code->kind == CODE_CALL)
            print_statement(printer, code);
        else if (code->kind == CODE_FOR)
            print_holding(printer, code);
        else
            print_let(printer, code, ends);
    }
}
