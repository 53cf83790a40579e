/* The registers and buffers that generated code declares, as C. */
#include "render/code/printer.h"

#include <math.h>

/* Larger buffers go on the heap: the stack of an OpenMP thread can be small. */
enum { MOST_STACK_BYTES = 32 << 10, ALIGNMENT = 64 };

static bool has_copies(const Code *code, G_GNUC_UNUSED void *data)
{
    return code->is_copy;
}

bool may_hold_registers(const Printer *printer, const Code *loop)
{
    return !printer->options->calls && printer->program->environment && loop->depth != LANE &&
           (printer->lowered->tree->reassociated || printer->lowered->packs ||
            (printer->lowered->tree->features & (HAS_COPIES | HAS_CONCURRENT) &&
             body_any(loop->body, has_copies, NULL)));
}

static char *first_value(Printer *printer, const Register *held, bool is_shared)
{
    if (held->reduction)
        return g_strdup(*held->reduction == '*' ? "1" : *held->reduction == '&' ? "~0" : "0");
    g_autofree char *element = element_text(printer, &held->element, held->lanes);
    /* Without `volatile`, gcc often loads a shared vector again for each use. */
    if (is_shared && held->lanes && element_is_contiguous(&held->element))
        return g_strconcat("*(volatile ", element + strlen("*("), NULL);
    return g_steal_pointer(&element);
}

static void load_register(Printer *printer, size_t node, const Register *found, bool is_shared)
{
    Register held = *found;
    g_autofree char *wanted =
        g_strdup_printf("%s%s%u", held.element.array->spelling, "_r", printer->registers->len);
    held.name = ((Register *)found)->name = printer_fresh_name(printer, wanted);
    g_autofree char *value = first_value(printer, &held, is_shared);
    /* Subscripts that use a local integer may be written without it. */
    const Array *array = held.element.array;
    const bool may_be_unused = printer->is_for_file && array->is_local &&
                               array->element.kind != TYPE_FLOAT && !held.is_written;
    printer_line(printer, node, "%s%s%s %s = %s;", may_be_unused ? "__attribute__((unused)) " : "",
                 held.is_written ? "" : "const ",
                 held.lanes ? vector_type(printer, held.element.array, held.lanes)
                            : held.element.array->element_text,
                 held.name, value);
    g_ptr_array_ref(held.element.index);
    g_array_append_val(printer->registers, held);
}

static void store_registers(Printer *printer, size_t node, const GArray *found)
{
    g_array_set_size(printer->registers, printer->registers->len - found->len);
    FOR_ITEMS (const Register, held, found) {
        g_autofree char *target =
            held->is_written ? element_text(printer, &held->element, held->lanes) : NULL;
        if (target && held->reduction && (printer->threaded || printer->in_simd))
            print_pragma(printer, node, "atomic");
        if (target)
            printer_line(printer, node, "%s %s= %s;", target,
                         held->reduction ? held->reduction : "", held->name);
    }
}

static bool is_code(const Code *code, void *wanted)
{
    return code == wanted;
}

void print_sharing(Printer *printer, const Code *loop, const GArray *shared)
{
    printer->level++;
    FOR_EACH (Code, code, loop->body) {
        FOR_ITEMS (const Register, held, shared)
            if (held->first == code || body_any(code->body, is_code, (void *)held->first) ||
                body_any(code->otherwise, is_code, (void *)held->first))
                load_register(printer, code_origin(code), held, true);
        print_code(printer, code, false);
    }
    g_array_set_size(printer->registers, printer->registers->len - shared->len);
    printer->level--;
}

void print_loop(Printer *printer, const Code *loop, bool may_declare)
{
    const size_t node = code_origin(loop);
    const bool may_hold = may_hold_registers(printer, loop);
    g_autoptr(Expr) guard = NULL;
    g_autoptr(GArray) held =
        !may_hold ? registers_new()
        : has_pragma(printer, loop)
            ? registers_reduced(printer->lowered, loop, &guard)
            : registers_across(printer->lowered, printer->path, loop, printer->registers, &guard);
    g_autofree char *condition = guard ? integer_text(printer, guard) : NULL;
    g_autofree char *header = guard ? g_strdup_printf("if (%s)", condition) : g_strdup("");
    const bool own_block = held->len > 0 && (guard || !may_declare);
    if (own_block)
        open_block(printer, node, header);
    FOR_ITEMS (const Register, each, held)
        load_register(printer, node, each, false);
    print_plain_loop(printer, loop, held, may_hold);
    store_registers(printer, node, held);
    if (own_block)
        close_block(printer, node);
}

static char *extents_text(Printer *printer, const Array *buffer, guint first, double *bytes)
{
    GString *out = g_string_new("");
    *bytes = buffer->element.bytes;
    for (guint k = first; k < buffer->extents->len; k++) {
        const Expr *extent = buffer->extents->pdata[k];
        g_autofree char *text = integer_text(printer, extent);
        g_string_append_printf(out, "[%s]", text);
        *bytes *= extent->kind == EXPR_NUMBER ? (double)extent->number : INFINITY;
    }
    return g_string_free(out, false);
}

