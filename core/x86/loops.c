/* Finds the loops that take several blocks, as one with bridges does, and what they read. The allocator keeps
 * that in registers all the way round.
 *
 * Such a loop is a head and the blocks between it and its back edges, which can be entered only through it. A
 * block that jumps to itself is part of no other's loop. */
#include "x86/lir.h"

enum { MOST_BLOCKS = 64 }; // that are looked at from one head; keeps the time linear

typedef struct Search {
    Lir *lir;
    uint32_t *edges_seen; // by block
    Block *order[MOST_BLOCKS];
    uint32_t count;
} Search;

static uint32_t *seen_for(const Search *s, const Block *block) {
    return &s->edges_seen[block - s->lir->blocks];
}

// Lists the head, and each later block after all of those that lead to it.
static void list_followers(Search *s, Block *head) {
    s->count = 0;
    s->order[s->count++] = head;
    for (uint32_t k = 0; k < s->count; k++)
        for (const Edge *edge = s->order[k]->edges; edge; edge = edge->next) {
            Block *next = edge->target;
            if (next > head && !next->back_edge && !next->loop && ++*seen_for(s, next) == next->entry_count &&
                s->count < MOST_BLOCKS)
                s->order[s->count++] = next;
        }
    for (uint32_t k = 0; k < s->count; k++)
        for (const Edge *edge = s->order[k]->edges; edge; edge = edge->next)
            *seen_for(s, edge->target) = 0;
}

// Returns whether any of the followers leads back.
static bool mark_members(const Search *s, Block *head) {
    bool has_members = false;
    for (uint32_t k = s->count; k-- > 1;)
        for (const Edge *edge = s->order[k]->edges; edge; edge = edge->next)
            if (edge->target == head || edge->target->loop == head) {
                s->order[k]->loop = head;
                has_members = true;
            }
    return has_members;
}

static void pass_reads_back(const Block *block) {
    for (const Edge *edge = block->edges; edge; edge = edge->next)
        for (uint32_t k = 0; edge->target->loop == block->loop && k < edge->count; k++) {
            const Value *input = edge->target->inputs.items[k];
            edge->values[k]->is_read_later |= input->is_read_later || input->next_read != NEVER;
        }
}

static void share_constants(Lir *lir, const Block *block) {
    for (uint32_t k = 0; k < block->constants.count; k++) {
        const Value *value = block->constants.items[k];
        if (value->next_read == NEVER)
            continue;
        Value *at_head = vv_lir_constant_in(lir, block->loop, value->constant);
        at_head->is_read_later = true;
        at_head->needs_register |= value->needs_register;
    }
}

static void study_loop(Search *s, Block *head) {
    list_followers(s, head);
    if (!mark_members(s, head))
        return;
    head->loop = head;
    // The second round takes what the head reads back through the edges to it.
    for (int round = 0; round < 2; round++)
        for (uint32_t k = s->count; k-- > 0;)
            if (s->order[k]->loop == head)
                pass_reads_back(s->order[k]);
    for (uint32_t k = 1; k < s->count; k++) {
        if (s->order[k]->loop != head)
            continue;
        share_constants(s->lir, s->order[k]);
        head->fixed_registers |= s->order[k]->fixed_registers;
    }
}

void vv_lir_find_loops(Lir *lir) {
    Search s = {lir, VV_NEW(lir->arena, uint32_t, lir->block_count), {0}, 0};
    bool *is_returned_to = VV_NEW(lir->arena, bool, lir->block_count);
    for (const Block *block = lir->blocks; block < lir->blocks + lir->block_count; block++)
        for (const Edge *edge = block->edges; edge && block->is_reachable; edge = edge->next)
            is_returned_to[edge->target - lir->blocks] |= edge->target < block;
    for (uint32_t k = 0; k < lir->block_count; k++)
        if (is_returned_to[k] && !lir->blocks[k].loop)
            study_loop(&s, &lir->blocks[k]);
}
