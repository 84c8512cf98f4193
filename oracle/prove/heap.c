#include "oracle/prove/heap.h"

#include "oracle/prove/cursors.h"
#include "oracle/prove/results.h"

#include <stdlib.h>

uint32_t vv_field_space(VvHeapRules *rules, const VvDescr *field) {
    uint32_t k = 0;
    while (k < rules->fields.count && !vv_same_field(rules->fields.items[k], field))
        k++;
    vv_terms_tick(rules->decider->terms, k);
    if (k == rules->fields.count)
        *VV_PUSH(rules->decider->terms->arena, rules->fields) = field;
    return VV_SPACE_FIRST_FIELD + k;
}

VvHeapAccess vv_access_at(VvTerms *terms, uint32_t space, VvTerm *address, uint32_t bytes) {
    VvSplit split = vv_sym_split(terms, address);
    VvTerm *base = split.negated ? vv_sym_affine(terms, split.core, UINT64_MAX, 0) : split.core;
    return (VvHeapAccess){.base = base, .offset = split.offset, .bytes = bytes, .space = space};
}

VvHeapAccess vv_moved_access(VvTerms *terms, VvHeapAccess access, VvTerm *address) {
    VvHeapAccess place = vv_access_at(terms, access.space, address, access.bytes);
    access.base = place.base;
    access.offset = place.offset;
    return access;
}

VvTerm *vv_address_of(VvTerms *terms, const VvHeapAccess *access) {
    return vv_sym_affine(terms, access->base, 1, access->offset);
}

VvHeapAccesses vv_with_simplified_bases(VvFacts *facts, VvHeapAccesses accesses) {
    VvHeapAccesses copy = {VV_TERMS_NEW(facts->terms, VvHeapAccess, accesses.count), accesses.count,
                           accesses.count};
    for (uint32_t k = 0; k < accesses.count; k++) {
        VvHeapAccess *access = &copy.items[k];
        *access = accesses.items[k];
        VvTerm *address = vv_facts_simplify(facts, vv_address_of(facts->terms, access));
        *access = vv_moved_access(facts->terms, *access, address);
    }
    return copy;
}

// A pair that finds its entry taken has a second, so that two pairs do not keep driving each other out.
static struct VvDistance *entry_for(VvHeapRules *rules, const VvTerm *from, const VvTerm *to) {
    uint32_t place = (from->id * 7 + to->id) % VV_DISTANCES_KEPT;
    struct VvDistance *first = &rules->distances[place];
    struct VvDistance *second = &rules->distances[place ^ 1];
    if (first->from == from && first->to == to)
        return first;
    if (second->from == from && second->to == to)
        return second;
    *second = *first;
    return first;
}

// From a's base to b's.
static const struct VvDistance *distance(VvHeapRules *rules, const VvHeapAccess *a, const VvHeapAccess *b) {
    VvFacts *facts = rules->decider->facts;
    struct VvDistance *kept = entry_for(rules, a->base, b->base);
    bool same_bases = kept->from == a->base && kept->to == b->base;
    if (same_bases && kept->version == facts->version && kept->withdrawals == facts->withdrawals)
        return kept;
    VvTerm *term = same_bases ? kept->term : vv_sym_minus(facts->terms, b->base, a->base);
    VvWordSet values = vv_facts_values(facts, term);
    *kept = (struct VvDistance){a->base, b->base, term, facts->version, facts->withdrawals, values};
    return kept;
}

// The distances between the bases at which the two share a byte.
static VvInterval collisions(const VvHeapAccess *a, const VvHeapAccess *b) {
    return (VvInterval){a->offset - b->offset - (b->bytes - 1), a->bytes + b->bytes - 2};
}

bool vv_plainly_apart(VvHeapRules *rules, const VvHeapAccess *a, const VvHeapAccess *b) {
    if (a->base == b->base)
        return !vv_interval_has(collisions(a, b), 0);
    if (a->origin && b->origin && a->origin != b->origin)
        return true;
    return !vv_set_meets(&distance(rules, a, b)->values, collisions(a, b));
}

VvTerm *vv_apart(VvHeapRules *rules, const VvHeapAccess *a, const VvHeapAccess *b) {
    VvTerms *terms = rules->decider->terms;
    return vv_sym_not(terms, vv_sym_in_range(terms, distance(rules, a, b)->term, collisions(a, b)));
}

