// Vulkan's rules on where memory may be bound.
#ifndef CHURN_LEDGER_CONFLICT_H
#define CHURN_LEDGER_CONFLICT_H

#include "ledger/ledger.h"

// The terms that a place must meet. A page size of 1 turns its rule off.
typedef struct {
    uint64_t capacity;    // of the block or heap
    uint64_t granularity; // a buffer and an image share no page of this size
    uint64_t atom;        // no two ranges share a page of this size
    bool aliasing;        // ranges may overlap
} placement_rules;

typedef struct {
    churn_cause cause;         // CHURN_NO_CAUSE if the place is right
    const ledger_range *other; // the range that is in the way, if the cause involves one
} placement_conflict;

// The profile's rules for this block.
placement_rules churn_rules_of_block(const churn_ledger *ledger, const ledger_block *block);
// Checks a range that is not yet in the tree, whose nodes are all ledger_ranges. An `end` that has wrapped
// around is out of bounds.
placement_conflict churn_find_conflict(range_tree *tree, const ledger_range *wanted,
                                       const placement_rules *rules);
// Raises bad_placement. `who` is the sentence's subject, such as "the allocator".
void churn_fail_placement(churn_ledger *ledger, const char *who, const ledger_range *wanted,
                          placement_conflict conflict);

#endif
