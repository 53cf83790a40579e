/* The state of printing Code as C, shared by the files that do it. */
#pragma once

#include "codegen/registers.h"
#include "render/document.h"

/* The values that an integer expression can take, and whether C computes it as a long. */
typedef struct {
    double low, high;
    bool is_long;
} Range;

typedef enum { HELPER_MIN, HELPER_MAX, HELPER_FLOORD, HELPER_DISJOINT, HELPER_COUNT } Helper;

typedef struct {
    const Lowered *lowered;
    const Program *program;
    const CodeOptions *options;
    bool is_for_file;
    const char *indent, *step;
    Document *out;
    unsigned level;
    GError *error;

    const char *counters[COUNTER_COUNT];
    Range ranges[COUNTER_COUNT];
    BORROWED isl_set *facts; /* What is known of the parameters. */
    GHashTable *parameter_ranges;
    const char *helpers[HELPER_COUNT];
    bool uses_helper[HELPER_COUNT];
    GPtrArray *typedefs; /* The lines that define the vector types in use. */
    GHashTable *own_names;

    GPtrArray *path; /* The Code around the current one whose conditions hold there. */
    GArray *registers;
    GPtrArray *vector_buffers;
    GHashTable *call_counts; /* How often each labelled statement occurs, or NULL to drop labels. */
    unsigned threaded, in_simd;
} Printer;

/* print_integer.c */
/* C for an integer expression over counters and parameters, widened wherever an int could
 * overflow. `range` may be NULL. */
Expr *integer_expr(Printer *printer, const Expr *expr, Range *range);
char *integer_text(Printer *printer, const Expr *expr);
bool range_fits_int(Range range);
/* From now on the parameters are known to be in this set, which must outlive that. */
void printer_assume(Printer *printer, isl_set *facts);

/* c_conditions.c */
/* What must hold for the new loops to do what the original does, as C, in the order to test it. */
GPtrArray *region_conditions(Printer *printer, const Node *tree);

/* print_call.c */
/* If the statement is to declare the scalar that it assigns, `declares` is what goes before the
 * type. Otherwise it is NULL. */
char *call_text(Printer *printer, const Code *call, const char *declares);
/* Whether that text is one statement, which an `else` may follow. */
bool call_is_simple(const Printer *printer, const Code *call);
/* An element in memory, or the vector of it if `lanes` is not 0. */
char *element_text(Printer *printer, const Element *element, unsigned lanes);
const char *vector_type(Printer *printer, const Array *array, unsigned lanes);

/* print_loops.c */
Printer printer_new(const Lowered *lowered, const CodeOptions *options);
void printer_clear(Printer *printer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Printer, printer_clear)
/* A name that nothing in the program or around the current code has. Interned. */
const char *printer_fresh_name(const Printer *printer, const char *wanted);
void printer_line(Printer *printer, size_t node, const char *format, ...) G_GNUC_PRINTF(3, 4);
void print_body(Printer *printer, const GPtrArray *body, bool is_braced);
/* `may_declare` is set if a declaration here needs no block of its own. */
void print_code(Printer *printer, const Code *code, bool may_declare);
void print_call(Printer *printer, const Code *call, const char *declares);
/* A loop, without the registers that are held across it. Those that it reduces into are given. */
void print_plain_loop(Printer *printer, const Code *loop, const GArray *reduced, bool may_share);
bool has_pragma(const Printer *printer, const Code *loop);
void print_pragma(Printer *printer, size_t node, const char *directive);
void open_block(Printer *printer, size_t node, const char *header);
void close_block(Printer *printer, size_t node);

/* print_storage.c */
bool may_hold_registers(const Printer *printer, const Code *loop);
/* A loop, between the loads and stores of the registers that are held across it. */
void print_loop(Printer *printer, const Code *loop, bool may_declare);
/* An innermost loop's body, with each shared value loaded just before its first use. */
void print_sharing(Printer *printer, const Code *loop, const GArray *shared);
void print_buffer(Printer *printer, const Code *mark, const Array *buffer);
