// What the judges found out about one loop.
#ifndef VV_ORACLE_PROVE_REPORT_H
#define VV_ORACLE_PROVE_REPORT_H

#include "ir/options.h"
#include "oracle/prove/prove.h"
#include "oracle/run/compare.h"

typedef struct VvReport {
    VvCompiled compiled; // vectorized if .lanes is not 0, else see .reason
    VvVerdict verdict;
    const char *detail; // why the verdict is not "proved", or NULL
    VV_LIST(const char *) assumptions;
    VvVerdict machine_verdict;  // the same of the code and the source, if that proof was attempted
    const char *machine_detail; // the obligation of the code that was not met, or NULL
    uint64_t runs;
    uint64_t emulated_runs; // of the code through the lifter, which are not among `runs`
    uint64_t vector_steps;
    uint64_t mismatches;
    double compile_us;
    double proof_ms;
    double machine_proof_ms;
    VvConfirmation confirmation;   // of all the proofs behind the two verdicts
    VvDifference difference;       // of kind VV_DIFFERENCE_NONE if none was found
    bool in_machine_code;          // whether the interpreted program was right and only the code differed
    const VvInput *counterexample; // shows `difference`; NULL if there is none
    uint64_t iteration_limit;      // under which it does
    bool proof_contradicted;       // the prover said "proved" of a program that differs: a bug in the prover
    bool code_proof_contradicted;  // the same of the machine code
    const char *reproducer;        // the saved file's path, or NULL
    const char *save_error;        // why it could not be saved, or NULL
} VvReport;

static inline uint64_t vv_all_runs(const VvReport *report) {
    return report->runs + report->emulated_runs;
}

// Whether a run or a proof shows the program or the code to be wrong, or Z3 a step of a proof.
static inline bool vv_is_wrong(const VvReport *report) {
    return report->mismatches > 0 || report->verdict == VV_REFUTED || report->machine_verdict == VV_REFUTED ||
           report->confirmation.refuted;
}

// Whether the program is proved, and the code too if it was judged.
static inline bool vv_is_proved(const VvReport *report) {
    return report->verdict == VV_PROVED && !vv_is_wrong(report) &&
           (report->machine_verdict == VV_PROVED || report->machine_verdict == VV_NO_VERDICT);
}

// The verdict's name, with the report's assumptions.
const char *vv_verdict_text(VvArena *arena, VvVerdict verdict, const VvReport *report);

// The counts are those that the kernel kept in the records. All that the result points to is in `arena`.
VvConfirmation vv_confirm(VvConfirmer *confirmer, VvArena *arena, VvRecords records, double seconds);

static inline bool vv_is_confirmed(const VvConfirmation *confirmation) {
    return confirmation->was_tried && confirmation->confirmed == confirmation->steps;
}
// For a report: "confirmed by Z3", or how many steps were not, and why.
const char *vv_confirmation_text(VvArena *arena, const VvConfirmation *confirmation);

// Has Z3 confirm the proofs' steps. If it refutes one, the report no longer says that anything is proved.
void vv_confirm_report(VvConfirmer *confirmer, VvArena *arena, VvRecords records, double seconds,
                       VvReport *report);

#endif
