// What buffers and textures share: from a description to a bound Vulkan object.
#include "resource/resource.h"

#include "base/math.h"
#include "resource/block_memory.h"
#include "resource/heap.h"
#include "resource/mapping.h"
#include "resource/region.h"
#include "resource/sparse.h"

resource *churn_find_resource(churn_resources *resources, churn_handle handle) {
    const object *found = churn_find(resources, handle, RESOURCE_KINDS);
    return found ? (resource *)found->detail : NULL;
}

uint64_t churn_content_size(churn_resources *resources, churn_handle handle) {
    const object *found = live_object(&resources->objects, handle);
    const resource *res = found ? as_resource(found) : NULL;
    return res ? res->size : 0;
}

bool churn_require_usage(churn_resources *resources, const resource *res, uint32_t usages,
                         const char *action) {
    if (res->usage & usages) return true;
    (void)FAIL_ON(resources, &res->object->label, CHURN_MISSING_USAGE, "%s needs %s to declare the usage",
                  action, NAME_OF(resources, &res->object->label));
    for (uint32_t rest = usages; rest; rest &= rest - 1)
        ADD_TO_FAULT(resources, "%s\"%s\"", rest == usages ? " " : " or ",
                     churn_usage_names[__builtin_ctz(rest)]);
    ADD_TO_FAULT(resources, "; add it at %s", WHERE(resources, res->object->label.site));
    return false;
}

void churn_vk_resource_keep_view(vk_resource *image, VkImageView view) {
    image->exact_view = view;
}

void churn_vk_resource_destroy(churn_resources *resources, vk_resource *ended) {
    const churn_gpu *gpu = resources->gpu;
    if (ended->buffer) gpu->vk.vkDestroyBuffer(gpu->device, ended->buffer, NULL);
    if (ended->exact_view) gpu->vk.vkDestroyImageView(gpu->device, ended->exact_view, NULL);
    if (ended->image) gpu->vk.vkDestroyImage(gpu->device, ended->image, NULL);
    if (ended->has_own_memory) churn_real_memory_free(GPU_OF(resources), &ended->real);
    *ended = (vk_resource){0};
}

static bool create_unbound(churn_resources *resources, const resource_spec *spec, vk_resource *out) {
    return spec->shape.format ? churn_create_vk_image(resources, spec, &out->image)
                              : churn_create_vk_buffer(resources, spec, &out->buffer);
}

VkMemoryRequirements churn_vk_resource_requirements(const churn_gpu *gpu, const vk_resource *made) {
    VkMemoryRequirements required;
    if (made->image) {
        gpu->vk.vkGetImageMemoryRequirements(gpu->device, made->image, &required);
    } else {
        gpu->vk.vkGetBufferMemoryRequirements(gpu->device, made->buffer, &required);
    }
    return required;
}

void churn_keep_to_real_granularity(const churn_resources *resources, uint64_t *size, uint64_t *alignment) {
    uint64_t page = resources->gpu->limits.bufferImageGranularity;
    if (page <= resources->ledger->profile.granularity) return;
    *alignment = max_u64(*alignment, page);
    *size = align_up(*size, page);
}

static VkMemoryRequirements driver_requirements(const churn_resources *resources, const vk_resource *made) {
    VkMemoryRequirements required = churn_vk_resource_requirements(resources->gpu, made);
    if (made->image) churn_keep_to_real_granularity(resources, &required.size, &required.alignment);
    return required;
}

static bool too_large_to_exist(const churn_gpu *gpu, const resource_spec *spec) {
    return (!spec->sparse && spec->size > gpu->info.memory.max_allocation_size) ||
           (!spec->shape.format && spec->size > gpu->max_buffer_size);
}

static void round_to_atoms(memory_needs *needs, uint64_t atom) {
    if (needs->size <= CHURN_MAX_SIZE) needs->size = align_up(needs->size, atom);
    needs->alignment = max_u64(needs->alignment, atom);
}

