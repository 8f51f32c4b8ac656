// The vkchurn core: GPU memory, checked transfers and defragmentation on a Vulkan device.
//
// - A function that returns bool returns false on a fault. It has then changed nothing, and
//   churn_last_fault() says why.
// - In a description, zero is the default. Sizes and offsets are bytes.
// - Objects are generation handles, so a stale one is a CHURN_RELEASED fault.
// - One thread at a time may use a gpu and the devices on it.
#ifndef CHURN_H
#define CHURN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHURN_KIB ((uint64_t)1 << 10)
#define CHURN_MIB ((uint64_t)1 << 20)
#define CHURN_GIB ((uint64_t)1 << 30)

// Keeps every sum of sizes far from overflow.
#define CHURN_MAX_SIZE ((uint64_t)1 << 48)

enum {
    CHURN_MAX_HEAPS = 16,
    CHURN_MAX_TYPES = 32,
    CHURN_MAX_FRAMES_IN_FLIGHT = 64,
    CHURN_MAX_SLOTS = 64,
    CHURN_MAX_RECORDS = 1 << 26,
    CHURN_MAX_TIMED_FRAMES = 1 << 17,
};

typedef struct churn_gpu churn_gpu;       // a Vulkan device; slow to open, so scenarios share it
typedef struct churn_device churn_device; // one scenario's memory, queues and clock on a gpu
typedef struct churn_list churn_list;     // commands not yet submitted
typedef struct churn_result churn_result; // what a download or a shader read will deliver
typedef struct churn_job churn_job;       // a defragmentation or a migration
typedef uint64_t churn_handle;            // 0 is no object

// A small index, unique among the objects that are live or still hold memory.
static inline uint32_t churn_slot(churn_handle handle) {
    return (uint32_t)handle;
}

// ---- Names: each table is indexed by its enum (by bit number for a mask) and ends with NULL ----

typedef enum { CHURN_GRAPHICS, CHURN_COMPUTE, CHURN_TRANSFER, CHURN_QUEUES } churn_queue;
typedef enum { CHURN_GPU, CHURN_UPLOAD, CHURN_GPU_UPLOAD, CHURN_READBACK, CHURN_RESIDENCIES } churn_residency;

typedef enum {
    CHURN_ALLOCATION,
    CHURN_BUFFER,
    CHURN_TEXTURE,
    CHURN_HEAP,
    CHURN_POOL,
    CHURN_VIEW,
    CHURN_SET,
    CHURN_RING,
} churn_kind;

typedef enum {
    CHURN_VERTEX = 1 << 0,
    CHURN_INDEX = 1 << 1,
    CHURN_INDIRECT = 1 << 2,
    CHURN_UNIFORM = 1 << 3,
    CHURN_TEXEL = 1 << 4,
    CHURN_STORAGE = 1 << 5,
    CHURN_TRANSFER_SRC = 1 << 6,
    CHURN_TRANSFER_DST = 1 << 7,
    CHURN_SAMPLED = 1 << 8,
    CHURN_COLOR_ATTACHMENT = 1 << 9,
    CHURN_DEPTH_ATTACHMENT = 1 << 10,
    CHURN_BUFFER_USAGES = CHURN_SAMPLED - 1,
    CHURN_TEXTURE_USAGES = 2 * CHURN_DEPTH_ATTACHMENT - CHURN_STORAGE,
} churn_usage;

typedef enum {
    CHURN_TRANSFER_READ = 1 << 0,
    CHURN_TRANSFER_WRITE = 1 << 1,
    CHURN_SHADER_READ = 1 << 2,
    CHURN_SHADER_WRITE = 1 << 3,
    CHURN_ATTACHMENT = 1 << 4,
    CHURN_HOST_READ = 1 << 5,
} churn_access;

typedef enum {
    CHURN_LAYOUT_UNDEFINED,
    CHURN_LAYOUT_GENERAL,
    CHURN_LAYOUT_TRANSFER_SRC,
    CHURN_LAYOUT_TRANSFER_DST,
    CHURN_LAYOUT_SHADER_READ,
    CHURN_LAYOUT_ATTACHMENT,
} churn_layout;

