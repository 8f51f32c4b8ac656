#include "ledger/ledger.h"
#include "profile/types.h"

ledger_pool *churn_ledger_add_pool(churn_ledger *ledger, const vkchurn_pool *desc) {
    ledger_pool *pool = array_reserve(&ledger->pools, 1) ? malloc(sizeof *pool) : NULL;
    if (!pool) {
        churn_no_memory(ledger->sink);
        return NULL;
    }
    size_t index = ledger->first_unused_pool;
    while (index < ledger->pools.count && ledger->pools.items[index])
        index++;
    if (index == ledger->pools.count) ledger->pools.count++;
    ledger->pools.items[index] = pool;
    ledger->first_unused_pool = index + 1;
    *pool = (ledger_pool){.number = (uint32_t)index + 1,
                          .memory_heap = ledger->profile.types[desc->memory_type].heap,
                          .desc = *desc};
    return pool;
}

ledger_pool *churn_ledger_type_pool(churn_ledger *ledger, uint32_t memory_type) {
    ledger_pool *pool = pool_by_number(ledger, ledger->type_pools[memory_type]);
    if (pool) return pool;
    vkchurn_pool desc = {.purpose = churn_purpose_of_type(&ledger->profile, memory_type),
                         .memory_type = memory_type};
    pool = churn_ledger_add_pool(ledger, &desc);
    if (pool) ledger->type_pools[memory_type] = pool->number;
    return pool;
}

void churn_ledger_name_pool(ledger_pool *pool, const object_label *label, churn_handle handle) {
    pool->label = label;
    pool->handle = handle;
}

void churn_ledger_set_block_size(ledger_pool *pool, uint64_t size) {
    pool->desc.block_size = size;
}

void churn_ledger_mark_mirrored(ledger_pool *pool) {
    pool->mirrored = true;
}

void churn_ledger_note_dictated(ledger_pool *pool, ledger_block *block) {
    pool->dictated = true;
    if (block) block->dictated = true;
}

void churn_ledger_remove_pool(churn_ledger *ledger, ledger_pool *pool) {
    // This takes the pool off the lists of outdated ones, and its last figures out of its heap's.
    churn_ledger_pool_stats(ledger, pool, CHURN_ALL_STATS);
    size_t index = pool->number - 1;
    ledger->pools.items[index] = NULL;
    if (index < ledger->first_unused_pool) ledger->first_unused_pool = index;
    array_free(&pool->blocks);
    churn_size_classes_free(&pool->sizes);
    free(pool);
}
