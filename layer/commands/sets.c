#include "sets.h"

#include "base/math.h"
#include "views.h"

descriptor_set *create_set(set_layout *layout, uint32_t descriptor_count) {
    descriptor_set *set = need_zeroed(sizeof *set + descriptor_count * sizeof(descriptor));
    *set = (descriptor_set){retain_layout(layout), descriptor_count};
    return set;
}

void destroy_set(void *set) {
    if (set) release_layout(((descriptor_set *)set)->layout);
    free(set);
}

descriptor_span find_descriptors(const descriptor_set *set, const layout_binding *binding, uint32_t element) {
    if (!binding) return (descriptor_span){0};
    uint32_t end = (uint32_t)min_u64(binding->first + binding->count, set->count);
    if (element == ANY_ELEMENT) return (descriptor_span){binding->first, end};
    return (descriptor_span){binding->first + element, (uint32_t)min_u64(binding->first + element + 1, end)};
}

step through_descriptor(step access, const descriptor *used, uint32_t dynamic_offset) {
    uint64_t start = used->offset + dynamic_offset;
    access.kind = used->is_image ? STEP_IMAGE : STEP_BUFFER;
    access.handle = used->handle;
    access.offset += start;
    access.limit = used->range == VK_WHOLE_SIZE ? UINT64_MAX : start + used->range;
    access.stride = 0;
    access.count = 1;
    return access;
}

// ---- Writing ----

// An update that runs past a binding's end goes on in the next, so it is simply a run of the set's
// descriptors.
static descriptor_span find_run(const descriptor_set *set, uint32_t number, uint32_t element,
                                uint32_t count) {
    const layout_binding *binding = set ? find_binding(set->layout, number) : NULL;
    if (!binding) return (descriptor_span){0};
    uint64_t begin = min_u64((uint64_t)binding->first + element, set->count);
    return (descriptor_span){(uint32_t)begin, (uint32_t)min_u64(begin + count, set->count)};
}

typedef enum { NO_INFO, IMAGE_INFO, BUFFER_INFO, TEXEL_BUFFER_VIEW } descriptor_source;

static descriptor_source source_of(VkDescriptorType type) {
    switch (type) {
    case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER:
    case VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE:
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE:
    case VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT: return IMAGE_INFO;
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC: return BUFFER_INFO;
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER: return TEXEL_BUFFER_VIEW;
    default: return NO_INFO;
    }
}

static descriptor read_descriptor(device_record *device, descriptor_source source, const void *info) {
    if (source == IMAGE_INFO) {
        VkImage image = find_view(device, ((const VkDescriptorImageInfo *)info)->imageView).image;
        return (descriptor){.handle = (uint64_t)image, .range = VK_WHOLE_SIZE, .is_image = true};
    }
    VkDescriptorBufferInfo bytes = source == BUFFER_INFO ? *(const VkDescriptorBufferInfo *)info
                                                         : range_of_view(device, *(const VkBufferView *)info);
    return (descriptor){.handle = (uint64_t)bytes.buffer, .offset = bytes.offset, .range = bytes.range};
}

static void write_entry(device_record *device, descriptor_set *set,
                        const VkDescriptorUpdateTemplateEntry *entry, const char *data) {
    descriptor_source source = source_of(entry->descriptorType);
    if (source == NO_INFO) return;
    descriptor_span run = find_run(set, entry->dstBinding, entry->dstArrayElement, entry->descriptorCount);
    for (uint32_t i = 0; i < run.end - run.begin; i++)
        set->descriptors[run.begin + i] =
            read_descriptor(device, source, data + entry->offset + i * entry->stride);
}

void write_by_template(device_record *device, descriptor_set *set, const update_template *how,
                       const void *data) {
    for (uint32_t i = 0; how && i < how->entry_count; i++)
        write_entry(device, set, &how->entries[i], data);
}

void write_descriptors(device_record *device, descriptor_set *set, const VkWriteDescriptorSet *write) {
    const struct {
        const void *infos;
        size_t size;
    } sources[] = {[IMAGE_INFO] = {write->pImageInfo, sizeof *write->pImageInfo},
                   [BUFFER_INFO] = {write->pBufferInfo, sizeof *write->pBufferInfo},
                   [TEXEL_BUFFER_VIEW] = {write->pTexelBufferView, sizeof *write->pTexelBufferView}};
    descriptor_source source = source_of(write->descriptorType);
    VkDescriptorUpdateTemplateEntry entry = {.dstBinding = write->dstBinding,
                                             .dstArrayElement = write->dstArrayElement,
                                             .descriptorCount = write->descriptorCount,
                                             .descriptorType = write->descriptorType,
                                             .stride = sources[source].size};
    write_entry(device, set, &entry, sources[source].infos);
}

