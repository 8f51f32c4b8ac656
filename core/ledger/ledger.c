// Starting, ending and recounting a ledger.
#include "ledger/ledger.h"

#include "base/math.h"

void churn_ledger_init(churn_ledger *ledger, churn_fault_sink *sink, const churn_profile *profile,
                       block_driver driver) {
    *ledger = (churn_ledger){.sink = sink, .driver = driver, .profile = *profile};
    for (uint32_t heap = 0; heap < profile->heap_count; heap++)
        ledger->stats.budgets[heap] = profile->heaps[heap].size;
}

const churn_profile *churn_ledger_profile(const churn_ledger *ledger) {
    return &ledger->profile;
}

void churn_ledger_silence(churn_ledger *ledger) {
    ledger->listeners = NULL;
}

void churn_ledger_free(churn_ledger *ledger) {
    churn_ledger_silence(ledger);
    while (ledger->blocks) {
        ledger_block *block = CONTAINER_OF(ledger->blocks, ledger_block, by_id);
        while (block->ranges.root)
            churn_ledger_cancel_range(ledger, range_of(block->ranges.root));
        churn_ledger_remove_block(ledger, block);
    }
    for (size_t i = 0; i < ledger->pools.count; i++)
        if (ledger->pools.items[i]) churn_ledger_remove_pool(ledger, ledger->pools.items[i]);
    array_free(&ledger->pools);
}

static bool recount_block(churn_ledger *ledger, ledger_block *block, churn_usage_stats *sum) {
    uint64_t used = 0, ranges = 0, covered = 0, largest_gap = 0;
    FOR_EACH_RANGE_NODE(node, &block->ranges, 0, UINT64_MAX) {
        REQUIRE_INVARIANT(ledger, range_of(node)->block == block && node->end <= block->size);
        REQUIRE_INVARIANT(ledger, node->offset >= covered || block->ranges.has_overlaps);
        if (node->offset > covered) largest_gap = max_u64(largest_gap, node->offset - covered);
        if (node->end > covered) used += node->end - max_u64(node->offset, covered);
        covered = max_u64(covered, node->end);
        ranges++;
        sum->allocations += !range_of(node)->is_destination;
    }
    REQUIRE_INVARIANT(ledger, used == block->used && ranges == block->range_count);
    sum->blocks++;
    if (block->lazy) return true;
    sum->used += used;
    sum->reserved += block->size;
    sum->largest_free = max_u64(sum->largest_free, max_u64(largest_gap, block->size - covered));
    return true;
}

static void add_to_sum(churn_usage_stats *sum, const churn_usage_stats *part) {
    sum->used += part->used;
    sum->reserved += part->reserved;
    sum->blocks += part->blocks;
    sum->allocations += part->allocations;
    sum->largest_free = max_u64(sum->largest_free, part->largest_free);
}

static bool agrees(churn_ledger *ledger, const churn_usage_stats *claimed, const churn_usage_stats *counted) {
    REQUIRE_INVARIANT(ledger, claimed->used == counted->used && claimed->reserved == counted->reserved);
    REQUIRE_INVARIANT(ledger,
                      claimed->blocks == counted->blocks && claimed->allocations == counted->allocations);
    REQUIRE_INVARIANT(ledger, claimed->largest_free == counted->largest_free);
    REQUIRE_INVARIANT(ledger, claimed->reclaimable <= claimed->reserved - claimed->used);
    REQUIRE_INVARIANT(ledger, claimed->peak_reserved >= claimed->reserved);
    return true;
}

bool churn_ledger_check(churn_ledger *ledger) {
    churn_memory_stats claimed, counted = {0};
    churn_get_memory_stats(ledger, CHURN_ALL_STATS, &claimed);
    for (size_t i = 0; i < ledger->pools.count; i++) {
        const ledger_pool *pool = ledger->pools.items[i];
        if (!pool) continue;
        churn_usage_stats sum = {0};
        for (size_t index = 0; index < pool->blocks.count; index++)
            if (!recount_block(ledger, pool->blocks.items[index], &sum)) return false;
        if (!agrees(ledger, &pool->stats, &sum)) return false;
        add_to_sum(&counted.heaps[pool->memory_heap], &sum);
        add_to_sum(&counted.total, &sum);
    }
    for (uint32_t heap = 0; heap < ledger->profile.heap_count; heap++) {
        if (!agrees(ledger, &claimed.heaps[heap], &counted.heaps[heap])) return false;
        REQUIRE_INVARIANT(ledger, counted.heaps[heap].reserved <= ledger->profile.heaps[heap].size);
    }
    return agrees(ledger, &claimed.total, &counted.total);
}