// The profile's memory type that the resource goes to first, or -1.
static int first_type(churn_resources *resources, const churn_place_desc *place, churn_residency residency) {
    if (place->heap) return (int)live_object(&resources->objects, place->heap)->range->block->memory_type;
    if (place->pool) return (int)churn_find_pool(resources, place->pool)->desc.memory_type;
    return churn_residency_type(&resources->ledger->profile, residency);
}

// A resource on its way to a place.
typedef struct {
    memory_needs needs;
    uint32_t real_types; // Vulkan's memoryTypeBits
    uint64_t atom;       // what the profile's memory is flushed in, which an allocator must respect
} measurement;

// Makes the unbound object and says what it needs. One too large to exist is measured all the same, so that
// the profile's limits are reported before the real device's.
static bool measure(churn_resources *resources, const resource_spec *spec, const churn_place_desc *place,
                    churn_residency residency, vk_resource *made, measurement *out) {
    const churn_profile *profile = &resources->ledger->profile, *real = &resources->gpu->info.memory;
    VkMemoryRequirements required = {spec->size, 1, UINT32_MAX};
    if (!too_large_to_exist(resources->gpu, spec)) {
        if (!create_unbound(resources, spec, made)) return false;
        required = driver_requirements(resources, made);
    }
    memory_needs needs = {required.size, required.alignment, spec->shape.format != NULL,
                          .usage = spec->usage};
    if (place->footprint) {
        uint64_t alignment = max_u64(place->footprint_alignment, 1);
        if (!is_power_of_two(alignment) || alignment > CHURN_MAX_SIZE)
            return FAIL(resources, CHURN_INVALID_ARGUMENT,
                        "a footprint's alignment is a power of two up to 2^48");
        made->has_own_memory = needs.size > place->footprint || needs.alignment > alignment;
        needs.size = place->footprint;
        needs.alignment = alignment;
    }
    needs.alignment = max_u64(needs.alignment, place->alignment);
    if (needs.image) needs.alignment = max_u64(needs.alignment, profile->image_alignment);

    // An allocator cannot know the real device's atom, so the request is rounded to that here.
    int type = first_type(resources, place, residency);
    int real_type = churn_choose_real_type(resources->gpu, purpose_of(residency), required.memoryTypeBits);
    uint64_t atom = type >= 0 ? atom_of(profile, (uint32_t)type) : 1;
    bool needs_flushes = (type >= 0 && is_non_coherent(profile, (uint32_t)type)) ||
                         (real_type >= 0 && is_non_coherent(real, (uint32_t)real_type));
    if (needs_flushes) round_to_atoms(&needs, real->atom);
    *out = (measurement){needs, required.memoryTypeBits, atom};
    return true;
}

bool churn_allocate_own_memory(churn_resources *resources, vk_resource *made, uint64_t size,
                               uint32_t real_types, vkchurn_purpose purpose) {
    int type = churn_choose_real_type(resources->gpu, purpose, real_types);
    if (type < 0)
        return FAIL(resources, CHURN_UNSUPPORTED,
                    "the device has no memory for this resource in this residency");
    return churn_real_memory_allocate(GPU_OF(resources), (uint32_t)type, size, &made->real) &&
           churn_real_memory_use(GPU_OF(resources), &made->real, residency_of(purpose) != CHURN_GPU);
}

static void give_name(const churn_gpu *gpu, const resource *res, const vk_resource *made) {
    if (!res->object->label.name) return;
    churn_gpu_name(gpu, made->image ? VK_OBJECT_TYPE_IMAGE : VK_OBJECT_TYPE_BUFFER,
                   made->image ? (uint64_t)made->image : (uint64_t)made->buffer, res->object->label.name);
}

