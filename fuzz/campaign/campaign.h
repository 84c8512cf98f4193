// Fuzzing with no special build: generate, check, reduce and save, until the time is up.
#ifndef VV_FUZZ_CAMPAIGN_CAMPAIGN_H
#define VV_FUZZ_CAMPAIGN_CAMPAIGN_H

#include "fuzz/generate/confine.h"
#include "oracle/check/optimizer.h"
#include "oracle/check/reproducer.h"

#include <signal.h>

typedef enum VvJudges {
    VV_JUDGES_BOTH, // every loop is run, and some are proved
    VV_JUDGES_RUNS,
    VV_JUDGES_PROOFS,
    VV_JUDGES_MUTANTS, // every loop is run and proved, and then wrong programs are put to the prover
    VV_JUDGES_STEPS,   // every loop is proved, and every proof is confirmed; otherwise only a sample is
} VvJudges;

// Of loops. Each that was put to the prover and did not fail is one of proved, undecided and waiting.
typedef struct VvCounts {
    uint64_t traces;
    uint64_t vectorized; // whose vector loop was entered; with proofs alone, that have one
    uint64_t proved;
    uint64_t undecided;
    uint64_t waiting;     // set aside, and still to be tried with more time
    uint64_t slow;        // set aside at some time, whatever came of it
    uint64_t confirmed;   // proved, and Z3 confirmed every step
    uint64_t unconfirmed; // proved, and Z3 was asked but left some step open
    // Of a foreign optimizer:
    uint64_t declined;
    uint64_t unchanged;   // AFTER was the very text of BEFORE
    uint64_t unsupported; // `equiv` cannot judge its AFTER
} VvCounts;

// About the last loop of each kind. Each may be empty.
typedef struct VvRemarks {
    char declined[200]; // what the optimizer wrote to standard error
    char unsupported[200];
} VvRemarks;

typedef struct VvTally {
    VvCounts loops;
    uint64_t failures;   // distinct ones; each is saved if it fails again under replay
    uint64_t duplicates; // further failing traces
    double seconds;
    double first_failure_seconds; // 0 if there was none
    char interruption[400];       // what ended the campaign early, such as a lack or a signal; or empty
    VvRemarks remarks;
} VvTally;

typedef struct VvCampaign {
    const VvOptimizer *optimizer;
    double seconds;
    uint64_t seed;
    uint32_t jobs;         // processes that work at once, up to VV_MOST_WORKERS; 0 means 1
    double hang_seconds;   // of processor time for one loop; 0 means 10
    uint64_t max_traces;   // 0 means no limit
    uint64_t max_failures; // the same
    VvJudges judges;
    bool has_isa; // whether every loop is compiled for `isa`
    VvIsa isa;
    bool undecided_fails;
    bool skips_reduction;
    bool skips_confirmation;
    VvForeignRules rules; // for a foreign optimizer
    const char *out_dir;
    // Once it is set, what was found is saved and the campaign ends. It must come from vv_map_shared, or be
    // NULL.
    const volatile sig_atomic_t *stop;
    void *context;
    // Both are called in this process, and may be NULL. Progress comes a few times a second.
    // `path` is NULL if `error` says why.
    void (*on_progress)(void *context, const VvTally *tally);
    void (*on_finding)(void *context, const VvReproducer *finding, const char *path, const char *error);
} VvCampaign;

VvTally vv_run_campaign(const VvCampaign *campaign);

#endif