typedef enum {
    CHURN_DEVICE_LOCAL = 1 << 0,
    CHURN_HOST_VISIBLE = 1 << 1,
    CHURN_HOST_COHERENT = 1 << 2,
    CHURN_HOST_CACHED = 1 << 3,
    CHURN_RESERVED = 1 << 4, // lazily allocated, protected or the like: listed, never chosen
} churn_memory_flag;

extern const char *const churn_queue_names[],
    *const churn_residency_names[], *const churn_kind_names[],
                                        *const churn_usage_names[],
                                            *const churn_access_names[],
                                                *const churn_layout_names[],
                                                    *const churn_memory_flag_names[],
                                                        *const churn_code_names[],
                                                            *const churn_cause_names[],
                                                                *const churn_aspect_names[],
                                                                    *const churn_view_type_names[],
                                                                        *const churn_strategy_names[],
                                                                            *const churn_move_event_names[];

// ---- Faults ----

typedef enum {
    CHURN_INVALID_ARGUMENT,
    CHURN_INVALID_STATE,
    CHURN_UNSUPPORTED,
    CHURN_OUT_OF_MEMORY,
    CHURN_OUT_OF_BOUNDS,
    CHURN_MISALIGNED,
    CHURN_OVERLAP,
    CHURN_MISSING_USAGE,
    CHURN_RESIDENCY_MISMATCH,
    CHURN_RELEASED,
    CHURN_IN_USE,
    CHURN_MISSING_BARRIER,
    CHURN_WRONG_LAYOUT,
    CHURN_QUEUE_HAZARD,
    CHURN_HOST_HAZARD,
    CHURN_STALE_DESCRIPTOR,
    CHURN_PASS_ENDED_EARLY,
    CHURN_NOT_READY,
    CHURN_CORRUPTED,
    CHURN_DEVICE_LOST,
    CHURN_VALIDATION,
    CHURN_NO_DEVICE,
} churn_code;

typedef enum {
    CHURN_FRAGMENTED,
    CHURN_EXHAUSTED,
    CHURN_ALLOCATION_COUNT,
    CHURN_TOO_LARGE,
    CHURN_BACKING,
    CHURN_HOST, // malloc failed
} churn_cause;

// A place in a script. `file` comes from churn_source(); 0 is unknown.
typedef struct {
    uint32_t file, line;
} churn_site;

// One side of a hazard.
typedef struct {
    const char *access; // NULL when the fault has no such side
    const char *queue;  // a queue's name, or "host"
    uint64_t value;     // the fence value of its list, or 0
    uint32_t frame;
    churn_site site;
} churn_witness;

typedef struct {
    churn_code code;
    char message[1536];
    char resource[256];
    churn_site site;
    churn_witness earlier, later;
    churn_cause cause; // this and the next five: CHURN_OUT_OF_MEMORY
    uint64_t requested, free, largest_free;
    uint32_t memory_heap, pool; // the pool that refused, as churn_block_info numbers them; 0 if none did
    uint64_t offset;            // CHURN_CORRUPTED
} churn_fault;

// ---- The gpu ----

// Heaps, types and limits. In a device's description, what is zero comes from the gpu.
typedef struct {
    uint32_t heap_count, type_count;
    struct {
        uint64_t size;
        bool device_local;
    } heaps[CHURN_MAX_HEAPS];
    struct {
        uint32_t heap, flags;
    } types[CHURN_MAX_TYPES];
    uint64_t granularity, atom, max_allocations, max_allocation_size, image_alignment;
} churn_profile;

typedef struct {
    char name[256];
    const char *type;    // "discrete", "integrated", "virtual", "cpu" or "other"
    const char *lacking; // what makes it unusable, or NULL
    char driver[512], api_version[32];
    uint32_t index;
    struct {
        uint32_t family, index;
    } queues[CHURN_QUEUES];
    churn_profile memory;
} churn_gpu_info;

