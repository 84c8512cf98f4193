/* Follows a wrong value of the program and the right one of the source back together.
 *
 * While both come from the same operation and one operand differs, the fault lies behind that operand. It is
 * found where the operands agree, or at two loads. Moves of lanes are passed through. Where the program
 * computes in another way than the source, as in a reduction, all that each depends on is searched for such a
 * pair. These are rules of thumb, so the listings show what they went by. */
#include "oracle/explain/inquiry.h"

#include "text/text.h"

#include <inttypes.h>

enum { MOST_STEPS = 4096, SEARCHED_ORIGINS = 1500, SHOWN_STEPS = 6 };

typedef struct Trail {
    const VvInquiry *inquiry;
    VvArena *arena;
    VvSpot got;
    VvSpot wanted;
    VvSpot mover; // the last operation passed that moved `got` to another lane, if any
    // What was passed on the way from the symptom, and what else bears on the cause.
    VvSpots program_steps;
    VvSpots source_steps;
    bool has_searched; // in vain, so that it is no use further back either
    bool is_a_guess;   // the culprit is only where the trail ends
    VvSpot culprit;
    const char *why; // once there is a culprit
} Trail;

static void go_to(Trail *t, VvSpot got, VvSpot wanted) {
    t->got = vv_definition(got);
    t->wanted = vv_definition(wanted);
    *VV_PUSH(t->arena, t->program_steps) = t->got;
    *VV_PUSH(t->arena, t->source_steps) = t->wanted;
}

static void blame(Trail *t, VvSpot culprit, const char *why) {
    t->culprit = culprit;
    t->why = why;
}

static const char *subject(const Trail *t, VvSpot spot) {
    return vv_is_vector(vv_type_at(spot)) ? VV_SAY(t, "lane %u", spot.lane) : "it";
}

static void blame_result(Trail *t, const char *remark) {
    blame(t, t->got,
          VV_SAY(t, "%s gives %s, where %s gives %s%s", subject(t, t->got), vv_spot_text(t->arena, t->got),
                 vv_source_moment(t->inquiry, t->wanted), vv_spot_text(t->arena, t->wanted), remark));
}

// Loads.

static const VvEvent *program_event(const Trail *t, VvSpot access) {
    return vv_event_at(&t->inquiry->program, access);
}

static const VvEvent *source_event(const Trail *t, VvSpot access) {
    return vv_event_at(&t->inquiry->source, access);
}

static uint32_t count_stores(const VvHistory *history, uint32_t events, uint64_t address) {
    uint32_t count = 0;
    for (const VvEvent *event = history->events.items; events-- > 0; event++)
        count += event->stores && address - event->address < event->bytes;
    return count;
}

static void blame_address(Trail *t) {
    const char *read = vv_event_place(t->inquiry, program_event(t, t->got));
    const char *right = VV_SAY(t, "%s uses %s", vv_source_moment(t->inquiry, t->wanted),
                               vv_event_place(t->inquiry, source_event(t, t->wanted)));
    // If the right item was loaded too, the mistake is in choosing between them.
    bool is_loaded = false;
    const VvHistory *program = &t->inquiry->program;
    for (uint32_t k = t->got.round->first_event;
         k < program->events.count && program->accesses.items[k].round == t->got.round; k++)
        is_loaded |= !program->events.items[k].stores &&
                     program->events.items[k].address == source_event(t, t->wanted)->address;
    if (is_loaded && t->mover.round)
        blame(t, t->mover,
              VV_SAY(t, "%s takes the lane that comes from %s, where %s", subject(t, t->mover), read, right));
    else
        blame(t, t->got, VV_SAY(t, "%s reads %s, where %s", subject(t, t->got), read, right));
}

