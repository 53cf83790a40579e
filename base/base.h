/* What every file needs: GLib, isl, and the idioms for owning their objects.
 *
 * Functions borrow their arguments and return what the caller owns, unless a parameter is marked
 * TAKE (the callee frees it) or the result is marked BORROWED. */
#pragma once

#include <glib.h>
#include <isl/aff.h>
#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/constraint.h>
#include <isl/id.h>
#include <isl/ilp.h>
#include <isl/map.h>
#include <isl/point.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define TAKE
#define BORROWED

// clang-format off
#define ISL_TYPES(X)                                                                              \
    X(isl_aff) X(isl_ast_build) X(isl_ast_expr) X(isl_ast_node) X(isl_ast_node_list)              \
    X(isl_basic_map) X(isl_basic_map_list) X(isl_basic_set) X(isl_basic_set_list) X(isl_id)       \
    X(isl_map) X(isl_map_list) X(isl_multi_aff) X(isl_multi_pw_aff) X(isl_multi_union_pw_aff)     \
    X(isl_multi_val) X(isl_point) X(isl_pw_aff) X(isl_pw_aff_list) X(isl_pw_multi_aff)            \
    X(isl_schedule) X(isl_schedule_constraints) X(isl_schedule_node) X(isl_set) X(isl_set_list)   \
    X(isl_space) X(isl_union_map) X(isl_union_pw_aff) X(isl_union_pw_multi_aff) X(isl_union_set)  \
    X(isl_val)
// clang-format on

#define ISL_CLEANUP(type) G_DEFINE_AUTOPTR_CLEANUP_FUNC(type, type##_free)
ISL_TYPES(ISL_CLEANUP)

/* Another reference to any isl object, to pass to a call that consumes it. */
#define ISL_COPIER(type) , type * : type##_copy
#define copy(object) _Generic((object)ISL_TYPES(ISL_COPIER))(object)

/* Runs the body with `item` set to each pointer in a GPtrArray. */
#define FOR_EACH(Type, item, array)                                                   \
    for (Type * item, **item##_next = (Type **)(array)->pdata,                        \
                      **item##_end = item##_next ? item##_next + (array)->len : NULL; \
         item##_next != item##_end && (item = *item##_next, true); item##_next++)

/* Runs the body with `item` pointing at each element of a GArray. */
#define FOR_ITEMS(Type, item, array)                           \
    for (Type *item = (Type *)(void *)(array)->data,           \
              *item##_end = item ? item + (array)->len : NULL; \
         item != item##_end; item++)

/* isl's error value is true in an `if`. These take an error as "no" and as "not shown". */
static inline bool holds(isl_bool answer)
{
    return answer == isl_bool_true;
}

static inline bool fails(isl_bool answer)
{
    return answer == isl_bool_false;
}

/* A count from isl, with its error value as 0. */
static inline size_t count_of(isl_size size)
{
    return size < 0 ? 0 : (size_t)size;
}

static inline long common_divisor(long first, long second)
{
    long larger = labs(first);
    for (long smaller = labs(second), rest; smaller; larger = smaller, smaller = rest)
        rest = smaller == 1 ? 0 : larger % smaller;
    return larger;
}

static inline bool same_text(const char *first, const char *second)
{
    return g_strcmp0(first, second) == 0;
}

/* For hot paths, where printf is most of the time. */
static inline void append_number(GString *out, long number)
{
    char digits[24];
    char *first = digits + sizeof digits;
    unsigned long rest = number < 0 ? -(unsigned long)number : (unsigned long)number;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    g_string_append_len(out, first, digits + sizeof digits - first);
}

static inline GArray *array_of(size_t element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(false, true, (guint)element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

#define list_of(free_item) \
    g_ptr_array_new_with_free_func((GDestroyNotify)(void (*)(void))(free_item))
#define table_of(hash, equal, free_key, free_value) \
    g_hash_table_new_full(hash, equal, free_key, (GDestroyNotify)(void (*)(void))(free_value))
#define pointer_table(free_value) table_of(NULL, NULL, NULL, free_value)
#define text_table(free_value) table_of(g_str_hash, g_str_equal, g_free, free_value)

/* Hashes stand for content in caches, so they have 64 well-mixed bits. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ (hash >> 31)) * 0x9e3779b97f4a7c15U + value;
    hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9U;
    return hash ^ (hash >> 32);
}

static inline uint64_t hash_text(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash_mix(hash, 1);
}

/* A hash as the key of a pointer table. */
static inline gpointer hash_key(uint64_t hash)
{
    G_STATIC_ASSERT(sizeof(gpointer) == sizeof hash);
    return GSIZE_TO_POINTER(hash);
}
