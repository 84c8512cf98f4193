/* A foreign optimizer's bug stays all night, and may spoil every second loop. It must neither fill the
 * directory nor hide a rare one. So each saved case names the operations at fault. A finding that has those
 * of some case is most likely that bug again, and is reduced ever more seldom. Any other is reduced at once.
 */
#include "fuzz/campaign/groups.h"

#include "fuzz/reduce/culprits.h"
#include "ir/preamble.h"

#include <string.h>

enum {
    REDUCTIONS_OF_ONE_KIND = 4,
    // Then those too become ever rarer, since a message that is never the same makes each finding look new.
    UNEXPLAINED_REDUCTIONS = 12,
};

typedef struct VvGroup {
    const char *name;
    uint64_t count;
} VvGroup;

typedef struct VvBug {
    const char *look;
    VvOpSet culprits;
} VvBug;

// Counts one more in the group, and returns how many there were before.
static uint64_t join_group(VvGroups *groups, const char *name) {
    VV_FOR_EACH (group, groups->counted)
        if (strcmp(group->name, name) == 0)
            return group->count++;
    *VV_PUSH(&groups->arena, groups->counted) = (VvGroup){vv_arena_printf(&groups->arena, "%s", name), 1};
    return 0;
}

// Our own optimizer.

static const char *signature_of(VvArena *arena, const VvReproducer *reduced) {
    const char *look = vv_failure_look(arena, &reduced->failure);
    if (reduced->failure.kind == VV_FAILURE_ABORT)
        return look;
    bool has_bridges = vv_split_source(arena, reduced->source).loop->traces.count > 1;
    VvOpSet notable = vv_notable_operations(reduced->source);
    return vv_arena_printf(arena, "%s %s%s%s", look, reduced->pass ? reduced->pass : "",
                           has_bridges ? " bridges" : "", vv_op_set_text(arena, &notable));
}

// A foreign one.

// One wrong operation shows as every kind of difference. What fails by chance may say anything.
static const char *foreign_look(VvArena *arena, const VvFailure *failure, bool is_flaky) {
    if (is_flaky)
        return vv_arena_printf(arena, "flaky %d %d", failure->kind, failure->status);
    return failure->kind == VV_FAILURE_DIFFERENCE ? "difference" : vv_failure_look(arena, failure);
}

static VvOpSet culprits_of(const VvReproducer *reduced) {
    const VvFailure *failure = &reduced->failure;
    // The loop tells no more than the message, or it could not be reduced well enough to tell anything.
    if (failure->kind == VV_FAILURE_MALFORMED || vv_names_a_place(failure) || reduced->is_flaky)
        return (VvOpSet){0};
    VvOpSet lost = vv_lost_operations(reduced);
    return vv_is_subset(&lost, &(VvOpSet){0}) ? vv_notable_operations(reduced->source) : lost;
}

static bool is_explained(const VvGroups *groups, const char *look, const VvProgram *source) {
    VvOpSet operations = vv_all_operations(source);
    VV_FOR_EACH (bug, groups->bugs)
        if (strcmp(bug->look, look) == 0 && vv_is_subset(&bug->culprits, &operations))
            return true;
    return false;
}

static bool is_power_of_two(uint64_t count) {
    return count > 0 && (count & (count - 1)) == 0;
}

bool vv_is_worth_reducing(VvGroups *groups, VvArena *scratch, const VvReproducer *found) {
    const VvFailure *failure = &found->failure;
    if (!found->pair.applies) {
        const char *name = vv_arena_printf(scratch, "unreduced %s", vv_failure_look(scratch, failure));
        return join_group(groups, name) < (failure->kind == VV_FAILURE_ABORT ? 1 : REDUCTIONS_OF_ONE_KIND);
    }
    for (int is_flaky = 0; is_flaky <= 1; is_flaky++) {
        const char *look = foreign_look(scratch, failure, is_flaky);
        if (is_explained(groups, look, found->source))
            return is_power_of_two(join_group(groups, vv_arena_printf(scratch, "explained %s", look)));
    }
    uint64_t earlier = join_group(groups, vv_arena_printf(scratch, "unexplained %d", failure->kind));
    return earlier < UNEXPLAINED_REDUCTIONS || is_power_of_two(earlier);
}

bool vv_is_new_bug(VvGroups *groups, VvArena *scratch, const VvReproducer *reduced) {
    if (!reduced->pair.applies)
        return join_group(groups, signature_of(scratch, reduced)) == 0;
    VvBug bug = {foreign_look(scratch, &reduced->failure, reduced->is_flaky), culprits_of(reduced)};
    const char *signature =
        vv_arena_printf(scratch, "%s:%s", bug.look, vv_op_set_text(scratch, &bug.culprits));
    if (join_group(groups, signature) > 0)
        return false;
    bug.look = vv_arena_printf(&groups->arena, "%s", bug.look);
    *VV_PUSH(&groups->arena, groups->bugs) = bug;
    return true;
}
