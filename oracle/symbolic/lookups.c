#include "oracle/symbolic/lookups.h"

#include "oracle/symbolic/ask.h"

enum {
    BUCKETS = 1024,
    TABLE_BITS = 4, // of an address, that no further piece of a table changes
    MOST_TRIES = 4, // for one load of the source, each a query
    WIDEST_ITEM = 8,
};

// A load that the rules made of a choice among loads.
typedef struct Lookup {
    VvTerm *load;
    VvTerm *index; // within a piece of the table; NULL for a choice between neighbours
    struct Lookup *next_with_id;
    struct Lookup *next_alike;
} Lookup;

struct VvLookups {
    VV_LIST(Lookup *) all;
    uint32_t sampled; // those before it are in `alike`
    Lookup **by_id;
    Lookup **alike; // by the low bits of the address's samples, the latest first
};

void vv_expect_lookups(VvTerms *terms) {
    terms->lookups = VV_TERMS_NEW(terms, struct VvLookups, 1);
}

bool vv_has_lookups(const VvTerms *terms) {
    return terms->lookups && terms->lookups->all.count > 0;
}

static const Lookup *lookup_of(const VvTerms *terms, const VvTerm *load) {
    const Lookup *lookup = vv_has_lookups(terms) ? terms->lookups->by_id[load->id % BUCKETS] : NULL;
    while (lookup && lookup->load != load)
        lookup = lookup->next_with_id;
    return lookup;
}

static void remember(VvTerms *terms, VvTerm *load, VvTerm *index) {
    struct VvLookups *known = terms->lookups;
    if (lookup_of(terms, load))
        return;
    if (!known->by_id) {
        known->by_id = VV_TERMS_NEW(terms, Lookup *, BUCKETS);
        known->alike = VV_TERMS_NEW(terms, Lookup *, BUCKETS);
    }
    Lookup *added = VV_TERMS_NEW(terms, Lookup, 1);
    *added = (Lookup){load, index, .next_with_id = known->by_id[load->id % BUCKETS]};
    known->by_id[load->id % BUCKETS] = *VV_PUSH(terms->arena, known->all) = added;
}

// Choices among loads.

// The load that the term is, or is a later byte or an extension of; else NULL.
static VvTerm *load_under(VvTerm *term) {
    if (term->kind == VV_TERM_WRAP || (term->kind == VV_TERM_LSHR && vv_term_is_constant(term->args[1])))
        term = term->args[0];
    return term->kind == VV_TERM_LOAD ? term : NULL;
}

// Whether they differ only in the address.
static bool are_like_loads(VvTerm *a, VvTerm *b) {
    const VvTerm *x = load_under(a);
    const VvTerm *y = load_under(b);
    return x && y && x->imm[0] == y->imm[0] && x->imm[1] == y->imm[1] && a->kind == b->kind &&
           a->imm[0] == b->imm[0] && a->imm[1] == b->imm[1] && (a->count == 1 || a->args[1] == b->args[1]);
}

static VvTerm *address_under(VvTerm *term) {
    return load_under(term)->args[0];
}

// What `like` would be at another address.
static VvTerm *loaded_from(VvTerms *terms, VvTerm *like, VvTerm *address, VvTerm *index) {
    VvTerm *load = vv_sym_rebuild(terms, load_under(like), &address);
    remember(terms, load, index);
    return like->kind == VV_TERM_LOAD
               ? load
               : vv_sym_rebuild(terms, like, (VvTerm *[]){load, like->args[like->count - 1]});
}

static VvTerm *picked_load(VvTerms *terms, const VvTerm *pick) {
    VvTerm *index = pick->args[0];
    VvTerm *first = pick->args[1];
    if (!terms->lookups || !load_under(first) ||
        !vv_interval_within(index->range, (VvInterval){0, pick->count - 2}))
        return NULL;
    VvSplit start = vv_rewrite_split(terms, address_under(first));
    uint64_t size = load_under(first)->imm[0] / 8;
    VvTerm **addresses = VV_TERMS_NEW(terms, VvTerm *, pick->count);
    addresses[0] = index;
    for (uint32_t k = 1; k < pick->count; k++) {
        if (!are_like_loads(first, pick->args[k]))
            return NULL;
        addresses[k] = address_under(pick->args[k]);
        VvSplit own = vv_rewrite_split(terms, addresses[k]);
        if (own.core != start.core || own.negated != start.negated ||
            own.offset != start.offset + (k - 1) * size)
            return NULL;
    }
    // Apart from the loads, so that the lemma about those is one for all tables.
    vv_begin_step(terms->steps);
    vv_begin_step(terms->steps);
    VvTerm *address = vv_sym_linear(terms, 0, (VvTerm *[]){addresses[1], index}, (uint64_t[]){1, size}, 2);
    vv_end_attempt(terms->steps, false);
    VvTerm *picked = VV_RAW(terms->steps, .kind = VV_TERM_PICK, .count = pick->count, .args = addresses);
    vv_derive(terms->steps, vv_equality(picked, address), false);
    return loaded_from(terms, first, address, index);
}

