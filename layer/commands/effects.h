// What commands do to a recording. table.lua says which of these each command calls.
#ifndef CHURN_LAYER_COMMANDS_EFFECTS_H
#define CHURN_LAYER_COMMANDS_EFFECTS_H

#include "recording.h"

static const bool READS = false, WRITES = true;

// ---- transfers.c ----

void use_bytes(recording *r, VkBuffer buffer, uint64_t offset, uint64_t size, bool writes);
// The command is certain to use the buffer, and may touch any of these bytes.
void may_use_bytes(recording *r, VkBuffer buffer, uint64_t offset, uint64_t size, bool writes);
void use_image(recording *r, VkImage image, bool writes);
void copy_query_results(recording *r, VkQueryPool pool, uint32_t count, VkBuffer buffer, uint64_t offset,
                        uint64_t stride, VkQueryResultFlags flags);

// A region of the newer commands is the older one after an sType and a pNext. So these take either, as the
// address of the first region's first field, and the distance to the next.
typedef struct {
    const char *first;
    size_t stride;
    uint32_t count;
} region_list;

#define REGIONS(count, regions, first_field)                                                                 \
    ((region_list){(const char *)&(regions)->first_field, sizeof *(regions), count})

void copy_buffer(recording *r, VkBuffer source, VkBuffer target, region_list regions);
void copy_image(recording *r, VkImage source, VkImage target, region_list regions);
void blit_image(recording *r, VkImage source, VkImage target, region_list regions);
void copy_texels(recording *r, VkBuffer buffer, VkImage handle, bool writes_buffer, region_list regions);

// ---- passes.c ----

void use_barriers(recording *r, uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
                  uint32_t image_count, const VkImageMemoryBarrier *images);
void use_dependency(recording *r, const VkDependencyInfo *dependency);
void begin_render_pass(recording *r, const VkRenderPassBeginInfo *info);
void begin_rendering(recording *r, const VkRenderingInfo *info);

// ---- bindings.c ----

// Where the older commands have a bind point, the newer have stages.
VkShaderStageFlags stages_of(VkPipelineBindPoint point);
void bind_pipeline(recording *r, VkPipelineBindPoint point, VkPipeline pipeline);
void bind_sets(recording *r, VkShaderStageFlags stages, uint32_t first, uint32_t count,
               const VkDescriptorSet *sets, const uint32_t *dynamic_offsets);
void push_set(recording *r, VkShaderStageFlags stages, VkPipelineLayout layout, uint32_t set, uint32_t count,
              const VkWriteDescriptorSet *writes);
void push_by_template(recording *r, VkDescriptorUpdateTemplate how, VkPipelineLayout layout, uint32_t set,
                      const void *data);
// Adds what the bound pipeline's shaders reach. Nothing is more certain than `ceiling`.
void run_shaders(recording *r, VkPipelineBindPoint point, certainty ceiling);

// ---- draws.c ----

void bind_indices(recording *r, VkBuffer buffer, uint64_t offset, uint64_t size, VkIndexType type);
// The sizes and the strides may be NULL.
void bind_vertices(recording *r, uint32_t first, uint32_t count, const VkBuffer *buffers,
                   const VkDeviceSize *offsets, const VkDeviceSize *sizes, const VkDeviceSize *strides);
void set_vertex_input(recording *r, uint32_t binding_count,
                      const VkVertexInputBindingDescription2EXT *bindings, uint32_t attribute_count,
                      const VkVertexInputAttributeDescription2EXT *attributes);
void draw(recording *r, VkDrawIndirectCommand drawn);
void draw_indexed(recording *r, VkDrawIndexedIndirectCommand drawn);
void draw_many(recording *r, uint32_t count, const void *infos, uint32_t stride, uint32_t instance_count,
               uint32_t first_instance);
void draw_many_indexed(recording *r, uint32_t count, const void *infos, uint32_t stride,
                       uint32_t instance_count, uint32_t first_instance, const int32_t *vertex_offset);
// A dispatch, or a draw of meshes.
void run_groups(recording *r, VkPipelineBindPoint point, uint32_t x, uint32_t y, uint32_t z);

typedef enum { DRAWS, INDEXED_DRAWS, MESH_DRAWS, DISPATCHES } indirect_kind;

void run_indirect(recording *r, indirect_kind kind, VkBuffer buffer, uint64_t offset, uint32_t count,
                  uint32_t stride);
// The GPU reads the count from a buffer too.
void run_counted(recording *r, indirect_kind kind, VkBuffer buffer, uint64_t offset, VkBuffer count_buffer,
                 uint64_t count_offset, uint32_t max_count, uint32_t stride);
// What any such command may use, whatever its arguments turn out to be.
void run_unseen(recording *r, indirect_kind kind);

#endif
