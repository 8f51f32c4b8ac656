// Recording command lists, and reading their results.
#ifndef CHURN_COMMANDS_API_H
#define CHURN_COMMANDS_API_H

#include "resource/api.h"

typedef struct churn_command_pool churn_command_pool; // a scenario's lists and their staging
typedef struct churn_list churn_list;                 // commands that are not yet submitted
typedef struct churn_result churn_result;             // what a download or a shader read will deliver

typedef struct {
    churn_scope from, to;
    churn_layout layout;
    bool layout_given;
    churn_handover handover;
    churn_queue other_queue; // of a handover
    churn_region region;
    enum {
        CHURN_BARRIER_IN_LIST,
        CHURN_BARRIER_BEFORE_MOVE,
        CHURN_BARRIER_UNUSED, // asked for in a managed pass, which brings its own
    } purpose;
} churn_barrier_desc;

// The options of cmd:read, cmd:write and cmd:use.
typedef struct {
    uint32_t stage; // one churn_pipeline_stage; 0 is compute for a shader's access, or else the access's own
    const uint32_t *slots; // of a table; NULL is all that are set
    size_t slot_count;
    churn_region region; // of a resource
} churn_use_desc;

// One value of a dispatch's push constants: the address of a buffer or of a view, or else bytes.
typedef struct {
    churn_binding buffer;
    const void *bytes;
    size_t size;
} churn_push_value;

typedef struct {
    uint32_t groups[3];
    const churn_push_value *push;
    size_t push_count;
} churn_dispatch_desc;

// Between textures, the extent is the source's; between buffers, so is the size.
typedef struct {
    churn_region src, dst;
} churn_copy;

// The caller owns the list, also once submitted, until churn_list_discard() or churn_close().
churn_list *churn_list_begin(churn_command_pool *pool, churn_queue queue);
void churn_list_discard(churn_list *list);
// Steps through the lists that hold commands and that the script never tried to submit, discarded or not,
// oldest first. Start with `previous` NULL.
const churn_list *churn_next_unsubmitted(const churn_command_pool *pool, const churn_list *previous,
                                         churn_site *begun_at);

// `bytes` must stay as they are until the list is submitted or discarded.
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
bool churn_cmd_read(churn_list *list, churn_handle set_or_table, const churn_use_desc *desc,
                    churn_result **out);
bool churn_cmd_write(churn_list *list, churn_handle set_or_table, uint64_t seed, const churn_use_desc *desc);
// The operand is a resource, a view, a set or a table, and the access is one of CHURN_GPU_READS.
bool churn_cmd_use(churn_list *list, const churn_binding *operand, churn_access access,
                   const churn_use_desc *desc);
// `set` may be 0 if the shader has no bindings.
bool churn_cmd_dispatch(churn_list *list, churn_handle shader, churn_handle set,
                        const churn_dispatch_desc *desc);
bool churn_cmd_barrier(churn_list *list, churn_handle resource, const churn_barrier_desc *desc);
// Of the description, the first of these two takes only the scopes, and the second also the layout.
bool churn_cmd_memory_barrier(churn_list *list, const churn_barrier_desc *desc);
bool churn_cmd_alias(churn_list *list, churn_handle resource, const churn_barrier_desc *desc);
bool churn_cmd_track(churn_list *list, churn_handle object);

// What these return lives until churn_result_drop().
bool churn_result_bytes(churn_resources *resources, churn_result *result, const void **bytes, uint64_t *size);
bool churn_result_checksums(churn_resources *resources, churn_result *result, const uint64_t **sums,
                            size_t *count);
// The host memory that it holds.
uint64_t churn_result_size(const churn_result *result);
void churn_result_drop(churn_result *result);

#endif
