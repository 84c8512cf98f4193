/* Drives the back end, and lays out the code: prologue, blocks in the program's order, epilogue, stubs.
 *
 * A guard whose edge needs no move branches straight to its target, and any other to a stub out of line.
 * So the code between two guards has no branch, except inside a masked store. */
#include "x86/x86.h"

#include "x86/allocator.h"
#include "x86/lower.h"

#include <string.h>

// The code of one block, in the parts that a loop may be rearranged by.
typedef struct BlockCode {
    Chain front;      // from the head to the first guard's branch
    Chain rest;       // empty if there is no guard
    Chain first_stub; // out of line: the moves of the first guard's edge
    Chain last_stub;  // and of the last one's, if that is another
    Chain stubs;
    Piece *latest_stub;
    uint32_t guard_count;
} BlockCode;

static void release_edge_values(Allocator *al, const Ins *ins) {
    for (uint32_t k = 0; k < ins->edge->count; k++) {
        Value *value = ins->edge->values[k];
        if (value && value->last_use == ins->position && !value->is_resident)
            vv_release(al, value);
    }
}

static void emit_guard(Allocator *al, const Ins *ins, BlockCode *code) {
    Assembler *as = &al->as;
    Chain *line = as->chain;
    vv_asm_splice(&code->stubs, &code->last_stub);
    Chain *stub = code->guard_count++ ? &code->last_stub : &code->first_stub;
    as->chain = stub;
    Piece *target = vv_emit_edge(al, ins->edge);
    if (stub->first) {
        vv_asm_jump(as, ALWAYS, target);
        if (code->latest_stub && vv_asm_are_equal_jumps(as, code->latest_stub, stub->first))
            *stub = (Chain){0};
        else
            code->latest_stub = stub->first;
        target = code->latest_stub;
    }
    as->chain = line;
    vv_asm_jump(as, ins->condition, target);
    as->chain = &code->rest;
}

// Sets up the allocator's state at the head, and loads what the block loads for itself.
static void enter_block(Allocator *al, const Block *block) {
    const Head *head = head_of(al, block);
    memset((void *)al->holders, 0, sizeof al->holders);
    al->block = block;
    al->occupied = 0;
    al->reserved = block->fixed_registers;
    al->flags_are_live = false;
    vv_asm_place(&al->as, head->entry);
    for (uint32_t k = 0; k < head->count; k++) {
        const Home *home = &head->homes[k];
        Value *value = home->value;
        value->slot = home->slot;
        if (home->reg == NO_REGISTER)
            continue;
        if (home->is_preloaded)
            vv_copy_value(al, register_operand(home->reg, value->size), value);
        vv_hold(al, value, home->reg);
        if (block->back_edge || block->loop) {
            value->is_resident = value->is_invariant && (starts_loop(block) || value->is_read_later);
            value->hint = value->is_invariant ? home->reg : value->hint;
            al->reserved |= register_bit(home->reg);
        }
    }
    vv_hint_edge(al, block->back_edge ? block->back_edge : block->last->edge);
}

static bool ends_with_branch(const BlockCode *code) {
    return code->rest.last ? code->rest.last->target != NULL : code->guard_count != 0;
}

/* Makes a guard's branch the loop's only taken one. The loop ends "branch to the stub; jump back; the stub",
 * which the assembler turns into one branch back. If the back edge follows no guard, the loop is rotated so
 * that its first guard comes last. */
static void close_loop(Allocator *al, BlockCode *code, Chain *hot) {
    Assembler *as = &al->as;
    Piece *head = head_of(al, al->block)->label;
    bool rotates = code->guard_count && !ends_with_branch(code);
    Piece *top = rotates ? code->rest.first : head;
    as->chain = hot;
    if (rotates)
        vv_asm_jump(as, ALWAYS, head);
    vv_asm_splice(hot, rotates ? &code->rest : &code->front);
    vv_asm_splice(hot, rotates ? &code->front : &code->rest);
    Piece *branch = code->guard_count ? hot->last : NULL;
    vv_asm_jump(as, ALWAYS, top);
    top->loop_end = hot->last;
    if (!branch)
        return;
    Chain *stub = rotates || code->guard_count == 1 ? &code->first_stub : &code->last_stub;
    if (!stub->first) {
        as->chain = stub;
        vv_asm_jump(as, ALWAYS, branch->target);
        branch->target = stub->first;
    }
    vv_asm_splice(hot, stub);
}

// A loop of several blocks is aligned as one that ends at its first way back, and each later block by itself.
static void align_long_loop(const Allocator *al, const Block *block, Piece *end) {
    if (!continues_loop(block))
        return;
    head_of(al, block)->entry->loop_end = end;
    head_of(al, block)->entry->is_bridge = true;
    if (block->loop->back_edge)
        return;
    Piece *top = head_of(al, block->loop)->label;
    for (const Edge *edge = block->edges; edge && !top->loop_end; edge = edge->next)
        top->loop_end = edge->target == block->loop ? end : NULL;
}

