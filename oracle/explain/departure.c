/* Finds the first point at which the program's run departs from the source's.
 *
 * Wherever the program enters a trace with a witness, it stands between two iterations: its memory and the
 * witness's values must be the source's. That narrows a fault down to one step, however late it shows. */
#include "oracle/explain/inquiry.h"

#include "oracle/run/memory.h"
#include "text/text.h"

#include <inttypes.h>
#include <math.h>

enum { SEARCHED_GUARDS = 64, SEARCHED_ORIGINS = 256, SHOWN_ACCESSES = 4, SHOWN_EDGES = 4 };

// The stores of one side, made again up to the point of comparison.
typedef struct Stores {
    const VvHistory *history;
    VvMemory memory;
    uint32_t made; // events
} Stores;

static VvSpot end_of(const VvRound *round) {
    return (VvSpot){round, round->end, 0};
}

static uint32_t events_before(const VvHistory *history, uint32_t round) {
    return round < history->rounds.count ? history->rounds.items[round]->first_event : history->events.count;
}

// Memory.

static bool are_the_same_store(const VvInquiry *inquiry, VvSpot own, VvSpot right) {
    return own.round && right.round && vv_spots_agree(own, right) &&
           vv_event_at(&inquiry->program, own)->address == vv_event_at(&inquiry->source, right)->address;
}

// The two differ in that byte, after so many events of the source and the program's round `last`.
static void blame_byte(const VvInquiry *inquiry, uint64_t address, uint32_t source_events,
                       const VvRound *last) {
    VvArena *arena = inquiry->arena;
    const VvHistory *source = &inquiry->source;
    const VvHistory *program = &inquiry->program;
    VvSpot got = vv_last_store(program, events_before(program, last->number + 1), address);
    VvSpot wanted = vv_last_store(source, source_events, address);
    bool has_got = got.round && got.round->number >= inquiry->program_start;
    bool has_wanted = wanted.round && wanted.round->number >= inquiry->source_start;
    // The program may make the source's last two stores in the other order.
    VvSpot earlier = has_wanted ? vv_last_store(source, vv_event_number(wanted), address) : (VvSpot){0};
    VvSpot overwritten = has_got ? vv_last_store(program, vv_event_number(got), address) : (VvSpot){0};
    bool is_overtaken =
        are_the_same_store(inquiry, got, earlier) && are_the_same_store(inquiry, overwritten, wanted);
    if (has_got && has_wanted && !is_overtaken &&
        vv_event_at(program, got)->address == vv_event_at(source, wanted)->address) {
        vv_blame_value(inquiry, got, wanted);
        return;
    }
    const char *place =
        vv_event_place(inquiry, has_wanted ? vv_event_at(source, wanted) : vv_event_at(program, got));
    const char *right = has_wanted ? VV_SAY(inquiry, "%s stores %s there", vv_source_moment(inquiry, wanted),
                                            vv_spot_text(arena, wanted))
                                   : "the source does not store there in these iterations";
    if (has_got) {
        vv_set_cause(inquiry, got,
                     VV_SAY(inquiry, "it makes the last store to %s, of %s; but %s%s", place,
                            vv_spot_text(arena, got), right, is_overtaken ? " after that" : ""));
        VvSpots roots = vv_address_operands(arena, got);
        *VV_PUSH(arena, roots) = got;
        vv_list_origins(inquiry, program, roots,
                        is_overtaken ? vv_only_spot(arena, overwritten) : (VvSpots){0}, got);
    } else {
        vv_set_cause(inquiry, end_of(last),
                     VV_SAY(inquiry, "it comes here without a store to %s, but %s", place, right));
        VvSpots way = vv_only_spot(arena, end_of(last));
        for (const VvRound *round = last; round->number > inquiry->program_start && way.count < SHOWN_EDGES;
             round = round->previous)
            *VV_PUSH(arena, way) = end_of(round->previous);
        vv_list_origins(inquiry, program, (VvSpots){0}, way, end_of(last));
    }
    if (has_wanted)
        vv_list_origins(inquiry, source, vv_only_spot(arena, wanted),
                        is_overtaken ? vv_only_spot(arena, earlier) : (VvSpots){0}, wanted);
}

static void make_stores(Stores *stores, uint32_t end) {
    for (; stores->made < end; stores->made++) {
        const VvEvent *event = &stores->history->events.items[stores->made];
        if (event->stores)
            vv_memory_poke(&stores->memory, event->address, &event->value, event->bytes);
    }
}

