// Operands for the fuzzer's random operations that any input can run: edge values, and places in one page.
#include "backend.h"

#include "oracle/inputs/draw.h"

uint64_t edge_word(VvRandom *random) {
    static const uint32_t sizes[] = {1, 2, 4, 4, 8, 8, 8, 8};
    uint32_t size = VV_PICK(random, sizes);
    uint64_t word = 0;
    for (uint32_t at = 0; at < 8; at += size)
        word |= (vv_draw_any_lane(random, size) & vv_byte_mask(size)) << 8 * at;
    return word;
}

VvType random_vector_type(VvRandom *random) {
    uint64_t seed = vv_random(random);
    return vv_gen_vector_type(&(Generator){.choices.random = {seed}, .is_wide = vv_scramble(seed) % 2},
                              VV_ANY_LANES);
}

static VvRef constant(const OpMaker *m, VvType type) {
    VvRef ref = vv_add_const(m->b, type, (int64_t)edge_word(m->random));
    vv_op(m->b.trace, ref)->imm[1] = type.kind == VV_KIND_FLOAT && vv_one_in(m->random, 4) ? ref : 0;
    return ref;
}

static VvRef constant_vector(const OpMaker *m, VvType type) {
    if (vv_one_in(m->random, 2)) {
        int64_t lane = (int64_t)vv_draw_any_lane(m->random, type.lane_bytes);
        return vv_add_typed(m->b, VV_VEC_EXPAND_I, type, vv_add_int(m->b, lane), VV_NONE, VV_NONE);
    }
    VvRef lanes[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < type.lanes; k++)
        lanes[k] = constant(m, VV_INT);
    return vv_append(m->b,
                     (VvOp){.opcode = VV_VEC_BUILD, .type = type, .arg_count = type.lanes, .args = lanes});
}

// A load of `type` from the page's first or last bytes, or from between.
static VvRef load(const OpMaker *m, VvType type) {
    uint32_t last = VV_PAGE_BYTES - vv_type_bytes(type);
    uint32_t offsets[] = {0, last, vv_random_below(m->random, 64)};
    VvRef args[] = {PAGE_INPUT, vv_add_int(m->b, VV_PICK(m->random, offsets))};
    VvOpcode scalar = type.kind == VV_KIND_FLOAT ? VV_RAW_LOAD_F : VV_RAW_LOAD_I;
    VvOpcode opcode = vv_is_vector(type) ? VV_VEC_LOAD_I : scalar;
    uint32_t size = opcode == VV_RAW_LOAD_I ? 1U << vv_random_below(m->random, 4) : type.lane_bytes;
    return vv_append(m->b, (VvOp){.opcode = opcode,
                                  .type = type,
                                  .arg_count = 2,
                                  .args = args,
                                  .imm = {vv_is_vector(type)},
                                  .descr = vv_array_descr(vv_one_in(m->random, 2) ? 'S' : 'U', size)});
}

VvRef some_value(const OpMaker *m, VvType type) {
    const VvTrace *trace = m->b.trace;
    uint32_t reach = m->reach < trace->ops.count ? m->reach : trace->ops.count;
    uint32_t start = vv_random_below(m->random, reach);
    for (uint32_t k = vv_one_in(m->random, 4) ? reach : 0; k < reach; k++) {
        VvRef ref = trace->ops.count - 1 - (start + k) % reach;
        const VvOp *op = vv_op(trace, ref);
        if (op->opcode != VV_CONST && op->type.kind != VV_KIND_VOID && vv_types_match(op->type, type))
            return ref;
    }
    if (vv_one_in(m->random, 2))
        return load(m, type);
    return vv_is_vector(type) ? constant_vector(m, type) : constant(m, type);
}

// An index from 8 to 39, in one of the forms that addressing folds.
static VvRef some_index(const OpMaker *m) {
    VvBuilder b = m->b;
    if (vv_one_in(m->random, 4))
        return vv_add_int(b, 8 + vv_random_below(m->random, 32));
    VvRef any = some_value(m, VV_INT);
    VvRef index = vv_add2(b, VV_INT_AND, any, vv_add_int(b, 7));
    if (vv_one_in(m->random, 2))
        index = vv_add2(b, vv_one_in(m->random, 2) ? VV_INT_MUL : VV_INT_LSHIFT, index,
                        vv_add_int(b, vv_random_below(m->random, 3)));
    return vv_add2(b, VV_INT_ADD, index, vv_add_int(b, 8));
}

