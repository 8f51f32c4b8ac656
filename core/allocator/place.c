// Requests and frees.
#include "allocator/allocator.h"
#include "allocator/explain.h"
#include "base/math.h"
#include "builtin/api.h"
#include "ledger/conflict.h"

static const type_ranking *allowed_types(churn_allocator *allocator, const memory_request *request) {
    const type_ranking *all = &allocator->types_for[request->purpose];
    if (!request->type_bits) return all;
    type_ranking *allowed = &allocator->allowed_types;
    allowed->count = 0;
    for (uint32_t i = 0; i < all->count; i++)
        if (request->type_bits >> all->types[i] & 1) allowed->types[allowed->count++] = all->types[i];
    return allowed;
}

// The later pages of a bind that may spill need not fit where this one does.
static uint64_t bytes_to_follow(const memory_request *request) {
    return request->rest_of_bind && !request->spill ? request->rest_of_bind - request->size : 0;
}

vkchurn_request churn_allocator_request(churn_allocator *allocator, const memory_request *request) {
    const type_ranking *ranking = allowed_types(allocator, request);
    const uint32_t *only_type = request->same_type_as ? &request->same_type_as->memory_type
                                : request->pool       ? &request->pool->desc.memory_type
                                                      : NULL;
    const object_label *label = request->holder.label;
    // A heap may hold both buffers and images. It takes whole pages, unless the allocator is known to give it
    // a block to itself.
    bool whole_pages = label && label->kind == CHURN_HEAP && allocator->functions != &churn_builtin_allocator;
    uint64_t page = whole_pages ? allocator->ledger->profile.granularity : 1;
    // No heap is as large as this bound, and below it an allocator's sums cannot overflow.
    return (vkchurn_request){.size = align_up(min_u64(request->size, 2 * CHURN_MAX_SIZE), page),
                             .alignment = max_u64(request->alignment, page),
                             .memory_types = only_type ? only_type : ranking->types,
                             .memory_type_count = only_type ? 1 : ranking->count,
                             .purpose = request->purpose,
                             .pool = request->pool ? request->pool->number : 0,
                             .frame = allocator->sink->frame,
                             .name = label ? label->name : NULL,
                             .image = request->image,
                             .dedicated = request->dedicated,
                             .movable = !request->holder.pinned,
                             .mapped = request->holder.pinned_by_mapping,
                             .maps_briefly = request->maps_briefly,
                             .bytes_to_follow = bytes_to_follow(request)};
}

static bool check_block(churn_allocator *allocator, const ledger_range *wanted, uint32_t id,
                        const ledger_pool *pool) {
    const ledger_pool *actual = wanted->block ? wanted->block->pool : NULL;
    if (actual && (pool ? actual == pool : !actual->handle)) return true;
    const object_label *label = wanted->holder.label;
    (void)FAIL_ON(allocator, label, CHURN_BAD_PLACEMENT, "the allocator %s %s %s block %u, which ",
                  wanted->is_destination ? "moved" : "put", churn_name_and_line(allocator, label).text,
                  wanted->is_destination ? "to" : "in", id);
    allocator->sink->fault.cause = actual ? CHURN_CAUSE_MEMORY_TYPE : CHURN_CAUSE_FREED_BLOCK;
    if (!actual) {
        ADD_TO_FAULT(allocator, "it %s",
                     id && id <= allocator->ledger->last_block_id ? "had freed" : "was never given");
    } else if (pool) {
        ADD_TO_FAULT(allocator, "is not a block of %s. Give each block the `pool` of its request",
                     NAME_OF(allocator, pool->label));
    } else {
        ADD_TO_FAULT(allocator, "belongs to %s", NAME_OF(allocator, actual->label));
    }
    return churn_allocator_answered_wrongly(allocator);
}

ledger_range *churn_allocator_record(churn_allocator *allocator, ledger_range wanted,
                                     const vkchurn_place *place, uint32_t types, const ledger_pool *pool) {
    churn_ledger *ledger = allocator->ledger;
    wanted.block = churn_ledger_find_block(ledger, place->block);
    if (!check_block(allocator, &wanted, place->block, pool)) return NULL;
    wanted.node.offset = place->offset;
    wanted.node.end = place->offset + max_u64(wanted.node.end, place->size);
    wanted.tag = place->tag;

    placement_rules rules = churn_rules_of_block(ledger, wanted.block);
    // Blocks that the script dictated serve the residency that they were given, whatever their type.
    bool allowed = types >> wanted.block->memory_type & 1 || wanted.block->pool->dictated;
    placement_conflict conflict = allowed ? churn_find_conflict(&wanted.block->ranges, &wanted, &rules)
                                          : (placement_conflict){CHURN_CAUSE_MEMORY_TYPE, NULL};
    if (conflict.cause) {
        churn_fail_placement(ledger, "the allocator", &wanted, conflict);
        churn_allocator_answered_wrongly(allocator);
        return NULL;
    }
    if (place->offset % rules.atom == 0) wanted.alignment = max_u64(wanted.alignment, rules.atom);
    return churn_ledger_add_range(ledger, &wanted, false);
}

// A failed call leaves no block behind, if the allocator can be told to remove one.
static void give_back_unused(churn_allocator *allocator, const vkchurn_place *place, uint32_t last_block_id) {
    churn_ledger *ledger = allocator->ledger;
    const ledger_block *block = churn_ledger_find_block(ledger, place->block);
    bool made_for_it = block && place->block > last_block_id && !block->range_count && !block->dictated;
    ledger_pool *pool = made_for_it ? block->pool : NULL;
    TELL(allocator, free, allocator->self, place);
    if (!pool) return;
    block = churn_ledger_find_block(ledger, place->block);
    if (block && allocator->functions->remove_block)
        TELL(allocator, remove_block, allocator->self, place->block);
    if (!churn_ledger_find_block(ledger, place->block)) churn_ledger_uncount_block(ledger, pool);
}