// Looks at the places of one side's stores from event `first` on.
static bool find_differing_byte(const Stores *side, uint32_t first, const Stores *other, uint64_t *address) {
    for (uint32_t k = first; k < side->made; k++) {
        const VvEvent *event = &side->history->events.items[k];
        if (!event->stores)
            continue;
        uint64_t own = vv_initial_value(side->history->run.memory, event->address, event->bytes);
        uint64_t others = own;
        (void)vv_memory_peek(&side->memory, event->address, &own, event->bytes);
        (void)vv_memory_peek(&other->memory, event->address, &others, event->bytes);
        if (own != others) {
            *address = event->address + (uint32_t)__builtin_ctzll(own ^ others) / 8;
            return true;
        }
    }
    return false;
}

// Compares memory before that round of the source, and after `last` of the program.
static bool memory_departs(const VvInquiry *inquiry, Stores *source, uint32_t source_round, Stores *program,
                           const VvRound *last) {
    uint32_t source_first = source->made;
    uint32_t program_first = program->made;
    make_stores(source, events_before(source->history, source_round));
    make_stores(program, events_before(program->history, last->number + 1));
    uint64_t address = 0;
    if (inquiry->may_round)
        return false;
    if (!find_differing_byte(source, source_first, program, &address) &&
        !find_differing_byte(program, program_first, source, &address))
        return false;
    blame_byte(inquiry, address, source->made, last);
    return true;
}

// Values.

static bool may_differ(const VvInquiry *inquiry, VvSpot got, VvSpot wanted) {
    bool are_nans = isnan(vv_as_double(vv_bits_at(got))) && isnan(vv_as_double(vv_bits_at(wanted)));
    return inquiry->reassociated && vv_type_at(wanted).kind == VV_KIND_FLOAT &&
           (inquiry->may_round || are_nans);
}

// Compares the values that the program's round hands on with those of `due` in the source's.
static bool values_depart(const VvInquiry *inquiry, const VvRound *own, const VvRound *right,
                          const VvEdge *due) {
    const VvEdge *given = vv_edge_taken(own);
    for (uint32_t k = 0; k < given->arg_count && k < due->arg_count; k++) {
        VvSpot got = {own, given->args[k], 0};
        VvSpot wanted = {right, due->args[k], 0};
        if (got.ref == VV_NONE || wanted.ref == VV_NONE || may_differ(inquiry, got, wanted))
            continue;
        uint32_t lanes = VV_MIN(vv_lane_count(vv_type_at(got)), vv_lane_count(vv_type_at(wanted)));
        for (; got.lane < lanes; wanted.lane = ++got.lane)
            if (!vv_spots_agree(got, wanted)) {
                const char *moment =
                    own->is_witness ? VV_SAY(inquiry, "on entering trace %u", own->index) : "at the exit";
                vv_add_evidence(inquiry, VV_SAY(inquiry,
                                                "first seen %s, after %" PRIu64
                                                " iterations: the source's %s is %s, and the program has %s",
                                                moment, right->iterations,
                                                vv_value_text(inquiry->arena, right->trace, wanted.ref),
                                                vv_spot_text(inquiry->arena, wanted),
                                                vv_spot_text(inquiry->arena, got)));
                vv_blame_value(inquiry, got, wanted);
                return true;
            }
    }
    return false;
}

// Guards.

// A bit for each input and each loaded place that the guard depends on, and for each array that those are in.
static uint64_t footprint(const VvInquiry *inquiry, const VvHistory *history, VvSpot guard) {
    enum { INPUT_BITS = 24, ARRAY_BITS = 16, PLACE_BITS = 24 };
    uint64_t bits = 0;
    VvSpots origins = vv_slice(inquiry->arena, vv_operands_at(inquiry->arena, guard), 0, SEARCHED_ORIGINS);
    VV_FOR_EACH (spot, origins) {
        if (vv_op_at(*spot)->opcode == VV_INPUT)
            bits |= UINT64_C(1) << spot->ref % INPUT_BITS;
        if (!vv_is_load_at(*spot))
            continue;
        const VvEvent *event = vv_event_at(history, *spot);
        bits |= UINT64_C(1) << (INPUT_BITS + event->base % ARRAY_BITS);
        bits |= UINT64_C(1) << (INPUT_BITS + ARRAY_BITS + vv_scramble(event->address) % PLACE_BITS);
    }
    return bits;
}