static void emit_block(Allocator *al, const Block *block, Chain *hot, Chain *cold) {
    Assembler *as = &al->as;
    Head *head = head_of(al, block);
    if (!head->homes)
        vv_choose_head(al, block, NULL);
    as->chain = hot;
    as->uses_wide_registers = false;
    enter_block(al, block);

    BlockCode code = {0};
    as->chain = &code.front;
    vv_asm_place(as, head->label);
    for (Ins *ins = block->first; ins != block->last; ins = ins->next) {
        al->flags_are_live = (ins->flags & FLAGS_LIVE) != 0;
        if (ins->edge) {
            emit_guard(al, ins, &code);
            release_edge_values(al, ins);
        } else {
            vv_allocate_instruction(al, ins);
        }
    }
    Piece *target = vv_emit_edge(al, block->last->edge);
    release_edge_values(al, block->last);

    if (target == head->label) {
        close_loop(al, &code, hot);
    } else {
        vv_asm_jump(as, ALWAYS, target);
        vv_asm_splice(hot, &code.front);
        vv_asm_splice(hot, &code.rest);
        align_long_loop(al, block, hot->last);
    }
    vv_asm_splice(cold, &code.first_stub);
    vv_asm_splice(cold, &code.stubs);
    vv_asm_splice(cold, &code.last_stub);
    head->follows_wide_use = as->uses_wide_registers;
}

static VvPlace place_of(const Home *home) {
    if (home->slot)
        return (VvPlace){VV_PLACE_STACK, home->slot->offset};
    if (home->reg == NO_REGISTER)
        return (VvPlace){VV_PLACE_NONE, 0};
    if (home->reg >= K0)
        return (VvPlace){VV_PLACE_MASK, home->reg - K0};
    return home->reg >= XMM0 ? (VvPlace){VV_PLACE_VECTOR, home->reg - XMM0}
                             : (VvPlace){VV_PLACE_GPR, home->reg};
}

static VvTraceMap map_trace(const Allocator *al, const Block *block, const VvTrace *trace) {
    VvArena *arena = al->lir->arena;
    const Head *head = head_of(al, block);
    VvInputMap *inputs = VV_NEW(arena, VvInputMap, trace->input_count);
    if (!block->is_reachable)
        return (VvTraceMap){.head = VV_NONE, .inputs = inputs};
    const Home *home = head->homes;
    for (VvRef input = 0; input < trace->input_count; input++) {
        VvType type = vv_op(trace, input)->type;
        inputs[input].entry_word = home->value->word;
        for (uint32_t part = 0; part < part_count(al->lir, vv_type_bytes(type)); part++)
            inputs[input].parts[part] = place_of(home++);
    }
    uint32_t count = head->count - block->inputs.count;
    VvHeldConstant *constants = VV_NEW(arena, VvHeldConstant, count + MOST_ZEROS / XMM_BYTES);
    for (uint32_t k = 0; k < count; k++, home++) {
        constants[k] = (VvHeldConstant){.place = place_of(home), .size = home->value->size};
        memcpy(constants[k].bytes, home->value->constant->bits.bytes, sizeof constants[k].bytes);
    }
    for (uint32_t at = ZEROS_AT; at < al->lir->decoy_bytes; at += XMM_BYTES)
        constants[count++] = (VvHeldConstant){.place = {VV_PLACE_STACK, at}, .size = XMM_BYTES};
    return (VvTraceMap){head->label->address, inputs, constants, count};
}

static void map_traces(const Allocator *al, const VvProgram *program, VvCodeMap *map) {
    VvTraceMap *traces = VV_NEW(al->lir->arena, VvTraceMap, program->traces.count);
    for (uint32_t k = 0; k < program->traces.count; k++)
        traces[k] = map_trace(al, &al->lir->blocks[k + 1], program->traces.items[k]);
    map->traces = traces;
    map->trace_count = program->traces.count;
}

VvCode vv_x86_emit(VvArena *arena, const VvProgram *program, VvIsa isa) {
    Lir lir = {.arena = arena,
               .features = vv_instruction_sets[isa].features,
               .vector_bytes = vv_vector_bytes(vv_x86_target(isa))};
    vv_lower_program(&lir, program);
    vv_lir_analyze(&lir);

    Allocator al = {.lir = &lir, .as = vv_asm_start(&lir), .heads = VV_NEW(arena, Head, lir.block_count)};
    al.frame_bytes = lir.decoy_bytes;
    al.epilogue = vv_asm_label(&al.as);
    for (uint32_t k = 0; k < lir.block_count; k++)
        al.heads[k] = (Head){
            .entry = vv_asm_label(&al.as), .label = vv_asm_label(&al.as), .returns.returns_from = k + 1};
    Chain hot = {0};
    Chain cold = {0};
    for (uint32_t k = 0; k < lir.block_count; k++)
        if (lir.blocks[k].is_reachable)
            emit_block(&al, &lir.blocks[k], &hot, &cold);

    Chain whole = {0};
    VvCodeMap map = vv_add_frame(&al, &hot, &cold, &whole);
    VvCode code = vv_asm_link(&al.as, &whole);
    map_traces(&al, program, &map);
    code.map = map;
    return code;
}
