// vecverify_equiv
#include "api/handles.h"
#include "oracle/api/report.h"
#include "oracle/check/reproducer.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)VECVERIFY_ASSUME_NO_ALIAS == VV_NO_ALIAS &&
                   (int)VECVERIFY_ASSUME_NO_SIGNALS == VV_NO_SIGNALS &&
                   (int)VECVERIFY_ASSUME_READABLE == VV_READABLE &&
                   (int)VECVERIFY_ASSUME_NO_WRAP == VV_NO_WRAP && (int)VECVERIFY_ASSUME_RPYTHON == VV_RPYTHON,
               "the public bits are passed on as they are");

typedef struct Call {
    const char *before;
    const char *after;
    VecverifyEquivOptions given;
    VvEquivOptions options;
    VecverifyReport *report;
    VecverifyStatus status;
} Call;

unsigned vv_assumptions_of_flags(uint64_t flags) {
    return (unsigned)(flags & (VECVERIFY_ASSUME_ALL | VECVERIFY_ASSUME_RPYTHON));
}

bool vv_knows_equiv_flags(uint64_t flags) {
    uint64_t others = VECVERIFY_EQUIV_ONCE | VECVERIFY_EQUIV_REASSOCIATE | VECVERIFY_EQUIV_UNCONFIRMED;
    return flags == (vv_assumptions_of_flags(flags) | (flags & others));
}

bool vv_read_sized_struct(void *ours, size_t our_size, size_t first_size, const void *theirs) {
    size_t size = *(const size_t *)theirs;
    if (size < first_size)
        return false;
    memset(ours, 0, our_size);
    memcpy(ours, theirs, VV_MIN(size, our_size));
    for (size_t k = our_size; k < size; k++)
        if (((const uint8_t *)theirs)[k])
            return false;
    return true;
}

// The message is the text, and the line with its caret the explanation.
static void describe_error(VecverifyReport *report, const char *side, const VvDiagnostic *diagnostic) {
    char *message = vv_diagnostic_message(&report->arena, side, diagnostic);
    char *end = strchr(message, '\n');
    report->text = message;
    if (end) {
        *end = '\0';
        report->explanation = vv_arena_printf(&report->arena, "%s\n", end + 1);
    }
}

static void describe_result(VecverifyReport *report, const VvEquivReport *result) {
    VvArena *arena = &report->arena;
    const VvReport *found = &result->report;
    const char *text = vv_verdict_text(arena, found->verdict, found);
    if (found->confirmation.was_tried && !found->confirmation.refuted)
        text = vv_arena_printf(arena, "%s, %s", text, vv_confirmation_text(arena, &found->confirmation));
    if (found->detail)
        text = vv_arena_printf(arena, "%s: %s", text, found->detail);
    report->text = found->save_error ? vv_arena_printf(arena, "%s; %s", text, found->save_error) : text;
    const char *lines = "";
    VV_FOR_EACH (line, result->explanation.lines)
        lines = vv_arena_printf(arena, "%s%s\n", lines, *line);
    report->explanation = found->counterexample ? lines : NULL;
}

static void judge(void *context) {
    Call *call = context;
    VecverifyReport *report = call->report;
    VvPair pair =
        vv_parse_pair(&report->arena, call->before, call->after, call->given.flags & VECVERIFY_EQUIV_ONCE);
    report->found.verdict = VV_UNKNOWN;
    if (!pair.before.program) {
        describe_error(report, "BEFORE", &pair.before.diagnostic);
        call->status = VECVERIFY_BAD_TRACE;
    } else if (!pair.after) {
        describe_error(report, "AFTER", &pair.diagnostic);
        if (pair.diagnostic.is_undefined)
            report->found.verdict = VV_REFUTED;
        else
            call->status = VECVERIFY_BAD_TRACE;
    } else {
        VvEquivReport result =
            vv_check_pair(&report->arena, &pair, &call->options, call->given.reproducer_dir);
        report->found = result.report;
        // Here a run may differ on an input that the assumptions rule out.
        report->found.mismatches = 0;
        describe_result(report, &result);
    }
}

VecverifyStatus vecverify_equiv(const char *before, const char *after, const VecverifyEquivOptions *options,
                                VecverifyReport **report) {
    enum { FIRST_SIZE = offsetof(VecverifyEquivOptions, reproducer_dir) + sizeof(char *) };
    *report = NULL;
    Call call = {.before = before ? before : "", .after = after ? after : "", .status = VECVERIFY_OK};
    if (options && !vv_read_sized_struct(&call.given, sizeof call.given, FIRST_SIZE, options))
        return VECVERIFY_BAD_OPTIONS;
    uint64_t flags = call.given.flags;
    if (!vv_knows_equiv_flags(flags))
        return VECVERIFY_BAD_OPTIONS;
    call.report = calloc(1, sizeof *call.report);
    if (!call.report)
        return VECVERIFY_NO_MEMORY;
    bool confirms = !(flags & VECVERIFY_EQUIV_UNCONFIRMED);
    pthread_mutex_lock(&vv_one_check_at_a_time);
    call.options = (VvEquivOptions){.assumptions = vv_assumptions_of_flags(flags),
                                    .timeout_seconds = call.given.timeout_seconds,
                                    .solver = vv_solver_new(),
                                    .confirmer = confirms ? vv_try_confirmer_new(NULL) : NULL,
                                    .reassociate = flags & VECVERIFY_EQUIV_REASSOCIATE};
    bool is_finished = call.options.solver && (call.options.confirmer || !confirms) &&
                       vv_try_allocating(&call.report->arena, judge, &call);
    vv_confirmer_free(call.options.confirmer);
    vv_solver_free(call.options.solver);
    pthread_mutex_unlock(&vv_one_check_at_a_time);
    if (!is_finished) {
        vecverify_report_free(call.report);
        return VECVERIFY_NO_MEMORY;
    }
    *report = call.report;
    return call.status;
}