typedef struct {
    const char *select; // an index or part of a name; NULL takes the most capable
    bool validate;      // Khronos's layer with synchronization validation; a missing layer is a fault
} churn_gpu_desc;

bool churn_gpu_list(churn_gpu_info *infos, uint32_t capacity, uint32_t *count, churn_fault *fault);
churn_gpu *churn_gpu_open(const churn_gpu_desc *desc, churn_fault *fault);
// The gpu lives on until its last device is closed.
void churn_gpu_close(churn_gpu *gpu);
const churn_gpu_info *churn_gpu_describe(const churn_gpu *gpu);
bool churn_gpu_lost(const churn_gpu *gpu);

// ---- The device ----

typedef struct {
    const churn_profile *profile; // NULL is the gpu's own memory
    uint64_t block_size;
    uint32_t frames_in_flight;
    uint64_t seed;
    bool manual_barriers, real_timing;
} churn_device_desc;

churn_device *churn_open(churn_gpu *gpu, const churn_device_desc *desc, churn_fault *fault);
// Waits for the GPU and frees everything, lists and jobs too. Only results outlive it. False, with the device
// closed all the same, if the validation layer reported something.
bool churn_close(churn_device *dev, churn_fault *fault);
const churn_fault *churn_last_fault(const churn_device *dev);
// False once the gpu is lost or the validation layer has reported.
bool churn_healthy(churn_device *dev);
const churn_gpu *churn_device_gpu(const churn_device *dev);
// The profile in force, with nothing left at zero.
const churn_profile *churn_device_profile(const churn_device *dev);

// Interns a script's path; 0 if there is no memory for it.
uint32_t churn_source(churn_device *dev, const char *path);
const char *churn_source_path(const churn_device *dev, uint32_t file);
// The calls that follow are blamed on this site.
void churn_at(churn_device *dev, churn_site site);

// ---- Memory ----

// Where an allocation, buffer or texture goes.
typedef struct {
    const char *name;
    churn_residency residency;
    bool residency_given; // if not, a pool or heap decides
    churn_handle pool, heap;
    uint32_t block;  // a block from churn_add_block()
    uint64_t offset; // in `heap` or `block`
    uint64_t alignment;
    uint64_t footprint, footprint_alignment; // another driver's requirements, to lay out just as it did
    uint32_t lifetime;                       // frames
    bool dedicated, pinned, spill;
} churn_place_desc;

typedef struct {
    churn_place_desc place;
    uint64_t size;
    bool image;
} churn_allocation_desc;

typedef struct {
    const char *name;
    churn_residency residency;
    uint64_t block_size;
    uint32_t max_blocks, memory_type;
    bool memory_type_given; // if not, the residency decides
} churn_pool_desc;

typedef struct {
    const char *name;
    churn_residency residency;
    uint64_t size;
} churn_heap_desc;

// A block made ahead of need, to rebuild a known layout. Unless it is kept, it goes as any other once it
// has been used and emptied.
typedef struct {
    uint64_t size;
    churn_residency residency;
    churn_handle pool;
    uint32_t memory_type;
    bool memory_type_given, dedicated, keep;
} churn_block_desc;

typedef struct {
    uint32_t block, memory_type, memory_heap;
    uint64_t offset, size;
    bool device_local, host_visible;
} churn_location;

typedef struct {
    uint64_t used, reserved, free, largest_free, blocks, allocations, driver_allocations;
    double fragmentation;
} churn_usage_stats;

typedef struct {
    churn_usage_stats total, heaps[CHURN_MAX_HEAPS];
    uint64_t budgets[CHURN_MAX_HEAPS];
    uint64_t barriers, staging, uploaded;
} churn_stats;

typedef struct {
    uint32_t id, memory_type, memory_heap;
    uint32_t pool;         // numbers the pools from 1, default ones too
    const char *pool_name; // NULL for a default pool
    churn_residency residency;
    uint64_t size, used;
    uint64_t pool_block_size;
    bool dedicated;
} churn_block_info;

