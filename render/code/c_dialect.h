/* The printer's dialect for C with OpenMP and GNU's vector types. */
#pragma once

#include "codegen/passes/conditions.h"
#include "render/code/printer.h"

/* A macro. Some have a variant for each type of vector, or for each number of lanes. */
typedef struct {
    Operator op;
    unsigned lanes, element_bytes;
    bool is_signed;
    const char *name;
} Helper;

typedef struct {
    Printer base;
    const Module *module;
    bool is_for_file;    /* The code is to compile without warnings, and not only to be read. */
    GArray *helpers;     /* Those that have been used. */
    GHashTable *defined; /* As CodeOptions.helpers. */
    GHashTable *instance_counts; /* How often each statement occurs, or NULL to drop all labels. */
} CPrinter;

CPrinter c_printer_new(const Module *module, const CodeOptions *options);
void c_printer_clear(CPrinter *printer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CPrinter, c_printer_clear)

bool is_cxx(const CPrinter *printer);
void print_vector_types(CPrinter *printer);
/* What goes before a declaration so that no compiler warns of it. */
const char *unused_attribute(const CPrinter *printer, bool may_be_unused);

/* c_helpers.c: the operators that are written as macros. */
bool is_helper(Operator op);
const char *helper_name(CPrinter *printer, Operator op);
/* The call with its macro's name, and with its operands mapped. */
Expr *helper_call(CPrinter *printer, const Expr *call, ExprReplace *replace, void *data);
/* The definitions of those that have been used, or the lines that undefine them. */
void append_helpers(GString *out, const CPrinter *printer, bool defining);
/* c_openmp.c */
/* The line `#pragma omp ...`, under the conditional that it needs. */
void print_pragma(CPrinter *printer, size_t origin, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* That of a loop, construct, barrier or atomic update. */
void print_directive(Printer *printer, const Stmt *stmt);
/* Statements that run only where the author's directives are off. */
void print_without_threads(CPrinter *printer, const GPtrArray *body);
/* Gives the name of a variable that is true if the test holds in every thread of the team. */
const char *print_vote(CPrinter *printer, const char *test);
/* c_statement.c */
char *instance_text(Printer *printer, const Stmt *instance);
/* c_tests.c: all tests as one condition, ending with `last` if that is given, or NULL if there are
 * none. */
char *run_tests_text(CPrinter *printer, const RunTests *tests, const char *last);
