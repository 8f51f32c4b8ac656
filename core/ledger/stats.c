// Stats. Sums and peaks are kept as things change; the two figures that take a search are worked out on
// demand, for the pools that have changed.
#include "base/math.h"
#include "ledger/ledger.h"
#include "ledger/repacking.h"

void churn_ledger_pool_changed(churn_ledger *ledger, ledger_pool *pool) {
    ledger->changes++;
    for (searched_stat stat = 0; stat < SEARCHED_STATS; stat++) {
        if (pool->outdated[stat].listed) continue;
        pool->outdated[stat].listed = true;
        pool->outdated[stat].next = ledger->outdated_pools[stat];
        ledger->outdated_pools[stat] = pool;
    }
}

static ledger_pool *take_outdated_pool(churn_ledger *ledger, searched_stat stat) {
    ledger_pool *pool = ledger->outdated_pools[stat];
    if (!pool) return NULL;
    ledger->outdated_pools[stat] = pool->outdated[stat].next;
    pool->outdated[stat].listed = false;
    return pool;
}

static uint64_t largest_free_of_pool(const ledger_pool *pool) {
    uint64_t largest = 0;
    for (size_t i = 0; i < pool->blocks.count; i++) {
        ledger_block *block = pool->blocks.items[i];
        if (committed_bytes(block, block->size - block->used) > largest)
            largest = max_u64(largest, churn_range_tree_largest_gap(&block->ranges, block->size));
    }
    return largest;
}

static uint64_t largest_free_of_heap(const churn_ledger *ledger, uint32_t heap) {
    uint64_t largest = 0;
    for (size_t i = 0; i < ledger->pools.count; i++) {
        const ledger_pool *pool = ledger->pools.items[i];
        if (pool && pool->memory_heap == heap) largest = max_u64(largest, pool->stats.largest_free);
    }
    return largest;
}

static void update_reclaimable(churn_ledger *ledger) {
    for (ledger_pool *pool; (pool = take_outdated_pool(ledger, STAT_RECLAIMABLE));) {
        // Stats cannot fail. Without memory for the packing, the pool counts as having nothing to give back.
        uint64_t before = pool->stats.reclaimable, now;
        if (!churn_reclaimable_bytes(ledger, pool, &now)) now = 0;
        FOR_EACH_TOTAL(stats, ledger, pool) stats->reclaimable += now - before;
    }
}

static void update_largest_free_of_pools(churn_ledger *ledger) {
    for (ledger_pool *pool; (pool = take_outdated_pool(ledger, STAT_LARGEST_FREE));) {
        churn_usage_stats *heap = &ledger->stats.heaps[pool->memory_heap];
        uint64_t before = pool->stats.largest_free, now = largest_free_of_pool(pool);
        pool->stats.largest_free = now;
        if (before == heap->largest_free && now < before) ledger->heaps_to_search |= 1U << pool->memory_heap;
        heap->largest_free = max_u64(heap->largest_free, now);
    }
}

static void update_largest_free_of_heaps(churn_ledger *ledger) {
    churn_usage_stats *total = &ledger->stats.total;
    total->largest_free = 0;
    for (uint32_t index = 0; index < ledger->profile.heap_count; index++) {
        churn_usage_stats *heap = &ledger->stats.heaps[index];
        if (ledger->heaps_to_search >> index & 1) heap->largest_free = largest_free_of_heap(ledger, index);
        total->largest_free = max_u64(total->largest_free, heap->largest_free);
    }
    ledger->heaps_to_search = 0;
}

static void derive_ratios(churn_usage_stats *stats) {
    stats->free = stats->reserved - stats->used;
    stats->fragmentation = stats->free ? 1 - (double)stats->largest_free / (double)stats->free : 0;
    stats->waste = stats->free ? (double)stats->free / (double)stats->reserved : 0;
}

static void update_pools(churn_ledger *ledger, churn_stats_detail detail) {
    if (detail != CHURN_SUMMED_STATS) update_largest_free_of_pools(ledger);
    if (detail == CHURN_ALL_STATS) update_reclaimable(ledger);
}

void churn_get_memory_stats(churn_ledger *ledger, churn_stats_detail detail, churn_memory_stats *out) {
    update_pools(ledger, detail);
    if (detail != CHURN_SUMMED_STATS) update_largest_free_of_heaps(ledger);
    *out = ledger->stats;
    derive_ratios(&out->total);
    for (uint32_t heap = 0; heap < ledger->profile.heap_count; heap++)
        derive_ratios(&out->heaps[heap]);
}

churn_usage_stats churn_ledger_pool_stats(churn_ledger *ledger, ledger_pool *pool,
                                          churn_stats_detail detail) {
    update_pools(ledger, detail);
    derive_ratios(&pool->stats);
    return pool->stats;
}

const churn_memory_stats *churn_running_stats(const churn_ledger *ledger) {
    return &ledger->stats;
}

uint64_t churn_ledger_changes(const churn_ledger *ledger) {
    return ledger->changes;
}

// A change is one range or one block, so a perfect packing gains or loses at most a block by it. The packing
// here is not perfect, and gets a second block to allow for that.
uint64_t churn_reclaimable_step(const churn_ledger *ledger) {
    return 2 * ledger->largest_shared_block;
}
