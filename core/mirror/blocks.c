// An application's VkDeviceMemory objects.
#include "allocator/explain.h"
#include "base/math.h"
#include "mirror/mirror.h"

churn_residency churn_residency_of_block(uint32_t memory_flags, bool mapped) {
    if (!(memory_flags & CHURN_HOST_VISIBLE)) return CHURN_GPU;
    if (memory_flags & CHURN_DEVICE_LOCAL) return mapped ? CHURN_GPU_UPLOAD : CHURN_GPU;
    return memory_flags & CHURN_HOST_CACHED ? CHURN_READBACK : CHURN_UPLOAD;
}

static churn_residency residency_for(const churn_mirror *mirror, uint32_t memory_type, bool mapped) {
    return churn_residency_of_block(mirror->ledger->profile.types[memory_type].flags, mapped);
}

static churn_call call_for(const churn_mirror *mirror, const mirrored_block *mirrored) {
    const ledger_block *block = mirrored->block;
    return (churn_call){.type = CHURN_CALL_BLOCK,
                        .id = block_id(block),
                        .size = block->size,
                        .memory_type = block->memory_type,
                        .traits = (block->dedicated ? CHURN_CALL_DEDICATED : 0) |
                                  (block->fixed ? CHURN_CALL_FIXED : 0),
                        .residency = residency_for(mirror, block->memory_type, mirrored->mapped)};
}

static ledger_pool *pool_for(churn_mirror *mirror, uint32_t memory_type) {
    ledger_pool **pool = &mirror->pools[memory_type];
    if (*pool) return *pool;
    vkchurn_pool desc = {.purpose = churn_purpose_of_type(&mirror->ledger->profile, memory_type),
                         .memory_type = memory_type};
    *pool = churn_ledger_add_pool(mirror->ledger, &desc);
    if (*pool) churn_ledger_mark_mirrored(*pool);
    return *pool;
}

static churn_news explain_refusal(churn_mirror *mirror, const mirrored_process *process,
                                  const message *heard) {
    const resource_needs *needs = &heard->needs;
    block_refusal refusal = mirror->ledger->last_refusal;
    // The layer can only guess the resource, and one that cannot be bound to this type is not it.
    bool is_known = needs->size && needs->size <= heard->block_size && is_power_of_two(needs->alignment) &&
                    needs->memory_types >> heard->memory_type & 1;
    mirrored_name name =
        churn_name_of_site(process, needs->site, needs->is_image ? CHURN_TEXTURE : CHURN_BUFFER);
    if (*mirror->text) name.shown.name = mirror->text;

    memory_request request = {.size = min_u64(is_known ? needs->size : heard->block_size, CHURN_MAX_SIZE),
                              .alignment = is_known ? needs->alignment : 1,
                              .image = is_known && needs->is_optimal,
                              .dedicated = !is_known || needs->prefers_dedicated,
                              .purpose = mirror->pools[heard->memory_type]->desc.purpose,
                              .holder.label = is_known ? &name.shown : NULL};
    // A program that asks for a mappable type when the GPU has a better one means to map it.
    bool would_map = request.purpose != VKCHURN_FOR_GPU;
    mirror->refusal =
        (churn_refusal){.block_size = min_u64(heard->block_size, CHURN_MAX_SIZE),
                        .memory_type = heard->memory_type,
                        .residency = residency_for(mirror, heard->memory_type, would_map),
                        .by_limits = refusal.limit != LIMIT_FAIL_NEXT && refusal.limit != LIMIT_DRIVER,
                        .by_driver = refusal.limit == LIMIT_DRIVER,
                        .size = request.size,
                        .alignment = request.alignment,
                        .image = request.image,
                        .dedicated = is_known && needs->prefers_dedicated,
                        .name = is_known && *mirror->text ? mirror->text : NULL,
                        .site = is_known ? name.site_label : NULL};

    // Nothing is known of the application's allocator, so no job is rehearsed or advised.
    static const vkchurn_allocator no_functions = {0};
    churn_allocator unknown = {.sink = mirror->sink, .ledger = mirror->ledger, .functions = &no_functions};
    churn_explain_no_room(&unknown, &(refused_request){request, refusal}, 1);
    return mirror->sink->fault.cause == CHURN_HOST ? CHURN_HEARD_FAULT : CHURN_HEARD_REFUSAL;
}

