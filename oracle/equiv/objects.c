// An object is as long as the run shows it to be. A length that neither side reads is as large as it needs to
// be.
#include "oracle/equiv/objects.h"

#include "oracle/prove/rpython.h"

#include <stdlib.h>
#include <string.h>

enum { WORD_BYTES = 8 };

typedef struct VvObjectUse {
    uint64_t object;
    uint64_t end; // of the bytes that BEFORE touched, from the object's start; 0 for a use by AFTER
    VvRef op;
    int64_t length_offset; // of an item or a length; else 0
    bool is_length;
    int64_t number; // the length, or the item's index
} Use;

bool vv_is_class_input(const VvOp *op) {
    return op->opcode == VV_INPUT && op->name && strncmp(op->name, "ConstClass", strlen("ConstClass")) == 0;
}

void vv_note_object_use(VvArena *arena, VvObjectUses *uses, const VvTrace *trace, const VvDecodedOp *decoded,
                        const VvValue *values, bool is_after) {
    const VvOp *op = vv_op(trace, decoded->ref);
    VvRef condition = vv_condition_of_item(trace, op);
    if (condition != VV_NONE && !values[condition].words[0])
        return;
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    const VvAccess *access = &decoded->access;
    Use use = {.object = op->arg_count ? values[decoded->x].words[0] : 0, .op = decoded->ref};
    bool is_wrong = false;
    if (addressing == VV_AT_LENGTH) {
        use.is_length = true;
        use.length_offset = access->offset;
        use.number = (int64_t)values[decoded->ref].words[0];
        is_wrong = !is_after && use.number < 0;
    } else if (is_after) {
        return;
    } else if (addressing == VV_AT_GC_ITEM) {
        use.length_offset = access->offset - WORD_BYTES;
        use.number = (int64_t)values[access->index].words[0];
        is_wrong = (uint64_t)use.number > INT64_MAX / (uint64_t)access->scale;
    } else if (op->opcode == VV_GUARD_TRUE || op->opcode == VV_GUARD_FALSE) {
        is_wrong = use.object > 1;
    }
    is_wrong |= !is_after && !use.object && vv_needs_an_object(op);
    if (is_wrong && !uses->past_breach)
        uses->past_breach = decoded->ref + 1;
    if (addressing == VV_AT_CLASS_WORD && (use.object || op->opcode != VV_GUARD_NONNULL_CLASS))
        use.end = WORD_BYTES;
    else if (!is_after && (use.length_offset || (addressing == VV_AT_GC_FIELD && access->offset >= 0)))
        use.end = vv_decoded_address(decoded, values) - use.object + access->bytes;
    if (use.end || use.is_length)
        *VV_PUSH(arena, uses->all) = use;
}

static bool has_equal_classes(const VvTrace *source, const VvInput *input) {
    VV_FOR_EACH_WORD (word, source, NULL)
        if (vv_is_class_input(vv_op(source, word.ref)))
            VV_FOR_EACH_WORD (other, source, NULL)
                if (other.ref < word.ref && vv_is_class_input(vv_op(source, other.ref)) &&
                    input->words[other.index] == input->words[word.index])
                    return true;
    return false;
}

// A length comes before the items that it bounds.
static int by_object(const void *first, const void *second) {
    const Use *a = first;
    const Use *b = second;
    if (a->object != b->object)
        return VV_ORDER(a->object, b->object);
    return a->length_offset != b->length_offset ? VV_ORDER(a->length_offset, b->length_offset)
                                                : VV_ORDER(b->is_length, a->is_length);
}

static VvRef find_item_out_of_bounds(const Use *uses, uint32_t count) {
    const Use *length = NULL;
    for (const Use *use = uses; use < uses + count; use++) {
        if (use->is_length)
            length = use;
        else if (length && length->object == use->object && length->length_offset == use->length_offset &&
                 use->number >= length->number)
            return use->op;
    }
    return VV_NONE;
}

// Addresses wrap round, so the last object is followed by the first.
static VvRef find_overlap(const Use *uses, uint32_t count) {
    const Use *next = NULL;
    for (uint32_t k = count; k-- > 0;)
        next = uses[k].end ? &uses[k] : next;
    for (const Use *previous = next, *use = uses + count; use-- > uses;) {
        if (!use->end)
            continue;
        next = previous->object != use->object ? previous : next;
        previous = use;
        if (next->object != use->object && next->object - use->object < use->end)
            return VV_MAX(use->op, next->op);
    }
    return VV_NONE;
}

VvRef vv_find_rpython_breach(VvArena *arena, const VvTrace *source, const VvInput *input,
                             const VvObjectUses *before, const VvObjectUses *after) {
    if (has_equal_classes(source, input))
        return 0;
    if (before->past_breach)
        return before->past_breach - 1;
    Use *uses = VV_NEW(arena, Use, before->all.count + after->all.count + 1);
    uint32_t count = 0;
    VV_FOR_EACH (use, before->all)
        uses[count++] = *use;
    VV_FOR_EACH (use, after->all)
        uses[count++] = *use;
    qsort(uses, count, sizeof *uses, by_object);
    VvRef item = find_item_out_of_bounds(uses, count);
    return item != VV_NONE ? item : find_overlap(uses, count);
}
