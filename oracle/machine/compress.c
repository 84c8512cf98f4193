/* The code of a compressing store before AVX-512, which looks its shuffle up in a table of its own. It has at
 * most 256 masks, so it is run once for each, on numbers: no rule and no solver takes part. The items are
 * never looked at, and stand for themselves.
 *
 * The code starts where it takes the table's address, has no branch, and ends where it has stored all lanes
 * of the full mask. For each mask it may write only the frame and the bytes of the active lanes' items, in
 * any order, and must leave those items there. */
#include "oracle/machine/state.h"

#include <string.h>

enum { MOST_INSTRUCTIONS = 32, MOST_LANES = 8, IF_BELOW = 2, IF_EQUAL = 4 };

// What a general register holds: `n`, or so many bytes past the code, the first item or the return address.
typedef enum Origin { UNREAD, NUMBER, CODE, ITEMS, FRAME } Origin;

typedef struct Word {
    Origin origin;
    uint64_t n;
} Word;

// What a byte of a vector register or of memory holds: a number, byte k of the vector, or anything.
typedef uint16_t Cell;
enum { FIRST_ITEM_BYTE = 256, ANYTHING = UINT16_MAX };

// What is proved of the registers at the start, once for all masks.
typedef struct Start {
    VvCodePath *path;
    const VvTraceAccess *store;
    Word gprs[VV_REGISTERS]; // a NUMBER is the mask
    bool holds_items[VV_VEX_REGISTERS];
    int64_t height;     // of the stack
    int64_t lost_until; // the frame is written from there up to here
} Start;

typedef struct Run {
    Start *start;
    uint64_t mask;
    uint64_t stored_bytes; // that the trace stores
    Word gprs[VV_REGISTERS];
    uint32_t written_gprs;
    uint32_t written_vectors;
    Cell vectors[VV_VEX_REGISTERS][VV_YMM_BYTES];
    Cell memory[VV_YMM_BYTES];
    bool has_flags; // those of a comparison
    uint64_t compared[2];
} Run;

static _Noreturn void fail(const Run *run, const char *what) {
    const VvCodePath *path = run->start->path;
    VvTerms *terms = path->proof->terms;
    vv_fail_at(path, vv_sym_equal(terms, run->start->store->packs, vv_sym_constant(terms, run->mask)),
               "in a compressing store with the mask 0x%x, %s", (unsigned)run->mask, what);
}

static void require(const Run *run, bool holds) {
    if (!holds)
        fail(run, "the prover cannot follow this instruction");
}

// Registers.

static Word word_at_start(const Run *run, uint32_t reg, bool is_pointer) {
    VvCodePath *path = run->start->path;
    const VvTraceAccess *store = run->start->store;
    VvTerms *terms = path->proof->terms;
    VvTerm *found = vv_gpr(&path->machine, reg);
    if (!is_pointer && vv_path_shows(path, found, store->packs, 64))
        return (Word){NUMBER, 0};
    uint64_t offset = vv_samples_of(terms, NULL, found)->values[0];
    offset -= vv_samples_of(terms, NULL, store->base)->values[0];
    if (!is_pointer || !vv_path_shows(path, found, vv_sym_affine(terms, store->base, 1, offset), 64))
        vv_fail_at(path, NULL, "a compressing store may have another %s than the trace's",
                   is_pointer ? "address" : "mask");
    return (Word){ITEMS, offset - store->offset};
}

// `is_pointer` only says what to try to prove of a register that nothing has written.
static Word read_gpr(Run *run, uint32_t reg, bool is_pointer) {
    if (run->written_gprs >> reg & 1)
        return run->gprs[reg];
    Word *word = &run->start->gprs[reg];
    if (word->origin == UNREAD)
        *word = word_at_start(run, reg, is_pointer);
    return word->origin == NUMBER ? (Word){NUMBER, run->mask} : *word;
}

static uint64_t read_number(Run *run, uint32_t reg) {
    Word word = read_gpr(run, reg, false);
    require(run, word.origin == NUMBER && word.n <= UINT8_MAX);
    return word.n;
}

static void write_gpr(Run *run, const VvX86Operand *to, Word word) {
    bool is_whole = to->size == 8 || (to->size == 4 && word.origin == NUMBER && word.n <= UINT32_MAX);
    require(run, to->kind == VV_IN_GPR && to->reg != VV_RSP && is_whole);
    run->gprs[to->reg] = word;
    run->written_gprs |= 1U << to->reg;
}

static Word address_of(Run *run, const VvX86Operand *operand) {
    require(run, operand->kind == VV_IN_MEMORY && operand->reg != VV_NO_REGISTER);
    Word address = operand->reg == VV_RIP ? (Word){CODE, 0} : read_gpr(run, operand->reg, true);
    address.n += operand->displacement;
    if (operand->index != VV_NO_REGISTER)
        address.n += read_number(run, operand->index) * operand->scale;
    return address;
}

static void prove_items(Start *start, uint32_t reg) {
    const VvTraceAccess *store = start->store;
    VvTerm *symptom = vv_bytes_differ(start->path, vv_vector(&start->path->machine, reg), store->bytes,
                                      store->size, store->lane);
    if (symptom)
        vv_fail_at(start->path, symptom, "the stored value may differ from the trace's");
    start->holds_items[reg] = true;
}

