/* Where a whole program spends its time. */
#pragma once

#include "run/whole/application.h"

typedef struct {
    /* These find the region again, also after lines before it have changed. Both are interned. */
    const char *file, *function;
    size_t line;
    uint64_t fingerprint;

    long calls;
    double seconds;
    double own_seconds; /* Without the other regions that it calls, unless those are brief. */
    GArray *sizes;      /* Of Setting. */
} RegionProfile;

typedef struct {
    double seconds;
    GArray *regions;
    unsigned vector_bytes; /* That the program is compiled for, or 0. */
    bool has_openmp;
} Profile;

/* Runs the original with all regions, of Program, timed. If its output changes from run to run,
 * `unsteady` says how. */
Profile *profile_take(Application *application, const GPtrArray *programs, GError **unsteady,
                      GError **error);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* NULL if the region is new, or has changed. The profile may be NULL. */
BORROWED const RegionProfile *profile_find(const Profile *profile, const Region *region);
/* Whether its calls are too short to be timed or improved one by one. */
bool region_is_brief(const RegionProfile *region);

char *profile_write(const Profile *profile);
/* Whether a file is meant as a profile. */
bool is_profile(const Source *file);
Profile *profile_read(const Source *file, GError **error);
