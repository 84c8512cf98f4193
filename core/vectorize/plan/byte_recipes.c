/* Values that only move whole bytes about: byte swaps, rotations, channels of pixels, and words that are read
 * a byte at a time. Each byte of the result is followed back through shifts, masks and ORs to where it comes
 * from. */
#include "vectorize/plan/recipes.h"

// Of the operations that are looked through. A byte swap of 64 bits has 21, on several paths.
enum { MOST_VISITS = 64 };

// Byte `index` of a node; or without a node, the constant `index`.
typedef struct Byte {
    VvRef node;
    uint8_t index;
} Byte;

typedef struct Bytes {
    Byte at[8];
} Bytes;

typedef struct Search {
    VvPlan *plan;
    uint32_t visits;
    uint32_t passed; // operations that the bytes were followed through
} Search;

static const Byte ZERO = {VV_NONE, 0};

static bool is_constant(Byte byte, uint8_t value) {
    return byte.node == VV_NONE && byte.index == value;
}

// Those that are not moved from elsewhere.
static Bytes own_bytes(VvBody *body, VvRef ref) {
    VvRange range = vv_node(body, ref)->range;
    Bytes bytes;
    for (uint8_t k = 0; k < 8; k++) {
        bool is_fixed = range.low >> 8 * k == range.high >> 8 * k;
        bytes.at[k] = is_fixed ? (Byte){VV_NONE, (uint8_t)(range.low >> 8 * k)} : (Byte){ref, k};
    }
    return bytes;
}

// By how many bytes it shifts its first operand up, or down if that is negative. False if it is no such
// shift.
static bool shifts_bytes(const VvBody *body, const VvOp *op, int *by) {
    int64_t bits = 0;
    if (op->arg_count != 2 || !vv_known_const(vv_body_trace(body), op->args[1], &bits))
        return false;
    VvOpcode twin = vv_op_table[op->opcode].twin;
    if (twin == VV_VEC_INT_MUL && __builtin_popcountll((uint64_t)bits) == 1)
        bits = __builtin_ctzll((uint64_t)bits);
    else if (twin != VV_VEC_INT_LSHIFT && twin != VV_VEC_INT_RSHIFT && twin != VV_VEC_UINT_RSHIFT)
        return false;
    *by = (int)(bits & 63) / (twin == VV_VEC_INT_MUL || twin == VV_VEC_INT_LSHIFT ? 8 : -8);
    return bits % 8 == 0;
}

// One of the two, if that is what the operation gives.
static bool combine(VvOpcode twin, Byte x, Byte y, Byte *result) {
    if (twin == VV_VEC_INT_AND) {
        bool takes_x = is_constant(x, 0) || is_constant(y, UINT8_MAX);
        *result = takes_x ? x : y;
        return takes_x || is_constant(y, 0) || is_constant(x, UINT8_MAX);
    }
    *result = is_constant(x, 0) ? y : x;
    return is_constant(x, 0) || is_constant(y, 0);
}

static Bytes follow(Search *search, VvRef ref) {
    VvBody *body = &search->plan->body;
    VvOp op = *vv_body_op(body, ref);
    VvOpcode twin = vv_op_table[op.opcode].twin;
    Bytes bytes = own_bytes(body, ref);
    if (vv_node(body, ref)->is_affine || is_in_cycle(search->plan, ref) || ++search->visits > MOST_VISITS)
        return bytes;
    uint32_t passed = search->passed++;
    int by = 0;
    if (shifts_bytes(body, &op, &by)) {
        Bytes x = follow(search, op.args[0]);
        for (int k = 0; k < 8; k++)
            if (k - by >= 0 && k - by < 8)
                bytes.at[k] = x.at[k - by];
            else if (twin != VV_VEC_INT_RSHIFT)
                bytes.at[k] = ZERO;
        return bytes;
    }
    if (op.opcode == VV_INT_SIGNEXT) {
        Bytes x = follow(search, op.args[0]);
        for (int k = 0; k < op.imm[0]; k++)
            bytes.at[k] = x.at[k];
        search->passed--;
        return bytes;
    }
    uint32_t done = 0;
    if (twin == VV_VEC_INT_AND || twin == VV_VEC_INT_OR || twin == VV_VEC_INT_XOR || twin == VV_VEC_INT_ADD) {
        Bytes x = follow(search, op.args[0]);
        Bytes y = follow(search, op.args[1]);
        // From a byte that is mixed, a sum may carry into all the higher ones.
        for (Byte byte; done < 8 && combine(twin, x.at[done], y.at[done], &byte); done++)
            bytes.at[done] = byte;
    }
    // A node that is needed for some of its bytes is taken for all.
    if (done < vv_range_type(vv_node(body, ref)->range).bytes) {
        search->passed = passed;
        return own_bytes(body, ref);
    }
    return bytes;
}