// Fills all of `out`. Memory is read only in the code.
static void read_cells(Run *run, const VvX86Operand *from, Cell *out) {
    const VvCode *code = run->start->path->proof->code;
    memset(out, 0xFF, VV_YMM_BYTES * sizeof *out);
    if (from->kind != VV_IN_VECTOR) {
        Word at = address_of(run, from);
        require(run, at.origin == CODE && at.n % from->alignment == 0);
        if (at.n > code->size || code->size - at.n < from->size)
            fail(run, "the access goes beyond the code");
        for (uint32_t k = 0; k < from->size; k++)
            out[k] = code->bytes[at.n + k];
    } else if (run->written_vectors >> from->reg & 1) {
        memcpy(out, run->vectors[from->reg], from->size * sizeof *out);
    } else {
        if (!run->start->holds_items[from->reg])
            prove_items(run->start, from->reg);
        for (uint32_t k = 0; k < VV_MIN(from->size, run->start->store->size); k++)
            out[k] = (Cell)(FIRST_ITEM_BYTE + k);
    }
}

static void store_cells(Run *run, const VvX86Operand *to, const Cell *cells) {
    Start *start = run->start;
    Word at = address_of(run, to);
    int64_t offset = (int64_t)at.n;
    require(run, to->alignment == 1);
    if (at.origin == FRAME && offset >= start->height && offset <= -(int64_t)to->size)
        start->lost_until = VV_MAX(start->lost_until, offset + to->size);
    else if (at.origin == ITEMS && at.n <= run->stored_bytes && run->stored_bytes - at.n >= to->size)
        memcpy(run->memory + at.n, cells, to->size * sizeof *cells);
    else
        fail(run, "it stores to a byte that the trace does not store to");
}

static void write_cells(Run *run, const VvX86Operand *to, const Cell *cells) {
    if (to->kind != VV_IN_VECTOR) {
        store_cells(run, to, cells);
        return;
    }
    memset(run->vectors[to->reg], 0xFF, sizeof run->vectors[0]);
    memcpy(run->vectors[to->reg], cells, to->size * sizeof *cells);
    run->written_vectors |= 1U << to->reg;
}

// Instructions.

// Byte k of the result. `b` is the last operand, and `a` the one before.
static Cell moved_cell(const Run *run, const VvInstruction *ins, const Cell *a, const Cell *b, uint32_t k) {
    uint32_t lane = ins->form.lane;
    bool stores = ins->operands[0].kind == VV_IN_MEMORY;
    switch (ins->form.action) {
    case VV_DO_MOVE: return b[k];
    case VV_DO_MOVE_LOW: require(run, stores); return b[k];
    case VV_DO_EXTRACT:
        require(run, stores);
        return b[(ins->immediate & 0xFF) * lane % vv_source(ins, 0)->size + k];
    case VV_DO_EXTEND_UNSIGNED:
        return k % ins->form.variant < lane ? b[k / ins->form.variant * lane + k % ins->form.variant] : 0;
    case VV_DO_LOOK_UP_BYTES:
        require(run, k < VV_XMM_BYTES);
        return b[k] < 0x80 ? a[b[k] % VV_XMM_BYTES] : ANYTHING;
    case VV_DO_LOOK_UP_LANES:
        return a[k - k % 4] < FIRST_ITEM_BYTE ? b[a[k - k % 4] % 8 * 4 + k % 4] : ANYTHING;
    default: require(run, false); return ANYTHING;
    }
}

static void move_cells(Run *run, const VvInstruction *ins) {
    Cell a[VV_YMM_BYTES] = {0};
    Cell b[VV_YMM_BYTES];
    Cell result[VV_YMM_BYTES];
    require(run, ins->count >= 2);
    read_cells(run, vv_source(ins, 0), b);
    if (ins->form.action == VV_DO_LOOK_UP_BYTES || ins->form.action == VV_DO_LOOK_UP_LANES)
        read_cells(run, vv_source(ins, 1), a);
    for (uint32_t k = 0; k < ins->operands[0].size; k++)
        result[k] = moved_cell(run, ins, a, b, k);
    write_cells(run, &ins->operands[0], result);
}

static void set_flags(Run *run, uint64_t a, uint64_t b) {
    run->has_flags = true;
    run->compared[0] = a;
    run->compared[1] = b;
}

// `cmp` with a small immediate, or `test` of a register with itself.
static void compare(Run *run, const VvInstruction *ins) {
    const VvX86Operand *first = &ins->operands[0];
    bool is_test = ins->form.variant == VV_INT_AND;
    bool tests_itself =
        ins->count == 2 && ins->operands[1].kind == VV_IN_GPR && ins->operands[1].reg == first->reg;
    require(run, first->kind == VV_IN_GPR &&
                     (is_test ? tests_itself : ins->has_immediate && ins->immediate <= INT8_MAX));
    set_flags(run, read_number(run, first->reg), is_test ? 0 : ins->immediate);
}

