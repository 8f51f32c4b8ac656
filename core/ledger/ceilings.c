// Limits that hold at every moment. The ledger does not enforce them: whoever feeds it asks after each
// request.
#include "ledger/ledger.h"

void churn_set_ceilings(churn_ledger *ledger, const churn_ceilings *ceilings) {
    ledger->ceilings = *ceilings;
    ledger->has_ceilings = true;
    ledger->above_ceilings = 0;
}

// Three bits, of which each says that one stat is above its ceiling.
static uint64_t excesses(const churn_usage_stats *stats, churn_ceiling most) {
    return (stats->used > most.used) | (stats->reserved > most.reserved) << 1 |
           (stats->blocks > most.blocks) << 2;
}

bool churn_passed_ceiling(churn_ledger *ledger) {
    if (!ledger->has_ceilings) return false;
    uint64_t above = excesses(&ledger->stats.total, ledger->ceilings.total);
    for (uint32_t heap = 0; heap < ledger->profile.heap_count; heap++)
        above = above << 3 | excesses(&ledger->stats.heaps[heap], ledger->ceilings.heaps[heap]);
    bool passed = above & ~ledger->above_ceilings;
    ledger->above_ceilings = above;
    return passed;
}
