#include "oracle/prove/report.h"

const char *vv_verdict_name(VvVerdict verdict) {
    static const char *const names[] = {[VV_PROVED] = "proved",
                                        [VV_REFUTED] = "refuted",
                                        [VV_BOUNDED] = "bounded",
                                        [VV_UNKNOWN] = "unknown",
                                        [VV_UNSUPPORTED] = "unsupported"};
    return verdict < VV_COUNT(names) ? names[verdict] : NULL;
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
