#include "run/harness_cxx.h"

#include "base/notation.h"

/* Naming `done` is enough to have the class entered before the driver starts. */
const char CXX_PRELUDE[] =
    "static void (*pleach_entry)(const long *, void **);\n"
    "template <class T> struct pleach_entered { static bool done; };\n"
    "template <class T> __attribute__((used)) bool pleach_entered<T>::done =\n"
    "    (pleach_entry = T::pleach_start, true);\n"
    "template <class T> struct pleach_object { typedef T type; };\n"
    "template <class T> struct pleach_object<T &> { typedef T type; };\n"
    "template <class T> struct pleach_object<T &&> { typedef T type; };\n";
const char CXX_ENTRY[] = "void pleach_run(const long *pleach_parameters, void **pleach_variables)\n"
                         "{\npleach_entry(pleach_parameters, pleach_variables);\n}\n";

static bool is_this(const Variable *variable)
{
    return same_text(variable->spelling, "this");
}

static const char *object_name(const Variable *variable)
{
    return variable->place ? variable->place : variable->spelling;
}

bool cxx_is_object(const Program *program, const Variable *variable)
{
    const bool is_class = variable->type.kind == TYPE_RECORD || variable->place;
    return program->language == LANGUAGE_CXX && !variable->is_field && !variable->is_declared &&
           (variable->is_reference || is_class) && !(variable->is_global && variable->is_array);
}

typedef struct {
    const Environment *environment;
    GHashTable *visited;
} Search;

static bool is_opaque(const Expr *expr, const void *data)
{
    const Search *search = data;
    FOR_ITEMS (const CFunction, callee, search->environment->callees)
        if (expr->kind == EXPR_CALL && callee->name == expr->text)
            return g_hash_table_add(search->visited, (gpointer)callee) &&
                   expr_any(callee->body, is_opaque, data);
    return (expr->kind == EXPR_OTHER || expr->kind == EXPR_CALL) && expr->number == EFFECT_ANY;
}

bool cxx_check_inputs(const Program *program, GError **error)
{
    g_autoptr(GHashTable) visited = pointer_table(NULL);
    bool has_opaque = false;
    if (program->language != LANGUAGE_CXX)
        return true;
    FOR_EACH (const Statement, statement, program->statements)
        has_opaque |= statement->body && expr_any(statement->body, is_opaque,
                                                  &(Search){program->environment, visited});
    FOR_ITEMS (const Variable, variable, program->environment->variables) {
        const bool is_hollow = has_opaque && variable->element.kind == TYPE_RECORD;
        if (is_hollow || (variable->container && !same_text(variable->container, "vector") &&
                          variable_tables(variable) != 0))
            return fail_as(error, ERROR_NOT_APPLICABLE, "cannot make up the object %s",
                           object_name(variable));
    }
    return true;
}

/* A global is the real one, since functions may name it too. */
void cxx_bind_object(GString *out, const Variable *variable, guint position)
{
    if (!is_this(variable) && !variable->is_global)
        g_string_append_printf(out,
                               "pleach_type_%u &%s = *(pleach_type_%u *)pleach_variables[%u];\n",
                               position, object_name(variable), position, position);
}

/* libstdc++ and libc++ both start a container with its pointer, except for a valarray. A vector
 * then has its end, and a span its size. */
void cxx_set_pointer(GString *out, const Program *program, const Variable *variable,
                     const char *pointer)
{
    const char *storage = g_hash_table_lookup(program->region->references, variable->spelling);
    if (!variable->container && storage) {
        g_string_append_printf(out, "*(const void **)%s = %s;\n", storage, pointer);
        return;
    }
    const bool is_vector = same_text(variable->container, "vector");
    const int first = same_text(variable->container, "valarray");
    for (int word = first; word < first + (is_vector ? 3 : 1); word++)
        g_string_append_printf(
            out, "__builtin_memcpy((char *)&%s + %d * sizeof(void *), &%s, sizeof(void *));\n",
            object_name(variable), word, pointer);
}

void cxx_set_number(GString *out, const Variable *variable, const char *value)
{
    const char *object = object_name(variable);
    g_string_append(out, "{ ");
    if (same_text(variable->container, "vector"))
        g_string_append_printf(out,
                               "const void *pleach_value = %s.data() + %s; char *pleach_at = (char "
                               "*)&%s + sizeof(void *);",
                               object, value, object);
    else if (variable->container)
        g_string_append_printf(out,
                               "long pleach_value = %s; char *pleach_at = (char *)&%s + sizeof %s "
                               "- sizeof(long) * %d;",
                               value, object, object,
                               same_text(variable->container, "span") ? 1 : 2);
    else
        g_string_append_printf(out, "%s pleach_value = (%s)%s; char *pleach_at = (char *)&%s;",
                               variable->type.spelling, variable->type.spelling, value, object);
    /* A span whose size is in its type has no field for it. */
    if (same_text(variable->container, "span"))
        g_string_append_printf(out, " if (sizeof %s > sizeof(void *))", object);
    g_string_append(out, " __builtin_memcpy(pleach_at, &pleach_value, sizeof pleach_value); }\n");
}

void cxx_release(GString *out, const Variable *variable)
{
    if (variable->container)
        g_string_append_printf(out, "__builtin_memset((void *)&%s, 0, sizeof %s);\n",
                               object_name(variable), object_name(variable));
}

void cxx_append_class(GString *out, const Harness *harness, const char *function,
                      const char *before_call, const char *arguments)
{
    const char *instance = NULL;
    FOR_ITEMS (const Premise, premise, harness->program->region->premises)
        instance = premise->kind == PREMISE_INSTANCE ? premise->test : instance;
    g_autofree char *base = NULL;
    g_autofree char *object = NULL;
    g_string_append_printf(out, "%s%s%s{\n", instance ? "if constexpr (" : "",
                           instance ? instance : "", instance ? ") " : "");
    for (guint k = 0; k < harness->inputs->len; k++) {
        const Variable *variable = harness->inputs->pdata[k];
        if (is_this(variable)) {
            base = g_strconcat(": ", variable->element_text, NULL);
            object = g_strdup_printf("((pleach_host *)pleach_variables[%u])->", k);
        } else if (cxx_is_object(harness->program, variable)) {
            g_string_append_printf(
                out, "typedef typename pleach_object<decltype(%s)>::type pleach_type_%u;\n",
                object_name(variable), k);
        }
    }
    g_string_append_printf(
        out,
        "struct pleach_host %s {\n__attribute__((noinline)) %s%s"
        "static void pleach_start(const long *pleach_parameters, void **pleach_variables)\n"
        "{\n%s%spleach_region(%s);\n}\n};\n(void)&pleach_entered<pleach_host>::done;\n}\n",
        base ? base : "", base ? "" : "static ", function, before_call, object ? object : "",
        arguments);
}