typedef struct {
    churn_handle handle;
    churn_kind kind;
    const char *name; // or NULL
    churn_site site;
    uint32_t block, usage;
    uint64_t offset, size, alignment;
    bool image, pinned, retired;
    bool leaving; // the old place of a move in the open pass
} churn_range_info;

// The visitor must not call the device. Blocks come in order of id, each followed by its ranges in order
// if `range` is set.
typedef struct {
    void (*block)(void *context, const churn_block_info *block);
    void (*range)(void *context, const churn_range_info *range);
    void *context;
} churn_visitor;

bool churn_allocate(churn_device *dev, const churn_allocation_desc *desc, churn_handle *out);
bool churn_create_pool(churn_device *dev, const churn_pool_desc *desc, churn_handle *out);
bool churn_create_heap(churn_device *dev, const churn_heap_desc *desc, churn_handle *out);
bool churn_add_block(churn_device *dev, const churn_block_desc *desc, uint32_t *id);
bool churn_remove_block(churn_device *dev, uint32_t id);
bool churn_locate(churn_device *dev, churn_handle object, churn_location *out);
bool churn_set_budget(churn_device *dev, uint32_t memory_heap, uint64_t bytes);
// Makes the n-th next block allocation fail as exhausted; 0 calls it off.
void churn_fail_next(churn_device *dev, uint64_t n);
void churn_get_stats(churn_device *dev, churn_stats *out);
bool churn_pool_stats(churn_device *dev, churn_handle pool, churn_usage_stats *out);
bool churn_snapshot(churn_device *dev, const churn_visitor *visitor);
// The memory type that a residency tries first, or -1 if there is none.
int churn_residency_type(const churn_device *dev, churn_residency residency);
// Walks every structure and checks it against the running totals. For tests and fuzzers.
bool churn_check_invariants(churn_device *dev);

// ---- Buffers, textures, views and sets ----

typedef uint32_t churn_format; // 0 is none
churn_format churn_find_format(const char *name);
// NULL past the last format.
const char *churn_format_name(churn_format format);

typedef struct {
    uint32_t block_bytes, block_width, block_height;
    bool compressed, depth, stencil;
} churn_format_info;
churn_format_info churn_describe_format(churn_format format);

typedef struct {
    churn_place_desc place;
    uint64_t size;
    uint32_t usage;
} churn_buffer_desc;

// No height makes a 1D texture, and a depth above 1 a 3D one. A cube's layers count its faces.
typedef struct {
    churn_place_desc place;
    uint32_t width, height, depth, mips, layers, samples, usage;
    churn_format format;
    bool cube, mutable_format;
} churn_texture_desc;

typedef enum {
    CHURN_VIEW_1D,
    CHURN_VIEW_1D_ARRAY,
    CHURN_VIEW_2D,
    CHURN_VIEW_2D_ARRAY,
    CHURN_VIEW_3D,
    CHURN_VIEW_CUBE,
    CHURN_VIEW_CUBE_ARRAY,
} churn_view_type;

typedef enum { CHURN_ASPECT_COLOR, CHURN_ASPECT_DEPTH, CHURN_ASPECT_STENCIL } churn_aspect;

// Part of a buffer or of a texture. A count left at zero reaches to the end.
typedef struct {
    uint64_t offset, size;
    uint32_t mip, mips, layer, layers;
    uint32_t x, y, z, width, height, depth; // texels
    uint64_t row_stride, slice_stride;      // of the host's bytes
    churn_aspect aspect;
} churn_region;

typedef struct {
    const char *name;
    churn_region region;
    churn_format format;
    churn_view_type type;
    bool type_given;
} churn_view_desc;

// An entry of a set: a resource or a view, or with `ranged` those bytes of a buffer.
typedef struct {
    churn_handle object;
    uint64_t offset, size;
    bool ranged;
} churn_binding;

typedef struct {
    uint64_t size, alignment;
} churn_requirements;