// Of the last guards that the program passed up to `spot`, the one most like the source's; or no spot.
static VvSpot guard_like(const VvInquiry *inquiry, VvSpot spot, VvSpot source_guard) {
    uint64_t wanted = footprint(inquiry, &inquiry->source, source_guard);
    VvSpot best = {0};
    int most_shared = 0;
    for (uint32_t seen = 0; spot.round && seen < SEARCHED_GUARDS;) {
        if (spot.ref == 0) {
            spot = spot.round->previous ? end_of(spot.round->previous) : (VvSpot){0};
        } else {
            spot.ref--;
        }
        if (!spot.round || vv_op_class(vv_op_at(spot)->opcode) != VV_CLASS_GUARD)
            continue;
        seen++;
        int shared = __builtin_popcountll(wanted & footprint(inquiry, &inquiry->program, spot));
        if (shared > most_shared) {
            best = spot;
            most_shared = shared;
        }
    }
    return best;
}

// Of a guard on lanes, one lane is shown: one that makes it fail, if it does.
static VvSpots tested_spots(VvArena *arena, VvSpot guard) {
    VvSpots spots = vv_operands_at(arena, guard);
    VvOpcode opcode = vv_op_at(guard)->opcode;
    if (!vv_op_is_vector(opcode))
        return spots;
    VV_FOR_EACH (lane, spots)
        if ((vv_bits_at(*lane) == 0) == (opcode == VV_VEC_GUARD_TRUE))
            return vv_only_spot(arena, *lane);
    return vv_only_spot(arena, spots.items[0]);
}

static void list_guard(const VvInquiry *inquiry, const VvHistory *history, VvSpot guard, VvSpots also) {
    *VV_PUSH(inquiry->arena, also) = guard;
    vv_list_origins(inquiry, history, tested_spots(inquiry->arena, guard), also, guard);
}

// The source has left, and the program has gone on to `reached`.
static void blame_missed_exit(const VvInquiry *inquiry, VvSpot reached, const char *what_it_does) {
    VvSpot exit = end_of(vv_last_round(&inquiry->source));
    VvSpot guard = guard_like(inquiry, reached, exit);
    const char *leaves = VV_SAY(inquiry, "%s leaves", vv_source_moment(inquiry, exit));
    const char *remark = "";
    if (guard.round && vv_blame_guard(inquiry, guard, exit, &remark))
        return;
    if (guard.round) {
        vv_set_cause(
            inquiry, guard,
            VV_SAY(inquiry, "it lets the program go on, which %s; but %s%s", what_it_does, leaves, remark));
        list_guard(inquiry, &inquiry->program, guard, vv_only_spot(inquiry->arena, reached));
    } else {
        vv_set_cause(inquiry, reached,
                     VV_SAY(inquiry, "the program %s, but %s; no guard before this tests the same",
                            what_it_does, leaves));
    }
    list_guard(inquiry, &inquiry->source, exit, (VvSpots){0});
}

// The guard of the program's exit, if the source passes it in the iteration that starts with that round.
static VvSpot guard_of_exit(const VvInquiry *inquiry, uint32_t first) {
    VvRound *const *rounds = inquiry->source.rounds.items;
    VvSpot passed = {0};
    for (uint32_t k = first;
         k < inquiry->source.rounds.count && rounds[k]->iterations == rounds[first]->iterations; k++)
        for (VvRef ref = 0; ref < rounds[k]->end; ref++) {
            const VvEdge *edge = vv_op(rounds[k]->trace, ref)->edge;
            if (edge && edge->leaves && edge->target == inquiry->program.run.exit)
                passed = (VvSpot){rounds[k], ref, 0};
        }
    return passed;
}

// The program leaves, and the source does not leave by that exit in that iteration.
static void blame_early_exit(const VvInquiry *inquiry, uint32_t source_round) {
    VvSpot guard = end_of(vv_last_round(&inquiry->program));
    VvSpot passed = guard_of_exit(inquiry, VV_MIN(source_round, inquiry->source.rounds.count - 1));
    VvSpots own = vv_operands_at(inquiry->arena, guard);
    VvSpots right = passed.round ? vv_operands_at(inquiry->arena, passed) : (VvSpots){0};
    if (right.count == 1 && own.count == 1 && vv_op_at(guard)->opcode == vv_op_at(passed)->opcode &&
        !vv_spots_agree(*own.items, *right.items)) {
        vv_blame_value(inquiry, *own.items, *right.items);
        return;
    }
    vv_set_cause(inquiry, guard,
                 VV_SAY(inquiry, "it leaves by exit %u, but %s", inquiry->program.run.exit,
                        passed.round ? VV_SAY(inquiry, "%s goes on", vv_source_moment(inquiry, passed))
                                     : "the source does not"));
    list_guard(inquiry, &inquiry->program, guard, (VvSpots){0});
    if (passed.round)
        list_guard(inquiry, &inquiry->source, passed, (VvSpots){0});
}

