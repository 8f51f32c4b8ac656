// No offsets are needed to know what fits a block. With each size rounded up to its alignment, a block's
// ranges can lie in order of falling alignment with no padding between them. Those aligned to less than a
// page come last, the images and then the buffers, with one page boundary between the two.
//
// The bytes that this rounding adds to a range are a small block of their own, for the ranges that come
// later. Both are called bins here.
#include "placement/repack.h"

#include "base/math.h"

#include <stdlib.h>
#include <string.h>

enum { BUFFERS, IMAGES, KINDS };

// Only offset 0 of a block satisfies it.
#define BLOCK_START_ALIGNMENT ((uint64_t)1 << 62)

typedef struct {
    uint64_t size, padded_size, count;
    unsigned kind;
} sorted_item;

typedef struct {
    uint64_t size;
    uint64_t used[KINDS];
    size_t index; // of a block, in the input
} packing_bin;

// The most bytes of each kind that one bin can still take, among those under a node of a binary tree.
typedef struct {
    uint64_t bytes[KINDS];
} most_free;

typedef struct {
    uint64_t granularity;
    sorted_item *items;  // largest first
    packing_bin *bins;   // one for each item's padding, and then the blocks
    packing_bin *blocks; // within `bins`, largest first
    most_free *tree;     // node n has the children 2n and 2n + 1, and bin b is node `first_leaf` + b
    size_t item_count, block_count, blocks_in_use, first_leaf;
} packing;

static int descending(uint64_t a, uint64_t b) {
    return (a < b) - (a > b);
}

static int larger_item_first(const void *left, const void *right) {
    const sorted_item *a = left, *b = right;
    if (a->padded_size != b->padded_size) return descending(a->padded_size, b->padded_size);
    return a->size != b->size ? descending(a->size, b->size) : descending(a->kind, b->kind);
}

static int larger_block_first(const void *left, const void *right) {
    const packing_bin *a = left, *b = right;
    return a->size != b->size ? descending(a->size, b->size) : descending(a->index, b->index);
}

static int lower_first(const void *left, const void *right) {
    return descending(*(const uint64_t *)right, *(const uint64_t *)left);
}

static uint64_t minus_or_zero(uint64_t a, uint64_t b) {
    return a - min_u64(a, b);
}

static void update_tree(packing *pack, const packing_bin *bin) {
    uint64_t page = pack->granularity, buffers = bin->used[BUFFERS], images = bin->used[IMAGES];
    size_t node = pack->first_leaf + (size_t)(bin - pack->bins);
    most_free *tree = pack->tree;
    tree[node].bytes[BUFFERS] = minus_or_zero(bin->size, align_up(images, page) + buffers);
    tree[node].bytes[IMAGES] =
        minus_or_zero(buffers ? align_down(minus_or_zero(bin->size, buffers), page) : bin->size, images);
    while (node /= 2)
        for (unsigned kind = 0; kind < KINDS; kind++)
            tree[node].bytes[kind] = max_u64(tree[2 * node].bytes[kind], tree[2 * node + 1].bytes[kind]);
}

// Puts as many of the item's allocations as fit into the first bin that takes one. NULL if none does.
static const packing_bin *place_in_first_fit(packing *pack, sorted_item *item) {
    packing_bin *bin = &pack->blocks[pack->blocks_in_use];
    uint64_t count = 1;
    if (pack->tree[1].bytes[item->kind] >= item->padded_size) {
        size_t node = 1;
        while (node < pack->first_leaf)
            node = 2 * node + (pack->tree[2 * node].bytes[item->kind] < item->padded_size);
        bin = &pack->bins[node - pack->first_leaf];
        count = min_u64(item->count, pack->tree[node].bytes[item->kind] / item->padded_size);
    } else {
        // The first range of a block fits even if its padding does not.
        if (pack->blocks_in_use == pack->block_count || bin->size < item->size) return NULL;
        pack->blocks_in_use++;
    }
    bin->used[item->kind] += count * item->padded_size;
    item->count -= count;
    update_tree(pack, bin);
    return bin;
}