static bool may_reach(VvHeapRules *rules, const VvHeapAccess *store, const VvHeapAccess *load) {
    bool is_visible =
        store->space == load->space || (store->space == VV_SPACE_TICKER && load->space == VV_SPACE_PLAIN);
    if (!is_visible || vv_plainly_apart(rules, load, store))
        return false;
    if (store->base == load->base)
        return true;
    rules->saw_overlap = true;
    return !rules->asks_solver || !vv_decide(rules->decider, vv_apart(rules, load, store));
}

static bool covers(const VvHeapAccess *store, const VvHeapAccess *load) {
    return !store->when && store->space == load->space && store->base == load->base &&
           store->bytes >= load->bytes && load->offset - store->offset <= store->bytes - load->bytes;
}

// A store that a later one covers leaves no trace, so a load's term is the same whether it was done or not.
static bool is_overwritten(const VvHeap *heap, uint32_t store) {
    vv_terms_tick(heap->rules->decider->terms, (heap->stores.count - store) / 8);
    for (uint32_t later = store + 1; later < heap->stores.count; later++)
        if (covers(&heap->stores.items[later], &heap->stores.items[store]))
            return true;
    return false;
}

void vv_heap_note_read(VvHeap *heap, VvHeapAccess access) {
    access.time = heap->stores.count;
    if (access.when && vv_facts_show(heap->rules->decider->facts, access.when))
        access.when = NULL;
    access.when = vv_when_both(heap->rules->decider->terms, heap->when, access.when);
    *VV_PUSH(heap->rules->decider->terms->arena, heap->reads) = access;
}

// What the witness says that the place holds at the cut point, or NULL.
static VvTerm *claimed_value(const VvHeapRules *rules, const VvHeapAccess *access) {
    VvTerms *terms = rules->decider->terms;
    vv_terms_tick(terms, rules->past_reads.count / 8);
    VV_FOR_EACH (past, rules->past_reads)
        if (past->value && vv_same_heap_place(past, access) &&
            (!past->origin || past->origin == access->origin))
            return vv_sym_wrap(terms, past->value, 8 * access->bytes, false);
    return NULL;
}

VvTerm *vv_heap_load(VvHeap *heap, VvHeapAccess access) {
    VvTerms *terms = heap->rules->decider->terms;
    VV_FOR_EACH (site, heap->rules->arbitrary)
        access.is_arbitrary |= site->op == access.site.op && site->lane == access.site.lane;
    VvTerm *value = claimed_value(heap->rules, &access);
    access.may_be_stale =
        value && (heap->rules->premises || (access.space == VV_SPACE_PLAIN && heap->rules->stores_to_fields));
    vv_heap_note_read(heap, access);
    if (access.is_arbitrary)
        return heap->reads.items[heap->reads.count - 1].value = vv_sym_unknown(terms, 8 * access.bytes);
    vv_terms_tick(terms, heap->stores.count / 8);
    uint32_t first = heap->stores.count;
    while (first > 0 && !covers(&heap->stores.items[first - 1], &access))
        first--;
    if (!value)
        value = vv_sym_first_memory(terms, access.space, vv_address_of(terms, &access), access.bytes);
    for (uint32_t k = first ? first - 1 : 0; k < heap->stores.count; k++) {
        const VvHeapAccess *store = &heap->stores.items[k];
        if (!may_reach(heap->rules, store, &access) || is_overwritten(heap, k))
            continue;
        VvTerm *gap = vv_sym_affine(terms, distance(heap->rules, &access, store)->term, 1,
                                    store->offset - access.offset);
        // A store that is not made is as one just past the widest load. That keeps `value` out of a select.
        bool is_moved = store->when && !vv_term_is_constant(gap);
        if (is_moved)
            gap = vv_sym_select(terms, store->when, gap, vv_sym_constant(terms, 8));
        VvTerm *after = vv_sym_overlay(terms, value, access.bytes, gap, store->value, store->bytes);
        value = store->when && !is_moved ? vv_sym_select(terms, store->when, after, value) : after;
    }
    return value;
}

void vv_heap_store(VvHeap *heap, VvHeapAccess access, VvTerm *value) {
    VvFacts *facts = heap->rules->decider->facts;
    if (access.when && vv_facts_show(facts, vv_sym_not(facts->terms, access.when)))
        return;
    if (access.when && vv_facts_show(facts, access.when))
        access.when = NULL;
    access.time = heap->stores.count;
    access.value = value;
    *VV_PUSH(heap->rules->decider->terms->arena, heap->stores) = access;
}

// Comparing two heaps.

