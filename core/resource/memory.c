#include "resource/memory.h"

#include "base/math.h"
#include "resource/heap.h"

ledger_pool *churn_find_pool(churn_resources *resources, churn_handle handle) {
    const object *found = churn_find(resources, handle, KIND_BIT(CHURN_POOL));
    return found ? ((pool_detail *)found->detail)->pool : NULL;
}

bool churn_check_alignment(churn_resources *resources, uint64_t alignment) {
    return !alignment || (is_power_of_two(alignment) && alignment <= CHURN_MAX_SIZE) ||
           FAIL(resources, CHURN_INVALID_ARGUMENT, "alignment %" PRIu64 " is not a power of two up to 2^48",
                alignment);
}

static bool check_combination(churn_resources *resources, const churn_place_desc *desc) {
    if (!churn_check_alignment(resources, desc->alignment)) return false;
    if ((desc->pool != 0) + (desc->heap != 0) + (desc->block != 0) > 1)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "give only one of pool, heap and block");
    if ((desc->heap || desc->block) && (desc->dedicated || desc->spill))
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "what is placed at an offset can be neither dedicated nor spilled");
    return !desc->offset || desc->heap || desc->block ||
           FAIL(resources, CHURN_INVALID_ARGUMENT, "an offset needs the heap to place it in");
}

static bool residency_of_container(churn_resources *resources, const churn_place_desc *desc,
                                   churn_residency *out) {
    if (desc->heap) {
        const object *found = churn_find(resources, desc->heap, KIND_BIT(CHURN_HEAP));
        if (found) *out = found->residency;
        return found;
    }
    const ledger_block *block =
        desc->block ? churn_allocator_dictated_block(resources->allocator, desc->block) : NULL;
    const ledger_pool *pool = desc->pool ? churn_find_pool(resources, desc->pool)
                              : block    ? block->pool
                                         : NULL;
    if (pool) *out = residency_of(pool->desc.purpose);
    return pool;
}

bool churn_resolve_residency(churn_resources *resources, const churn_place_desc *desc, churn_residency *out) {
    if (!check_combination(resources, desc)) return false;
    *out = desc->residency;
    if (!desc->pool && !desc->heap && !desc->block) return true;
    if (!residency_of_container(resources, desc, out)) return false;
    const char *container = desc->heap ? "heap" : desc->pool ? "pool" : "block";
    return !desc->residency_given || desc->residency == *out ||
           FAIL(resources, CHURN_RESIDENCY_MISMATCH, "residency \"%s\" was asked for, but the %s's is \"%s\"",
                churn_residency_names[desc->residency], container, churn_residency_names[*out]);
}

// A request that no type suits may still fall back to one, so that gives the first of its bits.
static uint32_t best_type(const churn_profile *profile, const memory_request *request) {
    int type = request->type_bits ? churn_choose_type(profile, request->purpose, request->type_bits) : 0;
    return type < 0 ? (uint32_t)__builtin_ctz(request->type_bits) : (uint32_t)type;
}

static const object_label *label_of_range(const object *prepared, const memory_needs *needs) {
    return needs->label ? needs->label : &prepared->label;
}

static memory_request request_of(churn_resources *resources, const object *prepared,
                                 const churn_place_desc *desc, const memory_needs *needs) {
    bool stays = prepared->pinned || prepared->dedicated, mapped = prepared->residency != CHURN_GPU;
    return (memory_request){.size = needs->size,
                            .alignment = needs->alignment,
                            .image = needs->image,
                            .type_bits = needs->allowed_types,
                            .dedicated = desc->dedicated,
                            .spill = desc->spill,
                            .maps_briefly = needs->maps_briefly,
                            .rest_of_bind = needs->rest_of_bind,
                            .purpose = purpose_of(prepared->residency),
                            .pool = desc->pool ? churn_find_pool(resources, desc->pool) : NULL,
                            .holder = {label_of_range(prepared, needs), handle_of(prepared), needs->usage,
                                       stays || mapped, mapped && !stays}};
}

