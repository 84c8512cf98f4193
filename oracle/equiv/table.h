// The input of two runs, and their outcomes side by side. Its length is bounded, whatever the loop.
#ifndef VV_ORACLE_EQUIV_TABLE_H
#define VV_ORACLE_EQUIV_TABLE_H

#include "oracle/equiv/recording.h"
#include "oracle/run/compare.h"

typedef VV_LIST(const char *) VvTextLines;

typedef struct VvColumn {
    const char *name;
    const char *ending; // where it leaves
    const VvEvent *events;
    uint32_t event_count;
    uint32_t compared_events; // memory is shown as it was after so many
    const uint64_t *words;    // the exit's values
    uint32_t word_count;
} VvColumn;

typedef struct VvTable {
    const VvTrace *entry; // the source's first trace
    const VvInput *input;
    const bool *is_base;     // by input
    const bool *is_fixed;    // by input, if not NULL: it is left out when it is 0
    const VvMemory *initial; // of a run, if not NULL: the places that are 0 at its start are not listed
    bool saw_signal;
    VvColumn before;
    VvColumn after;
    bool after_was_stopped; // at a stray access, so that its memory is not worth showing
    bool has_before_places; // only the places that `before` touches are listed, and that of the difference
    const VvTrace *exit_trace;
    const VvEdge *exit;  // that `before` leaves by, in that trace; or NULL
    const bool *is_free; // by word of the exit, if not NULL: `after` may give anything for it

    VvDifferenceKind kind;
    uint32_t word;          // the first of the exit's values that differs
    uint64_t address;       // the first byte that differs, or that should not have been touched
    const VvEvent *culprit; // the access to it of `after`, or NULL
} VvTable;

typedef struct VvRow {
    const char *name;
    const char *before;
    const char *after;
} VvRow;

// Adds the table to *lines. Returns the row of the value or the place that differs, if there is one.
VvRow vv_write_table(VvArena *arena, const VvTable *table, VvTextLines *lines);

// A value as people know it: the ticker by that word, not by its address.
const char *vv_name_of_value(VvArena *arena, const VvTrace *trace, VvRef ref);
// As in "[i3 + 8]".
const char *vv_place_text(VvArena *arena, const VvTrace *entry, const VvInput *input, const VvEvent *item);
// With as few digits as give back the same bits.
const char *vv_float_text(VvArena *arena, uint64_t bits, uint32_t bytes);
// A guard is shown by what it tests.
const char *vv_operation_text(VvArena *arena, const VvTrace *trace, VvRef ref);

#endif
