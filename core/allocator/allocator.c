// Opening and closing an allocator, and the services that it calls.
#include "allocator/allocator.h"

churn_allocator_call churn_current_call;

static churn_allocator *allocator_of(vkchurn_memory *memory) {
    return CONTAINER_OF(memory, churn_allocator, services);
}

void churn_allocator_keep_fault(churn_allocator *allocator) {
    if (!allocator->failed) allocator->fault = allocator->sink->fault;
    allocator->failed = true;
    allocator->abandoned |= allocator->closing && churn_is_misbehaviour(&allocator->fault);
}

bool churn_is_misbehaviour(const churn_fault *fault) {
    return fault->code == CHURN_BAD_PLACEMENT || fault->code == CHURN_ALLOCATOR_FAILED;
}

bool churn_allocator_answered_wrongly(churn_allocator *allocator) {
    allocator->misbehaved = true;
    return false;
}

bool churn_allocator_healthy(churn_allocator *allocator) {
    if (!allocator->failed) return true;
    allocator->sink->fault = allocator->fault;
    allocator->failed = false;
    allocator->misbehaved |= churn_is_misbehaviour(&allocator->fault);
    return false;
}

bool churn_allocator_lacks(churn_allocator *allocator, const char *what) {
    return FAIL(allocator, CHURN_UNSUPPORTED, "the allocator \"%.200s\" does not support %s", allocator->name,
                what);
}

phrase churn_name_and_line(const churn_allocator *allocator, const object_label *label) {
    if (!label->name) return churn_label(allocator->sink, label);
    return churn_phrase("%s (%s)", NAME_OF(allocator, label), WHERE(allocator, label->site));
}

static uint32_t allocate_block(vkchurn_memory *memory, const vkchurn_block *desc) {
    churn_allocator *allocator = allocator_of(memory);
    churn_ledger *ledger = allocator->ledger;
    if (desc->memory_type >= ledger->profile.type_count) {
        KEEP_FAULT(allocator, CHURN_CAUSE_MEMORY_TYPE,
                   "the allocator asked for a block of memory type %u; the types run from 0 to %u",
                   desc->memory_type, ledger->profile.type_count - 1);
        return 0;
    }
    if (!desc->size) {
        KEEP_FAULT(allocator, CHURN_CAUSE_OUT_OF_BOUNDS, "the allocator asked for a block of 0 bytes");
        return 0;
    }
    uint32_t heap = ledger->profile.types[desc->memory_type].heap;
    if (desc->size > ledger->profile.heaps[heap].size) {
        KEEP_FAULT(allocator, CHURN_CAUSE_INVALID_CALL,
                   "the allocator asked for a block of %" PRIu64
                   " bytes, but memory heap %u has only %" PRIu64
                   ". Vulkan forbids that call, so compare with the heap's size first",
                   desc->size, heap, ledger->profile.heaps[heap].size);
        return 0;
    }
    ledger_pool *pool = pool_by_number(ledger, desc->pool);
    if (!pool || pool->memory_heap != heap) pool = churn_ledger_type_pool(ledger, desc->memory_type);
    ledger_block *block;
    // A driver on the CPU may take the block itself from malloc(), and to fill that would commit its pages.
    churn_heap_fill fill = churn_set_heap_fill(CHURN_HEAP_AS_IT_IS);
    memory_answer answer = pool ? churn_ledger_add_block(ledger, pool, desc, &block) : ANSWER_FAULT;
    churn_set_heap_fill(fill);
    if (answer == ANSWER_FAULT) churn_allocator_keep_fault(allocator);
    // An allocator may go on to try other types, but a user needs to know why its first choice had no room.
    if (answer == ANSWER_REFUSED && (!allocator->refusal.pool || allocator->refusal.pool == pool->number))
        allocator->refusal = ledger->last_refusal;
    return answer == ANSWER_GIVEN ? block_id(block) : 0;
}

static void free_block(vkchurn_memory *memory, uint32_t id) {
    churn_allocator *allocator = allocator_of(memory);
    ledger_block *block = churn_ledger_find_block(allocator->ledger, id);
    if (!block) {
        KEEP_FAULT(allocator, CHURN_CAUSE_FREED_BLOCK, "the allocator freed block %u, which it %s", id,
                   id && id <= allocator->ledger->last_block_id ? "had freed before" : "was never given");
    } else if (block->range_count) {
        const object_label *label = range_of(block->ranges.root)->holder.label;
        KEEP_FAULT(allocator, CHURN_CAUSE_FREED_BLOCK, "the allocator freed block %u, which still holds %s%s",
                   id, churn_name_and_line(allocator, label).text,
                   block->range_count > 1 ? churn_phrase(" and %u more", block->range_count - 1).text : "");
    } else {
        churn_ledger_remove_block(allocator->ledger, block);
    }
}

static int64_t bytes_left(vkchurn_memory *memory, uint32_t heap) {
    const churn_ledger *ledger = allocator_of(memory)->ledger;
    if (heap >= CHURN_MAX_HEAPS) return 0;
    return (int64_t)churn_ledger_capacity(ledger, heap) - (int64_t)ledger->stats.heaps[heap].reserved;
}

