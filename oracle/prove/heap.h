/* Symbolic memory: the stores of a path, over a first memory of unknown contents.
 *
 * An address is a base term plus a constant. Accesses with one base are compared by their constants. For two
 * bases, the facts may keep them apart; where they do not, a load's term holds the store that may reach it.
 */
#ifndef VV_ORACLE_PROVE_HEAP_H
#define VV_ORACLE_PROVE_HEAP_H

#include "ir/ir.h"
#include "oracle/prove/premises.h"
#include "oracle/symbolic/ask.h"

// A store never changes what is read in another space, except that plain memory may read the ticker. Each GC
// field is a space of its own.
enum { VV_SPACE_PLAIN, VV_SPACE_LENGTH, VV_SPACE_TICKER, VV_SPACE_FIRST_FIELD };

// One lane of one operation.
typedef struct VvReadSite {
    const VvOp *op;
    uint32_t lane;
} VvReadSite;

typedef VV_LIST(VvReadSite) VvReadSites;

// An access of at most 8 bytes. A vector makes one for each lane.
typedef struct VvHeapAccess {
    VvTerm *base;
    uint64_t offset;
    uint32_t bytes;
    uint32_t space;
    uint32_t origin; // VvOpPremise.base
    VvTerm *object;  // of a GC item, a GC field or a class word; else NULL
    uint32_t time;   // how many stores came before
    VvTerm *value;   // of a store, or of an arbitrary read
    VvTerm *when;    // the condition under which it happens; NULL for always
    uint32_t since;  // while heaps are compared: the time of the earliest store that may show at this place
    VvReadSite site;
    bool stays_exact;  // of a store: VvOpPremise.stays_exact
    bool is_arbitrary; // whether the read was given a value of its own
    bool may_be_stale; // whether it took a claimed value, which a store that seemed apart may have changed
                       // since
} VvHeapAccess;

typedef VV_LIST(VvHeapAccess) VvHeapAccesses;

// See divisions.h.
typedef struct VvDivision {
    const VvOp *op;
    VvTerm *faults; // when it is made and faults
} VvDivision;

enum { VV_DISTANCES_KEPT = 32 }; // entries in a cache, by pair of bases; a loop has only a few arrays

// What the heaps of one proof share.
typedef struct VvHeapRules {
    const VvDecider *decider;
    const VvPremises *premises; // NULL for none
    bool asks_solver;           // whether the solver is asked if a store reaches a load, or a branch is taken
    bool reassociates;          // see vv_same_result
    bool has_pins;              // whether addresses may differ only until they are simplified: see pins.h
    bool stores_to_fields;      // whether the source may, in any iteration
    bool saw_overlap;           // set once a load has taken in a store that may not reach it
    bool saw_open_branch;       // set once the source has run both arms of a branch
    VvReadSites arbitrary;      // reads that get a value of their own; see vv_find_doubtful_reads
    VvReadSites doubtful;       // if there are any, the proof is void
    // Those that the source made before the cut point. One with a `value` gives what the first memory holds.
    VvHeapAccesses past_reads;
    VV_LIST(const VvDescr *) fields;
    struct VvDistance {
        const VvTerm *from;
        const VvTerm *to;
        VvTerm *term;
        uint32_t version;     // a later one may know more
        uint64_t withdrawals; // after one more, the values may no longer hold
        VvWordSet values;
    } distances[VV_DISTANCES_KEPT];
} VvHeapRules;

// To go back to an earlier state, restore the counts of the lists.
typedef struct VvHeap {
    VvHeapRules *rules;
    VvHeapAccesses reads;
    VvHeapAccesses stores;
    VV_LIST(VvDivision) divisions;
    // In an arm of the source: the condition under which the arm is taken. Reads are noted under it. Stores
    // get it only once the arms are joined, since the rest of the arm does see them.
    VvTerm *when;
    bool compresses; // whether it may hold a compressing store. Only a hint
} VvHeap;

typedef enum VvObligationScope {
    VV_OF_A_PATH,      // the one at which the proof stopped
    VV_OF_THE_PROGRAM, // such as its inputs or its cycles
    VV_OF_STRAY_READS, // some stayed doubtful; there is no text
} VvObligationScope;

// An obligation that failed.
typedef struct VvObligation {
    VvObligationScope scope;
    const char *text;
    VvTerm *goal; // the condition that was not proved; NULL if the path is wrong whenever it is taken
} VvObligation;

// Records an obligation of the path at hand. Returns false.
static inline bool vv_fail(VvObligation *failure, VvTerm *goal, const char *text) {
    *failure = (VvObligation){VV_OF_A_PATH, text, goal};
    return false;
}

// Of two conditions, where NULL is "always".
static inline VvTerm *vv_when_both(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return a && b ? vv_sym_and(terms, a, b) : (a ? a : b);
}
static inline VvTerm *vv_as_term(VvTerms *terms, VvTerm *when) {
    return when ? when : vv_sym_constant(terms, 1);
}
// The condition that `goal` holds whenever `when` does.
static inline VvTerm *vv_whenever(VvTerms *terms, VvTerm *when, VvTerm *goal) {
    return when ? vv_sym_not(terms, vv_sym_and(terms, when, vv_sym_not(terms, goal))) : goal;
}

static inline bool vv_same_heap_place(const VvHeapAccess *a, const VvHeapAccess *b) {
    return a->base == b->base && a->offset == b->offset && a->bytes == b->bytes && a->space == b->space;
}

uint32_t vv_field_space(VvHeapRules *rules, const VvDescr *field);
VvHeapAccess vv_access_at(VvTerms *terms, uint32_t space, VvTerm *address, uint32_t bytes);
// The same access at another address.
VvHeapAccess vv_moved_access(VvTerms *terms, VvHeapAccess access, VvTerm *address);
VvTerm *vv_address_of(VvTerms *terms, const VvHeapAccess *access);
// A copy, in which addresses that the facts make the same are more often one term.
VvHeapAccesses vv_with_simplified_bases(VvFacts *facts, VvHeapAccesses accesses);

// The bytes there, zero-extended.
VvTerm *vv_heap_load(VvHeap *heap, VvHeapAccess access);
// Records a read whose value does not come from this heap.
void vv_heap_note_read(VvHeap *heap, VvHeapAccess access);
void vv_heap_store(VvHeap *heap, VvHeapAccess access, VvTerm *value);

// Whether the facts plainly keep two accesses apart, whatever their spaces.
bool vv_plainly_apart(VvHeapRules *rules, const VvHeapAccess *a, const VvHeapAccess *b);
// The condition that they share no byte.
VvTerm *vv_apart(VvHeapRules *rules, const VvHeapAccess *a, const VvHeapAccess *b);

// Proves that the program stored to exactly the source's bytes, and left the same values in them.
bool vv_same_stores(const VvHeap *source, const VvHeap *program, VvObligation *failure);

#endif
