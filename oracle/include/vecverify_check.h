/* libvecverify_check: proves and tests what libvecverify makes of a trace, for a JIT's own test suite.
 * Link with -lvecverify_check -lvecverify, both of one version. It uses Z3. */
#ifndef VECVERIFY_CHECK_H
#define VECVERIFY_CHECK_H

#include "vecverify.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum VecverifyOutcome {
    VECVERIFY_PROVED,   // equivalent for every input and trip count, and every run agreed
    VECVERIFY_WRONG,    // some input shows a difference, or Z3 refutes a step of the proof
    VECVERIFY_UNDECIDED // no difference was found, and no proof either
} VecverifyOutcome;

typedef struct VecverifyReport VecverifyReport;

/* Compiles the trace to the bytes that vecverify_compile gives for those options, proves the result, has Z3
 * confirm each step of the proof, and runs it against an interpreter. The timeout covers all of that; 0 means
 * none. A reproducer for any difference is saved in `reproducer_dir`, unless that is NULL. *report is NULL on
 * failure.
 *
 * Calls from several threads take turns. The runs map pages of their own, and catch the signals that faulty
 * code raises. */
VecverifyStatus vecverify_check(const VecverifyTrace *trace, const VecverifyOptions *options,
                                double timeout_seconds, const char *reproducer_dir, VecverifyReport **report);
// The same without the confirmation. It is far quicker, but trusts the prover's own rules.
VecverifyStatus vecverify_check_unconfirmed(const VecverifyTrace *trace, const VecverifyOptions *options,
                                            double timeout_seconds, const char *reproducer_dir,
                                            VecverifyReport **report);
// Takes NULL too.
void vecverify_report_free(VecverifyReport *report);

VecverifyOutcome vecverify_report_outcome(const VecverifyReport *report);
// One line for a test's log: the verdict with its assumptions, and the difference or the reason for it.
const char *vecverify_report_text(const VecverifyReport *report);
// Native runs compared, and the vector steps that they took.
uint64_t vecverify_report_runs(const VecverifyReport *report);
uint64_t vecverify_report_vector_steps(const VecverifyReport *report);
// The steps that the proof rests on, and those that Z3 confirmed. Both are 0 if none was put to it.
uint64_t vecverify_report_proof_steps(const VecverifyReport *report);
uint64_t vecverify_report_confirmed_steps(const VecverifyReport *report);
// The saved file's path, or NULL.
const char *vecverify_report_reproducer(const VecverifyReport *report);

#ifdef __cplusplus
}
#endif

#endif
