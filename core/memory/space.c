// Taking and giving back ranges: good fit from size bins, in constant time.
#include "memory/space_internal.h"

#include <assert.h>

enum {
    // A gap near the request's size may be too small, or fail on alignment. So many are tried before one that
    // is
    // sure to fit; more pack no tighter.
    TRIES_IN_BIN = 4,
    BINS_TRIED = 6,
};

// Which way each of these goes is as good as random, so they are written without branches.

static inline void list_gap(churn_space *space, space_range id, uint32_t bin) {
    space_node *nodes = space->nodes.items, *node = &nodes[id];
    space_range first = space->bins[bin];
    node->bin = (uint16_t)bin;
    node->bin_prev = 0;
    node->bin_next = first;
    nodes[first].bin_prev = id;
    space->bins[bin] = id;
    space->used_bins[bin / 64] |= (uint64_t)1 << bin % 64;
    space->used_words |= (uint64_t)1 << bin / 64;
}

static inline void unlist_gap(churn_space *space, space_range id) {
    space_node *nodes = space->nodes.items;
    space_range prev = nodes[id].bin_prev, next = nodes[id].bin_next;
    uint32_t bin = nodes[id].bin;
    space_range *link = prev ? &nodes[prev].bin_next : &space->bins[bin];
    *link = next;
    nodes[next].bin_prev = prev;
    uint64_t word = space->used_bins[bin / 64] & ~((uint64_t) !(prev | next) << bin % 64);
    space->used_bins[bin / 64] = word;
    space->used_words &= ~((uint64_t)!word << bin / 64);
}

static inline void note_change(churn_space *space, space_range id) {
    if (space->summarized[id >> SUMMARY_BITS]) churn_space_outdate_summary(space, id);
}

static inline uint32_t bin_for(const space_node *node) {
    if (!(node->prev | node->next)) return BIN_EMPTY;
    return node->flags & NODE_SHUNNED ? BIN_UNLISTED : space_bin_of(space_gap(node));
}

// The lowest bin from this one up that lists a gap; BIN_EMPTY if there is none.
static inline uint32_t bin_from(const churn_space *space, uint32_t bin) {
    uint64_t word = space->used_bins[bin / 64] >> bin % 64;
    if (word) return bin + (uint32_t)__builtin_ctzll(word);
    uint64_t words = space->used_words & ~(uint64_t)1 << bin / 64;
    if (!words) return BIN_EMPTY;
    uint32_t index = (uint32_t)__builtin_ctzll(words);
    return index * 64 + (uint32_t)__builtin_ctzll(space->used_bins[index]);
}

uint32_t churn_space_bin_below(const churn_space *space, uint32_t bin) {
    uint32_t index = bin / 64;
    uint64_t word = space->used_bins[index] & (((uint64_t)1 << bin % 64) - 1);
    while (!word && index)
        word = space->used_bins[--index];
    return word ? index * 64 + 63 - (uint32_t)__builtin_clzll(word) : BIN_UNLISTED;
}

static inline space_range new_node(churn_space *space) {
    space_range id = space->spare_node;
    if (!id) return (space_range)space->nodes.count++;
    space->spare_node = space->nodes.items[id].next;
    return id;
}

static inline void drop_node(churn_space *space, space_range id) {
    unlist_gap(space, id);
    space->nodes.items[id].flags = 0;
    space->nodes.items[id].next = space->spare_node;
    space->spare_node = id;
    note_change(space, id);
}

space_block churn_space_add_block(churn_space *space, uint64_t size) {
    space_block block = space->spare_block ? space->spare_block - 1 : (space_block)space->blocks.count++;
    if (space->spare_block) space->spare_block = space->blocks.items[block].head;
    space_range head = new_node(space);
    space->blocks.items[block] = (space_block_state){.size = size, .head = head, .finger = head};
    space->nodes.items[head] = (space_node){.limit = size, .block = block, .flags = NODE_LIVE | NODE_FINGER};
    list_gap(space, head, BIN_EMPTY);
    note_change(space, head);
    return block;
}

void churn_space_remove_block(churn_space *space, space_block block) {
    space_range head = space->blocks.items[block].head;
    assert(!space->nodes.items[head].next);
    drop_node(space, head);
    space->blocks.items[block] = (space_block_state){.head = space->spare_block};
    space->spare_block = block + 1;
}

static inline bool fits_after(const churn_space *space, space_range id, const space_request *request) {
    const space_node *node = &space->nodes.items[id];
    return space_ends_in_gap(space, node, space_start_after(space, node, request), request);
}

static inline space_range find(churn_space *space, const space_request *request) {
    bool tried_all = true;
    uint32_t bin = bin_from(space, space_bin_of(request->size));
    for (int bins = 0; bin != BIN_EMPTY && bins < BINS_TRIED; bins++) {
        space_range id = space->bins[bin];
        for (int tries = 0; id && tries < TRIES_IN_BIN; tries++) {
            if (fits_after(space, id, request)) return id;
            id = space->nodes.items[id].bin_next;
        }
        tried_all &= !id;
        bin = bin_from(space, bin + 1);
    }
    if (bin == BIN_EMPTY && tried_all) return 0;

    uint64_t ample = request->size + max_u64(request->alignment, space->granularity) + space->granularity;
    bin = bin_from(space, space_bin_of(ample) + 1);
    return bin != BIN_EMPTY ? space->bins[bin] : churn_space_search(space, request, false);
}

