/* The reader of C and C++: a program of its own, because loading libclang takes longer than all
 * else that pleach does at its start. It prints the syntax of a file as JSON, with C++ lowered to
 * the constructs of C, and judges nothing. frontend/c/unit.c reads that. */
#pragma once

#include "frontend/clang/text.h"

#include <jansson.h>

typedef long TypeId;   /* A position in "types". */
typedef long SymbolId; /* One more than a position in "variables". */

typedef struct Function Function;

/* An Expr of ir/expr.h in the making. Nodes are shared, and last as long as the program. */
typedef struct {
    ExprKind kind;
    const char *text, *form; /* Interned. */
    long number;
    TypeId type;
    Span span;
    bool is_reference, is_implied;
    const char *value_form; /* The form of a field where only its value is needed, or NULL. */
    CXCursor field;         /* Of an EXPR_MEMBER. */
    CXType object_type;
    Function *callee; /* Whose name becomes the text. */
    bool is_part;     /* An EXPR_OTHER for a lane or a complex part of its operand. */
    bool is_row;      /* A vector in a vector, as the pointer to its elements. */
    bool is_span;     /* A std::span that is made of its two operands, a pointer and a size. */
    bool is_unseen;   /* A variable that the text reaches through a function or a reference. */
    bool is_volatile;
    bool is_repeatable; /* A call that may be made twice, or not at all. */
    GPtrArray *operands;
} Syntax;

struct Function {
    CXCursor definition;
    CXCursor outermost; /* The function that holds a lambda; otherwise the definition. */
    CXCursor viewer;    /* The class whose private members its syntax may name, or a null cursor. */
    uint64_t by_value;  /* A bit for each constant reference that is given a value. */
    bool is_callee;
    bool is_lost; /* libclang does not show all of it. */
    const char *name;
    Span span;
    GArray *parameters; /* Of SymbolId. */
    GArray *aliases;    /* See aliases.c. */
    Syntax *body;
};

typedef struct {
    CXTranslationUnit unit;
    CXFile file;
    const char *text;
    size_t length;
    bool is_cxx;
    const GArray *top_level;
    Text *tokens;
    GHashTable *flagged;               /* The interned names that -D or -U mention. */
    GHashTable *thread_private, *weak; /* The names that pragmas or attributes make so. */
    json_t *types, *variables;
    GHashTable *types_met, *type_numbers, *variable_numbers;
    GHashTable *macro_starts; /* From the place of a macro's first token to the macro. */
    GHashTable *split;        /* The offsets of the macros whose tokens are in several operands. */
    GHashTable *followed;     /* The places where a macro has become a named constant. */
    GHashTable *measured;     /* The expressions whose size has become a plain number. */
    GHashTable *laid_out;     /* The fields that are reached by their offset. */
    GHashTable *kept_references; /* Those that cannot be replaced by what they name. */
    GHashTable *inner_names;     /* Of the file's locals and members, which may hide a global. */
    GHashTable *call_names;      /* Of the functions that are called and are no callees. */
    GPtrArray *functions, *callees;
    GHashTable *callees_by_key;
    bool too_deep;
} Dump;

/* The function whose syntax is being made, and the accessor that is being put into it, if any. */
typedef struct {
    Function *function;
    GHashTable *bindings; /* From a declaration to the Syntax that stands for it. */
    Syntax *self;         /* The value of `this`. */
    CXType self_type;
    unsigned inlinings;
    size_t site; /* Where the outermost accessor is called. */
} Scope;

typedef struct {
    Dump *dump;
    const Scope *scope;
    CXCursor cursor;
    Span span, parent_span;
    GArray *children; /* Without references and attributes. */
    unsigned depth;
    unsigned loops;    /* Around it, in its function. */
    size_t block_end;  /* Of the innermost statement that holds others. */
    bool is_discarded; /* Nothing takes its value. */
} Visit;

/* cursors.c */
/* Whether a system header declares it. */
bool is_foreign(CXCursor cursor);
/* Whether the location, or the use of the macro that it comes from, is in the file itself. */
bool is_in_file(const Dump *dump, CXSourceLocation location);
GArray *children_of(CXCursor cursor);
/* Without references and attributes. */
GArray *parts_of(CXCursor cursor);
const char *name_of(CXCursor cursor);
const char *interned_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
CXType type_of(CXCursor cursor);
/* The same for all declarations of one thing. */
gpointer declaration_key(CXCursor declaration);
bool as_integer(CXCursor cursor, long *value);
/* Whether the cursor or anything inside it passes the test. */
bool cursor_any(CXCursor cursor, bool (*test)(CXCursor, void *), void *data);
/* Whether it only converts or wraps its operand, and has no text of its own. */
bool is_implicit(CXCursor cursor);
/* The expression without parentheses and what is implicit. */
CXCursor stripped(CXCursor cursor);
bool is_function(CXCursor cursor);
bool is_class(CXCursor cursor);
/* The word that is spelled at a location, also inside a macro. */
const char *word_at(Dump *dump, CXSourceLocation location);
/* The first token of the file's code that starts at an offset or later, or "". */
const char *token_after(const Dump *dump, size_t offset);
/* Whether the span lies in the file, and neither starts nor ends inside the use of a macro. */
bool has_own_text(const Dump *dump, Span span);

