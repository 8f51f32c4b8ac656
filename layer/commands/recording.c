#include "recording.h"

static _Atomic uint64_t freed_count;

// Each thread remembers the command buffer that it last recorded into, until any is freed.
recording *begin_command(VkCommandBuffer handle, const char *command, stack_frame caller) {
    static _Thread_local struct {
        VkCommandBuffer handle;
        uint64_t freed_count;
        recording *found;
    } last;
    if (last.handle != handle || last.freed_count != freed_count) {
        last.handle = handle;
        last.freed_count = freed_count;
        last.found = table_find(&device_of(handle)->command_buffers.members, (uint64_t)handle);
    }
    recording *r = last.found;
    if (!r) return NULL;
    r->command = command;
    r->caller = caller;
    r->site = 0;
    return r;
}

// ---- Steps ----

void add_step(recording *r, step added) {
    if (!r->site) r->site = site_without_lock(r->caller);
    added.command = r->command;
    added.site = r->site;
    append(&r->steps, added);
}

static bool repeats(const step *a, const step *b) {
    return a->handle == b->handle && a->offset == b->offset && a->size == b->size && a->limit == b->limit &&
           a->stride == b->stride && a->count == b->count && a->kind == b->kind &&
           a->certainty == b->certainty && a->writes == b->writes;
}

// Most draws use much the same as the draw before, so this keeps a frame's steps few.
void add_access(recording *r, step access) {
    uint64_t mixed = access.handle + access.offset * 3 + access.stride + access.count + access.writes;
    uint32_t *recent = &r->recent[(mixed * 0x9E3779B97F4A7C15U >> 32) % RECENT_STEPS];
    if (*recent && repeats(&r->steps.items[*recent - 1], &access)) return;
    add_step(r, access);
    *recent = (uint32_t)r->steps.count;
}

// The application may learn that what came before a mark is finished, so no later access is a repeat of that.
void add_mark(recording *r, step_kind kind, const void *handle, uint32_t query) {
    add_step(r, (step){.kind = (uint8_t)kind, .handle = (uint64_t)handle, .offset = query});
    memset(r->recent, 0, sizeof r->recent);
}

const step_list *steps_of(device_record *device, VkCommandBuffer handle) {
    static step unknown = {.kind = STEP_UNKNOWN, .command = "vkAllocateCommandBuffers"};
    static const step_list unseen = {.items = &unknown, .count = 1};
    const recording *found = table_find(&device->command_buffers.members, (uint64_t)handle);
    return found ? &found->steps : &unseen;
}

void execute_commands(recording *r, uint32_t count, const VkCommandBuffer *secondaries) {
    for (uint32_t i = 0; i < count; i++) {
        const step_list *steps = steps_of(r->device, secondaries[i]);
        FOR_EACH(const step, each, *steps) {
            step copy = *each;
            if (r->is_conditional) copy.certainty = (uint8_t)at_most(copy.certainty, CERTAIN_RESOURCE);
            append(&r->steps, copy);
        }
    }
    memset(r->recent, 0, sizeof r->recent);
}

// ---- Lifetimes ----

// It keeps the room for steps, as the next recording will need about as much.
static void reset(recording *r) {
    for (bind_point *point = r->points; point < r->points + COUNT_OF(r->points); point++) {
        for (size_t i = 0; i < MAX_BOUND_SETS; i++)
            array_free(&point->sets[i].dynamic_offsets);
        destroy_set(point->pushed);
    }
    array_free(&r->dynamic_input.attributes);
    array_free(&r->discarded_at_end);
    *r = (recording){.device = r->device,
                     .handle = r->handle,
                     .queue_flags = r->queue_flags,
                     .steps = {r->steps.items, 0, r->steps.capacity}};
}

static void free_recording(void *record) {
    recording *r = record;
    if (!r) return;
    freed_count++;
    reset(r);
    array_free(&r->steps);
    free(r);
}

static VkResult VKAPI_CALL begin(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info) {
    recording *r = begin_command(handle, NULL, CALLER);
    if (r) reset(r);
    return device_of(handle)->next.BeginCommandBuffer(handle, info);
}

static VkResult VKAPI_CALL allocate(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                    VkCommandBuffer *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.AllocateCommandBuffers(handle, info, out);
    const VkQueueFamilyProperties *family = table_find(&device->pool_families, (uint64_t)info->commandPool);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++) {
        recording *r = need_zeroed(sizeof *r);
        r->device = device;
        r->handle = out[i];
        r->queue_flags = family ? family->queueFlags : 0;
        pool_add(&device->command_buffers, (uint64_t)info->commandPool, (uint64_t)out[i], r);
    }
    return result;
}

static void VKAPI_CALL free_buffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                                    const VkCommandBuffer *buffers) {
    device_record *device = device_of(handle);
    for (uint32_t i = 0; i < count; i++)
        free_recording(pool_remove(&device->command_buffers, (uint64_t)pool, (uint64_t)buffers[i]));
    device->next.FreeCommandBuffers(handle, pool, count, buffers);
}

static VkResult VKAPI_CALL create_pool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                       const VkAllocationCallbacks *allocator, VkCommandPool *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateCommandPool(handle, info, allocator, out);
    if (result == VK_SUCCESS && info->queueFamilyIndex < MAX_FAMILIES)
        table_add(&device->pool_families, (uint64_t)*out, &device->families[info->queueFamilyIndex]);
    return result;
}

static void VKAPI_CALL destroy_pool(VkDevice handle, VkCommandPool pool,
                                    const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    pool_empty(&device->command_buffers, (uint64_t)pool, free_recording);
    table_remove(&device->pool_families, (uint64_t)pool);
    device->next.DestroyCommandPool(handle, pool, allocator);
}

void forget_command_buffers(device_record *device) {
    pooled_table_free(&device->command_buffers, free_recording);
    table_free(&device->pool_families, keep_record);
}

const hook command_buffer_hooks[] = {
    HOOK(vkBeginCommandBuffer, begin),        HOOK(vkAllocateCommandBuffers, allocate),
    HOOK(vkFreeCommandBuffers, free_buffers), HOOK(vkCreateCommandPool, create_pool),
    HOOK(vkDestroyCommandPool, destroy_pool), {0},
};
