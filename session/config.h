/* The settings that `config` shows and changes. */
#pragma once

#include "codegen/lower.h"
#include "run/toolchain.h"
#include "transforms/edit.h"

typedef struct {
    CodeOptions print;
    Toolchain toolchain; /* Its texts are interned. */
    Machine machine;
    unsigned time_limit;   /* Seconds of processor time for one command; 0 for none. */
    unsigned memory_limit; /* Megabytes; 0 for none. */

    uint64_t chosen;           /* A bit for each option that the user has set. */
    const char *probed_runner; /* Interned: the one whose machine this describes, or NULL. */
} Config;

/* The defaults, with this machine's vectors, caches and processors. */
Config config_default(void);
GPtrArray *config_names(void);
/* Plans for the machine behind `config runner`, in all that the user has not set. It asks once for
 * each runner. Gives a sentence on what has changed, or "" or, after a failure, NULL. */
char *config_follow_runner(Config *config, GError **error);
/* Plans for vectors of this width, unless the user has set one. Gives whether that is a change. */
bool config_follow_vectors(Config *config, unsigned bytes);

/* A depth that no loop has. */
enum { NEVER_DEPTH = 1000 };

typedef enum {
    OPTION_SWITCH,
    OPTION_FROM_FIRST, /* A depth, shown as a switch: the first, or never. */
    OPTION_NUMBER,
    OPTION_POWER,
    OPTION_BYTES,
    OPTION_SECONDS,
    OPTION_TEXT,
    OPTION_DEVICE,
} OptionKind;

typedef struct {
    const char *name;
    OptionKind kind;
    size_t offset; /* Of its field in a Config. */
    long least, most;
    bool shapes_code; /* A saved script has to set it. */
    const char *summary;
} Option;

/* Ends with a NULL name. */
extern const Option OPTIONS[];
char *config_get(const Config *config, const Option *option);
/* Takes the value from the call's words, from `word` on. */
bool config_set(Config *config, const Option *option, const Call *call, size_t word,
                GError **error);
