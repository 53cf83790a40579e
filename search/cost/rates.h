/* How fast this machine is: measured once, and kept in the user's cache folder. */
#pragma once

#include "base/error.h"

/* Where data can come from, beyond the first cache. */
typedef enum { FROM_L2, FROM_L3, FROM_MEMORY, SOURCES } DataSource;

typedef struct {
    double cycle;              /* Seconds. */
    double sum_cycles;         /* Until a sum of doubles is ready. */
    double vector_bytes;       /* The multiply-adds of one cycle, as the bytes of their results. */
    double bandwidth[SOURCES]; /* Bytes a second, for one thread. */
    double shared_bandwidth;   /* From memory, for `cores` threads together. */
    double cores;
    bool is_measured;
} Rates;

/* The rates in the file that $PLEACH_MACHINE names, or else in the cache; they are measured if it
 * has none. If the variable is "nominal", they are those of a typical machine. */
BORROWED const Rates *machine_rates(void);
/* Measures again, and keeps the result. */
bool machine_calibrate(GError **error);
/* NULL for the nominal machine. */
char *machine_rates_path(void);
