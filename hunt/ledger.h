// What all the jobs of a hunt know about each cause. It lives in memory that they share, and takes no lock,
// so a job may die at any moment.
#ifndef VV_HUNT_LEDGER_H
#define VV_HUNT_LEDGER_H

#include "hunt/cause.h"

#include <stdatomic.h>

enum { VV_LEDGER_CAUSES = 1024 };

typedef enum VvEvidence { VV_EVIDENCE_CASE, VV_EVIDENCE_PROGRAM, VV_EVIDENCE_KINDS } VvEvidence;

// A refutation, or a call that goes wrong, by what is odd about it.
typedef enum VvSighting {
    VV_SEEN_BY_JUDGE,
    VV_SEEN_IN_ORDINARY_CALL,
    VV_SEEN_WITH_SHORT_ARRAY,
    VV_SEEN_WITH_ALIAS,
    VV_SEEN_WITH_ODD_ITEMS,
    VV_SEEN_OBLIQUELY,
    VV_SIGHTING_KINDS,
} VvSighting;

typedef struct VvLedgerEntry {
    atomic_uint_fast64_t key; // 0 if the entry is free
    atomic_uint_fast64_t sightings[VV_SIGHTING_KINDS];
    atomic_bool is_kept[VV_EVIDENCE_KINDS];
} VvLedgerEntry;

// A zeroed one is empty.
typedef struct VvLedger {
    VvLedgerEntry entries[VV_LEDGER_CAUSES];
    atomic_bool family_has_program[VV_FAMILY_COUNT];
} VvLedger;

// Counts a sighting. Returns whether to spend time on it: never once the cause has a program, and until then
// ever more seldom, since such sightings have so far come to nothing, or turned out to have another cause.
bool vv_note_sighting(VvLedger *ledger, const VvHuntCause *cause, VvSighting sighting);
// A cause that has a program needs no case.
bool vv_is_kept(VvLedger *ledger, const VvHuntCause *cause, VvEvidence evidence);
// Returns true to the first caller alone, who then has to deliver the file.
bool vv_claim_cause(VvLedger *ledger, const VvHuntCause *cause, VvEvidence evidence);

#endif