static bool same_base(const VvHeapAccess *a, const VvHeapAccess *b) {
    return a->base == b->base && a->space == b->space;
}

static int compare_places(const VvHeapAccess *a, const VvHeapAccess *b) {
    if (a->space != b->space)
        return VV_ORDER(a->space, b->space);
    // Ids give the same order in each run, but they are the rules', and only the pointers tell terms apart.
    if (a->base != b->base)
        return a->base->id != b->base->id ? VV_ORDER(a->base->id, b->base->id)
                                          : VV_ORDER((uintptr_t)a->base, (uintptr_t)b->base);
    return a->offset != b->offset ? VV_ORDER(a->offset, b->offset) : VV_ORDER(a->bytes, b->bytes);
}

static int by_place_then_time(const void *first, const void *second) {
    const VvHeapAccess *a = first;
    const VvHeapAccess *b = second;
    int place = compare_places(a, b);
    return place ? place : VV_ORDER(a->time, b->time);
}

static const uint32_t MANY_ORIGINS = UINT32_MAX;

static uint32_t both_origins(uint32_t a, uint32_t b) {
    if (!a || !b)
        return a | b;
    return a == b ? a : MANY_ORIGINS;
}

// Makes `later` stand for both stores to one place.
static void absorb(VvTerms *terms, VvHeapAccess *later, const VvHeapAccess *earlier) {
    later->origin = both_origins(earlier->origin, later->origin);
    if (!later->when)
        return;
    later->value = vv_sym_select(terms, later->when, later->value, earlier->value);
    later->when = earlier->when ? vv_sym_or(terms, earlier->when, later->when) : NULL;
    later->since = earlier->since;
}

// What is left of the stores to each place, in order of place.
static VvHeapAccesses last_stores(const VvHeap *heap, bool in_bytes) {
    VvTerms *terms = heap->rules->decider->terms;
    VvHeapAccesses all = {.capacity = heap->stores.count * (in_bytes ? 8 : 1)};
    all.items = VV_TERMS_NEW(terms, VvHeapAccess, all.capacity);
    VV_FOR_EACH (store, heap->stores)
        for (uint32_t k = 0; k < (in_bytes ? store->bytes : 1); k++) {
            VvHeapAccess *piece = &all.items[all.count++];
            *piece = *store;
            piece->since = store->time;
            piece->offset += k;
            piece->bytes = in_bytes ? 1 : store->bytes;
            piece->value = vv_sym_shift_by(terms, VV_TERM_LSHR, store->value, 8 * k);
        }
    if (all.count > 1)
        qsort(all.items, all.count, sizeof(VvHeapAccess), by_place_then_time);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < all.count; k++) {
        if (k + 1 == all.count || compare_places(&all.items[k], &all.items[k + 1]) != 0)
            all.items[kept++] = all.items[k];
        else
            absorb(terms, &all.items[k + 1], &all.items[k]);
    }
    all.count = kept;
    return all;
}

// Whether both lists have the same places, and no two places on one base overlap.
static bool line_up(VvHeapAccesses a, VvHeapAccesses b) {
    for (uint32_t k = 0; k < a.count && k < b.count; k++) {
        const VvHeapAccess *here = &a.items[k];
        bool wraps = here->offset + (here->bytes - 1) < here->offset;
        if (wraps || compare_places(here, &b.items[k]) != 0 ||
            (k + 1 < a.count && same_base(here, here + 1) && here[1].offset - here->offset < here->bytes))
            return false;
    }
    return a.count == b.count;
}

static const char *first_misplaced(VvHeapAccesses source, VvHeapAccesses program) {
    uint32_t k = 0;
    while (k < source.count && k < program.count && compare_places(&source.items[k], &program.items[k]) == 0)
        k++;
    bool extra =
        k == source.count || (k < program.count && compare_places(&program.items[k], &source.items[k]) < 0);
    return extra ? "the program stores to a byte that the source does not store to"
                 : "the source stores to a byte that the program does not store to";
}

// 1 if the stores that may show in `a` all precede those in `b`, -1 if they all follow, else 0.
static int order_of(const VvHeapAccess *a, const VvHeapAccess *b) {
    return (a->time < b->since) - (b->time < a->since);
}