static bool counts_bits(const VvTerm *pick) {
    bool counts = vv_interval_within(pick->args[0]->range, (VvInterval){0, pick->count - 2});
    for (uint32_t k = 1; counts && k < pick->count; k++)
        counts = vv_term_is_value(pick->args[k], (uint64_t)__builtin_popcount(k - 1));
    return counts;
}

// Of loads whose second half repeats the first, as where a short table fills both operands of a permutation.
static VvTerm *picked_from_half(VvTerms *terms, const VvTerm *pick) {
    uint32_t items = pick->count - 1;
    uint32_t half = items / 2;
    bool repeats = (items & (items - 1)) == 0 && load_under(pick->args[1]) &&
                   vv_interval_within(pick->args[0]->range, (VvInterval){0, items - 1});
    for (uint32_t k = 1; repeats && k <= half; k++)
        repeats = pick->args[k] == pick->args[k + half];
    if (!repeats || half == 1)
        return repeats ? pick->args[1] : NULL;
    VvTerm **args = vv_arena_copy(terms->arena, pick->args, 1 + half, sizeof(VvTerm *));
    args[0] = vv_sym_wrap(terms, args[0], (uint32_t)__builtin_ctz(half), false);
    return VV_MAKE(terms, .kind = VV_TERM_PICK, .count = 1 + half, .args = args);
}

VvTerm *vv_rewrite_pick(VvTerms *terms, const VvTerm *pick) {
    VvTerm *index = pick->args[0];
    if (vv_term_is_constant(index) || pick->count == 2)
        return pick->args[1 + VV_MIN(index->imm[0], pick->count - 2)];
    if (counts_bits(pick))
        return vv_sym_set_bits(terms, VV_BITS_COUNT, index);
    VvTerm *load = picked_from_half(terms, pick);
    load = load ? load : picked_load(terms, pick);
    return load ? load : vv_term_intern(terms, pick);
}

// As when vector code takes an item of one run or of the next, by the phase of a counter.
static bool are_neighbours(VvTerms *terms, VvTerm *condition, const VvTerm *apart) {
    return vv_has_runs(terms) && !vv_term_is_constant(apart) &&
           vv_interval_within(apart->range, vv_interval_between(-WIDEST_ITEM, WIDEST_ITEM)) &&
           !vv_mentions_memory(terms, condition);
}

// Whether `apart` is a multiple of a test that holds wherever the condition does.
static bool is_implied(const VvTerm *apart, const VvTerm *condition) {
    bool is_multiple = apart->kind == VV_TERM_LINEAR && apart->count == 1 && apart->imm[0] == 0;
    const VvTerm *test = is_multiple ? apart->args[0] : apart;
    return test->kind == VV_TERM_IN && condition->kind == VV_TERM_IN && test->args[0] == condition->args[0] &&
           vv_interval_within((VvInterval){condition->imm[0], condition->imm[1]},
                              (VvInterval){test->imm[0], test->imm[1]});
}

// The last piece of a table may be shorter than the others, and then takes fewer bits of the index.
static VvTerm *shared_index(VvTerms *terms, const Lookup *a, const Lookup *b) {
    if (!a || !b || !a->index || !b->index)
        return NULL;
    if (a->index == b->index)
        return a->index;
    VvTerm *shorter = a->index->range.span < b->index->range.span ? a->index : b->index;
    VvTerm *longer = shorter == a->index ? b->index : a->index;
    uint64_t mask = shorter->range.span;
    vv_begin_step(terms->steps);
    bool is_shared = mask && (mask & (mask + 1)) == 0 &&
                     vv_sym_wrap(terms, longer, (uint32_t)__builtin_popcountll(mask), false) == shorter;
    vv_end_attempt(terms->steps, false);
    return is_shared ? longer : NULL;
}

VvTerm *vv_rewrite_chosen_load(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    if (!terms->lookups || !are_like_loads(a, b))
        return NULL;
    VvTerm *index = shared_index(terms, lookup_of(terms, load_under(a)), lookup_of(terms, load_under(b)));
    vv_begin_step(terms->steps);
    VvTerm *apart = vv_sym_minus(terms, address_under(a), address_under(b));
    if (!index && !are_neighbours(terms, condition, apart)) {
        vv_end_attempt(terms->steps, false);
        return NULL;
    }
    VvTerm *move = is_implied(apart, condition)
                       ? vv_sym_affine(terms, condition, apart->kind == VV_TERM_IN ? 1 : apart->factors[0], 0)
                       : vv_sym_select(terms, condition, apart, vv_sym_constant(terms, 0));
    VvTerm *address = vv_sym_plus(terms, address_under(b), move);
    vv_derive(
        terms->steps,
        vv_equality(vv_raw_select(terms->steps, condition, address_under(a), address_under(b)), address),
        false);
    // Where the source has one of these two, it needs no twin.
    remember(terms, load_under(a), NULL);
    remember(terms, load_under(b), NULL);
    return loaded_from(terms, a, address, index);
}

