#include "memory/preset.h"

#include "base/math.h"
#include "device/device.h"

pool *churn_find_preset(churn_device *dev, uint32_t id, space_block *slot) {
    const memory_state *memory = &dev->memory;
    const block_address *preset = memory->presets.count
                                      ? bsearch(&(block_address){.id = id}, memory->presets.items,
                                                memory->presets.count, sizeof *preset, churn_by_block_id)
                                      : NULL;
    pool *owner = preset ? memory->pools.items[preset->pool] : NULL;
    if (!owner || preset->slot >= owner->blocks.count || owner->blocks.items[preset->slot].id != id) {
        (void)FAIL(dev, CHURN_INVALID_ARGUMENT, "block %u is not a live block made by dev:add_block", id);
        return NULL;
    }
    *slot = preset->slot;
    return owner;
}

bool churn_place_in_preset(churn_device *dev, const object *owner, const churn_place_desc *desc,
                           const memory_needs *needs, spot *out) {
    space_block slot;
    pool *target = churn_find_preset(dev, desc->block, &slot);
    if (!target) return false;
    const block *home = &target->blocks.items[slot];
    if (!fits(desc->offset, needs->size, home->size)) {
        return FAIL(dev, CHURN_OUT_OF_BOUNDS,
                    "%" PRIu64 " bytes at offset %" PRIu64 " do not fit block %u of %" PRIu64, needs->size,
                    desc->offset, desc->block, home->size);
    }
    if (desc->offset % needs->alignment) {
        return FAIL(dev, CHURN_MISALIGNED, "offset %" PRIu64 " is not a multiple of the alignment %" PRIu64,
                    desc->offset, needs->alignment);
    }
    if (needs->real)
        return FAIL(dev, CHURN_INVALID_ARGUMENT,
                    "only dev:allocate takes a block; place resources in a heap");
    if (!churn_space_prepare(target->space)) return NO_MEMORY(dev);
    space_request request = {needs->size, needs->alignment, owner->index, needs->image,
                             !owner->pinned && !home->dedicated};
    return churn_claim(target, churn_space_take_at(target->space, slot, desc->offset, &request), out) ||
           FAIL(dev, CHURN_OVERLAP,
                "%" PRIu64 " bytes at offset %" PRIu64 " overlap an allocation in block %u", needs->size,
                desc->offset, desc->block);
}

bool churn_add_block(churn_device *dev, const churn_block_desc *desc, uint32_t *id) {
    memory_state *memory = &dev->memory;
    if (!desc->size) return FAIL(dev, CHURN_INVALID_ARGUMENT, "a block needs a size above 0");
    if (desc->memory_type_given && !churn_check_memory_type(dev, desc->memory_type)) return false;
    if (!array_reserve(&memory->presets, 1)) return NO_MEMORY(dev);
    pool *target = desc->pool ? churn_find_pool(dev, desc->pool)
                   : desc->memory_type_given
                       ? churn_default_pool(dev, (purpose)desc->residency, desc->memory_type, UINT32_MAX)
                       : churn_usual_pool(dev, desc->residency, UINT32_MAX);
    if (!target) return false;
    uint32_t type = desc->memory_type_given ? desc->memory_type : target->memory_type;
    if (memory->profile.types[type].heap != target->memory_heap) {
        return FAIL(dev, CHURN_RESIDENCY_MISMATCH, "memory type %u is not on the pool's memory heap, %u",
                    type, target->memory_heap);
    }
    space_block slot;
    if (!churn_pool_add_block(dev, target, desc->size, type, desc->dedicated, &slot)) {
        if (churn_no_room(dev)) churn_explain_no_room(dev, NULL, target, desc->size, true);
        return false;
    }
    target->blocks.items[slot].kept = desc->keep;
    *id = target->blocks.items[slot].id;
    *array_next(&memory->presets) = (block_address){*id, target->index, slot};
    return true;
}

bool churn_remove_block(churn_device *dev, uint32_t id) {
    space_block slot;
    pool *owner = churn_find_preset(dev, id, &slot);
    if (!owner) return false;
    uint32_t held = owner->blocks.items[slot].ranges;
    if (held)
        return FAIL(dev, CHURN_IN_USE, "block %u still holds %u allocations; release them first", id, held);
    churn_pool_remove_block(dev, owner, slot);
    return true;
}
