// The public calls of the checker library.
#include "api/handles.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/api/report.h"

#include <stdlib.h>
#include <string.h>

pthread_mutex_t vv_one_check_at_a_time = PTHREAD_MUTEX_INITIALIZER;

static void check(void *context) {
    VecverifyReport *report = context;
    VvArena *arena = &report->arena;
    report->found = vv_check(arena, report->source, &report->options);
    const VvReport *found = &report->found;
    bool is_about_code = found->machine_detail && !found->detail;
    const char *verdict =
        vv_verdict_text(arena, is_about_code ? found->machine_verdict : found->verdict, found);
    const char *why = is_about_code ? found->machine_detail : found->detail;
    if (found->difference.kind)
        why = found->difference.text;
    if (found->confirmation.was_tried && !found->confirmation.refuted)
        verdict =
            vv_arena_printf(arena, "%s, %s", verdict, vv_confirmation_text(arena, &found->confirmation));
    report->text = vv_arena_printf(arena, "%s, %llu of %llu runs differ%s%s", verdict,
                                   (unsigned long long)found->mismatches, (unsigned long long)found->runs,
                                   why ? ": " : "", why ? why : "");
}

// Whether code for those options can run here is the embedding library's own question. A loop that does
// nothing asks it, so that a long one is not compiled twice.
static VecverifyStatus try_to_compile(const VecverifyOptions *options) {
    static const char idle[] = "[]\njump()\n";
    VecverifyTrace *trace = vecverify_trace_parse(idle, strlen(idle));
    VecverifyCode *code = NULL;
    VecverifyStatus status = vecverify_compile(trace, options, &code);
    vecverify_code_free(code);
    vecverify_trace_free(trace);
    return status;
}

static VecverifyStatus check_trace(const VecverifyTrace *trace, const VecverifyOptions *options,
                                   double timeout_seconds, const char *reproducer_dir, bool confirms,
                                   VecverifyReport **report) {
    *report = NULL;
    VecverifyStatus status = vecverify_trace_status(trace);
    if (status == VECVERIFY_OK)
        status = try_to_compile(options);
    if (status != VECVERIFY_OK)
        return status;
    VecverifyReport *made = calloc(1, sizeof *made);
    if (!made)
        return VECVERIFY_NO_MEMORY;
    made->source = trace->program;
    made->options = (VvCheckOptions){
        .optimizer = &vv_own_optimizer, .timeout_seconds = timeout_seconds, .out_dir = reproducer_dir};
    vv_options_from_api(options, &made->options.compile);
    pthread_mutex_lock(&vv_one_check_at_a_time);
    made->options.prover = vv_try_prover_new();
    made->options.confirmer = confirms ? vv_try_confirmer_new(NULL) : NULL;
    bool is_finished = made->options.prover && (made->options.confirmer || !confirms) &&
                       vv_try_allocating(&made->arena, check, made);
    vv_confirmer_free(made->options.confirmer);
    vv_prover_free(made->options.prover);
    pthread_mutex_unlock(&vv_one_check_at_a_time);
    if (!is_finished) {
        vecverify_report_free(made);
        return VECVERIFY_NO_MEMORY;
    }
    *report = made;
    return VECVERIFY_OK;
}

VecverifyStatus vecverify_check(const VecverifyTrace *trace, const VecverifyOptions *options,
                                double timeout_seconds, const char *reproducer_dir,
                                VecverifyReport **report) {
    return check_trace(trace, options, timeout_seconds, reproducer_dir, true, report);
}

VecverifyStatus vecverify_check_unconfirmed(const VecverifyTrace *trace, const VecverifyOptions *options,
                                            double timeout_seconds, const char *reproducer_dir,
                                            VecverifyReport **report) {
    return check_trace(trace, options, timeout_seconds, reproducer_dir, false, report);
}

void vecverify_report_free(VecverifyReport *report) {
    if (report)
        vv_arena_release(&report->arena);
    free(report);
}

VecverifyOutcome vecverify_report_outcome(const VecverifyReport *report) {
    if (vv_is_wrong(&report->found))
        return VECVERIFY_WRONG;
    return vv_is_proved(&report->found) ? VECVERIFY_PROVED : VECVERIFY_UNDECIDED;
}

const char *vecverify_report_text(const VecverifyReport *report) {
    return report->text;
}

const char *vecverify_report_explanation(const VecverifyReport *report) {
    return report->explanation;
}

uint64_t vecverify_report_runs(const VecverifyReport *report) {
    return report->found.runs;
}

uint64_t vecverify_report_vector_steps(const VecverifyReport *report) {
    return report->found.vector_steps;
}

uint64_t vecverify_report_proof_steps(const VecverifyReport *report) {
    return report->found.confirmation.steps;
}

uint64_t vecverify_report_confirmed_steps(const VecverifyReport *report) {
    return report->found.confirmation.confirmed;
}

const char *vecverify_report_reproducer(const VecverifyReport *report) {
    return report->found.reproducer;
}