// The driver has had these blocks back since their process or device ended, so they must not count against a
// budget.
void churn_mirror_drop_abandoned(churn_mirror *mirror) {
    for (tree_node *first; (first = churn_tree_above(mirror->abandoned_blocks, 0));) {
        mirrored_block *mirrored = CONTAINER_OF(first, mirrored_block, by_key);
        FOR_EACH_RANGE_NODE(node, &mirrored->block->ranges, 0, UINT64_MAX) {
            churn_mirrored_list_add(&mirror->leaks, &resource_of(node)->name, node->end - node->offset);
        }
        churn_mirrored_list_add(&mirror->leaks, &mirrored->name, mirrored->block->size);
        record_call(mirror, &(churn_call){.type = CHURN_CALL_ABANDON, .id = block_id(mirrored->block)});
        churn_mirror_free_block(mirror, &mirror->abandoned_blocks, mirrored);
    }
}

// An allocator that is refused tries smaller blocks, and then other heaps, for the same resource.
static void follow_fallback(churn_mirror *mirror, mirrored_process *process, const message *heard,
                            bool granted) {
    uint32_t heap = mirror->ledger->profile.types[heard->memory_type].heap;
    bool is_retry = process->refused.size && process->refused.resource_size == heard->needs.size &&
                    (heard->needs.size || heard->block_size <= process->refused.size);
    if (granted) {
        if (is_retry && heap != process->refused.heap) mirror->totals.spilled += heard->block_size;
        process->refused.size = 0;
    } else if (!is_retry) {
        process->refused.size = heard->block_size;
        process->refused.resource_size = heard->needs.size;
        process->refused.heap = heap;
    }
}

static bool check_allocation(churn_mirror *mirror, const message *heard) {
    uint32_t type_count = mirror->ledger->profile.type_count;
    if (heard->memory_type >= type_count) {
        return FAIL(
            mirror, CHURN_INVALID_ARGUMENT,
            "the application asked vkAllocateMemory for memory type %u, but the types run from 0 to %u. It "
            "may have found no type with the flags that it wants",
            heard->memory_type, type_count - 1);
    }
    return heard->block_size ||
           FAIL(mirror, CHURN_INVALID_ARGUMENT, "the application asked vkAllocateMemory for 0 bytes");
}

// A block that the profile refuses is the application's to do without, whatever the real device said. One
// that would take too much of the host's memory ends the run.
static memory_answer add_block(churn_mirror *mirror, ledger_pool *pool, const message *heard,
                               mirrored_block *mirrored) {
    uint64_t size = heard->block_size;
    bool is_allowed = !churn_ledger_limit_on(mirror->ledger, pool, size, (freed_blocks){0}) &&
                      churn_pending_refusal(mirror->ledger) != 1;
    if (is_allowed && heard->driver_refused)
        return churn_ledger_refuse_block(mirror->ledger, pool, size, LIMIT_DRIVER);
    uint64_t host_bytes = is_allowed && heard->takes_host_memory ? size : 0;
    if (!churn_take_host_memory(mirror->host, mirror->sink, host_bytes, "the application",
                                "Run it under a smaller budget"))
        return ANSWER_FAULT;
    vkchurn_block desc = {.size = size, .memory_type = heard->memory_type, .dedicated = heard->dedicated};
    memory_answer answer = churn_ledger_add_block(mirror->ledger, pool, &desc, &mirrored->block);
    mirrored->host_bytes = host_bytes;
    if (answer != ANSWER_GIVEN) churn_return_host_memory(mirror->host, host_bytes);
    return answer;
}

