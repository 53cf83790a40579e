/* The printer's dialect for GLSL. It translates expressions to Expr whose names and calls are
 * GLSL's, since the two languages write operators and statements alike. */
#pragma once

#include "render/code/glsl/shaders.h"
#include "render/code/printer.h"

/* The push constants that Vulkan guarantees. */
enum { MOST_PUSHED_BYTES = 128 };

typedef struct Record Record;

typedef struct {
    Printer base;
    Shaders *shaders;
    const Program *program;
    ShaderMode mode;
    const char *stem;
    GHashTable *globals; /* From each Array and each parameter's name to its name in GLSL. */
    GHashTable *taken;   /* Those names. */
    GHashTable *locals;  /* The names of all counters and registers. */
    GPtrArray *records;  /* Those that the current text uses. */

    /* In a kernel. */
    Kernel *kernel;
    GPtrArray *extensions;
    GHashTable *functions; /* The signatures of those in `definitions`. */
    GString *definitions;

    /* In a statement. */
    const Statement *statement;
    bool is_in_function;
    const Object *scope;
    GHashTable *internals; /* From the variables that it declares to their names. */
} ShaderPrinter;

/* `precise` keeps a driver from fusing or reordering the operations that lead to a variable. */
static inline const char *precision_of(Type type)
{
    return type.kind == TYPE_FLOAT || type.kind == TYPE_RECORD ? "precise " : "";
}

/* names.c. Every name is one that GLSL allows and that hides nothing, and is interned. */

/* Names all objects. */
void names_choose(ShaderPrinter *printer);
/* For a variable that a statement or function declares. */
const char *names_declare(ShaderPrinter *printer, long variable, const char *wanted);
/* For a scope of its own, to which the name is added. */
const char *names_among(GPtrArray *scope, const char *wanted);
/* The one name that all kernels have for `owner`. */
const char *names_global(ShaderPrinter *printer, const void *owner, const char *wanted);

/* library.c */

/* What to call for a function of C, without its suffix, on a GLSL type. NULL if there is nothing.
 */
const char *library_function(ShaderPrinter *printer, const char *name, const char *type);
bool library_defines(const char *name);

/* integer.c: an index expression or element, and an index expression as a bool. */
Expr *glsl_integer(ShaderPrinter *printer, const Expr *expr);
Expr *glsl_test(ShaderPrinter *printer, const Expr *expr);

/* value.c */

/* Notes that the current statement cannot be translated, at `where` if that is not NULL. Gives an
 * expression to stand in. */
Expr *cannot(ShaderPrinter *printer, const Expr *where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* The integer with these bits, or that value as a floating-point number. */
Expr *glsl_number(ShaderPrinter *printer, Type type, long value);
Expr *glsl_converted(ShaderPrinter *printer, TAKE Expr *value, Type from, Type to);
/* "[2][3]" for an array, and "" for any other type. */
char *dimensions_of(Type type);
/* 0 unless the dimensions are constants. */
long constant_bytes(Type type);
/* NULL if GLSL has no such type. */
const char *glsl_type(ShaderPrinter *printer, Type type);
Expr *glsl_value(ShaderPrinter *printer, const Expr *expr);
Expr *glsl_condition(ShaderPrinter *printer, const Expr *expr);

/* records.c */
void record_free(Record *record);
const char *record_name(ShaderPrinter *printer, Type type);
/* ".name" for a member of a struct. */
const char *record_field(ShaderPrinter *printer, Type type, const Expr *member);
/* The declarations of the structs that have been used. */
char *records_text(ShaderPrinter *printer);

/* functions.c */
Expr *glsl_call(ShaderPrinter *printer, const Expr *call);

/* statement.c */
Expr *glsl_statement(ShaderPrinter *printer, const Expr *expr);
char *glsl_instance(Printer *base, const Stmt *instance);

/* kernel.c */
Document *kernel_text(ShaderPrinter *printer, Kernel *kernel);