typedef struct {
    const Lowered *lowered;
    const Array *buffer;
} Reader;

static bool reads_buffer(const Code *code, void *data)
{
    const Reader *reader = data;
    const Statement *statement =
        code->kind == CODE_CALL ? lowered_statement(reader->lowered, code->statement) : NULL;
    for (guint k = 0; statement && k < statement->accesses->len; k++) {
        const Access *access = statement_access(statement, k);
        g_auto(Element) element = element_of(reader->lowered, code, access);
        if (access->reads && !access->writes && element.array == reader->buffer)
            return true;
    }
    return false;
}

/* What keeps a compiler from warning of a buffer that this copy of its code does not read. An
 * integer or a pointer may have been needed only by subscripts that are now written without it. */
static const char *unused_attribute(const Printer *printer, const Code *mark, const Array *buffer)
{
    const bool may_be_index = buffer->is_local && buffer->element.kind != TYPE_FLOAT;
    return printer->is_for_file && (may_be_index || !body_any(mark->body, reads_buffer,
                                                              &(Reader){printer->lowered, buffer}))
               ? "__attribute__((unused)) "
               : "";
}

static void print_heap_buffer(Printer *printer, const Code *mark, const Array *buffer,
                              const char *extents)
{
    const size_t node = code_origin(mark);
    double ignored = 0;
    g_autofree char *rows = extents_text(printer, buffer, 1, &ignored);
    g_autofree char *wanted = g_strconcat(buffer->spelling, "_memory", NULL);
    const char *memory = printer_fresh_name(printer, wanted);
    printer_line(printer, node, "char *%s = __builtin_malloc(sizeof(%s%s) + %d);", memory,
                 buffer->element_text, extents, ALIGNMENT);
    printer_line(printer, node, "if (!%s)\n%s__builtin_abort();", memory, printer->step);
    printer_line(printer, node, "%s%s (*restrict %s)%s = (void *)(%s + (-(unsigned long)%s & %d));",
                 unused_attribute(printer, mark, buffer), buffer->element_text, buffer->spelling,
                 rows, memory, memory, ALIGNMENT - 1);
    print_body(printer, mark->body, true);
    printer_line(printer, node, "__builtin_free(%s);", memory);
}

/* Whether the first statement under the mark is the declaration that the source had. */
static bool declares_itself(const Printer *printer, const Code *mark, const Array *buffer)
{
    const Code *first = mark->body->len ? mark->body->pdata[0] : NULL;
    const Statement *statement = first && first->kind == CODE_CALL
                                     ? lowered_statement(printer->lowered, first->statement)
                                     : NULL;
    return statement && statement->declares && statement->declares->variable == buffer->variable &&
           buffer->rank == 0 &&
           !expr_mentions(statement->body->operands[1], EXPR_NAME, buffer->variable);
}

/* Whether the source has the same array on the stack. */
static bool is_as_declared(const Printer *printer, const Array *buffer)
{
    FOR_EACH (const Array, array, printer->program->arrays)
        if (array->variable == buffer->variable)
            return array->is_local && array->extents->len == buffer->rank;
    return false;
}

void print_buffer(Printer *printer, const Code *mark, const Array *buffer)
{
    double bytes = 0;
    g_autofree char *extents = extents_text(printer, buffer, 0, &bytes);
    if (mark->lanes)
        g_ptr_array_add(printer->vector_buffers, (gpointer)buffer);
    if (declares_itself(printer, mark, buffer)) {
        print_call(printer, mark->body->pdata[0], unused_attribute(printer, mark, buffer));
        for (guint k = 1; k < mark->body->len; k++)
            print_code(printer, mark->body->pdata[k], k + 1 == mark->body->len);
    } else if (bytes > MOST_STACK_BYTES && buffer->rank > 0 && !is_as_declared(printer, buffer)) {
        print_heap_buffer(printer, mark, buffer, extents);
    } else {
        /* Compilers cannot follow the conditions under which a scalar is set, and would warn. */
        const bool is_cleared = printer->is_for_file && buffer->rank == 0;
        printer_line(
            printer, code_origin(mark), "%s%s %s%s%s%s;", unused_attribute(printer, mark, buffer),
            mark->lanes ? vector_type(printer, buffer, mark->lanes) : buffer->element_text,
            buffer->spelling, extents, buffer->is_local ? "" : " __attribute__((aligned(64)))",
            !is_cleared                                          ? ""
            : mark->lanes || buffer->element.kind == TYPE_RECORD ? " = {0}"
                                                                 : " = 0");
        print_body(printer, mark->body, true);
    }
    g_ptr_array_remove(printer->vector_buffers, (gpointer)buffer);
}
