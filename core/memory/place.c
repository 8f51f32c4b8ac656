#include "memory/place.h"

#include "base/math.h"
#include "device/device.h"
#include "memory/heap.h"
#include "memory/preset.h"

bool churn_claim(pool *target, space_range range, spot *out) {
    if (!range) return false;
    churn_pool_count(target, range);
    *out = (spot){target, range};
    return true;
}

// Halves the block where the heap is nearly full, and so leaves other pools something.
static uint64_t next_block_size(const churn_device *dev, const pool *target, uint64_t needed) {
    if (target->owner) return target->block_size;
    uint64_t left = churn_heap_left(dev, target->memory_heap, true), size = target->block_size;
    while (size > left && size / 2 >= needed)
        size /= 2;
    return max_u64(min_u64(size, left), needed);
}

static bool grow(churn_device *dev, pool *target, space_request request, bool own, spot *out) {
    if (!own && request.size > target->block_size) return NO_BLOCK(dev, CHURN_TOO_LARGE);
    space_block slot;
    uint64_t size = own ? request.size : next_block_size(dev, target, request.size);
    // Moving what has a block to itself would free nothing.
    request.movable &= !own;
    return churn_pool_add_block(dev, target, size, target->memory_type, own, &slot) &&
           churn_claim(target, churn_space_take_at(target->space, slot, 0, &request), out);
}

bool churn_no_room(const churn_device *dev) {
    return dev->fault.code == CHURN_OUT_OF_MEMORY && dev->fault.cause < CHURN_BACKING;
}

// An imported layout may have left blocks of the same residency on other heaps.
static bool take_from_imports(churn_device *dev, const pool *target, const space_request *request,
                              spot *out) {
    for (size_t i = 0; dev->memory.presets.count && !target->owner && i < dev->memory.pools.count; i++) {
        pool *each = dev->memory.pools.items[i];
        if (each && each != target && !each->owner && each->purpose == target->purpose &&
            each->real_type == target->real_type && each->real_atom <= target->real_atom &&
            churn_space_prepare(each->space) &&
            churn_claim(each, churn_space_take(each->space, request), out))
            return true;
    }
    return false;
}

static inline bool take_free_range(churn_device *dev, pool *target, const space_request *request, spot *out) {
    return churn_claim(target, churn_space_take(target->space, request), out) ||
           take_from_imports(dev, target, request, out);
}

bool churn_place_in(churn_device *dev, pool *target, const space_request *request, bool dedicated,
                    spot *out) {
    if (!churn_space_prepare(target->space)) return NO_MEMORY(dev);
    if (dedicated) return grow(dev, target, *request, true, out);
    if (!target->owner && request->size > target->block_size / 2)
        return grow(dev, target, *request, true, out) ||
               (churn_no_room(dev) && take_free_range(dev, target, request, out));
    return take_free_range(dev, target, request, out) || grow(dev, target, *request, false, out);
}

static space_request request_for(const object *owner, const pool *target, const memory_needs *needs) {
    uint64_t atom = needs->real ? target->real_atom : target->atom;
    return (space_request){.size = align_up(needs->size, atom),
                           .alignment = max_u64(needs->alignment, atom),
                           .owner = owner->index,
                           .image = needs->image,
                           .movable = !owner->pinned};
}

pool *churn_usual_pool(churn_device *dev, churn_residency residency, uint32_t real_types) {
    pool **usual = &dev->memory.defaults[residency];
    if (*usual && real_types >> (*usual)->real_type & 1) return *usual;
    int type = churn_choose_type(&dev->memory.profile, (purpose)residency, UINT32_MAX);
    if (type < 0 && residency == CHURN_GPU_UPLOAD) {
        residency = CHURN_UPLOAD;
        type = churn_residency_type(dev, residency);
    }
    if (type < 0) {
        (void)FAIL(dev, CHURN_UNSUPPORTED, "the profile has no host-visible memory");
        return NULL;
    }
    pool *found = churn_default_pool(dev, (purpose)residency, (uint32_t)type, real_types);
    if (!*usual) *usual = found;
    return found;
}

pool *churn_find_pool(churn_device *dev, churn_handle handle) {
    object *found = churn_find(dev, handle, KIND_BIT(CHURN_POOL));
    return found ? (pool *)found->detail : NULL;
}

static bool suits(churn_device *dev, const pool *target, const memory_needs *needs) {
    return needs->real_types >> target->real_type & 1 ||
           FAIL(dev, CHURN_UNSUPPORTED, "the driver does not allow this resource in that pool's memory type");
}

// Where a request goes when its first choice is full; NULL, with the fault untouched, if nowhere.
static pool *second_choice(churn_device *dev, const churn_place_desc *desc, const pool *first,
                           const memory_needs *needs) {
    if (first->purpose == (purpose)CHURN_GPU_UPLOAD && !first->owner)
        return churn_usual_pool(dev, CHURN_UPLOAD, needs->real_types);
    int host = churn_choose_type(&dev->memory.profile, PURPOSE_SPILLED, UINT32_MAX);
    if (!desc->spill || first->purpose != (purpose)CHURN_GPU || host < 0) return NULL;
    return churn_default_pool(dev, PURPOSE_SPILLED, (uint32_t)host, needs->real_types);
}