churn_news churn_mirror_allocate(churn_mirror *mirror, mirrored_process *process, const message *heard) {
    ledger_pool *pool = check_allocation(mirror, heard) ? pool_for(mirror, heard->memory_type) : NULL;
    if (!pool) return CHURN_HEARD_FAULT;
    churn_mirror_drop_abandoned(mirror);

    mirrored_block *mirrored = malloc(sizeof *mirrored);
    if (!mirrored) {
        churn_no_memory(mirror->sink);
        return CHURN_HEARD_FAULT;
    }
    *mirrored = (mirrored_block){.by_key.key = heard->block,
                                 .name = churn_name_of_site(process, heard->block_site, CHURN_ALLOCATION)};
    if (churn_mirror_import(mirror, mirrored, heard->payload)) {
        churn_tree_insert(&process->blocks, &mirrored->by_key);
        return CHURN_HEARD_NOTHING;
    }
    memory_answer answer = add_block(mirror, pool, heard, mirrored);
    follow_fallback(mirror, process, heard, answer == ANSWER_GIVEN);
    churn_mirror_note_attempt(mirror, process, heard, answer == ANSWER_GIVEN);
    if (answer != ANSWER_GIVEN) {
        free(mirrored);
        return answer == ANSWER_REFUSED ? explain_refusal(mirror, process, heard) : CHURN_HEARD_FAULT;
    }
    churn_tree_insert(&process->blocks, &mirrored->by_key);
    churn_call call = call_for(mirror, mirrored);
    mirrored->call = record_call(mirror, &call);
    churn_mirror_count_grant(mirror);
    return churn_mirror_export(mirror, mirrored, heard->payload) ? CHURN_HEARD_NOTHING : CHURN_HEARD_FAULT;
}

// Vulkan lets a block be freed before the resources that are bound to it.
void churn_mirror_free_block(churn_mirror *mirror, tree_node **tree, mirrored_block *mirrored) {
    ledger_block *block = mirrored->block;
    churn_mirror_destroy_containers(mirror, mirrored);
    if (!churn_mirror_unshare(mirror, mirrored)) {
        while (block->ranges.root)
            churn_mirror_destroy(mirror, resource_of(block->ranges.root));
        record_call(mirror, &(churn_call){.type = CHURN_CALL_FREE, .id = block_id(block)});
        churn_ledger_remove_block(mirror->ledger, block);
    }
    churn_return_host_memory(mirror->host, mirrored->host_bytes);
    churn_tree_remove(tree, &mirrored->by_key);
    free(mirrored->name.given);
    free(mirrored);
}

void churn_mirror_abandon_block(churn_mirror *mirror, mirrored_process *process, mirrored_block *mirrored) {
    // Memory that another handle still holds is not left behind.
    if (mirrored->next_sharer) {
        churn_mirror_free_block(mirror, &process->blocks, mirrored);
        return;
    }
    churn_mirror_unshare(mirror, mirrored);
    churn_mirror_destroy_containers(mirror, mirrored);
    churn_call call = call_for(mirror, mirrored);
    call.traits |= CHURN_CALL_LEAKED;
    call.name = mirrored->name.shown.name;
    replace_call(mirror, mirrored->call, &call);
    FOR_EACH_RANGE_NODE(node, &mirrored->block->ranges, 0, UINT64_MAX) {
        churn_map_remove(&process->resources, resource_of(node)->key);
        resource_of(node)->process = NULL;
    }
    churn_tree_remove(&process->blocks, &mirrored->by_key);
    mirrored->by_key.key = block_id(mirrored->block);
    churn_tree_insert(&mirror->abandoned_blocks, &mirrored->by_key);
}

void churn_mirror_fix_block(churn_mirror *mirror, const mirrored_block *mirrored) {
    if (mirrored->block->fixed) return;
    churn_ledger_fix_block(mirror->ledger, mirrored->block);
    churn_call call = call_for(mirror, mirrored);
    replace_call(mirror, mirrored->call, &call);
}

bool churn_mirror_map(churn_mirror *mirror, mirrored_block *mirrored) {
    const ledger_block *block = mirrored->block;
    if (!(mirror->ledger->profile.types[block->memory_type].flags & CHURN_HOST_VISIBLE)) {
        return FAIL(mirror, CHURN_RESIDENCY_MISMATCH,
                    "the application mapped block %u, but its memory type, %u, is not host-visible",
                    block_id(block), block->memory_type);
    }
    // A block that is ever mapped is replayed as mapped from its start.
    mirrored->mapped = true;
    churn_call call = call_for(mirror, mirrored);
    replace_call(mirror, mirrored->call, &call);
    return true;
}
