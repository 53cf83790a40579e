/* The half of a test program that depends on the region: its file, with the region once more in a
 * function that the driver can call. */
#include "run/harness.h"

#include "base/notation.h"
#include "run/harness_cxx.h"

/* The labels keep C++ from changing the names, also inside a namespace. */
static const char SHARED_WITH_DRIVER[] =
    "extern volatile int pleach_fell_back __asm__(\"pleach_fell_back\");\n"
    "extern const int pleach_parameter_count __asm__(\"pleach_parameter_count\");\n"
    "extern const int pleach_variable_count __asm__(\"pleach_variable_count\");\n"
    "extern const long pleach_slots[][5] __asm__(\"pleach_slots\");\n"
    "void pleach_copy(int, void *, unsigned long, int) __asm__(\"pleach_copy\");\n"
    "void pleach_make_vector(int, void *, unsigned long) __asm__(\"pleach_make_vector\");\n"
    "void pleach_shapes(const long *, long (*)[2]) __asm__(\"pleach_shapes\");\n"
    "void pleach_constants(void) __asm__(\"pleach_constants\");\n"
    "void pleach_run(const long *, void **) __asm__(\"pleach_run\");\n";

/* The pieces of that function, and of those beside it. */
typedef struct {
    GString *signature, *arguments;
    GString *outside; /* Runs before the call, where the file's own names are not hidden. */
    GString *before, *fields, *after;
    GString *shapes, *slots, *constants;
} Pieces;

static const char *element_type(const Variable *variable)
{
    return type_is_number(variable->element) && !strchr(variable->element.spelling, '(')
               ? variable->element.spelling
               : variable->element_text;
}

static bool is_name(const char *spelling)
{
    return identifier_length(spelling) == strlen(spelling);
}

/* Whether the driver gives the parameter its value under its own name. */
static bool is_passed(const Harness *harness, const Parameter *parameter)
{
    const Variable *variable = environment_variable(harness->program->environment, parameter->name);
    return parameter->formula ? harness->is_exact && parameter->formula->count == 0
                              : is_name(parameter->spelling) && !(variable && variable->is_field);
}

static const char *passed_name(const Parameter *parameter)
{
    return is_name(parameter->spelling) ? parameter->spelling : parameter->name;
}

static void add_parameter(const Harness *harness, const Pieces *pieces, guint position)
{
    const Parameter *parameter = &g_array_index(harness->program->parameters, Parameter, position);
    const Variable *variable = environment_variable(harness->program->environment, parameter->name);
    const char *type = strchr(parameter->type.spelling, '(') ? "long" : parameter->type.spelling;
    g_autofree char *value = g_strdup_printf("pleach_parameters[%u]", position);
    if (is_passed(harness, parameter)) {
        g_string_append_printf(pieces->signature, ", %s %s", type, passed_name(parameter));
        g_string_append_printf(pieces->arguments, ", %s", value);
        g_string_append_printf(pieces->shapes, "%s %s = %s;\n", type, passed_name(parameter),
                               value);
    } else if (!parameter->formula && variable && harness->program->language == LANGUAGE_CXX) {
        cxx_set_number(pieces->fields, variable, value);
        cxx_release(pieces->after, variable);
    } else if (!parameter->formula) {
        g_string_append_printf(pieces->fields, "*(%s *)&%s = %s;\n", type, parameter->spelling,
                               value);
    }
    if (variable && variable->is_global && !variable->is_external && !variable->is_constant)
        g_string_append_printf(pieces->outside, "%s = %s;\n", parameter->spelling, value);
}

static bool has_fixed_size(const Variable *variable)
{
    FOR_EACH (const char, dimension, variable->dimensions)
        if (!variable->is_array || !*dimension || dimension[strspn(dimension, G_CSET_DIGITS)])
            return false;
    return !variable->is_field && !variable->is_external;
}

static void append_dimensions(GString *out, const Variable *variable, guint first)
{
    for (guint k = first; k < variable->dimensions->len; k++)
        g_string_append_printf(out, "[%s]", (const char *)variable->dimensions->pdata[k]);
}

static void append_copy(GString *out, const Variable *variable, guint position, bool inwards)
{
    const char *object = variable->place ? variable->place : variable->spelling;
    g_string_append_printf(out, "pleach_copy(%u, (void *)&%s, sizeof %s, %d);\n", position, object,
                           object, inwards);
}

