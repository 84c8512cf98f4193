/* A core that runs out of order overlaps the passes through a loop, so a pass takes as long as the scarcest
 * thing allows: the issue width, one port, or the longest chain from one pass to the next. */
#include "analysis/cycles.h"

#include "ir/listing.h"

// A store that is further back than either of these has reached the cache.
enum { STORES_IN_FLIGHT = 96, PASSES_IN_FLIGHT = 16 };

const char *const vv_limit_names[] = {
    [VV_LIMIT_ISSUE] = "issue",   [VV_LIMIT_PORT] = "port",   [VV_LIMIT_LANES] = "lane_moves",
    [VV_LIMIT_SPILLS] = "spills", [VV_LIMIT_CHAIN] = "chain", [VV_LIMIT_STALLS] = "forwarding_stall"};

static VvCycles longer(VvCycles so_far, double count, VvLimit limit) {
    return count > so_far.count ? (VvCycles){count, limit} : so_far;
}

static bool takes_vector_pipe(VvPort port) {
    return port == VV_PORT_VECTOR || port == VV_PORT_SHUFFLE || port == VV_PORT_FLOAT_ADD ||
           port == VV_PORT_FLOAT_MULTIPLY || port == VV_PORT_DIVIDE;
}

static VvCycles throughput(const VvCore *core, const VvListing *listing) {
    // Two stores share a cycle only if they go to one line, so a spill also parts those around it.
    enum {
        RELOAD_TICKS = VV_TICKS_PER_CYCLE / 2,
        SPILL_TICKS = 3 * VV_TICKS_PER_CYCLE / 2,
        SHARE_THAT_SHOWS = 8
    };
    uint64_t ticks[VV_PORT_COUNT] = {[VV_PORT_LOAD] = (uint64_t)listing->reloads * RELOAD_TICKS,
                                     [VV_PORT_STORE] = (uint64_t)listing->spilled_values * SPILL_TICKS};
    uint64_t slots = (uint64_t)listing->reloads + listing->spilled_values;
    uint64_t in_vector_pipes = 0;
    VV_FOR_EACH (instruction, listing->instructions) {
        ticks[instruction->cost.port] += instruction->cost.interval;
        slots += instruction->cost.slots;
        in_vector_pipes += takes_vector_pipe(instruction->cost.port);
    }
    // Few cores take more than one jump in a cycle.
    VvCycles cycles = longer((VvCycles){1, VV_LIMIT_ISSUE}, (double)slots / core->issue, VV_LIMIT_ISSUE);
    cycles = longer(cycles, (double)in_vector_pipes / core->vector_pipes, VV_LIMIT_PORT);
    for (VvPort port = VV_PORT_NONE + 1; port < VV_PORT_COUNT; port++)
        cycles = longer(cycles, (double)ticks[port] / (double)VV_TICKS_PER_CYCLE,
                        port == VV_PORT_TRANSFER ? VV_LIMIT_LANES : VV_LIMIT_PORT);
    if (2 * (uint64_t)listing->spilled_values * SHARE_THAT_SHOWS > slots)
        cycles.limit = VV_LIMIT_SPILLS;
    return cycles;
}

// A load, and the latest store in flight that has any of its bytes.
typedef struct Meeting {
    const VvTouch *load;
    uint32_t store;  // the instruction
    uint32_t passes; // from the store to the load
    bool stalls;     // the store cannot give it all of its bytes
    bool is_kept;    // the value stays in a register
} Meeting;

typedef VV_LIST(Meeting) Meetings;

// `before` is the number of stores that come before the load in its own pass.
static bool find_meeting(const VvCore *core, const VvListing *listing, uint32_t before, Meeting *meeting) {
    const VvTouch *load = meeting->load;
    uint32_t passes = 0;
    for (uint32_t searched = 0; searched < STORES_IN_FLIGHT; searched++) {
        if (before == 0) {
            before = listing->stores.count;
            if (++passes > PASSES_IN_FLIGHT)
                break;
        }
        const VvTouch *store = &listing->stores.items[--before];
        uint64_t into = load->address - (store->address - passes * store->stride);
        if (into + load->bytes - 1 >= store->bytes + load->bytes - 1U || store->stride != load->stride)
            continue;
        bool is_inside = into < store->bytes && into + load->bytes <= store->bytes;
        bool is_too_wide = store->bytes > core->widest_forwarding && load->bytes < store->bytes;
        *meeting = (Meeting){load, store->instruction, passes, !is_inside || store->is_partial || is_too_wide,
                             meeting->is_kept};
        return true;
    }
    return false;
}

