// What PyPy's traces do with its objects: append, zip, and loading again in a bridge what the label has.
#include "fuzz/generate/generator.h"

#define FIELD(letter, at, text)                                                                              \
    {.kind = VV_DESCR_FIELD, .element = (letter), .size = 8, .offset = (at), .name = (text)}
static const VvDescr LENGTH = FIELD('S', 8, "list.length");
static const VvDescr ITEMS = FIELD('P', 16, "list.items");
static const VvDescr BUFFER = FIELD('U', 24, "W_Array.inst_buffer");
static const VvDescr OFFSET = FIELD('S', 32, "W_Array.inst_offset");
static const VvDescr STORAGE = FIELD('P', 40, "W_List.inst_storage");
static const VvDescr INDEX = FIELD('S', 8, "W_Iterator.inst_index");
static const VvDescr STOP = FIELD('S', 16, "W_Iterator.inst_stop");
#undef FIELD

static VvRef get(Generator *g, VvRef object, const VvDescr *field) {
    return vv_gen_access(g, field->element == 'P' ? VV_GETFIELD_GC_R : VV_GETFIELD_GC_I, field, object,
                         VV_NONE, VV_NONE);
}

static void set(Generator *g, VvRef object, const VvDescr *field, VvRef value) {
    vv_gen_access(g, VV_SETFIELD_GC, field, object, value, VV_NONE);
}

static const VvDescr *item_descr(Generator *g) {
    if (g->uses_floats)
        return vv_array_descr('F', 8);
    return vv_chance(g, 3) ? g->usual_descr : vv_array_descr('S', 8);
}

// An item, after the check of its index. The list's length and items are inputs, or are loaded each time.
static VvRef list_item(Generator *g, const VvDescr *descr, VvRef index) {
    VvRef list = vv_chance(g, 2) ? vv_draft_input(&g->draft, VV_REF) : VV_NONE;
    VvRef length = list == VV_NONE ? vv_draft_input(&g->draft, VV_INT) : get(g, list, &LENGTH);
    vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_op2(g, VV_UINT_GE, index, length), VV_NONE);
    VvRef items = list == VV_NONE ? vv_draft_input(&g->draft, VV_REF) : get(g, list, &ITEMS);
    VvOpcode opcode = descr->element == 'F' ? VV_GETARRAYITEM_GC_F : VV_GETARRAYITEM_GC_I;
    return *VV_PUSH(g->draft.b.arena, g->data) = vv_gen_access(g, opcode, descr, items, index, VV_NONE);
}

void vv_gen_append(Generator *g) {
    const VvDescr *descr = item_descr(g);
    bool is_float = descr->element == 'F';
    VvRef value = vv_chance(g, 2) ? list_item(g, descr, g->counter) : vv_gen_value(g, is_float, 0);
    if (vv_chance(g, 2))
        value = vv_gen_op2(g, is_float ? VV_FLOAT_MUL : VV_INT_ADD, value, vv_gen_value(g, is_float, 0));
    VvRef list = vv_draft_input(&g->draft, VV_REF);
    bool is_carried = !vv_chance(g, 3);
    VvRef length = is_carried ? vv_draft_input(&g->draft, VV_INT) : get(g, list, &LENGTH);
    VvRef old_items = is_carried ? vv_draft_input(&g->draft, VV_REF) : get(g, list, &ITEMS);
    VvRef longer = vv_gen_with(g, VV_INT_ADD, length, 1);
    VvRef capacity = vv_gen_access(g, VV_ARRAYLEN_GC, descr, old_items, VV_NONE, VV_NONE);
    vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_op2(g, VV_INT_LT, capacity, longer), VV_NONE);
    VvRef items = get(g, list, &ITEMS);
    vv_gen_access(g, VV_SETARRAYITEM_GC, descr, items, length, value);
    set(g, list, &LENGTH, longer);
    vv_draft_carry(&g->draft, length, longer);
    vv_draft_carry(&g->draft, old_items, items);
}

void vv_gen_zip(Generator *g) {
    const VvDescr *descr = item_descr(g);
    bool is_float = descr->element == 'F';
    VvRef value = VV_NONE;
    for (uint32_t count = 2 + vv_chance(g, 6); count > 0; count--) {
        VvRef iterator = vv_draft_input(&g->draft, VV_REF);
        VvRef index = get(g, iterator, &INDEX);
        VvRef item = list_item(g, descr, index);
        set(g, iterator, &INDEX, vv_gen_with(g, VV_INT_ADD, index, vv_chance(g, 8) ? 2 : 1));
        value = value == VV_NONE ? item : vv_gen_op2(g, is_float ? VV_FLOAT_MUL : VV_INT_SUB, value, item);
    }
    if (vv_chance(g, 2)) {
        vv_gen_store(g, vv_gen_array(g), value);
        return;
    }
    GenCarried *total = vv_gen_carried(g, is_float);
    total->now = vv_gen_op2(g, is_float ? VV_FLOAT_ADD : VV_INT_ADD, total->now, value);
}

static bool is_input(const Generator *g, VvRef ref) {
    return ref != VV_NONE && vv_draft_op(&g->draft, ref)->opcode == VV_INPUT;
}

// The field takes the place of a label argument, here and in the next iteration.
static void reload(Generator *g, VvRef *value, VvRef object, const VvDescr *field) {
    if (!is_input(g, *value) || vv_chance(g, 6))
        return;
    VvRef loaded = get(g, object, field);
    if (!vv_chance(g, 12))
        vv_draft_carry(&g->draft, *value, loaded);
    *value = loaded;
}

void vv_gen_reload_array(Generator *g, GenArray *array) {
    if (array->form == GEN_MOVING_POINTER || (array != g->arrays && array->base == g->arrays[0].base))
        return;
    if (array->owner == VV_NONE) {
        array->owner = vv_draft_input(&g->draft, VV_REF);
        array->class = vv_chance(g, 3) ? vv_draft_input(&g->draft, VV_INT) : VV_NONE;
        array->has_storage = vv_chance(g, 3);
    }
    if (array->class != VV_NONE)
        vv_gen_guard(g, VV_GUARD_CLASS, array->owner, array->class);
    VvRef object = array->has_storage ? get(g, array->owner, &STORAGE) : array->owner;
    reload(g, &array->origin, object, &OFFSET);
    reload(g, &array->length, object, &LENGTH);
    reload(g, &array->base, object, vv_gen_type(g, array->base).kind == VV_KIND_REF ? &ITEMS : &BUFFER);
}

VvRef vv_gen_iterator(Generator *g, VvRef next) {
    VvRef iterator = vv_draft_input(&g->draft, VV_REF);
    set(g, iterator, &INDEX, next);
    return iterator;
}

VvRef vv_gen_reload_iterator(Generator *g, VvRef iterator, VvRef bound) {
    if (bound != VV_NONE && vv_gen_type(g, bound).kind == VV_KIND_INT)
        reload(g, &bound, iterator, &STOP);
    return get(g, iterator, &INDEX);
}