// Both read one place. Either they come after different stores to it, or the store is wrong.
static void compare_loads(Trail *t) {
    const VvInquiry *inquiry = t->inquiry;
    const VvEvent *own = program_event(t, t->got);
    const VvEvent *right = source_event(t, t->wanted);
    if (own->address != right->address) {
        blame_address(t);
        return;
    }
    uint64_t bits = (own->value ^ right->value) & vv_byte_mask(VV_MIN(own->bytes, right->bytes));
    if (!bits) {
        blame_result(t, own->bytes == right->bytes ? ": it extends the item in another way"
                                                   : ": it reads an item of another size");
        return;
    }
    uint64_t address = own->address + (uint32_t)__builtin_ctzll(bits) / 8;
    VvSpot store = vv_last_store(&inquiry->program, vv_event_number(t->got), address);
    VvSpot right_store = vv_last_store(&inquiry->source, vv_event_number(t->wanted), address);
    uint32_t made = count_stores(&inquiry->program, vv_event_number(t->got), address);
    uint32_t due = count_stores(&inquiry->source, vv_event_number(t->wanted), address);
    const char *reads = VV_SAY(t, "%s reads %s", subject(t, t->got), vv_event_place(inquiry, right));
    const char *moment = vv_source_moment(inquiry, t->wanted);
    if (made < due) {
        *VV_PUSH(t->arena, t->source_steps) = right_store;
        blame(t, t->got,
              VV_SAY(t, "%s too early: %s stores to it before %s reads it", reads,
                     vv_source_moment(inquiry, right_store), moment));
    } else if (made > due) {
        *VV_PUSH(t->arena, t->program_steps) = store;
        blame(
            t, t->got,
            VV_SAY(t,
                   "%s too late: line %u of the program has stored to it, but %s reads it before that store",
                   reads, vv_op_at(store)->line, moment));
    } else if (made && program_event(t, store)->address == source_event(t, right_store)->address) {
        go_to(t, store, right_store);
    } else {
        blame_result(t, made ? ": the stores to it come in another order" : "");
    }
}

// Operations.

static bool are_twins(VvSpot got, VvSpot wanted) {
    VvOpcode own = vv_op_at(got)->opcode;
    VvOpcode right = vv_op_at(wanted)->opcode;
    VvOpcode twin = vv_op_table[right].twin;
    if (vv_op_is_store(own) || vv_op_is_store(right))
        return vv_op_is_store(own) && vv_op_is_store(right);
    if (vv_op_class(own) == VV_CLASS_LEAF || vv_op_class(own) == VV_CLASS_LOAD ||
        vv_op_class(own) == VV_CLASS_MOVE)
        return false;
    return own == right || (twin != VV_NO_TWIN && (own == twin || vv_op_table[own].twin == twin));
}

typedef struct Operands {
    VvSpots own;
    VvSpots right;
    uint32_t differing; // how many; more than there are if they cannot be compared
    uint32_t first;     // that differs
    bool are_swapped;   // and then none differs, though the operation does not commute
} Operands;

static void count_differing(Operands *operands, bool selects) {
    operands->differing = 0;
    for (uint32_t k = operands->own.count; k-- > 0;) {
        VvSpot own = operands->own.items[k];
        VvSpot right = operands->right.items[k];
        // A mask stands for a condition.
        if (selects && k == 0 ? !vv_bits_at(own) == !vv_bits_at(right) : vv_spots_agree(own, right))
            continue;
        operands->differing++;
        operands->first = k;
    }
}

static Operands compare_operands(VvArena *arena, VvSpot got, VvSpot wanted) {
    Operands operands = {
        .own = vv_operands_at(arena, got), .right = vv_operands_at(arena, wanted), .differing = UINT32_MAX};
    if (operands.own.count != operands.right.count)
        return operands;
    VvOpcode opcode = vv_op_at(wanted)->opcode;
    count_differing(&operands, vv_op_table[opcode].twin == VV_VEC_SELECT);
    if (operands.own.count != 2)
        return operands;
    Operands swapped = operands;
    swapped.own = vv_only_spot(arena, operands.own.items[1]);
    *VV_PUSH(arena, swapped.own) = operands.own.items[0];
    swapped.are_swapped = !vv_op_has(opcode, VV_COMMUTES);
    count_differing(&swapped, false);
    return swapped.differing < operands.differing && !(swapped.are_swapped && swapped.differing) ? swapped
                                                                                                 : operands;
}

static bool fits_lane(uint64_t bits, uint32_t bytes) {
    return bits <= vv_byte_mask(bytes) || (uint64_t)vv_sign_extend(bits, bytes) == bits;
}

