#include "oracle/prove/pages.h"

#include "oracle/prove/choices.h"
#include "oracle/prove/results.h"

enum { PAGE_BITS = 12 };
_Static_assert(VV_PAGE_BYTES == 1 << PAGE_BITS, "a page is a power of two");

// Offsets from a base. The source touches both ends, and leaves no gap between that could hold a whole page.
struct VvStretch {
    VvTerm *base;
    VvWide first;
    VvWide last;
};

static struct VvStretch stretch_of(const VvHeapAccess *access) {
    return (struct VvStretch){access->base, (int64_t)access->offset,
                              (VvWide)(int64_t)access->offset + access->bytes - 1};
}

static void take(VvCoverage *coverage, const VvHeapAccess *access) {
    const VvDecider *decider = coverage->source->rules->decider;
    if (access->when && !vv_facts_show(decider->facts, access->when))
        return;
    struct VvStretch added = stretch_of(access);
    uint32_t kept = 0;
    vv_terms_tick(decider->terms, coverage->stretches.count);
    VV_FOR_EACH (old, coverage->stretches) {
        if (old->base != added.base || old->first - added.last > VV_PAGE_BYTES ||
            added.first - old->last > VV_PAGE_BYTES) {
            coverage->stretches.items[kept++] = *old;
            continue;
        }
        added.first = VV_MIN(old->first, added.first);
        added.last = VV_MAX(old->last, added.last);
    }
    coverage->stretches.count = kept;
    *VV_PUSH(decider->terms->arena, coverage->stretches) = added;
}

static bool on_one_page(VvCoverage *coverage, VvTerm *base, VvWide first, VvWide last, bool ask_solver) {
    const VvDecider *decider = coverage->source->rules->decider;
    if (last <= first || last - first >= VV_PAGE_BYTES)
        return last <= first;
    VvTerm *address = vv_sym_affine(decider->terms, base, 1, (uint64_t)first);
    VvInterval fits = {0, VV_PAGE_BYTES - 1 - (uint64_t)(last - first)};
    if (vv_facts_place(decider->facts, address, PAGE_BITS, fits))
        return true;
    coverage->goal =
        vv_sym_in_range(decider->terms, vv_sym_wrap(decider->terms, address, PAGE_BITS, false), fits);
    return ask_solver ? vv_decide(decider, coverage->goal) : vv_facts_show(decider->facts, coverage->goal);
}

static bool source_makes(const VvHeap *source, const VvHeapAccess *read) {
    vv_terms_tick(source->rules->decider->terms, source->reads.count);
    VV_FOR_EACH (other, source->reads)
        if (vv_same_heap_place(other, read) && (!other->when || other->when == read->when) &&
            (!read->origin || other->origin == read->origin))
            return true;
    return false;
}

// By their addresses alone, however those are spelled.
static bool may_overlap(VvHeapRules *rules, const VvHeapAccess *a, VvHeapAccess b) {
    b.origin = 0;
    return !vv_plainly_apart(rules, a, &b);
}

static bool is_hidden_by_origin(const VvHeapAccess *store, const VvHeapAccess *read) {
    return store->origin && read->origin && store->origin != read->origin;
}

// Whether, before that time, the program alone read a place that may be the same.
static bool was_read_astray(const VvHeap *source, const VvHeap *program, const VvHeapAccess *read,
                            uint32_t time) {
    vv_terms_tick(program->rules->decider->terms, program->reads.count);
    for (const VvHeapAccess *earlier = program->reads.items; earlier->time <= time; earlier++)
        if (!earlier->is_arbitrary && earlier->space == read->space &&
            may_overlap(program->rules, earlier, *read) && !source_makes(source, earlier))
            return true;
    return false;
}

/* A read is doubtful if the source does not make it, and an earlier store may overlap it although the heap
 * took the two to be apart, for their origins or spaces. Its value is then stale, which matters if the proof
 * can tie it to another value. With origins there are many ways, since any fact about the bases may tell
 * where the read hits. With spaces it takes a stray read before the store. A value that a witness claims may
 * be stale from a store on an earlier path. */
static bool is_doubtful(const VvHeap *source, const VvHeap *program, const VvHeapAccess *read) {
    if (read->may_be_stale && !source_makes(source, read))
        return true;
    bool is_stray = false;
    bool has_looked_back = false;
    vv_terms_tick(program->rules->decider->terms, read->time / 8);
    for (uint32_t time = read->time; time-- > 0;) {
        const VvHeapAccess *store = &program->stores.items[time];
        bool by_origin = store->space == read->space && is_hidden_by_origin(store, read);
        if (!by_origin && (store->space == read->space || has_looked_back))
            continue;
        if (!is_stray && source_makes(source, read))
            return false;
        is_stray = true;
        if (!may_overlap(program->rules, store, *read))
            continue;
        if (by_origin || was_read_astray(source, program, read, time))
            return true;
        has_looked_back = true;
    }
    return false;
}

void vv_find_doubtful_reads(const VvHeap *source, const VvHeap *program) {
    VV_FOR_EACH (read, program->reads)
        if (!read->is_arbitrary && is_doubtful(source, program, read))
            *VV_PUSH(program->rules->decider->terms->arena, program->rules->doubtful) = read->site;
}

// The index of a gather may come from a masked load, and so be the source's only under the condition.
static bool meets_when_made(const VvDecider *decider, const VvHeapAccess *read, const VvHeapAccess *other) {
    VvTerms *terms = decider->terms;
    VvTerm *goal = NULL;
    return other->bytes == read->bytes && vv_may_be_same_gather(terms, read->base, other->base) &&
           vv_same_result_by_cases(decider, false, read->when, vv_address_of(terms, read),
                                   vv_address_of(terms, other), 64, &goal);
}

