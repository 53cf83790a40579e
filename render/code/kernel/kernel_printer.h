/* What the printer's dialects for GLSL and CUDA share. It translates expressions to Expr whose
 * names and calls are the language's, since all write operators and statements as C does. */
#pragma once

#include "codegen/gpu/device.h"
#include "render/code/printer.h"

typedef struct Record Record;
typedef struct KernelPrinter KernelPrinter;

typedef struct {
    const char *name, *unit; /* In messages: "GLSL", "a shader". */
    bool is_like_c;          /* In its integer arithmetic and its arrays. */
    const char *precise;     /* Before the type of a floating-point variable. */
    const char *function;    /* Before the definition of a function. */
    const char *float_suffix, *double_suffix;
    bool (*is_reserved)(const char *name);
    Expr *(*grid)(KernelPrinter *printer, const Expr *place);
    /* What to call for a function of C, without its suffix, on a type; NULL if there is nothing. */
    const char *(*math)(KernelPrinter *printer, const char *name, const char *type);
    /* The same for "floord", and for "div", "rem" and "less" unless the language is like C. */
    const char *(*helper)(KernelPrinter *printer, const char *name, const char *type);
    /* Defines the function that records an instance in a trace. */
    const char *(*recorder)(KernelPrinter *printer);
} KernelLanguage;

struct KernelPrinter {
    Printer base;
    const KernelLanguage *language;
    DeviceCode *code;
    const Program *program;
    GHashTable *globals; /* From each Array and each parameter's name to its name here. */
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
};

/* `precise` keeps a driver from fusing or reordering the operations that lead to a variable. */
static inline const char *precision_of(const KernelPrinter *printer, Type type)
{
    return type.kind == TYPE_FLOAT || type.kind == TYPE_RECORD ? printer->language->precise : "";
}

/* names.c. Every name is one that the language allows and that hides nothing, and is interned. */

/* Names all objects. */
void names_choose(KernelPrinter *printer);
/* For a variable that a statement or function declares. */
const char *names_declare(KernelPrinter *printer, long variable, const char *wanted);
/* For a scope of its own, to which the name is added. */
const char *names_among(const KernelPrinter *printer, GPtrArray *scope, const char *wanted);
/* The one name that all kernels have for `owner`. */
const char *names_global(KernelPrinter *printer, const void *owner, const char *wanted);

/* integer.c: an index expression or element, and an index expression as a bool. */
Expr *kernel_integer(KernelPrinter *printer, const Expr *expr);
Expr *kernel_test(KernelPrinter *printer, const Expr *expr);

/* value.c */

/* Notes that the current statement cannot be translated, at `where` if that is not NULL. Gives an
 * expression to stand in. */
Expr *cannot(KernelPrinter *printer, const Expr *where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* The integer with these bits, or that value as a floating-point number. */
Expr *kernel_number(KernelPrinter *printer, Type type, long value);
Expr *kernel_converted(KernelPrinter *printer, TAKE Expr *value, Type from, Type to);
/* "[2][3]" for an array, and "" for any other type. */
char *dimensions_of(Type type);
/* 0 unless the dimensions are constants. */
long constant_bytes(Type type);
/* NULL if the language has no such type. */
const char *kernel_type(KernelPrinter *printer, Type type);
Expr *kernel_value(KernelPrinter *printer, const Expr *expr);
Expr *kernel_condition(KernelPrinter *printer, const Expr *expr);

/* records.c */
void record_free(Record *record);
const char *record_name(KernelPrinter *printer, Type type);
/* ".name" for a member of a struct. */
const char *record_field(KernelPrinter *printer, Type type, const Expr *member);
/* The declarations of the structs that have been used. */
char *records_text(KernelPrinter *printer);

/* functions.c */
Expr *kernel_call(KernelPrinter *printer, const Expr *call);

/* statement.c */
Expr *kernel_statement(KernelPrinter *printer, const Expr *expr);
char *kernel_instance(Printer *base, const Stmt *instance);

/* A function with a parameter for each iterator of the current statement. */
void kernel_define_function(KernelPrinter *printer, const char *name, const char *const *iterators,
                            const char *lines);

/* dialect.c */

/* It has named all objects. */
KernelPrinter kernel_printer_new(const Dialect *dialect, const KernelLanguage *language,
                                 DeviceCode *code);
void kernel_printer_clear(KernelPrinter *printer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KernelPrinter, kernel_printer_clear)
/* Forgets the functions, records and extensions, for a text that stands on its own. */
void kernel_printer_start_text(KernelPrinter *printer);
/* Fails if anything could not be printed. */
bool kernel_printer_check(KernelPrinter *printer, GError **error);
/* For a Dialect. */
Expr *kernel_index_value(Printer *base, const Expr *expr);
Expr *kernel_index_test(Printer *base, const Expr *expr);
void kernel_declare(Printer *base, const Stmt *stmt);
