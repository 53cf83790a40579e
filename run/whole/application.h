/* A whole program, built and run with other texts in place of its regions: by pleach itself, or by
 * the user's commands through `pleach cc`. No source is ever written to. */
#pragma once

#include "run/toolchain.h"
#include "run/whole/probes.h"

typedef struct {
    const Source *source;
    const GPtrArray *flags; /* For the compiler, besides the toolchain's. */
    bool is_cxx, has_regions;
} ApplicationFile;

/* One way to build it. */
typedef struct {
    GArray *parts; /* Of Part. Their texts are borrowed. */
    bool is_exact; /* For comparing: without contraction. */
    SizesNoted sizes;
    char *executable; /* Once pleach has built it itself. */
    unsigned number;  /* Once it has been built at all. */
} Edition;

/* Its parts are to be added. */
Edition *edition_new(bool is_exact, SizesNoted sizes);
void edition_free(Edition *edition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Edition, edition_free)

typedef struct {
    Toolchain toolchain;
    GArray *files;              /* Of ApplicationFile. */
    const GPtrArray *libraries; /* Flags, of which those for linking count. */
    Scratch *scratch;
    char *report;
    GHashTable *objects;  /* From a hash of what was compiled to the object file. */
    unsigned editions;    /* How many have been numbered. */
    unsigned built;       /* The one that the user's build has last made, or 0. */
    double build_seconds; /* For one of pleach's own compilations, or 0 for the usual limit. */
    bool has_built;       /* The user's build command has run. */
} Application;

/* Whether there is a `main` to build, or a command is set. */
bool application_is_possible(const Toolchain *toolchain, const GArray *files);
/* Fails with ERROR_NOT_APPLICABLE if there is neither. */
Application *application_new(const Toolchain *toolchain, const GArray *files,
                             const GPtrArray *libraries, GError **error);
/* After the user's build command, it runs that once more, to leave the program without probes. */
void application_free(Application *application);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Application, application_free)

/* Whether editions take each other's place, so that each change between them costs a build. */
bool application_rebuilds(const Application *application);
/* Builds the edition if it is not there, and runs it. `seconds` may be 0 for the usual limit. */
bool application_run(Application *application, Edition *edition, double seconds,
                     Observation *observation, GError **error);
/* Fails, naming the settings that help, if two runs of the original differ. */
bool check_steady(const Application *application, const Observation *first,
                  const Observation *second, GError **error);

/* user_build.c */
bool user_build(Application *application, const Edition *edition, GError **error);
void user_build_restore(const Application *application);
/* The words of `config build` or `config run`. */
GPtrArray *user_command(const char *setting, const char *text, GError **error);
char *edition_source(const Application *application, const Edition *edition,
                     const ApplicationFile *file);
