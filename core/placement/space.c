// Taking and giving back ranges: good fit from size bins, in constant time.
#include "placement/space_internal.h"

#include <assert.h>

static inline void list_gap(churn_space *space, space_range id, uint32_t bin) {
    space_node *nodes = space->nodes.items, *node = &nodes[id];
    space_range first = space->bins[bin];
    node->bin_link = bin;
    node->bin_next = first;
    nodes[first].bin_link = space_link(space, &node->bin_next);
    space->bins[bin] = id;
    space->used_bins[bin / 64] |= (uint64_t)1 << bin % 64;
    space->used_words |= (uint64_t)1 << bin / 64;
}

// Whether a gap is first in its bin is as good as random, so it must not take a branch.
static inline void unlist_gap(churn_space *space, space_range id) {
    space_node *nodes = space->nodes.items;
    uint32_t link = nodes[id].bin_link, next = nodes[id].bin_next;
    space->bins[link] = next;
    nodes[next].bin_link = link;
}

static inline void note_change(churn_space *space, space_range id) {
    if (space->summarized[id >> SUMMARY_BITS]) churn_space_outdate_summary(space, id);
}

static inline uint32_t group_of(const churn_space *space, const space_node *node) {
    return (uint32_t)(node->block * space->group_scale >> 32);
}

static inline uint32_t bin_for(const churn_space *space, const space_node *node) {
    if (is_empty_block(node)) return BIN_EMPTY;
    return node->flags & NODE_SHUNNED ? BIN_UNLISTED : bin_of(space_gap(node), group_of(space, node));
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
    space->group_scale = ((uint64_t)BLOCK_GROUPS << 32) / space->blocks.count;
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

// The host's gap is in no bin.
static inline __attribute__((always_inline)) space_range split(churn_space *space, space_range host_id,
                                                               uint64_t offset, const space_request *request,
                                                               uint8_t shunned) {
    space_range id = new_node(space);
    space_node *nodes = space->nodes.items, *host = &nodes[host_id], *node = &nodes[id];
    uint64_t end = offset + request->size, limit = host->limit;
    uint32_t before = shunned ? BIN_UNLISTED : bin_of(offset - host->end, group_of(space, host));
    uint32_t after = shunned ? BIN_UNLISTED : bin_of(limit - end, group_of(space, host));
    node->end = end;
    node->limit = limit;
    node->prev = host_id;
    node->next = host->next;
    node->block = host->block;
    node->owner = request->owner;
    node->flags =
        (uint8_t)(NODE_LIVE | request->image * NODE_IMAGE | request->movable * NODE_MOVABLE | shunned);
    node->alignment_log2 = (uint8_t)__builtin_ctzll(request->alignment);
    nodes[host->next].prev = id;
    host->next = id;
    host->limit = offset;
    list_gap(space, host_id, before);
    list_gap(space, id, after);
    note_change(space, host_id);
    note_change(space, id);
    return id;
}

space_range churn_space_split(churn_space *space, space_range host, uint64_t offset,
                              const space_request *request) {
    unlist_gap(space, host);
    return split(space, host, offset, request, space->nodes.items[host].flags & NODE_SHUNNED);
}

static __attribute__((noinline)) space_range take_thoroughly(churn_space *space,
                                                             const space_request *request) {
    space_range host = churn_space_find(space, request, true);
    if (!host && space->shunning && (host = churn_space_search(space, request, true))) space->intruded = true;
    if (!host) host = churn_space_find_empty(space, request->size);
    if (!host) return 0;
    return churn_space_split(space, host, space_start_after(space, &space->nodes.items[host], request),
                             request);
}

// Tries the one preferred gap of this grade or above.
static inline __attribute__((always_inline)) space_range
take_from(churn_space *space, const space_request *request, uint32_t grade,
          space_range (*otherwise)(churn_space *, const space_request *)) {
    uint32_t bin = space_filled_bin_from(space, grade);
    space_node *nodes = space->nodes.items;
    space_range host = space->bins[bin];
    uint64_t offset = space_start_after(space, &nodes[host], request);
    if (bin == BIN_EMPTY || !space_ends_in_gap(space, &nodes[host], offset, request))
        return otherwise(space, request);

    space_range next = space->bins[bin] = nodes[host].bin_next;
    nodes[next].bin_link = bin;
    space->used_bins[bin / 64] &= ~((uint64_t)!next << bin % 64);
    return split(space, host, offset, request, 0);
}

static __attribute__((noinline)) space_range take_amply(churn_space *space, const space_request *request) {
    return take_from(space, request, ample_grade(request), take_thoroughly);
}

space_range churn_space_take(churn_space *space, const space_request *request) {
    return take_from(space, request, likely_grade(request), take_amply);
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
    list_gap(space, host_id, bin_for(space, host));
    note_change(space, host_id);
}

void churn_space_shun(churn_space *space, space_range id, bool shunned) {
    space_node *node = &space->nodes.items[id];
    if (shunned == !!(node->flags & NODE_SHUNNED)) return;
    space->shunning |= shunned;
    node->flags ^= NODE_SHUNNED;
    if (!space_gap(node)) return;
    unlist_gap(space, id);
    list_gap(space, id, bin_for(space, node));
    note_change(space, id);
}

void churn_space_shun_all(churn_space *space, bool shunned) {
    uint8_t unlike = NODE_LIVE | (shunned ? 0 : NODE_SHUNNED);
    for (space_range id = 1; id < space->nodes.count; id++)
        if ((space->nodes.items[id].flags & (NODE_LIVE | NODE_SHUNNED)) == unlike)
            churn_space_shun(space, id, shunned);
    space->shunning = shunned;
    space->intruded = false;
}

void churn_space_pin(churn_space *space, space_range range) {
    space->nodes.items[range].flags &= (uint8_t) ~(NODE_MOVABLE | NODE_CANDIDATE);
}

space_place churn_space_place(const churn_space *space, space_range range) {
    return (space_place){space_request_of(space, range), space->nodes.items[range].block,
                         space_offset(space, range)};
}

space_share churn_space_share(const churn_space *space, space_range range) {
    return (space_share){space_size(space, range), space->nodes.items[range].block};
}

space_range churn_space_next(const churn_space *space, space_block block, space_range after) {
    return space->nodes.items[after ? after : space->blocks.items[block].head].next;
}

bool churn_space_fits(churn_space *space, const space_request *request) {
    return churn_space_find(space, request, true) ||
           (space->shunning && churn_space_search(space, request, true)) ||
           churn_space_find_empty(space, request->size);
}

space_usage churn_space_usage(const churn_space *space) {
    space_usage usage = {0};
    for (size_t i = 0; i < space->blocks.count; i++) {
        const space_block_state *block = &space->blocks.items[i];
        if (!block->size) continue;
        space_block_total *total = space->nodes.items[block->head].next ? &usage.in_use : &usage.empty;
        total->count++;
        total->bytes += block->size;
    }
    return usage;
}
