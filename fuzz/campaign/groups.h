// Sorts a campaign's findings by the bug that they most likely show.
#ifndef VV_FUZZ_CAMPAIGN_GROUPS_H
#define VV_FUZZ_CAMPAIGN_GROUPS_H

#include "oracle/check/reproducer.h"

// Zeroed means empty. Release its arena at the end.
typedef struct VvGroups {
    VvArena arena;
    VV_LIST(struct VvGroup) counted;
    VV_LIST(struct VvBug) bugs; // of a foreign optimizer
} VvGroups;

// Reducing takes far longer than finding, so only some of the findings that look alike are reduced.
// Both count the finding in.
bool vv_is_worth_reducing(VvGroups *groups, VvArena *scratch, const VvReproducer *found);
bool vv_is_new_bug(VvGroups *groups, VvArena *scratch, const VvReproducer *reduced);

#endif
