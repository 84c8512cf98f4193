/* Finds the instruction at which machine code departs from its program.
 *
 * The code's map says where each trace's inputs are at its head, so the two runs are compared there, and at
 * the end. From the first difference, the program's values are followed back as long as no instruction gave
 * them, and the instructions as long as they gave no value of the program's. The first of each is the cause.
 */
#include "oracle/explain/follow.h"
#include "oracle/explain/inquiry.h"
#include "oracle/run/memory.h"
#include "text/text.h"

#include <inttypes.h>

enum {
    SEARCHED_INSTRUCTIONS = 1000,
    SEARCHED_ORIGINS = 500,
    SHOWN_INSTRUCTIONS = 14,
    INSTRUCTION_COLUMN = 56
};

typedef VV_LIST(const VvExecuted *) Instructions;

// What is wrong, as the program has it and where the code has it.
typedef struct Symptom {
    const char *text; // NULL while nothing is
    VvSpots spots;
    VvRegisterSet registers;
    VvTransfer bytes;
    uint32_t end; // instructions executed by then
    bool is_the_path;
} Symptom;

typedef struct Search {
    const VvInquiry *inquiry;
    VvArena *arena;
    VvEmulator *emulator;
    VvExecutedList executed;
    const VvRound *round; // that the code is in, as far as the map tells
    uint32_t round_start; // instructions before it
    Symptom symptom;
} Search;

static const char *bytes_text(VvArena *arena, const VvValue *value, uint32_t size, VvType type) {
    type.lane_bytes = (uint8_t)VV_MIN(type.lane_bytes, size);
    type.kind = type.lane_bytes < 4 ? VV_KIND_INT : type.kind;
    const char *text = "";
    for (uint32_t lane = 0; lane < size / type.lane_bytes; lane++)
        text = vv_arena_printf(arena, "%s%s%s", text, lane ? " " : "",
                               vv_number_text(arena, vv_lane(value, type.lane_bytes, lane), type));
    return size > type.lane_bytes ? vv_arena_printf(arena, "[%s]", text) : text;
}

static const VvValue *value_at(VvSpot spot) {
    return &spot.round->values[spot.ref];
}

static const char *value_text(VvArena *arena, VvSpot spot) {
    return bytes_text(arena, value_at(spot), vv_type_bytes(vv_type_at(spot)), vv_type_at(spot));
}

// Symptoms.

static VvX86OperandKind bank_of(VvPlace place) {
    if (place.kind == VV_PLACE_MASK)
        return VV_IN_MASK;
    return place.kind == VV_PLACE_VECTOR ? VV_IN_VECTOR : VV_IN_GPR;
}

static void compare_input(Search *s, VvSpot input, const VvInputMap *map) {
    uint32_t size = vv_type_bytes(vv_type_at(input));
    uint32_t stride = vv_register_bytes(s->emulator->isa);
    for (uint32_t part = 0; part * stride < size && map->parts[part].kind != VV_PLACE_NONE; part++) {
        uint32_t part_size = VV_MIN(size - part * stride, stride);
        VvPlace place = map->parts[part];
        bool is_in_stack = place.kind == VV_PLACE_STACK;
        uint64_t address = vv_register_value(s->emulator, VV_IN_GPR, VV_RSP).words[0] + place.at;
        VvValue held = is_in_stack ? vv_emulated_bytes(s->emulator, address, part_size)
                                   : vv_register_value(s->emulator, bank_of(place), place.at);
        if (memcmp(held.bytes, value_at(input)->bytes + (size_t)part * stride, part_size) != 0)
            s->symptom =
                (Symptom){.text = VV_SAY(s, "the code enters trace %u with a wrong %s", input.round->index,
                                         vv_value_text(s->arena, input.round->trace, input.ref)),
                          .spots = vv_only_spot(s->arena, input),
                          .registers = is_in_stack ? 0 : vv_register_bit(bank_of(place), place.at),
                          .bytes = {.address = address, .size = is_in_stack ? part_size : 0},
                          .end = s->executed.count};
    }
}