bool churn_create_buffer(churn_device *dev, const churn_buffer_desc *desc, churn_handle *out);
bool churn_create_texture(churn_device *dev, const churn_texture_desc *desc, churn_handle *out);
bool churn_buffer_requirements(churn_device *dev, const churn_buffer_desc *desc, churn_requirements *out);
bool churn_texture_requirements(churn_device *dev, const churn_texture_desc *desc, churn_requirements *out);
bool churn_create_view(churn_device *dev, churn_handle resource, const churn_view_desc *desc,
                       churn_handle *out);
bool churn_create_set(churn_device *dev, const char *name, const churn_binding *bindings, size_t count,
                      churn_handle *out);
// Fills in the format, the extent and the counts.
bool churn_describe_texture(churn_device *dev, churn_handle texture, churn_texture_desc *out);
bool churn_texture_layout(churn_device *dev, churn_handle texture, uint32_t mip, uint32_t layer,
                          churn_layout *out);
// Bytes of contents: a texture's are its tightly packed texel blocks. 0 for a stale handle.
uint64_t churn_content_size(churn_device *dev, churn_handle handle);

// ---- Lifetimes ----

typedef struct {
    churn_kind kind;
    const char *name; // or NULL
    churn_site site;
} churn_object_info;

bool churn_release(churn_device *dev, churn_handle object);
bool churn_retire(churn_device *dev, churn_handle object);
bool churn_alive(const churn_device *dev, churn_handle object);
// Walks what the script has neither released nor given a lifetime. Start `cursor` at 0.
bool churn_next_leak(churn_device *dev, uint32_t *cursor, churn_object_info *out);

// ---- Queues and frames ----

bool churn_wait_for(churn_device *dev, churn_queue queue, churn_queue other, uint64_t value);
bool churn_wait(churn_device *dev, churn_queue queue, uint64_t value);
bool churn_wait_idle(churn_device *dev);
bool churn_completed(churn_device *dev, churn_queue queue, uint64_t *value);
uint64_t churn_submitted(const churn_device *dev, churn_queue queue);
bool churn_set_latency(churn_device *dev, churn_queue queue, uint32_t low, uint32_t high);

// Ends the open frame, waits as frame pacing asks, retires what has outlived its lifetime, and starts the
// next.
bool churn_next_frame(churn_device *dev);
// Stops the open frame's CPU clock.
void churn_end_frame(churn_device *dev);
uint32_t churn_frame(const churn_device *dev);

typedef struct {
    float cpu_ms, gpu_ms;
} churn_frame_time;

typedef struct {
    double median, p99, max;
} churn_spread;

typedef struct {
    uint32_t first, count; // the frames kept: the last CHURN_MAX_TIMED_FRAMES that have ended
    churn_spread cpu, gpu;
} churn_timings;

// Idles the GPU as an observer does.
bool churn_get_timings(churn_device *dev, churn_timings *out);
churn_frame_time churn_time_of(const churn_device *dev, uint32_t frame);

// ---- Command lists ----

typedef struct {
    uint32_t from, to; // churn_access masks
    churn_layout layout;
    bool layout_given;
    churn_region region;
} churn_barrier_desc;

// Between textures, the extent is the source's; between buffers, so is the size.
typedef struct {
    churn_region src, dst;
} churn_copy;

// The caller owns the list, also once submitted, until churn_list_discard() or churn_close().
churn_list *churn_list_begin(churn_device *dev, churn_queue queue);
void churn_list_discard(churn_list *list);
bool churn_cmd_upload(churn_list *list, churn_handle resource, const void *bytes, uint64_t size,
                      const churn_region *region);
bool churn_cmd_download(churn_list *list, churn_handle resource, const churn_region *region,
                        churn_result **out);
bool churn_cmd_copy(churn_list *list, churn_handle src, churn_handle dst, const churn_copy *copies,
                    size_t count);
bool churn_cmd_fill(churn_list *list, churn_handle resource, uint64_t seed);
// `clear` is NULL to keep the contents; for depth and stencil it holds those two.
bool churn_cmd_render(churn_list *list, churn_handle texture, const churn_region *region,
                      const double clear[4]);