static void blame_operation(Trail *t, const Operands *operands) {
    const char *remark =
        operands->are_swapped ? ": its operands are the other way round" : ", from the same operands";
    for (uint32_t k = 0; k < operands->own.count; k++) {
        VvSpot right = operands->right.items[k];
        uint32_t bytes = vv_type_at(operands->own.items[k]).lane_bytes;
        if (vv_type_at(right).kind != VV_KIND_FLOAT && !fits_lane(vv_bits_at(right), bytes))
            remark =
                VV_SAY(t, ": a lane of %u bits is too narrow for the operand %s = %s", 8 * bytes,
                       vv_value_text(t->arena, right.round->trace, right.ref), vv_spot_text(t->arena, right));
    }
    blame_result(t, remark);
}

static bool is_constant(VvArena *arena, VvSpot spot) {
    VvSpots origins = vv_slice(arena, vv_only_spot(arena, spot), 0, 2);
    return origins.count == 0 ||
           (origins.count == 1 && vv_op_class(vv_op_at(origins.items[0])->opcode) == VV_CLASS_MOVE);
}

// Returns false if the two only look alike: sums of a counter that have been merged, say.
static bool follow_twins(Trail *t) {
    Operands operands = compare_operands(t->arena, t->got, t->wanted);
    if (operands.differing == 0) {
        blame_operation(t, &operands);
        return true;
    }
    if (operands.differing != 1 || is_constant(t->arena, operands.own.items[operands.first]))
        return false;
    go_to(t, operands.own.items[operands.first], operands.right.items[operands.first]);
    return true;
}

static bool only_moves(VvSpot spot) {
    VvOpcode opcode = vv_op_at(spot)->opcode;
    return vv_op_class(opcode) == VV_CLASS_MOVE || opcode == VV_VEC_INT_SIGNEXT ||
           opcode == VV_VEC_INT_ZEROEXT || opcode == VV_INT_SIGNEXT || opcode == VV_FLOAT_TO_BITS ||
           opcode == VV_BITS_TO_FLOAT || vv_is_copy(opcode);
}

// The one operand whose bits it hands on, if there is such a one: in a move, or beside a zero in a sum.
static VvSpot handed_on(VvArena *arena, VvSpot spot) {
    VvSpots operands = vv_operands_at(arena, spot);
    VvSpot found = {0};
    uint32_t count = 0;
    if (vv_op_class(vv_op_at(spot)->opcode) == VV_CLASS_COMPARE ||
        vv_op_has(vv_op_at(spot)->opcode, VV_GIVES_MASK))
        return found;
    VV_FOR_EACH (operand, operands)
        if (vv_spots_agree(*operand, spot) && (only_moves(spot) || !is_constant(arena, *operand))) {
            found = count ? found : *operand;
            count++;
        }
    return count == 1 || only_moves(spot) ? found : (VvSpot){0};
}

static bool pass_program_op(Trail *t) {
    VvSpot operand = handed_on(t->arena, t->got);
    if (!operand.round || (vv_op_at(vv_definition(operand))->opcode == VV_CONST))
        return false;
    if (vv_spots_agree(operand, t->wanted)) {
        blame_result(t, VV_SAY(t, ": its operand %s is right in its %u bits, and is widened wrongly",
                               vv_spot_text(t->arena, operand), 8u * vv_type_at(operand).lane_bytes));
        return true;
    }
    bool chooses =
        vv_op_class(vv_op_at(t->got)->opcode) == VV_CLASS_MOVE && vv_is_vector(vv_type_at(operand));
    if (chooses && vv_op_at(t->got)->opcode != VV_VEC_BITCAST && !t->got.round->is_witness)
        t->mover = t->got;
    go_to(t, operand, t->wanted);
    return true;
}

static bool pass_source_op(Trail *t) {
    VvSpot operand = handed_on(t->arena, t->wanted);
    if (vv_is_load_at(t->wanted)) {
        // The program may have kept the stored value.
        VvSpot store = vv_last_store(&t->inquiry->source, vv_event_number(t->wanted),
                                     source_event(t, t->wanted)->address);
        if (store.round && store.round->number >= t->inquiry->source_start &&
            vv_spots_agree(store, t->wanted))
            operand = vv_operands_at(t->arena, store).items[0];
    }
    if (!operand.round || vv_spots_agree(t->got, operand))
        return false;
    go_to(t, t->got, operand);
    return true;
}

// Searching.

