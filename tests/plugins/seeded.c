// A bump allocator with the one bug that the option `bug` names, or with none. seeded.lua is its twin, but
// for the bugs that end the process.
#include "vkchurn_allocator.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 1 << 20, MOST_LIVE = 64 };

typedef struct {
    vkchurn_place place;
    vkchurn_request request;
    uint32_t memory_type;
} allocation;

typedef struct {
    vkchurn_memory *memory;
    char bug[32];
    vkchurn_place tops[VKCHURN_MAX_TYPES];
    allocation live[MOST_LIVE];
    size_t count, moves_left;
    vkchurn_move moves[MOST_LIVE];
} seeded;

static bool has_bug(const seeded *self, const char *bug) {
    return strcmp(self->bug, bug) == 0;
}

static void *open_seeded(vkchurn_memory *memory, const vkchurn_options *options) {
    seeded *self = calloc(1, sizeof *self);
    if (!self) abort();
    self->memory = memory;
    if (options->count) strncpy(self->bug, options->items[0].text, sizeof self->bug - 1);
    return self;
}

static bool take(seeded *self, const vkchurn_request *request, uint32_t memory_type, vkchurn_place *place) {
    const vkchurn_profile *profile = self->memory->profile;
    vkchurn_place *top = &self->tops[memory_type];
    if (!top->block)
        top->block = self->memory->allocate(self->memory,
                                            &(vkchurn_block){.size = BLOCK_SIZE, .memory_type = memory_type});
    uint64_t mask = (has_bug(self, "misaligned") ? 0 : request->alignment - 1) |
                    (has_bug(self, "granularity") || !request->image ? 0 : profile->granularity - 1) |
                    (has_bug(self, "atom") ? 0 : profile->atom - 1);
    *place = (vkchurn_place){.block = top->block, .offset = (top->offset + mask) & ~mask};
    if (place->offset + request->size > BLOCK_SIZE && !has_bug(self, "out_of_bounds")) return false;
    top->offset = place->offset + request->size;
    self->live[self->count++] = (allocation){*place, *request, memory_type};
    return true;
}

static size_t recurse(const volatile size_t *depth) {
    volatile size_t deeper[64] = {*depth + 1};
    return deeper[0] ? recurse(deeper) + deeper[1] : 0;
}

static void end_the_process(const seeded *self) {
    if (has_bug(self, "crash")) raise(SIGSEGV);
    if (has_bug(self, "abort")) abort();
    if (has_bug(self, "exit")) exit(0);
    if (has_bug(self, "recursion")) recurse(&self->count);
    for (volatile bool stuck = has_bug(self, "hang"); stuck;) {
    }
}

// NOLINTBEGIN: these two are the bugs.
static uint64_t read_uninitialized(void) {
    unsigned char *volatile bytes = malloc(16);
    uint64_t value = bytes[8];
    free(bytes);
    return value * 16;
}

static void read_freed(void) {
    volatile char *volatile bytes = malloc(16);
    free((char *)bytes);
    (void)bytes[0];
}
// NOLINTEND

static bool allocate(void *context, const vkchurn_request *request, vkchurn_place *place) {
    seeded *self = context;
    end_the_process(self);
    if (has_bug(self, "assertion")) self->memory->fail(self->memory, VKCHURN_BUG, "seeded.c: count > 0");
    if (!take(self, request, has_bug(self, "memory_type") ? 0 : request->memory_types[0], place))
        return false;
    self->moves_left = self->count;
    if (has_bug(self, "overlap")) place->offset = 0;
    if (has_bug(self, "uninitialized")) self->tops[request->memory_types[0]].offset += read_uninitialized();
    if (has_bug(self, "use_after_free")) read_freed();
    return true;
}

static void free_place(void *context, const vkchurn_place *place) {
    seeded *self = context;
    size_t i = 0;
    while (self->live[i].place.block != place->block || self->live[i].place.offset != place->offset)
        i++;
    memmove(&self->live[i], &self->live[i + 1], (--self->count - i) * sizeof *self->live);
    if (has_bug(self, "freed_block")) self->memory->free(self->memory, place->block);
}

// Moves the oldest allocation to the top, once for each allocation.
static size_t plan(void *context, const vkchurn_job *job, const vkchurn_move **moves) {
    seeded *self = context;
    size_t count = 0;
    for (; count < self->moves_left && (count < job->max_moves || has_bug(self, "pass_limit")); count++) {
        const allocation *from = &self->live[count];
        self->moves[count].from = from->place;
        take(self, &from->request, from->memory_type, &self->moves[count].to);
    }
    if (!has_bug(self, "endless")) self->moves_left -= count;
    *moves = self->moves;
    return count;
}

static void close_seeded(void *context) {
    seeded *self = context;
    // An allocator's own checks must not turn a wrong answer into a crash.
    if (self->count) abort();
    for (uint32_t type = 0; type < VKCHURN_MAX_TYPES && !has_bug(self, "leak"); type++)
        if (self->tops[type].block) self->memory->free(self->memory, self->tops[type].block);
    free(self);
}

const vkchurn_allocator vkchurn_plugin = {.version = VKCHURN_ALLOCATOR_VERSION,
                                          .open = open_seeded,
                                          .allocate = allocate,
                                          .free = free_place,
                                          .close = close_seeded,
                                          .abandon = free,
                                          .plan = plan};