void churn_report_request(churn_resources *resources, const object *prepared, const churn_place_desc *desc,
                          const memory_needs *needs) {
    memory_request request = request_of(resources, prepared, desc, needs);
    EMIT(resources->ledger, .type = CHURN_EVENT_REQUESTED,
         .request = {.handle = handle_of(prepared),
                     .pool = desc->pool,
                     .name = label_of_range(prepared, needs)->name,
                     .size = needs->size,
                     .alignment = needs->alignment,
                     .residency = prepared->residency,
                     .memory_type_bits = needs->allowed_types,
                     .memory_type = best_type(&resources->ledger->profile, &request),
                     .image = needs->image,
                     .maps_briefly = needs->maps_briefly,
                     .dedicated = desc->dedicated,
                     .pinned = prepared->pinned,
                     .spill = desc->spill});
}

bool churn_ask_allocator(churn_resources *resources, object *prepared, const churn_place_desc *desc,
                         const memory_needs *needs) {
    memory_request request = request_of(resources, prepared, desc, needs);
    prepared->pool = desc->pool;
    prepared->range = churn_allocator_place(resources->allocator, &request);
    prepared->evicted = request.purpose == VKCHURN_FOR_EVICTION;
    return prepared->range;
}

bool churn_place_object(churn_resources *resources, object *prepared, const churn_place_desc *desc,
                        const memory_needs *needs) {
    if (!desc->block) {
        churn_report_request(resources, prepared, desc, needs);
        return churn_ask_allocator(resources, prepared, desc, needs);
    }
    memory_request request = request_of(resources, prepared, desc, needs);
    ledger_block *block = churn_ledger_find_block(resources->ledger, desc->block);
    prepared->pool = block->pool->handle;
    prepared->range = churn_allocator_place_at(resources->allocator, &request, block, desc->offset);
    return prepared->range;
}

vkchurn_purpose churn_current_purpose(const object *placed) {
    if (placed->evicted) return VKCHURN_FOR_EVICTION;
    // "gpu_upload" may have fallen back to "upload".
    vkchurn_purpose of_pool = placed->range->block->pool->desc.purpose;
    return placed->residency == CHURN_GPU_UPLOAD && of_pool == VKCHURN_FOR_UPLOAD
               ? of_pool
               : purpose_of(placed->residency);
}

void churn_range_left_pool(churn_resources *resources, const ledger_pool *pool) {
    if (!pool->ranges && pool->handle)
        churn_container_emptied(resources, object_at(&resources->objects, churn_slot(pool->handle)));
}

bool churn_allocate(churn_resources *resources, const churn_allocation_desc *desc, churn_handle *out) {
    churn_residency residency;
    if (!desc->size) return FAIL(resources, CHURN_INVALID_ARGUMENT, "an allocation needs a size above 0");
    if (desc->memory_type_bits && (desc->place.pool || desc->place.block))
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "a pool or a block fixes the type, so give no memory_type_bits");
    if (desc->place.heap)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "only buffers and textures are placed in a heap");
    if (!churn_resolve_residency(resources, &desc->place, &residency)) return false;

    object *made = churn_object_prepare_placed(resources, CHURN_ALLOCATION, &desc->place, residency);
    uint64_t least_alignment =
        desc->image && !desc->place.block ? resources->ledger->profile.image_alignment : 1;
    memory_needs needs = {.size = desc->size,
                          .alignment = max_u64(desc->place.alignment, least_alignment),
                          .allowed_types = desc->memory_type_bits,
                          .image = desc->image,
                          .maps_briefly = desc->maps_briefly};
    if (!made || !churn_place_object(resources, made, &desc->place, &needs)) return false;
    *out = churn_object_commit(resources, made, NULL);
    churn_start_lifetime(resources, made, desc->place.lifetime);
    churn_ledger_commit_range(resources->ledger, made->range);
    return true;
}

