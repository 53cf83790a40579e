/* C++ in terms of C. A reference is a pointer that never changes, `this` is a parameter, and a
 * function that only returns an expression is replaced by that. The `form` of each node is valid
 * C++ in the function that has the region. */
#pragma once

#include "frontend/clang/dump.h"

typedef enum {
    STANDARD_NONE,
    STANDARD_VECTOR,
    STANDARD_VALARRAY,
    STANDARD_SPAN,
    STANDARD_ARRAY,
    STANDARD_UNIQUE,
    STANDARD_COMPLEX,
} Standard;

/* classes.c */
bool is_in_std(CXCursor declaration);
Standard standard_of(CXType type);
BORROWED const char *standard_name(Standard standard);
/* Whether it is the class of a lambda. */
bool is_closure(CXCursor owner);
/* Whether its objects are copied byte by byte, and end without any effect. */
bool is_plain(CXType type);
/* Whether a list in braces only sets the fields of the type. */
bool is_plain_aggregate(CXType type);
/* Whether generated code can declare a variable of the type, without an initializer. */
bool can_start_anew(CXType type);
/* And whether that gives it no value. */
bool starts_unset(CXType type);
/* Whether the constructor only computes the fields from its arguments. */
bool is_pure_constructor(CXCursor constructor);
/* The name of a global or a static member that is valid anywhere in the file. */
const char *qualified_name(const Dump *dump, CXCursor declaration);
/* Whether the members of `viewer`, which may be a null cursor, may name a member. */
bool is_accessible(CXCursor member, CXCursor viewer);
/* Whether it is a protected member of an object of the viewer's own class. */
bool is_inherited(CXCursor member, CXType object, CXCursor viewer);
/* A public method that only returns the field, or the result of the field's `method`; or a null
 * cursor. */
CXCursor getter_of(CXCursor field, const char *method);
/* The test that a template has the arguments of this instantiation: NULL if it is none, and "" if
 * they cannot be named. */
const char *instantiation_test(CXCursor function);
/* The interned arguments of a function template, or NULL if one cannot be written. */
GPtrArray *template_arguments(CXCursor function);
void note_inner_names(Dump *dump, CXCursor function);

/* members.c */
Syntax *cxx_this(const Visit *visit);
SymbolId cxx_this_symbol(Dump *dump, CXCursor method);
Syntax *cxx_variable(const Visit *visit, CXCursor declaration);
/* False if the expression surely is a value that no object holds. */
bool names_object(CXCursor expression);
/* A pointer to the object before a `.` or `->`; a null cursor stands for `this`. */
Syntax *cxx_object_pointer(const Visit *visit, CXCursor object, CXType *type);
/* A form for a member of an object whose class may be derived from the member's own. */
const char *seen_as_owner(const Dump *dump, const char *form, CXCursor member, CXType object);
/* NULL if the field cannot be written there. */
Syntax *member_of(const Visit *visit, Syntax *pointer, CXType type, CXCursor field);
Syntax *cxx_member(const Visit *visit);
/* A field of the object that a pointer leads to, with the forms that its symbol has. */
Syntax *field_of(const Visit *visit, Syntax *pointer, SymbolId field);
/* An opaque construct that may keep or change any variable that it names. */
Syntax *cxx_mentions(const Visit *visit);
Syntax *cxx_try(const Visit *visit);

/* aliases.c */
GArray *aliases_new(void);
/* Notes that the object is evaluated anew throughout a scope. The key is that of a declaration. */
void add_alias(const Visit *visit, gpointer key, const Syntax *object, Span scope);
/* False if a reference was replaced that may not be. It will be kept from then on. */
bool review_aliases(Dump *dump, const Function *function);
/* New loops may give a variable a copy of the same name, which a reference or a function would not
 * see. So a statement that reaches one in that way is to be written out. */
void reveal_variables(const Dump *dump, const Function *function);

/* references.c */
/* For "auto [x, y] = ...": a group of declarations, or an opaque construct. */
Syntax *cxx_decomposition(const Visit *visit);
Syntax *cxx_range_for(const Visit *visit);
/* Completes the declaration of a variable. NULL if it is a reference that is replaced. */
Syntax *cxx_declaration(const Visit *visit, Syntax *node, CXCursor initializer);

/* calls.c */
typedef struct {
    CXCursor function;
    const char *name;
    CXCursor object; /* As it is written; a null cursor for none, or for an implicit `this`. */
    CXType object_type;
    Syntax *self;         /* Points at the object; NULL if there is none. */
    GArray *sources;      /* The cursors of the arguments. */
    GPtrArray *arguments; /* Their syntax, once cxx_arguments has made it. */
} Call;

Syntax *cxx_call(const Visit *visit);
BORROWED GPtrArray *cxx_arguments(const Visit *visit, Call *call);
/* Whether it may be evaluated in several places instead of one. */
bool can_be_copied(const Syntax *syntax);
/* A call that only computes from the values of its arguments. */
Syntax *pure_call(const Visit *visit, Call *call, const char *name);

/* standard.c */
bool is_math_function(const char *name);
/* NULL unless it is made of a pointer and a size, or of a container. */
Syntax *span_construction(const Visit *visit, Call *call);
Syntax *call_object(const Visit *visit, const Call *call);
/* NULL unless the call is one of the standard library's that are understood. */
Syntax *standard_call(const Visit *visit, Call *call);
/* The elements and their number, for a container or an array; NULL for anything else. */
Syntax *range_data(const Visit *visit, Syntax *object, CXType type);
Syntax *range_element(const Visit *visit, Syntax *data, CXType type, Syntax *subscript);
/* The elements as a pointer that C++ takes for one. */
Syntax *range_pointer(const Visit *visit, Syntax *data, CXType type);
Syntax *range_size(const Visit *visit, CXCursor source, Syntax *object, CXType type);

/* algorithms.c */
/* NULL unless it is std::fill or one of its kind, on ranges that are understood. */
Syntax *algorithm_call(const Visit *visit, Call *call);
