// Objects: allocations, pools, heaps, buffers, textures, views, sets, tables and rings.
#ifndef CHURN_RESOURCE_API_H
#define CHURN_RESOURCE_API_H

#include "gpu/api.h"
#include "ledger/api.h"
#include "sync/api.h"

// A scenario's objects, and the memory that they are placed in.
typedef struct churn_resources churn_resources;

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
    uint32_t memory_type_bits; // 0 allows all types
    bool image, maps_briefly;
} churn_allocation_desc;

typedef struct {
    const char *name;
    churn_residency residency;
    uint64_t block_size;
    uint32_t max_blocks, memory_type;
    bool memory_type_given; // if not, the residency decides
} churn_pool_desc;

// A dev:heap is one allocation in which the script chooses the offsets. Vulkan's heap is a `memory_heap`.
typedef struct {
    const char *name;
    churn_residency residency;
    uint64_t size;
    bool aliasing; // its resources may overlap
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

bool churn_allocate(churn_resources *resources, const churn_allocation_desc *desc, churn_handle *out);
bool churn_create_pool(churn_resources *resources, const churn_pool_desc *desc, churn_handle *out);
bool churn_create_heap(churn_resources *resources, const churn_heap_desc *desc, churn_handle *out);
bool churn_add_block(churn_resources *resources, const churn_block_desc *desc, uint32_t *id);
// A block that is in use is refused. With `once_empty`, it instead stops being kept.
bool churn_remove_block(churn_resources *resources, uint32_t id, bool once_empty);
bool churn_locate(churn_resources *resources, churn_handle object, churn_location *out);
bool churn_pool_stats(churn_resources *resources, churn_handle pool, churn_stats_detail detail,
                      churn_usage_stats *out);

// ---- Buffers, textures, views and sets ----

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
extern churn_names churn_usage_names;

typedef enum { CHURN_CONCURRENT, CHURN_EXCLUSIVE } churn_sharing;
extern churn_names churn_sharing_names;

typedef struct {
    churn_place_desc place;
    uint64_t size;
    uint32_t usage;
    churn_sharing sharing;
    bool sparse;
} churn_buffer_desc;

// No height makes a 1D texture, and a depth above 1 a 3D one. A cube's layers count its faces.
typedef struct {
    churn_place_desc place;
    uint32_t width, height, depth, mips, layers, samples, usage;
    churn_format format;
    churn_sharing sharing;
    bool cube, mutable_format, sparse;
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
extern churn_names churn_view_type_names;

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

bool churn_create_buffer(churn_resources *resources, const churn_buffer_desc *desc, churn_handle *out);
bool churn_create_texture(churn_resources *resources, const churn_texture_desc *desc, churn_handle *out);
bool churn_buffer_requirements(churn_resources *resources, const churn_buffer_desc *desc,
                               churn_requirements *out);
bool churn_texture_requirements(churn_resources *resources, const churn_texture_desc *desc,
                                churn_requirements *out);
bool churn_create_view(churn_resources *resources, churn_handle resource, const churn_view_desc *desc,
                       churn_handle *out);
bool churn_create_set(churn_resources *resources, const char *name, const churn_binding *bindings,
                      size_t count, churn_handle *out);
// Fills in the format, the extent and the counts.
bool churn_describe_texture(churn_resources *resources, churn_handle texture, churn_texture_desc *out);
bool churn_texture_layout(churn_resources *resources, churn_handle texture, uint32_t mip, uint32_t layer,
                          churn_layout *out);
// Whether it is in an aliasing heap, where another resource has its memory.
bool churn_is_inactive(const churn_resources *resources, churn_handle handle);
// Bytes of contents: a texture's are its tightly packed texel blocks. 0 for a stale handle.
uint64_t churn_content_size(churn_resources *resources, churn_handle handle);

// ---- Shaders ----

// A compute shader. The SPIR-V is validated, and is not needed after the call.
bool churn_create_shader(churn_resources *resources, const char *name, const void *spirv, size_t size,
                         churn_handle *out);

// ---- Sparse resources ----

// All is 0 for a resource that is not sparse, and the last three for a buffer.
typedef struct {
    uint64_t page_size;
    uint32_t tile_width, tile_height, mip_tail;
} churn_pages_info;

bool churn_describe_pages(churn_resources *resources, churn_handle resource, churn_pages_info *out);
bool churn_is_resident(churn_resources *resources, churn_handle resource, const churn_region *region,
                       bool *out);

// ---- Bindless tables ----

enum { CHURN_MAX_TABLE_SLOTS = 1 << 20 };

typedef struct {
    const char *name;
    uint32_t slots;
} churn_table_desc;

bool churn_create_table(churn_resources *resources, const churn_table_desc *desc, churn_handle *out);
// A NULL binding empties the slot.
bool churn_table_set(churn_resources *resources, churn_handle table, uint32_t slot,
                     const churn_binding *binding);

// ---- Lifetimes ----

typedef struct {
    churn_kind kind;
    const char *name; // or NULL
    churn_site site;
} churn_object_info;

bool churn_release(churn_resources *resources, churn_handle object);
bool churn_retire(churn_resources *resources, churn_handle object);
bool churn_alive(const churn_resources *resources, churn_handle object);
// Walks what the script has neither released nor given a lifetime. Start `cursor` at 0.
bool churn_next_leak(churn_resources *resources, uint32_t *cursor, churn_object_info *out);

// From now on, the move handler is called for this object's moves.
bool churn_watch(churn_resources *resources, churn_handle object);
// Hands back, once each, the watched objects that have since been released or retired; 0 when there are none.
churn_handle churn_next_unwatched(churn_resources *resources);

// ---- Mappings ----

// A mapping is valid until the buffer's next churn_unmap() or move.
typedef struct {
    churn_handle buffer;
    uint64_t unmaps; // how often the buffer had been unmapped
    uint32_t moves;  // and had moved
} churn_mapping;

bool churn_map(churn_resources *resources, churn_handle buffer, churn_mapping *out);
bool churn_unmap(churn_resources *resources, churn_handle buffer);
bool churn_map_write(churn_resources *resources, churn_mapping mapping, uint64_t offset, const void *bytes,
                     uint64_t size);
// `bytes` points into the buffer.
bool churn_map_read(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size,
                    const void **bytes);

#define CHURN_WHOLE_SIZE UINT64_MAX // up to the buffer's end

bool churn_map_flush(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size);
bool churn_map_invalidate(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size);

// ---- Upload rings ----

enum { CHURN_MAX_RING_SLOTS = 64, CHURN_MAX_RECORDS = 1 << 26 };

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

bool churn_create_ring(churn_resources *resources, const churn_ring_desc *desc, churn_handle *out);
bool churn_describe_ring(churn_resources *resources, churn_handle ring, churn_ring_info *out);
bool churn_ring_begin(churn_resources *resources, churn_handle ring, uint64_t count);
bool churn_ring_push(churn_resources *resources, churn_handle ring, const void *bytes, uint64_t size,
                     uint64_t *offset);
// Records count from 0.
bool churn_ring_set(churn_resources *resources, churn_handle ring, uint64_t record, const void *bytes,
                    uint64_t size);
bool churn_ring_set_all(churn_resources *resources, churn_handle ring, const void *bytes, uint64_t size);
// `bytes` points into the host's copy, until the ring next changes.
bool churn_ring_get(churn_resources *resources, churn_handle ring, uint64_t record, const void **bytes,
                    uint64_t *size);
bool churn_ring_upload(churn_resources *resources, churn_handle ring);
bool churn_ring_binding(churn_resources *resources, churn_handle ring, churn_binding *out);

#endif
