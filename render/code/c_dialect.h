/* The printer's dialect for C with OpenMP and GNU's vector types. */
#pragma once

#include "codegen/passes/conditions.h"
#include "render/code/printer.h"

typedef struct {
    Printer base;
    const Module *module;
    bool is_for_file; /* The code is to compile without warnings, and not only to be read. */
    const char *helpers[OPERATOR_COUNT]; /* The names of the operators that are written as calls. */
    bool uses_helper[OPERATOR_COUNT];
    GHashTable *instance_counts; /* How often each statement occurs, or NULL to drop all labels. */
} CPrinter;

CPrinter c_printer_new(const Module *module, const CodeOptions *options);
void c_printer_clear(CPrinter *printer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CPrinter, c_printer_clear)

bool is_cxx(const CPrinter *printer);
void print_vector_types(CPrinter *printer);
/* The macros for the helpers that have been used, or the lines that undefine them. */
void append_helpers(GString *out, const CPrinter *printer, bool defining);
/* What goes before a declaration so that no compiler warns of it. */
const char *unused_attribute(const CPrinter *printer, bool may_be_unused);

/* c_statement.c */
char *instance_text(Printer *printer, const Stmt *instance);
/* c_tests.c: all tests as one condition, or NULL if there are none. */
char *run_tests_text(CPrinter *printer, const RunTests *tests);
