/* Kernels that keep tiles in registers. isl would make one version of their loops for each way in
 * which a tile can meet a border. So their loops are boxes, written here: once without guards,
 * for where no guard can fail, and once with a guard on each instance. isl finds those conditions.
 *
 * Each loop is the counter of its depth: an EXPR_COUNTER in expressions, a parameter in sets. */
#pragma once

#include "codegen/gpu/device.h"
#include "transforms/gpu/technique.h"

/* The instances of one statement in one leaf. */
typedef struct {
    const Statement *statement;
    Place *leaf;
    isl_set *instances;   /* In one launch. */
    isl_set *where;       /* The values of the counters that stand for an instance. */
    GPtrArray *iterators; /* Of Expr. */
    bool continues;       /* At each point it runs right after the member before it. */
} Member;

typedef struct {
    const char *name;      /* NULL if there is no such axis. */
    unsigned group, point; /* The depths of a tile's origin, and of a point in it. */
    long tile, invocations;
    long before, after; /* A group also computes so many points around its tile. */
} TileAxis;

typedef struct Panels Panels;

struct Tiling {
    const Program *program;
    Place *top;    /* The mark that asks for it. */
    Place *inside; /* Below the invocation loops. */
    unsigned host; /* The number of the host's loops. */
    TileAxis axes[AXES];
    Technique tensor, loaders, overlap, wavefront, pivots;
    Panels *panels;
    unsigned workers, invocations; /* Those that compute, and those with the loaders. */
    GArray *members;
};

static inline gpointer use_key(const Member *member, const Access *access)
{
    return hash_key(hash_mix(hash_mix(1, (uintptr_t)member), (uintptr_t)access));
}

/* plan.c */

void tiling_free(Tiling *tiling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tiling, tiling_free)
/* The arranged tree with only the group loops of such kernels, which gain a Tiling each. */
Node *tilings_find(DeviceCode *code, const Program *program, const Node *tree, GError **error);
/* `values` leads from instances to counters. */
bool tiling_add_member(Tiling *tiling, const Strand *strand, TAKE isl_map *values, GError **error);
bool tiling_find_axes(Tiling *tiling, const Place *groups, const Place *points, GError **error);
/* The strands below `inside`, with the tree's loops as their counters. */
bool tiling_add_members(Tiling *tiling, GError **error);
/* What an access touches in one launch. */
isl_set *member_elements(const Member *member, const Access *access);
/* The same as values of the counters from `depth` on. */
isl_set *member_subscripts(const Member *member, const Access *access, unsigned depth);
/* Its subscripts, over the counters. */
GPtrArray *member_index(const Member *member, const Access *access);
/* The dependences from one member to another within one iteration of `depth` loops. */
isl_map *member_dependences(const Tiling *tiling, const Member *source, const Member *sink,
                            unsigned depth);
/* A turn is a member with those that continue it. */
const Member *turn_end(const Tiling *tiling, const Member *first);
/* Within one iteration of `depth` loops, each turn must run as a whole after those before it. */
bool check_turns(const Tiling *tiling, unsigned depth, const char *iteration, GError **error);
/* A statement's write, if it has just one, and that is sure to set a number in a plain array. */
BORROWED const Access *only_write(const Statement *statement);
/* Whether it is a number with one copy for each iteration of the loops around all its uses, which
 * no other kernel touches. */
bool local_is_private(const Tiling *tiling, const Array *local);
/* The registers that an invocation needs for addresses and for one instance. */
unsigned tiling_spare_registers(const Tiling *tiling);
/* Whether all locals are such, and leave no last value. */
bool has_only_temporaries(const Tiling *tiling, GError **error);
bool tiling_writes(const Tiling *tiling, const Array *array);
/* Whether the body ends, and cannot trap, whatever it reads. */
bool can_run_on_anything(const Statement *statement);

/* overlap.c */
Tiling *overlap_plan(const Program *program, const Place *mark, GError **error);
/* The loop over launches, with a kernel over `inside`. */
Node *overlap_loops(const Tiling *tiling, TAKE Node *inside);

/* wavefront.c, pivots.c and panels_plan.c */
Tiling *panels_plan(const Program *program, const Place *mark, GError **error);
void panels_free(Panels *panels);
Tiling *wavefront_plan(const Program *program, const Place *mark, GError **error);
Tiling *pivots_plan(const Program *program, const Place *mark, GError **error);

/* writer.c */

