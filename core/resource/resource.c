// What buffers and textures share: from a description to bound storage.
#include "resource/resource.h"

#include "base/math.h"
#include "device/device.h"
#include "memory/heap.h"

#include <string.h>

resource *churn_find_resource(churn_device *dev, churn_handle handle) {
    const object *found = churn_find(dev, handle, RESOURCE_KINDS);
    return found ? (resource *)found->detail : NULL;
}

uint64_t churn_content_size(churn_device *dev, churn_handle handle) {
    const object *found = live_object(&dev->objects, handle);
    const resource *res = found ? as_resource(found) : NULL;
    return res ? res->size : 0;
}

bool churn_require_usage(churn_device *dev, const resource *res, uint32_t usages, const char *action) {
    if (res->usage & usages) return true;
    (void)FAIL_ON(dev, res->object, CHURN_MISSING_USAGE, "%s needs %s to declare the usage", action,
                  churn_label(dev, res->object).text);
    for (uint32_t rest = usages; rest; rest &= rest - 1)
        churn_add_to_fault(&dev->fault, "%s\"%s\"", rest == usages ? " " : " or ",
                           churn_usage_names[__builtin_ctz(rest)]);
    churn_add_to_fault(&dev->fault, "; add it at %s", churn_where(dev, res->object->site).text);
    return false;
}

void churn_storage_destroy(churn_device *dev, storage *doomed) {
    const churn_gpu *gpu = dev->gpu;
    if (doomed->buffer) gpu->vk.vkDestroyBuffer(gpu->device, doomed->buffer, NULL);
    if (doomed->image) gpu->vk.vkDestroyImage(gpu->device, doomed->image, NULL);
    if (doomed->aside) churn_backing_destroy(dev, &doomed->real);
    *doomed = (storage){0};
}

static bool create_unbound(churn_device *dev, const resource_form *form, storage *out) {
    return form->shape.format ? churn_create_vk_image(dev, form, &out->image)
                              : churn_create_vk_buffer(dev, form, &out->buffer);
}

static memory_needs driver_needs(const churn_device *dev, const storage *made) {
    const churn_gpu *gpu = dev->gpu;
    VkMemoryRequirements needs;
    if (made->image) {
        gpu->vk.vkGetImageMemoryRequirements(gpu->device, made->image, &needs);
        // Pools keep the profile's granularity. Where the device's is coarser, an image takes whole pages of
        // it.
        uint64_t page = gpu->limits.bufferImageGranularity;
        if (page > dev->memory.profile.granularity) {
            needs.alignment = max_u64(needs.alignment, page);
            needs.size = align_up(needs.size, page);
        }
    } else {
        gpu->vk.vkGetBufferMemoryRequirements(gpu->device, made->buffer, &needs);
    }
    return (memory_needs){needs.size, needs.alignment, needs.memoryTypeBits, made->image != VK_NULL_HANDLE,
                          true};
}

static bool too_large_to_exist(const churn_gpu *gpu, const resource_form *form) {
    return form->size > gpu->info.memory.max_allocation_size ||
           (!form->shape.format && form->size > gpu->max_buffer_size);
}

// Makes the unbound object and says what it needs. One too large to exist is measured all the same, so that
// the profile's limits speak before the real device's.
static bool measure(churn_device *dev, const resource_form *form, const churn_place_desc *place,
                    storage *made, memory_needs *needs) {
    if (too_large_to_exist(dev->gpu, form)) {
        *needs = (memory_needs){form->size, 1, UINT32_MAX, form->shape.format != NULL, true};
    } else if (create_unbound(dev, form, made)) {
        *needs = driver_needs(dev, made);
    } else {
        return false;
    }
    if (place->footprint) {
        uint64_t alignment = max_u64(place->footprint_alignment, 1);
        if (!is_power_of_two(alignment) || alignment > CHURN_MAX_SIZE)
            return FAIL(dev, CHURN_INVALID_ARGUMENT, "a footprint's alignment is a power of two up to 2^48");
        made->aside = needs->size > place->footprint || needs->alignment > alignment;
        needs->size = place->footprint;
        needs->alignment = alignment;
    }
    needs->alignment = max_u64(needs->alignment, place->alignment);
    if (needs->image) needs->alignment = max_u64(needs->alignment, dev->memory.profile.image_alignment);
    return true;
}

static bool bind(churn_device *dev, const resource *res, storage *made, spot place, uint64_t offset) {
    const churn_gpu *gpu = dev->gpu;
    space_place where = churn_space_place(place.pool->space, place.range);
    if (made->aside) {
        if (!churn_backing_create(dev, place.pool->real_type, driver_needs(dev, made).size, res->past.mapped,
                                  &made->real))
            return false;
    } else {
        if (!churn_pool_back(dev, place.pool, where.block)) return false;
        made->real = place.pool->blocks.items[where.block].real;
        made->offset = where.offset + offset;
    }
    if (res->object->name) {
        churn_gpu_name(gpu, made->image ? VK_OBJECT_TYPE_IMAGE : VK_OBJECT_TYPE_BUFFER,
                       made->image ? (uint64_t)made->image : (uint64_t)made->buffer, res->object->name);
    }
    if (made->image)
        return VK_TRY(dev, vkBindImageMemory, gpu->device, made->image, made->real.memory, made->offset);
    return VK_TRY(dev, vkBindBufferMemory, gpu->device, made->buffer, made->real.memory, made->offset);
}

