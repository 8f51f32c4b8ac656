#include "commands/staging.h"
#include "base/math.h"
#include "profile/types.h"

#define CHUNK_SIZE (4 * CHURN_MIB)
// Idle chunks are kept up to this size, so that a series of large uploads does not allocate for each one.
#define MOST_IDLE (256 * CHURN_MIB)

static void destroy_chunk(staging *state, staging_chunk *chunk) {
    if (chunk->buffer) state->gpu->vk.vkDestroyBuffer(state->gpu->device, chunk->buffer, NULL);
    churn_real_memory_free(GPU_OF(state), &chunk->real);
    state->reserved -= chunk->size;
    free(chunk);
}

static bool build_chunk(staging *state, staging_chunk *chunk) {
    churn_gpu *gpu = state->gpu;
    VkBuffer buffer;
    if (!VK_CHECK(state, churn_gpu_buffer(gpu, chunk->size, 0, false, false, &buffer), "vkCreateBuffer"))
        return false;
    chunk->buffer = buffer;
    VkMemoryRequirements needs;
    gpu->vk.vkGetBufferMemoryRequirements(gpu->device, buffer, &needs);
    // Vulkan promises every buffer a device-local type and a coherent one.
    int type = state->on_device ? churn_choose_real_type(gpu, VKCHURN_FOR_GPU, needs.memoryTypeBits)
                                : churn_choose_staging_type(&gpu->info.memory, needs.memoryTypeBits);
    if (!churn_real_memory_allocate(GPU_OF(state), (uint32_t)type, needs.size, &chunk->real) ||
        !churn_real_memory_use(GPU_OF(state), &chunk->real, !state->on_device) ||
        !VK_TRY(state, vkBindBufferMemory, gpu->device, buffer, chunk->real.memory, 0))
        return false;
    chunk->address = churn_gpu_address(gpu, buffer);
    churn_gpu_name(gpu, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer, "vkchurn staging");
    return true;
}

static staging_chunk *find_chunk(staging *state, uint64_t size) {
    staging_chunk **best = NULL;
    for (staging_chunk **link = &state->idle; *link; link = &(*link)->next_idle)
        if ((*link)->size >= size && (!best || (*link)->size < (*best)->size)) best = link;
    if (best) {
        staging_chunk *chunk = *best;
        *best = chunk->next_idle;
        state->idle_bytes -= chunk->size;
        return chunk;
    }
    staging_chunk *chunk = calloc(1, sizeof *chunk);
    if (!chunk) {
        churn_no_memory(state->sink);
        return NULL;
    }
    chunk->size = align_up(size, CHUNK_SIZE);
    state->reserved += chunk->size;
    if (build_chunk(state, chunk)) return chunk;
    destroy_chunk(state, chunk);
    return NULL;
}

static void make_idle(staging *state, staging_chunk *unused) {
    unused->next_idle = state->idle;
    state->idle = unused;
    state->idle_bytes += unused->size;
    // The newest are kept: they are the sizes now in demand.
    while (state->idle && state->idle_bytes > MOST_IDLE) {
        staging_chunk **oldest = &state->idle;
        while ((*oldest)->next_idle)
            oldest = &(*oldest)->next_idle;
        state->idle_bytes -= (*oldest)->size;
        destroy_chunk(state, *oldest);
        *oldest = NULL;
    }
}

bool churn_staging_take(staging *state, chunk_refs *holder, uint64_t size, uint64_t alignment, staged *out) {
    if (!array_reserve(holder, 1)) return NO_MEMORY(state);
    staging_chunk *chunk = state->current;
    uint64_t offset = chunk ? divide_up(chunk->used, alignment) * alignment : 0;
    if (!chunk || !fits(offset, size, chunk->size)) {
        chunk = find_chunk(state, size);
        if (!chunk) return false;
        state->current = chunk;
        offset = 0;
    }
    chunk->used = offset + size;
    if (!holder->count || holder->items[holder->count - 1] != chunk) {
        *array_next(holder) = chunk;
        chunk->references++;
    }
    *out = (staged){chunk, offset};
    return true;
}

bool churn_staging_share(const chunk_refs *held, chunk_refs *holder) {
    if (!array_reserve(holder, held->count)) return false;
    for (size_t i = 0; i < held->count; i++) {
        held->items[i]->references++;
        *array_next(holder) = held->items[i];
    }
    return true;
}

void churn_staging_release(staging *state, chunk_refs *holder) {
    for (size_t i = 0; i < holder->count; i++) {
        staging_chunk *chunk = holder->items[i];
        if (--chunk->references) continue;
        if (state->current == chunk) state->current = NULL;
        make_idle(state, chunk);
    }
    holder->count = 0;
}

void churn_staging_free(staging *state) {
    for (staging_chunk *chunk; (chunk = state->idle);) {
        state->idle = chunk->next_idle;
        destroy_chunk(state, chunk);
    }
}