bool churn_locate(churn_resources *resources, churn_handle handle, churn_location *out) {
    const object *found = churn_find(resources, handle, MOVABLE_KINDS | KIND_BIT(CHURN_HEAP));
    if (!found) return false;
    const resource *res = as_resource(found);
    if (res && res->sparse)
        return FAIL_ON(
            resources, &found->label, CHURN_INVALID_ARGUMENT,
            "%s is sparse, so it has no one location: dev:snapshot() lists its pages under its name",
            NAME_OF(resources, &found->label));
    const object *container = res ? res->heap : NULL;
    *out = churn_range_location(resources->ledger, container ? container->range : found->range);
    if (container) {
        out->offset += res->place_in_heap->node.offset;
        out->size = range_size(res->place_in_heap);
    }
    return true;
}

static bool resolve_memory_type(churn_resources *resources, bool given, uint32_t memory_type,
                                churn_residency residency, uint32_t *out) {
    const churn_profile *profile = &resources->ledger->profile;
    int chosen = churn_residency_type(profile, residency);
    *out = given ? memory_type : (uint32_t)chosen;
    if (!given)
        return chosen >= 0 || FAIL(resources, CHURN_UNSUPPORTED, "the profile has no host-visible memory");
    return memory_type < profile->type_count ||
           FAIL(resources, CHURN_INVALID_ARGUMENT, "there is no memory type %u; they run from 0 to %u",
                memory_type, profile->type_count - 1);
}

bool churn_create_pool(churn_resources *resources, const churn_pool_desc *desc, churn_handle *out) {
    if (desc->block_size > CHURN_MAX_SIZE)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "block_size is above 2^48 bytes");
    vkchurn_pool wanted = {.purpose = purpose_of(desc->residency),
                           .block_size = desc->block_size,
                           .max_blocks = desc->max_blocks};
    if (!resolve_memory_type(resources, desc->memory_type_given, desc->memory_type, desc->residency,
                             &wanted.memory_type))
        return false;
    object *made = churn_object_prepare(resources, CHURN_POOL, desc->name);
    if (!made) return false;
    pool_detail *detail = calloc(1, sizeof *detail);
    if (!detail) return NO_MEMORY(resources);
    detail->pool = churn_allocator_create_pool(resources->allocator, wanted);
    if (!detail->pool) {
        free(detail);
        return false;
    }
    *out = churn_object_commit(resources, made, &detail->detail);
    churn_ledger_name_pool(detail->pool, &made->label, *out);
    return true;
}

bool churn_pool_stats(churn_resources *resources, churn_handle handle, churn_stats_detail detail,
                      churn_usage_stats *out) {
    ledger_pool *pool = churn_find_pool(resources, handle);
    if (pool) *out = churn_ledger_pool_stats(resources->ledger, pool, detail);
    return pool;
}

bool churn_add_block(churn_resources *resources, const churn_block_desc *desc, uint32_t *id) {
    if (!desc->size) return FAIL(resources, CHURN_INVALID_ARGUMENT, "a block needs a size above 0");
    const ledger_pool *pool = desc->pool ? churn_find_pool(resources, desc->pool) : NULL;
    if (desc->pool && !pool) return false;
    vkchurn_block wanted = {
        .size = desc->size, .pool = pool ? pool->number : 0, .dedicated = desc->dedicated};
    if (pool && !desc->memory_type_given) {
        wanted.memory_type = pool->desc.memory_type;
    } else if (!resolve_memory_type(resources, desc->memory_type_given, desc->memory_type, desc->residency,
                                    &wanted.memory_type)) {
        return false;
    }
    if (pool && resources->ledger->profile.types[wanted.memory_type].heap != pool->memory_heap) {
        return FAIL(resources, CHURN_RESIDENCY_MISMATCH,
                    "memory type %u is not on the pool's memory heap, %u", wanted.memory_type,
                    pool->memory_heap);
    }
    vkchurn_purpose purpose = purpose_of(desc->residency);
    if (!desc->memory_type_given && purpose == VKCHURN_FOR_GPU_UPLOAD &&
        !resources->allocator->types_for[purpose].count)
        purpose = VKCHURN_FOR_UPLOAD;
    const ledger_block *block = churn_allocator_add_block(resources->allocator, &wanted, purpose, desc->keep);
    if (block) *id = block_id(block);
    return block;
}

bool churn_remove_block(churn_resources *resources, uint32_t id, bool once_empty) {
    return churn_allocator_remove_block(resources->allocator, id, once_empty);
}