static void take_wrong_path(Search *s, const char *text) {
    s->symptom = (Symptom){.text = text, .end = s->executed.count, .is_the_path = true};
    const VvRound *round = s->round ? s->round : s->inquiry->program.rounds.items[0];
    for (VvRef ref = round->end + 1; ref-- > 0;)
        if (vv_op(round->trace, ref)->edge)
            *VV_PUSH(s->arena, s->symptom.spots) = (VvSpot){round, ref, 0};
}

// Several traces may share a head.
static void pass_heads(Search *s) {
    const VvCodeMap *map = &s->emulator->code->map;
    const VvHistory *program = &s->inquiry->program;
    uint32_t first = s->round ? s->round->number + 1 : 0;
    for (uint32_t next = first; next < program->rounds.count && !s->symptom.text; next++) {
        const VvRound *round = program->rounds.items[next];
        if (map->traces[round->index].head != s->emulator->offset ||
            (next > first && round->index == s->round->index))
            break;
        for (VvRef input = 0; input < round->trace->input_count && !s->symptom.text; input++)
            compare_input(s, (VvSpot){round, input, 0}, &map->traces[round->index].inputs[input]);
        if (s->symptom.text)
            return;
        s->round = round;
        s->round_start = s->executed.count;
    }
    for (uint32_t k = 0; k < map->trace_count && s->round_start != s->executed.count; k++)
        if (map->traces[k].head == s->emulator->offset)
            take_wrong_path(s, VV_SAY(s, "the code goes on to trace %u, and the program does not", k));
}

static void compare_memory(Search *s, VvTable *table) {
    const VvHistory *program = &s->inquiry->program;
    VV_FOR_EACH (entry, s->emulator->fence->pages) {
        const VvPage *page = *entry;
        const VvPage *own = vv_find_page(program->run.memory, page->address);
        const uint8_t *right = own && own->stored ? own->bytes : page->initial;
        for (uint32_t at = 0; at < VV_PAGE_BYTES && page->stored && !table->kind; at++)
            if (vv_emulated_bytes(s->emulator, page->address + at, 1).bytes[0] != right[at]) {
                table->kind = VV_DIFFERENCE_MEMORY;
                table->address = page->address + at;
            }
    }
    if (table->kind != VV_DIFFERENCE_MEMORY || s->symptom.text)
        return;
    VvSpot store = vv_last_store(program, program->events.count, table->address);
    s->symptom = (Symptom){
        .text = store.round
                    ? VV_SAY(s, "the code leaves a wrong item in %s",
                             vv_event_place(s->inquiry, vv_event_at(program, store)))
                    : VV_SAY(s, "the code changes byte 0x%" PRIx64 ", which the program does not store to",
                             table->address),
        .bytes = {.address = table->address, .size = 1},
        .end = s->executed.count};
    // A store that is too wide begins a little lower.
    for (uint32_t below = 1; !store.round && below < VV_MAX_VECTOR_BYTES; below++)
        store = vv_last_store(program, program->events.count, table->address - below);
    if (store.round)
        s->symptom.spots = vv_only_spot(s->arena, store);
}