bool churn_cmd_read(churn_list *list, churn_handle set, churn_result **out);
bool churn_cmd_write(churn_list *list, churn_handle set, uint64_t seed);
bool churn_cmd_barrier(churn_list *list, churn_handle resource, const churn_barrier_desc *desc);
bool churn_cmd_track(churn_list *list, churn_handle object);
bool churn_submit(churn_list *list, uint64_t *value);

// What these return lives until churn_result_drop().
bool churn_result_bytes(churn_device *dev, churn_result *result, const void **bytes, uint64_t *size);
bool churn_result_checksums(churn_device *dev, churn_result *result, const uint64_t **sums, size_t *count);
// The host memory that it holds.
uint64_t churn_result_size(const churn_result *result);
void churn_result_drop(churn_result *result);

// ---- Immediate calls, mappings and observers ----

bool churn_upload(churn_device *dev, churn_handle resource, const void *bytes, uint64_t size,
                  const churn_region *region);
// The result is delivered at once.
bool churn_download(churn_device *dev, churn_handle resource, const churn_region *region, churn_result **out);
bool churn_fill(churn_device *dev, churn_handle resource, uint64_t seed);

// A mapping is good until the buffer's next churn_unmap().
typedef struct {
    churn_handle buffer;
    uint64_t turn;
} churn_mapping;

bool churn_map(churn_device *dev, churn_handle buffer, churn_mapping *out);
bool churn_unmap(churn_device *dev, churn_handle buffer);
bool churn_map_write(churn_device *dev, churn_mapping mapping, uint64_t offset, const void *bytes,
                     uint64_t size);
// `bytes` points into the buffer.
bool churn_map_read(churn_device *dev, churn_mapping mapping, uint64_t offset, uint64_t size,
                    const void **bytes);

bool churn_resource_checksum(churn_device *dev, churn_handle resource, uint32_t *sum);
bool churn_verify(churn_device *dev, churn_handle resource, uint64_t seed);
bool churn_verify_all(churn_device *dev, uint64_t *verified);

uint32_t churn_checksum(const void *bytes, uint64_t size);
void churn_pattern(uint64_t seed, void *bytes, uint64_t size);

// Bytes a second.
typedef struct {
    double cpu_write, cpu_read, gpu_read; // the first two are 0 for memory that is not mapped
} churn_bandwidth;
bool churn_measure(churn_device *dev, churn_residency residency, churn_bandwidth *out);

// ---- Upload rings ----

typedef struct {
    const char *name;
    uint32_t usage, slots;
    churn_residency residency;
    uint64_t alignment;
    uint64_t record_size; // above zero makes the ring persistent
    uint64_t merge_gap;
} churn_ring_desc;

typedef struct {
    churn_handle buffer;
    uint64_t offset, stride, slots, capacity, count, alignment, record_size;
    uint64_t last_upload_bytes, last_upload_regions;
} churn_ring_info;

bool churn_create_ring(churn_device *dev, const churn_ring_desc *desc, churn_handle *out);
bool churn_describe_ring(churn_device *dev, churn_handle ring, churn_ring_info *out);
bool churn_ring_begin(churn_device *dev, churn_handle ring, uint64_t count);
bool churn_ring_push(churn_device *dev, churn_handle ring, const void *bytes, uint64_t size,
                     uint64_t *offset);
// Records count from 0.
bool churn_ring_set(churn_device *dev, churn_handle ring, uint64_t record, const void *bytes, uint64_t size);
bool churn_ring_set_all(churn_device *dev, churn_handle ring, const void *bytes, uint64_t size);
// `bytes` points into the host's copy, until the ring next changes.
bool churn_ring_get(churn_device *dev, churn_handle ring, uint64_t record, const void **bytes,
                    uint64_t *size);
bool churn_ring_upload(churn_device *dev, churn_handle ring);
bool churn_ring_binding(churn_device *dev, churn_handle ring, churn_binding *out);

// ---- Defragmentation ----

typedef enum { CHURN_BALANCED, CHURN_FAST, CHURN_FULL, CHURN_ALL } churn_strategy;
typedef enum { CHURN_PREPARE_MOVE, CHURN_MOVING, CHURN_MOVED } churn_move_event;