static uint64_t blocks_left(vkchurn_memory *memory) {
    const churn_ledger *ledger = allocator_of(memory)->ledger;
    return ledger->profile.max_allocations - ledger->stats.total.blocks;
}

static bool next_block_fails(vkchurn_memory *memory) {
    return allocator_of(memory)->ledger->fail_countdown == 1;
}

static uint32_t add_pool(vkchurn_memory *memory, const vkchurn_pool *desc) {
    churn_allocator *allocator = allocator_of(memory);
    if (desc->memory_type >= memory->profile->type_count || desc->purpose >= VKCHURN_PURPOSES) {
        KEEP_FAULT(allocator, CHURN_CAUSE_MEMORY_TYPE,
                   "the allocator declared a pool whose memory type or purpose does not exist");
        return 0;
    }
    const ledger_pool *pool = churn_ledger_add_pool(allocator->ledger, desc);
    if (!pool) churn_allocator_keep_fault(allocator);
    return pool ? pool->number : 0;
}

static void fail(vkchurn_memory *memory, vkchurn_failure failure, const char *message) {
    churn_allocator *allocator = allocator_of(memory);
    churn_code code = failure == VKCHURN_UNSUPPORTED    ? CHURN_UNSUPPORTED
                      : failure == VKCHURN_WRONG_OPTION ? CHURN_INVALID_ARGUMENT
                                                        : CHURN_ALLOCATOR_FAILED;
    if (failure == VKCHURN_OUT_OF_HOST_MEMORY) {
        churn_no_memory(allocator->sink);
    } else {
        (void)FAIL(allocator, code, "the allocator \"%.200s\": %s", allocator->name,
                   message ? message : "no reason given");
    }
    churn_allocator_keep_fault(allocator);
}

bool churn_allocator_open(churn_allocator *allocator, churn_ledger *ledger, const churn_allocator_desc *desc,
                          const vkchurn_vulkan *vulkan) {
    *allocator = (churn_allocator){.services = {.profile = &ledger->profile,
                                                .allocate = allocate_block,
                                                .free = free_block,
                                                .fail = fail,
                                                .vulkan = vulkan,
                                                .bytes_left = bytes_left,
                                                .blocks_left = blocks_left,
                                                .next_block_fails = next_block_fails,
                                                .add_pool = add_pool},
                                   .sink = ledger->sink,
                                   .ledger = ledger,
                                   .functions = desc->functions,
                                   .name = desc->name,
                                   .heap_fill = desc->heap_fill,
                                   .never_rehearse = desc->never_rehearse};
    for (vkchurn_purpose purpose = 0; purpose < VKCHURN_PURPOSES; purpose++)
        allocator->types_for[purpose] = churn_rank_types(&ledger->profile, purpose);
    enter_allocator(allocator, "open");
    allocator->self = desc->functions->open(&allocator->services, &desc->options);
    leave_allocator(allocator, 0);
    if (churn_allocator_healthy(allocator)) return true;
    // An open() that failed and returned nothing has nothing to close.
    if (!allocator->self) allocator->functions = NULL;
    return false;
}

void churn_set_call_options(churn_allocator *allocator, const vkchurn_option *items, size_t count) {
    allocator->services.call_options = (vkchurn_options){.items = items, .count = count};
}

void churn_fail_next_map(churn_allocator *allocator, uint64_t n) {
    allocator->map_countdown = n;
}

void churn_allocator_prepare_to_close(churn_allocator *allocator) {
    churn_set_call_options(allocator, NULL, 0);
    if (allocator->functions) churn_allocator_check_totals(allocator);
    allocator->closing = true;
    allocator->abandoned =
        allocator->misbehaved || (allocator->failed && churn_is_misbehaviour(&allocator->fault));
}

// What it does wrong after the script was told of a first fault follows from that, and is not reported.
static bool abandon(churn_allocator *allocator) {
    bool has_news = allocator->failed && !allocator->misbehaved;
    allocator->abandoned = false;
    if (allocator->functions->abandon) TELL(allocator, abandon, allocator->self);
    return !has_news || churn_allocator_healthy(allocator);
}

bool churn_allocator_close(churn_allocator *allocator) {
    if (!allocator->functions) return true;
    churn_allocator_check_totals(allocator);
    if (allocator->abandoned) return abandon(allocator);
    if (!allocator->functions->close) return churn_allocator_healthy(allocator);
    TELL(allocator, close, allocator->self);
    const churn_usage_stats *held = &allocator->ledger->stats.total;
    if (held->blocks) {
        KEEP_FAULT(allocator, CHURN_CAUSE_LEAK,
                   "after close, the allocator still holds %s in %" PRIu64 " block%s",
                   churn_size_phrase(held->reserved).text, held->blocks, held->blocks == 1 ? "" : "s");
    }
    return churn_allocator_healthy(allocator);
}
