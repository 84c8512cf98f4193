#include "hunt/ledger.h"

#include "oracle/support/bits.h"

enum { LONGEST_GAP = 256, FIRST_OBLIQUE_SIGHTING = 32 };

// In a full ledger, a new cause counts as one that is there.
static VvLedgerEntry *entry_for(VvLedger *ledger, const VvHuntCause *cause) {
    uint64_t key = 0;
    for (const char *at = cause->name; *at; at++)
        key = vv_scramble(key + (uint8_t)*at) | 1;
    VvLedgerEntry *entry = NULL;
    for (uint64_t k = 0; k < VV_LEDGER_CAUSES; k++) {
        entry = &ledger->entries[(key / 2 + k) % VV_LEDGER_CAUSES];
        uint_fast64_t found = 0;
        if (atomic_compare_exchange_strong(&entry->key, &found, key) || found == key)
            break;
    }
    return entry;
}

bool vv_note_sighting(VvLedger *ledger, const VvHuntCause *cause, VvSighting sighting) {
    VvLedgerEntry *entry = entry_for(ledger, cause);
    uint64_t count = ++entry->sightings[sighting];
    bool is_due = (count & (count - 1)) == 0 || count % LONGEST_GAP == 0;
    // A clearer one will most likely come first.
    if (sighting == VV_SEEN_OBLIQUELY)
        is_due &= count >= FIRST_OBLIQUE_SIGHTING;
    return is_due && !entry->is_kept[VV_EVIDENCE_PROGRAM];
}

bool vv_is_kept(VvLedger *ledger, const VvHuntCause *cause, VvEvidence evidence) {
    const VvLedgerEntry *entry = entry_for(ledger, cause);
    return entry->is_kept[evidence] || entry->is_kept[VV_EVIDENCE_PROGRAM];
}

bool vv_claim_cause(VvLedger *ledger, const VvHuntCause *cause, VvEvidence evidence) {
    if (vv_is_kept(ledger, cause, evidence) ||
        atomic_exchange(&entry_for(ledger, cause)->is_kept[evidence], true))
        return false;
    if (evidence == VV_EVIDENCE_PROGRAM)
        ledger->family_has_program[cause->family] = true;
    return true;
}