// Where two places may be one, the later store wins, so it must be the later one in both.
static bool same_winners(VvHeapRules *rules, VvHeapAccesses source, VvHeapAccesses program,
                         VvObligation *failure) {
    for (uint32_t i = 0, others = 0; i < source.count; i++) {
        const VvHeapAccess *a = &source.items[i];
        while (others < source.count && (others <= i || same_base(a, &source.items[others])))
            others++;
        vv_terms_tick(rules->decider->terms, source.count - others);
        for (uint32_t j = others; j < source.count && source.items[j].space == a->space; j++) {
            const VvHeapAccess *b = &source.items[j];
            int order = order_of(a, b);
            if ((order != 0 && order == order_of(&program.items[i], &program.items[j])) ||
                vv_plainly_apart(rules, a, b))
                continue;
            VvTerm *apart = vv_apart(rules, a, b);
            if (!vv_decide(rules->decider, apart))
                return vv_fail(failure, apart, "two stores that may overlap have changed places");
        }
    }
    return true;
}

static bool same_store(VvHeapRules *rules, const VvHeapAccess *wanted, const VvHeapAccess *made,
                       VvObligation *failure) {
    VvTerms *terms = rules->decider->terms;
    VvTerm *goal = NULL;
    if (wanted->when != made->when && !vv_same_result(rules->decider, false, vv_as_term(terms, wanted->when),
                                                      vv_as_term(terms, made->when), 64, &goal))
        return vv_fail(failure, goal, "a store may be made by only one of the program and the source");
    uint32_t bits = 8 * wanted->bytes;
    bool reassociates = rules->reassociates && !wanted->stays_exact;
    bool agree = wanted->when || rules->saw_open_branch
                     ? vv_same_result_by_cases(rules->decider, reassociates, wanted->when, wanted->value,
                                               made->value, bits, &goal)
                     : vv_same_result(rules->decider, reassociates, wanted->value, made->value, bits, &goal);
    return agree || vv_fail(failure, goal, "a stored value may differ from the source's");
}

// Drops the stores of `heap` that are proved never to be made, if the other heap has none to their place.
static VvHeap without_idle_stores(VvHeap heap, const VvHeap *other) {
    const VvDecider *decider = heap.rules->decider;
    VvHeapAccesses all = heap.stores;
    heap.stores = (VvHeapAccesses){0};
    VV_FOR_EACH (store, all) {
        bool is_needed = !store->when;
        vv_terms_tick(decider->terms, other->stores.count / 8);
        for (uint32_t k = 0; !is_needed && k < other->stores.count; k++)
            is_needed = vv_same_heap_place(store, &other->stores.items[k]);
        if (is_needed || !vv_decide(decider, vv_sym_not(decider->terms, store->when)))
            *VV_PUSH(decider->terms->arena, heap.stores) = *store;
    }
    return heap;
}

static bool leave_the_same(const VvHeap *source, const VvHeap *program, VvObligation *failure) {
    VvHeapRules *rules = source->rules;
    VvHeapAccesses wanted = last_stores(source, false);
    VvHeapAccesses made = last_stores(program, false);
    if (!line_up(wanted, made)) {
        VvHeap busy[] = {without_idle_stores(*source, program), without_idle_stores(*program, source)};
        wanted = last_stores(&busy[0], true);
        made = last_stores(&busy[1], true);
        if (!line_up(wanted, made))
            return vv_fail(failure, NULL, first_misplaced(wanted, made));
    }
    for (uint32_t k = 0; k < wanted.count; k++) {
        const VvHeapAccess *store = &wanted.items[k];
        // Only the source's accesses are promised to stay clear of other bases.
        uint32_t origin = made.items[k].origin;
        if (origin && (origin != store->origin || origin == MANY_ORIGINS))
            return vv_fail(failure, NULL, "a store goes through another base than the source's");
        if (!same_store(rules, store, &made.items[k], failure))
            return false;
    }
    return same_winners(rules, wanted, made, failure);
}

bool vv_same_stores(const VvHeap *source, const VvHeap *program, VvObligation *failure) {
    if (source->rules->has_pins) {
        VvHeap heaps[] = {*source, *program};
        for (size_t k = 0; k < VV_COUNT(heaps); k++)
            heaps[k].stores = vv_with_simplified_bases(source->rules->decider->facts, heaps[k].stores);
        return leave_the_same(&heaps[0], &heaps[1], failure);
    }
    if (!program->compresses)
        return leave_the_same(source, program, failure);
    VvHeap wanted = vv_without_overwritten_items(source);
    VvHeap made = vv_without_overwritten_items(program);
    vv_respell_addresses(&made, &wanted);
    return leave_the_same(&wanted, &made, failure);
}