/* nodes.c */
Syntax *syntax_new(ExprKind kind, const char *text, long number, TypeId type, Span span);
Syntax *syntax_copy(const Syntax *syntax);
/* A copy in which no node has any text in the source. */
Syntax *without_text(const Syntax *syntax, size_t offset);
/* Adds operands, up to a NULL. */
Syntax *with(Syntax *syntax, ...) G_GNUC_NULL_TERMINATED;
BORROWED Syntax *operand_of(const Syntax *syntax, guint position);
bool syntax_any(const Syntax *syntax, bool (*test)(const Syntax *, const void *), const void *data);
bool syntax_is(const Syntax *syntax, ExprKind kind, const char *text);
bool syntax_assigns(const Syntax *syntax);
/* Whether evaluating it twice, or not at all, changes nothing. */
bool syntax_is_pure(const Syntax *syntax);
bool syntax_is_lvalue(const Syntax *syntax);
/* For C++'s "c ? a : b" or "++a" as an object: an opaque node that may change those variables.
 * Anything else stays as it is. */
Syntax *exposing(Syntax *object);
bool syntax_equal(const Syntax *first, const Syntax *second);
/* A node with the type and the span of the cursor. */
Syntax *node_of(const Visit *visit, ExprKind kind, const char *text, long number);
/* These have no text in the source. */
Syntax *made(const Visit *visit, ExprKind kind, const char *text, TypeId type);
Syntax *made_number(const Visit *visit, long value, TypeId type);
Syntax *made_name(const Visit *visit, SymbolId symbol);
Syntax *made_binary(const Visit *visit, const char *operation, Syntax *left, Syntax *right);
Syntax *converted(const Visit *visit, Syntax *value, TypeId type);
Syntax *element_of(const Visit *visit, Syntax *pointer, Syntax *subscript);
/* The pointer that a reference to the object is. That of an array points at its first element. */
Syntax *address_of(const Visit *visit, Syntax *object);
Syntax *referent_of(const Visit *visit, Syntax *pointer);
/* An implicit conversion of a number is not printed, so one that moves has to be written. */
Syntax *written_out(const Dump *dump, Syntax *value);
/* An operand of an opaque construct that is only read. */
Syntax *as_value(const Dump *dump, Syntax *object);
/* The object as it is written where only its value is needed. */
Syntax *value_of(Syntax *object);
/* "0 1 2 ...": the nodes from the top, with their texts as positions in `texts`. */
void syntax_write(const Syntax *syntax, GString *out, json_t *texts, GHashTable *positions);

/* types.c */
TypeId dump_type(Dump *dump, CXType type);
TypeId pointer_to(Dump *dump, TypeId element);
TypeId void_type(Dump *dump);
TypeId int_type(Dump *dump);
TypeId long_type(Dump *dump, TypeKind kind);
TypeKind kind_of_type(const Dump *dump, TypeId type);
BORROWED const char *spelling_of_type(const Dump *dump, TypeId type);
TypeId element_type(const Dump *dump, TypeId type);
long extent_of_type(const Dump *dump, TypeId type);
TypeKind kind_of(CXType type);
bool is_reference_type(CXType type);
/* The elements of an array or std::array; invalid for any other type. */
CXType array_element(CXType type);
const char *type_spelling(CXType type);
/* A spelling that can stand before a name. */
const char *declarable(const char *text);
/* Text that can stand before a name in a declaration. */
const char *type_text(const Dump *dump, CXType type);
/* Walks from a variable's type to that of its elements. */
CXType dump_dimensions(CXType type, json_t *dimensions, bool *is_restricted);
json_t *dump_slots(CXType element);
bool involves_atomic(CXType type);

/* declarations.c */
/* A variable or field. A constant reference `as_value` is a variable of the type it refers to. */
SymbolId dump_variable(Dump *dump, const Scope *scope, CXCursor declaration, bool as_value);
/* A field of an object of some type, as the scope may write it. */
SymbolId dump_field(Dump *dump, const Scope *scope, CXCursor field, CXType object);
/* A macro, enumerator or size, as a variable with a value. */
SymbolId dump_constant(Dump *dump, const char *name, const char *spelling, TypeId type, long value,
                       size_t position);
/* A variable or field that the source does not declare. Equal keys give the same one. */
SymbolId dump_made_variable(Dump *dump, const char *key, const char *name, TypeId type,
                            size_t position);