VkDeviceAddress churn_storage_address(const churn_device *dev, const storage *home) {
    return home->address ? home->address : churn_gpu_address(dev->gpu, home->buffer);
}

bool churn_storage_clone(churn_device *dev, const resource *res, spot place, storage *out) {
    *out = (storage){.aside = res->storage.aside};
    if (!create_unbound(dev, &res->form, out) || !bind(dev, res, out, place, 0)) {
        churn_storage_destroy(dev, out);
        return false;
    }
    // Asked for now, while the driver's object is in the cache.
    if (out->buffer) out->address = churn_storage_address(dev, out);
    return true;
}

static bool bind_new(churn_device *dev, resource *res, spot place, uint64_t offset) {
    if (!too_large_to_exist(dev->gpu, &res->form)) return bind(dev, res, &res->storage, place, offset);
    (void)FAIL_ON(
        dev, res->object, CHURN_OUT_OF_MEMORY,
        "the real device (%s) cannot hold a resource of %s. Use dev:allocate, which takes no real memory "
        "under a profile",
        dev->gpu->info.name, churn_size_phrase(res->size).text);
    dev->fault.cause = CHURN_BACKING;
    dev->fault.requested = res->size;
    return false;
}

static void round_to_atoms(memory_needs *needs, uint64_t atom) {
    needs->size = align_up(needs->size, atom);
    needs->alignment = max_u64(needs->alignment, atom);
}

static bool settle_in_heap(churn_device *dev, resource *res, const churn_place_desc *place,
                           memory_needs needs) {
    object *container = live_object(&dev->objects, place->heap);
    spot whole = {dev->memory.pools.items[container->pool], container->range};
    round_to_atoms(&needs, whole.pool->real_atom);
    if (!churn_heap_admits(dev, container, res->object, place->offset, &needs) ||
        !bind_new(dev, res, whole, place->offset))
        return false;
    churn_heap_add(container, res, place->offset, needs.size);
    return true;
}

static bool settle_in_pool(churn_device *dev, resource *res, const churn_place_desc *place,
                           churn_residency residency, const memory_needs *needs, spot *out) {
    uint32_t last_block_id = dev->memory.last_block_id;
    if (!churn_place(dev, res->object, place, residency, needs, out)) return false;
    if (bind_new(dev, res, *out, 0)) return true;
    churn_unplace(dev, *out, last_block_id);
    return false;
}

static bool settle_residency(churn_device *dev, const resource_form *form, const churn_place_desc *place,
                             churn_residency *out) {
    if (!churn_settle_residency(dev, place, out)) return false;
    return !form->shape.format || *out == CHURN_GPU ||
           FAIL(dev, CHURN_RESIDENCY_MISMATCH,
                "a texture lives in \"gpu\" memory, not in \"%s\", which the CPU maps",
                churn_residency_names[*out]);
}

bool churn_resource_create(churn_device *dev, const resource_form *form, const churn_place_desc *place,
                           churn_handle *out) {
    churn_residency residency;
    if (!settle_residency(dev, form, place, &residency)) return false;
    object *made =
        churn_object_prepare_placed(dev, form->shape.format ? CHURN_TEXTURE : CHURN_BUFFER, place, residency);
    if (!made) return false;
    resource *res = malloc(sizeof *res);
    if (!res) return NO_MEMORY(dev);
    memset(res, 0, offsetof(resource, past));
    res->object = made;
    res->form = *form;
    churn_history_init(&res->past, unit_count(res), residency != CHURN_GPU, is_texture(res));

    memory_needs needs;
    spot found = {0};
    if (!measure(dev, form, place, &res->storage, &needs) ||
        !(place->heap ? settle_in_heap(dev, res, place, needs)
                      : settle_in_pool(dev, res, place, residency, &needs, &found))) {
        churn_resource_free(dev, res);
        return false;
    }
    *out = churn_object_commit(dev, made, &res->detail);
    churn_start_lifetime(dev, made, place->lifetime);
    if (found.range) churn_occupy(dev, made, &found);
    return true;
}

bool churn_resource_requirements(churn_device *dev, const resource_form *form, const churn_place_desc *place,
                                 churn_requirements *out) {
    churn_residency residency;
    storage probe = {0};
    memory_needs needs;
    bool measured =
        settle_residency(dev, form, place, &residency) && measure(dev, form, place, &probe, &needs);
    churn_storage_destroy(dev, &probe);
    if (!measured) return false;

    int type = churn_residency_type(dev, residency);
    int real_type = churn_choose_real_type(dev->gpu, (purpose)residency, needs.real_types);
    if (type >= 0) round_to_atoms(&needs, churn_atom_of(dev, (uint32_t)type, real_type));
    *out = (churn_requirements){needs.size, needs.alignment};
    return true;
}

void churn_resource_free(churn_device *dev, resource *doomed) {
    churn_storage_destroy(dev, &doomed->storage);
    churn_history_free(&doomed->past);
    free(doomed);
}

uint32_t churn_real_types(const churn_device *dev, const resource *res) {
    return driver_needs(dev, &res->storage).real_types;
}