// The ends of the runs.

static void blame_division(const VvInquiry *inquiry) {
    VvSpot division = end_of(vv_last_round(&inquiry->program));
    vv_set_cause(inquiry, division,
                 VV_SAY(inquiry, "it %s, and the source does not", inquiry->program.run.fault));
    list_guard(inquiry, &inquiry->program, division, (VvSpots){0});
    if (inquiry->source.run.ending == VV_ENDING_EXIT)
        list_guard(inquiry, &inquiry->source, end_of(vv_last_round(&inquiry->source)), (VvSpots){0});
}

static void blame_stray_access(const VvInquiry *inquiry) {
    const VvHistory *source = &inquiry->source;
    const VvHistory *program = &inquiry->program;
    VvSpot access = end_of(vv_last_round(program));
    const VvEvent *stray = &program->events.items[program->events.count - 1];
    const char *place = vv_event_place(inquiry, stray);
    const char *why = stray->stores
                          ? VV_SAY(inquiry, "it stores to %s, and the source never does", place)
                          : VV_SAY(inquiry, "it reads %s, on a page that the source never touches", place);
    VvSpots shown = {0};
    for (uint32_t k = events_before(source, inquiry->source_start);
         k < source->events.count && shown.count < SHOWN_ACCESSES; k++)
        if (source->events.items[k].stores == stray->stores &&
            (!stray->base || source->events.items[k].base == stray->base))
            *VV_PUSH(inquiry->arena, shown) = source->accesses.items[k];
    VvSpot exit = end_of(vv_last_round(source));
    VvSpot guard = {0};
    // If the source leaves within this step, the access may be right but for that.
    uint32_t step = 1;
    VV_FOR_EACH (op, access.round->trace->ops)
        step = op->edge ? VV_MAX(step, vv_iterations_on(op->edge, UINT64_MAX)) : step;
    bool leaves_soon =
        source->run.ending == VV_ENDING_EXIT && exit.round->iterations < access.round->iterations + step;
    VvSpots also = vv_only_spot(inquiry->arena, access);
    VvSpots roots = vv_address_operands(inquiry->arena, access);
    if (leaves_soon) {
        guard = guard_like(inquiry, access, exit);
        why = VV_SAY(inquiry, "%s: %s leaves, and %s", why, vv_source_moment(inquiry, exit),
                     guard.round
                         ? VV_SAY(inquiry, "the guard most like that, at line %u, has let the program go on",
                                  vv_op_at(guard)->line)
                         : "no guard before this tests the same");
        *VV_PUSH(inquiry->arena, shown) = exit;
    }
    const char *remark = "";
    if (guard.round && vv_blame_guard(inquiry, guard, exit, &remark))
        return;
    if (guard.round) {
        *VV_PUSH(inquiry->arena, also) = guard;
        VvSpots tested = tested_spots(inquiry->arena, guard);
        VV_FOR_EACH (spot, tested)
            *VV_PUSH(inquiry->arena, roots) = *spot;
    }
    vv_set_cause(inquiry, access, why);
    vv_list_origins(inquiry, program, roots, also, access);
    vv_list_origins(inquiry, source, leaves_soon ? vv_only_spot(inquiry->arena, exit) : (VvSpots){0}, shown,
                    (VvSpot){0});
}

static bool has_passed(const VvRound *round, bool ticker) {
    for (VvRef ref = 0; ref <= round->end; ref++)
        if (ticker ? vv_reads_ticker(vv_op(round->trace, ref))
                   : vv_op(round->trace, ref)->opcode == VV_GUARD_NOT_INVALIDATED)
            return true;
    return false;
}

// The edge that closes the first cycle without the ticker's read, or else without guard_not_invalidated.
static void blame_cycle(const VvInquiry *inquiry, const char *why) {
    const VvHistory *program = &inquiry->program;
    bool ticker = program->run.cycle_skips_ticker && !inquiry->source.run.cycle_skips_ticker;
    uint32_t *seen_at = VV_NEW(inquiry->arena, uint32_t, program->program->traces.count); // by trace
    uint32_t seen = 1;
    const VvRound *closing = vv_last_round(program);
    for (uint32_t k = 0; k + 1 < program->rounds.count; k++) {
        closing = program->rounds.items[k];
        seen_at[closing->index] = seen;
        seen += has_passed(closing, ticker);
        if (seen_at[vv_edge_taken(closing)->target] == seen)
            break;
    }
    vv_set_cause(inquiry, end_of(closing), why);
}