static bool ask_for_place(churn_allocator *allocator, const vkchurn_request *request, vkchurn_place *place) {
    allocator->request_in_progress = request;
    allocator->pool_in_progress = request->pool;
    bool given = ASK(allocator, allocate, allocator->self, request, place);
    allocator->request_in_progress = NULL;
    allocator->pool_in_progress = 0;
    place->size = max_u64(place->size, request->size);
    return given;
}

memory_answer churn_allocator_try(churn_allocator *allocator, const memory_request *request,
                                  ledger_range **out) {
    vkchurn_request sent = churn_allocator_request(allocator, request);
    allocator->refusal = (block_refusal){0};
    churn_allocator_count_call(allocator);
    if (!sent.memory_type_count) return ANSWER_REFUSED;

    uint32_t last_block_id = allocator->ledger->last_block_id;
    vkchurn_place place = {0};
    bool given = ask_for_place(allocator, &sent, &place);
    if (!given || allocator->failed) {
        if (given && !churn_is_misbehaviour(&allocator->fault))
            give_back_unused(allocator, &place, last_block_id);
        return churn_allocator_healthy(allocator) ? ANSWER_REFUSED : ANSWER_FAULT;
    }
    uint32_t types = type_bits(sent.memory_types, sent.memory_type_count);
    // What moves out of a dictated layout may go wherever its residency does.
    if (request->same_type_as && request->same_type_as->pool->dictated) types = UINT32_MAX;
    ledger_range wanted = {.node.end = sent.size,
                           .holder = request->holder,
                           .alignment = sent.alignment,
                           .purpose = (uint8_t)request->purpose,
                           .image = request->image,
                           .is_destination = request->is_destination};
    *out = churn_allocator_record(allocator, wanted, &place, types, request->pool);
    // A wrong place is not handed back, since freeing it could only confuse the allocator further.
    if (!*out && allocator->sink->fault.code != CHURN_BAD_PLACEMENT)
        give_back_unused(allocator, &place, last_block_id);
    return *out ? ANSWER_GIVEN : ANSWER_FAULT;
}

// False if the request has nowhere else to go.
static bool fall_back(const churn_allocator *allocator, memory_request *request) {
    if (request->purpose == VKCHURN_FOR_GPU_UPLOAD && !request->pool) {
        request->purpose = VKCHURN_FOR_UPLOAD;
    } else if (request->purpose == VKCHURN_FOR_GPU && request->spill) {
        request->purpose = VKCHURN_FOR_EVICTION;
        request->pool = NULL;
    } else {
        return false;
    }
    return allocator->types_for[request->purpose].count;
}

// The allocator's own pool for the request, if it has declared one, and otherwise that of the memory type.
static const ledger_pool *default_pool(churn_ledger *ledger, const vkchurn_request *request) {
    for (size_t i = 0; i < ledger->pools.count; i++) {
        const ledger_pool *pool = ledger->pools.items[i];
        if (pool && !pool->handle && !pool->mirrored && pool->desc.purpose == request->purpose &&
            pool->desc.memory_type == request->memory_types[0])
            return pool;
    }
    return churn_ledger_type_pool(ledger, request->memory_types[0]);
}

// An allocator that keeps to the limits itself gives up without asking for a block. The limit is then the one
// that would have refused the least block.
static block_refusal limit_behind_refusal(churn_allocator *allocator, const memory_request *request) {
    if (allocator->refusal.limit) return allocator->refusal;
    vkchurn_request sent = churn_allocator_request(allocator, request);
    const ledger_pool *pool = request->pool ? request->pool : default_pool(allocator->ledger, &sent);
    if (!pool) return allocator->refusal;
    uint64_t size = max_u64(sent.size, request->pool && !request->dedicated ? pool->desc.block_size : 0);
    block_limit limit = churn_ledger_limit_on(allocator->ledger, pool, size, (freed_blocks){0});
    return limit ? (block_refusal){limit, pool->number, size} : allocator->refusal;
}

ledger_range *churn_allocator_place(churn_allocator *allocator, memory_request *request) {
    refused_request refused[2];
    size_t count = 0;

    do {
        if (!request->pool && !allowed_types(allocator, request)->count) continue;
        ledger_range *range;
        memory_answer answer = churn_allocator_try(allocator, request, &range);
        if (answer != ANSWER_REFUSED) return answer == ANSWER_GIVEN ? range : NULL;
        refused[count++] = (refused_request){*request, limit_behind_refusal(allocator, request)};
    } while (fall_back(allocator, request));

    if (count) {
        churn_explain_no_room(allocator, refused, count);
    } else if (request->type_bits) {
        (void)FAIL(allocator, CHURN_UNSUPPORTED, "no type in memory_type_bits suits the residency");
    } else {
        (void)FAIL(allocator, CHURN_UNSUPPORTED, "the profile has no host-visible memory");
    }
    return NULL;
}

void churn_allocator_cancel(churn_allocator *allocator, ledger_range *range, uint32_t last_block_id) {
    vkchurn_place place = place_of(range);
    churn_ledger_cancel_range(allocator->ledger, range);
    give_back_unused(allocator, &place, last_block_id);
}

void churn_allocator_free(churn_allocator *allocator, ledger_range *range) {
    vkchurn_place place = place_of(range);
    churn_ledger_free_range(allocator->ledger, range);
    TELL(allocator, free, allocator->self, &place);
}

void churn_allocator_retire(churn_allocator *allocator, ledger_range *range) {
    churn_ledger_retire_range(range);
    vkchurn_place place = place_of(range);
    if (allocator->functions->retire) TELL(allocator, retire, allocator->self, &place);
}
