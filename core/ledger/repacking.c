#include "ledger/repacking.h"

#include "base/math.h"

#include <string.h>

// A class holds the sizes that agree in this many leading bits, so they differ by at most 3%.
enum { SIZE_CLASS_BITS = 6 };

typedef ARRAY(repack_item) item_list;

static uint64_t padded_size(const ledger_range *range) {
    return min_u64(align_up(range_size(range), range->alignment), range->block->size);
}

// The class that holds this size. It is made if need be.
static size_class *class_of(ledger_pool *pool, uint64_t size) {
    int bits = 64 - __builtin_clzll(size);
    uint64_t least_size =
        bits > SIZE_CLASS_BITS ? align_down(size, (uint64_t)1 << (bits - SIZE_CLASS_BITS)) : size;
    size_class *classes = pool->size_classes.items;
    size_t low = 0, high = pool->size_classes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (classes[middle].least_size == least_size) return &classes[middle];
        if (classes[middle].least_size < least_size) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    memmove(classes + low + 1, classes + low, (pool->size_classes.count++ - low) * sizeof *classes);
    classes[low] = (size_class){.least_size = least_size};
    return &classes[low];
}

void churn_count_in_size_class(const ledger_range *range) {
    if (range->block->dedicated) return;
    size_class *class = class_of(range->block->pool, padded_size(range));
    class->count++;
    class->bytes += padded_size(range);
}

void churn_remove_from_size_class(const ledger_range *range) {
    if (range->block->dedicated) return;
    size_class *class = class_of(range->block->pool, padded_size(range));
    class->count--;
    class->bytes -= padded_size(range);
}

// Packs the items into the pool's shared blocks, and frees the list.
static bool pack(const ledger_pool *pool, item_list *items, repack_input input, repack_result *result) {
    ARRAY(uint64_t) sizes = {0};
    space_block_total already_empty = {0};
    bool packed = array_reserve(&sizes, pool->blocks.count);
    for (size_t i = 0; packed && i < pool->blocks.count; i++) {
        const ledger_block *block = pool->blocks.items[i];
        if (block->dedicated) continue;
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
        if (block->dedicated) continue;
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

bool churn_could_empty_a_block(const ledger_pool *pool) {
    for (size_t i = 0; i < pool->blocks.count; i++) {
        const ledger_block *block = pool->blocks.items[i];
        if (!block->dedicated && block->size <= pool->stats.reserved - pool->stats.used) return true;
    }
    return false;
}

bool churn_reclaimable_bytes(const ledger_pool *pool, uint64_t *bytes) {
    *bytes = 0;
    if (!churn_could_empty_a_block(pool)) return true;
    item_list items = {0};
    if (!array_reserve(&items, pool->size_classes.count)) return false;
    for (size_t i = 0; i < pool->size_classes.count; i++) {
        const size_class *class = &pool->size_classes.items[i];
        if (class->count)
            *array_next(&items) =
                (repack_item){divide_up(class->bytes, class->count), 1, class->count, false};
    }
    repack_result result;
    if (!pack(pool, &items, (repack_input){0}, &result)) return false;
    *bytes = result.empty.bytes;
    return true;
}
