// Indexes that do not move by a constant: into small tables, round rings, in runs, and by a variable stride.
#include "fuzz/generate/generator.h"

static VvRef item_at_counter(Generator *g) {
    VvRef items = vv_draft_input(&g->draft, VV_INT);
    const VvDescr *descr = vv_chance(g, 2) ? g->usual_descr : vv_gen_descr(g, false);
    return vv_gen_access(g, VV_GETARRAYITEM_RAW_I, descr, items, g->counter, VV_NONE);
}

static VvRef into_small_table(Generator *g) {
    static const int64_t masks[] = {15, 15, 15, 3, 7, 1, 31, 63, 127, 255, 47, 30};
    VvRef index = item_at_counter(g);
    int64_t mask = VV_CHOOSE(g, masks);
    if (vv_chance(g, 4))
        index = vv_gen_with(g, VV_INT_RSHIFT, index, 1 + vv_choose(g, 6));
    if (vv_chance(g, 8))
        return index;
    if (!vv_chance(g, 5))
        return vv_gen_with(g, VV_INT_AND, index, mask);
    bool is_signed = vv_chance(g, 2);
    if (is_signed)
        vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_with(g, VV_INT_LT, index, -(int64_t)vv_choose(g, 3)), VV_NONE);
    vv_gen_guard(g, VV_GUARD_TRUE, vv_gen_with(g, is_signed ? VV_INT_LE : VV_UINT_LT, index, mask), VV_NONE);
    return index;
}

// The counter, perhaps from another start or by another step.
static VvRef position(Generator *g) {
    VvRef at = vv_chance(g, 6) ? vv_gen_with(g, VV_INT_MUL, g->counter, 2 + vv_choose(g, 3)) : g->counter;
    if (vv_chance(g, 3))
        return vv_gen_op2(g, VV_INT_ADD, vv_draft_input(&g->draft, VV_INT), at);
    return vv_chance(g, 4) ? vv_gen_with(g, VV_INT_ADD, at, (int64_t)vv_choose(g, 9) - 2) : at;
}

static VvRef wrapped_round(Generator *g, VvRef at) {
    static const int64_t sizes[] = {1024, 256, 64, 128, 4, 8, 16, 3, 5, 10, 100, 1000};
    int64_t size = VV_CHOOSE(g, sizes);
    bool by_mask = vv_chance(g, 2);
    if (vv_chance(g, 4))
        return vv_gen_op2(g, by_mask ? VV_INT_AND : VV_INT_MOD, at, vv_draft_input(&g->draft, VV_INT));
    return by_mask ? vv_gen_with(g, VV_INT_AND, at, size - 1) : vv_gen_with(g, VV_INT_MOD, at, size);
}

static VvRef round_a_ring(Generator *g) {
    if (g->copies > 1 || !vv_chance(g, 3))
        return wrapped_round(g, position(g));
    VvRef at = vv_draft_input(&g->draft, VV_INT);
    vv_draft_carry(&g->draft, at, wrapped_round(g, vv_gen_with(g, VV_INT_ADD, at, vv_chance(g, 6) ? -1 : 1)));
    return at;
}

static VvRef in_runs(Generator *g) {
    VvRef at = position(g);
    int64_t bits = vv_chance(g, 2) ? 1 + vv_choose(g, 8) : 1 + 2 * vv_choose(g, 2);
    if (vv_chance(g, 5))
        return vv_gen_with(g, VV_INT_FLOORDIV, at, INT64_C(1) << bits);
    return vv_gen_with(g, vv_chance(g, 4) ? VV_UINT_RSHIFT : VV_INT_RSHIFT, at, bits);
}

static VvRef by_variable_stride(Generator *g) {
    VvRef stride = vv_draft_input(&g->draft, VV_INT);
    VvRef index = vv_gen_op2(g, g->like_pypy ? VV_INT_MUL_OVF : VV_INT_MUL, g->counter, stride);
    if (g->like_pypy)
        vv_gen_guard(g, VV_GUARD_NO_OVERFLOW, index, VV_NONE);
    return vv_chance(g, 2) ? vv_gen_op2(g, VV_INT_ADD, vv_draft_input(&g->draft, VV_INT), index) : index;
}

VvRef vv_gen_irregular_index(Generator *g) {
    static VvRef (*const kinds[])(Generator *) = {into_small_table, into_small_table, round_a_ring,
                                                  round_a_ring,     in_runs,          by_variable_stride};
    return VV_CHOOSE(g, kinds)(g);
}

VvRef vv_gen_bit_of_set(Generator *g) {
    uint32_t bits = vv_chance(g, 2) ? 3 + vv_choose(g, 4) : 3;
    int64_t last = (INT64_C(1) << bits) - 1;
    VvRef at = position(g);
    VvRef set = vv_draft_input(&g->draft, VV_INT);
    VvRef word =
        vv_gen_access(g, VV_GETARRAYITEM_RAW_I, vv_array_descr(vv_chance(g, 4) ? 'S' : 'U', 1U << (bits - 3)),
                      set, vv_gen_with(g, VV_INT_RSHIFT, at, bits), VV_NONE);
    VvRef place = vv_gen_with(g, VV_INT_AND, at, last);
    if (vv_chance(g, 4))
        place = vv_gen_op2(g, VV_INT_SUB, vv_add_int(g->draft.b, last), place);
    if (!vv_chance(g, 3))
        return vv_gen_with(g, VV_INT_AND, vv_gen_op2(g, VV_INT_RSHIFT, word, place), 1);
    bool from_top = vv_chance(g, 3);
    VvRef first = vv_add_int(g->draft.b, from_top ? 128 : 1);
    return vv_gen_op2(g, VV_INT_AND, word,
                      vv_gen_op2(g, from_top ? VV_INT_RSHIFT : VV_INT_LSHIFT, first, place));
}
