// The plug-in that puts Vulkan Memory Allocator under test. It is installed as source,
// and scripts/vkchurn/allocator/vma.lua compiles it against the user's vk_mem_alloc.h.
#ifndef CHURN_VMA_ADAPTER_H
#define CHURN_VMA_ADAPTER_H

#include "vkchurn_vulkan.h"

#define VMA_VULKAN_VERSION 1001000
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATS_STRING_ENABLED 0
#define VMA_NULLABLE // VMA marks the moves of a pass as nullable, which they are only if there are none
#define VMA_ASSERT(condition) ((condition) ? (void)0 : adapter_assertion_failed(#condition, __LINE__))

#ifdef __cplusplus
extern "C" {
#endif
// VMA carries on after the fault is noted, as it does in a release build.
void adapter_assertion_failed(const char *condition, int line);
#ifdef __cplusplus
}
#endif

#include "vk_mem_alloc.h"

#include <string.h>

typedef struct {
    VmaPool handle; // NULL if no live pool has the number
    bool is_for_gpu, has_block_size;
    bool is_double_stack; // it is linear and has one block
} adapter_pool;

// A job is one VmaDefragmentationContext after another: for the default pools, and then for each custom pool.
typedef struct {
    VmaDefragmentationInfo info;
    uint32_t next_pool, last_pool;       // by number, where 0 is the default pools
    VmaDefragmentationContext context;   // or NULL
    VmaDefragmentationPassMoveInfo pass; // it has moves while a pass is open
    vkchurn_move *moves;                 // the same moves, for vkchurn
    bool mapped;                         // it also takes the pools of mapped memory
} adapter_job;

typedef struct {
    vkchurn_memory *memory;
    VmaAllocator vma;
    VmaAllocationCreateFlags strategy;
    VkFlags has_old_usages; // its requests name a usage from before VMA_MEMORY_USAGE_AUTO
    uint32_t frame;
    adapter_pool *pools; // by number
    uint32_t pool_count;
    adapter_job job;
} adapter;

// Each function of the plug-in starts with this, so that an assertion is reported to the right device.
adapter *adapter_enter(void *self);
// Reports that an option is wrong, and returns false. `problem` follows its name.
bool adapter_refuse_option(const adapter *self, const vkchurn_option *option, const char *problem);
// A place's tag is its VmaAllocation.
vkchurn_place adapter_place_of(const adapter *self, VmaAllocation allocation);

static inline VmaAllocation allocation_of(const vkchurn_place *place) {
    return (VmaAllocation)(uintptr_t)place->tag; // NOLINT(performance-no-int-to-ptr)
}

static inline bool is_named(const vkchurn_option *option, const char *name) {
    return strcmp(option->name, name) == 0;
}

static inline bool is_text(const vkchurn_option *option, const char *text) {
    return option->text && strcmp(option->text, text) == 0;
}

#define FOR_EACH_OPTION(each, options)                                                                       \
    for (const vkchurn_option *each = (options)->items; each && each < (options)->items + (options)->count;  \
         each++)

// ---- defragment.c ----

void adapter_begin_job(void *context, const vkchurn_job *job);
size_t adapter_plan(void *context, const vkchurn_job *job, const vkchurn_move **moves);
void adapter_end_move(void *context, const vkchurn_move *move, vkchurn_outcome outcome);
bool adapter_end_pass(void *context);
bool adapter_end_job(void *context, const vkchurn_job *job);
// The open pass's move of this allocation, or NULL.
VmaDefragmentationMove *adapter_find_move(const adapter *self, VmaAllocation allocation);
// Ends the pass and the context, if they are open. The job goes on with the next pool.
void adapter_end_context(adapter *self);

#endif
