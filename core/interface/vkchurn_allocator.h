// The interface between vkchurn and an allocator under test. It is C99 and C++11.
//
// vkchurn sends requests, and the allocator answers with places in the blocks that it has allocated. vkchurn
// keeps the real resources and copies them when they move, so an allocator deals in offsets alone. Every
// answer is checked before anything reaches the driver.
//
// A plug-in is a shared library that defines one symbol:
//
//     const vkchurn_allocator vkchurn_plugin = {
//         .version = VKCHURN_ALLOCATOR_VERSION, .open = my_open, .allocate = my_allocate, .free = my_free};
//
// Sizes and offsets are bytes. All calls come from one thread. A pointer that vkchurn passes is valid during
// that call, except the vkchurn_memory, which is valid until close() returns.
#ifndef VKCHURN_ALLOCATOR_H
#define VKCHURN_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Each version only adds members at the ends of structures, so a plug-in of an earlier one still loads.
#define VKCHURN_ALLOCATOR_VERSION 2

// ---- What vkchurn offers ----

enum { VKCHURN_MAX_HEAPS = 16, VKCHURN_MAX_TYPES = 32 };

// A memory type's flag that is not Vulkan's: no request allows the type, as when it is protected or lazily
// allocated.
enum { VKCHURN_RESERVED_TYPE = 1 << 9 };

// A card's memory, as Vulkan describes it.
typedef struct {
    uint32_t heap_count, type_count;
    struct {
        uint64_t size;
        bool device_local;
    } heaps[VKCHURN_MAX_HEAPS];
    struct {
        uint32_t heap;
        uint32_t flags; // VkMemoryPropertyFlags, and VKCHURN_RESERVED_TYPE
    } types[VKCHURN_MAX_TYPES];
    uint64_t granularity;         // bufferImageGranularity
    uint64_t atom;                // nonCoherentAtomSize
    uint64_t max_allocations;     // maxMemoryAllocationCount
    uint64_t max_allocation_size; // maxMemoryAllocationSize
    uint64_t image_alignment;     // the least alignment that an image asks for
} vkchurn_profile;

// One VkDeviceMemory.
typedef struct {
    uint64_t size;
    uint32_t memory_type;
    uint32_t pool;  // the request's; 0 counts it with the other blocks of its memory type
    bool dedicated; // it holds one allocation, and is freed with it
} vkchurn_block;

// Each comment names the fault that the script gets.
typedef enum {
    VKCHURN_OUT_OF_HOST_MEMORY, // out_of_memory, with the cause "host"
    VKCHURN_UNSUPPORTED,        // unsupported
    VKCHURN_WRONG_OPTION,       // invalid_argument
    VKCHURN_BUG,                // allocator_failed: for the allocator's own assertions
} vkchurn_failure;

typedef struct vkchurn_pool vkchurn_pool;     // see below
typedef struct vkchurn_vulkan vkchurn_vulkan; // see vkchurn_vulkan.h

// One key of `allocator_options`.
typedef struct {
    const char *name;
    const char *text; // NULL unless the value is a string
    double number;    // true is 1 and false is 0
} vkchurn_option;

typedef struct {
    uint64_t block_size;         // the scenario's, or 0
    const vkchurn_option *items; // in order of name
    size_t count;
} vkchurn_options;

// Stands in for the driver.
typedef struct vkchurn_memory vkchurn_memory;
struct vkchurn_memory {
    const vkchurn_profile *profile;
    // Returns the block's id, or 0 if it is refused. No id is given twice. As in Vulkan, it is invalid to ask
    // for more than the size of the heap.
    uint32_t (*allocate)(vkchurn_memory *memory, const vkchurn_block *block);
    void (*free)(vkchurn_memory *memory, uint32_t block);
    // Makes the script's call fail with this message, once the allocator has returned.
    void (*fail)(vkchurn_memory *memory, vkchurn_failure failure, const char *message);