// Binds it `offset` bytes into the range.
static bool bind(churn_resources *resources, const resource *res, vk_resource *made,
                 const ledger_range *range, uint64_t offset, vkchurn_purpose purpose) {
    const churn_gpu *gpu = resources->gpu;
    if (made->has_own_memory) {
        VkMemoryRequirements required = driver_requirements(resources, made);
        if (!churn_allocate_own_memory(resources, made, required.size, required.memoryTypeBits, purpose))
            return false;
    } else {
        const real_memory *real = churn_block_memory(resources, range->block, purpose, res->real_types);
        if (!real) return false;
        made->real = *real;
        made->offset = range->node.offset + offset;
    }
    give_name(gpu, res, made);
    if (made->image)
        return VK_TRY(resources, vkBindImageMemory, gpu->device, made->image, made->real.memory,
                      made->offset);
    return VK_TRY(resources, vkBindBufferMemory, gpu->device, made->buffer, made->real.memory, made->offset);
}

VkDeviceAddress churn_vk_resource_address(const churn_gpu *gpu, const vk_resource *bound) {
    return bound->address ? bound->address : churn_gpu_address(gpu, bound->buffer);
}

bool churn_vk_resource_clone(churn_resources *resources, const resource *res, const ledger_range *range,
                             vkchurn_purpose purpose, vk_resource *out) {
    *out = (vk_resource){.has_own_memory = res->vk.has_own_memory};
    if (!create_unbound(resources, &res->spec, out) || !bind(resources, res, out, range, 0, purpose)) {
        churn_vk_resource_destroy(resources, out);
        return false;
    }
    // The copy will need the address, and the driver's object is in the CPU's cache now.
    if (out->buffer) out->address = churn_vk_resource_address(resources->gpu, out);
    return true;
}

static bool check_can_exist(churn_resources *resources, const resource *res) {
    if (!too_large_to_exist(resources->gpu, &res->spec)) return true;
    (void)FAIL_ON(
        resources, &res->object->label, CHURN_OUT_OF_MEMORY,
        "the real device (%s) cannot hold a resource of %s. Use dev:allocate, which takes no real memory "
        "under a profile",
        resources->gpu->info.name, churn_size_phrase(res->size).text);
    resources->sink->fault.cause = CHURN_BACKING;
    resources->sink->fault.requested = res->size;
    return false;
}

// `placed` is the resource's own object, or its heap.
static bool bind_new(churn_resources *resources, resource *res, const object *placed, uint64_t offset) {
    return check_can_exist(resources, res) &&
           bind(resources, res, &res->vk, placed->range, offset, churn_current_purpose(placed));
}

static bool place_in_heap(churn_resources *resources, resource *res, const churn_place_desc *place,
                          measurement measured) {
    object *container = live_object(&resources->objects, place->heap);
    round_to_atoms(&measured.needs, measured.atom);
    return churn_heap_add(resources, container, res, place->offset, &measured.needs) &&
           bind_new(resources, res, container, place->offset) && churn_heap_start_alias(resources, res);
}

static bool place_by_allocator(churn_resources *resources, resource *res, const churn_place_desc *place,
                               const memory_needs *needs) {
    if (place->block)
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "only dev:allocate takes a block; place resources in a heap");
    uint32_t last_block_id = resources->ledger->last_block_id;
    if (!churn_place_object(resources, res->object, place, needs)) return false;
    if (bind_new(resources, res, res->object, 0)) return true;
    churn_allocator_cancel(resources->allocator, res->object->range, last_block_id);
    return false;
}

static bool resolve_residency(churn_resources *resources, const resource_spec *spec,
                              const churn_place_desc *place, churn_residency *out) {
    if (!churn_resolve_residency(resources, place, out)) return false;
    if (spec->sparse) return churn_check_sparse(resources, spec, place, *out);
    return !spec->shape.format || *out == CHURN_GPU ||
           FAIL(resources, CHURN_RESIDENCY_MISMATCH,
                "a texture lives in \"gpu\" memory, not in \"%s\", which the CPU maps",
                churn_residency_names[*out]);
}

