#include "backend.h"

#include "ir/verify.h"
#include "oracle/inputs/draw.h"
#include "text/vocabulary.h"

uint64_t edge_word(VvRandom *random) {
    static const uint32_t sizes[] = {1, 2, 4, 4, 8, 8, 8, 8};
    uint32_t size = VV_PICK(random, sizes);
    uint64_t word = 0;
    for (uint32_t at = 0; at < 8; at += size)
        word |= (vv_draw_any_lane(random, size) & vv_byte_mask(size)) << 8 * at;
    return word;
}

static uint32_t random_size(VvRandom *random) {
    return 1U << vv_random_below(random, 4);
}

static VvType random_lanes(VvRandom *random, uint32_t lane_bytes) {
    uint32_t most = VV_MAX_VECTOR_BYTES / lane_bytes;
    return vv_vector_type(VV_KIND_INT, lane_bytes,
                          vv_one_in(random, 4) ? 1 + vv_random_below(random, most)
                                               : most >> vv_one_in(random, 3));
}

VvType random_vector_type(VvRandom *random) {
    return random_lanes(random, random_size(random));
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
    VvOpcode opcode = vv_is_vector(type)           ? VV_VEC_LOAD_I
                      : type.kind == VV_KIND_FLOAT ? VV_RAW_LOAD_F
                                                   : VV_RAW_LOAD_I;
    uint32_t size = opcode == VV_RAW_LOAD_I ? random_size(m->random) : type.lane_bytes;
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

static VvType some_scalar_type(const OpMaker *m, uint32_t lane_bytes) {
    return lane_bytes == 8 && vv_one_in(m->random, 2) ? VV_FLOAT : VV_INT;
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

// The middle of the page, less `offset`.
static VvRef some_base(const OpMaker *m, int64_t offset) {
    VvRef base = vv_add2(m->b, VV_INT_ADD, PAGE_INPUT, vv_add_int(m->b, VV_PAGE_BYTES / 2 - offset));
    return vv_one_in(m->random, 3) ? vv_add2(m->b, VV_INT_ADD, base, some_index(m)) : base;
}

// Places in the page that no other access reaches, as the facts about memory demand.
enum { OBJECT_AT = 3200, ARRAY_AT = 3328, CLASS_AT = 3456, RANGE_AT = 3584 };

static VvRef in_page(const OpMaker *m, int64_t offset) {
    return vv_add2(m->b, VV_INT_ADD, PAGE_INPUT, vv_add_int(m->b, offset));
}

static VvRef base_for(const OpMaker *m, const VvOp *op) {
    switch (op->opcode) {
    case VV_GETFIELD_GC_I:
    case VV_GETFIELD_GC_F:
    case VV_GETFIELD_GC_R:
    case VV_SETFIELD_GC: return in_page(m, OBJECT_AT);
    case VV_ARRAYLEN_GC: return in_page(m, ARRAY_AT);
    default: return some_base(m, op->imm[1]);
    }
}

static void fill_class_guard(const OpMaker *m, VvOp *op) {
    VvRef object = in_page(m, OBJECT_AT);
    VvRef class = in_page(m, CLASS_AT);
    vv_append(m->b, (VvOp){.opcode = VV_RAW_STORE,
                           .arg_count = 3,
                           .args = (VvRef[]){object, vv_add_int(m->b, 0), class},
                           .descr = vv_array_descr('U', 8)});
    VvRef choice = some_value(m, VV_INT);
    VvRef null = vv_add_int(m->b, 0);
    op->args[0] =
        op->opcode == VV_GUARD_NONNULL_CLASS ? vv_add3(m->b, VV_INT_SELECT, choice, object, null) : object;
    op->args[1] =
        op->opcode == VV_GUARD_SUBCLASS
            ? in_page(m, vv_one_in(m->random, 2) ? RANGE_AT : CLASS_AT - 8 * vv_one_in(m->random, 2))
        : vv_one_in(m->random, 2) ? class
                                  : choice;
}

static void fill_access(const OpMaker *m, VvOp *op, VvType shape) {
    static const VvDescr field = {
        .kind = VV_DESCR_FIELD, .element = 'S', .size = 8, .offset = 24, .name = "f"};
    static const int64_t scales[] = {1, 2, 4, 8, 0, 3, 12, 16, -1, -8, 7};
    static const int64_t offsets[] = {0, 0, 16, -200, INT32_MAX - 8, INT64_C(1) << 40};
    const char *operands = vv_op_table[op->opcode].operands;
    bool is_vector = vv_op_is_vector(op->opcode);
    bool stores = vv_op_class(op->opcode) == VV_CLASS_STORE;
    VvType moved = is_vector ? shape : stores ? some_scalar_type(m, 8) : op->type;
    uint32_t size = is_vector || moved.kind == VV_KIND_FLOAT ? moved.lane_bytes : random_size(m->random);
    bool is_signed = vv_one_in(m->random, 2);
    if (strchr(operands, '#')) {
        op->imm[0] = VV_PICK(m->random, scales);
        op->imm[1] = VV_PICK(m->random, offsets);
        op->imm[2] = is_vector ? 0 : is_signed ? -(int64_t)size : size;
    }
    op->descr = operands[1] == 'i' ? vv_array_descr(is_signed ? 'S' : 'U', size) : &field;
    vv_set_gc_offset(op);
    op->args[op->arg_count++] = base_for(m, op);
    if (operands[1] == 'i')
        op->args[op->arg_count++] = some_index(m);
    if (stores)
        op->args[op->arg_count++] = some_value(m, moved);
    if (stores && is_vector && vv_one_in(m->random, 2)) {
        op->args[0] = PAGE_INPUT;
        op->imm[0] = 0;
        op->imm[1] = VV_PAGE_BYTES - vv_type_bytes(shape);
    }
}

// Random lanes seldom match a single instruction, so most of these have some order to them.
static const int8_t *some_lanes(const OpMaker *m, VvType from, uint32_t count) {
    VvRandom *random = m->random;
    int8_t *lanes = VV_NEW(m->b.arena, int8_t, count);
    uint32_t total = (vv_one_in(random, 3) ? 1U : 2U) * from.lanes;
    uint32_t half = 16U / from.lane_bytes;
    uint32_t run = 1U << vv_random_below(random, 5);
    uint32_t start = vv_one_in(random, 2) ? 0 : vv_random_below(random, total);
    uint32_t step = vv_random_below(random, 6) - 1;
    uint32_t style = vv_random_below(random, 6);
    bool halves_agree = vv_one_in(random, 3);
    bool has_zeros = vv_one_in(random, 5);
    uint32_t drawn = 0;
    for (uint32_t k = 0; k < count; k++) {
        drawn = k % run ? drawn : vv_random_below(random, 64);
        uint32_t window = k + start % half;
        const uint32_t styles[] = {
            vv_random_below(random, total),
            drawn * run + k % run,
            start + k * step,
            k + drawn % 2 * from.lanes,
            start / (half / 2) * (half / 2) + k / (2 * run) * run + k % run + k / run % 2 * from.lanes,
            window % half + window / half * from.lanes,
        };
        bool is_zero = has_zeros && (style == 5 ? window >= half : drawn % 4 == 0);
        lanes[k] = (int8_t)(is_zero ? VV_ZERO_LANE : (int)(styles[style] % total));
        if (halves_agree && k >= half)
            lanes[k] =
                (int8_t)(lanes[k - half] < 0 ? VV_ZERO_LANE : (lanes[k - half] + (int)half) % (int)total);
    }
    return lanes;
}

static void fill_pack(const OpMaker *m, VvOp *op, VvType shape) {
    bool is_scalar = vv_one_in(m->random, 2);
    VvType packed =
        is_scalar ? some_scalar_type(m, shape.lane_bytes) : random_lanes(m->random, shape.lane_bytes);
    op->type = vv_one_in(m->random, 2) ? shape : random_lanes(m->random, shape.lane_bytes);
    op->args[1] = some_value(m, packed);
    op->imm[0] = vv_random_below(m->random, op->type.lanes);
    uint32_t room = op->type.lanes - (uint32_t)op->imm[0];
    op->imm[1] = 1 + vv_random_below(m->random, room < packed.lanes ? room : packed.lanes);
}

static void fill_unpack(const OpMaker *m, VvOp *op, VvType shape) {
    bool is_float = op->opcode == VV_VEC_UNPACK_F;
    bool is_scalar = vv_one_in(m->random, 2) && (!is_float || shape.lane_bytes == 8);
    op->imm[0] = vv_random_below(m->random, shape.lanes);
    op->imm[1] = is_scalar ? 1 : 1 + vv_random_below(m->random, shape.lanes - (uint32_t)op->imm[0]);
    op->type = !is_scalar ? vv_vector_type(VV_KIND_INT, shape.lane_bytes, (uint32_t)op->imm[1])
               : is_float ? VV_FLOAT
                          : VV_INT;
}

static void fill_conversion(const OpMaker *m, VvOp *op, VvType shape) {
    bool resizes = op->opcode == VV_VEC_INT_SIGNEXT || op->opcode == VV_VEC_INT_ZEROEXT;
    bool to_four = op->opcode == VV_VEC_FLOAT_TO_SINGLE ||
                   (op->opcode == VV_VEC_FLOAT_TO_INT && vv_one_in(m->random, 2));
    op->type = random_lanes(m->random, resizes ? random_size(m->random) : to_four ? 4 : 8);
    op->type.lanes = op->type.lanes < shape.lanes ? op->type.lanes : shape.lanes;
    op->imm[0] = resizes ? op->type.lane_bytes : 0;
}

static VvType regrouped(VvType shape, uint32_t lane_bytes) {
    return lane_bytes && vv_type_bytes(shape) % lane_bytes == 0
               ? vv_vector_type(VV_KIND_INT, lane_bytes, vv_type_bytes(shape) / lane_bytes)
               : shape;
}

static void fill_particulars(const OpMaker *m, VvOp *op, VvType shape) {
    switch (op->opcode) {
    case VV_INT_SIGNEXT: op->imm[0] = random_size(m->random); break;
    case VV_GUARD_CLASS:
    case VV_GUARD_NONNULL_CLASS:
    case VV_GUARD_SUBCLASS: fill_class_guard(m, op); break;
    case VV_VEC_PACK_I:
    case VV_VEC_PACK_F: fill_pack(m, op, shape); break;
    case VV_VEC_UNPACK_I:
    case VV_VEC_UNPACK_F: fill_unpack(m, op, shape); break;
    case VV_VEC_BITCAST: op->type = regrouped(shape, random_size(m->random)); break;
    case VV_VEC_INT_NARROW_SAT:
    case VV_VEC_UINT_NARROW_SAT: op->type = regrouped(shape, shape.lane_bytes / 2U); break;
    case VV_VEC_INT_DOT_PAIRS: op->type = regrouped(shape, 4); break;
    case VV_VEC_UINT_SAD: op->type = regrouped(shape, 8); break;
    case VV_VEC_SHUFFLE:
        op->type = vv_one_in(m->random, 2) ? shape : random_lanes(m->random, shape.lane_bytes);
        op->lanes = some_lanes(m, shape, op->type.lanes);
        break;
    case VV_VEC_BUILD:
        for (op->arg_count = 0; op->arg_count < shape.lanes; op->arg_count++)
            op->args[op->arg_count] = some_value(m, some_scalar_type(m, shape.lane_bytes));
        break;
    default:
        if (vv_op_class(op->opcode) == VV_CLASS_CONVERT)
            fill_conversion(m, op, shape);
    }
}

static VvRef some_overflow(const OpMaker *m) {
    static const VvOpcode opcodes[] = {VV_INT_ADD_OVF, VV_INT_SUB_OVF, VV_INT_MUL_OVF};
    VvRef first = some_value(m, VV_INT);
    VvRef ref = vv_add2(m->b, VV_PICK(m->random, opcodes), first, some_value(m, VV_INT));
    if (vv_one_in(m->random, 3))
        vv_add2(m->b, VV_INT_XOR, ref, first);
    return ref;
}

static void fill_operands(const OpMaker *m, VvOp *op, VvType shape) {
    VvType scalar = some_scalar_type(m, 8);
    for (const char *letter = vv_op_table[op->opcode].operands; *letter && strchr("ifsvao", *letter);
         letter++) {
        bool is_vector = *letter == 'v' || (*letter == 'a' && vv_one_in(m->random, 2));
        VvType type = is_vector ? shape : *letter == 'f' ? VV_FLOAT : *letter == 's' ? scalar : VV_INT;
        op->args[op->arg_count++] = *letter == 'o' ? some_overflow(m) : some_value(m, type);
    }
}

VvRef add_random_op(const OpMaker *m, VvOpcode opcode, VvType shape) {
    VvRef args[VV_MAX_VECTOR_BYTES];
    char result = vv_op_table[opcode].result;
    VvOp op = {.opcode = opcode,
               .type = result == '-'   ? VV_VOID
                       : result == 'f' ? VV_FLOAT
                       : result == 'v' ? shape
                                       : VV_INT,
               .args = args};
    if (vv_op_is_vector(opcode) && !(vv_op_table[opcode].lane_sizes & shape.lane_bytes))
        return VV_NONE;
    if (vv_op_class(opcode) == VV_CLASS_LOAD || vv_op_class(opcode) == VV_CLASS_STORE) {
        fill_access(m, &op, shape);
    } else {
        fill_operands(m, &op, shape);
        fill_particulars(m, &op, shape);
    }
    VvRef ref = vv_append(m->b, op);
    if (!vv_verify_op(m->b.trace, ref))
        return ref;
    m->b.trace->ops.count--;
    return VV_NONE;
}