static void compare_exits(Search *s, VvTable *table) {
    const VvRun *run = &s->inquiry->program.run;
    const VvRound *last = vv_last_round(&s->inquiry->program);
    uint64_t exit = vv_register_value(s->emulator, VV_IN_GPR, VV_RAX).words[0];
    table->after.ending = VV_SAY(s, "exit %" PRId64, (int64_t)exit);
    if (exit != run->exit) {
        table->kind = VV_DIFFERENCE_EXIT;
        if (!s->symptom.text)
            take_wrong_path(s, VV_SAY(s, "the code leaves by exit %" PRId64 ", and the program by exit %u",
                                      (int64_t)exit, run->exit));
        return;
    }
    uint64_t *words = VV_NEW(s->arena, uint64_t, run->value_count);
    table->after.words = words;
    table->after.word_count = run->value_count;
    VV_FOR_EACH_WORD (word, last->trace, vv_edge_taken(last)) {
        uint64_t address = vv_exit_word_address(word.index);
        words[word.index] = vv_emulated_bytes(s->emulator, address, 8).words[0];
        if (table->kind || words[word.index] == run->values[word.index])
            continue;
        table->kind = VV_DIFFERENCE_VALUE;
        table->word = word.index;
        if (!s->symptom.text)
            s->symptom =
                (Symptom){.text = VV_SAY(s, "the code hands back a wrong value %u", word.position),
                          .spots = vv_only_spot(
                              s->arena, (VvSpot){last, word.ref == VV_NONE ? last->end : word.ref, 0}),
                          .bytes = {.address = address, .size = 8},
                          .end = s->executed.count};
    }
}

// The code's column of the table, which needs only its stores.
static void describe_outcome(Search *s, VvTable *table) {
    const VvEmulator *emulator = s->emulator;
    VV_LIST(VvEvent) events = {0};
    VV_FOR_EACH (done, s->executed)
        for (uint32_t at = 0; at < done->store.size && vv_is_loop_address(done->store.address); at++)
            *VV_PUSH(s->arena, events) = (VvEvent){.address = done->store.address + at,
                                                   .value = done->store.value.bytes[at],
                                                   .bytes = 1,
                                                   .element = 'U',
                                                   .stores = true};
    table->after = (VvColumn){.name = "machine code",
                              .events = events.items,
                              .event_count = events.count,
                              .compared_events = events.count};
    if (emulator->has_returned) {
        compare_exits(s, table);
        compare_memory(s, table);
        return;
    }
    const VvExecuted *last = &s->executed.items[s->executed.count - 1];
    table->after.ending = VV_SAY(s, "stopped at byte 0x%x", last->offset);
    table->after_was_stopped = true;
    table->kind = VV_DIFFERENCE_PROGRESS;
}

// The cause.

static bool overlap(VvTransfer a, VvTransfer b) {
    return a.size && b.size && (a.address - b.address < b.size || b.address - a.address < a.size);
}

// A wide value is in several registers.
static bool holds(const Search *s, VvTransfer held, VvSpot spot) {
    uint32_t size = vv_type_bytes(vv_type_at(spot));
    uint32_t part = VV_MIN(size, vv_register_bytes(s->emulator->isa));
    // Zeros are everywhere, so the place must suit the value too.
    uint32_t room = vv_types_match(vv_type_at(spot), VV_INT) ? 8 : VV_MAX(part, VV_XMM_BYTES);
    for (uint32_t at = 0; at < size && part <= held.size && held.size <= room; at += part)
        if (memcmp(held.value.bytes, value_at(spot)->bytes + at, VV_MIN(part, size - at)) == 0)
            return true;
    return false;
}

static VvTransfer result_of(const VvExecuted *done) {
    return done->store.size ? done->store : (VvTransfer){0, done->result_size, done->result};
}

// A mask register has one bit for each lane of the value.
static bool gives(const Search *s, const VvExecuted *done, VvSpot spot) {
    VvType type = vv_type_at(spot);
    if (!done->gives_mask || !vv_is_vector(type))
        return holds(s, result_of(done), spot);
    for (uint32_t lane = 0; lane < type.lanes; lane++)
        if (vv_lane(value_at(spot), type.lane_bytes, lane) !=
            (done->result.words[0] >> lane & 1) * vv_byte_mask(type.lane_bytes))
            return false;
    return true;
}

// Whether the instruction gave or read this value.
static bool has_value(const Search *s, const VvExecuted *done, VvSpot spot) {
    return gives(s, done, spot) || holds(s, done->load, spot);
}

static bool is_zero(VvSpot spot) {
    return memcmp(value_at(spot), &(VvValue){0}, sizeof(VvValue)) == 0;
}

