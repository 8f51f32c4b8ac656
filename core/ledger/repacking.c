#include "ledger/repacking.h"

#include "base/math.h"

// Sizes below this share of a block fill any gap nearly as well as one another, so a whole doubling of them
// is packed as one class.
enum { SMALL_SHARE = 64 };

// Where a block holds few ranges, a class's mean size is often off by enough to gain or lose a block. So a
// pool with no more ranges than this is packed range by range.
enum { MOST_RANGES_PACKED_EXACTLY = 512 };

typedef ARRAY(repack_item) item_list;

// Packs the items into the pool's shared blocks, and frees the list.
static bool pack(const ledger_pool *pool, item_list *items, repack_input input, repack_result *result) {
    ARRAY(uint64_t) sizes = {0};
    space_block_total already_empty = {0};
    bool packed = array_reserve(&sizes, pool->blocks.count);
    for (size_t i = 0; packed && i < pool->blocks.count; i++) {
        const ledger_block *block = pool->blocks.items[i];
        if (!is_repackable(block)) continue;
        *array_next(&sizes) = block->size;
        already_empty.count += !block->range_count;
        already_empty.bytes += block->range_count ? 0 : block->size;
    }
    input.block_sizes = sizes.items;
    input.block_count = sizes.count;
    input.items = items->items;
    input.item_count = items->count;
    packed = packed && churn_repack(&input, result, NULL);
    // The allocator's own packing may happen to be tighter than first-fit decreasing.
    if (packed && !input.extra && result->empty.bytes < already_empty.bytes) result->empty = already_empty;
    array_free(&sizes);
    array_free(items);
    return packed;
}

bool churn_repack_pool(const churn_ledger *ledger, const ledger_pool *pool, const space_request *extra,
                       repack_result *result) {
    item_list items = {0};

    for (size_t i = 0; i < pool->blocks.count; i++) {
        ledger_block *block = pool->blocks.items[i];
        if (!is_repackable(block)) continue;
        FOR_EACH_RANGE_NODE(node, &block->ranges, 0, block->size) {
            const ledger_range *range = range_of(node);
            if (array_push(&items, (repack_item){range_size(range), range->alignment, 1, range->image}))
                continue;
            array_free(&items);
            return false;
        }
    }
    return pack(pool, &items, (repack_input){.extra = extra, .granularity = ledger->profile.granularity},
                result);
}

typedef ARRAY(uint64_t) size_list;

// Each gap is trimmed to the alignment, so that it can be packed like a block of its own.
static bool list_gaps(ledger_block *block, uint64_t alignment, size_list *sizes) {
    uint64_t start = 0;
    for (const range_node *next = NULL; start < block->size;
         start = next ? align_up(next->end, alignment) : block->size) {
        next = churn_range_tree_next(&block->ranges, next, 0, block->size);
        uint64_t end = align_down(next ? next->offset : block->size, alignment);
        if (start < end && !array_push(sizes, end - start)) return false;
    }
    return true;
}

bool churn_fits_other_blocks(const churn_ledger *ledger, const ledger_block *block) {
    const ledger_pool *pool = block->pool;
    item_list items = {0};
    size_list gaps = {0};
    uint64_t alignment = 1;
    bool listed = true, has_kind[2] = {false};
    for (size_t i = 0; i < pool->blocks.count; i++) {
        FOR_EACH_RANGE_NODE(node, &pool->blocks.items[i]->ranges, 0, UINT64_MAX) {
            const ledger_range *range = range_of(node);
            has_kind[range->image] = true;
            if (range->block != block) continue;
            alignment = max_u64(alignment, range->alignment);
            listed &= array_push(&items, (repack_item){range_size(range), range->alignment, 1, range->image});
        }
    }
    uint64_t page = has_kind[false] && has_kind[true] ? ledger->profile.granularity : 1;
    for (size_t i = 0; i < pool->blocks.count; i++) {
        ledger_block *other = pool->blocks.items[i];
        if (other != block && is_repackable(other) && other->range_count)
            listed &= list_gaps(other, max_u64(alignment, page), &gaps);
    }
    repack_input input = {gaps.items, gaps.count, items.items, items.count, .granularity = page};
    repack_result result;
    bool fits = listed && gaps.count && churn_repack(&input, &result, NULL) && result.fits;
    array_free(&items);
    array_free(&gaps);
    return fits;
}

static uint64_t smallest_shared_block(const ledger_pool *pool) {
    uint64_t smallest = UINT64_MAX;
    for (size_t i = 0; i < pool->blocks.count; i++)
        if (is_repackable(pool->blocks.items[i])) smallest = min_u64(smallest, pool->blocks.items[i]->size);
    return smallest;
}

bool churn_could_empty_a_block(const ledger_pool *pool) {
    return smallest_shared_block(pool) <= pool->stats.reserved - pool->stats.used;
}

// A class is packed as that many ranges of its mean size.
static bool list_class(item_list *items, size_class class) {
    return !class.count ||
           array_push(items, (repack_item){divide_up(class.bytes, class.count), 1, class.count, false});
}

static bool list_classes(const ledger_pool *pool, item_list *items) {
    uint64_t small_size = smallest_shared_block(pool) / SMALL_SHARE;
    bool listed = true;
    for (int bit = 0; bit < DOUBLINGS; bit++) {
        const size_doubling *doubling = pool->sizes.doublings[bit];
        bool small = (uint64_t)2 << bit <= small_size;
        if (doubling && small) listed &= list_class(items, doubling->all);
        for (int i = 0; doubling && !small && i < CLASSES_IN_A_DOUBLING; i++)
            listed &= list_class(items, doubling->classes[i]);
    }
    return listed;
}

static bool repack_classes(const ledger_pool *pool, repack_result *result) {
    item_list items = {0};
    bool packed = list_classes(pool, &items) && pack(pool, &items, (repack_input){0}, result);
    array_free(&items);
    return packed;
}

bool churn_reclaimable_bytes(const churn_ledger *ledger, const ledger_pool *pool, uint64_t *bytes) {
    repack_result result = {0};
    bool packed = !churn_could_empty_a_block(pool) ||
                  (pool->ranges <= MOST_RANGES_PACKED_EXACTLY ? churn_repack_pool(ledger, pool, NULL, &result)
                                                              : repack_classes(pool, &result));
    *bytes = result.empty.bytes;
    return packed;
}