/* For comparing, a global or an array is a real one, as functions and `sizeof` expect. */
static void add_real_variable(const Pieces *pieces, const Variable *variable, guint position)
{
    if (!variable->is_global) {
        g_string_append_printf(pieces->before, "%s%s %s", has_fixed_size(variable) ? "static " : "",
                               element_type(variable), variable->spelling);
        append_dimensions(pieces->before, variable, 0);
        g_string_append(pieces->before, ";\n");
    }
    if (!(variable->is_global && variable->is_constant)) {
        append_copy(pieces->before, variable, position, true);
        append_copy(pieces->after, variable, position, false);
    }
}

/* "double (*NAME)[n]": the type of a pointer to an input's rows, around a name that may be "". */
static char *pointer_text(const Variable *variable, const char *name)
{
    const guint tables = (guint)variable_tables(variable);
    g_autofree char *stars = g_strnfill(tables + 1, '*');
    GString *text = g_string_new("");
    g_string_printf(text, "%s (%s%s)", element_type(variable), stars, name);
    append_dimensions(text, variable, tables + 1);
    return g_string_free(text, false);
}

/* A scalar is passed by its address, under another name. */
static void add_passed_variable(const Harness *harness, const Pieces *pieces, guint position)
{
    const Variable *variable = harness->inputs->pdata[position];
    const bool is_scalar = variable->dimensions->len == 0;
    const bool is_distinct = variable->is_restricted || (variable->is_array && variable->is_global);
    const bool is_stored = variable->is_field || !is_name(variable->spelling);
    g_autofree char *name = is_scalar || is_stored ? g_strdup_printf("pleach_%u", position)
                                                   : g_strdup(variable->spelling);
    g_autofree char *qualified = g_strconcat(is_distinct ? "__restrict " : "", name, NULL);
    g_autofree char *declaration = pointer_text(variable, qualified);
    g_autofree char *type = pointer_text(variable, "");
    g_string_append_printf(pieces->signature, ", %s", declaration);
    if (type_is_stream(variable->type))
        g_string_append(pieces->arguments, ", stdout");
    else if (harness->program->language == LANGUAGE_CXX)
        g_string_append_printf(pieces->arguments, ", (%s)pleach_variables[%u]", type, position);
    else
        g_string_append_printf(pieces->arguments, ", pleach_variables[%u]", position);
    if (is_scalar && is_stored)
        g_string_append_printf(pieces->before,
                               variable->is_constant ? "(void)%s, (void)%s;\n" : "%s = *%s;\n",
                               variable->spelling, name);
    else if (is_scalar && !variable->is_declared)
        g_string_append_printf(pieces->before, "%s %s = *%s;\n", element_type(variable),
                               variable->spelling, name);
    if (is_scalar && variable->is_live)
        g_string_append_printf(pieces->after, "*%s = %s;\n", name, variable->spelling);
    if (!is_scalar && is_stored && !variable->is_array &&
        harness->program->language == LANGUAGE_CXX) {
        if (same_text(variable->container, "vector") && variable_tables(variable) > 0)
            g_string_append_printf(pieces->fields,
                                   "pleach_make_vector(%u, (void *)&%s, sizeof *%s);\n", position,
                                   variable->place, variable->spelling);
        else
            cxx_set_pointer(pieces->fields, harness->program, variable, name);
        cxx_release(pieces->after, variable);
    } else if (variable->is_field && !variable->is_array)
        g_string_append_printf(pieces->fields, "__builtin_memcpy((void *)&%s, &%s, sizeof %s);\n",
                               variable->spelling, name, name);
}

/* As the driver knows it. */
static char slot_kind(TypeKind kind)
{
    switch (kind) {
    case TYPE_FLOAT:
        return 'f';
    case TYPE_BOOL:
        return 'b';
    case TYPE_UNSIGNED:
        return 'u';
    default:
        return 'i';
    }
}

static bool is_in_clause(const Program *program, const char *spelling)
{
    FOR_EACH (const ThreadDirective, directive, program->environment->directives)
        FOR_ITEMS (const SharedItem, item, directive->items)
            if (item->name == spelling && item->sharing != SHARING_SHARED)
                return true;
    return false;
}

