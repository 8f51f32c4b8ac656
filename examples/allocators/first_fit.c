// An allocator plug-in: first fit, with a defragmentation that moves allocations into older blocks.
// To test your engine's allocator, call it from these functions instead. Build the plug-in with
//
//     cc -shared -fPIC -O2 -g allocator.c -o allocator.so
#include "vkchurn_allocator.h"

#include <stdlib.h>

typedef struct allocation {
    struct allocation *next; // by offset
    uint64_t offset, size, alignment;
    bool movable;
    uint32_t offered_in_job;
} allocation;

typedef struct block {
    struct block *next; // oldest first
    uint32_t id, memory_type;
    uint64_t size;
    allocation *allocations;
} block;

enum { MOVES_IN_A_PASS = 1024 };

typedef struct {
    vkchurn_memory *memory;
    uint64_t block_size;
    block *blocks;
    uint32_t job; // counts from 1
    vkchurn_move moves[MOVES_IN_A_PASS];
} allocator;

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

static void *new_zeroed(vkchurn_memory *memory, size_t size) {
    void *made = calloc(1, size);
    if (!made) memory->fail(memory, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
    return made;
}

static void *open_allocator(vkchurn_memory *memory, const vkchurn_options *options) {
    allocator *self = new_zeroed(memory, sizeof *self);
    if (!self) return NULL;
    self->memory = memory;
    self->block_size = options->block_size ? options->block_size : 64 << 20;
    return self;
}

// Each block was freed with its last allocation. Since this function exists, vkchurn checks that.
static void close_allocator(void *self) {
    free(self);
}

// Puts a copy of `wanted` in the block's first hole that is large enough.
static bool take(allocator *self, block *from, const allocation *wanted, vkchurn_place *place) {
    allocation **link = &from->allocations;
    uint64_t offset = 0;
    for (; *link && offset + wanted->size > (*link)->offset; link = &(*link)->next)
        offset = align_up((*link)->offset + (*link)->size, wanted->alignment);
    allocation *made = offset + wanted->size <= from->size ? new_zeroed(self->memory, sizeof *made) : NULL;
    if (!made) return false;
    *made = (allocation){*link, offset, wanted->size, wanted->alignment, wanted->movable, 0};
    *link = made;
    *place = (vkchurn_place){.block = from->id, .offset = offset};
    return true;
}

// Looks in the blocks before `end`, which may be NULL.
static bool take_from_blocks(allocator *self, const block *end, uint32_t memory_type,
                             const allocation *wanted, vkchurn_place *place) {
    for (block *each = self->blocks; each != end; each = each->next)
        if (each->memory_type == memory_type && take(self, each, wanted, place)) return true;
    return false;
}

static block *add_block(allocator *self, uint32_t memory_type, uint64_t size) {
    // Vulkan forbids asking for more than the heap's size.
    const vkchurn_profile *profile = self->memory->profile;
    if (size > profile->heaps[profile->types[memory_type].heap].size) return NULL;
    block *made = new_zeroed(self->memory, sizeof *made);
    uint32_t id = made ? self->memory->allocate(self->memory,
                                                &(vkchurn_block){.size = size, .memory_type = memory_type})
                       : 0;
    if (!id) {
        free(made);
        return NULL;
    }
    *made = (block){.id = id, .memory_type = memory_type, .size = size};
    block **link = &self->blocks;
    while (*link)
        link = &(*link)->next;
    return *link = made;
}

static bool allocate(void *context, const vkchurn_request *request, vkchurn_place *place) {
    allocator *self = context;
    // An image takes whole pages, so it shares none with a buffer. Everything takes whole atoms.
    const vkchurn_profile *profile = self->memory->profile;
    uint64_t unit = larger(request->image ? profile->granularity : 1, profile->atom);
    allocation wanted = {.size = align_up(request->size, unit),
                         .alignment = larger(request->alignment, unit),
                         .movable = request->movable};

    for (uint32_t i = 0; i < request->memory_type_count; i++) {
        uint32_t memory_type = request->memory_types[i];
        if (take_from_blocks(self, NULL, memory_type, &wanted, place)) return true;
        block *added = wanted.size < self->block_size ? add_block(self, memory_type, self->block_size) : NULL;
        // Where a whole block is refused, a smaller one may still be given.
        if (!added) added = add_block(self, memory_type, wanted.size);
        if (added) return take(self, added, &wanted, place);
    }
    return false;
}

static void free_place(void *context, const vkchurn_place *place) {
    allocator *self = context;
    block **block_link = &self->blocks;
    while ((*block_link)->id != place->block)
        block_link = &(*block_link)->next;
    block *owner = *block_link;

    allocation **link = &owner->allocations;
    while ((*link)->offset != place->offset)
        link = &(*link)->next;
    allocation *freed = *link;
    *link = freed->next;
    free(freed);

    if (owner->allocations) return;
    self->memory->free(self->memory, owner->id);
    *block_link = owner->next;
    free(owner);
}

static void begin_job(void *context, const vkchurn_job *job) {
    (void)job;
    ((allocator *)context)->job++;
}

// The oldest blocks come first, so that the loop never meets a destination that it has reserved. An
// allocation that was offered in this job and is still there has declined.
static size_t plan(void *context, const vkchurn_job *job, const vkchurn_move **moves) {
    allocator *self = context;
    size_t count = 0;
    uint64_t bytes = 0;
    for (block *from = self->blocks; from; from = from->next) {
        // Once one allocation has found no hole, a larger one need not search the same blocks again.
        allocation too_large = {.size = UINT64_MAX};
        for (allocation *each = from->allocations; each && count < job->max_moves && count < MOVES_IN_A_PASS;
             each = each->next) {
            if (!each->movable || each->offered_in_job == self->job || bytes + each->size > job->max_bytes)
                continue;
            if (each->size >= too_large.size && each->alignment >= too_large.alignment) continue;
            if (!take_from_blocks(self, from, from->memory_type, each, &self->moves[count].to)) {
                too_large = *each;
                continue;
            }
            self->moves[count++].from = (vkchurn_place){.block = from->id, .offset = each->offset};
            each->offered_in_job = self->job;
            bytes += each->size;
        }
    }
    *moves = self->moves;
    return count;
}

const vkchurn_allocator vkchurn_plugin = {
    .version = VKCHURN_ALLOCATOR_VERSION,
    .open = open_allocator,
    .allocate = allocate,
    .free = free_place,
    .close = close_allocator,
    .plan = plan,
    .begin_job = begin_job,
};