// The load whose item it holds, through any moves; or no spot.
static VvSpot load_behind(VvArena *arena, VvSpot spot) {
    while (spot.round && only_moves(spot)) {
        spot = handed_on(arena, spot);
        spot = spot.round ? vv_definition(spot) : spot;
    }
    return spot.round && vv_is_load_at(spot) ? spot : (VvSpot){0};
}

// An operation of the source that does the same as `own` and gets something else; no spot if one agrees.
static VvSpot contradiction(const Trail *t, VvSpot own, VvSpots source_ops) {
    VvSpot load = load_behind(t->arena, own);
    VvSpot found = {0};
    VvArena scratch = {0};
    VV_FOR_EACH (right, source_ops) {
        bool does_the_same =
            load.round
                ? vv_is_load_at(*right) && source_event(t, *right)->address == program_event(t, load)->address
                : are_twins(own, *right) && compare_operands(&scratch, own, *right).differing == 0;
        if (does_the_same && vv_spots_agree(own, *right)) {
            found = (VvSpot){0};
            break;
        }
        if (does_the_same && !found.round)
            found = *right;
    }
    vv_arena_release(&scratch);
    return found;
}

static bool reads_place(const VvHistory *history, VvSpots spots, uint64_t address) {
    VV_FOR_EACH (spot, spots)
        if (vv_is_load_at(*spot) &&
            address - vv_event_at(history, *spot)->address < vv_event_at(history, *spot)->bytes)
            return true;
    return false;
}

static bool may_use_input(VvArena *arena, VvSpots spots, VvRef input) {
    VvSpots all = vv_slice(arena, spots, 0, SEARCHED_ORIGINS);
    VV_FOR_EACH (spot, all)
        if (vv_op_at(*spot)->opcode == VV_INPUT && spot->ref == input)
            return true;
    return all.count == SEARCHED_ORIGINS;
}

// A load or an input among the source's operations that has no match among the program's; by preference not a
// zero.
static VvSpot overlooked(const Trail *t, VvSpots own_ops, VvSpots source_ops) {
    VvSpot found = {0};
    // Only a whole slice shows that something is not in it.
    if (own_ops.count == SEARCHED_ORIGINS)
        return found;
    VV_FOR_EACH (spot, source_ops) {
        bool is_missing =
            vv_is_load_at(*spot)
                ? !reads_place(&t->inquiry->program, own_ops, source_event(t, *spot)->address)
                : vv_op_at(*spot)->opcode == VV_INPUT && !may_use_input(t->arena, own_ops, spot->ref);
        if (is_missing && spot->round->number >= t->inquiry->source_start &&
            (!found.round || (!vv_bits_at(found) && vv_bits_at(*spot))))
            found = *spot;
    }
    return found;
}

static const char *overlooked_text(const Trail *t, VvSpot spot) {
    if (!spot.round)
        return "";
    const char *moment = vv_source_moment(t->inquiry, spot);
    if (!vv_is_load_at(spot))
        return VV_SAY(t, ": it does not depend on %s", moment);
    return VV_SAY(t, ": it does not depend on %s, which %s reads",
                  vv_event_place(t->inquiry, source_event(t, spot)), moment);
}

static bool search_origins(Trail *t, VvSpots own_ops, VvSpots source_ops) {
    VV_FOR_EACH (own, own_ops) {
        VvSpot right = own->round->number >= t->inquiry->program_start ? contradiction(t, *own, source_ops)
                                                                       : (VvSpot){0};
        if (right.round && !(vv_same_spot(*own, t->got) && vv_same_spot(right, t->wanted))) {
            go_to(t, *own, right);
            return true;
        }
    }
    return false;
}

static VvSpots own_origins(const Trail *t, VvSpots roots) {
    return vv_slice(t->arena, roots, t->inquiry->program_start, SEARCHED_ORIGINS);
}

static VvSpots source_origins(const Trail *t, VvSpots roots) {
    return vv_slice(t->arena, roots, t->inquiry->source_start, SEARCHED_ORIGINS);
}

static void give_up(Trail *t) {
    VvSpot unused = overlooked(t, own_origins(t, vv_only_spot(t->arena, t->got)),
                               source_origins(t, vv_only_spot(t->arena, t->wanted)));
    blame_result(t, overlooked_text(t, unused.round && vv_bits_at(unused) ? unused : (VvSpot){0}));
    t->is_a_guess = true;
}

