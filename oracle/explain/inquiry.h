// What the files of this folder share: the two runs of one case, and the words for parts of them.
#ifndef VV_ORACLE_EXPLAIN_INQUIRY_H
#define VV_ORACLE_EXPLAIN_INQUIRY_H

#include "oracle/explain/explain.h"
#include "oracle/explain/history.h"

typedef struct VvInquiry {
    VvArena *arena;
    const VvInput *input;
    bool is_pair; // the runs are of a VvPairing, whose traces are not numbered as in the case
    bool reassociated;
    bool may_round; // reordered floats may rightly differ in this run
    uint32_t loop;  // the source's trace in which each iteration starts: 1 after a preamble
    VvHistory source;
    VvHistory program;
    // The first round of each after the last point at which they agreed.
    uint32_t source_start;
    uint32_t program_start;
    VvCause *cause;
} VvInquiry;

#define VV_SAY(inquiry, ...) vv_arena_printf((inquiry)->arena, __VA_ARGS__)

// inquiry.c

// As in "line 17 of the source, in iteration 3".
const char *vv_source_moment(const VvInquiry *inquiry, VvSpot spot);
const char *vv_event_place(const VvInquiry *inquiry, const VvEvent *event);
// Makes this operation of the program the cause. One of a witness stands for the edge that led to it.
void vv_set_cause(const VvInquiry *inquiry, VvSpot spot, const char *why);
void vv_add_evidence(const VvInquiry *inquiry, const char *line);
// Adds to the evidence a listing of the nearest operations that `roots` depend on, and of `also`, with their
// values. `marked` may be no spot.
void vv_list_origins(const VvInquiry *inquiry, const VvHistory *history, VvSpots roots, VvSpots also,
                     VvSpot marked);

// departure.c

// The program differs from the source. Finds the cause.
void vv_find_departure(VvInquiry *inquiry, VvDifference difference);

// blame.c

// The program has `got` where the source has `wanted`. Follows both back to the cause.
void vv_blame_value(const VvInquiry *inquiry, VvSpot got, VvSpot wanted);
// For a guard of each that decide differently: the same, if a value behind the program's is plainly wrong. If
// none is, returns false, and sets *remark to a clause on what the program's guard overlooks, or to "".
bool vv_blame_guard(const VvInquiry *inquiry, VvSpot guard, VvSpot source_guard, const char **remark);

// pair.c

VvAccount vv_explain_pair_case(VvArena *arena, const VvCase *subject);

// code_fault.c

// The program is right, and leaves by an exit. Runs its code, fills in that side of the table, and finds the
// cause.
void vv_find_code_fault(const VvInquiry *inquiry, const VvCode *code, VvIsa isa, VvTable *table);

#endif