// Zeros are too common to show which value they are.
static bool is_telling(VvTransfer held) {
    return memcmp(held.value.bytes, &(VvValue){0}, held.size) != 0;
}

static bool gives_one_of(const Search *s, const VvExecuted *done, VvSpots spots) {
    VV_FOR_EACH (spot, spots)
        if (gives(s, done, *spot) && (!is_zero(*spot) || !is_telling(result_of(done))))
            return true;
    return false;
}

// The instructions that the symptom depends on, latest first. Those that give a value in `known` are listed
// and not looked into.
static Instructions instructions_behind(const Search *s, VvSpots known) {
    const Symptom *symptom = &s->symptom;
    Instructions found = {0};
    VvRegisterSet registers = symptom->registers;
    VV_LIST(VvTransfer) places = {0};
    *VV_PUSH(s->arena, places) = symptom->bytes;
    for (uint32_t k = symptom->end; k-- > 0 && found.count < SEARCHED_INSTRUCTIONS;) {
        const VvExecuted *done = &s->executed.items[k];
        // All was right at the last head. Only a wrong store may lie further back.
        if (k + 1 == s->round_start && found.count)
            break;
        bool matters = (done->writes & registers) || (symptom->is_the_path && done->action == VV_DO_BRANCH);
        VV_FOR_EACH (place, places)
            if (overlap(*place, done->store)) {
                matters = true;
                place->size = 0;
            }
        if (!matters)
            continue;
        registers &= ~done->writes;
        *VV_PUSH(s->arena, found) = done;
        if (found.count > 1 && is_telling(result_of(done)) && gives_one_of(s, done, known))
            continue;
        registers |= done->reads;
        if (done->load.size && !vv_is_loop_address(done->load.address))
            *VV_PUSH(s->arena, places) = done->load;
    }
    return found;
}

// `behind` are the instructions that the symptom depends on.
static bool is_given(const Search *s, Instructions behind, VvSpot spot) {
    VV_FOR_EACH (done, behind)
        if (has_value(s, *done, spot))
            return true;
    for (uint32_t k = s->round_start;
         k < s->symptom.end && k < s->round_start + SEARCHED_INSTRUCTIONS && !is_zero(spot); k++)
        if (has_value(s, &s->executed.items[k], spot))
            return true;
    return false;
}

// Whether the code would have this value even if its operation were wrong.
static bool is_there_anyway(VvSpot spot) {
    const VvOp *op = vv_op_at(spot);
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (vv_types_match(vv_op(spot.round->trace, op->args[k])->type, op->type) &&
            memcmp(value_at(spot), &spot.round->values[op->args[k]], sizeof(VvValue)) == 0)
            return true;
    return is_zero(spot) && !vv_is_load_at(spot);
}

// A comparison is mostly left in the flags.
static bool needs_register(VvSpot spot) {
    VvOpClass class = vv_op_class(vv_op_at(spot)->opcode);
    return vv_op_at(spot)->type.kind != VV_KIND_VOID && class != VV_CLASS_COMPARE;
}

static bool has_operation(VvSpots spots, VvSpot spot) {
    VV_FOR_EACH (other, spots)
        if (other->round == spot.round && other->ref == spot.ref)
            return true;
    return false;
}

