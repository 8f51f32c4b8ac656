// Pools, and the blocks and offsets that a script dictates to rebuild an application's layout.
#include "allocator/allocator.h"
#include "allocator/explain.h"
#include "ledger/conflict.h"

ledger_pool *churn_allocator_create_pool(churn_allocator *allocator, vkchurn_pool desc) {
    if (!allocator->functions->create_pool) {
        churn_allocator_lacks(allocator, "dev:pool");
        return NULL;
    }
    ledger_pool *pool = churn_ledger_add_pool(allocator->ledger, &desc);
    if (!pool) return NULL;
    allocator->pool_in_progress = pool->number;
    TELL(allocator, create_pool, allocator->self, pool->number, &desc);
    allocator->pool_in_progress = 0;
    churn_ledger_set_block_size(pool, desc.block_size);
    if (churn_allocator_healthy(allocator)) return pool;
    if (!pool->blocks.count) churn_ledger_remove_pool(allocator->ledger, pool);
    return NULL;
}

void churn_allocator_destroy_pool(churn_allocator *allocator, ledger_pool *pool) {
    if (allocator->functions->destroy_pool) TELL(allocator, destroy_pool, allocator->self, pool->number);
    // Blocks that the allocator has kept stay on record, in a pool that is no longer the script's.
    churn_ledger_name_pool(pool, NULL, 0);
    if (!pool->blocks.count) churn_ledger_remove_pool(allocator->ledger, pool);
}

static bool check_takes_blocks(churn_allocator *allocator) {
    const vkchurn_allocator *functions = allocator->functions;
    return (functions->add_block && functions->allocate_at && functions->remove_block) ||
           churn_allocator_lacks(allocator, "blocks that the script adds and removes");
}

ledger_block *churn_allocator_add_block(churn_allocator *allocator, const vkchurn_block *desc,
                                        vkchurn_purpose purpose, bool keep) {
    if (!check_takes_blocks(allocator)) return NULL;
    allocator->refusal = (block_refusal){0};
    uint32_t id = ASK(allocator, add_block, allocator->self, desc, purpose, keep);
    if (!churn_allocator_healthy(allocator)) return NULL;
    ledger_block *block = churn_ledger_find_block(allocator->ledger, id);
    ledger_pool *pool = block ? block->pool : pool_by_number(allocator->ledger, allocator->refusal.pool);
    if (pool) churn_ledger_note_dictated(pool, block);
    if (block) return block;
    memory_request request = {.size = desc->size, .alignment = 1, .dedicated = true, .purpose = purpose};
    churn_explain_no_room(allocator, &(refused_request){request, allocator->refusal}, 1);
    return NULL;
}

ledger_block *churn_allocator_dictated_block(churn_allocator *allocator, uint32_t id) {
    if (!check_takes_blocks(allocator)) return NULL;
    ledger_block *block = churn_ledger_find_block(allocator->ledger, id);
    if (block && block->dictated) return block;
    (void)FAIL(allocator, CHURN_INVALID_ARGUMENT, "block %u is not a live block made by dev:add_block", id);
    return NULL;
}

bool churn_allocator_remove_block(churn_allocator *allocator, uint32_t id, bool once_empty) {
    const ledger_block *block = churn_allocator_dictated_block(allocator, id);
    if (!block) return false;
    if (block->range_count && !once_empty) {
        return FAIL(allocator, CHURN_IN_USE, "block %u still holds %u allocations; release them first", id,
                    block->range_count);
    }
    TELL(allocator, remove_block, allocator->self, id);
    return churn_allocator_healthy(allocator);
}

// Here the mistake is the script's, so the fault is not bad_placement.
static bool check_dictated_place(churn_allocator *allocator, const ledger_range *wanted, uint64_t size) {
    ledger_block *block = wanted->block;
    uint64_t offset = wanted->node.offset;
    placement_rules rules = {.capacity = block->size, .granularity = 1, .atom = 1};
    switch (churn_find_conflict(&block->ranges, wanted, &rules).cause) {
    case CHURN_NO_CAUSE: return true;
    case CHURN_CAUSE_OUT_OF_BOUNDS:
        return FAIL(allocator, CHURN_OUT_OF_BOUNDS,
                    "%" PRIu64 " bytes at offset %" PRIu64 " do not fit block %u of %" PRIu64, size, offset,
                    block_id(block), block->size);
    case CHURN_CAUSE_MISALIGNED:
        return FAIL(allocator, CHURN_MISALIGNED,
                    "offset %" PRIu64 " is not a multiple of the alignment %" PRIu64, offset,
                    wanted->alignment);
    default:
        return FAIL(allocator, CHURN_OVERLAP,
                    "%" PRIu64 " bytes at offset %" PRIu64 " overlap an allocation in block %u", size, offset,
                    block_id(block));
    }
}

ledger_range *churn_allocator_place_at(churn_allocator *allocator, const memory_request *request,
                                       ledger_block *block, uint64_t offset) {
    ledger_range wanted = {.node = {.offset = offset, .end = offset + request->size},
                           .block = block,
                           .holder = request->holder,
                           .alignment = request->alignment,
                           .purpose = (uint8_t)request->purpose,
                           .image = request->image};
    if (!check_dictated_place(allocator, &wanted, request->size)) return NULL;
    ledger_range *range = churn_ledger_add_range(allocator->ledger, &wanted, false);
    if (!range) return NULL;

    vkchurn_request sent = churn_allocator_request(allocator, request);
    vkchurn_place place = place_of(range);
    TELL(allocator, allocate_at, allocator->self, &sent, &place);
    churn_ledger_set_tag(range, place.tag);
    if (churn_allocator_healthy(allocator)) return range;
    churn_ledger_cancel_range(allocator->ledger, range);
    return NULL;
}