/* Threads copy an array, which a pointer to it cannot stand for. */
static bool is_real(const Harness *harness, const Variable *variable)
{
    const bool is_local_array = variable->is_array && !variable->is_declared && !variable->is_field;
    if (variable->is_private || is_in_clause(harness->program, variable->spelling))
        return variable->is_global ? has_fixed_size(variable) : is_local_array;
    return harness->is_exact && (variable->is_global || is_local_array) && has_fixed_size(variable);
}

static void add_input(const Harness *harness, const Pieces *pieces, guint position)
{
    const Variable *variable = harness->inputs->pdata[position];
    if (cxx_is_object(harness->program, variable))
        cxx_bind_object(pieces->before, variable, position);
    else if (is_real(harness, variable))
        add_real_variable(pieces, variable, position);
    else
        add_passed_variable(harness, pieces, position);
    if (variable->is_global && variable->is_constant && has_fixed_size(variable))
        append_copy(pieces->constants, variable, position, false);
    const unsigned bytes = MAX(variable->element.bytes, 1);
    g_string_append_printf(pieces->shapes, "pleach_sizes[%u][0] = %u, pleach_sizes[%u][1] = %uL",
                           position, bytes, position, bytes);
    for (guint k = 1 + (guint)variable_tables(variable); k < variable->dimensions->len; k++)
        g_string_append_printf(pieces->shapes, " * (long)(%s)",
                               (const char *)variable->dimensions->pdata[k]);
    g_string_append(pieces->shapes, ";\n");
    FOR_ITEMS (const Slot, slot, variable->slots)
        if (type_is_number(slot->type))
            g_string_append_printf(pieces->slots, "{%u, %ld, %ld, %u, '%c'},\n", position,
                                   slot->offset, slot->count, slot->type.bytes,
                                   slot_kind(slot->type.kind));
}

static bool is_known(const Program *program, const char *spelling)
{
    FOR_ITEMS (const Variable, variable, program->environment->variables)
        if (variable->spelling == spelling)
            return true;
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        if (parameter->spelling == spelling)
            return true;
    return false;
}

/* A clause may name variables that the loops do not use. */
static void declare_unused_items(GString *out, const Program *program)
{
    g_autoptr(GHashTable) declared = pointer_table(NULL);
    FOR_EACH (const ThreadDirective, directive, program->environment->directives)
        FOR_ITEMS (const SharedItem, item, directive->items)
            if (!is_known(program, item->name) && g_hash_table_add(declared, (gpointer)item->name))
                g_string_append_printf(out, "int %s = 0;\n", item->name);
}

char *harness_in_team(const Program *program, const char *region)
{
    GString *out = g_string_new("");
    declare_unused_items(out, program);
    if (!program->environment->is_in_team)
        return g_string_free(g_string_append(out, region), false);
    g_string_append(out, "#pragma omp parallel");
    bool shares_scratch = false;
    FOR_ITEMS (const Variable, variable, program->environment->variables) {
        if (!variable->is_private || variable->is_global || variable->is_field ||
            variable->is_declared || !variable_is_input(program, variable))
            continue;
        g_string_append_printf(out, " firstprivate(%s)", variable->spelling);
        /* The driver makes only one block of memory for a pointer that each thread has its own of.
         */
        shares_scratch |=
            variable->dimensions->len > 0 && !variable->is_array && variable->is_written;
    }
    g_string_append_printf(out, "%s\n{\n%s\n}\n", shares_scratch ? " num_threads(1)" : "", region);
    return g_string_free(out, false);
}

