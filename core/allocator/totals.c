// Holds an allocator's own books against the ledger's.
#include "allocator/allocator.h"

#define NOT_KEPT UINT64_MAX

// An allocator may walk all that it holds to find its totals, which costs at least this many cheap calls.
enum { LEAST_CALLS_BETWEEN_CHECKS = 32 };

static void compare(churn_allocator *allocator, const char *what, uint64_t own, uint64_t least,
                    uint64_t most) {
    if (own == NOT_KEPT || (least <= own && own <= most)) return;
    KEEP_FAULT(allocator, CHURN_CAUSE_ACCOUNTING,
               "the allocator's own total of %s is %" PRIu64 ", but its calls add up to %" PRIu64, what, own,
               least);
}

void churn_allocator_check_totals(churn_allocator *allocator) {
    allocator->calls_since_totals = 0;
    if (!allocator->functions->totals || allocator->job_running || allocator->misbehaved || allocator->failed)
        return;
    vkchurn_totals own = {NOT_KEPT, NOT_KEPT, NOT_KEPT, NOT_KEPT}, actual = {0};
    TELL(allocator, totals, allocator->self, &own);
    const churn_ledger *ledger = allocator->ledger;
    uint64_t occupied = 0; // the bytes of the blocks that hold something
    for (size_t i = 0; i < ledger->pools.count; i++) {
        const ledger_pool *pool = ledger->pools.items[i];
        for (size_t index = 0; pool && !pool->mirrored && index < pool->blocks.count; index++) {
            const ledger_block *block = pool->blocks.items[index];
            actual.blocks++;
            actual.reserved += block->size;
            actual.allocations += block->range_count;
            actual.used += block->used;
            occupied += block->range_count ? block->size : 0;
        }
    }
    compare(allocator, "blocks", own.blocks, actual.blocks, actual.blocks);
    compare(allocator, "reserved bytes", own.reserved, actual.reserved, actual.reserved);
    compare(allocator, "allocations", own.allocations, actual.allocations, actual.allocations);
    // It may count padding that it has not told the ledger of.
    compare(allocator, "used bytes", own.used, actual.used, occupied);
}

void churn_allocator_count_call(churn_allocator *allocator) {
    const churn_ledger *ledger = allocator->ledger;
    uint64_t cost = ledger->stats.total.allocations + ledger->stats.total.blocks + ledger->pools.count;
    if (++allocator->calls_since_totals > cost + LEAST_CALLS_BETWEEN_CHECKS)
        churn_allocator_check_totals(allocator);
}
