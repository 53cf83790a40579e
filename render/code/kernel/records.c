/* C's structs. A kernel declares the fields that it names, and padding in place of the others: with
 * every number at a multiple of its size, std430 lays a struct out as C does. */
#include "render/code/kernel/kernel_printer.h"
#include "tree/region.h"

typedef struct {
    long variable;
    const char *name;
    Type type;
    long start, end; /* In bytes. */
} Field;

struct Record {
    Type type;
    const char *name;
    GArray *fields; /* By their starts. */
    GPtrArray *names;
    long alignment; /* 0 until it is printed. */
};

void record_free(Record *record)
{
    g_array_unref(record->fields);
    g_ptr_array_unref(record->names);
    g_free(record);
}

static Record *record_of(KernelPrinter *printer, Type type)
{
    FOR_EACH (Record, record, printer->records)
        if (record->type.spelling == type.spelling)
            return record;
    /* A struct without a tag is spelled with the place of its declaration. */
    const char *name =
        names_global(printer, type.spelling, strchr(type.spelling, '(') ? "record" : type.spelling);
    const Record record = {type, name, array_of(sizeof(Field), NULL), g_ptr_array_new(), 0};
    g_ptr_array_add(printer->records, g_memdup2(&record, sizeof record));
    return printer->records->pdata[printer->records->len - 1];
}

const char *record_name(KernelPrinter *printer, Type type)
{
    return record_of(printer, type)->name;
}

static long offset_of(const KernelPrinter *printer, const Expr *member)
{
    FOR_ITEMS (const Constant, offset, printer->program->environment->offsets)
        if (offset->variable == member->number)
            return offset->value;
    return -1;
}

const char *record_field(KernelPrinter *printer, Type type, const Expr *member)
{
    Record *record = record_of(printer, type);
    const long start = offset_of(printer, member);
    Field field = {member->number, NULL, member->type, start, start + constant_bytes(member->type)};
    bool fits = start >= 0 && field.end > start;
    guint position = 0;
    FOR_ITEMS (const Field, other, record->fields) {
        if (other->variable == field.variable)
            return other->name;
        fits &= other->end <= field.start || field.end <= other->start;
        position += other->start < field.start;
    }
    if (!fits) {
        expr_unref(cannot(printer, member,
                          "%s has no bit-fields, unions, or fields without a constant size",
                          printer->language->name));
        return member->text;
    }
    g_autofree char *name =
        g_strconcat(".", names_among(printer, record->names, member->text + 1), NULL);
    field.name = g_intern_string(name);
    g_array_insert_val(record->fields, position, field);
    return field.name;
}

/* Gives the alignment that it needs. */
static long add_padding(KernelPrinter *printer, GString *lines, const Record *record, long start,
                        long end)
{
    const unsigned width = (start | end | record->type.bytes) % sizeof(int) ? 1 : sizeof(int);
    if (start == end)
        return 1;
    g_string_append_printf(lines, "  %s pleach_%ld[%ld];\n",
                           kernel_type(printer, type_number(TYPE_UNSIGNED, width)), start,
                           (end - start) / width);
    return width;
}

/* Adds the declaration after those that it needs, and gives the struct's alignment. */
static long define_record(KernelPrinter *printer, Record *record, GString *out)
{
    if (record->alignment)
        return record->alignment;
    g_autoptr(GString) lines = g_string_new("");
    long end = 0;
    long misplaced = 0;
    long alignment = 1;
    FOR_ITEMS (const Field, field, record->fields) {
        const Type element = type_innermost(field->type);
        g_autofree char *dimensions = dimensions_of(field->type);
        const long own = element.kind == TYPE_RECORD
                             ? define_record(printer, record_of(printer, element), out)
                             : element.bytes;
        const long padding = add_padding(printer, lines, record, end, field->start);
        g_string_append_printf(lines, "  %s %s%s;\n", kernel_type(printer, element),
                               field->name + 1, dimensions);
        alignment = MAX(alignment, MAX(own, padding));
        misplaced |= field->start % own;
        end = field->end;
    }
    const long padding = add_padding(printer, lines, record, end, record->type.bytes);
    record->alignment = MAX(alignment, padding);
    if (misplaced || record->type.bytes % record->alignment != 0 || lines->len == 0)
        expr_unref(cannot(printer, NULL, "%s cannot lay out %s, which is packed or empty",
                          printer->language->name, record->type.spelling));
    g_string_append_printf(out, "\nstruct %s {\n%s};\n", record->name, lines->str);
    return record->alignment;
}

char *records_text(KernelPrinter *printer)
{
    GString *out = g_string_new("");
    for (guint k = 0; k < printer->records->len; k++)
        define_record(printer, printer->records->pdata[k], out);
    return g_string_free(out, false);
}
