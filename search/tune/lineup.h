/* The whole program with one candidate for each region, and what its runs have shown. */
#pragma once

#include "search/tune/whole.h"

typedef struct {
    GPtrArray *picks; /* A Candidate for each prospect; NULL for one that keeps its text. */
    Edition *edition;
    unsigned runs;
    Observation best; /* The least of each time over those runs, and the first output. */
    char *failure;
} Lineup;

/* All that have been made. */
typedef struct {
    Campaign *campaign;
    GPtrArray *lineups;
    double run_limit; /* Or 0 for the user's. */
} Roster;

Roster roster_new(Campaign *campaign);
void roster_clear(Roster *roster);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Roster, roster_clear)

/* The originals, or each tuner's best. */
GPtrArray *picks_original(const Campaign *campaign);
GPtrArray *picks_best(const Campaign *campaign);
/* Puts a candidate in the place of its region. */
void picks_put(const Campaign *campaign, GPtrArray *picks, Candidate *candidate);
guint position_of(const Campaign *campaign, const Candidate *candidate);

BORROWED Lineup *lineup_of(Roster *roster, const GPtrArray *picks, bool is_exact);
/* One more run. A failure other than an interruption stays with it. `run` may be NULL. */
bool lineup_run(const Roster *roster, Lineup *lineup, Observation *run, GError **error);
/* Forgets the times of these, and runs them in turns. Those that fail drop out. */
void lineups_take_turns(const Roster *roster, const GPtrArray *lineups, unsigned turns);
