/* A whole program's sources with clocks around their regions, and what a run of them reports. */
#pragma once

#include "tree/region.h"

/* A region in one edition of the program. Its position among the others is its number. */
typedef struct {
    const Program *program;
    const char *text; /* In place of its own, or NULL. */
    bool is_timed;
} Part;

/* Reading a size ahead of its region is not always possible. */
typedef enum { SIZES_NONE, SIZES_OF_VARIABLES, SIZES_ALL } SizesNoted;

/* For CodeOptions.on_fallback in the text of a part that is timed. */
#define PROBE_FALLBACK "pleach_note_fallback(PLEACH_SITE);"

/* The file with those of the parts that lie in it. The program adds to `report` when it ends. */
char *probed_source(const Source *file, const GArray *parts, SizesNoted sizes, const char *report,
                    bool says_started);

typedef struct {
    long calls, fallbacks;
    double seconds;
    double inner_seconds; /* In other regions, unless their calls are brief. */
    GArray *sizes;        /* Of Setting: those that took the most time. */
} PartRecord;

/* One run. */
typedef struct {
    char *output; /* What is compared of it. */
    double seconds;
    GArray *records; /* Of PartRecord, one for each part. */
    /* What the files were compiled for. The width is 0 if no region was timed. */
    unsigned vector_bytes;
    bool has_openmp;
} Observation;

void observation_clear(Observation *observation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Observation, observation_clear)
/* False if the report is not that of a finished run. */
bool observation_read(Observation *observation, const char *report, const GArray *parts,
                      SizesNoted sizes);

static inline BORROWED PartRecord *observed_part(const Observation *observation, guint position)
{
    return &g_array_index(observation->records, PartRecord, position);
}