/* In C++ the region's own function goes to `in_place`. */
static void append_functions(GString *out, GString *in_place, const Harness *harness,
                             const char *region)
{
    g_autoptr(GString) signature =
        g_string_new("const long *pleach_parameters, void **pleach_variables");
    g_autoptr(GString) arguments = g_string_new("pleach_parameters, pleach_variables");
    g_autoptr(GString) outside = g_string_new("");
    g_autoptr(GString) before = g_string_new("");
    g_autoptr(GString) fields = g_string_new("");
    g_autoptr(GString) after = g_string_new("");
    g_autoptr(GString) shapes = g_string_new("");
    g_autoptr(GString) slots = g_string_new("");
    g_autoptr(GString) constants = g_string_new("");
    const Pieces pieces = {signature, arguments, outside, before,   fields,
                           after,     shapes,    slots,   constants};
    /* A field is reached through those that it lies in, so the pointers are set first. */
    g_autoptr(GString) pointers = g_string_new("");
    for (guint k = 0; k < harness->program->parameters->len; k++)
        add_parameter(harness, &pieces, k);
    Pieces for_inputs = pieces;
    for_inputs.fields = pointers;
    for (guint k = 0; k < harness->inputs->len; k++)
        add_input(harness, &for_inputs, k);
    g_string_append_printf(
        out,
        "%s"
        "const int pleach_parameter_count = %u, pleach_variable_count = %u;\n"
        "const long pleach_slots[][5] = {\n%s{-1}};\n"
        "void pleach_shapes(const long *pleach_parameters, long (*pleach_sizes)[2])\n{\n%s}\n"
        "void pleach_constants(void)\n{\n%s}\n",
        in_place ? "" : SHARED_WITH_DRIVER, harness->program->parameters->len, harness->inputs->len,
        slots->str, shapes->str, constants->str);
    g_autofree char *function = g_strdup_printf(
        "void pleach_region(%s)\n{\n%s%s%s%s\n%s\n%s}\n", signature->str, before->str,
        pointers->str, fields->str, harness->program->region->prelude->str, region, after->str);
    if (in_place) {
        cxx_append_class(in_place, harness, function, outside->str, arguments->str);
        g_string_append(out, CXX_ENTRY);
        return;
    }
    g_string_append_printf(
        out,
        "__attribute__((noinline)) static %s"
        "void pleach_run(const long *pleach_parameters, void **pleach_variables)\n{\n"
        "%spleach_region(%s);\n}\n",
        function, outside->str, arguments->str);
}

static void append_macro_changes(GString *out, const Harness *harness, bool hiding)
{
    FOR_ITEMS (const Parameter, parameter, harness->program->parameters) {
        if (!parameter->formula || !is_passed(harness, parameter))
            continue;
        const char *name = passed_name(parameter);
        g_string_append_printf(out, "#pragma %s_macro(\"%s\")\n", hiding ? "push" : "pop", name);
        if (hiding)
            g_string_append_printf(out, "#undef %s\n", name);
    }
}

/* The class stands before the region, and the rest of the test program at the end of the file. */
static char *cxx_source(const Harness *harness, const char *text, const char *region)
{
    const Region *own = harness->program->region;
    const char *rest = own->file->text + own->span.start;
    g_autoptr(GString) last = g_string_new("\n");
    GString *out = g_string_new("#define main pleach_unused_main\n");
    g_string_append_printf(out, "%s%s%.*s\n%s", SHARED_WITH_DRIVER, CXX_PRELUDE, (int)(rest - text),
                           text, own->needs_block ? "{\n" : "");
    append_macro_changes(out, harness, true);
    append_macro_changes(last, harness, true);
    g_autofree char *in_team = harness_in_team(harness->program, region);
    append_functions(last, out, harness, in_team);
    append_macro_changes(out, harness, false);
    g_string_append_printf(out, "%.*s\n%s%s%s", (int)(own->span.end - own->span.start), rest,
                           own->needs_block ? "}\n" : "", own->file->text + own->span.end,
                           last->str);
    return g_string_free(out, false);
}

char *harness_source(const Harness *harness, const char *region)
{
    const Region *own = harness->program->region;
    const char *text =
        own->file->text + (g_str_has_prefix(own->file->text, "\xef\xbb\xbf") ? 3 : 0);
    const char *rest = own->file->text + own->function_span.end;
    if (harness->program->language == LANGUAGE_CXX)
        return cxx_source(harness, text, region);
    /* The functions go right after the region's own, where all that it can see is declared. */
    GString *out =
        g_string_append_len(g_string_new("#define main pleach_unused_main\n"), text, rest - text);
    g_string_append_printf(out, "\n%s", own->surroundings->str);
    append_macro_changes(out, harness, true);
    g_autofree char *in_team = harness_in_team(harness->program, region);
    append_functions(out, NULL, harness, in_team);
    append_macro_changes(out, harness, false);
    return g_string_free(g_string_append(out, rest), false);
}