BORROWED json_t *symbol_entry(const Dump *dump, SymbolId symbol);
BORROWED const char *symbol_text(const Dump *dump, SymbolId symbol, const char *key);
void symbol_set_text(const Dump *dump, SymbolId symbol, const char *key, const char *text);
bool symbol_has(const Dump *dump, SymbolId symbol, const char *flag);
void symbol_set(const Dump *dump, SymbolId symbol, const char *flag, bool value);
size_t position_of(const Dump *dump, CXCursor declaration);

/* attributes.c */
bool has_attribute(Dump *dump, CXCursor declaration, const char *wanted);
/* One that is not known to be harmless to a variable. */
bool has_unknown_attribute(Dump *dump, CXCursor declaration);
/* Whether the type, or what it leads to or holds, has the attribute may_alias. */
bool type_may_alias(Dump *dump, CXType type);
/* Fills in `thread_private` and `weak`. */
void note_marked_names(Dump *dump, const GArray *top_level);

/* expressions.c */
/* The syntax of a cursor inside the one that is being visited. */
Syntax *lower(const Visit *parent, CXCursor cursor);
CXCursor child_of(const Visit *visit, guint position);
Syntax *lower_child(const Visit *visit, guint position);
Syntax *with_children(const Visit *visit, Syntax *node, guint first);
Span span_in(const Visit *visit, CXCursor cursor);
/* A construct that is not understood. It may touch anything, and assign its operands. */
Syntax *opaque(const Visit *visit);
/* Gives the node the source's text as its form, with its operands in place of theirs. */
Syntax *with_source_form(const Visit *visit, Syntax *node);
/* The operand that a _Generic selects, or a null cursor if that cannot be told. */
CXCursor generic_choice(CXCursor selection);

/* constants.c */
void note_macro_starts(Dump *dump);
void note_split_macros(const Visit *visit);
/* NULL unless the expression is a macro or enumerator that stands for an integer. */
Syntax *named_constant(const Visit *visit);
/* Whether their bare names are integers anywhere after the enum, as in C. */
bool has_plain_enumerators(CXCursor type);
/* For sizeof, _Alignof and offsetof. */
Syntax *measure(const Visit *visit);
/* The number of elements of an array object. */
Syntax *array_length(const Visit *visit, CXCursor source, const Syntax *array);
Syntax *floating_literal(const Visit *visit);
bool is_followed(const Dump *dump, const File *file, const Use *use, const Macro *macro);

/* statements.c */
Syntax *statement(const Visit *visit);
Syntax *declaration(const Visit *visit);

/* functions.c */
/* Fills in `functions` and `callees`. */
void dump_functions(Dump *dump);
/* The program's own definition of a function, if that is what a call runs; or a null cursor. */
CXCursor visible_definition(Dump *dump, CXCursor function);
BORROWED Function *callee_for(const Visit *visit, CXCursor definition, uint64_t by_value);
/* One without a definition. Its maker gives it parameters and a body. */
BORROWED Function *made_callee(Dump *dump, const char *key, const char *name);
BORROWED const Syntax *function_body(Dump *dump, Function *function);
/* The function that a call names, or a null cursor. */
CXCursor called_function(const Visit *visit);
/* What the declaration of a function says of its effect. */
Effect declared_effect(Dump *dump, CXCursor function);
Syntax *c_call(const Visit *visit);
CXCursor body_of(CXCursor function);

/* premises.c */
/* Adds "premises" to the root, and gives [start, end, position, is_size] for each place that rests
 * on one.
 */
json_t *dump_premises(Dump *dump, json_t *root);

/* conditionals.c */
/* Those that select a place, or the file that it is in; the outermost first. Guards are none. */
GPtrArray *conditionals_around(const Text *text, File *file, size_t offset);
GPtrArray *conditionals_within(const Text *text, File *file, Span span);
/* The Spots at which skipped text defines or undefines an interned name, or NULL. */
BORROWED const GArray *skipped_definitions(Text *text, const char *name);
/* Whether it comes right after an #ifndef of its name. */
bool is_default_definition(const Text *text, const Macro *macro);
/* What an #if can ask at a later moment to learn that the conditional took the same branch: "" if
 * it always does, and NULL if its macros have changed by then. */
const char *conditional_test(const Text *text, const Conditional *conditional, Moment moment);
/* An expression that is true if the macro has the definition that was read. */
const char *macro_test(const Dump *dump, Macro *macro, bool is_integer, PremiseKind *kind);
const char *same_type_test(const Dump *dump, const char *name, const char *type);

/* predefined.c */
/* The flags that give the compiler's value to each predefined macro which the program's own files
 * mention and which libclang sees otherwise. `macros` are NAME=VALUE. */
GPtrArray *predefined_overrides(const Dump *dump, char *const *macros, size_t count);