static descriptor_set *find_set(device_record *device, VkDescriptorSet set) {
    return table_find(&device->sets.members, (uint64_t)set);
}

static void copy_descriptors(device_record *device, const VkCopyDescriptorSet *copy) {
    descriptor_set *source = find_set(device, copy->srcSet), *target = find_set(device, copy->dstSet);
    const layout_binding *binding = source ? find_binding(source->layout, copy->srcBinding) : NULL;
    if (!binding || !binding->count) return; // It is an inline block.
    descriptor_span from = find_run(source, copy->srcBinding, copy->srcArrayElement, copy->descriptorCount);
    descriptor_span to = find_run(target, copy->dstBinding, copy->dstArrayElement, from.end - from.begin);
    for (uint32_t i = 0; i < to.end - to.begin; i++)
        target->descriptors[to.begin + i] = source->descriptors[from.begin + i];
}

static void VKAPI_CALL update_sets(VkDevice handle, uint32_t write_count, const VkWriteDescriptorSet *writes,
                                   uint32_t copy_count, const VkCopyDescriptorSet *copies) {
    device_record *device = device_of(handle);
    for (uint32_t i = 0; i < write_count; i++)
        write_descriptors(device, find_set(device, writes[i].dstSet), &writes[i]);
    for (uint32_t i = 0; i < copy_count; i++)
        copy_descriptors(device, &copies[i]);
    device->next.UpdateDescriptorSets(handle, write_count, writes, copy_count, copies);
}

static void VKAPI_CALL update_by_template(VkDevice handle, VkDescriptorSet set,
                                          VkDescriptorUpdateTemplate how, const void *data) {
    device_record *device = device_of(handle);
    write_by_template(device, find_set(device, set), table_find(&device->templates, (uint64_t)how), data);
    device->next.UpdateDescriptorSetWithTemplate(handle, set, how, data);
}

// ---- Lifetimes ----

static VkResult VKAPI_CALL allocate_sets(VkDevice handle, const VkDescriptorSetAllocateInfo *info,
                                         VkDescriptorSet *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.AllocateDescriptorSets(handle, info, out);
    const VkDescriptorSetVariableDescriptorCountAllocateInfo *variable = churn_find_in_chain(
        info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->descriptorSetCount; i++) {
        set_layout *layout = table_find(&device->set_layouts, (uint64_t)info->pSetLayouts[i]);
        if (!layout) continue;
        uint32_t count = layout->descriptor_count;
        if (layout->has_variable_count) {
            count = layout->bindings[layout->binding_count - 1].first +
                    (variable && variable->descriptorSetCount ? variable->pDescriptorCounts[i] : 0);
        }
        pool_add(&device->sets, (uint64_t)info->descriptorPool, (uint64_t)out[i], create_set(layout, count));
    }
    return result;
}

static VkResult VKAPI_CALL free_sets(VkDevice handle, VkDescriptorPool pool, uint32_t count,
                                     const VkDescriptorSet *sets) {
    device_record *device = device_of(handle);
    for (uint32_t i = 0; i < count; i++)
        destroy_set(pool_remove(&device->sets, (uint64_t)pool, (uint64_t)sets[i]));
    return device->next.FreeDescriptorSets(handle, pool, count, sets);
}

static VkResult VKAPI_CALL reset_pool(VkDevice handle, VkDescriptorPool pool,
                                      VkDescriptorPoolResetFlags flags) {
    device_record *device = device_of(handle);
    pool_empty(&device->sets, (uint64_t)pool, destroy_set);
    return device->next.ResetDescriptorPool(handle, pool, flags);
}

static void VKAPI_CALL destroy_pool(VkDevice handle, VkDescriptorPool pool,
                                    const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    pool_empty(&device->sets, (uint64_t)pool, destroy_set);
    device->next.DestroyDescriptorPool(handle, pool, allocator);
}

const hook set_hooks[] = {
    HOOK(vkUpdateDescriptorSets, update_sets),
    HOOK(vkUpdateDescriptorSetWithTemplate, update_by_template),
    HOOK(vkAllocateDescriptorSets, allocate_sets),
    HOOK(vkFreeDescriptorSets, free_sets),
    HOOK(vkResetDescriptorPool, reset_pool),
    HOOK(vkDestroyDescriptorPool, destroy_pool),
    {0},
};