static Meetings find_meetings(VvArena *arena, const VvCore *core, const VvListing *listing, VvCodeKind kind) {
    Meetings meetings = {0};
    uint32_t before = 0;
    VV_FOR_EACH (load, listing->loads) {
        while (before < listing->stores.count &&
               listing->stores.items[before].instruction < load->instruction)
            before++;
        Meeting meeting = {.load = load, .is_kept = kind == VV_TO_BE_UNROLLED};
        if (listing->stores.count && find_meeting(core, listing, before, &meeting))
            *VV_PUSH(arena, meetings) = meeting;
    }
    return meetings;
}

// The ticks at which an instruction has its result, and at which all up to it have.
typedef struct Moment {
    uint32_t done;
    uint32_t retired; // stores go to the cache one after the other
} Moment;

// Runs one pass on a core that waits only for operands, and for room in its window if the pass is longer than
// that. `moments` follows those of all earlier passes.
static void run_pass(const VvCore *core, const VvListing *listing, Meetings meetings, Moment *moments) {
    ptrdiff_t count = listing->instructions.count;
    uint32_t met = 0;
    for (ptrdiff_t at = 0; at < count; at++) {
        const VvInstruction *instruction = &listing->instructions.items[at];
        uint32_t done = count > core->window ? moments[at - core->window].retired : 0;
        for (uint32_t k = 0; k < instruction->need_count; k++) {
            ptrdiff_t needed = instruction->needs[k];
            done = VV_MAX(done, moments[instruction->is_carried ? needed - count : needed].done);
        }
        uint32_t latency = instruction->cost.latency * (uint32_t)VV_TICKS_PER_CYCLE;
        done += latency;
        if (met < meetings.count && meetings.items[met].load->instruction == at) {
            const Meeting *meeting = &meetings.items[met++];
            Moment stored = moments[meeting->store - meeting->passes * count];
            // A store reaches the cache only once it has retired, and so has all before it.
            uint32_t loaded = meeting->stalls ? stored.retired + core->forwarding_stall * VV_TICKS_PER_CYCLE
                                              : stored.done + (meeting->is_kept ? 0 : latency);
            done = VV_MAX(done, loaded);
        }
        uint32_t drain = instruction->cost.port == VV_PORT_STORE ? instruction->cost.interval : 0;
        if (count > core->window)
            drain = VV_MAX(drain, VV_TICKS_PER_CYCLE / core->peak_issue);
        moments[at] = (Moment){done, VV_MAX(done, moments[at - 1].retired) + drain};
    }
}

// After a few passes, whatever hangs on a chain is done later in each pass by that chain's length.
static VvCycles longest_chain(VvArena *arena, const VvCore *core, const VvListing *listing,
                              Meetings meetings) {
    uint32_t reach = 2;
    bool stalls = false;
    VV_FOR_EACH (meeting, meetings) {
        reach = VV_MAX(reach, meeting->passes);
        stalls |= meeting->stalls;
    }
    size_t count = listing->instructions.count;
    size_t rounds =
        meetings.count ? 4 : 3; // of `reach` passes each; the first stands for the time before the loop
    Moment *moments = VV_NEW(arena, Moment, count * rounds * reach);
    for (size_t pass = reach; pass < rounds * reach; pass++)
        run_pass(core, listing, meetings, moments + pass * count);
    const Moment *last = moments + (rounds * reach - 1) * count;
    const Moment *earlier = last - reach * count;
    uint32_t growth = 0;
    for (size_t at = 0; at < count; at++)
        growth = VV_MAX(growth, last[at].done - earlier[at].done);
    return (VvCycles){(double)growth / reach / (double)VV_TICKS_PER_CYCLE,
                      stalls ? VV_LIMIT_STALLS : VV_LIMIT_CHAIN};
}

VvCycles vv_loop_cycles(VvArena *arena, const VvTarget *target, const VvTrace *loop, VvCodeKind kind) {
    VvListing listing = target->list_loop(arena, loop, target->isa);
    VvCycles cycles = throughput(&target->core, &listing);
    Meetings meetings = find_meetings(arena, &target->core, &listing, kind);
    // A load that is sure to stall is tried again and again, and holds up others, on a chain or not.
    double retries = 0;
    VV_FOR_EACH (meeting, meetings)
        retries += meeting->stalls && meeting->passes <= 1 ? target->core.forwarding_stall / 3.0 : 0;
    cycles = (VvCycles){cycles.count + retries, 4 * retries > cycles.count ? VV_LIMIT_STALLS : cycles.limit};
    VvCycles chain = longest_chain(arena, &target->core, &listing, meetings);
    return longer(cycles, chain.count, chain.limit);
}
