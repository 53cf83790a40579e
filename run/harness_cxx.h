/* What the test program for a region of C++ needs besides that for C. The region is put into a
 * local class of its own function, where all types and names are as the region knows them. Objects
 * are memory of the driver's, of which only the fields that the region uses are set. */
#pragma once

#include "run/harness.h"

/* Fails with ERROR_NOT_APPLICABLE if the region needs more of an object than that. */
bool cxx_check_inputs(const Program *program, GError **error);
/* Whether an input is an object that the region names in place, or `this`. */
bool cxx_is_object(const Program *program, const Variable *variable);
/* Adds the declaration of such a one. */
void cxx_bind_object(GString *out, const Variable *variable, guint position);
/* Add a statement that sets a field: a pointer to the one in a variable, or a number. */
void cxx_set_pointer(GString *out, const Program *program, const Variable *variable,
                     const char *pointer);
void cxx_set_number(GString *out, const Variable *variable, const char *value);
/* A statement that leaves a global container empty again, so that it frees nothing at exit. */
void cxx_release(GString *out, const Variable *variable);
/* The class with the function `pleach_region`, for the place of the region. `call` has what comes
 * before its call, and then its arguments. */
void cxx_append_class(GString *out, const Harness *harness, const char *function,
                      const char *before_call, const char *arguments);

/* For the start of the file, and for its end. */
extern const char CXX_PRELUDE[], CXX_ENTRY[];