// For a read that is made only under a condition: whether the source then reads the same place.
static bool is_matched_by_source(VvCoverage *coverage, const VvHeapAccess *read, bool ask_solver) {
    const VvDecider *decider = coverage->source->rules->decider;
    if (source_makes(coverage->source, read))
        return true;
    VvTerm *made = vv_sym_constant(decider->terms, 0);
    VV_FOR_EACH (other, coverage->source->reads)
        if (other->when &&
            (vv_same_heap_place(other, read) || (ask_solver && meets_when_made(decider, read, other))))
            made = vv_sym_or(decider->terms, made, other->when);
    coverage->goal = vv_whenever(decider->terms, read->when, made);
    return ask_solver ? vv_decide(decider, coverage->goal) : vv_facts_show(decider->facts, coverage->goal);
}

static bool is_on_page_of(VvCoverage *coverage, const VvHeapAccess *past, const VvHeapAccess *read) {
    const VvDecider *decider = coverage->source->rules->decider;
    VvTerms *terms = decider->terms;
    VvTerm *page =
        vv_sym_and(terms, vv_address_of(terms, past), vv_sym_constant(terms, -(uint64_t)VV_PAGE_BYTES));
    VvTerm *is_inside = vv_sym_in_range(terms, vv_sym_minus(terms, vv_address_of(terms, read), page),
                                        (VvInterval){0, VV_PAGE_BYTES - read->bytes});
    return vv_facts_show(decider->facts, is_inside);
}

// The source touches a byte at one of a few places, as in a table. Those and the read must share a page.
static bool is_beside(VvCoverage *coverage, const struct VvStretch *touched, struct VvStretch wanted) {
    VvFacts *facts = coverage->source->rules->decider->facts;
    VvWordSet apart = vv_facts_values(facts, vv_sym_minus(facts->terms, touched->base, wanted.base));
    for (uint32_t k = 0; k < apart.count; k++) {
        VvInterval some = vv_set_segment(&apart, k);
        VvWide first = touched->first + (int64_t)some.low;
        if (!on_one_page(coverage, wanted.base, VV_MIN(wanted.first, first),
                         VV_MAX(wanted.last, first + some.span), false))
            return false;
    }
    return true;
}

// The read is at one of a few places, all between two that the source touches.
static bool is_within(VvFacts *facts, const struct VvStretch *touched, struct VvStretch wanted) {
    VvWordSet apart = vv_facts_values(facts, vv_sym_minus(facts->terms, wanted.base, touched->base));
    for (uint32_t k = 0; k < apart.count; k++) {
        VvInterval some = vv_set_segment(&apart, k);
        VvWide least = (int64_t)some.low;
        if (wanted.first + least < touched->first || wanted.last + least + some.span > touched->last)
            return false;
    }
    return true;
}

static bool is_covered(VvCoverage *coverage, const VvHeapAccess *read, bool ask_solver) {
    VvFacts *facts = coverage->source->rules->decider->facts;
    coverage->goal = NULL;
    if (read->when && vv_facts_show(facts, vv_sym_not(facts->terms, read->when)))
        return true;
    const VvPremises *premises = coverage->source->rules->premises;
    if (premises && premises->all_readable)
        return true;
    if (read->when && is_matched_by_source(coverage, read, ask_solver))
        return true;
    VvTerm *unmatched = coverage->goal;
    struct VvStretch wanted = stretch_of(read);
    VV_FOR_EACH (stretch, coverage->stretches)
        if (stretch->base == wanted.base &&
            on_one_page(coverage, wanted.base, wanted.first, stretch->first, ask_solver) &&
            on_one_page(coverage, wanted.base, stretch->last, wanted.last, ask_solver))
            return true;
    VV_FOR_EACH (stretch, coverage->stretches)
        if (stretch->base != wanted.base && vv_seem_near(facts, stretch->base, wanted.base) &&
            is_beside(coverage, stretch, wanted))
            return true;
    VV_FOR_EACH (stretch, coverage->stretches)
        if (vv_has_search(wanted.base) && is_within(facts, stretch, wanted))
            return true;
    VV_FOR_EACH (past, coverage->source->rules->past_reads)
        if (!past->value && is_on_page_of(coverage, past, read))
            return true;
    coverage->goal = unmatched ? unmatched : coverage->goal;
    return false;
}

// Covers the next read, and with it the later lanes of its vector if they are plainly covered as one access.
static bool cover_next(VvCoverage *coverage, bool ask_solver) {
    const VvHeapAccesses *reads = &coverage->program->reads;
    const VvHeapAccess *read = &reads->items[coverage->covered];
    VvHeapAccess whole = *read;
    uint32_t count = 1;
    for (; !read->when && coverage->covered + count < reads->count; count++) {
        const VvHeapAccess *next = &read[count];
        if (next->site.lane == 0 || next->when || next->base != whole.base ||
            next->offset != whole.offset + whole.bytes)
            break;
        whole.bytes += next->bytes;
    }
    if (count == 1 || !is_covered(coverage, &whole, false))
        count = is_covered(coverage, read, ask_solver) ? 1 : 0;
    coverage->covered += count;
    return count > 0;
}

bool vv_cover_reads(VvCoverage *coverage, bool ask_solver) {
    while (coverage->reads_taken < coverage->source->reads.count)
        take(coverage, &coverage->source->reads.items[coverage->reads_taken++]);
    // The stores of an arm lack its condition.
    while (!coverage->source->when && coverage->stores_taken < coverage->source->stores.count)
        take(coverage, &coverage->source->stores.items[coverage->stores_taken++]);
    const VvHeapAccesses *reads = &coverage->program->reads;
    while (coverage->covered < reads->count)
        if (!cover_next(coverage, ask_solver))
            return false;
    return true;
}