// Whether these bytes are consecutive ones of a node.
static bool is_run(const Byte *bytes, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        if (bytes[k].node == VV_NONE || bytes[k].node != bytes[0].node ||
            bytes[k].index != bytes[0].index + k)
            return false;
    return true;
}

bool vv_match_piece(VvPlan *plan, VvRef ref, uint32_t bytes, VvRef *whole, uint8_t *first) {
    Bytes found = follow(&(Search){.plan = plan}, ref);
    *whole = found.at[0].node;
    *first = found.at[0].index;
    return is_run(found.at, bytes);
}

// The bytes that are constants, with zeros for the others. Sets *count to how many there are.
static int64_t constant_part(const Byte *bytes, uint32_t width, uint32_t *count) {
    uint64_t constant = 0;
    *count = 0;
    for (uint32_t k = 0; k < width; k++) {
        *count += bytes[k].node == VV_NONE;
        constant |= bytes[k].node == VV_NONE ? (uint64_t)bytes[k].index << 8 * k : 0;
    }
    return (int64_t)constant;
}

// One shuffle, if the bytes all lie in the lane of one node.
static bool shuffling_recipe(VvPlan *plan, VvRef ref, const Byte *bytes, uint32_t width, VvRecipe *recipe) {
    uint32_t constants = 0;
    int64_t constant = constant_part(bytes, width, &constants);
    *recipe = by(VV_BY_BYTES, VV_VEC_SHUFFLE, width, VV_NONE,
                 constant ? vv_number_int(&plan->body.values, constant) : VV_NONE);
    for (uint32_t k = 0; k < width; k++) {
        recipe->bytes[k] = (int8_t)(bytes[k].node == VV_NONE ? VV_ZERO_LANE : bytes[k].index);
        if (bytes[k].node == VV_NONE)
            continue;
        if (bytes[k].node == ref || bytes[k].index >= width ||
            (recipe->operands[0] != VV_NONE && recipe->operands[0] != bytes[k].node))
            return false;
        recipe->operands[0] = bytes[k].node;
    }
    return constants < width;
}

// Narrow lanes side by side, if each piece of the result is the low end of a node, or a constant.
static bool joining_recipe(VvPlan *plan, VvRef ref, const Byte *bytes, uint32_t piece, uint32_t width,
                           VvRecipe *recipe) {
    uint32_t count = width / piece;
    VvRef nodes[8];
    uint32_t varying = 0;
    for (uint32_t k = 0; k < count; k++, bytes += piece) {
        uint32_t constants = 0;
        int64_t constant = constant_part(bytes, piece, &constants);
        if (constants < piece && (!is_run(bytes, piece) || bytes->index != 0 || bytes->node == ref ||
                                  natural_width(plan, bytes->node) > piece))
            return false;
        nodes[k] = constants < piece ? bytes->node : vv_number_int(&plan->body.values, constant);
        varying += constants < piece;
    }
    *recipe = by(VV_BY_JOINING, VV_VEC_BITCAST, width, VV_NONE, VV_NONE);
    recipe->operand_count = 0;
    recipe->tuples =
        (VvTuples){vv_arena_copy(plan->body.arena, nodes, count, sizeof *nodes), 1, (uint8_t)count};
    return varying >= 2;
}

bool vv_byte_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe) {
    VvOpcode twin = vv_op_table[vv_body_op(&plan->body, ref)->opcode].twin;
    uint32_t natural = natural_width(plan, ref);
    uint32_t needed = needed_bytes(plan, ref, demand);
    uint32_t width = VV_MAX(needed, natural);
    if ((twin != VV_VEC_INT_AND && twin != VV_VEC_INT_OR && twin != VV_VEC_INT_XOR &&
         twin != VV_VEC_INT_ADD) ||
        natural == 0 || width == 1)
        return false;
    Search search = {.plan = plan};
    Bytes bytes = follow(&search, ref);
    // Bytes that nothing asks for may come from anywhere.
    for (uint32_t k = needed; k < width && needed < vv_range_type(range_of(plan, ref)).bytes; k++)
        bytes.at[k] = ZERO;
    if (search.passed < 2)
        return false;
    return natural < width ? joining_recipe(plan, ref, bytes.at, natural, width, recipe)
                           : shuffling_recipe(plan, ref, bytes.at, width, recipe);
}