// Then one operation has been taken for another.
static bool has_same_operands(const Trail *t) {
    Operands operands = compare_operands(t->arena, t->got, t->wanted);
    return operands.own.count > 1 && operands.differing == 0 &&
           vv_op_only_computes(vv_op_at(t->got)->opcode) && !only_moves(t->got);
}

static void take_step(Trail *t) {
    if (vv_is_load_at(t->got) && vv_is_load_at(t->wanted)) {
        compare_loads(t);
        return;
    }
    if ((are_twins(t->got, t->wanted) && follow_twins(t)) || (only_moves(t->got) && pass_program_op(t)) ||
        (only_moves(t->wanted) && pass_source_op(t)))
        return;
    if (has_same_operands(t)) {
        blame_result(t, ", from the same operands");
        return;
    }
    if (!t->has_searched && search_origins(t, own_origins(t, vv_only_spot(t->arena, t->got)),
                                           source_origins(t, vv_only_spot(t->arena, t->wanted))))
        return;
    t->has_searched = true;
    if (!pass_program_op(t) && !pass_source_op(t))
        give_up(t);
}

// The first, which is the symptom, and the last few.
static VvSpots shown_steps(VvSpots steps) {
    uint32_t count = 0;
    VV_FOR_EACH (step, steps)
        if (!count || !vv_same_spot(*step, steps.items[count - 1]))
            steps.items[count++] = *step;
    steps.count = VV_MIN(count, SHOWN_STEPS);
    memmove(steps.items + 1, steps.items + 1 + count - steps.count, (steps.count - 1) * sizeof(VvSpot));
    return steps;
}

static VvSpots with_address(VvArena *arena, VvSpot spot) {
    VvSpots roots = vv_is_load_at(spot) ? vv_address_operands(arena, spot) : (VvSpots){0};
    *VV_PUSH(arena, roots) = spot;
    return roots;
}

static const char *lane_name(const Trail *t, VvSpot spot) {
    const char *name = vv_value_text(t->arena, spot.round->trace, spot.ref);
    return vv_is_vector(vv_type_at(spot)) ? VV_SAY(t, "lane %u of %s", spot.lane, name) : name;
}

static bool is_old(const Trail *t, VvSpot spot) {
    return spot.round->number < t->inquiry->program_start ||
           vv_op_class(vv_op_at(spot)->opcode) == VV_CLASS_LEAF;
}

// A constant, a loaded item or a value from before this step, is at fault only where it is used. `user` is
// that of the first.
static void blame_use(Trail *t, VvSpot user) {
    uint32_t k = 0;
    for (; !is_old(t, t->program_steps.items[k]) && !vv_same_spot(t->program_steps.items[k], t->got); k++)
        if (!t->program_steps.items[k].round->is_witness)
            user = t->program_steps.items[k];
    VvSpot old = t->program_steps.items[k];
    t->wanted = t->source_steps.items[k];
    const char *taken = vv_op_at(old)->opcode == VV_CONST
                            ? VV_SAY(t, "the constant %s", vv_spot_text(t->arena, old))
                            : VV_SAY(t, "%s as line %u left it, which is %s", lane_name(t, old),
                                     vv_op_at(old)->line, vv_spot_text(t->arena, old));
    blame(t, user,
          VV_SAY(t, "it takes %s, where %s gives %s%s", taken, vv_source_moment(t->inquiry, t->wanted),
                 vv_spot_text(t->arena, t->wanted),
                 vv_is_vector(vv_type_at(t->wanted)) ? VV_SAY(t, " in lane %u", t->wanted.lane) : ""));
}