    // The same memory as Vulkan's functions, for an allocator that is written against those.
    const vkchurn_vulkan *vulkan;
    // What the heap's budget has left for new blocks; negative if the budget was lowered below what is held.
    int64_t (*bytes_left)(vkchurn_memory *memory, uint32_t heap);
    // How many more blocks max_allocations allows.
    uint64_t (*blocks_left)(vkchurn_memory *memory);
    // Whether dev:fail_next will refuse the next block, so that making room for it is no use.
    bool (*next_block_fails)(vkchurn_memory *memory);
    // Declares a pool of the allocator's own, so that reports show its blocks together. Returns its number,
    // or 0 if the host is out of memory.
    uint32_t (*add_pool)(vkchurn_memory *memory, const vkchurn_pool *pool);

    // The `allocator_options` of the script's call. Read them in allocate(), create_pool() and begin_job().
    vkchurn_options call_options;
};

// ---- Requests and answers ----

// What memory is wanted for. The first four are a script's residencies.
typedef enum {
    VKCHURN_FOR_GPU,
    VKCHURN_FOR_UPLOAD,
    VKCHURN_FOR_GPU_UPLOAD,
    VKCHURN_FOR_READBACK,
    VKCHURN_FOR_EVICTION, // a "gpu" resource that is spilled or migrated to the host's memory
    VKCHURN_PURPOSES
} vkchurn_purpose;

// Besides these terms, no two allocations may share an atom of memory that is host-visible but not coherent.
typedef struct {
    uint64_t size, alignment;     // the alignment is a power of two
    const uint32_t *memory_types; // those allowed, best first; at least one
    uint32_t memory_type_count;
    vkchurn_purpose purpose;
    uint32_t pool;     // a number that create_pool() was given, or 0
    uint32_t frame;    // the scenario's, from 1; 0 before the first
    const char *name;  // or NULL
    bool image;        // an optimal image, which may share no page of `granularity` bytes with a buffer
    bool dedicated;    // it would like a block to itself
    bool movable;      // a move of it will be declined if this is false, but see `mapped`
    bool mapped;       // only its mapping keeps it from being movable, so a job with `mapped` may move it
    bool maps_briefly; // the CPU maps it to write it once, and does not keep it mapped
    // For a page of a sparse bind, the bytes of the later pages that have to fit in the same memory. If one
    // of them is refused, those before it are freed again.
    uint64_t bytes_to_follow;
} vkchurn_request;

// It is zeroed before allocate() is called.
typedef struct {
    uint32_t block;
    uint64_t offset;
    uint64_t size; // what the allocator set aside. If it stays 0, it becomes the request's size
    uint64_t tag;  // the allocator's own, such as a pointer; vkchurn hands it back
} vkchurn_place;

typedef struct vkchurn_job vkchurn_job;   // see below
typedef struct vkchurn_move vkchurn_move; // see below

typedef enum {
    VKCHURN_MOVED,
    VKCHURN_DECLINED,  // the allocation stays, and should not be offered again in this job
    VKCHURN_CALLED_OFF // the whole pass did not start; its moves end last first, and may be offered again
} vkchurn_outcome;

// ---- The allocator ----

// An allocator's own books. It may leave alone those that it does not keep.
typedef struct {
    uint64_t blocks, reserved;  // how many blocks it holds, and their bytes
    uint64_t allocations, used; // how many places are taken, and their bytes, with or without padding
} vkchurn_totals;

// An option that changes how the allocator works, and that the conformance suite should therefore try.
typedef struct {
    const char *call; // which takes it: "open", "allocate", "pool" or "defragment"
    vkchurn_option option;
} vkchurn_variant;