VvByte vv_byte_of_lookup(const VvTerms *terms, VvByte byte) {
    VvTerm *term = byte.term;
    bool is_shifted = term->kind == VV_TERM_LSHR && load_under(term) && term->args[1]->imm[0] % 8 == 0;
    if (!is_shifted || byte.index != 0 || !lookup_of(terms, term->args[0]))
        return byte;
    return (VvByte){term->args[0], (uint32_t)term->args[1]->imm[0] / 8};
}

// The source's side.

static Lookup **bucket_for(VvTerms *terms, VvTerm *address) {
    const VvSamples *samples = vv_samples_of(terms, NULL, address);
    uint64_t hash = 0;
    for (uint32_t k = 0; k < VV_SAMPLES; k++)
        hash = vv_scramble(hash + (samples->values[k] & vv_word_low_mask(TABLE_BITS)));
    return &terms->lookups->alike[hash % BUCKETS];
}

static void sample_new_lookups(VvTerms *terms) {
    struct VvLookups *known = terms->lookups;
    for (; known->sampled < known->all.count; known->sampled++) {
        Lookup *lookup = known->all.items[known->sampled];
        Lookup **bucket = bucket_for(terms, lookup->load->args[0]);
        lookup->next_alike = *bucket;
        *bucket = lookup;
    }
}

// Not so `a[i]` and `a[i & 15]`.
static bool differ_by_data(VvTerms *terms, VvTerm *a, VvTerm *b) {
    vv_begin_step(terms->steps);
    VvTerm *apart = vv_sym_minus(terms, a, b);
    vv_end_attempt(terms->steps, false);
    return vv_mentions_memory(terms, apart);
}

// Indexes from conversions or comparisons look alike in all lanes' samples, but come from other items.
static bool needs_other_data(VvTerms *terms, VvTerm *a, VvTerm *b) {
    const VvTermList *others = vv_term_leaves(terms, b);
    uint32_t mark = vv_mark_all(*vv_term_leaves(terms, a), vv_new_mark(terms));
    VV_FOR_EACH (leaf, *others)
        if ((*leaf)->kind == VV_TERM_LOAD && (*leaf)->mark != mark)
            return true;
    return false;
}

// The samples know of no guard, so where one bounds the index, only its low bits are sure to agree.
static VvTerm *find_twin(const VvDecider *decider, VvTerm *load, uint32_t bits, bool of_other_data) {
    VvTerms *terms = decider->terms;
    VvTerm *address = load->args[0];
    uint32_t tries = 0;
    for (const Lookup *at = *bucket_for(terms, address); at && tries < MOST_TRIES; at = at->next_alike) {
        VvTerm *other = at->load->args[0];
        if (at->load->imm[0] != load->imm[0] || at->load->imm[1] != load->imm[1] ||
            vv_samples_apart(terms, address, other, bits) ||
            needs_other_data(terms, address, other) != of_other_data ||
            (bits < 64 && !differ_by_data(terms, address, other)))
            continue;
        tries++;
        // Places that differ by a rare condition on an index look alike, and a full query is slow to fail.
        if (VV_TRY(terms, differ_by_data(terms, address, other)
                              ? vv_decide_equal(decider, address, other, 64)
                              : vv_decide_cheaply(decider, vv_sym_equal(terms, address, other))))
            return at->load;
    }
    return NULL;
}

VvTerm *vv_rules_follow_lookup(const VvDecider *decider, VvTerm *loaded) {
    VvTerms *terms = decider->terms;
    VvTerm *load = load_under(loaded);
    if (!load || lookup_of(terms, load))
        return loaded;
    sample_new_lookups(terms);
    vv_begin_step(terms->steps);
    VvTerm *twin = NULL;
    for (uint32_t k = 0; !twin && k < 4; k++)
        twin = find_twin(decider, load, k % 2 ? TABLE_BITS : 64, k >= 2);
    if (!vv_derive_if(terms, vv_equality(load, twin), twin != NULL))
        return loaded;
    return loaded == load
               ? twin
               : vv_sym_rebuild(terms, loaded, (VvTerm *[]){twin, loaded->args[loaded->count - 1]});
}