space_range churn_space_find(churn_space *space, const space_request *request) {
    return find(space, request);
}

space_range churn_space_find_empty(const churn_space *space, uint64_t size) {
    const space_node *nodes = space->nodes.items;
    space_range best = 0;
    for (space_range id = space->bins[BIN_EMPTY]; id; id = nodes[id].bin_next)
        if (nodes[id].limit >= size && (!best || nodes[id].limit < nodes[best].limit)) best = id;
    return best;
}

static inline space_range split(churn_space *space, space_range host_id, uint64_t offset,
                                const space_request *request) {
    space_range id = new_node(space);
    space_node *nodes = space->nodes.items, *host = &nodes[host_id], *node = &nodes[id];
    unlist_gap(space, host_id);
    node->end = offset + request->size;
    node->limit = host->limit;
    node->prev = host_id;
    node->next = host->next;
    node->block = host->block;
    node->owner = request->owner;
    node->flags = (uint8_t)(NODE_LIVE | request->image * NODE_IMAGE | request->movable * NODE_MOVABLE |
                            (host->flags & NODE_SHUNNED));
    node->alignment_log2 = (uint8_t)__builtin_ctzll(request->alignment);
    nodes[host->next].prev = id;
    host->next = id;
    host->limit = offset;
    list_gap(space, host_id, bin_for(host));
    list_gap(space, id, bin_for(node));
    note_change(space, host_id);
    note_change(space, id);
    return id;
}

space_range churn_space_split(churn_space *space, space_range host, uint64_t offset,
                              const space_request *request) {
    return split(space, host, offset, request);
}

space_range churn_space_take(churn_space *space, const space_request *request) {
    space_range host = find(space, request);
    if (!host && space->shunning) host = churn_space_search(space, request, true);
    if (!host) host = churn_space_find_empty(space, request->size);
    if (!host) return 0;
    return split(space, host, space_start_after(space, &space->nodes.items[host], request), request);
}

space_range churn_space_seek(const churn_space *space, space_range near, uint64_t offset) {
    const space_node *nodes = space->nodes.items;
    while (nodes[near].prev && nodes[nodes[near].prev].limit > offset)
        near = nodes[near].prev;
    while (nodes[near].next && nodes[near].limit <= offset)
        near = nodes[near].next;
    return near;
}

static void move_finger(churn_space *space, space_range to) {
    space_node *nodes = space->nodes.items;
    space_range *finger = &space->blocks.items[nodes[to].block].finger;
    nodes[*finger].flags &= (uint8_t)~NODE_FINGER;
    nodes[to].flags |= NODE_FINGER;
    *finger = to;
}

space_range churn_space_take_at(churn_space *space, space_block block, uint64_t offset,
                                const space_request *request) {
    space_range host = churn_space_seek(space, space->blocks.items[block].finger, offset);
    move_finger(space, host);
    const space_node *node = &space->nodes.items[host];
    if (offset < node->end || !fits(offset, request->size, node->limit)) return 0;
    return churn_space_split(space, host, offset, request);
}

void churn_space_give_back(churn_space *space, space_range range) {
    space_node *nodes = space->nodes.items, *node = &nodes[range];
    space_range host_id = node->prev;
    space_node *host = &nodes[host_id];
    if (node->flags & NODE_FINGER) move_finger(space, host_id);
    unlist_gap(space, host_id);
    host->limit = node->limit;
    host->next = node->next;
    nodes[node->next].prev = host_id;
    drop_node(space, range);
    list_gap(space, host_id, bin_for(host));
    note_change(space, host_id);
}

void churn_space_shun(churn_space *space, space_range id, bool shunned) {
    space_node *node = &space->nodes.items[id];
    if (shunned == !!(node->flags & NODE_SHUNNED)) return;
    space->shunning |= shunned;
    node->flags ^= NODE_SHUNNED;
    unlist_gap(space, id);
    list_gap(space, id, bin_for(node));
    note_change(space, id);
}

void churn_space_shun_none(churn_space *space) {
    for (space_range id = 1; id < space->nodes.count; id++)
        churn_space_shun(space, id, false);
    space->shunning = false;
}

void churn_space_pin(churn_space *space, space_range range) {
    space->nodes.items[range].flags &= (uint8_t) ~(NODE_MOVABLE | NODE_CANDIDATE);
}

space_place churn_space_place(const churn_space *space, space_range range) {
    const space_node *node = &space->nodes.items[range];
    uint64_t offset = space_offset(space, range);
    return (space_place){
        .request = {.size = node->end - offset,
                    .alignment = (uint64_t)1 << node->alignment_log2,
                    .owner = node->owner,
                    .image = node->flags & NODE_IMAGE,
                    .movable = node->flags & NODE_MOVABLE},
        .block = node->block,
        .offset = offset,
    };
}

space_range churn_space_next(const churn_space *space, space_block block, space_range after) {
    return space->nodes.items[after ? after : space->blocks.items[block].head].next;
}