typedef struct {
    DeviceCode *code;
    Kernel *kernel;
    const Tiling *tiling;
    isl_set *context;             /* What holds of the counters in every group. */
    isl_set *tile;                /* The points that a group computes. */
    Expr *symbols[COUNTER_COUNT]; /* What each counter is here; NULL for the host's own. */
    size_t origin;
    GHashTable *temporaries; /* From a local to its register. */
    GPtrArray *dropped;      /* Bodies that never run. */
} Writer;

Writer writer_new(DeviceCode *code, Kernel *kernel);
void writer_clear(Writer *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Writer, writer_clear)
void writer_set(Writer *writer, unsigned depth, TAKE Expr *value);
/* An expression over the counters, with what they are here. */
Expr *writer_value(const Writer *writer, const Expr *expr);
/* A set of values of the counters as such an expression, where `context` holds. */
Expr *counters_test(const Writer *writer, TAKE isl_set *values, isl_set *context);
isl_set *counters_where(const Writer *writer, TAKE Expr *condition);
isl_set *counters_between(const Writer *writer, unsigned depth, TAKE Expr *first, TAKE Expr *last);
/* Where the counters from `depth` on are these subscripts. */
isl_set *counters_at_element(const Writer *writer, unsigned depth, const GPtrArray *index);
/* The box around what the members touch of an array, which the device's buffer covers. Its
 * subscripts are the counters from `depth` on. */
isl_set *touched_box(const Writer *writer, const Array *array, unsigned depth);
isl_set *without_counter(TAKE isl_set *values, unsigned depth);
isl_set *without_points(const Tiling *tiling, TAKE isl_set *values);
/* A bound on one counter over the others. */
Expr *counter_bound(const Writer *writer, isl_set *values, unsigned depth, bool upper);

static inline Expr *counter_at(unsigned depth)
{
    return expr_indexed(EXPR_COUNTER, depth);
}

Expr *number_of_type(Type type, long value);
/* Sums and products, simplified. */
Expr *index_sum(TAKE Expr *first, TAKE Expr *second);
Expr *index_times(TAKE Expr *value, long factor);
/* `value / divisor % modulus` of what is at least 0 and less than `limit`. */
Expr *index_digit(TAKE Expr *value, long divisor, long modulus, long limit);
Expr *call_of_list(const char *function, TAKE Expr *const *arguments, size_t count);
#define CALL(function, ...) \
    call_of_list(function, (Expr *[]){__VA_ARGS__}, sizeof(Expr *[]){__VA_ARGS__} / sizeof(Expr *))
Expr *element_at_list(Object *object, const GPtrArray *subscripts);
/* The element with these subscripts, of which any may be NULL. */
Expr *element_with(Object *object, TAKE Expr *first, TAKE Expr *second, TAKE Expr *third);

/* These append to `into`, and give the body of what has one. Their expressions are final. */
BORROWED GPtrArray *write_if(const Writer *writer, GPtrArray *into, TAKE Expr *condition);
/* The two branches. */
void write_choice(const Writer *writer, GPtrArray *into, TAKE Expr *condition, GPtrArray **yes,
                  GPtrArray **no);
BORROWED GPtrArray *write_loop(const Writer *writer, GPtrArray *into, const char *stem,
                               TAKE Expr *first, TAKE Expr *last, unsigned unrolling,
                               Expr **counter);
BORROWED GPtrArray *write_strided_loop(const Writer *writer, GPtrArray *into, const char *stem,
                                       TAKE Expr *first, TAKE Expr *last, TAKE Expr *step,
                                       unsigned unrolling, Expr **counter);
/* An unrolled loop from 0, or none if it would run once. */
BORROWED GPtrArray *write_repeat(const Writer *writer, GPtrArray *into, const char *stem,
                                 long count, Expr **counter);
/* Gives the constant, as an expression. */
Expr *write_constant(const Writer *writer, GPtrArray *into, const char *stem, Type type,
                     TAKE Expr *value);
/* The same integer again, so that a compiler computes what follows from it anew, and does not keep
 * that in registers until here. Whole warps must arrive together. */
Expr *write_anew(const Writer *writer, GPtrArray *into, const char *stem, TAKE Expr *value);
/* A variable, which `value` starts unless it is NULL. */
Expr *write_variable(const Writer *writer, GPtrArray *into, const char *stem, const char *suffix,
                     Type type, TAKE Expr *value);