bool churn_place(churn_device *dev, const object *owner, const churn_place_desc *desc,
                 churn_residency residency, const memory_needs *needs, spot *out) {
    if (desc->block) return churn_place_in_preset(dev, owner, desc, needs, out);
    pool *target =
        desc->pool ? churn_find_pool(dev, desc->pool) : churn_usual_pool(dev, residency, needs->real_types);
    if (!target || !suits(dev, target, needs)) return false;
    // Sums of sizes must not overflow, and no heap is this large.
    memory_needs bounded = *needs;
    bounded.size = min_u64(needs->size, 2 * CHURN_MAX_SIZE);
    space_request request = request_for(owner, target, &bounded);
    if (churn_place_in(dev, target, &request, desc->dedicated, out)) return true;

    pool *second = churn_no_room(dev) ? second_choice(dev, desc, target, needs) : NULL;
    if (second) {
        target = second;
        request = request_for(owner, target, &bounded);
        if (churn_place_in(dev, target, &request, desc->dedicated, out)) return true;
    }
    if (churn_no_room(dev))
        churn_explain_no_room(dev, owner, target, max_u64(request.size, needs->size), desc->dedicated);
    return false;
}

static bool check_combination(churn_device *dev, const churn_place_desc *desc) {
    if (desc->alignment && (!is_power_of_two(desc->alignment) || desc->alignment > CHURN_MAX_SIZE))
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "alignment %" PRIu64 " is not a power of two up to 2^48",
                    desc->alignment);
    if ((desc->pool != 0) + (desc->heap != 0) + (desc->block != 0) > 1)
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "give only one of pool, heap and block");
    if ((desc->heap || desc->block) && (desc->dedicated || desc->spill))
        return FAIL(dev, CHURN_INVALID_ARGUMENT,
                    "what is placed at an offset can be neither dedicated nor spilled");
    return !desc->offset || desc->heap || desc->block ||
           FAIL(dev, CHURN_INVALID_ARGUMENT, "an offset needs the heap to place it in");
}

bool churn_settle_residency(churn_device *dev, const churn_place_desc *desc, churn_residency *out) {
    if (!check_combination(dev, desc)) return false;
    *out = desc->residency;
    if (!desc->pool && !desc->heap && !desc->block) return true;

    const char *container = desc->heap ? "heap" : desc->pool ? "pool" : "block";
    if (desc->heap) {
        const object *found = churn_find(dev, desc->heap, KIND_BIT(CHURN_HEAP));
        if (!found) return false;
        *out = ((const heap *)found->detail)->residency;
    } else {
        space_block slot;
        const pool *target =
            desc->pool ? churn_find_pool(dev, desc->pool) : churn_find_preset(dev, desc->block, &slot);
        if (!target) return false;
        *out = churn_pool_residency(target);
    }
    return !desc->residency_given || desc->residency == *out ||
           FAIL(dev, CHURN_RESIDENCY_MISMATCH, "residency \"%s\" was asked for, but the %s's is \"%s\"",
                churn_residency_names[desc->residency], container, churn_residency_names[*out]);
}

void churn_occupy(churn_device *dev, object *owner, const spot *place) {
    owner->pool = place->pool->index;
    owner->range = place->range;
    place->pool->objects++;
    if (dev->listener) {
        churn_emit(dev, (churn_event){.type = CHURN_EVENT_PLACED,
                                      .range = churn_describe_range(dev, place->pool, place->range)});
    }
}

void churn_vacate(churn_device *dev, object *owner) {
    pool *home = dev->memory.pools.items[owner->pool];
    if (dev->listener)
        churn_emit(dev, (churn_event){.type = CHURN_EVENT_FREED,
                                      .range = churn_describe_range(dev, home, owner->range)});
    if (owner->retired) home->retired -= churn_space_share(home->space, owner->range).size;
    churn_pool_give_back(dev, home, owner->range);
    if (!--home->objects && home->owner) churn_container_emptied(dev, home->owner);
}

void churn_unplace(churn_device *dev, spot place, uint32_t last_block_id) {
    space_block slot = churn_space_share(place.pool->space, place.range).block;
    const block *home = &place.pool->blocks.items[slot];
    bool made_for_it = home->id > last_block_id && home->ranges == 1 && !home->kept;
    churn_pool_give_back(dev, place.pool, place.range);
    if (!made_for_it) return;
    if (home->id) churn_pool_remove_block(dev, place.pool, slot);
    place.pool->driver_allocations--;
    dev->memory.driver_allocations[place.pool->memory_heap]--;
}

// Scripts make millions of these, and the calls within this file would be a tenth of the time.
__attribute__((flatten)) bool churn_allocate(churn_device *dev, const churn_allocation_desc *desc,
                                             churn_handle *out) {
    churn_residency residency;
    if (!desc->size) return FAIL(dev, CHURN_INVALID_ARGUMENT, "an allocation needs a size above 0");
    if (desc->place.heap)
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "only buffers and textures are placed in a heap");
    if (!churn_settle_residency(dev, &desc->place, &residency)) return false;

    object *made = churn_object_prepare_placed(dev, CHURN_ALLOCATION, &desc->place, residency);
    uint64_t least = desc->image && !desc->place.block ? dev->memory.profile.image_alignment : 1;
    memory_needs needs = {desc->size, max_u64(desc->place.alignment, least), UINT32_MAX, desc->image, false};
    spot place;
    if (!made || !churn_place(dev, made, &desc->place, residency, &needs, &place)) return false;
    *out = churn_object_commit(dev, made, NULL);
    churn_start_lifetime(dev, made, desc->place.lifetime);
    churn_occupy(dev, made, &place);
    return true;
}
