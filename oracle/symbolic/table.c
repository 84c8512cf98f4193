// The table that shares terms, and walks over them.
#include "oracle/symbolic/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TICKS_BETWEEN_CLOCK_READS = 1 << 14, // a tick is about one term visited
    DEFAULT_WIDEST = 1024,               // more than the lanes of any reduction's step
    FEW_ARGS = 8,                        // so many are kept on the stack
};
static const size_t memory_limit = (size_t)512 << 20;

struct VvWalkStep {
    VvTerm *term;
    uint32_t next_arg;
};

VvTerms vv_terms(VvArena *arena) {
    return (VvTerms){.arena = arena, .deadline = INFINITY, .widest = DEFAULT_WIDEST};
}

void vv_terms_tick(VvTerms *terms, uint32_t work) {
    terms->ticks += work;
    if (terms->ticks < TICKS_BETWEEN_CLOCK_READS)
        return;
    terms->ticks = 0;
    if (terms->give_up && vv_seconds() > terms->deadline)
        longjmp(*terms->give_up, 1);
}

static void charge(VvTerms *terms, size_t bytes) {
    terms->bytes += bytes;
    if (terms->give_up && terms->bytes > memory_limit)
        longjmp(*terms->give_up, 1);
}

void *vv_terms_alloc(VvTerms *terms, size_t count, size_t size) {
    charge(terms, count * size);
    return vv_arena_alloc(terms->arena, count, size);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 32);
}

static uint32_t hash_of(const VvTerm *shape) {
    uint64_t hash = mix(mix(mix(1, shape->kind), shape->imm[0]), shape->imm[1]);
    for (uint32_t k = 0; k < shape->count; k++)
        hash = mix(hash, shape->args[k]->id + (shape->factors ? shape->factors[k] * 0x10001 : 0));
    return (uint32_t)hash;
}

static void link_term(VvTerms *terms, VvTerm *term) {
    VvTerm **bucket = &terms->buckets[term->hash & (terms->bucket_count - 1)];
    term->next_in_bucket = *bucket;
    *bucket = term;
}

static void grow_table(VvTerms *terms) {
    VvTerm **old = terms->buckets;
    uint32_t old_count = terms->bucket_count;
    terms->bucket_count = old_count ? 4 * old_count : 1024;
    terms->buckets = VV_TERMS_NEW(terms, VvTerm *, terms->bucket_count);
    for (uint32_t k = 0; k < old_count; k++)
        for (VvTerm *term = old[k], *next = NULL; term; term = next) {
            next = term->next_in_bucket;
            link_term(terms, term);
        }
}

// Each of the range and the known bits sharpens the other.
static void analyse(VvTerms *terms, VvTerm *term) {
    VvInterval few[FEW_ARGS];
    VvInterval *ranges = term->count <= FEW_ARGS ? few : VV_TERMS_NEW(terms, VvInterval, term->count);
    for (uint32_t k = 0; k < term->count; k++)
        ranges[k] = term->args[k]->range;
    term->range = vv_term_apply_to_ranges(term, term->count ? ranges : NULL);
    uint64_t largest = (uint64_t)vv_interval_bounds(term->range, false).max;
    term->may_set = vv_term_bits_that_may_be_set(term) & vv_word_low_mask(vv_word_bit_length(largest));
    if (term->may_set < term->range.span || (term->may_set <= 1 && term->range.span > 0))
        term->range = (VvInterval){0, term->may_set};
}

static VvTerm *fold(VvTerms *terms, const VvTerm *shape) {
    uint64_t values[FEW_ARGS];
    if (shape->count == 0 || shape->count > FEW_ARGS || vv_term_is_leaf(shape))
        return NULL;
    if (shape->kind == VV_TERM_FLOAT && !vv_fold_float(shape, terms->any_nan, values))
        return NULL;
    for (uint32_t k = 0; k < shape->count; k++) {
        if (!vv_term_is_constant(shape->args[k]))
            return NULL;
        values[k] = shape->args[k]->imm[0];
    }
    return vv_sym_constant(terms, vv_term_apply(shape, values));
}

VvTerm *vv_term_intern(VvTerms *terms, const VvTerm *shape) {
    vv_terms_tick(terms, 1 + shape->count);
    if (terms->count >= terms->bucket_count)
        grow_table(terms);
    uint32_t hash = hash_of(shape);
    for (VvTerm *old = terms->buckets[hash & (terms->bucket_count - 1)]; old; old = old->next_in_bucket)
        if (old->hash == hash && vv_same_shape(old, shape))
            return old;
    VvTerm *folded = fold(terms, shape);
    if (folded)
        return folded;

    VvTerm made = *shape;
    analyse(terms, &made);
    if (made.range.span == 0 && !vv_term_is_constant(shape))
        return vv_sym_constant(terms, made.range.low);
    VvTerm *term = VV_TERMS_NEW(terms, VvTerm, 1);
    *term = (VvTerm){.kind = shape->kind,
                     .count = shape->count,
                     .imm = {shape->imm[0], shape->imm[1]},
                     .id = terms->count++,
                     .range = made.range,
                     .may_set = made.may_set,
                     .hash = hash};
    if (shape->count)
        term->args =
            memcpy(VV_TERMS_NEW(terms, VvTerm *, shape->count), shape->args, shape->count * sizeof(VvTerm *));
    if (shape->factors)
        term->factors = memcpy(VV_TERMS_NEW(terms, uint64_t, shape->count), shape->factors,
                               shape->count * sizeof(uint64_t));
    link_term(terms, term);
    return term;
}