// The source's round that starts after so many iterations; the count of its rounds if there is none.
static uint32_t source_round_after(const VvInquiry *inquiry, uint64_t iterations) {
    const VvHistory *source = &inquiry->source;
    uint32_t round = inquiry->source_start;
    while (round < source->rounds.count && (source->rounds.items[round]->iterations < iterations ||
                                            source->rounds.items[round]->index != inquiry->loop))
        round++;
    return round;
}

static void compare_ends(const VvInquiry *inquiry, Stores *source_stores, Stores *program_stores) {
    const VvRun *source = &inquiry->source.run;
    const VvRun *program = &inquiry->program.run;
    const VvRound *own = vv_last_round(&inquiry->program);
    const VvRound *right = vv_last_round(&inquiry->source);
    bool source_left = source->ending == VV_ENDING_EXIT;
    bool leaves = program->ending == VV_ENDING_EXIT;
    if (program->fault_is_in_division) {
        blame_division(inquiry);
    } else if (program->ending == VV_ENDING_FAULT) {
        blame_stray_access(inquiry);
    } else if (source_left && leaves && source->exit == program->exit &&
               source->iterations <= program->iterations) {
        if (program->value_count != source->value_count)
            vv_set_cause(inquiry, end_of(own),
                         VV_SAY(inquiry, "it hands back %u words, where %s hands back %u",
                                program->value_count, vv_source_moment(inquiry, end_of(right)),
                                source->value_count));
        else if (!memory_departs(inquiry, source_stores, UINT32_MAX, program_stores, own))
            (void)values_depart(inquiry, own, right, vv_edge_taken(right));
    } else if (source_left && (!leaves || source->iterations < program->iterations ||
                               (source->iterations == program->iterations && source->exit < program->exit))) {
        blame_missed_exit(inquiry, end_of(own),
                          leaves ? VV_SAY(inquiry, "leaves by exit %u", program->exit) : "does not end");
    } else if (leaves) {
        blame_early_exit(inquiry, source_round_after(inquiry, program->iterations));
    } else {
        (void)memory_departs(inquiry, source_stores, source_round_after(inquiry, program->iterations),
                             program_stores, own);
    }
}

// `round` of the program leads to a trace with a witness. Returns whether the cause is found.
static bool departs_at_cut(VvInquiry *inquiry, const VvRound *round, Stores *source_stores,
                           Stores *program_stores) {
    const VvHistory *source = &inquiry->source;
    uint64_t iterations =
        round->iterations + vv_claimed_iterations(round->trace, vv_edge_taken(round), round->values);
    uint32_t next = source_round_after(inquiry, iterations);
    if (next == source->rounds.count) {
        if (source->run.ending != VV_ENDING_EXIT)
            return false;
        uint64_t last = source->run.iterations;
        while (round->iterations > last)
            round = round->previous;
        blame_missed_exit(inquiry, end_of(round), VV_SAY(inquiry, "completes iteration %" PRIu64, last));
        return true;
    }
    if (memory_departs(inquiry, source_stores, next, program_stores, round))
        return true;
    const VvRound *witness = vv_witness_round(inquiry->arena, &inquiry->program, round);
    const VvRound *right = source->rounds.items[next];
    // The label's values are the round's inputs, as if a jump handed them straight on.
    VvRef *label = VV_NEW(inquiry->arena, VvRef, right->trace->input_count);
    for (VvRef input = 0; input < right->trace->input_count; input++)
        label[input] = input;
    if (values_depart(inquiry, witness, right,
                      &(VvEdge){.arg_count = right->trace->input_count, .args = label}))
        return true;
    inquiry->source_start = next;
    inquiry->program_start = round->number + 1;
    return false;
}

void vv_find_departure(VvInquiry *inquiry, VvDifference difference) {
    const VvHistory *program = &inquiry->program;
    if (difference.kind == VV_DIFFERENCE_TICKER) {
        blame_cycle(inquiry, difference.text);
        return;
    }
    Stores source_stores = {&inquiry->source, {.arena = inquiry->arena}, 0};
    Stores program_stores = {program, {.arena = inquiry->arena}, 0};
    VV_FOR_EACH (round, program->rounds) {
        if (*round == vv_last_round(program) && program->run.ending != VV_ENDING_LIMIT)
            break;
        if (program->program->traces.items[vv_edge_taken(*round)->target]->witness &&
            departs_at_cut(inquiry, *round, &source_stores, &program_stores))
            return;
    }
    compare_ends(inquiry, &source_stores, &program_stores);
    if (!inquiry->cause->why)
        vv_set_cause(inquiry, end_of(vv_last_round(program)), difference.text);
}
