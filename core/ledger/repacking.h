// What a pool would gain if all that it holds were packed anew, pinned or not.
#ifndef CHURN_LEDGER_REPACKING_H
#define CHURN_LEDGER_REPACKING_H

#include "ledger/ledger.h"
#include "placement/repack.h"

// False if less is free than any block holds, which spares a packing.
bool churn_could_empty_a_block(const ledger_pool *pool);

// Packs every range of the blocks that are not dedicated, and `extra` if it is not NULL. It takes O(n log n).
// False if the host is out of memory.
bool churn_repack_pool(const churn_ledger *ledger, const ledger_pool *pool, const space_request *extra,
                       repack_result *result);

// The bytes of the blocks that such a packing leaves empty. For a pool of many ranges it packs their size
// classes instead, so that stats stay cheap however many there are. False if the host is out of memory.
bool churn_reclaimable_bytes(const churn_ledger *ledger, const ledger_pool *pool, uint64_t *bytes);

// Whether the ranges of this block fit the gaps of the pool's other blocks that are in use, with nothing else
// moved. It is false if the host is out of memory.
bool churn_fits_other_blocks(const churn_ledger *ledger, const ledger_block *block);

#endif
