/* The state of printing GLSL, shared by the files that do it. They translate to Expr whose names
 * and calls are GLSL's, since the two languages write operators and statements alike. */
#pragma once

#include "codegen/registers.h"
#include "render/code/glsl/shaders.h"

typedef struct Record Record;

typedef struct {
    Shaders *shaders;
    const Program *program;
    ShaderMode mode;
    const char *stem;
    GError *error; /* The first one. Printing goes on, with whatever stands in. */
    Document *out;
    unsigned level;

    GHashTable *globals; /* From each Array and each parameter's name to its name in GLSL. */
    GHashTable *taken;   /* Those names. */
    GPtrArray *scope;    /* The other names that are visible. */
    const char *counters[COUNTER_COUNT];
    GHashTable *axes;   /* From the parameter of a mapped loop to its name, where it is visible. */
    GPtrArray *records; /* Those that the current text uses. */
    GPtrArray *path;    /* The Code around the current one whose conditions hold there. */

    /* In a kernel. */
    GArray *registers;
    Kernel *kernel;
    const Section *section;
    unsigned group_storages; /* How many of the buffers around here the group shares. */
    bool has_barrier;
    GPtrArray *extensions;
    GHashTable *functions; /* The signatures of those in `definitions`. */
    GString *definitions;

    /* In a statement. */
    const Code *call;
    const Statement *statement;
    const Expr *body;      /* Its own, or that of a function that it calls. */
    GHashTable *internals; /* From the variables that it declares to their names. */
} ShaderPrinter;

/* `precise` keeps a driver from fusing or reordering the operations that lead to a variable. */
static inline const char *precision_of(Type type)
{
    return type.kind == TYPE_FLOAT || type.kind == TYPE_RECORD ? "precise " : "";
}

static inline bool same_type(Type first, Type second)
{
    return first.kind == second.kind && first.bytes == second.bytes;
}

/* names.c */
void names_reserve(ShaderPrinter *printer);
/* A name that hides nothing and that GLSL allows, which is added to the scope. Interned. */
const char *names_declare(ShaderPrinter *printer, const char *wanted);
/* The same for a scope of its own. */
const char *names_among(GPtrArray *scope, const char *wanted);
/* The one name that all kernels have for `owner`. */
const char *names_global(ShaderPrinter *printer, const void *owner, const char *wanted);

/* library.c */
/* What to call for a function of C, without its suffix, on a GLSL type. NULL if there is nothing.
 */
const char *library_function(ShaderPrinter *printer, const char *name, const char *type);
bool library_defines(const char *name);

/* storage.c */
void storage_free(Storage *storage);
/* Decides where a buffer that is declared at the current place lives. */
BORROWED Storage *storage_declare(ShaderPrinter *printer, const Array *buffer);
/* `index` is in GLSL, and has a subscript for each dimension. */
Expr *storage_element(ShaderPrinter *printer, const Array *array, const GPtrArray *index,
                      bool writes);
Expr *exact_element(ShaderPrinter *printer, const Element *element, bool writes);
/* "[16][16]". */
char *storage_dimensions(const Storage *storage);

/* integer.c */
/* Expressions over counters and parameters, as an int and as a bool. */
Expr *glsl_integer(ShaderPrinter *printer, const Expr *expr);
Expr *glsl_test(ShaderPrinter *printer, const Expr *expr);
char *glsl_test_text(ShaderPrinter *printer, const Expr *expr);
char *glsl_integer_text(ShaderPrinter *printer, const Expr *expr, int binding);
/* Gives the kernel the push constant, unless it has it. */
Expr *pushed(ShaderPrinter *printer, const Push *push);

/* value.c */
/* Notes that the current statement cannot be translated, at `where` if that is not NULL. Gives an
 * expression to stand in. */
Expr *cannot(ShaderPrinter *printer, const Expr *where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* The integer with these bits, or that value as a floating-point number. */
Expr *glsl_number(ShaderPrinter *printer, Type type, long value);
Expr *glsl_converted(ShaderPrinter *printer, TAKE Expr *value, Type from, Type to);
/* "[2][3]" for an array, and "" for any other type. */
const char *dimensions_of(Type type);
/* 0 unless the dimensions are constants. */
long bytes_in(const char *dimensions, Type element);
/* NULL if GLSL has no such type. */
const char *glsl_type(ShaderPrinter *printer, Type type);
Expr *glsl_value(ShaderPrinter *printer, const Expr *expr);
Expr *glsl_condition(ShaderPrinter *printer, const Expr *expr);

/* access.c */
Expr *glsl_variable(ShaderPrinter *printer, const Expr *expr);

/* records.c */
void record_free(Record *record);
const char *record_name(ShaderPrinter *printer, Type type);
/* ".name" for a member of a struct. `element` is the type of the field, or of its elements. */
const char *record_field(ShaderPrinter *printer, Type type, const Expr *member, Type element);
/* The declarations of the structs that have been used. */
char *records_text(ShaderPrinter *printer);

/* functions.c */
Expr *glsl_call(ShaderPrinter *printer, const Expr *call);

/* statement.c */
Expr *glsl_statement(ShaderPrinter *printer, const Expr *expr);
void print_statement(ShaderPrinter *printer, const Code *call);

/* loops.c */
/* A line end in the text starts another line. */
void shader_line(ShaderPrinter *printer, size_t node, const char *format, ...) G_GNUC_PRINTF(3, 4);
char *glsl_comment(const char *text);
/* The index of the user's node that code comes from. */
size_t shader_origin(const ShaderPrinter *printer, const Code *code);
/* `is_last` says that nothing in the kernel runs after the body. */
void print_codes(ShaderPrinter *printer, const GPtrArray *body, bool is_last);

/* kernel.c */
/* Adds the kernel that a mark starts to the shaders. */
BORROWED const Kernel *kernel_add(ShaderPrinter *printer, const Code *mark, const Grid *grid);
void kernel_free(Kernel *kernel);

/* magnitude.c */
/* A power of two up to which parameters make no int overflow, or 0 if one may in any case. */
long largest_parameter(const Shaders *shaders);

/* shaders.c */
void print_dispatch(ShaderPrinter *printer, const Code *mark, const Grid *grid);