static void copy_if(Run *run, const VvInstruction *ins) {
    require(run, run->has_flags && ins->operands[1].kind == VV_IN_GPR && ins->operands[0].size == 8 &&
                     (ins->condition == IF_BELOW || ins->condition == IF_EQUAL));
    bool holds = ins->condition == IF_BELOW ? run->compared[0] < run->compared[1]
                                            : run->compared[0] == run->compared[1];
    write_gpr(run, &ins->operands[0], read_gpr(run, ins->operands[holds].reg, true));
}

static void execute(Run *run, const VvInstruction *ins) {
    const VvX86Operand *to = &ins->operands[0];
    const VvX86Operand *from = &ins->operands[1];
    Cell loaded[VV_YMM_BYTES];
    // A run has no mask registers, and only the vector registers and bytes that VEX can name.
    require(run, !ins->is_evex && (ins->form.action & VV_ACTION_GROUP) != VV_ON_MASKS);
    switch (ins->form.action) {
    case VV_DO_ADDRESS: write_gpr(run, to, address_of(run, from)); break;
    case VV_DO_COPY:
        require(run, !ins->form.variant && ins->count == 2 && from->kind == VV_IN_MEMORY && from->size == 1);
        read_cells(run, from, loaded);
        write_gpr(run, to, (Word){NUMBER, loaded[0]});
        break;
    case VV_DO_QUERY_BITS:
        require(run, ins->form.variant == VV_BITS_COUNT && from->kind == VV_IN_GPR);
        set_flags(run, (uint64_t)__builtin_popcountll(read_number(run, from->reg)), 0);
        write_gpr(run, to, (Word){NUMBER, run->compared[0]});
        break;
    case VV_DO_COMPARE: compare(run, ins); break;
    case VV_DO_COPY_IF: copy_if(run, ins); break;
    default: move_cells(run, ins); break;
    }
}

// Runs.

static void start_run(Run *run, Start *start, uint64_t mask) {
    *run = (Run){start, mask, .stored_bytes = (uint64_t)__builtin_popcountll(mask) * start->store->lane};
    memset(run->memory, 0xFF, sizeof run->memory);
}

static void step(Run *run) {
    VvCodePath *path = run->start->path;
    const VvInstruction *ins = vv_fetch(path);
    execute(run, ins);
    path->offset += ins->length;
}

static bool has_stored_all(const Run *run) {
    const VvTraceAccess *store = run->start->store;
    const Cell *next = run->memory;
    for (uint32_t k = 0; k < store->size; k++)
        if ((run->mask >> k / store->lane & 1) && *next++ != FIRST_ITEM_BYTE + k)
            return false;
    return true;
}

// Of the registers that were written, only one that always held the count stays known.
static void leave(VvCodePath *path, const Run *run, uint32_t counting) {
    VvTerms *terms = path->proof->terms;
    const Start *start = run->start;
    VvTerm *count = vv_sym_set_bits(terms, VV_BITS_COUNT, start->store->packs);
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        if (run->written_gprs >> reg & 1)
            path->machine.gprs[reg] = counting >> reg & 1 ? count : NULL;
    for (uint32_t reg = 0; reg < VV_VEX_REGISTERS; reg++)
        if (run->written_vectors >> reg & 1)
            path->machine.vectors[reg] = NULL;
    vv_add_write(terms, &path->stack, start->height, (uint64_t)(start->lost_until - start->height), NULL);
    path->machine.flags = (VvFlags){0};
    path->history = NULL;
    path->stores++;
}

bool vv_starts_compress_store(const VvCodePath *path, const VvInstruction *ins) {
    const VvTraceAccess *store = vv_next_store(path);
    return store && store->packs && store->size <= VV_MIN(VV_YMM_BYTES, MOST_LANES * store->lane) &&
           ins->form.action == VV_DO_ADDRESS && ins->operands[1].reg == VV_RIP;
}

void vv_follow_compress_store(VvCodePath *path) {
    Start start = {path, vv_next_store(path), .height = vv_stack_height(path)};
    start.gprs[VV_RSP] = (Word){FRAME, (uint64_t)start.height};
    start.lost_until = start.height;
    vv_reach(path, start.store);
    uint64_t first = path->offset;
    uint64_t full = vv_word_low_mask(start.store->size / start.store->lane);
    uint32_t length = 0;
    Run run;
    for (start_run(&run, &start, full); !has_stored_all(&run); length++) {
        require(&run, length < MOST_INSTRUCTIONS);
        step(&run);
    }
    uint32_t counting = run.written_gprs;
    for (uint64_t mask = 0; mask <= full; mask++) {
        vv_terms_tick(path->proof->terms, length);
        start_run(&run, &start, mask);
        path->offset = first;
        for (uint32_t k = 0; k < length; k++)
            step(&run);
        if (!has_stored_all(&run))
            fail(&run, "an item is not in its place");
        for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
            if (run.gprs[reg].origin != NUMBER || run.gprs[reg].n != (uint64_t)__builtin_popcountll(mask))
                counting &= ~(1U << reg);
    }
    leave(path, &run, counting);
}