static bool create_sparse(churn_resources *resources, resource *res, const churn_place_desc *place) {
    if (!check_can_exist(resources, res) || !create_unbound(resources, &res->spec, &res->vk)) return false;
    give_name(resources->gpu, res, &res->vk);
    return churn_sparse_init(resources, res, place);
}

static bool place_resource(churn_resources *resources, resource *res, const churn_place_desc *place) {
    if (res->spec.sparse) return create_sparse(resources, res, place);
    measurement measured;
    if (!measure(resources, &res->spec, place, res->object->residency, &res->vk, &measured)) return false;
    res->real_types = measured.real_types;
    return place->heap ? place_in_heap(resources, res, place, measured)
                       : place_by_allocator(resources, res, place, &measured.needs);
}

// False if the host is out of memory.
static bool start_history(churn_resources *resources, resource *res, byte_range first_write) {
    history_desc desc = {.label = &res->object->label,
                         .size = res->size,
                         .mapped = res->object->residency != CHURN_GPU,
                         .exclusive = res->spec.sharing == CHURN_EXCLUSIVE,
                         .undefined = resources->fail_uninitialized,
                         .mips = res->shape.mips,
                         .layers = res->shape.layers};
    for (uint32_t mip = 0; mip < desc.mips; mip++)
        desc.mip_sizes[mip] = churn_subresource_size(&res->shape, mip);
    return churn_history_init(&res->history, &desc, &resources->changes) &&
           erase_spans(&resources->changes, &res->history.undefined, first_write);
}

bool churn_resource_create(churn_resources *resources, const resource_spec *spec,
                           const churn_place_desc *place, byte_range first_write, churn_handle *out) {
    churn_residency residency;
    if (!resolve_residency(resources, spec, place, &residency)) return false;
    object *made = churn_object_prepare_placed(resources, spec->shape.format ? CHURN_TEXTURE : CHURN_BUFFER,
                                               place, residency);
    if (!made) return false;
    resource *res = calloc(1, sizeof *res);
    if (!res) return NO_MEMORY(resources);
    res->object = made;
    res->spec = *spec;

    if (!(start_history(resources, res, first_write) || NO_MEMORY(resources)) ||
        !place_resource(resources, res, place)) {
        churn_resource_free(resources, res);
        return false;
    }
    if (res->history.mapped)
        churn_note_mapped_place(resources, res, res->heap ? res->heap->range : made->range);
    // The GPU may write its bytes through another buffer.
    if (res->history.mapped && res->history.alias) churn_add_to_gpu_written(resources, res);
    *out = churn_object_commit(resources, made, &res->detail);
    churn_start_lifetime(resources, made, place->lifetime);
    if (made->range) churn_ledger_commit_range(resources->ledger, made->range);
    churn_report_alias(resources, res, CHURN_EVENT_PLACED);
    return true;
}

bool churn_resource_requirements(churn_resources *resources, const resource_spec *spec,
                                 const churn_place_desc *place, churn_requirements *out) {
    churn_residency residency;
    vk_resource probe = {0};
    measurement measured;
    bool known = resolve_residency(resources, spec, place, &residency) &&
                 measure(resources, spec, place, residency, &probe, &measured);
    churn_vk_resource_destroy(resources, &probe);
    if (!known) return false;
    round_to_atoms(&measured.needs, measured.atom);
    *out = (churn_requirements){measured.needs.size, measured.needs.alignment};
    return true;
}

void churn_resource_free(churn_resources *resources, resource *res) {
    churn_vk_resource_destroy(resources, &res->vk);
    if (res->heap) churn_heap_remove(resources, res);
    if (res->sparse) churn_sparse_free(resources, res);
    churn_remove_from_gpu_written(res);
    churn_span_map_free(&res->holders);
    churn_history_free(&res->history);
    free(res);
}