// Padding is filled from its end downwards, so that end must be aligned for anything that fits. It counts in
// whole pages, so that it takes either kind.
static uint64_t usable_padding(const packing *pack, const sorted_item *item, const packing_bin *bin) {
    uint64_t end = min_u64(item->padded_size, bin->size);
    if (end - item->size < pack->granularity) return 0;
    end = align_down(end, (uint64_t)1 << (63 - __builtin_clzll(end - item->size)));
    return align_down(minus_or_zero(end, item->size), pack->granularity);
}

static bool place_all(packing *pack) {
    for (size_t i = 0; i < pack->item_count; i++) {
        sorted_item *item = &pack->items[i];
        while (item->count) {
            const packing_bin *bin = place_in_first_fit(pack, item);
            if (!bin) return false;
            pack->bins[i].size = usable_padding(pack, item, bin);
        }
        if (pack->bins[i].size) update_tree(pack, &pack->bins[i]);
    }
    return true;
}

// The largest blocks were filled first, but the smallest that can hold each load leave the most bytes empty.
static bool find_empty_blocks(const packing *pack, repack_result *result, bool *left_empty) {
    uint64_t *needs = calloc(pack->blocks_in_use + 1, sizeof *needs);
    if (!needs) return false;
    for (size_t block = 0; block < pack->blocks_in_use; block++) {
        uint64_t buffers = pack->blocks[block].used[BUFFERS], images = pack->blocks[block].used[IMAGES];
        uint64_t bytes = buffers ? align_up(images, pack->granularity) + buffers : images;
        needs[block] = min_u64(bytes, pack->blocks[block].size);
    }
    qsort(needs, pack->blocks_in_use, sizeof *needs, lower_first);

    size_t assigned = 0;
    for (size_t i = pack->block_count; i--;) {
        const packing_bin *block = &pack->blocks[i];
        if (assigned < pack->blocks_in_use && needs[assigned] <= block->size) {
            assigned++;
            continue;
        }
        result->empty.count++;
        result->empty.bytes += block->size;
        if (left_empty) left_empty[block->index] = true;
    }
    free(needs);
    return true;
}

static void sort_input(packing *pack, const repack_input *input) {
    for (size_t i = 0; i < pack->item_count; i++) {
        const space_request *extra = input->extra;
        repack_item item = i < input->item_count
                               ? input->items[i]
                               : (repack_item){extra->size, extra->alignment, 1, extra->image};
        pack->items[i] = (sorted_item){item.size, align_up(item.size, item.alignment), item.count,
                                       item.image ? IMAGES : BUFFERS};
    }
    for (size_t i = 0; i < pack->block_count; i++)
        pack->blocks[i] = (packing_bin){input->block_sizes[i], .index = i};
    qsort(pack->items, pack->item_count, sizeof *pack->items, larger_item_first);
    qsort(pack->blocks, pack->block_count, sizeof *pack->blocks, larger_block_first);
}

static bool pack_once(const repack_input *input, repack_result *result, bool *left_empty) {
    packing pack = {.granularity = max_u64(input->granularity, 1),
                    .item_count = input->item_count + (input->extra != NULL),
                    .block_count = input->block_count,
                    .first_leaf = 1};
    while (pack.first_leaf < pack.item_count + pack.block_count)
        pack.first_leaf *= 2;
    pack.items = calloc(pack.item_count + 1, sizeof *pack.items);
    pack.bins = calloc(pack.item_count + pack.block_count + 1, sizeof *pack.bins);
    pack.tree = calloc(2 * pack.first_leaf, sizeof *pack.tree);

    bool had_memory = pack.items && pack.bins && pack.tree;
    if (had_memory) {
        pack.blocks = pack.bins + pack.item_count;
        sort_input(&pack, input);
        result->fits = place_all(&pack);
        had_memory = !result->fits || find_empty_blocks(&pack, result, left_empty);
    }
    free(pack.items);
    free(pack.bins);
    free(pack.tree);
    return had_memory;
}

bool churn_repack(const repack_input *input, repack_result *result, bool *left_empty) {
    *result = (repack_result){0};
    if (left_empty) memset(left_empty, 0, input->block_count * sizeof *left_empty);
    if (!pack_once(input, result, left_empty)) return false;
    if (result->fits || !input->extra) return true;

    // At the start of a block, the extra allocation loses nothing to its alignment.
    space_request at_start = *input->extra;
    at_start.alignment = BLOCK_START_ALIGNMENT;
    repack_input again = *input;
    again.extra = &at_start;
    return pack_once(&again, result, left_empty);
}