// Follows the program's values back from the symptom, as far as those that the code surely has, which go into
// *known. Returns the first that it surely lacks; or else the last that it may lack; or else the symptom's
// own.
static VvSpot find_culprit(const Search *s, VvSpots *known) {
    Instructions behind = instructions_behind(s, (VvSpots){0});
    VvSpots doubted = {0};
    VV_FOR_EACH (root, s->symptom.spots)
        *VV_PUSH(s->arena, doubted) = vv_definition((VvSpot){root->round, root->ref, 0});
    for (uint32_t k = 0; k < doubted.count && doubted.count < SEARCHED_ORIGINS; k++) {
        VvSpot user = doubted.items[k];
        const VvOp *op = vv_op_at(user);
        uint32_t first = vv_op_is_store(op->opcode) ? op->arg_count - 1 : 0;
        for (uint32_t a = first; a < op->arg_count && !vv_is_load_at(user); a++) {
            VvSpot operand = {user.round, op->args[a], 0};
            bool is_known =
                vv_op_class(vv_op_at(operand)->opcode) == VV_CLASS_LEAF ||
                (needs_register(operand) && !is_there_anyway(operand) && is_given(s, behind, operand));
            VvSpots *list = is_known ? known : &doubted;
            if (!has_operation(*list, operand))
                *VV_PUSH(s->arena, *list) = operand;
        }
    }
    vv_sort_spots(doubted);
    VvSpot culprit = doubted.count ? doubted.items[doubted.count - 1] : (VvSpot){0};
    // A store of the right value is itself at fault.
    if (doubted.count && vv_op_is_store(vv_op_at(culprit)->opcode) && behind.count &&
        holds(s, behind.items[0]->store, culprit))
        return culprit;
    VV_FOR_EACH (spot, doubted) {
        if (needs_register(*spot) && !is_given(s, behind, *spot))
            return *spot;
        if (vv_op_at(*spot)->type.kind != VV_KIND_VOID)
            culprit = *spot;
    }
    return culprit;
}

static const char *outcome_text(const Search *s, const VvExecuted *done, VvType type) {
    if (done->action == VV_DO_BRANCH)
        return done->jumps ? "jumps" : "does not jump";
    if (done->store.size)
        return VV_SAY(s, "stores %s", bytes_text(s->arena, &done->store.value, done->store.size, type));
    if (done->gives_mask)
        return VV_SAY(s, "bits 0x%" PRIx64, done->result.words[0]);
    bool is_vector = done->result_size > 8;
    if (!done->result_size)
        return "";
    return bytes_text(s->arena, &done->result, is_vector && !vv_is_vector(type) ? 8 : done->result_size,
                      is_vector ? type : VV_INT);
}

static const char *instruction_text(const Search *s, const VvExecuted *done) {
    return vv_describe_instruction(s->arena, s->emulator->code, done->offset);
}

// Around the suspect, in the order in which they ran.
static void list_instructions(const Search *s, Instructions shown, uint32_t suspect, VvType type) {
    uint32_t end = VV_MIN(shown.count, suspect + SHOWN_INSTRUCTIONS / 3);
    vv_add_evidence(s->inquiry, "in the machine code:");
    for (uint32_t k = end; k-- > 0 && end - k <= SHOWN_INSTRUCTIONS;) {
        const char *outcome = outcome_text(s, shown.items[k], type);
        vv_add_evidence(s->inquiry,
                        VV_SAY(s, "  %c %-*s%s%s", k == suspect ? '>' : ' ',
                               *outcome ? INSTRUCTION_COLUMN : 0, instruction_text(s, shown.items[k]),
                               *outcome ? "  " : "", outcome));
    }
}

static void list_values(const Search *s, VvSpot culprit) {
    const VvOp *op = vv_op_at(culprit);
    vv_add_evidence(s->inquiry, "in the program, which is right:");
    for (uint32_t k = 0; k <= op->arg_count && k < SHOWN_INSTRUCTIONS; k++) {
        VvSpot spot = {culprit.round, k < op->arg_count ? op->args[k] : culprit.ref, 0};
        bool is_repeated = k > 0 && spot.ref == op->args[k - 1];
        if (!is_repeated && vv_op_at(spot)->opcode != VV_CONST && vv_op_at(spot)->type.kind != VV_KIND_VOID)
            vv_add_evidence(s->inquiry, VV_SAY(s, "  %c %s = %s", k < op->arg_count ? ' ' : '>',
                                               vv_value_text(s->arena, spot.round->trace, spot.ref),
                                               value_text(s->arena, spot)));
    }
}

static bool computes(VvAction action) {
    return (action & VV_ACTION_GROUP) == VV_ON_LANES || action == VV_DO_ARITHMETIC;
}

