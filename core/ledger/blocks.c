// Blocks, and the limits on making one.
#include "base/math.h"
#include "ledger/ledger.h"

bool churn_set_budget(churn_ledger *ledger, uint32_t memory_heap, uint64_t bytes) {
    if (memory_heap >= ledger->profile.heap_count) {
        return FAIL(ledger, CHURN_INVALID_ARGUMENT, "there is no memory heap %u; they run from 0 to %u",
                    memory_heap, ledger->profile.heap_count - 1);
    }
    ledger->stats.budgets[memory_heap] = bytes;
    return true;
}

uint64_t churn_ledger_capacity(const churn_ledger *ledger, uint32_t heap) {
    return min_u64(ledger->stats.budgets[heap], ledger->profile.heaps[heap].size);
}

void churn_fail_next(churn_ledger *ledger, uint64_t n) {
    ledger->fail_countdown = n;
}

uint64_t churn_pending_refusal(const churn_ledger *ledger) {
    return ledger->fail_countdown;
}

void churn_set_no_script(churn_ledger *ledger) {
    ledger->has_no_script = true;
}

block_limit churn_ledger_limit_on(const churn_ledger *ledger, const ledger_pool *pool, uint64_t size,
                                  freed_blocks freed) {
    const churn_profile *profile = &ledger->profile;
    uint32_t heap = pool->memory_heap, max_blocks = pool->desc.max_blocks;
    if (size > profile->max_allocation_size || size > profile->heaps[heap].size) return LIMIT_SIZE;
    if (max_blocks && pool->stats.blocks - freed.blocks_in_pool >= max_blocks) return LIMIT_MAX_BLOCKS;
    if (ledger->stats.heaps[heap].reserved - freed.bytes_on_heap + size > churn_ledger_capacity(ledger, heap))
        return LIMIT_BUDGET;
    return ledger->stats.total.blocks - freed.blocks >= profile->max_allocations ? LIMIT_COUNT : LIMIT_NONE;
}

memory_answer churn_ledger_refuse_block(churn_ledger *ledger, ledger_pool *pool, uint64_t size,
                                        block_limit limit) {
    ledger->last_refusal = (block_refusal){limit, pool->number, size};
    FOR_EACH_TOTAL(stats, ledger, pool) stats->refused++;
    ledger->changes++;
    return ANSWER_REFUSED;
}

static void note_peak_blocks(churn_ledger *ledger, ledger_pool *pool) {
    FOR_EACH_TOTAL(stats, ledger, pool) {
        stats->peak_reserved = max_u64(stats->peak_reserved, stats->reserved);
        stats->peak_blocks = max_u64(stats->peak_blocks, stats->blocks);
    }
}

uint32_t churn_ledger_hold_peaks(churn_ledger *ledger) {
    ledger->holds_peaks = true;
    return ledger->last_block_id;
}

void churn_ledger_resume_peaks(churn_ledger *ledger, uint32_t last_block_id) {
    ledger->holds_peaks = false;
    while (last_block_id < ledger->last_block_id) {
        const ledger_block *kept = churn_ledger_find_block(ledger, ++last_block_id);
        if (kept) note_peak_blocks(ledger, kept->pool);
    }
}

static void count_block(churn_ledger *ledger, const ledger_block *block) {
    FOR_EACH_TOTAL(stats, ledger, block->pool) {
        stats->reserved += committed_bytes(block, block->size);
        stats->blocks++;
        stats->driver_allocations++;
    }
    if (!ledger->holds_peaks) note_peak_blocks(ledger, block->pool);
    if (is_repackable(block))
        ledger->largest_shared_block = max_u64(ledger->largest_shared_block, block->size);
    churn_ledger_pool_changed(ledger, block->pool);
}

memory_answer churn_ledger_add_block(churn_ledger *ledger, ledger_pool *pool, const vkchurn_block *desc,
                                     ledger_block **out) {
    bool lazy = ledger->profile.types[desc->memory_type].flags & CHURN_LAZILY_ALLOCATED;
    freed_blocks uncommitted = {.bytes_on_heap = lazy ? desc->size : 0};
    block_limit limit = churn_ledger_limit_on(ledger, pool, desc->size, uncommitted);
    // A block that could never exist does not use up dev:fail_next, which stands for a driver that is short.
    if (limit != LIMIT_SIZE && ledger->fail_countdown && !--ledger->fail_countdown) limit = LIMIT_FAIL_NEXT;
    if (limit) return churn_ledger_refuse_block(ledger, pool, desc->size, limit);

    ledger_block *block = array_reserve(&pool->blocks, 1) ? malloc(sizeof *block) : NULL;
    if (!block) {
        churn_no_memory(ledger->sink);
        return ANSWER_FAULT;
    }
    *block = (ledger_block){.by_id.key = ledger->last_block_id + 1,
                            .pool = pool,
                            .index_in_pool = pool->blocks.count,
                            .size = desc->size,
                            .memory_type = desc->memory_type,
                            .dedicated = desc->dedicated,
                            .lazy = lazy};
    const block_driver *driver = &ledger->driver;
    memory_answer answer =
        driver->allocate && !pool->mirrored ? driver->allocate(driver->context, block) : ANSWER_GIVEN;
    if (answer != ANSWER_GIVEN) {
        free(block);
        return answer == ANSWER_REFUSED ? churn_ledger_refuse_block(ledger, pool, desc->size, LIMIT_DRIVER)
                                        : answer;
    }
    ledger->last_block_id++;
    *array_next(&pool->blocks) = block;
    churn_tree_insert(&ledger->blocks, &block->by_id);
    count_block(ledger, block);
    EMIT(ledger, .type = CHURN_EVENT_BLOCK_ADDED, .block = churn_describe_block(block));
    *out = block;
    return ANSWER_GIVEN;
}

void churn_ledger_remove_block(churn_ledger *ledger, ledger_block *block) {
    EMIT(ledger, .type = CHURN_EVENT_BLOCK_FREED, .block = churn_describe_block(block));
    ledger_pool *pool = block->pool;
    FOR_EACH_TOTAL(stats, ledger, pool) {
        stats->reserved -= committed_bytes(block, block->size);
        stats->blocks--;
    }
    churn_ledger_pool_changed(ledger, pool);
    ledger->blocks_freed++;

    ledger_block *last = pool->blocks.items[--pool->blocks.count];
    pool->blocks.items[block->index_in_pool] = last;
    last->index_in_pool = block->index_in_pool;
    churn_tree_remove(&ledger->blocks, &block->by_id);
    if (ledger->driver.free) ledger->driver.free(ledger->driver.context, block);
    free(block);
}

void churn_ledger_uncount_block(churn_ledger *ledger, ledger_pool *pool) {
    FOR_EACH_TOTAL(stats, ledger, pool) stats->driver_allocations--;
}

void churn_ledger_set_real_memory(ledger_block *block, void *real) {
    block->real = real;
}

ledger_block *churn_ledger_find_block(const churn_ledger *ledger, uint32_t id) {
    tree_node *found = churn_tree_find(ledger->blocks, id);
    return found ? CONTAINER_OF(found, ledger_block, by_id) : NULL;
}