typedef struct {
    churn_queue queue;
    uint64_t max_bytes, max_moves; // for one pass
} churn_pass_desc;

typedef struct {
    churn_pass_desc pass;
    churn_strategy strategy;
    churn_handle pool;
    uint64_t room;
} churn_defrag_desc;

typedef struct {
    churn_pass_desc pass;
    const churn_handle *resources;
    size_t count;
    bool to_host;
} churn_migrate_desc;

typedef struct {
    uint64_t passes, moves, bytes_moved, blocks_freed;
    bool reached;
    double planning_ms;
} churn_job_stats;

// Hears the moves of watched objects, and may call the device. False from CHURN_PREPARE_MOVE calls off the
// pass.
typedef bool churn_move_handler(void *context, churn_move_event event, churn_handle object,
                                const churn_location *from, const churn_location *to);
void churn_set_move_handler(churn_device *dev, churn_move_handler *handler, void *context);
bool churn_watch(churn_device *dev, churn_handle object);
// Hands back, once each, the watched objects that have since been released or retired; 0 when there are none.
churn_handle churn_next_unwatched(churn_device *dev);
// These two act on the move whose CHURN_PREPARE_MOVE is being handled.
bool churn_move_skip(churn_device *dev, churn_handle object);
bool churn_move_barrier(churn_device *dev, churn_handle object, const churn_barrier_desc *desc);

// The caller owns the job until churn_job_drop() or churn_close(). A dropped job that is not complete still
// runs.
churn_job *churn_defragment(churn_device *dev, const churn_defrag_desc *desc);
churn_job *churn_migrate(churn_device *dev, const churn_migrate_desc *desc);
void churn_job_drop(churn_job *job);
bool churn_job_begin_pass(churn_job *job, uint64_t *value);
bool churn_job_end_pass(churn_job *job, bool *complete);
bool churn_job_step(churn_job *job, bool *complete);
bool churn_job_run(churn_job *job);
bool churn_job_cancel(churn_job *job);
churn_job_stats churn_job_get_stats(const churn_job *job);

// ---- Events, for views of a run ----

typedef enum {
    CHURN_EVENT_BLOCK_ADDED, // block
    CHURN_EVENT_BLOCK_FREED, // block
    CHURN_EVENT_PLACED,      // range
    CHURN_EVENT_FREED,       // range
    CHURN_EVENT_MOVE_BEGUN,  // move: the object now holds both places
    CHURN_EVENT_MOVE_ENDED,  // move: the old place is free
    CHURN_EVENT_PASS_BEGUN,  // pass, before its moves
    CHURN_EVENT_PASS_ENDED,  // pass, after its moves
    CHURN_EVENT_SUBMITTED,   // work
    CHURN_EVENT_EXECUTED,    // work, once its GPU time is read; in no fixed order with the other events
    CHURN_EVENT_LEARNED,     // work: the host now knows that the queue has reached `value`
    CHURN_EVENT_FRAME_BEGUN,
} churn_event_type;

typedef struct {
    churn_event_type type;
    uint32_t frame;
    churn_site site;
    union {
        churn_block_info block;
        churn_range_info range;
        struct {
            churn_range_info from, to;
        } move;
        struct {
            churn_queue queue;
            uint64_t value, moves, bytes;
        } pass;
        struct {
            churn_queue queue;
            uint64_t value, after[CHURN_QUEUES]; // the value of each queue that it is ordered after
            uint64_t commands, barriers;
            double gpu_ms;
        } work;
    };
} churn_event;

// The listener may call churn_get_stats(), and nothing else. NULL stops it. CHURN_EVENT_FRAME_BEGUN comes
// before the new frame frees anything.
typedef void churn_listener(void *context, const churn_event *event);
void churn_listen(churn_device *dev, churn_listener *listener, void *context);

// ---- Random numbers: the same on every machine ----

typedef struct {
    uint64_t state;
} churn_rng;
uint64_t churn_rng_next(churn_rng *rng);
// Uniform in [0, last].
uint64_t churn_rng_upto(churn_rng *rng, uint64_t last);

#endif