// The first that works on a right value and gives one that the program lacks. Best is one whose right value
// is telling; else one that works on what was there at the head, or on the loop's memory.
static uint32_t find_suspect(const Search *s, Instructions behind, VvSpots known) {
    VvRegisterSet holding = UINT64_MAX; // right values, as all are at the head
    VvRegisterSet telling = 0;          // those that surely are
    uint32_t second_best = 0;
    for (uint32_t k = behind.count; k-- > 0;) {
        const VvExecuted *done = behind.items[k];
        bool is_surely_fed = done->reads & telling;
        VV_FOR_EACH (spot, known)
            is_surely_fed |=
                vv_op_at(*spot)->opcode != VV_CONST && is_telling(done->load) && holds(s, done->load, *spot);
        bool is_fed = (done->reads & holding) || (done->load.size && vv_is_loop_address(done->load.address));
        // What is computed from a known value equals another only by chance.
        bool is_right =
            k > 0 && gives_one_of(s, done, known) &&
            !((done->reads & telling) && (computes(done->action) || !is_telling(result_of(done))));
        if (!is_right && result_of(done).size && is_surely_fed)
            return second_best && is_telling(result_of(behind.items[second_best])) ? second_best : k;
        if (!is_right && result_of(done).size && is_fed && !second_best)
            second_best = k;
        holding = is_right ? holding | done->writes : holding & ~done->writes;
        telling = is_right && is_telling(result_of(done)) ? telling | done->writes : telling & ~done->writes;
    }
    // With nothing but zeros to go by, the first that computes is likelier than the last that moves.
    for (uint32_t k = behind.count; k-- > 0 && !second_best;)
        second_best = computes(behind.items[k]->action) ? k : 0;
    return second_best;
}

static void blame_symptom(const Search *s) {
    VvSpots known = {0};
    VvSpot culprit = find_culprit(s, &known);
    VvType type = culprit.round && vv_type_at(culprit).lane_bytes ? vv_type_at(culprit) : VV_INT;
    s->inquiry->cause->why = s->symptom.text;
    if (culprit.round) {
        vv_set_cause(s->inquiry, culprit, s->symptom.text);
        list_values(s, culprit);
    }
    Instructions behind = instructions_behind(s, known);
    if (!behind.count)
        return;
    uint32_t suspect = find_suspect(s, behind, known);
    s->inquiry->cause->instruction = instruction_text(s, behind.items[suspect]);
    list_instructions(s, behind, suspect, type);
}

// The last instruction is at fault, or what gave it its address.
static void blame_stop(const Search *s) {
    const VvEmulator *emulator = s->emulator;
    Instructions last = {0};
    assert(s->executed.count > 0);
    for (uint32_t k = s->executed.count; k-- > 0 && last.count < SHOWN_INSTRUCTIONS;)
        *VV_PUSH(s->arena, last) = &s->executed.items[k];
    s->inquiry->cause->why = VV_SAY(
        s, "%sthe code %s", s->round ? VV_SAY(s, "in trace %u, ", s->round->index) : "", emulator->stop.text);
    s->inquiry->cause->instruction = instruction_text(s, last.items[0]);
    list_instructions(s, last, 0, VV_INT);
}

void vv_find_code_fault(const VvInquiry *inquiry, const VvCode *code, VvIsa isa, VvTable *table) {
    Search s = {.inquiry = inquiry,
                .arena = inquiry->arena,
                .emulator =
                    vv_start_emulator(inquiry->arena, code, isa, inquiry->input,
                                      vv_exit_words(inquiry->source.program), inquiry->source.run.memory)};
    do {
        if (code->map.traces && !s.symptom.text)
            pass_heads(&s);
    } while (vv_follow_one(s.emulator, &s.executed));
    describe_outcome(&s, table);
    if (s.symptom.text)
        blame_symptom(&s);
    else if (s.emulator->stop.kind)
        blame_stop(&s);
}