// Places in the page that no other access reaches, as the facts about memory demand.
enum { OBJECT_AT = 3200, ARRAY_AT = 3328, CLASS_AT = 3456, RANGE_AT = 3584 };

static VvRef in_page(const OpMaker *m, int64_t offset) {
    return vv_add2(m->b, VV_INT_ADD, PAGE_INPUT, vv_add_int(m->b, offset));
}

static VvRef base_for(const OpMaker *m, const VvOp *op) {
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    if (addressing == VV_AT_GC_FIELD || addressing == VV_AT_LENGTH)
        return in_page(m, addressing == VV_AT_LENGTH ? ARRAY_AT : OBJECT_AT);
    // With the operation's own offset, this is the middle of the page.
    VvRef base = in_page(m, VV_PAGE_BYTES / 2 - op->imm[1]);
    return vv_one_in(m->random, 3) ? vv_add2(m->b, VV_INT_ADD, base, some_index(m)) : base;
}

static void place_class_guard(const OpMaker *m, VvOp *op) {
    static const int64_t ranges[] = {RANGE_AT, RANGE_AT, CLASS_AT, CLASS_AT - 8};
    VvRef object = in_page(m, OBJECT_AT);
    VvRef class = in_page(m, CLASS_AT);
    vv_append(m->b, (VvOp){.opcode = VV_RAW_STORE,
                           .arg_count = 3,
                           .args = (VvRef[]){object, vv_add_int(m->b, 0), class},
                           .descr = vv_array_descr('U', 8)});
    VvRef any = some_value(m, VV_INT);
    if (op->opcode == VV_GUARD_NONNULL_CLASS)
        object = vv_add3(m->b, VV_INT_SELECT, any, object, vv_add_int(m->b, 0));
    if (op->opcode == VV_GUARD_SUBCLASS)
        class = in_page(m, VV_PICK(m->random, ranges));
    else if (vv_one_in(m->random, 2))
        class = any;
    op->args[op->arg_count++] = object;
    op->args[op->arg_count++] = class;
}

// The generator comes first, so that its callbacks can find the maker.
typedef struct PageGenerator {
    Generator generator;
    const OpMaker *maker;
} PageGenerator;

static VvRef supply(Generator *g, VvType type) {
    return some_value(((PageGenerator *)g)->maker, type);
}

static void place(Generator *g, VvOp *op, VvType shape) {
    const OpMaker *m = ((PageGenerator *)g)->maker;
    if (!vv_op_is_access(op->opcode)) {
        place_class_guard(m, op);
        return;
    }
    op->args[op->arg_count++] = base_for(m, op);
    if (vv_op_table[op->opcode].operands[1] == 'i')
        op->args[op->arg_count++] = some_index(m);
    // At the end of the page, where an access that is too wide faults.
    if (vv_op_is_vector(op->opcode) && vv_one_in(m->random, 2)) {
        op->args[0] = PAGE_INPUT;
        op->imm[0] = 0;
        op->imm[1] = VV_PAGE_BYTES - vv_type_bytes(shape);
    }
}

// Its divisor is never 0 or -1.
static VvRef add_division(const OpMaker *m, VvOpcode opcode) {
    VvRef x = some_value(m, VV_INT);
    uint64_t known =
        vv_one_in(m->random, 2) ? edge_word(m->random) : vv_random_below(m->random, 40) - UINT64_C(20);
    if (known + 1 > 1 && vv_one_in(m->random, 2))
        return vv_add2(m->b, opcode, x, vv_add_int(m->b, (int64_t)known));
    VvRef y = some_value(m, VV_INT);
    VvRef next = vv_add2(m->b, VV_INT_ADD, y, vv_add_int(m->b, 1));
    VvRef is_safe = vv_add2(m->b, VV_UINT_GT, next, vv_add_int(m->b, 1));
    return vv_add2(m->b, opcode, x, vv_add3(m->b, VV_INT_SELECT, is_safe, y, vv_add_int(m->b, 3)));
}

VvRef add_random_op(const OpMaker *m, VvOpcode opcode, VvType shape) {
    if (vv_is_division(opcode))
        return add_division(m, opcode);
    PageGenerator g = {{.draft.b = m->b,
                        .choices.random = {vv_random(m->random)},
                        .supply = supply,
                        .place = place,
                        .is_wide = vv_type_bytes(shape) > 32},
                       m};
    return vv_gen_operation(&g.generator, opcode, shape, VV_NONE);
}