/* An array of registers, without the extents that are 0. */
BORROWED Object *write_registers(const Writer *writer, GPtrArray *into, const char *stem,
                                 const char *suffix, Type type, const long extents[AXES]);
/* In a kernel that is shared memory, and on the host a buffer of the device. */
BORROWED Object *write_buffer(const Writer *writer, GPtrArray *into, const Array *like,
                              const char *suffix, TAKE GPtrArray *extents);
BORROWED Object *write_shared(const Writer *writer, GPtrArray *into, const Array *like,
                              const char *suffix, const long extents[AXES]);
/* Without a target, the value is a call. */
void write_store(const Writer *writer, GPtrArray *into, TAKE Expr *target, TAKE Expr *value);
void write_barrier(const Writer *writer, GPtrArray *into);
/* Starts a copy of `count` elements to shared memory, unless `condition` is given and fails.
 * Of a spare one, another invocation may be writing what nobody will read. */
void write_fetch(const Writer *writer, GPtrArray *into, TAKE Expr *condition, TAKE Expr *target,
                 TAKE Expr *source, long count, bool is_spare);
/* Ends a batch of such copies. */
void write_commit(const Writer *writer, GPtrArray *into);
/* Waits for all but the latest batches, and for the group. */
void write_arrival(const Writer *writer, GPtrArray *into, long latest);
/* An array that nothing else has the name of. */
BORROWED Array *writer_add_array(const Writer *writer, const Array *like, const char *suffix);
/* An element in the device's memory. `index` is over the counters. */
Expr *writer_element(const Writer *writer, const Array *array, const GPtrArray *index);
/* Registers for the locals of the instances at one point, which follow. */
void write_temporaries(const Writer *writer, GPtrArray *into);
/* Gives the place that holds what an access touches, or NULL for its array or temporary. */
typedef Expr *PlaceOf(const Member *member, const Access *access, void *data);
void write_instance(const Writer *writer, GPtrArray *into, const Member *member, TAKE Expr *syntax,
                    PlaceOf *place_of, void *data);

/* registers.c and overlap.c: a kernel's body. */
bool write_register_tiles(Writer *writer, GPtrArray *into, GError **error);
bool write_overlapped_tiles(Writer *writer, GPtrArray *into, GError **error);
/* wavefront.c, pivots.c and panels.c: what the host does, with its kernels. */
bool write_panel_tiles(Writer *writer, GError **error);
bool write_wavefront_tiles(Writer *writer, GError **error);
bool write_pivot_tiles(Writer *writer, GError **error);

/* reductions.c */

/* The arrays in which the mapped loops at or below a place accumulate together. */
GPtrArray *contended_arrays(const Program *program, const Place *place);
Expr *reduction_step(Operator op, TAKE Expr *first, TAKE Expr *second);

/* Whether an operation may see a value twice, so that partial results can start from any. */
static inline bool reduction_repeats(Operator op)
{
    return op != OP_ADD && op != OP_MULTIPLY && op != OP_BIT_XOR;
}

/* launches.c */

/* Puts a new statement around the kernel's launch. */
BORROWED Stmt *wrap_launch(Kernel *kernel, StmtKind kind);
Expr *rank_in_group(const Grid *grid);

/* The body that takes the place of the one launch that isl made. */
BORROWED GPtrArray *write_host(Writer *writer);
/* Starts a kernel that gets the counter of a loop in that body. It and `down` may be NULL. */
BORROWED GPtrArray *write_launch(Writer *writer, GPtrArray *into, unsigned invocations,
                                 const Expr *counter, TAKE Expr *across, TAKE Expr *down);
/* A loop that the groups along an axis share. */
BORROWED GPtrArray *write_groups(const Writer *writer, GPtrArray *into, const char *stem,
                                 unsigned axis, const Expr *first, const Expr *last,
                                 Expr **counter);
/* On the host: a counter for one kernel's groups. */
BORROWED Object *write_tickets(const Writer *writer, GPtrArray *into);
/* Whether this group is the last of `count` to get here. It may then overwrite what the others have
 * read before their latest barrier. */
Expr *write_is_last(const Writer *writer, GPtrArray *into, Object *tickets, TAKE Expr *count);
/* The number of the first or last tile of a counter, over the parameters; NULL if there is none. */
Expr *tile_bound(const Writer *writer, unsigned depth, long size, bool upper);
Expr *count_between(const Expr *first, const Expr *last);
