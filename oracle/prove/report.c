#include "oracle/prove/report.h"

#include <assert.h>
#include <inttypes.h>

const char *vv_verdict_name(VvVerdict verdict) {
    static const char *const names[] = {[VV_PROVED] = "proved",
                                        [VV_REFUTED] = "refuted",
                                        [VV_BOUNDED] = "bounded",
                                        [VV_UNKNOWN] = "unknown",
                                        [VV_UNSUPPORTED] = "unsupported"};
    return verdict < VV_COUNT(names) ? names[verdict] : NULL;
}

const char *vv_verdict_text(VvArena *arena, VvVerdict verdict, const VvReport *report) {
    const char *text = vv_verdict_name(verdict);
    for (uint32_t k = 0; k < report->assumptions.count; k++)
        text = vv_arena_printf(arena, "%s%s%s", text, k ? ", " : ", assuming ", report->assumptions.items[k]);
    return text;
}

VvConfirmation vv_confirm(VvConfirmer *confirmer, VvArena *arena, VvRecords records, double seconds) {
    VvConfirmation result = vv_try_steps(confirmer, arena, records, seconds);
    result.steps = result.confirmed = 0;
    VV_FOR_EACH (steps, records) {
        assert((*steps)->begun.count == 0 && "a step that never ended would hide the obligations after it");
        result.steps += (*steps)->needed + (*steps)->unrecorded;
        result.confirmed += (*steps)->confirmed;
    }
    return result;
}

const char *vv_confirmation_text(VvArena *arena, const VvConfirmation *confirmation) {
    if (vv_is_confirmed(confirmation))
        return "confirmed by Z3";
    return vv_arena_printf(
        arena, "%" PRIu64 " of %" PRIu64 " steps not confirmed%s",
        confirmation->steps - confirmation->confirmed, confirmation->steps,
        confirmation->limit ? vv_arena_printf(arena, ", as %s ran out", confirmation->limit) : "");
}

void vv_confirm_report(VvConfirmer *confirmer, VvArena *arena, VvRecords records, double seconds,
                       VvReport *report) {
    report->confirmation = vv_confirm(confirmer, arena, records, seconds);
    if (!report->confirmation.refuted)
        return;
    report->detail = "Z3 refutes a step of the proof, which is a bug in vecverify";
    report->verdict = VV_UNKNOWN;
    if (report->machine_verdict == VV_PROVED)
        report->machine_verdict = VV_UNKNOWN;
}