// `self` is what open() returned.
typedef struct {
    uint32_t version; // VKCHURN_ALLOCATOR_VERSION
    // Is called once for each device. It reports a failure with memory->fail().
    void *(*open)(vkchurn_memory *memory, const vkchurn_options *options);
    // False means that there is no room.
    bool (*allocate)(void *self, const vkchurn_request *request, vkchurn_place *place);
    void (*free)(void *self, const vkchurn_place *place);

    // All the rest may be NULL. What a script asks of a missing function is `unsupported`, unless its comment
    // gives a default.

    // Is called after the last free(), and must free every block.
    void (*close)(void *self);
    // An allocator that has answered wrongly or reported a bug cannot be trusted to clean up. When its device
    // closes it gets this one call in place of the last frees and close(), and may release its host memory.
    void (*abandon)(void *self);

    // Defragmentation. plan() points `moves` at the next pass's moves, in an array that lasts until the pass
    // has ended, and returns how many there are. No moves end the job.
    size_t (*plan)(void *self, const vkchurn_job *job, const vkchurn_move **moves);
    // These tell an allocator that plans ahead how its job goes. By default a job needs no start, and a move
    // ends with free() of the place that is not kept. end_pass() returns true if nothing is left to move.
    void (*begin_job)(void *self, const vkchurn_job *job);
    void (*end_move)(void *self, const vkchurn_move *move, vkchurn_outcome outcome);
    bool (*end_pass)(void *self);
    // Returns true if the job has a `room`, and that now fits. Without this function a job cannot have one.
    bool (*end_job)(void *self, const vkchurn_job *job);
    // Whether the request would fit after that job; nothing changes. A fault advises a job only if it would.
    bool (*rehearse)(void *self, const vkchurn_job *job, const vkchurn_request *request);
    // The allocation only waits for the GPU before it is freed, so a move of it would be declined.
    void (*retire)(void *self, const vkchurn_place *place);

    // dev:pool. The allocator may fill in a block_size of 0. A pool is empty when it is destroyed.
    void (*create_pool)(void *self, uint32_t number, vkchurn_pool *pool);
    void (*destroy_pool)(void *self, uint32_t number);

    // A layout that the script dictates, as an imported dump does. add_block() returns the id, or 0 if the
    // block is refused; with `keep` the block stays when it is empty. allocate_at() is given a free place,
    // and sets its tag. remove_block() frees a block that is empty, and otherwise ends its `keep`.
    uint32_t (*add_block)(void *self, const vkchurn_block *block, vkchurn_purpose purpose, bool keep);
    void (*allocate_at)(void *self, const vkchurn_request *request, vkchurn_place *place);
    void (*remove_block)(void *self, uint32_t block);

    // Is called now and then while no job runs. The totals must agree with vkchurn's own.
    void (*totals)(void *self, vkchurn_totals *totals);
    // A list that ends with a zeroed variant. The suite combines them at random, so report a combination that
    // makes no sense as VKCHURN_UNSUPPORTED.
    const vkchurn_variant *variants;
} vkchurn_allocator;

// What a plug-in defines.
extern __attribute__((visibility("default"))) const vkchurn_allocator vkchurn_plugin;

// ---- For the optional functions ----

// Blocks of one heap, between which allocations may move.
struct vkchurn_pool {
    vkchurn_purpose purpose;
    uint32_t memory_type;
    uint64_t block_size; // 0 leaves it to the allocator
    uint32_t max_blocks; // 0 is no limit
};

// The allocator has reserved `to`. Of `from` it need give only the block and the offset.
struct vkchurn_move {
    vkchurn_place from, to;
};

typedef enum {
    VKCHURN_BALANCED,
    VKCHURN_FAST,
    VKCHURN_FULL,
    VKCHURN_LISTED // vkchurn knows what to move, so it calls allocate() and free(), and never plan()
} vkchurn_strategy;

// What a job is to do.
struct vkchurn_job {
    vkchurn_strategy strategy;
    uint32_t pool;                 // the one to work on, or 0 for all that hold "gpu" resources
    const vkchurn_request *room;   // if not NULL, make this request fit instead of following a strategy
    uint64_t max_moves, max_bytes; // for each pass; UINT64_MAX is no limit
    bool mapped;                   // also move what is mapped, in the pools that hold that
};

#ifdef __cplusplus
}
#endif

#endif