// `user` is the operation at which the difference showed.
static void follow(Trail *t, VvSpot user) {
    const VvInquiry *inquiry = t->inquiry;
    for (uint32_t k = 0; k < MOST_STEPS && !t->why; k++)
        take_step(t);
    if (!t->why)
        give_up(t);
    if (t->is_a_guess && (is_old(t, t->got) || vv_is_load_at(t->got)))
        blame_use(t, user);
    if (t->culprit.round->is_witness)
        t->why = VV_SAY(t, "from what it hands on, line %u of the witness makes %s, where %s gives %s",
                        vv_op_at(t->got)->line, vv_spot_text(t->arena, t->got),
                        vv_source_moment(inquiry, t->wanted), vv_spot_text(t->arena, t->wanted));
    vv_set_cause(inquiry, t->culprit, t->why);
    VvSpots shown = shown_steps(t->program_steps);
    *VV_PUSH(t->arena, shown) = t->culprit;
    *VV_PUSH(t->arena, shown) = user;
    const VvRound *round = t->culprit.round;
    if (round->number < user.round->number && round->number >= inquiry->program_start)
        *VV_PUSH(t->arena, shown) = (VvSpot){round, round->end, 0};
    bool strays = vv_is_load_at(t->got) && vv_is_load_at(t->wanted) &&
                  program_event(t, t->got)->address != source_event(t, t->wanted)->address;
    vv_list_origins(inquiry, &inquiry->program,
                    strays ? with_address(t->arena, t->got) : vv_only_spot(t->arena, t->got), shown,
                    t->culprit);
    vv_list_origins(inquiry, &inquiry->source,
                    strays ? with_address(t->arena, t->wanted) : vv_only_spot(t->arena, t->wanted),
                    shown_steps(t->source_steps), t->wanted);
}

void vv_blame_value(const VvInquiry *inquiry, VvSpot got, VvSpot wanted) {
    Trail t = {.inquiry = inquiry, .arena = inquiry->arena};
    go_to(&t, got, wanted);
    const VvRound *round = got.round->is_witness ? got.round->previous : got.round;
    follow(&t, vv_op_is_store(vv_op_at(got)->opcode) ? got : (VvSpot){round, round->end, 0});
}

// Whether the two work on the same loaded item, and differ in their other operand.
static bool share_an_item(const Trail *t, VvSpot own, VvSpot right) {
    if (!are_twins(own, right) || vv_spots_agree(own, right))
        return false;
    Operands operands = compare_operands(t->arena, own, right);
    if (operands.differing != 1 || operands.own.count != 2)
        return false;
    VvSpot load = load_behind(t->arena, vv_definition(operands.own.items[1 - operands.first]));
    VvSpot right_load = load_behind(t->arena, vv_definition(operands.right.items[1 - operands.first]));
    return load.round && right_load.round &&
           program_event(t, load)->address == source_event(t, right_load)->address &&
           !is_constant(t->arena, operands.own.items[operands.first]);
}

// Only in the iteration in which the source leaves: elsewhere the two may be parts of different sums.
static bool search_shared_items(Trail *t, VvSpots own_ops, VvSpots source_ops, const VvRound *last) {
    VV_FOR_EACH (right, source_ops)
        VV_FOR_EACH (own, own_ops)
            if (right->round == last && share_an_item(t, *own, *right)) {
                go_to(t, *own, *right);
                return true;
            }
    return false;
}

bool vv_blame_guard(const VvInquiry *inquiry, VvSpot guard, VvSpot source_guard, const char **remark) {
    Trail t = {.inquiry = inquiry, .arena = inquiry->arena};
    VvSpots own_ops = own_origins(&t, vv_operands_at(t.arena, guard));
    VvSpots source_ops = source_origins(&t, vv_operands_at(t.arena, source_guard));
    bool is_found = search_origins(&t, own_ops, source_ops) ||
                    search_shared_items(&t, own_ops, source_ops, source_guard.round);
    VvSpot unused = overlooked(&t, own_ops, source_ops);
    // A load from the wrong place has no counterpart. The first stands for the source's first.
    VV_FOR_EACH (own, own_ops)
        if (!is_found && unused.round && vv_is_load_at(unused) && vv_is_load_at(*own) && !is_old(&t, *own) &&
            program_event(&t, *own)->base == source_event(&t, unused)->base &&
            unused.round->number == inquiry->source_start) {
            go_to(&t, *own, unused);
            is_found = true;
        }
    *remark = overlooked_text(&t, unused);
    if (!is_found)
        return false;
    vv_add_evidence(inquiry, VV_SAY(&t, "first seen at line %u, which passes, where %s leaves",
                                    vv_op_at(guard)->line, vv_source_moment(inquiry, source_guard)));
    follow(&t, guard);
    return true;
}