static void enter(VvTerms *terms, VvTerm *term, VvStopAt *stop, const void *context) {
    if (term->visit == terms->visit)
        return;
    term->visit = terms->visit;
    bool stops = vv_term_is_leaf(term) || (stop && stop(term, context));
    *VV_PUSH(terms->arena, terms->walk) = (struct VvWalkStep){term, stops ? term->count : 0};
}

void vv_term_cone(VvTerms *terms, VvTerm *const *roots, uint32_t count, VvStopAt *stop, const void *context,
                  VvTermList *cone) {
    terms->visit++;
    cone->count = 0;
    uint32_t capacity = cone->capacity;
    for (uint32_t k = 0; k < count; k++) {
        enter(terms, roots[k], stop, context);
        while (terms->walk.count > 0) {
            struct VvWalkStep *step = &terms->walk.items[terms->walk.count - 1];
            if (step->next_arg < step->term->count) {
                enter(terms, step->term->args[step->next_arg++], stop, context);
            } else {
                *VV_PUSH(terms->arena, *cone) = step->term;
                terms->walk.count--;
            }
        }
    }
    // A list that doubles leaves as much again behind in the arena.
    charge(terms, (size_t)2 * (cone->capacity - capacity) * sizeof(VvTerm *));
    vv_terms_tick(terms, cone->count);
}

VvTermList vv_cone_of_all(VvTerms *terms, VvTermList roots) {
    VvTermList cone = {0};
    vv_term_cone(terms, roots.items, roots.count, NULL, NULL, &cone);
    return cone;
}

VvTermList vv_cone_of(VvTerms *terms, VvTerm *root) {
    return vv_cone_of_all(terms, (VvTermList){&root, 1, 1});
}

uint32_t vv_mark_all(VvTermList list, uint32_t mark) {
    VV_FOR_EACH (term, list)
        (*term)->mark = mark;
    return mark;
}

static int by_id(const void *a, const void *b) {
    return VV_ORDER((*(VvTerm *const *)a)->id, (*(VvTerm *const *)b)->id);
}

void vv_sort_terms(VvTerm **items, uint32_t count) {
    if (count > 1)
        qsort(items, count, sizeof(VvTerm *), by_id);
}

const VvTermList *vv_term_leaves(VvTerms *terms, VvTerm *term) {
    if (term->leaves)
        return term->leaves;
    VvTermList *list = VV_TERMS_NEW(terms, VvTermList, 1);
    vv_term_cone(terms, &term, 1, NULL, NULL, list);
    uint32_t kept = 0;
    VV_FOR_EACH (item, *list)
        if (vv_term_is_leaf(*item))
            list->items[kept++] = *item;
    list->count = kept;
    vv_sort_terms(list->items, kept);
    term->leaves = list;
    return list;
}

bool vv_leaves_are_marked(VvTerms *terms, VvTerm *term, uint32_t mark) {
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, term))
        if ((*leaf)->mark != mark)
            return false;
    return true;
}

bool vv_mentions_memory(VvTerms *terms, VvTerm *term) {
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, term))
        if ((*leaf)->kind == VV_TERM_LOAD)
            return true;
    return false;
}

uint64_t vv_term_apply_by_slot(VvTerms *terms, const VvTerm *term, const uint64_t *values) {
    terms->operands.count = 0;
    for (uint32_t k = 0; k < term->count; k++)
        *VV_PUSH(terms->arena, terms->operands) = values[term->args[k]->slot];
    return vv_term_apply(term, terms->operands.items);
}

uint64_t vv_term_evaluate(VvTerms *terms, VvTerm *term, VvLeafValue *leaf_value, void *context) {
    VvTermList cone = vv_cone_of(terms, term);
    uint64_t *values = VV_TERMS_NEW(terms, uint64_t, cone.count);
    for (uint32_t slot = 0; slot < cone.count; slot++) {
        VvTerm *node = cone.items[slot];
        node->slot = slot;
        values[slot] = vv_term_is_leaf(node) ? leaf_value(node, context) & node->may_set
                                             : vv_term_apply_by_slot(terms, node, values);
    }
    return values[cone.count - 1];
}
