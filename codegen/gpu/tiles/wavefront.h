/* Tiles of a wavefront. No dependence goes back in the front or in the invocation loops, so tiles
 * of all of them run in waves. A group copies its tile's elements to shared memory, sheared so that
 * they fill a box, and each invocation slides a window of registers along its line of points. */
#pragma once

#include "codegen/gpu/tiles/tiling.h"

/* The front, and the loops along x and y. */
enum { FRONT, DIRECTIONS = 3, MOST_RANK = 2 };

/* An element at a constant offset from the first that is touched, and its register. */
typedef struct {
    long offsets[MOST_RANK];
    bool is_written;
    Object *value;
} Cell;

/* Accesses to an array at constant offsets from each other. A vector counts as one row. */
typedef struct {
    const Array *array;
    GPtrArray *index;
    long slopes[MOST_RANK][DIRECTIONS];
    GArray *cells;
    long shear; /* A column of the buffer is the array's, plus this many times the row. */
    long least[MOST_RANK], sizes[MOST_RANK];
    isl_set *written; /* NULL if it is only read. */
    Object *buffer;
} Window;

typedef struct {
    Writer *writer;
    const Tiling *tiling;
    unsigned depths[DIRECTIONS], origins[DIRECTIONS], count;
    long sizes[DIRECTIONS];
    GArray *windows;
    GHashTable *owners; /* From use_key to one more than the position of a window. */
    isl_set *tile;
} Waver;

/* windows.c */
void window_clear(gpointer data);
BORROWED Window *waver_window(const Waver *waver, const Member *member, const Access *access);
BORROWED Cell *window_cell(const Window *window, const long offsets[MOST_RANK]);
bool window_offsets(const Window *window, const Member *member, const Access *access,
                    long offsets[MOST_RANK]);
bool find_windows(Waver *waver);
/* An invocation loads its window even where it has no instance. That, and keeping a value for the
 * next front, is right if no other invocation ever writes one of its cells in the same front. */
bool window_is_undisturbed(const Waver *waver, const Window *window);
void window_lay_out(const Waver *waver, Window *window, GPtrArray *into);
/* A warp takes a row at a time. */
void write_window_copies(const Waver *waver, const Window *window, GPtrArray *into, bool back);
/* `steps` is the place in the tile along each direction. */
Expr *window_element(const Waver *waver, const Window *window, const Cell *cell,
                     Expr *const *steps);
